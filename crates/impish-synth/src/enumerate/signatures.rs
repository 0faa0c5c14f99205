//! Fits the library's signatures to the types at one place.

use impish_mir::ty::{Generics, Integer, OPTION, ORDERING, RESULT, STRING, Ty, VEC};
use syn::{ReturnType, Type};

use super::component::{Component, Operation, Parameter};
use super::library::{self, Method};
use super::own::Place;

/// No type of these is written anywhere.
const STAND_INS: [&str; 3] = ["Iter", "Map", "Set"];
/// The most types that the goal and the functions' parameters may ask for.
const MAX_WANTED: usize = 40;

pub(super) struct Instances<'a> {
    place: &'a Place<'a>,
    on_a_value: Vec<Signature>,
    for_a_result: Vec<Signature>,
    /// The types that are worth making: the goal, its parts, and what functions take.
    pub(super) wanted: Vec<Ty>,
    numbers: Vec<Ty>,
}

struct Signature {
    method: &'static Method,
    parameters: Vec<Parameter<Ty>>,
    result: Ty,
}

impl<'a> Instances<'a> {
    pub(super) fn new(place: &'a Place<'a>, goals: &[Ty], admits: &dyn Fn(&str) -> bool) -> Self {
        let read = |method: &'static Method| {
            Signature::read(method, place.program.pointer_bits())
                .filter(|_| admits(method.template))
        };
        let taken = place.functions.iter().flat_map(|it| &it.parameters);
        let mut wanted = place.within(goals.iter().chain(taken));
        wanted.truncate(MAX_WANTED);
        let variables = place.variables.iter().map(|it| &it.ty);
        let held = variables.chain(place.functions.iter().map(|it| &it.result));
        let length = Ty::primitive("usize", place.program.pointer_bits());
        let mut numbers = place.within(held.chain(goals).chain(&length));
        numbers.retain(Ty::is_number);
        Self {
            place,
            on_a_value: library::on_a_value().filter_map(read).collect(),
            for_a_result: library::for_a_result().filter_map(read).collect(),
            wanted,
            numbers,
        }
    }

    /// Those whose first argument has this type.
    pub(super) fn taking(&self, ty: &Ty) -> Vec<Component> {
        let each = self.on_a_value.iter().flat_map(|signature| match &signature.parameters[0] {
            Parameter::Value(first) => self.at(signature, first, ty),
            Parameter::Closure { .. } => Vec::new(),
        });
        each.filter(|it| self.is_of_use(&it.result)).collect()
    }

    pub(super) fn giving(&self, ty: &Ty) -> Vec<Component> {
        self.for_a_result.iter().flat_map(|it| self.at(it, &it.result, ty)).collect()
    }

    /// With `pattern` as `ty`, and each other letter as each type that it may stand for.
    fn at(&self, signature: &Signature, pattern: &Ty, ty: &Ty) -> Vec<Component> {
        let mut bound = Generics::new();
        if !pattern.binds(ty, &mut bound) {
            return Vec::new();
        }
        let free = ["F", "J", "M", "Q", "U", "W"].into_iter().find(|letter| {
            let is_it = |part: &Ty| matches!(part, Ty::Parameter(name) if name == letter);
            !bound.contains_key(*letter) && signature.types().any(|it| it.has(&is_it))
        });
        let choices = match free {
            None => vec![bound],
            Some(letter) => {
                let others = match letter {
                    "Q" => vec![Ty::Int(Integer::CHAR), Ty::Shared(Ty::Str.into())],
                    "U" => {
                        let wanted = self.wanted.iter().filter(|it| !it.is_number());
                        wanted.chain(&self.numbers).cloned().collect()
                    }
                    _ => self.numbers.clone(),
                };
                let with =
                    |other| bound.clone().into_iter().chain([(letter.to_owned(), other)]).collect();
                others.into_iter().map(with).collect()
            }
        };
        let fits = |bound: &&Generics| {
            bound.iter().all(|(letter, ty)| self.is_of_class(letter, ty, bound))
        };
        choices.iter().filter(fits).map(|bound| signature.with(bound)).collect()
    }

    fn is_of_class(&self, letter: &str, ty: &Ty, bound: &Generics) -> bool {
        let place = self.place;
        let is_stand_in = STAND_INS.contains(&ty.path());
        let is_integer = ty.is_number() && !ty.is_float();
        let is_signed = ty.is_float() || matches!(ty, Ty::Int(it) if it.is_signed());
        let is_primitive = ty.is_primitive() && *ty != Ty::Str;
        let is_reference = matches!(ty, Ty::Shared(_) | Ty::Unique(_));
        let is_sized = !matches!(ty, Ty::Str | Ty::Slice(_)) && !is_stand_in;
        match letter {
            "N" => ty.is_number(),
            "I" => is_integer,
            "J" => is_integer && bound.get("I").is_none_or(|from| from != ty && !widens(from, ty)),
            "X" => is_integer && !is_signed,
            "S" => is_signed,
            "F" => ty.is_float(),
            "O" => matches!(ty, Ty::Int(_)),
            "G" => matches!(ty, Ty::Parameter(_)),
            "P" => is_primitive,
            "R" => !is_primitive,
            "C" => place.is_copy(ty),
            "D" => is_sized && !place.is_copy(ty) && !matches!(ty, Ty::Unique(_)),
            "Y" => place.is_copy(ty) && !is_reference,
            "B" => is_sized && !is_primitive && !is_reference,
            "E" => *ty != Ty::Bool && place.is_copy(ty) && place.has_equality(ty),
            "A" => !matches!(ty, Ty::Tuple(_)),
            "U" => is_sized && *ty != Ty::Bool && *ty != Ty::UNIT && ty.path() != VEC,
            // What a number is cast to, or widens to.
            "M" => bound["N"] != *ty && !widens(&bound["N"], ty),
            "W" => widens(&bound["P"], ty),
            _ => !is_stand_in,
        }
    }

    /// Keeps types from nesting for ever.
    fn is_of_use(&self, ty: &Ty) -> bool {
        let is_spare = ty.path() == VEC
            || ty.path() == OPTION && ty.inner().behind_references().path() == OPTION;
        !is_spare || self.wanted.contains(ty)
    }
}

