//! Draws values, favouring those that find bugs and meet conditions: small ones, the limits of
//! types, the clauses' literals, and the numbers and lengths that the case already holds.

use std::vec::Vec;

use quickcheck::{Arbitrary, Gen};

use super::shape::{Kind, Variant};
use super::{Shape, Value};

/// How deep a type that holds itself may go before the draw backs out.
const MAX_DEPTH: usize = 24;
/// How often a type with an invariant is drawn before the case is given up.
const TRIES_FOR_A_VALID_VALUE: usize = 200;
/// A case stops growing after this many values.
const MAX_VALUES: usize = 2000;

pub(super) struct Draw {
    random: Gen,
    pub(super) mood: Mood,
    literals: Vec<Value>,
    /// The integers and lengths in this case.
    seen: Vec<i128>,
    drawn: usize,
}

/// What one case favours.
#[derive(Clone, Copy, Default)]
pub(super) struct Mood {
    /// The longest list.
    size: usize,
    /// Only small numbers and plain characters.
    is_tame: bool,
    is_sorted: bool,
    is_distinct: bool,
}

impl Draw {
    pub(super) fn new(seed: u64, literals: &[Value]) -> Self {
        let random = Gen::from_size_and_seed(100, seed);
        Self {
            random,
            mood: Mood::default(),
            literals: literals.to_vec(),
            seen: Vec::new(),
            drawn: 0,
        }
    }

    /// Early cases are small, so that a hang or an abort, which isn't shrunk, is easy to read.
    pub(super) fn choose_mood(&mut self, attempt: u64) {
        let size = self.pick(&[2, 4, 4, 8, 8, 16, 70]).min(attempt as usize / 2 + 1);
        self.mood = Mood {
            size,
            is_tame: attempt < 5 || self.one_in(3),
            is_sorted: self.one_in(4),
            is_distinct: self.one_in(2),
        };
    }

    pub(super) fn arguments(&mut self, inputs: &[fn() -> Shape]) -> Option<Vec<Value>> {
        self.seen.clear();
        self.drawn = 0;
        inputs.iter().map(|shape| self.value(&shape(), 0)).collect()
    }

    pub(super) fn value(&mut self, shape: &Shape, depth: usize) -> Option<Value> {
        self.drawn += 1;
        Some(match &shape.kind {
            _ if depth > MAX_DEPTH => return None,
            Kind::Integer { min, max, .. } => Value::Integer(self.integer(*min, *max)),
            Kind::Float { .. } => Value::Float(self.float()),
            Kind::Char => Value::Char(self.char()),
            Kind::Text => self.list(&Kind::Char.into(), None, depth)?,
            Kind::List { item, len } => self.list(&item(), *len, depth)?,
            Kind::Choice { variants, literals, is_valid } => {
                let known = self.literals.len();
                self.literals.extend_from_slice(literals);
                let found = self.valid_variant(variants, *is_valid, depth);
                self.literals.truncate(known);
                found?
            }
        })
    }

    fn valid_variant(
        &mut self,
        variants: &[Variant],
        is_valid: fn(&Value) -> bool,
        depth: usize,
    ) -> Option<Value> {
        let (mood, drawn) = (self.mood, self.drawn);
        let mut found = self.variant(variants, depth);
        for attempt in 0..TRIES_FOR_A_VALID_VALUE {
            if found.as_ref().is_none_or(is_valid) {
                break;
            }
            self.drawn = drawn;
            self.choose_mood(attempt as u64);
            found = self.variant(variants, depth);
        }
        self.mood = mood;
        found.filter(is_valid)
    }

    fn variant(&mut self, variants: &[Variant], depth: usize) -> Option<Value> {
        let mut order = Vec::from_iter(variants.iter().enumerate());
        let first = self.below(order.len());
        order.rotate_left(first);
        if self.must_end(depth) {
            order.sort_by_key(|(_, variant)| variant.fields.len());
        }
        order.into_iter().find_map(|(index, variant)| {
            let fields = variant.fields.iter().map(|(_, shape)| self.value(&shape(), depth + 1));
            Some(Value::Variant(index, fields.collect::<Option<_>>()?))
        })
    }

