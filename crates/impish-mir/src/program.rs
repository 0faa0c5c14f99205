//! One crate: its bodies, its types, and which body a name stands for.

mod dependencies;
mod examples;
mod generics;
mod graph;
mod impls;
mod instances;
pub mod invariants;
mod reading;

use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

use impish_workspace::cargo::Crate;

use self::examples::Examples;
use crate::clause::{Clause, Kind};
use crate::items::{Definition, Impl, Items};
use crate::mir::{self, Body, Path, Span};
use crate::ty::{Generics, Ty};

/// The methods that `#[checked]` routes a trait's method through.
const HOOKS: [&str; 2] = ["__impish_checked_", "__impish_body_"];

/// An index into [`Program::bodies`].
pub type BodyId = usize;

pub struct Program {
    /// The first line of `rustc -vV`.
    pub compiler: String,
    pub bodies: Vec<Body>,
    pub items: Items,
    /// By the last segment of their names.
    named: HashMap<String, Vec<BodyId>>,
    /// The path of each `static`, by the number of its allocation.
    statics: HashMap<String, String>,
    /// For each body, the index of its `impl`.
    impls: Vec<Option<usize>>,
    /// For each body, those that it may run or hand on.
    mentions: Vec<Vec<BodyId>>,
    /// For each body, once it is asked for, a call by which it may do I/O.
    io_calls: Vec<OnceLock<Option<String>>>,
    pub conditions: Vec<invariants::Conditions>,
    pub examples: Examples,
    /// Those that have been read, by their names.
    dependencies: BTreeMap<String, Program>,
}

pub enum Callee {
    Local(BodyId, Generics),
    /// No code of this crate's stands in for it.
    Foreign,
    Unclear,
}

impl Program {
    pub fn new(text: &str, items: Items, compiler: String) -> Self {
        let bodies = mir::read(text, &items.names);
        let mut named = HashMap::<_, Vec<_>>::new();
        for (id, body) in bodies.iter().enumerate() {
            named.entry(body.last_name().to_owned()).or_default().push(id);
        }
        let impls = impls::of_each(&bodies, &items);
        let io_calls = vec![OnceLock::new(); bodies.len()];
        let mut program = Self {
            compiler,
            bodies,
            items,
            named,
            impls,
            io_calls,
            mentions: Vec::new(),
            statics: mir::statics(text)
                .map(|(number, path)| (number.to_owned(), path.to_owned()))
                .collect(),
            conditions: Vec::new(),
            examples: Examples::default(),
            dependencies: BTreeMap::new(),
        };
        program.mentions = program.all_mentions();
        program.conditions = invariants::find(&program);
        program
    }

    pub fn pointer_bits(&self) -> u64 {
        self.items.names.pointer_bits
    }

    pub fn impl_of(&self, id: BodyId) -> Option<&Impl> {
        self.impls[id].map(|index| &self.items.impls[index])
    }

    /// The initializer of the crate's own `static` whose address is this constant, such as `{alloc1: &u8}`.
    pub fn initializer(&self, constant: &str) -> Option<BodyId> {
        let path = match constant.strip_prefix("{alloc") {
            Some(rest) => self.statics.get(rest.split_once(':')?.0)?,
            // An array of bytes prints as `<static(DefId(0:4 ~ name[230a]::TABLE))>`.
            None => {
                constant.strip_prefix("<static(DefId(0:")?.split_once("]::")?.1.split_once(')')?.0
            }
        };
        let path = Some(path).filter(|it| !self.items.names.is_ambiguous(it))?;
        let namesakes = self.all_named(path.rsplit("::").next()?);
        only(namesakes.filter(|&id| self.bodies[id].name == path))
            .filter(|&id| self.bodies[id].is_static)
    }

    pub fn defines(&self, name: &str) -> bool {
        self.named.contains_key(name)
    }

    fn all_named(&self, name: &str) -> impl Iterator<Item = BodyId> + Clone {
        self.named.get(name).into_iter().flatten().copied()
    }

    /// Such as `price::Cart::total`.
    pub fn title(&self, id: BodyId) -> String {
        let name = self.bodies[id].name.replace("_::", "\0").replace("::\0", "::");
        let name = name.strip_prefix('\0').unwrap_or(&name).replace('\0', "_::");
        let name = HOOKS.iter().fold(name, |name, hook| name.replace(hook, ""));
        let Some((module, rest)) = name.split_once("<impl at ") else { return name };
        let own = self.impl_of(id).map_or("_".to_owned(), |it| it.own.to_string());
        let own = own.split_once('<').map_or(&*own, |(name, _)| name);
        format!("{module}{own}{}", rest.split_once('>').map_or("", |(_, rest)| rest))
    }

