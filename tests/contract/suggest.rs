use serde_json::Value;

use crate::manual::blocks;
use crate::support::{Project, manifest, readme};

const LIBRARY: &str = "src/lib.rs";

const FUNCTIONS: &str = r#"
pub fn keep(mut xs: Vec<i32>, n: usize) -> Vec<i32> { xs.truncate(n); xs }
pub fn clamp(x: i32, lo: i32, hi: i32) -> i32 { assert!(lo <= hi); if x < lo { lo } else if x > hi { hi } else { x } }
pub fn find(xs: &[u8], x: u8) -> Option<usize> { xs.iter().position(|&it| it == x) }
pub fn halved(n: u64) -> u64 { if n.wrapping_mul(n) == 7_654_321 * 7_654_321 { n + 1 } else { n / 2 } }
pub fn trimmed(text: &str) -> String { if text.len() == 300 { text.repeat(2) } else { text.trim().to_owned() } }
pub fn call(f: &dyn Fn(u8) -> u8) -> u8 { f(1) }
pub fn save(n: u8) { std::fs::write(concat!("ROOT", "/called"), [n]).unwrap(); }
pub fn likeness(a: &str, b: &str) -> f64 { if a.trim() == b.trim() { 1.0 } else { 0.0 } }
pub fn shout(text: &str) -> String { text.to_uppercase() }
pub fn discount(price: u32, percent: u8) -> u32 { price - price / 100 * u32::from(percent) }
"#;

#[impish::contract("suggest/A1", "suggest/A3", "manual/A1")]
fn a_mean_and_a_prefix_get_the_clauses_that_the_docs_show() {
    let code = blocks("docs/suggest.md", "rust").concat().replace('\n', "\r\n");
    let project = Project::calc(&code, &["assert_eq!(calc::mean(&[1, 2, 6]), 3);"]);
    let transcript = blocks("docs/suggest.md", "text").concat();
    let shown = Vec::from_iter(transcript.split(['\n', '…']));
    project.run(shown[0].trim_start_matches("$ cargo impish")).expect(0, &shown[1..]);
    let written = project.read(LIBRARY);
    let (clauses, rest): (Vec<_>, Vec<_>) =
        written.split_inclusive('\n').partition(|line| line.starts_with("#[impish::"));
    assert_eq!(rest.concat(), code);
    for clause in ["requires(!xs.is_empty())", "ensures(result.len() <= xs.len())"] {
        assert!(clauses.contains(&&*format!("#[impish::{clause}]\r\n")), "{written}");
    }
    project.cargo("test --tests").expect(0, &["1 passed"]);
    project.run("suggest --apply").expect(0, &["No clause to suggest."]);
}

#[impish::contract("suggest/A1", "suggest/A2", "suggest/A4")]
fn proposals_have_held_and_say_nothing_twice() {
    let long = "assert_eq!(calc::trimmed(&\"x\".repeat(300)).len(), 600);";
    let project = Project::calc(FUNCTIONS, &[long]);
    project.replace(LIBRARY, "ROOT", project.root.to_str().unwrap());
    project.replace("Cargo.toml", "2024", "2015");
    let (library, run) = (project.read(LIBRARY), project.run("suggest --format json"));
    let document =
        run.expect(0, &["suggested for call", "suggested for save", "may do I/O"]).json();
    assert!(!project.root.join("called").exists() && project.read(LIBRARY) == library);
    let of = |name: &str| {
        let function =
            document["functions"].as_array().unwrap().iter().find(|it| it["name"] == name);
        function.unwrap()["clauses"].as_array().unwrap().clone()
    };
    let has = |name, condition: &str| of(name).iter().any(|it| it["condition"] == condition);
    for (name, condition, is_proposed) in [
        ("keep", "result.len() <= old(xs.len())", true),
        ("clamp", "lo <= hi", true),
        ("clamp", "result >= lo", true),
        ("find", "result.is_some() == xs.contains(&x)", true),
        ("find", "result.is_none_or(|value| value < xs.len())", true),
        ("likeness", "result <= 1.0", true),
        ("likeness", "implies(a == b, result == 1.0)", true),
        ("discount", "percent <= 100", true),
        // Only a few letters break these.
        ("shout", "result.len() >= text.len()", false),
        ("shout", "result.chars().count() <= text.len()", false),
        // The types say so, or another inequality does.
        ("keep", "result.len() >= 0", false),
        ("find", "result.is_none_or(|value| value <= xs.len())", false),
        ("clamp", "result <= x.max(hi)", false),
        // Only the solver, or only the test, finds an input that breaks it.
        ("halved", "result <= n", false),
        ("trimmed", "result.len() <= text.len()", false),
    ] {
        assert_eq!(has(name, condition), is_proposed, "{condition} in {:#}", Value::from(of(name)));
    }
    let clamp = of("clamp");
    assert!(clamp.iter().all(|it| it["proved"] == true && it["runs"].as_u64() > Some(100)));
    let kills = Vec::from_iter(clamp.iter().filter_map(|it| it["kills"].as_u64()));
    assert!(kills.iter().rev().is_sorted() && kills[0] > 0, "{kills:?}");
}

