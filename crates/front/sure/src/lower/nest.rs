//! Puts the statements in a tree of loops, one level at a time.

use super::Context;
use super::fuse::{Plan, fuse};

use super::statement::{self, Flow, Statement};
use crate::facts::{all, those};
use foldwork_poly::{Affine, Constraint, Result};

/// The most stretches that a loop is cut into to free its body of guards.
const MAX_STRETCHES: usize = 8;
/// The most terms that a statement copies from others of its step, lest a chain grow quadratically.
const MAX_FORWARDED: usize = 256;

pub(super) enum Node {
    /// Its counter is the next of each statement's times.
    Loop { parallel: bool, body: Vec<Node> },
    /// Statements that run at the same steps. All read before any writes.
    Step(Vec<usize>),
    /// Statements with no loop order. Each point runs when one that needs it is reached.
    Demand(Vec<usize>),
}

impl Node {
    pub(super) fn statements(&self) -> Vec<usize> {
        match self {
            Node::Loop { body, .. } => body.iter().flat_map(Node::statements).collect(),
            Node::Step(statements) | Node::Demand(statements) => statements.clone(),
        }
    }
}

pub(super) struct Nest {
    pub(super) body: Vec<Node>,
    /// Includes some that the tree has dropped, and that nothing in it reads.
    pub(super) statements: Vec<Statement>,
    /// Every read of a variable by a statement in the tree.
    pub(super) flows: Vec<Flow>,
}

impl Nest {
    pub(super) fn build(context: &Context, statements: Vec<Statement>) -> Result<Nest> {
        let (last, rest) = statements.into_iter().partition(Statement::is_in_order);
        let mut builder = Builder { context, placed: Vec::new() };
        let mut body = builder.arrange(rest, 0)?.unwrap_or_default();
        body.extend(Vec::into_iter(last).map(|statement| builder.lexicographic(statement)));
        let statements = builder.placed;
        let mut flows = statement::flows(context, &statements, 0)?;
        let live = statement::live(&statements, &statement::producers(&statements, &flows));
        flows.retain(|flow| live[flow.dependence.consumer]);
        prune(&mut body, &live);
        Ok(Nest { body, statements, flows })
    }
}

fn prune(body: &mut Vec<Node>, live: &[bool]) {
    body.retain_mut(|node| {
        match node {
            Node::Loop { body, .. } => prune(body, live),
            Node::Step(statements) | Node::Demand(statements) => statements.retain(|&n| live[n]),
        }
        !node.statements().is_empty()
    });
}

struct Builder<'a> {
    context: &'a Context<'a>,
    placed: Vec<Statement>,
}

