//! What a place holds, for every input at once.
//!
//! A shared reference is the value that it points at, which can't change while it lives. What
//! can change behind one, such as a `Cell`, is opaque.

pub(crate) mod address;
pub(crate) mod float;
mod sequence;
pub(crate) mod shape;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use address::Pointer;
use float::Float;
use impish_mir::mir::Path;
use impish_mir::program::BodyId;
use impish_mir::ty::{Generics, Integer};
pub(crate) use sequence::{CharsOf, Cursor, Items, Keys, Layout, Sequence};
use shape::Recursive;

use crate::smt::term::{Term, int, truth};

/// A construct that is out of reach.
#[derive(Clone, Debug)]
pub(crate) struct Unsupported(pub(crate) String);

pub(crate) type Supported<T> = Result<T, Unsupported>;

pub(crate) fn unsupported<T>(construct: impl Into<String>) -> Supported<T> {
    Err(Unsupported(construct.into()))
}

#[derive(Clone, PartialEq)]
pub(crate) enum Value {
    Bool(Term),
    /// An integer, a `char`, or the nanoseconds of a `Duration`.
    Int(Term, Integer),
    Float(Float),
    /// A value of a type parameter that is `Eq` or `Ord`, as a number that compares as it does.
    Ranked(Term),
    /// A tuple or a struct.
    Fields(Vec<Value>),
    /// The index of an enum's variant, and the fields of those that it can be.
    Variants(Term, BTreeMap<usize, Vec<Value>>),
    /// A value of a type that holds itself, as a number that all its parts are functions of.
    Folded(Term, Rc<Recursive>),
    /// An array, a slice, a `Vec`, the bytes of a string, or the members of a map or a set in some order.
    Sequence(Sequence),
    Cursor(Cursor),
    Pointer(Pointer),
    /// The compiler's raw pointer to what a `Box` holds. It can only be read through.
    Borrowed(Rc<Value>),
    /// With what it captures.
    Closure(BodyId, Rc<Generics>, Vec<Value>),
    Function(Rc<Path>),
    /// Nothing is known of it. Whatever it borrows has been given up as unknown.
    Opaque,
    /// On a path that can't be taken.
    Moot,
    /// It may point anywhere, so any use of it is out of reach.
    Lost,
}

impl Value {
    pub(crate) const UNIT: Self = Self::Fields(Vec::new());

    pub(crate) fn variant(index: usize, fields: Vec<Self>) -> Self {
        Self::Variants(int(index), [(index, fields)].into())
    }

    pub(crate) fn option(is_some: Term, value: Self) -> Self {
        Self::merge(is_some, &Self::variant(1, vec![value]), &Self::variant(0, Vec::new()))
    }

    pub(crate) fn result(is_ok: Term, value: Self, error: Self) -> Self {
        Self::merge(is_ok, &Self::variant(0, vec![value]), &Self::variant(1, vec![error]))
    }

    /// The fields that lead through a `Box` to what it holds.
    pub(crate) fn boxed(value: Self) -> Self {
        Self::Fields(vec![Self::Fields(vec![value])])
    }

    /// The same value, with its outermost parts in sight.
    pub(crate) fn unfolded(self) -> Self {
        if let Self::Folded(id, ty) = self { ty.at(id) } else { self }
    }

    pub(crate) fn ordering(a: Term, b: Term) -> Self {
        let tag = a.below(b).choose(int(0), a.equals(b).choose(int(1), int(2)));
        Self::Variants(tag, (0..3).map(|index| (index, Vec::new())).collect())
    }

    pub(crate) fn unseen<T>(&self) -> Supported<T> {
        unsupported(match self {
            Self::Lost => "a `&mut` or an iterator that changes from round to round or by branch",
            _ => "a value of a type that the prover doesn't model",
        })
    }

    /// A `bool` counts as 0 or 1.
    pub(crate) fn number(&self) -> Supported<Term> {
        match self {
            Self::Int(term, _) => Ok(*term),
            Self::Bool(term) => Ok(term.count()),
            _ => self.unseen(),
        }
    }

    pub(crate) fn truth(&self) -> Supported<Term> {
        match self {
            Self::Bool(term) => Ok(*term),
            Self::Moot => Ok(truth(false)),
            _ => self.unseen(),
        }
    }

