//! Has the compiler describe one crate.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Artifact, Message, Target};
use walkdir::WalkDir;

use super::Cargo;
use super::build::{errors, messages};
use super::inspect::{CHECKED, Crate};
use super::wrapper::{Orders, Rustdoc};
use crate::os::{UserError, interrupt};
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

/// A dependency with more source than this takes too long to describe on each run.
const MAX_DEPENDENCY_BYTES: u64 = 500_000;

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
    /// Those that were built for it, and it itself if it is one.
    pub libraries: Vec<Artifact>,
}

impl Cargo {
    /// Builds in `folder`, with `variables` set. `None` for a program whose features are off.
    pub fn describe(
        &self,
        of: Crate<'_>,
        folder: &Utf8Path,
        variables: &[(&str, &str)],
    ) -> Result<Option<Description>> {
        let mut rustc = self.rustc_on(of, self.place(), folder);
        rustc.envs(variables.iter().copied());
        self.described(rustc, of.target, true)
    }

    /// The same for a library that another description lists. `None` if it is large, or can't be
    /// built alone just as it was there.
    pub fn describe_dependency(
        &self,
        library: &Artifact,
        folder: &Utf8Path,
        variables: &[(&str, &str)],
    ) -> Result<Option<Description>> {
        let files = WalkDir::new(library.target.src_path.with_file_name("")).into_iter().flatten();
        let sources = files.filter(|it| it.path().extension().is_some_and(|it| it == "rs"));
        if sources.filter_map(|it| Some(it.metadata().ok()?.len())).sum::<u64>()
            > MAX_DEPENDENCY_BYTES
        {
            return Ok(None);
        }
        let mut rustc = self.rustc_at(self.place(), folder);
        rustc.envs(variables.iter().copied());
        rustc.args(["--lib", "--package", &library.package_id.repr]);
        rustc.args(self.build_arguments().filter(|it| !it.ends_with("-features")));
        let is_a_member = self.metadata.workspace_members.contains(&library.package_id);
        if is_a_member {
            rustc
                .arg("--no-default-features")
                .arg(format!("--features={}", library.features.join(",")));
        }
        let description = self.described(rustc, &library.target, is_a_member).ok().flatten();
        interrupt::check()?;
        let is_alike = |it: &Artifact| {
            (&it.package_id, &it.features) == (&library.package_id, &library.features)
        };
        Ok(description.filter(|it| it.libraries.last().is_some_and(is_alike)))
    }

    /// `rustc` is a `cargo rustc` that has chosen the target.
    fn described(
        &self,
        mut rustc: Command,
        target: &Target,
        is_a_member: bool,
    ) -> Result<Option<Description>> {
        let root = &self.metadata.workspace_root;
        let printed = TempFolder::new()?;
        let mir = printed.path().join("mir");
        let json = format!("{}.json", target.name.replace('-', "_"));
        let rustdoc = Rustdoc {
            program: self.config.build.rustdoc.clone().unwrap_or("rustdoc".into()),
            crate_root: target.src_path.clone().into(),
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
        rustc.envs(if is_a_member {
            orders.variables()?
        } else {
            Orders { inner: self.config.build.rustc_wrapper.clone(), ..orders }
                .variables_for_every_crate()?
        });
        rustc.args(["--profile=check", "--"]).args(CHECKED).args(AS_MIR).arg("-o").arg(&mir);
        let finished = process::run(&mut rustc, None)?;
        if finished.stderr.contains("requires the features") {
            return Ok(None);
        }
        ensure!(finished.succeeded(), failure(target, &finished));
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
        // What is built for the host, such as a macro, is more than checked.
        let is_checked =
            |it: &Artifact| it.filenames.iter().all(|file| file.extension() == Some("rmeta"));
        let libraries = messages(&finished)
            .filter_map(|it| if let Message::CompilerArtifact(it) = it { Some(it) } else { None });
        let libraries = libraries.filter(|it| !it.target.is_bin() && is_checked(it)).collect();
        Ok(Some(Description { mir, items, files, variables, compiler, pointer_bits, libraries }))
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

fn failure(target: &Target, finished: &Finished) -> UserError {
    let rendered = String::from_iter(errors(finished).filter_map(|error| error.rendered));
    let cargo_says = &finished.stderr[finished.stderr.find("error").unwrap_or(0)..];
    UserError::new(format!("`{}` doesn't build", target.name), "mend the errors")
        .showing(rendered + cargo_says)
}

/// The compiler's dependency file in `folder`, which ends in an empty rule for each file that it read.
fn rules_in(folder: &std::path::Path) -> Result<String> {
    let mut paths = fs_err::read_dir(folder)?.filter_map(|entry| Some(entry.ok()?.path()));
    let path = paths.find(|path| path.extension().is_some_and(|ending| ending == "d"));
    Ok(fs_err::read_to_string(path.context("the compiler didn't say what it read")?)?)
}
