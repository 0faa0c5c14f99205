use crate::support::{Output, Project, readme};

const FILE: &str = "contract/proofs.json";
const LIBRARY: &str = r#"#[impish::requires(n > 0)]
#[impish::ensures(result < n, "it is settled", proves = "calc/A2")]
#[impish::ensures(result.reverse_bits() != 1, "it is open")]
pub fn half(n: u8) -> u8 { n / 2 }
pub const LIMIT: Option<&str> = option_env!("CALC_LIMIT");
"#;

/// A1 has a test, and A2 only a proof.
fn proved() -> Project {
    let project = Project::with_clauses(LIBRARY, &["assert_eq!(calc::half(9), 4);"]);
    project.write("contract/calc/README.md", readme(2, "src/lib.rs"));
    project.append("Cargo.toml", "[features]\nextra = []\n[dependencies.near]\npath = \"near\"\n");
    project
        .write("near/Cargo.toml", "[package]\nname = \"near\"\nedition = \"2024\"\n")
        .write("near/src/lib.rs", "");
    project.run("check").expect(1, &["calc/A2 has no test", "verify --write"]);
    project.run("verify --write").expect(0, &["Wrote contract/proofs.json"]);
    project
}

#[impish::contract("proofs/A1")]
fn a_current_proof_meets_its_obligation() {
    let project = proved();
    let document = project.run("check --format json").expect(0, &[]).json();
    assert_eq!(
        document["primitives"]["calc"]["obligations"]["calc/A2"]["clauses"][0]["proof"],
        "current"
    );
    project.run("show calc/A2").expect(0, &["on half (proved)"]);
    project.run("mutate").expect(0, &["calc/A2     proved, not mutated"]);
    project.run("report --format markdown").expect(0, &["proved, not mutated"]);
    // As another checkout may have them.
    for file in [FILE, "src/lib.rs"] {
        project.write(file, format!("\u{feff}{}", project.read(file).replace('\n', "\r\n")));
    }
    project.run("check").expect(0, &[]);
    project
        .replace("src/lib.rs", "n / 2", "n / 2 + n % 2")
        .run("verify --write")
        .expect(1, &["half(1)"]);
    project.run("check").expect(1, &["calc/A2 has no test"]);
}

#[impish::contract("proofs/A2")]
fn a_stale_or_damaged_record_proves_nothing() {
    let project = proved();
    for (file, more) in [("src/lib.rs", "// "), ("near/src/lib.rs", "// "), ("Cargo.toml", "# ")] {
        let before = project.read(file);
        project
            .append(file, more)
            .run("check")
            .expect(1, &["the proof of the clause at src/lib.rs:2 is stale"]);
        project.write(file, before);
    }
    project.run("check --features extra").expect(1, &["is stale"]);
    Output::of(project.impish("check").env("RUSTFLAGS", "--cfg big")).expect(1, &["is stale"]);
    Output::of(project.impish("check").env("CALC_LIMIT", "9")).expect(1, &["is stale"]);
    project.append("tests/contract.rs", "// ").run("check").expect(0, &[]);
    let stored = project.read(FILE);
    let edits = [
        stored.replace("it is settled", "it is edited"),
        stored.replace("\"version\": 1", "\"version\": 2"),
        stored[..stored.len() / 2].to_owned(),
        "[]".to_owned(),
    ];
    for edited in edits {
        project.write(FILE, edited).run("check").expect(1, &["calc/A2 has no test"]);
    }
    project
        .run("check")
        .expect(1, &["contract/proofs.json can't be read, so it proves nothing", "verify --write"]);
    project.run("verify --write").expect(0, &[]);
    assert_eq!(project.read(FILE), stored);
}

#[impish::contract("proofs/A3")]
fn a_build_can_drop_the_checks_that_are_proved() {
    let project = proved();
    project.write("examples/call.rs", "fn main() { calc::half(std::env::args().count() as u8); }");
    let checks = |words: &str| {
        Output::of(
            project
                .command(env!("CARGO"), &format!("build --example call {words}"))
                .env("IMPISH_CLAUSES", "unproved"),
        )
        .expect(0, &[])
        .lacks_own_warnings();
        let program = std::fs::read(project.root.join("target/debug/examples/call")).unwrap();
        ["requires n > 0", "it is settled", "it is open"]
            .map(|text| String::from_utf8_lossy(&program).contains(text))
    };
    assert_eq!(checks(""), [true, false, true]);
    assert_eq!(checks("--features extra"), [true; 3]);
    project.append("src/lib.rs", "// ");
    assert_eq!(checks(""), [true; 3]);
}
