//! Stopping a loop that may never end. Such a loop polls, and is left if the answer is yes; the
//! kernel then runs out, and whoever stopped it discards the results.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

/// The time between two questions.
const PATIENCE: Duration = Duration::from_millis(20);

/// A way to stop the runs of one thread, with the threads that they borrow.
#[derive(Clone)]
pub struct Interrupt(Arc<Shared<dyn Fn() -> bool + Send + Sync>>);

struct Shared<Ask: ?Sized> {
    is_raised: AtomicBool,
    asker: ThreadId,
    last_asked: Mutex<Option<Instant>>,
    ask: Ask,
}

thread_local! {
    static CURRENT: RefCell<Option<Interrupt>> = const { RefCell::new(None) };
}

impl Interrupt {
    /// `ask` says whether to stop. It is called on this thread alone, and only during a long loop.
    pub fn asking(ask: impl Fn() -> bool + Send + Sync + 'static) -> Interrupt {
        let asker = thread::current().id();
        Interrupt(Arc::new(Shared { is_raised: false.into(), asker, last_asked: None.into(), ask }))
    }

    /// Says stop from now on.
    pub fn raise(&self) {
        self.0.is_raised.store(true, Ordering::Relaxed);
    }

    /// Does `work`, whose kernels it may stop.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<Interrupt>);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _restore = Restore(CURRENT.replace(Some(self.clone())));
        work()
    }

    pub(crate) fn current() -> Option<Interrupt> {
        CURRENT.with_borrow(Clone::clone)
    }

    /// Whether the kernel that this thread is running is to stop.
    pub fn poll() -> bool {
        let Some(interrupt) = Interrupt::current() else { return false };
        let Shared { is_raised, asker, ask, .. } = &*interrupt.0;
        if !is_raised.load(Ordering::Relaxed)
            && *asker == thread::current().id()
            && interrupt.is_due()
            && ask()
        {
            interrupt.raise();
        }
        is_raised.load(Ordering::Relaxed)
    }

    fn is_due(&self) -> bool {
        let mut last_asked = self.0.last_asked.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        let is_due = now - *last_asked.get_or_insert(now) >= PATIENCE;
        if is_due {
            *last_asked = Some(now);
        }
        is_due
    }
}
