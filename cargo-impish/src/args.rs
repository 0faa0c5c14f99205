//! The command line.

use std::num::NonZeroUsize;

use camino::Utf8PathBuf;
use clap::{Args, ColorChoice, Parser, Subcommand, ValueEnum};

use crate::mutate::run::Shard;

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
    Check(Check),
    /// Break the covered code, and show which obligation's tests catch which bug
    Mutate(Mutate),
    /// Join the shards of a `mutate` run, and give the verdict
    Report(Report),
}

#[derive(Args)]
pub(crate) struct Check {
    /// Write contract/coverage.json
    #[arg(long)]
    pub(crate) write: bool,
}

#[derive(Args)]
pub(crate) struct Mutate {
    /// The primitives to judge [default: all]
    #[arg(value_name = "PRIMITIVE")]
    pub(crate) primitives: Vec<String>,
    /// Run the mutants in lines changed since REF, and see that no obligation has gone hollow
    #[arg(long, value_name = "REF", conflicts_with = "shard")]
    pub(crate) since: Option<String>,
    /// Run part K of N, counted from 0; `report` joins the parts
    #[arg(long, value_name = "K/N")]
    pub(crate) shard: Option<Shard>,
    /// How many tests run at once [default: the cores]
    #[arg(short, long, value_name = "N")]
    pub(crate) jobs: Option<NonZeroUsize>,
    /// Reuse no stored verdict
    #[arg(long)]
    pub(crate) fresh: bool,
    /// Have cargo-mutants build each mutant on its own: slow, and a check on the fast path
    #[arg(long)]
    pub(crate) rebuild_each: bool,
    /// Print each stage's seconds, for the benchmark
    #[arg(long, hide = true)]
    pub(crate) timings: bool,
}

#[derive(Args)]
pub(crate) struct Report {
    /// What `mutate --format json` printed, one file for each shard
    #[arg(value_name = "RUN.json", required = true)]
    pub(crate) runs: Vec<Utf8PathBuf>,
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
    #[default]
    Text,
    Json,
}

#[derive(Args)]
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
