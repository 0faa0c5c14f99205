//! Ranges, and the iterators whose every item can be told from its index.

use impish_mir::range::Range;
use impish_mir::ty::{Integer, Ty};

use super::Modelled;
use super::slices::View;
use crate::smt::term::{Term, int, truth};
use crate::symex::executor::{Call, Search, State, SymbolicExecutor};
use crate::symex::value::{Cursor, Sequence, Supported, Value, unsupported};

const RANGE: &str = "std::ops::Range";

impl SymbolicExecutor<'_> {
    /// What `into_iter` makes of a value.
    pub(super) fn cursor(&self, state: &State, value: &Value, ty: &Ty) -> Supported<Cursor> {
        match (value, value.fields().unwrap_or_default()) {
            (Value::Cursor(cursor), _)
                if ty.inner() != Ty::Int(Integer::CHAR) || !ty.path().starts_with(RANGE) =>
            {
                Ok(cursor.clone())
            }
            (_, &[Value::Int(start, item), Value::Int(end, _)])
                if ty.path() == RANGE && item != Integer::CHAR =>
            {
                Ok(Cursor::counting(start, end, item))
            }
            _ if ty.behind_references().item().is_some() && self.drops_quietly(ty) => {
                Ok(View::of(state, value, ty)?.cursor())
            }
            _ => unsupported(format!("an iterator over `{ty}`")),
        }
    }

    /// Stops at the first item for which the closure returns `wanted`.
    pub(super) fn search_with(
        &mut self,
        state: &mut State,
        items: &Sequence,
        closure: &Value,
        wanted: bool,
        needs_index: bool,
    ) -> Supported<Search> {
        if let Value::Closure(id, generics, _) = closure
            && !self.program.bodies[*id]
                .captures
                .iter()
                .all(|it| self.drops_quietly(&it.with(generics)))
        {
            return unsupported("a closure that owns something with a destructor");
        }
        let closure = self.borrowed(state, closure.clone());
        self.search(state, items, needs_index, &|executor, state, item, _| {
            Ok(executor.apply(state, &closure, vec![item])?.truth()?.equals(truth(wanted)))
        })
    }

    pub(super) fn of_an_iterator(&mut self, state: &mut State, call: &Call) -> Modelled {
        let ([receiver, rest @ ..], owner) = (&call.arguments[..], &call.path.owner) else {
            return Ok(None);
        };
        if call.name() == "into_iter" && (owner.path() == RANGE || self.is_an_iterator(owner)) {
            return Ok(Some(receiver.clone()));
        } else if ["next", "next_back", "all", "any", "position", "find"].contains(&call.name()) {
            return self.advance(state, call, receiver, rest);
        }
        let cursor = self.cursor(state, receiver, owner)?;
        let (items, count) = (cursor.rest(), self.usize());
        let (length, own) = (items.length, items.clone());
        let over = |items: Sequence| Value::Cursor(Cursor::over(items));
        Ok(Some(match (call.name(), rest) {
            ("into_iter", []) => Value::Cursor(cursor),
            ("len" | "count", []) if Range::of_bits(false, count.bits).holds(&length.range()) => {
                Value::Int(length, count)
            }
            ("last", []) => Value::option(int(0).below(length), items.at(length - int(1))),
            ("copied", []) => Value::Cursor(cursor),
            ("cloned", []) if self.is_plain(&call.generic(0)) => Value::Cursor(cursor),
            ("rev", []) => over(items.reversed()),
            ("take", [count]) => over(items.part(int(0), count.number()?.lesser(length))),
            ("skip", [count]) => over(items.after(count.number()?.lesser(length))),
            ("enumerate", []) if length.range().most <= count.range().most => {
                over(Sequence::new(length, move |at| {
                    Value::Fields(vec![Value::Int(at.within(&count.range()), count), own.at(at)])
                }))
            }
            ("zip", [other]) => {
                let other = self.cursor(state, other, &call.generic(0))?.rest();
                over(Sequence::new(length.lesser(other.length), move |at| {
                    Value::Fields(vec![own.at(at), other.at(at)])
                }))
            }
            ("step_by", &[Value::Int(step, _)]) => {
                self.require(state, int(0).below(step), "`step_by(0)`");
                let steps = (length + step - int(1))
                    .known_natural()
                    .quotient(step)
                    .within(&Range::new(0, length.range().most));
                over(Sequence::new(steps, move |at| own.at(at * step)))
            }
            ("sum", []) => {
                let (Ty::Int(ty), Some(most)) = (call.generic(0), self.few(state, length)) else {
                    return Ok(None);
                };
                // Any other item has a `Sum` of its own.
                if !matches!(items.items.any(), Value::Int(_, own) if own == ty) {
                    return Ok(None);
                }
                let mut sum = int(0);
                for at in (0..most).map(int) {
                    sum = sum + at.below(length).choose(items.at(at).number()?, int(0));
                    self.require(state, sum.is_in(&ty.range()), "overflow in `sum`");
                }
                Value::Int(sum.within(&ty.range()), ty)
            }
            _ => return Ok(None),
        }))
    }

    /// Whether its `into_iter` is the one that every iterator has.
    fn is_an_iterator(&self, ty: &Ty) -> bool {
        let is_adapter = ty.path().starts_with("std::iter::")
            || ty.path().starts_with("std::slice::")
            || ty.path().starts_with("std::str::");
        let has_next = |it: &impish_mir::items::Impl| {
            it.own.path() == ty.path()
                && it.of_trait.as_ref().is_some_and(|it| it.path() == "std::iter::Iterator")
        };
        is_adapter
            || self.program.items.is_local(ty) && self.program.items.impls.iter().any(has_next)
    }

    fn advance(
        &mut self,
        state: &mut State,
        call: &Call,
        receiver: &Value,
        rest: &[Value],
    ) -> Modelled {
        let place = receiver.pointer()?;
        let before = state.read(receiver.pointer()?)?;
        if !matches!(before, Value::Cursor(_) | Value::Fields(_)) {
            return Ok(None);
        }
        let cursor = self.cursor(state, &before, &call.path.owner)?;
        let Cursor { mut front, mut back, .. } = cursor;
        let has_more = front.below(back);
        let items = cursor.rest();
        let ends = front.range().joined(&back.range());
        let result = match (call.name(), rest) {
            ("next", []) => {
                let item = cursor.items.at(front);
                front = has_more.choose(front + int(1), front).within(&ends);
                Value::option(has_more, item)
            }
            ("next_back", []) => {
                back = has_more.choose(back - int(1), back).within(&ends);
                Value::option(has_more, cursor.items.at(back))
            }
            (name, [closure]) => {
                let needs_index = ["position", "find"].contains(&name);
                let Search { is_found, index } =
                    self.search_with(state, &items, closure, name != "all", needs_index)?;
                // Where it stopped isn't worth a quantifier.
                state.write(place, Value::Lost)?;
                return Ok(Some(match name {
                    "position" if items.length.range().most > self.usize().range().most => {
                        return Ok(None);
                    }
                    "position" => Value::option(is_found, Value::Int(index, self.usize())),
                    "find" => Value::option(is_found, items.at(index)),
                    _ => Value::Bool(is_found.equals(truth(name == "any"))),
                }));
            }
            _ => return Ok(None),
        };
        let after = match before.fields() {
            Ok(&[Value::Int(_, ty), _]) => {
                Value::Fields(vec![Value::Int(front, ty), Value::Int(back, ty)])
            }
            _ => Value::Cursor(Cursor { front, back, ..cursor }),
        };
        state.write(place, after).map(|()| Some(result))
    }

    pub(super) fn of_a_range(&self, call: &Call) -> Modelled {
        let Ty::Int(ty) = call.path.owner.inner() else { return Ok(None) };
        let [this, rest @ ..] = &call.arguments[..] else { return Ok(None) };
        let bound =
            |which: usize| this.fields()?.get(which).map_or_else(|| this.unseen(), Value::number);
        let least = int(ty.range().least);
        let past = int(ty.range().most + 1);
        let (start, end): (Term, Term) =
            match (call.path.owner.path().trim_start_matches(RANGE), this, rest) {
                ("Inclusive", &Value::Int(start, _), &[Value::Int(end, _)])
                    if call.name() == "new" =>
                {
                    return Ok(Some(Value::Cursor(Cursor::counting(start, end + int(1), ty))));
                }
                ("Inclusive", Value::Cursor(cursor), _) => (cursor.front, cursor.back),
                ("", ..) => (bound(0)?, bound(1)?),
                ("From", ..) => (bound(0)?, past),
                ("To", ..) => (least, bound(0)?),
                ("ToInclusive", ..) => (least, bound(0)? + int(1)),
                _ => return Ok(None),
            };
        Ok(match (call.name(), rest) {
            ("contains", &[Value::Int(value, _)]) if call.generic(0) == Ty::Int(ty) => {
                Some(Value::Bool(start.at_most(value) & value.below(end)))
            }
            ("is_empty", []) => Some(Value::Bool(end.at_most(start))),
            _ => None,
        })
    }
}
