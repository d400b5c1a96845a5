//! Windows on tensors and memrefs. A slice moves no data: what reads or writes through it goes
//! straight to the whole array.

use super::build::Builder;
use super::{Meaning, Named};
use crate::graph::{Axis, Node};
use crate::ops::Binary;
use crate::types::{Dim, Element, Kind, Type};

#[derive(Clone)]
pub(super) struct View {
    pub(super) root: Root,
    /// One for each dimension of the root.
    pub(super) windows: Vec<Window>,
    /// The tensor that it was cut from. The root differs from that only within the view.
    pub(super) origin: Root,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Root {
    Tensor(usize),
    /// A position among the memrefs.
    Cell(usize),
}

/// `start` and `size` are indices in the graph.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub(super) start: usize,
    pub(super) size: usize,
    pub(super) step: i64,
    /// A slice may drop a dimension of size 1.
    pub(super) kept: bool,
}

/// The view's dimension that one of a vector's runs along, and whether it is promised to fit.
pub(super) type Run = (Option<usize>, bool);

/// A vector's place in a view.
pub(super) struct Transfer<'t> {
    /// Where it starts, in each of the view's dimensions.
    pub(super) indices: &'t [usize],
    pub(super) dims: &'t [Dim],
    /// One for each of its dimensions.
    pub(super) axes: Vec<Run>,
    /// It has the vector's shape.
    pub(super) mask: Option<usize>,
}

impl View {
    pub(super) fn kept(&self) -> impl Iterator<Item = &Window> {
        self.windows.iter().filter(|window| window.kept)
    }
}

impl Builder {
    /// A memref gets a cell of its own.
    pub(super) fn named(&mut self, ty: &Type, value: usize) -> Named {
        if ty.kind != Kind::Memref {
            return Named { ty: ty.clone(), meaning: Meaning::Value(value) };
        }
        self.cells.push(value);
        Named {
            ty: ty.clone(),
            meaning: Meaning::View(self.whole(Root::Cell(self.cells.len() - 1))),
        }
    }

    pub(super) fn view(&mut self, named: &Named) -> View {
        match &named.meaning {
            Meaning::Value(id) => self.whole(Root::Tensor(*id)),
            Meaning::View(view) => view.clone(),
        }
    }

    pub(super) fn whole(&mut self, root: Root) -> View {
        let (dims, start) = (self.ty(self.contents(root)).dims.clone(), self.number(0));
        let window = |dim| Window { start, size: self.extent(dim), step: 1, kept: true };
        View { root, windows: dims.into_iter().map(window).collect(), origin: root }
    }

    pub(super) fn contents(&self, root: Root) -> usize {
        match root {
            Root::Tensor(id) => id,
            Root::Cell(cell) => self.cells[cell],
        }
    }

    pub(super) fn same_windows(&self, a: &View, b: &View) -> bool {
        let same = |x, y| x == y || self.as_number(x).is_some_and(|n| self.as_number(y) == Some(n));
        a.windows.len() == b.windows.len()
            && a.windows.iter().zip(&b.windows).all(|(a, b)| {
                same(a.start, b.start)
                    && same(a.size, b.size)
                    && (a.step, a.kept) == (b.step, b.kept)
            })
    }

    /// `cuts` has a window for each of the view's dimensions.
    pub(super) fn slice(&mut self, view: &View, cuts: &[Window]) -> View {
        let mut slice = View { origin: view.root, ..view.clone() };
        for (window, cut) in slice.windows.iter_mut().filter(|it| it.kept).zip(cuts) {
            let start = self.place(window, cut.start);
            *window = Window { start, step: window.step.saturating_mul(cut.step), ..*cut };
        }
        slice
    }

    fn place(&mut self, window: &Window, index: usize) -> usize {
        let offset = self.index_by(Binary::Mul, index, window.step);
        self.index(Binary::Add, window.start, offset)
    }

    /// How the transfer moves through the root, and where it starts.
    fn access(&mut self, view: &View, transfer: &Transfer) -> (Vec<Axis>, Vec<usize>) {
        let root = self.ty(self.contents(view.root)).dims.clone();
        let (mut kept, mut access) = (0.., (Vec::new(), Vec::new()));
        for (window, whole) in view.windows.iter().zip(root) {
            let own = if window.kept { kept.next() } else { None };
            let along = own.and_then(|own| transfer.axes.iter().position(|it| it.0 == Some(own)));
            let start = own.map_or(window.start, |own| self.place(window, transfer.indices[own]));
            let lanes = along.map_or(Dim::UNIT, |along| transfer.dims[along]);
            let reach = (lanes.size as i64 - 1).saturating_mul(window.step);
            let fits = |(low, high): (i64, i64)| {
                low >= 0 && high.saturating_add(reach) < whole.size as i64
            };
            let may_stray = lanes.scalable || !self.bounds(start).is_some_and(fits);
            access.0.push(Axis { along, step: window.step, may_stray });
            access.1.push(start);
        }
        access
    }

