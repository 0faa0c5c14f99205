//! The integer types' methods and operators.

use impish_mir::range::{Range, power_of_two};
use impish_mir::ty::{DURATION, Integer, Ty};
use num_bigint::BigInt;

use super::Modelled;
use crate::smt::term::{Bitwise, Term, any, int, truth};
use crate::symex::executor::{Call, State, SymbolicExecutor, binary, exact, unary};
use crate::symex::value::{Sequence, Supported, Value};

/// What the `checked_`, `wrapping_`, `saturating_` and `overflowing_` forms of an operation share.
struct Operation {
    exact: Term,
    is_defined: Term,
    overflows: Term,
}

fn operation(name: &str, a: Term, b: Term, ty: Integer, may_wrap: bool) -> Option<Operation> {
    let fits = |exact: Term| exact.is_in(&ty.range());
    let is_negative = a.remainder(b).is_negative();
    let exact = match name {
        "add" | "add_signed" | "add_unsigned" => a + b,
        "sub" | "sub_signed" | "sub_unsigned" => a - b,
        "mul" => a * b,
        "neg" => -a,
        "abs" => a.magnitude(),
        "div" => a.quotient(b),
        "rem" => a.remainder(b),
        "div_euclid" => {
            a.quotient(b) - is_negative.choose(b.is_negative().choose(int(-1), int(1)), int(0))
        }
        "rem_euclid" => a.remainder(b) + is_negative.choose(b.magnitude(), int(0)),
        "div_ceil" if !ty.is_signed() => a.quotient(b) + (!a.remainder(b).equals(int(0))).count(),
        "next_multiple_of" if !ty.is_signed() => {
            a.remainder(b).equals(int(0)).choose(a, a + b - a.remainder(b))
        }
        "next_power_of_two" if !may_wrap => {
            first_of(ty.bits, |bit| a.at_most(int(power_of_two(bit))), |bit| int(power_of_two(bit)))
        }
        "shl" => exact("Shl", a, b, ty).ok()?,
        "shr" => exact("Shr", a, b, ty).ok()?,
        "pow" => match (a.constant(), b.as_usize()) {
            (_, Some(count @ 0..=16)) => (0..count).fold(int(1), |product, _| product * a),
            (None, None) if b.range().most <= 8.into() => {
                let power = |count| (0..count).fold(int(1), |product, _| product * a);
                first_of(8, |count| b.equals(int(count)), power)
            }
            (Some(base), _) if base > BigInt::from(1) && !may_wrap => {
                first_of(ty.bits, |count| b.equals(int(count)), |count| int(base.pow(count as u32)))
            }
            _ => return None,
        },
        _ => return None,
    };
    let divides = name.starts_with("div") || name.starts_with("rem") || name == "next_multiple_of";
    let overflows = match name {
        "shl" | "shr" => !b.is_in(&Range::new(0, ty.bits - 1)),
        "rem" | "rem_euclid" => !fits(a.quotient(b)),
        _ => !fits(exact),
    };
    Some(Operation {
        exact,
        is_defined: if divides { !b.equals(int(0)) } else { truth(true) },
        overflows,
    })
}

/// The value for the first count below `limit` that is wanted, or else for `limit`.
fn first_of(limit: u64, is_wanted: impl Fn(u64) -> Term, value: impl Fn(u64) -> Term) -> Term {
    (0..limit).rev().fold(value(limit), |later, count| is_wanted(count).choose(value(count), later))
}

