//! Compiles many mutants into one build, behind a switch that is set at run time.

mod blame;
mod constant;
mod constants;
mod extent;
mod file;
mod flat;
mod lessons;
mod numbers;
mod points;
mod probes;
mod render;
mod signature;
#[cfg(test)]
mod tests;
mod uses;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use anyhow::Result;
use blame::Fault;
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{DependencyKind, Package};
pub(crate) use constants::Constants;
use file::{File, Placement};
use impish_workspace::cargo::{Build, Cargo};
use impish_workspace::os::files::write_atomically;
use impish_workspace::scratch::Scratch;
use impish_workspace::source::Source;
use impish_workspace::store::Digest;
pub(crate) use lessons::Lessons;
use numbers::Numbers;
use probes::Probed;
use render::Rendered;

use crate::cache::outline::{MutantKeys, Outline};
use crate::discover::Mutant;
use crate::runtime::hooks::{self, PANIC_COUNTER, PRINTING_HOOK};
use crate::runtime::slot::{Setting, SlotLayout};
use crate::test_code::TestCode;

const RUNTIME_FILE: &str = "impish-runtime.rs";
/// A test may compile the crate itself, and then lints aren't capped.
const RUNTIME_LINTS: &str = "warnings, unsafe_code, unsafe_op_in_unsafe_fn, missing_docs, unreachable_pub, unused, unexpected_cfgs";

/// How each mutant is to be built. It is refined until the shared build compiles.
pub(crate) struct Plan {
    pub(crate) layout: SlotLayout,
    files: BTreeMap<Utf8PathBuf, File>,
    /// The files as they were last written.
    rendered: BTreeMap<Utf8PathBuf, Rendered>,
    /// The crate roots, which get the runtime as a module.
    roots: BTreeMap<Utf8PathBuf, Source>,
    /// Those of them that are programs with `std`.
    programs: HashSet<Utf8PathBuf>,
    /// The files whose tests set a panic hook, each with those lines.
    hooks: BTreeMap<Utf8PathBuf, (Source, Vec<usize>)>,
    /// For each mutant, its file and its index there.
    places: Vec<(Utf8PathBuf, usize)>,
    /// For each mutant.
    pub(crate) keys: Vec<Option<MutantKeys>>,
    probes: BTreeMap<Utf8PathBuf, Probed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BuildStrategy {
    Switched(Setting),
    /// In a build of its own. Where a site is given, only tests that reach it can notice.
    Separate(Option<usize>),
    /// It leaves a constant with the value that it had.
    Same,
    Unviable,
    NotBuilt,
}

impl Plan {
    pub(crate) fn new(
        cargo: &Cargo,
        scratch: &mut Scratch,
        test_code: &TestCode,
        outline: &Outline,
        mutants: &[Mutant],
        slots: Option<PathBuf>,
    ) -> Result<Self> {
        scratch.edit(&BTreeMap::<&Utf8Path, _>::new())?;
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        let mut places = Vec::new();
        for (index, mutant) in mutants.iter().enumerate() {
            let of_file = by_file.entry(&mutant.file).or_default();
            places.push((mutant.file.clone(), of_file.len()));
            of_file.push((index, mutant));
        }
        let at_compile_time = run_by_the_compiler(&cargo.metadata.packages);
        let sites =
            Numbers::of(&Vec::from_iter(mutants.iter().map(|it| Digest::of(&it.identity.id))));
        let mut files = BTreeMap::new();
        for (path, mutants) in by_file {
            let mut file = File::new(scratch.read(path)?, &mutants)?;
            file.is_switched = !at_compile_time.contains(mutants[0].1.package.as_str());
            for change in &mut file.changes {
                change.site = 2 * sites.given[change.mutant];
            }
            files.insert(path.clone(), file);
        }
        let (mut roots, mut programs) = (BTreeMap::new(), HashSet::new());
        for target in cargo.metadata.packages.iter().flat_map(|package| &package.targets) {
            let path = target.src_path.strip_prefix(&cargo.metadata.workspace_root);
            let Some(path) = path.ok().filter(|path| scratch.owns(path)) else { continue };
            if let Ok(source) = scratch.read(path)
                && !target.is_custom_build()
            {
                if target.is_bin() && !source.text.contains("no_std") {
                    programs.insert(path.to_owned());
                }
                roots.insert(path.to_owned(), source);
            }
        }
        let mut hooks = BTreeMap::new();
        for (path, lines) in test_code.hooks.iter().filter(|(path, _)| scratch.owns(path)) {
            hooks.insert(path.clone(), (scratch.read(path)?, lines.clone()));
        }
        let (probes, functions) = Probed::all(outline, scratch)?;
        Ok(Self {
            layout: SlotLayout::new(scratch.root.as_str(), 2 * sites.limit, functions, slots),
            keys: mutants.iter().map(|mutant| outline.keys_of(mutant)).collect(),
            probes,
            files,
            rendered: BTreeMap::new(),
            roots,
            programs,
            hooks,
            places,
        })
    }

