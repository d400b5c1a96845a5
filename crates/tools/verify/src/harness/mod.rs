//! Links the user's objects with the driver, and runs the result under qemu.

mod halving;
mod objects;
pub(crate) mod protocol;

pub use objects::Objects;

use crate::Error;
use foldwork_cleanup::Scratch;
use foldwork_qemu::Machine;
use objects::output;
use protocol::{Call, Outcome, Patch};
use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

/// An illegal instruction after each of the user's files, for a kernel that runs off its end.
pub(crate) const FENCE: &str = "fw_verify_fence";

pub(crate) struct Harness<'a> {
    pub(crate) objects: &'a Objects,
    folder: Scratch,
    pub(crate) symbol: String,
    /// What has been disassembled, by address.
    instructions: RefCell<HashMap<u64, Option<Instruction>>>,
}

/// What the kernel runs on.
#[derive(Clone, Copy)]
pub(crate) struct Conditions<'a> {
    pub(crate) machine: Machine,
    /// Whether the registers that carry no argument start with junk, or with 0.
    pub(crate) junk: bool,
    pub(crate) patches: &'a [Patch],
}

/// An instruction of the linked program.
#[derive(Clone)]
pub(crate) struct Instruction {
    pub(crate) text: String,
    /// Such as `asum+0x1c`.
    pub(crate) place: String,
}

impl<'a> Harness<'a> {
    pub(crate) fn build(objects: &'a Objects, name: &str) -> Result<Harness<'a>, Error> {
        let (folder, symbol) = (Scratch::new()?, objects.choose(name)?);
        let harness = Harness { objects, folder, symbol, instructions: RefCell::default() };
        harness.link()?;
        Ok(harness)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn link(&self) -> Result<(), Error> {
        let entry = format!(".data\n.balign 8\nfw_verify_kernel: .dword \"{}\"\n", self.symbol);
        let (call, driver) = (self.path("call.s"), self.path("driver.c"));
        fs::write(&call, [include_str!("call.s"), &entry].concat())?;
        fs::write(&driver, include_str!("driver.c"))?;
        // `R` keeps a section that nothing refers to.
        let fence = self.path("fence.s");
        fs::write(&fence, format!(".section .text.fence, \"axR\"\n{FENCE}: unimp\n"))?;
        let [before, after] = ["before.s", "after.s"].map(|name| self.path(name));
        let (start, room) = halving::bounds(self.objects);
        fs::write(&before, start)?;
        fs::write(&after, room)?;
        let mut gcc = self.objects.toolchain.gcc();
        gcc.args(["-static", "-pipe", "-Wl,--wrap=main,--gc-sections,--no-relax"]);
        gcc.args([driver, call, before])
            .args(self.objects.paths.iter().flat_map(|path| [path, &fence]))
            .arg(after)
            .arg("-lm")
            .arg("-o")
            .arg(self.path("driver"));
        output(&mut gcc, "cannot link the kernel").map(drop)
    }

    /// Makes the calls in one process. The outcomes stop at one that hangs or ends the process.
    pub(crate) fn run(
        &self,
        Conditions { machine, junk, patches }: Conditions,
        calls: &[&Call],
    ) -> Result<Vec<Outcome>, Error> {
        if calls.is_empty() {
            return Ok(Vec::new());
        }
        let folder = Scratch::inside(self.folder.path())?;
        let [job, results] = ["job", "results"].map(|name| folder.path().join(name));
        fs::write(&job, protocol::encode(patches, calls))?;
        fs::File::create(&results)?.set_len(protocol::result_bytes(calls) as u64)?;
        let mut qemu = self.objects.toolchain.qemu(machine);
        qemu.args([&self.path("driver"), &job, &results]).arg(if junk { "junk" } else { "zero" });
        let ended = foldwork_cleanup::output(qemu.stdin(Stdio::null()).current_dir(folder.path()))?;
        let printed = String::from_utf8_lossy(&ended.stderr);
        if let Some(line) = printed
            .lines()
            .find(|line| line.starts_with("qemu-riscv64") && line.contains("Assertion"))
        {
            return Err(Error(format!(
                "qemu itself failed, which is no verdict on the kernel: {line}\nqemu 7.2 does so on `vfcvt.rtz` and its kin; use a newer one"
            )));
        }
        protocol::decode(&fs::read(results)?, calls).ok_or_else(|| {
            Error(format!("qemu did not start the kernel ({}): {}", ended.status, printed.trim()))
        })
    }

    pub(crate) fn instruction_at(&self, pc: u64) -> Option<Instruction> {
        self.instructions.borrow_mut().entry(pc).or_insert_with(|| self.disassemble(pc)).clone()
    }

    /// Whether the instruction, which touches memory, is a store.
    pub(crate) fn stores_at(&self, pc: u64) -> bool {
        self.instruction_at(pc)
            .is_some_and(|it| it.text.trim_start_matches(['v', 'f']).starts_with('s'))
    }

    fn disassemble(&self, pc: u64) -> Option<Instruction> {
        let mut objdump = self.objects.toolchain.binutil("objdump");
        objdump.args(["-d", "--disassemble-zeroes", "--no-show-raw-insn"]).arg(self.path("driver"));
        objdump.args([
            format!("--start-address={pc}"),
            format!("--stop-address={}", pc.checked_add(4)?),
        ]);
        let listing = output(&mut objdump, "").ok()?;
        let mut lines = listing.lines().skip_while(|line| !line.ends_with(">:"));
        let place = lines.next()?.split_once('<')?.1.trim_end_matches(">:").to_owned();
        let text = lines.next()?.split_once(":\t")?.1.split(" #").next()?.replace('\t', " ");
        Some(Instruction { text, place })
    }
}
