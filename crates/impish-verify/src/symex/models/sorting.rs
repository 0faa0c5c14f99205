//! The methods of slices that go by an order.

use std::rc::Rc;

use impish_mir::items::Laws;
use impish_mir::range::Range;
use impish_mir::ty::{ORDERING, REVERSE, Ty};

use super::Modelled;
use super::comparisons::{EQUAL, GREATER, LESS, order};
use crate::smt::term::{Term, int, truth};
use crate::symex::executor::{Call, Indices, Search, State, SymbolicExecutor};
use crate::symex::value::address::Step;
use crate::symex::value::shape::{has_a_derived_order, is_a_sort_key};
use crate::symex::value::{Cursor, Sequence, Supported, Unsupported, Value};

/// How the items at any two indices compare.
pub(super) struct Order {
    at_most: Rc<dyn Fn(Term, Term) -> Term>,
    /// Where it is known to be total.
    pub(super) is_lawful: Term,
}

impl Order {
    pub(super) fn at_most(&self, a: Term, b: Term) -> Term {
        (self.at_most)(a, b)
    }

    /// The keys are of type `ty`.
    pub(super) fn of_keys(keys: &Cursor, ty: &Ty) -> Self {
        let ty = ty.clone();
        let keys = keys.mapped(move |_, key| ascending(key, &ty));
        let compare = move |a: Term, b: Term| match (keys.item(a), keys.item(b)) {
            (Value::Moot, _) | (_, Value::Moot) => Ok(truth(true)),
            (a, b) => Ok::<_, Unsupported>(!order(&a, &b)?.is_variant(GREATER)?),
        };
        // Of a key that has no term to go by, nothing is stated.
        let is_lawful = truth(compare(Term::any_index(), Term::any_index()).is_ok());
        Self { at_most: Rc::new(move |a, b| compare(a, b).unwrap_or(truth(true))), is_lawful }
    }
}

/// A value that compares, by its parts alone, as this one does. Where none is known, it can't be compared.
fn ascending(key: Value, ty: &Ty) -> Value {
    fn negated(value: &Value) -> Value {
        match value {
            &Value::Int(number, ty) => Value::Int(-number, ty),
            &Value::Bool(holds) => Value::Bool(!holds),
            Value::Fields(parts) => Value::Fields(parts.iter().map(negated).collect()),
            Value::Moot => Value::Moot,
            _ => Value::Opaque,
        }
    }
    match (ty.unshared(), key) {
        (Ty::Tuple(types), Value::Fields(parts)) => {
            Value::Fields(parts.into_iter().zip(types).map(|(it, ty)| ascending(it, ty)).collect())
        }
        (ty, key) if ty.path() == REVERSE => key
            .part(Step::Field(0))
            .map_or(Value::Opaque, |it| negated(&ascending(it, &ty.inner()))),
        (_, key) => key,
    }
}

