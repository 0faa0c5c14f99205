//! Answers a run from the store, and stores a new one with what it has depended on.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use impish_workspace::cargo::{BuildInputs, TargetName, TestBinary};
use impish_workspace::os::Access;
use impish_workspace::os::files::normalised;
use impish_workspace::scratch::{Fingerprint, Input, Inputs, Reading, Scratch, is_only_for_people};
use impish_workspace::store::Digest;
use serde::{Deserialize, Serialize};

use super::MutationRunner;
use super::baseline::Profile;
use super::builds::SharedBuild;
use super::cause::Cause;
use super::clauses::Broken;
use super::job::{End, Trace};
use super::outcome::{Failure, TestResult};
use super::panics::Place;
use crate::cache::outline::{Anchor, MutantKeys, Outline, Places};
use crate::cache::results::{Dependency, Key, Results};

/// The project as it was when it was copied.
pub(super) struct Snapshot {
    pub(super) fingerprint: Fingerprint,
    pub(super) time: SystemTime,
}

pub(super) struct Reuse {
    /// For each mutant.
    keys: Vec<Option<MutantKeys>>,
    /// By the numbers of their probes. `None` in a build without probes.
    functions: Option<HashMap<usize, Digest>>,
    skeletons: HashMap<(String, TargetName), Digest>,
    all_code: Digest,
    places: Places,
    reads: bool,
    results: Mutex<Results<Stored>>,
    /// Each input as it was when it was first asked for. `None` if it had changed by then.
    states: Mutex<HashMap<Input, Option<Digest>>>,
}

/// One run of one test on one mutant.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub(super) mutant: usize,
    pub(super) test: &'a Profile,
    pub(super) is_hermetic: bool,
    pub(super) has_short_limits: bool,
    /// Its number among the runs that confirm a result. None of them may stand in for another.
    pub(super) repeat: Option<usize>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Stored {
    Run { end: End, failure: Option<StoredFailure> },
    Build { is_viable: bool },
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct StoredFailure {
    cause: Cause,
    at: Option<Anchor>,
    broken: Vec<Broken>,
    is_due_to_a_promise: bool,
}

impl MutationRunner<'_> {
    /// Of all that every result depends on, as far as that is known before a build.
    pub(super) fn common(&self) -> Digest {
        let files = self.snapshot.fingerprint.digest(|path| is_data(path, &self.outline));
        let super::Settings { setup, variables, rebuild_each, has_clauses, doctests, .. } =
            &self.settings;
        let setup = setup.as_ref().map(|(folder, words)| (folder.as_str(), words));
        Digest::of((
            files,
            setup,
            variables,
            rebuild_each,
            has_clauses,
            doctests,
            &self.cargo.variables,
        ))
    }

    /// Of what a build has made for itself.
    pub(super) fn generated(&self, build: &BuildInputs) -> Digest {
        let lockfile = std::fs::read(self.scratch.root.join("Cargo.lock")).ok();
        Digest::of((lockfile, build.script_outputs(&self.scratch.places())))
    }

    /// What the compiler has read that isn't known to count. A tag includes its README only to be
    /// checked against it.
    fn compiled_inputs(&self, build: &BuildInputs) -> BTreeSet<Input> {
        let files = build.compiled_files().into_iter().map(|file| self.scratch.root.join(file));
        let mut inputs = self.inputs_among(files.map(|file| Access::Examined(file.into())));
        inputs.retain(|input| {
            let Input::Path(path) = input else { return true };
            let path = normalised(path.as_ref());
            let name = path.file_name().unwrap_or_default();
            let is_for_tags =
                path.ends_with("README.md") && path.iter().nth_back(2) == Some("contract");
            let is_known =
                self.snapshot.fingerprint.files.contains_key(&path) && !is_only_for_people(&path);
            let is_inert = if is_for_tags {
                !self.outline.includes(name)
            } else {
                self.outline.only_documents(name)
            };
            !is_known && !is_inert
        });
        inputs
    }

    /// Those that may run a build script again.
    fn watched_inputs(&self, build: &BuildInputs) -> BTreeSet<Input> {
        let Some(paths) = build.watched_paths() else { return [Input::Repository].into() };
        let inside = |path: &Utf8PathBuf| {
            walkdir::WalkDir::new(path).into_iter().flatten().map(|it| it.into_path())
        };
        let all = paths.iter().flat_map(|path| inside(path).chain([path.into()]));
        self.inputs_among(all.map(Access::Opened))
    }

    fn inputs_among(&self, accesses: impl Iterator<Item = Access>) -> BTreeSet<Input> {
        let readings = accesses.filter_map(|access| self.scratch.reading_of(&access));
        readings
            .filter_map(|it| if let Reading::Input(input) = it { Some(input) } else { None })
            .collect()
    }

    /// For the results of this build. `None` without a store.
    pub(super) fn open_reuse(&mut self, shared: &SharedBuild<'_>) -> Result<Option<Reuse>> {
        let Some(store) = self.store() else { return Ok(None) };
        let project = &self.snapshot.fingerprint;
        let state = |input: Input| (input.clone(), project.state_of(&input));
        let mut compiled =
            BTreeMap::from_iter(self.compiled_inputs(&shared.inputs).into_iter().map(state));
        let watched =
            BTreeMap::from_iter(self.watched_inputs(&shared.inputs).into_iter().map(state));
        // Nothing shows what the setup command reads or runs, or what a doctest includes.
        let mut doctests = shared.binaries.iter().filter_map(TestBinary::doctest_source);
        let is_blind = self.settings.setup.is_some() || doctests.any(|it| it.contains("include_"));
        compiled.extend(is_blind.then(|| state(Input::EveryFile)));
        let common = (self.common(), self.generated(&shared.inputs), Digest::of(&compiled));
        tracing::debug!(
            "all stored results depend on the setting ({}), that and the data ({}), the lockfile and generated code ({}), and these files: {:?}",
            project.setting,
            common.0,
            common.1,
            compiled.keys()
        );
        let mut skeletons = self.outline.skeletons();
        for skeleton in skeletons.values_mut() {
            *skeleton = Digest::of((common, *skeleton));
        }
        let all_code = Digest::of((common, self.outline.whole()));
        let functions = shared.plan.functions();
        let code =
            BTreeSet::from_iter(functions.values().chain(skeletons.values()).chain([&all_code]));
        let results = Results::open(store, |dependency| match dependency {
            Dependency::Code(digest) => code.contains(digest),
            Dependency::Input(input, state) => project.state_of(input) == *state,
        })?;
        self.inputs.merge(compiled.into());
        self.inputs.merge(watched.into());
        // Any document may hold a doctest.
        let documents = (!self.settings.doctests.is_empty()).then(|| state(Input::EveryFile));
        self.inputs.merge(BTreeMap::from_iter(documents).into());
        Ok(Some(Reuse {
            keys: shared.plan.keys.clone(),
            functions: shared.is_switched.then_some(functions),
            skeletons,
            all_code,
            places: self.outline.places(),
            reads: !self.settings.is_fresh,
            results: Mutex::new(results),
            states: Mutex::default(),
        }))
    }
}

