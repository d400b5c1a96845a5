//! Bytes of 32-bit words. What is done alike to each byte of a word is better done to the word.

use foldwork_ir::{Arena, BinaryOp, Expr, ExprId, Formula, Type};

/// `i32(word >> shift) & 255`, where `shift` is a multiple of 8.
#[derive(Clone, Copy)]
pub(crate) struct Byte {
    pub word: ExprId,
    pub shift: i64,
}

impl Byte {
    pub(crate) fn of(arena: &Arena, id: ExprId) -> Option<Byte> {
        let (low, 255) = with_constant(arena, id, BinaryOp::And)? else { return None };
        let Expr::Cast(Type::I32, shifted) = arena[low] else { return None };
        let (word, shift) = match with_constant(arena, shifted, BinaryOp::Shr) {
            Some((word, shift @ (8 | 16 | 24))) => (word, shift),
            _ => (shifted, 0),
        };
        (arena.ty(word) == Type::U32).then_some(Byte { word, shift })
    }

    pub(crate) fn make(self, arena: &mut Arena) -> ExprId {
        ((Formula::new(arena).term(self.word) >> self.shift).cast(Type::I32) & 255).id
    }
}

/// The words of which `ids` are all the same byte, and its shift.
pub(crate) fn words(arena: &Arena, ids: &[ExprId]) -> Option<(Vec<ExprId>, i64)> {
    let shift = Byte::of(arena, *ids.first()?)?.shift;
    let word = |&id| Byte::of(arena, id).filter(|byte| byte.shift == shift).map(|byte| byte.word);
    Some((ids.iter().map(word).collect::<Option<_>>()?, shift))
}

/// Chooses between words before taking a byte, and drops the taking apart of a word that is put
/// together again.
pub(crate) fn simplify(arena: &mut Arena, expr: Expr) -> Option<ExprId> {
    match expr {
        Expr::Select(condition, a, b) => {
            let (words, shift) = words(arena, &[a, b])?;
            Some(Byte { word: arena.select(condition, words[0], words[1]), shift }.make(arena))
        }
        Expr::Binary(BinaryOp::Or, a, b) if arena.ty(a) == Type::U32 => {
            let ((word, left), (other, right)) = (masked(arena, a)?, masked(arena, b)?);
            (word == other).then(|| (Formula::new(arena).term(word) & (left | right)).id)
        }
        _ => None,
    }
}

/// A u32 as some bits of a word, in their places.
fn masked(arena: &Arena, id: ExprId) -> Option<(ExprId, i64)> {
    with_constant(arena, id, BinaryOp::And).or_else(|| {
        let (low, shift) = with_constant(arena, id, BinaryOp::Shl).unwrap_or((id, 0));
        let Expr::Cast(Type::U32, byte) = arena[low] else { return None };
        Byte::of(arena, byte)
            .filter(|byte| byte.shift == shift)
            .map(|byte| (byte.word, 255 << shift))
    })
}

/// `(x, c)` for the integer expression `x op c`.
pub(crate) fn with_constant(arena: &Arena, id: ExprId, op: BinaryOp) -> Option<(ExprId, i64)> {
    match arena[id] {
        Expr::Binary(found, x, c) if found == op => Some((x, arena.as_int(c)?)),
        _ => None,
    }
}
