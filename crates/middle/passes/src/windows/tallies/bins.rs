//! The bins of a tally: how they change, and how they are read.
//!
//! Many running sums are kept in two layers. The coarse one has the total up to each segment of
//! bins. The fine one has the running sums within each segment, and the window's are brought up to
//! date only when one of them is read. Neighbouring pixels mostly read the same segment.

use super::Tally;
use foldwork_ir::{
    Arena, BinaryOp, BufferId, Builder, ExprId, Formula, Order, Role, Stmt, Type, Value,
};

/// The bins in a segment. In 16 bits they fill a vector.
const SEGMENT: i64 = 16;

/// So many bins for the window, and for each column of a strip after one that stays empty.
#[derive(Clone, Copy)]
pub(super) struct Layer {
    window: BufferId,
    columns: BufferId,
    length: i64,
}

#[derive(Clone, Copy)]
pub(super) struct Fine {
    layer: Layer,
    /// For each segment, the column after the last that the window's bins hold.
    reached: BufferId,
}

pub(super) fn new(
    arena: &mut Arena,
    ty: Type,
    length: i64,
    is_running: bool,
) -> (Layer, Option<Fine>) {
    let mut buffer = |name, ty, length: i64| {
        let shape = vec![arena.constant(length)];
        arena.new_buffer(name, ty, shape, Role::Temp)
    };
    let mut layer = |length| Layer {
        window: buffer("bins", ty, length),
        columns: buffer("columns", ty, 0),
        length,
    };
    let segments = (length + SEGMENT - 1) / SEGMENT;
    if !is_running || segments <= 2 {
        return (layer(length), None);
    }
    let (coarse, layer) =
        (layer((segments + SEGMENT - 1) / SEGMENT * SEGMENT), layer(segments * SEGMENT));
    (coarse, Some(Fine { layer, reached: buffer("reached", Type::I64, segments) }))
}

impl Layer {
    /// Where a bin of a column is. The empty one is column -1.
    fn place(self, arena: &mut Arena, column: ExprId, bin: ExprId) -> ExprId {
        let f = Formula::new(arena);
        ((f.term(column).cast(Type::I64) + 1) * self.length + f.term(bin).cast(Type::I64)).id
    }

    /// What a bin gains when one column enters the window and another leaves.
    fn gain(self, arena: &mut Arena, columns: [ExprId; 2], bin: ExprId) -> ExprId {
        let [gained, lost] = columns.map(|column| self.place(arena, column, bin));
        let f = Formula::new(arena);
        (f.term(gained).load_from(self.columns) - f.term(lost).load_from(self.columns)).id
    }

    /// Changes a column's `count` bins from `first` on. Each change is to those from its own on.
    fn change_sums(
        self,
        out: &mut Builder,
        column: ExprId,
        (first, count): (ExprId, i64),
        changes: &[Change],
    ) {
        let (ty, first, bins) =
            (out[self.columns].ty, self.place(out, column, first), out.constant(count));
        // From `count - n` on, this has `n` zeros and then all ones.
        let steps: Vec<Value> =
            (-count..count).map(|n| Value::int(ty, -i64::from(n >= 0))).collect();
        out.parallel("bin", bins, |out, own| {
            let f = Formula::new(out);
            let place = f.term(first) + own;
            let mut sum = place.load_from(self.columns);
            for &Change { bin, weight, op } in changes {
                let step = f.term(own) + (f.constant(count) - f.term(bin).cast(Type::I64));
                sum =
                    sum.binary(op, step.look_up("steps", steps.clone()) & f.term(weight).cast(ty));
            }
            let [place, sum] = [place.id, sum.id];
            out.store(self.columns, place, sum);
        });
    }

    fn read(self, arena: &mut Arena, bin: ExprId) -> ExprId {
        Formula::new(arena).term(bin).load_from(self.window).cast(Type::I32).id
    }
}

#[derive(Clone, Copy)]
struct Change {
    bin: ExprId,
    weight: ExprId,
    op: BinaryOp,
}

impl Tally {
    /// For a strip whose windows reach `count` columns.
    pub(super) fn allocate(&self, out: &mut Builder, count: ExprId) {
        for layer in [self.coarse].into_iter().chain(self.fine.map(|fine| fine.layer)) {
            let size = ((Formula::new(out).term(count).cast(Type::I64) + 1) * layer.length).id;
            out.set_shape(layer.columns, vec![size]);
            out.extend([layer.window, layer.columns].map(Stmt::Alloc));
            fill(out, layer.columns, 0);
        }
        out.extend(self.fine.map(|fine| Stmt::Alloc(fine.reached)));
        self.fine.iter().for_each(|fine| fill(out, fine.layer.window, 0));
    }

    pub(super) fn start_row(&self, out: &mut Builder) {
        fill(out, self.coarse.window, 0);
        self.fine.iter().for_each(|fine| fill(out, fine.reached, i32::MIN.into()));
    }

    /// Adds items to a column, or subtracts them.
    pub(super) fn change_column(
        &self,
        out: &mut Builder,
        column: ExprId,
        items: &[[ExprId; 2]],
        op: BinaryOp,
    ) {
        let changes = items.iter().map(|&[bin, weight]| Change { bin, weight, op });
        let (mut changes, coarse): (Vec<Change>, _) = (changes.collect(), self.coarse);
        if !self.is_running {
            for Change { bin, weight, op } in changes {
                let place = coarse.place(out, column, bin);
                let f = Formula::new(out);
                let count = f.term(place).load_from(coarse.columns);
                let count = count.binary(op, f.term(weight).cast(count.ty())).id;
                out.store(coarse.columns, place, count);
            }
            return;
        }
        for (change, fine) in changes.iter_mut().flat_map(|change| Some(change).zip(self.fine)) {
            let f = Formula::new(out);
            let bin = f.term(change.bin);
            let [first, within, segment] =
                [bin & -SEGMENT, bin & (SEGMENT - 1), bin >> SEGMENT.ilog2() as i64]
                    .map(|it| it.id);
            fine.layer.change_sums(
                out,
                column,
                (first, SEGMENT),
                &[Change { bin: within, ..*change }],
            );
            change.bin = segment;
        }
        let zero = out.constant(0);
        coarse.change_sums(out, column, (zero, coarse.length), &changes);
    }

