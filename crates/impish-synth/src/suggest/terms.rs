//! The expressions that a clause may hold: of a function's arguments, and of what it leaves.

use std::rc::Rc;

use impish_mir::program::Program;
use impish_mir::ty::{OPTION, RESULT, Ty};
use impish_verify::harness::seen::Seen;
use impish_verify::harness::{Outcome, Run};

use super::observe::Observed;
use super::subject::Subject;
use crate::enumerate::bank::{Bank, Point, Term};
use crate::enumerate::catalogue::Catalogue;
use crate::enumerate::component::Operation;
use crate::enumerate::datum::Datum;
use crate::enumerate::own::{Literal, Place, Variable};
use crate::enumerate::spelling::{Style, spell};

/// The library's templates that measure a value, those that only turn a measure, and those that join two.
const MEASURES: [&str; 9] = [
    "*{0}",
    "&{0}",
    "{0}.len()",
    "{0}.is_empty()",
    "{0}.chars()",
    "{0}.count()",
    "{0}.is_some()",
    "{0}.is_ok()",
    "{0}.iter().copied()",
];
const OTHERS: [&str; 24] = [
    "!{0}",
    "{W}::from({0})",
    "{0}.abs()",
    "{0}.sum::<{N}>()",
    "{0}.is_sorted()",
    "{0} + {1}",
    "{0} - {1}",
    "{0} * {1}",
    "{0} / {1}",
    "{0}.min({1})",
    "{0}.max({1})",
    "{0}.abs_diff({1})",
    "{0}.saturating_sub({1})",
    "{0}.saturating_add({1})",
    "{0}.checked_add({1})",
    "{0}.checked_sub({1})",
    "{0}.checked_mul({1})",
    "{0} == {1}",
    "{0} != {1}",
    "{0} < {1}",
    "{0} <= {1}",
    "{0} > {1}",
    "{0} >= {1}",
    "{0}.contains(&{1})",
];
/// On about this many runs expressions are told apart.
const SAMPLE: usize = 160;
/// The most of a function's own literals that a clause may hold.
const MAX_LITERALS: usize = 6;
/// What an `Option` or a `Result` holds, among the outputs.
const HELD: usize = 1;

/// What a function is given, and what it leaves: its result, what that holds, and its `&mut` arguments.
pub(super) struct Sides {
    before: Catalogue,
    after: Catalogue,
    result: Ty,
    /// A bit for each parameter that only `old` can read.
    changing: u64,
    /// Whether the result can be taken by value.
    is_copy: bool,
}

/// One run.
#[derive(Clone)]
pub(super) struct Case {
    /// Among the observed calls.
    pub(super) call: usize,
    pub(super) before: Point,
    /// Or else where it panicked.
    pub(super) after: Result<Point, String>,
}

pub(super) struct Terms<'a> {
    pub(super) sides: &'a Sides,
    pub(super) before: Bank<'a>,
    pub(super) after: Bank<'a>,
    /// The runs that `before` has values for.
    pub(super) sample: Vec<Case>,
}

