use crate::support::{Output, Project};

const AVERAGE: &str = "#[impish::fuzz]\n#[impish::requires(n > 0)]\n#[impish::ensures(result * n <= total)]\n\
                       pub fn average(total: i64, n: i64) -> i64 { total / n }\n";

/// It has no Contract, which `fuzz` doesn't need.
fn project(library: &str) -> Project {
    let project = Project::with_clauses(library, &[]);
    std::fs::remove_dir_all(project.root.join("contract")).unwrap();
    project
}

#[impish::contract("fuzz/A1")]
fn a_broken_clause_is_shrunk_to_a_call() {
    let project = project(AVERAGE);
    let cause = "contract violated: ensures result * n <= total in average, at src/lib.rs:3:19";
    project.cargo("test --lib").expect(101, &["fuzz input: average(-1, 2)", cause]);
    for seed in 0..5 {
        let said = ["FAILED", "average fails with average(-1, 2)", "src/lib.rs:1", cause];
        project.run(&format!("fuzz --seed {seed}")).expect(1, &said);
    }
}

#[impish::contract("fuzz/A1")]
fn each_printed_call_can_be_pasted_and_fails() {
    let library = r#"
        #[derive(impish::Generate)] pub enum Line { Free, Paid { cents: u32, note: Option<String> } }
        #[impish::refined(self.0 > 2)] pub struct Count(u8);
        #[impish::fuzz] pub fn a(lines: &[Line]) { assert!(!matches!(lines, [_, Line::Paid { note: Some(_), .. }])) }
        #[impish::fuzz] pub fn b(text: &str, (x, c): (f64, char)) { assert!(text.is_ascii() || x < 1.0 || c == 'a') }
        #[impish::fuzz] pub fn c<T: Ord>(items: &mut Vec<T>, _: Result<[bool; 2], ()>) { assert!(items.is_sorted()) }
        #[impish::checked] impl Count { #[impish::fuzz] pub fn d(&self, n: u128) { assert!(n < 1 << 127) } }
    "#;
    let project = project(library);
    let document = project.run("fuzz --format json").expect(1, &[]).json();
    let calls =
        document["functions"].as_array().unwrap().iter().map(|it| it["input"].as_str().unwrap());
    let calls = Vec::from_iter(calls);
    assert!(calls[2].starts_with("c::<u8>(&mut vec![1, 0], "), "{}", calls[2]);
    for (n, call) in calls.iter().enumerate() {
        project.append(
            "src/lib.rs",
            &format!("#[test] #[should_panic = \"assertion\"] fn pasted{n}() {{ {call}; }}"),
        );
    }
    project.cargo("test --lib pasted").expect(0, &["4 passed"]);
}

#[impish::contract("fuzz/A2")]
fn most_cases_meet_the_requires_and_a_seed_repeats_them() {
    let project = Project::copy_of("tests/fixtures/clauses");
    let run = |flags: &str| {
        let document =
            project.run(&format!("fuzz search --format json {flags}")).expect(0, &[]).json();
        assert_eq!(document["functions"].as_array().unwrap().len(), 1);
        ["cases", "discards"].map(|key| document["functions"][0][key].as_u64().unwrap())
    };
    let [cases, discards] = run("--runs 2000");
    assert!(cases == 2000 && discards < cases, "{discards}");
    assert!(run("--time 2s")[0] > 100);
    project.run("fuzz --runs 100").expect(0, &["100 cases, ", "The clauses hold on every case"]);
    let halve = |seed: u8| {
        project
            .run(&format!("fuzz -p bare --runs 500 --seed {seed}"))
            .expect(0, &["halve"])
            .stdout
            .lines()
            .next()
            .map(str::to_owned)
    };
    assert!(halve(1) == halve(1) && halve(1) != halve(2));
}

