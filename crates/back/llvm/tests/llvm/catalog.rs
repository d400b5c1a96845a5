//! `.sure` programs, with their prologues, scans, branches and scratch memory.

use crate::{Data, Subject, check};
use foldwork_diagnostic::Source;
use foldwork_ir::{Order, Type, Value};
use foldwork_sure::{Options, Spec};

const NAMES: &str = "asum iamax nrm2_safe nrm2_scaled logsumexp softmax variance running_sum \
    best_run gemv_t matmul conv2d edit_distance cholesky trsv";

fn subject(name: &str, element: Type, order: Order) -> Subject {
    let path = format!("{}/../../../docs/SURE/{name}.sure", env!("CARGO_MANIFEST_DIR"));
    let spec = Spec::parse(&Source::new(name, &std::fs::read_to_string(path).unwrap())).unwrap();
    let iota =
        spec.inputs().iter().filter(|it| matches!(it.data, Some((foldwork_sure::Data::Iota, _))));
    let iota = iota.map(|input| input.name.clone()).collect();
    let options =
        Options { name: name.into(), element, exact: None, order, iota, scalar: Vec::new() };
    let kernel = spec.lower(&spec.bind(&[], &[]).unwrap(), &options).unwrap();
    let own = spec.parameters().iter().filter(|parameter| !parameter.derived);
    let own: Vec<i64> = own.map(|parameter| parameter.value).collect();
    let grown = |by: i64| own.iter().map(|size| Value::from(size + by)).collect::<Vec<_>>();
    let sizes = [-4, -1, 0, if own.len() == 1 { 33 } else { 5 }].map(grown);
    let served = |sizes: &Vec<Value>| {
        let mut arrays = kernel.inputs().chain(kernel.outputs());
        kernel.check_params(sizes).is_ok() && arrays.all(|id| kernel.shape(id, sizes).is_ok())
    };
    let calls = sizes.into_iter().filter(served);
    let calls =
        calls.flat_map(|sizes| [(sizes.clone(), Data::Rounding), (sizes, Data::Hard)]).collect();
    Subject { kernel, calls }
}

#[test]
#[ignore = "needs llc-22 and qemu"]
fn programs_have_the_interpreters_bits() {
    let both =
        |name| [subject(name, Type::F32, Order::Tree), subject(name, Type::F64, Order::Sequential)];
    let subjects: Vec<Subject> = NAMES.split_whitespace().flat_map(both).collect();
    assert!(subjects.iter().all(|subject| !subject.calls.is_empty()));
    check(subjects, &[128]);
}
