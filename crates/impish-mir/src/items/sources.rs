//! What only the source text tells: where rustdoc sees other code than the compiler, and what it
//! leaves out.

use std::collections::{HashMap, HashSet};

use camino::Utf8PathBuf;
use impish_workspace::source::Source;
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};

use crate::mir::Span;

const DERIVES: [&str; 9] =
    ["Clone", "Copy", "Debug", "Default", "Eq", "Hash", "Ord", "PartialEq", "PartialOrd"];

#[derive(Default)]
pub(crate) struct Sources {
    /// The files that rustdoc saw as the compiler does.
    pub(super) faithful: HashSet<Utf8PathBuf>,
    pub(super) generics: HashSet<String>,
    /// Whether a test build has other code in it, and not only more items.
    pub(super) varies_under_test: bool,
    pub(super) declared: HashMap<String, String>,
    /// Each path's last word, or else `!` for a macro's, with the line and the column where it starts.
    paths: HashSet<(usize, usize, String)>,
    /// Whether some code passes itself off as a derive.
    mimics_a_derive: bool,
    /// How many blocks are open.
    depth: usize,
}

/// Where a file's `cfg`s name an option.
#[derive(Default)]
struct Uses {
    anywhere: bool,
    in_a_macro: bool,
    /// On something that decides what a name in another file means.
    changes_a_name: bool,
    /// Other than as a plain `#[cfg(option)]` on an item.
    changes_code: bool,
}

impl Sources {
    pub(crate) fn read(root: &camino::Utf8Path, files: &[Utf8PathBuf]) -> Self {
        let (mut sources, mut is_hidden) = (Self::default(), false);
        for file in files {
            let Some(tokens) = Source::read(file).ok().and_then(|it| it.tokens().ok()) else {
                continue;
            };
            let [doc, test] = ["doc", "test"].map(|option| {
                let mut uses = Uses::default();
                uses.find(tokens.clone(), option, false);
                uses
            });
            let spellings = [file, file.strip_prefix(root).unwrap_or(file)].map(ToOwned::to_owned);
            sources.faithful.extend(spellings.into_iter().filter(|_| !doc.anywhere));
            sources.varies_under_test |= test.changes_code;
            is_hidden |= doc.in_a_macro || doc.changes_a_name;
            sources.note_paths(tokens.clone());
            for file in syn::parse2(tokens).iter_mut() {
                sources.visit_file_mut(file);
            }
        }
        // A macro's items stand in the files that call it, and an alias in those that use it.
        if is_hidden {
            sources.faithful.clear();
        }
        sources
    }

    /// Whether an `impl` that says it is derived, and has its span here, is that of the trait's own derive.
    pub(super) fn is_derived_at(&self, at: &Span, of_trait: &str) -> bool {
        let has = |word: &str| self.paths.contains(&(at.line, at.column, word.to_owned()));
        has(of_trait) || has("!") && !self.mimics_a_derive
    }

    fn note_paths(&mut self, tokens: TokenStream) {
        let (mut start, mut is_after_a_colon) = (None, false);
        for token in tokens {
            let word = match &token {
                TokenTree::Group(group) => {
                    self.note_paths(group.stream());
                    String::new()
                }
                other => other.to_string(),
            };
            let is_a_name = matches!(token, TokenTree::Ident(_));
            let goes_on = [":", "!"].contains(&&*word) || is_a_name && is_after_a_colon;
            let at = start.filter(|_| goes_on).unwrap_or(token.span().start());
            (start, is_after_a_colon) = ((is_a_name || word == ":").then_some(at), word == ":");
            self.mimics_a_derive |= word == "automatically_derived";
            if word == "!" || DERIVES.contains(&&*word) {
                self.paths.insert((at.line, at.column + 1, word));
            }
        }
    }
}

