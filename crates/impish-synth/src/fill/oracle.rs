//! Asks the tests which values they accept at a hole, and remembers what they have said.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use impish_verify::harness::Input;
use impish_verify::harness::probe::Messages;
use impish_verify::harness::seen::Seen;
use impish_verify::prove::workers;
use impish_workspace::cargo::libtest::Ran;
use impish_workspace::cargo::{TestBinary, TestId};

use super::scout::{self, is_blocked, run};
use super::site::Site;
use crate::enumerate::datum::Datum;

/// A test that asks more often is left to the compiled candidate.
pub(super) const MAX_ANSWERS: usize = 24;
/// A run gets this part of the budget, and so many times what the test took to reach the hole.
const PART_OF_THE_BUDGET: u32 = 30;
const PATIENCE: u32 = 10;
const LEAST_PATIENCE: Duration = Duration::from_secs(1);
/// Candidates are tested in turn until this many have passed.
const ENOUGH: usize = 4;

pub(super) struct Oracle<'a> {
    pub(super) site: &'a Site<'a>,
    /// Whether the hole can be given a value.
    pub(super) can_answer: bool,
    pub(super) readable: Vec<bool>,
    /// Those that reach the hole.
    judges: Vec<Judge>,
    /// The variables, each time that the hole was reached with other values.
    pub(super) scenes: Vec<Scene>,
    by_text: HashMap<String, usize>,
    jobs: usize,
    /// How many processes it has started to ask.
    pub(super) runs: usize,
    /// Whether a test runs into another hole first.
    pub(super) is_blocked: bool,
    /// Whether a candidate has failed no test, and got to the end of none.
    pub(super) is_stuck: bool,
}

struct Judge {
    id: TestId,
    limit: Duration,
    /// What it does after these answers.
    steps: HashMap<Vec<Answer>, Step>,
    refusals: usize,
}

pub(super) struct Scene {
    text: String,
    pub(super) variables: Rc<[Datum]>,
}

/// A scene, and the hole's value there.
pub(super) type Answer = (usize, Datum);

#[derive(Clone, PartialEq)]
pub(super) enum Step {
    Asks(usize),
    Passes,
    /// With the two sides of the `assert_eq!`, if it was one.
    Fails(Option<[String; 2]>),
    Blocked,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Fits,
    Fails,
    /// Only the compiled candidate can tell.
    Open,
}

impl<'a> Oracle<'a> {
    /// Runs each test as far as the hole.
    pub(super) fn new(
        site: &'a Site<'a>,
        bench: &super::bench::Bench<'_>,
        binaries: &[TestBinary],
        jobs: usize,
        budget: Duration,
    ) -> Result<Self> {
        let tests = scout::suspects(binaries, jobs, budget)?;
        let runs = workers::map(jobs, &tests, &|test| {
            let start = Instant::now();
            Ok((run(binaries, test, "0\n", scout::LIMIT)?, start.elapsed()))
        })?;
        let mut oracle = Self {
            site,
            can_answer: bench.can_answer(),
            readable: bench.readable(),
            judges: Vec::new(),
            scenes: Vec::new(),
            by_text: HashMap::new(),
            jobs,
            runs: 0,
            is_blocked: false,
            is_stuck: false,
        };
        for (id, (run, time)) in tests.into_iter().zip(runs) {
            let first = oracle.step_of(run);
            oracle.is_blocked |= first == Step::Blocked;
            if let Step::Asks(_) = first {
                oracle.judges.push(Judge {
                    id,
                    limit: (budget / PART_OF_THE_BUDGET).max(LEAST_PATIENCE) + time * PATIENCE,
                    steps: [(Vec::new(), first)].into(),
                    refusals: 0,
                });
            }
        }
        Ok(oracle)
    }

    pub(super) fn tests(&self) -> impl Iterator<Item = &TestId> {
        self.judges.iter().map(|it| &it.id)
    }

    pub(super) fn strictest(&self) -> Option<String> {
        let refusing = self.judges.iter().filter(|it| it.refusals > 0);
        refusing.max_by_key(|it| it.refusals).map(|it| it.id.name.clone())
    }

    fn step_of(&mut self, (ran, told): (Ran, Messages)) -> Step {
        let side = |name: &str| {
            ran.output
                .lines()
                .find_map(|line| Some(line.trim_start().strip_prefix(name)?.to_owned()))
        };
        match told.into_iter().next() {
            _ if ran.passed => Step::Passes,
            Some((what, text)) if what == "asks" => Step::Asks(self.scene_of(text)),
            _ if is_blocked(&ran) => Step::Blocked,
            _ => Step::Fails(side("left: ").zip(side("right: ")).map(Into::into)),
        }
    }

