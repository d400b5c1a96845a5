//! The choices that hold for every call of a program.

use crate::Error;
use foldwork_ir as ir;
use std::fmt;
use std::str::FromStr;

const MAX_THREADS: usize = 1024;
const LEAST_VLEN: u32 = 128;

/// How to compile and run. Start from the default, and set the fields that matter.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// By default the language's own: tree for `.sure` and Python, what the flags say for `.mlir`, and
    /// sequential for filters.
    pub order: Option<Order>,
    /// By default the inputs' common type, as in numpy. Integers are exact in `i64` if the program
    /// keeps whole numbers whole, and else `f64`. In a Python function, it is the type of
    /// every float array and of Python's own floats. MLIR has no choice.
    pub precision: Option<Precision>,
    /// What runs the kernel.
    pub target: Target,
    /// From 1 to 1024; by default, all cores. No result depends on it, except in [`Order::Any`].
    pub threads: Option<usize>,
    /// The bits in a RISC-V vector register, a power of two from 128 to 65536. It sets the extents of
    /// MLIR's scalable vectors. A run takes 128 by default.
    pub vlen: Option<u32>,
    /// The RISC-V vector registers in a group: 1, 2, 4 or 8. By default, register pressure decides.
    pub lmul: Option<u32>,
    /// The function to take from an MLIR or a Python file that has several.
    pub function: Option<String>,
    /// For [`Format::Ir`]: the pass after which to show the kernel, or `lowered` for before any. By
    /// default it is shown as the target's back end gets it. The passes change between releases.
    pub stage: Option<String>,
}

impl Options {
    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.threads.is_some_and(|threads| !(1..=MAX_THREADS).contains(&threads)) {
            return Err(Error::usage(format_args!("the threads must number 1 to {MAX_THREADS}")));
        }
        if self
            .vlen
            .is_some_and(|vlen| !vlen.is_power_of_two() || !(LEAST_VLEN..=65536).contains(&vlen))
        {
            return Err(Error::usage("the vector length must be a power of two from 128 to 65536"));
        }
        Ok(())
    }

    pub(crate) fn vlen_or_least(&self) -> u32 {
        self.vlen.unwrap_or(LEAST_VLEN)
    }

    pub(crate) fn vscale(&self) -> i64 {
        i64::from(self.vlen_or_least() / 64)
    }
}

/// An enum whose variants are typed and printed as words.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$each:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$each])* $variant,)*
        }

        impl $name {
            /// The words that it is parsed from and printed as.
            pub const WORDS: &[&str] = &[$($word),*];
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(word: &str) -> Result<$name, Error> {
                match word {
                    $($word => Ok($name::$variant),)*
                    _ => Err(Error::usage(format_args!(
                        "`{word}` is not one of {}", $name::WORDS.join(", ")
                    ))),
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(match self { $($name::$variant => $word,)* })
            }
        }
    };
}

words! {
    /// How far float arithmetic may be regrouped.
    Order {
        /// The recurrence as written.
        Sequential = "sequential",
        /// Sums follow one fixed tree, whatever the vector width or the number of threads.
        Tree = "tree",
        /// Whatever is fastest on the target. The bits may differ between machines.
        Any = "any",
    }
}

words! {
    /// The type that a `.sure` program computes in.
    Precision {
        /// IEEE binary32.
        F32 = "f32",
        /// IEEE binary64.
        F64 = "f64",
        /// Integers of 32 bits, which wrap. Division truncates.
        I32 = "i32",
        /// Integers of 64 bits, which wrap. Division truncates.
        I64 = "i64",
    }
}

words! {
    /// What runs a kernel.
    #[derive(Default)]
    Target {
        /// Machine code from `$CC` or `cc`. With no C compiler, the interpreter and a warning.
        #[default]
        Cpu = "cpu",
        /// The interpreter, which defines every result and is slow.
        Interp = "interp",
        /// RISC-V vector assembly, run under `qemu-riscv64`.
        Rvv = "rvv",
        /// WGSL shaders on a Vulkan or Metal device. It has no `f64`, and needs the `gpu` feature.
        Gpu = "gpu",
        /// A systolic array in a simulator. Only [`Call::simulate`](crate::Call::simulate) runs it.
        Verilog = "verilog",
    }
}

words! {
    /// A form in which a kernel can be written out.
    Format {
        /// One C file that needs only libc and libm.
        C = "c",
        /// Assembly for RISC-V with the vector extension.
        Rvv = "rvv",
        /// LLVM IR, with `llvm.vector.reduce.*` for the folds.
        Llvm = "llvm",
        /// WGSL compute shaders, under a comment that says how to dispatch them.
        Wgsl = "wgsl",
        /// The compiler's intermediate representation, for reading.
        Ir = "ir",
        /// A systolic array. Only [`Call::verilog`](crate::Call::verilog) writes it.
        Verilog = "verilog",
    }
}

impl Precision {
    pub(crate) fn to_ir(self) -> ir::Type {
        match self {
            Precision::F32 => ir::Type::F32,
            Precision::F64 => ir::Type::F64,
            Precision::I32 => ir::Type::I32,
            Precision::I64 => ir::Type::I64,
        }
    }
}

impl Order {
    pub(crate) fn from_ir(order: ir::Order) -> Order {
        match order {
            ir::Order::Sequential => Order::Sequential,
            ir::Order::Tree => Order::Tree,
            ir::Order::Any => Order::Any,
        }
    }

    pub(crate) fn to_ir(self) -> ir::Order {
        match self {
            Order::Sequential => ir::Order::Sequential,
            Order::Tree => ir::Order::Tree,
            Order::Any => ir::Order::Any,
        }
    }
}
