//! Which primitives cover a place that the compiler names.

use anyhow::Result;
use camino::Utf8PathBuf;
use impish_mir::mir::Span;
use impish_workspace::source::Position;

use super::{Covered, Resolver};
use crate::contract::Contract;
use crate::project::Project;
use crate::project::finding::Findings;

/// Each primitive's active tags, and the code that it covers.
pub(crate) struct Coverage<'a>(&'a Project, Vec<(Vec<String>, Vec<Covered>)>);

impl<'a> Coverage<'a> {
    /// `None` without a Contract.
    pub(crate) fn of(project: &'a Project, findings: &mut Findings) -> Result<Option<Self>> {
        if !project.has_a_contract() {
            return Ok(None);
        }
        let contract = Contract::read(project, findings)?;
        let mut resolver = Resolver::new(project);
        let primitives = contract.primitives.iter().map(|(name, readme)| {
            let tags = readme.active().map(|it| name.tag(it.number).to_string()).collect();
            (tags, resolver.resolve(name, readme, findings))
        });
        Ok(Some(Self(project, primitives.collect())))
    }

    /// Line 0 stands for anywhere in the file.
    pub(crate) fn primitives_at(&self, at: &Span) -> impl Iterator<Item = &Vec<String>> + use<'_> {
        let (file, position): (Utf8PathBuf, _) =
            (self.0.workspace().join(&*at.file), Position { line: at.line, column: at.column });
        let holds = move |it: &Covered| {
            it.holds(&file, &(position..position))
                || position.line == 0 && it.stretches.contains_key(&file)
        };
        self.1.iter().filter(move |(_, covered)| covered.iter().any(&holds)).map(|(tags, _)| tags)
    }
}
