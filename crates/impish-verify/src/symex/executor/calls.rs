//! Calls and drops.

use std::rc::Rc;

use impish_mir::mir::{Operand, Place};
use impish_mir::program::{Callee, Program};
use impish_mir::ty::{REVERSE, Ty};

use super::state::State;
use super::{Call, Frame, SymbolicExecutor};
use crate::smt::term::truth;
use crate::symex::value::address::{Pointer, Step};
use crate::symex::value::{Supported, Value, unsupported};

const OF_ITERATORS: [&str; 3] =
    ["std::iter::Iterator", "std::iter::DoubleEndedIterator", "std::iter::ExactSizeIterator"];

impl<'a> SymbolicExecutor<'a> {
    pub(super) fn call_operand(
        &mut self,
        frame: &Frame<'a>,
        state: &mut State,
        callee: &Operand,
        operands: &[Operand],
        result: &Place,
    ) -> Supported<Value> {
        let callee = self.operand(frame, state, callee)?;
        let arguments = self.operands(frame, state, operands)?;
        let types = operands
            .iter()
            .zip(&arguments)
            .map(|(it, value)| self.type_of_operand(frame, it, value));
        let types = Vec::from_iter(types);
        let Value::Function(path) = callee else {
            return self.call_unread(
                state,
                "a call through a function pointer".into(),
                (&arguments, &types),
                &frame.type_of(result),
            );
        };
        self.call(
            state,
            Call { path: (*path).clone(), arguments, types, result: frame.type_of(result) },
        )
    }

    pub(crate) fn call(&mut self, state: &mut State, call: Call) -> Supported<Value> {
        let shown = self.shown_by(state, &call);
        let outer = std::mem::replace(&mut self.shown, shown);
        let result = self.dispatch(state, call);
        self.shown = outer;
        result
    }

    fn dispatch(&mut self, state: &mut State, call: Call) -> Supported<Value> {
        let signature = [std::slice::from_ref(&call.result), &call.types].concat();
        let from = self.stack.last().copied().unwrap_or(self.root);
        if let (Some(index), None) =
            (self.program.items.variant(&call.path.owner, &call.path.name), &call.path.of_trait)
        {
            return Ok(Value::variant(index, call.arguments));
        }
        if call.path.plain == REVERSE {
            return Ok(Value::Fields(call.arguments));
        }
        if let Some(is_on) = self.switch_position(&call) {
            return Ok(Value::Bool(truth(is_on)));
        }
        // A type parameter's order is known by its laws, whichever `impl` it comes from.
        let is_by_laws = matches!(call.arguments[..], [Value::Ranked(_), Value::Ranked(_)])
            && call.path.of_trait.as_ref().is_some_and(|it| it.path().starts_with("std::cmp::"));
        // Only the library makes a cursor, though generic code may not name its type.
        let is_of_a_cursor = call.path.owner.has(&Ty::is_open)
            && call.path.of_trait.as_ref().is_some_and(|it| OF_ITERATORS.contains(&it.path()))
            && call
                .arguments
                .first()
                .is_some_and(|it| matches!(state.follow(it), Ok(Value::Cursor(_))));
        let is_by_laws = is_by_laws || call.path.name == "clone" && self.is_tame(&call.path.owner);
        let callee = if is_by_laws || is_of_a_cursor {
            Callee::Foreign
        } else {
            self.program.resolve(&call.path, from, &signature)
        };
        match callee {
            Callee::Local(id, generics) => {
                self.call_local(state, id, Rc::new(generics), call.arguments)
            }
            Callee::Foreign => {
                let (before, mark) = (state.clone(), self.mark());
                let construct = match self.model(state, &call) {
                    Ok(Some(value)) => return Ok(value),
                    other => other.err(),
                };
                let callee = self.program.in_a_dependency(&call.path, &signature);
                if let Some(construct) = construct.filter(|_| self.is_pure() && callee.is_none()) {
                    return Err(construct);
                }
                *state = before;
                self.go_back(&mark);
                self.call_outside(state, &call, callee)
            }
            Callee::Unclear => self.call_unknown(state, &call),
        }
    }

    /// Calls a closure or a function, or a reference to one.
    pub(crate) fn apply(
        &mut self,
        state: &mut State,
        callee: &Value,
        arguments: Vec<Value>,
    ) -> Supported<Value> {
        match (callee, state.follow(callee)?) {
            (Value::Pointer(outer), _) if matches!(state.read(outer)?, Value::Pointer(_)) => {
                self.apply(state, &state.read(outer)?, arguments)
            }
            (_, Value::Closure(id, generics, captures)) => {
                let closure = Value::Closure(id, generics.clone(), captures);
                let own = match (self.program.bodies[id].locals.get(1), callee) {
                    (Some(Ty::Unique(_)), Value::Pointer(_)) => callee.clone(),
                    (Some(Ty::Unique(_)), _) => self.borrowed(state, closure),
                    _ => closure,
                };
                self.run_body(state, id, generics, [vec![own], arguments].concat())
            }
            (_, Value::Function(path)) => {
                let types = arguments.iter().map(|_| Ty::unknown()).collect();
                self.call(
                    state,
                    Call { path: (*path).clone(), arguments, types, result: Ty::unknown() },
                )
            }
            _ => unsupported("a closure that comes from outside"),
        }
    }

