//! A value that a harness has shown.

use super::naming::{Namer, Reader, tuple};

/// Deeper parts of a value are left out.
const MAX_DEPTH: usize = 500;

#[derive(Clone, Debug)]
pub enum Seen {
    /// A number, a `bool`, a `char` or a `str`, as `{:?}` writes it.
    Atom(String),
    /// The library's own, such as `Some`, `Vec`, `&` or `tuple`.
    Node(String, Vec<Seen>),
    /// A user's type, by its path.
    Record {
        path: String,
        variant: Option<String>,
        fields: Vec<(String, Seen)>,
    },
    /// What its `Debug` writes, as a string literal.
    Debugged(String),
    Hidden,
}

/// A type may move to another module, and its fields may change places.
impl PartialEq for Seen {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Atom(a), Self::Atom(b)) | (Self::Debugged(a), Self::Debugged(b)) => a == b,
            (Self::Node(kind, a), Self::Node(other, b)) => kind == other && a == b,
            (
                Self::Record { variant, fields: a, .. },
                Self::Record { variant: other, fields: b, .. },
            ) => variant == other && a.iter().all(|it| b.contains(it)),
            // What was shown in two ways can't be compared.
            _ => true,
        }
    }
}

impl Seen {
    pub fn read(text: &str) -> Vec<Self> {
        Self::each(&mut text.split_terminator('\u{1f}'), 0)
    }

    /// Whether the first value has a part that couldn't be shown.
    pub(crate) fn hides(text: &str) -> bool {
        let hides = |seen: &Self| seen.has(&|part| matches!(part, Self::Hidden));
        text.contains("?\u{1f}") && Self::read(text).first().is_some_and(hides)
    }

    fn each<'a>(words: &mut impl Iterator<Item = &'a str>, depth: usize) -> Vec<Self> {
        let mut all = Vec::new();
        while let Some((kind, text)) =
            words.next().and_then(|word| word.split_at_checked(1)).filter(|_| depth < MAX_DEPTH)
        {
            all.push(match kind {
                ")" => break,
                "a" => Self::Atom(text.to_owned()),
                "d" => Self::Debugged(text.to_owned()),
                "n" | "f" => Self::Node(text.to_owned(), Self::each(words, depth + 1)),
                "r" => {
                    let (path, variant) = text
                        .split_once(' ')
                        .map_or((text, None), |(path, it)| (path, Some(it.to_owned())));
                    let fields =
                        Self::each(words, depth + 1).into_iter().filter_map(|field| match field {
                            Self::Node(name, mut value) => Some((name, value.pop()?)),
                            _ => None,
                        });
                    Self::Record { path: path.to_owned(), variant, fields: fields.collect() }
                }
                _ => Self::Hidden,
            });
        }
        all
    }

    pub(crate) fn has(&self, wanted: &dyn Fn(&Self) -> bool) -> bool {
        wanted(self)
            || match self {
                Self::Node(_, parts) => parts.iter().any(|it| it.has(wanted)),
                Self::Record { fields, .. } => fields.iter().any(|it| it.1.has(wanted)),
                _ => false,
            }
    }

    /// As an expression, as far as it can be one.
    pub(crate) fn written(&self, names: &Namer<'_>) -> String {
        let (kind, parts) = match self {
            Self::Atom(text) => return text.clone(),
            Self::Debugged(text) => {
                return syn::parse_str::<syn::LitStr>(text).map_or(text.clone(), |it| it.value());
            }
            Self::Hidden => return "_".to_owned(),
            Self::Record { path, variant, fields } => {
                let fields =
                    Vec::from_iter(fields.iter().map(|(name, it)| (&**name, it.written(names))));
                return names.record(path, variant.as_deref(), &fields);
            }
            Self::Node(kind, parts) => {
                (kind.as_str(), Vec::from_iter(parts.iter().map(|it| it.written(names))))
            }
        };
        let inside = parts.join(", ");
        match kind {
            "tuple" => tuple(parts),
            "None" => kind.to_owned(),
            "Some" | "Ok" | "Err" => format!("{kind}({inside})"),
            "&" if inside.starts_with('"') && !inside.ends_with(')') => inside,
            "&" | "&mut" | "String" | "Cow" | "Box" | "Rc" | "Arc"
                if names.reader == Reader::Person =>
            {
                inside
            }
            _ if names.reader == Reader::Person => format!("[{inside}]"),
            "&" | "&mut" => {
                format!("{kind} {inside}").replacen("& ", "&", usize::from(kind == "&"))
            }
            "String" => format!("{inside}.to_owned()"),
            "Box" => format!("Box::new({inside})"),
            "Cow" | "Rc" | "Arc" => format!("({inside}).into()"),
            "slice" => format!("[{inside}][..]"),
            "array" | "iterator" => format!("[{inside}]"),
            "Vec" => format!("vec![{inside}]"),
            _ => format!("std::collections::{kind}::from([{inside}])"),
        }
    }
}
