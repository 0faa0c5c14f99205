//! Moves drawn arguments toward the comparisons in the `requires`, so that few are discarded.

use std::cmp::Ordering;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::vec::Vec;

use super::draw::Draw;
use super::generate::Probe;
use super::shape::Kind;
use super::{Shape, Target, Value};

/// Mending one relation can break another.
const MAX_ROUNDS: usize = 16;
const MAX_LEN: usize = 4096;

/// `left < right`, `left <= right` or `left == right`.
pub struct Relation {
    /// For each side, the part of an argument that it is, if it is no more than that.
    pub places: [Option<Place>; 2],
    /// Whether the left side may be less.
    pub allows_less: bool,
    /// Whether the sides may be equal.
    pub allows_equal: bool,
}

/// Such as `order.lines.len()`.
pub struct Place {
    /// The argument's index.
    pub argument: usize,
    /// The fields to follow from there.
    pub fields: &'static [&'static str],
    /// Whether it is the length of what they lead to.
    pub is_len: bool,
}

/// The value of a side.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Number {
    /// Of any integer type.
    Integer(i128),
    /// Of either float type.
    Float(f64),
}

/// A number, or a reference to one.
pub trait Numeric {
    /// Its value. Users' type parameters get this bound, so the name is one that they don't use.
    fn __impish_value(&self) -> Number;
}

/// For a side that is a number.
pub trait OfNumbers {
    /// Its value.
    fn __impish_number(&self) -> Option<Number>;
}

/// For any other side.
pub trait OfTheRest {
    /// Nothing.
    fn __impish_number(&self) -> Option<Number> {
        None
    }
}

impl<T: Numeric> OfNumbers for Probe<'_, T> {
    fn __impish_number(&self) -> Option<Number> {
        Some(self.0.__impish_value())
    }
}

impl<T: ?Sized> OfTheRest for &Probe<'_, T> {}

impl<T: Numeric> Numeric for &T {
    fn __impish_value(&self) -> Number {
        T::__impish_value(self)
    }
}

macro_rules! numeric {
    ($($type:ty)*: |$number:ident| $value:expr) => {$(
        impl Numeric for $type {
            #[allow(clippy::useless_conversion, clippy::unnecessary_fallible_conversions)]
            fn __impish_value(&self) -> Number {
                let $number = *self;
                $value
            }
        }
    )*};
}

numeric!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize: |n| Number::Integer(n.try_into().unwrap_or(i128::MAX)));
numeric!(f32 f64: |n| Number::Float(n.into()));

/// `before_evaluating` is told the arguments each time that the user's code is about to see them.
pub(super) fn toward_the_requires(
    target: &Target<'_>,
    arguments: &mut [Value],
    draw: &mut Draw,
    before_evaluating: &dyn Fn(&[Value]),
) {
    for _ in 0..MAX_ROUNDS {
        if !target.relations.is_empty() {
            before_evaluating(arguments);
        }
        // Like `&&`, it stops at the first that fails. A panic is left for the real check to find.
        let unmet = target.relations.iter().enumerate().find_map(|(index, relation)| {
            let sides = catch_unwind(AssertUnwindSafe(|| (target.sides)(arguments, index)));
            sides.ok()?.filter(|sides| !relation.holds(sides)).map(|sides| (relation, sides))
        });
        let Some((relation, sides)) = unmet else { return };
        let movable = relation
            .places
            .iter()
            .enumerate()
            .filter_map(|(side, place)| Some((side, place.as_ref()?)));
        let movable = Vec::from_iter(movable);
        if movable.is_empty() {
            return;
        }
        let (side, place) = draw.pick(&movable);
        let wanted = relation.beyond(sides[1 - side], if side == 0 { -1 } else { 1 }, draw);
        let shape = target.inputs[place.argument]();
        set(&mut arguments[place.argument], &shape, place.fields, place.is_len, wanted, draw);
    }
}

impl Relation {
    fn holds(&self, [left, right]: &[Number; 2]) -> bool {
        match left.partial_cmp(right) {
            Some(Ordering::Less) => self.allows_less,
            Some(Ordering::Equal) => self.allows_equal,
            _ => false,
        }
    }

    /// A number that meets it, on this side of the bound: at it, near it, or well away.
    fn beyond(&self, bound: Number, direction: i8, draw: &mut Draw) -> Number {
        let reach = draw.fraction();
        let least = u8::from(!self.allows_equal);
        match bound {
            _ if !self.allows_less => bound,
            Number::Integer(bound) => {
                let far = (bound.unsigned_abs() as f64 * reach) as i128;
                let near = draw.below(8) as i128;
                let gap = draw.pick(&[0, near, far, far]).max(least.into());
                Number::Integer(bound.saturating_add(gap * i128::from(direction)))
            }
            Number::Float(bound) => {
                let gap = draw.pick(&[least.into(), reach, reach * bound.abs()]);
                Number::Float(bound + gap * f64::from(direction))
            }
        }
    }
}

fn set(
    value: &mut Value,
    shape: &Shape,
    fields: &[&str],
    is_len: bool,
    wanted: Number,
    draw: &mut Draw,
) -> Option<()> {
    match (&shape.kind, value, fields, wanted) {
        (Kind::Choice { variants, .. }, Value::Variant(index, values), [name, rest @ ..], _) => {
            let mut fields = variants[*index].fields.iter().zip(values);
            let ((_, shape), value) = fields.find(|((found, _), _)| found == name)?;
            set(value, &shape(), rest, is_len, wanted, draw)?;
        }
        (Kind::Integer { min, max, .. }, Value::Integer(number), [], Number::Integer(wanted)) => {
            *number = wanted.clamp(*min, *max);
        }
        (_, Value::Float(number), [], Number::Float(wanted)) => *number = wanted,
        (kind, Value::List(items), [], Number::Integer(wanted)) if is_len => {
            let len = usize::try_from(wanted.max(0)).ok().filter(|&len| len <= MAX_LEN)?;
            let item = match kind {
                Kind::List { item, len: None } => item(),
                Kind::Text => Kind::Char.into(),
                _ => return None,
            };
            let was_sorted = items.is_sorted_by_key(Value::rank);
            items.truncate(len);
            while items.len() < len {
                items.push(draw.value(&item, 1)?);
            }
            if was_sorted && draw.one_in(2) {
                items.sort_by_key(Value::rank);
            }
        }
        _ => {}
    }
    Some(())
}
