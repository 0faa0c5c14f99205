//! Rust's types, as far as the prover tells them apart.

use std::collections::BTreeMap;
use std::fmt;

use num_bigint::BigInt;

use crate::range::Range;

pub const OPTION: &str = "std::option::Option";
pub const RESULT: &str = "std::result::Result";
pub const ORDERING: &str = "std::cmp::Ordering";
pub(crate) const CONTROL_FLOW: &str = "std::ops::ControlFlow";
pub const VEC: &str = "std::vec::Vec";
pub const DURATION: &str = "std::time::Duration";
pub const SYSTEM_TIME: &str = "std::time::SystemTime";
pub const REVERSE: &str = "std::cmp::Reverse";
pub const HASH_ENTRY: &str = "std::collections::hash_map::Entry";
pub const TREE_ENTRY: &str = "std::collections::btree_map::Entry";
pub const BOX: &str = "std::boxed::Box";
pub const STRING: &str = "std::string::String";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Bool,
    Int(Integer),
    Str,
    Never,
    Tuple(Vec<Ty>),
    /// The item and the length.
    Array(Box<Ty>, Box<Ty>),
    Slice(Box<Ty>),
    Shared(Box<Ty>),
    Unique(Box<Ty>),
    /// A struct, an enum or a trait, by its full path.
    Named(String, Vec<Ty>),
    Const(BigInt),
    Parameter(String),
    /// As the compiler prints it.
    Other(String),
}

/// An integer type, or `char`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Integer {
    pub name: &'static str,
    pub bits: u64,
}

/// What each generic parameter stands for.
pub type Generics = BTreeMap<String, Ty>;

impl Integer {
    pub const U8: Self = Self { name: "u8", bits: 8 };
    pub const U32: Self = Self { name: "u32", bits: 32 };
    pub const U64: Self = Self { name: "u64", bits: 64 };
    pub const U128: Self = Self { name: "u128", bits: 128 };
    pub const CHAR: Self = Self { name: "char", bits: 32 };

    pub fn named(name: &str, pointer_bits: u64) -> Option<Self> {
        let names = [
            "u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize",
        ];
        match names.into_iter().find(|&known| known == name) {
            Some(name) => Some(Self { name, bits: name[1..].parse().unwrap_or(pointer_bits) }),
            None => (name == "char").then_some(Self::CHAR),
        }
    }

    pub fn is_signed(self) -> bool {
        self.name.starts_with('i')
    }

    /// A `u128` has only half of its own.
    pub fn limits(self) -> (i128, i128) {
        let Range { least, most } = self.range();
        (least.try_into().unwrap_or(i128::MIN), most.try_into().unwrap_or(i128::MAX))
    }

    pub fn range(self) -> Range {
        match self {
            Self::CHAR => Range::new(0, u32::from(char::MAX)),
            _ => Range::of_bits(self.is_signed(), self.bits),
        }
    }
}

impl Ty {
    pub const UNIT: Self = Self::Tuple(Vec::new());

    pub fn unknown() -> Self {
        Self::Other("_".to_owned())
    }

    /// The operators' traits have `Self` for a default, which the compiler doesn't print.
    pub fn as_trait_of(&self, own: &Self) -> Self {
        let operators =
            ["Add", "Sub", "Mul", "Div", "Rem", "Shl", "Shr", "BitAnd", "BitOr", "BitXor"];
        let has_default = match self.path().strip_prefix("std::ops::") {
            Some(name) => operators.contains(&name.trim_end_matches("Assign")),
            None => self.path().starts_with("std::cmp::Partial"),
        };
        match self {
            Self::Named(path, given) if has_default && given.is_empty() => {
                Self::Named(path.clone(), vec![own.clone()])
            }
            _ => self.clone(),
        }
    }

    /// A shared reference has the value of what it points at.
    pub fn unshared(&self) -> &Self {
        if let Self::Shared(inner) = self { inner.unshared() } else { self }
    }

    /// Its first parameter, or what it points at.
    pub fn inner(&self) -> Self {
        self.parts().first().map_or_else(Self::unknown, |&it| it.clone())
    }

    pub fn primitive(name: &str, pointer_bits: u64) -> Option<Self> {
        match name {
            "bool" => Some(Self::Bool),
            "str" => Some(Self::Str),
            "f16" | "f32" | "f64" | "f128" => Some(Self::Other(name.to_owned())),
            _ => Integer::named(name, pointer_bits).map(Self::Int),
        }
    }

