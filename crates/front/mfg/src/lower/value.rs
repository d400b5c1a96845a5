//! MFG's types, and values as lists of typed IR expressions.

use super::{Lowered, Lowering};
use foldwork_diagnostic::{Diagnostic, Span};
use foldwork_ir::{ExprId, Formula, Term, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ty {
    U8,
    U16,
    U32,
    I32,
    F32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Scalar {
    pub ty: Ty,
    /// Of the type `ty.carrier()`.
    pub id: ExprId,
}

/// A tuple. One of length 1 is a scalar.
pub(super) type Value = Vec<Scalar>;

impl Ty {
    pub(super) fn named(name: &str) -> Option<Ty> {
        [Ty::U8, Ty::U16, Ty::U32, Ty::I32, Ty::F32].into_iter().find(|ty| ty.name() == name)
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Ty::U8 => "u8",
            Ty::U16 => "u16",
            Ty::U32 => "u32",
            Ty::I32 => "i32",
            Ty::F32 => "f32",
        }
    }

    /// u8 and u16 are carried as i32. Only a cast or a store narrows them.
    pub(super) fn carrier(self) -> Type {
        if self.is_narrow() { Type::I32 } else { self.in_memory() }
    }

    pub(super) fn in_memory(self) -> Type {
        match self {
            Ty::U8 => Type::U8,
            Ty::U16 => Type::U16,
            Ty::U32 => Type::U32,
            Ty::I32 => Type::I32,
            Ty::F32 => Type::F32,
        }
    }

    pub(super) fn is_float(self) -> bool {
        self == Ty::F32
    }

    pub(super) fn is_narrow(self) -> bool {
        matches!(self, Ty::U8 | Ty::U16)
    }

    /// The type in which two scalars meet. i32 and u32 have none.
    pub(super) fn promote(self, other: Ty) -> Option<Ty> {
        match (self, other) {
            (Ty::I32, Ty::U32) | (Ty::U32, Ty::I32) => None,
            _ => Some(if self as u8 > other as u8 { self } else { other }),
        }
    }

    pub(super) fn of(self, term: Term) -> Scalar {
        Scalar { ty: self, id: term.cast(self.carrier()).id }
    }
}

impl Scalar {
    /// What the program's own `u8(..)` and the like do.
    pub(super) fn cast(self, f: &Formula, to: Ty) -> Scalar {
        let term = f.term(self.id);
        if !to.is_narrow() {
            return to.of(term);
        }
        let whole = if self.ty.is_float() { term.cast(Type::U32) } else { term };
        to.of(whole.cast(Type::I32) & ((1_i64 << to.in_memory().bits()) - 1))
    }

    /// The same number in a type that it is promoted to.
    pub(super) fn widen(self, f: &Formula, to: Ty) -> Scalar {
        to.of(f.term(self.id))
    }

    pub(super) fn is_true<'f, 'a>(self, f: &'f Formula<'a>) -> Term<'f, 'a> {
        f.term(self.id).differs(0)
    }
}

pub(super) fn types(value: &[Scalar]) -> Vec<Ty> {
    value.iter().map(|scalar| scalar.ty).collect()
}

/// Element `n` of a tuple, or the scalar that stands in for one.
pub(super) fn broadcast(value: &[Scalar], n: usize) -> Scalar {
    value[if value.len() == 1 { 0 } else { n }]
}

/// `f32`, `u8v4` or `[i32, f32]`
pub(super) fn spell(types: &[Ty]) -> String {
    match types {
        [ty] => ty.name().to_owned(),
        [first, ..] if types.len() <= 4 && types.iter().all(|ty| ty == first) => {
            format!("{}v{}", first.name(), types.len())
        }
        _ => format!("[{}]", types.iter().map(|ty| ty.name()).collect::<Vec<_>>().join(", ")),
    }
}

pub(super) fn this_is(value: &[Scalar]) -> String {
    format!("this is `{}`", spell(&types(value)))
}

/// The error for a value that is not `expected`.
pub(super) fn mismatch(expected: &str, found: &[Scalar], span: Span) -> Diagnostic {
    Diagnostic::error(format!("expected {expected}, found `{}`", spell(&types(found)))).at(span)
}

impl Lowering<'_> {
    pub(super) fn scalar(&mut self, value: &[Scalar], span: Span) -> Lowered<Scalar> {
        match value {
            [scalar] => Ok(*scalar),
            _ => self.fail(mismatch("a scalar", value, span)),
        }
    }

    /// One integer of any type, as an i32. `what` says what it is for.
    pub(super) fn integer(&mut self, value: &[Scalar], span: Span, what: &str) -> Lowered<ExprId> {
        let error = || mismatch(&format!("an integer {what}"), value, span);
        match value {
            [scalar] if !scalar.ty.is_float() => Ok(self.arena().cast(Type::I32, scalar.id)),
            [_] => self.fail(error().help("convert it with `i32(..)`")),
            _ => self.fail(error()),
        }
    }

    pub(super) fn expect_integers(&mut self, value: &[Scalar], span: Span) -> Lowered<()> {
        if value.iter().all(|scalar| !scalar.ty.is_float()) {
            return Ok(());
        }
        let help = "compare it, as in `v > 0.0`, or convert it with `i32(..)`";
        self.fail(mismatch("integers", value, span).help(help))
    }

    pub(super) fn expect_type(
        &mut self,
        value: &[Scalar],
        expected: &[Ty],
        span: Span,
    ) -> Lowered<()> {
        if types(value) == expected {
            return Ok(());
        }
        let error = mismatch(&format!("`{}`", spell(expected)), value, span);
        if value.len() == expected.len() && expected.iter().all(|ty| *ty == expected[0]) {
            return self.fail(error.help(format!("convert it with `{}(..)`", expected[0].name())));
        }
        self.fail(error)
    }

    /// The type of two values that must have one. `what` names them.
    pub(super) fn common_type(
        &mut self,
        what: &str,
        [(a, a_span), (b, b_span)]: [(&[Scalar], Span); 2],
    ) -> Lowered<Vec<Ty>> {
        let (a_types, b_types) = (types(a), types(b));
        if a_types == b_types {
            return Ok(a_types);
        }
        let message = format!("{what} have different types");
        let mark = |d: Diagnostic| d.label(b_span, this_is(b)).label(a_span, this_is(a));
        let common: Option<Vec<Ty>> = a.iter().zip(b).map(|(a, b)| a.ty.promote(b.ty)).collect();
        let Some(common) = common.filter(|_| a.len() == b.len()) else {
            return self.fail(mark(Diagnostic::error(message)));
        };
        let note = format!("both are taken as `{}`; the original MFG rejects this", spell(&common));
        self.report(mark(Diagnostic::warning(message)).note(note));
        Ok(common)
    }

    pub(super) fn widen(&mut self, value: &[Scalar], to: &[Ty]) -> Value {
        let f = self.formula();
        value.iter().zip(to).map(|(scalar, &ty)| scalar.widen(&f, ty)).collect()
    }
}
