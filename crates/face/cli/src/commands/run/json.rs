//! Outputs for programs to read. They are streamed, as they may be large.

use crate::console::{self, Result};
use foldwork::{Number, Report};
use foldwork_data::Array;
use serde_core::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Value, json};

pub(super) fn print(outputs: &[(&str, Array)], report: &Report, more: &[(&str, Value)]) -> Result {
    console::print_with(|out| {
        let mut serializer = serde_json::Serializer::new(&mut *out);
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("outputs", &Outputs(outputs))?;
        map.serialize_entry("order", &report.order.to_string())?;
        map.serialize_entry("target", &report.target.to_string())?;
        let (compile, kernel) = (report.compile.as_secs_f64(), report.kernel.as_secs_f64());
        let mut seconds = json!({"compile": compile, "kernel": kernel});
        report.transfer.iter().for_each(|time| seconds["transfer"] = json!(time.as_secs_f64()));
        map.serialize_entry("seconds", &seconds)?;
        report.adapter.iter().try_for_each(|name| map.serialize_entry("adapter", name))?;
        report.instructions.iter().try_for_each(|n| map.serialize_entry("instructions", n))?;
        more.iter().try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        map.end()?;
        writeln!(out)
    })
}

struct Outputs<'a>(&'a [(&'a str, Array)]);

impl Serialize for Outputs<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer
            .collect_map(self.0.iter().map(|(name, array)| (name, Part { array, axis: 0, row: 0 })))
    }
}

/// The part of an array from `axis` on whose earlier indices have the row-major number `row`.
struct Part<'a> {
    array: &'a Array,
    axis: usize,
    row: usize,
}

impl Serialize for Part<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let Part { array, axis, row } = *self;
        if let Some(&extent) = array.shape().get(axis) {
            let part = |n| Part { array, axis: axis + 1, row: row * extent + n };
            return serializer.collect_seq((0..extent).map(part));
        }
        match array.get(row) {
            Number::Integer(value) => serializer.serialize_i128(value),
            // An `f32` is widened, so that a reader's double is exactly the result.
            float if float.to_f64().is_finite() => serializer.serialize_f64(float.to_f64()),
            special => serializer.collect_str(&special),
        }
    }
}
