//! What a hole's place holds, as the compiler sees it.

use impish_mir::mir::Operand;
use impish_mir::program::{BodyId, Program};
use impish_mir::ty::Ty;

use super::Hole;
use super::written::{Bound, MARKER, Written};
use crate::enumerate::bank::MAX_VARIABLES;
use crate::enumerate::own::{Place, Variable};

pub(super) struct Site<'a> {
    pub(super) place: Place<'a>,
    pub(super) written: &'a Written,
    pub(super) function: BodyId,
    pub(super) ty: Ty,
    /// A bit for each variable that nothing else in the function uses.
    pub(super) idle: u64,
    /// And for each that is no reference.
    pub(super) owned: u64,
}

/// The body that holds the hole with this number, and the hole's type.
pub(super) fn marked(program: &Program, number: usize) -> Option<(BodyId, Ty)> {
    program.bodies.iter().enumerate().find_map(|(id, body)| {
        let mut calls = body.calls().filter(|(callee, _)| callee.name == MARKER);
        let (callee, _) = calls.find(
            |(_, arguments)| matches!(arguments, [Operand::Int(it, _)] if *it == number.into()),
        )?;
        Some((id, callee.arguments.first()?.clone()))
    })
}

impl<'a> Site<'a> {
    /// `None` if this crate doesn't compile the hole.
    pub(super) fn find(
        program: &'a Program,
        hole: &Hole,
        number: usize,
        written: &'a Written,
    ) -> Option<Self> {
        let (id, ty) = marked(program, number)?;
        let name = program.bodies[id].name.split("::{").next()?;
        let function = (0..=id).rfind(|&it| program.bodies[it].name == name)?;
        let family =
            Vec::from_iter(program.family(function).into_iter().map(|it| &program.bodies[it]));
        let mut variables = Vec::<Variable>::new();
        for Bound { name, at, is_mutable } in written.bindings.iter().rev() {
            let all = family
                .iter()
                .flat_map(|body| body.variables.iter().map(move |it| (it, &body.locals[it.local])));
            let namesakes = all.filter(|(it, _)| {
                it.name == name.trim_start_matches("r#")
                    && it.at.line == at.line
                    && *it.at.file == hole.file
            });
            let nearest = namesakes.min_by_key(|(it, _)| it.at.column.abs_diff(at.column));
            let is_shadowed = written.bindings.iter().any(|it| it.name == *name && it.at > *at);
            variables.extend(nearest.filter(|_| !is_shadowed).map(|(_, ty)| Variable {
                name: name.clone(),
                ty: ty.clone(),
                is_mutable: *is_mutable,
            }));
        }
        variables.truncate(MAX_VARIABLES);
        variables.reverse();
        let is_idle =
            |it: &Variable| written.words.get(&it.name) == Some(&1) && !it.name.starts_with('_');
        let bits = |has: &dyn Fn(&Variable) -> bool| {
            variables.iter().rev().fold(0, |all, it| all << 1 | u64::from(has(it)))
        };
        let idle = bits(&is_idle);
        let owned = bits(&|it| !matches!(it.ty, Ty::Shared(_) | Ty::Unique(_)));
        let ty = if ty == Ty::Never { Ty::UNIT } else { ty };
        let mut place = Place::new(program, function, variables);
        place.imports.clone_from(&written.imports);
        place.literals.extend(written.literals.iter().map(|it| (3, it.clone())));
        place.find_functions(&ty, &|id| {
            let has_a_hole =
                program.run_by(id).iter().any(|&it| program.bodies[it].last_name() == MARKER);
            !has_a_hole && program.any_io_call(id).is_none()
        });
        Some(Self { place, written, function, ty, idle, owned })
    }
}
