//! A `Duration`, as its nanoseconds.

use impish_mir::mir::Path;
use impish_mir::ty::{DURATION, Integer, Ty};

use super::Modelled;
use crate::smt::term::{Term, int};
use crate::symex::executor::{Call, State, SymbolicExecutor};
use crate::symex::value::Value;
use crate::symex::value::shape::durations;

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
                let parts = [a.quotient(int(SECOND)), a.remainder(int(SECOND)), int(SECOND)];
                let [whole, part, second] = parts.map(|it| {
                    match self.float_cast(state, &Value::Int(it, Integer::U64), &ty)? {
                        Value::Float(it) => Ok(it),
                        other => other.unseen(),
                    }
                });
                let Value::Float(part) = self.of_floats(state, "Div", part?, second?)? else {
                    return Ok(None);
                };
                self.of_floats(state, "Add", whole?, part)?
            }
            ("is", "zero", _) => Value::Bool(a.equals(int(0))),
            ("abs", "diff", _) => duration((a - b).magnitude()),
            ("", "new", _) => return Ok(self.of_durations(state, "", "add", a * int(SECOND), b)),
            ("checked" | "saturating", ..) => return Ok(self.of_durations(state, form, name, a, b)),
            _ => return Ok(None),
        }))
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
