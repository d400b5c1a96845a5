//! Inputs that the kernel need not serve, and when to advise saying so.

use crate::Kind;
use crate::cases::{Case, Pattern};
use crate::diagnosis::Finding;
use crate::trials::Bench;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assumption {
    Finite,
    NoNan,
    NoInfinity,
    Nonempty,
    Distinct,
    NoSignedZeros,
    Moderate,
    Forward,
}

impl Assumption {
    /// Each with the word that it is typed as.
    pub const ALL: [(&str, Assumption); 8] = [
        ("finite", Assumption::Finite),
        ("nnan", Assumption::NoNan),
        ("ninf", Assumption::NoInfinity),
        ("nonempty", Assumption::Nonempty),
        ("distinct", Assumption::Distinct),
        ("nsz", Assumption::NoSignedZeros),
        ("moderate", Assumption::Moderate),
        ("forward", Assumption::Forward),
    ];

    pub(crate) fn excludes(self, pattern: Pattern) -> bool {
        match self {
            Assumption::Finite => pattern.is_about_non_finite(),
            Assumption::NoNan => pattern.probes() == Kind::Nan,
            Assumption::NoInfinity => pattern.probes() == Kind::Infinity,
            Assumption::Moderate => pattern.probes() == Kind::Range,
            Assumption::Distinct => pattern.has_ties(),
            _ => false,
        }
    }

    fn hides(self, case: &Case) -> bool {
        self.excludes(case.pattern) || (self == Assumption::Nonempty && case.shape.empty)
    }
}

/// The narrowest assumption that waives a failure, and what it says of the inputs.
fn waiver(bench: &Bench, finding: &Finding) -> Option<(Assumption, &'static str)> {
    let entry = &bench.entries[finding.trial.entry];
    let found = finding.seen.results.iter().flatten().flatten();
    let mut pairs = entry.expected.results.iter().flatten().zip(found);
    let only_signs = pairs.all(|(a, b)| a.same(*b) || a.as_f64() == b.as_f64());
    Some(match finding.kind {
        Kind::Empty | Kind::Read | Kind::Write | Kind::Hang if entry.case.shape.empty => {
            (Assumption::Nonempty, "the input is never empty")
        }
        Kind::Stride if entry.case.is_backward() => {
            (Assumption::Forward, "every stride is above 0")
        }
        Kind::Nan => (Assumption::NoNan, "no input has a NaN"),
        Kind::Infinity => (Assumption::NoInfinity, "no input has an infinity"),
        Kind::Tie => (Assumption::Distinct, "no elements are equal"),
        Kind::Range => (Assumption::Moderate, "no input has such values"),
        Kind::Zero if only_signs => (Assumption::NoSignedZeros, "that does not matter"),
        _ => return None,
    })
}

/// Nothing, where the assumption would also hide a fault of another kind.
pub(crate) fn advice(bench: &Bench, finding: &Finding, all: &[Finding]) -> Option<String> {
    let (assumption, condition) = waiver(bench, finding)?;
    let is_hidden = |other: &Finding| {
        assumption.hides(&bench.entries[other.trial.entry].case)
            && waiver(bench, other).is_none_or(|own| own.0 != assumption)
    };
    let word = Assumption::ALL.iter().find(|row| row.1 == assumption)?.0;
    if all.iter().any(is_hidden) {
        return None;
    }
    Some(format!("If {condition}, pass --assume {word}."))
}
