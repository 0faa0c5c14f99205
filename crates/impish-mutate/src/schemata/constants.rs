//! Switches the mutants of a constant that is only read at run time.
//!
//! The constant becomes a function of the same name, and each use a call. Both are patched into
//! sources that have already compiled, and no error proves anything: it only sends mutants back to
//! their own builds. A use that was missed can't go unseen, because it no longer compiles.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use anyhow::Result;
use camino::Utf8PathBuf;
use impish_workspace::cargo::Build;
use impish_workspace::scratch::Scratch;
use impish_workspace::source::splice;

use super::file::File;
use super::render::{ON, Region, Rendered};
use super::uses::{self, Name, Uses};
use super::{BuildStrategy, Plan, blame};
use crate::runtime::slot::Setting;

pub(crate) struct Constants {
    constants: Vec<Switched>,
    uses: Uses,
    /// Each file that may be patched, as it compiled.
    texts: BTreeMap<Utf8PathBuf, String>,
    /// The compile-time copies of constants, which have done their work.
    probes: BTreeMap<Utf8PathBuf, Vec<Range<usize>>>,
    /// Where the patches stand in the files as they were last written.
    written: Vec<Written>,
}

struct Written {
    file: Utf8PathBuf,
    range: Range<usize>,
    owner: Owner,
}

struct Switched {
    file: Utf8PathBuf,
    /// Where the item starts.
    at: usize,
    name_end: usize,
    site: usize,
    cfg: String,
    visibility: String,
    name: Name,
    ty: String,
    variants: BTreeMap<usize, String>,
}

#[derive(Clone, Copy)]
enum Owner {
    Nobody,
    Constant(usize),
    Variant(usize, usize),
}

impl Constants {
    /// What `plan` last wrote has compiled, and gave `strategies`.
    pub(crate) fn new(plan: &Plan, strategies: &[BuildStrategy], scratch: &Scratch) -> Self {
        let (mut constants, mut probes) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for (path, Rendered { regions, .. }) in &plan.rendered {
            for (range, region) in regions {
                match region {
                    Region::Constant(_) => {
                        probes.entry(path.clone()).or_default().push(range.clone())
                    }
                    Region::Callable(changes) => {
                        let file = &plan.files[path];
                        constants.extend(Switched::new(
                            path,
                            file,
                            range.start,
                            changes,
                            strategies,
                        ));
                    }
                    _ => {}
                }
            }
        }
        let (mut texts, mut uses) = (BTreeMap::new(), Uses::new());
        if !constants.is_empty() {
            let names = constants.iter().map(|constant| constant.name.clone()).collect();
            texts = uses::files_with(&names, &scratch.root, plan.roots.keys());
            uses = uses::at_run_time(names, &texts, &probes);
        }
        constants.retain(|found| uses.contains_key(&found.name) && texts.contains_key(&found.file));
        Self { constants, uses, texts, probes, written: Vec::new() }
    }

    /// Each mutant that is switched.
    pub(crate) fn settings(&self) -> impl Iterator<Item = (usize, Setting)> {
        self.constants.iter().flat_map(|Switched { variants, site, .. }| {
            let numbered = variants.keys().zip(1..);
            numbered.map(|(&mutant, variant)| (mutant, Setting { site: *site, variant }))
        })
    }

    /// The build that switches them costs as much as one mutant's own.
    pub(crate) fn are_worth_a_build(&self) -> bool {
        self.settings().count() > 1
    }

    pub(crate) fn give_up(&mut self) {
        self.constants.clear();
    }

    pub(crate) fn write(&mut self, scratch: &mut Scratch) -> Result<()> {
        let mut patches = BTreeMap::<_, Vec<_>>::new();
        for (path, probes) in &self.probes {
            let blank = |probe: &Range<usize>| (probe.clone(), String::new(), Owner::Nobody);
            patches.insert(path, probes.iter().map(blank).collect());
        }
        for (index, constant) in self.constants.iter().enumerate() {
            patches.entry(&constant.file).or_default().extend(constant.definition(index));
            for (path, at) in &self.uses[&constant.name] {
                let call = (*at..*at, "::<true>()".into(), Owner::Constant(index));
                patches.entry(path).or_default().push(call);
            }
        }
        self.written.clear();
        for (path, text) in &self.texts {
            let mut patches = patches.remove(path).unwrap_or_default();
            patches.sort_by_key(|(range, ..)| (range.start, range.end));
            // Two constants of one name claim the same uses.
            patches.dedup_by(|a, b| (&a.0, &a.1) == (&b.0, &b.1));
            let spliced =
                splice(text, patches.iter().map(|(range, patch, _)| (range.clone(), patch)));
            for (range, (.., owner)) in spliced.replacements.into_iter().zip(patches) {
                self.written.push(Written { file: path.clone(), range, owner });
            }
            scratch.amend(path, &spliced.text)?;
        }
        Ok(())
    }