    fn must_end(&self, depth: usize) -> bool {
        depth > 3 + self.mood.size.min(5) || self.drawn > MAX_VALUES
    }

    fn list(&mut self, item: &Shape, fixed: Option<usize>, depth: usize) -> Option<Value> {
        let len = match fixed {
            Some(len) => len,
            None if self.must_end(depth) => 0,
            None => self.below(self.mood.size / (depth / 2 + 1) + 2),
        };
        let seen = self.seen.len();
        let mut items =
            (0..len).map(|_| self.value(item, depth + 1)).collect::<Option<Vec<_>>>()?;
        if self.mood.is_sorted {
            items.sort_by_key(Value::rank);
            if self.mood.is_distinct && fixed.is_none() {
                items.dedup_by_key(|item| item.rank());
            }
        }
        // Its items mustn't crowd its length out.
        self.seen.truncate(seen + 2);
        self.seen.extend([items.len() as i128; 2]);
        Some(Value::List(items))
    }

    fn integer(&mut self, min: i128, max: i128) -> i128 {
        let literals = self
            .literals
            .iter()
            .filter_map(|it| if let Value::Integer(n) = it { Some(*n) } else { None });
        let literals = Vec::from_iter(literals);
        let nudge = self.pick(&[0, 0, 1, -1]);
        let bits = self.below(max.ilog2() as usize + 1) as u32;
        let sign = if min < 0 && self.one_in(3) { -1 } else { 1 };
        let number = match self.below(if self.mood.is_tame { 6 } else { 12 }) {
            0 | 6 if !literals.is_empty() => self.pick(&literals).saturating_add(nudge),
            1 if !self.seen.is_empty() => self.pick(&self.seen.clone()).saturating_add(nudge),
            0..=5 => sign * self.below(self.mood.size + 3) as i128,
            6 | 7 => self.pick(&[min, max, max]).saturating_add(nudge),
            8 => sign * (1 << bits) + nudge,
            _ => sign * (i128::arbitrary(&mut self.random) & i128::MAX >> (126 - bits)),
        };
        self.seen.push(number.clamp(min, max));
        number.clamp(min, max)
    }

    fn float(&mut self) -> f64 {
        match (self.below(if self.mood.is_tame { 4 } else { 7 }), self.literal()) {
            (0, Some(Value::Float(literal))) => literal,
            (0..=2, _) => self.integer(-1000, 1000) as f64 / self.pick(&[1.0, 1.0, 2.0, 10.0]),
            (3 | 4, _) => self.fraction(),
            _ => f64::arbitrary(&mut self.random),
        }
    }

    fn char(&mut self) -> char {
        match (self.below(if self.mood.is_tame { 4 } else { 7 }), self.literal()) {
            (0, Some(Value::Char(literal))) => literal,
            (0..=3, _) if self.mood.is_distinct => self.pick(&['0', '1', '2', '5', '9']),
            (0..=3, _) => self.pick(&['a', 'b', 'c', 'x', 'z']),
            (4, _) => self.pick(&[' ', ' ', '\n', '-', '.', ',', 'A', 'é', '€', '🦀']),
            _ => char::arbitrary(&mut self.random),
        }
    }

    fn literal(&mut self) -> Option<Value> {
        self.random.choose(&self.literals).cloned()
    }

    /// From 0 to 1.
    pub(super) fn fraction(&mut self) -> f64 {
        self.below(1 << 20) as f64 / f64::from(1 << 20)
    }

    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    pub(super) fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    /// 0 for 0.
    pub(super) fn below(&mut self, end: usize) -> usize {
        u32::arbitrary(&mut self.random) as usize % end.max(1)
    }
}