    /// Whether this is the end of its path, or of the one by which it is exported.
    pub fn goes_by(&self, of: Crate<'_>, id: BodyId, end: &str) -> bool {
        let title = self.title(id);
        let mut paths = [&title].into_iter().chain(self.items.exported.get(&title));
        paths.any(|path| format!("::{}::{path}", of.name()).ends_with(&format!("::{end}")))
    }

    /// Tells it from every other body, and is the same in another version of the crate.
    pub fn key(&self, id: BodyId) -> String {
        let name = &self.bodies[id].name;
        match (self.impl_of(id), name.split_once("<impl at ")) {
            (Some(Impl { own, of_trait, .. }), _) => {
                // Types of one name stand in several modules.
                let mut pending = Vec::from_iter(of_trait.iter().chain([own]));
                let mut paths = String::new();
                while let Some(ty) = pending.pop() {
                    paths += self.items.exported.get(ty.path()).map_or(ty.path(), |it| it);
                    pending.extend(ty.parts());
                }
                let of_trait = of_trait.as_ref().map_or(String::new(), |it| format!(" as {it}"));
                format!("{paths}<{own}{of_trait}>::{}", self.bodies[id].last_name())
            }
            (None, Some((_, rest))) => {
                rest.split_once('>').map_or(rest, |(_, rest)| rest).to_owned()
            }
            (None, None) => self.items.exported.get(name).unwrap_or(name).clone(),
        }
    }

    /// Whether another crate can call it.
    pub fn is_exported(&self, id: BodyId) -> bool {
        let (body, items) = (&self.bodies[id], &self.items);
        let is_hidden = |ty: &Ty| {
            (items.is_local(ty) || items.traits.contains(ty.path()))
                && !items.exported.contains_key(ty.path())
        };
        let is_named = match self.impl_of(id) {
            Some(Impl { own, of_trait, members, .. }) => {
                members[body.last_name()]
                    && !of_trait.iter().chain([own]).any(|it| it.has(&is_hidden))
            }
            None => items.exported.contains_key(&body.name),
        };
        is_named
            && body.is_function
            && !self.is_constructor(id)
            && !body.last_name().starts_with("__impish_")
            && !body.has_marker("ghost_was_called")
    }

    /// Such as `Cart::total`.
    pub fn short_title(&self, id: BodyId) -> String {
        let title = self.title(id);
        let count = 1 + usize::from(self.impl_of(id).is_some());
        title
            .rmatch_indices("::")
            .nth(count - 1)
            .map_or(&*title, |(at, _)| &title[at + 2..])
            .to_owned()
    }

    /// Whether it is a function that the user wrote, and not a derive or one of our macros.
    pub fn is_written(&self, id: BodyId) -> bool {
        let body = &self.bodies[id];
        let is_derived = self.impl_of(id).is_some_and(|it| it.is_derived);
        let is_made =
            body.last_name().starts_with("__impish_") || body.has_marker("ghost_was_called");
        body.is_function && !body.is_child() && !self.is_constructor(id) && !is_derived && !is_made
    }

    /// Whether it is the function that a tuple struct or a tuple variant also is.
    pub(crate) fn is_constructor(&self, id: BodyId) -> bool {
        let Body { name, locals, blocks, .. } = &self.bodies[id];
        let made = locals[0].path();
        let outer = name.rsplit_once("::").map_or("", |it| it.0);
        let is_tuple = |it: &Definition| {
            it.is_enum
                || it.variants[0].fields.iter().all(|it| it.name.starts_with(char::is_numeric))
        };
        blocks.len() == 1
            && [name, outer].contains(&made)
            && self.items.types.get(made).is_some_and(is_tuple)
    }

    fn closures_of(&self, id: BodyId) -> impl Iterator<Item = BodyId> {
        (0..).map_while(move |number| self.child(id, &format!("{{closure#{number}}}")))
    }

    /// The function with its hooks, and their closures.
    pub fn family(&self, id: BodyId) -> Vec<BodyId> {
        let (mut family, mut next) = (self.with_hooks(id), 0);
        while let Some(&parent) = family.get(next) {
            family.extend(self.closures_of(parent));
            next += 1;
        }
        family
    }

    pub fn has_clauses(&self, id: BodyId) -> bool {
        self.family(id).into_iter().any(|it| self.bodies[it].has_marker("contract"))
    }

    /// All its clauses but the `requires`, each with whether it is inside a closure.
    pub fn promises(&self, id: BodyId) -> Vec<(Clause, bool)> {
        let mut promises = Vec::new();
        for member in self.family(id) {
            let kept = self.bodies[member].blocks.iter().filter(|it| it.marker() == Some("keeps"));
            let kept = Vec::from_iter(kept.filter_map(|block| Span::parse(block.texts().pop()?)));
            let of_types = self
                .conditions
                .iter()
                .flat_map(|it| self.clauses(it.body))
                .filter(|it| kept.contains(&it.at));
            let all = self.clauses(member).chain(of_types).filter(|it| it.kind != Kind::Requires);
            promises.extend(all.map(|clause| (clause, self.bodies[member].is_child())));
        }
        promises
    }

