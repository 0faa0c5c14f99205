//! A function's arguments: as unknowns for the solver, and as the values that it chose.

use std::collections::HashMap;

use impish_mir::items::Items;
use impish_mir::program::Program;
use impish_mir::range::Range;
use impish_mir::ty::{BOX, Integer, SYSTEM_TIME, Ty};

use crate::harness::{Form, Input};
use crate::smt::term::{Node, Term, all, int, truth};
use crate::symex::value::{Sequence, Value};

/// An array's further items are 0, and a sequence inside another is this short.
const MAX_ARRAY: usize = 1024;
const MAX_INNER: usize = 3;

pub(crate) struct Inputs<'a> {
    items: &'a Items,
    arguments: Vec<(Ty, Value)>,
    pub(crate) unknowns: Vec<Term>,
    /// Each sequence is short, and each string is UTF-8.
    pub(crate) is_small: Term,
}

impl<'a> Inputs<'a> {
    pub(crate) fn new(program: &'a Program, arguments: Vec<(Ty, Value)>, limit: usize) -> Self {
        let mut inputs = Self {
            items: &program.items,
            arguments: arguments.clone(),
            unknowns: Vec::new(),
            is_small: truth(true),
        };
        let mut terms = Vec::new();
        for (ty, value) in arguments.iter() {
            inputs.gather(value, ty, limit, &mut terms);
        }
        inputs.unknowns = Term::inside(terms);
        inputs.unknowns.retain(|term| matches!(term.entry().node, Node::Apply(..)));
        inputs
    }

    fn gather(&mut self, value: &Value, ty: &Ty, limit: usize, terms: &mut Vec<Term>) {
        let ty = ty.behind_references();
        if let Some((source, value)) = source_of(value, ty) {
            if let Value::Sequence(text) = &value
                && ty.has(&|it| it.path() == "std::str::Chars")
            {
                let is_ascii = |at: usize| {
                    text.at(int(at)).number().map_or(truth(true), |it| it.below(int(0x80)))
                };
                self.is_small = self.is_small & all((0..limit).map(is_ascii));
            }
            return self.gather(&value, &source, limit, terms);
        }
        let variants = self.items.fields(ty).unwrap_or_default();
        let mut each = |fields: &[Value], variant: usize, terms: &mut Vec<Term>| {
            for (it, ty) in fields.iter().zip(variants.get(variant).into_iter().flatten()) {
                self.gather(it, ty, limit, terms);
            }
        };
        match value {
            Value::Bool(term) | Value::Int(term, _) => terms.push(*term),
            Value::Float(float) => terms.push(float.key),
            Value::Fields(_) if ty.path() == BOX => {
                self.gather(&value.unboxed().unwrap_or(Value::Opaque), &ty.inner(), limit, terms)
            }
            Value::Fields(fields) => each(fields, 0, terms),
            Value::Variants(tag, possible) => {
                terms.push(*tag);
                for (&variant, fields) in possible.iter() {
                    each(fields, variant, terms);
                }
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
                let item = ty.member().unwrap_or_else(Ty::unknown);
                for at in 0..count {
                    self.gather(&sequence.at(int(at)), &item, limit.min(MAX_INNER), terms)
                }
            }
            _ => {}
        }
    }

    /// The arguments for one call.
    pub(crate) fn sample(&self, values: &HashMap<Term, Term>) -> Vec<Input> {
        self.arguments.iter().map(|(ty, value)| self.input(value, ty, values)).collect()
    }

