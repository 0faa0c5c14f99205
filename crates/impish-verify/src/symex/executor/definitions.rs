//! Unknowns that stand for one certain value, of which a model states what it knows.

use std::collections::HashMap;
use std::rc::Rc;

use impish_mir::range::Range;
use impish_mir::ty::Ty;

use super::state::State;
use super::{ReadingMode, Search, SymbolicExecutor};
use crate::smt::term::{Node, Symbol, Term, int, truth};
use crate::symex::value::{Cursor, Items, Supported, Value, unsupported};

/// More are never written out, since some facts are about every pair.
const MAX_WRITTEN: usize = 32;
const MAX_SEAMS: usize = 4;

pub(super) type OfIndex<'f> = &'f dyn Fn(Term) -> Supported<Term>;
type OfPair<'f, E> = &'f dyn Fn(&mut E, &mut State, [Value; 2]) -> Supported<Term>;

/// A stretch of indices, to state things about.
#[derive(Clone, Copy)]
pub(crate) struct Indices {
    pub(crate) first: Term,
    pub(crate) count: Term,
    /// If they are few enough to be written out, how many there can be.
    pub(crate) most: Option<usize>,
}

impl Indices {
    /// The first `count` of the natural numbers, of which there are no more than of these.
    pub(crate) fn ranks(self, count: Term) -> Self {
        Self { first: int(0), count, most: self.most }
    }

    pub(crate) fn end(self) -> Term {
        self.first + self.count
    }

    pub(crate) fn has(self, index: Term) -> Term {
        self.first.at_most(index) & index.below(self.end())
    }

    /// It holds their end too.
    pub(crate) fn range(self) -> Range {
        Range::new(self.first.range().least, self.end().range().most)
    }

    /// Each that there may be, with whether there is.
    pub(crate) fn written(self) -> Option<impl DoubleEndedIterator<Item = (Term, Term)>> {
        Some((0..self.most?).map(move |nth| (self.first + int(nth), int(nth).below(self.count))))
    }

    pub(crate) fn all(self, holds: OfIndex<'_>) -> Supported<Term> {
        let Some(mut each) = self.written() else {
            let index = Term::variable(self.range());
            return Ok(index.for_all(self.has(index).implies(holds(index)?)));
        };
        each.try_fold(truth(true), |all, (index, is_there)| {
            Ok(all & is_there.implies(holds(index)?))
        })
    }

    pub(crate) fn any(self, holds: OfIndex<'_>) -> Supported<Term> {
        let mut any = !self.all(&|index| Ok(!holds(index)?))?;
        // A solver doesn't think of trying the places where one piece of a sequence follows another.
        for seam in self.most.map_or_else(|| seams(holds(Term::any_index())), |_| Vec::new()) {
            any = any | self.has(seam) & holds(seam.within(&self.range()))?;
        }
        Ok(any)
    }

    /// Of each index and every later one.
    pub(crate) fn all_pairs(
        self,
        holds: &dyn Fn(Term, Term) -> Supported<Term>,
    ) -> Supported<Term> {
        self.all(&|a| {
            self.all(&|b| match a.below(b) {
                is_later if is_later.is(false) => Ok(truth(true)),
                is_later => Ok(is_later.implies(holds(a, b)?)),
            })
        })
    }
}

/// The first few indices at which a term, which is given at [`Term::any_index`], takes another course.
fn seams(term: Supported<Term>) -> Vec<Term> {
    let index = Term::any_index();
    let seam = |part: Term| match part.entry().node {
        Node::AtMost(limit, at) if limit.is_closed() => Some(limit - at.distance_from(index)?),
        _ => None,
    };
    Term::inside(term).into_iter().filter_map(seam).take(MAX_SEAMS).collect()
}

