//! A bar on standard error, if that is a terminal and the job turns out to be long.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::cell::RefCell;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_millis(400);
const TICKS: u64 = 1000;

pub(crate) struct Progress {
    started: Instant,
    bar: RefCell<Option<ProgressBar>>,
}

impl Progress {
    pub(crate) fn new() -> Progress {
        Progress { started: Instant::now(), bar: RefCell::new(None) }
    }

    /// `done` runs from 0 to 1 in each stage.
    pub(crate) fn show(&self, stage: &'static str, done: f64) {
        if self.started.elapsed() < PATIENCE {
            return;
        }
        let mut bar = self.bar.borrow_mut();
        let bar = bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{msg:10} {bar:40} {percent:>3}%");
            let bar = ProgressBar::new(TICKS).with_style(style.expect("the template is sound"));
            bar.with_finish(ProgressFinish::AndClear)
        });
        bar.set_message(stage);
        bar.set_position((done * TICKS as f64) as u64);
    }

    /// Call it before printing.
    pub(crate) fn clear(&self) {
        self.bar.take();
    }
}
