//! MLIR's vector reductions. Types and shapes are in the text, so there is one kernel.

use super::{Binding, Front, Interface, Lowered, Purpose, Request, Supply, Tensor, Variant};
use crate::array::{Layout, element_of};
use crate::{Element, Error, Options, Order, integers};
use foldwork_diagnostic::{Diagnostic, Source};
use foldwork_ir::{BufferId, Expr, Formula, Kernel, Stored};

pub(super) struct Mlir {
    kernel: Kernel,
    order: Order,
    /// Each with its shape at the chosen vector length.
    inputs: Vec<(Tensor, Vec<usize>)>,
    outputs: Vec<Tensor>,
    /// The arrays of 16-bit floats, which the kernel holds as `f32`.
    stored: Vec<(String, Stored)>,
    /// The vector length, if a shape depends on it.
    vlen: Option<u32>,
}

impl Mlir {
    pub(super) fn read(source: &Source, options: &Options) -> Result<Mlir, Error> {
        if options.precision.is_some() {
            return Err(Error::usage(
                "an MLIR program states its own types, so none can be chosen",
            ));
        }
        let choices = foldwork_mlir::Options {
            function: options.function.as_deref(),
            order: options.order.map(Order::to_ir),
        };
        let foldwork_mlir::Lowered { kernel, order, stored, unread } =
            foldwork_mlir::lower(source, choices)
                .map_err(|errors| Error::program(source, &errors))?;
        let mut fixed = kernel.clone();
        fixed.fix_vscale(options.vscale());
        let inputs = fixed.inputs().map(|id| tensor(&fixed, id));
        let mut inputs: Vec<_> = inputs.collect::<Result<_, _>>()?;
        inputs.iter_mut().for_each(|(input, _)| input.has_data = unread.contains(&input.name));
        let outputs = fixed.outputs().map(|id| Ok(tensor(&fixed, id)?.0));
        let outputs = outputs.collect::<Result<_, Error>>()?;
        let scalable = kernel.inputs().any(|input| kernel.shape(input, &[]).is_err());
        let vlen = scalable.then(|| options.vlen_or_least());
        Ok(Mlir { kernel, order: Order::from_ir(order), inputs, outputs, stored, vlen })
    }

    /// An array has the input's shape, axes of extent 1 aside. A list only has as many elements.
    fn check_shape(&self, input: &Tensor, wanted: &[usize], layout: &Layout) -> Result<(), Error> {
        let axes = |shape: &[usize]| shape.iter().copied().filter(|&n| n != 1).collect::<Vec<_>>();
        let (given, count) = (&layout.shape, wanted.iter().product::<usize>());
        if axes(given) == axes(wanted) || (layout.is_list && *given == [count]) {
            return Ok(());
        }
        let name = &input.name;
        let at = self.vlen.map(|vlen| format!(" at a vector length of {vlen}")).unwrap_or_default();
        let message = format_args!("`{name}` must have the shape {wanted:?}{at}, not {given:?}");
        Err(Error::usage(message).about(vec![name.clone()]))
    }
}

fn tensor(kernel: &Kernel, buffer: BufferId) -> Result<(Tensor, Vec<usize>), Error> {
    let shape = kernel.shape(buffer, &[]).map_err(Error::usage)?;
    let tensor = Tensor {
        name: kernel.arena[buffer].name.clone(),
        rank: shape.len(),
        extents: shape.iter().map(|extent| format!("[{extent}]")).collect(),
        fixed_extents: shape.iter().copied().map(Some).collect(),
        element: Some(element_of(kernel.arena[buffer].ty)),
        has_data: false,
        is_iota: false,
    };
    Ok((tensor, shape))
}

fn round_loads(kernel: &mut Kernel, input: BufferId, stored: Stored) {
    kernel.rewrite(|arena, expr| {
        let Expr::Load(buffer, index) = expr else { return None };
        let formula = Formula::new(arena);
        (buffer == input)
            .then(|| stored.decode(stored.encode(formula.term(index).load_from(input))).id)
    });
}

impl Front for Mlir {
    fn interface(&self) -> Interface {
        let inputs = self.inputs.iter().map(|(input, _)| input.clone()).collect();
        Interface { parameters: Vec::new(), inputs, outputs: self.outputs.clone() }
    }

    fn bind(&self, request: &Request, purpose: Purpose) -> Result<Binding, Error> {
        let (mut missing, mut supplies) = (Vec::new(), request.supplies.clone());
        for ((input, shape), supply) in self.inputs.iter().zip(&mut supplies) {
            match supply {
                None if input.has_data => *supply = Some(Supply::Fill(0i64.into())),
                Some(Supply::Array(layout)) => self.check_shape(input, shape, layout)?,
                Some(Supply::Iota) => {
                    let last = shape.iter().product::<usize>().saturating_sub(1);
                    integers::convert(input, last.into())?;
                }
                None if purpose == Purpose::Run => missing.push(format!("`{}`", input.name)),
                _ => {}
            }
        }
        if !missing.is_empty() {
            return Err(Error::usage(format_args!("there is no data for {}", missing.join(", "))));
        }
        Ok(Binding { params: Vec::new(), supplies, variant: Variant::default() })
    }

    fn check(&self, request: &Request) -> Result<Vec<Diagnostic>, Error> {
        self.bind(request, Purpose::Show).map(|_| Vec::new())
    }

    fn stored(&self) -> &[(String, Stored)] {
        &self.stored
    }

    fn lower(&self, request: &Request, _: &Variant) -> Result<Lowered, Error> {
        let mut kernel = self.kernel.clone();
        for (input, supply) in self.kernel.inputs().zip(&request.supplies) {
            let row = self.stored.iter().find(|row| row.0 == kernel.arena[input].name);
            match (row, supply) {
                (Some((_, Stored::Half)), Some(Supply::Array(layout)))
                    if layout.encoding.element == Element::F16 => {}
                (Some(&(_, stored)), Some(_)) => round_loads(&mut kernel, input, stored),
                _ => {}
            }
        }
        Ok(Lowered { kernel, order: self.order })
    }
}
