//! Proves the clauses of a crate, and confirms each counterexample by a real call.

pub(crate) mod attempt;
mod generated;
mod judge;
pub(crate) mod sifting;
pub mod theory;
mod verdict;
pub(crate) mod witness;
pub mod workers;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use attempt::Attempt;
use camino::{Utf8Path, Utf8PathBuf};
use generated::Search;
use impish_mir::clause::Kind;
use impish_mir::program::{BodyId, Program};
use impish_workspace::cargo::{Cargo, Crate};
use impish_workspace::process::progress::{Observer, Stage};
use impish_workspace::scratch::Lock;
use impish_workspace::scratch::instrumented::InstrumentedCopy;
use judge::{Judge, Runs, Witnesses};
pub use verdict::{GoalResult, Subject, Verdict};

use crate::harness::naming::Namer;
use crate::harness::{Callable, Harness, Input, Purpose, Run, Runner, Writer};
use crate::smt::Solver;
use crate::symex::goal::Claim;

const REPLAY_LIMIT: Duration = Duration::from_secs(5);

/// Builds a harness in which every clause is checked.
pub type BuildHarness<'a> = &'a mut dyn FnMut(Writer<'_>) -> Result<Harness>;

/// Judges crates. Its user holds the workspace's lock.
#[derive(Clone, Copy)]
pub struct Prover<'a> {
    pub cargo: &'a Cargo,
    /// The right to use its store.
    pub lock: &'a Lock,
    pub solver: &'a Solver,
    /// How many functions are judged at once.
    pub jobs: usize,
    /// Is told how the work goes.
    pub observer: &'a dyn Observer,
}

/// The functions in which a counterexample is looked for.
#[derive(Clone, Copy)]
pub enum Doubts {
    /// Those with any goal that isn't proved.
    EveryGoal,
    /// Those that are in reach as a whole, and where the solver has a state that breaks a promise.
    Promises,
}

/// What was found in one crate.
#[derive(Default)]
pub struct Judged {
    /// In the order of the source.
    pub subjects: Vec<Subject>,
    /// Every file that the compiler read for it.
    pub files: Vec<Utf8PathBuf>,
    /// The environment's variables that it read.
    pub variables: Vec<String>,
}

