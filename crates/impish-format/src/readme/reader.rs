//! Reads a README's blocks in order, and reports whatever comes close to declaring something.

use std::collections::HashSet;
use std::str::FromStr;

use super::Readme;
use super::blocks::{Block, Fence, Text};
use super::fields::{Draft, Entry, Field};
use super::heading::Heading;
use crate::{Located, Number, Problem, closest};

pub(super) fn read(blocks: &[Located<Block>]) -> Readme {
    let field_lists = blocks.iter().filter_map(|block| match &block.value {
        Block::Item { list, text, .. } if matches!(Entry::read(text), Entry::Field(..)) => {
            Some(*list)
        }
        _ => None,
    });
    let mut reader = Reader { field_lists: field_lists.collect(), ..Reader::default() };
    for Located { line, value } in blocks {
        reader.line = *line;
        match value {
            Block::Heading { level, quoted, text } => reader.heading(*level, *quoted, text.all()),
            Block::Item { list, depth, text } => reader.item(*list, *depth, text),
            Block::Paragraph(text) => reader.paragraph(text),
            Block::Fence(fence) => reader.fence(fence),
            Block::Indented(code) => reader.hidden(code, "is indented, so it renders as code"),
            Block::Html(html) => reader.html(html),
        }
    }
    reader.finish()
}

#[derive(Default)]
struct Reader {
    readme: Readme,
    line: usize,
    field_lists: HashSet<usize>,
    has_title: bool,
    in_section: bool,
    draft: Option<Draft>,
    /// The field whose sub-items continue its value, and its depth.
    last_field: Option<(Field, usize)>,
    /// Lines that look like fields. They are problems only if the obligation lacks those fields.
    strays: Vec<(Field, Located<String>)>,
    /// Problems that stand only if no heading declares the number: prose may refer to one.
    mentions: Vec<(Option<Number>, Located<Problem>)>,
}

impl Reader {
    fn heading(&mut self, level: usize, quoted: bool, text: &str) {
        let is_title = level == 1 && !std::mem::replace(&mut self.has_title, true);
        let heading = Heading::read(text).filter(|heading| {
            self.in_section && level == 3
                || heading.has_dash && !heading.may_be_prose() && !is_title
        });
        let Some(heading) = heading else {
            if level <= 2 && !quoted {
                self.readme.after_obligations.get_or_insert(self.line);
                self.in_section = level == 2 && text.eq_ignore_ascii_case("obligations");
            }
            if level <= 3 {
                self.close_draft();
            }
            return;
        };
        let (written, corrected) = (heading.written(), heading.corrected());
        if let Some(flaw) = heading.flaw() {
            self.report(flaw);
        }
        if quoted {
            self.complain(
                format!("{written} is inside a quotation"),
                format!("write {corrected}, without `>`"),
            );
        } else if level != 3 {
            self.complain(
                format!("{written} is a level-{level} heading"),
                format!("write {corrected}"),
            );
        } else if !self.in_section {
            self.complain(
                format!("{written} is outside the Obligations section"),
                "put it under `## Obligations`, before the next level-2 heading",
            );
        }
        self.open_draft(heading.number, heading.title);
    }

