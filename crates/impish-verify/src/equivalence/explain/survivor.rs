//! Holds one survivor against the original: by runs, and then by proof.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use impish_mir::program::{BodyId, Program};

use super::entries::{Entry, Survivor};
use super::unknown;
use crate::equivalence::assertion::AssertionWriter;
use crate::equivalence::proof::{Proof, Question, Unproved};
use crate::equivalence::trial::{Baseline, Found, Trial, Tried, Witness};
use crate::equivalence::{Explanation, Thoroughness};
use crate::harness::draw::{Access, Draw};
use crate::harness::naming::{Namer, Reader};
use crate::harness::{Callable, Harness, Outcome, Runner};
use crate::smt::solver::SolverProcess;
use crate::symex::executor::comparing::Version;

/// How many batches of calls a function gets: the mutant's own, its nearest caller, and any other.
const BATCHES_FOR_ITS_OWN: usize = 5;
const BATCHES_FOR_THE_NEAREST: usize = 4;
const BATCHES_FOR_ANOTHER: usize = 2;

pub(super) struct Explainer<'a> {
    program: &'a Program,
    /// By the name of a callable.
    baselines: HashMap<(&'a str, Access), Baseline<'a>>,
    /// By its key, why a function's original can't be read.
    unsupported_originals: Mutex<HashMap<String, String>>,
    solver: &'a str,
}

/// What the runs have shown.
#[derive(Default)]
pub(super) struct Searched<'a> {
    pub(super) witness: Option<(&'a Entry, Witness)>,
    agreed: usize,
    unsteady: Option<String>,
    unanswered: Option<String>,
}

/// What is known of a survivor before its assertions have been compiled.
pub(super) enum Draft<'a> {
    Witness(&'a Entry, Witness),
    /// Every run agreed, and this is why there is no proof about the whole function.
    Unproved(String),
    Final(Explanation),
}

impl<'a> Explainer<'a> {
    pub(super) fn new(
        program: &'a Program,
        survivors: &'a [Survivor],
        harness: &'a Harness,
        solver: &'a str,
    ) -> Self {
        let mut baselines = HashMap::new();
        let entries = survivors.iter().flat_map(|it| &it.entries);
        for Entry { callable, access } in
            entries.filter(|it| harness.fault(&it.callable.name).is_none())
        {
            baselines.entry((&*callable.name, *access)).or_insert_with(|| {
                let runner = Runner { harness, case: &callable.name, mutant: 0 };
                let draw = Draw::for_function(program, *access, callable.id);
                Baseline::new(program, callable, runner, draw)
            });
        }
        Self { program, baselines, unsupported_originals: Mutex::default(), solver }
    }

