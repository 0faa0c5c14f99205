//! Shares work out among threads.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use anyhow::{Result, anyhow};

use crate::os::interrupt;

/// Does `work` on each item, on a thread for each worker. The items are started in order, and
/// the results have that order too. The first error stops all workers.
pub fn map<'t, W: Send, T: Sync, R: Send>(
    workers: &mut [W],
    stack_bytes: usize,
    items: &'t [T],
    work: &(dyn Fn(&mut W, &'t T) -> Result<R> + Sync),
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let take_items = |worker: &mut W| {
        let mut done = Vec::new();
        loop {
            let index = next.fetch_add(1, Relaxed);
            let Some(item) = items.get(index) else { return anyhow::Ok(done) };
            let result = interrupt::check().and_then(|()| work(worker, item));
            if result.is_err() {
                next.fetch_max(items.len(), Relaxed);
            }
            done.push((index, result?));
        }
    };
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for worker in workers.iter_mut().take(items.len()) {
            let builder = thread::Builder::new().stack_size(stack_bytes);
            threads.push(builder.spawn_scoped(scope, || take_items(worker))?);
        }
        let mut done = Vec::new();
        for thread in threads {
            done.extend(thread.join().map_err(|_| anyhow!("a worker thread panicked"))??);
        }
        done.sort_by_key(|&(index, _)| index);
        Ok(done.into_iter().map(|(_, result)| result).collect())
    })
}

#[cfg(test)]
mod tests {
    use super::map;

    #[test]
    fn results_keep_their_order_and_an_error_stops_the_rest() {
        let doubled = map(&mut [(); 3], 1 << 20, &[1, 2, 3, 4], &|(), n| Ok(2 * n));
        assert_eq!(doubled.unwrap(), [2, 4, 6, 8]);
        let mut seen = [Vec::new()];
        let failed = map(&mut seen, 1 << 20, &[1, 2, 3], &|seen, &n| {
            seen.push(n);
            anyhow::ensure!(n < 2, "too large");
            Ok(())
        });
        assert_eq!(failed.unwrap_err().to_string(), "too large");
        assert_eq!(seen, [[1, 2]]);
    }
}
