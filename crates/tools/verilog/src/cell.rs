//! A cell: the equations that it computes, and the registers of the links that leave it.

use crate::Blueprint;
use crate::arithmetic::Leaves;
use crate::datapath::Datapath;
use crate::header::equation_text;
use crate::module::{Module, Signal, TRUE, identifier};
use crate::shape::Shape;
use foldwork_schedule::design::{Design, Operand, Source};
use std::collections::{BTreeMap, BTreeSet};

/// One module serves all the cells that have the same equations.
pub(crate) struct Kind {
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) effort: u64,
    /// Those of `clk`, `rst` and `step` that it takes.
    pub(crate) clocking: Vec<&'static str>,
    /// The port of each operand that comes from outside.
    pub(crate) operands: BTreeMap<usize, Signal>,
    /// The port that is high where a unit applies, for all but the last unit of each variable.
    pub(crate) selects: BTreeMap<usize, String>,
    /// The port of each variable, as it was some steps ago.
    pub(crate) values: BTreeMap<(usize, i64), String>,
}

/// What a cell is made from.
#[derive(Clone, Copy)]
pub(crate) struct Parts<'a> {
    pub(crate) blueprint: &'a Blueprint<'a>,
    pub(crate) design: &'a Design,
    pub(crate) datapath: &'a Datapath<'a>,
}

impl Parts<'_> {
    pub(crate) fn variable_name(&self, variable: usize) -> String {
        identifier(&self.blueprint.system.variables[variable].name)
    }

    pub(crate) fn operand_name(&self, operand: &Operand) -> String {
        match operand.source {
            Source::Tap { variable, .. } => self.variable_name(variable),
            Source::Read { tensor, .. } => identifier(&self.blueprint.system.inputs[tensor].name),
        }
    }

    pub(crate) fn operand_shape(&self, operand: &Operand) -> Shape {
        match operand.source {
            Source::Tap { variable, .. } => self.datapath.variables[variable],
            Source::Read { tensor, .. } => self.datapath.inputs[tensor],
        }
    }

    /// Such as `a(i,j - 1,k)`.
    pub(crate) fn operand_text(&self, operand: &Operand) -> String {
        let indices: Vec<String> =
            self.blueprint.system.indices.iter().map(|index| identifier(index)).collect();
        let (forms, [open, between, close]) = match &operand.source {
            Source::Tap { map, .. } => (map, ["(", ",", ")"]),
            Source::Read { subscripts, .. } => (subscripts, ["[", "][", "]"]),
        };
        let forms: Vec<String> =
            forms.iter().map(|form| form.display(&indices).replace(' ', "")).collect();
        format!("{}{open}{}{close}", self.operand_name(operand), forms.join(between))
    }

    /// The delays at which a variable is read: by its links, and at once by its buffers.
    fn delays(&self, variable: usize) -> BTreeSet<i64> {
        let hops = self.design.operands.iter().filter_map(|operand| operand.hop.as_ref());
        let buffers = self.design.buffers.iter().filter(|buffer| buffer.variable == variable);
        hops.filter(|hop| hop.variable == variable)
            .map(|hop| hop.delay)
            .chain(buffers.map(|_| 0))
            .collect()
    }

    pub(crate) fn cell(&self, prefix: &str, name: String, units: &[usize]) -> Kind {
        let mut cell = Cell {
            parts: *self,
            module: Module::new(prefix),
            history: BTreeMap::new(),
            operands: BTreeMap::new(),
            selects: BTreeMap::new(),
        };
        let variables: BTreeSet<usize> =
            units.iter().map(|&unit| self.design.units[unit].variable).collect();
        cell.module.comment("Each value in this step, and as it was some steps ago.");
        variables.iter().for_each(|&variable| cell.remember(variable));
        for &variable in &variables {
            let own =
                units.iter().copied().filter(|&unit| self.design.units[unit].variable == variable);
            cell.compute(variable, &own.collect::<Vec<_>>());
        }
        let values = cell.export();
        let Cell { mut module, operands, selects, .. } = cell;
        let (clocking, effort) = (module.inputs_if_read(&["clk", "rst", "step"]), module.effort);
        let legend = operands.iter().map(|(&n, port)| {
            format!(
                "// Its port {} takes {}.\n",
                port.text,
                self.operand_text(&self.design.operands[n])
            )
        });
        let text = format!("// A cell.\n{}{}", legend.collect::<String>(), module.finish(&name));
        Kind { name, text, effort, clocking, operands, selects, values }
    }
}

