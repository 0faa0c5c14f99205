use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::mutate::{ADDS, CALC, SUBTRACTS};
use crate::soundness::setting;
use crate::support::{Output, Project};

const STORE: &str = "target/impish/store";
/// The one edit that makes a file.
const NEW_FILE: (&str, &str) = ("notes/new.md", "⟨|x⟩");

/// `tests/fixtures/edits`, with some of its edits made.
struct Edited {
    project: Project,
    templates: Vec<(PathBuf, String)>,
    /// Each by its file and the line on which it starts.
    edits: Vec<String>,
    made: BTreeSet<usize>,
}

impl Edited {
    fn new() -> Self {
        let project = Project::copy_of("tests/fixtures/edits");
        let walk = walkdir::WalkDir::new(&project.root).sort_by_file_name().into_iter();
        let files = walk.filter_entry(|it| it.file_name() != "target").flatten();
        let texts = files
            .filter_map(|it| Some((it.path().to_owned(), fs::read_to_string(it.path()).ok()?)));
        let mut templates = Vec::from_iter(texts.filter(|(_, text)| text.contains('⟨')));
        templates.push((project.root.join(NEW_FILE.0), NEW_FILE.1.into()));
        let mut edits = Vec::new();
        for (path, text) in &templates {
            let name = path.strip_prefix(&project.root).unwrap().display();
            edits.extend(
                text.lines()
                    .flat_map(|line| line.matches('⟨').map(move |_| line))
                    .map(|line| format!("{name}: {line}")),
            );
        }
        let edited = Self { project, templates, edits, made: BTreeSet::new() };
        edited.write();
        edited
    }

    fn toggle(&mut self, edits: impl IntoIterator<Item = usize>) {
        self.made = &self.made ^ &BTreeSet::from_iter(edits);
        self.write();
    }

    fn write(&self) {
        let mut number = 0..;
        for (path, template) in &self.templates {
            let mut parts = template.split('⟨');
            let mut text = parts.next().unwrap().to_owned();
            for (part, edit) in parts.zip(&mut number) {
                let (alternatives, rest) = part.split_once('⟩').unwrap();
                let (old, new) = alternatives.split_once('|').unwrap();
                text.extend([if self.made.contains(&edit) { new } else { old }, rest]);
            }
            if path.ends_with(NEW_FILE.0) && text.is_empty() {
                _ = fs::remove_file(path);
            } else if fs::read_to_string(path).ok().as_ref() != Some(&text) {
                fs::write(path, text).unwrap();
            }
        }
    }

    fn find(&self, part: &str) -> usize {
        self.edits.iter().position(|edit| edit.contains(part)).unwrap()
    }

    /// Returns the matrix, and how many mutants had tests to run. The store stays as reuse leaves it.
    #[track_caller]
    fn assert_reuse_equals_fresh(&self, what: &str) -> (Value, usize) {
        let (reused, count) = logged(&self.project, "mutate --format json");
        let (store, aside) = (self.project.root.join(STORE), self.project.root.join("../store"));
        fs::rename(&store, &aside).unwrap();
        let fresh = self.project.run("mutate --fresh --format json");
        fs::remove_dir_all(&store).and_then(|()| fs::rename(aside, store)).unwrap();
        let [reused, fresh] =
            [reused, fresh].map(|run| run.expect(0, &[]).lacks("each mutant gets a build").json());
        let mutants =
            |run: &Value| run["primitives"]["calc"]["mutants"].as_array().unwrap().clone();
        for (reused, fresh) in mutants(&reused).iter().zip(&mutants(&fresh)) {
            assert_eq!(reused, fresh, "after {what}");
        }
        assert_eq!(reused, fresh, "after {what}");
        (fresh, count)
    }
}

/// The run, and how many mutants it had tests to run for.
fn logged(project: &Project, words: &str) -> (Output, usize) {
    let run = Output::of(project.impish(words).env("IMPISH_LOG", "debug"));
    let count = mutants_run_in(&run);
    (run, count)
}

pub(crate) fn mutants_run_in(run: &Output) -> usize {
    let lines =
        run.stderr.lines().filter_map(|line| line.strip_suffix(" mutants have tests to run"));
    lines.map(|line| line.split(' ').nth_back(2).unwrap().parse::<usize>().unwrap()).sum()
}

/// `IMPISH_TEST_ROUNDS` says how many edits follow the first two steps, and `IMPISH_TEST_SEED` which.
#[impish::contract("reuse/A1", "reuse/A2")]
fn after_any_edit_the_reused_matrix_is_the_fresh_one() {
    let mut edited = Edited::new();
    let (first, all) = logged(&edited.project, "mutate --format json");
    // Each of these is seen only by the runs that enter or read it, so none hides another.
    let local = [
        "fn body",
        "fn only_when",
        "fn nested",
        "fn closure",
        "fn awaited",
        "fn method",
        "fn provided",
        "fn nothing",
        "src/lines.rs",
        "src/spied.rs",
        "docs/read.md",
        "docs/measured.md",
        "docs/by-a",
        "notes/new.md",
        "src/main.rs",
        "contract.rs: fn n()",
        "fn test_body",
        "src/lib.rs: ⟨|//",
        "tests/contract.rs: ⟨|//",
        "README.md: ⟨A",
        "**must:**",
        "fn added",
        "contract.rs: ⟨|#",
    ];
    edited.toggle(local.map(|part| edited.find(part)));
    let (mut last, count) = edited.assert_reuse_equals_fresh("the local edits");
    assert!(30 < count && count < all / 2, "{count} of {all}");
    assert_ne!(first.json()["primitives"], last["primitives"]);

    let mut random = fastrand::Rng::with_seed(setting("IMPISH_TEST_SEED", 1) as u64);
    let (mut order, mut changes) = (Vec::new(), 0);
    for round in 1..=setting("IMPISH_TEST_ROUNDS", 1) {
        if order.is_empty() {
            order.extend(0..edited.edits.len());
            random.shuffle(&mut order);
        }
        let edit = order.pop().unwrap();
        edited.toggle([edit]);
        let (now, count) = edited.assert_reuse_equals_fresh(&edited.edits[edit]);
        changes += usize::from(now["primitives"] != last["primitives"]);
        println!(
            "{round}: {count} mutants ran, {changes} changes so far, after {}",
            edited.edits[edit]
        );
        last = now;
    }
}

