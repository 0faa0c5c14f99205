//! The operators, casts and methods of `f32` and `f64`.

mod landmarks;

use impish_mir::mir::Path;
use impish_mir::range::Range;
use impish_mir::ty::{Integer, Ty};
use num_bigint::BigInt;
use num_traits::{FromPrimitive, ToPrimitive};

use super::Modelled;
use crate::smt::term::{Symbol, Term, all, int, truth};
use crate::symex::executor::{Call, State, SymbolicExecutor};
use crate::symex::value::float::{Arithmetic, Float};
use crate::symex::value::{Supported, Value, unsupported};

/// A conversion is related to this many of those before it.
pub(super) const RELATED: usize = 6;
/// These never panic, and nothing else is known of them. Two calls may even differ.
const INEXACT: [&str; 18] = [
    "div_euclid",
    "midpoint",
    "ln",
    "ln_1p",
    "log",
    "log2",
    "log10",
    "cbrt",
    "tan",
    "asin",
    "acos",
    "atan",
    "atan2",
    "sinh",
    "cosh",
    "mul_add",
    "to_degrees",
    "to_radians",
];

pub(super) fn constant(path: &Path) -> Option<Value> {
    let is_narrow = path.plain.contains("f32");
    let is_the_librarys = ["std::f32::", "std::f64::", "core::f32::", "core::f64::"]
        .iter()
        .any(|it| path.plain.starts_with(it));
    let (narrow, wide) = match &*path.name {
        _ if !is_the_librarys => return None,
        "INFINITY" => (f32::INFINITY, f64::INFINITY),
        "NEG_INFINITY" => (f32::NEG_INFINITY, f64::NEG_INFINITY),
        "NAN" => (f32::NAN, f64::NAN),
        "MAX" => (f32::MAX, f64::MAX),
        "MIN" => (f32::MIN, f64::MIN),
        "MIN_POSITIVE" => (f32::MIN_POSITIVE, f64::MIN_POSITIVE),
        "EPSILON" => (f32::EPSILON, f64::EPSILON),
        "PI" => (std::f32::consts::PI, std::f64::consts::PI),
        "TAU" => (std::f32::consts::TAU, std::f64::consts::TAU),
        "E" => (std::f32::consts::E, std::f64::consts::E),
        _ => return None,
    };
    Some(Value::Float(Float::of(if is_narrow { narrow.into() } else { wide }, is_narrow)))
}

/// The result of an exact operation is a function of its operands.
fn result(name: &str, operands: &[Term], is_narrow: bool) -> Float {
    let function = Symbol::named(name, &[truth(is_narrow)], Float::keys(is_narrow));
    Float { key: function.at(operands), is_narrow }
}

fn nearest(number: &BigInt, is_narrow: bool) -> Float {
    let value = match (number.to_i128(), number.to_u128().unwrap_or(u128::MAX), is_narrow) {
        (Some(signed), _, true) => (signed as f32).into(),
        (Some(signed), _, false) => signed as f64,
        (None, unsigned, true) => (unsigned as f32).into(),
        (None, unsigned, false) => unsigned as f64,
    };
    Float::of(value, is_narrow)
}

/// Whether the type has this very integer.
fn is_exact(number: Term, is_narrow: bool) -> Term {
    number.is_in(&Range::of_bits(true, if is_narrow { 25 } else { 54 }))
}

