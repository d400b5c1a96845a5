//! The symbolic evaluator: it reads the old statements and emits new ones, in one arena.
//!
//! Every variable and temporary buffer that it emits is fresh, so a body can be emitted many times.

use crate::analysis::{Interval, Ranges};
use crate::clean::simplify::decide;
use crate::pixels::cells::Cells;
use crate::pixels::folds::Shape;
use crate::pixels::forms::{Form, Forms, Plan, Reason};
use crate::pixels::histogram::sliding::Nest;
use crate::pixels::histogram::{Histogram, Probe};
use crate::pixels::sorting::Sorts;
use crate::pixels::tally::Asked;
use foldwork_ir::{
    Arena, Block, BufferId, Builder, Expr, ExprId, Formula, Join, Kernel, Memo, Parallel, Range,
    Requirement, Role, Stmt, Type, VarId,
};
use std::collections::{BTreeMap, HashMap, HashSet};

pub(crate) struct Evaluator {
    pub arena: Arena,
    /// The new statements of the block being emitted.
    pub block: Block,
    pub ranges: Ranges,
    /// From old expressions to new ones.
    pub values: Memo<ExprId>,
    /// How many new loops and branches enclose the block.
    pub depth: usize,
    forms: HashMap<BufferId, Plan>,
    pub nest: Nest,
    /// These three are keyed by old buffers.
    pub cells: HashMap<BufferId, Cells>,
    pub histograms: BTreeMap<BufferId, Histogram>,
    memory: HashMap<BufferId, BufferId>,
    /// The new buffers that the current statement of the kernel's own block writes.
    changing: HashSet<BufferId>,
    changes: HashMap<ExprId, bool>,
    stored: HashMap<BufferId, Interval>,
    simplified: HashMap<ExprId, ExprId>,
    pub sorts: Sorts,
    /// Those that are in scope, each with its depth.
    pub answers: Vec<(usize, Asked, ExprId)>,
    /// It stands for the running sum in every search's test, so that equal tests are one expression.
    pub any_count: VarId,
    pub probe: Option<Probe>,
    pub shapes: HashMap<VarId, Shape>,
    pub old_nodes: usize,
    /// The old nodes and steps evaluated so far.
    pub work: usize,
    /// If there are any, what was emitted means nothing.
    pub refusals: BTreeMap<BufferId, Reason>,
    pub notes: Vec<String>,
}

impl Evaluator {
    pub(crate) fn run(kernel: &Kernel, forms: &Forms) -> Evaluator {
        let mut this = Evaluator::new(kernel, forms);
        let writes: Vec<HashSet<BufferId>> = kernel.body.iter().map(Stmt::writes).collect();
        let numbered = writes
            .iter()
            .enumerate()
            .flat_map(|(n, buffers)| buffers.iter().map(move |&buffer| (buffer, n)));
        let last_writer: HashMap<BufferId, usize> = numbered.collect();
        for (n, stmt) in kernel.body.iter().enumerate() {
            this.changing = writes[n].iter().map(|&buffer| this.in_memory(buffer)).collect();
            this.changes.clear();
            this.nest = Nest::starting(&this.arena);
            this.stmt(stmt);
            if let Some(threads) = kernel.threads.map(|threads| this.arena.var(threads)) {
                this.slide_nest(threads);
            }
            for &buffer in writes[n].iter().filter(|buffer| last_writer[buffer] == n) {
                let buffer = this.in_memory(buffer);
                if let Some(interval) = this.stored.remove(&buffer) {
                    this.ranges.assume_contents(buffer, interval);
                }
            }
        }
        this
    }

    fn new(kernel: &Kernel, forms: &Forms) -> Evaluator {
        let mut arena = kernel.arena.clone();
        Evaluator {
            any_count: arena.new_var("count", Type::I32),
            arena,
            answers: Vec::new(),
            block: Vec::new(),
            ranges: Ranges::on_entry(kernel),
            values: Memo::default(),
            depth: 0,
            forms: kernel.arena.buffers().map(|(buffer, _)| (buffer, forms.plan(buffer))).collect(),
            nest: Nest::default(),
            cells: HashMap::new(),
            histograms: BTreeMap::new(),
            memory: HashMap::new(),
            changing: HashSet::new(),
            changes: HashMap::new(),
            stored: HashMap::new(),
            simplified: HashMap::new(),
            sorts: Sorts::default(),
            probe: None,
            shapes: HashMap::new(),
            old_nodes: kernel.arena.expr_count(),
            work: 0,
            refusals: BTreeMap::new(),
            notes: Vec::new(),
        }
    }

    /// Emits old statements and then runs `finish`, in the scope of what they define.
    pub(crate) fn scope<T>(
        &mut self,
        bound: &[(VarId, ExprId)],
        old: &[Stmt],
        finish: impl FnOnce(&mut Evaluator) -> T,
    ) -> T {
        self.values.enter();
        bound.iter().for_each(|&(var, value)| self.define(var, value));
        old.iter().for_each(|stmt| self.stmt(stmt));
        let result = finish(self);
        for stmt in old {
            if let Stmt::Alloc(buffer) = stmt {
                self.cells.remove(buffer);
                self.retire_histogram(*buffer);
            }
        }
        self.values.leave();
        result
    }

