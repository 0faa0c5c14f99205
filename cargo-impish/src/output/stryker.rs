//! A run in the mutation-testing-report-schema, version 2, which Stryker's dashboard and others read.

use std::collections::BTreeMap;

use anyhow::Result;
use camino::Utf8Path;
use impish_workspace::os::files::write_atomically;
use impish_workspace::source::Position;
use serde_json::{Map, Value, json};

use crate::contract::test_name::TestName;
use crate::model::mutant::{MutantResult, Verdict};
use crate::model::run::Run;
use crate::project::finding::{Finding, Id};

pub(crate) fn write(run: &Run, file: &Utf8Path) -> Result<()> {
    let folder = fs_err::create_dir_all(file.with_file_name("")).map_err(Into::into);
    let written =
        folder.and_then(|()| write_atomically(file, document(run).to_string().as_bytes()));
    written.map_err(|error| {
        let finding = Finding::new(Id::Failure, format!("{error:#}"));
        finding.help("give --stryker a file that can be written").into()
    })
}

fn document(run: &Run) -> Value {
    // Each primitive that covers a mutant has a record of it.
    let mut by_file = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for mutant in run.mutants() {
        let key = (mutant.span.start, &mutant.name);
        by_file.entry(&mutant.file).or_default().entry(key).or_default().push(mutant);
    }
    let mut files = Map::new();
    for (file, mutants) in by_file {
        let source = run.files.get(file).map_or("", String::as_str);
        let lines = Vec::from_iter(source.lines());
        let mutants = Vec::from_iter(mutants.values().map(|records| mutant(records, &lines)));
        let path = Vec::from_iter(&run.workspace.join(file)).join("/");
        files.insert(path, json!({ "language": "rust", "source": source, "mutants": mutants }));
    }
    json!({
        "schemaVersion": "2",
        "thresholds": { "high": 80, "low": 60 },
        "framework": { "name": "impish", "version": env!("CARGO_PKG_VERSION") },
        "files": files,
        "testFiles": tests(run),
    })
}

fn mutant(records: &[&MutantResult], lines: &[&str]) -> Value {
    let first = records[0];
    let has = |verdict| records.iter().any(|it| it.verdict == verdict);
    let reason = records.iter().find_map(|it| it.accepted.as_deref());
    let (status, reason) = match first.verdict {
        Verdict::Unviable => ("CompileError", None),
        Verdict::NotBuilt => ("Ignored", Some("its code is not part of this build")),
        _ if has(Verdict::Killed) => ("Killed", None),
        _ if has(Verdict::TimedOut) => ("Timeout", None),
        _ if first.is_equivalent() => ("Ignored", Some("it is proved to be equivalent")),
        _ if records.iter().all(|it| it.accepted.is_some()) => ("Ignored", reason),
        _ if records.iter().all(|it| it.is_unreached()) => ("NoCoverage", None),
        _ => ("Survived", None),
    };
    let mut killers =
        Vec::from_iter(records.iter().flat_map(|it| &it.failed_tests).map(|it| id_of(&it.test)));
    killers.sort();
    killers.dedup();
    // Its readers are written in JavaScript, where a column counts UTF-16 units.
    let position = |Position { line, column }| {
        let before =
            lines.get(usize::saturating_sub(line, 1)).into_iter().flat_map(|it| it.chars());
        let wide = before.take(usize::saturating_sub(column, 1)).filter(|it| it.len_utf16() > 1);
        json!({ "line": line, "column": column + wide.count() })
    };
    let mut mutant = json!({
        "id": first.name,
        "mutatorName": if first.operator.is_empty() { "Unknown" } else { &first.operator },
        "description": first.change(),
        "replacement": first.replacement,
        "location": { "start": position(first.span.start), "end": position(first.span.end) },
        "status": status,
        "killedBy": killers,
    });
    if let Some(reason) = reason {
        mutant["statusReason"] = reason.into();
    }
    mutant
}

/// By package and target, since a run of `mutate` doesn't say which file holds a test.
fn tests(run: &Run) -> Value {
    let tagged =
        run.primitives.values().flat_map(|it| it.obligations.values()).flat_map(|it| &it.tests);
    let audited = run.audit.iter().flat_map(|audit| &audit.tests).map(|it| &it.test);
    let killers = run.mutants().flat_map(|it| &it.failed_tests).map(|it| &it.test);
    let mut by_target = BTreeMap::<_, Vec<_>>::new();
    for test in std::collections::BTreeSet::from_iter(tagged.chain(audited).chain(killers)) {
        let target = by_target.entry(format!("{}/{}", test.package, test.target)).or_default();
        target.push(json!({ "id": id_of(test), "name": test.name }));
    }
    Map::from_iter(by_target.into_iter().map(|(target, tests)| (target, json!({ "tests": tests }))))
        .into()
}

fn id_of(TestName { package, target, name }: &TestName) -> String {
    format!("{package}/{target} {name}")
}
