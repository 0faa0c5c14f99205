//! Gives each mutant an id that outlasts edits elsewhere.
//!
//! It is a hash of the item's name, the branch that the mutant stands in, the tokens that it
//! changes and what it puts there. Files, modules, lines and layout are no part of it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;
use camino::Utf8Path;
use impish_workspace::source::Source;
use serde::{Deserialize, Serialize};

use super::Mutant;
use super::sites::{Function, Sites, hash};

/// An id has this many hexadecimal digits. Mutants that would share them get more.
pub const ID_DIGITS: usize = 8;
const MORE_DIGITS: usize = 4;

/// What a mutant is known by while the code around it changes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Identity {
    /// No other mutant of its package has it.
    pub id: String,
    /// Names the tokens that it changes and their item, whatever branch they stand in.
    pub site: String,
    /// Other names that only its site has in its file, the most telling first. They find it again
    /// after an edit to its own function, which may change its id or give that to another.
    pub aliases: Vec<String>,
}

pub(crate) fn identify(
    mutants: &mut [Mutant],
    read: impl Fn(&Utf8Path) -> Result<Source>,
) -> Result<()> {
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for (index, mutant) in mutants.iter().enumerate() {
        by_file.entry(mutant.file.clone()).or_default().push(index);
    }
    let mut functions = vec![Rc::<Function>::default(); mutants.len()];
    for (file, indices) in by_file {
        let source = read(&file)?;
        let sites = Sites::of(&source, indices.iter().any(|&index| mutants[index].is_extended));
        for index in indices {
            let mutant = &mut mutants[index];
            let site = sites.find(mutant.operator, source.bytes_of(&mutant.span)?.start);
            // What we can't parse has only its name to go by.
            let (key, branch) = site.map_or((mutant.change(), ""), |it| (&it.key, &it.branch));
            let replacement = mutant.replacement.replace(char::is_whitespace, "");
            mutant.identity = Identity {
                id: hash(&[&mutant.package, key, branch, &replacement])[..ID_DIGITS].to_owned(),
                site: key.to_owned(),
                aliases: site.map_or_else(|| vec![key.to_owned()], |it| it.aliases.clone()),
            };
            if let Some(site) = site {
                functions[index] = site.function.clone();
            }
        }
    }
    tell_namesakes_apart(mutants, &functions);
    Ok(())
}

/// The [`Identity::site`] of everything in a file that could be mutated, excluded or not.
pub fn sites_in(source: &Source) -> HashSet<String> {
    Sites::of(source, true).all.into_iter().map(|site| site.key).collect()
}

/// By their functions' heads, or else their bodies, or else their order.
fn tell_namesakes_apart(mutants: &mut [Mutant], functions: &[Rc<Function>]) {
    let mut by_id = HashMap::<_, Vec<_>>::new();
    for (index, mutant) in mutants.iter().enumerate() {
        by_id.entry((mutant.package.clone(), mutant.identity.id.clone())).or_default().push(index);
    }
    for namesakes in by_id.into_values().filter(|indices| indices.len() > 1) {
        let mut heads = HashMap::<_, usize>::new();
        for &index in &namesakes {
            *heads.entry(&functions[index].head).or_default() += 1;
        }
        let (mut taken, mut numbers) = (HashSet::new(), HashMap::<_, usize>::new());
        for index in namesakes {
            let Function { head, body, .. } = &*functions[index];
            let body = if heads[head] > 1 { body.as_str() } else { "" };
            let number = numbers.entry((head, body)).or_default();
            let more = loop {
                *number += 1;
                let more = hash(&[head, body, &number.to_string()]);
                let more =
                    more[..MORE_DIGITS.max(taken.len().max(1).ilog(4) as usize + 1)].to_owned();
                if taken.insert(more.clone()) {
                    break more;
                }
            };
            mutants[index].identity.id += &more;
        }
    }
}

#[cfg(test)]
mod tests {
    use impish_workspace::source::Position;

