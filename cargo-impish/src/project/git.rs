//! Everything that is asked of git.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use impish_workspace::process::{self, Finished, TempFolder};

use super::finding::{Finding, Id};
use crate::project::finding::bad_argument;

/// The mode of its entry in a tree.
const SUBMODULE: &str = "160000";

/// The commit at which the working tree's history left that of a reference.
pub(crate) struct Base<'a> {
    pub(crate) reference: &'a str,
    /// The files that the working tree has and the base hasn't, or not so.
    pub(crate) changed: Vec<Changed>,
    workspace: &'a Utf8Path,
    /// Git is asked at the repository's top, where it sees a file move into the workspace.
    folder: Utf8PathBuf,
    pub(crate) commit: String,
    differing: BTreeSet<Utf8PathBuf>,
    /// The tracked files that differ in the rest of the repository.
    pub(crate) outside: BTreeSet<Utf8PathBuf>,
    /// Those that differ. Their files are among the above.
    submodules: Vec<Base<'a>>,
}

/// Some files, as a checkout of the base would write them.
pub(crate) struct Checkout {
    /// By absolute path, where each has been written. `None` for one that the base doesn't have.
    pub(crate) files: BTreeMap<Utf8PathBuf, Option<PathBuf>>,
    _folder: TempFolder,
}

/// A file of the workspace that differs from the base. The paths are absolute.
pub(crate) struct Changed {
    pub(crate) path: Utf8PathBuf,
    /// Its path in the base, if it had one.
    pub(crate) was: Option<Utf8PathBuf>,
}

impl<'a> Base<'a> {
    pub(crate) fn find(folder: &'a Utf8Path, reference: &'a str) -> Result<Self> {
        let shallow = git(folder, &["rev-parse", "--is-shallow-repository"])?;
        let outside = Finding::new(Id::BadArgument, "git can't read the project's history")
            .showing(&shallow.stderr)
            .help("comparing with a reference needs a git repository");
        ensure!(shallow.succeeded(), outside);
        let found = git(folder, &["merge-base", "--end-of-options", reference, "HEAD"])?;
        if !found.succeeded() {
            let branch = reference.strip_prefix("origin/").unwrap_or(reference);
            let is_commit =
                reference.contains(['~', '^']) || reference.chars().all(|c| c.is_ascii_hexdigit());
            let help = match shallow.stdout.trim() {
                "true" if is_commit => {
                    "this clone is shallow: run `git fetch --unshallow`, or give \
                                        actions/checkout `fetch-depth: 0`"
                        .to_owned()
                }
                _ if is_commit => "name a branch, or a commit that this clone has".to_owned(),
                "true" => format!(
                    "this clone is shallow: run `git fetch --unshallow origin {branch}:refs/remotes/origin/{branch}` \
                     and name origin/{branch}, or give actions/checkout `fetch-depth: 0`"
                ),
                _ => format!(
                    "name a branch, tag or commit, and fetch it if need be: `git fetch origin {branch}`"
                ),
            };
            let message = format!("git finds no commit that `{reference}` and HEAD share");
            bail!(Finding::new(Id::BadArgument, message).showing(&found.stderr).help(help));
        }
        let commit = found.stdout.trim().to_owned();
        let prefix = git(folder, &["rev-parse", "--show-prefix"])?.stdout;
        let prefix = Utf8Path::new(prefix.trim_end_matches('\n'));
        // Through a link, the workspace's path may not lead to the top.
        let top = folder.ancestors().find(|top| top.join(prefix) == folder);
        let top = top.filter(|top| top.join(".git").exists()).unwrap_or(folder);
        Self::at(reference, folder, top, commit)
    }

    fn at(
        reference: &'a str,
        workspace: &'a Utf8Path,
        folder: &Utf8Path,
        commit: String,
    ) -> Result<Self> {
        let mut base = Self {
            reference,
            workspace,
            folder: folder.to_owned(),
            commit,
            changed: Vec::new(),
            differing: BTreeSet::new(),
            outside: BTreeSet::new(),
            submodules: Vec::new(),
        };
        base.compare_files().map(|()| base)
    }

