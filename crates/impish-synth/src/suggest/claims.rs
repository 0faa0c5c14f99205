//! What held on every run: equalities, the tightest bounds, and when an outcome occurs.

use std::cmp::Ordering;
use std::rc::Rc;

use impish_mir::ty::Ty;

use super::terms::{Case, Terms};
use crate::enumerate::bank::{Point, Term};
use crate::enumerate::datum::Datum;
use crate::enumerate::spelling::Binding;

/// The most that an output, a term that it is compared with, and a condition may cost.
const OUTPUT_COST: usize = 5;
const TERM_COST: usize = 12;
const CONDITION_COST: usize = 10;
const PREMISE_COST: usize = 6;
/// An outcome that fewer runs had says nothing of when it occurs.
const LEAST_SUPPORT: usize = 12;

pub(super) struct Claim {
    output: Rc<Term>,
    relation: Relation,
    /// Of the arguments.
    other: Rc<Term>,
}

#[derive(Clone)]
enum Relation {
    Equal,
    /// `Less` for an upper bound, and whether the bound is strict.
    Bounded(Ordering, bool),
    /// The output is this literal just when the other holds, or else at least then.
    Is {
        literal: Rc<Term>,
        only_then: bool,
    },
}

/// The runs, as the two banks take them.
pub(super) struct Runs {
    before: Vec<Point>,
    after: Vec<Point>,
}

/// One output, on each run.
struct Output<'a> {
    term: &'a Rc<Term>,
    values: Vec<Datum>,
    /// The sample's runs that count, each with the output's value.
    sampled: Vec<(usize, Datum)>,
    runs: &'a Runs,
}

impl Runs {
    /// Of those that returned.
    pub(super) fn of<'a>(cases: impl Iterator<Item = &'a Case>) -> Self {
        let (before, after) =
            cases.filter_map(|it| Some((it.before.clone(), it.after.clone().ok()?))).unzip();
        Self { before, after }
    }
}

pub(super) fn find(terms: &mut Terms<'_>, admitted: &[Case]) -> Vec<Claim> {
    let runs = Runs::of(admitted.iter());
    let mut claims = Vec::new();
    let mut outcomes = Vec::new();
    for (ty, term) in terms.left(OUTPUT_COST) {
        let values = terms.after.evaluate(&term, &runs.after);
        let place = |run: &Case| admitted.binary_search_by_key(&run.call, |it| it.call).ok();
        let rows = terms.sample.iter().enumerate();
        let sampled = rows.filter_map(|(row, run)| Some((row, values[place(run)?].clone())));
        let output = Output { term: &term, sampled: sampled.collect(), values, runs: &runs };
        if output.values.iter().all(|it| *it == Datum::Unknown) {
            continue;
        }
        let others = terms.given(&ty, if ty == Ty::Bool { CONDITION_COST } else { TERM_COST });
        let is_told = ty != Ty::Bool
            || output.is_varied(&true.into())
            || output.values.len() < 4 * LEAST_SUPPORT;
        let mut candidates = others.iter().filter(|it| is_told || it.uses == 0);
        let equal = candidates.find_map(|it| output.claim(terms, Relation::Equal, it));
        if ty.is_number() {
            let simple = others.iter().filter(|it| terms.shape(it) == Some("") || equal.is_none());
            let says_more = |it: &&Rc<Term>| {
                equal.iter().all(|equal| equal.other.uses != 0 && !Rc::ptr_eq(&equal.other, it))
            };
            let bounds = Vec::from_iter(simple.filter(says_more));
            for side in [Ordering::Less, Ordering::Greater] {
                claims.extend(output.bounds(terms, &ty, side, &bounds));
            }
        }
        let literals =
            others.iter().filter(|it| terms.is_a_literal(it) && it.cost <= 3 && equal.is_none());
        for literal in Vec::from_iter(literals.filter(|it| output.is_varied(&it.values[0]))) {
            // `is_empty()` and `len() == 0` are one outcome.
            let is_it = |it: &Datum| (*it != Datum::Unknown).then(|| *it == literal.values[0]);
            let outcome = Vec::from_iter(output.values.iter().map(is_it));
            if !outcomes.contains(&outcome) {
                outcomes.push(outcome);
                claims.extend(output.occurrence(terms, literal));
            }
        }
        if ty == Ty::Bool {
            outcomes.push(output.values.iter().map(|it| it.as_int().map(|it| it == 1)).collect());
        }
        claims.extend(equal);
    }
    // What gives a length also says when it is 0.
    let exact = claims.iter().filter(|it| matches!(it.relation, Relation::Equal));
    let settled = exact.filter_map(|it| {
        Some(format!("{}.is_empty()", terms.of_outputs(&it.output).strip_suffix(".len()")?))
    });
    let settled = Vec::from_iter(settled);
    claims.retain(|it| !settled.contains(&terms.of_outputs(&it.output)));
    claims
}

