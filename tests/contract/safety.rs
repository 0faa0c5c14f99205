use std::process::{Child, Stdio};
use std::time::Duration;

use crate::mutate::{ADDS, CALC};
use crate::support::{Output, Project};

/// With the mutant `false`, the test does `what`.
fn unless_sane(what: &str) -> String {
    format!("if !calc::sane() {{ {what} }}")
}

const SANE: &str = "pub fn sane() -> bool { std::hint::black_box(true) }";

/// The deadline only keeps a broken build from hanging the suite.
pub(crate) fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let came = (0..6000).any(|_| {
        holds() || {
            std::thread::sleep(Duration::from_millis(20));
            false
        }
    });
    assert!(came, "never saw {what}");
}

pub(crate) fn start(project: &Project, words: &str) -> Child {
    project.impish(words).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[impish::contract("safety/A1")]
fn a_mutant_that_runs_away_is_stopped_and_credits_nobody() {
    let runaways = [
        "let mut all = Vec::new(); loop { all.push(vec![1u8; 1 << 20]) }",
        "let line = \"x\".repeat(4096); loop { println!(\"{line}\") }",
        "loop { std::io::Write::write_all(&mut std::io::stdout(), &[b'x'; 4096]).unwrap() }",
        "loop { std::thread::spawn(|| loop { std::thread::park() }); }",
        "loop { std::process::Command::new(\"setsid\").args([\"sleep\", \"600\"]).spawn().unwrap(); }",
        "let lock = std::sync::Mutex::new(()); let _held = lock.lock(); let _again = lock.lock();",
        "loop { std::hint::spin_loop() }",
        "std::thread::sleep(std::time::Duration::from_secs(600));",
    ];
    let bodies = runaways.map(unless_sane);
    let project = Project::calc(SANE, &bodies.each_ref().map(String::as_str));
    let run = project.run("mutate --format json");
    run.expect(1, &["calc/A1 is hollow", "calc/A8 is hollow"])
        .verdicts(&[("with false", "timed_out")]);
    wait_until("the last process end", || project.processes() == 0);
}

#[impish::contract("safety/A1")]
fn an_endless_constant_is_unviable() {
    let library =
        "const fn up(mut n: u8) -> u8 { while n < 3 { n += 1; } n }\npub const THREE: u8 = up(1);";
    let project = Project::calc(library, &["assert_eq!(calc::THREE, 3);"]);
    project.write(".cargo/mutants.toml", "examine_re = ['\\*=', 'with 0']");
    project.run("mutate --format json").verdicts(&[("*=", "unviable"), ("with 0", "killed t1")]);
}

#[impish::contract("safety/A2")]
fn an_early_exit_with_0_is_no_pass() {
    let project = Project::calc(SANE, &[&unless_sane("std::process::exit(0)")]);
    project
        .run("mutate --format json")
        .verdicts(&[("with false", "killed t1"), ("with true", "survived")]);
    project
        .replace("tests/contract.rs", "!calc", "calc")
        .run("mutate")
        .expect(2, &["the baseline is red: t1"]);
}

#[impish::contract("safety/A3", "safety/A4")]
fn a_stopped_run_leaves_nothing_behind_and_the_next_takes_it_up() {
    let project = Project::calc(CALC, &["LOGS", "HANGS"]);
    let [log, hang, hanging] =
        ["log", "hang", "hanging"].map(|name| project.root.join("..").join(name));
    // A mutant may only write where the tests do without one.
    let opens = format!(
        "std::fs::write({log:?}.to_owned() + \"0\", \"\").unwrap(); \
                         std::fs::remove_file({log:?}.to_owned() + \"0\").unwrap();"
    );
    let logs = format!(
        "{opens} if calc::add(2, 3) != 5 {{ std::fs::write({log:?}, \"ran\").unwrap(); panic!() }}"
    );
    let hangs = format!(
        "if calc::sub(3, 2) != 1 {{ if std::fs::exists({hang:?}).unwrap() {{ \
         let child = std::process::Command::new(\"sleep\").arg(\"4\").spawn(); \
         std::fs::write({hanging:?}, \"\").unwrap(); child.unwrap().wait().unwrap(); }} panic!() }}"
    );
    project
        .replace("tests/contract.rs", "LOGS", &logs)
        .replace("tests/contract.rs", "HANGS", &hangs)
        .commit();
    for signal in ["INT", "TERM", "KILL"] {
        project.write("../hang", "");
        let run = start(&project, "mutate --fresh -j1");
        wait_until("a mutant of sub run", || hanging.exists());
        Output::of(project.command("sh", "-c").arg(format!("kill -{signal} {}", run.id())))
            .expect(0, &[]);
        let output = Output::from(run.wait_with_output().unwrap());
        if signal != "KILL" {
            output.expect(2, &["interrupted"]);
            std::thread::sleep(Duration::from_millis(500));
            assert_eq!(project.processes(), 0);
        }
        project.git("diff --exit-code");
        [&log, &hang, &hanging].iter().for_each(|file| std::fs::remove_file(file).unwrap());
        project.run("mutate").expect(0, &["8 killed, 2 survived"]);
        assert!(!log.exists(), "the mutants of add ran again after {signal}");
    }
}

#[impish::contract("safety/A4")]
fn the_users_files_and_build_are_left_alone() {
    let project =
        Project::calc(CALC, &[&format!("std::fs::write(\"src/lib.rs\", \"\").unwrap(); {ADDS}")]);
    project.cargo("test --no-run").expect(0, &[]);
    project.commit().run("mutate").expect(0, &["5 killed"]);
    assert_eq!(Output::of(&mut project.command("git", "status --porcelain")).stdout, "");
    project.cargo("test --no-run").expect(0, &[]).lacks("Compiling");
}

#[impish::contract("safety/A5")]
fn two_runs_at_once_both_get_the_right_result() {
    let project = Project::calc(CALC, &[ADDS]);
    for run in [start(&project, "mutate --fresh"), start(&project, "mutate --fresh")] {
        Output::from(run.wait_with_output().unwrap()).expect(0, &["5 killed, 5 survived"]);
    }
}

/// A limit on the size of files fails writes as a full disk does, and needs no privileges.
#[impish::contract("safety/A6")]
fn after_writes_have_failed_the_next_run_is_right() {
    let project = Project::calc(CALC, &[ADDS]);
    for blocks in [1, 64, 512] {
        project.append("src/lib.rs", "\n");
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" mutate");
        let mut command = project.command("sh", "-c");
        Output::of(command.args([&script, env!("CARGO_BIN_EXE_cargo-impish")]))
            .expect(2, &["Can't tell"]);
        project.run("mutate").expect(0, &["5 killed, 5 survived, 0 timed out, 0 unviable"]);
    }
}

