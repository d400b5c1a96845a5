//! An expression, made ready to be evaluated at many points.

use foldwork_ir::{self as ir, BinaryOp, Type, math};
use foldwork_poly::Affine;
use foldwork_sure::{Binary, Data, Element, Expr, Node, System, Unary};
use std::sync::LazyLock;

/// The registers hold the taps, then the loads, then the constants and the results of the steps.
pub(crate) struct Formula<'a> {
    registers: Vec<f64>,
    taps: usize,
    /// Reads of tensors, then indices used as values: each an element at a row-major position.
    loads: Vec<(&'a Data, Affine)>,
    steps: Vec<Step>,
    result: usize,
    has_warned: bool,
}

struct Step {
    operation: Operation,
    operands: [u32; 3],
    target: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Unary(Unary),
    Binary(Binary),
    Select,
}

impl<'a> Formula<'a> {
    /// `site` gives the expression's indices from the point passed to [`Formula::load`]. If it is
    /// empty, the two are the same.
    pub(super) fn new(system: &System, inputs: &'a [Data], expr: &Expr, site: &[Affine]) -> Self {
        let taps = expr.taps.len();
        let load = |read: &Element| {
            (&inputs[read.tensor], position(read, &system.inputs[read.tensor].shape, site))
        };
        let mut loads: Vec<_> = expr.reads.iter().map(load).collect();
        let indices = expr.nodes.iter().filter(|node| matches!(node, Node::Index(_))).count();
        let mut registers = vec![0.0; taps + loads.len() + indices];
        let mut steps = Vec::new();
        let mut places: Vec<usize> = Vec::new();
        for &node in &expr.nodes {
            let mut fresh = |value: f64| {
                registers.push(value);
                registers.len() - 1
            };
            let mut step = |operation: Operation, operands: [usize; 3], target: usize| {
                let operands = operands.map(|node| places[node] as u32);
                steps.push(Step { operation, operands, target: target as u32 });
                target
            };
            let place = match node {
                Node::Tap(n) => n,
                Node::Read(n) => taps + n,
                Node::Index(axis) => {
                    loads.push((&Data::Iota, Affine::column(axis).compose(site)));
                    taps + loads.len() - 1
                }
                Node::Number(value) => fresh(value),
                Node::Parameter(n) => fresh(system.parameters[n].value as f64),
                Node::Unary(op, a) => step(Operation::Unary(op), [a; 3], fresh(0.0)),
                Node::Binary(op, a, b) => step(Operation::Binary(op), [a, b, b], fresh(0.0)),
                Node::Select(c, a, b) => step(Operation::Select, [c, a, b], fresh(0.0)),
            };
            places.push(place);
        }
        let result = *places.last().expect("an expression has a node");
        Formula { registers, taps, loads, steps, result, has_warned: false }
    }

    /// The registers of the taps, and then those of the loads.
    #[inline]
    pub(crate) fn operands(&mut self) -> &mut [f64] {
        &mut self.registers[..self.taps + self.loads.len()]
    }

    #[inline(always)]
    pub(super) fn load(&mut self, point: &[i64]) {
        for operand in self.taps..self.taps + self.loads.len() {
            self.registers[operand] = self.element(operand, point);
        }
    }

    /// The value of an operand that is a load.
    #[inline(always)]
    pub(crate) fn element(&self, operand: usize, point: &[i64]) -> f64 {
        match &self.loads[operand - self.taps] {
            (Data::Values(values), position) => values[position.at(point) as usize],
            (Data::Fill(value), _) => *value,
            (Data::Iota, position) => position.at(point) as f64,
        }
    }

    /// Calls `warn` the first time that the result depends on a division by zero.
    #[inline]
    pub(crate) fn run(&mut self, warn: impl FnOnce()) -> f64 {
        let registers = &mut self.registers[..];
        let mut divided_by_zero = false;
        for &Step { operation, operands: [a, b, c], target } in &self.steps {
            let (x, y) = (registers[a as usize], registers[b as usize]);
            registers[target as usize] = match operation {
                Operation::Binary(Binary::Add) => x + y,
                Operation::Binary(Binary::Sub) => x - y,
                Operation::Binary(Binary::Mul) => x * y,
                Operation::Binary(Binary::Div) => {
                    divided_by_zero |= y == 0.0;
                    x / y
                }
                Operation::Binary(Binary::Gt) => f64::from(x > y),
                Operation::Binary(Binary::Min) => BinaryOp::Min.apply(x.into(), y.into()).as_f64(),
                Operation::Binary(Binary::Max) => BinaryOp::Max.apply(x.into(), y.into()).as_f64(),
                Operation::Unary(Unary::Neg) => -x,
                Operation::Unary(Unary::Abs) => x.abs(),
                Operation::Unary(Unary::Sqrt) => x.sqrt(),
                Operation::Unary(Unary::Exp) => EXP.at(x),
                Operation::Unary(Unary::Log) => LOG.at(x),
                Operation::Select if x != 0.0 => y,
                Operation::Select => registers[c as usize],
            };
        }
        if divided_by_zero && !self.has_warned && self.used_a_division_by_zero() {
            self.has_warned = true;
            warn();
        }
        self.registers[self.result]
    }

    /// A division that a `select` guards against is no fault.
    #[cold]
    fn used_a_division_by_zero(&self) -> bool {
        let mut spoilt = vec![false; self.registers.len()];
        for Step { operation, operands, target } in &self.steps {
            let [a, b, c] = operands.map(|operand| operand as usize);
            spoilt[*target as usize] = match operation {
                Operation::Binary(Binary::Div) if self.registers[b] == 0.0 => true,
                Operation::Select if self.registers[a] == 0.0 => spoilt[a] || spoilt[c],
                _ => spoilt[a] || spoilt[b],
            };
        }
        spoilt[self.result]
    }
}

/// An element's row-major position, modulo 2^64.
pub(super) fn position(element: &Element, shape: &[i64], site: &[Affine]) -> Affine {
    let mut entries = [0i64; 9];
    for (subscript, &extent) in element.subscripts.iter().zip(shape) {
        let subscript = subscript.compose(site);
        let terms = subscript.coefficients(8).into_iter().chain([subscript.constant()]);
        for (entry, term) in entries.iter_mut().zip(terms) {
            *entry = entry.wrapping_mul(extent).wrapping_add(term);
        }
    }
    Affine::new(&entries[..8], entries[8])
}

static EXP: LazyLock<Expansion> = LazyLock::new(|| Expansion::new(math::exp));
static LOG: LazyLock<Expansion> = LazyLock::new(|| Expansion::new(math::log));

/// An elementary function as the IR defines it, so that its bits are those of a compiled kernel.
struct Expansion {
    arena: ir::Arena,
    /// Operands first, and the result last.
    nodes: Vec<ir::ExprId>,
}

impl Expansion {
    fn new(function: for<'f, 'a> fn(ir::Term<'f, 'a>) -> ir::Term<'f, 'a>) -> Expansion {
        let mut arena = ir::Arena::default();
        let x = arena.new_var("x", Type::F64);
        let root = function(ir::Formula::new(&mut arena).var(x)).id;
        Expansion { nodes: arena.nodes([root]), arena }
    }

    #[inline(never)]
    fn at(&self, x: f64) -> f64 {
        // The one node that has no value of its own is the variable.
        let mut values = vec![ir::Value::from(x); self.arena.expr_count()];
        for &id in &self.nodes {
            if let Some(value) = self.arena[id].apply(|operand| Some(values[operand.index()])) {
                values[id.index()] = value;
            }
        }
        values[self.nodes[self.nodes.len() - 1].index()].as_f64()
    }
}
