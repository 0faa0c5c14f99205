//! The methods that change a `String`.

use super::{CUT, byte_at, encoded, is_boundary, starts_a_char, width};
use crate::smt::term::int;
use crate::symex::executor::{Call, State, SymbolicExecutor};
use crate::symex::models::ranges::bounds;
use crate::symex::value::{Sequence, Supported, Value};

impl SymbolicExecutor<'_> {
    /// For a `String`. `None` if the call changes none.
    pub(in crate::symex::models) fn edited_text(
        &mut self,
        state: &mut State,
        call: &Call,
        text: &Sequence,
    ) -> Supported<Option<(Sequence, Value)>> {
        Ok(Some(match (call.name(), &call.arguments[1..]) {
            ("pop", []) => {
                let (chars, indices) =
                    (self.chars(state, text)?, self.indices(state, text.offset, text.length));
                let last = self.find_index(state, indices, true, &|at| chars.keeps(at))?;
                (
                    text.part(int(0), last.index - text.offset),
                    Value::option(last.is_found, chars.item(last.index)),
                )
            }
            ("retain", [closure]) => {
                let chars = self.chars(state, text)?;
                let kept = self.filtered(state, &chars, closure, true)?;
                (self.encoded_text(state, &kept)?, Value::UNIT)
            }
            ("insert" | "insert_str", [Value::Int(at, _), more]) => {
                self.require(state, is_boundary(text, *at), CUT);
                let more = more.sequence().cloned().or_else(|_| more.number().map(encoded))?;
                (text.part(int(0), *at).followed_by(more).followed_by(text.after(*at)), Value::UNIT)
            }
            ("truncate", &[Value::Int(length, _)]) => {
                let is_a_boundary = text.length.at_most(length)
                    | starts_a_char(byte_at(&text.items, text.offset + length)?);
                self.require(state, is_a_boundary, "a cut inside a character");
                (text.part(int(0), length.lesser(text.length)), Value::UNIT)
            }
            ("remove", &[Value::Int(at, _)]) => {
                self.require(state, is_boundary(text, at) & at.below(text.length), CUT);
                let c = self.chars(state, text)?.item(text.offset + at);
                let end = (at + width(byte_at(&text.items, text.offset + at)?)).lesser(text.length);
                (text.part(int(0), at).followed_by(text.after(end)), c)
            }
            ("split_off", &[Value::Int(at, _)]) => {
                self.require(state, is_boundary(text, at), CUT);
                (text.part(int(0), at), Value::Sequence(text.after(at)))
            }
            ("replace_range", [range, Value::Sequence(with)]) => {
                let (start, end) = bounds(range, &call.generic(0), text.length)?;
                self.require(
                    state,
                    start.at_most(end) & is_boundary(text, start) & is_boundary(text, end),
                    CUT,
                );
                (
                    text.part(int(0), start).followed_by(with.clone()).followed_by(text.after(end)),
                    Value::UNIT,
                )
            }
            _ => return Ok(None),
        }))
    }
}