    /// Runs `emit` one loop or branch further in, and returns the block that it fills.
    pub(crate) fn nested<T>(&mut self, emit: impl FnOnce(&mut Evaluator) -> T) -> (Block, T) {
        let outer = std::mem::take(&mut self.block);
        self.depth += 1;
        self.values.forget_loads();
        let result = emit(self);
        self.values.forget_loads();
        self.depth -= 1;
        self.sorts.leave(self.depth);
        self.answers.retain(|(depth, ..)| *depth <= self.depth);
        (std::mem::replace(&mut self.block, outer), result)
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match *stmt {
            Stmt::Let { var, value: old } => {
                let value = self.expr(old);
                let held = matches!(self.arena[old], Expr::Load(buffer, _) if self.is_held(buffer))
                    && !self.may_change(value);
                let value =
                    if held { value } else { self.settle(&self.arena[var].name.clone(), value) };
                self.define(var, value);
            }
            Stmt::Alloc(buffer) => self.allocate(buffer),
            Stmt::Store { buffer, index, value } => self.store(buffer, index, value),
            Stmt::Sort { buffer, start, stride, count } => self.sort(buffer, start, stride, count),
            Stmt::If { condition, ref then, ref otherwise, ref results } => {
                self.branch(condition, [then, otherwise], results)
            }
            Stmt::Require(Requirement { condition, ref text }) => {
                let condition = self.expr(condition);
                self.block.push(Stmt::Require(Requirement { condition, text: text.clone() }));
            }
            Stmt::Parallel(ref each) => {
                let (range, index) = self.range(each.range);
                self.nest.loops.push(range);
                let (body, ()) = self
                    .nested(|this| this.scope(&[(each.range.index, index)], &each.body, |_| ()));
                self.nest.loops.pop();
                self.emit_nest(Stmt::Parallel(Parallel { range, body }));
            }
            Stmt::Fold(ref fold) => self.fold(fold),
        }
    }

    fn branch(&mut self, condition: ExprId, arms: [&Block; 2], joins: &[Join]) {
        let condition = self.expr(condition);
        let arm = |this: &mut Evaluator, holds: bool| -> Vec<ExprId> {
            this.scope(&[], arms[usize::from(!holds)], |this| {
                joins.iter().map(|join| this.expr(join.value(holds))).collect()
            })
        };
        let values = if let Some(truth) = self.arena.as_const(condition) {
            arm(self, truth.is_true())
                .into_iter()
                .map(|value| self.settle("chosen", value))
                .collect()
        } else {
            let [then, otherwise] = [true, false].map(|holds| self.nested(|this| arm(this, holds)));
            let mut block = Block::new();
            let values =
                Builder::new(&mut self.arena, &mut block).branch(condition, then, otherwise);
            self.emit_nest(block.remove(0));
            values
        };
        joins.iter().zip(values).for_each(|(join, value)| self.define(join.var, value));
    }

    pub(crate) fn emit_nest(&mut self, stmt: Stmt) {
        self.capture(&stmt);
        self.block.push(stmt);
    }

    /// Whether an old buffer has left memory.
    fn is_held(&self, buffer: BufferId) -> bool {
        self.cells.contains_key(&buffer) || self.histograms.contains_key(&buffer)
    }

    fn in_memory(&self, buffer: BufferId) -> BufferId {
        self.memory.get(&buffer).copied().unwrap_or(buffer)
    }

    fn allocate(&mut self, buffer: BufferId) {
        let plan = self.forms[&buffer];
        match plan.form {
            Form::Sliding | Form::Histogram => self.new_histogram(buffer, plan),
            Form::Cells => self.new_cells(buffer, plan.length),
            Form::Memory => {
                let old = self.arena[buffer].clone();
                let shape = old.shape.iter().map(|&extent| self.expr(extent)).collect();
                let new = self.arena.new_buffer(old.name, old.ty, shape, Role::Temp);
                self.memory.insert(buffer, new);
                self.changing.insert(new);
                self.block.push(Stmt::Alloc(new));
            }
        }
        self.values.forget_loads();
    }

    fn store(&mut self, buffer: BufferId, index: ExprId, value: ExprId) {
        if self.histograms.contains_key(&buffer) {
            self.add_to_histogram(buffer, index, value);
        } else {
            let (index, value) = (self.expr(index), self.expr(value));
            if self.cells.contains_key(&buffer) {
                self.store_cell(buffer, index, value);
            } else {
                let (buffer, interval) = (self.in_memory(buffer), self.interval(value));
                self.stored
                    .entry(buffer)
                    .and_modify(|all| *all = all.hull(interval))
                    .or_insert(interval);
                self.block.push(Stmt::Store { buffer, index, value });
            }
        }
        self.values.forget_loads();
    }

