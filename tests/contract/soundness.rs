//! The prover, held against real runs.

mod models;
pub(crate) mod programs;

use std::collections::BTreeMap;

use programs::Generator;
use serde_json::Value;

use crate::support::{Output, Project};
use crate::verify::{corpus, verdicts};

/// One crate holds this many generated functions.
const BATCH: usize = 250;

pub(crate) fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

/// What a program prints that has `library` for its items.
fn printed(project: &Project, library: &str, main: &str) -> String {
    let main = format!("fn main() {{ std::panic::set_hook(Box::new(|_| ())); {main} }}");
    project.write("examples/oracle.rs", format!("{library}\n{main}"));
    project.cargo("run -q --example oracle").expect(0, &[]).stdout.clone()
}

/// Calls a function on every input, up to a panic. It prints the least and the greatest result, one
/// call, and whether the relation always held.
const ORACLE: &str = r#"
fn observe(admits: fn(u8, i8) -> bool, function: fn(u8, i8) -> u8, relation: fn(u8, i8, u8) -> bool, pick: usize) {
    let inputs = (0..=u16::MAX).map(|n| (n as u8, (n >> 8) as i8)).filter(|&(a, b)| admits(a, b));
    match std::panic::catch_unwind(|| Vec::from_iter(inputs.map(|(a, b)| (a, b, function(a, b))))) {
        Err(_) => println!("panics"),
        Ok(calls) if calls.is_empty() => println!("vacuous"),
        Ok(calls) => {
            let (results, (a, b, result)) = (calls.iter().map(|call| call.2), calls[pick % calls.len()]);
            let is_related = calls.iter().all(|&(a, b, result)| relation(a, b, result));
            println!("{} {} {a} {b} {result} {is_related}", results.clone().min().unwrap(), results.max().unwrap());
        }
    }
}"#;

/// `IMPISH_TEST_FUNCTIONS` says how many, `IMPISH_TEST_SEED` which, and `IMPISH_TEST_MILLISECONDS` the solver's time.
#[impish::contract("soundness/A1")]
fn no_verdict_on_a_generated_function_disagrees_with_its_runs() {
    let (project, count) = (Project::with_clauses("", &[]), setting("IMPISH_TEST_FUNCTIONS", 12));
    let mut generator = Generator::new(setting("IMPISH_TEST_SEED", 1) as u64).with_library_calls();
    let mut tally = BTreeMap::<(bool, String), usize>::new();
    for first in (0..count).step_by(BATCH) {
        let functions = Vec::from_iter(
            (first..count.min(first + BATCH)).map(|index| generator.function(index)),
        );
        let source = |clauses: &dyn Fn(usize) -> String| {
            programs::HELPERS.to_owned()
                + programs::LIBRARY_HELPERS
                + &String::from_iter(
                    functions.iter().enumerate().map(|(at, it)| clauses(at) + &it.source),
                )
        };
        let calls = String::from_iter(functions.iter().map(|it| it.observation.as_str()));
        let observed = printed(&project, &(source(&|_| String::new()) + ORACLE), &calls);
        let truths = Vec::from_iter(
            observed.lines().zip(&functions).map(|(line, it)| clauses(line, &it.relation)),
        );
        assert_eq!(truths.len(), functions.len());
        let written = |at: usize| {
            String::from_iter(
                truths[at].iter().map(|(clause, _)| format!("#[impish::ensures({clause})]\n")),
            )
        };
        let command = format!(
            "verify --format json --timeout {}ms",
            setting("IMPISH_TEST_MILLISECONDS", 1000)
        );
        let run = project.write("src/lib.rs", source(&written)).run(&command);
        let found = verdicts(&run);
        for ((function, truths), observed) in functions.iter().zip(&truths).zip(observed.lines()) {
            let goals = &found[&function.name];
            let (promises, others): (Vec<_>, Vec<_>) =
                goals.iter().partition(|(text, _)| text.starts_with("ensures"));
            let blame = format!("{}\nruns: {observed}\nverdicts: {goals:#?}", function.source);
            let has = |verdict: &str| others.iter().any(|it| it.1 == verdict);
            assert_eq!(promises.len(), truths.len(), "{blame}");
            assert!(observed != "panics" || !others.iter().all(|it| it.1 == "proved"), "{blame}");
            assert!(observed == "panics" || !has("counterexample"), "{blame}");
            assert!(observed == "vacuous" || !has("unsatisfiable"), "{blame}");
            for ((_, verdict), &(_, holds)) in promises.into_iter().zip(truths) {
                assert!(verdict != if holds { "counterexample" } else { "proved" }, "{blame}");
                *tally.entry((holds, verdict.clone())).or_default() += 1;
            }
            let calm =
                ["counterexample", "unknown"].into_iter().find(|it| has(it)).unwrap_or("proved");
            *tally.entry((observed != "panics", calm.to_owned())).or_default() += 1;
        }
        println!("after {} functions, by truth and verdict: {tally:?}", first + functions.len());
    }
    // A prover that never answered would agree with everything.
    assert!(
        tally[&(true, "proved".into())] > count
            && tally[&(false, "counterexample".into())] > count / 2,
        "{tally:?}"
    );
}

