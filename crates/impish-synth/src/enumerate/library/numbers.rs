//! Arithmetic, comparisons and logic.

use std::cmp::Ordering;

use super::{Method, Operands, just, methods, option};
use crate::enumerate::datum::Datum;

pub(super) const ALL: &[Method] = methods! {
    2 "{0} + {1}" (N, N) -> N = |a| both(a, i128::checked_add, |x, y| x + y);
    2 "{0} - {1}" (N, N) -> N = |a| both(a, i128::checked_sub, |x, y| x - y);
    2 "{0} * {1}" (N, N) -> N = |a| both(a, i128::checked_mul, |x, y| x * y);
    2 "{0} / {1}" (N, N) -> N = |a| both(a, i128::checked_div, |x, y| x / y);
    3 "{0} % {1}" (I, I) -> I = |a| ints(a, i128::checked_rem);
    2 "-{0}" (S) -> S = |a| one(a, i128::checked_neg, |x| -x);
    3 "{0}.abs()" (S) -> S = |a| one(a, i128::checked_abs, f64::abs);
    4 "{0}.signum()" (S) -> S = |a| one(a, |x| Some(x.signum()), f64::signum);
    3 "{0}.min({1})" (N, N) -> N = |a| both(a, |x, y| Some(x.min(y)), f64::min);
    3 "{0}.max({1})" (N, N) -> N = |a| both(a, |x, y| Some(x.max(y)), f64::max);
    3 "{0}.clamp({1}, {2})" (N, N, N) -> N = clamp;
    3 "{0}.saturating_sub({1})" (I, I) -> I = |a| saturated(a, i128::saturating_sub);
    4 "{0}.saturating_add({1})" (I, I) -> I = |a| saturated(a, i128::saturating_add);
    5 "{0}.saturating_mul({1})" (I, I) -> I = |a| saturated(a, i128::saturating_mul);
    5 "{0}.wrapping_add({1})" (I, I) -> I = |a| Some(wrapped(a, a.int(0)?.wrapping_add(a.int(1)?)));
    5 "{0}.wrapping_sub({1})" (I, I) -> I = |a| Some(wrapped(a, a.int(0)?.wrapping_sub(a.int(1)?)));
    5 "{0}.wrapping_mul({1})" (I, I) -> I = |a| Some(wrapped(a, a.int(0)?.wrapping_mul(a.int(1)?)));
    3 "{0}.checked_add({1})" (I, I) -> Option<I> = |a| checked(a, i128::checked_add);
    3 "{0}.checked_sub({1})" (I, I) -> Option<I> = |a| checked(a, i128::checked_sub);
    3 "{0}.checked_mul({1})" (I, I) -> Option<I> = |a| checked(a, i128::checked_mul);
    3 "{0}.checked_div({1})" (I, I) -> Option<I> = |a| checked(a, i128::checked_div);
    4 "{0}.abs_diff({1})" (X, X) -> X = |a| ints(a, |x, y| Some((x - y).abs()));
    4 "{0}.div_ceil({1})" (X, X) -> X = |a| ints(a, |x, y| x.checked_add(y - 1)?.checked_div(y));
    5 "{0}.rem_euclid({1})" (I, I) -> I = |a| ints(a, i128::checked_rem_euclid);
    5 "{0}.pow({1})" (I, u32) -> I = |a| ints(a, |x, y| x.checked_pow(y.try_into().ok()?));
    5 "{0} & {1}" (X, X) -> X = |a| ints(a, |x, y| Some(x & y));
    5 "{0} | {1}" (X, X) -> X = |a| ints(a, |x, y| Some(x | y));
    5 "{0} ^ {1}" (X, X) -> X = |a| ints(a, |x, y| Some(x ^ y));
    5 "{0} << {1}" (X, X) -> X = |a| Some(wrapped(a, a.int(0)?.wrapping_shl(shift(a)?)));
    5 "{0} >> {1}" (X, X) -> X = |a| Some(Datum::Int(a.int(0)? >> shift(a)?));
    7 "{0}.count_ones()" (X) -> u32 = |a| just(a.int(0)?.count_ones() as usize);
    8 "{0}.is_power_of_two()" (X) -> bool = |a| just(a.int(0)?.count_ones() == 1);
    3 "{0}.sqrt()" (F) -> F = |a| one(a, Some, f64::sqrt);
    3 "{0}.round()" (F) -> F = |a| one(a, Some, f64::round);
    4 "{0}.floor()" (F) -> F = |a| one(a, Some, f64::floor);
    4 "{0}.ceil()" (F) -> F = |a| one(a, Some, f64::ceil);
    4 "{0}.powi(2)" (F) -> F = |a| one(a, Some, |x| x * x);
    4 "{0}.hypot({1})" (F, F) -> F = |a| both(a, |_, _| None, f64::hypot);
    2 "{0} == {1}" (E, E) -> bool = |a| a.is(Ordering::is_eq);
    2 "{0} < {1}" (N, N) -> bool = |a| a.is(Ordering::is_lt);
    2 "{0} <= {1}" (N, N) -> bool = |a| a.is(Ordering::is_le);
    2 "{0} > {1}" (N, N) -> bool = |a| a.is(Ordering::is_gt);
    2 "{0} >= {1}" (N, N) -> bool = |a| a.is(Ordering::is_ge);
    2 "{0} != {1}" (E, E) -> bool = |a| just(!a.is(Ordering::is_eq)?.is_true());
    3 "{0}.cmp(&{1})" (O, O) -> Ordering = |a| Some(Datum::Record((a.get(0)?.cmp(&a.get(1)?) as i8 + 1) as usize, [].into()));
    1 "!{0}" (bool) -> bool = |a| just(!a.flag(0)?);
    2 "{0} && {1}" (bool, bool) -> bool = |a| just(a.flag(0)? && a.flag(1)?);
    2 "{0} || {1}" (bool, bool) -> bool = |a| just(a.flag(0)? || a.flag(1)?);
    1 "{W}::from({0})" (P) -> W = convert;
    2 "{0} as {M}" (N) -> M = convert;
    4 "{J}::try_from({0}).ok()" (I) -> Option<J> = |a| option(within(a, a.int(0)?));
};

