//! Histograms over a rectangle that moves with a nest of rows and columns.
//!
//! Each column of the image keeps the histogram of its part of the window, which gains one element
//! and loses one in each row. The window's own gains one column's and loses one's at each pixel. The
//! cost of a pixel so follows from the number of [`bins`] alone.

mod bins;
mod shape;

use super::Span;
use crate::analysis::Ranges;
use bins::{Fine, Layer};
use foldwork_ir::{Arena, BinaryOp, Block, Builder, ExprId, Formula, Range, Stmt, Type, VarId};
use shape::rectangles;
use std::collections::HashSet;

/// The columns of a strip. With those that its windows reach, their histograms fit the second cache.
const STRIP: i64 = 256;

/// Nothing allocates its buffers, or defines its variable, until [`write`] does.
#[derive(Clone)]
pub(crate) struct Tally {
    /// Across, then down.
    spans: [Span; 2],
    pub(crate) size: [ExprId; 2],
    /// A bin and a weight, both `i32`, for each addition at a position of the spans.
    items: Vec<[ExprId; 2]>,
    length: i64,
    /// Each bin holds the weight of those before it too.
    is_running: bool,
    /// The bins that are kept at every pixel: all of them, or else the totals of the `fine` ones.
    coarse: Layer,
    fine: Option<Fine>,
    /// The window's last column, from the first of the strip's.
    last: VarId,
}

impl Tally {
    /// The `items` are added within `loops`, from the outermost, which lie in the `nest` of rows and
    /// columns. They may use no variable that is `moving`, but for those indices. The rectangle must have
    /// the `size` of any other in the nest.
    pub(crate) fn of(
        arena: &mut Arena,
        ranges: &mut Ranges,
        (nest @ [rows, columns], moving): ([Range; 2], &HashSet<VarId>),
        (loops, size): (&[Range], Option<[ExprId; 2]>),
        items: &[[ExprId; 2]],
        (length, is_running): (usize, bool),
    ) -> Option<Tally> {
        let shapes = rectangles(arena, nest, loops, items.as_flattened());
        let (spans, size, roots) = shapes.into_iter().find_map(|([across, down], mut roots)| {
            let mut moving = moving.clone();
            moving.retain(|var| ![rows.index, down.index].contains(var));
            let across = Span::of(arena, [columns, across], &mut roots, &moving)?;
            moving.insert(columns.index);
            let down = Span::of(arena, [rows, down], &mut roots, &moving)?;
            let ends = [across.from, Some(across.to), across.low, across.high];
            let is_level = !ends
                .into_iter()
                .flatten()
                .any(|end| arena.uses(end, |var| var == rows.index || var == loops[0].index));
            let suits = |span: &Span| span.is_certain(arena, ranges);
            (is_level && [across, down].iter().all(suits)).then_some(())?;
            let own = [across.width(arena)?, down.width(arena)?];
            size.is_none_or(|size| size == own).then_some(([across, down], own, roots))
        })?;
        let weights: Vec<_> =
            items.iter().map(|&[_, weight]| ranges.of(arena, weight).ends()).collect();
        let steps: i128 = size.iter().map(|&side| ranges.of(arena, side).high()).product();
        let most = weights.iter().map(|it| it.1).sum::<i128>().saturating_mul(steps);
        let is_narrow = weights.iter().all(|it| it.0 >= 0) && most <= u16::MAX.into();
        let (coarse, fine) = bins::new(
            arena,
            if is_narrow { Type::U16 } else { Type::I32 },
            length as i64,
            is_running,
        );
        let (items, last) =
            (roots.as_chunks().0.to_vec(), arena.new_var("last", arena.ty(size[0])));
        Some(Tally { spans, size, items, length: length as i64, is_running, coarse, fine, last })
    }
}

