//! Takes out of a loop the inner loops that do the same in every iteration.

use crate::analysis::{Effects, Ranges, Work};
use foldwork_ir::{
    Arena, Block, BufferId, CompareOp, Expr, ExprId, Fold, Join, Kernel, Note, Order, Parallel,
    Rewritten, Stmt, VarId, each_stmt,
};
use std::collections::HashSet;

/// Shorter loops may yet be written out, and their tensors become scalars or constants.
const UNROLLED_STEPS: f64 = 130.0;

/// Before loops are written out. That has a say in which are sums in tree order, so those stay.
pub(crate) fn long(kernel: &mut Kernel) {
    run(kernel, &|arena, stmt| {
        let mut may_be_tree = false;
        each_stmt(std::slice::from_ref(stmt), &mut |stmt| {
            may_be_tree |= matches!(stmt, Stmt::Fold(Fold { order: Order::Tree, states, .. })
                if states.iter().any(|state| arena[state.var].ty.is_float()));
        });
        let trips = &mut |range: foldwork_ir::Range| {
            range.constant_length(arena).map_or(f64::INFINITY, |n| n as f64)
        };
        (!may_be_tree).then(|| Work::of(std::slice::from_ref(stmt)).steps(trips) > UNROLLED_STEPS)
    });
}

pub(crate) fn all(kernel: &mut Kernel) {
    run(kernel, &|_, stmt| Some(stmt.range().is_some()));
}

/// Whether a statement is worth moving. With `None` it may not move at all.
type Worth<'w> = &'w dyn Fn(&Arena, &Stmt) -> Option<bool>;

fn run(kernel: &mut Kernel, worth: Worth) {
    let ranges = Ranges::new(kernel);
    let mut hoist = Hoist { arena: &mut kernel.arena, ranges, worth, notes: &mut kernel.notes };
    hoist.block(&mut kernel.body);
}

struct Hoist<'a> {
    arena: &'a mut Arena,
    ranges: Ranges,
    worth: Worth<'a>,
    notes: &'a mut Vec<Note>,
}

impl Hoist<'_> {
    fn block(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner));
            let Stmt::Parallel(each) = &mut stmt else {
                block.push(stmt);
                continue;
            };
            let mut before = self.take(each);
            if before.is_empty() {
                block.push(stmt);
                continue;
            }
            let index = &self.arena[each.range.index].name;
            self.notes.push(Note::Remark(format!(
                "Work that does not use {index} is done once for all {index}."
            )));
            let runs = self.arena.compare(CompareOp::Lt, each.range.start, each.range.end);
            let mut is_risky = !self.arena.loads(&self.arena.nodes_in(&before)).is_empty();
            each_stmt(&before, &mut |stmt| {
                is_risky |= matches!(stmt, Stmt::Fold(fold) if fold.exit.is_some())
            });
            if is_risky && self.ranges.of(self.arena, runs).low() == 0 {
                before = only_if(self.arena, runs, before);
            }
            block.extend(before.into_iter().chain([stmt]));
        }
    }

    /// Takes from the loop each statement that is worth it, and all that it needs.
    fn take(&self, each: &mut Parallel) -> Block {
        let worths: Vec<Option<bool>> =
            each.body.iter().map(|stmt| (self.worth)(self.arena, stmt)).collect();
        if !worths.contains(&Some(true)) {
            return Block::new();
        }
        let uses: Vec<Uses> = each.body.iter().map(|stmt| Uses::of(self.arena, stmt)).collect();
        let effects = Effects::of(&each.body);
        let mut moving: HashSet<Name> =
            effects.written.difference(&effects.allocated).map(|&it| Name::Buffer(it)).collect();
        moving.insert(Name::Var(each.range.index));
        let is_sized_late = |stmt: &Stmt| matches!(stmt, Stmt::Alloc(it) if self.arena.constant_length(*it).is_none());
        let mut stays = Vec::from_iter(
            worths
                .iter()
                .zip(&each.body)
                .map(|(worth, stmt)| worth.is_none() || is_sized_late(stmt)),
        );
        loop {
            let known = moving.len();
            for (n, own) in uses.iter().enumerate() {
                stays[n] |= own.read.iter().chain(&own.made).any(|name| moving.contains(name));
                // What reads a buffer between two writers keeps them all in their places.
                let later =
                    uses[n + 1..].iter().flat_map(|it| &it.made).filter(|it| own.read.contains(it));
                moving.extend(own.made.iter().chain(later).filter(|_| stays[n]));
            }
            if moving.len() == known {
                break;
            }
        }
        let mut goes: Vec<bool> =
            (0..uses.len()).map(|n| !stays[n] && worths[n] == Some(true)).collect();
        while let Some(n) = (0..uses.len()).find(|&n| {
            let is_needed = |(m, other): (usize, &Uses)| goes[m] && other.touches(&uses[n].made);
            let is_overtaken = |m: usize| goes[m] && !uses[m].made.is_disjoint(&uses[n].read);
            !goes[n]
                && (uses.iter().enumerate().any(is_needed) || (n + 1..uses.len()).any(is_overtaken))
        }) {
            goes[n] = true;
        }
        let mut goes = goes.into_iter();
        each.body.extract_if(.., |_| goes.next() == Some(true)).collect()
    }
}

/// The statements, for where the condition holds. Elsewhere their results are 0.
fn only_if(arena: &mut Arena, condition: ExprId, mut stmts: Block) -> Block {
    let mut block: Block = stmts.extract_if(.., |stmt| matches!(stmt, Stmt::Alloc(_))).collect();
    let mut done = Rewritten::new();
    let then = arena.copy(&stmts, &mut done);
    let join =
        |var| Join { var, then: done[&arena.var(var)], otherwise: arena.int(arena[var].ty, 0) };
    let results = stmts.iter().flat_map(Stmt::results).map(join).collect();
    block.push(Stmt::If { condition, then, otherwise: Block::new(), results });
    block
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    Var(VarId),
    Buffer(BufferId),
}

struct Uses {
    read: HashSet<Name>,
    /// What it defines, allocates or writes.
    made: HashSet<Name>,
}

impl Uses {
    fn of(arena: &Arena, stmt: &Stmt) -> Uses {
        let read = arena.nodes_in(std::slice::from_ref(stmt)).into_iter().filter_map(|id| {
            match arena[id] {
                Expr::Var(var) => Some(Name::Var(var)),
                Expr::Load(buffer, _) => Some(Name::Buffer(buffer)),
                _ => None,
            }
        });
        let allocated = if let Stmt::Alloc(buffer) = stmt { Some(*buffer) } else { None };
        let made = stmt.writes().into_iter().chain(allocated).map(Name::Buffer);
        Uses {
            read: read.collect(),
            made: made.chain(stmt.results().into_iter().map(Name::Var)).collect(),
        }
    }

    fn touches(&self, names: &HashSet<Name>) -> bool {
        !self.read.is_disjoint(names) || !self.made.is_disjoint(names)
    }
}
