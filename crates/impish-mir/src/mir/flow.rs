//! The order of a body's blocks, and its loops.

use std::collections::{BTreeMap, BTreeSet};

use super::Block;

#[derive(Default)]
pub struct Flow {
    /// For each block, its place in an order in which only a loop's edges lead back.
    pub rank: Vec<usize>,
    /// The blocks of each loop, by its first.
    pub loops: BTreeMap<usize, BTreeSet<usize>>,
}

impl Flow {
    /// `None` if an edge leads nowhere, or into the middle of a loop.
    pub(super) fn of(blocks: &[Block]) -> Option<Self> {
        let mut finished = Vec::new();
        let mut sources = vec![Vec::new(); blocks.len()];
        let mut open = vec![(0, blocks.first()?.successors())];
        while let Some((block, pending)) = open.last_mut() {
            let Some(next) = pending.pop() else {
                finished.extend(open.pop().map(|(block, _)| block));
                continue;
            };
            sources.get_mut(next)?.push(*block);
            if sources[next].len() == 1 && next != 0 {
                open.push((next, blocks[next].successors()));
            }
        }
        let mut flow = Self { rank: vec![usize::MAX; blocks.len()], loops: BTreeMap::new() };
        for (rank, &block) in finished.iter().rev().enumerate() {
            flow.rank[block] = rank;
        }
        for &head in &finished {
            let leads_back = |source: &usize| flow.rank[*source] >= flow.rank[head];
            let mut pending = Vec::from_iter(sources[head].iter().copied().filter(leads_back));
            let mut members = BTreeSet::from_iter(pending.first().map(|_| head));
            while let Some(member) = pending.pop() {
                if flow.rank[member] < flow.rank[head] {
                    return None;
                } else if members.insert(member) {
                    pending.extend(&sources[member]);
                }
            }
            if !members.is_empty() {
                flow.loops.insert(head, members);
            }
        }
        Some(flow)
    }

    /// The first block of the innermost loop around this one.
    pub fn loop_of(&self, block: usize) -> Option<usize> {
        let around = self.loops.iter().filter(|(_, members)| members.contains(&block));
        around.min_by_key(|(_, members)| members.len()).map(|(&head, _)| head)
    }
}
