//! Works out the range of a term from those of its operands.

use impish_mir::range::Range;

use super::Node;
use super::arithmetic::{Bitwise, Operator};

pub(super) fn of(node: &Node) -> Option<Range> {
    Some(match node {
        Node::Int(value) => Range::new(value.clone(), value.clone()),
        Node::Apply(symbol, _) | Node::Bound(symbol) => symbol.range.clone(),
        Node::Choose(_, a, b) if !a.is_bool() => a.range().joined(&b.range()),
        Node::Wrap(range, _) => range.clone(),
        Node::Within(range, term) => term.range().clamped(range),
        Node::Binary(operator, a, b) => of_operation(*operator, &a.range(), &b.range()),
        _ => return None,
    })
}

fn of_operation(operator: Operator, a: &Range, b: &Range) -> Range {
    let whole = a.joined(b);
    let any_bits = Range::of_bits(whole.is_signed(), whole.bits());
    match operator {
        Operator::Remainder => Range::new(0, (&b.most - 1_u8).min(a.most.clone()).max(0.into())),
        Operator::Bits(Bitwise::And) => {
            let limits = [a, b].into_iter().filter(|it| !it.is_signed()).map(|it| &it.most);
            limits.min().map_or(any_bits, |most| Range::new(0, most.clone()))
        }
        Operator::Bits(_) => any_bits,
        _ => a.corners(b, |a, b| operator.fold(a, b)),
    }
}
