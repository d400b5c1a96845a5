//! Makes states of the elements that a loop reads back: `y[i] = a * y[i - 1] + x[i]`.

use super::accesses::{Accesses, Affine};
use crate::shorthand::Shorthand;
use foldwork_ir::{
    Arena, Block, BufferId, Builder, ExprId, Fold, Rewritten, State, Stmt, defined_in,
};

/// The most steps back that become states.
const MAX_LAG: i64 = 8;

pub(super) fn promote(arena: &mut Arena, block: &mut Block) {
    for mut stmt in std::mem::take(block) {
        if let Stmt::Fold(fold) = &mut stmt {
            let mut buffers: Vec<BufferId> =
                Accesses::of(arena, &fold.body).stores.into_iter().map(|store| store.0).collect();
            buffers.sort_unstable();
            buffers.dedup();
            for buffer in buffers {
                if let Some(recurrence) = Recurrence::find(arena, fold, buffer) {
                    recurrence.carry(&mut Builder::new(arena, block), fold);
                }
            }
        }
        block.push(stmt);
    }
}

/// A buffer that each step stores one element of, next to that of the step before.
struct Recurrence {
    buffer: BufferId,
    /// The subscripts of the store, which move along the last.
    subscripts: Vec<ExprId>,
    stride: i64,
    /// The position of each load that an earlier step stored, and how many steps ago.
    lagged: Vec<(ExprId, i64)>,
}

impl Recurrence {
    fn find(arena: &mut Arena, fold: &Fold, buffer: BufferId) -> Option<Recurrence> {
        let (accesses, index, inner) =
            (Accesses::of(arena, &fold.body), fold.range.index, defined_in(&fold.body));
        let mut stores = accesses.stores_to(buffer);
        let position = stores.next().filter(|&first| {
            stores.all(|other| other == first) && !accesses.allocated.contains(&buffer)
        })?;
        let subscripts = arena.subscripts(position);
        let (&last, row) = subscripts.split_last()?;
        let stored = Affine::of(arena, last, index).filter(|it| it.stride.abs() == 1)?;
        let is_fixed = |&id: &ExprId| {
            !arena.is_volatile(id)
                && !arena.uses(id, |var| var == index || inner.contains(&var) || fold.is_state(var))
        };
        if !row.iter().chain([&stored.base]).all(is_fixed) || !always_stores(&fold.body, buffer) {
            return None;
        }
        let lag = |position: ExprId| {
            let loaded = arena.subscripts(position);
            let along = Affine::of(arena, *loaded.last()?, index)
                .filter(|it| (it.stride, it.base) == (stored.stride, stored.base))?;
            let lag = stored.offset.checked_sub(along.offset)?.checked_mul(stored.stride)?;
            (loaded[..loaded.len() - 1] == *row && (1..=MAX_LAG).contains(&lag))
                .then_some((position, lag))
        };
        let lagged: Vec<(ExprId, i64)> = accesses.loads_of(buffer).filter_map(lag).collect();
        (!lagged.is_empty()).then_some(Recurrence {
            buffer,
            stride: stored.stride,
            subscripts,
            lagged,
        })
    }

    fn carry(self, before: &mut Builder, fold: &mut Fold) {
        let name = before[self.buffer].name.clone();
        let mut newer = stored_value(before, &mut fold.body, self.buffer);
        let mut done = Rewritten::new();
        for lag in 1..=self.lagged.iter().map(|load| load.1).max().unwrap_or(0) {
            let seed = self.seed(before, fold, lag);
            let state = State::new(before, &format!("{name}[-{lag}]"), seed);
            before[fold.range.index]
                .span
                .into_iter()
                .for_each(|span| before.set_span(state.var, span));
            done.extend(
                self.lagged
                    .iter()
                    .filter(|load| load.1 == lag)
                    .map(|load| (before.load(self.buffer, load.0), state.next)),
            );
            fold.states.push(State { next: newer, ..state });
            newer = state.next;
        }
        before.replace_in(&mut fold.body, &mut done);
        fold.states.iter_mut().for_each(|state| state.next = before.replace(state.next, &mut done));
    }

    /// The element that lies `lag` steps before the first, if there is one.
    fn seed(&self, before: &mut Builder, fold: &Fold, lag: i64) -> ExprId {
        let (mut subscripts, last) = (self.subscripts.clone(), self.subscripts.len() - 1);
        let first = before.substitute(subscripts[last], &[(fold.range.index, fold.range.start)]);
        subscripts[last] = before.offset(first, -lag * self.stride);
        let (zero, one, shape) = (before.i64(0), before.i64(1), before[self.buffer].shape.clone());
        let extent = shape[last..].iter().fold(one, |all, &extent| before.mul(all, extent));
        let tests = [
            before.less(fold.range.start, fold.range.end),
            before.at_most(zero, subscripts[last]),
            before.less(subscripts[last], extent),
        ];
        let exists = tests[1..].iter().fold(tests[0], |all, &test| before.and(all, test));
        let position = before.position(self.buffer, &subscripts);
        let element = before.load(self.buffer, position);
        let nothing = before.zero_like(element);
        before.branch(exists, (Block::new(), vec![element]), (Block::new(), vec![nothing]))[0]
    }
}

/// Whether every path has just one store to the buffer, which is in no loop.
fn always_stores(block: &[Stmt], buffer: BufferId) -> bool {
    match block.iter().filter(|stmt| stmt.writes().contains(&buffer)).collect::<Vec<_>>()[..] {
        [Stmt::Store { .. }] => true,
        [Stmt::If { then, otherwise, .. }] => {
            always_stores(then, buffer) && always_stores(otherwise, buffer)
        }
        _ => false,
    }
}

/// What that store stores, as a value at the end of the block.
fn stored_value(arena: &mut Arena, block: &mut Block, buffer: BufferId) -> ExprId {
    match block.iter_mut().find(|stmt| stmt.writes().contains(&buffer)) {
        Some(Stmt::If { then, otherwise, results, .. }) => {
            let [then, otherwise] = [then, otherwise].map(|arm| stored_value(arena, arm, buffer));
            let var = arena.new_var("stored", arena.ty(then));
            results.push(foldwork_ir::Join { var, then, otherwise });
            arena.var(var)
        }
        Some(Stmt::Store { value, .. }) => *value,
        _ => unreachable!("every path stores"),
    }
}
