//! Indices as sums of terms, with every parameter but the axis's size replaced by its value.

use foldwork_ir::{Arena, BinaryOp, Expr, ExprId, Type, UnaryOp, Value, VarId};
use std::collections::{BTreeMap, HashMap};

/// A variable or 1, perhaps times the size.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Product {
    var: Option<VarId>,
    sized: bool,
}

const ONE: Product = Product { var: None, sized: false };

/// No coefficient is zero.
#[derive(Clone, Default)]
pub(crate) struct Linear(BTreeMap<Product, i64>);

/// The least and the greatest value of some variables. A parameter has one value.
pub(crate) type Bounds = HashMap<VarId, (i64, i64)>;

pub(crate) struct Scope {
    pub(crate) size: VarId,
    pub(crate) params: HashMap<VarId, i64>,
    pub(crate) bounds: Bounds,
}

impl Scope {
    pub(crate) fn linear(&self, arena: &Arena, root: ExprId) -> Option<Linear> {
        let mut forms: HashMap<ExprId, Linear> = HashMap::new();
        for id in arena.nodes([root]) {
            if arena.ty(id) != Type::I64 {
                return None;
            }
            let form = match arena[id] {
                Expr::Var(var) if var == self.size => Linear::of(Product { sized: true, ..ONE }, 1),
                Expr::Var(var) => match self.params.get(&var) {
                    Some(&value) => Linear::of(ONE, value),
                    None => Linear::of(Product { var: Some(var), ..ONE }, 1),
                },
                Expr::Unary(UnaryOp::Neg, a) => Linear::default().plus(&forms[&a], -1)?,
                Expr::Binary(BinaryOp::Add, a, b) => forms[&a].clone().plus(&forms[&b], 1)?,
                Expr::Binary(BinaryOp::Sub, a, b) => forms[&a].clone().plus(&forms[&b], -1)?,
                Expr::Binary(BinaryOp::Mul, a, b) => forms[&a].times(&forms[&b])?,
                other => {
                    let value = other.apply(|a| forms[&a].as_constant().map(Value::from))?;
                    Linear::of(ONE, value.as_int() as i64)
                }
            };
            forms.insert(id, form);
        }
        forms.remove(&root)
    }

    pub(crate) fn constant(&self, arena: &Arena, root: ExprId) -> Option<i64> {
        self.linear(arena, root)?.as_constant()
    }

    /// `k`, if `root` is the size plus `k`.
    pub(crate) fn past_size(&self, arena: &Arena, root: ExprId) -> Option<i64> {
        let (plain, sized) = self.linear(arena, root)?.by_size();
        plain.as_constant().filter(|_| sized.as_constant() == Some(1))
    }
}

impl Linear {
    fn of(product: Product, coefficient: i64) -> Linear {
        Linear((coefficient != 0).then_some((product, coefficient)).into_iter().collect())
    }

    pub(crate) fn as_constant(&self) -> Option<i64> {
        self.0.keys().all(|&product| product == ONE).then(|| self.0.values().sum())
    }

    /// `self + other * factor`.
    pub(crate) fn plus(mut self, other: &Linear, factor: i64) -> Option<Linear> {
        for (&product, coefficient) in &other.0 {
            let sum = self.0.entry(product).or_default();
            *sum = sum.checked_add(coefficient.checked_mul(factor)?)?;
        }
        self.0.retain(|_, coefficient| *coefficient != 0);
        Some(self)
    }

    fn times(&self, other: &Linear) -> Option<Linear> {
        let mut sum = Linear::default();
        for (a, &p) in &self.0 {
            for (b, &q) in &other.0 {
                if (a.sized && b.sized) || (a.var.is_some() && b.var.is_some()) {
                    return None;
                }
                let product = Product { var: a.var.or(b.var), sized: a.sized || b.sized };
                sum = sum.plus(&Linear::of(product, p), q)?;
            }
        }
        Some(sum)
    }

    /// `(a, b)` for `a + b * size`.
    pub(crate) fn by_size(self) -> (Linear, Linear) {
        let (sized, plain): (BTreeMap<_, _>, _) = self.0.into_iter().partition(|(p, _)| p.sized);
        let factor = sized.into_iter().map(|(p, k)| (Product { sized: false, ..p }, k));
        (Linear(plain), Linear(factor.collect()))
    }

    pub(crate) fn vars(&self) -> impl Iterator<Item = VarId> {
        self.0.keys().filter_map(|product| product.var)
    }

    /// Takes out a variable's term, and gives its coefficient.
    pub(crate) fn remove(&mut self, var: VarId) -> i64 {
        self.0.remove(&Product { var: Some(var), ..ONE }).unwrap_or(0)
    }

    pub(crate) fn is_multiple_of(&self, divisor: i64) -> bool {
        self.0.values().all(|coefficient| coefficient % divisor == 0)
    }

    /// Its least and greatest value, if it is free of the size and its variables are bounded.
    pub(crate) fn range(&self, bounds: &Bounds) -> Option<(i64, i64)> {
        self.0.iter().try_fold((0i64, 0i64), |(least, most), (product, &coefficient)| {
            let (low, high) = match product {
                Product { sized: true, .. } => return None,
                Product { var: Some(var), .. } => *bounds.get(var)?,
                Product { var: None, .. } => (1, 1),
            };
            let (a, b) = (low.checked_mul(coefficient)?, high.checked_mul(coefficient)?);
            Some((least.checked_add(a.min(b))?, most.checked_add(a.max(b))?))
        })
    }
}
