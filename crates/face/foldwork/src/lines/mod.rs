//! Calls along an axis of larger arrays, and on arrays at any strides.
//!
//! A *line* is what one run of the program sees. The front end is asked for the kernel of one line,
//! as if that were contiguous. [`nest`] then puts the kernel inside loops over the other axes, and
//! makes it find each element where it lies.

mod address;
mod nest;
mod panels;
mod status;
mod strides;

pub(crate) use strides::Strides;

use crate::array::Layout;
use crate::language::{Binding, Lowered, Purpose, Request, Supply, Variant};
use crate::{Error, Program, Tensor};
use foldwork_ir::{Type, Value, tree};
use std::ops::Range;

/// Lines up to this long are worth copying, a few at a time, to where they lie side by side.
const LONGEST_PACKED: usize = 1 << 15;

/// Strides up to this are constants of a kernel, which then needs no register for their multiples.
const BUILT_IN: i64 = 4;

/// Sums of up to this many elements have forms of their own.
const LONGEST_SHORT: usize = 512;

/// Up to this, a sum is written out for its very length.
const LONGEST_EXACT: usize = 16;

/// Rows that lie a multiple of so many elements apart share the sets of a cache, each of which holds so many.
const CACHE_PERIOD: isize = 512;
const CACHE_WAYS: usize = 8;

/// All about the arrays' layout that is built into a kernel. The rest is in its parameters: the
/// extents of the other axes, and then the [`Operand::params`] of each input.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Form {
    /// The number of other axes, and how many of them come before a line's own in an output.
    rank: usize,
    position: usize,
    /// The other axes that each loop counts through, from the outermost.
    loops: Vec<Range<usize>>,
    inputs: Vec<InputForm>,
}

#[derive(Clone, Debug, PartialEq)]
struct InputForm {
    name: String,
    /// The stride for each loop, and for each axis of a line, where it is short.
    across: Vec<Option<i64>>,
    within: Vec<Option<i64>>,
    /// Neighbouring lines are closer than a line's own elements, but are not adjacent.
    is_packed: bool,
    /// The length of a short line that is not contiguous, rounded up to the tree's fewest lanes
    /// unless its sum is to be written out.
    short: Option<usize>,
}

#[derive(Clone, Copy)]
struct Axis {
    extent: usize,
    stride: isize,
}

/// An array, with its axes divided into those of a line and the others.
struct Operand<'a> {
    name: &'a str,
    length: usize,
    first: usize,
    others: Vec<Axis>,
    line: Vec<Axis>,
}

struct Lines {
    /// The call on one line.
    request: Request,
    form: Form,
    params: Vec<i64>,
}

/// As the front end's own, for a request that may have an axis or strides.
pub(crate) fn bind(
    program: &Program,
    request: &Request,
    purpose: Purpose,
) -> Result<Binding, Error> {
    let Some(Lines { request: line, form, params }) = Lines::of(program, request)? else {
        return program.front.bind(request, purpose);
    };
    let mut binding = program.front.bind(&line, purpose)?;
    if form.rank > 0 && binding.variant.function.as_ref().is_some_and(|it| it.is_measured()) {
        return Err(Error::usage(
            "the size of a result depends on the data, so the lines' results do not make an array",
        ));
    }
    binding.params.extend(params.into_iter().map(Value::from));
    binding.variant.lines = Some(form);
    Ok(binding)
}

/// The same for lowering.
pub(crate) fn lower(
    program: &Program,
    request: &Request,
    variant: &Variant,
) -> Result<Lowered, Error> {
    let Some(Lines { request: line, form, .. }) = Lines::of(program, request)? else {
        return program.front.lower(request, variant);
    };
    let mut lowered = program.front.lower(&line, variant)?;
    lowered.kernel.fix_vscale(program.options.vscale());
    nest::wrap(&mut lowered.kernel, &form, program);
    Ok(lowered)
}