pub(super) fn within(a: &Operands<'_>, number: i128) -> Option<Datum> {
    (a.limits.0..=a.limits.1).contains(&number).then_some(Datum::Int(number))
}

fn ints(a: &Operands<'_>, work: fn(i128, i128) -> Option<i128>) -> Option<Datum> {
    within(a, work(a.int(0)?, a.int(1)?)?)
}

fn both(
    a: &Operands<'_>,
    on_ints: fn(i128, i128) -> Option<i128>,
    on_floats: fn(f64, f64) -> f64,
) -> Option<Datum> {
    match a.values[0].as_float() {
        Some(first) => Some(Datum::float(on_floats(first, a.values[1].as_float()?))),
        None => ints(a, on_ints),
    }
}

fn one(
    a: &Operands<'_>,
    on_ints: fn(i128) -> Option<i128>,
    on_floats: fn(f64) -> f64,
) -> Option<Datum> {
    match a.values[0].as_float() {
        Some(number) => Some(Datum::float(on_floats(number))),
        None => within(a, on_ints(a.int(0)?)?),
    }
}

fn checked(a: &Operands<'_>, work: fn(i128, i128) -> Option<i128>) -> Option<Datum> {
    option(work(a.int(0)?, a.int(1)?).and_then(|it| within(a, it)))
}

fn saturated(a: &Operands<'_>, work: fn(i128, i128) -> i128) -> Option<Datum> {
    Some(Datum::Int(work(a.int(0)?, a.int(1)?).clamp(a.limits.0, a.limits.1)))
}

fn wrapped(&Operands { limits: (least, most), .. }: &Operands<'_>, number: i128) -> Datum {
    let count = most.checked_sub(least).and_then(|it| it.checked_add(1));
    Datum::Int(count.map_or(number, |count| number.wrapping_sub(least).rem_euclid(count) + least))
}

fn shift(a: &Operands<'_>) -> Option<u32> {
    a.int(1)?.try_into().ok().filter(|&it| it < a.limits.1.count_ones())
}

fn clamp(a: &Operands<'_>) -> Option<Datum> {
    let [value, least, most] = [a.get(0)?, a.get(1)?, a.get(2)?];
    least.compare(&most).filter(|it| it.is_le())?;
    Some(match (value.compare(&least), value.compare(&most)) {
        (Some(Ordering::Less), _) => least,
        (_, Some(Ordering::Greater)) => most,
        _ => value,
    })
}

/// The limits are the result's, and a float has none.
fn convert(a: &Operands<'_>) -> Option<Datum> {
    let (least, most) = a.limits;
    Some(match (a.values[0].as_float(), least == most) {
        (Some(number), true) => Datum::float(number),
        (Some(number), false) => Datum::Int((number as i128).clamp(least, most)),
        (None, true) => Datum::float(a.int(0)? as f64),
        (None, false) => wrapped(a, a.int(0)?),
    })
}
