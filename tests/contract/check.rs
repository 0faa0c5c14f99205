use serde_json::json;

use crate::support::{Output, Project, manifest, readme, tests};

const README: &str = "contract/calc/README.md";
const COVERAGE: &str = "contract/coverage.json";

#[impish::contract("check/A1", "check/A2")]
fn promises_and_tests_have_to_agree() {
    let project = Project::copy_of("examples/price");
    let holds = "The Contract holds: 3 obligations across 1 primitive.\n";
    assert_eq!(project.run("check").expect(0, &[]).stdout, holds);
    project.replace("tests/contract/price.rs", "#[impish::contract(\"price/A2\")]", "#[test]");
    let run = project.run("check");
    let lines = [
        "price::an_oversized_discount_leaves_zero names no obligation\n  --> tests/contract/price.rs:",
        "\nprice/A2 has no test\n  --> contract/price/README.md:12\n  help: put #[impish::contract(",
        "\nThe Contract is not met.\n",
    ];
    assert_eq!(run.expect(1, &lines).stdout, "");
}

#[impish::contract("check/A3")]
fn only_a_test_that_cargo_would_run_counts() {
    let tagged = |n, attribute| {
        format!("{attribute}\n#[impish::contract(\"calc/A{n}\")]\nfn t{n}() {{ panic!() }}\n")
    };
    let project =
        Project::calc(&format!("#[cfg(test)] mod unit {{ {} }}", tagged(1, "")), &[""; 7]);
    let hidden =
        [tagged(2, "#[ignore]"), tagged(3, "#[cfg(any())]"), format!("/* {} */", tagged(4, ""))];
    project
        .write("tests/contract.rs", hidden.concat() + &tagged(7, "#[cfg(feature = \"x\")]"))
        .write("src/orphan.rs", tagged(5, ""))
        .write(
            "tests/own.rs",
            tagged(6, "") + "fn main() { std::fs::write(\"started\", \"\").unwrap() }",
        )
        .append(
            "Cargo.toml",
            "[features]\nx = []\ny = []\n[[test]]\nname = \"own\"\nharness = false\n",
        );
    let missing = [
        "A2 has no test",
        "t2 names it, but is ignored",
        "A3 has no",
        "A4 has no",
        "A5 has no",
        "A6 has no",
    ];
    project.run("check").expect(1, &missing).expect(1, &["A7 has no"]).lacks("A1 has no");
    project
        .write("impish.toml", "[build]\nfeatures = [\"x\"]")
        .run("check")
        .expect(1, &missing)
        .lacks("A7 has no");
    project.run("check --features y").expect(1, &["A7 has no"]);
    assert!(!project.root.join("started").exists());
}

#[impish::contract("check/A4")]
fn every_problem_comes_in_one_run_with_its_place() {
    let project = Project::calc("pub fn add() {}", &["", ""]);
    project
        .replace(README, "**must:**", "**msut:**")
        .replace(README, "src/lib.rs", "src/lib.rs::ad")
        .replace("tests/contract.rs", "calc/A2", "calc/A9")
        .write("contract/empty/notes.txt", "")
        .write("contract/loose.md", readme(1, ""));
    let problems = [
        "calc: `msut` is not a field\n  --> contract/calc/README.md:6\n  help: write `- **must:**",
        "empty has no README.md",
        "contract/loose.md declares obligations outside a primitive",
        "calc: `src/lib.rs::ad` matches nothing\n  --> contract/calc/README.md:16\n  help: did you mean `add`?",
        "`calc/A9`: contract/calc/README.md doesn't declare A9\n  --> tests/contract.rs:3",
        "calc/A2 has no test",
    ];
    project.run("check").expect(1, &problems);
    let document = project.run("check --format json").expect(1, &[]).json();
    assert_eq!((&document["version"], &document["result"]), (&json!(1), &json!("not_met")));
    let wrong = &document["findings"][4];
    assert_eq!(
        json!([wrong["id"], wrong["file"], wrong["line"]]),
        json!(["wrong-tag", "tests/contract.rs", 3])
    );
}

