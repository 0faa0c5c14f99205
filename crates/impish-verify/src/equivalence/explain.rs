//! For each surviving mutant: an assertion that kills it, or a proof that none can.

mod entries;
mod nearby;
mod survivor;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use entries::{Entry, Survivor};
use impish_mir::mir::Span;
use impish_mir::program::Program;
use impish_workspace::cargo::{Cargo, Crate, folder_of};
use impish_workspace::os::interrupt;
use impish_workspace::process::progress::Stage;
use impish_workspace::scratch::instrumented::{Change, InstrumentedCopy};
use survivor::{Draft, Explainer};

use super::assertion::AssertionWriter;
use super::changes::own_digests;
use super::trial::{CONFIRM_LIMIT, Witness};
use super::{Explanation, Place};
use crate::harness::draw::Access;
use crate::harness::naming::{Namer, Reader};
use crate::harness::{Harness, Purpose, Run, Runner, Writer};
use crate::prove::Prover;
use crate::symex::executor::comparing::Version;

/// A test checks every clause.
const LEVEL: &str = "all";

impl Prover<'_> {
    /// `cargo` is the workspace in the instrumented copy.
    pub fn explain(
        &self,
        cargo: &Cargo,
        instrumented: &mut InstrumentedCopy,
        changes: &[Change<'_>],
    ) -> Result<Vec<Explanation>> {
        self.observer.stage(Stage::Compiling, None);
        let crates = cargo.crates()?;
        let folder = instrumented.target();
        let roots = Vec::from_iter(crates.iter().map(|it| &*it.target.src_path));
        let mut explained = vec![None; changes.len()];
        for of in crates {
            let path = |index: usize| cargo.metadata.workspace_root.join(changes[index].file);
            let open =
                Vec::from_iter((0..changes.len()).filter(|&index| explained[index].is_none()));
            if !open.iter().any(|&index| path(index).starts_with(folder_of(of.package))) {
                continue;
            }
            let mut is_switched = true;
            instrumented.switch(changes, &roots, &|_| true)?;
            let described = Program::of(cargo, of, &folder).or_else(|_| {
                // A macro may have rewritten the function, and not its copies.
                is_switched = false;
                instrumented.switch(changes, &roots, &|_| false)?;
                Program::of(cargo, of, &folder)
            });
            let Some((program, description)) = described? else { continue };
            let here = open.into_iter().filter(|&index| description.files.contains(&path(index)));
            let survivors = entries::survivors(&program, changes, here);
            let mut copy = CrateBuilder {
                prover: self,
                cargo,
                of,
                instrumented,
                folder: &folder,
                roots: &roots,
                is_switched,
            };
            let explanations = copy.explain(&program, &survivors, changes)?;
            for (survivor, explanation) in survivors.iter().zip(explanations) {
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
struct CrateBuilder<'a> {
    prover: &'a Prover<'a>,
    cargo: &'a Cargo,
    of: Crate<'a>,
    instrumented: &'a mut InstrumentedCopy,
    folder: &'a Utf8PathBuf,
    /// Those of all crates.
    roots: &'a [&'a Utf8Path],
    /// Whether the crate builds with its mutants behind switches.
    is_switched: bool,
}

impl CrateBuilder<'_> {
    fn harness(&mut self, program: &Program, survivors: &[Survivor]) -> Result<Harness> {
        let mut writer = Writer::new(program, Purpose::Compare);
        for it in survivors.iter().flat_map(|it| &it.entries) {
            writer.add_call(&it.callable);
        }
        Harness::build(writer, self.cargo, self.of, self.instrumented, LEVEL)
    }

    fn explain(
        &mut self,
        program: &Program,
        survivors: &[Survivor],
        changes: &[Change<'_>],
    ) -> Result<Vec<Explanation>> {
        let harness = self.harness(program, survivors)?;
        let prover = self.prover;
        let explainer = Explainer::new(program, survivors, &harness, &prover.solver.version);
        let mut drafts = prover.each(Stage::Comparing, survivors, &|survivor, session| {
            if survivor.number == 0 {
                return Ok(None);
            }
            let versions = |id| [0, survivor.number].map(|mutant| Version { program, id, mutant });
            let tried = explainer.search(survivor, &harness)?;
            explainer
                .settle(survivor, &harness, tried, survivor.function.map(versions), session)
                .map(Some)
        })?;
        let mut session = prover.solver.session("");
        let mut plain = None;
        for (survivor, draft) in survivors.iter().zip(&mut drafts).filter(|it| it.1.is_none()) {
            self.instrumented.apply(Some(&changes[survivor.index]))?;
            let own = self.harness(program, std::slice::from_ref(survivor))?;
            let tried = explainer.search(survivor, &own)?;
            let mut mutated = None;
            if tried.witness.is_none() {
                mutated = self.described(Some(&changes[survivor.index]))?;
                plain = plain.map_or_else(|| self.described(None), |it| Ok(Some(it)))?;
            }
            let versions =
                plain.as_ref().zip(mutated.as_ref()).and_then(|(old, new)| only_change(old, new));
            let versions = versions.filter(|[it, _]| {
                survivor.function.is_some_and(|id| program.key(id) == it.program.key(it.id))
            });
            *draft = Some(explainer.settle(survivor, &own, tried, versions, &mut session)?);
        }
        let mut drafts = Vec::from_iter(drafts.into_iter().flatten());
        self.prove_nearby(survivors, changes, &mut drafts)?;
        self.instrumented.switch(changes, self.roots, &|_| self.is_switched)?;
        self.confirm(program, survivors, drafts)
    }

    fn prove_nearby(
        &mut self,
        survivors: &[Survivor],
        changes: &[Change<'_>],
        drafts: &mut [Draft<'_>],
    ) -> Result<()> {
        let is_open =
            |&at: &usize| matches!(drafts[at], Draft::Unproved(_)) && survivors[at].number != 0;
        let open = Vec::from_iter((0..drafts.len()).filter(is_open));
        let numbered = Vec::from_iter(
            open.iter().map(|&at| (survivors[at].number, &changes[survivors[at].index])),
        );
        if !self.instrumented.switch_operators(&numbered, self.roots)? {
            return Ok(());
        }
        // An `if` may not compile in the place of an expression.
        let Ok(Some((program, _))) = &Program::of(self.cargo, self.of, self.folder) else {
            return interrupt::check();
        };
        let solver = &self.prover.solver.version;
        let proofs = self.prover.each(Stage::Proving, &open, &|&at, session| {
            session.turn_to(&format!("nearby-{}", survivors[at].index));
            let is_equivalent = nearby::is_equivalent(program, survivors[at].number, session)?;
            Ok(is_equivalent.then(|| Explanation::Equivalent {
                solver: solver.clone(),
                queries: session.logged.clone(),
            }))
        })?;
        for (at, proof) in open.into_iter().zip(proofs) {
            if let Some(proof) = proof {
                drafts[at] = Draft::Final(proof);
            }
        }
        Ok(())
    }

    fn described(&mut self, change: Option<&Change<'_>>) -> Result<Option<Program>> {
        self.instrumented.apply(change)?;
        Ok(Program::of(self.cargo, self.of, self.folder)?.map(|it| it.0))
    }

    /// Compiles each assertion and runs it, on the mutant too where that is a switch away.
    fn confirm(
        &mut self,
        program: &Program,
        survivors: &[Survivor],
        drafts: Vec<Draft<'_>>,
    ) -> Result<Vec<Explanation>> {
        let mut writer = Writer::new(program, Purpose::Replay);
        let name = self.of.name();
        let root = self.cargo.root_file(self.of);
        let written = |Entry { callable, access }: &Entry, witness: &Witness, root: &str| {
            let names = Namer { program, reader: Reader::Test(root) };
            AssertionWriter { names, access: *access, callable }.assertions(witness)
        };
        let inside = |entry: &Entry| {
            (entry.access == Access::Private).then(|| program.span_of(entry.callable.id))
        };
        for (at, draft) in drafts.iter().enumerate() {
            let Draft::Witness(entry, witness) = draft else { continue };
            let place =
                inside(entry).unwrap_or(Span { file: root.as_str().into(), ..Span::default() });
            for (choice, code) in written(entry, witness, "crate").iter().enumerate() {
                writer.add_test(&format!("{at} {choice}"), &place, code)
            }
        }
        let is_needed = drafts.iter().any(|it| matches!(it, Draft::Witness(..)));
        let build = || Harness::build(writer, self.cargo, self.of, self.instrumented, LEVEL);
        let harness = is_needed.then(build).transpose()?;

        let explain = |(at, (draft, survivor)): (usize, (Draft<'_>, &Survivor))| {
            let (entry, witness, harness) = match (draft, &harness) {
                (Draft::Witness(entry, witness), Some(harness)) => (entry, witness, harness),
                (Draft::Final(explanation), _) => return Ok(explanation),
                (Draft::Unproved(reason), _) => return Ok(unknown(reason)),
                (Draft::Witness(..), None) => unreachable!("a witness has a harness"),
            };
            let inside = inside(entry).map(|it| Place { file: (*it.file).into(), line: it.line });
            let choices = written(entry, &witness, if inside.is_some() { "crate" } else { &name });
            for (choice, code) in choices.into_iter().enumerate() {
                let case = &format!("{at} {choice}");
                let run = |mutant| Runner { harness, case, mutant }.run_once(&[], CONFIRM_LIMIT);
                if matches!(run(0)?.run, Run::Returned(_))
                    && (survivor.number == 0
                        || matches!(run(survivor.number)?.run, Run::Panicked { .. }))
                {
                    return Ok(Explanation::Assertion { code, inside });
                }
            }
            let call = Namer::for_a_person(program).call_with(&entry.callable, &witness.arguments);
            let fault = harness.fault(&format!("{at} 0"));
            let fault = fault.as_deref().unwrap_or("it doesn't hold when it is run alone");
            Ok(unknown(format!(
                "it differs on {call}, but no assertion on that can be used: {fault}"
            )))
        };
        drafts.into_iter().zip(survivors).enumerate().map(explain).collect()
    }
}

/// The one function or constant whose code isn't the same in both.
fn only_change<'a>(old: &'a Program, new: &'a Program) -> Option<[Version<'a>; 2]> {
    let [was, is] = [old, new].map(entries::items_of);
    let mut changed =
        was.iter().zip(&is).filter(|(a, b)| own_digests(old, **a) != own_digests(new, **b));
    let (&a, &b) = changed.next().filter(|(a, b)| {
        was.len() == is.len() && old.key(**a) == new.key(**b) && changed.next().is_none()
    })?;
    Some([Version { program: old, id: a, mutant: 0 }, Version { program: new, id: b, mutant: 0 }])
}
