//! The methods of `str` that look for a pattern. An index here is one of the bytes' own.

use std::rc::Rc;

use impish_mir::range::Range;
use impish_mir::ty::{Integer, Ty};

use super::{byte_at, encoded, starts_a_char, width};
use crate::smt::term::{Term, any, int, truth};
use crate::symex::executor::{Call, Indices, Search, State, SymbolicExecutor};
use crate::symex::models::Modelled;
use crate::symex::models::characters::{ASCII_WHITESPACE, is_among, is_whitespace};
use crate::symex::value::{Cursor, Sequence, Supported, Unsupported, Value, unsupported};

const PATTERNED: [&str; 19] = [
    "replacen",
    "split_inclusive",
    "matches",
    "contains",
    "starts_with",
    "ends_with",
    "strip_prefix",
    "strip_suffix",
    "find",
    "rfind",
    "split_once",
    "rsplit_once",
    "replace",
    "trim_matches",
    "trim_start_matches",
    "trim_end_matches",
    "split",
    "rsplit",
    "split_terminator",
];

type OfIndex = Rc<dyn Fn(Term) -> Supported<Term>>;

/// A pattern, as it is found in one text.
#[derive(Clone)]
struct Matches {
    text: Sequence,
    starts_at: OfIndex,
    /// The length of the match that starts at an index.
    width: OfIndex,
    /// The string that it is, unless it is a class of characters.
    needle: Option<Sequence>,
}

impl Matches {
    fn of_a_needle(text: &Sequence, needle: Sequence) -> Self {
        let (own, wanted, length) = (text.clone(), needle.clone(), needle.length);
        let starts_at = move |at: Term| {
            let (end, there) = (
                own.offset + own.length,
                Sequence { offset: at, length, items: own.items.clone() },
            );
            let is_a_boundary =
                int(0).below(length) | at.equals(end) | starts_a_char(byte_at(&own.items, at)?);
            Ok((at + length).at_most(end) & is_a_boundary & wanted.is_identical_to(&there)?)
        };
        Self {
            text: text.clone(),
            starts_at: Rc::new(starts_at),
            width: Rc::new(move |_| Ok(length)),
            needle: Some(needle),
        }
    }

    /// `chars` gives those of the text that are in the class.
    fn of_a_class(text: &Sequence, chars: Cursor) -> Self {
        let (bytes, end) = (text.items.clone(), chars.back);
        Self {
            text: text.clone(),
            starts_at: Rc::new(move |at| Ok(at.below(end) & chars.keeps(at)?)),
            width: Rc::new(move |at| Ok(width(byte_at(&bytes, at)?).lesser(end - at))),
            needle: None,
        }
    }

    fn between(&self, start: Term, end: Term) -> Value {
        let range = Range::new(0, self.text.length.range().most);
        let offset = start.within(
            &self.text.offset.range().joined(&(self.text.offset + self.text.length).range()),
        );
        Value::Sequence(Sequence {
            items: self.text.items.clone(),
            offset,
            length: (end - start).greater(int(0)).within(&range),
        })
    }

    fn end_of(&self, at: Term) -> Supported<Term> {
        Ok(at + (self.width)(at)?)
    }

    /// What UTF-8 says of a match, or of any character if the pattern is a class.
    fn is_whole(&self, start: Term) -> Supported<Term> {
        let (end, past) = (self.end_of(start)?, self.text.offset + self.text.length);
        let is_a_boundary =
            |at: Term| Ok(at.equals(past) | starts_a_char(byte_at(&self.text.items, at)?));
        let inside = Indices { first: start + int(1), count: end - start - int(1), most: Some(3) };
        let is_one_char = if self.needle.is_none() {
            inside.all(&|at| Ok(!is_a_boundary(at)?))?
        } else {
            truth(true)
        };
        Ok(is_a_boundary(start)? & is_a_boundary(end)? & is_one_char)
    }

    /// Whether no two matches can overlap, and none is empty.
    fn are_apart(&self) -> bool {
        self.needle.as_ref().is_none_or(|needle| {
            let byte = |at: usize| needle.at(int(at)).number().ok().and_then(Term::constant);
            let differs =
                |at: usize| byte(0).zip(byte(at)).is_some_and(|(first, other)| first != other);
            needle.length.as_usize().is_some_and(|length| length > 0 && (1..length).all(differs))
        })
    }
}

