//! Results, each with the set of things that it depended on. It holds while all of those do.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use anyhow::Result;
use fixedbitset::FixedBitSet;
use impish_workspace::scratch::{Input, Inputs};
use impish_workspace::store::{Digest, Journal, Store};
use indexmap::IndexSet;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const FILE: &str = "outcomes";
/// A result is dropped once it has held in none of this many versions in a row.
const KEPT_FOR: u8 = 6;
/// A set is written as its difference from the nearest of this many of the same test.
const NEIGHBOURS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Dependency {
    /// A function, a skeleton or all of the code.
    Code(Digest),
    Input(Input, Digest),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub(crate) mutant: Digest,
    pub(crate) test: Digest,
}

pub(crate) struct Results<R> {
    tables: Tables<R>,
    holding: HashMap<Key, Entry>,
    /// The dependencies of all that has been found or added.
    used: FixedBitSet,
    journal: Journal,
}

/// By their numbers in the tables.
#[derive(Clone, Copy)]
struct Entry {
    set: usize,
    result: usize,
}

/// Everything is written once, and named by its number from then on.
struct Tables<R> {
    dependencies: IndexSet<Dependency>,
    sets: IndexSet<FixedBitSet>,
    results: IndexSet<R>,
    tests: IndexSet<Digest>,
    /// By test, the sets that it has added.
    sets_of: HashMap<Digest, Vec<usize>>,
    unwritten: Batch<R>,
}

/// One record of the file: what the tables have gained, and more results.
#[derive(Serialize, Deserialize)]
struct Batch<R> {
    dependencies: Vec<Dependency>,
    sets: Vec<StoredSet>,
    results: Vec<R>,
    tests: Vec<Digest>,
    /// By mutant, the numbers of a test, a set and a result.
    entries: BTreeMap<u64, Vec<[usize; 3]>>,
}

/// An earlier set, the members in which this one differs, and for how many versions it hasn't held.
#[derive(Serialize, Deserialize)]
struct StoredSet(Option<usize>, Vec<usize>, u8);

impl<R: Clone + Eq + Hash + Serialize + DeserializeOwned> Results<R> {
    /// Finds what `holds` in this version, and writes the file anew without what has been stale for long.
    pub(crate) fn open(store: &Store, holds: impl Fn(&Dependency) -> bool) -> Result<Self> {
        let (mut tables, mut holding) = (Tables::new(), HashMap::new());
        let old = Batch::<R>::joined(store.records(FILE));
        let current = FixedBitSet::from_iter(
            (0..old.dependencies.len()).filter(|&it| holds(&old.dependencies[it])),
        );
        let sets = old.sets_in_full();
        let stale = sets.iter().filter(|set| !set.is_subset(&current)).count();
        tracing::debug!("of {} stored sets of dependencies, {stale} have changed", sets.len());
        let (mut moved, mut renumbered) = (HashMap::new(), HashMap::new());
        for (&mutant, entries) in &old.entries {
            // The later of two results is the one that counts.
            for &[test, set, result] in entries.iter().rev() {
                let key = Key { mutant: Digest(mutant), test: old.tests[test] };
                let is_current = sets[set].is_subset(&current);
                let age = if is_current { 0 } else { old.sets[set].2 + 1 };
                if age > KEPT_FOR || is_current && holding.contains_key(&key) {
                    continue;
                }
                let set = *moved.entry(set).or_insert_with(|| {
                    let members = sets[set].ones().map(|it| {
                        *renumbered
                            .entry(it)
                            .or_insert_with(|| tables.dependency(old.dependencies[it].clone()))
                    });
                    let members = set_of(members);
                    tables.set(members, key.test, age)
                });
                let entry = tables.entry(key, set, old.results[result].clone());
                holding.extend(is_current.then_some((key, entry)));
            }
        }
        let journal = store.write(FILE, &tables.take_unwritten())?;
        Ok(Self { tables, holding, used: FixedBitSet::new(), journal })
    }

    pub(crate) fn get(&mut self, key: Key) -> Option<&R> {
        let entry = self.holding.get(&key)?;
        self.used.union_with(&self.tables.sets[entry.set]);
        Some(&self.tables.results[entry.result])
    }

