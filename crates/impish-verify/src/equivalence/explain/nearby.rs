//! Proves a mutant of an operator equivalent from the code around it alone.

use anyhow::Result;
use impish_mir::program::{BodyId, Program};

use super::entries::switch_number;
use crate::equivalence::proof::{Question, looks_closer};
use crate::smt::solver::SolverProcess;
use crate::symex::executor::comparing::Version;

/// `program` has the mutant with this number behind a switch in its own expression, or not at all.
pub(super) fn is_equivalent(
    program: &Program,
    mutant: usize,
    session: &mut SolverProcess<'_>,
) -> Result<bool> {
    let switches = Vec::from_iter(program.ids().flat_map(|id| switches_in(program, id, mutant)));
    for &(id, block) in &switches {
        let versions = [0, mutant].map(|mutant| Version { program, id, mutant });
        let question = Question { versions, is_for_any_test: true, is_shared: &|_, _| false };
        let mut around = program.ids().filter(|&it| program.family(it).contains(&id));
        if around.any(|it| looks_closer(program, it)) || !question.prove_nearby(block, session)? {
            return Ok(false);
        }
    }
    Ok(!switches.is_empty())
}

fn switches_in(
    program: &Program,
    id: BodyId,
    mutant: usize,
) -> impl Iterator<Item = (BodyId, usize)> {
    let blocks = program.bodies[id].blocks.iter().enumerate();
    blocks.filter(move |it| switch_number(it.1) == Some(mutant)).map(move |it| (id, it.0))
}
