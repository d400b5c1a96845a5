//! Reductions. Most gather lane by lane and reduce once, at the end. An ordered sum cannot, and at
//! `--lmul 1` none does: there each strip is reduced, and the result seeds the next.

use super::Total;
use crate::lower::strips::Stepping;
use crate::lower::vector::{Shape, Strip, mnemonic};
use crate::lower::{Lowering, class_of};
use crate::machine::Arg::{Both, Def, Imm, Use};
use crate::machine::{Class, Config, Inst, Reg};
use foldwork_ir::{BinaryOp, Expr, ExprId, Fold, Range, Type};

/// The registers that hold rows which are loaded and not yet reduced.
const REGISTERS_AHEAD: u32 = 16;

/// Where a total's partial result lies.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    /// In each lane of a group.
    Lanes,
    /// In element 0 of a register.
    Chain,
    /// In a scalar: the term is a truth value, and the steps where it holds are counted.
    Count,
}

impl Lowering {
    pub(super) fn fold_totals(&mut self, fold: &Fold, totals: &[(usize, Total)]) -> Vec<Reg> {
        let pieces: Vec<Vec<Total>> =
            totals.iter().map(|(_, t)| t.pieces(&mut self.arena)).collect();
        let results = self.vectorise(self.trips(fold.range), |this| {
            this.note_totals(fold, totals);
            this.totals(fold.range, &pieces.concat())
        });
        let mut results = &results[..];
        let finish = |(&(_, total), pieces): (&(usize, Total), &Vec<Total>)| {
            let own = results.split_off(..pieces.len()).expect("each piece has a result");
            let result = total.finish(&mut self.arena, own);
            self.scalar(result)
        };
        totals.iter().zip(&pieces).map(finish).collect()
    }

    /// The results of totals that are their own pieces.
    pub(super) fn totals(&mut self, range: Range, totals: &[Total]) -> Vec<ExprId> {
        let small = self.is_small(totals.iter().map(|total| total.term));
        let can_reduce = totals.iter().all(|total| total.instruction(&self.arena).is_some());
        let regs = match self.fixed_strips(range, small).filter(|_| can_reduce) {
            Some(strips) if strips.is_empty() => return totals.iter().map(|t| t.seed).collect(),
            Some(strips) => {
                let seeds = totals.iter().map(|&total| Some(self.start(total))).collect();
                let partials = self.fixed_totals(range, &strips, totals, seeds);
                totals.iter().zip(partials).map(|(&total, reg)| self.extract(total, reg)).collect()
            }
            None => {
                let results: Vec<Reg> = totals.iter().map(|t| self.variable(t.seed)).collect();
                self.unless_empty(range, |this| {
                    let found = this.looped_totals(range, totals, small);
                    let found =
                        totals.iter().zip(found).map(|(&total, reg)| this.extract(total, reg));
                    let found = found.collect();
                    this.assign(&results, found);
                });
                results
            }
        };
        let name = |(total, reg): (&Total, Reg)| self.name("total", reg, self.arena.ty(total.seed));
        totals.iter().zip(regs).map(name).collect()
    }

    /// The totals of short rows, each in element 0. A row takes its seed from the register beside
    /// it, and needs none if it is idempotent.
    pub(in crate::lower) fn row_totals(
        &mut self,
        range: Range,
        rows: &[(Total, Option<Reg>)],
    ) -> Vec<Reg> {
        let (strips, term) = (self.fixed_strips(range, true), rows[0].0.term);
        let (Some(&[(first, lanes)]), Expr::Load(..)) = (strips.as_deref(), self.arena[term])
        else {
            return rows.iter().map(|&(total, head)| self.row_total(range, total, head)).collect();
        };
        // An in-order core overlaps reductions only if no load stands between them. At m8
        // too few rows fit for that to gain.
        let group = (self.arena.ty(term).bits() / self.ratio).max(1);
        let ahead = if group == 8 { 1 } else { REGISTERS_AHEAD / group };
        let mut results = Vec::new();
        for rows in rows.chunks(ahead as usize) {
            let mut strip = Strip::new(range.index, first, self.fixed_shape(lanes, self.ratio));
            let loaded: Vec<Reg> =
                rows.iter().map(|row| self.vector(&mut strip, row.0.term)).collect();
            for (&(total, head), terms) in rows.iter().zip(loaded) {
                results.push(self.reduce(strip.shape, total, terms, head.unwrap_or(terms)));
            }
        }
        results
    }

