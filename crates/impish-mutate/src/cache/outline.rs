//! The workspace's code as a skeleton and the functions that hang on it, each with a digest.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use camino::{Utf8Path, Utf8PathBuf};
use impish_workspace::cargo::TargetName;
use impish_workspace::os::files::normalised;
use impish_workspace::source::written::ReadFile;
use impish_workspace::source::{Source, items, written};
use impish_workspace::store::Digest;

use super::pieces::{self, Function, Piece};
use crate::discover::Mutant;

/// With these, a function can be called by a name that stands nowhere in the text.
const NAME_MAKERS: [&str; 3] = ["paste", "pastey", "concat_idents"];
/// Another crate's macro may call these, and get ours in their place.
const PRELUDE: [&str; 5] = ["align_of", "align_of_val", "drop", "size_of", "size_of_val"];

/// One target of the workspace.
pub(crate) struct Crate {
    /// Its package and its target. `None` for a build script.
    pub(crate) name: Option<(String, TargetName)>,
    /// From the workspace's root.
    pub(crate) root: Utf8PathBuf,
    pub(crate) role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// A library or a program, which any test may run.
    Shared,
    /// No other crate runs its code.
    Alone,
    /// A build script, a procedural macro, or what those use.
    RunByTheCompiler,
}

pub(crate) struct Outline {
    files: BTreeMap<Utf8PathBuf, File>,
    crates: Vec<(Crate, BTreeSet<Utf8PathBuf>)>,
    /// By name, the signatures of the free functions. They count only where that name is mentioned.
    free: HashMap<String, Vec<FreeFunction>>,
    /// Of every file's exact text.
    layout: Digest,
}

struct File {
    source: Source,
    /// Its inner attributes, and those on its declaration.
    attributes: String,
    pieces: Vec<Piece>,
    /// Whether all of its text counts, because it is read as text or has no probes.
    is_whole: bool,
}

struct FreeFunction {
    signature: Digest,
    is_for_tests: bool,
}

/// A line, named so that it is found again after edits elsewhere.
#[derive(Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) struct Anchor(Digest, usize);

impl Outline {
    /// `read` takes paths from the workspace's root. `can_edit` says whether a file may get probes.
    pub(crate) fn new(
        crates: Vec<Crate>,
        read: ReadFile<'_>,
        can_edit: impl Fn(&Utf8Path) -> bool,
    ) -> Self {
        let mut outline = Self {
            files: BTreeMap::new(),
            crates: Vec::new(),
            free: HashMap::new(),
            layout: Digest::default(),
        };
        for found in crates {
            let paths = outline.add_files(&found.root, read);
            outline.crates.push((found, paths));
        }
        outline.layout = Digest::of(Vec::from_iter(
            outline.files.iter().map(|(path, file)| (path.as_str(), &file.source.text)),
        ));
        outline.find_whole_files(can_edit);
        outline.follow_macros();
        outline.find_free_functions();
        outline
    }

    fn add_files(&mut self, root: &Utf8Path, read: ReadFile<'_>) -> BTreeSet<Utf8PathBuf> {
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        let mut paths = BTreeSet::new();
        for module in written::modules(root, read) {
            let path = normalised(&module.file);
            if paths.insert(path.clone()) && !self.files.contains_key(&path) {
                by_file.insert(path, items::of_module(module, false));
            }
        }
        for (path, items) in by_file {
            let source = Source::new(&read(&path).unwrap_or_default());
            let pieces = pieces::of(&source, &items);
            let attributes = items.first().map(|it| it.context.to_string()).unwrap_or_default();
            self.files.insert(path, File { source, attributes, pieces, is_whole: false });
        }
        paths
    }

    fn find_whole_files(&mut self, can_edit: impl Fn(&Utf8Path) -> bool) {
        let early = self.crates.iter().filter(|(it, _)| it.role == Role::RunByTheCompiler);
        let early = BTreeSet::from_iter(early.flat_map(|(_, paths)| paths));
        let mut named = Vec::from_iter(self.pieces().flat_map(|piece| &piece.includes).cloned());
        // A name that is put together may be any.
        let may_be_any = named.iter().any(|it| it == "\".rs\"");
        if named.iter().any(|it| it == "$") {
            let calls = self.files.values().flat_map(|file| file.source.text.split('"'));
            named.extend(calls.filter(|it| it.ends_with(".rs")).map(str::to_owned));
        }
        named.extend(early.iter().map(|&path| self.files[path].source.text.clone()));
        for (path, file) in &mut self.files {
            let name = path.file_name().unwrap_or_default();
            file.is_whole = may_be_any
                || early.contains(path)
                || !can_edit(path)
                || named.iter().any(|text| text.contains(name));
        }
    }

    /// A macro passes on what it does to whatever mentions it.
    fn follow_macros(&mut self) {
        let readers = self.macros_that(|piece| piece.reads_layout);
        let reaching = self.macros_that(|piece| piece.reaches_out);
        for file in self.files.values_mut() {
            for piece in &mut file.pieces {
                piece.reads_layout |= !piece.words.is_disjoint(&readers);
                if file.is_whole || piece.reaches_out || !piece.words.is_disjoint(&reaching) {
                    piece.function = None;
                }
            }
        }
    }

