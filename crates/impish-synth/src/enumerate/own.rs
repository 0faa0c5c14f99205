//! What the user's own code offers at one place: variables, literals, fields, constructors and functions.

use std::collections::HashSet;

use impish_mir::items::{Definition, Variant};
use impish_mir::program::{BodyId, Program};
use impish_mir::ty::{Integer, OPTION, ORDERING, RESULT, Ty};
use impish_verify::harness::naming::{Namer, Reader, tuple};
use proc_macro2::{TokenStream, TokenTree};

use super::component::{Component, Operation};
use super::datum::Datum;

/// Of the user's functions and constants, the nearest are kept.
const MAX_FUNCTIONS: usize = 32;
/// The most types that are looked into from one place.
const MAX_WITHIN: usize = 200;

#[derive(Clone)]
pub(crate) struct Place<'a> {
    pub(crate) program: &'a Program,
    /// With `::` at its end, unless it is the root.
    pub(crate) module: String,
    /// The last name of each `use`. That of a glob is its module's, with `::*`.
    pub(crate) imports: HashSet<String>,
    pub(crate) variables: Vec<Variable>,
    /// Each with its cost.
    pub(crate) literals: Vec<(usize, Literal)>,
    pub(crate) functions: Vec<Function>,
}

#[derive(Clone)]
pub(crate) struct Variable {
    pub(crate) name: String,
    pub(crate) ty: Ty,
    pub(crate) is_mutable: bool,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Literal {
    Whole(i128),
    Fraction(f64),
    Character(char),
    Text(String),
}

#[derive(Clone)]
pub(crate) struct Function {
    pub(crate) template: String,
    pub(crate) parameters: Vec<Ty>,
    pub(crate) result: Ty,
}

impl Literal {
    pub(crate) fn all_in(tokens: TokenStream) -> Vec<Self> {
        let each = tokens.into_iter().flat_map(|token| match token {
            TokenTree::Group(group) => Self::all_in(group.stream()),
            TokenTree::Literal(literal) => Vec::from_iter(Self::of(&syn::Lit::new(literal))),
            _ => Vec::new(),
        });
        each.collect()
    }

    fn of(written: &syn::Lit) -> Option<Self> {
        Some(match written {
            syn::Lit::Int(it) => Self::Whole(it.base10_parse().ok()?),
            syn::Lit::Float(it) => Self::Fraction(it.base10_parse().ok()?),
            syn::Lit::Char(it) => Self::Character(it.value()),
            syn::Lit::Str(it) => Self::Text(Some(it.value()).filter(|it| it.len() < 20)?),
            _ => return None,
        })
    }
}

impl<'a> Place<'a> {
    /// In the module of this function, with no function of the user's to call.
    pub(crate) fn new(program: &'a Program, id: BodyId, variables: Vec<Variable>) -> Self {
        let module = module_of(program, id).to_owned();
        let imports = HashSet::new();
        Self { program, module, imports, variables, literals: Vec::new(), functions: Vec::new() }
    }

    /// Takes in the functions and constants that can be named here, and that `is_fit` picks.
    pub(crate) fn find_functions(&mut self, goal: &Ty, is_fit: &dyn Fn(BodyId) -> bool) {
        let types = self.within(self.variables.iter().map(|it| &it.ty).chain([goal]));
        let mut found = Vec::from_iter(self.program.ids().filter_map(|id| {
            Some((
                module_of(self.program, id) != self.module,
                self.function(id, &types).filter(|_| is_fit(id))?,
            ))
        }));
        found.sort_by_key(|it| (it.0, it.1.parameters.len()));
        self.functions = found.into_iter().take(MAX_FUNCTIONS).map(|it| it.1).collect();
    }

    fn function(&self, id: BodyId, types: &[Ty]) -> Option<Function> {
        let program = self.program;
        let body = &self.program.bodies[id];
        let name = body.last_name();
        let is_constant = !body.is_function && !body.is_static && !body.is_child();
        let is_a_method = body.variables.first().is_some_and(|it| it.name == "self");
        let slots = Vec::from_iter(
            (usize::from(is_a_method)..body.parameters).map(|at| format!("{{{at}}}")),
        );
        let arguments = if is_constant { String::new() } else { format!("({})", slots.join(", ")) };
        let callee = match program.impl_of(id) {
            _ if !is_constant && !program.is_written(id) || name.starts_with('_') => return None,
            None => self.is_in_scope(&body.name).then(|| raw(name))?,
            Some(found) => {
                let is_open = match &found.of_trait {
                    Some(of_trait) => self.is_in_scope(of_trait.path()),
                    None => {
                        found.members[name]
                            || program.items.is_visible(&found.span, name, &self.module)
                    }
                };
                types.iter().find(|it| {
                    is_open && program.items.is_local(it) && it.path() == found.own.path()
                })?;
                let owner = if is_a_method {
                    "{0}.".to_owned()
                } else {
                    self.name_of(found.own.path()) + "::"
                };
                owner + &raw(name)
            }
        };
        let parameters = body.locals[1..=body.parameters].to_vec();
        Some(Function { template: callee + &arguments, parameters, result: body.locals[0].clone() })
    }

