use std::fmt::Write;

use fastrand::Rng;

use crate::soundness::setting;
use crate::support::{Output, Project, readme, repository};

pub(crate) const EXTENDED: &str = "[mutate]\noperators = \"extended\"\n";

/// Returns the fast path's run. The slow path builds one mutant in `one_in`, unless `IMPISH_TEST_ONE_IN` says otherwise.
#[track_caller]
pub(crate) fn assert_both_paths_agree(project: &Project, one_in: usize) -> Output {
    let fast = project.run("mutate --format json");
    fast.lacks("each mutant gets a build of its own");
    let portable =
        Output::of(project.impish("mutate --fresh --format json").env("IMPISH_PORTABLE", "1"));
    portable.lacks("each mutant gets a build of its own");
    let one_in = setting("IMPISH_TEST_ONE_IN", one_in);
    let shard = setting("IMPISH_TEST_SEED", 1) % one_in;
    let slow =
        project.run(&format!("mutate --rebuild-each --shard {shard}/{one_in} --format json"));
    let (ours, plain) = (fast.matrix(), slow.matrix());
    let differ: Vec<_> =
        plain.iter().filter(|&(name, found)| ours.get(name) != Some(found)).collect();
    assert!(
        differ.is_empty() && ours.len().abs_diff(one_in * plain.len()) < one_in,
        "plain: {differ:#?}\nfast: {ours:#?}"
    );
    assert_eq!(portable.matrix(), ours);
    assert_eq!(portable.causes(), fast.causes());
    let (ours, plain) = (fast.causes(), slow.causes());
    let differ = Vec::from_iter(plain.iter().filter(|&(name, found)| ours[name] != *found));
    assert!(differ.is_empty(), "plain: {differ:#?}");
    fast
}

#[impish::contract("exactness/A1")]
fn awkward_rust_gets_the_same_matrix_from_both_paths() {
    let project = Project::copy_of("tests/fixtures/awkward");
    let text = "src/elsewhere/text.rs";
    project
        .write(text, format!("\u{feff}{}", project.read(text).replace('\n', "\r\n")))
        .write("impish.toml", EXTENDED)
        .write("contract/calc/README.md", readme(1, "**/src/**/*.rs"));
    let run = assert_both_paths_agree(&project, 9);
    // All of it has been held against the slow path, with `IMPISH_TEST_ONE_IN=1`.
    let causes = run.causes();
    let line = |(name, verdict): (String, String)| {
        format!(
            "{name}: {verdict} {:?}\n",
            Vec::from_iter(causes.get(&name).into_iter().flat_map(|it| it.values()))
        )
    };
    expect_test::expect_file![repository().join("tests/fixtures/awkward.txt")]
        .assert_eq(&String::from_iter(run.matrix().into_iter().map(line)));
    run.verdicts(&[
        ("* with + in chain", "killed regrouped regrouped_alike"),
        ("delete - in wide", "survived"),
        ("+ with * in is_still_borrowed", "survived"),
        ("> with < in after_cast", "unviable"),
        ("&& with || in let_chain", "unviable"),
        ("delete match arm Some(text)", "unviable"),
        ("+ with - in generic", "unviable"),
        ("+ with * in opaque", "killed closure"),
        ("+ with * in seed", "killed build_script"),
        ("* with + in six", "killed procedural_macro"),
        ("* with + in größe", "killed binary"),
        ("in conditional", "not_built"),
        ("lib.rs:116:38: replace - with +", "unviable"),
        ("all.push('a') in inferred", "unviable"),
        ("text = old.to_uppercase() in moved_back", "unviable"),
        ("delete ? in sign", "killed passed_on"),
        ("delete .rev() in retyped", "killed adapters"),
    ]);
}

