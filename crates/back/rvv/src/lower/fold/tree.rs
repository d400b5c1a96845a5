//! Float sums in tree order, with the same bits at every VLEN.
//!
//! A group may hold fewer lanes than the tree has. So each block is passed over once for each slab
//! of the tree's lanes that a group does hold, and the slabs meet in memory.

use super::Total;
use crate::LEAST_VLEN;
use crate::lower::Lowering;
use crate::lower::strips::Stepping;
use crate::lower::vector::Shape;
use crate::machine::Arg::{At, Def, Imm, Use};
use crate::machine::{Class, Inst, Reg};
use foldwork_ir::{Fold, Range, Type, tree};

/// More sums take several passes, which keeps every offset on their stack short.
const MOST_SUMS: usize = 8;

/// Sums of one type, which share a pass.
struct Sums<'a> {
    totals: &'a [Total],
    ty: Type,
    /// For each, the offset of the tree's lanes in local memory.
    lanes: Vec<i64>,
}

impl Lowering {
    pub(super) fn tree_sums(&mut self, fold: &Fold, sums: &[(usize, Total)]) -> Vec<Reg> {
        let mut results = Vec::new();
        for sums in sums.chunks(MOST_SUMS) {
            let totals: Vec<Total> = sums.iter().map(|&(_, total)| total).collect();
            let ty = self.arena.ty(totals[0].term);
            results.extend(self.vectorise(Some(tree::lanes(ty) as i64), |this| {
                this.note_tree(fold, sums);
                let lanes = totals.iter().map(|_| this.reserve(tree::LANE_BYTES as i64)).collect();
                let results: Vec<Reg> =
                    totals.iter().map(|total| this.variable(total.seed)).collect();
                this.unless_empty(fold.range, |this| {
                    let found = this.blocks(fold.range, &Sums { totals: &totals, ty, lanes });
                    results
                        .iter()
                        .zip(found)
                        .for_each(|(&seed, sum)| this.add_float(ty, seed, sum));
                    this.annotate("the seed joins last");
                });
                results
            }));
        }
        results
    }

    fn blocks(&mut self, range: Range, sums: &Sums) -> Vec<Reg> {
        let stack = self.scalar_stack(sums.ty, sums.totals.len());
        self.pair_blocks(range, &stack, |this, block| {
            this.slabs(block, sums);
            this.remark("Add the upper half of the lanes to the lower, until one is left.");
            let found = (0..sums.totals.len()).map(|n| this.halve(sums, n)).collect();
            this.assign(&stack.latest, found);
        });
        stack.latest
    }

    /// Leaves the tree's lanes for one block in local memory.
    fn slabs(&mut self, block: Range, sums: &Sums) {
        let lanes = tree::lanes(sums.ty) as i64;
        let all = self.arena.constant(lanes);
        // Both this and VLMAX are powers of two, so the machine has no choice of length.
        let (width, slab) = (self.first_length(all), self.copy(Reg::ZERO));
        let (shape, all) = (self.shape(width), self.scalar(all));
        self.repeat("slab", |this, head| {
            let nothing = sums.totals[0].identity(&mut this.arena);
            let partials: Vec<Reg> =
                sums.totals.iter().map(|_| this.splat(shape, nothing)).collect();
            let lane = this.name("lane", slab, Type::I64);
            let steps = Range { start: this.build(block.start, |start| start + lane), ..block };
            let unrolled = this.is_small(sums.totals.iter().map(|total| total.term));
            let stepping = Stepping {
                width,
                spacing: Some(lanes),
                unrolled,
                in_pairs: false,
                keeps_tail: true,
            };
            this.unless_empty(steps, |this| {
                this.strips(steps, stepping, |this, strip| {
                    for (&total, &partial) in sums.totals.iter().zip(&partials) {
                        this.gather(strip, total.op, total.term, partial, false);
                    }
                });
            });
            let bytes = this.build(lane, |lane| lane * sums.ty.bytes() as i64);
            for (&offset, partial) in sums.lanes.iter().zip(partials) {
                let terms = [Use(this.local(offset)), Use(this.scalar(bytes))];
                let address = this.compute(Class::Int, "add", &terms);
                let store =
                    Inst::new(format!("vse{}.v", sums.ty.bits()), [Use(partial), At(address)]);
                this.emit(store.needing(shape.config(None)));
            }
            this.op("add", [Def(slab), Use(slab), Use(width)]);
            this.jump_if("blt", slab, all, head);
        });
    }

    /// The sum of the tree's lanes for the sum at `position`. It assumes only the least VLEN.
    fn halve(&mut self, sums: &Sums, position: usize) -> Reg {
        let (ty, per_register) = (sums.ty, i64::from(LEAST_VLEN / sums.ty.bits()));
        let shape_for = |this: &mut Self, lanes: i64| {
            let lanes = lanes.max(per_register);
            this.fixed_shape(lanes, LEAST_VLEN / lanes as u32)
        };
        let mut lanes = per_register * i64::from((ty.bits() / self.ratio).max(1));
        let shape = shape_for(self, lanes);
        let mut sum = self.pieces(shape, ty, sums.lanes[position], lanes * ty.bytes() as i64);
        while lanes > 1 {
            let shape = shape_for(self, lanes);
            lanes /= 2;
            let upper = self.lanewise(shape, ty, "vslidedown.vi", &[Use(sum), Imm(lanes)]);
            let shape = shape_for(self, lanes);
            sum = self.lanewise(shape, ty, "vfadd.vv", &[Use(sum), Use(upper)]);
        }
        self.extract(sums.totals[position], sum)
    }

    /// Adds up the pieces of the tree's lanes that start `spacing` bytes apart, from `offset`.
    fn pieces(&mut self, shape: Shape, ty: Type, offset: i64, spacing: i64) -> Reg {
        if spacing == tree::LANE_BYTES as i64 {
            let address = At(self.local(offset));
            return self.lanewise(shape, ty, format!("vle{}.v", ty.bits()), &[address]);
        }
        let halves =
            [offset, offset + spacing].map(|at| Use(self.pieces(shape, ty, at, 2 * spacing)));
        self.lanewise(shape, ty, "vfadd.vv", &halves)
    }
}