    pub(crate) fn sequence(&self) -> Supported<&Sequence> {
        if let Self::Sequence(sequence) = self { Ok(sequence) } else { self.unseen() }
    }

    pub(crate) fn pointer(&self) -> Supported<&Pointer> {
        if let Self::Pointer(pointer) = self { Ok(pointer) } else { self.unseen() }
    }

    pub(crate) fn fields(&self) -> Supported<&[Self]> {
        if let Self::Fields(fields) = self { Ok(fields) } else { self.unseen() }
    }

    pub(crate) fn is_variant(&self, index: usize) -> Supported<Term> {
        match self {
            Self::Variants(tag, possible) if possible.contains_key(&index) => {
                Ok(tag.equals(int(index)))
            }
            Self::Variants(..) => Ok(truth(false)),
            _ => self.unseen(),
        }
    }

    /// The first field of a variant.
    pub(crate) fn payload(&self, index: usize) -> Self {
        let Self::Variants(_, possible) = self else { return Self::Lost };
        possible.get(&index).and_then(|fields| fields.first()).cloned().unwrap_or(Self::Moot)
    }

    /// The values directly in it. One item stands for all of a sequence's.
    pub(crate) fn parts(&self) -> Vec<Self> {
        match self {
            Self::Fields(parts) | Self::Closure(.., parts) => parts.clone(),
            Self::Variants(_, possible) => possible.values().flatten().cloned().collect(),
            Self::Sequence(Sequence { items, .. }) | Self::Cursor(Cursor { items, .. }) => {
                vec![items.any()]
            }
            _ => Vec::new(),
        }
    }

    pub(crate) fn has(&self, wanted: &dyn Fn(&Self) -> bool) -> bool {
        wanted(self) || self.parts().iter().any(|part| part.has(wanted))
    }

    pub(crate) fn may_point(&self) -> bool {
        self.has(&|part| matches!(part, Self::Pointer(_) | Self::Lost))
    }

    pub(crate) fn has_code(&self) -> bool {
        self.has(&|part| matches!(part, Self::Closure(..) | Self::Function(_) | Self::Lost))
    }

    /// Whether the two have the same parts. Where there is no float, that is what a derived `==` asks.
    pub(crate) fn is_identical_to(&self, other: &Self) -> Supported<Term> {
        let each = |a: &[Self], b: &[Self]| {
            a.iter().zip(b).try_fold(truth(true), |all, (a, b)| Ok(all & a.is_identical_to(b)?))
        };
        match (self, other) {
            (Self::Moot, _) | (_, Self::Moot) => Ok(truth(false)),
            (Self::Fields(a), Self::Fields(b)) => each(a, b),
            (Self::Variants(own, a), Self::Variants(tag, b)) => {
                let mut both = a.iter().filter_map(|(&index, a)| Some((index, a, b.get(&index)?)));
                both.try_fold(own.equals(*tag), |all, (index, a, b)| {
                    Ok(all & tag.equals(int(index)).implies(each(a, b)?))
                })
            }
            (Self::Sequence(a), Self::Sequence(b)) => a.is_identical_to(b),
            (Self::Ranked(a), Self::Ranked(b)) | (Self::Folded(a, _), Self::Folded(b, _)) => {
                Ok(a.equals(*b))
            }
            (Self::Folded(id, ty), other) | (other, Self::Folded(id, ty)) => {
                ty.at(*id).is_identical_to(other)
            }
            (Self::Float(a), Self::Float(b)) => Ok(a.key.equals(b.key)),
            _ => Ok(self.number()?.equals(other.number()?)),
        }
    }

