//! `vector.contract` and `vector.scan`.

use super::operations::Site;
use super::{Checked, Checker, fail, rules};
use crate::graph::{Axis, Node, Reduction};
use crate::ops::Binary;
use crate::syntax::Flags;
use crate::types::{Dim, Type};

impl Checker<'_> {
    /// Both factors are spread over the accumulator's dimensions, and then the reduced ones. Their
    /// product is reduced along those.
    pub(super) fn contract(&mut self, site: &Site) -> Checked<usize> {
        let (maps, sizes) = iteration_space(site)?;
        let (properties, result) = (&site.operation.properties, site.operand_type(2)?);
        let reduced = (0..sizes.len()).filter(|n| properties.reduced[*n]);
        let order: Vec<usize> = maps[2].iter().copied().chain(reduced).collect();
        if order.len() != sizes.len() || maps[2].iter().any(|n| properties.reduced[*n]) {
            return site.fail("must keep each parallel dimension in its result, and no other");
        }
        let place = |n: &usize| order.iter().position(|it| it == n).expect("each has its place");
        let places = |axes: &[usize]| axes.iter().map(place).collect::<Vec<_>>();
        let dims: Vec<Dim> = order.iter().map(|n| sizes[*n]).collect();
        let operands = self.values_of(&site.operands, site.span())?;
        let factors = [0, 1].map(|n| {
            let wide = self.graph.convert(operands[n], result.element);
            self.graph.spread(wide, &places(&maps[n]), &dims)
        });
        let space = Type::vector(result.element, dims.clone());
        let products = self.graph.push(space, Node::Binary(Binary::Mul), factors.to_vec());
        let mask = self.mask(site, &Type::vector(result.element, sizes.clone()))?;
        let all: Vec<usize> = (0..sizes.len()).collect();
        let mask = mask.map(|mask| self.graph.spread(mask, &places(&all), &dims));
        let reduction = Reduction {
            combine: properties
                .kind
                .map_or(Ok(Binary::Add), |it| rules::combiner(it, result.element))?,
            axes: (result.rank()..dims.len()).collect(),
            flags: Flags::default(),
            masked: mask.is_some(),
        };
        let operands = [products].into_iter().chain(mask).chain([operands[2]]).collect();
        Ok(self.graph.push(result.clone(), Node::Reduce(reduction), operands))
    }

    /// The running values, and the last of them.
    pub(super) fn scan(&mut self, site: &Site) -> Checked<[usize; 2]> {
        let (properties, ty) = (&site.operation.properties, site.operand_type(0)?);
        let (Some(kind), Some(inclusive), Some((axes, span))) =
            (properties.kind, properties.inclusive, &properties.numbers)
        else {
            return site.fail("needs a kind, `inclusive` and `reduction_dim`");
        };
        let Some(axis) = axes.first().map(|it| *it as usize).filter(|it| *it < ty.rank()) else {
            return fail(format!("{ty} has no such dimension; they count from 0"), *span);
        };
        let others: Vec<usize> = (0..ty.rank()).filter(|n| *n != axis).collect();
        let last = Type::vector(ty.element, others.iter().map(|n| ty.dims[*n]).collect());
        let types = [Type::vector(ty.element, ty.dims.clone()), last.clone()];
        site.signature(&types, &types)?;
        let node = Node::Scan { combine: rules::combiner(kind, ty.element)?, axis, inclusive };
        let operands = self.values_of(&site.operands, site.span())?;
        let running = self.graph.push(ty.clone(), node, operands);
        let mut operands = [vec![running], vec![self.graph.number(0); ty.rank()]].concat();
        let length = self.graph.extent(ty.dims[axis]);
        operands[1 + axis] = self.graph.index_by(Binary::Sub, length, 1);
        let moved =
            |n| Axis { along: others.iter().position(|it| *it == n), step: 1, may_stray: false };
        Ok([
            running,
            self.graph.push(last, Node::Read((0..ty.rank()).map(moved).collect()), operands),
        ])
    }
}

/// For each operand, the iteration's dimension that each of its own is; and the size of each of those.
fn iteration_space(site: &Site) -> Checked<(Vec<Vec<usize>>, Vec<Dim>)> {
    let properties = &site.operation.properties;
    let sum = site.operand_type(2)?;
    let types = [site.operand_type(0)?.clone(), site.operand_type(1)?.clone(), sum.clone()];
    site.signature(&types, &types[2..])?;
    let is_unfit = |ty: &&Type| ty.is_array() || ty.element.is_float() != sum.element.is_float();
    if let Some(ty) = types.iter().find(is_unfit) {
        return site.fail(&format!("cannot sum {ty} into {sum}"));
    } else if properties.maps.len() != 3 {
        return site.fail("needs three `indexing_maps`");
    }
    let (mut maps, mut sizes) = (Vec::new(), vec![None; properties.reduced.len()]);
    for (map, ty) in properties.maps.iter().zip(&types) {
        let axes: Option<Vec<usize>> = map.projection().and_then(|it| it.into_iter().collect());
        let Some(axes) = axes.filter(|it| (map.operands, it.len()) == (sizes.len(), ty.rank()))
        else {
            return fail(
                format!("this must give each dimension of {ty} one of the `iterator_types`"),
                map.span,
            );
        };
        if axes.iter().zip(&ty.dims).any(|(n, dim)| *sizes[*n].get_or_insert(*dim) != *dim) {
            return fail(
                format!("by this map, {ty} does not fit the operands before it"),
                map.span,
            );
        }
        maps.push(axes);
    }
    match sizes.into_iter().collect::<Option<Vec<Dim>>>() {
        Some(sizes)
            if sizes.iter().filter(|dim| dim.scalable).count() <= crate::limits::SCALABLE_DIMS =>
        {
            Ok((maps, sizes))
        }
        Some(_) => site.fail("has too many scalable dimensions"),
        None => site.fail("has a dimension that no operand has"),
    }
}
