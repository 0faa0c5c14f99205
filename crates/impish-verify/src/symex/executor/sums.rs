//! The sum of a term over any number of indices.

use impish_mir::range::Range;
use impish_mir::ty::Integer;

use super::definitions::OfIndex;
use super::state::State;
use super::{Indices, SymbolicExecutor};
use crate::smt::term::{Node, Symbol, Term, all, int, truth};
use crate::symex::value::{Supported, Value, unsupported};

/// A sum is cut into pieces this often at most.
const MAX_CUTS: usize = 5;
/// A sum is compared to this many of those before it.
const COMPARED_SUMS: usize = 2;
/// And to this many of the same term that end elsewhere.
const SHORTER_SUMS: usize = 6;

pub(super) struct Sum {
    ends: [Term; 2],
    term: Term,
    total: Term,
    /// The condition of the path on which it was taken.
    is_known: Term,
    /// The flag of the conjecture that it was taken for.
    conjecture: Option<Term>,
}

impl SymbolicExecutor<'_> {
    /// The sum of a term over the indices. Sums of equal terms are the same unknown function of
    /// their ends, so a clause's sum is that of the code.
    pub(crate) fn summed(
        &mut self,
        state: &mut State,
        indices: Indices,
        term: OfIndex<'_>,
    ) -> Supported<Term> {
        if let Some(mut each) = indices.written() {
            return each.try_fold(int(0), |sum, (index, is_there)| {
                Ok(sum + is_there.choose(term(index)?, int(0)))
            });
        }
        let (any, whole) = (term(Term::any_index())?, self.summed_whole(state, indices, term)?);
        if let Some(pieces) = self.summed_in_pieces(state, indices, any, &mut { MAX_CUTS })? {
            self.define(state, whole.equals(pieces));
        }
        Ok(whole)
    }

    /// Where the term is that of a sequence which is made of others, the sum from theirs.
    fn summed_in_pieces(
        &mut self,
        state: &mut State,
        indices: Indices,
        term: Term,
        cuts: &mut usize,
    ) -> Supported<Option<Term>> {
        let index = Term::any_index();
        let is_fixed = |it: Term| !it.entry().open.contains(&index);
        // Such a part has its range only where the condition around it holds.
        let is_guarded = |it: &Term| {
            !is_fixed(*it) && matches!(it.entry().node, Node::Within(..) | Node::Binary(..))
        };
        let is_usable = |condition: Term| match condition.entry().node {
            Node::AtMost(limit, at) if at == index => is_fixed(limit),
            Node::Equal(at, place) if at == index => {
                is_fixed(place) && !Term::inside([term]).iter().any(is_guarded)
            }
            _ => is_fixed(condition),
        };
        let outermost =
            Term::inside([term]).into_iter().rev().find_map(|it| match it.entry().node {
                Node::Choose(condition, ..) if !is_fixed(it) && is_usable(condition) => {
                    Some(condition)
                }
                _ => None,
            });
        let is_bound_outside = |it: &Term| it.entry().open.is_subset(&term.entry().open);
        let Some(condition) = outermost.filter(|it| *cuts > 0 && is_bound_outside(it)) else {
            return Ok(None);
        };
        *cuts -= 1;
        let mut sum = |executor: &mut Self, state: &mut State, indices: Indices, term: Term| {
            let whole = |at: Term| Ok(term.replacing(&[(index, at)].into()));
            let pieces = executor.summed_in_pieces(state, indices, term, cuts)?;
            pieces.map_or_else(|| executor.summed_whole(state, indices, &whole), Ok)
        };
        let at = |at: Term, term: Term| term.replacing(&[(index, at)].into());
        let [then, otherwise] =
            [true, false].map(|it| term.replacing(&[(condition, truth(it))].into()));
        Ok(Some(match condition.entry().node {
            _ if is_fixed(condition) => {
                let side = |executor: &mut Self, state: &mut State, holds: bool| {
                    Ok(Value::Int(
                        sum(executor, state, indices, if holds { then } else { otherwise })?,
                        Integer::U128,
                    ))
                };
                return Ok(self.branch(state, condition, side)?.number().ok());
            }
            Node::AtMost(seam, _) => {
                let before = (seam - indices.first).greater(int(0)).lesser(indices.count);
                let count = (indices.count - before).known_natural();
                let after = Indices { first: indices.first + before - seam, count, most: None };
                sum(self, state, Indices { count: before, ..indices }, otherwise)?
                    + sum(self, state, after, at(index + seam, then))?
            }
            Node::Equal(_, place) => {
                sum(self, state, indices, otherwise)?
                    + indices.has(place).choose(at(place, then - otherwise), int(0))
            }
            _ => return Ok(None),
        }))
    }

    fn summed_whole(
        &mut self,
        state: &mut State,
        indices: Indices,
        term: OfIndex<'_>,
    ) -> Supported<Term> {
        let (any, counts) = (term(Term::any_index())?, Range::of_bits(false, 127));
        let (Indices { first, count, .. }, Range { least, most }) = (indices, any.range());
        if !counts.holds(&count.range()) {
            return unsupported("a sum of so many items");
        } else if least == most || !any.entry().open.contains(&Term::any_index()) {
            return Ok(any * count);
        }
        let sums = |counts: &Range| any.range().corners(counts, |a, b| a * b);
        let up_to = Symbol::of_function("sum", any, sums(&counts));
        let (sum, last) = (up_to(&[first, indices.end()]), indices.end() - int(1));
        let (low, high, others) = (int(least.clone()), int(most.clone()), count - int(1));
        let [smallest, largest] = [(); 2].map(|()| self.some(indices.range()));
        let (small, large) = (term(smallest)?, term(largest)?);
        let has = |index: Term| {
            let rest = sum - term(index)?;
            let holds_the_largest = low.is_negative() | index.equals(largest) | large.at_most(rest);
            Ok((low * others).at_most(rest) & rest.at_most(high * others) & holds_the_largest)
        };
        // A product of two unknowns is hard on the solver, so a few values are tried in turn.
        let extremes = match u8::try_from(&most - &least) {
            Ok(width @ ..=4) => {
                (0..=width).map(|step| low + int(step)).fold(truth(true), |all, it| {
                    all & large.at_most(it).implies(sum.at_most(it * count))
                        & it.at_most(small).implies((it * count).at_most(sum))
                })
            }
            _ if self.is_pure() => truth(true),
            _ => (count * small).at_most(sum) & sum.at_most(count * large),
        };
        let before = count.equals(int(1)).choose(int(0), up_to(&[first, last]));
        let unless_empty = sum.equals(before + term(last)?)
            & has(first)?
            & indices.has(smallest)
            & indices.has(largest)
            & extremes;
        let fact =
            count.equals(int(0)).choose(sum.equals(int(0)), unless_empty) & indices.all(&has)?;
        let compared = self.compared_to_other_sums(state, indices, any, sum);
        let continued = self.continued_sums(indices, any, sum);
        self.define(state, fact & compared & continued);
        Ok(sum.within(&sums(&count.range())))
    }

    /// Notes that `total` is the sum of a term, which is given at [`Term::any_index`].
    pub(crate) fn note_sum(&mut self, state: &State, indices: Indices, term: Term, total: Term) {
        if self.binders.is_empty() && state.condition().is_closed() {
            self.sums.retain(|it| it.total != total);
            self.sums.push(Sum {
                ends: [indices.first, indices.end()],
                term,
                total,
                is_known: state.condition(),
                conjecture: self.conjecturing.flag,
            });
        }
    }

    /// A sum goes on from one that a guessed invariant has taken, by one item and those that are passed over.
    fn continued_sums(&self, indices: Indices, term: Term, total: Term) -> Term {
        let (own, end) = (self.conjecturing.flag, indices.end());
        let others = self.sums.iter().rev().filter(|it| {
            it.term == term
                && it.ends[0] == indices.first
                && it.ends[1] != end
                && it.conjecture.is_some_and(|flag| own.is_none_or(|own| own == flag))
        });
        let at = |at: Term| term.replacing(&[(Term::any_index(), at)].into());
        all(others.take(SHORTER_SUMS).map(|other| {
            let (index, first) = (Term::variable(indices.range()), other.ends[1]);
            let is_between = first.below(index) & index.below(end);
            let is_shorter = indices.first.at_most(other.ends[1]) & other.ends[1].below(end);
            // Those that a count passes over add 1, if it is taken of their opposite.
            let steps =
                [0, 1].into_iter().filter(|&step| step == 0 || term.range() == Range::new(0, 1));
            all(steps.map(int).map(|step| {
                let are_alike = index.for_all(is_between.implies(at(index).equals(step)));
                let rest = at(first) + step * (end - first - int(1));
                (other.is_known & is_shorter & are_alike).implies(total.equals(other.total + rest))
            }))
        }))
    }

    /// Of two sums over the same indices, that of the lesser terms is the lesser.
    fn compared_to_other_sums(
        &mut self,
        state: &State,
        indices: Indices,
        term: Term,
        total: Term,
    ) -> Term {
        let others = self
            .sums
            .iter()
            .rev()
            .filter(|it| it.ends == [indices.first, indices.end()] && it.term != term);
        let facts = others.take(COMPARED_SUMS).map(|other| {
            let index = Term::variable(indices.range());
            let [own, theirs] =
                [term, other.term].map(|it| it.replacing(&[(Term::any_index(), index)].into()));
            let always = |holds: Term| index.for_all(indices.has(index).implies(holds));
            other.is_known.implies(
                always(own.at_most(theirs)).implies(total.at_most(other.total))
                    & always(theirs.at_most(own)).implies(other.total.at_most(total)),
            )
        });
        let facts = all(facts);
        self.note_sum(state, indices, term, total);
        facts
    }
}
