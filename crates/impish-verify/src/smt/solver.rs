//! The solver's process. Only a bare `sat` or `unsat`, in its place, is taken for an answer.

use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use impish_workspace::os::{UserError, files};
use impish_workspace::process::{self, InteractiveProcess};
use num_bigint::BigInt;

use super::instances::{Breadth, Instances};
use super::script::{self, Encoding};
use super::term::Term;

const INSTALL: &str = "install z3, with `apt-get install z3` or `brew install z3`, or name a solver \
                       with --solver";
const GAVE_UP: &str = "the solver gave up";
/// The solver echoes it after each answer.
const END: &str = "impish-end";
/// The clock stops a query only at this many times its limit, since the count of steps is repeatable.
const PATIENCE: u32 = 3;
/// A whole effort is worth this many glances.
const GLANCES: u32 = 25;
/// After giving up on so many glances' worth of one function, the solver only glances, and then stops.
const WASTE: [u32; 2] = [3 * GLANCES, 6 * GLANCES];
/// How often a formula's quantifiers get more instances, with a glance after each time.
const INSTANCE_ROUNDS: usize = 4;
/// A solver spends a whole glance on turning a longer script into bits.
const MAX_GLANCE_BYTES: usize = 100_000;

/// A solver that has answered a few known questions rightly.
pub struct Solver {
    program: Utf8PathBuf,
    dialect: Dialect,
    /// As it prints it.
    pub version: String,
    limit: Duration,
    log: Option<Utf8PathBuf>,
    queries: AtomicUsize,
    has_misbehaved: AtomicBool,
    deadline: Mutex<Option<Deadline>>,
}

/// After it, no goal gets an answer.
#[derive(Clone, Copy)]
pub struct Deadline {
    pub for_all: Instant,
    /// From when the work on a function starts.
    pub for_each: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    Z3,
    Cvc5,
}

/// How much of the limit a query may use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effort {
    Glance,
    Whole,
}

pub(crate) enum Answer {
    Never,
    /// With the values that were asked for.
    Possible(Vec<BigInt>),
    Unknown(String),
}

/// One process of the solver's, which forgets one function's queries before the next one's.
pub(crate) struct SolverProcess<'a> {
    solver: &'a Solver,
    name: String,
    process: Option<InteractiveProcess>,
    /// Whether the last query can be popped, which takes a tenth of the time of a reset.
    is_pushed: bool,
    /// How many glances' worth of this function it has given up on.
    wasted: u32,
    /// When it turned to this function.
    since: Instant,
    /// The files that hold the queries on this function.
    pub(crate) logged: Vec<Utf8PathBuf>,
}

impl Solver {
    /// Starts `program`, or else z3 or cvc5 from the path. `limit` is about the time for one goal,
    /// and `log` a folder for every query and answer.
    pub fn find(
        program: Option<&Utf8Path>,
        limit: Duration,
        log: Option<&Utf8Path>,
    ) -> Result<Self> {
        let solver = Self::unexamined(program, limit, log)?;
        solver.examine()?;
        Ok(solver)
    }

    /// The same, before it has been asked anything. Its user has to [`examine`](Self::examine) it first.
    pub fn unexamined(
        program: Option<&Utf8Path>,
        limit: Duration,
        log: Option<&Utf8Path>,
    ) -> Result<Self> {
        let candidates = program.map_or(vec!["z3".into(), "cvc5".into()], |named| vec![named]);
        let found = candidates.iter().find_map(|program| {
            let asked =
                process::run(Command::new(program).arg("--version"), Some(limit * PATIENCE));
            Some((program, asked.ok()?.stdout))
        });
        let missing = format!("the solver `{}` can't be started", candidates[0]);
        let (program, version) = found.ok_or_else(|| UserError::new(missing, INSTALL))?;
        let version = version.lines().next().unwrap_or_default().to_owned();
        let dialect = if version.contains("cvc5") { Dialect::Cvc5 } else { Dialect::Z3 };
        log.map(fs_err::create_dir_all).transpose()?;
        let program = program.to_path_buf();
        let log = log.map(Utf8Path::to_owned);
        Ok(Self {
            program,
            dialect,
            version,
            limit,
            log,
            queries: 0.into(),
            has_misbehaved: false.into(),
            deadline: Mutex::default(),
        })
    }