    pub fn is_hook(&self, id: BodyId) -> bool {
        HOOKS.iter().any(|hook| self.bodies[id].last_name().starts_with(hook))
    }

    /// The function, and the hooks that hold its clauses and its code.
    pub fn with_hooks(&self, id: BodyId) -> Vec<BodyId> {
        let name = self.bodies[id].last_name();
        let mut chain = vec![id];
        let Some(Impl { own, of_trait: Some(of_trait), .. }) = self.impl_of(id) else {
            return chain;
        };
        let [checked, body] = HOOKS.map(|hook| format!("{hook}{name}"));
        if self.bodies[id].calls().any(|(callee, _)| callee.name == checked) {
            let hooks = [checked, body]
                .map(|hook| self.resolve(&Path::method(own, of_trait.clone(), &hook), id, &[]));
            chain.extend(
                hooks.into_iter().filter_map(|hook| {
                    if let Callee::Local(id, _) = hook { Some(id) } else { None }
                }),
            );
        }
        chain
    }

    /// Those that are written in this body.
    pub fn clauses(&self, id: BodyId) -> impl Iterator<Item = Clause> {
        self.bodies[id].blocks.iter().filter_map(Clause::of)
    }

    /// A closure or an unnamed constant of `parent`.
    pub fn child(&self, parent: BodyId, last: &str) -> Option<BodyId> {
        let own = &self.bodies[parent].name;
        let bodies = &self.bodies;
        let name = format!("{own}::{last}");
        let twins = self.all_named(bodies[parent].last_name());
        let twins = Vec::from_iter(twins.filter(|&id| bodies[id].name == *own));
        // Bodies that one macro wrote have one name, and each is followed by its own.
        let is_own = |&id: &BodyId| {
            twins.len() == 1 || twins.iter().rfind(|&&twin| twin < id) == Some(&parent)
        };
        only(self.all_named(last).filter(|&id| bodies[id].name == name).filter(is_own))
    }

    /// `signature` has the types of the result and the arguments, as far as they are known.
    pub fn resolve(&self, path: &Path, from: BodyId, signature: &[Ty]) -> Callee {
        let found = match &path.of_trait {
            Some(of_trait) => self.of_a_trait(path, &of_trait.as_trait_of(&path.owner)),
            None => self.outside_traits(path, from),
        };
        let Callee::Local(id, mut generics) = found else { return found };
        let body = &self.bodies[id];
        for (declared, given) in body.locals[..=body.parameters].iter().zip(signature) {
            declared.binds(given, &mut generics);
            // Two parameters that are written alike may have two types.
            let is_alike = |it: &&Ty| it.has(&|part| part == declared);
            if declared.is_impl()
                && body.locals[..=body.parameters].iter().filter(is_alike).count() == 1
            {
                generics.insert(declared.to_string(), given.clone());
            }
        }
        // A parameter may stand only in the bounds.
        if !path.arguments.is_empty()
            && let Some(names) = self
                .declared(id)
                .map(|it| &it.parameters)
                .filter(|it| it.len() == path.arguments.len())
        {
            for (name, given) in
                names.iter().zip(&path.arguments).filter(|it| !it.0.starts_with("impl "))
            {
                generics.entry(name.clone()).or_insert_with(|| given.clone());
            }
        }
        Callee::Local(id, generics)
    }

    fn outside_traits(&self, path: &Path, from: BodyId) -> Callee {
        let local = |id: Option<BodyId>| {
            id.map_or(Callee::Unclear, |id| Callee::Local(id, Generics::new()))
        };
        let named = |name: &str| {
            Vec::from_iter(self.all_named(&path.name).filter(|&id| self.bodies[id].name == name))
        };
        if path.is_child() {
            return local(self.child(from, &path.name));
        } else if self.items.names.is_ambiguous(&path.plain) {
            return Callee::Unclear;
        } else if let found @ [_, ..] = &named(&path.plain)[..] {
            return local(only(found.iter().copied()));
        }
        let methods = self.all_named(&path.name).filter_map(|id| {
            let found = self.impl_of(id).filter(|it| it.of_trait.is_none())?;
            let mut generics = Generics::new();
            found.own.binds(&path.owner, &mut generics).then_some(Callee::Local(id, generics))
        });
        if let Some(method) = only(methods) {
            return method;
        }
        // An item inside a method is named after the type, and its body after the `impl`.
        let inside = &self.bodies[from].name;
        let outer = path.plain.rsplit("::").nth(1).unwrap_or_default();
        let own = path.plain.rsplitn(3, "::").nth(2).unwrap_or_default();
        let is_in_a_method =
            own == "<_>" || own.ends_with("<impl>") || self.items.types.contains_key(own);
        let around = inside.rfind(&format!(">::{outer}")).filter(|_| is_in_a_method);
        let around = around.map(|at| &inside[..at + 3 + outer.len()]);
        match around.map(|around| named(&format!("{around}::{}", path.name))) {
            Some(found) if !found.is_empty() => local(only(found)),
            _ if self.items.is_local(&path.owner) => Callee::Unclear,
            _ => Callee::Foreign,
        }
    }

