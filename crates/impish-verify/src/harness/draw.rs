//! Draws arguments, favouring those that tell two versions apart: small ones, the limits of types,
//! the code's own literals, and near copies of each other.

mod sweep;
mod text;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use fastrand::Rng;
use impish_mir::mir::Operand;
use impish_mir::program::{BodyId, Program};
use impish_mir::ty::{DURATION, Integer, SYSTEM_TIME, Ty};
use num_bigint::BigInt;

use super::callable::{Callable, Construction};
use super::input::{Form, Input};

/// How many calls each batch has, and whether its numbers are gentle.
pub(crate) const BATCHES: [(usize, bool); 6] =
    [(60, true), (140, false), (300, true), (500, false), (500, true), (1500, false)];
/// How deep values nest before the draw backs out, and how many one call holds.
const MAX_DEPTH: usize = 12;
const MAX_VALUES: usize = 3000;
/// Where calls hold more values than this on average, there are fewer of them.
const VALUES_FOR_A_CALL: usize = 40;
/// A gentle number is no larger, so that a loop up to it soon ends.
const GENTLE: i64 = 2000;
/// How long the lists and strings of one call tend to be.
const SIZES: &[usize] = &[2, 4, 6, 8, 12, 16, 24, 48];
const GENTLE_SIZES: &[usize] = &[1, 2, 3, 4, 6, 8];

/// Which values of a user's type may be written down.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Access {
    /// Those that another crate can make.
    Public,
    /// Any fields too, unless the type has an invariant.
    Private,
    /// Any fields, and no call.
    Fields,
}

pub struct Draw<'a> {
    program: &'a Program,
    access: Access,
    random: Rng,
    numbers: Vec<BigInt>,
    floats: Vec<f64>,
    texts: Vec<String>,
    examples: Vec<&'a str>,
    /// Whether the code has a lookup table.
    has_a_table: bool,
    makers: HashMap<Ty, Vec<Arc<(Callable, Construction)>>>,
    /// The words of each call so far.
    given: HashSet<String>,
    is_gentle: bool,
    /// What one call favours.
    size: usize,
    is_tame: bool,
    alphabet: Vec<char>,
    /// What the call already holds.
    seen: Vec<Input>,
    drawn: usize,
}

impl<'a> Draw<'a> {
    /// It favours the literals of these bodies.
    pub fn new<'b>(
        program: &'a Program,
        access: Access,
        bodies: impl Iterator<Item = (&'b Program, BodyId)>,
    ) -> Self {
        let mut numbers = BTreeSet::new();
        let mut floats = Vec::new();
        let (mut texts, mut has_a_table) = (BTreeSet::new(), false);
        for body in bodies.map(|(program, id)| &program.bodies[id]) {
            has_a_table |= sweep::has_a_table(body);
            for operand in body.blocks.iter().flat_map(|it| it.operands()) {
                match operand {
                    Operand::Int(number, _) => _ = numbers.insert(number.clone()),
                    Operand::Float(number, _) => floats.push(*number),
                    Operand::Constant(path) if path.name == "MAX" => {
                        numbers.extend(match path.owner {
                            Ty::Int(ty) => Some(ty.range().most),
                            _ => None,
                        })
                    }
                    Operand::Function(path)
                        if path.name == "parse" && path.arguments.iter().any(Ty::is_float) =>
                    {
                        texts.extend(["NaN", "inf", "-0.5"].map(str::to_owned))
                    }
                    Operand::Text(text) if text.len() < 20 => _ = texts.insert(text.clone()),
                    _ => {}
                }
            }
            numbers.extend(body.blocks.iter().flat_map(|it| it.cases()).cloned());
        }
        Self {
            program,
            access,
            random: Rng::with_seed(0),
            numbers: numbers.into_iter().collect(),
            floats,
            texts: texts.into_iter().collect(),
            examples: Vec::new(),
            has_a_table,
            makers: HashMap::new(),
            given: HashSet::new(),
            is_gentle: true,
            size: 0,
            is_tame: true,
            alphabet: Vec::new(),
            seen: Vec::new(),
            drawn: 0,
        }
    }

