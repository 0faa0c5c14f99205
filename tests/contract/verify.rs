mod reach;

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;

use crate::manual::blocks;
use crate::support::{Output, Project};

const HALF: &str = "#[impish::ensures(result <= n)]\npub fn half(n: u8) -> u8 { n / 2 }\n";
const DOUBLE: &str =
    "#[impish::ensures(result >= n)]\npub fn double(n: u8) -> u8 { n.wrapping_mul(2) }\n";

pub(crate) fn corpus() -> Project {
    Project::copy_of("tests/fixtures/proofs")
}

/// For each function, the text and the verdict of each goal.
#[track_caller]
pub(crate) fn verdicts(run: &Output) -> BTreeMap<String, Vec<(String, String)>> {
    let (document, text) =
        (run.json(), |value: &serde_json::Value| value.as_str().unwrap().to_owned());
    let functions = document["functions"].as_array().unwrap_or_else(|| panic!("{}", run.stderr));
    let goals = |function: &serde_json::Value| {
        function["goals"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| (text(&it["text"]), text(&it["verdict"])))
            .collect()
    };
    functions.iter().map(|function| (text(&function["name"]), goals(function))).collect()
}

fn script(project: &Project, name: &str, body: &str) -> String {
    let path = project.write(name, format!("#!/bin/sh\n{body}\n")).root.join(name);
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    path.display().to_string()
}

fn judge_the_corpus(solver: &str) -> BTreeMap<String, Vec<(String, String)>> {
    let found = verdicts(
        corpus()
            .run(&format!("verify --features fails --format json --solver {solver}"))
            .expect(1, &[]),
    );
    let cases = |module: &'static str| {
        found.iter().filter(move |(name, _)| name.starts_with(module) && !name.contains("::aid_"))
    };
    let is_proved =
        |goals: &[(String, String)]| goals.iter().all(|(_, verdict)| verdict == "proved");
    let is_refuted =
        |goals: &[(String, String)]| goals.iter().any(|(_, verdict)| verdict == "counterexample");
    assert_eq!(
        Vec::from_iter(
            cases("fails")
                .filter(|it| is_proved(it.1))
                .chain(cases("holds").filter(|it| is_refuted(it.1)))
        ),
        []
    );
    let (unproved, unrefuted) = (
        Vec::from_iter(cases("holds").filter(|it| !is_proved(it.1))),
        Vec::from_iter(cases("fails").filter(|it| !is_refuted(it.1))),
    );
    let (holding, failing) = (cases("holds").count(), cases("fails").count());
    println!(
        "{solver}: {} of {holding} proved, {} of {failing} refuted",
        holding - unproved.len(),
        failing - unrefuted.len()
    );
    assert!(holding >= 60 && unproved.len() * 10 <= holding, "{unproved:#?}");
    assert!(failing >= 60 && unrefuted.len() * 5 <= failing, "{unrefuted:#?}");
    found
}

#[impish::contract("verify/A1", "verify/A2")]
fn z3_proves_what_holds_and_refutes_what_fails() {
    let found = judge_the_corpus("z3");
    // The same on every toolchain.
    let count = |module: &str, verdict: &str| {
        let goals = found.iter().filter(|it| it.0.starts_with(module)).flat_map(|it| it.1);
        goals.filter(|goal| goal.1 == verdict).count()
    };
    assert_eq!(count("holds", "unknown"), 0);
    assert_eq!(["proved", "counterexample", "unknown"].map(|it| count("", it)), [261, 93, 35]);
    let calls = found["holds::loops::search_between"]
        .iter()
        .filter(|(text, _)| text.starts_with("requires lo <= hi"));
    assert_eq!(calls.count(), 2);
    assert!(
        found["fails::integers::average"].iter().any(|(_, verdict)| verdict == "counterexample")
    );
}

#[impish::contract("verify/A1")]
fn z3_follows_references_as_each_compiler_prints_them() {
    let library = "pub fn f_twice(a: &&u8) -> u8 { **a }\n\
                   pub fn f_inside(a: &(&u8, u8)) -> u8 { *a.0 }";
    let project = Project::with_clauses(library, &[]);
    project.run("verify f_").expect(0, &["Every goal is proved: 2 goals"]);
}