    fn of_a_trait(&self, path: &Path, of_trait: &Ty) -> Callee {
        let could_be = |it: &&Impl| {
            it.of_trait.as_ref().is_some_and(|own| self.may_be(own, of_trait))
                && self.may_be(&it.own, &path.owner)
        };
        let candidates = Vec::from_iter(self.items.impls.iter().filter(could_be));
        let has_stray = self.all_named(&path.name).any(|id| self.is_stray(id));
        let is_seen = |ty: &Ty| {
            !ty.has(&|part| {
                part.is_open() || !part.path().is_empty() && !self.items.is_known(part.path())
            })
        };
        let mut generics = Generics::new();
        let found = match candidates[..] {
            [] if has_stray
                && !(is_seen(&path.owner) && self.is_of_the_library(path, of_trait)) =>
            {
                return Callee::Unclear;
            }
            [] => return Callee::Foreign,
            [found] if found.own.binds(&path.owner, &mut generics) => found,
            _ => return Callee::Unclear,
        };
        // What an `impl<T> … for T` is for depends on its bounds, and a caller's own may overrule it.
        let is_sure =
            !path.owner.is_open() && (generics.is_empty() || !found.own.is_open() && !has_stray);
        if !is_sure
            || !found.of_trait.as_ref().is_some_and(|own| own.binds(of_trait, &mut generics))
        {
            return Callee::Unclear;
        }
        let named = self.all_named(&path.name);
        if found.members.contains_key(&path.name) {
            let own = only(
                named.filter(|&id| self.impl_of(id).is_some_and(|it| std::ptr::eq(it, found))),
            );
            return own.map_or(Callee::Unclear, |id| Callee::Local(id, generics));
        }
        let provided = format!("{}::{}", of_trait.path(), path.name);
        match only(named.filter(|&id| self.bodies[id].name == provided)) {
            Some(id) => Callee::Local(id, [("Self".to_owned(), path.owner.clone())].into()),
            None => Callee::Foreign,
        }
    }

    /// Whether no `impl` of this crate's could be for it.
    fn is_of_the_library(&self, path: &Path, of_trait: &Ty) -> bool {
        let is_ours = |ty: &Ty| {
            self.items.is_local(ty) || !ty.path().is_empty() && !ty.path().starts_with("std::")
        };
        let head = path.owner.behind_references();
        !is_ours(head)
            && !is_ours(of_trait)
            && !of_trait.parts().iter().any(|it| is_ours(it.behind_references()))
    }

    /// Whether it is in an `impl` of which rustdoc has told nothing.
    fn is_stray(&self, id: BodyId) -> bool {
        self.impls[id].is_none() && self.bodies[id].impl_at().is_some()
    }

    fn may_be(&self, a: &Ty, b: &Ty) -> bool {
        a.may_be(b, &|path| self.items.is_known(path))
    }

    /// The `Drop` of this very type. `Foreign` if this crate gives it none.
    pub fn destructor(&self, ty: &Ty) -> Callee {
        let takes_it = |id: BodyId| {
            self.bodies[id]
                .locals
                .get(1)
                .is_some_and(|it| it.behind_references().path() == ty.path())
        };
        if self.all_named("drop").any(|id| self.is_stray(id) && takes_it(id)) {
            Callee::Unclear
        } else {
            let is_drop =
                |it: &&Impl| it.of_trait.as_ref().is_some_and(|it| it.path() == "std::ops::Drop");
            let own = self
                .all_named("drop")
                .find(|&id| takes_it(id) && self.impl_of(id).filter(is_drop).is_some());
            own.map_or(Callee::Foreign, |id| {
                let mut generics = Generics::new();
                self.bodies[id].locals[1].behind_references().binds(ty, &mut generics);
                Callee::Local(id, generics)
            })
        }
    }

    /// Where a reader finds it.
    pub fn span_of(&self, id: BodyId) -> Span {
        let chain = self.with_hooks(id);
        self.bodies[chain[chain.len() - 1]].span.clone()
    }
}

fn only<T>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut items = items.into_iter();
    items.next().filter(|_| items.next().is_none())
}
