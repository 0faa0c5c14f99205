//! Spares a copy of the workspace the dev-dependencies that only its benchmarks use.
//!
//! Cargo builds every dev-dependency for the tests, and a benchmark harness often takes the longest.

use anyhow::Result;
use cargo_metadata::{DependencyKind, Package};
use impish_workspace::cargo::{Cargo, folder_of};
use impish_workspace::scratch::instrumented::InstrumentedCopy;
use toml_edit::DocumentMut;

/// `cargo` is that of the copy, which stays as it was if its tests don't build without them.
pub(crate) fn drop_benchmark_dependencies(
    cargo: &Cargo,
    copy: &mut InstrumentedCopy,
) -> Result<()> {
    let root = &cargo.metadata.workspace_root;
    let mut originals = Vec::new();
    for package in cargo.metadata.packages.iter().filter(|it| cargo.packages.contains(&it.name)) {
        let names = only_for_benchmarks(package);
        let file = package.manifest_path.strip_prefix(root);
        let (Ok(file), false) = (file, names.is_empty()) else { continue };
        let original = copy.original(file)?;
        let mut manifest: DocumentMut = original.parse()?;
        let table = manifest.get_mut("dev-dependencies").and_then(|it| it.as_table_like_mut());
        let Some(table) = table else { continue };
        for name in names {
            table.remove(name);
        }
        copy.replace(file, Some(manifest.to_string().as_bytes()))?;
        originals.push((file, Some(original)));
    }
    if originals.is_empty() {
        return Ok(());
    }
    originals.push(("Cargo.lock".into(), copy.original("Cargo.lock".into()).ok()));
    // One of them may have turned on a feature that the tests use.
    if copy.build_tests(cargo, &mut []).is_err() {
        for (file, original) in originals {
            copy.replace(file, original.as_deref().map(str::as_bytes))?;
        }
    }
    Ok(())
}

/// The dev-dependencies that are named under `benches`, and in no other source or feature.
fn only_for_benchmarks(package: &Package) -> Vec<&str> {
    let (for_tests, others): (Vec<_>, Vec<_>) =
        package.dependencies.iter().partition(|it| it.kind == DependencyKind::Development);
    let for_tests = for_tests.into_iter().filter(|it| others.iter().all(|to| to.name != it.name));
    let mut names = Vec::from_iter(for_tests.map(|it| &**it.rename.as_ref().unwrap_or(&it.name)));
    names.retain(|name| package.features.values().flatten().all(|it| !it.contains(name)));

    let benchmarks = folder_of(package).join("benches");
    if names.is_empty() || !benchmarks.exists() {
        return Vec::new();
    }
    let (mut inside, mut outside) = (String::new(), String::new());
    for entry in walkdir::WalkDir::new(folder_of(package)).into_iter().flatten() {
        if entry.path().extension().is_some_and(|it| it == "rs") {
            let code =
                if entry.path().starts_with(&benchmarks) { &mut inside } else { &mut outside };
            code.extend(std::fs::read_to_string(entry.path()));
        }
    }
    names.retain(|name| {
        let name = name.replace('-', "_");
        inside.contains(&name) && !outside.contains(&name)
    });
    names
}
