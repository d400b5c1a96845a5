//! The kernel that takes one piece.

use super::super::summary::{from_word, to_word};
use super::timing::{Phase, Time, Timing};
use super::{Axis, Outcome};
use crate::stream::{Source, Stage};
use foldwork_ir::{
    Arena, BinaryOp, Block, BufferId, Builder, Expr, ExprId, Fold, Formula, Kernel, Rewritten,
    Role, State, Stmt, Term, Type, VarId, each_stmt_mut,
};
use std::collections::HashMap;

/// The most words in a record.
const MOST_WORDS: i64 = 1 << 40;

struct Writer<'a> {
    axis: &'a Axis,
    timing: &'a Timing,
    steps: std::slice::Iter<'a, (Time, i64)>,
    /// The parameters of a [`Run`](super::Run): the pass, the first position, the end, and whether it is the last.
    run: [VarId; 4],
    record: BufferId,
    words: i64,
    /// The position of this iteration among those of the parallel loops around it, and their number.
    cell: (ExprId, i64),
}

pub(super) fn stage(mut kernel: Kernel, axis: &Axis, timing: &Timing) -> Outcome<Stage> {
    let (inputs, outputs): (Vec<_>, Vec<_>) =
        (kernel.inputs().collect(), kernel.outputs().collect());
    let run =
        ["pass", "reached", "seen", "is_last"].map(|name| kernel.arena.new_var(name, Type::I64));
    kernel.params.extend(run);
    let Kernel { arena, body, .. } = &mut kernel;
    let [before, record] = [Role::Input, Role::Output]
        .map(|role| arena.new_buffer("record", Type::U64, Vec::new(), role));
    let mut writer = Writer {
        axis,
        timing,
        steps: timing.steps.iter(),
        run,
        record,
        words: 0,
        cell: (arena.constant(0i64), 1),
    };

    // An output that has the axis is worked on in a buffer of its own, and given out a little later.
    let (mut old, mut windows) = (std::mem::take(body), HashMap::new());
    for &output in outputs.iter().filter(|output| axis.cut.contains_key(output)) {
        let like = arena[output].clone();
        windows.insert(output, arena.new_buffer(like.name, like.ty, like.shape, Role::Temp));
    }
    let own = axis.cut.iter().map(|(id, &cut)| (windows.get(id).copied().unwrap_or(*id), cut));
    let axis = Axis { cut: own.collect(), ..*axis };
    axis.cut.keys().for_each(|&buffer| writer.shorten(arena, &axis, buffer));
    writer.readdress(arena, &axis, &mut old, &windows);
    writer.axis = &axis;

    let kept = outputs.iter().map(|output| windows.get(output).copied().unwrap_or(*output));
    let mut main = Block::new();
    let out = &mut Builder::new(arena, &mut main);
    out.extend(outputs.iter().filter_map(|output| windows.get(output).copied()).map(Stmt::Alloc));
    writer.block(out, old, kept.collect())?;
    for output in &outputs {
        windows.get(output).into_iter().for_each(|&window| writer.give(out, window, *output));
    }
    let out = &mut Builder::new(arena, body);
    let words = out.constant(writer.words);
    [before, record].into_iter().for_each(|buffer| out.set_shape(buffer, vec![words]));
    out.each_element(record, |out, place| {
        let word = out.load(before, place);
        out.store(record, place, word);
    });
    out.extend(main);

    let mut pieces = 0..;
    let source = |input| match axis.cut.contains_key(&input) {
        true => Source::Piece(pieces.next().unwrap_or(0)),
        false => Source::Whole(input),
    };
    let sources = inputs.into_iter().map(source).chain([Source::Before(0)]).collect();
    Ok(Stage::whole(kernel, sources))
}

