//! What to tell the author about each fault.

use crate::cases::{Layout, Pattern, SPECIAL, Strides};
use crate::formats;
use crate::frame::is_unwritten;
use crate::harness::FENCE;
use crate::harness::protocol::{Outcome, PRESERVED, Place, SIGILL};
use crate::reference::{Match, Results};
use crate::roundoff::Roundoff;
use crate::trials::{Bench, Entry, Observation, Trial, Undefined};
use crate::{Kind, Request};
use foldwork_abi::Name;
use foldwork_ir::{Order, tree};

pub(crate) const UNEXPLAINED: &str =
    "It is wrong on ordinary values, in a way that no wrong seed or lost strip explains.";
pub(crate) const NOT_FINITE: &str = "It gives NaN or an infinity on ordinary values. Look for a division by 0, or an `exp` from which the maximum was not taken.";
pub(crate) const HALVED: &str = "It is right when `vsetvli` grants min(AVL, VLMAX), and wrong when it grants ceil(AVL / 2), as hardware may where AVL is between VLMAX and twice that. Advance by the vl that was granted, and do not count on any strip being full.";
pub(crate) const LATER_STRIPS: &str = "It goes wrong later at a longer VLEN, so the fault lies between strips. Each pointer must advance by vl times its element's bytes, and the partial result must carry over.";
pub(crate) const NEGATIVES: &str = "It is right on positive values and wrong on negative ones. Look for a missing or extra absolute value, or a comparison without a sign.";
pub(crate) const NEAR_TIES: &str = "It is wrong only where two elements are one ulp apart. Look for a comparison in a narrower type, or for an index packed into a key's low bits.";
pub(crate) const BLOCKS: &str = "It is right on inputs of many strips and wrong on longer ones. Look at what carries over from one cache block to the next, at the blocks' edges, and for a narrow index.";
pub(crate) const TILES: &str = "It is wrong only when several sizes are large at once, so the fault lies in the code for whole tiles, or for several rows at a time.";
pub(crate) const LOST_RA: &str = "It overwrites ra and keeps no copy, so it cannot return. `call` and `jal` write ra: save it on the stack first, or jump with `j`.";
pub(crate) const NO_SIGNATURE: &str = "It leaves the output unwritten or returns no status of 0, as a kernel of another prototype would. It was called with the one at the top: if it has another, give it with --signature.";

pub(crate) fn vlen(sound: &[u32]) -> String {
    let sound: Vec<String> = sound.iter().map(u32::to_string).collect();
    format!(
        "It is right only at VLEN {}, so it assumes a vector length. Advance the pointers and the count by the vl that `vsetvli` returns.",
        sound.join(", ")
    )
}

pub(crate) fn narrow_sum(roundoff: Roundoff) -> String {
    let [data, sum] = [roundoff.data, roundoff.sum].map(formats::name);
    format!(
        "It would be right if it returned {data}, but its result is {sum}: it keeps its sum in too few bits. Widen before adding, as `vfwmacc` and `vfwadd` do."
    )
}

pub(crate) fn backward(zero: bool, negative: bool) -> String {
    let zero = zero.then_some("It is wrong at a stride of 0, where every element is the first.");
    let negative = negative.then_some("It is wrong at a negative stride, whether the pointer is at the lowest address, as in BLAS, or at the first element.");
    let parts =
        zero.into_iter().chain(negative).chain(["The same values, packed, come out right."]);
    parts.collect::<Vec<_>>().join(" ")
}

/// Names the scalar that has a special value in every one of these failures, if the same patterns
/// come out right with other values of it.
pub(crate) fn shortcut(bench: &Bench, scalars: &[usize], kind: Kind) -> Option<String> {
    let own = bench.trials.iter().filter(|trial| bench.case(trial).probes() == kind);
    let (wrong, right): (Vec<&Trial>, Vec<&Trial>) = own.partition(|trial| trial.is_wrong());
    let first = bench.case(wrong.first()?);
    scalars.iter().find_map(|&input| {
        let special = |trial: &Trial| {
            let value = bench.case(trial).inputs[input].get(0)?.as_f64();
            SPECIAL.into_iter().find(|it| *it as f64 == value)
        };
        let values: Vec<i64> = wrong.iter().map(|trial| special(trial)).collect::<Option<_>>()?;
        right.iter().find(|it| bench.case(it).pattern == first.pattern && special(it).is_none())?;
        let values = SPECIAL.iter().filter(|it| values.contains(it)).map(i64::to_string);
        let (name, values) =
            (bench.frames.names.text(Name::Array(input)), values.collect::<Vec<_>>());
        Some(format!(
            "It fails only where `{name}` is {}: look at its shortcut for that.",
            values.join(" or ")
        ))
    })
}

