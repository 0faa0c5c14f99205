//! How many holes `fill` solves, and how soon; and what `suggest` finds in a published crate.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Bench;
use super::measure::{measure, median, show};
use super::subject::{SUBJECTS, subject, write};
use crate::tools::root;

/// A hole counts as solved within so many times `cargo test`.
const TARGET: f64 = 5.0;

/// A module of `tests/fixtures/holes.txt`.
struct Module<'a> {
    name: &'a str,
    text: &'a str,
}

pub(super) fn holes(bench: &Bench<'_>) -> Result<()> {
    let project = bench.folder.join("holes");
    let corpus = fs_err::read_to_string(root().join("tests/fixtures/holes.txt"))?;
    let modules = corpus.split("\n== ").skip(1).filter_map(|it| it.split_once('\n'));
    let modules = Vec::from_iter(modules.map(|(name, text)| Module { name, text }));
    let manifest = format!(
        "[package]\nname = \"holes\"\nedition = \"2024\"\n[dependencies]\nimpish.path = {:?}\n[workspace]\n",
        root().join("impish")
    );
    write(&project.join("Cargo.toml"), manifest)?;
    let lay_out = |open: &str, code: Option<&str>, mark: &str| {
        let each = modules
            .iter()
            .map(|it| if it.name == open { it.source(code, mark) } else { it.source(None, "-- ") });
        write(&project.join("src/lib.rs"), String::from_iter(each))
    };
    let fill = || {
        measure(bench.within(bench.tools.command(&bench.impish), &project).args([
            "fill",
            "-j2",
            "--time=10",
            "--format=json",
        ]))
    };
    lay_out(modules[1].name, Some("impish::hole!()"), "-- ")?;
    fill()?;
    let (mut ratios, mut in_time) = (Vec::new(), 0);
    for module in &modules {
        let peer = median(|| {
            lay_out("", None, "").and_then(|()| edit(&project))?;
            bench.cargo(&project, &["test"])
        })?;
        let mut document = Value::Null;
        let seconds = median(|| {
            lay_out(module.name, Some("impish::hole!()"), "-- ").and_then(|()| edit(&project))?;
            let run = fill()?;
            document = serde_json::from_str(&run.stdout)?;
            Ok(run.seconds)
        })?;
        let best = document["holes"][0]["candidates"][0]["replacement"].as_str();
        lay_out(module.name, best, "++ ")?;
        let held_back =
            measure(bench.within(bench.tools.cargo(), &project).args(["test", "--lib"]))?;
        let (is_right, ratio) = (best.is_some() && held_back.expect(&[0]).is_ok(), seconds / peer);
        let verdict = if is_right { "solved" } else { "missed" };
        println!(
            "  {verdict} {:12} {seconds:.2} s, {ratio:.1} times {peer:.2} s: {}",
            module.name,
            best.unwrap_or("nothing")
        );
        if is_right {
            ratios.push(ratio);
        }
        in_time += usize::from(is_right && ratio <= TARGET);
    }
    ratios.sort_by(f64::total_cmp);
    let middle = ratios.get(ratios.len() / 2).context("no hole was solved")?;
    println!(
        "of {} holes, {} solved, {in_time} within {TARGET} times `cargo test`; the median takes {middle:.1}",
        modules.len(),
        ratios.len()
    );
    Ok(())
}

/// A change to the code, which a comment isn't.
fn edit(project: &Path) -> Result<()> {
    let (library, now) = (project.join("src/lib.rs"), std::time::UNIX_EPOCH.elapsed()?.as_millis());
    let text = fs_err::read_to_string(&library)?;
    write(&library, format!("{text}pub fn edited() -> u128 {{ {now} }}\n"))
}

impl Module<'_> {
    /// With `code` in its hole or else the answer, and with the lines that start with `mark` as its tests.
    fn source(&self, code: Option<&str>, mark: &str) -> String {
        let lines =
            self.text.lines().zip(0..).filter_map(|(line, number)| match line.strip_prefix(mark) {
                Some(body) => Some(format!("#[test] fn test{number}() {{ {body} }}\n")),
                None => (!line.starts_with("-- ") && !line.starts_with("++ "))
                    .then(|| format!("{line}\n")),
            });
        let text = String::from_iter(lines);
        let parts = Vec::from_iter(text.split(['«', '»']));
        format!(
            "pub mod {} {{\n{}{}{}}}\n",
            self.name,
            parts[0],
            code.unwrap_or(parts[1]),
            parts[2]
        )
    }
}

pub(super) fn suggestions(bench: &Bench<'_>) -> Result<()> {
    bench.tools.install_solvers()?;
    let hex = bench.lay_out(&subject(&[("hex", "0.4.3")], 1, 5), false)?;
    time_suggest(bench, "hex", &hex)?;
    let project = bench.lay_out(&SUBJECTS[1], false)?;
    time_suggest(bench, "strsim", &project)?;
    let source = fs_err::read_to_string(project.join("src/lib.rs"))?;
    let public = source.lines().filter_map(|line| line.strip_prefix("pub fn ")?.split_once('('));
    let plain = Vec::from_iter(public.map(|it| it.0).filter(|name| !name.contains('<')));
    let run = bench.impish(&project, &["suggest", "--apply", "-j2", "--format=json"])?;
    let document: Value = serde_json::from_str(&run.stdout)?;
    let functions = document["functions"].as_array().context("no functions")?;
    let clauses = |function: &Value| function["clauses"].as_array().map_or(0, Vec::len);
    let served = plain
        .iter()
        .filter(|name| functions.iter().any(|it| it["name"] == **name && clauses(it) > 0))
        .count();
    let all: usize = functions.iter().map(clauses).sum();
    println!("  {all} clauses; {served} of {} public, non-generic functions get one", plain.len());
    bench.cargo(&project, &["test"])?;
    println!("  its tests pass after --apply");
    ensure!(2 * served >= plain.len(), "that is less than half");
    Ok(())
}

/// A first run has to build the crate's tests and all that they depend on, so that is its peer.
fn time_suggest(bench: &Bench<'_>, name: &str, project: &Path) -> Result<()> {
    bench.cargo(project, &["fetch"])?;
    bench.cargo(project, &["clean"])?;
    let build = bench.cargo(project, &["test", "--no-run"])?;
    println!("{name}: `cargo test --no-run` from nothing {build:.3} s");
    for what in ["a first `suggest`", "a second one"] {
        show(what, bench.impish(project, &["suggest", "-j2"])?.seconds, build);
    }
    Ok(())
}
