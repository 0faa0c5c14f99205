//! Puts mutants of binary operators into the copy, each behind a switch in its own expression.
//!
//! The mutant and the original then share the rest of their function. Such a copy is only read, never run.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use camino::Utf8Path;
use impish_format::protocol::SWITCH;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};

use super::InstrumentedCopy;
use super::bodies::{Change, changed};
use crate::source::{self, Position, Source};

impl InstrumentedCopy {
    /// Each change has the number of its switch. One that replaces no binary operator, or one in an
    /// expression of several lines, is left out. Returns whether any is in.
    pub fn switch_operators(
        &mut self,
        changes: &[(usize, &Change<'_>)],
        roots: &[&Utf8Path],
    ) -> Result<bool> {
        self.apply(None)?;
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        for &(number, change) in changes {
            by_file.entry(change.file).or_default().push((number, change));
        }
        let mut texts = BTreeMap::new();
        for (file, changes) in by_file {
            texts.extend(
                switched(&self.scratch.read(file)?, &changes)?.map(|it| (file.to_owned(), it)),
            );
        }
        let has_any = !texts.is_empty();
        self.change_with_a_switch(texts, roots).map(|()| has_any)
    }
}

fn switched(source: &Source, changes: &[(usize, &Change<'_>)]) -> Result<Option<String>> {
    let Ok(syntax) = source.parse() else { return Ok(None) };
    let mut finder = Chains { source, by_operator: Vec::new() };
    finder.visit_file(&syntax);
    let mut arms = BTreeMap::<_, String>::new();
    for &(number, change) in changes {
        let found = finder.by_operator.iter().find(|it| it.0 == *change.span);
        let is_an_operator = syn::parse_str::<syn::BinOp>(change.replacement).is_ok();
        let Some((_, chain)) =
            found.filter(|it| is_an_operator && it.1.start.line == it.1.end.line)
        else {
            continue;
        };
        let bytes = source.bytes_of(chain)?;
        let mutated = changed(source, bytes.clone(), change)?;
        *arms.entry((bytes.start, bytes.end)).or_default() +=
            &format!("if crate::{SWITCH}({number}) {{ {mutated} }} else ");
    }
    let both_ends = arms.iter().flat_map(|(&(start, end), arms)| {
        [(start, format!("({arms}{{ ")), (end, " })".to_owned())]
    });
    let mut insertions = Vec::from_iter(both_ends);
    insertions.sort();
    let insertions = insertions.into_iter().map(|(at, text)| (at..at, text));
    Ok((!arms.is_empty()).then(|| source::splice(&source.text, insertions).text))
}

/// Another operator may bind more or less tightly, so the unit is a whole chain such as `a << 8 | b | c`.
struct Chains<'a> {
    source: &'a Source,
    /// The span of each operator, and of its chain.
    by_operator: Vec<(Range<Position>, Range<Position>)>,
}

impl Visit<'_> for Chains<'_> {
    fn visit_expr(&mut self, whole: &syn::Expr) {
        if !matches!(whole, syn::Expr::Binary(_)) {
            return visit::visit_expr(self, whole);
        }
        let (mut pending, mut operators, mut operands) = (vec![whole], Vec::new(), Vec::new());
        while let Some(next) = pending.pop() {
            if let syn::Expr::Binary(binary) = next {
                operators.push(self.source.span_of(binary.op.span()));
                pending.extend([&*binary.left, &*binary.right]);
            } else {
                operands.push(next);
            }
        }
        // A `let` can't leave its condition.
        if !operands.iter().any(|it| matches!(it, syn::Expr::Let(_))) {
            let chain = self.source.span_of(whole.span());
            self.by_operator.extend(operators.into_iter().map(|it| (it, chain.clone())));
        }
        operands.into_iter().for_each(|it| self.visit_expr(it));
    }
}

#[cfg(test)]
mod tests {
    use super::{Change, Position, SWITCH, Source, switched};

    #[test]
    fn a_switch_holds_a_whole_chain_and_may_stand_inside_another() {
        let source = Source::new("fn f() { a | b | g(c < d); if let A = e && h {} }");
        let spans = [16..17, 22..23, 41..43]
            .map(|it| Position { line: 1, column: it.start }..Position { line: 1, column: it.end });
        let changes = [(0, "^"), (1, "<="), (2, "||")].map(|(at, replacement)| Change {
            file: "lib.rs".into(),
            span: &spans[at],
            replacement,
        });
        let text = switched(&source, &Vec::from_iter((1..).zip(&changes))).unwrap().unwrap();
        assert_eq!(
            text.replace(&format!("crate::{SWITCH}"), "on"),
            "fn f() { (if on(1) { a | b ^ g(c < d) } else { a | b | g((if on(2) { c <= d } else { c < d })) }); if let A = e && h {} }"
        );
    }
}
