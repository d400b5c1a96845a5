//! Each operation's rules for its operands, attributes and result.

use super::{Checked, constant, fail, listed};
use crate::graph::{Node, Reduction};
use crate::ops::{Binary, Cast, Class, FLOAT_PREDICATES, INTEGER_PREDICATES, KINDS, Op};
use crate::syntax::{Operation, Word};
use crate::types::{Dim, Element, Kind, Type};
use foldwork_diagnostic::{Diagnostic, Span};

/// What an operation computes, and the type of that.
pub(super) fn node(operation: &Operation) -> Checked<(Node, Type)> {
    let name = operation.name;
    let result = match operation.results.as_slice() {
        _ if operation.op == Op::Yield => {
            return fail(format!("`{}` must end a region", name.text), name.span);
        }
        [result] if operation.region.is_empty() => result,
        _ => return fail(format!("`{}` has one result and no region", name.text), name.span),
    };
    if !result.is_static() || result.kind == Kind::Memref {
        return fail(format!("`{}` cannot give {result}", name.text), name.span);
    }
    let rule = Rule { operation, result };
    let node = match operation.op {
        Op::MultiReduction | Op::Reduction => rule.reduction(),
        Op::Constant => rule.constant(),
        Op::CreateMask | Op::ConstantMask => rule.mask(),
        Op::Vscale => rule.signature(&[], &Type::INDEX).map(|()| Node::Vscale),
        Op::Broadcast => rule.broadcast(),
        Op::Transpose => rule.transpose(),
        Op::ShapeCast => rule.shape_cast(),
        Op::Extract | Op::Insert => rule.part(),
        Op::FromElements => rule.elements(),
        Op::Select => rule.select(),
        Op::CompareFloats => rule.compare(Class::Float, &FLOAT_PREDICATES),
        Op::CompareIntegers => rule.compare(Class::Integer, &INTEGER_PREDICATES),
        Op::Unary(function) => rule.uniform(1, Class::Float).map(|()| Node::Unary(function)),
        Op::Binary(function, class) => rule.uniform(2, class).map(|()| Node::Binary(function)),
        Op::Cast(cast) => rule.cast(cast),
        Op::Fma => rule.uniform(3, Class::Float).map(|()| Node::Fma),
        // Any value will do for poison.
        Op::Poison => rule.signature(&[], result).map(|()| Node::Constant(vec![0])),
        Op::Step if result.rank() == 1 => {
            rule.signature(&[], &result.with_element(Element::Index)).map(|()| Node::Step)
        }
        _ => rule.fail("cannot stand here"),
    };
    Ok((node?, result.clone()))
}

struct Rule<'s, 'a> {
    operation: &'s Operation<'a>,
    result: &'s Type,
}

impl Rule<'_, '_> {
    fn reduction(&self) -> Checked<Node> {
        let source = self.source()?;
        let properties = &self.operation.properties;
        let kind = self.required(properties.kind, "kind")?;
        let combine = combiner(kind, source.element)?;
        if !source.is_vector() {
            return self.fail(&format!("reduces a vector, not {source}"));
        }
        let axes = match (self.operation.op, properties.fastmath) {
            (Op::Reduction, _) if source.rank() > 1 => {
                return self.fail("takes one dimension; `vector.multi_reduction` takes more");
            }
            (Op::Reduction, _) => (0..source.rank()).collect(),
            (_, Some((_, span))) => {
                let error = Diagnostic::error("`vector.multi_reduction` takes no `fastmath`")
                    .at(span)
                    .help("`vector.reduction` does; `--order any` lets every sum be regrouped");
                return Err(Box::new(error));
            }
            (_, None) => {
                let mut axes = self.axes(source)?;
                axes.sort_unstable();
                axes
            }
        };
        let kept = (0..source.rank()).filter(|axis| !axes.contains(axis));
        let result = Type::shaped(source.element, kept.map(|axis| source.dims[axis]).collect());
        let seedless = self.operation.op == Op::Reduction && self.operation.operands.len() == 1;
        self.signature(&[source, &result][..if seedless { 1 } else { 2 }], &result)?;
        let flags = properties.fastmath.unwrap_or_default().0;
        Ok(Node::Reduce(Reduction { combine, axes, flags, masked: false }))
    }

    fn constant(&self) -> Checked<Node> {
        self.signature(&[], self.result)?;
        let literal = self.required(self.operation.properties.value.as_ref(), "value")?;
        constant::elements(literal, self.result).map(Node::Constant)
    }

