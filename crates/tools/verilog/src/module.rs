//! One module's text, built wire by wire. Equal expressions share a wire, every width is explicit,
//! and no name of the user's can clash with another or with a keyword.

use crate::shape::Shape;
use foldwork_ir::Value;
use std::collections::{HashMap, HashSet};

/// Up to this long, a delay is a row of registers, and past it a ring of memory.
const SHORT_DELAY: i64 = 4;
/// Of the operands in one expression. The tools parse by recursion.
pub(crate) const LONGEST_CHAIN: usize = 32;
pub(crate) const TRUE: &str = "1'b1";
pub(crate) const FALSE: &str = "1'b0";

/// A wire, a register or a constant.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Signal {
    /// A name, or a literal.
    pub(crate) text: String,
    pub(crate) shape: Shape,
    pub(crate) constant: Option<Value>,
}

/// The low bits of a number.
pub(crate) fn literal(number: i128, width: u32) -> String {
    let bits = number as u128 & (u128::MAX >> (u128::BITS - width));
    if number < 0 { format!("{width}'h{bits:x}") } else { format!("{width}'d{bits}") }
}

/// What declares a vector of some width.
pub(crate) fn range(width: u32) -> String {
    if width == 1 { String::new() } else { format!("[{}:0] ", width - 1) }
}

/// A user's word as the start of a name. What follows it keeps it from being a keyword.
pub(crate) fn identifier(word: &str) -> String {
    let plain: String =
        word.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).take(40).collect();
    if plain.starts_with(|c: char| c.is_ascii_alphabetic()) { plain } else { format!("v{plain}") }
}

impl Signal {
    pub(crate) fn named(name: String, shape: Shape) -> Signal {
        Signal { text: name, shape, constant: None }
    }

    pub(crate) fn of(value: Value) -> Signal {
        let shape = Shape::of(value);
        let text = match value.ty().is_float() {
            true => format!("{}'h{:x}", shape.width(), value.bits()),
            false => literal(value.as_int(), shape.width()),
        };
        Signal { text, shape, constant: Some(value) }
    }

    pub(crate) fn sign_bit(&self) -> String {
        match self.shape.width() {
            1 => self.text.clone(),
            width => format!("{}[{}]", self.text, width - 1),
        }
    }

    /// An integer, extended or cut to a width; a float as it is.
    pub(crate) fn sized(&self, width: u32) -> String {
        let (own, text) = (self.shape.width(), &self.text);
        match self.constant {
            _ if own == width => text.clone(),
            Some(value) => literal(value.as_int(), width),
            None if width < own => format!("{text}[{}:0]", width - 1),
            None if self.shape.is_signed() => {
                format!("{{{{{}{{{}}}}}, {text}}}", width - own, self.sign_bit())
            }
            None => format!("{{{}'d0, {text}}}", width - own),
        }
    }
}

#[derive(Default)]
pub(crate) struct Module {
    /// Of the names of the modules.
    pub(crate) prefix: String,
    ports: Vec<String>,
    body: String,
    /// The assignments that are made in each step.
    clocked: Vec<String>,
    /// What is driven, in order.
    signals: Vec<String>,
    taken: HashSet<String>,
    /// For each hint, the next number to try after it.
    suffixes: HashMap<String, usize>,
    /// The names that are read whole.
    read: HashSet<String>,
    /// By width and text.
    known: HashMap<(u32, String), String>,
    /// About how many operations a simulator does for it in each step.
    pub(crate) effort: u64,
}

impl Module {
    pub(crate) fn new(prefix: &str) -> Module {
        Module { prefix: prefix.to_owned(), ..Module::default() }
    }

    pub(crate) fn fresh(&mut self, hint: &str) -> String {
        let mut name = hint.to_owned();
        while !self.taken.insert(name.clone()) {
            let next = self.suffixes.entry(hint.to_owned()).or_insert(1);
            *next += 1;
            name = format!("{hint}_{next}");
        }
        name
    }

    pub(crate) fn port(&mut self, declaration: String) {
        self.ports.push(declaration);
    }

