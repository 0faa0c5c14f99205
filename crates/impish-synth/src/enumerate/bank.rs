//! Builds expressions from the cheapest up, and keeps one of those that agree on every row.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::rc::Rc;
use std::time::Instant;

use impish_workspace::os::interrupt;

use super::catalogue::Catalogue;
use super::component::{Operation, Parameter, TypeId};
use super::datum::Datum;
use super::library::Operands;

/// In [`Term::uses`], beside one bit for each variable.
const ITEM: u64 = 1 << 63;
const CALL: u64 = 1 << 62;
pub(crate) const MAX_VARIABLES: usize = 60;

/// Nothing costs less.
const LEAST_COST: usize = 2;
/// Past this many values in all, no more expressions are kept.
const MAX_VALUES: usize = 8_000_000;
/// On how many items a closure's body is told from another.
const MAX_ITEMS: usize = 48;
/// A conversion, a negation or a call costs this much more on an argument that isn't small.
const SMALL: usize = 8;
const SURCHARGE: usize = 3;

pub(crate) struct Term {
    pub(crate) component: usize,
    pub(crate) arguments: Vec<Rc<Term>>,
    pub(crate) cost: usize,
    /// Bit n is set if it reads variable n.
    pub(crate) uses: u64,
    /// One for each row, or for each item that its closure is tried on.
    pub(crate) values: Rc<[Datum]>,
}

/// Where an expression is evaluated.
#[derive(Clone)]
pub(crate) struct Point {
    pub(crate) variables: Rc<[Datum]>,
    pub(crate) item: Datum,
}

/// Runs one of the place's functions on each list of arguments.
pub(crate) type Calls<'a> = &'a dyn Fn(usize, &[Vec<Datum>]) -> Vec<Datum>;

/// Is given a component and its arguments.
pub(crate) type Visit<'v, 'a> =
    &'v mut dyn FnMut(&mut Bank<'a>, usize, &[Rc<Term>]) -> ControlFlow<()>;

/// The item type of the closure that an expression is inside, if any. Closures don't nest.
type Scope = Option<TypeId>;

pub(crate) struct Bank<'a> {
    pub(crate) catalogue: &'a Catalogue,
    calls: Calls<'a>,
    points: HashMap<Scope, Rc<[Point]>>,
    shelves: HashMap<(Scope, TypeId), Shelf>,
    kept: usize,
    /// How many expressions have been looked at, and the count at which that stops.
    pub(crate) work: usize,
    pub(crate) most_work: usize,
    pub(crate) deadline: Option<Instant>,
}

#[derive(Default)]
struct Shelf {
    by_cost: Vec<Rc<[Rc<Term>]>>,
    seen: HashSet<Rc<[Datum]>>,
}

impl Point {
    pub(crate) fn of(variables: Rc<[Datum]>) -> Self {
        Self { variables, item: Datum::Unknown }
    }
}

impl<'a> Bank<'a> {
    pub(crate) fn new(catalogue: &'a Catalogue, rows: Rc<[Point]>, calls: Calls<'a>) -> Self {
        let points = [(None, rows)].into();
        let shelves = HashMap::new();
        Self {
            catalogue,
            calls,
            points,
            shelves,
            kept: 0,
            work: 0,
            most_work: usize::MAX,
            deadline: None,
        }
    }

    pub(crate) fn rows(&self) -> Rc<[Point]> {
        self.points[&None].clone()
    }

    /// Those that cost this much or less, the cheapest first.
    pub(crate) fn up_to(&mut self, ty: TypeId, cost: usize) -> Vec<Rc<Term>> {
        (0..=cost).flat_map(|cost| self.terms(None, ty, cost).to_vec()).collect()
    }

    /// Visits each way to give a type at exactly this cost, and keeps none.
    pub(crate) fn stream(
        &mut self,
        ty: TypeId,
        cost: usize,
        visit: Visit<'_, 'a>,
    ) -> ControlFlow<()> {
        let catalogue = self.catalogue;
        catalogue
            .giving(ty)
            .iter()
            .try_for_each(|&component| self.apply_at(None, component, cost, visit))
    }

    fn terms(&mut self, scope: Scope, ty: TypeId, cost: usize) -> Rc<[Rc<Term>]> {
        loop {
            let known = &self.shelves.entry((scope, ty)).or_default().by_cost;
            if let Some(terms) = known.get(cost) {
                return terms.clone();
            }
            let next = known.len();
            let terms = self.grow(scope, ty, next);
            self.shelves.entry((scope, ty)).or_default().by_cost.push(terms.into());
        }
    }

