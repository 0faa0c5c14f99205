use crate::support::{Project, manifest, readme};

#[impish::contract("tag/A1")]
fn beside_any_test_attribute_a_test_runs_once_and_counts() {
    let project = Project::copy_of("tests/fixtures/neighbours");
    project.write("contract/calc/README.md", readme(2, ""));
    let run = project.cargo("test --test contract -- --nocapture --test-threads=1");
    run.expect(0, &["27 passed"]);
    let mut ran: Vec<_> = run.stdout.lines().filter_map(|line| line.strip_prefix("ran ")).collect();
    ran.sort_unstable();
    let check = project.run("check --format json");
    let document = check.expect(0, &[]).lacks("warning").json();
    let obligations = &document["primitives"]["calc"]["obligations"];
    let tests = obligations["calc/A1"]["tests"].as_array().unwrap();
    let mut counted: Vec<_> = tests.iter().map(|test| test["name"].as_str().unwrap()).collect();
    counted.sort_unstable();
    assert_eq!((ran.len(), ran), (27, counted));
    assert_eq!(obligations["calc/A2"]["tests"][0]["name"], "twice");
}

#[impish::contract("tag/A1")]
fn the_help_for_a_test_that_is_listed_twice_ends_the_warning() {
    let project = Project::copy_of("tests/fixtures/neighbours");
    project.write("contract/calc/README.md", readme(1, ""));
    let check = |attributes: [&str; 2]| {
        let tag = "use test_case::test_case;\n#[impish::contract(\"calc/A1\", test = false)]";
        let test = format!("{tag} {} async fn t(_a: u8, _b: u8) {{}}", attributes.concat());
        project.write("tests/contract.rs", test).run("check")
    };
    let (tokio, case) = ("#[tokio::test]", "#[test_case(2, 6; \"two\")]");
    check([tokio, case])
        .expect(0, &["listed twice", "#[test_case] above one such as #[tokio::test]"]);
    check([case, tokio]).expect(0, &[]).lacks("listed twice");
}

#[impish::contract("tag/A1")]
fn every_edition_and_no_std_take_the_tag() {
    let library = "#![no_std]\n#![deny(warnings)]\n#[cfg(test)]\nextern crate impish;\n\
                   #[cfg(test)]\nmod unit {\n#[::impish::contract(\"calc/A1\")]\nfn holds() {}\n}\n";
    let project = Project::calc(library, &[""]);
    for edition in ["2015", "2018", "2021", "2024"] {
        project.write("Cargo.toml", manifest("calc", "[workspace]").replace("2024", edition));
        project.cargo("test --lib").expect(0, &["test unit::holds ... ok", "1 passed"]);
    }
}

#[impish::contract("tag/A2")]
fn a_wrong_tag_or_use_is_a_compile_error_that_says_what_to_write() {
    let project = Project::calc("", &["", ""]);
    project.replace("contract/calc/README.md", "active\n\n```", "retired\n\n```").write(
        "tests/contract.rs",
        r#"#[impish::contract("calc/A1", "calc/A9")] fn a() {}
#[impish::contract("calc/A2")] fn b() {}
#[impish::contract("calc/a1")] fn c() {}
#[impish::contract("price/A1")] fn d() {}
#[impish::contract(calc)] fn e() {}
#[impish::contract] fn f() {}
#[impish::contract("calc/A1")] struct G {}
fn still_there(_: G) { e() }"#,
    );
    let errors = [
        "error: `calc/A9`: contract/calc/README.md doesn't declare A9",
        "help: correct the number",
        "tests/contract.rs:1:31",
        "error: `calc/A2`: contract/calc/README.md has retired A2",
        "tests/contract.rs:2:20",
        "error: `calc/a1` is not a tag",
        "error: `price/A1`: contract/price/README.md doesn't exist",
        "error: expected a tag in quotes",
        "error: name the obligation that this test proves",
        "error: #[impish::contract] goes on a test function",
        "due to 7 previous errors",
    ];
    project.cargo("test --test contract").expect(101, &errors);
}

#[impish::contract("tag/A2")]
fn editing_the_readme_builds_the_tests_again() {
    let project = Project::calc("", &["", ""]);
    project.cargo("test --test contract").expect(0, &["2 passed"]);
    project.write("contract/calc/README.md", readme(1, ""));
    project.cargo("test --test contract").expect(101, &["doesn't declare A2"]);
    // What `check` builds in spite of the wrong tag must not satisfy `cargo test`.
    project.run("check").expect(1, &["doesn't declare A2"]);
    project.cargo("test --test contract").expect(101, &["doesn't declare A2"]);
}

#[impish::contract("tag/A3")]
fn a_package_without_its_contract_still_runs_its_tests() {
    let project = Project::calc("", &["", ""]);
    std::fs::remove_dir_all(project.root.join("contract")).unwrap();
    // Above the workspace's root, a Contract is somebody else's.
    project.write("../contract/calc/README.md", readme(1, ""));
    project.cargo("test --test contract").expect(0, &["2 passed"]);
}
