//! What the clauses tell the generator: the comparisons to aim at, and the literals to favour.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{BinOp, Expr, ExprRange, Lit, RangeLimits, UnOp, parse_quote};

use super::tokens::{PRIVATE, is_punct, leaves};

/// Methods that show the same items in another type.
const VIEWS: [&str; 5] = ["as_ref", "borrow", "as_slice", "as_str", "as_bytes"];

/// `left < right`, `left <= right` or `left == right`.
pub(super) struct Relation {
    pub(super) sides: [Expr; 2],
    allows_less: bool,
    allows_equal: bool,
}

impl Relation {
    /// `names` are the parameters', in order.
    pub(super) fn describe(&self, names: &[Option<String>]) -> TokenStream {
        let places = self.sides.iter().map(|side| match place(side, names) {
            Some(Place { argument, fields, is_len }) => quote! {
                ::core::option::Option::Some(#PRIVATE::Place { argument: #argument, fields: &[#(#fields),*], is_len: #is_len })
            },
            None => quote!(::core::option::Option::None),
        });
        let Self { allows_less, allows_equal, .. } = self;
        quote!(#PRIVATE::Relation { places: [#(#places),*], allows_less: #allows_less, allows_equal: #allows_equal })
    }
}

/// The comparisons that must hold for the condition to.
pub(super) fn within(condition: &Expr) -> Vec<Relation> {
    let relation = |left: &Expr, right: &Expr, allows_less, allows_equal| {
        vec![Relation { sides: [left.clone(), right.clone()], allows_less, allows_equal }]
    };
    match bare(condition) {
        Expr::Binary(syn::ExprBinary { left, op, right, .. }) => match op {
            BinOp::And(_) => [within(left), within(right)].into_iter().flatten().collect(),
            BinOp::Lt(_) | BinOp::Le(_) => relation(left, right, true, matches!(op, BinOp::Le(_))),
            BinOp::Gt(_) | BinOp::Ge(_) => relation(right, left, true, matches!(op, BinOp::Ge(_))),
            BinOp::Eq(_) => relation(left, right, false, true),
            _ => Vec::new(),
        },
        Expr::Unary(syn::ExprUnary { op: UnOp::Not(_), expr, .. }) => match bare(expr) {
            Expr::MethodCall(call) if call.method == "is_empty" && call.args.is_empty() => {
                // It has no `len()` that we know of, but as a number `true` does as well.
                let list = &call.receiver;
                relation(
                    &parse_quote!(0_usize),
                    &parse_quote!(!#list.is_empty() as usize),
                    true,
                    false,
                )
            }
            _ => Vec::new(),
        },
        Expr::MethodCall(call) if call.method == "contains" && call.args.len() == 1 => {
            let (Expr::Range(ExprRange { start, end, limits, .. }), Expr::Reference(item)) =
                (bare(&call.receiver), &call.args[0])
            else {
                return Vec::new();
            };
            let low = start.iter().flat_map(|start| relation(start, &item.expr, true, true));
            let high = end.iter().flat_map(|end| {
                relation(&item.expr, end, true, matches!(limits, RangeLimits::Closed(_)))
            });
            low.chain(high).collect()
        }
        _ => Vec::new(),
    }
}

/// An argument, and the fields to follow from it.
struct Place {
    argument: usize,
    fields: Vec<String>,
    is_len: bool,
}

fn place(side: &Expr, names: &[Option<String>]) -> Option<Place> {
    match bare(side) {
        Expr::Path(path) => {
            let name = path.path.get_ident()?.to_string();
            let argument = names.iter().position(|known| known.as_ref() == Some(&name))?;
            Some(Place { argument, fields: Vec::new(), is_len: false })
        }
        Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_) | UnOp::Not(_), expr, .. })
        | Expr::Cast(syn::ExprCast { expr, .. }) => place(expr, names),
        Expr::Field(field) => {
            let Place { argument, mut fields, .. } = place(&field.base, names)?;
            fields.push(field.member.to_token_stream().to_string());
            Some(Place { argument, fields, is_len: false })
        }
        Expr::MethodCall(call) if call.method == "len" || call.method == "is_empty" => {
            place(&call.receiver, names).map(|place| Place { is_len: true, ..place })
        }
        Expr::MethodCall(call) if VIEWS.iter().any(|view| call.method == view) => {
            place(&call.receiver, names)
        }
        _ => None,
    }
}

fn bare(expression: &Expr) -> &Expr {
    match expression {
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
            bare(expr)
        }
        _ => expression,
    }
}

/// The numbers and characters among the tokens, as values with commas between them.
pub(super) fn literals(tokens: TokenStream) -> TokenStream {
    let tokens = leaves(tokens);
    let values = tokens.iter().enumerate().flat_map(|(index, token)| {
        let TokenTree::Literal(literal) = token else { return Vec::new() };
        let sign = (index > 0 && is_punct(&tokens[index - 1], '-')).then(|| quote!(-));
        let integer = |number: i128| quote!(Integer(#sign #number));
        match Lit::new(literal.clone()) {
            Lit::Int(number) => Vec::from_iter(number.base10_parse().map(integer)),
            Lit::Byte(byte) => vec![integer(byte.value().into())],
            Lit::Float(number) => Vec::from_iter(
                number
                    .base10_parse::<f64>()
                    .ok()
                    .filter(|it| it.is_finite())
                    .map(|it| quote!(Float(#sign #it))),
            ),
            Lit::Char(c) => vec![quote!(Char(#c))],
            Lit::Str(text) => text.value().chars().take(16).map(|c| quote!(Char(#c))).collect(),
            _ => Vec::new(),
        }
    });
    quote!(#(::impish::__private::Value::#values),*)
}