    fn input(&self, value: &Value, whole: &Ty, values: &HashMap<Term, Term>) -> Input {
        let ty = whole.behind_pointers();
        if let Some((source, value)) = source_of(value, ty) {
            return Input::new(whole, self.input(&value, &source, values).form);
        }
        let number = |term: Term| term.replacing(values).constant().unwrap_or_default();
        let fields = |variant: usize, fields: &[Value]| {
            let types =
                self.items.fields(ty).into_iter().flatten().nth(variant).unwrap_or_default();
            let inputs = fields.iter().zip(&types).map(|(it, ty)| self.input(it, ty, values));
            let variant = self.items.definition(ty).and_then(|it| it.variants.get(variant));
            let names = variant.iter().flat_map(|it| &it.fields).map(|it| it.name.clone());
            let fields = names.chain(std::iter::repeat(String::new())).zip(inputs).collect();
            Form::Fields(
                variant.filter(|_| self.items.is_enum(ty)).map(|it| it.name.clone()),
                fields,
            )
        };
        let form = match value {
            Value::Bool(_) | Value::Int(..) => {
                Form::Number(value.number().map(number).unwrap_or_default())
            }
            Value::Sequence(sequence) => {
                let count =
                    number(sequence.length.lesser(int(MAX_ARRAY))).try_into().unwrap_or(0_usize);
                let items = (0..count).map(|at| sequence.at(int(at)));
                if ty.is_text() {
                    let bytes = Vec::from_iter(
                        items.filter_map(|it| number(it.number().ok()?).try_into().ok()),
                    );
                    Form::Text(String::from_utf8_lossy(&bytes).into_owned())
                } else {
                    let member = ty.member().unwrap_or_else(Ty::unknown);
                    Form::List(items.map(|it| self.input(&it, &member, values)).collect())
                }
            }
            Value::Float(float) => {
                Form::Float(float.with_key(int(number(float.key))).constant().unwrap_or_default())
            }
            Value::Fields(_) if whole.behind_references().path() == BOX => {
                let inside = value.unboxed().unwrap_or(Value::Opaque);
                self.input(&inside, &whole.behind_references().inner(), values).form
            }
            Value::Fields(parts) => fields(0, parts),
            Value::Variants(tag, possible) => {
                let variant = number(*tag).try_into().unwrap_or(0);
                fields(variant, possible.get(&variant).map_or(&[], Vec::as_slice))
            }
            // The solver has no say in the rest.
            _ if ty.is_text() => Form::Text(String::new()),
            _ if ty.member().is_some() => Form::List(Vec::new()),
            _ if matches!(ty, Ty::Bool | Ty::Int(_)) || ty.path() == SYSTEM_TIME => {
                Form::Number(0.into())
            }
            _ if ty.is_primitive() => Form::Float(0.0),
            _ => Form::Default,
        };
        Input::new(whole, form)
    }
}

/// What an iterator goes over, with its type. Where a character has more than one byte, the text has one that isn't ASCII.
fn source_of(value: &Value, ty: &Ty) -> Option<(Ty, Value)> {
    let source = match value {
        Value::Cursor(cursor) if cursor.layout.is_sparse => {
            let chars = cursor.clone();
            Value::Sequence(Sequence::new(cursor.back, move |at| {
                let code = chars
                    .keeps(at)
                    .and_then(|is_there| Ok(is_there.choose(chars.item(at).number()?, int(0x80))));
                code.map_or(Value::Opaque, |it| Value::Int(it, Integer::CHAR))
            }))
        }
        Value::Cursor(cursor) => Value::Sequence(cursor.rest()),
        other => other.clone(),
    };
    Some((ty.source()?.0, source))
}

/// Characters of one byte or two.
fn is_utf8(text: &Sequence, count: usize) -> Term {
    let is_in = |at: usize, least: u8, most: u8| {
        let is_in = |byte: Term| byte.is_in(&Range::new(least, most));
        int(at).below(text.length) & text.at(int(at)).number().map_or(truth(false), is_in)
    };
    let each = (0..count).map(|at| {
        let is_known = text.length.at_most(int(at)) | is_in(at, 0, 0xbf) | is_in(at, 0xc2, 0xdf);
        is_known & is_in(at, 0xc2, 0xdf).equals(is_in(at + 1, 0x80, 0xbf))
    });
    all(each) & !is_in(0, 0x80, 0xbf)
}
