//! The threads that a kernel may borrow. They start at the first request, which a small input
//! never makes, and are shared by all kernels in the process.

#![allow(unsafe_code)]

use crate::{IeeeMode, Interrupt};
use rayon_core::{ThreadPool, ThreadPoolBuilder};
use std::ffi::c_void;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

/// As much as a main thread has, since a task may run on either.
const STACK_BYTES: usize = 8 << 20;

/// The number of cores that this process may use.
pub fn all_cores() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}

type Task = unsafe extern "C" fn(env: *const c_void, n: i64);

/// The C side's `fw_pool`.
#[repr(C)]
pub(crate) struct Pool {
    threads: i64,
    run: unsafe extern "C" fn(pool: *const Pool, task: Task, env: *const c_void, tasks: i64),
}

impl Pool {
    pub(crate) fn new(threads: usize) -> Pool {
        Pool { threads: threads.try_into().unwrap_or(i64::MAX), run }
    }
}

struct Job {
    task: Task,
    env: *const c_void,
    tasks: i64,
    next: AtomicI64,
}

// SAFETY: a kernel hands over only tasks that may run at the same time on one `env`.
unsafe impl Sync for Job {}

impl Job {
    fn work(&self) {
        let _mode = IeeeMode::enter();
        while self.do_one() {}
    }

    /// Only the calling thread can learn of an interrupt, so it polls for the others to the end.
    fn share_interruptibly(&self, workers: &ThreadPool, helpers: usize, interrupt: &Interrupt) {
        let (working, all_done) = mpsc::channel::<()>();
        workers.in_place_scope(|scope| {
            for working in std::iter::repeat_n(working, helpers) {
                scope.spawn(move |_| drop((interrupt.during(|| self.work()), working)));
            }
            self.work();
            while all_done.recv_timeout(Duration::from_millis(10)) == Err(RecvTimeoutError::Timeout)
            {
                Interrupt::poll();
            }
        });
    }

    /// Says whether a task was left.
    fn do_one(&self) -> bool {
        let n = self.next.fetch_add(1, Ordering::Relaxed);
        if n < self.tasks {
            // SAFETY: each `n` in range is taken once, and `env` lives until `run` returns.
            unsafe { (self.task)(self.env, n) }
        }
        n < self.tasks
    }
}

unsafe extern "C" fn run(pool: *const Pool, task: Task, env: *const c_void, tasks: i64) {
    // SAFETY: the kernel passes back the pool that it was given.
    let threads = unsafe { (*pool).threads };
    let job = Job { task, env, tasks, next: AtomicI64::new(0) };
    let helpers = usize::try_from(threads.min(tasks) - 1).unwrap_or(0);
    // A scope ends only when its helpers have run, so a call works alone while another has them.
    loop {
        if let Some(workers) = workers(helpers) {
            if let Some(interrupt) = Interrupt::current() {
                return job.share_interruptibly(&workers, helpers, &interrupt);
            }
            return workers.in_place_scope(|scope| {
                (0..helpers).for_each(|_| scope.spawn(|_| job.work()));
                job.work();
            });
        }
        if !job.do_one() {
            return;
        }
    }
}

/// At least `count` idle threads; `None` if none are wanted, or none are to be had just now.
fn workers(count: usize) -> Option<Arc<ThreadPool>> {
    static WORKERS: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);
    if count == 0 {
        return None;
    }
    let mut shared = WORKERS.try_lock().ok()?;
    let process = std::process::id();
    // A forked child inherits the pool without its threads, and must not even stop them.
    std::mem::forget(shared.take_if(|(owner, _)| *owner != process));
    if shared.as_ref().is_some_and(|(_, workers)| Arc::strong_count(workers) > 1) {
        return None;
    }
    if shared.as_ref().is_none_or(|(_, workers)| workers.current_num_threads() < count) {
        let built = ThreadPoolBuilder::new().num_threads(count).stack_size(STACK_BYTES).build();
        *shared = Some((process, Arc::new(built.ok()?)));
    }
    shared.as_ref().map(|(_, workers)| Arc::clone(workers))
}
