//! Prints the assembly file.

use crate::lower::Needs;
use crate::machine::{Arg, Inst, Kind};
use foldwork_abi::Export;
use foldwork_ir::{BufferId, Kernel, Role};
use std::collections::HashSet;

const COMMENT_WIDTH: usize = 92;

pub(crate) fn file(kernel: &Kernel, export: &Export, needs: Needs, code: &[Inst]) -> String {
    let symbol = &export.name;
    let mut lines = header(export, needs, code);
    lines.extend([
        String::new(),
        "    .option push".into(),
        "    .option arch, +v".into(),
        "    .text".into(),
        "    .p2align 2".into(),
        format!("    .globl {symbol}"),
        format!("    .type {symbol}, @function"),
        format!("{symbol}:"),
        "    .cfi_startproc".into(),
    ]);
    let targets: HashSet<_> = code.iter().filter_map(Inst::target).collect();
    for inst in code {
        match inst.kind {
            Kind::Label(label) if !targets.contains(&label) => {}
            Kind::Label(label) => lines.push(format!(".L{symbol}_{label}:")),
            Kind::Comment => {
                lines.extend(inst.comment.lines().flat_map(|line| paragraph("    ", line)))
            }
            _ => lines.push(instruction(symbol, inst)),
        }
    }
    lines.extend([
        "    .cfi_endproc".into(),
        format!("    .size {symbol}, . - {symbol}"),
        "    .option pop".into(),
    ]);
    lines.extend(tables(kernel, symbol));
    lines.push("    .section .note.GNU-stack, \"\", @progbits".into());
    lines.join("\n") + "\n"
}

fn header(export: &Export, needs: Needs, code: &[Inst]) -> Vec<String> {
    let mut about = format!(
        "Emitted by Foldwork for RV64GCV{} (-mabi=lp64d), for any VLEN from {} up. It assembles \
         under -march=rv64gc too, for a library that tests the processor before it calls.",
        if needs.zvfh { " with Zvfh" } else { "" },
        needs.vlen,
    );
    if code.iter().any(|inst| inst.kind == Kind::Call) {
        about += " Takes temporary memory from malloc.";
    }
    let mut lines = vec![format!("# {};", export.declaration()), "#".into()];
    lines.extend(export.about.iter().chain([&about]).flat_map(|line| paragraph("", line)));
    lines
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
        Arg::Part(reg, offset) => format!("v{}", reg.number + offset),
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

fn tables(kernel: &Kernel, symbol: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for (id, buffer) in kernel.arena.buffers() {
        let Role::Table(values) = &buffer.role else { continue };
        lines.extend(["    .section .rodata".into(), "    .p2align 3".into()]);
        lines.push(format!("{}:", table_name(symbol, id)));
        let directive = ["byte", "half", "word", "dword"][buffer.ty.bytes().ilog2() as usize];
        for row in values.chunks(4) {
            let bits = row.iter().map(|value| value.bits() & u64::MAX >> (64 - buffer.ty.bits()));
            let row: Vec<String> = bits.map(|bits| format!("{bits:#x}")).collect();
            lines.push(format!("    .{directive} {}", row.join(", ")));
        }
    }
    lines
}
