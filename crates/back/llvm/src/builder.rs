//! The text of a function: typed values, instructions, and structured control flow as phis.

use foldwork_ir::{Type, Value};
use std::collections::BTreeSet;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lanes {
    Scalar,
    Fixed(i64),
    /// This many times vscale.
    Scalable(i64),
}

/// A register or a constant. It prints with its type, as an operand does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Val {
    pub(crate) ty: Type,
    pub(crate) lanes: Lanes,
    pub(crate) text: String,
}

pub(crate) fn type_name(ty: Type) -> String {
    match ty {
        Type::F32 => "float".to_owned(),
        Type::F64 => "double".to_owned(),
        _ => format!("i{}", ty.bits()),
    }
}

impl Lanes {
    pub(crate) fn of(self, element: &str) -> String {
        match self {
            Lanes::Scalar => element.to_owned(),
            Lanes::Fixed(count) => format!("<{count} x {element}>"),
            Lanes::Scalable(count) => format!("<vscale x {count} x {element}>"),
        }
    }

    /// How an intrinsic's name spells a type.
    pub(crate) fn mangled(self, element: &str) -> String {
        match self {
            Lanes::Scalar => element.to_owned(),
            Lanes::Fixed(count) => format!("v{count}{element}"),
            Lanes::Scalable(count) => format!("nxv{count}{element}"),
        }
    }

    pub(crate) fn suffix(self, ty: Type) -> String {
        self.mangled(&format!("{}{}", if ty.is_float() { 'f' } else { 'i' }, ty.bits()))
    }

    pub(crate) fn constant(self, value: Value) -> Val {
        let scalar = Val::from(value);
        match self {
            Lanes::Scalar => scalar,
            lanes => Val { ty: scalar.ty, lanes, text: format!("splat ({scalar})") },
        }
    }
}

impl Val {
    pub(crate) fn scalar(ty: Type, text: String) -> Val {
        Val { ty, lanes: Lanes::Scalar, text }
    }

    pub(crate) fn type_name(&self) -> String {
        self.lanes.of(&type_name(self.ty))
    }

    pub(crate) fn suffix(&self) -> String {
        self.lanes.suffix(self.ty)
    }

    /// The number `n` with this value's type and lanes.
    pub(crate) fn like(&self, n: i64) -> Val {
        self.lanes.constant(Value::int(self.ty, n))
    }
}

impl From<Value> for Val {
    fn from(value: Value) -> Val {
        let (ty, x) = (value.ty(), value.as_f64());
        let text = match ty {
            Type::Bool => value.is_true().to_string(),
            _ if ty.is_int() => Value::from_bits(ty.signed(), value.bits()).to_string(),
            _ if x.fract() == 0.0 && x.abs() < 1e9 => format!("{x:.1}"),
            // LLVM spells an f32 too by the bits of the equal f64.
            _ => format!("0x{:016X}", x.to_bits()),
        };
        Val::scalar(ty, text)
    }
}

impl fmt::Display for Val {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.type_name(), self.text)
    }
}

pub(crate) struct Builder {
    /// Fixed stack slots, which belong in the entry block.
    slots: Vec<String>,
    lines: Vec<String>,
    declarations: BTreeSet<String>,
    /// The label of the block being written.
    block: String,
    names: usize,
}

impl Default for Builder {
    fn default() -> Builder {
        let (slots, lines, declarations) = Default::default();
        Builder { slots, lines, declarations, block: "entry.0".to_owned(), names: 0 }
    }
}

/// A loop whose body is being written.
pub(crate) struct Loop {
    /// The index, then the carried values. After the loop these hold the results.
    pub(crate) phis: Vec<Val>,
    /// The line of the first phi, each of which still lacks its back edge.
    line: usize,
    head: String,
    exit: String,
}

/// The two arms of a branch.
pub(crate) struct Branch {
    from: String,
    join: String,
}

