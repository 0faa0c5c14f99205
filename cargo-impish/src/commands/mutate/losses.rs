//! Follows the kills of the base into the working tree, and finds those that are not made there.

use std::collections::{BTreeMap, HashMap, HashSet};

use camino::Utf8PathBuf;
use impish_format::{PrimitiveName, Tag};
use impish_mutate::discover::{ID_DIGITS, Identity, Mutant, sites_in};
use impish_mutate::run::{Cause, Place};
use impish_workspace::source::Source;

use super::kills::Killed;
use super::selection::CoveredMutant;
use crate::contract::test_name::TestName;
use crate::model::mutant::{MutantResult, Verdict};
use crate::model::obligation::{Loss, Miss};
use crate::model::run::{Run, Status};

/// A mutant that an obligation killed at the base, by tests that the change can affect.
pub(super) struct BaseKill {
    pub(super) tag: Tag,
    /// As the base has them.
    pub(super) name: String,
    pub(super) mutant: Killed,
    /// The absolute path of its file in the working tree.
    pub(super) path: Utf8PathBuf,
    /// The strongest first.
    pub(super) killers: Vec<Killer>,
    /// The weakest kill that is no loss.
    pub(super) needed: Cause,
    /// Whether the change may have taken it off cargo-mutants' list.
    pub(super) may_be_excluded: bool,
    /// Whether the obligation's `when` has changed.
    pub(super) has_new_condition: bool,
}

pub(super) struct Killer {
    pub(super) test: TestName,
    pub(super) cause: Cause,
    pub(super) at: Option<Place>,
}

/// The kills that have to be made again, by the mutant's present name.
#[derive(Default)]
pub(super) struct KillsAtRisk(BTreeMap<String, Vec<KillAtRisk>>);

struct KillAtRisk {
    kill: BaseKill,
    /// `None` where it is no longer listed.
    mutant: Option<Mutant>,
    /// What the run has shown so far. `None` once the kill is made, or the mutant doesn't compile.
    miss: Option<Miss>,
}

/// A kill that the working tree doesn't make. It is a loss if the base makes it every time.
pub(super) struct UnconfirmedLoss {
    pub(super) kill: BaseKill,
    pub(super) mutant: Option<Mutant>,
    pub(super) miss: Miss,
}

/// Finds the mutant of one version among those of another.
struct Counterparts<'a>(HashMap<(&'a str, &'a str), Vec<&'a Mutant>>);

impl<'a> Counterparts<'a> {
    fn among(mutants: &'a [Mutant]) -> Self {
        let mut by_alias = HashMap::<_, Vec<_>>::new();
        for mutant in mutants {
            for alias in mutant.identity.aliases.iter().chain([&mutant.identity.id]) {
                let key = (alias.as_str(), mutant.replacement.as_str());
                by_alias.entry(key).or_default().push(mutant);
            }
        }
        Self(by_alias)
    }

    /// In its own file by an alias. Or else by its id, if its function has moved to another.
    fn of(&self, kill: &BaseKill) -> Option<&'a Mutant> {
        let Killed { identity, replacement, .. } = &kill.mutant;
        let named =
            |name: &str| self.0.get(&(name, replacement.as_str())).cloned().unwrap_or_default();
        let is_in_its_file = |mutant: &&Mutant| kill.path.ends_with(&mutant.file);
        let by_alias = identity.aliases.iter().flat_map(|alias| named(alias)).find(is_in_its_file);
        // Namesakes in one file, under different `cfg`s or modules, share their aliases.
        let is_a_twin = |identity: &Identity| identity.id.len() > ID_DIGITS;
        let is_it = |mutant: &&Mutant| {
            !is_in_its_file(mutant) || is_a_twin(&mutant.identity) || is_a_twin(identity)
        };
        by_alias.or_else(|| named(&identity.id).into_iter().find(is_it))
    }
}

