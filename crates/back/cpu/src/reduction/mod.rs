//! Vectorises a split fold along its steps.
//!
//! Each such fold gets a `partial` struct, and functions that fold a range of steps to one and merge
//! two. Ranges are halved as the tree is, so threads and blocks all give the same bits.

mod block;
pub(crate) mod count;
mod find;
mod narrow;
mod search;

use crate::expr::comparison;
use crate::function::{Captures, Function, Unit};
use crate::names::{literal, scalar_type};
use crate::threads::{self, TASKS_PER_THREAD};
use foldwork_ir::{Arena, BinaryOp, Expr, Extreme, Fold, Part, Selection, Stmt, Type, Value, tree};

/// A fold with no more steps than this is not worth vectorising along them.
const FEW_STEPS: i64 = 16;

/// The most tasks that a fold is cut into, which bounds the array of their results.
const MOST_TASKS: usize = 256;

pub(crate) fn suits(arena: &Arena, fold: &Fold) -> bool {
    let is_short = fold.range.constant_length(arena).is_some_and(|steps| steps <= FEW_STEPS);
    let holds_truth = fold.parts.iter().any(|part| arena.ty(part.operand()) == Type::Bool);
    fold.regroups(arena) || !(fold.parts.is_empty() || is_short || holds_truth)
}

/// Joins the steps into the fold's results, which hold the seeds.
pub(crate) fn run(function: &mut Function, fold: &Fold, start: &str, end: &str) {
    if let Some(test) = foldwork_passes::sought(&function.unit.arena, fold) {
        return search::run(function, fold, test, start, end);
    }
    let stmt = Stmt::Fold(fold.clone());
    let split = Split::define(function.unit, fold, &stmt, function.has_pool);
    let name = &split.name;
    function.braces(format!("if ({start} < {end})"), |function| {
        let args = split.captures.args(&format!("{start}, {end}"));
        let mut all = format!("{name}({args})");
        if function.has_pool {
            let condition = threads::is_worth_sharing(function, &stmt, start, end);
            all = format!("{condition} ? {name}_shared({args}, pool) : {all}");
        }
        function.line(format!("const struct {name}_partial all = {all};"));
        split.finish(function, start, end);
    });
}

struct Split<'f> {
    fold: &'f Fold,
    name: String,
    captures: Captures,
}

