//! The proofs in `contract/proofs.json` that hold for the sources being compiled.
//!
//! The file's JSON is also Rust's tokens, which spares every user of clauses a JSON parser.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use impish_format::{PROOFS_FILE, PROOFS_VERSION, proofs_hash};
use proc_macro2::{TokenStream, TokenTree};
use quote::quote;

#[derive(Default)]
struct Record {
    proved: Vec<String>,
    when: Vec<String>,
}

/// A `cfg` predicate for the builds in which the clause at this place is proved.
pub(super) fn builds_that_prove(place: &str) -> TokenStream {
    static RECORDS: Mutex<BTreeMap<PathBuf, Record>> = Mutex::new(BTreeMap::new());
    let folder = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let mut records = RECORDS.lock().unwrap_or_else(PoisonError::into_inner);
    let record =
        records.entry(folder).or_insert_with_key(|folder| current(folder).unwrap_or_default());
    let is_proved = record
        .proved
        .iter()
        .any(|line| line.strip_prefix(place).is_some_and(|rest| rest.starts_with(' ')));
    match syn::parse_str::<TokenStream>(&record.when.join(", ")) {
        Ok(when) if is_proved => quote!(all(#when)),
        _ => quote!(any()),
    }
}

fn current(folder: &Path) -> Option<Record> {
    let root = folder.ancestors().find(|root| root.join(PROOFS_FILE).is_file())?;
    let file: TokenTree = syn::parse_str(
        std::fs::read_to_string(root.join(PROOFS_FILE)).ok()?.trim_start_matches('\u{feff}'),
    )
    .ok()?;
    member(&file, "version").filter(|version| version.to_string() == PROOFS_VERSION.to_string())?;
    let record = member(&member(&file, "packages")?, &std::env::var("CARGO_PKG_NAME").ok()?)?;
    let list =
        |key: &str| Some(Vec::from_iter(inside(&member(&record, key)?).iter().filter_map(text)));
    let (proved, when) = (list("proved")?, list("when")?);
    let hash = proofs_hash(
        root,
        &list("sources")?,
        &[&proved, &list("assumed")?, &when, &list("forwarded")?],
    )
    .ok()?;
    (hash == text(&member(&record, "hash")?)?).then_some(Record { proved, when })
}

fn inside(value: &TokenTree) -> Vec<TokenTree> {
    if let TokenTree::Group(group) = value { Vec::from_iter(group.stream()) } else { Vec::new() }
}

fn member(object: &TokenTree, key: &str) -> Option<TokenTree> {
    inside(object)
        .chunks(4)
        .find(|pair| text(&pair[0]).is_some_and(|name| name == key))?
        .get(2)
        .cloned()
}

fn text(value: &TokenTree) -> Option<String> {
    syn::parse2::<syn::LitStr>(value.clone().into()).ok().map(|literal| literal.value())
}
