//! Which function of the new version answers to which of the old.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use impish_mir::items::Impl;
use impish_mir::mir::Span;
use impish_mir::program::{BodyId, Program};
use impish_mir::ty::Ty;
use impish_workspace::cargo::Crate;

use super::{Pair, Versions};
use crate::equivalence::changes::{SignatureMatch, has_another_signature, likeness, own_digests};
use crate::equivalence::{Compared, Comparison, Compatibility, Scope};

impl Versions {
    /// Each function of the old version's that the new one has, by its key or else by its path.
    fn successors(&self) -> BTreeMap<BodyId, Option<BodyId>> {
        let [old, new] = self.programs.each_ref().map(|program| {
            let mut by_name = HashMap::<_, Vec<_>>::new();
            for id in program.ids().filter(|&id| is_compared(program, id)) {
                for name in [(0, program.key(id)), (1, program.title(id))] {
                    by_name.entry(name).or_default().push(id);
                }
            }
            by_name
        });
        let mut names = Vec::from_iter(&old);
        names.sort();
        let mut successors = BTreeMap::<_, Option<_>>::new();
        for (name, ids) in names {
            // What one macro wrote goes by its order.
            let later =
                new.get(name).filter(|it| it.len() == ids.len() && (name.0 == 0 || ids.len() == 1));
            for (index, &id) in ids.iter().enumerate() {
                let known = successors.entry(id).or_default();
                *known = known.or(later.map(|it| it[index]));
            }
        }
        successors
    }

    /// The new methods of an `impl` that had left them to its trait.
    fn overrides(
        &self,
        successors: &BTreeMap<BodyId, Option<BodyId>>,
    ) -> impl Iterator<Item = Comparison> {
        let [old, new] = &self.programs;
        let known = BTreeSet::from_iter(successors.values().flatten().copied());
        let added = new.ids().filter(move |id| !known.contains(id));
        added.filter(|&id| new.is_written(id) && new.is_exported(id)).filter_map(|id| {
            let Impl { own, of_trait, .. } = new.impl_of(id)?;
            let name = new.bodies[id].last_name();
            old.items.impls.iter().find(|it| {
                (&it.own, &it.of_trait) == (own, of_trait) && !it.members.contains_key(name)
            })?;
            let reason = format!("it used to be the default method of `{}`", of_trait.as_ref()?);
            Some(Comparison {
                name: new.title(id),
                old_name: new.title(id),
                at: new.span_of(id),
                verdict: Compatibility::Unsupported { reason, breaks_callers: false },
                queries: Vec::new(),
            })
        })
    }

    /// Those that have changed and can be compared. The others go into `compared`.
    pub(super) fn pairs(
        &self,
        crates: [Crate<'_>; 2],
        scope: &Scope<'_>,
        compared: &mut Compared,
    ) -> Vec<Pair> {
        let ([old, new], mut pairs, mut others) = (&self.programs, Vec::new(), Vec::new());
        let successors = self.successors();
        let Compared { comparisons, unchanged, matched, .. } = compared;
        let is_in_scope = |at: &Span| scope.named.is_empty() && (scope.is_wanted)(at);
        comparisons.extend(self.overrides(&successors).filter(|it| is_in_scope(&it.at)));
        for (id, successor) in successors {
            let rename = scope.renames.iter().find(|it| old.goes_by(crates[0], id, &it.0));
            let renamed = rename.map(|it| {
                new.ids().find(|&id| new.is_written(id) && new.goes_by(crates[1], id, &it.1))
            });
            let successor = renamed.unwrap_or(successor);
            let fits = |end: &&String| {
                old.goes_by(crates[0], id, end)
                    || successor.is_some_and(|id| new.goes_by(crates[1], id, end))
            };
            let is_named = scope.named.iter().any(|it| fits(&it));
            let renamed = rename.into_iter().flat_map(|(old, new)| [old, new]);
            matched.extend(scope.named.iter().chain(renamed).filter(fits).cloned());
            let at = successor.map_or(Span { line: 0, ..old.span_of(id) }, |id| new.span_of(id));
            let is_wanted = is_named || rename.is_some() || is_in_scope(&at);
            let unsupported = |reason: String, breaks_callers: bool| Comparison {
                name: successor.map_or(old.title(id), |id| new.title(id)),
                old_name: old.title(id),
                at: if successor.is_some() { at.clone() } else { old.span_of(id) },
                verdict: Compatibility::Unsupported { reason, breaks_callers },
                queries: Vec::new(),
            };
            let Some(ids) = successor.map(|it| [id, it]) else {
                let is_missed = is_wanted && (is_named || rename.is_some() || old.is_exported(id));
                if is_missed {
                    let reason = "it is gone. If it has a new name, give that with --new-function";
                    let breaks_callers = old.is_exported(id) && !self.is_still_provided(id);
                    comparisons.push(unsupported(reason.to_owned(), breaks_callers));
                }
                continue;
            };
            let is_public = old.is_exported(id) && rename.is_none();
            match likeness([old, new], ids) {
                _ if is_wanted && is_public && !new.is_exported(ids[1]) => {
                    comparisons.push(unsupported("it is no longer public".to_owned(), true))
                }
                SignatureMatch::Other(reason) => {
                    let breaks_callers = is_public && self.is_retyped(ids);
                    comparisons.extend(is_wanted.then(|| unsupported(reason, breaks_callers)))
                }
                _ if !is_wanted => others.push(Pair { ids, is_named, is_wanted }),
                _ if self.has_changed(ids, &|_, _| false) => {
                    pairs.push(Pair { ids, is_named, is_wanted })
                }
                _ => unchanged.push((new.title(ids[1]), at)),
            }
        }
        let relying = pairs.iter().filter(|it| !self.has_other_code(it.ids));
        let called = BTreeSet::from_iter(relying.flat_map(|it| new.run_by(it.ids[1])));
        others.retain(|it| called.contains(&it.ids[1]) && self.has_other_code(it.ids));
        pairs.extend(others);
        pairs
    }

    /// Whether a derive, or its trait's default, stands in for a method that is gone.
    fn is_still_provided(&self, id: BodyId) -> bool {
        let [old, new] = &self.programs;
        let Some(Impl { own, of_trait: Some(of_trait), .. }) = old.impl_of(id) else {
            return false;
        };
        let names = |it: &Impl| Some([&it.own, it.of_trait.as_ref()?].map(Ty::to_string));
        new.items.impls.iter().any(|it| names(it) == Some([own, of_trait].map(Ty::to_string)))
    }

    /// A type parameter's name is nothing to a caller.
    fn is_retyped(&self, ids: [BodyId; 2]) -> bool {
        let [old, new] = [0, 1].map(|side| {
            let body = &self.programs[side].bodies[ids[side]];
            let generics = body.generics(|_| Ty::Parameter("_".to_owned()));
            Vec::from_iter(body.locals[..=body.parameters].iter().map(|ty| ty.with(&generics)))
        });
        has_another_signature([&old, &new])
    }

    fn has_other_code(&self, ids: [BodyId; 2]) -> bool {
        own_digests(&self.programs[0], ids[0]) != own_digests(&self.programs[1], ids[1])
    }
}

/// The order of fields and variants decides what these derives do.
fn is_compared(program: &Program, id: BodyId) -> bool {
    let is_derived = program.impl_of(id).is_some_and(|it| it.is_derived);
    program.is_written(id)
        || is_derived
            && program.is_exported(id)
            && ["partial_cmp", "default"].contains(&program.bodies[id].last_name())
}
