//! Arrow's IPC formats: the stream, and the file, which is also Feather 2.
//!
//! `arrow_ipc` reads the metadata. Its own readers hold all the columns of a batch, and one batch may
//! be the whole file, so the buffers of a column are read here.

use super::arrow_schema::{self, Position};
use super::cells::{Cells, Kind};
use super::region::Region;
use super::schema::Schema;
use super::{Chunk, Column, Group, Table, count, damaged, total};
use crate::Element;
use crate::tape::Tape;
use arrow_ipc::{self as ipc, CompressionType};
use std::io::{self, Read};
use std::iter;
use std::rc::Rc;

const MAGIC: &[u8] = b"ARROW1";

struct Arrow {
    messages: Messages,
    positions: Vec<Position>,
    rows: Option<usize>,
}

pub(super) fn open_file(file: Region) -> io::Result<(Schema, Box<dyn Table>)> {
    let end = file.length().saturating_sub(4 + MAGIC.len() as u64);
    let tail = file.after(end)?.into_bytes()?;
    let Some((&length, MAGIC)) = tail.split_first_chunk() else {
        return Err(damaged("it does not end as an Arrow file does"));
    };
    let length = u32::from_le_bytes(length).into();
    let footer = file.slice(end.saturating_sub(length), length)?.into_bytes()?;
    let footer = ipc::root_as_footer(&footer).map_err(|_| damaged("its footer is not valid"))?;
    let offsets = footer.recordBatches().into_iter().flatten().map(|block| block.offset() as u64);
    let messages = Messages::File { file, offsets: offsets.collect(), next: 0 };
    open(footer.schema(), footer.version(), messages)
}

pub(super) fn open_stream(tape: Tape) -> io::Result<(Schema, Box<dyn Table>)> {
    let mut messages =
        if tape.is_pipe() { Messages::Pipe(tape) } else { Messages::Stream(Region::of(tape)?) };
    let first = messages.next()?.ok_or_else(|| damaged("it has no schema"))?;
    let first = first.parse()?;
    open(first.header_as_schema(), first.version(), messages)
}

fn open(
    schema: Option<ipc::Schema>,
    version: ipc::MetadataVersion,
    messages: Messages,
) -> io::Result<(Schema, Box<dyn Table>)> {
    let (schema, positions) =
        arrow_schema::read(schema.ok_or_else(|| damaged("it has no schema"))?, version)?;
    let rows = messages
        .look_ahead()
        .map(|all| total(all.map(|it| count(it?.batch()?.length()))))
        .transpose()?;
    Ok((schema, Box::new(Arrow { messages, positions, rows })))
}

impl Table for Arrow {
    fn rows(&self) -> Option<usize> {
        self.rows
    }

    fn has_nulls(&self, column: usize) -> io::Result<Option<bool>> {
        let Some(batches) = self.messages.look_ahead() else { return Ok(None) };
        for message in batches {
            if node(message?.batch()?, self.positions[column])?.null_count() > 0 {
                return Ok(Some(true));
            }
        }
        Ok(Some(false))
    }

    fn next_group(&mut self, columns: &[Column]) -> io::Result<Option<Group>> {
        let Some(message) = self.messages.next_batch()? else { return Ok(None) };
        let batch = message.batch()?;
        let chunk = |column: &Column| {
            chunk(batch, &message.body, self.positions[column.place], column.kind)
        };
        let chunks = columns.iter().map(chunk).collect::<io::Result<_>>()?;
        Ok(Some(Group { rows_left: count(batch.length())?, chunks }))
    }
}

enum Messages {
    /// The footer lists where the batches start.
    File {
        file: Region,
        offsets: Rc<[u64]>,
        next: usize,
    },
    Stream(Region),
    /// Each message's body is held, since its columns are read side by side.
    Pipe(Tape),
}

struct Message {
    metadata: Vec<u8>,
    body: Region,
}

impl Message {
    fn parse(&self) -> io::Result<ipc::Message<'_>> {
        parse(&self.metadata)
    }

    fn batch(&self) -> io::Result<ipc::RecordBatch<'_>> {
        self.parse()?
            .header_as_record_batch()
            .ok_or_else(|| damaged("a message is not a batch of rows"))
    }
}

fn parse(metadata: &[u8]) -> io::Result<ipc::Message<'_>> {
    ipc::root_as_message(metadata).map_err(|_| damaged("a message is not valid"))
}

impl Messages {
    /// The batches that are left, unless reading would use them up.
    fn look_ahead(&self) -> Option<impl Iterator<Item = io::Result<Message>>> {
        let mut copy = match self {
            Messages::File { file, offsets, next } => {
                Messages::File { file: file.clone(), offsets: Rc::clone(offsets), next: *next }
            }
            Messages::Stream(rest) => Messages::Stream(rest.clone()),
            Messages::Pipe(_) => return None,
        };
        Some(iter::from_fn(move || copy.next_batch().transpose()))
    }

    fn next_batch(&mut self) -> io::Result<Option<Message>> {
        while let Some(message) = self.next()? {
            if message.parse()?.header_as_dictionary_batch().is_none() {
                return Ok(Some(message));
            }
        }
        Ok(None)
    }

