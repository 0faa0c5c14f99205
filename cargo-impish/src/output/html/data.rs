//! What the page is given. `data.js` has the same types.
//!
//! Tests and promises are named by their indices, which keeps a large matrix small.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use anstream::adapter::strip_str;
use camino::{Utf8Path, Utf8PathBuf};
use impish_mutate::run::Cause;
use impish_verify::equivalence::Explanation;
use impish_workspace::source::Position;
use serde::Serialize;

use crate::contract::amendments::Group;
use crate::contract::clauses::Clause;
use crate::contract::test_name::TestName;
use crate::model::mutant::{MutantResult, Verdict};
use crate::model::obligation::{EvidenceLevel, ObligationResult};
use crate::model::run::{Lines, PrimitiveResult, Run, Status};
use crate::model::verdict::describe_loss;
use crate::model::{Exit, Report};
use crate::output::audit::{self, Section};
use crate::output::{matrix, text};
use crate::project::finding::{Finding, Level};

#[derive(Serialize)]
pub(super) struct Data<'a> {
    result: Exit,
    conclusion: String,
    since: Option<&'a str>,
    findings: Vec<Leveled<'a>>,
    changes: Vec<Change<'a>>,
    not_judged: Vec<&'a Lines>,
    /// Given for an audit.
    sections: Option<Vec<Section>>,
    primitives: Vec<Primitive<'a>>,
    tests: Vec<Test<'a>>,
    promises: Vec<Promise<'a>>,
    mutants: Vec<Mutant<'a>>,
    files: &'a BTreeMap<Utf8PathBuf, String>,
}

#[derive(Serialize)]
struct Leveled<'a> {
    level: Level,
    #[serde(flatten)]
    finding: &'a Finding,
}

#[derive(Serialize)]
struct Change<'a> {
    subject: &'a str,
    label: String,
    old: Option<&'a str>,
    new: Option<&'a str>,
    tests: Option<Vec<&'a str>>,
    caution: Option<String>,
}

#[derive(Serialize)]
struct Primitive<'a> {
    name: &'a str,
    covers: &'a [String],
}

#[derive(Serialize)]
struct Test<'a> {
    #[serde(flatten)]
    id: &'a TestName,
    /// As every other format prints it.
    printed: String,
    /// The same, with what it takes to tell it from the others.
    label: String,
}

#[derive(Serialize)]
struct Promise<'a> {
    tag: &'a str,
    primitive: &'a str,
    title: &'a str,
    must: &'a str,
    notes: Vec<String>,
    tests: Vec<usize>,
    clauses: &'a [Clause],
    /// Why its kills don't count or aren't known.
    unjudged: Option<String>,
    killed: usize,
    by_assertion: Option<usize>,
    unique: Option<usize>,
    hollow: bool,
    weakened: bool,
    losses: Vec<Loss<'a>>,
    levels: &'a [EvidenceLevel],
}

#[derive(Serialize)]
struct Loss<'a> {
    mutant: &'a str,
    history: String,
    accepted: Option<&'a str>,
}

#[derive(Serialize)]
struct Mutant<'a> {
    name: &'a str,
    id: &'a str,
    primitive: &'a str,
    file: &'a Utf8Path,
    span: &'a Range<Position>,
    replacement: &'a str,
    verdict: Shown,
    /// Why it has survived, or why that is accepted.
    reason: Option<String>,
    explanation: Option<&'a Explanation>,
    tests: Killers,
    promises: Killers,
    /// The promises whose tests reach it.
    reached_by: Vec<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Shown {
    Accepted,
    Equivalent,
    #[serde(untagged)]
    Plain(Verdict),
}

#[derive(Default, Serialize)]
struct Killers {
    objecting: Vec<usize>,
    crashing: Vec<usize>,
}

struct Indices<'a> {
    tests: BTreeMap<&'a TestName, usize>,
    promises: HashMap<&'a str, usize>,
}

impl<'a> Data<'a> {
    pub(super) fn new(report: &'a Report, run: &'a Run) -> Self {
        let obligations = Vec::from_iter(run.primitives.iter().flat_map(|(name, primitive)| {
            primitive.ordered().into_iter().map(move |(tag, it)| (name, primitive, tag, it))
        }));
        let mut tests = BTreeSet::from_iter(obligations.iter().flat_map(|it| &it.3.tests));
        tests.extend(run.audit.iter().flat_map(|audit| &audit.tests).map(|it| &it.test));
        tests.extend(run.mutants().flat_map(|mutant| &mutant.failed_tests).map(|it| &it.test));
        let indices = Indices {
            tests: tests.iter().copied().zip(0..).collect(),
            promises: obligations.iter().map(|it| it.2.as_str()).zip(0..).collect(),
        };
        let mutants = run.primitives.iter().flat_map(|(name, primitive)| {
            let judges =
                if run.audit.is_some() { "test".into() } else { format!("test of {name}") };
            let indices = &indices;
            primitive.mutants.iter().map(move |mutant| indices.mutant(name, mutant, &judges))
        });
        let findings = report.findings.iter();
        let mut findings =
            Vec::from_iter(findings.map(|it| Leveled { level: it.id.level(), finding: it }));
        findings.sort_by_key(|it| std::cmp::Reverse(it.level));
        let primitives = run.primitives.iter();
        Self {
            result: report.exit(),
            conclusion: strip_str(text::conclusion(report).trim_end()).to_string(),
            since: run.since.as_deref(),
            findings,
            changes: run.amendments.iter().flat_map(|it| it.groups()).map(change).collect(),
            not_judged: run.primitives.values().flat_map(|it| &it.not_judged).collect(),
            sections: run.audit.as_ref().map(|found| audit::sections(run, found)),
            primitives: primitives
                .map(|(name, it)| Primitive { name, covers: &it.covers })
                .collect(),
            tests: labelled(&tests),
            promises: Vec::from_iter(
                obligations
                    .iter()
                    .map(|&(name, primitive, tag, it)| indices.promise(name, primitive, tag, it)),
            ),
            mutants: mutants.collect(),
            files: &run.files,
        }
    }
}

