//! Folds whose length is known only at run time.

use crate::{Data, Subject, check};
use foldwork_ir::{
    Fold, Formula, Kernel, Order, Range, Role, State, Stmt, Term, Type, Value, tree,
};

type Step = for<'f, 'a> fn(&[Term<'f, 'a>], Term<'f, 'a>, Term<'f, 'a>) -> Vec<Term<'f, 'a>>;

/// `step` takes the states, `X[i]` and `i`. Each state's last value is an output.
pub(crate) fn fold(ty: Type, seeds: &[Value], order: Order, step: Step) -> Kernel {
    let mut kernel = Kernel::new("fold");
    let arena = &mut kernel.arena;
    let (size, index) = (arena.new_var("N", Type::I64), arena.new_var("i", Type::I64));
    let range = Range { index, start: arena.constant(0i64), end: arena.var(size) };
    let input = arena.new_buffer("X", ty, vec![range.end], Role::Input);
    let vars: Vec<_> = seeds.iter().map(|seed| arena.new_var("s", seed.ty())).collect();
    let formula = Formula::new(arena);
    let terms: Vec<Term> = vars.iter().map(|var| formula.var(*var)).collect();
    let next = step(&terms, formula.var(index).load_from(input), formula.var(index));
    let next: Vec<_> = next.iter().map(|term| term.id).collect();
    let (mut states, mut stores) = (Vec::new(), Vec::new());
    for ((seed, var), next) in seeds.iter().zip(vars).zip(next) {
        let (result, buffer) =
            (arena.new_var("r", seed.ty()), arena.new_buffer("R", seed.ty(), vec![], Role::Output));
        states.push(State { var, seed: arena.constant(*seed), next, result });
        stores.push(Stmt::Store { buffer, index: range.start, value: arena.var(result) });
    }
    kernel.params = vec![size];
    kernel.body = [vec![Stmt::Fold(Fold::new(range, states, Vec::new(), order))], stores].concat();
    kernel
}

fn subject(kernel: Kernel, lengths: &[usize], data: &[Data]) -> Subject {
    let calls =
        lengths.iter().flat_map(|n| data.iter().map(|data| (vec![(*n as i64).into()], *data)));
    Subject { kernel, calls: calls.collect() }
}

const LENGTHS: [usize; 10] = [0, 1, 2, 15, 16, 31, 32, 33, 65, 200];

#[test]
#[ignore = "needs llc-22 and qemu"]
fn sums_have_the_bits_of_their_order() {
    let mut subjects = Vec::new();
    for ty in [Type::F32, Type::F64] {
        let seeds = [Value::float(ty, 0.1), Value::float(ty, -0.0), 0i64.into()];
        let sums: Step = |s, x, _| vec![s[0] - x * x, s[1] + x, s[2] + x.gt(0.0).cast(Type::I64)];
        let [sequential, tree] =
            [Order::Sequential, Order::Tree].map(|order| fold(ty, &seeds, order, sums));
        let blocks = [tree::BLOCK, tree::BLOCK + 1, 7 * tree::BLOCK - 1];
        subjects.extend([
            subject(sequential, &LENGTHS, &[Data::Rounding, Data::Hard]),
            subject(tree, &[&LENGTHS[..], &blocks].concat(), &[Data::Rounding]),
            subject(
                fold(ty, &seeds[1..2], Order::Any, |s, x, _| vec![s[0] + x.abs()]),
                &LENGTHS,
                &[Data::Exact],
            ),
        ]);
    }
    check(subjects, &[256]);
}

#[test]
#[ignore = "needs llc-22 and qemu"]
fn selections_keep_their_rules_for_ties_and_nans() {
    let steps: [Step; 5] = [
        |s, x, i| vec![x.abs().gt(s[0]).select(x.abs(), s[0]), x.abs().gt(s[0]).select(i, s[1])],
        |s, x, i| vec![x.ge(s[0]).select(x, s[0]), x.ge(s[0]).select(i, s[1])],
        |s, x, i| vec![x.lt(s[0]).select(x, s[0]), x.lt(s[0]).select(i + 1, s[1])],
        |s, x, i| vec![s[0].gt(x).select(s[0], x), s[0].gt(x).select(s[1], i)],
        |s, x, i| vec![s[0] * 3.0 + x, s[1] ^ i],
    ];
    let data = [Data::Rounding, Data::Exact, Data::Hard, Data::Hard, Data::Hard];
    let kernels = [Type::F32, Type::I16].into_iter().flat_map(|ty| {
        steps.map(|step| fold(ty, &[Value::int(ty, -1), (-1i64).into()], Order::Tree, step))
    });
    check(kernels.map(|kernel| subject(kernel, &LENGTHS, &data)).collect(), &[128]);
}
