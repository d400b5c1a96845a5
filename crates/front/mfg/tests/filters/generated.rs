//! Random filters that use local tensors in any order, with and without the rewrites.

use crate::harness::*;

#[test]
fn rewrites_change_no_result() {
    let picture = Picture::noise(3, 2);
    let mut notes = String::new();
    for seed in 0..150 {
        let program = foldwork_stress::locals(seed);
        let rewritten = Run::after(&program, crate::harness::idioms);
        assert_eq!(rewritten.on(&picture), Run::new(&program).on(&picture), "{program}");
        notes.extend(rewritten.filter.kernel.explain(None));
    }
    for outcome in
        ["sorted by a network", "selection by a network", "bisection", "in scalars", "is kept"]
    {
        assert!(notes.contains(outcome), "no filter had a note of `{outcome}`");
    }
}
