//! What `show` prints, as text.

use std::collections::HashSet;

use super::style::joined;
use crate::contract::stated_evidence;
use crate::model::results::{Shown, ShownKills};
use crate::model::verdict::describe_loss;
use crate::project::escape::plain;
use crate::project::finding::counted;

pub(super) fn shown(shown: &Shown) -> String {
    let Shown { tag, obligation, location, tests, clauses, covers, .. } = shown;
    let unchecked = if shown.is_checked { "" } else { " (not checked in this build)" };
    let fields = [
        ("must", Some(obligation.must.clone())),
        ("why", obligation.why.clone()),
        ("when", obligation.when.as_ref().map(|when| format!("{}{unchecked}", when.value))),
        ("evidence", stated_evidence(obligation).map(str::to_owned)),
        ("kind", Some(obligation.kind.name().to_owned())),
        ("status", Some(obligation.status.name().to_owned())),
    ];
    let mut lines = vec![format!("{tag} — {}", obligation.title), format!("  --> {location}")];
    lines.extend(
        fields.into_iter().filter_map(|(name, value)| Some(format!("  {name}: {}", value?))),
    );
    lines.extend([String::new(), counted(tests.len(), "test")]);
    lines.extend(tests.iter().map(|test| {
        let at = test.location.as_ref().map_or(String::new(), |at| format!("  {at}"));
        format!("  {} {}{at}", test.id.target, test.id.name)
    }));
    if !clauses.is_empty() {
        lines.extend([String::new(), counted(clauses.len(), "clause")]);
        lines.extend(clauses.iter().map(|it| format!("  {}  {}", it.summary(), it.location)));
    }
    let nothing = if covers.is_empty() { " nothing" } else { "" };
    lines.extend([String::new(), format!("{} covers{nothing}", tag.primitive)]);
    lines.extend(covers.iter().map(|line| format!("  {line}")));
    lines.push(String::new());
    lines.extend(match &shown.kills {
        Some(found) => kills(found),
        None => {
            vec!["No kills are known: the last `cargo impish mutate` didn't judge it.".to_owned()]
        }
    });
    joined(lines.into_iter().map(plain).collect())
}

fn kills(
    ShownKills { mutants, crashes, losses, accepted, since, is_current }: &ShownKills,
) -> Vec<String> {
    let scope = since.as_ref().map_or(String::new(), |base| format!(", with --since {base}"));
    let age = if *is_current { "" } else { " (the sources have changed since)" };
    let head = format!("{} in the last run{scope}{age}", counted(mutants.len(), "kill"));
    let mut lines = vec![head];
    let crashes = HashSet::<&String>::from_iter(crashes);
    for name in mutants {
        lines.push(format!("  {name}{}", if crashes.contains(name) { "  (crash)" } else { "" }));
    }
    if !losses.is_empty() {
        lines.extend([String::new(), counted(losses.len(), "lost kill")]);
    }
    for loss in losses {
        let reason = loss.accepted.as_ref().map_or(String::new(), |it| format!("; accepted: {it}"));
        lines.push(format!("  {}  {}{reason}", loss.name, describe_loss(loss)));
    }
    if !accepted.is_empty() {
        let count = counted(accepted.len(), "accepted survivor");
        lines.extend([String::new(), format!("{count} that its tests reach")]);
    }
    lines.extend(accepted.iter().map(|(name, reason)| format!("  {name}  {reason}")));
    lines
}
