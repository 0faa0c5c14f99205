//! Questions about expressions that finding, naming and switching a mutant have in common.

use syn::{BinOp, Expr, ExprBinary};

/// Whether a condition binds a pattern.
pub(crate) fn has_let(expr: &Expr) -> bool {
    match expr {
        Expr::Binary(it) if matches!(it.op, BinOp::And(_) | BinOp::Or(_)) => {
            has_let(&it.right) || has_let(&it.left)
        }
        _ => matches!(expr, Expr::Let(_)),
    }
}

/// In a chain of operators, the operand next to one. The rest of the chain may change freely.
pub(super) fn nearest_operand(mut operand: &Expr, toward: fn(&ExprBinary) -> &Expr) -> &Expr {
    while let Expr::Binary(inner) = operand {
        operand = toward(inner);
    }
    operand
}
