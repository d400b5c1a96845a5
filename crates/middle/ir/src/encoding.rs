//! Reading an input as it is stored, so that it need not be converted and copied first.

use crate::{BufferId, Expr, Formula, Kernel, Term, Type};

/// How the elements of an array lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Encoding {
    pub stored: Stored,
    pub big_endian: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stored {
    /// Any type but `Bool`.
    As(Type),
    /// IEEE binary16.
    Half,
    /// A byte that counts as 1 unless it is 0.
    Truth,
}

impl Kernel {
    /// Makes the kernel take `input` in `encoding`, and convert each element as it loads it.
    /// The buffer's type becomes one of the stored size.
    pub fn set_encoding(&mut self, input: BufferId, encoding: Encoding) {
        let wanted = self.arena[input].ty;
        let ty = match encoding.stored {
            Stored::As(ty) => ty,
            Stored::Half => Type::U16,
            Stored::Truth => Type::U8,
        };
        let raw = if encoding.big_endian { ty.unsigned() } else { ty };
        self.arena.retype(input, raw);
        self.rewrite(|arena, expr| match expr {
            Expr::Load(buffer, index) if buffer == input => {
                let formula = Formula::new(arena);
                let mut value = formula.term(index).load_from(input);
                if encoding.big_endian {
                    value = swap_bytes(value).bitcast(ty);
                }
                let value = match encoding.stored {
                    Stored::As(_) => value,
                    Stored::Half => widen_half(value),
                    Stored::Truth => value.min(1),
                };
                Some(convert(value, wanted).id)
            }
            _ => None,
        });
    }
}

/// A whole float wraps to an integer type, as the same number stored as an integer does.
fn convert<'f, 'a>(x: Term<'f, 'a>, to: Type) -> Term<'f, 'a> {
    if !x.ty().is_float() || to.is_float() {
        return x.cast(to);
    }
    let signed = x.cast(Type::I64);
    if to.bytes() < 8 {
        return signed.cast(to);
    }
    (signed.min(0) | x.cast(Type::U64).cast(Type::I64)).cast(to)
}

fn swap_bytes<'f, 'a>(mut x: Term<'f, 'a>) -> Term<'f, 'a> {
    let width = i64::from(x.ty().bits());
    for (shift, mask) in
        [(8, 0x00ff_00ff_00ff_00ff), (16, 0x0000_ffff_0000_ffff), (32, 0xffff_ffff)]
    {
        if shift < width {
            x = ((x & mask) << shift) | ((x >> shift) & mask);
        }
    }
    x
}

fn widen_half<'f, 'a>(half: Term<'f, 'a>) -> Term<'f, 'a> {
    let half = half.cast(Type::I32);
    let size = half & 0x7fff;
    let rebias = half.like((127 - 15) << 23).unless(size.ge(0x7c00), (255 - 31) << 23);
    let normal = ((size << 13) + rebias).bitcast(Type::F32);
    let value = normal.unless(size.lt(0x400), size.cast(Type::F32) * 2f64.powi(-24));
    value.unless(half.ge(0x8000), -value)
}
