use std::os::unix::fs::symlink;

use crate::mutate::{ADDS, CALC};
use crate::support::{Output, Project, manifest};

const WAITS: &str = "std::thread::sleep(std::time::Duration::from_millis(30));";

#[impish::contract("suites/A1")]
fn tests_that_share_a_file_or_a_port_dont_turn_into_kills() {
    let free = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let file = |text| {
        format!(
            "calc::add(1, 1); std::fs::write(\"shared\", \"{text}\").unwrap(); {WAITS} \
             assert_eq!(std::fs::read(\"shared\").unwrap(), b\"{text}\");"
        )
    };
    let port = format!(
        "calc::add(1, 1); let _held = std::net::TcpListener::bind(\"{free}\").unwrap(); {WAITS}"
    );
    let litters = format!(
        "std::fs::File::create_new(\"busy\").unwrap(); {ADDS} std::fs::remove_file(\"busy\").unwrap();"
    );
    let project = Project::calc(CALC, &[&file("a"), &file("b"), &port, &port, &litters]);
    project.run("mutate -j4 --format json").verdicts(&[("add", "killed t5"), ("sub", "survived")]);
    assert!(!project.root.join("shared").exists());
}

#[impish::contract("suites/A1")]
fn what_a_tests_child_process_touches_counts_as_the_tests_own() {
    let shell = |script| {
        format!(
            "let script = format!(\"{script}\", calc::add(2, 3)); \
             let status = std::process::Command::new(\"sh\").args([\"-c\", &script]).status(); \
             assert!(!status.unwrap().success());"
        )
    };
    // Each expects a failure, so a shell that was ended early would pass it.
    let scripts =
        ["test {} != 5", "echo {} > $TMPDIR/n; ! grep 5 $TMPDIR/n", "echo {} > n; ! grep 5 n"];
    let project = Project::calc(CALC, &scripts.map(shell).each_ref().map(String::as_str));
    project.run("mutate -j4 --format json").verdicts(&[("add", "killed t1 t2 t3")]);
}