/// What is needed to name a run's dependencies.
#[derive(Clone, Copy)]
pub(super) struct Project<'a> {
    pub(super) scratch: &'a Scratch,
    pub(super) outline: &'a Outline,
    pub(super) snapshot: &'a Snapshot,
}

impl Reuse {
    fn results(&self) -> MutexGuard<'_, Results<Stored>> {
        self.results.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn key(&self, pair: Pair<'_>, is_near_a_limit: bool) -> Option<Key> {
        let limits = is_near_a_limit.then_some(pair.has_short_limits);
        let test = Digest::of((pair.test.key, pair.is_hermetic, limits, pair.repeat));
        Some(Key { mutant: self.keys[pair.mutant]?.runs, test })
    }

    pub(super) fn find(&self, pair: Pair<'_>) -> Option<TestResult> {
        let keys =
            [false, true].into_iter().filter(|_| self.reads).filter_map(|it| self.key(pair, it));
        let mut found = keys.filter_map(|key| self.results().get(key).cloned());
        let Stored::Run { end, failure } = found.next()? else { return None };
        let Some(StoredFailure { cause, at, broken, is_due_to_a_promise }) = failure else {
            return Some(end.into());
        };
        let at = match at {
            Some(anchor) => self
                .places
                .find(anchor)
                .map(|(file, line)| Some(Place { file: file.to_owned(), line }))?,
            None => None,
        };
        Some(TestResult {
            failure: Some(Failure { cause, at, broken, is_due_to_a_promise }),
            ..end.into()
        })
    }

