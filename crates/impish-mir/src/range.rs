//! The values that an integer can have.

use num_bigint::BigInt;
use num_traits::{One, Signed, Zero};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub least: BigInt,
    pub most: BigInt,
}

impl Range {
    pub fn new(least: impl Into<BigInt>, most: impl Into<BigInt>) -> Self {
        Self { least: least.into(), most: most.into() }
    }

    pub fn of_bits(is_signed: bool, bits: u64) -> Self {
        let size = power_of_two(bits - u64::from(is_signed));
        Self { least: if is_signed { -&size } else { BigInt::zero() }, most: size - 1 }
    }

    pub fn is_signed(&self) -> bool {
        self.least.is_negative()
    }

    /// The fewest that hold it, in two's complement if it is signed.
    pub fn bits(&self) -> u64 {
        self.bits_if(self.is_signed())
    }

    pub(crate) fn bits_if(&self, is_signed: bool) -> u64 {
        let needed = |end: &BigInt| if end.is_negative() { (!end).bits() } else { end.bits() };
        (needed(&self.least).max(needed(&self.most)) + u64::from(is_signed)).max(1)
    }

    pub fn size(&self) -> BigInt {
        &self.most - &self.least + 1
    }

    pub fn only(&self) -> Option<&BigInt> {
        (self.least == self.most).then_some(&self.least)
    }

    pub fn holds(&self, other: &Self) -> bool {
        self.least <= other.least && other.most <= self.most
    }

    pub fn is_apart_from(&self, other: &Self) -> bool {
        self.most < other.least || other.most < self.least
    }

    pub fn joined(&self, other: &Self) -> Self {
        Self::new((&self.least).min(&other.least).clone(), (&self.most).max(&other.most).clone())
    }

    /// Each end is moved to the nearest value in `limits`.
    pub fn clamped(&self, limits: &Self) -> Self {
        let clamp = |end: &BigInt| end.clamp(&limits.least, &limits.most).clone();
        Self::new(clamp(&self.least), clamp(&self.most))
    }

    /// For an operation that is monotone in each operand.
    pub fn corners(&self, other: &Self, operate: impl Fn(&BigInt, &BigInt) -> BigInt) -> Self {
        let (own, others) = ([&self.least, &self.most], [&other.least, &other.most]);
        let mut values = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(a, b)| operate(own[a], others[b]));
        values.sort();
        let [least, .., most] = values;
        Self { least, most }
    }
}

pub fn power_of_two(exponent: u64) -> BigInt {
    BigInt::one() << exponent
}
