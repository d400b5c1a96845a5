//! How the kernel's arguments and its returned value stand to the program's names.

use crate::signature::{self, Base, CType, Parameter};
use crate::{Error, Formula, Name, Names, Signature};
use foldwork_ir::{Buffer, Kernel, Stored, Type};

/// All that the user says of a kernel's interface.
#[derive(Clone, Debug, Default)]
pub struct Prototype {
    /// Without one, the kernel has the signature that Foldwork emits.
    pub signature: Option<Signature>,
    /// A parameter of the kernel's, or `return`, and the expression that it stands for.
    pub bindings: Vec<(String, String)>,
    /// How an input or an output is stored, where the signature does not say.
    pub stored: Vec<(String, Stored)>,
}

pub struct Convention {
    pub signature: Signature,
    pub names: Names,
    /// The number of the program's inputs, which come first among its arrays.
    pub inputs: usize,
    /// One for each of the signature's parameters.
    pub arguments: Vec<Argument>,
    /// What the kernel returns, if that has a meaning. A number is a status.
    pub returned: Option<(Stored, Formula)>,
}

pub struct Argument {
    pub name: String,
    /// Of the scalar, or of what the pointer points to.
    pub stored: Stored,
    pub formula: Formula,
    pub passing: Passing,
    /// What an output holds on entry: an input that it replaces, or a number.
    pub on_entry: Option<Formula>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Passing {
    Scalar,
    /// A pointer to a whole array of the program's.
    Array(usize),
    /// A pointer to one number, which is a result if its formula holds an output.
    Cell,
}

impl Prototype {
    pub(crate) fn bound(&self, name: &str) -> Option<&str> {
        self.bindings.iter().find(|row| row.0 == name).map(|row| &*row.1)
    }

    pub(crate) fn stated(&self, array: &str) -> Option<Stored> {
        self.stored.iter().find(|row| row.0 == array).map(|row| row.1)
    }

    fn stored_or(&self, array: &str, own: Type) -> Stored {
        self.stated(array).unwrap_or(Stored::As(own))
    }
}

impl Convention {
    /// `has_value` says whether an input has numbers of its own, so that the kernel need not take it.
    pub fn new(
        kernel: &Kernel,
        prototype: &Prototype,
        has_value: impl Fn(&str) -> bool,
    ) -> Result<Convention, Error> {
        let emitted = || Signature::emitted(kernel, |name, ty| prototype.stored_or(name, ty));
        let signature = prototype.signature.clone().unwrap_or_else(emitted);
        let (names, inputs) = (Names::of(kernel), kernel.inputs().count());
        let matcher = Matcher { kernel, prototype, names: &names, inputs };
        let (mut arguments, mut faults) = (Vec::new(), stray_bindings(&signature, prototype));
        for (n, parameter) in signature.parameters.iter().enumerate() {
            let own = prototype.signature.is_none().then(|| names.0[n].1);
            let text = prototype.bound(&parameter.name);
            let argument = match text.and_then(|text| text.split_once(':')) {
                Some((before, after)) => matcher.in_place(parameter, before, after),
                None if own.is_none() && matcher.is_updated(parameter, text) => {
                    let name = text.unwrap_or(&parameter.name);
                    matcher.in_place(parameter, name, name)
                }
                None => matcher.argument(parameter, text, own),
            };
            match argument {
                Ok(argument) => arguments.push(argument),
                Err(error) => faults.push(error.0),
            }
        }
        let mut convention =
            Convention { signature, names: Names::of(kernel), inputs, arguments, returned: None };
        if faults.is_empty() {
            convention.returned = matcher.returned(&convention)?;
            faults = convention.gaps(kernel, has_value);
        }
        if faults.is_empty() { Ok(convention) } else { Err(Error(faults.join("\n"))) }
    }

    /// That of a kernel with no prototype but its own.
    pub(crate) fn plain(kernel: &Kernel) -> Convention {
        let (signature, names) =
            (Signature::emitted(kernel, |_, ty| Stored::As(ty)), Names::of(kernel));
        let argument = |(parameter, &(_, name)): (&Parameter, &(String, Name))| Argument {
            name: parameter.name.clone(),
            stored: parameter.ty.stored().expect("each holds numbers"),
            formula: Formula::Name(name),
            passing: if let Name::Array(n) = name { Passing::Array(n) } else { Passing::Scalar },
            on_entry: None,
        };
        let arguments = signature.parameters.iter().zip(&names.0).map(argument).collect();
        let returned = Some((Stored::As(Type::I32), Formula::Number(0i64.into())));
        Convention { signature, names, inputs: kernel.inputs().count(), arguments, returned }
    }

