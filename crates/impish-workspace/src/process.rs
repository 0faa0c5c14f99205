//! Runs a tool to its end, within limits.

mod interactive;
mod limits;
pub mod pool;
pub mod progress;
pub mod sandbox;
pub(crate) mod temporary;

use std::fs::File;
use std::io::{self, Read, Seek};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
pub use interactive::InteractiveProcess;
pub use limits::{Meter, Resources};
pub use temporary::TempFolder;

use crate::os::{self, UserError};

/// The most that a tool may print.
pub const MAX_OUTPUT_BYTES: u64 = 512 << 20;

pub(crate) const MARK_PREFIX: &str = "IMPISH_RUN_";
/// Git gives its hooks these. They would point a child's git at the user's own repository, and at
/// the wrong folder of it.
const SET_FOR_HOOKS: [&str; 9] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_WORK_TREE",
];

/// A way to start a process.
pub(crate) type Spawn = fn(&mut Command) -> io::Result<Child>;

/// What a tool left behind.
#[derive(Debug)]
pub struct Finished {
    pub ending: Ending,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(ExitStatus),
    /// It was stopped at its deadline.
    OutOfTime,
    /// It had a deadline, and was stopped for taking half of the machine's memory.
    OutOfMemory,
    /// It was stopped for starting too many threads or processes.
    TooManyThreads,
    /// It was stopped for printing more than so many bytes.
    TooMuchOutput {
        limit: u64,
    },
}

impl Finished {
    /// What it printed if it succeeded. Or else this error, with its complaints.
    pub fn stdout_or(self, error: UserError) -> Result<String> {
        if self.succeeded() { Ok(self.stdout) } else { Err(error.showing(self.stderr).into()) }
    }

    pub fn succeeded(&self) -> bool {
        matches!(self.ending, Ending::Exited(status) if status.success())
    }
}

impl std::fmt::Display for Ending {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Exited(status) => write!(f, "ended with {status}"),
            Self::OutOfTime => write!(f, "didn't finish in time"),
            Self::OutOfMemory => write!(f, "took half of the machine's memory"),
            Self::TooManyThreads => write!(f, "started too many threads"),
            Self::TooMuchOutput { limit } => write!(f, "printed more than {} MiB", limit >> 20),
        }
    }
}

/// Runs `command` with no input. When it is stopped, so is everything that it started.
pub fn run(command: &mut Command, deadline: Option<Duration>) -> Result<Finished> {
    run_by(&spawn, command, deadline)
}

/// Every process that we start inherits this variable, so a later run can end what is left of them.
pub(crate) fn mark() -> &'static str {
    static MARK: LazyLock<String> = LazyLock::new(|| {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        format!("{MARK_PREFIX}{}_{}", std::process::id(), now.subsec_nanos())
    });
    &MARK
}

pub fn spawn(command: &mut Command) -> io::Result<Child> {
    os::spawn(prepared(command))
}

/// Quicker than [`spawn`] on Linux, where only that ends the process along with ours.
pub fn spawn_brief(command: &mut Command) -> io::Result<Child> {
    os::spawn_brief(prepared(command))
}

fn prepared(command: &mut Command) -> &mut Command {
    for name in SET_FOR_HOOKS {
        if command.get_envs().all(|(given, _)| given != name) {
            command.env_remove(name);
        }
    }
    // Our own would lead a script out of the scratch copy.
    let folder = command.get_current_dir().map(std::path::Path::to_owned);
    if let Some(folder) = folder.filter(|folder| folder.is_absolute()) {
        command.env("PWD", folder);
    }
    log(command);
    command.env(mark(), "1")
}

/// Without its variables, which may be secrets.
pub(crate) fn log(command: &Command) {
    let folder = command.get_current_dir().unwrap_or(".".as_ref());
    let words = || [command.get_program()].into_iter().chain(command.get_args());
    tracing::debug!("starting {:?} in {}", Vec::from_iter(words()), folder.display());
}

pub(crate) fn run_by(
    spawn: &dyn Fn(&mut Command) -> io::Result<Child>,
    command: &mut Command,
    deadline: Option<Duration>,
) -> Result<Finished> {
    // A pipe would stay open for as long as any daemon that the tool starts.
    let outputs = [os::memory_file()?, os::memory_file()?];
    command.stdin(Stdio::null()).stdout(outputs[0].try_clone()?).stderr(outputs[1].try_clone()?);
    let mut child = spawn(command)
        .with_context(|| format!("`{}` can't be started", command.get_program().display()))?;
    let ending = wait(&mut child, &outputs, deadline);
    if !matches!(ending, Ok(Ending::Exited(_))) {
        stop(&mut child);
    }
    let ending = ending?;
    let limit = if let Ending::TooMuchOutput { .. } = ending { 4096 } else { MAX_OUTPUT_BYTES };
    Ok(Finished {
        ending,
        stdout: last_text(&outputs[0], limit)?,
        stderr: last_text(&outputs[1], limit)?,
    })
}

fn wait(child: &mut Child, outputs: &[File; 2], deadline: Option<Duration>) -> Result<Ending> {
    let mut meter = Meter::for_a_tool(child.id(), deadline, MAX_OUTPUT_BYTES);
    loop {
        let status = child.try_wait()?;
        meter.update(outputs[0].metadata()?.len() + outputs[1].metadata()?.len());
        if let Some(status) = status.filter(|_| meter.used.output <= MAX_OUTPUT_BYTES) {
            return Ok(Ending::Exited(status));
        } else if let Some(ending) = meter.exceeded()? {
            return Ok(ending);
        }
        os::await_exit(child.id(), Duration::from_millis(25));
    }
}

fn stop(child: &mut Child) {
    os::kill_tree(child.id());
    _ = child.kill();
    _ = child.wait();
}

/// The last `limit` bytes of a file.
pub fn last_text(mut file: &File, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    file.seek(std::io::SeekFrom::Start(file.metadata()?.len().saturating_sub(limit)))?;
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// A command from a program and its arguments. A program with a path is found from `folder`.
pub fn command_in(folder: &camino::Utf8Path, argv: &[String]) -> Command {
    let program = argv.first().map_or("", String::as_str);
    let has_path = program.contains(std::path::is_separator);
    let mut command = Command::new(if has_path { folder.join(program) } else { program.into() });
    command.args(argv.iter().skip(1)).current_dir(folder);
    command
}
