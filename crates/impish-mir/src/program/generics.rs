//! A function's generic parameters.

use super::{BodyId, Program, only};
use crate::items::{Declared, Laws};
use crate::ty::{Generics, Integer, Ty};

impl Program {
    /// For a closure, what its function declares.
    pub(super) fn declared(&self, id: BodyId) -> Option<&Declared> {
        let own = &self.bodies[id];
        let name = own.name_outside_closures();
        let last = name.rsplit("::").next()?;
        // rustdoc tells nothing of a function inside another, whose name may be the same.
        let is_listed = self.items.free.contains(name)
            || self
                .all_named(last)
                .any(|it| self.bodies[it].name == name && self.impls[it].is_some());
        let all = self.items.generics.get(&(own.span.file.clone(), last.to_owned()))?;
        only(all.iter().filter(|it| is_listed && it.lines.contains(&own.span.line)))
    }

    pub(super) fn is_generic(&self, id: BodyId) -> bool {
        self.bodies[id].locals.iter().any(|ty| ty.has(&Ty::is_open))
            || self.declared(id).is_some_and(|it| !it.parameters.is_empty())
    }

    /// The type of the const parameter of this name, if there is one in this body.
    pub fn const_parameter(&self, id: BodyId, name: &str) -> Option<&Ty> {
        self.declared(id)?.constants.iter().find(|it| it.0 == name).map(|it| &it.1)
    }

    /// The paths of the traits that this function, or its `impl`, asks of a type parameter.
    fn bounds_of(&self, id: BodyId, parameter: &str) -> impl Iterator<Item = &str> {
        let all = self.declared(id).into_iter().flat_map(|it| &it.bounds);
        all.filter(move |it| it.0 == parameter).map(|it| &*it.1)
    }

    pub fn is_copy(&self, id: BodyId, parameter: &str) -> bool {
        self.bounds_of(id, parameter).any(|it| it == "std::marker::Copy")
    }

    pub fn laws_of(&self, id: BodyId, parameter: &str) -> Option<Laws> {
        let laws = self.bounds_of(id, parameter).filter_map(|path| match path {
            "std::cmp::Eq" => Some(Laws::Eq),
            "std::cmp::Ord" => Some(Laws::Ord),
            _ => None,
        });
        laws.max()
    }

    /// The first type that has all of the crate's own traits among these, if there are any.
    pub fn implementor<'t>(&self, traits: impl Iterator<Item = &'t str>) -> Option<&Ty> {
        let own = Vec::from_iter(traits.filter(|it| self.items.traits.contains(*it)));
        let of = |path| {
            let impls = self.items.impls.iter();
            impls
                .filter(move |it| it.of_trait.as_ref().map(Ty::path) == Some(path))
                .map(|it| &it.own)
        };
        of(*own.first()?).find(|&ty| {
            !ty.has(&Ty::is_open) && own.iter().all(|&path| of(path).any(|it| it == ty))
        })
    }

    /// The generic parameters, and the `impl Trait`s, that stand for one of the crate's own types in a run.
    pub fn implementors(&self, id: BodyId) -> Generics {
        let body = &self.bodies[id];
        let unnamed = body.locals[1..=body.parameters].iter().map(Ty::behind_references);
        let unnamed = unnamed.filter(|it| it.is_impl()).map(Ty::to_string);
        let names = body.generics(|_| Ty::UNIT).into_keys().chain(unnamed);
        names
            .filter_map(|name| {
                Some((name.clone(), self.implementor(self.bounds_of(id, &name))?.clone()))
            })
            .collect()
    }

    /// The generic parameters with which a function is run.
    pub fn as_tried(&self, id: BodyId) -> Generics {
        let (body, mut letters) = (&self.bodies[id], 'a'..='z');
        let mut tried = body.generics(|_| Ty::Int(Integer::U8));
        for (name, ty) in &mut tried {
            let is_its_length = |ty: &Ty| matches!(ty, Ty::Array(_, length) if matches!(&**length, Ty::Parameter(it) if it == name));
            *ty = match self.const_parameter(id, name) {
                Some(Ty::Bool) => Ty::Other("true".to_owned()),
                Some(Ty::Int(Integer::CHAR)) => {
                    Ty::Other(format!("{:?}", letters.next().unwrap_or('a')))
                }
                None if !body.locals.iter().any(|ty| ty.has(&is_its_length)) => continue,
                _ => Ty::Const(2.into()),
            };
        }
        tried
    }
}
