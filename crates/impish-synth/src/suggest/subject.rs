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
    let (mut picked, mut files) = (Vec::new(), HashMap::new());
    for id in program.ids().filter(|&id| program.is_written(id)) {
        let names = suggester.named.iter().filter(|it| program.goes_by(of, id, it));
        let picked_by = Vec::from_iter(names.cloned());
        let at = program.span_of(id);
        if !picked_by.is_empty() || suggester.named.is_empty() && (suggester.is_wanted)(&at) {
            let parse =
                || Source::new(&instrumented.original((*at.file).as_ref()).ok()?).parse().ok();
            files.entry(at.file.clone()).or_insert_with(parse);
            picked.push((id, at, picked_by));
        }
    }
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for (file, syntax) in &files {
        for function in
            syntax.iter().flat_map(source::functions).filter(|it| it.owner == Owner::None)
        {
            let name = syn::ext::IdentExt::unraw(&function.signature.ident).to_string();
            by_name.entry((file.clone(), name)).or_default().push(function);
        }
    }

    let (mut others, mut subjects) = (Vec::new(), Vec::new());
    for (id, at, picked_by) in picked {
        let namesakes = by_name.get(&(at.file.clone(), program.bodies[id].last_name().to_owned()));
        let written = namesakes.into_iter().flatten().find(|it| {
            (it.signature.ident.span().start().line..=it.body_span().start.line).contains(&at.line)
        });
        let is_named = !picked_by.is_empty();
        let why_not = match (written, program.io_call(id)) {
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
        let (name, at) = (program.title(self.id), program.span_of(self.id));
        Suggestion { name, at, picked_by: self.picked_by.clone(), outcome }
    }
}
