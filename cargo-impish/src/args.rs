//! The command line.

use std::num::{NonZeroU64, NonZeroUsize};
use std::str::FromStr;
use std::time::Duration;

use camino::Utf8PathBuf;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args, ColorChoice, CommandFactory, Parser, Subcommand, ValueEnum};
use clap_complete::Shell;
use impish_format::Kind;
use impish_mutate::discover::Operators;
use serde::{Deserialize, Serialize};

/// The Contract gate: every promise in contract/ has a test, and the test catches bugs.
#[derive(Parser)]
#[command(name = "cargo-impish", bin_name = "cargo impish", version)]
#[command(after_help = "Exit codes: 0 the Contract holds, 1 it doesn't, 2 can't tell.")]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) output: Output,
    #[command(flatten)]
    pub(crate) cargo: CargoArguments,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Check that every obligation has a test, and every contract test an obligation
    #[command(after_help = "Examples:
  cargo impish check
  cargo impish check --base origin/main --format github")]
    Check(Check),
    /// Break the covered code, and show which obligation's tests catch which bug
    #[command(after_help = "Examples:
  cargo impish mutate price
  cargo impish mutate --since origin/main
  cargo impish mutate --explain
  cargo impish mutate --shard 0/4 --format json > ../shard-0.json")]
    Mutate(Mutate),
    /// Run every test against every mutant, and show where the tests are weak; needs no Contract
    #[command(after_help = "Examples:
  cargo impish audit
  cargo impish audit src/parse.rs --verbose
  cargo impish audit --since origin/main --format github")]
    Audit(Audit),
    /// Start a primitive, from a template or from the tests that you have
    #[command(after_help = "Examples:
  cargo impish init price
  cargo impish init price --from src/price.rs --dry-run")]
    Init(Init),
    /// Append an obligation to a primitive, under the next unused number
    #[command(after_help = "Examples:
  cargo impish add price \"Refunds\" --must \"refund what was paid\"")]
    Add(Add),
    /// Write down, with a reason, a miss that the last `mutate` found and that may stay
    #[command(after_help = "Examples:
  cargo impish accept 3f2a91c4 --reason \"only the capacity differs\"
  cargo impish accept price/A3 --reason \"moved to price/A5\"
  cargo impish accept --all --reason \"there before the gate\"
  cargo impish accept --prune")]
    Accept(Accept),
    /// Print an obligation with its tests, its covered code and its last kills
    #[command(after_help = "Examples:
  cargo impish show price/A1")]
    Show(Show),
    /// Show a run of `mutate` or `audit` again, join its shards, or write it as a web page
    #[command(after_help = "Examples:
  cargo impish report --html target/report
  cargo impish report ../shard-*.json")]
    Report(Report),
    /// Call the #[fuzz] functions with many generated inputs
    #[command(after_help = "Examples:
  cargo impish fuzz
  cargo impish fuzz discounted --time 30s --seed 7")]
    Fuzz(Fuzz),
    /// Prove the clauses for every input, or find an input that breaks one
    #[command(after_help = "Examples:
  cargo impish verify
  cargo impish verify discounted --strict
  cargo impish verify --write")]
    Verify(Verify),
    /// Compare each changed function with its old version: a proof, or an input that differs
    #[command(after_help = "Examples:
  cargo impish compat --base origin/main
  cargo impish compat --old ../price-1.0 total
  cargo impish compat --base origin/main --new-function cost=total")]
    Compat(Compat),
    /// Propose clauses: what holds on every run of a function, and what keeps it from panicking
    #[command(after_help = "Examples:
  cargo impish suggest
  cargo impish suggest mean --apply")]
    Suggest(Suggest),
    /// Find an expression for each impish::hole!(), from the tests that reach it
    #[command(after_help = "Examples:
  cargo impish fill
  cargo impish fill --time 2m --apply")]
    Fill(Fill),
    /// Judge one goal of a theory, for its test
    #[command(hide = true)]
    Goal(Goal),
    /// Print a completion script for `cargo-impish`
    #[command(after_help = "Examples:
  cargo impish completions zsh > ~/.zfunc/_cargo-impish")]
    Completions {
        /// The shell that will read it
        shell: Shell,
    },
}

#[derive(Args)]
pub(crate) struct Check {
    /// See that the Contract has only grown since REF, and list the promises that changed
    #[arg(long, value_name = "REF")]
    pub(crate) base: Option<String>,
    /// Write contract/coverage.json
    #[arg(long)]
    pub(crate) write: bool,
}

