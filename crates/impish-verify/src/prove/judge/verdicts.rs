//! Turns attempts and runs into verdicts, each with its reason.

use std::collections::{BTreeMap, BTreeSet};

use impish_format::protocol::VIOLATED;
use impish_mir::clause::{Clause, Kind};
use impish_mir::mir::Span;
use impish_mir::program::BodyId;

use super::Judge;
use crate::harness::Run;
use crate::prove::attempt::{Attempt, Status};
use crate::prove::verdict::{GoalResult, Subject, Verdict};
use crate::symex::goal::{Assumption, Claim};

/// For some of a function's claims, a call on which it seems to fail, and how that ran.
type Counterexamples = BTreeMap<Claim, (String, Run)>;

/// What came of running a function.
#[derive(Default)]
pub(crate) struct Runs {
    pub(crate) counterexamples: Counterexamples,
    /// How many generated inputs it returned for, if it failed on none.
    pub(crate) passed: usize,
}

const NEITHER: &str = "neither a proof nor a small counterexample was found";

fn unknown(reason: impl Into<String>, at: Span) -> Verdict {
    Verdict::Unknown { reason: reason.into(), at }
}

fn what(claim: &Claim) -> String {
    match claim {
        Claim::Promise(clause) | Claim::Invariant(clause) => clause.text.clone(),
        Claim::Admitted(_, clause, callee) => format!("{} of {callee}", clause.text),
        Claim::NoPanic(_, panic) if !panic.is_empty() => format!("never panics with {panic}"),
        _ => "never panics".to_owned(),
    }
}

/// What the user can do about the goals that are unknown.
fn help(attempt: &Attempt) -> &'static str {
    let has = |wanted: fn(&Claim, &Status) -> bool| {
        attempt
            .statuses
            .iter()
            .any(|(claim, status)| *status != Status::Holds && wanted(claim, status))
    };
    if has(|claim, _| claim.is_unread()) {
        "move the logic that you want proved into a function without that construct, or test this one with #[impish::fuzz]"
    } else if has(|_, status| matches!(status, Status::Unsupported(_))) {
        "state the clause without that construct, or test it with #[impish::fuzz]"
    } else if !attempt.missed.is_empty() || !has(|_, _| true) {
        "prove what it relies on first"
    } else if attempt.has_loops {
        "give the loop an `invariant` that says what holds in each round"
    } else if has(|_, status| matches!(status, Status::Open(_))) {
        "raise --timeout, try another --solver, or split the clause into smaller ones"
    } else {
        "rule out what can't happen with a `requires`, or say more in the `ensures` of the functions that it calls"
    }
}

