//! The tests that `example` and `fuzz` stand for.

mod concrete;

use std::collections::BTreeSet;

use concrete::Concrete;
use impish_format::Marker;
use impish_format::protocol::LEVEL_VARIABLE;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    Attribute, BinOp, Error, Expr, FnArg, ItemImpl, Pat, Result, Signature, Type, parse_quote,
};

use super::check::{Site, admitted, lints};
use super::clause::{Clause, Kind, Stated, conditions};
use super::condition::{Rewriter, Setting};
use super::invariant::Invariant;
use super::level::Level;
use super::tokens::{PRIVATE, about_this, as_written, hidden, leaves, substitute, this};
use super::{hooks, relations};

pub(super) struct Subject<'a> {
    pub(super) signature: &'a Signature,
    pub(super) stated: &'a Stated,
    /// The other clauses that a call checks: those of its loops and of its type.
    pub(super) further: Vec<Clause>,
    pub(super) owner: Option<Owner<'a>>,
}

pub(super) struct Owner<'a> {
    pub(super) block: &'a ItemImpl,
    pub(super) invariant: &'a Invariant<'a>,
    pub(super) may_inherit: bool,
    /// The method's `cfg` attributes.
    pub(super) conditions: Vec<&'a Attribute>,
}

impl Subject<'_> {
    pub(super) fn tests(&self) -> Result<TokenStream> {
        let examples = self
            .stated
            .of(Kind::Example)
            .zip(1..)
            .map(|(clause, number)| self.example(clause, number));
        examples.chain(self.stated.find(Kind::Fuzz).map(|span| self.fuzz(span))).collect()
    }

    fn example(&self, clause: &Clause, number: usize) -> Result<TokenStream> {
        let concrete = Concrete::new(self.owner.as_ref().map(|owner| owner.block), None);
        let constant = Site { name: self.name(), ..Site::default() }.constant(clause);
        let condition = Rewriter::new(Kind::Example, Setting::Plain, &mut Vec::new())
            .rewrite(&clause.condition)?;
        let (left, right) = (hidden("left"), hidden("right"));
        let check = match &condition {
            Expr::Binary(syn::ExprBinary { left: a, op: op @ BinOp::Eq(_), right: b, .. }) => {
                let fail = quote_spanned!(clause.span=> differ(#left, #right));
                quote!(match (&(#a), &(#b)) { (#left, #right) => if !(*#left #op *#right) { __IMPISH_CLAUSE.#fail } })
            }
            _ => {
                quote_spanned!(clause.span=> __IMPISH_CLAUSE.check(::impish::__private::holds(#condition)))
            }
        };
        let body = concrete.code(check);
        Ok(self.test(
            &format!("example_{number}"),
            clause.span,
            Marker::default(),
            &[clause],
            quote!(#constant #body),
        ))
    }

    fn fuzz(&self, span: Span) -> Result<TokenStream> {
        if let Some(keyword) = self.signature.unsafety {
            return Err(Error::new(
                keyword.span,
                "generated inputs could break what an `unsafe fn` relies on: fuzz a safe function that calls it",
            ));
        }
        let concrete =
            Concrete::new(self.owner.as_ref().map(|owner| owner.block), Some(self.signature));
        let (patterns, types): (Vec<Pat>, Vec<Type>) = self.inputs().unzip();
        let generated = types.iter().map(|written| {
            let (span, written) = (written.span(), concrete.of_type(written));
            quote_spanned!(span=> <#written as ::impish::__private::Generate>)
        });
        let (generated, values, index) =
            (Vec::from_iter(generated), hidden("values"), 0..types.len());
        let built = quote!(#(#generated::build(&#values[#index])?,)*);

        let requires = self.requires(&patterns, &types)?;
        let names = Vec::from_iter(
            patterns
                .iter()
                .map(|it| if let Pat::Ident(it) = it { Some(it.ident.to_string()) } else { None }),
        );
        let plain = requires.iter().map(|clause| {
            Rewriter::new(clause.kind, Setting::Plain, &mut Vec::new()).rewrite(&clause.condition)
        });
        let relations =
            Vec::from_iter(plain.collect::<Result<Vec<_>>>()?.iter().flat_map(relations::within));
        let described = relations.iter().map(|relation| relation.describe(&names));
        let which = hidden("which");
        let sides = relations.iter().enumerate().map(|(index, relation)| {
            let ([a, b], left, right) = (&relation.sides, hidden("left"), hidden("right"));
            // The comparison gives a literal its type.
            quote!(if #which == #index {
                return match (&(#a), &(#b)) { (#left, #right) => {
                    let _ = || *#left == *#right;
                    ::core::option::Option::Some([(&#PRIVATE::Probe(#left)).__impish_number()?, (&#PRIVATE::Probe(#right)).__impish_number()?])
                } };
            })
        });
        let sides = concrete.under_the_bounds(parse_quote! {
            fn __impish_sides(#which: usize, #(#patterns: #types),*) -> ::core::option::Option<[#PRIVATE::Number; 2]> {
                #(#sides)* ::core::option::Option::None
            }
        });

        let admits = admitted(requires.iter())?;
        let admits = concrete.under_the_bounds(
            parse_quote!(fn __impish_admits(#(#patterns: #types),*) -> bool { #admits }),
        );
        let inherited = self.inherited().map(|path| {
            let hook = concrete.callee(&hooks::hook("admits", &self.signature.ident));
            let chosen = hooks::if_checked(path, quote!(#hook(#built)), quote!(true));
            quote!(&& #chosen)
        });
        let callee = concrete.callee(&self.signature.ident);
        let written = concrete.written_callee(&self.signature.ident);
        let call = quote!(#callee(#built));
        let call = if self.signature.asyncness.is_some() {
            quote!(#PRIVATE::block_on(#call))
        } else {
            call
        };

        let runs = |clause: &&Clause| !matches!(clause.kind, Kind::Example | Kind::GhostEnsures);
        let clauses = Vec::from_iter(self.stated.clauses.iter().chain(&self.further).filter(runs));
        let literals = relations::literals(conditions(clauses.iter().copied()));
        let name = self.test_name("fuzz").to_string();
        let body = quote! {
            use #PRIVATE::{OfNumbers as _, OfTheRest as _};
            let target = #PRIVATE::Target {
                test: ::core::concat!(::core::module_path!(), "::", #name),
                callee: #written,
                inputs: &[#(#generated::shape),*],
                literals: &[#literals],
                relations: &[#(#described),*],
                sides: |#values, #which| #sides(#which, #built),
                admits: |#values| ::core::option::Option::Some(#admits(#built) #inherited),
                call: |#values| { let _ = #call; ::core::option::Option::Some(()) },
            };
            target.run()
        };
        let inherits = self.inherited().and_then(|path| path.segments.last());
        let inherits = inherits
            .map_or(String::new(), |last| format!("{}::{}", last.ident, self.signature.ident));
        let test = self.test(
            "fuzz",
            span,
            Marker { fuzzes: self.name(), inherits, ..Marker::default() },
            &clauses,
            body,
        );
        // A trait's crate may not be built for tests, so only its debug assertions turn its clauses on.
        let is_on = Level::of_this_build().checks_promises(self.inherited().is_none());
        let reason = format!("its clauses are off: set {LEVEL_VARIABLE}=all");
        Ok(quote!(#PRIVATE::if_fuzzing! { #[cfg_attr(not(#is_on), ignore = #reason)] #test }))
    }

    fn inputs(&self) -> impl Iterator<Item = (Pat, Type)> {
        self.signature.inputs.iter().map(|input| match input {
            FnArg::Receiver(receiver) => {
                let this = this();
                (parse_quote!(#this), (*receiver.ty).clone())
            }
            FnArg::Typed(typed) => ((*typed.pat).clone(), (*typed.ty).clone()),
        })
    }

    /// The `requires`, after the type's invariant for each argument that is of that type.
    fn requires(&self, patterns: &[Pat], types: &[Type]) -> Result<Vec<Clause>> {
        let mut clauses = Vec::<Result<_>>::new();
        for (pattern, written) in patterns.iter().zip(types) {
            let written = if let Type::Reference(to) = written { &to.elem } else { written };
            let (Some(Owner { invariant, .. }), Pat::Ident(binding)) = (&self.owner, pattern)
            else {
                continue;
            };
            let name = |word: &syn::Ident, _: &[TokenTree]| {
                (*word == this()).then(|| binding.ident.to_token_stream())
            };
            let own = invariant.clauses.iter().filter(|_| invariant.is_own(written));
            clauses.extend(own.map(|clause| {
                clause.checking(substitute(about_this(clause.condition.to_token_stream()), &name))
            }));
        }
        clauses.extend(
            self.stated
                .of(Kind::Requires)
                .map(|clause| clause.checking(about_this(clause.condition.to_token_stream()))),
        );
        clauses.into_iter().collect()
    }

    fn test(
        &self,
        role: &str,
        span: Span,
        marker: Marker,
        clauses: &[&Clause],
        body: TokenStream,
    ) -> TokenStream {
        let (name, lints) = (self.test_name(role), lints());
        let tags = BTreeSet::from_iter(clauses.iter().filter_map(|clause| clause.proves.as_ref()));
        let marker = TokenStream::from(crate::expand::statement(&Marker {
            function: name.to_string(),
            written_on: name.to_string(),
            file: span.unwrap().file(),
            line: span.unwrap().line(),
            clauses: clauses.iter().map(|clause| clause.line()).collect(),
            tags: tags.into_iter().map(ToString::to_string).collect(),
            ..marker
        }));
        let conditions = self.owner.iter().flat_map(|owner| &owner.conditions);
        quote! {
            #(#conditions)* #[cfg(test)] #[::core::prelude::v1::test]
            #lints #[allow(non_snake_case, unused, deprecated)]
            fn #name() { #marker #body }
        }
    }

    fn inherited(&self) -> Option<&syn::Path> {
        Some(&self.owner.as_ref().filter(|owner| owner.may_inherit)?.block.trait_.as_ref()?.1)
    }

    fn name(&self) -> String {
        let owner =
            self.owner.iter().map(|owner| as_written(owner.block.self_ty.to_token_stream()) + "::");
        String::from_iter(owner) + &self.signature.ident.to_string()
    }

    /// Such as `discounted_fuzz` or `Square_Shape_area_example_1`.
    fn test_name(&self, role: &str) -> syn::Ident {
        let block = self.owner.as_ref().map(|owner| owner.block);
        let function = &self.signature.ident;
        let own = block.map(|it| &it.self_ty);
        let path = block.and_then(|it| Some(&it.trait_.as_ref()?.1));
        let words =
            leaves(quote!(#own #path #function)).into_iter().filter_map(|token| match token {
                TokenTree::Punct(mark) => (mark.as_char() == '&').then(|| "ref".to_owned()),
                word => Some(
                    word.to_string().replace("r#", "").replace(|c: char| !c.is_alphanumeric(), "_"),
                ),
            });
        format_ident!("{}_{role}", Vec::from_iter(words).join("_"))
    }
}
