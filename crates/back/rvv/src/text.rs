//! Prints the assembly file.

use crate::machine::{Arg, Inst, Kind};
use foldwork_ir::{BufferId, Kernel, Role, Type, identifier};
use std::collections::HashSet;

const COMMENT_WIDTH: usize = 92;

pub(crate) fn file(kernel: &Kernel, least_vlen: u32, code: &[Inst]) -> String {
    let symbol = kernel.symbol();
    let mut lines = header(kernel, least_vlen, code);
    lines.extend([
        String::new(),
        "    .text".into(),
        "    .p2align 2".into(),
        format!("    .globl {symbol}"),
        format!("    .type {symbol}, @function"),
        format!("{symbol}:"),
    ]);
    let targets: HashSet<_> = code.iter().filter_map(Inst::target).collect();
    for inst in code {
        match inst.kind {
            Kind::Label(label) if !targets.contains(&label) => {}
            Kind::Label(label) => lines.push(format!(".L{symbol}_{label}:")),
            Kind::Comment => {
                lines.extend(inst.comment.lines().flat_map(|line| paragraph("    ", line)))
            }
            _ => lines.push(instruction(&symbol, inst)),
        }
    }
    lines.push(format!("    .size {symbol}, . - {symbol}"));
    lines.extend(tables(kernel));
    lines.push("    .section .note.GNU-stack, \"\", @progbits".into());
    lines.join("\n") + "\n"
}

fn header(kernel: &Kernel, least_vlen: u32, code: &[Inst]) -> Vec<String> {
    let mut about = format!(
        "Emitted by Foldwork for RV64GCV (-march=rv64gcv -mabi=lp64d), for any VLEN from \
         {least_vlen} up. Arrays are row-major, and no output may overlap another array. \
         Returns 0, or non-zero for sizes that it cannot serve."
    );
    if code.iter().any(|inst| inst.kind == Kind::Call) {
        about += " Takes temporary memory from malloc.";
    }
    let needs = kernel.requires.iter().map(|requirement| format!("Needs {}.", requirement.text));
    let mut lines = vec![format!("# {}", prototype(kernel)), "#".into()];
    lines.extend(
        needs.fold(paragraph("", &about), |lines, text| [lines, paragraph("", &text)].concat()),
    );
    lines
}

fn prototype(kernel: &Kernel) -> String {
    let arena = &kernel.arena;
    let params = kernel.params.iter().map(|&param| (arena[param].ty, "", "", &arena[param].name));
    let inputs = kernel.inputs().map(|id| (arena[id].ty, "const ", "*", &arena[id].name));
    let outputs = kernel.outputs().map(|id| (arena[id].ty, "", "*", &arena[id].name));
    let arguments: Vec<String> = (params.chain(inputs).chain(outputs))
        .map(|(ty, prefix, star, name)| {
            format!("{prefix}{} {star}{}", c_type(ty), identifier(name))
        })
        .collect();
    format!("int {}({});", kernel.symbol(), arguments.join(", "))
}

fn c_type(ty: Type) -> String {
    match ty {
        Type::F32 => "float".into(),
        Type::F64 => "double".into(),
        _ => format!("{}int{}_t", if ty.is_signed() { "" } else { "u" }, ty.bits()),
    }
}

/// Users' names are in comments, so nothing that could end a line may stay in one.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty())
}

/// Two marks start each line, so that no text can pass for a line marker or a directive.
fn paragraph(indent: &str, text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in words(text) {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < COMMENT_WIDTH => *line += &format!(" {word}"),
            _ => lines.push(format!("{indent}## {word}")),
        }
    }
    lines
}

fn instruction(symbol: &str, inst: &Inst) -> String {
    let args: Vec<String> = inst.args.iter().map(|arg| operand(symbol, arg)).collect();
    let mut line = format!("    {:<15} {}", inst.name, args.join(", "));
    if !inst.comment.is_empty() {
        line = format!("{line:<51} # {}", words(&inst.comment).collect::<Vec<_>>().join(" "));
    }
    line.trim_end().to_owned()
}

fn operand(symbol: &str, arg: &Arg) -> String {
    match arg {
        Arg::Def(reg) | Arg::Early(reg) | Arg::Use(reg) | Arg::Both(reg) => reg.to_string(),
        Arg::Mask(_) => "v0.t".into(),
        Arg::Choice(_) => "v0".into(),
        Arg::Imm(n) => n.to_string(),
        Arg::Offset(reg, offset) => format!("{offset}({reg})"),
        Arg::At(reg) => format!("({reg})"),
        Arg::Target(label) => format!(".L{symbol}_{label}"),
        Arg::Table(buffer) => table_name(symbol, *buffer),
        Arg::Text(text) => text.clone(),
    }
}

fn table_name(symbol: &str, buffer: BufferId) -> String {
    format!(".L{symbol}_table{}", buffer.index())
}

fn tables(kernel: &Kernel) -> Vec<String> {
    let mut lines = Vec::new();
    for (id, buffer) in kernel.arena.buffers() {
        let Role::Table(values) = &buffer.role else { continue };
        lines.extend(["    .section .rodata".into(), "    .p2align 3".into()]);
        lines.push(format!("{}:", table_name(&kernel.symbol(), id)));
        let directive = ["byte", "half", "word", "dword"][buffer.ty.bytes().ilog2() as usize];
        for row in values.chunks(4) {
            let bits = row.iter().map(|value| value.bits() & u64::MAX >> (64 - buffer.ty.bits()));
            let row: Vec<String> = bits.map(|bits| format!("{bits:#x}")).collect();
            lines.push(format!("    .{directive} {}", row.join(", ")));
        }
    }
    lines
}
