//! The types that a kernel computes in, for a tool that works from the model and must get its bits.

use super::types::Types;
use super::value::{Op, Source, Term};
use super::{Context, Options, compose, magnitude};
use crate::facts::Facts;
use crate::syntax::File;
use crate::{Binary, Expr, System, Unary, resolve};
use foldwork_ir::{Type, Value};
use foldwork_poly::{Affine, Result, Undecided};

/// Each list goes with the [`System`]'s of that name. A formula's last step is its result.
#[derive(Clone, Debug)]
pub struct Typing {
    /// That of the inputs, but for an `iota`, which is `i64`.
    pub element: Type,
    pub variables: Vec<Type>,
    pub outputs: Vec<Type>,
    pub equations: Vec<Vec<Step>>,
    pub input_faces: Vec<Vec<Step>>,
    pub output_faces: Vec<Vec<Step>>,
}

/// Operands are positions of earlier steps. Those of one operation have one type, but for a condition.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Constant(Value),
    /// An `i64` that depends on the point.
    Index(Affine),
    /// A position in [`Expr::taps`].
    Tap(usize),
    /// A position in [`Expr::reads`].
    Read(usize),
    Cast(Type, usize),
    Unary(Unary, usize),
    /// `Gt` gives an `i64`.
    Binary(Binary, usize, usize),
    Select(usize, usize, usize),
}

/// The types are found with the sizes open, as a kernel's are, and the sizes are put in afterwards.
pub(crate) fn typing(file: &File, checked: &System, options: &Options) -> Result<Typing> {
    let values: Vec<i64> = checked.parameters.iter().map(|parameter| parameter.value).collect();
    let open = |is_free: bool| resolve::symbolic(file, &values, &mut vec![is_free; values.len()]);
    let system = open(true).or_else(|| open(false)).ok_or(Undecided::Overflow)?;
    let context =
        Context { system: &system, facts: Facts::none(), options, magnitude: magnitude(checked) };
    let types = Types::infer(&context)?;
    let sizes: Vec<Affine> = Affine::identity(system.rank())
        .into_iter()
        .chain(values.iter().map(|&value| value.into()))
        .collect();
    let steps = |open: &Expr, sized: &Expr, owner: Option<usize>, ty: Type| {
        types.value(open, owner, ty).terms.iter().map(|term| step(term, sized, &sizes)).collect()
    };
    let defining =
        |open, sized, variable| steps(open, sized, Some(variable), types.of_variable(variable));
    let equations = system.equations.iter().zip(&checked.equations);
    let inputs = system.input_faces.iter().zip(&checked.input_faces);
    let outputs = system.output_faces.iter().zip(&checked.output_faces);
    Ok(Typing {
        element: options.element,
        variables: (0..system.variables.len())
            .map(|variable| types.of_variable(variable))
            .collect(),
        outputs: (0..system.outputs.len()).map(|output| types.of_output(output)).collect(),
        equations: equations.map(|(a, b)| defining(&a.value, &b.value, a.variable)).collect(),
        input_faces: inputs.map(|(a, b)| defining(&a.value, &b.value, a.variable)).collect(),
        output_faces: outputs
            .map(|(a, b)| steps(&a.value, &b.value, None, types.of_output(a.target.tensor)))
            .collect(),
    })
}

fn step(Term { op, operands, at }: &Term, expr: &Expr, sizes: &[Affine]) -> Step {
    const SAME: &str = "an expression reads the same at any sizes";
    let at = compose(at, sizes);
    match *op {
        Op::Constant(value) => Step::Constant(value),
        Op::Read(Source::Position) => Step::Index(at[0].clone()),
        Op::Read(Source::Variable(variable)) => Step::Tap(
            expr.taps.iter().position(|tap| tap.variable == variable && tap.map == at).expect(SAME),
        ),
        Op::Read(Source::Input(input)) => Step::Read(
            expr.reads
                .iter()
                .position(|read| read.tensor == input && read.subscripts == at)
                .expect(SAME),
        ),
        Op::Cast(ty) => Step::Cast(ty, operands[0]),
        Op::Unary(op) => Step::Unary(op, operands[0]),
        Op::Binary(op) => Step::Binary(op, operands[0], operands[1]),
        Op::Select => Step::Select(operands[0], operands[1], operands[2]),
    }
}