    /// The standard library's items have several paths. This gives each one.
    pub(crate) fn at_path(segments: &[&str], arguments: Vec<Self>) -> Self {
        let path = match segments {
            // These two have their variants in different orders.
            ["std", "collections", "hash" | "hash_map", .., "Entry"]
                if !segments.contains(&"set") =>
            {
                HASH_ENTRY.to_owned()
            }
            ["std" | "alloc", "collections", "btree" | "btree_map", .., "Entry"]
                if !segments.contains(&"set") =>
            {
                TREE_ENTRY.to_owned()
            }
            ["std" | "core" | "alloc", module, .., name] => format!("std::{module}::{name}"),
            ["core" | "alloc", module] => format!("std::{module}"),
            _ => segments.join("::"),
        };
        Self::Named(path, arguments)
    }

    pub fn path(&self) -> &str {
        if let Self::Named(path, _) = self { path } else { "" }
    }

    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Tuple(parts) | Self::Named(_, parts) => parts.iter().collect(),
            Self::Array(item, length) => vec![item, length],
            Self::Slice(inner) | Self::Shared(inner) | Self::Unique(inner) => vec![inner],
            _ => Vec::new(),
        }
    }

    pub fn has(&self, wanted: &dyn Fn(&Self) -> bool) -> bool {
        wanted(self) || self.parts().into_iter().any(|part| part.has(wanted))
    }

    /// The value of a const argument. A `bool` counts as 0 or 1, and a `char` as its code.
    pub fn as_const(&self) -> Option<BigInt> {
        match self {
            Self::Const(value) => Some(value.clone()),
            Self::Other(text) => match syn::parse_str(text).ok()? {
                syn::Lit::Bool(flag) => Some(flag.value.into()),
                syn::Lit::Char(c) => Some(u32::from(c.value()).into()),
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether it may stand for any type.
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Parameter(_) | Self::Other(_)) && !self.is_float()
    }

    /// The type of its items, if it is a sequence.
    pub fn item(&self) -> Option<Self> {
        match self {
            Self::Array(item, _) | Self::Slice(item) => Some((**item).clone()),
            Self::Named(path, arguments) if path == VEC => arguments.first().cloned(),
            _ => self.is_text().then_some(Self::Int(Integer::U8)),
        }
    }

    /// The same, for any collection. A map's members are pairs.
    pub fn member(&self) -> Option<Self> {
        match self.path().strip_prefix("std::collections::") {
            Some("HashMap" | "BTreeMap") => {
                Some(Self::Tuple(self.parts().into_iter().take(2).cloned().collect()))
            }
            Some("HashSet" | "BTreeSet" | "VecDeque" | "BinaryHeap" | "LinkedList") => {
                Some(self.inner())
            }
            _ => self.item(),
        }
    }

    /// For a simple iterator of the library's, the type and the method that make one.
    pub fn source(&self) -> Option<(Self, &'static str)> {
        let text = Self::Shared(Self::Str.into());
        Some(match self.path().strip_prefix("std::")? {
            "str::Chars" => (text, "chars"),
            "str::CharIndices" => (text, "char_indices"),
            "str::Bytes" => (text, "bytes"),
            "slice::Iter" => (Self::Shared(Self::Slice(self.inner().into()).into()), "iter"),
            "iter::Peekable" => (self.inner().source().map(|_| self.inner())?, "peekable"),
            _ => return None,
        })
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self, Self::Bool | Self::Int(_) | Self::Str) || self.is_float()
    }

    pub fn is_number(&self) -> bool {
        self.is_float() || matches!(self, Self::Int(it) if *it != Integer::CHAR)
    }

    pub fn is_float(&self) -> bool {
        matches!(self, Self::Other(name) if name == "f32" || name == "f64")
    }

    pub fn is_narrow_float(&self) -> bool {
        matches!(self, Self::Other(name) if name == "f32")
    }

    pub fn is_a_box(&self) -> bool {
        [BOX, "std::rc::Rc", "std::sync::Arc"].contains(&self.path())
    }

    pub fn behind_pointers(&self) -> &Self {
        match self.behind_references() {
            boxed @ Self::Named(_, parts) if boxed.is_a_box() && !parts.is_empty() => {
                parts[0].behind_pointers()
            }
            other => other,
        }
    }

    /// Whether it is a parameter's `impl Trait`.
    pub fn is_impl(&self) -> bool {
        matches!(self, Self::Other(text) if text.starts_with("impl "))
    }

    /// With `choice` for each `impl Trait`.
    pub fn with_impl_as(&self, choice: &Self) -> Self {
        match self {
            _ if self.is_impl() => choice.clone(),
            Self::Shared(inner) => Self::Shared(inner.with_impl_as(choice).into()),
            Self::Unique(inner) => Self::Unique(inner.with_impl_as(choice).into()),
            Self::Slice(inner) => Self::Slice(inner.with_impl_as(choice).into()),
            _ => self.clone(),
        }
    }

    pub fn is_text(&self) -> bool {
        *self == Self::Str || self.path() == STRING
    }

    pub fn behind_references(&self) -> &Self {
        match self {
            Self::Shared(inner) | Self::Unique(inner) => inner.behind_references(),
            _ => self,
        }
    }

    /// A parameter that `generics` lacks is not the caller's namesake, so it becomes unknown.
    pub fn with(&self, generics: &Generics) -> Self {
        let each = |parts: &[Self]| parts.iter().map(|part| part.with(generics)).collect();
        let boxed = |inner: &Self| Box::new(inner.with(generics));
        match self {
            Self::Parameter(name) => {
                generics.get(name).cloned().unwrap_or_else(|| Self::Other(name.clone()))
            }
            Self::Other(text) if self.is_impl() => generics.get(text).unwrap_or(self).clone(),
            Self::Tuple(parts) => Self::Tuple(each(parts)),
            Self::Named(path, arguments) => Self::Named(path.clone(), each(arguments)),
            Self::Array(item, length) => Self::Array(boxed(item), boxed(length)),
            Self::Slice(item) => Self::Slice(boxed(item)),
            Self::Shared(inner) => Self::Shared(boxed(inner)),
            Self::Unique(inner) => Self::Unique(boxed(inner)),
            _ => self.clone(),
        }
    }

    /// Whether `self`, with its parameters bound in `generics`, is certainly `other`.
    pub fn binds(&self, other: &Self, generics: &mut Generics) -> bool {
        match self {
            Self::Parameter(name) => {
                generics.entry(name.clone()).or_insert_with(|| other.clone()) == other
            }
            Self::Other(_) => self.is_float() && self == other,
            _ => {
                self.has_the_head_of(other) && self.pairs(other).all(|(a, b)| a.binds(b, generics))
            }
        }
    }

    /// Whether the two could be one type. Another crate's type may go by two paths.
    pub(crate) fn may_be(&self, other: &Self, is_known: &dyn Fn(&str) -> bool) -> bool {
        match (self, other) {
            _ if self.is_open() || other.is_open() => true,
            (Self::Named(a, _), Self::Named(b, _)) if a != b => !is_known(a) && !is_known(b),
            _ => {
                (self.has_the_head_of(other)
                    || !self.path().is_empty() && self.path() == other.path())
                    && self.pairs(other).all(|(a, b)| a.may_be(b, is_known))
            }
        }
    }

    fn has_the_head_of(&self, other: &Self) -> bool {
        let is_alike = std::mem::discriminant(self) == std::mem::discriminant(other)
            && (self.path(), self.parts().len()) == (other.path(), other.parts().len());
        is_alike && (!self.parts().is_empty() || self == other)
    }

    fn pairs<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (&'a Self, &'a Self)> {
        self.parts().into_iter().zip(other.parts())
    }
}

/// As a user would write it, without modules.
impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = Vec::from_iter(self.parts().iter().map(ToString::to_string)).join(", ");
        let name = self.path().rsplit("::").next().unwrap_or_default();
        match self {
            Self::Bool => write!(f, "bool"),
            Self::Int(integer) => write!(f, "{}", integer.name),
            Self::Str => write!(f, "str"),
            Self::Never => write!(f, "!"),
            Self::Tuple(_) => write!(f, "({parts})"),
            Self::Array(item, length) => write!(f, "[{item}; {length}]"),
            Self::Slice(_) => write!(f, "[{parts}]"),
            Self::Shared(_) => write!(f, "&{parts}"),
            Self::Unique(_) => write!(f, "&mut {parts}"),
            Self::Named(..) if parts.is_empty() => write!(f, "{name}"),
            Self::Named(..) => write!(f, "{name}<{parts}>"),
            Self::Const(value) => write!(f, "{value}"),
            Self::Other(text) if text.starts_with("{closure") => write!(f, "{{closure}}"),
            Self::Parameter(text) | Self::Other(text) => write!(f, "{text}"),
        }
    }
}
