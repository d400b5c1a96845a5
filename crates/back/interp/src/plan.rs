//! Lists, ahead of the run, the nodes that each statement must evaluate, so that a loop does not
//! walk its expressions again at every step.

use foldwork_ir::{Arena, ExprId, Fold, Kernel, Memo, Part, Reduction, Stmt};

pub(crate) struct Step<'k> {
    /// To be evaluated first, in this order.
    pub(crate) nodes: Vec<ExprId>,
    pub(crate) stmt: &'k Stmt,
    /// One for each of the statement's blocks.
    pub(crate) bodies: Vec<Body<'k>>,
}

pub(crate) struct Body<'k> {
    pub(crate) steps: Vec<Step<'k>>,
    /// What is evaluated at its end: a fold's next states, or an arm's results.
    pub(crate) after: Vec<ExprId>,
}

pub(crate) fn plan(kernel: &Kernel) -> Vec<Step<'_>> {
    Planner { arena: &kernel.arena, known: Memo::default() }.block(&kernel.body)
}

/// The parts of a fold that replace the meaning of their states.
pub(crate) fn regrouped<'k>(
    arena: &'k Arena,
    fold: &'k Fold,
) -> impl Iterator<Item = &'k Reduction> {
    fold.parts.iter().filter_map(|part| match part {
        Part::Reduction(reduction) if part.regroups(arena) => Some(reduction),
        _ => None,
    })
}

struct Planner<'k> {
    arena: &'k Arena,
    known: Memo<()>,
}

impl<'k> Planner<'k> {
    fn block(&mut self, block: &'k [Stmt]) -> Vec<Step<'k>> {
        block.iter().map(|stmt| self.step(stmt)).collect()
    }

    fn step(&mut self, stmt: &'k Stmt) -> Step<'k> {
        let (before, after): (Vec<ExprId>, Vec<Vec<ExprId>>) = match stmt {
            Stmt::Alloc(buffer) => (self.arena[*buffer].shape.clone(), Vec::new()),
            Stmt::If { condition, results, .. } => {
                let arm = |holds| results.iter().map(|join| join.value(holds)).collect();
                (vec![*condition], vec![arm(true), arm(false)])
            }
            Stmt::Fold(fold) => {
                let seeds = fold.states.iter().map(|state| state.seed);
                let nexts = fold.states.iter().map(|state| state.next);
                let terms = regrouped(self.arena, fold).map(|reduction| reduction.term);
                (
                    seeds.chain([fold.range.start, fold.range.end]).collect(),
                    vec![nexts.chain(terms).chain(fold.exit).collect()],
                )
            }
            _ => (stmt.exprs(), vec![Vec::new()]),
        };
        let mut step = Step { nodes: self.nodes(&before), stmt, bodies: Vec::new() };
        if !stmt.writes().is_empty() {
            self.known.forget_loads();
        }
        for (block, after) in stmt.blocks().into_iter().zip(after) {
            self.known.enter();
            step.bodies.push(Body { steps: self.block(block), after: self.nodes(&after) });
            self.known.leave();
        }
        step
    }

    fn nodes(&mut self, roots: &[ExprId]) -> Vec<ExprId> {
        let nodes = self.arena.post_order(roots.iter().copied(), |id| self.known.get(id).is_some());
        nodes.iter().for_each(|&id| self.known.insert(self.arena, id, ()));
        nodes
    }
}
