//! `cargo impish accept`: writes down the misses of the last run that may stay.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::{Result, bail, ensure};
use camino::Utf8Path;
use impish_format::{PrimitiveName, Tag};
use impish_mutate::discover::change_of;
use impish_mutate::run::Cause;

use super::last_run;
use crate::args;
use crate::contract::accepted::{Accepted, Candidate, Entry};
use crate::model::mutant::Verdict;
use crate::model::run::{PrimitiveResult, Run, Status};
use crate::project::Project;
use crate::project::edits::{Edited, Edits};
use crate::project::finding::{Finding, Id, bad_argument, counted};

/// An id can be cut to this many digits.
const SHORTEST_ID: usize = 4;
/// An error names this many of the mutants that an argument fits.
const NAMED: usize = 10;

/// A survivor, or a kill that an obligation has lost.
struct Miss<'a> {
    primitive: &'a str,
    obligation: Option<&'a str>,
    id: &'a str,
    name: &'a str,
    file: &'a Utf8Path,
    is_equivalent: bool,
    spent_reason: Option<&'a str>,
}

pub(crate) fn run(project: &Project, options: &args::Accept) -> Result<Edited> {
    let reason = options.reason.as_deref().map(str::trim);
    let empty = Finding::new(Id::BadArgument, "the reason is empty");
    ensure!(reason != Some(""), empty.help("say why the miss may stay, for a reviewer"));
    let run = last_run::current(project)?;
    let mut lists = HashMap::new();
    for name in run.primitives.keys().filter_map(|name| PrimitiveName::new(name)) {
        lists.insert(name.to_string(), Accepted::read(project, &name)?);
    }
    let mut changed = HashSet::new();
    let summary = match reason {
        Some(reason) => accept(&run, options, reason, &mut lists, &mut changed)?,
        None => prune(project, &run, &mut lists, &mut changed)?,
    };
    let mut edits = Edits::default();
    for (_, list) in lists.iter_mut().filter(|(name, _)| changed.contains(name.as_str())) {
        let text = list.render();
        *match list.text.take() {
            Some(read) => edits.as_read(&list.path, read)?,
            None => edits.create(project, list.path.clone())?,
        } = text;
    }
    Ok(Edited { summary, ..edits.finish(project, false)? })
}

fn accept<'r>(
    run: &'r Run,
    options: &args::Accept,
    reason: &str,
    lists: &mut HashMap<String, Accepted>,
    changed: &mut HashSet<&'r str>,
) -> Result<String> {
    let misses = misses(run);
    let mut chosen = BTreeSet::new();
    for argument in &options.misses {
        chosen.extend(choose(run, &misses, argument)?);
    }
    let known = known_entries(run, lists);
    let (mut survivors, mut losses) = (0, 0);
    for (index, miss) in misses.iter().enumerate() {
        let known = known.get(&(miss.primitive, miss.obligation, miss.id));
        // `--all` leaves alone the reasons that someone has given already.
        let is_open_survivor = miss.obligation.is_none() && !miss.is_equivalent && known.is_none();
        let is_wanted = chosen.contains(&index) || options.all && is_open_survivor;
        let Some(list) = lists.get_mut(miss.primitive).filter(|_| is_wanted) else { continue };
        let message =
            format!("the base has that reason already, for an earlier loss of `{}`", miss.name);
        let spent = bad_argument(message, "say why this change gives it up");
        ensure!(miss.spent_reason != Some(reason), spent);
        let mut entry = Entry {
            obligation: miss.obligation.map(str::to_owned),
            id: miss.id.to_owned(),
            file: miss.file.to_owned(),
            mutant: change_of(miss.name).to_owned(),
            reason: reason.to_owned(),
            is_in_the_base: false,
            written: Default::default(),
        };
        match known {
            Some(&place) => {
                entry.written = std::mem::take(&mut list.entries[place].written);
                list.entries[place] = entry;
            }
            None => list.entries.push(entry),
        }
        changed.insert(miss.primitive);
        *if miss.obligation.is_some() { &mut losses } else { &mut survivors } += 1;
    }
    let survived = counted(survivors, "survivor");
    let lost = counted(losses, "lost kill");
    Ok(match (survivors, losses) {
        (0, 0) => "The last run has no survivor that isn't accepted.".to_owned(),
        (_, 0) => format!("Accepted {survived}."),
        (0, _) => format!("Accepted {lost}."),
        _ => format!("Accepted {survived} and {lost}."),
    })
}

fn misses(run: &Run) -> Vec<Miss<'_>> {
    let mut found = Vec::new();
    for (primitive, PrimitiveResult { mutants, obligations, .. }) in &run.primitives {
        found.extend(mutants.iter().filter(|it| it.verdict == Verdict::Survived).map(|it| Miss {
            primitive,
            obligation: None,
            id: &it.id,
            name: &it.name,
            file: &it.file,
            is_equivalent: it.is_equivalent(),
            spent_reason: None,
        }));
        for (tag, obligation) in obligations {
            found.extend(obligation.losses.iter().map(|it| Miss {
                primitive,
                obligation: Some(tag),
                id: &it.id,
                name: &it.name,
                file: &it.file,
                is_equivalent: false,
                spent_reason: it.spent_reason.as_deref(),
            }));
        }
    }
    found
}

