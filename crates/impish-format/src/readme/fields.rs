//! The `- **name:** value` items under an obligation's heading.

use std::collections::BTreeMap;

use super::blocks::Text;
use crate::{EvidenceRule, Kind, Located, Number, Obligation, Problem, Status, TestEntry, closest};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Field {
    Must,
    Why,
    When,
    Tests,
    EvidenceRule,
    Kind,
    Status,
}

/// What a list item or a line turns out to be.
pub(super) enum Entry<'a> {
    Field(Field, &'a str),
    /// A field's name, without the bold or the colon.
    Malformed(Field, &'a str),
    Misspelt(&'a str, Field),
    /// A bold label that is no field.
    Unknown(&'a str),
    Prose,
}

impl Field {
    const ALL: [Self; 7] = [
        Self::Must,
        Self::Why,
        Self::When,
        Self::Tests,
        Self::EvidenceRule,
        Self::Kind,
        Self::Status,
    ];

    /// Whether a line that starts with its name is taken for a try at it. A `status` that went
    /// unread would leave a retired obligation active.
    pub(super) fn is_never_prose(self) -> bool {
        matches!(self, Self::Must | Self::Kind | Self::Status)
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Must => "must",
            Self::Why => "why",
            Self::When => "when",
            Self::Tests => "tests",
            Self::EvidenceRule => "evidence",
            Self::Kind => "kind",
            Self::Status => "status",
        }
    }

    pub(super) fn example(self) -> String {
        let value = match self {
            Self::Must => "<the promise>",
            Self::Why => "<the reason>",
            Self::When => "<a cfg predicate>",
            Self::Tests => "<entries in backticks>",
            Self::EvidenceRule => EvidenceRule::NoPanic.name(),
            Self::Kind => Kind::Functional.name(),
            Self::Status => Status::Active.name(),
        };
        format!("`- **{}:** {value}`", self.name())
    }

    fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|field| field.name().eq_ignore_ascii_case(name))
    }

    /// "Evidence" is also an ordinary label for prose, so it is a field only with one of its values.
    fn can_have(self, value: &str) -> bool {
        let word = value.trim().trim_matches(['`', '*', '_']);
        self != Self::EvidenceRule
            || closest(word, EvidenceRule::ALL.map(EvidenceRule::name)).is_some()
    }
}

impl<'a> Entry<'a> {
    pub(super) fn read(text: &'a Text) -> Self {
        let Some((bold, rest)) = text.split_bold() else {
            return Self::unmarked(text.all());
        };
        let (bold, rest) = (bold.trim(), rest.trim());
        let labelled = match bold.strip_suffix(':') {
            Some(name) => Some((name.trim_end(), rest)),
            None => rest.strip_prefix(':').map(|value| (bold, value)),
        };
        let Some((name, value)) = labelled else {
            return Field::named(bold)
                .filter(|field| field.can_have(rest))
                .map_or_else(|| Self::unmarked(text.all()), |field| Self::Malformed(field, rest));
        };
        if let Some(field) = Field::named(name).filter(|field| field.can_have(value)) {
            return Self::Field(field, value);
        }
        match closest(name, Field::ALL.map(Field::name)).and_then(Field::named) {
            Some(field) if field.can_have(value) => Self::Misspelt(name, field),
            _ => Self::Unknown(name),
        }
    }

    pub(super) fn unmarked(line: &'a str) -> Self {
        let marks = ['*', '_', '`', '-', '•', ' ', '\u{a0}'];
        let field = line.split_once(':').and_then(|(name, value)| {
            Some(Self::Malformed(
                Field::named(name.trim_matches(marks)).filter(|field| field.can_have(value))?,
                value.trim_start_matches(marks),
            ))
        });
        field.unwrap_or(Self::Prose)
    }
}

/// An obligation whose fields are still being read.
#[derive(Default)]
pub(super) struct Draft {
    /// `None` when its heading is too wrong to declare anything.
    pub(super) number: Option<Number>,
    pub(super) line: usize,
    pub(super) title: String,
    pub(super) values: BTreeMap<Field, Located<String>>,
    /// Fields that were tried for and have their problem already.
    pub(super) attempted: Vec<Field>,
    /// The line of each entry of `tests`.
    pub(super) entry_lines: Vec<usize>,
}

impl Draft {
    pub(super) fn set(&mut self, field: Field, value: &str, line: usize) -> Option<Problem> {
        if let Some(first) = self.values.get(&field) {
            let message =
                format!("`{}` is given twice, on lines {} and {line}", field.name(), first.line);
            let help = "keep one; if another obligation starts between them, give it a `### A<n> — <title>` heading";
            return Some(Problem::new(message, help));
        }
        self.values.insert(field, Located { line, value: value.to_owned() });
        None
    }

    pub(super) fn finish(self, problems: &mut Vec<Located<Problem>>) -> Option<Obligation> {
        let number = self.number?;
        let mut text = |field: Field| {
            let found = self.values.get(&field);
            let value = found.map(|found| one_line(&found.value)).filter(|value| !value.is_empty());
            let line = found.map_or(self.line, |found| found.line);
            let is_due = field == Field::Must || found.is_some() && field != Field::Why;
            if value.is_none() && is_due && !self.attempted.contains(&field) {
                let message = format!("{number} has no `{}`", field.name());
                let help = format!("write {} under its heading", field.example());
                problems.push(Located { line, value: Problem::new(message, help) });
            }
            value.map(|value| Located { line, value })
        };
        let [must, why, when, tests, evidence, kind, status] = Field::ALL.map(&mut text);
        let when = when.map(|Located { line, value }| Located {
            line,
            value: value.trim_matches('`').trim().to_owned(),
        });
        let tests = tests.map(|Located { line, value }| {
            let entries =
                TestEntry::list(&value).map_err(|value| problems.push(Located { line, value }));
            let lines = self.entry_lines.iter().copied().chain(std::iter::repeat(line));
            let entries = entries.into_iter().flatten().zip(lines);
            entries.map(|(value, line)| Located { line, value }).collect()
        });
        Some(Obligation {
            number,
            line: self.line,
            title: one_line(&self.title),
            must: must.map(|must| must.value).unwrap_or_default(),
            why: why.map(|why| why.value),
            when,
            tests: tests.unwrap_or_default(),
            evidence: choose(
                Field::EvidenceRule,
                evidence,
                &EvidenceRule::ALL,
                EvidenceRule::name,
                problems,
            ),
            kind: choose(Field::Kind, kind, &Kind::ALL, Kind::name, problems),
            status: choose(Field::Status, status, &Status::ALL, Status::name, problems),
        })
    }
}

/// The choice that `given` names. Where it names none, the nearest or else the first.
fn choose<T: Copy>(
    field: Field,
    given: Option<Located<String>>,
    choices: &[T],
    name: fn(T) -> &'static str,
    problems: &mut Vec<Located<Problem>>,
) -> T {
    let Some(Located { line, value }) = given else { return choices[0] };
    let word = value.trim_matches('`');
    let names: Vec<_> = choices.iter().map(|&choice| name(choice)).collect();
    let nearest = closest(word, names.iter().copied());
    if !nearest.is_some_and(|nearest| nearest.eq_ignore_ascii_case(word)) {
        let message = match field {
            Field::EvidenceRule => format!("`{word}` is not a kind of evidence"),
            _ => format!("`{word}` is not a {}", field.name()),
        };
        let help = format!("write one of {}, and nothing else in that item", names.join(", "));
        problems.push(Located { line, value: Problem::new(message, help) });
    }
    choices.iter().copied().find(|&choice| Some(name(choice)) == nearest).unwrap_or(choices[0])
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
