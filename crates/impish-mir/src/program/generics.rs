//! A function's generic parameters.

use super::{BodyId, Program, only};
use crate::items::Declared;
use crate::ty::{Generics, Integer, Ty};

impl Program {
    /// For a closure, what its function declares.
    pub(super) fn declared(&self, id: BodyId) -> Option<&Declared> {
        let own = &self.bodies[id];
        let name = own.name.split("::{closure#").next()?;
        let last = name.rsplit("::").next()?;
        // rustdoc tells nothing of a function inside another, whose name may be the same.
        let is_listed = self.items.free.contains(name)
            || self
                .all_named(last)
                .any(|it| self.bodies[it].name == name && self.impls[it].is_some());
        let all = self.items.generics.get(&(own.span.file.clone(), last.to_owned()))?;
        only(all.iter().filter(|it| is_listed && it.lines.contains(&own.span.line)))
    }

    /// The type of the const parameter of this name, if there is one in this body.
    pub fn const_parameter(&self, id: BodyId, name: &str) -> Option<&Ty> {
        self.declared(id)?.constants.iter().find(|it| it.0 == name).map(|it| &it.1)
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
