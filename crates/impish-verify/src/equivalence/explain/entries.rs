//! The functions through which a test can reach a mutant.

use std::collections::{BTreeSet, HashMap};

use impish_format::protocol::SWITCH;
use impish_mir::mir::{Block, Operand};
use impish_mir::program::{BodyId, Program};
use impish_mir::ty::Ty;
use impish_workspace::scratch::instrumented::Change;

use crate::harness::Callable;
use crate::harness::draw::Access;

/// The most functions that are tried for one mutant: public callers, public functions that only
/// look at what those have made, and others.
const MAX_CALLERS: usize = 4;
const MAX_OBSERVERS: usize = 6;
const MAX_PRIVATE: usize = 3;

pub(super) struct Survivor {
    /// Among the changes.
    pub(super) index: usize,
    /// What switches it on. It is 0 for one that needs a build of its own.
    pub(super) number: usize,
    /// The function or constant that holds it.
    pub(super) function: Option<BodyId>,
    /// The most wanted come first.
    pub(super) entries: Vec<Entry>,
    /// A call by which it may do I/O.
    pub(super) risk: Option<String>,
}

pub(super) struct Entry {
    pub(super) callable: Callable,
    pub(super) access: Access,
}

pub(super) fn survivors(
    program: &Program,
    changes: &[Change<'_>],
    indices: impl Iterator<Item = usize>,
) -> Vec<Survivor> {
    let whole = items_of(program);
    let mut switched = HashMap::new();
    let mut callers = vec![Vec::new(); program.bodies.len()];
    for (id, member) in
        whole.iter().flat_map(|&id| program.family(id).into_iter().map(move |it| (id, it)))
    {
        let numbers = program.bodies[member].blocks.iter().filter_map(switch_number);
        switched.extend(numbers.map(|number| (number, id)));
    }
    for id in 0..callers.len() {
        for &callee in program.mentions(id).iter() {
            callers[callee].push(id);
        }
    }
    let survivor = |index: usize| {
        let Change { file, span, .. } = &changes[index];
        let known = switched.get(&(index + 1)).copied();
        let is_above = |id: &BodyId| {
            *program.span_of(*id).file == **file && program.span_of(*id).line <= span.start.line
        };
        let function = known.or_else(|| {
            whole.iter().copied().filter(is_above).max_by_key(|&id| program.span_of(id))
        });
        let reaching = function.map_or(Vec::new(), |id| nearest_first(id, &callers));
        let risk = reaching.iter().find_map(|&id| program.io_call(id)).cloned();
        let number = known.map_or(0, |_| index + 1);
        Survivor { index, number, function, entries: entries(program, &reaching), risk }
    };
    indices.map(survivor).collect()
}

/// That of the mutant for which the block asks.
pub(super) fn switch_number(block: &Block) -> Option<usize> {
    let (callee, [Operand::Int(number, _)]) = block.call()? else { return None };
    number.try_into().ok().filter(|_| callee.name == SWITCH)
}

/// The functions and constants, without the bodies that are parts of those.
pub(super) fn items_of(program: &Program) -> Vec<BodyId> {
    program.ids().filter(|&id| !program.bodies[id].is_child() && !program.is_hook(id)).collect()
}

fn nearest_first(id: BodyId, callers: &[Vec<BodyId>]) -> Vec<BodyId> {
    let mut found = vec![id];
    let mut seen = BTreeSet::from([id]);
    let mut next = 0;
    while let Some(&callee) = found.get(next) {
        for &caller in &callers[callee] {
            if seen.insert(caller) {
                found.push(caller);
            }
        }
        next += 1;
    }
    found
}

fn entries(program: &Program, reaching: &[BodyId]) -> Vec<Entry> {
    let is_harmless =
        |id: &BodyId| program.bodies[*id].is_function && program.io_call(*id).is_none();
    let mut public = Vec::from_iter(
        reaching.iter().copied().filter(|&id| program.is_exported(id)).filter(is_harmless),
    );
    // An assertion with no type to choose reads better.
    public.sort_by_key(|&id| Callable::first(program, id).is_generic);
    public.truncate(MAX_CALLERS);
    let signature = |id: BodyId| &program.bodies[id].locals[..=program.bodies[id].parameters];
    let makes = |ty: &Ty| {
        let made = public.iter().flat_map(|&id| {
            signature(id).iter().enumerate().filter(|it| it.0 == 0 || matches!(it.1, Ty::Unique(_)))
        });
        program.items.definition(ty).is_some_and(|it| !it.is_plain_data)
            && made.into_iter().any(|(_, made)| made.has(&|it| it.path() == ty.path()))
    };
    let observes = |id: &BodyId| {
        signature(*id).get(1).is_some_and(|it| makes(it.behind_pointers()))
            && program.is_exported(*id)
            && !public.contains(id)
    };
    let mut observers = Vec::from_iter(program.ids().filter(observes).filter(is_harmless));
    // One that gives back a plain value shows the most.
    observers.sort_by_key(|&id| {
        let result = &signature(id)[0];
        let is_plain = *result != Ty::UNIT && !result.has(&|it| program.items.is_local(it));
        (!is_plain, !program.is_written(id), signature(id).len())
    });
    let private = reaching.iter().copied().filter(|&id| program.is_written(id)).filter(is_harmless);
    let has_insides = |id: &BodyId| {
        !program.is_exported(*id)
            || signature(*id).iter().any(|ty| ty.has(&|it| program.items.is_local(it)))
    };
    let public = public.iter().copied().chain(observers.into_iter().take(MAX_OBSERVERS));
    let private = private.filter(has_insides).take(MAX_PRIVATE).map(|id| (id, Access::Private));
    let mut entries = Vec::new();
    for (id, access) in public.map(|id| (id, Access::Public)).chain(private) {
        entries.extend(
            Callable::all(program, id).into_iter().map(|callable| Entry { callable, access }),
        );
    }
    entries
}
