//! What each statement needs, and where along the axis it reads and writes.

use super::along::Along;
use super::{Axis, Outcome};
use crate::analysis::{Affine, Extent, Ranges, accesses};
use foldwork_ir::{Arena, BinaryOp, BufferId, Expr, ExprId, Range, Stmt, VarId, each_stmt};
use std::collections::HashSet;

/// Of a statement that runs as a whole, or of the results of a branch that does not.
#[derive(Default)]
pub(super) struct Facts {
    pub(super) along: Option<Along>,
    pub(super) needs: HashSet<VarId>,
    pub(super) gives: Vec<VarId>,
    pub(super) touches: Vec<Touch>,
    /// What follows it may rely on it.
    pub(super) is_requirement: bool,
    /// It uses the size, other than to keep an index below it.
    pub(super) needs_length: bool,
    /// It keeps these below the size. Until the last piece, the size is taken to end with what has come.
    pub(super) limited: Vec<Place>,
}

pub(super) struct Touch {
    pub(super) buffer: BufferId,
    pub(super) writes: bool,
    /// If the buffer has the axis.
    pub(super) place: Option<Place>,
}

/// The least and the greatest of some positions, by what they count from.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Start([i64; 2]),
    Index([i64; 2]),
    Size([i64; 2]),
}

/// In the order of the text.
pub(super) fn of(
    arena: &mut Arena,
    ranges: &mut Ranges,
    axis: &Axis,
    body: &[Stmt],
) -> Outcome<Vec<Facts>> {
    let mut all = Vec::new();
    for stmt in body.iter().filter(|stmt| !matches!(stmt, Stmt::Alloc(_))) {
        if !axis.is_open(arena, stmt) {
            all.push(whole(arena, ranges, axis, stmt)?);
            continue;
        }
        let vars = |arena: &Arena, roots: Vec<ExprId>| {
            roots.into_iter().filter_map(|id| arena.as_var(id)).collect::<Vec<_>>()
        };
        let condition = vars(arena, stmt.exprs()[..1].to_vec());
        for block in stmt.blocks() {
            let mut inner = of(arena, ranges, axis, block)?;
            inner.iter_mut().for_each(|facts| facts.needs.extend(&condition));
            all.extend(inner);
        }
        let needs = vars(arena, stmt.exprs()).into_iter().collect();
        all.push(Facts { needs, gives: stmt.results(), ..Facts::default() });
    }
    Ok(all)
}

fn whole(arena: &mut Arena, ranges: &mut Ranges, axis: &Axis, stmt: &Stmt) -> Outcome<Facts> {
    let (stmts, along, size) =
        (std::slice::from_ref(stmt), axis.along(arena, stmt), arena.var(axis.length));
    // Added to a position, this leaves its distance from that of the step.
    let index = stmt.range().zip(along);
    let index = index.map(|(range, along)| (arena.var(range.index), -i128::from(along.stride)));
    let (mut loops, mut roots, mut stores): (Vec<Range>, _, _) =
        (Vec::new(), Vec::new(), Vec::new());
    each_stmt(stmts, &mut |inner| {
        loops.extend(inner.range());
        roots.extend(inner.exprs());
        match *inner {
            Stmt::Store { buffer, index, .. } => stores.push((buffer, index)),
            Stmt::Alloc(buffer) => roots.extend(&arena[buffer].shape),
            _ => {}
        }
    });
    // The end of a loop along the axis is not a use of the size.
    roots.drain(..if along.is_some() { 2 } else { 0 });

    let (written, mut touches) = (stmt.writes(), Vec::new());
    let mut extent = Extent { arena, ranges, loops: &loops };
    for (buffer, position) in accesses(arena, stmts) {
        let mut place = None;
        if axis.cut.contains_key(&buffer) {
            let found = axis
                .subscript(arena, buffer, position)
                .and_then(|at| locate(&mut extent, at, index, size));
            let why = || {
                format!(
                    "it reaches to any distance along `{}`, at {}",
                    arena[buffer].name,
                    arena.show(position)
                )
            };
            place = Some(found.ok_or_else(why)?);
        }
        touches.push(Touch { buffer, writes: stores.contains(&(buffer, position)), place });
    }
    for &buffer in written.iter().filter(|&&buffer| stores.iter().all(|store| store.0 != buffer)) {
        if axis.cut.contains_key(&buffer) {
            return Err(format!("it sorts `{}`", arena[buffer].name));
        }
        touches.push(Touch { buffer, writes: true, place: None });
    }

    let (mut limited, mut needs_length, mut seen) = (Vec::new(), false, HashSet::new());
    while let Some(id) = roots.pop() {
        needs_length |= id == size;
        let mut operands: Vec<ExprId> = arena[id].operands().collect();
        match arena[id] {
            Expr::Subscript(..) => _ = operands.remove(1),
            Expr::Compare(_, a, b) | Expr::Binary(BinaryOp::Min, a, b) if arena.is_index(a) => {
                for (limit, other) in [(a, b), (b, a)] {
                    // How far the other side is beyond the limit, were the size 0.
                    let mut rest = Affine::sum(arena, &[(other, 1), (limit, -1)]);
                    if rest.terms.remove(&size) != Some(-1) {
                        continue;
                    }
                    let from = |origin: Option<(ExprId, i128)>| {
                        let parts = rest.terms.iter().map(|(&atom, &n)| (atom, n)).chain(origin);
                        Some([(extent.of(&Vec::from_iter(parts))[1]? + rest.constant) as i64; 2])
                    };
                    let [from_start, from_index] = [None, index].map(from);
                    if let Some(place) =
                        from_start.map(Place::Start).or(from_index.map(Place::Index))
                    {
                        limited.push(place);
                        operands = rest.terms.into_keys().collect();
                    }
                }
            }
            _ => {}
        }
        roots.extend(operands.into_iter().filter(|&operand| seen.insert(operand)));
    }
    let needs = arena.nodes_in(stmts).into_iter().filter_map(|id| arena.as_var(id)).collect();
    let is_requirement = matches!(stmt, Stmt::Require(_));
    Ok(Facts {
        along,
        needs,
        gives: stmt.results(),
        touches,
        is_requirement,
        needs_length,
        limited,
    })
}

/// A position, from the `index` of its loop along the axis if it is within one.
fn locate(
    extent: &mut Extent,
    position: ExprId,
    index: Option<(ExprId, i128)>,
    size: ExprId,
) -> Option<Place> {
    let mut from = |origin: ExprId, multiple| {
        let [least, most] = extent.of(&[(position, 1), (origin, multiple)]);
        Some([least? as i64, most? as i64])
    };
    match index {
        Some((index, multiple)) => from(index, multiple).map(Place::Index),
        None => from(size, 0).map(Place::Start).or_else(|| from(size, -1).map(Place::Size)),
    }
}
