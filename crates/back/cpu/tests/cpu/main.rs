//! Compiled C against the interpreter.

mod folds;
mod operations;
mod pixels;
mod support;
