//! Writes a theory as SMT-LIB with universal quantifiers alone.
//!
//! Each `exists` becomes a function of the `forall`s around it. A partial function is a relation
//! with at most one value. While no chain of functions leads from a sort back to itself, there are
//! only so many terms, and the solver's search ends.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use impish_mir::mir::Span;

use super::syntax::{BOOL, Form, Formula, Signature, Sort};
use crate::prove::verdict::Verdict;

/// A query has no more parts.
const MAX_PARTS: usize = 200_000;

pub(super) struct Query {
    declarations: String,
    axioms: Vec<String>,
    /// That the goal is false.
    denial: String,
    pub(super) has_partial_functions: bool,
}

/// A term with no partial function and no choice in it.
#[derive(Clone)]
struct Simple {
    text: String,
    /// The universal variables in it.
    universals: BTreeMap<String, Sort>,
}

type Bindings = HashMap<usize, Simple>;
/// Writes the rest of a formula, given some terms' values.
type Rest<'r, 's> = &'r dyn Fn(&mut Writer<'s>, Vec<Simple>) -> String;

struct Writer<'s> {
    signature: &'s Signature<'s>,
    declarations: String,
    parts: usize,
    /// The item that is being written.
    within: (Span, String),
    /// From a sort to a sort, with what leads there and its place.
    edges: BTreeMap<(Sort, Sort), (Span, String)>,
}

fn sort(sort: Sort) -> String {
    if sort == BOOL { "Bool".to_owned() } else { format!("S{sort}") }
}

fn applied(name: &str, arguments: &[Simple]) -> Simple {
    let texts = Vec::from_iter(arguments.iter().map(|it| &*it.text));
    let text =
        if texts.is_empty() { name.to_owned() } else { format!("({name} {})", texts.join(" ")) };
    Simple { text, universals: arguments.iter().flat_map(|it| it.universals.clone()).collect() }
}

pub(super) struct NamedFormula {
    pub(super) formula: Formula,
    pub(super) at: Span,
    pub(super) name: String,
}

impl Query {
    pub(super) fn new(
        signature: &Signature<'_>,
        axioms: &[NamedFormula],
        goal: Option<&NamedFormula>,
    ) -> Result<Self, Verdict> {
        let sorts = (1..signature.sorts.len()).map(|it| format!("(declare-sort {} 0)\n", sort(it)));
        let (within, edges) = Default::default();
        let mut writer =
            Writer { signature, declarations: sorts.collect(), parts: 0, within, edges };
        for index in 0..signature.functions.len() {
            writer.declare(index);
        }
        let mut write = |NamedFormula { formula, at, name }: &NamedFormula, holds: bool| {
            writer.within = (at.clone(), name.clone());
            format!("(assert {})\n", writer.formula(formula, holds, &Bindings::new()))
        };
        let axioms = axioms.iter().map(|it| write(it, true)).collect();
        let denial = goal.map(|it| write(it, false)).unwrap_or_default();
        if writer.parts > MAX_PARTS {
            let reason =
                format!("the theory has more than {MAX_PARTS} parts once it is written out");
            return Err(Verdict::Unknown { reason, at: writer.within.0 });
        }
        writer.refuse_cycles()?;
        let has_partial_functions = signature.functions.iter().any(|it| !it.is_total);
        Ok(Self { declarations: writer.declarations, axioms, denial, has_partial_functions })
    }

    pub(super) fn script(&self, axioms: &BTreeSet<usize>, has_goal: bool) -> String {
        let axioms = String::from_iter(axioms.iter().map(|&index| &*self.axioms[index]));
        format!("{}{axioms}{}", self.declarations, if has_goal { &self.denial } else { "" })
    }
}

impl<'s> Writer<'s> {
    fn declare(&mut self, index: usize) {
        let function = &self.signature.functions[index];
        let from = String::from_iter(function.arguments.iter().map(|&it| sort(it) + " "));
        let to = sort(function.result);
        if function.is_total {
            self.declarations += &format!("(declare-fun f{index} ({from}) {to})\n");
            let cause = (function.at.clone(), format!("the total function `{}`", function.name));
            self.edges.extend(
                function.arguments.iter().map(|&from| ((from, function.result), cause.clone())),
            );
            return;
        }
        let variables = String::from_iter(
            function.arguments.iter().enumerate().map(|(at, &it)| format!("(x{at} {}) ", sort(it))),
        );
        let names = String::from_iter((0..function.arguments.len()).map(|at| format!("x{at} ")));
        self.declarations += &format!("(declare-fun f{index} ({from}{to}) Bool)\n");
        self.declarations += &format!(
            "(assert (forall ({variables}(a {to}) (b {to})) (=> (and (f{index} {names}a) (f{index} {names}b)) (= a b))))\n"
        );
    }

