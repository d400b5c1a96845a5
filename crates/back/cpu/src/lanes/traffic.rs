//! The traffic between memory and a loop that only stores. A light one runs at the speed of memory,
//! and can save some; a heavy one has time to fetch what will be needed next.

use super::{Body, each_vector};
use crate::function::Function;
use crate::helpers::lanes;
use crate::intensity::{self, DISTANT_BYTES, INTERLEAVED, Intensity};
use crate::names::scalar_type;
use foldwork_ir::{BufferId, Expr, ExprId, Parallel, Role, Stmt, Type};
use foldwork_passes::analysis::constant_stride;
use std::collections::BTreeSet;

/// An output this large would push out of the cache whatever could gain from being there.
const STREAMED_BYTES: usize = 8 << 20;

/// A shorter stretch has too many lines that it shares with its neighbours.
const FEWEST_VECTORS: usize = 32;

/// The same for a stretch that must pay for a fence of its own.
const FEWEST_FENCED: usize = 1024;

/// In a shorter stretch, too much of what lies far ahead belongs to another.
const LONG_BYTES: usize = 8 << 10;

/// A light loop over no more than this is written out.
const SHORT_BYTES: usize = 512;

/// More loads than this are mostly of neighbours, which one fetch would serve.
const MOST_FETCHED: usize = 4;

/// So many rows at once are more than the processor follows.
const MANY_ROWS: usize = 8;

/// How far ahead to fetch: enough to hide the memory's delay, and at most.
const NEAR_BYTES: usize = 4 << 10;
const AHEAD_BYTES: usize = 16 << 10;

/// Advances the C variable `next` by as many whole vectors as fit before `end`.
pub(super) fn whole_vectors(
    function: &mut Function,
    each: &Parallel,
    body: &Body,
    next: &str,
    end: &str,
) {
    let nodes = function.unit.arena.nodes_in(&each.body);
    let only_stores =
        each.body.iter().all(|stmt| matches!(stmt, Stmt::Store { .. } | Stmt::Let { .. }));
    let intensity = Intensity::of(&function.unit.arena, &nodes, each.range.index);
    let band = band(function, each);
    let arena = &function.unit.arena;
    let loads = nodes.iter().filter(|&&id| matches!(arena[id], Expr::Load(..))).count();
    let has_fixed_steps =
        |stmt: &Stmt| !matches!(stmt, Stmt::Fold(fold) if arena.as_int(fold.range.end).is_none());
    let is_short = each
        .range
        .constant_length(arena)
        .is_some_and(|n| n as usize * function.width <= SHORT_BYTES);
    let is_from_cache = loads > 0
        && arena.loads(&nodes).iter().all(|&(from, _)| arena[from].role == Role::Temp)
        && each.body.iter().flat_map(Stmt::writes).any(|to| arena[to].role == Role::Output);
    let mut ahead = None;
    match (intensity, only_stores) {
        (_, true) if let Some((row, rows)) = band => {
            let (row, most) = (function.scalar(row), (AHEAD_BYTES / function.width).to_string());
            let distance =
                function.scalar_call("lesser", Type::I64, &[&format!("{rows} * {row}"), &most]);
            ahead = Some(function.temp(scalar_type(Type::I64), distance));
        }
        (Intensity::Light, true) if is_short => function.line("FW_UNROLL"),
        (Intensity::Light, true) => {
            stream(function, each, body, next, end);
            if is_from_cache {
                fetch_near(function, body, next, end);
            }
            function.line("FW_UNROLL_SOME");
        }
        (Intensity::Light, false) if each.body.iter().all(has_fixed_steps) => {
            fetch_far(function, each, body, next, end)
        }
        (_, true) if loads <= MOST_FETCHED => {
            // In a nest, the elements that follow this row are most likely the next row's.
            let most = (AHEAD_BYTES / function.width).to_string();
            let distance =
                function.scalar_call("lesser", Type::I64, &[&format!("{end} - {next}"), &most]);
            ahead = Some(function.temp(scalar_type(Type::I64), distance));
        }
        _ => {}
    }
    if intensity == Intensity::Chained
        && only_stores
        && body.is_contiguous(&mut function.unit.arena)
    {
        let count = format!("{INTERLEAVED} * {}", lanes(function.width));
        function.braces(
            format!("for (; {next} + {count} <= {end}; {next} += {count})"),
            |function| {
                function.lanes.ahead = ahead.clone();
                function.interleave(INTERLEAVED, |function, n| _ = body.nth(function, next, n));
            },
        );
    }
    function.braces(each_vector(function.width, next, end), |function| {
        function.lanes.ahead = ahead;
        body.whole(function, next);
    });
}

