//! Strings and characters.

use super::numbers::within;
use super::{MAX_MADE, Method, Operands, just, list, methods, option, pair};
use crate::enumerate::datum::Datum;

pub(super) const ALL: &[Method] = methods! {
    1 "{0}.len()" (&str) -> usize = |a| just(a.text(0)?.len());
    1 "{0}.is_empty()" (&str) -> bool = |a| just(a.text(0)?.is_empty());
    1 "{0}.to_owned()" (&str) -> String = |a| a.get(0);
    1 "{0}.chars()" (&str) -> Iter<char> = |a| list(a.text(0)?.chars());
    3 "{0}.bytes()" (&str) -> Iter<u8> = |a| list(a.text(0)?.bytes().map(usize::from));
    2 "{0}.split_whitespace()" (&str) -> Iter<&str> = |a| list(a.text(0)?.split_whitespace());
    3 "{0}.lines()" (&str) -> Iter<&str> = |a| list(a.text(0)?.lines());
    2 "{0}.split({1})" (&str, char) -> Iter<&str> = |a| list(a.text(0)?.split(a.character(1)?));
    3 "{0}.split_once({1})" (&str, char) -> Option<(&str, &str)> = |a| option(a.text(0)?.split_once(a.character(1)?).map(|(x, y)| pair(x.into(), y.into())));
    2 "{0}.trim()" (&str) -> &str = |a| just(a.text(0)?.trim());
    3 "{0}.trim_start()" (&str) -> &str = |a| just(a.text(0)?.trim_start());
    3 "{0}.trim_end()" (&str) -> &str = |a| just(a.text(0)?.trim_end());
    4 "{0}.trim_start_matches({1})" (&str, char) -> &str = |a| just(a.text(0)?.trim_start_matches(a.character(1)?));
    4 "{0}.trim_end_matches({1})" (&str, char) -> &str = |a| just(a.text(0)?.trim_end_matches(a.character(1)?));
    2 "{0}.to_lowercase()" (&str) -> String = |a| just(&*a.text(0)?.to_lowercase());
    2 "{0}.to_uppercase()" (&str) -> String = |a| just(&*a.text(0)?.to_uppercase());
    2 "{0}.contains({1})" (&str, Q) -> bool = |a| just(a.text(0)?.contains(&pattern(a)?));
    2 "{0}.starts_with({1})" (&str, Q) -> bool = |a| just(a.text(0)?.starts_with(&pattern(a)?));
    2 "{0}.ends_with({1})" (&str, Q) -> bool = |a| just(a.text(0)?.ends_with(&pattern(a)?));
    3 "{0}.eq_ignore_ascii_case({1})" (&str, &str) -> bool = |a| just(a.text(0)?.eq_ignore_ascii_case(a.text(1)?));
    3 "{0}.strip_prefix({1})" (&str, Q) -> Option<&str> = |a| option(a.text(0)?.strip_prefix(&pattern(a)?));
    3 "{0}.strip_suffix({1})" (&str, Q) -> Option<&str> = |a| option(a.text(0)?.strip_suffix(&pattern(a)?));
    3 "{0}.find({1})" (&str, Q) -> Option<usize> = |a| option(a.text(0)?.find(&pattern(a)?));
    3 "{0}.replace({1}, {2})" (&str, Q, &str) -> String = |a| short(a.text(0)?.replace(&pattern(a)?, a.text(2)?));
    3 "{0}.repeat({1})" (&str, usize) -> String = |a| short(a.text(0)?.repeat(a.index(1).filter(|&it| it <= MAX_MADE)?));
    4 "&{0}[..{1}]" (&str, usize) -> &str = |a| just(a.text(0)?.get(..a.index(1)?)?);
    4 "&{0}[{1}..]" (&str, usize) -> &str = |a| just(a.text(0)?.get(a.index(1)?..)?);
    3 "{0}.parse::<{J}>().ok()" (&str) -> Option<J> = |a| option(a.text(0)?.parse().ok().and_then(|it| within(a, it)));
    3 "{0}.parse::<{F}>().ok()" (&str) -> Option<F> = |a| option(a.text(0)?.parse().ok().map(Datum::float));
    3 "format!(\"{}{}\", {0}, {1})" (&str, &str) -> String = |a| short([a.text(0)?, a.text(1)?].concat());
    3 "format!(\"{} {}\", {0}, {1})" (&str, &str) -> String = |a| short([a.text(0)?, a.text(1)?].join(" "));
    5 "format!(\"{}{}{}\", {0}, {1}, {2})" (&str, &str, &str) -> String = |a| short([a.text(0)?, a.text(1)?, a.text(2)?].concat());
    3 "{0}.to_string()" (I) -> String = |a| just(&*a.int(0)?.to_string());
    3 "{0}.to_string()" (char) -> String = |a| just(&*a.character(0)?.to_string());
    1 "{0}.collect::<String>()" (Iter<char>) -> String = |a| just(&*a.items(0)?.iter().map(as_text).collect::<Option<String>>()?);
    3 "{0}.join({1})" (&[String], &str) -> String = join;
    3 "{0}.join({1})" (&[&str], &str) -> String = join;
    4 "{0}.collect::<Vec<_>>().join({1})" (Iter<&str>, &str) -> String = join;
    2 "{0}.is_ascii_digit()" (char) -> bool = |a| just(a.character(0)?.is_ascii_digit());
    2 "{0}.is_alphabetic()" (char) -> bool = |a| just(a.character(0)?.is_alphabetic());
    2 "{0}.is_whitespace()" (char) -> bool = |a| just(a.character(0)?.is_whitespace());
    3 "{0}.is_alphanumeric()" (char) -> bool = |a| just(a.character(0)?.is_alphanumeric());
    3 "{0}.is_uppercase()" (char) -> bool = |a| just(a.character(0)?.is_uppercase());
    3 "{0}.is_lowercase()" (char) -> bool = |a| just(a.character(0)?.is_lowercase());
    3 "{0}.to_ascii_uppercase()" (char) -> char = |a| just(a.character(0)?.to_ascii_uppercase());
    3 "{0}.to_ascii_lowercase()" (char) -> char = |a| just(a.character(0)?.to_ascii_lowercase());
    3 "{0}.to_digit(10)" (char) -> Option<u32> = |a| option(a.character(0)?.to_digit(10).map(|it| it as usize));
};

/// Of a string or a character.
fn as_text(datum: &Datum) -> Option<String> {
    match datum {
        Datum::Text(text) => Some((**text).to_owned()),
        _ => char::from_u32(datum.as_int()?.try_into().ok()?).map(String::from),
    }
}

fn pattern(a: &Operands<'_>) -> Option<String> {
    as_text(a.values[1])
}

fn join(a: &Operands<'_>) -> Option<Datum> {
    short(a.items(0)?.iter().map(as_text).collect::<Option<Vec<_>>>()?.join(a.text(1)?))
}

fn short(text: String) -> Option<Datum> {
    (text.len() <= MAX_MADE).then(|| text.as_str().into())
}
