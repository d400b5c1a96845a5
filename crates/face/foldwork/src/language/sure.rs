//! Recurrence equations. The data sets their sizes and their element type.

use super::{Binding, Front, Interface, Lowered, Purpose, Request, Supply, Variant, arithmetic};
use crate::catalog::Entry;
use crate::{Error, Options, Order, Parameter, Tensor, integers};
use foldwork_diagnostic::{Diagnostic, Source};
use foldwork_ir::{Type, Value};
use foldwork_sure::{self as sure, Data, Sizes, Spec, System};
use std::sync::Arc;

/// A filled input of up to this many elements is written out, so that one kernel serves it and an
/// array alike. A larger one takes no storage.
const MAX_WRITTEN_FILL: i64 = 1 << 16;

pub(super) struct Sure {
    source: Arc<Source>,
    spec: Spec,
    /// It is the catalog's, so its data is only a sample.
    is_built_in: bool,
    /// What floats are computed by, in the place of `spec`.
    guarded: Option<Spec>,
    order: Order,
}

impl Sure {
    pub(super) fn read(
        source: &Arc<Source>,
        entry: Option<&Entry>,
        options: &Options,
    ) -> Result<Sure, Error> {
        if options.function.is_some() {
            return Err(Error::usage("only an MLIR or a Python file has functions to choose from"));
        }
        let parse = |source: &Source| Spec::parse(source).map_err(|e| Error::program(source, &e));
        let guarded = entry.and_then(Entry::guarded).map(|text| Source::new(source.name(), text));
        Ok(Sure {
            source: Arc::clone(source),
            spec: parse(source)?,
            is_built_in: entry.is_some(),
            guarded: guarded.as_ref().map(parse).transpose()?,
            order: options.order.unwrap_or(Order::Tree),
        })
    }

    /// A vector that is given for a matrix is its one row. Only a list may fill several.
    fn sizes(&self, request: &Request) -> Result<Sizes, Error> {
        let inputs = self.spec.inputs().iter().zip(&request.supplies);
        let shapes: Vec<(&str, Vec<usize>)> = inputs
            .filter_map(|(input, supply)| {
                let Some(Supply::Array(layout)) = supply else { return None };
                let is_row = !layout.is_list && layout.shape.len() == 1;
                let ones = if is_row { input.shape.len().saturating_sub(1) } else { 0 };
                Some((input.name.as_str(), [&vec![1; ones], &layout.shape[..]].concat()))
            })
            .collect();
        let arrays: Vec<_> = shapes.iter().map(|(name, shape)| (*name, &shape[..])).collect();
        let sizes = self.spec.bind(&request.sets, &arrays);
        sizes.map_err(|error| Error::usage(error.message).about(error.inputs))
    }

    /// Refuses to let sample data stand in for an input that the caller forgot.
    fn check_given(&self, request: &Request) -> Result<(), Error> {
        let inputs = || self.spec.inputs().iter().zip(&request.supplies);
        let given =
            || inputs().filter(|(_, supply)| supply.is_some()).map(|(input, _)| &input.name);
        let is_sample = |input: &sure::Tensor| match input.data {
            None | Some((Data::Iota, _)) => false,
            Some(_) if self.is_built_in => given().next().is_some(),
            Some((Data::Fill(_), _)) => false,
            Some(_) => given().any(|other| self.spec.share_a_size(&input.name, other)),
        };
        let forgotten = inputs().filter(|(input, supply)| supply.is_none() && is_sample(input));
        let names: Vec<String> = forgotten.map(|(input, _)| format!("`{}`", input.name)).collect();
        let (names, verb) = match &names[..] {
            [] => return Ok(()),
            [name] => (name.clone(), "is"),
            _ => (names.join(", "), "are"),
        };
        Err(Error::usage(format_args!(
            "{names} {verb} not given, and the program's sample data does not go with yours"
        )))
    }

