//! Loads and stores, in the cheapest form that their indices allow.

use super::{Stride, Val};
use crate::function::Function;
use crate::helpers::lanes;
use crate::names::scalar_type;
use foldwork_ir::{BufferId, ExprId, Type};

impl Function<'_> {
    pub(super) fn load(&mut self, buffer: BufferId, index: ExprId) -> Val {
        let (name, ty) = (self.unit.buffer(buffer), self.unit.arena[buffer].ty);
        let text = match self.known(index) {
            Val::Scalar(index) => {
                return Val::Scalar(self.temp(scalar_type(ty), format!("{name}[{index}]")));
            }
            Val::Ramp { first, stride } => {
                self.spaced("load", ty, format!("{name} + {first}"), &stride, None)
            }
            _ => {
                let (index, vector, result) =
                    (self.vector(index), self.vector_type(ty), self.unit.fresh("t"));
                self.line(format!("{vector} {result} = {{0}};"));
                self.each_lane(&format!("{result}[lane] = {name}[{index}[lane]];"));
                return Val::Vector(result);
            }
        };
        self.vector_temp(ty, text)
    }

    pub(crate) fn store(&mut self, buffer: BufferId, index: ExprId, value: ExprId) {
        let (name, ty) = (self.unit.buffer(buffer), self.unit.arena[buffer].ty);
        match (self.value(index), self.value(value)) {
            (Val::Scalar(index), Val::Scalar(value)) => {
                self.line(format!("{name}[{index}] = {value};"))
            }
            (Val::Ramp { first, stride }, _) => {
                let value = self.vector(value);
                let call =
                    self.spaced("store", ty, format!("{name} + {first}"), &stride, Some(&value));
                self.line(format!("{call};"));
            }
            _ => {
                let (index, value) = (self.vector(index), self.vector(value));
                self.each_lane(&format!("{name}[{index}[lane]] = {value}[lane];"));
            }
        }
        self.values.forget_loads();
    }

    fn spaced(
        &mut self,
        verb: &str,
        ty: Type,
        address: String,
        stride: &Stride,
        value: Option<&str>,
    ) -> String {
        let (kind, stride) = match stride {
            Stride::Known(1) => ("", None),
            Stride::Known(-1) => ("back", None),
            _ => ("spaced", Some(stride.text(Type::I64))),
        };
        let args: Vec<&str> =
            [Some(address.as_str()), stride.as_deref(), value].into_iter().flatten().collect();
        self.vector_call(&format!("{verb}{kind}"), ty, &args)
    }

    fn each_lane(&mut self, statement: &str) {
        self.line(format!(
            "FW_UNROLL for (int lane = 0; lane < {}; lane++) {statement}",
            lanes(self.width)
        ));
    }
}