struct Cell<'a> {
    parts: Parts<'a>,
    module: Module,
    /// By variable and delay.
    history: BTreeMap<(usize, i64), Signal>,
    operands: BTreeMap<usize, Signal>,
    selects: BTreeMap<usize, String>,
}

impl Cell<'_> {
    fn remember(&mut self, variable: usize) {
        let name = self.parts.variable_name(variable);
        let mut last = (
            0,
            self.module.declare(
                "wire",
                &format!("{name}_now"),
                self.parts.datapath.variables[variable],
            ),
        );
        self.history.insert((variable, 0), last.1.clone());
        for delay in self.parts.delays(variable) {
            last = (
                delay,
                self.module.delayed(&format!("{name}_ago{delay}"), &last.1, delay - last.0),
            );
            self.history.insert((variable, delay), last.1.clone());
        }
    }

    fn compute(&mut self, variable: usize, units: &[usize]) {
        let Parts { blueprint, design, datapath } = self.parts;
        let (name, mut cases) = (self.parts.variable_name(variable), Vec::new());
        for (n, &unit) in units.iter().enumerate() {
            let (equation, operands) = (design.units[unit].equation, &design.units[unit].operands);
            let formula = &datapath.equations[equation];
            self.module
                .comment(&format!("The equation {}", equation_text(blueprint.system, equation)));
            let mut taps: Vec<Signal> =
                operands.iter().map(|&operand| self.operand(operand)).collect();
            let leaves = Leaves {
                reads: taps.split_off(formula.expr.taps.len()),
                taps,
                ..Leaves::default()
            };
            let applies = match n + 1 == units.len() {
                true => TRUE.to_owned(),
                false => self
                    .selects
                    .entry(unit)
                    .or_insert(self.module.input(&format!("{name}_case{n}"), Shape::FLAG).text)
                    .clone(),
            };
            cases.push((applies, self.module.evaluate(&name, formula, &leaves)));
        }
        let now = &self.history[&(variable, 0)];
        let value = self.module.choice(&format!("{name}_cases"), now.shape, &cases);
        self.module.assign(&now.text, &value.sized(now.shape.width()));
    }

    /// A value that never leaves the cell needs no port.
    fn operand(&mut self, n: usize) -> Signal {
        let operand = &self.parts.design.operands[n];
        let own = operand
            .hop
            .as_ref()
            .filter(|hop| operand.feeds.is_empty() && hop.direction.iter().all(|&step| step == 0));
        if let Some(signal) = own.and_then(|hop| self.history.get(&(hop.variable, hop.delay))) {
            return signal.clone();
        }
        let hint = format!("{}_in", self.parts.operand_name(operand));
        self.operands
            .entry(n)
            .or_insert_with(|| self.module.input(&hint, self.parts.operand_shape(operand)))
            .clone()
    }

    fn export(&mut self) -> BTreeMap<(usize, i64), String> {
        let mut values = BTreeMap::new();
        self.module.comment("The links that leave.");
        for (&(variable, delay), signal) in &self.history {
            if self.parts.delays(variable).contains(&delay) {
                let port = self
                    .module
                    .fresh(&format!("{}_out{delay}", self.parts.variable_name(variable)));
                self.module.port(format!(
                    "output wire {}{port}",
                    crate::module::range(signal.shape.width())
                ));
                self.module.assign(&port, &signal.text);
                values.insert((variable, delay), port);
            }
        }
        values
    }
}
