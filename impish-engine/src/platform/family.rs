//! Finds, measures and ends all the processes that descend from one.

use std::collections::{HashMap, HashSet};
use std::fs;

use super::Usage;
use super::linux::{page_size, signal};

struct Process {
    pid: i32,
    parent: i32,
    group: i32,
    threads: u64,
    pages: u64,
}

pub(crate) fn usage_of_family(leader: u32) -> Usage {
    let family = family(|process| process.group == leader.cast_signed());
    let pages: u64 = family.iter().map(|process| process.pages).sum();
    Usage {
        memory: pages * page_size(),
        processes: family.len(),
        threads: family.iter().map(|p| p.threads).sum(),
    }
}

/// Ends the group that `leader` started. It costs one system call.
pub(crate) fn kill_group(leader: u32) {
    signal(-leader.cast_signed(), libc::SIGKILL);
}

/// Ends the group that `leader` started, and its descendants that have left the group.
pub(crate) fn kill_family(leader: u32) {
    signal(-leader.cast_signed(), libc::SIGSTOP);
    kill_all(|process| process.group == leader.cast_signed());
    kill_group(leader);
}

/// Ends every process that was started with `variable` set, wherever it has gone.
pub(crate) fn kill_marked(variable: &str) {
    let entry = format!("{variable}=");
    kill_all(|process| {
        let environment = fs::read(format!("/proc/{}/environ", process.pid)).unwrap_or_default();
        environment.split(|&byte| byte == 0).any(|found| found.starts_with(entry.as_bytes()))
    });
}

/// All are stopped before any is killed, so that none can fork or be orphaned out of sight.
fn kill_all(is_root: impl Fn(&Process) -> bool) {
    let mut stopped = HashSet::new();
    loop {
        let found = family(&is_root);
        let new: Vec<_> = found.iter().map(|p| p.pid).filter(|&pid| stopped.insert(pid)).collect();
        if new.is_empty() {
            break;
        }
        new.into_iter().for_each(|pid| signal(pid, libc::SIGSTOP));
    }
    stopped.into_iter().for_each(|pid| signal(pid, libc::SIGKILL));
}

fn family(is_root: impl Fn(&Process) -> bool) -> Vec<Process> {
    let (mut found, others): (Vec<_>, Vec<_>) = all_processes().partition(is_root);
    let mut children: HashMap<i32, Vec<Process>> = HashMap::new();
    for process in others {
        children.entry(process.parent).or_default().push(process);
    }
    let mut next = 0;
    while let Some(process) = found.get(next) {
        found.extend(children.remove(&process.pid).unwrap_or_default());
        next += 1;
    }
    found
}

fn all_processes() -> impl Iterator<Item = Process> {
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The fields follow the program's name, which may hold anything.
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
        Some(Process {
            pid,
            parent: fields.get(1)?.parse().ok()?,
            group: fields.get(2)?.parse().ok()?,
            threads: fields.get(17)?.parse().ok()?,
            pages: fields.get(21)?.parse().ok()?,
        })
    })
}
