//! `cargo impish add`: appends an obligation to a README.

use anyhow::{Result, ensure};
use impish_format::{Number, Readme};

use crate::args;
use crate::contract::{Contract, history};
use crate::model::Body;
use crate::project::edits::{self, Edited, Edits};
use crate::project::finding::{Finding, Findings, Id};
use crate::project::git::Base;
use crate::project::{Project, prose};

pub(crate) fn run(project: &Project, options: &args::Add, findings: &mut Findings) -> Result<Body> {
    let contract = Contract::read(project, findings)?;
    if !contract.is_sound {
        return Ok(Body::Stopped);
    }
    let (name, readme) = contract.primitive(&options.primitive)?;
    let title = prose::literal(&options.title);
    let must = options.must.as_deref().map_or(title.clone(), prose::literal);
    let empty = Finding::new(Id::BadArgument, "the title or the promise is empty");
    ensure!(!title.is_empty() && !must.is_empty(), empty.help("say what is promised, in quotes"));

    // Without a repository, the README is all the history that there is.
    let head = Base::find(project.workspace(), "HEAD").ok();
    let taken =
        head.map(|head| history::numbers_on_any_branch(project, &head, name)).transpose()?;
    let used = readme.obligations.keys().chain(taken.iter().flatten());
    let number = Number(used.max().map_or(1, |last| last.0.saturating_add(1)));
    let tag = name.tag(number);

    let mut edits = Edits::default();
    let text = edits.text(&project.root.join(name.readme_path()))?;
    let block = prose::obligation(number, &title, &must, options.kind, &[]);
    insert(text, readme.after_obligations, &block);
    let after = Readme::parse(text.as_bytes());
    let no_place = Finding::new(Id::Failure, format!("{tag} has no safe place in the README"))
        .at(project.locate(name.readme_path(), readme.after_obligations))
        .help("write it by hand, under `## Obligations`");
    let is_added = after.obligations.len() > readme.obligations.len();
    ensure!(is_added && after.problems.is_empty(), no_place);

    let at = project.locate(name.readme_path(), after.obligations[&number].line);
    let reword = format!("Word its `must` at {at}; it only repeats the title.");
    let test = format!("Put #[impish::contract(\"{tag}\")] on a test. Until then, `check` fails.");
    Ok(Body::Edited(Edited {
        summary: format!("Added {tag}."),
        next_steps: options.must.is_none().then_some(reword).into_iter().chain([test]).collect(),
        ..edits.finish(project, false)?
    }))
}

fn insert(text: &mut String, before_line: Option<usize>, block: &str) {
    let ending = edits::line_ending(text);
    let lines = text.split_inclusive('\n').take(before_line.map_or(usize::MAX, |line| line - 1));
    let rest = text.split_off(lines.map(str::len).sum());
    let gap = if text.ends_with(&ending.repeat(2)) { "" } else { "\n" };
    edits::append(text, &format!("{gap}{block}{}", if rest.is_empty() { "" } else { "\n" }));
    *text += &rest;
}
