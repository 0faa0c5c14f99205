//! Splits Rust source into coarse tokens. The compiler's own lexer gives a macro no positions
//! for text that it wasn't handed.

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Token<'a> {
    pub(crate) text: &'a str,
    /// The line and the column in characters, both from 1, as `Span` counts them.
    pub(crate) position: (usize, usize),
}

/// Words, literals and single punctuation marks, without comments.
pub(crate) fn tokens(source: &str) -> Vec<Token<'_>> {
    let mut rest = source.trim_start_matches('\u{feff}');
    let (mut tokens, mut position) = (Vec::new(), (1, 1));
    while let Some(first) = rest.chars().next() {
        let (text, after) = rest.split_at(token_len(rest, first));
        if !first.is_whitespace() && !text.starts_with("//") && !text.starts_with("/*") {
            tokens.push(Token { text, position });
        }
        for c in text.chars() {
            position = if c == '\n' { (position.0 + 1, 1) } else { (position.0, position.1 + 1) };
        }
        rest = after;
    }
    tokens
}

fn token_len(rest: &str, first: char) -> usize {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let word_len = |text: &str| text.find(|c| !is_word(c)).unwrap_or(text.len());
    match first {
        '/' if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
        '/' if rest.starts_with("/*") => block_comment_len(rest),
        '"' => quoted_len(rest, '"'),
        // Anything else after an apostrophe is a lifetime.
        '\'' if rest.starts_with("'\\") || rest.chars().nth(2) == Some('\'') => {
            quoted_len(rest, '\'')
        }
        _ if is_word(first) => {
            let (word, after) = rest.split_at(word_len(rest));
            let inside = after.trim_start_matches('#');
            let hashes = &after[..after.len() - inside.len()];
            match (word, inside.strip_prefix('"')) {
                ("r" | "br" | "cr", Some(content)) => content
                    .split_once(&format!("\"{hashes}"))
                    .map_or(rest.len(), |(_, after)| rest.len() - after.len()),
                ("r", None) if hashes == "#" => 2 + word_len(inside),
                _ => word.len(),
            }
        }
        _ => first.len_utf8(),
    }
}

fn quoted_len(rest: &str, quote: char) -> usize {
    let mut chars = rest.char_indices().skip(1);
    while let Some((offset, c)) = chars.next() {
        if c == quote {
            return offset + 1;
        } else if c == '\\' {
            chars.next();
        }
    }
    rest.len()
}

fn block_comment_len(rest: &str) -> usize {
    let (mut depth, mut offset) = (0, 0);
    while let Some(pair) = rest.as_bytes().get(offset..offset + 2) {
        offset += 2;
        match pair {
            b"/*" => depth += 1,
            b"*/" if depth == 1 => return offset,
            b"*/" => depth -= 1,
            _ => offset -= 1,
        }
    }
    rest.len()
}

#[cfg(test)]
mod tests {
    use super::tokens;

    const PIECES: [&str; 14] = [
        "fn",
        "r#fn",
        "é1",
        "#",
        "[",
        "]",
        "\"a\\\"]\"",
        "r#\"a\"]\"#",
        "br\"\\\"",
        "'\"'",
        "'\\''",
        "'é'",
        "\"\n\"",
        ":",
    ];
    const GAPS: [&str; 5] = [" ", "\n", "\r\n", " // \"[\n", " /* /* \" */ é */ "];

    #[test]
    fn generated_sources_come_back_as_their_tokens_and_positions() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let (mut source, mut expected) = (String::new(), Vec::new());
            for _ in 0..rng.usize(..20) {
                let lines: Vec<_> = source.split('\n').collect();
                let position = (lines.len(), lines[lines.len() - 1].chars().count() + 1);
                let piece = PIECES[rng.usize(..PIECES.len())];
                expected.push((piece, position));
                source.extend([piece, GAPS[rng.usize(..GAPS.len())]]);
            }
            let found: Vec<_> = tokens(&source).iter().map(|t| (t.text, t.position)).collect();
            assert_eq!(found, expected, "{source}");
        }
    }

    #[test]
    fn a_lifetime_opens_no_literal_and_an_open_literal_ends_with_the_file() {
        let found: Vec<_> = tokens("&'a b, &'c \"é").iter().map(|token| token.text).collect();
        assert_eq!(found, ["&", "'", "a", "b", ",", "&", "'", "c", "\"é"]);
    }
}
