mod article;
mod errors;
mod harness;
mod language;
mod packages;
