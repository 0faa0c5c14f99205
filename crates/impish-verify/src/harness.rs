//! Calls a crate's functions, private ones too, in a copy that is built as a program.

mod callable;
pub mod draw;
mod input;
pub mod naming;
pub mod probe;
pub mod seen;
mod writer;

use std::collections::HashMap;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
pub use callable::Callable;
use impish_format::protocol::{LEVEL_VARIABLE, VIOLATED};
use impish_mir::mir::Span;
use impish_workspace::cargo::{Cargo, Crate, Library};
use impish_workspace::process::sandbox::{self, WritePolicy};
use impish_workspace::scratch::instrumented::InstrumentedCopy;
pub use input::{Form, Input};
pub use writer::{Purpose, Writer};

/// The library that every harness links.
pub const DRIVER: Library = Library {
    name: "impish_driver",
    source: concat!(include_str!("harness/driver.rs.in"), include_str!("harness/probe.rs.in")),
};

/// Where one call has hung, more are likely to.
const LIMIT_AFTER_A_HANG: Duration = Duration::from_millis(15);

#[derive(Clone, Debug, PartialEq)]
pub enum Run {
    /// With the result and each `&mut` argument, as [`seen::Seen`] reads them.
    Returned(String),
    Panicked {
        at: Span,
        message: String,
    },
    /// It hung, or its process died.
    Unanswered(String),
    /// Why there was no call.
    Impossible(String),
}

/// A run, and the arguments as the function got them.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub given: String,
    pub run: Run,
}

/// A crate that has been built to run some cases.
pub struct Harness {
    /// By name, those that compiled.
    cases: HashMap<String, usize>,
    /// Its program and arguments, and its folder.
    program: Result<Command, String>,
    policy: WritePolicy,
    /// A later build would overwrite the program where cargo left it.
    _folder: tempfile::TempDir,
}

/// One case of a harness, with a mutant switched on or else 0.
#[derive(Clone, Copy)]
pub struct Runner<'a> {
    pub harness: &'a Harness,
    pub case: &'a str,
    pub mutant: usize,
}

impl Harness {
    /// `level` says which clauses are checked.
    pub fn build(
        writer: Writer<'_>,
        cargo: &Cargo,
        of: Crate<'_>,
        instrumented: &mut InstrumentedCopy,
        level: &str,
    ) -> Result<Self> {
        let (mut cases, mut additions) = writer.finish(cargo.root_file(of));
        let folder = tempfile::tempdir_in(instrumented.programs())?;
        instrumented.link(cargo, &DRIVER)?;
        let variables = [(LEVEL_VARIABLE, level)];
        let program = instrumented.build(cargo, of, &mut additions, &variables, folder.path())?;
        cases.retain(|_, index| !additions[*index].code.is_empty());
        Ok(Self { cases, program, policy: instrumented.policy().clone(), _folder: folder })
    }

    /// Why this case can't be run, if it can't.
    pub fn fault(&self, case: &str) -> Option<String> {
        match &self.program {
            Err(error) => Some(format!("the crate doesn't build as a program: {error}")),
            Ok(_) => (!self.cases.contains_key(case))
                .then(|| "no call to it with such arguments compiles".to_owned()),
        }
    }
}

