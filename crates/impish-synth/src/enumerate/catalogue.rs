//! All that an expression at one place may be made of, at the types that occur there.

use std::collections::HashMap;

use impish_mir::ty::Ty;

use super::component::{Component, Operation, Parameter, TypeId};
use super::own::Place;
use super::signatures;

/// What is past this is left out, and the nearest types come first.
const MAX_TYPES: usize = 600;
const VARIABLE_COST: usize = 2;

#[derive(Default)]
pub(crate) struct Catalogue {
    pub(crate) types: Vec<Ty>,
    pub(crate) components: Vec<Component<TypeId>>,
    /// For each type, the components that give it.
    giving: Vec<Vec<usize>>,
    ids: HashMap<Ty, TypeId>,
    /// The variables' names, which no closure may take.
    pub(crate) names: Vec<String>,
}

impl Catalogue {
    /// `admits` picks among the library's templates.
    pub(crate) fn new(place: &Place<'_>, goals: &[Ty], admits: &dyn Fn(&str) -> bool) -> Self {
        let names = place.variables.iter().map(|it| it.name.clone()).collect();
        let mut catalogue = Self { names, ..Self::default() };
        for it in goals.iter() {
            _ = catalogue.intern(it);
        }
        for (index, variable) in place.variables.iter().enumerate() {
            let (name, ty) = (&variable.name, &variable.ty);
            let leaf = |template, ty| {
                Component::new(VARIABLE_COST, template, [], ty, Operation::Variable(index))
            };
            let is_moved = !place.is_copy(ty) && !matches!(ty, Ty::Unique(_));
            catalogue.add(leaf(
                if is_moved { format!("{name} ¦ {name}.clone()") } else { name.clone() },
                ty.clone(),
            ));
            if variable.is_mutable {
                catalogue.add(leaf(format!("&mut {name}"), Ty::Unique(ty.clone().into())));
            }
        }
        let instances = signatures::Instances::new(place, goals, admits);
        for it in place.calls() {
            catalogue.add(it);
        }
        for ty in &instances.wanted {
            for it in place.constructors(ty).into_iter().chain(instances.giving(ty)) {
                catalogue.add(it);
            }
        }
        for next in 0..MAX_TYPES {
            let Some(ty) = catalogue.types.get(next).cloned() else { break };
            let found = [place.literals(&ty), place.parts(&ty), instances.taking(&ty)];
            for it in found.into_iter().flatten() {
                catalogue.add(it);
            }
        }
        catalogue
    }

    pub(crate) fn id_of(&self, ty: &Ty) -> Option<TypeId> {
        self.ids.get(ty).copied()
    }

    /// The components that give this type.
    pub(crate) fn giving(&self, ty: TypeId) -> &[usize] {
        &self.giving[ty]
    }

    pub(crate) fn retain(&mut self, is_kept: &dyn Fn(&Operation) -> bool) {
        for all in self.giving.iter_mut() {
            all.retain(|&it| is_kept(&self.components[it].operation));
        }
    }

    fn intern(&mut self, ty: &Ty) -> TypeId {
        self.id_of(ty).unwrap_or_else(|| {
            self.ids.insert(ty.clone(), self.types.len());
            self.types.push(ty.clone());
            self.giving.push(Vec::new());
            self.types.len() - 1
        })
    }

    fn add(&mut self, Component { template, parameters, result, cost, operation }: Component) {
        let parameters = Vec::from_iter(parameters.iter().map(|parameter| match parameter {
            Parameter::Value(ty) => Parameter::Value(self.intern(ty)),
            Parameter::Closure { item, result, borrows } => {
                let is_item =
                    |&it: &usize| matches!(self.components[it].operation, Operation::Item);
                if !self.id_of(item).is_some_and(|id| self.giving[id].iter().any(is_item)) {
                    self.add(Component::new(
                        VARIABLE_COST,
                        String::new(),
                        [],
                        item.clone(),
                        Operation::Item,
                    ));
                }
                Parameter::Closure {
                    item: self.intern(item),
                    result: self.intern(result),
                    borrows: *borrows,
                }
            }
        }));
        let result = self.intern(&result);
        self.giving[result].push(self.components.len());
        self.components.push(Component { template, parameters, result, cost, operation });
    }

    /// Whether it changes what it is given. Such a one is never part of a larger expression.
    pub(super) fn has_an_effect(&self, component: &Component<TypeId>) -> bool {
        let changes = |it: &Parameter<TypeId>| matches!(it, &Parameter::Value(ty) if matches!(self.types[ty], Ty::Unique(_)));
        component.cost > 0
            && !matches!(component.operation, Operation::Field(_))
            && component.parameters.iter().any(changes)
    }
}
