use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::manual::blocks;
use crate::support::{Output, Project, repository};

const CRATES: [&str; 9] = [
    "cargo-impish",
    "impish",
    "impish-format",
    "impish-macros",
    "impish-mir",
    "impish-mutate",
    "impish-synth",
    "impish-verify",
    "impish-workspace",
];
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A repository outside the checkout, with what the working tree holds.
fn clone_into(folder: &Path) -> PathBuf {
    let clone = folder.join("clone");
    let listed = succeed(
        Command::new("git")
            .args(["ls-files", "-zco", "--exclude-standard"])
            .current_dir(repository()),
    );
    for file in
        listed.stdout.split_terminator('\0').filter(|file| repository().join(file).is_file())
    {
        fs::create_dir_all(clone.join(file).parent().unwrap()).unwrap();
        fs::copy(repository().join(file), clone.join(file)).unwrap();
    }
    for words in [
        "init -q",
        "add -A",
        "-c user.name=test -c user.email= -c commit.gpgsign=false commit -qm all",
    ] {
        succeed(Command::new("git").args(words.split(' ')).current_dir(&clone));
    }
    clone
}

/// The dependencies' builds are kept from one run to the next.
fn install(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.args(["install", "--debug", "--root"]).arg(folder).current_dir(folder);
    command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("installs"));
    command.env("CARGO_PROFILE_DEV_DEBUG", "0").env("CARGO_INCREMENTAL", "0");
    command
}

fn succeed(command: &mut Command) -> Output {
    let output = Output::of(command);
    output.expect(0, &[]);
    output
}

/// Returns the manifest that `init` left.
fn run_the_quick_start(installed_in: &Path) -> String {
    let project = Project::copy_of("examples/price");
    fs::remove_dir_all(project.root.join("contract")).unwrap();
    let tests = project.read("tests/contract/price.rs");
    let untagged =
        tests.lines().map(|line| if line.starts_with("#[impish") { "#[test]" } else { line });
    project.write("tests/orders.rs", Vec::from_iter(untagged).join("\n"));
    fs::remove_dir_all(project.root.join("tests/contract")).unwrap();
    project.write("Cargo.toml", "[package]\nname = \"price\"\nedition = \"2024\"\n[workspace]\n");
    let script = blocks("README.md", "sh").into_iter().find(|block| block.contains("impish init"));
    let path = format!("{}:{}", installed_in.join("bin").display(), std::env::var("PATH").unwrap());
    let mut shell = project.command("sh", "-ec");
    succeed(shell.arg(script.unwrap()).env("PATH", path))
        .expect(0, &["Drafted price", "holds", "killed by price/A1", "holds"]);
    project.read("Cargo.toml")
}

#[impish::contract("shipping/A1")]
fn the_packaged_crates_run_the_quick_start() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, mut package) = (folder.path(), Command::new(env!("CARGO")));
    package.args(["package", "--workspace", "--no-verify", "--locked", "--target-dir"]).arg(folder);
    succeed(package.current_dir(clone_into(folder)));
    fs::remove_dir_all(folder.join("clone")).unwrap();
    let mut install = install(folder);
    for name in CRATES {
        let unpacked = folder.join(format!("{name}-{VERSION}"));
        succeed(
            Command::new("tar")
                .args(["-xmf", &format!("package/{name}-{VERSION}.crate")])
                .current_dir(folder),
        );
        assert!(unpacked.join("LICENSE").is_file() && unpacked.join("README.md").is_file());
        match name {
            "cargo-impish" => install.arg("--path").arg(unpacked),
            _ => install.arg(format!("--config=patch.crates-io.{name}.path={unpacked:?}")),
        };
    }
    succeed(&mut install);
    assert!(run_the_quick_start(folder).contains(&format!("impish-{VERSION}\"")));
}

#[impish::contract("shipping/A2")]
fn a_git_url_runs_the_quick_start() {
    let folder = tempfile::tempdir().unwrap();
    let clone = clone_into(folder.path());
    let url = format!("file://{}", clone.display());
    succeed(install(folder.path()).args(["--locked", "--git", &url, "cargo-impish"]));
    let commit = succeed(Command::new("git").args(["rev-parse", "HEAD"]).current_dir(clone)).stdout;
    let dependency = format!("impish = {{ git = \"{url}\", rev = \"{}\" }}", commit.trim());
    assert!(run_the_quick_start(folder.path()).contains(&dependency));
}

#[impish::contract("shipping/A3")]
fn a_clone_leaves_a_manifest_that_others_can_build() {
    let folder = tempfile::tempdir().unwrap();
    let url = format!("file://{}", clone_into(folder.path()).display());
    succeed(Command::new("git").args(["clone", "-q", &url, "own"]).current_dir(&folder));
    succeed(install(folder.path()).args(["--locked", "--path", "own/cargo-impish"]));
    let manifest = run_the_quick_start(folder.path());
    assert!(manifest.contains(&format!("impish = {{ git = \"{url}\", rev = ")), "{manifest}");
}
