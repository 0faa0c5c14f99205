use serde_json::Value;

use crate::manual::blocks;
use crate::support::{Output, Project};

const LIBRARY: &str = "src/lib.rs";

fn holes(run: &Output) -> Vec<Value> {
    run.json()["holes"].as_array().unwrap_or_else(|| panic!("{}", run.stdout)).clone()
}

fn candidates(hole: &Value) -> Vec<&str> {
    let all = hole["candidates"].as_array().unwrap();
    all.iter().map(|it| it["replacement"].as_str().unwrap()).collect()
}

#[impish::contract("fill/A1", "manual/A1")]
fn two_tests_give_the_subtotal_as_the_docs_show() {
    let code = blocks("docs/fill.md", "rust").concat();
    let project = Project::with_clauses(&code, &[]);
    let transcript = blocks("docs/fill.md", "text").concat();
    let shown = Vec::from_iter(transcript.split(['\n', '…']));
    project.run(shown[0].trim_start_matches("$ cargo impish")).expect(0, &shown[1..]);
    assert_eq!(project.read(LIBRARY), code);
    project.run("fill --apply").expect(0, &["Changed src/lib.rs", "Filled 1 of 1 hole."]);
    assert!(project.read(LIBRARY).contains("u64::from(line.quantity)"));
    project.cargo("test --lib").expect(0, &["2 passed"]);
}

#[impish::contract("fill/A1")]
fn examples_and_clauses_judge_too_and_a_tie_is_told() {
    let library = "
        pub fn twice(n: u32) -> u32 { impish::hole!() }
        #[impish::example(gap(9, 2) == 7)]
        #[impish::example(gap(3, 8) == 5)]
        pub fn gap(a: u8, b: u8) -> u8 { impish::hole!() }
        #[impish::fuzz]
        #[impish::ensures(result >= a && result >= b && (result == a || result == b))]
        pub fn larger(a: i16, b: i16) -> i16 { impish::hole!() }
        pub struct Log { pub lines: Vec<u8> }
        impl Log { pub fn add(&mut self, line: u8) { impish::hole!(); } }
        pub fn digit(n: u8) { assert!(impish::hole!(bool)) }
        #[test] fn nine() { digit(0); digit(9) }
        #[test] #[should_panic] fn ten() { digit(10) }";
    let project = Project::with_clauses(
        library,
        &[
            "assert_eq!(calc::twice(2), 4);",
            "let mut log = calc::Log { lines: vec![3] }; log.add(7); assert_eq!(log.lines, [3, 7]);",
        ],
    );
    let run = project.run("fill --format json");
    let found = holes(run.expect(0, &["several-fit"]));
    let twice = candidates(&found[0]);
    assert!(twice.len() == 3 && found[0]["others_fit"] == true, "{:#}", found[0]);
    assert!(twice.contains(&"n * n"), "{twice:?}");
    assert!(found[0]["candidates"][1]["differs_for"].is_string());
    let best = Vec::from_iter(found[1..4].iter().map(|it| candidates(it)[0]));
    assert_eq!(best, ["a.abs_diff(b)", "a.max(b)", "self.lines.push(line)"]);
    assert_eq!(found[4]["tests"].as_array().unwrap().len(), 2, "{:#}", found[4]);
}

#[impish::contract("fill/A2")]
fn a_hole_that_stays_open_says_why_and_changes_nothing() {
    let library = "
        pub fn both(n: u8) -> u8 { impish::hole!() }
        pub const fn early(n: u8) -> u8 { impish::hole!() }
        pub fn first(n: u8) -> u8 { impish::hole!() }
        pub fn second(n: u8) -> u8 { impish::hole!() }";
    let project = Project::with_clauses(
        library,
        &[
            "assert_eq!(calc::both(1), 2); assert_eq!(calc::both(1), 3);",
            "assert_eq!(calc::second(calc::first(1)), 3);",
        ],
    );
    project.run("fill --apply --time 1s").expect(
        2,
        &[
            "ran out of time",
            "src/lib.rs:2",
            "see that t1 can pass",
            "in a constant or a `const fn`",
            "src/lib.rs:3",
            "runs into another",
            "src/lib.rs:4",
        ],
    );
    assert_eq!(project.read(LIBRARY), library);
    project.write("tests/contract.rs", "").write(LIBRARY, "pub fn f() -> u8 { impish::hole!() }");
    project.run("fill --apply").expect(2, &["no test reaches this hole", "src/lib.rs:1"]);
    project.write(LIBRARY, "").run("fill").expect(2, &["there is no hole to fill"]);
}

#[impish::contract("fill/A3")]
fn a_function_that_may_do_io_is_no_candidate() {
    let library = r#"
        pub fn loud(n: u64) -> u64 { std::fs::write(concat!("ROOT", "/called"), "").unwrap(); n * 7919 }
        pub fn relayed(n: u64) -> u64 { loud(n) }
        pub fn quiet(n: u64, m: u64) -> u64 { n * 7919 + m }
        pub fn scaled(n: u64) -> u64 { impish::hole!() }"#;
    let tests = ["assert_eq!(calc::scaled(3), 23757);", "assert_eq!(calc::scaled(10), 79190);"];
    let project = Project::with_clauses(library, &tests);
    project.replace(LIBRARY, "ROOT", project.root.to_str().unwrap());
    let run = project.run("fill");
    run.expect(0, &["quiet(n, 0)"]).lacks("loud").lacks("relayed");
    assert!(!project.root.join("called").exists());
}

