//! The site that each cell is at, as signals, and the tests and addresses that follow from it.
//!
//! The control counts for the cell that starts first. Every other cell sees the same count some
//! steps later, so one delay line serves them all.

use crate::control::{self, Counter};
use crate::module::{FALSE, LONGEST_CHAIN, Module, Signal, TRUE, literal};
use crate::shape::{Shape, bits_for};
use foldwork_ir::Value;
use foldwork_poly::{Affine, Constraint, Polyhedron};
use foldwork_schedule::design::{Design, Layout};
use foldwork_schedule::joined;

/// Whose coordinates a form or a test is about.
#[derive(Clone)]
pub(crate) enum Place {
    /// A cell, for something that it does at an offset.
    Cell(Vec<i64>, i64),
    /// Whichever of some cells on a bus is at one of these sites.
    Bus(Vec<Place>, Polyhedron),
    /// The point of a late output, while a condition holds.
    Walk(Vec<Signal>, String),
}

pub(crate) struct Sites<'a> {
    layout: &'a Layout,
    counters: Vec<Counter>,
    /// How much later than the control's count the first cell of the layout sees it.
    lag: i64,
    /// The control's time in the first cycle.
    pub(crate) start: i64,
    /// How far `live` and then each counter is delayed.
    depths: Vec<i64>,
    pub(crate) cycle: Signal,
}

fn skew(layout: &Layout, cell: &[i64]) -> i64 {
    layout.axes.iter().zip(cell).map(|(axis, at)| axis.skew * at).sum()
}

/// Such as `3_0`.
pub(crate) fn label(cell: &[i64]) -> String {
    joined(cell, "_")
}

fn stage(name: &str, delay: i64) -> String {
    if delay == 0 { name.to_owned() } else { format!("{name}_after{delay}") }
}

