//! Maps and sets, as sequences of their members in some order.

use impish_mir::mir::Path;
use impish_mir::ty::Ty;

use super::Modelled;
use crate::smt::term::{Term, int, truth};
use crate::symex::executor::{Call, Search, State, SymbolicExecutor};
use crate::symex::value::address::{Pointer, Step};
use crate::symex::value::shape::member_of;
use crate::symex::value::{Cursor, Items, Keys, Layout, Sequence, Supported, Value, unsupported};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Map,
    Set,
    Queue,
    Heap,
}

pub(super) const KEY: Step = Step::Field(0);
pub(super) const VALUE: Step = Step::Field(1);

impl Kind {
    pub(super) fn of(ty: &Ty) -> Option<Self> {
        match ty.path().strip_prefix("std::collections::")? {
            "HashMap" | "BTreeMap" => Some(Self::Map),
            "HashSet" | "BTreeSet" => Some(Self::Set),
            "VecDeque" => Some(Self::Queue),
            "BinaryHeap" => Some(Self::Heap),
            _ => None,
        }
    }

    pub(super) fn key(self, member: &Value) -> Supported<Value> {
        if self == Self::Map { member.part(KEY) } else { Ok(member.clone()) }
    }
}

pub(super) fn without(members: &Sequence, found: &Search) -> Value {
    let moved = members.stored(found.index, members.at(members.length - int(1)));
    Value::Sequence(moved.part(int(0), members.length - found.is_found.count()))
}

pub(super) fn is_a_tree(ty: &Ty) -> bool {
    ty.path().starts_with("std::collections::BTree")
}

/// A member's value. It is a `&mut` if the map is behind one.
pub(super) fn value_at(map: &Value, members: &Sequence, at: Term) -> Value {
    match map {
        Value::Pointer(place) => Value::Pointer(place.then(Step::Index(at)).then(VALUE)),
        _ => members.at(at).part(VALUE).unwrap_or(Value::Lost),
    }
}

