//! Describes a type: what values it has, and how Rust writes one.

use std::format;
use std::string::String;
use std::vec::Vec;

use super::Value;

/// A type, as far as fuzzing needs to know it.
pub struct Shape {
    pub(super) kind: Kind,
    /// What stands before and after the value, such as `vec![` and `]`.
    open: String,
    close: String,
}

pub(super) enum Kind {
    Integer { min: i128, max: i128, write: fn(i128) -> String },
    Float { write: fn(f64) -> String },
    Char,
    Text,
    List { item: fn() -> Shape, len: Option<usize> },
    Choice { variants: Vec<Variant>, literals: Vec<Value>, is_valid: fn(&Value) -> bool },
}

/// A struct, a tuple, or one variant of an enum.
#[derive(Clone)]
pub struct Variant {
    /// Such as `Point { `.
    pub open: &'static str,
    /// Its fields, in order.
    pub fields: Vec<Field>,
    /// Such as ` }`.
    pub close: &'static str,
}

/// A field's name or number, and its type. That is a function because types can hold themselves.
pub type Field = (&'static str, fn() -> Shape);

impl Shape {
    pub(super) fn within(self, open: &str, close: &str) -> Self {
        Self { open: format!("{open}{}", self.open), close: self.close + close, kind: self.kind }
    }

    /// The value as an expression.
    pub(super) fn write(&self, value: &Value) -> String {
        let inner = match (&self.kind, value) {
            (Kind::Integer { write, .. }, Value::Integer(number)) => write(*number),
            (Kind::Float { write }, Value::Float(number)) => write(*number),
            (Kind::Char, Value::Char(c)) => format!("{c:?}"),
            (Kind::Text, Value::List(_)) => format!("{:?}", text(value).unwrap_or_default()),
            (Kind::List { item, .. }, Value::List(items)) => {
                let item = item();
                Vec::from_iter(items.iter().map(|value| item.write(value))).join(", ")
            }
            (Kind::Choice { variants, .. }, Value::Variant(index, values)) => {
                variants.get(*index).map_or(String::new(), |variant| variant.write(values))
            }
            _ => String::new(),
        };
        format!("{}{inner}{}", self.open, self.close)
    }
}

impl Variant {
    fn write(&self, values: &[Value]) -> String {
        let has_names = self.close.ends_with('}');
        let fields = self.fields.iter().zip(values).map(|((name, shape), value)| {
            if has_names {
                format!("{name}: {}", shape().write(value))
            } else {
                shape().write(value)
            }
        });
        format!("{}{}{}", self.open, Vec::from_iter(fields).join(", "), self.close)
    }
}

impl From<Kind> for Shape {
    fn from(kind: Kind) -> Self {
        Self { kind, open: String::new(), close: String::new() }
    }
}

pub(super) fn text(value: &Value) -> Option<String> {
    let Value::List(items) = value else { return None };
    items.iter().map(|item| if let Value::Char(c) = item { Some(*c) } else { None }).collect()
}
