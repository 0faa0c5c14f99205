//! Asks the solver whether two versions of a function can be told apart.

use std::collections::BTreeMap;

use anyhow::Result;
use impish_mir::clause::Kind;
use impish_mir::program::{BodyId, Program};
use impish_workspace::scratch::instrumented::original_of;

use super::Thoroughness;
use super::lockstep::{Loops, Use, same};
use crate::harness::Input;
use crate::prove::sifting::{sift, without};
use crate::prove::witness;
use crate::prove::witness::inputs::Inputs;
use crate::smt::solver::{Answer, Effort, SolverProcess};
use crate::smt::term::{self, Term, all, any, truth};
use crate::symex::executor::Aim;
use crate::symex::executor::comparing::{Behaviour, Version, behaviours};
use crate::symex::executor::forking::{Start, joins};
use crate::symex::goal::{Assumption, Claim, Goal};
use crate::symex::value::Value;

/// A quick search leaves out a larger formula, and most of those that only guess at unread code.
const MAX_QUICK_TERMS: usize = 1500;
const MAX_QUICK_GUESSING_TERMS: usize = 300;

/// Two versions of a function, and what counts as a difference between them.
#[derive(Clone, Copy)]
pub(super) struct Question<'a> {
    pub(super) versions: [Version<'a>; 2],
    /// A test may pass a value that breaks its type's invariant, and may expect one panic and no other.
    pub(super) is_for_any_test: bool,
    pub(super) is_shared: &'a dyn Fn(&Program, BodyId) -> bool,
}

pub(super) struct Proof {
    /// The lemmas that were proved on the way.
    pub(super) lemmas: Vec<String>,
    /// Whether it holds of every input, with no `requires` or invariant to meet.
    pub(super) is_total: bool,
}

pub(super) enum Unproved {
    /// The old version has code that isn't read, so no other new one would do better.
    OutOfReach(String),
    Unsettled(String),
}

impl Unproved {
    pub(super) fn reason(self) -> String {
        let (Self::OutOfReach(reason) | Self::Unsettled(reason)) = self;
        reason
    }
}