impl SymbolicExecutor<'_> {
    /// For an operator as MIR names it.
    pub(crate) fn of_floats(
        &mut self,
        state: &mut State,
        name: &str,
        a: Float,
        b: Float,
    ) -> Supported<Value> {
        let (operation, b) = match name {
            "Add" => (Arithmetic::Add, b),
            "Sub" => (Arithmetic::Add, b.negated()),
            "Mul" => (Arithmetic::Multiply, b),
            "Div" => (Arithmetic::Divide, b),
            "Rem" => return Ok(Value::Float(self.remainder(state, a, b))),
            _ => {
                self.note_landmarks(a, b);
                return a
                    .compare(name, b)
                    .map_or_else(|| unsupported(format!("`{name}`")), |it| Ok(Value::Bool(it)));
            }
        };
        if let Some((x, y)) = a.constant().zip(b.constant()) {
            return Ok(Value::Float(a.like(operation.on(x, y))));
        }
        let value = result(&format!("{operation:?}"), &[a.key, b.key], a.is_narrow);
        let bounds = self.bounds_from(value, operation, a, b);
        self.define(state, value.results_from(operation, a, b) & bounds);
        Ok(Value::Float(value))
    }

    fn remainder(&mut self, state: &mut State, a: Float, b: Float) -> Float {
        let value = result("Rem", &[a.key, b.key], a.is_narrow);
        let is_a_number = a.is_finite() & !b.is_nan() & !b.size().equals(int(0));
        let law = value.has_a_sign().equals(a.has_a_sign())
            & value.size().below(b.size())
            & value.size().at_most(a.size());
        self.define(state, is_a_number.choose(law, value.is_nan()));
        for end in self.landmarks_of(b).into_iter().flatten().flat_map(|it| [it, -it]) {
            self.note_landmark(value, end);
        }
        value
    }

    pub(crate) fn float_cast(
        &mut self,
        state: &mut State,
        value: &Value,
        to: &Ty,
    ) -> Supported<Value> {
        let is_narrow = to.is_narrow_float();
        Ok(match (value, to) {
            (&Value::Float(float), &Ty::Int(to)) => {
                Value::Int(self.truncated(state, float, to), to)
            }
            _ if !to.is_float() => return value.unseen(),
            (Value::Float(float), _) if float.is_narrow == is_narrow => value.clone(),
            (&Value::Float(float), _) => {
                Value::Float(self.rounded(state, "cast", float, is_narrow, |it| it))
            }
            _ => Value::Float(self.converted(state, value.number()?, is_narrow)),
        })
    }

    fn rounded(
        &mut self,
        state: &mut State,
        method: &str,
        a: Float,
        is_narrow: bool,
        real: fn(f64) -> f64,
    ) -> Float {
        if let Some(known) = a.constant() {
            return Float::of(real(known), is_narrow);
        }
        let value = result(method, &[a.key], is_narrow);
        let mut bounds = self.bounds_by(value, real, a);
        // No rounding takes a number past a whole one.
        for (_, whole, is_so) in self
            .known_integers(is_narrow)
            .into_iter()
            .filter(|_| !["sqrt", "cast"].contains(&method))
        {
            let stays =
                |a: Term, value: Term, whole: Term| a.at_most(whole).implies(value.at_most(whole));
            let [a, own, whole] = [a, value, whole].map(Float::rank);
            bounds = bounds
                & (is_so & !value.is_nan()).implies(stays(a, own, whole) & stays(-a, -own, -whole));
        }
        self.define(state, value.follows_from(method, a).unwrap_or(truth(true)) & bounds);
        value
    }

    /// Integers with their floats, each with where that is so: some round ones, and the latest.
    fn known_integers(&self, is_narrow: bool) -> Vec<(Term, Float, Term)> {
        let round =
            [-1, 0, 1, 100, 255].map(|it| (int(it), nearest(&it.into(), is_narrow), truth(true)));
        let latest =
            self.conversions.iter().rev().filter(|it| it.1.is_narrow == is_narrow).take(RELATED);
        latest.copied().chain(round).collect()
    }

    fn converted(&mut self, state: &mut State, number: Term, is_narrow: bool) -> Float {
        let Range { least, most } = number.range();
        let [least, most] = [least, most].map(|end| nearest(&end, is_narrow));
        let value = if least == most { least } else { result("float", &[number], is_narrow) };
        let limits = landmarks::limits_on(state, number)
            .map(|it| (int(it.clone()), nearest(&it, is_narrow), truth(true)));
        for (_, limit, _) in limits {
            self.note_landmarks(value, limit);
        }
        // A divisor is seldom 0.
        if least.key == int(0) {
            self.note_landmark(value, 1.0);
        }
        let keeps_the_order = all(self.known_integers(is_narrow).into_iter().chain(limits).map(
            |(other, float, is_so)| {
                let are_exact = is_exact(number, is_narrow) & is_exact(other, is_narrow);
                let is_injective =
                    (are_exact & value.key.equals(float.key)).implies(number.equals(other));
                let rises = number.at_most(other).implies(value.key.at_most(float.key));
                is_so.implies(
                    rises
                        & other.at_most(number).implies(float.key.at_most(value.key))
                        & is_injective,
                )
            },
        ));
        // No integer becomes -0.0.
        let is_inside =
            least.key.at_most(value.key) & value.key.at_most(most.key) & !value.key.equals(int(-1));
        let has_its_sign = value.has_a_sign().equals(number.is_negative());
        self.define(state, is_inside & has_its_sign & keeps_the_order);
        if number.is_closed() && state.condition().is_closed() && !self.is_pure() {
            self.conversions.push((number, value, state.condition()));
        }
        value
    }

    fn truncated(&mut self, state: &mut State, float: Float, to: Integer) -> Term {
        let Range { least, most } = to.range();
        if let Some(known) = float.constant() {
            return int(BigInt::from_f64(known.clamp(-1e39, 1e39).trunc())
                .unwrap_or_default()
                .clamp(least, most));
        }
        let value = Symbol::named(to.name, &[truth(float.is_narrow)], to.range()).at(&[float.key]);
        let own =
            self.landmarks_of(float).into_iter().flatten().flat_map(|it| [it.floor(), it.ceil()]);
        let own = Vec::from_iter(
            own.filter_map(|it| Some((int(BigInt::from_f64(it)?), float.like(it), truth(true)))),
        );
        let keeps_the_order = all(self.known_integers(float.is_narrow).into_iter().chain(own).map(
            |(other, mark, is_so)| {
                let is_usable = is_so & is_exact(other, float.is_narrow) & other.is_in(&to.range());
                let rises = float.rank().at_most(mark.rank()).implies(value.at_most(other));
                is_usable.implies(
                    rises & mark.rank().at_most(float.rank()).implies(other.at_most(value)),
                )
            },
        ));
        self.define(state, float.is_nan().choose(value.equals(int(0)), keeps_the_order));
        value
    }

    pub(super) fn of_a_float(&mut self, state: &mut State, call: &Call) -> Modelled {
        let [Value::Float(a), ref rest @ ..] = call.arguments[..] else { return Ok(None) };
        let (name, own) = (call.name(), |key: Term| Value::Float(a.with_key(key)));
        let mut rounded =
            |real: fn(f64) -> f64| Value::Float(self.rounded(state, name, a, a.is_narrow, real));
        Ok(Some(match (name, rest) {
            ("floor", []) => rounded(f64::floor),
            ("ceil", []) => rounded(f64::ceil),
            ("trunc", []) => rounded(f64::trunc),
            ("round", []) => rounded(f64::round),
            ("sqrt", []) => rounded(f64::sqrt),
            ("is_nan", []) => Value::Bool(a.is_nan()),
            ("is_finite", []) => Value::Bool(a.is_finite()),
            ("is_infinite", []) => Value::Bool(a.is_infinite()),
            ("abs", []) => own(a.size()),
            ("signum", []) => own(a
                .is_nan()
                .choose(a.key, a.has_a_sign().choose(a.like(-1.0).key, a.like(1.0).key))),
            ("recip", []) => self.of_floats(state, "Div", a.like(1.0), a)?,
            ("min" | "max", &[Value::Float(b)]) => {
                let (low, high) = if name == "min" { (a, b) } else { (b, a) };
                // Of two zeros, it may give either.
                let wins = low.rank().below(high.rank())
                    | low.rank().equals(high.rank()) & self.some_bool();
                own((b.is_nan() | !a.is_nan() & wins).choose(a.key, b.key))
            }
            ("clamp", &[Value::Float(least), Value::Float(most)]) => {
                let is =
                    |name: &str, a: Float, b: Float| a.compare(name, b).unwrap_or(truth(false));
                self.require(state, is("Le", least, most), "`clamp` with its bounds reversed");
                own(is("Lt", a, least).choose(least.key, is("Gt", a, most).choose(most.key, a.key)))
            }
            ("total_cmp", &[Value::Float(b)]) => {
                let [a, b] = [a, b].map(|it| {
                    it.is_nan().choose(result("NaN", &[it.key], it.is_narrow).key, it.key)
                });
                Value::ordering(a, b)
            }
            ("sin" | "cos" | "tanh" | "fract", []) => {
                let value = a.with_key(self.some(Float::keys(a.is_narrow)));
                let law = match name {
                    "fract" => {
                        value.size().below(a.like(1.0).key) & (a.has_a_sign() | !value.has_a_sign())
                    }
                    _ => value.size().at_most(a.like(1.0).key),
                };
                self.define(state, a.is_finite().implies(law));
                [-1.0, 1.0].into_iter().for_each(|end| self.note_landmark(value, end));
                Value::Float(value)
            }
            ("rem_euclid", &[Value::Float(b)]) => {
                let rest = self.remainder(state, a, b);
                let raised = self.of_floats(state, "Add", rest, b.with_key(b.size()))?;
                Value::merge(
                    !rest.is_nan() & rest.rank().is_negative(),
                    &raised,
                    &Value::Float(rest),
                )
            }
            ("copysign", &[Value::Float(b)]) => {
                let has_a_sign = b.is_nan().choose(self.some_bool(), b.has_a_sign());
                own(has_a_sign.choose(int(-1) - a.size(), a.size()))
            }
            ("powf" | "powi", [power]) if !matches!(power, Value::Int(it, _) if it.remainder(int(2)) == int(0)) =>
            {
                let value = a.with_key(self.some(Float::keys(a.is_narrow)));
                let is_a_number =
                    if let Value::Float(it) = power { !it.is_nan() } else { truth(true) };
                let is_positive = |it: Float| !it.is_nan() & !it.has_a_sign();
                self.define(state, (is_positive(a) & is_a_number).implies(is_positive(value)));
                Value::Float(value)
            }
            ("powi", [Value::Int(power, _)]) if power.remainder(int(2)) == int(0) => {
                let value = a.with_key(self.some(Float::keys(a.is_narrow)));
                self.define(state, a.is_nan() | !value.is_nan() & !value.has_a_sign());
                Value::Float(value)
            }
            ("hypot" | "exp" | "exp2", _) => {
                let value = a.with_key(self.some(Float::keys(a.is_narrow)));
                let are_numbers = !a.is_nan()
                    & if let [Value::Float(b)] = rest { !b.is_nan() } else { truth(true) };
                self.define(
                    state,
                    (value.is_nan() | !value.has_a_sign()) & are_numbers.implies(!value.is_nan()),
                );
                Value::Float(value)
            }
            _ if INEXACT.contains(&name) => own(self.some(Float::keys(a.is_narrow))),
            ("is_sign_negative" | "is_sign_positive", []) => Value::Bool(a.is_nan().choose(
                self.some_bool(),
                a.has_a_sign().equals(truth(name == "is_sign_negative")),
            )),
            _ => return Ok(None),
        }))
    }
}