    /// A `&mut` to a new place that holds the value.
    pub(crate) fn borrowed(&mut self, state: &mut State, value: Value) -> Value {
        Value::Pointer(Pointer::to(self.allocate(state, &Ty::unknown(), value)))
    }

    pub(super) fn drop_place(
        &mut self,
        frame: &Frame<'a>,
        state: &mut State,
        place: &Place,
    ) -> Supported<()> {
        match frame.type_of(place) {
            ty if self.drops_quietly(&ty) => Ok(()),
            ty => self.drop_at(state, &self.pointer_to(frame, state, place)?, &ty),
        }
    }

    /// Whether dropping one runs none but the standard library's code.
    pub(crate) fn drops_quietly(&self, ty: &Ty) -> bool {
        fn check(
            program: &Program,
            ty: &Ty,
            is_quiet: &dyn Fn(&str) -> bool,
            open: &mut Vec<Ty>,
        ) -> bool {
            let items = &program.items;
            let inside = match ty {
                Ty::Shared(_) | Ty::Unique(_) => return true,
                Ty::Other(text) => return text.starts_with('f') && text.len() <= 4,
                Ty::Parameter(name) => return is_quiet(name),
                Ty::Array(item, _) => vec![(**item).clone()],
                _ if open.contains(ty) => return true,
                _ if open.len() > 50 => return false,
                _ if items.is_local(ty) => match program.destructor(ty) {
                    Callee::Foreign => items.fields(ty).unwrap_or_default().concat(),
                    _ => return false,
                },
                // These only borrow their items.
                Ty::Named(path, _)
                    if path.starts_with("std::slice::") || path == "std::marker::PhantomData" =>
                {
                    return true;
                }
                Ty::Named(path, _) if !is_inert(path) => {
                    return program
                        .home_of(ty)
                        .is_some_and(|(home, ty)| check(home, &ty, is_quiet, &mut Vec::new()));
                }
                _ => ty.parts().into_iter().cloned().collect(),
            };
            open.push(ty.clone());
            inside.iter().all(|part| check(program, part, is_quiet, open))
        }
        let is_quiet = |name: &str| {
            self.tame.iter().any(|it| it == name)
                || !self.is_comparing() && self.program.is_copy(self.root, name)
        };
        check(self.program, ty, &is_quiet, &mut Vec::new())
    }

    pub(crate) fn is_tame(&self, ty: &Ty) -> bool {
        matches!(ty, Ty::Parameter(name) if self.tame.contains(name))
    }

    /// Whether it is a function, a closure that drops quietly, or a `&mut` to either.
    pub(crate) fn is_quiet_code(&self, value: &Value) -> bool {
        match value {
            Value::Closure(id, generics, _) => self.program.bodies[*id]
                .captures
                .iter()
                .all(|it| self.drops_quietly(&it.with(generics))),
            _ => matches!(value, Value::Function(_) | Value::Pointer(_)),
        }
    }

    /// For a model, which drops what the real function would.
    pub(crate) fn drop_value(
        &mut self,
        state: &mut State,
        value: &Value,
        ty: &Ty,
    ) -> Supported<()> {
        if self.drops_quietly(ty) {
            return Ok(());
        }
        let place = Pointer::to(self.allocate(state, ty, value.clone()));
        self.drop_at(state, &place, ty)
    }

    fn drop_at(&mut self, state: &mut State, place: &Pointer, ty: &Ty) -> Supported<()> {
        let items = &self.program.items;
        let value = state.read(place)?;
        match (&value, items.fields(ty), self.program.destructor(ty)) {
            _ if self.drops_quietly(ty) => Ok(()),
            // A cursor is made only of what drops quietly.
            (Value::Function(_) | Value::Cursor(_), ..) => Ok(()),
            (Value::Closure(..), ..) if self.is_quiet_code(&value) => Ok(()),
            (
                Value::Fields(_) | Value::Variants(..),
                Some(variants),
                found @ (Callee::Local(..) | Callee::Foreign),
            ) => {
                if let Callee::Local(id, generics) = found {
                    self.call_local(
                        state,
                        id,
                        Rc::new(generics),
                        vec![Value::Pointer(place.clone())],
                    )?;
                }
                for (variant, fields) in variants.iter().enumerate() {
                    let is_this = if items.is_enum(ty) {
                        state.read(place)?.is_variant(variant)?
                    } else {
                        truth(true)
                    };
                    self.branch(state, is_this, |executor, state, is_this| {
                        for (index, field) in fields.iter().enumerate().filter(|_| is_this) {
                            let step = if items.is_enum(ty) {
                                Step::Payload(variant, index)
                            } else {
                                Step::Field(index)
                            };
                            executor.drop_at(state, &place.then(step), field)?;
                        }
                        Ok(Value::UNIT)
                    })?;
                }
                Ok(())
            }
            _ => {
                self.doubt(state, format!("the drop of a `{ty}`"))?;
                self.release(state, &[value], std::slice::from_ref(ty))
            }
        }
    }
}

/// Whether such a type owns no code but its parameters'. An `io::Error` may hold any.
fn is_inert(path: &str) -> bool {
    const MODULES: &str = "array borrow boxed cell char cmp collections convert fmt iter marker mem net \
                           num ops option path rc result str string time vec";
    let module = path.strip_prefix("std::").and_then(|rest| rest.split("::").next());
    module.is_some_and(|name| MODULES.split(' ').any(|it| it == name))
        || ["std::sync::Arc", "std::hash::RandomState", "impish::Violation"].contains(&path)
}
