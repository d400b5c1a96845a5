//! Forms for lines that lie side by side in memory, as the columns of a matrix do. A *panel* of them
//! advances together, so that memory is read along its rows.
//!
//! The pass `tiles` does that for long folds of plain steps over adjacent columns. These forms take
//! what it would leave to run down one column at a time, or would spend too much on.

use super::LONGEST_EXACT;
use super::address::Source;
use super::nest::{Nest, Pack};
use super::status::has_loads;
use foldwork_ir::{
    Arena, Block, BufferId, Builder, ExprId, Fold, Formula, Order, Part, Range, State, Stmt, Term,
    Type, each_stmt, tree,
};
use foldwork_passes::analysis::is_irregular;

/// The most lines in a panel. Panels are narrower where that gives each thread one.
const WIDEST: i64 = 2048;
const NARROWEST: i64 = 16;

/// The elements of a packed input that are in hand at once.
const PACKED: i64 = 1 << 15;

/// The most rows that a short sum reads at once, since at some strides they share a set of each cache.
const STREAMS: i64 = 8;

/// The most nodes in the term of a short sum, which is written out for each of those rows.
const LIGHT: usize = 16;

/// Between rows of cells, so that they do not share the sets of a cache.
const PADDING: i64 = 16;

struct Panel<'a> {
    nest: &'a Nest,
    /// The indices of the outer loops over the lines.
    outer: &'a [ExprId],
    /// Its first line, their number, and the distance between rows of cells.
    first: ExprId,
    width: ExprId,
    pitch: ExprId,
}

impl Panel<'_> {
    /// Rows that have a cell for each line.
    fn cells(&self, out: &mut Builder, ty: Type, rows: ExprId) -> BufferId {
        out.alloc("cells", ty, vec![rows, self.pitch])
    }

    fn cell(&self, arena: &mut Arena, row: ExprId, column: ExprId) -> ExprId {
        (Formula::new(arena).term(row) * self.pitch + column).id
    }

    fn line(&self, arena: &mut Arena, column: ExprId) -> Vec<ExprId> {
        [self.outer, &[(Formula::new(arena).term(self.first) + column).id]].concat()
    }

    /// `write` makes the statements for one line, as if that were all there is.
    fn each_line(&self, out: &mut Builder, write: impl FnOnce(&mut Builder, ExprId)) {
        out.parallel("line", self.width, |out, column| {
            let (body, ()) = out.nested(|out| write(out, column));
            let line = self.line(out, column);
            self.nest.line(out, body, &line, &[]);
        });
    }
}

impl Nest {
    /// Writes the innermost loop over the lines in one of these forms, or gives `stage` back.
    pub(super) fn in_panels(
        &self,
        out: &mut Builder,
        stage: Block,
        outer: &[ExprId],
    ) -> Option<Block> {
        let widest = out.constant(WIDEST);
        if let [Stmt::Fold(fold), rest @ ..] = &stage[..]
            && fold.exit.is_none()
            && !has_loads(out, [fold.range.start, fold.range.end])
        {
            if let Some((term, most)) = self.short_sum(out, fold) {
                if most <= LONGEST_EXACT {
                    return Some([&[written_out(out, fold, term, most)], rest].concat());
                }
                let rounds = most.div_ceil(tree::lanes(out.ty(term))) as i64;
                let write =
                    |out: &mut Builder, panel: &Panel| sum(out, panel, fold, term, rounds, rest);
                self.panels(out, outer, widest, write);
                return None;
            }
            if is_uneven(out, fold) {
                self.panels(out, outer, widest, |out, panel| in_step(out, panel, fold, rest));
                return None;
            }
        }
        let sources = self.worth_packing(out, &stage);
        if sources.is_empty() {
            return Some(stage);
        }
        let formula = Formula::new(out);
        let longest = sources.iter().fold(formula.constant(1i64), |most, it| most.max(it.extent()));
        let widest = ((longest.like(PACKED / NARROWEST) / longest).max(1) * NARROWEST).id;
        self.panels(out, outer, widest, |out, panel| packed(out, panel, stage, &sources));
        None
    }

    fn panels(
        &self,
        out: &mut Builder,
        outer: &[ExprId],
        widest: ExprId,
        write: impl FnOnce(&mut Builder, &Panel),
    ) {
        let formula = Formula::new(out);
        let count = formula.term(self.counts[outer.len()]);
        let threads = self.threads.filter(|_| outer.is_empty()).unwrap_or(count.like(1).id);
        let size = (((count - 1).max(0) / threads / NARROWEST + 1) * NARROWEST).min(widest);
        let (panels, pitch) = (((count + size - 1) / size).id, (size + PADDING).id);
        let (count, size) = (count.id, size.id);
        out.parallel("panel", panels, |out, panel| {
            let formula = Formula::new(out);
            let first = formula.term(panel) * size;
            let (width, first) = ((formula.term(count) - first).min(size).id, first.id);
            write(out, &Panel { nest: self, outer, first, width, pitch });
        });
    }

