//! `contract/<primitive>/accepted.toml`: the misses that a team has looked at, each with its reason.

use std::collections::{HashMap, HashSet};
use std::io::{ErrorKind, Read};

use anyhow::{Result, bail, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use impish_format::{CONTRACT_FOLDER, PrimitiveName, Tag};
use impish_mutate::discover::ID_DIGITS;
use impish_workspace::source::line_at;
use toml_edit::{ArrayOfTables, Document, DocumentMut, Item, Table, Value, value};

use crate::project::Project;
use crate::project::edits::line_ending;
use crate::project::finding::{Finding, Id};
use crate::project::git::Base;

const FILE: &str = "accepted.toml";
const MAX_BYTES: u64 = 32 << 20;
const HEADER: &str = "# Misses that have been looked at, each with its reason. `cargo impish accept` writes this file.\n";
const SURVIVORS: &str = "survivor";
const LOSSES: &str = "loss";
const CONFLICT_MARKS: [&str; 3] = ["<<<<<<< ", "=======", ">>>>>>> "];

pub(crate) struct Accepted {
    /// Absolute.
    pub(crate) path: Utf8PathBuf,
    /// What the file held, if it is there.
    pub(crate) text: Option<String>,
    pub(crate) entries: Vec<Entry>,
    /// The comments at the top of the file and at its end.
    header: String,
    footer: String,
}

pub(crate) struct Entry {
    /// For a loss, the obligation that has lost the kill. `None` for a survivor.
    pub(crate) obligation: Option<String>,
    pub(crate) id: String,
    pub(crate) file: Utf8PathBuf,
    /// The mutant's name without its place.
    pub(crate) mutant: String,
    pub(crate) reason: String,
    /// With `--since`, whether the base has it, with the same reason.
    pub(crate) is_in_the_base: bool,
    /// As it was read, with its comments.
    pub(crate) written: Table,
}

/// A mutant that an entry may be about.
pub(crate) struct Candidate<'a> {
    pub(crate) id: &'a str,
    pub(crate) file: &'a Utf8Path,
}

/// What is wrong, and at which byte.
struct Fault(String, usize);

