//! Windows that move along the loop that holds them.

use super::line::{Line, Terms};
use super::{LEAST_WIDTH, Window, blocks, even, exposed};
use crate::analysis::{Ranges, is_irregular};
use crate::clean::lets;
use crate::loops::guards::{self, MOST_GUARDS};
use foldwork_ir::{
    Arena, Block, Builder, ExprId, Formula, Kernel, Parallel, Range, Rewritten, Stmt, VarId, Way,
    defined_in,
};

/// A tile of a long loop has at least so many outputs, and is a whole number of teams.
const TILE: i64 = 2048;

/// The width at a radius of 1, where prefixes cost more than the steps do.
const SHORTEST: i64 = 3;

/// A loop with more nodes is divided at a test of its index only for the sake of a window.
const MOST_NODES: usize = 100;

pub(crate) fn run(kernel: &mut Kernel) {
    let mut along = Along { ranges: Ranges::new(kernel), done: Vec::new() };
    let body = std::mem::take(&mut kernel.body);
    along.block(&mut Builder::new(&mut kernel.arena, &mut kernel.body), body, false);
    for states in along.done {
        if !kernel.note_way(states, Way::Window(LEAST_WIDTH)) {
            kernel.remark(
                "A moving window goes along each row, at a cost that does not grow with its width.",
            );
        }
    }
}

/// Whether a loop has such a window.
pub(crate) fn any(arena: &mut Arena, ranges: &mut Ranges, each: &Parallel) -> bool {
    let body = exposed(arena, &each.body);
    !Window::all(arena, ranges, each.range, &body).is_empty()
}

struct Along {
    ranges: Ranges,
    /// The states of each window so far.
    done: Vec<Vec<VarId>>,
}

impl Along {
    fn block(&mut self, out: &mut Builder, stmts: Block, nested: bool) {
        for mut stmt in stmts {
            if let Stmt::Parallel(each) = &stmt
                && let Some(block) = self.rewritten(out, each, nested, MOST_GUARDS)
            {
                out.extend(block);
                continue;
            }
            let is_within = nested || stmt.range().is_some();
            let known = self.done.len();
            for inner in stmt.blocks_mut() {
                *inner = out.nested(|out| self.block(out, std::mem::take(inner), is_within)).0;
            }
            if self.done.len() > known && matches!(stmt, Stmt::Fold(_)) {
                let allocations = allocations(out, &mut stmt);
                out.extend(allocations);
            }
            out.push(stmt);
        }
    }

    fn rewritten(
        &mut self,
        out: &mut Builder,
        each: &Parallel,
        nested: bool,
        guards: usize,
    ) -> Option<Block> {
        let each = Parallel { range: each.range, body: exposed(out, &each.body) };
        (!out.is_volatile(each.range.start) && !out.is_volatile(each.range.end)).then_some(())?;
        let windows = Window::all(out, &mut self.ranges, each.range, &each.body);
        if !windows.is_empty() {
            return Some(out.nested(|out| self.write(out, each, windows, nested)).0);
        }
        if let Some(block) = even::divide(out, &each) {
            return Some(block);
        }
        let is_light = !nested
            && out.nodes_in(&each.body).len() <= MOST_NODES
            && each.range.constant_length(out).is_none();
        let has_fold =
            |stmt: &Stmt| stmt.blocks().into_iter().flatten().any(|it| matches!(it, Stmt::Fold(_)));
        let (guards, whole) = (guards.checked_sub(1)?, Stmt::Parallel(each));
        let parts = guards::divide(out, &mut self.ranges, &whole, |it| is_light || has_fold(it))?;
        let blocks = parts.each_ref().map(|part| match part {
            Stmt::Parallel(part) => self.rewritten(out, part, nested, guards),
            _ => None,
        });
        let is_flat = |part: &Stmt| part.blocks()[0].iter().all(|it| it.blocks().is_empty());
        (blocks.iter().any(Option::is_some) || is_light && parts.iter().all(is_flat))
            .then_some(())?;
        let mut all = Block::new();
        for (block, part) in blocks.into_iter().zip(parts) {
            let block = block.unwrap_or_else(|| vec![part]);
            all.extend(out.copy(&block, &mut Rewritten::new()));
        }
        Some(all)
    }

