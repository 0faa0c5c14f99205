//! The right side of an assignment.

use impish_mir::mir::{Operand, Path, Place, Rvalue, Statement, Terminator};
use impish_mir::range::Range;
use impish_mir::ty::{Integer, Ty};

use super::state::State;
use super::{Frame, SymbolicExecutor};
use crate::smt::term::{Bitwise, Term, int};
use crate::symex::value::address::Step;
use crate::symex::value::shape::is_a_plain_box;
use crate::symex::value::{Sequence, Supported, Value, unsupported};

impl<'a> SymbolicExecutor<'a> {
    /// `end` is the terminator of its block.
    pub(super) fn rvalue(
        &mut self,
        frame: &Frame<'a>,
        state: &mut State,
        to: &Place,
        rvalue: &Rvalue,
        end: &Terminator,
    ) -> Supported<Value> {
        Ok(match rvalue {
            Rvalue::Use(operand) => self.operand(frame, state, operand)?,
            Rvalue::Borrow { place, is_unique: true } => {
                Value::Pointer(self.pointer_to(frame, state, place)?)
            }
            Rvalue::Borrow { place, .. } | Rvalue::Peek(place) => self.read(frame, state, place)?,
            Rvalue::Tuple(parts) => Value::Fields(self.operands(frame, state, parts)?),
            Rvalue::Array(items) => {
                Value::Sequence(Sequence::listed(self.operands(frame, state, items)?))
            }
            Rvalue::Repeat(item, length) => {
                let item = self.operand(frame, state, item)?;
                let length = self.length(&length.with(&frame.generics));
                let length =
                    length.map_or_else(|| unsupported("an array of an unknown length"), Ok)?;
                Value::Sequence(Sequence::new(length, move |_| item.clone()))
            }
            Rvalue::Discriminant(place) => {
                let value = self.read(frame, state, place)?;
                if value == Value::Opaque && !self.is_comparing() {
                    return Ok(self.unknown(state, &frame.type_of(to)));
                }
                self.discriminant(&value, &frame.type_of(place), &frame.type_of(to))?
            }
            Rvalue::Length(place) => {
                let slice = self.read(frame, state, place)?;
                Value::Int(state.follow(&slice)?.sequence()?.length, self.usize())
            }
            Rvalue::Layout => Value::Opaque,
            Rvalue::EmptyBox => self.new_box(state, Value::Opaque),
            Rvalue::Cast { operand, to, kind } => {
                let value = self.operand(frame, state, operand)?;
                let from = self.type_of_operand(frame, operand, &value);
                if let Operand::Place(place) = operand
                    && self.is_in_a_box(frame, place)
                    && !value.may_point()
                {
                    return self.box_contents(frame, state, place, value, &from.inner());
                }
                self.cast(state, value, &from, &to.with(&frame.generics), kind)?
            }
            Rvalue::Closure(last, printed) => self.closure(frame, state, to, last, printed)?,
            Rvalue::Apply(path, operands) => {
                let values = self.operands(frame, state, operands)?;
                let ty = frame.type_of(to);
                if !ty.path().is_empty() && (path.plain != "Cmp" || ty.path() == "Cmp") {
                    return self.construct(&ty, path, values.clone()).or_else(|construct| {
                        let types = operands
                            .iter()
                            .zip(&values)
                            .map(|(it, value)| self.type_of_operand(frame, it, value));
                        let types = Vec::from_iter(types);
                        if ty.path() == "*"
                            || self.is_comparing()
                            || self.program.items.is_local(&ty)
                            || !self.program.conditions.is_empty()
                        {
                            return Err(construct);
                        }
                        self.release(state, &values, &types).map(|()| Value::Opaque)
                    });
                }
                // A panic follows an overflow at once, so the wrapped value is never seen.
                let is_asserted = matches!(end, Terminator::Assert { condition: Operand::Place(flag), expected: false, .. } if flag.local == to.local);
                match (&*path.plain, &values[..]) {
                    ("PtrMetadata", [slice]) => {
                        Value::Int(state.follow(slice)?.sequence()?.length, self.usize())
                    }
                    ("Neg", [Value::Float(a)]) => Value::Float(a.negated()),
                    (name, &[Value::Float(a), Value::Float(b)]) => {
                        self.of_floats(state, name, a, b)?
                    }
                    (name, [a]) => unary(name, a)?,
                    (name, [a, b]) => binary(name, a, b, is_asserted)?,
                    _ => return unsupported(format!("`{}`", path.plain)),
                }
            }
        })
    }

