//! A function's arguments: as unknowns for the solver, and as the values that it chose.

use std::collections::HashMap;

use crate::items::Items;
use crate::program::Program;
use crate::term::{Node, Range, Term, all, int, truth};
use crate::ty::{Integer, OPTION, RESULT, STRING, Ty};
use crate::value::{Sequence, Value};

/// An array's further items are 0, and a sequence inside another is this short.
const MAX_ARRAY: usize = 1024;
const MAX_INNER: usize = 3;

pub(super) struct Inputs<'a> {
    items: &'a Items,
    arguments: Vec<(Ty, Value)>,
    pub(super) unknowns: Vec<Term>,
    /// Each sequence is short, and each string is UTF-8.
    pub(super) is_small: Term,
}

/// Arguments for one call.
#[derive(Clone)]
pub(crate) struct Sample {
    /// Each as Rust.
    pub(crate) shown: Vec<String>,
    /// Every number, length and variant, in the order in which the replay reads them.
    pub(crate) words: Vec<String>,
}

impl<'a> Inputs<'a> {
    pub(super) fn new(program: &'a Program, arguments: Vec<(Ty, Value)>, limit: usize) -> Self {
        let mut inputs = Self {
            items: &program.items,
            arguments: arguments.clone(),
            unknowns: Vec::new(),
            is_small: truth(true),
        };
        let mut terms = Vec::new();
        arguments.iter().for_each(|(ty, value)| inputs.gather(value, ty, limit, &mut terms));
        inputs.unknowns = Term::inside(terms);
        inputs.unknowns.retain(|term| matches!(term.entry().node, Node::Apply(..)));
        inputs
    }

    fn gather(&mut self, value: &Value, ty: &Ty, limit: usize, terms: &mut Vec<Term>) {
        let ty = ty.behind_references();
        let variants = self.items.fields(ty).unwrap_or_default();
        let mut each = |fields: &[Value], variant: usize, terms: &mut Vec<Term>| {
            fields
                .iter()
                .zip(variants.get(variant).into_iter().flatten())
                .for_each(|(it, ty)| self.gather(it, ty, limit, terms))
        };
        match value {
            Value::Bool(term) | Value::Int(term, _) => terms.push(*term),
            Value::Fields(fields) => each(fields, 0, terms),
            Value::Variants(tag, possible) => {
                terms.push(*tag);
                possible.iter().for_each(|(&variant, fields)| each(fields, variant, terms));
            }
            Value::Sequence(sequence) => {
                let count =
                    sequence.length.as_usize().map_or(limit, |length| length.min(MAX_ARRAY));
                terms.push(sequence.length);
                if sequence.length.constant().is_none() {
                    self.is_small = self.is_small & sequence.length.at_most(int(count));
                }
                if ty.is_text() {
                    self.is_small = self.is_small & is_utf8(sequence, count);
                }
                let item = ty.item().unwrap_or_else(Ty::unknown);
                (0..count).for_each(|at| {
                    self.gather(&sequence.at(int(at)), &item, limit.min(MAX_INNER), terms)
                });
            }
            _ => {}
        }
    }

    pub(super) fn sample(&self, values: &HashMap<Term, Term>) -> Sample {
        let mut writer = Writer { items: self.items, values, words: Vec::new() };
        let shown = self.arguments.iter().map(|(ty, value)| writer.show(value, ty)).collect();
        Sample { shown, words: writer.words }
    }
}

/// Characters of one byte or two.
fn is_utf8(text: &Sequence, count: usize) -> Term {
    let is_in = |at: usize, least: u8, most: u8| {
        int(at).below(text.length)
            & text
                .at(int(at))
                .number()
                .map_or(truth(false), |byte| byte.is_in(&Range::new(least, most)))
    };
    let each = (0..count).map(|at| {
        let is_known = text.length.at_most(int(at)) | is_in(at, 0, 0xbf) | is_in(at, 0xc2, 0xdf);
        is_known & is_in(at, 0xc2, 0xdf).equals(is_in(at + 1, 0x80, 0xbf))
    });
    all(each) & !is_in(0, 0x80, 0xbf)
}

