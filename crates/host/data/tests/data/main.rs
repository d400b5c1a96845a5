#[cfg(feature = "columnar")]
mod columnar;
mod npy;
mod text;
mod whole;

use foldwork_data::{Error, Loaded, Location, Wanted};
use std::path::Path;

fn read(path: &Path, column: Option<&str>, rank: usize) -> Result<Loaded, Error> {
    let location = Location { path: path.to_owned(), column: column.map(str::to_owned) };
    foldwork_data::read(&[location], Wanted { rank, ..Wanted::default() })
}

fn values(loaded: &Loaded) -> Vec<f64> {
    loaded.array.numbers().map(|number| number.to_f64()).collect()
}
