use serde_json::Value;

use crate::manual::blocks;
use crate::mutate::{ADDS, CALC, SUBTRACTS};
use crate::soundness::programs::{Generator, HELPERS};
use crate::soundness::setting;
use crate::support::{Output, Project, readme, repository};

fn mutants(run: &Output, primitive: &str) -> Vec<Value> {
    run.json()["primitives"][primitive]["mutants"]
        .as_array()
        .unwrap_or_else(|| panic!("{}", run.stderr))
        .clone()
}

#[impish::contract("explain/A1")]
fn both_survivors_of_calc_get_an_assertion_in_every_report() {
    let project = Project::calc(CALC, &[ADDS, SUBTRACTS]);
    let (today, assertion) =
        ("It records what the code does today:", "assert_eq!(calc::sub(0, 0), 0);");
    project.run("mutate --explain").expect(
        0,
        &[
            "with 1  SURVIVED",
            today,
            assertion,
            "with / in sub  SURVIVED",
            today,
            "assert_eq!(calc::sub(0, 1), -1);",
        ],
    );
    project
        .run("report --format github")
        .expect(0, &["::warning file=src/lib.rs,line=6", today, assertion]);
    project.run("report --format markdown").expect(0, &[today, "calc::sub"]);
    let mut page = crate::page::open(&project, "", 0);
    page.activate("Survivors");
    assert_eq!(page.texts(".mutant pre")[0], assertion);
    project.run("mutate").expect(0, &[]).lacks("assert_eq");
    project.run("mutate --explain --solver no-such-solver").expect(2, &["apt-get install z3"]);
}

#[impish::contract("explain/A1")]
fn each_assertion_passes_where_it_is_pasted_and_kills_its_mutant() {
    let library =
        std::fs::read_to_string(repository().join("tests/fixtures/survivors.rs")).unwrap();
    let project = Project::calc(&library, &[""]);
    let survivors = mutants(&project.run("mutate --explain --format json"), "calc");
    let (mut public, mut private, mut pasted) = (String::new(), String::new(), Vec::new());
    for (number, mutant) in survivors.iter().enumerate().filter(|it| it.1["verdict"] == "survived")
    {
        let found = &mutant["explanation"];
        let Some(code) = found["code"].as_str() else {
            assert_eq!(
                found["kind"],
                if mutant["name"].as_str().unwrap().contains("save") {
                    "unknown"
                } else {
                    "equivalent"
                },
                "{mutant:#}"
            );
            continue;
        };
        let is_private = mutant["name"].as_str().unwrap().contains("unused");
        assert_eq!(found["inside"].is_null(), !is_private, "{mutant:#}");
        *(if is_private { &mut private } else { &mut public }) +=
            &format!("#[impish::contract(\"calc/A1\")] fn pasted{number}() {{ {code} }}\n");
        pasted.push(number);
    }
    assert!(pasted.len() > 40 && !private.is_empty(), "{survivors:#?}");
    project
        .write("tests/contract.rs", public)
        .append("src/lib.rs", &format!("#[cfg(test)] mod tests {{ {private} }}"));
    project.cargo("test --tests").expect(0, &[]).lacks_own_warnings();
    let again = mutants(project.run("mutate --format json").expect(0, &[]), "calc");
    for number in pasted {
        let mut failed = again[number]["failed_tests"].as_array().unwrap().iter();
        assert!(
            failed.any(|it| it["name"].as_str().unwrap().ends_with(&format!("pasted{number}"))),
            "{:#}",
            survivors[number]
        );
    }
}

#[impish::contract("explain/A2", "manual/A1")]
fn an_equivalent_mutant_is_counted_apart_and_fails_nothing() {
    let body = "assert_eq!([calc::larger(2, 3), calc::larger(3, 2)], [3, 3]);";
    let project = Project::calc(&blocks("docs/explain.md", "rust").concat(), &[body]);
    let transcript = blocks("docs/explain.md", "text").concat();
    project
        .run("mutate --explain")
        .expect(0, &Vec::from_iter(transcript.split(['\n', '…']).skip(1)));
    project.write("contract/calc/README.md", readme(1, "src/lib.rs::larger"));
    project.write("impish.toml", "[mutate]\nfail-on-survivors = true\n");
    project.run("mutate").expect(1, &["1 mutant survived"]);
    project
        .run("mutate --explain --format github")
        .expect(0, &["0 survived, 1 equivalent"])
        .lacks("::warning");
    let mut page = crate::page::open(&project, "", 0);
    assert!(page.texts("#counts")[0].ends_with("1 equivalent"));
    project.replace("src/lib.rs", "{ a }", "{ if cfg!(test) { a + 1 } else { a } }");
    project.run("mutate --explain").expect(1, &["`cfg(test)` changes this crate's code"]);
}

