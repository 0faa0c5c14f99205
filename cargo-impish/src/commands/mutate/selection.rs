//! The mutants that a run is about.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use impish_format::PrimitiveName;
use impish_mutate::discover::Mutant;

use super::targets::Target;
use crate::contract::covers::Resolver;
use crate::model::verdict::NEVER_MUTATED;
use crate::project::Project;
use crate::project::finding::{Finding, Findings, Id};

/// The packages that may compile the covered code.
pub(super) fn packages(project: &Project, targets: &[Target<'_>]) -> Vec<String> {
    let covered = targets.iter().flat_map(|target| &target.covered);
    project.owners(covered.flat_map(|line| line.stretches.keys()))
}

/// Those of `mutants` that are in covered code, in the same order.
pub(super) fn list<'a>(
    project: &Project,
    mutants: &[Mutant],
    targets: &[Target<'a>],
    resolver: &mut Resolver<'_>,
    findings: &mut Findings,
) -> Vec<CoveredMutant<'a>> {
    let mut lines_by_file = HashMap::<_, Vec<_>>::new();
    for target in targets {
        for line in &target.covered {
            for file in line.stretches.keys() {
                lines_by_file.entry(file).or_default().push((target.name, line));
            }
        }
    }
    let (mut cases, mut fruitful) = (Vec::new(), BTreeSet::new());
    let mut totals = HashMap::new();
    for mutant in mutants {
        let path = project.workspace().join(&mutant.file);
        let lines = lines_by_file.get(&path).into_iter().flatten();
        let lines: Vec<_> = lines.filter(|(_, line)| line.holds(&path, &mutant.span)).collect();
        if lines.is_empty() || resolver.is_in_test(&path, mutant.span.start) {
            continue;
        }
        let mut covered_by = BTreeMap::new();
        for &(name, line) in lines {
            fruitful.insert((name, line.line));
            covered_by.entry(name).or_insert_with(|| next(totals.entry(name).or_default()));
        }
        cases.push(CoveredMutant { mutant: mutant.clone(), covered_by, is_reported: true });
    }
    for Target { name, covered, .. } in targets {
        for line in covered.iter().filter(|it| !fruitful.contains(&(name, it.line))) {
            let message = format!("{name}: `{}` yields no mutants", line.written);
            let at = project.locate(name.readme_path(), line.line);
            findings.push(Finding::new(Id::NoMutants, message).at(at).help(NEVER_MUTATED));
        }
    }
    cases
}

fn next(counter: &mut usize) -> usize {
    std::mem::replace(counter, *counter + 1)
}

pub(super) struct CoveredMutant<'a> {
    pub(super) mutant: Mutant,
    /// The primitives that cover it, with its place among each one's mutants.
    pub(super) covered_by: BTreeMap<&'a PrimitiveName, usize>,
    /// Whether the run reports it. Any other is tried only in search of a kill.
    pub(super) is_reported: bool,
}
