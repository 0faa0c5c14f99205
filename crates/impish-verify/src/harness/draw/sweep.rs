//! Calls that go through every entry of a lookup table, most of which chance would miss.

use std::collections::HashSet;

use impish_mir::mir::{Body, Operand, Rvalue, Statement};
use impish_mir::ty::{Integer, Ty};

use crate::harness::input::{Form, Input};

/// They are added to this batch, whose numbers are gentle.
pub(super) const BATCH: u64 = 2;
const LEAST_ENTRIES: usize = 16;
/// The other arguments may choose the table, so each entry is tried with this many of them.
const MAX_SETTINGS: usize = 16;

pub(super) fn has_a_table(body: &Body) -> bool {
    body.blocks.iter().flat_map(|it| &it.statements).any(|(statement, _)| match statement {
        Statement::Assign(_, Rvalue::Array(items)) => items.len() >= LEAST_ENTRIES,
        Statement::Assign(_, Rvalue::Use(Operand::Bytes(bytes))) => {
            !body.is_function && bytes.len() >= LEAST_ENTRIES
        }
        _ => false,
    })
}

/// Some of these calls, with each small value in the place of the last argument that can hold one.
pub(super) fn calls(drawn: &[Vec<Input>]) -> Vec<Vec<Input>> {
    let first = drawn.first().map_or(&[][..], Vec::as_slice);
    let Some(at) = first.iter().rposition(|it| holding(&it.ty, 0).is_some()) else {
        return Vec::new();
    };
    let mut settings = HashSet::new();
    let is_new = |call: &&Vec<Input>| {
        settings.insert(Input::words_of(&call[..at]) + &Input::words_of(&call[at + 1..]))
    };
    let each = drawn.iter().filter(is_new).take(MAX_SETTINGS).flat_map(|call| {
        (0..=u8::MAX).filter_map(move |value| {
            let mut call = call.clone();
            call[at].form = holding(&call[at].ty, value)?;
            Some(call)
        })
    });
    each.collect()
}

/// A byte or a character, or a list or a text of only that.
fn holding(ty: &Ty, value: u8) -> Option<Form> {
    let byte = Ty::Int(Integer::U8);
    match ty.behind_pointers() {
        Ty::Int(Integer::U8 | Integer::CHAR) => Some(Form::Number(value.into())),
        ty if ty.is_text() => value.is_ascii().then(|| Form::Text(char::from(value).into())),
        Ty::Array(..) => None,
        ty => (ty.item()? == byte)
            .then(|| Form::List(vec![Input::new(&byte, Form::Number(value.into()))])),
    }
}
