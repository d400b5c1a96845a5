//! `exp` of `f32` in `any` order, where multiplications may be fused. It takes about half the
//! instructions of the expansion that all targets share, and three register groups.
//!
//! With `n` the whole number nearest to `x / ln 2`, and `r = x - n ln 2`, it is `2^n` times a
//! polynomial in `r`.

use super::{Shape, Strip};
use crate::lower::Lowering;
use crate::machine::Arg::{Both, Imm, Use};
use crate::machine::{Arg, Inst, Reg};
use foldwork_ir::{BinaryOp, CompareOp, Expr, ExprId, Fold, Range, Type, math};
use std::f32::consts::{LN_2, LOG2_E};

/// Below the first the result is 0, and above the second it is infinite.
const LEAST: f32 = -104.0;
const GREATEST: f32 = 89.0;
/// Adding it to a small number leaves the nearest whole one in the low bits.
const SHIFTER: f32 = 12_582_912.0;
/// Where `n` is at most 0, `2^(n + HEADROOM)` is a normal number.
const HEADROOM: i32 = 32;

/// The result of a fold that is at least each of its terms, NaNs aside.
#[derive(Clone, Copy)]
pub(in crate::lower) struct Peak {
    result: ExprId,
    range: Range,
    term: ExprId,
}

impl Lowering {
    pub(in crate::lower) fn note_peaks(&mut self, fold: &Fold) {
        for state in fold
            .states
            .iter()
            .filter(|_| self.any_order && fold.exit.is_none() && fold.body.is_empty())
        {
            let (arena, own) = (&self.arena, Expr::Var(state.var));
            let term = match arena[state.next] {
                Expr::Binary(BinaryOp::Max | BinaryOp::Maximum, a, b) if arena[a] == own => b,
                Expr::Binary(BinaryOp::Max | BinaryOp::Maximum, a, b) if arena[b] == own => a,
                Expr::Select(test, term, kept) if arena[kept] == own => match arena[test] {
                    Expr::Compare(CompareOp::Lt | CompareOp::Le, a, b)
                        if (a, b) == (kept, term) =>
                    {
                        term
                    }
                    _ => continue,
                },
                _ => continue,
            };
            let result = self.arena.var(state.result);
            self.peaks.push(Peak { result, range: fold.range, term });
        }
    }

    /// For when a store may have changed their terms.
    pub(in crate::lower) fn forget_peaks_in_memory(&mut self) {
        self.peaks.retain(|peak| !self.arena.is_volatile(peak.term));
    }

    /// Whether it is a term less the greatest of them all, as in a softmax.
    fn is_below_peak(&mut self, strip: &Strip, x: ExprId) -> bool {
        let (Expr::Binary(BinaryOp::Sub, own, peak), Some(steps)) = (self.arena[x], strip.range)
        else {
            return false;
        };
        let mut peaks = self.peaks.iter().rev();
        let Some(&Peak { range, term, .. }) = peaks.find(|it| it.result == peak) else {
            return false;
        };
        let index = self.arena.var(steps.index);
        (range.start, range.end) == (steps.start, steps.end)
            && self.arena.ty(index) == self.arena[range.index].ty
            && self.arena.substitute(term, &[(range.index, index)]) == own
    }

    pub(super) fn fused_exp(&mut self, strip: &mut Strip, x: ExprId) -> Reg {
        let (shape, is_bounded) = (strip.shape, self.is_below_peak(strip, x));
        let r = self.clamped(strip, x, is_bounded);
        let bias = if is_bounded { 127 + HEADROOM } else { 2 * 127 };
        let shifter = self.float(SHIFTER + bias as f32);
        let log2_e = self.float(LOG2_E);
        let scaled = self.single(shape, "vfmul.vf", [Use(r), log2_e]);
        let biased = self.single(shape, "vfadd.vf", [Use(scaled), shifter.clone()]);
        let n = self.single(shape, "vfsub.vf", [Use(biased), shifter]);
        // One part of ln 2 errs by a tenth of what the subtraction of the peak may have.
        let (high, low) = math::ln2_parts(Type::F32);
        for part in if is_bounded { vec![LN_2] } else { vec![high as f32, low as f32] } {
            let part = self.float(part);
            self.update(shape, "vfnmsac.vf", r, [part, Use(n)]);
        }
        let power = self.exp_less_one(shape, r);
        // The power of two comes in two steps, so that the result may overflow or be subnormal.
        let (first, second) = if is_bounded {
            (biased, None)
        } else {
            let first = self.single(shape, "vsrl.vi", [Use(biased), Imm(1)]);
            (first, Some(self.single(shape, "vsub.vv", [Use(biased), Use(first)])))
        };
        let first = Use(self.single(shape, "vsll.vi", [Use(first), Imm(23)]));
        self.update(shape, "vfmadd.vv", power, [first.clone(), first]);
        match second {
            Some(second) => {
                let second = self.single(shape, "vsll.vi", [Use(second), Imm(23)]);
                self.single(shape, "vfmul.vv", [Use(power), Use(second)])
            }
            None => {
                let rest = self.float(2f32.powi(-HEADROOM));
                self.single(shape, "vfmul.vf", [Use(power), rest])
            }
        }
    }

    /// A group of its own, in which a NaN stays a NaN.
    fn clamped(&mut self, strip: &mut Strip, x: ExprId, is_bounded: bool) -> Reg {
        let mut lanes = self.vector(strip, x);
        if is_bounded {
            // Negative floats rank as their bits do without a sign, and a subtraction's NaN is positive.
            let least = Use(self.number((LEAST.to_bits() as i32).into()));
            return self.single(strip.shape, "vminu.vx", [Use(lanes), least]);
        }
        for (test, end) in [("vmflt.vf", LEAST), ("vmfgt.vf", GREATEST)] {
            let end = self.float(end);
            let past = self.reshape(strip.shape, 32, Type::Bool, test, &[Use(lanes), end.clone()]);
            lanes = self.lanewise(
                strip.shape,
                Type::F32,
                "vfmerge.vfm",
                &[Use(lanes), end, Arg::Choice(past)],
            );
        }
        lanes
    }

    fn exp_less_one(&mut self, shape: Shape, r: Reg) -> Reg {
        let [rest @ .., leading] = math::EXP_TAIL_F32.map(|it| self.float(it as f32));
        let mut sum = self.single(shape, "vfmul.vf", [Use(r), leading]);
        for coefficient in rest.into_iter().rev() {
            sum = self.single(shape, "vfadd.vf", [Use(sum), coefficient]);
            sum = self.single(shape, "vfmul.vv", [Use(sum), Use(r)]);
        }
        self.update(shape, "vfmadd.vv", sum, [Use(r), Use(r)]);
        sum
    }

    fn float(&mut self, number: f32) -> Arg {
        let id = self.arena.constant(number);
        Use(self.scalar(id))
    }

    fn single(&mut self, shape: Shape, name: &str, sources: [Arg; 2]) -> Reg {
        self.lanewise(shape, Type::F32, name, &sources)
    }

    fn update(&mut self, shape: Shape, name: &str, group: Reg, [a, b]: [Arg; 2]) {
        self.emit(Inst::new(name, [Both(group), a, b]).needing(shape.config(Some(32))));
    }
}
