//! Chooses the function, resolves its names, and builds its graph.

mod arrays;
mod build;
mod constant;
mod contract;
mod loops;
mod operations;
mod rules;
mod views;

use crate::graph::{Graph, Node, Output};
use crate::limits;
use crate::ops::Op;
use crate::syntax::{File, Function, Operation, Statement, Word};
use crate::types::{Kind, Type};
use build::Builder;
use foldwork_diagnostic::{Diagnostic, Span};
use std::collections::{HashMap, HashSet};
use views::{Root, View};

type Checked<T> = Result<T, Box<Diagnostic>>;

fn fail<T>(message: impl Into<String>, span: Span) -> Checked<T> {
    Err(Box::new(Diagnostic::error(message).at(span)))
}

/// Operations outside a function form one that is called `stem`.
pub(crate) fn check(
    file: File,
    wanted: Option<&str>,
    stem: &str,
) -> Result<Graph, Vec<Diagnostic>> {
    let File { functions, loose, errors } = file;
    let mut checker = Checker { errors, ..Checker::default() };
    let mut name = stem;
    if functions.is_empty() && !loose.is_empty() && wanted.is_none_or(|wanted| wanted == stem) {
        checker.fragment(&loose);
    } else {
        if let Some(stray) = loose.iter().find_map(|statement| statement.operation.as_ref())
            && !functions.is_empty()
        {
            checker.report(fail("this operation is outside the functions", stray.name.span));
        }
        match choose(functions, wanted) {
            Ok(mut function) => {
                name = function.name.text;
                checker.errors.append(&mut function.errors);
                checker.function(&function);
            }
            Err(error) if checker.errors.is_empty() => checker.errors.push(*error),
            Err(_) => {}
        }
    }
    if !checker.errors.is_empty() {
        return Err(checker.errors);
    }
    Ok(Graph { name: name.to_owned(), values: checker.graph.values, outputs: checker.outputs })
}

fn choose<'a>(mut functions: Vec<Function<'a>>, wanted: Option<&str>) -> Checked<Function<'a>> {
    functions.retain(|function| !function.body.is_empty());
    let names: Vec<&str> = functions.iter().map(|function| function.name.text).take(20).collect();
    let error = |message: String| {
        let help = match names.as_slice() {
            [] => "write a `func.func`, or just its operations".to_owned(),
            names => format!("choose with --func: {}", names.join(", ")),
        };
        Err(Box::new(Diagnostic::error(message).help(help)))
    };
    let wanted = wanted.map(|name| name.trim_start_matches('@'));
    let any_public = functions.iter().any(|function| !function.private);
    functions.retain(|function| match wanted {
        Some(name) => function.name.text == name,
        None => !(function.private && any_public),
    });
    match (functions.as_slice(), wanted) {
        ([_], _) => Ok(functions.remove(0)),
        ([], Some(name)) => error(format!("the file defines no function `@{name}`")),
        ([], None) => error("the file holds no operations".to_owned()),
        ([first, second, ..], _) if first.name.text == second.name.text => {
            Err(defined_twice('@', second.name, first.name.span))
        }
        (several, _) => error(format!("the file defines {} functions", several.len())),
    }
}

fn defined_twice(sigil: char, name: Word, first: Span) -> Box<Diagnostic> {
    let error = Diagnostic::error(format!("`{sigil}{}` is defined twice", name.text));
    Box::new(error.at(name.span).label(first, "first here"))
}

/// What a name stands for.
#[derive(Clone)]
struct Named {
    ty: Type,
    meaning: Meaning,
}

#[derive(Clone)]
enum Meaning {
    Value(usize),
    /// Any memref, or a slice of a tensor.
    View(View),
}

