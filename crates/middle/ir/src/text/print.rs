//! A kernel as text.

use super::{Named, is_infix, spell, word};
use crate::{
    Arena, BufferId, Expr, ExprId, Fold, Join, Kernel, Memo, Merge, Part, Range, Requirement, Role,
    Stmt, Type, VarId,
};
use std::collections::HashMap;
use std::fmt::{self, Write};

/// The words that stand for values, and so can name nothing.
const RESERVED: [&str; 5] = ["inf", "NaN", "true", "false", "vscale"];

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
            namesakes: RESERVED.map(|word| ((true, word.to_owned()), 1)).into(),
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
    names: HashMap<Named, String>,
    /// How many have wanted each name, among the variables and among the buffers.
    namesakes: HashMap<(bool, String), u32>,
}

impl Printer<'_> {
    fn kernel(&mut self, kernel: &Kernel) -> fmt::Result {
        let params: Vec<String> = kernel.params.iter().map(|&var| self.declare(var)).collect();
        self.nested(
            format!("kernel {}({})", crate::identifier(&kernel.name), params.join(", ")),
            |this| {
                kernel.requires.iter().try_for_each(|requirement| this.require(requirement))?;
                for (id, _) in
                    kernel.arena.buffers().filter(|(_, buffer)| buffer.role != Role::Temp)
                {
                    this.buffer(id)?;
                }
                for &(output, input) in &kernel.in_place {
                    let [output, input] = [output, input].map(|id| this.name_of(Named::Buffer(id)));
                    this.line(format!("inplace {output}, {input}"))?;
                }
                if let Some(threads) = kernel.threads.map(|var| this.name(var)) {
                    this.line(format!("threads {threads}"))?;
                }
                this.block(&kernel.body)
            },
        )
    }

    fn require(&mut self, requirement: &Requirement) -> fmt::Result {
        let condition = self.expr(requirement.condition)?;
        self.line(format!("require {condition}"))
    }

    fn buffer(&mut self, id: BufferId) -> fmt::Result {
        let buffer = &self.arena[id];
        let (shape, name) = (self.exprs(buffer.shape.clone())?, self.name_of(Named::Buffer(id)));
        let head = format!("{name}: {}[{shape}]", buffer.ty);
        match &buffer.role {
            Role::Table(values) => {
                let values: Vec<String> = values.iter().map(|value| value.to_string()).collect();
                self.line(format!("table {head} = {}", values.join(", ")))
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
                let (element, value) = (self.element(*buffer, *index)?, self.expr(*value)?);
                self.line(format!("{element} = {value}"))?;
            }
            Stmt::Sort { buffer, start, stride, count } => {
                let first = self.element(*buffer, *start)?;
                self.line(format!("sort {count} from {first} by {stride}"))?;
            }
            Stmt::If { condition, then, otherwise, results } => {
                let mut head = format!("if {}", self.expr(*condition)?);
                for join in results {
                    write!(head, ", {}", self.declare(join.var))?;
                }
                self.nested(head, |this| this.arm(then, results, true))?;
                if !otherwise.is_empty() || !results.is_empty() {
                    self.nested("else".into(), |this| this.arm(otherwise, results, false))?;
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

    fn element(&mut self, buffer: BufferId, index: ExprId) -> Result<String, fmt::Error> {
        let subscripts = self.exprs(super::subscripts(self.arena, buffer, index))?;
        Ok(format!("{}[{subscripts}]", self.name_of(Named::Buffer(buffer))))
    }

    fn arm(&mut self, block: &[Stmt], results: &[Join], holds: bool) -> fmt::Result {
        self.block(block)?;
        results.iter().try_for_each(|join| self.assign("yield", join.var, join.value(holds)))
    }

    fn assign(&mut self, verb: &str, var: VarId, value: ExprId) -> fmt::Result {
        let (value, name) = (self.expr(value)?, self.name(var));
        self.line(format!("{verb} {name} = {value}"))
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
            fold.states.iter().try_for_each(|state| this.assign("next", state.var, state.next))?;
            if let Some(exit) = fold.exit {
                let exit = this.expr(exit)?;
                this.line(format!("exit {exit}"))?;
            }
            fold.parts.iter().try_for_each(|part| this.part(fold, part))?;
            fold.merges.iter().try_for_each(|merge| this.merge(fold, merge))
        })
    }

    fn merge(&mut self, fold: &Fold, merge: &Merge) -> fmt::Result {
        let mut head = format!("merge {}", if merge.exact { "exact" } else { "inexact" });
        for field in &merge.fields {
            let (earlier, later) = (self.declare(field.earlier), self.name(field.later));
            write!(head, ", {earlier} = {} -> {later}", self.expr(field.identity)?)?;
        }
        self.nested(head, |this| {
            for field in &merge.fields {
                this.assign("step", field.earlier, field.step)?;
                this.assign("combine", field.earlier, field.combine)?;
            }
            for (&position, &value) in merge.states.iter().zip(&merge.apply) {
                this.assign("apply", fold.states[position].var, value)?;
            }
            let valid = this.expr(merge.valid)?;
            this.line(format!("valid {valid}"))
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
        let is_plain = self.arena[range.index].ty == Type::I64;
        let index = if is_plain { self.name(range.index) } else { self.declare(range.index) };
        Ok(format!("{index} in {start} .. {end}"))
    }

    fn exprs(&mut self, roots: Vec<ExprId>) -> Result<String, fmt::Error> {
        let texts: Vec<String> =
            roots.into_iter().map(|id| self.expr(id)).collect::<Result<_, _>>()?;
        Ok(texts.join(", "))
    }

    /// The text of `root`, after a line for each shared or long node under it.
    fn expr(&mut self, root: ExprId) -> Result<String, fmt::Error> {
        for id in self.texts.missing(self.arena, root) {
            let name = match self.arena[id] {
                Expr::Var(var) => self.name(var),
                Expr::Load(buffer, _) => self.name_of(Named::Buffer(buffer)),
                _ => String::new(),
            };
            let text = spell(self.arena, id, &|_| name.clone(), &|operand| {
                self.texts.get(operand).cloned().unwrap_or_default()
            });
            let shared = self.uses.get(&id).is_some_and(|&uses| uses > 1) && text.len() > 16;
            let stays = self.arena[id].operands().next().is_none()
                || matches!(self.arena[id], Expr::Subscript(..));
            let entry = if id != root && !stays && (shared || text.len() > 60) {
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

    fn name(&mut self, var: VarId) -> String {
        self.name_of(Named::Var(var))
    }

    /// Its own name as a word, numbered if an earlier one has that too.
    fn name_of(&mut self, named: Named) -> String {
        let name = self.names.entry(named).or_insert_with(|| {
            let own = match named {
                Named::Var(var) => &self.arena[var].name,
                Named::Buffer(buffer) => &self.arena[buffer].name,
            };
            let own = crate::identifier(own.trim_start_matches('%'));
            let count =
                self.namesakes.entry((matches!(named, Named::Var(_)), own.clone())).or_default();
            *count += 1;
            if *count == 1 { own } else { format!("{own}.{count}") }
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