    fn row_total(&mut self, range: Range, total: Total, head: Option<Reg>) -> Reg {
        if let Some(strips) = self.fixed_strips(range, true) {
            return self.fixed_totals(range, &strips, &[total], vec![head])[0];
        }
        let identity = total.identity(&mut self.arena);
        let seed = match head {
            Some(head) => {
                let reg = self.extract(total, head);
                self.name("seed", reg, self.arena.ty(total.term))
            }
            None => identity,
        };
        self.looped_totals(range, &[Total { seed, ..total }], false)[0]
    }

    pub(super) fn method(&self, total: Total) -> Method {
        match total.instruction(&self.arena) {
            _ if self.arena.ty(total.term) == Type::Bool => Method::Count,
            Some(_) if total.ordered || self.lmul == Some(1) => Method::Chain,
            _ => Method::Lanes,
        }
    }

    /// A register with `seed` in element 0.
    pub(in crate::lower) fn head(&mut self, seed: ExprId) -> Reg {
        let (sew, bits) = (self.arena.ty(seed).bits(), self.as_bits(seed));
        let (suffix, source) = self.scalar_operand(bits, false);
        let name = if suffix == "f" { "vfmv.s.f" } else { "vmv.s.x" };
        let reg = self.registers.fresh(Class::Vector, 1);
        self.emit(Inst::new(name, [Def(reg), source]).needing(element(sew)));
        self.annotate(format!("the seed, {}", self.arena.show(seed)));
        reg
    }

    /// Element 0 of `partial` as a scalar, unless it is one already.
    pub(super) fn extract(&mut self, total: Total, partial: Reg) -> Reg {
        if partial.class != Class::Vector {
            return partial;
        }
        let ty = self.arena.ty(total.term);
        let reg = self.registers.fresh(class_of(ty), 1);
        let name = if ty.is_float() { "vfmv.f.s" } else { "vmv.x.s" };
        self.emit(Inst::new(name, [Def(reg), Use(partial)]).needing(element(ty.bits())));
        if ty == ty.unsigned() { self.wrap(reg, ty) } else { reg }
    }

    /// The seed, where a chain or a count keeps it.
    fn start(&mut self, total: Total) -> Reg {
        match self.method(total) {
            Method::Count => self.variable(total.seed),
            _ => self.head(total.seed),
        }
    }

    /// Joins the lanes of `terms` to element 0 of `head`.
    fn reduce(&mut self, shape: Shape, total: Total, terms: Reg, head: Reg) -> Reg {
        let name = total.instruction(&self.arena).expect("the machine has this reduction");
        let result = self.registers.fresh(Class::Vector, 1);
        let sew = Some(self.arena.ty(total.term).bits());
        let needs = Shape { keeps_tail: false, ..shape }.config(sew);
        self.emit(Inst::new(name, [Def(result), Use(terms), Use(head)]).needing(needs));
        result
    }

    fn tally(&mut self, strip: &mut Strip, total: Total, count: Reg) {
        let mask = self.vector(strip, total.term);
        let found = self.read_mask(strip, "vcpop.m", mask);
        self.op("add", [Def(count), Use(count), Use(found)]);
        self.annotate(format!("count where {}", self.arena.show(total.term)));
    }

    /// Straight code for `strips`, of which only the last may be short.
    fn fixed_totals(
        &mut self,
        range: Range,
        strips: &[(ExprId, i64)],
        totals: &[Total],
        mut partials: Vec<Option<Reg>>,
    ) -> Vec<Reg> {
        let mut gathered: Vec<Option<Reg>> = vec![None; totals.len()];
        for (n, &(first, lanes)) in strips.iter().enumerate() {
            let mut strip = Strip::new(range.index, first, self.fixed_shape(lanes, self.ratio));
            let continues = strips.get(n + 1).is_some_and(|&(_, next)| next == lanes);
            for ((&total, partial), gathered) in totals.iter().zip(&mut partials).zip(&mut gathered)
            {
                let (method, ty) = (self.method(total), self.arena.ty(total.term));
                if let (Method::Count, Some(count)) = (method, *partial) {
                    self.tally(&mut strip, total, count);
                    continue;
                }
                let mut terms = self.vector(&mut strip, total.term);
                if let Some(earlier) = gathered.take() {
                    let name = mnemonic(total.op, ty) + ".vv";
                    terms = self.lanewise(strip.shape, ty, name, &[Use(earlier), Use(terms)]);
                }
                if continues && method == Method::Lanes {
                    *gathered = Some(terms);
                } else {
                    *partial =
                        Some(self.reduce(strip.shape, total, terms, partial.unwrap_or(terms)));
                }
            }
        }
        partials.into_iter().flatten().collect()
    }

