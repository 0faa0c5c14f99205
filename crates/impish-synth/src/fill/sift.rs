//! Goes through the expressions of a hole's type, the cheapest first, for those worth compiling.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::rc::Rc;
use std::time::Instant;

use anyhow::Result;
use impish_workspace::cargo::TestBinary;

use super::bench::Bench;
use super::calls::Calls;
use super::oracle::{Answer, Oracle, Scene, Verdict};
use super::rows::Rows;
use super::site::Site;
use crate::enumerate::bank::{Bank, Point, Term};
use crate::enumerate::catalogue::Catalogue;
use crate::enumerate::component::{Operation, Parameter};
use crate::enumerate::datum::Datum;
use crate::enumerate::spelling::{Style, spell};

const MAX_COST: usize = 40;
/// What an expression is set back by for each variable that it, too, leaves unused.
const IDLE_COST: usize = 5;
/// And by this if it panics for some values.
const PANIC_COST: usize = 2;
/// After a first fit, the search goes on to this much more cost, for this many more expressions, and for as many
/// again as it has seen.
const SLACK: usize = 2;
const MORE_WORK: usize = 40_000;
/// And for at most this many more runs of a test.
const MORE_RUNS: usize = 150;
/// How many are compiled together: of those that the tests have accepted, and of those that only a run can judge.
const MAX_FITS: usize = 6;
const MAX_OPEN: usize = 48;
/// How many expressions are tried for each operand of an `&&` or `||`, and for each field.
const MAX_OPERANDS: usize = 200;
const MAX_FIELDS: usize = 2;

pub(super) struct Sifter<'a> {
    site: &'a Site<'a>,
    catalogue: Catalogue,
    rows: Rows,
    /// For the first rows.
    hints: Vec<Datum>,
    deadline: Instant,
    /// The spellings that have been compiled.
    compiled: HashSet<String>,
    pub(super) tried: usize,
}

pub(super) struct Finalist {
    pub(super) spellings: Vec<String>,
    term: Term,
    /// The lower, the better.
    score: usize,
}

/// One pass over the expressions.
struct Pass<'p, 'a> {
    sifter: &'p Sifter<'a>,
    oracle: &'p mut Oracle<'a>,
    binaries: &'p [TestBinary],
    seen: HashSet<Rc<[Datum]>>,
    fits: Vec<Finalist>,
    open: Vec<Finalist>,
    /// The oracle's count at which it ends.
    most_runs: usize,
    error: Option<anyhow::Error>,
}

impl<'a> Sifter<'a> {
    pub(super) fn new(
        site: &'a Site<'a>,
        bench: &Bench<'_>,
        oracle: &Oracle<'_>,
        hints: Vec<Answer>,
        deadline: Instant,
    ) -> Self {
        let rows = Rows::new(oracle, &hints);
        let mut place = site.place.clone();
        place.literals.extend(rows.literals(&place, &hints));
        let mut catalogue = Catalogue::new(&place, std::slice::from_ref(&site.ty), &|_| true);
        catalogue.retain(&|operation| match *operation {
            Operation::Variable(index) => oracle.readable[index],
            Operation::Call(index) => bench.case_of(index).is_ok(),
            _ => true,
        });
        let hints = hints.into_iter().map(|it| it.1).collect();
        Self { site, catalogue, rows, hints, deadline, compiled: HashSet::new(), tried: 0 }
    }

    /// The next to compile, the best first. None is left when this is empty.
    pub(super) fn finalists(
        &mut self,
        oracle: &mut Oracle<'a>,
        bench: &Bench<'_>,
        binaries: &[TestBinary],
    ) -> Result<Vec<Finalist>> {
        let calls = RefCell::new(Calls::new(&self.site.place, bench, binaries));
        let call = |function: usize, lists: &[Vec<Datum>]| calls.borrow_mut().run(function, lists);
        while Instant::now() < self.deadline && !oracle.is_stuck {
            let mut bank = Bank::new(&self.catalogue, self.rows.points.clone(), &call);
            // A hint may ask for more than the test does, so a part of the time is kept for a pass without.
            let spare = if self.hints.is_empty() {
                Default::default()
            } else {
                (self.deadline - Instant::now()) / 3
            };
            bank.deadline = Some(self.deadline - spare);
            let mut pass = Pass {
                sifter: self,
                oracle,
                binaries,
                seen: HashSet::new(),
                fits: Vec::new(),
                open: Vec::new(),
                most_runs: usize::MAX,
                error: None,
            };
            _ = pass.run(&mut bank);
            let (Pass { mut fits, mut open, error, .. }, work) = (pass, bank.work);
            error.map_or(Ok(()), Err)?;
            fits.sort_by_key(|it| it.score);
            fits.truncate(MAX_FITS);
            open.retain(|it| fits.first().is_none_or(|best| it.score <= best.score));
            fits.append(&mut open);
            fits.sort_by_key(|it| it.score);
            self.tried = self.tried.max(work);
            self.compiled.extend(fits.iter().map(|it| it.spellings[0].clone()));
            if !fits.is_empty() || std::mem::take(&mut self.hints).is_empty() {
                return Ok(fits);
            }
        }
        Ok(Vec::new())
    }

    /// Values of the variables for which the two aren't worth the same.
    pub(super) fn difference(&self, best: &Finalist, other: &Finalist) -> Option<String> {
        let mut pairs = best.term.values.iter().zip(other.term.values.iter());
        let row = pairs.position(|(a, b)| a != b && ![a, b].contains(&&Datum::Unknown))?;
        self.rows.written(&self.site.place, row, best.term.uses | other.term.uses)
    }
}

