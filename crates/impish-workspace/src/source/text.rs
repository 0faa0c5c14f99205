//! Positions in a text, and edits to it.

use std::ops::Range;

use line_index::{LineIndex, WideEncoding, WideLineCol};
use serde::{Deserialize, Serialize};

/// A place in a file. Both count from 1, and the column counts characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

/// Turns positions into bytes. As for the compiler, a byte-order mark takes no column.
pub struct Offsets {
    lines: LineIndex,
    mark_bytes: usize,
}

/// A text after its edits, and where each replacement stands in it.
pub struct Spliced {
    pub text: String,
    pub replacements: Vec<Range<usize>>,
}

impl Offsets {
    pub fn new(text: &str) -> Self {
        let rest = text.trim_start_matches('\u{feff}');
        Self { lines: LineIndex::new(rest), mark_bytes: text.len() - rest.len() }
    }

    /// `None` if the text has no such place.
    pub fn get(&self, at: Position) -> Option<usize> {
        let from_zero = |number: usize| u32::try_from(number.checked_sub(1)?).ok();
        let place = WideLineCol { line: from_zero(at.line)?, col: from_zero(at.column)? };
        let place = self.lines.to_utf8(WideEncoding::Utf32, place)?;
        let line = self.lines.line(place.line)?;
        let is_inside = place.col <= line.len().into();
        is_inside.then(|| self.mark_bytes + usize::from(line.start()) + place.col as usize)
    }

    /// For a position that comes from parsing this very text.
    pub fn of(&self, at: Position) -> usize {
        self.get(at).unwrap_or(self.mark_bytes + usize::from(self.lines.len()))
    }
}

/// Replaces each range of bytes. The edits come in the order of the text, and don't overlap.
pub fn splice(
    text: &str,
    edits: impl IntoIterator<Item = (Range<usize>, impl AsRef<str>)>,
) -> Spliced {
    let mut out = String::new();
    let mut replacements = Vec::new();
    let mut done = 0;
    for (range, replacement) in edits {
        out += &text[done..range.start];
        replacements.push(out.len()..out.len() + replacement.as_ref().len());
        out += replacement.as_ref();
        done = range.end;
    }
    Spliced { text: out + &text[done..], replacements }
}

/// The number of the line that holds this byte.
pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

/// The line breaks of `text`. After a replacement for it, they keep every later line's number.
pub fn line_breaks(text: &str) -> String {
    text.matches('\n').collect()
}

impl From<proc_macro2::LineColumn> for Position {
    fn from(at: proc_macro2::LineColumn) -> Self {
        Self { line: at.line, column: at.column + 1 }
    }
}

#[cfg(test)]
mod tests {
    use super::{Offsets, Position, splice};

    #[test]
    fn every_character_is_found_at_its_byte() {
        let mut random = fastrand::Rng::with_seed(7);
        for round in 0..300 {
            let pieces = (0..random.usize(..80)).map(|_| {
                *random.choice(&["a", "é", "語", "🦀", "\n", "\r\n", "\r", "\t"]).unwrap()
            });
            let mark = if round % 2 == 0 { "\u{feff}" } else { "" };
            let text = mark.to_owned() + &String::from_iter(pieces);
            let offsets = Offsets::new(&text);
            let mut at = Position { line: 1, column: 1 };
            for (byte, c) in text.char_indices().filter(|it| it.1 != '\u{feff}') {
                assert_eq!(offsets.get(at), Some(byte), "{at:?} in {text:?}");
                at.column += 1;
                if c == '\n' {
                    at = Position { line: at.line + 1, column: 1 };
                }
            }
            assert_eq!(offsets.get(at), Some(text.len()));
            assert_eq!(offsets.get(Position { column: at.column + 1, ..at }), None);
            assert_eq!(offsets.get(Position { line: at.line + 1, column: 1 }), None);
        }
    }

    #[test]
    fn edits_say_where_they_have_landed() {
        let spliced = splice("a + b", [(0..0, "("), (2..3, "<<"), (5..5, ")")]);
        assert_eq!((&*spliced.text, spliced.replacements), ("(a << b)", vec![0..1, 3..5, 7..8]));
    }
}
