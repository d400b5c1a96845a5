//! The external programs, and the options with which each is started.

use crate::Error;
use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The vector lengths that qemu emulates, in bits.
pub const VLENS: [u32; 4] = [128, 256, 512, 1024];

pub(crate) const MARCH: &str = "-march=rv64gcv_zfh";
/// GNU as takes vector instructions on f16 as they come, but clang must be told of them.
const CLANG_MARCH: &str = "-march=rv64gcv_zfh_zvfh";

const GCC: &str = "riscv64-linux-gnu-gcc";
const QEMU: &str = "qemu-riscv64";

/// Newest first. Older ones lack version 1.0 of the vector intrinsics.
const CLANGS: [&str; 7] =
    ["clang-22", "clang-21", "clang-20", "clang-19", "clang-18", "clang-17", "clang"];

/// An emulated processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machine {
    pub vlen: u32,
    /// Whether agnostic tail lanes are set to ones. If not, they keep their values.
    pub tail_ones: bool,
    /// The same for agnostic lanes that are masked off.
    pub mask_ones: bool,
}

impl Machine {
    /// One that sets all agnostic lanes to ones.
    pub fn new(vlen: u32) -> Result<Machine, Error> {
        let machine = Machine { vlen, tail_ones: true, mask_ones: true };
        if VLENS.contains(&vlen) { Ok(machine) } else { Err(Error::Vlen(vlen)) }
    }
}

/// The GNU cross tools and qemu.
#[derive(Clone, Debug)]
pub struct Toolchain {
    gcc: PathBuf,
    qemu: PathBuf,
    /// The properties of the processor that turn f16 on.
    half: &'static str,
}

impl Toolchain {
    /// Searches `PATH`. The error says what to install.
    pub fn find() -> Result<Toolchain, Error> {
        match (on_path(GCC), on_path(QEMU).or_else(|| on_path("qemu-riscv64-static"))) {
            (Some(gcc), Some(qemu)) => Ok(Toolchain { gcc, half: half_properties(&qemu)?, qemu }),
            (gcc, qemu) => {
                let wanted = [
                    (qemu, QEMU, "qemu-user"),
                    (gcc, GCC, "gcc-riscv64-linux-gnu libc6-dev-riscv64-cross"),
                ];
                let missing = wanted.into_iter().filter(|(path, ..)| path.is_none());
                let (programs, packages) = missing.map(|(_, name, from)| (name, from)).unzip();
                Err(Error::Missing { programs, packages })
            }
        }
    }

    /// Compiles, assembles and links for RV64GCV.
    pub fn gcc(&self) -> Command {
        let mut command = Command::new(&self.gcc);
        command.arg(MARCH);
        command
    }

    /// One of the cross binutils, such as `as`, `nm` or `objdump`.
    pub fn binutil(&self, name: &str) -> Command {
        Command::new(format!("riscv64-linux-gnu-{name}"))
    }

    /// The newest clang on `PATH`, set to compile for RV64GCV.
    pub fn clang(&self) -> Result<Command, Error> {
        let missing = || Error::Missing { programs: vec!["clang"], packages: vec!["clang"] };
        let mut command = Command::new(CLANGS.into_iter().find_map(on_path).ok_or_else(missing)?);
        command.args(["--target=riscv64-linux-gnu", CLANG_MARCH]);
        Ok(command)
    }

    /// Add the program and its arguments.
    pub fn qemu(&self, machine: Machine) -> Command {
        let (Machine { vlen, tail_ones, mask_ones }, half) = (machine, self.half);
        let mut command = Command::new(&self.qemu);
        command.arg("-cpu").arg(format!(
            "rv64,v=true,vext_spec=v1.0,vlen={vlen},{half},\
             rvv_ta_all_1s={tail_ones},rvv_ma_all_1s={mask_ones}"
        ));
        command
    }
}

/// qemu refuses a property that it does not know. Before version 8, `Zfh` brings vector f16 with it.
fn half_properties(qemu: &Path) -> Result<&'static str, Error> {
    let printed = foldwork_cleanup::output(Command::new(qemu).arg("--version"))?.stdout;
    let printed = String::from_utf8_lossy(&printed);
    let version = printed.split_once("version ").map_or("", |parts| parts.1);
    let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
    Ok(match [numbers.next(), numbers.next()] {
        [Some(9..), _] | [Some(8), Some(2..)] => "zfh=true,zvfh=true",
        _ => "Zfh=true",
    })
}

fn on_path(name: &str) -> Option<PathBuf> {
    let paths = env::var_os("PATH")?;
    env::split_paths(&paths).map(|folder| folder.join(name)).find(|path| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    })
}
