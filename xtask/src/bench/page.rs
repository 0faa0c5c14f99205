//! How soon the page of a large run can be used, beside an empty page in the same browser.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::Bench;
use super::measure::measure;

const MUTANTS: usize = 5000;
const TESTS: usize = 2000;
const PROMISES: usize = 100;
const FILES: usize = 20;
/// Four of five mutants are killed, each by up to this many tests.
const MOST_KILLERS: usize = 200;
const RUNS: usize = 5;

/// Reading a height makes the browser lay the page out.
const TIMER: &str = r#"<script>{
const times = { usable: (document.body.offsetHeight, performance.now()) };
const filter = document.getElementById("filter");
for (const view of filter ? ["overview", "promises", "matrix", "matrix&by=test", "survivors", "source"] : []) {
  history.replaceState(null, "", `#view=${view}`);
  times[`filter in ${view}`] = Math.max(...["r", "replace +", "big/A7", "tests::case_1234", "case_1", ""].map((value) => {
    const start = performance.now();
    Object.assign(filter, { value }).dispatchEvent(new Event("input"));
    return (document.body.offsetHeight, performance.now() - start);
  }));
}
document.documentElement.textContent = JSON.stringify(times);
}</script>"#;

pub(super) fn run(bench: &Bench<'_>) -> Result<()> {
    bench.tools.install_chromium()?;
    let folder = bench.folder.join("page");
    fs_err::create_dir_all(&folder)?;
    fs_err::write(folder.join("run.json"), large_run().to_string())?;
    let written = bench.impish(&folder, &["report", "run.json", "--html", "."])?;
    let page = fs_err::read_to_string(folder.join("index.html"))?;
    println!(
        "the page of {MUTANTS} mutants and {TESTS} tests: {:.1} MB, written in {:.1} s",
        page.len() as f64 / 1e6,
        written.seconds
    );
    let empty = medians(bench, &folder, "<!doctype html><body>")?["usable"];
    for (what, milliseconds) in medians(bench, &folder, &page)? {
        println!(
            "  {what}: {milliseconds:.0} ms, {:.1} times an empty page's load",
            milliseconds / empty
        );
    }
    Ok(())
}

fn medians(bench: &Bench<'_>, folder: &Path, page: &str) -> Result<BTreeMap<String, f64>> {
    let file = folder.join("timed.html");
    fs_err::write(&file, page.to_owned() + TIMER)?;
    let mut samples = BTreeMap::<String, Vec<f64>>::new();
    for _ in 0..RUNS {
        let profile = tempfile::tempdir()?;
        let mut browser =
            bench.tools.command(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
        // It opens only this file, and its sandbox refuses to start for root.
        browser.args([
            "--headless",
            "--disable-gpu",
            "--no-sandbox",
            "--disable-background-networking",
        ]);
        browser.args(["--window-size=1280,800", "--dump-dom"]);
        browser.arg(format!("--user-data-dir={}", profile.path().display())).arg(&file);
        let dump = measure(&mut browser)?.expect(&[0])?.stdout;
        let times = dump.find('{').zip(dump.rfind('}')).map(|(start, end)| &dump[start..=end]);
        let times: BTreeMap<String, f64> =
            serde_json::from_str(times.context("the page gave no times")?)?;
        times.into_iter().for_each(|(what, time)| samples.entry(what).or_default().push(time));
    }
    samples.values_mut().for_each(|times| times.sort_by(f64::total_cmp));
    Ok(samples.into_iter().map(|(what, times)| (what, times[RUNS / 2])).collect())
}

fn large_run() -> Value {
    let tag = |test: usize| format!("big/A{}", test % PROMISES + 1);
    let test = |test: usize| {
        let name = format!("tests::case_{test}");
        json!({ "package": "big", "target": "lib", "name": name, "cause": "assertion", "tags": [tag(test)] })
    };
    let mutant = |index: usize| {
        let (file, line) = (format!("src/part{}.rs", index % FILES), index / FILES + 1);
        let count = if index.is_multiple_of(5) { 0 } else { index * 7 % MOST_KILLERS + 1 };
        let killers = Vec::from_iter((0..count).map(|nth| (index + nth * 3) % TESTS));
        let tags = Vec::from_iter(killers.iter().take(PROMISES).map(|&it| tag(it)));
        json!({
            "name": format!("{file}:{line}:32: replace + with - in add"), "id": format!("{index:08x}"),
            "index": index, "file": file, "line": line, "replacement": "-", "function_line": line,
            "span": { "start": { "line": line, "column": 32 }, "end": { "line": line, "column": 33 } },
            "verdict": if count == 0 { "survived" } else { "killed" }, "killed_by": tags, "reached_by": tags,
            "failed_tests": Value::from_iter(killers.into_iter().map(test)),
        })
    };
    let obligation = |number: usize| {
        let tests = Value::from_iter((number..TESTS).step_by(PROMISES).map(test));
        let fields = json!({
            "title": "Sums", "must": "add `a` and `b`", "kind": "functional", "line": 1,
            "checked": true, "tests": tests, "killed": 1, "hollow": false,
        });
        (tag(number), fields)
    };
    let source = "fn add(a: u8, b: u8) -> u8 { a + b }\n".repeat(MUTANTS / FILES);
    let primitive = json!({
        "readme": "contract/big/README.md", "status": "judged", "covers": ["src/*.rs"], "tests": TESTS,
        "total_mutants": MUTANTS, "mutants": Value::from_iter((0..MUTANTS).map(mutant)),
        "obligations": Value::from_iter((0..PROMISES).map(obligation)),
    });
    json!({
        "version": 1, "findings": [], "sources": "", "fail_on_survivors": false, "has_causes": true,
        "exempt": {}, "workspace": "", "primitives": { "big": primitive },
        "files": Value::from_iter((0..FILES).map(|file| (format!("src/part{file}.rs"), source.as_str()))),
    })
}
