//! Every pass, in order, for each target.

use crate::{clean, folds, loops, pixels, windows};
use foldwork_ir::{Invalid, Kernel, Value, Verified};

#[derive(Clone, Copy)]
pub struct Pass {
    pub name: &'static str,
    pub run: fn(&mut Kernel),
}

/// What takes the kernel next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Interpreter,
    Cpu,
    Rvv,
    Llvm,
    Gpu,
    /// [`stream::divide`](crate::stream::divide), each of whose kernels then goes to another target.
    Stream,
}

macro_rules! passes {
    ($($constant:ident $name:literal $run:path;)*) => {
        $(const $constant: Pass = Pass { name: $name, run: $run };)*
        const ALL: &[Pass] = &[$($constant),*];
    };
}

passes! {
    HOIST_LONG "hoist-long" clean::hoist::long;
    HOIST "hoist" clean::hoist::all;
    CONSTANTS "constants" clean::constants::run;
    LOCALS "locals" pixels::run;
    LOCALS_SLIDING "locals" pixels::run_sliding;
    LOCALS_IN_TREE "locals-in-tree" pixels::run_for_tree;
    FOLDS "folds" folds::run;
    NESTED "nested" folds::nested::in_order;
    NESTED_ANY "nested-any" folds::nested::in_any_order;
    LANES "lanes" loops::lanes::run;
    JAM "jam" loops::jam::run;
    SHORT "short" loops::short::run;
    PROMOTE "promote" loops::promote::run;
    TRUTHS "truths" folds::truths::run;
    INLINE "inline" clean::lets::in_nests;
    INLINE_ALL "inline-all" clean::lets::everywhere;
    SIMPLIFY "simplify" clean::simplify::run;
    TABLES "tables" pixels::tables::run;
    CHANNELS "channels" pixels::channels::run;
    STORAGE "storage" pixels::storage::run;
    PRUNE "prune" clean::prune::run;
    WAYS "ways" folds::ways::run;
    WAYS_COUNTED "ways-counted" folds::ways::counted;
    SEGMENTS "segments" folds::segments::run;
    SEGMENTS_PACKED "segments-packed" folds::segments::packed;
    AHEAD "ahead" folds::ahead::run;
    SEPARATE "separate" windows::separate::run;
    SLIDE "slide" loops::slide::run;
    WINDOWS "windows" windows::along::run;
    FLATTEN "flatten" clean::flatten::run;
    STEP_TABLES "step-tables" loops::step_tables::run;
    REUSE "reuse" loops::reuse::run;
    KEEP "keep" loops::keep::run;
    TILES "tiles" loops::reorder;
    IN_PLACE "in-place" loops::in_place::run;
    LEGALISE "legalise" clean::legalise::run;
    WIDEN "widen" clean::widen::run;
}

impl Target {
    pub fn passes(self) -> Vec<Pass> {
        let locals = if self == Target::Cpu { LOCALS_SLIDING } else { LOCALS };
        let start = [HOIST_LONG, CONSTANTS, locals, FOLDS, HOIST];
        let rest: &[Pass] = match self {
            // It runs the program as written, so that it can judge the other passes.
            Target::Interpreter => return vec![LOCALS_IN_TREE, FOLDS, SEGMENTS],
            // The stored form of a stream's state follows from the kernel at this point.
            Target::Stream => return vec![FOLDS],
            Target::Cpu => &[
                LANES,
                NESTED,
                REUSE,
                JAM,
                SHORT,
                PROMOTE,
                INLINE,
                SIMPLIFY,
                SEPARATE,
                TABLES,
                CHANNELS,
                STORAGE,
                PRUNE,
                WAYS,
                SEGMENTS_PACKED,
                SLIDE,
                WINDOWS,
                AHEAD,
                FLATTEN,
                STEP_TABLES,
                TRUTHS,
                TILES,
                IN_PLACE,
            ],
            Target::Rvv => {
                &[SIMPLIFY, PRUNE, SEGMENTS, FLATTEN, LEGALISE, WIDEN, INLINE_ALL, REUSE, KEEP]
            }
            Target::Llvm => &[SIMPLIFY, PRUNE, SEGMENTS, FLATTEN, LEGALISE],
            Target::Gpu => &[NESTED_ANY, SIMPLIFY, PRUNE, SEGMENTS, FLATTEN],
        };
        [&start, rest].concat()
    }

    /// Runs all its passes.
    pub fn optimise(self, kernel: Kernel) -> Result<Verified, Invalid> {
        run(kernel, &self.passes())
    }
}

/// The CPU's passes, for a kernel that also [counts](crate::Counts) how its loops fare.
pub fn counting() -> Vec<Pass> {
    let counted = |pass: Pass| if pass.name == WAYS.name { WAYS_COUNTED } else { pass };
    Target::Cpu.passes().into_iter().map(counted).collect()
}

/// The CPU's passes, for calls in which the parameters at some places have these values. They become
/// constants only once the folds are split, so the bits are those of the kernel for all calls.
pub fn for_values(mut kernel: Kernel, values: &[(usize, Value)]) -> Result<Verified, Invalid> {
    let passes = Target::Cpu.passes();
    let split = passes.iter().position(|pass| pass.name == FOLDS.name).expect("it has one");
    apply(&mut kernel, &passes[..=split])?;
    values.iter().for_each(|&(place, value)| loops::short::pin(&mut kernel, place, value));
    run(kernel, &passes[split + 1..])
}

pub fn pass(name: &str) -> Option<Pass> {
    ALL.iter().copied().find(|pass| pass.name == name)
}

pub fn run(mut kernel: Kernel, passes: &[Pass]) -> Result<Verified, Invalid> {
    apply(&mut kernel, passes)?;
    kernel.verify()
}

/// A debug build verifies the kernel after each pass.
fn apply(kernel: &mut Kernel, passes: &[Pass]) -> Result<(), Invalid> {
    for pass in passes {
        (pass.run)(kernel);
        if cfg!(debug_assertions) {
            kernel.check_form().map_err(|fault| fault.after(pass.name))?;
        }
    }
    Ok(())
}