#[impish::contract("exactness/A1")]
fn generated_functions_get_the_same_matrix_from_both_paths() {
    let seed = std::env::var("IMPISH_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (mut rng, mut library) = (Rng::with_seed(seed), String::new());
    for n in 0..3 {
        let (first, condition) = (number(&mut rng, 2), condition(&mut rng));
        let (step, last) = (rng.choice(["+=", "-=", "^="]).unwrap(), number(&mut rng, 1));
        let more = statement(&mut rng);
        let body = format!("let mut a = {first};\nif {condition} {{ a {step} b }}\n{more}\n{last}");
        writeln!(library, "pub fn f{n}(a: i64, b: i64) -> i64 {{\n{body}\n}}").unwrap();
    }
    // Each test holds the code against a copy that isn't mutated, so any input will do.
    let bodies = [(7, 3), (-2, 5), (0, 0)].map(|(a, b)| {
        let run = |f: String| format!("std::panic::catch_unwind(|| {f}({a}, {b})).ok()");
        let compare =
            |n| format!("assert_eq!({}, {});", run(format!("calc::f{n}")), run(format!("f{n}")));
        (0..3).map(compare).collect::<String>()
    });
    let project = Project::calc(&library, &bodies.each_ref().map(String::as_str));
    project
        .append("tests/contract.rs", &library)
        .append("Cargo.toml", "[lib]\ntest = false")
        .write("impish.toml", EXTENDED)
        .write(".cargo/mutants.toml", "exclude_re = [' with -?1$']");
    let matrix = assert_both_paths_agree(&project, 5).matrix();
    assert!(matrix.values().any(|verdict| verdict.starts_with("killed")), "{library}");
}

#[impish::contract("exactness/A1")]
fn a_program_without_its_environment_gets_its_mutant_on_the_portable_path() {
    let test = "let run = std::process::Command::new(env!(\"CARGO_BIN_EXE_calc\")).env_clear().output(); assert_eq!(run.unwrap().stdout, b\"5\");";
    let project = Project::calc(crate::mutate::CALC, &[test, test]);
    project.write("src/main.rs", "fn main() { print!(\"{}\", calc::add(2, 3)) }");
    Output::of(project.impish("mutate -j2 --format json").env("IMPISH_PORTABLE", "1"))
        .expect(0, &["one test runs at a time"])
        .verdicts(&[("in add", "killed t1 t2"), ("in sub", "survived")]);
}

fn number(rng: &mut Rng, depth: u8) -> String {
    if depth == 0 {
        return rng
            .choice(["a", "b", "3", "-a", "!b", "a.abs().pow(2)", "[a, b][1]"])
            .unwrap()
            .into();
    }
    let (left, right) = (number(rng, depth - 1), number(rng, depth - 1));
    let operator = rng.choice(["+", "-", "*", "/", "%", "&", "|", "^"]).unwrap();
    match rng.u8(..6) {
        0 => format!("({left} {operator} {right})"),
        1 => format!("(match b {{ 3 => {left}, n if n > a => n, _ => {right} }})"),
        2 => format!("(|a: i64| {left})({right})"),
        _ => format!("{left} {operator} {right}"),
    }
}

fn statement(rng: &mut Rng) -> String {
    let (value, test) = (number(rng, 1), condition(rng));
    match rng.u8(..5) {
        0 => format!("if {test} {{ return {value}; }}"),
        1 => "for n in (0..b.min(3)).rev().skip(1) { a = a * 2 + n; }".to_owned(),
        2 => format!("let mut all = Vec::new(); all.push({value}); a -= all.len() as i64;"),
        3 => format!("a += (|| Some(a.checked_div(b)? + 1))().unwrap_or({value});"),
        _ => format!("a ^= [a, b].into_iter().filter(|&a| {test}).max().unwrap_or(2);"),
    }
}

fn condition(rng: &mut Rng) -> String {
    let [first, second] = [(); 2].map(|()| {
        let operator = rng.choice(["<", ">=", "==", "!="]).unwrap();
        format!("{} {operator} {}", number(rng, 0), number(rng, 0))
    });
    format!("{first} {} {second}", rng.choice(["&&", "||"]).unwrap())
}
