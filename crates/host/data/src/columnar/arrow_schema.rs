//! What an Arrow schema says of each column: its type, and where a batch keeps its parts.

use super::cells::Kind;
use super::schema::{DATES, Field, LONG_DECIMALS, NESTED, Schema, TEXT};
use crate::Element;
use arrow_ipc::{self as ipc, Endianness, MetadataVersion, Precision, Type, UnionMode};
use std::io;

/// A batch lists the nodes and the buffers of all its columns, depth first. These come before one column's.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    pub(super) nodes: usize,
    pub(super) buffers: usize,
    /// Arrays of string views. Each has more buffers, whose number the batch gives.
    pub(super) views: usize,
}

pub(super) fn read(
    schema: ipc::Schema,
    version: MetadataVersion,
) -> io::Result<(Schema, Vec<Position>)> {
    if (schema.endianness() == Endianness::Little) != cfg!(target_endian = "little") {
        return Err(io::Error::other("it was written in another byte order than this machine's"));
    }
    let (mut fields, mut positions, mut next) = (Vec::new(), Vec::new(), Position::default());
    for field in schema.fields().into_iter().flatten() {
        fields.push(Field { name: field.name().unwrap_or_default().to_owned(), kind: kind(field) });
        positions.push(next);
        next.pass(field, version)?;
    }
    let pandas =
        schema.custom_metadata().into_iter().flatten().find(|pair| pair.key() == Some("pandas"));
    Ok((Schema::new(fields, pandas.and_then(|pair| pair.value())), positions))
}

fn kind(field: ipc::Field) -> Result<Kind, &'static str> {
    if field.dictionary().is_some() {
        return Err("categories");
    }
    if let Some(integer) = field.type_as_int() {
        let wanted = (if integer.is_signed() { 'i' } else { 'u' }, integer.bitWidth() as usize);
        let found = Element::ALL.into_iter().find(|it| (it.kind(), 8 * it.size()) == wanted);
        return found.map(Kind::Plain).ok_or("integers of more than 64 bits");
    }
    if let Some(decimal) = field.type_as_decimal() {
        return match decimal.bitWidth() {
            bits @ (32 | 64 | 128) => {
                Ok(Kind::Decimal { size: bits as usize / 8, scale: decimal.scale() })
            }
            _ => Err(LONG_DECIMALS),
        };
    }
    match (field.type_type(), field.type_as_floating_point().map(|it| it.precision())) {
        (_, Some(Precision::HALF)) => Ok(Kind::Plain(Element::F16)),
        (_, Some(Precision::SINGLE)) => Ok(Kind::Plain(Element::F32)),
        (_, Some(Precision::DOUBLE)) => Ok(Kind::Plain(Element::F64)),
        (Type::Bool, _) => Ok(Kind::Plain(Element::Bool)),
        (Type::Null, _) => Err("nothing but nulls"),
        (Type::Date | Type::Time | Type::Timestamp | Type::Interval | Type::Duration, _) => {
            Err(DATES)
        }
        _ if field.children().is_some_and(|children| !children.is_empty()) => Err(NESTED),
        _ => Err(TEXT),
    }
}

impl Position {
    /// Moves past a field and its children, by the table of buffers in Arrow's columnar format.
    fn pass(&mut self, field: ipc::Field, version: MetadataVersion) -> io::Result<()> {
        self.nodes += 1;
        if field.dictionary().is_some() {
            self.buffers += 2;
            return Ok(());
        }
        self.views += usize::from(matches!(field.type_type(), Type::BinaryView | Type::Utf8View));
        self.buffers += match field.type_type() {
            Type::Null | Type::RunEndEncoded => 0,
            Type::Struct_ | Type::FixedSizeList => 1,
            Type::Binary | Type::Utf8 | Type::LargeBinary | Type::LargeUtf8 => 3,
            Type::ListView | Type::LargeListView => 3,
            Type::Union => {
                let is_dense =
                    field.type_as_union().is_some_and(|it| it.mode() == UnionMode::Dense);
                1 + usize::from(is_dense) + usize::from(version < MetadataVersion::V5)
            }
            known if (Type::Int..=Type::LargeListView).contains(&known) => 2,
            _ => return Err(io::Error::other("it has a column of a type that is not known")),
        };
        field.children().into_iter().flatten().try_for_each(|child| self.pass(child, version))
    }
}
