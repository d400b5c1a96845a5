//! Index arithmetic: integers as a constant plus multiples of *atoms*, which are any other
//! expressions, and how an index moves as a variable counts up.

use super::Ranges;
use foldwork_ir::{Arena, BinaryOp, Expr, ExprId, Formula, Type, UnaryOp, Value, VarId};
use std::collections::{BTreeMap, HashMap};

/// Deeper sums count as atoms.
const DEPTH: usize = 8;

/// It equals its expression modulo the type's size, and exactly if its interval fits the type.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Affine {
    pub constant: i128,
    /// No multiple is 0.
    pub terms: BTreeMap<ExprId, i128>,
}

impl Affine {
    pub fn of(arena: &Arena, id: ExprId) -> Affine {
        Affine::sum(arena, &[(id, 1)])
    }

    /// Of these multiples of some expressions.
    pub(crate) fn sum(arena: &Arena, parts: &[(ExprId, i128)]) -> Affine {
        let mut sum = Affine::default();
        parts.iter().for_each(|&(id, multiple)| sum.add(arena, id, multiple, DEPTH));
        sum.terms.retain(|_, multiple| *multiple != 0);
        sum
    }

    fn add(&mut self, arena: &Arena, id: ExprId, multiple: i128, depth: usize) {
        let scaled =
            |by| Some(multiple * i128::from(arena.as_int(by)?)).filter(|n| n.abs() < 1 << 31);
        let parts = match arena[id] {
            Expr::Const(value) => return self.constant += multiple * value.as_int(),
            _ if depth == 0 => None,
            Expr::Unary(UnaryOp::Neg, a) => Some(vec![(a, -multiple)]),
            Expr::Binary(BinaryOp::Add, a, b) => Some(vec![(a, multiple), (b, multiple)]),
            Expr::Binary(BinaryOp::Sub, a, b) => Some(vec![(a, multiple), (b, -multiple)]),
            Expr::Binary(BinaryOp::Mul, a, b) => scaled(b).map(|n| vec![(a, n)]),
            Expr::Subscript(outer, extent, inner) => {
                scaled(extent).map(|n| vec![(outer, n), (inner, multiple)])
            }
            _ => None,
        };
        match parts {
            Some(parts) => {
                parts.into_iter().for_each(|(part, n)| self.add(arena, part, n, depth - 1))
            }
            None => *self.terms.entry(id).or_default() += multiple,
        }
    }

    /// Its least and greatest value, before it wraps.
    pub(crate) fn ends(&self, arena: &Arena, ranges: &mut Ranges) -> (i128, i128) {
        self.terms.iter().fold((self.constant, self.constant), |(low, high), (&atom, &multiple)| {
            let (a, b) = ranges.of(arena, atom).ends();
            (low + (a * multiple).min(b * multiple), high + (a * multiple).max(b * multiple))
        })
    }

    /// With a multiple of one more expression.
    pub(crate) fn plus(mut self, arena: &Arena, id: ExprId, multiple: i128) -> Affine {
        self.add(arena, id, multiple, DEPTH);
        self.terms.retain(|_, multiple| *multiple != 0);
        self
    }

    /// As an expression of the type that its atoms have.
    pub(crate) fn expr(&self, arena: &mut Arena, ty: Type) -> ExprId {
        let f = Formula::new(arena);
        let add = |sum, (&atom, &multiple): (&ExprId, &i128)| match multiple {
            -1 => sum - f.term(atom),
            _ => f.term(atom) * multiple as i64 + sum,
        };
        (self.terms.iter().fold(f.constant(Value::int(ty, 0)), add) + self.constant as i64).id
    }

    /// The multiple of `atom`, if there is no other.
    pub(crate) fn only(&self, atom: ExprId) -> Option<i128> {
        self.terms.get(&atom).copied().filter(|_| self.terms.len() == 1)
    }
}

