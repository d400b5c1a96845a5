//! Compiled C against the interpreter.

mod compilers;
mod folds;
mod operations;
mod pixels;
mod support;
