//! Proposes clauses: what held on every run of a function, and what keeps it from panicking.

mod claims;
mod confirm;
mod kills;
mod observe;
mod requires;
mod subject;
mod terms;

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::Result;
use impish_mir::mir::Span;
use impish_mir::program::Program;
use impish_mutate::discover::Mutant;
use impish_verify::harness::{Callable, Harness, Purpose, Writer};
use impish_verify::prove::workers;
use impish_verify::smt::{Deadline, Solver};
use impish_workspace::cargo::{Cargo, Crate};
use impish_workspace::process::progress::{Observer, Stage};
use impish_workspace::scratch::instrumented::{Addition, Change, InstrumentedCopy};
use impish_workspace::source::Position;
use observe::Observed;
use subject::Subject;

/// How many `ensures` of one function are tried for real, and how many are shown.
const TRIED: usize = 8;
const SHOWN: usize = 5;
/// What has held on fewer runs says too little.
const LEAST_RUNS: usize = 20;

/// Proposes clauses for a crate. Its user holds the workspace's lock.
pub struct Suggester<'a> {
    /// The workspace in the instrumented copy, whose packages can use clauses.
    pub cargo: &'a Cargo,
    /// The right to use its store.
    pub lock: &'a impish_workspace::scratch::Lock,
    pub solver: &'a Solver,
    /// Those of the chosen packages.
    pub mutants: &'a [Mutant],
    /// The ends of their paths. They are called even if they may do I/O.
    pub named: &'a [String],
    /// With none named, it picks the functions by their place.
    pub is_wanted: &'a dyn Fn(&Span) -> bool,
    /// What is left for ranking and proving.
    pub time: Cell<Duration>,
    /// The most of it that the proofs of one function may take.
    pub time_for_a_proof: Duration,
    pub jobs: usize,
    /// Is told how the work goes.
    pub observer: &'a dyn Observer,
}

/// What is proposed for one function.
pub struct Suggestion {
    /// Its path in its crate.
    pub name: String,
    pub at: Span,
    /// The names that have picked it.
    pub picked_by: Vec<String>,
    /// Or else why it wasn't run.
    pub outcome: Result<Proposals, String>,
}

/// The clauses for a function that has been run.
pub struct Proposals {
    /// Where its attributes end.
    pub place: Position,
    /// The `requires`, and then the `ensures` that kill the most.
    pub clauses: Vec<Proposal>,
    /// On how many inputs it was run, and how many of those came from its tests.
    pub inputs: [usize; 2],
    /// How many mutants of it, and of what it calls, gave other results than it does.
    pub mutants: usize,
    /// A call that still panics, and its message.
    pub still_panics: Option<[String; 2]>,
    /// How many `ensures` may be shown, beside those of them that it has already.
    room: usize,
}

/// One clause. It has been compiled, and has held under the tests and on each input that it admits.
#[derive(Clone)]
pub struct Proposal {
    /// `requires` or `ensures`.
    pub kind: &'static str,
    pub condition: String,
    /// Of a `requires`, that the function then never panics.
    pub is_proved: bool,
    /// The runs on which it held. Of a `requires`, those that it admits.
    pub runs: usize,
    /// The mutants that break it. Of a `requires`, the runs that panicked and that it rules out.
    pub catches: usize,
    /// It has had few runs, or says that something never varies, which may only be so of our inputs.
    needs_a_proof: bool,
}

impl Proposal {
    /// As it is written above its function.
    pub fn attribute(&self) -> String {
        format!("#[impish::{}({})]", self.kind, self.condition)
    }
}