    /// Each result is in element 0 of a register, or is a scalar. The range is not empty.
    fn looped_totals(&mut self, range: Range, totals: &[Total], small: bool) -> Vec<Reg> {
        let trips = self.build(range.end, |end| end - range.start);
        let width = self.first_length(trips);
        let shape = self.shape(width);
        let methods: Vec<Method> = totals.iter().map(|&total| self.method(total)).collect();
        let mut partials = Vec::new();
        for (&total, &method) in totals.iter().zip(&methods) {
            partials.push(if method == Method::Lanes {
                let identity = total.identity(&mut self.arena);
                self.splat(shape, identity)
            } else {
                self.start(total)
            });
        }
        let all = || totals.iter().zip(&methods).zip(&partials).map(|((&t, &m), &p)| (t, m, p));
        let unrolled = small && !methods.contains(&Method::Chain);
        let keeps_tail = methods.contains(&Method::Lanes);
        let loads = self
            .byte_loads(range, totals)
            .filter(|_| methods.iter().all(|it| *it == Method::Lanes));
        let sums: Vec<(Total, Reg)> = all().map(|(total, _, partial)| (total, partial)).collect();
        self.strips(
            range,
            Stepping { width, spacing: None, unrolled, in_pairs: loads.is_some(), keeps_tail },
            |this, strip| {
                if let Some(loads) = loads.as_ref().filter(|_| strip.is_pair) {
                    return this.gather_pair(strip, loads, &sums);
                }
                for (total, method, partial) in all() {
                    match method {
                        Method::Lanes => this.gather(strip, total.op, total.term, partial, true),
                        Method::Count => this.tally(strip, total, partial),
                        Method::Chain => {
                            let terms = this.vector(strip, total.term);
                            let next = this.reduce(strip.shape, total, terms, partial);
                            this.annotate("the result seeds the next strip");
                            this.emit(Inst::copy(partial, next));
                        }
                    }
                }
            },
        );
        let conclude = |(total, method, partial): (Total, Method, Reg)| match method {
            Method::Lanes if total.op == BinaryOp::Mul => self.multiply_out(total, partial, width),
            Method::Lanes => {
                let head = self.head(total.seed);
                self.reduce(shape, total, partial, head)
            }
            Method::Chain | Method::Count => partial,
        };
        all().map(conclude).collect()
    }

    /// The machine has no product of lanes: the upper half joins the lower until one lane is left.
    fn multiply_out(&mut self, total: Total, partial: Reg, width: Reg) -> Reg {
        let (ty, one, lanes) = (self.arena.ty(total.term), self.number(1), self.copy(width));
        self.unless("beq", lanes, one, |this| {
            this.repeat("halve", |this, head| {
                let half = this.compute(Class::Int, "srli", &[Use(lanes), Imm(1)]);
                this.op("sub", [Def(lanes), Use(lanes), Use(half)]);
                let shape = Shape { keeps_tail: true, ..this.shape(half) };
                let upper = this.lanewise(shape, ty, "vslidedown.vx", &[Use(partial), Use(lanes)]);
                let args = [Both(partial), Use(partial), Use(upper)];
                let join = Inst::new(mnemonic(total.op, ty) + ".vv", args);
                this.emit(join.needing(shape.config(Some(ty.bits()))));
                this.jump_if("bne", lanes, one, head);
            });
        });
        let product = self.extract(total, partial);
        let product = self.name("product", product, ty);
        let result = self.arena.binary(total.op, total.seed, product);
        self.scalar(result)
    }
}

/// What a move to or from element 0 needs. Any length will do, since none is 0.
fn element(sew: u32) -> Config {
    Config { sew: Some(sew), ..Config::default() }
}
