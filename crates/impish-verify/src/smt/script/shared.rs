//! S-expressions that are written once each, however often they are used.

use std::collections::BTreeSet;
use std::fmt::{Display, Write};

use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Expression(usize);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Form {
    head: String,
    parts: Vec<Expression>,
    /// For a quantifier, its variable.
    binds: Option<Expression>,
}

#[derive(Default)]
pub(super) struct Shared {
    /// Each with the variables that are free in it.
    forms: Vec<(Form, BTreeSet<Expression>)>,
    known: FxHashMap<Form, Expression>,
}

impl Shared {
    pub(super) fn word(&mut self, word: impl Display) -> Expression {
        self.call(&word.to_string(), &[])
    }

    pub(super) fn call(&mut self, head: &str, parts: &[Expression]) -> Expression {
        self.add(Form { head: head.to_owned(), parts: parts.to_vec(), binds: None })
    }

    pub(super) fn variable(&mut self, name: String) -> Expression {
        let variable = self.word(name);
        self.forms[variable.0].1.insert(variable);
        variable
    }

    pub(super) fn for_all(
        &mut self,
        variable: Expression,
        sort: &str,
        body: Expression,
    ) -> Expression {
        let head = format!("forall (({} {sort}))", self.forms[variable.0].0.head);
        self.add(Form { head, parts: vec![body], binds: Some(variable) })
    }

    fn add(&mut self, form: Form) -> Expression {
        *self.known.entry(form).or_insert_with_key(|form| {
            let open = form.parts.iter().flat_map(|part| &self.forms[part.0].1).copied();
            let open = open.filter(|&variable| Some(variable) != form.binds).collect();
            self.forms.push((form.clone(), open));
            Expression(self.forms.len() - 1)
        })
    }

    pub(super) fn text(&self, whole: Expression) -> String {
        let mut text = String::new();
        self.write(whole, &BTreeSet::new(), &mut FxHashSet::default(), &mut text);
        text
    }

    /// Names each part as far out as its variables allow.
    fn write(
        &self,
        whole: Expression,
        scope: &BTreeSet<Expression>,
        named: &mut FxHashSet<Expression>,
        text: &mut String,
    ) {
        let (mut new, mut pending) = (BTreeSet::new(), vec![whole]);
        while let Some(next) = pending.pop() {
            let parts = &self.forms[next.0].0.parts;
            if !parts.is_empty() && !named.contains(&next) && new.insert(next) {
                pending.extend(parts);
            }
        }
        new.retain(|part| self.forms[part.0].1.is_subset(scope));
        for &part in &new {
            let Form { head, parts, binds } = &self.forms[part.0].0;
            _ = write!(text, "\n(let ((t{} ({head}", part.0);
            for &inner in parts {
                text.push(' ');
                match binds {
                    // What is named so far means the outer variable of this name.
                    Some(variable) if scope.contains(variable) => {
                        let is_free_of_it =
                            |it: &&Expression| !self.forms[it.0].1.contains(variable);
                        let mut named = named.iter().filter(is_free_of_it).copied().collect();
                        self.write(inner, scope, &mut named, text)
                    }
                    Some(variable) => {
                        self.write(inner, &(scope | &[*variable].into()), named, text)
                    }
                    None => self.name(inner, text),
                }
            }
            text.push_str("))) ");
            named.insert(part);
        }
        self.name(whole, text);
        text.extend(new.iter().map(|_| ')'));
        for part in new.iter() {
            _ = named.remove(part);
        }
    }

    fn name(&self, expression: Expression, text: &mut String) {
        match &self.forms[expression.0].0 {
            Form { head, parts, .. } if parts.is_empty() => text.push_str(head),
            _ => _ = write!(text, "t{}", expression.0),
        }
    }
}
