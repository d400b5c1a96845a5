//! What the lowering did, in words for the user.

use super::forms::sides;
use crate::lower::Context;
use crate::lower::nest::{Nest, Node};
use crate::lower::storage::{Array, Axis, Storage};
use foldwork_poly::Constraint;

pub(super) fn notes(context: &Context, nest: &Nest, storage: &Storage) -> Vec<String> {
    let mut notes = Vec::new();
    let unstored =
        |&variable: &usize| storage.arrays.iter().all(|array| array.variable != variable);
    let unstored = context.names((0..context.system.variables.len()).filter(unstored));
    if !unstored.is_empty() {
        notes.push(format!("Not stored, since each use can load or compute it: {unstored}."));
    }
    describe_order(context, nest, &nest.body, 0, &mut notes);
    for note in storage.arrays.iter().filter_map(|array| describe_array(context, array)) {
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
    notes
}

fn describe_order(
    context: &Context,
    nest: &Nest,
    body: &[Node],
    depth: usize,
    notes: &mut Vec<String>,
) {
    for node in body {
        let statements: Vec<_> =
            node.statements().into_iter().map(|n| &nest.statements[n]).collect();
        let names = context.names(statements.iter().filter_map(|statement| statement.variable()));
        match node {
            Node::Step(_) => {}
            Node::Demand(_) => notes.push(format!(
                "No loop order was found for {names}: each point runs when it is needed, in dependence \
                 order, on one thread and with every value kept."
            )),
            Node::Loop { body, .. } => {
                let time = &statements[0].times[depth];
                if time.terms().count() > 1 {
                    let front = context.display(&(time - time.constant()));
                    notes.push(format!("A wavefront sweeps {names}, in order of {front}."));
                }
                describe_order(context, nest, body, depth + 1, notes);
            }
        }
    }
}

fn describe_array(context: &Context, array: &Array) -> Option<String> {
    let axis = |Axis { form, period }: &Axis| match period {
        Some(period) => format!("the last {period} of {}", context.display(form)),
        None => format!("each {}", context.display(form)),
    };
    let axes = array.axes.iter().map(axis).reduce(|all, next| format!("{all} and {next}"))?;
    Some(format!("{} is kept in memory, for {axes}.", context.names([array.variable])))
}

/// Such as `N >= 1` or `M <= 8`.
pub(super) fn relation(context: &Context, constraint: &Constraint) -> String {
    let [greater, lesser] = sides(&constraint.form);
    let (left, sign, right) = match (constraint.is_equality, greater.as_constant()) {
        (true, _) => (greater, "=", lesser),
        (false, None) => (greater, ">=", lesser),
        (false, Some(_)) => (lesser, "<=", greater),
    };
    format!("{} {sign} {}", context.display(&left), context.display(&right))
}
