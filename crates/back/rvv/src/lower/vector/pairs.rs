//! Sums of bytes in 32 bits. A strip of them fills a quarter of a group, so two strips share each
//! load, and each change of `vtype`.

use super::Strip;
use crate::lower::Lowering;
use crate::lower::fold::Total;
use crate::machine::Arg::{At, Def};
use crate::machine::{Class, Inst, Reg};
use foldwork_ir::{BinaryOp, Expr, ExprId, Range};
use foldwork_passes::analysis::constant_stride;

impl Lowering {
    /// The loads of totals that depend on their step through consecutive bytes alone.
    pub(in crate::lower) fn byte_loads(
        &mut self,
        range: Range,
        totals: &[Total],
    ) -> Option<Vec<ExprId>> {
        let is_load = |id| matches!(self.arena[id], Expr::Load(..));
        let terms = || totals.iter().map(|total| total.term);
        let outside_loads = self.arena.post_order(terms(), is_load);
        let is_wide_sum = |it: &Total| it.op == BinaryOp::Add && self.arena.ty(it.term).is_int();
        if !(4..=8).contains(&self.ratio)
            || !totals.iter().all(is_wide_sum)
            || outside_loads.iter().any(|id| self.arena.as_var(*id) == Some(range.index))
        {
            return None;
        }
        let mut loads: Vec<ExprId> =
            outside_loads.iter().flat_map(|id| self.arena[*id].operands()).collect();
        loads.retain(|&id| is_load(id) && self.arena.uses(id, |var| var == range.index));
        loads.sort_unstable();
        loads.dedup();
        let is_bytes = |&id: &ExprId| match self.arena[id] {
            Expr::Load(buffer, index) if self.arena[buffer].ty.bits() == 8 => {
                constant_stride(&mut self.arena, index, range.index) == Some(1)
            }
            _ => false,
        };
        let all_bytes = !loads.is_empty() && loads.iter().all(is_bytes);
        (all_bytes && !terms().any(|term| matches!(self.arena[term], Expr::Load(..))))
            .then_some(loads)
    }

    /// Gathers this strip and the next, which are both as long as the machine allows.
    pub(in crate::lower) fn gather_pair(
        &mut self,
        strip: &Strip,
        loads: &[ExprId],
        sums: &[(Total, Reg)],
    ) {
        let group = 8 / self.ratio;
        let mut strips = [(); 2].map(|()| Strip::new(strip.index, strip.first, strip.shape));
        for &load in loads {
            let Expr::Load(buffer, index) = self.arena[load] else {
                unreachable!("these are loads")
            };
            let (address, both) =
                (At(self.pointer(buffer, index)), self.registers.fresh(Class::Vector, 2 * group));
            self.emit(Inst::new(format!("vl{}re8.v", 2 * group), [Def(both), address]));
            self.annotate(format!("{}, for two strips", self.element(buffer, index)));
            for (n, strip) in (0..).zip(&mut strips) {
                let half = self.registers.fresh(Class::Vector, group);
                self.halves.insert(half, (both, n * group));
                strip.values.insert(&self.arena, load, half);
            }
        }
        let mut additions = Vec::new();
        for strip in &mut strips {
            for &(total, partial) in sums {
                additions.push(self.gathering(strip, total.op, total.term, partial, true));
            }
        }
        additions.into_iter().for_each(|inst| self.emit(inst));
    }
}