impl Runner<'_> {
    pub fn run_once(&self, arguments: &[Input], limit: Duration) -> Result<Outcome> {
        Ok(self.run(&[arguments], limit)?.remove(0))
    }

    /// As [`run`](Self::run), but it goes on after up to `hangs` calls with no answer.
    pub(crate) fn run_on(
        &self,
        calls: &[impl AsRef<[Input]>],
        limit: Duration,
        hangs: usize,
    ) -> Result<Vec<Outcome>> {
        let mut outcomes = self.run(calls, limit)?;
        let mut done = 0;
        for _ in 0..hangs {
            let Some(hung) =
                outcomes[done..].iter().position(|it| matches!(it.run, Run::Unanswered(_)))
            else {
                break;
            };
            done += hung + 1;
            outcomes.splice(done.., self.run(&calls[done..], limit.min(LIMIT_AFTER_A_HANG))?);
        }
        Ok(outcomes)
    }

    /// Makes a call with each list of arguments, and gives each about this long. One with no answer is the last.
    pub fn run(&self, calls: &[impl AsRef<[Input]>], limit: Duration) -> Result<Vec<Outcome>> {
        let impossible = |why: String| Outcome { given: String::new(), run: Run::Impossible(why) };
        let all_impossible = |why: String| Ok(vec![impossible(why); calls.len()]);
        let (Ok(program), Some(case)) = (&self.harness.program, self.harness.cases.get(self.case))
        else {
            return all_impossible(self.harness.fault(self.case).unwrap_or_default());
        };
        if calls.is_empty() {
            return Ok(Vec::new());
        }
        let policy = &self.harness.policy;
        let file = tempfile::NamedTempFile::new_in(policy.temporary_folder())?;
        // Only what a function has made may differ from what was asked for.
        let mut inputs = calls.iter().flat_map(AsRef::as_ref);
        let is_made = inputs.any(|it| it.has(&|part| matches!(part.form, Form::Made(..))));
        let mut text = format!("{case} {} {} {is_made}\n", self.mutant, limit.as_millis());
        text.extend(calls.iter().map(|arguments| Input::words_of(arguments.as_ref()) + "\n"));
        fs_err::write(&file, text)?;
        let mut command = Command::new(program.get_program());
        command.args(program.get_args());
        command.current_dir(program.get_current_dir().unwrap_or(".".as_ref()));
        let deadline = limit * 2 + Duration::from_secs(60);
        command.env("IMPISH_CASES", file.path());
        let Ok((finished, refused)) = sandbox::run_brief(policy, &mut command, deadline) else {
            impish_workspace::os::interrupt::check()?;
            return all_impossible("the target's programs don't start here".to_owned());
        };
        // Whatever such a call did next, it isn't what it would do for real.
        if let Some(file) = refused.first() {
            let why = format!("a call tried to change {}, which was refused", file.display());
            return all_impossible(why);
        }
        let mut outcomes =
            read(&finished.stdout, &format!("the run {}", finished.ending), calls.len());
        outcomes.resize(calls.len(), impossible("an earlier call never answered".to_owned()));
        Ok(outcomes)
    }
}

/// One outcome for each call that started, and at least one.
fn read(stdout: &str, ending: &str, count: usize) -> Vec<Outcome> {
    let unanswered = Outcome { given: String::new(), run: Run::Unanswered(ending.to_owned()) };
    let mut outcomes = vec![unanswered.clone()];
    for said in stdout.lines().filter_map(|line| line.strip_prefix('\u{1e}')) {
        let [line, what, text] = Vec::from_iter(said.splitn(3, '\u{1d}'))[..] else { continue };
        let Some(line) = line.parse().ok().filter(|&line: &usize| line < count) else { continue };
        outcomes.resize(outcomes.len().max(line + 1), unanswered.clone());
        let Outcome { given, run } = &mut outcomes[line];
        let (at, message) = text.split_once('\u{1f}').unwrap_or_default();
        match what {
            "given" => text.clone_into(given),
            "returned" => *run = Run::Returned(text.to_owned()),
            "panicked" => {
                let message = syn::parse_str::<syn::LitStr>(message)
                    .map_or(message.to_owned(), |it| it.value());
                *run = Run::Panicked { at: Span::parse(at).unwrap_or_default(), message };
            }
            "hung" => *run = Run::Unanswered(format!("it hadn't finished after {text} ms")),
            _ => *run = Run::Impossible("such arguments can't be made".to_owned()),
        }
    }
    // The call after the last that was heard of has ended the process.
    if outcomes.len() < count && !matches!(outcomes[outcomes.len() - 1].run, Run::Unanswered(_)) {
        outcomes.push(unanswered);
    }
    outcomes
}

impl Run {
    /// Whether the function admitted the call, and answered it.
    pub fn counts(&self) -> bool {
        matches!(self, Self::Returned(_) | Self::Panicked { .. }) && !self.is_refused()
    }

    /// Whether the function's own `requires` turned the call away. That blames the caller, which is ours.
    pub fn is_refused(&self) -> bool {
        let Self::Panicked { at, message } = self else { return false };
        let clause = message.strip_prefix(VIOLATED).unwrap_or_default();
        !at.is_the_users() && clause.starts_with("requires")
    }
}
