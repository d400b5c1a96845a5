//! A loaded kernel, and the checked call into it.

#![allow(unsafe_code)]

use crate::pool::Pool;
use crate::{Error, IeeeMode, Interrupt};
use foldwork_ir::{Arguments, CallError, Value, Verified};
use std::ffi::{c_int, c_void};
use std::path::Path;
use std::sync::Mutex;

type Entry = unsafe extern "C" fn(args: *const *mut c_void, pool: *const Pool) -> c_int;

extern "C" fn poll() -> c_int {
    Interrupt::poll().into()
}

/// The parameters of a call, and the lengths of its inputs and outputs.
type Sizes = (Vec<Value>, [Vec<usize>; 2]);

pub struct Library {
    entry: Entry,
    /// Of the last call that passed the check.
    passed: Mutex<Option<Sizes>>,
    _keeps_entry_loaded: libloading::Library,
}

impl Library {
    pub(crate) fn load(path: &Path) -> Result<Library, Error> {
        // SAFETY: the file is what the compiler made of emitted text, which has no initialisers
        // and gives `fw_entry` and `fw_poll` these types.
        unsafe {
            let library = libloading::Library::new(path).map_err(Error::Load)?;
            let entry = *library.get::<Entry>(b"fw_entry\0").map_err(Error::Load)?;
            // Only a kernel with a loop that may never end has it.
            if let Ok(slot) = library.get::<*mut extern "C" fn() -> c_int>(b"fw_poll\0") {
                slot.write(poll);
            }
            Ok(Library { entry, passed: Mutex::default(), _keeps_entry_loaded: library })
        }
    }

    /// The check can take longer than a short run does, and most calls are like the one before.
    fn check(&self, kernel: &Verified, arguments: &Arguments) -> Result<(), CallError> {
        let Ok(mut passed) = self.passed.try_lock() else { return kernel.check(arguments) };
        let inputs = || arguments.inputs.iter().copied();
        let outputs = || arguments.outputs.iter().map(|bytes| &**bytes);
        let is_as_before = passed.as_ref().is_some_and(|(params, [of_inputs, of_outputs])| {
            *params == arguments.params
                && inputs().map(<[u8]>::len).eq(of_inputs.iter().copied())
                && outputs().map(<[u8]>::len).eq(of_outputs.iter().copied())
        });
        let suits_any_type = |bytes: &[u8]| bytes.as_ptr().cast::<u64>().is_aligned();
        if !(is_as_before && inputs().chain(outputs()).all(suits_any_type)) {
            kernel.check(arguments)?;
        }
        if !is_as_before {
            let lengths =
                [inputs().map(<[u8]>::len).collect(), outputs().map(<[u8]>::len).collect()];
            *passed = Some((arguments.params.clone(), lengths));
        }
        Ok(())
    }

    /// Runs on up to `threads` threads. `kernel` is the one that the C text was emitted from.
    pub fn call(
        &self,
        kernel: &Verified,
        arguments: &mut Arguments,
        threads: usize,
    ) -> Result<(), Error> {
        self.check(kernel, arguments).map_err(Error::Call)?;
        // Kernels are little-endian, so a value of any type starts where its 64 bits do.
        let values: Vec<u64> = arguments.params.iter().map(|value| value.bits()).collect();
        let params = values.iter().map(|value| std::ptr::from_ref(value).cast_mut().cast());
        let inputs = arguments.inputs.iter().map(|bytes| bytes.as_ptr().cast_mut().cast());
        let outputs = arguments.outputs.iter_mut().map(|bytes| bytes.as_mut_ptr().cast());
        let pointers: Vec<*mut c_void> = params.chain(inputs).chain(outputs).collect();
        let pool = Pool::new(threads);
        let pool = if threads > 1 { &raw const pool } else { std::ptr::null() };
        let _mode = IeeeMode::enter();
        // SAFETY: the check above shows that each buffer has the length and alignment that the
        // kernel assumes. It writes only to outputs, which are borrowed exclusively.
        match unsafe { (self.entry)(pointers.as_ptr(), pool) } {
            0 => Ok(()),
            2 => Err(Error::OutOfMemory),
            code => {
                let late = usize::try_from(code - 3).ok();
                let unmet = late.and_then(|n| kernel.late_requirements().nth(n));
                Err(unmet.map_or(Error::Sizes, |it| Error::Call(CallError::Unmet(it.text.clone()))))
            }
        }
    }
}