    pub fn deadline(&self) -> MutexGuard<'_, Option<Deadline>> {
        self.deadline.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether an answer has gone missing or made no sense, which another run may not repeat.
    pub fn has_misbehaved(&self) -> bool {
        self.has_misbehaved.load(Ordering::Relaxed)
    }

    pub fn examine(&self) -> Result<()> {
        let mut session = self.session("solver");
        let mut ask = |claim: &str| {
            let script = format!("(declare-fun x () Int)\n(assert (and (< 6 x) {claim}))\n");
            session.ask(&script, &["x".to_owned()], Effort::Whole)
        };
        let fault = match ask("(< x 8)")? {
            Answer::Possible(values) if values == [7.into()] => match ask("(< x 7)")? {
                Answer::Never => None,
                _ => Some("it gave a wrong answer".to_owned()),
            },
            Answer::Unknown(why) => Some(why),
            _ => Some("it gave a wrong answer".to_owned()),
        };
        let message = format!("`{}` doesn't work as a solver", self.program);
        ensure!(
            fault.is_none(),
            UserError::new(message, INSTALL).showing(fault.unwrap_or_default())
        );
        Ok(())
    }

    pub(crate) fn session(&self, name: &str) -> SolverProcess<'_> {
        let mut session = SolverProcess {
            solver: self,
            name: String::new(),
            process: None,
            is_pushed: false,
            wasted: 0,
            since: Instant::now(),
            logged: Vec::new(),
        };
        session.turn_to(name);
        session
    }

    /// z3's incremental core is the faster one at products of integers.
    fn is_incremental(&self, script: &str) -> bool {
        self.dialect == Dialect::Z3 && !script.contains("BitVec")
    }

    fn options(&self, time: Duration, script: &str) -> String {
        let steps = |per_second: f64| (time.as_secs_f64() * per_second).clamp(1.0, 4e9) as u64;
        let (limit, more) = match self.dialect {
            Dialect::Z3 => (format!(":rlimit {}", steps(2e6)), ""),
            Dialect::Cvc5 => (
                format!(":reproducible-resource-limit {}", steps(1e5)),
                // A theory has sorts of its own, whose finite models settle its goals.
                if script.contains("(declare-sort") {
                    "(set-option :finite-model-find true)\n"
                } else {
                    "(set-option :full-saturate-quant true)\n"
                },
            ),
        };
        format!("(set-option {limit})\n{more}")
    }
}

