//! For each surviving mutant: an assertion that kills it, or a proof that none can.

mod entries;

use std::collections::HashMap;

use anyhow::Result;
use camino::Utf8PathBuf;
use impish_engine::Cargo;
use impish_engine::cargo::Crate;
use impish_engine::rig::{Change, Rig};

use super::assertion::Asserter;
use super::changes::own_digests;
use super::proof::Question;
use super::trial::{BATCHES, Baseline, CONFIRM_LIMIT, Found, Trial, Tried, Witness};
use super::{Explanation, Place};
use crate::machine::comparing::Version;
use crate::mir::Span;
use crate::program::{BodyId, Program};
use crate::run::draw::{Access, Draw};
use crate::run::naming::{Namer, Reader};
use crate::run::{Callable, Harness, Outcome, Run, Runner, Writer};
use crate::solver::Session;
use crate::{Prover, Stage};
use entries::{Entry, Survivor};

/// A test checks every clause.
const LEVEL: &str = "all";
/// After this many functions to call, each further one gets only the first batches.
const THOROUGH: usize = 2;
const FEW_BATCHES: usize = 4;

/// One crate, with the survivors that it compiles.
struct Hearing<'a> {
    program: &'a Program,
    baselines: HashMap<(&'a str, Access), Baseline<'a>>,
    solver: &'a str,
}

/// What is known of a survivor before its assertions have been compiled.
enum Draft<'a> {
    Witness(&'a Entry, Witness),
    Final(Explanation),
}

impl Prover<'_> {
    /// `cargo` is the workspace in the rig's copy.
    pub fn explain(
        &self,
        cargo: &Cargo,
        rig: &mut Rig,
        changes: &[Change<'_>],
    ) -> Result<Vec<Explanation>> {
        self.observer.stage(Stage::Compiling, None);
        let (crates, folder) = (cargo.crates()?, rig.root().join("target/described"));
        let roots = Vec::from_iter(crates.iter().map(|it| &*it.target.src_path));
        let mut explained = vec![None; changes.len()];
        for of in crates {
            let is_inside = |it: &Change<'_>| {
                cargo
                    .metadata
                    .workspace_root
                    .join(it.file)
                    .starts_with(impish_engine::cargo::folder_of(of.package))
            };
            if changes
                .iter()
                .zip(&explained)
                .all(|(change, known)| known.is_some() || !is_inside(change))
            {
                continue;
            }
            let mut switched = changes;
            rig.switch(switched, &roots)?;
            let described = Program::of(cargo, of, &folder).or_else(|_| {
                // A macro may have rewritten the function, and not its copies.
                switched = &[];
                rig.switch(switched, &roots).and_then(|_| Program::of(cargo, of, &folder))
            });
            let Some((program, description)) = described? else { continue };
            let is_here = |at: &usize| {
                explained[*at].is_none()
                    && description
                        .files
                        .contains(&cargo.metadata.workspace_root.join(changes[*at].file))
            };
            let survivors =
                entries::survivors(&program, changes, (0..changes.len()).filter(is_here));
            let mut copy = Workshop {
                prover: self,
                cargo,
                of,
                rig,
                folder: &folder,
                restore: &|rig| rig.switch(switched, &roots).map(drop),
            };
            for (survivor, explanation) in
                survivors.iter().zip(copy.explain(&program, &survivors, changes)?)
            {
                explained[survivor.index] = Some(explanation);
            }
        }
        let unbuilt = || unknown("only tests compile it, and no library or program".to_owned());
        Ok(explained.into_iter().map(|it| it.unwrap_or_else(unbuilt)).collect())
    }
}

fn unknown(reason: String) -> Explanation {
    Explanation::Unknown { reason }
}

/// Builds one crate in the copy.
struct Workshop<'a> {
    prover: &'a Prover<'a>,
    cargo: &'a Cargo,
    of: Crate<'a>,
    rig: &'a mut Rig,
    folder: &'a Utf8PathBuf,
    /// Puts the switched mutants back.
    restore: &'a dyn Fn(&mut Rig) -> Result<()>,
}