impl<'f> Split<'f> {
    fn define(unit: &mut Unit, fold: &'f Fold, stmt: &Stmt, threaded: bool) -> Split<'f> {
        let split = Split {
            fold,
            name: unit.fresh("fold"),
            captures: unit.captures(std::slice::from_ref(stmt)),
        };
        let (name, partial) = (&split.name, format!("struct {}_partial", split.name));
        let fields: String = fold
            .parts
            .iter()
            .enumerate()
            .map(|(n, part)| split.fields(&unit.arena, n, part))
            .collect();
        unit.definitions += &format!("\n{partial} {{\n{fields}}};\n");
        for (n, part) in fold.parts.iter().enumerate() {
            find::define(unit, &split, n, part);
        }
        block::define(unit, &split);
        unit.define(
            &format!("FW_INLINE {partial} {name}_merge({partial} a, {partial} b)"),
            |merge| {
                fold.parts.iter().enumerate().for_each(|(n, part)| split.merge(merge, n, part));
                merge.line("return a;");
            },
        );

        let (params, block) = (split.captures.params("int64_t lo, int64_t hi"), tree::BLOCK);
        let call =
            |function: &str, ends| format!("{name}{function}({})", split.captures.args(ends));
        unit.define(&format!("static {partial} {name}_halves({params})"), |halves| {
            halves.line(format!("if (hi - lo <= {block}) return {};", call("_block", "lo, hi")));
            halves
                .line("const int64_t middle = lo + (1ll << (63 - __builtin_clzll(hi - lo - 1)));");
            halves.line(format!("const {partial} first = {};", call("_halves", "lo, middle")));
            halves.line(format!("return {name}_merge(first, {});", call("_halves", "middle, hi")));
        });
        unit.define(&format!("FW_INLINE {partial} {name}({params})"), |range| {
            range.line(format!(
                "return hi - lo <= {block} ? {} : {};",
                call("_block", "lo, hi"),
                call("_halves", "lo, hi")
            ));
        });
        if threaded {
            threads::define_task(unit, name, &split.captures, &partial, |call| {
                format!("env->results[n] = {call};")
            });
            // Inlined, the arrays of many folds make the C compiler's time grow as their square.
            let head =
                format!("FW_APART {partial} {name}_shared({params}, const struct pool *pool)");
            unit.define(&head, |shared| split.share(shared));
        }
        split
    }

    /// A selection's value is its best key, NaN if it has none, and `at` is the block that holds it.
    fn fields(&self, arena: &Arena, n: usize, part: &Part) -> String {
        let mut fields = format!("    {} value{n};\n", scalar_type(arena.ty(part.operand())));
        if let Part::Selection(selection) = part {
            fields += &format!("    int64_t at{n};\n");
            if selection.reruns(self.fold) {
                fields += &format!("    int nan{n};\n");
            }
        }
        fields
    }

    fn merge(&self, function: &mut Function, n: usize, part: &Part) {
        let (ty, a, b) =
            (function.unit.arena.ty(part.operand()), format!("a.value{n}"), format!("b.value{n}"));
        match part {
            Part::Reduction(reduction) => {
                let joined = function.scalar_binary(reduction.op, ty, &a, &b);
                function.line(format!("{a} = {joined};"));
            }
            Part::Selection(selection) => {
                let (op, left, right) = selection.extreme.beats(selection.tie, &b, &a);
                let beats = format!("{left} {} {right}", comparison(op));
                let or_alone =
                    if ty.is_float() { format!(" || {a} != {a}") } else { String::new() };
                function.line(format!("if ({beats}{or_alone}) {a} = {b}, a.at{n} = b.at{n};"));
                if selection.reruns(self.fold) {
                    function.line(format!("a.nan{n} |= b.nan{n};"));
                }
            }
        }
    }

    /// Each task takes a power of two of blocks, so that its result is a node of the tree.
    fn share(&self, function: &mut Function) {
        let name = &self.name;
        function.line(format!("struct {name}_partial results[{MOST_TASKS}];"));
        let most = function.scalar_binary(
            BinaryOp::Min,
            Type::I64,
            &format!("pool->threads * {}", 2 * TASKS_PER_THREAD),
            &MOST_TASKS.to_string(),
        );
        function.line(format!("int64_t chunk = {};", tree::BLOCK));
        function.line(format!("while ((hi - lo - 1) / chunk >= {most}) chunk *= 2;"));
        threads::run_tasks(function, name, &self.captures, "lo", "hi", "results");
        function.line("for (int64_t gap = 1; gap < tasks; gap *= 2)");
        function.line(format!("    for (int64_t n = 0; n + gap < tasks; n += 2 * gap) results[n] = {name}_merge(results[n], results[n + gap]);"));
        function.line("return results[0];");
    }

    fn finish(&self, function: &mut Function, start: &str, end: &str) {
        for (n, part) in self.fold.parts.iter().enumerate() {
            match part {
                Part::Reduction(reduction) => {
                    let result = function.unit.var(self.fold.states[reduction.state].result);
                    let ty = function.unit.arena.ty(reduction.term);
                    let joined =
                        function.scalar_binary(reduction.op, ty, &result, &format!("all.value{n}"));
                    function.line(format!("{result} = {joined};"));
                }
                Part::Selection(selection) if selection.reruns(self.fold) => {
                    function.braces(format!("if (all.nan{n})"), |function| {
                        self.rerun(function, selection, start, end)
                    });
                    function
                        .braces("else", |function| self.take_winner(function, n, selection, end));
                }
                Part::Selection(selection) => {
                    let has_winner = function
                        .unit
                        .arena
                        .ty(selection.key)
                        .is_float()
                        .then(|| format!("if (all.value{n} == all.value{n})"));
                    function.braces(has_winner.unwrap_or_default(), |function| {
                        self.take_winner(function, n, selection, end)
                    });
                }
            }
        }
    }

    /// Finds the winning step in its block, and runs that one step from the seeds.
    fn take_winner(&self, function: &mut Function, n: usize, selection: &Selection, end: &str) {
        let block_end = function.scalar_binary(
            BinaryOp::Min,
            Type::I64,
            &format!("all.at{n} + {}", tree::BLOCK),
            end,
        );
        let winner = self.find(n, &format!("all.at{n}, {block_end}"), &format!("all.value{n}"));
        function.declare(self.fold.range.index, "const ", &winner);
        let states: Vec<_> =
            selection.states.iter().map(|&position| self.fold.states[position]).collect();
        let nodes = function.unit.arena.nodes(states.iter().map(|state| state.next));
        for state in &self.fold.states {
            if nodes.iter().any(|&id| function.unit.arena[id] == Expr::Var(state.var)) {
                let seed = function.scalar(state.seed);
                function.declare(state.var, "const ", &seed);
            }
        }
        for state in states {
            let next = function.scalar(state.next);
            function.line(format!("{} = {next};", function.unit.var(state.result)));
        }
    }

    fn rerun(&self, function: &mut Function, selection: &Selection, start: &str, end: &str) {
        let mut carried = Vec::new();
        for (position, state) in self.fold.states.iter().enumerate() {
            if selection.states.contains(&position) {
                carried.push(function.unit.var(state.result));
            } else {
                let (name, seed) = (function.unit.fresh("other"), function.scalar(state.seed));
                function.line(format!(
                    "{} {name} = {seed};",
                    scalar_type(function.unit.arena.ty(state.seed))
                ));
                carried.push(name);
            }
        }
        function.in_order(self.fold, &carried, start, end);
    }

    /// A call of the function that [`find::define`] made for part `n`.
    fn find(&self, n: usize, ends: &str, wanted: &str) -> String {
        format!("{}_find{n}({})", self.name, self.captures.args(&format!("{ends}, {wanted}")))
    }
}

/// Which end a float maximum or minimum seeks.
fn float_extreme(op: BinaryOp, ty: Type) -> Option<Extreme> {
    Extreme::of(op).filter(|_| ty.is_float())
}

fn float_literal(ty: Type, x: f64) -> String {
    literal(Value::float(ty, x))
}
