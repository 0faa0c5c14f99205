use serde_json::{Value, json};

use crate::mutate::{ADDS, CALC};
use crate::support::{Output, Project, repository};

const PACKAGE: &str =
    "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2024\"\n[workspace]\n";

/// A committed crate that has never heard of impish.
pub(crate) fn untouched(library: &str) -> Project {
    let project = Project::empty();
    project.write("Cargo.toml", PACKAGE).write("src/lib.rs", library).commit();
    project
}

fn test(name: &str, body: &str) -> String {
    format!("#[test]\nfn {name}() {{ {} }}\n", body.replace("calc::", ""))
}

/// The names of the tests for which `key` is set.
fn marked<'a>(run: &'a Value, key: &str) -> Vec<&'a str> {
    let tests = run["audit"]["tests"].as_array().unwrap().iter();
    tests
        .filter(|it| !it[key].is_null() && it[key] != false)
        .map(|it| it["name"].as_str().unwrap())
        .collect()
}

#[impish::contract("audit/A1", "audit/A2")]
fn an_untouched_crate_gets_its_sections_in_order_and_stays_untouched() {
    let project = Project::copy_of("examples/cart");
    _ = std::fs::remove_file(project.root.join("Cargo.lock"));
    // Nothing ignores the target folder, whose other contents are this suite's own.
    project
        .write(".gitignore", "/target/*\n!/target/impish\n")
        .git("add .gitignore Cargo.toml src tests")
        .git("commit -qm first");
    project
        .append("tests/cart.rs", "#[test] fn again() { large_orders_ship_free() }")
        .git("commit -qam more");
    let sections = [
        "Tests that check nothing: 1\n",
        "tests/cart.rs:12: cart::clearing_works runs 2 mutants\n",
        "Functions whose whole body can be replaced: 1\n",
        "src/lib.rs:16: replace Cart::clear with ()\n",
        "Code that no test reaches: 1\n",
        "all of Cart::dearest, with 4 mutants\n",
        "Other survivors: 1\n",
        "replace >= with > in Cart::ships_free\n    - self.total() >= 5000\n    + self.total() > 5000\n",
        "Tests whose every kill another test also makes: 2\n",
        "cart::large_orders_ship_free kills no more than cart::again\n",
        "doc Cart::total kills no more than cart::again\n",
    ];
    project.run("audit").expect(0, &sections).lacks("Contract");
    assert_eq!(Output::of(&mut project.command("git", "status --porcelain")).stdout, "");
    project.run("mutate").expect(2, &["there is no contract/ folder", "cargo impish audit"]);
}

#[impish::contract("audit/A3")]
fn every_format_shows_an_audit() {
    let project = Project::copy_of("examples/cart");
    project.run("audit --format markdown").expect(
        0,
        &["## The tests notice", "<summary>Tests that check nothing: 1", "| src/lib.rs:16 |"],
    );
    project.run("report --format github").expect(
        0,
        &["::warning file=tests/cart.rs,line=12,", "::warning file=src/lib.rs,line=16,"],
    );
    let mut page = crate::page::open(&project, "", 0);
    assert_eq!(
        page.texts("h2")[..2],
        ["Tests that check nothing", "Functions whose whole body can be replaced"]
    );
    page.activate("src/lib.rs:16");
    assert_eq!(page.texts(":focus + .mutant .added"), ["+        ()"]);
    page.activate("Matrix");
    assert_eq!(
        page.texts("thead .column"),
        ["cart::large_orders_ship_free", "doc Cart::total", "cart::clearing_works"]
    );
    crate::page::assert_accessible(&mut page);
    project
        .run("audit src/lib.rs --explain --no-doctests")
        .expect(0, &["in Cart::ships_free", "add(&mut it, 5000)"])
        .lacks("doctest");
}

#[impish::contract("audit/A3")]
fn shards_paths_and_changes_are_parts_of_the_whole() {
    let tests = test("adds", ADDS)
        + &test("calls", "sub(1, 1);")
        + &test("doubles", "assert_eq!(twice::of(4), 8);");
    let project = untouched(&format!("{CALC}pub mod twice;\n{tests}"));
    project.write("src/twice.rs", "pub fn of(n: i32) -> i32 { crate::add(n, n) }").commit();
    let whole = project.run("audit --format json").json();
    assert_eq!(
        [marked(&whole, "checks_nothing"), marked(&whole, "subsumed_by")],
        [["calls"], ["adds"]]
    );
    for shard in 0..2 {
        let part = project.run(&format!("audit --shard {shard}/2 --format json"));
        assert!(marked(&part.expect(0, &[]).json(), "checks_nothing").is_empty());
        project.write(format!("../{shard}.json"), &part.stdout);
    }
    assert_eq!(project.run("report ../0.json ../1.json --format json").json(), whole);
    assert_eq!(project.run("audit src/twice.rs --format json").matrix().len(), 3);
    project.run("audit --since HEAD").expect(0, &["No viable mutant stands in the lines changed"]);
    project.replace("src/lib.rs", "a - b", "a - b - 0");
    project
        .run("audit --since HEAD")
        .expect(0, &["(changed since HEAD)", "replace sub"])
        .lacks("add");
    project.run("audit nowhere").expect(2, &["nowhere doesn't exist"]);
    project.run("audit --fresh --time 1ms").expect(2, &["the time ran out", "Can't tell how good"]);
}

