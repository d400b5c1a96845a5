//! Outputs for people to read.

use crate::console::{self, Result};
use foldwork_data::Array;

/// An array with more elements shows only the ends of each axis.
const MAX_ELEMENTS: usize = 1000;
const EDGE: usize = 3;

pub(super) fn print(outputs: &[(&str, Array)]) -> Result {
    console::print(outputs.iter().map(|(name, array)| entry(name, array)).collect::<String>())
}

fn entry(name: &str, array: &Array) -> String {
    let (shape, count) = (array.shape(), array.numbers().len());
    let value = match count {
        0 => "[]".to_owned(),
        1 if shape.len() < 2 => array.get(0).to_string(),
        _ => nest(array, 0, 0, name.chars().count() + " = ".len()),
    };
    if count <= MAX_ELEMENTS {
        return format!("{name} = {value}\n");
    }
    let shape: Vec<String> = shape.iter().map(usize::to_string).collect();
    format!("{name} = {value}  ({} values; --out {name}=FILE writes them all)\n", shape.join(" x "))
}

/// The part of the array from `axis` on whose earlier indices have the row-major number `row`.
fn nest(array: &Array, axis: usize, row: usize, indent: usize) -> String {
    let Some(&extent) = array.shape().get(axis) else { return array.get(row).to_string() };
    let item = |n| nest(array, axis + 1, row * extent + n, indent + 1);
    let items: Vec<String> = if array.numbers().len() > MAX_ELEMENTS && extent > 2 * EDGE {
        let (head, tail) = ((0..EDGE).map(item), (extent - EDGE..extent).map(item));
        head.chain(["...".to_owned()]).chain(tail).collect()
    } else {
        (0..extent).map(item).collect()
    };
    let is_last = axis + 1 == array.shape().len();
    let separator = if is_last { ", ".to_owned() } else { format!(",\n {:indent$}", "") };
    format!("[{}]", items.join(&separator))
}
