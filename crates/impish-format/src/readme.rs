//! A primitive's README: Markdown in, obligations and problems out.

mod blocks;
mod fields;
mod heading;
mod reader;

use std::collections::BTreeMap;

use crate::{Cover, Located, Number, Obligation, Problem, Status, Surface, Tag, TagError};

/// The largest README that is parsed.
pub const MAX_README_BYTES: usize = 32 << 20;

/// What a README declares.
///
/// An obligation with a problem is still listed, as well as it could be read, so that one slip
/// doesn't also make its tags wrong.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Readme {
    /// Active and retired obligations.
    pub obligations: BTreeMap<Number, Obligation>,
    /// The lines of every `covers` block.
    pub covers: Vec<Located<Cover>>,
    /// The lines of every `surface` block.
    pub surface: Vec<Located<Surface>>,
    /// The line before which another obligation goes, unless that is the end of the file.
    pub after_obligations: Option<usize>,
    /// Everything that is wrong, in the order of the file.
    pub problems: Vec<Located<Problem>>,
}

impl Readme {
    /// Reads a README's bytes. It always returns: what is wrong is in [`Readme::problems`].
    pub fn parse(bytes: &[u8]) -> Self {
        let refuse =
            |line, value| Self { problems: vec![Located { line, value }], ..Self::default() };
        if bytes.len() > MAX_README_BYTES {
            let message = format!("the README is larger than {} MiB", MAX_README_BYTES >> 20);
            return refuse(1, Problem::new(message, "split it into several primitives"));
        }
        match std::str::from_utf8(bytes) {
            Ok(text) => {
                let mut readme = reader::read(&blocks::split(text));
                if !readme.problems.is_empty() {
                    readme.problems.splice(..0, no_break_spaces(text));
                    readme.problems.sort_by_key(|problem| problem.line);
                }
                readme
            }
            Err(error) => {
                let line = bytes[..error.valid_up_to()].split(|&b| b == b'\n').count();
                refuse(line, Problem::new("the README is not UTF-8", "save it as UTF-8"))
            }
        }
    }

    /// The obligations that bind, by number.
    pub fn active(&self) -> impl Iterator<Item = &Obligation> {
        self.obligations.values().filter(|obligation| obligation.status == Status::Active)
    }

    /// Whether a test may carry `tag`, which names this README's primitive.
    pub fn admits(&self, tag: &Tag) -> Result<(), TagError> {
        match self.obligations.get(&tag.number).map(|obligation| obligation.status) {
            Some(Status::Active) => Ok(()),
            Some(Status::Retired) => Err(TagError::Retired(tag.clone())),
            None => Err(TagError::Undeclared(tag.clone())),
        }
    }
}

/// Pasted text has them. They undo a heading or a bullet, and its line still looks right.
fn no_break_spaces(text: &str) -> impl Iterator<Item = Located<Problem>> {
    text.lines().zip(1..).filter_map(|(text, line)| {
        let after_marks = text.trim_start().strip_prefix(['#', '-', '*', '+'])?;
        let message = "a no-break space keeps this line from being a heading or a list item";
        (after_marks.trim_start_matches('#').starts_with('\u{a0}'))
            .then(|| Located { line, value: Problem::new(message, "type a plain space there") })
    })
}
