//! What a pull request pays: `check`, a run with nothing changed, and `--since`.

use std::cell::Cell;
use std::fmt::Write;

use anyhow::{Result, ensure};

use super::Bench;
use super::measure::{median, show};
use super::subject::{SUBJECTS, readme, write};
use crate::tools::{output, root};

/// An edit to one function of semver that changes nothing that it does.
const EDIT: (&str, &str, &str) =
    ("src/eval.rs", "    if ver.major != cmp.major {", "    if cmp.major != ver.major {");
/// The two tests of semver that reach no mutant. To show that, `--since` has to try every one.
const EXEMPTIONS: &str = "[mutate.exempt]\n\"all/A1\" = \"traits\"\n\"all/A16\" = \"a default\"\n";

pub(super) fn run(bench: &Bench<'_>) -> Result<()> {
    let project = bench.lay_out(&SUBJECTS[0], true)?;
    write(&project.join(".gitignore"), "target")?;
    bench.cargo(&project, &["test"])?;
    for git in
        ["init -q", "add -A", "-c user.name=bench -c user.email= commit -q --allow-empty -m base"]
    {
        output(bench.tools.command("git").args(git.split(' ')).current_dir(&project))?;
    }
    let impish = |arguments: &[&str]| Ok(bench.impish(&project, arguments)?.seconds);
    let no_op = median(|| bench.cargo(&project, &["test", "--no-run"]))?;
    println!("semver: a no-op `cargo test --no-run` {no_op:.3} s");
    show("check", median(|| impish(&["check"]))?, no_op);
    impish(&["mutate"])?;
    show("mutate, with nothing changed", median(|| impish(&["mutate"]))?, no_op);

    let (file, before, after) = EDIT;
    let text = fs_err::read_to_string(project.join(file))?;
    ensure!(text.contains(before), "{file} has no `{before}`");
    let edits = Cell::new(0);
    let after_an_edit = |time: &dyn Fn() -> Result<f64>| {
        median(|| {
            // Each text is new, so that nothing stored applies.
            edits.set(edits.get() + 1);
            let after = after.replace('{', &format!("&& {} > 0 {{", edits.get()));
            write(&project.join(file), text.replacen(before, &after, 1))?;
            time()
        })
    };
    let test = after_an_edit(&|| bench.cargo(&project, &["test"]))?;
    println!("semver, after an edit to one function: `cargo test` {test:.3} s");
    let since = || after_an_edit(&|| impish(&["mutate", "--since=HEAD"]));
    show("mutate --since HEAD, which finds two obligations hollow", since()?, test);
    write(&project.join("impish.toml"), EXEMPTIONS)?;
    show("the same, with those two exempt", since()?, test);
    fs_err::remove_file(project.join("impish.toml"))?;

    let (small, large) = (own_time(bench, 1000)?, own_time(bench, 10_000)?);
    println!("check, less cargo's no-op build: 1,000 obligations {small:.3} s");
    show("10,000 obligations", large, small);
    Ok(())
}

fn own_time(bench: &Bench<'_>, obligations: usize) -> Result<f64> {
    let project = bench.folder.join(format!("generated-{obligations}"));
    let (mut tests, impish) = (String::new(), root().join("impish"));
    for n in 1..=obligations {
        writeln!(
            tests,
            "#[impish::contract(\"all/A{n}\")]\nfn t{n}() {{ assert_eq!(generated::id({n}), {n}); }}"
        )?;
    }
    let manifest = format!(
        "[package]\nname = \"generated\"\nedition = \"2024\"\n[dev-dependencies]\nimpish.path = {impish:?}"
    );
    write(&project.join("Cargo.toml"), manifest)?;
    write(&project.join("src/lib.rs"), "pub fn id(n: u32) -> u32 { n }")?;
    write(&project.join("tests/contract.rs"), tests)?;
    write(&project.join("contract/all/README.md"), readme(obligations, "src/lib.rs::id"))?;
    let build = || bench.cargo(&project, &["test", "--no-run"]);
    build()?;
    Ok(median(|| Ok(bench.impish(&project, &["check"])?.expect(&[0])?.seconds))? - median(build)?)
}
