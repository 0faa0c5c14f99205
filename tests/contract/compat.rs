use std::collections::BTreeMap;

use serde_json::Value;

use crate::manual::blocks;
use crate::mutate::{ADDS, CALC};
use crate::support::{Output, Project, manifest, repository};

/// A project whose last commit has `old` for its library, and whose working tree has `new`.
fn changed(old: &str, new: &str) -> Project {
    let project = Project::with_clauses(old, &[""]);
    project.commit().write("src/lib.rs", new);
    project
}

#[track_caller]
fn by_name(run: &Output) -> BTreeMap<String, Value> {
    let functions =
        run.json()["functions"].as_array().unwrap_or_else(|| panic!("{}", run.stderr)).clone();
    functions.into_iter().map(|it| (it["name"].as_str().unwrap().to_owned(), it)).collect()
}

/// One version of each pair, as a module. Each that differs is there again as an `unsafe fn`, which
/// is never run, so that no witness can hide a false proof.
fn version(own: &str) -> String {
    let text = std::fs::read_to_string(repository().join("tests/fixtures/pairs.txt")).unwrap();
    let modules = text.split("\n== ").skip(1).map(|pair| {
        let (name, code) = pair.split_once('\n').unwrap();
        let lines = code.lines().filter_map(|line| {
            line.strip_prefix(own).or((!line.starts_with(['-', '+'])).then_some(line))
        });
        let (name, code) = (name.trim().replace(' ', "_"), Vec::from_iter(lines).join("\n"));
        let unrun = code.replace("pub fn f", "pub unsafe fn f");
        let again =
            name.starts_with("differs").then(|| format!("pub mod unrun_{name} {{ {unrun} }}\n"));
        format!("pub mod {name} {{ {code} }}\n{}", again.unwrap_or_default())
    });
    "#![allow(warnings)]\n".to_owned() + &String::from_iter(modules)
}

#[impish::contract("compat/A1")]
fn equivalent_pairs_are_proved_and_others_get_a_witness() {
    let project = changed(&version("-- "), &version("++ "));
    let found = by_name(project.run("compat --base HEAD --timeout 2 --format json").expect(1, &[]));
    let tally = |kind: &str, verdict: &str| {
        let pairs = Vec::from_iter(
            found.iter().filter(|(name, _)| name.starts_with(kind) && name.ends_with("::f")),
        );
        let count = pairs.iter().filter(|it| it.1["verdict"] == verdict).count();
        println!("{count} of {} {kind} pairs: {verdict}", pairs.len());
        assert_eq!(pairs.len(), version("-- ").matches(&format!("pub mod {kind}")).count());
        assert!(pairs.len() >= 40);
        count * 100 / pairs.len()
    };
    let is_wrong = |(name, it): &(&String, &Value)| match name.starts_with("same") {
        true => it["verdict"] == "differs",
        false => it["verdict"] == "proved_compatible" && name.ends_with("::f"),
    };
    assert_eq!(Vec::from_iter(found.iter().filter(is_wrong)), []);
    assert!(tally("same", "proved_compatible") >= 70 && tally("differs", "differs") >= 90);
    assert_eq!(tally("unrun", "inconclusive"), 100);
    assert_eq!(found["same_real_digits::f"]["verdict"], "proved_compatible");
    let witness = |name: &str| {
        ["input", "old", "new"].map(|key| found[&format!("differs_{name}::f")][key].clone())
    };
    assert_eq!(witness("helper"), ["f(5000)", "returns 1", "returns 491"]);
    assert_eq!(
        witness("narrower_requires")[2],
        "refuses it: contract violated: requires n < 100 in f"
    );
    assert_eq!(witness("leaves_the_list")[1], "returns Some(0), and leaves argument 1 as []");
}

