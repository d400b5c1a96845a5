//! No value depends on itself. An order proves that; without one, points are searched.

use crate::facts::{Facts, those};
use crate::order::{self, Clock, Dependence};
use crate::{System, graph};
use foldwork_diagnostic::Diagnostic;
use foldwork_poly::Result;
use std::collections::HashMap;

/// How many points a first glance may visit, and how many a full search.
const BUDGETS: [usize; 2] = [1_000, 50_000];
/// The longest cycle that is spelled out in full.
const SHOWN: usize = 6;

pub(super) fn cycles(system: &System) -> Result<Vec<Diagnostic>> {
    let mut dependences = Vec::new();
    for (consumer, equation) in system.equations.iter().enumerate() {
        for tap in &equation.value.taps {
            for &producer in &system.variables[tap.variable].equations {
                let points = system.edges(equation, tap, producer);
                dependences.push(Dependence { consumer, producer, map: tap.map.clone(), points });
            }
        }
    }
    let (facts, mut found) = (Facts::none(), Vec::new());
    let mut pending = vec![those(dependences, |each| facts.possible(&each.points))?];
    while let Some(dependences) = pending.pop() {
        for members in graph::components(&order::producers(system.equations.len(), &dependences)) {
            let cycles = order::within(&members, &dependences);
            if cycles.is_empty() {
                continue;
            }
            let useful = |clock: &Clock| {
                Ok(clock.respects(&cycles, &facts)? && !clock.ignores(&cycles, &facts)?)
            };
            let axis = those(Clock::axes(system.rank()), useful)?.into_iter().next();
            match axis.or_else(|| Clock::search(&members, &cycles, &facts)) {
                Some(clock) => pending.push(clock.ties(&cycles, &facts)?),
                None => found.extend(search_points(system, &cycles)?),
            }
        }
    }
    Ok(found)
}

fn search_points(system: &System, cycles: &[Dependence]) -> Result<Option<Diagnostic>> {
    for budget in BUDGETS {
        let mut region = Explored::default();
        let complete = region.explore(cycles, budget)?;
        let components = graph::components(&region.reads);
        if let Some(component) =
            components.iter().find(|each| graph::is_cyclic(each, &region.reads))
        {
            return Ok(Some(region.report(system, component)));
        }
        if complete {
            return Ok(None);
        }
    }
    let note = format!("no order was found, and no cycle among {} points", BUDGETS[1]);
    let warning = Diagnostic::warning("it is undecided whether this equation is part of a cycle");
    Ok(Some(warning.at(system.equations[cycles[0].consumer].span).note(note)))
}

/// Part of the graph whose nodes are an equation and one of its points.
#[derive(Default)]
struct Explored {
    nodes: Vec<(usize, Vec<i64>)>,
    numbers: HashMap<(usize, Vec<i64>), usize>,
    reads: Vec<Vec<usize>>,
}

impl Explored {
    /// Goes breadth first, so that a short cycle is found even beside an endless chain.
    /// Says whether it saw every point.
    fn explore(&mut self, cycles: &[Dependence], budget: usize) -> Result<bool> {
        let mut scans = Vec::new();
        for each in cycles {
            each.points.sample()?.map(|point| self.number((each.consumer, point)));
            scans.push((each.consumer, each.points.scan()?));
        }
        let mut starts =
            scans.iter().flat_map(|(equation, scan)| scan.points().map(|p| (*equation, p)));
        for node in 0..budget {
            while node == self.nodes.len() {
                let Some(start) = starts.next() else { return Ok(true) };
                self.number(start);
            }
            let (equation, point) = self.nodes[node].clone();
            for each in cycles
                .iter()
                .filter(|each| each.consumer == equation && each.points.contains(&point))
            {
                let read = self
                    .number((each.producer, each.map.iter().map(|form| form.at(&point)).collect()));
                self.reads[node].push(read);
            }
        }
        Ok(false)
    }

    fn number(&mut self, node: (usize, Vec<i64>)) -> usize {
        *self.numbers.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            self.reads.push(Vec::new());
            self.nodes.len() - 1
        })
    }

    fn report(&self, system: &System, component: &[usize]) -> Diagnostic {
        let (mut walk, mut places) = (Vec::new(), HashMap::new());
        let mut node = component[0];
        while *places.entry(node).or_insert(walk.len()) == walk.len() {
            walk.push(node);
            let inside =
                self.reads[node].iter().filter(|read| component.binary_search(read).is_ok());
            node = inside.copied().min().unwrap_or(node);
        }
        let cycle = &walk[places[&node]..];
        let equation = |node: usize| &system.equations[self.nodes[node].0];
        let name = |&node: &usize| system.describe(equation(node).variable, &self.nodes[node].1);
        let mut steps: Vec<String> = cycle.iter().take(SHOWN).map(name).collect();
        if cycle.len() > SHOWN {
            steps.push(format!("... ({} more)", cycle.len() - SHOWN));
        }
        Diagnostic::error(format!("dependence cycle: {} depends on itself", name(&node)))
            .at(equation(node).span)
            .note(format!("each reads the next: {} -> {}", steps.join(" -> "), name(&node)))
    }
}
