//! What a `const` item's syntax says about the ways to try its mutants.

use std::ops::Range;

use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Expr, ItemConst, Type, Visibility};

pub(super) const EXACT_TYPES: [&str; 14] = [
    "bool", "char", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128",
    "usize",
];

#[derive(Clone)]
pub(super) struct Constant {
    /// Where the item starts.
    pub(super) at: usize,
    pub(super) visibility: Range<usize>,
    pub(super) name: Range<usize>,
    pub(super) ty: Range<usize>,
    pub(super) value: Range<usize>,
    /// Whether it belongs to an inherent `impl`.
    pub(super) is_associated: bool,
    /// Whether the compiler can evaluate its variants side by side, and is sure to finish.
    pub(super) can_be_probed: bool,
    /// Whether `==` on it is exact and can run at compile time.
    pub(super) is_comparable: bool,
    /// Whether a function could take its place. Pointers into an array would outlive the call.
    pub(super) can_be_called: bool,
}

impl Constant {
    pub(super) fn of(item: &ItemConst, is_associated: bool) -> Self {
        let mut value = Finder::default();
        value.visit_expr(&item.expr);
        let path = if let Type::Path(ty) = &*item.ty { Some(&ty.path) } else { None };
        let path = path.filter(|_| item.ident != "_");
        Self {
            at: item.span().byte_range().start,
            visibility: match &item.vis {
                Visibility::Inherited => 0..0,
                visibility => visibility.span().byte_range(),
            },
            name: item.ident.span().byte_range(),
            ty: item.ty.span().byte_range(),
            value: item.expr.span().byte_range(),
            is_associated,
            can_be_probed: !is_associated && !value.calls && !value.may_loop,
            is_comparable: path.is_some_and(|path| EXACT_TYPES.iter().any(|ty| path.is_ident(ty))),
            can_be_called: path.is_some() && !value.may_loop,
        }
    }
}

#[derive(Default)]
struct Finder {
    calls: bool,
    may_loop: bool,
}

impl Visit<'_> for Finder {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Call(call) => self.calls |= !call.args.is_empty(),
            Expr::MethodCall(_) => self.calls = true,
            Expr::Macro(_) | Expr::Block(_) | Expr::Repeat(_) | Expr::Loop(_) | Expr::While(_) => {
                self.may_loop = true;
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }
}
