//! Work without the GIL, which Ctrl-C can interrupt and a fork cannot break.
//!
//! Compiled code cannot be stopped part of the way. So long work goes to a thread of its own, while
//! the main thread, the only one that Python gives signals to, waits and looks for them. Work that
//! is interrupted runs on to its end, and owns all that it uses. A `while` may have no end, so it
//! alone asks now and then whether to stop.

use crate::error::MachineError;
use foldwork::{Interrupt, Steps};
use pyo3::prelude::*;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use std::{panic, process, thread};

/// Fewer steps than this take less time than passing the GIL to another thread and back.
pub(crate) const INSTANT_STEPS: f64 = 4096.0;

/// The fastest kernels take a millisecond for this many steps, which pays for a thread, and the
/// slowest about a second.
pub(crate) const LONG_STEPS: f64 = (1u64 << 26) as f64;

const PATIENCE: Duration = Duration::from_millis(20);

/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// Whether a run can stay on the calling thread.
pub(crate) fn is_short(steps: Steps) -> bool {
    steps.count < LONG_STEPS
}

/// Does a run that [is short](is_short), but for its `while` loops.
pub(crate) fn here<T: Send>(
    py: Python,
    steps: Steps,
    work: impl FnOnce() -> T + Send,
) -> PyResult<T> {
    match steps {
        Steps { is_open: true, .. } => interruptibly(py, work),
        Steps { count, .. } if count < INSTANT_STEPS => Ok(work()),
        _ => Ok(py.detach(work)),
    }
}

/// Does work on this thread, and runs Python's signal handlers while it is in a `while` loop.
pub(crate) fn interruptibly<T: Send>(py: Python, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    let raised = Arc::new(OnceLock::new());
    let kept = Arc::clone(&raised);
    let interrupt = Interrupt::asking(move || {
        Python::try_attach(|py| py.check_signals().err())
            .flatten()
            .map(|error| kept.set(error))
            .is_some()
    });
    let result = py.detach(|| interrupt.during(work));
    raised.get().map_or(Ok(result), |error| Err(error.clone_ref(py)))
}

/// Does work that may take long.
pub(crate) fn run<T: Send + 'static>(
    py: Python,
    work: impl FnOnce() -> T + Send + 'static,
) -> PyResult<T> {
    if !is_main_thread(py)? {
        return Ok(py.detach(work));
    }
    let (done, finished) = mpsc::channel::<()>();
    let finished = Mutex::new(finished);
    let interrupt = Interrupt::asking(|| false);
    let its_interrupt = interrupt.clone();
    let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let _closes_the_channel = done;
        its_interrupt.during(work)
    });
    let worker = worker.map_err(|error| MachineError::new_err(format!("no thread: {error}")))?;
    let wait = || finished.lock().map(|it| it.recv_timeout(PATIENCE)).ok();
    while py.detach(wait) == Some(Err(RecvTimeoutError::Timeout)) {
        py.check_signals().inspect_err(|_| {
            interrupt.raise();
            clean_up_at_exit()
        })?;
    }
    Ok(worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
}

fn is_main_thread(py: Python) -> PyResult<bool> {
    let threading = py.import("threading")?;
    Ok(threading.call_method0("current_thread")?.is(threading.call_method0("main_thread")?))
}

/// A compilation and a fork each count themselves, and then look for the other. So one of the two
/// always gives way, whoever has the GIL.
static COMPILING: AtomicUsize = AtomicUsize::new(0);
static FORKING: AtomicUsize = AtomicUsize::new(0);

struct Compiling;

impl Compiling {
    fn start(py: Python) -> Compiling {
        loop {
            COMPILING.fetch_add(1, Ordering::SeqCst);
            let counted = Compiling;
            if FORKING.load(Ordering::SeqCst) == 0 {
                return counted;
            }
            drop(counted);
            wait_for_none(py, &FORKING);
        }
    }
}

impl Drop for Compiling {
    fn drop(&mut self) {
        COMPILING.fetch_sub(1, Ordering::SeqCst);
    }
}

fn wait_for_none(py: Python, count: &AtomicUsize) {
    while count.load(Ordering::SeqCst) > 0 {
        py.detach(|| thread::sleep(Duration::from_millis(1)));
    }
}

/// Does work that may check or compile a program, and so may hold the program's lock for long.
pub(crate) fn compile<T: Send + 'static>(
    py: Python,
    work: impl FnOnce() -> T + Send + 'static,
) -> PyResult<T> {
    let counted = Compiling::start(py);
    run(py, move || {
        let _counted = counted;
        work()
    })
}

/// A fork's child would inherit locks that no thread of its own releases. So compilations finish
/// first, and none starts until the fork is over.
#[pyfunction]
pub(crate) fn before_fork(py: Python) {
    FORKING.fetch_add(1, Ordering::SeqCst);
    wait_for_none(py, &COMPILING);
}

#[pyfunction]
pub(crate) fn after_fork_in_parent() {
    // The module may have been imported while the fork was under way.
    _ = FORKING.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |forks| forks.checked_sub(1));
}

/// The other threads that were counted are not in this process.
#[pyfunction]
pub(crate) fn after_fork_in_child() {
    COMPILING.store(0, Ordering::SeqCst);
    FORKING.store(0, Ordering::SeqCst);
}

/// Interrupted work may have a compiler or an emulator running, and a scratch folder.
#[allow(unsafe_code)]
pub(crate) fn clean_up_at_exit() {
    static INTERRUPTED_PROCESS: AtomicU32 = AtomicU32::new(0);
    extern "C" fn clean_up() {
        if INTERRUPTED_PROCESS.load(Ordering::Relaxed) == process::id() {
            foldwork_cleanup::abandon();
        }
    }
    if INTERRUPTED_PROCESS.swap(process::id(), Ordering::Relaxed) == 0 {
        // SAFETY: the caller holds the GIL, and the function uses nothing of Python's.
        unsafe { pyo3::ffi::Py_AtExit(Some(clean_up)) };
    }
}