#[impish::contract("explain/A2")]
fn what_a_panic_leaves_behind_tells_a_mutant_apart() {
    let library = "pub fn deny(tries: &mut u8) { *tries |= 1; panic!() }
        struct Guard<'a>(&'a mut bool, bool);
        impl Drop for Guard<'_> { fn drop(&mut self) { *self.0 = self.1 } }
        pub fn unwind(seen: &mut bool, flag: bool) { let _guard = Guard(seen, !flag); panic!() }";
    Project::calc(library, &[""])
        .run("mutate --explain")
        .expect(1, &["&= in deny  SURVIVED"])
        .lacks("equivalent");
}

#[impish::contract("explain/A2")]
fn a_mutant_whose_effect_ends_nearby_is_equivalent_whatever_else_its_function_does() {
    let library = "pub fn gap<T: AsRef<[u8]>>(all: T, b: u8) -> u8 { let mut seen = 0; for &a in all.as_ref() { seen ^= if a > b { a - b } else { 0 } } seen }
pub fn pairs<T: AsRef<[u8]>>(all: T) -> Vec<u8> { all.as_ref().iter().map(|n| (n & 15) << 4 | n >> 4).collect() }
pub fn late<T: AsRef<[u8]>>(all: T, _: *const u8) -> u8 { let mut last = 0; for &a in all.as_ref() { let is_high = a > 9; if a > 200 { last = 1 } if is_high { last ^= 2 } } last }
pub fn chosen<'a, T>(a: (u8, &'a T), b: (u8, &'a T), _: *const u8) -> &'a T { if a.0 > b.0 { a.1 } else { b.1 } }
pub fn lent(out: &mut Vec<u8>, n: u8, _: *const u8) { out.push(out.len() as u8 | n) }
pub fn which(all: &[u8; 2], _: *const u8) -> bool { let best = if all[0] > all[1] { &all[0] } else { &all[1] }; std::ptr::eq(best, &all[0]) }
pub fn room(n: usize, _: *const u8) -> usize { let all = Vec::<u8>::with_capacity(n & 7 | 1); all.capacity() }
pub fn bound(a: u8, b: u8, _: *const u8) -> u8 { a & 1 | b & 2 | a & 2 }";
    let project = Project::calc(library, &[""]);
    project.write(".cargo/mutants.toml", "examine_re = ['> with >=', '\\| with \\^']");
    let all = mutants(&project.run("mutate --explain --format json"), "calc");
    let equivalent = all.iter().filter(|it| it["explanation"]["kind"] == "equivalent");
    assert_eq!(
        Vec::from_iter(equivalent.map(|it| &it["function"])),
        ["gap", "pairs", "bound"],
        "{all:#?}"
    );
}

#[impish::contract("explain/A1")]
fn the_strings_of_a_crates_tests_lead_past_a_parsers_first_checks() {
    let library = "pub fn is_late(stamp: &str) -> Option<bool> {
        let (day, hour) = stamp.split_once('T')?;
        (day.split('-').map(str::len).eq([4, 2, 2]) && day.len().reverse_bits() > 0).then_some(hour.parse::<u8>().ok()? >= 20)
    }";
    let project = Project::calc(library, &["assert!(calc::is_late(\"2031-05-17T08\").is_some());"]);
    project.write(".cargo/mutants.toml", "examine_re = ['>= with <']");
    project
        .run("mutate --explain")
        .expect(1, &["calc::is_late(\"", "-", "T"])
        .lacks("inputs agreed");
}

#[impish::contract("explain/A1")]
fn every_entry_of_a_lookup_table_is_tried() {
    let table = format!("[{}1 + 2, 0]", "0, ".repeat(124));
    let library = format!(
        "pub enum Mode {{ A, B, C, D, E }}
        pub fn decode(mode: Mode, text: &str) -> Option<u8> {{
            let table: [u8; 126] = {table};
            let mut all = text.bytes().map(|it| table.get(usize::from(it.reverse_bits().reverse_bits())));
            all.try_fold(0, |sum: u8, it| sum.checked_add(*it?)).filter(|_| matches!(mode, Mode::D) && text.len() < 2)
        }}"
    );
    let project =
        Project::calc(&library, &["assert_eq!(calc::decode(calc::Mode::D, \"a\"), Some(0));"]);
    project.write(".cargo/mutants.toml", "examine_re = ['\\+ with \\*']");
    project
        .run("mutate --explain")
        .expect(1, &["assert_eq!(calc::decode(calc::Mode::D, \"|\"), Some(3));"]);
}