impl VisitMut for Sources {
    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        self.depth += 1;
        visit_mut::visit_block_mut(self, block);
        self.depth -= 1;
    }

    fn visit_item_mut(&mut self, item: &mut syn::Item) {
        let (name, attributes) = match &*item {
            syn::Item::Struct(it) => (&it.ident, &it.attrs),
            syn::Item::Enum(it) => (&it.ident, &it.attrs),
            syn::Item::Union(it) => (&it.ident, &it.attrs),
            _ => return visit_mut::visit_item_mut(self, item),
        };
        let layout = attributes.iter().filter(|it| it.path().is_ident("repr"));
        let unlisted = if self.depth > 0 || matches!(item, syn::Item::Union(_)) {
            item.to_token_stream()
        } else {
            layout.map(ToTokens::to_token_stream).collect()
        };
        *self.declared.entry(name.to_string()).or_default() += &unlisted.to_string();
        visit_mut::visit_item_mut(self, item);
    }

    fn visit_impl_item_type_mut(&mut self, item: &mut syn::ImplItemType) {
        let written = item.ty.to_token_stream().to_string();
        *self.declared.entry(format!(">::{}", item.ident)).or_default() += &written;
        visit_mut::visit_impl_item_type_mut(self, item);
    }

    fn visit_generic_param_mut(&mut self, parameter: &mut syn::GenericParam) {
        match parameter {
            syn::GenericParam::Type(found) => self.generics.insert(found.ident.to_string()),
            syn::GenericParam::Const(found) => self.generics.insert(found.ident.to_string()),
            syn::GenericParam::Lifetime(_) => false,
        };
    }
}

impl Uses {
    fn find(&mut self, tokens: TokenStream, option: &str, is_in_a_macro: bool) {
        const ITEMS: [&str; 13] = [
            "#",
            "pub",
            "mod",
            "use",
            "extern",
            "fn",
            "impl",
            "struct",
            "enum",
            "const",
            "static",
            "type",
            "macro_rules",
        ];
        let tokens = Vec::from_iter(tokens);
        let word = |at: Option<usize>| match at.and_then(|at| tokens.get(at)) {
            Some(TokenTree::Group(_)) | None => String::new(),
            Some(token) => token.to_string(),
        };
        for (at, token) in tokens.iter().enumerate() {
            let TokenTree::Group(group) = token else { continue };
            let before = |count: usize| word(at.checked_sub(count));
            let is_plain = is_only_under(group.stream(), option);
            if before(1) == "#" && names_in_a_cfg(group.stream(), option) {
                let mut rest = (at + 1..tokens.len()).map(|at| word(Some(at)));
                let keyword =
                    rest.find(|word| !["", "#", "pub"].contains(&&**word)).unwrap_or_default();
                // An import for the links in the documentation only adds a name.
                let is_conditional =
                    group.stream().into_iter().next().is_some_and(|it| it.to_string() == "cfg");
                self.changes_a_name |= match &*keyword {
                    "type" | "const" => is_conditional,
                    "use" | "mod" => is_conditional && !is_plain || names(group.stream(), "path"),
                    _ => false,
                };
            }
            if is_plain && (before(1) == "!" || ITEMS.contains(&&*word(Some(at + 1)))) {
                (self.anywhere, self.in_a_macro) = (true, self.in_a_macro || is_in_a_macro);
                continue;
            }
            let callee = if before(1) == "!" { before(2) } else { before(1) };
            let is_comma =
                |it: &TokenTree| matches!(it, TokenTree::Punct(it) if it.as_char() == ',');
            let predicate = group.stream().into_iter().take_while(|it| !is_comma(it));
            if ["cfg", "cfg_attr"].contains(&&*callee) && names(predicate, option) {
                (self.anywhere, self.in_a_macro) = (true, self.in_a_macro || is_in_a_macro);
                self.changes_code |= callee == "cfg";
            }
            self.find(group.stream(), option, is_in_a_macro || before(3) == "macro_rules");
        }
    }
}

/// Whether an attribute is `cfg(option)`, or `cfg(all(option, …))`.
fn is_only_under(attribute: TokenStream, option: &str) -> bool {
    let is_cfg =
        matches!(attribute.clone().into_iter().next(), Some(TokenTree::Ident(it)) if it == "cfg");
    let text = if is_cfg { attribute.to_string().replace(' ', "") } else { String::new() };
    text == format!("cfg({option})") || text.starts_with(&format!("cfg(all({option},"))
}

fn names_in_a_cfg(attribute: TokenStream, option: &str) -> bool {
    let [TokenTree::Ident(name), TokenTree::Group(arguments)] = &Vec::from_iter(attribute)[..]
    else {
        return false;
    };
    let is_comma = |it: &TokenTree| matches!(it, TokenTree::Punct(it) if it.as_char() == ',');
    (name == "cfg" || name == "cfg_attr")
        && names(arguments.stream().into_iter().take_while(|it| !is_comma(it)), option)
}

fn names(tokens: impl IntoIterator<Item = TokenTree>, option: &str) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => names(group.stream(), option),
        TokenTree::Ident(name) => name == option,
        _ => false,
    })
}
