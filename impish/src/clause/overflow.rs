//! Finds an overflow in a clause, even in a profile where it would wrap and might pass.
//!
//! `(&Operands(&a, &b)).__impish_overflows(…)` resolves to [`OfIntegers`] where that applies, and
//! else, by one more reference, to [`OfOthers`].

use super::support::Measure;

/// The two sides of an operator.
pub struct Operands<'a, A, B>(pub &'a A, pub &'a B);

/// The operators that are watched.
#[derive(Clone, Copy)]
pub enum Operator {
    /// `+`.
    Add,
    /// `-`.
    Sub,
    /// `*`.
    Mul,
}

/// An integer, or a reference to one.
pub trait Operand: Copy {
    /// The integer's type.
    type Integer;
    /// The integer.
    fn integer(self) -> Self::Integer;
    /// Whether the result doesn't fit.
    fn overflows(self, operator: Operator, other: Self::Integer) -> bool;
}

/// For two integers of one type.
pub trait OfIntegers {
    /// Whether the result doesn't fit.
    fn __impish_overflows(&self, operator: Operator) -> bool;
}

/// For any other types, whose operators look after themselves.
pub trait OfOthers {
    /// Never.
    #[inline(always)]
    fn __impish_overflows(&self, _: Operator) -> bool {
        false
    }
}

impl<A: Operand, B: Operand<Integer = A::Integer>> OfIntegers for Operands<'_, A, B> {
    #[inline(always)]
    fn __impish_overflows(&self, operator: Operator) -> bool {
        self.0.overflows(operator, self.1.integer())
    }
}

impl<A, B> OfOthers for &Operands<'_, A, B> {}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        integers!(@operand $integer, $integer);
        integers!(@operand &$integer, $integer);

        impl Measure for $integer {
            const ZERO: Self = 0;
        }
    )*};
    (@operand $operand:ty, $integer:ty) => {
        impl Operand for $operand {
            type Integer = $integer;

            #[inline(always)]
            fn integer(self) -> $integer {
                self + 0
            }

            #[inline(always)]
            fn overflows(self, operator: Operator, other: $integer) -> bool {
                match operator {
                    Operator::Add => self.overflowing_add(other).1,
                    Operator::Sub => self.overflowing_sub(other).1,
                    Operator::Mul => self.overflowing_mul(other).1,
                }
            }
        }
    };
}

integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