/// Clauses at the very edge of what the runs showed, each with whether it holds.
fn clauses(observed: &str, relation: &str) -> Vec<(String, bool)> {
    let [least, most, a, b, result, is_related] = Vec::from_iter(observed.split(' '))[..] else {
        return Vec::new();
    };
    vec![
        (format!("{least} <= result && result <= {most}"), true),
        (format!("a != {a} || b != {b} || result == {result}"), true),
        (relation.to_owned(), is_related == "true"),
        (format!("result != {most}"), false),
        (format!("a != {a} || b != {b} || result != {result}"), false),
    ]
}

/// Each round puts one mutant into every function. `IMPISH_TEST_ROUNDS` says how many there are.
#[impish::contract("soundness/A3")]
fn no_mutant_that_breaks_a_clause_is_still_proved() {
    let project = corpus();
    let listed = project.cargo("mutants --list --json --file src/holds/*.rs").expect(0, &[]).json();
    let mut by_function = BTreeMap::<String, Vec<&Value>>::new();
    for mutant in listed.as_array().unwrap() {
        by_function
            .entry(format!("{} {}", mutant["file"], mutant["function"]["span"]))
            .or_default()
            .push(mutant);
    }
    let mut random = fastrand::Rng::with_seed(setting("IMPISH_TEST_SEED", 1) as u64);
    by_function.values_mut().for_each(|mutants| random.shuffle(mutants));
    let files =
        ["data", "integers", "loops", "published"].map(|name| format!("src/holds/{name}.rs"));
    let (originals, mut tried, mut broken) = (files.clone().map(|file| project.read(&file)), 0, 0);
    for round in
        0..setting("IMPISH_TEST_ROUNDS", 1).min(by_function.values().map(Vec::len).max().unwrap())
    {
        let mut chosen =
            Vec::from_iter(by_function.values().filter_map(|mutants| mutants.get(round).copied()));
        loop {
            for (file, original) in files.iter().zip(&originals) {
                project.write(
                    file,
                    mutated(original, chosen.iter().copied().filter(|it| it["file"] == *file)),
                );
            }
            let (check, before) = (project.cargo("check --message-format short"), chosen.len());
            chosen.retain(|mutant| !is_blamed(mutant, &check));
            if check.code == Some(0) {
                break;
            }
            assert!(chosen.len() < before, "{}", check.stderr);
        }
        let (fuzzed, found) = (
            project.run("fuzz --runs 300 --format json").json(),
            verdicts(&project.run("verify --format json --timeout 1")),
        );
        for finding in
            fuzzed["findings"].as_array().unwrap().iter().filter(|it| it["id"] == "counterexample")
        {
            let (name, cause) = (
                finding["message"].as_str().unwrap().split(' ').next().unwrap(),
                finding["output"].as_str().unwrap(),
            );
            // A hang breaks no clause, and another function's `ensures` is that function's.
            let owner = cause
                .split_once(", at ")
                .and_then(|(start, _)| start.rsplit_once(" in "))
                .map(|(_, owner)| owner);
            if cause.contains("panicked") || owner.is_some_and(|owner| name.ends_with(owner)) {
                assert!(
                    found[name].iter().any(|(_, verdict)| verdict != "proved"),
                    "round {round}: {finding:#}"
                );
                broken += 1;
            }
        }
        tried += chosen.len();
        println!("after {tried} mutants, {broken} broken functions, none of them proved");
    }
    assert!(broken > 30, "{broken}");
}

fn number(mutant: &Value, pointer: &str) -> usize {
    mutant.pointer(pointer).and_then(Value::as_u64).unwrap_or(0) as usize
}

fn is_blamed(mutant: &Value, check: &Output) -> bool {
    let lines =
        number(mutant, "/function/span/start/line")..=number(mutant, "/function/span/end/line");
    let file = mutant["file"].as_str().unwrap();
    check
        .stderr
        .lines()
        .filter(|it| it.contains(": error"))
        .any(|error| lines.clone().any(|line| error.starts_with(&format!("{file}:{line}:"))))
}

/// No line moves.
fn mutated<'a>(text: &str, mutants: impl Iterator<Item = &'a Value>) -> String {
    let offset = |mutant: &Value, end: &str| {
        let before =
            text.split_inclusive('\n').take(number(mutant, &format!("/span/{end}/line")) - 1);
        before.map(str::len).sum::<usize>() + number(mutant, &format!("/span/{end}/column")) - 1
    };
    let mut edits =
        Vec::from_iter(mutants.map(|it| {
            (offset(it, "start")..offset(it, "end"), it["replacement"].as_str().unwrap())
        }));
    edits.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
    edits.into_iter().fold(text.to_owned(), |mut edited, (range, new)| {
        edited.replace_range(
            range.clone(),
            &(new.to_owned() + &"\n".repeat(text[range].matches('\n').count())),
        );
        edited
    })
}
