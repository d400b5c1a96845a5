mod article;
mod errors;
mod gallery;
mod harness;
mod idioms;
mod language;
mod packages;
