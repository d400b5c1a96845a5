//! From the findings to a verdict on each kind of fault. A kind passes only if some case that could
//! show it ran to its end.

use crate::cases::{Generator, Origin};
use crate::diagnosis::Finding;
use crate::reference::{Match, Results};
use crate::report::{Failure, Report, Verdict};
use crate::trials::{Bench, Trial};
use crate::{Assumption, Kind, Request, assumptions, causes};
use foldwork_abi::Name;
use foldwork_ir::Order;

const HIDDEN: &str = "another fault hides it";
const UNORDERED: &str = "the kernel holds `vfredusum`, which qemu adds in order and hardware need not. Use `vfredosum`.";

pub(crate) fn report(
    bench: &Bench,
    request: &Request,
    generator: &Generator,
    findings: &[Finding],
    vlens: &[u32],
) -> Report {
    let mut verdicts = Vec::new();
    for &kind in Kind::ALL {
        let own: Vec<&Finding> = findings.iter().filter(|finding| finding.kind == kind).collect();
        let verdict = match untested(bench, request, kind, findings, vlens) {
            _ if !own.is_empty() => Verdict::Fail(Box::new(failure(
                bench,
                &own,
                cause(bench, generator, own[0], findings),
            ))),
            Some(why) => Verdict::Untested(why),
            None if kind == Kind::Order && bench.harness.objects.has_unordered_sum() => {
                Verdict::Unproven(UNORDERED)
            }
            None => Verdict::Pass,
        };
        verdicts.push((kind, verdict));
    }
    let warning = tail_warning(bench).filter(|_| !generator.has_free_sizes());
    Report {
        kernel: bench.frames.signature.text(&bench.harness.symbol),
        program: request.program.name.clone(),
        order: request.order,
        tolerance: request.tolerance,
        absolute_tolerance: request.absolute_tolerance,
        vlens: vlens.to_vec(),
        cases: bench.entries.len(),
        verdicts,
        warnings: warning.into_iter().collect(),
        notes: notes(bench, request, findings),
        longest: longest(bench, request),
    }
}

fn cause(bench: &Bench, generator: &Generator, finding: &Finding, all: &[Finding]) -> String {
    let shortcut = causes::shortcut(bench, &generator.scalar_inputs(), finding.kind);
    let shortcut = shortcut.filter(|_| !bench.case(finding.trial).is_backward());
    let own =
        Some(finding.cause.clone()).filter(|it| shortcut.is_none() || it != causes::UNEXPLAINED);
    let parts = shortcut.into_iter().chain(own).chain(assumptions::advice(bench, finding, all));
    parts.collect::<Vec<_>>().join(" ")
}

/// For fixed sizes that strips divide, so that the code for a last, short strip may never have run.
fn tail_warning(bench: &Bench) -> Option<String> {
    let extents = bench.entries.iter().flat_map(|entry| &entry.case.shape.extents);
    let length = extents.filter_map(|it| it.iter().copied().rfind(|extent| *extent > 1)).max()?;
    let strip = 1 << length.trailing_zeros().min(10);
    (strip >= 4).then(|| format!(
        "The size is fixed, and a row of {length} leaves no tail after strips of up to {strip} elements, so the code for a short strip may not have run. Try an odd size too, or let the size vary."
    ))
}

fn notes(bench: &Bench, request: &Request, findings: &[Finding]) -> Vec<String> {
    let convention = bench.frames;
    let name = |name| convention.names.text(name);
    let unchecked = convention.left_out().into_iter().map(|array| name(Name::Array(array)));
    let mut notes: Vec<String> = unchecked
        .map(|it| format!("The kernel does not give the output `{it}`, so it was not checked."))
        .collect();
    for size in (0..request.program.params.len()).filter(|n| !convention.mentions(Name::Size(*n))) {
        let (name, value) = (name(Name::Size(size)), bench.entries[0].case.shape.sizes[size]);
        notes.push(format!(
            "The kernel does not take `{name}`, so it was {value} throughout; --set changes it."
        ));
    }
    let inputs = (0..request.program.inputs().count()).map(Name::Array);
    for input in inputs.filter(|input| !convention.mentions(*input)).map(name) {
        if request.given(input, false).is_none() {
            notes.push(format!(
                "The kernel does not take `{input}`, so it held the program's own data; --set changes it."
            ));
        }
    }
    if request.prototype.signature.is_none()
        && findings.iter().all(|it| it.cause != causes::NO_SIGNATURE)
        && findings.iter().any(|it| [Kind::Crash, Kind::Value, Kind::Write].contains(&it.kind))
    {
        notes.push("The kernel was called with the prototype at the top. If it has another, give it with --signature.".into());
    }
    if bench.origin() == Origin::First && findings.iter().all(|it| it.kind != Kind::Stride) {
        notes.push("Under a negative stride, the kernel takes a pointer to the first element, as those inside OpenBLAS do. BLAS itself passes the lowest address.".into());
    }
    notes
}

