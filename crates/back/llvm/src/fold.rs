//! Folds on vectors: one pass for each part, which ends in `llvm.vector.reduce.*`.
//!
//! Idle lanes are filled by a `select`, never left to `llvm.vp.reduce.*`, whose expansion in LLVM 22
//! has wrong identities. Products never use scalable vectors, which it miscompiles.

use crate::Writer;
use crate::builder::{Lanes, Val};
use foldwork_ir::{
    BinaryOp, CompareOp, Expr, ExprId, Fold, Formula, Order, Part, Range, Reduction, Selection,
    Tie, Type, Value, tree,
};
use foldwork_passes::once_in_each_step;

/// Eight registers of 128 bits.
const STRIP_BYTES: usize = 128;
/// A fold of up to this many bytes is one reduction.
const ROW_BYTES: i64 = 256;
/// The most levels in a pairwise merge of blocks.
const LEVELS: i64 = 64;

impl Writer {
    /// The results of a fold, if its steps can share a vector.
    pub(crate) fn split(&mut self, fold: &Fold, seeds: &[Val]) -> Option<Vec<Val>> {
        let analysed = !fold.parts.is_empty();
        let parts = if analysed { fold.parts.clone() } else { self.plain_reductions(fold)? };
        let reruns = |part: &Part| matches!(part, Part::Selection(it) if it.reruns(fold));
        if parts.iter().any(reruns) {
            return None;
        }
        let order = if analysed { fold.order } else { Order::Sequential };
        let mut results = seeds.to_vec();
        for part in &parts {
            let values = match part {
                Part::Selection(selection) => self.selection(fold, selection, seeds),
                Part::Reduction(reduction) => {
                    let seed = &seeds[reduction.state];
                    vec![match (part.regroups(&self.arena), order) {
                        (true, Order::Sequential) => self.ordered(fold, reduction, seed),
                        (true, Order::Tree) => self.tree(fold.range, reduction.term, seed),
                        _ => self.unordered(fold, reduction, seed),
                    }]
                }
            };
            part.states().iter().zip(values).for_each(|(state, value)| results[*state] = value);
        }
        Some(results)
    }

    /// An unsplit fold whose states each take in a term can still compute its terms on vectors.
    fn plain_reductions(&mut self, fold: &Fold) -> Option<Vec<Part>> {
        if !fold.body.is_empty() || fold.exit.is_some() {
            return None;
        }
        (0..fold.states.len())
            .map(|n| once_in_each_step(&mut self.arena, fold, n).map(Part::Reduction))
            .collect()
    }

    fn lanes(&mut self, range: Range, op: BinaryOp, ty: Type) -> Lanes {
        let count = self.arena.binary(BinaryOp::Sub, range.end, range.start);
        let per_vscale = match self.arena[count] {
            Expr::VScale => Some(1),
            Expr::Binary(BinaryOp::Mul, a, b) if self.arena[a] == Expr::VScale => {
                self.arena.as_int(b)
            }
            _ => None,
        };
        let fits = |count: &i64| (1..=ROW_BYTES / ty.bytes().max(4) as i64).contains(count);
        match (self.arena.as_int(count).filter(fits), per_vscale.filter(fits)) {
            (Some(count), _) => Lanes::Fixed(count),
            (_, Some(count)) if count.count_ones() == 1 && op != BinaryOp::Mul => {
                Lanes::Scalable(count)
            }
            _ => Lanes::Fixed((STRIP_BYTES / ty.bytes().max(4)) as i64),
        }
    }

    /// A reduction per strip, each seeded with the last.
    fn ordered(&mut self, fold: &Fold, reduction: &Reduction, seed: &Val) -> Val {
        let Reduction { op, term, .. } = *reduction;
        let (lanes, flags) = (self.lanes(fold.range, op, seed.ty), nan_flag(fold, seed.ty));
        let mut results =
            self.strips(fold.range, lanes, vec![seed.clone()], |writer, strip, so_far| {
                let terms = writer.vector(term, strip, idle(op, seed.ty, fold.no_nans));
                vec![writer.reduce(op, flags, &so_far[0], &terms)]
            });
        results.remove(0)
    }

    /// Lane by lane, then one reduction.
    fn unordered(&mut self, fold: &Fold, reduction: &Reduction, seed: &Val) -> Val {
        let Reduction { op, term, .. } = *reduction;
        let rounds = Part::Reduction(*reduction).regroups(&self.arena);
        let flags = [if rounds { "reassoc " } else { "" }, nan_flag(fold, seed.ty)].concat();
        let lanes = self.lanes(fold.range, op, seed.ty);
        let partial =
            self.lanewise(fold.range, lanes, (op, &flags), term, idle(op, seed.ty, fold.no_nans));
        self.reduce(op, &flags, seed, &partial)
    }

