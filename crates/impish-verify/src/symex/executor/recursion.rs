//! Recursive functions, as unknown functions of their arguments.

use std::collections::HashMap;
use std::rc::Rc;

use impish_mir::program::BodyId;
use impish_mir::ty::{Generics, Ty};

use super::state::State;
use super::{ReadingMode, SymbolicExecutor};
use crate::smt::term::{Term, int, truth};
use crate::symex::goal::Assumption;
use crate::symex::value::shape::Recursive;
use crate::symex::value::shape::Shape;
use crate::symex::value::{Items, Supported, Value, unsupported};

/// Up to here, a recursion on constants is computed.
const MAX_COMPUTED_STEPS: usize = 20_000;
/// A call states this many steps where the code has put its argument together, and otherwise one.
const MAX_STEPS_IN_SIGHT: usize = 3;

/// A function, its generics, and its arguments.
pub(super) type Invocation = (BodyId, Rc<Generics>, Vec<Value>);

/// The same, with only the layout of the arguments.
type Instance = (BodyId, Rc<Generics>, Layout);

#[derive(Default)]
pub(super) struct Recursions {
    /// Whether each is safe, and its result.
    known: Vec<(Instance, Rc<Shape>)>,
    is_recursive: HashMap<BodyId, bool>,
    may_vary: HashMap<BodyId, bool>,
    /// Those whose step is being stated.
    unfolding: Vec<BodyId>,
    pub(super) types: HashMap<Ty, Rc<Recursive>>,
}

/// What a list of arguments has beside its numbers.
#[derive(Default, PartialEq)]
struct Layout {
    sequences: Vec<Items>,
    /// For each enum, the variants that it can be.
    variants: Vec<Vec<usize>>,
    /// For each number, whether it stands for a whole value.
    are_folded: Vec<bool>,
}