    pub(crate) fn input(&mut self, hint: &str, shape: Shape) -> Signal {
        let name = self.fresh(hint);
        self.port(format!("input  wire {}{name}", range(shape.width())));
        self.signals.push(name.clone());
        Signal::named(name, shape)
    }

    /// Adds the inputs among these that the module reads, before all other ports, and gives them.
    pub(crate) fn inputs_if_read(&mut self, names: &[&'static str]) -> Vec<&'static str> {
        let is_needed = |name: &&str| {
            self.read.contains(*name)
                || (!self.clocked.is_empty() && ["clk", "step"].contains(name))
        };
        let needed: Vec<&str> = names.iter().copied().filter(is_needed).collect();
        self.ports.splice(0..0, needed.iter().map(|name| format!("input  wire {name}")));
        needed
    }

    /// `kind` is `wire` or `reg`.
    pub(crate) fn declare(&mut self, kind: &str, hint: &str, shape: Shape) -> Signal {
        let name = self.fresh(hint);
        self.line(&format!("{kind} {}{name};", range(shape.width())), "");
        self.signals.push(name.clone());
        Signal::named(name, shape)
    }

    pub(crate) fn wire(&mut self, hint: &str, shape: Shape, value: String) -> Signal {
        let key = (shape.width(), value);
        if !self.known.contains_key(&key) {
            let name = self.fresh(hint);
            self.line(&format!("wire {}{name} = {};", range(key.0), key.1), &key.1);
            self.signals.push(name.clone());
            self.known.insert(key.clone(), name);
            self.effort += 1;
        }
        Signal::named(self.known[&key].clone(), shape)
    }

    /// The same number in another shape of its type.
    pub(crate) fn reshaped(&mut self, hint: &str, signal: &Signal, shape: Shape) -> Signal {
        match signal.constant {
            Some(_) => signal.clone(),
            None if signal.shape.width() == shape.width() => Signal { shape, ..signal.clone() },
            None => self.wire(hint, shape, signal.sized(shape.width())),
        }
    }

    /// The first case whose condition holds, or else the last.
    pub(crate) fn choice(
        &mut self,
        hint: &str,
        shape: Shape,
        cases: &[(String, Signal)],
    ) -> Signal {
        let mut cases: Vec<_> = cases.iter().filter(|(condition, _)| condition != FALSE).collect();
        cases.truncate(
            cases.iter().position(|(condition, _)| condition == TRUE).map_or(usize::MAX, |n| n + 1),
        );
        let Some(((_, last), rest)) = cases.split_last() else {
            return Signal::of(Value::int(shape.ty, 0));
        };
        if rest.iter().all(|(_, signal)| signal == last) {
            return self.reshaped(hint, last, shape);
        }
        if rest.len() > LONGEST_CHAIN {
            let fold = |last: Signal, some: &[&(String, Signal)]| {
                let cases = some.iter().map(|&case| case.clone()).chain([(TRUE.to_owned(), last)]);
                self.choice(hint, shape, &cases.collect::<Vec<_>>())
            };
            return rest.rchunks(LONGEST_CHAIN).fold(last.clone(), fold);
        }
        let (width, gap) = (shape.width(), if rest.len() > 2 { "\n    " } else { " " });
        let tests = rest
            .iter()
            .map(|(condition, signal)| format!("{condition} ? {}{gap}: ", signal.sized(width)));
        self.effort += rest.len() as u64;
        self.wire(hint, shape, tests.collect::<String>() + &last.sized(width))
    }

    pub(crate) fn assign(&mut self, target: &str, value: &str) {
        self.line(&format!("assign {target} = {value};"), value);
    }

    /// A statement for each step in which the array moves. `reads` has what it reads.
    pub(crate) fn in_each_step(&mut self, statement: String, reads: &str) {
        self.note_reads(reads);
        self.clocked.push(statement);
        self.effort += 1;
    }

    /// A signal as it was some steps ago.
    pub(crate) fn delayed(&mut self, hint: &str, signal: &Signal, steps: i64) -> Signal {
        let (shape, value) = (signal.shape, &signal.text);
        let key = (shape.width(), format!("{value} #{steps}"));
        if steps == 0 || signal.constant.is_some() {
            return signal.clone();
        } else if let Some(name) = self.known.get(&key) {
            return Signal::named(name.clone(), shape);
        }
        let late = if steps <= SHORT_DELAY {
            let before = self.delayed(&format!("{hint}_early"), signal, steps - 1).text;
            let register = self.declare("reg", hint, shape);
            self.in_each_step(format!("{} <= {before};", register.text), &before);
            register
        } else {
            let out = self.declare("wire", hint, shape);
            let (unit, reads) =
                (self.fresh(&format!("{hint}_ring")), format!("clk, rst, step, {value}"));
            let module =
                format!("{}_delay #(.WIDTH({}), .LENGTH({steps}))", self.prefix, shape.width());
            self.line(&format!("{module} {unit} ({reads}, {});", out.text), &reads);
            out
        };
        self.known.insert(key, late.text.clone());
        late
    }

    /// An instance of a library module whose one output is its last port.
    pub(crate) fn unit(
        &mut self,
        hint: &str,
        shape: Shape,
        module: &str,
        operands: &[String],
    ) -> Signal {
        const EFFORT: u64 = 40;
        let reads = operands.join(", ");
        let key = (shape.width(), format!("{module} {reads}"));
        if !self.known.contains_key(&key) {
            let (out, unit) =
                (self.declare("wire", hint, shape).text, self.fresh(&format!("{hint}_unit")));
            self.line(&format!("{}_{module} {unit} ({reads}, {out});", self.prefix), &reads);
            self.known.insert(key.clone(), out);
            self.effort += EFFORT;
        }
        Signal::named(self.known[&key].clone(), shape)
    }

    /// Starts a paragraph. The text begins with words of ours, so no tool takes it for a directive.
    pub(crate) fn comment(&mut self, text: &str) {
        self.body += &format!("{}  // {text}\n", if self.body.is_empty() { "" } else { "\n" });
    }

    pub(crate) fn line(&mut self, text: &str, reads: &str) {
        self.note_reads(reads);
        self.body += &format!("  {text}\n");
    }

    fn note_reads(&mut self, text: &str) {
        let is_letter = |c: char| c.is_ascii_alphanumeric() || c == '_';
        for word in text.split_inclusive(|c| !is_letter(c)).filter(|word| !word.ends_with('[')) {
            let name = word.trim_end_matches(|c| !is_letter(c));
            if !self.read.contains(name) {
                self.read.insert(name.to_owned());
            }
        }
    }

    /// Where the next line will go, for [`Module::insert`].
    pub(crate) fn mark(&self) -> usize {
        self.body.len()
    }

    /// Puts what `write` adds at an earlier place, for things that are known only once they are used.
    pub(crate) fn insert(&mut self, mark: usize, write: impl FnOnce(&mut Module)) {
        let rest = self.body.split_off(mark);
        write(self);
        self.body += &rest;
    }

    pub(crate) fn finish(mut self, name: &str) -> String {
        if !self.clocked.is_empty() {
            self.note_reads("clk step");
            self.body += &format!(
                "\n  always @(posedge clk) if (step) begin\n    {}\n  end\n",
                self.clocked.join("\n    ")
            );
        }
        let spare: Vec<&str> = self
            .signals
            .iter()
            .filter(|name| !self.read.contains(*name))
            .map(|name| &**name)
            .collect();
        if !spare.is_empty() {
            self.body += "\n  // Bits that lead nowhere, named so that lint can tell.\n";
            for (n, some) in spare.chunks(LONGEST_CHAIN).enumerate() {
                let rows: Vec<String> = some.chunks(6).map(|row| row.join(", ")).collect();
                self.body +=
                    &format!("  wire unused{n} = &{{1'b0,\n    {}}};\n", rows.join(",\n    "));
            }
        }
        format!("module {name} (\n  {}\n);\n{}endmodule\n", self.ports.join(",\n  "), self.body)
    }
}