impl SymbolicExecutor<'_> {
    /// The index of the least item, or of the greatest.
    pub(super) fn best(
        &mut self,
        state: &mut State,
        (cursor, indices): (&Cursor, Indices),
        order: &Order,
        is_greatest: bool,
    ) -> Supported<Search> {
        let (is_found, best) = (self.some_bool(), self.some(indices.range()));
        let beats_all = indices.all(&|other| {
            let (low, high) = if is_greatest { (other, best) } else { (best, other) };
            // `min` gives the first of equal items, and `max` the last.
            let wins_a_tie = truth(cursor.layout.is_shuffled) | low.at_most(high);
            let beats = order.at_most(low, high) & (wins_a_tie | !order.at_most(high, low));
            Ok(cursor.keeps(other)?.implies(is_found & order.is_lawful.implies(beats)))
        })?;
        let is_an_item = is_found.implies(indices.has(best) & cursor.keeps(best)?);
        let has_one = truth(cursor.layout.is_sparse) | is_found.equals(int(0).below(indices.count));
        self.define(state, beats_all & is_an_item & has_one);
        Ok(Search { is_found, index: best })
    }

    /// The binary searches and `partition_point`.
    fn bisected(
        &mut self,
        state: &mut State,
        call: &Call,
        items: &Sequence,
        item: &Ty,
    ) -> Modelled {
        let (all, ordering) = (Cursor::over(items.clone()), Ty::Named(ORDERING.into(), Vec::new()));
        let (wanted, closure) = match (call.name(), &call.arguments[1..]) {
            ("partition_point", [closure]) => (None, Some((closure, Ty::Bool))),
            ("binary_search_by", [closure]) => (None, Some((closure, ordering))),
            ("binary_search_by_key", [key, closure])
                if self.has_a_derived_order(&call.generic(0)) =>
            {
                (Some(key), Some((closure, call.generic(0))))
            }
            ("binary_search", [wanted])
                if self.has_a_derived_order(item)
                    || self.takes_for_lawful(item.unshared(), Laws::Ord) =>
            {
                (Some(wanted), None)
            }
            _ => return Ok(None),
        };
        let results = match closure {
            Some((closure, ty)) => {
                let closure = self.kept(state, closure)?;
                self.map_each(state, &all, &ty, &|executor, state, item| {
                    executor.apply(state, &closure, vec![item])
                })?
            }
            None => all.clone(),
        };
        let side = |at: Term| match (results.item(at), wanted) {
            (Value::Moot, _) => Ok(int(EQUAL)),
            (Value::Bool(is_before), None) => Ok(is_before.choose(int(LESS), int(GREATER))),
            (result, _) => match wanted.map_or(Ok(result.clone()), |key| order(&result, key))? {
                Value::Variants(tag, _) => Ok(tag),
                other => other.unseen(),
            },
        };
        let indices = self.indices_of(state, &all);
        let (is_found, index) =
            (self.some_bool(), self.some(Range::new(0, items.length.range().most)));
        let rises = |at: Term| Ok(side(at)?.at_most(side(at + int(1))?));
        let is_sorted = indices.all(&|at| Ok(indices.has(at + int(1)).implies(rises(at)?)))?;
        // The equal items stand between these two.
        let [start, end] = [(); 2].map(|()| self.some(index.range()));
        let expected = |at: Term| {
            at.below(start).choose(int(LESS), at.below(end).choose(int(EQUAL), int(GREATER)))
        };
        let divides = indices.all(&|at| Ok(side(at)?.equals(expected(at))))?
            & start.at_most(index)
            & is_found.choose(index.below(end), start.equals(index) & end.equals(index));
        let is_there = index.below(items.length) & side(index)?.equals(int(EQUAL));
        self.define(
            state,
            is_found.choose(is_there, index.at_most(items.length)) & is_sorted.implies(divides),
        );
        let index = Value::Int(index, self.usize());
        Ok(Some(if call.name() == "partition_point" {
            index
        } else {
            Value::result(is_found, index.clone(), index)
        }))
    }

    pub(super) fn has_a_derived_order(&self, ty: &Ty) -> bool {
        has_a_derived_order(&self.program.items, ty)
    }

    /// `how` is the end of a method's name, such as `_by_key`.
    pub(super) fn order_by(
        &mut self,
        state: &mut State,
        (cursor, indices): (&Cursor, Indices),
        how: &str,
        (item, key): (Ty, Ty),
        rest: &[Value],
    ) -> Supported<Option<Order>> {
        Ok(Some(match (how, rest) {
            ("", [])
                if is_a_sort_key(&self.program.items, &item)
                    || self.takes_for_lawful(item.unshared(), Laws::Ord) =>
            {
                Order::of_keys(cursor, &item)
            }
            ("_by_key" | "_by_cached_key", [closure])
                if is_a_sort_key(&self.program.items, &key) && self.drops_quietly(&key) =>
            {
                // A closure that does more than read may give one item two keys.
                let closure = self.kept(state, closure)?;
                let keys = self.map_each(state, cursor, &key, &|executor, state, item| {
                    executor.apply(state, &closure, vec![item])
                })?;
                Order::of_keys(&keys, &key)
            }
            ("_by", [closure]) => {
                let closure = self.kept(state, closure)?;
                let compare =
                    self.map_pairs(state, cursor, &|executor, state, items| match executor.apply(
                        state,
                        &closure,
                        items.into(),
                    )? {
                        Value::Variants(tag, _) => Ok(tag),
                        other => other.unseen(),
                    })?;
                let each = |holds: &dyn Fn(Term) -> Supported<Term>| {
                    indices.all(&|at| Ok(cursor.keeps(at)?.implies(holds(at)?)))
                };
                let is_safe = each(&|a| each(&|b| Ok(compare(a, b)[1])))?;
                self.require_at_most(state, is_safe, "a panic in a comparison");
                let is_mirrored = each(&|a| {
                    each(&|b| Ok((compare(a, b)[0] + compare(b, a)[0]).equals(int(2 * EQUAL))))
                })?;
                let at_most = move |a: Term, b: Term| compare(a, b)[0].at_most(int(EQUAL));
                let is_transitive = each(&|a| {
                    each(&|b| each(&|c| Ok((at_most(a, b) & at_most(b, c)).implies(at_most(a, c)))))
                })?;
                Order {
                    at_most: Rc::new(at_most),
                    is_lawful: is_safe & is_mirrored & is_transitive,
                }
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn of_an_order(
        &mut self,
        state: &mut State,
        call: &Call,
        items: &Sequence,
        item: &Ty,
    ) -> Modelled {
        let [receiver, rest @ ..] = &call.arguments[..] else { return Ok(None) };
        if let Some(found) = self.bisected(state, call, items, item)? {
            return Ok(Some(found));
        }
        let names = ["sort_unstable", "sort", "is_sorted"];
        let Some((name, how)) =
            names.iter().find_map(|&it| Some((it, call.name().strip_prefix(it)?)))
        else {
            return Ok(None);
        };
        let length = if name == "is_sorted" { self.in_sight(items.length) } else { items.length };
        let cursor = Cursor::over(items.part(int(0), length));
        let indices = self.indices_of(state, &cursor);
        if (name, how) == ("is_sorted", "_by") {
            return Ok(None);
        }
        let Some(by) = self.order_by(
            state,
            (&cursor, indices),
            how,
            (item.clone(), call.generic(usize::from(name == "is_sorted"))),
            rest,
        )?
        else {
            return Ok(None);
        };
        Ok(Some(match name {
            "is_sorted" if !by.is_lawful.is(true) => return Ok(None),
            "is_sorted" => {
                // A solver does no induction.
                let is_sorted = indices.all(&|at| {
                    Ok((at + int(1)).below(length).implies(by.at_most(at, at + int(1))))
                })?;
                self.define(
                    state,
                    is_sorted.implies(indices.all_pairs(&|a, b| Ok(by.at_most(a, b)))?),
                );
                Value::Bool(is_sorted)
            }
            _ => {
                if how == "_by" {
                    self.require_at_most(
                        state,
                        by.is_lawful,
                        "a comparison that is no total order",
                    );
                }
                let source = self.permutation(state, &cursor, indices)?;
                let in_order = indices.all_pairs(&|a, b| {
                    let (a, b) = (source(a), source(b));
                    Ok(by.at_most(a, b)
                        & (truth(name == "sort") & by.at_most(b, a)).implies(a.below(b)))
                })?;
                self.define(state, by.is_lawful.implies(in_order));
                let sorted = Sequence::new(length, move |at| cursor.item(source(at)));
                state.write(receiver.pointer()?, Value::Sequence(sorted)).map(|()| Value::UNIT)?
            }
        }))
    }
}
