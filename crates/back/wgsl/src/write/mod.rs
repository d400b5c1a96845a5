//! One dispatch as WGSL.
//!
//! Integers narrower than 32 bits are carried in `i32` or `u32`, always within their own range, and
//! anything of 64 bits in a `vec2<u32>`, low word first.

mod expr;
mod fusing;
mod helpers;
mod memory;
mod operations;
mod stmt;
mod team;

pub(crate) use helpers::helpers_for;

use crate::Limits;
use crate::layout::Layout;
use crate::program::{Dispatch, GROUP, Program, status};
use foldwork_ir::{Arena, BufferId, ExprId, Memo, Order, Type, VarId, identifier};
use memory::Memory;
use std::collections::{HashMap, HashSet};

/// A whole module, whose one entry point has workgroups of 256 invocations.
#[derive(Debug)]
pub struct Shader {
    pub source: String,
    /// From binding 1 of group 0.
    pub bindings: Vec<Binding>,
}

#[derive(Clone, Copy, Debug)]
pub struct Binding {
    pub page: usize,
    pub writes: bool,
}

/// A member of the struct at binding 0.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Uniform {
    /// 0, which the driver cannot know.
    Zero,
    /// The number of the launch's first thread, and of the one after its last.
    First,
    Threads,
    /// A position among the dispatch's free variables.
    Free(usize),
    /// The word at which a buffer starts in its page.
    Offset(BufferId),
}

/// What one launch of an entry point runs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    Whole,
    /// The threads from [`Uniform::First`] on.
    Slice,
}

/// An entry point and its declarations, whose names are its own. It lacks the helper functions.
pub(crate) struct Entry {
    pub text: String,
    pub bindings: Vec<Binding>,
    pub uniforms: Vec<Uniform>,
}

impl Entry {
    pub(crate) fn shader(&self) -> Shader {
        Shader { source: helpers_for(&self.text) + &self.text, bindings: self.bindings.clone() }
    }
}

struct Writer<'a> {
    arena: &'a Arena,
    limits: &'a Limits,
    memory: Memory<'a>,
    /// The entry point's body so far.
    body: String,
    indent: usize,
    names: HashMap<VarId, String>,
    name_count: usize,
    values: Memo<String>,
    /// The `vec4<u32>` of a word's four bytes.
    bytes: Memo<String>,
    /// The vectors loaded from each buffer, by the index of their first element.
    vectors: HashMap<BufferId, Memo<String>>,
    has_loops: bool,
    /// The float results that need no `fw_exact`.
    fusable: HashSet<ExprId>,
    number: usize,
    /// The declarations of workgroup memory.
    shared: Vec<String>,
    /// Whether the whole workgroup is at the statement, as it is in a round.
    is_together: bool,
}

pub(crate) fn entry(
    program: &Program,
    number: usize,
    layout: &Layout,
    limits: &Limits,
    form: Form,
) -> Entry {
    let (arena, dispatch) = (&program.arena, &program.dispatches[number]);
    let memory = Memory::new(arena, dispatch, number, layout, program.status);
    let mut writer = Writer {
        arena,
        limits,
        vectors: memory.buffers().map(|buffer| (buffer, Memo::default())).collect(),
        memory,
        body: String::new(),
        indent: 1,
        names: HashMap::new(),
        name_count: 0,
        values: Memo::default(),
        bytes: Memo::default(),
        has_loops: false,
        fusable: match program.order {
            Order::Any => fusing::fusable(arena, dispatch),
            _ => HashSet::new(),
        },
        number,
        shared: Vec::new(),
        is_together: true,
    };
    let mut members = vec![
        (Uniform::Zero, "zero: u32".to_owned()),
        (Uniform::Threads, "threads: u32".to_owned()),
    ];
    if form == Form::Slice {
        members.push((Uniform::First, "first: u32".to_owned()));
    }
    for (n, var) in dispatch.free_vars(arena).into_iter().enumerate() {
        let (name, ty) = (writer.fresh(&arena[var].name), arena[var].ty);
        let test = if ty == Type::Bool { " != 0u" } else { "" };
        let stored = carrier(if ty == Type::Bool { Type::U32 } else { ty });
        writer.line(format_args!("let {name} = sizes{number}.{name}{test};"));
        members.push((Uniform::Free(n), format!("{name}: {stored}")));
        writer.names.insert(var, name);
    }
    writer.threads(dispatch, form);
    if writer.has_loops || writer.body.contains("fw_divide") {
        writer.distrust_if("!fw_loops_ran()", program.status);
    }
    if limits.subgroup > 1 && dispatch.teams().next().is_some() {
        writer.distrust_if(&writer.subgroups_are_scattered(), program.status);
    }
    members.extend(writer.memory.offsets());

    let mut text = format!("struct Sizes{number} {{\n");
    members.iter().for_each(|(_, member)| text += &format!("    {member},\n"));
    text += &format!("}}\n@group(0) @binding(0) var<uniform> sizes{number}: Sizes{number};\n");
    text += &writer.memory.declarations();
    text += &writer.shared.concat();
    text += &format!(
        "\n@compute @workgroup_size({GROUP})\nfn main{number}(\n    \
         @builtin(workgroup_id) group: vec3<u32>,\n    \
         @builtin(num_workgroups) groups: vec3<u32>,\n    \
         @builtin(local_invocation_index) local: u32,\n) {{\n    \
         fw_zero = sizes{number}.zero;\n{}}}\n",
        writer.body
    );
    let uniforms = members.into_iter().map(|(uniform, _)| uniform).collect();
    Entry { text, bindings: writer.memory.bindings(), uniforms }
}

