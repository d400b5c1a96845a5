//! From Ruff's tree to the subset's, with an error for each construct that is outside it.

use super::refusals::{self, refuse};
use super::{Exception, Expr, ExprKind, Function, Head, Loop, Parameter, Stmt, StmtKind, live};
use crate::limits;
use foldwork_diagnostic::{Diagnostic, Span};
use foldwork_ir::{Type, Value};
use ruff_python_ast as ast;
use ruff_text_size::Ranged;

pub(crate) fn span_of(node: &impl Ranged) -> Span {
    (node.start().to_usize()..node.end().to_usize()).into()
}

pub(crate) fn function(
    def: &ast::StmtFunctionDef,
    text: &str,
) -> Result<Function, Vec<Diagnostic>> {
    let mut converter = Converter { text, errors: Vec::new(), loops: Vec::new(), depth: 0 };
    if def.is_async {
        converter.errors.push(refuse("an `async` function", "", span_of(&def.name)));
    }
    let parameters = converter.parameters(&def.parameters);
    let body = converter.block(&def.body);
    converter.finish(()).map(|()| live::analyse(parameters, body))
}

pub(crate) fn expression(expr: &ast::Expr, text: &str) -> Result<Expr, Vec<Diagnostic>> {
    let mut converter = Converter { text, errors: Vec::new(), loops: Vec::new(), depth: 0 };
    let expr = converter.expr(expr);
    converter.finish(expr)
}

/// Each name that an import binds, with the dotted path of what it binds. `*` is a name.
pub(crate) fn imports(stmt: &ast::Stmt) -> Vec<(String, String)> {
    let bind = |alias: &ast::Alias, prefix: &str| {
        let path = format!("{prefix}{}", alias.name);
        match (&alias.asname, alias.name.split_once('.')) {
            (Some(name), _) => (name.to_string(), path),
            (None, Some((package, _))) => (package.to_owned(), package.to_owned()),
            (None, None) => (alias.name.to_string(), path),
        }
    };
    match stmt {
        ast::Stmt::Import(import) => import.names.iter().map(|alias| bind(alias, "")).collect(),
        ast::Stmt::ImportFrom(import) => {
            let dots = if import.level > 0 { "." } else { "" };
            let prefix = format!("{dots}{}.", import.module.as_deref().unwrap_or_default());
            import.names.iter().map(|alias| bind(alias, &prefix)).collect()
        }
        _ => Vec::new(),
    }
}

struct Converter<'a> {
    text: &'a str,
    errors: Vec<Diagnostic>,
    /// For each loop around the statement in hand, whether it has an `else`.
    loops: Vec<bool>,
    /// The levels of the tree around it.
    depth: usize,
}

