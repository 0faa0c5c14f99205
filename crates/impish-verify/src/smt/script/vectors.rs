//! An integer term as an SMT bit-vector.

use impish_mir::range::{Range, power_of_two};
use num_integer::Integer;

use super::Writer;
use super::shared::Expression;
use crate::smt::term::{Bitwise, Node, Operator, Term};

/// These hold any count of a shift.
const SHIFT_BITS: u64 = 8;

impl Writer {
    /// The term's value modulo 2 to the `width`.
    pub(super) fn vector(&mut self, term: Term, width: u64) -> Expression {
        let range = term.range();
        self.once(term, width, |writer| {
            let (value, has) = match &term.entry().node {
                Node::Int(value) => {
                    let low = value.mod_floor(&power_of_two(width));
                    (writer.shared.word(format!("(_ bv{low} {width})")), width)
                }
                _ if width > range.bits() => (writer.vector(term, range.bits()), range.bits()),
                Node::Apply(symbol, all) => (writer.application(term, symbol, all), range.bits()),
                &Node::Choose(condition, a, b) => {
                    let [a, b] = [a, b].map(|branch| writer.vector(branch, width));
                    let condition = writer.formula(condition);
                    (writer.shared.call("ite", &[condition, a, b]), width)
                }
                Node::Within(_, inner) | Node::Wrap(_, inner) => {
                    (writer.vector(*inner, width), width)
                }
                &Node::Binary(operator, a, b) => writer.on_vectors(operator, a, b, width),
                _ => (writer.variable(term), range.bits()),
            };
            writer.resized(value, has, width, &range)
        })
    }

    /// Returns the result and its width, which is at least `width`.
    fn on_vectors(
        &mut self,
        operator: Operator,
        a: Term,
        b: Term,
        width: u64,
    ) -> (Expression, u64) {
        let whole = a.range().bits().max(width);
        let (name, width) = match operator {
            Operator::Add => ("bvadd", width),
            Operator::Subtract => ("bvsub", width),
            Operator::Multiply => ("bvmul", width),
            Operator::Bits(Bitwise::And) => ("bvand", width),
            Operator::Bits(Bitwise::Or) => ("bvor", width),
            Operator::Bits(Bitwise::Xor) => ("bvxor", width),
            Operator::ShiftLeft => ("bvshl", width.max(SHIFT_BITS)),
            // In these, the low bits depend on the high ones.
            Operator::Divide => ("bvudiv", whole.max(b.range().bits())),
            Operator::Remainder => ("bvurem", whole.max(b.range().bits())),
            Operator::ShiftRight if a.range().is_signed() => ("bvashr", whole.max(SHIFT_BITS)),
            Operator::ShiftRight => ("bvlshr", whole.max(SHIFT_BITS)),
        };
        let operands = [self.vector(a, width), self.vector(b, width)];
        (self.shared.call(name, &operands), width)
    }

    fn resized(&mut self, value: Expression, from: u64, to: u64, range: &Range) -> Expression {
        let head = match from.cmp(&to) {
            std::cmp::Ordering::Equal => return value,
            std::cmp::Ordering::Greater => format!("(_ extract {} 0)", to - 1),
            _ if range.is_signed() => format!("(_ sign_extend {})", to - from),
            _ => format!("(_ zero_extend {})", to - from),
        };
        self.shared.call(&head, &[value])
    }
}
