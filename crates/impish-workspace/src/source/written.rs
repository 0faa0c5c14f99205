//! Tests as they are written in the sources. What counts as a test comes from the binaries; this
//! only says where one stands, and what a base revision held.

use std::collections::{HashMap, HashSet};

use camino::{Utf8Path, Utf8PathBuf};
use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};

use super::{Position, Source};

#[derive(Clone)]
pub struct Written {
    pub file: Utf8PathBuf,
    /// As libtest would name it, without `r#`.
    pub path: String,
    /// The line of its name.
    pub line: usize,
    /// All but its doc comments.
    pub attributes: Vec<Attribute>,
    pub docs: String,
    /// The `cfg` and `ignore` attributes on it and on the modules around it.
    pub conditions: Vec<String>,
    /// Whether it stands in the arguments of a macro.
    pub is_in_macro: bool,
    body: TokenStream,
}

/// An attribute, as it is written.
#[derive(Clone)]
pub struct Attribute {
    /// Where its `#` stands.
    pub start: Position,
    /// Just past its closing bracket.
    pub end: Position,
    /// The last part of its path.
    pub name: String,
    /// The strings among its arguments, and where each starts.
    pub strings: Vec<(String, Position)>,
    /// What stands between its brackets.
    pub text: String,
}

/// A file that a crate declares as a module, or its root.
pub struct Module {
    pub file: Utf8PathBuf,
    pub(super) tokens: TokenStream,
    /// Ends in `::`, unless it is empty.
    pub(super) path: String,
    /// Those on the declarations that lead to it.
    pub(super) attributes: Vec<Attribute>,
}

/// Gives the text of a file, as some version of the project has it.
pub type ReadFile<'a> = &'a dyn Fn(&Utf8Path) -> Option<String>;

/// Follows `mod` from a crate's root. A file that can't be read or split into tokens holds nothing.
pub fn functions(root: &Utf8Path, read: ReadFile<'_>) -> Vec<Written> {
    Walker::through(root, read).found
}

/// The files that [`functions`] reads, with their tokens.
pub fn files(root: &Utf8Path, read: ReadFile<'_>) -> Vec<(Utf8PathBuf, TokenStream)> {
    modules(root, read).into_iter().map(|module| (module.file, module.tokens)).collect()
}

pub fn modules(root: &Utf8Path, read: ReadFile<'_>) -> Vec<Module> {
    Walker::through(root, read).modules
}

/// Reads a file as it is now.
pub fn from_disk(file: &Utf8Path) -> Option<String> {
    std::fs::read_to_string(file).ok()
}

impl Module {
    /// The features that attributes name on the way to it, and those that its own text names.
    pub fn named_features(&self) -> [Vec<String>; 2] {
        let outer = String::from_iter(self.attributes.iter().map(|it| it.text.as_str()));
        [outer, self.tokens.to_string()].map(|text| {
            let values = text.split("feature = \"").skip(1);
            values.filter_map(|rest| Some(rest.split_once('"')?.0.to_owned())).collect()
        })
    }
}

impl Written {
    /// The last part of its path.
    pub fn name(&self) -> &str {
        self.path.rsplit("::").next().unwrap_or_default()
    }

    /// Those in its body.
    pub fn identifiers(&self) -> HashSet<String> {
        super::tokens::identifiers(self.body.clone()).collect()
    }

    /// Its `#[impish::contract]` tags.
    pub fn tags(&self) -> impl Iterator<Item = &(String, Position)> {
        let ours = self.attributes.iter().filter(|found| found.name == "contract");
        ours.flat_map(|found| &found.strings).filter(|(text, _)| text.contains("/A"))
    }
}

/// For each crate root that was asked about, its functions by path.
#[derive(Default)]
pub struct Index(HashMap<Utf8PathBuf, HashMap<String, Vec<Written>>>);

impl Index {
    /// The function of a test or of its module of cases, once for each `cfg` that it is written under.
    pub fn find(&mut self, root: &Utf8Path, test: &str) -> &[Written] {
        let functions = self.0.entry(root.to_owned()).or_insert_with(|| {
            let mut by_path = HashMap::<_, Vec<_>>::new();
            for function in functions(root, &from_disk) {
                by_path.entry(function.path.clone()).or_default().push(function);
            }
            by_path
        });
        let test = test.replace("r#", "");
        let mut ends = [test.len()].into_iter().chain(test.rmatch_indices("::").map(|(at, _)| at));
        ends.find_map(|end| functions.get(&test[..end])).map_or(&[], Vec::as_slice)
    }
}

#[derive(Clone, Default)]
struct Scope {
    file: Utf8PathBuf,
    /// Where its modules' files are.
    folder: Utf8PathBuf,
    /// Ends in `::`, unless it is empty.
    path: String,
    conditions: Vec<String>,
    attributes: Vec<Attribute>,
    is_inline: bool,
    is_in_macro: bool,
}

struct Walker<'a> {
    read: ReadFile<'a>,
    /// A module may name a file that holds it.
    open: HashSet<String>,
    found: Vec<Written>,
    modules: Vec<Module>,
}

impl<'a> Walker<'a> {
    fn through(root: &Utf8Path, read: ReadFile<'a>) -> Self {
        let mut walker =
            Self { read, open: HashSet::new(), found: Vec::new(), modules: Vec::new() };
        let folder = root.with_file_name("");
        walker.file(&Scope { file: root.to_owned(), folder, ..Scope::default() });
        walker
    }

