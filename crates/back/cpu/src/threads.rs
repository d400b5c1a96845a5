//! Shares the outermost loops among threads, when they hold enough work to repay it.

use crate::function::{Captures, Function, Unit};
use crate::names::scalar_type;
use foldwork_ir::{Expr, Parallel, Range, Stmt};
use foldwork_passes::analysis::Work;

/// Scalar operations below which waking threads costs more than it gains.
const WORTH_SHARING: f64 = 2e6;

/// Tasks for each thread: enough to even out their loads.
pub(crate) const TASKS_PER_THREAD: usize = 8;

/// Stands in for a trip count that is not known before the outer loop starts.
const GUESSED_TRIPS: f64 = 64.0;

pub(crate) fn parallel(
    function: &mut Function,
    stmt: &Stmt,
    each: &Parallel,
    start: &str,
    end: &str,
) {
    let unit = &mut *function.unit;
    let (name, captures) = (unit.fresh("loop"), unit.captures(std::slice::from_ref(stmt)));
    let index = scalar_type(unit.arena[each.range.index].ty);
    unit.define(
        &format!("static int {name}({})", captures.params(&format!("{index} lo, {index} hi"))),
        |stage| {
            stage.outermost = Some(each.range.index);
            stage.parallel(each, "lo", "hi");
            if stage.has_streamed {
                stage.line("FW_FENCE;");
            }
            stage.line("return 0;");
        },
    );
    define_task(unit, &name, &captures, "int", |call| {
        format!(
            "const int status = {call};\n    if (status) __atomic_store_n(env->results, status, __ATOMIC_RELAXED);"
        )
    });

    let condition = is_worth_sharing(function, stmt, start, end);
    function.braces("", |function| {
        function.line("int status = 0;");
        function.braces(format!("if ({condition})"), |function| {
            function.line(format!("int64_t chunk = ((int64_t){end} - {start} - 1) / (pool->threads * {TASKS_PER_THREAD}) + 1;"));
            function.line("if (chunk > 256) chunk = (chunk + 63) / 64 * 64;");
            run_tasks(function, &name, &captures, start, end, "&status");
        });
        function.line(format!("else status = {name}({});", captures.args(&format!("{start}, {end}"))));
        function.line("if (status) return status;");
    });
}

/// Defines the task that calls the function `name` on the `n`th chunk of a range. `keep` makes, of
/// that call, the statement that leaves its outcome in `env->results`.
pub(crate) fn define_task(
    unit: &mut Unit,
    name: &str,
    captures: &Captures,
    result: &str,
    keep: impl Fn(String) -> String,
) {
    let fields: String = captures.0.iter().map(|(ty, name)| format!("{ty}{name}; ")).collect();
    unit.definitions +=
        &format!("\nstruct {name}_env {{ {fields}int64_t lo, hi, chunk; {result} *results; }};\n");
    unit.define(&format!("static void {name}_task(const void *shared, int64_t n)"), |task| {
        task.line(format!("const struct {name}_env *env = (const struct {name}_env *)shared;"));
        task.line("const int64_t lo = env->lo + n * env->chunk, hi = env->hi - lo < env->chunk ? env->hi : lo + env->chunk;");
        task.line(keep(format!("{name}({})", captures.args_from("env->", "lo, hi"))));
    });
}

/// Runs the tasks of `name`, each on `chunk` iterations, and leaves their number in `tasks`.
pub(crate) fn run_tasks(
    function: &mut Function,
    name: &str,
    captures: &Captures,
    start: &str,
    end: &str,
    results: &str,
) {
    function.line(format!(
        "const struct {name}_env env = {{{}}};",
        captures.args(&format!("{start}, {end}, chunk, {results}"))
    ));
    function.line("const int64_t tasks = (env.hi - env.lo - 1) / chunk + 1;");
    function.line(format!("pool->run(pool, {name}_task, &env, tasks);"));
}

/// A C condition under which to share the loop `stmt`.
pub(crate) fn is_worth_sharing(
    function: &mut Function,
    stmt: &Stmt,
    start: &str,
    end: &str,
) -> String {
    let captures = function.unit.captures(std::slice::from_ref(stmt));
    let work = operations(function, &captures, &Work::of(std::slice::from_ref(stmt)).inner[0].1);
    format!("pool && {start} < {end} && ((double){end} - {start}) * ({work}) > {WORTH_SHARING:e}")
}

/// A C expression for about how many there are.
fn operations(function: &mut Function, captures: &Captures, work: &Work) -> String {
    let mut text = (work.own_operations(&function.unit.arena) + 1).to_string();
    for (range, inner) in &work.inner {
        let trips = range.map_or("1".into(), |range| trips(function, captures, range));
        text += &format!(" + {trips} * ({})", operations(function, captures, inner));
    }
    text
}

fn trips(function: &mut Function, captures: &Captures, range: Range) -> String {
    let unit = &*function.unit;
    let is_known =
        unit.arena.nodes([range.start, range.end]).into_iter().all(|id| match unit.arena[id] {
            Expr::Var(var) => captures.0.iter().any(|(_, name)| *name == unit.var(var)),
            expr => !matches!(expr, Expr::Load(..)),
        });
    if is_known {
        format!("((double){} - {})", function.scalar(range.end), function.scalar(range.start))
    } else {
        format!("{GUESSED_TRIPS:?}")
    }
}