    fn compare_files(&mut self) -> Result<()> {
        let listed = self.diff(&["--raw", "--no-abbrev", "--ignore-submodules=none", "-z"], &[])?;
        let mut words = listed.split_terminator('\0');
        while let (Some(header), Some(first)) = (words.next(), words.next()) {
            let fields = Vec::from_iter(header.trim_start_matches(':').split(' '));
            let [old_mode, new_mode, old_object, _, status] = fields[..] else { continue };
            let path = if status.starts_with('R') { words.next().unwrap_or(first) } else { first };
            let (first, path) = (self.folder.join(first), self.folder.join(path));
            if new_mode == SUBMODULE && path.join(".git").exists() {
                let is_in_place = old_mode == SUBMODULE && first == path;
                self.compare_submodule(&path, is_in_place.then_some(old_object))?;
                continue;
            }
            let is_ours = path.starts_with(self.workspace);
            if is_ours || first.starts_with(self.workspace) {
                self.differing.insert(first.clone());
            }
            let sides = [&first, &path].into_iter();
            self.outside.extend(sides.filter(|it| !it.starts_with(self.workspace)).cloned());
            let was = (status != "A").then_some(first);
            if is_ours && status != "D" {
                self.changed.push(Changed { path, was });
            }
        }
        // Of a submodule inside the workspace, all counts.
        let own = [self.workspace, &self.folder].into_iter();
        let mut own =
            own.filter(|it| it.starts_with(self.workspace) && it.starts_with(&self.folder));
        if let Some(own) = own.next().map(|folder| self.inside(folder)) {
            let untracked =
                self.ask(&["ls-files", "--others", "--exclude-standard", "-z", "--", &own])?;
            let untracked = untracked.split_terminator('\0').map(|path| self.folder.join(path));
            self.changed.extend(untracked.map(|path| Changed { path, was: None }));
        }
        self.differing.extend(self.changed.iter().map(|file| file.path.clone()));
        Ok(())
    }

    /// Git's diff names only its folder. One that is new has no `commit` in the base.
    fn compare_submodule(&mut self, folder: &Utf8Path, commit: Option<&str>) -> Result<()> {
        let commit = match commit {
            Some(commit) => commit.to_owned(),
            None => answer("hash-object", git(folder, &["hash-object", "-t", "tree", "--stdin"])?)?,
        };
        let message =
            format!("the submodule {} lacks the commit that the base has", self.inside(folder));
        let missing =
            bad_argument(message, format!("run `git fetch origin {}` in it", commit.trim()));
        ensure!(git(folder, &["ls-tree", commit.trim()])?.succeeded(), missing);
        let mut inner = Self::at(self.reference, self.workspace, folder, commit.trim().to_owned())?;
        self.changed.append(&mut inner.changed);
        self.differing.extend(inner.differing.iter().cloned());
        self.outside.append(&mut inner.outside);
        self.submodules.push(inner);
        Ok(())
    }

    /// The changed submodule that holds a path, or else this repository.
    fn holder(&self, path: &Utf8Path) -> &Self {
        let inner = self.submodules.iter().find(|inner| path.starts_with(&inner.folder));
        inner.map_or(self, |inner| inner.holder(path))
    }

    /// The absolute paths that only one side has, or whose text differs.
    pub(crate) fn differing(&self) -> impl Iterator<Item = &Utf8Path> {
        self.differing.iter().map(Utf8PathBuf::as_path)
    }

    /// The same paths and `more`, as the base has them.
    pub(crate) fn checkout(&self, more: &[Utf8PathBuf]) -> Result<Checkout> {
        let mut wanted = BTreeMap::<_, (_, BTreeSet<_>)>::new();
        for path in self.differing.iter().chain(more) {
            let holder = self.holder(path);
            let (_, paths) = wanted.entry(&holder.folder).or_insert((holder, BTreeSet::new()));
            paths.insert(path.clone());
        }
        let folder = TempFolder::new()?;
        let mut files = BTreeMap::new();
        for (number, (holder, paths)) in wanted.into_values().enumerate() {
            files
                .extend(holder.write_out(&paths, folder.path().join(number.to_string()).as_ref())?);
        }
        Ok(Checkout { files, _folder: folder })
    }

