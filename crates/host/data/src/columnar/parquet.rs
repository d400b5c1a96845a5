//! Parquet, through the column readers of the `parquet` crate, which hold one page at a time.

use super::cells::{Cells, Kind};
use super::region::Region;
use super::schema::{DATES, Field, LONG_DECIMALS, NESTED, Schema, TEXT};
use super::{Chunk, Column, Group, Table, count, damaged, total};
use crate::Element;
use bytes::Bytes;
use parquet::basic::{Compression, ConvertedType, LogicalType, Repetition, Type as Physical};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{
    BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type,
    Int64Type,
};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::Type;
use std::io::{self, BufReader};
use std::sync::Arc;

/// The rows that a search for nulls reads at once.
const SEARCHED: usize = 1 << 16;

struct Parquet {
    file: Arc<Region>,
    metadata: ParquetMetaData,
    rows: usize,
    next_group: usize,
}

pub(super) fn open(file: Region) -> io::Result<(Schema, Box<dyn Table>)> {
    let metadata = ParquetMetaDataReader::new().parse_and_finish(&file).map_err(fault)?;
    let about = metadata.file_metadata();
    let field = |field: &Arc<Type>| Field { name: field.name().to_owned(), kind: kind(field) };
    let pandas = about.key_value_metadata().into_iter().flatten().find(|pair| pair.key == "pandas");
    let schema = Schema::new(
        about.schema().get_fields().iter().map(field).collect(),
        pandas.and_then(|pair| pair.value.as_deref()),
    );
    let rows = total(metadata.row_groups().iter().map(|group| count(group.num_rows())))?;
    Ok((schema, Box::new(Parquet { file: Arc::new(file), metadata, rows, next_group: 0 })))
}

/// The crate fills in the converted type from the logical one, where there is such a type.
fn kind(field: &Type) -> Result<Kind, &'static str> {
    let Type::PrimitiveType { basic_info, physical_type, type_length, scale, .. } = field else {
        return Err(NESTED);
    };
    if basic_info.repetition() == Repetition::REPEATED {
        return Err(NESTED);
    }
    let decimal = |size| Ok(Kind::Decimal { size, scale: (*scale).max(0) });
    Ok(Kind::Plain(
        match (physical_type, basic_info.converted_type(), basic_info.logical_type_ref()) {
            (_, _, Some(LogicalType::Time(_) | LogicalType::Timestamp(_))) => return Err(DATES),
            (Physical::INT32, ConvertedType::DECIMAL, _) => return decimal(4),
            (Physical::INT64, ConvertedType::DECIMAL, _) => return decimal(8),
            (_, ConvertedType::DECIMAL, _) if *type_length > 16 => return Err(LONG_DECIMALS),
            (_, ConvertedType::DECIMAL, _) => return decimal(16),
            (Physical::BOOLEAN, ..) => Element::Bool,
            (Physical::FLOAT, ..) => Element::F32,
            (Physical::DOUBLE, ..) => Element::F64,
            (Physical::FIXED_LEN_BYTE_ARRAY, _, Some(LogicalType::Float16)) => Element::F16,
            (Physical::INT32, ConvertedType::INT_8, _) => Element::I8,
            (Physical::INT32, ConvertedType::INT_16, _) => Element::I16,
            (Physical::INT32, ConvertedType::INT_32 | ConvertedType::NONE, _) => Element::I32,
            (Physical::INT64, ConvertedType::INT_64 | ConvertedType::NONE, _) => Element::I64,
            (Physical::INT32, ConvertedType::UINT_8, _) => Element::U8,
            (Physical::INT32, ConvertedType::UINT_16, _) => Element::U16,
            (Physical::INT32, ConvertedType::UINT_32, _) => Element::U32,
            (Physical::INT64, ConvertedType::UINT_64, _) => Element::U64,
            (Physical::INT32 | Physical::INT64 | Physical::INT96, ..) => return Err(DATES),
            _ => return Err(TEXT),
        },
    ))
}

impl Table for Parquet {
    fn rows(&self) -> Option<usize> {
        Some(self.rows)
    }

    fn has_nulls(&self, column: usize) -> io::Result<Option<bool>> {
        for group in 0..self.metadata.num_row_groups() {
            let about = self.about(group, column)?;
            let is_found = match about.statistics().and_then(|it| it.null_count_opt()) {
                Some(nulls) => nulls > 0,
                None => {
                    about.column_descr().max_def_level() > 0 && self.finds_null(group, column)?
                }
            };
            if is_found {
                return Ok(Some(true));
            }
        }
        Ok(Some(false))
    }

    fn next_group(&mut self, columns: &[Column]) -> io::Result<Option<Group>> {
        let group = self.next_group;
        if group == self.metadata.num_row_groups() {
            return Ok(None);
        }
        self.next_group += 1;
        let chunks = columns
            .iter()
            .map(|column| self.chunk(group, column.place))
            .collect::<io::Result<_>>()?;
        Ok(Some(Group { rows_left: self.rows_of(group), chunks }))
    }
}

impl Parquet {
    fn rows_of(&self, group: usize) -> usize {
        self.metadata.row_group(group).num_rows() as usize
    }

    /// A group has a chunk for each leaf of the schema, and a record has several leaves.
    fn about(&self, group: usize, column: usize) -> io::Result<&ColumnChunkMetaData> {
        let schema = self.metadata.file_metadata().schema_descr();
        let leaf =
            (0..schema.num_columns()).find(|&leaf| schema.get_column_root_idx(leaf) == column);
        let chunk = leaf.and_then(|leaf| self.metadata.row_group(group).columns().get(leaf));
        chunk.ok_or_else(|| damaged("a group of rows lacks a column"))
    }

