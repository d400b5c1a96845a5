//! Parallel loops. In a nest, one loop gets the lanes, and the others stay loops.

mod choice;
mod reciprocals;
mod rows;

use super::Lowering;
use super::scopes::Scope;
use super::strips::Stepping;
use super::vector::Strip;
use foldwork_ir::{Parallel, Stmt, each_stmt};

impl Lowering {
    pub(super) fn parallel(&mut self, each: &Parallel) {
        let each = &Parallel { range: self.pin_range(each.range), body: each.body.clone() };
        if self.trips(each.range) == Some(0) {
            return;
        }
        if self.takes_lanes(each) {
            match self.with_reciprocals(each) {
                Some((suits, fast)) => self
                    .either(suits, |this, suits| this.by_strip(if suits { &fast } else { each })),
                None => self.by_strip(each),
            }
        } else if !self.by_row_group(each) {
            self.count(each.range, |this| this.block(&each.body));
        }
    }

    fn by_strip(&mut self, Parallel { range, body }: &Parallel) {
        let range = *range;
        let values = body.iter().map(|stmt| match stmt {
            Stmt::Let { value, .. } | Stmt::Store { value, .. } => Some(*value),
            _ => None,
        });
        let small = values.collect::<Option<Vec<_>>>().is_some_and(|values| self.is_small(values));
        let mut folds = "";
        each_stmt(body, &mut |stmt| {
            if matches!(stmt, Stmt::Fold(fold) if !fold.states.is_empty()) {
                folds = " Each lane runs its own folds, with no reduction instruction.";
            }
        });
        self.vectorise(self.trips(range), |this| {
            this.note(format!(
                "Loop over {}: an iteration in each lane ({}).{folds}",
                this.describe(range),
                this.describe_strip()
            ));
            if let Some(strips) = this.fixed_strips(range, small) {
                for (first, lanes) in strips {
                    let mut strip =
                        Strip::new(range.index, first, this.fixed_shape(lanes, this.ratio));
                    strip.range = Some(range);
                    this.scoped(Scope::Plain, |this| this.vector_block(&mut strip, body));
                }
                return;
            }
            this.unless_empty(range, |this| {
                let trips = this.build(range.end, |end| end - range.start);
                let width = this.first_length(trips);
                let stepping = Stepping {
                    width,
                    spacing: None,
                    unrolled: small,
                    in_pairs: false,
                    keeps_tail: false,
                };
                this.strips(range, stepping, |this, strip| this.vector_block(strip, body));
            });
        });
    }
}
