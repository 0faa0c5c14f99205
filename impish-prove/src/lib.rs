//! Proves impish's clauses for every input, from the compiler's MIR and with an SMT solver.
//!
//! It knows nothing of obligations. It is an internal part of impish, with no stable interface.

mod attempt;
mod goal;
mod items;
mod judge;
mod machine;
mod mir;
mod models;
mod program;
mod smt;
mod solver;
mod term;
pub mod theory;
mod ty;
mod value;
mod verdict;
mod witness;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use camino::Utf8PathBuf;
use impish_engine::cargo::{Crate, Description};
use impish_engine::rig::Rig;
use impish_engine::{Cargo, Refusal};
use impish_format::{LEVEL_VARIABLE, PROVING_LEVEL};

use goal::Kind;
use items::Sources;
use judge::{Evidence, Judge};
pub use mir::Span;
use program::{BodyId, Program};
pub use solver::Solver;
pub use verdict::{Promise, Ruling, Subject, Verdict};
use witness::replay::{Replay, Run};

/// Judges crates. Its user holds the workspace's lock.
#[derive(Clone, Copy)]
pub struct Prover<'a> {
    /// The workspace.
    pub cargo: &'a Cargo,
    /// It decides each goal.
    pub solver: &'a Solver,
    /// How many functions are judged at once.
    pub jobs: usize,
    /// Is told how the work goes.
    pub observer: &'a dyn Observer,
}

/// Is told how the work goes.
pub trait Observer: Sync {
    /// A stage starts. Some know how many steps they have.
    fn stage(&self, stage: Stage, steps: Option<usize>);
    /// One step of the stage is done.
    fn step(&self);
}

/// What the prover is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Having the compiler describe a crate.
    Compiling,
    /// Proving functions.
    Proving,
    /// Looking for counterexamples.
    Searching,
    /// Running them.
    Confirming,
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
        self.observer.stage(Stage::Compiling, None);
        let folder = self.cargo.store().join("verify");
        let Some(description) =
            self.cargo.describe(of, &folder.join("build"), &[(LEVEL_VARIABLE, PROVING_LEVEL)])?
        else {
            return Ok(None);
        };
        let program = self.read(of, &description)?;
        let is_chosen = |name: &str| {
            filter.is_none_or(|filter| format!("{}::{name}", of.name()).contains(filter))
        };
        let is_root = |&id: &BodyId| {
            program.is_written(id)
                && (filter.is_some() || program.has_clauses(id))
                && is_chosen(&program.title(id))
        };
        let roots = Vec::from_iter((0..program.bodies.len()).filter(is_root));
        let is_refined = |&index: &usize| {
            let conditions = &program.conditions[index];
            program.clauses(conditions.body).any(|it| it.kind == Kind::Refined)
                && is_chosen(conditions.own.path())
        };
        let types = Vec::from_iter((0..program.conditions.len()).filter(is_refined));
        let judge = Judge::prove(self, &program, &roots, &types)?;
        let mut evidence = self.confirm(of, &program, &judge, &roots, filter)?;
        let functions = roots
            .iter()
            .map(|&id| judge.of_function(id, &evidence.remove(&id).unwrap_or_default()));
        let mut subjects =
            Vec::from_iter(functions.chain(types.iter().map(|&index| judge.of_type(index))));
        subjects.extend(theory::judge_all(&program, self.solver, &is_chosen)?);
        subjects.sort_by(|a, b| (&a.at, &a.name).cmp(&(&b.at, &b.name)));
        Ok(Some(Judged { subjects, files: description.files, variables: description.variables }))
    }

    fn read(&self, of: Crate<'_>, description: &Description) -> Result<Program> {
        let root = &self.cargo.metadata.workspace_root;
        let sources = Sources::read(root, &description.files);
        let declared = of
            .package
            .dependencies
            .iter()
            .map(|it| it.rename.as_ref().unwrap_or(&it.name).replace('-', "_"));
        let libraries = of
            .package
            .targets
            .iter()
            .filter(|it| it.is_lib() && of.target.is_bin())
            .map(|it| it.name.replace('-', "_"));
        let others = Vec::from_iter(declared.chain(libraries));
        let json =
            serde_json::from_str(&description.items).context("rustdoc's JSON can't be read")?;
        let items = items::read(&json, self.cargo.pointer_bits()?, &others, &sources);
        let help = "update cargo-impish, or use an older toolchain";
        let items =
            items.ok_or_else(|| Refusal::new("this rustdoc's JSON isn't recognised", help))?;
        let message = format!(
            "`{}` has a module named `impish` at its root, which hides its clauses",
            of.target.name
        );
        ensure!(!items.names.is_ambiguous("impish"), Refusal::new(message, "rename the module"));
        let program = Program::new(&description.mir, items);
        // A clause that went unseen would pass for one that isn't there.
        let (printed, read) = (
            mir::clauses_in(&description.mir),
            (0..program.bodies.len()).flat_map(|id| program.clauses(id)).count(),
        );
        let message = format!(
            "the MIR of `{}` isn't recognised: {read} of its {printed} clauses can be read",
            of.target.name
        );
        ensure!(read == printed, Refusal::new(message, help));
        Ok(program)
    }

    /// Finds inputs on which goals seem to fail, and runs them.
    fn confirm(
        &self,
        of: Crate<'_>,
        program: &Program,
        judge: &Judge<'_>,
        roots: &[BodyId],
        filter: Option<&str>,
    ) -> Result<BTreeMap<BodyId, Evidence>> {
        let mut witnesses = judge.witnesses(roots)?;
        witnesses.retain(|_, samples| !samples.is_empty());
        let is_named = |id: BodyId| {
            filter.is_some_and(|it| {
                format!("::{}::{}", of.name(), program.title(id)).ends_with(&format!("::{it}"))
            })
        };
        let risks = BTreeMap::from_iter(
            witnesses
                .keys()
                .filter_map(|&id| Some((id, program.worldly_call(id).filter(|_| !is_named(id))?))),
        );
        let harmless =
            Vec::from_iter(witnesses.keys().copied().filter(|id| !risks.contains_key(id)));
        let mut replay = None;
        if !harmless.is_empty() {
            self.observer.stage(Stage::Confirming, Some(harmless.len()));
            let mut rig = Rig::open(self.cargo, &self.cargo.store().join("verify"))?;
            replay = Some(Replay::build(
                program,
                harmless,
                of,
                &mut rig,
                &self.cargo.metadata.workspace_root,
            )?);
        }
        let mut evidence = BTreeMap::<BodyId, Evidence>::new();
        for (id, samples) in witnesses {
            for (claim, sample) in samples {
                let run = match (risks.get(&id), &mut replay) {
                    (None, Some(replay)) => replay.run(id, &sample)?,
                    (call, _) => Run::Impossible(format!(
                        "`{}` may do I/O. To run it, name the function as the filter",
                        call.map_or("it", String::as_str)
                    )),
                };
                let input = format!("{}({})", program.short_title(id), sample.shown.join(", "));
                evidence.entry(id).or_default().insert(claim, (input, run));
            }
            if !risks.contains_key(&id) {
                self.observer.step();
            }
        }
        Ok(evidence)
    }
}