impl SolverProcess<'_> {
    /// Names what the next queries are about. No earlier one sways their answers.
    pub(crate) fn turn_to(&mut self, name: &str) {
        (self.is_pushed, self.wasted, self.logged) = (false, 0, Vec::new());
        self.since = Instant::now();
        self.name = name
            .chars()
            .map(|c| if c.is_ascii_alphanumeric() { c } else { '_' })
            .take(120)
            .collect();
    }

    /// Whether the formula can hold, and if so the values of the `wanted` terms.
    pub(crate) fn solve(
        &mut self,
        formula: Term,
        wanted: &[Term],
        effort: Effort,
    ) -> Result<Answer> {
        if formula.is(false) {
            return Ok(Answer::Never);
        } else if self.is_late() {
            return Ok(Answer::Unknown("the time ran out".to_owned()));
        }
        let mut last = Answer::Unknown(GAVE_UP.to_owned());
        let efforts = [Effort::Glance, Effort::Whole];
        let affordable = WASTE.iter().filter(|&&most| self.wasted < most).count();
        let efforts = &efforts[..affordable.min(if effort == Effort::Whole { 2 } else { 1 })];
        if efforts.is_empty() {
            return Ok(last);
        }
        let mut encodings = Encoding::for_formula(formula).to_vec();
        let mut scripts = [None, None];
        for &effort in efforts {
            if self.is_late() {
                break;
            } else if effort == Effort::Whole && self.rules_out_by_instances(formula)? {
                return Ok(Answer::Never);
            }
            for encoding in encodings.clone() {
                let script = scripts[encoding as usize]
                    .get_or_insert_with(|| encoding.script(formula, wanted));
                let is_a_long_shot = effort == Effort::Glance || encoding != encodings[0];
                if encoding == Encoding::Vectors
                    && is_a_long_shot
                    && script.text.len() > MAX_GLANCE_BYTES
                {
                    continue;
                }
                match self.ask(&script.text, &script.wanted, effort)? {
                    Answer::Possible(values) if script.is_exact => {
                        let values = wanted.iter().zip(values);
                        return Ok(Answer::Possible(
                            values.map(|(&term, it)| script::value_of(term, it)).collect(),
                        ));
                    }
                    Answer::Possible(_) => encodings.retain(|&other| other != encoding),
                    Answer::Never => return Ok(Answer::Never),
                    unknown => {
                        self.wasted += if effort == Effort::Whole { GLANCES } else { 1 };
                        last = unknown;
                    }
                }
            }
        }
        Ok(last)
    }

    fn time_left(&self) -> Option<Duration> {
        let Deadline { for_all, for_each } = (*self.solver.deadline())?;
        Some(
            for_all
                .saturating_duration_since(Instant::now())
                .min(for_each.saturating_sub(self.since.elapsed())),
        )
    }

    pub(crate) fn is_late(&self) -> bool {
        self.time_left() == Some(Duration::ZERO)
    }

    fn rules_out_by_instances(&mut self, formula: Term) -> Result<bool> {
        for breadth in [Breadth::Narrow, Breadth::Single, Breadth::Wide] {
            let Some(mut instances) = Instances::of(formula) else { break };
            for _ in 0..INSTANCE_ROUNDS {
                if !instances.grow(breadth) {
                    break;
                }
                let script = Encoding::Integers.script(instances.formula(), &[]);
                match self.ask(&script.text, &[], Effort::Glance)? {
                    Answer::Never => return Ok(true),
                    Answer::Possible(_) => {}
                    Answer::Unknown(_) => break,
                }
            }
            if !instances.has_left_out {
                break;
            }
        }
        Ok(false)
    }

    /// Whether a glance, or else a few instances, show that the formula never holds.
    pub(crate) fn soon_rules_out(&mut self, formula: Term) -> Result<bool> {
        match self.solve(formula, &[], Effort::Glance)? {
            Answer::Unknown(why) if why == GAVE_UP && self.wasted < WASTE[0] => {
                self.rules_out_by_instances(formula)
            }
            answer => Ok(matches!(answer, Answer::Never)),
        }
    }

    /// Whether a glance shows that the formula never holds.
    pub(crate) fn rules_out(&mut self, formula: Term) -> Result<bool> {
        Ok(matches!(self.solve(formula, &[], Effort::Glance)?, Answer::Never))
    }

    pub(crate) fn ask(
        &mut self,
        script: &str,
        wanted: &[String],
        effort: Effort,
    ) -> Result<Answer> {
        let limit = self.solver.limit;
        let time = if effort == Effort::Glance { limit / GLANCES } else { limit };
        let time = self.time_left().map_or(time, |left| left.min(time));
        let options = self.solver.options(time, script);
        let pushes = self.solver.is_incremental(script);
        let push = if pushes { "(push 1)\n" } else { "" };
        let afresh =
            format!("(reset)\n(set-option :produce-models true)\n{options}(set-logic ALL)\n{push}");
        let opening = if std::mem::replace(&mut self.is_pushed, pushes) && pushes {
            format!("(pop 1)\n{options}{push}")
        } else {
            afresh.clone()
        };
        let start = Instant::now();
        let mut log = String::new();
        let patience = time * PATIENCE + Duration::from_secs(2);
        let answer =
            match self.exchange(&format!("{opening}{script}(check-sat)\n"), patience, &mut log)? {
                Ok(said) if said == "unsat" => Answer::Never,
                Ok(said) if said == "sat" && wanted.is_empty() => Answer::Possible(Vec::new()),
                Ok(said) if said == "sat" => {
                    let request = format!("(get-value ({}))\n", wanted.join(" "));
                    let said = self.exchange(&request, patience, &mut log)?;
                    let values =
                        said.and_then(|said| values(&said, wanted).ok_or_else(|| nonsense(&said)));
                    values.map_or_else(Answer::Unknown, Answer::Possible)
                }
                Ok(said)
                    if said == "unknown"
                        || said.contains("resource limit")
                        || said.contains("canceled") =>
                {
                    Answer::Unknown(GAVE_UP.to_owned())
                }
                Ok(said) => Answer::Unknown(nonsense(&said)),
                Err(why) => Answer::Unknown(why),
            };
        if let Answer::Unknown(why) = &answer {
            self.is_pushed = false;
            if why != GAVE_UP {
                self.solver.has_misbehaved.store(true, Ordering::Relaxed);
                // Nothing that it still says may be taken for the next answer.
                self.process = None;
            }
        }
        if let Some(folder) = &self.solver.log {
            // Each file can be run by itself.
            log.replace_range(..opening.len(), &afresh);
            log += &format!("; took {:.3} s\n", start.elapsed().as_secs_f64());
            let number = self.solver.queries.fetch_add(1, Ordering::Relaxed);
            let path = folder.join(format!("{}-{number:04}.smt2", self.name));
            files::write_atomically(&path, log.as_bytes())?;
            self.logged.push(path);
        }
        Ok(answer)
    }

    /// What the solver says to `commands`, or why it says nothing.
    fn exchange(
        &mut self,
        commands: &str,
        patience: Duration,
        log: &mut String,
    ) -> Result<Result<String, String>> {
        let process = match &mut self.process {
            Some(process) => process,
            none => {
                let flags: &[&str] = match self.solver.dialect {
                    Dialect::Z3 => &["-in", "-smt2"],
                    // Its interactive shell takes ten times as long to read a script.
                    Dialect::Cvc5 => &["--lang=smt2", "--no-interactive", "--quiet"],
                };
                none.insert(InteractiveProcess::start(
                    Command::new(&self.solver.program).args(flags),
                )?)
            }
        };
        let is_last = |line: &str| line.trim().trim_matches('"') == END;
        let said = process.exchange(format!("{commands}(echo \"{END}\")\n"), is_last, patience)?;
        let said =
            said.map(|said| said.trim().to_owned()).map_err(|how| format!("the solver {how}"));
        *log += commands;
        let (Ok(text) | Err(text)) = &said;
        log.extend(text.lines().map(|line| format!("; {line}\n")));
        Ok(said)
    }
}

fn nonsense(said: &str) -> String {
    format!("the solver answered `{}`", String::from_iter(said.chars().take(200)))
}

/// Reads `((a 1) (b #x0f))`.
fn values(said: &str, wanted: &[String]) -> Option<Vec<BigInt>> {
    let mut words =
        said.split(|c: char| c.is_whitespace() || c == '(' || c == ')').filter(|it| !it.is_empty());
    let values = wanted.iter().map(|name| {
        words.next().filter(|word| word == name)?;
        let word = words.next()?;
        let (digits, radix) = match word.split_at_checked(2) {
            Some(("#x", digits)) => (digits, 16),
            Some(("#b", digits)) => (digits, 2),
            _ => (word, 10),
        };
        BigInt::parse_bytes(digits.as_bytes(), radix)
    });
    values.collect()
}
