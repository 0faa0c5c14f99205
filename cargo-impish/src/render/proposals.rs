//! What `suggest` and `fill` print.

use impish_prove::fill::{Candidate, Filling, Fits, Hole};
use impish_prove::suggest::{Proposal, Proposals, Suggestion};
use serde_json::{Value, json};

use super::text::{BAD, DOUBTFUL, GOOD, joined, plain, styled};
use crate::edits::Edited;
use crate::fill::{Filled, locate};
use crate::finding::counted;
use crate::mutate::run::Test;
use crate::suggest::Suggested;

fn ran(all: &Suggested) -> impl Iterator<Item = (&String, &Suggestion, &Proposals)> {
    all.functions.iter().filter_map(|(package, it)| Some((package, it, it.outcome.as_ref().ok()?)))
}

fn changed(edited: Option<&Edited>) -> impl Iterator<Item = String> {
    edited.into_iter().flat_map(|it| &it.files).map(|(file, _)| plain(format!("Changed {file}")))
}

fn files(edited: Option<&Edited>) -> Value {
    edited.map_or(json!([]), |it| super::json::files(it)["files"].take())
}

pub(super) fn suggestions(all: &Suggested) -> String {
    let mut lines = Vec::new();
    for (
        _,
        Suggestion { name, at, .. },
        Proposals { clauses, inputs: [inputs, from_tests], mutants, still_panics, .. },
    ) in ran(all)
    {
        lines.push(plain(format!(
            "{name}  {at}  {}, {from_tests} from its tests",
            counted(*inputs, "input")
        )));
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
            lines.extend([
                plain(format!("  {}", clause.attribute())),
                format!("    {evidence}; {catches}"),
            ]);
        }
        lines.extend(clauses.is_empty().then(|| "  nothing to suggest".to_owned()));
        lines.extend(
            still_panics
                .iter()
                .map(|[call, message]| plain(format!("  {call} still panics: {message}"))),
        );
    }
    joined(lines.into_iter().chain(changed(all.edited.as_ref())).collect())
}

pub(super) fn suggested(all: &Suggested) -> String {
    let counts = ran(all).map(|it| it.2.clauses.len()).filter(|&it| it > 0);
    let (functions, clauses) =
        counts.fold((0, 0), |(functions, clauses), it| (functions + 1, clauses + it));
    let what = format!(
        "{} for {functions} of {}",
        counted(clauses, "clause"),
        counted(all.functions.len(), "function")
    );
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

pub(super) fn suggestions_json(all: &Suggested) -> Value {
    let functions = ran(all).map(|(package, Suggestion { name, at, .. }, it)| {
        let clauses = it.clauses.iter().map(|clause @ Proposal { kind, condition, is_proved, runs, catches, .. }| {
            let count = if *kind == "requires" { "rules_out" } else { "kills" };
            json!({ "kind": kind, "condition": condition, "attribute": clause.attribute(), "proved": is_proved, "runs": runs, count: catches })
        });
        json!({
            "package": package, "name": name, "file": *at.file, "line": at.line, "inputs": it.inputs[0], "from_tests": it.inputs[1],
            "mutants": it.mutants, "clauses": Value::from_iter(clauses), "still_panics": it.still_panics.as_ref().map(|it| &it[0]),
        })
    });
    json!({ "functions": Value::from_iter(functions), "files": files(all.edited.as_ref()) })
}

pub(super) fn fillings(all: &Filled) -> String {
    let mut lines = Vec::new();
    for (hole, filling) in &all.holes {
        let Filling::Found(Fits { function, ty, tests, candidates, has_more }) = filling else {
            continue;
        };
        lines.push(plain(format!(
            "{function}  {}  {ty}, judged by {}",
            locate(hole),
            counted(tests.len(), "test")
        )));
        for (Candidate { code, differs_for }, number) in candidates.iter().zip(1..) {
            lines.push(format!(
                "  {number}. {}",
                if number == 1 { styled(GOOD, code) } else { plain(code) }
            ));
            lines.extend(
                differs_for
                    .iter()
                    .map(|values| plain(format!("     differs from the first for {values}"))),
            );
        }
        lines.extend(has_more.then(|| "  Others fit too.".to_owned()));
    }
    joined(lines.into_iter().chain(changed(all.edited.as_ref())).collect())
}

pub(super) fn filled(all: &Filled) -> String {
    let found = all.holes.iter().filter(|it| it.1.best().is_some()).count();
    let what = format!("{found} of {}", counted(all.holes.len(), "hole"));
    let style = if found == all.holes.len() { GOOD } else { BAD };
    styled(
        style,
        match all.edited {
            Some(_) => format!("Filled {what}."),
            None if found == 0 => format!("Found an expression for {what}."),
            None => format!("Found an expression for {what}; --apply writes the first of each."),
        },
    )
}

pub(super) fn fillings_json(all: &Filled) -> Value {
    let holes = all.holes.iter().map(|(Hole { file, span, .. }, filling)| {
        let mut hole = json!({ "file": file, "line": span.start.line, "candidates": [] });
        hole["status"] = json!(match filling {
            Filling::Found(_) => "found",
            Filling::Unbuilt | Filling::AtCompileTime => "not_built",
            Filling::Unreached => "unreached",
            Filling::Blocked => "blocked",
            Filling::Missed { is_out_of_time: true, .. } => "out_of_time",
            Filling::Missed { .. } => "nothing_fits",
        });
        if let Filling::Found(Fits { function, ty, tests, candidates, has_more }) = filling {
            let edits = candidates.iter().map(|it| json!({ "file": file, "span": span, "replacement": it.code, "differs_for": it.differs_for }));
            (hole["function"], hole["type"], hole["others_fit"]) = (json!(function), json!(ty), json!(has_more));
            (hole["tests"], hole["candidates"]) = (json!(Vec::from_iter(tests.iter().map(Test::from))), edits.collect());
        }
        hole
    });
    json!({ "holes": Value::from_iter(holes), "files": files(all.edited.as_ref()) })
}
