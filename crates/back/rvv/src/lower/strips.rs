//! Cuts a range into strips, and chooses how many registers a strip's values take.

use super::Lowering;
use super::boundary::VLEN_TOO_SMALL;
use super::scopes::Scope;
use super::vector::{Shape, Strip};
use crate::machine::Arg::{Def, Use};
use crate::machine::{self, Avl, Class, Inst, Kind, Reg};
use foldwork_ir::{Expr, ExprId, Range, Stored, Type};

/// Strips, or pairs of them, in each trip of an unrolled loop.
const UNROLL: i64 = 4;

/// A strip of more operations gains too little from being repeated in the code.
const SMALL_STRIP: usize = 16;

/// A range of constant length is written out if it takes no more strips.
const MOST_FIXED_STRIPS: i64 = 8;

/// Which steps a loop of strips visits, and how.
#[derive(Clone, Copy)]
pub(super) struct Stepping {
    /// The lanes of a whole strip, from [`Lowering::first_length`].
    pub(super) width: Reg,
    /// Strips start this many steps apart. Without it they leave no gaps.
    pub(super) spacing: Option<i64>,
    pub(super) unrolled: bool,
    /// Whether the body can take two whole strips at once, where it is unrolled.
    pub(super) in_pairs: bool,
    /// Whether the lanes beyond a short strip hold partial results.
    pub(super) keeps_tail: bool,
}

/// The registers that control a loop of strips.
#[derive(Clone, Copy)]
struct Progress {
    range: Range,
    first: Reg,
    left: Reg,
}

impl Lowering {
    /// Writes vector code at the greatest LMUL at which nothing spills, or at the one that the user
    /// chose. No vector outlives `write`, and no strip has a use for more than `most_lanes`.
    pub(super) fn vectorise<T>(
        &mut self,
        most_lanes: Option<i64>,
        mut write: impl FnMut(&mut Self) -> T,
    ) -> T {
        let mark = self.mark();
        (self.ratio, self.widest) = (64, 8);
        write(self);
        let (widest, vlen) = (self.widest, self.vlen);
        let suffices = |lmul: &u32| most_lanes.is_some_and(|n| n <= (vlen * lmul / widest).into());
        let mut lmul = self.lmul.or([1, 2, 4].into_iter().find(suffices)).unwrap_or(8);
        loop {
            self.rewind(&mark);
            self.ratio = widest / lmul;
            let result = write(self);
            if lmul == 1 || self.lmul.is_some() || machine::vectors_fit(self.code_since(&mark)) {
                return result;
            }
            lmul /= 2;
        }
    }

    /// The lanes of a whole strip at the least VLEN.
    pub(super) fn lanes(&self) -> i64 {
        (self.vlen / self.ratio).into()
    }

    pub(super) fn describe_strip(&self) -> String {
        let (sew, lmul) = (self.widest, (self.widest / self.ratio).max(1));
        format!("e{sew}, m{lmul}: {} lanes at VLEN {}", self.lanes(), self.vlen)
    }

    /// Whether a strip that computes `roots` is short enough to repeat.
    pub(super) fn is_small(&self, roots: impl IntoIterator<Item = ExprId>) -> bool {
        let is_half = |id| {
            self.has_zvfh
                && matches!(self.arena.call(id), Some((Stored::FROM_HALF, &[raw])) if matches!(self.arena[raw], Expr::Load(..)))
        };
        let is_leaf = |id| {
            matches!(self.arena[id], Expr::Load(..) | Expr::Const(_) | Expr::Var(_)) || is_half(id)
        };
        self.arena.post_order(roots, is_leaf).len() <= SMALL_STRIP
    }

    /// The longest range that is written out.
    pub(super) fn most_fixed_steps(&self, small: bool) -> i64 {
        self.lanes() * if small { MOST_FIXED_STRIPS } else { 1 }
    }

    /// The first step and the length of each strip, if `range` is best written out.
    pub(super) fn fixed_strips(&mut self, range: Range, small: bool) -> Option<Vec<(ExprId, i64)>> {
        let (trips, lanes) = (self.trips(range)?, self.lanes());
        if trips > self.most_fixed_steps(small) {
            return None;
        }
        let strip = |n| (self.build(range.start, |start| start + n), lanes.min(trips - n));
        Some((0..trips).step_by(lanes as usize).map(strip).collect())
    }

    /// Exactly `lanes` lanes. If they need more than the least VLEN, the function first tests for it.
    pub(super) fn fixed_shape(&mut self, lanes: i64, ratio: u32) -> Shape {
        let vlen = (lanes as u32 * ratio).next_power_of_two();
        // A test must stand where all later code passes it.
        let is_straight = self.levels.iter().all(|level| matches!(level.scope, Scope::Plain));
        let level = if is_straight || vlen <= self.checked_vlen { self.depth } else { 0 };
        let count = self.at(level, |this| this.number(lanes));
        let length = if lanes < 32 { Avl::Imm(lanes as u32) } else { Avl::Reg(count) };
        let shape = Shape { length, ratio, keeps_tail: false };
        if vlen > self.checked_vlen {
            self.checked_vlen = vlen;
            self.at(level, |this| {
                let (granted, fail) =
                    (this.registers.fresh(Class::Int, 1), this.refusal(VLEN_TOO_SMALL));
                this.set_length(granted, count, shape);
                this.jump_if("bne", granted, count, fail);
                this.annotate(format!("needs VLEN >= {vlen}"));
            });
        }
        shape
    }