    fn construct(&self, ty: &Ty, path: &Path, fields: Vec<Value>) -> Supported<Value> {
        let items = &self.program.items;
        let variant = if items.is_enum(ty) { items.variant(ty, &path.name) } else { Some(0) };
        match variant.zip(items.definition(ty)) {
            Some((index, found)) if found.variants[index].fields.len() == fields.len() => {
                Ok(if found.is_enum {
                    Value::variant(index, fields)
                } else {
                    Value::Fields(fields)
                })
            }
            _ if fields.is_empty() && ty.path().starts_with("std::") => Ok(Value::Opaque),
            _ => unsupported(format!("a value of `{ty}`")),
        }
    }

    pub(crate) fn discriminant(&self, value: &Value, of: &Ty, to: &Ty) -> Supported<Value> {
        let (Value::Variants(tag, possible), Some(found), &Ty::Int(to)) =
            (value, self.program.items.definition(of), to)
        else {
            return unsupported(format!("a match on `{of}`"));
        };
        let Some(variants) = possible
            .keys()
            .map(|&index| Some((index, found.variants.get(index)?)))
            .collect::<Option<Vec<_>>>()
        else {
            return value.unseen();
        };
        let values = variants
            .iter()
            .map(|(index, it)| (int(*index), int(it.discriminant.clone()).wrapped(&to.range())));
        let chosen = if values.clone().all(|(index, value)| index == value) {
            Some(*tag)
        } else {
            values
                .reduce(|(_, others), (index, value)| {
                    (index, tag.equals(index).choose(value, others))
                })
                .map(|it| it.1)
        };
        Ok(Value::Int(chosen.unwrap_or(*tag), to))
    }

    /// Whether the place is the pointer inside a `Box` that is modelled as its value.
    fn is_in_a_box(&self, frame: &Frame<'_>, place: &Place) -> bool {
        let types = frame.body.types_along(place);
        let outer = types.iter().rev().nth(2).map(|ty| ty.with(&frame.generics));
        outer.is_some_and(|ty| is_a_plain_box(&self.program.items, &ty))
    }

    /// The compiler's raw pointer to the value at `place`, which is in a `Box`.
    fn box_contents(
        &mut self,
        frame: &Frame<'a>,
        state: &mut State,
        place: &Place,
        value: Value,
        ty: &Ty,
    ) -> Supported<Value> {
        let is_new = value == Value::Opaque;
        let value = self.contents(state, value, ty);
        match self.pointer_to(frame, state, place) {
            Ok(pointer) if !is_new => Ok(Value::Pointer(pointer)),
            Ok(pointer) if !self.is_pure() => {
                state.write(&pointer, value).map(|()| Value::Pointer(pointer))
            }
            _ => Ok(Value::Borrowed(value.into())),
        }
    }

    fn cast(
        &mut self,
        state: &mut State,
        value: Value,
        from: &Ty,
        to: &Ty,
        kind: &str,
    ) -> Supported<Value> {
        let is_unsizing = kind.starts_with("PointerCoercion(Unsize");
        match (to, value) {
            (&Ty::Int(to), value) if kind == "IntToInt" => {
                Ok(Value::Int(value.number()?.wrapped(&to.range()), to))
            }
            (Ty::Shared(inner), value) if is_unsizing && matches!(**inner, Ty::Slice(_)) => {
                Ok(value)
            }
            (Ty::Unique(inner), Value::Pointer(array))
                if is_unsizing && matches!(**inner, Ty::Slice(_)) =>
            {
                let length = state.read(&array)?.sequence()?.length;
                Ok(Value::Pointer(array.then(Step::Part(int(0), length))))
            }
            (_, made)
                if is_unsizing
                    && to.path() == "std::boxed::Box"
                    && made.box_pointer().is_some() =>
            {
                Ok(made)
            }
            (_, value) if is_unsizing && to.path() != "*" => {
                self.release(state, &[value], std::slice::from_ref(from))?;
                Ok(self.unknown(state, to))
            }
            // `vec![a, b]` writes through the `Box` that it has just made.
            (_, made @ Value::Pointer(_)) if from.path() == "std::ptr::NonNull" => Ok(made),
            (_, value) if kind.contains("Float") => self.float_cast(state, &value, to),
            _ if from.path() == "std::ptr::NonNull" => unsupported("what a `Box` holds"),
            (_, code) if kind.contains("FnPointer") && !self.is_comparing() => {
                self.release(state, &[code], std::slice::from_ref(from)).map(|()| Value::Opaque)
            }
            _ if kind.contains("FnPointer") => unsupported("a function pointer"),
            _ => unsupported(format!("a cast from `{from}` to `{to}`")),
        }
    }

