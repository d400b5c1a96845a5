//! The arguments that give a kernel's C prototype, which `emit` and `verify` share.

use crate::arguments::Choices;
use crate::console::Result;
use foldwork::Program;
use foldwork_verify::{Prototype, Signature};

#[derive(clap::Args)]
pub(super) struct PrototypeArguments {
    /// The kernel's C prototype, which also gives its types [default: sizes, inputs, then outputs]
    #[arg(long, value_name = "PROTOTYPE")]
    signature: Option<Signature>,
    /// What a parameter or `return` stands for, such as n=N, inc_x=stride(X) or return=I+1
    #[arg(long = "bind", value_name = "NAME=EXPR", value_delimiter = ',', value_parser = binding)]
    bindings: Vec<(String, String)>,
}

fn binding(typed: &str) -> std::result::Result<(String, String), &'static str> {
    let (name, expression) = typed.split_once('=').ok_or("expected NAME=EXPR")?;
    Ok((name.trim().to_owned(), expression.trim().to_owned()))
}

impl PrototypeArguments {
    pub(super) fn is_given(&self) -> bool {
        self.signature.is_some() || !self.bindings.is_empty()
    }

    pub(super) fn of(&self, program: &Program, choices: &Choices) -> Result<Prototype> {
        let (signature, bindings) = (self.signature.clone(), self.bindings.clone());
        let mut prototype = Prototype { signature, bindings, ..Prototype::default() };
        program.complete(&mut prototype, choices.stored_types())?;
        Ok(prototype)
    }
}