impl SymbolicExecutor<'_> {
    fn class(
        &mut self,
        state: &mut State,
        text: &Sequence,
        is_in: impl Fn(Term) -> Term + 'static,
    ) -> Supported<Matches> {
        let chars = self.chars(state, text)?;
        let chosen = chars.mapped(move |_, c| {
            c.number().map_or(Value::Lost, |code| Value::option(is_in(code), c.clone()))
        });
        Ok(Matches::of_a_class(text, chosen.flattened()))
    }

    /// For a method that takes characters off, a single one counts as a class.
    fn matches(
        &mut self,
        state: &mut State,
        text: &Sequence,
        pattern: &Value,
        ty: &Ty,
        prefers_a_class: bool,
    ) -> Supported<Matches> {
        match (pattern, ty.unshared()) {
            (&Value::Int(c, _), Ty::Int(Integer::CHAR))
                if prefers_a_class || c.constant().is_none() =>
            {
                self.class(state, text, move |code| code.equals(c))
            }
            (&Value::Int(c, _), Ty::Int(Integer::CHAR)) => {
                Ok(Matches::of_a_needle(text, encoded(c)))
            }
            (Value::Sequence(needle), ty) if ty.is_text() => {
                Ok(Matches::of_a_needle(text, needle.clone()))
            }
            (Value::Sequence(chars), _) if chars.length.constant().is_some() => {
                let count = chars.length.as_usize().unwrap_or_default();
                let codes = (0..count)
                    .map(|at| chars.at(int(at)).number())
                    .collect::<Supported<Vec<_>>>()?;
                self.class(state, text, move |code| any(codes.iter().map(|it| it.equals(code))))
            }
            (Value::Closure(..) | Value::Function(_), _) => {
                let chars = self.chars(state, text)?;
                Ok(Matches::of_a_class(text, self.filtered(state, &chars, pattern, true)?))
            }
            _ => unsupported(format!("a pattern of `{ty}`")),
        }
    }

    pub(super) fn with_a_pattern(
        &mut self,
        state: &mut State,
        call: &Call,
        text: &Sequence,
    ) -> Modelled {
        let name = call.name();
        let text = &if name == "contains" {
            text.part(int(0), self.in_sight(text.length))
        } else {
            text.clone()
        };
        let found = match (name, &call.arguments[1..]) {
            ("trim" | "trim_start" | "trim_end" | "split_whitespace", []) => {
                self.class(state, text, is_whitespace)?
            }
            ("split_ascii_whitespace", []) => {
                self.class(state, text, |c| is_among(c, ASCII_WHITESPACE))?
            }
            ("lines", []) => Matches::of_a_needle(text, Sequence::of_bytes(b"\n")),
            ("splitn" | "rsplitn", [_, pattern]) => {
                self.matches(state, text, pattern, &call.generic(0), false)?
            }
            (_, [pattern, ..]) if PATTERNED.contains(&name) => {
                self.matches(state, text, pattern, &call.generic(0), name.starts_with("trim"))?
            }
            _ => return Ok(None),
        };
        let (first, end) = (text.offset, text.offset + text.length);
        self.define(state, (found.starts_at)(first)?.implies(found.is_whole(first)?));
        Ok(Some(match name {
            "starts_with" => Value::Bool((found.starts_at)(first)?),
            "strip_prefix" => {
                Value::option((found.starts_at)(first)?, found.between(found.end_of(first)?, end))
            }
            "ends_with" | "strip_suffix" => {
                let Search { is_found, index } = self.suffix(state, &found)?;
                if name == "ends_with" {
                    Value::Bool(is_found)
                } else {
                    Value::option(is_found, found.between(first, index))
                }
            }
            "contains" => Value::Bool(self.places(state, text).any(&*found.starts_at)?),
            "find" | "rfind" | "split_once" | "rsplit_once" => {
                let places = self.places(state, text);
                let Search { is_found, index } =
                    self.find_index(state, places, name.starts_with('r'), &*found.starts_at)?;
                self.define(state, is_found.implies(found.is_whole(index)?));
                let halves =
                    vec![found.between(first, index), found.between(found.end_of(index)?, end)];
                let place = Value::Int(
                    (index - first).within(&Range::new(0, text.length.range().most)),
                    self.usize(),
                );
                Value::option(
                    is_found,
                    if name.ends_with("find") { place } else { Value::Fields(halves) },
                )
            }
            "replace" => self.replaced(state, &found, call.arguments[2].sequence()?)?,
            "matches" if found.are_apart() => {
                let each = Cursor::counting(first, end, Integer::U128).mapped(move |at, _| {
                    let piece = || {
                        Ok(Value::option(
                            (found.starts_at)(at)?,
                            found.between(at, found.end_of(at)?),
                        ))
                    };
                    piece().unwrap_or_else(|_: Unsupported| Value::Lost)
                });
                Value::Cursor(each.flattened())
            }
            "rsplit" if found.are_apart() => {
                let pieces = self.split(state, &found, "split")?;
                Value::Cursor(Cursor {
                    layout: pieces.layout,
                    ..Cursor::over(pieces.rest().reversed())
                })
            }
            "splitn" if found.are_apart() => {
                let (most, pieces) =
                    (call.arguments[1].number()?, self.split(state, &found, "split")?);
                let pieces = self.dense(state, pieces)?.rest();
                Value::Cursor(Cursor::over(Sequence::new(pieces.length.lesser(most), move |at| {
                    match pieces.at(at) {
                        Value::Sequence(piece) if piece.items != found.text.items => Value::Lost,
                        Value::Sequence(piece) => found.between(
                            piece.offset,
                            (at + int(1)).equals(most).choose(end, piece.offset + piece.length),
                        ),
                        other => other,
                    }
                })))
            }
            _ if name.starts_with("trim") && found.needle.is_none() => {
                self.trimmed(state, &found, name)?
            }
            "trim_start_matches" | "trim_end_matches" => {
                let cut = self.some(Range::new(0, text.length.range().most));
                self.define(state, cut.at_most(text.length));
                if name.contains("_start") {
                    found.between(first + cut, end)
                } else {
                    found.between(first, end - cut)
                }
            }
            "split"
            | "split_whitespace"
            | "split_ascii_whitespace"
            | "split_terminator"
            | "lines"
                if found.are_apart() =>
            {
                Value::Cursor(self.split(state, &found, name)?)
            }
            "replacen" => {
                let is_found = self.places(state, text).any(&*found.starts_at)?;
                Value::merge(
                    is_found,
                    &Value::Sequence(self.some_text(state)?),
                    &Value::Sequence(text.clone()),
                )
            }
            _ if name.contains("split") => Value::Cursor(self.some_pieces(state, call, &found)?),
            _ => return Ok(None),
        }))
    }

    /// Much is known only where the pattern is one ASCII character.
    fn replaced(
        &mut self,
        state: &mut State,
        found: &Matches,
        with: &Sequence,
    ) -> Supported<Value> {
        let text = found.text.clone();
        let only = |it: &Sequence| it.at(int(0)).number().ok().filter(|_| it.length == int(1));
        let old = found.needle.as_ref().and_then(only);
        if let Some((old, new)) = old.zip(only(with)) {
            return Ok(Value::Sequence(Sequence::new(text.length, move |at| match text.at(at) {
                Value::Int(byte, ty) => Value::Int(byte.equals(old).choose(new, byte), ty),
                other => other,
            })));
        }
        let (is_found, new) =
            (self.places(state, &text).any(&*found.starts_at)?, self.some_text(state)?);
        if let Some(needle) = &found.needle {
            let grows = needle.length.at_most(with.length).implies(text.length.at_most(new.length));
            self.define(
                state,
                grows & with.length.at_most(needle.length).implies(new.length.at_most(text.length)),
            );
        }
        if let Some(old) = old {
            let [is_put_in, is_left] = [with, &new].map(|it| {
                self.indices(state, it.offset, it.length)
                    .any(&|at| Ok(byte_at(&it.items, at)?.equals(old)))
            });
            self.define(state, is_left?.implies(is_put_in?));
        }
        Ok(Value::merge(is_found, &Value::Sequence(new), &Value::Sequence(text)))
    }

    /// The index of each byte, and of the text's end.
    fn places(&mut self, state: &mut State, text: &Sequence) -> Indices {
        let bytes = self.indices(state, text.offset, text.length);
        Indices { count: text.length + int(1), most: bytes.most.map(|most| most + 1), ..bytes }
    }

    fn suffix(&mut self, state: &mut State, found: &Matches) -> Supported<Search> {
        let (text, end) = (&found.text, found.text.offset + found.text.length);
        if let Some(needle) = &found.needle {
            let index = end - needle.length;
            return Ok(Search {
                is_found: needle.length.at_most(text.length) & (found.starts_at)(index)?,
                index,
            });
        }
        let count = text.length.lesser(int(4));
        let last = Indices { first: end - count, count, most: Some(4) };
        let Search { is_found, index } =
            self.find_index(state, last, true, &|at| byte_at(&text.items, at).map(starts_a_char))?;
        Ok(Search { is_found: is_found & (found.starts_at)(index)?, index })
    }

    fn trimmed(&mut self, state: &mut State, found: &Matches, name: &str) -> Supported<Value> {
        let text = &found.text;
        let bytes = self.indices(state, text.offset, text.length);
        let stays =
            |at: Term| Ok(starts_a_char(byte_at(&text.items, at)?) & !(found.starts_at)(at)?);
        let start = if name.contains("_end") {
            bytes.first
        } else {
            self.find_index(state, bytes, false, &stays)?.index
        };
        if name.contains("_start") {
            return Ok(found.between(start, bytes.end()));
        }
        let last = self.find_index(state, bytes, true, &stays)?;
        self.define(state, last.is_found.implies(found.is_whole(last.index)?));
        Ok(found.between(start, last.is_found.choose(found.end_of(last.index)?, start)))
    }

    /// Any stretches of the text. Only how many there can be is known.
    fn some_pieces(
        &mut self,
        state: &mut State,
        call: &Call,
        found: &Matches,
    ) -> Supported<Cursor> {
        let (text, name) = (found.text.clone(), call.name());
        let count = self.some(Range::new(0, text.length.range().most + 2));
        let most = if name.ends_with('n') { call.arguments[1].number()? } else { count };
        let has_one = truth(["split", "rsplit", "splitn", "rsplitn"].contains(&name))
            & (truth(!name.ends_with('n')) | int(0).below(most));
        self.define(
            state,
            count.at_most(most.lesser(text.length + int(2))) & has_one.implies(int(0).below(count)),
        );
        let [start, length] =
            [(); 2].map(|()| self.some_function(Range::new(0, text.length.range().most)));
        Ok(Cursor::over(Sequence::new(count, move |at| {
            let start = start(at).lesser(text.length);
            Value::Sequence(text.part(start, length(at).lesser(text.length - start)))
        })))
    }

    /// A sparse cursor, with each piece at the index where it ends.
    fn split(&mut self, state: &mut State, found: &Matches, name: &str) -> Supported<Cursor> {
        let (places, end) =
            (self.places(state, &found.text), found.text.offset + found.text.length);
        let each = Cursor::counting(places.first, places.end(), Integer::U128);
        let pieces = self.map_each(state, &each, &Ty::unknown(), &|executor, state, at| {
            let at = at.number()?;
            let before = Indices { count: at - places.first, ..places };
            let last = executor.find_index(state, before, true, &*found.starts_at)?;
            let start = last.is_found.choose(found.end_of(last.index)?, places.first);
            let is_given = match name {
                "split" => truth(true),
                "lines" | "split_terminator" => start.below(at) | at.below(end),
                _ => start.below(at),
            };
            let has_a_return = truth(name == "lines")
                & at.below(end)
                & start.below(at)
                & byte_at(&found.text.items, at - int(1))?.equals(int(b'\r'));
            Ok(Value::option(
                is_given & (at.equals(end) | (found.starts_at)(at)?),
                found.between(start, at - has_a_return.count()),
            ))
        })?;
        Ok(pieces.flattened())
    }
}