impl SymbolicExecutor<'_> {
    /// What `into_iter` makes of a collection, or of a reference to one.
    pub(super) fn members(&self, state: &State, value: &Value, ty: &Ty) -> Supported<Cursor> {
        let Some(kind) = Kind::of(ty).filter(|_| member_of(&self.program.items, ty).is_some())
        else {
            return unsupported(format!("an iterator over `{ty}`"));
        };
        let (members, whole) = (state.follow(value)?.sequence()?.clone(), value.clone());
        let all = members.clone();
        let keys = Items::new(move |at| kind.key(&all.at(at)).unwrap_or(Value::Opaque));
        let items = Sequence::new(members.length, move |at| match (&whole, kind) {
            (Value::Pointer(_), Kind::Map) => Value::Fields(vec![
                members.at(at).part(KEY).unwrap_or(Value::Lost),
                value_at(&whole, &members, at),
            ]),
            (Value::Pointer(place), _) => Value::Pointer(place.then(Step::Index(at))),
            _ => members.at(at),
        });
        Ok(Cursor {
            layout: Layout { is_sparse: false, is_shuffled: kind != Kind::Queue },
            keys: matches!(kind, Kind::Map | Kind::Set)
                .then(|| Keys { items: keys, ascend: is_a_tree(ty) }),
            ..Cursor::over(items)
        })
    }

    /// The member with this key, or else the place for a new one.
    pub(super) fn look_up(
        &mut self,
        state: &mut State,
        kind: Kind,
        members: &Sequence,
        key: &Value,
    ) -> Supported<Search> {
        let indices = self.indices(state, int(0), members.length);
        let is_it = |at: Term| kind.key(&members.at(at))?.is_identical_to(key);
        let found = self.find_index(state, indices, false, &is_it)?;
        if kind != Kind::Queue {
            self.define(state, indices.all(&|at| Ok(is_it(at)?.implies(at.equals(found.index))))?);
        }
        Ok(found)
    }

    pub(super) fn store(
        &mut self,
        state: &mut State,
        place: &Pointer,
        found: &Search,
        member: Value,
        ty: &Ty,
    ) -> Supported<()> {
        let old = state.read(place)?.sequence()?.clone();
        let length = old.length + (!found.is_found).count();
        let new = self.grown(state, Sequence { length, ..old.stored(found.index, member) }, ty);
        state.write(place, Value::Sequence(new))
    }

    pub(super) fn of_a_collection(&mut self, state: &mut State, call: &Call) -> Modelled {
        let owner = &call.path.owner;
        if !self.drops_quietly(owner) {
            return Ok(None);
        } else if owner.path().ends_with("Entry") {
            return self.of_an_entry(state, call);
        }
        let (Some(kind), Some(member)) = (Kind::of(owner), member_of(&self.program.items, owner))
        else {
            return Ok(None);
        };
        let empty = Value::Sequence(Sequence::listed(Vec::new()));
        let (receiver, rest) = match (call.name(), &call.arguments[..]) {
            ("new", []) => return Ok(Some(empty)),
            ("with_capacity", [count]) => {
                self.require_at_most(
                    state,
                    count.number()?.at_most(int(u16::MAX)),
                    "a capacity that overflows",
                );
                return Ok(Some(empty));
            }
            (_, [receiver, rest @ ..]) => (receiver, rest),
            _ => return Ok(None),
        };
        let members = state.follow(receiver)?.sequence()?.clone();
        let part = |executor: &Self, state: &State, step: Step| {
            let all = executor.members(state, receiver, owner)?;
            Ok(Value::Cursor(all.mapped(move |_, it| it.part(step).unwrap_or(Value::Lost))))
        };
        Ok(Some(match (call.name(), rest) {
            ("len", []) => Value::Int(self.in_sight(members.length), self.usize()),
            ("is_empty", []) => Value::Bool(members.length.equals(int(0))),
            ("clear", []) => state.write(receiver.pointer()?, empty).map(|()| Value::UNIT)?,
            // A hash table may come out in another order.
            ("shrink_to_fit", []) if matches!(kind, Kind::Queue | Kind::Heap) => Value::UNIT,
            ("drain", []) if kind != Kind::Heap => {
                let all = self.members(state, &Value::Sequence(members), owner)?;
                state.write(receiver.pointer()?, empty).map(|()| Value::Cursor(all))?
            }
            ("is_superset", [other]) => {
                let swapped = Call {
                    arguments: vec![other.clone(), receiver.clone()],
                    ..call.renamed("is_subset")
                };
                return self.of_a_collection(state, &swapped);
            }
            ("iter" | "iter_mut", []) => Value::Cursor(self.members(state, receiver, owner)?),
            ("keys" | "into_keys", []) => part(self, state, KEY)?,
            ("values" | "values_mut" | "into_values", []) => part(self, state, VALUE)?,
            ("entry", [key]) if kind == Kind::Map => {
                self.entry(state, receiver, key, &call.result)?
            }
            _ if kind == Kind::Heap => return self.of_a_heap(state, call, &members, &member),
            ("range", [_]) => return self.in_a_range(state, call, kind),
            (_, []) if is_a_tree(owner) => return self.at_an_end(state, call, kind, &members),
            _ if kind == Kind::Queue => return self.of_a_queue(state, call, &members, &member),
            ("retain", [closure]) if kind == Kind::Map => {
                let kept = Value::Sequence(self.retained_mut(
                    state,
                    &members,
                    closure,
                    &member,
                    Some(kind),
                )?);
                state.write(receiver.pointer()?, kept).map(|()| Value::UNIT)?
            }
            (
                name @ ("intersection" | "difference" | "union" | "is_subset" | "is_disjoint"),
                [Value::Sequence(other)],
            ) => {
                let (theirs, others) = (self.indices(state, int(0), other.length), other.clone());
                let is_shared = ["intersection", "is_disjoint"].contains(&name);
                let chosen = self.members(state, receiver, owner)?.mapped(move |_, own| {
                    let is_theirs = theirs.any(&|at| others.at(at).is_identical_to(&own));
                    is_theirs
                        .map_or(Value::Lost, |it| Value::option(it.equals(truth(is_shared)), own))
                });
                let chosen = chosen.flattened();
                match name {
                    "is_subset" | "is_disjoint" => {
                        Value::Bool(!self.indices_of(state, &chosen).any(&|at| chosen.keeps(at))?)
                    }
                    "union" => {
                        let own = chosen
                            .rest()
                            .followed_by(Cursor::over(other.clone()).as_sparse().rest());
                        Value::Cursor(Cursor { layout: chosen.layout, ..Cursor::over(own) })
                    }
                    // A `HashSet` goes through the smaller of the two.
                    _ => Value::Cursor(Cursor {
                        keys: chosen.keys.clone().filter(|it| it.ascend),
                        ..chosen
                    }),
                }
            }
            ("retain", [closure]) if kind == Kind::Set => {
                let kept = self.filtered(state, &Cursor::over(members), closure, true)?;
                let kept = Value::Sequence(self.dense(state, kept)?.rest());
                state.write(receiver.pointer()?, kept).map(|()| Value::UNIT)?
            }
            (_, [_, ..]) => return self.by_key(state, call, kind, &members, &member),
            _ => return Ok(None),
        }))
    }

    /// For two maps or two sets of one type, whose members' `==` is derived.
    pub(super) fn have_the_same_members(
        &mut self,
        state: &mut State,
        [a, b]: [&Sequence; 2],
    ) -> Supported<Term> {
        let [own, theirs] = [a, b].map(|it| self.indices(state, int(0), it.length));
        let are_theirs =
            own.all(&|at| theirs.any(&|other| a.at(at).is_identical_to(&b.at(other))))?;
        let are_ours =
            theirs.all(&|at| own.any(&|other| b.at(at).is_identical_to(&a.at(other))))?;
        Ok(a.length.equals(b.length) & are_theirs & are_ours)
    }

    /// `&a & &b`, `&a | &b` and `&a - &b`.
    pub(super) fn of_two_sets(&mut self, state: &mut State, call: &Call) -> Modelled {
        let set = call.path.owner.unshared();
        let name = match call.name() {
            _ if !self.clones_plainly(&set.inner()) => return Ok(None),
            "bitand" => "intersection",
            "bitor" => "union",
            "sub" => "difference",
            _ => return Ok(None),
        };
        let path = Path { owner: set.clone(), of_trait: None, ..call.renamed(name).path };
        let method = Call { path, result: Ty::unknown(), ..call.clone() };
        let Some(Value::Cursor(members)) = self.of_a_collection(state, &method)? else {
            return Ok(None);
        };
        self.collected(state, &members, set)
    }

    fn by_key(
        &mut self,
        state: &mut State,
        call: &Call,
        kind: Kind,
        members: &Sequence,
        member: &Ty,
    ) -> Modelled {
        const NAMES: [&str; 10] = [
            "contains",
            "contains_key",
            "get",
            "get_key_value",
            "get_mut",
            "index",
            "insert",
            "remove",
            "remove_entry",
            "take",
        ];
        let [receiver, key, rest @ ..] = &call.arguments[..] else { return Ok(None) };
        let own = call.path.owner.inner();
        let asked = match call.name() {
            "insert" => own.clone(),
            "index" => call.other(),
            _ => call.generic(0),
        };
        // A key of the crate's own may be borrowed as something else.
        let is_the_key =
            asked.unshared() == own.unshared() || self.is_plain(&own) && self.is_plain(&asked);
        if !NAMES.contains(&call.name()) || !is_the_key {
            return Ok(None);
        }
        let found = self.look_up(state, kind, members, key)?;
        let Search { is_found, index } = found;
        let old = || match kind {
            Kind::Map => members.at(index).part(VALUE).map(|it| Value::option(is_found, it)),
            _ => Ok(Value::Bool(is_found.equals(truth(call.name() == "remove")))),
        };
        Ok(Some(match (call.name(), kind) {
            ("contains" | "contains_key", _) => Value::Bool(is_found),
            ("get", Kind::Set) | ("get_key_value", _) => Value::option(is_found, members.at(index)),
            ("remove_entry" | "take", _) => {
                state.write(receiver.pointer()?, without(members, &found))?;
                Value::option(is_found, members.at(index))
            }
            ("get" | "get_mut", _) => Value::option(is_found, value_at(receiver, members, index)),
            ("index", _) => {
                self.require(state, is_found, "a key that isn't in the map");
                value_at(receiver, members, index)
            }
            ("insert", _) => {
                let new = rest
                    .first()
                    .map_or(key.clone(), |value| Value::Fields(vec![key.clone(), value.clone()]));
                self.store(state, receiver.pointer()?, &found, new, member)?;
                old()?
            }
            _ => {
                state.write(receiver.pointer()?, without(members, &found))?;
                old()?
            }
        }))
    }
}
