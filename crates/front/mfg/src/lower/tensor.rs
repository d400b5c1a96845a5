//! How tensors lie in memory, how their elements are read and written, and their methods.

use super::arguments::Placed;
use super::loops::{Ends, Outer};
use super::sampler::Sampling;
use super::scope::Binding;
use super::value::{Scalar, Ty, Value};
use super::{Lowered, Lowering, all, count};
use crate::Depth;
use crate::syntax::ast::{Block, Method, TensorName};
use foldwork_diagnostic::{Diagnostic, Span};
use foldwork_ir::{BufferId, Expr, ExprId, Formula, Role, Stmt, Type};
use std::rc::Rc;

#[derive(Clone)]
pub(super) struct Tensor {
    /// The width, and then the height if it has one. Each is an i32 of at least 1.
    pub extents: Vec<ExprId>,
    pub element: Vec<Ty>,
    pub storage: Storage,
    pub sampling: Option<Sampling>,
}

#[derive(Clone)]
pub(super) enum Storage {
    /// A buffer for each component.
    Planes(Vec<BufferId>),
    /// The same, for a local tensor, with u8 and u16 in their carrier type.
    Local(Vec<BufferId>),
    Pixels(BufferId, Depth),
    /// Pixels whose buffer is declared when they are first read.
    Layer(i32, Depth),
}

/// Where B, G, R and A lie in a pixel, counted in channels from its low end.
const CHANNEL_PLACES: [i64; 4] = [2, 1, 0, 3];

impl Depth {
    pub(super) fn channel(self) -> Ty {
        if self == Depth::U8 { Ty::U8 } else { Ty::U16 }
    }

    pub(super) fn word(self) -> Type {
        if self == Depth::U8 { Type::U32 } else { Type::U64 }
    }

    fn bits(self) -> i64 {
        self.channel().in_memory().bits().into()
    }
}

impl Tensor {
    pub(super) fn new(extents: Vec<ExprId>, element: Vec<Ty>, storage: Storage) -> Tensor {
        Tensor { extents, element, storage, sampling: None }
    }

    pub(super) fn bind<'p>(self) -> Binding<'p> {
        Binding::Tensor(Rc::new(self))
    }
}

impl<'p> Lowering<'p> {
    /// The tensor or sampler of this name, which is `expected` in the error if there is none.
    pub(super) fn tensor(&mut self, tensor: TensorName, expected: &str) -> Lowered<Rc<Tensor>> {
        let depth = match (self.scopes.get(tensor.name.text), tensor.name.text) {
            (Some(Binding::Tensor(tensor)), _) => return Ok(tensor),
            (None, "input_u8") => Depth::U8,
            (None, "input_u16") => Depth::U16,
            _ => return self.misused(tensor.name, expected),
        };
        let storage = Storage::Layer(tensor.layer, depth);
        Ok(Rc::new(Tensor::new(self.image_extents(), vec![depth.channel(); 4], storage)))
    }

    pub(super) fn new_buffer(
        &mut self,
        name: &str,
        ty: Type,
        extents: &[ExprId],
        role: Role,
    ) -> BufferId {
        let arena = self.arena();
        let shape = extents.iter().rev().map(|&extent| arena.cast(Type::I64, extent)).collect();
        arena.new_buffer(name, ty, shape, role)
    }

    /// Allocates a buffer for each of `types`, here in the block being built.
    pub(super) fn allocate(
        &mut self,
        name: &str,
        types: &[Type],
        extents: &[ExprId],
    ) -> Vec<BufferId> {
        let planes: Vec<BufferId> =
            types.iter().map(|&ty| self.new_buffer(name, ty, extents, Role::Temp)).collect();
        self.block.extend(planes.iter().copied().map(Stmt::Alloc));
        planes
    }

    pub(super) fn expect_rank(
        &mut self,
        tensor: &Tensor,
        coordinates: &[Placed],
        span: Span,
    ) -> Lowered<()> {
        let rank = tensor.extents.len();
        if coordinates.len() == rank {
            return Ok(());
        }
        let message = format!(
            "this tensor takes {}, not {}",
            count(rank, "index", "indices"),
            coordinates.len()
        );
        let error = Diagnostic::error(message).at(span);
        let tuple = matches!(coordinates, [only] if only.value.len() == rank);
        self.fail(if tuple { error.help("spread the tuple with `*`") } else { error })
    }

    pub(super) fn indices(
        &mut self,
        tensor: &Tensor,
        coordinates: &[Placed],
        span: Span,
    ) -> Lowered<Vec<ExprId>> {
        self.expect_rank(tensor, coordinates, span)?;
        all(coordinates.iter().map(|index| self.integer(&index.value, index.span, "index")))
    }

