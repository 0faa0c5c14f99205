//! A point from which a body can be run to its end.

use super::Frame;
use crate::symex::value::address::Cell;

#[derive(Clone)]
pub(super) struct Resumption<'a> {
    pub(super) frame: Frame<'a>,
    pub(super) block: usize,
    /// The block of the call whose result it needs first.
    pub(super) call: Option<usize>,
    /// The cell that holds that result so far.
    pub(super) result: Option<Cell>,
}

impl<'a> Resumption<'a> {
    pub(super) fn at(frame: &Frame<'a>, block: usize) -> Self {
        Self { frame: frame.clone(), block, call: None, result: None }
    }

    pub(super) fn new(frame: &Frame<'a>, call: usize, block: usize) -> Self {
        Self { call: Some(call), ..Self::at(frame, block) }
    }

    pub(super) fn with_result(self, cell: Cell) -> Self {
        Self { result: Some(cell), ..self }
    }
}
