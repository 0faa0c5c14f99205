//! The methods that a string shares with a slice of bytes.

use impish_mir::range::Range;

use super::byte_at;
use crate::smt::term::{Term, int};
use crate::symex::executor::{Call, State, SymbolicExecutor};
use crate::symex::models::Modelled;
use crate::symex::models::characters::{ASCII_WHITESPACE, is_among, lowered, raised};
use crate::symex::value::{Sequence, Value};

pub(super) fn with_each(text: &Sequence, new: fn(Term) -> Term) -> Sequence {
    let old = text.clone();
    Sequence::new(text.length, move |at| match old.at(at) {
        Value::Int(byte, ty) => Value::Int(new(byte).within(&ty.range()), ty),
        other => other,
    })
}

impl SymbolicExecutor<'_> {
    pub(in crate::symex::models) fn of_bytes(
        &mut self,
        state: &mut State,
        call: &Call,
        text: &Sequence,
    ) -> Modelled {
        let (name, size) = (call.name(), self.usize());
        let recased = || {
            Value::Sequence(with_each(
                text,
                if name.ends_with("lowercase") { lowered } else { raised },
            ))
        };
        Ok(Some(match (name, &call.arguments[1..]) {
            ("is_ascii", []) => {
                Value::Bool(self.is_ascii(state, &text.part(int(0), self.in_sight(text.length)))?)
            }
            ("to_ascii_lowercase" | "to_ascii_uppercase", []) => recased(),
            ("make_ascii_lowercase" | "make_ascii_uppercase", []) => {
                state.write(call.arguments[0].pointer()?, recased()).map(|()| Value::UNIT)?
            }
            ("eq_ignore_ascii_case", [Value::Sequence(other)]) => {
                let indices = self.indices(state, int(0), text.length.lesser(other.length));
                let lower =
                    |it: &Sequence, at: Term| byte_at(&it.items, it.offset + at).map(lowered);
                let are_alike =
                    indices.all(&|at| Ok(lower(text, at)?.equals(lower(other, at)?)))?;
                Value::Bool(text.length.equals(other.length) & are_alike)
            }
            ("trim_ascii" | "trim_ascii_start" | "trim_ascii_end", []) => {
                let bytes = self.indices(state, text.offset, text.length);
                let stays = |at: Term| Ok(!is_among(byte_at(&text.items, at)?, ASCII_WHITESPACE));
                let [first, last] =
                    [false, true].map(|is_last| self.find_index(state, bytes, is_last, &stays));
                let start =
                    if name.ends_with("_end") { int(0) } else { first?.index - text.offset };
                let last = last?;
                let end = if name.ends_with("_start") {
                    text.length
                } else {
                    last.is_found.choose(last.index + int(1) - text.offset, start)
                };
                Value::Sequence(text.part(start, end - start))
            }
            ("repeat", &[Value::Int(count, _)]) => {
                let (once, limits) = (text.clone(), Range::of_bits(false, size.bits - 1));
                self.require(
                    state,
                    (count * text.length).is_in(&limits),
                    "a capacity that overflows",
                );
                let length = (count * text.length).within(&limits);
                Value::Sequence(Sequence::new(length, move |at| once.at(at.remainder(once.length))))
            }
            _ => return Ok(None),
        }))
    }
}
