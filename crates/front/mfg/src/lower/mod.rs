//! Checks types and builds the IR, in one pass over the syntax tree.
//!
//! Tuples become lists of scalars and functions are inlined. A name whose definition has an error
//! is poisoned, so that checking goes on and its uses add no errors of their own.

mod arguments;
mod builtins;
mod colour;
mod expression;
mod function;
mod global;
mod local;
mod loops;
mod operators;
mod random;
mod sampler;
mod scope;
mod tensor;
mod value;
mod widget;

use crate::filter::Supply;
use crate::syntax::Reported;
use crate::syntax::ast::{Body, Definition, Expr, Item, Name, Pattern, Statement};
use crate::{Depth, Filter, Package, limits};
use foldwork_diagnostic::{Diagnostic, Severity, Span};
use foldwork_ir::{self as ir, Arena, Block, BufferId, ExprId, Formula, Kernel, Role, Stmt, Type};
use scope::{Binding, Scopes};
use std::collections::{HashMap, HashSet};
use std::path::Path;
use value::{Scalar, Value};

type Lowered<T> = Result<T, Reported>;

pub(crate) fn program(
    items: &[Item],
    package: &Package,
    locale: &str,
) -> Result<Filter, Vec<Diagnostic>> {
    let mut lowering = Lowering::new(package, locale);
    lowering.declare_image(items);
    for item in items {
        if !matches!(item, Item::Statement(Statement::Let { .. } | Statement::Sampler { .. })) {
            lowering.scopes.end_run_of_lets();
        }
        // An error is in the list, and the item's names are poisoned.
        _ = lowering.item(item);
    }
    lowering.finish()
}

struct Lowering<'p> {
    package: &'p Package,
    locale: &'p str,
    /// Read when the first `$ID` is met.
    strings: Option<Result<HashMap<String, String>, String>>,
    filter: Filter,
    diagnostics: Vec<Diagnostic>,
    /// An inlined function would repeat its warnings.
    reported: HashSet<(Span, String)>,
    scopes: Scopes<'p>,
    /// The statements of the block being built.
    block: Block,
    /// The values that `|>`s hold for their `...`; `None` after an error.
    piped: Vec<Option<Value>>,
    /// The global tensor whose element is being computed.
    element: Option<global::Element>,
    in_function: bool,
    /// How often `rand` has been called, for this element or at the top level.
    rand_calls: ExprId,
    /// For a loop index that counts from 0, the extent that it stays below.
    below: HashMap<ExprId, ExprId>,
    supplied: Vec<(Supply, ExprId)>,
    result: Option<BufferId>,
    result_span: Option<Span>,
    computed_tensors: u32,
    /// Of the files that `load` has read.
    loaded_bytes: usize,
    local_accesses: usize,
    depth: usize,
    loop_depth: usize,
    /// Expressions met so far. Constant folding hides them from the arena's count.
    steps: usize,
    too_large: bool,
}