#[impish::contract("check/A5")]
fn a_covers_line_has_to_name_code_inside_the_root() {
    let library = "pub struct Cart<T>(T);\nimpl<T> Cart<T> { pub fn total(&self) {} }\n\
                   impl<T> Drop for Cart<T> { fn drop(&mut self) {} }\n#[cfg(test)] mod unit { fn helper() {} }";
    let project = Project::calc(library, &[""]);
    let good = "src/lib.rs\nsrc/**/*.rs\nsrc/lib.rs::total\nsrc/lib.rs::Cart\nsrc/*.rs::Cart::drop";
    project.write(README, readme(1, good)).run("check").expect(0, &[]);
    project.write("../outside/lib.rs", "fn secret() {}");
    std::os::unix::fs::symlink("../outside", project.root.join("link")).unwrap();
    let bad = "src/lib.rs::Basket::total\nsrc/lib.rs::helper\n*.rs\nsrc\nlink/lib.rs::secret\n**/*.rs::secret";
    let problems = [
        "Basket::total` matches nothing",
        "helper` matches nothing",
        "`*.rs` matches nothing",
        "`src` is a folder",
        "leaves the root through a link",
        "`**/*.rs::secret` matches nothing",
    ];
    project.write(README, readme(1, bad)).run("check").expect(1, &problems);
}

#[impish::contract("check/A6")]
fn when_it_cant_tell_it_exits_2() {
    let project = Project::calc("", &["let _: u8 = \"\";"]);
    project.append(README, "\n```cover\n```\n");
    let both =
        ["is not a kind of block", "the tests don't build", "tests/contract.rs:2", "Can't tell"];
    project.run("check").expect(2, &both);
    project.run("check -p other").expect(2, &["the workspace has no package `other`", "calc"]);
    project.run("check --wirte").expect(2, &["--write"]);
    for (text, line, why) in [
        ("[build]\nfeature = []", 2, "unknown field `feature`"),
        ("\n[surface]\ncommand = \"ls\"", 3, "expected a program and its arguments"),
        ("[mutate]\njobs = 0", 2, "nonzero"),
        ("[build", 1, "impish.toml can't be read"),
    ] {
        project
            .write("impish.toml", text)
            .run("check")
            .expect(2, &[why, &format!("impish.toml:{line}")]);
    }
    std::fs::remove_dir_all(project.root.join("contract")).unwrap();
    let run = project.run("check --format json");
    assert_eq!(run.expect(2, &["there is no contract/ folder"]).json()["result"], "cannot_tell");
}

#[impish::contract("check/A7")]
fn after_cargo_test_nothing_is_built_again() {
    let project = Project::calc("", &[""]);
    project.cargo("test").expect(0, &["Compiling calc"]);
    project.run("check").expect(0, &[]);
    project.cargo("test").expect(0, &[]).lacks("Compiling");
    project.append(README, "\n").run("check").expect(0, &[]);
    project.cargo("test").expect(0, &[]).lacks("Compiling");
}

#[impish::contract("check/A8")]
fn one_run_judges_one_contract_with_all_its_packages() {
    let project = Project::empty();
    project.write("Cargo.toml", "[workspace]\nmembers = [\"a\", \"b\", \"own\"]\nresolver = \"3\"");
    for (name, test) in [("a", "calc/A1"), ("b", "calc/A2"), ("own", "other/A1")] {
        project.write(format!("{name}/Cargo.toml"), manifest(name, "")).write(
            format!("{name}/src/lib.rs"),
            format!("#[cfg(test)] #[impish::contract({test:?})] fn t() {{}}"),
        );
    }
    project.write(README, readme(2, "")).write("own/contract/other/README.md", readme(1, ""));
    project.run("check").expect(0, &["2 obligations", "own has a Contract of its own"]);
    for words in ["check -p a", "check --manifest-path b/Cargo.toml"] {
        project.run(words).expect(0, &["2 obligations"]);
    }
    project.run("check --workspace --exclude b").expect(1, &["calc/A2 has no test"]);
    project.run("check -p own").expect(0, &["1 obligation across"]);
    Output::of(project.impish("check").current_dir(project.root.join("own/src")))
        .expect(0, &["1 obligation "]);
    project.run("check -p a -p own").expect(2, &["a, own don't share one Contract"]);
}

