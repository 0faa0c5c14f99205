//! The types at which a crate uses one of its private generic functions. No other crate can add to them.

use std::collections::BTreeMap;

use super::{BodyId, Callee, Program};
use crate::mir::{Body, Operand, Path, Terminator};
use crate::ty::{Generics, Ty};

/// A function that has more is taken to be used at any type.
const MAX_INSTANCES: usize = 8;

/// A place where a function is called or handed on.
struct Use<'a> {
    from: BodyId,
    path: &'a Path,
    /// For a call, the types of its result and its arguments.
    signature: Vec<Ty>,
}

impl Program {
    /// Together they cover each run of the function. A parameter that one leaves out may be any type.
    /// There are none if that is so of all parameters, or if nothing uses the function.
    pub fn instances(&self, id: BodyId) -> Vec<Generics> {
        let (mut uses, mut pending) = (BTreeMap::new(), vec![id]);
        while let Some(next) = pending.pop() {
            if !uses.contains_key(&next)
                && let Some(found) = self.uses_of(next)
            {
                pending.extend(found.iter().map(|it| self.function_around(it.from)));
                uses.insert(next, found);
            }
        }
        let mut known = BTreeMap::from_iter(uses.keys().map(|&id| (id, Vec::<Generics>::new())));
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for (callee, used) in
                uses.iter().flat_map(|(id, all)| all.iter().map(move |it| (id, it)))
            {
                let outer = known.get(&self.function_around(used.from)).cloned();
                for outer in outer.unwrap_or_else(|| vec![Generics::new()]) {
                    let (instance, all) =
                        (self.instance(used, &outer), known.entry(*callee).or_default());
                    let instance =
                        if all.len() < MAX_INSTANCES { instance } else { Generics::new() };
                    if !all.contains(&instance) {
                        all.push(instance);
                        has_grown = true;
                    }
                }
            }
        }
        known.remove(&id).filter(|all| !all.contains(&Generics::new())).unwrap_or_default()
    }

    /// `outer` is that of the function in which the use stands.
    fn instance(&self, Use { from, path, signature }: &Use<'_>, outer: &Generics) -> Generics {
        let signature = Vec::from_iter(signature.iter().map(|it| it.with(outer)));
        // Only the arguments' types tell what an `impl Trait` is, and only the path tells all else.
        let found = [&signature[..], &[]].into_iter().flat_map(|signature| {
            match self.resolve(&path.with(outer), *from, signature) {
                Callee::Local(_, generics) => generics,
                _ => Generics::new(),
            }
        });
        found.filter(|(_, ty)| !ty.has(&Ty::is_open)).collect()
    }

    /// A closure has the generic parameters of its function.
    fn function_around(&self, id: BodyId) -> BodyId {
        let outer = self.bodies[id].name_outside_closures();
        let namesakes = self.all_named(outer.rsplit("::").next().unwrap_or(outer));
        super::only(namesakes.filter(|&it| self.bodies[it].name == outer)).unwrap_or(id)
    }

    /// `None` unless it is generic, and all of them are in sight.
    fn uses_of(&self, id: BodyId) -> Option<Vec<Use<'_>>> {
        let (body, name) = (&self.bodies[id], self.bodies[id].last_name());
        let is_private = match self.impl_of(id) {
            Some(found) => !found.members[name],
            None => self.items.private.contains(&body.name),
        };
        if !is_private || !self.is_generic(id) {
            return None;
        }
        let mut uses = Vec::new();
        for (from, user) in self.bodies.iter().enumerate() {
            if user.is_unread() || user.unknown_text().any(|text| text.contains(name)) {
                return None;
            }
            for path in user.paths().filter(|it| it.name == name && it.of_trait.is_none()) {
                match self.resolve(path, from, &[]) {
                    Callee::Local(callee, _) if callee == id => {
                        uses.push(Use { from, path, signature: signature_at(user, path) })
                    }
                    Callee::Local(..) => {}
                    Callee::Foreign if self.is_another_crates(&path.plain) => {}
                    _ => return None,
                }
            }
        }
        Some(uses)
    }

    fn is_another_crates(&self, path: &str) -> bool {
        let first = path.split("::").next().unwrap_or_default();
        ["std", "core", "alloc"].contains(&first)
            || self.items.dependencies.iter().any(|it| it == first)
    }
}

/// Empty if this very path isn't that of a call.
fn signature_at(body: &Body, path: &Path) -> Vec<Ty> {
    let found = body.blocks.iter().find_map(|block| match &block.terminator {
        Terminator::Call { callee: Operand::Function(own), result, arguments, .. }
            if std::ptr::eq(own, path) =>
        {
            let types = arguments.iter().map(|it| match it {
                Operand::Place(place) => body.type_of(place),
                Operand::Int(_, ty) => Ty::Int(*ty),
                _ => Ty::unknown(),
            });
            Some([body.type_of(result)].into_iter().chain(types).collect())
        }
        _ => None,
    });
    found.unwrap_or_default()
}
