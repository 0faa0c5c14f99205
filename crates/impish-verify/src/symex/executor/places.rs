//! Reads and writes places, and evaluates operands.

use std::rc::Rc;

use impish_mir::mir::{Operand, Path, Place, Projection, Span};
use impish_mir::program::{BodyId, Callee};
use impish_mir::ty::{Generics, Integer, Ty};

use super::state::State;
use super::{Frame, ReadingMode, SymbolicExecutor};
use crate::smt::term::{Term, int, truth};
use crate::symex::value::address::{Pointer, Step};
use crate::symex::value::float::Float;
use crate::symex::value::{Sequence, Supported, Value, unsupported};

#[derive(Clone)]
enum Location {
    Memory(Pointer),
    /// Behind a shared reference.
    Fixed(Value),
}

impl Location {
    fn read(self, state: &State) -> Supported<Value> {
        match self {
            Self::Memory(pointer) => state.read(&pointer),
            Self::Fixed(value) => Ok(value),
        }
    }

    fn length(&self, state: &State) -> Supported<Term> {
        Ok(self.clone().read(state)?.sequence()?.length)
    }

    fn then(&self, step: Step) -> Supported<Self> {
        match self {
            Self::Memory(pointer) => Ok(Self::Memory(pointer.then(step))),
            Self::Fixed(value) => value.part(step).map(Self::Fixed),
        }
    }
}

impl Frame<'_> {
    pub(super) fn type_of(&self, place: &Place) -> Ty {
        self.body.type_of(place).with(&self.generics)
    }
}

impl<'a> SymbolicExecutor<'a> {
    pub(crate) fn usize(&self) -> Integer {
        Integer { name: "usize", bits: self.program.pointer_bits() }
    }

    fn locate(&self, frame: &Frame<'_>, state: &State, place: &Place) -> Supported<Location> {
        let mut location = Location::Memory(Pointer::to(frame.base + place.local));
        if place.projections.is_empty() {
            return Ok(location);
        }
        let mut variant = None;
        for (projection, outer) in place.projections.iter().zip(frame.body.types_along(place)) {
            let length = || location.length(state);
            let step = match projection {
                Projection::Deref => {
                    location = match (outer, location.read(state)?) {
                        (Ty::Shared(_), value) => Location::Fixed(value),
                        (_, Value::Pointer(pointer)) => Location::Memory(pointer),
                        (Ty::Unique(_), value) => return value.unseen(),
                        (_, Value::Borrowed(value)) => Location::Fixed((*value).clone()),
                        _ => return unsupported("a raw pointer or a `Box`"),
                    };
                    continue;
                }
                Projection::Variant(name) => {
                    let found = self.program.items.variant(&outer, name);
                    variant = Some(
                        found.map_or_else(|| unsupported(format!("a match on `{outer}`")), Ok)?,
                    );
                    continue;
                }
                &Projection::Field(index, _) => {
                    variant.take().map_or(Step::Field(index), |it| Step::Payload(it, index))
                }
                Projection::Index(local) => {
                    Step::Index(state.read(&Pointer::to(frame.base + local))?.number()?)
                }
                &Projection::At(index) if index >= 0 => Step::Index(int(index)),
                &Projection::At(index) => Step::Index(length()? + int(index)),
                &Projection::Subslice { from, to, is_from_end: true } => {
                    Step::Part(int(from), length()? - int(from + to))
                }
                &Projection::Subslice { from, to, .. } => {
                    Step::Part(int(from), int(to) - int(from))
                }
            };
            location = location.then(step)?;
        }
        Ok(location)
    }

    pub(super) fn read(
        &mut self,
        frame: &Frame<'_>,
        state: &mut State,
        place: &Place,
    ) -> Supported<Value> {
        let value = self.locate(frame, state, place)?.read(state);
        match (value, place.projections.last()) {
            (Ok(Value::Moot), None) if frame.body.locals[place.local] == Ty::UNIT => {
                Ok(Value::UNIT)
            }
            (Err(_), _) if self.is_inside_the_opaque(frame, state, place) => {
                Ok(self.unknown(state, &frame.type_of(place)))
            }
            (value, _) => value,
        }
    }