impl Prover<'_> {
    /// Judges the functions that have a clause, or else those whose path holds `filter`.
    /// `None` for a program whose features are off.
    pub fn judge(&self, of: Crate<'_>, filter: Option<&str>) -> Result<Option<Judged>> {
        let mut build = |writer: Writer<'_>| {
            let mut instrumented = InstrumentedCopy::open(self.cargo, self.lock, "verify")?;
            Harness::build(writer, self.cargo, of, &mut instrumented, "all")
        };
        let folder = self.cargo.own_folder().join("verify/build");
        self.judge_in(of, filter, Doubts::EveryGoal, (&folder, &mut build))
    }

    /// The same, with the crate described in `folder`, and counterexamples run in what `build` builds.
    pub fn judge_in(
        &self,
        of: Crate<'_>,
        filter: Option<&str>,
        doubts: Doubts,
        (folder, build): (&Utf8Path, BuildHarness<'_>),
    ) -> Result<Option<Judged>> {
        self.observer.stage(Stage::Compiling, None);
        let Some((mut program, mut description)) = Program::of(self.cargo, of, folder)? else {
            return Ok(None);
        };
        let is_chosen = |name: &str| {
            filter.is_none_or(|filter| format!("{}::{name}", of.name()).contains(filter))
        };
        let is_root = |&id: &BodyId| {
            program.is_written(id)
                && (filter.is_some() || program.has_clauses(id))
                && is_chosen(&program.title(id))
        };
        let roots = Vec::from_iter(program.ids().filter(is_root));
        let is_refined = |&index: &usize| {
            let conditions = &program.conditions[index];
            program.clauses(conditions.body).any(|it| it.kind == Kind::Refined)
                && is_chosen(conditions.own.path())
        };
        let types = Vec::from_iter((0..program.conditions.len()).filter(is_refined));
        program.read_dependencies(self.cargo, &mut description, folder, &roots)?;
        let judge = Judge::prove(self, &program, &roots, &types)?;
        let witnesses = judge.witnesses(&roots, doubts)?;
        let mut evidence = self.confirm(of, &judge, witnesses, filter, build)?;
        let of_function =
            |&id: &BodyId| judge.of_function(id, &evidence.remove(&id).unwrap_or_default());
        let mut subjects = Vec::from_iter(roots.iter().map(of_function));
        subjects.extend(types.iter().map(|&index| judge.of_type(index)));
        subjects.extend(theory::judge_all(&program, self.solver, &is_chosen)?);
        subjects.sort_by(|a, b| (&a.at, &a.name).cmp(&(&b.at, &b.name)));
        Ok(Some(Judged { subjects, files: description.files, variables: description.variables }))
    }

    /// Runs the inputs on which goals seem to fail, and generated ones where none of those does.
    fn confirm(
        &self,
        of: Crate<'_>,
        judge: &Judge<'_>,
        witnesses: Witnesses,
        filter: Option<&str>,
        build: BuildHarness<'_>,
    ) -> Result<BTreeMap<BodyId, Runs>> {
        let program = judge.program;
        let is_named = |id: BodyId| filter.is_some_and(|it| program.goes_by(of, id, it));
        let risk = |id: BodyId| program.io_call(id).filter(|_| !is_named(id));
        let mut writer = Writer::new(program, Purpose::Replay);
        let mut harness = None;
        let harmless = Vec::from_iter(witnesses.keys().copied().filter(|&id| risk(id).is_none()));
        if !harmless.is_empty() {
            self.observer.stage(Stage::Confirming, Some(witnesses.len()));
            let callables = |id: &BodyId| Callable::all_at(program, *id, &judge.attempts[id].tried);
            for callable in harmless.iter().flat_map(callables) {
                writer.add_call(&callable);
            }
            harness = Some(build(writer)?);
        }
        let (attempts, observer) = (&judge.attempts, self.observer);
        let each = workers::map(self.jobs, &Vec::from_iter(witnesses), &|(id, samples)| {
            let harness = risk(*id).map_or(harness.as_ref().ok_or("it"), |call| Err(call));
            let runs = runs_of(program, *id, &attempts[id], samples, harness)?;
            observer.step();
            Ok((*id, runs))
        })?;
        Ok(each.into_iter().collect())
    }
}

/// `harness` is an error where the function isn't to be run, with the call by which it may do I/O.
fn runs_of(
    program: &Program,
    id: BodyId,
    attempt: &Attempt,
    samples: &BTreeMap<Claim, Vec<Input>>,
    harness: Result<&Harness, &str>,
) -> Result<Runs> {
    let (names, mut runs) = (Namer::for_a_person(program), Runs::default());
    let callables = Callable::all_at(program, id, &attempt.tried);
    for (claim, arguments) in samples {
        let run = match harness {
            Ok(harness) => {
                Runner { harness, case: &callables[0].name, mutant: 0 }
                    .run_once(arguments, REPLAY_LIMIT)?
                    .run
            }
            Err(call) => Run::Impossible(format!(
                "`{call}` may do I/O. To run it, name the function as the filter"
            )),
        };
        let input = names.call_with(&callables[0], &arguments[..callables[0].parameters.len()]);
        runs.counterexamples.insert(claim.clone(), (input, run));
    }
    let has_failed = runs
        .counterexamples
        .values()
        .any(|(_, run)| matches!(run, Run::Panicked { .. }) && run.counts());
    let (Ok(harness), false) = (harness, has_failed) else { return Ok(runs) };
    let Some(callable) = callables.iter().find(|it| harness.fault(&it.name).is_none()) else {
        return Ok(runs);
    };
    let runner = Runner { harness, case: &callable.name, mutant: 0 };
    let searched = Search { program, callable, attempt, runner }.run()?;
    match searched.failure {
        Some((claim, arguments, run)) => {
            _ = runs.counterexamples.insert(claim, (names.call_with(callable, &arguments), run))
        }
        None => runs.passed = searched.passed,
    }
    // The solver's input may lack a part that it had no say in, where a generated one has it.
    if runs.passed > 0 {
        runs.counterexamples.retain(|_, (_, run)| !matches!(run, Run::Impossible(_)));
    }
    Ok(runs)
}