#[derive(Args)]
pub(crate) struct Mutate {
    /// The primitives to judge [default: all]
    #[arg(value_name = "PRIMITIVE")]
    pub(crate) primitives: Vec<String>,
    /// Run the mutants in lines changed since REF, and see that no obligation is hollow or weakened
    #[arg(long, value_name = "REF", conflicts_with = "shard")]
    pub(crate) since: Option<String>,
    #[command(flatten)]
    pub(crate) run: Running,
}

#[derive(Args)]
pub(crate) struct Audit {
    /// Mutate only the code in these files or folders [default: all]
    #[arg(value_name = "PATH")]
    pub(crate) paths: Vec<Utf8PathBuf>,
    /// Mutate only the lines changed since REF
    #[arg(long, value_name = "REF", conflicts_with = "shard")]
    pub(crate) since: Option<String>,
    /// Leave the doctests out
    #[arg(long)]
    pub(crate) no_doctests: bool,
    #[command(flatten)]
    pub(crate) run: Running,
}

// What `mutate` and `audit` share. A doc comment would become their help.
#[derive(Args)]
#[command(mut_arg("timeout", brief), mut_group("Solving", |it| it.requires("explain")))]
pub(crate) struct Running {
    /// Which mutants to make: cargo-mutants' own, or impish's too [default: as in impish.toml]
    #[arg(long, value_name = "SET", value_parser = operators())]
    pub(crate) operators: Option<Operators>,
    /// Run part K of N, counted from 0; `report` joins the parts
    #[arg(long, value_name = "K/N")]
    pub(crate) shard: Option<Shard>,
    #[command(flatten)]
    pub(crate) jobs: Jobs,
    /// List every mutant, and not only those that need a decision
    #[arg(long, short)]
    pub(crate) verbose: bool,
    /// Stop after T, such as 90s or 5m; what matters most comes first, and the next run goes on
    #[arg(long, value_name = "T", value_parser = duration, conflicts_with = "explain")]
    pub(crate) time: Option<Duration>,
    /// Reuse no stored verdict
    #[arg(long)]
    pub(crate) fresh: bool,
    /// Build each mutant on its own: slow, and a check on the fast path
    #[arg(long)]
    pub(crate) rebuild_each: bool,
    /// Give each survivor an assertion that kills it, or a proof that none can; needs z3
    #[arg(long)]
    pub(crate) explain: bool,
    #[command(flatten, next_help_heading = "With --explain")]
    pub(crate) solving: Solving,
    /// Print each stage's seconds, for the benchmark
    #[arg(long, hide = true)]
    pub(crate) timings: bool,
}

#[derive(Args)]
pub(crate) struct Init {
    /// The new primitive's name
    pub(crate) primitive: String,
    /// Draft it from the code under PATH and the tests that reach that code; may be repeated
    #[arg(long, value_name = "PATH")]
    pub(crate) from: Vec<Utf8PathBuf>,
    /// Print the diff, and change nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
    #[command(flatten)]
    pub(crate) source: Source,
}

#[derive(Args)]
pub(crate) struct Source {
    /// Take the `impish` crate from this repository
    #[arg(long, value_name = "URL", conflicts_with = "impish_path")]
    pub(crate) impish_git: Option<String>,
    /// Take it from this folder [default: where this command was built from]
    #[arg(long, value_name = "PATH")]
    pub(crate) impish_path: Option<Utf8PathBuf>,
}

#[derive(Args)]
pub(crate) struct Add {
    /// The primitive that gets it
    pub(crate) primitive: String,
    /// Its heading
    pub(crate) title: String,
    /// The promise [default: the title]
    #[arg(long, value_name = "TEXT")]
    pub(crate) must: Option<String>,
    /// What sort of promise it is
    #[arg(long, default_value = Kind::Functional.name(), value_parser = kind())]
    pub(crate) kind: Kind,
}

fn operators() -> impl TypedValueParser<Value = Operators> {
    let named =
        |name: String| if name == "standard" { Operators::Standard } else { Operators::Extended };
    PossibleValuesParser::new(["standard", "extended"]).map(named)
}

fn kind() -> impl TypedValueParser<Value = Kind> {
    let named = |name: String| Kind::ALL.into_iter().find(|kind| kind.name() == name).ok_or(name);
    PossibleValuesParser::new(Kind::ALL.map(Kind::name)).try_map(named)
}

