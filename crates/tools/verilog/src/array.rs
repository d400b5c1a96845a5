//! The top module: the cells, the links and buffers between them, and what feeds and drains them.

use crate::Blueprint;
use crate::cell::{Kind, Parts};
use crate::control;
use crate::datapath::Datapath;
use crate::module::{Module, Signal, TRUE, identifier};
use crate::ports::{Lanes, Port};
use crate::sites::{Place, Sites, label};
use foldwork_schedule::design::{
    Design, Feed, Hop, Operand, Sink, Source, Stream, Target, compose,
};
use foldwork_schedule::{Error, Result};
use std::collections::{BTreeMap, HashMap};

pub(crate) struct Built {
    /// The top one first.
    pub(crate) modules: Vec<String>,
    pub(crate) ports: Vec<Port>,
    pub(crate) effort: u64,
}

type Cell = Vec<i64>;

pub(crate) struct Top<'a> {
    pub(crate) parts: Parts<'a>,
    pub(crate) module: Module,
    pub(crate) sites: Sites<'a>,
    /// For each input, and then each output.
    pub(crate) lanes: Vec<Lanes>,
    /// The memory of each hold.
    pub(crate) holds: Vec<String>,
    /// What the cells give, by cell, variable and delay.
    values: HashMap<(Cell, usize, i64), Signal>,
    /// By operand and cell: the feeds that reach it, each with what it gives.
    fed: HashMap<(usize, Cell), Vec<(&'a Feed, Signal)>>,
}

fn cells(stream: &Stream) -> Result<Vec<Cell>> {
    Ok(stream.cells.scan().map_err(Error::from)?.points().collect())
}

pub(crate) fn build(
    blueprint: &Blueprint,
    design: &Design,
    datapath: &Datapath,
    prefix: &str,
) -> Result<Built> {
    let parts = Parts { blueprint, design, datapath };
    let mut top = Top::new(parts, prefix)?;
    let mark = top.module.mark();
    let (kinds, cells) = sort_cells(parts, prefix)?;
    top.module.comment("What each cell gives its links.");
    cells.iter().for_each(|(cell, &kind)| top.declare_values(cell, &kinds[kind]));
    (0..design.operands.len()).try_for_each(|operand| top.add_feeds(operand))?;
    cells.iter().for_each(|(cell, &kind)| top.add_cell(cell, &kinds[kind]));
    top.declare_holds();
    design.sinks.iter().try_for_each(|sink| top.add_sink(sink))?;
    top.add_late_outputs();

    let Top { mut module, sites, lanes, .. } = top;
    module.insert(mark, |module| sites.write_delays(module));
    let ports = lanes.into_iter().filter_map(|lanes| lanes.finish(&mut module)).collect();
    let effort = module.effort;
    let control = control::module(prefix, &design.layout, sites.start, design.cycles() as u64);
    let modules = [module.finish(&format!("{prefix}_array"))]
        .into_iter()
        .chain(kinds.into_iter().map(|kind| kind.text));
    Ok(Built { modules: modules.chain([control]).collect(), ports, effort })
}

/// The kinds of cell, and the kind of each cell.
fn sort_cells(parts: Parts, prefix: &str) -> Result<(Vec<Kind>, BTreeMap<Cell, usize>)> {
    let mut units: BTreeMap<Cell, Vec<usize>> = BTreeMap::new();
    for (n, unit) in parts.design.units.iter().enumerate() {
        cells(&unit.stream)?.into_iter().for_each(|cell| units.entry(cell).or_default().push(n));
    }
    let mut sets: Vec<Vec<usize>> = units.values().cloned().collect();
    sets.sort_unstable();
    sets.dedup();
    let name = |n: usize| {
        if sets.len() == 1 { format!("{prefix}_cell") } else { format!("{prefix}_cell{n}") }
    };
    let kinds =
        sets.iter().enumerate().map(|(n, units)| parts.cell(prefix, name(n), units)).collect();
    Ok((
        kinds,
        units
            .into_iter()
            .map(|(cell, units)| (cell, sets.partition_point(|set| *set < units)))
            .collect(),
    ))
}