    fn is_in_scope(&self, path: &str) -> bool {
        let (module, name) = path.split_at(path.rfind("::").map_or(0, |at| at + 2));
        let last = module.trim_end_matches(':').rsplit("::").next().filter(|it| !it.is_empty());
        let is_parent =
            self.module.strip_prefix(module).is_some_and(|rest| rest.matches("::").count() == 1);
        !path.starts_with("std::")
            && (module == self.module
                || self.imports.contains(name)
                || self.imports.contains(&format!("{}::*", last.unwrap_or("crate")))
                || is_parent && self.imports.contains("super::*"))
    }

    fn name_of(&self, path: &str) -> String {
        let name = path.rsplit("::").next().unwrap_or_default();
        if self.is_in_scope(path) || self.imports.contains(name) {
            raw(name)
        } else {
            Namer { program: self.program, reader: Reader::Test("crate") }.item(path)
        }
    }

    /// These types, and those that they hold. The nearest come first.
    pub(super) fn within<'t>(&self, types: impl Iterator<Item = &'t Ty>) -> Vec<Ty> {
        let mut pending = std::collections::VecDeque::from_iter(types.cloned());
        let mut found = Vec::new();
        while let Some(ty) = pending.pop_front().filter(|_| found.len() < MAX_WITHIN) {
            if !found.contains(&ty) {
                pending.extend(ty.parts().into_iter().cloned());
                pending.extend(self.program.items.fields(&ty).into_iter().flatten().flatten());
                found.push(ty);
            }
        }
        found
    }

    pub(crate) fn is_copy(&self, ty: &Ty) -> bool {
        matches!(ty, Ty::Shared(_))
            || *ty != Ty::Str && self.has(ty, "std::marker::Copy", &Self::is_copy)
    }

    pub(super) fn has_equality(&self, ty: &Ty) -> bool {
        let ty = ty.unshared();
        ty.is_text() || self.has(ty, "std::cmp::PartialEq", &Self::has_equality)
    }

