//! A window of any merge, whose steps are cut into blocks as long as it is.
//!
//! Each window is then the end of one block and the start of the next, whose summaries merge. Nothing
//! is ever taken out of a summary, so a value leaves no trace once the window has passed it.

use super::Window;
use super::line::Terms;
use crate::folds::runs::{self, Table};
use foldwork_ir::{Builder, ExprId, Formula, Order, Range};

/// The blocks that run side by side.
pub(super) const TEAM: i64 = 16;

/// Takes an output's index, and the summary of its window.
type Finish<'f> = &'f dyn Fn(&mut Builder, ExprId, &[ExprId]);

pub(super) fn write(
    out: &mut Builder,
    window: &Window,
    outputs: Range,
    terms: &Terms,
    finish: Finish,
) {
    let width = window.span.width(out).expect("a window that only grows takes prefixes");
    let width = out.name("width", width);
    let f = Formula::new(out);
    let count = (f.term(outputs.end) - outputs.start).max(0);
    let (blocks, rest) = (count / width, count - count / width * width);
    let whole = (blocks + (TEAM - 1)) / TEAM;
    let [teams, whole, blocks, rest] = [whole + rest.min(1), whole, blocks, rest].map(|it| it.id);
    // The last team may have just one block, with fewer outputs.
    out.parallel("team", teams, |out, team| {
        let f = Formula::new(out);
        let (is_whole, block) = (f.term(team).lt(whole), (f.term(team) * TEAM).min(blocks));
        let first = (block * width + outputs.start).id;
        let lanes = (f.term(blocks) - block).min(TEAM).max(1).id;
        let outputs = is_whole.select(f.term(width), rest).id;
        let [first, lanes, outputs] = [("first", first), ("lanes", lanes), ("outputs", outputs)]
            .map(|(name, id)| out.name(name, id));
        self::team(out, window, [first, lanes, outputs, width], terms, finish);
    });
}

fn team(
    out: &mut Builder,
    window: &Window,
    [first, lanes, outputs, width]: [ExprId; 4],
    terms: &Terms,
    finish: Finish,
) {
    let (nothing, to) = (window.nothing(), window.span.to);
    let size = (Formula::new(out).term(width) * lanes).id;
    let ends = Table::new(out, "end", &window.fields(), size);
    let seeds = runs::named("summary", &nothing);
    out.parallel("lane", lanes, |out, lane| {
        let f = Formula::new(out);
        let first = f.term(lane) * width + first;
        let [first, last] = [first, first + (f.term(to) - 1)].map(|it| it.id);
        out.fold("step", width, Order::Sequential, &seeds, |out, step, later| {
            let f = Formula::new(out);
            let offset = f.term(width) - 1 - step;
            let (position, place) = ((f.term(last) - step).id, (offset * lanes + lane).id);
            let own = terms.at(out, window, position);
            let both = window.join(out, &own, later);
            ends.store(out, place, &both);
            both
        });
        out.fold("step", outputs, Order::Sequential, &seeds, |out, step, earlier| {
            let f = Formula::new(out);
            let (step, is_first) = (f.term(step), f.term(step).equals(0).id);
            let [output, position, place] =
                [step + first, step + last, step * lanes + lane].map(|it| it.id);
            let own = terms.at(out, window, position);
            let start = window.join(out, earlier, &own).into_iter().zip(&nothing);
            let start: Vec<ExprId> =
                start.map(|(some, &none)| out.select(is_first, none, some)).collect();
            let end = ends.load(out, place);
            let all = window.join(out, &end, &start);
            finish(out, output, &all);
            start
        });
    });
}