#[derive(Args)]
#[command(group = ArgGroup::new("what").required(true).args(["misses", "all", "prune"]))]
pub(crate) struct Accept {
    /// A survivor's id or name, or the tag of a weakened obligation
    #[arg(value_name = "ID|NAME|TAG")]
    pub(crate) misses: Vec<String>,
    /// Accept every survivor of the last run
    #[arg(long)]
    pub(crate) all: bool,
    /// Why it may stay, for a reviewer
    #[arg(long, value_name = "TEXT", required_unless_present = "prune", conflicts_with = "prune")]
    #[arg(allow_hyphen_values = true)]
    pub(crate) reason: Option<String>,
    /// Remove the entries whose mutants are killed or gone
    #[arg(long)]
    pub(crate) prune: bool,
}

#[derive(Args)]
pub(crate) struct Show {
    /// The obligation, such as price/A1
    pub(crate) tag: String,
}

#[derive(Args)]
pub(crate) struct Report {
    /// What `mutate` or `audit` printed with `--format json`, one file for each shard [default: the last run]
    #[arg(value_name = "RUN.json")]
    pub(crate) runs: Vec<Utf8PathBuf>,
    /// Write DIR/index.html, a page that works offline
    #[arg(long, value_name = "DIR")]
    pub(crate) html: Option<Utf8PathBuf>,
    /// Write FILE in the mutation-testing-report-schema, which dashboards read
    #[arg(long, value_name = "FILE")]
    pub(crate) stryker: Option<Utf8PathBuf>,
    /// List every mutant, and not only those that need a decision
    #[arg(long, short)]
    pub(crate) verbose: bool,
}

#[derive(Args)]
pub(crate) struct Fuzz {
    /// Only the functions that have this in their path
    pub(crate) filter: Option<String>,
    /// How many valid cases each function gets [default: 10000]
    #[arg(long, value_name = "N", conflicts_with = "time")]
    pub(crate) runs: Option<NonZeroU64>,
    /// How long each function gets, such as 30s or 5m
    #[arg(long, value_name = "T", value_parser = duration)]
    pub(crate) time: Option<Duration>,
    /// Choose other inputs; the same seed gives the same ones
    #[arg(long, value_name = "S", default_value_t)]
    pub(crate) seed: u64,
}

#[derive(Args)]
pub(crate) struct Verify {
    /// The functions that have this in their path, with a clause or without [default: all with a clause]
    pub(crate) filter: Option<String>,
    /// Fail on an `unknown` too
    #[arg(long)]
    pub(crate) strict: bool,
    /// Record the proofs in contract/proofs.json
    #[arg(long, conflicts_with = "filter")]
    pub(crate) write: bool,
    #[command(flatten)]
    pub(crate) jobs: Jobs,
    #[command(flatten)]
    pub(crate) solving: Solving,
}

#[derive(Args)]
#[command(group = ArgGroup::new("version").required(true))]
pub(crate) struct Compat {
    /// The ends of their paths; they are run even if they may do I/O [default: those that the Contract covers, or all]
    #[arg(value_name = "FUNCTION")]
    pub(crate) functions: Vec<String>,
    /// The old version is the commit at which HEAD left REF
    #[arg(long, value_name = "REF", group = "version")]
    pub(crate) base: Option<String>,
    /// The old version is the project in DIR
    #[arg(long, value_name = "DIR", group = "version")]
    pub(crate) old: Option<Utf8PathBuf>,
    /// Follow a function that has been renamed; may be repeated
    #[arg(long, value_name = "OLD=NEW", value_parser = rename)]
    pub(crate) new_function: Vec<(String, String)>,
    /// Fail on whatever isn't proved compatible
    #[arg(long)]
    pub(crate) strict: bool,
    #[command(flatten)]
    pub(crate) jobs: Jobs,
    #[command(flatten)]
    pub(crate) solving: Solving,
}

fn rename(text: &str) -> Result<(String, String), &'static str> {
    let (old, new) = text.split_once('=').ok_or("write OLD=NEW, such as cost=Cart::total")?;
    Ok((old.to_owned(), new.to_owned()))
}

#[derive(Args)]
#[command(mut_arg("timeout", brief))]
pub(crate) struct Suggest {
    /// The ends of their paths; they are run even if they may do I/O [default: those that the Contract covers, or all]
    #[arg(value_name = "FUNCTION")]
    pub(crate) functions: Vec<String>,
    /// Write the clauses in, and give the package the `clauses` feature
    #[arg(long)]
    pub(crate) apply: bool,
    /// How long the ranking and the proofs get, such as 90s or 5m
    #[arg(long, value_name = "T", value_parser = duration, default_value = "10s")]
    pub(crate) time: Duration,
    #[command(flatten)]
    pub(crate) jobs: Jobs,
    #[command(flatten)]
    pub(crate) solving: Solving,
    #[command(flatten)]
    pub(crate) source: Source,
}