impl Lines {
    /// `None` for a plain call.
    fn of(program: &Program, request: &Request) -> Result<Option<Lines>, Error> {
        let is_strided =
            |supply: &Supply| matches!(supply, Supply::Array(layout) if layout.strides.is_some());
        if request.axis.is_none() && !request.supplies.iter().flatten().any(is_strided) {
            return Ok(None);
        }
        if request.axis.is_some() && !program.inputs().iter().any(is_vector) {
            return Err(Error::usage("an axis is for a program of vectors, and this takes none"));
        }
        let (mut line, mut operands) = (Request { axis: None, ..request.clone() }, Vec::new());
        for (input, supply) in program.inputs().iter().zip(&mut line.supplies) {
            if let Some(Supply::Array(layout)) = supply {
                operands.extend(Operand::take(input, layout, request.axis)?);
            }
        }
        let shape = broadcast(&mut operands)?;
        let position = match request.axis {
            Some(axis) => resolve(axis, shape.len() + 1, "the data")?,
            None => 0,
        };
        let loops = loops(&shape, position, &operands);
        let mut params: Vec<i64> = shape.iter().map(|&extent| extent as i64).collect();
        let mut inputs = Vec::new();
        for mut operand in operands {
            operand.others = loops.iter().map(|axes| join(&operand.others[axes.clone()])).collect();
            params.extend(operand.params());
            inputs.push(operand.form());
        }
        let form = Form { rank: shape.len(), position, loops, inputs };
        Ok(Some(Lines { request: line, form, params }))
    }
}

fn is_vector(input: &Tensor) -> bool {
    input.rank == 1 && !input.is_scalar()
}

impl<'a> Operand<'a> {
    /// Leaves in `layout` that of one line. `None` if the kernel can take the array as it is.
    fn take(
        input: &'a Tensor,
        layout: &mut Layout,
        axis: Option<isize>,
    ) -> Result<Option<Operand<'a>>, Error> {
        let (name, given) = (&*input.name, layout.strides.take());
        let Strides { length, first, steps } =
            given.as_deref().cloned().unwrap_or_else(|| Strides::row_major(&layout.shape));
        let axes = layout.shape.iter().zip(steps).map(|(&extent, stride)| Axis { extent, stride });
        let (mut line, mut others): (Vec<Axis>, _) = (axes.collect(), Vec::new());
        match axis {
            Some(_) if input.is_scalar() && !line.is_empty() => {
                (others, line) = (line, vec![Axis { extent: 1, stride: 0 }; input.rank]);
            }
            Some(axis) if is_vector(input) && line.len() > 1 => {
                let own = line.remove(resolve(axis, line.len(), &format!("`{name}`"))?);
                (others, line) = (line, vec![own]);
            }
            _ if given.is_none() => return Ok(None),
            _ => {}
        }
        layout.shape = line.iter().map(|axis| axis.extent).collect();
        if is_even(&line) {
            line = vec![join(&line)];
        }
        Ok(Some(Operand { name, length, first, others, line }))
    }

    /// In the order in which [`address::Source::new`] declares them.
    fn params(&self) -> impl Iterator<Item = i64> {
        let across = self.others.iter().map(|axis| axis.stride as i64);
        let within = self.line.iter().flat_map(|axis| [axis.extent as i64, axis.stride as i64]);
        [self.length as i64, self.first as i64].into_iter().chain(across).chain(within)
    }

    fn form(&self) -> InputForm {
        let known = |axis: &Axis| Some(axis.stride as i64).filter(|n| n.abs() <= BUILT_IN);
        let is_packed = match (self.others.last(), &self.line[..]) {
            (Some(next), [own]) => {
                (2..own.stride.unsigned_abs()).contains(&next.stride.unsigned_abs())
                    && own.extent <= LONGEST_PACKED
            }
            _ => false,
        };
        let short = match self.line[..] {
            [own]
                if !self.others.is_empty()
                    && own.stride.unsigned_abs() > 1
                    && (1..=LONGEST_SHORT).contains(&own.extent) =>
            {
                let is_crowded = own.extent > CACHE_WAYS && own.stride % CACHE_PERIOD == 0;
                let is_exact = own.extent <= LONGEST_EXACT && !is_crowded;
                let unit = if is_exact { 1 } else { tree::lanes(Type::F64) };
                Some(own.extent.next_multiple_of(unit))
            }
            _ => None,
        };
        InputForm {
            short,
            name: self.name.to_owned(),
            across: self.others.iter().map(known).collect(),
            within: self.line.iter().map(known).collect(),
            is_packed,
        }
    }
}

