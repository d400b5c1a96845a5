//! A reduction over two or more indices, such as the sum of an image, arrives as a fold that seeds a
//! split fold at every step. A seed joins last, so the inner totals do not depend on it: each outer
//! step gets its totals in parallel, and a short fold joins those.

use crate::analysis::Effects;
use foldwork_ir::{
    Arena, Block, Builder, Expr, Extreme, Formula, Kernel, Note, Order, Parallel, Part, Reduction,
    Rewritten, Stmt, VarId, Way,
};

/// With more rows around it than this, such as the bins of a histogram, a thread for each will do.
const FEW_ROWS: i64 = 4096;

/// With fewer steps than this for each thread, the threads share each inner fold instead.
const STEPS_PER_THREAD: i64 = 4;

/// For a CPU: the totals of a float sum join in order, which keeps its bits.
pub(crate) fn in_order(kernel: &mut Kernel) {
    for stmt in std::mem::take(&mut kernel.body) {
        let mut separator =
            Separator { params: &kernel.params, keeps_bits: true, notes: Vec::new() };
        let Some((range, separated)) =
            stmt.range().zip(separator.separate(&mut kernel.arena, &stmt))
        else {
            kernel.body.push(stmt);
            continue;
        };
        separator.report(&mut kernel.notes);
        let (threads, steps) = (kernel.thread_count(), range.length(&mut kernel.arena));
        let mut out = Builder::new(&mut kernel.arena, &mut kernel.body);
        let has_many = (Formula::new(&mut out).term(threads) * STEPS_PER_THREAD).le(steps).id;
        let [then, otherwise] = [&separated[..], std::slice::from_ref(&stmt)].map(|block| {
            let mut done = Rewritten::new();
            let copy = out.copy(block, &mut done);
            (copy, stmt.results().into_iter().map(|var| done[&out.var(var)]).collect())
        });
        let values = out.branch(has_many, then, otherwise);
        out.extend(
            stmt.results().into_iter().zip(values).map(|(var, value)| Stmt::Let { var, value }),
        );
    }
}

/// For a GPU, which regroups every sum that is not sequential.
pub(crate) fn in_any_order(kernel: &mut Kernel) {
    let mut separator = Separator { params: &kernel.params, keeps_bits: false, notes: Vec::new() };
    separator.block(&mut kernel.arena, &mut kernel.body, None);
    separator.report(&mut kernel.notes);
}

struct Separator<'a> {
    params: &'a [VarId],
    keeps_bits: bool,
    /// The index of each fold that now joins totals, and what is to be said of it.
    notes: Vec<(VarId, Option<Note>)>,
}

