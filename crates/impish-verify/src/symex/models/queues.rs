//! `VecDeque`, as the sequence of its items.

use impish_mir::ty::{Ty, VEC};

use super::Modelled;
use super::maps::Kind;
use super::slices::View;
use crate::smt::term::int;
use crate::symex::executor::{Call, State, SymbolicExecutor};
use crate::symex::value::{Sequence, Value};

/// These do what a `Vec`'s do.
const AS_A_VECTOR: [&str; 5] = ["append", "insert", "retain", "retain_mut", "truncate"];

impl SymbolicExecutor<'_> {
    pub(super) fn of_a_queue(
        &mut self,
        state: &mut State,
        call: &Call,
        items: &Sequence,
        item: &Ty,
    ) -> Modelled {
        let (has_any, last) = (int(0).below(items.length), items.length - int(1));
        let view = View::of(state, &call.arguments[0], &call.path.owner)?;
        let one = |value: &Value| Sequence::listed(vec![value.clone()]);
        let (new, result) = match (call.name(), &call.arguments[1..]) {
            ("front" | "front_mut", []) => {
                return Ok(Some(Value::option(has_any, view.item(int(0)))));
            }
            ("back" | "back_mut", []) => return Ok(Some(Value::option(has_any, view.item(last)))),
            ("get" | "get_mut", &[Value::Int(at, _)]) => {
                return Ok(Some(Value::option(at.below(items.length), view.item(at))));
            }
            (name, _) if AS_A_VECTOR.contains(&name) => {
                let mut call = call.clone();
                call.path.owner = Ty::Named(VEC.into(), vec![item.clone()]);
                return self.of_a_vector(state, &call);
            }
            ("remove", &[Value::Int(at, _)]) => {
                let (is_there, at) = (at.below(items.length), at.lesser(items.length));
                let rest = items.part(int(0), at).followed_by(items.after(at + is_there.count()));
                (
                    rest.part(int(0), items.length - is_there.count()),
                    Value::option(is_there, items.at(at)),
                )
            }
            ("index", &[Value::Int(at, _)]) => {
                self.require(state, at.below(items.length), "an index out of bounds");
                return Ok(Some(items.at(at)));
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
