//! Parquet and Arrow files. Both store a table as groups of rows, and each group column by column.
//! Only the chosen columns are read, a stretch at a time, however large a group is.

mod arrow;
mod arrow_schema;
mod cells;
mod parquet;
mod region;
mod schema;

use crate::array::Buffer;
use crate::part::{Columnar, STRETCH};
use crate::reader::common;
use crate::tape::Tape;
use crate::{Element, TextType, Wanted, guard};
use cells::{Cells, Kind};
use region::Region;
use schema::Schema;
use std::io::{self, Error};

const DAMAGED: &str = "the file is damaged or truncated: ";

/// A file in one of the formats. Columns go by their place in its [`Schema`].
trait Table {
    /// `None` for a stream that comes through a pipe.
    fn rows(&self) -> Option<usize>;

    /// `None` if only reading on will show it.
    fn has_nulls(&self, column: usize) -> io::Result<Option<bool>>;

    fn next_group(&mut self, columns: &[Column]) -> io::Result<Option<Group>>;
}

#[derive(Default)]
struct Group {
    rows_left: usize,
    chunks: Vec<Box<dyn Chunk>>,
}

/// One column of one group.
trait Chunk {
    /// Fills empty `cells`. `rows` is a multiple of 8, unless they are the last.
    fn read(&mut self, rows: usize, cells: &mut Cells) -> io::Result<()>;
}

struct Column {
    place: usize,
    name: String,
    kind: Kind,
}

/// The chosen columns of a file, as the rows of one array.
pub(crate) struct Columns {
    table: Box<dyn Table>,
    columns: Vec<Column>,
    is_matrix: bool,
    text_type: TextType,
    element: Element,
    group: Group,
    cells: Vec<Cells>,
    /// The rows that are read, and not yet given.
    in_cells: usize,
    given: usize,
    nulls: usize,
    /// Its row, and its place among `columns`.
    first_null: Option<(usize, usize)>,
}

impl Columns {
    pub(crate) fn open(tape: Tape, format: Columnar, wanted: Wanted) -> io::Result<Columns> {
        guard(|| {
            let picked = tape.location.column.clone();
            let (schema, table) = open_table(tape, format)?;
            let columns = schema.choose(picked.as_deref(), &wanted).map_err(Error::other)?;
            let each = columns.iter().map(|column| element(&*table, column, wanted.text_type));
            let element = each.collect::<io::Result<Vec<_>>>()?.into_iter().reduce(common);
            Ok(Columns {
                table,
                cells: columns.iter().map(|_| Cells::default()).collect(),
                columns,
                is_matrix: picked.is_none() && wanted.rank > 1,
                text_type: wanted.text_type,
                element: element.unwrap_or(Element::F64),
                group: Group::default(),
                in_cells: 0,
                given: 0,
                nulls: 0,
                first_null: None,
            })
        })
    }

    /// It becomes `f64` at the first null among integers, if nothing told of that before.
    pub(crate) fn element(&self) -> Element {
        self.element
    }

    pub(crate) fn is_counted(&self) -> bool {
        self.table.rows().is_some()
    }

    /// Unless it [is counted](Columns::is_counted), of the rows so far.
    pub(crate) fn shape(&self) -> Vec<usize> {
        let rows = self.table.rows().unwrap_or(self.given);
        if self.is_matrix { vec![rows, self.columns.len()] } else { vec![rows] }
    }

    pub(crate) fn rows_given(&self) -> usize {
        self.given
    }

    /// Appends some rows, or gives false at the end. A step that changes the element appends none.
    pub(crate) fn step(&mut self, out: &mut Buffer) -> io::Result<bool> {
        if self.in_cells == 0 {
            let Some(rows) = guard(|| self.read())? else { return Ok(false) };
            self.in_cells = rows;
            self.note_nulls()?;
            if self.nulls > 0 && !self.element.is_float() {
                self.element = Element::F64;
                return Ok(true);
            }
        }
        self.store(out).map(|()| true)
    }