impl Accepted {
    pub(crate) fn read(project: &Project, primitive: &PrimitiveName) -> Result<Self> {
        let path = project.root.join(CONTRACT_FOLDER).join(primitive.as_str()).join(FILE);
        let broken = |why: &str, line: Option<usize>, help: &str| {
            Finding::new(Id::BrokenAccepted, format!("{FILE} can't be read: {why}"))
                .at(project.locate(&path, line))
                .help(help)
        };
        let mut text = String::new();
        match std::fs::File::open(&path)
            .and_then(|it| it.take(MAX_BYTES + 1).read_to_string(&mut text))
        {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let header = HEADER.to_owned();
                let footer = String::new();
                return Ok(Self { path, text: None, entries: Vec::new(), header, footer });
            }
            Err(error) => bail!(broken(&error.to_string(), None, "save it as UTF-8 text")),
            Ok(length) => {
                let why = format!("it is larger than {} MiB", MAX_BYTES >> 20);
                ensure!(length as u64 <= MAX_BYTES, broken(&why, None, "split the primitive"));
            }
        }
        let parsed = Self::parse(path.clone(), &text, primitive);
        parsed.map_err(|Fault(why, offset)| {
            let is_mark = |line: &str| CONFLICT_MARKS.iter().any(|mark| line.starts_with(mark));
            if let Some(index) = text.lines().position(is_mark) {
                let help = "keep the whole entries of both sides, and remove git's marks";
                return broken("it has a merge conflict", Some(index + 1), help).into();
            }
            let help = "correct that line, or remove its entry and run `cargo impish accept` again";
            broken(&why, Some(line_at(&text, offset)), help).into()
        })
    }

    pub(crate) fn compare_with(&mut self, base: &Base<'_>, primitive: &PrimitiveName) {
        let old = base
            .read(&self.path)
            .and_then(|text| Self::parse(self.path.clone(), &text, primitive).ok());
        let key =
            |entry: &Entry| (entry.obligation.clone(), entry.id.clone(), entry.reason.clone());
        let old: HashSet<_> = old.iter().flat_map(|list| &list.entries).map(key).collect();
        for entry in &mut self.entries {
            entry.is_in_the_base = old.contains(&key(entry));
        }
    }

    fn parse(path: Utf8PathBuf, text: &str, primitive: &PrimitiveName) -> Result<Self, Fault> {
        let document = Document::parse(text.to_owned()).map_err(|error| {
            Fault(error.message().to_owned(), error.span().map_or(0, |it| it.start))
        })?;
        let mut entries = Vec::new();
        for (key, item) in document.iter() {
            let start = document.key(key).and_then(|key| key.span()).map_or(0, |span| span.start);
            let tables = item.as_array_of_tables().filter(|_| [SURVIVORS, LOSSES].contains(&key));
            let why = || format!("`{key}` is not a list of [[{SURVIVORS}]] or [[{LOSSES}]] tables");
            for table in tables.ok_or_else(|| Fault(why(), start))? {
                entries.push(Entry::parse(table, key == LOSSES, primitive)?);
            }
        }
        // Only the editable form has the text of its comments, and only the other has places.
        let document = document.into_mut();
        let tables = document.iter().filter_map(|(_, item)| item.as_array_of_tables()).flatten();
        for (entry, table) in entries.iter_mut().zip(tables) {
            entry.written = table.clone();
        }
        let mut header = String::new();
        let mut footer = document.trailing().as_str().unwrap_or_default().replace('\r', "");
        match entries.iter_mut().min_by_key(|entry| entry.written.position()) {
            Some(first) => {
                let comments = first.comments();
                let (top, own) = comments.rsplit_once("\n\n").unwrap_or(("", &comments));
                header = top.to_owned() + if top.is_empty() { "" } else { "\n" };
                first.written.decor_mut().set_prefix(own);
            }
            None => std::mem::swap(&mut header, &mut footer),
        }
        Ok(Self { path, text: Some(text.to_owned()), entries, header, footer })
    }

    /// The place of the entry for each of `candidates`: as survivors, or as the losses of one obligation.
    ///
    /// An id grows, or shrinks again, with its namesakes in other files. Then the file decides.
    pub(crate) fn entries_for(
        &self,
        obligation: Option<&str>,
        candidates: &[Candidate<'_>],
    ) -> Vec<Option<usize>> {
        if candidates.is_empty() {
            return Vec::new();
        }
        let own =
            self.entries.iter().zip(0..).filter(|(it, _)| it.obligation.as_deref() == obligation);
        let by_id: HashMap<_, usize> = own.clone().map(|(it, at)| (it.id.as_str(), at)).collect();
        let by_file: HashMap<_, _> = own.map(|(it, at)| ((stem(&it.id), &*it.file), at)).collect();
        let mut namesakes = HashMap::<_, usize>::new();
        for candidate in candidates {
            *namesakes.entry((stem(candidate.id), candidate.file)).or_default() += 1;
        }
        let entry_for = |Candidate { id, file }: &Candidate<'_>| {
            let key = (stem(id), *file);
            let is_resized =
                |&&at: &&usize| self.entries[at].id.len() != id.len() && namesakes[&key] == 1;
            by_id.get(id).or_else(|| by_file.get(&key).filter(is_resized)).copied()
        };
        candidates.iter().map(entry_for).collect()
    }

    /// Sorted, so that two branches seldom touch the same lines. Comments stay with their entries.
    pub(crate) fn render(&mut self) -> String {
        let key = |it: &Entry| {
            let tag = it.obligation.as_ref().map(|tag| (tag.len(), tag.clone()));
            (tag, it.file.clone(), it.mutant.clone(), it.id.clone())
        };
        self.entries.sort_by_cached_key(key);
        self.entries.dedup_by(|a, b| key(a) == key(b) && a.reason == b.reason);
        let mut text = self.header.clone();
        for entry in &self.entries {
            let (mut document, mut tables) = (DocumentMut::new(), ArrayOfTables::new());
            tables.push(entry.table());
            let name = if entry.obligation.is_some() { LOSSES } else { SURVIVORS };
            document.insert(name, Item::ArrayOfTables(tables));
            text += &document.to_string();
        }
        let text = (text + &self.footer).replace("\r\n", "\n");
        text.replace('\n', line_ending(self.text.as_deref().unwrap_or_default()))
    }
}

