//! Vectorises a parallel loop: each lane runs one iteration.
//!
//! The body is written twice. The *fast* copy takes whole vectors, and only in the loop's interior,
//! where no index needs clamping. The *general* copy takes what is left. In an
//! [irregular](is_irregular) loop it too has lanes; in any other, only if all
//! its accesses are contiguous.

mod body;
mod traffic;
mod transposed;

use crate::function::{Function, Unit};
use crate::helpers::{WIDEST_VECTOR, lanes};
use crate::intensity::Intensity;
use crate::names::scalar_type;
use body::Body;
use foldwork_ir::{Arena, BinaryOp, BufferId, Expr, Parallel, Stmt, Type};
use foldwork_passes::analysis::{Interior, hoistable, is_irregular};

/// A body gets no fast copy if it has more nodes than this, and so many for each load that could
/// gain. The copy would double the C compiler's time, and save next to nothing.
const LARGE_BODY: usize = 500;
const NODES_PER_LOAD: usize = 40;

/// Runs the iterations from `start` to `end`.
pub(crate) fn run(function: &mut Function, each: &Parallel, start: &str, end: &str) {
    let index = each.range.index;
    let is_irregular = is_irregular(&function.unit.arena, index, &each.body);
    let general = Body::new(&function.unit.arena, each, is_irregular);
    let fits = function.fit_width(|trial| general.whole(trial, start));
    if fits.is_none() {
        return function.count(index, start, end, |function| function.block(&each.body));
    }
    function.braces("", |function| {
        let hoists_all = is_irregular || each.body.iter().all(|stmt| stmt.blocks().is_empty());
        for id in hoistable(&function.unit.arena, index, &each.body) {
            // The C compiler moves the rest itself, but not what it thinks could trap.
            let divides =
                matches!(function.unit.arena[id], Expr::Binary(BinaryOp::Div | BinaryOp::Rem, ..));
            if hoists_all || divides {
                function.value(id);
            }
        }
        if is_irregular {
            irregular(function, each, &general, start, end);
        } else {
            let next = function.unit.fresh("next");
            function.line(format!("{} {next} = {start};", scalar_type(Type::I64)));
            let is_contiguous = general.is_contiguous(&mut function.unit.arena);
            if is_contiguous || !may_repeat(function, each) {
                traffic::whole_vectors(function, each, &general, &next, end);
            } else {
                // The last vector overlaps the one before it.
                let count = lanes(function.width);
                function.braces(format!("for (;; {next} = {end} - {count})"), |function| {
                    traffic::whole_vectors(function, each, &general, &next, end);
                    function.line(format!("if ({next} >= {end} || {next} == {start}) break;"));
                });
            }
            if is_contiguous && !is_light_update(function, each) {
                half_vector(function, each, &general, &next, end);
                function.braces(format!("if ({next} < {end})"), |function| {
                    _ = general.some(function, &next, end)
                });
            } else {
                function.count(index, &next, end, |function| function.block(&each.body));
            }
        }
    });
}

fn irregular(function: &mut Function, each: &Parallel, general: &Body, start: &str, end: &str) {
    let unit = &mut *function.unit;
    let (next, has_fast_copy) = (unit.fresh("next"), !is_large(&unit.arena, each));
    let interior = Interior::of(&mut unit.arena, &mut unit.ranges, each).filter(|_| has_fast_copy);
    let ends = interior.as_ref().map(|interior| {
        let (first, last) = (function.scalar(interior.start), function.scalar(interior.end));
        let last = function.scalar_call("lesser", Type::I64, &[&last, end]);
        (first, function.temp(scalar_type(Type::I64), last))
    });
    function.braces(format!("for (int64_t {next} = {start}; {next} < {end};)"), |function| {
        if let Some((interior, (first, last))) = interior.as_ref().zip(ends) {
            let fast = Body::new(&function.unit.arena, &interior.each, true);
            function.braces(format!("if ({next} >= {first})"), |function| {
                whole_vectors(function, &fast, &next, &last);
                half_vector(function, each, &fast, &next, &last);
            });
        } else if has_fast_copy {
            whole_vectors(function, general, &next, end);
            half_vector(function, each, general, &next, end);
        }
        if has_fast_copy {
            function.line(format!("if ({next} == {end}) break;"));
        }
        if function.fit_width(|trial| general.partial(trial, &next, end)).is_some() {
            general.partial(function, &next, end);
            function.line(format!("{next} += {};", lanes(function.width)));
        } else {
            function.declare(each.range.index, "const ", &format!("{next}++"));
            function.block(&each.body);
        }
    });
}

/// Advances the C variable `next` by as many whole vectors as fit before `end`.
fn whole_vectors(function: &mut Function, body: &Body, next: &str, end: &str) {
    if function.fit_width(|trial| body.whole(trial, next)).is_some() {
        function.braces(each_vector(function.width, next, end), |function| {
            _ = body.whole(function, next)
        });
    }
}

/// Ends a loop that is known to leave half of the widest vector. A mask would do, but a load must
/// wait for a masked store to reach the cache.
fn half_vector(function: &mut Function, each: &Parallel, body: &Body, next: &str, end: &str) {
    let Some(length) = each.range.constant_length(&function.unit.arena) else { return };
    let Some(()) = function.fit_width(|trial| body.whole(trial, next)) else { return };
    let width = function.width;
    let whole = (WIDEST_VECTOR / width) as i64;
    if width < Type::I64.bytes() && length % whole == whole / 2 {
        function.width = 2 * width;
        function
            .braces(each_vector(2 * width, next, end), |function| _ = body.whole(function, next));
        function.width = width;
    }
}

/// Whether an iteration that runs twice stores the same again.
fn may_repeat(function: &Function, each: &Parallel) -> bool {
    let Unit { arena, in_place, .. } = &*function.unit;
    let loads = arena.loads(&arena.nodes_in(&each.body));
    each.body.iter().flat_map(Stmt::writes).all(|written| {
        loads.iter().all(|&(read, _)| read != written && !in_place.contains(&(written, read)))
    })
}

/// Whether a loop does little but update memory, which its next run may read again at once.
/// That load would wait for a masked store to reach the cache.
fn is_light_update(function: &Function, each: &Parallel) -> bool {
    let (arena, index) = (&function.unit.arena, each.range.index);
    let nodes = arena.nodes_in(&each.body);
    let is_update = |stmt: &Stmt| matches!(*stmt, Stmt::Store { buffer, index, .. } if arena.loads(&nodes).contains(&(buffer, index)));
    function.width >= Type::F32.bytes()
        && each.body.iter().any(is_update)
        && Intensity::of(arena, &nodes, index) == Intensity::Light
}

/// The head of a loop that advances `next` by whole vectors.
fn each_vector(width: usize, next: &str, end: &str) -> String {
    format!("for (; {next} + {0} <= {end}; {next} += {0})", lanes(width))
}

fn is_large(arena: &Arena, each: &Parallel) -> bool {
    let nodes = arena.nodes_in(&each.body);
    let is_image = |buffer: BufferId| arena[buffer].shape.len() > 1;
    let loads =
        nodes.iter().filter(|&&id| matches!(arena[id], Expr::Load(from, _) if is_image(from)));
    nodes.len() > LARGE_BODY.max(NODES_PER_LOAD * loads.count())
}
