//! `init --from`: a primitive drafted from some code and the tests that reach it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use impish_format::{Cover, Kind, Located, Number, PrimitiveName, Readme};

use super::functions::Functions;
use super::tagging::Tagging;
use super::{Started, trial, wording};
use crate::contract::covers::Resolver;
use crate::project::edits::Edits;
use crate::project::finding::{Findings, bad_argument, counted};
use crate::project::{Project, prose};

const NOTICE: &str = "The wording is a draft, made from the documentation of what the tests check. \
                      Rewrite each `must`\nto say what users can rely on, and then remove this note.";

pub(super) fn write(
    project: &Project,
    name: &PrimitiveName,
    paths: &[Utf8PathBuf],
    edits: &mut Edits,
    findings: &mut Findings,
) -> Result<Started> {
    let mut resolver = Resolver::new(project);
    let mut files = BTreeSet::new();
    for path in paths {
        files.extend(files_under(project, name, path, &mut resolver)?);
    }
    let functions = Functions::of(project, &files)?;
    let tried = trial::run(project, &files, &functions, &mut resolver, findings)?;

    let mut tagging = Tagging::new(project);
    let mut obligations = Vec::new();
    let mut titles = BTreeMap::<_, usize>::new();
    for group in tried.groups.iter() {
        *titles.entry(wording::title(group, false)).or_default() += 1;
    }
    for (group, number) in tried.groups.iter().zip((1..).map(Number)) {
        let entries = tagging.add(&name.tag(number), &group.tests);
        let title = wording::title(group, titles[&wording::title(group, false)] > 1);
        let title = prose::literal(&title);
        let must = prose::literal(&wording::must(group));
        obligations.push(prose::obligation(number, &title, &must, Kind::Functional, &entries));
    }
    let tests: usize = tried.groups.iter().map(|group| group.tests.len()).sum();
    let covers = tried.files.iter().filter_map(|file| file.strip_prefix(&project.root).ok());
    let readme = project.locate(name.readme_path(), None).file;
    Ok(Started {
        readme: prose::readme(name, NOTICE, &obligations, covers),
        packages: tagging.finish(edits)?,
        summary: format!(
            "Drafted {name}: {} from {}, covering {}.",
            counted(obligations.len(), "obligation"),
            counted(tests, "test"),
            counted(tried.files.len(), "file")
        ),
        next_steps: vec![
            format!("Reword each `must` in {readme} to say what users can rely on."),
            "Run `cargo impish check`, then `cargo impish mutate`.".to_owned(),
        ],
    })
}

/// Absolute paths. They are found as a `covers` line finds them, so each can stand in one.
fn files_under(
    project: &Project,
    name: &PrimitiveName,
    path: &Utf8Path,
    resolver: &mut Resolver<'_>,
) -> Result<Vec<Utf8PathBuf>> {
    let bad = |why: &str| {
        let help = format!("name a Rust file or a folder under {}", project.root);
        bad_argument(format!("{path} {why}"), help)
    };
    // With -p or --manifest-path, people write the path from that package.
    let real = path.canonicalize_utf8().or_else(|_| project.start.join(path).canonicalize_utf8());
    let real = real.map_err(|_| bad("doesn't exist"))?;
    let inside = real.strip_prefix(project.root.canonicalize_utf8()?);
    let inside = inside.map_err(|_| bad("is outside the Contract's root"))?;
    let parts = inside.iter().map(globset::escape).chain(real.is_dir().then(|| "**/*.rs".into()));
    let value = Cover { files: Vec::from_iter(parts).join("/"), item: Vec::new() };
    let readme = Readme { covers: vec![Located { line: 0, value }], ..Readme::default() };
    let covered = resolver.resolve(name, &readme, &mut Findings::new());
    ensure!(!covered.is_empty(), bad("holds no Rust file"));
    Ok(covered.into_iter().flat_map(|line| line.stretches.into_keys()).collect())
}