    fn item(&mut self, list: usize, depth: usize, text: &Text) {
        let continued = self.last_field.filter(|&(_, field_depth)| depth > field_depth);
        self.last_field = continued;
        let in_obligation = self.draft.is_some();
        match (Entry::read(text), continued) {
            (Entry::Field(field, value), _) => {
                self.set(field, value);
                self.last_field = Some((field, depth));
            }
            (_, Some((field @ (Field::Must | Field::Why | Field::Tests), _))) => {
                if let Some(found) = self.draft.as_mut().and_then(|d| d.values.get_mut(&field)) {
                    found.value.extend([" ", text.all()]);
                }
            }
            (Entry::Malformed(field, value), _) if in_obligation => self.malformed(field, value),
            (Entry::Misspelt(name, field), _) if in_obligation => {
                for draft in self.draft.iter_mut() {
                    draft.attempted.push(field);
                }
                self.complain(
                    format!("`{name}` is not a field"),
                    format!("write {}", field.example()),
                );
            }
            _ if self.bold_number(text, "is a list item, not a heading") => {}
            (Entry::Unknown(name), _) if in_obligation && self.field_lists.contains(&list) => {
                if name.eq_ignore_ascii_case(Field::EvidenceRule.name()) {
                    let help = "write `no-panic` for a promise not to crash, or remove the item";
                    self.complain("`evidence` has a value that it doesn't take".to_owned(), help);
                } else {
                    self.complain(
                        format!("`{name}` is not a field"),
                        "the fields are must, why, when, tests, evidence, kind and status; write anything else as a paragraph",
                    );
                }
            }
            _ => {}
        }
        if let (Some((Field::Tests, _)), Some(draft)) = (self.last_field, &mut self.draft) {
            draft.entry_lines.extend(&text.code_lines);
        }
        // A field that lost its bullet renders as more of the item above it.
        if self.draft.is_some() {
            self.stray_fields(text.all().lines().skip(1), 1);
        }
    }

    fn paragraph(&mut self, text: &Text) {
        self.last_field = None;
        if self.bold_number(text, "is bold text, not a heading") {
            return;
        }
        self.hidden(text.all(), "doesn't render as a heading");
        if self.draft.is_some() {
            self.stray_fields(text.all().lines(), 0);
        }
    }

    fn fence(&mut self, fence: &Fence) {
        let Fence { opener, language, content, closed } = fence;
        // A fence that was left open is closed by the end of the next block.
        let swallowed_opener = content.lines().any(|line| {
            line.strip_prefix(opener.as_str())
                .is_some_and(|rest| rest.starts_with(char::is_alphabetic))
        });
        if !closed || swallowed_opener {
            return self.complain(
                "this code fence is never closed",
                format!("end the block with a line of {opener}"),
            );
        }
        match closest(language, ["covers", "surface"]) {
            Some(meant) if meant != language => {
                self.complain(
                    format!("`{language}` is not a kind of block"),
                    format!("write {opener}{meant}"),
                );
            }
            Some("covers") => {
                self.before_a_block();
                let lines = self.lines_of(content);
                self.readme.covers.extend(lines);
            }
            Some(_) => {
                self.before_a_block();
                let lines = self.lines_of(content);
                self.readme.surface.extend(lines);
            }
            None => {}
        }
    }

    /// Where earlier obligations have blocks of their own, this one's belong to it.
    fn before_a_block(&mut self) {
        if self.readme.covers.is_empty() && self.readme.surface.is_empty() {
            self.readme.after_obligations.get_or_insert(self.line);
        }
    }

    fn html(&mut self, html: &str) {
        if !html.trim_start().starts_with("<!--") {
            self.hidden(html, "is inside an HTML block");
        } else if !html.contains("-->") {
            self.complain("this HTML comment is never closed", "end it with `-->`");
        }
    }

    /// Looks for a heading in text that Markdown doesn't read as one.
    fn hidden(&mut self, text: &str, why: &str) {
        for (offset, line) in text.lines().enumerate() {
            let line = line.trim();
            let marked = line.strip_prefix("<h3>").or_else(|| line.strip_prefix('#'));
            let heading =
                marked.and_then(|rest| Heading::read(rest.trim_start_matches('#').trim()));
            if let Some(heading) = heading.filter(|heading| !heading.may_be_prose()) {
                let problem = not_a_heading(&heading, why);
                self.readme.problems.push(Located { line: self.line + offset, value: problem });
                self.open_draft(None, "");
            }
        }
    }

    fn bold_number(&mut self, text: &Text, why: &str) -> bool {
        let heading = text.split_bold().and_then(|_| Heading::read(text.all()));
        let Some(heading) = heading.filter(|heading| !heading.may_be_prose()) else {
            return false;
        };
        let problem = Located { line: self.line, value: not_a_heading(&heading, why) };
        self.mentions.push((heading.number, problem));
        true
    }

