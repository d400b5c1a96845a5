//! Loops and guards. The registers that one of them writes become the states of a fold.

use super::Emitter;
use super::values::InFold;
use crate::facts::{all, those};
use crate::lower::counters;
use crate::lower::nest::Node;
use foldwork_ir::{
    Block, BufferId, Builder, CompareOp, ExprId, Fold, Parallel, Range, State, Stmt, Type,
};
use foldwork_poly::{Affine, Constraint, Polyhedron, Result};

/// A place in the kernel: how many loops are around it, and what holds there.
pub(super) struct Site {
    depth: usize,
    holds: Polyhedron,
}

impl Site {
    pub(super) fn top() -> Site {
        Site { depth: 0, holds: Polyhedron::new(0, []) }
    }

    fn given(&self, more: &Polyhedron) -> Site {
        Site { depth: self.depth, holds: self.holds.intersect(more) }
    }

    fn inside(&self, bounds: &Polyhedron) -> Site {
        Site { depth: self.depth + 1, ..self.given(bounds) }
    }
}

/// A value in memory that each step of a loop takes from the step before, and so can be a state.
struct Carried {
    /// The position of its writer in the step.
    writer: usize,
    variable: usize,
    /// The point that the step before wrote, and the array in which the first step finds it.
    previous: Vec<Affine>,
    array: usize,
    /// The one cell that every step writes, if nothing looks at it until the loop is over.
    cell: Option<(BufferId, ExprId)>,
}

