//! Bytes of 32-bit words. What is done alike to each byte of a word is better done to the word.

use foldwork_ir::{Arena, BinaryOp, Expr, ExprId, Formula, Type};

/// A 32-bit integer that is one byte of a `u32`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Channel {
    pub word: ExprId,
    /// From the low end.
    pub byte: i64,
}

impl Channel {
    pub fn of(arena: &Arena, id: ExprId) -> Option<Channel> {
        let is_word = |id| matches!(arena.ty(id), Type::I32 | Type::U32);
        let uncast = |id| match arena[id] {
            Expr::Cast(_, a) if is_word(a) => a,
            _ => id,
        };
        let id = is_word(id).then(|| uncast(id))?;
        let masked = constant_operand(arena, BinaryOp::And, id).filter(|&(_, mask)| mask == 255);
        let shifted = masked.map_or(id, |(a, _)| uncast(a));
        let (word, shift) = constant_operand(arena, BinaryOp::Shr, shifted).unwrap_or((shifted, 0));
        let is_byte = shift == 24 || (masked.is_some() && [0, 8, 16].contains(&shift));
        (is_byte && arena.ty(word) == Type::U32).then_some(Channel { word, byte: shift / 8 })
    }

    /// The words of which `ids` are all the same byte, and which byte.
    pub(crate) fn of_all(arena: &Arena, ids: &[ExprId]) -> Option<(Vec<ExprId>, i64)> {
        let byte = Channel::of(arena, *ids.first()?)?.byte;
        let word = |&id| Channel::of(arena, id).filter(|own| own.byte == byte).map(|own| own.word);
        Some((ids.iter().map(word).collect::<Option<_>>()?, byte))
    }

    pub(crate) fn read(self, arena: &mut Arena, ty: Type) -> ExprId {
        let formula = Formula::new(arena);
        let shifted = (formula.term(self.word) >> (8 * self.byte)).cast(ty);
        if self.byte == 3 { shifted.id } else { (shifted & 255).id }
    }
}

/// `(x, c)` for the integer expression `x op c`.
pub(crate) fn constant_operand(
    arena: &Arena,
    wanted: BinaryOp,
    id: ExprId,
) -> Option<(ExprId, i64)> {
    match arena[id] {
        Expr::Binary(op, a, b) if op == wanted => Some((a, arena.as_int(b)?)),
        _ => None,
    }
}

pub(crate) fn on_bytes(op: BinaryOp) -> Option<BinaryOp> {
    match op {
        BinaryOp::Min => Some(BinaryOp::MinBytes),
        BinaryOp::Max => Some(BinaryOp::MaxBytes),
        _ => None,
    }
}

/// An operation on the same byte of two words, as that byte of an operation on the words.
pub(crate) fn bytewise(arena: &mut Arena, expr: Expr) -> Option<ExprId> {
    let (Expr::Binary(_, a, b) | Expr::Select(_, a, b)) = expr else { return None };
    let byte = Channel::of(arena, a).or(Channel::of(arena, b))?.byte;
    let mut word = |id| match (Channel::of(arena, id), arena.as_int(id)) {
        (Some(channel), _) => (channel.byte == byte).then_some(channel.word),
        (_, level) => Some(arena.constant(u32::from_le_bytes([level?.try_into().ok()?; 4]))),
    };
    let (first, second) = (word(a)?, word(b)?);
    let word = match expr {
        Expr::Binary(op, ..) => arena.binary(on_bytes(op)?, first, second),
        _ => arena.select(expr.operands().next()?, first, second),
    };
    Some(Channel { word, byte }.read(arena, arena.ty(a)))
}

/// Bytes that go back to the places that they came from are only masked.
pub(crate) fn repacked(arena: &mut Arena, expr: Expr) -> Option<ExprId> {
    let Expr::Binary(BinaryOp::Or, a, b) = expr else { return None };
    let field = |id| {
        let (unshifted, shift) = constant_operand(arena, BinaryOp::Shl, id).unwrap_or((id, 0));
        let channel = Channel::of(arena, unshifted).filter(|channel| 8 * channel.byte == shift);
        let placed = channel.map(|channel| (channel.word, 255 << shift));
        placed.or_else(|| constant_operand(arena, BinaryOp::And, id))
    };
    let ((word, first), (other, second)) = (field(a)?, field(b)?);
    (word == other && arena.ty(a) == Type::U32)
        .then(|| (Formula::new(arena).term(word) & (first | second)).id)
}
