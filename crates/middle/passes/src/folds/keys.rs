//! A fold for each group, of the steps whose key names that group, as one fold over all steps.
//!
//! Each step then changes the states of its own group alone, which are kept in tables.

use super::running_tree::RunningTree;
use super::runs::{self, Table};
use crate::analysis::{Effects, Ranges, split_constant};
use foldwork_ir::{
    Arena, BinaryOp, Block, Builder, CompareOp, Expr, ExprId, Fold, Formula, Order, Parallel, Part,
    Range, Rewritten, State, Stmt, Type, UnaryOp, defined_in, tree,
};

/// With fewer groups, a pass on whole vectors for each is quicker.
const LEAST_GROUPS: i64 = 12;

/// Up to this, an `f32` tells all groups apart.
const MOST_GROUPS: i64 = 1 << 23;

pub(super) struct ByKey<'p> {
    groups: &'p Parallel,
    /// Where the fold is in the loop's body.
    place: usize,
    pub(super) fold: &'p Fold,
    /// The only group that a step can change, as an `i64` that may be out of range.
    group: ExprId,
}

impl<'p> ByKey<'p> {
    pub(super) fn of(
        arena: &mut Arena,
        ranges: &mut Ranges,
        groups: &'p Parallel,
    ) -> Option<ByKey<'p>> {
        let (place, fold) =
            groups.body.iter().enumerate().find_map(|(place, stmt)| match stmt {
                Stmt::Fold(fold) if fold.body.is_empty() && fold.exit.is_none() => {
                    Some((place, fold))
                }
                _ => None,
            })?;
        let (own, inner, written) =
            (groups.range.index, defined_in(&groups.body), Effects::of(&groups.body).written);
        let ends = [fold.range.start, fold.range.end, groups.range.start, groups.range.end];
        let nodes = arena.nodes(fold.states.iter().flat_map(|state| [state.seed, state.next]));
        let is_foreign =
            |var| inner.contains(&var) && var != fold.range.index && !fold.is_state(var);
        let suits = arena[own].ty == Type::I64
            && !ends.iter().any(|&end| {
                arena.is_volatile(end) || arena.uses(end, |var| var == own || inner.contains(&var))
            })
            && !nodes.iter().any(|&id| arena.as_var(id).is_some_and(is_foreign))
            && arena.loads(&nodes).iter().all(|(buffer, _)| !written.contains(buffer));
        suits.then_some(())?;
        let group = nodes.iter().find_map(|&test| {
            let (key, matches) = key(arena, test, groups.range)?;
            let is_datum = !arena.uses(key, |var| var == own || fold.is_state(var));
            let mut done = Rewritten::from([(test, arena.constant(!matches))]);
            let mut is_idle = |state: &State| {
                let next = arena.replace(state.next, &mut done);
                keeps(arena, ranges, state, next)
            };
            (is_datum && fold.states.iter().all(&mut is_idle)).then_some(key)
        })?;
        Some(ByKey { groups, place, fold, group })
    }

    pub(super) fn write(&self, out: &mut Builder) {
        let Range { start, end, .. } = self.groups.range;
        let f = Formula::new(out);
        let is_near =
            f.term(start).ge(-MOST_GROUPS) & f.term(end).le(MOST_GROUPS) & f.term(start).lt(end);
        let count = f.term(end) - start;
        let (pays, count) = ((is_near & count.ge(LEAST_GROUPS)).id, count.id);
        let (then, ()) = out.nested(|out| self.in_tables(out, count));
        let then = out.copy(&then, &mut Rewritten::new());
        let otherwise = vec![Stmt::Parallel(self.groups.clone())];
        out.push(Stmt::If { condition: pays, then, otherwise, results: Vec::new() });
    }

    fn in_tables(&self, out: &mut Builder, count: ExprId) {
        let (fold, groups) = (self.fold, self.groups.range);
        let is_tree = |part: &&Part| fold.order == Order::Tree && part.regroups(out);
        let sums: Vec<(usize, ExprId)> =
            fold.parts.iter().filter(is_tree).map(|it| (it.states()[0], it.operand())).collect();
        let others = (0..fold.states.len()).filter(|n| sums.iter().all(|sum| sum.0 != *n));
        let others: Vec<State> = others.map(|n| fold.states[n]).collect();
        let levels = if sums.is_empty() { count } else { levels(out, fold.range) };
        let trees: Vec<RunningTree> = sums
            .iter()
            .map(|&(_, term)| RunningTree::new(out, out.ty(term), count, levels))
            .collect();
        let table = Table::new(out, "group", &others, count);
        let f = Formula::new(out);
        let (own, slot) =
            ((f.var(groups.index) - groups.start).id, f.term(self.group) - groups.start);
        let is_inside =
            (f.term(self.group).ge(groups.start) & f.term(self.group).lt(groups.end)).id;
        let (slot, step) =
            (slot.id, (f.var(fold.range.index) - fold.range.start).cast(Type::I64).id);

        let body = out.nested(|out| table.store(out, own, &runs::seeds(&others))).0;
        let seeding =
            out.copy(&[Stmt::Parallel(Parallel { range: groups, body })], &mut Rewritten::new());
        out.extend(seeding);
        let (update, ()) = out.nested(|out| {
            let held = others.iter().map(|state| state.var).zip(table.load(out, slot));
            let mut done = out.bind(held.chain([(groups.index, self.group)]).collect::<Vec<_>>());
            let nexts: Vec<ExprId> =
                others.iter().map(|state| out.replace(state.next, &mut done)).collect();
            let nexts: Vec<ExprId> = nexts.into_iter().map(|next| out.pin("next", next)).collect();
            table.store(out, slot, &nexts);
            for (tree, &(_, term)) in trees.iter().zip(&sums) {
                let term = out.replace(term, &mut done);
                tree.add(out, slot, step, term);
            }
        });
        let steps = vec![Stmt::when(is_inside, update)];
        out.push(Stmt::Fold(Fold::new(fold.range, Vec::new(), steps, Order::Sequential)));

        let (results, ()) = out.nested(|out| {
            let loaded = others.iter().zip(table.load(out, own));
            out.extend(loaded.map(|(state, value)| Stmt::Let { var: state.result, value }));
            for (tree, &(position, _)) in trees.iter().zip(&sums) {
                let (State { seed, result: var, .. }, total) =
                    (fold.states[position], tree.total(out, own));
                let value = out.binary(BinaryOp::Add, seed, total);
                out.push(Stmt::Let { var, value });
            }
        });
        let mut body: Block = self.groups.body.clone();
        body.splice(self.place..=self.place, results);
        out.push(Stmt::Parallel(Parallel { range: groups, body }));
    }
}

