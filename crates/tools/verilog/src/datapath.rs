//! The shape of every variable, and of every step of every formula.
//!
//! Ranges flow forwards from the inputs' types, and the number of low bits that matter flows
//! backwards from the outputs'. So `a * b` of two bytes is an 8 x 8 multiplier, whatever the type of
//! the arithmetic.

use crate::Blueprint;
use crate::shape::Shape;
use foldwork_ir::Type;
use foldwork_poly::{Affine, Polyhedron};
use foldwork_schedule::Error;
use foldwork_sure::{Binary, Expr, Step, Tensor, Unary};

const ALL_BITS: u32 = 64;

pub(crate) struct Datapath<'a> {
    pub(crate) variables: Vec<Shape>,
    /// Each input, once it has the type of the arithmetic.
    pub(crate) inputs: Vec<Shape>,
    pub(crate) equations: Vec<Formula<'a>>,
    pub(crate) input_faces: Vec<Formula<'a>>,
    pub(crate) output_faces: Vec<Formula<'a>>,
}

pub(crate) struct Formula<'a> {
    pub(crate) expr: &'a Expr,
    pub(crate) steps: &'a [Step],
    /// For each step.
    pub(crate) shapes: Vec<Shape>,
    /// For each step, the low bits that matter.
    demands: Vec<u32>,
    /// The variable that it defines.
    owner: Option<usize>,
}

impl<'a> Datapath<'a> {
    pub(crate) fn new(blueprint: &Blueprint<'a>) -> Result<Datapath<'a>, Error> {
        let Blueprint { system, typing, .. } = *blueprint;
        let input = |(tensor, stored): (&Tensor, &Option<Type>)| match stored {
            Some(ty) => Shape::whole(*ty).cast(typing.element),
            None => Shape::below(tensor.shape.iter().product()),
        };
        let equations = system.equations.iter().zip(&typing.equations);
        let equations = equations.map(|(each, steps)| {
            Formula::new(&each.value, steps, &each.domain, Some(each.variable))
        });
        let inputs = system.input_faces.iter().zip(&typing.input_faces);
        let inputs = inputs.map(|(each, steps)| {
            Formula::new(&each.value, steps, &each.region, Some(each.variable))
        });
        let outputs = system.output_faces.iter().zip(&typing.output_faces);
        let outputs =
            outputs.map(|(each, steps)| Formula::new(&each.value, steps, &each.region, None));
        let mut datapath = Datapath {
            variables: typing.variables.iter().map(|&ty| Shape { ty, low: 0, high: 0 }).collect(),
            inputs: system.inputs.iter().zip(blueprint.inputs).map(input).collect(),
            equations: equations.collect::<Result<_, _>>()?,
            input_faces: inputs.collect::<Result<_, _>>()?,
            output_faces: outputs.collect::<Result<_, _>>()?,
        };
        let demands = datapath.spread_demands(blueprint);
        datapath.spread_ranges(&demands);
        Ok(datapath)
    }

    /// Gives the low bits that matter of each variable.
    fn spread_demands(&mut self, blueprint: &Blueprint) -> Vec<u32> {
        let mut variables = vec![0; self.variables.len()];
        for (formula, face) in self.output_faces.iter_mut().zip(&blueprint.system.output_faces) {
            let (computed, stored) = (
                blueprint.typing.outputs[face.target.tensor],
                blueprint.outputs[face.target.tensor],
            );
            let bits = if computed.is_int() && stored.is_int() { stored.bits() } else { ALL_BITS };
            formula.demand(bits, &mut variables);
        }
        loop {
            let before = variables.clone();
            for formula in self.equations.iter_mut().chain(&mut self.input_faces) {
                let bits = formula.owner.map_or(0, |owner| variables[owner]);
                formula.demand(bits, &mut variables);
            }
            if variables == before {
                return variables;
            }
        }
    }

    /// A range that still grows when every value has had time to reach every other is that of an
    /// accumulator, which gets its whole type.
    fn spread_ranges(&mut self, demands: &[u32]) {
        for round in 0.. {
            let before = self.variables.clone();
            for formula in
                self.equations.iter_mut().chain(&mut self.input_faces).chain(&mut self.output_faces)
            {
                let result = formula.infer(&self.variables, &self.inputs);
                let Some(owner) = formula.owner else { continue };
                let old = self.variables[owner];
                let new = match old.union(result) {
                    grown if grown != old && round > before.len() + 1 => Shape::whole(old.ty),
                    new => new,
                };
                self.variables[owner] = new.narrowed(demands[owner]);
            }
            if self.variables == before {
                return;
            }
        }
    }
}

impl<'a> Formula<'a> {
    fn new(
        expr: &'a Expr,
        steps: &'a [Step],
        region: &Polyhedron,
        owner: Option<usize>,
    ) -> Result<Formula<'a>, Error> {
        let range = |form: &Affine| {
            let (low, high) = (region.minimum(form)?.value(), region.maximum(form)?.value());
            Ok(Shape {
                ty: Type::I64,
                low: low.unwrap_or(0).into(),
                high: high.unwrap_or(0).into(),
            })
        };
        let shapes = steps
            .iter()
            .map(|step| if let Step::Index(form) = step { range(form) } else { Ok(Shape::FLAG) });
        Ok(Formula {
            expr,
            steps,
            shapes: shapes.collect::<Result<_, Error>>()?,
            demands: vec![0; steps.len()],
            owner,
        })
    }

