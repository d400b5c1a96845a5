//! `@param_*` attributes, and the texts of labels.

use super::arguments::expected_names;
use super::value::{Scalar, Ty, Value};
use super::{Lowered, Lowering, all};
use crate::filter::{Supply, components};
use crate::syntax::ast::{self, Atom, Number, Text, WidgetOption};
use crate::{Parameter, Value as Setting, Widget, strings};
use foldwork_diagnostic::Diagnostic;

impl Lowering<'_> {
    pub(super) fn parameter(&mut self, syntax: &ast::Parameter) -> Lowered<Value> {
        let (widget, default) = self.widget(syntax)?;
        let name = syntax.name.text.to_owned();
        let label =
            self.option_of(syntax, "label", "a string", name.clone(), |this, atoms| match atoms {
                [Atom::Text(text)] => Some(this.text(text)),
                _ => None,
            })?;
        let parameter = Parameter { name, label, widget, default };
        let value = self.declare(&parameter);
        self.filter.parameters.push(parameter);
        Ok(value)
    }

    fn declare(&mut self, parameter: &Parameter) -> Value {
        let (name, index) = (&parameter.name, self.filter.parameters.len());
        let suffixes: &[&str] = match parameter.default {
            Setting::Point(_) => &[".x", ".y"],
            Setting::Colour(_) => &[".b", ".g", ".r", ".a"],
            _ => &[""],
        };
        let ty = components(parameter.default)[0].ty();
        let declare = |(component, suffix): (usize, &&str)| {
            let id =
                self.supply(&format!("{name}{suffix}"), ty, Supply::Parameter { index, component });
            // The clamp lets passes bound the loops and the weights that depend on the parameter.
            let Some((least, most)) = parameter.integer_range() else {
                return Scalar { ty: Ty::F32, id };
            };
            let clamped = self.formula().term(id).max(i64::from(least)).min(i64::from(most)).id;
            Scalar { ty: Ty::I32, id: self.pin(name, clamped) }
        };
        suffixes.iter().enumerate().map(declare).collect()
    }

    fn widget(&mut self, syntax: &ast::Parameter) -> Lowered<(Widget, Setting)> {
        let (widget, default, options): (_, _, &[&str]) =
            match (syntax.attribute.text, syntax.widget.text) {
                ("param_i32", "SLIDER") => {
                    let [min, max, init] = [("min", 1), ("max", 300), ("init", 10)]
                        .map(|(name, n)| self.whole_option(syntax, name, n));
                    (
                        Widget::IntegerSlider { min: min?, max: max? },
                        Setting::Integer(init?),
                        &["label", "min", "max", "init"],
                    )
                }
                ("param_i32", "CHECKBOX") => (
                    Widget::Checkbox,
                    Setting::Integer(self.whole_option(syntax, "init", 0)?),
                    &["label", "init"],
                ),
                ("param_i32", "DROPDOWN") => (
                    Widget::Dropdown { items: self.items(syntax)? },
                    Setting::Integer(0),
                    &["label", "items"],
                ),
                ("param_f32", "SLIDER") => {
                    let [min, max, init] = [("min", 0.5), ("max", 300.0), ("init", 3.0)]
                        .map(|(name, x)| self.floats(syntax, name, [x]));
                    (
                        Widget::FloatSlider { min: min?[0], max: max?[0] },
                        Setting::Float(init?[0]),
                        &["label", "min", "max", "init"],
                    )
                }
                ("param_f32", "DIRECTION") => (
                    Widget::Direction,
                    Setting::Float(self.floats(syntax, "init", [0.0])?[0]),
                    &["init"],
                ),
                ("param_f32v2" | "param_pos", "POINTER") => {
                    (Widget::Pointer, Setting::Point([0.5; 2]), &["label"])
                }
                ("param_f32v4", "COLOR_PICKER") => {
                    let init = self.floats(syntax, "init", [0.0, 0.0, 1.0, 1.0])?;
                    (Widget::ColourPicker, Setting::Colour(init), &["label", "init"])
                }
                _ => return self.fail(no_such_widget(syntax)),
            };
        self.expect_options(syntax, options)?;
        match widget {
            Widget::IntegerSlider { min, max } if min > max => self.fail(empty_slider(syntax)),
            Widget::FloatSlider { min, max } if min > max => self.fail(empty_slider(syntax)),
            _ => Ok((widget, default)),
        }
    }

    fn expect_options(&mut self, syntax: &ast::Parameter, known: &[&str]) -> Lowered<()> {
        let mut unused = known.to_vec();
        let checked = syntax.options.iter().map(|WidgetOption { name, .. }| {
            if let Some(position) = unused.iter().position(|option| *option == name.text) {
                unused.swap_remove(position);
                return Ok(());
            }
            let error = if known.contains(&name.text) {
                Diagnostic::error(format!("`{}` is given twice", name.text))
            } else {
                let message = format!("`{}` has no option `{}`", syntax.widget.text, name.text);
                Diagnostic::error(message).note(expected_names(known))
            };
            self.fail(error.at(name.span))
        });
        all(checked).map(drop)
    }

    /// The option `name` as `read` takes it, or `default` if it is absent.
    fn option_of<T>(
        &mut self,
        syntax: &ast::Parameter,
        name: &str,
        expected: &str,
        default: T,
        read: impl FnOnce(&mut Self, &[Atom]) -> Option<T>,
    ) -> Lowered<T> {
        let Some(option) = syntax.options.iter().find(|option| option.name.text == name) else {
            return Ok(default);
        };
        match read(self, &option.atoms) {
            Some(value) => Ok(value),
            None => {
                self.fail(Diagnostic::error(format!("`{name}` must be {expected}")).at(option.span))
            }
        }
    }

    fn whole_option(&mut self, syntax: &ast::Parameter, name: &str, default: i32) -> Lowered<i32> {
        self.option_of(syntax, name, "an i32, such as `3`", default, |_, atoms| match atoms {
            [Atom::Number(Number::I32(n))] => Some(*n),
            _ => None,
        })
    }

    fn floats<const N: usize>(
        &mut self,
        syntax: &ast::Parameter,
        name: &str,
        default: [f32; N],
    ) -> Lowered<[f32; N]> {
        let expected = if N == 1 {
            "an f32, such as `3.0`"
        } else {
            "four f32s, as in `[0.0, 0.0, 1.0, 1.0]`"
        };
        self.option_of(syntax, name, expected, default, |_, atoms| {
            let float =
                |atom: &Atom| if let Atom::Number(Number::F32(x)) = atom { Some(*x) } else { None };
            atoms.iter().map(float).collect::<Option<Vec<f32>>>()?.try_into().ok()
        })
    }

    fn items(&mut self, syntax: &ast::Parameter) -> Lowered<Vec<String>> {
        let items =
            self.option_of(syntax, "items", "a list of strings", Vec::new(), |this, atoms| {
                let text = |atom: &Atom| {
                    if let Atom::Text(text) = atom { Some(this.text(text)) } else { None }
                };
                atoms.iter().map(text).collect()
            })?;
        if items.is_empty() {
            return self.fail(Diagnostic::error("`DROPDOWN` needs `items`").at(syntax.widget.span));
        }
        Ok(items)
    }

    pub(super) fn text(&mut self, text: &Text) -> String {
        let id = match text {
            Text::Literal(text) => return text.clone(),
            Text::Resource(id) => id,
        };
        let strings = self.strings.get_or_insert_with(|| strings::read(self.package, self.locale));
        let warning = match strings.as_ref().map(|strings| strings.get(id.text)) {
            Ok(Some(text)) => return text.clone(),
            Ok(None) => {
                Diagnostic::warning(format!("`{}` is not in strings.json", id.text)).at(id.span)
            }
            Err(cause) => Diagnostic::warning(format!("cannot read strings.json: {cause}")),
        };
        self.report(warning.note("an ID without a text stands for itself"));
        id.text.to_owned()
    }
}

fn no_such_widget(ast::Parameter { attribute, widget, .. }: &ast::Parameter) -> Diagnostic {
    let widgets: &[&str] = match attribute.text {
        "param_i32" => &["SLIDER", "CHECKBOX", "DROPDOWN"],
        "param_f32" => &["SLIDER", "DIRECTION"],
        "param_f32v2" | "param_pos" => &["POINTER"],
        "param_f32v4" => &["COLOR_PICKER"],
        name => {
            let help = "the types of parameters are `i32`, `f32`, `f32v2`, `pos` and `f32v4`";
            return Diagnostic::error(format!("unknown attribute `@{name}`"))
                .at(attribute.span)
                .help(help);
        }
    };
    Diagnostic::error(format!("`@{}` has no widget `{}`", attribute.text, widget.text))
        .at(widget.span)
        .help(expected_names(widgets))
}

fn empty_slider(syntax: &ast::Parameter) -> Diagnostic {
    Diagnostic::error("the slider's `min` is above its `max`").at(syntax.widget.span)
}
