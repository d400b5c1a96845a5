//! A system with its names resolved and its sizes known.
//!
//! Column `k` of every form and polyhedron is index `k`. A number in a field is a position in the
//! list of [`System`] that the field is named after.

use foldwork_diagnostic::{Diagnostic, Span};
use foldwork_poly::{Affine, Polyhedron};
use std::sync::Arc;

/// In a checked system every region is bounded, a variable's equations are disjoint, each read
/// lands on an equation or else on exactly one input face, and each subscript is in range.
#[derive(Clone, Debug)]
pub struct System {
    pub parameters: Vec<Parameter>,
    pub indices: Vec<String>,
    pub domain: Polyhedron,
    /// The place of the domain.
    pub span: Span,
    /// Sorted by name, byte by byte. Every other list is in declared order.
    pub variables: Vec<Variable>,
    pub equations: Vec<Equation>,
    pub inputs: Vec<Tensor>,
    pub outputs: Vec<Tensor>,
    pub input_faces: Vec<InputFace>,
    pub output_faces: Vec<OutputFace>,
    pub tau: Option<(Vec<i64>, Span)>,
    /// What the checks doubt, or could not decide.
    pub warnings: Vec<Diagnostic>,
}

impl System {
    pub fn rank(&self) -> usize {
        self.indices.len()
    }

    /// What gives a variable its value at a point. An equation comes before a face.
    pub fn definition(&self, variable: usize, point: &[i64]) -> Option<Definition> {
        self.definitions(variable).find(|&found| self.defined(found).0.contains(point))
    }

    /// A variable's equations, then its input faces.
    pub fn definitions(&self, variable: usize) -> impl Iterator<Item = Definition> {
        let Variable { equations, input_faces, .. } = &self.variables[variable];
        let faces = input_faces.iter().map(|&face| Definition::Face(face));
        equations.iter().map(|&equation| Definition::Equation(equation)).chain(faces)
    }

    /// Where a definition applies, and the value that it gives.
    pub fn defined(&self, definition: Definition) -> (&Polyhedron, &Expr) {
        match definition {
            Definition::Equation(n) => (&self.equations[n].domain, &self.equations[n].value),
            Definition::Face(n) => (&self.input_faces[n].region, &self.input_faces[n].value),
        }
    }

    /// The points of an equation at which one of its taps reads a point of equation `producer`.
    pub fn edges(&self, consumer: &Equation, tap: &Tap, producer: usize) -> Polyhedron {
        consumer.domain.intersect(&self.equations[producer].domain.preimage(&tap.map))
    }

    /// The value of each equation, input face and output.
    pub(crate) fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let equations = self.equations.iter().map(|equation| &equation.value);
        let inputs = self.input_faces.iter().map(|face| &face.value);
        equations.chain(inputs).chain(self.output_faces.iter().map(|face| &face.value))
    }

    /// Such as `s(3,0)`.
    pub fn describe(&self, variable: usize, point: &[i64]) -> String {
        format!("{}({})", self.variables[variable].name, commas(&point[..self.rank()]))
    }
}

