//! Keeps those of the guessed invariants that hold.

use std::collections::HashMap;

use anyhow::Result;

use crate::smt::solver::{Answer, Effort, SolverProcess};
use crate::smt::term::{Node, Operator, Term, any, truth};
use crate::symex::executor::Guess;

/// After this many questions about a function's guessed invariants, none is kept.
const MAX_SIFTINGS: usize = 100;
/// Nor after this many terms in all of them.
const MAX_SIFTED_TERMS: usize = 150_000;

pub(super) fn with_values(guesses: &[Guess], flags: &HashMap<Term, Term>) -> Vec<Guess> {
    let failures = Term::all_replacing(&Vec::from_iter(guesses.iter().map(|it| it.failure)), flags);
    guesses.iter().zip(failures).map(|(it, failure)| Guess { flag: it.flag, failure }).collect()
}

/// Adds each conjecture that is proved from itself alone to `flags`. That takes the smallest formulas.
pub(super) fn sift_apart(
    conjectures: &[Guess],
    facts: Term,
    flags: &HashMap<Term, Term>,
    session: &mut SolverProcess<'_>,
) -> Result<HashMap<Term, Term>> {
    let mut kept = flags.clone();
    for Guess { flag, failure } in conjectures {
        let mut alone = flags.clone();
        alone.insert(*flag, truth(true));
        kept.insert(*flag, truth(session.soon_rules_out((facts & *failure).replacing(&alone))?));
    }
    Ok(kept)
}

/// Adds those that are proved together with the rest. With quantifiers, a solver often has no model
/// to show which one fails, so it is asked about each.
pub(super) fn sift_together(
    conjectures: &[Guess],
    facts: Term,
    mut flags: HashMap<Term, Term>,
    session: &mut SolverProcess<'_>,
) -> Result<HashMap<Term, Term>> {
    let open = Vec::from_iter(conjectures.iter().filter(|it| flags[&it.flag].is(false)));
    flags.extend(open.iter().map(|it| (it.flag, truth(true))));
    let mut has_dropped = true;
    while std::mem::take(&mut has_dropped) {
        for Guess { flag, failure } in &open {
            if flags[flag].is(true)
                && !session.soon_rules_out((facts & *failure).replacing(&flags))?
            {
                flags.insert(*flag, truth(false));
                has_dropped = true;
            }
        }
    }
    Ok(flags)
}

/// Drops the guesses that can fail, until the rest hold together.
pub(crate) fn sift(
    guesses: &[Guess],
    session: &mut SolverProcess<'_>,
) -> Result<HashMap<Term, Term>> {
    let failures = Vec::from_iter(guesses.iter().map(|guess| guess.failure));
    // To forget what is hard for the solver can only lose guesses.
    let inside = Term::inside(failures.iter().copied());
    let simpler = inside.into_iter().filter_map(|term| match term.entry().node {
        Node::ForAll(..) if term.is_closed() => Some((term, Term::unknown_bool())),
        Node::Binary(Operator::Multiply | Operator::Bits(_) | Operator::ShiftLeft, _, b)
            if b.constant().is_none() && term.is_closed() =>
        {
            Some((term, Term::unknown(term.range())))
        }
        // Such as a hash's.
        Node::Binary(Operator::Multiply, _, factor)
            if factor.range().bits() > 32 && term.is_closed() =>
        {
            Some((term, Term::unknown(term.range())))
        }
        _ => None,
    });
    let failures = Term::all_replacing(&failures, &simpler.collect());
    let simpler =
        guesses.iter().zip(failures).map(|(it, failure)| Guess { flag: it.flag, failure });
    sift_exactly(&Vec::from_iter(simpler), session)
}

/// Returns the value of each flag.
pub(crate) fn sift_exactly(
    guesses: &[Guess],
    session: &mut SolverProcess<'_>,
) -> Result<HashMap<Term, Term>> {
    let mut flags = HashMap::from_iter(guesses.iter().map(|guess| (guess.flag, truth(true))));
    let size = Term::inside(guesses.iter().map(|guess| guess.failure)).len();
    for _ in 0..MAX_SIFTINGS.min(MAX_SIFTED_TERMS / size.max(1)) {
        let alive = Vec::from_iter(guesses.iter().filter(|guess| flags[&guess.flag].is(true)));
        let open = Term::all_replacing(&Vec::from_iter(alive.iter().map(|it| it.failure)), &flags);
        match session.solve(any(open.iter().copied()), &open, Effort::Whole)? {
            Answer::Never => return Ok(flags),
            Answer::Possible(fails) => {
                let holds = fails.into_iter().map(|fails| truth(fails == 0.into()));
                flags.extend(alive.iter().map(|guess| guess.flag).zip(holds));
            }
            Answer::Unknown(_) => break,
        }
    }
    Ok(without(guesses))
}

pub(crate) fn without(guesses: &[Guess]) -> HashMap<Term, Term> {
    guesses.iter().map(|guess| (guess.flag, truth(false))).collect()
}
