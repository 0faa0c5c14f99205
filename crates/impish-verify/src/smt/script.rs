//! Writes a formula as SMT-LIB, over integers or over bit-vectors.

mod integers;
mod shared;
mod vectors;

use std::collections::BTreeMap;

use impish_mir::range::Range;
use num_bigint::BigInt;
use rustc_hash::FxHashMap;
use shared::{Expression, Shared};

use super::term::{Node, Operator, Symbol, Term};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// Good at arithmetic. It knows only bounds on a bit operation between two unknowns.
    Integers,
    /// Exact, and slow at products and quotients.
    Vectors,
}

/// Declarations and one assertion.
pub(crate) struct Script {
    pub(crate) text: String,
    /// Whether a model of the text is a model of the formula.
    pub(crate) is_exact: bool,
    /// The constant that stands for each wanted term.
    pub(crate) wanted: Vec<String>,
}

struct Writer {
    encoding: Encoding,
    shared: Shared,
    declarations: BTreeMap<String, String>,
    /// The range of each unknown.
    limits: Vec<Expression>,
    /// By a term and its width in bits, which is 0 for a `bool` or an integer.
    written: FxHashMap<(Term, u64), Expression>,
    is_exact: bool,
}

impl Encoding {
    /// The more promising first.
    pub(crate) fn for_formula(formula: Term) -> &'static [Self] {
        let needs_bits = |term: &Term| match term.entry().node {
            Node::Binary(Operator::Bits(_) | Operator::ShiftLeft | Operator::ShiftRight, _, b) => {
                b.constant().is_none()
            }
            _ => false,
        };
        // Bits never settle a quantifier over indices that integers don't.
        let is_over_a_sequence =
            |term: &Term| matches!(term.entry().node, Node::Apply(..)) && !term.is_closed();
        let inside = Term::inside([formula]);
        if inside.iter().any(needs_bits) {
            &[Self::Vectors, Self::Integers]
        } else if inside.iter().any(is_over_a_sequence) {
            &[Self::Integers]
        } else {
            &[Self::Integers, Self::Vectors]
        }
    }

    pub(crate) fn script(self, formula: Term, wanted: &[Term]) -> Script {
        let mut writer = Writer {
            encoding: self,
            shared: Shared::default(),
            declarations: BTreeMap::new(),
            limits: Vec::new(),
            written: FxHashMap::default(),
            is_exact: true,
        };
        let mut claims = vec![writer.formula(formula)];
        let mut names = Vec::new();
        for &term in wanted {
            // From its least value up, so that no answer has a sign.
            let term = if term.is_bool() { term.count() } else { term };
            let Range { least, most } = term.range();
            let symbol = Symbol::new(Range::new(0, (most - &least).max(1.into())));
            claims.push(writer.formula((symbol.at(&[]) + super::term::int(least)).equals(term)));
            names.push(format!("s{}", symbol.id));
        }
        claims.append(&mut writer.limits);
        let whole = writer.shared.call("and true", &claims);
        let declarations = String::from_iter(writer.declarations.into_values());
        let text = format!("{declarations}(assert {})\n", writer.shared.text(whole));
        Script { text, is_exact: writer.is_exact, wanted: names }
    }
}

/// The value of a wanted term, from the solver's value for its constant.
pub(crate) fn value_of(term: Term, answer: BigInt) -> BigInt {
    let term = if term.is_bool() { term.count() } else { term };
    answer + term.range().least
}

impl Writer {
    fn formula(&mut self, term: Term) -> Expression {
        self.once(term, 0, |writer| match term.entry().node {
            Node::Not(a) => writer.connective("not", &[a]),
            Node::And(a, b) => writer.connective("and", &[a, b]),
            Node::Choose(a, b, c) => writer.connective("ite", &[a, b, c]),
            Node::Equal(a, b) => writer.compare(true, a, b),
            Node::AtMost(a, b) => writer.compare(false, a, b),
            Node::ForAll(variable, body) => {
                let range = variable.range();
                let body = writer.formula(body);
                let name = writer.variable(variable);
                let limit = writer.limit(name, &range);
                let body = writer.shared.call("=>", &[limit, body]);
                writer.shared.for_all(name, &writer.sort(&range), body)
            }
            _ => writer.shared.word(term.is(true)),
        })
    }

    fn once(
        &mut self,
        term: Term,
        width: u64,
        write: impl FnOnce(&mut Self) -> Expression,
    ) -> Expression {
        if let Some(&known) = self.written.get(&(term, width)) {
            return known;
        }
        let written = write(self);
        *self.written.entry((term, width)).or_insert(written)
    }

    fn connective(&mut self, name: &str, parts: &[Term]) -> Expression {
        let parts = Vec::from_iter(parts.iter().map(|&part| self.formula(part)));
        self.shared.call(name, &parts)
    }

    fn compare(&mut self, is_equality: bool, a: Term, b: Term) -> Expression {
        let both = a.range().joined(&b.range());
        let operands = [a, b].map(|term| self.number(term, both.bits()));
        self.shared.call(if is_equality { "=" } else { self.at_most(&both) }, &operands)
    }

    fn number(&mut self, term: Term, width: u64) -> Expression {
        match self.encoding {
            Encoding::Integers => self.integer(term),
            Encoding::Vectors => self.vector(term, width),
        }
    }

    fn at_most(&self, range: &Range) -> &'static str {
        match self.encoding {
            Encoding::Integers => "<=",
            Encoding::Vectors if range.is_signed() => "bvsle",
            Encoding::Vectors => "bvule",
        }
    }

    fn sort(&self, range: &Range) -> String {
        match self.encoding {
            Encoding::Integers => "Int".to_owned(),
            Encoding::Vectors => format!("(_ BitVec {})", range.bits()),
        }
    }

    /// That a value, of the sort of this range, is in it.
    fn limit(&mut self, value: Expression, range: &Range) -> Expression {
        let [least, most] = [&range.least, &range.most]
            .map(|end| self.number(super::term::int(end.clone()), range.bits()));
        let at_most = self.at_most(range);
        let ends = [[least, value], [value, most]].map(|pair| self.shared.call(at_most, &pair));
        self.shared.call("and", &ends)
    }

    fn variable(&mut self, variable: Term) -> Expression {
        let Node::Bound(Symbol { id, .. }) = variable.entry().node else {
            unreachable!("a quantifier binds a variable")
        };
        self.shared.variable(format!("v{id}"))
    }

    /// In the sort of the symbol's range.
    fn application(&mut self, term: Term, symbol: &Symbol, arguments: &[Term]) -> Expression {
        let name = format!("s{}", symbol.id);
        let wide = Range::of_bits(true, 129);
        let from = vec![self.sort(&wide); arguments.len()].join(" ");
        let to = self.sort(&symbol.range);
        self.declarations.insert(name.clone(), format!("(declare-fun {name} ({from}) {to})\n"));
        let arguments = Vec::from_iter(arguments.iter().map(|&it| self.number(it, wide.bits())));
        let value = self.shared.call(&name, &arguments);
        let limit = self.limit(value, &symbol.range);
        if term.entry().open.is_empty() {
            self.limits.push(limit);
            return value;
        }
        // Under a quantifier, this takes the place of an axiom.
        let least = self.number(super::term::int(symbol.range.least.clone()), symbol.range.bits());
        self.shared.call("ite", &[limit, value, least])
    }
}
