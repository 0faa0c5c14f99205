//! `impish.toml`.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::num::{NonZeroU32, NonZeroUsize};

use anyhow::Result;
use camino::Utf8Path;
use impish_format::Tag;
use impish_mutate::discover::Operators;
use impish_workspace::source::line_at;
use serde::Deserialize;
use toml::Spanned;

use super::finding::{Finding, Id, Location};

pub(crate) const FILE: &str = "impish.toml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    pub(crate) build: Build,
    pub(crate) surface: Option<Surface>,
    pub(crate) mutate: Mutate,
    #[serde(skip)]
    text: String,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Build {
    pub(crate) features: Vec<String>,
    pub(crate) all_features: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Surface {
    pub(crate) command: Spanned<Argv>,
    pub(crate) timeout_seconds: Option<NonZeroU32>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Mutate {
    pub(crate) fail_on_survivors: bool,
    pub(crate) operators: Option<Operators>,
    pub(crate) jobs: Option<NonZeroUsize>,
    pub(crate) setup: Option<Argv>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) exempt: BTreeMap<String, Spanned<String>>,
}

/// A program and its arguments.
#[derive(PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(crate) struct Argv(pub(crate) Vec<String>);

impl TryFrom<toml::Value> for Argv {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let words = value.try_into().ok().filter(|words: &Vec<String>| !words.is_empty());
        words.map(Self).ok_or("expected a program and its arguments, such as [\"sh\", \"run.sh\"]")
    }
}

impl Mutate {
    /// The reason that an obligation, or its primitive, needn't kill anything.
    pub(crate) fn exemption(&self, tag: &Tag) -> Option<&str> {
        let reason = self.exempt.get(&tag.to_string()).or(self.exempt.get(tag.primitive.as_str()));
        reason.map(|reason| reason.get_ref().as_str())
    }
}

impl Config {
    /// `shown` is the file's path in messages.
    pub(crate) fn read(root: &Utf8Path, shown: &Utf8Path) -> Result<Self> {
        let broken = |why: &str, line| {
            Finding::new(Id::BrokenConfig, format!("{FILE} can't be read: {why}"))
                .at(Location { file: shown.to_owned(), line })
        };
        let text = match std::fs::read_to_string(root.join(FILE)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            read => read.map_err(|e| broken(&e.to_string(), None).help("save it as UTF-8 text"))?,
        };
        let config: Self = toml::from_str(&text).map_err(|error| {
            broken(error.message(), error.span().map(|span| line_at(&text, span.start)))
                .help("correct that line; the tables are [build], [surface] and [mutate]")
        })?;
        Ok(Self { text, ..config })
    }

    /// As the base had it. What can't be read sets nothing.
    pub(crate) fn earlier(text: Option<String>) -> Self {
        text.and_then(|text| toml::from_str(&text).ok()).unwrap_or_default()
    }

    /// Whether tests are built and run in the same way under both.
    pub(crate) fn runs_tests_like(&self, other: &Self) -> bool {
        self.build == other.build
            && self.mutate.env == other.mutate.env
            && self.mutate.setup == other.mutate.setup
    }

    /// Those of the Contract.
    pub(crate) fn operators(&self) -> Operators {
        self.mutate.operators.unwrap_or_default()
    }

    pub(crate) fn line_of<T>(&self, value: &Spanned<T>) -> usize {
        line_at(&self.text, value.span().start)
    }
}
