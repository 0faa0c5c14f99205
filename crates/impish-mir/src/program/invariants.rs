//! The conditions on a type, and the code that could break them.
//!
//! They hold for a type once each function that makes or changes a value is proved to keep them.

use std::collections::BTreeSet;

use super::{BodyId, Program};
use crate::mir::{Body, Operand, Place, Projection, Rvalue, Statement};
use crate::ty::Ty;

/// An `impl` block's invariants, or a `refined` type's conditions.
pub struct Conditions {
    /// It takes `&self`, and holds a branch for each.
    pub body: BodyId,
    pub own: Ty,
    /// The bodies that make or change a value, or call one that does so in private.
    pub writers: BTreeSet<BodyId>,
    /// Why no proof could show that every value meets them.
    pub leak: Option<&'static str>,
}

pub(super) fn find(program: &Program) -> Vec<Conditions> {
    let bodies = program.all_named("__impish_conditions");
    let each = bodies.filter_map(|body| {
        let own = program.bodies[body].locals.get(1)?.behind_references().clone();
        Some(Conditions {
            body,
            writers: writers(program, own.path()),
            leak: leak(program, &own),
            own,
        })
    });
    each.collect()
}

fn leak(program: &Program, own: &Ty) -> Option<&'static str> {
    let Some(definition) = program.items.definition(own).filter(|it| it.span.is_some()) else {
        return Some("its definition is out of reach");
    };
    let parameters = BTreeSet::from_iter(own.parts().into_iter().filter_map(|part| match part {
        Ty::Parameter(name) => Some(name),
        _ => None,
    }));
    if definition.is_enum {
        Some("any crate can make a variant")
    } else if definition.variants[0].fields.iter().any(|field| field.is_public) {
        Some("it has a public field")
    } else if definition.variants[0].fields.is_empty() {
        Some("it has no private field")
    } else if parameters.len() < own.parts().len() {
        Some("it is stated only for some of the type's parameters")
    } else if program.items.contains(own, &|part| matches!(part, Ty::Unique(_))) {
        Some("it holds a `&mut`")
    } else {
        None
    }
}

fn writers(program: &Program, path: &str) -> BTreeSet<BodyId> {
    let all = 0..program.bodies.len();
    let mut callers = vec![Vec::new(); all.len()];
    for id in all.clone() {
        for &callee in program.mentions(id).iter() {
            callers[callee].push(id);
        }
    }
    let mut pending = Vec::from_iter(all.filter(|&id| writes(program, &program.bodies[id], path)));
    let mut found = BTreeSet::new();
    while let Some(id) = pending.pop() {
        if found.insert(id) && !program.is_boundary(id) {
            pending.extend(&callers[id]);
        }
    }
    found
}

fn writes(program: &Program, body: &Body, path: &str) -> bool {
    let is_inside = |place: &Place| {
        let mut steps = body.types_along(place).into_iter().zip(&place.projections);
        steps.any(|(outer, step)| outer.path() == path && matches!(step, Projection::Field(..)))
    };
    let holds = |ty: &Ty| program.items.contains(ty, &|part| part.path() == path);
    let statement = |(statement, _): &(Statement, _)| match statement {
        Statement::Assign(place, _) if is_inside(place) => true,
        Statement::Assign(place, Rvalue::Apply(..)) => body.type_of(place).path() == path,
        Statement::Assign(_, Rvalue::Borrow { place, is_unique: true }) => is_inside(place),
        // What a `Box` holds is reached by a pointer that is taken from the field.
        Statement::Assign(_, Rvalue::Cast { operand: Operand::Place(place), to, .. })
            if to.path() == "*" && is_inside(place) && body.changes_through_a_raw_pointer() =>
        {
            true
        }
        Statement::Assign(_, Rvalue::Cast { to, kind, .. }) => {
            matches!(&**kind, "Transmute" | "PtrToPtr")
                && to.parts().into_iter().chain([to]).any(|it| it.path() == path)
        }
        _ => false,
    };
    body.blocks.iter().any(|block| {
        block.statements.iter().any(statement) || block.result().is_some_and(is_inside)
    }) || body
        .unknown_text()
        .any(|text| text.contains(path) || text.contains("&raw") && body.locals.iter().any(holds))
}

impl Program {
    /// Whether code that the prover doesn't read through may call it, or take its value.
    pub fn is_boundary(&self, id: BodyId) -> bool {
        let body = &self.bodies[id];
        let is_public = match self.impl_of(id) {
            Some(found) => found.members[body.last_name()],
            None => !self.items.private.contains(&body.name),
        };
        !self.is_hook(id)
            && !self.is_constructor(id)
            && !body.is_child()
            && (is_public || !body.is_function || body.has_marker("keeps"))
    }

    pub fn has_conditions(&self, ty: &Ty) -> bool {
        self.conditions.iter().any(|it| it.own.path() == ty.path())
    }

    /// Whether the values that it takes and gives meet these conditions, once they are proved.
    pub fn expects(&self, id: BodyId, conditions: &Conditions) -> bool {
        !conditions.writers.contains(&id) || self.is_boundary(id)
    }
}
