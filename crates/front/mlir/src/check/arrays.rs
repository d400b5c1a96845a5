//! The rules of the operations on tensors and memrefs.

use super::operations::Site;
use super::views::{Run, Transfer, View, Window};
use super::{Checked, Checker, Meaning, Named, fail};
use crate::graph::Node;
use crate::ops::Array;
use crate::types::{Dim, Element, Kind, Type};

impl Checker<'_> {
    pub(super) fn array_operation(&mut self, op: Array, site: &Site) -> Checked<Vec<Named>> {
        let view = match op {
            Array::Empty | Array::Reshape => return Ok(vec![self.new_array(op, site)?]),
            Array::Size => return Ok(vec![self.size(site)?]),
            Array::TransferRead | Array::Load => return Ok(vec![self.read(op, site)?]),
            Array::Free => return site.signature(&[array(site, 0)?.clone()], &[]).map(|()| vec![]),
            Array::TransferWrite | Array::Store => self.write(op, site)?,
            Array::Slice => {
                let whole = array(site, 0)?;
                self.slice(site, 0, site.result()?, whole)?
            }
            Array::InsertSlice => self.insert_slice(site)?,
            Array::Cast => {
                let (from, to) = (array(site, 0)?, site.result()?);
                site.signature(std::slice::from_ref(from), &[alike(site, from, to)?])?;
                self.graph.view(&site.operands[0])
            }
            Array::Copy => {
                let (from, to) = (array(site, 0)?, array(site, 1)?);
                site.signature(&[from.clone(), alike(site, from, to)?], &written(to))?;
                let [from, to] = [0, 1].map(|n| self.graph.view(&site.operands[n]));
                self.graph.copy(&from, &to)
            }
            Array::Fill => self.fill(site)?,
        };
        let named = |ty: &Type| Named { ty: ty.clone(), meaning: Meaning::View(view.clone()) };
        Ok(site.operation.results.iter().map(named).collect())
    }

    /// What has not been written reads as 0.
    fn new_array(&mut self, op: Array, site: &Site) -> Checked<Named> {
        let ty = site.result()?;
        if !ty.is_array() || !ty.is_static() {
            return site.fail(&format!("must give a tensor or a memref of static shape, not {ty}"));
        }
        let value = if op == Array::Empty {
            site.signature(&[], std::slice::from_ref(ty))?;
            self.graph.push(ty.clone(), Node::Constant(vec![0]), Vec::new())
        } else {
            let from = array(site, 0)?;
            site.signature(std::slice::from_ref(from), &[Type { dims: ty.dims.clone(), ..*from }])?;
            if from.count() != ty.count() || ty.kind != Kind::Tensor {
                return site
                    .fail(&format!("keeps the number of elements, but {from} and {ty} differ"));
            }
            let source = self.value_of(&site.operands[0], site.span())?;
            self.graph.push(ty.clone(), Node::Reshape, vec![source])
        };
        Ok(self.graph.named(ty, value))
    }

    fn size(&mut self, site: &Site) -> Checked<Named> {
        site.signature(&[array(site, 0)?.clone(), Type::INDEX], &[Type::INDEX])?;
        let (view, axis) =
            (self.graph.view(&site.operands[0]), self.value_of(&site.operands[1], site.span())?);
        match self.graph.as_number(axis).and_then(|axis| view.kept().nth(axis.try_into().ok()?)) {
            Some(window) => Ok(self.graph.named(&Type::INDEX, window.size)),
            None => site.fail("needs a constant that is one of the array's dimensions"),
        }
    }

    fn read(&mut self, op: Array, site: &Site) -> Checked<Named> {
        let (source, ty) = (array(site, 0)?, site.result()?);
        let mut types = [vec![source.clone()], vec![Type::INDEX; source.rank()]].concat();
        types.extend((op == Array::TransferRead).then(|| Type::scalar(source.element)));
        let (axes, mask) = self.transfer(site, source, ty, types, std::slice::from_ref(ty))?;
        let operands = self.values_of(&site.operands[1..], site.span())?;
        let (indices, rest) = operands.split_at(source.rank());
        let padding = rest
            .first()
            .copied()
            .filter(|it| op == Array::TransferRead && !self.graph.poison.contains(it));
        let view = self.graph.view(&site.operands[0]);
        let value =
            self.graph.read(&view, &Transfer { indices, dims: &ty.dims, axes, mask }, padding);
        Ok(self.graph.named(ty, value))
    }

    fn write(&mut self, op: Array, site: &Site) -> Checked<View> {
        let (ty, target) = (site.operand_type(0)?, array(site, 1)?);
        let types = [vec![ty.clone(), target.clone()], vec![Type::INDEX; target.rank()]].concat();
        let (axes, mask) = self.transfer(site, target, ty, types, &written(target))?;
        if axes.iter().any(|axis| axis.0.is_none())
            || (op == Array::Store && target.kind != Kind::Memref)
        {
            return site.fail(&format!("cannot write {ty} to {target} in this way"));
        }
        let vector = self.value_of(&site.operands[0], site.span())?;
        let indices = &self.values_of(&site.operands[2..2 + target.rank()], site.span())?;
        let view = self.graph.view(&site.operands[1]);
        Ok(self.graph.write(&view, &Transfer { indices, dims: &ty.dims, axes, mask }, vector))
    }

    /// Checks a read or a write whose operands, but for a mask, are of `types`. Gives its
    /// [`Transfer::axes`] and its mask.
    fn transfer(
        &mut self,
        site: &Site,
        array: &Type,
        vector: &Type,
        mut types: Vec<Type>,
        results: &[Type],
    ) -> Checked<(Vec<Run>, Option<usize>)> {
        let axes = permutation(site, array, vector)?;
        // A mask has the dimensions that move, in the array's order.
        let mut moving: Vec<usize> = (0..axes.len()).filter(|n| axes[*n].is_some()).collect();
        moving.sort_by_key(|n| axes[*n]);
        let mask_type = Type::vector(Element::I1, moving.iter().map(|n| vector.dims[*n]).collect());
        let own = site.operands.get(types.len()).filter(|_| site.mask.is_none());
        types.extend(own.map(|_| mask_type.clone()));
        site.signature(&types, results)?;
        let mask = match own {
            Some(mask) => Some(self.value_of(mask, site.span())?),
            None => self.mask(site, &mask_type)?,
        };
        let promised =
            site.operation.properties.in_bounds.iter().copied().chain(std::iter::repeat(false));
        Ok((
            axes.into_iter().zip(promised).collect(),
            mask.map(|it| self.graph.spread(it, &moving, &vector.dims)),
        ))
    }

    /// The part, of type `part`, of the operand at `position`. The operands after that are indices.
    fn slice(&mut self, site: &Site, position: usize, part: &Type, whole: &Type) -> Checked<View> {
        let window = &site.operation.properties.window;
        if window.iter().any(|entries| entries.len() != whole.rank()) {
            return site.fail(&format!(
                "needs an offset, a size and a stride for each dimension of {whole}"
            ));
        } else if window[2].iter().any(|stride| !matches!(stride, Some(1..0x1_0000_0000))) {
            return site.fail("needs strides that are constants above 0");
        }
        let indices = vec![Type::INDEX; window.iter().flatten().filter(|it| it.is_none()).count()];
        let part = Type { dims: part.dims.clone(), ..*whole };
        let (leading, result) =
            if position == 0 { (vec![], &part) } else { (vec![part.clone()], whole) };
        site.signature(
            &[leading, vec![whole.clone()], indices].concat(),
            std::slice::from_ref(result),
        )?;
        let mut given = self.values_of(&site.operands[position + 1..], site.span())?.into_iter();
        let mut index = |entry: &Option<u64>| match entry {
            Some(n) => self.graph.number(*n as i64),
            None => given.next().expect("they were counted"),
        };
        let [starts, sizes] = [0, 1].map(|n| window[n].iter().map(&mut index).collect::<Vec<_>>());
        let (mut dims, mut cuts) = (part.dims.iter().peekable(), Vec::new());
        for (n, size) in window[1].iter().enumerate() {
            let kept = dims.next_if_eq(&&size.map_or(Dim::DYNAMIC, Dim::fixed)).is_some();
            let step = window[2][n].unwrap_or(1) as i64;
            cuts.extend((kept || *size == Some(1)).then_some(Window {
                start: starts[n],
                size: sizes[n],
                step,
                kept,
            }));
        }
        if cuts.len() != whole.rank() || dims.next().is_some() {
            return site.fail(&format!("has sizes that are not those of {part}"));
        }
        let view = self.graph.view(&site.operands[position]);
        Ok(self.graph.slice(&view, &cuts))
    }

    fn insert_slice(&mut self, site: &Site) -> Checked<View> {
        let place = self.slice(site, 1, array(site, 0)?, array(site, 1)?)?;
        let [part, whole] = [0, 1].map(|n| self.graph.view(&site.operands[n]));
        Ok(View { root: self.graph.copy(&part, &place).root, ..whole })
    }

    fn fill(&mut self, site: &Site) -> Checked<View> {
        let target = array(site, 1)?;
        site.signature(&[Type::scalar(target.element), target.clone()], &written(target))?;
        let (number, view) =
            (self.value_of(&site.operands[0], site.span())?, self.graph.view(&site.operands[1]));
        let ty = Type::vector(target.element, self.graph.cover(&view));
        let filling = self.graph.push(ty, Node::Broadcast, vec![number]);
        Ok(self.graph.write_all(&view, filling))
    }
}

