//! The memory that a worker shares with its test processes. `injected.rs` is the other side.

use std::fs::File;
use std::io::{Read, Seek, Write};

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
    key: u32,
    sites: usize,
}

/// What a run left in the slot.
#[derive(Default)]
pub(crate) struct Reading {
    pub(crate) is_attached: bool,
    pub(crate) ran_away: bool,
    pub(crate) steps: u64,
    /// How often the workspace's programs, which the test started, panicked.
    pub(crate) program_panics: u32,
}

impl SlotLayout {
    pub(crate) fn new(build: &str, sites: usize) -> Self {
        let hash = blake3::hash(build.as_bytes());
        let &[.., a, b, c, d] = hash.as_bytes();
        let variable = format!("IMPISH_SWITCH_{}", &hash.to_hex()[..12]);
        Self { variable, key: u32::from_ne_bytes([a, b, c, d]), sites }
    }

    pub(crate) fn runtime(&self) -> String {
        format!(
            "const VARIABLE: &[u8] = b\"{}\\0\";\nconst KEY: u32 = {};\nconst SLOT_BYTES: usize = {};\n{}",
            self.variable,
            self.key,
            self.slot_bytes(),
            include_str!("injected.rs")
        )
    }

    fn slot_bytes(&self) -> usize {
        (HEADER_BYTES + self.sites).next_multiple_of(PAGE_BYTES)
    }
}

impl Slot {
    pub(crate) fn new(layout: &SlotLayout) -> Result<Self> {
        let file = os::memory_file()?;
        file.set_len(layout.slot_bytes() as u64)?;
        Ok(Self { file, key: layout.key, sites: layout.sites })
    }

    /// Readies the slot for one run. A budget of 0 is none.
    pub(crate) fn arm(&mut self, setting: Setting, budget: u64) -> Result<()> {
        let mut header = [0; HEADER_BYTES];
        header[..4].copy_from_slice(&u32::try_from(setting.site)?.to_ne_bytes());
        header[4..8].copy_from_slice(&setting.variant.to_ne_bytes());
        header[24..32].copy_from_slice(&budget.to_ne_bytes());
        header[36..].copy_from_slice(&self.key.to_ne_bytes());
        self.file.rewind()?;
        Ok(self.file.write_all(&header)?)
    }

    pub(crate) fn read(&mut self) -> Result<Reading> {
        let mut header = [0; HEADER_BYTES];
        self.file.rewind()?;
        self.file.read_exact(&mut header)?;
        Ok(Reading {
            is_attached: header[8..12] != [0; 4],
            ran_away: header[12..16] != [0; 4],
            steps: u64::from_ne_bytes(header[16..24].try_into()?),
            program_panics: u32::from_ne_bytes(header[32..36].try_into()?),
        })
    }

    /// The sites that were reached since the last call.
    pub(crate) fn take_reached(&mut self) -> Result<Vec<usize>> {
        let start = std::io::SeekFrom::Start(HEADER_BYTES as u64);
        let mut reached = vec![0; self.sites];
        self.file.seek(start)?;
        self.file.read_exact(&mut reached)?;
        self.file.seek(start)?;
        self.file.write_all(&vec![0; self.sites])?;
        Ok((0..self.sites).filter(|&site| reached[site] != 0).collect())
    }
}
