//! The checks and the lowering, on random systems. `FOLDWORK_SEEDS=1000..9000` tries more.

use crate::check;
use crate::run::{LARGE, compare, interpret, interpret_backwards, lower, native};
use foldwork_stress::System as Generated;
use std::collections::BTreeSet;
use std::ops::Range;

const FAULTS: [&str; 5] =
    ["overlap", "out of range", "no equation or input face", "two input faces", "dependence cycle"];

fn seeds(count: u64) -> Range<u64> {
    let Ok(range) = std::env::var("FOLDWORK_SEEDS") else { return 0..count };
    let (start, end) = range.split_once("..").unwrap();
    start.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn the_checks_agree_with_enumeration() {
    let mut met = BTreeSet::new();
    for seed in seeds(250) {
        let (system, m, n) = (Generated::new(seed, 24), seed as i64 % 5, seed as i64 / 5 % 5);
        let errors = check(&system.text(), &[("M", m), ("N", n)]).err().unwrap_or_default();
        let found: BTreeSet<&str> =
            FAULTS.into_iter().filter(|fault| errors.contains(fault)).collect();
        assert_eq!(found, system.faults(m, n), "seed {seed}\n{}\n{errors}", system.text());
        assert_eq!(found.is_empty(), errors.is_empty(), "seed {seed}\n{errors}");
        met.extend(found);
    }
    assert_eq!(met, FAULTS.into());
}

fn sound(count: u64) -> impl Iterator<Item = Generated> {
    seeds(count)
        .map(|seed| Generated::new(seed, 200))
        .filter(|system| system.faults(3, 4).is_empty())
}

#[test]
fn kernels_give_the_simulators_bits() {
    let compared =
        sound(120).map(|system| compare(&system.text(), 6, &[interpret, interpret_backwards]));
    assert!(compared.sum::<usize>() > 200);
}

#[test]
fn compiled_kernels_give_the_simulators_bits() {
    let compared = sound(14).map(|system| compare(&system.text(), LARGE + 1, &[native]));
    assert!(compared.sum::<usize>() > 30);
}

/// Cycles are left out: they are no danger to memory, and a kernel that could meet one tests for it.
#[test]
fn a_kernel_accepts_exactly_the_sizes_at_which_the_checks_hold() {
    let mut refused = 0;
    for system in sound(50) {
        let kernel = lower(&system.text());
        // A condition such as "M is odd" is not linear, and gets a kernel for one size.
        let fixed = kernel.requires.iter().any(|requirement| requirement.text == "N = 4");
        for (m, n) in [(0, 0), (0, 3), (1, 0), (1, 1), (5, 1), (1, 5), (2, 2)] {
            let valid = system.faults(m, n).iter().all(|&fault| fault == "dependence cycle");
            let accepted = kernel.check_params(&[m.into(), n.into()]).is_ok();
            assert_eq!(accepted, valid && !fixed, "M = {m}, N = {n}\n{}\n{kernel}", system.text());
            refused += usize::from(!valid);
        }
    }
    assert!(refused > 0);
}
