//! An input without its type, and the simpler ones near it.

use std::boxed::Box;
use std::vec::Vec;

use quickcheck::{Arbitrary, Gen};

/// An input. Its [`Shape`](super::Shape) says what it stands for.
#[derive(Clone, Debug)]
pub enum Value {
    /// Of any integer type.
    Integer(i128),
    /// Of either float type.
    Float(f64),
    /// A character.
    Char(char),
    /// The items of a sequence, or the characters of a string.
    List(Vec<Value>),
    /// The variant with this index, and its fields. A struct or a tuple has one variant.
    Variant(usize, Vec<Value>),
}

impl Value {
    /// A variant's index and fields.
    pub fn variant(&self) -> Option<(usize, &[Self])> {
        if let Self::Variant(index, fields) = self { Some((*index, fields)) } else { None }
    }

    /// Orders numbers and characters by value, and the others by their first part.
    pub(super) fn rank(&self) -> i128 {
        match self {
            Self::Integer(number) => *number,
            Self::Float(number) => (number * 1e6) as i128,
            Self::Char(c) => u32::from(*c).into(),
            Self::List(parts) | Self::Variant(_, parts) => parts.first().map_or(0, Self::rank),
        }
    }

    fn integers(&mut self, visit: &mut impl FnMut(&mut i128)) {
        match self {
            Self::Integer(number) => visit(number),
            Self::List(parts) | Self::Variant(_, parts) => {
                for part in parts.iter_mut() {
                    part.integers(visit);
                }
            }
            Self::Float(_) | Self::Char(_) => {}
        }
    }
}

/// Simpler arguments. Some won't fit their types, and are then passed over.
pub(super) fn simpler(arguments: &[Value]) -> impl Iterator<Item = Vec<Value>> {
    let whole = Value::List(arguments.to_vec());
    let mut integers = Vec::new();
    whole.clone().integers(&mut |number| integers.push(*number));
    integers.sort_unstable();
    let repeated = integers.chunk_by(i128::eq).filter(|same| same.len() > 1).map(|same| same[0]);
    // A failure may need two numbers to stay equal.
    let together = Vec::from_iter(repeated).into_iter().flat_map(move |old| {
        let whole = arguments.to_vec();
        smaller(old).map(move |new| {
            let mut changed = whole.clone();
            let mut replace =
                |number: &mut i128| *number = if *number == old { new } else { *number };
            for value in changed.iter_mut() {
                value.integers(&mut replace);
            }
            changed
        })
    });
    each_shrunk(arguments.to_vec()).chain(together)
}

fn each_shrunk(parts: Vec<Value>) -> impl Iterator<Item = Vec<Value>> {
    (0..parts.len()).flat_map(move |index| {
        let parts = parts.clone();
        parts[index].shrink().map(move |part| {
            let mut changed = parts.clone();
            changed[index] = part;
            changed
        })
    })
}

/// Halving alone stops at -3 when -2 passes and -1 doesn't.
fn smaller(number: i128) -> impl Iterator<Item = i128> {
    let least = [0, 1, -1, 2, -2].into_iter();
    let least = least.filter(move |small: &i128| small.unsigned_abs() < number.unsigned_abs());
    least.chain(
        number
            .shrink()
            .filter(move |next| next.unsigned_abs() > 2 || *next == number.saturating_neg()),
    )
}

impl Arbitrary for Value {
    /// Without a shape, there is only the plainest kind to draw.
    fn arbitrary(random: &mut Gen) -> Self {
        Self::Integer(i128::arbitrary(random))
    }

    fn shrink(&self) -> Box<dyn Iterator<Item = Self>> {
        match self.clone() {
            Self::Integer(number) => Box::new(smaller(number).map(Self::Integer)),
            Self::Float(number) => {
                let plain =
                    [0.0, 1.0, -1.0, 0.5].into_iter().take_while(move |plain| *plain != number);
                let is_plain = [0.0, 1.0, -1.0, 0.5].contains(&number);
                Box::new(plain.chain(number.shrink().filter(move |_| !is_plain)).map(Self::Float))
            }
            Self::Char(c) => {
                let plain = ['a', 'b', '0', ' ', 'A', 'é'].into_iter();
                Box::new(plain.take_while(move |plain| *plain != c).map(Self::Char))
            }
            Self::List(items) => Box::new(items.shrink().map(Self::List)),
            Self::Variant(index, fields) => {
                // `None`, or a leaf; then a subtree in place of its tree.
                let bare = (0..if fields.is_empty() { index } else { index + 4 })
                    .map(|index| Self::Variant(index, Vec::new()));
                let inner = fields.clone().into_iter().filter(|field| field.variant().is_some());
                let within = each_shrunk(fields).map(move |fields| Self::Variant(index, fields));
                Box::new(bare.chain(inner).chain(within))
            }
        }
    }
}
