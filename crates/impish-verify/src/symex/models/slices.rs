//! What slices, arrays, `Vec`s and strings share.

use impish_mir::range::Range;
use impish_mir::ty::{Integer, Ty};

use super::Modelled;
use super::ranges::bounds;
use super::text::{CUT, is_boundary};
use crate::smt::term::{Term, int, truth};
use crate::symex::executor::{Call, State, SymbolicExecutor};
use crate::symex::value::address::{Pointer, Step};
use crate::symex::value::{Cursor, Sequence, Supported, Value};

/// A longer array isn't made item by item.
const MAX_MADE: usize = 64;

/// The methods of `str` that act as those of a slice of its bytes do.
const OF_TEXT: [&str; 14] = [
    "deref_mut",
    "as_mut_str",
    "split_at_checked",
    "len",
    "is_empty",
    "as_bytes",
    "as_str",
    "deref",
    "bytes",
    "index",
    "get",
    "split_at",
    "is_char_boundary",
    "into_bytes",
];

/// A sequence behind a reference. The parts of one behind a `&mut` are `&mut`s as well.
#[derive(Clone)]
pub(super) struct View {
    pub(super) items: Sequence,
    pointer: Option<Pointer>,
    is_text: bool,
}

/// What an index or a range picks.
struct Picked {
    is_inside: Term,
    value: Value,
}

impl View {
    pub(super) fn of(state: &State, value: &Value, ty: &Ty) -> Supported<Self> {
        let pointer = value.pointer().ok().cloned();
        let items =
            pointer.as_ref().map_or(Ok(value.clone()), |it| state.read(it))?.sequence()?.clone();
        Ok(Self { items, pointer, is_text: ty.is_text() })
    }

    pub(super) fn item(&self, at: Term) -> Value {
        self.pointer
            .as_ref()
            .map_or_else(|| self.items.at(at), |it| Value::Pointer(it.then(Step::Index(at))))
    }

    fn part(&self, start: Term, end: Term) -> Value {
        match &self.pointer {
            Some(pointer) => Value::Pointer(pointer.then(Step::Part(start, end - start))),
            None => Value::Sequence(self.items.part(start, end - start)),
        }
    }

    pub(super) fn cursor(self) -> Cursor {
        Cursor::over(Sequence::new(self.items.length, move |at| self.item(at)))
    }

    /// Whether a part may start or end here.
    fn is_boundary(&self, at: Term) -> Term {
        if self.is_text { is_boundary(&self.items, at) } else { at.at_most(self.items.length) }
    }

    fn pick(&self, index: &Value, ty: &Ty) -> Supported<Picked> {
        if let (&Value::Int(at, _), Ty::Int(_)) = (index, ty) {
            return Ok(Picked { is_inside: at.below(self.items.length), value: self.item(at) });
        }
        let (start, end) = bounds(index, ty, self.items.length)?;
        let is_inside = if self.is_text {
            self.is_boundary(start) & self.is_boundary(end)
        } else {
            end.at_most(self.items.length)
        };
        Ok(Picked { is_inside: start.at_most(end) & is_inside, value: self.part(start, end) })
    }
}