fn with_surface(script: &str) -> Project {
    let project = Project::calc("", &[""]);
    project
        .append(README, "\n```surface\ncli quote\n```\n")
        .write("impish.toml", "[surface]\ncommand = [\"sh\", \"surface.sh\"]\ntimeout-seconds = 2")
        .write("surface.sh", script);
    project
}

#[impish::contract("check/A9")]
fn declared_surface_has_to_be_printed() {
    let project = with_surface("printf 'cli quote\\r\\n\\ncli  refund\\n'");
    project.run("check").expect(0, &["no primitive claims", "cli refund"]);
    let failures = [
        ("echo cli refund", 1, "the surface has no `cli quote`\n  --> contract/calc/README.md:15"),
        (
            "echo cli quote; echo broken >&2; exit 3",
            2,
            "exit status: 3\n  --> impish.toml:2\n  | broken",
        ),
        ("echo cli quote; sleep 600", 2, "didn't finish in 2 s"),
        ("echo quote", 2, "printed `quote` on line 1"),
    ];
    for (script, code, message) in failures {
        project.write("surface.sh", script).run("check --write").expect(code, &[message]);
    }
}

#[impish::contract("check/A10")]
fn coverage_has_fixed_keys_and_has_to_be_current() {
    let project = with_surface("echo cli quote; echo cli refund");
    project.run("check --write").expect(0, &[]);
    let expected = json!({
        "kinds": { "functional": 1 },
        "obligations": 1,
        "primitives": { "calc": { "obligations": 1, "surface": ["cli quote"] } },
        "surface": { "covered": 1, "percent": 50.0, "total": 2 },
        "uncovered": ["cli refund"],
    });
    assert_eq!(project.read(COVERAGE), format!("{expected:#}\n"));
    project
        .write(COVERAGE, format!("\u{feff}{expected}\r\n").replace("50.0", "50"))
        .run("check")
        .expect(0, &[]);
    project.append("surface.sh", "; echo cli pay");
    project.run("check").expect(1, &["coverage.json is out of date", "cargo impish check --write"]);
    project
        .write(COVERAGE, "{\n<<<<<<< ours\n")
        .run("check")
        .expect(1, &["can't be read", "coverage.json:2"]);
    project.run("check --write").expect(0, &[]);
    assert!(project.read(COVERAGE).contains("\"percent\": 33.3,"));
    project.write("impish.toml", "").run("check --write").expect(0, &[]);
    assert!(!project.read(COVERAGE).contains("uncovered"));
}

#[impish::contract("check/A11")]
fn users_text_stays_text() {
    let project = with_surface("printf 'cli quote\\n::error::x \\033[2J\\ncli ##[error]y\\n'");
    project.write("tests/contract.rs", tests(&[""])).replace(README, "functional", "\u{1b}[31mred");
    let run = project.run("check --color always");
    run.expect(1, &["\\u{1b}[2J", "`\\u{1b}[31mred` is not a kind"])
        .lacks("\u{1b}[2J")
        .lacks("##[");
    assert!(!run.stdout.lines().any(|line| line.trim_start().starts_with("::")));
}

#[impish::contract("check/A3")]
fn a_tag_counts_in_a_target_that_is_named_like_a_keyword() {
    let project = Project::calc("", &["", ""]);
    project
        .write("tests/async.rs", "#[impish::contract(\"calc/A1\")] fn t() {}")
        .write("tests/match.rs", "mod r#loop { #[impish::contract(\"calc/A2\")] fn t() {} }")
        .write("tests/contract.rs", "");
    project.run("check").expect(0, &[]);
}
