//! Narrows the arithmetic on a pixel's channels, so that they stay together in one word.
//!
//! Minima, maxima and choices work on all four bytes at once. A sum that is proved to span less than
//! 16 bits shares a word with the same sum of the channel two bytes away: the word holds
//! `low + 65536 * high`, which adding and multiplying preserve.

use crate::analysis::channel::{bytewise, on_bytes, repacked};
use crate::analysis::{Channel, Ranges};
use crate::clean::{lets, simplify::decide};
use crate::folds::reduction::once_in_each_step;
use crate::loops::each_nest;
use foldwork_ir::{
    Arena, BinaryOp, Block, CompareOp, Expr, ExprId, Fold, Formula, Kernel, Reduction, State, Stmt,
    Type, UnaryOp, VarId, each_stmt,
};
use std::collections::{BTreeSet, HashMap};

/// A sum of fewer channels than this costs more to take apart than it saves.
const FEW_TERMS: usize = 3;

pub(crate) fn run(kernel: &mut Kernel) {
    let mut ranges = Ranges::new(kernel);
    each_nest(kernel, |arena, nest| {
        arena.rewrite_block(nest, &mut HashMap::new(), &mut |arena, expr| {
            bytewise(arena, expr).or_else(|| repacked(arena, expr))
        });
        let mut sums = Sums::new(arena, &mut ranges, nest);
        sums.folds(nest);
        sums.expressions(nest);
        let extremes = sums.extremes;
        // Extremes that go back into a pixel never leave their word.
        let is_extreme = |arena: &Arena, var, value| {
            extremes.contains(&var) && Channel::of(arena, value).is_some()
        };
        let mut done = HashMap::new();
        lets::inline(arena, nest, &mut done, &is_extreme);
        if !done.is_empty() {
            arena.rewrite_block(nest, &mut HashMap::new(), &mut repacked);
        }
    });
}

/// An `i32` that is one half of `packed`.
#[derive(Clone, Copy)]
struct Half {
    packed: ExprId,
    is_high: bool,
    terms: usize,
}

struct Sums<'a> {
    arena: &'a mut Arena,
    ranges: &'a mut Ranges,
    halves: HashMap<ExprId, Half>,
    /// The expression that each half of a packed word stands for.
    members: HashMap<(ExprId, bool), ExprId>,
    /// The results of folds that are now bytes of a word.
    extremes: Vec<VarId>,
}

