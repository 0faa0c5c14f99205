//! Keeps users' text from acting on a terminal or a CI runner.

use std::fmt::Display;

/// Like [`printable`], and it can't command a CI runner that reads the log.
pub(crate) fn plain(text: impl Display) -> String {
    let shown = printable(text).replace("##[", "##\\[");
    if shown.trim_start().starts_with("::") { shown.replacen("::", "\\::", 1) } else { shown }
}

/// Users' text can't move the cursor, start a line or turn the line around.
pub(crate) fn printable(text: impl Display) -> String {
    let mut shown = String::new();
    for c in text.to_string().chars() {
        let turns = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() && c != '\t' || turns {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}