impl<'p> Lowering<'p> {
    fn new(package: &'p Package, locale: &'p str) -> Lowering<'p> {
        let stem = Path::new(package.source().name()).file_stem().unwrap_or_default();
        let mut kernel = Kernel::new(stem.to_string_lossy());
        let rand_calls = kernel.arena.constant(0_u32);
        let filter = Filter {
            title: None,
            version: None,
            parameters: Vec::new(),
            images: Vec::new(),
            result: Depth::U8,
            prints: Vec::new(),
            warnings: Vec::new(),
            kernel,
            deep: None,
            scalars: Vec::new(),
        };
        Lowering {
            package,
            locale,
            strings: None,
            filter,
            diagnostics: Vec::new(),
            reported: HashSet::new(),
            scopes: Scopes::default(),
            block: Vec::new(),
            piped: Vec::new(),
            element: None,
            in_function: false,
            rand_calls,
            below: HashMap::new(),
            supplied: Vec::new(),
            result: None,
            result_span: None,
            computed_tensors: 0,
            loaded_bytes: 0,
            local_accesses: 0,
            depth: 0,
            loop_depth: 0,
            steps: 0,
            too_large: false,
        }
    }

    fn finish(mut self) -> Result<Filter, Vec<Diagnostic>> {
        if self.result_span.is_none() {
            let end = self.package.source().text().trim_end().len();
            let error = Diagnostic::error("the filter defines no result").at((end..end).into());
            self.report(error.help("add `def result_u8 |x, y| { .. }`, or `result_u16`"));
        }
        if self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error) {
            return Err(self.diagnostics);
        }
        self.diagnostics.truncate(limits::DIAGNOSTICS);
        self.filter.kernel.body = self.block;
        Ok(Filter { warnings: self.diagnostics, ..self.filter })
    }

    fn item(&mut self, item: &'p Item<'p>) -> Lowered<()> {
        match item {
            Item::Title(text) => self.filter.title = Some(self.text(text)),
            Item::Version(text) => self.filter.version = Some(self.text(text)),
            Item::Print(expr) => self.print(expr)?,
            Item::Parameter(parameter) => {
                let binding = self.parameter(parameter).map(Binding::Value);
                self.bind(parameter.name, binding);
            }
            Item::Function(function) => {
                let binding = self.function(function);
                self.bind(function.name, binding);
            }
            Item::Statement(statement) => self.statement(statement)?,
        }
        Ok(())
    }

    fn print(&mut self, expr: &'p Expr<'p>) -> Lowered<()> {
        let value = self.expression(expr)?;
        let Scalar { ty, id } = self.scalar(&value, expr.span)?;
        let name = format!("print{}", self.filter.prints.len());
        let buffer = self.arena().new_buffer(name, ty.carrier(), Vec::new(), Role::Output);
        let index = self.arena().constant(0);
        self.block.push(Stmt::Store { buffer, index, value: id });
        let text = &self.package.source().text()[expr.span.start..expr.span.end];
        self.filter.prints.push(text.to_owned());
        Ok(())
    }

    fn statement(&mut self, statement: &'p Statement<'p>) -> Lowered<()> {
        match statement {
            Statement::Let { pattern, value } => self.let_binding(pattern, value),
            Statement::Sampler { name, tensor, arguments } => {
                let binding = self.sampler(*tensor, arguments);
                self.bind_by_let(*name, binding);
            }
            Statement::Def { name, definition } => {
                let binding = self.definition(*name, definition);
                self.bind(*name, binding);
            }
            Statement::ForEach { tensor, block } => self.for_each(*tensor, block)?,
            Statement::AddAssign { tensor, index, value } => {
                self.add_assign(*tensor, index, value)?
            }
            Statement::Trans(method) => self.trans(method)?,
        }
        Ok(())
    }

    fn definition(
        &mut self,
        name: Name<'p>,
        definition: &'p Definition<'p>,
    ) -> Lowered<Binding<'p>> {
        if self.scopes.at_top_level() {
            self.global_tensor(name, definition)
        } else {
            self.local_tensor(name, definition)
        }
    }

    fn let_binding(&mut self, pattern: &'p Pattern<'p>, expr: &'p Expr<'p>) {
        let value = self.expression(expr);
        let (names, parts) = match pattern {
            Pattern::Whole(name) => (std::slice::from_ref(name), value.map(|value| vec![value])),
            Pattern::Parts(names, span) => {
                let parts =
                    value.and_then(|value| self.take_apart(value, names.len(), *span, expr.span));
                (names.as_slice(), parts)
            }
        };
        for (n, &name) in names.iter().enumerate() {
            let part = parts.as_ref().map_err(|_| Reported);
            let binding = part.map(|parts| Binding::Value(self.named(name.text, &parts[n])));
            self.bind_by_let(name, binding);
        }
    }

    fn take_apart(
        &mut self,
        value: Value,
        count: usize,
        pattern: Span,
        span: Span,
    ) -> Lowered<Vec<Value>> {
        if value.len() == count {
            return Ok(value.into_iter().map(|scalar| vec![scalar]).collect());
        }
        let message = format!("the pattern has {count} names, but the value has {}", value.len());
        let error = Diagnostic::error(message).at(pattern).label(span, value::this_is(&value));
        self.fail(error.help("write `_` for each part that you do not need"))
    }

    /// Computes a `let` where it stands, and not again in each loop that uses it. Integers within
    /// a tensor stay open, so that later passes see the arithmetic of indices.
    fn named(&mut self, name: &str, value: &[Scalar]) -> Value {
        let pin = |&Scalar { ty, id }: &Scalar| {
            let open = !ty.is_float() && self.element.is_some();
            Scalar { ty, id: if open { id } else { self.pin(name, id) } }
        };
        value.iter().map(pin).collect()
    }

    fn pin(&mut self, name: &str, value: ExprId) -> ExprId {
        let arena = self.arena();
        if matches!(arena[value], ir::Expr::Const(_) | ir::Expr::Var(_)) {
            return value;
        }
        let var = arena.new_var(name, arena.ty(value));
        self.block.push(Stmt::Let { var, value });
        self.arena().var(var)
    }

    /// Lowers a body's statements, in a scope of its own, and then its value, if it has one.
    fn statements(&mut self, body: &'p Body<'p>) -> Lowered<Option<Value>> {
        self.deeper(body.end, |this| {
            this.scopes.enter();
            for statement in &body.statements {
                // An error is in the list, and does not touch the body's type.
                _ = this.statement(statement);
            }
            let value = body.value.as_ref().map(|value| this.expression(value)).transpose();
            this.scopes.leave();
            value
        })
    }

    fn body(&mut self, body: &'p Body<'p>) -> Lowered<Value> {
        let Some(value) = self.statements(body)? else {
            let error = Diagnostic::error("this block has no value");
            return self.fail(error.label(body.end, "expected an expression before this"));
        };
        Ok(value)
    }

    /// Runs `lower` one level further in, within the limits on nesting and size.
    fn deeper<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        self.steps += 1;
        if self.too_large {
            return Err(Reported);
        }
        if self.depth > limits::NESTING {
            self.too_large = true;
            return self.fail(limits::too_deep(span).note("a function counts where it is called"));
        }
        if self.arena().expr_count().max(self.steps / 4) > limits::OPERATIONS {
            self.too_large = true;
            let message =
                format!("the filter passes the limit of {} operations", limits::OPERATIONS);
            let error = Diagnostic::error(message).at(span);
            return self.fail(error.note("each call of a function counts as a copy of its body"));
        }
        self.depth += 1;
        let result = lower(self);
        self.depth -= 1;
        result
    }

    /// Runs `lower` with a fresh block, and returns what it put there.
    fn in_block<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let outer = std::mem::take(&mut self.block);
        let result = lower(self);
        (std::mem::replace(&mut self.block, outer), result)
    }

    /// The kernel's parameter for something that the host supplies, declared on first use.
    fn supply(&mut self, name: &str, ty: Type, supply: Supply) -> ExprId {
        if let Some(&(_, id)) = self.supplied.iter().find(|(known, _)| *known == supply) {
            return id;
        }
        let id = self.kernel_parameter(name, ty);
        self.supplied.push((supply, id));
        self.filter.scalars.push((name.to_owned(), supply));
        id
    }

    fn kernel_parameter(&mut self, name: &str, ty: Type) -> ExprId {
        let var = self.arena().new_var(name, ty);
        self.filter.kernel.params.push(var);
        self.arena().var(var)
    }

    fn arena(&mut self) -> &mut Arena {
        &mut self.filter.kernel.arena
    }

    fn formula(&mut self) -> Formula<'_> {
        Formula::new(self.arena())
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        let place = diagnostic.labels.first().map(|(span, _)| *span).unwrap_or_default();
        if self.reported.insert((place, diagnostic.message.clone())) {
            self.diagnostics.push(diagnostic);
        }
    }

    fn fail<T>(&mut self, error: Diagnostic) -> Lowered<T> {
        self.report(error);
        Err(Reported)
    }
}

/// Like `collect`, but it does not stop at the first error, so that every one is reported.
fn all<T>(results: impl Iterator<Item = Lowered<T>>) -> Lowered<Vec<T>> {
    let results: Vec<Lowered<T>> = results.collect();
    results.into_iter().collect()
}

/// `1 index`, `2 indices`
fn count(n: usize, one: &str, many: &str) -> String {
    format!("{n} {}", if n == 1 { one } else { many })
}
