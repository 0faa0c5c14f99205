//! Numbers sites and probes so that an edit leaves nearly all of them as they were. The compiler
//! then reuses its work on every other function.

use std::collections::HashMap;

use impish_workspace::store::Digest;

pub(super) struct Numbers {
    /// One for each name, all different.
    pub(super) given: Vec<usize>,
    /// They are all below it.
    pub(super) limit: usize,
}

impl Numbers {
    pub(super) fn of(names: &[Digest]) -> Self {
        let limit = (2 * names.len()).next_power_of_two().max(1024);
        let mut is_taken = vec![false; limit];
        let mut given = Vec::new();
        // A namesake goes on where the last one stopped.
        let mut tries = HashMap::<_, u64>::new();
        for name in names {
            let tries = tries.entry(name).or_default();
            let number = loop {
                *tries += 1;
                let number = Digest::of((name, *tries)).0 as usize % limit;
                if !is_taken[number] {
                    break number;
                }
            };
            is_taken[number] = true;
            given.push(number);
        }
        Self { given, limit }
    }
}

#[cfg(test)]
mod tests {
    use super::{Digest, Numbers};

    #[test]
    fn a_new_name_moves_few_others() {
        let names = Vec::from_iter((0..300).map(|it| Digest::of(it % 298)));
        let (old, new) = (Numbers::of(&names[1..]).given, Numbers::of(&names).given);
        assert_eq!(std::collections::BTreeSet::from_iter(&new).len(), 300);
        assert!(old.iter().zip(&new[1..]).filter(|(a, b)| a != b).count() < 5);
    }
}
