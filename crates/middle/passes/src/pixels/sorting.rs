//! Sorted lists. A sort gives a variable for each rank at once. Its network is chosen only when dead
//! code is pruned, since only then is it known which ranks are read.

use crate::analysis::Channel;
use crate::analysis::Interval;
use crate::clean::prune;
use crate::pixels::bisection;
use crate::pixels::evaluator::Evaluator;
use crate::pixels::network::{Keep, Network};
use crate::pixels::tally::{Item, List};
use foldwork_ir::{BinaryOp, Block, BufferId, ExprId, Formula, Stmt, Term, Type, VarId};
use std::collections::{BTreeMap, HashMap};

/// The most steps, by [`estimate`], in all the networks of a kernel.
const STEPS: usize = 10_000;

/// A network of more steps than this compiles slowly, and gives way to a bisection where one serves.
pub(crate) const LARGE_NETWORK: usize = 1500;

#[derive(Default)]
pub(crate) struct Sorts {
    pub all: Vec<Sort>,
    /// For each rank's variable, its sort. The variable's `Let` holds a placeholder.
    pub of: HashMap<VarId, usize>,
    /// The sorts in scope, each with its depth.
    open: Vec<(usize, usize)>,
    steps: usize,
}

pub(crate) struct Sort {
    /// Each distinct value, and how often it is in the list.
    pub inputs: BTreeMap<ExprId, usize>,
    pub ranks: Vec<VarId>,
    /// The values are words, and each of their four bytes is sorted on its own.
    packed: bool,
    /// How the note about it begins.
    subject: String,
}

impl Sorts {
    pub(crate) fn leave(&mut self, depth: usize) {
        self.open.retain(|&(_, opened)| opened <= depth);
    }
}

/// About how many minima and maxima find the median of so many values.
pub(crate) fn estimate(length: usize) -> usize {
    let levels = length.next_power_of_two().ilog2() as usize;
    length * levels * levels / 3
}

impl Evaluator {
    /// The list in ascending order, unless the kernel's networks would grow too large.
    pub(crate) fn sorted(&mut self, list: &[ExprId], subject: String) -> Option<Vec<ExprId>> {
        let ty = self.arena.ty(*list.first()?);
        if let Some((words, byte)) = Channel::of_all(&self.arena, list) {
            let words = self.ranks(&words, true, subject)?;
            return Some(
                words
                    .into_iter()
                    .map(|word| Channel { word, byte }.read(&mut self.arena, ty))
                    .collect(),
            );
        }
        if !ty.is_float() {
            return self.ranks(list, false, subject);
        }
        let keys: Vec<ExprId> = list.iter().map(|&x| self.build(|f| key(f.term(x)).id)).collect();
        let keys = self.ranks(&keys, false, subject)?;
        let f = Formula::new(&mut self.arena);
        Some(keys.into_iter().map(|key| flip_negative(f.term(key)).bitcast(ty).id).collect())
    }

    fn ranks(&mut self, list: &[ExprId], packed: bool, subject: String) -> Option<Vec<ExprId>> {
        let mut inputs = BTreeMap::new();
        list.iter().for_each(|&value| *inputs.entry(value).or_default() += 1);
        let mut open = self.sorts.open.iter().map(|&(sort, _)| &self.sorts.all[sort]);
        if let Some(same) = open.find(|sort| sort.packed == packed && sort.inputs == inputs) {
            return Some(same.ranks.iter().map(|&var| self.arena.var(var)).collect());
        }
        if self.sorts.steps + estimate(list.len()) > STEPS {
            return None;
        }
        self.sorts.steps += estimate(list.len());
        let ty = self.arena.ty(list[0]);
        let hull = list.iter().map(|&value| self.interval(value)).reduce(Interval::hull);
        let interval = hull.filter(|_| !packed).unwrap_or(Interval::everything(ty));
        let (ranks, values): (Vec<VarId>, Vec<ExprId>) =
            list.iter().map(|_| self.variable("ranked", interval)).unzip();
        self.block.extend(ranks.iter().map(|&var| Stmt::Let { var, value: list[0] }));
        let number = self.sorts.all.len();
        self.sorts.of.extend(ranks.iter().map(|&var| (var, number)));
        self.sorts.open.push((number, self.depth));
        self.sorts.all.push(Sort { inputs, ranks, packed, subject });
        Some(values)
    }