impl Workshop<'_> {
    fn harness(&mut self, program: &Program, survivors: &[Survivor]) -> Result<Harness> {
        let mut writer = Writer::new(program, true);
        survivors.iter().flat_map(|it| &it.entries).for_each(|it| writer.add_call(&it.callable));
        Harness::build(writer, self.cargo, self.of, self.rig, LEVEL)
    }

    fn explain(
        &mut self,
        program: &Program,
        survivors: &[Survivor],
        changes: &[Change<'_>],
    ) -> Result<Vec<Explanation>> {
        let (harness, prover) = (self.harness(program, survivors)?, self.prover);
        let mut hearing =
            Hearing { program, baselines: HashMap::new(), solver: &prover.solver.version };
        for Entry { callable, access } in survivors
            .iter()
            .flat_map(|it| &it.entries)
            .filter(|it| harness.fault(&it.callable.name).is_none())
        {
            hearing.baselines.entry((&callable.name, *access)).or_insert_with(|| {
                let bodies =
                    program.run_by(callable.id, &|_| false).into_iter().map(|id| (program, id));
                Baseline::new(
                    program,
                    callable,
                    Runner { harness: &harness, case: &callable.name, mutant: 0 },
                    Draw::new(program, *access, bodies),
                )
            });
        }
        let indices = Vec::from_iter(0..survivors.len());
        let mut drafts = prover.each(Stage::Comparing, &indices, &|&at, session| {
            let survivor = &survivors[at];
            let versions = |id| [0, survivor.number].map(|mutant| Version { program, id, mutant });
            let draft = || {
                let mut tried = hearing.search(survivor, &harness)?;
                hearing.settle(
                    survivor,
                    &harness,
                    &mut tried,
                    survivor.function.map(versions),
                    session,
                )
            };
            (survivor.number > 0).then(draft).transpose()
        })?;
        let (mut session, mut plain) = (prover.solver.session(""), None);
        for (survivor, draft) in survivors.iter().zip(&mut drafts).filter(|it| it.1.is_none()) {
            self.rig.apply(Some(&changes[survivor.index]))?;
            let own = self.harness(program, std::slice::from_ref(survivor))?;
            let (mut tried, mut mutated) = (hearing.search(survivor, &own)?, None);
            if tried.0.is_none() {
                mutated = self.described(Some(&changes[survivor.index]))?;
                plain = plain.map_or_else(|| self.described(None), |it| Ok(Some(it)))?;
            }
            let versions =
                plain.as_ref().zip(mutated.as_ref()).and_then(|(old, new)| only_change(old, new));
            *draft = Some(hearing.settle(survivor, &own, &mut tried, versions, &mut session)?);
        }
        (self.restore)(self.rig)?;
        self.confirm(program, survivors, drafts.into_iter().flatten().collect())
    }

    fn described(&mut self, change: Option<&Change<'_>>) -> Result<Option<Program>> {
        self.rig.apply(change)?;
        Ok(Program::of(self.cargo, self.of, self.folder)?.map(|it| it.0))
    }

    /// Compiles each assertion and runs it, on the mutant too where that is a switch away.
    fn confirm(
        &mut self,
        program: &Program,
        survivors: &[Survivor],
        drafts: Vec<Draft<'_>>,
    ) -> Result<Vec<Explanation>> {
        let (mut writer, name) = (Writer::new(program, false), self.of.name());
        let root = self
            .of
            .target
            .src_path
            .strip_prefix(&self.cargo.metadata.workspace_root)
            .unwrap_or(&self.of.target.src_path);
        let written = |Entry { callable, access }: &Entry, witness: &Witness, root: &str| {
            Asserter {
                names: Namer { program, reader: Reader::Test(root) },
                access: *access,
                callable,
            }
            .assertions(witness)
        };
        let inside = |entry: &Entry| {
            (entry.access == Access::Private).then(|| program.span_of(entry.callable.id))
        };
        for (at, draft) in drafts.iter().enumerate() {
            let Draft::Witness(entry, witness) = draft else { continue };
            let place =
                inside(entry).unwrap_or(Span { file: root.as_str().into(), ..Span::default() });
            written(entry, witness, "crate").iter().enumerate().for_each(|(choice, code)| {
                writer.add_test(&format!("{at} {choice}"), &place, code)
            });
        }
        let is_needed = drafts.iter().any(|it| matches!(it, Draft::Witness(..)));
        let harness = is_needed
            .then(|| Harness::build(writer, self.cargo, self.of, self.rig, LEVEL))
            .transpose()?;
        let explanations =
            drafts.into_iter().zip(survivors).enumerate().map(|(at, (draft, survivor))| {
                let (entry, witness, harness) = match (draft, &harness) {
                    (Draft::Witness(entry, witness), Some(harness)) => (entry, witness, harness),
                    (Draft::Final(explanation), _) => return Ok(explanation),
                    (Draft::Witness(..), None) => unreachable!("a witness has a harness"),
                };
                let inside =
                    inside(entry).map(|it| Place { file: (*it.file).into(), line: it.line });
                for (choice, code) in
                    written(entry, &witness, if inside.is_some() { "crate" } else { &name })
                        .into_iter()
                        .enumerate()
                {
                    let run = |mutant| {
                        anyhow::Ok(
                            Runner { harness, case: &format!("{at} {choice}"), mutant }
                                .run(&[&[]], CONFIRM_LIMIT)?
                                .remove(0)
                                .run,
                        )
                    };
                    if matches!(run(0)?, Run::Returned(_))
                        && (survivor.number == 0
                            || matches!(run(survivor.number)?, Run::Panicked { .. }))
                    {
                        return Ok(Explanation::Assertion { code, inside });
                    }
                }
                let call = Namer { program, reader: Reader::Person }
                    .call_with(&entry.callable, &witness.arguments);
                Ok(unknown(format!("it differs on {call}, but no assertion on that compiles")))
            });
        explanations.collect()
    }
}