#[impish::contract("safety/A7")]
fn the_next_command_ends_what_a_killed_run_has_left() {
    let project = Project::calc(CALC, &["HANGS"]);
    let (temporary, hang) = (tempfile::tempdir().unwrap(), project.root.join("../hang"));
    let hangs = |when: &str| {
        format!(
            "if {when} && std::fs::read_to_string({hang:?}).unwrap() == \"{when}\" {{ \
             let _ = std::process::Command::new(\"sh\").args([\"-c\", \"setsid sleep 600\"]).status(); }}"
        )
    };
    let phases = ["true", "calc::add(2, 3) != 5"];
    project
        .replace("tests/contract.rs", "HANGS", &format!("{} {ADDS}", hangs(phases[1])))
        .write("build.rs", format!("fn main() {{ {} }}", hangs(phases[0])));
    for phase in phases {
        project.write("../hang", phase);
        let mut command = project.impish("mutate");
        let mut run =
            command.env("TMPDIR", temporary.path()).stderr(Stdio::null()).spawn().unwrap();
        wait_until("the run hang", || project.has_a_process("sleep"));
        run.kill().and_then(|()| run.wait()).unwrap();
        project.write("../hang", "");
        Output::of(project.impish("check").env("TMPDIR", temporary.path())).expect(0, &[]);
        wait_until("the last process end", || project.processes() == 0);
        assert_eq!(std::fs::read_dir(&temporary).unwrap().count(), 0);
    }
}
