//! Something that a command has to say, as data.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use camino::Utf8PathBuf;
use impish_mir::mir::Span;
use impish_mutate::run::Flaky;
use impish_workspace::os::UserError;
use serde::{Deserialize, Serialize};

use super::secrets;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Finding {
    pub(crate) id: Id,
    pub(crate) message: String,
    #[serde(flatten)]
    pub(crate) location: Option<Location>,
    pub(crate) help: Option<String>,
    /// What another program printed.
    pub(crate) output: Option<String>,
    /// A line for each thing that the message counts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) details: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Id {
    BrokenReadme,
    UnmatchedCover,
    WrongTag,
    UntaggedTest,
    NoTest,
    UnmatchedTests,
    NotAppendOnly,
    MissingSurface,
    StaleCoverage,
    Hollow,
    Weakened,
    Survivors,
    UncheckedImpl,
    Counterexample,
    TooFewCases,
    UnsatisfiableRequires,
    Unproved,
    Differs,
    Incompatible,
    Hole,
    NothingFits,

    NoContract,
    BadArgument,
    BadRunFile,
    BrokenAccepted,
    BrokenConfig,
    BrokenSource,
    BrokenTheory,
    SurfaceCommand,
    RedBaseline,
    NothingToJudge,
    UnknownCause,
    Unsearched,
    OutOfTime,
    Failure,

    RepeatedTest,
    NotATest,
    NoMutants,
    UnknownCondition,
    StaleRun,
    BrokenBase,
    LeftOut,
    UntaggedKiller,
    RefusedWrite,
    StaleLockfile,
    UnknownMir,
    BrokenProofs,
    OtherContract,
    Indistinct,
    SeveralFit,
    Unfinished,
    NotRun,
}

/// In the order of their weight for the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Level {
    Note,
    Warning,
    /// The Contract doesn't hold.
    Problem,
    /// The question can't be answered.
    Error,
}

/// The path is from the workspace's root, as in the compiler's messages.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Location {
    pub(crate) file: Utf8PathBuf,
    pub(crate) line: Option<usize>,
}

pub(crate) type Findings = Vec<Finding>;

impl Id {
    pub(crate) fn level(self) -> Level {
        use Id::*;
        match self {
            BrokenReadme | UnmatchedCover | WrongTag | UntaggedTest | NoTest | MissingSurface
            | UnmatchedTests | NotAppendOnly | StaleCoverage | UncheckedImpl | Hole => {
                Level::Problem
            }
            Hollow | Weakened | Survivors => Level::Problem,
            Counterexample | TooFewCases | Unproved | Differs | Incompatible => Level::Problem,
            UnsatisfiableRequires | NothingFits => Level::Problem,
            NoContract | BadArgument | BadRunFile | BrokenAccepted | UnknownCause
            | BrokenConfig | BrokenSource | BrokenTheory | SurfaceCommand | RedBaseline
            | NothingToJudge | Unsearched | OutOfTime | Failure => Level::Error,
            RepeatedTest | NotATest | NoMutants | UnknownCondition | StaleRun | BrokenBase
            | LeftOut | UntaggedKiller | Unfinished | RefusedWrite | StaleLockfile | UnknownMir
            | BrokenProofs => Level::Warning,
            OtherContract | Indistinct | SeveralFit | NotRun => Level::Note,
        }
    }
}

impl Finding {
    pub(crate) fn new(id: Id, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { id, message, location: None, help: None, output: None, details: Vec::new() }
    }

    pub(crate) fn at(self, location: impl Into<Option<Location>>) -> Self {
        Self { location: location.into(), ..self }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub(crate) fn showing(self, output: &str) -> Self {
        Self { output: Some(secrets::masked(output.trim_end())).filter(|o| !o.is_empty()), ..self }
    }

    /// `None` if the sandbox has refused nothing.
    pub(crate) fn refused_writes(who: &str, files: BTreeSet<PathBuf>) -> Option<Self> {
        const SHOWN: usize = 5;
        let others = files.len().checked_sub(1)?;
        let mut shown = files.iter().take(SHOWN).map(|file| file.display().to_string());
        let more = (others > 0).then(|| format!(" and {}", counted(others, "other file")));
        let more = more.unwrap_or_default();
        let message = format!("{who} tried to change {}{more}, which was refused", shown.next()?);
        let help = "nothing was changed; only what the tests change without a mutant may be";
        Some(Self { details: shown.collect(), ..Self::new(Id::RefusedWrite, message).help(help) })
    }
}

/// The error for something that the user has asked for, and that can't be done.
pub(crate) fn bad_argument(message: impl Into<String>, help: impl Into<String>) -> Finding {
    Finding::new(Id::BadArgument, message).help(help)
}

impl From<anyhow::Error> for Finding {
    fn from(error: anyhow::Error) -> Self {
        if let Some(flaky) = error.downcast_ref::<Flaky>() {
            let help = "no verdict can rest on it: make it pass every time, or remove its tag; \
                        tests that share a resource can get one each with `env` under [mutate]";
            return Self::new(Id::RedBaseline, flaky.to_string()).showing(&flaky.output).help(help);
        }
        error.downcast::<Self>().unwrap_or_else(|error| match error.downcast::<UserError>() {
            Ok(UserError { message, help, output, place, .. }) => {
                let id = match &place {
                    Some((file, _)) if file.extension() == Some("rs") => Id::BrokenSource,
                    Some(_) => Id::BrokenConfig,
                    None => Id::Failure,
                };
                let location = place.map(|(file, line)| Location { file, line: Some(line) });
                Self::new(id, message).at(location).help(help).showing(&output)
            }
            Err(error) => Self::new(Id::Failure, format!("{error:#}")),
        })
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Finding {}

impl From<&Span> for Location {
    fn from(at: &Span) -> Self {
        Self { file: (*at.file).into(), line: Some(at.line) }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file)?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))
    }
}

/// `1 test`, `2 tests`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// For a step whose failure shouldn't stop the others.
pub(crate) fn or_report<T>(
    result: Result<T, impl Into<Finding>>,
    findings: &mut Findings,
) -> Option<T> {
    result.map_err(|error| findings.push(error.into())).ok()
}
