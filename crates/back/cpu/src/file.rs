//! The file as a whole: its heading, its tables, and the functions that it exports.

use crate::function::{Captures, Unit};
use crate::names::{literal, scalar_type};
use crate::stmt::BAD_SIZES;
use foldwork_ir::{BufferId, Kernel, Role, identifier};
use foldwork_passes::analysis::Ranges;
use std::collections::HashSet;

pub(crate) fn write(kernel: Kernel) -> String {
    let ranges = Ranges::new(&kernel);
    let buffers: Vec<BufferId> = kernel.inputs().chain(kernel.outputs()).collect();
    let (heading, symbol) = (heading(&kernel, &buffers), kernel.symbol());
    let mut unread_outputs: HashSet<BufferId> = kernel.outputs().collect();
    for (buffer, _) in kernel.arena.loads(&kernel.arena.nodes_in(&kernel.body)) {
        unread_outputs.remove(&buffer);
    }
    let Kernel { arena, params, requires, body, threads, in_place, .. } = kernel;
    let mut unit = Unit::new(arena, &params, ranges);
    (unit.in_place, unit.unread_outputs) = (in_place, unread_outputs);
    tables(&mut unit);
    let signature = unit.declare(params, buffers.iter().copied());
    unit.define(
        &format!("static int kernel({})", signature.params("const struct pool *pool")),
        |function| {
            for requirement in &requires {
                let condition = function.scalar(requirement.condition);
                function.line(format!("if (!{condition}) return {BAD_SIZES};"));
            }
            for &id in &buffers {
                let buffer = function.unit.arena[id].clone();
                if buffer.shape.iter().any(|&extent| function.unit.arena.as_int(extent).is_none()) {
                    let bytes = function.byte_length(&buffer.shape, buffer.ty);
                    function.line(format!("if ({bytes} < 0) return {BAD_SIZES};"));
                }
            }
            function.has_pool = true;
            let arena = &function.unit.arena;
            let mut used = arena.nodes_in(&body).into_iter().filter_map(|id| arena.as_var(id));
            if let Some(threads) = used.find(|&var| Some(var) == threads) {
                function.declare(threads, "const ", "pool ? pool->threads : 1");
            }
            function.block(&body);
            function.line("return 0;");
        },
    );
    let prelude = include_str!("prelude.h");
    format!(
        "{heading}\n{prelude}\n{}{}\n{}",
        unit.helpers.text,
        unit.definitions,
        exports(&symbol, &signature)
    )
}

const KEYWORDS: &str = "alignas alignof asm auto bool break case char const constexpr continue default do \
    double else enum extern false float for goto if inline int long nullptr register restrict return \
    short signed sizeof static static_assert struct switch thread_local true typedef typeof union \
    unsigned void volatile while";

/// The prototype and each argument's shape. Every name has been through `identifier`, and every
/// formula has lost what could close a comment.
fn heading(kernel: &Kernel, buffers: &[BufferId]) -> String {
    let arena = &kernel.arena;
    let safe = |text: String| text.replace(['/', '\\', '\n', '\r', '?'], " ");
    let params = kernel
        .params
        .iter()
        .map(|&var| (format!("{} ", scalar_type(arena[var].ty)), &arena[var].name));
    let arrays = buffers.iter().map(|&id| {
        let constness = if arena[id].is_writable() { "" } else { "const " };
        (format!("{constness}{} *", scalar_type(arena[id].ty)), &arena[id].name)
    });
    let mut taken: HashSet<String> = KEYWORDS.split(' ').map(String::from).collect();
    let declare = |(ty, name): (String, &String)| {
        let mut name = identifier(name);
        while !taken.insert(name.clone()) {
            name.push('_');
        }
        ty + &name
    };
    let prototype = params.chain(arrays).map(declare).collect::<Vec<_>>().join(", ");
    let mut lines = vec![
        "Written by Foldwork.".to_owned(),
        String::new(),
        format!("int {}({prototype});", kernel.symbol()),
        String::new(),
    ];
    for &id in buffers {
        let shape: String =
            arena[id].shape.iter().map(|&extent| format!("[{}]", arena.show(extent))).collect();
        let role = if arena[id].is_writable() { "output" } else { "input " };
        let replaced: Vec<String> = kernel
            .in_place
            .iter()
            .filter(|pair| pair.0 == id)
            .map(|pair| identifier(&arena[pair.1].name))
            .collect();
        let remark = if replaced.is_empty() {
            String::new()
        } else {
            format!(", which may be the very array {}", replaced.join(" or "))
        };
        lines.push(safe(format!("  {role} {}{shape}{remark}", identifier(&arena[id].name))));
    }
    lines.extend(
        kernel.requires.iter().map(|requirement| safe(format!("  needs  {}", requirement.text))),
    );
    lines.push(String::new());
    lines.push(
        "Arrays are row-major, at any element alignment, and outputs overlap nothing else.".into(),
    );
    lines.push("It returns 0; or 1 for sizes that it cannot serve, 2 if memory runs out.".into());
    if kernel.late_requirements().next().is_some() {
        lines.push("It returns 3 or more if a size that it works out is not allowed.".into());
    }
    lines.push("Compile it with gcc or clang: cc -O2 -march=native -c, and link with -lm.".into());
    let body: String =
        lines.iter().map(|line| format!("{}\n", format!(" * {line}").trim_end())).collect();
    format!("/*\n{body} */\n")
}

fn tables(unit: &mut Unit) {
    let mut text = String::new();
    for (id, buffer) in unit.arena.buffers() {
        let Role::Table(values) = &buffer.role else { continue };
        let row =
            |row: &[_]| row.iter().map(|&value| literal(value) + ",").collect::<Vec<_>>().join(" ");
        let rows: String = values.chunks(12).map(|chunk| format!("    {}\n", row(chunk))).collect();
        let (ty, name) = (scalar_type(buffer.ty), unit.buffer(id));
        text += &format!("\n__attribute__((unused)) static const {ty} {name}[] = {{\n{rows}}};\n");
    }
    unit.definitions += &text;
}

fn exports(symbol: &str, signature: &Captures) -> String {
    let unpacked = signature.0.iter().enumerate().map(|(n, (ty, _))| {
        if ty.contains('*') { format!("args[{n}], ") } else { format!("*(const {ty}*)args[{n}], ") }
    });
    let params: Vec<String> = signature.0.iter().map(|(ty, name)| format!("{ty}{name}")).collect();
    format!(
        "#ifdef FW_HOST\n\
         int fw_entry(void *const *args, const struct pool *pool) {{ return kernel({}pool); }}\n\
         #else\n\
         int {symbol}({}) {{ return kernel({}); }}\n\
         #endif\n",
        unpacked.collect::<String>(),
        params.join(", "),
        signature.args("0"),
    )
}
