//! TIFF's directories as they lie in the file. The codec reads only those that describe pixels it
//! knows, and does not say where a value is.

use std::ops::Range;
use tiff::tags::{ByteOrder, Type};

/// The tags that lead to the directories of EXIF, of GPS and of interoperability.
const POINTERS: [u16; 3] = [34665, 34853, 40965];

/// The directories of a file or an EXIF block.
pub(crate) struct Directories<'a> {
    bytes: &'a [u8],
    order: ByteOrder,
    /// The bytes of an offset: 4, or 8 in a BigTIFF.
    word: usize,
    pub(crate) first: usize,
}

pub(crate) struct Directory {
    entries: Vec<Entry>,
    /// The next directory's offset, which is 0 for none, and where that is written.
    pub(crate) next: usize,
    pub(crate) link: Range<usize>,
}

struct Entry {
    tag: u16,
    ty: Type,
    place: Range<usize>,
}

/// A tag with its value, in this machine's byte order.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Field {
    pub(crate) tag: u16,
    pub(crate) ty: Type,
    pub(crate) bytes: Vec<u8>,
    /// The directory that it leads to.
    pub(crate) inner: Option<Vec<Field>>,
}

impl<'a> Directories<'a> {
    pub(crate) fn of(bytes: &'a [u8]) -> Option<Directories<'a>> {
        let (order, word) = match bytes.first_chunk()? {
            b"II*\0" => (ByteOrder::LittleEndian, 4),
            b"II+\0" => (ByteOrder::LittleEndian, 8),
            b"MM\0*" => (ByteOrder::BigEndian, 4),
            b"MM\0+" => (ByteOrder::BigEndian, 8),
            _ => return None,
        };
        let all = Directories { bytes, order, word, first: 0 };
        Some(Directories { first: all.number(word, word).unwrap_or(0), ..all })
    }

    pub(crate) fn read(&self, offset: usize) -> Option<Directory> {
        let (word, counter) = (self.word, if self.word == 4 { 2 } else { 8 });
        let count = self.number(offset, counter).filter(|&count| offset > 0 && count <= 4096)?;
        let start = |n: usize| offset + counter + n * (4 + 2 * word);
        let entry = |at: usize| {
            let ty = Type::from_u16(self.number(at + 2, 2)? as u16)?;
            let length = self.number(at + 4, word)?.checked_mul(size(ty))?;
            let value =
                if length <= word { at + 4 + word } else { self.number(at + 4 + word, word)? };
            let place =
                Some(value..value.checked_add(length)?).filter(|it| it.end <= self.bytes.len())?;
            Some(Entry { tag: self.number(at, 2)? as u16, ty, place })
        };
        let (end, entries) = (start(count), (0..count).map(start).filter_map(entry).collect());
        let link = end.min(self.bytes.len())..(end + word).min(self.bytes.len());
        Some(Directory { entries, next: self.number(end, word).unwrap_or(0), link })
    }

    pub(crate) fn numbers(&self, directory: &Directory, tag: u16) -> Vec<f64> {
        directory.entry(tag).map(|entry| self.field(entry).numbers()).unwrap_or_default()
    }

    pub(crate) fn bytes(&self, directory: &Directory, tag: u16) -> Option<&'a [u8]> {
        Some(&self.bytes[directory.place(tag)?])
    }

    /// The fields that stay true when the pixels change and are stored anew.
    pub(crate) fn descriptive_fields(&self, offset: usize) -> Vec<Field> {
        // The kind of page, its resolution, place and number, its gamma and primaries, IPTC,
        // GeoTIFF's, and ImageJ's.
        const KEPT: [u16; 18] = [
            254, 282, 283, 286, 287, 296, 297, 301, 318, 319, 33723, 33550, 33922, 34264, 34735,
            34736, 50838, 50839,
        ];
        let is_kept = |entry: &Entry| {
            entry.ty == Type::ASCII || KEPT.contains(&entry.tag) || POINTERS.contains(&entry.tag)
        };
        let mut room = self.bytes.len();
        self.fields(offset, &is_kept, &POINTERS[..2], &mut room)
    }

    /// Values may overlap, so together they are held to `room` bytes.
    fn fields(
        &self,
        offset: usize,
        is_kept: &dyn Fn(&Entry) -> bool,
        pointers: &[u16],
        room: &mut usize,
    ) -> Vec<Field> {
        let mut entries = self.read(offset).map(|directory| directory.entries).unwrap_or_default();
        entries.sort_by_key(|entry| entry.tag);
        entries.dedup_by_key(|entry| entry.tag);
        let field = |entry: Entry| {
            *room = room.checked_sub(entry.place.len())?;
            let mut field = self.field(&entry);
            if POINTERS.contains(&entry.tag) {
                let offset = *field.numbers().first().filter(|_| pointers.contains(&entry.tag))?;
                let deeper = if pointers.len() > 1 { &POINTERS[2..] } else { &[] };
                field.inner = Some(self.fields(offset as usize, &|_| true, deeper, room));
            }
            Some(field)
        };
        entries.into_iter().filter(is_kept).filter_map(field).collect()
    }

    fn field(&self, entry: &Entry) -> Field {
        let mut bytes = self.bytes[entry.place.clone()].to_vec();
        self.order.convert(entry.ty, &mut bytes, ByteOrder::native());
        Field { tag: entry.tag, ty: entry.ty, bytes, inner: None }
    }

    fn number(&self, at: usize, length: usize) -> Option<usize> {
        let bytes = self.bytes.get(at..)?.get(..length)?.iter();
        let shift_in = |number: usize, byte: &u8| number << 8 | usize::from(*byte);
        Some(match self.order {
            ByteOrder::BigEndian => bytes.fold(0, shift_in),
            ByteOrder::LittleEndian => bytes.rev().fold(0, shift_in),
        })
    }
}

impl Directory {
    /// Where a tag's value lies.
    pub(crate) fn place(&self, tag: u16) -> Option<Range<usize>> {
        self.entry(tag).map(|entry| entry.place.clone())
    }

    fn entry(&self, tag: u16) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.tag == tag)
    }
}

impl Field {
    /// Its unsigned integers or fractions.
    pub(crate) fn numbers(&self) -> Vec<f64> {
        let longs =
            || self.bytes.as_chunks().0.iter().map(|&long| f64::from(u32::from_ne_bytes(long)));
        match self.ty {
            Type::SHORT => self
                .bytes
                .as_chunks()
                .0
                .iter()
                .map(|&short| u16::from_ne_bytes(short).into())
                .collect(),
            Type::LONG | Type::IFD => longs().collect(),
            Type::LONG8 | Type::IFD8 => self
                .bytes
                .as_chunks()
                .0
                .iter()
                .map(|&long| u64::from_ne_bytes(long) as f64)
                .collect(),
            Type::RATIONAL => {
                longs().step_by(2).zip(longs().skip(1).step_by(2)).map(|(a, b)| a / b).collect()
            }
            _ => Vec::new(),
        }
    }
}

fn size(ty: Type) -> usize {
    match ty {
        Type::BYTE | Type::SBYTE | Type::ASCII | Type::UNDEFINED => 1,
        Type::SHORT | Type::SSHORT => 2,
        Type::LONG | Type::SLONG | Type::FLOAT | Type::IFD => 4,
        _ => 8,
    }
}
