//! The inner loop of a split fold: one block of steps, to a partial result.
//!
//! A stride of the loop takes the tree's lanes, in as many vectors as that needs. Maxima and minima
//! keep only the bare extreme here, with the target's own instruction; the few results that this
//! leaves in doubt are settled by a second look at the block.

use super::narrow::narrowed;
use super::{Split, float_extreme, float_literal};

use crate::function::{Function, Unit};
use crate::helpers::lanes;
use crate::intensity::{self, DISTANT_BYTES, INTERLEAVED, Intensity};
use crate::names::literal;
use foldwork_ir::{
    Arena, BinaryOp, CompareOp, Expr, ExprId, Extreme, Fold, Order, Part, Type, Value, tree,
};

/// Vectors for an accumulator that shares the loop with others, and whose grouping is free.
const SHARED_VECTORS: usize = 2;

/// In bytes.
const FETCH_AHEAD: usize = 4096;

/// A block of terms of this size adds up to less than 2^31.
const SMALL_TERM: f64 = (i32::MAX as usize / tree::BLOCK) as f64;

#[derive(Clone, Copy, PartialEq)]
enum Join {
    Op(BinaryOp),
    /// Passes over NaNs, and gives either of two zeros.
    Bare(Extreme),
}

#[derive(Clone, Copy, PartialEq)]
struct Accumulator {
    operand: ExprId,
    ty: Type,
    join: Join,
}

impl Accumulator {
    fn new(arena: &Arena, operand: ExprId, join: Join) -> Accumulator {
        Accumulator { operand, ty: arena.ty(operand), join }
    }

    /// Adds up `flag`, or any other small term, in lanes as narrow as the data's. A block
    /// cannot overflow them.
    fn counter(arena: &mut Arena, flag: ExprId) -> Accumulator {
        let is_wide = arena.nodes([flag]).into_iter().any(|id| arena.ty(id) == Type::F64);
        let ones = arena.cast(if is_wide { Type::I64 } else { Type::I32 }, flag);
        Accumulator::new(arena, ones, Join::Op(BinaryOp::Add))
    }

    fn idle(self) -> String {
        match self.join {
            Join::Op(op) => {
                literal(op.identity(self.ty).expect("a reduction's operation has an identity"))
            }
            Join::Bare(Extreme::Greatest) => float_literal(self.ty, f64::NEG_INFINITY),
            Join::Bare(Extreme::Least) => float_literal(self.ty, f64::INFINITY),
        }
    }

    fn rounds(self) -> bool {
        self.ty.is_float() && matches!(self.join, Join::Op(_))
    }

    /// Joins the vector `offered` into the vector `held`.
    fn join(self, function: &mut Function, held: &str, offered: &str) {
        let joined = match self.join {
            Join::Op(op) => function.vector_binary(op, self.ty, held, offered),
            Join::Bare(Extreme::Greatest) => {
                function.vector_call("baremax", self.ty, &[offered, held])
            }
            Join::Bare(Extreme::Least) => {
                function.vector_call("baremin", self.ty, &[offered, held])
            }
        };
        function.line(format!("{held} = {joined};"));
    }
}

/// The accumulator of a part's value, and the one that counts its NaNs if they matter.
fn accumulators_of(
    unit: &mut Unit,
    split: &Split,
    part: &Part,
) -> (Accumulator, Option<Accumulator>) {
    let (operand, ty) = (part.operand(), unit.arena.ty(part.operand()));
    let is_sum = matches!(part, Part::Reduction(reduction) if reduction.op == BinaryOp::Add);
    let operand = if is_sum && ty == Type::I64 { narrowed(unit, operand) } else { operand };
    let is_small = unit.interval(operand).is_within(-SMALL_TERM, SMALL_TERM);
    let arena = &mut unit.arena;
    let (value, minds_nan) = match part {
        Part::Selection(selection) => (
            Accumulator::new(arena, operand, Join::Bare(selection.extreme)),
            selection.reruns(split.fold),
        ),
        Part::Reduction(reduction) => match (float_extreme(reduction.op, ty), arena[operand]) {
            (Some(extreme), _) => {
                let spreads_nan = matches!(reduction.op, BinaryOp::Maximum | BinaryOp::Minimum);
                (
                    Accumulator::new(arena, operand, Join::Bare(extreme)),
                    spreads_nan && !split.fold.no_nans,
                )
            }
            (_, Expr::Cast(Type::I64, flag))
                if is_sum
                    && (arena.ty(flag).bytes() <= 2 || is_small && arena.ty(flag) == Type::I32) =>
            {
                (Accumulator::counter(arena, flag), false)
            }
            _ => (Accumulator::new(arena, operand, Join::Op(reduction.op)), false),
        },
    };
    let nans = minds_nan.then(|| {
        let is_nan = arena.compare(CompareOp::Ne, operand, operand);
        Accumulator::counter(arena, is_nan)
    });
    (value, nans)
}