/// The one function or constant whose code isn't the same in both.
fn only_change<'a>(old: &'a Program, new: &'a Program) -> Option<[Version<'a>; 2]> {
    let [was, is] = [old, new].map(|program| {
        Vec::from_iter(
            (0..program.bodies.len())
                .filter(|&id| !program.bodies[id].is_child() && !program.is_hook(id)),
        )
    });
    let mut changed =
        was.iter().zip(&is).filter(|(a, b)| own_digests(old, **a) != own_digests(new, **b));
    let (&a, &b) = changed.next().filter(|(a, b)| {
        was.len() == is.len() && old.key(**a) == new.key(**b) && changed.next().is_none()
    })?;
    Some([Version { program: old, id: a, mutant: 0 }, Version { program: new, id: b, mutant: 0 }])
}

impl<'a> Hearing<'a> {
    fn with_trial<T>(
        &self,
        entry: &Entry,
        survivor: &Survivor,
        harness: &Harness,
        work: impl FnOnce(&Trial<'_, '_>, &Asserter<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        let Entry { callable, access } = entry;
        let Some(old) =
            self.baselines.iter().find(|it| *it.0 == (&*callable.name, *access)).map(|it| it.1)
        else {
            return Ok(None);
        };
        let asserter = Asserter {
            names: Namer { program: self.program, reader: Reader::Test("crate") },
            access: *access,
            callable,
        };
        let is_telling = |old: &Outcome, new: &Outcome| asserter.can_tell([&old.run, &new.run]);
        let new = Runner { harness, case: &callable.name, mutant: survivor.number };
        work(&Trial { old, new, is_telling: &is_telling }, &asserter).map(Some)
    }

    /// A witness, or else what the runs have shown.
    fn search<'s>(
        &self,
        survivor: &'s Survivor,
        harness: &Harness,
    ) -> Result<(Option<Draft<'s>>, usize, Option<String>)> {
        let (mut agreed, mut remark, mut tried_ids) = (0, None, Vec::new());
        for entry in &survivor.entries {
            let same_access =
                tried_ids.iter().filter(|it: &&(BodyId, Access)| it.1 == entry.access).count();
            let batches = if same_access < THOROUGH { BATCHES.len() } else { FEW_BATCHES };
            if tried_ids.contains(&(entry.callable.id, entry.access)) {
                continue;
            }
            let Some(tried) =
                self.with_trial(entry, survivor, harness, |trial, _| trial.search(batches))?
            else {
                continue;
            };
            tried_ids.push((entry.callable.id, entry.access));
            let call = |arguments| {
                Namer { program: self.program, reader: Reader::Person }
                    .call_with(&entry.callable, arguments)
            };
            agreed += tried.agreed;
            match (tried.found, &tried.unanswered) {
                (Some(Found::Witness(witness)), _) => {
                    return Ok((Some(Draft::Witness(entry, witness)), agreed, None));
                }
                (Some(Found::Unsteady(arguments)), _) => {
                    remark = Some(format!("there is more than one answer to {}", call(&arguments)))
                }
                (None, Some((arguments, how))) => {
                    _ = remark.get_or_insert(format!(
                        "only the original answered {}; of the mutant, {how}",
                        call(arguments)
                    ))
                }
                (None, None) => {}
            }
        }
        Ok((None, agreed, remark))
    }