/// By primitive, obligation and the mutant's id, the place of each entry that fits the run.
fn known_entries<'r>(
    run: &'r Run,
    lists: &HashMap<String, Accepted>,
) -> HashMap<(&'r str, Option<&'r str>, &'r str), usize> {
    let mut known = HashMap::new();
    for (name, primitive) in &run.primitives {
        let Some(list) = lists.get(name) else { continue };
        let survivors = (None, Vec::from_iter(primitive.mutants.iter().map(Candidate::from)));
        let losses = primitive.obligations.iter().map(|(tag, obligation)| {
            (Some(tag.as_str()), obligation.losses.iter().map(Candidate::from).collect())
        });
        for (tag, candidates) in losses.chain([survivors]) {
            for (candidate, place) in candidates.iter().zip(list.entries_for(tag, &candidates)) {
                known.extend(place.map(|place| ((name.as_str(), tag, candidate.id), place)));
            }
        }
    }
    known
}

/// The indices of the misses that one argument names.
fn choose(run: &Run, misses: &[Miss<'_>], argument: &str) -> Result<Vec<usize>> {
    let indices = |fits: &dyn Fn(&Miss<'_>) -> bool| {
        Vec::from_iter((0..misses.len()).filter(|&index| fits(&misses[index])))
    };
    let argument = argument.trim();
    if argument.parse::<Tag>().is_ok() {
        let lost = indices(&|miss| miss.obligation == Some(argument));
        let is_known = run.obligation(argument).is_some();
        let message = if is_known {
            "has lost nothing in the last run"
        } else {
            "is no obligation of the last run"
        };
        let help = match &run.since {
            _ if !is_known => "name one that `mutate --since` called weakened",
            None => "only `cargo impish mutate --since <base>` looks for losses",
            Some(_) => "a hollow obligation can't be accepted: give it an assertion, or exempt it",
        };
        ensure!(!lost.is_empty(), bad_argument(format!("{argument} {message}"), help));
        return Ok(lost);
    }
    let digits = argument.to_ascii_lowercase();
    let fits = |id: &str, name: &str| {
        argument == name
            || argument == change_of(name)
            || digits.len() >= SHORTEST_ID && id.starts_with(&digits)
    };
    let mut found = indices(&|miss| miss.id == digits);
    if found.is_empty() {
        found = indices(&|miss| fits(miss.id, miss.name));
    }
    let mutants =
        BTreeSet::from_iter(found.iter().map(|&index| (misses[index].name, misses[index].id)));
    if mutants.len() > 1 {
        let message =
            format!("`{argument}` is ambiguous: it fits {}", counted(mutants.len(), "mutant"));
        let details =
            mutants.iter().take(NAMED).map(|(name, id)| format!("{id}  {name}")).collect();
        bail!(Finding { details, ..bad_argument(message, "give the whole id of one") });
    } else if found.is_empty() {
        let mut all = run.primitives.values().flat_map(|primitive| &primitive.mutants);
        let message = match all.find(|mutant| fits(&mutant.id, &mutant.name)) {
            Some(other) => format!("`{}` didn't survive the last run", other.name),
            None => format!("the last run has no survivor `{argument}`"),
        };
        bail!(bad_argument(
            message,
            "give an id or a name that `cargo impish report` lists as a survivor"
        ));
    }
    // A mutant that is both is accepted as a survivor. Its obligation's tag accepts the loss.
    if found.iter().any(|&index| misses[index].obligation.is_none()) {
        found.retain(|&index| misses[index].obligation.is_none());
    }
    Ok(found)
}

fn prune<'r>(
    project: &Project,
    run: &'r Run,
    lists: &mut HashMap<String, Accepted>,
    changed: &mut HashSet<&'r str>,
) -> Result<String> {
    let partial =
        Finding::new(Id::BadArgument, "the last run had --since, so it doesn't show what is gone");
    ensure!(run.since.is_none(), partial.help("run `cargo impish mutate`, and then this"));
    let unfinished = Finding::new(
        Id::BadArgument,
        "the last run ran out of time, so it doesn't show what is gone",
    );
    ensure!(run.unfinished.is_none(), unfinished.help("run `cargo impish mutate`, and then this"));
    let fewer = Finding::new(
        Id::BadArgument,
        "the last run had fewer operators than impish.toml, so it doesn't show what is gone",
    );
    ensure!(
        run.operators >= project.config.operators(),
        fewer.help("run `cargo impish mutate`, and then this")
    );
    let mut removed = 0;
    for (name, primitive) in run.primitives.iter().filter(|(_, it)| it.status == Status::Judged) {
        let Some(list) = lists.get_mut(name) else { continue };
        let candidates = Vec::from_iter(primitive.mutants.iter().map(Candidate::from));
        let tags = BTreeSet::from_iter(list.entries.iter().map(|entry| entry.obligation.clone()));
        let mut needed = HashSet::new();
        for tag in tags.iter().map(Option::as_deref) {
            for (mutant, place) in primitive.mutants.iter().zip(list.entries_for(tag, &candidates))
            {
                let is_missed = match tag {
                    None => mutant.verdict != Verdict::Killed,
                    Some(tag) => primitive.obligations.get(tag).is_some_and(|it| {
                        let objects = mutant.causes().get(tag) == Some(&Cause::Assertion);
                        !objects || !it.must_kill()
                    }),
                };
                needed.extend(place.filter(|_| is_missed));
            }
        }
        if needed.len() < list.entries.len() {
            removed += list.entries.len() - needed.len();
            let entries = std::mem::take(&mut list.entries).into_iter().enumerate();
            list.entries =
                entries.filter(|(place, _)| needed.contains(place)).map(|it| it.1).collect();
            changed.insert(name);
        }
    }
    Ok(match removed {
        0 => "No entry is killed or gone.".to_owned(),
        1 => "Removed 1 entry that is killed or gone.".to_owned(),
        _ => format!("Removed {removed} entries that are killed or gone."),
    })
}
