//! The mutants that a run is about.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use impish_engine::Mutant;
use impish_engine::lab::Lab;

use super::jury::Case;
use super::run::Shard;
use super::targets::Target;
use super::verdict::NEVER_MUTATED;
use crate::covers::Resolver;
use crate::finding::{Finding, Findings, Id};
use crate::project::Project;

/// Every mutant of covered code, in cargo-mutants' order.
pub(super) fn list<'a>(
    project: &Project,
    lab: &Lab<'_>,
    targets: &[Target<'a>],
    resolver: &mut Resolver<'_>,
    findings: &mut Findings,
) -> Result<Vec<Case<'a>>> {
    let mut lines_by_file = HashMap::<_, Vec<_>>::new();
    for target in targets {
        for line in &target.covered {
            for file in line.stretches.keys() {
                lines_by_file.entry(file).or_default().push((target.name, line));
            }
        }
    }
    let mutants = lab.mutants(&project.owners(lines_by_file.keys().copied()))?;
    let (mut cases, mut fruitful) = (Vec::new(), BTreeSet::new());
    let (mut totals, mut namesakes) = (HashMap::new(), HashMap::new());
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
        let change =
            format!("{} {}", mutant.file, mutant.name.split_once(": ").unwrap_or_default().1);
        let identity = format!("{change} #{}", next(namesakes.entry(change.clone()).or_default()));
        cases.push(Case { mutant, identity, covered_by, is_reported: true });
    }
    for Target { name, covered, .. } in targets {
        findings.extend(covered.iter().filter(|c| !fruitful.contains(&(name, c.line))).map(
            |line| {
                Finding::new(Id::NoMutants, format!("{name}: `{}` yields no mutants", line.written))
                    .at(project.locate(name.readme_path(), line.line))
                    .help(NEVER_MUTATED)
            },
        ));
    }
    Ok(cases)
}

/// Deals the mutants out like cards, the costly ones first. Neighbours cost much the same, so
/// each shard gets a fair part of every function.
pub(super) fn keep_shard(lab: &mut Lab<'_>, cases: &mut [Case<'_>], shard: Shard) -> Result<()> {
    let mutants: Vec<Mutant> = cases.iter().map(|case| case.mutant.clone()).collect();
    let mut deck: Vec<_> = lab.forecast(&mutants)?.into_iter().zip(cases).collect();
    deck.sort_by_key(|&(is_costly, _)| !is_costly);
    for (place, (_, case)) in deck.into_iter().enumerate() {
        // Each round starts one seat on, or one shard would get every `+` and another every `*`.
        case.is_reported = (place + place / shard.count) % shard.count == shard.index;
    }
    Ok(())
}

fn next(counter: &mut usize) -> usize {
    std::mem::replace(counter, *counter + 1)
}