    fn arithmetic(&self, request: &Request, supplies: &[Option<Supply>], sizes: &Sizes) -> Variant {
        // A fold of nothing gives its seed, which must then be a true infinity.
        let is_empty = |shapes: &[Vec<i64>]| shapes.iter().any(|shape| shape.contains(&0));
        let gives_seed = is_empty(&sizes.inputs) && !is_empty(&sizes.outputs);
        let is_exact = request.precision.is_none()
            && arithmetic::is_integer(request, &arithmetic::with_declared(request, supplies))
            && self.spec.keeps_whole()
            && !(gives_seed && self.spec.has_infinity());
        let element = match request.precision {
            Some(precision) => precision.to_ir(),
            None if is_exact => Type::I64,
            None => arithmetic::float_type(request),
        };
        Variant { element: Some(element), is_exact, ..Variant::default() }
    }

    fn options(&self, request: &Request, variant: &Variant) -> sure::Options {
        let names =
            |places: &[usize]| places.iter().map(|&n| self.spec.inputs()[n].name.clone()).collect();
        let element = variant.element.unwrap_or(Type::F64);
        sure::Options {
            name: stem(&self.source),
            element,
            exact: variant.is_exact.then(|| self.exact(request, variant.any_size)),
            order: self.order.to_ir(),
            iota: names(&variant.iota),
            scalar: names(&variant.uniform),
        }
    }

    fn exact(&self, request: &Request, any_size: bool) -> sure::Exact {
        let supplies = arithmetic::with_declared(request, &request.supplies);
        let inputs = self.spec.inputs().iter().zip(&supplies);
        let ranges = inputs.filter_map(|(input, supply)| {
            let Some(Supply::Array(layout)) = supply else { return None };
            Some((input.name.clone(), arithmetic::integer_range(layout.encoding.element)?))
        });
        sure::Exact { inputs: ranges.collect(), any_size, lacks_f64: request.lacks_f64 }
    }

    fn tensor(&self, tensor: &sure::Tensor) -> Tensor {
        let fixed = self.spec.fixed_extents(tensor).into_iter();
        Tensor {
            name: tensor.name.clone(),
            rank: tensor.shape.len(),
            extents: tensor.declared_shape.clone(),
            fixed_extents: fixed.map(|extent| extent?.try_into().ok()).collect(),
            element: None,
            has_data: tensor.data.is_some(),
            is_iota: matches!(tensor.data, Some((Data::Iota, _))),
        }
    }
}

