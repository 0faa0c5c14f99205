//! `format!`, `write!` to a `String`, and `to_string`.

use impish_mir::range::Range;
use impish_mir::ty::{Integer, STRING, Ty};

use super::Modelled;
use super::characters::is_recased;
use super::text::encoded;
use crate::smt::term::{Term, int, truth};
use crate::symex::executor::{Call, State, SymbolicExecutor};
use crate::symex::value::{Sequence, Supported, Value};

/// The flags that only pad: an ASCII fill, zeros, a width and an alignment. The top one is always set.
const PADDING: usize = 0x7f | 1 << 24 | 1 << 27 | 7 << 29;
/// Spaces, and no alignment.
const DEFAULT_FLAGS: usize = 0x20 | 3 << 29;

/// A part of a format string.
#[derive(Debug, PartialEq)]
enum Piece {
    Text(Vec<u8>),
    /// An argument's index.
    Argument(usize),
    /// The same, for one that is only padded, with ASCII, and its flags.
    Padded(usize, Width, usize),
    /// The same, with any other options.
    Styled(usize, Width),
}

#[derive(Debug, PartialEq)]
enum Width {
    Fixed(usize),
    Argument(usize),
}

/// Reads the bytes into which the compiler turns a format string. `None` if they aren't as expected.
fn pieces(mut template: &[u8]) -> Option<Vec<Piece>> {
    let (mut pieces, mut next) = (Vec::new(), 0);
    let number = |bytes: &[u8]| bytes.iter().rfold(0, |high, &low| high << 8 | usize::from(low));
    loop {
        pieces.push(match *template.split_off_first()? {
            0 => return template.is_empty().then_some(pieces),
            length @ 1..0x80 => Piece::Text(template.split_off(..usize::from(length))?.to_vec()),
            0x80 => {
                let length = number(template.split_off(..2)?);
                Piece::Text(template.split_off(..length)?.to_vec())
            }
            marks @ 0xc0.. => {
                // Flags, a width, a precision and an index follow, each if its bit is set.
                let sizes = [4, 2, 2, 2]
                    .into_iter()
                    .zip(0..)
                    .map(|(size, bit)| size * usize::from(marks >> bit & 1));
                let fields =
                    sizes.map(|size| template.split_off(..size)).collect::<Option<Vec<_>>>()?;
                next = 1 + if fields[3].is_empty() { next } else { number(fields[3]) };
                let width = if marks & 0x10 == 0 { Width::Fixed } else { Width::Argument }(number(
                    fields[1],
                ));
                match marks & !8 {
                    0xc0 => Piece::Argument(next - 1),
                    _ if marks & 0x24 == 0 && number(fields[0]) & !PADDING == 0 => Piece::Padded(
                        next - 1,
                        width,
                        if fields[0].is_empty() { DEFAULT_FLAGS } else { number(fields[0]) },
                    ),
                    _ => Piece::Styled(next - 1, width),
                }
            }
            _ => return None,
        });
    }
}

/// `ten` is the letter for the digit after 9.
fn digits(number: Term, radix: u8, ten: u8) -> Sequence {
    let (size, sign) = (number.magnitude(), number.is_negative().count());
    let powers =
        std::iter::successors(Some(num_bigint::BigInt::from(radix)), |power| Some(power * radix));
    let powers = Vec::from_iter(powers.take_while(|power| *power <= size.range().most).map(int));
    let length =
        powers.iter().fold(sign + int(1), |length, power| length + power.at_most(size).count());
    Sequence::new(length, move |at| {
        let place = length - int(1) - at;
        let shifted = powers.iter().zip(1..).fold(size, |other, (&power, nth)| {
            place.equals(int(nth)).choose(size.quotient(power), other)
        });
        let digit = shifted.remainder(int(radix));
        let byte = digit + digit.below(int(10)).choose(int(b'0'), int(ten - 10));
        Value::Int(at.below(sign).choose(int(b'-'), byte), Integer::U8)
    })
}

/// What an `Argument::new_…` writes for a value of a plain type, if that is known.
fn text_of(name: &str, value: &Value, ty: &Ty) -> Option<Sequence> {
    let (radix, ten) = match name {
        "new_display" => return displayed(value, ty),
        "new_lower_hex" => (16, b'a'),
        "new_upper_hex" => (16, b'A'),
        "new_binary" => (2, b'a'),
        _ => return None,
    };
    let &Value::Int(number, ty) = value else { return None };
    Some(digits(number.wrapped(&Range::of_bits(false, ty.bits)), radix, ten))
}

