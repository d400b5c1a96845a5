//! Writes a kernel as LLVM IR, with `llvm.vector.reduce.*` for its folds. The text names no target,
//! and a fast-math flag appears only where a fold's order or its promise of no NaN allows one.

mod builder;
mod expression;
mod fold;
mod statement;
mod strip;

use builder::{Builder, Val, type_name};
use foldwork_ir::{Arena, BufferId, ExprId, Kernel, Memo, Role, Type, VarId, Verified, identifier};
use std::collections::{HashMap, HashSet};

/// A module that exports [`Kernel::symbol`]. The kernel must have been through the passes for LLVM.
pub fn emit(kernel: &Verified) -> String {
    let mut writer = Writer {
        arena: kernel.arena.clone(),
        code: Builder::default(),
        vars: HashMap::new(),
        pointers: HashMap::new(),
        known: Memo::default(),
        heap: Vec::new(),
        late_requirements: 0,
    };
    let arguments = writer.arguments(kernel).join(", ");
    let tables = writer.tables(kernel);
    writer.test_sizes(kernel);
    writer.block(&kernel.body, []);
    let (body, declarations) = writer.code.finish("ret i32 0");
    let symbol = kernel.symbol();
    format!(
        "; {symbol}, emitted by Foldwork. It returns 0, or non-zero for sizes that it cannot serve.\n\
         ; For RISC-V: llc -O3 -mtriple=riscv64 -mattr=+m,+c,+v,+d -target-abi=lp64d\n\n\
         {tables}define i32 @{symbol}({arguments}) nounwind {{\n{body}}}\n\n{declarations}"
    )
}

struct Writer {
    /// The kernel's arena, and the arithmetic on loop bounds that is added here.
    arena: Arena,
    code: Builder,
    vars: HashMap<VarId, Val>,
    pointers: HashMap<BufferId, String>,
    known: Memo<Val>,
    /// What a return must free.
    heap: Vec<String>,
    late_requirements: usize,
}

impl Writer {
    /// Every name that the builder makes has a dot, which no identifier has.
    fn arguments(&mut self, kernel: &Kernel) -> Vec<String> {
        let mut taken = HashSet::new();
        let mut name = |text: &str| match identifier(text) {
            name if taken.insert(name.clone()) => format!("%{name}"),
            name => format!("%{}", self.code.fresh(&name)),
        };
        let mut arguments = Vec::new();
        for param in &kernel.params {
            let var = &kernel.arena[*param];
            let value = Val::scalar(var.ty, name(&var.name));
            arguments.push(value.to_string());
            self.vars.insert(*param, value);
        }
        for id in kernel.inputs().chain(kernel.outputs()) {
            let pointer = name(&kernel.arena[id].name);
            arguments.push(format!("ptr {pointer}"));
            self.pointers.insert(id, pointer);
        }
        arguments
    }

    fn tables(&mut self, kernel: &Kernel) -> String {
        let mut text = String::new();
        for (id, buffer) in kernel.arena.buffers() {
            let Role::Table(values) = &buffer.role else { continue };
            let name = format!("@{}", self.code.fresh(&identifier(&buffer.name)));
            let entries: Vec<String> = values.iter().map(|x| Val::from(*x).to_string()).collect();
            let (count, ty, entries) = (values.len(), type_name(buffer.ty), entries.join(", "));
            text += &format!("{name} = private constant [{count} x {ty}] [{entries}]\n\n");
            self.pointers.insert(id, name);
        }
        text
    }

    fn test_sizes(&mut self, kernel: &Kernel) {
        for requirement in &kernel.requires {
            self.require(requirement.condition, statement::BAD_SIZES);
        }
        let buffers = kernel.inputs().chain(kernel.outputs());
        let extents: Vec<ExprId> = buffers.flat_map(|id| kernel.arena[id].shape.clone()).collect();
        let mut tested = HashSet::new();
        for extent in extents {
            if kernel.arena.uses(extent, |_| true) && tested.insert(extent) {
                let zero = self.arena.int(Type::I64, 0);
                let natural = self.arena.compare(foldwork_ir::CompareOp::Le, zero, extent);
                self.require(natural, statement::BAD_SIZES);
            }
        }
    }
}
