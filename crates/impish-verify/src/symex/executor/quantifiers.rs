//! Searches through items with a closure: `forall`, `any`, `position`.

use impish_mir::range::Range;
use impish_mir::ty::{Integer, Ty};

use super::state::State;
use super::{ReadingMode, SymbolicExecutor};
use crate::smt::term::{Term, int, truth};
use crate::symex::value::{Cursor, Sequence, Supported, Value, unsupported};

/// A search that stops at the first item that it wants.
pub(crate) struct Search {
    pub(crate) is_found: Term,
    /// Where it stops, if that was asked for.
    pub(crate) index: Term,
}

type Test<'t, E> = &'t dyn Fn(&mut E, &mut State, Value, Term) -> Supported<Term>;

impl SymbolicExecutor<'_> {
    /// As [`search`](Self::search), but a test that does more than read makes it a loop.
    pub(crate) fn search_somehow(
        &mut self,
        state: &mut State,
        items: &Sequence,
        needs_index: bool,
        test: Test<'_, Self>,
    ) -> Supported<Search> {
        let (before, mark) = (state.clone(), self.mark());
        match self.search(state, items, needs_index, test) {
            Err(_) if !self.is_pure() && !self.is_comparing() => {}
            found => return found,
        }
        *state = before;
        self.go_back(&mark);
        let (size, length) = (self.usize(), items.length);
        if !size.range().holds(&length.range()) {
            return unsupported("a search through so many items");
        }
        let passed = Ty::Tuple(vec![Ty::Bool, Ty::Int(size)]);
        let pair = |is_found: Term, count: Term| {
            Value::Fields(vec![
                Value::Bool(is_found),
                Value::Int(count.within(&size.range()), size),
            ])
        };
        let step = |executor: &mut Self, state: &mut State, so_far: Value, at: Value| {
            let (has_ended, at) = (so_far.fields()?[0].truth()?, at.number()?);
            executor.branch(state, has_ended, |executor, state, has_ended| {
                Ok(if has_ended {
                    so_far.clone()
                } else {
                    pair(test(executor, state, items.at(at), at)?, at)
                })
            })
        };
        let first = (pair(truth(false), int(0)), &passed);
        let last =
            self.fold(state, &Cursor::counting(int(0), length, size), first, false, &step)?;
        let [Value::Bool(is_found), Value::Int(index, _)] = *last.fields()? else {
            return last.unseen();
        };
        self.define(state, is_found.implies(index.below(length)));
        Ok(Search { is_found, index })
    }

    /// `test` says whether an item is wanted.
    pub(crate) fn search(
        &mut self,
        state: &mut State,
        items: &Sequence,
        needs_index: bool,
        test: Test<'_, Self>,
    ) -> Supported<Search> {
        let test = &|executor: &mut Self, state: &mut State, item: Value, index: Term| {
            executor.without_horizon(|executor| test(executor, state, item, index))
        };
        if let Some(most) = self.few(state, items.length) {
            return self.search_each(state, items, most, test);
        }
        // The variable ranges over the items' own indices, which the solver can match.
        let first = items.offset;
        let end = items.offset + items.length;
        let range = Range::new(first.range().least, end.range().most);
        let mode =
            if self.mode == ReadingMode::Exact { ReadingMode::Exact } else { ReadingMode::Assumed };
        let at = |executor: &mut Self, state: &State, index: Term| {
            let mut inside = state.clone();
            let is_inside = first.at_most(index) & index.below(end);
            inside.assume(is_inside);
            let (is_safe, is_wanted, after) = executor.under(index, |executor| {
                executor.purely(mode, &inside, |executor, state| {
                    test(executor, state, items.items.at(index), index - first)
                })
            })?;
            if after.has_written_since(state) {
                return unsupported("a closure that writes, in a search");
            }
            Ok((is_inside, is_safe, is_wanted))
        };
        let none_before = |executor: &mut Self, state: &State, limit: Term| {
            let index = Term::variable(range.clone());
            let (is_inside, is_safe, is_wanted) = at(executor, state, index)?;
            Ok(index.for_all((is_inside & index.below(limit)).implies(!(is_safe & is_wanted))))
        };
        let index = Term::variable(range.clone());
        let (is_inside, is_safe, is_wanted) = at(self, state, index)?;
        if self.mode == ReadingMode::Exact && !is_safe.is(true) {
            let is_reached = none_before(self, state, index)?;
            state.assume(index.for_all((is_inside & is_reached).implies(is_safe)));
        } else if self.mode == ReadingMode::Running {
            let any = Term::unknown(range.clone());
            let mut inside = state.clone();
            inside.assume(first.at_most(any) & any.below(end) & none_before(self, state, any)?);
            test(self, &mut inside, items.items.at(any), any - first)?;
        }
        let is_found = !index.for_all(is_inside.implies(is_safe & !is_wanted));
        if !needs_index {
            return Ok(Search { is_found, index: int(0) });
        }
        let stop = self.some(range.clone());
        let (is_inside, is_safe, is_wanted) = at(self, state, stop)?;
        let is_the_first = is_inside & is_safe & is_wanted & none_before(self, state, stop)?;
        // Only a clause's own panics have been ruled out here.
        if self.mode == ReadingMode::Assumed && !is_safe.is(true) {
            return unsupported("a search for a position that may panic, in a clause");
        }
        self.define(state, is_found.implies(is_the_first));
        Ok(Search {
            is_found,
            index: (stop - first).within(&items.length.range().joined(&Range::new(0, 0))),
        })
    }

    fn search_each(
        &mut self,
        state: &mut State,
        items: &Sequence,
        most: usize,
        test: Test<'_, Self>,
    ) -> Supported<Search> {
        let mut search = Search { is_found: truth(false), index: int(0) };
        for index in (0..most).map(int) {
            let goes_on = !search.is_found & index.below(items.length);
            let is_wanted = self
                .branch(state, goes_on, |executor, state, goes_on| {
                    Ok(Value::Bool(if goes_on {
                        test(executor, state, items.at(index), index)?
                    } else {
                        truth(false)
                    }))
                })?
                .truth()?;
            search = Search {
                is_found: search.is_found | is_wanted,
                index: is_wanted.choose(index, search.index),
            };
        }
        Ok(search)
    }

    /// Whether the closure returns `wanted` for some value of the type. For every value it must return.
    pub(crate) fn over_a_type(
        &mut self,
        state: &mut State,
        ty: &Ty,
        closure: &Value,
        wanted: bool,
    ) -> Supported<Term> {
        let (variable, value) = match *ty {
            Ty::Int(integer) if integer != Integer::CHAR => {
                let variable = Term::variable(integer.range());
                (variable, Value::Int(variable, integer))
            }
            Ty::Bool => {
                let variable = Term::variable(Range::new(0, 1));
                (variable, Value::Bool(variable.equals(int(1))))
            }
            _ => return unsupported(format!("a quantifier over `{ty}`")),
        };
        let (is_safe, holds, _) = self.under(variable, |executor| {
            executor.purely(ReadingMode::Exact, state, |executor, state| {
                executor.apply(state, closure, vec![value])?.truth()
            })
        })?;
        // A value for which it panics is no witness of an `exists`, and breaks a `forall`.
        if !wanted {
            let is_broken = !variable.for_all(is_safe.implies(holds));
            state.assume(is_broken | variable.for_all(is_safe));
            return Ok(is_broken);
        }
        let is_met = !variable.for_all(!(is_safe & holds));
        state.assume(is_met | variable.for_all(is_safe));
        Ok(is_met)
    }
}