impl<'a> Top<'a> {
    fn new(parts: Parts<'a>, prefix: &str) -> Result<Top<'a>> {
        let (design, mut module) = (parts.design, Module::new(prefix));
        module.port("input  wire clk, rst, start, stall".to_owned());
        module.port("output wire busy, done".to_owned());
        let lanes = Lanes::of_tensors(parts.blueprint, &mut module);
        let feeds =
            design.operands.iter().flat_map(|operand| &operand.feeds).map(|feed| &feed.stream);
        let streams = design
            .units
            .iter()
            .map(|unit| &unit.stream)
            .chain(feeds)
            .chain(design.sinks.iter().map(|sink| &sink.stream));
        let uses = streams
            .map(|stream| Ok((cells(stream)?, stream.offset)))
            .collect::<Result<Vec<_>>>()?;
        let uses = uses.iter().flat_map(|(cells, offset)| cells.iter().map(|cell| (cell, *offset)));
        let sites = Sites::new(&mut module, design, uses);
        Ok(Top {
            parts,
            module,
            sites,
            lanes,
            holds: Vec::new(),
            values: HashMap::new(),
            fed: HashMap::new(),
        })
    }

    fn declare_values(&mut self, cell: &Cell, kind: &Kind) {
        for (&(variable, delay), port) in &kind.values {
            let wire = self.module.declare(
                "wire",
                &format!("{port}_at_{}", label(cell)),
                self.parts.datapath.variables[variable],
            );
            self.values.insert((cell.clone(), variable, delay), wire);
        }
    }

    fn add_feeds(&mut self, n: usize) -> Result<()> {
        let (operand, point) = (&self.parts.design.operands[n], &self.parts.design.layout.point);
        for feed in &operand.feeds {
            let mark = self.module.mark();
            for (place, cells) in ports_of(&feed.stream)? {
                let value = match (&feed.face, &operand.source) {
                    (Some((face, at)), _) => {
                        self.face_value(*face, &place, &feed.stream.sites, &compose(at, point))
                    }
                    (None, Source::Read { tensor, subscripts }) => {
                        self.read(*tensor, &place, &feed.stream.sites, &compose(subscripts, point))
                    }
                    (None, Source::Tap { .. }) => unreachable!("a tap is fed by faces"),
                };
                for cell in cells {
                    self.fed.entry((n, cell)).or_default().push((feed, value.clone()));
                }
            }
            if self.module.mark() > mark {
                let title = format!("Where {} comes in.", self.parts.operand_text(operand));
                self.module.insert(mark, |module| module.comment(&title));
            }
        }
        Ok(())
    }

    /// An operand at a cell: what a feed gives where it applies, and else what the link brings.
    fn operand(&mut self, n: usize, cell: &Cell) -> Signal {
        let operand: &Operand = &self.parts.design.operands[n];
        let place = Place::Cell(cell.clone(), operand.offset);
        let linked = operand.hop.as_ref().and_then(|hop| self.linked(hop, cell));
        let fed = self.fed.get(&(n, cell.clone())).cloned().unwrap_or_default();
        let tested = if linked.is_some() { fed.len() } else { fed.len().saturating_sub(1) };
        let mut cases = Vec::new();
        for (position, (feed, value)) in fed.into_iter().enumerate() {
            let applies = if position < tested {
                self.sites.holds(&mut self.module, &place, &feed.guard)
            } else {
                TRUE.to_owned()
            };
            cases.push((applies, value));
        }
        cases.extend(linked.map(|value| (TRUE.to_owned(), value)));
        let hint = format!("{}_for_{}", self.parts.operand_name(operand), label(cell));
        self.module.choice(&hint, self.parts.operand_shape(operand), &cases)
    }

    /// What a link brings to a cell: from a neighbour, or through a buffer from the far edge.
    fn linked(&mut self, hop: &Hop, cell: &Cell) -> Option<Signal> {
        let axes = self.parts.design.layout.axes.iter().zip(cell).zip(&hop.direction);
        let (shift, from): (Vec<i64>, Cell) = axes
            .map(|((axis, at), step)| {
                (-(at - step).div_euclid(axis.cells), (at - step).rem_euclid(axis.cells))
            })
            .unzip();
        if shift.iter().all(|&shift| shift == 0) {
            return self.values.get(&(from, hop.variable, hop.delay)).cloned();
        }
        let buffer = self
            .parts
            .design
            .buffers
            .iter()
            .find(|each| each.variable == hop.variable && each.shift == shift)?;
        let hint = format!("{}_buffered_{}", self.parts.variable_name(hop.variable), label(&from));
        let buffered =
            self.module.delayed(&hint, self.values.get(&(from, hop.variable, 0))?, buffer.length);
        Some(self.module.delayed(&format!("{hint}_ago{}", hop.delay), &buffered, hop.delay))
    }

    fn add_cell(&mut self, cell: &Cell, kind: &Kind) {
        self.module.comment(&format!("Cell {}.", foldwork_schedule::notation::tuple(cell)));
        let mut inputs: Vec<(String, String)> =
            kind.clocking.iter().map(|&name| (name.to_owned(), name.to_owned())).collect();
        for (&operand, port) in &kind.operands {
            inputs.push((port.text.clone(), self.operand(operand, cell).sized(port.shape.width())));
        }
        for (&unit, port) in &kind.selects {
            let unit = &self.parts.design.units[unit];
            let place = Place::Cell(cell.clone(), unit.stream.offset);
            inputs.push((port.clone(), self.sites.holds(&mut self.module, &place, &unit.guard)));
        }
        let outputs = kind.values.iter().map(|(&(variable, delay), port)| {
            (port.clone(), self.values[&(cell.clone(), variable, delay)].text.clone())
        });
        let rows = [inputs.clone(), outputs.collect()].into_iter().filter(|row| !row.is_empty());
        let rows = rows.map(|row| {
            row.iter().map(|(port, wire)| format!(".{port}({wire})")).collect::<Vec<_>>().join(", ")
        });
        let (name, reads) = (
            self.module.fresh(&format!("cell_{}", label(cell))),
            inputs.iter().map(|(_, wire)| format!("{wire} ")),
        );
        let text =
            format!("{} {name} (\n    {});", kind.name, rows.collect::<Vec<_>>().join(",\n    "));
        self.module.line(&text, &reads.collect::<String>());
        self.module.effort += kind.effort;
    }

    fn add_sink(&mut self, sink: &Sink) -> Result<()> {
        let (system, design) = (self.parts.blueprint.system, self.parts.design);
        self.module.comment(&match sink.target {
            Target::Output(face, _) => format!(
                "Where {} goes out.",
                identifier(&system.outputs[system.output_faces[face].target.tensor].name)
            ),
            Target::Hold(hold) => format!("Where {} is filled.", self.holds[hold]),
        });
        for (place, cells) in ports_of(&sink.stream)? {
            let taps = sink
                .operands
                .iter()
                .map(|&operand| self.on_bus(operand, &cells, &sink.stream))
                .collect::<Vec<_>>();
            match &sink.target {
                Target::Output(face, at) => self.write(
                    *face,
                    &place,
                    &sink.stream.sites,
                    &compose(at, &design.layout.point),
                    taps,
                ),
                Target::Hold(hold) => self.hold(*hold, &place, &sink.stream.sites, &taps[0]),
            }
        }
        Ok(())
    }

    /// An operand at whichever of some cells is at one of a stream's sites.
    fn on_bus(&mut self, n: usize, cells: &[Cell], stream: &Stream) -> Signal {
        let case = |cell: &Cell| {
            (
                self.sites.is_at(
                    &mut self.module,
                    &Place::Cell(cell.clone(), stream.offset),
                    &stream.sites,
                ),
                self.operand(n, cell),
            )
        };
        let (cases, operand) =
            (cells.iter().map(case).collect::<Vec<_>>(), &self.parts.design.operands[n]);
        self.module.choice(
            &format!("{}_bus", self.parts.operand_name(operand)),
            self.parts.operand_shape(operand),
            &cases,
        )
    }
}

/// Each port of a stream, with the cells that it serves.
fn ports_of(stream: &Stream) -> Result<Vec<(Place, Vec<Cell>)>> {
    let mut ports: BTreeMap<Cell, Vec<Cell>> = BTreeMap::new();
    cells(stream)?
        .into_iter()
        .for_each(|cell| ports.entry(stream.port_of(&cell)).or_default().push(cell));
    let place = |cell: &Cell| Place::Cell(cell.clone(), stream.offset);
    let port = |cells: Vec<Cell>| match &cells[..] {
        [only] => (place(only), cells),
        _ => (Place::Bus(cells.iter().map(place).collect(), stream.sites.clone()), cells),
    };
    Ok(ports.into_values().map(port).collect())
}
