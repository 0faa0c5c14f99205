//! Holds `mutate --since` against two full matrices, on published crates whose tests are weakened.

mod edits;
mod matrix;
mod ratchet;
mod versions;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use edits::TestFile;
use matrix::{Losses, Matrix};
use serde_json::Value;

use super::Bench;
use super::measure::{Measured, measure, median, show};
use super::subject::{SUBJECTS, Subject, subject, write};
use crate::tools::output;

const MORE_SUBJECTS: [Subject; 2] =
    [subject(&[("shlex", "1.3.0")], 1, 5), subject(&[("heck", "0.5.0")], 1, 5)];
/// For each subject. Those that take longest get fewest.
const EDITS: [usize; 5] = [10, 30, 10, 25, 25];
/// The base is measured this often, and what varies between the runs is left out of the comparison.
const BASE_RUNS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Part {
    /// Every assertion checks nothing
    Gutted,
    /// One seeded edit at a time
    Edits,
    /// Consecutive published versions as commits
    Versions,
    /// `accept --all` with `fail-on-survivors`
    Ratchet,
    /// A warm `--since` after an edit to one test
    Speed,
}

/// A crate in a git repository, with its base committed.
struct Repository<'a> {
    bench: &'a Bench<'a>,
    root: PathBuf,
}

/// With no part or crate named, it runs them all.
pub(super) fn run(bench: &Bench<'_>, parts: &[Part], crates: &[String]) -> Result<()> {
    let is_chosen = |part| parts.is_empty() || parts.contains(&part);
    let mut wrong = 0;
    if is_chosen(Part::Gutted) || is_chosen(Part::Edits) {
        for (subject, edits) in SUBJECTS[..3].iter().chain(&MORE_SUBJECTS).zip(EDITS) {
            if !crates.is_empty() && crates.iter().all(|name| name != subject.name) {
                continue;
            }
            let repository = Repository::of(bench, subject)?;
            let runs = (0..BASE_RUNS).map(|_| repository.matrix(None));
            let base = Matrix::common_to(runs.collect::<Result<_>>()?);
            println!("{}: {}", subject.name, base.summary());
            if is_chosen(Part::Gutted) {
                wrong += gutted(&repository, &base)? + rearranged(&repository)?;
            }
            if is_chosen(Part::Edits) {
                wrong += single_edits(&repository, &base, edits)?;
            }
        }
    }
    if is_chosen(Part::Versions) {
        wrong += versions::run(bench)?;
    }
    if is_chosen(Part::Ratchet) {
        ratchet::run(&Repository::of(bench, &SUBJECTS[0])?)?;
    }
    if is_chosen(Part::Speed) {
        speed(&Repository::of(bench, &SUBJECTS[0])?)?;
    }
    ensure!(wrong == 0, "the gate was wrong {wrong} times");
    Ok(())
}

/// Each of these returns how often the gate was wrong.
fn gutted(repository: &Repository<'_>, base: &Matrix) -> Result<usize> {
    let files = TestFile::all_in(&repository.root)?;
    files.iter().try_for_each(|file| write(&file.path, file.gutted()))?;
    let named = Losses::named_in(&repository.since(None)?);
    let now = repository.matrix(None)?;
    let lost = base.lost_in(&now);
    let unchecked = edits::without_a_check(&TestFile::all_in(&repository.root)?);
    let passed = Vec::from_iter(unchecked.difference(&now.hollow));
    println!(
        "  gutted: {} obligations lost {} kills, and --since names {}; {} tests have no check left, \
         {} are hollow, and these are missed: {passed:?}",
        lost.obligations(),
        lost.len(),
        named.obligations(),
        unchecked.len(),
        now.hollow.len(),
    );
    repository.reset()?;
    Ok(base.disagreements("gutted", &lost, &named) + passed.len())
}

fn rearranged(repository: &Repository<'_>) -> Result<usize> {
    for file in TestFile::all_in(&repository.root)? {
        write(&file.path, file.renamed_and_moved())?;
    }
    repository.format()?;
    let named = Losses::named_in(&repository.since(None)?);
    println!("  renamed, moved and reformatted: {} lost kills", named.len());
    repository.reset()?;
    Ok(named.len())
}

fn single_edits(repository: &Repository<'_>, base: &Matrix, count: usize) -> Result<usize> {
    let files = TestFile::all_in(&repository.root)?;
    let mut candidates = edits::single(&files, &mut fastrand::Rng::with_seed(12)).into_iter();
    let (mut tried, mut with_a_loss, mut wrong) = (BTreeMap::<_, usize>::new(), 0, 0);
    while tried.values().sum::<usize>() < count {
        let Some(edit) = candidates.next() else { break };
        write(&edit.path, &edit.text)?;
        // An edit may leave a type unknown, or a test failing.
        if repository.passes_its_tests()? {
            let empty = tempfile::tempdir()?;
            let answers = [repository.since(None)?, repository.since(Some(empty.path()))?];
            let lost = base.lost_in(&repository.matrix(Some(empty.path()))?);
            for (answer, target) in answers.iter().zip(["warm", "empty"]) {
                let what = format!("{}, {target}", edit.description);
                wrong += base.disagreements(&what, &lost, &Losses::named_in(answer)).min(1);
            }
            *tried.entry(edit.kind).or_default() += 1;
            with_a_loss += usize::from(lost.len() > 0);
        }
        repository.reset()?;
    }
    println!(
        "  single edits {tried:?}: {with_a_loss} lose a kill, and --since disagrees {wrong} times"
    );
    Ok(wrong)
}