impl Question<'_> {
    pub(super) fn prove(&self, session: &mut SolverProcess<'_>) -> Result<Result<Proof, Unproved>> {
        term::apart(|| {
            let both = behaviours(self.versions, Aim::Proof, !self.is_for_any_test, self.is_shared);
            let [old_goals, new_goals] =
                both.each_ref().map(|it| it.found.goals.iter().filter(|it| is_an_obstacle(it)));
            let in_old = old_goals.clone().count();
            let goals = Vec::from_iter(old_goals.chain(new_goals));
            let (calls_agree, calls_differ) = recursions(&both);
            let given = all(both.iter().flat_map(|it| it.found.facts.clone()))
                & !refuses(&both[0])
                & calls_agree;
            let guesses = both.each_ref().map(|it| &it.found.guesses);
            let mut flags = without(guesses[0]);
            flags.extend(without(guesses[1]));
            let is_unread =
                |goal: &Goal| goal.unsupported.is_some() || goal.claim.clause().is_none();
            for (index, goal) in goals.iter().enumerate().filter(|it| is_unread(it.1)) {
                if !session.rules_out((given & goal.failure).replacing(&flags))? {
                    let kind =
                        if index < in_old { Unproved::OutOfReach } else { Unproved::Unsettled };
                    return Ok(Err(kind(reason(goal))));
                }
            }
            for guesses in guesses {
                flags.extend(sift(guesses, session)?);
            }
            let rounds = both.each_ref().map(|it| &it.found.rounds[..]);
            let program = self.versions[1].program;
            let related = Loops::relate(rounds, &flags, given, program, session)?;
            let lemmas = |is_proved: bool| {
                let lemmas = related.lemmas.iter().filter(|(_, holds)| *holds == is_proved);
                Vec::from_iter(lemmas.map(|&(id, _)| program.title(id)))
            };
            let unsettled = match (lemmas(false).first(), rounds.iter().all(|it| it.is_empty())) {
                (Some(lemma), _) => format!("the lemma `{lemma}` isn't proved"),
                (None, false) => "the loops couldn't be related: a #[lemma] may help".to_owned(),
                (None, true) => "the prover can't show that the two agree".to_owned(),
            };
            if !related.end_together {
                let reason = format!("a loop isn't known to end; {unsettled}");
                return Ok(Err(Unproved::Unsettled(reason)));
            }
            let failures = goals.iter().map(|goal| (goal.failure, reason(goal)));
            let unlike = (calls_differ, "the two don't make the same recursive calls".to_owned());
            let differences = self.differences(&both).into_iter().map(|it| (it, unsettled.clone()));
            for (failure, reason) in failures.chain([unlike]).chain(differences) {
                let failure = (related.holds & failure).replacing(&flags);
                match session.solve(failure, &[], Effort::Whole)? {
                    Answer::Never => {}
                    Answer::Possible(_) => return Ok(Err(Unproved::Unsettled(reason))),
                    Answer::Unknown(why) => return Ok(Err(Unproved::Unsettled(why))),
                }
            }
            let mut assumptions = both[0].found.assumptions.iter();
            let is_total = refuses(&both[0]).is(false)
                && !assumptions.any(|it| matches!(it, Assumption::TypeInvariant(_)));
            Ok(Ok(Proof { lemmas: lemmas(true), is_total }))
        })
    }

    /// Whether the mutant's effect is gone soon after the block `switch`, where it parts from the original.
    pub(super) fn prove_nearby(
        &self,
        switch: usize,
        session: &mut SolverProcess<'_>,
    ) -> Result<bool> {
        term::apart(|| {
            for start in [Start::Late, Start::Early] {
                for both in joins(self.versions[1], switch, start) {
                    let given = all(both[0].found.facts.iter().copied());
                    let differs = given & any(self.differences(&both));
                    if let Answer::Never = session.solve(differs, &[], Effort::Whole)? {
                        return Ok(true);
                    }
                }
            }
            Ok(false)
        })
    }

    /// Arguments on which the two seem to differ. Only a run can confirm that.
    pub(super) fn suspect(
        &self,
        thoroughness: Thoroughness,
        session: &mut SolverProcess<'_>,
    ) -> Result<Option<Vec<Input>>> {
        let mut sizes = Vec::new();
        let mut is_read = true;
        let (searches, max_terms) = match thoroughness {
            Thoroughness::Quick => (2, [MAX_QUICK_GUESSING_TERMS, MAX_QUICK_TERMS]),
            Thoroughness::Full => (witness::LIMITS.len(), [witness::MAX_TERMS; 2]),
        };
        for (rounds, items) in witness::LIMITS.into_iter().take(searches) {
            // Past code that isn't read, a wider search only finds more that isn't so.
            if !is_read {
                break;
            }
            let found = term::apart(|| {
                let both = behaviours(self.versions, Aim::Witness(rounds), true, self.is_shared);
                is_read =
                    !both.iter().flat_map(|it| &it.found.goals).any(|it| it.claim.is_unread());
                let inputs =
                    Inputs::new(self.versions[0].program, both[0].found.inputs.clone(), items);
                let given = all(both.iter().flat_map(|it| it.found.facts.clone()))
                    & inputs.is_small
                    & !refuses(&both[0]);
                let differs =
                    given & any(Self { is_for_any_test: false, ..*self }.differences(&both));
                let size = (Term::inside([differs]).len(), inputs.unknowns.len());
                if size.0 > max_terms[usize::from(is_read)] || sizes.contains(&size) {
                    return Ok(None);
                }
                sizes.push(size);
                let is_first = is_read && rounds == witness::LIMITS[0].0;
                let effort = if is_first { Effort::Whole } else { Effort::Glance };
                let values = witness::smallest(differs, &inputs.unknowns, effort, session)?;
                anyhow::Ok(values.map(|it| inputs.sample(&it)))
            })?;
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// Each way in which they may differ, on an input that the old version admits.
    fn differences(&self, both @ [old, new]: &[Behaviour; 2]) -> Vec<Term> {
        let [old_panics, new_panics] = both.each_ref().map(|behaviour| {
            let mut by_place = BTreeMap::<_, Term>::new();
            for Goal { claim, failure, .. } in
                behaviour.found.goals.iter().filter(|it| it.unsupported.is_none())
            {
                let (Claim::NoPanic(at, what) | Claim::Admitted(at, _, what)) = claim else {
                    continue;
                };
                let place = self.is_for_any_test.then(|| (original_of(&at.file), at.line, what));
                let earlier = by_place.entry(place).or_insert(truth(false));
                *earlier = *earlier | *failure;
            }
            by_place
        });
        let elsewhere = old_panics.iter().map(|(place, &panics)| {
            panics & any(new_panics.iter().filter(|it| it.0 != place).map(|it| *it.1))
        });
        vec![
            old.returns & new.returns & !all_same(&old.results, &new.results, Use::Denied),
            old.returns & any(new_panics.values().copied()),
            new.returns & any(old_panics.values().copied()),
            refuses(new) | any(elsewhere),
            if self.is_for_any_test { self.after_a_panic(both) } else { truth(false) },
        ]
    }

    /// Where both panic, and a test that catches that may find another message, or something else
    /// left behind.
    fn after_a_panic(&self, both: &[Behaviour; 2]) -> Term {
        let [old, new] = both.each_ref().map(|behaviour| {
            let is_a_panic =
                |it: &&Goal| matches!(it.claim, Claim::NoPanic(..) | Claim::Admitted(..));
            behaviour.found.goals.iter().filter(is_a_panic)
        });
        // The executor doesn't follow the destructors that run on the way out.
        let Version { program, id, .. } = self.versions[0];
        let drops = program.run_by(id).iter().any(|&it| program.bodies[it].last_name() == "drop");
        any(old.flat_map(|a| {
            let alike = new.clone().filter(|b| a.claim.span().line == b.claim.span().line);
            alike.map(move |b| {
                let is_alike = all_same(&a.lent, &b.lent, Use::Denied)
                    & all_same(&a.shown, &b.shown, Use::Denied);
                a.failure & b.failure & (truth(drops) | !is_alike)
            })
        }))
    }
}

fn all_same(a: &[Value], b: &[Value], how: Use) -> Term {
    truth(a.len() == b.len()) & all(a.iter().zip(b).map(|(a, b)| same(a, b, how)))
}

/// Where its own `requires` doesn't hold.
fn refuses(behaviour: &Behaviour) -> Term {
    let stated = behaviour.found.goals.iter().filter(|it| it.unsupported.is_none());
    any(stated.filter(|it| matches!(it.claim, Claim::Entered(_))).map(|it| it.failure))
}

/// Whether no input may lead there, if the run is to stand for the function.
fn is_an_obstacle(goal: &Goal) -> bool {
    match &goal.claim {
        Claim::Unsupported(..) | Claim::Doubt(..) | Claim::Invariant(_) => true,
        Claim::Promise(clause) => clause.kind == Kind::Decreases && goal.unsupported.is_none(),
        Claim::Entered(_) | Claim::Admitted(..) => goal.unsupported.is_some(),
        Claim::NoPanic(..) | Claim::TypeInvariant(_) | Claim::Descends => false,
    }
}

fn reason(Goal { claim, unsupported, .. }: &Goal) -> String {
    let at = claim.span();
    let what = match (claim, unsupported) {
        (Claim::Unsupported(_, construct) | Claim::Doubt(_, construct), _)
        | (_, Some(construct)) => {
            format!("{construct} is out of reach")
        }
        _ => format!("`{}` isn't proved", claim.clause().map_or("", |it| &it.text)),
    };
    format!("{}:{}: {what}", original_of(&at.file), at.line)
}

/// By induction, the same call has the same outcome in both versions. That, and where the calls
/// aren't the same, so that one version might end and the other not.
fn recursions([old, new]: &[Behaviour; 2]) -> (Term, Term) {
    let (old, new) = (&old.found.recursions, &new.found.recursions);
    let mut agree = truth(true);
    let mut differ =
        any(old.iter().skip(new.len()).chain(new.iter().skip(old.len())).map(|it| it.is_made));
    for (a, b) in old.iter().zip(new) {
        let is_alike =
            |how: Use| truth(a.callee == b.callee) & all_same(&a.arguments, &b.arguments, how);
        // A result that isn't modelled is simply not known to be equal.
        let is_modelled = |it: &Value| !it.has(&|part| matches!(part, Value::Opaque | Value::Lost));
        let results = a.results.iter().zip(&b.results).filter(|(a, _)| is_modelled(a));
        let outcome =
            a.panics.equals(b.panics) & all(results.map(|(a, b)| same(a, b, Use::Assumed)));
        agree = agree & is_alike(Use::Assumed).implies(outcome);
        differ = differ | !a.is_made.equals(b.is_made) | a.is_made & !is_alike(Use::Denied);
    }
    (agree, differ)
}

/// Whether a function may see what a proof about a part of it leaves out: capacities, addresses, and what a panic leaves.
pub(super) fn looks_closer(program: &Program, id: BodyId) -> bool {
    const NAMES: [&str; 7] =
        ["capacity", "spare_capacity_mut", "as_ptr", "ptr_eq", "catch_unwind", "spawn", "scope"];
    program.run_by(id).into_iter().map(|it| &program.bodies[it]).any(|body| {
        body.functions().any(|it| NAMES.contains(&&*it.name) || it.plain.starts_with("std::ptr::"))
            || body.unknown_text().any(|it| it.contains("&raw"))
    })
}
