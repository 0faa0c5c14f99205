//! `cargo impish report`: joins the shards of a run, and gives the verdict.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;

use crate::args::Shard;
use crate::model::run::{Part, Run, Status};
use crate::model::{JSON_VERSION, levels, verdict};
use crate::project::finding::{Finding, Findings, Id, Location};

pub(crate) fn run(files: &[Utf8PathBuf], findings: &mut Findings) -> Result<Run> {
    let mut parts = BTreeMap::<usize, (&Utf8Path, Part)>::new();
    for file in files {
        let part = read(file)?;
        if let Some((first, known)) = parts.values().next() {
            let help = "give shards that were made from the same sources, with the same flags";
            let foreign = bad(file, format!("is not part of the same run as {first}"), help);
            ensure!(identity(&known.run) == identity(&part.run), foreign);
        }
        let index = shard_of(&part.run).index;
        if let Some((first, _)) = parts.insert(index, (file, part)) {
            let why = format!("repeats the part that {first} holds");
            bail!(bad(file, why, "give each shard once"));
        }
    }
    let count = parts.values().map(|(_, part)| shard_of(&part.run).count).max().unwrap_or(1);
    if let Some(missing) = (0..count).find(|index| !parts.contains_key(index)) {
        let message = format!("shard {missing}/{count} is missing");
        bail!(Finding::new(Id::BadRunFile, message).help(format!("give all {count} parts")));
    }
    let mut parts = parts.into_values().map(|(_, part)| part);
    let Some(Part { run: mut whole, findings: mut found, .. }) = parts.next() else {
        bail!("no run was given")
    };
    // A whole run has had its verdict, and brings it along.
    if whole.shard.take().is_none() {
        findings.extend(found);
        return Ok(whole);
    }
    // One shard's machine may have run `compat`, on the same sources.
    let mut compatible = levels::compatible_in(&whole);
    for part in parts {
        compatible.extend(levels::compatible_in(&part.run));
        let is_new = |new: &Finding| {
            !found.iter().any(|old| old.message == new.message && old.location == new.location)
        };
        found.extend(Vec::from_iter(part.findings.into_iter().filter(is_new)));
        whole.files.extend(part.run.files);
        if let Some((audit, more)) = whole.audit.as_mut().zip(part.run.audit) {
            audit.join(more);
        }
        for (primitive, more) in
            whole.primitives.values_mut().zip(part.run.primitives.into_values())
        {
            primitive.status = primitive.status.max(more.status);
            primitive.mutants.extend(more.mutants);
        }
    }
    for (name, primitive) in &mut whole.primitives {
        if primitive.status != Status::Judged {
            primitive.mutants.clear();
            continue;
        }
        primitive.mutants.sort_by_key(|mutant| mutant.index);
        let message = format!("the shards don't hold each of {name}'s mutants once");
        let help = "run all shards again, with the same version of cargo-mutants";
        let is_whole =
            primitive.mutants.iter().map(|mutant| mutant.index).eq(0..primitive.total_mutants);
        ensure!(is_whole, Finding::new(Id::BadRunFile, message).help(help));
    }
    findings.extend(found);
    verdict::judge(&mut whole, findings);
    levels::assign(&mut whole, &compatible);
    Ok(whole)
}

fn read(file: &Utf8Path) -> Result<Part> {
    let help = "give the output of `cargo impish mutate --format json`, or of `audit`";
    let text = std::fs::read_to_string(file)
        .map_err(|e| bad(file, format!("can't be read: {e}"), help))?;
    let document: Value =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
            let at = Location { file: file.to_owned(), line: Some(error.line().max(1)) };
            bad(file, format!("is not JSON: {error}"), help).at(at)
        })?;
    if document["version"] != JSON_VERSION {
        let why =
            format!("has version {}, and this impish reads {JSON_VERSION}", document["version"]);
        bail!(bad(file, why, "make it again with this version of impish"));
    } else if let (None, Some(why)) =
        (document.get("sources"), document["findings"].as_array().and_then(|all| all.last()))
    {
        let why = format!("holds no run: {}", why["message"].as_str().unwrap_or_default());
        bail!(bad(file, why, "mend that, and run `cargo impish mutate --format json` again"));
    }
    Ok(serde_json::from_value(document)
        .map_err(|e| bad(file, format!("holds no run: {e}"), help))?)
}

/// What all the parts of one run agree on.
fn identity(run: &Run) -> impl PartialEq {
    let count = run.shard.map(|shard| shard.count);
    let audited = run.audit.as_ref().map(|audit| &audit.paths);
    (
        &run.sources,
        &run.since,
        run.has_causes,
        run.operators,
        audited,
        count,
        Vec::from_iter(run.primitives.keys()),
    )
}

fn shard_of(run: &Run) -> Shard {
    run.shard.unwrap_or(Shard { index: 0, count: 1 })
}

fn bad(file: &Utf8Path, what: String, help: &str) -> Finding {
    Finding::new(Id::BadRunFile, format!("{file} {what}")).help(help)
}