struct Writer<'a> {
    items: &'a Items,
    values: &'a HashMap<Term, Term>,
    words: Vec<String>,
}

impl Writer<'_> {
    fn number(&mut self, term: Term) -> num_bigint::BigInt {
        let number = term.replacing(self.values).constant().unwrap_or_default();
        self.words.push(number.to_string());
        number
    }

    fn count(&mut self, term: Term) -> usize {
        self.number(term).try_into().unwrap_or(0)
    }

    fn show(&mut self, value: &Value, ty: &Ty) -> String {
        match (ty, value) {
            (Ty::Shared(inner), _) if **inner == Ty::Str => self.show(value, inner),
            (Ty::Shared(inner), _) => format!("&{}", self.show(value, inner)),
            (Ty::Unique(inner), _) => format!("&mut {}", self.show(value, inner)),
            (_, &Value::Bool(term)) => (self.count(term) == 1).to_string(),
            (_, &Value::Int(term, Integer::CHAR)) => {
                format!("{:?}", char::from_u32(self.count(term) as u32).unwrap_or_default())
            }
            (_, &Value::Int(term, _)) => self.number(term).to_string(),
            (_, Value::Sequence(sequence)) => self.sequence(sequence, ty),
            (_, Value::Fields(fields)) => self.fields(ty, 0, fields),
            (_, Value::Variants(tag, possible)) => {
                let variant = self.count(*tag);
                self.fields(ty, variant, possible.get(&variant).map_or(&[], Vec::as_slice))
            }
            // A recursive type's inner sequence.
            _ if ty.item().is_some() => self.sequence(&Sequence::listed(Vec::new()), ty),
            _ => "Default::default()".to_owned(),
        }
    }

    fn sequence(&mut self, sequence: &Sequence, ty: &Ty) -> String {
        let count = self.count(sequence.length.lesser(int(MAX_ARRAY)));
        let item = ty.item().unwrap_or_else(Ty::unknown);
        let items = Vec::from_iter((0..count).map(|at| self.show(&sequence.at(int(at)), &item)));
        if ty.is_text() {
            let bytes = Vec::from_iter(items.iter().filter_map(|byte| byte.parse().ok()));
            return format!(
                "{:?}{}",
                String::from_utf8_lossy(&bytes),
                if ty.path() == STRING { ".to_owned()" } else { "" }
            );
        }
        let start = if ty.path().is_empty() { "" } else { "vec!" };
        match &items[..] {
            [first, _, _, _, ..] if items.iter().all(|it| it == first) => {
                format!("{start}[{first}; {count}]")
            }
            _ => format!("{start}[{}]", items.join(", ")),
        }
    }

    fn fields(&mut self, ty: &Ty, variant: usize, fields: &[Value]) -> String {
        let types =
            self.items.fields(ty).unwrap_or_default().into_iter().nth(variant).unwrap_or_default();
        let shown =
            Vec::from_iter(fields.iter().zip(&types).map(|(field, ty)| self.show(field, ty)));
        let Some((definition, variant)) =
            self.items.definition(ty).and_then(|it| Some((it, it.variants.get(variant)?)))
        else {
            return format!("({}{})", shown.join(", "), if shown.len() == 1 { "," } else { "" });
        };
        let name = match definition.is_enum && ![OPTION, RESULT].contains(&ty.path()) {
            true => {
                format!("{}::{}", ty.path().rsplit("::").next().unwrap_or_default(), variant.name)
            }
            false => variant.name.clone(),
        };
        let named = variant
            .fields
            .iter()
            .zip(&shown)
            .map(|(field, shown)| format!("{}: {shown}", field.name));
        match variant.fields.first() {
            None => name,
            Some(first) if first.name == "0" => format!("{name}({})", shown.join(", ")),
            Some(_) => format!("{name} {{ {} }}", Vec::from_iter(named).join(", ")),
        }
    }
}
