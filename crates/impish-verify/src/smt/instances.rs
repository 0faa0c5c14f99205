//! A weaker formula with no quantifier: each stands for a few of its instances.
//!
//! A solver picks instances too, but may pick ever more of the wrong ones.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::term::{Node, Term, all};

/// One round gives a quantifier this many more instances at most.
const MAX_NEW: usize = 6;
/// No more are made once they hold this many terms.
const MAX_TERMS: usize = 20_000;

/// A function's symbol, and the place of one of its arguments.
type Slot = (u32, usize);

/// Which instances are made. Each makes more than the one before.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Breadth {
    /// Only for values that come from what is to be refuted.
    Narrow,
    /// For any, but of no quantifier over pairs.
    Single,
    Wide,
}

#[derive(Default)]
pub(super) struct Instances {
    /// The unknown that stands for each quantifier.
    names: HashMap<Term, Term>,
    /// Each quantifier, with whether it may be taken as true there or as false.
    met: HashSet<(Term, bool)>,
    /// Those that may be taken as true.
    universal: Vec<Term>,
    /// Each with a value that it has been given.
    made: HashSet<(Term, Term)>,
    parts: Vec<Term>,
    size: usize,
    /// The values for which quantifiers are taken to be false.
    exceptions: HashSet<Term>,
    /// Whether more breadth would have made other instances.
    pub(super) has_left_out: bool,
}

impl Instances {
    /// `None` if the formula has no quantifier.
    pub(super) fn of(formula: Term) -> Option<Self> {
        let mut instances = Self::default();
        instances.add(formula);
        (!instances.names.is_empty()).then_some(instances)
    }

    /// It can hold wherever the first formula can.
    pub(super) fn formula(&self) -> Term {
        all(self.parts.iter().copied())
    }

    /// Tries each quantifier on the arguments that its functions have so far. Returns whether any were new.
    pub(super) fn grow(&mut self, breadth: Breadth) -> bool {
        let mut known = BTreeMap::<Slot, BTreeSet<Term>>::new();
        for (slot, argument) in arguments_in(self.formula()) {
            known.entry(slot).or_default().insert(argument);
        }
        let (before, mut next) = (self.made.len(), 0);
        while let Some(&quantifier) = self.universal.get(next).filter(|_| self.size < MAX_TERMS) {
            next += 1;
            let Node::ForAll(variable, body) = quantifier.entry().node else { continue };
            let is_universal = |it: &(Term, bool)| it.1;
            if breadth != Breadth::Wide && quantifiers_in(body).iter().any(is_universal) {
                self.has_left_out = true;
                continue;
            }
            let mut values = BTreeSet::new();
            for (slot, argument) in arguments_in(body) {
                let Some(distance) = argument.distance_from(variable) else { continue };
                values.extend(known.get(&slot).into_iter().flatten().map(|&it| it - distance));
            }
            values.retain(|&value| !self.made.contains(&(quantifier, value)));
            let rank = |value: Term| {
                let inside = Term::inside([value]);
                (!inside.iter().any(|it| self.exceptions.contains(it)), inside.len(), value)
            };
            for (is_remote, _, value) in
                BTreeSet::from_iter(values.into_iter().map(rank)).into_iter().take(MAX_NEW)
            {
                if is_remote && breadth == Breadth::Narrow {
                    self.has_left_out = true;
                    break;
                }
                self.made.insert((quantifier, value));
                let (range, name) = (variable.range(), self.names[&quantifier]);
                let value = value.on_any_path();
                let instance = body.replacing(&[(variable, value.within(&range))].into());
                self.add((name & value.is_in(&range)).implies(instance));
            }
        }
        self.made.len() > before
    }

    fn add(&mut self, formula: Term) {
        for (quantifier, is_universal) in quantifiers_in(formula) {
            let name = *self.names.entry(quantifier).or_insert_with(Term::unknown_bool);
            match quantifier.entry().node {
                _ if !self.met.insert((quantifier, is_universal)) => {}
                Node::ForAll(variable, body) if !is_universal => {
                    let exception = Term::unknown(variable.range());
                    self.exceptions.insert(exception);
                    self.add(name | !body.replacing(&[(variable, exception)].into()));
                }
                _ => self.universal.push(quantifier),
            }
        }
        let part = formula.replacing(&self.names);
        self.size += Term::inside([part]).len();
        self.parts.push(part);
    }
}

fn arguments_in(term: Term) -> Vec<(Slot, Term)> {
    let mut found = Vec::new();
    for part in Term::inside([term]) {
        if let Node::Apply(symbol, arguments) = &part.entry().node {
            found.extend(arguments.iter().enumerate().map(|(at, it)| ((symbol.id, at), it.bare())));
        }
    }
    found
}

/// The outermost, each with whether it helps the formula there by being true.
fn quantifiers_in(formula: Term) -> Vec<(Term, bool)> {
    let (mut seen, mut pending, mut found) = (HashSet::new(), vec![(formula, true)], Vec::new());
    while let Some((term, is_positive)) = pending.pop() {
        let either_way = |term: Term| [(term, true), (term, false)];
        match &term.entry().node {
            _ if !seen.insert((term, is_positive)) => {}
            Node::ForAll(..) => found.push((term, is_positive)),
            &Node::Not(opposite) => pending.push((opposite, !is_positive)),
            &Node::And(a, b) => pending.extend([(a, is_positive), (b, is_positive)]),
            &Node::Choose(condition, a, b) => pending.extend(
                either_way(condition).into_iter().chain([(a, is_positive), (b, is_positive)]),
            ),
            other => pending.extend(other.parts().into_iter().flat_map(either_way)),
        }
    }
    found
}
