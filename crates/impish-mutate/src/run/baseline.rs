//! Runs each test without a mutant, to learn whether it passes, what it reaches and what it costs.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use anyhow::{Context, Result};
use impish_workspace::cargo::{TargetName, TestBinary, TestId};
use impish_workspace::process::progress::Stage;
use impish_workspace::process::sandbox::Guard;
use impish_workspace::store::Digest;
use tracing::debug;

use super::MutationRunner;
use super::builds::SharedBuild;
use super::clauses::{Violations, violations};
use super::flakes::Flaky;
use super::job::{End, Mode, TestJob, Trace};
use super::limits::Cost;
use super::panics::{Panics, Place};
use super::worker::{self, Worker};
use crate::runtime::slot::Setting;
use crate::schemata::BuildStrategy;
use crate::test_code::Owner;

/// A test that is quicker than this runs twice, in case what it reaches depends on chance.
const REPEAT_BELOW: Duration = Duration::from_millis(100);

/// What the tests do without a mutant. Tests are named by their index in the given list.
pub struct Baseline {
    /// The tests that fail, with what they printed.
    pub failing: BTreeMap<usize, String>,
    /// Those of them that passed at first.
    pub flaky: BTreeSet<usize>,
    pub(super) tests: Vec<Profile>,
    /// For each site, the tests that reach it.
    pub(super) coverage: HashMap<usize, Vec<usize>>,
    /// Whether a test was seen to fail in company and pass alone.
    pub(super) collides: bool,
}

pub(super) struct Profile {
    pub(super) id: TestId,
    /// Names it in the store, with all that the baseline adds to judging it.
    pub(super) key: Digest,
    pub(super) cost: Cost,
    pub(super) is_hermetic: bool,
    pub(super) guard: Guard,
    pub(super) mode: Mode,
    pub(super) has_waited: bool,
    /// Whether it has ever been seen to fail without a mutant, and then to pass.
    pub(super) is_flaky: bool,
    /// The clauses that it breaks on purpose. `None` in a build that has no clauses.
    pub(super) expected_violations: Option<Violations>,
    /// Those that it has without a mutant, with any promises waived.
    pub(super) expected_panics: Panics,
    pub(super) trace: Trace,
    reached: BTreeSet<usize>,
    saw_switch: bool,
    failure: Option<String>,
}

impl Profile {
    pub(super) fn may_fail_by_chance(&self) -> bool {
        !self.is_hermetic || self.is_flaky || self.has_waited
    }

    /// A doctest's text is no part of the code's outline, so it counts here.
    fn digest(&self, binary: &TestBinary) -> Digest {
        let Panics { all, in_programs, .. } = &self.expected_panics;
        let panics = Vec::from_iter(all.iter().map(|it| (it.file.file_name(), &it.message)));
        let violations = Vec::from_iter(self.expected_violations.iter().flat_map(BTreeMap::values));
        Digest::of((
            &self.id,
            self.is_flaky,
            panics,
            in_programs,
            violations,
            binary.doctest_source(),
        ))
    }
}

impl Baseline {
    /// From now on the test counts as failing.
    pub fn leave_out(&mut self, Flaky { test, output }: Flaky) {
        if let Some(index) = self.tests.iter().position(|profile| profile.id == test) {
            self.failing.insert(index, output);
            self.flaky.insert(index);
        }
    }

    /// The tests that reach a mutant, where that is known.
    pub fn reaching(&self, shared: &SharedBuild<'_>, mutant: usize) -> Option<&[usize]> {
        match shared.strategies[mutant] {
            BuildStrategy::Switched(Setting { site, .. }) | BuildStrategy::Separate(Some(site)) => {
                Some(self.coverage.get(&site).map_or(&[], Vec::as_slice))
            }
            _ => None,
        }
    }
}

