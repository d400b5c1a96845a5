//! The statements of one thread. It runs every loop in order, and ignores a fold's parts.

use super::{Writer, carrier, operations};
use crate::program::GROUP;
use foldwork_ir::{BufferId, ExprId, Fold, Parallel, Range, State, Stmt, Type};

impl Writer<'_> {
    pub(super) fn block(&mut self, block: &[Stmt]) {
        block.iter().for_each(|stmt| self.stmt(stmt));
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match *stmt {
            Stmt::Let { var, value } => {
                let value = self.value(value);
                self.define(var, value);
            }
            Stmt::Alloc(buffer) => {
                let declared = &self.arena[buffer];
                let length: i64 =
                    declared.shape.iter().filter_map(|&n| self.arena.as_int(n)).product();
                let (element, length) = (carrier(declared.ty), length.max(1));
                let name = if self.is_together {
                    self.share(element, length)
                } else {
                    let name = self.fresh(&declared.name);
                    self.line(format_args!("var {name}: array<{element}, {length}>;"));
                    name
                };
                self.memory.declare(buffer, name);
            }
            Stmt::Store { buffer, index, value } => {
                let (index, value) = (self.index(index), self.value(value));
                self.line(self.memory.store(buffer, &index, &value));
            }
            Stmt::Sort { buffer, start, stride, count } => self.sort(buffer, start, stride, count),
            Stmt::If { condition, ref then, ref otherwise, ref results } => {
                let (condition, mut held) = (self.value(condition), Vec::new());
                for var in results.iter().map(|join| &self.arena[join.var]) {
                    let name = self.fresh(&var.name);
                    self.line(format_args!("var {name}: {};", carrier(var.ty)));
                    held.push(name);
                }
                let arm = |this: &mut Self, block: &[Stmt], holds: bool| {
                    this.block(block);
                    for (join, name) in results.iter().zip(&held) {
                        let value = this.value(join.value(holds));
                        this.line(format_args!("{name} = {value};"));
                    }
                };
                self.scope(format_args!("if {condition}"), |this| arm(this, then, true));
                if !otherwise.is_empty() || !results.is_empty() {
                    self.scope("else", |this| arm(this, otherwise, false));
                }
                results.iter().zip(&held).for_each(|(join, name)| self.define(join.var, name));
            }
            Stmt::Require(_) => unreachable!("the host tests requirements"),
            Stmt::Parallel(ref each) if self.is_together => self.share_steps(each),
            Stmt::Parallel(ref each) => self.repeat(stmt, each.range, &[], &each.body),
            Stmt::Fold(ref fold) => self.repeat(stmt, fold.range, &fold.states, &fold.body),
        }
        self.forget_loads(stmt);
    }

    fn forget_loads(&mut self, stmt: &Stmt) {
        if !stmt.writes().is_empty() {
            self.memos().for_each(|memo| memo.forget_loads());
        }
    }

    /// The range is of `i32`, from 0.
    fn share_steps(&mut self, each: &Parallel) {
        let (counter, end) =
            (self.fresh(&self.arena[each.range.index].name), self.value(each.range.end));
        self.line("workgroupBarrier();");
        let header =
            format!("for (var {counter} = i32(local); {counter} < {end}; {counter} += {GROUP})");
        self.scope(header, |this| {
            this.define(each.range.index, &counter);
            this.block(&each.body);
        });
        self.line("workgroupBarrier();");
    }

    fn repeat(&mut self, stmt: &Stmt, range: Range, states: &[State], body: &[Stmt]) {
        let (start, end) = (self.value(range.start), self.value(range.end));
        let mut held = Vec::new();
        for state in states {
            let (seed, name) = (self.value(state.seed), self.fresh(&self.arena[state.var].name));
            self.line(format_args!("var {name} = {seed};"));
            held.push(name);
        }
        self.forget_loads(stmt);
        self.has_loops = true;
        let counter = self.fresh(&self.arena[range.index].name);
        let (header, index) = if self.arena[range.index].ty == Type::I32 {
            (format!("for (var {counter} = {start}; {counter} < {end}; {counter}++)"), counter)
        } else {
            let steps = self.bind(format_args!("fw_steps({start}, {end})"));
            let header = format!("for (var {counter} = 0u; {counter} < {steps}; {counter}++)");
            (header, format!("fw_add64({start}, vec2({counter}, 0u))"))
        };
        self.scope(header, |this| {
            this.define(range.index, index);
            states.iter().zip(&held).for_each(|(state, name)| this.define(state.var, name));
            this.block(body);
            for (state, name) in states.iter().zip(&held) {
                let next = this.value(state.next);
                this.line(format_args!("{name} = {next};"));
            }
            if let Stmt::Fold(Fold { exit: Some(exit), .. }) = *stmt {
                let exit = this.value(exit);
                this.line(format_args!("if {exit} {{ break; }}"));
            }
        });
        states.iter().zip(&held).for_each(|(state, name)| self.define(state.result, name));
    }

    /// A heapsort. The first turns build the heap, and each later one moves its top to the end.
    fn sort(&mut self, buffer: BufferId, start: ExprId, stride: u32, count: u32) {
        if count < 2 {
            return;
        }
        self.has_loops = true;
        let (start, ty) = (self.index(start), self.arena[buffer].ty);
        let place = |n: &str| format!("({start} + {n} * {stride}u)");
        let get = |n| self.memory.load(buffer, &place(n));
        let set = |n, value: &str| self.memory.store(buffer, &place(n), value);
        let less = |a: &str, b: &str| operations::sorts_before(ty, a, b);
        let text = format!(
            "for (var turn = {turns}u; turn > 0u; turn--) {{
    let size = min(turn, {count}u);
    var hole = turn - size;
    let taken = select(hole, size, turn < {count}u);
    let moving = {taken};
    if turn < {count}u {{ {pop} }}
    for (var child = 2u * hole + 1u; child < size; child = 2u * hole + 1u) {{
        let sibling = min(child + 1u, size - 1u);
        child = select(child, sibling, {sibling_is_greater});
        let larger = {child};
        if !({sinks}) {{ break; }}
        {lift}
        hole = child;
    }}
    {settle}
}}",
            turns = count + count / 2 - 1,
            taken = get("taken"),
            pop = set("size", &get("0u")),
            sibling_is_greater = less(&get("child"), &get("sibling")),
            child = get("child"),
            sinks = less("moving", "larger"),
            lift = set("hole", "larger"),
            settle = set("hole", "moving"),
        );
        text.lines().for_each(|line| self.line(line));
    }
}
