//! A command's whole result, and the exit code that follows from it.

pub(crate) mod audit;
pub(crate) mod levels;
pub(crate) mod mutant;
pub(crate) mod obligation;
pub(crate) mod results;
pub(crate) mod run;
mod untagged;
pub(crate) mod verdict;

use std::process::ExitCode;

use camino::{Utf8Path, Utf8PathBuf};
use results::{Checked, Compatible, Filled, Fuzzed, Shown, Suggested, Verified};
use run::Run;
use serde::Serialize;

use crate::contract::amendments::Amendments;
use crate::project::edits::Edited;
use crate::project::finding::{Findings, Level};

#[derive(Default)]
pub(crate) struct Report {
    pub(crate) body: Body,
    pub(crate) findings: Findings,
    /// The workspace's root, from the repository's.
    pub(crate) workspace: Utf8PathBuf,
    /// Whether the text lists every mutant.
    pub(crate) is_verbose: bool,
    /// Whether the command is `audit`, which asks nothing about a Contract.
    pub(crate) is_an_audit: bool,
    /// The files that hold the run, if any were asked for.
    pub(crate) written: Vec<Utf8PathBuf>,
}

#[derive(Default)]
pub(crate) enum Body {
    Check(Checked),
    Mutate(Run),
    Fuzz(Fuzzed),
    Verify(Verified),
    Compat(Compatible),
    Suggest(Suggested),
    Fill(Filled),
    Show(Shown),
    Edited(Edited),
    /// Shell completions.
    Script(String),
    /// The findings say why there is no more.
    #[default]
    Stopped,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Exit {
    Holds = 0,
    /// The Contract or its tests need mending.
    NotMet = 1,
    /// It wins where both apply.
    CannotTell = 2,
}

impl Report {
    pub(crate) fn amendments(&self) -> Option<&Amendments> {
        match &self.body {
            Body::Check(Checked { amendments, .. }) | Body::Mutate(Run { amendments, .. }) => {
                amendments.as_ref()
            }
            _ => None,
        }
    }

    /// A run from a file knows where its own workspace stood.
    pub(crate) fn path_in_repository(&self, file: &Utf8Path) -> String {
        let workspace =
            if let Body::Mutate(run) = &self.body { &run.workspace } else { &self.workspace };
        Vec::from_iter(&workspace.join(file)).join("/")
    }

    pub(crate) fn exit(&self) -> Exit {
        match self.findings.iter().map(|finding| finding.id.level()).max() {
            Some(Level::Error) => Exit::CannotTell,
            Some(Level::Problem) => Exit::NotMet,
            _ => Exit::Holds,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// The `version` of every JSON document.
pub(crate) const JSON_VERSION: u32 = 1;