impl Suggester<'_> {
    /// In the order of the source. `prelude` is what else the crate needs before it can use clauses.
    pub fn suggest(
        &self,
        instrumented: &mut InstrumentedCopy,
        of: Crate<'_>,
        prelude: &[Addition],
    ) -> Result<Vec<Suggestion>> {
        self.observer.stage(Stage::Compiling, None);
        instrumented.apply(None)?;
        let Some((program, description)) = Program::of(self.cargo, of, &instrumented.target())?
        else {
            return Ok(Vec::new());
        };
        let (mut suggestions, subjects) = subject::choose(self, &program, instrumented, of)?;
        if subjects.is_empty() {
            return Ok(suggestions);
        }
        self.observer.stage(Stage::Testing, None);
        let recorded = observe::record(self, &program, instrumented, of, &subjects)?;

        self.observer.stage(Stage::Compiling, None);
        let root = &self.cargo.metadata.workspace_root;
        let mutants = Vec::from_iter(
            self.mutants.iter().filter(|it| description.files.contains(&root.join(&it.file))),
        );
        let chosen =
            Vec::from_iter(subjects.iter().map(|it| kills::nearest(&program, it.id, &mutants)));
        let changes = Vec::from_iter(mutants.iter().map(|it| Change::from(*it)));
        let switched = instrumented.switch(&changes, &[&of.target.src_path], &|index| {
            chosen.iter().any(|it| it.contains(&index))
        })?;
        let callables = subjects.iter().flat_map(|it| &it.callables);
        let harness = self.harness(&program, instrumented, of, callables, &[], "requires")?;

        self.observer.stage(Stage::Enumerating, Some(subjects.len()));
        let tasks = Vec::from_iter(subjects.iter().zip(&recorded.calls).zip(&chosen));
        let (program, observer) = (&program, self.observer);
        let deadline = self.start_the_clock();
        let mined = workers::map(self.jobs, &tasks, &|&((subject, from_tests), mutants)| {
            let observed = observe::run(program, subject, &harness, from_tests)?;
            let is_in_time = Instant::now() < deadline;
            let numbers = Vec::from_iter(
                mutants.iter().filter(|&&it| is_in_time && switched[it]).map(|it| it + 1),
            );
            let mined = match observed {
                Ok(observed) => {
                    Ok((mine(program, subject, &observed, &harness, &numbers)?, observed))
                }
                Err(why) => Err(why),
            };
            observer.step();
            Ok(mined)
        })?;
        self.stop_the_clock(deadline);
        instrumented.apply(None)?;
        let mut cases = Vec::new();
        for (subject, mined) in subjects.iter().zip(mined) {
            match mined {
                Ok((proposals, observed)) => {
                    cases.push(confirm::Case { subject, observed, proposals })
                }
                Err(why) => suggestions.push(subject.suggestion(program, Err(why))),
            }
        }
        confirm::all(self, program, (instrumented, of, prelude), &mut cases, &recorded.passing)?;
        suggestions
            .extend(cases.into_iter().map(|it| it.subject.suggestion(program, Ok(it.proposals))));
        suggestions.sort_by(|a, b| (&a.at, &a.name).cmp(&(&b.at, &b.name)));
        Ok(suggestions)
    }

    /// Returns when the time runs out.
    fn start_the_clock(&self) -> Instant {
        let (for_all, for_each) = (Instant::now() + self.time.get(), self.time_for_a_proof);
        self.solver.deadline().insert(Deadline { for_all, for_each }).for_all
    }

    fn stop_the_clock(&self, deadline: Instant) {
        self.time.set(deadline.saturating_duration_since(Instant::now()));
    }

    fn harness<'s>(
        &self,
        program: &Program,
        instrumented: &mut InstrumentedCopy,
        of: Crate<'_>,
        callables: impl IntoIterator<Item = &'s Callable>,
        more: &[Addition],
        level: &str,
    ) -> Result<Harness> {
        let mut writer = Writer::new(program, Purpose::Compare);
        for it in callables {
            writer.add_call(it);
        }
        writer.extend(more);
        Harness::build(writer, self.cargo, of, instrumented, level)
    }
}

/// `mutants` are the numbers that switch them on.
fn mine(
    program: &Program,
    subject: &Subject,
    observed: &Observed,
    harness: &Harness,
    mutants: &[usize],
) -> Result<Proposals> {
    let sides = terms::Sides::new(program, subject);
    let runs = sides.read(program, observed);
    let mut terms = terms::Terms::new(&sides, &runs);
    let (mut clauses, admitted) = requires::find(&mut terms, &runs, observed.from_tests);
    let claims = claims::find(&mut terms, &admitted);
    let (kills, mutants) =
        kills::count(program, (observed, harness, mutants), &terms, &admitted, &claims)?;
    let mut ranked = Vec::from_iter(claims.iter().zip(kills));
    ranked.sort_by_key(|(claim, kills)| (std::cmp::Reverse(*kills), claim.cost()));
    let ensures = ranked.into_iter().map(|(claim, catches)| Proposal {
        kind: "ensures",
        condition: claim.written(&terms),
        is_proved: false,
        runs: 0,
        catches,
        needs_a_proof: claim.is_constant() || admitted.len() < LEAST_RUNS,
    });
    clauses.extend(ensures.take(TRIED));
    let family = program.family(subject.id);
    let is_known = |it: &mut Proposal| {
        family.iter().flat_map(|&id| program.clauses(id)).any(|known| it.is_in(&known.text))
    };
    let known = clauses.extract_if(.., is_known).filter(|it| it.kind == "ensures").count();
    let room = SHOWN.saturating_sub(known);
    let inputs = [observed.calls.len(), observed.from_tests];
    Ok(Proposals { place: subject.place, clauses, inputs, mutants, still_panics: None, room })
}

impl Proposal {
    /// Whether a text starts with it, as the macros write a clause.
    fn is_in(&self, text: &str) -> bool {
        let bare = |text: &str| text.replace(char::is_whitespace, "");
        let rest = bare(text)
            .strip_prefix(&bare(&format!("{} {}", self.kind, self.condition)))
            .map(str::to_owned);
        rest.is_some_and(|it| it.is_empty() || it.starts_with("(\""))
    }
}
