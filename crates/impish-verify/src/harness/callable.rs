//! A function at the types with which it is tried.

use impish_mir::program::{BodyId, Program};
use impish_mir::ty::{Generics, Integer, OPTION, RESULT, STRING, Ty, VEC};

/// The traits whose `fmt` is called through `format!`, each with its placeholder.
const FORMATS: [(&str, &str); 6] = [
    ("Display", ""),
    ("Debug", ":?"),
    ("LowerHex", ":x"),
    ("UpperHex", ":X"),
    ("Binary", ":b"),
    ("Octal", ":o"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Callable {
    pub(crate) id: BodyId,
    pub generics: Generics,
    pub parameters: Vec<Ty>,
    /// Whether any type had to be chosen.
    pub is_generic: bool,
    /// The same in each version of the crate, and one word.
    pub name: String,
    /// For a `fmt`, what stands in the braces that call it.
    pub(crate) format: Option<&'static str>,
}

/// How a function leads to a value of a type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Construction {
    Returns,
    /// In an `Option`.
    MayReturn,
    /// In a `Result`.
    Tries,
    /// Through its first parameter.
    Changes,
}

impl Callable {
    /// A generic function is tried with bytes, then with lists of them, then with strings.
    pub fn all(program: &Program, id: BodyId) -> Vec<Self> {
        Self::all_at(program, id, &Generics::new())
    }

    /// The same, where some parameters are `known`.
    pub(crate) fn all_at(program: &Program, id: BodyId, known: &Generics) -> Vec<Self> {
        let byte = Ty::Int(Integer::U8);
        let choices =
            [byte.clone(), Ty::Named(VEC.into(), vec![byte]), Ty::Named(STRING.into(), Vec::new())];
        let mut all = Vec::from_iter(
            choices.iter().map(|choice| Self::new(program, id, choice, known.clone())),
        );
        all.dedup_by(|a, b| a.parameters == b.parameters);
        all
    }

    pub(crate) fn first(program: &Program, id: BodyId) -> Self {
        Self::new(program, id, &Ty::Int(Integer::U8), Generics::new())
    }

    fn new(program: &Program, id: BodyId, choice: &Ty, known: Generics) -> Self {
        let body = &program.bodies[id];
        let mut generics = program.as_tried(id);
        for it in generics.values_mut().filter(|it| matches!(it, Ty::Int(_))) {
            *it = choice.clone();
        }
        generics.extend(program.implementors(id).into_iter().chain(known));
        let of_trait = program
            .impl_of(id)
            .and_then(|it| it.of_trait.as_ref()?.path().strip_prefix("std::fmt::"));
        let format = FORMATS.iter().find(|it| Some(it.0) == of_trait).map(|it| it.1);
        let declared = &body.locals[1..=if format.is_some() { 1 } else { body.parameters }];
        let parameters = Vec::from_iter(
            declared.iter().map(|ty| without_dyn(program, ty.with(&generics).with_impl_as(choice))),
        );
        let types = Vec::from_iter(parameters.iter().chain(generics.values()).map(Ty::to_string));
        let name = format!("{}({})", program.key(id), types.join(",")).replace(' ', "_");
        let is_generic = parameters != declared;
        Self { id, generics, parameters, is_generic, name, format }
    }

    /// The public functions that give or change a value of this type, and can be seen to do no I/O.
    pub(crate) fn makers_of(program: &Program, ty: &Ty) -> Vec<(Self, Construction)> {
        let makers = program.ids().filter_map(|id| {
            let locals = &program.bodies[id].locals;
            let count = program.bodies[id].parameters;
            let (made, making) = match (&locals[0], locals[..=count].get(1)) {
                (_, Some(Ty::Unique(changed))) if changed.path() == ty.path() => {
                    ((**changed).clone(), Construction::Changes)
                }
                (made, _) if made.path() == OPTION => (made.inner(), Construction::MayReturn),
                (made, _) if made.path() == RESULT => (made.inner(), Construction::Tries),
                (made, _) => (made.clone(), Construction::Returns),
            };
            let mut generics = Generics::new();
            let is_a_maker = made.path() == ty.path()
                && made.binds(ty, &mut generics)
                && program.is_exported(id)
                && !["clone", "drop", "clone_from"].contains(&program.bodies[id].last_name())
                && program.io_call(id).is_none();
            is_a_maker.then(|| (Self::new(program, id, &Ty::Int(Integer::U8), generics), making))
        });
        makers.collect()
    }
}

/// A reference to a `dyn` of the crate's own trait becomes one to a type that has the trait.
fn without_dyn(program: &Program, ty: Ty) -> Ty {
    let inner = ty.inner().to_string();
    let own = program.implementor(inner.strip_prefix("dyn ").into_iter()).cloned().map(Box::new);
    match (ty, own) {
        (Ty::Shared(_), Some(own)) => Ty::Shared(own),
        (Ty::Unique(_), Some(own)) => Ty::Unique(own),
        (ty, _) => ty,
    }
}