impl MutationRunner<'_> {
    /// Runs `tests` on the shared build. If they notice the switch, it is made again without.
    pub fn baseline(&mut self, shared: &mut SharedBuild<'_>, tests: &[TestId]) -> Result<Baseline> {
        self.start_workers()?;
        let switched = self.measure(shared, tests)?;
        let is_suspect =
            |test: &usize| switched.failing.contains_key(test) || !switched.tests[*test].saw_switch;
        let suspects = Vec::from_iter((0..tests.len()).filter(is_suspect));
        if !shared.is_switched || suspects.is_empty() {
            return Ok(switched);
        }
        let had_switched_constants = shared.has_switched_constants;
        shared.may_switch_constants = false;
        self.observer.stage(Stage::Building, None);
        self.build_plain(shared)?;
        let ids = Vec::from_iter(suspects.iter().map(|&test| tests[test].clone()));
        let plain = self.measure(shared, &ids)?;
        let passing = (0..ids.len()).find(|suspect| !plain.failing.contains_key(suspect));
        if let Some(passing) = passing.filter(|_| !had_switched_constants) {
            let reason = format!("{} doesn't work with the switch compiled in", ids[passing].name);
            self.announce_slow_path(&reason);
            return self.measure(shared, tests);
        }
        self.observer.stage(Stage::Building, None);
        self.build_switched(shared)?;
        if passing.is_some() {
            // A test that compiles code of its own may name a constant that was made a function.
            return self.baseline(shared, tests);
        }
        let failing =
            plain.failing.into_iter().map(|(suspect, output)| (suspects[suspect], output));
        Ok(Baseline { failing: failing.collect(), ..switched })
    }

    /// For each test, where the bodies start that it enters, outside test code. Functions that have
    /// no probe, such as a `const fn`, are missing.
    pub fn entered(&self, shared: &SharedBuild<'_>, baseline: &Baseline) -> Vec<Vec<Place>> {
        let mut openings = shared.plan.openings();
        openings.retain(|_, (file, line)| {
            self.test_code.owner_of_line(file, *line) == Some(Owner::Code)
        });
        let places = |test: &Profile| {
            let entered = test.trace.functions.iter().filter_map(|number| openings.get(number));
            entered.map(|&(file, line)| Place { file: file.to_owned(), line }).collect()
        };
        baseline.tests.iter().map(places).collect()
    }

    fn measure(&mut self, shared: &SharedBuild<'_>, tests: &[TestId]) -> Result<Baseline> {
        self.observer.stage(Stage::Baseline, Some(tests.len()));
        self.connect_workers(shared.is_switched.then_some(shared))?;
        let observer = self.observer;
        let binaries = &shared.binaries;
        let has_clauses = self.settings.has_clauses;
        let profile = |worker: &mut Worker, id: &TestId, is_hermetic| {
            profile(worker, binary_of(binaries, id)?, id, is_hermetic, has_clauses)
        };
        let mut profiles = worker::map(&mut self.workers, tests, |worker, id| {
            let profile = profile(worker, id, true)?;
            if profile.as_ref().is_some_and(|it| it.failure.is_none()) {
                observer.step();
            }
            Ok(profile)
        })?;
        // A hermetic test that fails gets another try, as any other.
        let mut has_failed = vec![false; profiles.len()];
        for (profile, has_failed) in profiles.iter_mut().zip(&mut has_failed) {
            *has_failed = profile.take_if(|it| it.failure.is_some()).is_some();
        }
        // The others wait until now, so that no hermetic test reads what they write.
        let not_hermetic: Vec<_> =
            (0..tests.len()).filter(|&test| profiles[test].is_none()).collect();
        let later = worker::map(&mut self.workers, &not_hermetic, |worker, &test| {
            profile(worker, &tests[test], false).inspect(|_| observer.step())
        })?;
        let mut collides = false;
        for (test, mut found) in not_hermetic.into_iter().zip(later) {
            if found.as_ref().is_some_and(|found| found.failure.is_some()) && self.workers.len() > 1
            {
                self.scratch.restore()?;
                has_failed[test] = true;
                found = profile(&mut self.workers[0], &tests[test], false)?;
                collides |= found.as_ref().is_some_and(|found| found.failure.is_none());
            }
            profiles[test] = found;
        }
        if self.workers.len() > 1 && self.workers[0].has_a_stray {
            self.observer.note(
                "one test runs at a time: some test starts a program without its environment",
            );
            self.workers.truncate(1);
            return self.measure(shared, tests);
        }
        self.scratch.check_space()?;
        let mut tests: Vec<_> = profiles.into_iter().flatten().collect();
        for (test, has_failed) in tests.iter_mut().zip(has_failed) {
            if has_failed && test.failure.is_none() {
                self.flakes.add(&test.id)?;
            }
            test.is_flaky = self.flakes.has(&test.id);
            test.key = test.digest(binary_of(binaries, &test.id)?);
        }
        let (mut failing, mut coverage) = (BTreeMap::new(), HashMap::<_, Vec<_>>::new());
        for (index, test) in tests.iter().enumerate() {
            failing.extend(test.failure.clone().map(|output| (index, output)));
            for &site in test.reached.iter() {
                coverage.entry(site).or_default().push(index);
            }
        }
        // A mutant that runs away shows it in a light test for less, and the heavy ones then get less.
        for reaching in coverage.values_mut() {
            reaching.sort_by_key(|&test| tests[test].cost.is_heavy());
        }
        Ok(Baseline { failing, flaky: BTreeSet::new(), tests, coverage, collides })
    }

    pub(super) fn connect_workers(&mut self, switched: Option<&SharedBuild<'_>>) -> Result<()> {
        let layout = switched.map(|shared| &shared.plan.layout);
        self.workers.iter_mut().try_for_each(|worker| worker.connect(layout))
    }
}

