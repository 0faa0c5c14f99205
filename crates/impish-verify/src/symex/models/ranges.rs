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

fn of_floats(executor: &mut SymbolicExecutor<'_>, call: &Call) -> Modelled {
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
        Value::Float(end) => {
            executor.note_landmarks(value, *end);
            Some(all & value.compare(name, *end)?)
        }
        _ => None,
    });
    Ok(holds.map(Value::Bool))
}

/// The first integer in a range of this type, and the first past it. `None` if it is no such range.
pub(super) fn ends(range: &Value, ty: &Ty) -> Supported<Option<(Term, Term)>> {
    let Ty::Int(item) = ty.inner() else { return Ok(None) };
    let is_known = ["", "Inclusive", "From", "To", "ToInclusive"]
        .iter()
        .any(|it| ty.path().strip_prefix(RANGE) == Some(it));
    if !is_known {
        return Ok(None);
    }
    let (start, end) = bounds(range, ty, int(item.range().most + 1))?;
    Ok(Some((if ty.path().contains("RangeTo") { int(item.range().least) } else { start }, end)))
}

impl SymbolicExecutor<'_> {
    pub(super) fn of_a_range(&mut self, call: &Call) -> Modelled {
        let (owner, item) = (&call.path.owner, call.path.owner.inner());
        if item.is_float() {
            return of_floats(self, call);
        }
        Ok(match (call.name(), &call.arguments[..]) {
            ("new", &[Value::Int(start, ty), Value::Int(end, _)])
                if owner.path().ends_with("Inclusive") =>
            {
                Some(Value::Cursor(Cursor::counting(start, end + int(1), ty)))
            }
            ("contains", [range, Value::Int(value, _)]) if call.generic(0) == item => {
                ends(range, owner)?
                    .map(|(start, end)| Value::Bool(start.at_most(*value) & value.below(end)))
            }
            ("is_empty", [range]) => {
                ends(range, owner)?.map(|(start, end)| Value::Bool(end.at_most(start)))
            }
            _ => None,
        })
    }
}