impl<'a> Sums<'a> {
    fn new(arena: &'a mut Arena, ranges: &'a mut Ranges, nest: &[Stmt]) -> Sums<'a> {
        let mut sums = Sums {
            arena,
            ranges,
            halves: HashMap::new(),
            members: HashMap::new(),
            extremes: Vec::new(),
        };
        for id in sums.arena.nodes_in(nest) {
            if let Some(half) = sums.half(id) {
                sums.halves.insert(id, half);
                sums.members.insert((half.packed, half.is_high), id);
            }
        }
        sums
    }

    fn half(&mut self, id: ExprId) -> Option<Half> {
        if self.arena.ty(id) != Type::I32 {
            return None;
        }
        let (expr, channel) = (self.arena[id], Channel::of(self.arena, id));
        let formula = Formula::new(self.arena);
        if let Some(Channel { word, byte }) = channel {
            let packed = (formula.term(word) >> (8 * (byte % 2))).cast(Type::I32) & 0x00ff_00ff;
            return Some(Half { packed: packed.id, is_high: byte >= 2, terms: 1 });
        }
        let of = |operand| self.halves.get(&operand).copied();
        let (half, packed) = match expr {
            Expr::Unary(UnaryOp::Neg, a) => (of(a)?, -formula.term(of(a)?.packed)),
            Expr::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) => {
                let (a, b) = of(a).zip(of(b)).filter(|(a, b)| a.is_high == b.is_high)?;
                let terms = a.terms.saturating_add(b.terms);
                (Half { terms, ..a }, formula.term(a.packed).binary(op, b.packed))
            }
            Expr::Binary(BinaryOp::Mul, a, b) => {
                let (half, factor) = of(a).map(|a| (a, b)).or(of(b).map(|b| (b, a)))?;
                (half, formula.term(half.packed) * factor)
            }
            _ => return None,
        };
        Some(Half { packed: packed.id, ..half })
    }

    /// What to add to both halves of `packed` to make them 16-bit naturals, if each is the sum of up
    /// to `steps` values of its member.
    fn bias(&mut self, packed: ExprId, steps: i128) -> Option<i64> {
        let [low, high] =
            [false, true].map(|is_high| self.members.get(&(packed, is_high)).copied());
        let hull = self.ranges.of(self.arena, low?).hull(self.ranges.of(self.arena, high?));
        let (least, greatest) = hull.ends();
        let (least, greatest) = (least.min(0) * steps, greatest.max(0) * steps);
        (greatest - least < 1 << 16).then_some(-least as i64)
    }

    fn unpack(&mut self, packed: ExprId, is_high: bool, bias: i64) -> ExprId {
        let formula = Formula::new(self.arena);
        let biased = (formula.term(packed) + bias * 0x1_0001).cast(Type::U32);
        ((if is_high { biased >> 16 } else { biased & 0xffff }).cast(Type::I32) - bias).id
    }

    /// Replaces the largest sums that fit.
    fn expressions(&mut self, nest: &mut Block) {
        let mut done = HashMap::new();
        let mut wanted = BTreeSet::new();
        each_stmt(nest, &mut |stmt| wanted.extend(stmt.exprs()));
        while let Some(id) = wanted.pop_last() {
            let half = self.halves.get(&id).copied().filter(|half| half.terms >= FEW_TERMS);
            match half.and_then(|half| Some((half, self.bias(half.packed, 1)?))) {
                Some((half, bias)) => {
                    _ = done.insert(id, self.unpack(half.packed, half.is_high, bias))
                }
                None => wanted.extend(self.arena[id].operands()),
            }
        }
        self.arena.replace_in(nest, &mut done);
    }

    /// Gives folds packed states, and defines their results from those. The old states fall idle.
    fn folds(&mut self, block: &mut Block) {
        for mut stmt in std::mem::take(block) {
            stmt.blocks_mut().into_iter().for_each(|inner| self.folds(inner));
            let mut results = Block::new();
            if let Stmt::Fold(fold) = &mut stmt {
                let mut shared = HashMap::new();
                for n in 0..fold.states.len() {
                    let Some(value) = self.result(fold, n, &mut shared) else {
                        continue;
                    };
                    let idle = self.arena.new_var("idle", Type::I32);
                    let var = std::mem::replace(&mut fold.states[n].result, idle);
                    results.push(Stmt::Let { var, value });
                }
            }
            block.push(stmt);
            block.append(&mut results);
        }
    }

    /// The result of the state at `position`, from that of a packed state, which `shared` has for each step's term.
    fn result(
        &mut self,
        fold: &mut Fold,
        position: usize,
        shared: &mut HashMap<(BinaryOp, ExprId), ExprId>,
    ) -> Option<ExprId> {
        let (state, range) = (fold.states[position], fold.range);
        let Reduction { op, term, .. } = once_in_each_step(self.arena, fold, position)?;
        let half = *self.halves.get(&term)?;
        // These are evaluated again after the fold.
        let changes = |id| self.arena.is_volatile(id);
        if [state.seed, range.start, range.end].into_iter().any(changes) {
            return None;
        }
        let mut total = |arena: &mut Arena, op: BinaryOp, term: ExprId| {
            *shared.entry((op, term)).or_insert_with(|| {
                let seed =
                    arena.constant(op.identity(arena.ty(term)).expect("the operation commutes"));
                let packed = State::new(arena, "packed", seed);
                fold.states.push(State { next: arena.binary(op, packed.next, term), ..packed });
                arena.var(packed.result)
            })
        };
        if op == BinaryOp::Add {
            let steps = self.ranges.most_steps(self.arena, range);
            let bias = self.bias(half.packed, steps)?;
            let packed = total(self.arena, op, half.packed);
            let sum = self.unpack(packed, half.is_high, bias);
            return Some(self.arena.binary(op, state.seed, sum));
        }
        let channel = Channel::of(self.arena, term)?;
        let word = total(self.arena, on_bytes(op)?, channel.word);
        let extreme = Channel { word, ..channel }.read(self.arena, Type::I32);
        self.extremes.push(state.result);
        let mut decide = |expr| decide(self.arena, self.ranges, expr);
        let ran = decide(Expr::Compare(CompareOp::Lt, range.start, range.end));
        let joined = decide(Expr::Binary(op, state.seed, extreme));
        Some(decide(Expr::Select(ran, joined, state.seed)))
    }
}
