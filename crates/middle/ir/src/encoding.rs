//! Reading and writing arrays as they are stored, so that they need not be converted and copied.

use crate::{
    Block, BufferId, Builder, Expr, Formula, Kernel, Role, Stmt, Term, Type, each_stmt_mut,
};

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
    /// The upper half of an `f32`.
    BFloat,
    /// A byte that counts as 1 unless it is 0.
    Truth,
}

impl Stored {
    /// What [`Arena::call`](crate::Arena::call) calls the conversions between `f32` and the bits of a half.
    pub const FROM_HALF: &str = "from_f16";
    pub const TO_HALF: &str = "to_f16";

    /// The type whose bits lie in memory.
    pub fn raw_type(self) -> Type {
        match self {
            Stored::As(ty) => ty,
            Stored::Half | Stored::BFloat => Type::U16,
            Stored::Truth => Type::U8,
        }
    }

    /// The narrowest type that holds each of its numbers.
    pub fn value_type(self) -> Type {
        if self.is_half_width_float() { Type::F32 } else { self.raw_type() }
    }

    pub fn is_half_width_float(self) -> bool {
        matches!(self, Stored::Half | Stored::BFloat)
    }

    /// The number that the bits `raw` stand for, in the value type.
    pub fn decode<'f, 'a>(self, raw: Term<'f, 'a>) -> Term<'f, 'a> {
        match self {
            Stored::As(_) => raw,
            Stored::Half => widen_half(raw).called(Stored::FROM_HALF, &[raw]),
            Stored::BFloat => (raw.cast(Type::U32) << 16).bitcast(Type::F32),
            Stored::Truth => raw.min(1),
        }
    }

    /// The bits that store a number. A float of 16 bits is rounded from the nearest `f32`.
    pub fn encode<'f, 'a>(self, number: Term<'f, 'a>) -> Term<'f, 'a> {
        match self {
            Stored::As(ty) => number.cast(ty),
            Stored::Half => {
                let single = number.cast(Type::F32);
                narrow_half(single).called(Stored::TO_HALF, &[single])
            }
            Stored::BFloat => narrow_bfloat(number.cast(Type::F32)),
            Stored::Truth => number.differs(0).cast(Type::U8),
        }
    }
}

impl Kernel {
    /// Makes the kernel take `input` in `encoding`, and convert each element as it loads it.
    /// The buffer's type becomes one of the stored size.
    pub fn set_encoding(&mut self, input: BufferId, encoding: Encoding) {
        let wanted = self.arena[input].ty;
        let ty = encoding.stored.raw_type();
        let raw = if encoding.big_endian { ty.unsigned() } else { ty };
        self.arena.retype(input, raw);
        self.rewrite(|arena, expr| match expr {
            Expr::Load(buffer, index) if buffer == input => {
                let formula = Formula::new(arena);
                let mut value = formula.term(index).load_from(input);
                if encoding.big_endian {
                    value = swap_bytes(value).bitcast(ty);
                }
                Some(convert(encoding.stored.decode(value), wanted).id)
            }
            _ => None,
        });
    }

    /// Makes the kernel give `output` as `stored`. Each element is converted once, so a kernel that
    /// reads its own output back keeps that in temporary memory.
    pub fn set_output_encoding(&mut self, output: BufferId, stored: Stored) {
        let own = self.arena[output].clone();
        if stored == Stored::As(own.ty) {
            return;
        }
        let mut is_read =
            self.arena.loads(&self.arena.nodes_in(&self.body)).iter().any(|it| it.0 == output);
        each_stmt_mut(&mut self.body, &mut |it| {
            is_read |= matches!(*it, Stmt::Sort { buffer, .. } if buffer == output)
        });
        if is_read {
            let wide = self.arena.new_buffer(own.name, own.ty, own.shape, Role::Temp);
            self.move_accesses(output, wide);
            let mut copying = Block::new();
            Builder::new(&mut self.arena, &mut copying).each_element(wide, |builder, position| {
                let value = builder.load(wide, position);
                builder.store(output, position, value);
            });
            self.body = [vec![Stmt::Alloc(wide)], std::mem::take(&mut self.body), copying].concat();
        }
        self.arena.retype(output, stored.raw_type());
        let formula = Formula::new(&mut self.arena);
        each_stmt_mut(&mut self.body, &mut |stmt| match stmt {
            Stmt::Store { buffer, value, .. } if *buffer == output => {
                *value = stored.encode(formula.term(*value)).id
            }
            _ => {}
        });
    }

    fn move_accesses(&mut self, from: BufferId, to: BufferId) {
        self.rewrite(|arena, expr| match expr {
            Expr::Load(buffer, index) if buffer == from => Some(arena.load(to, index)),
            _ => None,
        });
        each_stmt_mut(&mut self.body, &mut |stmt| match stmt {
            Stmt::Store { buffer, .. } | Stmt::Sort { buffer, .. } if *buffer == from => {
                *buffer = to
            }
            _ => {}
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

fn narrow_half<'f, 'a>(x: Term<'f, 'a>) -> Term<'f, 'a> {
    let bits = x.bitcast(Type::U32);
    let size = bits & 0x7fff_ffff;
    let normal = (size - ((127 - 15) << 23) + 0xfff + ((size >> 13) & 1)) >> 13;
    // The floats from 0.5 to 1 are as far apart as the subnormal halves, so the sum rounds for us.
    let subnormal = (x.abs() + 0.5).bitcast(Type::U32) & 0x7ff;
    let half = normal.min(0x7c00).unless(size.lt((127 - 14) << 23), subnormal);
    (half | ((bits >> 16) & 0x8000)).unless(x.is_nan(), 0x7e00).cast(Type::U16)
}

fn narrow_bfloat<'f, 'a>(x: Term<'f, 'a>) -> Term<'f, 'a> {
    let bits = x.bitcast(Type::U32);
    ((bits + 0x7fff + ((bits >> 16) & 1)) >> 16).unless(x.is_nan(), 0x7fc0).cast(Type::U16)
}
