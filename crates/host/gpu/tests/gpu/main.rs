//! Kernels on a device, against the interpreter. The tolerances are those of `docs/numerics.md`.

mod device;
mod filters;
mod folds;
mod kernels;
mod operations;
mod products;
mod suite;

#[path = "../../../../back/rvv/tests/rvv/generate.rs"]
mod random_kernels;
