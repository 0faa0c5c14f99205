//! An IEEE float as an integer that sorts as the float does, so that comparing is exact. Of
//! arithmetic, only laws about signs, sizes and NaN are known. Which NaN it is plays no part.

use impish_mir::range::{Range, power_of_two};
use impish_mir::ty::Ty;
use num_bigint::BigInt;

use crate::smt::term::{Term, int, truth};

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Float {
    /// The bits of its magnitude, or their complement if its sign is set.
    pub(crate) key: Term,
    pub(crate) is_narrow: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Arithmetic {
    Add,
    Multiply,
    Divide,
}

impl Arithmetic {
    /// `f64` has enough digits that rounding twice gives what `f32` would.
    pub(crate) fn on(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
        }
    }

    /// The least and the greatest result, NaN aside, for operands between these ends.
    pub(crate) fn on_stretches(self, a: [f64; 2], b: [f64; 2]) -> Option<[f64; 2]> {
        let corners = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(i, j)| self.on(a[i], b[j]));
        let has_a_pole = matches!(self, Self::Divide) && b[0] <= 0.0 && 0.0 <= b[1];
        (!has_a_pole && !corners.iter().any(|it| it.is_nan()))
            .then(|| [f64::min, f64::max].map(|pick| corners.into_iter().fold(corners[0], pick)))
    }
}

impl Float {
    pub(crate) fn keys(is_narrow: bool) -> Range {
        Range::of_bits(true, if is_narrow { 32 } else { 64 })
    }

    pub(crate) fn of(value: f64, is_narrow: bool) -> Self {
        let size =
            if is_narrow { (value as f32).abs().to_bits().into() } else { value.abs().to_bits() };
        let size = BigInt::from(size);
        Self { key: int(if value.is_sign_negative() { !size } else { size }), is_narrow }
    }

    /// A constant of the same type.
    pub(crate) fn like(self, value: f64) -> Self {
        Self::of(value, self.is_narrow)
    }

    pub(crate) fn with_key(self, key: Term) -> Self {
        Self { key, ..self }
    }

    pub(crate) fn ty(self) -> Ty {
        Ty::Other(if self.is_narrow { "f32" } else { "f64" }.to_owned())
    }

    pub(crate) fn constant(self) -> Option<f64> {
        let bits = u64::try_from(self.size().constant()?).ok()?;
        let size =
            if self.is_narrow { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
        Some(if self.has_a_sign().is(true) { -size } else { size })
    }

    pub(crate) fn has_a_sign(self) -> Term {
        self.key.is_negative()
    }

    /// It sorts as the magnitudes do.
    pub(crate) fn size(self) -> Term {
        self.has_a_sign().choose(int(-1) - self.key, self.key).known_natural()
    }

    /// Unless it is NaN, it sorts as the numbers do, and is 0 for both zeros.
    pub(crate) fn rank(self) -> Term {
        self.key + self.has_a_sign().count()
    }

    pub(crate) fn negated(self) -> Self {
        self.with_key(int(-1) - self.key)
    }

    pub(crate) fn is_nan(self) -> Term {
        self.like(f64::INFINITY).key.below(self.size())
    }

    pub(crate) fn is_infinite(self) -> Term {
        self.size().equals(self.like(f64::INFINITY).key)
    }

    pub(crate) fn is_finite(self) -> Term {
        self.size().below(self.like(f64::INFINITY).key)
    }

    fn is_zero(self) -> Term {
        self.size().equals(int(0))
    }

    /// For an operator as MIR names it.
    pub(crate) fn compare(self, name: &str, other: Self) -> Option<Term> {
        let (a, b, are_numbers) = (self.rank(), other.rank(), !self.is_nan() & !other.is_nan());
        Some(match name {
            "Eq" => are_numbers & a.equals(b),
            "Ne" => !(are_numbers & a.equals(b)),
            "Lt" => are_numbers & a.below(b),
            "Le" => are_numbers & a.at_most(b),
            "Gt" => are_numbers & b.below(a),
            "Ge" => are_numbers & b.at_most(a),
            _ => return None,
        })
    }

    /// What holds if this is the result of an operation on `a` and `b`.
    pub(crate) fn results_from(self, operation: Arithmetic, a: Self, b: Self) -> Term {
        let signs_differ = !a.has_a_sign().equals(b.has_a_sign());
        let has_that_sign = self.has_a_sign().equals(signs_differ);
        let (size, one) = (self.size(), self.like(1.0).key);
        let doubling = int(power_of_two(if self.is_narrow { 23 } else { 52 }));
        // Beside 1, `by` says whether `of` can grow or shrink.
        let scaled = |of: Term, by: Term, limit: Term| {
            by.at_most(limit).implies(size.at_most(of))
                & limit.at_most(by).implies(of.at_most(size))
        };
        let (is_undefined, law) = match operation {
            Arithmetic::Add => {
                let digits = int(if self.is_narrow { 22 } else { 51 });
                let is_felt = |from: Self, by: Self| {
                    from.is_finite()
                        & from.size().at_most(by.size() + digits * doubling)
                        & doubling.at_most(by.size())
                };
                let moved = |from: Self, by: Self| {
                    (!by.has_a_sign()).implies(from.rank().at_most(self.rank()))
                        & by.rank().at_most(int(0)).implies(self.rank().at_most(from.rank()))
                        & by.is_zero().implies(self.rank().equals(from.rank()))
                        & is_felt(from, by).implies(!self.rank().equals(from.rank()))
                };
                let balance = a.rank() + b.rank();
                let sign = balance.is_negative().equals(self.rank().is_negative())
                    & balance.equals(int(0)).equals(self.is_zero());
                let bound = size.at_most(a.size().greater(b.size()) + doubling);
                (
                    a.is_infinite() & b.is_infinite() & signs_differ,
                    moved(a, b) & moved(b, a) & sign & bound,
                )
            }
            Arithmetic::Multiply => {
                // A size is close to a logarithm.
                let most = (a.size() + b.size() - one + doubling).greater(doubling);
                let bound = (a.is_finite() & b.is_finite()).implies(size.at_most(most));
                let law = scaled(a.size(), b.size(), one) & scaled(b.size(), a.size(), one);
                let zero = (a.is_zero() | b.is_zero()).implies(self.is_zero());
                let is_undefined = a.is_zero() & b.is_infinite() | a.is_infinite() & b.is_zero();
                (is_undefined, has_that_sign & law & bound & zero)
            }
            Arithmetic::Divide => {
                let law = scaled(one, a.size(), b.size()) & scaled(a.size(), one, b.size());
                let is_undefined = a.is_zero() & b.is_zero() | a.is_infinite() & b.is_infinite();
                (is_undefined, has_that_sign & law & a.is_zero().implies(self.is_zero()))
            }
        };
        self.is_nan().equals(a.is_nan() | b.is_nan() | is_undefined) & (self.is_nan() | law)
    }

    /// What holds if this is what a method gives for `a`. `None` if nothing is known.
    pub(crate) fn follows_from(self, method: &str, a: Self) -> Option<Term> {
        let one = self.like(1.0).key;
        let keeps_its_side_of_one =
            a.size().at_most(a.like(1.0).key).implies(self.size().at_most(one))
                & a.like(1.0).key.at_most(a.size()).implies(one.at_most(self.size()));
        let law = match method {
            "floor" => self.rank().at_most(a.rank()),
            "ceil" => a.rank().at_most(self.rank()),
            "trunc" => self.size().at_most(a.size()),
            "round" | "sqrt" => truth(true),
            "cast" if self.is_narrow => truth(true),
            "cast" => self.is_finite().equals(a.is_finite()) & self.is_zero().equals(a.is_zero()),
            _ => return None,
        };
        let is_undefined = truth(method == "sqrt") & a.rank().is_negative();
        let stays = a.is_zero().implies(self.is_zero())
            & (truth(method != "cast") & a.is_finite()).implies(self.is_finite());
        let law = law & stays & keeps_its_side_of_one & self.has_a_sign().equals(a.has_a_sign());
        Some(self.is_nan().equals(a.is_nan() | is_undefined) & (self.is_nan() | law))
    }
}

#[cfg(test)]
mod tests {
    use super::{Arithmetic, Float};