#[impish::contract("suites/A1")]
fn a_program_that_a_mutant_leaves_running_is_ended_before_a_test_is_blamed() {
    // As a test that runs impish would, it gives the program other values for impish's variables.
    let test = r#"let sh = |script| std::process::Command::new("sh").args(["-c", script]).status();
        assert!(sh("flock -n Cargo.toml true").unwrap().success());
        if !calc::yes() {
            sh("for name in $(env | grep -o '^IMPISH_[A-Z_0-9]*'); do export $name=; done
                setsid flock Cargo.toml sleep 600 &
                while flock -n Cargo.toml true; do :; done").unwrap();
            panic!()
        }"#;
    let project = Project::calc("pub fn yes() -> bool { std::hint::black_box(true) }", &[test]);
    project.run("mutate --format json").expect(0, &[]).verdicts(&[("with false", "killed t1")]);
}

#[impish::contract("suites/A2")]
fn a_test_that_starts_to_fail_by_itself_is_named_and_credited_with_nothing() {
    let project = Project::calc(CALC, &[ADDS, "calc::sub(1, 1); WEARS"]);
    let once = project.root.join("../once");
    project.replace(
        "tests/contract.rs",
        "WEARS",
        &format!("std::fs::create_dir({once:?}).unwrap();"),
    );
    project
        .run("mutate")
        .expect(2, &["t2 sometimes fails without a mutant", "AlreadyExists"])
        .lacks("killed by");
    assert!(!project.root.join("target/impish/store/outcomes").exists());
    assert_eq!(project.read("target/impish/flaky.txt"), "calc contract t2\n");
}

#[impish::contract("suites/A3")]
fn tests_find_in_the_copy_what_they_find_in_the_project() {
    let test = r#"let read = |path| std::fs::read_to_string(path).unwrap();
        assert_eq!([read("ignored"), read("inside"), read("outside"), read("../top")].concat(), "iiot");
        assert_eq!(std::env::var("FROM_CONFIG").unwrap() + env!("CARGO_PKG_NAME"), "ccalc");
        assert!(cfg!(from_flags) && std::env::var_os("CARGO_ENCODED_RUSTFLAGS").is_none());
        let git = std::process::Command::new("git").args(["log", "--format=%s"]).output().unwrap();
        assert_eq!(git.stdout, b"change\n");
        assert_eq!(calc::add(near::TWO, 3), 5);"#;
    let project = Project::calc(CALC, &[test]);
    let config = "[env]\nFROM_CONFIG = \"c\"\n[build]\nrustflags = [\"--cfg=from_flags\"]";
    project
        .append("Cargo.toml", "[dependencies]\nnear.path = \"../near\"")
        .write(
            "../near/Cargo.toml",
            manifest("near", "[dependencies]\nfar.path = \"../far\"\n[workspace]"),
        )
        .write("../near/src/lib.rs", "pub use far::TWO;")
        .write("../far/Cargo.toml", manifest("far", "[workspace]"))
        .write("../far/src/lib.rs", "pub const TWO: i32 = 2;")
        .write(".cargo/config.toml", config)
        .append(".gitignore", "ignored")
        .write("ignored", "i")
        .write("../elsewhere", "o")
        .write("../top", "t");
    symlink("ignored", project.root.join("inside")).unwrap();
    symlink("../elsewhere", project.root.join("outside")).unwrap();
    project.commit().run("mutate --format json").expect(0, &[]).verdicts(&[("add", "killed t1")]);
}

#[impish::contract("suites/A4")]
fn each_worker_gets_its_setup_and_its_variables() {
    let test = format!(
        "let own = std::env::var(\"DATABASE\").unwrap(); \
         assert_eq!(std::fs::read_to_string(own).unwrap().trim(), std::env::var(\"IMPISH_WORKER\").unwrap()); {ADDS}"
    );
    let project = Project::calc(CALC, &[&test]);
    let log = project.root.join("../log");
    project
        .write(
            "impish.toml",
            "[mutate]\njobs = 3\nsetup = [\"sh\", \"db.sh\"]\nenv = { DATABASE = \"db_{worker}\" }",
        )
        .write("db.sh", format!("echo $IMPISH_WORKER | tee -a {log:?} > $DATABASE"));
    project.run("mutate").expect(0, &["5 killed"]);
    assert_eq!(project.read("../log"), "0\n1\n2\n");
    project.write("db.sh", "echo refused >&2; exit 1");
    project
        .run("mutate")
        .expect(2, &["the setup command ended with exit status: 1 for worker 0", "refused"]);
}

#[impish::contract("suites/A5")]
fn a_test_that_notices_the_switch_gets_plain_builds() {
    let test =
        "assert!(!include_str!(\"../src/lib.rs\").contains(\"match\")); assert!(calc::yes());";
    let project = Project::calc("pub fn yes() -> bool { std::hint::black_box(true) }", &[test]);
    let run = project.run("mutate --format json");
    run.expect(0, &["each mutant gets a build of its own: t1 doesn't work with the switch"]);
    run.verdicts(&[("with true", "survived"), ("with false", "killed t1")]);
}

#[impish::contract("suites/A3")]
fn the_users_runner_starts_the_tests() {
    let project = Project::calc(
        CALC,
        &[&format!("assert!(std::env::var_os(\"BY_RUNNER\").is_some()); {ADDS}")],
    );
    project.write(".cargo/config.toml", "[target.'cfg(all())']\nrunner = \"env BY_RUNNER=1\"");
    Output::of(&mut project.impish("mutate")).expect(0, &["5 killed"]);
}

#[impish::contract("suites/A3")]
fn git_works_in_the_copy_of_a_repository_with_a_submodule() {
    let test = format!(
        "for folder in [\".\", \"inner\"] {{ let mut git = std::process::Command::new(\"git\"); \
         let status = git.args([\"status\", \"--porcelain\", \"--\", \".\", \":!src\", \":!tests\"]).current_dir(folder).output().unwrap(); \
         assert!(status.status.success() && status.stdout.is_empty(), \"{{status:?}}\"); }} {ADDS}"
    );
    let project = Project::calc(CALC, &[&test]);
    project
        .write(".gitignore", "target/\nCargo.lock")
        .with_submodule("inner", "data", "x")
        .commit();
    project.run("mutate").expect(0, &["5 killed"]);
}

/// It fails on a mutant of `sub` only at the first try, which is the one that a server forks.
fn unlucky(wait: &str) -> String {
    format!(
        "{ADDS} {wait} let is_first = \
         std::fs::read_to_string(format!(\"/proc/{{}}/cmdline\", std::os::unix::process::parent_id())).is_ok_and(|it| it.contains(\"--impish-serve\")); \
         assert!(calc::sub(3, 2) == 1 || !is_first);"
    )
}

#[impish::contract("suites/A6")]
fn a_failure_after_a_timed_wait_is_tried_again() {
    let waits = [
        "let (_kept, receiver) = std::sync::mpsc::channel::<()>(); _ = receiver.recv_timeout(std::time::Duration::from_millis(1));",
        "unsafe extern \"C\" { fn poll(_: *mut u8, _: usize, _: i32) -> i32; } unsafe { poll(std::ptr::null_mut(), 0, 1) };",
        "",
    ];
    let bodies = waits.map(unlucky);
    let project = Project::calc(CALC, &bodies.each_ref().map(String::as_str));
    let run = project.run("mutate --format json");
    run.verdicts(&[("add -> i32 with 0", "killed t1 t2 t3"), ("sub -> i32 with 0", "killed t3")]);
    project.write("target/impish/flaky.txt", "calc contract t3\n");
    project.run("mutate --fresh --format json").verdicts(&[("sub -> i32 with 0", "survived")]);
}

#[impish::contract("suites/A3")]
fn a_program_that_its_test_confines_still_shares_the_build() {
    let test = r#"use std::os::unix::process::CommandExt;
        unsafe extern "C" { fn syscall(number: isize, ...) -> isize; }
        let (create_ruleset, restrict_self, writes) = (444, 446, 2u64);
        let confine = move || unsafe {
            assert_eq!(syscall(restrict_self, syscall(create_ruleset, &raw const writes, 8usize, 0usize), 0usize), 0);
            Ok(())
        };
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_calc"));
        assert_eq!(unsafe { command.pre_exec(confine) }.output().unwrap().stdout, b"5");"#;
    let project = Project::calc(CALC, &[test]);
    project.write("src/main.rs", "fn main() { print!(\"{}\", calc::add(2, 3)) }");
    project.run("mutate").expect(0, &["5 killed"]).lacks("a build of its own");
}