/// How far each size went; or the largest array, in a program without sizes.
fn longest(bench: &Bench, request: &Request) -> String {
    let shapes = bench.trials.iter().map(|trial| &bench.entries[trial.entry].case.shape);
    let size = |n: usize| {
        let most = shapes.clone().map(|shape| shape.sizes[n].as_int()).max().unwrap_or(0);
        format!("{} = {most}", bench.frames.names.text(Name::Size(n)))
    };
    match request.program.params.len() {
        0 => format!("{} elements", shapes.map(|shape| shape.elements).max().unwrap_or(0)),
        count => (0..count).map(size).collect::<Vec<_>>().join(" or "),
    }
}

fn untested(
    bench: &Bench,
    request: &Request,
    kind: Kind,
    findings: &[Finding],
    vlens: &[u32],
) -> Option<&'static str> {
    let case = |trial: &Trial| &bench.entries[trial.entry].case;
    let right =
        |trial: &&Trial| trial.kind.as_ref().is_some_and(|seen| seen.verdict < Match::Wrong);
    let some_right =
        |kind| bench.trials.iter().filter(right).any(|trial| case(trial).probes() == kind);
    let has = |kinds: &[Kind]| {
        findings.iter().any(|it| kinds.contains(&it.kind) && !case(it.trial).shape.empty)
    };
    let assumed = |list: &[Assumption]| list.iter().any(|it| request.assumptions.contains(it));
    let generated = bench.entries.iter().any(|entry| entry.case.probes() == kind);
    let stopped =
        bench.hung_on_elements() || !bench.trials.iter().any(|trial| trial.harsh.results.is_some());
    Some(match kind {
        Kind::Crash => return None,
        Kind::Order if bench.reference.roundoff.program == 0.0 => "the program never rounds",
        Kind::Order if request.tolerance.is_some() => "--tolerance allows any",
        Kind::Order if request.order == Order::Any => "any is allowed; name one with --order",
        Kind::Vlen if vlens.len() == 1 => "only one was run",
        Kind::Stride if !generated => "no argument is bound to stride(...)",
        Kind::Empty if assumed(&[Assumption::Nonempty]) => "assumed away",
        Kind::Nan if assumed(&[Assumption::Finite, Assumption::NoNan]) => "assumed away",
        Kind::Infinity if assumed(&[Assumption::Finite, Assumption::NoInfinity]) => "assumed away",
        Kind::Tie if assumed(&[Assumption::Distinct]) => "assumed away",
        Kind::Range if assumed(&[Assumption::Moderate]) => "assumed away",
        Kind::Empty | Kind::Nan | Kind::Infinity if !generated => "there can be no such input",
        Kind::Vl if !bench.harness.objects.asks_for_lengths() => "the kernel asks for no vl",
        _ if stopped => HIDDEN,
        Kind::Vl if bench.halved.is_empty() => HIDDEN,
        Kind::Vl if Kind::ALL.iter().any(|it| it.spoils_strips() && has(&[*it])) => HIDDEN,
        Kind::Read | Kind::Write | Kind::Clobber | Kind::Hang => return None,
        Kind::Empty if some_right(kind) => return None,
        _ if has(&[Kind::Value]) => HIDDEN,
        Kind::Value | Kind::Order if has(&[Kind::Seed, Kind::SeedReset, Kind::Vlen]) => HIDDEN,
        _ if some_right(if generated { kind } else { Kind::Value }) => return None,
        _ => HIDDEN,
    })
}

/// `findings` are of one kind, the smallest first.
fn failure(bench: &Bench, findings: &[&Finding], cause: String) -> Failure {
    let (first, convention) = (findings[0], bench.frames);
    let entry = &bench.entries[first.trial.entry];
    let mut vlens: Vec<u32> = findings.iter().map(|finding| finding.trial.vlen).collect();
    vlens.sort_unstable();
    vlens.dedup();
    let name = |name| convention.names.text(name).to_owned();
    let named =
        |results: &Results| convention.result_names().into_iter().zip(results.clone()).collect();
    let (sizes, inputs) =
        (entry.case.shape.sizes.iter().enumerate(), entry.case.inputs.iter().enumerate());
    Failure {
        cause,
        vlen: first.trial.vlen,
        vlens,
        sizes: sizes.map(|(n, size)| (name(Name::Size(n)), *size)).collect(),
        strides: convention.strides(&entry.case),
        inputs: inputs.map(|(n, input)| (name(Name::Array(n)), input.values())).collect(),
        expected: named(&entry.expected.results),
        found: first.seen.results.as_ref().map(named).unwrap_or_default(),
    }
}
