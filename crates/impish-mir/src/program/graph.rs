//! Which bodies a body may run. It errs toward more.

use std::collections::{BTreeSet, HashMap, HashSet};

use impish_format::protocol::SWITCH;

use super::{BodyId, Callee, Program};
use crate::items::Impl;
use crate::mir::{Body, Path, Statement};
use crate::ty::Ty;

/// The standard library's modules that reach outside the process.
const IO_MODULES: [&str; 7] = ["env", "fs", "io", "net", "os", "process", "thread"];
/// These do so too, or tell the time.
const IO_ITEMS: [&str; 7] = [
    "std::path::Path",
    "std::path::PathBuf",
    "std::path::absolute",
    "std::time::Instant::now",
    "std::time::Instant::elapsed",
    "std::time::SystemTime::now",
    "std::time::SystemTime::elapsed",
];

impl Program {
    /// No call names an `impl` inside a function, or what a macro has put inside a constant.
    pub(super) fn all_mentions(&self) -> Vec<Vec<BodyId>> {
        let mut mentions = Vec::from_iter(self.ids().map(|id| self.mentioned_by(id)));
        let by_name = HashMap::<_, _>::from_iter(self.bodies.iter().map(|it| &*it.name).zip(0..));
        for (id, Body { name, .. }) in self.bodies.iter().enumerate() {
            let around = name.match_indices("::").filter_map(|(at, _)| by_name.get(&name[..at]));
            for &outer in around {
                let body: &Body = &self.bodies[outer];
                let is_unnamed = self.is_stray(id) || !body.is_function && body.last_name() != "_";
                if is_unnamed && !mentions[outer].contains(&id) {
                    mentions[outer].push(id);
                }
            }
        }
        mentions
    }