/// The nest with its tallies, which have one rectangle. Its threads take strips of columns, and bands of those.
pub(crate) fn write(
    out: &mut Builder,
    [rows, columns]: [Range; 2],
    body: &[Stmt],
    tallies: &[Tally],
    threads: ExprId,
) {
    let [width, height] = tallies[0].size;
    let [length, tall] = [columns, rows].map(|range| range.length(out));
    let f = Formula::new(out);
    let (length, tall, ty) = (f.term(length), f.term(tall), f.term(width).ty());
    let strips = (length + STRIP / 2) / (f.term(width).cast(Type::I64) * 2).max(STRIP);
    let strips = strips.max(1);
    let bands = ((f.term(threads) * 4 - 1) / strips + 1).unless(f.term(threads).equals(1), 1);
    let bands = bands.min(tall / f.term(height).cast(Type::I64)).max(1);
    let [tasks, strips, bands, length, tall] =
        [(strips * bands).min(length * tall), strips, bands, length, tall].map(|it| it.id);
    out.parallel("task", tasks, |out, task| {
        let f = Formula::new(out);
        let (strip, band) = (f.term(task) % strips, f.term(task) / strips);
        let [left, right] =
            [0, 1].map(|n| (((strip + n) * length / strips).cast(ty) + columns.start).id);
        let [top, bottom] = [0, 1].map(|n| (((band + n) * tall / bands).cast(ty) + rows.start).id);
        let named = [("left", left), ("right", right), ("top", top), ("bottom", bottom)];
        let [left, right, top, bottom] = named.map(|(name, id)| out.name(name, id));
        let f = Formula::new(out);
        let across = (f.term(right) - left + width - 1).id;
        let down = (f.term(bottom) - top + height - 1).id;
        tallies.iter().for_each(|tally| tally.allocate(out, across));
        out.serial("row", down, |out, row| {
            tallies.iter().for_each(|tally| tally.start_row(out));
            out.serial("column", across, |out, column| {
                let leaving = (Formula::new(out).term(row) - height).id;
                for (row, op) in [(row, BinaryOp::Add), (leaving, BinaryOp::Sub)] {
                    change_columns(out, tallies, [[left, column], [top, row]], op);
                }
                let f = Formula::new(out);
                let [x, y] = [(column, width), (row, height)].map(|(n, size)| f.term(n) - size + 1);
                let [is_row, is_column] = [y.ge(0), x.ge(0)].map(|it| it.id);
                // Clamping changes nothing here, but shows the indices' ranges.
                let [x, y] = [(x + left, columns), (y + top, rows)]
                    .map(|(n, range)| n.min(f.term(range.end) - 1).max(range.start).id);
                let slide = out.nested(|out| {
                    tallies.iter().for_each(|tally| tally.slide(out, column));
                    let lasts = tallies.iter().map(|tally| (tally.last, column));
                    let indices = [(columns.index, x), (rows.index, y)].into_iter().chain(lasts);
                    let indices = indices.map(|(var, value)| Stmt::Let { var, value });
                    out.push(Stmt::when(is_column, indices.chain(body.iter().cloned()).collect()));
                });
                out.push(Stmt::when(is_row, slide.0));
            });
        });
    });
}

/// Adds or subtracts the items at one position, if there is one. Across and down, it is given as the
/// task's first index, and an offset from the first position that its windows reach.
fn change_columns(out: &mut Builder, tallies: &[Tally], place: [[ExprId; 2]; 2], op: BinaryOp) {
    let [[_, column], [_, row]] = place;
    let mut branches: Vec<(ExprId, Block)> = Vec::new();
    for tally in tallies {
        let f = Formula::new(out);
        let (mut exists, mut pairs) = (f.term(row).ge(0), Vec::new());
        for (span, [first, offset]) in tally.spans.iter().zip(place) {
            let position = f.term(first) + span.from.unwrap_or(first) + offset;
            exists = span.admits(position).map_or(exists, |admits| admits & exists);
            pairs.push((span.position, position.id));
        }
        let exists = exists.id;
        let mut done = out.bind(pairs);
        let items = tally.items.iter().map(|item| item.map(|id| out.replace(id, &mut done)));
        let mut items: Vec<[ExprId; 2]> = items.collect();
        // An item that has no weight may have any bin.
        items.iter_mut().for_each(|[bin, _]| {
            *bin = Formula::new(out).term(*bin).max(0).min(tally.length - 1).id
        });
        let change = out.nested(|out| tally.change_column(out, column, &items, op)).0;
        match branches.last_mut() {
            Some((last, block)) if *last == exists => block.extend(change),
            _ => branches.push((exists, change)),
        }
    }
    out.extend(branches.into_iter().map(|(exists, block)| Stmt::when(exists, block)));
}
