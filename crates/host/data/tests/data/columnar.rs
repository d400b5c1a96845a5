//! One Parquet file from pyarrow. `python/tests/test_columnar.py` has the other kinds, from their own writers.

use crate::{read, values};
use std::path::Path;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/samples.parquet");

#[test]
fn a_column_is_picked_by_name_by_number_or_as_the_only_one_of_numbers() {
    for column in [Some("x"), Some("X"), Some("1"), None] {
        assert_eq!(values(&read(Path::new(SAMPLES), column, 1).unwrap()), [1.0, -5.0, 3.0]);
    }
}

#[test]
fn any_damaged_byte_gives_numbers_or_an_error() {
    let (whole, file) = (std::fs::read(SAMPLES).unwrap(), tempfile::NamedTempFile::new().unwrap());
    let mut errors = 0;
    for (place, mask) in (0..whole.len()).flat_map(|place| [(place, 0x01), (place, 0xff)]) {
        let mut bytes = whole.clone();
        bytes[place] ^= mask;
        std::fs::write(&file, bytes).unwrap();
        errors += usize::from(read(file.path(), Some("x"), 1).is_err());
    }
    assert!(errors > 0);
}
