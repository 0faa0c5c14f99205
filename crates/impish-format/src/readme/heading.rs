//! `A<n> — <title>`, and text that only comes close to it.

use crate::{Number, Problem};

const DASHES: [char; 5] = ['—', '–', '-', '−', ':'];

/// Text that starts with something like an obligation's number.
pub(super) struct Heading<'a> {
    written: &'a str,
    pub(super) number: Option<Number>,
    pub(super) has_dash: bool,
    pub(super) title: &'a str,
}

impl<'a> Heading<'a> {
    pub(super) fn read(text: &'a str) -> Option<Self> {
        let text = text.trim_start_matches('`');
        let digits = text.strip_prefix(['A', 'a'])?;
        let digits = digits.strip_prefix([' ', '-']).unwrap_or(digits);
        let rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
        if rest.len() == digits.len() || rest.starts_with(char::is_alphabetic) {
            return None;
        }
        let after_number = rest.trim_start_matches('`').trim_start();
        Some(Self {
            written: &text[..text.len() - rest.len()],
            number: digits[..digits.len() - rest.len()].parse().ok().filter(|&n| n > 0).map(Number),
            has_dash: after_number.starts_with(DASHES),
            title: after_number.trim_start_matches(DASHES).trim(),
        })
    }

    /// What keeps the text from being exactly right.
    pub(super) fn flaw(&self) -> Option<Problem> {
        let Self { written, .. } = self;
        let message = match self.number {
            None => {
                let help = format!("number obligations from A1 to A{}", u32::MAX);
                return Some(Problem::new(format!("`{written}` is out of range"), help));
            }
            Some(number) if number.to_string() != *written => {
                format!("`{written}` is not how {number} is written")
            }
            _ if self.title.is_empty() => format!("{written} has no title"),
            _ if !self.has_dash => format!("{written} has no dash before its title"),
            _ => return None,
        };
        Some(Problem::new(message, format!("write {}", self.corrected())))
    }

    /// As in "A 404 response".
    pub(super) fn may_be_prose(&self) -> bool {
        self.written.contains(' ')
    }

    pub(super) fn corrected(&self) -> String {
        let number = self.number.unwrap_or(Number(1));
        let title = self.title.lines().next().unwrap_or("<title>");
        format!("`### {number} — {}`", title.trim_start_matches(['.', ')', ' ']))
    }

    pub(super) fn written(&self) -> &str {
        self.written
    }
}
