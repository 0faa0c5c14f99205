//! Times a command.

use std::io::{Read, Seek};
use std::path::Path;
use std::process::Command;
use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use walkdir::WalkDir;

pub(super) struct Measured {
    pub(super) seconds: f64,
    /// Of the process itself, without its children. It is 0 where there is no /proc.
    pub(super) peak_bytes: u64,
    pub(super) stdout: String,
    pub(super) stderr: String,
    code: Option<i32>,
}

impl Measured {
    pub(super) fn expect(self, codes: &[i32]) -> Result<Self> {
        let Self { code, stderr, stdout, .. } = &self;
        let tail = &stdout[stdout.ceil_char_boundary(stdout.len().saturating_sub(2000))..];
        ensure!(code.is_some_and(|code| codes.contains(&code)), "exit {code:?}:\n{tail}\n{stderr}");
        Ok(self)
    }
}

pub(super) fn measure(command: &mut Command) -> Result<Measured> {
    let files = [tempfile::tempfile()?, tempfile::tempfile()?];
    let start = Instant::now();
    let mut child = command.stdout(files[0].try_clone()?).stderr(files[1].try_clone()?).spawn()?;
    let (status_file, (sender, ended)) = (format!("/proc/{}/status", child.id()), mpsc::channel());
    std::thread::spawn(move || sender.send((child.wait(), start.elapsed())));
    let mut peak_bytes = 0;
    let (status, elapsed) = loop {
        if let Ok(end) = ended.recv_timeout(Duration::from_millis(20)) {
            break end;
        }
        let status = std::fs::read_to_string(&status_file).unwrap_or_default();
        let kilobytes =
            status.split("VmHWM:").nth(1).and_then(|rest| rest.split_whitespace().next());
        peak_bytes = peak_bytes.max(kilobytes.map_or(Ok(0), str::parse::<u64>)? * 1024);
    };
    let [stdout, stderr] = files.map(|mut file| -> Result<_> {
        let mut bytes = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    });
    Ok(Measured {
        seconds: elapsed.as_secs_f64(),
        peak_bytes,
        stdout: stdout?,
        stderr: stderr?,
        code: status?.code(),
    })
}

/// Leaves only the dependencies built: touches every source, and removes the incremental caches
/// and the times that impish would give its next copy.
pub(super) fn forget_own_builds(project: &Path) -> Result<()> {
    let mut walk = WalkDir::new(project).into_iter();
    while let Some(entry) = walk.next().transpose()? {
        if entry.path().ends_with("debug/incremental") {
            fs_err::remove_dir_all(entry.path())?;
            walk.skip_current_dir();
        } else if entry.file_name() == "times.json" {
            fs_err::remove_file(entry.path())?;
        } else if entry.path().ends_with("debug/build") {
            walk.skip_current_dir();
        } else if entry.file_type().is_file() && entry.path().extension().is_some_and(|e| e == "rs")
        {
            std::fs::File::open(entry.path())?.set_modified(SystemTime::now())?;
        }
    }
    Ok(())
}

pub(super) fn median(time: impl FnMut() -> Result<f64>) -> Result<f64> {
    Ok(median_of(std::iter::repeat_with(time).take(5).collect::<Result<_>>()?))
}

pub(super) fn median_of(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

pub(super) fn show(what: &str, seconds: f64, peer: f64) {
    println!("  {what} {seconds:.3} s: {:.1} times that", seconds / peer);
}
