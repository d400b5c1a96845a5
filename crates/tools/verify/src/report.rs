//! The verdicts, as data, as text and as JSON.

use foldwork_ir::{Order, Type, Value};
use serde_json::{Value as Json, json};
use std::fmt;

/// The elements of a list that the text shows at each end. JSON has them all.
const SHOWN: usize = 17;
const WIDTH: usize = 96;

/// What no run under qemu can show.
const UNSEEN: [&str; 4] = [
    "qemu adds `vfredusum` in order. Hardware may use a tree, and give other bits.",
    "Where AVL is between VLMAX and 2 VLMAX, vl was VLMAX or ceil(AVL / 2). Hardware may pick any between.",
    "qemu keeps all agnostic lanes or sets them all to ones. Hardware may mix the two.",
    "No VLEN but 128 to 1024 was run, and nothing was timed.",
];

macro_rules! kinds {
    ($($kind:ident $name:literal $title:literal,)*) => {
        /// A kind of fault.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind {
            $($kind,)*
        }

        impl Kind {
            pub(crate) const ALL: &[Kind] = &[$(Kind::$kind,)*];

            /// Its name in JSON, and its title in text.
            fn words(self) -> (&'static str, &'static str) {
                match self {
                    $(Kind::$kind => ($name, $title),)*
                }
            }
        }
    };
}

kinds! {
    Value "value" "ordinary values",
    Seed "seed" "wrong seed",
    SeedReset "seed-reset" "seed reset per strip",
    Vlen "vlen" "assumed VLEN",
    Vl "vl" "assumed full strips",
    Tail "tail" "missing tu or mu",
    Uninitialised "uninitialised" "uninitialised register",
    Empty "empty" "empty input",
    Nan "nan" "NaN rule",
    Tie "tie" "tie rule",
    Infinity "infinity" "infinities",
    Zero "zero" "zeros and their signs",
    Range "range" "overflow and underflow",
    Order "order" "order of rounding",
    Stride "stride" "strides",
    Read "read" "read past the end",
    Write "write" "stray write",
    Clobber "clobber" "clobbered register",
    Hang "hang" "hang",
    Crash "crash" "crash",
}

#[derive(Clone, Debug)]
pub struct Report {
    /// The kernel's prototype, as it was called.
    pub(crate) kernel: String,
    pub(crate) program: String,
    pub(crate) order: Order,
    pub(crate) tolerance: Option<f64>,
    pub(crate) absolute_tolerance: Option<f64>,
    pub(crate) vlens: Vec<u32>,
    pub(crate) cases: usize,
    /// One for each kind of fault.
    pub verdicts: Vec<(Kind, Verdict)>,
    /// Ways in which the verdict says less than it seems to.
    pub(crate) warnings: Vec<String>,
    pub(crate) notes: Vec<String>,
    /// The longest lengths that were tried, such as `N = 66001`.
    pub(crate) longest: String,
}

