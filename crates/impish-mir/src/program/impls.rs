//! Which of rustdoc's `impl`s each body is a member of.

use std::collections::{HashMap, HashSet};

use super::only;
use crate::items::Items;
use crate::mir::Body;

/// For each body, the index of its `impl`.
pub(super) fn of_each(bodies: &[Body], items: &Items) -> Vec<Option<usize>> {
    let mut at = HashMap::<_, Vec<_>>::new();
    for (index, it) in items.impls.iter().enumerate() {
        at.entry(&it.span).or_default().push(index);
    }
    let by_place = |body: &Body| {
        let here = at.get(&body.impl_at()?)?.iter().copied();
        only(here.filter(|&index| items.impls[index].members.contains_key(body.last_name())))
    };
    let mut impls = Vec::from_iter(bodies.iter().map(by_place));
    add_by_signature(bodies, items, &mut impls);
    impls
}

/// The compiler places a macro's `impl` in the macro, and rustdoc at its call. A function and a body
/// belong together if neither has the signature of any other.
fn add_by_signature(bodies: &[Body], items: &Items, impls: &mut [Option<usize>]) {
    let placed = HashSet::<_>::from_iter(impls.iter().flatten().copied());
    let mut declared = HashMap::<_, Vec<_>>::new();
    for (index, it) in items.impls.iter().enumerate().filter(|it| !placed.contains(&it.0)) {
        for (name, signature) in &it.signatures {
            declared.entry(&**name).or_default().push((index, signature));
        }
    }
    let mut fitting = HashMap::<_, Vec<_>>::new();
    let mut choices = vec![0; bodies.len()];
    for (id, body) in
        bodies.iter().enumerate().filter(|it| impls[it.0].is_none() && it.1.impl_at().is_some())
    {
        for &(index, signature) in declared.get(body.last_name()).into_iter().flatten() {
            if signature
                .iter()
                .zip(&body.locals)
                .all(|(a, b)| a.may_be(b, &|path| items.is_known(path)))
            {
                fitting.entry((index, body.last_name())).or_default().push(id);
                choices[id] += 1;
            }
        }
    }
    for ((index, _), ids) in fitting {
        if let Some(id) = only(ids).filter(|&id| choices[id] == 1) {
            impls[id] = Some(index);
        }
    }
}
