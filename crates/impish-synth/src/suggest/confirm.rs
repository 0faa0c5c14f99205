//! Writes the clauses into the copy, and takes out each that the compiler, a test, a run or the prover refutes.

use anyhow::{Result, bail};
use impish_format::protocol::Violation;
use impish_mir::program::Program;
use impish_verify::harness::naming::Namer;
use impish_verify::harness::{Harness, Input, Run, Runner, Writer, probe};

use impish_verify::prove::{Doubts, GoalResult, Prover, Verdict};
use impish_workspace::cargo::Crate;
use impish_workspace::os::UserError;
use impish_workspace::process::progress::Stage;
use impish_workspace::scratch::instrumented::{Addition, InstrumentedCopy, Site};

use super::observe::{CALL_LIMIT, Observed, SUITE_LIMIT};
use super::subject::Subject;
use super::{Proposal, Proposals, Suggester};

pub(super) struct Case<'a> {
    pub(super) subject: &'a Subject,
    pub(super) observed: Observed,
    pub(super) proposals: Proposals,
}

struct Trial<'a, 'c> {
    suggester: &'a Suggester<'a>,
    program: &'a Program,
    instrumented: &'a mut InstrumentedCopy,
    of: Crate<'a>,
    prelude: &'a [Addition],
    cases: &'a mut [Case<'c>],
}

