//! The GPU back end: WGSL shaders, and the plan that dispatches them. It talks to no device.
//!
//! A kernel is first cut into [`stage`]s, each of which is one dispatch and still plain IR. For one
//! call, [`plan()`] then runs the host's share of the kernel, which gives the launches and the size
//! of every buffer. The buffers get their [`layout`] in pages, and [`write`] makes the shaders.
//!
//! Sizes choose among a few forms of a shader, and otherwise reach it as uniforms.

mod layout;
mod listing;
mod plan;
mod program;
mod stage;
mod write;

pub use layout::{Piece, Region, pages_for};
pub use plan::{Findings, Launch, Plan, plan};
pub use write::{Binding, Shader};

use foldwork_ir::{CallError, Expr, Order, Stmt, Type, Verified, each_stmt};
use std::fmt;

/// What a device can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The size of one storage binding.
    pub binding_bytes: u64,
    /// The storage bindings of one shader.
    pub bindings: usize,
    /// The workgroups along one axis of a dispatch.
    pub groups: u32,
    /// The loop steps that one invocation should take. Longer loops go on in further dispatches.
    pub steps: u64,
    /// The operations of one submission, in all its threads. A larger dispatch is cut into several.
    pub work: u64,
    /// The least number of invocations in a subgroup, a power of two; 1 to use no subgroups.
    pub subgroup: u64,
    /// Whether the device rounds quotients and square roots correctly, so that they need no mending.
    pub exact_division: bool,
}

impl Limits {
    /// A large discrete GPU. Its steps and its work keep a submission well within a display driver's time limit.
    pub const HARDWARE: Limits = Limits {
        binding_bytes: i32::MAX as u64,
        bindings: usize::MAX,
        groups: 65535,
        steps: 1 << 18,
        work: 1 << 37,
        subgroup: 1,
        exact_division: false,
    };
}

/// One module with an entry point for each dispatch, under a comment that says how to run them.
/// It is tuned for large data, and right at every size. The kernel must not use `VScale`.
pub fn emit(kernel: &Verified, order: Order) -> Result<String, Error> {
    listing::module(kernel, &stage::stage(kernel, order, None, &Limits::HARDWARE)?)
}

/// A sentence on each dispatch, at large sizes.
pub fn explain(kernel: &Verified) -> Result<Vec<String>, Error> {
    let program = stage::stage(kernel, Order::Tree, None, &Limits::HARDWARE)?;
    let titles = program.dispatches.iter().map(|dispatch| &dispatch.title);
    let shaders = titles.enumerate().map(|(n, title)| format!("Shader {n} has {title}."));
    let mut regroups = false;
    each_stmt(&kernel.body, &mut |stmt| {
        if let Stmt::Fold(fold) = stmt {
            regroups |= fold.regroups(&kernel.arena);
        }
    });
    let order = "On the GPU, the shaders decide the order of a split sum, and not the tree.";
    Ok(regroups.then(|| order.to_owned()).into_iter().chain(shaders).collect())
}

/// Refuses a kernel that computes in `f64`. One may load such a number, and convert it to `f32` or
/// to a 64-bit integer.
pub fn check(kernel: &Verified) -> Result<(), Error> {
    let arena = &kernel.arena;
    let computes = |id| match arena[id] {
        Expr::Unary(_, a) | Expr::Binary(_, a, _) | Expr::Compare(_, a, _) => {
            arena.ty(a) == Type::F64
        }
        Expr::Cast(Type::F32 | Type::I64 | Type::U64, _) => false,
        Expr::Cast(to, a) => to == Type::F64 || arena.ty(a) == Type::F64,
        _ => false,
    };
    if arena.nodes_in(&kernel.body).into_iter().any(computes) { Err(Error::F64) } else { Ok(()) }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    Call(CallError),
    F64,
    /// The length of this temporary array is known only on the device.
    Unsized(String),
    /// The call needs more of `what` than `most`.
    Limit {
        what: String,
        needed: u64,
        most: u64,
    },
    /// The driver ended a loop before its last step.
    LoopCut,
}

impl Error {
    fn unless_within(what: impl fmt::Display, needed: u64, most: u64) -> Result<(), Error> {
        if needed <= most {
            return Ok(());
        }
        Err(Error::Limit { what: what.to_string(), needed, most })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::Call(error) => error.fmt(f),
            Error::F64 => write!(f, "the program computes in f64, which WGSL lacks"),
            Error::Unsized(name) => write!(
                f,
                "the gpu target cannot run this shape of system: the length of the temporary \
                 array `{name}` changes from one thread to the next"
            ),
            Error::Limit { what, needed, most } => {
                write!(f, "the GPU's limit is {most} {what}, and this needs {needed}")
            }
            Error::LoopCut => write!(
                f,
                "the GPU's driver cut a loop short, so there is no result: software Vulkan has a \
                 limit of 65535 loop steps for each element"
            ),
        }
    }
}

impl std::error::Error for Error {}
