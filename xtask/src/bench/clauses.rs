//! What clauses cost in a release build, beside `assert!` and the `contracts` crate.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Bench;
use super::measure::measure;
use super::subject::write;
use crate::tools::root;

const CONTRACTS: &str = "=0.6.11";
const CALLS: u64 = 100_000;

/// A function, with the call that is counted. `n` changes from one call to the next.
struct Function {
    signature: &'static str,
    body: &'static str,
    requires: &'static str,
    ensures: &'static str,
    call: &'static str,
}

const FUNCTIONS: [Function; 4] = [
    Function {
        signature: "discounted(cents: u32, percent: u8) -> u32",
        body: "cents - (u64::from(cents) * u64::from(percent) / 100) as u32",
        requires: "percent <= 100",
        ensures: "result <= cents",
        call: "discounted(n as u32, (n % 101) as u8)",
    },
    Function {
        signature: "withdraw(balance: &mut u64, amount: u64) -> u64",
        body: "let fee = amount / 50; *balance = balance.saturating_sub(amount + fee); fee",
        requires: "amount <= *balance",
        ensures: "*balance <= old(*balance) && result <= amount",
        call: "withdraw(&mut (n * 2), n)",
    },
    Function {
        signature: "search(xs: &[u64], wanted: u64, lo: usize, hi: usize) -> Option<usize>",
        body: "xs[lo..hi].binary_search(&wanted).ok().map(|at| lo + at)",
        requires: "lo <= hi && hi <= xs.len()",
        ensures: "result.is_none_or(|at| xs[at] == wanted)",
        call: "search(&[1, 2, 3, 5, 8, 13, 21, 34], n % 40, 1, 8)",
    },
    Function {
        signature: "hour(text: &str) -> Option<u8>",
        body: "let hour = text.get(..2)?.parse::<u8>().ok()?; (hour < 24).then_some(hour)",
        requires: "!text.is_empty()",
        ensures: "result.is_none_or(|hour| hour < 24)",
        call: "hour([\"09:30\", \"77:00\", \"noon\"][n as usize % 3])",
    },
];

#[derive(Clone, Copy, Debug)]
enum Style {
    Plain,
    Asserts,
    Impish,
    Contracts,
}

pub(super) fn run(bench: &Bench<'_>) -> Result<()> {
    bench.tools.install_valgrind()?;
    let plain = code(&build(bench, Style::Plain, "")?.0)?;
    let is_same = plain == code(&build(bench, Style::Impish, "none")?.0)?;
    let lines: usize = plain.iter().map(Vec::len).sum();
    println!("clauses at level none: the same {lines} instructions as without: {is_same}");
    println!("instructions for a call, and a clean release build with its dependencies:");
    let mut asserts = None;
    for style in [Style::Asserts, Style::Impish, Style::Contracts] {
        let (project, seconds) = build(bench, style, "all")?;
        let counts = (0..FUNCTIONS.len()).map(|index| instructions(bench, &project, index));
        let counts = counts.collect::<Result<Vec<_>>>()?;
        let total: f64 = counts.iter().sum();
        let ratio = total / *asserts.get_or_insert(total);
        println!("  {style:?} {counts:.1?}: {ratio:.3} times assert!; built in {seconds:.1} s");
    }
    ensure!(is_same, "a clause that is off costs instructions");
    Ok(())
}

/// Returns the project, and the seconds of its build from nothing.
fn build(bench: &Bench<'_>, style: Style, level: &str) -> Result<(PathBuf, f64)> {
    let project = bench.folder.join(format!("clauses-{style:?}"));
    let dependency = match style {
        Style::Plain | Style::Asserts => String::new(),
        Style::Impish => {
            format!("impish = {{ path = {:?}, features = [\"clauses\"] }}", root().join("impish"))
        }
        Style::Contracts => format!("contracts = {CONTRACTS:?}"),
    };
    let manifest =
        format!("[package]\nname = \"subject\"\nedition = \"2024\"\n[dependencies]\n{dependency}");
    write(&project.join("Cargo.toml"), manifest)?;
    write(
        &project.join("src/lib.rs"),
        String::from_iter(FUNCTIONS.iter().map(|it| it.written(style))),
    )?;
    write(&project.join("src/main.rs"), program())?;
    let cargo = |words: &str| {
        let mut cargo = bench.within(bench.tools.cargo(), &project);
        measure(cargo.args(words.split(' ')).env("IMPISH_CLAUSES", level))?.expect(&[0])
    };
    cargo("fetch")?;
    cargo("clean")?;
    let seconds = cargo("build --release")?.seconds;
    cargo("rustc --release --lib -- --emit=asm=target/subject.s -Ccodegen-units=1")?;
    Ok((project, seconds))
}