/// For a test that has one outcome for at most one index of `groups`: that index, and that outcome.
fn key(arena: &mut Arena, test: ExprId, groups: Range) -> Option<(ExprId, bool)> {
    let Expr::Compare(op, a, b) = arena[test] else { return None };
    let bound = arena.as_const(b).map(|it| it.as_f64());
    let sides = match (op, arena[a]) {
        (CompareOp::Eq | CompareOp::Ne, Expr::Binary(BinaryOp::Sub, x, y))
            if bound == Some(0.0) =>
        {
            [x, y]
        }
        (CompareOp::Eq | CompareOp::Ne, _) => [a, b],
        (CompareOp::Lt, Expr::Unary(UnaryOp::Abs, apart))
            if bound.is_some_and(|it| it <= 0.5) && arena.ty(a).is_float() =>
        {
            let Expr::Binary(BinaryOp::Sub, x, y) = arena[apart] else { return None };
            [x, y]
        }
        _ => return None,
    };
    [sides, [sides[1], sides[0]]].into_iter().find_map(|[key, group]| {
        let whole = match arena[group] {
            Expr::Cast(ty, whole)
                if ty.bytes() >= 4 && ty != Type::U32 && arena.ty(whole) == Type::I64 =>
            {
                whole
            }
            _ => Some(group).filter(|&id| arena.ty(id) == Type::I64)?,
        };
        let (index, shift) = split_constant(arena, whole);
        (arena.as_var(index) == Some(groups.index) && shift.abs() <= MOST_GROUPS).then_some(())?;
        let f = Formula::new(arena);
        let key = f.term(key);
        let key = if key.ty().is_float() { key.unary(UnaryOp::Round) } else { key };
        Some(((key.cast(Type::I64) - shift).id, op != CompareOp::Ne))
    })
}

/// Whether a step that comes to `next` leaves the state as it is. A sum that starts from anything
/// but -0 never is that, so adding a zero changes nothing.
fn keeps(arena: &Arena, ranges: &mut Ranges, state: &State, next: ExprId) -> bool {
    let is_held = |id| arena.as_var(id) == Some(state.var);
    match arena[next] {
        Expr::Binary(BinaryOp::Add, a, zero)
            if is_held(a) && arena.as_const(zero).is_some_and(|it| it.as_f64() == 0.0) =>
        {
            !ranges.may_be_negative_zero(arena, state.seed) && only_adds(arena, state)
        }
        _ => is_held(next),
    }
}

fn only_adds(arena: &Arena, state: &State) -> bool {
    let nodes = arena.nodes([state.next]);
    let own = arena.dependents(&nodes, |var| var == state.var);
    own.iter().all(|&id| match arena[id] {
        Expr::Select(_, a, b) => own.contains(&a) && own.contains(&b),
        expr => matches!(expr, Expr::Var(_) | Expr::Binary(BinaryOp::Add, ..)),
    })
}

/// How many bits the number of a block of the range may have.
fn levels(out: &mut Builder, range: Range) -> ExprId {
    let (length, most, zero) = (range.length(out), out.constant(64i64), out.constant(0i64));
    out.fold_until("level", most, &[("levels", zero)], |out, level, _| {
        let f = Formula::new(out);
        let levels = f.term(level) + 1;
        (vec![levels.id], ((f.term(length) / tree::BLOCK as i64) >> levels).equals(0).id)
    })[0]
}