impl Builder<'_> {
    /// Orders statements that share `depth` loops. Fails only inside a loop.
    fn arrange(&mut self, statements: Vec<Statement>, depth: usize) -> Result<Option<Vec<Node>>> {
        let flows = statement::flows(self.context, &statements, depth)?;
        let dependences: Vec<_> = flows.iter().map(|flow| flow.dependence.clone()).collect();
        let mut body = Vec::new();
        // The statements of the step at the end of `body`: their numbers here, and in `placed`.
        let mut step: Vec<(usize, usize)> = Vec::new();
        for group in fuse(self.context, &statements, &dependences)? {
            let members =
                || group.members.iter().map(|&member| (member, statements[member].clone()));
            let before = self.placed.len();
            let loops = match &group.plan {
                Plan::Point => {
                    members().try_for_each(|member| {
                        self.add_point(&mut body, &mut step, member, &flows)
                    })?;
                    continue;
                }
                Plan::Loop { clock, parallel } if depth < 3 * self.context.rank() => {
                    let timed = members().map(|(member, mut statement)| {
                        statement.times.push(clock.time(member));
                        statement
                    });
                    self.loops(timed.collect(), *parallel, depth)?
                }
                Plan::Loop { .. } | Plan::Unordered => None,
            };
            step.clear();
            match loops {
                Some(loops) => body.extend(loops),
                None if depth > 0 => return Ok(None),
                None => {
                    self.placed.truncate(before);
                    body.push(Node::Demand(
                        members().map(|(_, statement)| self.place(statement)).collect(),
                    ));
                }
            }
        }
        Ok(Some(body))
    }

    /// Adds a statement to the last step if it runs at the same times, and can take the values
    /// that it needs from that step without their being stored. Else starts a step.
    fn add_point(
        &mut self,
        body: &mut Vec<Node>,
        step: &mut Vec<(usize, usize)>,
        (number, mut statement): (usize, Statement),
        flows: &[Flow],
    ) -> Result<()> {
        let (context, facts) = (self.context, &self.context.facts);
        let from_step =
            flows.iter().filter(|flow| flow.dependence.consumer == number).filter_map(|flow| {
                let (_, mate) = step.iter().find(|(mate, _)| *mate == flow.dependence.producer)?;
                Some((flow, &self.placed[*mate].value))
            });
        let from_step: Vec<_> = from_step.collect();
        let copied: usize = from_step.iter().map(|(_, value)| value.terms.len()).sum();
        if let (Some(Node::Step(mates)), Some(&(_, mate))) = (body.last_mut(), step.first())
            && copied <= MAX_FORWARDED
            && facts.same(
                &statement.placement(context).space,
                &self.placed[mate].placement(context).space,
            )?
            && all(&from_step, |(flow, _)| {
                facts.is_subset(&statement.domain, &flow.dependence.points)
            })?
        {
            let values =
                from_step.iter().map(|(flow, value)| (flow.term, value.at(&flow.dependence.map)));
            statement.value = statement.value.with(&values.collect::<Vec<_>>());
            mates.push(self.placed.len());
        } else {
            step.clear();
            body.push(Node::Step(vec![self.placed.len()]));
        }
        step.push((number, self.place(statement)));
        Ok(())
    }

    /// One loop, or several in a row. A loop that could be vectorised is cut where its statements
    /// start and stop, and any other gets guards.
    fn loops(
        &mut self,
        statements: Vec<Statement>,
        parallel: bool,
        depth: usize,
    ) -> Result<Option<Vec<Node>>> {
        let innermost =
            statements.iter().all(|each| each.placement(self.context).free_axes().is_empty());
        let (mut pending, mut loops) = (vec![statements], Vec::new());
        while let Some(stretch) = pending.pop() {
            if (parallel || innermost)
                && loops.len() + pending.len() + 1 < MAX_STRETCHES
                && let Some(cut) = self.cut(&stretch, depth)?
            {
                for side in [Constraint::ge(&cut, 0), Constraint::lt(&cut, 0)] {
                    pending.push(self.restrict(&stretch, &side)?);
                }
                continue;
            }
            let Some(body) = self.arrange(stretch, depth + 1)? else { return Ok(None) };
            loops.push(Node::Loop { parallel, body });
        }
        Ok(Some(loops))
    }

    /// A form that rises with a loop's counter, and reaches 0 where only some statements start or stop.
    fn cut(&self, statements: &[Statement], level: usize) -> Result<Option<Affine>> {
        let (context, counter) = (self.context, self.context.counter(level));
        let spaces: Vec<_> = statements.iter().map(|each| each.placement(context).space).collect();
        let mut bounds: Vec<Constraint> = spaces
            .iter()
            .flat_map(|space| space.constraints())
            .flat_map(Constraint::inequalities)
            .collect();
        bounds.retain(|bound| {
            bound.form.coefficient(counter) != 0 && !context.has_index(&bound.form)
        });
        bounds.sort();
        bounds.dedup();
        for bound in bounds {
            if !all(&spaces, |space| context.facts.implies(space, &bound))? {
                return Ok(Some(if bound.form.coefficient(counter) > 0 {
                    bound.form
                } else {
                    -bound.form - 1
                }));
            }
        }
        Ok(None)
    }

    /// The parts of the statements whose counters satisfy a constraint.
    fn restrict(
        &self,
        statements: &[Statement],
        constraint: &Constraint,
    ) -> Result<Vec<Statement>> {
        let facts = &self.context.facts;
        let parts = statements.iter().map(|statement| {
            let counters =
                [Affine::identity(self.context.counter(0)), statement.times.clone()].concat();
            Statement {
                domain: statement.domain.and([constraint.compose(&counters)]),
                ..statement.clone()
            }
        });
        let parts = those(parts, |part| facts.possible(&part.domain))?;
        parts
            .into_iter()
            .map(|part| Ok(Statement { domain: facts.tidy(&part.domain)?, ..part }))
            .collect()
    }

    fn lexicographic(&mut self, mut statement: Statement) -> Node {
        statement.times = Affine::identity(self.context.rank());
        let step = Node::Step(vec![self.place(statement)]);
        (0..self.context.rank())
            .fold(step, |inner, _| Node::Loop { parallel: false, body: vec![inner] })
    }

    fn place(&mut self, statement: Statement) -> usize {
        self.placed.push(statement);
        self.placed.len() - 1
    }
}
