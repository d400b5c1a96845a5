//! The processor's floating-point mode, which belongs to the thread and which any library can change.
//! One that is linked with `-ffast-math` turns subnormals to zero as soon as it is loaded.

#![allow(unsafe_code)]

use std::marker::PhantomData;

/// While this lives, the thread rounds to nearest, keeps subnormals and traps on nothing.
#[must_use]
pub struct IeeeMode {
    /// The mode to go back to, if it was another.
    before: Option<register::Bits>,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl IeeeMode {
    pub fn enter() -> IeeeMode {
        let before = Some(register::read()).filter(|bits| bits & register::MODE != register::IEEE);
        if before.is_some() {
            register::write(register::IEEE);
        }
        IeeeMode { before, stays_on_its_thread: PhantomData }
    }
}

impl Drop for IeeeMode {
    fn drop(&mut self) {
        self.before.into_iter().for_each(register::write);
    }
}

#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub(super) type Bits = u32;
    /// All of MXCSR but its record of exceptions.
    pub(super) const MODE: Bits = !0x3f;
    pub(super) const IEEE: Bits = 0x1f80;

    pub(super) fn read() -> Bits {
        let mut bits = 0;
        // SAFETY: it stores four bytes to `bits`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut bits, options(nostack)) };
        bits
    }

    pub(super) fn write(bits: Bits) {
        // SAFETY: the bits are those that Rust assumes, or those that the thread had.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const bits, options(nostack)) };
    }
}

#[cfg(any(target_arch = "aarch64", target_arch = "riscv64"))]
mod register {
    use std::arch::asm;

    pub(super) type Bits = u64;
    pub(super) const MODE: Bits = !0;
    pub(super) const IEEE: Bits = 0;

    pub(super) fn read() -> Bits {
        let bits;
        // SAFETY: it only reads a register.
        unsafe {
            #[cfg(target_arch = "aarch64")]
            asm!("mrs {}, fpcr", out(reg) bits, options(nostack));
            #[cfg(target_arch = "riscv64")]
            asm!("frrm {}", out(reg) bits, options(nostack));
        }
        bits
    }

    pub(super) fn write(bits: Bits) {
        // SAFETY: the bits are those that Rust assumes, or those that the thread had.
        unsafe {
            #[cfg(target_arch = "aarch64")]
            asm!("msr fpcr, {}", in(reg) bits, options(nostack));
            #[cfg(target_arch = "riscv64")]
            asm!("fsrm {}", in(reg) bits, options(nostack));
        }
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64")))]
mod register {
    pub(super) type Bits = u32;
    pub(super) const MODE: Bits = !0;
    pub(super) const IEEE: Bits = 0;

    pub(super) fn read() -> Bits {
        IEEE
    }

    pub(super) fn write(_: Bits) {}
}
