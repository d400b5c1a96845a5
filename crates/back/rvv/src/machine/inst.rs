//! Registers and instructions.

use foldwork_ir::BufferId;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Class {
    Int,
    Float,
    Vector,
}

/// Numbers below 32 are the machine's, and the rest are virtual.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Reg {
    pub(crate) number: u32,
    pub(crate) class: Class,
    /// How many of the machine's registers it spans.
    pub(crate) group: u32,
}

impl Reg {
    pub(crate) const ZERO: Reg = Reg::fixed(Class::Int, 0);
    pub(crate) const RA: Reg = Reg::fixed(Class::Int, 1);
    pub(crate) const SP: Reg = Reg::fixed(Class::Int, 2);
    pub(crate) const A0: Reg = Reg::fixed(Class::Int, 10);
    /// These two are never allocated. `T5` addresses the arguments on the stack until they are loaded.
    pub(crate) const T5: Reg = Reg::fixed(Class::Int, 30);
    pub(crate) const T6: Reg = Reg::fixed(Class::Int, 31);
    pub(crate) const V0: Reg = Reg::fixed(Class::Vector, 0);

    pub(crate) const fn fixed(class: Class, number: u32) -> Reg {
        Reg { number, class, group: 1 }
    }

    pub(crate) fn is_virtual(self) -> bool {
        self.number >= 32
    }

    /// Whether a function must preserve it.
    pub(crate) fn is_saved(self) -> bool {
        self.class != Class::Vector && matches!(self.number, 8 | 9 | 18..=27)
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if self.class == Class::Float { "f" } else { "" };
        match (self.class, self.number) {
            (Class::Vector, n) => write!(f, "v{n}"),
            (Class::Int, n @ 0..=4) => f.write_str(["zero", "ra", "sp", "gp", "tp"][n as usize]),
            (Class::Int, n @ 5..=7) => write!(f, "t{}", n - 5),
            (Class::Int, n @ 28..) => write!(f, "t{}", n - 25),
            (_, n @ 0..=7) => write!(f, "ft{n}"),
            (_, n @ 8..=9) => write!(f, "{prefix}s{}", n - 8),
            (_, n @ 10..=17) => write!(f, "{prefix}a{}", n - 10),
            (_, n @ 18..=27) => write!(f, "{prefix}s{}", n - 16),
            (_, n) => write!(f, "ft{}", n - 20),
        }
    }
}

/// Hands out virtual registers.
#[derive(Default)]
pub(crate) struct Registers(u32);

impl Registers {
    pub(crate) fn fresh(&mut self, class: Class, group: u32) -> Reg {
        self.0 += 1;
        Reg { number: 31 + self.0, class, group }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Label {
    pub(crate) role: &'static str,
    pub(crate) number: u32,
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.role, self.number)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Arg {
    Def(Reg),
    /// Written, and may overlap no source.
    Early(Reg),
    Use(Reg),
    /// Read and written; or written in part.
    Both(Reg),
    /// Reads the registers of a group from this one on.
    Part(Reg, u32),
    /// Masks the instruction, and so must be in `v0`.
    Mask(Reg),
    /// Steers a merge, and so must be in `v0`.
    Choice(Reg),
    Imm(i64),
    /// A scalar access's address.
    Offset(Reg, i64),
    /// A vector access's address.
    At(Reg),
    Target(Label),
    Table(BufferId),
    Text(String),
}

/// One list of the operands that name a register serves both `reg` and `reg_mut`.
macro_rules! reg_of {
    ($arg:expr) => {
        match $arg {
            Arg::Def(reg) | Arg::Early(reg) | Arg::Use(reg) | Arg::Both(reg) => Some(reg),
            Arg::Mask(reg) | Arg::Choice(reg) | Arg::Offset(reg, _) | Arg::At(reg) => Some(reg),
            Arg::Part(reg, _) => Some(reg),
            Arg::Imm(_) | Arg::Target(_) | Arg::Table(_) | Arg::Text(_) => None,
        }
    };
}

impl Arg {
    pub(crate) fn text(text: impl Into<String>) -> Arg {
        Arg::Text(text.into())
    }

    pub(crate) fn reg(&self) -> Option<Reg> {
        reg_of!(self).copied()
    }

    pub(crate) fn reg_mut(&mut self) -> Option<&mut Reg> {
        reg_of!(self)
    }

    pub(crate) fn writes(&self) -> bool {
        matches!(self, Arg::Def(_) | Arg::Early(_) | Arg::Both(_))
    }

    pub(crate) fn reads(&self) -> bool {
        !matches!(self, Arg::Def(_) | Arg::Early(_))
    }
}

/// A vector length. It is never 0 and never above VLMAX, so that hardware has no choice of `vl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Avl {
    /// Below 32.
    Imm(u32),
    Reg(Reg),
}

/// What an instruction needs of `vl` and `vtype`, or what is known of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Config {
    /// The length, and the ratio SEW / LMUL.
    pub(crate) shape: Option<(Avl, u32)>,
    pub(crate) sew: Option<u32>,
    pub(crate) keeps_tail: bool,
}