#[impish::contract("audit/A4")]
fn tests_that_cant_be_trusted_are_left_out_and_named() {
    let project = untouched(CALC);
    project.run("audit").expect(2, &["there are no tests", "write a #[test]"]);
    project.append("src/lib.rs", &test("red", "assert_eq!(sub(1, 1), 7);"));
    project.run("audit").expect(2, &["red is left out for failing", "no test passes"]);
    let once = project.root.join("../once");
    // A port that was free a moment ago.
    let service = "let at = std::net::TcpListener::bind(\"127.0.0.1:0\").unwrap().local_addr().unwrap(); \
                   std::net::TcpStream::connect(at).unwrap();";
    let wears = format!("sub(1, 1); std::fs::create_dir({once:?}).unwrap();");
    project.append(
        "src/lib.rs",
        &(test("adds", ADDS) + &test("online", service) + &test("wears", &wears)),
    );
    let said = [
        "red is left out for failing without a mutant",
        "online is left out for failing to reach a service",
        "start that service",
        "wears is left out for being flaky",
    ];
    project
        .run("audit --format json")
        .expect(0, &said)
        .verdicts(&[("in add", "killed adds"), ("in sub", "survived")]);
}

#[impish::contract("audit/A4")]
fn a_program_without_a_library_is_audited_and_told_what_that_leaves_out() {
    let project = Project::empty();
    let manifest = format!("{PACKAGE}[[test]]\nname = \"own\"\nharness = false\n");
    project.write("Cargo.toml", manifest).write("tests/own.rs", "fn main() {}");
    project.write("src/main.rs", format!("fn main() {{}}\n{CALC}{}", test("adds", ADDS)));
    project
        .run("audit")
        .expect(0, &["all of sub", "there is no library", "the tests of calc/own are not run"]);
}

#[impish::contract("audit/A5")]
fn an_untagged_test_that_kills_a_survivor_is_named() {
    let plain = test("subtracts", "assert_eq!(sub(7, 2), 5);") + &test("adds_too", ADDS);
    let project = Project::calc(&format!("{CALC}{plain}"), &[ADDS]);
    let said = [
        "Untagged tests that kill survivors of the Contract: 1",
        "subtracts kills 5 survivors of calc",
    ];
    project.run("audit").expect(0, &said);
    project.run("mutate").expect(0, &["5 killed, 5 survived"]);
    project.run("report").expect(0, &["The Contract holds"]);
}

#[impish::contract("audit/A6")]
fn a_run_is_written_as_the_schema_of_dashboards_says() {
    let library = format!(
        "/* 🦀 */ pub fn one(a: u8) -> u8 {{ a / 1 }}\n{CALC}#[cfg(any())] fn off() -> bool {{ true }}"
    );
    let project = Project::calc(&library, &[ADDS]);
    let validator = "const at = (name) => require(require.resolve(name, { paths: [process.argv[1]] }));
        const schema = at('./node_modules/mutation-testing-report-schema/dist/src/mutation-testing-report-schema.json');
        const check = new (at('ajv'))({ strict: false, validateFormats: false }).compile(schema);
        if (!check(require(process.argv[2]))) throw JSON.stringify(check.errors);";
    let file = project.root.with_file_name("out/report.json");
    for command in ["mutate", "audit"] {
        project.run(command).expect(0, &[]);
        project
            .run("report --stryker ../out/report.json")
            .expect(0, &["Wrote ../out/report.json."]);
        Output::of(
            project
                .command("node", "-e")
                .arg(validator)
                .arg(repository().join(".tools/npm"))
                .arg(&file),
        )
        .expect(0, &[]);
        let report: Value = serde_json::from_str(&project.read("../out/report.json")).unwrap();
        let mutants = report["files"]["src/lib.rs"]["mutants"].as_array().unwrap();
        let of = |change: &str| mutants.iter().find(|it| it["description"] == change).unwrap();
        assert_eq!(
            of("replace / with % in one")["location"]["start"],
            json!({ "line": 1, "column": 38 })
        );
        let statuses = [
            "replace / with % in one",
            "replace + with - in add",
            "replace off -> bool with false",
        ];
        assert_eq!(
            statuses.map(|it| of(it)["status"].clone()),
            ["NoCoverage", "Killed", "Ignored"]
        );
        assert_eq!(
            of("replace + with - in add")["killedBy"][0],
            report["testFiles"]["calc/contract"]["tests"][0]["id"]
        );
    }
}
