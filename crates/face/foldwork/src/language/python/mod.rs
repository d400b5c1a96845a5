//! Python functions. The arguments' types and ranks choose a kernel, and their sizes which of its
//! checks it can do without.

mod calls;
mod drafts;
mod outline;

pub use calls::Function;
pub use drafts::Unfinished;
pub use outline::Exception;
pub(crate) use outline::Outline;

use super::{Binding, Front, Interface, Lowered, Purpose, Request, Supply, Variant};
use crate::array::{element_of, encoding_to_ir};
use crate::{Element, Error, Options, Order, Parameter, Precision, Target, Tensor};
use foldwork_diagnostic::{Diagnostic, Source};
use foldwork_ir::{Stored, Type};
use foldwork_loops::{self as loops, Argument, Failure, Kind, Module, Param, Signature};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

/// Settings that no user can name: the room for results whose size depends on the data, and, in
/// order, the parameters of windows.
const CAPACITY: &str = " capacity";
const WINDOW: &str = " window";

/// What a size is where nothing gives it, in a kernel that is only shown.
const USUAL_EXTENT: i64 = 1024;

pub(super) struct Python {
    module: Arc<Module>,
    order: Order,
    /// For the signature that the function's text suggests, or that every call must have.
    usual: Arc<Outline>,
    others: Mutex<HashMap<(Signature, Type, bool), Arc<Outline>>>,
}

fn refused(failure: Failure) -> Error {
    Error::program(&failure.source, &failure.errors)
}

/// What Python's own floats are computed in.
fn float_type(precision: Option<Precision>, lacks_f64: bool) -> Type {
    let usual = if lacks_f64 { Type::F32 } else { Type::F64 };
    precision.map(Precision::to_ir).filter(|ty| ty.is_float()).unwrap_or(usual)
}

/// The type of an array's elements, as a function sees them. Not a stable interface.
pub fn function_dtype(element: Element) -> Type {
    match encoding_to_ir(element.into()).stored {
        Stored::Truth => Type::Bool,
        stored => stored.value_type(),
    }
}

impl Python {
    pub(super) fn read(source: &Arc<Source>, options: &Options) -> Result<Python, Error> {
        let module = Module::read(source, options.function.as_deref()).map_err(refused)?;
        Python::new(Arc::new(module), options, None)
    }

    /// With a signature comes whether arguments may be written in place.
    fn new(
        module: Arc<Module>,
        options: &Options,
        fixed: Option<(Signature, bool)>,
    ) -> Result<Python, Error> {
        let (order, is_fixed) = (options.order.unwrap_or(Order::Tree), fixed.is_some());
        let float = float_type(options.precision, options.target == Target::Gpu);
        let (signature, in_place) = match fixed {
            Some(fixed) => fixed,
            None => (module.infer(float).map_err(refused)?, false),
        };
        let settings = loops::Options { in_place, float, ..loops::Options::new(order.to_ir()) };
        let usual = Arc::new(Outline::new(&module, signature, settings, is_fixed, true)?);
        Ok(Python { module, order, usual, others: Mutex::default() })
    }

    fn argument(&self, place: usize, request: &Request) -> Argument {
        let precision = request.precision.map(Precision::to_ir);
        let usual = self.usual.signature.0[place];
        let declared = request.declared.get(place).copied().flatten();
        match (&request.supplies[place], usual) {
            (None, _) if let Some(stored) = declared => {
                let own = if stored == Stored::Truth { Type::Bool } else { stored.value_type() };
                let dtype = precision.filter(|ty| ty.is_float() && own.is_float()).unwrap_or(own);
                match usual {
                    Argument::Array { rank, .. } => Argument::Array { dtype, rank },
                    _ if dtype.is_float() => Argument::Number(Kind::strong(dtype)),
                    _ => Argument::Number(Kind::INT),
                }
            }
            (Some(Supply::Array(layout)), _) => {
                let given = function_dtype(layout.encoding.element);
                let needed = self.needs_integers(place).then_some(Type::I64);
                let dtype = needed.or(precision).filter(|_| given.is_float()).unwrap_or(given);
                match (layout.shape.len(), usual) {
                    (0, _) if dtype.is_float() => Argument::Number(Kind::strong(dtype)),
                    (rank, _) => Argument::Array { dtype, rank },
                }
            }
            (Some(Supply::Iota), Argument::Array { rank, .. }) => {
                Argument::Array { dtype: Type::I64, rank }
            }
            (Some(Supply::Fill(value)), Argument::Number(_) | Argument::Default) => {
                Argument::Number(Kind::weak(value.ty()))
            }
            (_, Argument::Array { dtype, rank }) if dtype.is_float() => Argument::Array {
                dtype: precision.unwrap_or(float_type(None, request.lacks_f64)),
                rank,
            },
            _ => usual,
        }
    }

