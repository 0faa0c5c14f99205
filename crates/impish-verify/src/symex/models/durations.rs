//! A `Duration`, as its nanoseconds.

use impish_mir::mir::Path;
use impish_mir::range::Range;
use impish_mir::ty::{DURATION, Integer, Ty};

use super::Modelled;
use super::floats::RELATED;
use crate::smt::term::{Term, all, int, truth};
use crate::symex::executor::{Call, State, SymbolicExecutor};
use crate::symex::value::float::Float;
use crate::symex::value::shape::durations;
use crate::symex::value::{Supported, Value};

const SECOND: u64 = 1_000_000_000;
const UNITS: [(&str, u64); 4] =
    [("secs", SECOND), ("millis", 1_000_000), ("micros", 1000), ("nanos", 1)];

fn duration(nanoseconds: Term) -> Value {
    Value::Int(nanoseconds.within(&durations()), Integer::U128)
}

pub(super) fn constant(path: &Path) -> Option<Value> {
    match (path.owner.path(), &*path.name) {
        (DURATION, "ZERO") => Some(duration(int(0))),
        (DURATION, "MAX") => Some(duration(int(durations().most))),
        _ => None,
    }
}

impl SymbolicExecutor<'_> {
    pub(super) fn of_a_duration(&mut self, state: &mut State, call: &Call) -> Modelled {
        let (a, b) = match call.arguments[..] {
            [Value::Int(a, _)] => (a, int(0)),
            [Value::Int(a, _), Value::Int(b, _)] => (a, b),
            [Value::Float(seconds)] if call.name().contains("from_secs_f") => {
                return self.of_seconds(state, seconds, call.name().starts_with("try_")).map(Some);
            }
            [Value::Int(a, _), Value::Float(by)]
                if ["mul_f64", "div_f64"].contains(&call.name()) =>
            {
                let own = self.as_seconds(state, a, &by.ty())?;
                let operator = if call.name() == "mul_f64" { "Mul" } else { "Div" };
                let Value::Float(seconds) = self.of_floats(state, operator, own, by)? else {
                    return Ok(None);
                };
                return self.of_seconds(state, seconds, false).map(Some);
            }
            _ => return Ok(None),
        };
        let (form, name) = call.name().split_once('_').unwrap_or(("", call.name()));
        let unit = UNITS.iter().find(|it| it.0 == name).map(|it| int(it.1));
        Ok(Some(match (form, name, unit) {
            ("from", _, Some(unit)) if call.type_of(0) != Ty::Int(Integer::U128) => {
                duration(a * unit)
            }
            ("as", "secs", Some(unit)) => Value::Int(a.quotient(unit), Integer::U64),
            ("as", _, Some(unit)) => Value::Int(a.quotient(unit), Integer::U128),
            ("subsec", _, Some(unit)) => {
                Value::Int(a.remainder(int(SECOND)).quotient(unit), Integer::U32)
            }
            ("as", "secs_f64" | "secs_f32", _) => {
                let ty = Ty::Other(name.trim_start_matches("secs_").to_owned());
                Value::Float(self.as_seconds(state, a, &ty)?)
            }
            ("from", "mins" | "hours", _) => {
                let unit = int(SECOND * if name == "mins" { 60 } else { 3600 });
                return Ok(self.of_durations(state, "", "mul", a, unit));
            }
            ("is", "zero", _) => Value::Bool(a.equals(int(0))),
            ("abs", "diff", _) => duration((a - b).magnitude()),
            ("", "new", _) => return Ok(self.of_durations(state, "", "add", a * int(SECOND), b)),
            ("checked" | "saturating", ..) => return Ok(self.of_durations(state, form, name, a, b)),
            _ => return Ok(None),
        }))
    }

    fn as_seconds(&mut self, state: &mut State, nanoseconds: Term, ty: &Ty) -> Supported<Float> {
        let float =
            |value: Value| if let Value::Float(it) = value { Ok(it) } else { value.unseen() };
        let parts =
            [nanoseconds.quotient(int(SECOND)), nanoseconds.remainder(int(SECOND)), int(SECOND)];
        let [whole, part, second] =
            parts.map(|it| float(self.float_cast(state, &Value::Int(it, Integer::U64), ty)?));
        let part = float(self.of_floats(state, "Div", part?, second?)?)?;
        let seconds = float(self.of_floats(state, "Add", whole?, part)?)?;
        let others = self.seconds.iter().rev().filter(|it| it.1.is_narrow == seconds.is_narrow);
        let keeps_the_order = all(others.take(RELATED).map(|&(other, float, is_so)| {
            let rises = nanoseconds.at_most(other).implies(seconds.rank().at_most(float.rank()));
            is_so.implies(
                rises & other.at_most(nanoseconds).implies(float.rank().at_most(seconds.rank())),
            )
        }));
        self.define(state, keeps_the_order);
        if nanoseconds.is_closed() && state.condition().is_closed() && !self.is_pure() {
            self.seconds.push((nanoseconds, seconds, state.condition()));
        }
        Ok(seconds)
    }

    /// Of the result, only the whole seconds are known. To round the rest may make them one more.
    fn of_seconds(
        &mut self,
        state: &mut State,
        seconds: Float,
        may_fail: bool,
    ) -> Supported<Value> {
        let is = |name: &str, limit: f64| {
            seconds.compare(name, seconds.like(limit)).unwrap_or(truth(false))
        };
        let fits = is("Ge", 0.0) & is("Lt", u64::MAX as f64);
        if !may_fail {
            self.require(state, fits, "a number of seconds that no `Duration` has");
        }
        let floor =
            self.float_cast(state, &Value::Float(seconds), &Ty::Int(Integer::U64))?.number()?;
        let part = self.some(Range::new(0, SECOND));
        let mut is_exact = is("Eq", 0.0).implies(part.equals(int(0)));
        for landmark in
            self.landmarks_of(seconds).into_iter().flatten().filter(|it| (0.0..1e15).contains(it))
        {
            let limit = int(landmark.ceil() as u64) * int(SECOND);
            is_exact = is_exact
                & (fits & is("Le", landmark)).implies((floor * int(SECOND) + part).at_most(limit));
        }
        self.define(state, is_exact);
        let value = duration((floor * int(SECOND) + part).lesser(int(durations().most)));
        Ok(if may_fail { Value::result(fits, value, Value::Opaque) } else { value })
    }

    /// `form` is `checked`, `saturating`, or empty for an operator.
    pub(super) fn of_durations(
        &mut self,
        state: &mut State,
        form: &str,
        name: &str,
        a: Term,
        b: Term,
    ) -> Option<Value> {
        let exact = match name {
            "add" => a + b,
            "sub" => a - b,
            "mul" => a * b,
            "div" => a.quotient(b),
            _ => return None,
        };
        let fits = if name == "div" { int(0).below(b) } else { exact.is_in(&durations()) };
        Some(match form {
            "checked" => Value::option(fits, duration(exact)),
            "saturating" => duration(exact.greater(int(0)).lesser(int(durations().most))),
            _ => {
                self.require(
                    state,
                    fits,
                    if name == "div" { "division by zero" } else { "overflow in a `Duration`" },
                );
                duration(exact)
            }
        })
    }
}
