//! Chooses the function, resolves its names, and builds its graph.

mod constant;
mod rules;

use crate::graph::{Graph, Node, Value};
use crate::limits;
use crate::ops::Op;
use crate::syntax::{File, Function, Operation, Statement, Word};
use crate::types::{Element, Type};
use foldwork_diagnostic::{Diagnostic, Span};
use std::collections::{HashMap, HashSet};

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
    Ok(Graph { name: name.to_owned(), values: checker.values, results: checker.results })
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

#[derive(Default)]
struct Checker<'a> {
    values: Vec<Value>,
    results: Vec<usize>,
    /// Where each name first appears, and its value unless an error hides that.
    names: HashMap<&'a str, (Span, Option<usize>)>,
    /// Whether an undefined name is a new input.
    open: bool,
    errors: Vec<Diagnostic>,
}

impl<'a> Checker<'a> {
    fn function(&mut self, function: &Function<'a>) {
        for (name, ty) in &function.arguments {
            if name.text.is_empty() {
                self.report(fail(
                    "each argument needs a name, as in `%x: f32`",
                    function.name.span,
                ));
                return;
            }
            let value = ty.as_ref().map(|ty| self.input(*name, ty));
            self.define(*name, value);
        }
        let Some(returned) = self.body(&function.body) else {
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
            self.report(Err(Box::new(error)));
        } else if given.is_empty() {
            self.report(fail("this function returns nothing to compute", returned.name.span));
        }
    }

