//! Conditions that admit the inputs on which a function returned, and none on which it failed in one way.

use std::collections::BTreeMap;

use impish_mir::ty::Ty;

use super::Proposal;
use super::terms::{Case, Terms};
use crate::enumerate::datum::Datum;

const MAX_COST: usize = 10;
const MAX_CLAUSES: usize = 4;
/// Where no condition admits each run that returned, a plain limit may rule out this part of them.
const SPARED_PART: usize = 4;

/// Also returns the runs that returned, and that the conditions admit. The first calls are the tests'.
pub(super) fn find(
    terms: &mut Terms<'_>,
    runs: &[Case],
    from_tests: usize,
) -> (Vec<Proposal>, Vec<Case>) {
    let mut ways = BTreeMap::<_, Vec<_>>::new();
    for (at, run) in runs.iter().enumerate() {
        ways.entry(failure(run)).or_default().push(at);
    }
    let good = ways.remove(&Ok(true)).unwrap_or_default();
    let points = Vec::from_iter(runs.iter().map(|it| it.before.clone()));
    ways.retain(|way, _| way.is_err());
    let mut conditions = if ways.is_empty() || good.is_empty() {
        Vec::new()
    } else {
        terms.given(&Ty::Bool, MAX_COST)
    };
    conditions.retain(|it| {
        let mut sampled = it.values.iter().zip(&terms.sample);
        sampled.all(|(value, run)| {
            value.is_true()
                || *value == Datum::from(false)
                    && (failure(run) != Ok(true) || terms.is_a_limit(it))
        })
    });
    let (mut exact, mut limits) = (Vec::new(), Vec::new());
    for condition in conditions {
        let values = terms.before.evaluate(&condition, &points);
        let lost = Vec::from_iter(good.iter().filter(|&&at| !values[at].is_true()));
        let is_bearable = lost.len() <= good.len() / SPARED_PART
            && lost.iter().all(|&&at| runs[at].call >= from_tests);
        if lost.is_empty() {
            exact.push((values, condition));
        } else if is_bearable && terms.is_a_limit(&condition) {
            limits.push((lost.len(), (values, condition)));
        }
    }
    limits.sort_by_key(|it| it.0);
    let first_limit = exact.len();
    let conditions = Vec::from_iter(exact.into_iter().chain(limits.into_iter().map(|it| it.1)));
    let mut chosen = Vec::<usize>::new();
    let mut ways = Vec::from_iter(ways.into_values());
    ways.sort_by_key(|it| std::cmp::Reverse(it.len()));
    let admits =
        |chosen: &[usize], run: usize| chosen.iter().all(|&it| conditions[it].0[run].is_true());
    for way in &ways {
        let mut more = chosen.clone();
        let left = |more: &[usize]| way.iter().filter(|&&run| admits(more, run)).count();
        // The one that rules out the most, and then one for the rest.
        for _ in 0..2 {
            let best = (0..first_limit).min_by_key(|&it| left(&[&more[..], &[it]].concat()));
            more.extend(best.filter(|_| left(&more) > 0));
        }
        if left(&more) > 0 {
            let mut limited =
                (first_limit..conditions.len()).map(|it| [&chosen[..], &[it]].concat());
            more = limited.find(|it| left(it) == 0).unwrap_or(more);
        }
        if left(&more) == 0 && more.len() <= MAX_CLAUSES {
            chosen = more;
        }
    }
    let proposals = chosen.iter().map(|&it| Proposal {
        kind: "requires",
        condition: terms.on_entry(&conditions[it].1),
        is_proved: false,
        runs: 0,
        catches: ways.iter().flatten().filter(|&&run| !admits(&[it], run)).count(),
        needs_a_proof: false,
    });
    let admitted =
        runs.iter().enumerate().filter(|(at, run)| run.after.is_ok() && admits(&chosen, *at));
    (proposals.collect(), admitted.map(|it| it.1.clone()).collect())
}

/// How it failed, or else whether it must be admitted. To make a NaN out of plain numbers is to fail.
fn failure(run: &Case) -> Result<bool, &str> {
    let has = |values: &[Datum], wanted: fn(f64) -> bool| {
        values.iter().any(|it| it.has(&|part| part.as_float().is_some_and(wanted)))
    };
    match &run.after {
        Err(way) => Err(way),
        Ok(after) if !has(&after.variables[..1], f64::is_nan) => Ok(true),
        Ok(_) if has(&run.before.variables, |it| it.is_nan() || it.abs() > 1e100) => Ok(false),
        Ok(_) => Err("NaN"),
    }
}
