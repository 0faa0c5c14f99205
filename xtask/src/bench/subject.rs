//! Published crates, laid out as projects that use impish.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;
use toml::{Table, Value, toml};
use walkdir::WalkDir;

use crate::tools::{Tools, output};

pub(super) struct Subject {
    pub(super) name: &'static str,
    /// Names and versions. Several become the members of a workspace.
    pub(super) crates: &'static [(&'static str, &'static str)],
    /// cargo-mutants is timed on every n-th mutant.
    pub(super) peer_takes_one_in: usize,
    /// Seconds. It has to be well above the whole suite's time.
    pub(super) peer_timeout: usize,
}

pub(super) const fn subject(
    crates: &'static [(&str, &str)],
    peer_takes_one_in: usize,
    peer_timeout: usize,
) -> Subject {
    Subject { name: crates[0].0, crates, peer_takes_one_in, peer_timeout }
}

pub(super) const SUBJECTS: [Subject; 7] = [
    subject(&[("semver", "1.0.28")], 1, 5),
    subject(&[("strsim", "0.11.1")], 1, 5),
    subject(&[("bytesize", "2.7.0")], 1, 5),
    subject(&[("regex-syntax", "0.8.12")], 41, 20),
    subject(&[("async-lock", "3.4.1")], 7, 10),
    subject(&[("anstyle", "1.0.13"), ("anstyle-git", "1.1.3"), ("anstyle-ls", "1.0.4")], 5, 5),
    subject(&[("hexyl", "0.16.0")], 7, 5),
];

/// An application. It is no part of the mean.
pub(super) const LARGE: Subject = subject(&[("svgdx", "0.33.1")], 131, 20);

/// More code for the prover.
pub(super) const SMALL: [Subject; 2] =
    [subject(&[("colorsys", "0.6.7")], 1, 5), subject(&[("shell-words", "1.1.0")], 1, 5)];

const BENCHMARK_LIBRARIES: [&str; 3] = ["bencher", "criterion", "divan"];

impl Subject {
    /// Writes the project's files anew, and keeps its builds. With the `impish` crate's folder,
    /// each test gets an obligation of its own in one primitive that covers everything.
    pub(super) fn lay_out(
        &self,
        tools: &Tools,
        project: &Path,
        impish: Option<&Path>,
    ) -> Result<()> {
        lay_out(tools, self.crates, project, impish, &mut Tags::default())
    }
}

/// The obligations that tests have been given.
#[derive(Default)]
pub(super) struct Tags {
    /// Whether tests of one name share an obligation, so that it outlasts a version.
    is_by_name: bool,
    /// For each obligation, the name of its test.
    names: Vec<String>,
    /// The numbers that have a test in the present version. The others are retired.
    active: BTreeSet<usize>,
}

pub(super) fn lay_out(
    tools: &Tools,
    crates: &[(&str, &str)],
    project: &Path,
    impish: Option<&Path>,
    tags: &mut Tags,
) -> Result<()> {
    let is_workspace = crates.len() > 1;
    tags.active.clear();
    for &(name, version) in crates {
        let from = download(tools, name, version)?;
        let to = project.join(if is_workspace { name } else { "" });
        for entry in WalkDir::new(&from).sort_by_file_name() {
            let path = entry?.into_path();
            let inside = path.strip_prefix(&from)?;
            if path.is_dir() || inside.starts_with("benches") || inside.starts_with("examples") {
                continue;
            }
            let mut contents = fs::read(&path)?;
            if inside == Path::new("Cargo.toml") {
                let published = str::from_utf8(&contents)?.parse()?;
                contents = manifest(crates, published, impish).to_string().into();
            } else if impish.is_some() && path.extension().is_some_and(|found| found == "rs") {
                contents = tags.add_to(str::from_utf8(&contents)?).into();
            }
            write(&to.join(inside), contents)?;
        }
    }
    if is_workspace {
        let members: Vec<_> = crates.iter().map(|&(name, _)| name).collect();
        let text = format!("[workspace]\nresolver = \"2\"\nmembers = {members:?}\n");
        write(&project.join("Cargo.toml"), text)?;
    }
    if impish.is_some() {
        let covers = if is_workspace { "*/src/**/*.rs" } else { "src/**/*.rs" };
        write(&project.join("contract/all/README.md"), tags.readme(covers))?;
    }
    Ok(())
}

