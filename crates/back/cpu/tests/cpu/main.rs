//! Compiled C against the interpreter.

mod folds;
mod operations;
mod support;