    fn next(&mut self) -> io::Result<Option<Message>> {
        match self {
            Messages::File { file, offsets, next } => {
                let Some(&offset) = offsets.get(*next) else { return Ok(None) };
                *next += 1;
                let message = Messages::Stream(file.after(offset)?).next()?;
                message.map(Some).ok_or_else(|| damaged("a batch of rows is missing"))
            }
            Messages::Stream(rest) => {
                let Some((metadata, length)) = read_metadata(rest)? else { return Ok(None) };
                let body = rest.slice(0, length)?;
                *rest = rest.after(length)?;
                Ok(Some(Message { metadata, body }))
            }
            Messages::Pipe(tape) => {
                let Some((metadata, length)) = read_metadata(tape)? else { return Ok(None) };
                Ok(Some(Message { metadata, body: Region::Memory(take(tape, length)?.into()) }))
            }
        }
    }
}

/// With the length of the body that follows. A stream ends with a length of 0, or just stops.
fn read_metadata(source: &mut impl Read) -> io::Result<Option<(Vec<u8>, u64)>> {
    let mut word = at_most(source, 4)?;
    if word.is_empty() {
        return Ok(None);
    }
    if word == [0xff; 4] {
        word = at_most(source, 4)?;
    }
    let length = u32::from_le_bytes(word.try_into().map_err(|_| ends_early())?);
    if length == 0 {
        if at_most(source, 1)?.is_empty() {
            return Ok(None);
        }
        return Err(io::Error::other(
            "more follows the end of the stream; to join streams, repeat --in NAME=PATH",
        ));
    }
    let metadata = take(source, length.into())?;
    let body = count(parse(&metadata)?.bodyLength())?;
    Ok(Some((metadata, body as u64)))
}

/// A damaged length may be of any size, so room is taken only as the bytes come.
fn at_most(source: &mut impl Read, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(length).read_to_end(&mut bytes).map(|_| bytes)
}

fn take(source: &mut impl Read, length: u64) -> io::Result<Vec<u8>> {
    Some(at_most(source, length)?)
        .filter(|bytes| bytes.len() as u64 == length)
        .ok_or_else(ends_early)
}

fn ends_early() -> io::Error {
    damaged("it ends inside a message")
}

fn node(batch: ipc::RecordBatch<'_>, position: Position) -> io::Result<&ipc::FieldNode> {
    let node = batch.nodes().and_then(|nodes| nodes.iter().nth(position.nodes));
    node.filter(|node| node.length() == batch.length())
        .ok_or_else(|| damaged("a batch lacks a whole column"))
}

fn chunk(
    batch: ipc::RecordBatch,
    body: &Region,
    position: Position,
    kind: Kind,
) -> io::Result<Box<dyn Chunk>> {
    let of_views = batch.variadicBufferCounts().into_iter().flatten().take(position.views);
    let first = position.buffers + total(of_views.map(count))?;
    let open = |place: usize| {
        let buffer = batch.buffers().and_then(|all| all.iter().nth(place));
        let buffer = buffer.ok_or_else(|| damaged("a batch lacks a buffer"))?;
        let bytes = body.slice(buffer.offset() as u64, buffer.length() as u64)?;
        decompress(bytes, batch.compression().map(|it| it.codec()))
    };
    let validity = (node(batch, position)?.null_count() > 0).then(|| open(first)).transpose()?;
    Ok(Box::new(Buffers { kind, validity, values: open(first + 1)? }))
}

/// A compressed buffer starts with its plain length, which is -1 if it was left plain.
fn decompress(mut bytes: Region, codec: Option<CompressionType>) -> io::Result<Box<dyn Read>> {
    match codec {
        Some(codec) if bytes.length() > 0 && take(&mut bytes, 8)? != [0xff; 8] => match codec {
            CompressionType::LZ4_FRAME => Ok(Box::new(lz4_flex::frame::FrameDecoder::new(bytes))),
            CompressionType::ZSTD => Ok(Box::new(zstd::Decoder::new(bytes)?)),
            _ => Err(io::Error::other("it is compressed with another codec than lz4 or zstd")),
        },
        _ => Ok(Box::new(bytes)),
    }
}

struct Buffers {
    kind: Kind,
    /// A bit for each row, which is 0 for a null.
    validity: Option<Box<dyn Read>>,
    values: Box<dyn Read>,
}

impl Chunk for Buffers {
    fn read(&mut self, rows: usize, cells: &mut Cells) -> io::Result<()> {
        if let Some(validity) = &mut self.validity {
            for (place, byte) in read_bits(validity, rows)?.into_iter().enumerate() {
                let rest = |bits: &u8| Some(bits & bits.wrapping_sub(1));
                let missing = iter::successors(Some(!byte), rest).take_while(|&bits| bits != 0);
                let nulls = missing.map(|bits| 8 * place + bits.trailing_zeros() as usize);
                cells.nulls.extend(nulls.filter(|&row| row < rows));
            }
        }
        if self.kind == Kind::Plain(Element::Bool) {
            let bits = read_bits(&mut self.values, rows)?;
            cells.values.extend((0..rows).map(|row| bits[row / 8] >> (row % 8) & 1));
            return Ok(());
        }
        cells.values.resize(rows * self.kind.size(), 0);
        self.values.read_exact(&mut cells.values).map_err(damaged)
    }
}

/// A bit for each row, from the lowest of the first byte.
fn read_bits(source: &mut dyn Read, rows: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; rows.div_ceil(8)];
    source.read_exact(&mut bytes).map_err(damaged).map(|()| bytes)
}
