//! What a filter lets its user set, and how a setting is read from text.

use std::fmt;

/// A global declared by `@param_i32` or the like.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: String,
    /// In the user's language. The name, where the filter gives no label.
    pub label: String,
    pub widget: Widget,
    pub default: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Widget {
    IntegerSlider { min: i32, max: i32 },
    FloatSlider { min: f32, max: f32 },
    Checkbox,
    Dropdown { items: Vec<String> },
    Direction,
    Pointer,
    ColourPicker,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Integer(i32),
    Float(f32),
    /// A position, with the image running from 0 to 1 on both axes.
    Point([f32; 2]),
    /// B, G, R, A from 0 to 1, as the filter sees them.
    Colour([f32; 4]),
}

impl Parameter {
    /// Reads a value as a user types it. The error says what the parameter takes.
    pub fn parse(&self, text: &str) -> Result<Value, String> {
        let text = text.trim();
        let bare = unbracketed(text);
        let integer = || bare.parse().ok();
        let value = match &self.widget {
            Widget::IntegerSlider { .. } => integer().map(Value::Integer),
            Widget::Checkbox => match text.to_ascii_lowercase().as_str() {
                "true" | "on" | "yes" => Some(Value::Integer(1)),
                "false" | "off" | "no" => Some(Value::Integer(0)),
                _ => integer().map(Value::Integer),
            },
            Widget::Dropdown { items } => {
                let numbered = integer().filter(|_| bare != text);
                numbered.or_else(|| find_item(items, text)).or_else(integer).map(Value::Integer)
            }
            Widget::FloatSlider { .. } | Widget::Direction => {
                floats(text).map(|[x]| Value::Float(x))
            }
            Widget::Pointer => floats(text).map(Value::Point),
            Widget::ColourPicker => parse_colour(text).ok().map(Value::Colour),
        };
        value
            .filter(|value| self.admits(*value))
            .ok_or_else(|| format!("`{}` takes {}, not `{bare}`", self.name, self.widget))
    }

    fn admits(&self, value: Value) -> bool {
        match (value, &self.widget, self.integer_range()) {
            (Value::Integer(n), _, Some((least, most))) => (least..=most).contains(&n),
            (Value::Float(x), Widget::FloatSlider { min, max }, _) => {
                (*min..=*max).contains(&x) || value == self.default
            }
            _ => true,
        }
    }

    /// The least and greatest value of an integer parameter. The default always counts.
    pub(crate) fn integer_range(&self) -> Option<(i32, i32)> {
        let Value::Integer(default) = self.default else { return None };
        let (least, most) = match &self.widget {
            Widget::IntegerSlider { min, max } => (*min, *max),
            Widget::Dropdown { items } => (0, items.len() as i32 - 1),
            _ => (0, 1),
        };
        Some((least.min(default), most.max(default)))
    }
}

fn find_item(items: &[String], text: &str) -> Option<i32> {
    let exact = items.iter().position(|item| item == text);
    let loose = || items.iter().position(|item| item.to_lowercase() == text.to_lowercase());
    exact.or_else(loose).map(|index| index as i32)
}

fn unbracketed(text: &str) -> &str {
    text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text)
}

fn floats<const N: usize>(text: &str) -> Option<[f32; N]> {
    let finite = |part: &str| part.trim().parse().ok().filter(|x: &f32| x.is_finite());
    unbracketed(text).split(',').map(finite).collect::<Option<Vec<f32>>>()?.try_into().ok()
}

const COLOUR_FORMS: &str = "a colour, as #RRGGBB, #RRGGBBAA or B,G,R,A from 0 to 1";

/// Reads `#RRGGBB`, `#RRGGBBAA`, or four numbers in a filter's own order, to B, G, R, A.
pub fn parse_colour(text: &str) -> Result<[f32; 4], String> {
    let digits = text.strip_prefix('#').unwrap_or(text);
    if matches!(digits.len(), 6 | 8) && digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        let byte = |at: usize| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
        return Ok([4, 2, 0, 6].map(|at| f32::from(byte(at).unwrap_or(255)) / 255.0));
    }
    floats(text)
        .filter(|colour| colour.iter().all(|channel| (0.0..=1.0).contains(channel)))
        .ok_or_else(|| format!("expected {COLOUR_FORMS}, not `{text}`"))
}

/// The values that the widget offers.
impl fmt::Display for Widget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Widget::IntegerSlider { min, max } => write!(f, "a whole number from {min} to {max}"),
            Widget::FloatSlider { min, max } => write!(f, "a number from {min} to {max}"),
            Widget::Checkbox => write!(f, "0 or 1"),
            Widget::Dropdown { items } => {
                let items: Vec<String> =
                    items.iter().enumerate().map(|(n, item)| format!("{item} ({n})")).collect();
                write!(f, "one of {}", items.join(", "))
            }
            Widget::Direction => write!(f, "an angle in radians"),
            Widget::Pointer => write!(f, "a position X,Y, with the image from 0 to 1"),
            Widget::ColourPicker => f.write_str(COLOUR_FORMS),
        }
    }
}

/// In a form that [`Parameter::parse`] reads back.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Integer(n) => write!(f, "{n}"),
            Value::Float(x) => write!(f, "{x}"),
            Value::Point([x, y]) => write!(f, "{x},{y}"),
            Value::Colour([b, g, r, a]) => write!(f, "{b},{g},{r},{a}"),
        }
    }
}