    /// The low bits of a sum or a product depend only on the low bits of its operands. A conversion
    /// to a float is asked for all its bits, as every float is.
    fn demand(&mut self, bits: u32, variables: &mut [u32]) {
        *self.demands.last_mut().expect("a formula has a step") = bits;
        for (n, step) in self.steps.iter().enumerate().rev() {
            let (low, all) = (self.demands[n], if self.demands[n] > 0 { ALL_BITS } else { 0 });
            let mut ask =
                |operand: usize, bits: u32| self.demands[operand] = self.demands[operand].max(bits);
            match *step {
                Step::Tap(tap) => {
                    let variable = &mut variables[self.expr.taps[tap].variable];
                    *variable = low.max(*variable);
                }
                Step::Constant(_) | Step::Index(_) | Step::Read(_) => {}
                Step::Cast(ty, a) => ask(a, if ty.is_int() { low.min(ty.bits()) } else { all }),
                Step::Unary(op, a) => ask(a, if op == Unary::Neg { low } else { all }),
                Step::Binary(Binary::Add | Binary::Sub | Binary::Mul, a, b) => {
                    [a, b].into_iter().for_each(|x| ask(x, low))
                }
                Step::Binary(_, a, b) => [a, b].into_iter().for_each(|x| ask(x, all)),
                Step::Select(condition, a, b) => {
                    ask(condition, all);
                    [a, b].into_iter().for_each(|x| ask(x, low));
                }
            }
        }
    }

    /// Gives the result's shape.
    fn infer(&mut self, variables: &[Shape], inputs: &[Shape]) -> Shape {
        for (n, step) in self.steps.iter().enumerate() {
            let shapes = &self.shapes;
            let shape = match *step {
                Step::Index(_) => continue,
                Step::Constant(value) => Shape::of(value),
                Step::Tap(tap) => variables[self.expr.taps[tap].variable],
                Step::Read(read) => inputs[self.expr.reads[read].tensor],
                Step::Cast(ty, a) => shapes[a].cast(ty),
                Step::Unary(op, a) => shapes[a].unary(op),
                Step::Binary(op, a, b) => shapes[a].binary(op, shapes[b]),
                Step::Select(_, a, b) => shapes[a].union(shapes[b]),
            };
            self.shapes[n] = shape.narrowed(self.demands[n]);
        }
        self.shapes[self.shapes.len() - 1]
    }
}
