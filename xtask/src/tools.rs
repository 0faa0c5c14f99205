//! The programs that the tasks run.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

const CARGO_MUTANTS: &str = "27.1.0";
const NPM_PACKAGES: [&str; 3] =
    ["mutation-testing-report-schema@3.9.0", "ajv@8.21.0", "axe-core@4.14.1"];
const OLDEST_RUST: &str = "1.91.0";

pub(crate) struct Tools {
    /// `PATH`, with the project's own tools first.
    path: OsString,
}

pub(crate) enum Profile {
    Dev,
    Release,
}

pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace")
}

impl Tools {
    /// Installs the pinned cargo-mutants into `.tools`, unless it is there or on the path.
    pub(crate) fn install() -> Result<Self> {
        let (folder, path) = (root().join(".tools"), env::var_os("PATH").unwrap_or_default());
        // Cargo looks in its own folder first, unless the path says where that folder ranks.
        let home = env::var_os("CARGO_HOME").map(|home| Path::new(&home).join("bin"));
        let folders = [folder.join("bin")].into_iter().chain(env::split_paths(&path)).chain(home);
        let tools = Self { path: env::join_paths(folders)? };
        let version = tools.cargo().args(["mutants", "--version"]).output()?.stdout;
        if !version.trim_ascii_end().ends_with(CARGO_MUTANTS.as_bytes()) {
            let pinned = format!("cargo-mutants@{CARGO_MUTANTS}");
            run(tools.cargo().args(["install", "--locked", &pinned, "--root"]).arg(folder))?;
        }
        Ok(tools)
    }

    /// The report's tests need a browser. Where there is no apt, `CHROMIUM` can name one.
    pub(crate) fn install_chromium(&self) -> Result<()> {
        let browser = env::var_os("CHROMIUM").unwrap_or_else(|| "chromium".into());
        let install = self.install_with_apt(&browser, "chromium");
        install.context("install Chromium, or name its executable in CHROMIUM")
    }

    pub(crate) fn install_solvers(&self) -> Result<()> {
        let install = |name: &str| {
            self.install_with_apt(name.as_ref(), name).context(format!("install {name}"))
        };
        install("z3").and_then(|()| install("cvc5"))
    }

    /// The schema that `report --stryker` is held to, a validator, and axe-core, in `.tools/npm`.
    pub(crate) fn install_npm_packages(&self) -> Result<()> {
        let folder = root().join(".tools/npm");
        let record = folder.join("installed.txt");
        if std::fs::read_to_string(&record).is_ok_and(|it| it == NPM_PACKAGES.join(" ")) {
            return Ok(());
        }
        self.install_with_apt("npm".as_ref(), "npm").context("install Node.js and npm")?;
        let mut install = self.command("npm");
        run(install
            .args(["install", "--silent", "--ignore-scripts", "--prefix"])
            .arg(&folder)
            .args(NPM_PACKAGES))?;
        Ok(fs_err::write(record, NPM_PACKAGES.join(" "))?)
    }

    pub(crate) fn install_valgrind(&self) -> Result<()> {
        self.install_with_apt("valgrind".as_ref(), "valgrind").context("install valgrind")
    }

    /// From rustup, or else from conda-forge. Returns the folder of its programs.
    pub(crate) fn install_oldest_rust(&self) -> Result<PathBuf> {
        let folder = root().join(format!(".tools/rust-{OLDEST_RUST}"));
        if folder.join("bin/rustc").exists() {
            return Ok(folder.join("bin"));
        }
        let rustup = |arguments: &[&str]| output(self.command("rustup").args(arguments));
        if rustup(&["toolchain", "install", "--profile=minimal", "--no-self-update", OLDEST_RUST])
            .is_ok()
        {
            let rustc = rustup(&["which", "--toolchain", OLDEST_RUST, "rustc"])?;
            return Ok(Path::new(rustc.trim()).with_file_name(""));
        }
        let mut create = self.command("micromamba");
        create.args(["create", "-qy", "-c", "conda-forge", &format!("rust={OLDEST_RUST}"), "-p"]);
        run(create.arg(&folder)).context("install rustup or micromamba")?;
        Ok(folder.join("bin"))
    }

    /// For the toolchain of [`Tools::install_oldest_rust`], from where that came.
    pub(crate) fn install_standard_library(&self, toolchain: &Path, target: &str) -> Result<()> {
        let folder = toolchain.parent().unwrap_or(toolchain);
        if folder.join("lib/rustlib").join(target).exists() {
            return Ok(());
        }
        if !folder.join("conda-meta").exists() {
            return run(self.command("rustup").args([
                "target",
                "add",
                "--toolchain",
                OLDEST_RUST,
                target,
            ]));
        }
        let package = format!("rust-std-{target}={OLDEST_RUST}");
        run(self
            .command("micromamba")
            .args(["install", "-qy", "-c", "conda-forge", &package, "-p"])
            .arg(folder))
    }

    fn install_with_apt(&self, program: &OsStr, package: &str) -> Result<()> {
        if self.command(program).arg("--version").output().is_ok() {
            return Ok(());
        }
        let is_root = output(self.command("id").arg("-u"))?.trim() == "0";
        let install = format!("apt-get install -qy --no-install-recommends {package}");
        ["apt-get update -q", &install].into_iter().try_for_each(|step| {
            let mut command = self.command(if is_root { "env" } else { "sudo" });
            run(command.arg("DEBIAN_FRONTEND=noninteractive").args(step.split(' ')))
        })
    }

    /// Returns the executable.
    pub(crate) fn build_impish(&self, profile: Profile) -> Result<PathBuf> {
        let mut build = self.cargo();
        build.args([
            "build",
            "--locked",
            "-p",
            "cargo-impish",
            "--message-format=json-render-diagnostics",
        ]);
        build.args(matches!(profile, Profile::Release).then_some("--release"));
        let messages = output(build.current_dir(root()))?;
        let executable = messages.lines().find_map(|line| {
            Some(
                serde_json::from_str::<serde_json::Value>(line).ok()?["executable"]
                    .as_str()?
                    .into(),
            )
        });
        executable.context("cargo built no executable")
    }

    pub(crate) fn cargo(&self) -> Command {
        self.command(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
    }

    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env("PATH", &self.path);
        // `cargo run` describes xtask's own package, and build scripts would run again for that.
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
                command.env_remove(name);
            }
        }
        command
    }
}

pub(crate) fn run(command: &mut Command) -> Result<()> {
    output(command.stdout(Stdio::inherit())).map(drop)
}

pub(crate) fn output(command: &mut Command) -> Result<String> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let shown = Vec::from_iter(words.map(OsStr::to_string_lossy)).join(" ");
    let output = command.stderr(Stdio::inherit()).output().with_context(|| shown.clone())?;
    ensure!(output.status.success(), "`{shown}` ended with {}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}
