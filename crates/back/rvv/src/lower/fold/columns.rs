//! Tree sums down columns. The machine's lanes are columns here, so each must walk the tree itself.
//!
//! The tree's lanes are summed one after another, in the order of their numbers with the bits
//! reversed. Then those that the tree adds together are neighbours, and pair up as blocks do.

use super::pairing::Stack;
use crate::lower::Lowering;
use crate::lower::vector::Strip;
use crate::machine::Arg::{Def, Imm, Use};
use crate::machine::{Class, Reg};
use foldwork_ir::{BinaryOp, ExprId, Fold, Order, Part, Range, State, Type, tree};

impl Lowering {
    /// Computes the states of `fold` that follow the tree, and gives a fold of the others.
    pub(in crate::lower) fn column_trees(&mut self, strip: &mut Strip, fold: &Fold) -> Fold {
        let mut rest = Fold { range: self.pin_range(fold.range), ..fold.clone() };
        for part in fold.parts.iter().filter(|_| fold.order == Order::Tree) {
            if let Part::Reduction(sum) = part
                && part.regroups(&self.arena)
            {
                let State { var, seed, result, .. } = fold.states[sum.state];
                let total = self.column_tree(strip, rest.range, sum.term);
                self.gather(strip, BinaryOp::Add, seed, total, false);
                self.annotate("the seed joins last");
                strip.bind(result, total);
                rest.states.retain(|state| state.var != var);
                rest.parts.clear();
            }
        }
        rest
    }

    fn column_tree(&mut self, strip: &mut Strip, range: Range, term: ExprId) -> Reg {
        let ty = self.arena.ty(term);
        let nothing = self.arena.float(ty, -0.0);
        let sum = self.splat(strip.shape, nothing);
        strip.forget_loads();
        self.unless_empty(range, |this| {
            let stack = this.vector_stack(ty, strip.shape, sum);
            this.pair_blocks(range, &stack, |this, block| {
                this.each_tree_lane(ty, block, &stack, |this, steps, step| {
                    let cleared = this.splat(strip.shape, nothing);
                    this.assign(&[sum], vec![cleared]);
                    let term = this.arena.substitute(term, &[(range.index, step)]);
                    this.count(steps, |this| {
                        strip.apart(|strip| this.gather(strip, BinaryOp::Add, term, sum, false));
                    });
                });
            });
        });
        sum
    }

    /// `sum_lane` is given a count of the lane's steps, and the step of `block` that goes with it.
    fn each_tree_lane(
        &mut self,
        ty: Type,
        block: Range,
        stack: &Stack,
        sum_lane: impl FnOnce(&mut Self, Range, ExprId),
    ) {
        let lanes = tree::lanes(ty) as i64;
        let trips = self.build(block.end, |end| end - block.start);
        let (length, all) = (self.scalar(trips), self.number(lanes));
        let (half, lane) = (self.copy(all), self.copy(Reg::ZERO));
        self.remark("A half of the tree that no step reaches holds -0, and is left out.");
        self.repeat("halve", |this, head| {
            this.op("srli", [Def(half), Use(half), Imm(1)]);
            this.jump_if("bge", half, length, head);
        });
        self.repeat("lane", |this, next_lane| {
            let number = this.name("lane", lane, Type::I64);
            let index = this.arena.new_var("step", Type::I64);
            let (start, count) = (this.arena.constant(0i64), this.arena.var(index));
            let end = this.build(trips, |n| (n + (lanes - 1) - number) >> i64::from(lanes.ilog2()));
            let step = this.build(count, |count| count * lanes + number + block.start);
            sum_lane(this, Range { index, start, end }, step);

            this.remark("Count on from the top bit down. Each carry joins a lane that waits.");
            let (bit, paired, done) = (this.copy(half), this.label("paired"), this.label("done"));
            this.repeat("pair", |this, head| {
                let is_set = this.compute(Class::Int, "and", &[Use(lane), Use(bit)]);
                this.op("xor", [Def(lane), Use(lane), Use(bit)]);
                this.jump_if("beq", is_set, Reg::ZERO, paired);
                this.pop_and_add(stack);
                this.op("srli", [Def(bit), Use(bit), Imm(1)]);
                this.jump(head);
                this.place(paired);
            });
            this.jump_if("beq", bit, Reg::ZERO, done);
            this.push(stack);
            this.jump(next_lane);
            this.place(done);
        });
    }
}
