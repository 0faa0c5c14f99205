use std::collections::BTreeMap;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use crate::safety::wait_until;
use crate::support::{Output, Project, manifest, readme, tests};

/// Without a mutant, no file is touched for an age of 1.
const SWEEPER: &str = r#"
pub fn is_stale(age: u32) -> bool { age > 30 }
pub fn sweep(folder: &str, age: u32) -> bool {
    use std::{fs, os::unix::fs::PermissionsExt};
    let file = |name| format!("{folder}/{name}");
    let script = format!("echo >> {}", file("appended"));
    !is_stale(age) || [
        fs::write(file("written"), "").is_ok(),
        fs::File::options().write(true).open(file("cut")).and_then(|it| it.set_len(1)).is_ok(),
        fs::rename(file("renamed"), file("gone")).is_ok(),
        fs::remove_file(file("deleted")).is_ok(),
        fs::hard_link(file("cut"), "second").and_then(|()| fs::write("second", "")).is_ok(),
        fs::set_permissions(file("cut"), fs::Permissions::from_mode(0o600)).is_ok(),
        std::process::Command::new("sh").args(["-c", &script]).status().unwrap().success(),
    ].contains(&true)
}"#;

fn fill_with_files(project: &Project, folder: &str) {
    for name in ["written", "cut", "renamed", "deleted", "appended"] {
        project.write(format!("{folder}/{name}"), "real");
    }
}

/// Everything in and beside the project, but its builds and history.
fn snapshot(project: &Project) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let entries = walkdir::WalkDir::new(project.root.parent().unwrap()).into_iter();
    let is_ours =
        |name: &Path| ["target", ".git", "Cargo.lock"].iter().any(|it| name.ends_with(it));
    let entries = entries.filter_entry(|entry| !is_ours(entry.path())).map(Result::unwrap);
    let state = |it: &walkdir::DirEntry| {
        (it.metadata().unwrap().mode(), std::fs::read(it.path()).unwrap_or_default())
    };
    entries.map(|entry| (entry.path().to_owned(), state(&entry))).collect()
}

#[impish::contract("sandbox/A1", "sandbox/A2")]
fn no_road_leads_a_mutant_to_a_real_file() {
    let project = Project::empty();
    let outside = project.root.parent().unwrap().join("outside");
    let hang = project.root.join("../hang");
    let roads = [
        "\"../data\"".to_owned(),
        "\"linked\"".to_owned(),
        "concat!(env!(\"APP_ROOT\"), \"/own\")".to_owned(),
        format!("{outside:?}"),
        "&std::env::var(\"REAL_FOLDER\").unwrap()".to_owned(),
    ];
    let mut bodies = Vec::from(roads.map(|road| format!("assert!(calc::sweep({road}, 1));")));
    bodies.push(format!(
        "calc::sweep({outside:?}, 1); assert!(!calc::is_stale(1) || {{ \
         if std::fs::exists({hang:?}).unwrap() {{ std::process::Command::new(\"sleep\").arg(\"4\").status().unwrap(); }} false }});"
    ));
    project
        .write("app/Cargo.toml", manifest("calc", "[workspace]"))
        .write("app/src/lib.rs", SWEEPER)
        .write("app/tests/contract.rs", tests(&Vec::from_iter(bodies.iter().map(String::as_str))))
        .write("app/contract/calc/README.md", readme(bodies.len(), "src/lib.rs"))
        .write("app/.cargo/config.toml", "[env]\nAPP_ROOT = { value = \"\", relative = true }")
        .write("app/.cargo/mutants.toml", "examine_re = ['is_stale -> bool']");
    ["data", "app/own", "../outside"].iter().for_each(|it| fill_with_files(&project, it));
    symlink("../../outside", project.root.join("app/linked")).unwrap();
    let command = |words: &str| {
        let mut command = project.impish(words);
        command.current_dir(project.root.join("app")).env("REAL_FOLDER", project.root.join("data"));
        command.env("CARGO_TARGET_DIR", project.root.join("target"));
        command
    };
    let before = snapshot(&project);
    for flags in ["", "--rebuild-each"] {
        let run = Output::of(&mut command(&format!("mutate --format json {flags}")));
        assert_eq!(snapshot(&project), before);
        run.expect(1, &[])
            .verdicts(&[("with true", "killed t4 t5 t6"), ("with false", "survived")]);
        assert!(run.causes().values().flatten().all(|(_, cause)| cause == "crash"));
        let document = run.json();
        let refused = document["primitives"]["calc"]["mutants"][0]["refused_writes"].to_string();
        for file in
            [outside.join("written"), outside.join("appended"), project.root.join("data/deleted")]
        {
            let file = file.canonicalize().unwrap();
            assert!(refused.contains(&format!("{file:?}")), "{file:?} isn't among {refused}");
        }
    }
    Output::of(&mut command("report"))
        .expect(1, &["tried to change", "outside/appended", "was refused"]);

    project.write("../hang", "");
    let before = snapshot(&project);
    let mut run =
        command("mutate --fresh -j1").stderr(std::process::Stdio::null()).spawn().unwrap();
    wait_until("a mutant run", || project.has_a_process("sleep"));
    run.kill().and_then(|()| run.wait()).unwrap();
    wait_until("the last process end", || project.processes() == 0);
    assert_eq!(snapshot(&project), before);
}