/// `None` when it was to run hermetically, and can't.
fn profile(
    worker: &mut Worker,
    binary: &TestBinary,
    id: &TestId,
    is_hermetic: bool,
    has_clauses: bool,
) -> Result<Option<Profile>> {
    let (setting, limits) = (Setting::default(), Cost::first_limits());
    let guard = Guard::Learning;
    let mode = Mode::default();
    let mut job = TestJob {
        binary,
        test: &id.name,
        setting,
        limits,
        is_hermetic,
        guard,
        mode,
        is_a_control: false,
    };
    worker.take_reached()?;
    worker.trace = Trace::default();
    let mut run = worker.run(job)?;
    let guard = if run.saw_a_listener { Guard::Unwatched } else { Guard::Watched };
    if run.saw_a_listener && run.end != End::Passed {
        job.guard = guard;
        run = worker.run(job)?;
    }
    let first = run.cost;
    if run.end == End::Passed && is_hermetic && first.resources.time < REPEAT_BELOW {
        let whole = std::mem::take(&mut worker.trace);
        job.mode.skips_library_path = whole.has_searched_for_a_library();
        run = worker.run(job)?;
        let is_alike = run.end == End::Passed && worker.trace.functions == whole.functions;
        if job.mode.skips_library_path && !is_alike {
            job.mode.skips_library_path = false;
            run = worker.run(job)?;
        }
    }
    let failure = match run.end {
        End::Passed => None,
        End::Failed => Some(worker.output()?),
        End::Stopped if !is_hermetic => Some(worker.output()?),
        _ if is_hermetic => return Ok(None),
        _ => Some(String::new()),
    };
    match &failure {
        None => debug!("{} passes without a mutant in {:.3?}", id.name, first.resources.time),
        Some(output) => debug!("{} fails without a mutant: {output}", id.name),
    }
    let cost = first.max(run.cost);
    let reached = worker.take_reached()?.into_iter().collect();
    let mut expected_violations = None;
    if has_clauses && failure.is_none() {
        worker.run(TestJob { limits: cost.limits(), ..job.waiving_promises() })?;
        expected_violations = Some(violations(&worker.output()?));
    }
    Ok(Some(Profile {
        id: id.clone(),
        key: Digest::default(),
        cost,
        is_hermetic,
        guard,
        mode: job.mode,
        has_waited: run.has_waited,
        is_flaky: false,
        expected_violations,
        expected_panics: worker.panics()?,
        trace: std::mem::take(&mut worker.trace),
        reached,
        saw_switch: run.saw_switch,
        failure,
    }))
}

/// The binaries are sorted.
pub(super) fn binary_of<'b>(binaries: &'b [TestBinary], test: &TestId) -> Result<&'b TestBinary> {
    let key = (&test.package, &test.target);
    let first = binaries.partition_point(|binary| (&binary.package, &binary.target) < key);
    let own =
        binaries[first..].iter().take_while(|binary| (&binary.package, &binary.target) == key);
    // A package's doctests may be in several.
    let mut holders =
        own.filter(|it| it.target != TargetName::Doc || it.doctest(&test.name).is_some());
    holders.next().with_context(|| format!("{} wasn't built", test.name))
}
