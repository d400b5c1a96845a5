//! The commands, run as a user runs them.

mod arrays;
mod bench;
mod catalog;
mod completions;
mod dfactl;
mod explain;
mod extensions;
mod faults;
#[cfg(feature = "filters")]
mod filters;
#[cfg(all(feature = "filters", feature = "gpu"))]
mod gpu;
mod integers;
mod layers;
mod library;
mod limits;
mod lines;
mod manual;
mod numbers;
mod options;
mod python;
mod rvv;
mod schedule;
mod stored;
mod streaming;
mod tables;
mod verify;
mod verilog;
mod view;