#[impish::contract("compat/A2")]
fn a_difference_names_its_obligations_and_can_be_audited() {
    let project = Project::calc(CALC, &[ADDS]);
    project
        .write("src/other.rs", "pub fn one() -> u8 { 1 }")
        .append("src/lib.rs", "pub mod other;\n")
        .commit();
    project.run("compat --base HEAD").expect(0, &["Compatible with HEAD: 2 unchanged."]);
    project.write("src/other.rs", "pub fn one() -> u8 { 2 }");
    project.replace("src/lib.rs", "a + b", "\n// Moved down.\nb + a").replace(
        "src/lib.rs",
        "a - b",
        "b - a",
    );
    let said = [
        "add  src/lib.rs:1\n  proved compatible",
        "differs\n    sub(",
        "covered by calc/A1",
        "Not compatible with HEAD: 1 proved compatible, 1 differs",
    ];
    project.run("compat --base HEAD").expect(1, &said).lacks("one");
    project
        .run("compat --base HEAD one")
        .expect(1, &["one()\n    old: returns 1\n    new: returns 2"]);
    project
        .run("compat --base HEAD --format markdown")
        .expect(1, &["| sub | src/lib.rs:7 | differs |", "calc/A1"]);
    project
        .run("compat --base HEAD --format github")
        .expect(1, &["::error file=src/lib.rs,line=7"]);
    let run = project.run("compat --base HEAD add --format json");
    let (document, sources) = (run.json(), run.json()["crates"][0].clone());
    assert!(
        document["solver"].as_str().unwrap().contains("Z3")
            && sources["old_hash"] != sources["new_hash"]
    );
    let query = by_name(&run)["add"]["queries"][0].clone();
    Output::of(project.command("z3", "").arg(query.as_str().unwrap())).expect(0, &["unsat"]);
}

#[impish::contract("compat/A2")]
fn an_old_folder_needs_no_impish_and_is_left_as_it_is() {
    let new = "pub struct Cart { items: u8, cents: u32 }\npub fn total(cart: &Cart) -> u32 { cart.cents / 2 }\npub fn wide(n: u16) -> u16 { n }\n";
    let old = "pub struct Cart { cents: u32, items: u8 }\npub fn cost(cart: &Cart) -> u32 { cart.cents / 3 }\npub fn wide(n: u8) -> u8 { n }\n";
    let project = Project::empty();
    let plain =
        |name: &str| manifest(name, "").split("[dev-").next().unwrap().to_owned() + "[workspace]\n";
    project.write("Cargo.toml", plain("shop")).write("src/lib.rs", new);
    project.write("../old/Cargo.toml", plain("store")).write("../old/src/lib.rs", old);
    let said = [
        "cost",
        "unsupported",
        "it is gone",
        "wide",
        "from `(u8) -> u8` to `(u16) -> u16`",
        "Not compatible",
    ];
    project.run("compat --old ../old").expect(1, &said);
    project
        .run("compat --old ../old --new-function cost=total")
        .expect(1, &["total, which was cost", "cost(&Cart { cents: 2, items: 0 })"]);
    project
        .run("compat --old ../old --new-function cost=sum")
        .expect(2, &["there is no function `sum`"]);
    assert_eq!(project.root.with_file_name("old").read_dir().unwrap().count(), 2);
    project.run("compat --old ../none").expect(2, &["../none has no Cargo.toml"]);
    project
        .write("../old/src/lib.rs", "fn broken(")
        .run("compat --old ../old")
        .expect(2, &["in the old version, `store` doesn't build", "unclosed delimiter"]);
}

#[impish::contract("compat/A2")]
fn a_change_in_another_crate_of_the_workspace_is_a_change() {
    let project = Project::calc("pub fn fee(n: u8) -> u8 { rates::rate(n) }", &[""]);
    project.append("Cargo.toml", "[dependencies]\nrates.path = \"rates\"\n");
    project.write("rates/Cargo.toml", "[package]\nname = \"rates\"\nedition = \"2024\"\n");
    project.write("rates/src/lib.rs", "pub fn rate(n: u8) -> u8 { n / 2 }").commit();
    project.write("rates/src/lib.rs", "pub fn rate(n: u8) -> u8 { n / 3 }");
    project
        .run("compat --base HEAD")
        .expect(0, &["fee", "inconclusive", "`rates::rate` may do I/O"]);
    project.run("compat --base HEAD --strict").expect(1, &["fee isn't proved compatible"]);
    project.run("compat --base HEAD fee").expect(1, &["fee(2)"]);
}