    fn mask(&self) -> Checked<Node> {
        let dims = if self.result.rank() == 0 { &[Dim::UNIT][..] } else { &self.result.dims };
        let mask = Type::vector(Element::I1, self.result.dims.clone());
        if self.operation.op == Op::CreateMask {
            let index = Type::INDEX;
            self.signature(&vec![&index; dims.len()], &mask)?;
            return Ok(Node::CreateMask);
        }
        self.signature(&[], &mask)?;
        let (bounds, span) = self.numbers()?;
        if bounds.len() != dims.len() || bounds.iter().zip(dims).any(|(n, dim)| *n > dim.size) {
            return fail(format!("these sizes do not fit {mask}"), span);
        }
        if bounds.iter().zip(dims).any(|(n, dim)| dim.scalable && ![0, dim.size].contains(n)) {
            return fail("a scalable dimension is masked wholly or not at all", span);
        }
        Ok(Node::ConstantMask(bounds.to_vec()))
    }

    fn broadcast(&self) -> Checked<Node> {
        let (source, result) = (self.source()?, self.result);
        let mut pairs = source.dims.iter().rev().zip(result.dims.iter().rev());
        let fits = pairs.all(|(from, to)| from == to || *from == Dim::UNIT);
        if !fits || !result.is_vector() || source.rank() > result.rank() {
            let error = Diagnostic::error(format!("cannot broadcast {source} to {result}"))
                .at(self.operation.name.span)
                .help("the source must match the last dimensions or be 1 in them; to repeat along rows, `vector.shape_cast` it to end in `x1` first");
            return Err(Box::new(error));
        }
        self.signature(&[source], &result.with_element(source.element))?;
        Ok(Node::Broadcast)
    }

    fn transpose(&self) -> Checked<Node> {
        let source = self.source()?;
        let axes = self.axes(source)?;
        if axes.len() != source.rank() {
            return fail(format!("this must list each dimension of {source}"), self.numbers()?.1);
        }
        let dims = axes.iter().map(|axis| source.dims[*axis]).collect();
        self.signature(&[source], &Type::vector(source.element, dims))?;
        Ok(Node::Transpose(axes))
    }

    fn shape_cast(&self) -> Checked<Node> {
        let (source, result) = (self.source()?, self.result);
        if source.count() != result.count() || source.scalable_dims() != result.scalable_dims() {
            return self
                .fail(&format!("keeps the number of elements, but {source} and {result} differ"));
        }
        self.signature(&[source], &result.with_element(source.element))?;
        Ok(Node::Reshape)
    }

    fn part(&self) -> Checked<Node> {
        let extracts = self.operation.op == Op::Extract;
        let source = self.source()?;
        let (whole, given) = if extracts { (source, self.result) } else { (self.result, source) };
        let (position, span) = self.numbers()?;
        let outside = position.iter().zip(&whole.dims).any(|(at, dim)| *at >= dim.size);
        if outside || position.len() > whole.rank() {
            return fail(format!("this position is outside {whole}"), span);
        }
        let mut part = Type::shaped(whole.element, whole.dims[position.len()..].to_vec());
        if given.is_vector() {
            part.kind = Kind::Vector;
        }
        if extracts {
            self.signature(&[whole], &part).map(|()| Node::Extract(position.to_vec()))
        } else {
            self.signature(&[&part, whole], whole).map(|()| Node::Insert(position.to_vec()))
        }
    }

    fn elements(&self) -> Checked<Node> {
        let count = self.operation.operands.len();
        if self.result.scalable_dims() > 0 || self.result.count() != count as u64 {
            return self.fail(&format!("cannot make {} of {count} elements", self.result));
        }
        self.signature(&vec![&Type::scalar(self.result.element); count], self.result)?;
        Ok(Node::FromElements)
    }

    fn select(&self) -> Checked<Node> {
        let shape = if self.source()?.is_vector() { self.result } else { self.source()? };
        self.signature(&[&shape.with_element(Element::I1), self.result, self.result], self.result)?;
        Ok(Node::Select)
    }