#[derive(Default)]
struct Checker<'a> {
    graph: Builder,
    outputs: Vec<Output>,
    /// Where each name first appears, and its values unless an error hides them.
    names: HashMap<&'a str, (Span, Option<Vec<Named>>)>,
    /// The names in scope, the oldest first.
    defined: Vec<&'a str>,
    /// Each memref argument's cell, and the input that it starts as.
    memrefs: Vec<(usize, usize)>,
    /// The counter of each open loop, and its number of iterations.
    loops: Vec<(usize, usize)>,
    operations: usize,
    /// Whether an undefined name is a new input.
    open: bool,
    errors: Vec<Diagnostic>,
}

impl<'a> Checker<'a> {
    fn function(&mut self, function: &Function<'a>) {
        for (name, ty) in &function.arguments {
            if name.text.is_empty() {
                let complaint = "each argument needs a name, as in `%x: f32`";
                return self.report(fail(complaint, function.name.span));
            }
            let input = ty.as_ref().and_then(|ty| self.input(*name, ty));
            self.define(*name, input.map(|input| vec![input]));
        }
        let Some((returned, results)) = self.body(&function.body, Op::Return) else {
            if function.body.iter().all(|statement| statement.operation.is_some()) {
                self.report(fail("this function does not end in `return`", function.name.span));
            }
            return;
        };
        let declared: Vec<&Type> = function.results.iter().flatten().collect();
        let given: Vec<&Type> = returned.operands.iter().map(|operand| &operand.1).collect();
        if declared.len() == function.results.len() && declared != given {
            let error = Diagnostic::error(format!("this returns ({})", listed(&given)))
                .at(returned.name.span)
                .label(function.name.span, format!("declared to return ({})", listed(&declared)));
            return self.report(Err(Box::new(error)));
        }
        self.finish(results.unwrap_or_default(), returned.name.span);
    }