impl Judge<'_> {
    pub(crate) fn of_function(
        &self,
        id: BodyId,
        Runs { counterexamples, passed }: &Runs,
    ) -> Subject {
        let program = self.program;
        let attempt = &self.attempts[&id];
        let name = program.title(id);
        let at = program.span_of(id);
        let mut goals = Vec::new();
        let own = program.promises(id);
        for (clause, is_in_a_closure) in &own {
            let claims = [Claim::Invariant(clause.clone()), Claim::Promise(clause.clone())];
            let is_known =
                |it: &&Claim| attempt.statuses.contains_key(it) || counterexamples.contains_key(it);
            let claim = claims.iter().find(is_known).unwrap_or(&claims[1]);
            let verdict = match self.verdict(id, claim, counterexamples) {
                Verdict::Proved if *is_in_a_closure => {
                    unknown("a clause inside a closure is out of reach", clause.at.clone())
                }
                verdict => verdict,
            };
            let (what, at) = (clause.text.clone(), clause.at.clone());
            goals.push(GoalResult { what, at, promise: Some(clause.into()), verdict });
        }
        if attempt.is_vacuous {
            let clauses = program.with_hooks(id).into_iter().flat_map(|it| program.clauses(it));
            let all = Vec::from_iter(clauses.filter(|it| it.kind == Kind::Requires));
            let what = Vec::from_iter(all.iter().map(|it| &*it.text)).join(", ");
            let at = all.first().map_or(at.clone(), |it| it.at.clone());
            goals.push(GoalResult { what, at, promise: None, verdict: Verdict::Unsatisfiable });
        }
        let is_listed = |claim: &&Claim| match claim {
            Claim::Admitted(..) => true,
            Claim::Promise(clause) | Claim::Invariant(clause)
                if own.iter().any(|(own, _)| own == clause) =>
            {
                false
            }
            _ if claim.is_unread() || claim.is_for_others() => false,
            _ => {
                *attempt.status(claim) != Status::Holds
                    || self.confirmed(id, claim, counterexamples).is_some()
            }
        };
        let others = BTreeSet::from_iter(
            attempt.statuses.keys().chain(counterexamples.keys()).filter(is_listed),
        );
        goals.extend(others.iter().map(|it| GoalResult {
            what: what(it),
            at: it.span(),
            promise: None,
            verdict: self.verdict(id, it, counterexamples),
        }));
        goals.sort_by(|a, b| a.at.cmp(&b.at));
        let has_unread_code = attempt.unproved().any(Claim::is_unread);
        if has_unread_code || !others.iter().any(|it| matches!(it, Claim::NoPanic(..))) {
            let what = "never panics".to_owned();
            let verdict = self.no_panic(id);
            goals.push(GoalResult { what, at: at.clone(), promise: None, verdict });
        }
        for goal in goals.iter_mut().filter(|it| *passed > 0 && !it.what.starts_with("ghost_")) {
            if let Verdict::Unknown { reason, .. } = &mut goal.verdict {
                *reason += &format!(
                    ". It held on {passed} generated input{}",
                    if *passed == 1 { "" } else { "s" }
                );
            }
        }
        let is_own = |assumption: &&Assumption| {
            matches!(assumption, Assumption::NoPanic(_))
                || matches!(assumption, Assumption::Promise(callee, _) if *callee == id)
        };
        let others = attempt.assumptions.iter().filter(|it| !is_own(it));
        let relies_on = others.map(|it| self.describe(it)).collect();
        let is_open = goals.iter().any(|it| matches!(it.verdict, Verdict::Unknown { .. }));
        let has_failed = goals.iter().any(|it| {
            matches!(it.verdict, Verdict::Counterexample { .. } | Verdict::Unsatisfiable)
        });
        let help = is_open
            .then(|| if has_failed { "mend what fails first" } else { help(attempt) }.to_owned());
        let instances = attempt.instances.iter().map(|types| {
            Vec::from_iter(types.iter().map(|(name, ty)| format!("{name} = {ty}"))).join(", ")
        });
        let (axioms, instances) = (attempt.axioms(), instances.collect());
        Subject { name, at, goals, relies_on, axioms, instances, help, is_a_goal: false }
    }

    /// For the conditions of a `refined` type.
    pub(crate) fn of_type(&self, index: usize) -> Subject {
        let conditions = &self.program.conditions[index];
        let assumption = Assumption::TypeInvariant(index);
        let goal = |clause: Clause| GoalResult {
            verdict: self.breach(&assumption).map_or(Verdict::Proved, |_| {
                let (reason, at) = self.why_not(&assumption);
                unknown(reason, at.unwrap_or_else(|| clause.at.clone()))
            }),
            promise: Some((&clause).into()),
            what: clause.text,
            at: clause.at,
        };
        let goals = Vec::from_iter(self.program.clauses(conditions.body).map(goal));
        let at = goals.first().map(|it| it.at.clone()).unwrap_or_default();
        Subject { name: conditions.own.path().to_owned(), at, goals, ..Subject::default() }
    }

    fn no_panic(&self, id: BodyId) -> Verdict {
        let attempt = &self.attempts[&id];
        let unread = attempt.unproved().find(|it| it.is_unread());
        match (unread.or(attempt.gap()), self.may_panic(id)) {
            _ if attempt.is_vacuous => self.vacuous(id),
            (Some(gap), _) => self.after(gap),
            (None, Some(callee)) => unknown(
                format!("it calls {}, which may panic", self.program.title(callee)),
                self.program.span_of(callee),
            ),
            (None, None) => Verdict::Proved,
        }
    }

    fn vacuous(&self, id: BodyId) -> Verdict {
        let reason = "no input meets the `requires`, so a proof would say nothing";
        unknown(reason, self.program.span_of(id))
    }

    /// For what would hold, if this one did.
    fn after(&self, gap: &Claim) -> Verdict {
        let reason = match gap {
            Claim::Unsupported(_, construct) => format!("{construct} is out of reach"),
            Claim::Doubt(_, construct) => format!("{construct} is out of reach, and may panic"),
            Claim::NoPanic(_, panic) => format!("it holds only if there is never {panic}"),
            _ => format!("it rests on `{}`, which isn't proved", what(gap)),
        };
        unknown(reason, gap.span())
    }

    fn confirmed(
        &self,
        id: BodyId,
        claim: &Claim,
        counterexamples: &Counterexamples,
    ) -> Option<Verdict> {
        let (input, Run::Panicked { at, message }) = counterexamples.get(claim)? else {
            return None;
        };
        let is_exact = !self.attempts[&id].unproved().any(|it| matches!(it, Claim::Doubt(..)));
        let is_this = match (claim.clause(), message.strip_prefix(VIOLATED)) {
            (Some(clause), Some(broken)) => broken.starts_with(&clause.text),
            // The clause itself may panic.
            (Some(clause), None) => {
                is_exact && clause.kind != Kind::GhostEnsures || at.line == clause.at.line
            }
            (None, broken) => {
                broken.is_none() && (is_exact || !at.is_the_users() || at.line == claim.span().line)
            }
        };
        let has_a_place = at.is_the_users() && !message.starts_with(VIOLATED);
        let place = if has_a_place { format!(" at {at}") } else { String::new() };
        let outcome = format!("panicked{place}: {message}");
        is_this.then(|| Verdict::Counterexample { input: input.clone(), outcome })
    }

    fn verdict(&self, id: BodyId, claim: &Claim, counterexamples: &Counterexamples) -> Verdict {
        let attempt = &self.attempts[&id];
        let at = claim.span();
        if let Some(counterexample) = self.confirmed(id, claim, counterexamples) {
            return counterexample;
        }
        let missed =
            attempt.missed.first().filter(|_| *self.hopes[&id].status(claim) == Status::Holds);
        let doubt = attempt.unproved().find(|it| it.is_unread());
        let is_a_ghost = claim.clause().is_some_and(|it| it.kind == Kind::GhostEnsures);
        let has_callees = attempt.assumptions.iter().any(|it| matches!(it, Assumption::NoPanic(_)));
        let reason = match (attempt.status(claim), missed, counterexamples.get(claim)) {
            _ if attempt.is_vacuous => return self.vacuous(id),
            (Status::Holds, ..) => {
                return attempt.gap().map_or(Verdict::Proved, |gap| self.after(gap));
            }
            (Status::Unsupported(construct), ..) => format!("{construct} is out of reach"),
            (_, Some(assumption), _) => {
                let (why, place) = self.why_not(assumption);
                let reason = format!("it leans on `{}`, and {why}", self.describe(assumption));
                return unknown(reason, place.unwrap_or(at));
            }
            (.., Some((input, _))) if is_a_ghost => format!(
                "it seems to fail for {input}, but a ghost clause can't be run to confirm that"
            ),
            (.., Some((input, Run::Impossible(why) | Run::Unanswered(why)))) => {
                format!("it seems to fail for {input}, which wasn't run: {why}")
            }
            (Status::Open(why), ..) => why.clone(),
            _ => match doubt {
                Some(Claim::Doubt(at, construct) | Claim::Unsupported(at, construct)) => {
                    return unknown(format!("{construct} is out of reach"), at.clone());
                }
                _ if attempt.has_loops => {
                    format!("{NEITHER}: a loop may need a stronger `invariant`")
                }
                _ if has_callees => format!("{NEITHER}: a callee may need a stronger `ensures`"),
                _ => NEITHER.to_owned(),
            },
        };
        unknown(reason, at)
    }

    fn describe(&self, assumption: &Assumption) -> String {
        match assumption {
            Assumption::Promise(id, clause) => {
                format!("{} of {}", clause.text, self.program.title(*id))
            }
            Assumption::NoPanic(id) => self.program.title(*id),
            Assumption::Returns(id) => format!("{} always returns", self.program.title(*id)),
            Assumption::TypeInvariant(index) => {
                let conditions = &self.program.conditions[*index];
                let texts = Vec::from_iter(self.program.clauses(conditions.body).map(|it| it.text));
                format!("{} of {}", texts.join(", "), conditions.own.path())
            }
        }
    }

    fn why_not(&self, assumption: &Assumption) -> (String, Option<Span>) {
        match (assumption, self.breach(assumption).flatten()) {
            (Assumption::TypeInvariant(_), Some(writer)) => (
                format!("{} isn't proved to keep that", self.program.title(writer)),
                Some(self.program.span_of(writer)),
            ),
            (Assumption::TypeInvariant(index), None) => {
                let leak = self.program.conditions[*index].leak.unwrap_or_default();
                (format!("not every value need meet that: {leak}"), None)
            }
            (Assumption::Promise(_, clause), _) => {
                ("that isn't proved".to_owned(), Some(clause.at.clone()))
            }
            (Assumption::Returns(id), _) => {
                ("that isn't proved".to_owned(), Some(self.program.span_of(*id)))
            }
            (Assumption::NoPanic(_), _) => ("that may panic".to_owned(), None),
        }
    }
}