fn change(group: Group<'_>) -> Change<'_> {
    let first = group.first();
    Change {
        subject: &first.subject,
        label: group.label(),
        old: first.old.as_deref(),
        new: first.new.as_deref(),
        tests: group.tests(),
        caution: first.caution(),
    }
}

fn labelled<'a>(tests: &BTreeSet<&'a TestName>) -> Vec<Test<'a>> {
    let mut packages = HashMap::<_, Vec<_>>::new();
    tests.iter().for_each(|test| packages.entry(test.to_string()).or_default().push(&test.package));
    let label = |&id: &&'a TestName| {
        let printed = id.to_string();
        let label = match packages[&printed].as_slice() {
            [_] => printed.clone(),
            all if all.iter().all(|it| **it == id.package) => format!("{printed} ({})", id.target),
            _ => format!("{printed} ({}/{})", id.package, id.target),
        };
        Test { id, printed, label }
    };
    tests.iter().map(label).collect()
}

impl<'a> Indices<'a> {
    fn promise(
        &self,
        name: &'a str,
        primitive: &PrimitiveResult,
        tag: &'a str,
        it: &'a ObligationResult,
    ) -> Promise<'a> {
        let notes = [("evidence: ", &it.evidence), ("when ", &it.when), ("why: ", &it.why)];
        let notes = notes
            .into_iter()
            .filter_map(|(label, text)| Some(format!("{label}{}", text.as_ref()?)));
        let unjudged = match &it.exempt {
            _ if !it.checked => Some("not checked in this build".to_owned()),
            Some(reason) => Some(format!("exempt: {reason}")),
            None if it.rests_on_a_proof() => Some(matrix::PROVED.to_owned()),
            None if primitive.status != Status::Judged => Some("not judged".to_owned()),
            None => it.tests.is_empty().then(|| "no test".to_owned()),
        };
        let losses = it.losses.iter().map(|loss| Loss {
            mutant: &loss.name,
            history: describe_loss(loss),
            accepted: loss.accepted.as_deref(),
        });
        Promise {
            tag,
            primitive: name,
            title: &it.title,
            must: &it.must,
            notes: [it.kind.clone()].into_iter().chain(notes).collect(),
            tests: it.tests.iter().map(|test| self.tests[test]).collect(),
            clauses: &it.clauses,
            hollow: it.hollow && unjudged.is_none(),
            unjudged,
            killed: it.killed,
            by_assertion: it.assertion_kills,
            unique: it.unique,
            weakened: it.weakened,
            losses: losses.collect(),
            levels: &it.rungs,
        }
    }

    fn mutant(&self, primitive: &'a str, it: &'a MutantResult, judges: &str) -> Mutant<'a> {
        let (verdict, reason) = match &it.accepted {
            _ if it.is_equivalent() => (Shown::Equivalent, None),
            Some(reason) => (Shown::Accepted, Some(reason.clone())),
            None => (Shown::Plain(it.verdict), it.is_a_gap().then(|| it.why_it_survives(judges))),
        };
        let causes = it.causes();
        let index = |tag: &String| self.promises.get(tag.as_str()).copied();
        let promises =
            it.killed_by.iter().filter_map(|tag| Some((index(tag)?, causes.get(&**tag).copied())));
        Mutant {
            name: &it.name,
            id: &it.id,
            primitive,
            file: &it.file,
            span: &it.span,
            replacement: &it.replacement,
            verdict,
            reason,
            explanation: it.explanation.as_ref(),
            tests: Killers::of(it.failed_tests.iter().map(|it| (self.tests[&it.test], it.cause))),
            promises: Killers::of(promises),
            reached_by: it.reached_by.iter().flatten().filter_map(index).collect(),
        }
    }
}

impl Killers {
    fn of(kills: impl Iterator<Item = (usize, Option<Cause>)>) -> Self {
        let mut killers = Self::default();
        for (killer, cause) in kills {
            let is_a_crash = cause == Some(Cause::Crash);
            if is_a_crash { &mut killers.crashing } else { &mut killers.objecting }.push(killer);
        }
        killers
    }
}