impl Sides {
    pub(super) fn new(program: &Program, subject: &Subject) -> Self {
        let body = &program.bodies[subject.id];
        let variable = |name: &str, ty: &Ty| Variable {
            name: name.to_owned(),
            ty: ty.clone(),
            is_mutable: false,
        };
        let parameters = subject.names.iter().zip(&body.locals[1..]).map(|(name, ty)| match name {
            Some(name) => variable(name, ty),
            None if matches!(ty, Ty::Unique(_)) => variable("_", &Ty::Unique(Ty::Never.into())),
            None => variable("_", &Ty::Never),
        });
        let mut place = Place::new(program, subject.id, parameters.collect());
        let is_a_number = |it: &&Literal| matches!(it, Literal::Whole(_) | Literal::Fraction(_));
        let own = subject.literals.iter().filter(is_a_number).take(MAX_LITERALS);
        place.literals = vec![(3, Literal::Whole(0)), (3, Literal::Whole(1))];
        place.literals.extend(own.map(|it| (4, it.clone())));
        let variables = place.variables.iter().rev();
        let changing = variables.fold(0, |bits, it| bits << 1 | u64::from(!place.is_copy(&it.ty)));
        let is_a_view = |template: &str| template == "{0}" || template.starts_with("{0} ¦");
        let entry = place.clone();
        let result = body.locals[0].clone();
        let is_copy = place.is_copy(&body.locals[0]);
        let held = match result.inner() {
            _ if ![OPTION, RESULT].contains(&result.path()) => Ty::Never,
            held if is_copy => held,
            held => Ty::Shared(held.into()),
        };
        // No clause can read an argument while the result holds its `&mut`.
        let keeps_a_borrow = program.items.contains(&result, &|it| matches!(it, Ty::Unique(_)));
        place.variables.retain(|it| matches!(it.ty, Ty::Unique(_)) && !keeps_a_borrow);
        let name = if subject.names.contains(&Some("value".to_owned())) { "held" } else { "value" };
        place.variables.splice(..0, [variable("result", &result), variable(name, &held)]);
        let after =
            Catalogue::new(&place, &[Ty::Bool], &|it| is_a_view(it) || MEASURES.contains(&it));
        // No argument need have the type of a number that it leaves.
        let numbers = after.types.iter().filter(|it| it.is_number()).cloned();
        let goals = Vec::from_iter([Ty::Bool].into_iter().chain(numbers));
        let before = Catalogue::new(&entry, &goals, &|it| {
            is_a_view(it) || MEASURES.contains(&it) || OTHERS.contains(&it)
        });
        Self { before, after, result, changing, is_copy }
    }

    pub(super) fn read(&self, program: &Program, observed: &Observed) -> Vec<Case> {
        let each = observed.calls.iter().enumerate();
        each.filter_map(|(call, (_, outcome))| self.case(program, observed, call, outcome))
            .collect()
    }

    /// How the function, or a mutant, has answered one of the observed calls. `None` if it hasn't.
    pub(super) fn case(
        &self,
        program: &Program,
        observed: &Observed,
        call: usize,
        outcome: &Outcome,
    ) -> Option<Case> {
        let (items, callable) = (&program.items, &observed.callable);
        let read = |shown: &str, types: &mut dyn Iterator<Item = &Ty>| {
            Vec::from_iter(
                Seen::read(shown).iter().zip(types).map(|(it, ty)| Datum::of_seen(it, ty, items)),
            )
        };
        let before = match &*outcome.given {
            "" => observed.calls[call].0.iter().map(|it| Datum::of_input(it, items)).collect(),
            given => read(given, &mut callable.parameters.iter()),
        };
        let after = match &outcome.run {
            Run::Returned(shown) => {
                let lent = callable.parameters.iter().filter(|it| matches!(it, Ty::Unique(_)));
                let result = self.result.with(&callable.generics);
                let mut after = read(shown, &mut [&result].into_iter().chain(lent));
                let holder = usize::from(self.result.path() == OPTION);
                let held = match after.first()? {
                    Datum::Record(variant, fields) if *variant == holder => fields.first(),
                    _ => None,
                };
                after.insert(HELD, held.cloned().unwrap_or(Datum::Unknown));
                Ok(Point::of(after.into()))
            }
            Run::Panicked { at, message } => {
                Err(format!("{at}:{} {}", at.column, message.replace(char::is_numeric, "")))
            }
            Run::Unanswered(_) | Run::Impossible(_) => return None,
        };
        Some(Case { call, before: Point::of(before.into()), after })
    }
}

