//! What MIR leaves out: the fields of types, and what each `impl` is for.

mod rustdoc;
mod sources;

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use num_bigint::BigInt;
pub(crate) use rustdoc::read;
pub(crate) use sources::Sources;

use crate::mir::{Names, Span};
use crate::ty::{
    BOX, CONTROL_FLOW, DURATION, Generics, HASH_ENTRY, OPTION, ORDERING, RESULT, REVERSE,
    TREE_ENTRY, Ty,
};

#[derive(Default)]
pub struct Items {
    pub names: Names,
    /// By path, with a few of the standard library's.
    pub types: HashMap<String, Definition>,
    pub traits: HashSet<String>,
    pub impls: Vec<Impl>,
    /// The paths of the functions that only this crate's own code calls.
    pub(crate) private: HashSet<String>,
    /// The paths of the functions that stand directly in a module.
    pub free: HashSet<String>,
    /// For each item that another crate can name, the shortest path by which it can.
    pub exported: HashMap<String, String>,
    /// The items that a `pub use` gives another name.
    pub(crate) renamed: HashSet<String>,
    /// By its file and name, the module within which an item or a field can be named, with `::` at its
    /// end. Namesakes share an entry.
    confined: HashMap<(Arc<str>, String), Vec<String>>,
    /// The names of the other crates that it uses.
    pub(crate) dependencies: Vec<String>,
    /// Whether a test build has other code in it, and not only more items.
    pub varies_under_test: bool,
    /// By a type's last name, the text that the rest doesn't tell: a `repr`, or all of one that
    /// stands in a function. An associated type's name starts with `>::`.
    pub declared: HashMap<String, String>,
    /// By a function's file and name, the generic parameters that it declares.
    pub(crate) generics: HashMap<(Arc<str>, String), Vec<Declared>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Laws {
    Eq,
    Ord,
}

pub(crate) struct Declared {
    /// In the order in which a call gives them, without those of its `impl`.
    pub(crate) parameters: Vec<String>,
    /// Its const parameters and those of its `impl`, each with its type.
    pub(crate) constants: Vec<(String, Ty)>,
    /// Its type parameters and those of its `impl`, each with the path of a trait that it has.
    pub(crate) bounds: Vec<(String, String)>,
    /// Those of its function.
    pub(crate) lines: RangeInclusive<usize>,
}

/// A struct or an enum.
pub struct Definition {
    pub(crate) parameters: Vec<String>,
    pub lifetimes: usize,
    pub is_enum: bool,
    /// Whether any code that can name it can write a value out.
    pub is_plain_data: bool,
    /// A struct has one.
    pub variants: Vec<Variant>,
    /// `None` in the standard library.
    pub span: Option<Span>,
}

#[derive(Hash)]
pub struct Variant {
    pub name: String,
    pub discriminant: BigInt,
    pub fields: Vec<Field>,
}

#[derive(Hash)]
pub struct Field {
    pub name: String,
    pub ty: Ty,
    pub is_public: bool,
}

pub struct Impl {
    pub span: Span,
    pub own: Ty,
    pub of_trait: Option<Ty>,
    pub is_derived: bool,
    /// Whether the compiler's own derive wrote it. Another crate's may skip a field.
    pub is_built_in: bool,
    /// Each name, and whether another crate can reach it.
    pub members: HashMap<String, bool>,
    /// Of each function, the types of its result and its parameters, as far as they are understood.
    pub(crate) signatures: HashMap<String, Vec<Ty>>,
}

impl Definition {
    fn field_types(&self) -> impl Iterator<Item = &Ty> {
        self.variants.iter().flat_map(|variant| &variant.fields).map(|field| &field.ty)
    }
}

impl Items {
    /// The compiler leaves out the parameters that have their default.
    pub fn definition(&self, ty: &Ty) -> Option<&Definition> {
        self.types.get(ty.path()).filter(|found| ty.parts().len() <= found.parameters.len())
    }

    /// The types of each variant's fields. A tuple counts as a struct.
    pub fn fields(&self, ty: &Ty) -> Option<Vec<Vec<Ty>>> {
        if let Ty::Tuple(parts) = ty {
            return Some(vec![parts.clone()]);
        }
        let found = self.definition(ty)?;
        let generics: Generics =
            found.parameters.iter().cloned().zip(ty.parts().into_iter().cloned()).collect();
        let of = |variant: &Variant| {
            variant.fields.iter().map(|field| field.ty.with(&generics)).collect()
        };
        Some(found.variants.iter().map(of).collect())
    }

    /// Whether a module can name this member, which isn't public, of the item at a place.
    pub fn is_visible(&self, owner: &Span, name: &str, module: &str) -> bool {
        let within = self.confined.get(&(owner.file.clone(), name.to_owned()));
        within.into_iter().flatten().any(|it| module.starts_with(it))
    }

    pub(crate) fn is_known(&self, path: &str) -> bool {
        path.starts_with("std::") || self.types.contains_key(path) || self.traits.contains(path)
    }

    pub fn is_enum(&self, ty: &Ty) -> bool {
        self.definition(ty).is_some_and(|found| found.is_enum)
    }

    pub fn is_local(&self, ty: &Ty) -> bool {
        self.definition(ty).is_some_and(|found| found.span.is_some())
    }

