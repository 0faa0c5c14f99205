//! An integer term as an SMT integer.

use impish_mir::range::{Range, power_of_two};
use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive};

use super::Writer;
use super::shared::Expression;
use crate::smt::term::{Bitwise, Node, Operator, Term, int};

impl Writer {
    pub(super) fn integer(&mut self, term: Term) -> Expression {
        self.once(term, 0, |writer| match &term.entry().node {
            Node::Apply(symbol, arguments) => writer.application(term, symbol, arguments),
            Node::Bound(_) => writer.variable(term),
            &Node::Choose(condition, a, b) => {
                let parts = [writer.formula(condition), writer.integer(a), writer.integer(b)];
                writer.shared.call("ite", &parts)
            }
            Node::Within(_, inner) => writer.integer(*inner),
            Node::Wrap(range, inner) => writer.wrapping(*inner, range),
            &Node::Binary(operator, a, b) => writer.operation(operator, a, b),
            _ => match term.range().least {
                value if value.is_negative() => writer.shared.word(format!("(- {})", -value)),
                value => writer.shared.word(value),
            },
        })
    }

    fn on_integers(&mut self, name: &str, a: Term, b: Term) -> Expression {
        let operands = [self.integer(a), self.integer(b)];
        self.shared.call(name, &operands)
    }

    fn wrapping(&mut self, term: Term, range: &Range) -> Expression {
        let size = range.size();
        let [least, most] = [&range.least, &range.most].map(|it| int(it.clone()));
        // One step of the range's size either way needs no `mod`.
        if Range::new(&range.least - &size, &range.most + &size).holds(&term.range()) {
            let size = int(size);
            let unless_low = most.below(term).choose(term - size, term);
            return self.integer(term.below(least).choose(term + size, unless_low));
        }
        let parts = [self.on_integers("mod", term - least, int(size)), self.integer(least)];
        self.shared.call("+", &parts)
    }

    fn operation(&mut self, operator: Operator, a: Term, b: Term) -> Expression {
        let name = match operator {
            Operator::Add => "+",
            Operator::Subtract => "-",
            Operator::Multiply => "*",
            Operator::Divide => "div",
            Operator::Remainder => "mod",
            Operator::ShiftLeft => return self.shift("*", a, b),
            Operator::ShiftRight => return self.shift("div", a, b),
            Operator::Bits(Bitwise::And) => return self.common_bits(a, b),
            Operator::Bits(operation) => {
                let times = int(if operation == Bitwise::Xor { 2 } else { 1 });
                return self.integer(a + b - a.bits(Bitwise::And, b) * times);
            }
        };
        self.on_integers(name, a, b)
    }

    fn shift(&mut self, name: &str, a: Term, by: Term) -> Expression {
        let Range { least, most } = by.range();
        let [least, most] = [least, most].map(|end| end.to_u64().unwrap_or(0));
        let last = self.on_integers(name, a, int(power_of_two(most)));
        (least..most).fold(last, |others, count| {
            let shifted = self.on_integers(name, a, int(power_of_two(count)));
            let is_this = self.formula(by.equals(int(count)));
            self.shared.call("ite", &[is_this, shifted, others])
        })
    }

    fn common_bits(&mut self, a: Term, b: Term) -> Expression {
        match b.constant() {
            Some(mask) if mask.is_negative() => self.integer(a - a.bits(Bitwise::And, int(!mask))),
            Some(mask) => self.masked(a, &mask),
            None => {
                self.is_exact = false;
                self.declarations
                    .insert("bits".into(), "(declare-fun bits (Int Int) Int)\n".into());
                let zero = self.integer(int(0));
                let parts =
                    [self.formula(a.equals(b)), self.integer(a), self.on_integers("bits", a, b)];
                let some = self.shared.call("ite", &parts);
                // Neither operand loses by it, unless it is negative.
                [a, b].into_iter().fold(some, |value, limit| {
                    let is_negative = self.formula(limit.is_negative());
                    let limit = self.integer(limit);
                    let is_in = self.shared.call("<=", &[zero, value, limit]);
                    let is_kept = self.shared.call("or", &[is_negative, is_in]);
                    self.shared.call("ite", &[is_kept, value, zero])
                })
            }
        }
    }

    /// The sum over the mask's runs of ones.
    fn masked(&mut self, term: Term, mask: &BigInt) -> Expression {
        let mut parts = vec![self.integer(int(0))];
        let starts =
            (0..mask.bits()).filter(|&bit| mask.bit(bit) && (bit == 0 || !mask.bit(bit - 1)));
        for first in starts {
            let count = (first..).take_while(|&bit| mask.bit(bit)).count() as u64;
            let run = self.on_integers("mod", term >> int(first), int(power_of_two(count)));
            let weight = self.integer(int(power_of_two(first)));
            parts.push(self.shared.call("*", &[weight, run]));
        }
        self.shared.call("+ 0", &parts)
    }
}