    /// Whether it is a part of a value that isn't modelled, and could be any value of its type.
    fn is_inside_the_opaque(&self, frame: &Frame<'_>, state: &State, place: &Place) -> bool {
        let types = frame.body.types_along(place);
        let is_harmless = |(projection, outer): (&Projection, &Ty)| {
            *projection != Projection::Deref || matches!(outer, Ty::Shared(_))
        };
        let is_opaque = |depth: usize| {
            let whole =
                Place { local: place.local, projections: place.projections[..depth].to_vec() };
            self.locate(frame, state, &whole)
                .and_then(|it| it.read(state))
                .is_ok_and(|it| it == Value::Opaque)
                && place.projections.iter().zip(&types).skip(depth).all(is_harmless)
        };
        let may_point = |part: &Ty| {
            matches!(part, Ty::Unique(_)) || matches!(part.path(), "*" | "std::ptr::NonNull")
        };
        !self.program.items.contains(&frame.type_of(place), &may_point)
            && (0..place.projections.len()).any(is_opaque)
    }

    pub(super) fn pointer_to(
        &self,
        frame: &Frame<'_>,
        state: &State,
        place: &Place,
    ) -> Supported<Pointer> {
        match self.locate(frame, state, place)? {
            Location::Memory(pointer) => Ok(pointer),
            Location::Fixed(_) => unsupported("a write behind a shared reference"),
        }
    }

    pub(super) fn assign(
        &mut self,
        frame: &Frame<'_>,
        state: &mut State,
        place: &Place,
        value: Value,
    ) -> Supported<()> {
        state.write(&self.pointer_to(frame, state, place)?, value)
    }

    pub(super) fn operand(
        &mut self,
        frame: &Frame<'a>,
        state: &mut State,
        operand: &Operand,
    ) -> Supported<Value> {
        Ok(match operand {
            Operand::Place(place) => self.read(frame, state, place)?,
            Operand::Bool(value) => Value::Bool(truth(*value)),
            Operand::Unit => Value::UNIT,
            Operand::Int(value, ty) => Value::Int(int(value.clone()), *ty),
            Operand::Float(value, ty) => Value::Float(Float::of(*value, ty.is_narrow_float())),
            Operand::Text(text) => Value::Sequence(Sequence::of_bytes(text.as_bytes())),
            Operand::Bytes(bytes) => Value::Sequence(Sequence::of_bytes(bytes)),
            Operand::Function(path) => Value::Function(Rc::new(path.with(&frame.generics))),
            Operand::Constant(path) => self.constant(frame, state, &path.with(&frame.generics))?,
        })
    }

    pub(super) fn operands(
        &mut self,
        frame: &Frame<'a>,
        state: &mut State,
        operands: &[Operand],
    ) -> Supported<Vec<Value>> {
        operands.iter().map(|operand| self.operand(frame, state, operand)).collect()
    }

    pub(super) fn type_of_operand(
        &self,
        frame: &Frame<'_>,
        operand: &Operand,
        value: &Value,
    ) -> Ty {
        match (operand, value) {
            (Operand::Place(place), _) => frame.type_of(place),
            (Operand::Constant(path), Value::Int(_, Integer::U128)) => {
                self.type_of_constant(frame, path).unwrap_or_else(|| path.owner.clone())
            }
            (_, Value::Int(_, ty)) => Ty::Int(*ty),
            (_, Value::Bool(_)) => Ty::Bool,
            (_, Value::Float(float)) => float.ty(),
            (Operand::Constant(path), _) => {
                self.type_of_constant(frame, path).unwrap_or_else(Ty::unknown)
            }
            _ => Ty::unknown(),
        }
    }

    /// For one of the crate's own.
    fn type_of_constant(&self, frame: &Frame<'_>, path: &Path) -> Option<Ty> {
        match self.program.resolve(&path.with(&frame.generics), frame.id, &[]) {
            Callee::Local(id, generics) => Some(self.program.bodies[id].locals[0].with(&generics)),
            _ => None,
        }
    }

