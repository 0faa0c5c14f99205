//! `Option`, `Result`, `bool::then` and `?`.

use impish_mir::mir::Path;
use impish_mir::ty::{OPTION, RESULT, Ty};

use super::Modelled;
use crate::smt::term::truth;
use crate::symex::executor::{Call, State, SymbolicExecutor};
use crate::symex::value::address::Step;
use crate::symex::value::shape::is_a_plain_box;
use crate::symex::value::{Supported, Value, unsupported};

impl SymbolicExecutor<'_> {
    pub(super) fn of_an_option(&mut self, state: &mut State, call: &Call) -> Modelled {
        let [receiver, rest @ ..] = &call.arguments[..] else { return Ok(None) };
        // A model may leave out a value that the real function drops.
        let is_quiet = |(value, ty): (&Value, &Ty)| match value {
            Value::Closure(..) => self.is_quiet_code(value),
            Value::Function(_) | Value::Sequence(_) if ty.is_open() => true,
            _ => self.drops_quietly(ty),
        };
        let (name, owner) = (call.name(), &call.path.owner);
        let keeps_all =
            ["unwrap", "expect", "map", "map_err", "and_then", "unwrap_or_else", "ok_or_else"]
                .contains(&name);
        // Where the method is handed on as a function, only its path has a type.
        let types = call
            .types
            .iter()
            .enumerate()
            .map(|(at, ty)| if at == 0 && *ty == Ty::unknown() { owner } else { ty });
        if !call.arguments.iter().zip(types).skip(keeps_all.into()).all(is_quiet) {
            return Ok(None);
        }
        let good = usize::from(owner.path() == OPTION);
        let none = Value::variant(0, Vec::new());
        let this = state.follow(receiver)?;
        let is_good = if *owner == Ty::Bool { this.truth()? } else { this.is_variant(good)? };
        let some = |value: Value| Value::variant(1, vec![value]);
        let [ok, err] = [0, 1].map(|index| move |value: Value| Value::variant(index, vec![value]));
        let (value, error) = (this.payload(good), this.payload(1));
        let errors = if owner.path() == RESULT { vec![error.clone()] } else { Vec::new() };
        let rewrap = |it: Value| Value::variant(good, vec![it]);
        let failed = Value::variant(1 - good, errors.clone());
        match (name, rest) {
            ("unwrap" | "expect", _) => self.require(
                state,
                is_good,
                &format!("`{name}` of {}", ["an `Err`", "`None`"][good]),
            ),
            ("unwrap_err" | "expect_err", _) => {
                self.require(state, !is_good, &format!("`{name}` of an `Ok`"))
            }
            ("take", []) => return state.write(receiver.pointer()?, none).map(|()| Some(this)),
            ("take_if", [test]) => {
                let place = receiver.pointer()?;
                let is_taken = self
                    .branch(state, is_good, |executor, state, is_there| {
                        let inside = vec![Value::Pointer(place.then(Step::Payload(1, 0)))];
                        if is_there {
                            executor.apply(state, test, inside)
                        } else {
                            Ok(Value::Bool(truth(false)))
                        }
                    })?
                    .truth()?;
                let now = state.read(place)?;
                state.write(place, Value::merge(is_taken, &none, &now))?;
                return Ok(Some(Value::merge(is_taken, &now, &none)));
            }
            ("replace", [new]) => {
                return state.write(receiver.pointer()?, some(new.clone())).map(|()| Some(this));
            }
            ("insert" | "get_or_insert" | "get_or_insert_with" | "get_or_insert_default", _) => {
                if !self.drops_quietly(owner) {
                    return Ok(None);
                }
                let inside = self.branch(
                    state,
                    is_good & truth(name != "insert"),
                    |executor, state, stays| match rest {
                        _ if stays => Ok(value.clone()),
                        [make] if name.ends_with("_with") => {
                            executor.apply(state, make, Vec::new())
                        }
                        [given] => Ok(given.clone()),
                        _ => executor.default_of(state, &owner.inner()),
                    },
                )?;
                state.write(receiver.pointer()?, some(inside))?;
                return Ok(Some(Value::Pointer(receiver.pointer()?.then(Step::Payload(1, 0)))));
            }
            ("iter", []) => {
                return Ok(Some(Value::Cursor(self.stream(state, receiver, &call.type_of(0))?)));
            }
            _ => {}
        }
        let is_boxed = is_a_plain_box(&self.program.items, &owner.inner());
        let mut is_known = true;
        let result = self.branch(state, is_good, |executor, state, is_good| {
            let mut apply = |closure: &Value, arguments: &[Value]| {
                executor.apply(state, closure, arguments.to_vec())
            };
            let own = std::slice::from_ref(&value);
            let flag = |holds: bool| Value::Bool(truth(holds));
            Ok(match (name, rest, is_good) {
                ("is_some" | "is_ok", [], _) => flag(is_good),
                ("is_none" | "is_err", [], _) => flag(!is_good),
                ("then", [make], true) => some(apply(make, &[])?),
                ("then_some", [made], true) => some(made.clone()),
                (
                    "unwrap" | "expect" | "unwrap_or" | "unwrap_or_else" | "unwrap_or_default"
                    | "flatten",
                    _,
                    true,
                ) => value.clone(),
                ("unwrap_err" | "expect_err", _, false) => error.clone(),
                ("unwrap" | "expect" | "unwrap_err" | "expect_err", ..) => Value::Moot,
                ("unwrap_or" | "map_or" | "or", [other, ..], false) | ("and", [other], true) => {
                    other.clone()
                }
                ("unwrap_or_else" | "map_or_else" | "or_else", [make, ..], false) => {
                    apply(make, &errors)?
                }
                ("unwrap_or_default", [], false) => executor.default_of(state, &owner.inner())?,
                (
                    "is_some_and" | "is_ok_and" | "is_none_or" | "and_then" | "map_or"
                    | "map_or_else",
                    [.., then],
                    true,
                ) => apply(then, own)?,
                ("is_err_and", [then], false) => apply(then, &errors)?,
                ("is_some_and" | "is_ok_and", _, false) | ("is_err_and", _, true) => flag(false),
                ("is_none_or", _, false) => flag(true),
                ("map", [then], true) => rewrap(apply(then, own)?),
                ("map_err", [then], false) => err(apply(then, &errors)?),
                ("or" | "or_else" | "map_err" | "as_ref", _, true) => rewrap(value.clone()),
                ("copied" | "cloned", [], true) => {
                    let is_unique = matches!(owner.inner(), Ty::Unique(_));
                    let inside =
                        if is_unique { state.read(value.pointer()?)? } else { value.clone() };
                    rewrap(if name == "cloned" {
                        executor.clone_of(state, inside, &owner.inner().inner())?
                    } else {
                        inside
                    })
                }
                ("as_deref", [], true) if owner.inner().item().is_some() => rewrap(value.clone()),
                ("as_deref", [], true) if is_boxed => {
                    rewrap(executor.contents(state, value.unboxed()?, &owner.inner().inner()))
                }
                ("as_deref_mut", [], true) if is_boxed => {
                    let inside = [Step::Payload(good, 0), Step::Field(0), Step::Field(0)];
                    rewrap(Value::Pointer(
                        inside
                            .into_iter()
                            .fold(receiver.pointer()?.clone(), |it, step| it.then(step)),
                    ))
                }
                ("as_deref_mut", [], false) if good == 1 => none.clone(),
                ("inspect", [look], true) => apply(look, own).map(|_| this.clone())?,
                ("inspect_err", [look], false) => apply(look, &errors).map(|_| this.clone())?,
                ("inspect" | "inspect_err", ..) => this.clone(),
                ("unzip", [], true) => {
                    Value::Fields(value.fields()?.iter().cloned().map(some).collect())
                }
                ("unzip", [], false) => Value::Fields(vec![none.clone(); 2]),
                ("xor", [other], true) => Value::option(other.is_variant(0)?, value.clone()),
                ("xor", [other], false) => other.clone(),
                ("transpose", [], true) if good == 1 => {
                    Value::result(value.is_variant(0)?, some(value.payload(0)), value.payload(1))
                }
                ("transpose", [], false) if good == 1 => ok(none.clone()),
                ("transpose", [], true) => {
                    Value::option(value.is_variant(1)?, ok(value.payload(1)))
                }
                ("transpose", [], false) => some(failed.clone()),
                (
                    "map" | "and" | "and_then" | "flatten" | "as_ref" | "as_deref" | "copied"
                    | "cloned",
                    _,
                    false,
                ) => failed.clone(),
                ("as_mut", [], true) => {
                    rewrap(Value::Pointer(receiver.pointer()?.then(Step::Payload(good, 0))))
                }
                ("as_mut", [], false) if good == 0 => {
                    err(Value::Pointer(receiver.pointer()?.then(Step::Payload(1, 0))))
                }
                ("ok_or" | "ok_or_else", _, true) => ok(value.clone()),
                ("ok_or", [error], false) => err(error.clone()),
                ("ok_or_else", [make], false) => err(apply(make, &[])?),
                ("ok", [], true) => some(value.clone()),
                ("err", [], false) => some(error.clone()),
                ("filter", [keeps], true) => {
                    Value::option(apply(keeps, own)?.truth()?, value.clone())
                }
                ("zip", [other], true) => Value::option(
                    other.is_variant(1)?,
                    Value::Fields(vec![value.clone(), other.payload(1)]),
                ),
                ("then" | "then_some" | "ok" | "filter" | "zip" | "as_mut", _, false)
                | ("err", _, true) => none.clone(),
                _ => {
                    is_known = false;
                    Value::Moot
                }
            })
        })?;
        Ok(is_known.then_some(result))
    }

    pub(super) fn question_mark(&mut self, state: &mut State, call: &Call) -> Modelled {
        let (owner, [value]) = (&call.path.owner, &call.arguments[..]) else { return Ok(None) };
        let none = Value::variant(0, Vec::new());
        let error = value.payload(1);
        Ok(Some(match (owner.path(), call.name()) {
            (OPTION, "branch") => Value::result(value.is_variant(1)?, value.payload(1), none),
            (RESULT, "branch") => Value::result(
                value.is_variant(0)?,
                value.payload(0),
                Value::variant(1, vec![error]),
            ),
            (OPTION, "from_residual") if call.other().path() == OPTION => none,
            (RESULT, "from_residual") => match (&owner.parts()[..], &call.other().parts()[..]) {
                ([_, to], [_, from]) if call.other().path() == RESULT => {
                    Value::variant(1, vec![self.convert(state, error, from, to)?])
                }
                _ => return Ok(None),
            },
            _ => return Ok(None),
        }))
    }

    /// Calls a method of a trait of the standard library's.
    pub(super) fn call_method(
        &mut self,
        state: &mut State,
        path: Path,
        arguments: Vec<(Value, Ty)>,
        result: Ty,
    ) -> Supported<Value> {
        if arguments.iter().any(|(value, _)| *value == Value::Moot) {
            return unsupported("a variant that can't be");
        }
        let (arguments, types) = arguments.into_iter().unzip();
        self.call(state, Call { path, arguments, types, result })
    }
}
