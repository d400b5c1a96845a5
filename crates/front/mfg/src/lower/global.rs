//! Global tensors: the layers, literals, loaded pictures, intermediates and the result.

use super::expression::constant;
use super::scope::Binding;
use super::tensor::{Storage, Tensor};
use super::value::{Scalar, Ty, Value, mismatch, spell, this_is, types};
use super::{Lowered, Lowering, all, count};
use crate::filter::Supply;
use crate::syntax::ast::{Arguments, Block, Definition, Item, Name, Row, Statement};
use crate::{Depth, Image, Origin, limits};
use foldwork_diagnostic::{Diagnostic, Span};
use foldwork_ir::{
    self as ir, Arena, BufferId, ExprId, Kernel, Parallel, Range, Requirement, Role, Stmt, Type,
};
use std::io;

/// The element of a global tensor that is being computed.
#[derive(Clone)]
pub(super) struct Element {
    /// The tensor's place among those that are computed, from 1.
    pub number: u32,
    pub extents: Vec<ExprId>,
    pub indices: Vec<ExprId>,
    /// The scalars in its local tensors so far.
    pub local_values: i64,
    /// Variables before this one are the same for every element.
    first_var: usize,
}

impl Element {
    pub(super) fn new(
        arena: &Arena,
        number: u32,
        extents: Vec<ExprId>,
        indices: Vec<ExprId>,
    ) -> Element {
        Element { number, extents, indices, local_values: 0, first_var: arena.var_count() }
    }
}

fn result_depth(name: &str) -> Option<Depth> {
    match name {
        "result_u8" => Some(Depth::U8),
        "result_u16" => Some(Depth::U16),
        _ => None,
    }
}

impl<'p> Lowering<'p> {
    /// Puts the size and the result first in the kernel's signature.
    pub(super) fn declare_image(&mut self, items: &[Item]) {
        let extents = self.image_extents();
        self.require_picture("an image", &extents);
        let depth = items.iter().find_map(|item| match item {
            Item::Statement(Statement::Def { name, .. }) => result_depth(name.text),
            _ => None,
        });
        if let Some(depth) = depth {
            self.filter.result = depth;
            self.result = Some(self.new_buffer("result", depth.word(), &extents, Role::Output));
        }
    }

    pub(super) fn image_extents(&mut self) -> Vec<ExprId> {
        let axes = [("image.width", Supply::Width), ("image.height", Supply::Height)];
        axes.map(|(name, supply)| self.supply(name, Type::I32, supply)).to_vec()
    }

    fn require_picture(&mut self, what: &str, extents: &[ExprId]) {
        let (filled, bounded) = self.size_conditions(extents, limits::ELEMENTS);
        let f = self.formula();
        // Implied by the rest, but a pass can read a range from it.
        let short =
            f.term(extents[0]).le(limits::ELEMENTS) & f.term(extents[1]).le(limits::ELEMENTS);
        let condition = (short & filled & bounded).id;
        let text = format!("{what} of 1 to {} pixels", limits::ELEMENTS);
        self.filter.kernel.requires.push(Requirement { condition, text });
    }

    /// That no extent is below 1, and that there are at most `most` elements.
    fn size_conditions(&mut self, extents: &[ExprId], most: i64) -> (ExprId, ExprId) {
        let f = self.formula();
        let extents = extents.iter().map(|&extent| f.term(extent));
        let filled = extents.clone().fold(f.constant(true), |filled, extent| filled & extent.ge(1));
        let length =
            extents.fold(f.constant(1_i64), |length, extent| length * extent.cast(Type::I64));
        (filled.id, length.le(most).id)
    }