    /// Whether `index` is plainly within `0..extent`.
    pub(super) fn is_within(&self, index: ExprId, extent: ExprId) -> bool {
        let constant = |id| self.filter.kernel.arena.as_int(id);
        let end = match self.below.get(&index) {
            Some(&end) if end == extent => return true,
            Some(&end) => constant(end),
            None => constant(index).filter(|&index| index >= 0).map(|index| index + 1),
        };
        end.is_some_and(|end| end <= constant(extent).unwrap_or(1))
    }

    /// The place of an element that is known to exist.
    pub(super) fn flat(&mut self, extents: &[ExprId], indices: &[ExprId]) -> ExprId {
        let arena = self.arena();
        let [x, y] = *indices else { return indices[0] };
        let place = arena.make(Expr::Subscript(y, extents[0], x));
        arena.evaluate(&[place], |_, _| None).map_or(place, |known| arena.constant(known[0]))
    }

    /// The place of any indices: one that is out of range is clamped as a whole, not axis by axis.
    pub(super) fn clamped_flat(&mut self, extents: &[ExprId], indices: &[ExprId]) -> ExprId {
        if indices.iter().zip(extents).all(|(&index, &extent)| self.is_within(index, extent)) {
            return self.flat(extents, indices);
        }
        let f = self.formula();
        let flat =
            indices.get(1).map_or(f.term(indices[0]), |&y| f.term(y) * extents[0] + indices[0]);
        let length = extents.iter().fold(f.constant(1), |length, &extent| length * extent);
        flat.max(0).min(length - 1).id
    }

    pub(super) fn element_at(&mut self, tensor: &Tensor, indices: &[ExprId]) -> Value {
        let index = self.clamped_flat(&tensor.extents, indices);
        self.read(tensor, index)
    }

    pub(super) fn read(&mut self, tensor: &Tensor, index: ExprId) -> Value {
        match tensor.storage {
            Storage::Planes(ref planes) => self.read_planes(tensor, planes, index),
            Storage::Local(ref planes) => {
                self.local_accesses += 1;
                let value = self.read_planes(tensor, planes, index);
                value
                    .into_iter()
                    .map(|Scalar { ty, id }| Scalar { ty, id: self.pin("element", id) })
                    .collect()
            }
            Storage::Pixels(..) | Storage::Layer(..) => {
                let (word, depth) = self.word(tensor, index).expect("the tensor holds pixels");
                unpack(&self.formula(), word, depth)
            }
        }
    }

    /// An element where `inside` holds, and else `border`. Pixels are chosen whole if they can be,
    /// which keeps their channels together for the passes.
    pub(super) fn read_or(
        &mut self,
        tensor: &Tensor,
        index: ExprId,
        inside: ExprId,
        border: &[Scalar],
    ) -> Value {
        let arena = &self.filter.kernel.arena;
        let fits = |level: &Scalar| {
            let (least, greatest) = level.ty.in_memory().int_range();
            arena.as_int(level.id).is_some_and(|n| (least..=greatest).contains(&n.into()))
        };
        if border.iter().all(|level| level.ty.is_narrow() && fits(level))
            && let Some((word, depth)) = self.word(tensor, index)
        {
            let f = self.formula();
            return unpack(
                &f,
                f.term(inside).select(f.term(word), pack(&f, depth, border)).id,
                depth,
            );
        }
        let element = self.read(tensor, index);
        let choose = |(a, b): (&Scalar, &Scalar)| Scalar {
            ty: a.ty,
            id: self.arena().select(inside, a.id, b.id),
        };
        element.iter().zip(border).map(choose).collect()
    }

    /// An element as one word, if the tensor holds pixels.
    fn word(&mut self, tensor: &Tensor, index: ExprId) -> Option<(ExprId, Depth)> {
        let (buffer, depth) = match tensor.storage {
            Storage::Pixels(buffer, depth) => (buffer, depth),
            Storage::Layer(layer, depth) => (self.layer(layer, depth), depth),
            Storage::Planes(_) | Storage::Local(_) => return None,
        };
        Some((self.arena().load(buffer, index), depth))
    }

    pub(super) fn read_planes(
        &mut self,
        tensor: &Tensor,
        planes: &[BufferId],
        index: ExprId,
    ) -> Value {
        let f = self.formula();
        planes
            .iter()
            .zip(&tensor.element)
            .map(|(&plane, ty)| ty.of(f.term(index).load_from(plane)))
            .collect()
    }