    fn stray_fields<'a>(&mut self, lines: impl Iterator<Item = &'a str>, first_offset: usize) {
        for (offset, line) in lines.enumerate() {
            let Entry::Malformed(field, value) = Entry::unmarked(line) else { continue };
            // Prose may start a line with "Why:", and a wrapped promise with "kind:".
            let line = self.line + first_offset + offset;
            let value = value.to_owned();
            if field.is_never_prose() {
                self.strays.push((field, Located { line, value }));
            }
        }
    }

    fn report_strays(&mut self) {
        let end = self.line;
        for (field, Located { line, value }) in std::mem::take(&mut self.strays) {
            if self.draft.as_ref().is_some_and(|draft| !draft.values.contains_key(&field)) {
                self.line = line;
                self.malformed(field, &value);
            }
        }
        self.line = end;
    }

    fn malformed(&mut self, field: Field, value: &str) {
        self.complain(
            format!("`{}` is not written as a field", field.name()),
            format!("write {}", field.example()),
        );
        self.set(field, value);
    }

    fn set(&mut self, field: Field, value: &str) {
        match &mut self.draft {
            Some(draft) => {
                if let Some(problem) = draft.set(field, value, self.line) {
                    self.report(problem);
                }
            }
            // Elsewhere a README may well list its own status.
            None if self.in_section || field == Field::Must => {
                self.complain(
                    format!("`{}` belongs to no obligation", field.name()),
                    "put a heading `### A<n> — <title>` above it, under `## Obligations`",
                );
                self.open_draft(None, "");
            }
            None => {}
        }
    }

    fn lines_of<T: FromStr<Err = Problem>>(&mut self, content: &str) -> Vec<Located<T>> {
        let mut values = Vec::new();
        for (text, line) in content.lines().map(str::trim).zip(self.line + 1..) {
            match text.parse() {
                _ if text.is_empty() => {}
                Ok(value) => values.push(Located { line, value }),
                Err(value) => self.readme.problems.push(Located { line, value }),
            }
        }
        values
    }

    fn open_draft(&mut self, number: Option<Number>, title: &str) {
        self.close_draft();
        self.readme.after_obligations = None;
        let (line, title) = (self.line, title.to_owned());
        self.draft = Some(Draft { number, line, title, ..Draft::default() });
    }

    fn close_draft(&mut self) {
        self.report_strays();
        self.last_field = None;
        let Readme { obligations, problems, .. } = &mut self.readme;
        let Some(obligation) = self.draft.take().and_then(|draft| draft.finish(problems)) else {
            return;
        };
        let (number, line) = (obligation.number, obligation.line);
        let first = obligations.entry(number).or_insert(obligation).line;
        if first != line {
            let message = format!("{number} is declared twice, on lines {first} and {line}");
            let help = "give the newer obligation a number that has never been used";
            problems.push(Located { line, value: Problem::new(message, help) });
        }
    }

    fn finish(mut self) -> Readme {
        self.close_draft();
        let Readme { obligations, problems, .. } = &mut self.readme;
        let undeclared = self
            .mentions
            .into_iter()
            .filter(|(number, _)| !number.is_some_and(|number| obligations.contains_key(&number)));
        problems.extend(undeclared.map(|(_, problem)| problem));
        if obligations.is_empty() && problems.is_empty() {
            let help = "write `## Obligations`, and under it `### A1 — <title>` with must, kind and status";
            let value = Problem::new("the README declares no obligations", help);
            problems.push(Located { line: 1, value });
        }
        problems.sort_by_key(|problem| problem.line);
        self.readme
    }

    fn complain(&mut self, message: impl Into<String>, help: impl Into<String>) {
        self.report(Problem::new(message, help));
    }

    fn report(&mut self, value: Problem) {
        self.readme.problems.push(Located { line: self.line, value });
    }
}

fn not_a_heading(heading: &Heading<'_>, why: &str) -> Problem {
    Problem::new(
        format!("{} {why}", heading.written()),
        format!(
            "write {} on a line of its own, after a blank line, with its fields under it",
            heading.corrected()
        ),
    )
}
