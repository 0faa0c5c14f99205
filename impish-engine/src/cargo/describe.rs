//! Has the compiler describe one crate.

use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Message, Target};

use super::inspect::{CHECKED, errors, messages};
use super::launch::{self, Launch};
use super::{Cargo, Crate};
use crate::Refusal;
use crate::process::{self, Finished};

const AS_MIR: [&str; 6] = [
    "-Zunpretty=mir",
    "-Zmir-opt-level=0",
    "-Zmir-include-spans=on",
    "-Ztrim-diagnostic-paths=no",
    "-Zspan-free-formats",
    "-Zub-checks=no",
];
const AS_JSON: [&str; 6] = [
    "-Zunstable-options",
    "--output-format=json",
    "--document-private-items",
    "--document-hidden-items",
    "-Cdebug-assertions=on",
    "--cap-lints=allow",
];

/// What the compiler says of a crate.
pub struct Description {
    /// Every body, unoptimised.
    pub mir: String,
    /// rustdoc's JSON.
    pub items: String,
    /// Every file that the compiler read for it.
    pub files: Vec<Utf8PathBuf>,
    /// The names of the variables that its `env!` and `option_env!` read.
    pub variables: Vec<String>,
    /// Of a `usize` on the target.
    pub pointer_bits: u64,
}

impl Cargo {
    /// Builds in `folder`, with `variables` set. `None` for a program whose features are off.
    pub fn describe(
        &self,
        of: Crate<'_>,
        folder: &Utf8Path,
        variables: &[(&str, &str)],
    ) -> Result<Option<Description>> {
        let (root, printed) = (&self.metadata.workspace_root, tempfile::tempdir()?);
        let Some((mut rustdoc, is_settled)) = self.rustdoc(of, folder, variables)? else {
            return Ok(None);
        };
        let triple = self.is_cross().then_some(&self.triple);
        let json =
            folder.join(triple.map_or("", String::as_str)).join(format!("doc/{}.json", of.name()));
        // A library and a program may have one name.
        _ = std::fs::remove_file(&json);
        let (mir, mut rustc) =
            (printed.path().join("mir"), self.on_crate("rustc", of, root, folder));
        rustc.envs(variables.iter().copied()).args(["--profile=check", "--"]);
        rustc.args(CHECKED).args(AS_MIR).arg("-o").arg(&mir);
        let (compiled, documented, pointer_bits) = std::thread::scope(|scope| {
            let earlier = (!is_settled).then(|| process::run(&mut rustc, None));
            let documenting = scope.spawn(|| process::run(&mut rustdoc, None));
            let compiled = earlier.unwrap_or_else(|| process::run(&mut rustc, None));
            let pointer_bits = self.pointer_bits();
            let documented = documenting.join().map_err(|_| anyhow!("rustdoc wasn't heard"));
            anyhow::Ok((compiled?, documented??, pointer_bits?))
        })?;
        ensure!(compiled.succeeded(), failure(of, &compiled));
        ensure!(documented.succeeded(), failure(of, &documented));
        let rules = rules_in(printed.path())?;
        let files = rules
            .lines()
            .filter(|rule| !rule.starts_with('#'))
            .filter_map(|rule| rule.strip_suffix(':'));
        let files = files.map(|file| root.join(file.replace("\\ ", " "))).collect();
        let variables =
            rules.lines().filter_map(|rule| rule.strip_prefix("# env-dep:")?.split('=').next());
        let variables = variables.map(str::to_owned).collect();
        let (mir, items) = (fs_err::read_to_string(mir)?, fs_err::read_to_string(json)?);
        Ok(Some(Description { mir, items, files, variables, pointer_bits }))
    }

    /// rustdoc as cargo would start it. It takes half a second for any crate, and outside cargo's
    /// lock it can run beside the compiler, if that build is sure to rewrite nothing that it reads.
    fn rustdoc(
        &self,
        of: Crate<'_>,
        folder: &Utf8Path,
        variables: &[(&str, &str)],
    ) -> Result<Option<(Command, bool)>> {
        let mut cargo = self.on_crate("rustdoc", of, &self.metadata.workspace_root, folder);
        cargo.envs(variables.iter().copied()).arg("--").args(AS_JSON);
        // rustdoc takes no RUSTFLAGS, and must see the same code.
        launch::stand_in_for_rustdoc(cargo.args(self.cfg_flags()))?;
        let finished = process::run(&mut cargo, None)?;
        if finished.stderr.contains("requires the features") {
            return Ok(None);
        }
        ensure!(finished.succeeded(), failure(of, &finished));
        // Before a program, cargo documents its package's library.
        let mut launches =
            finished.stdout.lines().filter_map(|it| serde_json::from_str::<Launch>(it).ok());
        let launch = launches.find(|it| it.arguments.iter().any(|word| word == AS_JSON[1]));
        let launch = launch.context("cargo didn't say how to start rustdoc")?;
        let mut rustdoc =
            Command::new(self.config.build.rustdoc.clone().unwrap_or("rustdoc".into()));
        let is_for_cargo =
            |it: &&String| it.starts_with("--error-format") || it.starts_with("--json");
        rustdoc.args(launch.arguments.iter().filter(|it| !is_for_cargo(it)));
        rustdoc.current_dir(launch.folder).envs(launch.variables).env_remove("CARGO_MAKEFLAGS");
        let has_rebuilt = messages(&finished).any(|message| {
            matches!(message, Message::CompilerArtifact(it) if !it.fresh && it.target != *of.target)
        });
        let has_a_script = of.package.targets.iter().any(Target::is_custom_build);
        Ok(Some((rustdoc, !has_rebuilt && !has_a_script)))
    }

    /// The bits of a `usize` on the target.
    pub fn pointer_bits(&self) -> Result<u64> {
        let mut rustc = Command::from(self.config.rustc());
        let options =
            process::run(rustc.args(["--print=cfg", "--target", &self.triple]), None)?.stdout;
        let width = options.lines().find_map(|line| line.strip_prefix("target_pointer_width="));
        width
            .and_then(|width| width.trim_matches('"').parse().ok())
            .context("rustc doesn't know the target")
    }
}

fn failure(of: Crate<'_>, finished: &Finished) -> Refusal {
    let rendered = String::from_iter(errors(finished).filter_map(|error| error.rendered));
    let cargo_says = &finished.stderr[finished.stderr.find("error").unwrap_or(0)..];
    Refusal::new(format!("`{}` doesn't build", of.target.name), "mend the errors")
        .showing(rendered + cargo_says)
}

/// The compiler's dependency file in `folder`, which ends in an empty rule for each file that it read.
fn rules_in(folder: &std::path::Path) -> Result<String> {
    let mut paths = fs_err::read_dir(folder)?.filter_map(|entry| Some(entry.ok()?.path()));
    let path = paths.find(|path| path.extension().is_some_and(|ending| ending == "d"));
    Ok(fs_err::read_to_string(path.context("the compiler didn't say what it read")?)?)
}