    /// Makes `column` the window's last.
    pub(super) fn slide(&self, out: &mut Builder, column: ExprId) {
        let (coarse, leaving) =
            (self.coarse, (Formula::new(out).term(column) - self.size[0]).max(-1).id);
        let count = out.constant(coarse.length);
        out.parallel("bin", count, |out, bin| {
            let (held, gain) =
                (out.load(coarse.window, bin), coarse.gain(out, [column, leaving], bin));
            let count = out.binary(BinaryOp::Add, held, gain);
            out.store(coarse.window, bin, count);
        });
    }

    /// Brings a segment of the window's fine bins up to date. It gives the first of them, and the
    /// weight of all before it.
    fn refresh(
        &self,
        out: &mut Builder,
        Fine { layer, reached }: Fine,
        segment: ExprId,
    ) -> [ExprId; 2] {
        let f = Formula::new(out);
        let [end, width] =
            [f.var(self.last) + 1, f.term(self.size[0])].map(|it| it.cast(Type::I64));
        let (held, first) = (f.term(segment).load_from(reached), f.term(segment) * SEGMENT);
        // Where the window has moved by much of its width, it is quicker to start from nothing.
        let is_stale = (end - held).gt(width);
        let [is_stale, start, end, width, first] =
            [is_stale, held.max(end - width), end, width, first].map(|it| it.id);
        let (is_stale, start) = (out.pin("is_stale", is_stale), out.pin("start", start));
        let (count, bins) = (out.binary(BinaryOp::Sub, end, start), out.constant(SEGMENT));
        out.store(reached, segment, end);
        out.parallel("bin", bins, |out, bin| {
            let f = Formula::new(out);
            let bin = f.term(first).cast(Type::I64) + bin;
            let seed = bin.load_from(layer.window);
            let (seed, bin) = ((seed & (f.term(is_stale).cast(seed.ty()) - 1)).id, bin.id);
            let sum = out.fold(
                "column",
                count,
                Order::Sequential,
                &[("sum", seed)],
                |out, step, held| {
                    let f = Formula::new(out);
                    let column = f.term(start) + step;
                    let columns = [column.id, (column - width).unless(f.term(is_stale), -1).id];
                    let gain = layer.gain(out, columns, bin);
                    vec![out.binary(BinaryOp::Add, held[0], gain)]
                },
            );
            out.store(layer.window, bin, sum[0]);
        });
        let last = (Formula::new(out).term(first) + (SEGMENT - 1)).id;
        let (all, own) = (self.coarse.read(out, segment), layer.read(out, last));
        let before = out.binary(BinaryOp::Sub, all, own);
        [first, out.pin("before", before)]
    }

    /// A bin of the window, as an `i32`.
    pub(crate) fn read(&self, out: &mut Builder, bin: ExprId) -> ExprId {
        let Some(fine) = self.fine else { return self.coarse.read(out, bin) };
        let segment = (Formula::new(out).term(bin) >> SEGMENT.ilog2() as i64).id;
        if out.as_int(bin) == Some(self.length - 1) {
            return self.coarse.read(out, segment);
        }
        let ([_, before], own) = (self.refresh(out, fine, segment), fine.layer.read(out, bin));
        let sum = out.binary(BinaryOp::Add, before, own);
        out.pin("sum", sum)
    }

    /// The first running sum that `passes`, or else the last. No later sum may fail.
    pub(crate) fn first(
        &self,
        out: &mut Builder,
        passes: &dyn Fn(&mut Arena, ExprId) -> ExprId,
    ) -> ExprId {
        let zero = out.constant(0);
        let (failed, last) =
            (failures(out, self.coarse, [zero, zero], self.coarse.length, passes), self.length - 1);
        let Some(fine) = self.fine else { return Formula::new(out).term(failed).min(last).id };
        let segment = Formula::new(out).term(failed).min(last / SEGMENT).id;
        let [first, before] = self.refresh(out, fine, segment);
        let failed = failures(out, fine.layer, [first, before], SEGMENT, passes);
        (Formula::new(out).term(first) + failed).min(last).id
    }
}

/// How many of `count` sums from `first` on fail, with the weight `before` them added.
fn failures(
    out: &mut Builder,
    layer: Layer,
    [first, before]: [ExprId; 2],
    count: i64,
    passes: &dyn Fn(&mut Arena, ExprId) -> ExprId,
) -> ExprId {
    let [zero, count] = [0, count as i32].map(|n| out.constant(n));
    let failed =
        out.fold("bin", count, Order::Sequential, &[("failed", zero)], |out, bin, held| {
            let bin = out.binary(BinaryOp::Add, first, bin);
            let sum = layer.read(out, bin);
            let sum = out.binary(BinaryOp::Add, before, sum);
            let passes = passes(out, sum);
            vec![((!Formula::new(out).term(passes)).cast(Type::I32) + held[0]).id]
        });
    failed[0]
}

fn fill(out: &mut Builder, buffer: BufferId, value: i64) {
    let ty = out[buffer].ty;
    let value = out.int(ty, value);
    out.each_element(buffer, |out, place| out.store(buffer, place, value));
}