/// What a kernel is named after.
fn stem(source: &Source) -> String {
    std::path::Path::new(source.name())
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// An array's elements are tested as it is given.
fn check_whole(name: &str, supply: &Option<Supply>) -> Result<(), Error> {
    match supply {
        Some(Supply::Fill(value)) if value.ty().is_float() => {
            integers::check_all_whole(name, [value.as_f64()].into_iter())
        }
        Some(Supply::Values(values)) => integers::check_all_whole(name, values.iter().copied()),
        _ => Ok(()),
    }
}

fn own_supply(input: &sure::Tensor, shape: &[i64]) -> Result<Supply, Diagnostic> {
    Ok(match (input.own_data(shape)?, &input.large_integers) {
        (Data::Values(_), Some(integers)) => Supply::Integers(Arc::clone(integers)),
        (Data::Values(values), None) => Supply::Values(Arc::clone(values)),
        (Data::Fill(_), Some(integers)) => Supply::Fill(integers[0].into()),
        (Data::Fill(value), None) => Supply::Fill(Value::from(*value)),
        (Data::Iota, _) => Supply::Iota,
    })
}

impl Front for Sure {
    fn is_sample(&self) -> bool {
        self.is_built_in
    }

    fn interface(&self) -> Interface {
        let parameter = |each: &sure::Parameter| Parameter {
            name: each.name.clone(),
            default: each.value,
            derived: each.derived,
        };
        Interface {
            parameters: self.spec.parameters().iter().map(parameter).collect(),
            inputs: self.spec.inputs().iter().map(|each| self.tensor(each)).collect(),
            outputs: self.spec.outputs().iter().map(|each| self.tensor(each)).collect(),
        }
    }

    fn bind(&self, request: &Request, purpose: Purpose) -> Result<Binding, Error> {
        if purpose == Purpose::Run {
            self.check_given(request)?;
        }
        let sizes = self.sizes(request)?;
        let (mut supplies, mut errors) = (request.supplies.clone(), Vec::new());
        let inputs = || self.spec.inputs().iter().zip(&sizes.inputs).enumerate();
        for (n, (input, shape)) in inputs().filter(|(n, _)| request.supplies[*n].is_none()) {
            supplies[n] = own_supply(input, shape).map_err(|error| errors.push(error)).ok();
        }
        let mut variant = self.arithmetic(request, &supplies, &sizes);
        variant.any_size = purpose == Purpose::Show;
        for (n, (input, shape)) in inputs() {
            if purpose == Purpose::Run && request.wants_integers() {
                check_whole(&input.name, &supplies[n])?;
            }
            if let Some(Supply::Fill(value)) = supplies[n]
                && variant.is_exact
                && value.ty() == Type::U64
            {
                let name = &input.name;
                return Err(Error::usage(format_args!(
                    "`{name}` is {value}, which is too large for i64: to round it, use --type f64"
                )));
            }
            let count = shape.iter().fold(1i64, |count, &extent| count.saturating_mul(extent));
            match supplies[n] {
                Some(Supply::Iota) => variant.iota.push(n),
                Some(Supply::Fill(_)) if purpose == Purpose::Run && count > MAX_WRITTEN_FILL => {
                    variant.uniform.push(n);
                }
                _ => {}
            }
        }
        if purpose == Purpose::Run && !errors.is_empty() {
            return Err(Error::program(&self.source, &errors));
        }
        let values = self.spec.parameters().iter().zip(sizes.parameters);
        let params = values.filter(|(each, _)| !each.derived).map(|(_, value)| value.into());
        Ok(Binding { params: params.collect(), supplies, variant })
    }

    fn system(&self, request: &Request) -> Result<System, Error> {
        self.spec
            .check(&self.sizes(request)?)
            .map_err(|errors| Error::program(&self.source, &errors))
    }

    fn typing(&self, request: &Request, variant: &Variant) -> Result<sure::Typing, Error> {
        let typing = self.spec.typing(&self.sizes(request)?, &self.options(request, variant));
        typing.map_err(|errors| Error::program(&self.source, &errors))
    }

    fn transpose(&mut self, input: &str) -> Result<(), Error> {
        for spec in self.guarded.iter_mut().chain([&mut self.spec]) {
            let transposed = spec.clone().transposed(input);
            *spec = transposed.map_err(|errors| Error::program(&self.source, &errors))?;
        }
        Ok(())
    }

    fn check(&self, request: &Request) -> Result<Vec<Diagnostic>, Error> {
        let System { inputs, mut warnings, .. } = self.system(request)?;
        // Data that the call replaces need not fit.
        let replaced = inputs.iter().zip(&request.supplies).filter(|(_, supply)| supply.is_some());
        let places: Vec<_> =
            replaced.filter_map(|(input, _)| Some(input.data.as_ref()?.1)).collect();
        warnings
            .retain(|warning| warning.labels.first().is_none_or(|(at, _)| !places.contains(at)));
        Ok(warnings)
    }

    fn lower(&self, request: &Request, variant: &Variant) -> Result<Lowered, Error> {
        let options = self.options(request, variant);
        let spec =
            self.guarded.as_ref().filter(|_| options.element.is_float()).unwrap_or(&self.spec);
        let kernel = spec.lower(&self.sizes(request)?, &options);
        let kernel = kernel.map_err(|errors| Error::program(&self.source, &errors))?;
        Ok(Lowered { kernel, order: self.order })
    }
}
