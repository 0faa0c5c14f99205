//! Checks `invariant` and `decreases` on the loops of a body.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Expr, ExprForLoop, ExprRange, Pat, RangeLimits, Result};

use super::check::Site;
use super::clause::{Clause, Kind, Stated, conditions};
use super::fragments::visit_arguments;
use super::level::Level;
use super::tokens::{PRIVATE, binds_any_of, hidden, leaves, mentions};

/// Returns the clauses that it found.
pub(super) fn instrument(body: &mut Block, site: &Site) -> Result<Vec<Clause>> {
    let mut loops = Loops { site, found: Ok(Vec::new()) };
    loops.visit_block_mut(body);
    loops.found
}

struct Loops<'a> {
    site: &'a Site,
    found: Result<Vec<Clause>>,
}

impl VisitMut for Loops<'_> {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        let stated = match expression {
            Expr::While(found) => take(&mut found.attrs, &[Kind::Invariant, Kind::Decreases]),
            Expr::Loop(found) => take(&mut found.attrs, &[Kind::Invariant, Kind::Decreases]),
            Expr::ForLoop(found) => take(&mut found.attrs, &[Kind::Invariant]),
            _ => Ok(None),
        };
        visit_mut::visit_expr_mut(self, expression);
        let Some(stated) = stated.transpose() else { return };
        let rewritten = stated.and_then(|(stated, imports)| {
            *expression = syn::parse2(rewrite(expression, &stated, &imports, self.site)?)?;
            Ok(stated.clauses)
        });
        match (&mut self.found, rewritten) {
            (Ok(found), Ok(clauses)) => found.extend(clauses),
            (Ok(_), error) => self.found = error,
            (Err(_), _) => {}
        }
    }

    fn visit_attribute_mut(&mut self, attribute: &mut Attribute) {
        if Kind::of(attribute).is_some() {
            let misplaced =
                Stated::parse(std::slice::from_ref(attribute)).and_then(|it| it.allow_only(&[]));
            self.found = misplaced.map(|()| Vec::new());
        }
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        if mentions(&call.tokens, "invariant") || mentions(&call.tokens, "decreases") {
            visit_arguments(call, self);
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// Removes our attributes from a loop, where the compiler allows none, and returns them disarmed.
fn take(
    attributes: &mut Vec<Attribute>,
    allowed: &[Kind],
) -> Result<Option<(Stated, Vec<Attribute>)>> {
    let mut ours =
        Vec::from_iter(attributes.extract_if(.., |attribute| Kind::of(attribute).is_some()));
    let stated = Stated::take(&mut ours)?;
    stated.allow_only(allowed)?;
    Ok((!ours.is_empty()).then_some((stated, ours)))
}

fn rewrite(
    expression: &Expr,
    stated: &Stated,
    imports: &[Attribute],
    site: &Site,
) -> Result<TokenStream> {
    let check = |clauses: &mut dyn Iterator<Item = &Clause>| -> Result<TokenStream> {
        clauses.map(|clause| site.check(clause, &mut Vec::new())).collect()
    };
    let (mut measures, mut descents) = (Vec::new(), TokenStream::new());
    for (index, clause) in stated.of(Kind::Decreases).enumerate() {
        let measure = hidden(format_args!("round{index}"));
        descents.extend(site.descend(clause, &measure, &measure)?);
        if !Level::is_proving() {
            measures.push(measure);
        }
    }
    let mark = |names_the_item: bool| {
        Level::is_proving().then(|| quote!(#PRIVATE::proving::round(#names_the_item);))
    };
    let round = mark(false);
    let invariants = check(&mut stated.of(Kind::Invariant))?;
    let (attributes, rewritten) = match expression {
        Expr::Loop(syn::ExprLoop { attrs, label, body, .. }) => {
            let statements = &body.stmts;
            (attrs, quote!(#label loop { #invariants #descents #round #(#statements)* }))
        }
        Expr::While(syn::ExprWhile { attrs, label, cond, body, while_token }) => {
            // The keyword's edition says whether `let` may be chained.
            let test = syn::Token![if](while_token.span);
            let statements = &body.stmts;
            // Past its last round a measure may be negative, so it follows the test, unless that
            // keeps something borrowed mutably.
            let words = leaves(cond.to_token_stream());
            let borrows = words.iter().any(|word| word.to_string().ends_with("mut"))
                && mentions(&cond.to_token_stream(), "let");
            let early = borrows.then(|| std::mem::take(&mut descents));
            (
                attrs,
                quote!(#label loop { #invariants #early #test #cond { #descents #round #(#statements)* } else { break } }),
            )
        }
        Expr::ForLoop(ExprForLoop { attrs, label, pat, expr, body, .. }) => {
            let (items, statements) = (hidden("items"), &body.stmts);
            let names_the_item = |clause: &&Clause| binds_any_of(pat, &conditions([*clause]));
            let before =
                check(&mut stated.of(Kind::Invariant).filter(|clause| !names_the_item(clause)))?;
            let mut with_item = check(&mut stated.of(Kind::Invariant).filter(names_the_item))?;
            // Over `a..b` the variable has a value after the last item too.
            let counts = matches!(
                (&**pat, &**expr),
                (Pat::Ident(_), Expr::Range(ExprRange { limits: RangeLimits::HalfOpen(_), .. }))
            );
            let counted = (counts && !with_item.is_empty()).then(|| {
                let with_item = std::mem::take(&mut with_item);
                quote!({ #[allow(unused_mut)] let #pat = #items.start; #with_item })
            });
            let round = mark(!with_item.is_empty());
            (
                attrs,
                quote! {
                    match ::core::iter::IntoIterator::into_iter(#expr) {
                        mut #items => #label loop {
                            #before #counted
                            match ::core::iter::Iterator::next(&mut #items) {
                                #[allow(unused_variables)]
                                ::core::option::Option::Some(#pat) => { #with_item #round #(#statements)* }
                                ::core::option::Option::None => break,
                            }
                        }
                    }
                },
            )
        }
        other => return Ok(other.to_token_stream()),
    };
    Ok(quote!(#(#attributes)* {
        #(#imports)* const _: () = ();
        #(let mut #measures = ::core::option::Option::None;)*
        #rewritten
    }))
}