#[impish::contract("compat/A1", "compat/A2")]
fn an_edit_that_leaves_no_trace_in_a_function_is_still_a_change() {
    let text = std::fs::read_to_string(repository().join("tests/fixtures/edits.txt")).unwrap();
    let edits = Vec::from_iter(text.lines().skip(1));
    let [old, new] = [1, 2].map(|side| {
        let modules = edits.iter().enumerate().map(|(number, edit)| {
            let parts = edit.split(['«', '¦', '»']).zip([0, 1, 2].into_iter().cycle());
            let code =
                String::from_iter(parts.filter(|it| [0, side].contains(&it.1)).map(|it| it.0));
            format!("pub mod m{number} {{ {code} }}\n")
        });
        "#![allow(warnings)]\n".to_owned() + &String::from_iter(modules)
    });
    let found = by_name(&changed(&old, &new).run("compat --base HEAD --timeout 1 --format json"));
    for (number, edit) in edits.iter().enumerate() {
        let is_its_own = |name: &str| {
            name.starts_with(&format!("m{number}::"))
                && ["::f", "::partial_cmp"].iter().any(|it| name.ends_with(it))
        };
        let verdict = found.iter().find(|it| is_its_own(it.0)).map(|it| &it.1["verdict"]);
        assert!(verdict.is_some_and(|it| it != "proved_compatible"), "{edit}: {verdict:?}");
    }
    assert_eq!(found[&format!("m{}::f", edits.len() - 1)]["verdict"], "differs");
}

#[impish::contract("compat/A2")]
fn types_of_one_name_are_kept_apart() {
    let module = |name: &str, code: u8| {
        format!(
            "mod {name} {{ pub struct Error; impl Error {{ pub fn code(&self) -> u8 {{ {code} }} }} }} pub use {name}::Error as Error{code};\n"
        )
    };
    let (date, span) = (module("date", 1), module("span", 2));
    let project = Project::calc(&format!("{date}{span}"), &[""]);
    project.commit().write("src/lib.rs", span + &date);
    project.run("compat --base HEAD").expect(0, &["Compatible with HEAD: 2 unchanged."]);
}

#[impish::contract("compat/A3")]
fn a_hang_or_a_second_answer_is_no_evidence() {
    let library = |step: u8| {
        format!(
            "static CALLS: std::sync::atomic::AtomicU8 = std::sync::atomic::AtomicU8::new(0);
            pub fn ticket() -> u8 {{ CALLS.fetch_add(1, std::sync::atomic::Ordering::SeqCst).wrapping_add({step}) }}
            pub fn any_key(keys: &[u8]) -> Option<u8> {{ std::collections::HashSet::<u8>::from_iter(keys.iter().map(|it| it.max(&{step}).min(it)).copied()).into_iter().next() }}
            pub fn drain(mut n: u8) -> u8 {{ while n > 9 {{ n -= {step} }} 0 }}"
        )
    };
    let found = by_name(
        changed(&library(1), &library(0)).run("compat --base HEAD --format json").expect(0, &[]),
    );
    for (name, reason) in [
        ("ticket", "more than one answer"),
        ("any_key", "more than one answer"),
        ("drain", "only the old version answered"),
    ] {
        assert!(found[name]["reason"].as_str().unwrap().contains(reason), "{found:#?}");
    }
}

