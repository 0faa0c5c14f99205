//! Finds expressions for holes: those that pass the tests that reach them.
//!
//! A first build lets the tests say which values they accept at the hole. The search holds its
//! expressions against that, and the few that are left are compiled together, and tested for real.

mod bench;
mod calls;
mod hints;
mod oracle;
mod rows;
mod scout;
mod sift;
mod site;
mod written;

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;
use bench::Bench;
use camino::{Utf8Path, Utf8PathBuf};
use impish_mir::program::Program;
use impish_verify::harness::DRIVER;
use impish_workspace::cargo::{Cargo, Crate, TestId, folder_of};
use impish_workspace::os::interrupt;
use impish_workspace::process::progress::{Observer, Stage};
use impish_workspace::scratch::instrumented::{Addition, InstrumentedCopy};
use impish_workspace::source::Position;
use oracle::Oracle;
use sift::Sifter;
use site::Site;
use written::Written;

const SHOWN: usize = 3;

pub struct Hole {
    /// From the workspace's root.
    pub file: Utf8PathBuf,
    /// Of the whole call.
    pub span: Range<Position>,
    /// The type in its brackets, if any.
    pub ty: Option<String>,
}

pub enum Filling {
    Found(Fits),
    /// No library or program of this build compiles it.
    Unbuilt,
    /// It is in a constant or a `const fn`.
    AtCompileTime,
    Unreached,
    /// Each test that might judge it runs into another hole.
    Blocked,
    /// Nothing passed.
    Missed {
        /// How many expressions were looked at.
        tried: usize,
        /// The test that turned the most of them away.
        strictest: Option<String>,
        /// If not, there was nothing more to try.
        is_out_of_time: bool,
    },
}

/// The candidates that have passed every test that reaches their hole.
pub struct Fits {
    /// The function that holds the hole.
    pub function: String,
    pub ty: String,
    /// The tests that judged them.
    pub tests: Vec<TestId>,
    /// The best comes first.
    pub candidates: Vec<Candidate>,
    /// Whether more than these have passed.
    pub has_more: bool,
}

/// An expression that may stand in a hole's place.
pub struct Candidate {
    /// On one line.
    pub code: String,
    /// Values of the variables for which it isn't worth what the best is.
    pub differs_for: Option<String>,
}

/// Fills holes, one after the other. Its user holds the workspace's lock.
pub struct Filler<'a> {
    /// The workspace in the instrumented copy.
    pub cargo: &'a Cargo,
    /// Every hole in it.
    pub holes: &'a [Hole],
    /// How many tests run at once.
    pub jobs: usize,
    /// For the search of each hole.
    pub budget: Duration,
    /// Is told how the work goes.
    pub observer: &'a dyn Observer,
}

