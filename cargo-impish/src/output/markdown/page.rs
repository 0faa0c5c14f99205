//! Markdown that keeps within a size, and says what it left out.

use std::fmt::Display;

use crate::project::escape::{plain, printable};
use crate::project::finding::counted;

/// Kept free for the last line.
const RESERVE: usize = 512;
/// One long text mustn't crowd out the others.
const MAX_CHARACTERS: usize = 2000;

pub(super) struct Page {
    text: String,
    room: usize,
    left_out: Vec<(&'static str, usize)>,
}

impl Page {
    pub(super) fn new(max_bytes: usize) -> Self {
        Self { text: String::new(), room: max_bytes.saturating_sub(RESERVE), left_out: Vec::new() }
    }

    /// A list under `head`, which is absent when it is empty. Once one item hasn't fitted, nothing
    /// that matters less takes its place.
    pub(super) fn list(
        &mut self,
        noun: &'static str,
        head: &str,
        items: impl Iterator<Item = String>,
    ) {
        let (mut head, mut missed) = (Some(head), 0);
        for item in items {
            let size = head.map_or(0, |head| head.len() + 1) + item.len();
            if self.left_out.is_empty() && missed == 0 && size <= self.room {
                self.room -= size;
                self.text.extend([head.take().unwrap_or_default(), &item]);
            } else {
                missed += 1;
            }
        }
        if head.is_none() {
            self.text.push('\n');
        }
        match self.left_out.iter_mut().find(|(known, _)| *known == noun) {
            Some((_, count)) => *count += missed,
            None => self.left_out.extend((missed > 0).then_some((noun, missed))),
        }
    }

    /// A heading or a sentence. Without room, it is dropped and not counted.
    pub(super) fn paragraph(&mut self, markdown: &str) {
        if self.left_out.is_empty() && markdown.len() + 2 <= self.room {
            self.room -= markdown.len() + 2;
            self.text.extend([markdown, "\n\n"]);
        }
    }

    /// What `fill` adds is shown only when the reader asks for it. `label` holds no users' text.
    pub(super) fn fold(&mut self, label: &str, fill: impl FnOnce(&mut Self)) {
        let (head, tail) = (format!("<details><summary>{label}</summary>\n\n"), "</details>\n\n");
        let (start, room) = (self.text.len(), self.room);
        self.room = room.saturating_sub(head.len() + tail.len());
        fill(self);
        if self.text.len() == start {
            self.room = room;
        } else {
            self.text.insert_str(start, &head);
            self.text.push_str(tail);
        }
    }

    pub(super) fn finish(self) -> String {
        if self.left_out.is_empty() {
            return self.text;
        }
        let counts = self.left_out.iter().map(|&(noun, count)| counted(count, noun));
        let counts = Vec::from_iter(counts).join(", ");
        format!("{}**Left out for size:** {counts}. `--format json` has them all.\n", self.text)
    }
}

pub(super) fn header(names: &[&str]) -> String {
    format!("| {} |\n|{}\n", names.join(" | "), "---|".repeat(names.len()))
}

pub(super) fn row<const N: usize>(cells: [&dyn Display; N]) -> String {
    format!("| {} |\n", cells.map(text).join(" | "))
}

/// Users' text, as Markdown that renders as that text. It can't start a line.
pub(super) fn text(text: impl Display) -> String {
    let text = printable(text);
    let mut out = String::new();
    for c in text.chars().take(MAX_CHARACTERS) {
        match c {
            '<' => out += "&lt;",
            '>' => out += "&gt;",
            '&' => out += "&amp;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '#' | '~' | '|' | '$' => out.extend(['\\', c]),
            _ => out.push(c),
        }
    }
    // A bare address would become a link.
    let out = out.replace("://", "\\://").replace("www.", "www\\.");
    out + if text.chars().nth(MAX_CHARACTERS).is_some() { "…" } else { "" }
}

/// A code block that none of its lines can close.
pub(super) fn fenced<'t>(lines: impl Iterator<Item = &'t str>) -> String {
    let clip = |line: &str| plain(String::from_iter(line.chars().take(MAX_CHARACTERS))) + "\n";
    let body: String = lines.map(clip).collect();
    let fence = "`".repeat(body.split(|c| c != '`').map(str::len).fold(2, usize::max) + 1);
    format!("{fence}text\n{body}{fence}\n\n")
}