impl Pass<'_, '_> {
    fn run(&mut self, bank: &mut Bank<'_>) -> ControlFlow<()> {
        let goal = bank.catalogue.id_of(&self.sifter.site.ty).unwrap_or_default();
        for cost in 0..=MAX_COST {
            if self.fits.iter().any(|it| it.score + SLACK < cost) {
                break;
            }
            bank.stream(goal, cost, &mut |bank, component, arguments| {
                self.consider(bank, component, arguments)
            })?;
            for &component in
                bank.catalogue.giving(goal).iter().filter(|_| !self.sifter.hints.is_empty())
            {
                self.assemble(bank, component, cost)?;
            }
        }
        ControlFlow::Continue(())
    }

    fn consider(
        &mut self,
        bank: &mut Bank<'_>,
        component: usize,
        arguments: &[Rc<Term>],
    ) -> ControlFlow<()> {
        if self.oracle.runs > self.most_runs {
            return ControlFlow::Break(());
        }
        let (sifter, rows) = (self.sifter, bank.rows());
        let misses = |values: &[Datum]| {
            values.iter().zip(&sifter.hints).any(|(it, hint)| it != hint && *it != Datum::Unknown)
        };
        // Nearly all miss the first hint.
        if !sifter.hints.is_empty() && misses(&bank.values(component, arguments, &rows[..1])) {
            return ControlFlow::Continue(());
        }
        let term = bank.term(component, arguments, &rows);
        let is_told = term.values.iter().any(|it| *it != Datum::Unknown);
        if misses(&term.values) || is_told && self.seen.contains(&term.values) {
            return ControlFlow::Continue(());
        }
        let row_of =
            |scene: &Scene| rows.iter().position(|it| Rc::ptr_eq(&it.variables, &scene.variables));
        let value_at = |scene: &Scene| match row_of(scene) {
            Some(row) => term.values[row].clone(),
            None => bank.evaluate(&term, &[Point::of(scene.variables.clone())]).remove(0),
        };
        let list = match self.oracle.judge(self.binaries, &value_at) {
            Ok(Verdict::Fails) => return bank.look_at_the_clock(),
            Ok(Verdict::Fits) => &mut self.fits,
            Ok(Verdict::Open) => &mut self.open,
            Err(error) => {
                self.error = Some(error);
                return ControlFlow::Break(());
            }
        };
        let is_typed = sifter.site.written.gives_a_type();
        let mut spellings = Vec::from(
            [Style::Plain, Style::Cautious].map(|it| spell(bank.catalogue, &term, it, is_typed)),
        );
        // What is owned can be moved, if nothing needs it afterwards.
        if sifter.site.owned & term.uses == term.uses {
            spellings.insert(0, spellings[0].trim_end_matches(".clone()").to_owned());
        }
        spellings.dedup();
        let is_listed = list.iter().any(|it| it.spellings[0] == spellings[0]);
        if !is_listed && !sifter.compiled.contains(&spellings[0]) {
            self.seen.insert(term.values.clone());
            let score = term.cost
                + IDLE_COST * (sifter.site.idle & !term.uses).count_ones() as usize
                + PANIC_COST * usize::from(term.values.contains(&Datum::Panic));
            list.push(Finalist { spellings, term, score });
        }
        if !self.fits.is_empty() {
            bank.most_work = bank.most_work.min(2 * bank.work + MORE_WORK);
            self.most_runs = self.most_runs.min(self.oracle.runs + MORE_RUNS);
        }
        let is_full = self.open.len() >= MAX_OPEN || self.fits.len() >= MAX_FITS * 8;
        if is_full { ControlFlow::Break(()) } else { bank.look_at_the_clock() }
    }

    /// Where the hints say what each argument must be, finds them one at a time, each at up to this cost.
    fn assemble(&mut self, bank: &mut Bank<'_>, index: usize, cost: usize) -> ControlFlow<()> {
        let component = &bank.catalogue.components[index];
        let hints = &self.sifter.hints;
        // For an operator of logic, the hint that holds of both operands.
        let operator = ["{0} || {1}", "{0} && {1}"].iter().position(|it| *it == component.template);
        let shared = operator.map(|it| Datum::from(it == 1));
        let is_built = matches!(component.operation, Operation::Build(variant) if hints.iter().all(|it| matches!(it, Datum::Record(own, _) if *own == variant)));
        let Some(cost) = cost.checked_sub(SLACK + 2).filter(|_| shared.is_some() || is_built)
        else {
            return ControlFlow::Continue(());
        };
        let mut lists = Vec::new();
        for (at, parameter) in component.parameters.iter().enumerate() {
            let &Parameter::Value(ty) = parameter else { continue };
            let suits = |(value, hint): (&Datum, &Datum)| match &shared {
                Some(shared) => hint != shared || value == shared,
                None => hint.parts().get(at) == Some(value),
            };
            let mut terms = bank.up_to(ty, cost);
            let mut kinds = HashMap::new();
            terms.retain(|it| it.values.iter().zip(hints).all(suits));
            terms.retain(|it| {
                let count = kinds.entry(it.values[..hints.len()].to_vec()).or_insert(0);
                *count += 1;
                *count <= MAX_FIELDS
            });
            terms.truncate(MAX_OPERANDS);
            lists.push(terms);
        }
        let count = lists.iter().fold(1_usize, |count, it| count.saturating_mul(it.len()));
        for mut number in 0..count.min(MAX_OPERANDS * MAX_OPERANDS) {
            let mut arguments = Vec::new();
            for list in &lists {
                arguments.push(list[number % list.len()].clone());
                number /= list.len();
            }
            if arguments.iter().any(|it| it.cost == cost) {
                self.consider(bank, index, &arguments)?;
            }
        }
        ControlFlow::Continue(())
    }
}
