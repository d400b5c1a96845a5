use foldwork_cleanup::Scratch;
use foldwork_ir::{Arguments, Kernel, Role, Type, Value, Verified};
use foldwork_native::{Compiler, Error, Library};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// Adds 1 to each of N counters, in each of 500 rounds.
const COUNTER: &str = "
#include <stdint.h>
typedef struct fw_pool {
  int64_t threads;
  void (*run)(const struct fw_pool *, void (*)(const void *, int64_t), const void *, int64_t);
} fw_pool;
static void count(const void *env, int64_t n) { ((int64_t *)env)[n]++; }
int fw_entry(void *const *args, const fw_pool *pool) {
  int64_t size = *(int64_t *)args[0];
  if (size == 13) return 1;
  for (int round = 0; round < 500; round++) {
    if (pool) pool->run(pool, count, args[1], size);
    else for (int64_t n = 0; n < size; n++) count(args[1], n);
  }
  return 0;
}";

fn signature() -> Verified {
    let mut kernel = Kernel::new("counter");
    let size = kernel.arena.new_var("N", Type::I64);
    kernel.params.push(size);
    let extent = kernel.arena.var(size);
    kernel.arena.new_buffer("counts", Type::I64, vec![extent], Role::Output);
    kernel.verify().unwrap()
}

fn count(library: &Library, size: i64, room: usize, threads: usize) -> Result<Vec<i64>, Error> {
    let mut counts = vec![0i64; room];
    let outputs = vec![bytemuck::cast_slice_mut(&mut counts)];
    let mut arguments = Arguments { params: vec![Value::from(size)], inputs: vec![], outputs };
    library.call(&signature(), &mut arguments, threads).map(|()| counts)
}

/// A compiler that logs each of its runs, with a cache of its own.
struct Bench(Scratch);

impl Bench {
    fn new() -> Bench {
        let bench = Bench(Scratch::new().unwrap());
        let script = format!("echo \"$@\" >> {:?}\nexec cc \"$@\"\n", bench.path("log"));
        fs::write(bench.path("cc.sh"), script).unwrap();
        bench
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn build(&self, flags: &str) {
        let compiler = Compiler::new(&format!("sh {:?} {flags}", self.path("cc.sh"))).unwrap();
        let library = compiler.with_cache(Some(self.path("cache"))).build(COUNTER).unwrap();
        assert_eq!(count(&library, 2, 2, 1).unwrap(), [500, 500]);
    }

    fn runs(&self) -> Vec<String> {
        fs::read_to_string(self.path("log")).unwrap().lines().map(str::to_owned).collect()
    }
}

fn files(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn each_task_runs_once_and_bad_sizes_are_errors() {
    let library = Compiler::new("cc").unwrap().with_cache(None).build(COUNTER).unwrap();
    for (size, threads) in [(5, 1), (0, 2), (1, 2), (100, 2), (3, 7), (100, 7)] {
        assert_eq!(count(&library, size as i64, size, threads).unwrap(), vec![500; size]);
    }
    assert!(matches!(count(&library, 9, 8, 1), Err(Error::Call(_))));
    assert!(matches!(count(&library, 13, 13, 1), Err(Error::Sizes)));
}

#[test]
fn the_cache_is_private_and_keyed_by_flags() {
    let bench = Bench::new();
    for flags in ["", "", "-O1", "-O1", ""] {
        bench.build(flags);
    }
    let runs = bench.runs();
    assert_eq!(runs.len(), 2);
    assert!(runs[0].contains("-O2 -march=native") && runs[0].contains("-ffp-contract=off"));
    assert!(!runs[1].contains("-O2"));
    assert_eq!(fs::metadata(bench.path("cache")).unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_damaged_entry_is_compiled_again() {
    let bench = Bench::new();
    bench.build("");
    for file in files(&bench.path("cache")) {
        let bytes = fs::read(&file).unwrap();
        fs::write(&file, &bytes[..bytes.len() / 2]).unwrap();
        bench.build("");
    }
    bench.build("");
    assert_eq!(bench.runs().len(), 3);
}

#[test]
fn a_cache_that_is_shared_or_cannot_be_made_is_passed_over() {
    let bench = Bench::new();
    fs::write(bench.path("cache"), "not a folder").unwrap();
    bench.build("");
    fs::remove_file(bench.path("cache")).unwrap();
    fs::create_dir(bench.path("cache")).unwrap();
    fs::set_permissions(bench.path("cache"), Permissions::from_mode(0o777)).unwrap();
    bench.build("");
    assert!(files(&bench.path("cache")).is_empty());
}

#[test]
fn eight_builds_at_once_leave_one_entry() {
    let bench = Bench::new();
    std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(|| bench.build("")))));
    assert_eq!(files(&bench.path("cache")).len(), 2);
}

#[test]
fn a_missing_failing_or_unsound_compiler_is_told_apart() {
    assert!(matches!(Compiler::new("no-such-compiler -O2"), Err(Error::NoCompiler { .. })));
    for command in ["cc -ffast-math", "clang -fno-honor-infinities", "clang -fno-honor-nans"] {
        assert!(Compiler::new(command).err().unwrap().to_string().contains("would change"));
    }
    let failure = Compiler::new("cc").unwrap().with_cache(None).build("#error planted");
    assert!(failure.err().unwrap().to_string().contains("planted"));
    let silent = Compiler::new("true").unwrap().with_cache(None).build(COUNTER);
    assert!(silent.err().unwrap().to_string().contains("no library"));
}

/// Such a compiler's library is for another processor, so all goes well until it is loaded.
#[test]
#[ignore = "needs gcc for RISC-V and for POWER"]
fn a_compiler_that_refuses_march_native_does_without_it() {
    for cc in ["riscv64-linux-gnu-gcc", "powerpc64le-linux-gnu-gcc"] {
        let build = |command: &str| Compiler::new(command).unwrap().with_cache(None).build(COUNTER);
        assert!(matches!(build(cc), Err(Error::Load(_))), "{cc}");
        assert!(matches!(build(&format!("{cc} -march=native")), Err(Error::Compiler { .. })));
    }
}