    fn store(&mut self, out: &mut Buffer) -> io::Result<()> {
        let rows = std::mem::take(&mut self.in_cells);
        let (size, width) = (self.element.size(), self.columns.len());
        let room = &mut out.spare(rows * width * size)?[..rows * width * size];
        let may_round = self.text_type == TextType::Floats;
        for (n, (column, cells)) in self.columns.iter().zip(&mut self.cells).enumerate() {
            let stored =
                cells.store(column.kind, self.element, may_round, &mut room[n * size..], width);
            stored.map_err(|(row, value)| {
                let (name, row) = (&column.name, self.given + row);
                let beside =
                    if width == 1 { "NaN for a null" } else { "the other columns and nulls" };
                let cause = match self.element {
                    Element::F64 => format!(
                        "is past 2^53, where f64 loses digits, and only f64 holds {beside} too"
                    ),
                    _ => "does not fit i64".to_owned(),
                };
                Error::other(format!(
                    "{value}, in row {row} of {name:?}, {cause}; --type f64 rounds it"
                ))
            })?;
        }
        out.grow(rows * width * size);
        self.given += rows;
        Ok(())
    }

    /// Fills the cells, and gives their number of rows.
    fn read(&mut self) -> io::Result<Option<usize>> {
        while self.group.rows_left == 0 {
            let Some(group) = self.table.next_group(&self.columns)? else { return Ok(None) };
            self.group = group;
        }
        let most = (STRETCH / (8 * self.columns.len())).max(1).next_multiple_of(8);
        let rows = self.group.rows_left.min(most);
        for (chunk, cells) in self.group.chunks.iter_mut().zip(&mut self.cells) {
            cells.clear();
            chunk.read(rows, cells)?;
        }
        self.group.rows_left -= rows;
        Ok(Some(rows))
    }

    fn note_nulls(&mut self) -> io::Result<()> {
        let firsts = self.cells.iter().enumerate();
        let first =
            firsts.filter_map(|(n, cells)| Some((self.given + cells.nulls.first()?, n))).min();
        self.first_null = self.first_null.or(first);
        self.nulls += self.cells.iter().map(|cells| cells.nulls.len()).sum::<usize>();
        match self.place_of_first_null().filter(|_| self.text_type == TextType::Integers) {
            Some(place) => {
                Err(Error::other(format!("{place} is null, which no integer can stand for")))
            }
            None => Ok(()),
        }
    }

    pub(crate) fn place_of_first_null(&self) -> Option<String> {
        self.first_null.map(|(row, n)| format!("row {row} of {:?}", self.columns[n].name))
    }

    /// Of a file that has ended.
    pub(crate) fn warning(&self) -> Option<String> {
        match (self.place_of_first_null(), self.nulls) {
            (Some(place), 1) => Some(format!("the null in {place} is read as NaN")),
            (Some(place), n) => Some(format!("{n} nulls are read as NaN; the first is in {place}")),
            (None, _) if self.given == 0 => {
                Some("there are no rows, so the array is empty".to_owned())
            }
            (None, _) => None,
        }
    }
}

fn open_table(tape: Tape, format: Columnar) -> io::Result<(Schema, Box<dyn Table>)> {
    match format {
        Columnar::Parquet => parquet::open(Region::of(tape)?),
        Columnar::ArrowFile => arrow::open_file(Region::of(tape)?),
        Columnar::ArrowStream => arrow::open_stream(tape),
    }
}

/// Only a float can be NaN, so integers with a null are read as `f64`.
fn element(table: &dyn Table, column: &Column, text_type: TextType) -> io::Result<Element> {
    let wants_floats = text_type == TextType::Floats;
    let own = match column.kind {
        Kind::Plain(element) => element,
        Kind::Decimal { scale: 0, .. } if !wants_floats => Element::I64,
        Kind::Decimal { .. } => Element::F64,
    };
    let needs_nan = !own.is_float() && table.has_nulls(column.place)?.unwrap_or(wants_floats);
    Ok(if needs_nan { Element::F64 } else { own })
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::other(format!("{DAMAGED}{cause}"))
}

/// A number from a file that counts something.
fn count(number: i64) -> io::Result<usize> {
    let fitting = usize::try_from(number).ok().filter(|&count| count <= isize::MAX as usize >> 16);
    fitting.ok_or_else(|| damaged(format_args!("it gives {number} for a length")))
}

/// The rows of all the groups.
fn total(mut rows: impl Iterator<Item = io::Result<usize>>) -> io::Result<usize> {
    rows.try_fold(0, |sum, rows| count((sum + rows?) as i64))
}
