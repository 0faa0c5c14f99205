//! Tells a test that objected from one that only saw the code fall over.
//!
//! The first panic that the baseline didn't have decides. Its place nearly always says whose it
//! is. Where it doesn't, the test runs once more for a backtrace, which is too slow for every run.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use impish_format::protocol::VIOLATED;
use impish_workspace::cargo::{BuiltPackage, Cargo, Graph, TestBinary, TestId, doctests};
use impish_workspace::os::files::normalised;
use impish_workspace::scratch::Scratch;
use serde::{Deserialize, Serialize};

use super::Settings;
use super::baseline::{Profile, binary_of};
use super::builds::SharedBuild;
use super::panics::{Panic, Panics, Place};
use crate::discover::Mutant;
use crate::test_code::{Owner, TestCode};

/// Why a test failed, from the weakest evidence to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The code under test fell over, while the test only called it.
    Crash,
    /// It printed no panic, as under a panic hook that says nothing.
    Unknown,
    /// The test objected.
    Assertion,
}

pub(super) struct Causes<'a> {
    test_code: &'a TestCode,
    packages: &'a [BuiltPackage],
    /// For each member, the packages that it needs outside its tests.
    needs: HashMap<&'a str, HashSet<String>>,
    /// The copy that the tests run in.
    root: Utf8PathBuf,
    settings: Settings,
    binaries: &'a [TestBinary],
    /// Those of the shared build whose columns the probes have moved.
    shifted: HashMap<(Utf8PathBuf, usize), String>,
    /// What backtraces have shown.
    traced: Mutex<HashMap<(TestId, Panic), Owner>>,
}

impl<'a> Causes<'a> {
    pub(super) fn new(
        cargo: &'a Cargo,
        test_code: &'a TestCode,
        shared: &'a SharedBuild<'_>,
        scratch: &Scratch,
        settings: &Settings,
    ) -> Self {
        let graph = Graph::read(cargo, &scratch.root);
        let members = cargo.metadata.packages.iter().map(|package| package.name.as_str());
        Self {
            test_code,
            packages: &shared.packages,
            needs: members.map(|name| (name, graph.needed_by(name))).collect(),
            root: scratch.root.clone(),
            settings: settings.clone(),
            binaries: &shared.binaries,
            shifted: shared.plan.shifted_lines(),
            traced: Mutex::default(),
        }
    }

    /// Why a test failed with these `panics`, and where.
    pub(super) fn of(
        &self,
        mutant: &Mutant,
        has_probes: bool,
        test: &Profile,
        panics: &Panics,
        with_backtraces: impl FnOnce() -> Result<Panics>,
    ) -> Result<(Cause, Option<Place>)> {
        if panics.missed_its_panic {
            return Ok((Cause::Assertion, None));
        } else if panics.in_programs > test.expected_panics.in_programs {
            return Ok((Cause::Crash, None));
        }
        let panic = match panics.first_new(&test.expected_panics) {
            Some(new) => new,
            None if !panics.is_finished => return Ok((Cause::Crash, None)),
            None if panics.returned_an_error => return Ok((Cause::Assertion, None)),
            // A panic that the baseline catches has got through.
            None => match panics.all.last() {
                Some(last) => last,
                None => return Ok((Cause::Unknown, None)),
            },
        };
        let place = self.place_of(panic, mutant);
        let is_under_test = |package: &str| {
            let mut subjects = [&mutant.package, &test.id.package].into_iter();
            subjects.any(|it| self.needs.get(it.as_str()).is_none_or(|all| all.contains(package)))
        };
        let at = place.as_ref();
        let owner = match binary_of(self.binaries, &test.id)?.doctest_line(&panic.file, panic.line)
        {
            Some(line) => {
                self.test_code.owner_of_call(line, panic.column, &panic.message, &is_under_test)
            }
            None => self.owner_by_place(panic, at, has_probes, &is_under_test),
        };
        let owner = match owner {
            Some(owner) => owner,
            None => {
                self.owner_by_backtrace(panic, at, &test.id, &is_under_test, with_backtraces)?
            }
        };
        Ok((if owner == Owner::Test { Cause::Assertion } else { Cause::Crash }, place))
    }