    fn sample(random: &mut fastrand::Rng, is_narrow: bool) -> f64 {
        let edges = [0.0, 1.0, 2.0, 0.5, f64::INFINITY, f64::NAN, f64::MAX, 5e-324, 1e-45, 3.4e38];
        let value = match random.u8(..4) {
            0 => edges[random.usize(..edges.len())],
            1 => random.f64() * 3.0,
            2 => f32::from_bits(random.u32(..) >> random.u32(..12)).into(),
            _ => f64::from_bits(random.u64(..) >> random.u32(..15)),
        };
        let value = if random.bool() { -value } else { value };
        if is_narrow { (value as f32).into() } else { value }
    }

    #[test]
    fn a_result_lies_between_those_for_the_ends_of_its_operands() {
        let mut random = fastrand::Rng::with_seed(1);
        for operation in [Arithmetic::Add, Arithmetic::Multiply, Arithmetic::Divide].repeat(20_000)
        {
            let [a, b] = [(); 2].map(|()| {
                let mut three = [(); 3].map(|()| sample(&mut random, false));
                three.sort_by(f64::total_cmp);
                three
            });
            let result = operation.on(a[1], b[1]);
            if let Some([least, most]) = operation.on_stretches([a[0], a[2]], [b[0], b[2]]) {
                assert!(
                    result.is_nan() || (least..=most).contains(&result),
                    "{a:?} {operation:?} {b:?}"
                );
            }
        }
    }

    #[test]
    fn every_law_holds_of_the_real_operations() {
        let mut random = fastrand::Rng::with_seed(1);
        for is_narrow in [false, true].repeat(1500) {
            let (x, y) = (sample(&mut random, is_narrow), sample(&mut random, is_narrow));
            let [a, b] = [x, y].map(|it| Float::of(it, is_narrow));
            assert!(a.constant().is_some_and(|it| it.to_bits() == x.to_bits() || x.is_nan()));
            for (name, holds) in [("Lt", x < y), ("Ge", x >= y), ("Eq", x == y), ("Ne", x != y)] {
                assert!(a.compare(name, b).unwrap().is(holds), "{x:e} {name} {y:e}");
            }
            for operation in [Arithmetic::Add, Arithmetic::Multiply, Arithmetic::Divide] {
                let result = a.like(operation.on(x, y));
                assert!(result.results_from(operation, a, b).is(true), "{x:e} {operation:?} {y:e}");
            }
            let results = [x.floor(), x.ceil(), x.trunc(), x.round(), x.sqrt()];
            for (method, result) in
                ["floor", "ceil", "trunc", "round", "sqrt"].into_iter().zip(results)
            {
                assert!(a.like(result).follows_from(method, a).unwrap().is(true), "{method} {x:e}");
            }
            assert!(Float::of(x, !is_narrow).follows_from("cast", a).unwrap().is(true), "{x:e}");
        }
    }
}