impl Writer<'_> {
    /// A spare invocation repeats the last thread's rounds, since all must reach each barrier.
    fn threads(&mut self, dispatch: &Dispatch, form: Form) {
        let sizes = format!("sizes{}", self.number);
        let first = if form == Form::Slice { format!("{sizes}.first + ") } else { String::new() };
        self.line(format_args!(
            "let place = {first}(group.y * groups.x + group.x) * {GROUP}u + local;"
        ));
        self.line(format_args!("let thread = min(place, {sizes}.threads - 1u);"));
        self.names.insert(dispatch.thread, "thread".into());
        for round in &dispatch.rounds {
            self.block(&round.head);
            round.team.iter().for_each(|team| self.merge(team));
        }
        self.is_together = false;
        let spacing = dispatch.tail_spacing;
        let leads =
            if spacing > 1 { format!(" && local % {spacing}u == 0u") } else { String::new() };
        self.scope(format_args!("if place == thread{leads}"), |this| this.block(&dispatch.tail));
    }

    /// Tells the host that the run has no result.
    fn distrust_if(&mut self, condition: &str, status: BufferId) {
        let flag = self.memory.write(status, &format!("{}u", status::LOOP_CUT), "1u");
        self.line(format_args!("if {condition} {{ {flag} }}"));
    }

    /// Declares an array in workgroup memory, and gives its name.
    fn share(&mut self, element: &str, length: i64) -> String {
        let name = format!("shared{}s{}", self.number, self.shared.len());
        self.shared.push(format!("var<workgroup> {name}: array<{element}, {length}>;\n"));
        name
    }

    fn line(&mut self, text: impl std::fmt::Display) {
        self.body += &format!("{:width$}{text}\n", "", width = 4 * self.indent);
    }

    fn scope(&mut self, header: impl std::fmt::Display, inner: impl FnOnce(&mut Self)) {
        self.line(format!("{header} {{").trim_start());
        self.indent += 1;
        self.memos().for_each(Memo::enter);
        inner(self);
        self.memos().for_each(Memo::leave);
        self.indent -= 1;
        self.line("}");
    }

    fn memos(&mut self) -> impl Iterator<Item = &mut Memo<String>> {
        [&mut self.values, &mut self.bytes].into_iter().chain(self.vectors.values_mut())
    }

    /// No word of WGSL, and no other name of ours, ends in `_` and a number.
    fn fresh(&mut self, name: &str) -> String {
        self.name_count += 1;
        format!("{}_{}", stem(name), self.name_count)
    }

    fn define(&mut self, var: VarId, value: impl std::fmt::Display) {
        let name = self.fresh(&self.arena[var].name);
        self.line(format_args!("let {name} = {value};"));
        self.names.insert(var, name);
    }

    /// Names a value.
    fn bind(&mut self, value: impl std::fmt::Display) -> String {
        self.name_count += 1;
        let name = format!("t{}", self.name_count);
        self.line(format_args!("let {name} = {value};"));
        name
    }
}

/// The start of an identifier, from a user's text.
fn stem(name: &str) -> String {
    let name = identifier(name);
    let stem: String =
        name.trim_start_matches(|c: char| !c.is_ascii_alphabetic()).chars().take(32).collect();
    if stem.is_empty() { "v".into() } else { stem }
}

fn carrier(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "bool",
        Type::F32 => "f32",
        Type::I8 | Type::I16 | Type::I32 => "i32",
        Type::U8 | Type::U16 | Type::U32 => "u32",
        Type::I64 | Type::U64 | Type::F64 => "vec2<u32>",
    }
}
