//! A loop whose indices can be tested beforehand gets a second version, for when none is bad or negative.

use super::Lowering;
use crate::shorthand::Shorthand;
use crate::tidy::Affine;
use foldwork_ir::{
    Block, ExprId, Fold, Formula, Join, Range, Rewritten, State, Stmt, Type, defined_in,
};

/// An index that takes at most so many steps, of at most this stride, cannot wrap between its ends.
const MOST_STEPS: i64 = 1 << 40;
const MOST_STRIDE: u64 = 1 << 16;

/// An index that is checked as the kernel runs.
#[derive(Clone, Copy)]
pub(super) struct Checked {
    pub(super) given: ExprId,
    pub(super) length: ExprId,
    /// It, counted from the start; and whether that is in range.
    pub(super) from_start: ExprId,
    pub(super) holds: ExprId,
}

/// A copy of a loop without some checks, which may run where the condition holds.
pub(super) struct Plain {
    condition: ExprId,
    fold: Fold,
    /// What is left of a step's fault.
    fault: ExprId,
}

impl Lowering<'_> {
    /// For a loop that stores at places which come from the data: tests all its indices first.
    pub(super) fn without_checks(&mut self, fold: &Fold, fault: ExprId) -> Option<Plain> {
        let checks = self.checks_among(fold, &self.arena.nodes([fault]));
        let (plain, fault) = self.assuming(fold, fault, &checks);
        (self.arena.as_int(fault) == Some(0)).then(|| Plain {
            condition: self.are_all_good(fold.range, &checks),
            fold: plain,
            fault,
        })
    }

    /// For a loop such as `range(start[i], end[i])`: tests the indices that keep pace with it, at its ends.
    pub(super) fn without_steady_checks(&mut self, fold: &Fold, fault: ExprId) -> Option<Plain> {
        let Range { index, start, end } = fold.range;
        if fold.range.is_open(&self.arena) || self.is_fixed(start) && self.is_fixed(end) {
            return None;
        }
        let nodes = [self.arena.nodes_in(&[Stmt::Fold(fold.clone())]), self.arena.nodes([fault])];
        let mut checks = self.checks_among(fold, &nodes.concat());
        checks.retain(|check| {
            !self.arena.uses(check.length, |var| var == index)
                && Affine::of(&mut self.arena, check.given, index)
                    .is_some_and(|it| it.stride.unsigned_abs() <= MOST_STRIDE)
        });
        if checks.is_empty() {
            return None;
        }
        let (signs, last) = (self.signs(&checks), self.arena.offset(end, -1));
        let [at_first, at_last] =
            [start, last].map(|at| self.arena.substitute(signs, &[(index, at)]));
        let formula = Formula::new(&mut self.arena);
        let is_short = (formula.term(last) - start).cast(Type::U64).lt(MOST_STEPS);
        let are_good = ((formula.term(at_first) | at_last).ge(0) & is_short).id;
        // An index may have a load that only a step can make.
        let (has_steps, no) = (self.arena.less(start, end), self.arena.constant(false));
        let condition = self.builder().branch(
            has_steps,
            (Block::new(), vec![are_good]),
            (Block::new(), vec![no]),
        )[0];
        let (fold, fault) = self.assuming(fold, fault, &checks);
        Some(Plain { condition, fold, fault })
    }

    /// Those that depend on nothing that a step computes.
    fn checks_among(&self, fold: &Fold, nodes: &[ExprId]) -> Vec<Checked> {
        let inner = defined_in(&fold.body);
        let is_carried = |id| self.arena.uses(id, |var| inner.contains(&var) || fold.is_state(var));
        let checks = nodes.iter().filter_map(|id| self.checked.get(id)).copied();
        checks.filter(|check| !is_carried(check.holds)).collect()
    }

    /// A copy of the loop and its fault, as they are where the `checks` pass with no negative index.
    fn assuming(&mut self, fold: &Fold, fault: ExprId, checks: &[Checked]) -> (Fold, ExprId) {
        let (yes, mut done) = (self.arena.constant(true), Rewritten::new());
        for check in checks {
            done.extend([(check.holds, yes), (check.from_start, check.given)]);
        }
        // As a state, the fault is copied with the rest.
        let mut plain = fold.clone();
        let none = self.arena.zero_like(fault);
        plain.states.push(State { next: fault, ..State::new(&mut self.arena, "fault", none) });
        let mut plain = [Stmt::Fold(plain)];
        self.arena.replace_in(&mut plain, &mut done);
        let Some(Stmt::Fold(mut plain)) = self.arena.copy(&plain, &mut Rewritten::new()).pop()
        else {
            unreachable!("it is a copy of a fold")
        };
        let fault = plain.states.pop().expect("it was just added").next;
        (plain, fault)
    }

    /// A number that is negative if one of the indices is, or the room after it.
    fn signs(&mut self, checks: &[Checked]) -> ExprId {
        let formula = Formula::new(&mut self.arena);
        let terms =
            checks.iter().map(|check| (formula.term(check.length) - 1 - check.given) | check.given);
        terms.fold(formula.constant(0i64), |all, term| all | term).id
    }

    fn are_all_good(&mut self, range: Range, checks: &[Checked]) -> ExprId {
        let (zero, index) = (self.arena.i64(0), self.arena.new_var("step", Type::I64));
        let mut all = State::new(&mut self.arena, "the test of the indices", zero);
        let (signs, step) = (self.signs(checks), self.arena.var(index));
        let signs = self.arena.substitute(signs, &[(range.index, step)]);
        all.next = self.arena.or(all.next, signs);
        let fold = Fold::new(Range { index, ..range }, vec![all], Block::new(), self.options.order);
        self.block.push(Stmt::Fold(fold));
        Formula::new(&mut self.arena).var(all.result).ge(0).id
    }

    /// Runs the `plain` loop where it can, and else the fold. `write` writes either, and gives its first fault.
    pub(super) fn either(
        &mut self,
        plain: Plain,
        mut fold: Fold,
        fault: ExprId,
        write: impl Fn(&mut Self, Fold, ExprId) -> ExprId,
    ) -> ExprId {
        let mut results = Vec::new();
        for (state, fast) in fold.states.iter_mut().zip(&plain.fold.states) {
            let var = std::mem::replace(&mut state.result, self.arena.new_var_like(fast.result));
            results.push(Join {
                var,
                then: self.arena.var(fast.result),
                otherwise: self.arena.var(state.result),
            });
        }
        let outer = std::mem::take(&mut self.block);
        let [(if_plain, then), (if_not, otherwise)] = [(plain.fold, plain.fault), (fold, fault)]
            .map(|(fold, fault)| (write(self, fold, fault), std::mem::take(&mut self.block)));
        let var = self.arena.new_var("fault", Type::I32);
        results.push(Join { var, then: if_plain, otherwise: if_not });
        self.block = outer;
        self.block.push(Stmt::If { condition: plain.condition, then, otherwise, results });
        self.arena.var(var)
    }
}
