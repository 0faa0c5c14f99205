//! What a full matrix costs on each commit, and whether the reused one is the fresh one.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;
use syn::visit::{self, Visit};
use walkdir::WalkDir;

use super::Bench;
use super::measure::{median, median_of};
use super::subject::{Subject, Tags, lay_out, write};
use crate::tools::{output, root};

const EDITS: usize = 10;
/// Twenty-one consecutive releases, as the number after "1.0.".
const REPLAYED: (&str, std::ops::RangeInclusive<usize>) = ("semver", 7..=28);
const YANKED: usize = 8;

/// Finds where the bodies of the functions outside tests start, as lines and columns.
#[derive(Default)]
struct Bodies(Vec<proc_macro2::LineColumn>);

pub(super) fn edits(bench: &Bench<'_>, subject: &Subject) -> Result<()> {
    let project = bench.lay_out(subject, true)?;
    write(&project.join(".gitignore"), "target")?;
    commit(bench, &project)?;
    bench.cargo(&project, &["test", "--workspace"])?;
    let mutate = || anyhow::Ok(bench.impish(&project, &["mutate", "-j2"])?.seconds);
    mutate()?;
    let no_op = median(|| bench.cargo(&project, &["test", "--workspace", "--no-run"]))?;
    let readme = project.join("README.md");
    let prose = median(|| {
        write(&readme, std::fs::read_to_string(&readme).unwrap_or_default() + "\n")?;
        commit(bench, &project)?;
        mutate()
    })?;
    println!(
        "{}: after a commit to the README {prose:.2} s, and a no-op build {no_op:.2} s",
        subject.name
    );

    let mut functions = functions_in(&project)?;
    fastrand::Rng::with_seed(15).shuffle(&mut functions);
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    let mut edited = functions[..EDITS].to_vec();
    // Each edit adds a line, which would move the functions below it.
    edited.sort_by_key(|(_, at)| std::cmp::Reverse(at.line));
    for (file, at) in edited {
        let text = fs_err::read_to_string(&file)?;
        let mut lines = Vec::from_iter(text.split_inclusive('\n').map(str::to_owned));
        let (byte, _) = lines[at.line - 1].char_indices().nth(at.column).unwrap_or_default();
        lines[at.line - 1].insert_str(byte + 1, "\nlet _edited = 0;");
        write(&file, lines.concat())?;
        commit(bench, &project)?;
        theirs.push(bench.cargo(&project, &["test", "--workspace"])?);
        ours.push(mutate()?);
    }
    let ratios = Vec::from_iter(ours.iter().zip(&theirs).map(|(ours, theirs)| ours / theirs));
    println!("  after an edit to one function, times `cargo test`: {ratios:.1?}");
    let [ratio, ours, theirs] = [ratios, ours, theirs].map(median_of);
    println!("  medians: {ours:.1} s, `cargo test` {theirs:.1} s, ratio {ratio:.1}");
    Ok(())
}

fn commit(bench: &Bench<'_>, project: &Path) -> Result<()> {
    for git in
        ["init -q", "add -A", "-c user.name=bench -c user.email= commit -q --allow-empty -m edit"]
    {
        output(bench.tools.command("git").args(git.split(' ')).current_dir(project))?;
    }
    Ok(())
}

fn functions_in(project: &Path) -> Result<Vec<(PathBuf, proc_macro2::LineColumn)>> {
    let mut functions = Vec::new();
    for entry in WalkDir::new(project)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|it| it.file_name() != "target")
    {
        let path = entry?.into_path();
        let is_a_source = path.strip_prefix(project)?.iter().any(|it| it == "src");
        if is_a_source
            && path.extension().is_some_and(|it| it == "rs")
            && !path.ends_with("tests.rs")
        {
            let mut bodies = Bodies::default();
            bodies.visit_file(&syn::parse_file(&fs_err::read_to_string(&path)?)?);
            functions.extend(bodies.0.into_iter().map(|at| (path.clone(), at)));
        }
    }
    Ok(functions)
}

impl Visit<'_> for Bodies {
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        if !module.ident.to_string().contains("test") {
            visit::visit_item_mod(self, module);
        }
    }

    fn visit_item_fn(&mut self, function: &syn::ItemFn) {
        if !function.attrs.iter().any(|it| it.path().is_ident("test")) {
            self.0.push(function.block.brace_token.span.open().start());
        }
    }

    fn visit_impl_item_fn(&mut self, function: &syn::ImplItemFn) {
        self.0.push(function.block.brace_token.span.open().start());
    }
}

/// Every release gets the same version number, which would otherwise drop all that is stored.
pub(super) fn replay(bench: &Bench<'_>) -> Result<()> {
    let (name, releases) = REPLAYED;
    let project = bench.folder.join("replay");
    let (store, aside) = (project.join("target/impish/store"), project.join("target/store"));
    _ = std::fs::remove_dir_all(&store);
    let mut tags = Tags::by_name();
    for version in releases.filter(|&patch| patch != YANKED).map(|patch| format!("1.0.{patch}")) {
        for entry in std::fs::read_dir(&project)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|it| it.file_name() != "target")
        {
            fs_err::remove_file(entry.path()).or_else(|_| fs_err::remove_dir_all(entry.path()))?;
        }
        lay_out(
            bench.tools,
            &[(name, &version)],
            &project,
            Some(&root().join("impish")),
            &mut tags,
        )?;
        for file in ["Cargo.toml", "src/lib.rs"].map(|name| project.join(name)) {
            write(
                &file,
                fs_err::read_to_string(&file)?.replace(&format!("{version}\""), "1.0.0\""),
            )?;
        }
        // Publishing has added these, and they differ in every release.
        for added in [".cargo_vcs_info.json", "Cargo.toml.orig", "Cargo.lock"] {
            _ = std::fs::remove_file(project.join(added));
        }
        let reused = bench.impish(&project, &["mutate", "--format=json"])?;
        fs_err::rename(&store, &aside)?;
        let fresh = bench.impish(&project, &["mutate", "--fresh", "--format=json"])?;
        fs_err::remove_dir_all(&store).and_then(|()| fs_err::rename(&aside, &store))?;
        println!("{name} {version}: reused {:.1} s, fresh {:.1} s", reused.seconds, fresh.seconds);
        let is_equal = serde_json::from_str::<Value>(&reused.stdout)?
            == serde_json::from_str::<Value>(&fresh.stdout)?;
        ensure!(is_equal, "the reused matrix of {name} {version} is not the fresh one");
    }
    Ok(())
}
