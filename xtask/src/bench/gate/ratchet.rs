//! An old crate turns on `fail-on-survivors`, and then only new survivors fail it.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::matrix::{list, obligations, text};
use super::{Repository, write};

/// It goes above semver's own functions, with a test that kills all its mutants.
const TESTED: &str = "pub(crate) fn is_zero(n: u64) -> bool { n == 0 }
#[cfg(test)]
#[impish::contract(\"all/A2\")]
fn zero() { assert!(is_zero(0) && !is_zero(1)); }
";
/// A function with accepted survivors, and what it gains.
const FUNCTION: &str = "fn matches_greater(";
const UNTESTED: &str = "\n    if ver.major > 9_000_000 && ver.minor < 7 { return false; }";

pub(super) fn run(repository: &Repository<'_>) -> Result<()> {
    let first = repository.json(&["mutate"], None)?;
    let hollow = obligations(&first).filter(|(_, it)| it["hollow"] == true);
    let exempt =
        String::from_iter(hollow.map(|(tag, _)| format!("{tag:?} = \"it has no mutant\"\n")));
    let settings = format!("[mutate]\nfail-on-survivors = true\n[mutate.exempt]\n{exempt}");
    write(&repository.root.join("impish.toml"), settings)?;
    let before = gaps(&repository.json(&["mutate"], None)?).len();
    repository
        .impish(&["accept", "--all", "--reason=there before the gate"], None)?
        .expect(&[0])?;
    repository.impish(&["mutate"], None)?.expect(&[0])?;

    let file = repository.root.join("src/eval.rs");
    write(&file, format!("{TESTED}{}", fs_err::read_to_string(&file)?))?;
    repository.format()?;
    repository.impish(&["mutate"], None)?.expect(&[0])?;

    let mut source = fs_err::read_to_string(&file)?;
    let body = source.find(FUNCTION).and_then(|at| Some(at + source[at..].find('{')? + 1));
    let Some(body) = body else { anyhow::bail!("semver has no `{FUNCTION}`") };
    source.insert_str(body, UNTESTED);
    write(&file, &source)?;
    let last = repository.json(&["mutate"], None)?;
    let place = format!("src/eval.rs:{}:", source[..body].matches('\n').count() + 2);
    let named = gaps(&last);
    let is_right = !named.is_empty() && named.iter().all(|name| name.starts_with(&place));
    ensure!(
        is_right && last["result"] == "not_met",
        "the new branch is at {place}, not {named:#?}"
    );
    println!(
        "semver: with {before} survivors accepted it passes, also reformatted and with a new function; \
         an untested branch fails with its own {}",
        named.len()
    );
    repository.reset()
}

fn gaps(run: &Value) -> Vec<String> {
    let mutants = list(&run["primitives"]["all"]["mutants"]);
    let gaps = mutants.filter(|it| it["verdict"] == "survived" && it["accepted"].is_null());
    gaps.map(|mutant| text(&mutant["name"])).collect()
}