    /// Whether a type has a trait that every primitive has, and that plain data has if its parts do.
    fn has(&self, ty: &Ty, of_trait: &str, inner: &dyn Fn(&Self, &Ty) -> bool) -> bool {
        let mut impls = self.program.items.impls.iter();
        let is_plain = match ty {
            Ty::Tuple(_) | Ty::Array(..) | Ty::Const(_) => true,
            Ty::Named(path, _) if [OPTION, RESULT, ORDERING].contains(&&**path) => true,
            Ty::Named(path, _) => impls.any(|it| {
                it.own.path() == path
                    && it.of_trait.as_ref().is_some_and(|it| it.path() == of_trait)
            }),
            _ => ty.is_primitive(),
        };
        is_plain && ty.parts().into_iter().all(|part| inner(self, part))
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = Component> {
        self.functions.iter().enumerate().map(
            |(index, Function { template, parameters, result })| {
                Component::new(
                    2,
                    template.clone(),
                    parameters.clone(),
                    result.clone(),
                    Operation::Call(index),
                )
            },
        )
    }

    pub(super) fn literals(&self, ty: &Ty) -> Vec<Component> {
        let leaf = |cost, text, value| {
            Component::new(cost, text, [], ty.clone(), Operation::Literal(value))
        };
        if *ty == Ty::Bool {
            return [false, true].map(|it| leaf(3, it.to_string(), it.into())).into();
        }
        let float = |number: f64| (format!("{number:?}"), Datum::float(number));
        let each = self.literals.iter().filter_map(|(cost, literal)| {
            let (text, value) = match (literal, ty) {
                (Literal::Character(c), Ty::Int(Integer::CHAR)) => (format!("{c:?}"), (*c).into()),
                (Literal::Text(text), Ty::Shared(inner)) if **inner == Ty::Str => {
                    (format!("{text:?}"), text.as_str().into())
                }
                (&Literal::Whole(number), _) if ty.is_float() => float(number as f64),
                (&Literal::Fraction(number), _) if ty.is_float() && number.is_finite() => {
                    float(number)
                }
                (&Literal::Whole(number), Ty::Int(integer)) if ty.is_number() => {
                    let (least, most) = integer.limits();
                    (least..=most)
                        .contains(&number)
                        .then(|| (number.to_string(), Datum::Int(number)))?
                }
                _ => return None,
            };
            Some(leaf(*cost, text, value))
        });
        each.collect()
    }

    /// The fields of what a reference points at, or its variants.
    pub(super) fn parts(&self, ty: &Ty) -> Vec<Component> {
        let items = &self.program.items;
        let own = ty.inner();
        let (Ty::Shared(_) | Ty::Unique(_), Some(types)) = (ty, items.fields(&own)) else {
            return Vec::new();
        };
        let component = |cost, template, result, operation| {
            Component::new(cost, template, [ty.clone()], result, operation)
        };
        let definition = items.definition(&own);
        if let Some(definition) = definition.filter(|it| it.is_enum) {
            let can_test = items.is_local(&own) && matches!(ty, Ty::Shared(_));
            let variants = definition.variants.iter().enumerate().filter(|_| can_test);
            let test = |(index, variant): (usize, &Variant)| {
                let rest = if variant.fields.is_empty() { "" } else { " { .. }" };
                let name = self.name_of(own.path());
                let template = format!("matches!({{0}}, {name}::{}{rest})", variant.name);
                component(3, template, Ty::Bool, Operation::IsVariant(index))
            };
            return variants.map(test).collect();
        }
        let fields = types.into_iter().flatten().enumerate().filter_map(|(index, field)| {
            let name = match definition {
                Some(it) => self
                    .can_see(it, &it.variants[0], index)
                    .then(|| raw(&it.variants[0].fields[index].name))?,
                None => index.to_string(),
            };
            let (borrow, result) = match ty {
                Ty::Unique(_) => ("&mut ", Ty::Unique(field.into())),
                _ if self.is_copy(&field) => ("", field),
                _ => ("&", Ty::Shared(field.into())),
            };
            // A pattern takes a pair apart for nothing.
            let cost = usize::from(definition.is_some() || !result.is_primitive());
            Some(component(cost, format!("{borrow}{{0}}.{name}"), result, Operation::Field(index)))
        });
        fields.collect()
    }

    fn can_see(&self, definition: &Definition, variant: &Variant, index: usize) -> bool {
        let field = &variant.fields[index];
        let is_visible = |at| self.program.items.is_visible(at, &field.name, &self.module);
        field.is_public || definition.span.as_ref().is_some_and(is_visible)
    }

    pub(super) fn constructors(&self, ty: &Ty) -> Vec<Component> {
        let items = &self.program.items;
        let constructor = |(index, types): (usize, Vec<Ty>)| {
            let slots = Vec::from_iter((0..types.len()).map(|at| format!("{{{at}}}")));
            let Some(definition) = items.definition(ty) else {
                return Some(Component::new(
                    2,
                    tuple(slots),
                    types,
                    ty.clone(),
                    Operation::Build(0),
                ));
            };
            let variant = &definition.variants[index];
            let name = match definition.is_enum {
                true if [OPTION, RESULT].contains(&ty.path()) => variant.name.clone(),
                true => format!("{}::{}", self.name_of(ty.path()), variant.name),
                false => self.name_of(ty.path()),
            };
            let template = match variant.fields.first() {
                None => name,
                Some(first) if first.name == "0" => format!("{name}({})", slots.join(", ")),
                Some(_) => {
                    let fields = variant.fields.iter().zip(slots);
                    let fields = fields.map(|(it, slot)| format!("{}: {slot}", raw(&it.name)));
                    format!("{name} {{ {} }}", Vec::from_iter(fields).join(", "))
                }
            };
            let is_open = (0..types.len()).all(|at| self.can_see(definition, variant, at));
            let cost = if types.is_empty() { 2 } else { 1 };
            is_open
                .then(|| Component::new(cost, template, types, ty.clone(), Operation::Build(index)))
        };
        items.fields(ty).into_iter().flatten().enumerate().filter_map(constructor).collect()
    }
}

fn module_of(program: &Program, id: BodyId) -> &str {
    let name = &program.bodies[id].name;
    let outside = name.split("<impl at ").next().filter(|it| it.len() < name.len());
    outside.unwrap_or(&name[..name.len() - program.bodies[id].last_name().len()])
}

fn raw(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| c.is_ascii_digit())
        || syn::parse_str::<syn::Ident>(name).is_ok();
    format!("{}{name}", if is_plain { "" } else { "r#" })
}