    /// The term of a lone sum in tree order, and the most steps that it takes, if that is known and few.
    fn short_sum(&self, arena: &mut Arena, fold: &Fold) -> Option<(ExprId, usize)> {
        let [Part::Reduction(reduction)] = fold.parts[..] else { return None };
        let is_tree = fold.order == Order::Tree && fold.regroups(arena);
        let mut short = self.sources.iter().filter_map(|source| source.short);
        let (_, most) = short.find(|&(length, _)| length == fold.range.end)?;
        let rounds = most.div_ceil(tree::lanes(arena.ty(reduction.term))) as i64;
        (is_tree
            && arena.as_int(fold.range.start) == Some(0)
            && rounds <= STREAMS
            && arena.nodes([reduction.term]).len() <= LIGHT)
            .then_some((reduction.term, most))
    }

    fn worth_packing(&self, arena: &Arena, stage: &[Stmt]) -> Vec<&Source> {
        let mut loads = Vec::new();
        each_stmt(stage, &mut |stmt| {
            if matches!(stmt, Stmt::Fold(fold) if fold.exit.is_none()) {
                loads.extend(arena.loads(&arena.nodes_in(std::slice::from_ref(stmt))));
            }
        });
        let is_folded = |source: &Source| loads.iter().any(|load| load.0 == source.buffer);
        self.sources.iter().filter(|source| source.is_packed && is_folded(source)).collect()
    }
}

/// Whether it runs in order, and branches or clamps an index.
fn is_uneven(arena: &Arena, fold: &Fold) -> bool {
    let branches = !fold.body.iter().all(|stmt| matches!(stmt, Stmt::Store { .. }));
    fold.parts.is_empty()
        && fold.states.iter().all(|state| arena.ty(state.seed) != Type::Bool)
        && (branches || is_irregular(arena, fold.range.index, &[Stmt::Fold(fold.clone())]))
}

/// Every line takes a step before any takes another. `rest` follows the fold.
fn in_step(out: &mut Builder, panel: &Panel, fold: &Fold, rest: &[Stmt]) {
    let one = out.constant(1i64);
    let cells: Vec<BufferId> =
        fold.states.iter().map(|state| panel.cells(out, out.ty(state.seed), one)).collect();
    panel.each_line(out, |out, column| {
        cells
            .iter()
            .zip(&fold.states)
            .for_each(|(&cells, state)| out.store(cells, column, state.seed));
    });
    let length = fold.range.length(out);
    out.serial("step", length, |out, step| {
        panel.each_line(out, |out, column| {
            let formula = Formula::new(out);
            let first = formula.term(fold.range.start);
            let mut values =
                vec![(fold.range.index, (first + formula.term(step).cast(first.ty())).id)];
            for (state, &cells) in fold.states.iter().zip(&cells) {
                let held = out.load(cells, column);
                values.push((state.var, out.pin("held", held)));
            }
            let mut done = out.bind(values);
            let body = out.copy(&fold.body, &mut done);
            out.extend(body);
            for (state, &cells) in fold.states.iter().zip(&cells) {
                let next = out.replace(state.next, &mut done);
                out.store(cells, column, next);
            }
        });
    });
    panel.each_line(out, |out, column| {
        for (state, &cells) in fold.states.iter().zip(&cells) {
            let value = out.load(cells, column);
            out.push(Stmt::Let { var: state.result, value });
        }
        out.extend(rest.iter().cloned());
    });
}

/// Defines the result of a sum of just so many steps, each of which has a lane of the tree to itself.
fn written_out(arena: &mut Arena, fold: &Fold, term: ExprId, steps: usize) -> Stmt {
    let index = fold.range.index;
    let at = |step: usize| {
        let step = arena.int(arena[index].ty, step as i64);
        arena.substitute(term, &[(index, step)])
    };
    let terms = (0..steps).map(at).collect();
    let (State { seed, result, .. }, total) = (fold.states[0], halved(arena, terms));
    Stmt::Let { var: result, value: (Formula::new(arena).term(seed) + total).id }
}

/// Joins lanes as the tree does.
fn halved(arena: &mut Arena, mut sums: Vec<ExprId>) -> ExprId {
    let formula = Formula::new(arena);
    while sums.len() > 1 {
        let upper = sums.split_off(sums.len().next_power_of_two() / 2);
        sums.iter_mut().zip(upper).for_each(|(sum, other)| *sum = (formula.term(*sum) + other).id);
    }
    sums[0]
}