    /// It favours the literals of all that a function runs.
    pub(crate) fn for_function(program: &'a Program, access: Access, id: BodyId) -> Self {
        let bodies = program.run_by(id).into_iter().map(|id| (program, id));
        Self::new(program, access, bodies).with_examples_of(id)
    }

    /// Its strings draw on the examples of this function, or of its type.
    pub(crate) fn with_examples_of(self, id: BodyId) -> Self {
        let title = self.program.short_title(id);
        let mut names = Vec::from_iter(title.split("::"));
        names.extend(title.ends_with("::from_str").then_some("parse"));
        Self { examples: self.program.examples.near(&names), ..self }
    }

    /// Every batch of calls of a function. Their values are those that another crate can make, if there
    /// are such: any others may break what their type relies on.
    pub fn batches(
        program: &'a Program,
        callable: &'a Callable,
    ) -> impl Iterator<Item = Vec<Vec<Input>>> {
        let all = |access: Access| {
            let mut draw = Self::for_function(program, access, callable.id);
            let batches = BATCHES.into_iter().zip(0..).map(move |((count, is_gentle), seed)| {
                draw.calls(&callable.parameters, seed, count, is_gentle)
            });
            batches.filter(|it| !it.is_empty()).peekable()
        };
        let mut public = all(Access::Public);
        if public.peek().is_some() { public } else { all(Access::Private) }
    }

