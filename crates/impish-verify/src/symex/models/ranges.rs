//! The methods of ranges.

use impish_mir::ty::Ty;

use super::Modelled;
use crate::smt::term::{Term, int, truth};
use crate::symex::executor::{Call, SymbolicExecutor};
use crate::symex::value::{Cursor, Supported, Value, unsupported};

pub(super) const RANGE: &str = "std::ops::Range";

/// Where a range of this type starts and ends in a sequence of this length.
pub(super) fn bounds(range: &Value, ty: &Ty, length: Term) -> Supported<(Term, Term)> {
    let bound =
        |which: usize| range.fields()?.get(which).map_or_else(|| range.unseen(), Value::number);
    Ok(match (range, ty.path().strip_prefix(RANGE)) {
        (Value::Cursor(cursor), Some("Inclusive")) => (cursor.front, cursor.back),
        (_, Some("")) => (bound(0)?, bound(1)?),
        (_, Some("From")) => (bound(0)?, length),
        (_, Some("To")) => (int(0), bound(0)?),
        (_, Some("ToInclusive")) => (int(0), bound(0)? + int(1)),
        (_, Some("Full")) => (int(0), length),
        _ => return unsupported(format!("an index of `{ty}`")),
    })
}

fn of_floats(call: &Call) -> Modelled {
    let kind = call.path.owner.path().trim_start_matches(RANGE);
    let (ends, value) = match (call.name(), &call.arguments[..]) {
        ("new", ends) => return Ok(Some(Value::Fields(ends.to_vec()))),
        ("contains", [Value::Fields(ends), Value::Float(value)]) => (ends, *value),
        _ => return Ok(None),
    };
    let comparisons: &[_] = match kind {
        "" => &["Ge", "Lt"],
        "Inclusive" => &["Ge", "Le"],
        "From" => &["Ge"],
        "To" => &["Lt"],
        "ToInclusive" => &["Le"],
        _ => return Ok(None),
    };
    let holds = comparisons.iter().zip(ends).try_fold(truth(true), |all, (name, end)| match end {
        Value::Float(end) => Some(all & value.compare(name, *end)?),
        _ => None,
    });
    Ok(holds.map(Value::Bool))
}

impl SymbolicExecutor<'_> {
    pub(super) fn of_a_range(&self, call: &Call) -> Modelled {
        let Ty::Int(ty) = call.path.owner.inner() else {
            return if call.path.owner.inner().is_float() { of_floats(call) } else { Ok(None) };
        };
        let [this, rest @ ..] = &call.arguments[..] else { return Ok(None) };
        let bound =
            |which: usize| this.fields()?.get(which).map_or_else(|| this.unseen(), Value::number);
        let least = int(ty.range().least);
        let past = int(ty.range().most + 1);
        let (start, end): (Term, Term) =
            match (call.path.owner.path().trim_start_matches(RANGE), this, rest) {
                ("Inclusive", &Value::Int(start, _), &[Value::Int(end, _)])
                    if call.name() == "new" =>
                {
                    return Ok(Some(Value::Cursor(Cursor::counting(start, end + int(1), ty))));
                }
                ("Inclusive", Value::Cursor(cursor), _) => (cursor.front, cursor.back),
                ("", ..) => (bound(0)?, bound(1)?),
                ("From", ..) => (bound(0)?, past),
                ("To", ..) => (least, bound(0)?),
                ("ToInclusive", ..) => (least, bound(0)? + int(1)),
                _ => return Ok(None),
            };
        Ok(match (call.name(), rest) {
            ("contains", &[Value::Int(value, _)]) if call.generic(0) == Ty::Int(ty) => {
                Some(Value::Bool(start.at_most(value) & value.below(end)))
            }
            ("is_empty", []) => Some(Value::Bool(end.at_most(start))),
            _ => None,
        })
    }
}