    /// Whether the vector is the root, element for element.
    fn is_whole(&self, view: &View, transfer: &Transfer, axes: &[Axis]) -> bool {
        let mut axes = axes.iter().enumerate();
        self.ty(self.contents(view.root)).dims == transfer.dims
            && axes.all(|(n, it)| it.along == Some(n) && it.step == 1 && !it.may_stray)
    }

    /// The lanes that are within the view and under the mask, unless all are.
    fn active(&mut self, view: &View, transfer: &Transfer) -> Option<usize> {
        let sizes: Vec<usize> = view.kept().map(|window| window.size).collect();
        let (mut limits, mut is_cut) = (Vec::new(), false);
        for (&(own, fits), &dim) in transfer.axes.iter().zip(transfer.dims) {
            let left = own.filter(|_| !fits);
            let left = left.map(|own| self.index(Binary::Sub, sizes[own], transfer.indices[own]));
            let is_short = |left: &usize| {
                dim.scalable || self.bounds(*left).is_none_or(|it| it.0 < dim.size as i64)
            };
            let left = left.filter(is_short);
            is_cut |= left.is_some();
            limits.push(left.unwrap_or_else(|| self.extent(dim)));
        }
        let ty = Type::vector(Element::I1, transfer.dims.to_vec());
        let inside = is_cut.then(|| self.push(ty.clone(), Node::CreateMask, limits));
        match (inside, transfer.mask) {
            (Some(a), Some(b)) => Some(self.push(ty, Node::Binary(Binary::And), vec![a, b])),
            (a, b) => a.or(b),
        }
    }

    /// Lanes that are not active get `padding`, or anything if there is none.
    pub(super) fn read(
        &mut self,
        view: &View,
        transfer: &Transfer,
        padding: Option<usize>,
    ) -> usize {
        let (root, (axes, starts)) = (self.contents(view.root), self.access(view, transfer));
        let ty = Type::vector(self.ty(root).element, transfer.dims.to_vec());
        let elements = if self.is_whole(view, transfer, &axes) {
            self.push(ty.clone(), Node::Reshape, vec![root])
        } else {
            self.push(ty.clone(), Node::Read(axes), [vec![root], starts].concat())
        };
        let Some(padding) = padding else { return elements };
        let Some(active) = self.active(view, transfer) else { return elements };
        self.push(ty, Node::Select, vec![active, elements, padding])
    }

    /// Gives the view as it is afterwards.
    pub(super) fn write(&mut self, view: &View, transfer: &Transfer, vector: usize) -> View {
        let (root, (axes, starts)) = (self.contents(view.root), self.access(view, transfer));
        let (ty, active) = (self.ty(root).clone(), self.active(view, transfer));
        let written = if active.is_none() && self.is_whole(view, transfer, &axes) {
            self.push(ty, Node::Reshape, vec![vector])
        } else {
            let all = Type::vector(Element::I1, transfer.dims.to_vec());
            let active = active.unwrap_or_else(|| self.push(all, Node::Constant(vec![1]), vec![]));
            self.push(ty, Node::Write(axes), [vec![root, vector, active], starts].concat())
        };
        match view.root {
            Root::Tensor(_) => View { root: Root::Tensor(written), ..view.clone() },
            Root::Cell(cell) => {
                self.cells[cell] = written;
                view.clone()
            }
        }
    }

    /// The least vector that holds the view at any of its sizes.
    pub(super) fn cover(&self, view: &View) -> Vec<Dim> {
        let pairs = view.windows.iter().zip(&self.ty(self.contents(view.root)).dims);
        let most = |(window, whole): (&Window, &Dim)| {
            let size = self.bounds(window.size).map_or(i64::MAX, |it| it.1);
            Dim::fixed(whole.size.min(size.max(1) as u64))
        };
        pairs.filter(|pair| pair.0.kept).map(most).collect()
    }

    /// All of a view, as a vector of `dims`.
    pub(super) fn read_all(&mut self, view: &View, dims: &[Dim]) -> usize {
        let zeros = vec![self.number(0); dims.len()];
        self.read(view, &from_corner(&zeros, dims), None)
    }

    /// Fills the view from a vector of its [`Builder::cover`].
    pub(super) fn write_all(&mut self, view: &View, vector: usize) -> View {
        let (dims, zero) = (self.cover(view), self.number(0));
        self.write(view, &from_corner(&vec![zero; dims.len()], &dims), vector)
    }

    /// The two have one rank.
    pub(super) fn copy(&mut self, from: &View, to: &View) -> View {
        if self.same_windows(from, to) {
            match (from.root, to.root) {
                (Root::Tensor(_), _) if from.origin == to.root => {
                    return View { root: from.root, ..to.clone() };
                }
                (a, b) if a == b => return to.clone(),
                _ => {}
            }
        }
        let elements = self.read_all(from, &self.cover(to));
        self.write_all(to, elements)
    }
}

fn from_corner<'t>(zeros: &'t [usize], dims: &'t [Dim]) -> Transfer<'t> {
    let axes = (0..dims.len()).map(|axis| (Some(axis), false)).collect();
    Transfer { indices: zeros, dims, axes, mask: None }
}