    /// Undefined values are the inputs. Without a `return`, unused values are the results.
    fn fragment(&mut self, statements: &[Statement<'a>]) {
        self.open = true;
        if let Some((returned, results)) = self.body(statements, Op::Return) {
            return self.finish(results.unwrap_or_default(), returned.name.span);
        }
        let mut used = HashSet::new();
        note_operands(statements, &mut used);
        let unused = self.defined.iter().filter(|name| !used.contains(*name));
        let mut results: Vec<Named> =
            unused.flat_map(|name| self.names[name].1.clone()).flatten().collect();
        let is_computed = |named: &Named| match named.meaning {
            Meaning::Value(id) => !matches!(self.graph.values[id].node, Node::Constant(_)),
            Meaning::View(_) => true,
        };
        if results.iter().any(is_computed) {
            results.retain(is_computed);
        }
        let last = statements.iter().rev().find_map(|statement| statement.operation.as_ref());
        self.finish(results, last.map(|operation| operation.name.span).unwrap_or_default());
    }

    /// The outputs are what is returned, the memref arguments that have been written, and the prints.
    fn finish(&mut self, results: Vec<Named>, span: Span) {
        let mut outputs = Vec::new();
        for (n, result) in results.iter().enumerate() {
            match self.value_of(result, span) {
                Ok(value) => outputs.push(Output { name: format!("result{n}"), value }),
                Err(error) => self.report(Err(error)),
            }
        }
        for &(cell, input) in &self.memrefs {
            let value = self.graph.cells[cell];
            if value != input && outputs.iter().all(|output| output.value != value) {
                outputs.push(Output { name: self.graph.values[input].name.clone(), value });
            }
        }
        self.outputs.splice(..0, outputs);
        if self.outputs.is_empty() && self.errors.is_empty() {
            self.report(fail("this returns nothing, and writes and prints nothing", span));
        }
    }

    /// Gives the operation that ends the block, if there is one, with its operands.
    fn body<'s>(
        &mut self,
        statements: &'s [Statement<'a>],
        terminator: Op,
    ) -> Option<(&'s Operation<'a>, Option<Vec<Named>>)> {
        let mut last: Option<(&Operation, _)> = None;
        for Statement { results, operation } in statements {
            self.operations += 1;
            let outcome = match (operation, &last) {
                (Some(operation), _) if self.operations == limits::OPERATIONS + 1 => {
                    let most = limits::OPERATIONS;
                    fail(format!("a function is limited to {most} operations"), operation.name.span)
                }
                _ if self.operations > limits::OPERATIONS => Ok(None),
                (Some(operation), Some((end, _))) => fail(
                    format!("this operation comes after `{}`", end.name.text),
                    operation.name.span,
                ),
                (Some(operation), None) if operation.op == terminator => {
                    last = Some((operation, self.operands(operation)));
                    Ok(None)
                }
                (Some(operation), None) => self.statement(operation, results),
                (None, _) => Ok(None),
            };
            let mut values = outcome.as_ref().ok().cloned().flatten().map(Vec::into_iter);
            self.report(outcome.map(|_| ()));
            for &(name, count) in results {
                self.define(name, values.as_mut().map(|it| it.take(count as usize).collect()));
            }
        }
        last
    }

    fn operands(&mut self, operation: &Operation<'a>) -> Option<Vec<Named>> {
        let each = operation.operands.iter().map(|(name, ty)| self.operand(*name, ty));
        each.collect::<Vec<_>>().into_iter().collect()
    }

    fn operand(&mut self, name: Word<'a>, ty: &Type) -> Option<Named> {
        let (stem, number) = name.text.split_once('#').unwrap_or((name.text, "0"));
        let Some((first, values)) = self.names.get(stem) else {
            let is_input = self.open && self.loops.is_empty() && ty.kind != Kind::Unstated;
            if !is_input {
                self.report(fail(format!("`%{stem}` is not defined before this"), name.span));
            }
            let name = Word { text: stem, ..name };
            let input = if is_input { self.input(name, ty) } else { None };
            self.define(name, input.clone().map(|input| vec![input]));
            return input;
        };
        let values = values.as_ref()?;
        let error = match number.parse().ok().and_then(|n: usize| values.get(n)) {
            Some(named) if named.ty == *ty || ty.kind == Kind::Unstated => {
                return Some(named.clone());
            }
            Some(named) => Diagnostic::error(format!("`%{}` is used as {ty}", name.text))
                .at(name.span)
                .label(*first, format!("but it is {}", named.ty)),
            None => Diagnostic::error(format!("`%{stem}` has no result {number}")).at(name.span),
        };
        self.report(Err(Box::new(error)));
        None
    }

    fn input(&mut self, name: Word, ty: &Type) -> Option<Named> {
        if !ty.is_static() {
            let error =
                Diagnostic::error(format!("the argument `%{}` has a dynamic shape", name.text));
            self.report(Err(Box::new(
                error.at(name.span).help("write its sizes in place of each `?`"),
            )));
            return None;
        }
        self.graph.begin(name.text, name.span);
        let input = self.graph.push(ty.clone(), Node::Input, Vec::new());
        let named = self.graph.named(ty, input);
        if let Meaning::View(View { root: Root::Cell(cell), .. }) = named.meaning {
            self.memrefs.push((cell, input));
        }
        Some(named)
    }

    fn define(&mut self, name: Word<'a>, values: Option<Vec<Named>>) {
        self.defined.push(name.text);
        if let Some((first, Some(_))) = self.names.insert(name.text, (name.span, values)) {
            self.report(Err(defined_twice('%', name, first)));
            self.defined.pop();
        }
    }

    fn report(&mut self, outcome: Checked<()>) {
        self.errors.extend(outcome.err().map(|error| *error));
    }
}

fn note_operands<'a>(statements: &[Statement<'a>], used: &mut HashSet<&'a str>) {
    for operation in statements.iter().flat_map(|statement| &statement.operation) {
        used.extend(operation.operands.iter().flat_map(|(name, _)| name.text.split('#').next()));
        note_operands(&operation.region, used);
    }
}

fn listed(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}
