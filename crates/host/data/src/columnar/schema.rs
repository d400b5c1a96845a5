//! A table's columns, and the choice among them.

use super::Column;
use super::cells::Kind;
use crate::Wanted;

pub(super) const DATES: &str = "dates or times";
pub(super) const TEXT: &str = "text or bytes";
pub(super) const NESTED: &str = "lists or records";
pub(super) const LONG_DECIMALS: &str = "decimals of more than 38 digits";

pub(super) struct Field {
    pub(super) name: String,
    /// Or what it holds in the place of numbers.
    pub(super) kind: Result<Kind, &'static str>,
}

pub(super) struct Schema {
    fields: Vec<Field>,
    /// The columns that pandas made of a frame's index.
    index: Vec<String>,
}

impl Schema {
    /// `pandas` is the value of that key in the file's metadata.
    pub(super) fn new(fields: Vec<Field>, pandas: Option<&str>) -> Schema {
        let notes: serde_json::Value =
            pandas.and_then(|text| text.parse().ok()).unwrap_or_default();
        let index = notes["index_columns"].as_array().into_iter().flatten();
        Schema { fields, index: index.filter_map(|name| Some(name.as_str()?.to_owned())).collect() }
    }

    /// The one that is picked, or else all but the names of the rows. There is at least one.
    pub(super) fn choose(
        &self,
        picked: Option<&str>,
        wanted: &Wanted,
    ) -> Result<Vec<Column>, String> {
        let places = match picked {
            Some(name) => vec![self.pick(name)?],
            None => self.all(wanted.dialect.row_names),
        };
        match places.len() {
            0 => Err(format!("there is no column of numbers; {}", self.list())),
            count if count > 1 && wanted.rank < 2 => Err(format!(
                "one column is needed, and this table has {count}; pick one as PATH:COLUMN ({})",
                self.list()
            )),
            _ => places.into_iter().map(|place| self.column(place)).collect(),
        }
    }

    fn column(&self, place: usize) -> Result<Column, String> {
        let Field { name, kind } = &self.fields[place];
        let kind = kind
            .map_err(|contents| format!("the column {name:?} holds {contents}, and not numbers"))?;
        Ok(Column { place, name: name.clone(), kind })
    }

    /// By name, exactly or else in any case, or by number.
    fn pick(&self, wanted: &str) -> Result<usize, String> {
        let named = |is_it: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.fields.len()).filter(|&place| is_it(&self.fields[place].name)).collect()
        };
        let loosely = |name: &str| name.trim().to_lowercase();
        let mut found = named(&|name| name == wanted);
        if found.is_empty() {
            found = named(&|name| loosely(name) == loosely(wanted));
        }
        match (&found[..], wanted.parse()) {
            ([a, b, ..], _) => Err(format!(
                "columns {a} and {b} are both named {wanted:?}; pick one by its number"
            )),
            (&[place], _) => Ok(place),
            (_, Ok(place)) if place < self.fields.len() => Ok(place),
            _ => Err(format!("there is no column {wanted:?}; {}", self.list())),
        }
    }

    fn all(&self, row_names: Option<usize>) -> Vec<usize> {
        let places =
            (0..self.fields.len()).filter(|&place| !self.index.contains(&self.fields[place].name));
        match row_names {
            Some(count) => places.skip(count).collect(),
            None => places
                .skip_while(|&place| {
                    self.fields[place].kind.is_err_and(|it| it != NESTED && it != LONG_DECIMALS)
                })
                .collect(),
        }
    }

    fn list(&self) -> String {
        let names: Vec<String> =
            self.fields.iter().take(20).map(|field| format!("{:?}", field.name)).collect();
        let more = if self.fields.len() > names.len() { ", ..." } else { "" };
        match self.fields.len() {
            0 => "the table has no columns".to_owned(),
            1 => format!("the only column is {}", names[0]),
            width => {
                format!("the columns are 0 to {}, named {}{more}", width - 1, names.join(", "))
            }
        }
    }
}
