//! Replaces reads of variables that need no storage: those that only carry an operand along a line,
//! and those that are not part of any recurrence.

use super::Context;
use super::statement::{self, Statement};
use super::value::{Op, Value};
use crate::facts::{all, any, those};
use crate::graph;
use foldwork_poly::{Affine, Constraint, Polyhedron, Result};
use std::collections::HashSet;

/// A round can expose more work, as when it splits a recurrence into parts that are not one.
const ROUNDS: usize = 8;
/// The most parts that a round may cut a statement into, and the most statements worth making.
const MAX_PARTS: usize = 16;
const MAX_STATEMENTS: usize = 256;
/// The most terms in a value that is copied into its readers.
const MAX_COPIED: usize = 160;
/// The fewest reads that make a stencil.
const STENCIL: usize = 3;
/// The most terms that a value may grow to.
const MAX_TERMS: usize = 16_384;

#[derive(Clone)]
struct Piece {
    statement: Statement,
    /// It stands for a chain of copies, and reads the far end directly.
    carrier: bool,
    recursive: bool,
}

impl Piece {
    fn part(&self, domain: Polyhedron, value: Value) -> Piece {
        Piece { statement: Statement::new(self.statement.target.clone(), domain, value), ..*self }
    }
}

/// Also drops the statements on which no output depends.
pub(super) fn inline(context: &Context, statements: Vec<Statement>) -> Result<Vec<Statement>> {
    let mut pieces: Vec<Piece> = statements
        .into_iter()
        .map(|statement| Piece { statement, carrier: false, recursive: false })
        .collect();
    for round in 0..=ROUNDS {
        let closed = pieces
            .into_iter()
            .map(|piece| Ok(close(context, &piece)?.unwrap_or_else(|| vec![piece])));
        pieces = closed.collect::<Result<Vec<_>>>()?.concat();
        let statements: Vec<Statement> =
            pieces.iter().map(|piece| piece.statement.clone()).collect();
        let producers =
            statement::producers(&statements, &statement::flows(context, &statements, 0)?);
        let live = statement::live(&statements, &producers);
        let components = graph::components(&producers);
        let mut slots = vec![Vec::new(); pieces.len()];
        for members in components.iter().filter(|members| live[members[0]]) {
            let recursive = graph::is_cyclic(members, &producers);
            members.iter().for_each(|&n| slots[n].push(Piece { recursive, ..pieces[n].clone() }));
        }
        let is_pointwise = slots.iter().flatten().all(|piece| !piece.recursive);
        let (mut changed, mut count) = (false, pieces.len());
        for &n in components.iter().flatten().filter(|&&n| live[n] && round < ROUNDS) {
            let mut sources = producers[n].clone();
            sources.sort_unstable();
            sources.dedup();
            let sources: Vec<&Piece> =
                sources.iter().rev().flat_map(|&source| &slots[source]).collect();
            let sources =
                if is_pointwise { without_stencils(&slots[n][0], sources) } else { sources };
            let room =
                if count < MAX_STATEMENTS && !statements[n].is_in_order() { MAX_PARTS } else { 1 };
            if let Some(parts) = (Inliner { context, sources }).expand(&slots[n][0], room)? {
                (changed, count) = (true, count + parts.len().saturating_sub(1));
                slots[n] = parts;
            }
        }
        pieces = slots.concat();
        if !changed {
            break;
        }
    }
    Ok(pieces.into_iter().map(|piece| piece.statement).collect())
}

/// Leaves out the stencils that `reader` reads in several rows. Copied, they would multiply its reads;
/// kept, they take a ring of rows.
fn without_stencils<'p>(reader: &Piece, mut sources: Vec<&'p Piece>) -> Vec<&'p Piece> {
    let is_stencil = |source: &&&Piece| {
        let taps =
            reader.statement.value.taps().filter(|tap| Some(tap.1) == source.statement.variable());
        let rows: HashSet<&Affine> =
            taps.filter(|tap| tap.2.len() == 2).map(|tap| &tap.2[0]).collect();
        let reads =
            source.statement.value.terms.iter().filter(|term| matches!(term.op, Op::Read(_)));
        rows.len() >= STENCIL && reads.count() >= STENCIL
    };
    let kept: Vec<_> =
        sources.iter().filter(is_stencil).map(|it| it.statement.variable()).collect();
    sources.retain(|source| !kept.contains(&source.statement.variable()));
    sources
}

