//! What the standard library's functions do. A call with no model may do anything.
//!
//! A model is used only where no code of the crate's stands in for the function.

mod characters;
mod comparisons;
mod conversions;
mod durations;
mod entries;
mod floats;
mod formatters;
mod formatting;
mod heaps;
mod integers;
mod iterators;
mod maps;
mod options;
mod queues;
mod ranges;
mod slices;
mod sorting;
mod text;
mod vectors;

use impish_mir::mir::Path;
use impish_mir::ty::{DURATION, HASH_ENTRY, Integer, OPTION, RESULT, REVERSE, TREE_ENTRY, Ty};

use super::executor::{Call, State, SymbolicExecutor};
use super::value::shape::is_a_plain_box;
use super::value::{Cursor, Supported, Value};
use crate::smt::term::{Term, truth};

const PLAIN_ERRORS: [&str; 4] = [
    "std::num::ParseIntError",
    "std::num::ParseFloatError",
    "std::num::TryFromIntError",
    "std::str::ParseBoolError",
];

/// `None` if there is none for this call.
type Modelled = Supported<Option<Value>>;

fn of_std(name: &str, arguments: &[&Ty]) -> Ty {
    Ty::Named(format!("std::{name}"), arguments.iter().map(|&it| it.clone()).collect())
}

impl Call {
    fn name(&self) -> &str {
        &self.path.name
    }

    /// Such as `ops::Add`. It is empty outside a trait, and `None` for another crate's trait.
    fn std_trait(&self) -> Option<&str> {
        self.path.of_trait.as_ref().map_or(Some(""), |it| it.path().strip_prefix("std::"))
    }

    /// The trait's own argument.
    fn other(&self) -> Ty {
        self.path
            .of_trait
            .as_ref()
            .map_or_else(Ty::unknown, |it| it.as_trait_of(&self.path.owner).inner())
    }

    /// A call to a sibling method, with the same arguments.
    fn renamed(&self, name: &str) -> Self {
        Self { path: Path { name: name.to_owned(), ..self.path.clone() }, ..self.clone() }
    }

    fn generic(&self, index: usize) -> Ty {
        self.path.arguments.get(index).cloned().unwrap_or_else(Ty::unknown)
    }

    fn type_of(&self, index: usize) -> Ty {
        self.types.get(index).cloned().unwrap_or_else(Ty::unknown)
    }
}

