//! The custom forms of the operations on tensors and memrefs.

use super::Parser;
use super::cursor::Parsed;
use super::operation::Parts;
use crate::ops::Array;
use crate::types::{Kind, Type};

type Types = Vec<Option<Type>>;

impl<'a> Parser<'a> {
    pub(super) fn array_operation(&mut self, op: Array, parts: &mut Parts<'a>) -> Parsed<()> {
        if op == Array::Fill {
            return self.custom_fill(parts);
        }
        let indices = self.array_operands(op, parts)?;
        self.dictionary(&mut parts.properties)?;
        self.cursor.expect(":")?;
        let (leading, results) = self.array_types(op)?;
        let mut types = [leading, vec![Some(Type::INDEX); indices]].concat();
        if op == Array::TransferRead {
            types.push(types[0].as_ref().map(|array| Type::scalar(array.element)));
        }
        if matches!(op, Array::TransferRead | Array::TransferWrite)
            && parts.operands.len() > types.len()
        {
            types.push(Some(Type::UNSTATED));
        }
        (parts.operand_types, parts.results) = (types, results);
        Ok(())
    }

    /// Reads up to the attributes, and gives the number of operands that are indices.
    fn array_operands(&mut self, op: Array, parts: &mut Parts<'a>) -> Parsed<usize> {
        let Parts { operands, properties, .. } = parts;
        if op == Array::Empty {
            *operands = self.list("(", ")", Parser::operand)?;
            return Ok(operands.len());
        }
        self.dictionary(properties)?;
        operands.push(self.operand()?);
        if matches!(op, Array::TransferWrite | Array::Store | Array::Copy | Array::InsertSlice) {
            self.cursor.expect(if op == Array::InsertSlice { "into" } else { "," })?;
            operands.push(self.operand()?);
        }
        let leading = operands.len();
        match op {
            Array::TransferRead | Array::TransferWrite | Array::Load | Array::Store => {
                operands.extend(self.list("[", "]", Parser::operand)?)
            }
            Array::Slice | Array::InsertSlice => {
                for entries in &mut properties.window {
                    *entries = self.list("[", "]", |parser| match parser.cursor.value() {
                        Some(operand) => {
                            operands.push(operand);
                            Ok(None)
                        }
                        None => parser.cursor.natural().map(Some),
                    })?;
                }
            }
            // The two types say all that the grouping of the dimensions does.
            Array::Reshape => {
                while self.cursor.eat_keyword("output_shape") || self.cursor.sees("[") {
                    self.cursor.skip_group()?;
                }
            }
            _ => {}
        }
        let indices = operands.len() - leading + usize::from(op == Array::Size);
        while self.cursor.eat(",") {
            operands.push(self.operand()?);
        }
        Ok(indices)
    }

    /// Those of the operands before the indices, and those of the results.
    fn array_types(&mut self, op: Array) -> Parsed<(Types, Types)> {
        let first = self.type_or_report()?;
        Ok(match op {
            Array::Empty | Array::Fill => (vec![], vec![first]),
            Array::Free => (vec![first], vec![]),
            Array::Size => (vec![first], vec![Some(Type::INDEX)]),
            Array::Slice | Array::Cast => (vec![first], vec![self.type_after("to")?]),
            Array::Reshape => (vec![first], vec![self.type_after("into")?]),
            Array::Copy => (vec![first, self.type_after("to")?], vec![]),
            Array::InsertSlice => {
                let whole = self.type_after("into")?;
                (vec![first, whole.clone()], vec![whole])
            }
            Array::TransferWrite => {
                self.cursor.expect(",")?;
                let array = self.type_or_report()?;
                (vec![first, array.clone()], written(array))
            }
            Array::TransferRead | Array::Load | Array::Store => {
                let element = first.as_ref().map(|array| Type::scalar(array.element));
                let moved = if self.cursor.eat(",") { self.type_or_report()? } else { element };
                if op == Array::Store {
                    (vec![moved, first], vec![])
                } else {
                    (vec![first], vec![moved])
                }
            }
        })
    }

    /// `ins(%number : type) outs(%array : type) -> type`
    fn custom_fill(&mut self, parts: &mut Parts<'a>) -> Parsed<()> {
        self.dictionary(&mut parts.properties)?;
        for keyword in ["ins", "outs"] {
            self.keyword(keyword)?;
            self.cursor.expect("(")?;
            parts.operands.push(self.operand()?);
            self.cursor.expect(":")?;
            parts.operand_types.push(self.type_or_report()?);
            self.cursor.expect(")")?;
        }
        if self.cursor.eat("->") {
            parts.results = self.result_types()?;
        }
        Ok(())
    }
}

/// A write to a tensor gives the new tensor, and one to a memref nothing.
fn written(array: Option<Type>) -> Types {
    if array.as_ref().is_some_and(|ty| ty.kind == Kind::Memref) { vec![] } else { vec![array] }
}