    /// Undefined values are the inputs. Without a `return`, unused values are the results.
    fn fragment(&mut self, statements: &[Statement<'a>]) {
        self.open = true;
        if let Some(returned) = self.body(statements) {
            if returned.operands.is_empty() {
                self.report(fail("this returns nothing to compute", returned.name.span));
            }
            return;
        }
        let used: HashSet<usize> = self.values.iter().flat_map(|v| v.operands.clone()).collect();
        self.results = (0..self.values.len()).filter(|id| !used.contains(id)).collect();
        let computed = |id: &usize| !matches!(self.values[*id].node, Node::Constant(_));
        if self.results.iter().any(computed) {
            self.results.retain(computed);
        }
    }

    /// Gives the `return`, if there is one.
    fn body<'s>(&mut self, statements: &'s [Statement<'a>]) -> Option<&'s Operation<'a>> {
        if let Some(over) =
            statements.iter().skip(limits::OPERATIONS).find_map(|s| s.operation.as_ref())
        {
            let message = format!("a function is limited to {} operations", limits::OPERATIONS);
            self.report(fail(message, over.name.span));
        }
        let mut returned = None;
        for Statement { results, operation } in statements {
            let outcome = match operation {
                Some(operation) if returned.is_some() => {
                    fail("this operation comes after `return`", operation.name.span)
                }
                Some(operation) if operation.op == Op::Return => {
                    self.results = self.operands(operation).unwrap_or_default();
                    returned = Some(operation);
                    Ok(None)
                }
                Some(operation) => self.value(operation, results),
                None => Ok(None),
            };
            let value = outcome.as_ref().ok().copied().flatten();
            self.report(outcome.map(|_| ()));
            results.iter().for_each(|name| self.define(*name, value));
        }
        returned
    }

    /// Gives nothing where an earlier error hides an operand.
    fn value(&mut self, operation: &Operation<'a>, names: &[Word]) -> Checked<Option<usize>> {
        let (mask, operation) = match operation.op {
            Op::Mask => match masked_reduction(operation)? {
                Some(reduction) => (Some(&operation.operands[0]), reduction),
                None => return Ok(None),
            },
            _ => (None, operation),
        };
        let mask = mask.map(|(name, ty)| self.operand(*name, ty));
        let operands = self.operands(operation);
        let (mut node, ty) = rules::node(operation)?;
        if let [_, extra, ..] = names {
            return fail(format!("`{}` has one result", operation.name.text), extra.span);
        }
        let Some(mut operands) = operands else { return Ok(None) };
        if let (Node::Reduce(reduction), Some(mask)) = (&mut node, mask) {
            let Some(mask) = mask else { return Ok(None) };
            reduction.masked = true;
            operands.insert(1, mask);
        }
        let name = names.first().map_or("unnamed", |name| name.text).to_owned();
        self.values.push(Value { name, span: operation.name.span, ty, node, operands });
        Ok(Some(self.values.len() - 1))
    }

    fn operands(&mut self, operation: &Operation<'a>) -> Option<Vec<usize>> {
        let each = operation.operands.iter().map(|(name, ty)| self.operand(*name, ty));
        each.collect::<Vec<_>>().into_iter().collect()
    }

    fn operand(&mut self, name: Word<'a>, ty: &Type) -> Option<usize> {
        let Some(&(first, value)) = self.names.get(name.text) else {
            let value = self.open.then(|| self.input(name, ty));
            if value.is_none() {
                self.report(fail(
                    format!("`%{}` is not defined before this", name.text),
                    name.span,
                ));
            }
            self.define(name, value);
            return value;
        };
        let actual = &self.values[value?].ty;
        if actual != ty {
            let error = Diagnostic::error(format!("`%{}` is used as {ty}", name.text))
                .at(name.span)
                .label(first, format!("but it is {actual}"));
            self.report(Err(Box::new(error)));
            return None;
        }
        value
    }

    fn input(&mut self, name: Word, ty: &Type) -> usize {
        let (name, span) = (name.text.to_owned(), name.span);
        self.values.push(Value {
            name,
            span,
            ty: ty.clone(),
            node: Node::Input,
            operands: Vec::new(),
        });
        self.values.len() - 1
    }

    fn define(&mut self, name: Word<'a>, value: Option<usize>) {
        if let Some((first, Some(_))) = self.names.insert(name.text, (name.span, value)) {
            self.report(Err(defined_twice('%', name, first)));
        }
    }

    fn report(&mut self, outcome: Checked<()>) {
        self.errors.extend(outcome.err().map(|error| *error));
    }
}

/// The reduction within a `vector.mask`, unless an error in it has been reported.
fn masked_reduction<'s, 'a>(mask: &'s Operation<'a>) -> Checked<Option<&'s Operation<'a>>> {
    let inside = mask.region.iter().map(|statement| statement.operation.as_ref());
    let Some(inside) = inside.collect::<Option<Vec<_>>>() else { return Ok(None) };
    let reduction = match inside.as_slice() {
        [only] => only,
        [first, last] if last.op == Op::Yield => {
            let yielded = last.operands.iter().map(|operand| operand.0.text);
            if !yielded.eq(mask.region[0].results.iter().map(|name| name.text)) {
                return fail("this must yield the masked operation's result", last.name.span);
            }
            first
        }
        _ => return fail("`vector.mask` must hold one reduction", mask.name.span),
    };
    if !matches!(reduction.op, Op::Reduction | Op::MultiReduction) {
        let message = format!("`vector.mask` must hold a reduction, not `{}`", reduction.name.text);
        return fail(message, reduction.name.span);
    }
    let (name, ty) = match mask.operands.as_slice() {
        [only] => only,
        [_, extra, ..] => {
            return fail("a masked reduction has no pass-through value", extra.0.span);
        }
        [] => return fail("`vector.mask` needs a mask", mask.name.span),
    };
    if let Some((_, source)) = reduction.operands.first()
        && *ty != source.with_element(Element::I1)
    {
        let wanted = source.with_element(Element::I1);
        return fail(format!("the mask of a {source} is a {wanted}, not {ty}"), name.span);
    }
    if mask.results != reduction.results {
        let message =
            format!("this must give ({}), as its reduction does", listed(&reduction.results));
        return fail(message, mask.name.span);
    }
    Ok(Some(reduction))
}

fn listed(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}