    fn file(&mut self, scope: &Scope) -> bool {
        let Some(text) = (self.read)(&scope.file) else { return false };
        let Ok(tokens) = Source::new(&text).tokens() else { return true };
        let includes_itself = !self.open.insert(text.clone());
        if includes_itself {
            return true;
        }
        self.modules.push(Module {
            file: scope.file.clone(),
            tokens: tokens.clone(),
            path: scope.path.clone(),
            attributes: scope.attributes.clone(),
        });
        self.items(tokens, scope);
        self.open.remove(&text);
        true
    }

    fn items(&mut self, tokens: TokenStream, scope: &Scope) {
        let tokens = Vec::from_iter(tokens);
        let mut attributes = Vec::new();
        let inner = tokens.chunks(3).map_while(|inner| match inner {
            [TokenTree::Punct(mark), TokenTree::Punct(_), TokenTree::Group(inside)]
                if mark.as_char() == '#' =>
            {
                Some(Attribute::new(mark.span().start().into(), inside))
            }
            _ => None,
        });
        let scope = &scope.under(&Vec::from_iter(inner));
        for index in 0..tokens.len() {
            use TokenTree::{Group, Ident, Punct};
            match &tokens[index..] {
                [Punct(mark), Group(inside), ..] if mark.as_char() == '#' => {
                    attributes.push(Attribute::new(mark.span().start().into(), inside));
                }
                [Ident(word), Ident(name), body, ..] if word == "mod" => {
                    self.module(&name.to_string(), body, &attributes, scope);
                }
                [Ident(word), Ident(name), rest @ ..] if word == "fn" => {
                    self.function(name, rest, std::mem::take(&mut attributes), scope);
                }
                [Punct(mark), Group(inside), ..] if mark.as_char() == '!' => {
                    self.items(inside.stream(), &Scope { is_in_macro: true, ..scope.clone() });
                }
                [Punct(mark), ..] if mark.as_char() == ';' => attributes.clear(),
                [Group(body), ..] if body.delimiter() == Delimiter::Brace => attributes.clear(),
                _ => {}
            }
        }
    }

    fn module(&mut self, name: &str, body: &TokenTree, attributes: &[Attribute], scope: &Scope) {
        let name = name.trim_start_matches("r#");
        let named = attributes.iter().find(|found| found.name == "path");
        let named = named.and_then(|found| found.strings.first()).map(|(path, _)| {
            if scope.is_inline { scope.folder.join(path) } else { scope.file.with_file_name(path) }
        });
        let mut inner = Scope {
            folder: scope.folder.join(name),
            path: format!("{}{name}::", scope.path),
            is_inline: matches!(body, TokenTree::Group(_)),
            ..scope.under(attributes)
        };
        if let TokenTree::Group(body) = body {
            inner.folder = named.unwrap_or(inner.folder);
            return self.items(body.stream(), &inner);
        }
        inner.is_in_macro = false;
        if let Some(file) = named {
            self.file(&Scope { folder: file.with_file_name(""), file, ..inner });
            return;
        }
        let file = scope.folder.join(format!("{name}.rs"));
        if !self.file(&Scope { file, ..inner.clone() }) {
            self.file(&Scope { file: inner.folder.join("mod.rs"), ..inner });
        }
    }

    fn function(
        &mut self,
        name: &Ident,
        rest: &[TokenTree],
        attributes: Vec<Attribute>,
        scope: &Scope,
    ) {
        let body = |token: &TokenTree| match token {
            TokenTree::Group(body) if body.delimiter() == Delimiter::Brace => Some(body.stream()),
            TokenTree::Punct(mark) if mark.as_char() == ';' => Some(TokenStream::new()),
            _ => None,
        };
        let (docs, attributes): (Vec<_>, Vec<_>) =
            attributes.into_iter().partition(|found| found.name == "doc");
        let docs = docs.iter().flat_map(|doc| &doc.strings).map(|(line, _)| line.trim());
        if !attributes.is_empty() {
            self.found.push(Written {
                file: scope.file.clone(),
                path: format!("{}{}", scope.path, name.to_string().trim_start_matches("r#")),
                line: name.span().start().line,
                body: rest.iter().find_map(body).unwrap_or_default(),
                docs: Vec::from_iter(docs).join("\n"),
                conditions: conditions(scope, &attributes),
                attributes,
                is_in_macro: scope.is_in_macro,
            });
        }
    }
}

impl Scope {
    fn under(&self, attributes: &[Attribute]) -> Self {
        let own = attributes.iter().filter(|found| found.name != "doc");
        Self {
            conditions: conditions(self, attributes),
            attributes: self.attributes.iter().chain(own).cloned().collect(),
            ..self.clone()
        }
    }
}

fn conditions(scope: &Scope, attributes: &[Attribute]) -> Vec<String> {
    let is_condition = |found: &&Attribute| match &*found.name {
        "cfg" => found.text != "cfg (test)",
        "cfg_attr" => found.text.contains("ignore"),
        name => name == "ignore",
    };
    let own = attributes.iter().filter(is_condition).map(|found| found.text.clone());
    scope.conditions.iter().cloned().chain(own).collect()
}

impl Attribute {
    pub(super) fn new(start: Position, inside: &Group) -> Self {
        let (mut name, mut strings) = (String::new(), Vec::new());
        for token in inside.stream() {
            let arguments = match token {
                TokenTree::Ident(word) => {
                    name = word.to_string();
                    continue;
                }
                TokenTree::Group(arguments) => arguments.stream(),
                other => other.into(),
            };
            strings.extend(arguments.into_iter().filter_map(|token| {
                let start = token.span().start().into();
                Some((syn::parse2::<syn::LitStr>(token.into()).ok()?.value(), start))
            }));
        }
        Self {
            start,
            end: inside.span_close().end().into(),
            name,
            strings,
            text: inside.stream().to_string(),
        }
    }
}