    fn write(&mut self, out: &mut Builder, each: Parallel, mut windows: Vec<Window>, nested: bool) {
        let (mut pays, mut lines) = (out.constant(true), Vec::new());
        for window in &mut windows {
            let is_row = nested && window.span.is_certain(out, &mut self.ranges);
            let line = Line::of(out, &mut self.ranges, window, is_row);
            let width = window.span.width(out).filter(|_| line == Line::Blocks);
            let f = Formula::new(out);
            let is_wide = width.map_or(f.constant(true), |width| f.term(width).ge(LEAST_WIDTH));
            pays = (is_wide & window.span.holds & pays).id;
            let states = window.fold.states.iter().map(|state| state.var).collect();
            self.done.push(states);
            window.span = window.span.trimmed(out, each.range);
            lines.push(line);
        }
        let mut fast = out.nested(|out| match &windows[..] {
            [window] if lines == [Line::Blocks] && is_plain(out, &each, window) => {
                blocks::write(out, window, each.range, &Terms::Own, &|out, output, summary| {
                    let mut body = each.body.clone();
                    body.splice(window.place..=window.place, window.results(out, summary));
                    // Lanes that only store have their stores transposed.
                    let is_result =
                        |var| window.fold.states.iter().any(|state| state.result == var);
                    lets::inline(out, &mut body, &mut Rewritten::new(), &|_, var, _| {
                        is_result(var)
                    });
                    let mut done = out.bind([(each.range.index, output)]);
                    let body = out.copy(&body, &mut done);
                    out.extend(body);
                });
            }
            _ if nested || windows.iter().any(|window| window.span.from.is_none()) => {
                stretch(out, &each, &windows, &lines);
            }
            _ => in_tiles(out, &each, &windows, &lines),
        });
        if let [window] = &windows[..]
            && lines == [Line::Prefixes]
            && let Some((condition, then)) = self.shortest(out, &each, window)
        {
            fast.0 = vec![Stmt::If { condition, then, otherwise: fast.0, results: Vec::new() }];
        }
        if self.ranges.of(out, pays).only() == Some(true.into()) {
            return out.extend(fast.0);
        }
        let then = out.copy(&fast.0, &mut Rewritten::new());
        let otherwise = even::divide(out, &each).unwrap_or_else(|| vec![Stmt::Parallel(each)]);
        out.push(Stmt::If { condition: pays, then, otherwise, results: Vec::new() });
    }

    /// The loop for a window of [`SHORTEST`] steps, which are written out, and the condition that it
    /// has those.
    fn shortest(
        &mut self,
        out: &mut Builder,
        each: &Parallel,
        window: &Window,
    ) -> Option<(ExprId, Block)> {
        let from = window.span.from.filter(|_| !window.span.is_clamped())?;
        let width = window.span.width(out)?;
        let condition = Formula::new(out).term(width).equals(SHORTEST).id;
        if self.ranges.of(out, condition).high() == 0 {
            return None;
        }
        let mut summary = window.nothing();
        for step in 0..SHORTEST {
            let position = (Formula::new(out).var(each.range.index) + from + step).id;
            let own = window.single(out, position);
            summary = window.join(out, &summary, &own);
        }
        let mut body = each.body.clone();
        body.splice(window.place..=window.place, window.results(out, &summary));
        let each = [Stmt::Parallel(Parallel { range: each.range, body })];
        Some((condition, out.copy(&each, &mut Rewritten::new())))
    }
}

/// Whether all of a loop can run in the lanes that its one window has.
fn is_plain(arena: &Arena, each: &Parallel, window: &Window) -> bool {
    each.body.iter().filter(|stmt| !stmt.blocks().is_empty()).count() == 1
        && !window.span.is_clamped()
        && !is_irregular(arena, each.range.index, &each.body)
}

/// Works out each window for all outputs, and then runs the loop on what they left.
fn stretch(out: &mut Builder, each: &Parallel, windows: &[Window], lines: &[Line]) {
    let mut body = each.body.clone();
    for (window, line) in windows.iter().zip(lines).rev() {
        let summary = line.write(out, window, each.range);
        body.splice(window.place..=window.place, window.results(out, &summary));
    }
    out.push(Stmt::Parallel(Parallel { range: each.range, body }));
}

/// The same for a part of the outputs at a time, so that what the windows leave stays in the cache.
fn in_tiles(out: &mut Builder, each: &Parallel, windows: &[Window], lines: &[Line]) {
    let widths: Vec<ExprId> = windows.iter().filter_map(|it| it.span.width(out)).collect();
    let f = Formula::new(out);
    let (start, end) = (f.term(each.range.start), f.term(each.range.end));
    let count = (end - start).max(1);
    let widest = widths.into_iter().fold(start.like(1), |most, width| most.max(width));
    let team = widest.min(count / blocks::TEAM + 1) * blocks::TEAM;
    let size = (team.like(TILE) / team + 1) * team;
    let [tiles, size] = [start.lt(end).select((count - 1) / size + 1, 0).id, size.id];
    out.parallel("tile", tiles, |out, tile| {
        let f = Formula::new(out);
        let start = f.term(tile) * size + each.range.start;
        let [start, end] = [start.id, ((f.term(each.range.end) - start).min(size) + start).id];
        let range =
            Range { start: out.name("first", start), end: out.name("end", end), ..each.range };
        stretch(out, &Parallel { range, body: each.body.clone() }, windows, lines);
    });
}

/// Takes from a fold the allocations that all its steps can share. Giving a large block back to the
/// system, and asking for it again, costs more than a row does.
fn allocations(arena: &Arena, fold: &mut Stmt) -> Block {
    let (inner, mut taken) = (defined_in(std::slice::from_ref(fold)), Block::new());
    let mut open = fold.blocks_mut();
    while let Some(block) = open.pop() {
        let is_fixed = |&extent: &ExprId| {
            !arena.is_volatile(extent) && !arena.uses(extent, |var| inner.contains(&var))
        };
        taken.extend(block.extract_if(
            ..,
            |stmt| matches!(stmt, Stmt::Alloc(buffer) if arena[*buffer].shape.iter().all(is_fixed)),
        ));
        open.extend(
            block.iter_mut().filter(|stmt| stmt.range().is_none()).flat_map(Stmt::blocks_mut),
        );
    }
    taken
}
