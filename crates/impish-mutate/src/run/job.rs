//! One run of one test: what a worker is asked for, and what it reports.

use std::collections::{BTreeSet, HashSet};

use camino::Utf8PathBuf;
use impish_workspace::cargo::TestBinary;
use impish_workspace::os::Access;
use impish_workspace::process::sandbox::Guard;
use serde::{Deserialize, Serialize};

use super::limits::Cost;
use crate::runtime::slot::Setting;

#[derive(Clone, Copy)]
pub(super) struct TestJob<'a> {
    pub(super) binary: &'a TestBinary,
    pub(super) test: &'a str,
    pub(super) setting: Setting,
    pub(super) limits: Cost,
    /// Whether it is stopped before it touches anything that another process could see.
    pub(super) is_hermetic: bool,
    /// How it is held when it isn't hermetic.
    pub(super) guard: Guard,
    pub(super) mode: Mode,
    /// Whether it only shows that the test still passes without the mutant.
    pub(super) is_a_control: bool,
}

/// How a test's process is set up.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Mode {
    pub(super) waives_promises: bool,
    pub(super) prints_backtraces: bool,
    /// Each program that it starts would search cargo's folders for its libraries, in vain.
    pub(super) skips_library_path: bool,
}

/// What some runs have depended on.
#[derive(Clone, Default)]
pub(super) struct Trace {
    /// By the numbers of their probes.
    pub(super) functions: BTreeSet<usize>,
    pub(super) accesses: HashSet<Access>,
    /// Whether other limits could have given another end.
    pub(super) is_near_a_limit: bool,
    pub(super) is_out_of_time: bool,
}

#[derive(Default)]
pub(super) struct Run {
    pub(super) end: End,
    pub(super) cost: Cost,
    pub(super) saw_switch: bool,
    /// Whether it waited on a clock. That is known only of a hermetic run.
    pub(super) has_waited: bool,
    /// Whether it wanted a seccomp listener of its own.
    pub(super) saw_a_listener: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum End {
    Passed,
    Failed,
    OutOfSteps,
    /// Past any other limit, or deadlocked.
    Stopped,
    /// It can't run hermetically.
    #[default]
    NotHermetic,
}

impl TestJob<'_> {
    /// Jobs that agree in this can share a fork server.
    pub(super) fn server(self) -> (Utf8PathBuf, Mode) {
        (self.binary.path.clone(), self.mode)
    }

    pub(super) fn waiving_promises(self) -> Self {
        Self { mode: Mode { waives_promises: true, ..self.mode }, ..self }
    }

    pub(super) fn with_backtraces(self) -> Self {
        Self { mode: Mode { prints_backtraces: true, ..self.mode }, ..self }
    }
}

impl Trace {
    /// Whether a program has looked for a shared library in one of cargo's folders.
    pub(super) fn has_searched_for_a_library(&self) -> bool {
        self.accesses
            .iter()
            .any(|it| matches!(it, Access::Opened(path) if path.ends_with("libc.so.6")))
    }
}
