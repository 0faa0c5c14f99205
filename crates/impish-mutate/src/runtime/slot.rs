//! The memory that a worker shares with its test processes. `injected/switch.rs` is the other side.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use anyhow::Result;
use impish_workspace::os;

const HEADER_BYTES: usize = 40;
/// The largest page size of any Linux.
const PAGE_BYTES: usize = 1 << 16;

/// What a build and the slots for it agree on.
#[derive(Clone)]
pub(crate) struct SlotLayout {
    /// It is the build's own, so that a run inside a test never reads the outer run's switch.
    pub(crate) variable: String,
    /// Tells a slot from any other file.
    key: u32,
    sites: usize,
    functions: usize,
    /// On the portable path, where the slots are files.
    folder: Option<PathBuf>,
}

/// Turns one mutant on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Setting {
    pub(crate) site: usize,
    /// 0 is the original.
    pub(crate) variant: u32,
}

pub(crate) struct Slot {
    /// The layout's variable holds a path to it.
    pub(crate) file: File,
    /// `None` where it has no name.
    pub(crate) path: Option<PathBuf>,
    pub(crate) layout: SlotLayout,
}

/// What a run left in the slot.
#[derive(Default)]
pub(crate) struct Reading {
    pub(crate) is_attached: bool,
    pub(crate) ran_away: bool,
    pub(crate) steps: u64,
    /// How often the workspace's programs, which the test started, panicked.
    pub(crate) program_panics: u32,
    /// The numbers of the functions that it entered.
    pub(crate) entered: Vec<usize>,
    /// Whether a program has ever taken this slot for want of the variable.
    pub(crate) has_a_stray: bool,
}

impl SlotLayout {
    pub(crate) fn new(
        build: &str,
        sites: usize,
        functions: usize,
        folder: Option<PathBuf>,
    ) -> Self {
        let hash = blake3::hash(build.as_bytes());
        let &[.., a, b, c, d] = hash.as_bytes();
        let variable = format!("IMPISH_SWITCH_{}", &hash.to_hex()[..12]);
        Self { variable, key: u32::from_ne_bytes([a, b, c, d]), sites, functions, folder }
    }

    pub(crate) fn runtime(&self) -> String {
        let Self { variable, key, functions, .. } = self;
        let constants = format!(
            "{}const KEY: u32 = {key};\nconst FUNCTIONS: usize = {functions};\nconst SLOT_BYTES: usize = {};\n",
            system_text("VARIABLE", variable),
            self.slot_bytes(),
        );
        let system = match self.path(0) {
            Some(first) => {
                system_text("FIRST_SLOT", &first.to_string_lossy())
                    + include_str!("injected/portable.rs")
            }
            None => include_str!("injected/linux.rs").to_owned(),
        };
        constants + include_str!("injected/switch.rs") + &system
    }

    fn path(&self, worker: usize) -> Option<PathBuf> {
        self.folder.as_ref().map(|folder| folder.join(format!("slot-{worker}")))
    }

    /// Where the part that is renewed for each run ends.
    fn run_bytes(&self) -> usize {
        HEADER_BYTES + self.functions
    }

    fn slot_bytes(&self) -> usize {
        (self.run_bytes() + 1 + self.sites).next_multiple_of(PAGE_BYTES)
    }
}

/// A constant that holds `text` as the system's calls take it.
fn system_text(name: &str, text: &str) -> String {
    let narrow = Vec::from_iter(text.bytes().chain([0]));
    let wide = Vec::from_iter(text.encode_utf16().chain([0]));
    format!(
        "#[cfg(not(windows))] const {name}: &[u8] = &{narrow:?};\n#[cfg(windows)] const {name}: &[u16] = &{wide:?};\n"
    )
}

impl Slot {
    pub(crate) fn new(layout: &SlotLayout, worker: usize) -> Result<Self> {
        let path = layout.path(worker);
        let mut file = match &path {
            Some(path) => {
                fs_err::File::options().read(true).write(true).create(true).open(path)?.into_file()
            }
            None => os::memory_file()?,
        };
        file.write_all(&vec![0; layout.slot_bytes()])?;
        Ok(Self { file, path, layout: layout.clone() })
    }

    /// Readies the slot for one run. A budget of 0 is none.
    pub(crate) fn arm(&mut self, setting: Setting, budget: u64) -> Result<()> {
        let mut bytes = vec![0; self.layout.run_bytes()];
        bytes[..4].copy_from_slice(&u32::try_from(setting.site)?.to_ne_bytes());
        bytes[4..8].copy_from_slice(&setting.variant.to_ne_bytes());
        bytes[24..32].copy_from_slice(&budget.to_ne_bytes());
        bytes[36..HEADER_BYTES].copy_from_slice(&self.layout.key.to_ne_bytes());
        if setting.variant != 0 {
            // A site that is marked as reached doesn't look at the setting again.
            self.file.seek(SeekFrom::Start((self.layout.run_bytes() + 1 + setting.site) as u64))?;
            self.file.write_all(&[0])?;
        }
        self.file.rewind()?;
        Ok(self.file.write_all(&bytes)?)
    }

    pub(crate) fn read(&mut self) -> Result<Reading> {
        let end = self.layout.run_bytes();
        let mut bytes = vec![0; end + 1];
        self.file.rewind()?;
        self.file.read_exact(&mut bytes)?;
        Ok(Reading {
            is_attached: bytes[8..12] != [0; 4],
            ran_away: bytes[12..16] != [0; 4],
            steps: u64::from_ne_bytes(bytes[16..24].try_into()?),
            program_panics: u32::from_ne_bytes(bytes[32..36].try_into()?),
            entered: marked(&bytes[HEADER_BYTES..end]),
            has_a_stray: bytes[end] != 0,
        })
    }

    /// The sites that were reached since the last call.
    pub(crate) fn take_reached(&mut self) -> Result<Vec<usize>> {
        let start = SeekFrom::Start(self.layout.run_bytes() as u64 + 1);
        let mut reached = vec![0; self.layout.sites];
        self.file.seek(start)?;
        self.file.read_exact(&mut reached)?;
        self.file.seek(start)?;
        self.file.write_all(&vec![0; self.layout.sites])?;
        Ok(marked(&reached))
    }
}

fn marked(flags: &[u8]) -> Vec<usize> {
    (0..flags.len()).filter(|&index| flags[index] != 0).collect()
}
