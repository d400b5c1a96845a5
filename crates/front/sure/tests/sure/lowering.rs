//! Lowered kernels give the simulator's bits, in the shapes that back ends look for.

use crate::run::{compare, interpret};
use crate::specs;

#[test]
fn every_spec_gives_the_simulators_bits() {
    for (name, text) in specs() {
        assert!(compare(&text, 8, &interpret) >= 3, "{name}");
    }
}