impl Writer<'_> {
    fn run<'f, 'a>(&self, f: &'f Formula<'a>) -> [Term<'f, 'a>; 4] {
        let [pass, reached, seen, is_last] = self.run.map(|var| f.var(var));
        [pass, reached, seen, is_last.differs(0)]
    }

    /// The position at which the buffers that have the axis start.
    fn origin<'f, 'a>(&self, f: &'f Formula<'a>) -> Term<'f, 'a> {
        (f.var(self.run[1]) - self.timing.history).max(0)
    }

    /// Makes a buffer that has the axis hold the piece and what is kept from before it.
    fn shorten(&self, arena: &mut Arena, axis: &Axis, buffer: BufferId) {
        let ((place, excess), mut shape, is_input) =
            (axis.cut[&buffer], arena[buffer].shape.clone(), !arena[buffer].is_writable());
        let f = Formula::new(arena);
        let rows = f.var(self.run[2]) - self.origin(&f);
        shape[place] = if is_input {
            rows
        } else {
            (rows + (excess - axis.excess).max(0)).max(self.timing.history)
        }
        .id;
        arena.set_shape(buffer, shape);
    }

    fn readdress(
        &self,
        arena: &mut Arena,
        axis: &Axis,
        body: &mut [Stmt],
        windows: &HashMap<BufferId, BufferId>,
    ) {
        let moved = |arena: &mut Arena, buffer, index| {
            let buffer = windows.get(&buffer).copied().unwrap_or(buffer);
            let (place, mut subscripts) = (axis.cut.get(&buffer)?.0, arena.subscripts(index));
            let f = Formula::new(arena);
            let at = f.term(subscripts[place]);
            subscripts[place] = (at - self.origin(&f).cast(at.ty())).id;
            Some((buffer, arena.position(buffer, &subscripts)))
        };
        arena.rewrite_block(body, &mut Rewritten::new(), &mut |arena, expr| {
            let Expr::Load(buffer, index) = expr else { return None };
            let (buffer, index) = moved(arena, buffer, index)?;
            Some(arena.load(buffer, index))
        });
        each_stmt_mut(body, &mut |stmt| {
            if let Stmt::Store { buffer, index, .. } = stmt {
                (*buffer, *index) = moved(arena, *buffer, *index).unwrap_or((*buffer, *index));
            }
        });
    }

    /// The first of `count` new words of the record, which are this cell's own.
    fn reserve(&mut self, arena: &mut Arena, count: i64) -> Outcome<ExprId> {
        let first = (Formula::new(arena).term(self.cell.0) * count + self.words).id;
        self.words = count.saturating_mul(self.cell.1).saturating_add(self.words);
        (self.words <= MOST_WORDS).then_some(first).ok_or_else(|| "its state is too large".into())
    }

    /// `buffers` live as long as the block, as do those that it allocates.
    fn block(&mut self, out: &mut Builder, stmts: Block, buffers: Vec<BufferId>) -> Outcome {
        let mut kept = Vec::new();
        for buffer in buffers {
            kept.push((buffer, self.restore(out, buffer)?));
        }
        for stmt in stmts {
            match stmt {
                Stmt::Alloc(buffer) => {
                    out.push(stmt);
                    kept.push((buffer, self.restore(out, buffer)?));
                }
                _ => self.stmt(out, stmt)?,
            }
        }
        for (buffer, first) in kept {
            let f = Formula::new(out);
            let last = (f.var(self.run[2]) - self.timing.history - self.origin(&f)).max(0).id;
            self.each_kept(out, buffer, [first, last], |out, word, place| {
                let value = out.load(buffer, place);
                let value = to_word(out, value);
                out.store(self.record, word, value);
            });
        }
        Ok(())
    }

    /// Fills a buffer from the record, and gives its first word there.
    fn restore(&mut self, out: &mut Builder, buffer: BufferId) -> Outcome<ExprId> {
        let why = || format!("the size of `{}` is not known from the start", out[buffer].name);
        let count =
            self.kept_shape(out, buffer).ok_or_else(why)?.into_iter().fold(1, i64::saturating_mul);
        let (first, ty, start) = (self.reserve(out, count)?, out[buffer].ty, out.constant(0i64));
        if self.axis.cut.contains_key(&buffer) {
            let zero = out.int(ty, 0);
            out.each_element(buffer, |out, place| out.store(buffer, place, zero));
        }
        self.each_kept(out, buffer, [first, start], |out, word, place| {
            let word = out.load(self.record, word);
            let value = from_word(out, word, ty);
            out.store(buffer, place, value);
        });
        Ok(first)
    }

    /// That of the part of a buffer that the record holds.
    fn kept_shape(&self, arena: &Arena, buffer: BufferId) -> Option<Vec<i64>> {
        let along = self.axis.cut.get(&buffer).map(|cut| cut.0);
        let extent = |(n, &extent): (usize, &ExprId)| match along == Some(n) {
            true => Some(self.timing.history),
            false => arena.as_int(extent).filter(|&n| n >= 0),
        };
        arena[buffer].shape.iter().enumerate().map(extent).collect()
    }

    /// Gives each word of that part, from the `first`, and its place in the buffer. Along the axis, the part starts at `row`.
    fn each_kept(
        &self,
        out: &mut Builder,
        buffer: BufferId,
        [first, row]: [ExprId; 2],
        write: impl Fn(&mut Builder, ExprId, ExprId),
    ) {
        let shape = self.kept_shape(out, buffer).expect("`restore` has seen it");
        let shape: Vec<ExprId> = shape.into_iter().map(|extent| out.constant(extent)).collect();
        self.each_row(out, buffer, &shape, row, |out, element, place| {
            let word = out.binary(BinaryOp::Add, first, element);
            write(out, word, place);
        });
    }

    /// Gives the position of each element of a part of a buffer, in the part and in the whole.
    fn each_row(
        &self,
        out: &mut Builder,
        buffer: BufferId,
        part: &[ExprId],
        row: ExprId,
        write: impl Fn(&mut Builder, ExprId, ExprId),
    ) {
        let (place, whole) =
            (self.axis.cut.get(&buffer).map(|cut| cut.0), out[buffer].shape.clone());
        let f = Formula::new(out);
        let product =
            |extents: &[ExprId]| extents.iter().fold(f.constant(1i64), |all, &extent| all * extent);
        let along = place.unwrap_or(0);
        let [outer, count, stride] =
            [&part[..along], &part[along..], &whole[along..]].map(|it| product(it).id);
        let skipped = place.map_or(f.constant(0i64), |place| product(&whole[place + 1..]) * row).id;
        out.parallel("outer", outer, |out, outer| {
            out.parallel("element", count, |out, element| {
                let f = Formula::new(out);
                let [own, place] =
                    [f.term(outer) * count + element, f.term(outer) * stride + skipped + element]
                        .map(|it| it.id);
                write(out, own, place);
            });
        });
    }

    /// Copies to an output the positions of its window that nothing will write again.
    fn give(&self, out: &mut Builder, window: BufferId, output: BufferId) {
        let ((place, excess), mut shape) = (self.axis.cut[&window], out[output].shape.clone());
        let f = Formula::new(out);
        let ([pass, reached, seen, is_last], delay) = (self.run(&f), self.timing.delays[&output]);
        let from = (reached - delay).max(0);
        let to = is_last.select(seen + (excess - self.axis.excess), seen - delay);
        shape[place] = pass.equals(self.timing.passes as i64 - 1).select((to - from).max(0), 0).id;
        let row = (from - self.origin(&f)).id;
        out.set_shape(output, shape.clone());
        self.each_row(out, window, &shape, row, |out, own, place| {
            let value = out.load(window, place);
            out.store(output, own, value);
        });
    }

    fn stmt(&mut self, out: &mut Builder, mut stmt: Stmt) -> Outcome {
        if self.axis.is_open(out, &stmt) {
            let outer = self.cell;
            if let Some(range) = stmt.range() {
                let (count, f) = (range.constant_length(out).unwrap_or(0), Formula::new(out));
                let own = (f.var(range.index) - range.start).cast(Type::I64);
                self.cell = ((f.term(outer.0) * count + own).id, outer.1.saturating_mul(count));
            }
            for inner in stmt.blocks_mut() {
                let (block, outcome) =
                    out.nested(|out| self.block(out, std::mem::take(inner), Vec::new()));
                *inner = outcome.map(|()| block)?;
            }
            self.cell = outer;
            self.steps.next();
            out.push(stmt);
            return Ok(());
        }
        let stride = self.axis.along(out, &stmt).map_or(1, |along| along.stride);
        let &(time, lag) = self.steps.next().expect("each statement has its facts");
        let f = Formula::new(out);
        let [pass, reached, seen, is_last] = self.run(&f);
        let (is_first, in_pass) = (reached.equals(0), pass.equals(time.pass as i64));
        let is_due = match time.phase {
            Phase::First => in_pass & is_first,
            Phase::Along => in_pass,
            Phase::Last => in_pass & is_last,
        };
        let has_started = (pass.gt(time.pass as i64) | (in_pass & !is_first)).id;
        if let Stmt::Require(requirement) = &mut stmt {
            requirement.condition = (!is_due | requirement.condition).id;
            out.push(stmt);
            return Ok(());
        }
        let Some(range) = stmt.range_mut().filter(|_| time.phase == Phase::Along) else {
            let is_due = is_due.id;
            return self.once(out, stmt, is_due);
        };
        let [from, to] = [reached, seen].map(|it| (it + (stride - 1 - lag)) / stride);
        let start = is_first.select(f.term(range.start), from);
        let end = is_due.select(is_last.select(f.term(range.end), to), start);
        (range.start, range.end) = (start.id, end.id);
        match stmt {
            Stmt::Fold(fold) => self.resume(out, fold, has_started),
            other => {
                out.push(other);
                Ok(())
            }
        }
    }

    /// Runs a statement when it is due, and keeps its results from then on.
    fn once(&mut self, out: &mut Builder, stmt: Stmt, is_due: ExprId) -> Outcome {
        let (results, mut done) = (stmt.results(), Rewritten::new());
        let mut then = out.copy(&[stmt], &mut done);
        let mut kept = Block::new();
        for var in results {
            let (word, name, ty) = (self.reserve(out, 1)?, out.var(var), out[var].ty);
            then.push(Stmt::Store {
                buffer: self.record,
                index: word,
                value: to_word(out, done[&name]),
            });
            let word = out.load(self.record, word);
            kept.push(Stmt::Let { var, value: from_word(out, word, ty) });
        }
        out.push(Stmt::when(is_due, then));
        out.extend(kept);
        Ok(())
    }

    /// Runs a fold on from the states that the record has, unless it has been left.
    fn resume(&mut self, out: &mut Builder, mut fold: Fold, has_started: ExprId) -> Outcome {
        let never = out.constant(false);
        fold.states.extend(fold.exit.map(|next| State { next, ..State::new(out, "left", never) }));
        let mut saves = Block::new();
        for state in &mut fold.states {
            let (word, result) = (self.reserve(out, 1)?, out.var(state.result));
            saves.push(Stmt::Store {
                buffer: self.record,
                index: word,
                value: to_word(out, result),
            });
            let (word, ty) = (out.load(self.record, word), out.ty(result));
            let held = from_word(out, word, ty);
            let seed = out.select(has_started, held, state.seed);
            state.seed = out.name("held", seed);
        }
        if let Some(left) = fold.states.last().filter(|_| fold.exit.is_some()) {
            fold.range.end = out.select(left.seed, fold.range.start, fold.range.end);
        }
        out.push(Stmt::Fold(fold));
        out.extend(saves);
        Ok(())
    }
}