    /// `has_probes` says whether the binaries that it ran on have them.
    pub(super) fn add(
        &self,
        project: Project<'_>,
        pair: Pair<'_>,
        result: &TestResult,
        trace: &Trace,
        has_probes: bool,
    ) {
        // The limits follow from the baseline.
        let traces = [Some(trace), trace.is_near_a_limit.then_some(&pair.test.trace)];
        let traces = Vec::from_iter(traces.into_iter().flatten());
        let (mut dependencies, is_settled) = self.read_by(project, &traces);
        let is_traced = has_probes && !trace.is_out_of_time;
        let skeleton =
            self.skeletons.get(&(pair.test.id.package.clone(), pair.test.id.target.clone()));
        match self.functions.as_ref().zip(skeleton).filter(|_| is_traced) {
            Some((functions, &skeleton)) => {
                let entered =
                    traces.iter().flat_map(|it| &it.functions).filter_map(|it| functions.get(it));
                dependencies.extend(entered.copied().chain([skeleton]).map(Dependency::Code));
            }
            None => dependencies.push(Dependency::Code(self.all_code)),
        }
        let key = self.key(pair, trace.is_near_a_limit);
        // The refused files' names hold on this machine only.
        let can_be_stored = key.is_some() && is_settled && result.refused.is_empty();
        let stored = stored(result, project.outline).filter(|_| can_be_stored);
        self.results().add(key.unwrap_or_default(), stored, dependencies.into_iter());
    }

    /// For a run whose result isn't stored.
    pub(super) fn note_reads(&self, project: Project<'_>, trace: &Trace) {
        let (dependencies, _) = self.read_by(project, &[trace]);
        self.results().add(Key::default(), None, dependencies.into_iter());
    }

    /// And whether all of it is still as it was copied.
    fn read_by(
        &self,
        Project { scratch, outline, snapshot }: Project<'_>,
        traces: &[&Trace],
    ) -> (Vec<Dependency>, bool) {
        let (mut dependencies, mut is_settled) = (Vec::new(), true);
        for reading in
            traces.iter().flat_map(|it| &it.accesses).filter_map(|it| scratch.reading_of(it))
        {
            let Reading::Input(input) = reading else {
                dependencies.push(Dependency::Code(self.all_code));
                continue;
            };
            // It counts already, and a digest of its own would let a short secret be guessed.
            if let Input::Path(path) = &input
                && let path = normalised(path.as_ref())
                && snapshot.fingerprint.files.contains_key(&path)
                && is_data(&path, outline)
            {
                continue;
            }
            let mut states = self.states.lock().unwrap_or_else(PoisonError::into_inner);
            let state = *states.entry(input.clone()).or_insert_with_key(|input| {
                let state = snapshot.fingerprint.state_of(input);
                (!snapshot.fingerprint.has_changed_since(input, snapshot.time)).then_some(state)
            });
            is_settled &= state.is_some();
            dependencies.push(Dependency::Input(input, state.unwrap_or_default()));
        }
        (dependencies, is_settled)
    }

    /// Whether a mutant's own build compiles, if that is known.
    pub(super) fn is_viable(&self, mutant: usize) -> Option<bool> {
        let key = self.key_of_a_build(mutant).filter(|_| self.reads)?;
        let Stored::Build { is_viable } = *self.results().get(key)? else { return None };
        Some(is_viable)
    }

    pub(super) fn add_build(&self, mutant: usize, is_viable: bool) {
        if let Some(key) = self.key_of_a_build(mutant) {
            let on = [Dependency::Code(self.all_code)].into_iter();
            self.results().add(key, Some(Stored::Build { is_viable }), on);
        }
    }

    fn key_of_a_build(&self, mutant: usize) -> Option<Key> {
        Some(Key { mutant: self.keys[mutant]?.runs, test: Digest::default() })
    }

    pub(super) fn flush(&self) -> Result<()> {
        self.results().flush()
    }

    pub(super) fn inputs(&self) -> Inputs {
        self.results().inputs()
    }
}

/// `None` if it names a line that couldn't be found again.
fn stored(result: &TestResult, outline: &Outline) -> Option<Stored> {
    let Some(Failure { cause, at, broken, is_due_to_a_promise }) = result.failure.clone() else {
        return Some(Stored::Run { end: result.end, failure: None });
    };
    let at = match at {
        Some(Place { file, line }) => Some(outline.anchor(&file, line)?),
        None => None,
    };
    Some(Stored::Run {
        end: result.end,
        failure: Some(StoredFailure { cause, at, broken, is_due_to_a_promise }),
    })
}

/// Whether a file of the workspace counts for every result.
fn is_data(path: &Utf8Path, outline: &Outline) -> bool {
    !outline.has(path) && !is_only_for_people(path) && path != "Cargo.lock"
}
