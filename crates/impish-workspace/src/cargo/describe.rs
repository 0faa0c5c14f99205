//! Has the compiler describe one crate.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};

use super::Cargo;
use super::build::errors;
use super::inspect::{CHECKED, Crate};
use super::wrapper::{Orders, Rustdoc};
use crate::os::UserError;
use crate::process::{self, Finished, TempFolder};

/// The flags that make rustc print MIR in the form that impish reads.
pub const AS_MIR: [&str; 6] = [
    "-Zunpretty=mir",
    "-Zmir-opt-level=0",
    "-Zmir-include-spans=on",
    "-Ztrim-diagnostic-paths=no",
    "-Zspan-free-formats",
    "-Zub-checks=no",
];
const AS_JSON: [&str; 5] = [
    "-Zunstable-options",
    "--output-format=json",
    "--document-private-items",
    "--document-hidden-items",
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
    /// The first line of `rustc -vV`.
    pub compiler: String,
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
        let root = &self.metadata.workspace_root;
        let printed = TempFolder::new()?;
        let mir = printed.path().join("mir");
        let json = format!("{}.json", of.name());
        let rustdoc = Rustdoc {
            program: self.config.build.rustdoc.clone().unwrap_or("rustdoc".into()),
            crate_root: of.target.src_path.clone().into(),
            flags: AS_JSON
                .into_iter()
                .chain(["-o", printed.path().as_str()])
                .map(Into::into)
                .collect(),
            without: AS_MIR.map(Into::into).into(),
        };
        let orders = Orders {
            unstable_with: Some(AS_MIR[0].into()),
            rustdoc: Some(rustdoc),
            ..self.orders()
        };
        let mut rustc = self.rustc_on(of, self.place(), folder);
        rustc.envs(variables.iter().copied()).envs(orders.variables()?);
        rustc.args(["--profile=check", "--"]).args(CHECKED).args(AS_MIR).arg("-o").arg(&mir);
        let finished = process::run(&mut rustc, None)?;
        if finished.stderr.contains("requires the features") {
            return Ok(None);
        }
        ensure!(finished.succeeded(), failure(of, &finished));
        let json = printed.path().join(json);
        let pointer_bits = self.pointer_bits()?;
        let rules = rules_in(printed.path().as_ref())?;
        let files = rules.lines().filter(|rule| !rule.starts_with('#'));
        let files = files.filter_map(|rule| rule.strip_suffix(':'));
        let files = files.map(|file| root.join(file.replace("\\ ", " "))).collect();
        let variables =
            rules.lines().filter_map(|rule| rule.strip_prefix("# env-dep:")?.split('=').next());
        let variables = variables.map(str::to_owned).collect();
        let mir = fs_err::read_to_string(mir)?;
        let items = fs_err::read_to_string(json)?;
        let compiler = self.compiler()?;
        Ok(Some(Description { mir, items, files, variables, compiler, pointer_bits }))
    }

    /// The bits of a `usize` on the target.
    pub fn pointer_bits(&self) -> Result<u64> {
        let mut rustc = Command::from(self.config.rustc());
        let options =
            process::run(rustc.args(["--print=cfg", "--target", &self.triple]), None)?.stdout;
        let width = options.lines().find_map(|line| line.strip_prefix("target_pointer_width="));
        let bits = width.and_then(|width| width.trim_matches('"').parse().ok());
        bits.context("rustc doesn't know the target")
    }
}

fn failure(of: Crate<'_>, finished: &Finished) -> UserError {
    let rendered = String::from_iter(errors(finished).filter_map(|error| error.rendered));
    let cargo_says = &finished.stderr[finished.stderr.find("error").unwrap_or(0)..];
    UserError::new(format!("`{}` doesn't build", of.target.name), "mend the errors")
        .showing(rendered + cargo_says)
}

/// The compiler's dependency file in `folder`, which ends in an empty rule for each file that it read.
fn rules_in(folder: &std::path::Path) -> Result<String> {
    let mut paths = fs_err::read_dir(folder)?.filter_map(|entry| Some(entry.ok()?.path()));
    let path = paths.find(|path| path.extension().is_some_and(|ending| ending == "d"));
    Ok(fs_err::read_to_string(path.context("the compiler didn't say what it read")?)?)
}
