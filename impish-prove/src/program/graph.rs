//! Which bodies a body may run. It errs toward more.

use std::collections::BTreeSet;

use super::{BodyId, Callee, Program};
use crate::mir::{Path, Statement, Terminator};
use crate::ty::Ty;

/// The standard library's modules that reach outside the process.
const WORLDLY: [&str; 8] = ["env", "fs", "io", "net", "os", "path", "process", "thread"];

impl Program {
    pub(super) fn mentioned_by(&self, id: BodyId) -> Vec<BodyId> {
        let body = &self.bodies[id];
        let named = body.paths().flat_map(|path| match self.resolve(path, id, &[]) {
            Callee::Local(id, _) => vec![id],
            Callee::Foreign if !path.owner.is_open() => Vec::new(),
            _ => self.all_named(&path.name).collect(),
        });
        let closures = body.closures().flat_map(|last| self.all_named(last));
        let closures = closures.filter(|&inner| self.bodies[inner].name.starts_with(&body.name));
        // What isn't understood may name anything.
        let words = body.unknown_text().flat_map(|text| text.split("::"));
        let words = words.flat_map(|word| {
            [word.split(['(', ' ', ',', ';', ')']).next(), word.split_inclusive('}').next()]
        });
        let unknown = words.flatten().flat_map(|word| self.all_named(word));
        Vec::from_iter(BTreeSet::from_iter(
            named.chain(closures).chain(self.closures_of(id)).chain(unknown),
        ))
    }

    pub(crate) fn mentions(&self, id: BodyId) -> &[BodyId] {
        &self.mentions[id]
    }

    /// By one call or more.
    pub(crate) fn reached_from(&self, id: BodyId) -> BTreeSet<BodyId> {
        let (mut seen, mut pending) = (BTreeSet::new(), self.mentions[id].clone());
        while let Some(next) = pending.pop() {
            if seen.insert(next) {
                pending.extend(&self.mentions[next]);
            }
        }
        seen
    }

    /// A call by which running it may do I/O.
    pub(crate) fn worldly_call(&self, id: BodyId) -> Option<String> {
        let mut run = self.reached_from(id);
        run.insert(id);
        // The library calls these in its turn.
        let holds = |ty: &Ty| {
            run.iter()
                .flat_map(|&id| &self.bodies[id].locals)
                .any(|it| self.items.contains(it, &|part| part.path() == ty.path()))
        };
        let is_called_back = |&id: &BodyId| {
            self.impl_of(id).is_some_and(|it| {
                let of_trait = it.of_trait.as_ref().map_or("", Ty::path);
                of_trait.starts_with("std::") && self.items.is_local(&it.own) && holds(&it.own)
            })
        };
        let called_back = Vec::from_iter((0..self.bodies.len()).filter(is_called_back));
        run.extend(
            called_back.into_iter().flat_map(|id| self.reached_from(id).into_iter().chain([id])),
        );
        run.into_iter().find_map(|id| {
            let body = &self.bodies[id];
            let is_unread = |block: &crate::mir::Block| {
                matches!(block.terminator, Terminator::Unknown(_))
                    && body.blocks.len() == 1
                    && body.is_function
                    || block.statements.iter().any(
                        |(it, _)| matches!(it, Statement::Unknown(text) if text.contains("asm!")),
                    )
            };
            let worldly =
                body.functions().find(|path| self.is_worldly(path, id)).map(ToString::to_string);
            worldly.or_else(|| body.blocks.iter().any(is_unread).then(|| self.title(id)))
        })
    }

    fn is_worldly(&self, path: &Path, from: BodyId) -> bool {
        let is_outside = |path: &str| match Vec::from_iter(path.split("::"))[..] {
            ["std", "io", "_print" | "_eprint"] | [""] | ["impish" | "*", ..] => false,
            ["std" | "core" | "alloc", module, ..] => WORLDLY.contains(&module),
            _ => !self.is_known(path),
        };
        match (self.resolve(path, from, &[]), &path.of_trait) {
            (Callee::Local(..), _) => false,
            (_, Some(of_trait)) => {
                is_outside(of_trait.path()) || path.owner.has(&|part| is_outside(part.path()))
            }
            _ => !self.items.is_local(&path.owner) && is_outside(&path.plain),
        }
    }
}
