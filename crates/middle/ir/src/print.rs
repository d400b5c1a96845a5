//! The IR as text, for people. Nothing reads it back.

use crate::{
    Arena, BinaryOp, BufferId, CompareOp, Expr, ExprId, Fold, Kernel, Memo, Part, Range,
    Requirement, Role, Stmt, UnaryOp, VarId,
};
use std::collections::HashMap;
use std::fmt::{self, Write};

/// `text` as an identifier of C, LLVM or assembly: each other character becomes `_`.
pub fn identifier(text: &str) -> String {
    let lead = if text.starts_with(|c: char| !c.is_ascii_digit()) { "" } else { "_" };
    lead.chars()
        .chain(text.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }))
        .collect()
}

impl Arena {
    /// An expression as a formula on one line, with `...` for what lies too deep.
    pub fn show(&self, id: ExprId) -> String {
        let deepest = (3..=7).rev().map(|depth| self.show_to(id, depth));
        deepest.into_iter().find(|text| text.len() <= 72).unwrap_or_else(|| self.show_to(id, 2))
    }

    fn show_to(&self, id: ExprId, depth: u32) -> String {
        if depth == 0 && self[id].operands().next().is_some() {
            return "...".into();
        }
        if let Some((name, arguments)) = self.calls.get(&id) {
            let arguments: Vec<String> =
                arguments.iter().map(|&a| self.show_to(a, depth - 1)).collect();
            return format!("{name}({})", arguments.join(", "));
        }
        let var = |var: VarId| self[var].name.clone();
        spell(self, id, &var, &|operand| {
            let is_call = self.calls.contains_key(&operand);
            (self.show_to(operand, depth - 1), is_infix(self[operand]) && !is_call && depth > 1)
        })
    }
}

fn symbol(expr: Expr) -> Option<&'static str> {
    use BinaryOp::*;
    Some(match expr {
        Expr::Binary(Add, ..) => "+",
        Expr::Binary(Sub, ..) => "-",
        Expr::Binary(Mul, ..) => "*",
        Expr::Binary(Div, ..) => "/",
        Expr::Binary(Rem, ..) => "%",
        Expr::Binary(And, ..) => "&",
        Expr::Binary(Or, ..) => "|",
        Expr::Binary(Xor, ..) => "^",
        Expr::Binary(Shl, ..) => "<<",
        Expr::Binary(Shr, ..) => ">>",
        Expr::Compare(CompareOp::Eq, ..) => "==",
        Expr::Compare(CompareOp::Ne, ..) => "!=",
        Expr::Compare(CompareOp::Lt, ..) => "<",
        Expr::Compare(CompareOp::Le, ..) => "<=",
        _ => return None,
    })
}

fn is_infix(expr: Expr) -> bool {
    symbol(expr).is_some()
}

fn word(name: impl fmt::Debug) -> String {
    format!("{name:?}").to_lowercase()
}

/// One node. `operand` gives an operand's text, and whether that needs brackets beside an operator.
fn spell(
    arena: &Arena,
    id: ExprId,
    var: &dyn Fn(VarId) -> String,
    operand: &dyn Fn(ExprId) -> (String, bool),
) -> String {
    let expr = arena[id];
    let tight = |id| match operand(id) {
        (text, true) => format!("({text})"),
        (text, false) => text,
    };
    let call = |name: String| {
        let operands: Vec<String> = expr.operands().map(|id| operand(id).0).collect();
        format!("{name}({})", operands.join(", "))
    };
    match (expr, symbol(expr)) {
        (Expr::Binary(BinaryOp::Add, a, b), _) if let Some(n @ ..0) = arena.as_int(b) => {
            format!("{} - {}", tight(a), n.unsigned_abs())
        }
        (Expr::Binary(_, a, b) | Expr::Compare(_, a, b), Some(symbol)) => {
            format!("{} {symbol} {}", tight(a), tight(b))
        }
        (Expr::Const(value), _) => value.to_string(),
        (Expr::Var(id), _) => var(id),
        (Expr::VScale, _) => "vscale".into(),
        (Expr::Load(buffer, index), _) => format!("{}[{}]", arena[buffer].name, operand(index).0),
        (Expr::Unary(UnaryOp::Neg, a), _) => format!("-{}", tight(a)),
        (Expr::Unary(op, _), _) => call(word(op)),
        (Expr::Binary(op, ..), _) => call(word(op)),
        (Expr::Compare(op, ..), _) => call(word(op)),
        (Expr::Select(..), _) => call("select".into()),
        (Expr::Cast(ty, _), _) => call(ty.to_string()),
        (Expr::Bitcast(ty, _), _) => call(format!("bits_as_{ty}")),
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut uses = HashMap::new();
        for id in self.arena.nodes_in(&self.body) {
            self.arena[id].operands().for_each(|operand| *uses.entry(operand).or_default() += 1);
        }
        let mut printer = Printer {
            arena: &self.arena,
            out: f,
            depth: 0,
            uses,
            texts: Memo::default(),
            temps: 0,
            names: HashMap::new(),
            namesakes: HashMap::new(),
        };
        printer.kernel(self)
    }
}

