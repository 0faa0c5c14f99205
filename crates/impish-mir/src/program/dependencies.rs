//! The crates that a program calls, each as a program of its own.

use std::collections::BTreeSet;

use anyhow::Result;
use camino::Utf8Path;
use impish_format::protocol::{LEVEL_VARIABLE, PROVING_LEVEL};
use impish_workspace::cargo::{Cargo, Description};

use super::{BodyId, Callee, Program, only};
use crate::mir::Path;
use crate::ty::{Generics, Ty};

impl Program {
    /// Reads the direct dependencies that these functions call. The variables that those read are added to
    /// `description`, which is this program's own.
    pub fn read_dependencies(
        &mut self,
        cargo: &Cargo,
        description: &mut Description,
        folder: &Utf8Path,
        roots: &[BodyId],
    ) -> Result<()> {
        let run = BTreeSet::from_iter(roots.iter().flat_map(|&id| self.run_by(id)));
        let called = run.into_iter().flat_map(|id| self.bodies[id].functions());
        let wanted =
            BTreeSet::from_iter(called.filter_map(|it| self.dependency_of(it)).map(str::to_owned));
        let names =
            Vec::from_iter(description.libraries.iter().map(|it| it.target.name.replace('-', "_")));
        for name in wanted {
            // Two versions of a crate print alike.
            let Some((library, _)) =
                only(description.libraries.iter().zip(&names).filter(|it| *it.1 == name))
            else {
                continue;
            };
            let Some(own) =
                cargo.describe_dependency(library, folder, &[(LEVEL_VARIABLE, PROVING_LEVEL)])?
            else {
                continue;
            };
            let others = Vec::from_iter(names.iter().filter(|it| **it != name).cloned());
            if let Ok(program) = Self::read(cargo, &name, &own, &others) {
                description.variables.extend(own.variables);
                self.dependencies.insert(name, program);
            }
        }
        Ok(())
    }

    /// The one crate, beside the standard library, that a function's path names.
    fn dependency_of<'p>(&self, path: &'p Path) -> Option<&'p str> {
        let mut pending =
            Vec::from_iter(path.arguments.iter().chain(&path.of_trait).chain([&path.owner]));
        let mut crates = BTreeSet::new();
        while let Some(ty) = pending.pop() {
            if ty.is_open() {
                return None;
            }
            crates.extend(
                ty.path().split("::").next().filter(|it| !["", "std", "impish"].contains(it)),
            );
            pending.extend(ty.parts());
        }
        only(crates).filter(|name| {
            self.items.dependencies.iter().any(|it| it == name)
                && !self.items.names.is_ambiguous(name)
        })
    }

    /// The body that a call runs, if that is in a dependency. `signature` is as for [`Program::resolve`].
    pub fn in_a_dependency(
        &self,
        path: &Path,
        signature: &[Ty],
    ) -> Option<(&Self, BodyId, Generics)> {
        let name = self.dependency_of(path)?;
        let program = self.dependencies.get(name)?;
        let own = |ty: &Ty| program.own_type(name, ty);
        let function = path.plain.strip_prefix(name).and_then(|it| it.strip_prefix("::"));
        let free = function.and_then(|it| program.own_function(it));
        let path = Path {
            owner: if free.is_some() { Ty::UNIT } else { own(&path.owner)? },
            of_trait: path.of_trait.as_ref().map_or(Some(None), |it| own(it).map(Some))?,
            arguments: path.arguments.iter().map(own).collect::<Option<_>>()?,
            name: path.name.clone(),
            plain: free.unwrap_or_default(),
        };
        let signature =
            Vec::from_iter(signature.iter().map(|it| own(it).unwrap_or_else(Ty::unknown)));
        let Callee::Local(id, generics) = program.resolve(&path, program.ids().next()?, &signature)
        else {
            return None;
        };
        Some((program, id, generics))
    }

    /// The dependency that defines a type, and what it calls it.
    pub fn home_of(&self, ty: &Ty) -> Option<(&Self, Ty)> {
        let (name, program) = self.dependencies.get_key_value(ty.path().split_once("::")?.0)?;
        Some((program, program.own_type(name, ty)?))
    }

    /// What this crate calls a type that another, which knows it as `name`, has printed.
    fn own_type(&self, name: &str, ty: &Ty) -> Option<Ty> {
        let each = |parts: &[Ty]| {
            parts.iter().map(|it| self.own_type(name, it)).collect::<Option<Vec<_>>>()
        };
        let inner = || self.own_type(name, &ty.inner()).map(Box::new);
        Some(match ty {
            Ty::Named(path, parts) if path.starts_with("std::") => {
                Ty::Named(path.clone(), each(parts)?)
            }
            Ty::Named(path, parts) => {
                let rest = path.strip_prefix(name)?.strip_prefix("::")?;
                Ty::Named(self.own_path(rest)?, each(parts)?)
            }
            Ty::Tuple(parts) => Ty::Tuple(each(parts)?),
            Ty::Array(_, length) => Ty::Array(inner()?, length.clone()),
            Ty::Slice(_) => Ty::Slice(inner()?),
            Ty::Shared(_) => Ty::Shared(inner()?),
            Ty::Unique(_) => Ty::Unique(inner()?),
            _ if ty.is_open() => return None,
            _ => ty.clone(),
        })
    }

    /// That of the type or the trait that another crate knows by this path.
    fn own_path(&self, known_as: &str) -> Option<String> {
        let is_it = |path: &&String| {
            self.items.exported.get(*path).is_some_and(|it| *path == known_as || it == known_as)
        };
        only(self.items.types.keys().chain(&self.items.traits).filter(is_it)).cloned()
    }

    /// The compiler prints a function with its own name, in the module that exports it under any.
    fn own_function(&self, known_as: &str) -> Option<String> {
        let split = |path: &str| {
            path.rsplit_once("::").map_or((String::new(), path.to_owned()), |(module, name)| {
                (module.to_owned(), name.to_owned())
            })
        };
        let (module, name) = split(known_as);
        let exported =
            self.items.free.iter().filter_map(|it| Some((it, self.items.exported.get(it)?)));
        let namesakes = exported.filter(|it| split(it.0).1 == name);
        // Only one of the modules that export it is on record.
        let may_be_it = |(own, exported): &(&String, &String)| {
            *own == known_as || split(exported).0 == module || self.items.renamed.contains(*own)
        };
        let found = only(namesakes.filter(may_be_it));
        found.filter(|it| it.0 == known_as || split(it.1).0 == module).map(|it| it.0.clone())
    }
}