    /// Drops what the errors of `build` touch, or everything if they touch nothing of ours.
    pub(crate) fn learn(&mut self, build: &Build, scratch: &Scratch) {
        let before = self.settings().count();
        for error in build.errors() {
            let mut owners = Vec::new();
            for span in error.message.spans.iter().chain(blame::spans(&error.message)) {
                let path = scratch.own_path(span.file_name.as_ref());
                let (start, end) = (span.byte_start as usize, span.byte_end as usize);
                let near = self.written.iter().filter(|Written { file, range, .. }| {
                    Some(file) == path.as_ref() && range.start <= end && start < range.end
                });
                owners.extend(near.map(|it| it.owner));
            }
            let is_in_variant = owners.iter().any(|owner| matches!(owner, Owner::Variant(..)));
            for owner in owners {
                match owner {
                    Owner::Variant(index, mutant) => {
                        _ = self.constants[index].variants.remove(&mutant)
                    }
                    Owner::Constant(index) if !is_in_variant => {
                        self.constants[index].variants.clear()
                    }
                    _ => {}
                }
            }
        }
        let has_learnt = self.settings().count() < before;
        self.constants.retain(|constant| has_learnt && !constant.variants.is_empty());
    }
}

impl Switched {
    fn new(
        path: &Utf8PathBuf,
        file: &File,
        at: usize,
        changes: &[usize],
        strategies: &[BuildStrategy],
    ) -> Option<Self> {
        let first = &file.changes[changes[0]];
        let constant = first.point.constant.as_ref()?;
        let text = |range: &Range<usize>| {
            let mut text = String::new();
            file.tokens.flatten(&file.source.text, range.clone(), &[], &mut text);
            text
        };
        let changes = changes.iter().map(|&change| &file.changes[change]);
        let costly =
            changes.filter(|change| strategies[change.mutant] == BuildStrategy::Separate(None));
        let variants = costly.map(|change| {
            let mut value = String::new();
            file.copy(change, &constant.value, &mut value);
            (change.mutant, value)
        });
        let variants: BTreeMap<_, _> = variants.collect();
        (!variants.is_empty()).then(|| Self {
            file: path.clone(),
            at,
            name_end: at + constant.name.end - constant.at,
            site: first.site,
            cfg: format!("#[cfg(all({}))]", first.point.conditions.join(", ")),
            visibility: text(&constant.visibility),
            name: Name { text: text(&constant.name), is_associated: constant.is_associated },
            ty: text(&constant.ty),
            variants,
        })
    }

    /// A constant for each variant, the function, and a new name for the original. Without its
    /// parameter, a missed `NAME as usize` would compile to the function's address.
    fn definition(&self, index: usize) -> Vec<(Range<usize>, String, Owner)> {
        let Self { cfg, visibility, ty, site, at, name_end, .. } = self;
        let name = &self.name.text;
        let scope = if self.name.is_associated { "Self::" } else { "" };
        let (mut patches, mut arms) = (Vec::new(), String::new());
        for ((&mutant, value), variant) in self.variants.iter().zip(1..) {
            let item = format!("{cfg} const {name}__impish_{variant}: {ty} = {value};");
            patches.push((*at..*at, item, Owner::Variant(index, mutant)));
            _ = write!(arms, "{variant} => {scope}{name}__impish_{variant}, ");
        }
        let function = format!(
            " {cfg} {visibility} const fn {name}<const IS_CALLED: bool>() -> {ty} \
             {{ match {ON}({site}) {{ {arms}_ => {scope}{name}__impish }} }} "
        );
        patches.push((*at..*at, function, Owner::Constant(index)));
        patches.push((*name_end..*name_end, "__impish".into(), Owner::Constant(index)));
        patches
    }
}