impl Filler<'_> {
    /// The holes that are filled already have their best candidate while the next is tried.
    pub fn fill(&self, instrumented: &mut InstrumentedCopy) -> Result<Vec<Filling>> {
        instrumented.link(self.cargo, &DRIVER)?;
        let mut fillings = Vec::from_iter(self.holes.iter().map(|_| Filling::Blocked));
        // For each hole, how many others were filled when it was last tried.
        let mut tried_with = vec![None; self.holes.len()];
        loop {
            let filled = Some(fillings.iter().filter_map(Filling::best).count());
            let is_due =
                |&at: &usize| matches!(fillings[at], Filling::Blocked) && tried_with[at] != filled;
            let Some(index) = (0..self.holes.len()).filter(is_due).min_by_key(|&at| tried_with[at])
            else {
                return Ok(fillings);
            };
            (fillings[index], tried_with[index]) =
                (self.fill_one(instrumented, index, &fillings)?, filled);
        }
    }

    /// With each best candidate written as it will be, the first of their tests that fails.
    pub fn confirm(
        &self,
        instrumented: &mut InstrumentedCopy,
        fillings: &[Filling],
    ) -> Result<Option<TestId>> {
        self.observer.stage(Stage::Testing, None);
        let mut filled = self.others(None, fillings, &self.written(instrumented)?);
        let binaries = instrumented.build_tests(self.cargo, &mut filled)?;
        let tests = fillings.iter().filter_map(Filling::fits).flat_map(|fits| &fits.tests);
        scout::first_failure(&binaries, tests)
    }

    fn written(&self, instrumented: &InstrumentedCopy) -> Result<Vec<Written>> {
        self.holes.iter().map(|it| Written::read(instrumented, it)).collect()
    }

    /// What stands for each hole but one: its best candidate, or else code that ends the test.
    fn others(
        &self,
        own: Option<usize>,
        fillings: &[Filling],
        written: &[Written],
    ) -> Vec<Addition> {
        let others =
            (0..self.holes.len()).filter(|&at| Some(at) != own && !written[at].is_at_compile_time);
        let code =
            |at: usize| fillings[at].best().map_or_else(|| written[at].exit(at), str::to_owned);
        others.map(|at| self.holes[at].replaced(code(at))).collect()
    }

    fn fill_one(
        &self,
        instrumented: &mut InstrumentedCopy,
        index: usize,
        fillings: &[Filling],
    ) -> Result<Filling> {
        self.observer.stage(Stage::Compiling, None);
        let hole = &self.holes[index];
        let cargo = self.cargo;
        let written = self.written(instrumented)?;
        if written[index].is_at_compile_time {
            return Ok(Filling::AtCompileTime);
        }
        let others = self.others(Some(index), fillings, &written);
        instrumented.add(&[&others[..], &[hole.replaced(written[index].exit(index))]].concat())?;
        let described = self.describe(index, &instrumented.target())?;
        let Some((of, program)) = &described else { return Ok(Filling::Unbuilt) };
        let Some(site) = Site::find(program, hole, index, &written[index]) else {
            return Ok(Filling::Unbuilt);
        };
        self.search(Bench::new(cargo, *of, instrumented, hole, &site, others), &site)
    }

    /// The first crate that compiles this hole.
    fn describe(&self, index: usize, folder: &Utf8Path) -> Result<Option<(Crate<'_>, Program)>> {
        let file = self.cargo.metadata.workspace_root.join(&self.holes[index].file);
        for of in
            self.cargo.crates()?.into_iter().filter(|it| file.starts_with(folder_of(it.package)))
        {
            let described = Program::of(self.cargo, of, folder)?;
            if let Some((program, _)) = described.filter(|it| site::marked(&it.0, index).is_some())
            {
                return Ok(Some((of, program)));
            }
        }
        Ok(None)
    }

    fn search(&self, mut bench: Bench<'_>, site: &Site<'_>) -> Result<Filling> {
        let mut binaries = bench.build(&[])?.0;
        self.observer.stage(Stage::Testing, None);
        let mut oracle = Oracle::new(site, &bench, &binaries, self.jobs, self.budget)?;
        if oracle.tests().next().is_none() {
            return Ok(if oracle.is_blocked { Filling::Blocked } else { Filling::Unreached });
        }
        let deadline = Instant::now() + self.budget;
        let hints = hints::gather(&mut oracle, &binaries)?;
        let mut sifter = Sifter::new(site, &bench, &oracle, hints, deadline);
        loop {
            self.observer.stage(Stage::Enumerating, None);
            let finalists = sifter.finalists(&mut oracle, &bench, &binaries)?;
            interrupt::check()?;
            if finalists.is_empty() {
                let tried = sifter.tried;
                let is_out_of_time = Instant::now() > deadline;
                return Ok(if oracle.is_stuck {
                    Filling::Blocked
                } else {
                    Filling::Missed { tried, strictest: oracle.strictest(), is_out_of_time }
                });
            }
            self.observer.stage(Stage::Testing, None);
            let compiled;
            (binaries, compiled) =
                bench.build(&Vec::from_iter(finalists.iter().map(|it| &it.spellings[..])))?;
            let numbers = Vec::from_iter(compiled.iter().map(|it| it.as_ref().map(|it| it.0)));
            let passes = oracle.try_out(&binaries, &numbers)?;
            let tried = finalists.iter().zip(compiled).zip(passes);
            let passed =
                Vec::from_iter(tried.filter_map(|((it, code), tests)| Some((it, code?.1, tests?))));
            let Some((best, _, tests)) = passed.first() else { continue };
            let candidates = passed.iter().take(SHOWN).map(|(it, code, _)| Candidate {
                code: site.written.fitted(code),
                differs_for: sifter.difference(best, it),
            });
            return Ok(Filling::Found(Fits {
                function: site.place.program.title(site.function),
                ty: site.ty.to_string(),
                tests: tests.clone(),
                candidates: candidates.collect(),
                has_more: passed.len() > SHOWN,
            }));
        }
    }
}

impl Hole {
    fn replaced(&self, code: String) -> Addition {
        let site = impish_workspace::scratch::instrumented::Site::Over(self.span.clone());
        Addition { file: self.file.clone(), site, code }
    }
}

impl Filling {
    /// The code of the best candidate.
    pub fn best(&self) -> Option<&str> {
        self.fits()?.candidates.first().map(|it| &*it.code)
    }

    fn fits(&self) -> Option<&Fits> {
        if let Self::Found(fits) = self { Some(fits) } else { None }
    }
}
