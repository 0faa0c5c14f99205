//! Adds to a `Cargo.toml` or an `impish.toml`, and leaves the rest of it as it was written.

mod benchmarks;
mod origin;

use anyhow::{Context, Result};
pub(crate) use benchmarks::drop_benchmark_dependencies;
use camino::Utf8Path;
use cargo_metadata::{DependencyKind, Edition, Package};
use impish_workspace::cargo::{Cargo, folder_of};
pub(crate) use origin::Origin;
use toml_edit::{Array, ArrayOfTables, DocumentMut, InlineTable, Item, Table, TableLike, value};

use super::edits::{self, Edited, Edits};
use super::finding::{Finding, Id};
use super::{Project, config};

/// What a package needs the `impish` crate for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Use {
    Tags,
    Clauses,
}

pub(crate) const LOCAL_SOURCE: &str = "Cargo.toml names impish by a path on this machine, since \
    this program comes from no published commit. Before you share it, write `git = \"<url>\"` there.";

/// A warning, if the lockfile can't be made to fit the manifests that have been `edited`.
pub(crate) fn update_lockfile(project: &Project, edited: &Edited) -> Option<Finding> {
    let is_due =
        edited.diff.is_none() && edited.files.iter().any(|it| it.0.ends_with("Cargo.toml"));
    let error = is_due.then(|| project.cargo.update_lockfile())?.err()?;
    Some(Finding { id: Id::StaleLockfile, ..error.into() })
}

/// Gives the dependency to those of `packages` that lack it. Returns whether it had to choose a
/// source that no other machine has.
pub(crate) fn add_dependency(
    cargo: &Cargo,
    packages: &[String],
    purpose: Use,
    given: Option<Origin>,
    edits: &mut Edits,
) -> Result<bool> {
    let named = cargo.metadata.packages.iter().filter(|it| packages.contains(&it.name));
    let (served, lacking): (Vec<_>, Vec<_>) = named.partition(|package| has_impish(package));
    let is_local = !lacking.is_empty() && add_source(cargo, &lacking, purpose, given, edits)?;
    let for_clauses = served.into_iter().chain(lacking).filter(|_| purpose == Use::Clauses);
    for package in for_clauses {
        change(&package.manifest_path, edits, turn_on_clauses)?;
    }
    Ok(is_local)
}

/// A dev-dependency is copied, so that both come from one place.
fn turn_on_clauses(manifest: &mut DocumentMut) -> Option<()> {
    let for_tests = ["dev-dependencies", "dev_dependencies"]
        .into_iter()
        .find_map(|key| manifest.get(key)?.get("impish"));
    let mut source = for_tests.cloned().unwrap_or_default().into_value().ok();
    for it in source.iter_mut().filter_map(|it| it.as_inline_table_mut()) {
        it.remove("features");
        it.set_dotted(false);
        it.fmt();
    }
    let dependencies = table(manifest.as_table_mut(), "dependencies")?;
    if !dependencies.contains_key("impish") {
        dependencies.insert("impish", value(source?.decorated(" ", "")));
    }
    let entry = dependencies.get_mut("impish")?;
    if let Some(version) = entry.as_str() {
        *entry = value(InlineTable::from_iter([("version", version)]));
    }
    let features = entry.as_table_like_mut()?.entry("features");
    let features = features.or_insert(value(Array::new())).as_array_mut()?;
    if !features.iter().any(|it| matches!(it.as_str(), Some("clauses" | "fuzz"))) {
        features.push("clauses");
        entry.as_inline_table_mut().into_iter().for_each(InlineTable::fmt);
    }
    Some(())
}

fn add_source(
    cargo: &Cargo,
    lacking: &[&Package],
    purpose: Use,
    given: Option<Origin>,
    edits: &mut Edits,
) -> Result<bool> {
    let is_chosen_by_us = given.is_none();
    let workspace = cargo.metadata.workspace_root.join("Cargo.toml");
    let is_shared = change(&workspace, edits, |manifest| {
        let shared = manifest.get("workspace").and_then(|it| it.get("dependencies"));
        Some(shared.is_some_and(|it| it.get("impish").is_some()))
    })?;
    let origin = match given {
        None if is_shared => None,
        given => Some(given.map_or_else(Origin::of_this_program, Ok)?),
    };
    for package in lacking {
        let source = source(origin.as_ref(), folder_of(package))?;
        change(&package.manifest_path, edits, |manifest| {
            let key = match purpose {
                Use::Clauses => "dependencies",
                Use::Tags if manifest.contains_key("dev_dependencies") => "dev_dependencies",
                Use::Tags => "dev-dependencies",
            };
            Some(table(manifest.as_table_mut(), key)?.insert("impish", value(source)))
        })?;
    }
    let Some(Origin::Path { folder, .. }) = &origin else { return Ok(false) };
    for (name, folder) in origin::unpacked_siblings(folder) {
        change(&workspace, edits, |manifest| {
            let patches = table(table(manifest.as_table_mut(), "patch")?, "crates-io")?;
            let source = InlineTable::from_iter([("path", folder.as_str())]);
            patches.entry(name).or_insert(value(source));
            Some(())
        })?;
    }
    Ok(is_chosen_by_us)
}

