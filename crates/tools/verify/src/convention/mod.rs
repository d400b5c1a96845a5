//! How the kernel's arguments and its returned value stand to the program's names.

mod formula;
mod frame;
mod signature;

pub(crate) use formula::{Formula, Name, Names};
pub use signature::Signature;

use crate::{Error, Request};
use foldwork_ir::{Buffer, Kernel, Type};
use signature::{Base, MOST_PARAMETERS, Parameter};

pub(crate) struct Convention {
    pub(crate) signature: Signature,
    pub(crate) names: Names,
    /// The number of the program's inputs, which come first among its arrays.
    inputs: usize,
    arguments: Vec<Argument>,
    /// What the kernel must return, if that is checked.
    returned: Option<(Type, Formula)>,
}

struct Argument {
    name: String,
    /// Of the scalar, or of what the pointer points to.
    ty: Type,
    formula: Formula,
    passing: Passing,
    /// What an output holds on entry: an input that it replaces, or a number.
    on_entry: Option<Formula>,
}

#[derive(Clone, Copy, PartialEq)]
enum Passing {
    Scalar,
    /// A pointer to a whole array of the program's.
    Array(usize),
    /// A pointer to one number, which is a result if its formula holds an output.
    Cell,
}

impl Convention {
    pub(crate) fn new(request: &Request) -> Result<Convention, Error> {
        let kernel = &request.program;
        let signature = request.signature.clone().unwrap_or_else(|| Signature::emitted(kernel));
        if signature.parameters.len() > MOST_PARAMETERS {
            return Err(Error(format!("a kernel is limited to {MOST_PARAMETERS} parameters")));
        }
        let (names, inputs) = (Names::of(kernel), kernel.inputs().count());
        let mut convention =
            Convention { signature, names, inputs, arguments: Vec::new(), returned: None };
        let mut faults = convention.stray_bindings(&request.bindings);
        let bound =
            |name: &str| request.bindings.iter().find(|row| row.0 == name).map(|row| &*row.1);
        for (n, parameter) in convention.signature.parameters.clone().iter().enumerate() {
            let own = request.signature.is_none().then(|| convention.names.0[n].1);
            let text = bound(&parameter.name);
            let argument = match text.and_then(|text| text.split_once(':')) {
                Some((before, after)) => convention.in_place(kernel, parameter, before, after),
                None => convention.argument(kernel, parameter, text, own),
            };
            match argument {
                Ok(argument) => convention.arguments.push(argument),
                Err(error) => faults.push(error.0),
            }
        }
        if faults.is_empty() {
            convention.returned = convention.returned(kernel, bound("return"))?;
            faults = convention.gaps(request);
        }
        if faults.is_empty() { Ok(convention) } else { Err(Error(faults.join("\n"))) }
    }

    fn stray_bindings(&self, bindings: &[(String, String)]) -> Vec<String> {
        let parameters: Vec<&str> = self.signature.parameters.iter().map(|it| &*it.name).collect();
        let fault = |(n, (name, _)): (usize, &(String, String))| {
            if name != "return" && !parameters.contains(&name.as_str()) {
                Some(format!(
                    "--bind {name}: the kernel's parameters are {}",
                    parameters.join(", ")
                ))
            } else {
                bindings[..n]
                    .iter()
                    .any(|row| row.0 == *name)
                    .then(|| format!("`{name}` is bound twice"))
            }
        };
        bindings.iter().enumerate().filter_map(fault).collect()
    }

    fn argument(
        &self,
        kernel: &Kernel,
        parameter: &Parameter,
        bound: Option<&str>,
        own: Option<Name>,
    ) -> Result<Argument, Error> {
        let name = parameter.name.clone();
        let formula = match (bound, own.or_else(|| self.names.find(&name))) {
            (Some("0" | "NULL" | "nullptr"), _) if parameter.pointer => {
                let formula = Formula::Number(0i64.into());
                let (ty, passing) = (Type::I64, Passing::Scalar);
                return Ok(Argument { name, ty, formula, passing, on_entry: None });
            }
            (Some(text), _) => self.formula(&name, text)?,
            (None, Some(found)) => Formula::Name(found),
            (None, None) => {
                let known = self.names.listed();
                return Err(Error(format!(
                    "nothing gives `{name}` a value: add --bind {name}=..., with a number or one of {known}"
                )));
            }
        };
        let (passing, ty) = match (&formula, parameter.pointer) {
            (Formula::Name(Name::Array(array)), true) => {
                (Passing::Array(*array), self.element(kernel, parameter, *array)?)
            }
            (_, pointer) => {
                let ty = self.scalar(kernel, &name, parameter.base, &formula)?;
                (if pointer { Passing::Cell } else { Passing::Scalar }, ty)
            }
        };
        if passing == Passing::Scalar && self.is_result(&formula) {
            return Err(Error(format!("`{name}` stands for an output, so it must be a pointer")));
        }
        Ok(Argument { name, ty, formula, passing, on_entry: None })
    }

    /// A pointer to the output `after`, which holds `before` on entry. The two may share a name.
    fn in_place(
        &self,
        kernel: &Kernel,
        parameter: &Parameter,
        before: &str,
        after: &str,
    ) -> Result<Argument, Error> {
        let name = &parameter.name;
        let misuse = || {
            Error(format!(
                "--bind {name}={before}:{after}: this form gives a pointer an input or a number \
                 before the call, and an output of the same type after it"
            ))
        };
        let outputs = Names(self.names.0[kernel.params.len() + self.inputs..].to_vec());
        let output = outputs.find(after.trim()).filter(|_| parameter.pointer).ok_or_else(misuse)?;
        let argument = self.argument(kernel, parameter, None, Some(output))?;
        let on_entry = self.formula(name, before)?;
        match on_entry {
            Formula::Name(Name::Array(n))
                if n < self.inputs && buffer(kernel, n).ty == argument.ty => {}
            Formula::Number(_) => {}
            _ => return Err(misuse()),
        }
        Ok(Argument { on_entry: Some(on_entry), ..argument })
    }

