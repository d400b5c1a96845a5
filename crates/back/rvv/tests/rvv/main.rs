//! Emitted assembly, run under qemu and held against the interpreter.

mod boundary;
mod catalog;
mod generate;
mod hard;
mod kinds;
mod nests;
mod operations;
mod suite;
mod text;
