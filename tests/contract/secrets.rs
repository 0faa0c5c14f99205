use std::path::Path;

use crate::mutate::{ADDS, CALC};
use crate::support::{Output, Project};

/// Put together here, so that no source holds it.
fn secret(kind: &str) -> String {
    format!("made-up-{kind}-{}", 6 * 7)
}

#[track_caller]
fn assert_holds_none(folder: &Path, since: &Path) {
    // What earlier tests have built there is large, and older than any secret.
    let mut find = std::process::Command::new("find");
    find.arg(folder).args(["-type", "f", "-cnewer"]).arg(since);
    let found = Output::of(find.args(["-exec", "grep", "-lE", "made-up-[a-z]+-42", "{}", "+"]));
    assert_eq!((&*found.stdout, &*found.stderr), ("", ""));
}

/// A project whose ignored file and git configuration hold secrets.
struct Planted {
    project: Project,
    temporary: tempfile::TempDir,
}

impl Planted {
    fn new(project: Project) -> Self {
        project
            .append(".gitignore", ".env\n")
            .write(".env", secret("file"))
            .git(&format!("config http.extraheader {}", secret("header")))
            .git(&format!("remote add origin https://user:{}@example.invalid/x", secret("url")));
        Self { project, temporary: tempfile::tempdir().unwrap() }
    }

    /// Runs a command with a secret in `TOKEN`, and searches what it leaves.
    #[track_caller]
    fn run(&self, words: &str, variables: &[(&str, &str)]) -> Output {
        let mut command = self.project.impish(words);
        command.env("TOKEN", secret("variable")).env("TMPDIR", self.temporary.path());
        let output = Output::of(command.envs(variables.iter().copied()));
        output.lacks(&secret("variable"));
        assert_holds_none(&self.project.root.join("target"), &self.project.root.join(".git/HEAD"));
        assert_eq!(std::fs::read_dir(&self.temporary).unwrap().count(), 0, "after {words}");
        output
    }
}

#[impish::contract("secrets/A1")]
fn no_command_leaves_a_secret_where_it_would_be_cached_or_shown() {
    let test = format!(
        "assert!(std::fs::read_to_string(\".env\").unwrap().starts_with(\"made-up\")); \
         std::fs::copy(\".env\", \"copied\").unwrap(); let token = std::env::var(\"TOKEN\").unwrap(); \
         assert!(std::env::var_os(\"IS_RED\").is_none(), \"{{token}}\"); {ADDS}"
    );
    let planted = Planted::new(Project::calc(CALC, &[&test]));
    let project = &planted.project;
    project
        .write(".cargo/mutants.toml", "examine_re = ['add -> i32 with 0', 'sub -> i32 with 0']")
        .commit()
        .append("tests/contract.rs", "fn helper() {}")
        .replace("src/lib.rs", "a + b", "b + a");
    // An earlier version kept its copy there.
    std::fs::remove_file(project.root.join("target/impish/layout-2")).ok();
    project.write("target/impish/lock", "").write("target/impish/copy/.env", secret("old"));
    for words in [
        "check --base HEAD",
        "mutate --explain",
        "mutate --rebuild-each",
        "mutate --since HEAD",
        "compat --base HEAD",
        "report --html target/page",
    ] {
        planted.run(words, &[]).expect(0, &[]);
    }
    planted.run("verify add", &[]).expect(1, &["counterexample"]);
    let red = planted.run("mutate --format json", &[("IS_RED", "1")]);
    red.expect(2, &["baseline is red", "$TOKEN"]);
}

#[impish::contract("secrets/A1")]
fn nor_do_the_commands_that_make_up_calls() {
    let library = "
        #[impish::example(twice(4) == 8)] #[impish::example(twice(3) == 6)]
        pub fn twice(n: u8) -> u8 { impish::hole!() }
        pub fn half(n: u8) -> u8 { n / 2 }
        #[impish::fuzz] pub fn tell(n: u8) { assert!(n < 9, \"{:?}\", std::env::var(\"TOKEN\")) }";
    let planted = Planted::new(Project::with_clauses(library, &[""]));
    planted.run("fill --apply", &[]).expect(0, &["Filled 1 of 1 hole."]);
    planted.run("suggest half", &[]).expect(0, &["result <= n"]);
    planted.run("fuzz", &[]).expect(1, &["tell(9)", "$TOKEN"]);
}

#[impish::contract("secrets/A2")]
fn a_build_that_needs_an_ignored_folder_is_kept_until_that_changes() {
    let project = Project::calc(CALC, &[ADDS]);
    let script = format!(
        "fn main() {{ println!(\"cargo::rerun-if-changed=private\"); let log = {:?}; \
         std::fs::write(log, std::fs::read_to_string(log).unwrap() + \
         &std::fs::read_to_string(\"private/data\").unwrap()).unwrap() }}",
        project.root.join("../log")
    );
    // Or else cargo keeps the script's result from the last time that this test ran.
    let script = format!("{script} // {:?}", std::time::SystemTime::now());
    project.append(".gitignore", "private\n").write("build.rs", script).write("../log", "");
    for (data, runs) in [("a", "a"), ("a", "a"), ("b", "ab")] {
        project.write("private/data", data).run("mutate --fresh").expect(0, &["5 killed"]);
        assert_eq!(project.read("../log"), runs);
    }
}
