//! Runs the search in child processes, so that a hang or an abort is reported with its input.
//!
//! `cargo impish fuzz` sets the `IMPISH_FUZZ_` variables, and reads the lines that start with `fuzz`.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::string::{String, ToString};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::vec::Vec;
use std::{env, format, panic, println, thread};

use super::search::{self, CASES, Ending, Tally, Watcher};
use super::{Target, Value};

/// A call that takes longer has hung.
const PATIENCE: Duration = Duration::from_secs(10);
/// What a process leaks is given back after this many cases.
const CASES_IN_A_PROCESS: u64 = 10_000;
/// Holds the name of the test that is to search, and not to supervise.
const CHILD: &str = "IMPISH_FUZZ_CHILD";
const RUNS: &str = "IMPISH_FUZZ_RUNS";
const MILLISECONDS: &str = "IMPISH_FUZZ_MILLISECONDS";
const SEED: &str = "IMPISH_FUZZ_SEED";
/// Starts each line from a child: `<cases> <discards> <state> <text>`.
const MARK: &str = "\u{1}impish-fuzz ";

static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

#[derive(Clone, Copy)]
struct Budget {
    seed: u64,
    cases: u64,
    end: Option<Instant>,
}

struct Failure {
    /// Empty when no input is to blame.
    call: String,
    cause: String,
}

#[track_caller]
pub(super) fn run(target: &Target<'_>) {
    let number = |name| env::var(name).ok().and_then(|text| text.parse().ok());
    let end = number(MILLISECONDS)
        .and_then(|time| Instant::now().checked_add(Duration::from_millis(time)));
    let cases = number(RUNS).unwrap_or(if end.is_some() { u64::MAX } else { CASES });
    let budget = Budget { seed: number(SEED).unwrap_or(0), cases, end };
    if env::var(CHILD).is_ok_and(|name| name == target.test) {
        return Child { target, budget }.search();
    }
    let (mut total, mut failure) = (Tally::default(), None);
    for batch in 0_u64.. {
        let seed = budget.seed.wrapping_add(batch << 32);
        let part = Budget { seed, cases: (cases - total.cases).min(CASES_IN_A_PROCESS), end };
        let (tally, found) =
            supervise(target, part).expect("a generated test starts its own binary");
        total =
            Tally { cases: total.cases + tally.cases, discards: total.discards + tally.discards };
        failure = found;
        if failure.is_some() || total.cases >= cases || !budget.has_time() {
            break;
        }
    }
    println!("fuzz: {} cases, {} discards", total.cases, total.discards);
    let too_few = || Failure { call: String::new(), cause: total.too_few() };
    let failure = failure.or_else(|| (total.cases < cases.min(CASES)).then(too_few));
    let Some(Failure { call, cause }) = failure else { return };
    let input = if call.is_empty() { call } else { format!("fuzz input: {call}\n") };
    // Indented, the cause's own lines can't be taken for ours or for libtest's.
    panic!("{input}fuzz cause: {}", cause.replace('\n', "\n    "));
}

fn supervise(target: &Target<'_>, budget: Budget) -> io::Result<(Tally, Option<Failure>)> {
    let (output, child_output) = io::pipe()?;
    let name = target.test.split_once("::").map_or("", |(_, name)| name);
    let left = budget.end.map(|end| end.saturating_duration_since(Instant::now()).as_millis());
    let mut child = Command::new(env::current_exe()?)
        .args([name, "--exact", "--include-ignored", "--test-threads=1"])
        .envs([
            (CHILD, target.test),
            (RUNS, &budget.cases.to_string()),
            (SEED, &budget.seed.to_string()),
        ])
        .envs(left.map(|left| (MILLISECONDS, left.to_string())))
        .stdin(Stdio::null())
        .stdout(child_output.try_clone()?)
        .stderr(child_output)
        .spawn()?;
    let (sender, lines) = mpsc::sync_channel(256);
    thread::spawn(move || {
        let mut lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
        lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
    });
    let (mut tally, mut call, mut last_words) = (Tally::default(), String::new(), String::new());
    let mut heard = Instant::now();
    let cause = loop {
        let line = match lines.recv_timeout(PATIENCE.saturating_sub(heard.elapsed())) {
            Ok(line) if heard.elapsed() < PATIENCE || line.contains(MARK) => line,
            Err(RecvTimeoutError::Disconnected) => {
                break Some(format!("it ended the process, with {}. {last_words}", child.wait()?));
            }
            _ => break Some(format!("it didn't return within {} s", PATIENCE.as_secs())),
        };
        let record = line.split_once(MARK).map(|(_, record)| Vec::from_iter(record.splitn(4, ' ')));
        let Some(&[cases, discards, state, text]) = record.as_deref() else {
            last_words = line;
            continue;
        };
        tally =
            Tally { cases: cases.parse().unwrap_or(0), discards: discards.parse().unwrap_or(0) };
        (heard, last_words) = (Instant::now(), String::new());
        match state {
            "trying" => call = text.into(),
            "failed" => break Some(text.replace('\u{1e}', "\n")),
            _ => break None,
        }
    };
    _ = child.kill();
    child.wait()?;
    Ok((tally, cause.map(|cause| Failure { call, cause: cause.trim_end().into() })))
}

struct Child<'a> {
    target: &'a Target<'a>,
    budget: Budget,
}

impl Child<'_> {
    fn search(&self) {
        let last_panic = || LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner);
        panic::set_hook(std::boxed::Box::new(move |info| *last_panic() = info.to_string()));
        let (ending, tally) =
            search::shrinking(self.target, self.budget.seed, self.budget.cases, self);
        let (call, cause) = match ending {
            Ending::Passed => return tell(tally, "passed", ""),
            Ending::TooFewCases => (String::new(), tally.too_few()),
            Ending::Failed(arguments) => (self.target.write(&arguments), last_panic().clone()),
        };
        tell(tally, "trying", &call);
        tell(tally, "failed", &cause.replace('\n', "\u{1e}"));
    }
}

impl Watcher for Child<'_> {
    fn trying(&self, arguments: &[Value], tally: Tally) {
        tell(tally, "trying", &self.target.write(arguments));
    }

    fn has_time(&self) -> bool {
        self.budget.has_time()
    }
}

impl Budget {
    fn has_time(self) -> bool {
        self.end.is_none_or(|end| Instant::now() < end)
    }
}

/// Past libtest's capture. If the supervisor has gone, there is no reason to go on.
fn tell(Tally { cases, discards }: Tally, state: &str, text: &str) {
    if io::stdout()
        .write_all(format!("{MARK}{cases} {discards} {state} {text}\n").as_bytes())
        .is_err()
    {
        std::process::exit(1);
    }
}
