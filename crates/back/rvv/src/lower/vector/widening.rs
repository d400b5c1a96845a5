//! Instructions whose result is twice as wide as their sources, which save converting those first.

use super::Strip;
use crate::lower::Lowering;
use crate::machine::Arg::{Both, Use};
use crate::machine::{Inst, Reg};
use foldwork_ir::{Arena, BinaryOp, Expr, ExprId, Stored, Type};

/// A value of fewer bits, whose number a wider expression has.
#[derive(Clone, Copy)]
pub(super) struct Narrow {
    pub(super) id: ExprId,
    kind: Kind,
    bits: u32,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Kind {
    Float,
    Signed,
    Unsigned,
}

/// Two narrow factors of one width, the signed one first. Their product is exact at twice that.
#[derive(Clone, Copy)]
pub(super) struct Product(pub(super) [Narrow; 2]);

impl Narrow {
    fn is_half(self) -> bool {
        (self.kind, self.bits) == (Kind::Float, 16)
    }

    pub(super) fn within(arena: &Arena, wide: ExprId) -> Option<Narrow> {
        let ty = arena.ty(wide);
        let id = match (arena[wide], arena.call(wide)) {
            (_, Some((Stored::FROM_HALF, &[id]))) => {
                return Some(Narrow { id, kind: Kind::Float, bits: 16 });
            }
            (Expr::Cast(_, id), _) => id,
            _ => return None,
        };
        let kind = match arena.ty(id) {
            from if from == Type::Bool || from.is_float() != ty.is_float() => return None,
            Type::F32 | Type::F64 => Kind::Float,
            from if from.is_signed() => Kind::Signed,
            _ => Kind::Unsigned,
        };
        Some(Narrow { id, kind, bits: arena.ty(id).bits() }).filter(|it| it.bits < ty.bits())
    }
}

impl Product {
    pub(super) fn within(arena: &Arena, wide: ExprId) -> Option<Product> {
        let Expr::Binary(BinaryOp::Mul, a, b) = arena[wide] else { return None };
        let [a, b] = [Narrow::within(arena, a)?, Narrow::within(arena, b)?];
        (a.bits == b.bits).then_some(Product(if a.kind <= b.kind { [a, b] } else { [b, a] }))
    }

    /// With `stem` for what it does, as `mul` in `vwmulsu.vv`.
    fn mnemonic(self, stem: &str) -> String {
        match self.0.map(|factor| factor.kind) {
            [Kind::Float, _] => format!("vfw{stem}.vv"),
            [Kind::Signed, Kind::Unsigned] => format!("vw{stem}su.vv"),
            [Kind::Signed, _] => format!("vw{stem}.vv"),
            [Kind::Unsigned, _] => format!("vw{stem}u.vv"),
        }
    }

    fn ty(self) -> Type {
        let Narrow { kind, bits, .. } = self.0[0];
        let whole = [Type::I16, Type::I32, Type::I64][bits.ilog2() as usize - 3];
        match kind {
            Kind::Float if bits == 16 => Type::F32,
            Kind::Float => Type::F64,
            Kind::Signed => whole,
            Kind::Unsigned => whole.unsigned(),
        }
    }
}

impl Lowering {
    /// The product that `id` is, if both its factors differ between lanes.
    pub(super) fn narrow_product(&self, strip: &mut Strip, id: ExprId) -> Option<Product> {
        let product = Product::within(&self.arena, id)?;
        product.0.iter().all(|&factor| self.suits(strip, factor)).then_some(product)
    }

    fn suits(&self, strip: &mut Strip, narrow: Narrow) -> bool {
        strip.varies(&self.arena, narrow.id) && (self.has_zvfh || !narrow.is_half())
    }

    pub(super) fn widening_multiply(
        &mut self,
        strip: &mut Strip,
        product: Product,
        to: Type,
    ) -> Reg {
        let sources = product.0.map(|factor| Use(self.narrow_lanes(strip, factor)));
        let exact = self.reshape(
            strip.shape,
            product.0[0].bits,
            product.ty(),
            product.mnemonic("mul"),
            &sources,
        );
        if to.is_float() { exact } else { self.resize(strip.shape, exact, product.ty(), to) }
    }

    /// The instruction that adds a narrow term, or an exact product, to `partial`. It rounds as a
    /// plain addition of the wide term does, so it suits every order.
    pub(super) fn widening_add(
        &mut self,
        strip: &mut Strip,
        term: ExprId,
        partial: Reg,
    ) -> Option<Inst> {
        let ty = self.arena.ty(term);
        let half = ty.bits() / 2;
        let (name, sources) = if let Some(product) = self.narrow_product(strip, term) {
            if product.0[0].bits == half {
                (product.mnemonic("macc"), product.0.map(|factor| self.narrow_lanes(strip, factor)))
            } else {
                let kind = product.0[0].kind;
                (
                    add_mnemonic(kind),
                    [partial, self.widening_multiply(strip, product, integer(half, kind))],
                )
            }
        } else {
            let narrow = Narrow::within(&self.arena, term).filter(|&it| self.suits(strip, it))?;
            let mut lanes = self.narrow_lanes(strip, narrow);
            if narrow.bits < half {
                lanes = self.resize(
                    strip.shape,
                    lanes,
                    self.arena.ty(narrow.id),
                    integer(half, narrow.kind),
                );
            }
            (add_mnemonic(narrow.kind), [partial, lanes])
        };
        let inst = Inst::new(name, [Both(partial), Use(sources[0]), Use(sources[1])]);
        Some(inst.needing(strip.shape.config(Some(half))))
    }

    pub(super) fn widen_half(&mut self, strip: &mut Strip, id: ExprId) -> Reg {
        let source = Use(self.narrow_lanes(strip, Narrow { id, kind: Kind::Float, bits: 16 }));
        self.reshape(strip.shape, 16, Type::F32, "vfwcvt.f.f.v", &[source])
    }

    pub(super) fn narrow_to_half(&mut self, strip: &mut Strip, id: ExprId) -> Reg {
        self.uses_halves = true;
        let source = Use(self.vector(strip, id));
        self.reshape(strip.shape, 16, Type::U16, "vfncvt.f.f.w", &[source])
    }

    fn narrow_lanes(&mut self, strip: &mut Strip, narrow: Narrow) -> Reg {
        self.uses_halves |= narrow.is_half();
        self.vector(strip, narrow.id)
    }
}

fn add_mnemonic(kind: Kind) -> String {
    match kind {
        Kind::Float => "vfwadd.wv".into(),
        Kind::Signed => "vwadd.wv".into(),
        Kind::Unsigned => "vwaddu.wv".into(),
    }
}

fn integer(bits: u32, kind: Kind) -> Type {
    let ty = if bits == 16 { Type::I16 } else { Type::I32 };
    if kind == Kind::Signed { ty } else { ty.unsigned() }
}
