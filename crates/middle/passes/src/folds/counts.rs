//! What became of the steps of a loop that guesses or skips, in one run.

use super::guess;
use foldwork_ir::{BufferId, Builder, ExprId, Formula, Role, Type};

/// An output of three `i64`s, which is named after the loop's states and starts as zeros.
#[derive(Clone, Copy)]
pub struct Counts(Option<BufferId>);

#[derive(Clone, Copy)]
pub(super) enum Count {
    Steps,
    /// In segments from a guess, or passed over by a search.
    Split,
    /// Of those, the steps that were then run as written after all.
    Again,
}

const GUESSED: &str = "guessed: ";
const SKIPPED: &str = "skipped: ";

impl Counts {
    pub const LENGTH: usize = 3;

    pub(super) const NONE: Counts = Counts(None);

    pub(super) fn new(out: &mut Builder, is_guess: bool, subject: &str) -> Counts {
        let (name, shape) =
            ([SKIPPED, GUESSED][usize::from(is_guess)], vec![out.constant(Counts::LENGTH as i64)]);
        Counts(Some(out.new_buffer(format!("{name}{subject}"), Type::I64, shape, Role::Output)))
    }

    pub(super) fn add(self, out: &mut Builder, count: Count, steps: ExprId) {
        let (Some(buffer), f) = (self.0, Formula::new(out)) else { return };
        let place = f.constant(count as i64);
        let [place, total] =
            [place, place.load_from(buffer) + f.term(steps).cast(Type::I64)].map(|it| it.id);
        out.store(buffer, place, total);
    }

    /// In words, from the output's name and its values.
    pub fn describe(name: &str, [steps, split, again]: [i64; Counts::LENGTH]) -> Option<String> {
        let share = |n: i64| {
            format!("{n} of {steps} steps ({:.1}%)", 100.0 * n as f64 / steps.max(1) as f64)
        };
        Some(match name.strip_prefix(GUESSED) {
            Some(subject) if steps < guess::LEAST_STEPS => {
                format!("On this data, {subject} ran in order: {steps} steps are too few to guess.")
            }
            Some(subject) if split == 0 => format!(
                "On this data, {subject} ran in order: it did not forget soon enough for {steps} steps."
            ),
            Some(subject) => format!(
                "On this data, {subject} took {} from a guess, and {} had to be run again.",
                share(split),
                share(again)
            ),
            None => format!(
                "On this data, {} passed over {}.",
                name.strip_prefix(SKIPPED)?,
                share(split)
            ),
        })
    }
}