    fn grow(&mut self, scope: Scope, ty: TypeId, cost: usize) -> Vec<Rc<Term>> {
        let catalogue = self.catalogue;
        let points = self.points[&scope].clone();
        let mut found = Vec::new();
        let mut keep = |bank: &mut Self, component: usize, arguments: &[Rc<Term>]| {
            let term = bank.term(component, arguments, &points);
            let seen = &mut bank.shelves.entry((scope, ty)).or_default().seen;
            let is_untold = term.values.iter().all(|it| *it == Datum::Unknown);
            if term.values.iter().any(|it| *it != Datum::Panic)
                && (is_untold || seen.insert(term.values.clone()))
            {
                bank.kept += points.len();
                found.push(Rc::new(Term { cost, ..term }));
            }
            if bank.kept > MAX_VALUES { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let pure = catalogue
            .giving(ty)
            .iter()
            .filter(|&&it| !catalogue.has_an_effect(&catalogue.components[it]));
        _ = pure.copied().try_for_each(|it| self.apply_at(scope, it, cost, &mut keep));
        found
    }

    fn apply_at(
        &mut self,
        scope: Scope,
        index: usize,
        cost: usize,
        visit: Visit<'_, 'a>,
    ) -> ControlFlow<()> {
        let component = &self.catalogue.components[index];
        let has_closure =
            component.parameters.iter().any(|it| matches!(it, Parameter::Closure { .. }));
        let is_foreign_item =
            matches!(component.operation, Operation::Item) && scope != Some(component.result);
        let Some(mut left) = cost
            .checked_sub(component.cost)
            .filter(|_| !(is_foreign_item || has_closure && scope.is_some()))
        else {
            return ControlFlow::Continue(());
        };
        // Or else each type would need every large expression of every other.
        let wraps = matches!(component.operation, Operation::Call(_))
            || matches!(component.parameters[..], [Parameter::Value(ty)] if self.catalogue.types[ty].is_primitive() && matches!(component.operation, Operation::Library(..)));
        if wraps && left > SMALL {
            left -= SURCHARGE;
            if left <= SMALL {
                return ControlFlow::Continue(());
            }
        }
        self.choose(scope, index, left, &mut Vec::new(), visit)
    }

    /// Spends what is left on the arguments that are still to be chosen.
    fn choose(
        &mut self,
        scope: Scope,
        index: usize,
        left: usize,
        chosen: &mut Vec<Rc<Term>>,
        visit: Visit<'_, 'a>,
    ) -> ControlFlow<()> {
        let component = &self.catalogue.components[index];
        let Some(&parameter) = component.parameters.get(chosen.len()) else {
            let is_folded = chosen.len() > 1
                && chosen.iter().all(|it| it.uses == 0)
                && matches!(component.operation, Operation::Library(..));
            if left > 0 || is_folded {
                return ControlFlow::Continue(());
            }
            self.pay()?;
            return visit(self, index, chosen);
        };
        let is_symmetric = has_a_mirror(&component.template);
        let later = component.parameters.len() - chosen.len() - 1;
        let least = if later == 0 { left } else { LEAST_COST };
        for cost in least..=left.saturating_sub(later * LEAST_COST) {
            let (terms, needed) = match parameter {
                Parameter::Value(ty) => (self.terms(scope, ty, cost), 0),
                Parameter::Closure { item, .. } if !self.open(item, &chosen[0]) => break,
                Parameter::Closure { item, result, .. } => {
                    (self.terms(Some(item), result, cost), ITEM)
                }
            };
            for term in terms.iter().filter(|it| it.uses & needed == needed) {
                if is_symmetric && reads_better_turned(chosen, term, &component.template) {
                    continue;
                }
                chosen.push(term.clone());
                let flow = self.choose(scope, index, left - cost, chosen, visit);
                chosen.pop();
                flow?;
            }
        }
        ControlFlow::Continue(())
    }

    /// Counts one more expression, and says whether to stop.
    fn pay(&mut self) -> ControlFlow<()> {
        self.work += 1;
        if self.work.is_multiple_of(64) || self.work > self.most_work {
            self.look_at_the_clock()
        } else {
            ControlFlow::Continue(())
        }
    }

    /// Once it has said to stop, it always does.
    pub(crate) fn look_at_the_clock(&mut self) -> ControlFlow<()> {
        if self.deadline.is_some_and(|it| Instant::now() > it) || interrupt::check().is_err() {
            self.most_work = 0;
        }
        if self.work > self.most_work { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// Closures over a type are told apart on the items of the first list that has any.
    fn open(&mut self, item: TypeId, list: &Term) -> bool {
        if self.points.contains_key(&Some(item)) {
            return true;
        }
        let rows = self.rows();
        let items = |rank: usize| {
            rows.iter().zip(list.values.iter()).filter_map(move |(row, list)| {
                let item = if *list == Datum::Unknown && rank == 0 {
                    list
                } else {
                    list.parts().get(rank)?
                };
                Some(Point { item: item.clone(), ..row.clone() })
            })
        };
        let points: Rc<[_]> = (0..MAX_ITEMS).flat_map(items).take(MAX_ITEMS).collect();
        !points.is_empty() && self.points.insert(Some(item), points).is_none()
    }

    /// At the arguments' own points, or at the first few of those.
    pub(crate) fn values(
        &self,
        component: usize,
        arguments: &[Rc<Term>],
        points: &[Point],
    ) -> Vec<Datum> {
        self.apply(component, arguments, points, &|it| it.values.clone())
    }

    pub(crate) fn term(&self, component: usize, arguments: &[Rc<Term>], points: &[Point]) -> Term {
        let values = self.values(component, arguments, points).into();
        let own = &self.catalogue.components[component];
        let uses = match own.operation {
            Operation::Variable(index) => 1 << index,
            Operation::Item => ITEM,
            Operation::Call(_) => CALL,
            _ => 0,
        };
        let inner = arguments.iter().zip(&own.parameters).map(|(it, parameter)| match parameter {
            Parameter::Value(_) => it.uses,
            Parameter::Closure { .. } => it.uses & !ITEM,
        });
        let cost = own.cost + arguments.iter().map(|it| it.cost).sum::<usize>();
        Term {
            component,
            arguments: arguments.to_vec(),
            cost,
            uses: inner.fold(uses, |all, it| all | it),
            values,
        }
    }

    /// At any points.
    pub(crate) fn evaluate(&self, term: &Term, points: &[Point]) -> Vec<Datum> {
        self.apply(term.component, &term.arguments, points, &|it| self.evaluate(it, points).into())
    }

    fn apply(
        &self,
        index: usize,
        arguments: &[Rc<Term>],
        points: &[Point],
        values_of: &dyn Fn(&Term) -> Rc<[Datum]>,
    ) -> Vec<Datum> {
        let component = &self.catalogue.components[index];
        let mut columns = Vec::<Rc<[Datum]>>::new();
        for (argument, parameter) in arguments.iter().zip(&component.parameters) {
            columns.push(match parameter {
                Parameter::Value(_) => values_of(argument),
                Parameter::Closure { .. } => self.on_each_item(argument, &columns[0], points),
            });
        }
        if let Operation::Call(function) = component.operation {
            let lists =
                (0..points.len()).map(|at| columns.iter().map(|it| it[at].clone()).collect());
            return (self.calls)(function, &Vec::from_iter(lists));
        }
        let is_narrow = self.catalogue.types[component.result].is_narrow_float();
        let mut values = Vec::new();
        let each = points.iter().enumerate().map(|(at, point)| {
            values.clear();
            values.extend(columns.iter().map(|it| &it[at]));
            match (&component.operation, &values[..]) {
                (Operation::Variable(index), _) => point.variables[*index].clone(),
                (Operation::Literal(value), _) => value.clone(),
                (_, values) if values.contains(&&Datum::Unknown) => Datum::Unknown,
                (Operation::Library(run, limits), values) => {
                    match run(&Operands { values, limits: *limits }) {
                        Some(Datum::Float(bits)) if is_narrow => {
                            Datum::float((f64::from_bits(bits) as f32).into())
                        }
                        value => value.unwrap_or(Datum::Panic),
                    }
                }
                (_, values) if values.contains(&&Datum::Panic) => Datum::Panic,
                (Operation::Field(index), [whole]) => {
                    whole.parts().get(*index).cloned().unwrap_or(Datum::Unknown)
                }
                (Operation::IsVariant(wanted), [whole]) => {
                    matches!(whole, Datum::Record(it, _) if it == wanted).into()
                }
                (Operation::Build(variant), fields) => {
                    Datum::Record(*variant, fields.iter().copied().cloned().collect())
                }
                _ => point.item.clone(),
            }
        });
        each.collect()
    }

    /// For each point, what a closure gives for each item of the list there.
    fn on_each_item(&self, body: &Term, lists: &[Datum], points: &[Point]) -> Rc<[Datum]> {
        let inner = points.iter().zip(lists).flat_map(|(point, list)| {
            list.parts()
                .iter()
                .map(|item| Point { variables: point.variables.clone(), item: item.clone() })
        });
        let mut results = self.evaluate(body, &Vec::from_iter(inner)).into_iter();
        let each = lists[..points.len()].iter().map(|list| {
            let own: Rc<[Datum]> = results.by_ref().take(list.parts().len()).collect();
            if own.contains(&Datum::Unknown) { Datum::Unknown } else { Datum::List(own) }
        });
        each.collect()
    }
}

/// Whether the library can say the same with the operands the other way round.
fn has_a_mirror(template: &str) -> bool {
    let signs = [
        " + ",
        " * ",
        " == ",
        " != ",
        " < ",
        " <= ",
        " > ",
        " >= ",
        ".min({",
        ".max({",
        ".abs_diff(",
    ];
    template.strip_prefix("{0}").is_some_and(|rest| signs.iter().any(|it| rest.starts_with(it)))
}

/// A constant belongs on the right, and so does the lesser of two others. Only a square has one operand twice.
fn reads_better_turned(chosen: &[Rc<Term>], next: &Rc<Term>, template: &str) -> bool {
    match chosen {
        [first] => {
            next.uses != 0 && first.cost < next.cost
                || Rc::ptr_eq(first, next) && !template.contains('*')
        }
        _ => next.uses == 0,
    }
}
