//! The search for a proof: it replaces a goal's newest atom by a bound, until a constant is left.
//!
//! Machine arithmetic wraps. So a sum or a product is taken apart only where intervals show that
//! it cannot, and is otherwise an atom.

use super::{Assumptions, Bounds, Fact, Interval, Polynomial, Proof};
use foldwork_ir::{Arena, BinaryOp, CompareOp, Expr, ExprId, Type, UnaryOp};

/// The goals that one proof may try, and the nodes that it may look at.
const GOALS: usize = 300;
const NODES: usize = 20_000;
const DEPTH: usize = 40;

pub(crate) struct Prover<'a> {
    bounds: &'a mut Bounds,
    arena: &'a mut Arena,
    reach: Proof,
    may_assume: bool,
    goals: usize,
    nodes: usize,
    /// What the proof so far assumes, and the conditions that it could not.
    assumed: Vec<Polynomial>,
    refused: Vec<ExprId>,
}

impl<'a> Prover<'a> {
    pub(super) fn new(
        bounds: &'a mut Bounds,
        arena: &'a mut Arena,
        reach: Proof,
        may_assume: bool,
    ) -> Prover<'a> {
        Prover {
            bounds,
            arena,
            reach,
            may_assume,
            goals: 0,
            nodes: 0,
            assumed: Vec::new(),
            refused: Vec::new(),
        }
    }

    /// Proves that `goal` is not negative, and commits to what that assumes.
    pub(crate) fn conclude(&mut self, goal: &Polynomial) -> bool {
        (self.goals, self.nodes) = (0, 0);
        let is_proved = self.prove(goal);
        for polynomial in std::mem::take(&mut self.assumed) {
            let condition = Assumptions::condition(self.arena, &polynomial);
            let fact = self.on_entry(|this| this.fact(polynomial, false));
            self.bounds.assumptions.add(condition);
            self.bounds.assumptions.facts.extend(fact);
        }
        for condition in std::mem::take(&mut self.refused).into_iter().filter(|_| !is_proved) {
            self.bounds.assumptions.exclude(self.arena, condition);
        }
        is_proved
    }

    /// From now on, what it finds holds in every branch of the innermost loop.
    pub(crate) fn forget_branches(&mut self) {
        self.reach = Proof::Everywhere;
    }

    /// Notes that a polynomial is not negative.
    pub(crate) fn state(&mut self, polynomial: Polynomial, is_conditional: bool) {
        let fact = self.fact(polynomial, is_conditional);
        self.bounds.facts.extend(fact);
    }

    /// Notes what follows from a truth value's being `holds`.
    pub(crate) fn suppose(&mut self, condition: ExprId, holds: bool, is_conditional: bool) {
        let mut pending = vec![(condition, holds)];
        while let Some((condition, holds)) = pending.pop().filter(|_| self.spend_node()) {
            match self.arena[condition] {
                Expr::Unary(UnaryOp::Not, inner) => pending.push((inner, !holds)),
                Expr::Binary(BinaryOp::And, a, b) if holds => {
                    pending.extend([(b, true), (a, true)])
                }
                Expr::Binary(BinaryOp::Or, a, b) if !holds => {
                    pending.extend([(b, false), (a, false)])
                }
                Expr::Compare(op, a, b) if self.arena.ty(a) == Type::I64 => {
                    let rise = self.exact(b).minus(&self.exact(a));
                    for fact in self.consequences(op, rise, holds) {
                        self.state(fact, is_conditional);
                    }
                }
                _ => {}
            }
        }
    }

    /// `rise` is the right operand less the left.
    fn consequences(&mut self, op: CompareOp, rise: Polynomial, holds: bool) -> Vec<Polynomial> {
        let fall = rise.negated();
        match (op, holds) {
            (CompareOp::Lt, true) => vec![rise.offset(-1)],
            (CompareOp::Lt, false) => vec![fall],
            (CompareOp::Le, true) => vec![rise],
            (CompareOp::Le, false) => vec![fall.offset(-1)],
            (CompareOp::Eq, true) | (CompareOp::Ne, false) => vec![rise, fall],
            _ => [rise, fall]
                .into_iter()
                .filter(|side| self.is_known(side))
                .map(|side| side.offset(-1))
                .collect(),
        }
    }

    fn fact(&mut self, polynomial: Polynomial, is_conditional: bool) -> Option<Fact> {
        let lead = polynomial.lead()?;
        let (slope, rest) = polynomial.split(lead)?;
        let (slope, most) =
            (slope.as_constant()?, self.range(&rest).high.clamp(-(1 << 120), 1 << 120));
        let interval = if slope > 0 {
            Interval { low: -most.div_euclid(slope), ..Interval::ANY }
        } else {
            Interval { high: most.div_euclid(-slope), ..Interval::ANY }
        };
        Some(Fact { polynomial, lead, interval, is_conditional })
    }

    /// The newest come first.
    fn facts(&self, lead: ExprId) -> impl Iterator<Item = &Fact> {
        let Bounds { facts, floor, lasting, assumptions, .. } = &*self.bounds;
        let reaches = move |(n, fact): &(usize, &Fact)| {
            self.reach == Proof::Here || !fact.is_conditional || n < floor
        };
        let stacked = facts.iter().enumerate().rev().filter(reaches).map(|(_, fact)| fact);
        stacked
            .chain(&assumptions.facts)
            .filter(move |fact| fact.lead == lead)
            .chain(lasting.get(&lead).into_iter().flatten())
    }

    fn spend_node(&mut self) -> bool {
        self.nodes += 1;
        self.nodes < NODES
    }

    /// A polynomial that equals the `i64`.
    pub(crate) fn exact(&mut self, id: ExprId) -> Polynomial {
        self.analyse(id, 0).0
    }

    pub(crate) fn interval(&mut self, id: ExprId) -> Interval {
        self.analyse(id, 0).1
    }

    /// A polynomial that equals it modulo 2^64.
    pub(crate) fn modular(&mut self, id: ExprId) -> Polynomial {
        let expr = self.arena[id];
        let combined = match expr {
            Expr::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), a, b)
                if self.spend_node() =>
            {
                combine(op, self.modular(a), &self.modular(b))
            }
            _ => None,
        };
        combined.unwrap_or_else(|| self.exact(id))
    }

    fn analyse(&mut self, id: ExprId, depth: usize) -> (Polynomial, Interval) {
        if let Some(n) = self.arena.as_int(id).map(i128::from) {
            return (Polynomial::constant(n), Interval::new(n, n));
        }
        let expr = self.arena[id];
        let interval = match expr {
            _ if depth > DEPTH || !self.spend_node() => Interval::ANY,
            Expr::Binary(op, a, b) => {
                let ((a, of_a), (b, of_b)) =
                    (self.analyse(a, depth + 1), self.analyse(b, depth + 1));
                let interval = of_a.apply(op, of_b);
                match combine(op, a, &b) {
                    Some(polynomial) if interval.fits() => return (polynomial, interval),
                    _ => interval,
                }
            }
            Expr::Unary(op @ (UnaryOp::Neg | UnaryOp::Abs), a) => {
                let (a, of_a) = self.analyse(a, depth + 1);
                let negated = Interval::new(-of_a.high, -of_a.low);
                if op == UnaryOp::Neg && negated.fits() {
                    return (a.negated(), negated);
                }
                if op == UnaryOp::Abs { Interval::new(0, of_a.size()) } else { negated }
            }
            Expr::Cast(_, a) => Interval::of_type(self.arena.ty(a)),
            _ => match self.choice(id) {
                Some([_, a, b]) => self.analyse(a, depth + 1).1.hull(self.analyse(b, depth + 1).1),
                None => self.bounds.assumptions.interval(id).unwrap_or(Interval::ANY),
            },
        };
        let interval = if interval.fits() { interval } else { Interval::ANY };
        (
            Polynomial::atom(id),
            self.facts(id).map(|fact| fact.interval).fold(interval, Interval::meet),
        )
    }

    fn range(&mut self, polynomial: &Polynomial) -> Interval {
        polynomial.terms().fold(Interval::new(0, 0), |sum, (factors, c)| {
            let term = factors.iter().fold(Interval::new(c, c), |product, &atom| {
                product.apply(BinaryOp::Mul, self.interval(atom))
            });
            sum.apply(BinaryOp::Add, term)
        })
    }

    fn choice(&self, id: ExprId) -> Option<[ExprId; 3]> {
        match self.arena[id] {
            Expr::Select(condition, a, b) => Some([condition, a, b]),
            _ => self.bounds.joins.get(&id).copied(),
        }
    }

    fn is_known(&mut self, goal: &Polynomial) -> bool {
        let may_assume = std::mem::replace(&mut self.may_assume, false);
        let is_proved = self.prove(goal);
        self.may_assume = may_assume;
        is_proved
    }

    fn prove(&mut self, goal: &Polynomial) -> bool {
        let Some(lead) = goal.lead() else { return goal.as_constant().is_some_and(|n| n >= 0) };
        self.goals += 1;
        if self.goals > GOALS || !goal.is_small() {
            return false;
        }
        if self.range(goal).low >= 0 {
            return true;
        }
        if self.may_assume
            && goal.atoms().all(|atom| self.bounds.assumptions.is_fixed(self.arena, atom))
        {
            return self.is_known(goal) || self.on_entry(|this| this.assume(goal));
        }
        let before = self.assumed.len();
        let is_proved = self.eliminate(goal, lead).unwrap_or(false);
        if !is_proved {
            self.assumed.truncate(before);
        }
        is_proved
    }

    /// Works with only what is known at the kernel's entry, where assumptions are tested.
    pub(super) fn on_entry<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let facts = std::mem::take(&mut self.bounds.facts);
        let result = work(self);
        self.bounds.facts = facts;
        result
    }

    fn assume(&mut self, goal: &Polynomial) -> bool {
        // The condition is computed in 64 bits, so the factors of a large term must be small.
        let (mut needed, mut size) = (Vec::new(), 0_i128);
        for (factors, c) in goal.terms() {
            let mut product = c.abs();
            for &factor in factors {
                let (interval, atom) = (self.interval(factor), Polynomial::atom(factor));
                let cap = interval
                    .size()
                    .min(1 << (59_u32.saturating_sub(c.abs().ilog2()) / factors.len() as u32));
                needed.extend((interval.high > cap).then(|| atom.negated().offset(cap)));
                needed.extend((interval.low < -cap).then(|| atom.offset(cap)));
                product = product.saturating_mul(cap);
            }
            size = size.saturating_add(product);
        }
        needed.push(goal.clone());
        if i64::try_from(size).is_err() {
            return false;
        }
        for polynomial in &needed {
            let condition = Assumptions::condition(self.arena, polynomial);
            if !self
                .bounds
                .assumptions
                .evaluate(self.arena, condition)
                .is_some_and(|it| it.is_true())
            {
                self.refused.push(condition);
                return false;
            }
        }
        self.assumed.extend(needed);
        true
    }

    fn eliminate(&mut self, goal: &Polynomial, lead: ExprId) -> Option<bool> {
        let (slope, rest) = goal.split(lead)?;
        let is_rising = self.prove(&slope);
        if !is_rising && !self.prove(&slope.negated()) {
            return None;
        }
        let stated: Vec<Polynomial> =
            self.facts(lead).map(|fact| fact.polynomial.clone()).collect();
        let structural = self.structure(lead);
        let interval = self.interval(lead);
        let ends = [
            Polynomial::atom(lead).offset(-interval.low),
            Polynomial::atom(lead).negated().offset(interval.high),
        ];
        let try_bound = |this: &mut Self, bound: &Polynomial| {
            let (factor, other) = bound.split(lead)?;
            let factor =
                factor.as_constant().filter(|&factor| factor != 0 && (factor > 0) == is_rising)?;
            let gain = if is_rising { slope.negated() } else { slope.clone() }.times(&other)?;
            Some(
                this.prove(
                    &rest
                        .times(&Polynomial::constant(factor.abs()))?
                        .plus(&gain)
                        .offset(factor.abs() - 1),
                ),
            )
        };
        if stated.iter().chain(&structural).any(|bound| try_bound(self, bound) == Some(true)) {
            return Some(true);
        }
        let before = self.assumed.len();
        if self.by_cases(lead, &slope, &rest) == Some(true) {
            return Some(true);
        }
        self.assumed.truncate(before);
        // The ends of a wide interval would only yield an assumption that no real call meets.
        let is_near = |end: &&Polynomial| end.terms().all(|(_, c)| c.abs() <= 1 << 32);
        Some(ends.iter().filter(is_near).any(|bound| try_bound(self, bound) == Some(true)))
    }

    /// Proves `slope * lead + rest` for each of the two values that `lead` chooses between.
    fn by_cases(&mut self, lead: ExprId, slope: &Polynomial, rest: &Polynomial) -> Option<bool> {
        let [condition, a, b] = match self.arena[lead] {
            Expr::Binary(BinaryOp::Min, a, b) => [self.arena.compare(CompareOp::Le, a, b), a, b],
            Expr::Binary(BinaryOp::Max, a, b) => [self.arena.compare(CompareOp::Le, b, a), a, b],
            _ => self.choice(lead)?,
        };
        Some([(a, true), (b, false)].into_iter().all(|(value, holds)| {
            let mark = self.bounds.mark();
            self.suppose(condition, holds, false);
            let goal = slope.times(&self.exact(value));
            let is_proved = goal.is_some_and(|goal| self.prove(&goal.plus(rest)));
            self.bounds.restore(mark);
            is_proved
        }))
    }

    /// The facts that an atom's own operation gives.
    fn structure(&mut self, lead: ExprId) -> Vec<Polynomial> {
        let Expr::Binary(op, a, b) = self.arena[lead] else { return Vec::new() };
        let (result, a, b) = (Polynomial::atom(lead), self.exact(a), self.exact(b));
        let below = |bound: &Polynomial| bound.clone().minus(&result);
        let quotient = |divisor: i128| {
            let remainder = result.times(&Polynomial::constant(-divisor)).map(|it| it.plus(&a));
            remainder.map_or(Vec::new(), |it| vec![it.negated().offset(divisor - 1), it])
        };
        match (op, b.as_constant()) {
            (BinaryOp::Min, _) => vec![below(&a), below(&b)],
            (BinaryOp::Max, _) => vec![below(&a).negated(), below(&b).negated()],
            (BinaryOp::Shr, Some(count @ 0..63)) => quotient(1 << count),
            (BinaryOp::Div, Some(divisor @ 1..)) if self.is_known(&a) => quotient(divisor),
            (BinaryOp::Div, _) if self.is_known(&a) && self.is_known(&b) => vec![below(&a), result],
            (BinaryOp::Rem, _) if self.is_known(&b.clone().offset(-1)) => {
                let least = if self.is_known(&a) {
                    result.clone()
                } else {
                    result.clone().plus(&b).offset(-1)
                };
                vec![below(&b).offset(-1), least]
            }
            (BinaryOp::And, _) => {
                let masks = [a, b].into_iter().filter(|mask| self.is_known(mask));
                masks.flat_map(|mask| [below(&mask), result.clone()]).collect()
            }
            _ => Vec::new(),
        }
    }
}

fn combine(op: BinaryOp, a: Polynomial, b: &Polynomial) -> Option<Polynomial> {
    let combined = match op {
        BinaryOp::Add => a.plus(b),
        BinaryOp::Sub => a.minus(b),
        BinaryOp::Mul => a.times(b)?,
        _ => return None,
    };
    combined.is_small().then_some(combined)
}
