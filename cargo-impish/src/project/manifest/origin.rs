//! Where the `impish` dependency comes from. It is in no registry.

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};

use crate::args;
use crate::project::finding::{Finding, Id};
use crate::project::{git, secrets};

const HELP: &str =
    "name impish's repository with --impish-git URL, or a clone of it with --impish-path PATH";

#[derive(Clone)]
pub(crate) enum Origin {
    Git {
        url: String,
        revision: Option<String>,
    },
    /// The folder is absolute. The manifest says so too, unless the user wrote it otherwise.
    Path {
        folder: Utf8PathBuf,
        is_relative: bool,
    },
}

impl Origin {
    pub(crate) fn given(options: &args::Source) -> Result<Option<Self>> {
        let Some(path) = &options.impish_path else {
            return Ok(options.impish_git.clone().map(|url| Self::Git { url, revision: None }));
        };
        let folder = [path.clone(), path.join("impish")].into_iter().find(|it| holds_impish(it));
        let missing =
            Finding::new(Id::BadArgument, format!("{path} doesn't hold the `impish` crate"));
        let folder = folder.ok_or(missing.help(HELP))?.canonicalize_utf8()?;
        Ok(Some(Self::Path { folder, is_relative: path.is_relative() }))
    }

    /// For a manifest in another place.
    pub(crate) fn absolute(self) -> Self {
        match self {
            Self::Path { folder, .. } => Self::Path { folder, is_relative: false },
            git @ Self::Git { .. } => git,
        }
    }

    /// The source of this very program, since the attribute and the command have to agree.
    pub(super) fn of_this_program() -> Result<Self> {
        if let Some(git) = installed_from_git() {
            return Ok(git);
        }
        let built_in = Utf8Path::new(env!("CARGO_MANIFEST_DIR"));
        let folder = built_in
            .with_file_name(built_in.file_name().unwrap_or_default().replacen("cargo-", "", 1));
        let gone =
            Finding::new(Id::BadArgument, "the sources that this program was built from are gone");
        ensure!(holds_impish(&folder), gone.help(HELP));
        Ok(match git::published_commit(&folder) {
            Some((url, commit)) => Self::Git { url: for_cargo(&url), revision: Some(commit) },
            None => Self::Path { folder, is_relative: false },
        })
    }
}

/// Cargo doesn't take git's short form of an SSH address, and a manifest is no place for a password.
fn for_cargo(url: &str) -> String {
    match url.split_once(':').filter(|_| !url.contains("://")) {
        Some((host, path)) => format!("ssh://{host}/{}", path.trim_start_matches('/')),
        None => secrets::without_credentials(url),
    }
}

/// A packaged `impish` asks a registry for its siblings, which are unpacked beside it.
pub(super) fn unpacked_siblings(folder: &Utf8Path) -> Vec<(&'static str, Utf8PathBuf)> {
    let beside =
        |name| (name, folder.with_file_name(format!("{name}-{}", env!("CARGO_PKG_VERSION"))));
    let siblings = ["impish-format", "impish-macros"].map(beside).into_iter();
    siblings
        .filter(|(_, sibling)| sibling.is_dir() && folder.join("Cargo.toml.orig").exists())
        .collect()
}

/// `cargo install` keeps a list with keys such as `cargo-impish 0.6.0 (git+URL?branch=main#commit)`.
fn installed_from_git() -> Option<Origin> {
    let list = read(&std::env::current_exe().ok()?.parent()?.with_file_name(".crates.toml"))?;
    let start = concat!("cargo-impish ", env!("CARGO_PKG_VERSION"), " (git+");
    let source = list.get("v1")?.as_table()?.keys().find_map(|key| key.strip_prefix(start))?;
    let (url, commit) = source.strip_suffix(')')?.rsplit_once('#')?;
    Some(Origin::Git { url: for_cargo(url.split('?').next()?), revision: Some(commit.to_owned()) })
}

fn holds_impish(folder: &Utf8Path) -> bool {
    let manifest = read(folder.join("Cargo.toml").as_ref()).unwrap_or_default();
    manifest.get("package").and_then(|package| package.get("name")?.as_str()) == Some("impish")
}

fn read(file: &std::path::Path) -> Option<toml::Table> {
    std::fs::read_to_string(file).ok()?.parse().ok()
}