impl Separator<'_> {
    /// The block is run by this many `rows`; `None` stands for the kernel's own block.
    fn block(&mut self, arena: &mut Arena, block: &mut Block, rows: Option<i64>) {
        for mut stmt in std::mem::take(block) {
            if let Stmt::Parallel(each) = &mut stmt {
                let rows = each
                    .range
                    .constant_length(arena)
                    .map(|steps| steps.saturating_mul(rows.unwrap_or(1)));
                if rows.is_some_and(|rows| rows <= FEW_ROWS) {
                    self.block(arena, &mut each.body, rows);
                }
            }
            // Within a row, the number of totals must be known before anything runs.
            let is_given = |id| match arena[id] {
                Expr::Var(var) => self.params.contains(&var),
                expr => !matches!(expr, Expr::Load(..)),
            };
            let ends = stmt.range().into_iter().flat_map(|range| [range.start, range.end]);
            let is_sized = rows.is_none() || arena.nodes(ends).into_iter().all(is_given);
            let separated = is_sized.then(|| self.separate(arena, &stmt)).flatten();
            block.extend(separated.unwrap_or(vec![stmt]));
        }
    }

    /// What a fold becomes if its body ends in a fold of reductions, and only that one's seeds
    /// depend on its states.
    fn separate(&mut self, arena: &mut Arena, stmt: &Stmt) -> Option<Block> {
        let Stmt::Fold(outer) = stmt else { return None };
        let (mut outer, mut body) = (outer.clone(), outer.body.clone());
        self.block(arena, &mut body, Some(FEW_ROWS));
        let Stmt::Fold(mut inner) = body.pop()? else { return None };
        let as_reduction =
            |part: &Part| if let Part::Reduction(it) = part { Some(*it) } else { None };
        let reductions: Vec<Reduction> =
            inner.parts.iter().map(as_reduction).collect::<Option<_>>()?;
        let (effects, mut carried) = (Effects::of(&body), Stmt::Fold(outer.clone()).exprs());
        let mut results = Block::new();
        for &Reduction { state, op, term } in &reductions {
            let (identity, seed) = (op.identity(arena.ty(term))?, &mut inner.states[state].seed);
            carried.push(*seed);
            // An extreme may take its seed twice, and its step may rely on a constant one.
            if Extreme::of(op).is_none() || arena.as_const(*seed).is_none() {
                *seed = arena.constant(identity);
            }
        }
        let seeds = carried[carried.len() - reductions.len()..].to_vec();
        let rows = [body, vec![Stmt::Fold(inner.clone())]].concat();
        let reads_state = arena
            .nodes_in(&rows)
            .into_iter()
            .any(|id| arena.as_var(id).is_some_and(|var| outer.is_state(var)));
        let holds_truth = seeds.iter().any(|&seed| arena.ty(seed) == foldwork_ir::Type::Bool);
        if reductions.is_empty()
            || outer.states.is_empty()
            || outer.exit.is_some()
            || reads_state
            || holds_truth
            || !effects.are_local()
            || carried.iter().any(|&id| effects.reach(arena, id))
        {
            return None;
        }

        let mut separated = Block::new();
        let mut out = Builder::new(arena, &mut separated);
        let (steps, mut rows) = (outer.range.length(&mut out), rows);
        let place = (Formula::new(&mut out).var(outer.range.index) - outer.range.start).id;
        for (Reduction { state, op, .. }, seed) in reductions.into_iter().zip(seeds) {
            let (var, like) = (inner.states[state].result, out[inner.states[state].result].clone());
            let buffer = out.alloc(&like.name, like.ty, vec![steps]);
            rows.push(Stmt::Store { buffer, index: place, value: out.var(var) });
            let total = out.load(buffer, place);
            results.push(Stmt::Let { var, value: out.binary(op, seed, total) });
        }
        let rows = out.copy(
            &[Stmt::Parallel(Parallel { range: outer.range, body: rows })],
            &mut Rewritten::new(),
        );
        out.extend(rows);
        outer.body = results;
        let is_held_in_order = self.keeps_bits
            && outer.order == Order::Tree
            && outer.states.iter().any(|state| out.ty(state.seed).is_float());
        if is_held_in_order {
            outer.order = Order::Sequential;
        }
        let index = outer.range.index;
        let mut note = super::split(&mut out, outer, true).filter(|_| !is_held_in_order);
        for (_, way) in note.iter_mut().flat_map(|note| &mut note.groups) {
            if let Way::Split { what, .. } = way {
                *what = "made of the totals of the fold within it".into();
            }
        }
        self.notes.push((index, note.map(Note::Fold)));
        Some(separated)
    }

    /// Puts its notes in place of those on the same folds.
    fn report(self, notes: &mut Vec<Note>) {
        for (index, new) in self.notes {
            let is_old =
                |note: &Note| matches!(note, Note::Fold(fold) if fold.range.index == index);
            let Some(at) = notes.iter().position(is_old) else { continue };
            let remark =
                "The totals of that fold are found side by side, on all threads, and then joined.";
            notes.splice(at..=at, [Note::Remark(remark.into())].into_iter().chain(new));
        }
    }
}