impl Output<'_> {
    /// Whether enough runs have this value, and enough another.
    fn is_varied(&self, value: &Datum) -> bool {
        let known = self.values.iter().filter(|it| **it != Datum::Unknown);
        let equal = known.clone().filter(|it| *it == value).count();
        equal.min(known.count() - equal) >= LEAST_SUPPORT
    }

    /// If it holds on every run.
    fn claim(&self, terms: &Terms<'_>, relation: Relation, other: &Rc<Term>) -> Option<Claim> {
        let on_all = || {
            let others = terms.before.evaluate(other, &self.runs.before);
            self.values.iter().zip(&others).all(|(it, other)| relation.holds(it, other))
        };
        let holds = self.sampled.iter().all(|(row, it)| relation.holds(it, &other.values[*row]))
            && on_all();
        holds.then(|| Claim { output: self.term.clone(), relation, other: other.clone() })
    }

    /// Those that some run reaches, that the types don't give, and that no other implies.
    fn bounds(
        &self,
        terms: &Terms<'_>,
        ty: &Ty,
        side: Ordering,
        others: &[&Rc<Term>],
    ) -> Vec<Claim> {
        let joins: &[&str] = match side {
            Ordering::Less => &["", "{0} + {1}", "{0}.max({1})"],
            _ => &["", "{0}.min({1})", "{0}.abs_diff({1})", "{0}.saturating_sub({1})"],
        };
        let limits = if let Ty::Int(it) = ty { Some(it.limits()) } else { None };
        let limit = limits.map(|(least, most)| if side.is_lt() { most } else { least });
        let bound = |other: &&Rc<Term>| {
            terms.shape(other).filter(|shape| joins.contains(shape))?;
            let claim = |is_strict| self.claim(terms, Relation::Bounded(side, is_strict), other);
            let strict = claim(true).filter(|_| !ty.is_float());
            let step = if strict.is_some() { side as i128 } else { 0 };
            let claim = strict.or_else(|| claim(false))?;
            // The furthest that the output may go on each run.
            let edge = |it: Datum| it.as_int().map_or(it, |it| Datum::Int(it.saturating_add(step)));
            let edges = Vec::from_iter(
                terms.before.evaluate(other, &self.runs.before).into_iter().map(edge),
            );
            let is_reached = edges.iter().zip(&self.values).any(|(edge, it)| edge == it);
            let says_more = edges.iter().any(|edge| limit.is_none() || edge.as_int() != limit);
            (is_reached && says_more).then_some((claim, edges))
        };
        let (claims, edges): (Vec<_>, Vec<_>) = others.iter().filter_map(bound).unzip();
        let implies = |tight: &[Datum], loose: &[Datum]| {
            tight.iter().zip(loose).all(|(a, b)| a.compare(b) != Some(side.reverse()))
        };
        let is_implied = |at: usize| {
            let mut tighter =
                (0..edges.len()).filter(|&by| by != at && implies(&edges[by], &edges[at]));
            tighter.any(|by| by < at || !implies(&edges[at], &edges[by]))
        };
        claims
            .into_iter()
            .zip(0..)
            .filter(|&(_, at)| !is_implied(at))
            .map(|(claim, _)| claim)
            .collect()
    }

    /// Just when it is this literal, or else the commonest simple case in which it is.
    fn occurrence(&self, terms: &mut Terms<'_>, literal: &Rc<Term>) -> Option<Claim> {
        let conditions = terms.given(&Ty::Bool, CONDITION_COST);
        let relation = |only_then| Relation::Is { literal: literal.clone(), only_then };
        let premises = conditions.iter().filter(|it| it.cost <= PREMISE_COST);
        let support = |claim: &Claim| {
            let met = terms.before.evaluate(&claim.other, &self.runs.before);
            met.iter()
                .zip(&self.values)
                .filter(|(met, it)| met.is_true() && **it != Datum::Unknown)
                .count()
        };
        let commonest = || {
            let claims = premises.filter_map(|it| self.claim(terms, relation(false), it));
            let supported = claims.map(|claim| (support(&claim), claim));
            let (support, best) =
                supported.min_by_key(|&(support, _)| std::cmp::Reverse(support))?;
            (support >= LEAST_SUPPORT).then_some(best)
        };
        conditions.iter().find_map(|it| self.claim(terms, relation(true), it)).or_else(commonest)
    }
}

impl Relation {
    /// It does where the output isn't there.
    fn holds(&self, output: &Datum, other: &Datum) -> bool {
        let order = output.compare(other);
        match self {
            _ if *output == Datum::Unknown => true,
            Self::Equal => order == Some(Ordering::Equal),
            Self::Bounded(side, is_strict) => {
                order == Some(*side) || !is_strict && order == Some(Ordering::Equal)
            }
            Self::Is { literal, only_then } => {
                let is_it = *output == literal.values[0];
                *other == Datum::from(is_it) || !only_then && *other == Datum::from(false)
            }
        }
    }
}

impl Claim {
    pub(super) fn cost(&self) -> usize {
        self.output.cost + self.other.cost
    }

    /// Whether it says that the output is always the same.
    pub(super) fn is_constant(&self) -> bool {
        matches!(self.relation, Relation::Equal) && self.other.uses == 0
    }

    pub(super) fn is_broken_by(&self, terms: &Terms<'_>, runs: &Runs) -> bool {
        let outputs = terms.after.evaluate(&self.output, &runs.after);
        let others = terms.before.evaluate(&self.other, &runs.before);
        outputs.iter().zip(&others).any(|(output, other)| !self.relation.holds(output, other))
    }

    pub(super) fn written(&self, terms: &Terms<'_>) -> String {
        let (output, other) = (terms.of_outputs(&self.output), terms.of_arguments(&self.other));
        let compared = |left: &str, sign: &str, right: &str| match (sign, right) {
            ("==", "true") => left.to_owned(),
            ("==", "false") => format!("!{left}"),
            _ => format!(
                "{} {sign} {}",
                Binding::Comparison.before(left, sign),
                Binding::Comparison.around(right)
            ),
        };
        let condition = match &self.relation {
            Relation::Equal => compared(&output, "==", &other),
            Relation::Bounded(side, is_strict) => {
                let sign = if side.is_lt() { "<=" } else { ">=" };
                compared(&output, if *is_strict { &sign[..1] } else { sign }, &other)
            }
            Relation::Is { literal, only_then } => {
                match compared(&output, "==", &terms.on_entry(literal)) {
                    outcome if *only_then => compared(&outcome, "==", &other),
                    outcome => format!("implies({other}, {outcome})"),
                }
            }
        };
        terms.guarded(&self.output, condition)
    }
}
