//! Theories: goals over opaque types and functions, in a logic that a solver decides.

mod encoding;
mod syntax;

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use encoding::{NamedFormula, Query};
use impish_format::{Role, Statement};
use impish_mir::mir::Span;
use impish_mir::program::{BodyId, Callee, Program};
use syntax::Signature;

use super::verdict::{GoalResult, Promise, Subject, Verdict};
use crate::smt::Solver;
use crate::smt::solver::{Answer, Effort, SolverProcess};

const RECORDER: &str = "__impish_theory";

/// A theory, with all that it imports.
struct Theory<'a> {
    statements: &'a [Statement],
    solver: &'a Solver,
}

/// Judges the goal with this path, from the records that its test has gathered.
pub fn judge_recorded(path: &str, records: &[String], solver: &Solver) -> Result<Subject> {
    let statements = Vec::from_iter(records.iter().filter_map(|it| Statement::decode(it)));
    let goal = statements.iter().find(|it| is_goal(it) && path_of(it) == path.replace("r#", ""));
    let goal = goal
        .context("the goal isn't among the records: use one version of impish and cargo-impish")?;
    Theory { statements: &statements, solver }.judge(goal)
}

pub(crate) fn judge_all(
    program: &Program,
    solver: &Solver,
    is_chosen: &dyn Fn(&str) -> bool,
) -> Result<Vec<Subject>> {
    let recorded = |id: BodyId| {
        let blocks = program.bodies[id].blocks.iter();
        blocks.flat_map(|block| block.texts()).filter_map(Statement::decode)
    };
    let mut subjects = Vec::new();
    for id in program.ids().filter(|&id| program.bodies[id].last_name() == RECORDER) {
        let mut all = program.reached_from(id);
        all.insert(id);
        let statements = Vec::from_iter(all.iter().flat_map(|&id| recorded(id)));
        let is_foreign = |&id: &BodyId| {
            let mut imports = program.bodies[id].functions().filter(|path| path.name == RECORDER);
            imports.any(|path| !matches!(program.resolve(path, id, &[]), Callee::Local(..)))
        };
        let theory = Theory { statements: &statements, solver };
        let own = Vec::from_iter(recorded(id));
        for goal in own.iter().filter(|it| is_goal(it) && is_chosen(&name_of(it))) {
            let reason = "a theory from another crate is out of reach here; the goal's test under `cargo test` sees it";
            subjects.push(if all.iter().any(is_foreign) {
                let verdict = Verdict::Unknown { reason: reason.to_owned(), at: place_of(goal) };
                subject(goal, verdict, Vec::new())
            } else {
                theory.judge(goal)?
            });
        }
        // A theory with no goal may still be wrong.
        if let Some(first) =
            own.first().filter(|it| !own.iter().any(is_goal) && is_chosen(&name_of(it)))
            && let (verdict @ Verdict::Refused { .. }, _) =
                theory.decide(None, &mut solver.session(&first.module))?
        {
            subjects.push(subject(first, verdict, Vec::new()));
        }
    }
    Ok(subjects)
}

fn is_goal(statement: &Statement) -> bool {
    matches!(statement.role, Role::Verify | Role::Falsify)
}

fn path_of(statement: &Statement) -> String {
    format!("{}::{}", statement.module, syntax::name_of(statement)).replace("r#", "")
}

/// Without its crate.
fn name_of(statement: &Statement) -> String {
    path_of(statement).split_once("::").map(|(_, rest)| rest.to_owned()).unwrap_or_default()
}

fn place_of(statement: &Statement) -> Span {
    Span::parse(&statement.place).unwrap_or_default()
}

