//! Splits names into words.

const JOINERS: [&str; 18] = [
    "a", "an", "and", "as", "at", "by", "for", "from", "in", "into", "of", "on", "or", "the", "to",
    "when", "with", "without",
];
/// A name with one of these reads as a sentence.
pub(super) const SENTENCE_WORDS: [&str; 13] = [
    "accepts", "are", "can", "does", "fails", "handles", "has", "is", "it", "must", "rejects",
    "returns", "should",
];
const VAGUE_WORDS: [&str; 9] =
    ["all", "bad", "basic", "check", "no", "non", "not", "simple", "works"];

/// Whether a topic can start or end with it.
pub(super) fn is_telling(word: &str) -> bool {
    let dull = [&JOINERS[..], &SENTENCE_WORDS, &VAGUE_WORDS];
    !word.contains(char::is_numeric) && dull.iter().all(|words| !words.contains(&word))
}

/// `test_parseURL_2` is `parse`, `url` and `2`.
pub(super) fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut last) = (String::new(), '_');
    for c in name.trim_start_matches("r#").chars() {
        if c.is_uppercase() && last.is_lowercase() {
            spaced.push('_');
        }
        spaced.extend(c.to_lowercase());
        last = c;
    }
    let words = spaced.split(['_', '-']).filter(|word| !matches!(*word, "" | "test" | "tests"));
    words.map(str::to_owned).collect()
}
