//! Copies of a fold's step over parts of its range, which every way of splitting is made of.

use crate::analysis::{Affine, accesses};
use foldwork_ir::{
    Arena, BufferId, Builder, Expr, ExprId, Field, Fold, Formula, Merge, Order, Range, Rewritten,
    State, Stmt, Type,
};

/// For each of some states, its type and a buffer with an element for each segment.
#[derive(Clone)]
pub(crate) struct Table(Vec<(Type, BufferId)>);

impl Table {
    pub(crate) fn new(out: &mut Builder, name: &str, states: &[State], count: ExprId) -> Table {
        Table::with_flags(out, name, states, count, Type::I8)
    }

    /// Truth values are stored in the type `flag`.
    pub(crate) fn with_flags(
        out: &mut Builder,
        name: &str,
        states: &[State],
        count: ExprId,
        flag: Type,
    ) -> Table {
        let count = out.cast(Type::I64, count);
        let column = |state: &State| {
            let ty = out.ty(state.seed);
            (ty, out.alloc(name, if ty == Type::Bool { flag } else { ty }, vec![count]))
        };
        Table(states.iter().map(column).collect())
    }

    /// The columns at some positions.
    pub(crate) fn only(&self, positions: &[usize]) -> Table {
        Table(positions.iter().filter_map(|&position| self.0.get(position).copied()).collect())
    }

    pub(crate) fn store(&self, out: &mut Builder, segment: ExprId, values: &[ExprId]) {
        for (&(_, buffer), &value) in self.0.iter().zip(values) {
            let ty = out[buffer].ty;
            let value = out.cast(ty, value);
            out.store(buffer, segment, value);
        }
    }

    pub(crate) fn load(&self, arena: &mut Arena, segment: ExprId) -> Vec<ExprId> {
        let formula = Formula::new(arena);
        let load = |&(ty, buffer)| formula.term(segment).load_from(buffer).cast(ty).id;
        self.0.iter().map(load).collect()
    }
}

/// Some states, and the statements that go with them. Both use the index of `fold`.
#[derive(Clone, Copy)]
pub(crate) struct Steps<'f> {
    pub(crate) fold: &'f Fold,
    pub(crate) states: &'f [State],
    pub(crate) body: &'f [Stmt],
}

impl Steps<'_> {
    /// Takes the step at `index`, and gives the states after it.
    pub(crate) fn at(self, out: &mut Builder, index: ExprId, held: &[ExprId]) -> Vec<ExprId> {
        let held = self.states.iter().map(|state| state.var).zip(held.iter().copied());
        let mut done = out.bind(held.chain([(self.fold.range.index, index)]));
        let body = out.copy(self.body, &mut done);
        out.extend(body);
        self.states.iter().map(|state| out.replace(state.next, &mut done)).collect()
    }

    /// How many runs one lane should take at once, so that none waits for its own results and all
    /// stay in registers.
    pub(crate) fn copies(self, arena: &Arena) -> i64 {
        let whole =
            Fold::new(self.fold.range, self.states.to_vec(), self.body.to_vec(), Order::Any);
        let whole = [Stmt::Fold(whole)];
        let walks =
            |&(_, at): &(BufferId, ExprId)| arena.uses(at, |var| var == self.fold.range.index);
        let streams = accesses(arena, &whole).into_iter().filter(walks).count();
        match (arena.nodes_in(&whole).len(), streams, self.states.len()) {
            _ if self.states.iter().all(|state| arena.ty(state.seed).bytes() <= 2) => 1,
            (..=28, ..=1, ..=2) => 4,
            (..=80, ..=2, _) => 2,
            _ => 1,
        }
    }

    /// One loop of `length` steps for several runs, each a first index with its seeds. It gives the
    /// results of each.
    pub(crate) fn abreast(
        self,
        out: &mut Builder,
        runs: &[(ExprId, Vec<ExprId>)],
        length: ExprId,
        order: Order,
    ) -> Vec<Vec<ExprId>> {
        let names: Vec<String> = self.states.iter().map(|it| out[it.var].name.clone()).collect();
        let named = |(_, seeds): &(_, Vec<_>)| names.iter().map(String::as_str).zip(seeds.clone());
        let seeds: Vec<_> = runs.iter().flat_map(named).collect();
        let each = |n: usize| n * names.len()..(n + 1) * names.len();
        let results = out.fold("step", length, order, &seeds, |out, step, held| {
            let mut nexts = Vec::new();
            for (n, &(first, _)) in runs.iter().enumerate() {
                let index = (Formula::new(out).term(first) + step).id;
                nexts.extend(self.at(out, index, &held[each(n)]));
            }
            if order == Order::Any {
                let mut done = Rewritten::new();
                let rule = &mut |arena: &mut Arena, expr| counted_in_floats(arena, expr, step);
                nexts.iter_mut().for_each(|next| *next = out.rewrite(*next, &mut done, rule));
            }
            nexts
        });
        (0..runs.len()).map(|n| results[each(n)].to_vec()).collect()
    }
}

/// An index as a float, from a part that each lane converts once and the `step`, which all share.
fn counted_in_floats(arena: &mut Arena, expr: Expr, step: ExprId) -> Option<ExprId> {
    let Expr::Cast(Type::F64, index) = expr else { return None };
    let mut rest = Affine::of(arena, Some(index).filter(|&id| arena.ty(id) == arena.ty(step))?);
    (rest.terms.remove(&step) == Some(1)).then_some(())?;
    let rest = rest.expr(arena, arena.ty(step));
    let f = Formula::new(arena);
    Some((f.term(rest).cast(Type::F64) + f.term(step).cast(Type::F64)).id)
}

