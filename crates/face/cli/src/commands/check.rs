//! `foldwork check`

use crate::arguments::{ProgramArguments, Setting};
use crate::console::{self, Result};
use foldwork::{Parameter, Tensor};

#[derive(clap::Args)]
pub(crate) struct Check {
    #[command(flatten)]
    subject: ProgramArguments,
}

impl Check {
    pub(super) fn run(self) -> Result {
        #[cfg(feature = "filters")]
        if self.subject.is_filter() {
            let filter = self.subject.open_filter(&self.subject.choices.options())?;
            return console::print(describe_filter(&filter, &self.subject.choices.settings));
        }
        let program = self.subject.open()?;
        self.subject.choices.shown_call(&program)?.check()?.iter().for_each(console::remark);
        let settings = &self.subject.choices.settings;
        let parameters = program.parameters().iter().map(|each| parameter(each, settings));
        let inputs = program.inputs().iter().map(|each| input(each, settings));
        let outputs = program.outputs().iter().map(|each| row("output", each, ""));
        let rows: Vec<_> = parameters.chain(inputs).chain(outputs).collect();
        console::print(format!("{}: ok\n{}", program.file_name(), console::table("  ", &rows)))
    }
}

fn setting<'a>(name: &str, settings: &'a [Setting]) -> Option<&'a str> {
    settings.iter().rfind(|setting| setting.name == name).map(|setting| setting.text.as_str())
}

fn parameter(parameter: &Parameter, settings: &[Setting]) -> [String; 3] {
    let Parameter { name, default, .. } = parameter;
    let (shown, remark) = match setting(name, settings) {
        Some(value) => (format!("{name} = {value}"), "as set"),
        None if parameter.derived => (name.clone(), "derived from the others"),
        None => (format!("{name} = {default}"), ""),
    };
    ["parameter".to_owned(), shown, remark.to_owned()]
}

fn input(input: &Tensor, settings: &[Setting]) -> [String; 3] {
    let remark = match setting(&input.name, settings) {
        Some(_) => "as set",
        None if input.is_iota => "iota",
        None if input.has_data => "has data in the program",
        None => "needs data",
    };
    row("input", input, remark)
}

fn row(role: &str, tensor: &Tensor, remark: &str) -> [String; 3] {
    let element = tensor.element.map(|element| format!(" of {element}")).unwrap_or_default();
    [role.to_owned(), format!("{}{}{element}", tensor.name, tensor.extents), remark.to_owned()]
}

#[cfg(feature = "filters")]
fn describe_filter(filter: &foldwork::Filter, settings: &[Setting]) -> String {
    let parameter = |foldwork::Control { name, label, takes, default, .. }| {
        let shown = match setting(&name, settings) {
            Some(value) => format!("{name} = {value} (default {default})"),
            None => format!("{name} = {default}"),
        };
        ["parameter".to_owned(), shown, format!("{label}: {takes}")]
    };
    let layer = |layer: i32| {
        let remark = if layer == 0 { "the image" } else { "all zeros unless given" };
        ["input".to_owned(), format!("layer{layer}"), remark.to_owned()]
    };
    let parameters = filter.controls().into_iter().map(parameter);
    let rows: Vec<_> = parameters.chain(filter.layers().into_iter().map(layer)).collect();
    let title = filter.title().map(|title| format!(" ({title})")).unwrap_or_default();
    format!("{}{title}: ok\n{}", filter.file_name(), console::table("  ", &rows))
}