    fn needs_integers(&self, place: usize) -> bool {
        !self.usual.is_fixed
            && matches!(
                self.usual.signature.0[place],
                Argument::Number(Kind::INT) | Argument::Array { dtype: Type::I64, .. }
            )
    }

    /// `is_tied` if the extents that the function walks in step are one parameter.
    fn outline(
        &self,
        signature: &Signature,
        float: Type,
        is_tied: bool,
    ) -> Result<Arc<Outline>, Error> {
        if is_tied && (signature, float) == (&self.usual.signature, self.usual.settings.float) {
            return Ok(Arc::clone(&self.usual));
        }
        let (key, mut others) = (
            (signature.clone(), float, is_tied),
            self.others.lock().unwrap_or_else(PoisonError::into_inner),
        );
        if let Some(known) = others.get(&key) {
            return Ok(Arc::clone(known));
        }
        let outline = Outline::new(
            &self.module,
            signature.clone(),
            loops::Options { float, ..self.usual.settings },
            self.usual.is_fixed,
            is_tied,
        )?;
        if outline.outputs.len() != self.usual.outputs.len() {
            let name = self.module.name();
            return Err(Error::usage(format_args!(
                "`{name}` has another number of results for these arguments than its text suggests"
            )));
        }
        let outline = Arc::new(outline);
        others.insert(key, Arc::clone(&outline));
        Ok(outline)
    }

    /// The value of each of the signature's parameters that the request gives.
    fn params(&self, request: &Request, outline: &Outline) -> Vec<Option<i64>> {
        let mut windows = request.sets.iter().filter(|set| set.0 == WINDOW).map(|set| set.1);
        let mut values: Vec<Option<i64>> = (outline.params.iter())
            .map(|&param| match param {
                Param::Value(place) => match request.supplies[place] {
                    Some(Supply::Fill(value)) => Some(value.cast(Type::I64).bits() as i64),
                    _ => None,
                },
                Param::Extent(place, axis)
                    if matches!(outline.signature.0[place], Argument::Array { .. }) =>
                {
                    match &request.supplies[place] {
                        Some(Supply::Array(layout)) => {
                            layout.shape.get(axis).map(|&extent| extent as i64)
                        }
                        _ => None,
                    }
                }
                _ => windows.next(),
            })
            .collect();
        // A size that no array gives is that of one in step with it, or else is set by name.
        for n in 0..values.len() {
            let mut tied = (0..values.len())
                .filter(|&m| outline.ties[m] == outline.ties[n])
                .map(|m| values[m]);
            let set =
                || request.sets.iter().rfind(|set| set.0 == outline.names[n]).map(|set| set.1);
            values[n] = values[n].or_else(|| tied.find_map(|value| value)).or_else(set);
        }
        values
    }

    fn check_given(
        &self,
        request: &Request,
        outline: &Outline,
        values: &[Option<i64>],
    ) -> Result<(), Error> {
        let arguments = self.module.parameters().zip(&outline.signature.0).zip(&request.supplies);
        for ((name, argument), supply) in arguments {
            let help = match (argument, supply) {
                (Argument::Default | Argument::None, _) => continue,
                (Argument::Number(_), None | Some(Supply::Iota)) => "a number",
                (_, None) => "an array",
                _ => continue,
            };
            return Err(Error::usage(format_args!(
                "there is no data for `{name}`, which takes {help}"
            )));
        }
        match values.iter().position(Option::is_none) {
            Some(n) => Err(Error::usage(format_args!(
                "no array gives the size `{}`, so it must be set",
                outline.names[n]
            ))),
            None => Ok(()),
        }
    }

