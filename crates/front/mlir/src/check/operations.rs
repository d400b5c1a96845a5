//! Sends each operation to its rules, and takes `vector.mask` off those that it wraps.

use super::{Checked, Checker, Meaning, Named, fail, listed, rules};
use crate::graph::Node;
use crate::ops::{Array, Binary, Op};
use crate::syntax::{Operation, Word};
use crate::types::{Element, Type};
use foldwork_diagnostic::Span;

/// An operation with its operands found.
pub(super) struct Site<'s, 'a> {
    pub(super) operation: &'s Operation<'a>,
    pub(super) operands: Vec<Named>,
    /// That of the `vector.mask` around it.
    pub(super) mask: Option<(Named, Span)>,
}

impl Site<'_, '_> {
    pub(super) fn span(&self) -> Span {
        self.operation.name.span
    }

    pub(super) fn fail<T>(&self, complaint: &str) -> Checked<T> {
        fail(format!("`{}` {complaint}", self.operation.name.text), self.span())
    }

    /// Holds the operation's types against those that its rule gives.
    pub(super) fn signature(&self, operands: &[Type], results: &[Type]) -> Checked<()> {
        let given: Vec<Type> = self.operands.iter().map(|operand| operand.ty.clone()).collect();
        if given != operands {
            self.fail(&format!("takes ({}) here, not ({})", listed(operands), listed(&given)))
        } else if self.operation.results != results {
            self.fail(&format!(
                "gives ({}) here, not ({})",
                listed(results),
                listed(&self.operation.results)
            ))
        } else {
            Ok(())
        }
    }

    pub(super) fn operand_type(&self, position: usize) -> Checked<&Type> {
        self.operands.get(position).map_or_else(|| self.fail("lacks an operand"), |it| Ok(&it.ty))
    }

    pub(super) fn result(&self) -> Checked<&Type> {
        self.operation.results.first().map_or_else(|| self.fail("has a result"), Ok)
    }
}

impl<'a> Checker<'a> {
    /// Gives nothing where an earlier error hides an operand.
    pub(super) fn statement(
        &mut self,
        operation: &Operation<'a>,
        names: &[(Word, u64)],
    ) -> Checked<Option<Vec<Named>>> {
        let (mask, operation) = match operation.op {
            Op::Mask => match masked(operation)? {
                Some(inner) => (Some(&operation.operands[0]), inner),
                None => return Ok(None),
            },
            _ => (None, operation),
        };
        let mask = mask.map(|(name, ty)| Some((self.operand(*name, ty)?, name.span)));
        let operands = self.operands(operation);
        let (count, named) =
            (operation.results.len(), names.iter().map(|it| it.1).fold(0, u64::saturating_add));
        if let Some((last, _)) = names.last().filter(|_| named != count as u64) {
            let count =
                if count == 1 { "one result".to_owned() } else { format!("{count} results") };
            return fail(format!("`{}` has {count}", operation.name.text), last.span);
        }
        let is_simple = !matches!(
            operation.op,
            Op::Array(_) | Op::Affine(_) | Op::Contract | Op::Scan | Op::For | Op::Print
        );
        let simple = if is_simple { Some(rules::node(operation)?) } else { None };
        let (Some(operands), false) = (operands, matches!(mask, Some(None))) else {
            return Ok(None);
        };
        self.graph.begin(names.first().map_or("unnamed", |name| name.0.text), operation.name.span);
        let site = Site { operation, operands, mask: mask.flatten() };
        let values = match (operation.op, simple) {
            (_, Some((node, ty))) => vec![self.simple(&site, node, ty)?],
            (Op::For, _) => return self.for_loop(&site),
            (Op::Array(op), _) => return self.array_operation(op, &site).map(Some),
            (Op::Affine(join), _) => vec![self.affine(&site, join)?],
            (Op::Contract, _) => vec![self.contract(&site)?],
            (Op::Scan, _) => self.scan(&site)?.to_vec(),
            _ => self.print(&site).map(|()| Vec::new())?,
        };
        let named =
            |(ty, id): (&Type, usize)| Named { ty: ty.clone(), meaning: Meaning::Value(id) };
        Ok(Some(operation.results.iter().zip(values).map(named).collect()))
    }

