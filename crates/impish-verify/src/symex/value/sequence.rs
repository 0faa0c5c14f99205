//! Sequences and iterators, as functions from an index to a value.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use impish_mir::range::Range;
use impish_mir::ty::Integer;

use super::{Supported, Value};
use crate::smt::term::{Term, int, truth};

#[derive(Clone)]
pub(crate) struct Items(Rc<Function>);

struct Function {
    compute: Box<dyn Fn(Term) -> Value>,
    /// Without it, a chain of merges would take exponential time.
    known: RefCell<HashMap<Term, Value>>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Sequence {
    pub(crate) items: Items,
    /// The index of its first item. A part shares its items with the whole.
    pub(crate) offset: Term,
    pub(crate) length: Term,
}

/// An iterator that has yet to give the items from `front` up to `back`.
#[derive(Clone, PartialEq)]
pub(crate) struct Cursor {
    pub(crate) items: Items,
    pub(crate) front: Term,
    pub(crate) back: Term,
    pub(crate) layout: Layout,
    /// If it is shuffled, the keys of the map or the set that it goes over.
    pub(crate) keys: Option<Keys>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Keys {
    pub(crate) items: Items,
    /// Whether the iterator goes from the least to the greatest.
    pub(crate) ascend: bool,
}

/// A cursor that was made to give the characters of a text.
#[derive(Clone)]
pub(crate) struct CharsOf {
    pub(crate) chars: Cursor,
    pub(crate) text: Sequence,
    /// Unless it gives all: a number of characters, and whether it gives those first ones or the rest.
    pub(crate) cut: Option<(Term, bool)>,
}

/// How a cursor's items stand for the iterator's.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Layout {
    /// Each is an `Option`, and the iterator passes over every `None`.
    pub(crate) is_sparse: bool,
    /// The iterator gives them in an order that isn't known.
    pub(crate) is_shuffled: bool,
}

impl PartialEq for Items {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Items {
    pub(crate) fn new(compute: impl Fn(Term) -> Value + 'static) -> Self {
        Self(Rc::new(Function { compute: Box::new(compute), known: RefCell::default() }))
    }

    pub(crate) fn at(&self, index: Term) -> Value {
        if let Some(known) = self.0.known.borrow().get(&index) {
            return known.clone();
        } else if crate::smt::term::are_too_many() {
            return Value::Lost;
        }
        let value = (self.0.compute)(index);
        self.0.known.borrow_mut().insert(index, value.clone());
        value
    }

    /// An item whose index is a variable.
    pub(crate) fn any(&self) -> Value {
        self.at(Term::any_index())
    }

    fn merge(condition: Term, a: &Self, b: &Self) -> Self {
        let (a, b) = (a.clone(), b.clone());
        if a == b { a } else { Self::new(move |at| Value::merge(condition, &a.at(at), &b.at(at))) }
    }
}

impl Sequence {
    pub(crate) fn new(length: Term, item: impl Fn(Term) -> Value + 'static) -> Self {
        Self { items: Items::new(item), offset: int(0), length }
    }

    pub(crate) fn listed(items: Vec<Value>) -> Self {
        fn search(items: &[Value], first: usize, at: Term) -> Value {
            let (low, high) = items.split_at(items.len() / 2);
            match at.below(int(first + low.len())) {
                _ if low.is_empty() => high.first().cloned().unwrap_or(Value::Moot),
                is_low if is_low.is(true) => search(low, first, at),
                is_low if is_low.is(false) => search(high, first + low.len(), at),
                is_low => Value::merge(
                    is_low,
                    &search(low, first, at),
                    &search(high, first + low.len(), at),
                ),
            }
        }
        Self::new(int(items.len()), move |at| search(&items, 0, at))
    }

    pub(crate) fn of_bytes(bytes: &[u8]) -> Self {
        Self::listed(bytes.iter().map(|&byte| Value::Int(int(byte), Integer::U8)).collect())
    }

    pub(crate) fn at(&self, index: Term) -> Value {
        self.items.at(self.offset + index)
    }

    /// The caller sees to it that the part is inside.
    pub(crate) fn part(&self, start: Term, length: Term) -> Self {
        let limit = Range::new(0, self.length.range().most);
        Self {
            items: self.items.clone(),
            offset: self.offset + start.within(&limit),
            length: length.within(&limit),
        }
    }

    pub(crate) fn after(&self, count: Term) -> Self {
        self.part(count, self.length - count)
    }

    pub(crate) fn stored(&self, index: Term, value: Value) -> Self {
        let before = self.clone();
        Self::new(self.length, move |at| Value::merge(at.equals(index), &value, &before.at(at)))
    }

    pub(crate) fn overwritten(&self, start: Term, part: Self) -> Self {
        let before = self.clone();
        if start == int(0) && part.length == self.length {
            return part;
        }
        Self::new(self.length, move |at| {
            let is_inside = start.at_most(at) & at.below(start + part.length);
            Value::merge(is_inside, &part.at(at - start), &before.at(at))
        })
    }

