//! Draws characters and strings: from a small alphabet, the code's literals, and the crate's own examples.

use impish_mir::ty::Integer;

use super::Draw;

/// The last has letters whose other case is longer or shorter, in bytes or in characters.
const ALPHABETS: [&str; 7] = [
    "ab",
    "abc",
    "abcdef",
    "0123456789",
    "aA1 ",
    "a0 \n\r\t+-.,:;/=_\"\\",
    "aÉéßİıΐ\u{212a}€🦀\u{a0}",
];

impl Draw<'_> {
    /// The characters that one call favours.
    pub(super) fn some_alphabet(&mut self) -> Vec<char> {
        match self.random.usize(..ALPHABETS.len() + 3) {
            index if index < ALPHABETS.len() => ALPHABETS[index].chars().collect(),
            // Characters that fall on one place in a table.
            index if index == ALPHABETS.len() => {
                (0..self.size as u32).filter_map(|it| char::from_u32(0x400 + it * 8)).collect()
            }
            _ => self.own_characters().chain(['a', '1']).collect(),
        }
    }

    fn own_characters(&self) -> impl Iterator<Item = char> {
        let all = self.numbers.iter().filter_map(|it| char::from_u32(it.try_into().ok()?));
        all.filter(|it| *it >= '\t')
    }

    pub(super) fn character(&mut self) -> char {
        if self.is_tame || self.random.u8(..10) > 0 {
            self.alphabet[self.random.usize(..self.alphabet.len())]
        } else {
            let most = self.pick(&['\u{7f}', '\u{ff}', '\u{7ff}', char::MAX]);
            self.random.char(..=most)
        }
    }

    pub(super) fn text(&mut self) -> String {
        if let Some(example) = self.example() {
            return example;
        }
        // For a text that is parsed.
        if !self.numbers.is_empty() && self.random.u8(..12) == 0 {
            return self.number(Integer::U32).to_string();
        }
        // Such as a date or a version.
        let separators = Vec::from_iter(self.own_characters().filter(char::is_ascii_punctuation));
        if let Some(separator) = self.random.choice(separators).filter(|_| self.random.u8(..8) == 0)
        {
            let fields = (0..self.random.usize(2..5)).map(|_| self.number(Integer::U8).to_string());
            return Vec::from_iter(fields).join(&separator.to_string());
        }
        // Such as an amount with its unit.
        if !self.texts.is_empty() && self.random.u8(..5) == 0 {
            return format!(
                "{}{}{}",
                self.pick(&["", "1", "2", "10", "1.5", "-3"]),
                self.pick(&["", "", " "]),
                self.word()
            );
        }
        let words = if self.texts.is_empty() { 0 } else { self.pick(&[0, 0, 1, 2]) };
        let count = self.random.usize(..=if words > 0 { self.size.min(4) } else { self.size });
        let part = |draw: &mut Self| {
            if draw.random.u8(..3) < words { draw.word() } else { draw.character().to_string() }
        };
        (0..count).map(|_| part(self)).collect()
    }

    /// Now and then, one of the crate's examples with a few edits. It gets past a parser's first checks.
    pub(super) fn example(&mut self) -> Option<String> {
        if self.examples.is_empty() || self.random.u8(..5) >= 2 {
            return None;
        }
        let mut text = self.any_example();
        for _ in 0..self.pick(&[0, 1, 1, 1, 1, 2, 2, 3]) {
            self.edit(&mut text);
        }
        Some(String::from_iter(text))
    }

    /// One of the code's own strings.
    fn word(&mut self) -> String {
        self.texts[self.random.usize(..self.texts.len())].clone()
    }

    fn any_example(&mut self) -> Vec<char> {
        self.examples[self.random.usize(..self.examples.len())].chars().collect()
    }

    fn edit(&mut self, text: &mut Vec<char>) {
        let at = self.random.usize(..=text.len());
        let digits = text[at..].iter().take_while(|it| it.is_ascii_digit()).count();
        let (length, new) = match self.random.u8(..9) {
            0 | 1 if digits > 0 => (1, vec![self.random.digit(10)]),
            // A field of a fixed width keeps it.
            2 | 3 if digits > 0 => {
                let width = if self.random.bool() { digits } else { 0 };
                (digits, format!("{:0width$}", self.number(Integer::U64)).chars().collect())
            }
            0 => (self.random.usize(1..4), Vec::new()),
            1 | 6 if !self.texts.is_empty() => {
                let letters = text[at..].iter().take_while(|it| it.is_alphabetic()).count();
                (self.pick(&[0, 1, letters, letters]), self.word().chars().collect())
            }
            2 | 4 => {
                let mut other = self.any_example();
                (self.pick(&[0, text.len()]), other.split_off(self.random.usize(..=other.len())))
            }
            3 | 5 => {
                let own = Vec::from_iter(self.own_characters());
                (self.random.usize(..2), Vec::from_iter(self.random.choice(own)))
            }
            _ => (self.random.usize(..2), vec![self.character()]),
        };
        text.splice(at..text.len().min(at + length), new);
    }
}
