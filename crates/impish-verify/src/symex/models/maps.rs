//! Maps and sets, as sequences of their members in some order, and `VecDeque`.

use impish_mir::ty::{OPTION, Ty};

use super::Modelled;
use crate::smt::term::{Term, int, truth};
use crate::symex::executor::{Call, Search, State, SymbolicExecutor};
use crate::symex::value::address::{Pointer, Step};
use crate::symex::value::shape::member_of;
use crate::symex::value::{Cursor, Layout, Sequence, Supported, Value, unsupported};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Map,
    Set,
    Queue,
}

const KEY: Step = Step::Field(0);
const VALUE: Step = Step::Field(1);

impl Kind {
    pub(super) fn of(ty: &Ty) -> Option<Self> {
        match ty.path().strip_prefix("std::collections::")? {
            "HashMap" | "BTreeMap" => Some(Self::Map),
            "HashSet" | "BTreeSet" => Some(Self::Set),
            "VecDeque" => Some(Self::Queue),
            _ => None,
        }
    }

    pub(super) fn key(self, member: &Value) -> Supported<Value> {
        if self == Self::Map { member.part(KEY) } else { Ok(member.clone()) }
    }
}

/// A member's value. It is a `&mut` if the map is behind one.
fn value_at(map: &Value, members: &Sequence, at: Term) -> Value {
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
            ..Cursor::over(items)
        })
    }

    /// The member with this key, or else the place for a new one.
    fn look_up(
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

    fn store(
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
        } else if owner.path() == "std::collections::Entry" {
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
            ("iter" | "iter_mut", []) => Value::Cursor(self.members(state, receiver, owner)?),
            ("keys" | "into_keys", []) => part(self, state, KEY)?,
            ("values" | "values_mut" | "into_values", []) => part(self, state, VALUE)?,
            ("entry", [key]) if kind == Kind::Map => {
                Value::Fields(vec![receiver.clone(), key.clone()])
            }
            _ if kind == Kind::Queue => return self.of_a_queue(state, call, &members, &member),
            ("retain", [closure]) if kind == Kind::Map => {
                let closure = self.kept(state, closure)?;
                let ty = Ty::Named(OPTION.into(), vec![member]);
                let kept = self.map_each(
                    state,
                    &Cursor::over(members),
                    &ty,
                    &|executor, state, member| {
                        let (key, value) =
                            (member.part(KEY)?, executor.borrowed(state, member.part(VALUE)?));
                        let stays = executor
                            .apply(state, &closure, vec![key.clone(), value.clone()])?
                            .truth()?;
                        Ok(Value::option(
                            stays,
                            Value::Fields(vec![key, state.read(value.pointer()?)?]),
                        ))
                    },
                )?;
                let kept = Value::Sequence(self.dense(state, kept.flattened())?.rest());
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
                    _ => Value::Cursor(chosen),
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

    fn by_key(
        &mut self,
        state: &mut State,
        call: &Call,
        kind: Kind,
        members: &Sequence,
        member: &Ty,
    ) -> Modelled {
        const NAMES: [&str; 7] =
            ["contains", "contains_key", "get", "get_mut", "index", "insert", "remove"];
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
            ("get", Kind::Set) => Value::option(is_found, members.at(index)),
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
                let moved = members.stored(index, members.at(members.length - int(1)));
                let new = moved.part(int(0), members.length - is_found.count());
                state.write(receiver.pointer()?, Value::Sequence(new))?;
                old()?
            }
        }))
    }

    /// An entry is the map's `&mut`, and the key.
    fn of_an_entry(&mut self, state: &mut State, call: &Call) -> Modelled {
        let [entry @ Value::Fields(parts), rest @ ..] = &call.arguments[..] else {
            return Ok(None);
        };
        let ([map @ Value::Pointer(place), key], [key_type, value_type, ..]) =
            (&parts[..], &call.path.owner.parts()[..])
        else {
            return Ok(None);
        };
        let members = state.read(place)?.sequence()?.clone();
        let found = self.look_up(state, Kind::Map, &members, key)?;
        let (own, old) =
            (value_at(map, &members, found.index), members.at(found.index).part(VALUE)?);
        let value = self.branch(state, found.is_found, |executor, state, is_found| {
            match (call.name(), rest, is_found) {
                ("and_modify", [closure], true) => {
                    executor.apply_last(state, closure, &call.type_of(1), vec![own.clone()])
                }
                ("and_modify", [closure], false) if executor.is_quiet_code(closure) => {
                    Ok(Value::UNIT)
                }
                ("or_insert_with", [closure], true) if executor.is_quiet_code(closure) => {
                    Ok(old.clone())
                }
                ("or_insert_with", [closure], false) => {
                    executor.apply_last(state, closure, &call.type_of(1), Vec::new())
                }
                ("or_insert" | "or_default", _, true) => Ok(old.clone()),
                ("or_insert", [value], false) => Ok(value.clone()),
                ("or_default", [], false) => executor.default_of(state, value_type),
                (name, ..) => unsupported(format!("an entry's `{name}`")),
            }
        })?;
        if call.name() == "and_modify" {
            return Ok(Some(entry.clone()));
        }
        let member = Ty::Tuple(vec![(*key_type).clone(), (*value_type).clone()]);
        self.store(state, place, &found, Value::Fields(vec![key.clone(), value]), &member)?;
        Ok(Some(own))
    }

    fn of_a_queue(
        &mut self,
        state: &mut State,
        call: &Call,
        items: &Sequence,
        item: &Ty,
    ) -> Modelled {
        let (has_any, last) = (int(0).below(items.length), items.length - int(1));
        let one = |value: &Value| Sequence::listed(vec![value.clone()]);
        let (new, result) = match (call.name(), &call.arguments[1..]) {
            ("front", []) => return Ok(Some(Value::option(has_any, items.at(int(0))))),
            ("back", []) => return Ok(Some(Value::option(has_any, items.at(last)))),
            ("get", &[Value::Int(at, _)]) => {
                return Ok(Some(Value::option(at.below(items.length), items.at(at))));
            }
            ("contains", [wanted]) if self.program.items.derives(item, &["cmp::PartialEq"]) => {
                return Ok(Some(Value::Bool(
                    self.look_up(state, Kind::Queue, items, wanted)?.is_found,
                )));
            }
            ("push_back", [value]) => {
                (self.grown(state, items.followed_by(one(value)), item), Value::UNIT)
            }
            ("push_front", [value]) => {
                (self.grown(state, one(value).followed_by(items.clone()), item), Value::UNIT)
            }
            ("pop_front", []) => {
                (items.after(has_any.count()), Value::option(has_any, items.at(int(0))))
            }
            ("pop_back", []) => {
                (items.part(int(0), last.greater(int(0))), Value::option(has_any, items.at(last)))
            }
            _ => return Ok(None),
        };
        state.write(call.arguments[0].pointer()?, Value::Sequence(new)).map(|()| Some(result))
    }
}
