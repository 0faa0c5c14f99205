//! The methods of `str` that go by characters. A string is its bytes.

mod ascii;
mod edits;
mod patterns;

use impish_mir::mir::Path;
use impish_mir::range::Range;
use impish_mir::ty::{Integer, Ty};

use super::characters::{lowered, raised, utf8_length};
use super::{Modelled, of_std};
use crate::smt::term::{Symbol, Term, int, truth};
use crate::symex::executor::{Call, Indices, Search, State, SymbolicExecutor};
use crate::symex::value::{CharsOf, Cursor, Items, Sequence, Supported, Value};

pub(super) const CUT: &str = "a cut outside a string or inside a character";

pub(super) fn encoded(c: Term) -> Sequence {
    let length = utf8_length(c);
    Sequence::new(length, move |at| {
        let byte = |length: u64, at: u64| match (length, at) {
            (1, _) => c,
            (_, 0) => int(0xff00_u32 >> length & 0xff) + (c >> int(6 * (length - 1))),
            _ => int(0x80) + c.field(6 * (length - 1 - at), 6),
        };
        let all = (1..=4).flat_map(|count| (0..count).map(move |index| (count, index)));
        let chosen = all.fold(int(0), |others, (count, index)| {
            (length.equals(int(count)) & at.equals(int(index))).choose(byte(count, index), others)
        });
        Value::Int(chosen.within(&Integer::U8.range()), Integer::U8)
    })
}

fn byte_at(items: &Items, at: Term) -> Supported<Term> {
    match items.at(at) {
        Value::Moot => Ok(int(0)),
        byte => byte.number(),
    }
}

fn code_at(chars: &Cursor, at: Term) -> Supported<Term> {
    match chars.item(at) {
        Value::Moot => Ok(int(0)),
        item => item.number(),
    }
}

fn encoded_size(chars: &Cursor, at: Term) -> Supported<Term> {
    Ok(chars.keeps(at)?.choose(utf8_length(code_at(chars, at)?), int(0)))
}

fn starts_a_char(byte: Term) -> Term {
    !byte.is_in(&Range::new(0x80, 0xbf))
}

/// Whether a part of the text may start or end here.
pub(super) fn is_boundary(text: &Sequence, at: Term) -> Term {
    let starts = text.at(at).number().map_or(truth(true), starts_a_char);
    at.equals(int(0)) | at.equals(text.length) | at.below(text.length) & starts
}

/// The length of the character that starts with this byte.
fn width(byte: Term) -> Term {
    [0xc0, 0xe0, 0xf0]
        .iter()
        .fold(int(1), |length, &first| length + int(first).at_most(byte).count())
}

/// Of a character of more than one byte.
fn decoded(items: &Items, at: Term) -> Supported<Term> {
    let first = byte_at(items, at)?;
    [(2, 0xc0), (3, 0xe0), (4, 0xf0)].into_iter().try_fold(int(0), |shorter, (length, mark)| {
        let code = (1..length).try_fold(first - int(mark), |high, nth| {
            Ok(high * int(64) + byte_at(items, at + int(nth))? - int(0x80))
        })?;
        Ok(int(mark).at_most(first).choose(code, shorter))
    })
}

