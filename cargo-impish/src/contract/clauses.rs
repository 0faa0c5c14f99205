//! The clauses that name an obligation, as the sources have them. A clause leaves nothing in a
//! binary to find it by, and it is no evidence until a built test runs it.

mod scan;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use camino::Utf8Path;
use impish_workspace::source::written;
use impish_workspace::source::written::ReadFile;
use scan::{Implementation, Scan, Trait};
use serde::{Deserialize, Serialize};

use super::proofs::{Proof, Proofs};
use super::{Contract, wrong_tag};
use crate::project::finding::{Finding, Findings, Id, Location};
use crate::project::{Project, are_used};

#[derive(Default)]
pub(crate) struct Clauses {
    pub(crate) proving: Vec<Clause>,
    /// The implementations that escape their trait's clauses.
    unchecked: Findings,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Clause {
    /// The tag as written, right or wrong.
    #[serde(skip)]
    pub(crate) proves: String,
    /// Such as `ensures(result <= cents)`.
    pub(crate) text: String,
    /// The function or type that it is on, such as `Shape::area`.
    pub(crate) on: String,
    #[serde(flatten)]
    pub(crate) location: Location,
    /// Whether a generated test of this build runs it.
    pub(crate) tested: bool,
    /// What `contract/proofs.json` has of it.
    #[serde(default, skip_serializing_if = "Proof::is_none")]
    pub(crate) proof: Proof,
    /// Whether `on` is a trait's method, and no other checked trait has its name.
    #[serde(skip)]
    is_inherited: bool,
}

impl Clauses {
    pub(crate) fn of(project: &Project) -> Self {
        let roots =
            project.cargo.chosen().flat_map(|it| &it.targets).map(|target| &*target.src_path);
        Self::read(project, roots, &written::from_disk)
    }

    /// Those in the crates with these roots.
    pub(crate) fn read<'a>(
        project: &Project,
        roots: impl Iterator<Item = &'a Utf8Path>,
        read: ReadFile<'_>,
    ) -> Self {
        if !are_used(project) {
            return Self::default();
        }
        let files = BTreeMap::from_iter(roots.flat_map(|root| written::files(root, read)));
        let Scan { mut clauses, mut traits, implementations } = Scan::of(project, files);
        for clause in clauses.iter_mut().filter(|clause| clause.is_inherited) {
            let name = clause.on.split("::").next();
            let namesakes = traits.iter().filter(|it| it.has_clauses && name == Some(&it.name));
            clause.is_inherited = namesakes.count() == 1;
        }
        // A package with a Contract of its own may still declare a trait that these implement.
        let packages = project.cargo.metadata.packages.iter();
        let others = packages.filter(|package| !project.cargo.packages.contains(&package.name));
        let others = others.flat_map(|package| &package.targets).filter(|target| target.is_lib());
        let files = others.flat_map(|target| written::files(&target.src_path, read));
        traits.extend(Scan::of(project, files.collect()).traits);
        let unchecked = implementations.iter().filter_map(|found| escape(found, &traits));
        Self { proving: clauses, unchecked: unchecked.collect() }
    }

    /// Those that an implementation of a method, such as `Shape::area`, inherits.
    pub(crate) fn inherited_from(&self, method: &str) -> impl Iterator<Item = &Clause> {
        self.proving.iter().filter(move |clause| clause.is_inherited && clause.on == method)
    }

    pub(crate) fn problems(&self, contract: &Contract) -> Findings {
        let wrong = self
            .proving
            .iter()
            .filter_map(|it| Some(wrong_tag(&contract.admit(&it.proves).err()?, &it.location)));
        wrong.chain(self.unchecked.iter().cloned()).collect()
    }
}

impl Clause {
    pub(crate) fn with_evidence(self, tested: &HashSet<Location>, proofs: &Proofs) -> Self {
        let proof = proofs.of_clause(&self.location, &self.proves);
        Self { tested: tested.contains(&self.location), proof, ..self }
    }

    pub(crate) fn kind(&self) -> &str {
        self.text.split_once('(').map_or(&self.text, |it| it.0)
    }

    /// The test of a theory's goal asks the solver, and runs no code.
    pub(crate) fn is_fuzzed(&self) -> bool {
        self.tested && !["verify", "falsify"].contains(&self.kind())
    }

    pub(crate) fn is_proved(&self) -> bool {
        self.proof == Proof::Current
    }

    /// Its text, its item and whether it counts.
    pub(crate) fn summary(&self) -> String {
        let evidence = match (self.proof, self.tested) {
            (Proof::Current, _) => " (proved)",
            (Proof::FromAxioms, _) => " (proved from axioms, which is no evidence on its own)",
            (Proof::Stale, _) => " (its proof is stale)",
            (Proof::None, true) => "",
            (Proof::None, false) => " (no generated test runs it)",
        };
        format!("{} on {}{evidence}", self.text, self.on)
    }
}

/// Paths aren't resolved, so a trait is known by its name and its methods, the nearest first.
fn escape(found: &Implementation, traits: &[Trait]) -> Option<Finding> {
    let fits = |it: &&Trait| it.name == found.of_trait && found.methods.is_subset(&it.methods);
    let nearness = |it: &&Trait| {
        let pairs = it.file.components().zip(found.location.file.components());
        (pairs.take_while(|(a, b)| a == b).count(), it.has_clauses)
    };
    let Trait { name, .. } =
        traits.iter().filter(fits).max_by_key(nearness).filter(|it| it.has_clauses)?;
    let message = format!("this implementation of {name} escapes the trait's clauses");
    let finding = Finding::new(Id::UncheckedImpl, message).at(found.location.clone());
    Some(finding.help("put #[impish::checked] on it"))
}

/// The names of a trait's or an implementation's methods.
type Methods = BTreeSet<String>;