/// No argument can be made for the pointer, so only the prover speaks. One primitive's test sees
/// nothing, and the other's every input. `IMPISH_TEST_FUNCTIONS` says how many functions.
#[impish::contract("explain/A2")]
fn no_mutant_that_a_test_kills_is_called_equivalent() {
    let mut generator = Generator::new(setting("IMPISH_TEST_SEED", 1) as u64);
    let functions = Vec::from_iter(
        (0..setting("IMPISH_TEST_FUNCTIONS", 3)).map(|index| generator.function(index)),
    );
    let source = |it: &str| {
        it.replace("\nfn f", "\npub fn f").replace("b: i8) -> u8", "b: i8, _: *const u8) -> u8")
    };
    let library =
        HELPERS.to_owned() + &String::from_iter(functions.iter().map(|it| source(&it.source)));
    let tests = functions.iter().map(|it| {
        format!(
            "#[impish::contract(\"calc/A1\")] fn {0}() {{ compare(calc::{0}, original::{0}) }}\n",
            it.name
        )
    });
    let compare = "#[impish::contract(\"blind/A1\")] fn blind() {}
        fn compare(mutated: fn(u8, i8, *const u8) -> u8, original: fn(u8, i8, *const u8) -> u8) {
            std::panic::set_hook(Box::new(|_| ()));
            for (a, b) in (0..=u16::MAX).step_by(23).map(|n| (n as u8, (n >> 8) as i8)) {
                let [now, was] = [mutated, original].map(|it| std::panic::catch_unwind(|| it(a, b, &0)).ok());
                assert_eq!(now, was);
            }
        }";
    let project = Project::with_clauses(&library, &[""]);
    project.write("contract/blind/README.md", readme(1, "src/lib.rs"));
    project.write(
        "tests/contract.rs",
        format!("mod original {{ {library} }}\n{compare}\n{}", String::from_iter(tests)),
    );
    let run = project.run("mutate --explain --timeout 300ms --format json");
    let both = Vec::from_iter(mutants(&run, "blind").into_iter().zip(mutants(&run, "calc")));
    let equivalent =
        Vec::from_iter(both.iter().filter(|it| it.0["explanation"]["kind"] == "equivalent"));
    let killed = both
        .iter()
        .filter(|it| it.0["verdict"] == "survived" && it.1["verdict"] == "killed")
        .count();
    println!("of {} mutants, {killed} killed and {} equivalent", both.len(), equivalent.len());
    assert!(killed > 10 && equivalent.len() > 10);
    assert_eq!(
        Vec::from_iter(
            equivalent.iter().filter(|it| it.1["verdict"] != "survived").map(|it| &it.1["name"])
        ),
        Vec::<&Value>::new()
    );
}

#[impish::contract("explain/A2")]
fn a_mutant_that_changes_only_a_panics_message_is_not_equivalent() {
    let library = "pub fn told(n: u8) { if n > 200 { let over = n / 100; panic!(\"{over}\") } }\n\
                   pub fn past(xs: &[u8; 2], n: u8) { if n > 200 { let _ = xs[usize::from(n / 2)]; } }\n\
                   pub fn failed(n: u8) { if n > 200 { Err::<(), u8>(n / 2).unwrap() } }\n\
                   pub fn larger(a: u8, b: u8) -> u8 { assert!(a != 7, \"{b}\"); if a > b { a } else { b } }";
    let project = Project::calc(library, &["assert_eq!(calc::larger(1, 2), 2);"]);
    project.write(
        ".cargo/mutants.toml",
        "examine_re = ['replace / with %', 'with >= in larger', 'larger -> u8 with 0']",
    );
    let document = project.run("mutate --explain --format json").json();
    let mutants = document["primitives"]["calc"]["mutants"].as_array().unwrap();
    let equivalent = mutants.iter().filter(|it| it["explanation"]["kind"] == "equivalent");
    assert_eq!(Vec::from_iter(equivalent.map(|it| &it["function"])), ["larger"], "{mutants:#?}");
}