pub(super) fn define(unit: &mut Unit, split: &Split) {
    let of_parts: Vec<_> =
        split.fold.parts.iter().map(|part| accumulators_of(unit, split, part)).collect();
    let mut accumulators = Vec::new();
    for accumulator in of_parts.iter().flat_map(|&(value, nans)| [Some(value), nans]).flatten() {
        if !accumulators.contains(&accumulator) {
            accumulators.push(accumulator);
        }
    }
    let total = |wanted| {
        format!("lanes{}[0][0]", accumulators.iter().take_while(|&&other| other != wanted).count())
    };
    let (name, params) = (&split.name, split.captures.params("int64_t lo, int64_t hi"));
    unit.define(
        &format!("static inline struct {name}_partial {name}_block({params})"),
        |function| {
            Loop::new(function, split.fold, &accumulators).write(function);
            function.line(format!("struct {name}_partial partial;"));
            for (n, (part, &(value, nans))) in split.fold.parts.iter().zip(&of_parts).enumerate() {
                function.line(format!("partial.value{n} = {};", total(value)));
                settle(function, split, n, part, value, nans.map(total));
            }
            function.line("return partial;");
        },
    );
}

/// Makes a bare extreme exact: was there no number at all, and which zero was it?
fn settle(
    function: &mut Function,
    split: &Split,
    n: usize,
    part: &Part,
    accumulator: Accumulator,
    nans: Option<String>,
) {
    let (ty, value, idle) = (accumulator.ty, format!("partial.value{n}"), accumulator.idle());
    let nan = literal(Value::float(ty, f64::NAN));
    match (part, accumulator.join) {
        (Part::Selection(_), _) => {
            function.line(format!("partial.at{n} = lo;"));
            if ty.is_float() {
                function.line(format!(
                    "if ({value} == {idle} && {} == hi) {value} = {nan};",
                    split.find(n, "lo, hi", &idle)
                ));
            }
            if let Some(nans) = nans {
                function.line(format!("partial.nan{n} = {nans} != 0;"));
            }
        }
        (_, Join::Bare(extreme)) => {
            let zero = if extreme == Extreme::Greatest { 0.0 } else { -0.0 };
            let mut has = |wanted: &str| {
                split.find(n, "lo, hi", &function.scalar_call("tobits", ty, &[wanted])) + " < hi"
            };
            let (winner, loser) = (float_literal(ty, zero), float_literal(ty, -zero));
            let (has_winner, has_idle) = (has(&winner), has(&idle));
            function
                .line(format!("if ({value} == 0) {value} = {has_winner} ? {winner} : {loser};"));
            function.line(format!("if ({value} == {idle} && !({has_idle})) {value} = {nan};"));
            if let Some(nans) = nans {
                function.line(format!("if ({nans}) {value} = {nan};"));
            }
        }
        _ => {}
    }
}

/// Leaves the total of accumulator `n` in `lanes{n}[0][0]`.
struct Loop<'a> {
    fold: &'a Fold,
    accumulators: &'a [Accumulator],
    /// Lanes in a vector, as a C constant.
    lanes: String,
    /// Steps in a stride.
    stride: usize,
}

