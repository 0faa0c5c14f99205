//! Where constants are named. Only names are compared: the compiler refuses a wrong guess.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

use camino::{Utf8Path, Utf8PathBuf};
use proc_macro2::{TokenStream, TokenTree};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};

use super::constant::EXACT_TYPES;

/// A constant as its uses spell it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Name {
    pub(super) text: String,
    /// Whether a type comes before it.
    pub(super) is_associated: bool,
}

/// For each name, the file and the end of each use, imports aside.
pub(super) type Uses = HashMap<Name, Vec<(Utf8PathBuf, usize)>>;

/// The Rust files in or under the folders of the crate roots that hold any of the names.
pub(super) fn files_with(
    names: &HashSet<Name>,
    root: &Utf8Path,
    crate_roots: impl Iterator<Item = impl AsRef<Utf8Path>>,
) -> BTreeMap<Utf8PathBuf, String> {
    let folders: BTreeSet<_> = crate_roots.map(|file| root.join(file).with_file_name("")).collect();
    let walk = |folder| {
        walkdir::WalkDir::new(folder).into_iter().filter_entry(|e| e.path() != root.join("target"))
    };
    let read = |entry: walkdir::DirEntry| {
        let path = Utf8Path::from_path(entry.path())?.strip_prefix(root).ok()?;
        let is_source = entry.file_type().is_file() && path.extension() == Some("rs");
        let text = is_source.then(|| std::fs::read_to_string(entry.path()))?.ok()?;
        names.iter().any(|name| text.contains(&name.text)).then(|| (path.to_owned(), text))
    };
    folders.iter().flat_map(walk).flatten().filter_map(read).collect()
}

/// Leaves out each name with a use that a call couldn't stand in for. What stands in `ignored`
/// doesn't count.
pub(super) fn at_run_time(
    names: HashSet<Name>,
    texts: &BTreeMap<Utf8PathBuf, String>,
    ignored: &BTreeMap<Utf8PathBuf, Vec<Range<usize>>>,
) -> Uses {
    let mut uses: Uses = names.into_iter().map(|name| (name, Vec::new())).collect();
    for (path, text) in texts {
        let Ok(tokens) = text.parse::<TokenStream>() else { continue };
        let Ok(syntax) = syn::parse2(tokens.clone()) else { continue };
        let mut regions = Regions::default();
        regions.visit_file(&syntax);
        regions.ignored.extend(ignored.get(path).into_iter().flatten().cloned());
        for_each_name(tokens, &mut |name, end, is_in_format| {
            let is_in = |ranges: &[Range<usize>]| ranges.iter().any(|r| r.contains(&(end - 1)));
            match uses.get_mut(&name) {
                None => {}
                Some(_) if is_in(&regions.ignored) => {}
                Some(_) if is_in_format || is_in(&regions.compile_time) => _ = uses.remove(&name),
                Some(found) => found.push((path.clone(), end)),
            }
        });
    }
    uses
}

fn for_each_name(tokens: TokenStream, found: &mut impl FnMut(Name, usize, bool)) {
    // The last word, and how many marks have come since. `Foo::<T>::` counts as a type too.
    let (mut word, mut marks) = (String::new(), String::new());
    for token in tokens {
        let end = token.span().byte_range().end;
        match token {
            TokenTree::Ident(ident) => {
                let is_type = word.starts_with(char::is_uppercase) || EXACT_TYPES.contains(&&*word);
                let is_associated = marks.ends_with(">::") || marks == "::" && is_type;
                let is_declared = word == "const" && marks.is_empty();
                (word, marks) = (ident.to_string(), String::new());
                if !is_declared {
                    found(Name { text: word.clone(), is_associated }, end, false);
                }
            }
            TokenTree::Punct(mark) => marks.push(mark.as_char()),
            TokenTree::Group(group) => {
                marks.push(')');
                let is_doc =
                    group.stream().into_iter().next().is_some_and(|t| t.to_string() == "doc");
                if !is_doc {
                    for_each_name(group.stream(), found);
                }
            }
            TokenTree::Literal(literal) => {
                for hole in literal.to_string().split('{').skip(1) {
                    let text = hole.split(['}', ':']).next().unwrap_or_default().to_owned();
                    found(Name { text, is_associated: false }, end, true);
                }
            }
        }
    }
}

#[derive(Default)]
struct Regions {
    ignored: Vec<Range<usize>>,
    compile_time: Vec<Range<usize>>,
}

impl Regions {
    fn evaluated(&mut self, node: &impl Spanned) {
        self.compile_time.push(node.span().byte_range());
    }
}

impl Visit<'_> for Regions {
    fn visit_item(&mut self, item: &syn::Item) {
        match item {
            syn::Item::Const(_) | syn::Item::Static(_) | syn::Item::Enum(_) => self.evaluated(item),
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_use_name(&mut self, name: &syn::UseName) {
        self.ignored.push(name.span().byte_range());
    }

    /// Uses under the other name would be missed.
    fn visit_use_rename(&mut self, rename: &syn::UseRename) {
        self.evaluated(rename);
    }

    fn visit_expr_repeat(&mut self, repeat: &syn::ExprRepeat) {
        self.visit_expr(&repeat.expr);
        self.evaluated(&repeat.len);
    }

    fn visit_impl_item_const(&mut self, item: &syn::ImplItemConst) {
        self.evaluated(item);
    }

    fn visit_pat(&mut self, pattern: &syn::Pat) {
        self.evaluated(pattern);
    }

    fn visit_type(&mut self, ty: &syn::Type) {
        self.evaluated(ty);
    }
}