/// A sum in which the tree's first lane takes `rounds` steps. The lanes that the
/// first halvings join are summed in registers, and only their totals go through cells.
fn sum(out: &mut Builder, panel: &Panel, fold: &Fold, term: ExprId, rounds: i64, rest: &[Stmt]) {
    let (ty, length) = (out.ty(term), fold.range.length(out));
    let (lanes, held) = (tree::lanes(ty) as i64, 1i64 << (STREAMS / rounds).ilog2());
    // Lanes that no step reaches hold -0, which changes no sum.
    let formula = Formula::new(out);
    let sizes = (0..(lanes / held).ilog2()).map(|power| 1i64 << power);
    let groups = sizes.rfold(formula.constant(lanes / held), |groups, size| {
        groups.unless(formula.term(length).le(size * held), size)
    });
    let groups = if rounds > 1 { out.constant(lanes / held) } else { groups.id };
    let cells = panel.cells(out, ty, groups);
    out.serial("lane", groups, |out, group| {
        panel.each_line(out, |out, column| {
            let sums: Vec<ExprId> = (0..held)
                .map(|n| {
                    let first = (Formula::new(out).term(groups) * n + group).id;
                    lane_sum(out, fold, term, first, rounds)
                })
                .collect();

            let (index, total) = (panel.cell(out, group, column), halved(out, sums));
            out.store(cells, index, total);
        });
    });
    let joins = (Formula::new(out).term(groups) - 1).id;
    out.serial("join", joins, |out, join| {
        // From the last lane down, each joins the one that lacks its highest bit.
        let formula = Formula::new(out);
        let upper = formula.term(joins) - join;
        let (lower, upper) = ((upper - highest_bit(upper, lanes / held)).id, upper.id);
        out.parallel("line", panel.width, |out, column| {
            let [lower, upper] = [lower, upper].map(|row| panel.cell(out, row, column));
            let formula = Formula::new(out);
            let value =
                (formula.term(lower).load_from(cells) + formula.term(upper).load_from(cells)).id;
            out.store(cells, lower, value);
        });
    });
    panel.each_line(out, |out, column| {
        let (State { seed, result, .. }, formula) = (fold.states[0], Formula::new(out));
        let value = (formula.term(seed) + formula.term(column).load_from(cells)).id;
        out.push(Stmt::Let { var: result, value });
        out.extend(rest.iter().cloned());
    });
}

/// The total of the lane whose first step is `first`. Its last may lie past the end.
fn lane_sum(arena: &mut Arena, fold: &Fold, term: ExprId, first: ExprId, rounds: i64) -> ExprId {
    let (ty, Range { index, end, .. }) = (arena.ty(term), fold.range);
    (0..rounds).fold(arena.float(ty, -0.0), |sum, round| {
        let formula = Formula::new(arena);
        let (step, is_last) =
            (formula.term(first) + round * tree::lanes(ty) as i64, round + 1 == rounds);
        let is_past = if is_last { step.ge(end).id } else { formula.constant(false).id };
        let step = if is_last { step.min(formula.term(end) - 1).id } else { step.id };
        let own = arena.substitute(term, &[(index, step)]);
        let formula = Formula::new(arena);
        let own = formula.term(own).unless(formula.term(is_past), -0.0);
        if round == 0 { own.id } else { (formula.term(sum) + own).id }
    })
}

/// Of a number from 1 to just below `limit`.
fn highest_bit<'f, 'a>(n: Term<'f, 'a>, limit: i64) -> Term<'f, 'a> {
    (1..limit.ilog2()).fold(n.like(1), |bit, power| bit.unless(n.ge(1i64 << power), 1i64 << power))
}

/// Copies as many lines as the cache holds to where they are adjacent, and runs on the copy.
fn packed(out: &mut Builder, panel: &Panel, stage: Block, sources: &[&Source]) {
    let mut copies = Vec::new();
    for source in sources {
        let copy = panel.cells(out, out[source.buffer].ty, source.extent());
        out.parallel("row", source.extent(), |out, row| {
            out.parallel("line", panel.width, |out, column| {
                let line = panel.line(out, column);
                let (index, value) = (panel.cell(out, row, column), source.load(out, &line, row));
                out.store(copy, index, value);
            });
        });
        copies.push((source.buffer, copy));
    }
    out.parallel("line", panel.width, |out, column| {
        let pack = |(input, copy)| Pack { input, copy, pitch: panel.pitch, column };
        let (packs, line) = (Vec::from_iter(copies.into_iter().map(pack)), panel.line(out, column));
        panel.nest.line(out, stage, &line, &packs);
    });
}