pub(crate) fn commas(numbers: &[i64]) -> String {
    numbers.iter().map(i64::to_string).collect::<Vec<_>>().join(",")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Definition {
    Equation(usize),
    /// An input face.
    Face(usize),
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub value: i64,
    /// Whether it is computed from other parameters, and so cannot be set.
    pub derived: bool,
    pub span: Span,
    pub(crate) form: Affine,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub equations: Vec<usize>,
    pub input_faces: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct Equation {
    pub variable: usize,
    /// Includes the constraints of the system's domain.
    pub domain: Polyhedron,
    pub value: Expr,
    /// The place of the left-hand side.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct InputFace {
    pub variable: usize,
    /// The input that this statement declares, if it declares one.
    pub input: Option<usize>,
    pub region: Polyhedron,
    /// Points away from the domain. Not reduced.
    pub normal: Vec<i64>,
    /// Has no taps.
    pub value: Expr,
    /// The place of the region.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct OutputFace {
    /// The element written. Where two points write one element the later wins: faces go in
    /// declared order, and points in lexicographic order.
    pub target: Element,
    pub region: Polyhedron,
    /// Points away from the domain. A region with no equality has none.
    pub normal: Option<Vec<i64>>,
    pub value: Expr,
    /// The place of the region.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Tensor {
    pub name: String,
    pub shape: Vec<i64>,
    /// The dimensions as written, such as `[M][N+1]`.
    pub declared_shape: String,
    /// What the file's `data` statement gives. Literal values may not fit: see [`Tensor::own_data`].
    pub data: Option<(Data, Span)>,
    /// The numbers of `data` with all their digits, if all are integers and one is 2^53 or more in size.
    pub large_integers: Option<Arc<[i64]>>,
    pub span: Span,
    pub(crate) extents: Vec<Affine>,
}

impl Tensor {
    /// The file's data for this input, if it has some and it fits `shape`.
    pub fn own_data(&self, shape: &[i64]) -> Result<&Data, Diagnostic> {
        let name = &self.name;
        let Some((data, span)) = &self.data else {
            let error = Diagnostic::error(format!("the input `{name}` has no data")).at(self.span);
            return Err(error.help(format!("give it an array, or add `data {name} = ...;`")));
        };
        let needed = shape.iter().fold(1i128, |n, &extent| n.saturating_mul(extent as i128));
        match data {
            Data::Values(values) if values.len() as i128 != needed => {
                let (count, declared) = (values.len(), &self.declared_shape);
                let message = format!(
                    "the data for `{name}` has {count} values, but {name}{declared} holds {needed}"
                );
                Err(Diagnostic::error(message).at(*span).label(self.span, "declared here"))
            }
            _ => Ok(data),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    /// Row-major.
    Values(Arc<[f64]>),
    /// One number for every element.
    Fill(f64),
    /// Each element's row-major position.
    Iota,
}

/// A value, as a list of nodes in which operands come before their users. The last is the result.
#[derive(Clone, Debug, Default)]
pub struct Expr {
    pub nodes: Vec<Node>,
    /// Distinct, in order of first appearance.
    pub taps: Vec<Tap>,
    /// The elements of inputs that are read. Distinct, in order of first appearance.
    pub reads: Vec<Element>,
    /// Each whole literal that its [`Node::Number`] rounds: the node's position, and the number.
    pub long_literals: Vec<(usize, i64)>,
    pub span: Span,
}

impl Expr {
    /// The number that a node is, if it is a literal with any signs before it.
    pub(crate) fn literal(&self, node: usize) -> Option<f64> {
        match self.nodes[node] {
            Node::Number(value) => Some(value),
            Node::Unary(Unary::Neg, operand) => Some(-self.literal(operand)?),
            _ => None,
        }
    }
}

/// A read of a variable at the point `map(p)`.
#[derive(Clone, Debug)]
pub struct Tap {
    pub variable: usize,
    pub map: Vec<Affine>,
    pub span: Span,
}

impl Tap {
    pub fn at(&self, point: &[i64]) -> Vec<i64> {
        self.map.iter().map(|form| form.at(point)).collect()
    }

    /// The `b` of a uniform tap, which reads at `p + b`.
    pub fn offset(&self) -> Option<Vec<i64>> {
        let steps = self.map.iter().enumerate().map(|(k, form)| form - Affine::column(k));
        steps.map(|step| step.as_constant()).collect()
    }
}

/// An element of an input, where it is read, or of an output, where it is written.
#[derive(Clone, Debug)]
pub struct Element {
    pub tensor: usize,
    pub subscripts: Vec<Affine>,
    pub span: Span,
}

/// Operands are positions in [`Expr::nodes`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Node {
    Number(f64),
    Parameter(usize),
    Index(usize),
    Tap(usize),
    Read(usize),
    Unary(Unary, usize),
    Binary(Binary, usize, usize),
    /// The second where the first is not 0 (a NaN is not), else the third.
    Select(usize, usize, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Neg,
    Abs,
    Sqrt,
    Exp,
    Log,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    /// 1 or 0.
    Gt,
    /// Ignores a NaN operand, and ranks +0 above -0, as does `Max`.
    Min,
    Max,
}
