//! Tags: `<primitive>/A<n>`.

use std::fmt;
use std::str::FromStr;

use crate::CONTRACT_FOLDER;

/// The name of one obligation in a Contract.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tag {
    pub primitive: PrimitiveName,
    pub number: Number,
}

/// The name of a folder under `contract/`. It can't lead out of that folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PrimitiveName(String);

/// An obligation's number, shown as `A<n>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Number(pub u32);

/// Why a test may not carry a tag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TagError {
    /// The text isn't `<primitive>/A<n>`.
    Malformed(String),
    NoPrimitive(Tag),
    /// The README has no such number.
    Undeclared(Tag),
    Retired(Tag),
}

impl PrimitiveName {
    /// Accepts letters, digits, `-`, `_` and, after the first character, `.`.
    pub fn new(name: &str) -> Option<Self> {
        let allowed = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.');
        let valid = !name.is_empty() && !name.starts_with('.') && name.chars().all(allowed);
        valid.then(|| Self(name.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The README's path, from the folder that holds `contract/`.
    pub fn readme_path(&self) -> String {
        format!("{CONTRACT_FOLDER}/{self}/README.md")
    }

    /// The tag of this primitive's obligation `number`.
    pub fn tag(&self, number: Number) -> Tag {
        Tag { primitive: self.clone(), number }
    }
}

impl TagError {
    pub fn help(&self) -> &'static str {
        match self {
            Self::Malformed(_) => "write \"<primitive>/A<n>\", such as \"price/A1\"",
            Self::NoPrimitive(_) => "correct the primitive's name, or write that README",
            Self::Undeclared(_) => "correct the number, or declare the obligation there",
            Self::Retired(_) => "remove the tag, or name the obligation that took its place",
        }
    }
}

impl FromStr for Tag {
    type Err = TagError;

    fn from_str(text: &str) -> Result<Self, TagError> {
        let read = || {
            let (primitive, digits) = text.split_once("/A")?;
            let tag = PrimitiveName::new(primitive)?.tag(Number(digits.parse().ok()?));
            // One spelling for each tag keeps them easy to search for.
            (tag.number.0 > 0 && tag.to_string() == text).then_some(tag)
        };
        read().ok_or_else(|| TagError::Malformed(text.to_owned()))
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}/{}", self.primitive, self.number))
    }
}

impl fmt::Display for PrimitiveName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "A{}", self.0)
    }
}

impl fmt::Display for TagError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let readme = |tag: &Tag| tag.primitive.readme_path();
        match self {
            Self::Malformed(text) => write!(f, "`{text}` is not a tag"),
            Self::NoPrimitive(tag) => write!(f, "`{tag}`: {} doesn't exist", readme(tag)),
            Self::Undeclared(tag) => {
                write!(f, "`{tag}`: {} doesn't declare {}", readme(tag), tag.number)
            }
            Self::Retired(tag) => write!(f, "`{tag}`: {} has retired {}", readme(tag), tag.number),
        }
    }
}
