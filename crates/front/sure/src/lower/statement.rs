//! Statements: the one form that equations, input faces and outputs all take in the lowering.

use super::types::Types;
use super::value::Value;
use super::{Context, compose};
use crate::Definition;
use crate::check::hazards::in_range;
use crate::facts::{all, those};
use crate::order::Dependence;
use foldwork_poly::{Affine, Constraint, Polyhedron, Result};

#[derive(Clone, Debug)]
pub(super) enum Target {
    /// At the statement's own point. No two statements give one variable at one point.
    Variable(usize),
    /// No two points write one element, unless they are `in_order`: then all run last, as declared.
    Output { tensor: usize, subscripts: Vec<Affine>, in_order: bool },
}

#[derive(Clone, Debug)]
pub(super) struct Statement {
    pub(super) target: Target,
    pub(super) domain: Polyhedron,
    pub(super) value: Value,
    /// For each loop that the statement has been put in, the step at which a point runs.
    pub(super) times: Vec<Affine>,
}

/// A statement in terms of its loops' counters, and of the indices that those do not yet decide.
pub(super) struct Placement {
    pub(super) point: Vec<Affine>,
    pub(super) space: Polyhedron,
}

impl Statement {
    pub(super) fn new(target: Target, domain: Polyhedron, value: Value) -> Statement {
        Statement { target, domain, value, times: Vec::new() }
    }

    pub(super) fn variable(&self) -> Option<usize> {
        match self.target {
            Target::Variable(variable) => Some(variable),
            Target::Output { .. } => None,
        }
    }

    pub(super) fn is_in_order(&self) -> bool {
        matches!(self.target, Target::Output { in_order: true, .. })
    }

    pub(super) fn placement(&self, context: &Context) -> Placement {
        let timed = self.times.iter().enumerate();
        let timed = timed
            .map(|(level, time)| Constraint::equal(time, Affine::column(context.counter(level))));
        let space = self.domain.and(timed);
        let planes = || space.constraints().iter().filter(|constraint| constraint.is_equality);
        let mut point = Affine::identity(context.rank());
        // Solves one equality after another for an index whose coefficient lets it.
        while let Some((axis, solution)) = planes().find_map(|plane| {
            let form = plane.form.compose(&point);
            let unit = |&(axis, factor): &(usize, i64)| axis < context.rank() && factor.abs() == 1;
            let (axis, factor) = form.terms().rfind(unit)?;
            Some((axis, Affine::column(axis) - form * factor))
        }) {
            point.iter_mut().for_each(|form| *form = form.substitute(axis, &solution));
        }
        Placement { space: space.preimage(&point), point }
    }
}

impl Placement {
    /// The indices that still need a loop.
    pub(super) fn free_axes(&self) -> Vec<usize> {
        (0..self.point.len()).filter(|&axis| self.point[axis].coefficient(axis) != 0).collect()
    }

    pub(super) fn locate(&self, forms: &[Affine]) -> Vec<Affine> {
        compose(forms, &self.point)
    }
}

/// The equations, and the parts of the input faces that can be read.
pub(super) fn definitions(context: &Context, types: &Types) -> Result<Vec<Statement>> {
    let system = context.system;
    let mut statements = Vec::new();
    let mut add = |variable, expr, domain: &Polyhedron| -> Result<()> {
        if context.facts.possible(domain)? {
            let value = types.value(expr, Some(variable), types.of_variable(variable));
            statements.push(Statement::new(
                Target::Variable(variable),
                context.facts.tidy(domain)?,
                value,
            ));
        }
        Ok(())
    };
    for (number, face) in system.input_faces.iter().enumerate() {
        let reads = face.value.reads.iter();
        let readable = face
            .region
            .and(reads.flat_map(|read| in_range(&read.subscripts, &system.inputs[read.tensor])));
        let before =
            system.definitions(face.variable).take_while(|&each| each != Definition::Face(number));
        for piece in readable.subtract(before.map(|each| system.defined(each).0))? {
            add(face.variable, &face.value, &piece)?;
        }
    }
    for equation in &system.equations {
        add(equation.variable, &equation.value, &equation.domain)?;
    }
    Ok(statements)
}

/// A dependence, and the position in its consumer's value of the read that makes it.
pub(super) struct Flow {
    pub(super) term: usize,
    pub(super) dependence: Dependence,
}

/// The reads among some statements that fall in one step of each of the first `depth` loops.
pub(super) fn flows(
    context: &Context,
    statements: &[Statement],
    depth: usize,
) -> Result<Vec<Flow>> {
    let mut givers = vec![Vec::new(); context.system.variables.len()];
    for (number, statement) in statements.iter().enumerate() {
        statement.variable().into_iter().for_each(|variable| givers[variable].push(number));
    }
    let mut flows = Vec::new();
    for (consumer, reader) in statements.iter().enumerate() {
        for (term, variable, map) in reader.value.taps() {
            for &producer in &givers[variable] {
                let giver = &statements[producer];
                let together = (0..depth)
                    .map(|l| Constraint::equal(&reader.times[l], giver.times[l].compose(map)));
                let points = reader.domain.intersect(&giver.domain.preimage(map)).and(together);
                if context.facts.possible(&points)? {
                    let dependence = Dependence { consumer, producer, map: map.to_vec(), points };
                    flows.push(Flow { term, dependence });
                }
            }
        }
    }
    Ok(flows)
}

/// Confines each variable's statement to any plane in which all its reads lie. A seed is often given
/// on a whole face and read on one line of it, and would else need an array.
pub(super) fn confine(context: &Context, statements: &mut [Statement]) -> Result<()> {
    let (facts, second) = (&context.facts, context.second_point());
    let mut reads = vec![Vec::new(); statements.len()];
    for Flow { dependence, .. } in flows(context, statements, 0)? {
        reads[dependence.producer].push(dependence);
    }
    let back = [Affine::identity(context.counter(0)), Affine::identity(context.rank())].concat();
    for (statement, reads) in statements.iter_mut().zip(reads) {
        let Some(first) = reads.first() else { continue };
        let pairs = first
            .points
            .and(second.iter().zip(&first.map).map(|(at, form)| Constraint::equal(at, form)));
        let image = pairs.eliminate(0..context.rank())?.preimage(&back);
        let planes = image
            .constraints()
            .iter()
            .filter(|each| each.is_equality && context.has_index(&each.form));
        let planes = those(planes.cloned(), |plane| {
            Ok(!facts.implies(&statement.domain, plane)?
                && all(&reads, |read| facts.implies(&read.points, &plane.compose(&read.map)))?)
        })?;
        if !planes.is_empty() {
            statement.domain = facts.tidy(&statement.domain.and(planes))?;
        }
    }
    Ok(())
}

/// For each statement, those that it reads.
pub(super) fn producers(statements: &[Statement], flows: &[Flow]) -> Vec<Vec<usize>> {
    crate::order::producers(statements.len(), flows.iter().map(|flow| &flow.dependence))
}

/// Which statements an output depends on.
pub(super) fn live(statements: &[Statement], producers: &[Vec<usize>]) -> Vec<bool> {
    let mut live = vec![false; statements.len()];
    let mut pending: Vec<usize> =
        (0..live.len()).filter(|&n| statements[n].variable().is_none()).collect();
    while let Some(statement) = pending.pop() {
        if !std::mem::replace(&mut live[statement], true) {
            pending.extend(&producers[statement]);
        }
    }
    live
}