    fn finds_null(&self, group: usize, column: usize) -> io::Result<bool> {
        let (mut chunk, mut cells, rows) =
            (self.chunk(group, column)?, Cells::default(), self.rows_of(group));
        for start in (0..rows).step_by(SEARCHED) {
            cells.clear();
            chunk.read(SEARCHED.min(rows - start), &mut cells)?;
            if !cells.nulls.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn chunk(&self, group: usize, column: usize) -> io::Result<Box<dyn Chunk>> {
        let about = self.about(group, column)?;
        if let Compression::BROTLI(_) | Compression::LZO = about.compression() {
            return Err(io::Error::other(
                "it is compressed with Brotli or LZO; snappy, zstd, gzip and lz4 are read",
            ));
        }
        let pages =
            SerializedPageReader::new(Arc::clone(&self.file), about, self.rows_of(group), None)
                .map_err(fault)?;
        let source = Source { about, pages };
        let kind = kind(about.column_descr().self_type()).map_err(damaged)?;
        Ok(match (about.column_type(), kind.size()) {
            (Physical::BOOLEAN, _) => source.read::<BoolType, _>(|&it| Some([it.into()])),
            (Physical::INT32, 1) => source.read::<Int32Type, _>(|&it| Some([it as u8])),
            (Physical::INT32, 2) => {
                source.read::<Int32Type, _>(|&it| Some((it as u16).to_ne_bytes()))
            }
            (Physical::INT32, _) => source.read::<Int32Type, _>(|it| Some(it.to_ne_bytes())),
            (Physical::INT64, _) => source.read::<Int64Type, _>(|it| Some(it.to_ne_bytes())),
            (Physical::FLOAT, _) => source.read::<FloatType, _>(|it| Some(it.to_ne_bytes())),
            (Physical::DOUBLE, _) => source.read::<DoubleType, _>(|it| Some(it.to_ne_bytes())),
            (Physical::BYTE_ARRAY, _) => source.read::<ByteArrayType, _>(|it| decimal(it.data())),
            (_, 2) => source.read::<FixedLenByteArrayType, _>(|it| half(it.data())),
            _ => source.read::<FixedLenByteArrayType, _>(|it| decimal(it.data())),
        })
    }
}

fn half(bytes: &[u8]) -> Option<[u8; 2]> {
    Some(u16::from_le_bytes(bytes.try_into().ok()?).to_ne_bytes())
}

/// From two's complement, with the highest byte first.
fn decimal(bytes: &[u8]) -> Option<[u8; 16]> {
    let (&highest, rest) = bytes.split_first()?;
    let shift_in = |number: i128, &byte: &u8| Some(number.checked_mul(256)? | i128::from(byte));
    rest.iter().try_fold(i128::from(highest as i8), shift_in).map(i128::to_ne_bytes)
}

struct Source<'a> {
    about: &'a ColumnChunkMetaData,
    pages: SerializedPageReader<Region>,
}

impl Source<'_> {
    fn read<T: DataType, const SIZE: usize>(
        self,
        to_cell: impl Fn(&T::T) -> Option<[u8; SIZE]> + 'static,
    ) -> Box<dyn Chunk> {
        let reader =
            ColumnReaderImpl::<T>::new(self.about.column_descr_ptr(), Box::new(self.pages));
        Box::new(Values { reader, to_cell, present: Vec::new(), levels: Vec::new() })
    }
}

struct Values<T: DataType, F> {
    reader: ColumnReaderImpl<T>,
    to_cell: F,
    /// The values of the rows that are not null.
    present: Vec<T::T>,
    /// For each row of a column that may have nulls: 0 for a null, and else 1.
    levels: Vec<i16>,
}

impl<T: DataType, F: Fn(&T::T) -> Option<[u8; SIZE]>, const SIZE: usize> Chunk for Values<T, F> {
    fn read(&mut self, rows: usize, cells: &mut Cells) -> io::Result<()> {
        self.present.clear();
        self.levels.clear();
        let (found, ..) = self
            .reader
            .read_records(rows, Some(&mut self.levels), None, &mut self.present)
            .map_err(fault)?;
        if self.present.len() < found {
            cells.nulls.extend((0..self.levels.len()).filter(|&row| self.levels[row] == 0));
        }
        if self.present.len() + cells.nulls.len() != rows {
            return Err(damaged("a column is shorter than its group of rows"));
        }
        cells.values.resize(rows * SIZE, 0);
        let (slots, mut start) = (cells.values.as_chunks_mut::<SIZE>().0, 0);
        for (skipped, &end) in cells.nulls.iter().chain([&rows]).enumerate() {
            for (slot, value) in slots[start..end].iter_mut().zip(&self.present[start - skipped..])
            {
                *slot = (self.to_cell)(value)
                    .ok_or_else(|| damaged("a value does not fit its type"))?;
            }
            start = end + 1;
        }
        Ok(())
    }
}

fn fault(error: ParquetError) -> io::Error {
    match error {
        ParquetError::NYI(what) => {
            io::Error::other(format!("it uses a part of Parquet that is not read: {what}"))
        }
        ParquetError::General(cause) | ParquetError::EOF(cause) => damaged(cause),
        ParquetError::External(cause) => {
            damaged(cause.to_string().trim_start_matches(super::DAMAGED))
        }
        other => damaged(other),
    }
}

impl Length for Region {
    fn len(&self) -> u64 {
        self.length()
    }
}

impl ChunkReader for Region {
    type T = BufReader<Region>;

    fn get_read(&self, start: u64) -> Result<BufReader<Region>, ParquetError> {
        Ok(BufReader::new(self.after(start)?))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        Ok(self.slice(start, length as u64)?.into_bytes()?.into())
    }
}
