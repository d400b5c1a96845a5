//! Local tensors: filling them, `+=`, tensor `reduce` and `trans`.

use super::arguments::Kind;
use super::global::needs_bounds;
use super::loops::{Outer, carry};
use super::scope::Binding;
use super::tensor::{Storage, Tensor};
use super::value::{Scalar, Ty, Value, broadcast, mismatch, spell, types};
use super::{Lowered, Lowering, all};
use crate::limits;
use crate::syntax::ast::{Arguments, Block, Definition, Expr, Method, Name, TensorName};
use foldwork_diagnostic::{Diagnostic, Span};
use foldwork_ir::{BufferId, ExprId, Stmt, Type};
use std::rc::Rc;

/// The elements of a local tensor along one axis.
#[derive(Clone, Copy)]
struct Line<'t> {
    tensor: &'t Tensor,
    axis: usize,
    /// The index on the other axis, if there is one.
    across: Option<ExprId>,
}

impl Line<'_> {
    fn indices(self, along: ExprId) -> Vec<ExprId> {
        let mut indices = Vec::from_iter(self.across);
        indices.insert(self.axis, along);
        indices
    }

    fn length(self) -> ExprId {
        self.tensor.extents[self.axis]
    }
}

fn other_extents(tensor: &Tensor, axis: usize) -> Vec<ExprId> {
    let mut extents = tensor.extents.clone();
    extents.remove(axis);
    extents
}

