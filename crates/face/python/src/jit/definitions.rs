//! Functions and their outer names, from the plain tuples that the package describes them in.

use crate::error::unconverted;
use foldwork_ir::{Type, Value};
use foldwork_loops::{Definition, Kind, Outer};
use pyo3::prelude::*;
use std::collections::BTreeMap;

type Named<'py> = Vec<(String, Bound<'py, PyAny>)>;

pub(crate) fn read(definitions: &Bound<PyAny>) -> PyResult<Vec<Definition>> {
    let definition = |each: PyResult<Bound<PyAny>>| {
        let (file, line, text, names, defaults): (_, _, _, Named, Named) = each?.extract()?;
        Ok(Definition { file, line, text, names: outers(names)?, defaults: outers(defaults)? })
    };
    let all: Vec<Definition> = definitions.try_iter()?.map(definition).collect::<PyResult<_>>()?;
    if all.is_empty() { Err(unconverted()) } else { Ok(all) }
}

fn outers(named: Named) -> PyResult<BTreeMap<String, Outer>> {
    named.into_iter().map(|(name, value)| Ok((name, outer(&value)?))).collect()
}

fn outer(tagged: &Bound<PyAny>) -> PyResult<Outer> {
    let (tag, value): (String, Bound<PyAny>) = tagged.extract()?;
    Ok(match &*tag {
        "none" => Outer::None,
        "number" => {
            let (dtype, is_weak, bits): (String, bool, u64) = value.extract()?;
            let dtype: Type = foldwork_loops::dtype_named(&dtype).ok_or_else(unconverted)?;
            Outer::Number(Value::from_bits(dtype, bits), Kind { dtype, is_weak })
        }
        "text" => Outer::Text(value.extract()?),
        "tuple" => {
            Outer::Tuple(value.try_iter()?.map(|item| outer(&item?)).collect::<PyResult<_>>()?)
        }
        "function" => Outer::Function(value.extract()?),
        "imported" => Outer::Imported(value.extract()?),
        "namespace" => Outer::Namespace(outers(value.extract()?)?),
        _ => Outer::Other(value.extract()?),
    })
}
