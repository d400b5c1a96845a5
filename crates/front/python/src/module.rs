//! Functions, and the outer names that they see: from a file's text, or from a running Python.

use crate::syntax::{self, Expr, ExprKind, Function, span_of};
use crate::{Failure, Kind, limits};
use foldwork_diagnostic::{Diagnostic, Source, Span};
use foldwork_ir::Value;
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, name::UnqualifiedName};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

/// What an outer name stands for in a running Python.
#[derive(Clone, Debug, PartialEq)]
pub enum Outer {
    None,
    Number(Value, Kind),
    Text(String),
    Tuple(Vec<Outer>),
    /// A place among the [`Definition`]s.
    Function(usize),
    /// A module or one of its members, by a dotted path such as `numpy.sqrt`.
    Imported(String),
    /// The members of one of the user's own modules.
    Namespace(BTreeMap<String, Outer>),
    /// Anything else, by the name of its type.
    Other(String),
}

/// A function of a running Python.
#[derive(Clone, Debug)]
pub struct Definition {
    pub file: String,
    /// The line at which `text` starts, from 1.
    pub line: usize,
    /// Its `def`, with any decorators and indentation.
    pub text: String,
    pub names: BTreeMap<String, Outer>,
    /// By parameter.
    pub defaults: BTreeMap<String, Outer>,
}

/// A function to compile, and all that it may call.
pub struct Module {
    pub(crate) functions: Vec<Defined>,
    pub(crate) entry: usize,
}

pub(crate) struct Defined {
    pub(crate) name: String,
    pub(crate) span: Span,
    pub(crate) scope: Arc<Scope>,
    /// A function that nothing calls may be any Python.
    pub(crate) syntax: Result<Function, Vec<Diagnostic>>,
    /// Those that Python has evaluated.
    pub(crate) defaults: BTreeMap<String, Outer>,
}

pub(crate) struct Scope {
    pub(crate) source: Arc<Source>,
    /// The bindings of each name, in order, each with the offset from which it holds.
    names: HashMap<String, Vec<(usize, Global)>>,
    /// The modules from which `*` is imported.
    pub(crate) starred: Vec<String>,
}

pub(crate) enum Global {
    Known(Outer),
    /// An expression, and the path through nested tuples to the part of it that the name takes.
    Assigned(Arc<Expr>, Vec<usize>),
    /// Only running the file would tell.
    Unknown(Span),
}

impl Scope {
    /// What a name is bound to when the file has run as far as `offset`.
    pub(crate) fn find(&self, name: &str, offset: usize) -> Option<&Global> {
        let bindings = self.names.get(name)?;
        bindings[..bindings.partition_point(|(from, _)| *from <= offset)]
            .last()
            .map(|(_, global)| global)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.names.keys().map(String::as_str)
    }

    fn bind(&mut self, name: &str, offset: usize, global: Global) {
        self.names.entry(name.to_owned()).or_default().push((offset, global));
    }

    fn import(&mut self, stmt: &ast::Stmt, offset: usize) {
        for (name, path) in syntax::imports(stmt) {
            match path.strip_suffix(".*") {
                Some(module) => self.starred.push(module.to_owned()),
                None => self.bind(&name, offset, Global::Known(Outer::Imported(path))),
            }
        }
    }

    fn assign(&mut self, target: &ast::Expr, value: &Arc<Expr>, path: Vec<usize>) {
        match target {
            ast::Expr::Name(name) => {
                self.bind(&name.id, value.span.end, Global::Assigned(Arc::clone(value), path))
            }
            ast::Expr::Tuple(items) if !items.iter().any(ast::Expr::is_starred_expr) => {
                for (n, item) in items.iter().enumerate() {
                    self.assign(item, value, [&path[..], &[n]].concat());
                }
            }
            other => Opaque { scope: self, offset: value.span.end }.visit_expr(other),
        }
    }

    /// Reads a statement of the file that is not a `def`.
    fn read(&mut self, stmt: &ast::Stmt) {
        let (targets, value) = match stmt {
            ast::Stmt::Assign(it) => (&it.targets[..], Some(&it.value)),
            ast::Stmt::AnnAssign(it) if it.value.is_none() => return,
            ast::Stmt::AnnAssign(it) => (std::slice::from_ref(&*it.target), it.value.as_ref()),
            ast::Stmt::If(it) if is_main_guard(it) => return,
            _ => (&[][..], None),
        };
        match value
            .and_then(|value| syntax::expression(value, self.source.text()).ok())
            .map(Arc::new)
        {
            Some(value) => {
                targets.iter().for_each(|target| self.assign(target, &value, Vec::new()))
            }
            None => Opaque { scope: self, offset: span_of(stmt).end }.visit_stmt(stmt),
        }
    }

