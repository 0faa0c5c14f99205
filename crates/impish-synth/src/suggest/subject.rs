//! Which functions get suggestions, and how each is written.

use std::collections::HashMap;

use anyhow::Result;
use impish_mir::program::{BodyId, Program};
use impish_verify::harness::Callable;
use impish_workspace::cargo::Crate;
use impish_workspace::scratch::instrumented::InstrumentedCopy;
use impish_workspace::source::{self, Function, Owner, Position, Source};
use quote::ToTokens;
use syn::spanned::Spanned;

use super::{Proposals, Suggester, Suggestion};
use crate::enumerate::own::Literal;

#[derive(Clone)]
pub(super) struct Subject {
    pub(super) id: BodyId,
    /// The types at which it may be run, the first choice first.
    pub(super) callables: Vec<Callable>,
    picked_by: Vec<String>,
    /// `None` for a parameter that is a pattern.
    pub(super) names: Vec<Option<String>>,
    pub(super) literals: Vec<Literal>,
    /// Where its attributes end.
    pub(super) place: Position,
    /// Where its first statement may go. A `const fn` has no such place.
    pub(super) entry: Option<Position>,
}

/// Those that are picked and can't be run, and those that can.
pub(super) fn choose(
    suggester: &Suggester<'_>,
    program: &Program,
    instrumented: &InstrumentedCopy,
    of: Crate<'_>,
) -> Result<(Vec<Suggestion>, Vec<Subject>)> {
    let (mut files, mut others, mut subjects) = (HashMap::new(), Vec::new(), Vec::new());
    for id in (0..program.bodies.len()).filter(|&id| program.is_written(id)) {
        let picked_by = Vec::from_iter(
            suggester.named.iter().filter(|it| program.goes_by(of, id, it)).cloned(),
        );
        let (at, is_named) = (program.span_of(id), !picked_by.is_empty());
        if !is_named && (!suggester.named.is_empty() || !(suggester.is_wanted)(&at)) {
            continue;
        }
        let syntax = files.entry(at.file.clone()).or_insert_with(|| {
            Source::new(&instrumented.original((*at.file).as_ref()).ok()?).parse().ok()
        });
        let written = syntax.iter().flat_map(source::functions).find(|function| {
            let name = &function.signature.ident;
            function.owner == Owner::None
                && syn::ext::IdentExt::unraw(name) == program.bodies[id].last_name()
                && (name.span().start().line..=function.body_span().start.line).contains(&at.line)
        });
        let why_not = match (&written, program.io_call(id)) {
            (None, _) if !is_named => continue,
            (None, _) => {
                "a macro writes it, or it is a trait's method, whose clauses belong on the trait"
                    .to_owned()
            }
            (Some(Function { signature, .. }), _)
                if signature.unsafety.is_some() || signature.asyncness.is_some() =>
            {
                "it is `unsafe` or `async`".to_owned()
            }
            (_, Some(call)) if !is_named => {
                format!("`{call}` may do I/O. To run it, name the function")
            }
            (Some(written), _) => {
                subjects.push(Subject::new(program, id, picked_by, written));
                continue;
            }
        };
        others.push(Suggestion { name: program.title(id), at, picked_by, outcome: Err(why_not) });
    }
    Ok((others, subjects))
}

impl Subject {
    fn new(
        program: &Program,
        id: BodyId,
        picked_by: Vec<String>,
        Function { visibility, signature, body: block, .. }: &Function<'_>,
    ) -> Self {
        let names = signature.inputs.iter().map(|input| match input {
            syn::FnArg::Receiver(_) => Some("self".to_owned()),
            syn::FnArg::Typed(syn::PatType { pat, .. }) => match &**pat {
                syn::Pat::Ident(it) if it.by_ref.is_none() => Some(it.ident.to_string()),
                _ => None,
            },
        });
        let first = match visibility {
            None | Some(syn::Visibility::Inherited) => signature.span(),
            Some(written) => written.span(),
        };
        let entry = block.stmts.first().map_or(block.brace_token.span.close(), Spanned::span);
        Self {
            id,
            callables: Callable::all(program, id),
            picked_by,
            names: names.collect(),
            literals: Literal::all_in(block.to_token_stream()),
            place: first.start().into(),
            entry: signature.constness.is_none().then(|| entry.start().into()),
        }
    }

    pub(super) fn suggestion(
        &self,
        program: &Program,
        outcome: Result<Proposals, String>,
    ) -> Suggestion {
        Suggestion {
            name: program.title(self.id),
            at: program.span_of(self.id),
            picked_by: self.picked_by.clone(),
            outcome,
        }
    }
}
