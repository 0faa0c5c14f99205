use std::ffi::OsStr;
use std::fs;
use std::fs::File;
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

/// Its `clone` is a repository with what the working tree holds. The folder stays the same while
/// that does, so that cargo keeps what it has built there.
fn folder_with_a_clone(test: &str) -> PathBuf {
    let own = Path::new(env!("CARGO_TARGET_TMPDIR")).join(test);
    let clone = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let listed = git(repository(), "ls-files -zco --exclude-standard");
    for file in listed.split_terminator('\0').filter(|file| repository().join(file).is_file()) {
        fs::create_dir_all(clone.path().join(file).parent().unwrap()).unwrap();
        fs::copy(repository().join(file), clone.path().join(file)).unwrap();
    }
    for words in [
        "init -q",
        "add -A",
        "-c user.name=test -c user.email= -c commit.gpgsign=false commit -qm all",
    ] {
        git(clone.path(), words);
    }
    // Cargo stops looking for an enclosing workspace at a folder named target/package.
    let folder = own.join(git(clone.path(), "rev-parse HEAD")).join("target/package");
    _ = fs::remove_dir_all(if folder.exists() { folder.join("clone") } else { own });
    fs::create_dir_all(&folder).unwrap();
    fs::rename(clone.keep(), folder.join("clone")).unwrap();
    folder
}

/// The same files always make the same commit.
fn git(folder: &Path, words: &str) -> String {
    let mut git = Command::new("git");
    git.envs(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "@1000000000 +0000")));
    succeed(git.args(words.split(' ')).current_dir(folder)).stdout.trim().to_owned()
}

/// Builds are kept from one run to the next.
fn install(folder: &Path, arguments: &[impl AsRef<OsStr>]) {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("installs");
    // Cargo gives up its own lock before it copies the program.
    let lock = File::create(target.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    let mut command = Command::new(env!("CARGO"));
    command.args(["install", "--force", "--debug", "--root"]).arg(folder).args(arguments);
    for name in ["impish-mir", "impish-synth", "impish-verify", "impish-workspace", "\"*\""] {
        command.arg(format!("--config=profile.dev.package.{name}.opt-level=0"));
    }
    command.env("CARGO_PROFILE_DEV_DEBUG", "0").env("CARGO_INCREMENTAL", "0");
    succeed(command.env("CARGO_TARGET_DIR", target).current_dir(folder));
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
    let folder = &folder_with_a_clone("packaged");
    let mut package = Command::new(env!("CARGO"));
    package.args(["package", "--workspace", "--no-verify", "--locked", "--target-dir"]).arg(folder);
    succeed(package.current_dir(folder.join("clone")));
    fs::remove_dir_all(folder.join("clone")).unwrap();
    let mut arguments = Vec::new();
    for name in CRATES {
        let unpacked = folder.join(format!("{name}-{VERSION}"));
        if !unpacked.exists() {
            let archive = format!("package/{name}-{VERSION}.crate");
            succeed(Command::new("tar").args(["-xmf", &archive]).current_dir(folder));
        }
        assert!(unpacked.join("LICENSE").is_file() && unpacked.join("README.md").is_file());
        arguments.push(match name {
            "cargo-impish" => format!("--path={}", unpacked.display()),
            _ => format!("--config=patch.crates-io.{name}.path={unpacked:?}"),
        });
    }
    install(folder, &arguments);
    assert!(run_the_quick_start(folder).contains(&format!("impish-{VERSION}\"")));
}

#[impish::contract("shipping/A2")]
fn a_git_url_runs_the_quick_start() {
    let folder = &folder_with_a_clone("from-git");
    let url = format!("file://{}/clone", folder.display());
    install(folder, &["--locked", "--git", &url, "cargo-impish"]);
    let commit = git(&folder.join("clone"), "rev-parse HEAD");
    let dependency = format!("impish = {{ git = \"{url}\", rev = \"{commit}\" }}");
    assert!(run_the_quick_start(folder).contains(&dependency));
}

#[impish::contract("shipping/A3")]
fn a_clone_leaves_a_manifest_that_others_can_build() {
    let folder = &folder_with_a_clone("from-a-clone");
    let url = format!("file://{}/clone", folder.display());
    if !folder.join("own").exists() {
        succeed(Command::new("git").args(["clone", "-q", &url, "own"]).current_dir(folder));
    }
    install(folder, &["--locked", "--path", "own/cargo-impish"]);
    let manifest = run_the_quick_start(folder);
    assert!(manifest.contains(&format!("impish = {{ git = \"{url}\", rev = ")), "{manifest}");
}