impl Function {
    fn written(&self, style: Style) -> String {
        let Self { signature, body, requires, ensures, .. } = self;
        let (clauses, body) = match style {
            Style::Plain => (String::new(), (*body).to_owned()),
            Style::Asserts => {
                let old = ensures.split_once("old(").and_then(|(_, rest)| rest.split_once(')'));
                let old = old.map_or("()", |(value, _)| value);
                let ensures = ensures.replace(&format!("old({old})"), "old");
                let checked = format!(
                    "assert!({requires}); let old = {old}; let result = (|| {{ {body} }})(); assert!({ensures}); result"
                );
                ("#[allow(unused)]".to_owned(), checked)
            }
            Style::Impish => (
                format!("#[impish::requires({requires})] #[impish::ensures({ensures})]"),
                (*body).to_owned(),
            ),
            Style::Contracts => {
                let ensures = ensures.replace("result", "ret");
                (
                    format!("#[contracts::requires({requires})] #[contracts::ensures({ensures})]"),
                    (*body).to_owned(),
                )
            }
        };
        format!("{clauses} #[inline(never)] pub fn {signature} {{ {body} }}\n")
    }
}

/// Takes a function's index, and how often to call it.
fn program() -> String {
    let arms = FUNCTIONS.iter().enumerate().map(|(index, Function { call, .. })| {
        format!("{index} => (0..number(2)).for_each(|n| _ = black_box({call})),\n")
    });
    format!(
        "use {{std::hint::black_box, subject::*}};\n\
         fn main() {{\n\
         let number = |at| std::env::args().nth(at).unwrap().parse::<u64>().unwrap();\n\
         match number(1) {{ {} _ => {{}} }}\n}}\n",
        String::from_iter(arms)
    )
}

/// For one call, with its round of the loop.
fn instructions(bench: &Bench<'_>, project: &Path, index: usize) -> Result<f64> {
    let count = |calls: u64| -> Result<f64> {
        let mut command = bench.within(bench.tools.command("valgrind"), project);
        command.args([
            "--tool=callgrind",
            "--callgrind-out-file=target/calls",
            "target/release/subject",
        ]);
        let run = measure(command.args([index.to_string(), calls.to_string()]))?.expect(&[0])?;
        let collected =
            run.stderr.split("Collected : ").nth(1).and_then(|rest| rest.lines().next());
        Ok(collected.context("valgrind counted nothing")?.parse()?)
    };
    Ok((count(2 * CALLS)? - count(CALLS)?) / CALLS as f64)
}

/// Each function's instructions, without the names that differ from one build to the next.
fn code(project: &Path) -> Result<Vec<Vec<String>>> {
    let assembly = fs_err::read_to_string(project.join("target/subject.s"))?;
    let anonymous = |line: &str| {
        let is_name =
            |word: &&str| word.contains(".L") || word.contains("_ZN") || word.contains("_R");
        Vec::from_iter(line.split_whitespace().filter(|word| !is_name(word))).join(" ")
    };
    let mut functions = Vec::from_iter(assembly.split(".cfi_startproc").skip(1).map(|function| {
        let lines = function.lines().filter_map(|line| line.strip_prefix('\t'));
        Vec::from_iter(lines.filter(|line| !line.starts_with('.')).map(anonymous))
    }));
    functions.sort();
    ensure!(functions.len() >= FUNCTIONS.len(), "the assembly lacks functions");
    Ok(functions)
}