#[impish::contract("fill/A4")]
fn apply_keeps_every_byte_around_a_hole() {
    let mut random =
        fastrand::Rng::with_seed(crate::soundness::setting("IMPISH_TEST_SEED", 8) as u64);
    let places = [
        ("2 * «a + b»", 2 * 13, 2 * 27),
        ("«a - b» * 3", 3 * 5, 3 * 13),
        ("100 - «a + b»", 87, 73),
    ];
    let (mut marked, mut tests) = ("\u{feff}".to_owned(), Vec::new());
    for (number, (body, first, second)) in places.into_iter().enumerate() {
        let mut gap =
            || *random.choice(&["", " ", "\t", "\r\n", "/* é😀 */", " // hole!()\r\n"]).unwrap();
        marked += &format!(
            "{}pub fn f{number}(a: i32, b: i32) -> i32 {{{}{body}{}}}\r\n",
            gap(),
            gap(),
            gap()
        );
        tests.push(format!("assert_eq!(calc::f{number}(9, 4), {first}); assert_eq!(calc::f{number}(20, 7), {second});"));
    }
    let parts = Vec::from_iter(marked.split(['«', '»']));
    let open = Vec::from_iter(parts.iter().step_by(2).copied()).join("impish::hole!()");
    let project = Project::with_clauses(&open, &Vec::from_iter(tests.iter().map(|it| &**it)));
    project.run("fill --apply").expect(0, &["Filled 3 of 3 holes."]);
    assert_eq!(project.read(LIBRARY), marked.replace('«', "(").replace('»', ")"));
}

#[impish::contract("fill/A4")]
fn apply_refuses_a_file_that_has_changed() {
    let project = Project::with_clauses("pub fn same(n: u8) -> u8 { impish::hole!() }\n", &[""]);
    let edit = format!("std::fs::write({:?}, \"// edited\").unwrap();", project.root.join(LIBRARY));
    let test = crate::support::tests(&[&format!("{edit} assert_eq!(calc::same(41), 41);")]);
    project.write("tests/contract.rs", test);
    project
        .run("fill --apply")
        .expect(2, &["lib.rs changed after it was read", "no file was changed"]);
    assert_eq!(project.read(LIBRARY), "// edited");
}

#[impish::contract("check/A14")]
fn a_hole_fails_check_only_in_covered_code() {
    let library = "use impish::hole;
        pub fn covered() -> u8 { hole!() }
        pub fn other() -> u8 { impish::hole!(u8) } // hole!()";
    let project = Project::with_clauses(library, &[""]);
    project.run("check").expect(1, &["covered code has a hole", "src/lib.rs:2", "src/lib.rs:3"]);
    project.replace("contract/calc/README.md", LIBRARY, "src/lib.rs::covered");
    project.run("check").expect(1, &["src/lib.rs:2"]).lacks("src/lib.rs:3");
    project.replace(LIBRARY, "{ hole!() }", "{ 1 }").run("check").expect(0, &[]);
}

/// Its search goes on until the time is up, since only a compiled candidate can be judged.
#[impish::contract("fill/A1")]
fn a_generic_function_gets_its_expression() {
    let library = "pub fn bigger<T: Ord>(a: T, b: T) -> T { impish::hole!() }";
    let test = "assert_eq!(calc::bigger(1, 7), 7); assert_eq!(calc::bigger(9, 2), 9);";
    let run = Project::with_clauses(library, &[test]).run("fill --time 5s --format json");
    assert_eq!(candidates(&holes(run.expect(0, &[]))[0])[0], "a.max(b)");
}

#[impish::contract("fill/A1")]
fn a_program_and_a_loop_get_their_expressions() {
    let library = "
        pub fn needed(n: Option<u8>) -> Result<u8, String> { impish::hole!() }
        pub struct Bag { pub items: Vec<u8> }
        impl Bag { pub fn into_items(self) -> Vec<u8> { impish::hole!() } }";
    let project = Project::with_clauses(
        library,
        &[
            "assert_eq!(calc::needed(Some(3)), Ok(3)); assert_eq!(calc::needed(None), Err(\"missing\".into()));",
            "assert_eq!(calc::Bag { items: vec![4, 2, 9] }.into_items(), [4, 2, 9]);",
        ],
    );
    project.write("src/main.rs", "
        fn digits(mut n: u32) -> u32 { let mut count = 0; while n > 0 { n = impish::hole!(); count += 1; } count }
        fn main() { digits(1); }
        #[test] fn counts() { assert_eq!([9, 10, 999, 1000].map(digits), [1, 2, 3, 4]); }");
    let found = holes(project.run("fill --time 5m --format json").expect(0, &[]));
    let best = Vec::from_iter(found.iter().map(|it| candidates(it)[0]));
    assert_eq!(best, ["n.ok_or(\"missing\".to_owned())", "self.items", "n / 10"]);
}
