//! Which tests a change can affect, from the text of both versions alone.
//!
//! Each rule errs toward "affected", which costs time and never a verdict. A change to covered code
//! affects no test: that is what the mutants in changed lines are for.

mod code;
mod diff;
mod docs;
mod files;
mod hybrid;
mod reach;

use std::collections::HashSet;

use anyhow::Result;
use camino::Utf8PathBuf;
use code::Code;
pub(crate) use files::is_for_cargo;
use hybrid::NewCode;
use impish_format::{Obligation, Readme};

use super::covers::Resolver;
use super::test_name::TestName;
use super::{Contract, history};
use crate::project::Project;
use crate::project::config::{self, Config};
use crate::project::finding::Findings;
use crate::project::git::Base;

pub(crate) struct Affected {
    /// The Contract and the settings of the base.
    pub(crate) contract: Contract,
    pub(crate) config: Config,
    /// Whether cargo-mutants may now leave out mutants that it listed.
    pub(crate) may_exclude_more: bool,
    /// The files outside the workspace that differ, and that a test can depend on.
    pub(crate) outside: Vec<Utf8PathBuf>,
    pub(crate) new_code: NewCode,
    /// Whether the Contract names doctests, and any may have been edited.
    pub(crate) has_new_docs: bool,
    /// Whether it names doctests, and anything has changed. What they depend on isn't traced.
    affects_doctests: bool,
    code: Code,
    /// Whether something has changed that any test may depend on, such as a manifest or a data file.
    is_everything: bool,
    /// Whether that may be the tests' own data.
    has_new_data: bool,
    /// The obligations whose README or settings now ask for less.
    tags: HashSet<String>,
    /// Those whose `tests` field has changed.
    relisted: HashSet<String>,
    /// Those for which more mutants, or more kinds of kill, may count.
    widened: HashSet<String>,
}

impl Affected {
    pub(crate) fn since(
        project: &Project,
        contract: &Contract,
        before: Contract,
        base: &Base<'_>,
        resolver: &mut Resolver<'_>,
    ) -> Result<Self> {
        let config =
            Config::earlier(base.read(&history::root_in(project, base).join(config::FILE)));
        let covered = resolver.resolve_all(contract, &mut Findings::new());
        let lists_tests = before.active().any(|(_, obligation)| !obligation.tests.is_empty());
        let mut code = Code::compare(project, base, &covered, lists_tests);
        let others = files::relevant(project, base, &code);
        let has_new_exclusions = others.iter().any(|file| file.ends_with("mutants.toml"));

        let [mut tags, mut relisted, mut widened] = [(); 3].map(|()| HashSet::new());
        for (tag, old) in before.active() {
            let Some(new) = contract.get(&tag) else { continue };
            let [old_lines, new_lines] =
                [&before, contract].map(|it| covers(&it.primitives[&tag.primitive]));
            let is_newly_exempt = project.config.mutate.exemption(&tag).is_some()
                && config.mutate.exemption(&tag).is_none();
            let [old_condition, new_condition] =
                [old, new].map(|it| it.when.as_ref().map(|when| &when.value));
            if entries(old) != entries(new) {
                relisted.insert(tag.to_string());
            }
            if old_lines != new_lines || old.evidence != new.evidence {
                widened.insert(tag.to_string());
            }
            if is_newly_exempt
                || old_condition != new_condition
                || !old_lines.is_subset(&new_lines)
                || !entries(old).is_subset(&entries(new))
            {
                tags.insert(tag.to_string());
            }
        }
        let names_doctests = !before.packages_with_doctests(project).is_empty();
        let has_fewer_operators = project.config.operators() < config.operators();
        Ok(Self {
            has_new_docs: names_doctests && docs::have_changed(base),
            affects_doctests: names_doctests
                && (base.differing().next().is_some() || !base.outside.is_empty()),
            may_exclude_more: code.has_new_skip || has_new_exclusions || has_fewer_operators,
            is_everything: !others.is_empty()
                || config.operators() != project.config.operators()
                || !config.runs_tests_like(&project.config),
            has_new_data: others.iter().any(|file| files::is_test_data(project, file)),
            outside: others.into_iter().filter(|it| !it.starts_with(project.workspace())).collect(),
            new_code: std::mem::take(&mut code.new_code),
            contract: before,
            config,
            code,
            tags,
            relisted,
            widened,
        })
    }

    /// Whether any tagged test of the base may be affected.
    pub(crate) fn is_any(&self) -> bool {
        self.is_everything
            || self.affects_doctests
            || !self.tags.is_empty()
            || self.code.affects_the_base()
    }

    /// Whether this test of the base, with these tags, may kill less for them now.
    pub(crate) fn affects(&self, test: &TestName, tags: &[String]) -> bool {
        self.is_everything
            || self.affects_doctests && test.is_a_doctest()
            || self.code.affects(test)
            || tags.iter().any(|tag| self.tags.contains(tag))
    }

    /// Whether these tests of an obligation, and all the code that they run, are as they were.
    pub(crate) fn leaves_alone(&self, tag: &str, tests: &[TestName]) -> bool {
        !self.code.has_changed_outside_tests
            && !self.widened.contains(tag)
            && !tests.iter().any(|test| self.affects(test, &[tag.to_owned()]))
    }

    /// Whether the base's binaries may list other tests than today's.
    pub(crate) fn may_list_other_tests(&self) -> bool {
        self.is_everything || self.has_new_docs || self.code.may_list_other_tests
    }

    /// Whether one of today's tests is new, or has been edited along with what it uses.
    pub(crate) fn is_new_or_edited(&self, test: &TestName) -> bool {
        self.code.reaches(test)
    }

    /// Whether anything has been done to the tests that an obligation has now.
    pub(crate) fn has_edited(&self, tag: &str, tests: &[TestName]) -> bool {
        self.has_new_data
            || self.relisted.contains(tag)
            || tests
                .iter()
                .any(|test| self.code.has_edited(test) || self.has_new_docs && test.is_a_doctest())
    }
}

fn covers(readme: &Readme) -> HashSet<String> {
    readme.covers.iter().map(|line| line.value.to_string()).collect()
}

fn entries(obligation: &Obligation) -> HashSet<String> {
    obligation.tests.iter().map(|entry| entry.value.to_string()).collect()
}
