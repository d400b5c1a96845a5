//! Inserts a `vsetvli` wherever an instruction needs another `vl` or `vtype` than is known to hold.

use super::{Arg, Avl, Config, Inst, Kind, Label, Reg};
use std::collections::HashMap;

/// How far ahead a `vsetvli` looks for needs that it can meet as well.
const LOOK_AHEAD: usize = 48;

pub(super) fn configure(code: Vec<Inst>) -> Vec<Inst> {
    // What is known at a label only shrinks, so this ends.
    let mut at_labels = HashMap::new();
    loop {
        let before = at_labels.clone();
        let configured = sweep(&code, &mut at_labels);
        if at_labels == before {
            return configured;
        }
    }
}

fn sweep(code: &[Inst], at_labels: &mut HashMap<Label, Config>) -> Vec<Inst> {
    let mut out = Vec::with_capacity(code.len());
    let mut arrive = |label, known: Option<Config>| {
        let Some(known) = known else { return at_labels.get(&label).copied() };
        Some(*at_labels.entry(label).and_modify(|old| *old = old.meet(known)).or_insert(known))
    };
    // None where control cannot fall.
    let mut state = Some(Config::default());
    for (at, inst) in code.iter().enumerate() {
        if let Kind::Label(label) = inst.kind {
            state = arrive(label, state);
        }
        let mut known = state.unwrap_or_default();
        if known.length().is_some_and(|length| inst.written() == Some(length)) {
            known.shape = None;
        }
        match (inst.kind, inst.needs) {
            (Kind::SetLength, Some(needs)) => {
                known = choose(needs, &code[at + 1..]);
                let args = [&inst.args[..], &[vtype(known)]].concat();
                out.push(Inst::new("vsetvli", args).because(&inst.comment));
            }
            (_, Some(needs)) if !known.satisfies(needs) => {
                let wanted = choose(needs, &code[at + 1..]);
                out.push(change(known, wanted));
                known = wanted;
            }
            (Kind::Call, _) => known = Config::default(),
            _ => {}
        }
        if !matches!(inst.kind, Kind::SetLength | Kind::Configure) {
            out.push(Inst { needs: None, ..inst.clone() });
        }
        if let Some(label) = inst.target() {
            arrive(label, Some(known));
        }
        state = inst.falls_through().then_some(known);
    }
    out
}

/// A whole configuration that meets `needs`, and as many as it can of those that follow.
fn choose(needs: Config, following: &[Inst]) -> Config {
    let mut chosen = needs;
    let ahead = following.iter().take(LOOK_AHEAD).take_while(|inst| inst.kind != Kind::SetLength);
    let mut unready = Vec::new();
    for inst in ahead {
        let Some(both) = chosen.join(inst.needs.unwrap_or_default()) else { break };
        if both.length().is_some_and(|length| unready.contains(&length)) {
            break;
        }
        chosen = both;
        unready.extend(inst.written());
    }
    let sew = chosen.sew.or(chosen.shape.map(|(_, ratio)| ratio.max(8))).unwrap_or(8);
    Config { shape: chosen.shape.or(Some((Avl::Imm(1), sew))), sew: Some(sew), ..chosen }
}

fn change(known: Config, wanted: Config) -> Inst {
    let (name, length) = match wanted.shape {
        Some((Avl::Imm(n), _)) => ("vsetivli", Arg::Imm(n.into())),
        Some((Avl::Reg(length), _)) if known.shape != wanted.shape => ("vsetvli", Arg::Use(length)),
        // This form keeps `vl`, and is allowed because VLMAX stays the same.
        _ => ("vsetvli", Arg::Use(Reg::ZERO)),
    };
    Inst::new(name, [Arg::Def(Reg::ZERO), length, vtype(wanted)])
}

fn vtype(config: Config) -> Arg {
    let (Some((_, ratio)), Some(sew)) = (config.shape, config.sew) else {
        unreachable!("a chosen configuration is whole")
    };
    let lmul =
        if sew >= ratio { format!("m{}", sew / ratio) } else { format!("mf{}", ratio / sew) };
    Arg::Text(format!("e{sew}, {lmul}, {}, ma", if config.keeps_tail { "tu" } else { "ta" }))
}

impl Config {
    fn satisfies(self, needs: Config) -> bool {
        self.join(needs) == Some(self)
    }

    /// Both needs at once, if they agree.
    fn join(self, other: Config) -> Option<Config> {
        fn either<T: PartialEq>(a: Option<T>, b: Option<T>) -> Option<Option<T>> {
            (a.is_none() || b.is_none() || a == b).then(|| a.or(b))
        }
        let (shape, sew) = (either(self.shape, other.shape)?, either(self.sew, other.sew)?);
        let too_wide = shape.zip(sew).is_some_and(|((_, ratio), sew)| sew > 8 * ratio);
        (!too_wide).then_some(Config { shape, sew, keeps_tail: self.keeps_tail | other.keeps_tail })
    }

    /// What is known on both of two paths.
    fn meet(self, other: Config) -> Config {
        Config {
            shape: self.shape.filter(|_| self.shape == other.shape),
            sew: self.sew.filter(|_| self.sew == other.sew),
            keeps_tail: self.keeps_tail & other.keeps_tail,
        }
    }
}