/// Turns `v(p) = v(p + step)` into a read of the first point on that line outside the statement.
/// There is one piece for each wall that the line can leave through.
fn close(context: &Context, piece: &Piece) -> Result<Option<Vec<Piece>>> {
    let (facts, Statement { domain, value, .. }) = (&context.facts, &piece.statement);
    let Some((_, variable, map)) = value.taps().next() else { return Ok(None) };
    if value.terms.len() > 1
        || piece.statement.variable() != Some(variable)
        || !facts.possible(&domain.intersect(&domain.preimage(map)))?
    {
        return Ok(None);
    }
    let point = Affine::identity(context.rank());
    let step = map.iter().zip(&point).map(|(to, from)| facts.constant(domain, &(to - from)));
    let Some(step) = step.collect::<Result<Option<Vec<i64>>>>()? else { return Ok(None) };
    let walls = domain.constraints().iter().flat_map(Constraint::inequalities);
    let approach = |wall: &Constraint| (&wall.form - wall.form.constant()).at(&step);
    let walls: Vec<Constraint> = walls.filter(|wall| approach(wall) < 0).collect();
    if walls.is_empty() || walls.iter().any(|wall| approach(wall) != -1) {
        return Ok(None);
    }
    let mut pieces = Vec::new();
    for (n, wall) in walls.iter().enumerate() {
        let nearest = walls
            .iter()
            .enumerate()
            .map(|(k, other)| Constraint::le(&wall.form + i64::from(k < n), &other.form));
        let region = domain.and(nearest);
        if facts.possible(&region)? {
            let exit: Vec<Affine> =
                point.iter().zip(&step).map(|(p, &step)| p + (&wall.form + 1) * step).collect();
            pieces.push(Piece {
                carrier: true,
                ..piece.part(facts.tidy(&region)?, Value::read(variable, &exit))
            });
        }
    }
    Ok(Some(pieces))
}

struct Inliner<'a> {
    context: &'a Context<'a>,
    /// Every piece that the statement in hand reads.
    sources: Vec<&'a Piece>,
}

impl Inliner<'_> {
    /// The piece with reads replaced, in at most `room` parts; `None` if no read can be.
    fn expand(&self, piece: &Piece, room: usize) -> Result<Option<Vec<Piece>>> {
        let Statement { domain, value, .. } = &piece.statement;
        let mut parts = vec![(domain.clone(), Vec::new())];
        let mut replaced = 0;
        for (term, variable, map) in value.taps() {
            let mut spare = room - parts.len();
            for (domain, replacements) in std::mem::take(&mut parts) {
                let choices = self.choices(&domain, variable, map)?;
                let grown =
                    choices.iter().map(|(_, value)| value.terms.len() - 1).max().unwrap_or(0);
                if choices.is_empty()
                    || choices.len() > spare + 1
                    || value.terms.len() + replaced + grown > MAX_TERMS
                {
                    parts.push((domain, replacements));
                    continue;
                }
                (spare, replaced) = (spare + 1 - choices.len(), replaced + grown);
                for (region, value) in choices {
                    parts.push((region, [&replacements[..], &[(term, value)]].concat()));
                }
            }
        }
        if parts.iter().all(|(_, replacements)| replacements.is_empty()) {
            return Ok(None);
        }
        let tidy = |domain: Polyhedron| {
            if parts.len() > 1 { self.context.facts.tidy(&domain) } else { Ok(domain) }
        };
        let parts = parts.iter().map(|(domain, replacements)| {
            Ok(piece.part(tidy(domain.clone())?, value.with(replacements)))
        });
        parts.collect::<Result<_>>().map(Some)
    }

    /// What can stand for a read, on each of some regions that cover `domain`. Empty if it must stay.
    fn choices(
        &self,
        domain: &Polyhedron,
        variable: usize,
        map: &[Affine],
    ) -> Result<Vec<(Polyhedron, Value)>> {
        let facts = &self.context.facts;
        let givers =
            self.sources.iter().filter(|source| source.statement.variable() == Some(variable));
        let landings =
            givers.map(|source| (domain.intersect(&source.statement.domain.preimage(map)), source));
        let mut found: Vec<(Polyhedron, Option<Value>)> = Vec::new();
        for (region, source) in those(landings, |(region, _)| facts.possible(region))? {
            let value = &source.statement.value;
            let copied = (source.carrier || !source.recursive)
                && value.terms.len() <= MAX_COPIED
                && !(value.is_costly() && self.repeats(&region, map)?);
            found.push((region, copied.then(|| value.at(map))));
        }
        let read = Value::read(variable, map);
        for candidate in found.iter().filter_map(|(_, value)| value.as_ref()) {
            let serves = |(region, own): &(Polyhedron, Option<Value>)| {
                any(own.iter().chain([&read]), |other| candidate.agrees(other, region, facts))
            };
            if all(&found, serves)? {
                return Ok(vec![(domain.clone(), candidate.clone())]);
            }
        }
        let each = found.into_iter().map(|(region, value)| Some((region, value?)));
        Ok(each.collect::<Option<_>>().unwrap_or_default())
    }

    /// Whether two points of a region read the same point.
    fn repeats(&self, region: &Polyhedron, map: &[Affine]) -> Result<bool> {
        let second = self.context.second_point();
        let same = map.iter().map(|form| Constraint::equal(form, form.compose(&second)));
        let pairs = region.intersect(&region.preimage(&second)).and(same);
        let level = |axis| {
            self.context.facts.implies(&pairs, &Constraint::le(Affine::column(axis), &second[axis]))
        };
        Ok(!all(0..second.len(), level)?)
    }
}
