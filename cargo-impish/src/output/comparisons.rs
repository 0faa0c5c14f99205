//! What `compat` prints.

use impish_verify::equivalence::{Comparison, Compatibility};
use serde_json::{Value, json};

use super::style::{BAD, DOUBTFUL, GOOD, joined, styled};
use crate::model::results::{ComparedFunction, Compatible};
use crate::project::escape::plain;
use crate::project::finding::counted;

const WORDS: [&str; 4] = ["proved compatible", "differs", "inconclusive", "unsupported"];

pub(super) fn word(verdict: &Compatibility) -> &'static str {
    WORDS[match verdict {
        Compatibility::Proved { .. } => 0,
        Compatibility::Differs { .. } => 1,
        Compatibility::Inconclusive { .. } => 2,
        Compatibility::Unsupported { .. } => 3,
    }]
}

fn is_a_break(verdict: &Compatibility) -> bool {
    matches!(
        verdict,
        Compatibility::Differs { .. } | Compatibility::Unsupported { breaks_callers: true, .. }
    )
}

fn count(all: &Compatible, word_of: &str) -> usize {
    all.functions.iter().filter(|it| word(&it.comparison.verdict) == word_of).count()
}

/// What follows the verdict.
pub(super) fn details(verdict: &Compatibility) -> Vec<String> {
    match verdict {
        Compatibility::Proved { lemmas, relies_on } => {
            let lemmas = lemmas.iter().map(|it| format!("with the lemma {it}"));
            lemmas.chain(relies_on.iter().map(|it| format!("since {it} is"))).collect()
        }
        Compatibility::Differs { input, old, new } => {
            vec![input.clone(), format!("old: {old}"), format!("new: {new}")]
        }
        Compatibility::Inconclusive { agreed, reason } => {
            vec![format!("{} agreed", counted(*agreed, "input")), reason.clone()]
        }
        Compatibility::Unsupported { reason, .. } => vec![reason.clone()],
    }
}

pub(super) fn text(all: &Compatible) -> String {
    let mut lines = Vec::new();
    for ComparedFunction { comparison, obligations, .. } in &all.functions {
        let Comparison { name, old_name, at, verdict, .. } = comparison;
        let was = if name == old_name { String::new() } else { format!(", which was {old_name}") };
        let (style, mut details) = match verdict {
            Compatibility::Proved { .. } => (GOOD, details(verdict)),
            _ if is_a_break(verdict) => (BAD, details(verdict)),
            _ => (DOUBTFUL, details(verdict)),
        };
        if style == BAD && !obligations.is_empty() {
            details.push(format!("covered by {}", obligations.join(", ")));
        }
        lines.push(plain(format!("{name}{was}  {at}")));
        lines.push(format!("  {}", styled(style, word(verdict))));
        lines.extend(details.iter().map(|it| plain(format!("    {it}"))));
    }
    joined(lines)
}

pub(super) fn conclusion(all: &Compatible) -> String {
    let counts = WORDS.iter().map(|word| (count(all, word), word)).filter(|it| it.0 > 0).map(
        |(count, word)| {
            format!("{count} {}", if *word == "differs" && count > 1 { "differ" } else { word })
        },
    );
    let counts =
        Vec::from_iter(counts.chain([format!("{} unchanged", all.unchanged.len())])).join(", ");
    let (style, head) = match count(all, "proved compatible") == all.functions.len() {
        true => (GOOD, "Compatible with"),
        false if all.functions.iter().any(|it| is_a_break(&it.comparison.verdict)) => {
            (BAD, "Not compatible with")
        }
        false => (DOUBTFUL, "Not known to be compatible with"),
    };
    styled(style, format!("{head} {}: {counts}.", all.old))
}

pub(super) fn json(all: &Compatible) -> Value {
    let functions = all.functions.iter().map(|ComparedFunction { package, comparison, obligations }| {
        let Comparison { name, old_name, at, verdict, queries } = comparison;
        let mut function = json!({
            "package": package, "name": name, "old_name": old_name, "file": *at.file, "line": at.line,
            "obligations": obligations, "queries": queries,
        });
        for (key, value) in json!(verdict).as_object().into_iter().flatten() { function[key] = value.clone(); }
        function
    });
    let totals = WORDS.iter().map(|word| (word.replace(' ', "_"), json!(count(all, word))));
    json!({
        "old": all.old, "solver": all.solver, "crates": all.crates, "functions": Value::from_iter(functions),
        "unchanged": Vec::from_iter(all.unchanged.iter().map(|it| &it.0)), "totals": serde_json::Map::from_iter(totals),
    })
}
