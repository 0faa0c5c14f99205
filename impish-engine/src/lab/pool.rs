//! Shares work out among the workers.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;

use super::worker::Worker;
use crate::interrupt;

/// Does `work` on each item, starting them in order. The first error stops all workers.
pub(super) fn map<T: Sync, R: Send>(
    workers: &mut [Worker],
    items: &[T],
    work: impl Fn(&mut Worker, &T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let shift = |worker: &mut Worker| {
        let taken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let done = taken.take_while(|&index| index < items.len()).map(|index| {
            interrupt::check()?;
            Ok((index, work(worker, &items[index])?))
        });
        let done: Result<Vec<_>> = done.collect();
        next.fetch_max(items.len(), Ordering::Relaxed);
        // The next work may have other binaries at the same paths.
        worker.dismiss_servers();
        done
    };
    let shifts = std::thread::scope(|scope| {
        let threads: Vec<_> =
            workers.iter_mut().map(|worker| scope.spawn(|| shift(worker))).collect();
        let join = |thread: std::thread::ScopedJoinHandle<'_, _>| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        threads.into_iter().map(join).collect::<Result<Vec<_>>>()
    })?;
    let mut done: Vec<_> = shifts.into_iter().flatten().collect();
    done.sort_by_key(|&(index, _)| index);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}
