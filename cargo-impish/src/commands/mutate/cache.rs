//! What is kept between runs, under the target folder. Whatever can't be read is done again.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io::Write;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use impish_workspace::os::files::write_atomically;
use impish_workspace::scratch::Fingerprint;
use serde::{Deserialize, Serialize};

use super::changes::Changes;
use crate::args;
use crate::commands::checksum;
use crate::model::mutant::MutantResult;
use crate::model::run::Run;
use crate::project::Project;
use crate::project::finding::{Findings, Id, Level};

/// It goes up when what is stored changes its meaning.
pub(super) const FORMAT: u32 = 3;
/// A header, and then a line for each verdict as it is reached.
const JOURNAL: &str = "verdicts.jsonl";
/// The last whole run, so that the same question needs no build.
const FINISHED: &str = "finished.json";
/// For each tag, the id of a mutant that its tests killed last time, if any. It only says where to look first.
const KILLERS: &str = "killers.json";

pub(super) struct Store {
    folder: Utf8PathBuf,
    header: Header,
    /// By primitive and name.
    verdicts: HashMap<(String, String), MutantResult>,
    journal: Mutex<File>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Header {
    format: u32,
    fingerprint: String,
    /// The variables whose values are part of the fingerprint.
    variables: BTreeSet<String>,
    rebuild_each: bool,
}

#[derive(Serialize, Deserialize)]
struct Finished {
    header: Header,
    request: String,
    run: Run,
    findings: Findings,
}

/// What tells one question about an unchanged project from another.
pub(super) fn request(blank: &Run, changes: Option<&Changes>) -> String {
    let primitives =
        blank.primitives.iter().map(|(name, found)| (name, &found.readme, found.status));
    serde_json::json!([Vec::from_iter(primitives), blank.shard, blank.since, changes]).to_string()
}

impl Header {
    fn log_why_dropped(&self, journal: &[u8], is_fresh: bool) {
        let mut lines = journal.split(|&byte| byte == b'\n');
        let old = lines.next().and_then(|line| serde_json::from_slice::<Self>(line).ok());
        let count = lines.filter(|line| !line.is_empty()).count();
        let reason = match old {
            _ if count == 0 => return,
            _ if is_fresh => "--fresh was given",
            Some(old) if old == *self => "their lines are damaged",
            Some(old) if old.format != self.format => "they were stored in another format",
            Some(old) if old.rebuild_each != self.rebuild_each => {
                "only one of the two runs has --rebuild-each"
            }
            Some(old) if old.variables != self.variables => "other environment variables are set",
            Some(_) => "a file, the commit, a flag, a variable or a tool has changed",
            None => "their header can't be read",
        };
        tracing::debug!("{count} stored verdicts are dropped: {reason}");
    }
}

impl Store {
    pub(super) fn open(
        project: &Project,
        state: &Fingerprint,
        options: &args::Mutate,
    ) -> Result<Self> {
        let folder = project.cargo.store();
        let header = Header {
            format: FORMAT,
            fingerprint: state.everything.clone(),
            variables: state.variables.clone(),
            rebuild_each: options.rebuild_each,
        };
        let path = folder.join(JOURNAL);
        let stored = std::fs::read(&path).unwrap_or_default();
        let mut text = serde_json::to_vec(&header)?;
        text.push(b'\n');
        let mut verdicts = HashMap::new();
        if let Some(lines) = stored.strip_prefix(&*text).filter(|_| !options.fresh) {
            // A run that was killed may have left half a line.
            for line in lines.split_inclusive(|&byte| byte == b'\n') {
                let record = checksum::record_in::<(String, MutantResult)>(line);
                let Some((primitive, mutant)) = record else { continue };
                verdicts.insert((primitive, mutant.name.clone()), mutant);
                text.extend(line);
            }
        }
        if verdicts.is_empty() {
            header.log_why_dropped(&stored, options.fresh);
        }
        if options.fresh {
            // If this run is stopped, the next must not fall back on the one before it.
            write_atomically(&folder.join(FINISHED), b"")?;
        }
        write_atomically(&path, &text)?;
        let journal = fs_err::OpenOptions::new().append(true).open(path)?.into_file().into();
        Ok(Self { folder, header, verdicts, journal })
    }

    pub(super) fn verdict(&self, primitive: &str, mutant: &str) -> Option<&MutantResult> {
        self.verdicts.get(&(primitive.to_owned(), mutant.to_owned()))
    }

    pub(super) fn add(&self, primitive: &str, mutant: &MutantResult) -> Result<()> {
        let line = checksum::line_of(&(primitive, mutant))?;
        let mut journal = self.journal.lock().unwrap_or_else(PoisonError::into_inner);
        let written = journal.write_all(&line);
        written.with_context(|| format!("{} can't be written", self.folder.join(JOURNAL)))
    }

    pub(super) fn finished(&self, request: &str) -> Option<(Run, Findings)> {
        let stored: Finished = checksum::read(&self.folder.join(FINISHED))?;
        (stored.header == self.header && stored.request == request)
            .then_some((stored.run, stored.findings))
    }

    /// A run that couldn't tell is never repeated from memory: the cause may lie outside the project.
    pub(super) fn finish(&self, request: String, run: &Run, findings: &Findings) -> Result<()> {
        let header = self.header.clone();
        let run = run.clone();
        let findings = findings.clone();
        let could_tell =
            findings.iter().all(|it| it.id.level() < Level::Error && it.id != Id::BrokenBase);
        checksum::write(
            &self.folder.join(FINISHED),
            &could_tell.then_some(Finished { header, request, run, findings }),
        )
    }

    pub(super) fn discard(&self) -> Result<()> {
        write_atomically(&self.folder.join(JOURNAL), b"")?;
        write_atomically(&self.folder.join(FINISHED), b"")
    }

    pub(super) fn killers(&self) -> BTreeMap<String, Option<String>> {
        checksum::read(&self.folder.join(KILLERS)).unwrap_or_default()
    }

    pub(super) fn add_killers(
        &self,
        new: impl IntoIterator<Item = (String, Option<String>)>,
    ) -> Result<()> {
        let mut killers = self.killers();
        killers.extend(new);
        checksum::write(&self.folder.join(KILLERS), &killers)
    }
}
