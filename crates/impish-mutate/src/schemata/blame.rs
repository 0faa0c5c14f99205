//! Decides what the errors of a shared build say about its mutants.
//!
//! An error proves a mutant unviable only where the compiler saw the mutant as it would alone.
//! Any other error moves the mutants near it to a wider placement, and the next build tells.

use std::collections::HashSet;
use std::ops::Range;

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};

use super::file::{File, Placement};
use super::render::{Region, Rendered};

/// Errors that a body causes only by being there twice.
const FROM_REPEATING: [&str; 4] = ["E0034", "E0119", "E0428", "E0592"];
const CONST_EVALUATION: &str = "E0080";

/// An error, as it falls on one file.
pub(super) struct Fault<'a> {
    code: Option<&'a str>,
    message: &'a str,
    primary: Option<Range<usize>>,
    others: Vec<Range<usize>>,
}

impl<'a> Fault<'a> {
    /// `None` if the error says nothing of the file.
    pub(super) fn new(error: &'a Diagnostic, is_file: impl Fn(&str) -> bool) -> Option<Self> {
        let in_file = |span: &DiagnosticSpan| {
            let call = outermost_call(span);
            is_file(&call.file_name).then_some(call.byte_start as usize..call.byte_end as usize)
        };
        let fault = Self {
            code: error.code.as_ref().map(|code| code.code.as_str()),
            message: &error.message,
            primary: error.spans.iter().filter(|span| span.is_primary).find_map(in_file),
            others: spans(error).filter_map(in_file).collect(),
        };
        (!fault.others.is_empty()).then_some(fault)
    }

    fn proves_a_body_unviable(&self) -> bool {
        match self.code {
            Some(code) => !FROM_REPEATING.contains(&code),
            None => self.message.starts_with("cannot find macro"),
        }
    }

    fn proves_a_constant_unviable(&self) -> bool {
        self.code == Some(CONST_EVALUATION) && self.message.starts_with("attempt to")
            || matches!(self.code, Some("E0277" | "E0308" | "E0369"))
    }

    /// A missing operator, method, function or default is missing whatever type the context wants.
    fn proves_an_expression_unviable(&self) -> bool {
        let is_at_operator = self.primary.as_ref().is_some_and(|span| span.len() <= 3)
            && (self.message.starts_with("cannot ")
                || self.message.starts_with("no implementation"));
        let lacks_a_default = self.message.ends_with(": Default` is not satisfied");
        matches!(self.code, Some("E0368" | "E0369" | "E0425" | "E0599"))
            || self.code == Some("E0277") && (is_at_operator || lacks_a_default)
    }
}

/// Every place that an error or its notes point at.
pub(super) fn spans(error: &Diagnostic) -> impl Iterator<Item = &DiagnosticSpan> {
    let notes = error.children.iter().flat_map(|note| &note.spans);
    error.spans.iter().chain(notes).map(outermost_call)
}

/// An error inside a `name!` macro falls on its call. Under an attribute, it stays where it is.
fn outermost_call(span: &DiagnosticSpan) -> &DiagnosticSpan {
    match &span.expansion {
        Some(call) if call.macro_decl_name.ends_with('!') => outermost_call(&call.span),
        _ => span,
    }
}

/// Moves mutants down as the faults say. Returns whether any moved.
pub(super) fn blame(file: &mut File, rendered: &Rendered, faults: &[Fault<'_>]) -> bool {
    let around = |span: &Range<usize>| {
        let span = span.clone();
        let holds = move |range: &Range<usize>| range.start <= span.start && span.end <= range.end;
        rendered.regions.iter().filter(move |(range, _)| holds(range)).map(|(_, region)| region)
    };
    let body_at = |span: &Range<usize>| {
        around(span).find_map(|region| if let Region::Body(id) = region { Some(*id) } else { None })
    };
    let mut moves = Vec::new();
    let mut unswitchable = Vec::new();
    let mut unexplained = Vec::new();
    for fault in faults {
        match fault.primary.as_ref().and_then(|primary| around(primary).next()) {
            Some(&Region::ConstantCopy(change)) if fault.proves_a_constant_unviable() => {
                moves.push((change, Placement::Unviable));
            }
            Some(&(Region::ConstantCopy(change) | Region::Constant(change))) => {
                moves.push((change, Placement::Separate));
            }
            _ if fault.code == Some(CONST_EVALUATION) => {
                let evaluated = fault.others.iter().filter_map(body_at);
                unswitchable.extend(evaluated.filter(|&body| file.syntax.bodies[body].is_const));
            }
            Some(&Region::BodyCopy(change)) if fault.proves_a_body_unviable() => {
                moves.push((change, Placement::Unviable));
            }
            Some(&Region::BodyCopy(change)) => moves.push((change, Placement::Separate)),
            Some(&Region::NarrowCopy(change)) if fault.proves_an_expression_unviable() => {
                moves.push((change, Placement::Unviable));
            }
            Some(&Region::NarrowCopy(change)) => moves.push((change, Placement::Body)),
            _ => unexplained.extend(fault.primary.iter().map(|primary| (body_at(primary), fault))),
        }
    }
    // One error in a function can cause others, so those wait for the next build.
    let explained: HashSet<_> = moves.iter().map(|&(at, _)| file.changes[at].point.body).collect();
    for (body, fault) in unexplained.into_iter().filter(|(body, _)| !explained.contains(body)) {
        let near = fault.others.iter().filter_map(|span| around(span).next());
        let mut suspects: Vec<_> = near.flat_map(narrow_changes).copied().collect();
        if let Some(id) = body
            && suspects.is_empty()
        {
            let narrow = |&at: &usize| {
                file.changes[at].point.body == body
                    && file.changes[at].placement == Placement::Narrow
            };
            suspects = (0..file.changes.len()).filter(narrow).collect();
            if suspects.is_empty() {
                unswitchable.push(id);
            }
        }
        moves.extend(suspects.into_iter().map(|change| (change, Placement::Body)));
    }
    let mut moved = false;
    for (change, placement) in moves {
        let change = &mut file.changes[change];
        if placement > change.placement {
            change.placement = placement;
            change.learnt = Some(placement);
            moved = true;
        }
    }
    unswitchable.into_iter().fold(moved, |moved, body| file.unswitchable.insert(body) | moved)
}

fn narrow_changes(region: &Region) -> &[usize] {
    match region {
        Region::Site(changes) => changes,
        Region::NarrowCopy(change) => std::slice::from_ref(change),
        _ => &[],
    }
}