    fn compare(&self, class: Class, predicates: &[&'static str]) -> Checked<Node> {
        let source = self.source()?;
        self.class(source, class)?;
        self.signature(&[source, source], &source.with_element(Element::I1))?;
        let word = self.required(self.operation.properties.predicate, "predicate")?;
        match word.text.parse().ok().and_then(|number: usize| predicates.get(number)) {
            Some(predicate) => Ok(Node::Compare(predicate)),
            None => {
                find(predicates, |name| name, word, "predicate").map(|name| Node::Compare(name))
            }
        }
    }

    fn uniform(&self, arity: usize, class: Class) -> Checked<()> {
        self.class(self.result, class)?;
        self.signature(&vec![self.result; arity], self.result)
    }

    fn cast(&self, cast: Cast) -> Checked<Node> {
        let source = self.source()?;
        let (from, to) = (source.element, self.result.element);
        self.signature(&[source], &source.with_element(to))?;
        if let Some(mode) = self.operation.properties.rounding
            && !matches!(mode.text, "to_nearest_even" | "0")
        {
            return fail("the only supported rounding is `to_nearest_even`", mode.span);
        }
        let sized = |element: Element| !element.is_float() && element != Element::Index;
        let (wider, narrower) = (to.bits() > from.bits(), to.bits() < from.bits());
        let (valid, signed) = match cast {
            Cast::ExtendFloat => (from.is_float() && to.is_float() && wider, true),
            Cast::TruncateFloat => (from.is_float() && to.is_float() && narrower, true),
            Cast::Extend { signed } => (sized(from) && sized(to) && wider, signed),
            Cast::Truncate => (sized(from) && sized(to) && narrower, true),
            Cast::ToFloat { signed } => (sized(from) && to.is_float(), signed),
            Cast::ToInteger { signed } => (from.is_float() && sized(to), signed),
            Cast::Index { signed } => {
                (!from.is_float() && !to.is_float() && sized(from) != sized(to), signed)
            }
            Cast::Bits => (!wider && !narrower && ![from, to].contains(&Element::Index), true),
        };
        match cast {
            _ if !valid => self.fail(&format!("cannot convert {from} to {to}")),
            Cast::Bits => Ok(Node::Bitcast),
            _ => Ok(Node::Convert { signed }),
        }
    }

    /// Holds the operation's types against those that its rule gives.
    fn signature(&self, operands: &[&Type], result: &Type) -> Checked<()> {
        if self.result != result {
            return self.fail(&format!("gives {result} here, not {}", self.result));
        }
        let given: Vec<&Type> = self.operation.operands.iter().map(|operand| &operand.1).collect();
        if given != operands {
            return self.fail(&format!(
                "takes ({}) here, not ({})",
                listed(operands),
                listed(&given)
            ));
        }
        Ok(())
    }

    fn class(&self, ty: &Type, class: Class) -> Checked<()> {
        if Class::of(ty.element) == class {
            return Ok(());
        }
        self.fail(&format!("works on {}, not {}", class.plural(), ty.element))
    }

    fn source(&self) -> Checked<&Type> {
        let first = self.operation.operands.first();
        first.map_or_else(|| self.fail("needs an operand"), |operand| Ok(&operand.1))
    }

    /// The listed numbers, as distinct dimensions of `source`.
    fn axes(&self, source: &Type) -> Checked<Vec<usize>> {
        let (numbers, span) = self.numbers()?;
        for (n, axis) in numbers.iter().enumerate() {
            if *axis >= source.rank() as u64 {
                return fail(format!("{source} has no dimension {axis}; they count from 0"), span);
            } else if numbers[..n].contains(axis) {
                return fail(format!("dimension {axis} is listed twice"), span);
            }
        }
        Ok(numbers.iter().map(|axis| *axis as usize).collect())
    }

    fn numbers(&self) -> Checked<(&[u64], Span)> {
        let (numbers, span) = self.required(self.operation.properties.numbers.as_ref(), "list")?;
        Ok((numbers, *span))
    }

    fn required<T>(&self, property: Option<T>, what: &str) -> Checked<T> {
        property.map_or_else(|| self.fail(&format!("lacks its {what}")), Ok)
    }

    fn fail<T>(&self, complaint: &str) -> Checked<T> {
        fail(format!("`{}` {complaint}", self.operation.name.text), self.operation.name.span)
    }
}

/// The operation that a kind of reduction stands for.
pub(super) fn combiner(kind: Word, element: Element) -> Checked<Binary> {
    let &(_, combine, class) = find(&KINDS, |row| row.0, kind, "kind of reduction")?;
    match class.filter(|class| *class != Class::of(element)) {
        Some(class) => {
            fail(format!("`{}` reduces {}, not {element}", kind.text, class.plural()), kind.span)
        }
        None => Ok(combine),
    }
}

/// The row that `word` names.
fn find<'r, T>(rows: &'r [T], name: fn(&T) -> &str, word: Word, what: &str) -> Checked<&'r T> {
    rows.iter().find(|row| name(row) == word.text).ok_or_else(|| {
        let names: Vec<&str> = rows.iter().map(name).collect();
        let error = Diagnostic::error(format!("unknown {what} `{}`", word.text)).at(word.span);
        Box::new(error.help(format!("it is one of {}", names.join(", "))))
    })
}
