//! Where an untagged test is written. libtest doesn't say, so its name is followed through the
//! files. This only places a finding; it decides none.

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};
use impish_engine::TestBinary;

/// For each file that was read, the first line of each function.
#[derive(Default)]
pub(super) struct Whereabouts(HashMap<Utf8PathBuf, HashMap<String, usize>>);

impl Whereabouts {
    pub(super) fn of(&mut self, binary: &TestBinary, test: &str) -> (Utf8PathBuf, Option<usize>) {
        let mut file = binary.source.clone();
        let mut folder = file.with_file_name("");
        for module in test.split("::") {
            folder.push(module.trim_start_matches("r#"));
            let candidates = [folder.with_extension("rs"), folder.join("mod.rs")];
            file = candidates.into_iter().find(|path| path.is_file()).unwrap_or(file);
        }
        let functions = self.0.entry(file.clone()).or_insert_with(|| functions_in(&file));
        (file, test.rsplit("::").find_map(|name| functions.get(name).copied()))
    }
}

fn functions_in(file: &Utf8Path) -> HashMap<String, usize> {
    let mut functions = HashMap::new();
    for (text, line) in std::fs::read_to_string(file).unwrap_or_default().lines().zip(1..) {
        let code = text.split("//").next().unwrap_or_default();
        if let Some(name) =
            code.split_once("fn ").and_then(|(_, rest)| rest.split(['(', '<']).next())
        {
            functions.entry(name.trim().to_owned()).or_insert(line);
        }
    }
    functions
}
