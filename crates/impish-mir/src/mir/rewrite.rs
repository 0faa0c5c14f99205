//! Statements whose text looks like one thing, and whose types say that they are another.

use std::collections::HashMap;

use super::{Body, Operand, Place, Rvalue, Statement};
use crate::ty::{BOX, Ty};

/// Temporaries that stand for a `Box` in another place.
pub(super) type Aliases = HashMap<usize, Place>;

/// A `Box` isn't `Copy`. The compiler copies one only to reach the pointer in it, and both copies
/// then lead to one value.
pub(super) fn alias_in(body: &Body, statement: &Statement, text: &str) -> Option<(usize, Place)> {
    let Statement::Assign(to, Rvalue::Use(Operand::Place(from))) = statement else { return None };
    let is_an_alias =
        to.projections.is_empty() && body.type_of(to).path() == BOX && !text.contains("= move ");
    is_an_alias.then(|| (to.local, from.clone()))
}

/// Takes each pointer from the `Box` itself, so that a write through it changes that one.
pub(super) fn resolve_aliases(body: &mut Body, aliases: &Aliases) {
    for (statement, _) in body.blocks.iter_mut().flat_map(|it| &mut it.statements) {
        if let Statement::Assign(_, Rvalue::Cast { operand: Operand::Place(place), .. }) = statement
            && let Some(source) = aliases.get(&place.local)
        {
            place.local = source.local;
            place.projections.splice(..0, source.projections.iter().cloned());
        }
    }
}

/// `let f = parse;` prints as if `parse` were a struct with no fields.
pub(super) fn with_function_item(body: &Body, statement: Statement) -> Statement {
    let is_a_function = |place: &Place| matches!(body.type_of(place), Ty::Other(text) if text.contains("fn(") && text.ends_with('}'));
    match statement {
        Statement::Assign(to, Rvalue::Apply(path, fields))
            if fields.is_empty() && is_a_function(&to) =>
        {
            Statement::Assign(to, Rvalue::Use(Operand::Function(path)))
        }
        other => other,
    }
}