/// An integer as the sum of an expression and a constant.
pub fn split_constant(arena: &mut Arena, id: ExprId) -> (ExprId, i64) {
    let Affine { constant, terms } = Affine::of(arena, id);
    if constant == 0 {
        return (id, 0);
    }
    let formula = Formula::new(arena);
    let scaled = terms.into_iter().map(|(atom, multiple)| formula.term(atom) * multiple as i64);
    (scaled.fold(formula.term(id).like(0), |sum, term| sum + term).id, constant as i64)
}

/// Whether an integer is sure to be a multiple of `n`, a power of two. Some atoms have a `known` value.
pub fn is_multiple(
    arena: &Arena,
    id: ExprId,
    n: i128,
    known: &impl Fn(ExprId) -> Option<Value>,
) -> bool {
    let divides = |id| is_multiple(arena, id, n, known);
    let Affine { constant, terms } = Affine::of(arena, id);
    constant % n == 0
        && terms.into_iter().all(|(atom, multiple)| match (known(atom), arena[atom]) {
            _ if multiple % n == 0 => true,
            (Some(value), _) => value.as_int() * multiple % n == 0,
            (_, Expr::Binary(BinaryOp::Mul, a, b)) => divides(a) || divides(b),
            (_, Expr::Cast(_, a)) => arena.ty(a).is_int() && divides(a),
            _ => false,
        })
}

/// What the index `root` gains when `var` gains 1, if that is the same at every value of `var`.
///
/// It looks through casts between `i32` and `i64`, so it holds only where nothing wraps.
pub fn stride(arena: &mut Arena, root: ExprId, var: VarId) -> Option<ExprId> {
    let nodes = arena.nodes([root]);
    let moving = arena.dependents(&nodes, |other| other == var);
    let mut strides = HashMap::new();
    for id in nodes.into_iter().filter(|id| moving.contains(id)) {
        let stride = match arena[id] {
            Expr::Var(_) => arena.int(arena.ty(id), 1),
            _ => stride_of(arena, id, &strides)?,
        };
        strides.insert(id, stride);
    }
    Some(strides.get(&root).copied().unwrap_or_else(|| arena.int(arena.ty(root), 0)))
}

pub fn constant_stride(arena: &mut Arena, root: ExprId, var: VarId) -> Option<i64> {
    stride(arena, root, var).and_then(|stride| arena.as_int(stride))
}

/// The stride of one operation, from the `strides` of those of its operands that move.
pub fn stride_of(
    arena: &mut Arena,
    id: ExprId,
    strides: &HashMap<ExprId, ExprId>,
) -> Option<ExprId> {
    if !arena.is_index(id) {
        return None;
    }
    let (expr, ty) = (arena[id], arena.ty(id));
    let formula = Formula::new(arena);
    let of =
        |operand| strides.get(&operand).map_or(formula.term(id).like(0), |&it| formula.term(it));
    let is_fixed = |operand| !strides.contains_key(&operand);
    let stride = match expr {
        Expr::Cast(_, a) => of(a).cast(ty),
        Expr::Unary(UnaryOp::Neg, a) => -of(a),
        Expr::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) => of(a).binary(op, of(b)),
        Expr::Binary(op @ (BinaryOp::Mul | BinaryOp::Shl), a, b) if is_fixed(b) => {
            of(a).binary(op, b)
        }
        Expr::Binary(BinaryOp::Mul, a, b) if is_fixed(a) => of(b) * a,
        Expr::Subscript(outer, extent, inner) if is_fixed(extent) => of(outer) * extent + of(inner),
        _ => return None,
    };
    Some(stride.id)
}

/// Whether two integers always differ by at least `distance`.
pub fn are_apart(arena: &Arena, ranges: &mut Ranges, [a, b]: [ExprId; 2], distance: i128) -> bool {
    let (low, high) = Affine::sum(arena, &[(a, 1), (b, -1)]).ends(arena, ranges);
    low >= distance || high <= -distance
}
