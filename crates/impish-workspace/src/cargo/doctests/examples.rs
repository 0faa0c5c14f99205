//! Reads what `rustdoc --output-format doctest` prints.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use camino::Utf8PathBuf;
use serde::Deserialize;

use super::Doctest;
use crate::os::files::normalised;

const FORMAT: u32 = 2;

pub(super) struct Example {
    pub(super) doctest: Doctest,
    /// The attributes and the `extern crate` lines of its crate.
    pub(super) head: String,
    /// The rest, with a `main`. `None` if rustdoc can't parse the example.
    pub(super) body: Option<String>,
    pub(super) edition: Option<String>,
    pub(super) should_panic: bool,
    pub(super) is_standalone: bool,
}

#[derive(Deserialize)]
struct Document {
    format_version: u32,
    doctests: Vec<Extracted>,
}

#[derive(Deserialize)]
struct Extracted {
    file: Utf8PathBuf,
    line: usize,
    /// Such as `src/lib.rs - Version::parse (line 12)`.
    name: String,
    doctest_attributes: Attributes,
    doctest_code: Option<Code>,
}

#[derive(Deserialize)]
struct Attributes {
    should_panic: bool,
    no_run: bool,
    compile_fail: bool,
    test_harness: bool,
    standalone_crate: bool,
    ignore: Ignore,
    edition: Option<String>,
}

#[derive(Deserialize)]
enum Ignore {
    None,
    All,
    /// On the targets whose triples hold one of these.
    Some(Vec<String>),
}

#[derive(Deserialize)]
struct Code {
    crate_level: String,
    code: String,
    wrapper: Option<Wrapper>,
}

#[derive(Deserialize, Default)]
struct Wrapper {
    before: String,
    after: String,
}

/// Those that `cargo test` would run for this triple, in the order of the text.
pub(super) fn read(json: &str, triple: &str) -> Result<Vec<Example>> {
    let unknown = "this rustdoc prints its doctests in a form that impish doesn't know";
    let Document { format_version, mut doctests } = serde_json::from_str(json).context(unknown)?;
    ensure!(format_version == FORMAT, unknown);
    doctests.retain(|it| it.doctest_attributes.is_run(triple));
    doctests.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    let mut totals = HashMap::<_, usize>::new();
    for extracted in &doctests {
        *totals.entry(extracted.item()).or_default() += 1;
    }
    let mut numbers = HashMap::<_, usize>::new();
    let example = |extracted: Extracted| {
        let item = extracted.item();
        let number = numbers.entry(item.clone()).or_default();
        *number += 1;
        let name = if totals[&item] > 1 { format!("{item}#{number}") } else { item };
        let Extracted { file, line, doctest_attributes: attributes, doctest_code, .. } = extracted;
        Example {
            doctest: Doctest { name, file: normalised(&file), line },
            head: doctest_code
                .as_ref()
                .map(|it| format!("{}\n", it.crate_level))
                .unwrap_or_default(),
            body: doctest_code.map(|Code { code, wrapper, .. }| {
                let Wrapper { before, after } = wrapper.unwrap_or_default();
                format!("{before}{code}{after}\n")
            }),
            edition: attributes.edition,
            should_panic: attributes.should_panic,
            is_standalone: attributes.standalone_crate,
        }
    };
    Ok(doctests.into_iter().map(example).collect())
}

impl Extracted {
    fn item(&self) -> String {
        let rest = self.name.strip_prefix(&format!("{} - ", self.file)).unwrap_or(&self.name);
        let item = rest.rsplit_once("(line ").map_or(rest, |(item, _)| item).trim();
        if item.is_empty() { "crate" } else { item }.to_owned()
    }
}

impl Attributes {
    fn is_run(&self, triple: &str) -> bool {
        let is_ignored = match &self.ignore {
            Ignore::None => false,
            Ignore::All => true,
            Ignore::Some(targets) => targets.iter().any(|target| triple.contains(target)),
        };
        !(is_ignored || self.no_run || self.compile_fail || self.test_harness)
    }
}
