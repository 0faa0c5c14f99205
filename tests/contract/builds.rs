use crate::mutate::{ADDS, CALC};
use crate::support::{Output, Project, manifest, readme};

const YES: &str = "pub fn yes() -> bool { std::hint::black_box(true) }";

#[impish::contract("builds/A1")]
fn the_copy_has_the_patches_and_the_included_flags() {
    let library = format!("#[cfg(not(fast))] compile_error!(\"slow\");\n{YES}");
    let test =
        "assert!(calc::yes() && near::YES && far::YES && std::env::var(\"BY_RUNNER\").is_ok());";
    let project = Project::calc(&library, &[test]);
    let package = |name: &str| {
        format!("[package]\nname = {name:?}\nversion = \"99.0.0\"\nedition = \"2024\"")
    };
    project
        .append("Cargo.toml", "[dependencies]\nnear = \"99\"\nfar = \"99\"")
        .write("near/Cargo.toml", package("near"))
        .write("../far/Cargo.toml", package("far") + "\n[workspace]")
        .write("near/src/lib.rs", "pub const YES: bool = true;")
        .write("../far/src/lib.rs", "pub const YES: bool = true;")
        .write(
            ".cargo/config.toml",
            "include = [\"more.toml\"]\n[patch.crates-io]\nnear.path = \"near\"\nfar.path = \"../far\"",
        )
        .write(
            ".cargo/more.toml",
            "[target.'cfg(all())']\nrustflags = [\"--cfg=fast\"]\nrunner = \"env BY_RUNNER=1\"",
        )
        .replace("contract/calc/README.md", "- **kind", "- **when:** fast\n- **kind");
    project.run("check --offline").expect(0, &[]).lacks("not checked");
    let run = project.run("mutate --offline --format json");
    run.expect(0, &[]).verdicts(&[("with false", "killed t1")]);
    project.write("../far/src/lib.rs", "pub const YES: bool = false;");
    project.run("mutate --offline").expect(2, &["the baseline is red"]);
}

#[impish::contract("builds/A1")]
fn a_kill_that_is_lost_through_the_configuration_is_a_loss() {
    let test =
        "assert_ne!(calc::add(2, 3), 0); if cfg!(thorough) { assert_eq!(calc::add(2, 3), 5) }";
    let project = Project::calc(CALC, &[test]);
    project.write(".cargo/config.toml", "build.rustflags = [\"--cfg=thorough\"]").commit();
    project.write(".cargo/config.toml", "build.rustflags = []");
    project.run("mutate --since HEAD").expect(1, &["calc/A1 is weakened"]);
}

#[impish::contract("builds/A1")]
fn a_macros_tests_are_listed_for_the_host_whatever_the_target() {
    let project = Project::empty();
    let test = "#[cfg(test)] #[impish::contract(\"calc/A1\")] fn t() { panic!(\"it ran\") }";
    project
        .write("Cargo.toml", manifest("calc", "[lib]\nproc-macro = true\n[workspace]"))
        .write("src/lib.rs", test)
        .write("contract/calc/README.md", readme(1, "src/lib.rs"));
    project.run("check --target x86_64-unknown-linux-musl").expect(0, &[]);
}

#[impish::contract("builds/A2")]
fn the_settings_of_cargo_mutants_hold_on_both_paths() {
    let library = format!(
        "#[cfg(feature = \"extra\")] {YES}\n\
         #[derive(Default)] pub struct Pen {{ pub ink: u8, pub cap: u8 }}\n\
         pub fn pen() -> Pen {{ Pen {{ ink: 4, ..Default::default() }} }}"
    );
    let project = Project::calc(&library, &["assert!(calc::yes());"]);
    project.append("Cargo.toml", "[features]\nextra = []").write(
        ".cargo/mutants.toml",
        "all_features = true\nexclude_re = [\"pen\"]\ntest_tool = \"nextest\"\n\
         additional_cargo_test_args = [\"--retries\", \"0\"]\n",
    );
    let fast = project.run("mutate --format json");
    assert_eq!(Vec::from_iter(fast.matrix().into_values()), ["killed t1", "survived"]);
    let slow = project.run("mutate --rebuild-each --all-features --format json");
    assert_eq!(slow.matrix(), fast.matrix());
    project.append(".cargo/mutants.toml", "additional_cargo_args = [\"-Zbuild-std\"]");
    project
        .run("mutate")
        .expect(2, &["`additional_cargo_args` has `-Zbuild-std`", "mutants.toml:5"]);
}

#[impish::contract("builds/A3")]
fn a_source_that_cant_be_compiled_is_named_with_its_line() {
    let project = Project::calc(CALC, &[ADDS]);
    project.write("src/lib.rs", "\npub fn add() -> u8 { let a = 1 a }");
    project.run("mutate").expect(2, &["the tests don't build", "src/lib.rs:2"]).lacks("install");
    let nested = |open: &str, inside: &str| open.repeat(10_000) + inside + &")".repeat(10_000);
    project.write("src/lib.rs", format!("\npub fn add() -> u8 {{ {} }}", nested("(", "1")));
    for command in ["mutate", "check"] {
        project.run(command).expect(2, &["nest more than 1000 deep", "src/lib.rs:2"]);
    }
    let when = format!("- **when:** {}\n- **kind", nested("all(", "unix"));
    project.write("src/lib.rs", CALC).replace("contract/calc/README.md", "- **kind", &when);
    let run = project.run("check");
    assert_ne!(run.code, Some(0));
    run.expect(run.code.unwrap(), &["nest more than 1000 deep", "README.md:7"]);
}

#[impish::contract("builds/A3")]
fn a_test_binary_that_is_cut_short_is_named() {
    let project = Project::calc(CALC, &[ADDS]);
    let built = project.cargo("test --no-run --test contract").stderr;
    let binary = built.rsplit_once('(').unwrap().1.trim_end().trim_end_matches(')');
    for len in [4096, 0] {
        let file = std::fs::File::options().write(true).open(project.root.join(binary)).unwrap();
        file.set_len(len).unwrap();
        drop(file);
        Output::of(&mut project.impish("check")).expect(2, &[binary, "is cut short"]);
    }
    std::fs::remove_file(project.root.join(binary)).unwrap();
    project.run("check").expect(0, &[]);
}
