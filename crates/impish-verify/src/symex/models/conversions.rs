//! `From`, `TryFrom`, `Clone`, `Default` and their kin.

use impish_mir::mir::Path;
use impish_mir::ty::{BOX, DURATION, Integer, OPTION, RESULT, STRING, Ty, VEC};

use super::characters::{is_a_char, is_recased};
use super::formatting::displayed;
use super::text::encoded;
use super::{Modelled, of_std};
use crate::smt::term::{Term, int, truth};
use crate::symex::executor::{Call, State, SymbolicExecutor};
use crate::symex::value::address::Step;
use crate::symex::value::float::Float;
use crate::symex::value::shape::{is_a_plain_box, member_of};
use crate::symex::value::{Cursor, Sequence, Supported, Value, unsupported};

impl SymbolicExecutor<'_> {
    pub(super) fn conversion(
        &mut self,
        state: &mut State,
        call: &Call,
        of_trait: &str,
    ) -> Modelled {
        let own = &call.path.owner;
        let other = call.other();
        let is_bytes = |ty: &Ty| self.is_plain(ty) && ty.behind_references().item().is_some();
        Ok(Some(match (of_trait, call.name(), &call.arguments[..]) {
            ("default::Default", "default", []) => match own {
                Ty::Bool => Value::Bool(truth(false)),
                Ty::Int(ty) => Value::Int(int(0), *ty),
                _ if own.is_float() => Value::Float(Float::of(0.0, own.is_narrow_float())),
                _ if own.path() == DURATION => Value::Int(int(0), Integer::U128),
                Ty::Tuple(parts) => Value::Fields(
                    parts
                        .iter()
                        .map(|part| self.default_of(state, part))
                        .collect::<Supported<_>>()?,
                ),
                Ty::Array(item, length) => {
                    let Some(length) = self.length(length).and_then(Term::as_usize) else {
                        return Ok(None);
                    };
                    Value::Sequence(Sequence::listed(
                        (0..length)
                            .map(|_| self.default_of(state, item))
                            .collect::<Supported<_>>()?,
                    ))
                }
                _ if own.path() == OPTION => Value::variant(0, Vec::new()),
                Ty::Named(..) if member_of(&self.program.items, own).is_some() => {
                    Value::Sequence(Sequence::listed(Vec::new()))
                }
                _ => return Ok(None),
            },
            ("clone::Clone", "clone", [value]) => match value {
                _ if self.clones_plainly(own) => value.clone(),
                Value::Sequence(items) if own.item().is_some() => {
                    self.clone_of_all(items, &own.inner())?
                }
                Value::Sequence(_)
                    if own
                        .member()
                        .is_some_and(|it| self.program.items.derives(&it, &["clone::Clone"])) =>
                {
                    value.clone()
                }
                Value::Cursor(_)
                    if !own.has(&|part| part.is_open() || self.program.items.is_local(part)) =>
                {
                    value.clone()
                }
                _ if own.path() == OPTION => {
                    self.branch(state, value.is_variant(1)?, |executor, state, is_some| {
                        let fields = is_some
                            .then(|| executor.clone_of(state, value.payload(1), &own.inner()));
                        Ok(Value::variant(is_some.into(), Vec::from_iter(fields.transpose()?)))
                    })?
                }
                _ => return Ok(None),
            },
            ("borrow::ToOwned", "to_owned", [value]) if is_bytes(own) => value.clone(),
            ("string::ToString", "to_string", [value]) if self.is_plain(own) => {
                Value::Sequence(displayed(value, own).map_or_else(|| self.some_text(state), Ok)?)
            }
            ("string::ToString", "to_string", [Value::Cursor(chars)]) if is_recased(own) => {
                Value::Sequence(self.encoded_text(state, chars)?)
            }
            ("string::ToString", "to_string", [value]) => {
                if !self.run_fmt(state, value, own, "display")? {
                    return Ok(None);
                }
                Value::Sequence(self.some_text(state)?)
            }
            ("convert::AsRef", "as_ref", [value])
                if is_a_plain_box(&self.program.items, own) && own.inner() == other =>
            {
                self.contents(state, value.unboxed()?, &other)
            }
            ("convert::AsMut", "as_mut", [Value::Pointer(place)])
                if is_a_plain_box(&self.program.items, own) && own.inner() == other =>
            {
                Value::Pointer(place.then(Step::Field(0)).then(Step::Field(0)))
            }
            ("convert::AsRef", "as_ref", [value]) if is_bytes(own) && is_bytes(&other) => {
                value.clone()
            }
            ("convert::Into", "into", [value]) if !own.is_open() => {
                self.convert(state, value.clone(), own, &other)?
            }
            ("convert::TryInto", "try_into", [value]) if !own.is_open() => {
                let path = Path::method(&other, of_std("convert::TryFrom", &[own]), "try_from");
                self.call_method(
                    state,
                    path,
                    vec![(value.clone(), own.clone())],
                    call.result.clone(),
                )?
            }
            ("convert::From", "from", [value]) => match (own, &other) {
                _ if *own == other && !own.has(&|part| matches!(part, Ty::Other(_))) => {
                    value.clone()
                }
                // Such as a `Box<dyn Error>`.
                _ if own.path() == BOX
                    && own.inner().to_string().contains("dyn ")
                    && self.is_plain(&other) =>
                {
                    Value::Opaque
                }
                _ if own.path().starts_with("std::collections::") && other.item().is_some() => {
                    let items = self.stream(state, value, &other)?;
                    return self.collected(state, &items, own);
                }
                _ if own.path() == VEC && other.path() == "std::collections::VecDeque" => {
                    value.clone()
                }
                _ if own.is_float() && other.is_primitive() => {
                    self.float_cast(state, value, own)?
                }
                (_, Ty::Int(Integer::CHAR)) if own.path() == STRING => {
                    Value::Sequence(encoded(value.number()?))
                }
                (Ty::Int(ty), Ty::Int(_) | Ty::Bool) => Value::Int(value.number()?, *ty),
                _ if own.path() == OPTION && own.inner() == other && !other.has(&Ty::is_open) => {
                    Value::variant(1, vec![value.clone()])
                }
                _ if [VEC, STRING].contains(&own.path()) && is_bytes(own) && is_bytes(&other) => {
                    value.clone()
                }
                _ => return Ok(None),
            },
            ("convert::TryFrom", "try_from", [value]) => match (own, &other, value) {
                (&Ty::Int(ty), Ty::Int(_), &Value::Int(number, _)) => {
                    let fits = if ty == Integer::CHAR {
                        is_a_char(number)
                    } else {
                        number.is_in(&ty.range())
                    };
                    Value::result(fits, Value::Int(number.within(&ty.range()), ty), Value::Opaque)
                }
                (_, Ty::Shared(_), Value::Sequence(items))
                    if call.result.path() == RESULT && is_bytes(&other) =>
                {
                    let Ty::Array(_, length) = own.unshared() else { return Ok(None) };
                    let Some(length) = self.length(length) else { return Ok(None) };
                    Value::result(
                        items.length.equals(length),
                        Value::Sequence(Sequence { length, ..items.clone() }),
                        Value::Opaque,
                    )
                }
                _ => return Ok(None),
            },
            _ => return Ok(None),
        }))
    }

    /// Whether a clone is the same value, and takes none of the crate's own code.
    pub(super) fn clones_plainly(&self, ty: &Ty) -> bool {
        matches!(ty, Ty::Shared(_))
            || self.is_tame(ty)
            || self.is_plain(ty)
            || self.program.items.derives(ty, &["clone::Clone"])
    }

    /// Each item, which is of type `ty`, becomes its clone.
    pub(super) fn clones(
        &mut self,
        state: &mut State,
        cursor: &Cursor,
        ty: &Ty,
    ) -> Supported<Cursor> {
        if matches!(ty, Ty::Parameter(_))
            && !self.is_tame(ty)
            && !self.is_comparing()
            && self.program.conditions.is_empty()
        {
            // Neither its `clone` nor its destructor can get at anything that is modelled.
            self.doubt(state, format!("the clone of a `{ty}`"))?;
            return Ok(cursor.mapped(|_, _| Value::Opaque));
        } else if !self.drops_quietly(ty) {
            return unsupported(format!("a clone of `{ty}`"));
        } else if self.clones_plainly(ty) {
            return Ok(cursor.clone());
        }
        self.map_each(state, cursor, ty, &|executor, state, item| {
            executor.clone_of(state, item, ty)
        })
    }

    pub(super) fn clone_of(
        &mut self,
        state: &mut State,
        value: Value,
        ty: &Ty,
    ) -> Supported<Value> {
        let path = Path::method(ty, of_std("clone::Clone", &[]), "clone");
        self.call_method(state, path, vec![(value, Ty::Shared(ty.clone().into()))], ty.clone())
    }

    pub(super) fn clone_of_all(&self, items: &Sequence, ty: &Ty) -> Supported<Value> {
        // The library copies a type that is `Copy`, whatever its `clone` does.
        if !self.clones_plainly(ty) {
            return unsupported(format!("a clone of many of `{ty}`"));
        }
        Ok(Value::Sequence(items.clone()))
    }

    pub(super) fn convert(
        &mut self,
        state: &mut State,
        value: Value,
        from: &Ty,
        to: &Ty,
    ) -> Supported<Value> {
        if from == to && !from.has(&|part| matches!(part, Ty::Other(_))) {
            return Ok(value);
        }
        let path = Path::method(to, of_std("convert::From", &[from]), "from");
        self.call_method(state, path, vec![(value, from.clone())], to.clone())
    }

    pub(super) fn default_of(&mut self, state: &mut State, ty: &Ty) -> Supported<Value> {
        self.call_method(
            state,
            Path::method(ty, of_std("default::Default", &[]), "default"),
            Vec::new(),
            ty.clone(),
        )
    }
}
