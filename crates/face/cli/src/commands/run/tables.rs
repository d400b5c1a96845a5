//! The options that settle what a table leaves open.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use foldwork_data::Dialect;

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Tables")]
pub(in crate::commands) struct TableArguments {
    /// Pass over the first N lines
    #[arg(long, value_name = "N", default_value_t, hide_default_value = true)]
    skip: usize,
    /// Pass over the last N lines that are not empty
    #[arg(long, value_name = "N", default_value_t, hide_default_value = true)]
    skip_last: usize,
    /// The first row, or so many rows, name the columns
    #[arg(long, value_name = "ROWS", num_args = 0..=1, require_equals = true, default_missing_value = "1")]
    header: Option<usize>,
    /// The first row is data
    #[arg(long, conflicts_with = "header")]
    no_header: bool,
    /// The first N columns name the rows
    #[arg(long, value_name = "N")]
    row_names: Option<usize>,
    /// What stands between cells: one character, `tab` or `space`
    #[arg(long, value_name = "CHARACTER", value_parser = separator)]
    separator: Option<u8>,
    /// The decimal mark; the other one marks thousands
    #[arg(long, value_name = "MARK", value_parser = PossibleValuesParser::new([".", ","]).map(|mark| mark.as_bytes()[0]))]
    decimal: Option<u8>,
    /// Read empty rows as missing values, or leave them out
    #[arg(long, value_name = "WHAT", value_parser = keep_or_skip())]
    empty_rows: Option<bool>,
    /// Read rows such as `Total` as data, or leave them out
    #[arg(long, value_name = "WHAT", value_parser = keep_or_skip())]
    totals: Option<bool>,
}

impl TableArguments {
    pub(super) fn dialect(&self) -> Dialect {
        Dialect {
            skip: self.skip,
            skip_last: self.skip_last,
            header: if self.no_header { Some(0) } else { self.header },
            row_names: self.row_names,
            separator: self.separator,
            decimal: self.decimal,
            keeps_empty_rows: self.empty_rows,
            keeps_totals: self.totals,
        }
    }
}

fn keep_or_skip() -> impl TypedValueParser<Value = bool> {
    PossibleValuesParser::new(["keep", "skip"]).map(|word| word == "keep")
}

fn separator(typed: &str) -> Result<u8, &'static str> {
    match typed.as_bytes() {
        b"tab" | b"\\t" | b"\t" => Ok(b'\t'),
        b"space" | b" " => Ok(b' '),
        &[byte] if byte.is_ascii_punctuation() && !b"\"+-.#".contains(&byte) => Ok(byte),
        _ => Err("expected `tab`, `space`, or a punctuation mark that is no part of a number"),
    }
}
