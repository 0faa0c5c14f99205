//! A command's whole result, and the exit code that follows from it.

use std::process::ExitCode;

use serde::Serialize;

use crate::check::Checked;
use crate::finding::{Findings, Level};
use crate::mutate::run::Run;

pub(crate) struct Report {
    pub(crate) body: Body,
    pub(crate) findings: Findings,
}

pub(crate) enum Body {
    Check(Checked),
    Mutate(Run),
    /// The findings say why there is no more.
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
    pub(crate) fn new(body: anyhow::Result<Body>, mut findings: Findings) -> Self {
        let body = body.unwrap_or_else(|error| {
            findings.push(error.into());
            Body::Stopped
        });
        Self { body, findings }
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