impl SymbolicExecutor<'_> {
    /// A constant such as `f64::MAX`.
    pub(super) fn of_the_library(path: &Path) -> Option<Value> {
        floats::constant(path)
            .or_else(|| durations::constant(path))
            .filter(|_| path.of_trait.is_none())
    }

    pub(crate) fn model(&mut self, state: &mut State, call: &Call) -> Modelled {
        let is_std =
            ["std::", "core::", "alloc::"].iter().any(|it| call.path.plain.starts_with(it));
        let owner = &call.path.owner;
        self.exclude_resumed(state, call)?;
        match call.std_trait() {
            Some("") if call.path.marker().is_some() => self.of_impish(state, call),
            Some("") if is_std => match owner {
                Ty::Int(ty) => Ok(self
                    .of_an_integer(state, call, *ty)?
                    .or(self.of_a_character(state, call, *ty)?)),
                _ if *owner == Ty::Bool || [OPTION, RESULT].contains(&owner.path()) => {
                    self.of_an_option(state, call)
                }
                _ if call.name() == "into_vec" => self.vec_macro(state, call),
                _ if call.name() == "from_utf8" => self.of_a_module(state, call),
                _ if owner.is_float() => self.of_a_float(state, call),
                _ if owner.path() == DURATION => self.of_a_duration(state, call),
                _ if owner.path().starts_with("std::collections::") => {
                    self.of_a_collection(state, call)
                }
                _ if owner.item().is_some() => self.of_a_sequence(state, call),
                _ => self.of_a_module(state, call),
            },
            Some("cmp::PartialEq" | "cmp::PartialOrd" | "cmp::Ord") => self.comparison(state, call),
            Some("ops::Try" | "ops::FromResidual") => self.question_mark(state, call),
            Some("ops::Fn" | "ops::FnMut" | "ops::FnOnce") => match &call.arguments[..] {
                [callee, Value::Fields(arguments)] => {
                    self.apply_last(state, callee, &call.type_of(0), arguments.clone()).map(Some)
                }
                _ => Ok(None),
            },
            Some("ops::Index" | "ops::IndexMut" | "ops::Deref" | "ops::DerefMut")
                if owner.item().is_some() =>
            {
                self.of_a_sequence(state, call)
            }
            Some("ops::Index") => self.of_a_collection(state, call),
            // It frees the memory. What the `Box` held has been moved out or dropped.
            Some("ops::Drop") if is_a_plain_box(&self.program.items, owner) => {
                Ok(Some(Value::UNIT))
            }
            Some("ops::Add" | "ops::AddAssign") if owner.is_text() => self.joined(state, call),
            Some("fmt::Write") if owner.is_text() => self.joined(state, call),
            Some("fmt::Write") if owner.path() == "std::fmt::Formatter" => {
                self.of_a_formatter(state, call)
            }
            Some(name) if name.starts_with("fmt::") => self.library_fmt(state, call),
            Some("iter::FromIterator" | "iter::Extend") => self.filling(state, call),
            Some("ops::BitAnd" | "ops::BitOr" | "ops::Sub")
                if owner.unshared().path().ends_with("Set") =>
            {
                self.of_two_sets(state, call)
            }
            Some(name) if name.starts_with("ops::") => self.operator(state, call),
            Some(name) if name.starts_with("iter::") => self.of_an_iterator(state, call),
            Some(name) if !name.is_empty() => self.conversion(state, call, name),
            _ => Ok(None),
        }
    }

    /// Calls a closure that is given up to the call.
    fn apply_last(
        &mut self,
        state: &mut State,
        callee: &Value,
        ty: &Ty,
        arguments: Vec<Value>,
    ) -> Supported<Value> {
        let result = self.apply(state, callee, arguments)?;
        // One that takes itself by value drops what is left of it.
        let takes_itself = |id: &usize| {
            !matches!(self.program.bodies[*id].locals[1], Ty::Shared(_) | Ty::Unique(_))
        };
        if matches!(callee, Value::Closure(id, ..) if !takes_itself(id)) && !state.is_dead() {
            self.drop_value(state, callee, ty)?;
        }
        Ok(result)
    }

    fn of_impish(&mut self, state: &mut State, call: &Call) -> Modelled {
        Ok(Some(match (call.name(), &call.arguments[..]) {
            ("holds", [holds]) => holds.clone(),
            ("implies", [premise, conclusion]) => {
                Value::Bool(premise.truth()?.implies(conclusion.truth()?))
            }
            ("evaluate" | "a_clause_may_only_read", [closure]) => {
                self.apply(state, closure, Vec::new())?
            }
            ("admit", [_, holds]) => Value::result(holds.truth()?, Value::UNIT, Value::Opaque),
            ("fail", _) => self.panic(state, "a broken clause"),
            ("overflows", [a, sign, b]) => {
                let a = state.follow(a)?;
                let b = state.follow(b)?;
                let (&Value::Int(a, ty), &Value::Int(b, _)) = (&a, &b) else { return Ok(None) };
                let name = [('+', "Add"), ('-', "Sub"), ('*', "Mul")]
                    .into_iter()
                    .find(|it| sign.number().ok().and_then(Term::as_usize) == Some(it.0 as usize));
                Value::Bool(
                    !super::executor::exact(name.map_or("", |it| it.1), a, b, ty)?
                        .is_in(&ty.range()),
                )
            }
            ("forall" | "exists", [items, closure]) => {
                let items = self.cursor(state, items, &call.generic(0))?.rest();
                let wanted = call.name() == "exists";
                Value::Bool(
                    self.search_with(state, &items, closure, wanted, false)?
                        .is_found
                        .equals(truth(wanted)),
                )
            }
            ("for_every", [closure]) => {
                Value::Bool(!self.over_a_type(state, &call.generic(0), closure, false)?)
            }
            ("for_some", [closure]) => {
                Value::Bool(self.over_a_type(state, &call.generic(0), closure, true)?)
            }
            _ => return Ok(None),
        }))
    }

    fn panic(&mut self, state: &mut State, kind: &str) -> Value {
        self.require(state, truth(false), kind);
        Value::Moot
    }

    fn of_a_module(&mut self, state: &mut State, call: &Call) -> Modelled {
        let module = call.path.owner.path().trim_start_matches("std::");
        let first = call.generic(0);
        Ok(Some(match (module, call.name(), &call.arguments[..]) {
            ("panicking" | "rt", name, _)
                if name.contains("panic")
                    || name.starts_with("assert_")
                    || name.starts_with("unreachable") =>
            {
                self.panic(state, "a failed assertion or a `panic!`")
            }
            ("fmt" | "fmt::Argument" | "fmt::Arguments", ..) => {
                return self.of_formatting(state, call);
            }
            ("fmt::Formatter", ..) => return self.of_a_formatter(state, call),
            ("" | "str" | "string::String", "from_utf8", [Value::Sequence(bytes)]) => {
                self.as_text(state, bytes)?
            }
            ("str::Chars", "as_str", [Value::Cursor(chars)]) => {
                Value::Sequence(self.rest_of_a_text(state, chars)?)
            }
            ("array", "from_fn", [closure]) => {
                let (closure, size) = (self.kept(state, closure)?, self.usize());
                return self.array_of(state, &call.result, &|executor, state, at| {
                    executor.apply(state, &closure, vec![Value::Int(at, size)])
                });
            }
            ("iter", "zip", [a, b]) => {
                let [a, b] =
                    [(a, first), (b, call.generic(1))].map(|(it, ty)| self.cursor(state, it, &ty));
                Value::Cursor(Cursor::over(a?.rest().zipped(b?.rest())))
            }
            ("iter", ..) => return self.source(call),
            ("iter::Peekable", ..) => return self.peeking(state, call),
            ("boxed::Box", "new", [value])
                if is_a_plain_box(&self.program.items, &call.path.owner) =>
            {
                Value::boxed(value.clone())
            }
            ("hint", "must_use" | "black_box", [value]) | ("convert", "identity", [value]) => {
                value.clone()
            }
            ("mem", "drop", [value]) => {
                self.drop_value(state, value, &first).map(|()| Value::UNIT)?
            }
            ("mem", "replace" | "take", [place, new @ ..]) => {
                let new =
                    new.first().cloned().map_or_else(|| self.default_of(state, &first), Ok)?;
                let old = state.read(place.pointer()?)?;
                state.write(place.pointer()?, new).map(|()| old)?
            }
            ("mem", "swap", [a, b]) => {
                let a = a.pointer()?;
                let b = b.pointer()?;
                let first = state.read(a)?;
                let second = state.read(b)?;
                state.write(a, second).and_then(|()| state.write(b, first)).map(|()| Value::UNIT)?
            }
            ("cmp", "min" | "max", [a, b]) => return Ok(self.extreme(call.name(), a, b, &first)),
            ("cmp::Ordering", ..) => return self.of_an_ordering(state, call),
            ("char", ..) => return self.of_a_character(state, call, Integer::CHAR),
            ("alloc" | "vec" | "boxed" | "boxed::Box", ..) => return self.vec_macro(state, call),
            _ if module.starts_with("ops::Range") => return self.of_a_range(call),
            _ => return Ok(None),
        }))
    }

    /// Whether it is made of the library's simple types alone, whose traits all do as expected.
    fn is_plain(&self, ty: &Ty) -> bool {
        let is_simple = |part: &Ty| match part {
            Ty::Named(..) => {
                part.item().is_some()
                    || part.path() == DURATION
                    || PLAIN_ERRORS.contains(&part.path())
                    || self.program.items.definition(part).is_some_and(|it| it.span.is_none())
                        && ![REVERSE, HASH_ENTRY, TREE_ENTRY].contains(&part.path())
            }
            _ => !part.is_open() && !matches!(part, Ty::Unique(_)),
        };
        !ty.has(&|part| !is_simple(part))
    }
}