    fn with_trial<T>(
        &self,
        entry: &Entry,
        survivor: &Survivor,
        harness: &Harness,
        work: impl FnOnce(&Trial<'_, '_>, &AssertionWriter<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let Entry { callable, access } = entry;
        let found = self.baselines.iter().find(|(key, _)| **key == (&*callable.name, *access));
        let Some((_, old)) = found else { return Ok(None) };
        let names = Namer { program: self.program, reader: Reader::Test("crate") };
        let asserter = AssertionWriter { names, access: *access, callable };
        let is_telling = &|old: &Outcome, new: &Outcome| asserter.can_tell([&old.run, &new.run]);
        let new = Runner { harness, case: &callable.name, mutant: survivor.number };
        work(&Trial { old, new, is_telling, thoroughness: Thoroughness::Quick }, &asserter)
            .map(Some)
    }

    /// Tries each function that reaches the survivor, until one tells it from the original.
    pub(super) fn search<'s>(
        &self,
        survivor: &'s Survivor,
        harness: &Harness,
    ) -> Result<Searched<'s>> {
        let (mut searched, mut done) = (Searched::default(), Vec::<(BodyId, Access)>::new());
        for entry @ Entry { callable, access } in &survivor.entries {
            // Another caller would most likely hang on it too.
            let has_hung =
                searched.unanswered.is_some() && done.last().is_some_and(|it| it.1 == *access);
            if has_hung || done.contains(&(callable.id, *access)) {
                continue;
            }
            let batches = match done.iter().any(|it| it.1 == *access) {
                _ if Some(callable.id) == survivor.function => BATCHES_FOR_ITS_OWN,
                false => BATCHES_FOR_THE_NEAREST,
                true => BATCHES_FOR_ANOTHER,
            };
            let search = |trial: &Trial<'_, '_>, _: &AssertionWriter<'_>| trial.search(batches);
            let Some(tried) = self.with_trial(entry, survivor, harness, search)? else { continue };
            done.push((callable.id, *access));
            let call = |arguments| Namer::for_a_person(self.program).call_with(callable, arguments);
            searched.agreed += tried.agreed;
            match (tried.found, &tried.unanswered) {
                (Some(Found::Witness(witness)), _) => {
                    return Ok(Searched { witness: Some((entry, witness)), ..searched });
                }
                (Some(Found::Unsteady(arguments)), _) => {
                    searched.unsteady =
                        Some(format!("there is more than one answer to {}", call(&arguments)))
                }
                (None, Some((arguments, how))) => {
                    let remark = format!(
                        "only the original answered {}; of the mutant, {how}",
                        call(arguments)
                    );
                    searched.unanswered.get_or_insert(remark);
                }
                (None, None) => {}
            }
        }
        Ok(searched)
    }

    fn prove(
        &self,
        question: &Question<'_>,
        session: &mut SolverProcess<'_>,
    ) -> Result<Result<Proof, Unproved>> {
        let Version { program, id, .. } = question.versions[0];
        let known = || self.unsupported_originals.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(reason) = known().get(&program.key(id)) {
            return Ok(Err(Unproved::OutOfReach(reason.clone())));
        }
        let proof = question.prove(session)?;
        if let Err(Unproved::OutOfReach(reason)) = &proof {
            known().insert(program.key(id), reason.clone());
        }
        Ok(proof)
    }

    /// Where the runs have found nothing, asks the prover about the two versions of the function.
    pub(super) fn settle<'s>(
        &self,
        survivor: &'s Survivor,
        harness: &Harness,
        searched: Searched<'s>,
        versions: Option<[Version<'_>; 2]>,
        session: &mut SolverProcess<'_>,
    ) -> Result<Draft<'s>> {
        let Searched { witness, agreed, unsteady, unanswered } = searched;
        if let Some((entry, witness)) = witness {
            return Ok(Draft::Witness(entry, witness));
        }
        let runs = match (&survivor.risk, agreed) {
            (Some(call), 0) => format!("It wasn't run: `{call}` may do I/O"),
            (None, 0) => "No call that reaches it could be made".to_owned(),
            (_, agreed) => format!("{agreed} inputs agreed"),
        };
        let Some(versions @ [old, _]) = versions else {
            let remark =
                unsteady.or(unanswered).unwrap_or("the prover doesn't see the change".into());
            return Ok(Draft::Final(unknown(format!("{remark}. {runs}"))));
        };
        session.turn_to(&format!("{}-{}", old.program.title(old.id), survivor.index));
        let title = old.program.key(old.id);
        let is_shared = |program: &Program, id: BodyId| {
            program.run_by(id).into_iter().all(|it| program.key(it) != title)
        };
        let question = Question { versions, is_for_any_test: true, is_shared: &is_shared };
        let is_open =
            unsteady.is_none() && unanswered.is_none() && !old.program.items.varies_under_test;
        let unproved = match (unsteady, self.prove(&question, session)?) {
            (Some(remark), _) => remark,
            (_, Ok(_)) if old.program.items.varies_under_test => {
                "it makes no difference outside tests, but `cfg(test)` changes this crate's code"
                    .to_owned()
            }
            (_, Ok(_)) => {
                let (solver, queries) = (self.solver.to_owned(), session.logged.clone());
                return Ok(Draft::Final(Explanation::Equivalent { solver, queries }));
            }
            (_, Err(unproved)) => unanswered.unwrap_or(unproved.reason()),
        };
        let first = survivor.function.map(|id| Callable::first(self.program, id));
        let direct = Vec::from_iter(survivor.entries.iter().filter(|it| {
            Some(&it.callable) == first.as_ref() && self.program.key(it.callable.id) == title
        }));
        let suspect = (!direct.is_empty()).then(|| question.suspect(Thoroughness::Quick, session));
        let suspect = suspect.transpose()?.flatten();
        for (entry, arguments) in direct.into_iter().filter_map(|it| Some((it, suspect.clone()?))) {
            let mut tried = Tried::default();
            self.with_trial(entry, survivor, harness, |trial, asserter| {
                asserter
                    .can_make(&arguments)
                    .then(|| trial.attempt(arguments, &mut tried))
                    .transpose()
            })?;
            if let Some(Found::Witness(witness)) = tried.found {
                return Ok(Draft::Witness(entry, witness));
            }
        }
        let reason = format!("{unproved}. {runs}");
        Ok(if is_open { Draft::Unproved(reason) } else { Draft::Final(unknown(reason)) })
    }
}
