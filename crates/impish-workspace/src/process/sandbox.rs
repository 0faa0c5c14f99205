//! Keeps changed code from changing the user's files.
//!
//! It may write to the scratch copy and the temporary folder, and wherever the unchanged tests were
//! seen to. A thread of ours is confined and starts the process, which inherits that.

mod policy;

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
pub use policy::WritePolicy;

use super::{Finished, Spawn};
use crate::os::{self, Access, Change, Watcher};
use crate::process;

/// How a process is held.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Guard {
    /// It runs the user's own code, and what it changes is permitted from then on.
    Learning,
    /// Each write that isn't permitted is refused and noted.
    #[default]
    Watched,
    /// They are only refused, since it has a seccomp listener of its own and there can be just one.
    Unwatched,
}

/// Its processes end when it is dropped, unless they were started as brief.
pub struct Sandbox {
    commands: Sender<(Spawn, Command)>,
    children: Receiver<(io::Result<Child>, Command)>,
    thread: u32,
    log: Arc<Log>,
}

struct Log {
    policy: WritePolicy,
    guard: Guard,
    refused: Mutex<BTreeSet<PathBuf>>,
    accesses: Mutex<HashSet<Access>>,
    saw_a_listener: AtomicBool,
}

impl Sandbox {
    pub fn new(policy: &WritePolicy, guard: Guard) -> Result<Self> {
        Self::start(policy, guard, false)
    }

    /// The same, for one that notes what its processes read, which slows them a little.
    pub fn noting_reads(policy: &WritePolicy, guard: Guard) -> Result<Self> {
        Self::start(policy, guard, true)
    }

    fn start(policy: &WritePolicy, guard: Guard, with_reads: bool) -> Result<Self> {
        let (commands, asked) = mpsc::channel::<(Spawn, Command)>();
        let (started, children) = mpsc::channel();
        let (listening, listeners) = mpsc::channel();
        let (ready, confined) = mpsc::channel();
        let mut writable = policy.writable();
        std::thread::Builder::new().spawn(move || {
            let listener =
                (guard != Guard::Unwatched).then(|| os::listen_to_thread(with_reads)).flatten();
            // Where nothing can be learnt, the baseline is held as tightly as a mutant.
            if guard == Guard::Learning && listener.is_some() {
                writable = vec!["/".into()];
            }
            // From here on, this thread opens no file until the listener is served.
            _ = listening.send(listener);
            _ = ready.send(os::confine_thread(&writable).map(|()| os::thread_id()));
            for (spawn, mut command) in asked {
                _ = started.send((spawn(&mut command), command));
            }
        })?;
        let listener = listeners.recv()?;
        let policy = policy.clone();
        let refused = Mutex::default();
        let saw_a_listener = false.into();
        let sees_reads = with_reads && listener.is_some();
        let accesses = Mutex::new(HashSet::from_iter((!sees_reads).then_some(Access::Unknown)));
        let log = Arc::new(Log { policy, guard, refused, accesses, saw_a_listener });
        if let Some(listener) = listener {
            let log = Arc::clone(&log);
            std::thread::Builder::new().spawn(move || listener.serve(&*log))?;
        }
        let thread = confined.recv()?.context("the kernel refuses a sandbox")?;
        if sees_reads {
            // Those so far were our own.
            log.accesses.lock().unwrap_or_else(PoisonError::into_inner).clear();
        }
        Ok(Self { commands, children, thread, log })
    }

    pub fn spawn(&self, spawn: Spawn, command: &mut Command) -> io::Result<Child> {
        for name in ["TMPDIR", "TMP", "TEMP"] {
            if command.get_envs().all(|(given, _)| given != name) {
                command.env(name, self.log.policy.temporary_folder());
            }
        }
        command.env(mark(), "1");
        let lent = std::mem::replace(command, Command::new(""));
        self.commands.send((spawn, lent)).map_err(io::Error::other)?;
        let (child, returned) = self.children.recv().map_err(io::Error::other)?;
        *command = returned;
        child
    }

    /// Like [`process::run`].
    pub fn run(&self, command: &mut Command, deadline: Option<Duration>) -> Result<Finished> {
        process::run_by(&|command| self.spawn(process::spawn, command), command, deadline)
    }

    /// A path by which its processes can open one of our files. They can't look into our other threads.
    pub fn path_of(&self, file: &File) -> PathBuf {
        os::path_of(self.thread, file)
    }

    /// The files that its processes have tried to change in vain.
    pub fn refused(&self) -> BTreeSet<PathBuf> {
        self.log.refused.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// What its processes have read so far.
    pub fn accesses(&self) -> HashSet<Access> {
        self.log.accesses.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Whether one of its processes wanted a listener, and so has to run [`Guard::Unwatched`].
    pub fn saw_a_listener(&self) -> bool {
        self.log.saw_a_listener.load(Relaxed)
    }
}

impl Watcher for Log {
    fn allows(&self, changes: &[Change]) -> bool {
        if self.guard == Guard::Learning {
            for change in changes.iter() {
                self.policy.learn(change);
            }
            return true;
        }
        let refused = Vec::from_iter(changes.iter().filter(|change| !self.policy.admit(change)));
        let mut log = self.refused.lock().unwrap_or_else(PoisonError::into_inner);
        log.extend(refused.iter().map(|change| change.path().to_owned()));
        refused.is_empty()
    }

    fn saw_an_access(&self, access: Access) {
        self.accesses.lock().unwrap_or_else(PoisonError::into_inner).insert(access);
    }

    fn saw_a_listener(&self) {
        self.saw_a_listener.store(true, Relaxed);
    }
}

/// Runs a program that would soon end even if we were killed, which is quicker to start. Returns
/// the files that it has tried to change in vain too.
pub fn run_brief(
    policy: &WritePolicy,
    command: &mut Command,
    deadline: Duration,
) -> Result<(Finished, BTreeSet<PathBuf>)> {
    let sandbox = Sandbox::new(policy, Guard::Watched)?;
    let spawn = |command: &mut Command| sandbox.spawn(process::spawn_brief, command);
    Ok((process::run_by(&spawn, command, Some(deadline))?, sandbox.refused()))
}

/// Every process in a sandbox inherits this variable, which is how strays are found.
fn mark() -> String {
    format!("{}_CONFINED", process::mark())
}

/// Ends whatever has been left running in any sandbox, even outside its process group.
pub fn end_strays() {
    os::kill_marked(&mark());
}