#[impish::contract("verify/A1", "verify/A2")]
fn so_does_cvc5() {
    judge_the_corpus("cvc5");
}

#[impish::contract("verify/A2")]
fn a_counterexample_is_small_and_has_been_run() {
    let library = "pub mod shop { #[derive(Clone, Copy)] pub struct Line { count: u32, price: u32 }
        #[impish::ensures(result < 1000)] fn cost(lines: &[Line]) -> u32 { lines.first().map_or(0, |it| it.price) } }
        #[impish::ensures(result == 0)] pub fn unseen(n: u8) -> u32 { n.reverse_bits().count_ones() - n.count_ones() }";
    let project = Project::with_clauses(library, &[]);
    project
        .write("src/main.rs", "fn main() {}\n#[impish::checked] fn share(n: u8) -> u8 { 100 / n }");
    let run = project.run("verify");
    run.expect(
        1,
        &[
            "cost(&[Line { count: 0, price: 1000 }])",
            "unseen",
            "unknown",
            "`u8::reverse_bits` is out of reach",
            "share(0)",
        ],
    );
    run.expect(
        1,
        &[
            "panicked: contract violated: ensures result < 1000",
            "panicked at src/main.rs:2: attempt to divide by zero",
        ],
    );
    assert!(!run.stderr.contains("unseen"), "{}", run.stderr);
}

#[impish::contract("verify/A2")]
fn a_function_that_may_do_io_is_run_only_by_name() {
    let project = Project::with_clauses("", &[]);
    let trace = project.root.join("target/trace");
    _ = std::fs::remove_file(&trace);
    project.write("src/lib.rs", format!("fn log() {{ _ = std::fs::write({trace:?}, \"\"); }}\n#[impish::ensures(result > 0)] pub fn save(n: u8) -> u8 {{ log(); n }}"));
    project
        .run("verify sav")
        .expect(0, &["it seems to fail for save(0), which wasn't run", "may do I/O"]);
    project.run("verify save").expect(0, &["tried to change", "target/trace"]);
    assert!(!trace.exists());
    project.replace("src/lib.rs", &format!("{trace:?}"), "std::env::temp_dir().join(\"trace\")");
    project.run("verify save").expect(1, &["counterexample"]);
}

#[impish::contract("verify/A3")]
fn a_proof_stands_only_on_what_is_proved() {
    let caller = "#[impish::ensures(result <= n)]\npub fn quarter(n: u8) -> u8 { half(half(n)) }\n";
    let project = Project::with_clauses(&format!("{HALF}{caller}"), &[]);
    project
        .run("verify quarter --strict")
        .expect(0, &["proved", "leans on        ensures result <= n of half"]);
    project.replace("src/lib.rs", "n / 2", "n.reverse_bits()");
    project.run("verify quarter").expect(
        0,
        &[
            "unknown",
            "src/lib.rs:1: it leans on `ensures result <= n of half`, and that isn't proved",
        ],
    );
    project
        .run("verify quarter --strict")
        .expect(1, &["quarter: `ensures result <= n` is unknown"]);
    project.write("src/lib.rs", format!("#[impish::requires(n > 5 && n < 3)]\n{HALF}"));
    project
        .run("verify")
        .expect(1, &["unsatisfiable", "no input meets `requires n > 5 && n < 3`"])
        .lacks("proved  ");
}

#[impish::contract("verify/A4")]
fn what_is_out_of_reach_is_named_with_its_line() {
    let library = "#[impish::ensures(result <= 1)] pub fn global() -> u8 { static mut N: u8 = 1;\nunsafe { N } }
        #[impish::ensures(result <= 1)] pub async fn later() -> u8 { 2 }
        #[impish::ensures(result <= 1)] pub fn raw(n: &mut u8) -> u8 { *n = 0;\n let p = n as *mut u8; unsafe { *p = 1 }; *n }
        pub fn plain(n: u8) -> u8 { n / 2 }";
    let project = Project::with_clauses(library, &[]);
    let said = [
        "src/lib.rs:2: a `static` is out of reach",
        "help            move the logic",
        "src/lib.rs:3: an `async`",
        "src/lib.rs:5: a raw pointer",
    ];
    project.run("verify").expect(0, &said).lacks("proved  ").lacks("plain");
    project.run("verify plain --strict").expect(0, &["proved          never panics"]);
    project.run("verify nothing").expect(2, &["no function has `nothing` in its path"]);
    project.write("src/lib.rs", "").run("verify").expect(2, &["no function has a clause"]);
    project
        .write("src/lib.rs", "fn broken(")
        .run("verify")
        .expect(2, &["`calc` doesn't build", "unclosed delimiter"]);
}