impl SymbolicExecutor<'_> {
    pub(crate) fn indices(&mut self, state: &mut State, first: Term, count: Term) -> Indices {
        Indices { first, count, most: self.few(state, count).filter(|&most| most <= MAX_WRITTEN) }
    }

    pub(crate) fn indices_of(&mut self, state: &mut State, cursor: &Cursor) -> Indices {
        self.indices(state, cursor.front, cursor.rest().length)
    }

    pub(crate) fn some(&self, range: Range) -> Term {
        Symbol::new(range).at(&self.binders)
    }

    pub(crate) fn some_bool(&self) -> Term {
        self.some(Range::new(0, 1)).equals(int(1))
    }

    pub(crate) fn some_function(&self, range: Range) -> impl Fn(Term) -> Term + Clone + use<> {
        let (symbol, outer) = (Symbol::new(range), self.binders.clone());
        move |index| symbol.at(&[&outer[..], &[index]].concat())
    }

    pub(crate) fn some_function_of_two(&self, range: Range) -> impl Fn(Term, Term) -> Term + use<> {
        let (symbol, outer) = (Symbol::new(range), self.binders.clone());
        move |a, b| symbol.at(&[&outer[..], &[a, b]].concat())
    }

    /// States what is so whenever the run comes here. It is no condition for getting further.
    pub(crate) fn define(&mut self, state: &mut State, fact: Term) {
        if self.is_pure() {
            self.note_fact(state, fact);
        } else {
            state.assume(fact);
        }
    }

    /// The same, apart from the path. A goal is first tried without such facts.
    pub(crate) fn note_fact(&mut self, state: &State, fact: Term) {
        self.found.facts.push(state.condition().implies(fact).closed());
    }

    /// The code panics somewhere outside `is_surely_safe`, but where isn't known.
    pub(crate) fn require_at_most(&mut self, state: &mut State, is_surely_safe: Term, panic: &str) {
        let is_safe = is_surely_safe | self.some_bool();
        self.require(state, is_safe, panic);
    }

    /// Does `work` inside a quantifier over `variable`, where no horizon cuts a sequence short.
    pub(crate) fn under<T>(&mut self, variable: Term, work: impl FnOnce(&mut Self) -> T) -> T {
        self.binders.push(variable);
        let result = self.without_horizon(work);
        self.binders.pop();
        result
    }

    pub(crate) fn is_under_a_quantifier(&self) -> bool {
        !self.binders.is_empty()
    }

    /// The first index that is wanted, or else their end.
    pub(crate) fn find_index(
        &mut self,
        state: &mut State,
        indices: Indices,
        is_from_the_end: bool,
        is_wanted: OfIndex<'_>,
    ) -> Supported<Search> {
        if let Some(each) = indices.written() {
            let mut each = Vec::from_iter(each);
            if !is_from_the_end {
                each.reverse();
            }
            let nothing = Search { is_found: truth(false), index: indices.end() };
            return each.into_iter().try_fold(nothing, |other, (index, is_there)| {
                let is_it = is_there & is_wanted(index)?;
                Ok(Search {
                    is_found: is_it | other.is_found,
                    index: is_it.choose(index, other.index),
                })
            });
        }
        let name = if is_from_the_end { "last" } else { "first" };
        let found =
            Symbol::of_function(name, is_wanted(Term::any_index())?, Term::any_index().range());
        let index = found(&[indices.first, indices.end()]);
        let is_found = indices.has(index);
        let none_is_nearer = indices.all(&|other| {
            let is_no_nearer =
                if is_from_the_end { other.at_most(index) } else { index.at_most(other) };
            Ok(is_wanted(other)?.implies(is_found & is_no_nearer))
        })?;
        let inside = index.within(&indices.range());
        self.define(
            state,
            none_is_nearer & is_found.choose(is_wanted(inside)?, index.equals(indices.end())),
        );
        Ok(Search { is_found, index: inside })
    }

    /// What `work`, which only reads, gives for any two indices, and whether it is safe there.
    pub(crate) fn map_pairs(
        &mut self,
        state: &State,
        cursor: &Cursor,
        work: OfPair<'_, Self>,
    ) -> Supported<impl Fn(Term, Term) -> [Term; 2] + use<>> {
        let indices = Indices { first: cursor.front, count: cursor.rest().length, most: None };
        let [a, b] = [(); 2].map(|()| Term::variable(indices.range()));
        let mut inside = state.clone();
        inside.assume(indices.has(a) & indices.has(b) & cursor.keeps(a)? & cursor.keeps(b)?);
        let (is_safe, value, after) = self.under(a, |executor| {
            executor.under(b, |executor| {
                executor.purely(ReadingMode::Exact, &inside, |executor, state| {
                    work(executor, state, [a, b].map(|it| cursor.item(it)))
                })
            })
        })?;
        if after.has_written_since(state) {
            return unsupported("a comparison that writes");
        }
        Ok(move |first: Term, second: Term| {
            [value, is_safe].map(|term| term.replacing(&[(a, first), (b, second)].into()))
        })
    }

    /// A cursor whose items are what `work`, which only reads, makes of this one's. An iterator is
    /// lazy, so an item for which `work` panics may never be asked for: it is any value of `ty`.
    pub(crate) fn map_each(
        &mut self,
        state: &mut State,
        cursor: &Cursor,
        ty: &Ty,
        work: &dyn Fn(&mut Self, &mut State, Value) -> Supported<Value>,
    ) -> Supported<Cursor> {
        let indices = Indices { first: cursor.front, count: cursor.rest().length, most: None };
        let index = Term::variable(indices.range());
        let is_given = |index: Term| Ok(indices.has(index) & cursor.keeps(index)?);
        let mut inside = state.clone();
        inside.assume(is_given(index)?);
        if inside.is_dead() || indices.count == int(0) {
            return Ok(cursor.mapped(|_, _| Value::Moot));
        }
        let (is_safe, value, after) = self.under(index, |executor| {
            executor.purely(ReadingMode::Exact, &inside, |executor, state| {
                work(executor, state, cursor.item(index))
            })
        })?;
        if after.has_written_since(state) {
            return unsupported("a closure that writes, in an iterator");
        }
        let mut value = value;
        if !is_safe.is(true) {
            let other = self.under(index, |executor| executor.unknown(state, ty));
            if value.may_point() || other.may_point() {
                return unsupported("a closure that may panic and gives a `&mut`");
            }
            value = Value::merge(is_safe, &value, &other);
            if self.is_pure() || self.is_comparing() {
                let are_safe = index.for_all(is_given(index)?.implies(is_safe));
                self.require_at_most(state, are_safe, "a panic in a closure");
            } else {
                let (any, mut inside) = (self.some(indices.range()), state.clone());
                inside.assume(is_given(any)?);
                work(self, &mut inside, cursor.item(any))?;
            }
        }
        let values = Items::new(move |at| value.replacing(&Rc::new(HashMap::from([(index, at)]))));
        Ok(cursor.mapped(move |at, _| values.at(at)))
    }

    /// The same for a closure behind a `&mut`. If that does more than read, nothing is known of its
    /// results or of what it borrows, and one call stands for all.
    pub(crate) fn map_somehow(
        &mut self,
        state: &mut State,
        cursor: &Cursor,
        ty: &Ty,
        closure: &Value,
    ) -> Supported<Cursor> {
        let work = |executor: &mut Self, state: &mut State, item: Value| {
            executor.apply(state, closure, vec![item])
        };
        let (before, mark) = (state.clone(), self.mark());
        let construct = match self.map_each(state, cursor, ty, &work) {
            Err(construct) if !self.is_pure() && !self.is_comparing() => construct,
            mapped => return mapped,
        };
        *state = before;
        self.go_back(&mark);
        self.call_for_any(state, cursor, ty, closure, &[]).map(|it| it.1).map_err(|_| construct)
    }

    /// Calls a closure behind a `&mut` on any item, after the arguments `first`, with what it borrows in
    /// any state. Returns its result, and a cursor of any values of `ty`.
    pub(crate) fn call_for_any(
        &mut self,
        state: &mut State,
        cursor: &Cursor,
        ty: &Ty,
        closure: &Value,
        first: &[Value],
    ) -> Supported<(Value, Cursor)> {
        let code = state.read(closure.pointer()?)?;
        self.release(state, std::slice::from_ref(&code), &[Ty::unknown()])?;
        let indices = Indices { first: cursor.front, count: cursor.rest().length, most: None };
        let (any, mut inside) = (self.some(indices.range()), state.clone());
        inside.assume(indices.has(any) & cursor.keeps(any)?);
        let result = self.apply(&mut inside, closure, [first, &[cursor.item(any)]].concat())?;
        let results = self.shape(state, ty);
        let has_changed_itself = !inside.is_dead() && inside.read(closure.pointer()?)? != code;
        if has_changed_itself
            || [&result, &cursor.item(any), &results.at(&[any])].into_iter().any(Value::may_point)
        {
            return unsupported("a closure that changes what it owns, or handles a `&mut`");
        }
        Ok((result, cursor.mapped(move |at, _| results.at(&[at]))))
    }
}
