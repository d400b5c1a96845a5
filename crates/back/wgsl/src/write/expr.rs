//! Expressions, each evaluated once in its scope.

use super::memory::vector_part;
use super::{Writer, operations};
use foldwork_ir::{Arena, BinaryOp, BufferId, CompareOp, Expr, ExprId, Type};

impl Writer<'_> {
    /// Text that has the value, and may stand as any operand.
    pub(super) fn value(&mut self, root: ExprId) -> String {
        for id in self.values.missing(self.arena, root) {
            if !matches!(self.arena[id], Expr::Const(_) | Expr::Var(_)) {
                let value = self.node(id);
                self.values.insert(self.arena, id, value);
            }
        }
        self.operand(root)
    }

    /// As a `u32`.
    pub(super) fn index(&mut self, id: ExprId) -> String {
        self.value(id);
        self.place(id)
    }

    fn place(&self, id: ExprId) -> String {
        match self.arena.as_int(id) {
            // One out of range, in code that never runs, would be an error in a private array.
            Some(n) => format!("fw_runtime({}u)", n as u32),
            None => format!("bitcast<u32>({})", self.operand(id)),
        }
    }

    fn operand(&self, id: ExprId) -> String {
        match self.arena[id] {
            Expr::Const(value) => operations::literal(value),
            Expr::Var(var) => self.names[&var].clone(),
            _ => self.values.get(id).expect("operands come first").clone(),
        }
    }

    fn node(&mut self, id: ExprId) -> String {
        let (arena, exact) = (self.arena, self.limits.exact_division);
        let of = |id| self.operand(id);
        let text = match arena[id] {
            Expr::Const(_) | Expr::Var(_) => return of(id),
            Expr::VScale | Expr::Subscript(..) => {
                unreachable!("the passes leave no {:?}", arena[id])
            }
            Expr::Load(buffer, index) => self.load(buffer, index),
            Expr::Binary(op @ (BinaryOp::MinBytes | BinaryOp::MaxBytes), a, b) => {
                // A network stays in bytes, and only what leaves it is packed.
                let (a, b) = (self.bytes_of(a), self.bytes_of(b));
                let name = if op == BinaryOp::MinBytes { "min" } else { "max" };
                let bytes = self.bind(format_args!("{name}({a}, {b})"));
                self.bytes.insert(arena, id, bytes.clone());
                return format!("fw_pack({bytes})");
            }
            Expr::Unary(op, a) => operations::unary(op, arena.ty(a), &of(a), exact),
            // A driver may take `x - x` for 0, which it is not at infinity.
            Expr::Binary(op, a, b) if a == b && arena.ty(a).is_float() && op == BinaryOp::Sub => {
                format!("fw_exact({0} - fw_exact({0}))", of(a))
            }
            Expr::Binary(op, a, b) => {
                operations::binary(op, arena.ty(a), &of(a), (&of(b), arena.as_const(b)), exact)
            }
            Expr::Compare(CompareOp::Ne, a, b) if a == b => format!("fw_is_nan({})", of(a)),
            Expr::Compare(CompareOp::Lt, bound, x)
                if let Some(bits) = bound_bits(arena, bound, 1.0) =>
            {
                format!("fw_beyond({}, {bits:#x}u)", of(x))
            }
            Expr::Compare(CompareOp::Lt, x, bound)
                if let Some(bits) = bound_bits(arena, bound, -1.0) =>
            {
                format!("fw_beyond({}, {bits:#x}u)", of(x))
            }
            Expr::Compare(op, a, b) => operations::compare(op, arena.ty(a), &of(a), &of(b)),
            Expr::Select(c, a, b) => format!("select({}, {}, {})", of(b), of(a), of(c)),
            Expr::Cast(to, a) => operations::cast(arena.ty(a), to, &of(a)),
            Expr::Bitcast(to, a) if to.bytes() == 8 => of(a),
            Expr::Bitcast(to, a) => format!("bitcast<{}>({})", super::carrier(to), of(a)),
        };
        let bare = text.strip_prefix("fw_exact").filter(|_| self.fusable.contains(&id));
        self.bind(bare.unwrap_or(&text))
    }

    fn bytes_of(&mut self, id: ExprId) -> String {
        if let Some(bytes) = self.bytes.get(id) {
            return bytes.clone();
        }
        let bytes = self.bind(format!("fw_unpack({})", self.operand(id)));
        self.bytes.insert(self.arena, id, bytes.clone());
        bytes
    }

    fn load(&mut self, buffer: BufferId, index: ExprId) -> String {
        let Some((first, part)) =
            vector_part(self.arena, index).filter(|_| self.memory.has_vectors(buffer))
        else {
            return self.memory.load(buffer, &self.place(index));
        };
        let vector = match self.vectors[&buffer].get(first) {
            Some(vector) => vector.clone(),
            None => {
                let vector = self.bind(self.memory.load_vector(buffer, &self.place(first)));
                self.vectors.entry(buffer).or_default().insert(self.arena, first, vector.clone());
                vector
            }
        };
        operations::from_word(self.arena[buffer].ty, &format!("{vector}[{part}]"))
    }
}

/// The bits of a float constant that has this sign, and is not zero.
fn bound_bits(arena: &Arena, id: ExprId, sign: f64) -> Option<u64> {
    let bound = arena.as_const(id).filter(|it| it.ty() == Type::F32 && it.as_f64() * sign > 0.0)?;
    Some(bound.bits())
}