impl KillsAtRisk {
    /// `listed` are the working tree's mutants, and `cases` those of them that are covered.
    pub(super) fn of(
        kills: Vec<BaseKill>,
        listed: &[Mutant],
        cases: &[CoveredMutant<'_>],
        run: &Run,
    ) -> Self {
        let counterparts = Counterparts::among(listed);
        let mut risks = Self::default();
        let cases: HashMap<_, _> = cases.iter().map(|case| (&case.mutant.name, case)).collect();
        let mut sites = HashMap::<Utf8PathBuf, HashSet<String>>::new();
        for kill in kills {
            let Some(obligation) = run.obligation(&kill.tag.to_string()) else { continue };
            let mutant = counterparts.of(&kill);
            let is_covered = |mutant: &Mutant| {
                let case = cases.get(&mutant.name);
                case.is_some_and(|it| it.covered_by.contains_key(&kill.tag.primitive))
            };
            let mut is_still_written = || {
                let read = |path: &Utf8PathBuf| {
                    Source::read(path).map(|it| sites_in(&it)).unwrap_or_default()
                };
                sites
                    .entry(kill.path.clone())
                    .or_insert_with_key(read)
                    .contains(&kill.mutant.identity.site)
            };
            let miss = match mutant {
                Some(_) if obligation.exempt.is_some() => Miss::Exempt,
                Some(mutant) if !is_covered(mutant) => Miss::NotCovered,
                Some(_) => Miss::Missed,
                None if kill.may_be_excluded && is_still_written() => Miss::Excluded,
                None => continue,
            };
            let name = mutant.map_or(&kill.name, |mutant| &mutant.name).clone();
            let risk = KillAtRisk { kill, mutant: mutant.cloned(), miss: Some(miss) };
            risks.0.entry(name).or_default().push(risk);
        }
        risks
    }

    pub(super) fn any_is_open(&self) -> bool {
        self.0.values().flatten().any(KillAtRisk::is_open)
    }

    pub(super) fn has_suspects(&self, run: &Run) -> bool {
        self.0.values().flatten().any(|risk| risk.suspicion(run).is_some())
    }

    pub(super) fn has_open(&self, mutant: &str) -> bool {
        self.0.get(mutant).into_iter().flatten().any(KillAtRisk::is_open)
    }

    pub(super) fn is_open(&self, mutant: &str, tag: &Tag) -> bool {
        self.0.get(mutant).into_iter().flatten().any(|risk| risk.kill.tag == *tag && risk.is_open())
    }

    pub(super) fn learn(&mut self, primitive: &PrimitiveName, record: &MutantResult) {
        let Some(risks) = self.0.get_mut(&record.name) else { return };
        let causes = record.causes();
        for risk in
            risks.iter_mut().filter(|it| it.kill.tag.primitive == *primitive && it.is_open())
        {
            risk.miss = match (record.verdict, causes.get(risk.kill.tag.to_string().as_str())) {
                (Verdict::Unviable, _) => None,
                (Verdict::NotBuilt, _) => Some(Miss::NotBuilt),
                (_, Some(&cause)) if cause >= risk.kill.needed => None,
                (_, Some(_)) => Some(Miss::Crash),
                (_, None) => risk.miss,
            };
        }
    }

    pub(super) fn into_suspects(self, run: &Run) -> Vec<UnconfirmedLoss> {
        let suspect = |risk: KillAtRisk| {
            Some(UnconfirmedLoss {
                miss: risk.suspicion(run)?,
                kill: risk.kill,
                mutant: risk.mutant,
            })
        };
        self.0.into_values().flatten().filter_map(suspect).collect()
    }
}

impl KillAtRisk {
    /// A primitive that couldn't be judged has shown nothing either way.
    fn suspicion(&self, run: &Run) -> Option<Miss> {
        let primitive = run.primitives.get(self.kill.tag.primitive.as_str())?;
        let is_checked = primitive.obligations.get(&self.kill.tag.to_string())?.checked;
        match (primitive.status, self.miss) {
            (Status::NotJudged, _) => None,
            _ if !is_checked && self.kill.has_new_condition => Some(Miss::NotChecked),
            (Status::PassedOver, Some(Miss::Missed)) if !is_checked => Some(Miss::NotChecked),
            (_, miss) => miss,
        }
    }

    /// Whether a run of the tests can still settle it.
    fn is_open(&self) -> bool {
        matches!(self.miss, Some(Miss::Missed | Miss::Crash))
    }
}

impl UnconfirmedLoss {
    /// The weakest kill that would be more than the working tree makes.
    pub(super) fn better_than_now(&self) -> Cause {
        if self.miss == Miss::Crash { Cause::Assertion } else { Cause::Crash }
    }

    /// `killer` is the index of the one that has been confirmed.
    pub(super) fn into_loss(mut self, killer: usize) -> (Tag, Loss) {
        let Killer { test, cause, at } = self.kill.killers.swap_remove(killer);
        let Killed { identity, file, line, .. } = self.kill.mutant;
        let base_id = identity.id.clone();
        let (name, id, file, line) = match self.mutant {
            Some(now) => (now.name, now.identity.id, now.file, now.span.start.line),
            None => (self.kill.name, identity.id, file, line),
        };
        let loss = Loss {
            name,
            id,
            base_id,
            file,
            line,
            test,
            cause,
            at,
            now: self.miss,
            accepted: None,
            spent_reason: None,
        };
        (self.kill.tag, loss)
    }
}

pub(super) fn add_to(run: &mut Run, mut losses: Vec<(Tag, Loss)>) {
    // Of two names on one line, the one with the shorter place has the smaller column.
    losses.sort_by_cached_key(|(_, it)| {
        (it.file.clone(), it.line, it.name.find(' '), it.name.clone())
    });
    for (tag, loss) in losses {
        let primitive = run.primitives.get_mut(tag.primitive.as_str());
        if let Some(obligation) = primitive.and_then(|it| it.obligations.get_mut(&tag.to_string()))
        {
            obligation.losses.push(loss);
        }
    }
}