    /// What a crate's root ends in.
    pub(crate) fn runtime_module(scratch: &Scratch) -> String {
        let runtime = scratch.target().join(RUNTIME_FILE);
        format!("\n#[allow({RUNTIME_LINTS})] #[path = {runtime:?}] mod __impish;\n")
    }

    /// Writes the sources of the shared build. Without `switch`, they only show what is built.
    pub(crate) fn write(&mut self, scratch: &mut Scratch, switch: bool) -> Result<()> {
        let line_readers = self.files.values().flat_map(|file| &file.syntax.line_readers);
        let line_readers: HashSet<_> = line_readers.cloned().collect();
        for (path, file) in &mut self.files {
            file.choose_placements(&line_readers);
            let probes = self.probes.get(path).map_or(&[][..], |it| &it.probes);
            self.rendered.insert(path.clone(), render::render(file, probes, switch));
        }
        let (runtime, path) = (self.layout.runtime(), scratch.target().join(RUNTIME_FILE));
        if std::fs::read_to_string(&path).ok().as_ref() != Some(&runtime) {
            fs_err::create_dir_all(scratch.target())?;
            write_atomically(&path, runtime.as_bytes())?;
        }
        let texts = self.rendered.iter().map(|(path, file)| (path.as_path(), file.text.clone()));
        let mut texts = BTreeMap::from_iter(texts);
        for (path, probed) in self.probes.iter().filter(|_| switch) {
            texts.entry(path).or_insert_with(|| probed.with_probes());
        }
        self.edit(scratch, texts, switch)
    }

    /// Writes the user's sources with at most one mutant in them, and with the runtime that counts
    /// steps and forks tests if `with_runtime`.
    pub(crate) fn write_separate(
        &self,
        scratch: &mut Scratch,
        mutant: Option<usize>,
        with_runtime: bool,
    ) -> Result<()> {
        let place = mutant.map(|mutant| &self.places[mutant]);
        let texts = self.files.iter().filter_map(|(path, file)| {
            let change = place.filter(|(of, _)| of == path).map(|&(_, index)| &file.changes[index]);
            let steps = if with_runtime { file.counted_in_own_build() } else { Vec::new() };
            (change.is_some() || !steps.is_empty())
                .then(|| (path.as_path(), file.alone(change, &steps)))
        });
        self.edit(scratch, texts.collect(), with_runtime)
    }

    fn edit<'a>(
        &'a self,
        scratch: &mut Scratch,
        mut texts: BTreeMap<&'a Utf8Path, String>,
        with_runtime: bool,
    ) -> Result<()> {
        for (path, (source, lines)) in self.hooks.iter().filter(|_| with_runtime) {
            let text = texts.entry(path).or_insert_with(|| source.text.clone());
            *text = hooks::with_printing_hooks(text, lines);
        }
        for (path, source) in self.roots.iter().filter(|_| with_runtime) {
            let text = texts.entry(path).or_insert_with(|| source.text.clone());
            *text += &Self::runtime_module(scratch);
            if !self.hooks.is_empty() {
                *text += &format!("#[cfg(test)] #[allow({RUNTIME_LINTS})] {PRINTING_HOOK}\n");
            }
            if self.programs.contains(path) {
                *text += &format!("#[cfg(not(test))] #[allow({RUNTIME_LINTS})] {PANIC_COUNTER}\n");
            }
        }
        scratch.edit(&texts)
    }

    /// For each mutant, whether it is likely to need a build of its own.
    pub(crate) fn needs_own_build(mut self) -> Vec<bool> {
        for file in self.files.values_mut() {
            file.choose_placements(&HashSet::new());
        }
        let is_costly = |(path, index): &(Utf8PathBuf, usize)| {
            let file = &self.files[path];
            let change = &self.files[path].changes[*index];
            change.placement >= Placement::Evaluated
                || change.point.body.is_some_and(|body| file.syntax.bodies[body].is_const)
        };
        self.places.iter().map(is_costly).collect()
    }

