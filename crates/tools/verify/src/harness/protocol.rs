//! The two files through which `driver.c` takes calls and returns their outcomes, in 64-bit words.
//!
//! The job holds the number of calls, the arrays in each, the size of the largest, the
//! patches to the code, and the calls.
//! The results begin with a word that says that the driver started.

use foldwork_ir::{Type, Value};

const OUTCOME_WORDS: usize = 8;

/// One call, as the machine sees it.
pub(crate) struct Call {
    pub(crate) arrays: Vec<Array>,
    pub(crate) arguments: Vec<Argument>,
    /// What fills the registers that carry no argument, in a run that asks for junk.
    pub(crate) junk: u64,
    /// The processor time after which it counts as hung.
    pub(crate) microseconds: u64,
}

/// An instruction that the driver writes before its first call.
#[derive(Clone, Copy)]
pub(crate) struct Patch {
    pub(crate) address: u64,
    pub(crate) word: u32,
}

pub(crate) struct Array {
    pub(crate) bytes: Vec<u8>,
    /// Whether it starts just after a guard page, rather than ends just before one.
    pub(crate) at_start: bool,
    pub(crate) is_output: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Argument {
    Scalar {
        bits: Value,
        is_float: bool,
    },
    /// A position among the arrays, and the bytes from its start.
    Address {
        array: usize,
        offset: usize,
    },
    Unused,
}

#[derive(Clone, Debug)]
pub(crate) enum Outcome {
    Returned(Returned),
    /// `place` is the array nearest to a bad address.
    Signal {
        number: u64,
        pc: u64,
        place: Option<Place>,
        /// No register holds the return address, and there is no stack frame that could.
        lost_ra: bool,
    },
    /// The whole process ended.
    Exited,
}

#[derive(Clone, Debug)]
pub(crate) struct Returned {
    pub(crate) a0: u64,
    pub(crate) fa0: u64,
    /// A bit for each of [`PRESERVED`].
    pub(crate) clobbered: u64,
    /// The first change to an input, or beside any array.
    pub(crate) damage: Option<Place>,
    /// One for each array; empty for an input.
    pub(crate) outputs: Vec<Vec<u8>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub(crate) array: usize,
    /// In bytes from its start.
    pub(crate) offset: i64,
}

/// What a callee must leave as it was, in the order of `call.s`.
#[rustfmt::skip]
pub(crate) const PRESERVED: [&str; 29] = [
    "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11",
    "fs0", "fs1", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11",
    "sp", "gp", "tp", "the rounding mode frm", "its caller's stack",
];

pub(crate) const SIGILL: u64 = 4;
/// The timers of real time and of processor time.
pub(crate) const TIMEOUTS: [u64; 2] = [14, 27];

impl Outcome {
    pub(crate) fn hung(&self) -> bool {
        matches!(self, Outcome::Signal { number, .. } if TIMEOUTS.contains(number))
    }
}

pub(super) fn encode(patches: &[Patch], calls: &[&Call]) -> Vec<u8> {
    let sizes = calls.iter().flat_map(|call| &call.arrays).map(|array| array.bytes.len());
    let header = [calls.len(), calls[0].arrays.len(), sizes.max().unwrap_or(0)];
    let mut job = Vec::new();
    put(&mut job, &header.map(|n| n as u64));
    put(&mut job, &[patches.len() as u64]);
    patches.iter().for_each(|patch| put(&mut job, &[patch.address, patch.word.into()]));
    for call in calls {
        let arguments = assign(&call.arguments);
        put(&mut job, &[call.junk, call.microseconds, arguments.len() as u64]);
        for array in &call.arrays {
            put(
                &mut job,
                &[array.bytes.len() as u64, array.at_start.into(), array.is_output.into()],
            );
            job.extend_from_slice(&array.bytes);
            job.extend_from_slice(&[0; 8][..array.bytes.len().wrapping_neg() % 8]);
        }
        put(&mut job, arguments.as_flattened());
    }
    job
}

fn put(job: &mut Vec<u8>, words: &[u64]) {
    words.iter().for_each(|word| job.extend_from_slice(&word.to_le_bytes()));
}

/// a0 to a7, fa0 to fa7, then an even number of stack words, as the LP64D convention fills them.
fn assign(arguments: &[Argument]) -> Vec<[u64; 2]> {
    let is_float = |it: &Argument| matches!(it, Argument::Scalar { is_float: true, .. });
    let mut places = vec![Argument::Unused; 16];
    let (mut ints, mut floats) = (0..8, 8..16);
    for argument in arguments {
        match is_float(argument).then(|| floats.next()).flatten().or_else(|| ints.next()) {
            Some(register) => places[register] = *argument,
            None => places.push(*argument),
        }
    }
    places.resize(places.len().next_multiple_of(2), Argument::Unused);
    let tagged = |argument| match argument {
        Argument::Scalar { bits, is_float: true } => {
            [0, bits.bits() | u64::MAX.unbounded_shl(bits.ty().bits())]
        }
        Argument::Scalar { bits, .. } if bits.ty() == Type::U32 => [0, bits.cast(Type::I32).bits()],
        Argument::Scalar { bits, .. } => [0, bits.bits()],
        Argument::Unused => [1, 0],
        Argument::Address { array, offset } => [2 + array as u64, offset as u64],
    };
    places.into_iter().map(tagged).collect()
}

fn returned_bytes(array: &Array) -> usize {
    if array.is_output { array.bytes.len() } else { 0 }
}

pub(super) fn result_bytes(calls: &[&Call]) -> usize {
    let arrays = calls.iter().flat_map(|call| &call.arrays);
    let outputs: usize = arrays.map(|array| returned_bytes(array).next_multiple_of(8)).sum();
    8 + 8 * OUTCOME_WORDS * calls.len() + outputs
}

/// The outcomes up to the call that ended the process; nothing if the driver did not start.
pub(super) fn decode(results: &[u8], calls: &[&Call]) -> Option<Vec<Outcome>> {
    let (started, mut rest) = results.split_first_chunk::<8>()?;
    if *started == [0; 8] {
        return None;
    }
    let mut outcomes = Vec::new();
    for call in calls {
        let (words, _) = rest.split_off(..8 * OUTCOME_WORDS)?.as_chunks::<8>();
        let [done, number, pc, array, offset, a0, fa0, clobbered] =
            std::array::from_fn(|n| u64::from_le_bytes(words[n]));
        let array = (array as usize).checked_sub(1).filter(|array| *array < call.arrays.len());
        let place = array.map(|array| Place { array, offset: offset as i64 });
        let take =
            |bytes: usize| Some(rest.split_off(..bytes.next_multiple_of(8))?[..bytes].to_vec());
        let outputs = call.arrays.iter().map(returned_bytes).map(take).collect::<Option<_>>()?;
        let outcome = match (done, number) {
            (0, _) => Outcome::Exited,
            (_, 0) => Outcome::Returned(Returned { a0, fa0, clobbered, damage: place, outputs }),
            _ => Outcome::Signal { number, pc, place, lost_ra: clobbered != 0 },
        };
        let last = outcome.hung() || done == 0;
        outcomes.push(outcome);
        if last {
            break;
        }
    }
    Some(outcomes)
}