    fn write_out(
        &self,
        wanted: &BTreeSet<Utf8PathBuf>,
        folder: &Path,
    ) -> Result<Vec<(Utf8PathBuf, Option<PathBuf>)>> {
        fs_err::create_dir(folder)?;
        let had = BTreeSet::from_iter(self.files_in(&self.folder)?);
        let (index, out) = (folder.join("index"), folder.join("files"));
        let run = |arguments: &[&str]| {
            let mut command = command(&self.folder, arguments);
            answer(arguments[0], process::run(command.env("GIT_INDEX_FILE", &index), None)?)
        };
        run(&["read-tree", &self.commit])?;
        let prefix = format!("--prefix={}/", out.display());
        let top = self.ask(&["rev-parse", "--show-prefix"])?;
        let paths = Vec::from_iter(wanted.intersection(&had).map(|path| self.inside(path)));
        for some in paths.chunks(200) {
            let some = Vec::from_iter(some.iter().map(String::as_str));
            run(&[&["checkout-index", &prefix, "--"], &some[..]].concat())?;
        }
        // A link or a submodule stays as the working tree has it.
        let files = wanted.iter().filter_map(|path| {
            let written = out.join(top.trim_end_matches('\n')).join(self.inside(path));
            match had.contains(path) {
                true if written.is_symlink() || !written.is_file() => None,
                true => Some((path.clone(), Some(written))),
                // A lockfile that git doesn't keep is as good for one version as for the other.
                false if *path == self.workspace.join("Cargo.lock") => None,
                false => Some((path.clone(), None)),
            }
        });
        Ok(files.collect())
    }

    /// The absolute paths of the base's files under `folder`.
    pub(crate) fn files_in(&self, folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
        let folder = self.inside(folder);
        let listed =
            self.ask(&["ls-tree", "-r", "-z", "--name-only", &self.commit, "--", &folder])?;
        Ok(listed.split_terminator('\0').map(|path| self.folder.join(path)).collect())
    }

    /// What the base holds at an absolute path. Git is asked only about the files that differ.
    pub(crate) fn read(&self, file: &Utf8Path) -> Option<String> {
        if self.differing.contains(file) {
            self.holder(file).read_at(&self.holder(file).commit, file).ok()
        } else {
            std::fs::read_to_string(file).ok()
        }
    }

    /// Like [`Base::read`], for a file that the base is known to have.
    pub(crate) fn read_listed(&self, file: &Utf8Path) -> Result<String> {
        self.read(file).map_or_else(|| self.read_at(&self.commit, file), Ok)
    }

    /// Each text that a file has had up to the base, oldest first. Side branches don't count.
    pub(crate) fn versions(&self, file: &Utf8Path) -> Result<Vec<String>> {
        let flags = ["log", "--first-parent", "--reverse", "--no-patch", "--no-show-signature"];
        let more = ["--format=%H", "--no-follow", "--diff-filter=ACMRT"];
        let commits =
            self.ask(&[&flags[..], &more, &[&self.commit, "--", &self.inside(file)]].concat())?;
        commits.lines().map(|commit| self.read_at(commit, file)).collect()
    }

    /// What the reference itself holds there, which may be later than the base.
    pub(crate) fn read_at_the_tip(&self, file: &Utf8Path) -> Option<String> {
        let named = format!("{}^{{commit}}", self.reference);
        let tip = self.ask(&["rev-parse", "--verify", "--end-of-options", &named]).ok()?;
        self.read_at(tip.trim(), file).ok()
    }

    /// Each text that a file has had on the branches that the base doesn't take in.
    pub(crate) fn versions_elsewhere(&self, file: &Utf8Path) -> Result<Vec<String>> {
        let flags = ["rev-list", "--full-history", "--branches", "--remotes", "--not"];
        let commits =
            self.ask(&[&flags[..], &[&self.commit, "--", &self.inside(file)]].concat())?;
        Ok(commits.lines().filter_map(|commit| self.read_at(commit, file).ok()).collect())
    }

    fn read_at(&self, commit: &str, file: &Utf8Path) -> Result<String> {
        self.ask(&["cat-file", "blob", &format!("{commit}:{}", self.inside(file))])
    }

    fn inside(&self, path: &Utf8Path) -> String {
        let parts = path.strip_prefix(&self.folder).unwrap_or(path).iter();
        Vec::from_iter(["."].into_iter().chain(parts)).join("/")
    }