    /// Why the shared build doesn't hold a mutant.
    pub(crate) fn why_separate(&self, mutant: usize) -> &'static str {
        let (path, index) = &self.places[mutant];
        self.files[path].why_separate(*index)
    }

    /// Learns from a failed build. Returns whether the next one will differ.
    pub(crate) fn learn(&mut self, build: &Build, root: &Utf8Path) -> bool {
        let mut real_paths = HashMap::new();
        let real = |path: &Utf8Path| root.join(path).canonicalize_utf8().ok();
        for span in build.errors().flat_map(|error| blame::spans(&error.message)) {
            real_paths.entry(&*span.file_name).or_insert_with(|| real(span.file_name.as_ref()));
        }
        let (mut moved, mut suspects) = (false, Vec::new());
        for (path, file) in self.files.iter_mut().filter(|(_, file)| file.is_switched) {
            let own = real(path);
            let is_file = |name: &str| real_paths.get(name) == Some(&own);
            let mut faults = Vec::new();
            for error in build.errors() {
                let Some(fault) = Fault::new(&error.message, is_file) else { continue };
                // A build script that includes the file has no runtime, and runs too early for one.
                if error.target.is_custom_build() {
                    (file.is_switched, moved) = (false, true);
                } else {
                    faults.push(fault);
                }
            }
            moved |= blame::blame(file, &self.rendered[path], &faults);
            if !faults.is_empty() {
                suspects.push(file);
            }
        }
        if !moved {
            for file in suspects.iter_mut() {
                file.is_switched = false;
            }
        }
        moved || !suspects.is_empty()
    }

    /// How to run each mutant, after `build` has compiled what was last written.
    pub(crate) fn strategies(&self, build: &Build, switch: bool) -> Vec<BuildStrategy> {
        let named_after = |prefix| -> HashSet<usize> {
            let warnings = build.messages.iter().map(|warning| &warning.message.message);
            warnings.filter_map(|text| text.split_once(prefix)?.1.parse().ok()).collect()
        };
        let (markers, same) = (named_after(render::BUILT), named_after(render::SAME));
        let different = named_after(render::DIFFERENT);
        let settings: HashMap<_, _> =
            self.rendered.values().flat_map(|r| r.settings.clone()).collect();
        let mut strategies = vec![BuildStrategy::NotBuilt; self.places.len()];
        for file in self.files.values() {
            let built = file.changes.iter().filter(|change| markers.contains(&change.mutant));
            let built: HashSet<_> = built.map(|change| &change.point.conditions).collect();
            for change in file.changes.iter().filter(|c| built.contains(&c.point.conditions)) {
                strategies[change.mutant] = match settings.get(&change.mutant) {
                    _ if switch && change.placement == Placement::Unviable => {
                        BuildStrategy::Unviable
                    }
                    // A library is compiled with and without `cfg(test)`.
                    _ if same.contains(&change.mutant) && !different.contains(&change.mutant) => {
                        BuildStrategy::Same
                    }
                    Some(setting) if setting.variant > 0 => BuildStrategy::Switched(*setting),
                    watched => BuildStrategy::Separate(watched.map(|setting| setting.site)),
                };
            }
        }
        strategies
    }
}

/// Procedural macros, build dependencies, and the members that those use.
pub(crate) fn run_by_the_compiler(packages: &[Package]) -> HashSet<&str> {
    let needs = |package: &'_ Package, kind| -> Vec<usize> {
        let local = package.dependencies.iter().filter(|d| d.kind == kind && d.path.is_some());
        local.filter_map(|d| packages.iter().position(|found| *found.name == d.name)).collect()
    };
    let is_macro = |&at: &usize| packages[at].targets.iter().any(|target| target.is_proc_macro());
    let mut pending: Vec<_> = (0..packages.len()).filter(is_macro).collect();
    pending.extend(packages.iter().flat_map(|package| needs(package, DependencyKind::Build)));
    let mut found = HashSet::new();
    while let Some(at) = pending.pop() {
        if found.insert(packages[at].name.as_str()) {
            pending.extend(needs(&packages[at], DependencyKind::Normal));
        }
    }
    found
}
