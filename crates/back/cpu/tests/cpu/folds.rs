//! Generated folds. The interpreter computes all but regrouped sums from the steps as written, so it
//! judges the analysis as well as the C.

use crate::support::{Array, assert_same, call, compile, compilers, interpret, pick};
use fastrand::Rng;
use foldwork_ir::{
    BinaryOp, Fold, Formula, Kernel, Order, Range, Role, State, Stmt, Term, Type, Value, Verified,
    each_stmt, math, tree,
};

/// Builds the states of one fold over the arrays X and Y.
struct Steps<'r, 'f, 'a> {
    rng: &'r mut Rng,
    index: Term<'f, 'a>,
    x: Term<'f, 'a>,
    y: Term<'f, 'a>,
    /// Two unused states: one of the element type, and one `i64`.
    states: [Term<'f, 'a>; 2],
}

impl<'f, 'a> Steps<'_, 'f, 'a> {
    fn operand(&mut self) -> Term<'f, 'a> {
        let (x, y) = (self.x, self.y);
        match self.rng.usize(..12) {
            0 => x.abs(),
            1 => x * y,
            2 => x * x,
            3 => -x,
            4 => x.max(y) - 1,
            5 => y + self.index.cast(x.ty()),
            6 if x.ty().is_float() => math::exp(x),
            _ => x,
        }
    }

    fn guard(&mut self, taken: Term<'f, 'a>, kept: Term<'f, 'a>, guarded: bool) -> Term<'f, 'a> {
        if guarded { self.y.gt(0).select(taken, kept) } else { taken }
    }

    /// The next values of the two states.
    fn group(&mut self) -> [Term<'f, 'a>; 2] {
        let ([m, n], x, index) = (self.states, self.operand(), self.index);
        let guarded = self.rng.usize(..4) == 0;
        let count = n + x.gt(0).cast(Type::I64);
        let extreme =
            pick(self.rng, &[BinaryOp::Max, BinaryOp::Min, BinaryOp::Maximum, BinaryOp::Minimum]);
        let extreme = if extreme.accepts(x.ty()) { extreme } else { BinaryOp::Max };
        let test = |rng: &mut Rng, x: Term<'f, 'a>, m: Term<'f, 'a>| {
            let test = pick(rng, &[x.gt(m), x.ge(m), x.lt(m), x.le(m)]);
            if rng.usize(..4) == 0 { !test } else { test }
        };
        let wins = test(self.rng, x, m);
        let next = match self.rng.usize(..12) {
            0 => [m + x, count],
            1 => [x - -m - self.y, n + index],
            2 => [m.binary(extreme, x), count],
            3 => [wins.select(x, m), self.y.lt(0).select(index, n)],
            4 | 5 => [wins.select(x, m), wins.select(index + 1, n)],
            6 => [wins.select(x, m), test(self.rng, x, m).select(index, n)],
            7 => [m.binary(extreme, x), wins.select(index, n)],
            8 => [m.binary(extreme, x), m.binary(extreme, x).differs(m).select(index, n)],
            9 => {
                let wins = test(self.rng, x.abs(), m.abs());
                [wins.select(x, m), wins.select(index, n)]
            }
            10 => [m * 0.5 + x, count],
            _ => [m + x, m.gt(3).select(index, n)],
        };
        [self.guard(next[0], m, guarded), self.guard(next[1], n, guarded)]
    }
}

/// A kernel of `folds` folds over N steps, whose seeds may come from the input S.
fn generate(rng: &mut Rng, ty: Type, folds: usize) -> Verified {
    let mut kernel = Kernel::new("generated");
    let arena = &mut kernel.arena;
    let n = arena.new_var("N", Type::I64);
    let (zero, length) = (arena.constant(0i64), arena.var(n));
    let [x, y] = ["X", "Y"].map(|name| arena.new_buffer(name, ty, vec![length], Role::Input));
    let given = arena.new_buffer("S", ty, Vec::new(), Role::Input);
    for _ in 0..folds {
        let index = arena.new_var("i", Type::I64);
        let (first, backwards) = (pick(rng, &[0i64, 0, 1, -70]), rng.usize(..5) == 0);
        let mut states = Vec::new();
        for _ in 0..pick(rng, &[1, 1, 2, 3]) {
            let vars = [ty, Type::I64].map(|ty| [arena.new_var("s", ty), arena.new_var("r", ty)]);
            let formula = Formula::new(arena);
            let at = formula.var(index) - first;
            let x = if backwards { formula.term(length) - 1 - at } else { at }.load_from(x);
            let mut steps = Steps {
                rng,
                index: at,
                x,
                y: at.load_from(y),
                states: vars.map(|[var, _]| formula.var(var)),
            };
            let nexts = steps.group();
            let constant = x.like(pick(
                rng,
                &[0.0, -0.0, -1.0, 2.0, f64::NEG_INFINITY, f64::INFINITY, f64::NAN],
            ));
            let seeds = [
                pick(rng, &[constant, constant, formula.term(zero).load_from(given)]),
                at.like(-1),
            ];
            states.extend([0, 1].map(|n| State {
                var: vars[n][0],
                seed: seeds[n].id,
                next: nexts[n].id,
                result: vars[n][1],
            }));
        }
        let start = arena.constant(first);
        let range = Range { index, start, end: arena.binary(BinaryOp::Add, length, start) };
        let order = pick(rng, &[Order::Tree, Order::Tree, Order::Tree, Order::Sequential]);
        kernel.body.push(Stmt::Fold(Fold::new(range, states.clone(), Vec::new(), order)));
        for state in states {
            let name = format!("{} from {}: ", arena.show(state.next), arena.show(state.seed));
            let buffer = arena.new_buffer(name, arena.ty(state.seed), Vec::new(), Role::Output);
            kernel.body.push(Stmt::Store { buffer, index: zero, value: arena.var(state.result) });
        }
    }
    kernel.params = vec![n];
    foldwork_passes::pipeline::Target::Interpreter.optimise(kernel).unwrap()
}

