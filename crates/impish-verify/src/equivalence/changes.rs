//! What has changed between two versions of a crate.

use std::collections::{BTreeSet, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use impish_mir::program::{BodyId, Program};
use impish_mir::ty::Ty;

/// Equal for two functions that run the same code on the same types. The bodies that `is_settled`
/// picks count only by name. `dependencies` stands for the other crates' code.
pub(super) fn digest(
    program: &Program,
    id: BodyId,
    dependencies: &str,
    is_settled: &dyn Fn(BodyId) -> bool,
) -> u64 {
    let run = program.run_until(id, is_settled);
    let mut types = HashSet::new();
    let mut bodies = Vec::from_iter(run.iter().map(|&it| {
        let is_read = it == id || !is_settled(it);
        (program.key(it), is_read.then_some(program.bodies[it].digest))
    }));
    // What one macro wrote has one key, and goes by its order.
    bodies.sort_by(|a, b| a.0.cmp(&b.0));
    let read = Vec::from_iter(run.into_iter().filter(|&it| it == id || !is_settled(it)));
    let mentioned = Vec::from_iter(read.iter().flat_map(|&it| {
        let body = &program.bodies[it];
        body.paths().flat_map(|path| path.arguments.iter().chain([&path.owner])).chain(&body.locals)
    }));
    for ty in mentioned.iter() {
        program.items.gather(ty, &mut types);
    }
    let definitions = BTreeSet::from_iter(&types).into_iter().filter_map(|&path| {
        Some((path, &program.items.types.get(path)?.variants, conditions(program, path)))
    });
    let mut hasher = DefaultHasher::new();
    (bodies, Vec::from_iter(definitions)).hash(&mut hasher);
    declarations(program, mentioned, &types).hash(&mut hasher);
    read.iter().any(|&it| program.uses_another_crate(it)).then_some(dependencies).hash(&mut hasher);
    hasher.finish()
}

/// The digests of a type's invariants, and of all that they call.
fn conditions(program: &Program, path: &str) -> Vec<u64> {
    let own = program.conditions.iter().filter(|it| it.own.path() == path);
    own.flat_map(|it| program.run_by(it.body)).map(|id| program.bodies[id].digest).collect()
}

/// What only the sources tell of these types.
fn declarations<'a>(
    program: &'a Program,
    mut pending: Vec<&Ty>,
    paths: &HashSet<&str>,
) -> BTreeSet<&'a String> {
    let declared = &program.items.declared;
    let mut found = BTreeSet::new();
    let of_path = |path: &str| declared.get(path.rsplit("::").next()?);
    found.extend(paths.iter().filter_map(|path| of_path(path)));
    while let Some(ty) = pending.pop() {
        pending.extend(ty.parts());
        found.extend(match ty {
            Ty::Other(text) => {
                text.rfind(">::").and_then(|at| declared.get(&text[at..])).or(of_path(text))
            }
            _ => of_path(ty.path()),
        });
    }
    found
}

/// Of a function's own code, with its closures and constants.
pub(super) fn own_digests(program: &Program, id: BodyId) -> Vec<u64> {
    let family = program.family(id);
    let mentioned = family.iter().flat_map(|&it| program.mentions(it));
    let constants = mentioned.filter(|&&it| program.bodies[it].is_child());
    family.iter().chain(constants).map(|&it| program.bodies[it].digest).collect()
}

/// How far two signatures agree.
pub(super) enum SignatureMatch {
    /// Each type has the same fields and variants, in one order.
    Same,
    /// Values can be matched by the names of their fields and variants. This type isn't the same.
    ByName(String),
    /// With the reason.
    Other(String),
}

/// Each list has the result's type first.
pub(super) fn has_another_signature(types: [&[Ty]; 2]) -> bool {
    let first = usize::from(hides_its_result(types));
    let [old, new] = types.map(|types| Vec::from_iter(types[first..].iter().map(Ty::to_string)));
    old != new
}

/// The compiler prints the type behind an `impl Iterator`.
fn hides_its_result(types: [&[Ty]; 2]) -> bool {
    let is_hidden =
        |ty: &Ty| ty.path().starts_with("std::iter::") || ty.to_string().starts_with("impl ");
    types.iter().any(|it| is_hidden(&it[0]))
}

pub(super) fn likeness(programs: [&Program; 2], ids: [BodyId; 2]) -> SignatureMatch {
    let [old, new] = [0, 1].map(|side| {
        let body = &programs[side].bodies[ids[side]];
        &body.locals[..=body.parameters]
    });
    let shown = |types: &[Ty]| {
        let parameters = Vec::from_iter(types[1..].iter().map(Ty::to_string));
        format!("({}) -> {}", parameters.join(", "), types[0])
    };
    let first = usize::from(hides_its_result([old, new]));
    if has_another_signature([old, new]) {
        let [old, new] = [old, new].map(shown);
        return SignatureMatch::Other(format!(
            "its signature has changed, from `{old}` to `{new}`"
        ));
    }
    let mut pending = Vec::from_iter(old.iter().cloned().zip(new.iter().cloned()).skip(first));
    let mut seen = HashSet::new();
    let mut found = SignatureMatch::Same;
    while let Some((a, b)) = pending.pop() {
        pending.extend(a.parts().into_iter().cloned().zip(b.parts().into_iter().cloned()));
        // A type that has moved is no longer where it was.
        if a.path() != b.path()
            && (!programs[0].items.is_local(&a) || programs[1].items.is_local(&a))
        {
            return SignatureMatch::Other(format!("`{}` has become `{}`", a.path(), b.path()));
        }
        let definitions = programs[0].items.definition(&a).zip(programs[1].items.definition(&b));
        let Some((was, is)) = definitions else { continue };
        if !seen.insert(a.path().to_owned()) {
            continue;
        }
        if conditions(programs[0], a.path()) != conditions(programs[1], b.path()) {
            found = SignatureMatch::ByName(a.to_string());
        }
        for (index, variant) in was.variants.iter().enumerate() {
            let other =
                is.variants.iter().enumerate().find(|it| !was.is_enum || it.1.name == variant.name);
            let [old, new] = [Some(variant), other.map(|it| it.1)].map(|it| {
                let fields = it.iter().flat_map(|it| &it.fields);
                Vec::from_iter(fields.map(|it| (&it.name, it.ty.to_string())))
            });
            if was.is_enum != is.is_enum
                || other.is_some() && BTreeSet::from_iter(&old) != BTreeSet::from_iter(&new)
            {
                return SignatureMatch::Other(format!("`{a}` has other fields than it had"));
            } else if old != new
                || other.is_none_or(|it| it.0 != index)
                || was.variants.len() != is.variants.len()
            {
                found = SignatureMatch::ByName(a.to_string());
            }
            let fields = other.iter().flat_map(|it| &it.1.fields);
            pending.extend(fields.filter_map(|new| {
                let old = variant.fields.iter().find(|it| it.name == new.name)?;
                Some((old.ty.clone(), new.ty.clone()))
            }));
        }
    }
    found
}