    fn input(&self, place: usize, name: &str) -> Tensor {
        let Outline { signature, params, names, .. } = &*self.usual;
        let extents = params
            .iter()
            .zip(names)
            .filter(|(param, _)| matches!(param, Param::Extent(of, _) if *of == place));
        let extents: Vec<String> = extents.map(|(_, name)| name.clone()).collect();
        let element = self.needs_integers(place).then_some(Element::I64);
        Tensor {
            has_data: signature.0[place] == Argument::Default,
            ..tensor(name, &extents, element)
        }
    }
}

fn tensor(name: &str, extents: &[String], element: Option<Element>) -> Tensor {
    Tensor {
        name: name.to_owned(),
        rank: extents.len(),
        extents: extents.iter().map(|extent| format!("[{extent}]")).collect(),
        fixed_extents: vec![None; extents.len()],
        element,
        has_data: false,
        is_iota: false,
    }
}

/// How an output of this kind is stored.
fn element(kind: Kind) -> Element {
    if kind.dtype == Type::Bool { Element::Bool } else { element_of(kind.dtype) }
}

impl Front for Python {
    fn is_sample(&self) -> bool {
        true
    }

    fn defaults_to_none(&self, input: &str) -> bool {
        self.module.defaults_to_none(input)
    }

    fn interface(&self) -> Interface {
        let Outline { params, names, ties, outputs, extents, .. } = &*self.usual;
        let sizes =
            (0..params.len()).filter(|&n| ties[n] == n && matches!(params[n], Param::Extent(..)));
        Interface {
            parameters: sizes
                .map(|n| Parameter {
                    name: names[n].clone(),
                    default: USUAL_EXTENT,
                    derived: false,
                })
                .collect(),
            inputs: self
                .module
                .parameters()
                .enumerate()
                .map(|(place, name)| self.input(place, name))
                .collect(),
            outputs: outputs
                .iter()
                .zip(extents)
                .map(|(output, extents)| tensor(&output.name, extents, None))
                .collect(),
        }
    }

    fn function(&self) -> Option<&Outline> {
        Some(&self.usual)
    }

    fn bind(&self, request: &Request, purpose: Purpose) -> Result<Binding, Error> {
        let arguments = (0..request.supplies.len()).map(|place| self.argument(place, request));
        let signature = if self.usual.is_fixed {
            self.usual.signature.clone()
        } else {
            Signature(arguments.collect())
        };
        let float = float_type(request.precision, request.lacks_f64);
        let mut outline = self.outline(&signature, float, true)?;
        let values = self.params(request, &outline);
        if outline.ties.iter().enumerate().any(|(n, &first)| values[n] != values[first]) {
            outline = self.outline(&signature, float, false)?;
        }
        if purpose == Purpose::Run {
            self.check_given(request, &outline, &values)?;
        }
        outline.check_sizes(request, &values)?;
        let own = values
            .iter()
            .enumerate()
            .filter(|&(n, _)| outline.ties[n] == n)
            .map(|(_, value)| value.unwrap_or(USUAL_EXTENT));
        let capacity = outline
            .is_measured()
            .then(|| request.sets.iter().rfind(|set| set.0 == CAPACITY).map_or(0, |set| set.1));
        let params = own.chain(capacity).map(Into::into).collect();
        Ok(Binding {
            params,
            supplies: request.supplies.clone(),
            variant: Variant { function: Some(outline), ..Variant::default() },
        })
    }

    fn check(&self, request: &Request) -> Result<Vec<Diagnostic>, Error> {
        self.bind(request, Purpose::Show).map(|_| Vec::new())
    }

    fn lower(&self, request: &Request, variant: &Variant) -> Result<Lowered, Error> {
        let outline = variant.function.as_ref().unwrap_or(&self.usual);
        let values: Option<Vec<i64>> = self.params(request, outline).into_iter().collect();
        Ok(Lowered {
            kernel: outline.lower(&self.module, values.as_deref(), variant.any_size)?,
            order: self.order,
        })
    }
}
