//! Compares the obligations of two revisions.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use impish_format::{Obligation, Readme, Status, Tag};

use super::{Amendment, Change};
use crate::contract::{Contract, history, stated_evidence};
use crate::project::Project;
use crate::project::git::Base;

pub(super) fn compare(
    project: &Project,
    before: &Contract,
    now: &Contract,
    base: &Base<'_>,
) -> Result<Vec<Amendment>> {
    let mut found = Vec::new();
    let amend = |tag: &Tag, change, line| {
        Amendment::new(tag, change, project.locate(tag.primitive.readme_path(), line))
    };
    // Wordings that stand under a number which didn't have them.
    let is_settled =
        |tag: &Tag, new| before.get(tag).is_some_and(|old| wording(old) == wording(new));
    let mut arrivals = HashMap::<_, Vec<_>>::new();
    for (tag, new) in now.all().filter(|(tag, new)| !is_settled(tag, new)) {
        arrivals.entry(wording(new)).or_default().push((tag, new.line));
    }
    for (name, readme) in &before.primitives {
        if !now.primitives.contains_key(name) {
            let at = project.locate(name.readme_path(), None);
            found.push(Amendment::new(name, Change::Deleted, at));
            continue;
        }
        for old in readme.obligations.values() {
            let tag = name.tag(old.number);
            let new = now.get(&tag);
            let has_left = new.is_none_or(|new| wording(new) != wording(old));
            // Another primitive may well make the same promise, so long as this one stays.
            let mut heirs = arrivals.get(&wording(old)).filter(|_| has_left).into_iter().flatten();
            match (heirs.find(|(to, _)| to.primitive == *name || new.is_none()), new) {
                (Some((to, line)), _) => {
                    let at = project.locate(to.primitive.readme_path(), *line);
                    found.push(Amendment::new(&tag, Change::Renumbered, at).old(&old.must).now(to));
                }
                (None, None) => found.push(amend(&tag, Change::Deleted, None).old(&old.must)),
                (None, Some(new)) => {
                    found.extend(edits(old, new, |change| amend(&tag, change, Some(new.line))));
                }
            }
        }
    }
    let (mut histories, mut tips) = (BTreeMap::new(), BTreeMap::new());
    for (tag, new) in now.all().filter(|(tag, _)| before.get(tag).is_none()) {
        if !histories.contains_key(&tag.primitive) {
            let declared = history::ever_declared(project, base, &tag.primitive)?;
            histories.insert(tag.primitive.clone(), declared);
        }
        let added = |change| amend(&tag, change, Some(new.line)).now(&new.must);
        let tip = tips.entry(tag.primitive.clone()).or_insert_with(|| {
            let text = base.read_at_the_tip(&project.root.join(tag.primitive.readme_path()));
            Readme::parse(text.unwrap_or_default().as_bytes()).obligations
        });
        if let Some(other) = tip.get(&tag.number).filter(|other| wording(other) != wording(new)) {
            found.push(added(Change::Taken).old(&other.must));
            continue;
        }
        found.push(match histories[&tag.primitive].get(&tag.number) {
            Some(old) if old.must != new.must && new.status == Status::Active => {
                added(Change::Reused).old(&old.must)
            }
            Some(old) if old.status == Status::Retired && new.status == Status::Active => {
                added(Change::Revived)
            }
            _ => added(Change::Added),
        });
    }
    Ok(found)
}

fn wording(obligation: &Obligation) -> (&str, &str) {
    (&obligation.title, &obligation.must)
}

fn edits(
    old: &Obligation,
    new: &Obligation,
    amend: impl Fn(Change) -> Amendment,
) -> Vec<Amendment> {
    let mut found = Vec::new();
    match (old.status, new.status) {
        (Status::Retired, Status::Active) => {
            let change = if old.must == new.must { Change::Revived } else { Change::Reused };
            return vec![amend(change).old(&old.must).now(&new.must)];
        }
        (Status::Active, Status::Retired) => found.push(amend(Change::Retired).old(&old.must)),
        _ => {}
    }
    for ((field, old), (_, new)) in fields(old).into_iter().zip(fields(new)) {
        let field = Some(field.into());
        let old = old.map(Into::into);
        let new = new.map(Into::into);
        if old != new {
            found.push(Amendment { field, old, new, ..amend(Change::Reworded) });
        }
    }
    found
}

fn fields(obligation: &Obligation) -> [(&str, Option<&str>); 6] {
    [
        ("must", Some(&obligation.must)),
        ("title", Some(&obligation.title)),
        ("when", obligation.when.as_ref().map(|when| when.value.as_str())),
        ("evidence", stated_evidence(obligation)),
        ("kind", Some(obligation.kind.name())),
        ("why", obligation.why.as_deref()),
    ]
}