impl<'a> Terms<'a> {
    pub(super) fn new(sides: &'a Sides, runs: &[Case]) -> Self {
        // The first runs are the tests', and then small ones. Each way to panic is there.
        let mut ways = std::collections::HashMap::<_, usize>::new();
        let sample = runs.iter().enumerate().filter(|(at, run)| {
            let count = ways.entry(run.after.as_ref().err()).or_default();
            *count += 1;
            *count < SAMPLE / 8 || at.is_multiple_of(runs.len().div_ceil(SAMPLE))
        });
        let sample = Vec::from_iter(sample.map(|it| it.1.clone()));
        let no_calls = &|_: usize, _: &[Vec<Datum>]| Vec::new();
        let before = sample.iter().map(|it| it.before.clone()).collect();
        let after = runs.iter().filter_map(|it| it.after.clone().ok()).collect();
        let before = Bank::new(&sides.before, before, no_calls);
        Self { sides, before, after: Bank::new(&sides.after, after, no_calls), sample }
    }

    /// Those of the arguments that have this type, the cheapest first.
    pub(super) fn given(&mut self, ty: &Ty, cost: usize) -> Vec<Rc<Term>> {
        self.sides.before.id_of(ty).map_or(Vec::new(), |id| self.before.up_to(id, cost))
    }

    /// What can be measured and compared of what the function leaves.
    pub(super) fn left(&mut self, cost: usize) -> Vec<(Ty, Rc<Term>)> {
        let types = self.sides.after.types.iter().enumerate();
        let plain = types.filter(|(_, ty)| {
            ty.is_primitive() && **ty != Ty::Str || ty.path() == OPTION && ty.inner().is_number()
        });
        let all = plain.flat_map(|(id, ty)| {
            self.after.up_to(id, cost).into_iter().map(move |it| (ty.clone(), it))
        });
        all.filter(|it| it.1.uses != 0).collect()
    }

    /// The template that joins its two arguments, if it has two that only measure. Empty if it only measures itself.
    pub(super) fn shape(&self, term: &Term) -> Option<&str> {
        let template = &*self.sides.before.components[term.component].template;
        let measures = |it: &Rc<Term>| self.shape(it) == Some("");
        match &term.arguments[..] {
            [] => Some(""),
            [only] if self.is_a_condition(only) && template.contains("::from") => None,
            [only] => (measures(only) && !template.contains(".sum")).then_some(""),
            both => both.iter().all(|it| measures(it) && it.uses != 0).then_some(template),
        }
    }

    /// Whether it only holds an argument, or a measure of one, against a literal.
    pub(super) fn is_a_limit(&self, term: &Term) -> bool {
        let [first, second] = &term.arguments[..] else { return false };
        [(first, second), (second, first)]
            .into_iter()
            .any(|(it, limit)| self.shape(it) == Some("") && self.is_a_literal(limit))
    }

    fn is_a_condition(&self, term: &Term) -> bool {
        let before = &self.sides.before;
        before.types[before.components[term.component].result] == Ty::Bool
    }

    pub(super) fn is_a_literal(&self, term: &Term) -> bool {
        matches!(self.sides.before.components[term.component].operation, Operation::Literal(_))
    }

    /// As a `requires` has it.
    pub(super) fn on_entry(&self, term: &Term) -> String {
        spell(&self.sides.before, term, Style::Plain, self.is_a_literal(term))
    }

    /// As an `ensures` has it.
    pub(super) fn of_arguments(&self, term: &Term) -> String {
        let text = self.on_entry(term);
        if term.uses & self.sides.changing == 0 { text } else { format!("old({text})") }
    }

    pub(super) fn of_outputs(&self, term: &Term) -> String {
        spell(&self.sides.after, term, Style::Plain, true)
    }

    /// A condition on what the result holds is met where it holds nothing.
    pub(super) fn guarded(&self, output: &Term, condition: String) -> String {
        if output.uses & 1 << HELD == 0 {
            return condition;
        }
        let Sides { is_copy, result, after, .. } = self.sides;
        let borrow = if *is_copy { "" } else { ".as_ref()" };
        let ok = if result.path() == RESULT { ".ok()" } else { "" };
        format!("result{borrow}{ok}.is_none_or(|{}| {condition})", after.names[HELD])
    }
}
