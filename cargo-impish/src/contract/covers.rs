//! Resolves `covers` lines to files, and to stretches of them.

mod coverage;
mod files;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use camino::{Utf8Path, Utf8PathBuf};
pub(crate) use coverage::Coverage;
use files::Files;
use impish_format::{Cover, PrimitiveName, Problem, Readme, closest};
use impish_workspace::source::names::NamedItems;
use impish_workspace::source::{Position, Source};

use super::Contract;
use crate::project::Project;
use crate::project::finding::{Finding, Findings, Id, or_report};

/// Remembers what it has read, since many lines name one file.
pub(crate) struct Resolver<'a> {
    project: &'a Project,
    files: Files<'a>,
    /// `None` for a file that has been reported as unreadable.
    items: HashMap<Utf8PathBuf, Option<NamedItems>>,
}

/// The code that one line covers.
pub(crate) struct Covered {
    pub(crate) line: usize,
    pub(crate) written: String,
    /// By absolute path.
    pub(crate) stretches: BTreeMap<Utf8PathBuf, Vec<Range<Position>>>,
}

pub(crate) const WHOLE_FILE: Range<Position> =
    Position { line: 0, column: 0 }..Position { line: usize::MAX, column: 0 };

impl Covered {
    pub(crate) fn holds(&self, file: &Utf8Path, span: &Range<Position>) -> bool {
        let mut stretches = self.stretches.get(file).into_iter().flatten();
        stretches.any(|stretch| stretch.start <= span.start && span.end <= stretch.end)
    }
}

impl<'a> Resolver<'a> {
    pub(crate) fn new(project: &'a Project) -> Self {
        Self { project, files: Files::new(project), items: HashMap::new() }
    }

    pub(crate) fn resolve(
        &mut self,
        name: &PrimitiveName,
        readme: &Readme,
        findings: &mut Findings,
    ) -> Vec<Covered> {
        let mut covered = Vec::new();
        for cover in &readme.covers {
            let line = cover.line;
            let written = cover.value.to_string();
            match self.stretches(&cover.value, findings) {
                Ok(stretches) => covered.push(Covered { line, written, stretches }),
                Err(Problem { message, help }) => findings.push(
                    Finding::new(Id::UnmatchedCover, format!("{name}: `{written}` {message}"))
                        .at(self.project.locate(name.readme_path(), line))
                        .help(help),
                ),
            }
        }
        covered
    }

    pub(crate) fn resolve_all(
        &mut self,
        contract: &Contract,
        findings: &mut Findings,
    ) -> Vec<Covered> {
        contract.primitives.iter().flat_map(|(name, it)| self.resolve(name, it, findings)).collect()
    }

    /// Whether the position is in a tagged test or a ghost, which cargo-mutants can't tell from other code.
    pub(crate) fn is_in_test(&mut self, file: &Utf8Path, at: Position) -> bool {
        let items = self.items_of(file, &mut Findings::new());
        items.is_some_and(|items| items.tests.iter().any(|test| test.contains(&at)))
    }

    fn stretches(
        &mut self,
        cover: &Cover,
        findings: &mut Findings,
    ) -> Result<BTreeMap<Utf8PathBuf, Vec<Range<Position>>>, Problem> {
        let files = self.files.matching(&cover.files)?;
        let Some(last) = cover.item.last() else {
            return Ok(files.into_iter().map(|file| (file, vec![WHOLE_FILE])).collect());
        };
        let (mut stretches, mut all_read) = (BTreeMap::new(), true);
        for file in &files {
            match self.items_of(file, findings).map(|items| items.named(&cover.item)) {
                Some(found) if found.is_empty() => {}
                Some(found) => _ = stretches.insert(file.clone(), found),
                None => all_read = false,
            }
        }
        if stretches.is_empty() && all_read {
            let names = files.iter().flat_map(|file| &self.items[file]).flat_map(NamedItems::names);
            let help = match closest(last, names).filter(|name| name != last) {
                Some(name) => format!("did you mean `{name}`?"),
                None => "name a function or type that is written in that file, outside tests and \
                         macros, or remove the line"
                    .to_owned(),
            };
            return Err(Problem::new("matches nothing", help));
        }
        Ok(stretches)
    }

    fn items_of(&mut self, file: &Utf8Path, findings: &mut Findings) -> Option<&NamedItems> {
        let read = || or_report(read_items(self.project, file), findings);
        self.items.entry(file.to_owned()).or_insert_with(read).as_ref()
    }
}

fn read_items(project: &Project, file: &Utf8Path) -> anyhow::Result<NamedItems> {
    let syntax = Source::read(file)?.parse().map_err(|error| {
        Finding::new(Id::BrokenSource, format!("a covered file can't be parsed: {error}"))
            .at(project.locate(file, error.span().start().line.max(1)))
            .help("mend it, or leave it out of `covers`")
    })?;
    Ok(NamedItems::of(&syntax))
}