impl SymbolicExecutor<'_> {
    /// A sparse cursor, with each character at the index of its first byte.
    pub(super) fn chars(&mut self, state: &mut State, text: &Sequence) -> Supported<Cursor> {
        let (bytes, wide) = (text.items.clone(), Range::new(0x80, u32::from(char::MAX)));
        let is_written = self.indices(state, text.offset, text.length).most.is_some();
        self.define(
            state,
            int(0).below(text.length).implies(starts_a_char(byte_at(&bytes, text.offset)?)),
        );
        // Under a quantifier, a look at the next byte would lead a solver on and on.
        let unknown =
            Symbol::of_function("char", byte_at(&bytes, Term::any_index())?, wide.clone());
        let item = move |at: Term| {
            let first = byte_at(&bytes, at)?;
            let code = if is_written {
                decoded(&bytes, at)?.greater(int(0x80)).lesser(int(wide.most.clone()))
            } else {
                unknown(&[at])
            };
            let code = first.below(int(0x80)).choose(first, code);
            Supported::Ok(Value::option(starts_a_char(first), Value::Int(code, Integer::CHAR)))
        };
        let chars = Cursor::sparse(
            text.offset,
            text.offset + text.length,
            Items::new(move |at| item(at).unwrap_or(Value::Lost)),
        );
        // A horizon may cut a character in two.
        if !is_written && !self.may_see_a_part() {
            let indices = Indices { first: text.offset, count: chars.rest().length, most: None };
            self.note_sum(state, indices, encoded_size(&chars, Term::any_index())?, text.length);
        }
        self.texts.push(CharsOf { chars: chars.clone(), text: text.clone(), cut: None });
        Ok(chars)
    }

    /// If these are the characters of a text, states how many bytes the one that was found takes.
    pub(super) fn note_width(
        &mut self,
        state: &mut State,
        chars: &Cursor,
        found: Search,
    ) -> Supported<()> {
        let whole = self.texts.iter().find(|it| it.cut.is_none() && it.chars.items == chars.items);
        let Some(end) =
            whole.filter(|_| !self.may_see_a_part() && self.is_proving()).map(|it| it.chars.back)
        else {
            return Ok(());
        };
        let width = utf8_length(code_at(chars, found.index)?);
        let others = Indices { first: found.index + int(1), count: width - int(1), most: Some(3) };
        let is_whole = others.end().at_most(end) & others.all(&|at| Ok(!chars.keeps(at)?))?;
        self.define(state, found.is_found.implies(is_whole));
        Ok(())
    }

    /// Notes that `part` gives the first `count` items of `whole`, or else the rest.
    pub(super) fn note_cut(
        &mut self,
        whole: &Cursor,
        part: &Cursor,
        count: Term,
        is_the_start: bool,
    ) {
        if let Some(CharsOf { text, .. }) =
            self.texts.iter().find(|it| it.chars == *whole && it.cut.is_none())
        {
            self.texts.push(CharsOf {
                chars: part.clone(),
                text: text.clone(),
                cut: Some((count, is_the_start)),
            });
        }
    }

    /// The stretch of a text whose characters it has yet to give, if it is known to be one.
    pub(super) fn text_of(
        &mut self,
        state: &mut State,
        chars: &Cursor,
    ) -> Supported<Option<Sequence>> {
        let is_it =
            |it: &&CharsOf| it.chars == *chars || it.cut.is_none() && it.chars.items == chars.items;
        // A horizon may cut a character in two.
        let Some(CharsOf { chars: all, text, cut }) =
            self.texts.iter().find(is_it).cloned().filter(|_| !self.may_see_a_part())
        else {
            return Ok(None);
        };
        let Some((count, is_the_start)) = cut else {
            let [start, end] = [chars.front, chars.back].map(|from| {
                let later = self.indices(state, from, (all.back - from).greater(int(0)));
                let next = if from == all.front || from == all.back {
                    from
                } else {
                    self.find_index(state, later, false, &|at| all.keeps(at))?.index
                };
                Ok(next - text.offset)
            });
            let start: Term = start?;
            return Ok(Some(text.part(start, (end? - start).greater(int(0)))));
        };
        let at = self.some(Range::new(0, text.length.range().most));
        let [whole, start] = [text.clone(), text.part(int(0), at)].map(|it| {
            let chars = self.chars(state, &it)?;
            self.count(state, &chars)
        });
        let (whole, start) = (whole?, start?);
        let is_the_end = at.equals(text.length);
        let is_there = is_boundary(&text, at) & start.equals(count.lesser(whole));
        self.define(state, is_there & whole.at_most(count).equals(is_the_end));
        Ok(Some(if is_the_start { text.part(int(0), at) } else { text.after(at) }))
    }

    pub(super) fn is_ascii(&mut self, state: &mut State, text: &Sequence) -> Supported<Term> {
        let indices = self.indices(state, text.offset, text.length);
        indices.all(&|at| Ok(byte_at(&text.items, at)?.below(int(0x80))))
    }

    /// What `from_utf8` gives. Only ASCII is known to pass.
    pub(super) fn as_text(&mut self, state: &mut State, bytes: &Sequence) -> Supported<Value> {
        let is_ascii = self.is_ascii(state, bytes)?;
        Ok(Value::result(
            is_ascii | self.some_bool(),
            Value::Sequence(bytes.clone()),
            Value::Opaque,
        ))
    }

    /// Of a `Chars` that comes from outside, only its length is known.
    pub(super) fn rest_of_a_text(
        &mut self,
        state: &mut State,
        chars: &Cursor,
    ) -> Supported<Sequence> {
        if let Some(text) = self.text_of(state, chars)? {
            return Ok(text);
        }
        let indices = self.indices_of(state, chars);
        let start = self.find_index(state, indices, false, &|at| chars.keeps(at))?.index;
        Ok(Sequence {
            length: (indices.end() - start)
                .within(&indices.count.range().joined(&Range::new(0, 0))),
            ..self.some_text(state)?
        })
    }

    /// The bytes of an iterator's characters.
    pub(super) fn encoded_text(
        &mut self,
        state: &mut State,
        chars: &Cursor,
    ) -> Supported<Sequence> {
        let chars = self.ordered(state, chars.clone())?;
        let indices = self.indices_of(state, &chars);
        let code = |at: Term| code_at(&chars, at);
        let size = |at: Term| encoded_size(&chars, at);
        if let Some(mut each) = indices.written() {
            return each.try_fold(Sequence::listed(Vec::new()), |text, (at, is_there)| {
                Ok(text.followed_by(Sequence {
                    length: is_there.choose(size(at)?, int(0)),
                    ..encoded(code(at)?)
                }))
            });
        }
        let length = self.summed(state, indices, &size)?;
        let text = self.text_of(state, &chars)?.map_or_else(|| self.some_text(state), Ok)?;
        self.define(state, text.length.equals(length));
        let (own, source) = (self.chars(state, &text)?, self.some_function(indices.range()));
        let are_given =
            Indices { first: text.offset, count: text.length, most: None }.all(&|at| {
                let (byte, given) = (byte_at(&text.items, at)?, code(source(at))?);
                let is_it = own
                    .keeps(at)?
                    .choose(own.item(at).number()?.equals(given), int(0x80).at_most(given));
                let is_alike = byte.below(int(0x80)).equals(given.below(int(0x80)));
                Ok(indices.has(source(at)) & chars.keeps(source(at))? & is_it & is_alike)
            })?;
        let counts = [self.count(state, &own)?, self.count(state, &chars)?];
        self.define(state, are_given & counts[0].equals(counts[1]));
        Ok(text)
    }

    pub(super) fn of_text(&mut self, state: &mut State, call: &Call, text: &Sequence) -> Modelled {
        let (name, rest) = (call.name(), &call.arguments[1..]);
        let size = self.usize();
        Ok(Some(match (name, rest) {
            ("chars", []) => Value::Cursor(self.chars(state, text)?),
            ("char_indices", []) => {
                let (start, places) = (text.offset, Range::new(0, text.length.range().most));
                let pair = move |at: Term, c: Value| {
                    Value::Fields(vec![Value::Int((at - start).within(&places), size), c])
                };
                Value::Cursor(self.chars(state, text)?.mapped(pair))
            }
            ("is_ascii", []) => {
                let text = Sequence { length: self.in_sight(text.length), ..text.clone() };
                let (is_ascii, at) = (
                    self.is_ascii(state, &text)?,
                    self.some(text.length.range().joined(&Range::new(0, 0))),
                );
                // The first byte that isn't ASCII starts a character.
                let starts = int(0xc0).at_most(byte_at(&text.items, text.offset + at)?);
                self.define(state, is_ascii | at.below(text.length) & starts);
                Value::Bool(is_ascii)
            }
            ("to_lowercase" | "to_uppercase", []) => {
                let (new, is_ascii) = (self.some_text(state)?, self.is_ascii(state, text)?);
                let changed =
                    ascii::with_each(text, if name == "to_lowercase" { lowered } else { raised });
                self.define(state, new.length.equals(int(0)).implies(is_ascii));
                Value::merge(is_ascii, &Value::Sequence(changed), &Value::Sequence(new))
            }
            ("parse", []) => match call.generic(0) {
                Ty::Int(ty) if ty != Integer::CHAR => self.parsed(state, text, ty)?,
                ty if ty.is_primitive() => self.unknown(state, &call.result),
                ty if self.program.items.is_local(&ty) => {
                    let path = Path::method(&ty, of_std("str::FromStr", &[]), "from_str");
                    let given = (call.arguments[0].clone(), call.type_of(0));
                    self.call_method(state, path, vec![given], call.result.clone())?
                }
                _ => return Ok(None),
            },
            ("floor_char_boundary", &[Value::Int(at, _)]) => {
                let end = at.lesser(text.length);
                let last = Indices {
                    first: (end - int(3)).greater(int(0)),
                    count: end.lesser(int(3)) + int(1),
                    most: Some(4),
                };
                let found = self.find_index(state, last, true, &|at| Ok(is_boundary(text, at)))?;
                self.define(state, found.is_found);
                Value::Int(found.index.within(&Range::new(0, text.length.range().most)), size)
            }
            _ if name.contains("ascii") && !name.starts_with("split") || name == "repeat" => {
                return self.of_bytes(state, call, text);
            }
            _ => return self.with_a_pattern(state, call, text),
        }))
    }

    fn parsed(&mut self, state: &mut State, text: &Sequence, ty: Integer) -> Supported<Value> {
        let indices = self.indices(state, text.offset, text.length);
        let byte = |at: Term| byte_at(&text.items, at);
        let is_negative = truth(ty.is_signed()) & byte(text.offset)?.equals(int(b'-'));
        let start = text.offset + (is_negative | byte(text.offset)?.equals(int(b'+'))).count();
        let are_digits =
            indices.all(&|at| Ok(at.below(start) | byte(at)?.is_in(&Range::new(b'0', b'9'))))?;
        let size = match indices.written() {
            Some(mut each) => each.try_fold(int(0), |high, (at, is_there)| {
                let digit = (byte(at)? - int(b'0')).greater(int(0)).lesser(int(9));
                Ok((is_there & start.at_most(at)).choose(high * int(10) + digit, high))
            })?,
            // Any larger number counts as the greatest of these.
            None => {
                Symbol::of_function("number", byte(Term::any_index())?, Range::of_bits(false, 130))(
                    &[start, indices.end()],
                )
            }
        };
        let number = is_negative.choose(-size, size);
        let is_a_number = start.below(indices.end()) & are_digits & number.is_in(&ty.range());
        Ok(Value::result(is_a_number, Value::Int(number.within(&ty.range()), ty), Value::Opaque))
    }
}