    fn sort(&mut self, buffer: BufferId, start: ExprId, stride: u32, count: u32) {
        let start = self.expr(start);
        if let Some(histogram) = self.histograms.get_mut(&buffer) {
            match &mut histogram.sorted {
                Some(sorted) => *sorted = true,
                None => self.refuse(buffer, "it is sorted"),
            }
        } else if self.cells.contains_key(&buffer) {
            self.sort_cells(buffer, start, stride as usize, count as usize);
        } else {
            self.block.push(Stmt::Sort { buffer: self.in_memory(buffer), start, stride, count });
        }
        self.values.forget_loads();
    }

    /// The new expression for an old one. A read of a histogram may emit statements.
    pub(crate) fn expr(&mut self, root: ExprId) -> ExprId {
        let known = |values: &Memo<ExprId>, id| *values.get(id).expect("operands come first");
        for id in self.values.missing(&self.arena, root) {
            self.work += 1;
            let new = match self.arena[id].map_operands(|operand| known(&self.values, operand)) {
                Expr::Load(buffer, index) if self.histograms.contains_key(&buffer) => {
                    self.read_bin(buffer, index)
                }
                Expr::Load(buffer, index) if self.cells.contains_key(&buffer) => {
                    self.read_cell(buffer, index)
                }
                Expr::Load(buffer, index) => self.make(Expr::Load(self.in_memory(buffer), index)),
                expr => self.make(expr),
            };
            self.values.insert(&self.arena, id, new);
        }
        known(&self.values, root)
    }

    pub(crate) fn define(&mut self, var: VarId, value: ExprId) {
        let id = self.arena.var(var);
        self.values.insert(&self.arena, id, value);
    }

    pub(crate) fn make(&mut self, expr: Expr) -> ExprId {
        let id = decide(&mut self.arena, &mut self.ranges, expr);
        self.simplified.insert(id, id);
        id
    }

    /// Writes a new expression as a formula, and simplifies it by its ranges.
    pub(crate) fn build(&mut self, write: impl FnOnce(&Formula) -> ExprId) -> ExprId {
        let root = write(&Formula::new(&mut self.arena));
        self.arena.rewrite(root, &mut self.simplified, &mut |arena, expr| {
            Some(decide(arena, &mut self.ranges, expr))
        })
    }

    pub(crate) fn interval(&mut self, id: ExprId) -> Interval {
        self.ranges.of(&self.arena, id)
    }

    pub(crate) fn variable(&mut self, name: &str, interval: Interval) -> (VarId, ExprId) {
        let var = self.arena.new_var(name, interval.ty());
        let id = self.arena.var(var);
        self.ranges.assume(id, interval);
        (var, id)
    }

    /// A fresh variable like another, of which nothing is known yet.
    pub(crate) fn variable_like(&mut self, other: VarId) -> (VarId, ExprId) {
        let var = self.arena.new_var_like(other);
        (var, self.arena.var(var))
    }

    /// The new range for an old one, and its index.
    pub(crate) fn range(&mut self, old: Range) -> (Range, ExprId) {
        let (start, end) = (self.expr(old.start), self.expr(old.end));
        let interval = self.ranges.of_index(&self.arena, start, end);
        let (index, id) = self.variable_like(old.index);
        self.ranges.assume(id, interval);
        (Range { index, start, end }, id)
    }

    /// `value` in a form that may be used anywhere later in this block. Integers within loops are
    /// left open where no store can change them, so that their structure can still be seen.
    pub(crate) fn settle(&mut self, name: &str, value: ExprId) -> ExprId {
        let open = self.depth > 0 && !self.arena.ty(value).is_float() && !self.may_change(value);
        if open { value } else { self.pin(name, value) }
    }

    pub(crate) fn pin(&mut self, name: &str, value: ExprId) -> ExprId {
        if matches!(self.arena[value], Expr::Const(_) | Expr::Var(_)) {
            return value;
        }
        let interval = self.interval(value);
        let (var, id) = self.variable(name, interval);
        self.block.push(Stmt::Let { var, value });
        id
    }

    /// Whether a new expression loads from a buffer that the loops around it write.
    pub(crate) fn may_change(&mut self, root: ExprId) -> bool {
        let arena = &self.arena;
        for id in
            arena.post_order([root], |id| !arena.is_volatile(id) || self.changes.contains_key(&id))
        {
            let changes = matches!(arena[id], Expr::Load(buffer, _) if self.changing.contains(&buffer))
                || arena[id].operands().any(|operand| self.changes.get(&operand) == Some(&true));
            self.changes.insert(id, changes);
        }
        self.changes.get(&root) == Some(&true)
    }

    pub(crate) fn refuse(&mut self, buffer: BufferId, reason: Reason) {
        match &mut self.probe {
            Some(probe) => probe.failed = true,
            None => _ = self.refusals.entry(buffer).or_insert(reason),
        }
    }

    /// Refuses a read, and gives something of the right type to go on with.
    pub(crate) fn refuse_read(&mut self, buffer: BufferId, reason: Reason) -> ExprId {
        self.refuse(buffer, reason);
        let ty = self.arena[buffer].ty;
        self.variable("refused", Interval::everything(ty)).1
    }
}
