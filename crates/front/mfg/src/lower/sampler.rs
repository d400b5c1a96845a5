//! Samplers: other coordinates, and other rules at the border.

use super::arguments::{Argument, Kind, Placed, expected_names};
use super::scope::Binding;
use super::tensor::{Storage, Tensor};
use super::value::{Scalar, Ty, Value};
use super::{Lowered, Lowering, all};
use crate::syntax::ast::{Arguments, TensorName};
use foldwork_diagnostic::{Diagnostic, Span};
use foldwork_ir::{ExprId, Type, UnaryOp};

#[derive(Clone)]
pub(super) struct Sampling {
    coordinates: Coordinates,
    address: Address,
}

#[derive(Clone, Copy, PartialEq)]
enum Coordinates {
    Pixel,
    Nearest,
    Linear,
}

#[derive(Clone)]
enum Address {
    /// As the tensor itself is read.
    Flat,
    Edge,
    Border(Value),
}

impl<'p> Lowering<'p> {
    pub(super) fn sampler(
        &mut self,
        name: TensorName,
        arguments: &'p Arguments<'p>,
    ) -> Lowered<Binding<'p>> {
        let tensor = self.tensor(name, "a tensor")?;
        if tensor.sampling.is_some() || matches!(tensor.storage, Storage::Local(_)) {
            let error = Diagnostic::error("a sampler wraps a global tensor or a layer");
            return self.fail(error.at(name.name.span));
        }
        let evaluated = self.arguments(arguments)?;
        let mut slots = self.assign(evaluated, &["coord", "address", "border_value"])?;
        let coordinates =
            self.option(&slots[0], &[".Pixel", ".NormalizedNearest", ".NormalizedLinear"]);
        let address = self.option(&slots[1], &[".None", ".ClampToEdge", ".ClampToBorderValue"]);
        let coordinates =
            [Coordinates::Pixel, Coordinates::Nearest, Coordinates::Linear][coordinates?];
        let address = match address? {
            0 if coordinates != Coordinates::Linear => Address::Flat,
            0 | 1 => Address::Edge,
            _ => Address::Border(self.border(&tensor, slots[2].take(), arguments.span)?),
        };
        Ok(Tensor { sampling: Some(Sampling { coordinates, address }), ..(*tensor).clone() }.bind())
    }

    /// Which of `options` is chosen. The first is the default.
    fn option(&mut self, argument: &Option<Argument>, options: &[&str]) -> Lowered<usize> {
        let Some(argument) = argument else { return Ok(0) };
        if let Kind::Enum(name) = argument.kind
            && let Some(chosen) = options.iter().position(|option| option[1..] == *name.text)
        {
            return Ok(chosen);
        }
        self.fail(
            Diagnostic::error("unknown option").at(argument.span).help(expected_names(options)),
        )
    }

    fn border(
        &mut self,
        tensor: &Tensor,
        argument: Option<Argument>,
        span: Span,
    ) -> Lowered<Value> {
        let Some(argument) = argument else {
            return self
                .fail(Diagnostic::error("`.ClampToBorderValue` needs a `border_value`").at(span));
        };
        let border = self.value(argument)?;
        self.expect_type(&border.value, &tensor.element, border.span)?;
        Ok(self.named("border", &border.value))
    }

    /// A call of a tensor or of a sampler.
    pub(super) fn sample(&mut self, tensor: &Tensor, at: &[Placed], span: Span) -> Lowered<Value> {
        let plain = Sampling { coordinates: Coordinates::Pixel, address: Address::Flat };
        let Sampling { coordinates, address } = tensor.sampling.as_ref().unwrap_or(&plain);
        if *coordinates == Coordinates::Pixel {
            let indices = self.indices(tensor, at, span)?;
            return Ok(self.tap(tensor, address, &indices));
        }
        self.expect_rank(tensor, at, span)?;
        let at = all(at
            .iter()
            .map(|u| self.expect_type(&u.value, &[Ty::F32], u.span).map(|()| u.value[0].id)))?;
        Ok(match coordinates {
            Coordinates::Nearest => self.nearest(tensor, address, &at),
            _ => self.linear(tensor, address, &at),
        })
    }

    fn tap(&mut self, tensor: &Tensor, address: &Address, indices: &[ExprId]) -> Value {
        if matches!(address, Address::Flat) {
            return self.element_at(tensor, indices);
        }
        let clamp = |(&index, &extent): (&ExprId, &ExprId)| {
            if self.is_within(index, extent) {
                return index;
            }
            let f = self.formula();
            f.term(index).max(0).min(f.term(extent) - 1).id
        };
        let clamped: Vec<ExprId> = indices.iter().zip(&tensor.extents).map(clamp).collect();
        let index = self.flat(&tensor.extents, &clamped);
        let Address::Border(border) = address else { return self.read(tensor, index) };
        let inside = self.inside(&tensor.extents, indices);
        self.read_or(tensor, index, inside, border)
    }

    fn nearest(&mut self, tensor: &Tensor, address: &Address, at: &[ExprId]) -> Value {
        let f = self.formula();
        let index = |(&u, &extent): (&ExprId, &ExprId)| {
            let u = f.term(u);
            let u = u.unless((u - 1.0).abs().lt(1e-6), 0.999999);
            (u * f.term(extent).cast(Type::F32)).cast(Type::I32).id
        };
        let indices: Vec<ExprId> = at.iter().zip(&tensor.extents).map(index).collect();
        self.tap(tensor, address, &indices)
    }

    fn linear(&mut self, tensor: &Tensor, address: &Address, at: &[ExprId]) -> Value {
        let f = self.formula();
        let axis = |(&u, &extent): (&ExprId, &ExprId)| {
            let place = f.term(u) * (f.term(extent) - 1).cast(Type::F32);
            let index = place.cast(Type::I32);
            ([index.id, (index + 1).id], (place - place.unary(UnaryOp::Trunc)).id)
        };
        let (pairs, fractions): (Vec<[ExprId; 2]>, Vec<ExprId>) =
            at.iter().zip(&tensor.extents).map(axis).unzip();
        let corner = |corner: usize| {
            let indices: Vec<ExprId> =
                pairs.iter().enumerate().map(|(axis, pair)| pair[corner >> axis & 1]).collect();
            self.tap(tensor, address, &indices)
        };
        let mut taps: Vec<Value> = (0..1 << pairs.len()).map(corner).collect();
        let f = self.formula();
        for t in fractions.into_iter().map(|fraction| f.term(fraction)) {
            let float = |scalar: &Scalar| f.term(scalar.id).cast(Type::F32);
            let blend = |(a, b)| Ty::F32.of(float(a) * (t.like(1.0) - t) + float(b) * t);
            let blended =
                taps.chunks(2).map(|pair| pair[0].iter().zip(&pair[1]).map(blend).collect());
            taps = blended.collect();
        }
        taps[0].iter().zip(&tensor.element).map(|(scalar, &ty)| scalar.cast(&f, ty)).collect()
    }
}
