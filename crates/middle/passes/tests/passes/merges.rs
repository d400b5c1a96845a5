//! The laws of a merge, for every class: however a run of steps is cut and its summaries are combined,
//! applying the result gives what the steps give in order.

use fastrand::Rng;
use foldwork_ir::{Arena, Expr, ExprId, Fold, Kernel, Merge, Stmt, Value, VarId};
use foldwork_passes::{merge_of, pipeline};
use std::collections::HashMap;

/// The states and the steps of a fold over `X[i]` and `K[i]`, and whether the data may hold a NaN.
const FOLDS: [(&str, &str, bool); 11] = [
    ("s: f64 = 2.0 -> s.2", "next s = s - (X[i] * 2.0)", false),
    ("m: f64 = -1.0 -> m.2", "next m = max(m, X[i])", true),
    (
        "m: f64 = -9.0 -> m.2, at: i64 = -1 -> at.2",
        "next m = select(m < X[i], X[i], m)\nnext at = select(m < X[i], i, at)",
        true,
    ),
    (
        "m: f64 = 1.0 -> m.2, k: i64 = 0 -> k.2",
        "next m = select(X[i] <= m, X[i], m)\nnext k = select(X[i] <= m, K[i], k)",
        true,
    ),
    (
        "m: f64 = 0.0 -> m.2, at: i64 = -1 -> at.2",
        "next m = select(X[i] < m, m, X[i])\nnext at = select(X[i] < m, at, i)",
        true,
    ),
    ("at: i64 = -1 -> at.2", "next at = select((at < 0) & (2.0 < X[i]), i, at)", true),
    ("p: f64 = 1.0 -> p.2", "next p = (p * -1.0) + X[i]", false),
    ("a: f64 = 0.0 -> a.2, b: f64 = 1.0 -> b.2", "next a = X[i] - b\nnext b = a", false),
    (
        "r: f64 = 0.0 -> r.2, top: f64 = -inf -> top.2",
        "next r = max(X[i], r + X[i])\nnext top = max(top, max(X[i], r + X[i]))",
        false,
    ),
    ("h: i64 = 7 -> h.2", "next h = (h * 6364136223846793005) + K[i]", false),
    ("run: i64 = 0 -> run.2", "next run = select(0.0 < X[i], run + 1, 0)", true),
];

struct Steps<'a> {
    arena: &'a Arena,
    fold: &'a Fold,
    data: Vec<f64>,
}

impl Steps<'_> {
    fn evaluate(&self, roots: &[ExprId], vars: HashMap<VarId, Value>) -> Vec<Value> {
        let leaf = |expr, index: Option<Value>| match expr {
            Expr::Var(var) => vars.get(&var).copied(),
            Expr::Load(buffer, _) => {
                Some(Value::float(self.arena[buffer].ty, self.data[index?.as_int() as usize]))
            }
            _ => None,
        };
        self.arena.evaluate(roots, leaf).unwrap()
    }

    /// Runs `nexts` from `values` of `vars`.
    fn run(
        &self,
        steps: std::ops::Range<usize>,
        vars: &[VarId],
        nexts: &[ExprId],
        values: Vec<Value>,
    ) -> Vec<Value> {
        steps.fold(values, |values, step| {
            let index = (self.fold.range.index, Value::from(step as i64));
            self.evaluate(nexts, vars.iter().copied().zip(values).chain([index]).collect())
        })
    }

    /// Cuts the steps anywhere, also into runs of none.
    fn summary(&self, rng: &mut Rng, merge: &Merge, steps: std::ops::Range<usize>) -> Vec<Value> {
        let (earlier, later): (Vec<VarId>, Vec<VarId>) =
            merge.fields.iter().map(|field| (field.earlier, field.later)).unzip();
        let of_fields =
            |of: fn(&foldwork_ir::Field) -> ExprId| merge.fields.iter().map(of).collect::<Vec<_>>();
        if steps.len() < rng.usize(1..5) {
            let identity = self.evaluate(&of_fields(|field| field.identity), HashMap::new());
            return self.run(steps, &earlier, &of_fields(|field| field.step), identity);
        }
        let cut = rng.usize(steps.start..=steps.end);
        let (left, right) =
            (self.summary(rng, merge, steps.start..cut), self.summary(rng, merge, cut..steps.end));
        self.evaluate(
            &of_fields(|field| field.combine),
            earlier.into_iter().zip(left).chain(later.into_iter().zip(right)).collect(),
        )
    }
}

#[test]
fn summaries_associate_and_stand_for_their_steps() {
    for (states, nexts, has_nans) in FOLDS {
        let text = format!(
            "kernel k(N: i64) {{\ninput X: f64[N]\ninput K: i64[N]\nfold i in 0 .. N, {states}, any order {{\n{nexts}\n}}\n}}"
        );
        let Kernel { mut arena, body, .. } =
            Kernel::clone(&pipeline::Target::Stream.optimise(text.parse().unwrap()).unwrap());
        let [Stmt::Fold(fold)] = &body[..] else { panic!("{text}") };
        let mut merges = fold.merges.clone();
        merges.extend(
            fold.parts
                .iter()
                .map(|part| merge_of(&mut arena, fold, part, fold.range.start).unwrap()),
        );
        assert!(!merges.is_empty(), "{text}");
        let (vars, nexts): (Vec<VarId>, Vec<ExprId>) =
            fold.states.iter().map(|state| (state.var, state.next)).unzip();
        let seeds: Vec<Value> =
            fold.states.iter().map(|state| arena.as_const(state.seed).unwrap()).collect();
        for seed in 0..60 {
            let rng = &mut Rng::with_seed(seed);
            let data = (0..rng.usize(..14)).map(|_| {
                if has_nans && rng.u8(..6) == 0 { f64::NAN } else { rng.i32(-3..4).into() }
            });
            let steps = Steps { arena: &arena, fold, data: data.collect() };
            let wanted = steps.run(0..steps.data.len(), &vars, &nexts, seeds.clone());
            for merge in &merges {
                let summary = merge.fields.iter().map(|field| field.later).zip(steps.summary(
                    rng,
                    merge,
                    0..steps.data.len(),
                ));
                let found = steps.evaluate(
                    &[&merge.apply[..], &[merge.valid]].concat(),
                    vars.iter().copied().zip(seeds.clone()).chain(summary).collect(),
                );
                let agrees = |(&n, &value): (&usize, &Value)| {
                    wanted[n].same(value) || !merge.exact && wanted[n].as_f64() == value.as_f64()
                };
                let is_right = found[merge.states.len()].is_true()
                    && merge.states.iter().zip(&found).all(agrees);
                assert!(is_right, "{text}\non {:?}: {found:?}, not {wanted:?}", steps.data);
            }
        }
    }
}
