//! Finds the C compiler, and runs it when the cache has no answer.

use crate::cache::{Cache, Key};
use crate::{Error, Library};
use foldwork_cleanup::Scratch;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs};

/// These follow the user's flags, which therefore cannot undo them.
const REQUIRED_FLAGS: [&str; 5] =
    ["-fno-fast-math", "-ffp-contract=off", "-fPIC", "-shared", "-DFW_HOST"];

/// The ways to ask for this machine's instructions. gcc on POWER knows only the second, and gcc on
/// RISC-V neither.
const NATIVE_FLAGS: [&str; 2] = ["-march=native", "-mcpu=native"];

/// How the `#error`s of emitted C start.
const REFUSAL: &str = "this kernel needs ";

/// A flag that starts with one of these lets the compiler change a result.
const UNSOUND_FLAGS: [&str; 19] = [
    "-Ofast",
    "-ffast-math",
    "-funsafe-math-optimizations",
    "-fassociative-math",
    "-freciprocal-math",
    "-ffinite-math-only",
    "-fno-signed-zeros",
    "-ffp-model=fast",
    "-fsingle-precision-constant",
    "-mfpmath=387",
    "-fno-honor-",
    "-fapprox-func",
    "-ffp-model=aggressive",
    "-fdenormal-fp-math=p",
    "-menable-no-",
    "-menable-unsafe-fp-math",
    "-mreassociate",
    "-mno-ieee-fp",
    "-mdaz-ftz",
];

/// The lines of a failing compiler's output that are passed on.
const MESSAGE_LINES: usize = 20;

/// How much a [hasty](Compiler::hasty) compiler optimises.
#[derive(Clone, Copy)]
pub enum Effort {
    None,
    Light,
}

pub struct Compiler {
    command: String,
    program: PathBuf,
    flags: Vec<String>,
    cache: Option<PathBuf>,
    /// Whether what it builds goes into the cache.
    stores: bool,
}

impl Compiler {
    /// `$CC`, else `cc`.
    pub fn from_env() -> Result<Compiler, Error> {
        let command = env::var("CC").ok().filter(|command| !command.trim().is_empty());
        Compiler::new(command.as_deref().unwrap_or("cc"))
    }

    /// A program and its flags, as a shell would split them. A `-march` or an `-O` wins over ours.
    pub fn new(command: &str) -> Result<Compiler, Error> {
        let refuse = |message: String| Error::Compiler { command: command.to_owned(), message };
        let whole = Path::new(command).is_file().then(|| vec![command.to_owned()]);
        let mut flags = whole
            .or_else(|| shlex::split(command))
            .ok_or_else(|| refuse("a quote in the command is not closed".to_owned()))?;
        let program = flags.first().and_then(|name| find_program(name));
        let program = program.ok_or_else(|| Error::NoCompiler { command: command.to_owned() })?;
        flags.remove(0);
        let is_unsound = |flag: &&String| UNSOUND_FLAGS.iter().any(|it| flag.starts_with(it));
        if let Some(flag) = flags.iter().find(is_unsound) {
            return Err(refuse(format!("{flag} would change the results; use `--order any`")));
        }
        if !flags.iter().any(|flag| flag.starts_with("-O")) {
            flags.push("-O2".to_owned());
        }
        let cache = Cache::usual_folder();
        Ok(Compiler { command: command.to_owned(), program, flags, cache, stores: true })
    }

    /// Keeps libraries in another folder than the user's cache, or nowhere.
    pub fn with_cache(self, folder: Option<PathBuf>) -> Compiler {
        Compiler { cache: folder, ..self }
    }

    /// For code that runs only until better code is built: it is not kept.
    pub fn hasty(mut self, effort: Effort) -> Compiler {
        let level = match effort {
            Effort::None => "-O0",
            Effort::Light => "-Og",
        };
        self.flags.push(level.to_owned());
        Compiler { stores: false, ..self }
    }

    /// What [`Compiler::build`] gives, if that takes no compilation.
    pub fn cached(&self, source: &str) -> Option<Library> {
        Library::load(&Cache::open(self.cache.clone()?)?.find(self.key(source))?).ok()
    }