impl<'a> Sites<'a> {
    /// Adds the control to the module. `uses` has every cell, with each offset at which it acts.
    pub(crate) fn new<'c>(
        module: &mut Module,
        design: &'a Design,
        uses: impl Iterator<Item = (&'c Vec<i64>, i64)>,
    ) -> Sites<'a> {
        let (layout, counters) = (&design.layout, control::counters(&design.layout));
        let lead = uses.map(|(cell, offset)| skew(layout, cell) + offset).min().unwrap_or(0);
        module.comment("The control.");
        module.wire("step", Shape::FLAG, "busy && !stall".to_owned());
        module.declare("wire", "live", Shape::FLAG);
        let cycle = module.declare("wire", "cycle", Shape::below(design.cycles() as i64 + 1));
        let names = counters
            .iter()
            .map(|each| module.declare("wire", &each.name, Shape::below(each.count)).text);
        let ports =
            ["clk, rst, start, stall, busy, done, live, cycle".to_owned()].into_iter().chain(names);
        let ports = joined(ports, ", ");
        module.line(&format!("{}_control control ({ports});", module.prefix), "");
        let depths = vec![0; counters.len() + 1];
        Sites { layout, counters, lag: -lead, start: design.first - lead, depths, cycle }
    }

    /// One of the control's signals, as a cell sees it.
    fn delayed(&mut self, signal: usize, cell: &[i64], offset: i64) -> String {
        let delay = skew(self.layout, cell) + offset + self.lag;
        self.depths[signal] = self.depths[signal].max(delay);
        stage(if signal == 0 { "live" } else { &self.counters[signal - 1].name }, delay)
    }

    fn coordinate(&mut self, module: &mut Module, place: &Place, column: usize) -> Signal {
        let shape = |extents: Vec<i64>| Shape::below(extents[column]);
        match place {
            Place::Walk(counters, _) => counters[column].clone(),
            Place::Cell(cell, offset) => {
                match self.counters.iter().position(|each| each.column == column) {
                    Some(n) => Signal::named(
                        self.delayed(n + 1, cell, *offset),
                        shape(self.layout.extents()),
                    ),
                    None => Signal::of(Value::from(
                        column
                            .checked_sub(cell.len())
                            .and_then(|axis| cell.get(axis))
                            .copied()
                            .unwrap_or(0),
                    )),
                }
            }
            Place::Bus(members, sites) => {
                let case =
                    |each| (self.is_at(module, each, sites), self.coordinate(module, each, column));
                let cases: Vec<_> = members.iter().map(case).collect();
                let counter = self.counters.iter().find(|each| each.column == column);
                let hint = format!("bus_{}", counter.map_or("cell", |each| &each.name));
                module.choice(&hint, shape(self.layout.extents()), &cases)
            }
        }
    }

    /// A form's constant part, and its other terms.
    fn terms(
        &mut self,
        module: &mut Module,
        place: &Place,
        form: &Affine,
    ) -> (i128, Vec<(i128, Signal)>) {
        let (mut constant, mut terms) = (i128::from(form.constant()), Vec::new());
        for (column, factor) in form.terms() {
            let signal = self.coordinate(module, place, column);
            match signal.constant {
                Some(value) => constant += i128::from(factor) * value.as_int(),
                None => terms.push((factor.into(), signal)),
            }
        }
        (constant, terms)
    }

    /// The value of a form, where it is within a shape.
    pub(crate) fn value(
        &mut self,
        module: &mut Module,
        hint: &str,
        place: &Place,
        form: &Affine,
        shape: Shape,
    ) -> Signal {
        match self.terms(module, place, form) {
            (constant, terms) if terms.is_empty() => {
                Signal::of(Value::from(constant.clamp(shape.low, shape.high) as i64))
            }
            (constant, terms) => module.wire(hint, shape, sum(constant, &terms, shape.width())),
        }
    }

    /// Whether a place is within a region, given that it is at some site.
    pub(crate) fn holds(
        &mut self,
        module: &mut Module,
        place: &Place,
        region: &Polyhedron,
    ) -> String {
        let tests = self.tests(module, place, region);
        let hint = if let Place::Cell(cell, _) = place {
            format!("case_{}", label(cell))
        } else {
            "case_late".to_owned()
        };
        all(module, &hint, tests)
    }

    /// Whether a place is at one of some sites in this step.
    pub(crate) fn is_at(
        &mut self,
        module: &mut Module,
        place: &Place,
        sites: &Polyhedron,
    ) -> String {
        let (hint, is_on) = match place {
            Place::Cell(cell, offset) => (
                format!("on_{}", label(cell)),
                format!("busy && {}", self.delayed(0, cell, *offset)),
            ),
            Place::Walk(_, is_on) => ("on_late".to_owned(), is_on.clone()),
            Place::Bus(members, _) => {
                let members: Vec<String> =
                    members.iter().map(|each| self.is_at(module, each, sites)).collect();
                return any(module, &members);
            }
        };
        let tests = self.tests(module, place, sites);
        all(module, &hint, [vec![is_on], tests].concat())
    }

    fn tests(&mut self, module: &mut Module, place: &Place, region: &Polyhedron) -> Vec<String> {
        region.constraints().iter().map(|constraint| self.test(module, place, constraint)).collect()
    }

    fn test(&mut self, module: &mut Module, place: &Place, constraint: &Constraint) -> String {
        let (constant, terms) = self.terms(module, place, &constraint.form);
        let reach = |end: fn(i128, i128) -> i128| {
            terms.iter().map(|(factor, x)| end(0, factor * x.shape.high)).sum::<i128>()
        };
        let (low, high) = (constant + reach(i128::min), constant + reach(i128::max));
        let is_exact = constraint.is_equality || high == 0;
        match &terms[..] {
            _ if high < 0 || (is_exact && low > 0) => FALSE.to_owned(),
            _ if low >= 0 && (high == 0 || !is_exact) => TRUE.to_owned(),
            [(factor, _)] if is_exact && constant % factor != 0 => FALSE.to_owned(),
            [(factor, x)] => {
                let (relation, bound) = match *factor {
                    _ if is_exact => ("==", -constant / factor),
                    1.. => (">=", -constant.div_euclid(*factor)),
                    _ => ("<=", constant.div_euclid(-factor)),
                };
                format!("{} {relation} {}", x.text, literal(bound, x.shape.width()))
            }
            _ => {
                let width = bits_for(high.max(-low) as u128) + 1;
                let margin = format!("$signed({})", sum(constant, &terms, width));
                format!("{margin} {} {width}'sd0", if is_exact { "==" } else { ">=" })
            }
        }
    }

    /// The delay line, as far as it is used. Until a run starts, it holds the steps before the first.
    pub(crate) fn write_delays(&self, module: &mut Module) {
        let names = ["live"].into_iter().chain(self.counters.iter().map(|each| &*each.name));
        let (mut statements, mut reads) = (String::new(), String::new());
        if self.depths.iter().any(|&depth| depth > 0) {
            module.comment(
                "The count travels with the wavefront: each cell sees it some steps later.",
            );
        }
        for (signal, name) in names.enumerate() {
            for delay in 1..=self.depths[signal] {
                let position = control::position(self.layout, self.start - delay);
                let (shape, first) = match signal.checked_sub(1).map(|n| &self.counters[n]) {
                    Some(counter) => (Shape::below(counter.count), position.site[counter.column]),
                    None => (Shape::FLAG, i64::from(position.wait == Some(0))),
                };
                let (register, before) = (
                    module.declare("reg", &stage(name, delay), shape).text,
                    stage(name, delay - 1),
                );
                statements += &format!(
                    "    {register} <= busy ? {before} : {};\n",
                    literal(first.into(), shape.width())
                );
                reads += &format!("{before} ");
                module.effort += 1;
            }
        }
        if !statements.is_empty() {
            module.line(
                &format!("always @(posedge clk) if (step || !busy) begin\n{statements}  end"),
                &format!("step {reads}"),
            );
        }
    }
}

/// Modulo 2^width.
fn sum(constant: i128, terms: &[(i128, Signal)], width: u32) -> String {
    let signed =
        |number: i128, text: String| format!(" {} {text}", if number < 0 { '-' } else { '+' });
    let products = terms.iter().map(|(factor, x)| match factor.abs() {
        1 => signed(*factor, x.sized(width)),
        size => signed(*factor, format!("{} * {}", literal(size, width), x.sized(width))),
    });
    let constant = (constant != 0).then(|| signed(constant, literal(constant.abs(), width)));
    products.chain(constant).collect::<String>().trim_start_matches(" +").trim_start().to_owned()
}

fn any(module: &mut Module, tests: &[String]) -> String {
    if tests.len() > LONGEST_CHAIN {
        let parts: Vec<String> =
            tests.chunks(LONGEST_CHAIN).map(|some| any(module, some)).collect();
        return any(module, &parts);
    }
    let rows: Vec<String> = tests.chunks(8).map(|row| row.join(" || ")).collect();
    module.wire("on_bus", Shape::FLAG, rows.join("\n    || ")).text
}

fn all(module: &mut Module, hint: &str, mut tests: Vec<String>) -> String {
    tests.retain(|test| test != TRUE);
    match tests.len() {
        _ if tests.iter().any(|test| test == FALSE) => FALSE.to_owned(),
        0 => TRUE.to_owned(),
        _ => module.wire(hint, Shape::FLAG, tests.join(" && ")).text,
    }
}