    /// Casts `value` to the element type and stores it.
    pub(super) fn write(&mut self, tensor: &Tensor, index: ExprId, value: &[Scalar]) {
        let f = self.formula();
        let value: Value =
            value.iter().zip(&tensor.element).map(|(scalar, &ty)| scalar.cast(&f, ty)).collect();
        match tensor.storage {
            Storage::Planes(ref planes) | Storage::Local(ref planes) => {
                // Work that the components share is done once, before a store can seem to change it.
                let pin = |scalar: &Scalar| {
                    if planes.len() > 1 { self.pin("component", scalar.id) } else { scalar.id }
                };
                let components: Vec<ExprId> = value.iter().map(pin).collect();
                for (&buffer, component) in planes.iter().zip(components) {
                    let ty = self.arena()[buffer].ty;
                    let value = self.arena().cast(ty, component);
                    self.block.push(Stmt::Store { buffer, index, value });
                }
            }
            Storage::Pixels(buffer, depth) => {
                let value = pack(&self.formula(), depth, &value);
                self.block.push(Stmt::Store { buffer, index, value });
            }
            Storage::Layer(..) => unreachable!("no definition has a layer's storage"),
        }
    }

    pub(super) fn whole(&mut self, extents: &[ExprId]) -> Vec<Ends> {
        extents.iter().map(|&extent| (self.arena().constant(0), extent)).collect()
    }

    pub(super) fn method(&mut self, method: &'p Method<'p>) -> Lowered<Value> {
        let tensor = self.tensor(method.tensor, "a tensor")?;
        match (method.name.text, &method.block) {
            (_, Some(block)) => {
                let ranges = self.whole(&tensor.extents);
                self.sum(&ranges, block, |this, indices| {
                    let element = this.element_at(&tensor, indices);
                    this.call_block(block, indices, &[("element", &element)])
                })
            }
            ("extent", _) => self.extent(&tensor, method, Ty::I32),
            ("extentf", _) => self.extent(&tensor, method, Ty::F32),
            ("is_inside", _) => {
                let coordinates = self.values(&method.arguments)?;
                let indices = self.indices(&tensor, &coordinates, method.arguments.span)?;
                let inside = self.inside(&tensor.extents, &indices);
                Ok(vec![Ty::I32.of(self.formula().term(inside))])
            }
            (name, _) => self.fail(
                Diagnostic::error(format!("a tensor has no method `{name}`"))
                    .at(method.name.span)
                    .help("the methods are `extent`, `extentf`, `is_inside`, `sum` and `for_each`"),
            ),
        }
    }

    fn extent(&mut self, tensor: &Tensor, method: &'p Method<'p>, ty: Ty) -> Lowered<Value> {
        let arguments = self.arguments(&method.arguments)?;
        let extents = match &self.assign(arguments, &["dim"])?[0] {
            Some(axis) => vec![tensor.extents[self.axis(axis, tensor.extents.len())?]],
            None => tensor.extents.clone(),
        };
        let f = self.formula();
        Ok(extents.into_iter().map(|extent| ty.of(f.term(extent))).collect())
    }

    pub(super) fn inside(&mut self, extents: &[ExprId], indices: &[ExprId]) -> ExprId {
        let f = self.formula();
        let axes =
            indices.iter().zip(extents).map(|(&n, &extent)| f.term(n).ge(0) & f.term(n).lt(extent));
        axes.fold(f.constant(true), |inside, axis| inside & axis).id
    }

    pub(super) fn for_each(&mut self, tensor: TensorName, block: &'p Block<'p>) -> Lowered<()> {
        let tensor = self.tensor(tensor, "a tensor")?;
        let ranges = self.whole(&tensor.extents);
        let visited = self.nest(&ranges, Outer::First, block.head, |this, indices| {
            let element = this.element_at(&tensor, indices);
            let run = |this: &mut Self| this.statements(&block.body);
            if this.with_parameters(block, indices, &[("element", &element)], run)?.is_some() {
                let error = Diagnostic::error("a `for_each` block has no value")
                    .at(block.body.value_span());
                return this.fail(error.help("to add up the values, use `.sum`"));
            }
            Ok(Vec::new())
        });
        visited.map(drop)
    }
}

fn unpack(f: &Formula, word: ExprId, depth: Depth) -> Value {
    let pixel = f.term(word);
    let channel = |place| Ty::I32.of(pixel >> (place * depth.bits())).cast(f, depth.channel());
    CHANNEL_PLACES.map(channel).to_vec()
}

/// The channels are already narrowed.
fn pack(f: &Formula, depth: Depth, channels: &[Scalar]) -> ExprId {
    let placed = channels.iter().zip(CHANNEL_PLACES);
    let parts = placed
        .map(|(channel, place)| f.term(channel.id).cast(depth.word()) << (place * depth.bits()));
    parts.reduce(|pixel, part| pixel | part).expect("a pixel has channels").id
}