fn subject(goal: &Statement, verdict: Verdict, axioms: Vec<String>) -> Subject {
    let at = place_of(goal);
    let what = format!("{} {}", goal.role.name(), syntax::name_of(goal));
    let promise = Some(Promise { proves: Some(goal.proves.clone()).filter(|tag| !tag.is_empty()) });
    let goals = vec![GoalResult { what, at: at.clone(), promise, verdict }];
    Subject {
        instances: Vec::new(),
        name: name_of(goal),
        at,
        goals,
        relies_on: Vec::new(),
        axioms,
        help: None,
        is_a_goal: true,
    }
}

impl Theory<'_> {
    fn judge(&self, goal: &Statement) -> Result<Subject> {
        let (verdict, axioms) =
            self.decide(Some(goal), &mut self.solver.session(&name_of(goal)))?;
        Ok(subject(goal, verdict, axioms))
    }

    /// The verdict, and the axioms behind it.
    fn decide(
        &self,
        goal: Option<&Statement>,
        session: &mut SolverProcess<'_>,
    ) -> Result<(Verdict, Vec<String>)> {
        let axioms = Vec::from_iter(self.statements.iter().filter(|it| it.role == Role::Assume));
        let at = goal.or(axioms.first().copied()).map(place_of).unwrap_or_default();
        let query = match self.query(&axioms, goal) {
            Ok(query) => query,
            Err(verdict) => return Ok((verdict, Vec::new())),
        };
        let every = BTreeSet::from_iter(0..axioms.len());
        let named = |chosen: &BTreeSet<usize>| {
            Vec::from_iter(chosen.iter().map(|&index| name_of(axioms[index])))
        };
        let mut ask = |chosen: &BTreeSet<usize>, has_goal: bool| {
            session.ask(&query.script(chosen, has_goal), &[], Effort::Whole)
        };
        let is_contradictory = match ask(&every, false)? {
            Answer::Unknown(reason) => return Ok((Verdict::Unknown { reason, at }, Vec::new())),
            answer => matches!(answer, Answer::Never),
        };
        let follows = match if is_contradictory { Answer::Never } else { ask(&every, true)? } {
            Answer::Unknown(reason) => return Ok((Verdict::Unknown { reason, at }, Vec::new())),
            answer => matches!(answer, Answer::Never),
        };
        let mut needed = every.clone();
        for index in every.into_iter().filter(|_| follows) {
            needed.remove(&index);
            if !matches!(ask(&needed, !is_contradictory)?, Answer::Never) {
                needed.insert(index);
            }
        }
        let failure = |input: &str, outcome: &str| Verdict::Counterexample {
            input: input.to_owned(),
            outcome: outcome.to_owned(),
        };
        Ok(match (goal.map(|it| it.role), follows) {
            _ if is_contradictory => {
                let reason =
                    format!("these axioms contradict each other: {}", named(&needed).join(", "));
                let at = needed.first().map_or(at, |&it| place_of(axioms[it]));
                let help = "anything would follow from them: mend or remove one".to_owned();
                (Verdict::Refused { reason, help, at }, Vec::new())
            }
            (Some(Role::Verify), false) => {
                let hint = if query.has_partial_functions {
                    "if it needs a value of a function, make that known with `let _ = f(x);`"
                } else {
                    ""
                };
                (failure("it doesn't follow from the axioms", hint), Vec::new())
            }
            (Some(Role::Falsify), true) => {
                (failure("it follows from the axioms", ""), named(&needed))
            }
            _ => (Verdict::Proved, named(&needed)),
        })
    }

    fn query(&self, axioms: &[&Statement], goal: Option<&Statement>) -> Result<Query, Verdict> {
        let mut signature = Signature::new(self.statements)?;
        let mut read = |statement: &Statement| {
            let formula = signature.formula(statement)?;
            Ok(NamedFormula { formula, at: place_of(statement), name: name_of(statement) })
        };
        let axioms = axioms.iter().map(|it| read(it)).collect::<Result<Vec<_>, Verdict>>()?;
        let goal = goal.map(read).transpose()?;
        Query::new(&signature, &axioms, goal.as_ref())
    }
}