impl Config {
    /// The register that holds the length, if one does.
    pub(crate) fn length(self) -> Option<Reg> {
        match self.shape {
            Some((Avl::Reg(reg), _)) => Some(reg),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Plain,
    Label(Label),
    Comment,
    Move,
    /// Loads any 64-bit constant.
    Constant,
    /// `vsetvli` from a length that may exceed VLMAX. It establishes its [`Inst::needs`].
    SetLength,
    /// Only asks for its [`Inst::needs`], so that the loop after it need not.
    Configure,
    /// The address of this byte of the function's own memory.
    Local(i64),
    /// The address of room for this many vector registers. All such share one place.
    VectorLocal(i64),
    /// Loads or stores its register at this slot: of 8 bytes, or of VLEN bits.
    Slot(i64),
    Call,
    Return,
}

#[derive(Clone, Debug)]
pub(crate) struct Inst {
    pub(crate) kind: Kind,
    pub(crate) name: String,
    pub(crate) args: Vec<Arg>,
    pub(crate) needs: Option<Config>,
    pub(crate) comment: String,
}

impl Inst {
    pub(crate) fn new(name: impl Into<String>, args: impl Into<Vec<Arg>>) -> Inst {
        Inst { name: name.into(), ..Inst::pseudo(Kind::Plain, args) }
    }

    pub(crate) fn pseudo(kind: Kind, args: impl Into<Vec<Arg>>) -> Inst {
        Inst { kind, name: String::new(), args: args.into(), needs: None, comment: String::new() }
    }

    pub(crate) fn label(label: Label) -> Inst {
        Inst::pseudo(Kind::Label(label), [])
    }

    pub(crate) fn copy(to: Reg, from: Reg) -> Inst {
        let name = match to.class {
            Class::Int => "mv".into(),
            Class::Float => "fmv.d".into(),
            Class::Vector => format!("vmv{}r.v", to.group),
        };
        Inst { kind: Kind::Move, ..Inst::new(name, [Arg::Def(to), Arg::Use(from)]) }
    }

    pub(crate) fn constant(to: Reg, n: i64) -> Inst {
        Inst::pseudo(Kind::Constant, [Arg::Def(to), Arg::Imm(n)])
    }

    pub(crate) fn needing(self, config: Config) -> Inst {
        Inst { needs: Some(config), ..self }
    }

    pub(crate) fn because(self, comment: impl Into<String>) -> Inst {
        Inst { comment: comment.into(), ..self }
    }

    pub(crate) fn written(&self) -> Option<Reg> {
        self.args.iter().find(|arg| arg.writes())?.reg()
    }

    /// Every register that it names, or takes its length from.
    pub(crate) fn regs(&self) -> impl Iterator<Item = Reg> {
        self.args.iter().filter_map(Arg::reg).chain(self.needs.and_then(Config::length))
    }

    pub(crate) fn rename(&mut self, new: impl Fn(Reg) -> Reg) {
        self.args.iter_mut().filter_map(Arg::reg_mut).for_each(|reg| *reg = new(*reg));
        if let Some(Config { shape: Some((Avl::Reg(reg), _)), .. }) = &mut self.needs {
            *reg = new(*reg);
        }
    }

    /// A move's destination and source.
    pub(crate) fn moved(&self) -> Option<(Reg, Reg)> {
        match self.args[..] {
            [Arg::Def(to), Arg::Use(from)] if self.kind == Kind::Move => Some((to, from)),
            _ => None,
        }
    }

    pub(crate) fn target(&self) -> Option<Label> {
        self.args.iter().find_map(|arg| match arg {
            Arg::Target(label) => Some(*label),
            _ => None,
        })
    }

    pub(crate) fn falls_through(&self) -> bool {
        !matches!(&*self.name, "j" | "unimp") && self.kind != Kind::Return
    }
}