    fn settle<'s>(
        &self,
        survivor: &'s Survivor,
        harness: &Harness,
        (draft, agreed, remark): &mut (Option<Draft<'s>>, usize, Option<String>),
        versions: Option<[Version<'_>; 2]>,
        session: &mut Session<'_>,
    ) -> Result<Draft<'s>> {
        if let Some(draft) = draft.take() {
            return Ok(draft);
        }
        let runs = match (&survivor.risk, *agreed) {
            (Some(call), 0) => format!("It wasn't run: `{call}` may do I/O"),
            (None, 0) => "No call that reaches it could be made".to_owned(),
            (_, agreed) => format!("{agreed} inputs agreed"),
        };
        let Some(versions @ [old, _]) = versions else {
            return Ok(Draft::Final(unknown(format!(
                "{}. {runs}",
                remark.as_deref().unwrap_or("the prover doesn't see the change")
            ))));
        };
        session.turn_to(&format!("{}-{}", old.program.title(old.id), survivor.index));
        let title = old.program.key(old.id);
        let is_shared = |program: &Program, id: BodyId| {
            program.run_by(id, &|_| false).into_iter().all(|it| program.key(it) != title)
        };
        let question = Question { versions, is_for_any_test: true, is_shared: &is_shared };
        let unproved = match (remark.take(), question.prove(session)?) {
            (Some(remark), _) => remark,
            (_, Ok(_)) if old.program.items.varies_under_test => {
                "it makes no difference outside tests, but `cfg(test)` changes this crate's code"
                    .to_owned()
            }
            (_, Ok(_)) => {
                return Ok(Draft::Final(Explanation::Equivalent {
                    solver: self.solver.to_owned(),
                    queries: session.logged.clone(),
                }));
            }
            (_, Err(reason)) => reason,
        };
        let first = survivor.function.map(|id| Callable::first(self.program, id));
        let direct = Vec::from_iter(survivor.entries.iter().filter(|it| {
            Some(&it.callable) == first.as_ref() && self.program.key(it.callable.id) == title
        }));
        let suspect = if direct.is_empty() { None } else { question.suspect(session)? };
        for (entry, arguments) in direct.into_iter().filter_map(|it| Some((it, suspect.clone()?))) {
            let mut tried = Tried::default();
            self.with_trial(entry, survivor, harness, |trial, asserter| {
                if asserter.can_make(&arguments) {
                    trial.attempt(arguments, &mut tried)
                } else {
                    Ok(())
                }
            })?;
            if let Some(Found::Witness(witness)) = tried.found {
                return Ok(Draft::Witness(entry, witness));
            }
        }
        Ok(Draft::Final(unknown(format!("{unproved}. {runs}"))))
    }
}
