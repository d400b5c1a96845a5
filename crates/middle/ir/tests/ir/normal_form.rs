//! Random expressions keep their values as they are normalised.

use fastrand::Rng;
use foldwork_ir::{Arena, BinaryOp, CompareOp, Expr, ExprId, Type, UnaryOp, Value};

const TYPES: [Type; 7] =
    [Type::Bool, Type::U8, Type::I8, Type::I32, Type::U32, Type::I64, Type::F32];

/// How many assignments of the variables each node is evaluated under.
const TRIALS: usize = 12;

/// Each node of an arena, evaluated as it stands.
#[derive(Default)]
struct Table {
    arena: Arena,
    values: Vec<Vec<Value>>,
}

impl Table {
    fn evaluate(&self, expr: Expr) -> Vec<Value> {
        let trial = |n: usize| expr.apply(|id| Some(self.values[id.index()][n])).unwrap();
        (0..TRIALS).map(trial).collect()
    }

    fn learn(&mut self, root: ExprId) {
        self.values.resize(self.arena.expr_count(), Vec::new());
        for id in self.arena.post_order([root], |id| !self.values[id.index()].is_empty()) {
            self.values[id.index()] = self.evaluate(self.arena[id]);
        }
    }
}

fn hard_value(rng: &mut Rng, ty: Type) -> Value {
    if ty.is_float() {
        let numbers = [0.0, -0.0, 1.0, -1.0, 2.5, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
        return Value::float(ty, rng.choice(numbers).unwrap());
    }
    Value::int(ty, rng.choice([0, 0, 1, 1, -1, 2, 127, 128, 1 << 31, i64::MIN]).unwrap())
}

fn operation(rng: &mut Rng, arena: &Arena, pool: &[ExprId]) -> Option<Expr> {
    use BinaryOp::*;
    let mut pick = |wanted: Option<Type>| {
        let suits = |id: &&ExprId| wanted.is_none_or(|ty| arena.ty(**id) == ty);
        *rng.choice(pool.iter().filter(suits).collect::<Vec<_>>()).unwrap()
    };
    let a = pick(None);
    let (ty, condition) = (arena.ty(a), pick(Some(Type::Bool)));
    let (b, to) = (pick(Some(ty)), rng.choice(TYPES)?);
    let unary = rng.choice([UnaryOp::Neg, UnaryOp::Not, UnaryOp::Abs])?;
    let binary =
        rng.choice([Add, Sub, Mul, Div, Min, Max, Minimum, Maximum, And, Or, Xor, Shl, Shr])?;
    let compare = rng.choice([CompareOp::Eq, CompareOp::Ne, CompareOp::Lt, CompareOp::Le])?;
    match rng.usize(..8) {
        0 => unary.accepts(ty).then_some(Expr::Unary(unary, a)),
        1 => (ty != Type::Bool).then_some(Expr::Compare(compare, a, b)),
        2 => Some(Expr::Select(condition, a, b)),
        3 => (to != Type::Bool).then_some(Expr::Cast(to, a)),
        4 => (to != Type::Bool).then_some(Expr::Cast(to, condition)),
        _ => binary.accepts(ty).then_some(Expr::Binary(binary, a, b)),
    }
}

#[test]
fn no_rule_changes_a_value() {
    let mut rewritten = 0;
    for seed in 0..100 {
        let (rng, mut table, mut pool) = (&mut Rng::with_seed(seed), Table::default(), Vec::new());
        for ty in TYPES {
            let var = table.arena.new_var("x", ty);
            pool.push(table.arena.var(var));
            table.values.resize_with(table.arena.expr_count(), || {
                (0..TRIALS).map(|_| hard_value(rng, ty)).collect()
            });
            for _ in 0..2 {
                pool.push(table.arena.constant(hard_value(rng, ty)));
                table.learn(pool[pool.len() - 1]);
            }
        }
        for _ in 0..300 {
            let Some(expr) = operation(rng, &table.arena, &pool) else { continue };
            let (expected, id) = (table.evaluate(expr), table.arena.make(expr));
            table.learn(id);
            let same = expected.iter().zip(&table.values[id.index()]).all(|(a, b)| a.same(*b));
            assert!(same, "seed {seed}: {expr:?} became {}", table.arena.show(id));
            rewritten += usize::from(table.arena[id] != expr);
            if !pool.contains(&id) && table.arena.as_const(id).is_none() {
                pool.push(id);
            }
        }
    }
    assert!(rewritten > 1000);
}
