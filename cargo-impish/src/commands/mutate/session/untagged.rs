//! Tries the survivors of a change on the untagged tests that came with it. They change no verdict.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use impish_mutate::run::Outcome;
use impish_workspace::cargo::libtest;
use impish_workspace::source::written;

use super::{MutationSession, Prepared};
use crate::commands::mutate::selector::Outcomes;
use crate::commands::pairs::{self, Repeats, Selection};
use crate::contract::affected::Affected;
use crate::contract::inventory::{Test, place_of};
use crate::model::mutant::{UntaggedTest, Verdict};

impl<'a> MutationSession<'a> {
    pub(super) fn try_untagged_tests(
        &mut self,
        affected: &Affected,
        Prepared { shared, cases, .. }: &mut Prepared<'_, 'a>,
        tagged: &[Test],
        outcomes: &mut Outcomes<'a>,
    ) -> Result<()> {
        let has_survived = |&mutant: &usize| {
            let places = cases[mutant].covered_by.iter().map(|(&name, &place)| (name, place));
            places
                .filter_map(|key| outcomes.verdicts.get(&key))
                .any(|it| it.verdict == Verdict::Survived)
        };
        let survivors = BTreeSet::from_iter((0..cases.len()).filter(has_survived));
        let tagged = HashSet::<_>::from_iter(tagged.iter().map(|test| &test.id));
        let (mut ids, mut tests, mut sources) = (Vec::new(), Vec::new(), written::Index::default());
        for binary in shared.binaries.iter().filter(|_| !survivors.is_empty()) {
            for listed in libtest::list(binary)?.into_iter().filter(|test| !test.is_ignored) {
                let id = binary.test(listed.name);
                if !tagged.contains(&id) && affected.is_new_or_edited(&(&id).into()) {
                    let location = place_of(self.project, binary, &id.name, &mut sources);
                    tests.push(UntaggedTest { test: (&id).into(), location });
                    ids.push(id);
                }
            }
        }
        if ids.is_empty() {
            return Ok(());
        }
        let mut baseline = self.runner.baseline(shared, &ids)?;
        let wants = |mutant: usize, _| survivors.contains(&mutant);
        let selection = Selection { wants: &wants, builds: &|_| false, repeats: Repeats::Once };
        let mut tried = pairs::Outcomes::new();
        selection.run_without_flakes(&mut self.runner, shared, &mut baseline, &mut tried)?;
        for (mutant, outcome) in tried {
            let Outcome::Tested(tested) = outcome else { continue };
            let killers = BTreeSet::from_iter(tested.failures().map(|(test, _)| test));
            for (&name, &place) in &cases[mutant].covered_by {
                let verdict = outcomes.verdicts.get_mut(&(name, place));
                if let Some(survivor) = verdict.filter(|it| it.verdict == Verdict::Survived) {
                    survivor.untagged_killers =
                        killers.iter().map(|&it| tests[it].clone()).collect();
                }
            }
        }
        Ok(())
    }
}