    pub fn variant(&self, ty: &Ty, name: &str) -> Option<usize> {
        let found = self.types.get(ty.path()).filter(|found| found.is_enum)?;
        found.variants.iter().position(|variant| variant.name == name)
    }

    /// Whether `wanted` holds of a type in this one or in its fields.
    pub fn contains(&self, ty: &Ty, wanted: &dyn Fn(&Ty) -> bool) -> bool {
        let (mut pending, mut seen) = (vec![ty], HashSet::new());
        while let Some(next) = pending.pop() {
            if wanted(next) {
                return true;
            }
            pending.extend(next.parts());
            if let Some(found) = self.types.get(next.path())
                && seen.insert(next.path())
            {
                // A parameter stands for one of the parts.
                pending.extend(found.field_types().filter(|it| !matches!(it, Ty::Parameter(_))));
            }
        }
        false
    }

    /// Whether these traits of the standard library's, such as `cmp::Ord`, go by the parts of a value
    /// alone, and in the order in which they are declared. A float has no such order.
    pub fn derives(&self, ty: &Ty, traits: &[&str]) -> bool {
        let impls = |part: &Ty, name: &str| {
            let is_it = |it: &&Impl| {
                it.own.path() == part.path()
                    && it
                        .of_trait
                        .as_ref()
                        .is_some_and(|it| it.path().strip_prefix("std::") == Some(name))
            };
            Vec::from_iter(self.impls.iter().filter(is_it))
        };
        let is_derived = |part: &Ty, &name: &&str| {
            let found = impls(part, name);
            // Another derive may have the same name, and only the compiler's adds this marker.
            let is_marked =
                name != "cmp::PartialEq" || !impls(part, "marker::StructuralPartialEq").is_empty();
            is_marked && !found.is_empty() && found.iter().all(|it| it.is_built_in)
        };
        let compares = traits.iter().any(|it| !["clone::Clone", "fmt::Debug"].contains(it));
        let is_odd = |part: &Ty| match (part, self.definition(part)) {
            _ if [HASH_ENTRY, TREE_ENTRY].contains(&part.path()) => true,
            _ if part.path() == REVERSE => traits.contains(&"cmp::Ord"),
            _ if part.path() == BOX || part.is_float() => compares,
            (_, Some(found)) => {
                !found.variants.is_sorted_by_key(|variant| &variant.discriminant)
                    || found.span.is_some() && !traits.iter().all(|name| is_derived(part, name))
            }
            (Ty::Named(path, _), None) => part.item().is_none() && path != DURATION,
            _ => matches!(part, Ty::Unique(_) | Ty::Parameter(_) | Ty::Other(_)),
        };
        !self.contains(ty, &is_odd)
    }

    /// Adds the path of each named type in this one, or in its fields.
    pub fn gather<'a>(&'a self, ty: &'a Ty, paths: &mut HashSet<&'a str>) {
        let mut pending = vec![ty];
        while let Some(next) = pending.pop() {
            pending.extend(next.parts());
            if let Some(found) = self.types.get(next.path())
                && paths.insert(next.path())
            {
                pending.extend(found.field_types());
            }
        }
    }

    fn add_std_types(&mut self) {
        let mut add = |path: &str, parameters: &[&str], variants: &[(&str, &[(&str, &str)])]| {
            let field = |&(name, ty): &(&str, &str)| Field {
                name: name.into(),
                ty: Ty::Parameter(ty.into()),
                is_public: true,
            };
            let first = -i8::from(path == ORDERING);
            let variants = Vec::from_iter(variants.iter().zip(first..).map(
                |(&(name, fields), discriminant)| Variant {
                    name: name.into(),
                    discriminant: discriminant.into(),
                    fields: fields.iter().map(field).collect(),
                },
            ));
            let parameters = parameters.iter().map(|&it| it.into()).collect();
            let is_enum = variants.len() > 1;
            self.types.insert(
                path.into(),
                Definition {
                    parameters,
                    lifetimes: 0,
                    is_enum,
                    is_plain_data: true,
                    variants,
                    span: None,
                },
            );
        };
        let (start, end) = (("start", "A"), ("end", "A"));
        add(OPTION, &["A"], &[("None", &[]), ("Some", &[("0", "A")])]);
        add(RESULT, &["A", "B"], &[("Ok", &[("0", "A")]), ("Err", &[("0", "B")])]);
        add(CONTROL_FLOW, &["A", "B"], &[("Continue", &[("0", "B")]), ("Break", &[("0", "A")])]);
        add(ORDERING, &[], &[("Less", &[]), ("Equal", &[]), ("Greater", &[])]);
        add(REVERSE, &["A"], &[("Reverse", &[("0", "A")])]);
        let [occupied, vacant] = ["Occupied", "Vacant"].map(|name| (name, &[("0", "_")][..]));
        add(HASH_ENTRY, &["K", "V"], &[occupied, vacant]);
        add(TREE_ENTRY, &["K", "V"], &[vacant, occupied]);
        add("std::ops::Range", &["A"], &[("Range", &[start, end])]);
        add("std::ops::RangeFrom", &["A"], &[("RangeFrom", &[start])]);
        add("std::ops::RangeTo", &["A"], &[("RangeTo", &[end])]);
        add("std::ops::RangeToInclusive", &["A"], &[("RangeToInclusive", &[end])]);
        add("std::ops::RangeFull", &[], &[("RangeFull", &[])]);
    }
}
