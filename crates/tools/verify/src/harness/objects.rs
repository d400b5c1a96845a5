//! The user's files, compiled.

use crate::Error;
use foldwork_cleanup::Scratch;
use foldwork_ir::Type;
use foldwork_qemu::Toolchain;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The lines of a failing tool's output that are passed on.
const MESSAGE_LINES: usize = 30;

/// A kernel's object files.
pub struct Objects {
    pub(super) toolchain: Toolchain,
    folder: Scratch,
    pub(super) paths: Vec<PathBuf>,
    /// Their 32-bit instructions. Encodings decide what these are, since an object's attributes
    /// may keep objdump from naming them.
    pub(super) words: Vec<u32>,
}

impl Objects {
    /// Takes assembly, objects, C or LLVM IR, by the files' extensions.
    pub fn compile(files: &[PathBuf], flags: &[OsString]) -> Result<Objects, Error> {
        let (toolchain, folder) = (Toolchain::find()?, Scratch::new()?);
        let mut objects = Objects { toolchain, folder, paths: Vec::new(), words: Vec::new() };
        for file in files {
            let path = objects.compile_one(file, flags)?;
            let failure = format!("{} is not a RISC-V object", file.display());
            let listing =
                output(objects.toolchain.binutil("objdump").arg("-d").arg(&path), &failure)?;
            objects.words.extend(instructions(&listing).map(|(_, word)| word));
            objects.paths.push(path);
        }
        Ok(objects)
    }

    /// The float type that the kernel's loads suggest. Those of vectors count first.
    pub fn float_type(&self) -> Option<Type> {
        let loads = |width: u32| self.words.iter().any(|word| word & 0x707f == width << 12 | 0x07);
        let (vle32, vle64, flw) = (0b110, 0b111, 0b010);
        let widths = [(vle32, Type::F32), (vle64, Type::F64), (flw, Type::F32)];
        widths.into_iter().find(|(width, _)| loads(*width)).map(|(_, ty)| ty)
    }

    pub(crate) fn has_unordered_sum(&self) -> bool {
        let (fields, vfredusum, vfwredusum) = (0xfc00_707f, 0x0400_1057, 0xc400_1057);
        self.words.iter().any(|word| [vfredusum, vfwredusum].contains(&(word & fields)))
    }

    /// `vfmin`, `vfmax` or their reductions.
    pub(crate) fn has_float_extreme(&self) -> bool {
        let is_float = |word: u32| [0x1057, 0x5057].contains(&(word & 0x707f));
        self.words.iter().any(|word| is_float(*word) && (4..=7).contains(&(word >> 26)))
    }

    fn compile_one(&self, file: &Path, flags: &[OsString]) -> Result<PathBuf, Error> {
        let shown = file.display();
        let unreadable = |error| Error(format!("cannot read {shown}: {error}"));
        if !fs::metadata(file).map_err(unreadable)?.is_file() {
            return Err(Error(format!("{shown} is not a file")));
        }
        // A leading `./` keeps a name from being read as an option.
        let path = Path::new(".").join(file);
        let object = self.folder.path().join(format!("{}.o", self.paths.len()));
        let attempt = |mut compiler: Command| {
            compiler.args(["-O2", "-ffunction-sections", "-fdata-sections"]).args(flags);
            let what = format!("cannot compile {shown}");
            output(compiler.arg("-c").arg(&path).arg("-o").arg(&object), &what)
                .map(|_| object.clone())
        };
        let (gcc, clang) = (self.toolchain.gcc(), self.toolchain.clang());
        match file.extension().and_then(|extension| extension.to_str()) {
            Some("o" | "a") => Ok(path),
            // GNU as rejects some of the directives that clang writes.
            Some("s" | "S") => attempt(gcc)
                .or_else(|error| clang.ok().and_then(|clang| attempt(clang).ok()).ok_or(error)),
            Some("c" | "cc" | "cpp") => match clang {
                Ok(clang) => attempt(clang),
                Err(missing) => attempt(gcc).map_err(|error| {
                    Error(format!("{error}\nvector intrinsics need clang 17 or gcc 14: {missing}"))
                }),
            },
            Some("ll") => attempt(clang?),
            _ => Err(Error(format!(
                "{shown} is not a kernel: use .s, .S, .o, .a, .c, .cc, .cpp or .ll"
            ))),
        }
    }

    /// The function called `name`, or else the only global one.
    pub(super) fn choose(&self, name: &str) -> Result<String, Error> {
        let mut nm = self.toolchain.binutil("nm");
        nm.args(["--defined-only", "--portability"]).args(&self.paths);
        let listing = output(&mut nm, "cannot read the kernel as a RISC-V object")?;
        let of_kind = |kinds: &[&str]| -> Vec<&str> {
            let symbols = listing.lines().filter_map(|line| {
                let mut words = line.split(' ');
                words.next().filter(|_| words.next().is_some_and(|kind| kinds.contains(&kind)))
            });
            let plain = |c: char| c.is_ascii_alphanumeric() || "_.$".contains(c);
            symbols.filter(|symbol| symbol.chars().all(plain) && *symbol != "main").collect()
        };
        let global = of_kind(&["T", "W"]);
        match global[..] {
            _ if global.contains(&name) => Ok(name.to_owned()),
            _ if of_kind(&["t"]).contains(&name) => {
                Err(Error(format!("`{name}` is not global: add `.globl {name}`, or drop `static`")))
            }
            [only] => Ok(only.to_owned()),
            [] => Err(Error(
                "the kernel has no global function: add `.globl NAME`, or drop `static`".into(),
            )),
            _ => Err(Error(format!(
                "the kernel has no function `{name}`; name one of these in --signature: {}",
                global[..global.len().min(20)].join(", ")
            ))),
        }
    }
}

/// The address and the encoding of each instruction of 32 bits in what objdump printed.
pub(super) fn instructions(listing: &str) -> impl Iterator<Item = (u64, u32)> {
    listing.lines().filter_map(|line| {
        let mut fields = line.split('\t').map(str::trim);
        let address = u64::from_str_radix(fields.next()?.strip_suffix(':')?, 16).ok()?;
        let word = fields.next().filter(|word| word.len() == 8)?;
        // Data among the code is listed as `.word`, and an unknown instruction as `.4byte`.
        fields.next().filter(|name| *name != ".word")?;
        Some((address, u32::from_str_radix(word, 16).ok()?))
    })
}

/// What a tool prints, if it succeeds.
pub(super) fn output(command: &mut Command, failure: &str) -> Result<String, Error> {
    let ended = foldwork_cleanup::output(command.stdin(Stdio::null()))?;
    if ended.status.success() {
        return Ok(String::from_utf8_lossy(&ended.stdout).into_owned());
    }
    let printed = String::from_utf8_lossy(&ended.stderr);
    let lines: Vec<&str> = printed.lines().take(MESSAGE_LINES).collect();
    Err(Error(format!("{failure}:\n{}", lines.join("\n"))))
}