    /// Drops what the `outputs` do not need, and puts the selections in place of their placeholders.
    pub(crate) fn place_selections(&mut self, outputs: Vec<BufferId>) {
        let mut block = std::mem::take(&mut self.block);
        let Sorts { all, of, .. } = &self.sorts;
        let inputs = |var| {
            of.get(&var).map_or(Vec::new(), |&sort| all[sort].inputs.keys().copied().collect())
        };
        let live = prune::prune(&self.arena, &mut block, outputs, &inputs);
        place(&mut block, &mut self.selections(|var| live.contains(&prune::Item::Var(var))));
        self.block = block;
    }

    /// The value of each rank's variable that `is_read`, and the statements that must come before it.
    fn selections(&mut self, is_read: impl Fn(VarId) -> bool) -> HashMap<VarId, (Block, ExprId)> {
        let mut values = HashMap::new();
        for sort in std::mem::take(&mut self.sorts.all) {
            let ranks: Vec<usize> =
                (0..sort.ranks.len()).filter(|&rank| is_read(sort.ranks[rank])).collect();
            if ranks.is_empty() {
                continue;
            }
            let (inputs, copies): (Vec<ExprId>, Vec<usize>) = sort.inputs.iter().unzip();
            let network = Network::select(&copies, &ranks);
            let (steps, vars) = (network.steps.len(), ranks.iter().map(|&rank| sort.ranks[rank]));
            let bisecting = ranks.len() * bisection::estimate(inputs.len());
            if sort.packed && steps > LARGE_NETWORK && bisecting <= 2 * steps {
                let found =
                    ranks.iter().map(|&rank| self.nested(|this| this.by_bisection(&sort, rank)));
                values.extend(vars.zip(found));
                self.notes.push(sort.note("bisection", ranks.len()));
            } else {
                let step = |keep, a, b| self.arena.binary(sort.operation(keep), a, b);
                let found = network.apply(&inputs, step).into_iter().map(|id| (Block::new(), id));
                values.extend(vars.zip(found));
                let way = format!("a network of {steps} minima and maxima");
                self.notes.push(sort.note(&way, ranks.len()));
            }
        }
        values
    }

    fn by_bisection(&mut self, sort: &Sort, rank: usize) -> ExprId {
        let item = |(&value, &copies): (&ExprId, &usize)| Item {
            within: None,
            value,
            weight: self.arena.constant(copies as i32),
        };
        let list = List { items: sort.inputs.iter().map(item).collect(), loops: Vec::new() };
        let test = Formula::new(&mut self.arena).var(self.any_count).gt(rank as i64).id;
        let whole = self.arena.constant(sort.ranks.len() as i32);
        self.bisect_bytes(list, test, whole)
    }
}

fn place(block: &mut Block, selections: &mut HashMap<VarId, (Block, ExprId)>) {
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().into_iter().for_each(|inner| place(inner, selections));
        if let Stmt::Let { var, value } = &mut stmt
            && let Some((before, selected)) = selections.remove(var)
        {
            block.extend(before);
            *value = selected;
        }
        block.push(stmt);
    }
}

impl Sort {
    fn operation(&self, keep: Keep) -> BinaryOp {
        match (keep, self.packed) {
            (Keep::Lesser, false) => BinaryOp::Min,
            (Keep::Greater, false) => BinaryOp::Max,
            (Keep::Lesser, true) => BinaryOp::MinBytes,
            (Keep::Greater, true) => BinaryOp::MaxBytes,
        }
    }

    fn note(&self, way: &str, read: usize) -> String {
        let (subject, length) = (&self.subject, self.ranks.len());
        let channels = if self.packed { ", on four channels at once" } else { "" };
        format!("{subject} by {way}, which finds {read} of {length} ranks{channels}.")
    }
}

/// An integer that is ordered as a sort orders floats: -0 before +0, and NaNs last.
pub(crate) fn key<'f, 'a>(x: Term<'f, 'a>) -> Term<'f, 'a> {
    let ty = x.ty().signed();
    flip_negative(x.bitcast(ty)).unless(x.is_nan(), greatest(ty))
}

/// It is its own inverse.
pub(crate) fn flip_negative<'f, 'a>(bits: Term<'f, 'a>) -> Term<'f, 'a> {
    bits ^ (bits >> i64::from(bits.ty().bits() - 1) & greatest(bits.ty()))
}

fn greatest(ty: Type) -> i64 {
    ty.int_range().1 as i64
}