impl Builder {
    pub(crate) fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}.{}", self.names)
    }

    pub(crate) fn line(&mut self, text: impl fmt::Display) {
        self.lines.push(format!("  {text}"));
    }

    /// An instruction whose result has no IR type, such as a pointer.
    pub(crate) fn named(&mut self, instruction: impl fmt::Display) -> String {
        let name = format!("%{}", self.fresh("t"));
        self.line(format_args!("{name} = {instruction}"));
        name
    }

    pub(crate) fn value(&mut self, ty: Type, lanes: Lanes, instruction: impl fmt::Display) -> Val {
        Val { ty, lanes, text: self.named(instruction) }
    }

    /// An instruction on two operands of the result's type.
    pub(crate) fn arithmetic(&mut self, opcode: &str, a: &Val, b: &Val) -> Val {
        self.value(a.ty, a.lanes, format_args!("{opcode} {a}, {}", b.text))
    }

    pub(crate) fn test(&mut self, predicate: &str, a: &Val, b: &Val) -> Val {
        self.value(Type::Bool, a.lanes, format_args!("{predicate} {a}, {}", b.text))
    }

    pub(crate) fn select(&mut self, condition: &Val, a: &Val, b: &Val) -> Val {
        self.value(a.ty, a.lanes, format_args!("select {condition}, {a}, {b}"))
    }

    pub(crate) fn declare(&mut self, prototype: impl fmt::Display) {
        self.declarations.insert(format!("declare {prototype}\n"));
    }

    /// Calls `llvm.<name>`, and declares it. Each of `flags` ends in a space.
    pub(crate) fn intrinsic(
        &mut self,
        (ty, lanes): (Type, Lanes),
        flags: &str,
        name: &str,
        arguments: &[&Val],
    ) -> Val {
        let result = lanes.of(&type_name(ty));
        let types: Vec<String> = arguments.iter().map(|value| value.type_name()).collect();
        let arguments: Vec<String> = arguments.iter().map(|value| value.to_string()).collect();
        self.declare(format_args!("{result} @llvm.{name}({})", types.join(", ")));
        self.value(
            ty,
            lanes,
            format_args!("call {flags}{result} @llvm.{name}({})", arguments.join(", ")),
        )
    }

    /// An intrinsic that is overloaded on the type of its first operand, and gives that type.
    pub(crate) fn elementwise(&mut self, flags: &str, name: &str, arguments: &[&Val]) -> Val {
        let first = arguments[0];
        let name = format!("{name}.{}", first.suffix());
        self.intrinsic((first.ty, first.lanes), flags, &name, arguments)
    }

    pub(crate) fn splat(&mut self, scalar: &Val, lanes: Lanes) -> Val {
        if !scalar.text.starts_with('%') {
            return Val { ty: scalar.ty, lanes, text: format!("splat ({scalar})") };
        }
        let (ty, mask) = (lanes.of(&type_name(scalar.ty)), lanes.of("i32"));
        let first = self.named(format_args!("insertelement {ty} poison, {scalar}, i64 0"));
        let all = format_args!("shufflevector {ty} {first}, {ty} poison, {mask} zeroinitializer");
        self.value(scalar.ty, lanes, all)
    }

    pub(crate) fn stack_slot(&mut self, ty: Type, count: i64) -> String {
        let name = format!("%{}", self.fresh("stack"));
        self.slots.push(format!("  {name} = alloca [{count} x {}]", type_name(ty)));
        name
    }

    /// The address of an element, or of one for each lane of `index`.
    pub(crate) fn address(&mut self, ty: Type, pointer: &str, index: &Val) -> String {
        self.named(format_args!("getelementptr {}, ptr {pointer}, {index}", type_name(ty)))
    }

    pub(crate) fn load(&mut self, ty: Type, lanes: Lanes, pointer: &str, index: &Val) -> Val {
        let (address, loaded) = (self.address(ty, pointer, index), lanes.of(&type_name(ty)));
        self.value(ty, lanes, format_args!("load {loaded}, ptr {address}, align {}", ty.bytes()))
    }

    pub(crate) fn store(&mut self, pointer: &str, index: &Val, value: &Val) {
        let address = self.address(value.ty, pointer, index);
        self.line(format_args!("store {value}, ptr {address}, align {}", value.ty.bytes()));
    }

    pub(crate) fn begin_block(&mut self, label: &str) {
        self.lines.push(format!("{label}:"));
        self.block = label.to_owned();
    }

    /// Begins the body of a loop that runs while its index, the first of `seeds`, is below `end`.
    pub(crate) fn open_loop(&mut self, seeds: &[Val], end: &Val) -> Loop {
        let [head, body, exit] = ["loop", "body", "done"].map(|stem| self.fresh(stem));
        let from = self.block.clone();
        self.line(format_args!("br label %{head}"));
        self.begin_block(&head);
        let line = self.lines.len();
        let phi = |seed: &Val| {
            let edge = format_args!("phi {} [ {}, %{from} ]", seed.type_name(), seed.text);
            self.value(seed.ty, seed.lanes, edge)
        };
        let phis: Vec<Val> = seeds.iter().map(phi).collect();
        let more = self.test("icmp slt", &phis[0], end);
        self.line(format_args!("br {more}, label %{body}, label %{exit}"));
        self.begin_block(&body);
        Loop { phis, line, head, exit }
    }

    pub(crate) fn close_loop(&mut self, open: &Loop, next: &[Val]) {
        for (line, value) in self.lines[open.line..].iter_mut().zip(next) {
            *line += &format!(", [ {}, %{} ]", value.text, self.block);
        }
        self.line(format_args!("br label %{}", open.head));
        self.begin_block(&open.exit);
    }

    /// Begins code that runs only where `condition` holds.
    pub(crate) fn open_branch(&mut self, condition: &Val) -> Branch {
        let [then, join] = ["then", "join"].map(|stem| self.fresh(stem));
        self.line(format_args!("br {condition}, label %{then}, label %{join}"));
        let from = self.block.clone();
        self.begin_block(&then);
        Branch { from, join }
    }

    /// Gives the `taken` values where the branch ran, else the `skipped` ones.
    pub(crate) fn close_branch(
        &mut self,
        open: &Branch,
        taken: &[Val],
        skipped: &[Val],
    ) -> Vec<Val> {
        let (then, from) = (self.block.clone(), &open.from);
        self.line(format_args!("br label %{}", open.join));
        self.begin_block(&open.join);
        let phi = |(a, b): (&Val, &Val)| {
            let edges = format_args!("[ {}, %{then} ], [ {}, %{from} ]", a.text, b.text);
            self.value(a.ty, a.lanes, format_args!("phi {} {edges}", a.type_name()))
        };
        taken.iter().zip(skipped).map(phi).collect()
    }

    /// The body, and the declarations that it needs.
    pub(crate) fn finish(mut self, last: &str) -> (String, String) {
        self.line(last);
        let lines = ["entry.0:".to_owned()].into_iter().chain(self.slots).chain(self.lines);
        (lines.map(|line| line + "\n").collect(), self.declarations.into_iter().collect())
    }
}
