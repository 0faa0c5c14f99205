//! What two full matrices say has been lost.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

/// An obligation's tag and a mutant's id.
type Pair = (String, String);

#[derive(Default)]
pub(super) struct Matrix {
    /// For each kill, whether it is by an assertion.
    kills: BTreeMap<Pair, bool>,
    /// The kills that differed between runs of the same code.
    varying: BTreeSet<Pair>,
    /// By id, the names of the mutants that compile.
    mutants: BTreeMap<String, String>,
    /// By tag, the names of its tests.
    tests: BTreeMap<String, String>,
    pub(super) hollow: BTreeSet<String>,
}

pub(super) struct Losses(pub(super) BTreeSet<Pair>);

impl Matrix {
    pub(super) fn of(run: &Value) -> Self {
        let (mut matrix, primitive) = (Self::default(), &run["primitives"]["all"]);
        for mutant in list(&primitive["mutants"]).filter(|it| it["verdict"] != "unviable") {
            matrix.mutants.insert(text(&mutant["id"]), text(&mutant["name"]));
            for test in list(&mutant["failed_tests"]) {
                for tag in list(&test["tags"]) {
                    let pair = (text(tag), text(&mutant["id"]));
                    *matrix.kills.entry(pair).or_default() |= test["cause"] == "assertion";
                }
            }
        }
        for (tag, obligation) in obligations(run) {
            let first_test = list(&obligation["tests"]).next().map(|test| text(&test["name"]));
            matrix.tests.extend(first_test.map(|name| (tag.clone(), name)));
            if obligation["hollow"] == true || obligation["checked"] == false {
                matrix.hollow.insert(tag.clone());
            }
        }
        matrix
    }

    pub(super) fn common_to(mut runs: Vec<Self>) -> Self {
        let mut common = runs.pop().unwrap_or_default();
        for run in &runs {
            let pairs = run.kills.keys().chain(common.kills.keys());
            common
                .varying
                .extend(pairs.filter(|it| run.kills.get(it) != common.kills.get(it)).cloned());
        }
        common
    }

    pub(super) fn summary(&self) -> String {
        let killers = BTreeSet::from_iter(self.kills.keys().map(|(tag, _)| tag));
        let crashing = self.hollow.iter().filter(|tag| killers.contains(tag));
        format!(
            "{} kills, {} by assertion, {} that vary; hollow though they kill by crashes: {:?}",
            self.kills.len(),
            self.kills.values().filter(|&&by_assertion| by_assertion).count(),
            self.varying.len(),
            Vec::from_iter(crashing.filter_map(|tag| self.tests.get(tag)))
        )
    }

    pub(super) fn lost_in(&self, now: &Self) -> Losses {
        let is_lost = |(pair, was): &(&Pair, &bool)| {
            now.mutants.contains_key(&pair.1) && now.kills.get(pair) < Some(was)
        };
        Losses(self.kills.iter().filter(is_lost).map(|(pair, _)| pair.clone()).collect())
    }

    /// Whether a loss that `--since` names is one, though the mutant's id may have changed.
    pub(super) fn bears_out(&self, now: &Self, tag: &str, loss: &Value) -> bool {
        let kill =
            |matrix: &Self, id: &str| matrix.kills.get(&(tag.to_owned(), text(&loss[id]))).copied();
        now.mutants.contains_key(&text(&loss["id"])) && kill(now, "id") < kill(self, "base_id")
    }

    /// Prints each kill that only one of the two has, and counts them.
    pub(super) fn disagreements(&self, what: &str, lost: &Losses, named: &Losses) -> usize {
        let differing = lost.0.symmetric_difference(&named.0);
        let differing = Vec::from_iter(differing.filter(|pair| !self.varying.contains(pair)));
        for pair in &differing {
            let side = if named.0.contains(pair) { "--since" } else { "the matrices" };
            println!("    {what}: lost only by {side}: {}", self.describe(pair));
        }
        differing.len()
    }

    pub(super) fn describe(&self, (tag, id): &Pair) -> String {
        format!("{} on {}", self.tests.get(tag).unwrap_or(tag), self.mutants.get(id).unwrap_or(id))
    }
}

impl Losses {
    pub(super) fn named_in(run: &Value) -> Self {
        let pairs = obligations(run).flat_map(|(tag, obligation)| {
            list(&obligation["losses"]).map(|loss| (tag.clone(), text(&loss["id"])))
        });
        Self(pairs.collect())
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn obligations(&self) -> usize {
        BTreeSet::from_iter(self.0.iter().map(|(tag, _)| tag)).len()
    }
}

pub(super) fn obligations(run: &Value) -> impl Iterator<Item = (&String, &Value)> {
    run["primitives"]["all"]["obligations"].as_object().into_iter().flatten()
}

pub(super) fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub(super) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
