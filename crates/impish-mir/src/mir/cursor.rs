//! Reads types and paths from a line of MIR.

use std::collections::HashSet;

use num_bigint::BigInt;

use super::Path;
use crate::ty::Ty;

/// Types nest no deeper.
const MAX_DEPTH: usize = 200;

/// What it takes to tell a name's meaning.
#[derive(Default)]
pub struct Names {
    pub pointer_bits: u64,
    /// The types and traits at the crate's root, which print as a generic parameter does.
    pub(crate) at_root: HashSet<String>,
    /// The items at the root that print as a parameter, a primitive or another crate does.
    pub(crate) ambiguous: HashSet<String>,
}

impl Names {
    pub(crate) fn is_ambiguous(&self, path: &str) -> bool {
        path.split("::").next().is_some_and(|first| self.ambiguous.contains(first))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub(super) rest: &'a str,
    pub(super) names: &'a Names,
    depth: usize,
}

struct Segment<'a> {
    name: &'a str,
    arguments: Vec<Ty>,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str, names: &'a Names) -> Self {
        Self { rest: text, names, depth: 0 }
    }

    pub(super) fn eat(&mut self, start: &str) -> bool {
        self.expect(start).is_some()
    }

    pub(super) fn expect(&mut self, start: &str) -> Option<()> {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest)
    }

    /// It moves on only if `read` succeeds.
    pub(super) fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = Self { depth: self.depth + 1, ..*self };
        let found = read(&mut ahead).filter(|_| self.depth < MAX_DEPTH)?;
        self.rest = ahead.rest;
        Some(found)
    }

    pub(super) fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> Option<&'a str> {
        let length = self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len());
        (length > 0).then(|| self.take(length))
    }

    pub(super) fn word(&mut self) -> Option<&'a str> {
        self.eat("r#");
        self.take_while(|c| c.is_alphanumeric() || c == '_' || !c.is_ascii())
    }

    pub(super) fn number<T: std::str::FromStr>(&mut self) -> Option<T> {
        self.attempt(|at| at.take_while(|c| c.is_ascii_digit() || c == '-')?.parse().ok())
    }

    /// Items with `, ` between them, and then `close`.
    pub(super) fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            let _ = self.eat(", ") || self.eat(",");
        }
        Some(items)
    }

    /// Up to the first of `ends` that no bracket encloses, or a bracket that closes an earlier one.
    pub(super) fn balanced(&mut self, ends: &[&str]) -> &'a str {
        let mut depth = 0;
        let length = self.rest.char_indices().find_map(|(at, c)| {
            let is_end = depth == 0 && ends.iter().any(|end| self.rest[at..].starts_with(end));
            depth += match c {
                '(' | '[' | '{' | '<' => 1,
                '>' if self.rest[..at].ends_with('-') => 0,
                ')' | ']' | '}' | '>' => -1,
                _ => 0,
            };
            (is_end || depth < 0).then_some(at)
        });
        self.take(length.unwrap_or(self.rest.len()))
    }

    pub(super) fn ty(&mut self) -> Ty {
        let text = self.balanced(&[",", ";", " as ", " = ", " (Pointer"]);
        let mut inside = Self { rest: text, ..*self };
        let known = (self.depth < MAX_DEPTH).then(|| inside.attempt(Self::known_ty)).flatten();
        known.filter(|_| inside.rest.is_empty()).unwrap_or_else(|| Ty::Other(text.to_owned()))
    }

    fn known_ty(&mut self) -> Option<Ty> {
        if self.eat("&") {
            if self.eat("'") {
                self.word().and(self.expect(" "))?;
            }
            let reference = if self.eat("mut ") { Ty::Unique } else { Ty::Shared };
            return Some(reference(Box::new(self.ty())));
        } else if self.eat("*const ") || self.eat("*mut ") {
            return Some(Ty::Named("*".to_owned(), vec![self.ty()]));
        } else if self.eat("!") {
            return Some(Ty::Never);
        } else if self.eat("(") {
            let is_plain = !self.rest.starts_with("dyn ") && !self.rest.starts_with("impl ");
            let parts =
                self.list(")", |at| Some(at.ty()).filter(|it| *it != Ty::Other(String::new())));
            return parts.filter(|_| is_plain).map(Ty::Tuple);
        } else if self.eat("[") {
            let item = Box::new(self.ty());
            let length = self.eat("; ").then(|| Box::new(self.ty()));
            self.expect("]")?;
            return Some(
                length.map_or_else(|| Ty::Slice(item.clone()), |it| Ty::Array(item.clone(), it)),
            );
        } else if let Some(value) = self.number::<BigInt>() {
            return Some(Ty::Const(value));
        }
        let segments = self.segments()?;
        if self.names.is_ambiguous(segments[0].name)
            || ["true", "false"].contains(&segments[0].name)
        {
            return None;
        }
        Some(match &segments[..] {
            [Segment { name, arguments }]
                if arguments.is_empty() && !self.names.at_root.contains(*name) =>
            {
                let parameter = || Ty::Parameter((*name).to_owned());
                Ty::primitive(name, self.names.pointer_bits).unwrap_or_else(parameter)
            }
            _ => named(&segments),
        })
    }

    /// After the `<`, and without lifetimes.
    fn arguments(&mut self) -> Option<Vec<Ty>> {
        let arguments = self.list(">", |at| match at.ty() {
            Ty::Other(text) if text.is_empty() => None,
            Ty::Other(text) if text.starts_with('\'') && !text.ends_with('\'') => Some(None),
            ty => Some(Some(ty)),
        });
        Some(arguments?.into_iter().flatten().collect())
    }

    fn segments(&mut self) -> Option<Vec<Segment<'a>>> {
        let mut segments = Vec::new();
        loop {
            let mut segment = Segment { name: "<impl>", arguments: Vec::new() };
            if self.eat("<impl ") {
                segment.arguments.push(self.ty());
                self.expect(">")?;
            } else if self.rest.starts_with('{') || self.rest.starts_with("promoted[") {
                segment.name = self.take(self.rest.find(['}', ']'])? + 1);
            } else {
                segment.name = self.word()?;
            }
            // An `impl Trait` among the arguments has nothing after it.
            let opens_an_impl = self.rest.starts_with("::<impl ") && {
                let mut ahead = Self { rest: &self.rest[3..], ..*self };
                ahead.balanced(&[]);
                ahead.rest.starts_with(">::") && segment.name.starts_with(char::is_lowercase)
            };
            if !opens_an_impl && (self.eat("::<") || self.eat("<")) {
                segment.arguments = self.arguments()?;
            }
            segments.push(segment);
            if !self.eat("::") {
                return Some(segments);
            }
        }
    }

    pub(super) fn path(&mut self) -> Option<Path> {
        let qualified = if self.eat("<") {
            Some((self.ty(), self.eat(" as ").then(|| self.ty()), self.expect(">::")?))
        } else {
            None
        };
        let mut segments = self.segments()?;
        let plain = Vec::from_iter(segments.iter().map(|segment| segment.name)).join("::");
        let Segment { name, arguments } = segments.pop()?;
        let (owner, of_trait, plain) = match (qualified, segments.last()) {
            (Some((owner, of_trait, ())), None) => (owner, of_trait, String::new()),
            (Some(_), Some(_)) => (Ty::Other(plain.clone()), None, format!("<_>::{plain}")),
            (None, Some(Segment { name: "<impl>", arguments })) => {
                (arguments.first()?.clone(), None, plain)
            }
            (None, _) => (named(&segments), None, plain),
        };
        Some(Path { owner, of_trait, name: name.to_owned(), arguments, plain })
    }
}

fn named(segments: &[Segment<'_>]) -> Ty {
    let names = Vec::from_iter(segments.iter().map(|segment| segment.name));
    Ty::at_path(&names, segments.last().map_or(Vec::new(), |last| last.arguments.clone()))
}