    /// Numba's decorators and ours leave a function's meaning alone. Any other may not.
    fn check_decorator(&self, decorator: &ast::Decorator) -> Result<(), Vec<Diagnostic>> {
        let named =
            decorator.expression.as_call_expr().map_or(&decorator.expression, |call| &call.func);
        let name =
            UnqualifiedName::from_expr(named).map(|name| name.to_string()).unwrap_or_default();
        let path = match self.find(&name, usize::MAX) {
            Some(Global::Known(Outer::Imported(path))) => path,
            _ => &name,
        };
        if matches!(path.rsplit('.').next(), Some("jit" | "njit" | "register_jitable")) {
            return Ok(());
        }
        let error = Diagnostic::error("this decorator cannot be compiled").at(span_of(decorator));
        Err(vec![error.note("the file is never run, so only `jit` and `njit` are understood")])
    }
}

/// Marks every name that a statement binds as unknown, but for its imports.
struct Opaque<'a> {
    scope: &'a mut Scope,
    offset: usize,
}

impl<'a> Visitor<'a> for Opaque<'_> {
    fn visit_stmt(&mut self, stmt: &'a ast::Stmt) {
        match stmt {
            ast::Stmt::FunctionDef(ast::StmtFunctionDef { name, .. })
            | ast::Stmt::ClassDef(ast::StmtClassDef { name, .. }) => {
                self.scope.bind(name, self.offset, Global::Unknown(span_of(name)));
            }
            // What stands in for a failed import means the same.
            ast::Stmt::Try(it) if it.body.iter().all(|each| !syntax::imports(each).is_empty()) => {
                visitor::walk_stmt(self, stmt);
                self.visit_body(&it.body);
            }
            _ => visitor::walk_stmt(self, stmt),
        }
        self.scope.import(stmt, self.offset);
    }

    fn visit_expr(&mut self, expr: &'a ast::Expr) {
        match expr {
            ast::Expr::Name(name) if !name.ctx.is_load() => {
                self.scope.bind(&name.id, self.offset, Global::Unknown(span_of(name)))
            }
            _ => visitor::walk_expr(self, expr),
        }
    }
}

fn is_main_guard(branch: &ast::StmtIf) -> bool {
    let Some(test) = branch.test.as_compare_expr() else { return false };
    test.left.as_name_expr().is_some_and(|name| name.id == "__name__")
        && *test.ops == [ast::CmpOp::Eq]
        && branch.elif_else_clauses.is_empty()
}

impl Module {
    /// Reads a file, which is never run. `function` is needed only if the choice is not plain.
    pub fn read(source: &Arc<Source>, function: Option<&str>) -> Result<Module, Failure> {
        let fail = |error| Failure::new(source, vec![error]);
        let functions = limits::with_deep_stack(|| read_file(source)).map_err(fail)?;
        let entry = choose(&functions, function).map_err(fail)?;
        Module { functions, entry }.checked()
    }

    /// The first is the function to compile.
    pub fn from_definitions(definitions: Vec<Definition>) -> Result<Module, Failure> {
        let functions = limits::with_deep_stack(|| {
            definitions.into_iter().map(define).collect::<Result<_, _>>()
        })?;
        Module { functions, entry: 0 }.checked()
    }

    fn checked(self) -> Result<Module, Failure> {
        match &self.functions[self.entry].syntax {
            Ok(_) => Ok(self),
            Err(errors) => Err(Failure::new(self.source(), errors.clone())),
        }
    }

    pub fn name(&self) -> &str {
        &self.functions[self.entry].name
    }

    /// The text that holds the function to compile.
    pub fn source(&self) -> &Arc<Source> {
        &self.functions[self.entry].scope.source
    }

    pub fn parameters(&self) -> impl ExactSizeIterator<Item = &str> {
        self.syntax().parameters.iter().map(|parameter| parameter.name.as_str())
    }

    pub fn defaults_to_none(&self, name: &str) -> bool {
        let parameter = self.syntax().parameters.iter().find(|parameter| parameter.name == name);
        let default = parameter.and_then(|parameter| parameter.default.as_ref());
        default.is_some_and(|default| matches!(default.kind, ExprKind::None))
    }

    pub(crate) fn syntax(&self) -> &Function {
        self.functions[self.entry].syntax.as_ref().expect("it was checked when the module was made")
    }