    /// The same seed gives the same calls. There are fewer where some can't be made, and none comes twice.
    pub fn calls(
        &mut self,
        parameters: &[Ty],
        seed: u64,
        count: usize,
        is_gentle: bool,
    ) -> Vec<Vec<Input>> {
        (self.random, self.is_gentle, self.drawn) = (Rng::with_seed(seed), is_gentle, 0);
        let mut room = count * VALUES_FOR_A_CALL;
        let calls = (0..if parameters.is_empty() { 1 } else { count }).filter_map(|_| {
            room = room.saturating_sub(std::mem::take(&mut self.drawn));
            if room == 0 {
                return None;
            }
            self.size = self.pick(if is_gentle { GENTLE_SIZES } else { SIZES });
            self.is_tame = self.random.u8(..3) < 1 + u8::from(is_gentle);
            self.alphabet = self.some_alphabet();
            self.seen.clear();
            let call = self.values(parameters, 0)?;
            self.given.insert(Input::words_of(&call)).then_some(call)
        });
        let mut calls = Vec::from_iter(calls);
        if self.has_a_table && seed == sweep::BATCH {
            let swept = sweep::calls(&calls).into_iter();
            calls.extend(swept.filter(|it| self.given.insert(Input::words_of(it))));
        }
        calls
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn value(&mut self, whole: &Ty, depth: usize) -> Option<Input> {
        let ty = whole.behind_pointers();
        if let Some((source, _)) = ty.source() {
            return Some(Input::new(whole, self.value(&source, depth)?.form));
        }
        self.drawn += 1;
        let alike = Vec::from_iter(self.seen.iter().filter(|it| it.ty.behind_pointers() == ty));
        let earlier = self.random.choice(alike).filter(|_| self.random.u8(..3) == 0);
        let form = match (ty, earlier.map(|it| it.form.clone())) {
            _ if depth > MAX_DEPTH => return None,
            (_, Some(Form::Text(text))) => {
                let edited = self.edited(text.chars().collect(), &|draw| Some(draw.character()))?;
                Form::Text(String::from_iter(edited))
            }
            (Ty::Slice(_) | Ty::Named(..), Some(Form::List(items))) => {
                Form::List(self.edited(items, &|draw| draw.value(&ty.member()?, depth + 1))?)
            }
            (_, Some(same @ (Form::Fields(..) | Form::Made(..) | Form::Float(_))))
                if depth == 0 =>
            {
                same
            }
            (Ty::Bool, _) => Form::Number(self.random.u8(..2).into()),
            (Ty::Int(Integer::CHAR), _) => Form::Number(u32::from(self.character()).into()),
            (Ty::Int(integer), _) => Form::Number(self.number(*integer)),
            _ if [DURATION, SYSTEM_TIME].contains(&ty.path()) => {
                let unit = self.pick(&[1, 1_000_000, 1_000_000_000]);
                Form::Number(self.number(Integer::U64) * unit)
            }
            _ if ty.is_text() => Form::Text(self.text()),
            _ if ty.is_primitive() => Form::Float(self.float(ty)),
            (Ty::Tuple(parts), _) => {
                let parts =
                    parts.iter().map(|it| Some((String::new(), self.value(it, depth + 1)?)));
                Form::Fields(None, parts.collect::<Option<_>>()?)
            }
            _ => match ty.member() {
                Some(item) => self.list(ty, &item, depth)?,
                None => self.of_a_type(ty, depth)?,
            },
        };
        let input = Input::new(whole, form);
        if self.seen.len() < 12 || depth == 0 {
            self.seen.push(input.clone());
        }
        Some(input)
    }

    fn values(&mut self, types: &[Ty], depth: usize) -> Option<Vec<Input>> {
        types.iter().map(|ty| self.value(ty, depth)).collect()
    }

    fn edited<T>(
        &mut self,
        mut items: Vec<T>,
        new: &dyn Fn(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        for _ in 0..self.random.usize(..4) {
            let at = self.random.usize(..=items.len());
            match self.random.u8(..3) {
                0 if at < items.len() => _ = items.remove(at),
                1 if at + 1 < items.len() => items.swap(at, at + 1),
                _ => items.insert(at, new(self)?),
            }
        }
        Some(items)
    }

    fn list(&mut self, ty: &Ty, item: &Ty, depth: usize) -> Option<Form> {
        let is_bytes =
            *item == Ty::Int(Integer::U8) && !matches!(ty, Ty::Array(..)) && ty.item().is_some();
        if let Some(text) = is_bytes.then(|| self.example()).flatten() {
            return Some(Form::List(
                text.bytes().map(|it| Input::new(item, Form::Number(it.into()))).collect(),
            ));
        }
        let count = match ty {
            Ty::Array(_, length) => {
                length.to_string().parse().ok().filter(|&it| it < MAX_VALUES)?
            }
            _ if self.must_end(depth) => 0,
            // Code often has a limit on a length.
            _ if depth == 0 && self.random.u8(..30) == 0 => {
                let limits = self.numbers.iter().filter_map(|it| u8::try_from(it).ok());
                let limit = self.random.choice(Vec::from_iter(limits)).unwrap_or_default();
                usize::from(limit) + self.random.usize(..2)
            }
            _ => self.random.usize(..=self.size / (depth / 2 + 1) + 1),
        };
        let mut items: Vec<_> = if count > 64 && self.random.u8(..4) > 0 {
            self.drawn += count;
            vec![self.value(item, depth + 1)?; count]
        } else {
            (0..count).map(|_| self.value(item, depth + 1)).collect::<Option<_>>()?
        };
        if self.random.u8(..4) == 0 {
            items.sort_by_key(|it| {
                if let Form::Number(number) = &it.form { number.clone() } else { 0.into() }
            });
        }
        Some(Form::List(items))
    }

    fn must_end(&self, depth: usize) -> bool {
        depth > 2 + self.size.min(6) || self.drawn > MAX_VALUES
    }

    fn of_a_type(&mut self, ty: &Ty, depth: usize) -> Option<Form> {
        let program = self.program;
        let items = &self.program.items;
        let Some(definition) = items.definition(ty) else {
            // A null pointer is a default too.
            return (ty.path().starts_with("std::") && !ty.path().starts_with("std::ptr"))
                .then_some(Form::Default);
        };
        let is_open = definition.is_plain_data
            && (definition.span.is_none() || items.exported.contains_key(ty.path()));
        let may_write = self.access == Access::Fields
            || (is_open || self.access == Access::Private) && !program.has_conditions(ty);
        let find = || Callable::makers_of(program, ty).into_iter().map(Arc::new).collect();
        let mut makers = if items.is_local(ty) && self.access != Access::Fields {
            self.makers.entry(ty.clone()).or_insert_with(find).clone()
        } else {
            Vec::new()
        };
        let must_end = self.must_end(depth);
        makers
            .retain(|it| !must_end || it.0.parameters.iter().all(|it| it.behind_pointers() != ty));
        let by_fields = |draw: &mut Self| {
            let mut variants = Vec::from_iter(
                definition.variants.iter().zip(items.fields(ty).filter(|_| may_write)?),
            );
            draw.random.shuffle(&mut variants);
            variants.sort_by_key(|it| if must_end { it.1.len() } else { 0 });
            variants.into_iter().take(3).find_map(|(variant, types)| {
                let values = draw.values(&types, depth + 1)?;
                let fields = variant.fields.iter().map(|field| field.name.clone()).zip(values);
                Some(Form::Fields(
                    definition.is_enum.then(|| variant.name.clone()),
                    fields.collect(),
                ))
            })
        };
        let is_written = is_open || self.random.bool();
        let made = |draw: &mut Self| {
            let maker = draw.random.choice(&makers)?.clone();
            let arguments = draw.values(&maker.0.parameters, depth + 1)?;
            Some(Form::Made(maker, arguments))
        };
        if is_written {
            by_fields(self).or_else(|| made(self))
        } else {
            made(self).or_else(|| by_fields(self))
        }
    }

    fn number(&mut self, integer: Integer) -> BigInt {
        let range = integer.range();
        let nudge = BigInt::from(self.pick(&[0, 0, 1, -1]));
        let sign = if integer.is_signed() && self.random.u8(..4) == 0 { -1 } else { 1 };
        let earlier = self.seen.iter().filter_map(|it| match &it.form {
            Form::Number(number) => Some(number.clone()),
            Form::List(items) => Some(items.len().into()),
            Form::Text(text) => Some(text.len().into()),
            _ => None,
        });
        let earlier = Vec::from_iter(earlier);
        let bits = self.random.u64(..integer.bits);
        let number = match self.random.u8(..if self.is_tame { 7 } else { 13 }) {
            0 | 1 | 7 if !self.numbers.is_empty() => {
                self.numbers[self.random.usize(..self.numbers.len())].clone() * sign + nudge
            }
            2 if !earlier.is_empty() => self.pick(&earlier) + nudge,
            3 if integer == Integer::U8 => u32::from(self.character()).min(255).into(),
            0..=7 => BigInt::from(self.random.usize(..self.size + 3)) * sign,
            8 => self.pick(&[&range.least, &range.most, &range.most]) + nudge,
            9 => (BigInt::from(1) << bits) * sign + nudge,
            _ => BigInt::from(self.random.u128(..) >> (127 - bits)) * sign,
        };
        let number = if self.is_gentle { number % GENTLE } else { number };
        number.clamp(range.least, range.most)
    }

    fn float(&mut self, ty: &Ty) -> f64 {
        let number = match self.random.u8(..if self.is_tame { 4 } else { 6 }) {
            0 if !self.floats.is_empty() => self.floats[self.random.usize(..self.floats.len())],
            1 if !self.floats.is_empty() && self.random.bool() => {
                self.floats[self.random.usize(..self.floats.len())] * self.random.f64()
            }
            0..=2 => f64::from(self.random.i16(-20..100)) / self.pick(&[1.0, 1.0, 2.0, 10.0]),
            3 => self.random.f64(),
            4 => self.pick(&[f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, 1e300, 1e-300]),
            _ => f64::from_bits(self.random.u64(..)),
        };
        if ty.is_narrow_float() { f64::from(number as f32) } else { number }
    }
}
