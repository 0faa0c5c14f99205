//! The methods that make one iterator of another.

use impish_mir::range::Range;
use impish_mir::ty::{OPTION, RESULT, Ty};

use crate::smt::term::{Term, int};
use crate::symex::executor::{Call, State, SymbolicExecutor};
use crate::symex::value::{Cursor, Sequence, Supported, Value};

impl SymbolicExecutor<'_> {
    /// `None` if the call is to no adapter that has a model.
    pub(super) fn adapted(
        &mut self,
        state: &mut State,
        call: &Call,
        cursor: &Cursor,
        rest: &[Value],
    ) -> Supported<Option<Cursor>> {
        let (first, own) = (call.generic(0), cursor.clone());
        let optional = Ty::Named(OPTION.into(), vec![first.clone()]);
        Ok(Some(match (call.name(), rest) {
            ("into_iter" | "peekable", []) => self.ordered(state, own)?,
            ("copied" | "fuse", []) => own,
            ("cloned", []) => self.clones(state, cursor, &first)?,
            ("rev", []) => Cursor { layout: own.layout, ..Cursor::over(own.rest().reversed()) },
            ("map", [closure]) => self.map_with(state, cursor, closure, &first)?,
            ("filter", [closure]) => self.filtered(state, cursor, closure, true)?,
            ("filter_map", [closure]) => {
                self.map_with(state, cursor, closure, &optional)?.flattened()
            }
            ("chain", [other]) => {
                let other = self.stream(state, other, &first)?;
                self.chained(state, own, other)?
            }
            ("flat_map", [closure]) => {
                let closure = self.kept(state, closure)?;
                let inner =
                    self.map_each(state, cursor, &Ty::unknown(), &|executor, state, item| {
                        let made = executor.apply(state, &closure, vec![item])?;
                        executor.stream(state, &made, &first).map(Value::Cursor)
                    })?;
                self.concatenated(state, inner)?
            }
            ("flatten", []) => return self.flatten(state, cursor, &call.path.owner),
            (name @ ("take_while" | "skip_while"), [closure]) => {
                let own = self.ordered(state, own)?;
                let failing = self.filtered(state, &own, closure, false)?;
                let indices = self.indices_of(state, &own);
                let stop = self.find_index(state, indices, false, &|at| failing.keeps(at))?.index;
                if name == "take_while" {
                    Cursor { back: stop, ..own }
                } else {
                    Cursor { front: stop, ..own }
                }
            }
            ("take" | "skip" | "enumerate" | "zip" | "step_by", _) => {
                let items = self.dense(state, own)?.rest();
                return Ok(self.by_position(state, call, items, rest)?.map(Cursor::over));
            }
            _ => return Ok(None),
        }))
    }

    fn by_position(
        &mut self,
        state: &mut State,
        call: &Call,
        items: Sequence,
        rest: &[Value],
    ) -> Supported<Option<Sequence>> {
        let (length, count) = (items.length, self.usize());
        let pair = |a: Value, b: Value| Value::Fields(vec![a, b]);
        Ok(Some(match (call.name(), rest) {
            ("take", [count]) => items.part(int(0), count.number()?.lesser(length)),
            ("skip", [count]) => items.after(count.number()?.lesser(length)),
            ("enumerate", []) if length.range().most <= count.range().most => {
                Sequence::new(length, move |at| {
                    pair(Value::Int(at.within(&count.range()), count), items.at(at))
                })
            }
            ("zip", [other]) => {
                let other = self.cursor(state, other, &call.generic(0))?.rest();
                Sequence::new(length.lesser(other.length), move |at| {
                    pair(items.at(at), other.at(at))
                })
            }
            ("step_by", &[Value::Int(step, _)]) => {
                self.require(state, int(0).below(step), "`step_by(0)`");
                let steps = (length + step - int(1)).known_natural().quotient(step);
                Sequence::new(steps.within(&Range::new(0, length.range().most)), move |at: Term| {
                    items.at(at * step)
                })
            }
            _ => return Ok(None),
        }))
    }

    /// MIR doesn't name an iterator's item, so this takes only the iterators over a collection.
    fn flatten(
        &mut self,
        state: &mut State,
        cursor: &Cursor,
        owner: &Ty,
    ) -> Supported<Option<Cursor>> {
        let item = owner.inner();
        let is_direct = ["std::slice::Iter", "std::vec::IntoIter", "std::array::IntoIter"]
            .contains(&owner.path());
        let kind = item.unshared();
        if !is_direct || kind.item().is_none() && ![OPTION, RESULT].contains(&kind.path()) {
            return Ok(None);
        } else if kind.path() == OPTION {
            return Ok(Some(cursor.flattened()));
        }
        let inner = self.map_each(state, cursor, &Ty::unknown(), &|executor, state, value| {
            executor.stream(state, &value, &Ty::Shared(item.clone().into())).map(Value::Cursor)
        })?;
        self.concatenated(state, inner).map(Some)
    }
}