struct Printer<'a> {
    arena: &'a Arena,
    out: &'a mut dyn Write,
    depth: usize,
    uses: HashMap<ExprId, u32>,
    /// Each node's text, and whether that is an infix formula.
    texts: Memo<(String, bool)>,
    temps: u32,
    names: HashMap<VarId, String>,
    namesakes: HashMap<&'a str, u32>,
}

impl Printer<'_> {
    fn kernel(&mut self, kernel: &Kernel) -> fmt::Result {
        let params: Vec<String> = kernel.params.iter().map(|&var| self.declare(var)).collect();
        self.nested(format!("kernel {}({})", kernel.name, params.join(", ")), |this| {
            kernel.requires.iter().try_for_each(|requirement| this.require(requirement))?;
            for (id, _) in kernel.arena.buffers().filter(|(_, buffer)| buffer.role != Role::Temp) {
                this.buffer(id)?;
            }
            this.block(&kernel.body)
        })
    }

    fn require(&mut self, requirement: &Requirement) -> fmt::Result {
        let condition = self.expr(requirement.condition)?;
        self.line(format!("require {condition}"))
    }

    fn buffer(&mut self, id: BufferId) -> fmt::Result {
        let buffer = &self.arena[id];
        let shape: Vec<String> =
            buffer.shape.iter().map(|&extent| self.expr(extent)).collect::<Result<_, _>>()?;
        let head = format!("{}: {}[{}]", buffer.name, buffer.ty, shape.join(", "));
        match &buffer.role {
            Role::Table(values) => {
                let first: Vec<String> =
                    values.iter().take(16).map(|value| value.to_string()).collect();
                self.line(format!(
                    "table {head} = {}{}",
                    first.join(", "),
                    if values.len() > 16 { ", ..." } else { "" }
                ))
            }
            role => self.line(format!("{} {head}", word(role))),
        }
    }

    fn block(&mut self, block: &[Stmt]) -> fmt::Result {
        block.iter().try_for_each(|stmt| self.stmt(stmt))
    }

    fn stmt(&mut self, stmt: &Stmt) -> fmt::Result {
        let writes = !stmt.writes().is_empty();
        if writes && !stmt.blocks().is_empty() {
            self.texts.forget_loads();
        }
        match stmt {
            Stmt::Let { var, value } => {
                let (value, var) = (self.expr(*value)?, self.declare(*var));
                self.line(format!("let {var} = {value}"))?;
            }
            Stmt::Alloc(buffer) => self.buffer(*buffer)?,
            Stmt::Store { buffer, index, value } => {
                let (index, value) = (self.expr(*index)?, self.expr(*value)?);
                self.line(format!("{}[{index}] = {value}", self.arena[*buffer].name))?;
            }
            Stmt::Sort { buffer, start, stride, count } => {
                let start = self.expr(*start)?;
                self.line(format!(
                    "sort {count} of {} from {start} by {stride}",
                    self.arena[*buffer].name
                ))?;
            }
            Stmt::If { condition, then, otherwise } => {
                let condition = self.expr(*condition)?;
                self.nested(format!("if {condition}"), |this| this.block(then))?;
                if !otherwise.is_empty() {
                    self.nested("else".into(), |this| this.block(otherwise))?;
                }
            }
            Stmt::Require(requirement) => self.require(requirement)?,
            Stmt::Parallel(each) => {
                let range = self.range(each.range)?;
                self.nested(format!("parallel {range}"), |this| this.block(&each.body))?;
            }
            Stmt::Fold(fold) => self.fold(fold)?,
        }
        if writes {
            self.texts.forget_loads();
        }
        Ok(())
    }

    fn fold(&mut self, fold: &Fold) -> fmt::Result {
        let mut head = format!("fold {}", self.range(fold.range)?);
        for state in &fold.states {
            let seed = self.expr(state.seed)?;
            let (var, result) = (self.declare(state.var), self.name(state.result));
            write!(head, ", {var} = {seed} -> {result}")?;
        }
        if !fold.states.is_empty() {
            write!(head, ", {} order{}", fold.order, if fold.no_nans { ", no NaNs" } else { "" })?;
        }
        self.nested(head, |this| {
            this.block(&fold.body)?;
            for state in &fold.states {
                let next = this.expr(state.next)?;
                this.line(format!("next {} = {next}", this.names[&state.var]))?;
            }
            fold.parts.iter().try_for_each(|part| this.part(fold, part))
        })
    }

    fn part(&mut self, fold: &Fold, part: &Part) -> fmt::Result {
        let operand = self.expr(part.operand())?;
        let states: Vec<String> =
            part.states().iter().map(|&n| self.name(fold.states[n].var)).collect();
        let how = match part {
            Part::Reduction(reduction) => format!("{} of {operand}", word(reduction.op)),
            Part::Selection(s) => {
                format!("{} {} {operand}, on NaN {}", word(s.tie), word(s.extreme), word(s.on_nan))
            }
        };
        self.line(format!("split {} as {how}", states.join(", ")))
    }

    fn range(&mut self, range: Range) -> Result<String, fmt::Error> {
        let (start, end) = (self.expr(range.start)?, self.expr(range.end)?);
        Ok(format!("{} in {start} .. {end}", self.name(range.index)))
    }

    /// The text of `root`, after a line for each shared or long node under it.
    fn expr(&mut self, root: ExprId) -> Result<String, fmt::Error> {
        for id in self.texts.missing(self.arena, root) {
            let var = |var| {
                self.names
                    .get(&var)
                    .cloned()
                    .unwrap_or_else(|| format!("?{}", self.arena[var].name))
            };
            let text = spell(self.arena, id, &var, &|operand| {
                self.texts.get(operand).cloned().unwrap_or_default()
            });
            let shared = self.uses.get(&id).is_some_and(|&uses| uses > 1) && text.len() > 16;
            let is_leaf = self.arena[id].operands().next().is_none();
            let entry = if id != root && !is_leaf && (shared || text.len() > 60) {
                self.temps += 1;
                self.line(format!("%{} = {text}", self.temps))?;
                (format!("%{}", self.temps), false)
            } else {
                (text, is_infix(self.arena[id]))
            };
            self.texts.insert(self.arena, id, entry);
        }
        Ok(self.texts.get(root).cloned().unwrap_or_default().0)
    }

    /// A variable's name, numbered if an earlier one has it too.
    fn name(&mut self, var: VarId) -> String {
        let name = self.names.entry(var).or_insert_with(|| {
            let name = self.arena[var].name.as_str();
            let count = self.namesakes.entry(name).and_modify(|count| *count += 1).or_insert(1);
            if *count == 1 { name.to_owned() } else { format!("{name}.{count}") }
        });
        name.clone()
    }

    fn declare(&mut self, var: VarId) -> String {
        format!("{}: {}", self.name(var), self.arena[var].ty)
    }

    fn nested(
        &mut self,
        head: String,
        inner: impl FnOnce(&mut Self) -> fmt::Result,
    ) -> fmt::Result {
        self.line(format!("{head} {{"))?;
        self.depth += 1;
        self.texts.enter();
        inner(self)?;
        self.texts.leave();
        self.depth -= 1;
        self.line("}".into())
    }

    fn line(&mut self, text: String) -> fmt::Result {
        writeln!(self.out, "{}{text}", "  ".repeat(self.depth))
    }
}
