//! x
use crate::*;
pub(crate) fn judge_all(_: &Program, _: &Solver, _: &dyn Fn(&str) -> bool) -> Result<Vec<Subject>> {
    Ok(vec![])
}
/// x
pub fn judge_recorded(_: &str, _: &[String], _: &Solver) -> Result<Subject> {
    todo!()
}