    /// What the program needs and the kernel is not given.
    fn gaps(&self, kernel: &Kernel, has_value: impl Fn(&str) -> bool) -> Vec<String> {
        let mut faults = Vec::new();
        for name in (0..self.inputs).map(Name::Array).filter(|name| !self.mentions(*name)) {
            let text = self.names.text(name);
            if !has_value(text) {
                faults.push(format!("the kernel does not take the input `{text}`: bind a parameter to it, or give it a value with --set"));
            }
        }
        if self.left_out().len() == kernel.outputs().count() {
            faults.push(
                "the kernel gives none of the program's outputs: bind a pointer or `return` to one, \
                 or write --bind POINTER=INPUT:OUTPUT if it works in place"
                    .into(),
            );
        }
        faults
    }

    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let returned = self.returned.iter().map(|(_, formula)| formula);
        let on_entry = self.arguments.iter().flat_map(|argument| &argument.on_entry);
        self.arguments.iter().map(|argument| &argument.formula).chain(on_entry).chain(returned)
    }

    pub fn mentions(&self, name: Name) -> bool {
        self.formulas().any(|formula| formula.leaves().contains(&&Formula::Name(name)))
    }

    /// The outputs that the kernel does not give.
    pub fn left_out(&self) -> Vec<usize> {
        let outputs = self.names.0.iter().filter_map(|row| match row.1 {
            Name::Array(array) if array >= self.inputs => Some(array),
            _ => None,
        });
        outputs.filter(|array| !self.mentions(Name::Array(*array))).collect()
    }

    pub fn is_result(&self, formula: &Formula) -> bool {
        holds_output(formula, self.inputs)
    }

    /// Whether what the kernel returns is a status.
    pub fn returns_status(&self) -> bool {
        matches!(self.returned, Some((_, Formula::Number(_))))
    }

    pub(crate) fn returns_integer(&self) -> bool {
        self.signature.returns.stored().is_some_and(|stored| stored.value_type().is_int())
    }

    /// How the kernel is given an array or a single number, if no arithmetic comes between.
    pub fn stored(&self, name: Name) -> Option<Stored> {
        let wanted = Formula::Name(name);
        let holds = |it: &&Argument| it.formula == wanted || it.on_entry.as_ref() == Some(&wanted);
        self.arguments.iter().find(holds).map(|argument| argument.stored)
    }

    /// The input and the output that lie where `array` does; or itself twice, if it lies alone.
    pub fn sharers(&self, array: usize) -> [usize; 2] {
        let mut pairs = self.arguments.iter().filter_map(|it| match (&it.on_entry, it.passing) {
            (&Some(Formula::Name(Name::Array(input))), Passing::Array(output)) => {
                Some([input, output])
            }
            _ => None,
        });
        pairs.find(|pair| pair.contains(&array)).unwrap_or([array; 2])
    }

    /// The arrays whose stride the kernel takes. An output in place goes by its input.
    pub fn strided(&self) -> Vec<usize> {
        let mut arrays: Vec<usize> = self.formulas().flat_map(|it| self.strides_in(it)).collect();
        arrays.sort_unstable();
        arrays.dedup();
        arrays
    }

    /// Whether every parameter that carries the array's stride can be negative.
    pub fn has_signed_stride(&self, array: usize) -> bool {
        let carriers = self.arguments.iter();
        let mut carriers = carriers.filter(|it| self.strides_in(&it.formula).contains(&array));
        carriers.all(|argument| argument.stored.value_type().is_signed())
    }

    fn strides_in(&self, formula: &Formula) -> Vec<usize> {
        let strides = formula.leaves().into_iter().filter_map(|leaf| match *leaf {
            Formula::Stride(array) => Some(self.sharers(array)[0]),
            _ => None,
        });
        strides.collect()
    }
}