    fn scene_of(&mut self, text: String) -> usize {
        *self.by_text.entry(text.clone()).or_insert_with(|| {
            let place = &self.site.place;
            let mut shown = Seen::read(&text).into_iter();
            let variables =
                place.variables.iter().zip(&self.readable).map(|(variable, &is_readable)| {
                    match is_readable.then(|| shown.next()).flatten() {
                        Some(Seen::Node(_, value)) if value.len() == 1 => {
                            Datum::of_seen(&value[0], &variable.ty, &place.program.items)
                        }
                        _ => Datum::Unknown,
                    }
                });
            self.scenes.push(Scene { variables: variables.collect(), text });
            self.scenes.len() - 1
        })
    }

    /// What a test does after these answers. `None` if one of them can't be given.
    pub(super) fn step(
        &mut self,
        binaries: &[TestBinary],
        test: usize,
        answers: &[Answer],
    ) -> Result<Option<Step>> {
        if let Some(known) = self.judges[test].steps.get(answers) {
            return Ok(Some(known.clone()));
        }
        let Site { ty, place, .. } = self.site;
        let lines = answers.iter().map(|(scene, value)| {
            let words = match value {
                Datum::Panic => String::new(),
                _ => Input::words_of(&[value.to_input(ty, &place.program.items)?]) + " ",
            };
            Some(format!("{}\u{1c}{words}\n", self.scenes[*scene].text))
        });
        let Some(lines) = lines.collect::<Option<String>>().filter(|_| self.can_answer) else {
            return Ok(None);
        };
        self.runs += 1;
        let Judge { id, limit, .. } = &self.judges[test];
        let step = self.step_of(run(binaries, id, &format!("0\n{lines}"), *limit)?);
        self.judges[test].steps.insert(answers.to_vec(), step.clone());
        Ok(Some(step))
    }

    /// Of an expression with these values.
    pub(super) fn judge(
        &mut self,
        binaries: &[TestBinary],
        value_at: &dyn Fn(&Scene) -> Datum,
    ) -> Result<Verdict> {
        let mut order = Vec::from_iter(0..self.judges.len());
        order.sort_by_key(|&test| std::cmp::Reverse(self.judges[test].refusals));
        let mut verdict = Verdict::Fits;
        for test in order {
            let mut answers = Vec::new();
            loop {
                match self.step(binaries, test, &answers)? {
                    Some(Step::Asks(scene)) if answers.len() < MAX_ANSWERS => {
                        answers.push((scene, value_at(&self.scenes[scene])));
                        continue;
                    }
                    Some(Step::Fails(_)) => {
                        self.judges[test].refusals += 1;
                        return Ok(Verdict::Fails);
                    }
                    Some(Step::Passes | Step::Blocked) => {}
                    // A generated test asks often by its nature. Any other may be in a loop with no end.
                    Some(Step::Asks(_)) if self.judges[test].id.name.ends_with("_fuzz") => {}
                    Some(Step::Asks(_)) | None => verdict = Verdict::Open,
                }
                break;
            }
        }
        Ok(verdict)
    }

    /// Runs the compiled candidates with these numbers. For each that fails no test, those that it passes.
    pub(super) fn try_out(
        &mut self,
        binaries: &[TestBinary],
        numbers: &[Option<usize>],
    ) -> Result<Vec<Option<Vec<TestId>>>> {
        let judges = Vec::from_iter(self.judges.iter().map(|it| (&it.id, it.limit)));
        let mut all = Vec::new();
        let mut is_stuck = false;
        for some in numbers.chunks(self.jobs * 2) {
            let outcomes = workers::map(self.jobs, some, &|number| {
                let (Some(number), mut passed) = (number, Vec::new()) else { return Ok(None) };
                for &(test, limit) in &judges {
                    match run(binaries, test, &format!("{number}\n"), limit)?.0 {
                        ran if ran.passed => passed.push(test.clone()),
                        ran if is_blocked(&ran) => {}
                        _ => return Ok(None),
                    }
                }
                Ok(Some(passed))
            })?;
            is_stuck |= outcomes.iter().flatten().any(Vec::is_empty);
            all.extend(outcomes.into_iter().map(|it| it.filter(|passed| !passed.is_empty())));
            if all.iter().flatten().count() >= ENOUGH {
                break;
            }
        }
        self.is_stuck |= is_stuck;
        Ok(all)
    }
}