    /// Compiles and loads text from `foldwork_cpu::emit`. A cached library starts no process.
    pub fn build(&self, source: &str) -> Result<Library, Error> {
        let cache = self.cache.clone().and_then(Cache::open);
        let key = self.key(source);
        let load_cached = || Library::load(&cache.as_ref()?.find(key)?).ok();
        if let Some(library) = load_cached() {
            return Ok(library);
        }
        let scratch = Scratch::new()
            .or_else(|error| cache.as_ref().map_or(Err(error), |c| Scratch::inside(c.folder())))
            .map_err(Error::Scratch)?;
        let built = self.compile(source, scratch.path())?;
        // Either folder may be on a file system that forbids execution.
        let loaded = Library::load(&built);
        if let Some(cache) = cache.as_ref().filter(|_| self.stores || loaded.is_err()) {
            // A cache that cannot be written costs time, never the result.
            let _ = cache.store(key, &built);
        }
        loaded.or_else(|error| load_cached().ok_or(error))
    }

    fn compile(&self, source: &str, folder: &Path) -> Result<PathBuf, Error> {
        let fail = |message: String| Error::Compiler { command: self.command.clone(), message };
        let (text, library) = (folder.join("kernel.c"), folder.join("kernel.so"));
        fs::write(&text, source).map_err(Error::Scratch)?;
        let mut native_flags = self.native_flags().iter();
        loop {
            let native = native_flags.next();
            let mut command = Command::new(&self.program);
            command.args(&self.flags).args(native).args(REQUIRED_FLAGS);
            command.arg(&text).arg("-o").arg(&library).arg("-lm");
            // The compiler's own temporary files then go when the folder does, even if it is killed.
            command.env("TMPDIR", folder);
            let output = foldwork_cleanup::output(&mut command).map_err(|e| fail(e.to_string()))?;
            if output.status.success() {
                break;
            }
            let printed = String::from_utf8_lossy(&output.stderr);
            // In any language, a compiler names the flag that it refuses, or the flag's value.
            let refuses_native =
                ["native", "-march", "-mcpu"].iter().any(|it| printed.contains(it));
            if native.is_none() || !refuses_native {
                return Err(fail(complaint(output.status, &printed)));
            }
        }
        if !library.is_file() {
            return Err(fail("it wrote no library".to_owned()));
        }
        Ok(library)
    }

    /// Those to try, which are none if the user has named a processor.
    fn native_flags(&self) -> &'static [&'static str] {
        let names_one = |flag: &String| flag.starts_with("-march=") || flag.starts_with("-mcpu=");
        if self.flags.iter().any(names_one) { &[] } else { &NATIVE_FLAGS }
    }

    /// Stands for all that the machine code depends on. A compiler is known by its file, as asking
    /// for its version would cost a process; behind a wrapper such as `ccache`, by both files.
    fn key(&self, source: &str) -> Key {
        let wrapped = self.flags.iter().take_while(|word| !word.starts_with('-'));
        let programs = wrapped.filter_map(|word| find_program(word)).chain([self.program.clone()]);
        let stamps = programs.map(|path| {
            let stamp = fs::metadata(&path).map(|m| (m.ino(), m.len(), m.mtime(), m.mtime_nsec()));
            (path, stamp.ok())
        });
        let flags = (&self.flags, REQUIRED_FLAGS);
        let setting = format!("{:?} {flags:?} {}", stamps.collect::<Vec<_>>(), processor());
        Key::of(&[setting.as_bytes(), source.as_bytes()])
    }
}

/// The kernel's own reason to refuse this compiler, or else the start of what that printed.
fn complaint(status: ExitStatus, printed: &str) -> String {
    let refusal =
        printed.find(REFUSAL).and_then(|start| printed[start..].split(['"', '\n']).next());
    if let Some(refusal) = refusal {
        return format!("{refusal}; set CC to change the compiler or its flags");
    }
    let lines = printed.lines().take(MESSAGE_LINES).flat_map(|line| ["\n", line]);
    format!("{status}{}", lines.collect::<String>())
}

fn find_program(name: &str) -> Option<PathBuf> {
    let runnable = |path: &PathBuf| {
        fs::metadata(path).is_ok_and(|m| m.is_file() && m.permissions().mode() & 0o111 != 0)
    };
    if name.contains('/') {
        return Some(PathBuf::from(name)).filter(runnable);
    }
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(runnable)
}

/// What `-march=native` means here: machines of several kinds may share one home folder.
fn processor() -> String {
    use std::io::{BufRead, BufReader};
    const FIELDS: [&str; 8] =
        ["vendor_id", "cpu family", "model", "flags", "Features", "CPU ", "isa", "cpu\t"];
    let lines = fs::File::open("/proc/cpuinfo").into_iter().flat_map(|f| BufReader::new(f).lines());
    let first_core = lines.map_while(Result::ok).take_while(|line| !line.is_empty());
    let fields = first_core.filter(|line| FIELDS.iter().any(|field| line.starts_with(field)));
    fields.chain([env::consts::ARCH.to_owned()]).collect()
}