impl SymbolicExecutor<'_> {
    pub(super) fn of_a_sequence(&mut self, state: &mut State, call: &Call) -> Modelled {
        let (owner, name) = (&call.path.owner, call.name());
        if !owner.path().is_empty()
            && let Some(value) = self.of_a_vector(state, call)?
        {
            return Ok(Some(value));
        }
        let ([receiver, rest @ ..], Some(item)) = (&call.arguments[..], owner.item()) else {
            return Ok(None);
        };
        let view = View::of(state, receiver, owner)?;
        if owner.is_text() && !OF_TEXT.contains(&name) {
            return if *owner == Ty::Str {
                self.of_text(state, call, &view.items)
            } else {
                Ok(None)
            };
        }
        let items = view.items.clone();
        let length = view.items.length;
        let has_any = int(0).below(length);
        let last = length - int(1);
        let index_type = if call.path.of_trait.is_some() { call.other() } else { call.generic(0) };
        let set = |state: &mut State, new: Sequence| {
            state.write(receiver.pointer()?, Value::Sequence(new)).map(|()| Value::UNIT)
        };
        Ok(Some(match (name.trim_end_matches("_mut"), rest) {
            ("len", []) => Value::Int(self.in_sight(length), self.usize()),
            ("is_empty", []) => Value::Bool(self.in_sight(length).equals(int(0))),
            (
                "deref" | "as_slice" | "as_mut_slice" | "as_bytes" | "as_str" | "as_mut_str"
                | "into_bytes",
                [],
            ) => view.part(int(0), length),
            ("to_vec", []) if matches!(item, Ty::Parameter(_)) => {
                Value::Sequence(self.clones(state, &view.cursor(), &item)?.rest())
            }
            ("to_vec", []) => self.clone_of_all(&items, &item)?,
            ("concat", []) | ("join", [Value::Sequence(_)])
                if self.is_plain(&item)
                    && item.unshared().item().is_some_and(|it| it.is_primitive()) =>
            {
                let between = rest
                    .first()
                    .map_or(Ok(Sequence::listed(Vec::new())), |it| it.sequence().cloned())?;
                let pieces = Cursor::over(items).mapped(move |at, piece| match piece {
                    Value::Sequence(piece) => {
                        let before = Sequence {
                            length: at.equals(int(0)).choose(int(0), between.length),
                            ..between.clone()
                        };
                        Value::Cursor(Cursor::over(before.followed_by(piece)))
                    }
                    other => other,
                });
                let whole = self.concatenated(state, pieces)?.rest();
                Value::Sequence(self.grown(
                    state,
                    whole,
                    &item.unshared().item().unwrap_or(Ty::Bool),
                ))
            }
            (side @ ("rotate_left" | "rotate_right"), &[Value::Int(count, _)]) => {
                self.require(state, count.at_most(length), "a rotation by more than the length");
                let middle = if side == "rotate_left" { count } else { length - count };
                set(
                    state,
                    Sequence {
                        length,
                        ..items.after(middle).followed_by(items.part(int(0), middle))
                    },
                )?
            }
            ("iter" | "bytes", []) => Value::Cursor(view.cursor()),
            ("first", []) => Value::option(has_any, view.item(int(0))),
            ("last", []) => Value::option(has_any, view.item(last)),
            ("split_first", []) => Value::option(
                has_any,
                Value::Fields(vec![view.item(int(0)), view.part(int(1), length)]),
            ),
            ("split_last", []) => Value::option(
                has_any,
                Value::Fields(vec![view.item(last), view.part(int(0), last)]),
            ),
            ("get", [index]) => {
                view.pick(index, &index_type).map(|it| Value::option(it.is_inside, it.value))?
            }
            ("index", [index]) => {
                let Picked { is_inside, value } = view.pick(index, &index_type)?;
                self.require(
                    state,
                    is_inside,
                    if view.is_text { CUT } else { "an index out of bounds" },
                );
                value
            }
            ("is_char_boundary", [at]) => Value::Bool(view.is_boundary(at.number()?)),
            ("split_at", &[Value::Int(at, _)]) => {
                self.require(state, view.is_boundary(at), "`split_at` out of bounds");
                Value::Fields(vec![view.part(int(0), at), view.part(at, length)])
            }
            ("split_at_checked", &[Value::Int(at, _)]) => Value::option(
                view.is_boundary(at),
                Value::Fields(vec![view.part(int(0), at), view.part(at, length)]),
            ),
            ("map", [closure]) if matches!(owner, Ty::Array(..)) && self.drops_quietly(owner) => {
                let closure = self.kept(state, closure)?;
                return self.array_of(state, &call.result, &|executor, state, at| {
                    executor.apply(state, &closure, vec![items.at(at)])
                });
            }
            ("swap", &[Value::Int(a, _), Value::Int(b, _)]) => {
                self.require(state, a.below(length) & b.below(length), "an index out of bounds");
                set(state, items.stored(a, items.at(b)).stored(b, items.at(a)))?
            }
            ("reverse", []) => set(state, items.reversed())?,
            ("fill", [value]) if self.is_plain(&item) => {
                let value = value.clone();
                set(state, Sequence::new(length, move |_| value.clone()))?
            }
            (kind @ ("copy_from_slice" | "clone_from_slice"), [Value::Sequence(source)])
                if kind == "copy_from_slice" || self.is_plain(&item) =>
            {
                self.require(
                    state,
                    source.length.equals(length),
                    &format!("`{kind}` between two lengths"),
                );
                set(state, Sequence { length, ..source.clone() })?
            }
            ("contains", [wanted])
                if !item.has(&|part| part.is_open() && !matches!(part, Ty::Parameter(_))) =>
            {
                let items = items.part(int(0), self.in_sight(length));
                let is_it = |executor: &mut Self, state: &mut State, found: Value, _| {
                    executor.are_equal(state, (&found, &item), (wanted, &item))
                };
                Value::Bool(self.search(state, &items, false, &is_it)?.is_found)
            }
            (
                "starts_with" | "ends_with" | "strip_prefix" | "strip_suffix",
                [Value::Sequence(end)],
            ) if self.is_plain(&item) => {
                let is_first = ["starts_with", "strip_prefix"].contains(&name);
                let start = if is_first { int(0) } else { length - end.length };
                let differs = |executor: &mut Self, state: &mut State, own: Value, at: Term| {
                    Ok(!executor.are_equal(state, (&own, &item), (&items.at(start + at), &item))?)
                };
                let has_it =
                    self.branch(state, end.length.at_most(length), |executor, state, fits| {
                        Ok(Value::Bool(if fits {
                            !executor.search(state, end, false, &differs)?.is_found
                        } else {
                            truth(false)
                        }))
                    })?;
                let rest =
                    if is_first { view.part(end.length, length) } else { view.part(int(0), start) };
                if name.starts_with("strip") {
                    Value::option(has_it.truth()?, rest)
                } else {
                    has_it
                }
            }
            (kind @ ("windows" | "chunks" | "chunks_exact"), &[Value::Int(size, _)]) => {
                self.require(state, int(0).below(size), &format!("`{kind}` of size 0"));
                let (count, stride) = match kind {
                    "windows" => ((length - size + int(1)).greater(int(0)), int(1)),
                    "chunks" => ((length + size - int(1)).known_natural().quotient(size), size),
                    _ => (length.quotient(size), size),
                };
                let count = count.within(&Range::new(0, length.range().most));
                Value::Cursor(Cursor::over(Sequence::new(count, move |at| {
                    view.part(at * stride, (at * stride + size).lesser(length))
                })))
            }
            _ if item == Ty::Int(Integer::U8) && (name.contains("ascii") || name == "repeat") => {
                return self.of_bytes(state, call, &items);
            }
            _ => return self.of_an_order(state, call, &items, &item),
        }))
    }

    /// A short array of type `ty`, whose items are made in turn from their indices.
    pub(super) fn array_of(
        &mut self,
        state: &mut State,
        ty: &Ty,
        make: &dyn Fn(&mut Self, &mut State, Term) -> Supported<Value>,
    ) -> Modelled {
        let length = ty.parts().get(1).and_then(|it| self.length(it)?.as_usize());
        let Some(length) = length.filter(|&it| it <= MAX_MADE) else { return Ok(None) };
        let items = (0..length)
            .map(|at| if state.is_dead() { Ok(Value::Moot) } else { make(self, state, int(at)) });
        Ok(Some(Value::Sequence(Sequence::listed(items.collect::<Supported<_>>()?))))
    }
}
