//! The strings in a crate's tests and documentation, which show what its inputs look like.

use std::collections::{BTreeSet, HashSet};

use camino::Utf8Path;
use impish_workspace::source::items::{self, Item};
use impish_workspace::source::tokens::descendants;
use impish_workspace::source::written::from_disk;
use proc_macro2::TokenTree;

/// A longer string is left out.
const MAX_BYTES: usize = 200;

#[derive(Default)]
pub struct Examples(Vec<Example>);

/// Those of one item.
struct Example {
    /// The names in the item.
    words: HashSet<String>,
    texts: Vec<String>,
}

impl Examples {
    /// Each root is that of a crate, with whether it is a test target.
    pub(crate) fn read<'a>(roots: impl Iterator<Item = (&'a Utf8Path, bool)>) -> Self {
        let all = roots.flat_map(|(root, is_a_test)| items::of_crate(root, is_a_test, &from_disk));
        let with_texts = all.map(|item| (texts(&item), item)).filter(|it| !it.0.is_empty());
        Self(with_texts.map(|(texts, item)| Example { texts, words: item.mentions() }).collect())
    }

    /// Those that stand near one of these names, or all if none does.
    pub fn near(&self, names: &[&str]) -> Vec<&str> {
        let is_near = |it: &Example| names.iter().any(|&name| it.words.contains(name));
        let has_any = self.0.iter().any(is_near);
        let texts = self.0.iter().filter(|it| !has_any || is_near(it)).flat_map(|it| &it.texts);
        BTreeSet::from_iter(texts.map(String::as_str)).into_iter().collect()
    }
}

fn texts(item: &Item) -> Vec<String> {
    let mut texts = Vec::new();
    // Whether the last name was that of a doc comment's attribute.
    let mut is_a_doc = false;
    for token in descendants(item.tokens.clone(), |_| true) {
        match token {
            TokenTree::Ident(name) => is_a_doc = name == "doc",
            TokenTree::Literal(literal) => match syn::Lit::new(literal) {
                syn::Lit::Str(doc) if is_a_doc => {
                    texts.extend(doc.value().split('"').skip(1).step_by(2).map(str::to_owned))
                }
                syn::Lit::Str(text) if item.is_test_code => texts.push(text.value()),
                syn::Lit::ByteStr(bytes) if item.is_test_code => {
                    texts.extend(String::from_utf8(bytes.value()))
                }
                _ => {}
            },
            _ => {}
        }
    }
    texts.retain(|it| it.len() <= MAX_BYTES);
    texts
}