pub(crate) fn clobber(bits: u64) -> String {
    let changed = PRESERVED.iter().enumerate().filter(|(n, _)| bits >> n & 1 == 1);
    let changed: Vec<&str> = changed.map(|(_, name)| *name).collect();
    format!("It changes {}, which a callee must preserve.", changed.join(", "))
}

pub(crate) fn hang(bench: &Bench, entry: &Entry) -> String {
    let seconds = entry.call.microseconds as f64 / 1e6;
    let hint = if bench.hung_on_elements() {
        "Check that each pass takes its vl from the count, and that the count cannot step past 0."
    } else {
        "At a length of 0, vl is 0 and the loop makes no progress."
    };
    format!("It had not returned after {seconds:.2} s of processor time. {hint}")
}

/// `pc` is that of an access to a guard page. Without one, the kernel returned and left a change.
pub(crate) fn access(bench: &Bench, entry: &Entry, place: Place, pc: Option<u64>) -> String {
    let (name, element) = bench.frames.element_at(place);
    let array = &entry.call.arrays[place.array];
    let verb = if pc.is_none_or(|pc| bench.harness.stores_at(pc)) { "writes" } else { "reads" };
    let (position, hint) = match usize::try_from(place.offset) {
        Err(_) => ("before the start of the array", ""),
        Ok(offset) if offset < array.bytes.len() && array.is_output => {
            ("in a gap between its elements", "")
        }
        Ok(offset) if offset < array.bytes.len() => ("which is an input", ""),
        _ if entry.case.shape.empty => ("although the input is empty", ""),
        _ => (
            "past the end of the array",
            " Each strip must take its vl from the count that is left.",
        ),
    };
    format!(
        "It {verb} {name}[{element}], {position}{}.{hint}",
        pc.map(|pc| by(bench, pc)).unwrap_or_default()
    )
}

fn by(bench: &Bench, pc: u64) -> String {
    match bench.harness.instruction_at(pc) {
        Some(instruction) => format!(", in `{}` at {}", instruction.text, instruction.place),
        None => format!(", at address {pc:#x}, which is not code"),
    }
}

pub(crate) fn crash(bench: &Bench, outcome: &Outcome) -> String {
    let at_fence = |pc| bench.harness.instruction_at(pc).is_some_and(|it| it.place == FENCE);
    match *outcome {
        Outcome::Signal { pc, .. } if at_fence(pc) => {
            "It runs past the end of its code: some path has no `ret`.".to_owned()
        }
        Outcome::Signal { number: SIGILL, pc, .. } => format!(
            "It meets an illegal instruction{}. Look for a vector instruction before any `vsetvli`, a register that is no multiple of LMUL, or an extension that qemu lacks.",
            by(bench, pc)
        ),
        Outcome::Signal { number: 7 | 11, pc, .. } => format!(
            "It touches memory that is not its own{}. Check that its arguments are those of the prototype above, and that it keeps ra and sp.",
            by(bench, pc)
        ),
        Outcome::Signal { number, pc, .. } => {
            format!("It stops on signal {number}{}.", by(bench, pc))
        }
        _ => "It ends the process instead of returning.".to_owned(),
    }
}

pub(crate) fn undefined(undefined: Undefined, empty: bool) -> String {
    match undefined {
        _ if empty => "At vl = 0 a reduction and `vmv.s.x` write nothing, so the seed never reaches the result. Set the seed with a vl of at least 1, and reduce into the register that holds it.",
        Undefined::TailLanes => "It depends on tail lanes, which hardware may keep or set to ones under `ta`. An accumulator that a short strip updates needs `tu`.",
        Undefined::MaskedLanes => "It depends on masked-off lanes, which hardware may keep or set to ones under `ma`. The masked instruction needs `mu`.",
        Undefined::Registers => "It reads a register, or lanes of one, that it has not written. Set the seed, clear an accumulator at VLMAX before the loop, and check that the prototype has every argument.",
    }
    .to_owned()
}

pub(crate) fn order(order: Order) -> String {
    let rule = match order {
        Order::Tree => {
            format!("The tree order needs lanes of {} bytes in all at every VLEN", tree::LANE_BYTES)
        }
        _ => "The sequential order needs `vfredosum`, seeded with the running sum".to_owned(),
    };
    format!(
        "It is within the error bound, but rounds in another order. {rule}, and no fused multiply-add. If any order will do, pass --order any."
    )
}