    use super::{Identity, Mutant, Source, identify};
    use crate::discover::Operator;

    /// The id of the mutant of each `+`, in files of one line each.
    fn ids(files: &[&str]) -> Vec<String> {
        identities(files).into_iter().map(|identity| identity.id).collect()
    }

    fn identities(files: &[&str]) -> Vec<Identity> {
        let mut mutants = Vec::new();
        for (file, text) in files.iter().enumerate() {
            let at = |offset: usize| Position { line: 1, column: offset + 1 };
            mutants.extend(text.match_indices('+').map(|(offset, _)| Mutant {
                name: String::new(),
                package: "calc".into(),
                file: file.to_string().into(),
                span: at(offset)..at(offset + 1),
                replacement: "-".into(),
                function: None,
                identity: Identity::default(),
                operator: Operator::Binary,
                is_extended: false,
            }));
        }
        identify(&mut mutants, |file| Ok(Source::new(files[file.as_str().parse::<usize>()?])))
            .unwrap();
        mutants.into_iter().map(|mutant| mutant.identity).collect()
    }

    #[test]
    fn an_id_is_the_same_in_every_release() {
        assert_eq!(ids(&["fn f() { a + b }"]), ["01678f4f"]);
    }

    #[test]
    fn an_id_outlasts_edits_elsewhere() {
        let old = ids(&["fn f() { match x { A | B => g(|y| y, 1) + 1, } }"]);
        for edited in [
            &["fn e() { a + 1 } fn f() { match x { A | B => g(|y| y, 1) + 1, } }"][..],
            &["", "mod m { pub fn f() { match x { | A | B => { g(|y| { y }, 1,) + 1 } } } }"],
            &["fn f() { if z { g(|y| y, 1) + 1; } match x { A | B => g(|y| y, 1) + 1 < 2 } }"],
        ] {
            assert_eq!(ids(edited).last(), old.last(), "{edited:?}");
        }
    }

    /// For each `+` of `old`, the one of `new` that it is taken for.
    fn followed(old: &str, new: &str) -> Vec<Option<usize>> {
        let new = identities(&[new]);
        let holder = |alias: &String| new.iter().position(|it| it.aliases.contains(alias));
        identities(&[old]).iter().map(|it| it.aliases.iter().find_map(holder)).collect()
    }

    #[test]
    fn an_alias_outlasts_an_edit_to_its_own_function() {
        let old = "fn f(n: u8) { if c { n + 1; } n + 1; m + 2 }";
        for (new, expected) in [
            (
                "impl T { fn g(n: u8) { if c { n + 1; } n + 1; m + 2 } }",
                [Some(0), Some(1), Some(2)],
            ),
            ("fn f(v: u8) { if c { v + 1; } v + 1; m + TWO }", [Some(0), Some(1), Some(2)]),
            (
                "fn f(n: u8) { let Some(c) = c else { n + 1; }; n + 1; m + 2 }",
                [Some(0), Some(1), Some(2)],
            ),
            ("fn f(n: u8) { n + 1; if c { n + 1; } }", [Some(1), Some(0), None]),
            ("fn f(n: u8) { if d { n + 1; } if c { n + 1; } n + 1 }", [Some(1), Some(2), None]),
            ("fn g(v: u8) { v + 7 }", [None, None, None]),
        ] {
            assert_eq!(followed(old, new), expected, "{new}");
        }
    }

    #[test]
    fn no_two_mutants_share_an_id() {
        let twice = "fn f() { a + b; a + b; }";
        let other = "fn f() { a + b; c(); }";
        let all = ids(&[twice, twice, other, "fn f(a: u8) { a + b } impl T { fn f() { a + b } }"]);
        assert_eq!(std::collections::HashSet::<&String>::from_iter(&all).len(), 7, "{all:?}");
        assert_eq!(ids(&[other, twice])[0], ids(&[twice, other])[2]);
    }
}