    pub(super) fn layer(&mut self, layer: i32, depth: Depth) -> BufferId {
        let origin = Origin::Layer(layer);
        let mut images = self.filter.images.iter().zip(self.filter.kernel.inputs());
        if let Some((_, buffer)) =
            images.find(|(image, _)| image.depth == depth && image.origin == origin)
        {
            return buffer;
        }
        drop(images);
        let subscript = if layer == 0 { String::new() } else { format!("[{layer}]") };
        let extents = self.image_extents();
        self.input(format!("input_{}{subscript}", depth.channel().name()), depth, origin, &extents)
    }

    fn input(
        &mut self,
        name: String,
        depth: Depth,
        origin: Origin,
        extents: &[ExprId],
    ) -> BufferId {
        let buffer = self.new_buffer(&name, depth.word(), extents, Role::Input);
        self.filter.images.push(Image { buffer: name, depth, origin });
        buffer
    }

    pub(super) fn global_tensor(
        &mut self,
        name: Name<'p>,
        definition: &'p Definition<'p>,
    ) -> Lowered<Binding<'p>> {
        if let Some(depth) = result_depth(name.text) {
            return self.result(name, depth, definition);
        }
        match definition {
            Definition::Computed { bounds: Some(bounds), block } => {
                self.intermediate(name, bounds, block)
            }
            Definition::Computed { bounds: None, .. } if name.text == "result" => {
                self.result_span.get_or_insert(name.span);
                let error =
                    Diagnostic::error("the result's name must give its depth").at(name.span);
                self.fail(error.help("call it `result_u8` or `result_u16`"))
            }
            Definition::Computed { bounds: None, .. } => self.fail(needs_bounds(name)),
            Definition::Literal { rows, nested } => self.literal(name, rows, *nested),
            Definition::Load { file, span } => self.load(name, file, *span),
            Definition::Reduce(method) => self.tensor_reduce(name.text, method),
        }
    }

    fn literal(&mut self, name: Name, rows: &[Row], nested: bool) -> Lowered<Binding<'p>> {
        let width = rows[0].numbers.len();
        if let Some(row) = rows.iter().find(|row| row.numbers.len() != width) {
            let length = |row: &Row| count(row.numbers.len(), "number", "numbers");
            let error = Diagnostic::error("the rows have different lengths");
            return self
                .fail(error.label(row.span, length(row)).label(rows[0].span, length(&rows[0])));
        }
        let (first, first_span) = rows[0].numbers[0];
        let (ty, _) = constant(first);
        let mut values = Vec::new();
        for &(number, span) in rows.iter().flat_map(|row| &row.numbers) {
            let (found, value) = constant(number);
            if found != ty {
                let error = Diagnostic::error("the numbers of a tensor must have one type");
                let this_is = |ty: Ty| format!("this is `{}`", ty.name());
                return self.fail(error.label(span, this_is(found)).label(first_span, this_is(ty)));
            }
            values.push(value);
        }
        let lengths = &[width, rows.len()][..1 + usize::from(nested)];
        let extents: Vec<ExprId> =
            lengths.iter().map(|&n| self.arena().constant(n as i32)).collect();
        let table = self.new_buffer(name.text, ty.in_memory(), &extents, Role::Table(values));
        Ok(Tensor::new(extents, vec![ty], Storage::Planes(vec![table])).bind())
    }

    fn load(&mut self, name: Name, file: &str, span: Span) -> Lowered<Binding<'p>> {
        let bytes = match self.read_file(file) {
            Ok(bytes) => bytes,
            Err(cause) => {
                return self
                    .fail(Diagnostic::error(format!("cannot load `{file}`: {cause}")).at(span));
            }
        };
        let [buffer, width, height] =
            ["pixels", "columns", "rows"].map(|part| format!("{}.{part}", name.text));
        let extents = [&width, &height].map(|name| self.kernel_parameter(name, Type::I32)).to_vec();
        self.require_picture(&format!("`{file}` to be an image"), &extents);
        let origin = Origin::File { name: file.to_owned(), bytes, width, height };
        let buffer = self.input(buffer, Depth::U8, origin, &extents);
        Ok(Tensor::new(extents, vec![Ty::U8; 4], Storage::Pixels(buffer, Depth::U8)).bind())
    }

    /// Once the limit is passed, nothing more is read.
    fn read_file(&mut self, file: &str) -> io::Result<Vec<u8>> {
        if self.loaded_bytes <= limits::FILE_BYTES {
            let read = self.package.read(file);
            self.loaded_bytes += match &read {
                Ok(bytes) => bytes.len(),
                Err(cause) if cause.kind() == io::ErrorKind::FileTooLarge => limits::FILE_BYTES + 1,
                Err(_) => 0,
            };
            if self.loaded_bytes <= limits::FILE_BYTES {
                return read;
            }
        }
        let limit = limits::FILE_BYTES >> 20;
        Err(io::Error::other(format!("the loaded files together pass the limit of {limit} MiB")))
    }

    fn intermediate(
        &mut self,
        name: Name,
        bounds: &'p Arguments<'p>,
        block: &'p Block<'p>,
    ) -> Lowered<Binding<'p>> {
        let given = self.values(bounds)?;
        self.expect_bounds(given.len(), bounds.span)?;
        let extents = all(given.iter().map(|bound| {
            let extent = self.integer(&bound.value, bound.span, "bound")?;
            Ok(self.pin("extent", extent))
        }))?;
        let (ranges, body, value) = self.each_element(&extents, block)?;
        let element = types(&value);
        self.require_size(name, &extents, &element, bounds.span)?;
        let storage = if element == [Ty::U8; 4] {
            Storage::Pixels(self.allocate(name.text, &[Type::U32], &extents)[0], Depth::U8)
        } else {
            let types: Vec<Type> = element.iter().map(|ty| ty.in_memory()).collect();
            Storage::Planes(self.allocate(name.text, &types, &extents))
        };
        let tensor = Tensor::new(extents, element, storage);
        self.fill_in_parallel(&tensor, ranges, body, &value);
        Ok(tensor.bind())
    }

    pub(super) fn expect_bounds(&mut self, given: usize, span: Span) -> Lowered<()> {
        if (1..=2).contains(&given) {
            return Ok(());
        }
        self.fail(
            Diagnostic::error(format!("a tensor has one or two bounds, not {given}")).at(span),
        )
    }

    /// Refuses a bad size now if it is constant, and else when the filter runs.
    fn require_size(
        &mut self,
        name: Name,
        extents: &[ExprId],
        element: &[Ty],
        span: Span,
    ) -> Lowered<()> {
        let bytes: usize = element.iter().map(|ty| ty.in_memory().bytes()).sum();
        let most = limits::ELEMENTS.min(limits::TENSOR_BYTES / bytes as i64);
        let (filled, bounded) = self.size_conditions(extents, most);
        let name = name.text;
        for (condition, text) in [
            (filled, format!("each bound of `{name}` to be at least 1")),
            (
                bounded,
                format!(
                    "`{name}` to stay within the limit of {most} elements of `{}`",
                    spell(element)
                ),
            ),
        ] {
            match self.arena().as_const(condition) {
                Some(holds) if holds.is_true() => {}
                Some(_) => {
                    return self
                        .fail(Diagnostic::error(format!("the filter needs {text}")).at(span));
                }
                None => self.block.push(Stmt::Require(Requirement { condition, text })),
            }
        }
        Ok(())
    }

    fn result(
        &mut self,
        name: Name,
        depth: Depth,
        definition: &'p Definition<'p>,
    ) -> Lowered<Binding<'p>> {
        if let Some(first) = self.result_span.replace(name.span) {
            let error = Diagnostic::error(format!("`{}` is a second result", name.text));
            return self
                .fail(error.at(name.span).label(first, "a filter has only one of each depth"));
        }
        let (Definition::Computed { bounds: None, block }, Some(buffer)) =
            (definition, self.result)
        else {
            let error =
                Diagnostic::error("the result has the input's size, and is defined by a block");
            return self.fail(
                error.at(name.span).help("write `def result_u8 |x, y| { .. }`, with no `@bounds`"),
            );
        };
        let extents = self.image_extents();
        let (ranges, body, value) = self.each_element(&extents, block)?;
        let tensor = Tensor::new(extents, vec![depth.channel(); 4], Storage::Pixels(buffer, depth));
        self.expect_pixel(&value, &tensor.element, block.body.value_span())?;
        self.fill_in_parallel(&tensor, ranges, body, &value);
        Ok(Binding::Result)
    }

    fn expect_pixel(&mut self, value: &[Scalar], pixel: &[Ty], span: Span) -> Lowered<()> {
        let channel = pixel[0].name();
        if value.len() != 4 || value.iter().any(|scalar| scalar.ty.is_float()) {
            let help = match (value.len(), pixel[0]) {
                (4, Ty::U8) => {
                    "convert it with `u8(..)`, or with `to_u8color(..)` if it runs from 0 to 1"
                        .to_owned()
                }
                _ => format!("a pixel is `{channel}[b, g, r, a]`"),
            };
            return self
                .fail(mismatch(&format!("a pixel of `{}`", spell(pixel)), value, span).help(help));
        }
        if types(value) != pixel {
            let warning = Diagnostic::warning(format!("the result is cast to `{}`", spell(pixel)));
            let help = format!("write `{channel}(..)`, as the original MFG requires");
            self.report(warning.label(span, this_is(value)).help(help));
        }
        Ok(())
    }

    /// Lowers the block for one element. Returns the loops, x first, its statements and its value.
    fn each_element(
        &mut self,
        extents: &[ExprId],
        block: &'p Block<'p>,
    ) -> Lowered<(Vec<Range>, ir::Block, Value)> {
        self.computed_tensors += 1;
        let number = self.computed_tensors;
        let mut element = Element::new(self.arena(), number, extents.to_vec(), Vec::new());
        let axes = self.whole(extents).into_iter().zip(["x", "y"]);
        let (ranges, indices): (Vec<Range>, Vec<ExprId>) =
            axes.map(|(ends, name)| self.range(name, ends)).unzip();
        element.indices = indices.clone();
        let zero = self.arena().constant(0_u32);
        let top_level_calls = std::mem::replace(&mut self.rand_calls, zero);
        self.element = Some(element);
        let (body, value) = self.in_block(|this| this.call_block(block, &indices, &[]));
        (self.element, self.rand_calls) = (None, top_level_calls);
        Ok((ranges, body, value?))
    }

    fn fill_in_parallel(
        &mut self,
        tensor: &Tensor,
        ranges: Vec<Range>,
        mut body: ir::Block,
        value: &[Scalar],
    ) {
        let indices: Vec<ExprId> =
            ranges.iter().map(|range| self.arena().var(range.index)).collect();
        let index = self.flat(&tensor.extents, &indices);
        body.extend(self.in_block(|this| this.write(tensor, index, value)).0);
        let nest = ranges
            .into_iter()
            .fold(body, |body, range| vec![Stmt::Parallel(Parallel { range, body })]);
        self.block.extend(nest);
    }

    /// Whether every element of the tensor being defined has the same value of `id`.
    pub(super) fn is_uniform(&self, id: ExprId) -> bool {
        let Kernel { arena, params, .. } = &self.filter.kernel;
        let varies = |var: ir::VarId, element: &Element| {
            var.index() >= element.first_var && !params.contains(&var)
        };
        self.element.as_ref().is_some_and(|element| !arena.uses(id, |var| varies(var, element)))
    }
}

pub(super) fn needs_bounds(name: Name) -> Diagnostic {
    Diagnostic::error(format!("`{}` has no bounds", name.text))
        .at(name.span)
        .help("put `@bounds(width, height)` before `def`")
}