/// For wrong results that no change to the program reproduces.
pub(crate) fn results(
    bench: &Bench,
    request: &Request,
    kind: Kind,
    entry: &Entry,
    found: &Results,
) -> String {
    let wanted = &entry.expected.results;
    let mut pairs =
        wanted.iter().flatten().zip(found.iter().flatten()).filter(|(a, b)| !a.same(**b));
    let unwritten = pairs.clone().any(|(_, found)| is_unwritten(*found));
    let bad_status = bench.frames.returns_status() && wanted.last() != found.last();
    if request.prototype.signature.is_none() && (bad_status || unwritten) && !is_ever_right(bench) {
        return NO_SIGNATURE.to_owned();
    } else if bad_status {
        return "It returns another status than expected. If its returned value means something else, say what with --bind return=...".to_owned();
    }
    let strides = match entry.case.layout {
        Layout::Gaps(strides, _) => Some(strides),
        _ => None,
    };
    let (wanted, found) = pairs.next().expect("a wrong result differs");
    let (integer, difference) = (wanted.ty().is_int(), found.as_f64() - wanted.as_f64());
    let has_extreme = bench.harness.objects.has_float_extreme();
    match kind {
        _ if unwritten => "It leaves an element of the output unwritten, or folds into what was there. If it is meant to, say what is there, as in --bind y=0:Y.",
        Kind::Empty => "An empty input must give the seed, through whatever follows the fold.",
        Kind::Stride if strides == Some(Strides::Equal) => "It is wrong only when the strides are equal and above 1. Look for a fast path that takes equal strides to be 1.",
        Kind::Stride if strides != Some(Strides::Unequal) => "It is wrong only when some arrays are packed and others are not. Look for a fast path that tests one stride and assumes another.",
        Kind::Stride => "It is right on packed arrays, so it ignores or misapplies a stride. `vlse` takes its stride in bytes.",
        Kind::Nan if wanted.is_nan() && !has_extreme => "The program gives NaN here and the kernel drops it.",
        Kind::Nan if wanted.is_nan() => "The program gives NaN here and the kernel drops it. `vfredmax` and `vfmax` pass over a NaN: test with `vmfne` and `vcpop`, or seed with NaN if only all-NaN input must give it.",
        Kind::Nan if found.is_nan() => "The program passes over this NaN, and the kernel lets it through.",
        Kind::Nan => "A NaN changes which element wins. Every comparison but `!=` is false on one, so `a > b` is not `!(a <= b)`.",
        Kind::Infinity => "An infinity is mishandled: inf - inf, inf / inf and 0 * inf are NaN.",
        Kind::Tie if integer && difference > 0.0 => "Among equal elements it takes a later one than the program, or counts more. Look for `>=` where the program has `>`. An index must also be the least among equal lanes.",
        Kind::Tie if integer => "Among equal elements it takes an earlier one than the program, or counts fewer. Look for `>` where the program has `>=`.",
        Kind::Tie => "It is wrong only where elements are equal.",
        Kind::Zero if difference == 0.0 && !has_extreme => "The zero has the wrong sign.",
        Kind::Zero if difference == 0.0 => "The zero has the wrong sign. `vfmax` and `vfredmax` rank +0 above -0, where a comparison finds them equal.",
        Kind::Zero => "It is wrong only where the input holds zeros. Look for a division by a scale of 0, or a strict comparison with a seed of 0.",
        Kind::Range if integer => "It is wrong only where integers are at the ends of their range. Look for a product or a sum in too few bits, or for the negation of the least integer.",
        Kind::Range => "It is wrong only on very large or very small values, which overflow or underflow in the kernel and not in the program.",
        _ if integer && difference == 1.0 && counts_from_one(bench) => "It is always 1 above the program. If it counts from 1, bind its result to the program's plus 1, as in --bind return=I+1.",
        _ if wanted.as_f64().is_finite() && !difference.is_finite() => NOT_FINITE,
        _ => UNEXPLAINED,
    }
    .to_owned()
}

/// Each ordinary case on which the kernel returned, with what it gave.
fn ordinary<'b>(bench: &'b Bench) -> impl Iterator<Item = (&'b Entry, &'b Observation)> {
    let seen =
        bench.trials.iter().filter_map(|it| Some((&bench.entries[it.entry], it.kind.as_ref()?)));
    seen.filter(|(entry, seen)| entry.case.probes() == Kind::Value && seen.results.is_some())
}

fn is_ever_right(bench: &Bench) -> bool {
    ordinary(bench).any(|(_, seen)| seen.verdict < Match::Wrong)
}

/// Whether some result is 1 above the program's on every plainly ordered input.
fn counts_from_one(bench: &Bench) -> bool {
    ordinary(bench).filter(|(entry, _)| entry.case.pattern <= Pattern::Falling).all(
        |(entry, seen)| {
            let mut pairs = entry
                .expected
                .results
                .iter()
                .flatten()
                .zip(seen.results.iter().flatten().flatten());
            pairs.any(|(wanted, found)| found.as_f64() - wanted.as_f64() == 1.0)
        },
    )
}
