//! The methods that make one iterator of another.

use impish_mir::mir::Body;
use impish_mir::range::Range;
use impish_mir::ty::{Generics, OPTION, RESULT, Ty};

use crate::smt::term::{Term, int};
use crate::symex::executor::{Call, State, SymbolicExecutor};
use crate::symex::value::{Cursor, Sequence, Supported, Value, unsupported};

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
            ("rev", []) => {
                let own = if own.keys.as_ref().is_some_and(|it| it.ascend) {
                    self.ordered(state, own)?
                } else {
                    own
                };
                Cursor { layout: own.layout, ..Cursor::over(own.rest().reversed()) }
            }
            ("map_while", [closure]) => {
                let own = self.ordered(state, own)?;
                let results = self.map_with(state, &own, closure, &optional)?;
                let (indices, given) = (self.indices_of(state, &own), results.flattened());
                let stops = |at: Term| Ok(own.keeps(at)? & !given.keeps(at)?);
                let back = self.find_index(state, indices, false, &stops)?.index;
                Cursor {
                    back,
                    ..results.mapped(|_, it| if it == Value::Moot { it } else { it.payload(1) })
                }
            }
            ("scan", [_, closure]) => {
                let own = self.ordered(state, own)?;
                self.scanned(state, &own, closure, [&first, &call.generic(1)])?
            }
            ("map", [closure]) => self.map_with(state, cursor, closure, &first)?,
            ("inspect", [closure]) => {
                self.map_with(state, cursor, closure, &Ty::UNIT).map(|_| own)?
            }
            ("filter", [closure]) => self.filtered(state, cursor, closure, true)?,
            ("filter_map", [closure]) => {
                self.map_with(state, cursor, closure, &optional)?.flattened()
            }
            ("chain", [other]) => {
                let other = self.given(state, other, &first)?;
                self.chained(state, own, other)?
            }
            ("flat_map", [closure]) => {
                let closure = self.kept(state, closure)?;
                let inner =
                    self.map_each(state, cursor, &Ty::unknown(), &|executor, state, item| {
                        let made = executor.apply(state, &closure, vec![item])?;
                        executor.stream(state, &made, &first).map(Value::Cursor)
                    })?;
                let all = self.concatenated(state, inner)?;
                self.note_stored(cursor, &all, &first);
                all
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
                let Some(part) = self.by_position(state, call, items, rest)?.map(Cursor::over)
                else {
                    return Ok(None);
                };
                if let ("take" | "skip", &[Value::Int(count, _)]) = (call.name(), rest) {
                    self.note_cut(cursor, &part, count, call.name() == "take");
                }
                part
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
                let other = match self.first_items(state, other, &call.generic(0), length) {
                    Some(items) => items,
                    None => self.cursor(state, other, &call.generic(0))?.rest(),
                };
                items.zipped(other)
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

    /// Nothing is known of the state in any round, so one call stands for all.
    fn scanned(
        &mut self,
        state: &mut State,
        cursor: &Cursor,
        closure: &Value,
        [held, item]: [&Ty; 2],
    ) -> Supported<Cursor> {
        let lends = |ty: &Ty| self.program.items.contains(ty, &|it| matches!(it, Ty::Unique(_)));
        if self.is_pure()
            || self.is_comparing()
            || [held, item].into_iter().any(|it| lends(it) || !self.drops_quietly(it))
        {
            return unsupported("a `scan`");
        }
        let closure = self.kept(state, closure)?;
        let so_far = self.unknown(state, &Ty::Unique(held.clone().into()));
        let (result, mapped) = self.call_for_any(state, cursor, item, &closure, &[so_far])?;
        if result.is_variant(1).is_ok_and(|it| it.is(true)) {
            return Ok(mapped);
        }
        let back = self.some(cursor.front.range().joined(&cursor.back.range()));
        self.define(
            state,
            cursor.front.at_most(back) & back.at_most(cursor.back.greater(cursor.front)),
        );
        Ok(Cursor { back, ..mapped })
    }

    /// MIR doesn't name an iterator's item, so it is worked out from the adapters.
    fn item_of(&self, iterator: &Ty) -> Option<Ty> {
        let parts = iterator.parts();
        Some(match (iterator.path().strip_prefix("std::")?, &parts[..]) {
            ("slice::Iter", [item]) | ("collections::Values", [_, item]) => {
                Ty::Shared((*item).clone().into())
            }
            ("vec::IntoIter" | "array::IntoIter", [item, ..])
            | ("collections::IntoValues", [_, item]) => (*item).clone(),
            ("iter::Copied" | "iter::Cloned", [inner]) => self.item_of(inner)?.inner(),
            (
                "iter::Filter" | "iter::Rev" | "iter::Skip" | "iter::Take" | "iter::Chain",
                [inner, ..],
            ) => self.item_of(inner)?,
            ("iter::Map", [_, closure @ Ty::Other(_)]) => {
                let is_it = |body: &&Body| {
                    body.is_child()
                        && body.locals.get(1).is_some_and(|it| it.behind_references() == *closure)
                };
                let mut bodies = self.program.bodies.iter().filter(is_it);
                bodies.next().filter(|_| bodies.next().is_none())?.locals[0].with(&Generics::new())
            }
            _ => return None,
        })
    }

    fn flatten(
        &mut self,
        state: &mut State,
        cursor: &Cursor,
        owner: &Ty,
    ) -> Supported<Option<Cursor>> {
        let Some(item) = self.item_of(owner) else { return Ok(None) };
        let kind = item.unshared();
        if kind.item().is_none() && ![OPTION, RESULT].contains(&kind.path()) {
            return Ok(None);
        } else if kind.path() == OPTION {
            return Ok(Some(cursor.flattened()));
        }
        let inner = self.map_each(state, cursor, &Ty::unknown(), &|executor, state, value| {
            executor.stream(state, &value, &item).map(Value::Cursor)
        })?;
        let all = self.concatenated(state, inner)?;
        self.note_stored(cursor, &all, &item);
        Ok(Some(all))
    }
}
