//! The entries of maps. Either variant holds the map's `&mut`, and the key.

use impish_mir::ty::{HASH_ENTRY, TREE_ENTRY, Ty};

use super::Modelled;
use super::maps::{Kind, VALUE, value_at, without};
use crate::symex::executor::{Call, Search, State, SymbolicExecutor};
use crate::symex::value::{Supported, Value, unsupported};

impl SymbolicExecutor<'_> {
    pub(super) fn entry(
        &mut self,
        state: &mut State,
        map: &Value,
        key: &Value,
        ty: &Ty,
    ) -> Supported<Value> {
        let members = state.follow(map)?.sequence()?.clone();
        let Search { is_found, index } = self.look_up(state, Kind::Map, &members, key)?;
        if self.is_as_given(&members.items) {
            // To make room for a new member may change the order of all.
            state
                .write(map.pointer()?, Value::Sequence(members.stored(index, members.at(index))))?;
        }
        let variants = ["Occupied", "Vacant"].map(|name| self.program.items.variant(ty, name));
        let [Some(occupied), Some(vacant)] = variants else {
            return unsupported(format!("a `{ty}`"));
        };
        let [occupied, vacant] = [occupied, vacant]
            .map(|it| Value::variant(it, vec![Value::Fields(vec![map.clone(), key.clone()])]));
        Ok(Value::merge(is_found, &occupied, &vacant))
    }

    /// The methods of `Entry`, `OccupiedEntry` and `VacantEntry`.
    pub(super) fn of_an_entry(&mut self, state: &mut State, call: &Call) -> Modelled {
        let (owner, [receiver, rest @ ..]) = (&call.path.owner, &call.arguments[..]) else {
            return Ok(None);
        };
        let is_whole = [HASH_ENTRY, TREE_ENTRY].contains(&owner.path());
        let entry = state.follow(receiver)?;
        let held = if is_whole {
            Value::merge(entry.is_variant(0)?, &entry.payload(0), &entry.payload(1))
        } else {
            entry.clone()
        };
        let ([map @ Value::Pointer(place), key], [key_type, value_type, ..]) =
            (held.fields()?, &owner.parts()[..])
        else {
            return Ok(None);
        };
        let members = state.read(place)?.sequence()?.clone();
        let found = self.look_up(state, Kind::Map, &members, key)?;
        let (own, old) =
            (value_at(map, &members, found.index), members.at(found.index).part(VALUE)?);
        let value = match (call.name(), rest) {
            ("key", []) => return Ok(Some(key.clone())),
            ("get", []) => return Ok(Some(old)),
            ("get_mut" | "into_mut", []) => return Ok(Some(own)),
            ("remove", []) => {
                return state.write(place, without(&members, &found)).map(|()| Some(old));
            }
            ("insert", [value]) if !is_whole => value.clone(),
            (name, _) => {
                self.branch(state, found.is_found, |executor, state, is_found| {
                    match (name, rest, is_found) {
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
                        _ => unsupported(format!("an entry's `{name}`")),
                    }
                })?
            }
        };
        if call.name() == "and_modify" {
            return Ok(Some(entry));
        }
        let member = Ty::Tuple(vec![(*key_type).clone(), (*value_type).clone()]);
        self.store(state, place, &found, Value::Fields(vec![key.clone(), value]), &member)?;
        Ok(Some(if owner.path().ends_with("OccupiedEntry") { old } else { own }))
    }
}