impl SymbolicExecutor<'_> {
    pub(super) fn is_recursive(&mut self, id: BodyId) -> bool {
        let program = self.program;
        *self
            .recursions
            .is_recursive
            .entry(id)
            .or_insert_with(|| program.reached_from(id).contains(&id))
    }

    /// In a clause, a recursive function is an unknown one, of which each call states one step.
    /// That holds of a function that never ends as well, since it is never safe.
    pub(super) fn unfold(
        &mut self,
        state: &mut State,
        (id, generics, arguments): Invocation,
        result: &Ty,
    ) -> Supported<Value> {
        let (mut numbers, mut layout) = (Vec::new(), Layout::default());
        let is_flat = arguments.iter().all(|value| self.lay_out(value, &mut numbers, &mut layout));
        let body = &self.program.bodies[id];
        let mut constants = body.paths().filter(|path| !body.functions().any(|it| it == *path));
        if !is_flat
            || self.may_vary(id, &generics)
            || constants.any(|path| path.with(&generics).is_vague())
        {
            let title = self.program.title(id);
            return unsupported(format!("the recursion of `{title}` over such arguments"));
        }
        if layout.sequences.is_empty()
            && numbers.iter().all(|it| it.constant().is_some())
            && self.steps < MAX_COMPUTED_STEPS
            && self.stack.len() < 70
        {
            return self.run_body(state, id, generics, arguments);
        }
        self.found.may_not_end = true;
        let may_be_total = layout.are_folded.contains(&true) && self.may_be_total(id);
        // A sequence's items may depend on the variable of a quantifier.
        if !layout.sequences.is_empty() {
            numbers.extend(&self.binders);
            layout.are_folded.resize(numbers.len(), false);
        }
        let most_steps = if layout.variants.is_empty() { 1 } else { MAX_STEPS_IN_SIGHT };
        let instance = (id, generics.clone(), layout);
        let shape = match self.recursions.known.iter().find(|it| it.0 == instance) {
            Some((.., shape)) => shape.clone(),
            None => {
                let shape = Rc::new(self.shape(state, &Ty::Tuple(vec![Ty::Bool, result.clone()])));
                self.recursions.known.push((instance, shape.clone()));
                shape
            }
        };
        let both = shape.at(&numbers);
        let [Value::Bool(is_safe), value] = both.fields()? else { return both.unseen() };
        if self.recursions.unfolding.iter().filter(|&&it| it == id).count() < most_steps {
            self.recursions.unfolding.push(id);
            let step = self.purely(ReadingMode::Exact, state, |executor, state| {
                executor.run_body(state, id, generics, arguments)
            });
            self.recursions.unfolding.pop();
            let (is_safe_step, step, _) = step?;
            let fact = is_safe.equals(is_safe_step) & is_safe.implies(same(value, &step)?);
            self.found.facts.push(state.condition().implies(fact).closed());
        }
        if may_be_total && self.rely_on(Assumption::Returns(id)) {
            self.found.facts.push(state.condition().implies(*is_safe).closed());
        }
        state.assume(*is_safe);
        Ok(value.clone())
    }

    /// Whether two calls with equal arguments may differ, as by a hash table's order or a float's rounding.
    fn may_vary(&mut self, id: BodyId, generics: &Generics) -> bool {
        let program = self.program;
        let is_unordered = |ty: &Ty| {
            ["std::collections::Hash", "std::collections::BinaryHeap"]
                .iter()
                .any(|it| ty.path().starts_with(it))
        };
        let has_a_cause = |id: BodyId| {
            let body = &program.bodies[id];
            body.locals.iter().any(|ty| ty.has(&is_unordered))
                || body.functions().any(|it| it.owner.is_float() && it.of_trait.is_none())
                || program.uses_another_crate(id)
        };
        let may_vary = self.recursions.may_vary.entry(id);
        *may_vary.or_insert_with(|| program.run_by(id).into_iter().any(has_a_cause))
            || generics.values().any(|ty| program.items.contains(ty, &is_unordered))
    }

    /// Returns whether the value has no other parts.
    fn lay_out(&self, value: &Value, numbers: &mut Vec<Term>, layout: &mut Layout) -> bool {
        let id = self.number_of(value).map(|it| it.0);
        let (own, parts) = match (id, value) {
            (Some(id), _) => (vec![id], Vec::new()),
            (_, Value::Fields(fields)) => (Vec::new(), fields.clone()),
            (_, Value::Variants(tag, possible)) => {
                layout.variants.push(possible.keys().copied().collect());
                (vec![*tag], value.parts())
            }
            (_, Value::Sequence(sequence)) if !value.may_point() => {
                layout.sequences.push(sequence.items.clone());
                (vec![sequence.offset, sequence.length], Vec::new())
            }
            (_, Value::Bool(holds)) => (vec![holds.count()], Vec::new()),
            (_, &Value::Int(number, _)) => (vec![number], Vec::new()),
            _ => return false,
        };
        numbers.extend(own);
        layout.are_folded.resize(numbers.len(), id.is_some());
        parts.iter().all(|part| self.lay_out(part, numbers, layout))
    }

    /// If it is a folded value, or an unfolded one that hasn't changed.
    pub(super) fn number_of(&self, value: &Value) -> Option<(Term, Rc<Recursive>)> {
        let mut types = self.recursions.types.values();
        types.find_map(|ty| Some((ty.number_of(value)?, ty.clone())))
    }

    /// The result of a function on a tree, if it always returns and only reads. A clause that makes the
    /// same call gets the same.
    pub(super) fn total_call(&mut self, state: &State, call: Invocation, ty: &Ty) -> Option<Value> {
        let is_a_tree = |it: &Value| it.has(&|part| matches!(part, Value::Folded(..)));
        if !call.2.iter().any(is_a_tree) || !self.may_be_total(call.0) {
            return None;
        }
        let (id, mark) = (call.0, self.mark());
        let read = self
            .purely(ReadingMode::Exact, state, |executor, state| executor.unfold(state, call, ty));
        let value = read.ok().filter(|_| self.rely_on(Assumption::Returns(id))).map(|it| it.1);
        if value.is_none() {
            self.go_back(&mark);
        }
        value
    }

    fn may_be_total(&self, id: BodyId) -> bool {
        id != self.root && self.stands_alone(id)
    }

    /// Whether it is judged on all arguments, and so takes nothing for granted.
    pub(super) fn stands_alone(&self, id: BodyId) -> bool {
        self.program.is_written(id)
            && !self.program.has_clauses(id)
            && !self.may_meet_conditions(id)
    }
}

fn same(a: &Value, b: &Value) -> Supported<Term> {
    let each = |a: &[Value], b: &[Value]| {
        a.iter().zip(b).try_fold(truth(true), |all, (a, b)| Ok(all & same(a, b)?))
    };
    match (a, b) {
        (_, Value::Moot) => Ok(truth(true)),
        (Value::Fields(a), Value::Fields(b)) => each(a, b),
        (Value::Variants(own, a), Value::Variants(tag, b)) => {
            b.iter().try_fold(own.equals(*tag), |all, (index, b)| {
                Ok(all
                    & tag
                        .equals(int(*index))
                        .implies(each(a.get(index).map_or(&[], Vec::as_slice), b)?))
            })
        }
        _ => Ok(a.number()?.equals(b.number()?)),
    }
}
