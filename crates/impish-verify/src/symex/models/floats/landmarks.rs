//! Bounds on floats, from the constants that they are compared with.
//!
//! Rounding keeps the order. So where operands lie between two constants, a result lies between the results
//! for those. That holds of any constants, and which are tried is only a guess.

use impish_mir::range::Range;
use num_bigint::BigInt;

use crate::smt::term::{Node, Term, all, int, truth};
use crate::symex::executor::{State, SymbolicExecutor};
use crate::symex::value::float::{Arithmetic, Float};

/// The parts of a merged value are looked at this deep.
const MAX_DEPTH: usize = 6;

/// What a float's key is made of, each with whether it stands for the opposite. The items of a slice count as one.
fn sources(key: Term, is_negated: bool, depth: usize) -> Vec<(Term, bool)> {
    match &key.entry().node {
        _ if depth > MAX_DEPTH => Vec::new(),
        &Node::Within(_, inner) => sources(inner, is_negated, depth),
        &Node::Choose(_, a, b) => {
            [a, b].into_iter().flat_map(|it| sources(it, is_negated, depth + 1)).collect()
        }
        &Node::Binary(_, minus_one, inner) if minus_one == int(-1) => {
            sources(inner, !is_negated, depth + 1)
        }
        Node::Apply(symbol, _) if !key.is_closed() => vec![(symbol.at(&[]), is_negated)],
        Node::Apply(symbol, _) => vec![(key, is_negated), (symbol.at(&[]), is_negated)],
        _ => vec![(key, is_negated)],
    }
}

fn is_between(float: Float, [least, most]: [f64; 2]) -> Term {
    let is_at_most = |a: Float, b: Float| a.compare("Le", b).unwrap_or(truth(false));
    is_at_most(float.like(least), float) & is_at_most(float, float.like(most))
}

/// Likely limits of an integer: the greatest constant that a path compares it with, or else its own.
pub(super) fn limits_on(state: &State, number: Term) -> [BigInt; 2] {
    let Range { least, most } = number.range();
    let compared =
        Term::inside([state.condition()]).into_iter().filter_map(|it| match it.entry().node {
            Node::AtMost(a, b) if a == number => b.constant(),
            Node::AtMost(a, b) if b == number => a.constant(),
            _ => None,
        });
    match compared.filter(|it| *it > 1.into()).max() {
        Some(greatest) => [least.max(-&greatest), greatest.min(most)],
        None => [least, most],
    }
}

impl SymbolicExecutor<'_> {
    pub(in crate::symex::models) fn note_landmark(&mut self, float: Float, value: f64) {
        let own = sources(float.key, false, 0).into_iter().filter(|it| it.0.constant().is_none());
        // Only an item under a quantifier speaks for the others.
        let own =
            own.filter(|it| !float.key.is_closed() || Term::inside([float.key]).contains(&it.0));
        for (key, is_negated) in own.filter(|_| !value.is_nan()) {
            self.landmarks.push((key, if is_negated { -value } else { value }));
        }
    }

    /// For a comparison.
    pub(in crate::symex::models) fn note_landmarks(&mut self, a: Float, b: Float) {
        for (own, other) in [(a, b), (b, a)] {
            if let Some(value) = other.constant() {
                self.note_landmark(own, value);
            }
        }
    }

    /// The least, the least above 0 or else the greatest, and the greatest.
    pub(in crate::symex::models) fn landmarks_of(&self, float: Float) -> Option<[f64; 3]> {
        let mut values = Vec::new();
        for (key, is_negated) in sources(float.key, false, 0) {
            let noted = self.landmarks.iter().filter(|it| it.0 == key).map(|it| it.1);
            let all = noted.chain(float.with_key(key).constant().filter(|it| !it.is_nan()));
            values.extend(all.map(|it| if is_negated { -it } else { it }));
        }
        let values = values.into_iter().filter_map(|it| float.like(it).constant());
        let (least, most) = (values.clone().reduce(f64::min)?, values.clone().reduce(f64::max)?);
        Some([least, values.filter(|it| *it > 0.0).fold(most, f64::min), most])
    }

    /// What the landmarks of `a` and `b` tell of the result of an operation on them.
    pub(super) fn bounds_from(
        &mut self,
        result: Float,
        operation: Arithmetic,
        a: Float,
        b: Float,
    ) -> Term {
        let stretches = |float: Float, other: Float| {
            let Some([least, positive, most]) = self.landmarks_of(float) else { return Vec::new() };
            let mut all = vec![[least, most]];
            if float.constant().is_none() {
                all.extend([[least.min(0.0), most], [positive, most]]);
            }
            if other.constant().is_some() {
                all.extend([[least, f64::INFINITY], [f64::NEG_INFINITY, most]]);
            }
            all.dedup();
            all
        };
        let (mut facts, others) = (Vec::new(), stretches(b, a));
        for (own, other) in
            stretches(a, b).into_iter().flat_map(|own| others.iter().map(move |&it| (own, it)))
        {
            let Some(ends) = operation
                .on_stretches(own, other)
                .map(|it| it.map(|end| result.like(end).constant().unwrap_or(end)))
            else {
                continue;
            };
            let are_inside = is_between(a, own) & is_between(b, other) & !result.is_nan();
            facts.push(are_inside.implies(is_between(result, ends)));
            ends.into_iter()
                .filter(|it| it.is_finite())
                .for_each(|end| self.note_landmark(result, end));
        }
        all(facts)
    }

    /// The same, for a function that never falls.
    pub(super) fn bounds_by(&mut self, result: Float, real: fn(f64) -> f64, a: Float) -> Term {
        let mut facts = Vec::new();
        for landmark in self.landmarks_of(a).into_iter().flatten() {
            let Some(image) = result.like(real(landmark)).constant().filter(|it| !it.is_nan())
            else {
                continue;
            };
            let is_below = is_between(a, [f64::NEG_INFINITY, landmark]) & !result.is_nan();
            facts.push(is_below.implies(is_between(result, [f64::NEG_INFINITY, image])));
            facts.push(
                is_between(a, [landmark, f64::INFINITY])
                    .implies(is_between(result, [image, f64::INFINITY])),
            );
            self.note_landmark(result, image);
        }
        all(facts)
    }
}