/// Plain numbers, few distinct ones, or nothing but special ones; with a few special ones at edges.
fn data(rng: &mut Rng, ty: Type, length: usize) -> Vec<Value> {
    let special = [0.0, -0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 9.0, -9.0];
    let (style, few) = (rng.usize(..4), [pick(rng, &special), pick(rng, &special)]);
    let mut values: Vec<f64> = (0..length)
        .map(|_| match style {
            0 => pick(rng, &few),
            1 => f64::from(rng.i32(-2..3)),
            _ => rng.f64() * 16.0 - 8.0,
        })
        .collect();
    for _ in 0..rng.usize(..3).min(length) {
        let edge = pick(rng, &[0, 16, 64, tree::BLOCK, 2 * tree::BLOCK, length]) + rng.usize(..2);
        values[edge.saturating_sub(1).min(length - 1)] = pick(rng, &special);
    }
    values.into_iter().map(|x| Value::float(ty, x)).collect()
}

fn inputs(rng: &mut Rng, ty: Type, length: usize) -> [Array; 3] {
    [length, length, 1].map(|length| Array::new(ty, &data(rng, ty, length), rng.usize(..16)))
}

fn check_generated(seed: u64, ty: Type, cc: &str) {
    let rng = &mut Rng::with_seed(seed);
    let kernel = generate(rng, ty, 8);
    let mut split = 0;
    each_stmt(&kernel.body, &mut |stmt| {
        split += usize::from(matches!(stmt, Stmt::Fold(fold) if !fold.parts.is_empty()))
    });
    assert!(split >= 3, "seed {seed}: too few folds split to test much");
    let library = compile(&kernel, cc);
    let short = [1, 4, 8, 16, 32, 64, 128, 256].into_iter().flat_map(|edge| edge - 1..=edge + 1);
    let long = [
        tree::BLOCK - 1,
        tree::BLOCK,
        tree::BLOCK + 1,
        pick(rng, &[2, 3, 5]) * tree::BLOCK + rng.usize(..99),
    ];
    for length in short.clone().chain(short).chain(long) {
        let (params, inputs) = ([Value::from(length as i64)], inputs(rng, ty, length));
        let (found, expected) =
            (call(&library, &kernel, &params, &inputs, 1), interpret(&kernel, &params, &inputs));
        assert_same(&kernel, &found, &expected, || format!("seed {seed}, {cc}, N = {length}"));
    }
}

/// Set `FOLDWORK_ROUNDS` for a longer run.
fn check_rounds(cc: &str, rounds: u64) {
    let (compilers, types) = (
        compilers(cc),
        [Type::F32, Type::F64, Type::F32, Type::I32, Type::F64, Type::F32, Type::U8],
    );
    for seed in 0..std::env::var("FOLDWORK_ROUNDS").map_or(rounds, |rounds| rounds.parse().unwrap())
    {
        check_generated(
            seed,
            types[seed as usize % types.len()],
            &compilers[seed as usize % compilers.len()],
        );
    }
}

#[test]
fn generated_folds_give_the_interpreters_bits() {
    check_rounds("cc", 5);
}

#[test]
#[ignore = "needs clang"]
fn generated_folds_give_the_interpreters_bits_under_clang() {
    check_rounds("clang", 3);
}

#[test]
fn bits_do_not_depend_on_threads_alignment_or_vector_width() {
    let rng = &mut Rng::with_seed(100);
    let kernel = generate(rng, Type::F32, 6);
    let libraries: Vec<_> = compilers("cc").iter().map(|cc| compile(&kernel, cc)).collect();
    for (length, offsets) in [(3 * tree::BLOCK + 77, 0..16), (131 * tree::BLOCK + 5, 3..4)] {
        let params = [Value::from(length as i64)];
        let numbers: Vec<Value> =
            (0..length).map(|_| Value::from(rng.f32() * 16.0 - 8.0)).collect();
        let at = |offset| {
            [&numbers[..], &numbers, &numbers[..1]]
                .map(|values| Array::new(Type::F32, values, offset))
        };
        let expected = call(&libraries[0], &kernel, &params, &at(0), 1);
        for (offset, inputs) in offsets.map(|offset| (offset, at(offset))) {
            for (library, threads) in
                libraries.iter().flat_map(|library| [1, 2, 7].map(|threads| (library, threads)))
            {
                let found = call(library, &kernel, &params, &inputs, threads);
                assert_same(&kernel, &found, &expected, || {
                    format!("N = {length}, offset {offset}, {threads} threads")
                });
            }
        }
    }
}
