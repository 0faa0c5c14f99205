use crate::audit::untouched;
use crate::mutate::{ADDS, CALC};
use crate::support::{Output, Project};

fn documented(fence: &str, code: &str) -> String {
    let lines = String::from_iter(code.lines().map(|line| format!("/// {line}\n")));
    format!("/// ```{fence}\n{lines}/// ```\n")
}

#[impish::contract("doctests/A1")]
fn doctests_of_every_shape_run_as_under_cargo() {
    let shapes = [
        ("plain", "", "assert_eq!(calc::add(2, 3), 5);"),
        (
            "own_main",
            "",
            "fn main() -> Result<(), u8> { if calc::add(2, 3) == 5 { Ok(()) } else { Err(1) } }",
        ),
        ("question", "", "(calc::add(2, 3) == 5).then_some(()).ok_or(())?;\n# Ok::<(), ()>(())"),
        ("panics", "should_panic", "assert!(calc::add(2, 3) != 5);"),
        ("imports", "", "#[macro_use] extern crate calc;\nassert_eq!(calc::add(2, 3), five!());"),
        ("rooted", "", "const N: i32 = 5;\nfn main() { assert_eq!(calc::add(2, 3), crate::N); }"),
        ("old", "edition2015", "use calc::add;\nlet async = 5;\nassert_eq!(add(2, 3), async);"),
        ("included", "", "assert_eq!(calc::add(2, 3).to_string(), include_str!(\"five.txt\"));"),
        ("named", "", "assert_eq!((module_path!(), calc::add(2, 3)), (\"rust_out\", 5));"),
        ("never", "no_run", "assert_eq!(calc::sub(3, 2), 1);"),
        ("ignored", "ignore", "assert_eq!(calc::sub(3, 2), 1);"),
        ("refused", "compile_fail", "let a: u8 = calc::sub(3, 2);"),
    ];
    let items = shapes.map(|(name, fence, code)| {
        format!("{}pub struct r#{name};\n", documented(fence, code)).replace("r#", "")
    });
    let library = format!(
        "#![doc = include_str!(\"../README.md\")]\n{CALC}#[macro_export] macro_rules! five {{ () => {{ 5 }} }}\n"
    );
    let project = untouched(&(library + &items.concat()));
    project
        .replace("Cargo.toml", "2024", "2021")
        .write("src/five.txt", "5")
        .write("README.md", "```\nassert_eq!(calc::add(2, 3), 5);\n```\n");
    let killers = "killed crate imports included named old own_main panics plain question rooted";
    let fast = project.run("audit --format json");
    fast.expect(0, &[]).lacks("left out").verdicts(&[("in add", killers), ("in sub", "survived")]);
    assert!(fast.causes().values().flat_map(|it| it.values()).all(|cause| cause == "assertion"));
    let portable =
        Output::of(project.impish("audit --fresh --format json").env("IMPISH_PORTABLE", "1"));
    assert_eq!(portable.matrix(), fast.matrix());
}

#[impish::contract("doctests/A1", "audit/A4")]
fn a_crash_a_constant_and_a_broken_example_are_told_apart() {
    let library = [
        documented("", "calc::at(0);"),
        "pub fn at(n: usize) -> u8 { [7][n * 1] }\n".into(),
        documented("", "assert_eq!(calc::BYTES.len(), 3);"),
        "pub static BYTES: [u8; 3] = [0; 2 + 1];\npub static N: u8 = 2 | 3;\n".into(),
        documented("", "assert_eq!(calc::N, 3);"),
        documented("", "calc::missing();"),
        "pub struct Broken;\n".into(),
    ];
    let project = untouched(&library.concat());
    let said = ["doc Broken#2 is left out for failing", "cannot find function `missing`"];
    let run = project.run("audit --format json");
    run.expect(0, &said)
        .verdicts(&[("replace | with &", "killed Broken#1"), ("* with + in at", "killed at")]);
    assert!(run.causes().iter().any(|(name, it)| name.contains("* with +") && it["at"] == "crash"));
    assert_eq!(
        project
            .run("audit --rebuild-each --shard 0/3 --format json")
            .matrix()
            .into_iter()
            .find(|(name, it)| run.matrix()[name] != *it),
        None
    );
}

fn with_a_named_doctest() -> Project {
    let example =
        documented("", "assert_eq!(calc::sub(7, 2), 5);\nassert_ne!(calc::sub(3, 3), 1);");
    let project =
        Project::calc(&CALC.replace("pub fn sub", &format!("{example}pub fn sub")), &[ADDS]);
    let more = "### A2 — Subtracts\n- **must:** subtract\n- **tests:** `doc sub`\n\n```covers";
    project.replace("contract/calc/README.md", "```covers", more);
    project
}

#[impish::contract("doctests/A2", "doctests/A3")]
fn a_tests_field_names_doctests_that_run() {
    let project = with_a_named_doctest();
    project.run("show calc/A2").expect(0, &["doc sub  src/lib.rs:5"]);
    project.run("mutate").expect(0, &["- with + in sub  killed by calc/A2"]);
    for fence in ["no_run", "ignore", "compile_fail"] {
        project.replace("src/lib.rs", "/// ```\n", &format!("/// ```{fence}\n"));
        project
            .run("check")
            .expect(1, &["`doc sub` matches no doctest that runs", "calc/A2 has no test"]);
        project.replace("src/lib.rs", fence, "");
    }
    project.replace("contract/calc/README.md", "`doc sub`", "`contract t1`");
    Output::of(project.impish("check").env("IMPISH_LOG", "debug"))
        .expect(0, &["--tests"])
        .lacks("--doc");
}

#[impish::contract("doctests/A2")]
fn a_doctest_that_checks_less_is_weakened() {
    let project = with_a_named_doctest();
    project.commit().run("mutate").expect(0, &[]);
    project.replace("src/lib.rs", "assert_eq!(calc::sub(7, 2), 5);", "");
    project.run("mutate --format json").verdicts(&[("- with + in sub", "survived")]);
    // With an edit to the covered code too, the old tests are first tried on the new code.
    project.replace("src/lib.rs", "a + b", "b + a");
    project.run("mutate --since HEAD").expect(1, &["calc/A2 is weakened", "was caught by doc sub"]);
}
