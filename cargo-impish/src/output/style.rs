//! What all text output shares: its colours, and a few lines.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

use crate::project::escape::plain;

pub(super) const GOOD: Style = AnsiColor::Green.on_default().bold();

pub(super) const BAD: Style = AnsiColor::Red.on_default().bold();

pub(super) const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();

pub(super) fn joined(lines: Vec<String>) -> String {
    lines.into_iter().map(|line| line + "\n").collect()
}

pub(super) fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", plain(text))
}

pub(super) fn not_checked(tag: impl Display, when: &str) -> String {
    plain(format!("{tag} is not checked in this build: it holds when `{when}`"))
}
