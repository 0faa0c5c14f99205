//! The methods of `char`, and of `u8` as ASCII.

use impish_mir::range::Range;
use impish_mir::ty::{Integer, Ty};

use super::Modelled;
use crate::smt::term::{Symbol, Term, any, int};
use crate::symex::executor::{Call, State, SymbolicExecutor};
use crate::symex::value::{Cursor, Sequence, Value};

pub(super) const ASCII_WHITESPACE: &[u8] = b"\t\n\x0c\r  ";
/// Each class as pairs of a first and a last character.
const CLASSES: [(&str, &[u8]); 11] = [
    ("", b"\0\x7f"),
    ("_alphabetic", b"AZaz"),
    ("_alphanumeric", b"09AZaz"),
    ("_control", b"\0\x1f\x7f\x7f"),
    ("_digit", b"09"),
    ("_graphic", b"!~"),
    ("_hexdigit", b"09AFaf"),
    ("_lowercase", b"az"),
    ("_punctuation", b"!/:@[`{~"),
    ("_uppercase", b"AZ"),
    ("_whitespace", ASCII_WHITESPACE),
];

pub(super) fn is_among(c: Term, ranges: &[u8]) -> Term {
    any(ranges.chunks(2).map(|ends| c.is_in(&Range::new(ends[0], ends[1]))))
}

pub(super) fn lowered(c: Term) -> Term {
    is_among(c, b"AZ").choose(c + int(32), c)
}

pub(super) fn raised(c: Term) -> Term {
    is_among(c, b"az").choose(c - int(32), c)
}

/// Whether it is what `to_lowercase` or `to_uppercase` gives for a `char`.
pub(super) fn is_recased(ty: &Ty) -> bool {
    ["std::char::ToLowercase", "std::char::ToUppercase"].contains(&ty.unshared().path())
}

pub(super) fn is_whitespace(c: Term) -> Term {
    let others = [0x85, 0xa0, 0x1680, 0x2028, 0x2029, 0x202f, 0x205f, 0x3000];
    is_among(c, b"\t\r  ")
        | c.is_in(&Range::new(0x2000, 0x200a))
        | any(others.map(|it| c.equals(int(it))))
}

pub(super) fn utf8_length(c: Term) -> Term {
    [0x80, 0x800, 0x10000]
        .iter()
        .fold(int(1), |length, &first| length + int(first).at_most(c).count())
}

pub(super) fn is_a_char(code: Term) -> Term {
    code.is_in(&Integer::CHAR.range()) & !code.is_in(&Range::new(0xd800, 0xdfff))
}

impl SymbolicExecutor<'_> {
    pub(super) fn of_a_character(
        &mut self,
        state: &mut State,
        call: &Call,
        ty: Integer,
    ) -> Modelled {
        let (&[Value::Int(c, _), ref rest @ ..], true) =
            (&call.arguments[..], [Integer::CHAR, Integer::U8].contains(&ty))
        else {
            return Ok(None);
        };
        let own = |code: Term| Value::Int(code.within(&ty.range()), ty);
        let radix = rest.first().map_or(Ok(int(0)), Value::number)?;
        let class =
            CLASSES.iter().find(|(name, _)| call.name().strip_prefix("is_ascii") == Some(name));
        Ok(Some(match (call.name(), class) {
            (_, Some((_, ranges))) => Value::Bool(is_among(c, ranges)),
            ("to_ascii_lowercase", _) => own(lowered(c)),
            ("to_ascii_uppercase", _) => own(raised(c)),
            ("is_whitespace", _) => Value::Bool(is_whitespace(c)),
            ("eq_ignore_ascii_case", _) => Value::Bool(lowered(c).equals(lowered(radix))),
            // Beyond ASCII, these follow tables that aren't modelled.
            (
                name @ ("is_alphabetic" | "is_alphanumeric" | "is_numeric" | "is_lowercase"
                | "is_uppercase" | "is_control"),
                _,
            ) => {
                let ascii = if name == "is_numeric" { "_digit" } else { &name[2..] };
                let ranges = CLASSES.iter().find(|it| it.0 == ascii).map_or(&[][..], |it| it.1);
                let beyond = Symbol::named(name, &[], Range::new(0, 1)).at(&[c]).equals(int(1));
                Value::Bool(c.below(int(0x80)).choose(is_among(c, ranges), beyond))
            }
            (name @ ("to_lowercase" | "to_uppercase"), _) => {
                let (is_ascii, others) = (
                    c.below(int(0x80)),
                    self.unknown(state, &Ty::Slice(Ty::Int(ty).into())).sequence()?.clone(),
                );
                let changed = own(if name == "to_lowercase" { lowered(c) } else { raised(c) });
                let count = is_ascii.choose(int(1), self.some(Range::new(1, 3)));
                Value::Cursor(Cursor::over(Sequence::new(count, move |at| {
                    Value::merge(is_ascii, &changed, &others.at(at))
                })))
            }
            ("len_utf8", _) => Value::Int(utf8_length(c), self.usize()),
            ("from_u32", _) => Value::option(is_a_char(c), own(c)),
            ("from_digit", _) => {
                self.require(state, radix.at_most(int(36)), "a radix above 36");
                Value::option(
                    c.below(radix),
                    own(c + c.below(int(10)).choose(int(b'0'), int(b'a' - 10))),
                )
            }
            ("to_digit" | "is_digit", _) => {
                self.require(state, radix.is_in(&Range::new(2, 36)), "a radix outside 2 to 36");
                let digit = is_among(c, b"09").choose(c - int(b'0'), lowered(c) - int(b'a' - 10));
                let is_digit = is_among(c, b"09AZaz") & digit.below(radix);
                match call.name() {
                    "is_digit" => Value::Bool(is_digit),
                    _ => Value::option(
                        is_digit,
                        Value::Int(digit.within(&Range::new(0, 35)), Integer::U32),
                    ),
                }
            }
            _ => return Ok(None),
        }))
    }
}
