//! What `verify` prints.

use impish_verify::prove::{GoalResult, Subject, Verdict};
use serde_json::{Value, json};

use super::style::{BAD, DOUBTFUL, GOOD, joined, styled};
use crate::model::results::Verified;
use crate::project::escape::plain;
use crate::project::finding::Location;

fn word(verdict: &Verdict) -> &'static str {
    match verdict {
        Verdict::Proved => "proved",
        Verdict::Counterexample { .. } => "counterexample",
        Verdict::Unsatisfiable => "unsatisfiable",
        Verdict::Refused { .. } => "refused",
        Verdict::Unknown { .. } => "unknown",
    }
}

pub(super) fn text(verified: &Verified) -> String {
    let mut lines = Vec::new();
    for Subject { name, at, goals, relies_on, axioms, instances, help, .. } in verified.subjects() {
        lines.push(plain(format!("{name}  {at}")));
        for GoalResult { what, verdict, promise, .. } in goals {
            let (style, detail) = match verdict {
                Verdict::Proved => (GOOD, None),
                Verdict::Counterexample { input, .. } => (BAD, Some(input.clone())),
                Verdict::Unsatisfiable | Verdict::Refused { .. } => (BAD, None),
                Verdict::Unknown { reason, at } => (DOUBTFUL, Some(format!("{at}: {reason}"))),
            };
            let tag = promise.iter().flat_map(|it| &it.proves).map(|tag| format!(" ({tag})"));
            let word = styled(style, format!("{:14}", word(verdict)));
            lines.push(format!("  {word}  {}", plain(what.clone() + &String::from_iter(tag))));
            lines.extend(detail.map(|detail| plain(format!("{:18}{detail}", ""))));
        }
        lines
            .extend(relies_on.iter().map(|clause| plain(format!("  {:14}  {clause}", "leans on"))));
        lines.extend(
            instances.iter().map(|types| plain(format!("  {:14}  {types}", "as used with"))),
        );
        lines.extend(axioms.iter().map(|axiom| plain(format!("  {:14}  {axiom}", "assumes"))));
        lines.extend(help.iter().map(|help| plain(format!("  {:14}  {help}", "help"))));
    }
    lines.extend(verified.wrote.iter().map(|file| plain(format!("Wrote {file}."))));
    joined(lines)
}

pub(super) fn json(verified: &Verified) -> Value {
    let items = verified.packages.iter().flat_map(|(package, subjects)| {
        subjects.iter().map(move |Subject { name, at, goals, relies_on, axioms, instances, help, .. }| {
            let worst = ["refused", "counterexample", "unsatisfiable", "unknown"].into_iter().find(|&it| goals.iter().any(|goal| word(&goal.verdict) == it));
            json!({
                "package": package, "name": name, "file": *at.file, "line": at.line, "verdict": worst.unwrap_or("proved"),
                "goals": Value::from_iter(goals.iter().map(goal)), "leans_on": relies_on, "axioms": axioms, "instances": instances, "help": help,
            })
        })
    });
    json!({ "solver": verified.solver, "functions": Value::from_iter(items), "totals": verified.tally() })
}

fn goal(GoalResult { what, at, promise, verdict }: &GoalResult) -> Value {
    let proves = promise.as_ref().and_then(|it| it.proves.as_ref());
    let mut goal = json!({ "text": what, "file": *at.file, "line": at.line, "proves": proves, "verdict": word(verdict) });
    match verdict {
        Verdict::Counterexample { input, outcome } => {
            (goal["input"], goal["outcome"]) = (json!(input), json!(outcome))
        }
        Verdict::Unknown { reason, at } | Verdict::Refused { reason, at, .. } => {
            (goal["reason"], goal["reason_at"]) = (json!(reason), json!(Location::from(at)))
        }
        Verdict::Proved | Verdict::Unsatisfiable => {}
    }
    goal
}
