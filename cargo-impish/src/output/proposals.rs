//! What `suggest` and `fill` print.

use impish_synth::fill::{Candidate, Filling, Fits};
use impish_synth::suggest::{Proposal, Proposals, Suggestion};

use super::style::{BAD, DOUBTFUL, GOOD, joined, styled};
use crate::model::results::{Filled, Suggested};
use crate::project::edits::Edited;
use crate::project::escape::plain;
use crate::project::finding::{Location, counted};

pub(super) fn ran(
    all: &Suggested,
) -> impl Iterator<Item = (&String, &Suggestion, &Proposals)> + Clone {
    all.functions.iter().filter_map(|(package, it)| Some((package, it, it.outcome.as_ref().ok()?)))
}

fn changed(edited: Option<&Edited>) -> impl Iterator<Item = String> {
    edited.into_iter().flat_map(|it| &it.files).map(|(file, _)| plain(format!("Changed {file}")))
}

pub(super) fn suggestions(all: &Suggested) -> String {
    let mut lines = Vec::new();
    for (_, Suggestion { name, at, .. }, proposals) in ran(all) {
        let Proposals { clauses, inputs: [inputs, from_tests], mutants, still_panics, .. } =
            proposals;
        let inputs = counted(*inputs, "input");
        lines.push(plain(format!("{name}  {at}  {inputs}, {from_tests} from its tests")));
        for clause @ Proposal { kind, is_proved, runs, catches, .. } in clauses {
            let evidence = match (is_proved, *kind) {
                (true, "requires") => styled(GOOD, "proved to stop every panic"),
                (true, _) => styled(GOOD, "proved"),
                (false, "requires") => {
                    styled(DOUBTFUL, format!("admits {}", counted(*runs, "run")))
                }
                (false, _) => styled(DOUBTFUL, format!("held on {}", counted(*runs, "run"))),
            };
            let catches = match *kind {
                "requires" => format!("rules out {} that failed", counted(*catches, "input")),
                _ => format!("kills {catches} of {}", counted(*mutants, "mutant")),
            };
            lines.push(plain(format!("  {}", clause.attribute())));
            lines.push(format!("    {evidence}; {catches}"));
        }
        if clauses.is_empty() {
            lines.push("  nothing to suggest".to_owned());
        }
        if let Some([call, message]) = still_panics {
            lines.push(plain(format!("  {call} still panics: {message}")));
        }
    }
    joined(lines.into_iter().chain(changed(all.edited.as_ref())).collect())
}

pub(super) fn suggested(all: &Suggested) -> String {
    let counts = ran(all).map(|(.., proposals)| proposals.clauses.len());
    let clauses = counts.clone().sum();
    let functions = counts.filter(|&it| it > 0).count();
    let all_functions = counted(all.functions.len(), "function");
    let what = format!("{} for {functions} of {all_functions}", counted(clauses, "clause"));
    match all.edited {
        Some(_) => {
            styled(GOOD, format!("Wrote {what}. They record what the code does today: read them."))
        }
        None if clauses == 0 => "No clause to suggest.".to_owned(),
        None => format!(
            "Suggested {what}. They record what the code does today; --apply writes them in."
        ),
    }
}

pub(super) fn fillings(all: &Filled) -> String {
    let mut lines = Vec::new();
    for (hole, filling) in &all.holes {
        let Filling::Found(Fits { function, ty, tests, candidates, has_more }) = filling else {
            continue;
        };
        let at = Location::from(hole);
        let tests = counted(tests.len(), "test");
        lines.push(plain(format!("{function}  {at}  {ty}, judged by {tests}")));
        for (Candidate { code, differs_for }, number) in candidates.iter().zip(1..) {
            let code = if number == 1 { styled(GOOD, code) } else { plain(code) };
            lines.push(format!("  {number}. {code}"));
            if let Some(values) = differs_for {
                lines.push(plain(format!("     differs from the first for {values}")));
            }
        }
        if *has_more {
            lines.push("  Others fit too.".to_owned());
        }
    }
    joined(lines.into_iter().chain(changed(all.edited.as_ref())).collect())
}

pub(super) fn filled(all: &Filled) -> String {
    let found = all.holes.iter().filter(|it| it.1.best().is_some()).count();
    let what = format!("{found} of {}", counted(all.holes.len(), "hole"));
    let style = if found == all.holes.len() { GOOD } else { BAD };
    let line = match all.edited {
        Some(_) => format!("Filled {what}."),
        None if found == 0 => format!("Found an expression for {what}."),
        None => format!("Found an expression for {what}; --apply writes the first of each."),
    };
    styled(style, line)
}