    /// With other terms in the place of some variables.
    pub(crate) fn replacing(&self, with: &Rc<HashMap<Term, Term>>) -> Self {
        let each = |parts: &[Self]| parts.iter().map(|part| part.replacing(with)).collect();
        let new = |term: &Term| term.replacing(with);
        let all = |items: &Items| {
            // Items that don't depend on the variables stay the same function.
            let mentions =
                |part: &Self| part.number().map_or(true, |term| term.replacing(with) != term);
            if !mentions(&items.any()) {
                return items.clone();
            }
            let (items, with) = (items.clone(), with.clone());
            Items::new(move |at| items.at(at).replacing(&with))
        };
        match self {
            Self::Bool(term) => Self::Bool(new(term)),
            Self::Int(term, ty) => Self::Int(new(term), *ty),
            Self::Ranked(rank) => Self::Ranked(new(rank)),
            Self::Folded(id, ty) => Self::Folded(new(id), ty.clone()),
            Self::Float(float) => Self::Float(float.with_key(new(&float.key))),
            Self::Fields(fields) => Self::Fields(each(fields)),
            Self::Variants(tag, possible) => {
                Self::Variants(new(tag), possible.iter().map(|(&at, it)| (at, each(it))).collect())
            }
            Self::Sequence(Sequence { items, offset, length }) => Self::Sequence(Sequence {
                items: all(items),
                offset: new(offset),
                length: new(length),
            }),
            Self::Cursor(it) => Self::Cursor(Cursor {
                items: all(&it.items),
                front: new(&it.front),
                back: new(&it.back),
                layout: it.layout,
                keys: it.keys.as_ref().map(|it| Keys { items: all(&it.items), ..*it }),
            }),
            Self::Pointer(pointer) => Self::Pointer(pointer.replacing(with)),
            Self::Borrowed(value) => Self::Borrowed(value.replacing(with).into()),
            Self::Closure(id, generics, captures) => {
                Self::Closure(*id, generics.clone(), each(captures))
            }
            Self::Function(_) | Self::Opaque | Self::Moot | Self::Lost => self.clone(),
        }
    }

    /// `a` where the condition holds, and `b` elsewhere.
    pub(crate) fn merge(condition: Term, a: &Self, b: &Self) -> Self {
        let each = |a: &[Self], b: &[Self]| {
            a.iter().zip(b).map(|(a, b)| Self::merge(condition, a, b)).collect()
        };
        match (a, b) {
            _ if condition.is(true) => a.clone(),
            _ if condition.is(false) => b.clone(),
            (Self::Moot, only) | (only, Self::Moot) => only.clone(),
            _ if a == b => a.clone(),
            (Self::Bool(a), Self::Bool(b)) => Self::Bool(condition.choose(*a, *b)),
            (Self::Int(a, ty), Self::Int(b, _)) => Self::Int(condition.choose(*a, *b), *ty),
            (Self::Ranked(a), Self::Ranked(b)) => Self::Ranked(condition.choose(*a, *b)),
            (Self::Folded(_, ty), _) | (_, Self::Folded(_, ty)) => {
                match ty.number_of(a).zip(ty.number_of(b)) {
                    Some((a, b)) => Self::Folded(condition.choose(a, b), ty.clone()),
                    None => Self::merge(condition, &a.clone().unfolded(), &b.clone().unfolded()),
                }
            }
            (Self::Float(a), Self::Float(b)) => {
                Self::Float(a.with_key(condition.choose(a.key, b.key)))
            }
            (Self::Fields(a), Self::Fields(b)) if a.len() == b.len() => Self::Fields(each(a, b)),
            (Self::Variants(own, a), Self::Variants(other, b)) => {
                let mut possible = b.clone();
                for (&index, fields) in a {
                    possible.insert(
                        index,
                        b.get(&index).map_or_else(|| fields.clone(), |it| each(fields, it)),
                    );
                }
                Self::Variants(condition.choose(*own, *other), possible)
            }
            (Self::Sequence(a), Self::Sequence(b)) => {
                Self::Sequence(Sequence::merge(condition, a, b))
            }
            (Self::Cursor(a), Self::Cursor(b)) if a.layout == b.layout => {
                Self::Cursor(Cursor::merge(condition, a, b))
            }
            (Self::Pointer(a), Self::Pointer(b)) => Self::Pointer(Pointer::merge(condition, a, b)),
            (Self::Closure(id, generics, a), Self::Closure(other, _, b)) if id == other => {
                Self::Closure(*id, generics.clone(), each(a, b))
            }
            _ if [a, b].iter().any(|it| it.may_point() || it.has_code()) => Self::Lost,
            _ => Self::Opaque,
        }
    }
}
