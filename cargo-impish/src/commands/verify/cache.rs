//! The verdicts of earlier runs, which stand as long as nothing that they rest on has changed.

use std::time::SystemTime;

use anyhow::Result;
use camino::Utf8PathBuf;
use impish_format::PROOFS_FILE;
use impish_verify::prove::Subject;
use impish_verify::smt::Solver;
use impish_workspace::scratch::Fingerprint;
use impish_workspace::store::{Digest, Store};
use serde::{Deserialize, Serialize};

use crate::args;
use crate::project::Project;

const STORE: &str = "verdicts";
const KEPT_RUNS: usize = 8;

pub(super) struct Cache {
    store: Store,
    /// It follows from the workspace, the flags, the toolchain and the solver.
    file: String,
    start: SystemTime,
}

/// What the compiler read, which may lie outside the workspace.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Inputs {
    pub(super) files: Vec<Utf8PathBuf>,
    pub(super) variables: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    inputs: Inputs,
    digest: String,
    packages: Vec<(String, Vec<Subject>)>,
}

impl Inputs {
    fn digest(&self) -> String {
        let files = Vec::from_iter(self.files.iter().map(|file| std::fs::read(file).ok()));
        Digest::of((files, Vec::from_iter(self.variables.iter().map(std::env::var_os)))).to_string()
    }
}

impl Cache {
    pub(super) fn open(project: &Project, options: &args::Verify, solver: &Solver) -> Result<Self> {
        let start = SystemTime::now();
        let store = Store::open_in(&project.cargo, STORE, |_| ())?;
        let sources =
            Fingerprint::take(&project.cargo)?.digest(|file| !file.ends_with(PROOFS_FILE));
        // Two builds of one version may have different provers.
        let own = std::env::current_exe()?.metadata()?.modified()?;
        let solver = (
            &solver.version,
            options.solving.solver.as_ref().map(|it| it.as_str()),
            options.solving.timeout,
        );
        Ok(Self {
            store,
            file: Digest::of((sources, own, solver, &options.filter)).to_string(),
            start,
        })
    }

    pub(super) fn read(&self) -> Option<Vec<(String, Vec<Subject>)>> {
        let stored: Stored = self.store.read(&self.file)?;
        (stored.inputs.digest() == stored.digest).then_some(stored.packages)
    }

    pub(super) fn write(
        &self,
        project: &Project,
        inputs: Inputs,
        packages: &[(String, Vec<Subject>)],
    ) -> Result<()> {
        let digest = inputs.digest();
        let own = inputs
            .files
            .iter()
            .filter(|it| !it.starts_with(&project.cargo.metadata.target_directory));
        let mut saved = own.filter_map(|file| file.metadata().ok()?.modified().ok());
        // A file that was saved during the run may not be the one that was judged.
        if saved.any(|at| at > self.start)
            || Fingerprint::take(&project.cargo)?.last_change > self.start
        {
            return Ok(());
        }
        self.store.write(&self.file, &Stored { inputs, digest, packages: packages.to_vec() })?;
        self.store.keep_latest("", KEPT_RUNS)
    }
}