impl SymbolicExecutor<'_> {
    fn arithmetic(
        &mut self,
        state: &mut State,
        method: &str,
        a: Term,
        b: Term,
        ty: Integer,
    ) -> Option<Value> {
        let forms = ["checked_", "wrapping_", "saturating_", "overflowing_", ""];
        let (form, name) =
            forms.iter().find_map(|&form| Some((form, method.strip_prefix(form)?)))?;
        let Operation { exact, is_defined, overflows } =
            operation(name, a, b, ty, ["wrapping_", "overflowing_"].contains(&form))?;
        let range = ty.range();
        let wrapped = Value::Int(exact.wrapped(&range), ty);
        let fitting =
            if name == "shl" { wrapped.clone() } else { Value::Int(exact.within(&range), ty) };
        if form != "checked_" {
            self.require(state, is_defined, "division by zero");
        }
        Some(match form {
            "checked_" => Value::option(is_defined & !overflows, fitting),
            "wrapping_" => wrapped,
            "saturating_" => {
                Value::Int(exact.greater(int(range.least)).lesser(int(range.most)), ty)
            }
            "overflowing_" => Value::Fields(vec![wrapped, Value::Bool(overflows)]),
            _ => {
                self.require(state, !overflows, &format!("overflow in `{name}`"));
                fitting
            }
        })
    }

    /// An operator with a reference on either side, which is a call.
    pub(super) fn operator(&mut self, state: &mut State, call: &Call) -> Modelled {
        let is_primitive = |ty: &Ty| matches!(ty.behind_references(), Ty::Int(_) | Ty::Bool);
        let name = call.name().trim_end_matches("_assign");
        let values = call.arguments.iter().map(|it| state.follow(it));
        let values = values.collect::<Supported<Vec<_>>>()?;
        let result = match (name, &values[..]) {
            ("neg", [Value::Float(a)]) => Some(Value::Float(a.negated())),
            (_, &[Value::Float(a), Value::Float(b)]) => {
                Some(self.of_floats(state, &(name[..1].to_uppercase() + &name[1..]), a, b)?)
            }
            (_, &[Value::Int(a, _), Value::Int(b, _)])
                if [&call.path.owner, &call.other()].iter().any(|it| it.path() == DURATION) =>
            {
                self.of_durations(state, "", name, a, b)
            }
            _ if !is_primitive(&call.path.owner)
                || values.len() > 1 && !is_primitive(&call.other()) =>
            {
                None
            }
            ("not", [a]) => Some(unary("Not", a)?),
            ("bitand", [a, b]) => Some(binary("BitAnd", a, b, false)?),
            ("bitor", [a, b]) => Some(binary("BitOr", a, b, false)?),
            ("bitxor", [a, b]) => Some(binary("BitXor", a, b, false)?),
            (_, &[Value::Int(a, ty)]) => self.arithmetic(state, name, a, int(1), ty),
            (_, &[Value::Int(a, ty), Value::Int(b, _)]) => self.arithmetic(state, name, a, b, ty),
            _ => None,
        };
        match result {
            Some(result) if name != call.name() => {
                state.write(call.arguments[0].pointer()?, result).map(|()| Some(Value::UNIT))
            }
            result => Ok(result),
        }
    }

    pub(super) fn of_an_integer(
        &mut self,
        state: &mut State,
        call: &Call,
        ty: Integer,
    ) -> Modelled {
        let (a, b) = match (call.name(), &call.arguments[..]) {
            _ if ty == Integer::CHAR => return Ok(None),
            ("from_be_bytes", [bytes]) => {
                return from_bytes(&bytes.sequence()?.reversed(), ty).map(Some);
            }
            ("from_le_bytes", [bytes]) => return from_bytes(bytes.sequence()?, ty).map(Some),
            ("from_str_radix", &[_, Value::Int(radix, _)]) => {
                self.require(state, radix.is_in(&Range::new(2, 36)), "a radix outside 2 to 36");
                return Ok(Some(self.unknown(state, &call.result)));
            }
            (_, &[Value::Int(a, _)]) => (a, int(1)),
            (_, &[Value::Int(a, _), Value::Int(b, _)]) => (a, b),
            _ => return Ok(None),
        };
        let own = |term: Term| Value::Int(term, ty);
        let count = |term: Term| Value::Int(term, Integer::U32);
        let [unsigned, signed] = ["u", "i"]
            .map(|sign| Integer::named(&format!("{sign}{}", &ty.name[1..]), ty.bits).unwrap_or(ty));
        let pattern = a.wrapped(&unsigned.range());
        let ones = || (0..ty.bits).fold(int(0), |sum, bit| sum + pattern.field(bit, 1));
        let width = || first_of(ty.bits, |bits| pattern.below(int(power_of_two(bits))), int);
        let bytes = || {
            Sequence::listed(
                (0..ty.bits / 8)
                    .map(|at| Value::Int(pattern.field(at * 8, 8), Integer::U8))
                    .collect(),
            )
        };
        let rotated = |left: Term| {
            let by = left.wrapped(&Range::new(0, ty.bits - 1));
            own((pattern << by)
                .bits(Bitwise::Or, pattern >> (int(ty.bits) - by))
                .wrapped(&ty.range()))
        };
        Ok(Some(match call.name() {
            "abs_diff" => Value::Int((a - b).magnitude(), unsigned),
            "unsigned_abs" => Value::Int(a.magnitude(), unsigned),
            "cast_unsigned" => Value::Int(pattern, unsigned),
            "cast_signed" => Value::Int(a.wrapped(&signed.range()), signed),
            "signum" => own(int(0).below(a).count() - a.is_negative().count()),
            "is_positive" => Value::Bool(int(0).below(a)),
            "is_negative" => Value::Bool(a.is_negative()),
            "is_multiple_of" => {
                Value::Bool(b.equals(int(0)).choose(a, a.remainder(b)).equals(int(0)))
            }
            "is_power_of_two" => {
                Value::Bool(any((0..ty.bits).map(|bit| a.equals(int(power_of_two(bit))))))
            }
            "midpoint" => own((a + b).quotient(int(2)).within(&ty.range())),
            "count_ones" => count(ones()),
            "count_zeros" => count(int(ty.bits) - ones()),
            "leading_zeros" => count(int(ty.bits) - width()),
            "trailing_zeros" => {
                count(first_of(ty.bits, |bit| pattern.field(bit, 1).equals(int(1)), int))
            }
            name @ ("ilog2" | "ilog10" | "checked_ilog2" | "checked_ilog10") => {
                let is_below = |power| a.below(int(BigInt::from(10).pow(power as u32 + 1)));
                let logarithm = count(if name.ends_with('2') {
                    (width() - int(1)).known_natural()
                } else {
                    first_of(ty.bits / 3, is_below, int)
                });
                if name.starts_with("checked") {
                    return Ok(Some(Value::option(int(0).below(a), logarithm)));
                }
                self.require(state, int(0).below(a), &format!("`{name}` of what isn't positive"));
                logarithm
            }
            name @ ("checked_pow" | "wrapping_pow" | "saturating_pow" | "overflowing_pow") => {
                match self.arithmetic(state, name, a, b, ty) {
                    Some(exact) => exact,
                    None => self.unknown(state, &call.result),
                }
            }
            "isqrt" if !self.is_pure() => {
                self.require(state, !a.is_negative(), "`isqrt` of a negative number");
                let root = Term::unknown(Range::new(0, ty.range().most.sqrt()));
                state.assume((root * root).at_most(a) & a.below((root + int(1)) * (root + int(1))));
                own(root)
            }
            "rotate_left" => rotated(b),
            "rotate_right" => rotated(-b),
            "to_le_bytes" => Value::Sequence(bytes()),
            "to_be_bytes" => Value::Sequence(bytes().reversed()),
            "swap_bytes" => from_bytes(&bytes().reversed(), ty)?,
            name => return Ok(self.arithmetic(state, name, a, b, ty)),
        }))
    }
}

/// The least significant comes first.
fn from_bytes(bytes: &Sequence, ty: Integer) -> Supported<Value> {
    let sum = (0..ty.bits / 8)
        .try_fold(int(0), |sum, at| Ok(sum + (bytes.at(int(at)).number()? << int(at * 8))))?;
    Ok(Value::Int(sum.wrapped(&ty.range()), ty))
}
