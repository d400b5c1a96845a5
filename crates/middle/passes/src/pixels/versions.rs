//! Chooses the histograms that slide. Where a parameter sets the window's size, the nest gets a
//! version for each way of finding a rank, and only the one that suits the value has any rows.

use super::forms::{Form, Forms};
use super::settle;
use crate::analysis::{Affine, Effects, Ranges};
use foldwork_ir::{
    Arena, BinaryOp, Block, BufferId, Expr, ExprId, Formula, Kernel, Rewritten, Stmt, Type, Value,
    VarId, defined_in, each_stmt,
};
use std::collections::{BTreeMap, HashMap};

/// The most elements in a window that is written out for a network, and the most such versions.
const NETWORK: i128 = 25;
const NETWORKS: usize = 3;

/// The most for which bisection beats sliding.
const BISECTION: i128 = 100;

/// The fewest for which sliding beats a histogram that each pixel builds.
const BUILT: i128 = 9;

/// The most whose counts fit 16 bits.
const NARROW: i128 = 65_535;

/// The most values of a parameter that are told apart.
const MOST_VALUES: i128 = 4096;

struct Version {
    applies: ExprId,
    /// What the variables that set the size are known to be there.
    known: Rewritten,
    slides: bool,
}

/// Rewrites the kernel and gives the buffers that are to slide, if there are any. `plain` has the
/// forms that they take otherwise.
pub(super) fn write(kernel: &mut Kernel, plain: &Forms) -> Option<Vec<BufferId>> {
    let candidates = |kernel: &Kernel, forms: &Forms, stmt: &Stmt| -> Vec<BufferId> {
        let Some(body) = element(stmt) else { return Vec::new() };
        let own = Effects::of(body).allocated;
        kernel
            .arena
            .buffers()
            .map(|it| it.0)
            .filter(|it| own.contains(it) && forms.may_slide(*it))
            .collect()
    };
    let mut ranges = Ranges::new(kernel);
    let mut sizes = HashMap::new();
    for (place, stmt) in kernel.body.iter().enumerate() {
        let buffers = candidates(kernel, plain, stmt);
        let is_built = buffers.iter().any(|&buffer| plain.plan(buffer).form == Form::Memory);
        let size = element(stmt).and_then(|body| window(&mut kernel.arena, body, &buffers));
        let least = if is_built { BUILT } else { BISECTION + 1 };
        if let Some(size) = size.filter(|&size| ranges.of(&kernel.arena, size).high() >= least) {
            sizes.insert(place, (size, buffers, is_built));
        }
    }
    (!sizes.is_empty()).then_some(())?;
    let mut trial = Forms::new(kernel);
    trial.slide(sizes.values().flat_map(|(_, buffers, _)| buffers.clone()));
    let trial = settle(kernel, trial).1;
    // A nest that slides runs a pixel at a time, which costs its other histograms their lanes.
    sizes.retain(|_, (_, buffers, _)| {
        buffers.iter().all(|&it| trial.plan(it).form == Form::Sliding)
    });
    (!sizes.is_empty()).then_some(())?;

    let (mut lets, mut slid) = (HashMap::new(), Vec::new());
    for (place, stmt) in std::mem::take(&mut kernel.body).into_iter().enumerate() {
        if let Stmt::Let { var, value } = stmt {
            lets.insert(var, value);
        }
        let Some(&(size, _, is_built)) = sizes.get(&place) else {
            kernel.body.push(stmt);
            continue;
        };
        let versions = versions(&mut kernel.arena, &mut ranges, &lets, size, is_built);
        if versions.iter().any(|it| it.slides) && versions.iter().any(|it| !it.slides) {
            kernel.remark(format!(
                "The size of the window chooses among the ways below: a histogram slides only where it has over {BISECTION} elements."
            ));
        }
        for Version { applies, mut known, slides } in versions {
            let mut copy = kernel.arena.copy(std::slice::from_ref(&stmt), &mut known);
            if let Some(rows) = copy[0].range_mut() {
                rows.end = kernel.arena.select(applies, rows.end, rows.start);
            }
            slid.extend(slides.then_some(kernel.body.len()));
            kernel.body.extend(copy);
        }
    }
    let forms = Forms::new(kernel);
    Some(
        slid.into_iter()
            .flat_map(|place| candidates(kernel, &forms, &kernel.body[place]))
            .collect(),
    )
}

/// What a nest of rows and columns does for one element.
fn element(stmt: &Stmt) -> Option<&Block> {
    let Stmt::Parallel(rows) = stmt else { return None };
    if let [Stmt::Parallel(columns)] = &rows.body[..] { Some(&columns.body) } else { None }
}

