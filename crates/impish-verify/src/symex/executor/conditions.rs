//! A type's invariants, on the values that enter and leave a function.

use impish_mir::clause::Clause;
use impish_mir::program::BodyId;
use impish_mir::program::invariants::Conditions;
use impish_mir::range::Range;
use impish_mir::ty::{Generics, Ty};

use super::state::State;
use super::{Aim, ReadingMode, SymbolicExecutor};
use crate::smt::term::{Term, int, truth};
use crate::symex::goal::{Assumption, Claim};
use crate::symex::value::shape::is_a_plain_box;
use crate::symex::value::{Supported, Value, unsupported};

/// One clause of a type's conditions.
#[derive(Clone, Copy)]
struct Condition<'a> {
    of: &'a Conditions,
    block: usize,
    mode: ReadingMode,
}

/// A type's conditions with their index, and each clause with its block.
type Stated<'a> = (usize, &'a Conditions, Vec<(usize, Clause)>);

impl<'a> SymbolicExecutor<'a> {
    /// Those that values of these types may be subject to.
    fn conditions_in(&self, types: &[Ty]) -> Vec<Stated<'a>> {
        let program = self.program;
        let is_inside = |it: &Conditions| {
            types.iter().any(|ty| program.items.contains(ty, &|part| part.path() == it.own.path()))
        };
        let found = program.conditions.iter().enumerate().filter(|(_, it)| is_inside(it)).map(
            |(index, it)| {
                let blocks = program.bodies[it.body].blocks.iter().enumerate();
                (
                    index,
                    it,
                    blocks.filter_map(|(block, it)| Some((block, Clause::of(it)?))).collect(),
                )
            },
        );
        found.collect()
    }

    pub(super) fn has_conditions_in(&self, ty: &Ty) -> bool {
        !self.conditions_in(std::slice::from_ref(ty)).is_empty()
    }

    /// Whether a call of this function may meet a value that is subject to any.
    pub(super) fn may_meet_conditions(&self, id: BodyId) -> bool {
        let program = self.program;
        let is_concerned = |ty: &Ty| ty.has(&Ty::is_open) || self.has_conditions_in(ty);
        !program.conditions.is_empty()
            && program
                .run_by(id)
                .iter()
                .any(|&it| program.bodies[it].locals.iter().any(is_concerned))
    }

    /// Assumes them of what enters the function `id`, or has come out of it.
    pub(super) fn expect_conditions(
        &mut self,
        state: &mut State,
        id: BodyId,
        values: &[Value],
        types: &[Ty],
    ) {
        for (index, of, clauses) in self.conditions_in(types) {
            let is_expected = match self.aim {
                Aim::Proof => {
                    self.program.expects(id, of) && self.rely_on(Assumption::TypeInvariant(index))
                }
                // A value that breaks them may be one that no caller can make.
                Aim::Witness(_) => true,
            };
            for (block, _) in clauses.into_iter().filter(|_| is_expected) {
                for (value, ty) in values.iter().zip(types) {
                    let holds = self.throughout(
                        state,
                        Condition { of, block, mode: ReadingMode::Assumed },
                        value,
                        ty,
                    );
                    state.assume(holds.unwrap_or(truth(true)));
                }
            }
        }
    }

    /// Checks them for a callee that expects them.
    pub(super) fn admit_conditions(
        &mut self,
        state: &State,
        id: BodyId,
        values: &[Value],
        types: &[Ty],
    ) {
        for (index, of, clauses) in self.conditions_in(types) {
            if self.program.expects(id, of) {
                self.keep_invariant(state, (index, of, clauses), values, types);
            }
        }
    }

    /// Checks them of values that the root lets out.
    pub(super) fn keep_invariants(&mut self, state: &State, values: &[Value], types: &[Ty]) {
        if values.iter().any(|it| may_make_values(state, it)) {
            for index in 0..self.program.conditions.len() {
                self.break_invariant(state, index, "a closure or an iterator that it hands on");
            }
        }
        // After a panic, the caller may go on with what it has lent.
        let (mut values, mut types) = (values.to_vec(), types.to_vec());
        if self.program.is_boundary(self.root) && !self.is_destructor() {
            for (ty, value) in self.lent.iter() {
                values.push(value.clone());
                types.push(ty.clone());
            }
        }
        for conditions in self.conditions_in(&types) {
            self.keep_invariant(state, conditions, &values, &types);
        }
    }

    fn keep_invariant(
        &mut self,
        state: &State,
        (index, of, clauses): Stated<'a>,
        values: &[Value],
        types: &[Ty],
    ) {
        for (block, _) in clauses
            .into_iter()
            .filter(|_| of.writers.contains(&self.root) && self.aim == Aim::Proof)
            .collect::<Vec<_>>()
        {
            let holds = self.throughout_all(
                state,
                Condition { of, block, mode: ReadingMode::Exact },
                values,
                types,
            );
            self.claim(state, Claim::TypeInvariant(index), holds);
        }
    }

    fn break_invariant(&mut self, state: &State, index: usize, construct: &str) {
        if self.program.conditions[index].writers.contains(&self.root) {
            self.claim(state, Claim::TypeInvariant(index), unsupported(construct));
        }
    }

    /// The cells from this one on belong to code that isn't read, so no later check sees a write to them.
    pub(super) fn lose_sight(&mut self, state: &State, first: usize) {
        for (index, ..) in self.conditions_in(&self.cells[first..]) {
            self.break_invariant(state, index, "a `&mut` from code that isn't read");
        }
    }

    /// The body of `id` isn't run, so the values that it lets out aren't seen here.
    pub(super) fn skip_writer(&mut self, state: &State, id: BodyId, is_judged: bool) {
        for (index, conditions) in self.program.conditions.iter().enumerate() {
            if !is_judged && conditions.writers.contains(&id) {
                self.break_invariant(state, index, "a recursion with no clause");
            }
        }
    }

    fn is_destructor(&self) -> bool {
        let of_trait = self.program.impl_of(self.root).and_then(|it| it.of_trait.as_ref());
        of_trait.is_some_and(|it| it.path() == "std::ops::Drop")
    }

    pub(super) fn leave_root(&mut self, state: &mut State, result: &Value, ty: &Ty) {
        let (mut types, mut values): (Vec<_>, Vec<_>) = self.lent.iter().cloned().unzip();
        types.push(ty.clone());
        values.push(result.clone());
        for (_, of, clauses) in self.conditions_in(&types) {
            for (block, clause) in clauses {
                if self.keeps.contains(&format!("{}:{}", clause.at, clause.at.column)) {
                    let holds = self.throughout_all(
                        state,
                        Condition { of, block, mode: ReadingMode::Exact },
                        &values,
                        &types,
                    );
                    self.claim(state, Claim::Promise(clause), holds);
                }
            }
        }
        if self.program.is_boundary(self.root) && !state.is_dead() {
            self.keep_invariants(state, std::slice::from_ref(result), std::slice::from_ref(ty));
            // The caller writes what it likes through a `&mut` to a field.
            let (items, all) = (&self.program.items, &self.program.conditions);
            let is_part_of = |outer: &Conditions, inner: &Ty| {
                let fields = items.fields(&outer.own).unwrap_or_default().concat();
                fields.iter().any(|it| items.contains(it, &|part| part.path() == inner.path()))
            };
            let is_whole = |it: &Conditions| {
                matches!(ty, Ty::Unique(inner) if inner.path() == it.own.path())
                    && !all.iter().any(|outer| is_part_of(outer, &it.own))
            };
            let stores_a_borrow =
                self.lent.iter().any(|(_, it)| state.follow(it).is_ok_and(|it| it.may_point()));
            if stores_a_borrow
                || result.may_point() && !self.program.conditions.iter().any(is_whole)
            {
                match self.scramble(state, result) {
                    Ok(()) if !stores_a_borrow => self.keep_invariants(state, &[], &[]),
                    _ => (0..self.program.conditions.len()).for_each(|index| {
                        self.break_invariant(state, index, "a `&mut` that it lets out")
                    }),
                }
            }
        }
    }

    fn throughout_all(
        &mut self,
        state: &State,
        condition: Condition<'a>,
        values: &[Value],
        types: &[Ty],
    ) -> Supported<Term> {
        values.iter().zip(types).try_fold(truth(true), |all, (value, ty)| {
            Ok(all & self.throughout(state, condition, value, ty)?)
        })
    }

    /// Whether it holds of each value of its type inside this one.
    fn throughout(
        &mut self,
        state: &State,
        condition: Condition<'a>,
        value: &Value,
        ty: &Ty,
    ) -> Supported<Term> {
        let items = &self.program.items;
        let own = &condition.of.own;
        let ty = ty.behind_references();
        if !items.contains(ty, &|part| part.path() == own.path()) {
            return Ok(truth(true));
        }
        let value = state.follow(value)?;
        let variants = items.fields(ty).unwrap_or_default();
        let mut holds = match &value {
            // It was checked when it was handed over.
            Value::Opaque | Value::Moot => return Ok(truth(true)),
            Value::Fields(_) if is_a_plain_box(items, ty) => {
                self.throughout(state, condition, &value.unboxed()?, &ty.inner())?
            }
            Value::Fields(fields) if !variants.is_empty() => {
                self.throughout_all(state, condition, fields, &variants[0])?
            }
            Value::Variants(tag, possible) if !variants.is_empty() => {
                possible.iter().try_fold(truth(true), |all, (&index, fields)| {
                    Ok(all
                        & tag.equals(int(index)).implies(self.throughout_all(
                            state,
                            condition,
                            fields,
                            &variants[index],
                        )?))
                })?
            }
            Value::Sequence(sequence) => {
                let index = Term::variable(Range::new(0, sequence.length.range().most));
                let Some(member) = ty.member() else { return value.unseen() };
                let holds = self.under(index, |executor| {
                    executor.throughout(state, condition, &sequence.at(index), &member)
                })?;
                index.for_all(index.below(sequence.length).implies(holds))
            }
            _ => return value.unseen(),
        };
        let mut generics = Generics::new();
        if own.binds(ty, &mut generics) {
            let mut state = state.clone();
            let frame = self.frame(&mut state, condition.of.body, generics.into(), vec![value])?;
            holds = holds & self.holds(&frame, condition.block, &state, condition.mode)?;
        } else if ty.path() == own.path() && condition.of.leak.is_none() {
            return unsupported(format!("a value of `{ty}`"));
        }
        Ok(holds)
    }
}

/// Whether it holds a closure or an iterator, whose type doesn't name the values that it has or makes.
pub(super) fn may_make_values(state: &State, value: &Value) -> bool {
    let is_an_iterator = |it: &Value| matches!(it, Value::Cursor(_));
    value.has_code() || state.follow(value).is_ok_and(|it| it.has(&is_an_iterator))
}
