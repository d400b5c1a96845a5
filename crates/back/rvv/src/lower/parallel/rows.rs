//! Short rows of a constant length. Each is reduced on its own, into one lane of a group of rows,
//! so that the seeds, the epilogue and the stores are vector work and no result visits a scalar.

use crate::lower::Lowering;
use crate::lower::fold::{Share, Total};
use crate::lower::scopes::Scope;
use crate::lower::vector::{Strip, mnemonic};
use crate::machine::Arg::{Both, Imm, Use};
use crate::machine::{Inst, Reg};
use foldwork_ir::{ExprId, Fold, Parallel, Range, Stmt, Type, VarId};

/// The results of a group wait in `v1` to `v7`, and one register more.
const MOST_ROWS: i64 = 8;

/// More groups than this are a loop.
const MOST_UNROLLED: i64 = 4;

/// A longer row gains nothing from a group.
const MOST_ROW_BYTES: i64 = 512;

#[derive(Clone, Copy)]
struct Rows<'a> {
    each: &'a Parallel,
    fold: &'a Fold,
    total: Total,
    /// A seed that serves every row, in element 0.
    head: Option<Reg>,
}

impl Lowering {
    /// Declines, unless the body is one short reduction and then stores.
    pub(super) fn by_row_group(&mut self, each: &Parallel) -> bool {
        let [Stmt::Fold(fold), rest @ ..] = &each.body[..] else { return false };
        let (Some(rows), Some(length @ 1..)) = (self.trips(each.range), self.trips(fold.range))
        else {
            return false;
        };
        let Some([Share::Totals(states)]) =
            self.shares(fold).and_then(|s| <[_; 1]>::try_from(s).ok())
        else {
            return false;
        };
        let [(_, total)] = states[..] else { return false };
        let ty = self.arena.ty(total.term);
        let suits = rest.iter().all(|stmt| matches!(stmt, Stmt::Store { .. }))
            && total.is_one_instruction(&self.arena)
            && length <= MOST_ROW_BYTES / ty.bytes() as i64
            && self.is_small([total.term]);
        if suits {
            self.vectorise(Some(length), |this| this.row_groups(each, fold, total, rows));
        }
        suits
    }

    fn row_groups(&mut self, each: &Parallel, fold: &Fold, total: Total, count: i64) {
        self.note_totals(fold, &[(0, total)]);
        let size = MOST_ROWS.min((self.vlen / self.arena.ty(total.term).bits()).into());
        let head = if self.arena.uses(total.seed, |var| var == each.range.index) {
            let identity = total.identity(&mut self.arena);
            (!total.is_idempotent() && !total.ordered).then(|| self.head(identity))
        } else {
            // If the rows need a test of VLEN, its `vsetvli` can serve the seed too.
            if let Some([(_, lanes), ..]) = self.fixed_strips(fold.range, true).as_deref() {
                self.fixed_shape(*lanes, self.ratio);
            }
            Some(self.head(total.seed))
        };
        let rows = Rows { each, fold, total, head };
        let start = each.range.start;
        let mut written = 0;
        if count / size > MOST_UNROLLED {
            let index = self.arena.new_var("group", Type::I64);
            let (zero, end) = (self.arena.constant(0i64), self.arena.constant(count / size));
            let group = self.arena.var(index);
            let first = self.build(group, |group| group * size + start);
            self.count(Range { index, start: zero, end }, |this| this.row_group(rows, first, size));
            written = count / size * size;
        }
        for row in (written..count).step_by(size as usize) {
            let first = self.build(start, |start| start + row);
            self.scoped(Scope::Plain, |this| this.row_group(rows, first, size.min(count - row)));
        }
    }

    fn row_group(&mut self, Rows { each, fold, total, head }: Rows, first: ExprId, size: i64) {
        let (ty, index) = (self.arena.ty(total.term), each.range.index);
        let has_own_seeds = self.arena.uses(total.seed, |var| var == index);
        let mut heads = vec![head; size as usize];
        if has_own_seeds && total.ordered {
            self.across_rows(index, first, size, ty, |this, strip| {
                let seeds = this.vector(strip, total.seed);
                heads[0] = Some(seeds);
                for row in 1..size {
                    let sources = [Use(seeds), Imm(row)];
                    heads[row as usize] =
                        Some(this.lanewise(strip.shape, ty, "vslidedown.vi", &sources));
                }
            });
        }
        let mut totals = Vec::new();
        for (row, head) in (0..).zip(heads) {
            let at = self.build(first, |first| first + row);
            let term = self.arena.substitute(total.term, &[(index, at)]);
            totals.push((Total { term, ..total }, head));
        }
        let results = self.row_totals(fold.range, &totals);
        self.across_rows(index, first, size, ty, |this, strip| {
            let mut totals = results[0];
            for (row, &result) in (0..).zip(&results).skip(1) {
                let slide = Inst::new("vslideup.vi", [Both(totals), Use(result), Imm(row)]);
                this.emit(slide.needing(strip.shape.config(Some(ty.bits()))));
            }
            if has_own_seeds && !total.ordered {
                let sources = [Use(totals), Use(this.vector(strip, total.seed))];
                totals = this.lanewise(strip.shape, ty, mnemonic(total.op, ty) + ".vv", &sources);
                this.annotate("each row's seed joins");
            }
            strip.bind(fold.states[0].result, totals);
            this.vector_block(strip, &each.body[1..]);
        });
    }

    /// Runs `body` with a row in each lane of one register. Its types do not count towards LMUL.
    fn across_rows(
        &mut self,
        index: VarId,
        first: ExprId,
        size: i64,
        ty: Type,
        body: impl FnOnce(&mut Self, &mut Strip),
    ) {
        let widest = self.widest;
        let mut strip = Strip::new(index, first, self.fixed_shape(size, ty.bits()));
        body(self, &mut strip);
        self.widest = widest;
    }
}