#[impish::contract("verify/A4")]
fn what_is_out_of_reach_spoils_only_the_values_that_it_touches() {
    let library = "use std::net::IpAddr;
        #[impish::ensures(result >= 4)] pub fn size(address: IpAddr) -> u8 { match address { IpAddr::V4(_) => 4, IpAddr::V6(_) => 16 } }
        #[impish::ensures(result <= 9)] pub fn digit(make: fn() -> u8) -> u8 { make() % 10 }
        #[impish::ensures(result <= 9)] pub fn listed(n: usize) -> u8 { static ALL: [u8; 2] = [7, 70]; ALL[n % 2] % 10 }
        #[impish::ensures(result == 4)] pub fn wrong(address: IpAddr) -> u8 { match address { IpAddr::V4(_) => 4, IpAddr::V6(_) => 16 } }";
    let said = [
        "size",
        "proved          ensures result >= 4",
        "proved          never",
        "proved          ensures result <= 9",
        "unknown         never",
        "listed",
        "proved          ensures",
        "proved          never",
        "unknown         ensures result == 4",
    ];
    Project::with_clauses(library, &[]).run("verify").expect(0, &said);
}

#[impish::contract("verify/A3")]
fn a_parameters_order_is_assumed_only_where_it_is_bound_and_said() {
    let function = |name: &str, bound: &str| {
        format!(
            "#[impish::ensures(result.0 <= result.1)] pub fn {name}<T>(a: T, b: T) -> (T, T) where T: {bound} {{ if a <= b {{ (a, b) }} else {{ (b, a) }} }}\n"
        )
    };
    let caller =
        "#[impish::ensures(result.0 <= result.1)] pub fn caller() -> (u8, u8) { total(2, 1) }";
    let project = Project::with_clauses(
        &(function("total", "Ord") + &function("partial", "PartialOrd") + caller),
        &[],
    );
    let said = [
        "total",
        "proved          ensures",
        "assumes         `T` obeys the laws of `Ord`",
        "partial",
        "unknown         ensures",
        "caller",
        "unknown         ensures",
    ];
    project.run("verify --write").expect(0, &said);
    let record: serde_json::Value =
        serde_json::from_str(&project.read("contract/proofs.json")).unwrap();
    assert_eq!(record["packages"]["calc"]["proved"], serde_json::json!([]));
}

#[impish::contract("verify/A8")]
fn generated_inputs_find_what_the_solver_cant() {
    let library = "pub struct Code { text: String }
        impl Code { pub fn new(text: &str) -> Self { Self { text: text.escape_default().collect() } } }
        #[impish::ensures(result)] pub fn is_public(code: &Code) -> bool { code.text.match_indices(\"secret\").count() == 0 }
        pub fn hashed(n: u64) -> u8 { 255 - (n.reverse_bits() >> 62) as u8 * 90 }
        #[impish::ensures(result <= 8)] pub fn holds(n: u8) -> u32 { n.reverse_bits().count_ones() }
        #[impish::ensures(!result)] pub fn reads(path: &str) -> bool { std::fs::write(\"written\", path).is_ok() }";
    let project = Project::with_clauses(library, &[]);
    let said = [
        "counterexample  ensures result",
        "is_public(&Code::new(\"secret\"))",
        "hashed(3)",
        "It held on ",
        "reads",
    ];
    project.run("verify ::").expect(1, &said).lacks("reads(\"a");
}

