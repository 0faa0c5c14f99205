//! What changes the length of a `Vec` or a `String`. Memory is taken never to run out.

use impish_mir::items::Laws;
use impish_mir::ty::{OPTION, Ty};

use super::Modelled;
use super::maps::{KEY, Kind, VALUE};
use super::ranges::bounds;
use super::text::encoded;
use crate::smt::term::{Term, int};
use crate::symex::executor::{Call, Indices, State, SymbolicExecutor};
use crate::symex::value::address::Step;
use crate::symex::value::shape::{lengths, sure_capacity};
use crate::symex::value::{Cursor, Sequence, Supported, Value, unsupported};

impl SymbolicExecutor<'_> {
    pub(super) fn of_a_vector(&mut self, state: &mut State, call: &Call) -> Modelled {
        let item = call.path.owner.item().unwrap_or_else(Ty::unknown);
        let is_text = call.path.owner.is_text();
        let empty = Sequence::listed(Vec::new());
        let one = |value: &Value| Sequence::listed(vec![value.clone()]);
        let (place, rest) = match (call.name(), &call.arguments[..]) {
            ("new", []) => return Ok(Some(Value::Sequence(empty))),
            ("with_capacity", [count]) => {
                return self
                    .reserve(state, count.number()?, &item)
                    .map(|()| Some(Value::Sequence(empty)));
            }
            (_, [Value::Pointer(place), rest @ ..]) => (place, rest),
            _ => return Ok(None),
        };
        let items = state.read(place)?.sequence()?.clone();
        let length = items.length;
        let last = items.length - int(1);
        let up_to = |end: Term| items.part(int(0), end);
        let (new, result) = match (call.name(), rest) {
            ("shrink_to_fit", []) => return Ok(Some(Value::UNIT)),
            ("clear", []) if self.drops_quietly(&item) => (empty, Value::UNIT),
            ("push_str" | "extend_from_slice", [Value::Sequence(more)]) if self.is_plain(&item) => {
                (items.followed_by(more.clone()), Value::UNIT)
            }
            ("extend_from_slice", [Value::Sequence(more)]) => (
                items.followed_by(self.clone_of_all(more, &item)?.sequence()?.clone()),
                Value::UNIT,
            ),
            ("push", &[Value::Int(c, _)]) if is_text => {
                (items.followed_by(encoded(c)), Value::UNIT)
            }
            _ if is_text && !call.name().starts_with("reserve") => {
                match self.edited_text(state, call, &items)? {
                    Some(cut) => cut,
                    None => return Ok(None),
                }
            }
            ("drain", [range]) if self.drops_quietly(&item) => {
                let (start, end) = bounds(range, &call.generic(0), length)?;
                self.require(
                    state,
                    start.at_most(end) & end.at_most(length),
                    "an index out of bounds",
                );
                let left = up_to(start).followed_by(items.after(end));
                (left, Value::Cursor(Cursor::over(items.part(start, end - start))))
            }
            ("split_off", &[Value::Int(at, _)]) => {
                self.require(state, at.at_most(length), "an index out of bounds");
                (up_to(at), Value::Sequence(items.after(at)))
            }
            ("push", [value]) => (items.followed_by(one(value)), Value::UNIT),
            ("append", [Value::Pointer(other)]) => {
                let more = state.read(other)?.sequence()?.clone();
                state.write(other, Value::Sequence(empty))?;
                (items.followed_by(more), Value::UNIT)
            }
            ("retain", [closure]) if self.drops_quietly(&item) => {
                let kept = self.filtered(state, &Cursor::over(items.clone()), closure, true)?;
                (self.dense(state, kept)?.rest(), Value::UNIT)
            }
            ("dedup" | "dedup_by_key", _) if self.drops_quietly(&item) => {
                let Some(kept) = self.deduplicated(state, call, &items, &item)? else {
                    return Ok(None);
                };
                (kept, Value::UNIT)
            }
            ("reserve" | "reserve_exact", &[Value::Int(more, _)]) => {
                // It may take twice what it had, which is taken to fit.
                return self.reserve(state, length + more, &item).map(|()| Some(Value::UNIT));
            }
            ("retain_mut", [closure]) if self.drops_quietly(&item) => {
                (self.retained_mut(state, &items, closure, &item, None)?, Value::UNIT)
            }
            ("pop", []) => {
                (up_to(last.greater(int(0))), Value::option(int(0).below(length), items.at(last)))
            }
            ("truncate", [count]) if self.drops_quietly(&item) => {
                (up_to(count.number()?.lesser(length)), Value::UNIT)
            }
            ("insert", &[Value::Int(at, _), ref value]) => {
                self.require(state, at.at_most(length), "an index out of bounds");
                (up_to(at).followed_by(one(value)).followed_by(items.after(at)), Value::UNIT)
            }
            (name @ ("remove" | "swap_remove"), &[Value::Int(at, _)]) => {
                self.require(state, at.below(length), "an index out of bounds");
                let moved = if name == "remove" {
                    up_to(at).followed_by(items.after(at + int(1)))
                } else {
                    items.stored(at, items.at(last))
                };
                (moved.part(int(0), last), items.at(at))
            }
            ("resize", &[Value::Int(count, _), ref value]) if self.is_plain(&item) => {
                self.reserve(state, count, &item)?;
                let value = value.clone();
                (
                    Sequence {
                        length: count,
                        ..items.followed_by(Sequence::new(count, move |_| value.clone()))
                    },
                    Value::UNIT,
                )
            }
            _ => return Ok(None),
        };
        let can_grow = !matches!(
            call.name(),
            "pop"
                | "remove"
                | "swap_remove"
                | "truncate"
                | "retain"
                | "retain_mut"
                | "dedup"
                | "dedup_by_key"
        );
        let new = if can_grow { self.grown(state, new, &item) } else { new };
        state.write(place, Value::Sequence(new))?;
        Ok(Some(result))
    }

    /// The closure takes a `&mut` to an item of type `ty`, or else a map's key and a `&mut` to its value.
    pub(super) fn retained_mut(
        &mut self,
        state: &mut State,
        items: &Sequence,
        closure: &Value,
        ty: &Ty,
        kind: Option<Kind>,
    ) -> Supported<Sequence> {
        let (closure, ty) =
            (self.kept(state, closure)?, Ty::Named(OPTION.into(), vec![ty.clone()]));
        let kept =
            self.map_each(state, &Cursor::over(items.clone()), &ty, &|executor, state, item| {
                let (key, value) = if kind == Some(Kind::Map) {
                    (Some(item.part(KEY)?), item.part(VALUE)?)
                } else {
                    (None, item)
                };
                let lent = executor.borrowed(state, value);
                let stays = executor
                    .apply(state, &closure, key.iter().chain([&lent]).cloned().collect())?
                    .truth()?;
                let value = state.read(lent.pointer()?)?;
                Ok(Value::option(
                    stays,
                    key.map_or(value.clone(), |key| Value::Fields(vec![key, value])),
                ))
            })?;
        Ok(self.dense(state, kept.flattened())?.rest())
    }

    fn deduplicated(
        &mut self,
        state: &mut State,
        call: &Call,
        items: &Sequence,
        item: &Ty,
    ) -> Supported<Option<Sequence>> {
        let all = Cursor::over(items.clone());
        let key = if call.name() == "dedup" { item.clone() } else { call.generic(1) };
        if !self.program.items.derives(&key, &["cmp::PartialEq"])
            && !self.takes_for_lawful(key.unshared(), Laws::Eq)
            || !self.drops_quietly(&key)
        {
            return Ok(None);
        }
        let keys = match &call.arguments[1..] {
            [closure] => {
                let closure = self.kept(state, closure)?;
                self.map_each(state, &all, &key, &|executor, state, item| {
                    let lent = executor.borrowed(state, item.clone());
                    let key = executor.apply(state, &closure, vec![lent.clone()])?;
                    if state.is_dead() || state.follow(&lent)? == item {
                        Ok(key)
                    } else {
                        unsupported("a key that changes its item")
                    }
                })?
            }
            _ => all.clone(),
        };
        let indices = self.indices_of(state, &all);
        if indices.most.is_none() && call.name() == "dedup" && !self.is_comparing() {
            return self.without_repeats(state, items, indices).map(Some);
        }
        let kept = all.mapped(move |at, own| {
            match keys.item(at).is_identical_to(&keys.item(at - int(1))) {
                Ok(repeats) => Value::option(at.equals(int(0)) | !repeats, own),
                Err(_) => Value::Lost,
            }
        });
        Ok(Some(self.dense(state, kept.flattened())?.rest()))
    }

    /// What `dedup` leaves of any number of items. A solver can't get these facts from the steps.
    fn without_repeats(
        &mut self,
        state: &mut State,
        items: &Sequence,
        indices: Indices,
    ) -> Supported<Sequence> {
        let places = indices.ranks(self.some(indices.range()));
        let [source, place] = [(); 2].map(|()| self.some_function(indices.range()));
        let (all, from) = (items.clone(), source.clone());
        let kept = Sequence::new(places.count, move |at| all.at(from(at)));
        let are_inside = places.all(&|at| Ok(indices.has(source(at))))?;
        let are_in_order = places.all_pairs(&|a, b| {
            let differ = b.equals(a + int(1)).implies(!kept.at(a).is_identical_to(&kept.at(b))?);
            Ok(source(a).below(source(b)) & differ)
        })?;
        let starts_alike = places.count.equals(int(0)).equals(items.length.equals(int(0)))
            & source(int(0)).equals(int(0));
        self.define(
            state,
            places.count.at_most(items.length) & starts_alike & are_inside & are_in_order,
        );
        let is_kept = |at: Term| {
            Ok(places.has(place(at)) & kept.at(place(at)).is_identical_to(&items.at(at))?)
        };
        self.note_fact(state, indices.all(&is_kept)?);
        Ok(kept)
    }

    /// The items of a collection that has just been given more.
    pub(super) fn grown(&mut self, state: &mut State, items: Sequence, item: &Ty) -> Sequence {
        let limits = lengths(&self.program.items, item);
        if self.takes_no_room(item) {
            self.require(state, items.length.is_in(&limits), "a capacity that overflows");
        } else {
            self.define(state, items.length.is_in(&limits));
        }
        Sequence { length: items.length.within(&limits), ..items }
    }

    fn takes_no_room(&self, ty: &Ty) -> bool {
        match &self.program.items.fields(ty).unwrap_or_default()[..] {
            [fields] => fields.iter().all(|it| self.takes_no_room(it)),
            _ => {
                ty.path() == "std::marker::PhantomData"
                    || matches!(ty, Ty::Array(item, length) if **length == Ty::Const(0.into()) || self.takes_no_room(item))
            }
        }
    }

    fn reserve(&mut self, state: &mut State, count: Term, item: &Ty) -> Supported<()> {
        let limits = lengths(&self.program.items, item);
        let panic = "a capacity that overflows";
        match sure_capacity(&self.program.items, item) {
            Some(sure) if sure == limits.most => {}
            Some(sure) => self.require_at_most(state, count.at_most(int(sure)), panic),
            // Few enough, for any item that fits on a stack.
            None if count.at_most(int(u8::MAX)).is(true) => {}
            None => {
                self.doubt(state, format!("the capacity of a `Vec<{item}>`"))?;
                state.assume(count.is_in(&limits));
            }
        }
        self.require(state, count.is_in(&limits), panic);
        Ok(())
    }

    pub(super) fn vec_macro(&mut self, state: &mut State, call: &Call) -> Modelled {
        Ok(Some(match (call.name(), &call.arguments[..]) {
            ("from_elem", &[ref value, Value::Int(count, _)])
                if self.clones_plainly(&call.generic(0))
                    && self.drops_quietly(&call.generic(0)) =>
            {
                self.reserve(state, count, &call.generic(0))?;
                let value = value.clone();
                let length = count.within(&lengths(&self.program.items, &call.generic(0)));
                Value::Sequence(Sequence::new(length, move |_| value.clone()))
            }
            // These follow the fields of `Box` and `MaybeUninit`, which the macro's MIR names.
            ("new_uninit", []) if matches!(call.path.owner.inner(), Ty::Array(..)) => {
                self.new_box(state, Value::Fields(vec![Value::UNIT, Value::boxed(Value::Opaque)]))
            }
            ("box_assume_init_into_vec_unsafe", [made]) => {
                let place = made.part(Step::Field(0))?.part(Step::Field(0))?;
                let inside =
                    [1, 0, 0].into_iter().try_fold(state.follow(&place)?, |value, field| {
                        value.part(Step::Field(field))
                    })?;
                if !matches!(inside, Value::Sequence(_)) {
                    return unsupported("`vec!`");
                }
                inside
            }
            // Older compilers write the array straight into the `Box`.
            ("exchange_malloc", [_, _]) => Value::Opaque,
            ("into_vec", [made]) => match made.box_pointer().map(|it| state.follow(it)) {
                Some(Ok(inside @ Value::Sequence(_))) => inside,
                _ => return Ok(None),
            },
            _ => return Ok(None),
        }))
    }

    /// A `Box` that `vec!` makes.
    pub(crate) fn new_box(&mut self, state: &mut State, value: Value) -> Value {
        Value::boxed(self.borrowed(state, value))
    }
}

impl Value {
    /// If this is a `Box` that `vec!` has made.
    pub(crate) fn box_pointer(&self) -> Option<&Self> {
        let Self::Fields(outer) = self else { return None };
        let [Self::Fields(inner)] = &outer[..] else { return None };
        inner.first().filter(|it| matches!(it, Self::Pointer(_)))
    }
}
