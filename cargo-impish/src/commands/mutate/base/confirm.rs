//! Sees whether the old tests make a kill every time, since a lucky one is no loss.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use impish_format::Tag;
use impish_mutate::run::{Outcome, TestOutcome};
use impish_workspace::cargo::TargetName;

use super::version::{self, Code, Version};
use crate::commands::mutate::losses::UnconfirmedLoss;
use crate::commands::mutate::{Context, Since, record};
use crate::commands::pairs::{Repeats, Selection};
use crate::contract::inventory::Test;
use crate::contract::test_name::TestName;
use crate::model::obligation::Loss;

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
    context: &Context<'_>,
    since: &Since<'_>,
    version: &Version,
    code: Code,
    suspects: &mut Vec<UnconfirmedLoss>,
    losses: &mut Vec<(Tag, Loss)>,
) -> Result<()> {
    let mut runner = context.runner(&version.project, &version.contract)?;
    let paths = suspects.iter().map(|it| version.project.workspace().join(&it.kill.mutant.file));
    let mut mutants = runner.mutants(&version.project.owners(Vec::from_iter(paths).iter()))?;
    let id_of = |suspect: &UnconfirmedLoss| match code {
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
    let mut shared = runner.build(&mutants)?;
    let killers = suspects.iter().flat_map(|it| &it.kill.killers).map(|killer| &killer.test);
    let killers = std::collections::BTreeSet::from_iter(killers);
    let mut tests = version.tests(&shared)?;
    tests.retain(|test| killers.contains(&TestName::from(&test.id)));
    // New code brings its doc comments along, so its doctests are not the old ones.
    let has_old_doctests = code == Code::Old || !since.affected.has_new_docs;
    tests.retain(|test| has_old_doctests || test.id.target != TargetName::Doc);
    let mut baseline = version::baseline(&mut runner, &mut shared, &tests)?;

    let mutant_places: HashMap<_, _> = mutants.iter().map(|it| &it.identity.id).zip(0..).collect();
    let test_places: BTreeMap<_, _> =
        tests.iter().map(|it| TestName::from(&it.id)).zip(0..).collect();
    let mut claims = Vec::new();
    for (suspect, found) in suspects.iter().enumerate() {
        let Some(&mutant) = id_of(found).and_then(|id| mutant_places.get(&id)) else { continue };
        let strong = found.kill.killers.iter().filter(|it| it.cause >= found.better_than_now());
        for (killer, found) in strong.enumerate() {
            let Some(&test) = test_places.get(&found.test) else { continue };
            claims.push(Claim { suspect, killer, mutant, test });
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
        let outcomes = version::run(&selection, &mut runner, &shared, &mut baseline)?;
        for claim in due {
            let suspect = &suspects[claim.suspect];
            let outcome = outcomes.get(&claim.mutant);
            if outcome.is_some_and(|it| always_kills(it, claim.test, &tests, suspect)) {
                confirmed.entry(claim.suspect).or_insert(claim.killer);
            }
        }
    }
    let tried = claims.iter().filter(|claim| !baseline.failing.contains_key(&claim.test));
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

fn always_kills(outcome: &Outcome, test: usize, tests: &[Test], suspect: &UnconfirmedLoss) -> bool {
    let Outcome::Tested(tested) = outcome else { return false };
    let tag = &suspect.kill.tag;
    let needed = suspect.better_than_now();
    let mut runs = tested.runs.iter().filter(|run| run.test == test).peekable();
    runs.peek().is_some()
        && runs.all(|run| {
            let TestOutcome::Failed(failure) = &run.outcome else { return false };
            let failed = record::failed_test(&tests[test], &tag.primitive, failure);
            failed.credits().any(|(credited, cause)| credited == tag.to_string() && cause >= needed)
        })
}