impl Entry {
    fn parse(table: &Table, is_loss: bool, primitive: &PrimitiveName) -> Result<Self, Fault> {
        let start_of = |key: &str| {
            table.get(key).and_then(Item::span).or(table.span()).map_or(0, |it| it.start)
        };
        let fault = |key: &str, why: &str| Fault(format!("`{key}` {why}"), start_of(key));
        let is_known = |key: &str| {
            ["id", "file", "mutant", "reason"].contains(&key) || is_loss && key == "obligation"
        };
        if let Some((key, _)) = table.iter().find(|(key, _)| !is_known(key)) {
            return Err(fault(key, "is not a key of such an entry"));
        }
        let text = |key: &str| match table.get(key).map(Item::as_str) {
            None => Err(fault(key, "is missing from an entry")),
            Some(None) => Err(fault(key, "is not text in quotes")),
            Some(Some(text)) if text.trim().is_empty() => Err(fault(key, "is empty")),
            Some(Some(text)) => Ok(text.to_owned()),
        };
        let id = text("id")?.to_ascii_lowercase();
        if id.len() < ID_DIGITS || !id.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(fault("id", "is not a mutant's id"));
        }
        let obligation = is_loss.then(|| text("obligation")).transpose()?;
        let is_own = |tag: &String| tag.parse::<Tag>().is_ok_and(|tag| tag.primitive == *primitive);
        if !obligation.iter().all(is_own) {
            return Err(fault("obligation", &format!("is not a tag of {primitive}")));
        }
        let file = text("file")?.into();
        let mutant = text("mutant")?;
        let reason = text("reason")?;
        let written = Table::new();
        Ok(Self { obligation, id, file, mutant, reason, is_in_the_base: false, written })
    }

    fn comments(&self) -> String {
        let prefix = self.written.decor().prefix().and_then(|prefix| prefix.as_str());
        prefix.unwrap_or_default().replace('\r', "")
    }

    fn table(&self) -> Table {
        let mut table = self.written.clone();
        table.decor_mut().set_prefix(format!("\n{}", self.comments().trim_start()));
        let file = Vec::from_iter(&self.file).join("/");
        let obligation = self.obligation.as_ref().map(|tag| ("obligation", tag));
        let fields =
            [("id", &self.id), ("file", &file), ("mutant", &self.mutant), ("reason", &self.reason)];
        for (key, text) in obligation.into_iter().chain(fields) {
            if table.get(key).and_then(Item::as_str) != Some(text) {
                // One line for each value keeps a reason whole, whatever the file's line endings.
                let one_line =
                    serde_json::to_string(text).ok().and_then(|json| json.parse::<Value>().ok());
                table[key] = one_line.map_or_else(|| value(text), value);
            }
        }
        table
    }
}

fn stem(id: &str) -> &str {
    id.get(..ID_DIGITS).unwrap_or(id)
}

#[cfg(test)]
mod tests {
    use impish_format::PrimitiveName;

    use super::{Accepted, Candidate, Fault, HEADER};

    fn parse(text: &str) -> Result<Accepted, String> {
        let parsed = Accepted::parse("a".into(), text, &PrimitiveName::new("calc").unwrap());
        parsed.map_err(|Fault(why, at)| format!("{}: {why}", super::line_at(text, at)))
    }