    fn variable(&mut self, of: Sort) -> Simple {
        self.parts += 1;
        let text = format!("v{}", self.parts);
        Simple { universals: [(text.clone(), of)].into(), text }
    }

    /// A value that exists for all values of these variables.
    fn witness(&mut self, of: Sort, universals: &BTreeMap<String, Sort>, cause: &str) -> Simple {
        self.parts += 1;
        let name = format!("w{}", self.parts);
        let from = String::from_iter(universals.values().map(|&it| sort(it) + " "));
        self.declarations += &format!("(declare-fun {name} ({from}) {})\n", sort(of));
        for &from in universals.values() {
            self.edges
                .entry((from, of))
                .or_insert((self.within.0.clone(), format!("{cause} in `{}`", self.within.1)));
        }
        let variables = universals.iter().map(|(name, &it)| Simple {
            text: name.clone(),
            universals: [(name.clone(), it)].into(),
        });
        applied(&name, &Vec::from_iter(variables))
    }

    /// That the formula `holds`, or that it doesn't.
    fn formula(&mut self, formula: &Formula, holds: bool, bound: &Bindings) -> String {
        self.parts += 1;
        let signed = move |atom: String| if holds { atom } else { format!("(not {atom})") };
        match &**formula {
            _ if self.parts > MAX_PARTS => String::new(),
            &Form::Truth(value) => (value == holds).to_string(),
            Form::Choose(condition, then, otherwise) => {
                self.either(condition, bound, &|writer, is_then| {
                    writer.formula(if is_then { then } else { otherwise }, holds, bound)
                })
            }
            Form::Known(term, rest) => {
                self.terms(std::slice::from_ref(term), Vec::new(), true, bound, &|writer, _| {
                    writer.formula(rest, holds, bound)
                })
            }
            Form::Equal(a, b) => {
                self.terms(&[a.clone(), b.clone()], Vec::new(), false, bound, &|_, both| {
                    signed(applied("=", &both).text)
                })
            }
            Form::Variable(_) | Form::Apply(..) => {
                self.terms(std::slice::from_ref(formula), Vec::new(), false, bound, &|_, atom| {
                    signed(atom[0].text.clone())
                })
            }
            &Form::Quantified { is_universal, variable, sort: of, ref body } => {
                let mut inner = bound.clone();
                if is_universal != holds {
                    let (mut universals, mut seen) = (BTreeMap::new(), BTreeSet::new());
                    mentioned(body, bound, &mut seen, &mut universals);
                    let cause = if is_universal {
                        "a `forall` that is denied under another quantifier"
                    } else {
                        "an `exists` under a `forall`"
                    };
                    inner.insert(variable, self.witness(of, &universals, cause));
                    return self.formula(body, holds, &inner);
                }
                let name = self.variable(of);
                inner.insert(variable, name.clone());
                let body = self.formula(body, holds, &inner);
                format!("(forall (({} {})) {body})", name.text, sort(of))
            }
        }
    }

    /// The condition is written with only the signs that it needs, since each sign of a quantifier
    /// may close a cycle.
    fn either(
        &mut self,
        condition: &Formula,
        bound: &Bindings,
        side: &dyn Fn(&mut Self, bool) -> String,
    ) -> String {
        let sides = [side(self, true), side(self, false)];
        let mut is = |holds: bool| self.formula(condition, holds, bound);
        match [&*sides[0], &*sides[1]] {
            ["true", otherwise] => format!("(or {} {otherwise})", is(true)),
            ["false", otherwise] => format!("(and {} {otherwise})", is(false)),
            [then, "true"] => format!("(or {} {then})", is(false)),
            [then, "false"] => format!("(and {} {then})", is(true)),
            [then, otherwise] => {
                format!("(and (or {} {then}) (or {} {otherwise}))", is(false), is(true))
            }
        }
    }

