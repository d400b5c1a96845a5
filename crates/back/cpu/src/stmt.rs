//! Statements, one iteration at a time. Loops that can do better are handed on.

use crate::function::Function;
use crate::names::scalar_type;
use crate::{lanes, reduction, scan, threads};
use foldwork_ir::{
    Arena, BinaryOp, BufferId, Expr, ExprId, Fold, Join, Parallel, Range, State, Stmt, Type, VarId,
};

/// What the kernel returns when it fails. A failed `Require` returns this plus its position.
pub(crate) const BAD_SIZES: usize = 1;
const NO_MEMORY: usize = 2;
const FIRST_REQUIREMENT: usize = 3;

/// A buffer of a constant size up to this lives on the stack.
const STACK_BYTES: i64 = 32 * 1024;

/// A selection among no more steps is quicker in order.
const FEW_SELECTED: usize = 32;

const POLL: &str = "
#ifdef FW_HOST
int (*fw_poll)(void);
#define FW_POLL(step, period) if (__builtin_expect(!(((step) + 1) & ((period) - 1)), 0) && fw_poll()) break
#else
#define FW_POLL(step, period)
#endif
";

impl Function<'_> {
    pub(crate) fn block(&mut self, block: &[Stmt]) {
        let mut status = FIRST_REQUIREMENT;
        for stmt in block {
            match stmt {
                Stmt::Let { var, value } => {
                    let value = self.scalar(*value);
                    self.declare(*var, "const ", &value);
                }
                Stmt::Alloc(buffer) => self.allocate(*buffer),
                Stmt::Store { buffer, index, value } => self.store(*buffer, *index, *value),
                Stmt::Sort { buffer, start, stride, count } => {
                    let first = format!("{} + {}", self.unit.buffer(*buffer), self.scalar(*start));
                    let call = self.scalar_call(
                        "sort",
                        self.unit.arena[*buffer].ty,
                        &[&first, &format!("{stride}, {count}")],
                    );
                    self.line(format!("{call};"));
                    self.values.forget_loads();
                }
                Stmt::If { condition, then, otherwise, results } => {
                    let condition = self.scalar(*condition);
                    results.iter().for_each(|join| self.declare(join.var, "", "0"));
                    self.braces(format!("if ({condition})"), |this| this.arm(then, results, true));
                    if !otherwise.is_empty() || !results.is_empty() {
                        self.braces("else", |this| this.arm(otherwise, results, false));
                    }
                }
                Stmt::Require(requirement) => {
                    let condition = self.scalar(requirement.condition);
                    self.line(format!("if (!{condition}) return {status};"));
                    status += 1;
                }
                Stmt::Parallel(each) => {
                    let (start, end) = self.enter_loop(stmt, each.range);
                    if self.has_pool {
                        threads::parallel(self, stmt, each, &start, &end);
                    } else {
                        self.parallel(each, &start, &end);
                    }
                }
                Stmt::Fold(fold) => self.fold(stmt, fold),
            }
        }
    }

    fn arm(&mut self, block: &[Stmt], results: &[Join], holds: bool) {
        self.block(block);
        for join in results {
            let value = self.scalar(join.value(holds));
            self.line(format!("{} = {value};", self.unit.var(join.var)));
        }
    }

    /// Runs the iterations from `start` to `end` on this thread.
    pub(crate) fn parallel(&mut self, each: &Parallel, start: &str, end: &str) {
        lanes::run(self, each, start, end);
    }

    /// Evaluates a loop's ends, and forgets the loads that its stores may change.
    pub(crate) fn enter_loop(&mut self, stmt: &Stmt, range: Range) -> (String, String) {
        let ends = (self.scalar(range.start), self.scalar(range.end));
        if !stmt.writes().is_empty() {
            self.values.forget_loads();
        }
        ends
    }

    pub(crate) fn count(
        &mut self,
        index: VarId,
        start: &str,
        end: &str,
        body: impl FnOnce(&mut Self),
    ) {
        let (ty, index) = (scalar_type(self.unit.arena[index].ty), self.unit.var(index));
        self.braces(format!("for ({ty} {index} = {start}; {index} < {end}; {index}++)"), body);
    }

    pub(crate) fn declare(&mut self, var: VarId, qualifier: &str, value: &str) {
        let (ty, name) = (scalar_type(self.unit.arena[var].ty), self.unit.var(var));
        self.line(format!("{qualifier}{ty} {name} = {value};"));
    }

    fn fold(&mut self, stmt: &Stmt, fold: &Fold) {
        for state in &fold.states {
            let seed = self.scalar(state.seed);
            self.declare(state.result, "", &seed);
        }
        let (start, end) = self.enter_loop(stmt, fold.range);
        let results: Vec<String> =
            fold.states.iter().map(|state| self.unit.var(state.result)).collect();
        if reduction::suits(&self.unit.arena, fold) {
            if fold.selects_exactly(&self.unit.arena) {
                let head = format!("if ((uint64_t){end} - (uint64_t){start} <= {FEW_SELECTED})");
                self.braces(head, |this| this.in_order(fold, &results, &start, &end));
                self.braces("else", |this| reduction::run(this, fold, &start, &end));
            } else {
                reduction::run(self, fold, &start, &end);
            }
        } else {
            let start = match reduction::count::test(&mut self.unit.arena, fold) {
                Some(test) => reduction::count::run(self, fold, test, [&start, &end]),
                None if fold.merges.is_empty() => start,
                None => scan::run(self, fold, &results, [&start, &end]),
            };
            self.in_order(fold, &results, &start, &end);
        }
    }

    /// Runs the steps as written, on the C variables `carried`, which hold the seeds.
    pub(crate) fn in_order(&mut self, fold: &Fold, carried: &[String], start: &str, end: &str) {
        let has_floats = fold.states.iter().any(|state| self.unit.arena.ty(state.seed).is_float());
        // Otherwise each step would take two jumps, which is most of its time.
        let only_chooses = |stmt: &Stmt| matches!(stmt, Stmt::If { then, otherwise, .. } if then.is_empty() && otherwise.is_empty());
        if !fold.body.is_empty() && fold.body.iter().all(only_chooses) {
            self.line("FW_UNROLL_SOME");
        } else if is_countdown(&self.unit.arena, fold) {
            self.line("FW_UNROLL_EIGHT");
        }
        self.count(fold.range.index, start, end, |this| {
            if has_floats {
                this.line("FW_AS_WRITTEN;");
            }
            for (state, carried) in fold.states.iter().zip(carried) {
                this.declare(state.var, "const ", carried);
            }
            this.block(&fold.body);
            for (state, carried) in fold.states.iter().zip(carried) {
                let next = this.scalar(state.next);
                this.line(format!("{carried} = {next};"));
            }
            if let Some(exit) = fold.exit.map(|exit| this.scalar(exit)) {
                this.line(format!("if ({exit}) break;"));
            }
            if fold.range.is_open(&this.unit.arena) {
                this.poll(fold);
            }
        });
    }

    /// Lets the host end a loop that may never end by itself.
    fn poll(&mut self, fold: &Fold) {
        if !self.unit.definitions.contains(POLL) {
            self.unit.definitions += POLL;
        }
        let period = if has_loops(&fold.body) { 64 } else { 4096 };
        let index = self.unit.var(fold.range.index);
        self.line(format!("FW_POLL({index}, {period});"));
    }

    fn allocate(&mut self, id: BufferId) {
        let buffer = self.unit.arena[id].clone();
        let (ty, name) = (scalar_type(buffer.ty), self.unit.buffer(id));
        match self.unit.arena.constant_length(id) {
            Some(count) if count <= STACK_BYTES / buffer.ty.bytes() as i64 => {
                self.line(format!(
                    "{ty} {name}[{}] __attribute__((aligned(FW_BYTES)));",
                    count.max(1)
                ));
            }
            _ => {
                let bytes = self.byte_length(&buffer.shape, buffer.ty);
                let (block, release) = (
                    self.scalar_call("allocate", buffer.ty, &[&bytes]),
                    self.unit.helpers.scalar("release", buffer.ty),
                );
                self.line(format!("{ty} *{name} __attribute__((cleanup({release}))) = {block};"));
                self.line(format!("if (!{name}) return {NO_MEMORY};"));
            }
        }
    }

    /// A C expression that is negative if an extent is, or if the size overflows.
    pub(crate) fn byte_length(&mut self, shape: &[ExprId], ty: Type) -> String {
        shape.iter().fold(ty.bytes().to_string(), |bytes, &extent| {
            let extent = self.scalar(extent);
            self.scalar_call("times", Type::I64, &[&bytes, &extent])
        })
    }
}

fn has_loops(block: &[Stmt]) -> bool {
    block.iter().any(|it| it.range().is_some() || it.blocks().into_iter().any(|b| has_loops(b)))
}

/// An innermost `while` with a count that falls from a small constant, as in an insertion into a short list.
fn is_countdown(arena: &Arena, fold: &Fold) -> bool {
    let falls = |state: &State| {
        arena.nodes([state.next]).into_iter().any(|id| match arena[id] {
            Expr::Binary(BinaryOp::Add, count, step) => {
                arena.as_var(count) == Some(state.var) && arena.as_int(step) == Some(-1)
            }
            _ => false,
        })
    };
    let is_small = |state: &State| matches!(arena.as_int(state.seed), Some(2..=32));
    fold.range.is_open(arena)
        && !has_loops(&fold.body)
        && fold.states.iter().any(|it| is_small(it) && falls(it))
}
