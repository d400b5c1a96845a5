//! What each tensor of a filter costs, and how that grows with each slider.

use super::Filter;
use crate::{Error, target};
use foldwork_ir::{Stmt, Value};
use foldwork_mfg::{self as mfg, Widget};
use foldwork_passes::analysis::costs;

const WIDTH: u32 = 1920;
const HEIGHT: u32 = 1080;

/// The lines that `explain` ends with.
pub(super) fn describe(filter: &Filter) -> Result<String, Error> {
    let lowered = filter.kernel(&filter.filter);
    let allocated = lowered
        .body
        .iter()
        .filter_map(|stmt| if let Stmt::Alloc(id) = stmt { Some(*id) } else { None });
    let tensors: Vec<String> = allocated
        .chain(lowered.outputs().take(1))
        .map(|id| lowered.arena[id].name.clone())
        .collect();
    // A pass names a tensor of its own after the one that it serves.
    let is_tensor =
        |name: &str| tensors.iter().any(|tensor| name.split(',').next() == Some(tensor));
    let kernel = target::optimise_for(lowered, &filter.options)?;
    let at = |setting: Option<(&str, i32)>| {
        let mut call = filter.call();
        call.settings
            .values
            .extend(setting.map(|(name, value)| (name.to_owned(), mfg::Value::Integer(value))));
        let params: Vec<Value> = call.params(&filter.filter, &kernel, WIDTH, HEIGHT);
        let mut all = costs(&kernel, &params, &is_tensor);
        all.iter_mut().for_each(|(_, cost)| *cost /= f64::from(WIDTH * HEIGHT));
        all
    };
    let sliders = filter.filter.parameters.iter().filter_map(|parameter| match parameter.widget {
        Widget::IntegerSlider { min, max } => {
            let values = [min, min.midpoint(max), max];
            Some((&parameter.name, values, values.map(|value| at(Some((&parameter.name, value))))))
        }
        _ => None,
    });
    let sliders: Vec<_> = sliders.collect();
    let mut text = format!(
        "- Operations for each pixel at {WIDTH} x {HEIGHT}, before vectors take several at once:\n"
    );
    for (tensor, cost) in at(None) {
        text += &format!("    {tensor}: {}.", rounded(cost));
        for (name, [min, middle, max], all) in &sliders {
            let [least, half, most] = all
                .each_ref()
                .map(|costs| costs.iter().find(|it| it.0 == tensor).map_or(0.0, |it| it.1));
            let how = match (most / half).ln() / (f64::from(*max) / f64::from(*middle)).ln() {
                _ if (most - least).abs() < 0.25 * least.max(most) || least == most => {
                    "does not grow with"
                }
                _ if most < 1.0 && least < 1.0 => continue,
                _ if most < least => "falls with",
                1.5.. => "grows with the square of",
                0.5.. => "grows in proportion to",
                _ => "levels off with",
            };
            text += &format!(
                " It {how} `{name}`: {} at {min}, {} at {max}.",
                rounded(least),
                rounded(most)
            );
        }
        text += "\n";
    }
    Ok(text)
}

/// To two digits.
fn rounded(cost: f64) -> String {
    match cost {
        ..1.0 => "under 1".to_owned(),
        _ => {
            let unit = 10f64.powi((cost.log10() as i32 - 1).max(0));
            format!("{:.0}", (cost / unit).round() * unit)
        }
    }
}
