//! The body of a parallel loop, run in all lanes at once. Its inner loops have the same range in
//! every lane, and stay loops.

use super::Strip;
use crate::lower::Lowering;
use crate::machine::Arg::{Def, Use};
use crate::machine::{Class, Inst, Reg};
use foldwork_ir::{BinaryOp, Block, ExprId, Fold, Join, Order, Part, Stmt, Type, UnaryOp};

impl Lowering {
    pub(in crate::lower) fn vector_block(&mut self, strip: &mut Strip, block: &[Stmt]) {
        block.iter().for_each(|stmt| self.vector_stmt(strip, stmt));
    }

    /// Reads a mask with `vcpop.m` or `vfirst.m`.
    pub(in crate::lower) fn read_mask(&mut self, strip: &Strip, name: &str, mask: Reg) -> Reg {
        let result = self.registers.fresh(Class::Int, 1);
        let inst = Inst::new(name, [Def(result), Use(mask)]);
        self.emit(inst.needing(strip.shape.config(None)));
        result
    }

    fn vector_stmt(&mut self, strip: &mut Strip, stmt: &Stmt) {
        match stmt {
            Stmt::Let { var, value } if strip.varies(&self.arena, *value) => {
                let reg = self.vector(strip, *value);
                strip.bind(*var, reg);
            }
            Stmt::Let { var, value } => self.define(*var, *value),
            Stmt::Store { buffer, index, value } => {
                self.vector_store(strip, *buffer, *index, *value)
            }
            Stmt::If { condition, then, otherwise, results } => {
                self.vector_branch(strip, *condition, [then, otherwise], results)
            }
            Stmt::Parallel(each) => {
                let steps = Fold::new(each.range, Vec::new(), each.body.clone(), Order::Sequential);
                self.vector_fold(strip, &steps);
            }
            Stmt::Fold(fold) => {
                let rest = self.column_trees(strip, fold);
                if !rest.states.is_empty() || !rest.body.is_empty() {
                    self.vector_fold(strip, &rest);
                }
            }
            Stmt::Alloc(_) | Stmt::Sort { .. } | Stmt::Require(_) => {
                unreachable!("a loop that holds these stays scalar")
            }
        }
    }

    fn vector_branch(
        &mut self,
        strip: &mut Strip,
        condition: ExprId,
        arms: [&Block; 2],
        results: &[Join],
    ) {
        let mut regs = Vec::new();
        for join in results {
            let zero = self.arena.int(self.arena[join.var].ty, 0);
            let zero = self.vector(strip, zero);
            regs.push(self.copy(zero));
        }
        // Under a mask, the lanes that do not take the arm keep what they have.
        let arm = |this: &mut Self, strip: &mut Strip, holds: bool, mask: Option<Reg>| {
            this.vector_block(strip, arms[usize::from(!holds)]);
            for (join, &reg) in results.iter().zip(&regs) {
                let mut value = join.value(holds);
                if let Some(mask) = mask {
                    let [takes, held] =
                        [(Type::Bool, mask), (this.arena.ty(value), reg)].map(|(ty, reg)| {
                            let var = this.arena.new_var("", ty);
                            strip.bind(var, reg);
                            this.arena.var(var)
                        });
                    value = this.arena.select(takes, value, held);
                }
                let value = this.vector(strip, value);
                this.emit(Inst::copy(reg, value));
            }
        };
        if strip.varies(&self.arena, condition) {
            let opposite = self.arena.unary(UnaryOp::Not, condition);
            let taken = [(condition, true), (opposite, false)]
                .into_iter()
                .zip(arms)
                .filter(|(_, arm)| !arm.is_empty() || !results.is_empty());
            // Both masks come first, since an arm may overwrite what the condition reads.
            let masks: Vec<_> = taken
                .map(|((condition, holds), _)| (self.narrowed_mask(strip, condition), holds))
                .collect();
            for (mask, holds) in masks {
                self.masked(strip, mask, |this, strip| arm(this, strip, holds, Some(mask)));
            }
        } else {
            self.either(condition, |this, holds| {
                strip.apart(|strip| arm(this, strip, holds, None))
            });
        }
        results.iter().zip(&regs).for_each(|(join, &reg)| strip.bind(join.var, reg));
    }

    fn narrowed_mask(&mut self, strip: &mut Strip, condition: ExprId) -> Reg {
        let mask = self.vector(strip, condition);
        match strip.mask {
            Some(outer) => {
                self.lanewise(strip.shape, Type::Bool, "vmand.mm", &[Use(mask), Use(outer)])
            }
            None => mask,
        }
    }

    /// An arm that no lane takes is skipped: its scalar loads may be out of range.
    fn masked(&mut self, strip: &mut Strip, mask: Reg, arm: impl FnOnce(&mut Self, &mut Strip)) {
        let first = self.read_mask(strip, "vfirst.m", mask);
        self.unless("blt", first, Reg::ZERO, |this| {
            let outer = strip.mask.replace(mask);
            strip.apart(|strip| arm(this, strip));
            strip.mask = outer;
        });
    }

    /// Each lane runs its own steps in order.
    fn vector_fold(&mut self, strip: &mut Strip, fold: &Fold) {
        let mut states = Vec::new();
        for state in &fold.states {
            let seed = self.vector(strip, state.seed);
            states.push(self.copy(seed));
        }
        for (state, &reg) in fold.states.iter().zip(&states) {
            strip.bind(state.var, reg);
            strip.bind(state.result, reg);
        }
        strip.forget_loads();
        let step = |this: &mut Self, strip: &mut Strip| {
            this.vector_block(strip, &fold.body);
            if let ([Part::Reduction(sum)], Order::Any) = (&fold.parts[..], fold.order)
                && sum.op == BinaryOp::Add
            {
                this.gather(strip, sum.op, sum.term, states[0], true);
            } else {
                let nexts =
                    fold.states.iter().map(|state| this.vector(strip, state.next)).collect();
                this.assign(&states, nexts);
            }
        };
        self.count(fold.range, |this| strip.apart(|strip| step(this, strip)));
    }
}
