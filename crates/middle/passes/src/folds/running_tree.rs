//! Float sums in tree order whose terms come one at a time, perhaps with gaps.
//!
//! A sum keeps the lanes of its present block, and for each level of the tree the total of the left
//! subtree that is waiting there. What is missing is -0, which changes no sum.

use foldwork_ir::{BinaryOp, BufferId, Builder, ExprId, Formula, Order, Stmt, Term, Type, tree};

/// Enough for the longest loop.
pub(crate) const MOST_LEVELS: i64 = 50;

pub(crate) struct RunningTree {
    /// For each sum, its lanes and then its levels.
    totals: BufferId,
    /// For each sum, the block that its lanes are of.
    blocks: BufferId,
    lanes: i64,
    levels: ExprId,
}

impl RunningTree {
    /// `count` sums of no terms. No block's number may have more bits than there are `levels`.
    pub(crate) fn new(out: &mut Builder, ty: Type, count: ExprId, levels: ExprId) -> RunningTree {
        let lanes = tree::lanes(ty) as i64;
        let size = ((Formula::new(out).term(levels) + lanes) * count).id;
        let (totals, blocks) =
            (out.alloc("tree", ty, vec![size]), out.alloc("block", Type::I64, vec![count]));
        for (buffer, value) in [(totals, out.float(ty, -0.0)), (blocks, out.constant(0i64))] {
            out.each_element(buffer, |out, place| out.store(buffer, place, value));
        }
        RunningTree { totals, blocks, lanes, levels }
    }

    /// Adds the term of a step, which counts from 0 and comes after those that the sum has had.
    pub(crate) fn add(&self, out: &mut Builder, sum: ExprId, step: ExprId, term: ExprId) {
        let f = Formula::new(out);
        let (block, held) =
            (f.term(step) >> i64::from(tree::BLOCK.ilog2()), f.term(sum).load_from(self.blocks));
        let place = self.first(&f, sum) + (f.term(step) & (self.lanes - 1));
        let [block, apart, place] = [block, block ^ held, place].map(|it| it.id);
        let apart = out.pin("apart", apart);
        let (next_block, ()) = out.nested(|out| {
            out.store(self.blocks, sum, block);
            // The subtrees below the level at which the two blocks part are now whole.
            let seeds = [("level", out.constant(0i64)), ("total", self.take_lanes(out, sum))];
            let f = Formula::new(out);
            let most = f.term(apart).gt(1).select(f.term(self.levels), 0).id;
            let ends = out.fold_until("level", most, &seeds, |out, level, held| {
                let total = self.take_level(out, sum, level, held[1]);
                let f = Formula::new(out);
                let next = f.term(level) + 1;
                (vec![next.id, total], (f.term(apart) >> next).equals(1).id)
            });
            let f = Formula::new(out);
            let place = (self.first(&f, sum) + self.lanes + ends[0]).id;
            out.store(self.totals, place, ends[1]);
        });
        let moves = Formula::new(out).term(apart).differs(0).id;
        out.push(Stmt::when(moves, next_block));
        let total = (Formula::new(out).term(place).load_from(self.totals) + term).id;
        out.store(self.totals, place, total);
    }

    /// The total of a sum's terms, after which it takes no more.
    pub(crate) fn total(&self, out: &mut Builder, sum: ExprId) -> ExprId {
        let seeds = [("total", self.take_lanes(out, sum))];
        out.fold("level", self.levels, Order::Sequential, &seeds, |out, level, held| {
            vec![self.take_level(out, sum, level, held[0])]
        })[0]
    }

    fn first<'f, 'a>(&self, f: &'f Formula<'a>, sum: ExprId) -> Term<'f, 'a> {
        (f.term(self.levels) + self.lanes) * sum
    }

    /// Gives the total of the lanes, and clears them.
    fn take_lanes(&self, out: &mut Builder, sum: ExprId) -> ExprId {
        let (ty, f) = (out[self.totals].ty, Formula::new(out));
        let first = self.first(&f, sum);
        let mut lanes: Vec<_> =
            (0..self.lanes).map(|lane| (first + lane).load_from(self.totals)).collect();
        while let half @ 1.. = lanes.len() / 2 {
            lanes = (0..half).map(|lane| lanes[lane] + lanes[lane + half]).collect();
        }
        let (first, total) = (first.id, lanes[0].id);
        let (total, nothing, count) =
            (out.name("block", total), out.float(ty, -0.0), out.constant(self.lanes));
        out.parallel("lane", count, |out, lane| {
            let place = out.binary(BinaryOp::Add, first, lane);
            out.store(self.totals, place, nothing);
        });
        total
    }

    /// Gives what waits at a level plus the total that `follows` it, and clears the level.
    fn take_level(&self, out: &mut Builder, sum: ExprId, level: ExprId, follows: ExprId) -> ExprId {
        let f = Formula::new(out);
        let place = self.first(&f, sum) + self.lanes + level;
        let [place, total, nothing] =
            [place, place.load_from(self.totals) + follows, f.term(follows).like(-0.0)]
                .map(|it| it.id);
        let total = out.name("total", total);
        out.store(self.totals, place, nothing);
        total
    }
}