/// What `Display` writes for a value of a plain type, if that is known.
pub(super) fn displayed(value: &Value, ty: &Ty) -> Option<Sequence> {
    match (value, ty.behind_references()) {
        (&Value::Int(c, _), Ty::Int(Integer::CHAR)) => Some(encoded(c)),
        (&Value::Int(number, _), Ty::Int(_)) => Some(digits(number, 10, b'a')),
        (Value::Sequence(text), ty) if ty.is_text() => Some(text.clone()),
        _ => None,
    }
}

impl SymbolicExecutor<'_> {
    pub(super) fn some_text(&mut self, state: &mut State) -> Supported<Sequence> {
        self.unknown(state, &Ty::Named(STRING.into(), Vec::new())).sequence().cloned()
    }

    /// Outside a comparison, an argument is the text that it writes if that is known, and
    /// then whether it is a number if it heeds a width. `Arguments` are their whole text.
    pub(super) fn of_formatting(&mut self, state: &mut State, call: &Call) -> Modelled {
        let (name, ty) = (call.name(), call.generic(0));
        Ok(Some(
            match (call.path.owner.path().trim_start_matches("std::fmt"), &call.arguments[..]) {
                // The first argument is the fixed text.
                ("::Arguments", arguments) if self.is_comparing() => {
                    self.formatting(state, arguments.get(1..2).unwrap_or_default())
                }
                ("::Arguments", arguments) => {
                    self.written(state, name, arguments)?.map_or(Value::Opaque, Value::Sequence)
                }
                ("::Argument", arguments @ &[Value::Int(width, _)]) if name == "from_usize" => {
                    self.require(state, width.at_most(int(u16::MAX)), "a width above 65,535");
                    if self.is_comparing() {
                        self.formatting(state, arguments)
                    } else {
                        arguments[0].clone()
                    }
                }
                // Only the library's own formatting is known not to panic.
                ("::Argument", arguments @ [value])
                    if name.starts_with("new_") && self.is_plain(ty.behind_references()) =>
                {
                    let text = text_of(name, &state.follow(value)?, &ty);
                    if self.is_comparing() {
                        self.formatting(state, arguments)
                    } else {
                        let is_a_number = Value::Bool(truth(ty.behind_references().is_number()));
                        text.map_or(Value::UNIT, |it| {
                            Value::Fields(vec![Value::Sequence(it), is_a_number])
                        })
                    }
                }
                ("::Argument", [Value::Cursor(chars)])
                    if name == "new_display" && is_recased(&ty) && !self.is_comparing() =>
                {
                    Value::Fields(vec![Value::Sequence(self.encoded_text(state, chars)?)])
                }
                ("::Argument", [value])
                    if self.run_fmt(state, value, &ty, name.trim_start_matches("new_"))? =>
                {
                    Value::UNIT
                }
                ("", [text @ Value::Sequence(_)]) if name == "format" => text.clone(),
                ("", [Value::Fields(_)]) if name == "format" => self.unknown(state, &call.result),
                _ => return Ok(None),
            },
        ))
    }

    fn written(
        &mut self,
        state: &mut State,
        name: &str,
        arguments: &[Value],
    ) -> Supported<Option<Sequence>> {
        let listed = |value: &Value| {
            let items = value.sequence().ok()?;
            Some(Vec::from_iter((0..items.length.as_usize()?).map(|at| items.at(int(at)))))
        };
        let bytes = |value: &Value| -> Option<Vec<u8>> {
            listed(value)?.iter().map(|it| it.number().ok()?.constant()?.try_into().ok()).collect()
        };
        let values = arguments.get(1).map_or(Some(Vec::new()), listed);
        let pieces = match (name, arguments) {
            ("from_str" | "from_str_nonconst", [text]) => {
                bytes(text).map(|it| vec![Piece::Text(it)])
            }
            ("new", [template, _]) => bytes(template).and_then(|it| pieces(&it)),
            // Older compilers list the texts that stand before each argument.
            ("new_const" | "new_v1", [texts, ..]) => {
                listed(texts).zip(values.as_ref()).and_then(|(texts, values)| {
                    let each = texts.iter().enumerate().map(|(at, text)| {
                        Some(
                            [Piece::Text(bytes(text)?)]
                                .into_iter()
                                .chain((at < values.len()).then_some(Piece::Argument(at))),
                        )
                    });
                    let last = (texts.len()..values.len()).map(Piece::Argument);
                    Some(
                        each.collect::<Option<Vec<_>>>()?
                            .into_iter()
                            .flatten()
                            .chain(last)
                            .collect(),
                    )
                })
            }
            _ => None,
        };
        let is_read = |it: &Value| matches!(it, Value::Fields(_) | Value::Int(..));
        let Some(values) = values.filter(|all| all.iter().all(is_read)) else { return Ok(None) };
        let Some(pieces) = pieces else {
            return name.starts_with("new").then(|| self.some_text(state)).transpose();
        };
        let known = |index: usize| match values.get(index)?.fields().ok()? {
            [Value::Sequence(text), Value::Bool(is_a_number)] => Some((text, is_a_number.is(true))),
            _ => None,
        };
        let width_of = |width: &Width| match *width {
            Width::Fixed(width) => Some(int(width)),
            Width::Argument(at) => values.get(at)?.number().ok(),
        };
        let mut text = Sequence::listed(Vec::new());
        for piece in pieces {
            text = text.followed_by(match piece {
                Piece::Text(bytes) => Sequence::of_bytes(&bytes),
                Piece::Argument(index) => {
                    match values.get(index).and_then(|it| it.fields().ok()?.first()) {
                        Some(Value::Sequence(own)) => own.clone(),
                        _ => self.some_text(state)?,
                    }
                }
                Piece::Padded(index, width, flags) => match known(index).zip(width_of(&width)) {
                    Some((own, width)) => self.padded(state, own, width, flags)?,
                    None => self.some_text(state)?,
                },
                Piece::Styled(index, width) => {
                    let styled = self.some_text(state)?;
                    if let Some(width) = known(index).and(width_of(&width)) {
                        self.define(state, width.at_most(styled.length));
                    }
                    styled
                }
            });
        }
        Ok(Some(self.grown(state, text, &Ty::Int(Integer::U8))))
    }

    fn padded(
        &mut self,
        state: &mut State,
        (text, is_a_number): (&Sequence, bool),
        width: Term,
        flags: usize,
    ) -> Supported<Sequence> {
        let length = if is_a_number {
            text.length
        } else {
            let chars = self.chars(state, text)?;
            self.count(state, &chars)?
        };
        let gap = (width - length).greater(int(0));
        let filled = |count: Term, fill: usize| {
            Sequence::new(count, move |_| Value::Int(int(fill), Integer::U8))
        };
        if is_a_number && flags & 1 << 24 != 0 {
            let sign = text.at(int(0)).number()?.equals(int(b'-')).count();
            return Ok(text
                .part(int(0), sign)
                .followed_by(filled(gap, b'0'.into()))
                .followed_by(text.after(sign)));
        }
        let before = match flags >> 29 & 3 {
            1 => gap,
            2 => gap.quotient(int(2)),
            3 if is_a_number => gap,
            _ => int(0),
        };
        let [before, after] =
            [before, (gap - before).known_natural()].map(|it| filled(it, flags & 0x7f));
        Ok(before.followed_by(text.clone()).followed_by(after))
    }

    /// `+`, `+=` and `fmt::Write` on a `String`.
    pub(super) fn joined(&mut self, state: &mut State, call: &Call) -> Modelled {
        let [own, more] = &call.arguments[..] else { return Ok(None) };
        let more = match (call.name(), more) {
            ("add" | "add_assign", Value::Sequence(more)) if call.other().unshared().is_text() => {
                more.clone()
            }
            ("write_str" | "write_fmt", Value::Sequence(more)) => more.clone(),
            ("write_char", &Value::Int(c, _)) => encoded(c),
            _ => return Ok(None),
        };
        let whole = state.follow(own)?.sequence()?.followed_by(more);
        let whole = Value::Sequence(self.grown(state, whole, &Ty::Int(Integer::U8)));
        Ok(Some(match call.name() {
            "add" => whole,
            "add_assign" => state.write(own.pointer()?, whole).map(|()| Value::UNIT)?,
            _ => {
                state.write(own.pointer()?, whole).map(|()| Value::variant(0, vec![Value::UNIT]))?
            }
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::{Piece, Width, pieces};

    #[test]
    fn a_template_is_read_whole_or_not_at_all() {
        let template = b"\x01/\xc0\xc3 \x00\x00(\x04\x00\xc8\x00\x00\xc0\x00";
        let arguments = [
            Piece::Argument(0),
            Piece::Padded(1, Width::Fixed(4), 0x2800_0020),
            Piece::Argument(0),
            Piece::Argument(1),
        ];
        let expected = Vec::from_iter([Piece::Text(b"/".into())].into_iter().chain(arguments));
        assert_eq!(pieces(template), Some(expected));
        assert!((0..template.len()).all(|end| pieces(&template[..end]).is_none()));
    }
}
