//! The values that an integer term can have.

use num_bigint::BigInt;
use num_traits::{One, Signed, Zero};

use super::{Bitwise, Node, Operator};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Range {
    pub(crate) least: BigInt,
    pub(crate) most: BigInt,
}

pub(crate) fn power_of_two(exponent: u64) -> BigInt {
    BigInt::one() << exponent
}

impl Range {
    pub(crate) fn new(least: impl Into<BigInt>, most: impl Into<BigInt>) -> Self {
        Self { least: least.into(), most: most.into() }
    }

    pub(crate) fn of_bits(is_signed: bool, bits: u64) -> Self {
        let size = power_of_two(bits - u64::from(is_signed));
        Self { least: if is_signed { -&size } else { BigInt::zero() }, most: size - 1 }
    }

    pub(crate) fn is_signed(&self) -> bool {
        self.least.is_negative()
    }

    /// The fewest that hold it, in two's complement if it is signed.
    pub(crate) fn bits(&self) -> u64 {
        self.bits_if(self.is_signed())
    }

    pub(crate) fn bits_if(&self, is_signed: bool) -> u64 {
        let needed = |end: &BigInt| if end.is_negative() { (!end).bits() } else { end.bits() };
        (needed(&self.least).max(needed(&self.most)) + u64::from(is_signed)).max(1)
    }

    pub(crate) fn size(&self) -> BigInt {
        &self.most - &self.least + 1
    }

    pub(crate) fn only(&self) -> Option<&BigInt> {
        (self.least == self.most).then_some(&self.least)
    }

    pub(crate) fn holds(&self, other: &Self) -> bool {
        self.least <= other.least && other.most <= self.most
    }

    pub(super) fn is_apart_from(&self, other: &Self) -> bool {
        self.most < other.least || other.most < self.least
    }

    pub(crate) fn joined(&self, other: &Self) -> Self {
        Self::new((&self.least).min(&other.least).clone(), (&self.most).max(&other.most).clone())
    }

    /// Each end is moved to the nearest value in `limits`.
    fn clamped(&self, limits: &Self) -> Self {
        let clamp = |end: &BigInt| end.clamp(&limits.least, &limits.most).clone();
        Self::new(clamp(&self.least), clamp(&self.most))
    }

    /// For an operation that is monotone in each operand.
    fn corners(&self, other: &Self, operate: impl Fn(&BigInt, &BigInt) -> BigInt) -> Self {
        let (own, others) = ([&self.least, &self.most], [&other.least, &other.most]);
        let mut values = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(a, b)| operate(own[a], others[b]));
        values.sort();
        let [least, .., most] = values;
        Self { least, most }
    }
}

pub(super) fn of(node: &Node) -> Option<Range> {
    Some(match node {
        Node::Int(value) => Range::new(value.clone(), value.clone()),
        Node::Apply(symbol, _) | Node::Bound(symbol) => symbol.range.clone(),
        Node::Choose(_, a, b) if !a.is_bool() => a.range().joined(&b.range()),
        Node::Wrap(range, _) => range.clone(),
        Node::Within(range, term) => term.range().clamped(range),
        Node::Binary(operator, a, b) => of_operation(*operator, &a.range(), &b.range()),
        _ => return None,
    })
}

fn of_operation(operator: Operator, a: &Range, b: &Range) -> Range {
    let whole = a.joined(b);
    let any_bits = Range::of_bits(whole.is_signed(), whole.bits());
    match operator {
        Operator::Remainder => Range::new(0, (&b.most - 1_u8).min(a.most.clone()).max(0.into())),
        Operator::Bits(Bitwise::And) => {
            let limits = [a, b].into_iter().filter(|it| !it.is_signed()).map(|it| &it.most);
            limits.min().map_or(any_bits, |most| Range::new(0, most.clone()))
        }
        Operator::Bits(_) => any_bits,
        _ => a.corners(b, |a, b| operator.fold(a, b)),
    }
}
