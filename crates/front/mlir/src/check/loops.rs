//! `scf.for`, and `vector.print`, whose output grows by a dimension for each loop around it.

use super::operations::Site;
use super::views::{Root, View};
use super::{Checked, Checker, Meaning, Named, fail, listed};
use crate::graph::{Node, Output};
use crate::limits;
use crate::ops::{Binary, Op};
use crate::types::{Dim, Element, Kind, Type};
use std::collections::HashMap;

impl<'a> Checker<'a> {
    pub(super) fn for_loop(&mut self, site: &Site<'_, 'a>) -> Checked<Option<Vec<Named>>> {
        let (operation, counter_type) = (site.operation, site.operand_type(0)?);
        site.signature(
            &[vec![counter_type.clone(); 3], operation.results.clone()].concat(),
            &operation.results,
        )?;
        if counter_type.kind != Kind::Scalar || counter_type.element.is_float() {
            return site.fail(&format!("counts in integers, not {counter_type}"));
        } else if operation.arguments.len() != 1 + operation.results.len() {
            return site.fail("needs an argument for its counter, and one for each result");
        }
        let bounds = self.values_of(&site.operands[..3], site.span())?;
        let [from, to, step] = [0, 1, 2].map(|n| self.graph.convert(bounds[n], Element::Index));
        if self.graph.bounds(step).is_some_and(|(_, most)| most <= 0) {
            return site.fail("needs a step above 0");
        }
        let span = self.graph.index(Binary::Sub, to, from);
        let count = self.graph.divide_up(span, step);

        // Every memref is carried, until the body has shown which ones it writes.
        let (firsts, cells) = (&site.operands[3..], self.graph.cells.len());
        let seeds: Vec<usize> =
            firsts.iter().map(|it| self.held(it)).chain(self.graph.cells.clone()).collect();
        let carry = |&seed| self.graph.push(self.graph.ty(seed).clone(), Node::Carried, vec![seed]);
        let carried: Vec<usize> = seeds.iter().map(carry).collect();
        self.graph.cells = carried[firsts.len()..].to_vec();
        let counter = self.graph.push(Type::INDEX, Node::Loop { end: 0 }, vec![count]);

        let travelled = self.graph.index(Binary::Mul, counter, step);
        let position = self.graph.index(Binary::Add, from, travelled);
        let position = self.graph.convert(position, counter_type.element);
        let mut arguments = vec![self.graph.named(counter_type, position)];
        arguments.extend(firsts.iter().zip(&carried).map(|(first, &id)| holding(first, id, true)));
        self.loops.push((counter, count));
        let nexts = self.loop_body(site, &arguments, &carried);
        self.loops.pop();
        let is_sound = matches!(nexts, Ok(Some(_)));
        let mut all =
            nexts.as_ref().ok().cloned().flatten().unwrap_or(carried[..firsts.len()].to_vec());
        all.extend(&self.graph.cells[..cells]);

        let finals = self.close_loop(counter, &carried, &all);
        self.graph.cells = finals[firsts.len()..].to_vec();
        nexts?;
        Ok(is_sound.then(|| {
            firsts.iter().zip(finals).map(|(first, id)| holding(first, id, false)).collect()
        }))
    }

    /// The value that a loop carries for it: the whole array, if it is a view.
    fn held(&self, named: &Named) -> usize {
        match &named.meaning {
            Meaning::Value(id) => *id,
            Meaning::View(view) => self.graph.contents(view.root),
        }
    }