/// It is warm from a full run at the base. Each loss has to be confirmed there.
fn speed(repository: &Repository<'_>) -> Result<()> {
    let file = repository.root.join("tests/test_version.rs");
    let check = "assert_ne!(version(\"1.2.3+23\"), version(\"1.2.3+42\"));";
    let first = "assert_eq!(version(\"1.2.3\"), version(\"1.2.3\"));";
    let text = fs_err::read_to_string(&file)?;
    ensure!(text.contains(check) && text.contains(first), "semver's tests have changed");
    let edits = std::cell::Cell::new(0);
    let after = |old: &str, new: &str, time: &dyn Fn() -> Result<f64>| {
        median(|| {
            // Each text is new, so that no finished run applies.
            edits.set(edits.get() + 1);
            write(&file, text.replacen(old, &format!("{new} let _ = {};", edits.get()), 1))?;
            time()
        })
    };
    repository.bench.cargo(&repository.root, &["test"])?;
    let test = after(check, check, &|| repository.bench.cargo(&repository.root, &["test"]))?;
    println!("semver, after an edit to one test: `cargo test` {test:.3} s");
    repository.reset()?;
    repository.matrix(None)?;
    let since = || Ok(repository.impish(&["mutate", "--since=HEAD"], None)?.seconds);
    let early_return = "if true { version(\"1.2.3\"); return; }";
    for (old, new) in [(check, check), (check, ""), (first, early_return)] {
        let seconds = after(old, new, &since)?;
        let lost = Losses::named_in(&repository.since(None)?).len();
        show(&format!("mutate --since HEAD, with {lost} lost kills"), seconds, test);
    }
    repository.reset()
}

impl<'a> Repository<'a> {
    fn of(bench: &'a Bench<'a>, subject: &Subject) -> Result<Self> {
        let repository = Self::empty(bench, subject.name)?;
        subject.lay_out(
            bench.tools,
            &repository.root,
            Some(&crate::tools::root().join("impish")),
        )?;
        repository.commit()?;
        Ok(repository)
    }

    /// It keeps only the builds of an earlier run.
    fn empty(bench: &'a Bench<'a>, name: &str) -> Result<Self> {
        let repository = Self { bench, root: bench.folder.join("gate").join(name) };
        repository.clear(&["target"])?;
        repository.git("init -q")?;
        Ok(repository)
    }

    fn clear(&self, kept: &[&str]) -> Result<()> {
        fs_err::create_dir_all(&self.root)?;
        for entry in fs_err::read_dir(&self.root)? {
            let path = entry?.path();
            if !kept.iter().any(|name| path.ends_with(name)) {
                fs_err::remove_dir_all(&path).or_else(|_| fs_err::remove_file(&path))?;
            }
        }
        Ok(())
    }

    fn commit(&self) -> Result<()> {
        write(&self.root.join(".gitignore"), "target\n")?;
        // It brings the lockfile up to date.
        self.bench.cargo(&self.root, &["metadata", "--format-version=1"])?;
        self.git("add -A")?;
        self.git("-c user.name=bench -c user.email= commit -q --allow-empty -m base")
    }

    fn reset(&self) -> Result<()> {
        self.git("checkout -q .")?;
        self.git("clean -qfd")
    }

    fn git(&self, words: &str) -> Result<()> {
        let mut git = self.bench.tools.command("git");
        output(git.args(words.split(' ')).current_dir(&self.root)).map(drop)
    }

    fn format(&self) -> Result<()> {
        self.bench.cargo(&self.root, &["fmt", "--", "--config=max_width=60"]).map(drop)
    }

    fn passes_its_tests(&self) -> Result<bool> {
        let mut test = self.bench.tuned(self.bench.tools.cargo(), &self.root);
        Ok(test.args(["test", "--tests"]).output()?.status.success())
    }

    /// `target` takes the place of the project's own target folder.
    fn impish(&self, arguments: &[&str], target: Option<&Path>) -> Result<Measured> {
        let mut impish =
            self.bench.within(self.bench.tools.command(&self.bench.impish), &self.root);
        measure(impish.args(arguments).envs(target.map(|it| ("CARGO_TARGET_DIR", it))))?
            .expect(&[0, 1])
    }

    fn json(&self, arguments: &[&str], target: Option<&Path>) -> Result<Value> {
        let run = self.impish(&[arguments, &["--format=json"]].concat(), target)?;
        let document: Value = serde_json::from_str(&run.stdout)?;
        let findings = document["findings"].as_array().into_iter().flatten();
        let broken = BTreeSet::from_iter(
            findings.filter(|it| it["id"] == "broken-base").map(|it| it["message"].to_string()),
        );
        for message in broken.iter() {
            println!("    warning: {message}");
        }
        Ok(document)
    }

    fn since(&self, target: Option<&Path>) -> Result<Value> {
        self.json(&["mutate", "--since=HEAD"], target)
    }

    fn matrix(&self, target: Option<&Path>) -> Result<Matrix> {
        Ok(Matrix::of(&self.json(&["mutate", "--fresh"], target)?))
    }
}
