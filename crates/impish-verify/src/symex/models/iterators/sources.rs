//! The iterators that go over no collection.

use impish_mir::ty::{Integer, Ty};

use crate::smt::term::{Term, int};
use crate::symex::executor::{Call, State, SymbolicExecutor};
use crate::symex::models::Modelled;
use crate::symex::value::{Cursor, Sequence, Value};

const REPEAT: &str = "std::iter::Repeat";
const CYCLE: &str = "std::iter::Cycle";
const RANGE_FROM: &str = "std::ops::RangeFrom";
const ENDLESS: [&str; 3] = [REPEAT, CYCLE, RANGE_FROM];

/// Whether it is a chain that ends in a `repeat`.
fn is_padded(ty: &Ty) -> bool {
    ty.path() == "std::iter::Chain" && ty.parts().last().is_some_and(|it| it.path() == REPEAT)
}

impl SymbolicExecutor<'_> {
    /// The functions of `std::iter`.
    pub(in crate::symex::models) fn source(&self, call: &Call) -> Modelled {
        let item = call.generic(0);
        let is_copied = self.clones_plainly(&item);
        let (count, value) = match (call.name(), &call.arguments[..]) {
            _ if !self.drops_quietly(&item) => return Ok(None),
            ("empty", []) => (int(0), Value::Moot),
            ("once", [value]) => (int(1), value.clone()),
            ("repeat", [value]) if is_copied => {
                return Ok(Some(Value::Fields(vec![value.clone()])));
            }
            ("repeat_n", [value, Value::Int(count, _)]) if is_copied => (*count, value.clone()),
            _ => return Ok(None),
        };
        Ok(Some(Value::Cursor(Cursor::over(Sequence::new(count, move |_| value.clone())))))
    }

    /// `cycle`, and what puts an end to an iterator that has none. Until then, that is only its parts.
    pub(super) fn endless(&mut self, state: &mut State, call: &Call) -> Modelled {
        let owner = &call.path.owner;
        let items = match (call.name(), &call.arguments[..]) {
            ("cycle", [once])
                if !owner.has(&|it| it.is_open() || self.program.items.is_local(it)) =>
            {
                return Ok(Some(Value::Fields(vec![Value::Sequence(
                    self.cursor(state, once, owner)?.rest(),
                )])));
            }
            ("chain", [first, Value::Fields(held)]) if call.generic(0).path() == REPEAT => {
                let first = Value::Sequence(self.cursor(state, first, owner)?.rest());
                return Ok(Some(Value::Fields(vec![Value::Fields(
                    [&[first], &held[..]].concat(),
                )])));
            }
            _ if !ENDLESS.contains(&owner.path()) && !is_padded(owner) => None,
            ("take", [own, Value::Int(count, _)]) => self.first_items(state, own, owner, *count),
            ("zip", [own, other]) => {
                let other = self.cursor(state, other, &call.generic(0))?.rest();
                let own = self.first_items(state, own, owner, other.length);
                own.map(|own| own.zipped(other))
            }
            _ => None,
        };
        Ok(items.map(|it| Value::Cursor(Cursor::over(it))))
    }

    /// Up to `count` of them, if this is an iterator with no end. A `zip` may ask it for one more.
    pub(super) fn first_items(
        &mut self,
        state: &mut State,
        iterator: &Value,
        ty: &Ty,
        count: Term,
    ) -> Option<Sequence> {
        let [held] = iterator.fields().ok()? else { return None };
        Some(match (ty.path(), held.clone()) {
            (REPEAT, item) => Sequence::new(count, move |_| item.clone()),
            (_, Value::Fields(parts)) if is_padded(ty) => {
                let [Value::Sequence(first), last] = <[_; 2]>::try_from(parts).ok()? else {
                    return None;
                };
                Sequence {
                    length: count,
                    ..first.followed_by(Sequence::new(count, move |_| last.clone()))
                }
            }
            (CYCLE, Value::Sequence(once)) => {
                let count = once.length.equals(int(0)).choose(int(0), count);
                Sequence::new(count, move |at| once.at(at.remainder(once.length)))
            }
            (RANGE_FROM, Value::Int(start, item)) if item != Integer::CHAR => {
                let fits = (start + count + int(1)).is_in(&item.range());
                self.require_at_most(state, fits, "overflow in a range with no end");
                Sequence::new(count, move |at| {
                    Value::Int((start + at).wrapped(&item.range()), item)
                })
            }
            _ => return None,
        })
    }
}