impl<'a> Loop<'a> {
    fn new(function: &mut Function, fold: &'a Fold, accumulators: &'a [Accumulator]) -> Loop<'a> {
        function.fit_width(|trial| {
            trial.at_lanes(fold.range.index, "lo");
            for accumulator in accumulators {
                trial.vector(accumulator.operand);
            }
            Some(())
        });
        let sums = accumulators
            .iter()
            .filter(|accumulator| accumulator.rounds())
            .map(|sum| tree::lanes(sum.ty));
        let stride = sums.fold(tree::LANE_BYTES / function.width, usize::max);
        Loop { fold, accumulators, lanes: lanes(function.width), stride }
    }

    /// How many vectors an accumulator has, as a C constant.
    fn vectors(&self, accumulator: Accumulator) -> String {
        match self.accumulators {
            _ if accumulator.rounds() => {
                format!("({} / {})", tree::lanes(accumulator.ty), self.lanes)
            }
            [_] => format!("({} / {})", self.stride, self.lanes),
            _ => SHARED_VECTORS.to_string(),
        }
    }

    fn each(&self) -> impl Iterator<Item = (usize, Accumulator)> {
        self.accumulators.iter().copied().enumerate()
    }

    /// The vector of accumulator `n` that vector `k + offset` of a stride joins.
    fn slot(&self, n: usize, offset: usize) -> String {
        format!("lanes{n}[(k + {offset}) % {}]", self.vectors(self.accumulators[n]))
    }

    fn write(&self, function: &mut Function) {
        for (n, accumulator) in self.each() {
            let (vector, count) = (function.vector_type(accumulator.ty), self.vectors(accumulator));
            let idle = function.vector_call("splat", accumulator.ty, &[&accumulator.idle()]);
            function.line(format!("{vector} lanes{n}[{count}];"));
            function
                .line(format!("FW_UNROLL for (int k = 0; k < {count}; k++) lanes{n}[k] = {idle};"));
        }
        function.braces(format!("if (hi - lo <= {})", self.lanes), |function| {
            self.one_vector(function)
        });
        function.braces("else", |function| {
            function.line("int64_t step = lo;");
            self.whole_strides(function);
            self.tail(function);
            self.each().for_each(|(n, accumulator)| self.halve_vectors(function, n, accumulator));
        });
        self.each().for_each(|(n, accumulator)| self.halve_lanes(function, n, accumulator));
    }

    /// So few steps leave all other vectors idle.
    fn one_vector(&self, function: &mut Function) {
        function.at_some_lanes(self.fold.range.index, "lo", "hi - lo");
        for (n, accumulator) in self.each() {
            let operand = function.in_leading_lanes(accumulator.operand, &accumulator.idle());
            accumulator.join(function, &format!("lanes{n}[0]"), &operand);
        }
    }

    fn whole_strides(&self, function: &mut Function) {
        let (range, arena) = (self.fold.range, &mut function.unit.arena);
        let nodes = arena.nodes(self.accumulators.iter().map(|accumulator| accumulator.operand));
        let distant = intensity::streams(arena, &nodes, range.index, function.width);
        let intensity = Intensity::of(arena, &nodes, range.index);
        if intensity == Intensity::Light && !distant.is_empty() {
            let steps = DISTANT_BYTES / (function.width * distant.len());
            let (start, end) = (function.scalar(range.start), function.scalar(range.end));
            let head = format!("if (FW_FETCHES_FAR && (int64_t){end} - {start} >= {steps})");
            function.braces(head, |function| {
                function.lanes.distant = distant;
                self.strides(function, 1);
            });
        }
        self.byte_products(function);
        let is_chained = intensity == Intensity::Chained && self.accumulators.len() == 1;
        self.strides(function, if is_chained { INTERLEAVED } else { 1 });
    }

    /// Advances `step` by whole strides, with the arithmetic of so many vectors side by side.
    fn strides(&self, function: &mut Function, together: usize) {
        let (stride, lanes) = (self.stride, &self.lanes);
        let vectors = format!("FW_UNROLL for (int k = 0; k < {stride} / {lanes}; k += {together})");
        function.braces(format!("for (; step <= hi - {stride}; step += {stride})"), |function| {
            function.braces(vectors, |function| {
                function.interleave(together, |function, nth| {
                    let (index, first) = (self.fold.range.index, format!("step + k * {lanes}"));
                    if together == 1 {
                        function.at_lanes(index, &first);
                    } else {
                        function.at_nth_lanes(index, &first, nth);
                    }
                    self.fetch_overlapping(function);
                    for (n, accumulator) in self.each() {
                        self.accumulate(function, accumulator, &self.slot(n, nth));
                    }
                });
            });
        });
    }

    /// Loads that overlap, as of `x[i - 1]` and `x[i]`, straddle cache lines and hold the processor's
    /// own prefetcher back.
    fn fetch_overlapping(&self, function: &mut Function) {
        let arena = &function.unit.arena;
        let loads = arena
            .loads(&arena.nodes(self.accumulators.iter().map(|accumulator| accumulator.operand)));
        for (n, &(buffer, index)) in loads.iter().enumerate() {
            let is_second = loads[..n].iter().filter(|earlier| earlier.0 == buffer).count() == 1;
            let load = function.unit.arena.load(buffer, index);
            if is_second
                && function.unit.arena[buffer].shape.len() == 1
                && let Some(from) = function.contiguous(load)
            {
                function.line(format!("if (k * FW_BYTES % 64 == 0) __builtin_prefetch((const void *)((uintptr_t)({from}) + {FETCH_AHEAD}));"));
            }
        }
    }

    /// A dot product of bytes takes two vectors at a time, by an instruction that adds pairs of products.
    fn byte_products(&self, function: &mut Function) {
        let (arena, &[Accumulator { operand, ty: Type::I32, join: Join::Op(BinaryOp::Add) }]) =
            (&function.unit.arena, self.accumulators)
        else {
            return;
        };
        let Expr::Binary(BinaryOp::Mul, a, b) = arena[operand] else { return };
        let byte = |id: ExprId| match arena[id] {
            Expr::Cast(_, load) if arena.ty(load).bits() == 8 && function.width == 4 => {
                Some((load, u8::from(arena.ty(load).is_signed())))
            }
            _ => None,
        };
        let (Some(a), Some(b)) = (byte(a), byte(b)) else { return };
        let (stride, lanes, index) = (self.stride, &self.lanes, self.fold.range.index);
        let write = |function: &mut Function| {
            function.at_lanes(index, &format!("step + k * {lanes}"));
            let operands = format!(
                "{}, {}, {}, {}",
                function.contiguous(a.0)?,
                a.1,
                function.contiguous(b.0)?,
                b.1
            );
            let products = function.vector_call("dotbytes", Type::I32, &[&operands]);
            self.accumulators[0].join(function, &self.slot(0, 0), &products);
            Some(())
        };
        let (width, is_contiguous) = (function.width, function.fit_width(write).is_some());
        function.width = width;
        if is_contiguous {
            function.braces(
                format!("for (; FW_STREAMS && step <= hi - {stride}; step += {stride})"),
                |function| {
                    function.braces(
                        format!("FW_UNROLL for (int k = 0; k < {stride} / {lanes}; k += 2)"),
                        |function| _ = write(function),
                    );
                },
            );
        }
    }

    fn accumulate(&self, function: &mut Function, accumulator: Accumulator, slot: &str) {
        let may_fuse = self.fold.order == Order::Any
            && accumulator.ty.is_float()
            && accumulator.join == Join::Op(BinaryOp::Add);
        match function.unit.arena[accumulator.operand] {
            Expr::Binary(BinaryOp::Mul, a, b) if may_fuse => {
                let (a, b) = (function.vector(a), function.vector(b));
                let sum = function.vector_call("fused", accumulator.ty, &[&a, &b, slot]);
                function.line(format!("{slot} = {sum};"));
            }
            _ => {
                let offered = function.vector(accumulator.operand);
                accumulator.join(function, slot, &offered);
            }
        }
    }

    /// The last steps fill part of a stride. Each vector of them joins an accumulator's first, and the
    /// accumulator's vectors then move round by one. Halving pairs the same ones wherever they stop.
    fn tail(&self, function: &mut Function) {
        function.braces(format!("for (; step < hi; step += {})", self.lanes), |function| {
            function.at_some_lanes(self.fold.range.index, "step", "hi - step");
            for (n, accumulator) in self.each() {
                let operand = function.in_leading_lanes(accumulator.operand, &accumulator.idle());
                let (vector, count) =
                    (function.vector_type(accumulator.ty), self.vectors(accumulator));
                function.line(format!("{vector} joined{n} = lanes{n}[0];"));
                accumulator.join(function, &format!("joined{n}"), &operand);
                function.line(format!(
                    "FW_UNROLL for (int k = 1; k < {count}; k++) lanes{n}[k - 1] = lanes{n}[k];"
                ));
                function.line(format!("lanes{n}[{count} - 1] = joined{n};"));
            }
        });
    }

    /// Joins each vector into the one whose number lacks its highest bit, until one is left.
    fn halve_vectors(&self, function: &mut Function, n: usize, accumulator: Accumulator) {
        function.braces(
            format!("FW_UNROLL for (int k = {} - 1; k > 0; k--)", self.vectors(accumulator)),
            |function| {
                accumulator.join(
                    function,
                    &format!("lanes{n}[k - (1 << (31 - __builtin_clz(k)))]"),
                    &format!("lanes{n}[k]"),
                );
            },
        );
    }

    /// Joins the upper half of that one's lanes into the lower, until one is left.
    fn halve_lanes(&self, function: &mut Function, n: usize, accumulator: Accumulator) {
        function.braces(
            format!("FW_UNROLL for (int k = __builtin_ctz({}) - 1; k >= 0; k--)", self.lanes),
            |function| {
                let first = format!("lanes{n}[0]");
                let flipped = function.vector_call("flip", accumulator.ty, &[&first, "1 << k"]);
                accumulator.join(function, &first, &flipped);
            },
        );
    }
}
