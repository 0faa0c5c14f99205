//! `From`, `TryFrom`, `Clone`, `Default` and their kin.

use impish_mir::mir::Path;
use impish_mir::ty::{Integer, OPTION, RESULT, STRING, Ty, VEC};

use super::Modelled;
use super::characters::is_a_char;
use crate::smt::term::{int, truth};
use crate::symex::executor::{Call, State, SymbolicExecutor};
use crate::symex::value::{Sequence, Supported, Value};

pub(super) fn of_std(name: &str, arguments: &[&Ty]) -> Ty {
    Ty::Named(format!("std::{name}"), arguments.iter().map(|&it| it.clone()).collect())
}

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
                Ty::Tuple(parts) => Value::Fields(
                    parts
                        .iter()
                        .map(|part| self.default_of(state, part))
                        .collect::<Supported<_>>()?,
                ),
                _ if own.path() == OPTION => Value::variant(0, Vec::new()),
                _ if [VEC, STRING].contains(&own.path()) => {
                    Value::Sequence(Sequence::listed(Vec::new()))
                }
                _ => return Ok(None),
            },
            ("clone::Clone", "clone", [value]) => match value {
                _ if matches!(own, Ty::Shared(_)) || self.is_plain(own) => value.clone(),
                Value::Cursor(_)
                    if !own.has(&|part| part.is_open() || self.program.items.is_local(part)) =>
                {
                    value.clone()
                }
                _ if own.path() == OPTION => {
                    self.branch(state, value.is_variant(1)?, |executor, state, is_some| {
                        let inner = own.inner();
                        let shared = Ty::Shared(own.inner().into());
                        let path = Path::method(&inner, of_std("clone::Clone", &[]), "clone");
                        let fields = is_some.then(|| {
                            executor.call_method(
                                state,
                                path,
                                vec![(value.payload(1), shared)],
                                inner,
                            )
                        });
                        Ok(Value::variant(is_some.into(), Vec::from_iter(fields.transpose()?)))
                    })?
                }
                _ => return Ok(None),
            },
            ("borrow::ToOwned", "to_owned", [value]) if is_bytes(own) => value.clone(),
            ("string::ToString", "to_string", [value]) if own.unshared().is_text() => value.clone(),
            ("string::ToString", "to_string", _) if self.is_plain(own) => {
                self.unknown(state, &call.result)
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