    /// Where lines were only removed, those on either side count as changed.
    pub(crate) fn changed_lines(&self, file: &Changed) -> Result<Vec<RangeInclusive<usize>>> {
        let Some(was) = &file.was else { return Ok(vec![1..=usize::MAX]) };
        let flags = ["--unified=0", "--inter-hunk-context=0", "--text", "--ignore-cr-at-eol"];
        let holder = self.holder(&file.path);
        let diff = holder.diff(&flags, &[&holder.inside(was), &holder.inside(&file.path)])?;
        Ok(diff.lines().filter_map(hunk).collect())
    }

    fn diff(&self, flags: &[&str], paths: &[&str]) -> Result<String> {
        let diff = ["diff", "--relative", "--find-renames"];
        let plain = ["--no-ext-diff", "--no-textconv", "--no-color"];
        self.ask(&[&diff, &plain, flags, &[&self.commit, "--"], paths].concat())
    }

    fn ask(&self, arguments: &[&str]) -> Result<String> {
        answer(arguments[0], git(&self.folder, arguments)?)
    }
}

/// The address and the commit from which another machine can fetch what this clone holds.
pub(crate) fn published_commit(folder: &Utf8Path) -> Option<(String, String)> {
    let ask =
        |arguments: &[&str]| Some(answer("", git(folder, arguments).ok()?).ok()?.trim().to_owned());
    ask(&["ls-files", "--error-unmatch", "Cargo.toml"])?;
    ask(&["diff", "--quiet", "HEAD"])?;
    let holders =
        ask(&["for-each-ref", "--contains=HEAD", "--format=%(refname:lstrip=2)", "refs/remotes"])?;
    let mut urls = holders
        .lines()
        .filter_map(|it| ask(&["config", &format!("remote.{}.url", it.split('/').next()?)]));
    urls.find(|url| url.contains(':') && !Path::new(url).is_absolute())
        .zip(ask(&["rev-parse", "HEAD"]))
}

fn answer(verb: &str, finished: Finished) -> Result<String> {
    let failure = Finding::new(Id::Failure, format!("git {verb} {}", finished.ending));
    ensure!(finished.succeeded(), failure.showing(&finished.stderr).help("mend what git names"));
    Ok(finished.stdout)
}

fn command(folder: &Utf8Path, arguments: &[&str]) -> Command {
    let mut command = Command::new("git");
    command.args(["--literal-pathspecs", "--no-optional-locks"]).args(arguments);
    command.current_dir(folder).env_remove("GIT_DIFF_OPTS");
    command
}

fn git(folder: &Utf8Path, arguments: &[&str]) -> Result<Finished> {
    process::run(&mut command(folder, arguments), None)
}

/// Reads `@@ -3,2 +4,5 @@`.
fn hunk(line: &str) -> Option<RangeInclusive<usize>> {
    let new = line.strip_prefix("@@ -")?.split(' ').nth(1)?.strip_prefix('+')?;
    let (first, count) = new.split_once(',').unwrap_or((new, "1"));
    let (first, count): (usize, usize) = (first.parse().ok()?, count.parse().ok()?);
    Some(if count == 0 { first..=first + 1 } else { first..=first + count - 1 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clone_is_published_only_while_a_remote_on_another_machine_has_all_of_it() {
        let folder = TempFolder::new().unwrap();
        let run = |words: &str| {
            let words = format!("-c user.name=test -c user.email= -c commit.gpgsign=false {words}");
            answer("", git(folder.path(), &Vec::from_iter(words.split(' '))).unwrap()).unwrap()
        };
        let url = || published_commit(folder.path()).map(|(url, _)| url);
        fs_err::write(folder.path().join("Cargo.toml"), "").unwrap();
        for words in ["init", "add -A", "commit -m first", "remote add origin /here"] {
            run(words);
        }
        run("update-ref refs/remotes/origin/main HEAD");
        assert_eq!(url(), None);
        run("remote set-url origin git@example.invalid:impish");
        assert_eq!(url().as_deref(), Some("git@example.invalid:impish"));
        run("commit --allow-empty -m second");
        assert_eq!(url(), None);
    }
}