/// Tests behind these features would be missing from a later `check` without the flags.
pub(crate) fn keep_features(project: &Project, edits: &mut Edits) -> Result<()> {
    let flags = &project.arguments;
    let given = flags.features.iter().flat_map(|list| list.split([',', ' ']));
    let kept = &project.config.build;
    let mut new = Vec::from_iter(given.filter(|name| !name.is_empty()));
    new.retain(|name| kept.features.iter().all(|known| known != name));
    if kept.all_features || !flags.all_features && new.is_empty() {
        return Ok(());
    }
    change_settings(project, edits, |settings| {
        let build = table(settings.as_table_mut(), "build")?;
        if flags.all_features {
            build.insert("all-features", value(true));
        } else {
            build.entry("features").or_insert(value(Array::new())).as_array_mut()?.extend(new);
        }
        Some(())
    })
}

/// For a new Contract. One that was there before the extended operators keeps its mutants.
pub(crate) fn choose_extended_operators(project: &Project, edits: &mut Edits) -> Result<()> {
    change_settings(project, edits, |settings| {
        table(settings.as_table_mut(), "mutate")?.entry("operators").or_insert(value("extended"));
        Some(())
    })
}

fn change_settings(
    project: &Project,
    edits: &mut Edits,
    edit: impl FnOnce(&mut DocumentMut) -> Option<()>,
) -> Result<()> {
    let file = project.root.join(config::FILE);
    if !file.exists() {
        edits.create(project, file.clone())?;
    }
    change(&file, edits, edit)
}

/// Names a new test target where cargo wouldn't find it by itself.
pub(crate) fn declare_test_target(
    package: &Package,
    name: &str,
    path: &str,
    edits: &mut Edits,
) -> Result<()> {
    change(&package.manifest_path, edits, |manifest| {
        let is_found = manifest.get("package").and_then(|it| it.get("autotests")?.as_bool());
        if !is_found.unwrap_or(package.edition != Edition::E2015 || !manifest.contains_key("test"))
        {
            let target = Table::from_iter([("name", name), ("path", path)]);
            match manifest.entry("test").or_insert(ArrayOfTables::new().into()) {
                Item::ArrayOfTables(targets) => targets.push(target),
                inline => inline.as_array_mut()?.push(target.into_inline_table()),
            }
        }
        Some(())
    })
}

fn has_impish(package: &Package) -> bool {
    let mut for_tests = package.dependencies.iter().filter(|it| it.kind != DependencyKind::Build);
    for_tests.any(|it| it.rename.as_ref().unwrap_or(&it.name) == "impish" && !it.optional)
}

/// With no origin, it is the workspace's.
fn source(origin: Option<&Origin>, package: &Utf8Path) -> Result<InlineTable> {
    Ok(match origin {
        None => InlineTable::from_iter([("workspace", true)]),
        Some(Origin::Git { url, revision }) => {
            [("git", url)].into_iter().chain(revision.iter().map(|it| ("rev", it))).collect()
        }
        Some(Origin::Path { folder, is_relative }) => {
            let relative = pathdiff::diff_utf8_paths(folder, package.canonicalize_utf8()?);
            let path = relative.as_ref().filter(|_| *is_relative).unwrap_or(folder);
            InlineTable::from_iter([("path", path.as_str())])
        }
    })
}

fn table<'t>(parent: &'t mut dyn TableLike, key: &str) -> Option<&'t mut dyn TableLike> {
    let mut new = Table::new();
    new.set_implicit(true);
    parent.entry(key).or_insert(new.into()).as_table_like_mut()
}

/// toml_edit drops a byte-order mark and carriage returns, so they are put back.
fn change<T>(
    file: &Utf8Path,
    edits: &mut Edits,
    change: impl FnOnce(&mut DocumentMut) -> Option<T>,
) -> Result<T> {
    let text = edits.text(file)?;
    let mut manifest: DocumentMut =
        text.parse().with_context(|| format!("{file} can't be read"))?;
    let before = manifest.to_string();
    let found = change(&mut manifest).with_context(|| format!("{file} has an unexpected shape"))?;
    if manifest.to_string() != before {
        let mark = if text.starts_with('\u{feff}') { "\u{feff}" } else { "" };
        let new =
            manifest.to_string().replace("\r\n", "\n").replace('\n', edits::line_ending(text));
        *text = format!("{mark}{}", new.trim_start_matches('\u{feff}'));
    }
    Ok(found)
}
