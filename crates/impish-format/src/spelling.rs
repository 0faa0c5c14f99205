//! Finds the word that a misspelt one was meant to be.

/// The candidate that is fewest slips of the finger away from `word`, if any is near enough.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: Vec<char> = word.to_lowercase().chars().collect();
    let near = |candidate: &'a str| {
        let letters: Vec<char> = candidate.to_lowercase().chars().collect();
        let allowed = if letters.len() < 6 { 1 } else { 2 };
        (0..=allowed).find(|&slips| within(&word, &letters, slips)).map(|slips| (slips, candidate))
    };
    candidates.into_iter().filter_map(near).min().map(|(_, candidate)| candidate)
}

/// A slip adds, drops or changes a letter, or swaps two.
fn within(a: &[char], b: &[char], slips: usize) -> bool {
    let common = a.iter().zip(b).take_while(|(x, y)| x == y).count();
    match (&a[common..], &b[common..]) {
        ([], rest) | (rest, []) => rest.len() <= slips,
        _ if slips == 0 => false,
        (a, b) => {
            let swapped = a.get(1) == b.first() && a.first() == b.get(1);
            [(1, 0), (0, 1), (1, 1)]
                .into_iter()
                .chain(swapped.then_some((2, 2)))
                .any(|(i, j)| within(&a[i..], &b[j..], slips - 1))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::closest;

    #[test]
    fn one_slip_finds_a_short_word_and_two_a_long_one() {
        let find = |word| closest(word, ["must", "status"]);
        for word in ["mst", "musts", "mast", "msut", "MUST"] {
            assert_eq!(find(word), Some("must"), "{word}");
        }
        assert_eq!(find("state"), Some("status"));
        assert_eq!(find("mess"), None);
        assert_eq!(find(""), None);
    }
}
