//! The values of a type that holds itself. Each is a number, and all its parts are functions of that.

use std::cell::OnceCell;

use super::Shape;
use crate::smt::term::{Node, Symbol, Term};
use crate::symex::value::Value;

pub(crate) struct Recursive {
    pub(super) shape: OnceCell<Shape>,
    /// How many allocations a value owns. `None` if it may share them with others.
    pub(crate) size: Option<Symbol>,
}

impl PartialEq for Recursive {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Recursive {
    /// The value with this number. Two values have one number just if they have the same parts.
    pub(crate) fn at(&self, id: Term) -> Value {
        self.shape.get().map_or(Value::Opaque, |it| it.at(&[id]))
    }

    /// If it is of this type, and folded or else unchanged since it was unfolded.
    pub(crate) fn number_of(&self, value: &Value) -> Option<Term> {
        if let Value::Folded(id, ty) = value {
            return (**ty == *self).then_some(*id);
        }
        let id =
            parent(value).filter(|_| matches!(value, Value::Fields(_) | Value::Variants(..)))?;
        let whole = self.at(id);
        let is_it = has_the_children_of(&whole, value)
            && whole.is_identical_to(value).is_ok_and(|it| it.is(true));
        is_it.then_some(id)
    }
}

/// The number that its first folded part is a function of.
fn parent(value: &Value) -> Option<Term> {
    let Value::Folded(child, _) = value else { return value.parts().iter().find_map(parent) };
    let Node::Apply(_, indices) = &child.entry().node else { return None };
    indices.first().copied()
}

/// Whether two values of one layout have the same folded parts, and so are of one type.
fn has_the_children_of(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Folded(..), _) | (_, Value::Folded(..)) => a == b,
        _ => {
            let (a, b) = (a.parts(), b.parts());
            a.len() == b.len() && a.iter().zip(&b).all(|(a, b)| has_the_children_of(a, b))
        }
    }
}
