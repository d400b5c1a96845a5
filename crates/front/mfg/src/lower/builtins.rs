//! The built-in functions: a table of their kinds, then each kind's signature and meaning.

use super::arguments::Placed;
use super::colour::{self, Step};
use super::value::{Scalar, Ty, Value, broadcast, mismatch, types};
use super::{Lowered, Lowering, all, count};
use crate::filter::Supply;
use crate::syntax::ast::{Arguments, Name};
use foldwork_diagnostic::Diagnostic;
use foldwork_ir::{BinaryOp, Formula, Term, Type, UnaryOp, math};

type Unary = for<'f, 'a> fn(Term<'f, 'a>) -> Term<'f, 'a>;
type Elementwise = for<'f, 'a> fn(&[Term<'f, 'a>]) -> Term<'f, 'a>;
type OnVectors = for<'f, 'a> fn(&[Vec<Term<'f, 'a>>]) -> Vec<Term<'f, 'a>>;

#[derive(Clone, Copy)]
enum Kind {
    Cast(Ty),
    /// From each f32 of a tuple to this type.
    Map(Ty, Unary),
    Abs,
    /// Arguments of one type. A scalar may stand in for those that are marked `true`.
    Zip(Elements, &'static [bool], Elementwise),
    /// Two or more arguments of one type.
    Extreme(BinaryOp),
    /// So many f32 vectors of one length, which is any unless given.
    Geometry(usize, Option<usize>, OnVectors),
    /// `all` and `any`.
    Truth(BinaryOp),
    Repeat(usize),
    /// From a vector of this type and length.
    Colour(Ty, usize, &'static [Step]),
    HostColour(fn(usize) -> Supply),
    Rand,
    ToNcoord,
    Identity,
    /// Lowered elsewhere, since it controls how its arguments are evaluated.
    Form,
}

#[derive(Clone, Copy, PartialEq)]
enum Elements {
    Floats,
    Integers,
    Any,
}

#[rustfmt::skip]
const TABLE: &[(&str, Kind)] = {
    use {Elements::*, Kind::*, Step::*, Ty::*};
    &[
        ("i32", Cast(I32)), ("u32", Cast(U32)), ("f32", Cast(F32)), ("u8", Cast(U8)), ("u16", Cast(U16)),
        ("ifel", Form), ("elif", Form), ("rsum", Form), ("reduce", Form), ("else", Identity),
        ("sin", Map(F32, math::sin)), ("cos", Map(F32, math::cos)), ("tan", Map(F32, math::tan)),
        ("exp", Map(F32, math::exp)), ("exp2", Map(F32, math::exp2)),
        ("log", Map(F32, math::log)), ("log2", Map(F32, math::log2)),
        ("sqrt", Map(F32, |x| x.sqrt())),
        ("ceil", Map(F32, |x| x.unary(UnaryOp::Ceil))),
        ("floor", Map(F32, |x| x.unary(UnaryOp::Floor))),
        ("round", Map(F32, |x| x.unary(UnaryOp::Round))),
        ("trunc", Map(F32, |x| x.unary(UnaryOp::Trunc))),
        ("fract", Map(F32, |x| x - x.unary(UnaryOp::Floor))),
        ("saturate", Map(F32, saturate)),
        ("sign", Map(F32, |x| x.like(0.0).unless(x.gt(0.0), 1.0).unless(x.lt(0.0), -1.0))),
        ("isnan", Map(I32, |x| x.is_nan())),
        ("isinf", Map(I32, |x| x.abs().equals(f64::INFINITY))),
        ("abs", Abs),
        ("atan2", Zip(Floats, &[false, false], atan2)),
        ("mix", Zip(Floats, &[false, false, true], |a| a[0] + (a[1] - a[0]) * a[2])),
        ("step", Zip(Floats, &[true, false], |a| a[0].like(1.0).unless(a[1].lt(a[0]), 0.0))),
        ("smoothstep", Zip(Floats, &[true, true, false], smoothstep)),
        ("clamp", Zip(Any, &[false, true, true], |a| a[0].max(a[1]).min(a[2]))),
        ("xor", Zip(Integers, &[false, false], |a| a[0] ^ a[1])),
        ("min", Extreme(BinaryOp::Min)), ("max", Extreme(BinaryOp::Max)),
        ("length", Geometry(1, None, |v| vec![length(&v[0])])),
        ("distance", Geometry(2, None, distance)),
        ("dot", Geometry(2, None, |v| vec![dot(&v[0], &v[1])])),
        ("normalize", Geometry(1, None, normalize)),
        ("cross", Geometry(2, Some(3), cross)),
        ("all", Truth(BinaryOp::And)), ("any", Truth(BinaryOp::Or)),
        ("vec2", Repeat(2)), ("vec3", Repeat(3)), ("vec4", Repeat(4)),
        ("rand", Rand), ("to_ncoord", ToNcoord),
        ("fore_color", HostColour(Supply::Fore)), ("back_color", HostColour(Supply::Back)),
        ("gamma2linear", Map(F32, colour::to_linear)),
        ("linear2gamma", Map(F32, colour::to_gamma)),
        ("gamma2linearA", Colour(F32, 4, &[ToLinear])),
        ("linear2gammaA", Colour(F32, 4, &[ToGamma])),
        ("to_ncolor", Colour(U8, 4, &[Normalise])),
        ("to_u8color", Colour(F32, 4, &[Quantise])),
        ("to_lbgra", Colour(U8, 4, &[Normalise, ToLinear])),
        ("lbgra_to_u8color", Colour(F32, 4, &[ToGamma, Quantise])),
        ("lbgr_to_xyz", Colour(F32, 3, &[ToXyz])),
        ("xyz_to_lbgr", Colour(F32, 3, &[FromXyz])),
        ("to_xyza", Colour(U8, 4, &[Normalise, ToLinear, ToXyz])),
        ("xyza_to_u8color", Colour(F32, 4, &[FromXyz, ToGamma, Quantise])),
    ]
};

pub(super) fn names<'a>() -> impl Iterator<Item = &'a str> {
    TABLE.iter().map(|(name, _)| *name)
}

pub(super) fn exists(name: &str) -> bool {
    names().any(|known| known == name)
}

impl<'p> Lowering<'p> {
    /// Calls a built-in that [`exists`].
    pub(super) fn built_in(&mut self, name: Name, arguments: &'p Arguments<'p>) -> Lowered<Value> {
        let arguments = self.values(arguments)?;
        self.apply_built_in(name, &arguments)
    }

    fn apply_built_in(&mut self, name: Name, arguments: &[Placed]) -> Lowered<Value> {
        let (_, kind) = *TABLE.iter().find(|(known, _)| *known == name.text).expect("it exists");
        let expected = match kind {
            Kind::Rand | Kind::HostColour(_) => 0,
            Kind::Zip(_, scalars, _) => scalars.len(),
            Kind::Extreme(_) => arguments.len().max(2),
            Kind::Geometry(vectors, ..) => vectors,
            _ => 1,
        };
        self.expect_count(name, arguments, expected)?;
        match kind {
            Kind::Rand => Ok(vec![self.rand()]),
            Kind::HostColour(supply) => Ok(self.host_colour(name.text, supply)),
            Kind::Zip(elements, scalars, apply) => self.zip(arguments, elements, scalars, apply),
            Kind::Extreme(op) => {
                self.zip(arguments, Elements::Any, &vec![false; expected], |terms| {
                    terms[1..].iter().fold(terms[0], |extreme, &term| extreme.binary(op, term))
                })
            }
            Kind::Geometry(_, length, apply) => self.geometry(arguments, length, apply),
            _ => self.of_one(kind, name, &arguments[0]),
        }
    }

    pub(super) fn expect_count(
        &mut self,
        name: Name,
        arguments: &[Placed],
        expected: usize,
    ) -> Lowered<()> {
        if arguments.len() == expected {
            return Ok(());
        }
        let takes = count(expected, "argument", "arguments");
        let message = format!("`{}` takes {takes}, not {}", name.text, arguments.len());
        let error = Diagnostic::error(message).at(name.span);
        self.fail(match arguments {
            [only] if expected > 1 && only.value.len() > 1 => {
                error.help("spread the tuple with `*`")
            }
            [_, _, ..] if expected == 1 => {
                error.help("several values make a tuple, as in `[a, b]`")
            }
            _ => error,
        })
    }

    fn of_one(&mut self, kind: Kind, name: Name, argument: &Placed) -> Lowered<Value> {
        let (value, span) = (&argument.value, argument.span);
        match kind {
            Kind::Map(..) => self.expect_type(value, &vec![Ty::F32; value.len()], span)?,
            Kind::Colour(ty, length, _) => self.expect_type(value, &vec![ty; length], span)?,
            Kind::Truth(_) => self.expect_integers(value, span)?,
            Kind::Repeat(_) => _ = self.scalar(value, span)?,
            Kind::ToNcoord => return self.normalised(name, argument),
            _ => {}
        }
        let f = self.formula();
        Ok(match kind {
            Kind::Cast(ty) => value.iter().map(|scalar| scalar.cast(&f, ty)).collect(),
            Kind::Map(ty, apply) => terms(&f, value).into_iter().map(|x| ty.of(apply(x))).collect(),
            Kind::Abs => value.iter().map(|scalar| scalar.ty.of(f.term(scalar.id).abs())).collect(),
            Kind::Truth(op) => {
                let truths = value[1..].iter().map(|scalar| scalar.is_true(&f));
                vec![Ty::I32.of(truths.fold(value[0].is_true(&f), |a, b| a.binary(op, b)))]
            }
            Kind::Repeat(length) => vec![value[0]; length],
            Kind::Colour(_, _, steps) => {
                let channels =
                    steps.iter().fold(terms(&f, value), |channels, step| step.apply(channels));
                channels
                    .into_iter()
                    .map(|c| if c.ty().is_float() { Ty::F32 } else { Ty::U8 }.of(c))
                    .collect()
            }
            _ => value.clone(),
        })
    }

    fn zip(
        &mut self,
        arguments: &[Placed],
        elements: Elements,
        scalar_allowed: &[bool],
        apply: impl for<'f, 'a> Fn(&[Term<'f, 'a>]) -> Term<'f, 'a>,
    ) -> Lowered<Value> {
        let model = &arguments[scalar_allowed.iter().position(|allowed| !allowed).unwrap_or(0)];
        let expected = match elements {
            Elements::Floats => vec![Ty::F32; model.value.len()],
            Elements::Integers => {
                self.expect_integers(&model.value, model.span).map(|()| types(&model.value))?
            }
            Elements::Any => types(&model.value),
        };
        let uniform = expected.iter().all(|ty| *ty == expected[0]);
        all(arguments.iter().zip(scalar_allowed).map(|(argument, &allowed)| {
            let length =
                if allowed && uniform && argument.value.len() == 1 { 1 } else { expected.len() };
            self.expect_type(&argument.value, &expected[..length], argument.span)
        }))?;
        let f = self.formula();
        let element = |(n, ty): (usize, Ty)| {
            let terms: Vec<Term> =
                arguments.iter().map(|a| f.term(broadcast(&a.value, n).id)).collect();
            ty.of(apply(&terms))
        };
        Ok(expected.into_iter().enumerate().map(element).collect())
    }

    fn geometry(
        &mut self,
        vectors: &[Placed],
        length: Option<usize>,
        apply: OnVectors,
    ) -> Lowered<Value> {
        let length = length.unwrap_or(vectors[0].value.len());
        if !(2..=4).contains(&length) {
            return self.fail(mismatch(
                "a vector of 2 to 4 floats",
                &vectors[0].value,
                vectors[0].span,
            ));
        }
        all(vectors
            .iter()
            .map(|vector| self.expect_type(&vector.value, &vec![Ty::F32; length], vector.span)))?;
        let f = self.formula();
        let vectors: Vec<Vec<Term>> =
            vectors.iter().map(|vector| terms(&f, &vector.value)).collect();
        Ok(apply(&vectors).into_iter().map(|x| Ty::F32.of(x)).collect())
    }

    fn host_colour(&mut self, name: &str, supply: fn(usize) -> Supply) -> Value {
        let channel = |n: usize| match ["b", "g", "r"].get(n) {
            Some(letter) => self.supply(&format!("{name}().{letter}"), Type::F32, supply(n)),
            None => self.arena().constant(1.0_f32),
        };
        (0..4).map(channel).map(|id| Scalar { ty: Ty::F32, id }).collect()
    }

    fn normalised(&mut self, name: Name, Placed { value, span }: &Placed) -> Lowered<Value> {
        let Some(extents) = self.element.as_ref().map(|element| element.extents.clone()) else {
            let error = Diagnostic::error("`to_ncoord` is used outside any tensor").at(name.span);
            return self.fail(error.note("it divides by the size of the tensor being defined"));
        };
        if value.len() != 2 && value.len() != extents.len() {
            return self.fail(mismatch("`[x, y]`", value, *span));
        }
        let f = self.formula();
        let normalise = |(axis, index): (usize, Term)| {
            let last = extents.get(axis).map_or(f.constant(0), |&extent| f.term(extent) - 1);
            Ty::F32.of((f.term(index.id).cast(Type::F32) / last.cast(Type::F32))
                .unless(last.equals(0), 0.0))
        };
        Ok(terms(&f, value).into_iter().enumerate().map(normalise).collect())
    }
}

fn terms<'f, 'a>(f: &'f Formula<'a>, value: &[Scalar]) -> Vec<Term<'f, 'a>> {
    value.iter().map(|scalar| f.term(scalar.id)).collect()
}

fn saturate<'f, 'a>(x: Term<'f, 'a>) -> Term<'f, 'a> {
    x.max(0.0).min(1.0)
}

fn atan2<'f, 'a>(a: &[Term<'f, 'a>]) -> Term<'f, 'a> {
    math::atan2(a[0], a[1]).unless(a[0].equals(0.0) & a[1].equals(0.0), 0.0)
}

fn smoothstep<'f, 'a>(a: &[Term<'f, 'a>]) -> Term<'f, 'a> {
    let t = saturate((a[2] - a[0]) / (a[1] - a[0]));
    t * t * (t.like(3.0) - t * 2.0)
}

fn dot<'f, 'a>(a: &[Term<'f, 'a>], b: &[Term<'f, 'a>]) -> Term<'f, 'a> {
    (1..a.len()).fold(a[0] * b[0], |sum, n| sum + a[n] * b[n])
}

fn length<'f, 'a>(v: &[Term<'f, 'a>]) -> Term<'f, 'a> {
    dot(v, v).sqrt()
}

fn distance<'f, 'a>(v: &[Vec<Term<'f, 'a>>]) -> Vec<Term<'f, 'a>> {
    let difference: Vec<Term> = v[0].iter().zip(&v[1]).map(|(&a, &b)| a - b).collect();
    vec![length(&difference)]
}

fn normalize<'f, 'a>(v: &[Vec<Term<'f, 'a>>]) -> Vec<Term<'f, 'a>> {
    let length = length(&v[0]);
    v[0].iter().map(|&x| (x / length).unless(length.equals(0.0), 0.0)).collect()
}

fn cross<'f, 'a>(v: &[Vec<Term<'f, 'a>>]) -> Vec<Term<'f, 'a>> {
    [(1, 2), (2, 0), (0, 1)].map(|(i, j)| v[0][i] * v[1][j] - v[0][j] * v[1][i]).to_vec()
}