#[impish::contract("suggest/A4")]
fn a_function_that_cannot_be_run_is_exit_2_when_it_is_asked_for() {
    let project = Project::calc(FUNCTIONS, &[""]);
    project.write("contract/calc/README.md", readme(1, "src/lib.rs::call")).commit();
    project.run("suggest --apply").expect(2, &["nothing is suggested for call", "src/lib.rs:7"]);
    project.run("suggest missing").expect(2, &["there is no function `missing`"]);
    project.git("diff --exit-code");
}

#[impish::contract("suggest/A5")]
fn past_its_time_it_only_runs_the_clauses() {
    let project =
        Project::calc("pub fn half(n: u32) -> u32 { n / 2 }", &["assert_eq!(calc::half(4), 2);"]);
    project.run("suggest --time 10m").expect(0, &["proved"]).lacks("the time ran out");
    let late = ["#[impish::ensures(", "held on", "the time ran out"];
    project.run("suggest --time 0").expect(0, &late).lacks("kills 4");
}

#[impish::contract("suggest/A6")]
fn what_only_the_benchmarks_use_is_built_only_if_the_tests_need_it() {
    let test = "assert_eq!(calc::half(samples::FOUR), 2);";
    let project = Project::calc("pub fn half(n: u32) -> u32 { n / 2 }", &[test]);
    let package = |name: &str, more: &str| {
        format!(
            "[package]\nname = {name:?}\nversion = \"0.1.0\"\nedition = \"2024\"\n[workspace]\n{more}"
        )
    };
    let more = "stop-watch.path = \"../watch\"\nsamples.path = \"../samples\"\n[workspace]";
    let turns_on_more =
        "[dependencies]\nsamples = { path = \"../samples\", features = [\"more\"] }";
    project
        .write("Cargo.toml", manifest("calc", more))
        .write("benches/speed.rs", "use {samples, stop_watch};")
        .write("../watch/Cargo.toml", package("stop-watch", turns_on_more))
        .write("../watch/src/lib.rs", "compile_error!(\"it was built\");")
        .write("../samples/Cargo.toml", package("samples", "[features]\nmore = []"))
        .write("../samples/src/lib.rs", "pub const FOUR: u32 = 4;");
    project.run("suggest").expect(0, &["1 from its tests", "#[impish::ensures("]);
    assert_eq!(project.read("Cargo.toml"), manifest("calc", more));

    project
        .write("../watch/src/lib.rs", "")
        .write("../samples/src/lib.rs", "#[cfg(feature = \"more\")] pub const FOUR: u32 = 4;");
    project.run("suggest").expect(0, &["1 from its tests", "#[impish::ensures("]);
}

#[impish::contract("suggest/A7")]
fn a_manifest_that_the_copy_only_links_to_is_left_alone() {
    let project = Project::empty();
    project
        .write("Cargo.toml", "[workspace]\nmembers = [\"calc\"]\nresolver = \"3\"")
        .write("../large/Cargo.toml", manifest("calc", ""))
        .write("../large/src/lib.rs", "pub fn half(n: u32) -> u32 { n / 2 }");
    let large = project.root.join("../large");
    std::fs::File::create(large.join("data")).unwrap().set_len(1 << 32).unwrap();
    std::os::unix::fs::symlink(large, project.root.join("calc")).unwrap();
    let run = project.run("suggest");
    assert_eq!(project.read("../large/Cargo.toml"), manifest("calc", ""));
    run.expect(2, &["large/Cargo.toml is behind a link"]);
}
