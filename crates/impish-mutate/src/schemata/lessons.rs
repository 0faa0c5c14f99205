//! What earlier builds have shown about each mutant, so that the next one compiles at once.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use impish_workspace::store::{Digest, Store};
use serde::{Deserialize, Serialize};

use super::file::Placement;
use super::{BuildStrategy, Plan};

const FILE: &str = "placements-";
/// Those of this many skeletons are kept.
const KEPT: usize = 4;

/// They hold for one skeleton.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Lessons {
    /// Of what the build has made for itself, such as the lockfile and generated code.
    pub(crate) generated: Digest,
    by_mutant: BTreeMap<u64, Lesson>,
    /// The mutants whose functions don't compile with the switch.
    unswitchable: BTreeSet<u64>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Lesson {
    placement: Option<Placement>,
    /// `None` outside constants, and until a build has succeeded.
    constant: Option<Fate>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Fate {
    Same,
    /// It is switched if the constant's uses allow that.
    Different,
    Other,
}

impl Lessons {
    pub(crate) fn stored(store: &Store, types: Digest) -> Option<Self> {
        store.read(&format!("{FILE}{types}"))
    }

    /// Those about other mutants stay, within a bound.
    pub(crate) fn keep(mut self, store: &Store, types: Digest) -> Result<()> {
        let old = Self::stored(store, types).filter(|old| old.generated == self.generated);
        let (old, bound) = (old.unwrap_or_default(), 2 * self.by_mutant.len() + 10_000);
        for (key, lesson) in old.by_mutant.into_iter().take(bound) {
            self.by_mutant.entry(key).or_insert(lesson);
        }
        self.unswitchable.extend(old.unswitchable.into_iter().take(bound));
        store.write(&format!("{FILE}{types}"), &self)?;
        store.keep_latest(FILE, KEPT)
    }
}

impl Plan {
    /// `strategies` is empty unless the build has succeeded with all the constants that were tried.
    pub(crate) fn lessons(&self, strategies: &[BuildStrategy], generated: Digest) -> Lessons {
        let mut by_mutant = HashMap::<_, Vec<_>>::new();
        let mut unswitchable = BTreeSet::new();
        for file in self.files.values() {
            for change in &file.changes {
                let Some(keys) = self.keys[change.mutant] else { continue };
                let strategy =
                    strategies.get(change.mutant).filter(|_| change.point.constant.is_some());
                let lesson = Lesson {
                    placement: change.learnt,
                    constant: strategy.map(|strategy| match strategy {
                        BuildStrategy::Same => Fate::Same,
                        BuildStrategy::Switched(_) | BuildStrategy::Separate(None) => {
                            Fate::Different
                        }
                        _ => Fate::Other,
                    }),
                };
                by_mutant.entry(keys.viability.0).or_default().push(lesson);
                if change.point.body.is_some_and(|it| file.unswitchable.contains(&it)) {
                    unswitchable.insert(keys.in_context.0);
                }
            }
        }
        // Two functions may have one signature, under `cfg`s or in blocks of their own.
        let agreed = by_mutant
            .into_iter()
            .filter(|(_, all)| all[0] != Lesson::default() && all.iter().all(|it| *it == all[0]));
        let by_mutant = agreed.map(|(key, all)| (key, all[0])).collect();
        Lessons { generated, by_mutant, unswitchable }
    }

    /// Returns how the constants' mutants will fare, if that is known of all and some may be
    /// switched. Those have `Separate(None)`, as before they became functions.
    pub(crate) fn recall(&mut self, lessons: &Lessons) -> Option<Vec<BuildStrategy>> {
        let mut strategies = vec![BuildStrategy::NotBuilt; self.places.len()];
        let mut knows_all = true;
        for file in self.files.values_mut() {
            for change in &mut file.changes {
                let keys = self.keys[change.mutant];
                let lesson = keys.and_then(|it| lessons.by_mutant.get(&it.viability.0));
                let lesson = lesson.copied().unwrap_or_default();
                change.learnt = lesson.placement;
                change.placement = lesson.placement.unwrap_or(change.placement);
                if keys.is_some_and(|it| lessons.unswitchable.contains(&it.in_context.0)) {
                    file.unswitchable.extend(change.point.body);
                }
                match lesson.constant {
                    Some(Fate::Same) => strategies[change.mutant] = BuildStrategy::Same,
                    Some(Fate::Different) => {
                        strategies[change.mutant] = BuildStrategy::Separate(None)
                    }
                    Some(Fate::Other) => {}
                    None => knows_all &= change.point.constant.is_none(),
                }
            }
        }
        (knows_all && strategies.contains(&BuildStrategy::Separate(None))).then_some(strategies)
    }
}
