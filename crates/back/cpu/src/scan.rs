//! A fold that stores at each step, and has merges. The steps of one vector merge among its lanes.

use crate::expr::Val;
use crate::function::Function;
use crate::helpers::{WIDEST_VECTOR, lanes};
use foldwork_ir::{ExprId, Fold, Merge, Rewritten, Role, Stmt, UnaryOp};

/// The fewest steps for which the vectors are aligned with their first store.
const ALIGNED_FROM: usize = 4096;

/// How far ahead a scan into an output fetches.
const AHEAD_BYTES: usize = 2048;

/// Those of a vector that a lane takes in: the ones before its own, those and its own, or all.
#[derive(Clone, Copy)]
enum Steps {
    Before,
    UpTo,
    All,
}

/// Takes whole vectors of steps on the C variables `carried`, and gives the first step that is left.
pub(crate) fn run(
    function: &mut Function,
    fold: &Fold,
    carried: &[String],
    [start, end]: [&str; 2],
) -> String {
    let next = function.unit.fresh("next");
    function.line(format!("int64_t {next} = {start};"));
    // Stores that straddle two lines would cost more than the steps do.
    if let Some(&Stmt::Store { buffer, index, .. }) = fold.body.first() {
        let (own, ahead) =
            (function.unit.arena.var(fold.range.index), function.unit.fresh("ahead"));
        let first =
            function.unit.arena.replace(index, &mut Rewritten::from([(own, fold.range.start)]));
        let (name, first) = (function.unit.buffer(buffer), function.scalar(first));
        function.line(format!("const int64_t {ahead} = (-(uintptr_t){name} / sizeof *{name} - {first}) % (FW_BYTES / sizeof *{name});"));
        function.line(format!("if ({next} <= (int64_t){end} - {ALIGNED_FROM}) {next} += {ahead};"));
        function.in_order(fold, carried, start, &next);
    }
    let write = |function: &mut Function| {
        let mut held = Vec::new();
        for (state, carried) in fold.states.iter().zip(carried) {
            let (ty, name) = (function.unit.arena.ty(state.seed), function.unit.fresh("held"));
            let (vector, first) =
                (function.vector_type(ty), function.vector_call("splat", ty, &[carried]));
            function.line(format!("{vector} {name} = {first};"));
            held.push(name);
        }
        let steps = lanes(function.width);
        let head = format!("for (; {next} <= (int64_t){end} - {steps}; {next} += {steps})");
        function.braces(head, |function| vector_of_steps(function, fold, &held, &next));
        carried
            .iter()
            .zip(held)
            .for_each(|(carried, held)| function.line(format!("{carried} = {held}[0];")));
    };
    function.fit_width(|trial| {
        write(trial);
        Some(())
    });
    function.braces("", write);
    next
}

/// Each of `held` has a state's value in all its lanes.
fn vector_of_steps(function: &mut Function, fold: &Fold, held: &[String], first: &str) {
    function.at_lanes(fold.range.index, first);
    if fold
        .body
        .iter()
        .flat_map(Stmt::writes)
        .any(|it| function.unit.arena[it].role == Role::Output)
    {
        function.lanes.ahead = Some((AHEAD_BYTES / function.width).to_string());
    }
    let (mut done, mut lasts) = (Rewritten::new(), Vec::new());
    for merge in &fold.merges {
        let so_far = prefixes(function, merge, &mut done);
        let applied = |function: &mut Function, steps: Steps| {
            let mut pairs = Vec::new();
            for (field, own) in merge.fields.iter().zip(&so_far) {
                let (ty, none) =
                    (function.unit.arena.ty(field.identity), function.vector(field.identity));
                let text = match steps {
                    Steps::Before => function.vector_call("shift", ty, &[own, &none]),
                    Steps::UpTo => own.clone(),
                    Steps::All => function.vector_call("last", ty, &[own]),
                };
                pairs.push((field.later, named(function, field.identity, text)));
            }
            for &position in &merge.states {
                let state = fold.states[position];
                pairs.push((state.var, named(function, state.seed, held[position].clone())));
            }
            let mut done = function.unit.arena.bind(pairs);
            let roots = merge.apply.iter().chain([&merge.valid]);
            roots.map(|&root| function.unit.arena.replace(root, &mut done)).collect::<Vec<_>>()
        };
        let [before, after, last] =
            [Steps::Before, Steps::UpTo, Steps::All].map(|it| applied(function, it));
        let fails = function.unit.arena.unary(UnaryOp::Not, after[merge.states.len()]);
        if let Val::Mask(mask, ty) = function.value(fails) {
            let any = function.vector_call("any", ty, &[&mask]);
            function.line(format!("if ({any}) break;"));
        }
        for (n, &position) in merge.states.iter().enumerate() {
            let state = fold.states[position];
            done.extend([(function.unit.arena.var(state.var), before[n]), (state.next, after[n])]);
            lasts.push((position, function.vector(last[n])));
        }
    }
    for stmt in &fold.body {
        if let Stmt::Store { buffer, index, value } = *stmt {
            let value = function.unit.arena.replace(value, &mut done);
            function.store(buffer, index, value);
        }
    }
    for (position, last) in lasts {
        function.line(format!("{} = {last};", held[position]));
    }
}

/// For each field, a C variable whose lanes summarise the steps up to their own.
fn prefixes(function: &mut Function, merge: &Merge, earlier_states: &mut Rewritten) -> Vec<String> {
    let nothing: Vec<_> =
        merge.fields.iter().map(|field| (field.earlier, field.identity)).collect();
    let mut names = Vec::new();
    for field in &merge.fields {
        let step = function.unit.arena.substitute(field.step, &nothing);
        let step = function.unit.arena.replace(step, &mut earlier_states.clone());
        let (value, ty) = (function.vector(step), function.unit.arena.ty(step));
        let (vector, name) = (function.vector_type(ty), function.unit.fresh("prefix"));
        function.line(format!("{vector} {name} = {value};"));
        names.push(name);
    }
    for run in (0..(WIDEST_VECTOR / function.width).ilog2()).map(|round| 1 << round) {
        function.braces(format!("if ({run} < {})", lanes(function.width)), |function| {
            let mut pairs = Vec::new();
            for (field, own) in merge.fields.iter().zip(&names) {
                let (ty, none) =
                    (function.unit.arena.ty(field.identity), function.vector(field.identity));
                let lower = function.vector_call("lower", ty, &[own, &none, &run.to_string()]);
                pairs.push((field.earlier, named(function, field.identity, lower)));
                pairs.push((field.later, named(function, field.identity, own.clone())));
            }
            let mut done = function.unit.arena.bind(pairs);
            for (field, own) in merge.fields.iter().zip(&names) {
                let both = function.unit.arena.replace(field.combine, &mut done);
                let both = function.vector(both);
                function.line(format!("{own} = {both};"));
            }
        });
    }
    names
}

/// An expression that stands for the present value of a C vector, which has the type of `like`.
fn named(function: &mut Function, like: ExprId, text: String) -> ExprId {
    let ty = function.unit.arena.ty(like);
    let (var, value) = (function.unit.arena.new_var("lanes", ty), function.vector_temp(ty, text));
    function.bound.insert(var, value);
    function.unit.arena.var(var)
}