/// Whether there is a `From` between two primitives.
fn widens(from: &Ty, to: &Ty) -> bool {
    match (from, to) {
        (Ty::Bool, Ty::Int(_)) => true,
        (Ty::Int(from), Ty::Int(to)) if to.name.ends_with("size") => {
            from.bits <= 16
                && from.bits < to.bits
                && (from.is_signed() == to.is_signed() || from.name == "u8")
        }
        (Ty::Int(Integer::CHAR), Ty::Int(to)) => to.bits >= 32 && !to.is_signed(),
        (Ty::Int(from), Ty::Int(to)) => {
            from.bits < to.bits
                && !from.name.ends_with("size")
                && (to.is_signed() || !from.is_signed())
        }
        (Ty::Int(from), _) => {
            *from != Integer::CHAR && from.bits <= if to.is_narrow_float() { 16 } else { 32 }
        }
        _ => from.is_narrow_float() && to.is_float() && from != to,
    }
}

impl Signature {
    fn read(method: &'static Method, pointer_bits: u64) -> Option<Self> {
        let function: syn::TypeBareFn = syn::parse_str(method.signature).ok()?;
        let result = |output: &ReturnType| match output {
            ReturnType::Type(_, ty) => read(ty, pointer_bits),
            ReturnType::Default => None,
        };
        let parameters = function.inputs.iter().map(|input| match &input.ty {
            Type::BareFn(closure) => {
                let item = read(&closure.inputs.first()?.ty, pointer_bits)?;
                let borrows = matches!(item, Ty::Shared(_));
                let result = result(&closure.output)?;
                Some(Parameter::Closure { item: item.unshared().clone(), result, borrows })
            }
            ty => read(ty, pointer_bits).map(Parameter::Value),
        });
        let parameters = parameters.collect::<Option<_>>()?;
        Some(Self { method, parameters, result: result(&function.output)? })
    }

