//! What goes by the order of a collection: `BinaryHeap`, and the ends and ranges of a `BTreeMap` or a `BTreeSet`.

use impish_mir::ty::Ty;

use super::Modelled;
use super::maps::{Kind, without};
use super::ranges::ends;
use super::sorting::Order;
use crate::smt::term::truth;
use crate::symex::executor::{Call, Search, State, SymbolicExecutor};
use crate::symex::value::{Cursor, Layout, Sequence, Supported, Value};

impl SymbolicExecutor<'_> {
    pub(super) fn of_a_heap(
        &mut self,
        state: &mut State,
        call: &Call,
        members: &Sequence,
        item: &Ty,
    ) -> Modelled {
        match (call.name(), &call.arguments[..]) {
            ("push", [heap, value]) => {
                let more = self.grown(
                    state,
                    members.followed_by(Sequence::listed(vec![value.clone()])),
                    item,
                );
                state.write(heap.pointer()?, Value::Sequence(more)).map(|()| Some(Value::UNIT))
            }
            ("peek" | "pop", [_]) => {
                let found = self.extreme_member(state, members, (Kind::Heap, item), true)?;
                taken(state, call, members, &found)
            }
            _ => Ok(None),
        }
    }

    pub(super) fn at_an_end(
        &mut self,
        state: &mut State,
        call: &Call,
        kind: Kind,
        members: &Sequence,
    ) -> Modelled {
        let is_greatest = match call.name() {
            "first" | "first_key_value" | "pop_first" => false,
            "last" | "last_key_value" | "pop_last" => true,
            _ => return Ok(None),
        };
        let found =
            self.extreme_member(state, members, (kind, &call.path.owner.inner()), is_greatest)?;
        taken(state, call, members, &found)
    }

    /// `range`, where the keys are integers.
    pub(super) fn in_a_range(&mut self, state: &mut State, call: &Call, kind: Kind) -> Modelled {
        let ([collection, range], ty) = (&call.arguments[..], call.generic(1)) else {
            return Ok(None);
        };
        let Some((start, end)) =
            ends(range, &ty)?.filter(|_| ty.inner() == call.path.owner.inner())
        else {
            return Ok(None);
        };
        let is_inclusive = truth(ty.path().ends_with("RangeInclusive"));
        self.require_at_most(
            state,
            (start + is_inclusive.count()).at_most(end),
            "a range that starts after its end",
        );
        let chosen = self.members(state, collection, &call.path.owner)?.mapped(move |_, member| {
            let is_inside = kind
                .key(&member)
                .and_then(|it| it.number())
                .map(|key| start.at_most(key) & key.below(end));
            if member == Value::Moot {
                member
            } else {
                is_inside.map_or(Value::Lost, |it| Value::option(it, member))
            }
        });
        Ok(Some(Value::Cursor(chosen.flattened())))
    }

    fn extreme_member(
        &mut self,
        state: &mut State,
        members: &Sequence,
        (kind, key): (Kind, &Ty),
        is_greatest: bool,
    ) -> Supported<Search> {
        let all = Cursor {
            layout: Layout { is_sparse: false, is_shuffled: true },
            ..Cursor::over(members.clone())
        };
        let keys = all.mapped(move |_, it| kind.key(&it).unwrap_or(Value::Opaque));
        let indices = self.indices_of(state, &all);
        self.best(state, (&all, indices), &Order::of_keys(&keys, key), is_greatest)
    }
}

fn taken(state: &mut State, call: &Call, members: &Sequence, found: &Search) -> Modelled {
    if call.name().starts_with("pop") {
        state.write(call.arguments[0].pointer()?, without(members, found))?;
    }
    Ok(Some(Value::option(found.is_found, members.at(found.index))))
}
