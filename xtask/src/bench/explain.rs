//! What `--explain` adds to `mutate`, and what `compat` finds between two published versions.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Bench;
use super::measure::{forget_own_builds, median, show};
use super::subject::{SMALL, SUBJECTS, download, write};

pub(super) fn run(bench: &Bench<'_>) -> Result<()> {
    bench.tools.install_solvers()?;
    let project = bench.lay_out(&SUBJECTS[1], true)?;
    let mutate = |more: &[&str]| {
        forget_own_builds(&project)?;
        bench.impish(&project, &[&["mutate", "--fresh", "-j2", "--format=json"], more].concat())
    };
    let document: Value = serde_json::from_str(&mutate(&["--explain"])?.stdout)?;
    let plain = median(|| Ok(mutate(&[])?.seconds))?;
    println!("strsim: `mutate` {plain:.3} s");
    show("mutate --explain", median(|| Ok(mutate(&["--explain"])?.seconds))?, plain);
    count(&document)?;
    paste(bench, &project, &document)?;
    for subject in &SMALL {
        let project = bench.lay_out(subject, true)?;
        let run = bench.impish(&project, &["mutate", "--explain", "-j2", "--format=json"])?;
        let document = serde_json::from_str(&run.stdout)?;
        println!("{}:", subject.name);
        count(&document)?;
    }

    let old = download(bench.tools, "strsim", "0.10.0")?;
    let run =
        bench.impish(&project, &["compat", "--format=json", "--old", &old.to_string_lossy()])?;
    let document: Value = serde_json::from_str(&run.stdout)?;
    let differing = Vec::from_iter(
        document["functions"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|it| it["verdict"] == "differs"),
    );
    println!("strsim against 0.10.0, in {:.1} s: {}", run.seconds, document["totals"]);
    for it in differing.iter() {
        println!("  {}: {} and now {}", it["input"], it["old"], it["new"]);
    }
    ensure!(
        differing.iter().any(|it| it["name"] == "jaro"),
        "`jaro` differs between them, and that went unseen"
    );
    Ok(())
}

fn count(explained: &Value) -> Result<()> {
    let mut kinds = BTreeMap::<_, usize>::new();
    for mutant in explained["primitives"]["all"]["mutants"].as_array().context("no mutants")? {
        let Some(kind) = mutant["explanation"]["kind"].as_str() else { continue };
        *kinds
            .entry((kind, if mutant["explanation"]["inside"].is_null() { "" } else { "private" }))
            .or_default() += 1;
    }
    println!("  of {} survivors: {kinds:?}", kinds.values().sum::<usize>());
    Ok(())
}

/// Makes each assertion a test, and sees that it kills its own mutant.
fn paste(bench: &Bench<'_>, project: &Path, explained: &Value) -> Result<()> {
    let mutants = |document: &Value| {
        document["primitives"]["all"]["mutants"].as_array().cloned().context("no mutants")
    };
    let (mut tests, mut pasted) = ([String::new(), String::new()], Vec::new());
    for (number, mutant) in mutants(explained)?.iter().enumerate() {
        let Some(code) = mutant["explanation"]["code"].as_str() else { continue };
        let place = usize::from(!mutant["explanation"]["inside"].is_null());
        tests[place] +=
            &format!("#[impish::contract(\"all/A1\")] fn pasted{number}() {{ {code} }}\n");
        pasted.push(number);
    }
    let (library, public) = (project.join("src/lib.rs"), project.join("tests/pasted.rs"));
    let source = fs_err::read_to_string(&library)?;
    write(&public, &tests[0])?;
    write(&library, format!("{source}#[cfg(test)] mod pasted {{ {} }}", tests[1]))?;
    let run = bench.impish(project, &["mutate", "--fresh", "--format=json"]);
    write(&library, source)?;
    fs_err::remove_file(public)?;
    let again = mutants(&serde_json::from_str(&run?.stdout)?)?;
    let is_spared = |number: &&usize| {
        !again[**number]["failed_tests"].to_string().contains(&format!("pasted{number}\""))
    };
    let spared =
        Vec::from_iter(pasted.iter().filter(is_spared).map(|&number| &again[number]["name"]));
    println!(
        "  {} assertions pasted: all pass, and {} fail to kill their mutants",
        pasted.len(),
        spared.len()
    );
    ensure!(spared.is_empty(), "{spared:?}");
    Ok(())
}