impl<'p> Lowering<'p> {
    pub(super) fn local_tensor(
        &mut self,
        name: Name<'p>,
        definition: &'p Definition<'p>,
    ) -> Lowered<Binding<'p>> {
        if self.in_function || self.element.is_none() {
            let error = Diagnostic::error("a local tensor belongs in the block of a global tensor");
            return self
                .fail(error.at(name.span).note("a function or a top-level `let` cannot have one"));
        }
        match definition {
            Definition::Computed { bounds: Some(bounds), block } => {
                let extents = self.local_bounds(bounds)?;
                let fill =
                    |this: &mut Self, indices: &[ExprId]| this.call_block(block, indices, &[]);
                self.fill(name.text, extents, bounds.span, fill)
            }
            Definition::Computed { bounds: None, .. } => self.fail(needs_bounds(name)),
            Definition::Reduce(method) => self.tensor_reduce(name.text, method),
            Definition::Literal { .. } | Definition::Load { .. } => {
                let error =
                    Diagnostic::error("a literal or loaded tensor belongs at the top level");
                self.fail(error.at(name.span))
            }
        }
    }

    fn local_bounds(&mut self, bounds: &'p Arguments<'p>) -> Lowered<Vec<ExprId>> {
        let given = self.arguments(bounds)?;
        self.expect_bounds(given.len(), bounds.span)?;
        all(given.into_iter().map(|bound| match bound.kind {
            Kind::Literal(n) if n >= 1 && bound.name.is_none() => Ok(self.arena().constant(n)),
            _ => {
                let message = "a local tensor's bound must be an integer literal of at least 1";
                self.fail(Diagnostic::error(message).at(bound.span))
            }
        }))
    }

    /// Makes a local tensor whose elements come from `compute`.
    fn fill(
        &mut self,
        name: &str,
        extents: Vec<ExprId>,
        span: Span,
        compute: impl FnOnce(&mut Self, &[ExprId]) -> Lowered<Value>,
    ) -> Lowered<Binding<'p>> {
        let ranges = self.whole(&extents);
        // The element's type is known only inside the loop, and the buffers are needed before it.
        let mut made = None;
        let (filling, filled) = self.in_block(|this| {
            this.nest(&ranges, Outer::First, span, |this, indices| {
                let value = compute(this, indices)?;
                this.count_local_values(&extents, value.len(), span)?;
                let carriers: Vec<Type> = value.iter().map(|scalar| scalar.ty.carrier()).collect();
                let (allocations, planes) =
                    this.in_block(|this| this.allocate(name, &carriers, &extents));
                let tensor = Tensor::new(extents.clone(), types(&value), Storage::Local(planes));
                let index = this.flat(&extents, indices);
                this.write(&tensor, index, &value);
                made = Some((allocations, tensor));
                Ok(Vec::new())
            })
        });
        filled?;
        let (allocations, tensor) = made.expect("the loop was lowered");
        self.block.extend(allocations.into_iter().chain(filling));
        Ok(tensor.bind())
    }

    fn count_local_values(
        &mut self,
        extents: &[ExprId],
        components: usize,
        span: Span,
    ) -> Lowered<()> {
        let values = extents.iter().fold(components as i64, |n, &extent| {
            n.saturating_mul(self.literal_extent(extent).into())
        });
        let element = self.element.as_mut().expect("a local tensor is within a global one");
        if values <= limits::LOCAL_VALUES - element.local_values {
            element.local_values += values;
            return Ok(());
        }
        let message = format!("local tensors pass the limit of {} values", limits::LOCAL_VALUES);
        let error = Diagnostic::error(message).label(span, format!("this one has {values}"));
        self.fail(error.note("all local tensors of a global tensor count together"))
    }

    fn literal_extent(&self, extent: ExprId) -> u32 {
        self.filter.kernel.arena.as_int(extent).expect("local bounds are literals") as u32
    }

    fn local(&mut self, name: TensorName, user: &str) -> Lowered<(Rc<Tensor>, Vec<BufferId>)> {
        let tensor = self.tensor(name, "a local tensor")?;
        let Storage::Local(planes) = tensor.storage.clone() else {
            let Name { text, span } = name.name;
            let error =
                Diagnostic::error(format!("{user} needs a local tensor, but `{text}` is global"));
            return self
                .fail(error.at(span).help("copy what you need into a `def` inside the block"));
        };
        self.local_accesses += 1;
        Ok((tensor, planes))
    }

    pub(super) fn add_assign(
        &mut self,
        name: TensorName,
        at: &'p Arguments<'p>,
        expr: &'p Expr<'p>,
    ) -> Lowered<()> {
        let (local, coordinates, value) =
            (self.local(name, "`+=`"), self.values(at), self.expression(expr));
        let ((tensor, planes), value) = (local?, value?);
        let indices = self.indices(&tensor, &coordinates?, at.span)?;
        let index = self.clamped_flat(&tensor.extents, &indices);
        let old = self.read_planes(&tensor, &planes, index);
        let f = self.formula();
        let add = |(n, old): (usize, &Scalar)| {
            let term = broadcast(&value, n);
            let ty = old.ty.promote(term.ty)?;
            Some(ty.of(f.term(old.widen(&f, ty).id) + term.widen(&f, ty).id))
        };
        let fits = [1, old.len()].contains(&value.len());
        let Some(sum): Option<Value> =
            fits.then(|| old.iter().enumerate().map(add).collect()).flatten()
        else {
            let expected = format!("something to add to `{}`", spell(&tensor.element));
            return self.fail(mismatch(&expected, &value, expr.span));
        };
        self.write(&tensor, index, &sum);
        Ok(())
    }

    pub(super) fn reduce_to_value(&mut self, method: &'p Method<'p>) -> Lowered<Value> {
        let Binding::Value(value) = self.tensor_reduce("reduced", method)? else {
            let error = Diagnostic::error("reducing a 2D tensor gives a tensor, not a value");
            return self
                .fail(error.at(method.tensor.name.span).help("write `def name by reduce<..>`"));
        };
        Ok(value)
    }

    pub(super) fn tensor_reduce(
        &mut self,
        name: &str,
        method: &'p Method<'p>,
    ) -> Lowered<Binding<'p>> {
        let block = method.block.as_ref().expect("the grammar gives `reduce` a block");
        let (tensor, _) = self.local(method.tensor, "`reduce`")?;
        let parameters: &[&str] = match method.name.text {
            "accumulate" => &["dim", "init"],
            "find_first_index" => &["dim"],
            _ => {
                return self.fail(no_method(
                    "reduce",
                    method,
                    "`accumulate` and `find_first_index`",
                ));
            }
        };
        let mut arguments = self.required(&method.arguments, parameters)?;
        let axis = self.axis(&arguments[0], tensor.extents.len())?;
        let init = arguments.drain(1..).next().map(|init| self.value(init)).transpose()?;
        let reduce = |this: &mut Self, across: &[ExprId]| {
            let line = Line { tensor: &tensor, axis, across: across.first().copied() };
            let Some(init) = &init else { return this.find_first_index(line, block) };
            let ranges = this.whole(&[line.length()]);
            this.accumulate(&ranges, block, (&init.value, init.span), |this, along, accumulator| {
                let indices = line.indices(along[0]);
                let element = this.element_at(&tensor, &indices);
                this.call_block(
                    block,
                    &indices,
                    &[("element", &element), ("accumulator", accumulator)],
                )
            })
        };
        match other_extents(&tensor, axis) {
            extents if extents.is_empty() => reduce(self, &[]).map(Binding::Value),
            extents => self.fill(name, extents, method.tensor.name.span, reduce),
        }
    }

    fn find_first_index(&mut self, line: Line, block: &'p Block<'p>) -> Lowered<Value> {
        let ranges = self.whole(&[line.length()]);
        self.nest(&ranges, Outer::First, block.head, |this, along| {
            let indices = line.indices(along[0]);
            let element = this.element_at(line.tensor, &indices);
            let hit = this.call_block(block, &indices, &[("element", &element)])?;
            let hit = this.integer(&hit, block.body.value_span(), "condition")?;
            let found = this.variables("found", &[Ty::I32]);
            let f = this.formula();
            let earlier = f.term(found[0].id);
            let next = earlier.unless(earlier.lt(0) & f.term(hit).differs(0), along[0]);
            Ok(carry(&found, &[Ty::I32.of(f.constant(-1))], &[Ty::I32.of(next)]))
        })
    }

    pub(super) fn trans(&mut self, method: &'p Method<'p>) -> Lowered<()> {
        let (tensor, planes) = self.local(method.tensor, "`trans`")?;
        let Name { text: name, span } = method.name;
        match (name, &method.block) {
            ("sort" | "cumsum", None) | ("accumulate", Some(_)) => {}
            ("sort" | "cumsum", Some(block)) => {
                return self
                    .fail(Diagnostic::error(format!("`{name}!` takes no block")).at(block.head));
            }
            ("accumulate", None) => {
                return self.fail(Diagnostic::error("`accumulate!` needs a block").at(span));
            }
            _ => {
                return self.fail(no_method(
                    "trans",
                    method,
                    "`cumsum!`, `accumulate!` and `sort!`",
                ));
            }
        }
        let arguments = self.required(&method.arguments, &["dim"])?;
        let axis = self.axis(&arguments[0], tensor.extents.len())?;
        let transform = |this: &mut Self, across: &[ExprId]| {
            let line = Line { tensor: &tensor, axis, across: across.first().copied() };
            match name {
                "sort" => this.sort(line, &planes),
                _ => this.scan(line, method)?,
            }
            Ok(Vec::new())
        };
        match self.whole(&other_extents(&tensor, axis)) {
            ranges if ranges.is_empty() => transform(self, &[]).map(drop),
            ranges => self.nest(&ranges, Outer::First, span, transform).map(drop),
        }
    }

    fn sort(&mut self, line: Line, planes: &[BufferId]) {
        let first = line.indices(self.arena().constant(0));
        let start = self.flat(&line.tensor.extents, &first);
        let stride = if line.axis == 0 { 1 } else { self.literal_extent(line.tensor.extents[0]) };
        let count = self.literal_extent(line.length());
        self.block.extend(planes.iter().map(|&buffer| Stmt::Sort { buffer, start, stride, count }));
    }

    /// `accumulate!`, or `cumsum!` where the method has no block.
    fn scan(&mut self, line: Line, method: &'p Method<'p>) -> Lowered<()> {
        let tensor = line.tensor;
        let [zero, one] = [0, 1].map(|n| self.arena().constant(n));
        let first = self.element_at(tensor, &line.indices(zero));
        let scanned =
            self.nest(&[(one, line.length())], Outer::First, method.name.span, |this, along| {
                let indices = line.indices(along[0]);
                let element = this.element_at(tensor, &indices);
                let accumulator = this.variables("accumulator", &tensor.element);
                let next = match &method.block {
                    Some(block) => {
                        let given = [("element", &element[..]), ("accumulator", &accumulator[..])];
                        let next = this.call_block(block, &indices, &given)?;
                        let both = [
                            (&element[..], method.tensor.name.span),
                            (&next[..], block.body.value_span()),
                        ];
                        this.common_type("the elements and the block", both)?;
                        next
                    }
                    None => {
                        let f = this.formula();
                        let pairs = element.iter().zip(&accumulator);
                        pairs.map(|(term, sum)| term.ty.of(f.term(term.id) + sum.id)).collect()
                    }
                };
                let f = this.formula();
                let typed = next.iter().zip(&tensor.element);
                let next: Value = typed.map(|(scalar, &ty)| scalar.cast(&f, ty)).collect();
                let index = this.flat(&tensor.extents, &indices);
                this.write(tensor, index, &next);
                Ok(carry(&accumulator, &first, &next))
            });
        scanned.map(drop)
    }
}

fn no_method(family: &str, method: &Method, known: &str) -> Diagnostic {
    Diagnostic::error(format!("`{family}` has no method `{}`", method.name.text))
        .at(method.name.span)
        .help(format!("its methods are {known}"))
}
