//! The everyday methods: how each is written, its types, what it costs, and what it does.
//!
//! A letter in a signature stands for a type of one class, as [`super::signatures`] tells them apart.
//! `Iter`, `Map` and `Set` stand for any iterator, and for a reference to either kind of map or set.

mod numbers;
mod sequences;
mod shapes;
mod texts;

use std::cmp::Ordering;

use super::datum::Datum;

/// A longer range or repetition isn't made.
const MAX_MADE: usize = 1000;

/// `None` where the real one panics.
pub(crate) type Run = fn(&Operands<'_>) -> Option<Datum>;

pub(super) struct Method {
    /// The commoner it is, the less.
    pub(super) cost: usize,
    /// `{0}` is its first argument and `{N}` that type. After ` ¦ `, a spelling that compiles more often.
    pub(super) template: &'static str,
    pub(super) signature: &'static str,
    pub(super) run: Run,
}

/// A closure stands here as the list of its results, one for each item of the first operand.
pub(crate) struct Operands<'a> {
    pub(super) values: &'a [&'a Datum],
    /// Of the integer type that it works on.
    pub(super) limits: (i128, i128),
}

macro_rules! methods {
    ($($cost:literal $template:literal $parameters:tt -> $result:ty = $run:expr;)*) => {
        &[$(super::Method {
            cost: $cost,
            template: $template,
            signature: stringify!(fn $parameters -> $result),
            run: $run,
        }),*]
    };
}
use methods;

/// Those that follow from the type of their first argument.
pub(super) fn on_a_value() -> impl Iterator<Item = &'static Method> {
    [
        shapes::VIEWS,
        numbers::ALL,
        texts::ALL,
        sequences::ALL,
        shapes::OPTIONS,
        shapes::BOUNDED,
        shapes::EFFECTS,
    ]
    .into_iter()
    .flatten()
}

/// Those that follow from the type of their result.
pub(super) fn for_a_result() -> impl Iterator<Item = &'static Method> {
    shapes::MAKERS.iter()
}

impl Operands<'_> {
    fn get(&self, index: usize) -> Option<Datum> {
        Some(self.values[index].clone()).filter(|it| *it != Datum::Panic)
    }

    fn int(&self, index: usize) -> Option<i128> {
        self.values[index].as_int()
    }

    fn flag(&self, index: usize) -> Option<bool> {
        Some(self.int(index)? == 1)
    }

    fn index(&self, index: usize) -> Option<usize> {
        self.int(index)?.try_into().ok()
    }

    fn character(&self, index: usize) -> Option<char> {
        char::from_u32(self.int(index)?.try_into().ok()?)
    }

    fn text(&self, index: usize) -> Option<&str> {
        if let Datum::Text(text) = self.values[index] { Some(text) } else { None }
    }

    /// Of a list, or what an `Option` holds.
    fn items(&self, index: usize) -> Option<&[Datum]> {
        let parts = self.values[index].parts();
        (*self.values[index] != Datum::Panic && !parts.contains(&Datum::Panic)).then_some(parts)
    }

    /// Each item, with what the closure makes of it.
    fn judged(&self) -> Option<impl DoubleEndedIterator<Item = (&Datum, &Datum)>> {
        Some(self.items(0)?.iter().zip(self.items(1)?))
    }

    fn kept(&self) -> Option<impl Iterator<Item = Datum>> {
        Some(self.judged()?.filter(|it| it.1.is_true()).map(|it| it.0.clone()))
    }

    fn is(&self, wanted: fn(Ordering) -> bool) -> Option<Datum> {
        Some(self.get(0)?.compare(&self.get(1)?).is_some_and(wanted).into())
    }
}

fn list<T: Into<Datum>>(items: impl IntoIterator<Item = T>) -> Option<Datum> {
    Some(Datum::List(items.into_iter().map(Into::into).collect()))
}

fn option<T: Into<Datum>>(value: Option<T>) -> Option<Datum> {
    Some(Datum::option(value.map(Into::into)))
}

fn just(value: impl Into<Datum>) -> Option<Datum> {
    Some(value.into())
}

fn pair(first: Datum, second: Datum) -> Datum {
    Datum::Record(0, [first, second].into())
}
