//! Arguments, refusals, temporary memory and the rarer statements.

use crate::suite::{Case, FREE, Suite, TYPES, Values, emit, encode, mlir, run_once, vlen};
use fastrand::Rng;
use foldwork_ir::{
    CallError, Formula, Kernel, Parallel, Range, Requirement, Role, Stmt, Type, Value,
};
use foldwork_qemu::Error;

#[test]
#[ignore = "needs qemu"]
fn arguments_overflow_onto_the_stack() {
    let (mut suite, rng) = (Suite::default(), &mut Rng::with_seed(9));
    for types in [[Type::F32, Type::F64].repeat(6), TYPES.repeat(15)] {
        let mut kernel = Kernel::new("echo");
        let (arena, mut params) = (&mut kernel.arena, Vec::new());
        for ty in types {
            let (param, index) = (arena.new_var("p", ty), arena.constant(0i64));
            let buffer = arena.new_buffer("echo", Type::F64, Vec::new(), Role::Output);
            let value = Formula::new(arena).var(param).cast(Type::F64).id;
            kernel.body.push(Stmt::Store { buffer, index, value });
            kernel.params.push(param);
            params.push(Value::int(ty, rng.i64(-100..0)));
        }
        suite.add(kernel, &[FREE], vec![Case { params, inputs: Vec::new() }]);
    }
    suite.check_as(&[128], str::to_owned);
}

#[test]
#[ignore = "needs qemu"]
fn tables_are_read_and_temporaries_sorted() {
    let mut suite = Suite::default();
    for ty in [Type::F32, Type::I8, Type::U64] {
        let mut kernel = Kernel::new("sorted");
        let arena = &mut kernel.arena;
        let numbers = [3.0, f64::NAN, 0.0, -0.0, -7.0, f64::INFINITY, 0.0, -f64::NAN, 3.0, -0.0];
        let values = numbers.into_iter().flat_map(|x| [x, 1.0]).map(|x| Value::float(ty, x));
        let (start, end) = (arena.constant(0i64), arena.constant(20i64));
        let table = arena.new_buffer("table", ty, vec![end], Role::Table(values.collect()));
        let buffer = arena.new_buffer("sorted", ty, vec![end], Role::Output);
        let range = Range { index: arena.new_var("i", Type::I64), start, end };
        let index = arena.var(range.index);
        let body = vec![Stmt::Store { buffer, index, value: arena.load(table, index) }];
        let sort = Stmt::Sort { buffer, start, stride: 2, count: 10 };
        kernel.body = vec![Stmt::Parallel(Parallel { range, body }), sort];
        suite.add(kernel, &[FREE], vec![Case { params: Vec::new(), inputs: Vec::new() }]);
    }
    suite.check_as(&[128], str::to_owned);
}

#[test]
#[ignore = "needs qemu"]
fn what_cannot_be_served_is_refused() {
    let mut kernel = Kernel::new("picky");
    let arena = &mut kernel.arena;
    let given = arena.new_buffer("size", Type::I64, Vec::new(), Role::Input);
    let formula = Formula::new(arena);
    let size = formula.constant(0i64).load_from(given);
    for n in [7, 8] {
        let requirement = Requirement { condition: size.differs(n).id, text: format!("not {n}") };
        kernel.body.push(Stmt::Require(requirement));
    }
    let size = size.id;
    let shape = vec![size];
    let scratch = arena.new_buffer("scratch", Type::F64, shape, Role::Temp);
    let result = arena.new_buffer("result", Type::F64, Vec::new(), Role::Output);
    let (index, one) = (arena.constant(0i64), arena.constant(1f64));
    let (is_any, value) = (Formula::new(arena).term(size).gt(0).id, arena.load(scratch, index));
    let uses = [(scratch, one), (result, value)].map(|(buffer, value)| Stmt::Store {
        buffer,
        index,
        value,
    });
    kernel.body.extend([Stmt::Alloc(scratch), Stmt::when(is_any, uses.into())]);
    let run = |size: i64| {
        run_once(&kernel, FREE, 128, &Case { params: vec![], inputs: vec![encode(&[size.into()])] })
    };
    assert!(run(0).is_ok() && run(1 << 20).is_ok());
    assert!(matches!(run(8), Err(Error::Call(CallError::Unmet(text))) if text == "not 8"));
    assert!(matches!(run(-1), Err(Error::Call(CallError::Shape(name))) if name == "scratch"));
    assert!(matches!(run(1 << 58), Err(Error::OutOfMemory)));
    assert!(matches!(run(1 << 61), Err(Error::OutOfMemory)));
}

#[test]
#[ignore = "needs qemu"]
fn code_for_a_wide_machine_refuses_a_narrow_one() {
    let kernel = mlir(&crate::kinds::matrix("add", "f32", ["4", "64"], 1, false), None);
    let case = Case::draw(&kernel, &[], Values::Whole, &mut Rng::with_seed(10));
    assert!(emit(kernel.clone(), vlen(512)).text.contains("VLEN from 512 up"));
    assert!(run_once(&kernel, vlen(512), 512, &case).is_ok());
    assert!(matches!(run_once(&kernel, vlen(512), 256, &case), Err(Error::Call(_))));
}
