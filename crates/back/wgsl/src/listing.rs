//! A whole program as one WGSL module, for people to read or to run from their own host code.

use crate::layout::Layout;
use crate::program::{Program, Step};
use crate::write::{self, helpers_for};
use crate::{Error, Limits};
use foldwork_ir::{BufferId, Kernel, Role};

const CONVENTIONS: &str = "\
Each entry point has its sizes at binding 0: `zero` is 0, `threads` is given below, and each other
member is the parameter or value that it is named after. Dispatch threads / 256 workgroups, rounded
up, over x and y. Each array is a binding of 32-bit words, a multiple of 16 bytes long. Inputs keep
their bytes; in other arrays an element takes at least a word. Zero `status` first: a run that sets
its first word has no result.";

pub(crate) fn module(kernel: &Kernel, program: &Program) -> Result<String, Error> {
    let arena = &program.arena;
    let lengths = arena.buffers().map(|(id, _)| (id, 0)).collect();
    let layout = Layout::new(arena, &lengths, &Limits::HARDWARE, false)?;
    let entry = |n| write::entry(program, n, &layout, &Limits::HARDWARE, write::Form::Whole);
    let entries: Vec<write::Entry> = (0..program.dispatches.len()).map(entry).collect();

    let mut listing = Listing { program, entries: &entries, layout: &layout, lines: Vec::new() };
    listing.lines.extend([format!("{}, compiled by Foldwork.", kernel.name), String::new()]);
    listing.lines.extend(CONVENTIONS.lines().chain([""]).map(String::from));
    for &param in &kernel.params {
        listing.lines.push(format!("parameter {}: {}", arena[param].name, arena[param].ty));
    }
    listing.lines.extend(kernel.requires.iter().map(|each| format!("require {}", each.text)));
    for (id, _) in arena.buffers().filter(|(_, buffer)| buffer.role != Role::Temp) {
        listing.array(id, 0);
    }
    listing.steps(&program.steps, 0);

    // Any line break in a user's text would end its comment.
    let plain = |c: char| if c.is_control() || c.is_whitespace() { ' ' } else { c };
    let comment = |line: &str| {
        format!("// {line}").chars().map(plain).collect::<String>().trim_end().to_owned() + "\n"
    };
    let mut code = String::new();
    for (entry, dispatch) in entries.iter().zip(&program.dispatches) {
        code += &format!(
            "{}{}\n",
            comment(&format!("This shader has {}.", dispatch.title)),
            entry.text
        );
    }
    let header: String = listing.lines.iter().map(|line| comment(line)).collect();
    Ok(format!("{header}\n{code}{}", helpers_for(&code)).trim_end().to_owned() + "\n")
}

struct Listing<'a> {
    program: &'a Program,
    entries: &'a [write::Entry],
    layout: &'a Layout,
    lines: Vec<String>,
}

impl Listing<'_> {
    fn steps(&mut self, steps: &[Step], depth: usize) {
        let arena = &self.program.arena;
        for step in steps {
            match *step {
                Step::Let(var, value) => {
                    self.line(depth, format!("let {} = {}", arena[var].name, arena.show(value)))
                }
                Step::Ask(var) => {
                    self.line(
                        depth,
                        format!(
                            "read {} from the third and fourth words of `status`",
                            arena[var].name
                        ),
                    );
                }
                Step::Require(ref requirement) => {
                    self.line(depth, format!("require {}", requirement.text))
                }
                Step::Count(steps) => {
                    self.line(depth, format!("require {} < 2^32", arena.show(steps)))
                }
                Step::Alloc(buffer) => self.array(buffer, depth),
                Step::Dispatch(number) => self.dispatch(number, depth),
                Step::If { condition, ref then, ref otherwise } => {
                    self.line(depth, format!("if {}:", arena.show(condition)));
                    self.steps(then, depth + 1);
                    self.line(depth, "otherwise:".into());
                    self.steps(otherwise, depth + 1);
                }
                Step::Loop { index, end, stride, ref body } => {
                    let [end, stride] = [end, stride].map(|id| arena.show(id));
                    self.line(
                        depth,
                        format!("for {} in 0 .. {end}, {stride} apart:", arena[index].name),
                    );
                    self.steps(body, depth + 1);
                }
            }
        }
    }

    fn dispatch(&mut self, number: usize, depth: usize) {
        let dispatch = &self.program.dispatches[number];
        dispatch.allocs.iter().for_each(|&buffer| self.array(buffer, depth));
        let pages =
            self.entries[number].bindings.iter().map(|binding| format!("#{}", binding.page));
        let (threads, pages) =
            (self.program.arena.show(dispatch.threads), pages.collect::<Vec<_>>());
        self.line(
            depth,
            format!("run main{number} on {}, with threads = {threads}", pages.join(", ")),
        );
    }

    fn array(&mut self, id: BufferId, depth: usize) {
        let (arena, page) = (&self.program.arena, self.layout.regions[&id][0].page);
        let shape: Vec<String> = arena[id].shape.iter().map(|&extent| arena.show(extent)).collect();
        let (role, values) = match &arena[id].role {
            Role::Input => ("input", &[][..]),
            Role::Output => ("output", &[][..]),
            Role::Temp => ("array", &[][..]),
            Role::Table(values) => ("table", &values[..]),
        };
        let values: String = values.iter().map(|value| format!(" {value}")).collect();
        self.line(
            depth,
            format!(
                "{role} #{page} {}: {}[{}]{values}",
                arena[id].name,
                arena[id].ty,
                shape.join(", ")
            ),
        );
    }

    fn line(&mut self, depth: usize, text: String) {
        self.lines.push("    ".repeat(depth) + &text);
    }
}
