//! One dispatch as WGSL.
//!
//! Integers narrower than 32 bits are carried in `i32` or `u32`, always within their own range, and
//! anything of 64 bits in a `vec2<u32>`, low word first.

mod expr;
mod helpers;
mod memory;
mod operations;
mod stmt;

pub(crate) use helpers::helpers_for;

use crate::Limits;
use crate::layout::Layout;
use crate::program::{Dispatch, GROUP, Program, Team, status};
use foldwork_ir::{Arena, BufferId, Memo, Type, VarId, identifier};
use memory::Memory;
use std::collections::HashMap;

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
    Threads,
    /// A position among the dispatch's free variables.
    Free(usize),
    /// The word at which a buffer starts in its page.
    Offset(BufferId),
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
}

pub(crate) fn entry(program: &Program, number: usize, layout: &Layout, limits: &Limits) -> Entry {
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
    };
    let mut members = vec![
        (Uniform::Zero, "zero: u32".to_owned()),
        (Uniform::Threads, "threads: u32".to_owned()),
    ];
    for (n, var) in dispatch.free_vars(arena).into_iter().enumerate() {
        let (name, ty) = (writer.fresh(&arena[var].name), arena[var].ty);
        let test = if ty == Type::Bool { " != 0u" } else { "" };
        let stored = carrier(if ty == Type::Bool { Type::U32 } else { ty });
        writer.line(format_args!("let {name} = sizes{number}.{name}{test};"));
        members.push((Uniform::Free(n), format!("{name}: {stored}")));
        writer.names.insert(var, name);
    }
    let shared = writer.threads(dispatch, number);
    if writer.has_loops || writer.body.contains("fw_divide") {
        let flag = writer.memory.write(program.status, &format!("{}u", status::LOOP_CUT), "1u");
        writer.line(format_args!("if !fw_loops_ran() {{ {flag} }}"));
    }
    members.extend(writer.memory.offsets());

    let mut text = format!("struct Sizes{number} {{\n");
    members.iter().for_each(|(_, member)| text += &format!("    {member},\n"));
    text += &format!("}}\n@group(0) @binding(0) var<uniform> sizes{number}: Sizes{number};\n");
    text += &writer.memory.declarations();
    text += &shared;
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
    /// A spare invocation repeats the last thread's head, since all must reach each barrier. Gives
    /// the declarations of workgroup memory.
    fn threads(&mut self, dispatch: &Dispatch, number: usize) -> String {
        self.line(format_args!("let place = (group.y * groups.x + group.x) * {GROUP}u + local;"));
        self.line(format_args!("let thread = min(place, sizes{number}.threads - 1u);"));
        self.names.insert(dispatch.thread, "thread".into());
        self.block(&dispatch.head);
        let (shared, first) = match &dispatch.team {
            Some(team) => (self.merge(team, number), format!(" && local % {}u == 0u", team.lanes)),
            None => Default::default(),
        };
        self.scope(format_args!("if place == thread{first}"), |this| this.block(&dispatch.tail));
        shared
    }

    /// Halves the team until its first lane holds everything.
    fn merge(&mut self, team: &Team, number: usize) -> String {
        let mut shared = String::new();
        let arrays: Vec<String> =
            (0..team.own.len()).map(|n| format!("team{number}s{n}")).collect();
        for (&var, array) in team.own.iter().zip(&arrays) {
            shared += &format!(
                "var<workgroup> {array}: array<{}, {GROUP}>;\n",
                carrier(self.arena[var].ty)
            );
            let total = self.names[&var].clone();
            self.line(format_args!("{array}[local] = {total};"));
        }
        let read = |this: &mut Self, vars: &[VarId], place: &str| {
            vars.iter()
                .zip(&arrays)
                .for_each(|(&var, array)| this.define(var, format_args!("{array}[{place}]")));
        };
        self.has_loops = true;
        let lanes = team.lanes;
        self.scope(format_args!("for (var gap = {}u; gap > 0u; gap /= 2u)", lanes / 2), |this| {
            this.line("workgroupBarrier();");
            this.scope(format_args!("if local % {lanes}u < gap"), |this| {
                read(this, &team.own, "local");
                read(this, &team.other, "local + gap");
                for (&merged, array) in team.merged.iter().zip(&arrays) {
                    let merged = this.value(merged);
                    this.line(format_args!("{array}[local] = {merged};"));
                }
            });
        });
        read(self, &team.own, "local");
        shared
    }

    fn line(&mut self, text: impl std::fmt::Display) {
        self.body += &format!("{:width$}{text}\n", "", width = 4 * self.indent);
    }

    fn scope(&mut self, header: impl std::fmt::Display, inner: impl FnOnce(&mut Self)) {
        self.line(format_args!("{header} {{"));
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