#[impish::contract("verify/A9")]
fn unchanged_code_is_neither_compiled_nor_solved_again() {
    let project = Project::with_clauses(HALF, &[]);
    let is_judged = |more: &str, code: i32| {
        let run = Output::of(project.impish(&format!("verify {more}")).env("IMPISH_LOG", "debug"));
        let [is_built, is_asked] =
            ["-Zunpretty=mir", "-smt2"].map(|it| run.expect(code, &["half"]).stderr.contains(it));
        assert_eq!(is_built, is_asked);
        is_built
    };
    assert!(is_judged("", 0));
    assert!(!is_judged("", 0));
    assert!(is_judged("--timeout 3", 0) && is_judged("--write", 0));
    project.append("src/lib.rs", DOUBLE);
    assert!(is_judged("", 1));
    assert!(!is_judged("", 1));
}

#[impish::contract("verify/A5")]
fn a_solver_that_fails_proves_nothing() {
    let project = Project::with_clauses(&format!("{HALF}{DOUBLE}"), &[]);
    let with = |solver: &str| project.run(&format!("verify --timeout 100ms --solver {solver}"));
    with("no-such-solver").expect(2, &["can't be started", "apt-get install z3"]);
    let always = |answer: &str| {
        format!(
            "[ \"$1\" = --version ] && exit; while read -r line; do case $line in *echo*) echo '{answer}'; echo impish-end;; esac; done"
        )
    };
    for body in [always("unsat"), always("sat"), "exit 3".to_owned()] {
        with(&script(&project, "liar", &body)).expect(2, &["doesn't work as a solver"]);
    }
    // These pass the first questions, and then turn.
    let turns = [
        (
            "echo '(error \"lost\")'; echo unsat; echo impish-end; cat >/dev/null",
            "the solver answered `(error",
        ),
        ("kill -9 $$", "ended without an answer"),
        ("sleep 600", "didn't finish in time"),
    ];
    for (turn, reason) in turns {
        let body = format!(
            "if [ \"$1\" = --version ] || mkdir \"$0.examined\" 2>/dev/null; then exec z3 \"$@\"; fi; {turn}"
        );
        let solver = script(&project, &format!("turncoat{}", reason.len()), &body);
        project
            .run(&format!("verify half --timeout 100ms --solver {solver}"))
            .expect(0, &["unknown         ensures", reason])
            .lacks("proved          ensures");
    }
}

#[impish::contract("verify/A5")]
fn mir_that_is_not_recognised_proves_nothing() {
    let project = Project::with_clauses(HALF, &[]);
    let garbled = |edit: &str| {
        let body = format!(
            "\"$@\" || exit; for word; do case $word in */mir) sed -i '{edit}' \"$word\";; esac; done"
        );
        let wrapper = script(&project, "garble", &body);
        Output::of(project.impish("verify").env("RUSTC_WORKSPACE_WRAPPER", wrapper))
    };
    garbled("s/= Div(/= Halve(/")
        .expect(0, &["unknown", "src/lib.rs:2: `Halve` is out of reach"])
        .lacks("proved  ");
    garbled("s/StorageDead(/Forget(/")
        .expect(0, &["unknown", "MIR that isn't recognised"])
        .lacks("proved  ");
    garbled("s/^fn /function /")
        .expect(2, &["the MIR of `calc` from rustc 1.", "isn't recognised"]);
}

#[impish::contract("verify/A6")]
fn every_run_gives_the_same_verdicts_and_can_be_audited() {
    let project = Project::with_clauses(&format!("{HALF}{DOUBLE}"), &[]);
    let document =
        project.run("verify --format json -j1 --log-solver queries").expect(1, &[]).json();
    assert_eq!(document, project.run("verify --format json -j2").json());
    assert_eq!(
        document["totals"],
        serde_json::json!({ "proved": 3, "counterexamples": 1, "unknown": 0 })
    );
    assert_eq!(document["functions"][1]["goals"][0]["input"], "double(128)");
    let logs =
        std::fs::read_dir(project.root.join("queries")).unwrap().map(|it| it.unwrap().path());
    let log = logs.into_iter().find(|path| path.to_string_lossy().contains("/half-")).unwrap();
    assert!(std::fs::read_to_string(&log).unwrap().contains("; unsat"));
    Output::of(project.command("z3", "").arg(log)).expect(0, &["unsat"]);
    project.run("verify --format github").expect(1, &["::error file=src/lib.rs,line=3"]);
}