fn array<'s>(site: &'s Site, position: usize) -> Checked<&'s Type> {
    match site.operand_type(position)? {
        ty if ty.is_array() => Ok(ty),
        ty => site.fail(&format!("needs a tensor or a memref, not {ty}")),
    }
}

/// `to`, if it may be `from` with some sizes known or forgotten.
fn alike(site: &Site, from: &Type, to: &Type) -> Checked<Type> {
    let agree = |(a, b): (&Dim, &Dim)| a == b || *a == Dim::DYNAMIC || *b == Dim::DYNAMIC;
    let same = (from.kind, from.element, from.rank()) == (to.kind, to.element, to.rank());
    if same && from.dims.iter().zip(&to.dims).all(agree) {
        return Ok(to.clone());
    }
    site.fail(&format!("cannot make {to} of {from}"))
}

/// The results of a write.
fn written(array: &Type) -> Vec<Type> {
    if array.kind == Kind::Tensor { vec![array.clone()] } else { Vec::new() }
}

/// For each of the vector's dimensions, the array's that it runs along: by default, its last ones.
fn permutation(site: &Site, array: &Type, vector: &Type) -> Checked<Vec<Option<usize>>> {
    if vector.element != array.element || vector.is_array() {
        return site.fail(&format!("cannot move {vector} to or from {array}"));
    }
    let Some(map) = site.operation.properties.maps.first() else {
        return match array.rank().checked_sub(vector.rank()) {
            Some(first) => Ok((first..array.rank()).map(Some).collect()),
            None => site.fail(&format!(
                "needs a `permutation_map`, since {vector} has more dimensions than {array}"
            )),
        };
    };
    match map
        .projection()
        .filter(|axes| (map.operands, axes.len()) == (array.rank(), vector.rank()))
    {
        Some(axes) => Ok(axes),
        None => fail(
            format!("this must give each dimension of {vector} another one of {array}, or 0"),
            map.span,
        ),
    }
}
