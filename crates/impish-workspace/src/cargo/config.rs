//! Cargo's configuration files. Cargo reads them for itself; we only have to take them along, and
//! to know how it would start a test.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cargo_config2::{Config, Walk};
use toml::{Table, Value};

use crate::os::files::lexical;
use crate::process::TempFolder;

/// Their values are no paths, or those of builds.
const WITHOUT_SOURCES: [&str; 4] = ["alias", "include", "target-dir", "build-dir"];

/// From the one that counts most to the one that counts least.
pub(crate) struct Files(Vec<File>);

struct File {
    path: PathBuf,
    text: String,
    table: Table,
}

impl Files {
    /// Those that cargo reads when it starts in `folder`.
    pub(crate) fn all(folder: &Path) -> Result<Self> {
        Self::read(Walk::new(folder))
    }

    /// The same without the user's own, which cargo finds wherever it starts.
    pub(crate) fn of_the_project(folder: &Path) -> Result<Self> {
        let home = home(folder);
        Self::read(Walk::new(folder).filter(|file| file.parent() != home.as_deref()))
    }

    fn read(found: impl Iterator<Item = PathBuf>) -> Result<Self> {
        let mut pending = Vec::from_iter(found);
        pending.reverse();
        let mut files = Vec::<File>::new();
        while let Some(path) = pending.pop() {
            if !path.is_file() || files.iter().any(|known| known.path == path) {
                continue;
            }
            let text = fs_err::read_to_string(&path)?;
            let file = File { table: text.parse().unwrap_or_default(), text, path };
            pending.extend(file.includes());
            files.push(file);
        }
        Ok(Self(files))
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|file| &*file.path)
    }

    pub(crate) fn text(&self) -> String {
        self.0.iter().map(|file| &*file.text).collect()
    }

    /// Each with the folder that its relative paths start from.
    pub(crate) fn tables(&self) -> impl Iterator<Item = (&Path, &Table)> {
        self.0.iter().map(|file| (file.root(), &file.table))
    }

    /// Whatever exists at a relative path that some value spells.
    pub(crate) fn named_paths(&self) -> BTreeSet<PathBuf> {
        let mut found = BTreeSet::new();
        for (root, table) in self.tables() {
            let mut pending = vec![Value::Table(table.clone())];
            while let Some(value) = pending.pop() {
                match value {
                    Value::Table(inner) => {
                        let wanted =
                            inner.into_iter().filter(|it| !WITHOUT_SOURCES.contains(&&*it.0));
                        pending.extend(wanted.map(|it| it.1));
                    }
                    Value::Array(values) => pending.extend(values),
                    Value::String(text) => {
                        let words = text.split_whitespace().chain([&*text]).map(Path::new);
                        let relative = words.filter(|word| word.is_relative());
                        found.extend(relative.map(|word| lexical(&root.join(word))));
                    }
                    _ => {}
                }
            }
        }
        found.retain(|path| path.exists());
        found
    }
}

impl File {
    fn root(&self) -> &Path {
        self.path.ancestors().nth(2).unwrap_or(&self.path)
    }

    fn includes(&self) -> Vec<PathBuf> {
        let listed = self.table.get("include").and_then(Value::as_array).into_iter().flatten();
        let names = listed.filter_map(|it| it.get("path").unwrap_or(it).as_str());
        names.map(|name| lexical(&self.path.with_file_name(name))).collect()
    }
}

/// Cargo's own folder.
pub fn home(folder: &Path) -> Option<PathBuf> {
    let given = std::env::var_os("CARGO_HOME").filter(|path| !path.is_empty());
    given.map(|path| folder.join(path)).or_else(|| Some(std::env::home_dir()?.join(".cargo")))
}

/// The settings as the library reads them. It doesn't know `include`, so it is shown each file in a
/// folder of its own, one inside the other.
pub(super) fn load(folder: &Path, host: Option<&str>) -> Result<Config> {
    let options = cargo_config2::ResolveOptions::default();
    let options = host.into_iter().fold(options, |options, host| options.host_triple(host));
    let files = Files::all(folder)?;
    let failure = "cargo's configuration can't be read";
    if files.0.iter().all(|file| file.includes().is_empty()) {
        return Config::load_with_options(folder, options).context(failure);
    }
    let temporary = TempFolder::new()?;
    let mut place = PathBuf::from(temporary.path());
    for file in files.0.iter().rev() {
        let mut table = file.table.clone();
        for_each_program(&mut table, &|program| {
            if program.contains('/') {
                *program = file.root().join(&*program).display().to_string();
            }
        });
        place.push("inner");
        fs_err::create_dir_all(place.join(".cargo"))?;
        fs_err::write(place.join(".cargo/config.toml"), table.to_string())?;
    }
    Config::load_with_options(place, options.cargo_home(None)).context(failure)
}

/// Those that we start, whose paths are from the file's own place.
fn for_each_program(table: &mut Table, visit: &dyn Fn(&mut String)) {
    const KEYS: [&str; 5] =
        ["runner", "rustc", "rustc-wrapper", "rustc-workspace-wrapper", "rustdoc"];
    for (key, value) in table {
        match value {
            Value::Table(inner) => for_each_program(inner, visit),
            Value::String(line) if KEYS.contains(&&**key) => {
                let mut words = Vec::from_iter(line.split(' ').map(str::to_owned));
                words.iter_mut().take(1).for_each(visit);
                *line = words.join(" ");
            }
            Value::Array(words) if key == "runner" => {
                if let Some(Value::String(program)) = words.first_mut() {
                    visit(program);
                }
            }
            _ => {}
        }
    }
}
