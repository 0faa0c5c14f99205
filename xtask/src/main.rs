//! The project's own commands. Each installs what it needs.

mod bench;
#[cfg(test)]
mod layers;
mod systems;
mod tools;

use anyhow::Result;
use clap::Parser;
use tools::{Profile, Tools, root, run};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run `check` and `mutate` on the example project
    Demo,
    /// Run every test
    Test {
        /// Arguments for `cargo test`, such as a filter
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Compile the project with the oldest supported Rust, and prove the fixtures with that
    Oldest,
    /// Type-check every crate, and a shared build, for macOS and Windows
    Systems,
    /// Run this checkout's `cargo impish` in the working folder
    #[command(disable_help_flag = true)]
    Impish {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Time `mutate` beside cargo-mutants on published crates, `check` and `verify` beside cargo, and clauses beside `assert!`
    Bench(bench::Options),
}

fn main() -> Result<()> {
    let task = Task::parse();
    let tools = Tools::install()?;
    match task {
        Task::Demo => {
            let impish = tools.build_impish(Profile::Dev)?;
            ["check", "mutate"].into_iter().try_for_each(|command| {
                println!("\n$ cargo impish {command}");
                run(tools.command(&impish).arg(command).current_dir(root().join("examples/price")))
            })
        }
        Task::Test { arguments } => {
            tools.install_chromium()?;
            tools.install_solvers()?;
            tools.install_npm_packages()?;
            // Some tests mostly wait for a time limit.
            let threads = std::thread::available_parallelism()?.get() + 1;
            run(tools
                .cargo()
                .args(["test", "--workspace", "--all-features", "--locked"])
                .env("RUST_TEST_THREADS", threads.to_string())
                .args(arguments)
                .current_dir(root()))
        }
        Task::Oldest => {
            let toolchain = tools.install_oldest_rust()?;
            let mut check = tools.command(toolchain.join("cargo"));
            check.args([
                "check",
                "--workspace",
                "--all-features",
                "--locked",
                "--target-dir=target/oldest",
            ]);
            run(check.env("RUSTC", toolchain.join("rustc")).current_dir(root()))?;
            tools.install_solvers()?;
            let mut test = tools.cargo();
            test.args([
                "test",
                "--workspace",
                "--all-features",
                "--locked",
                "--test=contract",
                "--",
            ]);
            test.args(["verify::z3", "soundness::each_model"])
                .env("IMPISH_TEST_TOOLCHAIN", toolchain);
            run(test.current_dir(root()))
        }
        Task::Systems => systems::check(&tools),
        Task::Impish { arguments } => {
            let status =
                tools.command(tools.build_impish(Profile::Dev)?).args(arguments).status()?;
            std::process::exit(status.code().unwrap_or(2))
        }
        Task::Bench(options) => bench::run(&tools, &options),
    }
}