impl Emitter<'_> {
    pub(super) fn body(&mut self, nodes: &[Node], site: &Site, block: &mut Block) -> Result<()> {
        let inside: Vec<usize> = nodes.iter().flat_map(Node::statements).collect();
        for (array, home) in self.storage.arrays.iter().zip(&self.homes) {
            if let Some((buffer, _)) = &home.memory
                && array.depth == site.depth
                && inside.contains(&array.writers[0])
            {
                block.push(Stmt::Alloc(*buffer));
            }
        }
        for node in nodes {
            match node {
                Node::Loop { parallel, body } => {
                    self.each_step(node, *parallel, body, site, block)?
                }
                Node::Demand(statements) => self.on_demand(statements, block)?,
                Node::Step(statements) => {
                    let guard = self.guard(statements, site, usize::MAX)?;
                    let condition = self.inside(&guard);
                    self.guarded(condition, statements, site, block, |this, block| {
                        this.step(statements, None, block);
                        Ok(())
                    })?;
                }
            }
        }
        Ok(())
    }

    /// What all the statements need of the columns before `limit` that the site does not give.
    fn guard(&self, statements: &[usize], site: &Site, limit: usize) -> Result<Polyhedron> {
        let (facts, spaces) =
            (&self.context.facts, statements.iter().map(|&n| &self.placements[n].space));
        let own = self.placements[statements[0]].space.constraints().iter().cloned();
        let outer =
            own.filter(|constraint| constraint.form.terms().all(|(column, _)| column < limit));
        let needed = those(outer, |constraint| {
            Ok(!facts.implies(&site.holds, constraint)?
                && all(spaces.clone(), |space| facts.implies(space, constraint))?)
        })?;
        Polyhedron::new(0, needed).gist(&site.holds.intersect(&facts.known))
    }

    fn each_step(
        &mut self,
        node: &Node,
        parallel: bool,
        body: &[Node],
        site: &Site,
        block: &mut Block,
    ) -> Result<()> {
        let (statements, column) = (node.statements(), self.context.counter(site.depth));
        let shadow =
            |&n: &usize| self.placements[n].space.eliminate(column + 1..self.columns.len());
        let shadows: Vec<Polyhedron> = statements.iter().map(shadow).collect::<Result<_>>()?;
        let hull = self.hull(&shadows, column, &site.holds)?;
        let guard = self.guard(&statements, &site.given(&hull.holds), column)?;
        let (condition, inner) = (self.inside(&guard), site.given(&guard).inside(&hull.holds));
        let once = matches!(hull.holds.constraints(), [only] if only.is_equality && only.form.coefficient(column).abs() == 1);
        self.guarded(condition, &statements, site, block, |this, block| {
            if once {
                this.columns[column] = hull.start;
                return this.body(body, &inner, block);
            }
            let time = &this.nest.statements[statements[0]].times[site.depth];
            let name = counters::name(&this.context.system.indices, time);
            let range = Range {
                index: this.arena.new_var(name, Type::I64),
                start: hull.start,
                end: hull.end,
            };
            this.columns[column] = this.arena.var(range.index);
            match body {
                _ if parallel => {
                    let mut steps = Block::new();
                    this.body(body, &inner, &mut steps)?;
                    block.push(Stmt::Parallel(Parallel { range, body: steps }));
                    Ok(())
                }
                [Node::Step(_)]
                    if this.guard(&statements, &inner, usize::MAX)?.constraints().is_empty() =>
                {
                    this.recurrence(&statements, range, site, block)
                }
                _ => {
                    let registers = this.registers(&statements, site);
                    let fold = this.fold(range, &registers, Vec::new(), |this, steps| {
                        this.body(body, &inner, steps).map(|()| Vec::new())
                    })?;
                    block.push(Stmt::Fold(fold));
                    Ok(())
                }
            }
        })
    }

    /// A loop in order over one step with no guard. Its body is empty unless it is a scan.
    fn recurrence(
        &mut self,
        statements: &[usize],
        range: Range,
        site: &Site,
        block: &mut Block,
    ) -> Result<()> {
        let carried = self.carried(statements, self.context.counter(site.depth))?;
        // A seed in memory may not be there if the loop has no steps, unless it was just stored.
        let stored = self.take_seeds(&carried, block);
        let has_steps = self.arena.compare(CompareOp::Lt, range.start, range.end);
        let condition = if stored.is_some() { self.arena.constant(true) } else { has_steps };
        self.guarded(condition, statements, site, block, |this, block| {
            let mut states = Vec::new();
            let mut at_hand = Vec::new();
            for (n, each) in carried.iter().enumerate() {
                let load = this.fetch(each.array, &each.previous);
                let load = this.arena.substitute(load, &[(range.index, range.start)]);
                states.push(
                    this.state(each.variable, stored.as_ref().map_or(load, |seeds| seeds[n])),
                );
                at_hand.push((each.variable, each.previous.clone(), states[n].next));
            }
            let deferred = carried.iter().filter(|each| each.cell.is_some());
            let taken = InFold {
                at_hand,
                deferred: deferred.map(|each| statements[each.writer]).collect(),
            };
            let registers = this.registers(statements, site);
            let fold = this.fold(range, &registers, states.clone(), |this, steps| {
                let values = this.step(statements, Some(&taken), steps);
                Ok(carried.iter().map(|each| values[each.writer]).collect())
            })?;
            block.push(Stmt::Fold(fold));
            for (each, state) in carried.iter().zip(states) {
                let value = this.arena.var(state.result);
                block.extend(each.cell.map(|(buffer, index)| Stmt::Store { buffer, index, value }));
            }
            Ok(())
        })
    }

    fn carried(&mut self, statements: &[usize], counter: usize) -> Result<Vec<Carried>> {
        let storage = self.storage;
        let reads: Vec<(usize, Vec<Affine>)> = statements
            .iter()
            .flat_map(|&n| {
                let taps = self.nest.statements[n].value.taps();
                let placement = &self.placements[n];
                taps.map(move |(term, _, map)| (storage.read[&(n, term)], placement.locate(map)))
            })
            .collect();
        let mut carried = Vec::new();
        for (writer, statement) in statements.iter().enumerate() {
            let Some(&array) = storage.written.get(statement) else { continue };
            let point = self.placements[*statement].point.clone();
            let previous: Vec<Affine> =
                point.iter().map(|form| form - form.coefficient(counter)).collect();
            let (planned, space) = (&storage.arrays[array], &self.placements[*statement].space);
            if planned.is_register
                || previous == point
                || !reads.contains(&(array, previous.clone()))
            {
                continue;
            }
            let others = reads.iter().filter(|(read, at)| *read == array && *at != previous);
            let elsewhere = |(_, at): &(usize, Vec<Affine>)| {
                let plain = planned.axes.iter().filter(|axis| axis.period.is_none());
                let same = plain.map(|axis| {
                    Constraint::equal(axis.form.compose(at), axis.form.compose(&point))
                });
                Ok(!self.context.facts.possible(&space.and(same))?)
            };
            let private =
                planned.axes.iter().all(|axis| axis.form.compose(&point).coefficient(counter) == 0)
                    && statements.iter().filter(|mate| planned.writers.contains(mate)).count() == 1
                    && all(others, elsewhere)?;
            let cell = self.cell(array, &point).filter(|_| private);
            carried.push(Carried { writer, variable: planned.variable, previous, array, cell });
        }
        Ok(carried)
    }

    /// If the block ends in stores to every carried value's cell, removes them and gives their values.
    fn take_seeds(&self, carried: &[Carried], block: &mut Block) -> Option<Vec<ExprId>> {
        let store = |stmt: &Stmt| match *stmt {
            Stmt::Store { buffer, index, value } if !self.arena.is_volatile(value) => {
                Some(((buffer, index), value))
            }
            _ => None,
        };
        let last: Vec<_> = block.iter().rev().map_while(store).collect();
        let seed = |each: &Carried| {
            last.iter().find(|(cell, _)| Some(*cell) == each.cell).map(|(_, value)| *value)
        };
        let seeds = carried.iter().map(seed).collect::<Option<_>>()?;
        let kept = last
            .iter()
            .rev()
            .filter(|(cell, _)| carried.iter().all(|each| each.cell != Some(*cell)));
        block.truncate(block.len() - last.len());
        block.extend(kept.map(|&((buffer, index), value)| Stmt::Store { buffer, index, value }));
        Some(seeds)
    }

    /// Runs `then` only where a condition holds. The registers that it writes are its results.
    pub(super) fn guarded(
        &mut self,
        condition: ExprId,
        statements: &[usize],
        site: &Site,
        block: &mut Block,
        then: impl FnOnce(&mut Self, &mut Block) -> Result<()>,
    ) -> Result<()> {
        if self.arena.as_const(condition).is_some_and(|value| value.is_true()) {
            return then(self, block);
        }
        let (registers, mut arm) = (self.registers(statements, site), Block::new());
        let held = |this: &Self| -> Vec<ExprId> {
            registers.iter().map(|&array| this.homes[array].held).collect()
        };
        let before = held(self);
        then(self, &mut arm)?;
        let after = held(self);
        let is_safe = arm.is_empty()
            && self
                .arena
                .loads(&self.arena.post_order(after.clone(), |id| before.contains(&id)))
                .is_empty();
        let values = if is_safe {
            after
                .into_iter()
                .zip(before)
                .map(|(after, before)| self.arena.select(condition, after, before))
                .collect()
        } else {
            Builder::new(&mut self.arena, block).branch(
                condition,
                (arm, after),
                (Block::new(), before),
            )
        };
        registers.iter().zip(values).for_each(|(&array, value)| self.homes[array].held = value);
        Ok(())
    }

    /// The registers that some statements write, and whose values matter at the site.
    fn registers(&self, statements: &[usize], site: &Site) -> Vec<usize> {
        let mut arrays: Vec<usize> =
            statements.iter().filter_map(|n| self.storage.written.get(n)).copied().collect();
        arrays.retain(|&array| {
            self.storage.arrays[array].is_register && self.storage.arrays[array].scope <= site.depth
        });
        arrays.sort_unstable();
        arrays.dedup();
        arrays
    }

    /// A fold whose states are `others`, then the registers. `body` gives the next values of `others`.
    fn fold(
        &mut self,
        range: Range,
        registers: &[usize],
        mut states: Vec<State>,
        body: impl FnOnce(&mut Self, &mut Block) -> Result<Vec<ExprId>>,
    ) -> Result<Fold> {
        let others = states.len();
        for &array in registers {
            let seed = self.homes[array].held;
            let state = self.state(self.storage.arrays[array].variable, seed);
            self.homes[array].held = state.next;
            states.push(state);
        }
        let mut steps = Block::new();
        let mut nexts = body(self, &mut steps)?;
        for (&array, state) in registers.iter().zip(&states[others..]) {
            nexts.push(self.homes[array].held);
            self.homes[array].held = self.arena.var(state.result);
        }
        states.iter_mut().zip(nexts).for_each(|(state, next)| state.next = next);
        Ok(Fold::new(range, states, steps, self.context.options.order))
    }

    /// A state that as yet keeps its value.
    fn state(&mut self, variable: usize, seed: ExprId) -> State {
        let system = self.context.system;
        let state = State::new(&mut self.arena, &system.variables[variable].name, seed);
        if let Some(&equation) = system.variables[variable].equations.first() {
            self.arena.set_span(state.var, system.equations[equation].span);
        }
        state
    }
}
