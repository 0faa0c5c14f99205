//! Finds clauses, traits and implementations among tokens, and so inside macros too.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use impish_workspace::source::tokens::{group, identifiers, is_punct, is_word};
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

use super::{Clause, Methods};
use crate::project::Project;
use crate::project::finding::Location;

/// The clauses that a trait's method may have.
const INHERITED: [&str; 3] = ["requires", "ensures", "ghost_ensures"];

#[derive(Default)]
pub(super) struct Scan {
    pub(super) clauses: Vec<Clause>,
    pub(super) traits: Vec<Trait>,
    /// Only those without `#[checked]`.
    pub(super) implementations: Vec<Implementation>,
}

pub(super) struct Trait {
    pub(super) name: String,
    pub(super) file: Utf8PathBuf,
    pub(super) methods: Methods,
    pub(super) has_clauses: bool,
}

pub(super) struct Implementation {
    pub(super) of_trait: String,
    pub(super) methods: Methods,
    pub(super) location: Location,
}

/// The item that the tokens are in.
#[derive(Clone, Copy)]
enum Within<'a> {
    Module,
    Impl(&'a str),
    Trait(&'a str),
    Function(&'a str),
}

struct File<'a> {
    path: &'a Utf8Path,
    /// For each `use … as`, the new name and the old.
    renamed: BTreeMap<String, String>,
}

impl Scan {
    pub(super) fn of(project: &Project, files: BTreeMap<Utf8PathBuf, TokenStream>) -> Self {
        let mut scan = Self::default();
        for (path, tokens) in files {
            let path = project.locate(path, None).file;
            scan.walk(tokens, &mut File { path: &path, renamed: BTreeMap::new() }, Within::Module);
        }
        scan
    }

    /// Takes the tokens one item or statement at a time.
    fn walk(&mut self, tokens: TokenStream, file: &mut File<'_>, within: Within<'_>) {
        let tokens = Vec::from_iter(tokens);
        for item in tokens.split_inclusive(|token| is_punct(token, ';') || body(token).is_some()) {
            let (attributes, head) = split_attributes(item);
            let is_checked = attributes.iter().any(|it| file.mentions(it.stream(), &["checked"]));
            let inside = head.last().and_then(body).map(Group::stream).unwrap_or_default();
            let name;
            let inner = if let Some(function) = name_after(head, "fn") {
                name = match within {
                    Within::Impl(owner) | Within::Trait(owner) => format!("{owner}::{function}"),
                    Within::Module | Within::Function(_) => function,
                };
                Within::Function(&name)
            } else if let Some(found) = name_after(head, "trait") {
                name = found;
                let has_clauses = is_checked && file.mentions(inside.clone(), &INHERITED);
                let file = file.path.to_owned();
                let methods = methods(inside);
                self.traits.push(Trait { name: name.clone(), file, methods, has_clauses });
                Within::Trait(&name)
            } else if let Some(ImplHead { line, of_trait, own }) = implemented(head) {
                name = own;
                self.implementations.extend(of_trait.filter(|_| !is_checked).map(|of_trait| {
                    Implementation {
                        of_trait: file.renamed.get(&of_trait).cloned().unwrap_or(of_trait),
                        methods: methods(inside),
                        location: file.at(line),
                    }
                }));
                Within::Impl(&name)
            } else if let Some(found) = name_after(head, "struct") {
                name = found;
                Within::Impl(&name)
            } else {
                if head.iter().any(|token| is_word(token, "use")) {
                    file.note_renames(head);
                }
                within
            };
            let is_inherited = matches!((within, inner), (Within::Trait(_), Within::Function(_)));
            for token in item {
                let TokenTree::Group(group) = token else { continue };
                if group.delimiter() == Delimiter::Bracket {
                    self.attribute(group.stream(), file, inner, is_inherited);
                }
                self.walk(group.stream(), file, inner);
            }
        }
    }

    /// Whatever it was imported as, a clause is an attribute with `, proves = "…"`, and a theory's
    /// goal is one with that alone.
    fn attribute(
        &mut self,
        tokens: TokenStream,
        file: &File<'_>,
        on: Within<'_>,
        is_inherited: bool,
    ) {
        for pair in Vec::from_iter(tokens).windows(2) {
            let [TokenTree::Ident(name), TokenTree::Group(arguments)] = pair else { continue };
            if name == "cfg_attr" {
                self.attribute(arguments.stream(), file, on, is_inherited);
            }
            let arguments = Vec::from_iter(arguments.stream());
            if let [key, _, tag, ..] = &arguments[..]
                && is_word(key, "proves")
                && let (Ok(tag), Within::Function(goal)) =
                    (syn::parse2::<syn::LitStr>(tag.clone().into()), on)
            {
                let proves = tag.value();
                let location = file.at(name.span().start().line);
                let (text, on) = (name.to_string(), goal.to_owned());
                self.clauses.push(Clause { proves, text, on, location, ..Clause::default() });
            }
            let found = (1..arguments.len()).find_map(|at| match &arguments[at..] {
                [comma, key, _, tag, ..] if is_punct(comma, ',') && is_word(key, "proves") => {
                    Some((at, syn::parse2::<syn::LitStr>(tag.clone().into()).ok()?.value()))
                }
                _ => None,
            });
            let Some((end, proves)) = found else { continue };
            let first = arguments[0].span();
            let last = arguments[end - 1].span();
            let text = first.join(last).and_then(|span| span.source_text()).unwrap_or_default();
            self.clauses.push(Clause {
                proves,
                text: format!("{name}({})", Vec::from_iter(text.split_whitespace()).join(" ")),
                on: match on {
                    Within::Module => String::new(),
                    Within::Impl(name) | Within::Trait(name) | Within::Function(name) => {
                        name.into()
                    }
                },
                location: file.at(first.start().line),
                // The trait's macro knows a clause by its name alone.
                is_inherited: is_inherited && INHERITED.iter().any(|known| name == known),
                ..Clause::default()
            });
        }
    }
}

impl File<'_> {
    fn at(&self, line: usize) -> Location {
        Location { file: self.path.to_owned(), line: Some(line) }
    }

    fn mentions(&self, tokens: TokenStream, names: &[&str]) -> bool {
        identifiers(tokens).any(|word| names.contains(&&**self.renamed.get(&word).unwrap_or(&word)))
    }

    fn note_renames(&mut self, tokens: &[TokenTree]) {
        for index in 0..tokens.len() {
            match &tokens[index..] {
                [TokenTree::Group(group), ..] => self.note_renames(&Vec::from_iter(group.stream())),
                [old, word, new, ..] if is_word(word, "as") => {
                    self.renamed.insert(new.to_string(), old.to_string());
                }
                _ => {}
            }
        }
    }
}