/// A negative axis counts from the last.
fn resolve(axis: isize, rank: usize, whose: &str) -> Result<usize, Error> {
    let place = if axis < 0 { rank.checked_add_signed(axis) } else { Some(axis as usize) };
    place.filter(|&place| place < rank).ok_or_else(|| {
        Error::usage(format_args!("{whose} has no axis {axis}: its axes are 0 to {}", rank - 1))
    })
}

/// Gives all the operands the same other axes, by numpy's rule, and returns their extents.
fn broadcast(operands: &mut [Operand]) -> Result<Vec<usize>, Error> {
    let rank = operands.iter().map(|operand| operand.others.len()).max().unwrap_or(0);
    let mut shape = vec![1; rank];
    for operand in &*operands {
        for (all, own) in shape.iter_mut().rev().zip(operand.others.iter().rev()) {
            match (*all, own.extent) {
                (1, extent) => *all = extent,
                (all, own) if own == 1 || own == all => {}
                _ => return Err(mismatch(operands)),
            }
        }
    }
    for Operand { others, .. } in operands {
        others.splice(..0, vec![Axis { extent: 1, stride: 0 }; rank - others.len()]);
        for (axis, &extent) in others.iter_mut().zip(&shape).filter(|(axis, _)| axis.extent == 1) {
            *axis = Axis { extent, stride: 0 };
        }
    }
    Ok(shape)
}

fn mismatch(operands: &[Operand]) -> Error {
    let describe = |operand: &Operand| {
        let extents: Vec<usize> = operand.others.iter().map(|axis| axis.extent).collect();
        format!("`{}` has {extents:?}", operand.name)
    };
    let shapes = operands.iter().map(describe).collect::<Vec<_>>().join(", ");
    Error::usage(format_args!("the other axes do not broadcast: {shapes}"))
        .about(operands.iter().map(|operand| operand.name.to_owned()).collect())
}

/// Neighbouring axes share a loop where every array steps evenly through them.
fn loops(shape: &[usize], position: usize, operands: &[Operand]) -> Vec<Range<usize>> {
    let mut loops: Vec<Range<usize>> = Vec::new();
    for axis in (0..shape.len()).filter(|&axis| shape[axis] != 1) {
        let joins = |first: usize| {
            (first < position) == (axis < position)
                && operands.iter().all(|operand| is_even(&operand.others[first..=axis]))
        };
        match loops.last_mut() {
            Some(last) if joins(last.start) => last.end = axis + 1,
            _ => loops.push(axis..axis + 1),
        }
    }
    loops
}

/// Whether one stride leads through all their elements, in row-major order.
fn is_even(axes: &[Axis]) -> bool {
    let moving: Vec<&Axis> = axes.iter().filter(|axis| axis.extent != 1).collect();
    let follows = |inner: &Axis| inner.stride.checked_mul(inner.extent as isize);
    moving.windows(2).all(|pair| follows(pair[1]) == Some(pair[0].stride))
}

/// The one axis that stands for some that [are even](is_even).
fn join(axes: &[Axis]) -> Axis {
    Axis {
        extent: axes.iter().fold(1, |all: usize, axis| all.saturating_mul(axis.extent)),
        stride: axes.iter().rfind(|axis| axis.extent != 1).map_or(1, |axis| axis.stride),
    }
}