    fn entry(id: &str, file: &str) -> String {
        format!(
            "\n[[survivor]]\nid = \"{id}\"\nfile = \"{file}\"\nmutant = \"m\"\nreason = \"r\"\n"
        )
    }

    #[test]
    fn entries_are_sorted_and_keep_their_comments() {
        let [a, b] = [entry("aaaaaaaa", "a.rs"), entry("00000000", "b.rs")];
        let b = b.replace("[[", "# Ask first.\n[[").replace("\"r\"", "\"r\" # still true");
        let read = format!("{HEADER}{b}{a}{a}# End.\n");
        let written = format!("{HEADER}{a}{b}# End.\n");
        assert_eq!(parse(&read).unwrap().render(), written);
        let saved_on_windows = format!("\u{feff}{read}").replace('\n', "\r\n");
        assert_eq!(parse(&saved_on_windows).unwrap().render(), written.replace('\n', "\r\n"));
    }

    #[test]
    fn a_fault_has_its_line() {
        let good = entry("aaaaaaaa", "a.rs");
        for (old, new, fault) in [
            ("\"r\"", "\" \"", "6: `reason` is empty"),
            ("reason = \"r\"", "", "2: `reason` is missing from an entry"),
            ("reason", "why", "6: `why` is not a key of such an entry"),
            ("\"aaaaaaaa\"", "12345678", "3: `id` is not text in quotes"),
            ("aaaaaaaa", "aaaa", "3: `id` is not a mutant's id"),
            (
                "[[survivor]]",
                "[[loss]]\nobligation = \"other/A1\"",
                "3: `obligation` is not a tag of calc",
            ),
            (
                "[[survivor]]",
                "[survivor]",
                "2: `survivor` is not a list of [[survivor]] or [[loss]] tables",
            ),
        ] {
            assert_eq!(parse(&good.replace(old, new)).err().as_deref(), Some(fault));
        }
    }

    #[test]
    fn any_reason_is_read_back_as_it_was_given() {
        let pieces = [
            "\"", "'''", "\"\"\"", "\\", "\n", "\r\n", "\u{1b}", "[[loss]]", "#", "é", "=======",
            " ",
        ];
        let mut random = fastrand::Rng::with_seed(3);
        for round in 0..300 {
            let reason =
                String::from_iter((0..6).map(|_| pieces[random.usize(..pieces.len())])) + "x";
            let ending = if round % 2 == 0 { "\n" } else { "\r\n" };
            let mut list = parse(&entry("aaaaaaaa", "a.rs").replace('\n', ending)).unwrap();
            list.entries[0].reason.clone_from(&reason);
            assert_eq!(parse(&list.render()).unwrap().entries[0].reason, reason);
        }
    }

    #[test]
    fn an_id_that_has_grown_is_known_by_its_file() {
        let list = parse(&entry("aaaaaaaa", "a.rs")).unwrap();
        let matches = |obligation, candidates: &[(&str, &str)]| {
            let all = Vec::from_iter(
                candidates.iter().map(|&(id, file)| Candidate { id, file: file.as_ref() }),
            );
            Vec::from_iter(list.entries_for(obligation, &all).iter().map(Option::is_some))
        };
        assert_eq!(matches(None, &[("aaaaaaaa", "moved.rs"), ("bbbbbbbb", "a.rs")]), [true, false]);
        assert_eq!(
            matches(None, &[("aaaaaaaa1111", "new.rs"), ("aaaaaaaa2222", "a.rs")]),
            [false, true]
        );
        assert_eq!(
            matches(None, &[("aaaaaaaa1111", "a.rs"), ("aaaaaaaa2222", "a.rs")]),
            [false, false]
        );
        assert_eq!(matches(Some("calc/A1"), &[("aaaaaaaa", "a.rs")]), [false]);
    }
}