    fn simple(&mut self, site: &Site, mut node: Node, ty: Type) -> Checked<usize> {
        let mut operands = self.values_of(&site.operands, site.span())?;
        if let Node::Reduce(reduction) = &mut node
            && let Some(mask) = self.mask(site, &site.operands[0].ty)?
        {
            reduction.masked = true;
            operands.insert(1, mask);
        }
        let id = self.graph.push(ty, node, operands);
        if site.operation.op == Op::Poison {
            self.graph.poison.insert(id);
        }
        Ok(id)
    }

    /// The mask around the operation, which must have the shape of `shaped`.
    pub(super) fn mask(&mut self, site: &Site, shaped: &Type) -> Checked<Option<usize>> {
        let Some((mask, span)) = &site.mask else { return Ok(None) };
        let wanted = Type::vector(Element::I1, shaped.dims.clone());
        if mask.ty != wanted {
            return fail(format!("the mask here is a {wanted}, not {}", mask.ty), *span);
        }
        self.value_of(mask, *span).map(Some)
    }

    fn affine(&mut self, site: &Site, join: Option<Binary>) -> Checked<usize> {
        let [map] = &site.operation.properties.maps[..] else { return site.fail("lacks its map") };
        site.signature(
            &vec![Type::INDEX; map.operands.min(site.operands.len() + 1)],
            &[Type::INDEX],
        )?;
        let operands = self.values_of(&site.operands, site.span())?;
        let results: Vec<usize> =
            map.results.iter().map(|it| self.graph.affine(it, &operands)).collect();
        match (join, &results[..]) {
            (Some(join), [first, rest @ ..]) => {
                Ok(rest.iter().fold(*first, |a, &b| self.graph.index(join, a, b)))
            }
            (None, [only]) => Ok(*only),
            _ => fail(format!("this map has {} results", results.len()), map.span),
        }
    }

    /// Its elements, if it is a view.
    pub(super) fn value_of(&mut self, named: &Named, span: Span) -> Checked<usize> {
        match &named.meaning {
            Meaning::Value(id) if self.graph.ty(*id).dims == named.ty.dims => Ok(*id),
            _ if !named.ty.is_static() => {
                fail(format!("{} must have a static shape here", named.ty), span)
            }
            _ => {
                let view = self.graph.view(named);
                let root = self.graph.contents(view.root);
                let whole = self.graph.whole(view.root);
                if self.graph.same_windows(&view, &whole)
                    && self.graph.ty(root).dims == named.ty.dims
                {
                    return Ok(root);
                }
                Ok(self.graph.read_all(&view, &named.ty.dims))
            }
        }
    }

    pub(super) fn values_of(&mut self, operands: &[Named], span: Span) -> Checked<Vec<usize>> {
        operands.iter().map(|operand| self.value_of(operand, span)).collect()
    }
}

/// The operation within a `vector.mask`, unless an error in it has been reported.
fn masked<'s, 'a>(mask: &'s Operation<'a>) -> Checked<Option<&'s Operation<'a>>> {
    let inside = mask.region.iter().map(|statement| statement.operation.as_ref());
    let Some(inside) = inside.collect::<Option<Vec<_>>>() else { return Ok(None) };
    let inner = match inside.as_slice() {
        [only] => only,
        [first, last] if last.op == Op::Yield => {
            let yielded = last.operands.iter().map(|operand| operand.0.text);
            if !yielded.eq(mask.region[0].results.iter().map(|name| name.0.text)) {
                return fail("this must yield the masked operation's result", last.name.span);
            }
            first
        }
        _ => return fail("`vector.mask` must hold one operation", mask.name.span),
    };
    let transfers = [Array::TransferRead, Array::TransferWrite].map(Op::Array);
    if ![Op::Reduction, Op::MultiReduction, Op::Contract].contains(&inner.op)
        && !transfers.contains(&inner.op)
    {
        let name = inner.name.text;
        let message = format!(
            "`vector.mask` must hold a reduction, a contraction or a transfer, not `{name}`"
        );
        return fail(message, inner.name.span);
    }
    match mask.operands.as_slice() {
        [] => fail("`vector.mask` needs a mask", mask.name.span),
        [_, extra, ..] => fail("this masked operation has no pass-through value", extra.0.span),
        _ if mask.results != inner.results => {
            let message =
                format!("this must give ({}), as what it holds does", listed(&inner.results));
            fail(message, mask.name.span)
        }
        _ => Ok(Some(inner)),
    }
}