    fn mentioned_by(&self, id: BodyId) -> Vec<BodyId> {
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

    pub fn mentions(&self, id: BodyId) -> &[BodyId] {
        &self.mentions[id]
    }

    /// By one call or more.
    pub fn reached_from(&self, id: BodyId) -> BTreeSet<BodyId> {
        let mut seen = BTreeSet::new();
        let mut pending = self.mentions[id].clone();
        while let Some(next) = pending.pop() {
            if seen.insert(next) {
                pending.extend(&self.mentions[next]);
            }
        }
        seen
    }

    pub fn ids(&self) -> std::ops::Range<BodyId> {
        0..self.bodies.len()
    }

    /// The bodies that a call of this one may run.
    pub fn run_by(&self, id: BodyId) -> BTreeSet<BodyId> {
        self.run_until(id, &|_| false)
    }

    /// The body, and all that a call to it may run, short of the bodies that `is_an_end` picks.
    pub fn run_until(&self, id: BodyId, is_an_end: &dyn Fn(BodyId) -> bool) -> BTreeSet<BodyId> {
        let (mut run, mut pending) = (BTreeSet::new(), vec![id]);
        let (mut held, mut handed_on) = (HashSet::new(), HashSet::new());
        while !pending.is_empty() {
            while let Some(next) = pending.pop() {
                let body = &self.bodies[next];
                if body.name == SWITCH || !run.insert(next) || next != id && is_an_end(next) {
                    continue;
                }
                pending.extend(&self.mentions[next]);
                if self.reads_a_static(next) {
                    pending.extend(self.ids().filter(|&it| self.bodies[it].is_static));
                }
                for ty in body.locals.iter() {
                    self.items.gather(ty, &mut held);
                }
                for ty in self.handed_on(next) {
                    self.items.gather(ty, &mut handed_on);
                }
            }
            // Generic code, the library's above all, calls these in its turn.
            let is_called_back = |&id: &BodyId| {
                let Some(Impl { own, of_trait: Some(of_trait), .. }) = self.impl_of(id) else {
                    return false;
                };
                let types = if of_trait.path() == "std::ops::Drop" { &held } else { &handed_on };
                let is_met = |ty: &Ty| {
                    ty.has(&|part| self.items.is_local(part) && types.contains(part.path()))
                };
                !self.items.traits.contains(of_trait.path()) && (is_met(own) || is_met(of_trait))
            };
            pending.extend(self.ids().filter(|id| !run.contains(id)).filter(is_called_back));
        }
        run
    }

    pub fn reads_a_static(&self, id: BodyId) -> bool {
        let reads =
            |text: &str| crate::mir::STATICS.iter().chain(&["tls"]).any(|it| text.contains(it));
        self.bodies[id].unknown_text().any(reads)
    }

    /// The types that code may be given which knows them only by their traits.
    fn handed_on(&self, id: BodyId) -> Vec<&Ty> {
        let body = &self.bodies[id];
        let is_dynamic = |ty: &Ty| matches!(ty, Ty::Other(text) if text.contains("dyn "));
        if body.locals.iter().any(|ty| ty.has(&is_dynamic))
            || body.unknown_text().any(|it| it.contains("::"))
        {
            return body.locals.iter().collect();
        }
        let types = body.paths().flat_map(|path| {
            let is_own = matches!(self.resolve(path, id, &[]), Callee::Local(..));
            let is_called = !is_own && self.items.variant(&path.owner, &path.name).is_none();
            let owner = if is_called { vec![&path.owner] } else { path.owner.parts() };
            owner
                .into_iter()
                .chain(&path.arguments)
                .chain(path.of_trait.iter().filter(move |_| !is_own))
        });
        types.collect()
    }

    /// Whether it names anything of a crate other than this one and the standard library.
    pub fn uses_another_crate(&self, id: BodyId) -> bool {
        let is_foreign = |path: &str| {
            self.items
                .dependencies
                .iter()
                .any(|name| name != "impish" && path.split("::").next() == Some(name))
        };
        let body = &self.bodies[id];
        // Another crate's item may go by the name of the crate that it takes it from.
        let is_unknown = |ty: &Ty| {
            ty.path().contains("::")
                && !self.items.is_known(ty.path())
                && !ty.path().starts_with("impish::")
        };
        body.paths()
            .any(|path| is_foreign(&path.plain) || path.of_trait.as_ref().is_some_and(is_unknown))
            || body.locals.iter().any(|ty| ty.has(&is_unknown))
            || body.functions().any(|path| self.does_io(path, id))
            || self.unread_paths(id).any(is_foreign)
    }

    /// A call by which running it may do I/O, unless `#[fuzz]` says that it is harmless.
    pub fn io_call(&self, id: BodyId) -> Option<&String> {
        let is_fuzzed =
            || self.family(id).into_iter().any(|it| self.bodies[it].has_marker("fuzzed"));
        self.io_calls[id].get_or_init(|| self.any_io_call(id).filter(|_| !is_fuzzed())).as_ref()
    }

    pub fn any_io_call(&self, id: BodyId) -> Option<String> {
        let run = self.run_by(id);
        run.into_iter().find_map(|id| {
            let body = &self.bodies[id];
            let is_unread = |block: &crate::mir::Block| {
                body.is_unread() && body.is_function
                    || block.statements.iter().any(
                        |(it, _)| matches!(it, Statement::Unknown(text) if text.contains("asm!")),
                    )
            };
            let call =
                body.functions().find(|path| self.does_io(path, id)).map(ToString::to_string);
            let call = call.or_else(|| {
                self.unread_paths(id).find(|it| self.is_outside(it)).map(str::to_owned)
            });
            call.or_else(|| body.blocks.iter().any(is_unread).then(|| self.title(id)))
        })
    }

    /// The paths into other crates that stand in statements that aren't understood.
    fn unread_paths(&self, id: BodyId) -> impl Iterator<Item = &str> {
        let words = self.bodies[id]
            .unknown_text()
            .flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':'));
        words.map(|it| it.trim_matches(':')).filter(|word| {
            let first = word.split_once("::").map_or("", |(first, _)| first);
            first == "std" || self.items.dependencies.iter().any(|it| it == first)
        })
    }

    fn is_outside(&self, path: &str) -> bool {
        match Vec::from_iter(path.split("::"))[..] {
            [""] | ["impish" | "*", ..] | ["std", "thread", "LocalKey", ..] => false,
            _ if IO_ITEMS.iter().any(|it| {
                path.strip_prefix(it).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
            }) =>
            {
                true
            }
            ["std" | "core" | "alloc", module, ..] => IO_MODULES.contains(&module),
            _ => !self.items.is_known(path),
        }
    }

    fn does_io(&self, path: &Path, from: BodyId) -> bool {
        let is_outside = |path: &str| self.is_outside(path);
        match (self.resolve(path, from, &[]), &path.of_trait) {
            (Callee::Local(..), _) => false,
            (_, Some(of_trait)) => {
                is_outside(of_trait.path()) || path.owner.has(&|part| is_outside(part.path()))
            }
            _ => !self.items.is_local(&path.owner) && is_outside(&path.plain),
        }
    }
}