    /// The compiler prints one capture for each variable, where the closure may take several of its
    /// fields. Those are the temporaries just before it.
    fn closure(
        &mut self,
        frame: &Frame<'a>,
        state: &mut State,
        to: &Place,
        last: &str,
        printed: &[Operand],
    ) -> Supported<Value> {
        let Some(id) = self.program.child(frame.id, last) else {
            return unsupported("a closure from a macro");
        };
        let count = self.program.bodies[id].captures.len();
        if printed.len() == count {
            return Ok(Value::Closure(
                id,
                frame.generics.clone(),
                self.operands(frame, state, printed)?,
            ));
        }
        let is_this = |it: &(Statement, _)| matches!(&it.0, Statement::Assign(place, Rvalue::Closure(name, _)) if place == to && name == last);
        let before = frame.body.blocks.iter().find_map(|block| {
            let at = block.statements.iter().position(is_this)?;
            let own =
                block.statements[at.checked_sub(count)?..at].iter().map(|(statement, span)| {
                    match statement {
                        Statement::Assign(place, Rvalue::Borrow { .. })
                            if *span == block.statements[at].1 =>
                        {
                            Some(place.clone())
                        }
                        _ => None,
                    }
                });
            own.collect::<Option<Vec<_>>>()
        });
        let starts_alike = |all: &Vec<Place>| {
            printed.iter().zip(all).all(|(a, b)| matches!(a, Operand::Place(a) if a == b))
        };
        let Some(places) = before.filter(|all| all.len() > printed.len() && starts_alike(all))
        else {
            return unsupported("a closure that moves several fields of one variable");
        };
        let captures =
            places.iter().map(|place| self.read(frame, state, place)).collect::<Supported<_>>()?;
        Ok(Value::Closure(id, frame.generics.clone(), captures))
    }
}

pub(crate) fn unary(name: &str, a: &Value) -> Supported<Value> {
    Ok(match (name, a) {
        ("Not", &Value::Bool(a)) => Value::Bool(!a),
        ("Not", &Value::Int(a, ty)) => Value::Int(int(ty.range().least + ty.range().most) - a, ty),
        ("Neg", &Value::Int(a, ty)) => Value::Int((-a).wrapped(&ty.range()), ty),
        ("Not" | "Neg", _) => return a.unseen(),
        _ => return unsupported(format!("`{name}`")),
    })
}

/// A division or a shift follows the checks of its operands.
pub(crate) fn binary(
    name: &str,
    first: &Value,
    second: &Value,
    is_asserted: bool,
) -> Supported<Value> {
    if let (&Value::Bool(a), &Value::Bool(b)) = (first, second) {
        match name {
            "BitAnd" => return Ok(Value::Bool(a & b)),
            "BitOr" => return Ok(Value::Bool(a | b)),
            "Eq" => return Ok(Value::Bool(a.equals(b))),
            "BitXor" | "Ne" => return Ok(Value::Bool(!a.equals(b))),
            _ => {}
        }
    }
    let a = first.number()?;
    let b = second.number()?;
    let compared = match name {
        "Eq" => a.equals(b),
        "Ne" => !a.equals(b),
        "Lt" => a.below(b),
        "Le" => a.at_most(b),
        "Gt" => b.below(a),
        "Ge" => b.at_most(a),
        "Cmp" => return Ok(Value::ordering(a, b)),
        _ => {
            let &Value::Int(_, ty) = first else { return first.unseen() };
            let Some(name) = name.strip_suffix("WithOverflow") else {
                return Ok(Value::Int(exact(name, a, b, ty)?.wrapped(&ty.range()), ty));
            };
            let exact = exact(name, a, b, ty)?;
            let range = ty.range();
            let value = if is_asserted { exact.within(&range) } else { exact.wrapped(&range) };
            return Ok(Value::Fields(vec![
                Value::Int(value, ty),
                Value::Bool(!exact.is_in(&range)),
            ]));
        }
    };
    Ok(Value::Bool(compared))
}

/// The result before it is wrapped to its type.
pub(crate) fn exact(name: &str, a: Term, b: Term, ty: Integer) -> Supported<Term> {
    let count = || b.wrapped(&Range::new(0, ty.bits - 1));
    Ok(match name {
        "Add" => a + b,
        "Sub" => a - b,
        "Mul" => a * b,
        "Div" => a.quotient(b),
        "Rem" => a.remainder(b),
        "BitAnd" => a.bits(Bitwise::And, b),
        "BitOr" => a.bits(Bitwise::Or, b),
        "BitXor" => a.bits(Bitwise::Xor, b),
        "Shl" => a << count(),
        "Shr" => a >> count(),
        _ => return unsupported(format!("`{name}`")),
    })
}
