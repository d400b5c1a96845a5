//! From the findings to a verdict on each kind of fault. A kind passes only if some case that could
//! show it ran to its end.

use crate::causes;
use crate::convention::Name;
use crate::diagnosis::Finding;
use crate::reference::{Match, Results};
use crate::report::{Failure, Report, Verdict};
use crate::trials::{Bench, Trial};
use crate::{Assumption, Kind, Request};
use foldwork_ir::Order;

const HIDDEN: &str = "another fault hides it";
const UNORDERED: &str = "the kernel holds `vfredusum`, which qemu adds in order and hardware need not. Use `vfredosum`.";

pub(crate) fn report(
    bench: &Bench,
    request: &Request,
    findings: &[Finding],
    vlens: &[u32],
) -> Report {
    let convention = bench.convention;
    let mut verdicts = Vec::new();
    for &kind in Kind::ALL {
        let own: Vec<&Finding> = findings.iter().filter(|finding| finding.kind == kind).collect();
        let verdict = match untested(bench, request, kind, findings, vlens) {
            _ if !own.is_empty() => Verdict::Fail(Box::new(failure(bench, &own))),
            Some(why) => Verdict::Untested(why),
            None if kind == Kind::Order && bench.harness.objects.has_unordered_sum() => {
                Verdict::Unproven(UNORDERED)
            }
            None => Verdict::Pass,
        };
        verdicts.push((kind, verdict));
    }
    let name = |name| convention.names.text(name);
    let unchecked = convention.unchecked().into_iter().map(|array| name(Name::Array(array)));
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
    if request.signature.is_none()
        && findings.iter().all(|it| it.cause != causes::NO_SIGNATURE)
        && findings.iter().any(|it| [Kind::Crash, Kind::Value, Kind::Write].contains(&it.kind))
    {
        notes.push("The kernel was called with the prototype at the top. If it has another, give it with --signature.".into());
    }
    Report {
        kernel: convention.signature.text(&bench.harness.symbol),
        program: request.program.name.clone(),
        order: request.order,
        tolerance: request.tolerance,
        vlens: vlens.to_vec(),
        cases: bench.entries.len(),
        verdicts,
        notes,
        longest: longest(bench, request),
    }
}

/// How far each size went; or the largest array, in a program without sizes.
fn longest(bench: &Bench, request: &Request) -> String {
    let shapes = bench.trials.iter().map(|trial| &bench.entries[trial.entry].case.shape);
    let size = |n: usize| {
        let most = shapes.clone().map(|shape| shape.sizes[n].as_int()).max().unwrap_or(0);
        format!("{} = {most}", bench.convention.names.text(Name::Size(n)))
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
        Kind::Order if bench.reference.unit == 0.0 => "the program never rounds",
        Kind::Order if request.tolerance.is_some() => "--tolerance allows any",
        Kind::Order if request.order == Order::Any => "any is allowed; name one with --order",
        Kind::Vlen if vlens.len() == 1 => "only one was run",
        Kind::Stride if !generated => "no argument is bound to stride(...)",
        Kind::Empty if assumed(&[Assumption::Nonempty]) => "assumed away",
        Kind::Nan if assumed(&[Assumption::Finite, Assumption::NoNan]) => "assumed away",
        Kind::Infinity if assumed(&[Assumption::Finite]) => "assumed away",
        Kind::Tie if assumed(&[Assumption::Distinct]) => "assumed away",
        Kind::Range if assumed(&[Assumption::Moderate]) => "assumed away",
        Kind::Empty | Kind::Nan | Kind::Infinity if !generated => "the program takes no such input",
        _ if stopped => HIDDEN,
        Kind::Read | Kind::Write | Kind::Clobber | Kind::Hang => return None,
        Kind::Empty if some_right(kind) => return None,
        _ if has(&[Kind::Value]) => HIDDEN,
        Kind::Value | Kind::Order if has(&[Kind::Seed, Kind::SeedReset, Kind::Vlen]) => HIDDEN,
        _ if some_right(if generated { kind } else { Kind::Value }) => return None,
        _ => HIDDEN,
    })
}

/// `findings` are of one kind, the smallest first.
fn failure(bench: &Bench, findings: &[&Finding]) -> Failure {
    let (first, convention) = (findings[0], bench.convention);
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
        cause: first.cause.clone(),
        vlen: first.trial.vlen,
        vlens,
        sizes: sizes.map(|(n, size)| (name(Name::Size(n)), *size)).collect(),
        strides: convention.strides(&entry.case),
        inputs: inputs.map(|(n, input)| (name(Name::Array(n)), input.values())).collect(),
        expected: named(&entry.expected.results),
        found: first.seen.results.as_ref().map(named).unwrap_or_default(),
    }
}
