//! Rank selection with any weights: finds a value bit by bit, counting the weight up to each guess.

use crate::analysis::Interval;
use crate::pixels::evaluator::Evaluator;
use crate::pixels::tally::{Asked, BYTE, Item, List};
use foldwork_ir::{BinaryOp, ExprId, Fold, Order, Range, State, Stmt, Type};

/// The greatest whole weight with which the four bytes of a word are searched at once.
pub(crate) const PACKED_WEIGHT: i128 = 65_535;

const ONES: i64 = 0x0101_0101;

/// About how many operations it takes to search so many words for their four bytes.
pub(crate) fn estimate(length: usize) -> usize {
    8 * (3 * length + 20)
}

/// Each finds the least number at which `test` holds of the weight of the values up to it, or else
/// the greatest number. The test is monotone in [`Evaluator::any_count`], and no weight is negative.
impl Evaluator {
    /// Among a power of two of numbers, which include those from `least` to `most`.
    pub(crate) fn bisect(
        &mut self,
        list: List,
        test: ExprId,
        (least, most): (i128, i128),
    ) -> ExprId {
        let rounds = (most - least).max(1).ilog2() + 1;
        let least = least.min((1 << 31) - (1 << rounds));
        let list = self.pinned(list);
        let (zero, one) = (self.arena.constant(0), self.arena.constant(1));
        let numbers = Interval::ints(Type::I32, least, least + (1 << rounds) - 1);
        let first = self.arena.constant(least as i32);
        self.rounds(rounds, first, numbers, |this, low, round| {
            let half = this.build(|f| {
                (f.constant(1_u32 << (rounds - 1)) >> f.term(round).cast(Type::U32))
                    .cast(Type::I32)
                    .id
            });
            let high = this.build(|f| (f.term(low) + half).id);
            let counted = |&Item { within, value, weight }: &Item| {
                let value = this.build(|f| f.term(value).lt(high).select(f.term(weight), 0).id);
                Item { within, value, weight: one }
            };
            let items = list.items.iter().map(counted).collect();
            let count = this.tally(&List { items, loops: list.loops }, vec![zero])[0];
            let holds = this.test(test, count);
            this.arena.select(holds, low, high)
        })
    }

    /// For each byte of some words on its own. `whole` is the sum of the weights.
    pub(crate) fn bisect_bytes(&mut self, list: List, test: ExprId, whole: ExprId) -> ExprId {
        self.once(Asked::Search(list.items.clone(), test), |this| {
            let (list, zero) = (this.pinned(list), this.arena.constant(0_u32));
            let whole = this.pin("whole", whole);
            this.rounds(8, zero, Interval::everything(Type::U32), |this, low, round| {
                let halves = this
                    .build(|f| (f.constant(0x8080_8080_u32) >> f.term(round).cast(Type::U32)).id);
                let high = this.build(|f| (f.term(low) + halves).id);
                let counts = this.count_bytes_below(list, high, whole);
                let tests = counts.map(|count| this.test(test, count));
                this.build(|f| {
                    let raised =
                        |n: usize| f.constant(255_u32 << (8 * n)).unless(f.term(tests[n]), 0);
                    (f.term(low) + (((raised(0) | raised(1)) | (raised(2) | raised(3))) & halves))
                        .id
                })
            })
        })
    }

    /// For each byte, the weight of the words that are below `high` there. No byte of it is 0.
    fn count_bytes_below(&mut self, mut list: List, high: ExprId, whole: ExprId) -> [ExprId; 4] {
        let (zero, fits) = (self.arena.constant(0_u32), self.most_weight(&list) <= BYTE);
        for item in &mut list.items {
            item.value = self.build(|f| {
                let (word, high) = (f.term(item.value), f.term(high));
                // One less than `high` in the bytes that count, and equal to it in the rest.
                let clamped =
                    word.binary(BinaryOp::MaxBytes, high - ONES).binary(BinaryOp::MinBytes, high);
                if fits { clamped.id } else { (high - clamped).id }
            });
        }
        let sums = self.tally(&list, vec![zero; if fits { 1 } else { 2 }]);
        [0, 1, 2, 3].map(|n| {
            self.build(|f| {
                if fits {
                    // Carries between the bytes cancel.
                    let counts = f.term(high) * f.term(whole).cast(Type::U32) - sums[0];
                    return ((counts >> (8 * n)).cast(Type::I32) & 255).id;
                }
                ((f.term(sums[n as usize % 2]) >> (16 * (n / 2))).cast(Type::I32) & 0xffff).id
            })
        })
    }

    /// Emits a loop that improves a guess, and returns the last one.
    fn rounds(
        &mut self,
        rounds: u32,
        seed: ExprId,
        guesses: Interval,
        improve: impl FnOnce(&mut Evaluator, ExprId, ExprId) -> ExprId,
    ) -> ExprId {
        let (index, round) =
            self.variable("round", Interval::ints(Type::I32, 0, (rounds - 1).into()));
        let [(var, guess), (result, last)] =
            ["position"; 2].map(|name| self.variable(name, guesses));
        let (body, next) = self.nested(|this| improve(this, guess, round));
        let [start, end] = [0, rounds as i32].map(|n| self.arena.constant(n));
        let states = vec![State { var, seed, next, result }];
        self.block.push(Stmt::Fold(Fold::new(
            Range { index, start, end },
            states,
            body,
            Order::Sequential,
        )));
        last
    }

    /// Evaluates what it can of `list` once, and not in each round.
    fn pinned(&mut self, mut list: List) -> List {
        let mut weights = std::collections::HashMap::new();
        for item in list.items.iter_mut().filter(|item| item.within.is_none()) {
            item.value = self.pin("value", item.value);
            item.weight =
                *weights.entry(item.weight).or_insert_with(|| self.pin("weight", item.weight));
        }
        list
    }

    /// A test of [`Evaluator::any_count`], made of `count`.
    pub(crate) fn test(&mut self, test: ExprId, count: ExprId) -> ExprId {
        let test = self.arena.substitute(test, &[(self.any_count, count)]);
        self.build(|_| test)
    }
}
