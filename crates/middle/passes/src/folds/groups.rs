//! A fold's states in groups, of which each reads only itself and those before it. To its class, the
//! states of an earlier group are just more data.

use super::record::{self, Update};
use super::step::states_read;
use super::{Class, Found, classify, finite, linear, reduction};
use foldwork_ir::{Arena, Block, Expr, Extreme, Fold, Order, Part, Reason};
use std::collections::BTreeSet;

/// The first that serves a group is taken.
const CLASSES: [Class; 4] = [record::derive, reduction::derive, finite::derive, linear::derive];

pub(crate) struct Group {
    /// Positions in the fold's states.
    pub(crate) states: Vec<usize>,
    /// Its merges, with positions in the fold's states, whether or not the order allows them.
    pub(crate) found: Option<Found>,
    pub(crate) memory: Memory,
}

/// How long the value that it starts from matters.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Memory {
    /// Until a step beats it.
    Record,
    /// For ever, as in a sum.
    Lasting,
    /// Only the data can tell.
    Unknown,
}

impl Group {
    pub(crate) fn is_exact(&self) -> bool {
        self.found.as_ref().is_some_and(Found::is_exact)
    }

    pub(crate) fn merges_in(&self, order: Order) -> bool {
        self.is_exact() || (order == Order::Any && self.found.is_some())
    }
}

pub(crate) fn of(arena: &mut Arena, fold: &Fold) -> Vec<Group> {
    let reach = reach(arena, fold);
    let mut open: Vec<usize> = (0..fold.states.len()).collect();
    open.sort_by_key(|&position| reach[position].len());
    let mut groups = Vec::new();
    while let Some(&first) = open.first() {
        let mut states: Vec<usize> = open.extract_if(.., |n| reach[*n] == reach[first]).collect();
        if states.len() == 1 && record::holder(arena, &alone(fold, &states)).is_some() {
            let (tests, waiting) = (Update::of(arena, &fold.states[first]).tests, open.clone());
            states.extend(open.extract_if(.., |&mut n| {
                let update = Update::of(arena, &fold.states[n]);
                let read = states_read(arena, fold, update.value);
                update.tests == tests && !read.iter().any(|n| *n == first || waiting.contains(n))
            }));
        }
        let own = alone(fold, &states);
        let mut found = CLASSES.iter().find_map(|class| class(arena, &own).ok());
        let positions =
            found.iter_mut().flat_map(|it| &mut it.merges).flat_map(|it| &mut it.states);
        positions.for_each(|position| *position = states[*position]);
        groups.push(Group { states, found, memory: memory(arena, &own) });
    }
    groups
}

/// Whether a float state holds the rounding error of another, which regrouping that one would undo.
pub(crate) fn compensates(arena: &mut Arena, fold: &Fold) -> bool {
    let types: Vec<_> = fold.states.iter().map(|state| arena.ty(state.seed)).collect();
    types.iter().filter(|ty| ty.is_float()).any(|ty| {
        let alike: Vec<usize> = (0..types.len()).filter(|&n| types[n] == *ty).collect();
        alike.len() > linear::MOST_STATES
            || matches!(linear::derive(arena, &alone(fold, &alike)), Err(Some(Reason::Compensates)))
    })
}

pub(super) fn alone(fold: &Fold, positions: &[usize]) -> Fold {
    let states = positions.iter().map(|&position| fold.states[position]).collect();
    Fold::new(fold.range, states, Block::new(), fold.order)
}

/// For each state, itself and all on which it depends.
fn reach(arena: &Arena, fold: &Fold) -> Vec<BTreeSet<usize>> {
    let reads: Vec<_> = fold.states.iter().map(|it| states_read(arena, fold, it.next)).collect();
    let from = |position| {
        let (mut found, mut open) = (BTreeSet::from([position]), vec![position]);
        while let Some(next) = open.pop() {
            let reads: &Vec<usize> = &reads[next];
            open.extend(reads.iter().filter(|&&read| found.insert(read)));
        }
        found
    };
    (0..reads.len()).map(from).collect()
}

fn memory(arena: &mut Arena, group: &Fold) -> Memory {
    use foldwork_ir::BinaryOp::{And, Or};
    match (0..group.states.len()).find_map(|n| reduction::recognise(arena, group, n)) {
        _ if record::holder(arena, group).is_some() || is_contest(arena, group) => Memory::Record,
        Some(part) if Extreme::of(part.op).is_some() => Memory::Record,
        Some(part) if !matches!(part.op, And | Or) => Memory::Lasting,
        _ => Memory::Unknown,
    }
}

/// Whether it is a selection that compares keys, and does not merely take each step that passes a test.
fn is_contest(arena: &mut Arena, group: &Fold) -> bool {
    let parts = classify::recognise(arena, group);
    parts.iter().any(|part| match (part, arena[part.operand()]) {
        (Part::Reduction(_), _) | (_, Expr::Const(_)) => false,
        (_, Expr::Select(_, level, _)) => arena.as_const(level).is_none(),
        _ => true,
    })
}