fn split_attributes(mut item: &[TokenTree]) -> (Vec<&Group>, &[TokenTree]) {
    let mut attributes = Vec::new();
    while let [mark, TokenTree::Group(group), rest @ ..]
    | [mark, _, TokenTree::Group(group), rest @ ..] = item
        && is_punct(mark, '#')
    {
        attributes.push(group);
        item = rest;
    }
    (attributes, item)
}

/// Its trait and its type go by the last names in their paths.
struct ImplHead {
    line: usize,
    of_trait: Option<String>,
    own: String,
}

fn implemented(head: &[TokenTree]) -> Option<ImplHead> {
    let [keyword, rest @ ..] = &head[usize::from(is_word(head.first()?, "unsafe"))..] else {
        return None;
    };
    let (mut depth, mut paths) = (0, vec![Vec::new()]);
    for (before, token) in [keyword].into_iter().chain(rest).zip(rest) {
        match token {
            _ if !is_word(keyword, "impl") => return None,
            _ if is_punct(token, '<') => depth += 1,
            _ if is_punct(token, '>') && !is_punct(before, '-') => depth -= 1,
            TokenTree::Ident(word) if depth == 0 && word == "where" => break,
            TokenTree::Ident(word) if depth == 0 && word == "for" => paths.push(Vec::new()),
            TokenTree::Ident(word) if depth == 0 => paths.last_mut()?.push(word.to_string()),
            _ => {}
        }
    }
    let own = paths.last()?.last().cloned().unwrap_or_default();
    let is_standard = paths[0].first().is_some_and(|it| ["std", "core", "alloc"].contains(&&**it));
    let of_trait = paths[0].last().filter(|_| paths.len() > 1 && !is_standard);
    Some(ImplHead { line: keyword.span().start().line, of_trait: of_trait.cloned(), own })
}

fn methods(inside: TokenStream) -> Methods {
    Vec::from_iter(inside).windows(2).filter_map(|pair| name_after(pair, "fn")).collect()
}

fn name_after(tokens: &[TokenTree], keyword: &str) -> Option<String> {
    tokens.windows(2).find_map(|pair| match pair {
        [word, TokenTree::Ident(name)] if is_word(word, keyword) => Some(name.to_string()),
        _ => None,
    })
}

fn body(token: &TokenTree) -> Option<&Group> {
    group(token, Delimiter::Brace)
}
