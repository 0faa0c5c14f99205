//! One thing that an expression may be made of.

use impish_mir::ty::Ty;

use super::datum::Datum;
use super::library::Run;

/// An index into [`Catalogue::types`].
pub(crate) type TypeId = usize;

pub(crate) struct Component<T = Ty> {
    /// `{0}` is its first argument. After ` ¦ `, a spelling that compiles more often.
    pub(crate) template: String,
    pub(crate) parameters: Vec<Parameter<T>>,
    pub(crate) result: T,
    pub(crate) cost: usize,
    pub(crate) operation: Operation,
}

#[derive(Clone, Copy)]
pub(crate) enum Parameter<T> {
    Value(T),
    /// It is given each item of the first argument, or a reference to it.
    Closure {
        item: T,
        result: T,
        borrows: bool,
    },
}

#[derive(Clone)]
pub(crate) enum Operation {
    Variable(usize),
    /// A closure's parameter.
    Item,
    Literal(Datum),
    Field(usize),
    /// The variant with this index, or a struct or a tuple.
    Build(usize),
    IsVariant(usize),
    /// The place's function or constant with this index.
    Call(usize),
    /// With the limits of its integers.
    Library(Run, (i128, i128)),
}

impl Component {
    pub(super) fn new(
        cost: usize,
        template: String,
        parameters: impl IntoIterator<Item = Ty>,
        result: Ty,
        operation: Operation,
    ) -> Self {
        Self {
            template,
            parameters: parameters.into_iter().map(Parameter::Value).collect(),
            result,
            cost,
            operation,
        }
    }
}
