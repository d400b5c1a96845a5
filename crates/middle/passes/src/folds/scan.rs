//! The class of reductions and selections whose value is needed at every step, or that are tied to
//! states of another class.

use super::runs::{self, Table};
use super::{Found, classify, groups, reduction, segments, selection};
use foldwork_ir::{
    Arena, Builder, ExprId, Fold, Formula, Merge, OnNan, Order, Part, Reason, Stmt, Type,
};

/// The fewest steps that a thread takes of a scan in lanes.
const LEAST_PIECE: i64 = 1 << 20;

pub(super) fn derive(arena: &mut Arena, fold: &Fold) -> Result<Found, Option<Reason>> {
    let parts = classify::recognise(arena, fold);
    // A selection that a NaN disturbs has a summary of five steps, which costs more than it gains.
    let is_heavy = |part: &Part| matches!(part, Part::Selection(it) if it.on_nan == OnNan::Rerun);
    if parts.iter().flat_map(Part::states).count() < fold.states.len() || parts.iter().any(is_heavy)
    {
        return Err(None);
    }
    let merges = parts.iter().map(|part| merge_of(arena, fold, part, fold.range.start));
    Ok(Found { what: "a scan", merges: merges.collect::<Option<_>>().ok_or(None)? })
}

/// A part in plain expressions. The position of a step counts from the index `origin`.
pub fn merge_of(arena: &mut Arena, fold: &Fold, part: &Part, origin: ExprId) -> Option<Merge> {
    match part {
        Part::Reduction(part) => Some(reduction::merge(arena, fold, part)),
        Part::Selection(part) => {
            Some(selection::Kept::new(arena, fold, part)?.merge(arena, fold, origin))
        }
    }
}

/// The merges of a scan that is light enough to be worked out among the lanes of a vector, each
/// after those whose states it reads. The fold must [suit](super::segments::suit) segments.
pub(crate) fn in_lanes(arena: &mut Arena, fold: &Fold) -> Option<Vec<Merge>> {
    let mut merges = Vec::new();
    for group in groups::of(arena, fold) {
        group.merges_in(fold.order).then_some(())?;
        merges.extend(group.found?.merges);
    }
    let fold = Fold { merges, ..fold.clone() };
    (is_in_lanes(arena, &fold) && !groups::compensates(arena, &fold)).then_some(fold.merges)
}

/// Whether its merges are those of such a scan: totals and records, in which no lane holds a truth value.
pub(super) fn is_in_lanes(arena: &Arena, fold: &Fold) -> bool {
    let is_light = |merge: &Merge| {
        merge.fields.len() == merge.states.len()
            && merge.fields.iter().all(|field| arena.ty(field.identity) != Type::Bool)
    };
    let loads = arena.loads(&arena.nodes_in(&[Stmt::Fold(fold.clone())]));
    !fold.body.is_empty()
        && fold.merges.iter().all(is_light)
        && loads.iter().all(|&(_, index)| !arena.uses(index, |var| fold.is_state(var)))
}

/// Gives each thread a piece of a long scan in lanes. The totals of the pieces are found first, which
/// takes a second pass over the inputs, and so pays only where the outputs must come from memory too.
pub(super) fn share(out: &mut Builder, mut fold: Fold, threads: ExprId) {
    let summary = runs::summary(&fold.merges);
    let mut totals = Fold::new(fold.range, summary.clone(), Vec::new(), fold.order);
    totals.parts = classify::recognise(out, &totals);
    let is_exact = fold.merges.iter().all(|merge| merge.exact);
    let is_split = totals.parts.iter().flat_map(Part::states).count() == summary.len();
    if !is_exact || !is_split || segments::stages(out, &fold).len() > 1 {
        return out.push(Stmt::Fold(fold));
    }
    runs::pin_start(out, &mut fold);
    let length = fold.range.length(out);
    let f = Formula::new(out);
    let (length, start) = (f.term(length), f.term(fold.range.start));
    let pieces = (length / LEAST_PIECE).min(threads).max(1);
    let [pieces, earlier, size] = [pieces, pieces - 1, length / pieces / 64 * 64].map(|it| it.id);
    let ty = start.ty();
    let first = |arena: &mut Arena, piece: ExprId| {
        let f = Formula::new(arena);
        let next = ((f.term(piece) + 1) * size).cast(ty) + fold.range.start;
        let end = f.term(piece).lt(earlier).select(next, fold.range.end);
        [((f.term(piece) * size).cast(ty) + fold.range.start).id, end.id]
    };
    let [entries, exits] =
        ["entry", "exit"].map(|name| Table::new(out, name, &fold.states, pieces));
    let seeds = runs::named("merged", &runs::seeds(&fold.states));
    let last = out.fold("piece", earlier, Order::Sequential, &seeds, |out, piece, held| {
        entries.store(out, piece, held);
        let ends = first(out, piece);
        let values = runs::over(out, &totals, ends, &runs::seeds(&summary));
        runs::apply(out, &fold, &fold.merges, held, &values).0
    });
    entries.store(out, earlier, &last);
    out.parallel("piece", pieces, |out, piece| {
        let (ends, seeds) = (first(out, piece), entries.load(out, piece));
        let results = runs::over(out, &fold, ends, &seeds);
        exits.store(out, piece, &results);
    });
    let results = fold.states.iter().zip(exits.load(out, earlier));
    out.extend(results.map(|(state, value)| Stmt::Let { var: state.result, value }));
}
