//! Throwaway projects, and the real command run on them.

mod browser;
mod output;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) use browser::Browser;
pub(crate) use output::Output;

/// Every process of a project's commands has this variable, with its root.
const MARK: &str = "PROJECT_UNDER_TEST";

/// A project in a folder that later tests take over, so that the `impish` crate is built once.
pub(crate) struct Project {
    pub(crate) root: PathBuf,
    _lock: File,
}

pub(crate) fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The folder of another cargo and rustc, for the projects alone.
fn toolchain() -> Option<PathBuf> {
    std::env::var_os("IMPISH_TEST_TOOLCHAIN").map(PathBuf::from)
}

/// A package that depends on impish, with `more` after its `[dev-dependencies]`.
pub(crate) fn manifest(name: &str, more: &str) -> String {
    let impish = repository().join("impish");
    format!(
        "[package]\nname = {name:?}\nversion = \"0.1.0\"\nedition = \"2024\"\n\
         [dev-dependencies]\nimpish.path = {impish:?}\n{more}\n"
    )
}

/// A README with obligations A1 to A`count`. Obligation n is on line 5n.
pub(crate) fn readme(count: usize, covers: &str) -> String {
    let fields = "- **must:** work\n- **kind:** functional\n- **status:** active\n";
    let obligations: String =
        (1..=count).map(|n| format!("### A{n} — Promise {n}\n{fields}\n")).collect();
    format!("# topic\n\n## Obligations\n\n{obligations}```covers\n{covers}\n```\n")
}

/// Tests named t1, t2, … with these bodies, for calc/A1, calc/A2, ….
pub(crate) fn tests(bodies: &[&str]) -> String {
    let test = |(body, n)| format!("#[impish::contract(\"calc/A{n}\")]\nfn t{n}() {{ {body} }}\n");
    bodies.iter().zip(1..).map(test).collect()
}

impl Project {
    pub(crate) fn empty() -> Self {
        Self::among("small")
    }

    /// The package `calc`, whose primitive covers `library` and has an obligation for each test.
    pub(crate) fn calc(library: &str, bodies: &[&str]) -> Self {
        Self::empty().filled(&manifest("calc", "[workspace]"), library, bodies)
    }

    /// The same, with the features `clauses` and `fuzz`.
    pub(crate) fn with_clauses(library: &str, bodies: &[&str]) -> Self {
        let more = format!(
            "impish.features = [\"fuzz\"]\n[dependencies]\n\
             impish = {{ path = {:?}, features = [\"clauses\"] }}\n[workspace]",
            repository().join("impish")
        );
        Self::among("clauses").filled(&manifest("calc", &more), library, bodies)
    }

    fn filled(self, manifest: &str, library: &str, bodies: &[&str]) -> Self {
        self.write("Cargo.toml", manifest)
            .write("src/lib.rs", library)
            .write("tests/contract.rs", tests(bodies))
            .write("contract/calc/README.md", readme(bodies.len(), "src/lib.rs"));
        self
    }

    /// A copy of a folder of this repository.
    pub(crate) fn copy_of(folder: &str) -> Self {
        let (project, from) = (Self::among(&folder.replace('/', "-")), repository().join(folder));
        let entries = walkdir::WalkDir::new(&from).into_iter();
        for entry in entries.filter_entry(|entry| entry.file_name() != "target") {
            let path = entry.unwrap().into_path();
            let Ok(text) = fs::read_to_string(&path) else { continue };
            let impish = format!("{:?}", repository().join("impish"));
            let relative = (2..5).map(|depth| format!("\"{}impish\"", "../".repeat(depth)));
            let text = relative.fold(text, |text, path| text.replace(&path, &impish));
            project.write(path.strip_prefix(&from).unwrap(), text);
        }
        project
    }

