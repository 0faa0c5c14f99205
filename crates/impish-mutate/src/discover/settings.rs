//! `.cargo/mutants.toml`, which has to mean the same whether or not cargo-mutants builds a mutant.
//!
//! What chooses mutants is left to cargo-mutants. What chooses features becomes our own flags. What
//! says how tests are run means nothing, since we always run them ourselves.

use anyhow::{Result, bail};
use camino::Utf8Path;
use impish_workspace::cargo::Flags;
use impish_workspace::os::UserError;
use impish_workspace::source::line_at;
use regex::RegexSet;
use serde::Deserialize;
use toml::{Spanned, Table};

const FILE: &str = ".cargo/mutants.toml";
const NOT_FOR_LISTING: [&str; 19] = [
    "additional_cargo_args",
    "additional_cargo_test_args",
    "all_features",
    "build_timeout_multiplier",
    "cap_lints",
    "copy_target",
    "copy_vcs",
    "emit_diffs",
    "features",
    "gitignore",
    "minimum_test_timeout",
    "no_default_features",
    "output",
    "profile",
    "sharding",
    "test_package",
    "test_tool",
    "test_workspace",
    "timeout_multiplier",
];
/// They choose tests or words, or say what we do anyway.
const IDLE_ARGUMENTS: [&str; 12] = [
    "--all",
    "--all-targets",
    "--bins",
    "--frozen",
    "--lib",
    "--locked",
    "--offline",
    "--quiet",
    "--tests",
    "--verbose",
    "--workspace",
    "-q",
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    additional_cargo_args: Vec<Spanned<String>>,
    additional_cargo_test_args: Vec<Spanned<String>>,
    all_features: bool,
    features: Vec<String>,
    no_default_features: bool,
    profile: Option<String>,
    examine_re: Vec<String>,
    exclude_re: Vec<String>,
    pub(super) skip_calls: Vec<String>,
    #[serde(skip)]
    text: String,
}

impl Settings {
    pub(crate) fn read(root: &Utf8Path) -> Result<Self> {
        if !root.join(FILE).exists() {
            return Ok(Self::default());
        }
        let text = String::from_utf8_lossy(&fs_err::read(root.join(FILE))?).into_owned();
        let settings = toml::from_str(&text).map_err(|error| {
            let message = format!("{FILE} can't be read: {}", error.message());
            bad_setting(&text, error.span().unwrap_or_default().start, message, "correct that line")
        })?;
        Ok(Self { text, ..settings })
    }

    /// The file as cargo-mutants is to see it.
    pub(crate) fn for_listing(&self) -> Result<String> {
        let mut table: Table = self.text.parse()?;
        table.retain(|key, _| !NOT_FOR_LISTING.contains(&key));
        Ok(table.to_string())
    }

    /// cargo-mutants forgets to apply the patterns to some kinds of mutant.
    pub(crate) fn name_filter(&self) -> Result<impl Fn(&str) -> bool + use<>> {
        let wanted = RegexSet::new(&self.examine_re)?;
        let excluded = RegexSet::new(&self.exclude_re)?;
        Ok(move |name: &str| {
            (wanted.is_empty() || wanted.is_match(name)) && !excluded.is_match(name)
        })
    }

    /// A profile that is given already stays.
    pub(crate) fn add_to(&self, flags: &mut Flags) -> Result<()> {
        flags.all_features |= self.all_features;
        flags.no_default_features |= self.no_default_features;
        flags.features.extend(self.features.iter().cloned());
        flags.profile = flags.profile.take().or(self.profile.clone());
        if let Some(word) = take_arguments(&self.additional_cargo_args, flags).first() {
            let message = format!("`additional_cargo_args` has `{word}`, which impish can't apply");
            let help = "give it to impish as a flag, or move it to .cargo/config.toml";
            bail!(bad_setting(&self.text, word.span().start, message, help));
        }
        take_arguments(&self.additional_cargo_test_args, flags);
        Ok(())
    }
}

/// Returns those that aren't known.
fn take_arguments<'a>(words: &'a [Spanned<String>], flags: &mut Flags) -> Vec<&'a Spanned<String>> {
    let mut words = words.iter().take_while(|it| it.get_ref() != "--");
    let mut unknown = Vec::new();
    while let Some(word) = words.next() {
        let (name, joined) = match word.get_ref().split_once('=') {
            Some((name, value)) => (name, Some(value.to_owned())),
            None => (word.get_ref().as_str(), None),
        };
        let value = || joined.or_else(|| words.next().map(|it| it.get_ref().clone()));
        match name {
            "--all-features" => flags.all_features = true,
            "--no-default-features" => flags.no_default_features = true,
            "--features" | "-F" => flags.features.extend(value()),
            "--profile" | "--cargo-profile" => flags.profile = flags.profile.take().or(value()),
            "--release" | "-r" => _ = flags.profile.get_or_insert("release".into()),
            _ if IDLE_ARGUMENTS.contains(&name) => {}
            _ => unknown.push(word),
        }
    }
    unknown
}

fn bad_setting(text: &str, offset: usize, message: String, help: &str) -> UserError {
    UserError::new(message, help).at(FILE, line_at(text, offset)).blaming_the_project()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags_of(text: &str) -> Result<Flags> {
        let settings = Settings { text: text.into(), ..toml::from_str(text)? };
        let mut flags = Flags::default();
        settings.add_to(&mut flags).map(|()| flags)
    }

    #[test]
    fn features_count_in_every_spelling_and_other_arguments_are_refused_at_their_line() {
        let flags = flags_of(
            "features = ['a']\nadditional_cargo_args = ['--features=b', '-F', 'c', '--release']\n\
             additional_cargo_test_args = ['--retries', '0', '--all-features', '--', '-F', 'd']",
        )
        .unwrap();
        assert_eq!((flags.features.concat(), flags.all_features), ("abc".into(), true));
        assert_eq!(flags.profile.as_deref(), Some("release"));
        let error = flags_of("\nadditional_cargo_args = ['-Zbuild-std']").unwrap_err();
        assert_eq!(error.downcast::<UserError>().unwrap().place, Some((FILE.into(), 2)));
    }
}
