//! What the page is told, as JSON. `preview/server.js` in `foldwork-view` has the same types.

use super::session::{FORMATS, Revision, Session};
use foldwork::Filtered;
use foldwork_diagnostic::printable;
use foldwork_mfg::{Parameter, Widget};
use serde_json::{Value, json};

pub(super) fn state(session: &Session) -> Value {
    let status = session.status();
    json!({
        "filterPath": session.filter_path.to_string_lossy(),
        "imagePath": session.image_path.to_string_lossy(),
        "width": session.picture.width,
        "height": session.picture.height,
        "formats": FORMATS,
        "error": status.error.as_deref().map(printable),
        "filter": status.good.as_deref().map(filter),
    })
}

fn filter(revision: &Revision) -> Value {
    let layers = revision.filter.layers().into_iter().filter(|&layer| layer != 0).map(|layer| {
        format!("note: layer {layer} is all zeros here; `run` takes it as --in layer{layer}=PATH")
    });
    let warnings = revision.warnings.iter().map(|warning| printable(warning).into_owned());
    json!({
        "revision": revision.number,
        "title": revision.filter.title(),
        "remarks": warnings.chain(layers).collect::<Vec<_>>(),
        "parameters": revision.filter.parameters().iter().map(parameter).collect::<Vec<_>>(),
    })
}

/// Numbers are text, so that an `f32` of 0.1 stays 0.1 in a browser's doubles.
fn parameter(Parameter { name, label, widget, default }: &Parameter) -> Value {
    let (kind, options) = match widget {
        Widget::IntegerSlider { min, max } => ("integer", vec![min.to_string(), max.to_string()]),
        Widget::FloatSlider { min, max } => ("float", vec![min.to_string(), max.to_string()]),
        Widget::Checkbox => ("checkbox", vec![]),
        Widget::Dropdown { items } => ("dropdown", items.clone()),
        Widget::Direction => ("direction", vec![]),
        Widget::Pointer => ("point", vec![]),
        Widget::ColourPicker => ("colour", vec![]),
    };
    let initial = default.to_string();
    json!({"name": name, "label": label, "kind": kind, "options": options, "initial": initial})
}

/// What follows a result's pixels.
pub(super) fn notes(drawn: &Filtered) -> Value {
    let warning = drawn.warning.iter().map(|cause| format!("warning: {cause}"));
    let prints = drawn.prints.iter().map(|(text, value)| format!("{text} = {value}"));
    json!({
        "milliseconds": 1e3 * drawn.report.kernel.as_secs_f64(),
        "remarks": warning.chain(prints).collect::<Vec<_>>(),
    })
}