/// The length and the number of the rows, if the loop goes along many rows of an input at once. The
/// processor does not foresee that the rows after them come next.
fn band(function: &mut Function, each: &Parallel) -> Option<(ExprId, usize)> {
    let inputs = streams(function, each);
    let arena = &function.unit.arena;
    let loads = arena.loads(&arena.nodes_in(&each.body));
    inputs.into_iter().find_map(|input| {
        let &[_, .., row] = &arena[input].shape[..] else { return None };
        let rows = loads
            .iter()
            .filter(|&&(from, at)| from == input && arena.uses(at, |var| var == each.range.index));
        Some((row, rows.count())).filter(|&(_, rows)| rows >= MANY_ROWS)
    })
}

fn streams(function: &mut Function, each: &Parallel) -> BTreeSet<BufferId> {
    let nodes = function.unit.arena.nodes_in(&each.body);
    intensity::streams(&mut function.unit.arena, &nodes, each.range.index, function.width)
}

/// Where the stretch is short, advances `next` and fetches ahead. It is then the end of a tile's work,
/// and its stores would hold up the next tile.
fn fetch_near(function: &mut Function, body: &Body, next: &str, end: &str) {
    function.braces(format!("if ({end} - {next} < {})", LONG_BYTES / function.width), |function| {
        function.braces(each_vector(function.width, next, end), |function| {
            function.lanes.ahead = Some((NEAR_BYTES / function.width).to_string());
            body.whole(function, next);
        });
    });
}

/// Where the stretch is long and an input large, advances `next` and fetches that far ahead.
fn fetch_far(function: &mut Function, each: &Parallel, body: &Body, next: &str, end: &str) {
    let mut distant = streams(function, each);
    distant.retain(|&input| function.unit.arena[input].shape.len() > 1);
    let Some(input) = distant.first().map(|&input| function.unit.arena[input].clone()) else {
        return;
    };
    let bytes = function.byte_length(&input.shape, input.ty);
    let is_long = format!("{end} - {next} >= {}", LONG_BYTES / function.width);
    let head = format!("if (FW_FETCHES_FAR && {bytes} >= {DISTANT_BYTES} && {is_long})");
    function.braces(head, |function| {
        function.braces(each_vector(function.width, next, end), |function| {
            function.lanes.distant = distant;
            body.whole(function, next);
        });
    });
}

/// Where the output is large, advances `next` by whole vectors that are written past the cache.
/// That saves reading each line first, which is a quarter of the traffic of `z = x + y`.
fn stream(function: &mut Function, each: &Parallel, body: &Body, next: &str, end: &str) {
    let Some((buffer, index)) = only_store(function, each) else { return };
    let (lanes, output) = (lanes(function.width), function.unit.arena[buffer].clone());
    let (name, bytes) =
        (function.unit.buffer(buffer), function.byte_length(&output.shape, output.ty));
    let fewest =
        if function.outermost == Some(each.range.index) { FEWEST_FENCED } else { FEWEST_VECTORS };
    let mut conditions = vec![
        "FW_STREAMS".to_owned(),
        format!("{bytes} >= {STREAMED_BYTES}"),
        format!("{end} - {next} >= {fewest} * {lanes}"),
    ];
    // An output that replaces an input has just been read into the cache.
    let loads = function.unit.arena.loads(&function.unit.arena.nodes_in(&each.body));
    let replaced = function.unit.in_place.iter().filter(|pair| pair.0 == buffer).map(|pair| pair.1);
    let replaced = replaced.filter(|&input| loads.iter().any(|load| load.0 == input));
    conditions.extend(replaced.map(|input| format!("{name} != {}", function.unit.buffer(input))));
    function.braces(format!("if ({})", conditions.join(" && ")), |function| {
        function.braces(format!("for (; {next} < {end}; {next}++)"), |function| {
            function.declare(each.range.index, "const ", next);
            let index = function.scalar(index);
            function.line(format!("if ((uintptr_t)({name} + {index}) % FW_BYTES == 0) break;"));
            function.block(&each.body);
        });
        function.braces(each_vector(function.width, next, end), |function| {
            function.lanes.is_streaming = true;
            function.lanes.distant = streams(function, each);
            body.whole(function, next);
        });
    });
    function.has_streamed = true;
}

/// The loop's one store, if that fills whole vectors of an output that the kernel never reads.
fn only_store(function: &mut Function, each: &Parallel) -> Option<(BufferId, ExprId)> {
    let [Stmt::Store { buffer, index, .. }] = &each.body[..] else { return None };
    let suits = function.unit.unread_outputs.contains(buffer)
        && function.unit.arena[*buffer].ty.bytes() == function.width;
    let arena = &mut function.unit.arena;
    let stride = constant_stride(arena, *index, each.range.index);
    (suits && stride == Some(1)).then_some((*buffer, *index))
}
