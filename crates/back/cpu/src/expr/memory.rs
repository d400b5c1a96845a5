//! Loads and stores, in the cheapest form that their indices allow.

use super::{Stride, Val};
use crate::function::Function;
use crate::helpers::lanes;
use crate::names::scalar_type;
use foldwork_ir::{BinaryOp, BufferId, Expr, ExprId, Type};

impl Function<'_> {
    pub(super) fn load(&mut self, buffer: BufferId, index: ExprId) -> Val {
        let (name, ty) = (self.unit.buffer(buffer), self.unit.arena[buffer].ty);
        let is_private = self.lanes.private.contains(&buffer);
        let text = match self.known(index) {
            Val::Scalar(index) if is_private => format!("{name}[{index}]"),
            Val::Scalar(index) => {
                return Val::Scalar(self.temp(scalar_type(ty), format!("{name}[{index}]")));
            }
            Val::Ramp { first, stride } if !is_private && self.lanes.active.is_none() => {
                self.fetch_next_row(buffer, &first);
                if self.lanes.distant.contains(&buffer) && matches!(stride, Stride::Known(1)) {
                    let fetch = self.scalar_call("fetchfar", ty, &[&format!("{name} + {first}")]);
                    self.line(format!("{fetch};"));
                }
                self.spaced("load", ty, format!("{name} + {first}"), &stride, None)
            }
            Val::Ramp { first, stride: Stride::Known(1) } if !is_private => {
                let mask = self.running(ty);
                self.vector_call("loadwhere", ty, &[&format!("{name} + {first}"), &mask])
            }
            _ => return self.gather(buffer, index),
        };
        self.vector_temp(ty, text)
    }

    /// The address of a load's first lane, if the others follow it.
    pub(crate) fn contiguous(&mut self, load: ExprId) -> Option<String> {
        let Expr::Load(buffer, index) = self.unit.arena[load] else { return None };
        let Val::Ramp { first, stride: Stride::Known(1) } = self.value(index) else { return None };
        Some(format!("{} + {first}", self.unit.buffer(buffer)))
    }

    pub(crate) fn store(&mut self, buffer: BufferId, index: ExprId, value: ExprId) {
        if self.lanes.private.contains(&buffer) {
            self.store_private(buffer, index, value);
        } else if let Some(place) = self.lanes.diverted.get(&(buffer, index)).cloned() {
            let value = self.vector(value);
            self.line(format!("{place} = {value};"));
        } else {
            self.store_shared(buffer, index, value);
        }
        if !self.lanes.unread.contains(&buffer) {
            self.values.forget_loads();
        }
    }

    /// The lanes that are `active`, as a mask for elements of `ty`.
    pub(crate) fn running(&mut self, ty: Type) -> String {
        let mask = self.mask(self.lanes.active.expect("only some are"), ty.signed());
        match self.lanes.count.clone() {
            Some(count) => {
                format!("{mask} & {}", self.vector_call("leading", ty.signed(), &[&count]))
            }
            None => mask,
        }
    }

    /// Unless all lanes are active, they must store side by side.
    fn store_shared(&mut self, buffer: BufferId, index: ExprId, value: ExprId) {
        let (name, ty) = (self.unit.buffer(buffer), self.unit.arena[buffer].ty);
        let statement = match (self.value(index), self.value(value)) {
            (Val::Scalar(index), Val::Scalar(value)) => format!("{name}[{index}] = {value}"),
            (Val::Ramp { first, .. }, _) if self.lanes.active.is_some() => {
                let (value, mask) = (self.vector(value), self.running(ty));
                self.vector_call("storewhere", ty, &[&format!("{name} + {first}"), &value, &mask])
            }
            (Val::Ramp { first, stride }, _) => {
                let value = self.vector(value);
                self.fetch_next_row(buffer, &first);
                let is_streamed = self.lanes.is_streaming && matches!(stride, Stride::Known(1));
                self.spaced(
                    if is_streamed { "stream" } else { "store" },
                    ty,
                    format!("{name} + {first}"),
                    &stride,
                    Some(&value),
                )
            }
            (Val::Near(index), _) => {
                let value = self.vector(value);
                self.vector_call("storenear", ty, &[&name, &index, &value])
            }
            _ => {
                let (index, value) = (self.vector(index), self.vector(value));
                return self.each_lane(&format!("{name}[{index}[lane]] = {value}[lane];"));
            }
        };
        self.line(format!("{statement};"));
    }

    fn store_private(&mut self, buffer: BufferId, index: ExprId, value: ExprId) {
        let (name, ty) = (self.unit.buffer(buffer), self.unit.arena[buffer].ty);
        let old = self.unit.arena.load(buffer, index);
        if let Some(index) = self.uniform(index) {
            let active = self.lanes.active;
            let value = active.map_or(value, |active| self.unit.arena.select(active, value, old));
            let value = self.vector(value);
            return self.line(format!("{name}[{index}] = {value};"));
        }
        let element =
            format!("(({} *){name})[{}[lane]]", scalar_type(ty), self.private_place(index));
        // An update in place saves a gather.
        let new = match self.unit.arena[value] {
            Expr::Binary(BinaryOp::Add, a, b) if a == old || b == old => {
                let term = if a == old { b } else { a };
                let term =
                    self.uniform(term).unwrap_or_else(|| format!("{}[lane]", self.vector(term)));
                self.scalar_binary(BinaryOp::Add, ty, &element, &term)
            }
            _ => format!("{}[lane]", self.vector(value)),
        };
        self.each_lane(&format!("{element} = {new};"));
    }

    /// Where each lane's element `index` of a private buffer lies, counted in elements.
    pub(super) fn private_place(&mut self, index: ExprId) -> String {
        let index = self.unit.arena.cast(Type::I32, index);
        let (index, iota) = (self.vector(index), self.vector_call("iota", Type::I32, &[]));
        let count = self.vector_call("splat", Type::I32, &[&lanes(self.width)]);
        let start = self.vector_call("mul", Type::I32, &[&index, &count]);
        let vector = self.vector_type(Type::I32);
        self.temp(&vector, format!("{start} + {iota}"))
    }

    fn fetch_next_row(&mut self, buffer: BufferId, index: &str) {
        let Some(&row) = self.lanes.fetched.get(&buffer) else { return };
        let (address, row) = (format!("{} + {index}", self.unit.buffer(buffer)), self.scalar(row));
        let call = self.scalar_call("fetch", self.unit.arena[buffer].ty, &[&address, &row]);
        self.line(format!("{call};"));
    }

    fn spaced(
        &mut self,
        verb: &str,
        ty: Type,
        address: String,
        stride: &Stride,
        value: Option<&str>,
    ) -> String {
        let count = self.lanes.count.clone();
        let (kind, stride) = match stride {
            Stride::Known(1) => ("", None),
            Stride::Known(-1) if count.is_none() => ("back", None),
            _ => ("spaced", Some(stride.text(Type::I64))),
        };
        let some = if count.is_some() { "some" } else { "" };
        if let Some(ahead) = self.lanes.ahead.clone().filter(|_| kind.is_empty()) {
            let fetch = self.scalar_call("fetch", ty, &[&address, &ahead]);
            self.line(format!("{fetch};"));
        }
        let args: Vec<&str> = [Some(address.as_str()), stride.as_deref(), value, count.as_deref()]
            .into_iter()
            .flatten()
            .collect();
        self.vector_call(&format!("{verb}{kind}{some}"), ty, &args)
    }

    /// Runs a statement for each `lane` that is running.
    pub(crate) fn each_lane(&mut self, statement: &str) {
        let mask = self.lanes.active.map(|active| self.mask(active, Type::I32));
        let guard = mask.map_or(String::new(), |mask| format!("if ({mask}[lane]) "));
        let head = match &self.lanes.count {
            Some(count) => format!("for (int lane = 0; lane < {count}; lane++)"),
            None => format!("FW_UNROLL for (int lane = 0; lane < {}; lane++)", lanes(self.width)),
        };
        self.line(format!("{head} {guard}{statement}"));
    }
}
