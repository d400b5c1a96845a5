//! The file as a whole: its heading, its tables, and the kernel proper.

use crate::exports;
use crate::function::Unit;
use crate::names::{literal, scalar_type};
use crate::stmt::BAD_SIZES;
use foldwork_abi::{Export, Takes};
use foldwork_ir::{BufferId, Kernel, Role};
use foldwork_passes::analysis::Ranges;
use std::collections::HashSet;

pub(crate) fn write(kernel: Kernel, export: &Export) -> String {
    let ranges = Ranges::new(&kernel);
    let buffers: Vec<BufferId> = kernel.inputs().chain(kernel.outputs()).collect();
    let taken = kernel.params.iter().map(|var| Takes::Parameter(*var));
    let taken: Vec<Takes> = taken.chain(buffers.iter().map(|id| Takes::Array(*id))).collect();
    let name = if export.name == "kernel" { "kernel_" } else { "kernel" };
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
        &format!("static int {name}({})", signature.params("const struct pool *pool")),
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
        "{}\n{prelude}\n{}\n{}",
        heading(export),
        giving_way_to(&export.name, unit.helpers.text + &unit.definitions),
        exports::write(export, name, &signature, &taken)
    )
}

/// The exported name, such as `add_f32`, may be that of one of the file's own functions.
fn giving_way_to(name: &str, definitions: String) -> String {
    if ![' ', '*'].iter().any(|lead| definitions.contains(&format!("{lead}{name}("))) {
        return definitions;
    }
    format!("#define {name} fw_own_{name}\n{definitions}#undef {name}\n")
}

fn heading(export: &Export) -> String {
    let mut lines = vec![
        "Written by Foldwork.".to_owned(),
        String::new(),
        export.declaration() + ";",
        String::new(),
    ];
    lines.extend(export.about.clone());
    lines.push(
        "Compile it as C or C++ with gcc or clang: cc -O2 -march=native -c, and link with -lm."
            .into(),
    );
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
