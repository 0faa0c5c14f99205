//! The operations on integer terms. None overflows.

use impish_mir::range::{Range, power_of_two};
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Zero};

use super::{Node, Term, int};

/// No type has more bits.
const MAX_SHIFT: u8 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    /// Of what is at least 0, by what is at least 1.
    Divide,
    /// Likewise.
    Remainder,
    /// In two's complement.
    Bits(Bitwise),
    ShiftLeft,
    /// It rounds down.
    ShiftRight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Bitwise {
    And,
    Or,
    Xor,
}

impl Operator {
    pub(super) fn fold(self, a: &BigInt, b: &BigInt) -> BigInt {
        let one = BigInt::one();
        let shift = u8::try_from(b).unwrap_or(0);
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b.max(&one),
            Self::Remainder => a % b.max(&one),
            Self::Bits(Bitwise::And) => a & b,
            Self::Bits(Bitwise::Or) => a | b,
            Self::Bits(Bitwise::Xor) => a ^ b,
            Self::ShiftLeft => a << shift,
            Self::ShiftRight => a >> shift,
        }
    }

    /// Operands that it isn't defined for are first moved to the nearest that it is.
    pub(super) fn on_any(self, a: Term, b: Term) -> Term {
        let at_least = |term: Term, least: u8| {
            if term.range().least < least.into() { term.greater(int(least)) } else { term }
        };
        match self {
            Self::Divide | Self::Remainder => self.on(at_least(a, 0), at_least(b, 1)),
            Self::ShiftLeft | Self::ShiftRight => self.on(a, at_least(b, 0).lesser(int(MAX_SHIFT))),
            _ => self.on(a, b),
        }
    }

    pub(crate) fn on(self, a: Term, b: Term) -> Term {
        use Operator::*;
        let b = match self {
            ShiftLeft | ShiftRight => b.within(&Range::new(0, MAX_SHIFT)),
            _ => b,
        };
        let (zero, one) = (int(0), int(1));
        match (self, a.constant(), b.constant()) {
            (_, Some(a), Some(b)) => int(self.fold(&a, &b)),
            (Add | Multiply | Bits(_), Some(_), None) => self.on(b, a),
            (Add | Subtract | ShiftLeft | ShiftRight | Bits(Bitwise::Or | Bitwise::Xor), ..)
                if b == zero =>
            {
                a
            }
            (Subtract, _, Some(b)) => a + int(-b),
            (Add, _, Some(more)) => match a.entry().node {
                Node::Binary(Add, rest, some) if some.constant().is_some() => {
                    rest + (some + int(more))
                }
                _ => Term::of(Node::Binary(Add, a, b)),
            },
            (Multiply | Divide, ..) if b == one => a,
            (Subtract, ..) if a == b => zero,
            (Subtract, ..) => match a.entry().node {
                Node::Binary(Add, rest, last) if last == b => rest,
                _ => Term::of(Node::Binary(Subtract, a, b)),
            },
            (Remainder, ..) if a.below(b).is(true) => a,
            (ShiftLeft, _, Some(by)) => a * int(self.fold(&BigInt::one(), &by)),
            _ => Term::of(Node::Binary(self, a, b)),
        }
    }
}

impl Term {
    pub(crate) fn wrapped(self, range: &Range) -> Self {
        match self.constant() {
            _ if range.holds(&self.range()) => self,
            Some(value) => int((value - &range.least).mod_floor(&range.size()) + &range.least),
            None => Self::of(Node::Wrap(range.clone(), self)),
        }
    }

    /// The caller sees to it that it is in the range wherever it is used.
    pub(crate) fn within(self, range: &Range) -> Self {
        if range.holds(&self.range()) { self } else { Self::of(Node::Within(range.clone(), self)) }
    }

    /// Likewise.
    pub(crate) fn known_natural(self) -> Self {
        self.within(&Range::new(0, self.range().most.max(BigInt::zero())))
    }

    /// The same value, without what has been said of its range.
    pub(crate) fn bare(self) -> Self {
        if let Node::Within(_, inner) = self.entry().node { inner.bare() } else { self }
    }

    /// How much greater it is than a variable, if it is only that and closed terms added up.
    pub(crate) fn distance_from(self, variable: Self) -> Option<Self> {
        match self.entry().node {
            _ if self == variable => Some(int(0)),
            Node::Within(_, inner) => inner.distance_from(variable),
            Node::Binary(Operator::Add, a, b) if a.is_closed() => {
                Some(a + b.distance_from(variable)?)
            }
            Node::Binary(operator @ (Operator::Add | Operator::Subtract), a, b)
                if b.is_closed() =>
            {
                Some(operator.on(a.distance_from(variable)?, b))
            }
            _ => None,
        }
    }

    pub(crate) fn is_negative(self) -> Self {
        self.below(int(0))
    }

    pub(crate) fn magnitude(self) -> Self {
        self.is_negative().choose(-self, self).known_natural()
    }

    pub(crate) fn lesser(self, other: Self) -> Self {
        let (a, b) = (self.range(), other.range());
        let range = Range::new(a.least.min(b.least), a.most.min(b.most));
        self.at_most(other).choose(self, other).within(&range)
    }

    pub(crate) fn greater(self, other: Self) -> Self {
        let (a, b) = (self.range(), other.range());
        let range = Range::new(a.least.max(b.least), a.most.max(b.most));
        self.at_most(other).choose(other, self).within(&range)
    }

    /// As Rust's `/` does, it rounds toward zero.
    pub(crate) fn quotient(self, divisor: Self) -> Self {
        let size = Operator::Divide.on(self.magnitude(), divisor.magnitude());
        self.is_negative().equals(divisor.is_negative()).choose(size, -size)
    }

    /// As Rust's `%` does, it has the sign of `self`.
    pub(crate) fn remainder(self, divisor: Self) -> Self {
        let size = Operator::Remainder.on(self.magnitude(), divisor.magnitude());
        self.is_negative().choose(-size, size)
    }

    pub(crate) fn bits(self, operation: Bitwise, other: Self) -> Self {
        Operator::Bits(operation).on(self, other)
    }

    /// The `count` bits from bit `first` up, as a natural number.
    pub(crate) fn field(self, first: u64, count: u64) -> Self {
        (self >> int(first)).bits(Bitwise::And, int(power_of_two(count) - 1))
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $operator:ident,)*) => {$(
        impl std::ops::$name for Term {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Operator::$operator.on(self, other)
            }
        }
    )*};
}

operators! { Add add Add, Sub sub Subtract, Mul mul Multiply, Shl shl ShiftLeft, Shr shr ShiftRight, }

impl std::ops::Neg for Term {
    type Output = Self;

    fn neg(self) -> Self {
        int(0) - self
    }
}
