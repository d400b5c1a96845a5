//! Register allocation by linear scan. What does not fit lives on the stack, and is in a register
//! only around each instruction that names it.

use super::live::{Interval, intervals};
use super::{Arg, Class, Inst, Kind, Reg, Registers, clean};
use std::collections::{HashMap, HashSet};

/// In order of preference: those that need no saving come first.
const INTS: [u32; 25] =
    [5, 6, 7, 28, 29, 17, 16, 15, 14, 13, 12, 11, 10, 8, 9, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27];
const FLOATS: [u32; 32] = [
    0, 1, 2, 3, 4, 5, 6, 7, 28, 29, 30, 31, 17, 16, 15, 14, 13, 12, 11, 10, 8, 9, 18, 19, 20, 21,
    22, 23, 24, 25, 26, 27,
];

/// The stack slots in use: of 8 bytes, and of VLEN bits.
#[derive(Clone, Copy, Default)]
pub(super) struct Slots {
    pub(super) scalar: i64,
    pub(super) vector: i64,
}

pub(super) fn allocate(mut code: Vec<Inst>, registers: &mut Registers) -> (Vec<Inst>, Slots) {
    let mut slots = Slots::default();
    let mut reloaded = HashSet::new();
    let rotates = Scan::run(&code, &reloaded, true).keeps_vectors();
    loop {
        let Scan { placed, spilled, .. } = Scan::run(&code, &reloaded, rotates);
        if spilled.is_empty() {
            for inst in &mut code {
                inst.rename(|reg| placed.get(&reg).map_or(reg, |&number| Reg { number, ..reg }));
            }
            clean::drop_idle_moves(&mut code);
            return (code, slots);
        }
        let homes = spilled.into_iter().map(|reg| (reg, slots.take(reg))).collect();
        code = spill(code, &homes, &mut |reg| {
            let stand_in = registers.fresh(reg.class, reg.group);
            reloaded.insert(stand_in);
            stand_in
        });
    }
}

pub(super) fn vectors_fit(code: &[Inst]) -> bool {
    Scan::run(code, &HashSet::new(), false).keeps_vectors()
}

/// Gives `v0` to each mask during whose life no other needs it, and copies the rest there.
pub(super) fn place_masks(code: Vec<Inst>) -> Vec<Inst> {
    let mask = |inst: &Inst| match inst.args.last() {
        Some(&(Arg::Mask(reg) | Arg::Choice(reg))) => Some(reg),
        _ => None,
    };
    let masks: HashSet<Reg> = code.iter().filter_map(mask).collect();
    let mut resident = HashSet::new();
    let mut free_from = 0;
    for Interval { reg, start, end, .. } in intervals(&code) {
        if masks.contains(&reg)
            && start >= free_from
            && code[start.div_ceil(2)..=end / 2].iter().filter_map(mask).all(|other| other == reg)
        {
            resident.insert(reg);
            free_from = end + 1;
        }
    }
    let mut out = Vec::with_capacity(code.len());
    for mut inst in code {
        inst.rename(|reg| if resident.contains(&reg) { Reg::V0 } else { reg });
        if let Some(Arg::Mask(reg) | Arg::Choice(reg)) = inst.args.last_mut()
            && reg.is_virtual()
        {
            out.push(Inst::copy(Reg::V0, std::mem::replace(reg, Reg::V0)));
        }
        out.push(inst);
    }
    out
}

impl Slots {
    fn take(&mut self, reg: Reg) -> i64 {
        let used = if reg.class == Class::Vector { &mut self.vector } else { &mut self.scalar };
        *used += i64::from(reg.group);
        *used - i64::from(reg.group)
    }
}

fn spill(
    code: Vec<Inst>,
    homes: &HashMap<Reg, i64>,
    stand_in: &mut impl FnMut(Reg) -> Reg,
) -> Vec<Inst> {
    let mut out = Vec::with_capacity(code.len());
    for mut inst in code {
        let mut stores = Vec::new();
        loop {
            let Some(reg) = inst.regs().find(|reg| homes.contains_key(reg)) else { break };
            let (slot, new) = (Kind::Slot(homes[&reg]), stand_in(reg));
            if inst.args.iter().any(|arg| arg.reg() == Some(reg) && arg.reads()) {
                out.push(Inst::pseudo(slot, [Arg::Def(new)]));
            }
            if inst.written() == Some(reg) {
                stores.push(Inst::pseudo(slot, [Arg::Use(new)]));
            }
            inst.rename(|old| if old == reg { new } else { old });
        }
        out.push(inst);
        out.extend(stores);
    }
    out
}

#[derive(Clone, Copy)]
struct Tenant {
    reg: Reg,
    end: usize,
    /// What it would cost to spill.
    weight: f64,
}