    fn types(&self) -> impl Iterator<Item = &Ty> {
        let given = self.parameters.iter();
        let given = given.map(|(Parameter::Value(ty) | Parameter::Closure { result: ty, .. })| ty);
        given.chain([&self.result])
    }

    fn with(&self, bound: &Generics) -> Component {
        let parameters = self.parameters.iter().map(|parameter| match parameter {
            Parameter::Value(ty) => Parameter::Value(ty.with(bound)),
            Parameter::Closure { item, result, borrows } => Parameter::Closure {
                item: item.with(bound),
                result: result.with(bound),
                borrows: *borrows,
            },
        });
        let result = self.result.with(bound);
        let limits = match if result.path() == OPTION { result.inner() } else { result.clone() } {
            Ty::Int(integer) => integer.limits(),
            _ => (0, 0),
        };
        let named = |text: String, (letter, ty): (&String, &Ty)| {
            text.replace(&format!("{{{letter}}}"), &ty.to_string())
        };
        Component {
            template: bound.iter().fold(self.method.template.to_owned(), named),
            parameters: parameters.collect(),
            result,
            cost: self.method.cost,
            operation: Operation::Library(self.method.run, limits),
        }
    }
}

fn read(written: &Type, pointer_bits: u64) -> Option<Ty> {
    let inner = |ty: &Type| read(ty, pointer_bits).map(Box::new);
    Some(match written {
        Type::Reference(to) if to.mutability.is_some() => Ty::Unique(inner(&to.elem)?),
        Type::Reference(to) => Ty::Shared(inner(&to.elem)?),
        Type::Slice(of) => Ty::Slice(inner(&of.elem)?),
        Type::Array(of) => Ty::Array(inner(&of.elem)?, Ty::Parameter("L".to_owned()).into()),
        Type::Tuple(of) => {
            Ty::Tuple(of.elems.iter().map(|it| read(it, pointer_bits)).collect::<Option<_>>()?)
        }
        Type::Path(syn::TypePath { path, .. }) => {
            let last = path.segments.last()?;
            let mut arguments = Vec::new();
            if let syn::PathArguments::AngleBracketed(given) = &last.arguments {
                for argument in &given.args {
                    let syn::GenericArgument::Type(ty) = argument else { return None };
                    arguments.push(read(ty, pointer_bits)?);
                }
            }
            named(last.ident.to_string(), arguments, pointer_bits)
        }
        _ => return None,
    })
}

fn named(name: String, arguments: Vec<Ty>, pointer_bits: u64) -> Ty {
    let pointers = ["std::boxed::Box", "std::rc::Rc", "std::sync::Arc", "std::borrow::Cow"];
    let mut known = [OPTION, RESULT, VEC, STRING, ORDERING].into_iter().chain(pointers);
    match known.find(|path| path.rsplit("::").next() == Some(&name)) {
        Some(path) => Ty::Named(path.to_owned(), arguments),
        None if name.len() == 1 => Ty::Parameter(name),
        None if STAND_INS.contains(&&*name) => Ty::Named(name, arguments),
        None => Ty::primitive(&name, pointer_bits)
            .unwrap_or_else(|| Ty::Named(format!("std::collections::{name}"), arguments)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_signature_of_the_library_can_be_read() {
        let methods = library::on_a_value().chain(library::for_a_result());
        let unread = methods.filter(|it| Signature::read(it, 64).is_none()).map(|it| it.template);
        assert_eq!(Vec::from_iter(unread), [""; 0]);
    }
}