#[derive(Clone, Debug)]
pub enum Verdict {
    Pass,
    Fail(Box<Failure>),
    /// Why no case looked for it.
    Untested(&'static str),
    /// Why passing under qemu proves nothing.
    Unproven(&'static str),
}

/// The smallest failure that was found.
#[derive(Clone, Debug)]
pub struct Failure {
    pub cause: String,
    /// The vector length of this failure, and all at which one of its kind was seen.
    pub vlen: u32,
    pub vlens: Vec<u32>,
    pub sizes: Vec<(String, Value)>,
    pub strides: Vec<(String, i64)>,
    pub inputs: Lists,
    pub expected: Lists,
    /// Empty if the kernel did not return.
    pub found: Lists,
}

type Lists = Vec<(String, Vec<Value>)>;

impl Report {
    pub fn failures(&self) -> impl Iterator<Item = (Kind, &Failure)> {
        self.verdicts.iter().filter_map(|(kind, verdict)| match verdict {
            Verdict::Fail(failure) => Some((*kind, &**failure)),
            _ => None,
        })
    }

    pub fn passed(&self) -> bool {
        self.failures().next().is_none()
    }

    fn unseen(&self) -> Vec<String> {
        let longest = format!("No length above {} was tried.", self.longest);
        UNSEEN.into_iter().map(str::to_owned).chain([longest]).collect()
    }

    pub fn to_json(&self) -> String {
        let verdict = |(kind, verdict): &(Kind, Verdict)| {
            let kind = kind.words().0;
            match verdict {
                Verdict::Pass => json!({"kind": kind, "verdict": "pass"}),
                Verdict::Untested(why) => {
                    json!({"kind": kind, "verdict": "untested", "reason": why})
                }
                Verdict::Unproven(why) => {
                    json!({"kind": kind, "verdict": "unproven", "reason": why})
                }
                Verdict::Fail(it) => json!({
                    "kind": kind, "verdict": "fail", "cause": it.cause, "vlen": it.vlen, "vlens": it.vlens,
                    "sizes": object(&it.sizes, number), "strides": object(&it.strides, |n| json!(n)),
                    "inputs": lists(&it.inputs), "expected": lists(&it.expected), "found": lists(&it.found),
                }),
            }
        };
        let faults: Vec<&str> = self.failures().map(|(kind, _)| kind.words().0).collect();
        let report = json!({
            "ok": self.passed(), "faults": faults, "kernel": self.kernel, "program": self.program,
            "order": self.order.to_string(), "tolerance": self.tolerance, "vlens": self.vlens,
            "cases": self.cases, "verdicts": self.verdicts.iter().map(verdict).collect::<Json>(),
            "absoluteTolerance": self.absolute_tolerance, "warnings": self.warnings,
            "notes": self.notes, "cannotShow": self.unseen(),
        });
        format!("{report}\n")
    }
}

fn object<T>(rows: &[(String, T)], convert: impl Fn(&T) -> Json) -> Json {
    Json::Object(rows.iter().map(|(name, value)| (name.clone(), convert(value))).collect())
}

fn lists(rows: &Lists) -> Json {
    object(rows, |values| values.iter().map(number).collect())
}

fn number(value: &Value) -> Json {
    match value.ty() {
        Type::U64 => value.bits().into(),
        ty if ty.is_int() => (value.bits() as i64).into(),
        _ if value.as_f64().is_finite() => value.as_f64().into(),
        _ => value.to_string().to_lowercase().into(),
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let rule = match (self.tolerance, self.order) {
            (Some(tolerance), _) => format!("within a tolerance of {tolerance:e}"),
            (None, Order::Any) => "in any order, within the error bound".to_owned(),
            (None, order) => format!("in {order} order, bit for bit"),
        };
        let slack = self.absolute_tolerance.map(|most| format!(", give or take {most:e}"));
        let rule = rule + &slack.unwrap_or_default();
        writeln!(f, "{}", self.kernel)?;
        writeln!(
            f,
            "against {} {rule}: {} cases at VLEN {}\n",
            self.program,
            self.cases,
            joined(&self.vlens)
        )?;
        for (kind, verdict) in &self.verdicts {
            let title = kind.words().1;
            match verdict {
                Verdict::Pass => writeln!(f, "  ok        {title}")?,
                Verdict::Fail(_) => writeln!(f, "  FAIL      {title}")?,
                Verdict::Untested(why) => writeln!(f, "  untested  {title}: {why}")?,
                Verdict::Unproven(why) => paragraph(f, "  UNPROVEN  ", &format!("{title}: {why}"))?,
            }
        }
        for (kind, failure) in self.failures() {
            writeln!(f, "\nFAIL: {}, at VLEN {}", kind.words().1, joined(&failure.vlens))?;
            failure.fmt(f)?;
        }
        self.warnings.iter().try_for_each(|it| writeln!(f).and(paragraph(f, "warning: ", it)))?;
        self.notes.iter().try_for_each(|note| writeln!(f).and(paragraph(f, "note: ", note)))?;
        writeln!(f, "\nWhat qemu cannot show:")?;
        self.unseen().iter().try_for_each(|text| paragraph(f, "  - ", text))?;
        let faults: Vec<&str> = self.failures().map(|(kind, _)| kind.words().1).collect();
        let unproven =
            self.verdicts.iter().any(|(_, verdict)| matches!(verdict, Verdict::Unproven(_)));
        match faults[..] {
            [] if unproven => {
                writeln!(f, "\nPASS under qemu, but the order is unproven on hardware.")
            }
            [] => writeln!(f, "\nPASS: no fault was found."),
            _ => writeln!(f, "\nFAIL: {}.", faults.join("; ")),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let sizes = self.sizes.iter().map(|(name, size)| format!("{name} = {size}"));
        let strides =
            self.strides.iter().map(|(name, stride)| format!("stride({name}) = {stride}"));
        let setting: Vec<String> =
            sizes.chain(strides).chain([format!("VLEN {}", self.vlen)]).collect();
        paragraph(f, "  smallest input  ", &setting.join(", "))?;
        for (name, values) in &self.inputs {
            paragraph(f, &" ".repeat(18), &format!("{name} = {}", excerpt(values, 0)))?;
        }
        for ((name, wanted), (_, found)) in self.expected.iter().zip(&self.found) {
            let Some(first) = wanted.iter().zip(found).position(|(a, b)| !a.same(*b)) else {
                continue;
            };
            for (label, values) in [("  expected        ", wanted), ("  found           ", found)] {
                let shown = if name == "return" { joined(values) } else { excerpt(values, first) };
                paragraph(f, label, &format!("{name} = {shown}"))?;
            }
        }
        paragraph(f, "  likely cause    ", &self.cause)
    }
}

/// Long runs of one value are counted. A list that is still long shows its start, or else the
/// elements from `focus` on.
fn excerpt(values: &[Value], focus: usize) -> String {
    let items = |values: &[Value]| -> Vec<String> {
        let spell = |run: &[Value]| match run.len() {
            ..=4 => run.iter().map(Value::to_string).collect(),
            count => vec![format!("{} ({count} times)", run[0])],
        };
        values.chunk_by(|a, b| a == b).flat_map(spell).collect()
    };
    let all = items(values);
    if all.len() <= 2 * SHOWN {
        format!("[{}]", joined(&all))
    } else if focus < SHOWN {
        format!("[{}, ..., {}]", joined(&all[..SHOWN]), joined(&all[all.len() - 4..]))
    } else {
        let end = values.len().min(focus + 4);
        format!("[..., {}, ...] from element {focus}", joined(&values[focus..end]))
    }
}

fn joined(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

/// Wraps `text` in a column that starts after `label`.
fn paragraph(f: &mut fmt::Formatter, label: &str, text: &str) -> fmt::Result {
    let mut line = label.to_owned();
    for word in text.split(' ') {
        if line.len() > label.len() && line.len() + word.len() > WIDTH {
            writeln!(f, "{}", line.trim_end())?;
            line = " ".repeat(label.len());
        }
        line.extend([word, " "]);
    }
    writeln!(f, "{}", line.trim_end())
}
