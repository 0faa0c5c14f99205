//! Which test kills which mutant in one version of the project. It is kept in the store,
//! for the runs that have that version as their base.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use camino::Utf8PathBuf;
use impish_mutate::discover::Identity;
use impish_mutate::run::{Cause, Place};
use impish_workspace::scratch::{Fingerprint, Inputs};
use impish_workspace::store::{Digest, Store};
use serde::{Deserialize, Serialize};

use super::selection::CoveredMutant;
use crate::contract::inventory::Test;
use crate::contract::test_name::TestName;
use crate::model::mutant::MutantResult;
use crate::model::obligation::Search;
use crate::model::run::{Run, Status};
use crate::project::Project;

/// The kills of this many versions are kept.
const KEPT_VERSIONS: usize = 4;
const FILE: &str = "kills-";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Kills {
    /// All the tests of each primitive that has been looked at.
    pub(super) primitives: BTreeMap<String, Vec<Tried>>,
    /// By name, the mutants that some test kills.
    pub(super) mutants: BTreeMap<String, Killed>,
    /// By tag, what a full run has found hollow.
    pub(super) hollow: BTreeMap<String, Hollow>,
    pub(super) inputs: Inputs,
}

/// An obligation whose tests have been tried on every mutant, in vain.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Hollow {
    pub(super) tests: Vec<TestName>,
    pub(super) search: Search,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Tried {
    pub(super) test: TestName,
    pub(super) tags: Vec<String>,
    /// `None` until it has run on all of the primitive's mutants.
    pub(super) kills: Option<Vec<Kill>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Kill {
    /// Its name.
    pub(super) mutant: String,
    pub(super) tag: String,
    pub(super) cause: Cause,
    pub(super) at: Option<Place>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Killed {
    pub(super) identity: Identity,
    pub(super) file: Utf8PathBuf,
    pub(super) line: usize,
    pub(super) replacement: String,
}

/// The file for the version that has this [`super::cache::state`]. A workspace may hold several Contracts.
pub(super) fn file(project: &Project, state: Digest) -> String {
    format!("{FILE}{}", Digest::of((state, project.locate("", None).file.as_str())))
}

impl Kills {
    pub(super) fn of_run(run: &Run, cases: &[CoveredMutant<'_>], tests: &[Test]) -> Self {
        let mut kills = Self::default();
        let cases: HashMap<_, _> = cases.iter().map(|case| (&case.mutant.name, case)).collect();
        for (name, primitive) in run.primitives.iter().filter(|(_, it)| it.status == Status::Judged)
        {
            let records = primitive.mutants.iter().map(|mutant| (cases[&mutant.name], mutant));
            kills.list_tests(name, tests);
            kills.add(name, |_| true, records);
            let causes = Vec::from_iter(primitive.mutants.iter().map(MutantResult::causes));
            let counting = causes.iter().flatten().filter(|(tag, cause)| {
                primitive.obligations.get(**tag).is_some_and(|it| it.counts(**cause))
            });
            let sharp: HashSet<_> = counting.map(|(tag, _)| *tag).collect();
            let due = primitive.obligations.iter().filter(|(_, it)| it.must_kill());
            for (tag, obligation) in due.filter(|(tag, _)| !sharp.contains(tag.as_str())) {
                let mut search = Search::default();
                for (mutant, causes) in primitive.mutants.iter().zip(&causes) {
                    search.pass_over(tag, mutant, causes.get(tag.as_str()).copied());
                }
                let hollow = Hollow { tests: obligation.tests.clone(), search };
                kills.hollow.insert(tag.clone(), hollow);
            }
        }
        kills
    }

    /// Notes which tests a primitive has, unless that is known.
    pub(super) fn list_tests(&mut self, primitive: &str, tests: &[Test]) {
        let untried = |test: &Test| {
            let own = test.tags.iter().filter(|tag| tag.primitive.as_str() == primitive);
            let tags = Vec::from_iter(own.map(ToString::to_string));
            (!tags.is_empty()).then(|| Tried { test: (&test.id).into(), tags, kills: None })
        };
        let listed = || tests.iter().filter_map(untried).collect();
        self.primitives.entry(primitive.to_owned()).or_insert_with(listed);
    }

    /// Takes the records of all of a primitive's mutants, for the tests that `have_run` on them.
    pub(super) fn add<'r>(
        &mut self,
        primitive: &str,
        have_run: impl Fn(&TestName) -> bool,
        records: impl Iterator<Item = (&'r CoveredMutant<'r>, &'r MutantResult)>,
    ) {
        let mut by_test = BTreeMap::<_, Vec<_>>::new();
        for (CoveredMutant { mutant, .. }, record) in
            records.filter(|(_, it)| !it.killed_by.is_empty())
        {
            let killed = Killed {
                identity: mutant.identity.clone(),
                file: mutant.file.clone(),
                line: record.line,
                replacement: mutant.replacement.clone(),
            };
            self.mutants.insert(mutant.name.clone(), killed);
            for failed in &record.failed_tests {
                let kills = failed.credits().map(|(tag, cause)| Kill {
                    mutant: mutant.name.clone(),
                    tag: tag.to_owned(),
                    cause,
                    at: failed.at.clone(),
                });
                by_test.entry(&failed.test).or_default().extend(kills);
            }
        }
        let tests = self.primitives.get_mut(primitive).into_iter().flatten();
        for tried in tests.filter(|tried| have_run(&tried.test)) {
            tried.kills = Some(by_test.remove(&tried.test).unwrap_or_default());
        }
    }

    /// Empty unless its inputs are as `version` has them.
    pub(super) fn stored(store: &Store, file: &str, version: &Fingerprint) -> Self {
        store.read::<Self>(file).filter(|it| it.inputs.hold_in(version)).unwrap_or_default()
    }

    /// What is stored of other primitives stays.
    pub(super) fn keep(self, store: &Store, file: &str, version: &Fingerprint) -> Result<Self> {
        let mut all = Self::stored(store, file, version);
        let is_replaced =
            |tag: &String| tag.split('/').next().is_some_and(|it| self.primitives.contains_key(it));
        all.hollow.retain(|tag, _| !is_replaced(tag));
        all.hollow.extend(self.hollow);
        all.primitives.extend(self.primitives);
        all.mutants.extend(self.mutants);
        all.inputs.merge(self.inputs);
        store.write(file, &all)?;
        store.keep_latest(FILE, KEPT_VERSIONS)?;
        Ok(all)
    }
}
