//! Finds, measures and ends all the processes that descend from one.

use std::collections::{HashMap, HashSet};
use std::fs;

use procfs::process::Stat;

use super::basics::{page_size, signal};
use crate::os::Usage;

pub fn usage_of_tree(leader: u32) -> Usage {
    let tree = tree(|process| process.pgrp == leader.cast_signed());
    let pages: u64 = tree.iter().map(|process| process.rss).sum();
    Usage {
        memory: pages * page_size(),
        processes: tree.len(),
        threads: tree.iter().map(|p| p.num_threads.unsigned_abs()).sum(),
    }
}

/// Ends the group that `leader` started. It costs one system call.
pub fn kill_group(leader: u32) {
    signal(-leader.cast_signed(), libc::SIGKILL);
}

/// Ends the group that `leader` started, and its descendants that have left the group.
pub fn kill_tree(leader: u32) {
    signal(-leader.cast_signed(), libc::SIGSTOP);
    kill_all(|process| process.pgrp == leader.cast_signed());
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
fn kill_all(is_root: impl Fn(&Stat) -> bool) {
    let mut stopped = HashSet::new();
    loop {
        let found = tree(&is_root);
        let new: Vec<_> = found.iter().map(|p| p.pid).filter(|&pid| stopped.insert(pid)).collect();
        if new.is_empty() {
            break;
        }
        for pid in new {
            signal(pid, libc::SIGSTOP);
        }
    }
    for pid in stopped {
        signal(pid, libc::SIGKILL);
    }
}

fn tree(is_root: impl Fn(&Stat) -> bool) -> Vec<Stat> {
    let (mut found, others): (Vec<_>, Vec<_>) = all_processes().partition(is_root);
    let mut children: HashMap<i32, Vec<Stat>> = HashMap::new();
    for process in others {
        children.entry(process.ppid).or_default().push(process);
    }
    let mut next = 0;
    while let Some(process) = found.get(next) {
        found.extend(children.remove(&process.pid).unwrap_or_default());
        next += 1;
    }
    found
}

fn all_processes() -> impl Iterator<Item = Stat> {
    procfs::process::all_processes().into_iter().flatten().filter_map(|it| it.ok()?.stat().ok())
}