fn manifest(crates: &[(&str, &str)], mut manifest: Table, impish: Option<&Path>) -> Table {
    manifest.retain(|key, _| key != "bench" && key != "example");
    let libraries = manifest.entry("dev-dependencies").or_insert_with(|| Table::new().into());
    if let Value::Table(libraries) = libraries {
        libraries.retain(|name, _| !BENCHMARK_LIBRARIES.contains(&name));
        let path = impish.map(|path| path.display().to_string());
        libraries.extend(path.map(|path| ("impish".into(), toml! { path = path }.into())));
    }
    // Publishing has turned the paths between a workspace's members into versions.
    for (name, _) in crates {
        let sibling = manifest.get_mut("dependencies").and_then(|all| all.get_mut(name));
        if let Some(Value::Table(sibling)) = sibling {
            sibling.insert("path".into(), format!("../{name}").into());
        }
    }
    manifest
}

pub(super) fn readme(obligations: usize, covers: &str) -> String {
    let mut text = String::from("# all\n\n## Obligations\n");
    for n in 1..=obligations {
        _ = write!(
            text,
            "\n### A{n} — Test {n}\n- **must:** pass it\n- **kind:** functional\n- **status:** active\n"
        );
    }
    format!("{text}\n```covers\n{covers}\n```\n")
}

pub(super) fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    fs::create_dir_all(path.with_file_name(""))?;
    Ok(fs::write(path, contents)?)
}

/// Returns the folder that cargo unpacked it in.
pub(super) fn download(tools: &Tools, name: &str, version: &str) -> Result<PathBuf> {
    let asker = tempfile::tempdir()?;
    write(&asker.path().join("src/lib.rs"), "")?;
    let manifest = format!(
        "[package]\nname = \"asker\"\nedition = \"2021\"\n[dependencies]\n{name} = \"={version}\""
    );
    write(&asker.path().join("Cargo.toml"), manifest)?;
    let text =
        output(tools.cargo().args(["metadata", "-q", "--format-version=1"]).current_dir(&asker))?;
    let metadata: serde_json::Value = serde_json::from_str(&text)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let found = packages.find(|package| package["name"] == name && package["version"] == version);
    let manifest = found.and_then(|package| package["manifest_path"].as_str());
    Ok(Path::new(manifest.with_context(|| format!("{name} wasn't downloaded"))?).with_file_name(""))
}

impl Tags {
    pub(super) fn by_name() -> Self {
        Self { is_by_name: true, ..Self::default() }
    }

    /// The tag goes on the attribute's own line, so that mutants have the same names in both copies.
    fn add_to(&mut self, source: &str) -> String {
        let (mut tagged, mut rest) = (String::new(), source);
        for line in source.split_inclusive('\n') {
            if line.trim_start().starts_with("#[test]") {
                let name = rest.split_once("fn ").and_then(|(_, after)| after.split('(').next());
                let number = self.number_of(name.unwrap_or_default());
                let both = format!("#[test] #[impish::contract(\"all/A{number}\")]");
                tagged += &line.replacen("#[test]", &both, 1);
            } else {
                tagged += line;
            }
            rest = &rest[line.len()..];
        }
        tagged
    }

    fn number_of(&mut self, name: &str) -> usize {
        let known = self.names.iter().position(|known| self.is_by_name && known == name);
        let index = known.unwrap_or(self.names.len());
        if known.is_none() {
            self.names.push(name.to_owned());
        }
        self.active.insert(index + 1);
        index + 1
    }

    fn readme(&self, covers: &str) -> String {
        let mut text = readme(self.names.len(), covers);
        for number in (1..=self.names.len()).filter(|number| !self.active.contains(number)) {
            let heading = text.find(&format!("### A{number} ")).unwrap_or_default();
            let retired = text.split_off(heading).replacen("active", "retired", 1);
            text += &retired;
        }
        text
    }
}