    fn constant(&mut self, frame: &Frame<'a>, state: &State, path: &Path) -> Supported<Value> {
        let is_length = |ty: &Ty| matches!(ty, Ty::Array(_, length) if **length == Ty::Parameter(path.plain.clone()));
        let sizes_a_field = |ty: &Ty| {
            let fields = self.program.items.fields(ty).unwrap_or_default().concat();
            fields.iter().any(|it| it.has(&is_length))
        };
        let may_be_a_parameter = !path.plain.is_empty() && !path.plain.contains("::");
        if may_be_a_parameter
            && frame.body.locals.iter().any(|ty| ty.has(&|it| is_length(it) || sizes_a_field(it)))
        {
            let length = self.length(&Ty::Parameter(path.plain.clone()).with(&frame.generics));
            return Ok(length.map_or(Value::Opaque, |length| Value::Int(length, self.usize())));
        }
        if let Some(ty) = self.program.const_parameter(frame.id, &path.plain) {
            return Ok(
                self.const_argument(&Ty::Parameter(path.plain.clone()).with(&frame.generics), ty)
            );
        }
        let (id, generics) = match self.program.resolve(path, frame.id, &[]) {
            Callee::Local(id, _) if path.is_child() => (id, frame.generics.clone()),
            Callee::Local(id, generics) if !self.program.bodies[id].is_function => {
                (id, Rc::new(generics))
            }
            Callee::Foreign => {
                return Ok(self
                    .limit(path)
                    .or_else(|| Self::of_the_library(path))
                    .unwrap_or(Value::Opaque));
            }
            _ => return Ok(Value::Opaque),
        };
        let key = format!("{id} {path:?}");
        let ty = self.program.bodies[id].locals[0].with(&generics);
        if let Some(known) = self.constants.get(&key) {
            return Ok(known.clone());
        }
        let value = self.computed(state, id, generics).unwrap_or_else(|| {
            if ty.has(&|part| part.is_open() || matches!(part, Ty::Unique(_))) {
                Value::Opaque
            } else {
                self.shape(&mut State::at(Span::default()), &ty).at(&[])
            }
        });
        // One that depends on a parameter that isn't known has another value in another call.
        if !path.is_child() && !path.is_vague() {
            self.constants.insert(key, value.clone());
        }
        Ok(value)
    }

    /// The value of a constant's or a `static`'s body, if all of that can be read.
    pub(super) fn computed(
        &mut self,
        state: &State,
        id: BodyId,
        generics: Rc<Generics>,
    ) -> Option<Value> {
        // A `static` may hold its own address.
        if self.stack.contains(&id) {
            return None;
        }
        let aim = std::mem::replace(&mut self.aim, super::Aim::Proof);
        let binders = std::mem::take(&mut self.binders);
        let computed =
            self.purely(ReadingMode::Exact, &State::at(state.at.clone()), |executor, state| {
                executor.run_body(state, id, generics, Vec::new())
            });
        (self.aim, self.binders) = (aim, binders);
        let (is_safe, value, _) = computed.ok()?;
        (is_safe.is(true) && !value.may_point()).then_some(value)
    }

    /// The value of what was given for a const parameter of type `ty`.
    fn const_argument(&mut self, given: &Ty, ty: &Ty) -> Value {
        let mut apart = State::at(Span::default());
        match (given.as_const(), given, ty) {
            (Some(value), _, &Ty::Int(ty)) => Value::Int(int(value), ty),
            (Some(value), _, Ty::Bool) => Value::Bool(truth(value != 0.into())),
            (None, Ty::Parameter(name), _) => {
                let any = self.shape(&mut apart, ty).at(&[]);
                self.constants.entry(name.clone()).or_insert(any).clone()
            }
            _ => self.unknown(&mut apart, ty),
        }
    }

    /// Such as `u8::MAX`.
    fn limit(&self, path: &Path) -> Option<Value> {
        let ty = match &path.owner {
            Ty::Int(ty) if path.of_trait.is_none() => *ty,
            Ty::Named(module, _) => {
                Integer::named(module.trim_start_matches("std::"), self.program.pointer_bits())?
            }
            _ => return None,
        };
        match &*path.name {
            "MIN" => Some(Value::Int(int(ty.range().least), ty)),
            "MAX" => Some(Value::Int(int(ty.range().most), ty)),
            "BITS" => Some(Value::Int(int(ty.bits), Integer::U32)),
            _ => None,
        }
    }
}