    /// Evaluates `pending` after `done`. Where they are `known`, each application has a value.
    fn terms(
        &mut self,
        pending: &[Formula],
        done: Vec<Simple>,
        known: bool,
        bound: &Bindings,
        rest: Rest<'_, 's>,
    ) -> String {
        self.parts += 1;
        let Some((first, later)) = pending.split_first().filter(|_| self.parts <= MAX_PARTS) else {
            return if pending.is_empty() { rest(self, done) } else { String::new() };
        };
        let next = |writer: &mut Self, value: Simple| {
            writer.terms(later, [&done[..], &[value]].concat(), known, bound, rest)
        };
        let instead = |writer: &mut Self, term: &Formula| {
            let pending = [std::slice::from_ref(term), later].concat();
            writer.terms(&pending, done.clone(), known, bound, rest)
        };
        match &**first {
            Form::Truth(value) => next(self, applied(&value.to_string(), &[])),
            Form::Variable(variable) => next(self, bound[variable].clone()),
            Form::Choose(condition, then, otherwise) => {
                self.either(condition, bound, &|writer, is_then| {
                    instead(writer, if is_then { then } else { otherwise })
                })
            }
            Form::Known(term, value) => {
                self.terms(std::slice::from_ref(term), Vec::new(), true, bound, &|writer, _| {
                    instead(writer, value)
                })
            }
            Form::Equal(..) | Form::Quantified { .. } => {
                self.either(first, bound, &|writer, holds| {
                    next(writer, applied(&holds.to_string(), &[]))
                })
            }
            &Form::Apply(index, ref arguments) => {
                self.terms(arguments, Vec::new(), known, bound, &|writer, arguments| {
                    let function = &writer.signature.functions[index];
                    let name = format!("f{index}");
                    let call = applied(&name, &arguments);
                    if function.is_total {
                        return next(writer, call);
                    }
                    let is_known = known || call.universals.is_empty();
                    let value = if is_known {
                        let cause = "a `let _` under a `forall`";
                        writer.witness(function.result, &call.universals, cause)
                    } else {
                        writer.variable(function.result)
                    };
                    let relation =
                        applied(&name, &[&arguments[..], std::slice::from_ref(&value)].concat())
                            .text;
                    let variable = value.text.clone();
                    let rest = next(writer, value);
                    match (is_known, call.universals.is_empty()) {
                        (false, _) => format!(
                            "(forall (({variable} {})) (=> {relation} {rest}))",
                            sort(function.result)
                        ),
                        (true, false) => format!("(and {relation} {rest})"),
                        (true, true) => {
                            writer.declarations += &format!("(assert {relation})\n");
                            rest
                        }
                    }
                })
            }
        }
    }

    fn refuse_cycles(&self) -> Result<(), Verdict> {
        // A `bool` has only two values, however it is made.
        let from = |start: Sort| {
            self.edges.range((start, BOOL + 1)..(start + 1, 0)).map(|(&edge, _)| edge)
        };
        for start in 1..self.signature.sorts.len() {
            let mut ways =
                std::collections::VecDeque::from_iter(from(start).map(|edge| vec![edge]));
            let mut seen = BTreeSet::new();
            while let Some(way) = ways.pop_front() {
                let end = way[way.len() - 1].1;
                if end == start {
                    let name = |sort: Sort| &self.signature.sorts[sort].1;
                    let steps =
                        String::from_iter(way.iter().map(|edge| format!(" -> {}", name(edge.1))));
                    let causes =
                        Vec::from_iter(way.iter().map(|edge| &*self.edges[edge].1)).join(", and ");
                    return Err(Verdict::Refused {
                        reason: format!("the sorts form a cycle, {}{steps}, by {causes}", name(start)),
                        help: "no solver can decide that: leave the function partial, and name the values that a goal needs with `let _ = f(x);`".to_owned(),
                        at: self.edges[&way[0]].0.clone(),
                    });
                } else if seen.insert(end) {
                    ways.extend(from(end).map(|edge| [&way[..], &[edge]].concat()));
                }
            }
        }
        Ok(())
    }
}

/// Adds the universal variables that a formula depends on.
fn mentioned(
    formula: &Formula,
    bound: &Bindings,
    seen: &mut BTreeSet<*const Form>,
    universals: &mut BTreeMap<String, Sort>,
) {
    let parts = match &**formula {
        _ if !seen.insert(std::rc::Rc::as_ptr(formula)) => return,
        Form::Truth(_) => return,
        Form::Variable(variable) => {
            return universals
                .extend(bound.get(variable).into_iter().flat_map(|it| it.universals.clone()));
        }
        Form::Apply(_, parts) => parts.iter().collect(),
        Form::Equal(a, b) | Form::Known(a, b) => vec![a, b],
        Form::Choose(a, b, c) => vec![a, b, c],
        Form::Quantified { body, .. } => vec![body],
    };
    for part in parts {
        mentioned(part, bound, seen, universals);
    }
}
