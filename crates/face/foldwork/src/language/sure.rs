//! Recurrence equations. The data sets their sizes and their element type.

use super::{Binding, Front, Interface, Lowered, Purpose, Request, Supply, Variant};
use crate::{Element, Error, Options, Order, Parameter, Precision, Tensor};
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
    order: Order,
}

impl Sure {
    pub(super) fn read(source: &Arc<Source>, options: &Options) -> Result<Sure, Error> {
        if options.function.is_some() {
            return Err(Error::usage("only an MLIR program has functions to choose from"));
        }
        let spec = Spec::parse(source).map_err(|errors| Error::program(source, &errors))?;
        let order = options.order.unwrap_or(Order::Tree);
        Ok(Sure { source: Arc::clone(source), spec, order })
    }

    /// A vector that is given for a matrix is its one row if it can be, and else a flat list.
    fn sizes(&self, request: &Request) -> Result<Sizes, Error> {
        let bind = |as_rows: bool| {
            let inputs = self.spec.inputs().iter().zip(&request.supplies);
            let shapes: Vec<(&str, Vec<usize>)> = inputs
                .filter_map(|(input, supply)| {
                    let Some(Supply::Array(layout)) = supply else { return None };
                    let is_row = as_rows && layout.typed && layout.shape.len() == 1;
                    let ones = if is_row { input.shape.len().saturating_sub(1) } else { 0 };
                    Some((input.name.as_str(), [&vec![1; ones], &layout.shape[..]].concat()))
                })
                .collect();
            let arrays: Vec<_> = shapes.iter().map(|(name, shape)| (*name, &shape[..])).collect();
            self.spec.bind(&request.sets, &arrays)
        };
        let sizes = bind(true).or_else(|_| bind(false));
        sizes.map_err(|error| Error::usage(error.message).about(error.inputs))
    }

    /// The widest type among the float arrays; `f64` if there are none.
    fn element(&self, request: &Request) -> Type {
        let given = |element| {
            request.supplies.iter().flatten().any(|supply| {
                matches!(supply, Supply::Array(array) if array.typed && array.encoding.element == element)
            })
        };
        match request.precision {
            Some(Precision::F32) => Type::F32,
            None if !given(Element::F64) && (given(Element::F32) || given(Element::F16)) => {
                Type::F32
            }
            _ => Type::F64,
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

fn tensor(tensor: &sure::Tensor) -> Tensor {
    Tensor {
        name: tensor.name.clone(),
        rank: tensor.shape.len(),
        extents: tensor.declared_shape.clone(),
        element: None,
        has_data: tensor.data.is_some(),
        is_iota: matches!(tensor.data, Some((Data::Iota, _))),
    }
}

fn own_supply(input: &sure::Tensor, shape: &[i64]) -> Result<Supply, Diagnostic> {
    Ok(match input.own_data(shape)? {
        Data::Values(values) => Supply::Values(Arc::clone(values)),
        Data::Fill(value) => Supply::Fill(Value::from(*value)),
        Data::Iota => Supply::Iota,
    })
}

impl Front for Sure {
    fn interface(&self) -> Interface {
        let parameter = |each: &sure::Parameter| Parameter {
            name: each.name.clone(),
            default: each.value,
            derived: each.derived,
        };
        Interface {
            parameters: self.spec.parameters().iter().map(parameter).collect(),
            inputs: self.spec.inputs().iter().map(tensor).collect(),
            outputs: self.spec.outputs().iter().map(tensor).collect(),
        }
    }

    fn bind(&self, request: &Request, purpose: Purpose) -> Result<Binding, Error> {
        let sizes = self.sizes(request)?;
        let mut variant = Variant { element: Some(self.element(request)), ..Variant::default() };
        let (mut supplies, mut errors) = (request.supplies.clone(), Vec::new());
        for (n, (input, shape)) in self.spec.inputs().iter().zip(&sizes.inputs).enumerate() {
            if supplies[n].is_none() {
                supplies[n] = own_supply(input, shape).map_err(|error| errors.push(error)).ok();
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

    fn transpose(&mut self, input: &str) -> Result<(), Error> {
        let transposed = self.spec.clone().transposed(input);
        self.spec = transposed.map_err(|errors| Error::program(&self.source, &errors))?;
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
        let names =
            |places: &[usize]| places.iter().map(|&n| self.spec.inputs()[n].name.clone()).collect();
        let options = sure::Options {
            name: stem(&self.source),
            element: variant.element.unwrap_or(Type::F64),
            order: self.order.to_ir(),
            iota: names(&variant.iota),
            scalar: names(&variant.uniform),
        };
        let kernel = self.spec.lower(&self.sizes(request)?, &options);
        let kernel = kernel.map_err(|errors| Error::program(&self.source, &errors))?;
        Ok(Lowered { kernel, order: self.order })
    }
}