    /// The `vl` that the machine grants for `wanted` lanes. It grants no more for fewer.
    pub(super) fn first_length(&mut self, wanted: ExprId) -> Reg {
        let (wanted, granted) = (self.scalar(wanted), self.registers.fresh(Class::Int, 1));
        self.set_length(granted, wanted, self.shape(granted));
        granted
    }

    /// The shape whose length, at most VLMAX, is in a register.
    pub(super) fn shape(&self, length: Reg) -> Shape {
        Shape { length: Avl::Reg(length), ratio: self.ratio, keeps_tail: false }
    }

    /// Runs `body` on each strip of `range`, which is pinned and not empty.
    pub(super) fn strips(
        &mut self,
        range: Range,
        stepping: Stepping,
        mut body: impl FnMut(&mut Self, &mut Strip),
    ) {
        let trips = self.build(range.end, |end| end - range.start);
        let progress =
            Progress { range, first: self.variable(range.start), left: self.variable(trips) };
        let width = self.name("width", stepping.width, Type::I64);
        self.scoped(Scope::Loop(Some(range)), |this| {
            let (rest, done) = (this.label("strip"), this.label("done"));
            if stepping.unrolled {
                let step = stepping.spacing.map_or(width, |spacing| this.arena.constant(spacing));
                let together = if stepping.in_pairs { 2 } else { 1 };
                let stride = this.build(step, |step| step * together);
                let enough = this.build(stride, |stride| stride * UNROLL);
                let least = match stepping.spacing {
                    Some(_) => this.build(step, |step| step * (UNROLL - 1) + width),
                    None => enough,
                };
                let (least, head) = (this.scalar(least), this.label("whole"));
                let shape = this.shape(stepping.width);
                this.jump_if("blt", progress.left, least, rest);
                this.emit(Inst::pseudo(Kind::Configure, []).needing(shape.config(None)));
                this.place(head);
                let mut whole = |this: &mut Self, strip: &mut Strip| {
                    strip.is_pair = stepping.in_pairs;
                    body(this, strip);
                };
                for _ in 0..UNROLL {
                    this.strip(progress, shape, &mut whole, |_| stride);
                }
                this.use_up(progress, enough);
                this.jump_if("bge", progress.left, least, head);
                this.jump_if("bge", Reg::ZERO, progress.left, done);
            }
            this.place(rest);
            this.any_strip(progress, stepping, &mut body);
            this.jump_if("blt", Reg::ZERO, progress.left, rest);
            this.place(done);
        });
    }

    /// A strip of as many of the remaining steps as the machine grants.
    fn any_strip(
        &mut self,
        progress: Progress,
        stepping: Stepping,
        body: &mut impl FnMut(&mut Self, &mut Strip),
    ) {
        let length = self.registers.fresh(Class::Int, 1);
        let shape = Shape { keeps_tail: stepping.keeps_tail, ..self.shape(length) };
        let mut wanted = progress.left;
        if stepping.spacing.is_some() {
            // Each step has its own lane, so the machine must be left no choice of length.
            wanted = self.copy(wanted);
            self.unless("bge", stepping.width, wanted, |this| {
                this.emit(Inst::copy(wanted, stepping.width))
            });
        }
        self.set_length(length, wanted, shape);
        self.strip(progress, shape, body, |this| {
            let step = match stepping.spacing {
                Some(spacing) => this.arena.constant(spacing),
                None => this.name("vl", length, Type::I64),
            };
            this.use_up(progress, step);
            step
        });
    }

    /// Runs `body` on one strip, and moves on by the steps that `step` gives.
    fn strip(
        &mut self,
        Progress { range, first, .. }: Progress,
        shape: Shape,
        body: &mut impl FnMut(&mut Self, &mut Strip),
        step: impl FnOnce(&mut Self) -> ExprId,
    ) {
        self.scoped(Scope::Plain, |this| {
            this.bind(range.index, first);
            let mut strip = Strip::new(range.index, this.arena.var(range.index), shape);
            strip.range = Some(range);
            body(this, &mut strip);
            let step = step(this);
            this.advance(first, step);
        });
    }

    fn use_up(&mut self, progress: Progress, steps: ExprId) {
        let change = self.build(steps, |steps| -steps);
        self.increase(progress.left, change);
    }

    fn set_length(&mut self, granted: Reg, wanted: Reg, shape: Shape) {
        let inst = Inst::pseudo(Kind::SetLength, [Def(granted), Use(wanted)]);
        self.emit(inst.needing(shape.config(None)));
    }
}