fn holds_output(formula: &Formula, inputs: usize) -> bool {
    formula
        .leaves()
        .iter()
        .any(|leaf| matches!(leaf, Formula::Name(Name::Array(n)) if *n >= inputs))
}

fn stray_bindings(signature: &Signature, prototype: &Prototype) -> Vec<String> {
    let parameters: Vec<&str> = signature.parameters.iter().map(|it| &*it.name).collect();
    let mut faults = Vec::new();
    for (n, (name, _)) in prototype.bindings.iter().enumerate() {
        if name != "return" && !parameters.contains(&name.as_str()) {
            let known = parameters.join(", ");
            faults.push(format!("--bind {name}: the kernel's parameters are {known}"));
        } else if prototype.bindings[..n].iter().any(|row| row.0 == *name) {
            faults.push(format!("`{name}` is bound twice"));
        }
    }
    faults
}

/// Finds the meaning of one parameter at a time.
struct Matcher<'a> {
    kernel: &'a Kernel,
    prototype: &'a Prototype,
    names: &'a Names,
    inputs: usize,
}

impl Matcher<'_> {
    fn argument(
        &self,
        Parameter { name, ty }: &Parameter,
        bound: Option<&str>,
        own: Option<Name>,
    ) -> Result<Argument, Error> {
        let argument = |stored, formula, passing| {
            Ok(Argument { name: name.clone(), stored, formula, passing, on_entry: None })
        };
        let formula = match (bound, own.or_else(|| self.names.find(name))) {
            (Some("0" | "NULL" | "nullptr"), _) if ty.is_pointer() => {
                let null = Formula::Number(0i64.into());
                return argument(Stored::As(Type::I64), null, Passing::Scalar);
            }
            _ if ty.base == Base::Opaque => return Err(opaque(name, ty)),
            (Some(text), _) => self.formula(name, text)?,
            (None, Some(found)) => Formula::Name(found),
            (None, None) => {
                let known = self.names.listed();
                let null = if ty.is_pointer() { "NULL, " } else { "" };
                return Err(Error(format!(
                    "nothing gives `{name}` a value: add --bind {name}=..., with {null}a number or one of {known}"
                )));
            }
        };
        match formula {
            Formula::Name(Name::Array(array)) if ty.is_pointer() => {
                argument(self.element(name, ty, array)?, formula, Passing::Array(array))
            }
            _ if ty.is_pointer() => {
                argument(self.scalar(name, ty, &formula)?, formula, Passing::Cell)
            }
            _ => {
                let stored = self.scalar(name, ty, &formula)?;
                if holds_output(&formula, self.inputs) {
                    let fault = format!("`{name}` stands for an output, so it must be a pointer");
                    return Err(Error(fault));
                }
                argument(stored, formula, Passing::Scalar)
            }
        }
    }

    /// Whether it points to an argument that the program writes to, and so has as an output too.
    fn is_updated(&self, parameter: &Parameter, bound: Option<&str>) -> bool {
        let name = self.names.find(bound.unwrap_or(&parameter.name)).map(|it| self.names.text(it));
        let mut outputs = self.kernel.outputs().map(|id| &*self.kernel.arena[id].name);
        let mut inputs = self.kernel.inputs().map(|id| &*self.kernel.arena[id].name);
        parameter.ty.is_pointer()
            && outputs.any(|it| Some(it) == name)
            && inputs.any(|it| Some(it) == name)
    }

    /// A pointer to the output `after`, which holds `before` on entry. The two may share a name.
    fn in_place(
        &self,
        parameter: &Parameter,
        before: &str,
        after: &str,
    ) -> Result<Argument, Error> {
        let Parameter { name, ty } = parameter;
        let misuse = || {
            Error(format!(
                "--bind {name}={before}:{after}: this form gives a pointer an input or a number \
                 before the call, and an output of the same type after it"
            ))
        };
        let outputs = Names(self.names.0[self.kernel.params.len() + self.inputs..].to_vec());
        let output = outputs.find(after.trim()).filter(|_| ty.is_pointer()).ok_or_else(misuse)?;
        let argument = self.argument(parameter, None, Some(output))?;
        let on_entry = self.formula(name, before)?;
        match on_entry {
            Formula::Name(Name::Array(n))
                if n < self.inputs && self.element(name, ty, n) == Ok(argument.stored) => {}
            Formula::Number(_) => {}
            _ => return Err(misuse()),
        }
        Ok(Argument { on_entry: Some(on_entry), ..argument })
    }

    fn formula(&self, name: &str, text: &str) -> Result<Formula, Error> {
        Formula::parse(text, self.names)
            .map_err(|error| Error(format!("--bind {name}={text}: {error}")))
    }

    /// An input converts as it is loaded, and an output as it is stored, but no float to an integer.
    fn element(&self, name: &str, ty: &CType, array: usize) -> Result<Stored, Error> {
        let own = buffer(self.kernel, array);
        let Some(stored) = ty.stored() else {
            return Ok(self.prototype.stored_or(&own.name, own.ty));
        };
        let theirs = stored.value_type();
        let (from, to) = if array < self.inputs { (theirs, own.ty) } else { (own.ty, theirs) };
        if from.is_float() && !to.is_float() {
            let (words, Buffer { name: theirs, ty: held, .. }) = (&ty.words, own);
            return Err(Error(format!(
                "`{name}` points to {words}, but the program's `{theirs}` holds {held}"
            )));
        }
        Ok(stored)
    }

    /// The type of one number that `formula` gives.
    fn scalar(&self, name: &str, ty: &CType, formula: &Formula) -> Result<Stored, Error> {
        let stored = match ty.base {
            Base::Number(stored) => stored,
            Base::ProgramFloat => Stored::As(program_float(self.kernel)),
            Base::Void | Base::Opaque => {
                return Err(Error(format!("`{name}` is void, so it cannot hold a number")));
            }
        };
        for leaf in formula.leaves() {
            let Formula::Name(Name::Array(array)) = *leaf else { continue };
            let own = buffer(self.kernel, array);
            let fault = if !is_single(self.kernel, own) {
                "is an array"
            } else if own.ty.is_float() && leaf != formula {
                "is a float, and only integers take arithmetic"
            } else if own.ty.is_float() && array >= self.inputs && !stored.value_type().is_float() {
                "is a float, where the kernel has an integer"
            } else {
                continue;
            };
            let theirs = &own.name;
            return Err(Error(format!("`{name}` cannot be bound to `{theirs}`, which {fault}")));
        }
        Ok(stored)
    }

    /// Unless it is bound, the returned value is the one output that no pointer takes, or a status.
    fn returned(&self, convention: &Convention) -> Result<Option<(Stored, Formula)>, Error> {
        let ty = &convention.signature.returns;
        let formula = match (self.prototype.bound("return"), ty.base) {
            (Some("_"), _) | (None, Base::Void) => return Ok(None),
            (Some(text), _) => self.formula("return", text)?,
            (None, _) => {
                let is_float = ty.stored().is_none_or(|stored| stored.value_type().is_float());
                let mut left = convention.left_out();
                left.retain(|array| is_single(self.kernel, buffer(self.kernel, *array)));
                if left.len() > 1 {
                    left.retain(|array| buffer(self.kernel, *array).ty.is_float() == is_float);
                }
                match left[..] {
                    [array] => Formula::Name(Name::Array(array)),
                    [] if !is_float => Formula::Number(0i64.into()),
                    _ => return Err(Error("say what the kernel returns with --bind return=..., or `return=_` to ignore it".into())),
                }
            }
        };
        Ok(Some((self.scalar("return", ty, &formula)?, formula)))
    }
}

fn opaque(name: &str, ty: &CType) -> Error {
    let what = match ty.stars {
        1 => signature::unknown(&ty.words).0,
        _ => format!("`{name}` is a pointer to a pointer"),
    };
    Error(format!("{what}; or, if the kernel does not use it, add --bind {name}=NULL"))
}

pub(crate) fn program_float(kernel: &Kernel) -> Type {
    let mut types = kernel.arena.buffers().map(|(_, buffer)| buffer.ty);
    types.find(|ty| ty.is_float()).unwrap_or(Type::F64)
}

fn buffer(kernel: &Kernel, array: usize) -> &Buffer {
    &kernel.arena
        [kernel.inputs().chain(kernel.outputs()).nth(array).expect("a name is the program's")]
}

fn is_single(kernel: &Kernel, buffer: &Buffer) -> bool {
    buffer.shape.iter().all(|extent| kernel.arena.as_int(*extent) == Some(1))
}