    /// What each result is called: the variable that every `return` has in its place, if one does.
    pub(crate) fn result_name(&self, path: &[usize], number: usize) -> String {
        let mut returned = Vec::new();
        returns(&self.syntax().body, &mut returned);
        let mut names = returned.into_iter().filter_map(|expr| {
            let part = path.iter().try_fold(expr, |expr, &n| match &expr.kind {
                ExprKind::Tuple(items) => items.get(n),
                _ => None,
            });
            match &part?.kind {
                ExprKind::Name(name) => Some(name),
                _ => None,
            }
        });
        let first = names.next().filter(|&first| names.all(|name| name == first));
        first.cloned().unwrap_or_else(|| format!("result{number}"))
    }
}

fn returns<'a>(block: &'a [syntax::Stmt], found: &mut Vec<&'a Expr>) {
    for stmt in block {
        match &stmt.kind {
            syntax::StmtKind::Return(value) => found.push(value),
            syntax::StmtKind::If(_, then, otherwise) => {
                [then, otherwise].into_iter().for_each(|arm| returns(arm, found))
            }
            syntax::StmtKind::Loop(each) => returns(&each.body, found),
            _ => {}
        }
    }
}

fn read_file(source: &Arc<Source>) -> Result<Vec<Defined>, Diagnostic> {
    let suite = syntax::parse(source.text())?;
    let mut scope =
        Scope { source: Arc::clone(source), names: HashMap::new(), starred: Vec::new() };
    let mut found = Vec::new();
    for stmt in &suite {
        let Some(def) = stmt.as_function_def_stmt() else {
            scope.read(stmt);
            continue;
        };
        let decorated = def.decorator_list.iter().try_for_each(|each| scope.check_decorator(each));
        scope.bind(&def.name, span_of(def).end, Global::Known(Outer::Function(found.len())));
        found.push((def, decorated.and_then(|()| syntax::function(def, source.text()))));
    }
    let scope = Arc::new(scope);
    let define = |(def, syntax): (&ast::StmtFunctionDef, _)| Defined {
        name: def.name.to_string(),
        span: span_of(&def.name),
        scope: Arc::clone(&scope),
        syntax,
        defaults: BTreeMap::new(),
    };
    Ok(found.into_iter().map(define).collect())
}

/// With no name: the only function that no other calls.
fn choose(functions: &[Defined], wanted: Option<&str>) -> Result<usize, Diagnostic> {
    let called: std::collections::HashSet<&String> = functions
        .iter()
        .filter_map(|each| {
            Some(each.syntax.as_ref().ok()?.reads.iter().filter(|name| **name != each.name))
        })
        .flatten()
        .collect();
    let roots: Vec<usize> =
        (0..functions.len()).filter(|&n| !called.contains(&functions[n].name)).collect();
    let names = functions.iter().map(|each| each.name.as_str());
    let (found, message) = match wanted {
        _ if functions.is_empty() => return Err(Diagnostic::error("the file defines no function")),
        Some(wanted) => (
            names.clone().rposition(|name| name == wanted),
            format!("the file has no function `{wanted}`"),
        ),
        None => (
            roots.first().copied().filter(|_| roots.len() == 1),
            "the file has several functions".to_owned(),
        ),
    };
    found.ok_or_else(|| {
        Diagnostic::error(message)
            .help(format!("choose with --func among {}", names.collect::<Vec<_>>().join(", ")))
    })
}

/// Blank lines keep each line at its number, and an indented `def` is put under an `if`.
fn define(definition: Definition) -> Result<Defined, Failure> {
    let Definition { file, line, text, names, defaults } = definition;
    let heading = if text.starts_with([' ', '\t']) { "if 1:\n" } else { "" };
    let blank = line.saturating_sub(1 + heading.lines().count());
    let source = Arc::new(Source::new(file, &format!("{heading}{}{text}", "\n".repeat(blank))));
    let fail = |error| Failure::new(&source, vec![error]);
    let suite = syntax::parse(source.text()).map_err(fail)?;
    let first =
        suite.first().map(|stmt| stmt.as_if_stmt().and_then(|it| it.body.first()).unwrap_or(stmt));
    let def = first.and_then(ast::Stmt::as_function_def_stmt);
    let def = def.ok_or_else(|| {
        fail(Diagnostic::error("only a function that `def` makes can be compiled"))
    })?;
    let names =
        names.into_iter().map(|(name, outer)| (name, vec![(0, Global::Known(outer))])).collect();
    Ok(Defined {
        name: def.name.to_string(),
        span: span_of(&def.name),
        syntax: syntax::function(def, source.text()),
        scope: Arc::new(Scope { source, names, starred: Vec::new() }),
        defaults,
    })
}
