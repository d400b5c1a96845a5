//! Without data, the rank of each argument and whether it is an integer follow from its uses.

use crate::{Argument, Failure, Kind, Module, Options, Signature, limits, lower};
use foldwork_ir::{Order, Type};

/// The most lowerings that are spent on guesses.
const GUESSES: usize = 400;

impl Module {
    /// The signature with the least ranks that will do, and with arrays of `usual` wherever no
    /// integer is needed. A parameter that has a default keeps it.
    pub fn infer(&self, usual: Type) -> Result<Signature, Failure> {
        let parameters = &self.syntax().parameters;
        let open: Vec<usize> =
            (0..parameters.len()).filter(|&n| parameters[n].default.is_none()).collect();
        let first = |n: usize| {
            if open.contains(&n) { Argument::Number(Kind::INT) } else { Argument::Default }
        };
        let mut guesser = Guesser {
            module: self,
            signature: Signature((0..parameters.len()).map(first).collect()),
            spent: 0,
        };
        limits::with_deep_stack(|| {
            guesser.find_ranks(&open)?;
            for &n in &open {
                let floating = match guesser.signature.0[n] {
                    Argument::Array { rank, .. } => Argument::Array { dtype: usual, rank },
                    _ => Argument::Number(Kind::FLOAT),
                };
                if guesser.attempt(n, floating).is_ok() {
                    guesser.signature.0[n] = floating;
                }
            }
            Ok(guesser.signature)
        })
    }
}

struct Guesser<'a> {
    module: &'a Module,
    signature: Signature,
    spent: usize,
}

impl Guesser<'_> {
    fn lower(&mut self, signature: &Signature) -> Result<(), Failure> {
        self.spent += 1;
        lower::check(self.module, signature, &Options::new(Order::Tree))
    }

    fn attempt(&mut self, place: usize, argument: Argument) -> Result<(), Failure> {
        let mut signature = self.signature.clone();
        signature.0[place] = argument;
        self.lower(&signature)
    }

    /// Starts from integers, which every operation takes. After each error, it adds axes to an
    /// argument with which the lowering gets further.
    fn find_ranks(&mut self, open: &[usize]) -> Result<(), Failure> {
        let mut outcome = self.lower(&self.signature.clone());
        while let Err(failure) = outcome {
            let is_hopeless = failure.progress >= limits::OPERATIONS;
            let mut changes =
                (1..=limits::RANK).flat_map(|more| open.iter().map(move |&n| (n, more)));
            let better = changes.find_map(|(n, more)| {
                let rank = more
                    + if let Argument::Array { rank, .. } = self.signature.0[n] { rank } else { 0 };
                if is_hopeless || rank > limits::RANK || self.spent > GUESSES {
                    return None;
                }
                let argument = Argument::Array { dtype: Type::I64, rank };
                let outcome = self.attempt(n, argument);
                let is_stuck =
                    outcome.as_ref().is_err_and(|other| other.reach() <= failure.reach());
                (!is_stuck).then_some((n, argument, outcome))
            });
            let (n, argument, next) = better.ok_or(failure)?;
            (self.signature.0[n], outcome) = (argument, next);
        }
        Ok(())
    }
}
