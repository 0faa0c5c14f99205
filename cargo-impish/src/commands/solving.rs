//! The solver that a command's flags ask for.

use std::time::Duration;

use anyhow::Result;
use camino::Utf8Path;
use impish_verify::smt::Solver;

use crate::args::Solving;

pub(super) const LONGEST: Duration = Duration::from_secs(24 * 3600);

pub(crate) fn solver(Solving { solver, timeout, log_solver }: &Solving) -> Result<Solver> {
    Solver::find(solver.as_deref(), LONGEST.min(*timeout), log_solver.as_deref())
}

/// For a command that may not need it.
pub(crate) fn unexamined(Solving { solver, timeout, log_solver }: &Solving) -> Result<Solver> {
    Solver::unexamined(solver.as_deref(), LONGEST.min(*timeout), log_solver.as_deref())
}

/// Its queries are kept in `store`, in place of the last run's, unless the user names a folder.
pub(crate) fn solver_with_a_log(options: &Solving, store: &Utf8Path) -> Result<Solver> {
    let own = store.join("queries");
    _ = std::fs::remove_dir_all(&own);
    solver(&Solving { log_solver: options.log_solver.clone().or(Some(own)), ..options.clone() })
}