/// The most steps, as an `i64`, of the first loops in `body` that put data into one of the buffers.
fn window(arena: &mut Arena, body: &[Stmt], buffers: &[BufferId]) -> Option<ExprId> {
    let takes_data = |arena: &Arena, stmt: &Stmt| {
        buffers.iter().any(|buffer| stmt.writes().contains(buffer))
            && !arena.loads(&arena.nodes_in(std::slice::from_ref(stmt))).is_empty()
    };
    let (fill, inner) = (body.iter().find(|stmt| takes_data(arena, stmt))?, defined_in(body));
    let mut loops = Vec::new();
    each_stmt(std::slice::from_ref(fill), &mut |stmt| {
        loops.extend(stmt.range().filter(|_| takes_data(arena, stmt)))
    });
    let mut size = arena.constant(1i64);
    for range in loops.into_iter().take(2) {
        let steps = Affine::sum(arena, &[(range.end, 1), (range.start, -1)]);
        let steps = steps.expr(arena, arena[range.index].ty);
        let steps = arena.cast(Type::I64, steps);
        size = arena.binary(BinaryOp::Mul, size, steps);
    }
    // A window that is cut short at the edges is taken to be large.
    let is_uneven = arena.nodes([size]).into_iter().any(|id| match arena[id] {
        Expr::Var(var) => inner.contains(&var),
        expr => matches!(expr, Expr::Load(..) | Expr::Binary(BinaryOp::Min | BinaryOp::Max, ..)),
    });
    Some(if is_uneven { arena.constant(i64::MAX) } else { size })
}

/// `lets` has the kernel's own variables so far.
fn versions(
    arena: &mut Arena,
    ranges: &mut Ranges,
    lets: &HashMap<VarId, ExprId>,
    size: ExprId,
    is_built: bool,
) -> Vec<Version> {
    // Variables that follow from others are put in terms of those.
    let mut derived = Rewritten::new();
    for (&var, &value) in BTreeMap::from_iter(lets) {
        if arena.loads(&arena.nodes([value])).is_empty()
            && !arena.uses(value, |var| !lets.contains_key(&var))
        {
            let (name, value) = (arena.var(var), arena.replace(value, &mut derived.clone()));
            derived.insert(name, value);
        }
    }
    let size = arena.replace(size, &mut derived.clone());
    if let Some(versions) = by_value(arena, ranges, &derived, size, is_built) {
        return versions;
    }
    let f = Formula::new(arena);
    let is_small = f.term(size).le(if is_built { 0 } else { BISECTION as i64 });
    let both = [(is_small.id, false), ((!is_small).id, true)].into_iter();
    let possible = both.filter(|&(applies, _)| ranges.of(arena, applies).high() > 0);
    possible.map(|(applies, slides)| Version { applies, known: Rewritten::new(), slides }).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    /// For this value alone.
    Network(i128),
    Bisection,
    Narrow,
    Wide,
}

/// For a size that grows with one variable, which has few values.
fn by_value(
    arena: &mut Arena,
    ranges: &mut Ranges,
    derived: &Rewritten,
    size: ExprId,
    is_built: bool,
) -> Option<Vec<Version>> {
    let vars: Vec<ExprId> =
        arena.nodes([size]).into_iter().filter(|&id| arena.as_var(id).is_some()).collect();
    let &[var] = &vars[..] else { return None };
    let (ty, (low, high)) = (arena.ty(var), ranges.of(arena, var).ends());
    (ty.is_int() && high - low < MOST_VALUES).then_some(())?;
    let at =
        |n: i128| Some(arena.evaluate(&[size], |_, _| Some(Value::int(ty, n as i64)))?[0].as_int());
    let sizes: Vec<i128> = (low..=high).map(at).collect::<Option<_>>()?;
    sizes.is_sorted().then_some(())?;
    let mut runs: Vec<(Way, [i64; 2])> = Vec::new();
    for (n, size) in (low..).zip(sizes) {
        let way = match size {
            ..=NETWORK if !is_built && runs.len() < NETWORKS => Way::Network(n),
            ..=BISECTION if !is_built => Way::Bisection,
            ..=NARROW => Way::Narrow,
            _ => Way::Wide,
        };
        match runs.last_mut() {
            Some((last, [_, end])) if *last == way => *end = n as i64,
            _ => runs.push((way, [n as i64; 2])),
        }
    }
    let version = |(way, [first, last]): (Way, [i64; 2])| {
        let f = Formula::new(arena);
        let (applies, own) = ((f.term(var).ge(first) & f.term(var).le(last)).id, f.term(var));
        let value = if first == last { own.like(first) } else { own.max(first).min(last) }.id;
        let only = Rewritten::from([(var, value)]);
        let mut known: Rewritten = BTreeMap::from_iter(derived)
            .into_iter()
            .map(|(&name, &id)| (name, arena.replace(id, &mut only.clone())))
            .collect();
        known.extend(only);
        Version { applies, known, slides: matches!(way, Way::Narrow | Way::Wide) }
    };
    Some(runs.into_iter().map(version).collect())
}