impl Converter<'_> {
    fn finish<T>(mut self, converted: T) -> Result<T, Vec<Diagnostic>> {
        self.errors.sort_by_key(|error| error.labels.first().map(|label| label.0));
        if self.errors.len() > limits::ERRORS {
            self.errors.truncate(limits::ERRORS);
            self.errors.push(Diagnostic::error(format!("stopped after {} errors", limits::ERRORS)));
        }
        if self.errors.is_empty() { Ok(converted) } else { Err(self.errors) }
    }

    fn parameters(&mut self, all: &ast::Parameters) -> Vec<Parameter> {
        for (starred, what) in [(&all.vararg, "`*args`"), (&all.kwarg, "`**kwargs`")] {
            let refusal = |each| refuse(what, "name each parameter", span_of(each));
            self.errors.extend(starred.as_deref().map(refusal));
        }
        if all.len() > limits::PARAMETERS {
            let message = format!("too many parameters: the limit is {}", limits::PARAMETERS);
            self.errors.push(Diagnostic::error(message).at(span_of(all)));
            return Vec::new();
        }
        let mut parameters: Vec<Parameter> = Vec::new();
        for (n, each) in all.iter_non_variadic_params().enumerate() {
            let (name, span) = (each.name().to_string(), span_of(each.name()));
            if parameters.iter().any(|earlier| earlier.name == name) {
                self.errors
                    .push(Diagnostic::error(format!("two parameters are named `{name}`")).at(span));
            }
            let default = each.default().map(|default| self.expr(default));
            let is_keyword_only = n >= all.posonlyargs.len() + all.args.len();
            parameters.push(Parameter { name, span, default, is_keyword_only });
        }
        parameters
    }

    fn block(&mut self, stmts: &[ast::Stmt]) -> Vec<Stmt> {
        let mut block = Vec::new();
        self.append(stmts, &mut block);
        block
    }

    fn append(&mut self, stmts: &[ast::Stmt], block: &mut Vec<Stmt>) {
        for (n, stmt) in stmts.iter().enumerate() {
            let span = span_of(stmt);
            if let ast::Stmt::If(branch) = stmt {
                let mut rest = &stmts[n + 1..];
                self.branch(
                    &branch.test,
                    &branch.body,
                    &branch.elif_else_clauses,
                    &mut rest,
                    block,
                );
                if rest.is_empty() {
                    return;
                }
            } else {
                self.with_else(stmt, block);
            }
            for (name, path) in imports(stmt) {
                let [name, path] = [ExprKind::Name(name), ExprKind::Imported(path)]
                    .map(|kind| Expr { span, kind });
                block.push(Stmt { span, kind: StmtKind::Assign(vec![name], path) });
            }
        }
    }

    /// A loop's `else` runs under a flag, which each `break` clears.
    fn with_else(&mut self, stmt: &ast::Stmt, block: &mut Vec<Stmt>) {
        let (span, level) = (span_of(stmt), self.loops.len());
        let flag =
            |level| Expr { span, kind: ExprKind::Name(format!("whether loop {level} runs out")) };
        let set = |level, holds: bool| {
            let value = Expr { span, kind: ExprKind::Number(holds.into()) };
            Stmt { span, kind: StmtKind::Assign(vec![flag(level)], value) }
        };
        let otherwise = match stmt {
            ast::Stmt::For(it) => &it.orelse[..],
            ast::Stmt::While(it) => &it.orelse[..],
            _ => &[],
        };
        if !otherwise.is_empty() {
            block.push(set(level + 1, true));
        } else if stmt.is_break_stmt() && self.loops.last() == Some(&true) {
            block.push(set(level, false));
        }
        block.extend(self.stmt(stmt).map(|kind| Stmt { span, kind }));
        if !otherwise.is_empty() {
            let kind = StmtKind::If(flag(level + 1), self.block(otherwise), Vec::new());
            block.push(Stmt { span, kind });
        }
    }

    /// Where the first arm always jumps away, the `rest` of the block moves into the other. The
    /// two arms then merge once, and an early `continue` lowers as the `else` that it stands for.
    fn branch(
        &mut self,
        test: &ast::Expr,
        body: &[ast::Stmt],
        clauses: &[ast::ElifElseClause],
        rest: &mut &[ast::Stmt],
        block: &mut Vec<Stmt>,
    ) {
        let span = span_of(test);
        if self.depth >= limits::NESTING {
            let message = format!("too many levels of branches: the limit is {}", limits::NESTING);
            *rest = &[];
            return self.errors.push(Diagnostic::error(message).at(span));
        }
        self.depth += 1;
        let (test, mut then) = (self.expr(test), self.block(body));
        if let [Stmt { kind: StmtKind::Raise(_), .. }] = then[..]
            && let Some(Stmt { kind: StmtKind::Raise(exception), span }) = then.pop()
        {
            let holds =
                Expr { span: test.span, kind: ExprKind::Unary(ast::UnaryOp::Not, test.into()) };
            block.push(Stmt { span, kind: StmtKind::Check(holds, exception) });
            self.clauses(clauses, rest, block);
        } else {
            let (mut otherwise, mut moved) = (Vec::new(), &[][..]);
            if then.last().is_some_and(jumps) {
                moved = std::mem::take(rest);
            }
            self.clauses(clauses, &mut moved, &mut otherwise);
            self.append(moved, &mut otherwise);
            block.push(Stmt { span, kind: StmtKind::If(test, then, otherwise) });
        }
        self.depth -= 1;
    }

    fn clauses(
        &mut self,
        clauses: &[ast::ElifElseClause],
        rest: &mut &[ast::Stmt],
        block: &mut Vec<Stmt>,
    ) {
        let Some((first, later)) = clauses.split_first() else { return };
        match &first.test {
            Some(test) => self.branch(test, &first.body, later, rest, block),
            None => self.append(&first.body, block),
        }
    }

    fn stmt(&mut self, stmt: &ast::Stmt) -> Option<StmtKind> {
        use ast::Stmt as S;
        let span = span_of(stmt);
        Some(match stmt {
            S::Pass(_) | S::Import(_) | S::ImportFrom(_) => return None,
            S::Expr(it)
                if it.value.is_string_literal_expr() || it.value.is_ellipsis_literal_expr() =>
            {
                return None;
            }
            S::Expr(it) => StmtKind::Evaluate(self.expr(&it.value)),
            S::Assign(it) => {
                let targets = it.targets.iter().map(|target| self.target(target)).collect();
                StmtKind::Assign(targets, self.expr(&it.value))
            }
            S::AnnAssign(it) => {
                let value = self.expr(it.value.as_ref()?);
                StmtKind::Assign(vec![self.target(&it.target)], value)
            }
            S::AugAssign(it) => {
                StmtKind::Update(self.target(&it.target), it.op, self.expr(&it.value))
            }
            S::For(it) if !it.is_async => {
                let head =
                    Head::For { target: self.target(&it.target), over: self.items(&it.iter) };
                self.repeat(head, &it.body, !it.orelse.is_empty())
            }
            S::While(it) => {
                let head = Head::While(self.expr(&it.test));
                self.repeat(head, &it.body, !it.orelse.is_empty())
            }
            S::Break(_) | S::Continue(_) if self.loops.is_empty() => {
                self.errors.push(Diagnostic::error("this is outside any loop").at(span));
                return None;
            }
            S::Break(_) => StmtKind::Break,
            S::Continue(_) => StmtKind::Continue,
            S::Return(it) => StmtKind::Return(self.optional(it.value.as_deref(), span)),
            S::Raise(it) => StmtKind::Raise(self.exception(it.exc.as_deref(), span)),
            S::Assert(it) => {
                let message = self.message(it.msg.as_deref());
                StmtKind::Check(
                    self.expr(&it.test),
                    Exception { class: "AssertionError".into(), message },
                )
            }
            _ => {
                self.errors.push(refusals::statement(stmt, self.text));
                return None;
            }
        })
    }

    fn repeat(&mut self, head: Head, body: &[ast::Stmt], has_else: bool) -> StmtKind {
        self.loops.push(has_else);
        let body = self.block(body);
        self.loops.pop();
        StmtKind::Loop(Loop {
            head,
            body,
            carried: Default::default(),
            outliving: Default::default(),
        })
    }

    fn exception(&mut self, raised: Option<&ast::Expr>, span: Span) -> Exception {
        let (class, message) = match raised {
            Some(ast::Expr::Call(call))
                if call.arguments.len() <= 1 && call.arguments.keywords.is_empty() =>
            {
                (Some(&*call.func), call.arguments.args.first())
            }
            other => (other, None),
        };
        let class =
            class.and_then(ast::name::UnqualifiedName::from_expr).map(|name| name.to_string());
        if class.is_none() {
            self.errors.push(refuse(
                "this `raise`",
                "write `raise ValueError(\"a message\")`",
                span,
            ));
        }
        Exception { class: class.unwrap_or_default(), message: self.message(message) }
    }

    fn message(&mut self, message: Option<&ast::Expr>) -> String {
        match message {
            Some(ast::Expr::StringLiteral(text)) => return text.value.to_str().to_owned(),
            Some(other) => {
                let error = refuse(
                    "a message that is not constant",
                    "write a plain string",
                    span_of(other),
                );
                self.errors.push(error);
            }
            None => {}
        }
        String::new()
    }

    fn target(&mut self, target: &ast::Expr) -> Expr {
        match target {
            ast::Expr::Tuple(ast::ExprTuple { elts, .. })
            | ast::Expr::List(ast::ExprList { elts, .. }) => {
                let items = elts.iter().map(|item| self.target(item)).collect();
                return Expr { span: span_of(target), kind: ExprKind::Tuple(items) };
            }
            ast::Expr::Attribute(_) => {
                self.errors.push(refuse("assigning to an attribute", "", span_of(target)))
            }
            _ => {}
        }
        self.expr(target)
    }

    /// A list that is only looped over or searched is as good as a tuple.
    fn items(&mut self, expr: &ast::Expr) -> Expr {
        let Some(list) = expr.as_list_expr() else { return self.expr(expr) };
        Expr {
            span: span_of(list),
            kind: ExprKind::Tuple(list.iter().map(|item| self.expr(item)).collect()),
        }
    }

    fn optional(&mut self, expr: Option<&ast::Expr>, span: Span) -> Expr {
        expr.map_or(Expr { span, kind: ExprKind::None }, |expr| self.expr(expr))
    }

    fn boxed(&mut self, expr: &ast::Expr) -> Box<Expr> {
        Box::new(self.expr(expr))
    }

    fn expr(&mut self, expr: &ast::Expr) -> Expr {
        use ast::Expr as E;
        let span = span_of(expr);
        let kind = match expr {
            E::NumberLiteral(ast::ExprNumberLiteral { value: ast::Number::Int(n), .. }) => {
                self.integer(n, span)
            }
            E::NumberLiteral(ast::ExprNumberLiteral { value: ast::Number::Float(x), .. }) => {
                ExprKind::Number((*x).into())
            }
            E::BooleanLiteral(it) => ExprKind::Number(it.value.into()),
            E::StringLiteral(it) => ExprKind::Text(it.value.to_str().to_owned()),
            E::NoneLiteral(_) => ExprKind::None,
            E::Name(it) => ExprKind::Name(it.id.to_string()),
            E::Attribute(it) => ExprKind::Attribute(self.boxed(&it.value), it.attr.to_string()),
            E::Subscript(it) => ExprKind::Subscript(self.boxed(&it.value), self.boxed(&it.slice)),
            E::Slice(it) => ExprKind::Slice(
                [&it.lower, &it.upper, &it.step]
                    .map(|part| self.optional(part.as_deref(), span))
                    .into(),
            ),
            E::Tuple(it) => ExprKind::Tuple(it.elts.iter().map(|item| self.expr(item)).collect()),
            E::UnaryOp(it) => ExprKind::Unary(it.op, self.boxed(&it.operand)),
            E::BinOp(it) => ExprKind::Binary(it.op, self.boxed(&it.left), self.boxed(&it.right)),
            E::Compare(it) => {
                let rest = it
                    .ops
                    .iter()
                    .zip(&it.comparators)
                    .map(|(&op, each)| {
                        (
                            op,
                            if matches!(op, ast::CmpOp::In | ast::CmpOp::NotIn) {
                                self.items(each)
                            } else {
                                self.expr(each)
                            },
                        )
                    })
                    .collect();
                ExprKind::Compare(self.boxed(&it.left), rest)
            }
            E::BoolOp(it) => {
                let join = |a: Expr, b: Expr| Expr {
                    span: a.span.to(b.span),
                    kind: ExprKind::Logic(it.op, a.into(), b.into()),
                };
                it.values
                    .iter()
                    .map(|each| self.expr(each))
                    .reduce(join)
                    .map_or(ExprKind::None, |all| all.kind)
            }
            E::If(it) => ExprKind::Conditional(
                [&it.test, &it.body, &it.orelse].map(|part| self.expr(part)).into(),
            ),
            E::Call(it) => self.call(it),
            _ => {
                self.errors.push(refusals::expression(expr));
                ExprKind::None
            }
        };
        Expr { span, kind }
    }

    /// Those from 2^63 are unsigned, so that a hash's constants and masks keep their bits.
    fn integer(&mut self, literal: &ast::Int, span: Span) -> ExprKind {
        let Some(n) = literal.as_u64() else {
            let error = Diagnostic::error("this integer does not fit 64 bits").at(span);
            self.errors.push(error.help("write it as a float"));
            return ExprKind::None;
        };
        ExprKind::Number(Value::from_bits(if n >> 63 == 0 { Type::I64 } else { Type::U64 }, n))
    }

    fn call(&mut self, call: &ast::ExprCall) -> ExprKind {
        let positional = call.arguments.args.iter().map(|each| self.expr(each)).collect();
        let mut named = Vec::new();
        for keyword in &call.arguments.keywords {
            match &keyword.arg {
                Some(name) => named.push((name.to_string(), self.expr(&keyword.value))),
                None => self.errors.push(refuse(
                    "unpacking with `**`",
                    "name each argument",
                    span_of(keyword),
                )),
            }
        }
        ExprKind::Call(self.boxed(&call.func), positional, named)
    }
}

fn jumps(stmt: &Stmt) -> bool {
    match &stmt.kind {
        StmtKind::Break | StmtKind::Continue | StmtKind::Return(_) | StmtKind::Raise(_) => true,
        StmtKind::If(_, then, otherwise) => {
            [then, otherwise].iter().all(|arm| arm.last().is_some_and(jumps))
        }
        _ => false,
    }
}