    fn macros_that(&self, does: impl Fn(&Piece) -> bool) -> BTreeSet<String> {
        let macros = Vec::from_iter(self.pieces().filter(|piece| piece.defines.is_some()));
        let mut names = BTreeSet::new();
        loop {
            let found = macros.iter().filter(|it| does(it) || !it.words.is_disjoint(&names));
            let found = BTreeSet::from_iter(found.filter_map(|it| it.defines.clone()));
            if found.len() == names.len() {
                return names;
            }
            names = found;
        }
    }

    fn find_free_functions(&mut self) {
        let makes_names =
            self.pieces().any(|it| NAME_MAKERS.iter().any(|&name| it.words.contains(name)));
        let shared = self.paths_of(|role| role != Role::Alone);
        for (path, file) in &mut self.files {
            for piece in &mut file.pieces {
                let Some(Function { free_name, signature, .. }) = &mut piece.function else {
                    continue;
                };
                free_name.take_if(|name| makes_names || PRELUDE.contains(&&**name));
                if let Some(name) = free_name {
                    // Any other function under `cfg(test)` may stand in for one that the library calls.
                    let is_for_tests = piece.is_a_test || !shared.contains(path);
                    let function = FreeFunction { signature: *signature, is_for_tests };
                    self.free.entry(name.clone()).or_default().push(function);
                }
            }
        }
    }

    fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.files.values().flat_map(|file| &file.pieces)
    }

    fn paths_of(&self, is_wanted: impl Fn(Role) -> bool) -> BTreeSet<Utf8PathBuf> {
        let crates = self.crates.iter().filter(|(it, _)| is_wanted(it.role));
        crates.flat_map(|(_, paths)| paths.clone()).collect()
    }

    pub(crate) fn has(&self, file: &Utf8Path) -> bool {
        self.files.contains_key(file)
    }

    /// Whether some `include!` spells this.
    pub(crate) fn includes(&self, text: &str) -> bool {
        self.pieces().flat_map(|piece| &piece.includes).any(|it| it.contains(text))
    }

    /// Whether a file of this name is included as documentation that no macro reads, and no item names it.
    pub(crate) fn only_documents(&self, name: &str) -> bool {
        let files = || self.files.values().filter(|file| file.source.text.contains(name));
        let is_in_an_item = |file: &File| {
            file.pieces.iter().any(|it| file.source.text[it.bytes.clone()].contains(name))
        };
        let mut lines = files().flat_map(|file| file.source.text.lines());
        lines.any(|line| line.contains("doc = include_str!") && line.contains(name))
            && !files().any(is_in_an_item)
    }

    /// Each function that gets a probe.
    pub(crate) fn probes(&self) -> Vec<Probe<'_>> {
        let shared = self.paths_of(|role| role != Role::Alone);
        let mut probes = Vec::new();
        for (path, file) in &self.files {
            for piece in &file.pieces {
                let Some(Function { name, opening, .. }) = piece.function else { continue };
                let digest = self.digest_of(piece, shared.contains(path));
                probes.push(Probe { file: path, opening, name, digest });
            }
        }
        probes
    }

    /// Of its text, and of what that text is taken to mean.
    fn digest_of(&self, piece: &Piece, is_shared: bool) -> Digest {
        let meanings = self.meanings(&piece.words, is_shared && !piece.is_for_unit_tests);
        let is_run = piece.reads_layout && piece.defines.is_none();
        Digest::of((piece.id, meanings, is_run.then_some(self.layout)))
    }

    /// The signatures of the free functions that these words may name.
    fn meanings(&self, words: &BTreeSet<String>, is_outside_tests: bool) -> Vec<Digest> {
        let named = words.iter().filter_map(|word| self.free.get(word)).flatten();
        named.filter(|it| !(is_outside_tests && it.is_for_tests)).map(|it| it.signature).collect()
    }

    /// Of all in a file that counts whether or not it is entered.
    fn skeleton(&self, path: &Utf8Path, is_shared: bool, with_unit_tests: bool) -> Digest {
        let file = &self.files[path];
        let pieces = file.pieces.iter().filter(|it| with_unit_tests || !it.is_for_unit_tests);
        let digests = pieces.filter_map(|piece| match &piece.function {
            None => Some(self.digest_of(piece, is_shared)),
            Some(Function { free_name: Some(_), .. }) => None,
            Some(method) => Some(method.signature),
        });
        Digest::of((
            path.as_str(),
            &file.attributes,
            Vec::from_iter(digests),
            file.is_whole.then_some(&file.source.text),
        ))
    }

    /// For each target, the skeleton that its tests depend on.
    pub(crate) fn skeletons(&self) -> HashMap<(String, TargetName), Digest> {
        let shared = self.paths_of(|role| role != Role::Alone);
        let of_all =
            Digest::of(Vec::from_iter(shared.iter().map(|it| self.skeleton(it, true, false))));
        let of_crate = |(found, paths): &(Crate, BTreeSet<Utf8PathBuf>)| {
            let own = paths.iter().map(|path| self.skeleton(path, shared.contains(path), true));
            Some((found.name.clone()?, Digest::of((of_all, Vec::from_iter(own)))))
        };
        self.crates.iter().filter_map(of_crate).collect()
    }

    /// Of all the code, for what may have run any of it.
    pub(crate) fn whole(&self) -> Digest {
        let pieces = self.pieces().map(|piece| self.digest_of(piece, false));
        let texts = self
            .files
            .values()
            .map(|it| if it.is_whole { &it.source.text } else { &it.attributes });
        Digest::of((Vec::from_iter(pieces), Vec::from_iter(texts)))
    }

    /// Of what decides, besides its own function, whether a mutant compiles.
    pub(crate) fn types(&self) -> Digest {
        let shared = self.paths_of(|role| role != Role::Alone);
        let sharing = self.crates.iter().filter(|(_, paths)| !paths.is_disjoint(&shared));
        let mut digests = Vec::new();
        for path in BTreeSet::from_iter(sharing.flat_map(|(_, paths)| paths)) {
            digests.push(self.skeleton(path, shared.contains(path), true));
            let swaying = self.files[path]
                .pieces
                .iter()
                .filter(|piece| piece.function.as_ref().is_some_and(|it| it.sways_others));
            digests.extend(swaying.map(|piece| self.digest_of(piece, true)));
        }
        Digest::of(digests)
    }

    /// `None` for a mutant in a file that no crate is known to have.
    pub(crate) fn keys_of(&self, mutant: &Mutant) -> Option<MutantKeys> {
        let file = self.files.get(&mutant.file)?;
        let bytes = file.source.bytes_of(&mutant.span).ok()?;
        let piece = file
            .piece_at(|piece| piece.bytes.start <= bytes.start)
            .filter(|it| bytes.end <= it.bytes.end)?;
        let change = (bytes.start - piece.bytes.start, bytes.len(), &mutant.replacement);
        let is_the_whole_body = |function: &&Function| {
            mutant.replaces_a_body()
                && file
                    .source
                    .text
                    .get(function.opening..bytes.start)
                    .is_some_and(|it| it.trim().is_empty())
        };
        let in_context = Digest::of((self.digest_of(piece, true), change));
        let viability = match piece.function.as_ref().filter(is_the_whole_body) {
            Some(it) => Digest::of((
                it.signature,
                self.meanings(&it.signature_words, false),
                &mutant.replacement,
            )),
            None => in_context,
        };
        Some(MutantKeys { runs: Digest::of((piece.id, change)), viability, in_context })
    }

    /// `None` for a line outside the items.
    pub(crate) fn anchor(&self, file: &Utf8Path, line: usize) -> Option<Anchor> {
        let piece = self.files.get(file)?.piece_at(|piece| piece.lines.start <= line)?;
        piece.lines.contains(&line).then(|| Anchor(piece.id, line - piece.lines.start))
    }

    /// For each item, its file and its first line.
    pub(crate) fn places(&self) -> Places {
        let pieces =
            self.files.iter().flat_map(|(path, file)| file.pieces.iter().map(move |it| (path, it)));
        Places(pieces.map(|(path, piece)| (piece.id, (path.clone(), piece.lines.start))).collect())
    }

    /// From now on the whole file counts, since it doesn't compile with its probes.
    pub(crate) fn give_up(&mut self, path: &Utf8Path) {
        if let Some(file) = self.files.get_mut(path) {
            file.is_whole = true;
        }
    }
}

impl File {
    /// The last of those at the start for which `has_begun` holds.
    fn piece_at(&self, has_begun: impl Fn(&Piece) -> bool) -> Option<&Piece> {
        self.pieces[..self.pieces.partition_point(has_begun)].last()
    }
}

/// Where a function notes that it has been entered.
pub(crate) struct Probe<'a> {
    pub(crate) file: &'a Utf8Path,
    pub(crate) opening: usize,
    /// It stays the same while the function is edited.
    pub(crate) name: Digest,
    pub(crate) digest: Digest,
}

/// What a mutant's stored results go by.
#[derive(Clone, Copy)]
pub(crate) struct MutantKeys {
    pub(crate) runs: Digest,
    /// With [`Outline::types`], it decides whether the mutant compiles.
    pub(crate) viability: Digest,
    /// The same, but it changes with the function's body even if the mutant replaces that.
    pub(crate) in_context: Digest,
}

pub(crate) struct Places(HashMap<Digest, (Utf8PathBuf, usize)>);

impl Places {
    /// `None` if its item has changed.
    pub(crate) fn find(&self, Anchor(piece, offset): Anchor) -> Option<(&Utf8Path, usize)> {
        self.0.get(&piece).map(|(file, first)| (file.as_path(), first + offset))
    }
}