#[derive(Args)]
pub(crate) struct Fill {
    /// Write the best candidate in each hole's place
    #[arg(long)]
    pub(crate) apply: bool,
    /// How long the search for each hole gets, such as 30s or 5m
    #[arg(long, value_name = "T", value_parser = duration, default_value = "30s")]
    pub(crate) time: Duration,
    #[command(flatten)]
    pub(crate) jobs: Jobs,
}

#[derive(Args)]
pub(crate) struct Goal {
    pub(crate) name: String,
    pub(crate) records: Vec<String>,
    #[command(flatten)]
    pub(crate) solving: Solving,
}

#[derive(Args, Clone, Copy, Default)]
pub(crate) struct Jobs {
    /// How many jobs run at once [default: the cores]
    #[arg(short = 'j', long = "jobs", value_name = "N")]
    pub(crate) count: Option<NonZeroUsize>,
}

#[derive(Args, Clone)]
pub(crate) struct Solving {
    /// The z3 or cvc5 to use [default: either, from PATH]
    #[arg(long, value_name = "PATH")]
    pub(crate) solver: Option<Utf8PathBuf>,
    /// About how long the solver gets for each goal
    #[arg(long, value_name = "T", value_parser = duration, default_value = "10s")]
    pub(crate) timeout: Duration,
    /// Keep every query and answer in DIR
    #[arg(long, value_name = "DIR")]
    pub(crate) log_solver: Option<Utf8PathBuf>,
}

/// For a command that asks the solver many questions, and can do without an answer.
fn brief(timeout: clap::Arg) -> clap::Arg {
    timeout.default_value("1s")
}

/// A bare number counts seconds.
fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    let unit = if text.ends_with(|c: char| c.is_ascii_digit()) { "s" } else { "" };
    humantime::parse_duration(&format!("{text}{unit}"))
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub(crate) struct Output {
    /// How to print the result
    #[arg(long, global = true, value_enum, default_value_t)]
    pub(crate) format: Format,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value_t)]
    pub(crate) color: ColorChoice,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    /// For people
    #[default]
    Text,
    /// One document on stdout
    Json,
    /// Text, annotations for a pull request, and the job summary
    Github,
    /// That summary alone, on stdout
    Markdown,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Cargo")]
pub(crate) struct CargoArguments {
    /// Path to Cargo.toml
    #[arg(long, global = true, value_name = "PATH")]
    pub(crate) manifest_path: Option<Utf8PathBuf>,
    /// Judge the Contract that this package belongs to
    #[arg(short, long, global = true, value_name = "NAME")]
    pub(crate) package: Vec<String>,
    /// Judge the Contract at the workspace's root
    #[arg(long, global = true)]
    pub(crate) workspace: bool,
    /// Leave out this package's tests
    #[arg(long, global = true, value_name = "NAME")]
    pub(crate) exclude: Vec<String>,
    /// Features to activate, with spaces or commas between them
    #[arg(short = 'F', long, global = true)]
    pub(crate) features: Vec<String>,
    /// Activate all features
    #[arg(long, global = true)]
    pub(crate) all_features: bool,
    /// Don't activate the `default` feature
    #[arg(long, global = true)]
    pub(crate) no_default_features: bool,
    /// Build for this target
    #[arg(long, global = true, value_name = "TRIPLE")]
    pub(crate) target: Option<String>,
    /// Build with this profile
    #[arg(long, global = true, value_name = "NAME")]
    pub(crate) profile: Option<String>,
    /// Refuse to change Cargo.lock
    #[arg(long, global = true)]
    pub(crate) locked: bool,
    /// Don't use the network
    #[arg(long, global = true)]
    pub(crate) offline: bool,
}

impl Arguments {
    /// Exits with 2 on bad arguments.
    pub(crate) fn from_command_line() -> Self {
        let mut words: Vec<_> = std::env::args_os().collect();
        // Cargo passes the subcommand's name on; a direct call may leave it out.
        if words.get(1).is_some_and(|word| word == "impish") {
            words.remove(1);
        }
        Self::parse_from(words)
    }
}

pub(crate) fn completions(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "cargo-impish", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Shard {
    pub(crate) index: usize,
    pub(crate) count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = || {
            let (index, count) = text.split_once('/')?;
            Some(Self { index: index.parse().ok()?, count: count.parse().ok()? })
        };
        let shard = read().filter(|shard| shard.index < shard.count);
        shard.ok_or("write K/N with K from 0 to N-1, such as 0/4")
    }
}