    fn among(kind: &str) -> Self {
        let take = |number| {
            let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{kind}-{number}"));
            fs::create_dir_all(folder.join("project/target/impish")).unwrap();
            let lock = File::create(folder.with_extension("lock")).unwrap();
            lock.try_lock().ok().map(|()| Self { root: folder.join("project"), _lock: lock })
        };
        let project = (0..).find_map(take).unwrap();
        for (folder, kept) in [
            ("..", &["project"][..]),
            (".", &["target", "Cargo.lock"]),
            ("target/impish", &["layout-2", "builds", "verify", "explain", "fill", "suggest"]),
        ] {
            for entry in fs::read_dir(project.root.join(folder)).unwrap() {
                let path = entry.unwrap().path();
                if !kept.iter().any(|name| path.ends_with(name)) {
                    fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
                }
            }
        }
        // Cargo remembers there even that the compiler failed, as it does behind a mutant of our wrapper.
        let builds = walkdir::WalkDir::new(project.root.join("target/impish")).max_depth(4);
        for entry in builds.into_iter().flatten().filter(|it| it.file_name() == ".rustc_info.json")
        {
            fs::remove_file(entry.path()).unwrap();
        }
        // Or else the project would be part of impish's own repository.
        project.write(".gitignore", "target\nCargo.lock\n").git("init -q -b main");
        project
    }

    pub(crate) fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub(crate) fn replace(&self, path: &str, old: &str, new: &str) -> &Self {
        let text = self.read(path);
        assert!(text.contains(old), "{path} has no `{old}`");
        self.write(path, text.replacen(old, new, 1))
    }

    pub(crate) fn append(&self, path: &str, more: &str) -> &Self {
        self.write(path, self.read(path) + more)
    }

    /// `cargo impish` with these words.
    pub(crate) fn impish(&self, words: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_cargo-impish"), &format!("impish {words}"))
    }

    pub(crate) fn run(&self, words: &str) -> Output {
        Output::of(&mut self.impish(words))
    }

    /// How many of its commands' processes are running.
    pub(crate) fn processes(&self) -> usize {
        self.process_folders().count()
    }

    pub(crate) fn has_a_process(&self, name: &str) -> bool {
        let mut names = self.process_folders().flat_map(|it| fs::read_to_string(it.join("comm")));
        names.any(|found| found.trim() == name)
    }

    fn process_folders(&self) -> impl Iterator<Item = PathBuf> {
        let mark = format!("{MARK}={}\0", self.root.display());
        let all = fs::read_dir("/proc").unwrap().flatten();
        all.map(|process| process.path()).filter(move |folder| {
            let environment = fs::read(folder.join("environ")).unwrap_or_default();
            String::from_utf8_lossy(&environment).contains(&mark)
        })
    }

    pub(crate) fn cargo(&self, words: &str) -> Output {
        let cargo = toolchain().map_or(env!("CARGO").into(), |folder| folder.join("cargo"));
        Output::of(&mut self.command(cargo, words))
    }

    pub(crate) fn git(&self, words: &str) -> &Self {
        let words = format!("-c user.name=test -c user.email= -c commit.gpgsign=false {words}");
        Output::of(&mut self.command("git", &words)).expect(0, &[]);
        self
    }

    /// Adds a submodule that holds one file.
    pub(crate) fn with_submodule(&self, folder: &str, file: &str, text: &str) -> &Self {
        self.write(format!("../origin/{file}"), text);
        for words in ["init -q", "add -A", "commit -q -m first"] {
            self.git(&format!("-C ../origin {words}"));
        }
        let origin = self.root.join("../origin");
        self.git(&format!(
            "-c protocol.file.allow=always submodule -q add {} {folder}",
            origin.display()
        ))
    }

    pub(crate) fn commit(&self) -> &Self {
        self.git("add -A").git("commit -q -m change")
    }

    pub(crate) fn command(&self, program: impl AsRef<std::ffi::OsStr>, words: &str) -> Command {
        let mut command = Command::new(program);
        command.args(words.split_whitespace()).current_dir(&self.root);
        for name in [
            "CARGO_TARGET_DIR",
            "CARGO_BUILD_BUILD_DIR",
            "CARGO_TERM_COLOR",
            "RUSTFLAGS",
            "RUST_TEST_THREADS",
            "GIT_DIR",
            "IMPISH_CLAUSES",
            "IMPISH_LOG",
            "GITHUB_STEP_SUMMARY",
        ] {
            command.env_remove(name);
        }
        if let Some(toolchain) = toolchain() {
            let path = format!("{}:{}", toolchain.display(), std::env::var("PATH").unwrap());
            command.env("PATH", path).env("CARGO", toolchain.join("cargo"));
        }
        command.env("CARGO_PROFILE_DEV_DEBUG", "0").env(MARK, &self.root);
        command
    }
}