    pub(crate) fn followed_by(&self, rest: Self) -> Self {
        let first = self.clone();
        if first.length == int(0) || rest.length == int(0) {
            let only = if rest.length == int(0) { first } else { rest };
            return Self::new(only.length, move |at| only.at(at));
        }
        Self::new(self.length + rest.length, move |at| {
            Value::merge(at.below(first.length), &first.at(at), &rest.at(at - first.length))
        })
    }

    pub(crate) fn zipped(self, other: Self) -> Self {
        Self::new(self.length.lesser(other.length), move |at| {
            Value::Fields(vec![self.at(at), other.at(at)])
        })
    }

    pub(crate) fn reversed(&self) -> Self {
        let before = self.clone();
        Self::new(self.length, move |at| before.at(before.length - int(1) - at))
    }

    pub(crate) fn is_identical_to(&self, other: &Self) -> Supported<Term> {
        let is_alike = |at: Term| {
            Ok(at.below(self.length).implies(self.at(at).is_identical_to(&other.at(at))?))
        };
        let most = self.length.range().most.min(other.length.range().most);
        let are_alike = match u8::try_from(&most) {
            Ok(most @ ..=32) => {
                (0..most).try_fold(truth(true), |all, at| Ok(all & is_alike(int(at))?))?
            }
            _ => {
                let index = Term::variable(Range::new(0, most));
                index.for_all(is_alike(index)?)
            }
        };
        Ok(self.length.equals(other.length) & are_alike)
    }

    pub(super) fn merge(condition: Term, a: &Self, b: &Self) -> Self {
        let length = condition.choose(a.length, b.length);
        if a.items == b.items {
            return Self {
                items: a.items.clone(),
                offset: condition.choose(a.offset, b.offset),
                length,
            };
        }
        let (a, b) = (a.clone(), b.clone());
        Self::new(length, move |at| Value::merge(condition, &a.at(at), &b.at(at)))
    }
}

impl Cursor {
    pub(crate) fn over(items: Sequence) -> Self {
        let (back, layout) = (items.length, Layout::default());
        Self { front: int(0), back, items: Items::new(move |at| items.at(at)), layout, keys: None }
    }

    /// Its items are their indices.
    pub(crate) fn counting(front: Term, back: Term, ty: Integer) -> Self {
        let items = Items::new(move |at| Value::Int(at.within(&ty.range()), ty));
        Self { front, back, items, layout: Layout::default(), keys: None }
    }

    /// Its `items` are `Option`s.
    pub(crate) fn sparse(front: Term, back: Term, items: Items) -> Self {
        Self {
            front,
            back,
            items,
            layout: Layout { is_sparse: true, is_shuffled: false },
            keys: None,
        }
    }

    /// Whether the iterator gives the item at this index.
    pub(crate) fn keeps(&self, index: Term) -> Supported<Term> {
        match self.layout.is_sparse.then(|| self.items.at(index)) {
            None => Ok(truth(true)),
            Some(Value::Moot) => Ok(truth(false)),
            Some(item) => item.is_variant(1),
        }
    }

    pub(crate) fn item(&self, index: Term) -> Value {
        match self.items.at(index) {
            item @ Value::Moot => item,
            item if self.layout.is_sparse => item.payload(1),
            item => item,
        }
    }

    /// Each item that is kept becomes what `new` makes of it and its index.
    pub(crate) fn mapped(&self, new: impl Fn(Term, Value) -> Value + 'static) -> Self {
        let old = self.clone();
        let items = Items::new(move |at| match (old.keeps(at), old.item(at)) {
            (Err(_), _) => Value::Lost,
            (Ok(is_kept), item) if old.layout.is_sparse => {
                Value::option(is_kept, if is_kept.is(false) { Value::Moot } else { new(at, item) })
            }
            (_, item) => new(at, item),
        });
        Self { items, ..self.clone() }
    }

    /// Its items are `Option`s, and now it gives only what they hold.
    pub(crate) fn flattened(&self) -> Self {
        let old = self.clone();
        let items = Items::new(move |at| match old.keeps(at) {
            Ok(is_kept) => Value::merge(is_kept, &old.item(at), &Value::variant(0, Vec::new())),
            Err(_) => Value::Lost,
        });
        Self { items, layout: Layout { is_sparse: true, ..self.layout }, ..self.clone() }
    }

    /// The same iterator, in the sparse layout.
    pub(crate) fn as_sparse(&self) -> Self {
        self.mapped(|_, item| Value::variant(1, vec![item])).flattened()
    }

    /// What it has yet to give.
    pub(crate) fn rest(&self) -> Sequence {
        Sequence {
            items: self.items.clone(),
            offset: self.front,
            length: (self.back - self.front).greater(int(0)),
        }
    }

    pub(super) fn merge(condition: Term, a: &Self, b: &Self) -> Self {
        let (front, back) = (condition.choose(a.front, b.front), condition.choose(a.back, b.back));
        Self {
            items: Items::merge(condition, &a.items, &b.items),
            front,
            back,
            layout: a.layout,
            keys: None,
        }
    }
}