/// The fields of some merges, as the states of a fold that computes their summary.
pub(crate) fn summary<'m>(merges: impl IntoIterator<Item = &'m Merge>) -> Vec<State> {
    let as_state = |field: &Field| State {
        var: field.earlier,
        seed: field.identity,
        next: field.step,
        result: field.later,
    };
    merges.into_iter().flat_map(|merge| &merge.fields).map(as_state).collect()
}

/// All states of the fold after a run whose [`summary`] has these `values`, and whether they can be
/// trusted. Those of other merges stay as they are `held`.
pub(crate) fn apply(
    arena: &mut Arena,
    fold: &Fold,
    merges: &[Merge],
    held: &[ExprId],
    values: &[ExprId],
) -> (Vec<ExprId>, ExprId) {
    let laters = summary(merges).into_iter().map(|field| field.result).zip(values.iter().copied());
    let states = fold.states.iter().map(|state| state.var).zip(held.iter().copied());
    let mut done = arena.bind(states.chain(laters));
    let (mut nexts, mut valid) = (held[..fold.states.len()].to_vec(), arena.constant(true));
    for merge in merges {
        for (&position, &value) in merge.states.iter().zip(&merge.apply) {
            nexts[position] = arena.replace(value, &mut done);
        }
        let own = arena.replace(merge.valid, &mut done);
        valid = (Formula::new(arena).term(valid) & own).id;
    }
    (nexts, valid)
}

/// Runs the steps from `start` to `end` as written, and gives the results.
pub(crate) fn as_written(
    out: &mut Builder,
    fold: &Fold,
    ends: [ExprId; 2],
    seeds: &[ExprId],
) -> Vec<ExprId> {
    over(out, &Fold { merges: Vec::new(), ..fold.clone() }, ends, seeds)
}

/// The same with the fold's own parts or merges.
pub(crate) fn over(
    out: &mut Builder,
    fold: &Fold,
    [start, end]: [ExprId; 2],
    seeds: &[ExprId],
) -> Vec<ExprId> {
    let mut fold = Fold { range: Range { start, end, ..fold.range }, ..fold.clone() };
    fold.states.iter_mut().zip(seeds).for_each(|(state, &seed)| state.seed = seed);
    let copy = out.copy(&[Stmt::Fold(fold)], &mut Rewritten::new());
    let results = copy[0].results().into_iter().map(|var| out.var(var)).collect();
    out.extend(copy);
    results
}

pub(crate) fn seeds(states: &[State]) -> Vec<ExprId> {
    states.iter().map(|state| state.seed).collect()
}

/// Seeds for [`Builder::fold`] that all have one name.
pub(crate) fn named(name: &'static str, seeds: &[ExprId]) -> Vec<(&'static str, ExprId)> {
    seeds.iter().map(|&seed| (name, seed)).collect()
}

/// Evaluates the fold's ends and seeds now, so that they can be used again after a store.
pub(crate) fn pin_start(out: &mut Builder, fold: &mut Fold) {
    let seeds = fold.states.iter_mut().map(|state| &mut state.seed);
    for value in seeds.chain([&mut fold.range.start, &mut fold.range.end]) {
        *value = out.pin("first", *value);
    }
}

/// Evaluates now the loads within `roots` whose places do not change from step to step. They must be
/// in range, and the fold must not store to them.
pub(crate) fn pin_loads(out: &mut Builder, fold: &Fold, roots: &[ExprId]) -> Rewritten {
    let nodes = out.nodes(roots.iter().copied());
    let moving = out.dependents(&nodes, |var| var == fold.range.index || fold.is_state(var));
    let mut pinned = Rewritten::new();
    for id in nodes.into_iter().filter(|id| !moving.contains(id)) {
        if let Expr::Load(buffer, _) = out[id] {
            let name = out[buffer].name.clone();
            pinned.insert(id, out.name(&name, id));
        }
    }
    pinned
}

/// The number of a buffer's elements, as an `i64`, if that can be worked out again.
pub(crate) fn capacity(arena: &mut Arena, buffer: BufferId) -> Option<ExprId> {
    let shape = arena[buffer].shape.clone();
    let formula = Formula::new(arena);
    let count = shape.into_iter().fold(formula.constant(1i64), |count, extent| count * extent).id;
    (!arena.is_volatile(count)).then_some(count)
}

/// A load that gives the first element where `index` is out of range.
pub(crate) fn harmless_load(arena: &mut Arena, buffer: BufferId, index: ExprId) -> Option<ExprId> {
    let count = capacity(arena, buffer)?;
    let formula = Formula::new(arena);
    let index = formula.term(index);
    let is_inside = index.cast(Type::U64).lt(formula.term(count).cast(Type::U64));
    Some(is_inside.select(index, 0).load_from(buffer).id)
}

/// Whether two values have the same bits.
pub(crate) fn same_bits(arena: &mut Arena, a: ExprId, b: ExprId) -> ExprId {
    let formula = Formula::new(arena);
    let (a, b) = (formula.term(a), formula.term(b));
    match a.ty() {
        Type::Bool => a.select(b, !b).id,
        ty => a.bitcast(ty.signed()).equals(b.bitcast(ty.signed())).id,
    }
}