#[impish::contract("compat/A4")]
fn code_that_may_do_io_is_run_only_by_name() {
    let project = Project::with_clauses("", &[""]);
    let trace = project.root.join("target/trace");
    _ = std::fs::remove_file(&trace);
    let library = |result: u8| {
        format!(
            "pub struct Log(pub u8); impl Drop for Log {{ fn drop(&mut self) {{ _ = std::fs::write({trace:?}, \"\") }} }}
            pub fn save(n: u8) -> u8 {{ drop(Log(n)); {result} }}
            static HOOK: fn() = || drop(Log(0)); pub fn hooked() -> u8 {{ HOOK(); {result} }}
            pub fn inner() -> u8 {{ struct Own; impl Drop for Own {{ fn drop(&mut self) {{ drop(Log(0)) }} }} let _own = Own; {result} }}
            pub fn named() -> u8 {{ let write = std::fs::write; _ = write({trace:?}, \"\"); {result} }}
            pub fn inline() -> u8 {{ (const {{ save as fn(u8) -> u8 }})(0); {result} }}
            pub fn nap() -> u8 {{ std::thread::sleep(std::time::Duration::from_secs_f32(0.0)); {result} }}
            pub fn clock() -> u8 {{ std::time::SystemTime::now(); {result} }}
            pub fn epoch() -> (std::time::SystemTime, u8) {{ (std::time::UNIX_EPOCH.max(std::time::UNIX_EPOCH), {result}) }}
            pub fn print() -> u8 {{ println!(); {result} }}
            #[impish::fuzz] pub fn vouched(n: u8) -> u8 {{ println!(); n / 9 + {result} }}"
        )
    };
    project.write("src/lib.rs", library(1)).commit().write("src/lib.rs", library(2));
    let run = project.run("compat --base HEAD --format json");
    assert!(!run.stdout.contains("tried to change") && !run.stderr.contains("tried to change"));
    let found = by_name(&run);
    for name in ["save", "hooked", "inner", "named", "inline", "nap", "clock", "print"] {
        assert!(found[name]["reason"].as_str().unwrap().contains("may do I/O"), "{found:#?}");
    }
    assert!(
        ["vouched", "epoch"].iter().all(|it| found[*it]["verdict"] == "differs") && !trace.exists()
    );
    project.run("compat --base HEAD print").expect(1, &["print()"]);
    project.run("compat --base HEAD save").expect(0, &["tried to change", "target/trace"]);
    assert!(!trace.exists());
}

#[impish::contract("compat/A5", "manual/A1")]
fn a_lemma_is_used_once_it_is_proved() {
    let [old, new, lemma] = &blocks("docs/compat.md", "rust")[..] else { panic!() };
    let project = changed(old, new);
    project.run("compat --base HEAD").expect(0, &["inconclusive", "a #[lemma] may help"]);
    project.append("src/lib.rs", lemma).cargo("build").expect(0, &[]).lacks_own_warnings();
    let script = blocks("docs/compat.md", "sh").concat().replace("cargo impish", "\"$0\"");
    let run = Output::of(
        project.command("sh", "-ec").args([&script, env!("CARGO_BIN_EXE_cargo-impish")]),
    );
    run.expect(0, &["proved compatible\n    with the lemma counts_halves"]);
    project.replace("src/lib.rs", "2 * old_count", "3 * old_count");
    project
        .run("compat --base HEAD")
        .expect(0, &["inconclusive", "the lemma `counts_halves` isn't proved"]);
}

#[impish::contract("manual/A1")]
fn the_comparison_in_the_docs_does_what_it_shows() {
    let project = Project::copy_of("examples/price");
    project.commit().replace("src/lib.rs", "total < FREE", "total <= FREE");
    project.replace("src/lib.rs", "subtotal * percent", "percent * subtotal");
    let transcript = blocks("docs/compat.md", "text").concat();
    let shown = Vec::from_iter(transcript.lines());
    project.run(shown[0].trim_start_matches("$ cargo impish")).expect(1, &shown[1..]);
}

#[impish::contract("compat/A6")]
fn a_public_function_that_is_gone_or_retyped_fails() {
    let old = "pub fn keep() {}\npub fn one(a: i32) -> i32 { a }\npub fn any<T>(a: T) -> T { a }\n\
               fn hidden(a: i32) -> i32 { a }\npub struct S;\nimpl Clone for S { fn clone(&self) -> S { S } }\n";
    let project = Project::empty();
    project.write("Cargo.toml", "[package]\nname = \"calc\"\nedition = \"2024\"\n[workspace]");
    project.write("src/lib.rs", old).commit();
    for (from, to, reason) in [
        ("pub fn one(a: i32) -> i32 { a }", "", "it is gone"),
        ("one(a: i32) -> i32", "one(a: i64) -> i64", "its signature has changed"),
        ("pub fn one", "pub(crate) fn one", "it is no longer public"),
    ] {
        let run = project.write("src/lib.rs", old.replace(from, to)).run("compat --base HEAD");
        run.expect(1, &[reason, "the callers of one no longer compile"]);
    }
    let harmless = old
        .replace("<T>(a: T) -> T", "<U>(a: U) -> U")
        .replace("hidden(a: i32) -> i32", "hidden(a: u8) -> u8")
        .replace(
            "pub struct S;\nimpl Clone for S { fn clone(&self) -> S { S } }",
            "#[derive(Clone)] pub struct S;",
        );
    project.write("src/lib.rs", harmless).run("compat --base HEAD").expect(0, &[]);
}