#[impish::contract("fuzz/A2")]
fn a_requires_means_to_the_generator_what_the_bounds_make_it_mean() {
    let library = r#"
        use impish::{fuzz, requires};
        mod hidden { pub trait Capped { const MAX: u8; } impl Capped for u8 { const MAX: u8 = 9; } }
        #[fuzz] #[requires(n <= T::MAX)] pub fn capped<T: hidden::Capped>(_: T, n: u8) { assert!(n <= 9) }
        #[fuzz] #[requires(a.as_ref().len() == 40)] pub fn viewed<A>(a: A) where A: AsRef<[u8]> { _ = a }
        #[fuzz] #[requires(!text.as_ref().is_empty())] pub fn unnamed(text: impl AsRef<str>) { _ = text }
        #[fuzz] #[requires(n.into() > 0.0)] pub fn converted<N: Into<f64> + Copy>(n: N) { _ = n }
        #[fuzz] #[requires(a < b && b < c && c < d)] pub fn ordered<T: Ord>(a: T, b: T, c: T, d: T) { _ = (a, b, c, d) }
        #[derive(impish::Generate)] pub enum Slot<T, const N: usize> { Empty, Full(T) }
        #[impish::checked] impl<T: AsRef<str>, const N: usize> Slot<T, N> {
            #[fuzz] #[requires(!matches!(self, Self::Full(it) if it.as_ref().len() > 9 * N))]
            pub fn method<'a, U>(&'a self, other: &'a U) -> &'a U where Self: Sized { other }
        }
    "#;
    let document = project(library).run("fuzz --runs 500 --format json").expect(0, &[]).json();
    let functions = document["functions"].as_array().unwrap();
    assert_eq!(functions.len(), 6);
    for function in functions {
        assert!(function["discards"].as_u64().unwrap() < 500, "{function}");
    }
}

#[impish::contract("fuzz/A3")]
fn a_hang_an_abort_or_an_exit_is_a_finding_with_its_input() {
    let library = "#[impish::fuzz] pub fn hangs(n: u8) { while n == 2 { std::thread::park() } }\n\
                   #[impish::fuzz] pub fn aborts(n: u8) { if n == 3 { std::process::abort() } }\n\
                   #[impish::fuzz] pub fn exits(n: u8) { if n == 4 { std::process::exit(0) } }\n";
    let said = [
        "hangs fails with hangs(2)",
        "it didn't return within 10 s",
        "aborts fails with aborts(3)",
        "it ended the process",
        "exits fails with exits(4)",
    ];
    project(library).run("fuzz").expect(1, &said);
}

#[impish::contract("fuzz/A4")]
fn too_few_cases_or_functions_are_no_pass() {
    let library =
        "#[impish::fuzz] #[impish::requires(n.count_ones() > 64)] pub fn never(n: u64) { _ = n }";
    let project = project(library);
    project.cargo("test --lib").expect(101, &["too few valid cases: 0 of "]);
    project.run("fuzz").expect(1, &["never has too few valid cases: 0 of ", "help: "]);
    project.run("fuzz other").expect(2, &["no #[fuzz] function has `other` in its path", "never"]);
    project.write("src/lib.rs", AVERAGE);
    Output::of(project.impish("fuzz").env("IMPISH_CLAUSES", "none")).expect(1, &["average(-1, 2)"]);
    project.replace("Cargo.toml", "[\"fuzz\"]", "[]");
    project.run("fuzz").expect(2, &["generates no test", "features = [\"fuzz\"]"]);
}

#[impish::contract("fuzz/A5")]
fn the_attribute_without_its_feature_fails_the_tests_and_not_the_library() {
    let project = Project::with_clauses("#[impish::fuzz] pub fn same(n: u8) -> u8 { n }", &[""]);
    project.replace("Cargo.toml", "impish.features = [\"fuzz\"]\n", "");
    project.cargo("check").expect(0, &[]);
    project.run("check").expect(2, &["generates no test without the `fuzz` feature"]);
}