    /// Cargo gives the workspace's own files relative paths.
    fn place_of(&self, panic: &Panic, mutant: &Mutant) -> Option<Place> {
        let file = normalised(panic.file.strip_prefix(&self.root).unwrap_or(&panic.file));
        if !self.test_code.has(&file) {
            return None;
        }
        let added = mutant.replacement.matches('\n').count();
        let removed = mutant.span.end.line - mutant.span.start.line;
        // cargo-mutants writes a mutant on one line, which moves those below it.
        let has_moved = self.settings.has_cargo_mutants_apply(mutant)
            && file == mutant.file
            && panic.line > mutant.span.start.line + added;
        let line = if has_moved { panic.line + removed - added } else { panic.line };
        Some(Place { file, line })
    }

    fn owner_by_place(
        &self,
        panic: &Panic,
        place: Option<&Place>,
        has_probes: bool,
        is_under_test: &dyn Fn(&str) -> bool,
    ) -> Option<Owner> {
        if panic.message.starts_with(VIOLATED) {
            return Some(Owner::Test);
        }
        let package = self.package_of(&panic.file);
        let is_dev_dependency = package.is_some_and(|package| !is_under_test(&package.name));
        match place {
            Some(place) => match self.test_code.owner_of_line(&place.file, place.line)? {
                Owner::Code if is_dev_dependency => Some(Owner::Test),
                Owner::Code => Some(Owner::Code),
                Owner::Test => {
                    let shifted =
                        self.shifted.get(&(place.file.clone(), place.line)).filter(|_| has_probes);
                    let line = shifted
                        .map_or(self.test_code.line(&place.file, place.line), String::as_str);
                    self.test_code.owner_of_call(line, panic.column, &panic.message, is_under_test)
                }
            },
            None if is_dev_dependency => Some(Owner::Test),
            // A file that is included or generated, which may be either's.
            None if package.is_some_and(|it| it.folder.starts_with(&self.root)) => None,
            // A function that is passed by name, as in `map(Option::unwrap)`, doesn't know its caller.
            None if panic.file.ends_with("core/src/ops/function.rs") => None,
            None => Some(Owner::Code),
        }
    }

    fn package_of(&self, file: &Utf8Path) -> Option<&BuiltPackage> {
        let path = normalised(&self.root.join(file));
        let holders = self.packages.iter().filter(|package| path.starts_with(&package.folder));
        // Some of the standard library's paths are relative too.
        holders.max_by_key(|package| package.folder.as_str().len()).filter(|_| path.exists())
    }

    fn owner_by_backtrace(
        &self,
        panic: &Panic,
        place: Option<&Place>,
        test: &TestId,
        is_under_test: &dyn Fn(&str) -> bool,
        with_backtraces: impl FnOnce() -> Result<Panics>,
    ) -> Result<Owner> {
        let traced = || self.traced.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (test.clone(), panic.clone());
        if let Some(&known) = traced().get(&key) {
            return Ok(known);
        }
        let again = with_backtraces()?.all;
        let place_of = |it: &Panic| (it.file.clone(), it.line, it.column);
        let same = again.iter().find(|it| place_of(it) == place_of(panic));
        let Some(owner) =
            same.and_then(|it| self.test_code.owner_of_stack(&it.frames, test, is_under_test))
        else {
            // A randomised test needn't fail in the same way twice.
            let written = place.and_then(|it| self.test_code.owner_of_line(&it.file, it.line));
            let is_a_doctests = panic.file.ends_with(doctests::FILE);
            return Ok(written.unwrap_or(if is_a_doctests { Owner::Test } else { Owner::Code }));
        };
        traced().insert(key, owner);
        Ok(owner)
    }
}
