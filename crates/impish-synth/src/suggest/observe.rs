//! Runs a function on the arguments that its tests pass, and on generated ones.

use std::cell::Cell;
use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use impish_mir::program::Program;
use impish_verify::harness::draw::Draw;
use impish_verify::harness::naming::OURS;
use impish_verify::harness::probe::{self, PROBE};
use impish_verify::harness::seen::Seen;
use impish_verify::harness::{
    Callable, DRIVER, Harness, Input, Outcome, Purpose, Run, Runner, Writer,
};
use impish_workspace::cargo::Crate;
use impish_workspace::scratch::instrumented::{Addition, InstrumentedCopy, Site};

use super::Suggester;
use super::subject::Subject;
use crate::enumerate::datum::Datum;

pub(super) const SUITE_LIMIT: Duration = Duration::from_secs(1800);
/// A call that takes longer has no answer.
pub(super) const CALL_LIMIT: Duration = Duration::from_millis(200);
/// The most calls of one function that are taken from the tests.
const MAX_RECORDED: usize = 500;
/// After this many calls with no answer, no more are drawn for a function that has returned.
const MAX_HANGS: usize = 2;

/// What the tests do without any new clause.
pub(super) struct Recorded {
    /// For each subject, its arguments as they were shown.
    pub(super) calls: Vec<Vec<String>>,
    /// For each test binary, whether it passes.
    pub(super) passing: Vec<bool>,
}

/// The calls that a function has admitted and answered.
pub(super) struct Observed {
    pub(super) callable: Callable,
    pub(super) calls: Vec<(Vec<Input>, Outcome)>,
    /// So many of the first.
    pub(super) from_tests: usize,
}

pub(super) fn record(
    suggester: &Suggester<'_>,
    program: &Program,
    instrumented: &mut InstrumentedCopy,
    of: Crate<'_>,
    subjects: &[Subject],
) -> Result<Recorded> {
    instrumented.link(suggester.cargo, &DRIVER)?;
    let mut writer = Writer::new(program, Purpose::Probe);
    for (number, subject) in subjects.iter().enumerate().filter(|it| !it.1.callables[0].is_generic)
    {
        let parameters = subject.names.iter().zip(&subject.callables[0].parameters);
        let shown = parameters.map(|(name, ty)| {
            let shown = writer.show(ty, &format!("&{}", name.as_ref()?));
            Some(shown.replace("put(out)", "put(__impish_out)"))
        });
        let (Some(shown), Some(entry)) = (shown.collect::<Option<String>>(), subject.entry) else {
            continue;
        };
        let code = format!(
            "if {PROBE}::wants({number}) {{ {} let __impish_out = &mut {OURS}::std::string::String::new(); {shown} {PROBE}::tell(\"{number}\", __impish_out); }}; ",
            writer.imports()
        );
        let file = (*program.span_of(subject.id).file).into();
        writer.extend(&[Addition { file, site: Site::At(entry), code }]);
    }
    let binaries = instrumented
        .build_tests(suggester.cargo, &mut writer.finish(suggester.cargo.root_file(of)).1)?;
    let mut recorded = Recorded { calls: vec![Vec::new(); subjects.len()], passing: Vec::new() };
    for binary in &binaries {
        let (ran, told) = probe::run(&binary.unchanged(), None, "", SUITE_LIMIT)?;
        recorded.passing.push(ran.passed);
        for (number, shown) in told {
            if let Some(it) = number.parse().ok().and_then(|it: usize| recorded.calls.get_mut(it)) {
                it.push(shown.clone());
            }
        }
    }
    // Tests run side by side.
    for it in recorded.calls.iter_mut() {
        it.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    }
    Ok(recorded)
}

/// Or else why it can't be run.
pub(super) fn run(
    program: &Program,
    subject: &Subject,
    harness: &Harness,
    recorded: &[String],
) -> Result<Result<Observed, String>> {
    let Some(callable) = subject.callables.iter().find(|it| harness.fault(&it.name).is_none())
    else {
        let fault = harness.fault(&subject.callables[0].name).unwrap_or_default();
        return Ok(Err(format!("its inputs can't be generated: {fault}")));
    };
    let runner = Runner { harness, case: &callable.name, mutant: 0 };
    let items = &program.items;
    let (mut seen, hangs) = (HashSet::new(), Cell::new(0));
    let mut answered = |mut calls: Vec<Vec<Input>>| {
        calls.retain(|it| seen.insert(Input::words_of(it)));
        let outcomes = runner.run(&calls, CALL_LIMIT)?;
        hangs.update(|count| {
            count + usize::from(outcomes.iter().any(|it| matches!(it.run, Run::Unanswered(_))))
        });
        anyhow::Ok(Vec::from_iter(calls.into_iter().zip(outcomes).filter(|it| it.1.run.counts())))
    };
    let from_tests = recorded.iter().filter_map(|shown| {
        let each = Seen::read(shown).into_iter().zip(&callable.parameters);
        each.map(|(it, ty)| Datum::of_seen(&it, ty, items).to_input(ty, items)).collect()
    });
    let mut calls = answered(from_tests.take(MAX_RECORDED).collect())?;
    let (from_tests, mut drawn) = (calls.len(), 0);
    for batch in Draw::batches(program, callable) {
        if hangs.get() >= MAX_HANGS && calls.iter().any(|it| matches!(it.1.run, Run::Returned(_))) {
            break;
        }
        drawn += batch.len();
        calls.extend(answered(batch)?);
    }
    let is_fixed = |it: &Input| it.has(&|part| part.form == impish_verify::harness::Form::Default);
    let are_fixed =
        calls.len() > from_tests && calls[from_tests..].iter().all(|it| it.0.iter().any(is_fixed));
    Ok(if drawn == 0 || are_fixed {
        Err("its inputs can't be generated: a parameter's type can't be made".to_owned())
    } else if !calls.iter().any(|it| matches!(it.1.run, Run::Returned(_))) {
        Err("it returned for none of the inputs".to_owned())
    } else {
        Ok(Observed { callable: callable.clone(), calls, from_tests })
    })
}
