//! Loads and stores of a strip: consecutive, strided, or by an index in each lane.

use super::Strip;
use crate::lower::Lowering;
use crate::machine::Arg::{At, Def, Early, Mask, Use};
use crate::machine::{Arg, Inst, Reg};
use foldwork_ir::{BufferId, ExprId, Type};
use foldwork_passes::analysis::stride;

/// How an instruction reaches the elements.
struct Access {
    /// The mnemonic, after `vl` or `vs`.
    form: String,
    operands: Vec<Arg>,
    /// An indexed access takes its elements' width from `vtype`.
    sew: Option<u32>,
}

impl Lowering {
    pub(super) fn vector_load(
        &mut self,
        strip: &mut Strip,
        buffer: BufferId,
        index: ExprId,
    ) -> Reg {
        let access = self.access(strip, buffer, index);
        let reg = self.group(strip.shape, self.arena[buffer].ty);
        self.transfer(strip, if access.sew.is_some() { Early(reg) } else { Def(reg) }, access);
        self.annotate(self.element(buffer, index));
        reg
    }

    pub(super) fn vector_store(
        &mut self,
        strip: &mut Strip,
        buffer: BufferId,
        index: ExprId,
        value: ExprId,
    ) {
        let reg = self.vector(strip, value);
        let access = self.access(strip, buffer, index);
        self.transfer(strip, Use(reg), access);
        self.annotate(self.element(buffer, index));
        strip.values.forget_loads();
        self.epoch += 1;
    }

    /// What `index` gains from each lane to the next, if that is always the same.
    pub(super) fn lane_stride(&mut self, strip: &mut Strip, index: ExprId) -> Option<ExprId> {
        if self.arena.uses(index, |var| strip.vars.contains_key(&var)) {
            return None;
        }
        stride(&mut self.arena, index, strip.index)
    }

    fn access(&mut self, strip: &mut Strip, buffer: BufferId, index: ExprId) -> Access {
        let ty = self.arena[buffer].ty;
        let Some(stride) = self.lane_stride(strip, index) else {
            let offsets =
                self.build(index, |index| index.cast(Type::I64) << i64::from(ty.bytes().ilog2()));
            let operands =
                vec![At(self.scalar(self.bases[&buffer])), Use(self.vector(strip, offsets))];
            return Access { form: "uxei64.v".into(), operands, sew: Some(ty.bits()) };
        };
        let first = self.arena.substitute(index, &[(strip.index, strip.first)]);
        let mut operands = vec![At(self.pointer(buffer, first))];
        let mut form = format!("e{}.v", ty.bits());
        if self.arena.as_int(stride) != Some(1) {
            let bytes = self.build(stride, |stride| stride.cast(Type::I64) * ty.bytes() as i64);
            operands.push(Use(self.scalar(bytes)));
            form.insert(0, 's');
        }
        Access { form, operands, sew: None }
    }

    fn transfer(&mut self, strip: &Strip, data: Arg, Access { form, operands, sew }: Access) {
        let name = format!("v{}{form}", if data.writes() { "l" } else { "s" });
        let args: Vec<Arg> =
            [data].into_iter().chain(operands).chain(strip.mask.map(Mask)).collect();
        self.emit(Inst::new(name, args).needing(strip.shape.config(sew)));
    }
}