/// `passing` says which test binaries pass without them.
pub(super) fn all(
    suggester: &Suggester<'_>,
    program: &Program,
    (instrumented, of, prelude): (&mut InstrumentedCopy, Crate<'_>, &[Addition]),
    cases: &mut [Case<'_>],
    passing: &[bool],
) -> Result<()> {
    let mut trial = Trial { suggester, program, instrumented, of, prelude, cases };
    // A clause that breaks hides those after it, so each step goes on until it drops none.
    trial.until_settled(&mut |trial| trial.test(passing))?;
    trial.until_settled(&mut Trial::run)?;
    while trial.prove()? {}
    Ok(())
}

impl Trial<'_, '_> {
    fn until_settled(&mut self, step: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<()> {
        loop {
            let before = self.clause_count();
            step(self)?;
            if self.clause_count() == before {
                return Ok(());
            }
        }
    }

    /// The prelude, and then one for each clause, in order.
    fn additions(&self) -> Vec<Addition> {
        let clauses = self.cases.iter().flat_map(|Case { subject, proposals, .. }| {
            let file = self.program.span_of(subject.id).file;
            proposals.clauses.iter().map(move |it| Addition {
                file: (*file).into(),
                site: Site::At(subject.place),
                code: it.attribute() + " ",
            })
        });
        self.prelude.iter().cloned().chain(clauses).collect()
    }

    /// Drops each clause that a failure in this text names.
    fn drop_broken(&mut self, said: &str) {
        for Violation { clause, .. } in said.lines().filter_map(Violation::parse) {
            let Some((clause, owner)) = clause.rsplit_once(" in ") else { continue };
            let clause = clause.trim_end_matches(" overflowed");
            for Case { subject, proposals, .. } in self.cases.iter_mut() {
                if owner.rsplit("::").next() == Some(self.program.bodies[subject.id].last_name()) {
                    proposals.clauses.retain(|it| !it.is_in(clause));
                }
            }
        }
    }

    fn clause_count(&self) -> usize {
        self.cases.iter().map(|it| it.proposals.clauses.len()).sum()
    }

    fn test(&mut self, passing: &[bool]) -> Result<()> {
        self.suggester.observer.stage(Stage::Testing, None);
        let mut additions = self.additions();
        let binaries = self.instrumented.build_tests(self.suggester.cargo, &mut additions)?;
        let mut compiled = additions[self.prelude.len()..].iter().map(|it| !it.code.is_empty());
        for it in self.cases.iter_mut() {
            it.proposals.clauses.retain(|_| compiled.next() == Some(true));
        }
        let runs = binaries
            .iter()
            .map(|it| Ok(probe::run(it, None, "", SUITE_LIMIT)?.0))
            .collect::<Result<Vec<_>>>()?;
        let before = self.clause_count();
        for run in runs.iter().filter(|run| !run.passed) {
            self.drop_broken(&run.output);
        }
        let broken = runs.iter().zip(passing).find(|&(run, &has_passed)| has_passed && !run.passed);
        if let Some((run, _)) = broken.filter(|_| self.clause_count() == before) {
            let message = "the tests fail with the new clauses, and name none of them";
            bail!(UserError::new(message, "name fewer functions").showing(&run.output));
        }
        Ok(())
    }

    fn run(&mut self) -> Result<()> {
        self.suggester.observer.stage(Stage::Confirming, None);
        let proposed = self.cases.iter().map(|it| &it.observed.callable);
        let additions = self.additions();
        let Self { suggester, program, of, .. } = *self;
        let harness =
            suggester.harness(program, self.instrumented, of, proposed, &additions, "all")?;
        let mut said = String::new();
        for Case { observed: Observed { callable, calls, .. }, proposals, .. } in
            self.cases.iter_mut()
        {
            let runner = Runner { harness: &harness, case: &callable.name, mutant: 0 };
            let outcomes =
                runner.run(&Vec::from_iter(calls.iter().map(|it| &it.0[..])), CALL_LIMIT * 10)?;
            let (mut runs, mut panics) = (0, Vec::new());
            for ((arguments, before), now) in
                calls.iter().zip(outcomes).filter(|it| !it.1.run.is_refused())
            {
                match (now.run, &before.run) {
                    (Run::Returned(_), _) => runs += 1,
                    (Run::Panicked { message, .. }, Run::Returned(_)) => {
                        said += &format!("{message}\n")
                    }
                    (Run::Panicked { message, .. }, _) => panics.push((arguments, message)),
                    _ => {}
                }
            }
            proposals.clauses.retain(|_| runs > 0);
            for it in proposals.clauses.iter_mut() {
                it.runs = runs;
            }
            let names = Namer::for_a_person(self.program);
            let smallest = panics.into_iter().min_by_key(|it| Input::words_of(it.0).len());
            proposals.still_panics = smallest
                .map(|(arguments, message)| [names.call_with(callable, arguments), message]);
        }
        self.drop_broken(&said);
        Ok(())
    }

    /// Returns whether the clauses that it drops may change what is found of the others.
    fn prove(&mut self) -> Result<bool> {
        let (before, mut has_an_effect) = (self.clause_count(), false);
        let Suggester { cargo, lock, solver, jobs, observer, .. } = *self.suggester;
        let (additions, folder, of) = (self.additions(), self.instrumented.target(), self.of);
        self.instrumented.add(&additions)?;
        let prover = Prover { cargo, lock, solver, jobs, observer };
        let mut build = |mut writer: Writer<'_>| {
            writer.extend(&additions);
            Harness::build(writer, cargo, of, self.instrumented, "all")
        };
        let judge = || prover.judge_in(of, None, Doubts::Promises, (&folder, &mut build));
        let deadline = self.suggester.start_the_clock();
        let judged = (before > 0).then(judge);
        self.suggester.stop_the_clock(deadline);
        let subjects = judged.transpose()?.flatten().map_or(Vec::new(), |it| it.subjects);
        for Case { subject, proposals, .. } in self.cases.iter_mut() {
            let (name, at) = (self.program.title(subject.id), self.program.span_of(subject.id));
            let own = subjects
                .iter()
                .filter(|it| it.axioms.is_empty())
                .filter(|it| it.name == name && (&it.at.file, it.at.line) == (&at.file, at.line));
            let is_dependent = own.clone().any(|it| !it.relies_on.is_empty())
                || self.program.reached_from(subject.id).contains(&subject.id);
            let verdict = |clause: &Proposal| {
                let is_its_own = |goal: &&GoalResult| match clause.kind {
                    "requires" => goal.what == "never panics",
                    _ => clause.is_in(&goal.what),
                };
                own.clone().flat_map(|it| &it.goals).find(is_its_own).map(|it| &it.verdict)
            };
            for it in proposals.clauses.iter_mut() {
                it.is_proved = verdict(it) == Some(&Verdict::Proved);

                has_an_effect |= it.is_proved && is_dependent
                    || matches!(verdict(it), Some(Verdict::Counterexample { .. }));
            }
            let mut ensures = 0;
            proposals.clauses.retain(|it| {
                let is_refuted = matches!(verdict(it), Some(Verdict::Counterexample { .. }))
                    || it.needs_a_proof && !it.is_proved;
                ensures += usize::from(it.kind == "ensures" && !is_refuted);
                it.kind == "requires" || !is_refuted && ensures <= proposals.room
            });
        }
        Ok(has_an_effect && self.clause_count() < before)
    }
}