#[impish::contract("reuse/A2", "reuse/A3")]
fn the_store_alone_serves_another_checkout_and_its_base() {
    let project = Project::calc(CALC, &[ADDS, SUBTRACTS]);
    project.write("README.md", "Old.").commit();
    let (first, count) = logged(&project, "mutate");
    assert_eq!(count, 10);
    project.write("README.md", "New.").write("docs/more.md", "").commit();
    logged(&project, "mutate").0.expect(0, &["8 killed, 2 survived"]).lacks("stage: building");

    let other = Project::empty();
    let copy = format!(
        "rm -f {0}/Cargo.lock && cp -r .git Cargo.* README.md contract docs src tests {0} && cp -r {STORE} {0}/{STORE}",
        other.root.display()
    );
    fs::remove_file(other.root.join("target/impish/layout-2")).ok();
    Output::of(project.command("sh", "-c").arg(copy)).expect(0, &[]);
    other.replace("src/lib.rs", "a - b", "-b + a");
    let mut command = other.impish("mutate --since HEAD");
    let run = Output::of(command.env("IMPISH_LOG", "debug").env("CARGO_NET_RETRY", "9"));
    assert_eq!(mutants_run_in(run.expect(0, &["6 mutants"])), 6, "{}{}", first.stderr, run.stderr);
    let (run, count) = logged(&other, "mutate");
    run.expect(0, &["11 mutants"]).lacks("so it is ignored");
    assert_eq!(count, 0);
}

#[impish::contract("reuse/A4")]
fn a_store_that_cant_be_trusted_is_ignored_with_one_line() {
    let project = Project::calc(CALC, &[ADDS, "calc::add(2, 3);"]);
    let file = format!("{STORE}/outcomes");
    let is_ignored = |why: &str| {
        let (run, count) = logged(&project, "mutate");
        run.expect(1, &["calc/A2 is hollow"]);
        let notes =
            Vec::from_iter(run.stderr.lines().filter(|line| line.starts_with("note: the store")));
        assert!(count == 5 && notes.len() == 1 && notes[0].contains(why), "{count} {notes:?}");
    };
    project.run("mutate").expect(1, &["calc/A2 is hollow"]).lacks("the store");
    project.replace(&file, "Passed", "Failed");
    is_ignored("is damaged");
    project.write(&file, &project.read(&file)[..300]);
    is_ignored("cut short");
    for (version, package, why) in [
        ("0.0.1", "calc", "another version"),
        (env!("CARGO_PKG_VERSION"), "other", "another project"),
    ] {
        let header = format!(r#"{{"format":1,"version":"{version}","packages":["{package}"]}}"#);
        project.write(
            &file,
            format!("{} {header}\n", &blake3::hash(header.as_bytes()).to_hex()[..16]),
        );
        is_ignored(why);
    }
}

#[impish::contract("reuse/A1")]
fn what_the_setup_command_reads_counts() {
    let test = "assert!(calc::add(2, std::fs::read(\"made\").unwrap().len() as i32) >= 2);";
    let project = Project::calc(CALC, &[test]);
    project.write("impish.toml", "mutate.setup = ['cp', '.ci/seed', 'made']");
    for (seed, verdict) in [("", "survived"), ("x", "killed t1")] {
        project
            .write(".ci/seed", seed)
            .run("mutate --format json")
            .verdicts(&[("+ with -", verdict)]);
    }
}

#[impish::contract("reuse/A2")]
fn where_reads_are_not_seen_an_unchanged_project_still_needs_no_build() {
    let project = Project::calc(CALC, &[ADDS]);
    let mut mutate = project.impish("mutate");
    mutate.env("IMPISH_LOG", "debug").env("IMPISH_PORTABLE", "1");
    Output::of(&mut mutate).expect(0, &["stage: building"]);
    Output::of(&mut mutate).expect(0, &["5 killed"]).lacks("stage: building");
}

#[impish::contract("reuse/A1")]
fn a_mutant_is_switched_again_once_the_obstacle_is_gone() {
    let library = "const N: u8 = 4 + 2;\npub const fn n() -> usize { 3 }\n\
                   pub fn a() -> u8 { N }\npub fn b(x: u8) -> bool { OBSTACLE }";
    let project = Project::calc(library, &["assert_eq!((calc::a(), calc::n()), (6, 3));"]);
    let mut body = "OBSTACLE";
    for next in ["[x; n()] == [1; 3]", "matches!(x, N)", "x == 6"] {
        project.replace("src/lib.rs", body, next);
        body = next;
        let (run, _) = logged(&project, "mutate");
        let own_builds = run.expect(0, &[]).stderr.matches("gets a build of its own").count();
        assert_eq!(own_builds, if next == "x == 6" { 0 } else { 2 }, "{next}");
    }
}
