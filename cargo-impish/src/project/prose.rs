//! Writes the parts of a README.

use camino::Utf8Path;
use impish_format::{Kind, Number, PrimitiveName, TestEntry};

use super::escape::printable;

/// `introduction` is Markdown, and `covers` are files from the root.
pub(crate) fn readme<'p>(
    name: &PrimitiveName,
    introduction: &str,
    obligations: &[String],
    covers: impl IntoIterator<Item = &'p Utf8Path>,
) -> String {
    let line = |file: &Utf8Path| Vec::from_iter(file.iter().map(globset::escape)).join("/") + "\n";
    let covers = String::from_iter(covers.into_iter().map(line));
    let obligations = obligations.join("\n");
    let name = literal(name.as_str());
    format!(
        "# {name}\n\n{introduction}\n\n## Obligations\n\n{obligations}\n```covers\n{covers}```\n"
    )
}

/// `title` and `must` are Markdown, on one line each.
pub(crate) fn obligation(
    number: Number,
    title: &str,
    must: &str,
    kind: Kind,
    tests: &[TestEntry],
) -> String {
    let entries: Vec<_> = tests.iter().map(|entry| format!("`{entry}`")).collect();
    let tests = match entries.as_slice() {
        [] => String::new(),
        [only] => format!("- **tests:** {only}\n"),
        several => format!("- **tests:**\n  - {}\n", several.join("\n  - ")),
    };
    let kind = kind.name();
    format!(
        "### {number} — {title}\n- **must:** {must}\n- **kind:** {kind}\n- **status:** active\n{tests}"
    )
}

/// One line of Markdown that reads as `text` does. Only code spans keep their meaning.
pub(crate) fn literal(text: &str) -> String {
    let text = printable(Vec::from_iter(text.split_whitespace()).join(" "));
    let has_spans = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    let mut out = String::new();
    let mut in_span = false;
    let characters = Vec::from_iter(text.chars());
    for (index, &c) in characters.iter().enumerate() {
        let is_letter = |at: usize| characters.get(at).is_some_and(|c| c.is_alphanumeric());
        let is_within_word = c == '_' && is_letter(index.wrapping_sub(1)) && is_letter(index + 1);
        if c == '`' && has_spans {
            in_span = !in_span;
        } else if !in_span && !is_within_word && "\\`*_[]<>&#~".contains(c) {
            out.push('\\');
        }
        out.push(c);
    }
    out
}
