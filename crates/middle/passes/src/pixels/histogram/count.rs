//! Sums over the additions to a histogram.

use super::{Line, Tap};
use crate::analysis::Affine;
use crate::analysis::Interval;
use crate::pixels::evaluator::Evaluator;
use crate::pixels::forms::Reason;
use crate::pixels::tally::{Asked, Item, List};
use foldwork_ir::{BufferId, Expr, ExprId, Stmt, Type, each_stmt};

/// Where an index falls on a line.
pub(super) struct Place {
    /// It counts bins from the line's start, and means nothing off the line.
    pub position: ExprId,
    pub on_line: ExprId,
}

impl Evaluator {
    /// The value of a bin, as an i32.
    pub(super) fn count_bin(&mut self, buffer: BufferId, index: ExprId) -> Result<ExprId, Reason> {
        let mut found = None;
        for line in self.histograms[&buffer].summed.clone() {
            let Some(place) = self.place(index, line) else { continue };
            if self.arena.as_const(place.on_line).is_none() {
                return Err("it is read at an index whose line is not known");
            }
            found = Some((line, place.position));
        }
        let total = self.total(buffer, found.map(|(line, _)| line));
        if self.histograms[&buffer].capacity.is_some() {
            total?;
        }
        let count = match found {
            Some((line, position)) => self.count_up_to(buffer, line, position)?,
            None if self.histograms[&buffer].slides => {
                let list = self.list(buffer, |_, tap| Some((tap.index, tap.weight)));
                let bins = self.slid(&list, self.histograms[&buffer].length, false)?;
                self.slid_bin(&bins, index)
            }
            None => self.sum(buffer, |this, tap| {
                this.build(|f| f.term(tap.index).equals(index).select(f.term(tap.weight), 0).id)
            }),
        };
        if let (Ok(total), Expr::Var(_)) = (total, self.arena[count]) {
            let known = self.interval(count);
            self.ranges.assume(
                count,
                Interval::ints(Type::I32, known.low().max(0), known.high().min(total)),
            );
        }
        Ok(count)
    }

    /// The running sum at a position on a line.
    pub(super) fn count_up_to(
        &mut self,
        buffer: BufferId,
        line: Line,
        position: ExprId,
    ) -> Result<ExprId, Reason> {
        if self.histograms[&buffer].slides {
            let list = self.on_line(buffer, line);
            let sums = self.slid(&list, line.count as usize, true)?;
            return Ok(self.slid_bin(&sums, position));
        }
        Ok(self.sum(buffer, |this, tap| match this.place(tap.index, line) {
            Some(place) => this.build(|f| {
                (f.term(place.position).le(position) & place.on_line)
                    .select(f.term(tap.weight), 0)
                    .id
            }),
            None => this.i32(0),
        }))
    }

    /// The additions to a line, each with its position on it.
    pub(super) fn on_line(&mut self, buffer: BufferId, line: Line) -> List {
        let zero = self.i32(0);
        self.list(buffer, |this, Tap { index, weight }| {
            let place = this.place(index, line)?;
            let weight = this.make(Expr::Select(place.on_line, weight, zero));
            (weight != zero).then_some((place.position, weight))
        })
    }

    /// `None` if `index` is surely off the line.
    pub(super) fn place(&mut self, index: ExprId, line: Line) -> Option<Place> {
        let interval = self.interval(index);
        if interval.high() < line.start || line.last() < interval.low() {
            return None;
        }
        let affine = Affine::of(&self.arena, index);
        let (low, high) = affine.ends(&self.arena, &mut self.ranges);
        let exact = i32::try_from(low).is_ok() && i32::try_from(high).is_ok();
        let offset = affine.constant - line.start;
        let aligned = exact && affine.terms.values().all(|multiple| multiple % line.stride == 0);
        if aligned && offset % line.stride != 0 {
            return None;
        }
        let (start, stride) = (line.start as i64, line.stride as i64);
        let position = self.build(|f| {
            if !aligned {
                return ((f.term(index) - start) / stride).id;
            }
            let terms = affine
                .terms
                .iter()
                .map(|(&atom, multiple)| f.term(atom) * (multiple / line.stride) as i64);
            terms.fold(f.constant((offset / line.stride) as i32), |sum, term| sum + term).id
        });
        let on_line = self.build(|f| {
            let index = f.term(index);
            let between = index.ge(start) & index.le(line.last() as i64);
            if aligned || stride == 1 {
                between
            } else {
                between & ((index - start) % stride).equals(0)
            }
            .id
        });
        (self.arena.as_const(on_line) != Some(false.into())).then_some(Place { position, on_line })
    }

    /// A bound on the whole weight on a line, or on all lines. It fails unless no weight there is
    /// negative and no count can overflow, which together make running sums ascend.
    pub(super) fn total(&mut self, buffer: BufferId, line: Option<Line>) -> Result<i128, Reason> {
        let list = self.list(buffer, |this, Tap { index, weight }| {
            line.is_none_or(|line| this.place(index, line).is_some()).then_some((index, weight))
        });
        if list.items.iter().any(|item| self.interval(item.weight).low() < 0) {
            return Err("a weight may be negative");
        }
        let (total, capacity) = (self.most_weight(&list), self.histograms[&buffer].capacity);
        let fits = total <= capacity.unwrap_or(i128::MAX).min(i32::MAX.into());
        if fits { Ok(total) } else { Err("its counts may overflow") }
    }

    /// Adds up `summand` over all additions.
    fn sum(&mut self, buffer: BufferId, summand: impl Fn(&mut Evaluator, Tap) -> ExprId) -> ExprId {
        let (zero, one) = (self.i32(0), self.i32(1));
        let list = self.list(buffer, |this, tap| {
            Some((summand(this, tap), one)).filter(|&(term, _)| term != zero)
        });
        self.once(Asked::Sum(list.items.clone()), |this| this.tally(&list, vec![zero])[0])
    }

    /// The value and the weight that `item` makes of each addition.
    pub(super) fn list(
        &mut self,
        buffer: BufferId,
        item: impl Fn(&mut Evaluator, Tap) -> Option<(ExprId, ExprId)>,
    ) -> List {
        let histogram = &self.histograms[&buffer];
        let loops = histogram.loops.clone();
        let mut taps: Vec<_> = histogram.taps.iter().map(|&tap| (None, tap)).collect();
        each_stmt(&loops, &mut |stmt| {
            let Stmt::Fold(fold) = stmt else { return };
            for stmt in &fold.body {
                if let Stmt::Store { buffer, index, value: weight } = *stmt
                    && buffer == histogram.marker
                {
                    taps.push((Some(fold.range.index), Tap { index, weight }));
                }
            }
        });
        let items = taps.into_iter().filter_map(|(within, tap)| {
            item(self, tap).map(|(value, weight)| Item { within, value, weight })
        });
        List { items: items.collect(), loops }
    }
}