    fn formula(&self, name: &str, text: &str) -> Result<Formula, Error> {
        Formula::parse(text, &self.names)
            .map_err(|error| Error(format!("--bind {name}={text}: {error}")))
    }

    /// An input is stored as the program has it. An output may be wider or narrower.
    fn element(&self, kernel: &Kernel, parameter: &Parameter, array: usize) -> Result<Type, Error> {
        let own = buffer(kernel, array);
        let Base::Number(ty) = parameter.base else { return Ok(own.ty) };
        if ty.is_float() != own.ty.is_float() || (array < self.inputs && ty.bits() != own.ty.bits())
        {
            let (name, theirs) = (&parameter.name, &own.name);
            return Err(Error(format!(
                "`{name}` points to {ty}, but the program's `{theirs}` holds {}",
                own.ty
            )));
        }
        Ok(if array < self.inputs { own.ty } else { ty })
    }

    /// The type of one number that `formula` gives.
    fn scalar(
        &self,
        kernel: &Kernel,
        name: &str,
        base: Base,
        formula: &Formula,
    ) -> Result<Type, Error> {
        let floats = kernel.arena.buffers().map(|(_, buffer)| buffer.ty).find(|ty| ty.is_float());
        let ty = match base {
            Base::Number(ty) => ty,
            Base::ProgramFloat => floats.unwrap_or(Type::F64),
            Base::Void => {
                return Err(Error(format!("`{name}` is void, so it cannot hold a number")));
            }
        };
        for leaf in formula.leaves() {
            let Formula::Name(Name::Array(array)) = leaf else { continue };
            let own = buffer(kernel, *array);
            let fault = if !is_single(kernel, own) {
                "is an array"
            } else if own.ty.is_float() && leaf != formula {
                "is a float, and only integers take arithmetic"
            } else if own.ty.is_float() && !ty.is_float() {
                "is a float, where the kernel has an integer"
            } else {
                continue;
            };
            return Err(Error(format!(
                "`{name}` cannot be bound to `{}`, which {fault}",
                own.name
            )));
        }
        Ok(ty)
    }

    /// Unless it is bound, the returned value is the one output that no pointer takes, or a status.
    fn returned(
        &self,
        kernel: &Kernel,
        bound: Option<&str>,
    ) -> Result<Option<(Type, Formula)>, Error> {
        let base = self.signature.returns;
        let formula = match (bound, base) {
            (Some("_"), _) | (None, Base::Void) => return Ok(None),
            (Some(text), _) => self.formula("return", text)?,
            (None, _) => {
                let is_float = !matches!(base, Base::Number(ty) if ty.is_int());
                let mut left = self.unchecked();
                left.retain(|array| is_single(kernel, buffer(kernel, *array)));
                if left.len() > 1 {
                    left.retain(|array| buffer(kernel, *array).ty.is_float() == is_float);
                }
                match left[..] {
                    [array] => Formula::Name(Name::Array(array)),
                    [] if !is_float => Formula::Number(0i64.into()),
                    _ => return Err(Error("say what the kernel returns with --bind return=..., or `return=_` to ignore it".into())),
                }
            }
        };
        Ok(Some((self.scalar(kernel, "return", base, &formula)?, formula)))
    }

    /// What the program needs and the kernel is not given.
    fn gaps(&self, request: &Request) -> Vec<String> {
        let mut faults = Vec::new();
        for name in (0..self.inputs).map(Name::Array).filter(|name| !self.mentions(*name)) {
            let text = self.names.text(name);
            if request.given(text, true).is_none() {
                faults.push(format!("the kernel does not take the input `{text}`: bind a parameter to it, or give it a value with --set"));
            }
        }
        if self.unchecked().len() == request.program.outputs().count() {
            faults.push(
                "the kernel gives none of the program's outputs: bind a pointer or `return` to one, \
                 or write --bind POINTER=INPUT:OUTPUT if it works in place"
                    .into(),
            );
        }
        faults
    }

    fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let returned = self.returned.iter().map(|(_, formula)| formula);
        let on_entry = self.arguments.iter().flat_map(|argument| &argument.on_entry);
        self.arguments.iter().map(|argument| &argument.formula).chain(on_entry).chain(returned)
    }

    fn has_leaf(&self, leaf: Formula) -> bool {
        self.formulas().any(|formula| formula.leaves().contains(&&leaf))
    }

    pub(crate) fn mentions(&self, name: Name) -> bool {
        self.has_leaf(Formula::Name(name))
    }

    /// The outputs that the kernel does not give.
    pub(crate) fn unchecked(&self) -> Vec<usize> {
        let outputs = self.names.0.iter().filter_map(|row| match row.1 {
            Name::Array(array) if array >= self.inputs => Some(array),
            _ => None,
        });
        outputs.filter(|array| !self.mentions(Name::Array(*array))).collect()
    }

    fn is_result(&self, formula: &Formula) -> bool {
        let output =
            |leaf: &&Formula| matches!(leaf, Formula::Name(Name::Array(n)) if *n >= self.inputs);
        formula.leaves().iter().any(output)
    }
}

fn buffer(kernel: &Kernel, array: usize) -> &Buffer {
    &kernel.arena
        [kernel.inputs().chain(kernel.outputs()).nth(array).expect("a name is the program's")]
}

fn is_single(kernel: &Kernel, buffer: &Buffer) -> bool {
    buffer.shape.iter().all(|extent| kernel.arena.as_int(*extent) == Some(1))
}