#[impish::contract("manual/A1")]
fn the_proofs_in_the_docs_do_what_they_show() {
    let project = Project::with_clauses(
        &blocks("docs/verify.md", "rust").concat().replace("price/", "calc/"),
        &[],
    );
    project.write("contract/calc/README.md", crate::support::readme(1, "src/lib.rs"));
    let transcript = blocks("docs/verify.md", "text").concat().replace("price/", "calc/");
    project.run("verify").expect(1, &Vec::from_iter(transcript.split(['\n', '…']).skip(1)));
    let script = blocks("docs/verify.md", "sh").concat().replace("cargo impish", "\"$0\"");
    let run = Output::of(
        project.command("sh", "-ec").args([&script, env!("CARGO_BIN_EXE_cargo-impish")]),
    );
    run.expect(0, &["Every goal is proved", "Wrote contract/proofs.json", "The Contract holds"]);
}

#[cfg(target_arch = "x86_64")]
#[impish::contract("verify/A1")]
fn types_are_those_of_the_flags_that_the_code_is_compiled_with() {
    let library = |condition: &str| {
        format!(
            "#[derive(Clone, Copy)] pub enum Path {{ A, B, #[cfg({condition})] C }}\n\
             pub fn width(p: Path) -> u8 {{ [1, 4][p as usize] }}"
        )
    };
    let project = Project::empty();
    project
        .write("Cargo.toml", "[package]\nname = \"calc\"\nedition = \"2024\"\n[profile.dev]\npanic = \"abort\"\n[workspace]")
        .write(".cargo/config.toml", "build.rustflags = [\"-Ctarget-cpu=x86-64-v2\"]");
    for condition in ["target_feature = \"sse4.2\"", "panic = \"abort\""] {
        let run = project.write("src/lib.rs", library(condition)).run("verify width");
        run.lacks("  proved ");
        if condition.starts_with("target") {
            run.expect(1, &["Path::C"]);
        }
    }
}

#[impish::contract("verify/A6")]
fn a_second_run_builds_no_dependency_again() {
    let project = Project::empty();
    let package =
        |name: &str, more: &str| format!("[package]\nname = {name:?}\nedition = \"2024\"\n{more}");
    let script = format!(
        "fn main() {{ println!(\"cargo::rerun-if-env-changed=RUSTC_BOOTSTRAP\"); let log = {:?}; \
         std::fs::write(log, std::fs::read_to_string(log).unwrap() + \"x\").unwrap() }}",
        project.root.join("../log")
    );
    project
        .write("Cargo.toml", "[workspace]\nmembers = [\"a\", \"b\"]\nresolver = \"3\"")
        .write("../probing/Cargo.toml", package("probing", "[workspace]"))
        .write("../probing/src/lib.rs", "")
        .write("../probing/build.rs", script)
        .write("../log", "");
    for name in ["a", "b"] {
        let manifest = package(name, "[dependencies]\nprobing.path = \"../../probing\"");
        project
            .write(format!("{name}/Cargo.toml"), manifest)
            .write(format!("{name}/src/lib.rs"), "pub fn calm() {}");
    }
    for _ in 0..2 {
        project.run("verify calm").expect(0, &["Every goal is proved: 2 goals"]);
        assert_eq!(project.read("../log"), "x");
    }
}

#[impish::contract("verify/A1")]
fn an_alias_that_rustdoc_sees_as_another_type_proves_nothing() {
    let project = Project::empty();
    let library =
        "mod names;\npub struct Wrap(pub names::Count);\npub fn add(it: Wrap) -> u16 { it.0 + 1 }";
    project
        .write("Cargo.toml", "[package]\nname = \"calc\"\nedition = \"2024\"\n[workspace]")
        .write("src/lib.rs", library);
    for names in [
        "#[cfg(doc)] pub type Count = u8; #[cfg(not(doc))] pub type Count = u16;",
        "#[cfg(doc)] pub use u8 as Count; #[cfg(not(doc))] pub use u16 as Count;",
    ] {
        project
            .write("src/names.rs", names)
            .run("verify add")
            .expect(0, &["unknown"])
            .lacks("  proved ");
    }
}
