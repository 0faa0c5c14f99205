//! Iterators as a whole: a source, any adapters, and a consumer.
//!
//! An iterator is a [`Cursor`], whose every item can be told from its index. That holds of an adapter
//! as long as its closure only reads, so no chain needs a loop or an invariant.

mod adapters;
mod collecting;
mod consumers;
mod layouts;
mod sources;

use impish_mir::mir::Path;
use impish_mir::range::Range;
use impish_mir::ty::{Integer, OPTION, RESULT, Ty};

use super::ranges::RANGE;
use super::slices::View;
use super::{Modelled, of_std};
use crate::smt::term::{Term, int, truth};
use crate::symex::executor::{Call, Search, State, SymbolicExecutor};
use crate::symex::value::{Cursor, Sequence, Supported, Value, unsupported};

/// The methods that take their iterator by `&mut`.
const ADVANCING: [&str; 12] = [
    "next",
    "next_back",
    "nth",
    "all",
    "any",
    "position",
    "rposition",
    "find",
    "rfind",
    "find_map",
    "try_fold",
    "try_for_each",
];

impl SymbolicExecutor<'_> {
    /// What `into_iter` makes of a value, in any layout.
    pub(super) fn stream(&self, state: &State, value: &Value, ty: &Ty) -> Supported<Cursor> {
        let is_of_chars = ty.inner() == Ty::Int(Integer::CHAR) && ty.path().starts_with(RANGE);
        let whole = ty.behind_references();
        let cursor = match (value, value.fields().unwrap_or_default()) {
            (Value::Cursor(cursor), _) if !is_of_chars => cursor.clone(),
            (_, &[Value::Int(start, item), Value::Int(end, _)])
                if ty.path() == RANGE && !is_of_chars =>
            {
                Cursor::counting(start, end, item)
            }
            _ if !self.drops_quietly(ty) => return unsupported(format!("an iterator over `{ty}`")),
            (Value::Variants(..), _) if [OPTION, RESULT].contains(&whole.path()) => {
                let good = usize::from(whole.path() == OPTION);
                let only = value.payload(good);
                Cursor::over(Sequence::new(value.is_variant(good)?.count(), move |_| only.clone()))
            }
            _ if whole.item().is_some() => View::of(state, value, ty)?.cursor(),
            _ => self.members(state, value, whole)?,
        };
        let count = cursor.rest().length;
        Ok(match self.in_sight(count) {
            seen if seen == count => cursor,
            seen => Cursor { back: cursor.front + seen, ..cursor },
        })
    }

    /// The same, with its items next to each other and in order.
    pub(super) fn cursor(
        &mut self,
        state: &mut State,
        value: &Value,
        ty: &Ty,
    ) -> Supported<Cursor> {
        let cursor = self.given(state, value, ty)?;
        self.dense(state, cursor)
    }

    /// The same as [`stream`](Self::stream), for an argument whose `into_iter` may be the crate's own.
    pub(super) fn given(&mut self, state: &mut State, value: &Value, ty: &Ty) -> Supported<Cursor> {
        if !self.program.items.is_local(ty.behind_references()) {
            return self.stream(state, value, ty);
        }
        let path = Path::method(ty, of_std("iter::IntoIterator", &[]), "into_iter");
        match self.call_method(state, path, vec![(value.clone(), ty.clone())], Ty::unknown())? {
            Value::Cursor(cursor) => Ok(cursor),
            _ => unsupported(format!("an iterator over `{ty}`")),
        }
    }

    /// A `&mut` to a closure that an iterator keeps.
    pub(super) fn kept(&mut self, state: &mut State, closure: &Value) -> Supported<Value> {
        if !self.is_quiet_code(closure) {
            return unsupported("a closure that comes from outside, or has a destructor");
        }
        Ok(self.borrowed(state, closure.clone()))
    }

    /// Each item becomes what a closure gives for it, which is of type `ty`.
    pub(super) fn map_with(
        &mut self,
        state: &mut State,
        cursor: &Cursor,
        closure: &Value,
        ty: &Ty,
    ) -> Supported<Cursor> {
        if !self.drops_quietly(ty) {
            return unsupported(format!("an iterator of `{ty}`"));
        }
        let kept = self.kept(state, closure)?;
        self.map_somehow(state, cursor, ty, &kept)
    }

    /// It gives only the items for which the closure returns `wanted`.
    pub(super) fn filtered(
        &mut self,
        state: &mut State,
        cursor: &Cursor,
        closure: &Value,
        wanted: bool,
    ) -> Supported<Cursor> {
        let tests = self.map_with(state, cursor, closure, &Ty::Bool)?;
        let chosen = cursor.mapped(move |at, item| match tests.item(at).truth() {
            Ok(holds) => Value::option(holds.equals(truth(wanted)), item),
            Err(_) => Value::Lost,
        });
        Ok(chosen.flattened())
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
        if matches!(closure, Value::Closure(..)) && !self.is_quiet_code(closure) {
            return unsupported("a closure that owns something with a destructor");
        }
        let closure = self.borrowed(state, closure.clone());
        let test = |executor: &mut Self, state: &mut State, item: Value, _| {
            Ok(executor.apply(state, &closure, vec![item])?.truth()?.equals(truth(wanted)))
        };
        self.search_somehow(state, items, needs_index, &test)
    }

    pub(super) fn of_an_iterator(&mut self, state: &mut State, call: &Call) -> Modelled {
        let ([receiver, rest @ ..], owner) = (&call.arguments[..], &call.path.owner) else {
            return Ok(None);
        };
        let name = call.name();
        let is_a_stream = matches!(receiver, Value::Cursor(_));
        let is_itself = owner.path() == RANGE
            || self.is_an_iterator(owner)
            || matches!(owner, Ty::Unique(it) if self.is_an_iterator(it));
        let lends_a_cursor =
            name == "by_ref" && matches!(state.follow(receiver)?, Value::Cursor(_));
        if lends_a_cursor || name == "into_iter" && !is_a_stream && is_itself {
            return Ok(Some(receiver.clone()));
        } else if ADVANCING.contains(&name) {
            return self.advance(state, call, receiver, rest);
        } else if let Some(value) = self.endless(state, call)? {
            return Ok(Some(value));
        }
        let cursor = self.stream(state, receiver, owner)?;
        match self.adapted(state, call, &cursor, rest)? {
            Some(adapted) => Ok(Some(Value::Cursor(adapted))),
            None => self.consumed(state, call, &cursor, rest),
        }
    }

    /// Gives up on the runs that use an iterator again, after an end that needn't be its last.
    pub(super) fn exclude_resumed(&mut self, state: &mut State, call: &Call) -> Supported<()> {
        for (value, _) in call.arguments.iter().zip(&call.types).filter(|it| may_resume(it.1)) {
            if let Ok(Value::Cursor(cursor)) = state.follow(value) {
                self.exclude(
                    state,
                    cursor.back.below(cursor.front),
                    "a `map_while` or a `scan` after its end",
                )?;
            }
        }
        Ok(())
    }

    /// Whether its `into_iter` is the one that every iterator has.
    fn is_an_iterator(&self, ty: &Ty) -> bool {
        let is_adapter = ["std::iter::", "std::slice::", "std::str::"]
            .iter()
            .any(|it| ty.path().starts_with(it));
        let has_next = |it: &impish_mir::items::Impl| {
            it.own.path() == ty.path()
                && it.of_trait.as_ref().is_some_and(|it| it.path() == "std::iter::Iterator")
        };
        is_adapter
            || self.program.items.is_local(ty) && self.program.items.impls.iter().any(has_next)
    }

    /// The next item from one end, and the cursor that is left.
    fn step(
        &mut self,
        state: &mut State,
        cursor: &Cursor,
        is_from_the_end: bool,
    ) -> Supported<(Value, Cursor)> {
        let cursor = self.ordered(state, cursor.clone())?;
        let Cursor { front, back, .. } = cursor;
        let ends = front.range().joined(&back.range());
        let Search { is_found, index } = if cursor.layout.is_sparse {
            let indices = self.indices_of(state, &cursor);
            self.find_index(state, indices, is_from_the_end, &|at| cursor.keeps(at))?
        } else {
            Search {
                is_found: front.below(back),
                index: if is_from_the_end { back - int(1) } else { front },
            }
        };
        let item = Value::option(is_found, cursor.item(index));
        self.note_width(state, &cursor, Search { is_found, index })?;
        Ok(if is_from_the_end {
            (item, Cursor { back: is_found.choose(index, back).within(&ends), ..cursor })
        } else {
            (item, Cursor { front: is_found.choose(index + int(1), front).within(&ends), ..cursor })
        })
    }

    /// For the methods that take the iterator by `&mut`.
    fn advance(
        &mut self,
        state: &mut State,
        call: &Call,
        receiver: &Value,
        rest: &[Value],
    ) -> Modelled {
        let place = receiver.pointer()?;
        let before = state.read(place)?;
        if let (Value::Pointer(_), Ty::Unique(_)) = (&before, &call.path.owner)
            && matches!(state.follow(&before)?, Value::Cursor(_))
        {
            return self.advance(state, call, &before, rest);
        } else if !matches!(before, Value::Cursor(_) | Value::Fields(_)) {
            return Ok(None);
        }
        let cursor = self.stream(state, &before, &call.path.owner)?;
        let (result, after) = match (call.name(), rest) {
            (name @ ("next" | "next_back"), []) => {
                let (item, after) = self.step(state, &cursor, name == "next_back")?;
                let has_ended = item.is_variant(0)? & truth(may_resume(&call.path.owner));
                (item, after.ended_if(has_ended))
            }
            (_, [.., argument]) => {
                let Some(result) = self.searched(state, call, &cursor, argument)? else {
                    return Ok(None);
                };
                // Where it stopped isn't worth a quantifier.
                let ends = cursor.front.range().joined(&cursor.back.range());
                let is_given = self.some_function(Range::new(0, 1));
                let left =
                    cursor.mapped(move |at, item| Value::option(is_given(at).equals(int(1)), item));
                let after = match call.name() {
                    _ if may_resume(&call.path.owner) => cursor.ended_if(truth(true)),
                    _ if before.fields().is_err() => left.flattened(),
                    "rfind" | "rposition" => Cursor { back: self.some(ends), ..cursor },
                    _ => Cursor { front: self.some(ends), ..cursor },
                };
                (result, after)
            }
            _ => return Ok(None),
        };
        let after = match before.fields() {
            Ok(&[Value::Int(_, ty), _]) => {
                Value::Fields(vec![Value::Int(after.front, ty), Value::Int(after.back, ty)])
            }
            _ if rest.is_empty()
                || !call.path.owner.behind_references().path().starts_with(RANGE) =>
            {
                Value::Cursor(after)
            }
            // An inclusive range has ends to look at.
            _ => Value::Lost,
        };
        state.write(place, after).map(|()| Some(result))
    }

    fn searched(
        &mut self,
        state: &mut State,
        call: &Call,
        cursor: &Cursor,
        argument: &Value,
    ) -> Modelled {
        let name = call.name();
        if name.starts_with("try_") {
            return self.tried(state, call, cursor);
        } else if name == "rfind" {
            let found = self.filtered(state, cursor, argument, true)?;
            return Ok(Some(self.step(state, &found, true)?.0));
        } else if name == "rposition" {
            let items = self.dense(state, cursor.clone())?.rest();
            let Search { is_found, index } =
                self.search_with(state, &items.reversed(), argument, true, true)?;
            let index = (items.length - int(1) - index).within(&self.usize().range());
            return Ok(Some(Value::option(is_found, Value::Int(index, self.usize()))));
        } else if name == "find_map" {
            let ty = Ty::Named(OPTION.into(), vec![call.generic(0)]);
            let found = self.map_with(state, cursor, argument, &ty)?.flattened();
            return Ok(Some(self.step(state, &found, false)?.0));
        } else if ["all", "any", "find"].contains(&name) && cursor.layout != Default::default() {
            let found = self.filtered(state, cursor, argument, name != "all")?;
            if name == "find" {
                return Ok(Some(self.step(state, &found, false)?.0));
            }
            let is_found = self.indices_of(state, &found).any(&|at| found.keeps(at))?;
            return Ok(Some(Value::Bool(is_found.equals(truth(name == "any")))));
        }
        let items = self.dense(state, cursor.clone())?.rest();
        if name == "nth" {
            return Ok(Some(Value::option(
                argument.number()?.below(items.length),
                items.at(argument.number()?),
            )));
        }
        let needs_index = ["position", "find"].contains(&name);
        let Search { is_found, index } =
            self.search_with(state, &items, argument, name != "all", needs_index)?;
        Ok(Some(match name {
            "position" if items.length.range().most > self.usize().range().most => return Ok(None),
            "position" => Value::option(is_found, Value::Int(index, self.usize())),
            "find" => Value::option(is_found, items.at(index)),
            _ => Value::Bool(is_found.equals(truth(name == "any"))),
        }))
    }

    /// The methods of `Peekable`.
    pub(super) fn peeking(&mut self, state: &mut State, call: &Call) -> Modelled {
        let [Value::Pointer(place), rest @ ..] = &call.arguments[..] else { return Ok(None) };
        let Value::Cursor(cursor) = state.read(place)? else { return Ok(None) };
        let (next, after) = self.step(state, &cursor, false)?;
        let is_taken = match (call.name(), rest) {
            ("peek", []) => return Ok(Some(next)),
            ("next_if_eq", [wanted @ (Value::Int(..) | Value::Bool(_))]) => {
                let is_it = match next.payload(1) {
                    Value::Moot => truth(false),
                    item => item.is_identical_to(wanted)?,
                };
                next.is_variant(1)? & is_it
            }
            ("next_if", [test]) => {
                let test = self.kept(state, test)?;
                self.branch(state, next.is_variant(1)?, |executor, state, is_there| {
                    if is_there {
                        executor.apply(state, &test, vec![next.payload(1)])
                    } else {
                        Ok(Value::Bool(truth(false)))
                    }
                })?
                .truth()?
            }
            _ => return Ok(None),
        };
        state
            .write(place, Value::merge(is_taken, &Value::Cursor(after), &Value::Cursor(cursor)))?;
        Ok(Some(Value::option(is_taken, next.payload(1))))
    }
}

/// Whether an iterator of this type may give more items after a `None`.
fn may_resume(ty: &Ty) -> bool {
    ty.has(&|part| ["std::iter::MapWhile", "std::iter::Scan"].contains(&part.path()))
        || ty.behind_references().is_open()
}

impl Cursor {
    /// Its front is then past its back.
    fn ended_if(self, has_ended: Term) -> Self {
        Self { front: has_ended.choose(self.back + int(1), self.front), ..self }
    }
}