#[derive(Default)]
struct Scan {
    /// By class and number.
    tenants: [[Option<Tenant>; 32]; 3],
    placed: HashMap<Reg, u32>,
    spilled: Vec<Reg>,
    /// The other end of a move.
    partners: HashMap<Reg, Reg>,
    calls: Vec<usize>,
    /// Whether a group takes the registers that have been idle longest. Then an in-order core can
    /// load a strip while it works on the last, but the free registers are more scattered.
    rotates: bool,
    /// When each vector register was last needed.
    idle_since: [usize; 32],
}

impl Scan {
    /// Those that are `reloaded` stand for spilled values, and cannot be spilled again.
    fn run(code: &[Inst], reloaded: &HashSet<Reg>, rotates: bool) -> Scan {
        let mut scan = Scan { rotates, ..Scan::default() };
        for (at, inst) in code.iter().enumerate() {
            if inst.kind == Kind::Call {
                scan.calls.push(2 * at);
            }
            let Some((to, from)) = inst.moved() else { continue };
            scan.partners.entry(to).or_insert(from);
            if !to.is_virtual() && to != Reg::V0 {
                scan.partners.entry(from).or_insert(to);
            }
        }
        scan.hold_arguments(code);
        for interval in intervals(code) {
            let density = interval.uses / (interval.end + 1 - interval.start) as f64;
            let weight = if reloaded.contains(&interval.reg) { f64::INFINITY } else { density };
            scan.place(interval, weight);
        }
        scan
    }

    fn keeps_vectors(&self) -> bool {
        self.spilled.iter().all(|reg| reg.class != Class::Vector)
    }

    /// An argument keeps its register until it has been read.
    fn hold_arguments(&mut self, code: &[Inst]) {
        for (at, inst) in code.iter().enumerate().take_while(|(_, inst)| inst.kind != Kind::Call) {
            for reg in inst.args.iter().filter(|arg| arg.reads()).filter_map(Arg::reg) {
                if !reg.is_virtual() && reg.class != Class::Vector {
                    let tenant = Tenant { reg, end: 2 * at, weight: f64::INFINITY };
                    self.tenants[reg.class as usize][reg.number as usize] = Some(tenant);
                }
            }
        }
    }

    fn place(&mut self, interval: Interval, weight: f64) {
        let Interval { reg, start, end, .. } = interval;
        let choices = self.choices(interval);
        let tenants = &mut self.tenants[reg.class as usize];
        for tenant in tenants.iter_mut() {
            tenant.take_if(|tenant| tenant.end < start);
        }
        let span = |number: u32| number as usize..(number + reg.group) as usize;
        let cost =
            |number| tenants[span(number)].iter().flatten().map(|t| t.weight).fold(0.0, f64::max);
        let cheapest = choices.into_iter().min_by(|&a, &b| cost(a).total_cmp(&cost(b)));
        let Some(number) = cheapest.filter(|&number| cost(number) < weight) else {
            assert!(weight.is_finite(), "one instruction's operands fit in the registers");
            return self.spilled.push(reg);
        };
        for position in span(number) {
            let Some(Tenant { reg: evicted, .. }) = tenants[position] else { continue };
            for tenant in tenants.iter_mut() {
                tenant.take_if(|tenant| tenant.reg == evicted);
            }
            self.spilled.push(evicted);
        }
        tenants[span(number)].fill(Some(Tenant { reg, end, weight }));
        if reg.class == Class::Vector {
            self.idle_since[span(number)].fill(end);
        }
        self.placed.insert(reg, number);
    }

    fn choices(&self, Interval { reg, start, end, .. }: Interval) -> Vec<u32> {
        let mut choices: Vec<u32> = match reg.class {
            Class::Int => INTS.into(),
            Class::Float => FLOATS.into(),
            // Single registers fill from below and groups from above, so that groups stay whole.
            Class::Vector if reg.group == 1 => (1..32).collect(),
            Class::Vector => (1..32 / reg.group).rev().map(|n| n * reg.group).collect(),
        };
        if self.rotates && reg.group > 1 {
            choices
                .sort_by_key(|&n| self.idle_since[n as usize..][..reg.group as usize].iter().max());
        }
        let next_call = self.calls.get(self.calls.partition_point(|&call| call < start));
        if next_call.is_some_and(|&call| call < end) {
            choices.retain(|&number| Reg { number, ..reg }.is_saved());
        }
        if let Some(partner) = self.partners.get(&reg) {
            let wanted = self.placed.get(partner).unwrap_or(&partner.number);
            choices.sort_by_key(|number| number != wanted);
        }
        choices
    }
}
