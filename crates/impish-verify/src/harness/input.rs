//! One argument: as the words that a harness reads, and the simpler ones near it.

use std::fmt::Write;
use std::sync::Arc;

use impish_mir::program::Program;
use impish_mir::ty::{Integer, OPTION, Ty};
use num_bigint::BigInt;
use num_traits::Signed;

use super::callable::{Callable, Construction};

#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    /// With its references and boxes, which the form looks through.
    pub ty: Arc<Ty>,
    pub form: Form,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Form {
    /// An integer, a `char`, a `bool`, or the nanoseconds of a `Duration`, or of a time since 1970.
    Number(BigInt),
    Float(f64),
    Text(String),
    List(Vec<Input>),
    /// A variant's name, which a tuple and a struct lack, and its fields.
    Fields(Option<String>, Vec<(String, Input)>),
    /// What a call with these arguments makes.
    Made(Arc<(Callable, Construction)>, Vec<Input>),
    Default,
}

impl Input {
    pub fn new(ty: &Ty, form: Form) -> Self {
        Self { ty: ty.clone().into(), form }
    }

    /// One call, as a harness reads it.
    pub fn words_of(arguments: &[Self]) -> String {
        let mut words = String::new();
        for it in arguments.iter() {
            it.write_words(&mut words);
        }
        words
    }

    /// Fields go by name, so that their order may differ between versions.
    fn write_words(&self, out: &mut String) {
        let mut word = |word: &dyn std::fmt::Display| _ = write!(out, "{word} ");
        let mut parts = Vec::from_iter(self.parts());
        match &self.form {
            Form::Number(number) => word(number),
            Form::Float(number) => word(number),
            Form::Text(text) => {
                word(&text.chars().count());
                for c in text.chars() {
                    word(&u32::from(c));
                }
            }
            Form::List(items) => word(&items.len()),
            Form::Fields(..) if matches!(self.ty.behind_pointers(), Ty::Tuple(_)) => {}
            Form::Fields(variant, fields) => {
                word(&"fields");
                if let Some(name) = variant {
                    word(name);
                }
                let mut sorted = Vec::from_iter(fields);
                sorted.sort_by_key(|it| &it.0);
                parts = sorted.into_iter().map(|it| &it.1).collect();
            }
            Form::Made(maker, _) => word(&maker.0.name),
            Form::Default => word(&"default"),
        }
        for part in parts {
            part.write_words(out);
        }
    }

    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let (plain, named): (&[_], &[(_, _)]) = match &self.form {
            Form::List(parts) | Form::Made(_, parts) => (parts, &[]),
            Form::Fields(_, fields) => (&[], fields),
            _ => (&[], &[]),
        };
        plain.iter().chain(named.iter().map(|it| &it.1))
    }

    pub(crate) fn size(&self) -> usize {
        1 + self.parts().map(Self::size).sum::<usize>()
    }

    pub fn has(&self, wanted: &dyn Fn(&Self) -> bool) -> bool {
        wanted(self) || self.parts().any(|part| part.has(wanted))
    }

    /// Whether fewer or smaller fields may break its type's invariant.
    pub(crate) fn has_conditions(&self, program: &Program) -> bool {
        matches!(self.form, Form::Fields(..)) && program.has_conditions(self.ty.behind_pointers())
    }

    /// The calls in which one of these arguments is simpler.
    pub(crate) fn simpler_calls<'a>(
        arguments: &'a [Self],
        is_fixed: &'a dyn Fn(&Self) -> bool,
    ) -> impl Iterator<Item = Vec<Self>> {
        arguments.iter().enumerate().flat_map(move |(at, argument)| {
            argument
                .simpler(is_fixed)
                .map(move |it| [&arguments[..at], &[it], &arguments[at + 1..]].concat())
        })
    }

    /// The simplest come first. `is_fixed` picks the values whose parts must stay as they are.
    fn simpler<'a>(
        &'a self,
        is_fixed: &'a dyn Fn(&Self) -> bool,
    ) -> Box<dyn Iterator<Item = Self> + 'a> {
        let ty = self.ty.behind_pointers();
        let forms: Vec<Form> = match &self.form {
            _ if is_fixed(self) => return Box::new(std::iter::empty()),
            Form::Number(number) if *ty == Ty::Int(Integer::CHAR) => {
                let c = u32::try_from(number).ok().and_then(char::from_u32).unwrap_or('a');
                plainer(c).map(|c| Form::Number(u32::from(c).into())).collect()
            }
            Form::Number(number) => {
                let steps =
                    (0..number.bits()).map(|shift| number - number / (BigInt::from(1) << shift));
                let small = (1..4).map(BigInt::from).filter(|it| *it < number.abs());
                steps.clone().take(1).chain(small).chain(steps.skip(1)).map(Form::Number).collect()
            }
            Form::Float(number) => {
                let plain = [0.0, 1.0, -1.0, 2.0, 3.0, 0.5, number.trunc()].into_iter();
                plain
                    .take_while(|it| it != number)
                    .filter(|it| !it.is_nan())
                    .map(Form::Float)
                    .collect()
            }
            Form::Text(text) => {
                let all = Vec::from_iter(text.chars());
                let same = all.iter().flat_map(|&old| {
                    plainer(old).map(move |new| text.replace(old, new.encode_utf8(&mut [0; 4])))
                });
                shorter(&all).map(String::from_iter).chain(same).map(Form::Text).collect()
            }
            Form::List(items) if !matches!(ty, Ty::Array(..)) => {
                shorter(items).map(Form::List).collect()
            }
            Form::List(items) => {
                let least =
                    items.first().map(|it| it.simpler(is_fixed).next().unwrap_or(it.clone()));
                let same = least
                    .map(|it| vec![it; items.len()])
                    .filter(|it| it != items && items.len() > 8);
                same.into_iter().map(Form::List).collect()
            }
            Form::Fields(_, fields) if ty.path() == OPTION && !fields.is_empty() => {
                vec![Form::Fields(Some("None".into()), Vec::new())]
            }
            _ => Vec::new(),
        };
        let inner = self.parts().filter(move |part| part.ty.behind_pointers() == ty);
        let within = self.parts().enumerate().flat_map(move |(index, part)| {
            part.simpler(is_fixed).map(move |simpler| {
                let mut form = self.form.clone();
                match &mut form {
                    Form::List(parts) | Form::Made(_, parts) => parts[index] = simpler,
                    Form::Fields(_, fields) => fields[index].1 = simpler,
                    _ => {}
                }
                form
            })
        });
        let forms = forms.into_iter().chain(inner.map(|part| part.form.clone())).chain(within);
        Box::new(forms.map(|form| Self { ty: self.ty.clone(), form }))
    }
}

fn plainer(c: char) -> impl Iterator<Item = char> {
    ['a', 'b', 'c', 'd', '0', '1', ' ', 'A', 'é'].into_iter().take_while(move |&plain| plain != c)
}

/// Without all of it, without each half, and so on down to each item.
fn shorter<T: Clone>(items: &[T]) -> impl Iterator<Item = Vec<T>> {
    let sizes = std::iter::successors(Some(items.len()), |size| Some(size / 2))
        .take_while(|&size| size > 0);
    sizes.flat_map(move |size| {
        (0..items.len())
            .step_by(size)
            .map(move |at| [&items[..at], &items[items.len().min(at + size)..]].concat())
    })
}
