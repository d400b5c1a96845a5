//! The file through which `driver.s` takes its calls and returns their results.
//!
//! The driver maps it at [`BASE`], so it holds addresses. It starts with the limits on processor
//! time (0 for none) and on core files, and the address of the first record. A record describes one
//! call in 64-bit words: the fields that the driver names, eight integer and eight float registers,
//! the guard pages, and the arguments on the stack. Each array ends where a guard page starts.

use crate::Call;
use foldwork_ir::{Type, Value};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

const BASE: u64 = 0x10_0000_0000;
const PAGE: u64 = 4096;
const HEADER_BYTES: u64 = 40;

/// The first of the four words that the driver fills in.
const OUTCOME_OFFSET: u64 = 16;

/// How a call returned.
pub(crate) struct Outcome {
    pub(crate) status: i32,
    pub(crate) retired: u64,
    pub(crate) clobbered: bool,
}

pub(crate) struct Job {
    file: File,
    end: u64,
    /// For each call, the offsets of its record and of its outputs.
    places: Vec<(u64, Vec<u64>)>,
}

impl Job {
    pub(crate) fn write(path: &Path, calls: &[Call], seconds: Option<u64>) -> io::Result<Job> {
        let mut job = Job { file: File::create_new(path)?, end: HEADER_BYTES, places: Vec::new() };
        // Backwards, so that each record knows the address of the next.
        let first = calls.iter().rev().try_fold(0, |next, call| job.add(call, next))?;
        job.places.reverse();
        let (soft, hard) = seconds.map_or((0, 0), |limit| (limit, limit + 1));
        job.put(0, &[soft, hard, 0, 0, first])?;
        Ok(job)
    }

    /// Reads back the outputs of the call at `position`, if it returned.
    pub(crate) fn collect(&self, position: usize, call: &mut Call) -> io::Result<Option<Outcome>> {
        let (record, outputs) = &self.places[position];
        let mut words = [[0; 8]; 4];
        self.file.read_exact_at(words.as_flattened_mut(), record + OUTCOME_OFFSET)?;
        let [done, status, retired, clobbered] = words.map(u64::from_le_bytes);
        if done == 0 {
            return Ok(None);
        }
        for (bytes, &offset) in call.arguments.outputs.iter_mut().zip(outputs) {
            self.file.read_exact_at(bytes, offset)?;
        }
        Ok(Some(Outcome { status: status as i32, retired, clobbered: clobbered != 0 }))
    }

    /// Returns the address of the call's record.
    fn add(&mut self, call: &Call, next: u64) -> io::Result<u64> {
        let arguments = &call.arguments;
        let outputs = arguments.outputs.iter().map(|bytes| &**bytes);
        let (mut offsets, mut guards) = (Vec::new(), Vec::new());
        for bytes in arguments.inputs.iter().copied().chain(outputs) {
            let guard = (self.end + bytes.len() as u64).next_multiple_of(PAGE);
            let offset = guard - bytes.len() as u64;
            self.file.write_all_at(bytes, offset)?;
            offsets.push(offset);
            guards.push(BASE + guard);
            self.end = guard + PAGE;
        }
        let pointers = offsets.iter().map(|offset| Value::from_bits(Type::U64, BASE + offset));
        let (registers, stack) = pass(arguments.params.iter().copied().chain(pointers));
        let fields =
            [next, call.kernel as u64, 0, 0, 0, 0, guards.len() as u64, stack.len() as u64];
        let words = [&fields[..], &registers, &guards, &stack].concat();
        let record = self.end;
        self.put(record, &words)?;
        self.end += 8 * words.len() as u64;
        self.places.push((record, offsets.split_off(arguments.inputs.len())));
        Ok(BASE + record)
    }

    fn put(&self, offset: u64, words: &[u64]) -> io::Result<()> {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        self.file.write_all_at(&bytes, offset)
    }
}

/// Shares arguments among a0 to a7, fa0 to fa7 and the stack, as the LP64D convention does.
fn pass(arguments: impl Iterator<Item = Value>) -> (Vec<u64>, Vec<u64>) {
    let (mut ints, mut floats) = (Vec::new(), Vec::new());
    for value in arguments {
        let word = match value.ty() {
            Type::F32 => value.bits() | 0xffff_ffff << 32,
            Type::U32 => value.cast(Type::I32).bits(),
            _ => value.bits(),
        };
        if value.ty().is_float() && floats.len() < 8 { &mut floats } else { &mut ints }.push(word);
    }
    let stack = ints.split_off(ints.len().min(8));
    ints.resize(8, 0);
    floats.resize(8, 0);
    ([ints, floats].concat(), stack)
}