    /// With no result, it only notes that something has depended on these.
    pub(crate) fn add(
        &mut self,
        key: Key,
        result: Option<R>,
        on: impl Iterator<Item = Dependency>,
    ) {
        let set = set_of(on.map(|it| self.tables.dependency(it)));
        self.used.union_with(&set);
        if let Some(result) = result {
            let set = self.tables.set(set, key.test, 0);
            self.holding.insert(key, self.tables.entry(key, set, result));
        }
    }

    /// Writes what has been added.
    pub(crate) fn flush(&mut self) -> Result<()> {
        if self.tables.unwritten.entries.is_empty() {
            return Ok(());
        }
        self.journal.append(&self.tables.take_unwritten())
    }

    /// Those that anything found or added has read.
    pub(crate) fn inputs(&self) -> Inputs {
        let inputs = self.used.ones().filter_map(|it| match &self.tables.dependencies[it] {
            Dependency::Input(input, state) => Some((input.clone(), *state)),
            Dependency::Code(_) => None,
        });
        BTreeMap::from_iter(inputs).into()
    }
}

impl<R: Clone + Eq + Hash> Tables<R> {
    fn new() -> Self {
        Self {
            dependencies: IndexSet::new(),
            sets: IndexSet::new(),
            results: IndexSet::new(),
            tests: IndexSet::new(),
            sets_of: HashMap::new(),
            unwritten: Batch::new(),
        }
    }

    fn dependency(&mut self, dependency: Dependency) -> usize {
        number(dependency, &mut self.dependencies, &mut self.unwritten.dependencies)
    }

    fn set(&mut self, members: FixedBitSet, test: Digest, age: u8) -> usize {
        let (index, is_new) = self.sets.insert_full(members);
        if is_new {
            let (set, known) = (&self.sets[index], self.sets_of.entry(test).or_default());
            let latest = known.iter().copied().rev().take(NEIGHBOURS);
            let nearest = latest.min_by_key(|&it| self.sets[it].symmetric_difference_count(set));
            let none = FixedBitSet::new();
            let differing = set.symmetric_difference(nearest.map_or(&none, |it| &self.sets[it]));
            self.unwritten.sets.push(StoredSet(nearest, differing.collect(), age));
            known.push(index);
        }
        index
    }

    fn entry(&mut self, key: Key, set: usize, result: R) -> Entry {
        let test = number(key.test, &mut self.tests, &mut self.unwritten.tests);
        let result = number(result, &mut self.results, &mut self.unwritten.results);
        self.unwritten.entries.entry(key.mutant.0).or_default().push([test, set, result]);
        Entry { set, result }
    }

    fn take_unwritten(&mut self) -> Batch<R> {
        std::mem::replace(&mut self.unwritten, Batch::new())
    }
}

/// Sets are equal only at equal lengths, so each is as short as it can be.
fn set_of(members: impl Iterator<Item = usize>) -> FixedBitSet {
    let members = Vec::from_iter(members);
    let mut set = FixedBitSet::with_capacity(members.iter().max().map_or(0, |last| last + 1));
    set.extend(members);
    set
}

fn number<T: Clone + Eq + Hash>(
    value: T,
    table: &mut IndexSet<T>,
    unwritten: &mut Vec<T>,
) -> usize {
    let (index, is_new) = table.insert_full(value);
    unwritten.extend(is_new.then(|| table[index].clone()));
    index
}

impl<R> Batch<R> {
    fn new() -> Self {
        Self {
            dependencies: Vec::new(),
            sets: Vec::new(),
            results: Vec::new(),
            tests: Vec::new(),
            entries: BTreeMap::new(),
        }
    }

    fn joined(batches: Vec<Self>) -> Self {
        let mut all = Self::new();
        for batch in batches {
            all.dependencies.extend(batch.dependencies);
            all.sets.extend(batch.sets);
            all.results.extend(batch.results);
            all.tests.extend(batch.tests);
            for (mutant, entries) in batch.entries {
                all.entries.entry(mutant).or_default().extend(entries);
            }
        }
        all
    }

    fn sets_in_full(&self) -> Vec<FixedBitSet> {
        let mut sets = Vec::<FixedBitSet>::new();
        for StoredSet(nearest, differing, _) in &self.sets {
            let mut set = FixedBitSet::from_iter(differing.iter().copied());
            if let Some(nearest) = nearest {
                set.symmetric_difference_with(&sets[*nearest]);
            }
            sets.push(set);
        }
        sets
    }
}