#[impish::contract("sandbox/A1")]
fn a_mutant_may_write_where_the_tests_do_and_not_beside_that() {
    let project = Project::calc(SWEEPER, &["BODY"]);
    let outside = project.root.parent().unwrap().join("outside");
    let body = format!(
        "let own = format!(\"{}/log-{{}}\", std::process::id()); std::fs::write(&own, \"\").unwrap(); \
         std::fs::remove_file(own).unwrap(); calc::sweep({outside:?}, 1); assert!(calc::is_stale(31));",
        outside.display()
    );
    fill_with_files(&project, "../outside");
    let before = snapshot(project.replace("tests/contract.rs", "BODY", &body));
    let run = project.run("mutate --format json");
    run.expect(0, &[])
        .verdicts(&[("is_stale -> bool with false", "killed t1"), ("with true", "survived")]);
    assert_eq!(snapshot(&project), before);
}

#[impish::contract("sandbox/A1")]
fn a_folder_too_large_to_copy_is_read_through_a_link_and_stays_as_it_is() {
    let project = Project::empty();
    let body = "assert!(std::path::Path::new(\"../large\").is_symlink()); \
                assert!(std::fs::exists(\"../large/cut\").unwrap()); \
                calc::sweep(\"../large\", 1); assert!(calc::is_stale(31));";
    project
        .write("app/Cargo.toml", manifest("calc", "[workspace]"))
        .write("app/src/lib.rs", SWEEPER)
        .write("app/tests/contract.rs", tests(&[body]))
        .write("app/contract/calc/README.md", readme(1, "src/lib.rs"))
        .write("app/.cargo/mutants.toml", "examine_re = ['is_stale -> bool']");
    fill_with_files(&project, "large");
    std::fs::File::create(project.root.join("large/sparse")).unwrap().set_len(1 << 30).unwrap();
    let mut command = project.impish("mutate --manifest-path app/Cargo.toml");
    Output::of(command.env("CARGO_TARGET_DIR", project.root.join("target")))
        .expect(0, &["tried to change", "large/appended"]);
    for name in ["written", "cut", "renamed", "deleted", "appended"] {
        assert_eq!(project.read(&format!("large/{name}")), "real");
    }
}

#[impish::contract("sandbox/A1")]
fn a_mutant_that_the_compiler_runs_is_held_too() {
    let project =
        Project::calc("pub const ONE: u8 = maker::one!();", &["assert_eq!(calc::ONE, 1);"]);
    let outside = project.root.parent().unwrap().join("outside");
    let maker = SWEEPER.replace("pub fn", "fn")
        + &format!(
            "#[proc_macro] \
             pub fn one(_: proc_macro::TokenStream) -> proc_macro::TokenStream {{ \
             if sweep({outside:?}, 1) {{ \"1\" }} else {{ \"2\" }}.parse().unwrap() }}"
        );
    project
        .append("Cargo.toml", "[dependencies]\nmaker.path = \"maker\"")
        .write("maker/Cargo.toml", "[package]\nname = \"maker\"\nedition = \"2024\"\n[lib]\nproc-macro = true\ntest = false")
        .write("maker/src/lib.rs", maker)
        .write("contract/calc/README.md", readme(1, "maker/src/lib.rs"))
        .write(".cargo/mutants.toml", "examine_re = ['is_stale -> bool with true']");
    fill_with_files(&project, "../outside");
    let before = snapshot(&project);
    let run = project.run("mutate");
    assert_eq!(snapshot(&project), before);
    run.expect(1, &["tried to change", "outside/appended"]);
}

#[impish::contract("sandbox/A4")]
fn a_mutant_cant_signal_a_process_of_the_users() {
    let mut bystander = std::process::Command::new("sleep").arg("600").spawn().unwrap();
    let library = "pub fn is_stale(age: u32) -> bool { age > 30 }\n\
        pub fn reap(pid: u32, age: u32) { if is_stale(age) { \
        let _ = std::process::Command::new(\"sh\").args([\"-c\", &format!(\"kill {pid}\")]).status(); } }";
    let body = format!("calc::reap({}, 1); assert!(!calc::is_stale(1));", bystander.id());
    let project = Project::calc(library, &[&body]);
    project.write(".cargo/mutants.toml", "examine_re = ['is_stale -> bool with true']");
    let run = project.run("mutate --format json");
    let ending = bystander.try_wait().unwrap();
    bystander.kill().and_then(|()| bystander.wait()).unwrap();
    assert_eq!(ending, None);
    run.expect(0, &[]).verdicts(&[("with true", "killed t1")]);
}

#[impish::contract("sandbox/A3")]
fn no_command_lets_a_generated_call_reach_a_real_file() {
    let project = Project::with_clauses("", &["assert!(calc::tidy(1));"]);
    let file = project.root.parent().unwrap().join("real");
    let library = format!(
        "#[impish::fuzz] #[impish::ensures(result)]\n\
         pub fn tidy(age: u8) -> bool {{ age <= 30 || std::fs::write({file:?}, \"\").is_ok() && false }}\n"
    );
    project.write("src/lib.rs", &library).write("../real", "real").commit();
    let refuses = |words: &str, code| {
        let run = project.run(words);
        assert_eq!(project.read("../real"), "real", "after {words}");
        run.expect(code, &["tried to change", "real", "refused"]);
    };
    refuses("fuzz", 2);
    refuses("verify tidy", 0);
    project.replace("src/lib.rs", "<= 30", "< 31");
    refuses("compat --base HEAD", 0);
    project.replace("src/lib.rs", "#[impish::fuzz] #[impish::ensures(result)]", "");
    refuses("suggest tidy", 0);
    project.replace("src/lib.rs", "age < 31", "let is_young: bool = impish::hole!(); is_young");
    refuses("fill", 0);
}