    fn lanewise(
        &mut self,
        range: Range,
        lanes: Lanes,
        (op, flags): (BinaryOp, &str),
        term: ExprId,
        idle: Value,
    ) -> Val {
        let empty = lanes.constant(idle);
        let mut results =
            self.strips(range, lanes, vec![empty.clone()], |writer, strip, so_far| {
                let terms = writer.vector(term, strip, idle);
                vec![if so_far[0] == empty {
                    terms
                } else {
                    writer.code.binary(op, flags, &so_far[0], &terms)
                }]
            });
        results.remove(0)
    }

    /// `seed` joined with every lane.
    fn reduce(&mut self, op: BinaryOp, flags: &str, seed: &Val, vector: &Val) -> Val {
        if seed.ty.is_float() && matches!(op, BinaryOp::Add | BinaryOp::Mul) {
            let name = format!("vector.reduce.{}.{}", reduction_name(op, seed.ty), vector.suffix());
            return self.code.intrinsic((seed.ty, Lanes::Scalar), flags, &name, &[seed, vector]);
        }
        let total = self.reduce_lanes(op, flags, vector);
        if Some(seed) == op.identity(seed.ty).map(Val::from).as_ref() {
            return total;
        }
        self.code.binary(op, flags, seed, &total)
    }

    fn reduce_lanes(&mut self, op: BinaryOp, flags: &str, vector: &Val) -> Val {
        let name = format!("vector.reduce.{}.{}", reduction_name(op, vector.ty), vector.suffix());
        self.code.intrinsic((vector.ty, Lanes::Scalar), flags, &name, &[vector])
    }

    /// Blocks merge as a binary counter carries: level `l` holds the sum of `2^l` of them.
    fn tree(&mut self, range: Range, term: ExprId, seed: &Val) -> Val {
        let block = self.arena.new_var("block", self.arena[range.index].ty);
        let formula = Formula::new(&mut self.arena);
        let (start, end, size) =
            (formula.term(range.start), formula.term(range.end), tree::BLOCK as i64);
        let blocks = ((end - start).max(0) + (size - 1)) / size;
        let first = start + formula.var(block) * size;
        let steps = Range { start: first.id, end: (first + (end - first).min(size)).id, ..range };
        let each = Range { index: block, start: blocks.like(0).id, end: blocks.id };
        if self.arena.as_int(each.end) == Some(1) {
            let total = self.block_sum(range, term);
            return self.code.arithmetic("fadd", seed, &total);
        }
        let levels = self.code.stack_slot(seed.ty, LEVELS);
        self.repeat(each, 1, Vec::new(), |writer, none| {
            let sum = writer.block_sum(steps, term);
            let number = writer.vars[&block].clone();
            let after = writer.code.arithmetic("add", &number, &number.like(1));
            let carries =
                writer.code.elementwise("", "cttz", &[&after, &Value::from(false).into()]);
            let sum = writer.add_levels(&levels, &carries, &number, sum);
            writer.code.store(&levels, &carries, &sum);
            none
        });
        let count = self.scalar(each.end);
        let spare = self.code.elementwise("", "ctlz", &[&count, &Value::from(false).into()]);
        let used = self.code.arithmetic("sub", &count.like(count.ty.bits().into()), &spare);
        let total = self.add_levels(&levels, &used, &count, Value::float(seed.ty, -0.0).into());
        self.code.arithmetic("fadd", seed, &total)
    }

    /// Adds to `sum` each level below `end` whose bit is set in `count`, the lowest first.
    fn add_levels(&mut self, levels: &str, end: &Val, count: &Val, sum: Val) -> Val {
        let (index, start) = (self.arena.new_var("level", end.ty), self.arena.int(end.ty, 0));
        let (end, count) = (self.expression_for(end.clone()), self.expression_for(count.clone()));
        let formula = Formula::new(&mut self.arena);
        let held = ((formula.term(count) >> formula.var(index)) & 1).differs(0).id;
        let mut results = self.repeat(Range { index, start, end }, 1, vec![sum], |writer, sum| {
            writer.when(held, sum, |writer, sum| {
                let earlier =
                    writer.code.load(sum[0].ty, Lanes::Scalar, levels, &writer.vars[&index]);
                vec![writer.code.arithmetic("fadd", &earlier, &sum[0])]
            })
        });
        results.remove(0)
    }