    /// The next value for each argument but the counter, unless an error hides one.
    fn loop_body(
        &mut self,
        site: &Site<'_, 'a>,
        arguments: &[Named],
        carried: &[usize],
    ) -> Checked<Option<Vec<usize>>> {
        let (operation, outer) = (site.operation, self.defined.len());
        for (name, argument) in operation.arguments.iter().zip(arguments) {
            self.define(*name, Some(vec![argument.clone()]));
        }
        let last = self.body(&operation.region, Op::Yield);
        self.defined.drain(outer..).for_each(|name| _ = self.names.remove(name));
        let (yielded, span) = match last {
            Some((last, Some(yielded))) => (yielded, last.name.span),
            None if operation.region.iter().all(|it| it.operation.is_some()) => {
                (Vec::new(), site.span())
            }
            _ => return Ok(None),
        };
        let types: Vec<Type> = yielded.iter().map(|it| it.ty.clone()).collect();
        if types != operation.results {
            let message = format!(
                "the loop must yield ({}), not ({})",
                listed(&operation.results),
                listed(&types)
            );
            return fail(message, span);
        }
        let mut nexts = Vec::new();
        for ((argument, next), &own) in arguments[1..].iter().zip(&yielded).zip(carried) {
            let Meaning::View(place) = &argument.meaning else {
                nexts.push(self.value_of(next, span)?);
                continue;
            };
            let next = self.graph.view(next);
            if argument.ty.kind != Kind::Memref {
                let written = self.graph.copy(&next, place);
                nexts.push(self.graph.contents(written.root));
            } else if next.root == place.root && self.graph.same_windows(&next, place) {
                nexts.push(own);
            } else {
                return fail("a loop must yield each memref that it was given, and no other", span);
            }
        }
        Ok(Some(nexts))
    }

    /// Gives each carried value as it is after the loop. One that never changes gives way to its seed.
    fn close_loop(&mut self, counter: usize, carried: &[usize], nexts: &[usize]) -> Vec<usize> {
        let graph = &mut self.graph;
        let pairs = || carried.iter().copied().zip(nexts.iter().copied());
        let seed = |(id, _): (usize, usize)| (id, graph.values[id].operands[0]);
        let unchanged: HashMap<usize, usize> =
            pairs().filter(|(id, next)| id == next).map(seed).collect();
        // All are read before any is assigned.
        let copy = |(id, next)| (id, graph.push(graph.ty(id).clone(), Node::Reshape, vec![next]));
        let copies: Vec<(usize, usize)> =
            pairs().filter(|(id, next)| id != next).map(copy).collect();
        for (id, copy) in copies {
            graph.push(graph.ty(id).clone(), Node::Assign(id), vec![copy]);
        }
        for operand in graph.values[counter..].iter_mut().flat_map(|value| &mut value.operands) {
            *operand = unchanged.get(operand).copied().unwrap_or(*operand);
        }
        let end = graph.push(Type::INDEX, Node::End, Vec::new());
        graph.values[counter].node = Node::Loop { end };
        graph.forget_from(counter);
        let last = |&id: &usize| match unchanged.get(&id) {
            Some(&seed) => seed,
            None => graph.push(graph.ty(id).clone(), Node::Final(id), Vec::new()),
        };
        carried.iter().map(last).collect()
    }

    /// Text and punctuation are passed over.
    pub(super) fn print(&mut self, site: &Site) -> Checked<()> {
        let Some(printed) = site.operands.first() else { return Ok(()) };
        site.signature(std::slice::from_ref(&printed.ty), &[])?;
        let count = |&(_, count): &(usize, usize)| {
            Some(Dim::fixed(self.graph.as_number(count)?.try_into().ok()?))
        };
        let Some(mut dims) = self.loops.iter().map(count).collect::<Option<Vec<Dim>>>() else {
            return site.fail("needs the loops around it to have constant bounds");
        };
        dims.extend(&printed.ty.dims);
        let ty = Type::vector(printed.ty.element, dims);
        if ty.count() > limits::ELEMENTS {
            return site.fail(&format!("is limited to {} elements in all", limits::ELEMENTS));
        }
        let mut operands = vec![self.value_of(printed, site.span())?];
        operands.extend(self.loops.iter().map(|(counter, _)| counter));
        let value = self.graph.push(ty, Node::Print, operands);
        self.outputs.push(Output { name: format!("print{}", self.outputs.len()), value });
        Ok(())
    }
}

/// `first`, with `value` in the place of what the loop was given. A memref stays as it is.
fn holding(first: &Named, value: usize, is_inside: bool) -> Named {
    let meaning = match &first.meaning {
        Meaning::Value(_) => Meaning::Value(value),
        Meaning::View(view) if first.ty.kind == Kind::Memref => Meaning::View(view.clone()),
        Meaning::View(view) => {
            let root = Root::Tensor(value);
            let origin = if is_inside { root } else { view.origin };
            Meaning::View(View { root, origin, windows: view.windows.clone() })
        }
    };
    Named { ty: first.ty.clone(), meaning }
}
