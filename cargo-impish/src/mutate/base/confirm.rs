//! Sees whether the old tests make a kill every time, since a lucky one is no loss.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use impish_engine::lab::{Outcome, TestOutcome};
use impish_format::Tag;

use super::version::{self, Code, Version};
use crate::inventory::Test;
use crate::mutate::losses::Suspect;
use crate::mutate::pairs::{Repeats, Selection};
use crate::mutate::run::{self, Loss};
use crate::mutate::{Session, record};

/// One test that killed one suspect, by their indices in this version's build.
struct Claim {
    suspect: usize,
    killer: usize,
    mutant: usize,
    test: usize,
}

/// Moves each confirmed suspect to `losses`, and drops each that is cleared. Those stay whose
/// mutant or test this version can't run.
pub(super) fn repeat(
    session: &Session<'_>,
    version: &Version,
    code: Code,
    suspects: &mut Vec<Suspect>,
    losses: &mut Vec<(Tag, Loss)>,
) -> Result<()> {
    let mut lab = session.lab(&version.project)?;
    let paths = suspects.iter().map(|it| version.project.workspace().join(&it.kill.mutant.file));
    let mut mutants = lab.mutants(&version.project.owners(Vec::from_iter(paths).iter()))?;
    let id_of = |suspect: &Suspect| match code {
        Code::Old => Some(suspect.kill.mutant.identity.id.clone()),
        Code::New | Code::AllNew => {
            suspect.mutant.as_ref().map(|mutant| mutant.identity.id.clone())
        }
    };
    let wanted: HashSet<_> = suspects.iter().filter_map(id_of).collect();
    mutants.retain(|mutant| wanted.contains(&mutant.identity.id));
    if mutants.is_empty() {
        return Ok(());
    }
    let mut shared = lab.build(&mutants)?;
    let killers = suspects.iter().flat_map(|it| &it.kill.killers).map(|killer| &killer.test);
    let (killers, mut tests) =
        (std::collections::BTreeSet::from_iter(killers), version.tests(&shared)?);
    tests.retain(|test| killers.contains(&run::Test::from(&test.id)));
    let mut baseline = version::baseline(&mut lab, &mut shared, &tests)?;

    let mutant_places: HashMap<_, _> = mutants.iter().map(|it| &it.identity.id).zip(0..).collect();
    let test_places: BTreeMap<_, _> =
        tests.iter().map(|it| run::Test::from(&it.id)).zip(0..).collect();
    let mut claims = Vec::new();
    for (suspect, found) in suspects.iter().enumerate() {
        let Some(&mutant) = id_of(found).and_then(|id| mutant_places.get(&id)) else { continue };
        let strong = found.kill.killers.iter().filter(|it| it.cause >= found.better_than_now());
        for (killer, found) in strong.enumerate() {
            claims.extend(test_places.get(&found.test).map(|&test| Claim {
                suspect,
                killer,
                mutant,
                test,
            }));
        }
    }
    // The first test nearly always does, so the others run only where it hasn't.
    let mut confirmed = HashMap::new();
    for is_first in [true, false] {
        let is_due =
            |it: &&Claim| (it.killer == 0) == is_first && !confirmed.contains_key(&it.suspect);
        let due = Vec::from_iter(claims.iter().filter(is_due));
        if due.is_empty() {
            continue;
        }
        let pairs: HashSet<_> = due.iter().map(|claim| (claim.mutant, claim.test)).collect();
        let wants = |mutant, test| pairs.contains(&(mutant, test));
        let selection = Selection { wants: &wants, builds: &|_| false, repeats: Repeats::Many };
        let outcomes = version::run(&selection, &mut lab, &shared, &mut baseline, &tests)?;
        for claim in due {
            let suspect = &suspects[claim.suspect];
            if outcomes
                .get(&claim.mutant)
                .is_some_and(|it| always_kills(it, claim.test, &tests, suspect))
            {
                confirmed.entry(claim.suspect).or_insert(claim.killer);
            }
        }
    }
    let tried = claims.iter().filter(|claim| !baseline.red.contains_key(&claim.test));
    let tried: HashSet<_> = tried.map(|claim| claim.suspect).collect();
    for (index, suspect) in std::mem::take(suspects).into_iter().enumerate() {
        match confirmed.get(&index) {
            Some(&killer) => losses.push(suspect.into_loss(killer)),
            None if tried.contains(&index) => {}
            None => suspects.push(suspect),
        }
    }
    Ok(())
}

fn always_kills(outcome: &Outcome, test: usize, tests: &[Test], suspect: &Suspect) -> bool {
    let Outcome::Tested(tested) = outcome else { return false };
    let (tag, needed) = (&suspect.kill.tag, suspect.better_than_now());
    let mut runs = tested.runs.iter().filter(|run| run.test == test).peekable();
    runs.peek().is_some()
        && runs.all(|run| {
            let TestOutcome::Failed(failure) = &run.outcome else { return false };
            let failed = record::failed_test(&tests[test], &tag.primitive, failure);
            failed.credits().any(|(credited, cause)| credited == tag.to_string() && cause >= needed)
        })
}