    /// Halves the lanes until two are left, whose order no reduction can change.
    fn block_sum(&mut self, steps: Range, term: ExprId) -> Val {
        let ty = self.arena.ty(term);
        let (zero, mut width) = (Value::float(ty, -0.0), tree::lanes(ty) as i64);
        let mut sums = self.lanewise(steps, Lanes::Fixed(width), (BinaryOp::Add, ""), term, zero);
        while width > 2 {
            width /= 2;
            let [low, high] = [0, width].map(|from| {
                let picks: Vec<String> = (from..from + width).map(|n| format!("i32 {n}")).collect();
                let (whole, picks) = (sums.type_name(), picks.join(", "));
                let half =
                    format_args!("shufflevector {sums}, {whole} poison, <{width} x i32> <{picks}>");
                self.code.value(ty, Lanes::Fixed(width), half)
            });
            sums = self.code.arithmetic("fadd", &low, &high);
        }
        self.reduce(BinaryOp::Add, "", &zero.into(), &sums)
    }

    /// Finds the winning step, then takes that one step from the seeds.
    fn selection(&mut self, fold: &Fold, selection: &Selection, seeds: &[Val]) -> Vec<Val> {
        let [found, winner] = self.winning_step(fold.range, selection);
        let found = self.expression_for(found);
        let own = selection.states.iter().map(|state| seeds[*state].clone()).collect();
        self.when(found, own, |writer, _| {
            writer.vars.insert(fold.range.index, winner);
            writer.vars.extend(fold.states.iter().map(|state| state.var).zip(seeds.to_vec()));
            selection.states.iter().map(|state| writer.scalar(fold.states[*state].next)).collect()
        })
    }

    /// Whether any step wins, and which.
    fn winning_step(&mut self, range: Range, selection: &Selection) -> [Val; 2] {
        let (op, ty) = (selection.extreme.op(), self.arena.ty(selection.key));
        let pick = if selection.tie == Tie::First { BinaryOp::Min } else { BinaryOp::Max };
        let (lanes, idle_key) = (self.lanes(range, op, ty), idle(op, ty, false));
        let none = vec![Value::from(false).into(), self.scalar(range.start), idle_key.into()];
        let results = self.strips(range, lanes, none, |writer, strip, so_far| {
            let (found, winner, best) = (&so_far[0], &so_far[1], &so_far[2]);
            let keys = writer.vector(selection.key, strip, idle_key);
            let extreme = writer.reduce_lanes(op, "", &keys);
            let numbers = writer.lane_numbers(Type::I32, lanes);
            let code = &mut writer.code;
            let spread = code.splat(&extreme, lanes);
            let mut equal = code.compare(CompareOp::Eq, &keys, &spread);
            if let Some(active) = &strip.active {
                equal = code.arithmetic("and", &equal, active);
            }
            let others = lanes.constant(idle(pick, Type::I32, false));
            let candidates = code.select(&equal, &numbers, &others);
            let lane = writer.reduce_lanes(pick, "", &candidates);
            let code = &mut writer.code;
            let lane = code.cast(&lane, winner.ty);
            let step = code.arithmetic("add", &writer.vars[&range.index], &lane);
            let (beats, low, high) = selection.extreme.beats(selection.tie, &extreme, best);
            let (better, real) =
                (code.compare(beats, low, high), code.compare(CompareOp::Eq, &extreme, &extreme));
            let wins = code.select(found, &better, &real);
            let found = code.arithmetic("or", found, &wins);
            vec![found, code.select(&wins, &step, winner), code.select(&wins, &extreme, best)]
        });
        [results[0].clone(), results[1].clone()]
    }
}

fn nan_flag(fold: &Fold, ty: Type) -> &'static str {
    if fold.no_nans && ty.is_float() { "nnan " } else { "" }
}

/// Under `nnan` a NaN is poison, so it cannot fill idle lanes.
fn idle(op: BinaryOp, ty: Type, no_nans: bool) -> Value {
    match op.identity(ty).expect("a reduction's operation has an identity") {
        identity if no_nans && identity.is_nan() => {
            Value::float(ty, if op == BinaryOp::Max { f64::NEG_INFINITY } else { f64::INFINITY })
        }
        identity => identity,
    }
}

fn reduction_name(op: BinaryOp, ty: Type) -> String {
    let prefix = match op {
        _ if ty.is_float() => "f",
        BinaryOp::Min | BinaryOp::Max if ty.is_signed() => "s",
        BinaryOp::Min | BinaryOp::Max => "u",
        _ => "",
    };
    format!("{prefix}{}", format!("{op:?}").to_lowercase())
}
