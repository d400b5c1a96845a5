//! The verifier and the printer.

use foldwork_ir::{
    BinaryOp, Fold, Formula, Kernel, Order, Part, Range, Reduction, Role, State, Stmt, Type,
};

/// The sum of all but the last of N elements, split.
fn sum() -> Kernel {
    let mut kernel = Kernel::new("sum");
    let arena = &mut kernel.arena;
    let [n, index] = ["N", "i"].map(|name| arena.new_var(name, Type::I64));
    let [var, result] = ["s", "total"].map(|name| arena.new_var(name, Type::F32));
    let (zero, start, end) = (arena.constant(0i64), arena.constant(1i64), arena.var(n));
    let x = arena.new_buffer("X", Type::F32, vec![end], Role::Input);
    let output = arena.new_buffer("S", Type::F32, Vec::new(), Role::Output);
    let formula = Formula::new(arena);
    let term = (formula.var(index) - 1).load_from(x);
    let state = State { var, seed: term.like(0.0).id, next: (formula.var(var) + term).id, result };
    let mut fold = Fold::new(Range { index, start, end }, vec![state], Vec::new(), Order::Tree);
    fold.parts.push(Part::Reduction(Reduction { state: 0, op: BinaryOp::Add, term: term.id }));
    let store = Stmt::Store { buffer: output, index: zero, value: arena.var(result) };
    (kernel.params, kernel.body) = (vec![n], vec![Stmt::Fold(fold), store]);
    kernel
}

fn fold(kernel: &mut Kernel) -> &mut Fold {
    let Stmt::Fold(fold) = &mut kernel.body[0] else { unreachable!() };
    fold
}

#[test]
fn a_kernel_prints_as_text() {
    let expected = "\
kernel sum(N: i64) {
  input X: f32[N]
  output S: f32[]
  fold i in 1 .. N, s: f32 = 0.0 -> total, tree order {
    next s = X[i - 1] + s
    split s as add of X[i - 1]
  }
  S[0] = total
}
";
    assert_eq!(sum().verify().unwrap().to_string(), expected);
}

#[test]
fn the_verifier_names_each_fault() {
    type Fault = fn(&mut Kernel);
    let faults: [(Fault, &str); 8] = [
        (|kernel| kernel.body.reverse(), "`total` is out of scope"),
        (|kernel| kernel.params.clear(), "`N` is out of scope"),
        (|kernel| kernel.body.push(kernel.body[0].clone()), "`i` is defined twice"),
        (|kernel| fold(kernel).order = Order::Sequential, "does not split in sequential order"),
        (|kernel| fold(kernel).states[0].seed = fold(kernel).range.end, "has type i64, not f32"),
        (|kernel| fold(kernel).parts.extend_from_within(..), "do not share out the states"),
        (|kernel| fold(kernel).body = vec![kernel.body[1].clone()], "a fold with parts has a body"),
        (
            |kernel| {
                let input = kernel.inputs().next().unwrap();
                let Stmt::Store { buffer, .. } = &mut kernel.body[1] else { unreachable!() };
                *buffer = input;
            },
            "`X` is read-only",
        ),
    ];
    for (plant, expected) in faults {
        let mut kernel = sum();
        plant(&mut kernel);
        let message = kernel.verify().unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
