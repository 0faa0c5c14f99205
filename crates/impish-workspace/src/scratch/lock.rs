//! One run at a time uses what is stored for a workspace.

use std::fs::{File, TryLockError};
use std::time::Duration;

use anyhow::Result;
use camino::Utf8Path;

use crate::cargo::Cargo;
use crate::os::{files, interrupt};
use crate::process::{TempFolder, sandbox, temporary};
use crate::store;

const LOCK: &str = "lock";
/// A folder without this file has another layout, and may hold copies of the user's files.
const LAYOUT: &str = "layout-2";

/// The right to use what is kept. The system frees it however the process ends.
pub struct Lock {
    folder: TempFolder,
    _file: File,
}

impl Lock {
    /// Waits for any other run to finish, and calls `announce` if it has to.
    pub fn take(cargo: &Cargo, announce: impl Fn()) -> Result<Self> {
        let folder = cargo.own_folder();
        fs_err::create_dir_all(&folder)?;
        let file = fs_err::File::create(folder.join(LOCK))?.into_file();
        for attempt in 0.. {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(TryLockError::WouldBlock) if attempt == 0 => announce(),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(50)),
            }
            interrupt::check()?;
        }
        drop_other_layouts(&folder)?;
        // A project needn't have told git to ignore its target folder.
        fs_err::write(folder.join(".gitignore"), "*\n")?;
        Ok(Self { folder: TempFolder::named_after(folder.as_str())?, _file: file })
    }

    /// Where this run's copies of the workspace go.
    pub fn folder(&self) -> &TempFolder {
        &self.folder
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        sandbox::end_strays();
    }
}

/// Removes what earlier runs have left behind and shouldn't have. Every command starts with it.
pub fn tidy(cargo: &Cargo) {
    temporary::remove_abandoned();
    let folder = cargo.own_folder();
    if !folder.join(LAYOUT).exists()
        && let Ok(file) = File::open(folder.join(LOCK))
        && file.try_lock().is_ok()
    {
        _ = drop_other_layouts(&folder);
    }
}

fn drop_other_layouts(folder: &Utf8Path) -> Result<()> {
    if folder.join(LAYOUT).exists() {
        return Ok(());
    }
    for entry in fs_err::read_dir(folder)? {
        let path = entry?.path();
        // CI may have restored nothing else.
        if !path.ends_with(LOCK) && !path.ends_with(store::FOLDER) {
            files::remove(&path)?;
        }
    }
    Ok(fs_err::write(folder.join(LAYOUT), "")?)
}
