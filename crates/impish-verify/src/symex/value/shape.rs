//! Values that may be anything of their type.

mod recursive;

use std::cell::OnceCell;
use std::collections::HashMap;
use std::rc::{Rc, Weak};

use impish_mir::items::Items;
use impish_mir::range::Range;
use impish_mir::ty::{BOX, DURATION, Integer, OPTION, REVERSE, Ty};
use num_bigint::BigInt;
pub(crate) use recursive::Recursive;

use super::Value;
use super::address::{Cell, Pointer};
use super::float::Float;
use super::sequence::{Cursor, Layout, Sequence};
use crate::smt::term::{Symbol, Term, int};

/// A larger value's remaining parts are opaque.
const MAX_PARTS: usize = 4000;
/// A type may hold itself at ever new parameters.
const MAX_RECURSIVE_TYPES: usize = 30;
const FIRST_SURROGATE: u32 = 0xd800;
const SURROGATES: u32 = 0x800;

/// A value with an unknown function for each number in it, whose arguments are the indices of the
/// sequences around it.
pub(crate) enum Shape {
    Bool(Symbol),
    Int(Symbol, Integer),
    Float(Symbol, bool),
    Ranked(Symbol),
    Folded(Symbol, Weak<Recursive>),
    Fields(Vec<Shape>),
    Variants(Symbol, Vec<Vec<Shape>>),
    Array(Term, Rc<Shape>),
    Sequence(Symbol, Rc<Shape>),
    /// Over a sequence.
    Cursor(Box<Shape>, Layout),
    Known(Value),
}

/// What a shape needs from the executor.
pub(crate) trait Surroundings {
    fn items(&self) -> &Items;
    fn has_laws(&self, parameter: &str) -> bool;
    /// The length that an array's type gives.
    fn length(&mut self, length: &Ty) -> Option<Term>;
    fn allocate(&mut self, ty: &Ty, value: Value) -> Cell;
    /// Those that have been met. `None` if the inner values of this one are to be opaque.
    fn recursive_types(&mut self, ty: &Ty) -> Option<&mut HashMap<Ty, Rc<Recursive>>>;
}

pub(crate) struct Shaper<'a> {
    around: &'a mut dyn Surroundings,
    /// The types that are being shaped, which a recursive one meets again.
    open: Vec<Ty>,
    parts: usize,
    sequences: usize,
}

impl<'a> Shaper<'a> {
    pub(crate) fn new(around: &'a mut dyn Surroundings) -> Self {
        Self { around, open: Vec::new(), parts: 0, sequences: 0 }
    }

    pub(crate) fn shape(&mut self, ty: &Ty) -> Shape {
        self.parts += 1;
        if let Some(recursive) = self.recursive(ty) {
            return Shape::Folded(Symbol::new(ranks()), Rc::downgrade(&recursive));
        } else if self.parts > MAX_PARTS || self.open.contains(ty) {
            return Shape::Known(Value::Opaque);
        }
        self.open.push(ty.clone());
        let shape = self.of_new(ty);
        self.open.pop();
        shape
    }

    fn recursive(&mut self, ty: &Ty) -> Option<Rc<Recursive>> {
        let known = self.around.recursive_types(ty)?;
        if known.contains_key(ty) || known.len() >= MAX_RECURSIVE_TYPES {
            return known.get(ty).cloned();
        }
        let items = self.around.items();
        let fields = items.fields(ty).filter(|_| items.is_local(ty))?.concat();
        let has = |wanted: &dyn Fn(&Ty) -> bool| fields.iter().any(|it| items.contains(it, wanted));
        if !has(&|it| it.path() == ty.path()) || has(&|it| matches!(it, Ty::Unique(_))) {
            return None;
        }
        let shares =
            has(&|it| matches!(it, Ty::Shared(inner) if inner.has(&|it| items.is_local(it))));
        // Each of those allocations has room for a pointer.
        let sizes = Range::of_bits(false, items.names.pointer_bits - 1);
        let size = (!shares).then(|| Symbol::new(sizes));
        let recursive = Rc::new(Recursive { shape: OnceCell::new(), size });
        self.around.recursive_types(ty)?.insert(ty.clone(), recursive.clone());
        let shape = Shaper::new(self.around).fields(ty)?;
        recursive.shape.get_or_init(|| shape);
        Some(recursive)
    }

    fn of_new(&mut self, ty: &Ty) -> Shape {
        match ty {
            Ty::Bool => Shape::Bool(Symbol::new(Range::new(0, 1))),
            Ty::Int(Integer::CHAR) => Shape::Int(
                Symbol::new(Range::new(0, u32::from(char::MAX) - SURROGATES)),
                Integer::CHAR,
            ),
            Ty::Int(integer) => Shape::Int(Symbol::new(integer.range()), *integer),
            _ if ty.is_float() => {
                let is_narrow = ty.is_narrow_float();
                Shape::Float(Symbol::new(Float::keys(is_narrow)), is_narrow)
            }
            Ty::Parameter(name) if self.around.has_laws(name) => {
                Shape::Ranked(Symbol::new(ranks()))
            }
            _ if ty.path() == DURATION => Shape::Int(Symbol::new(durations()), Integer::U128),
            _ if is_a_plain_box(self.around.items(), ty) => {
                Shape::Fields(vec![Shape::Fields(vec![self.shape(&ty.inner())])])
            }
            Ty::Shared(inner) => self.shape(inner),
            Ty::Unique(_) if self.sequences > 0 => Shape::Known(Value::Opaque),
            Ty::Unique(inner) => {
                let value = self.shape(inner).at(&[]);
                Shape::Known(Value::Pointer(Pointer::to(self.around.allocate(inner, value))))
            }
            _ if ty.source().is_some() => self.iterator(ty),
            _ => member_of(self.around.items(), ty)
                .map(|item| self.sequence(ty, &item))
                .or_else(|| self.fields(ty))
                .unwrap_or(Shape::Known(Value::Opaque)),
        }
    }

    fn sequence(&mut self, ty: &Ty, item: &Ty) -> Shape {
        self.sequences += 1;
        let items = Rc::new(self.shape(item));
        self.sequences -= 1;
        match if let Ty::Array(_, length) = ty { self.around.length(length) } else { None } {
            Some(length) => Shape::Array(length, items),
            None => Shape::Sequence(Symbol::new(lengths(self.around.items(), item)), items),
        }
    }

    fn iterator(&mut self, ty: &Ty) -> Shape {
        let (item, is_sparse) = match ty.source() {
            Some((inner, "peekable")) => return self.shape(&inner),
            // As `chars` lays them out, each character stands at the index of a byte.
            Some((_, "chars")) => (Ty::Named(OPTION.into(), vec![Ty::Int(Integer::CHAR)]), true),
            Some((_, "bytes")) => (Ty::Int(Integer::U8), false),
            Some((_, "iter")) => (ty.inner(), false),
            _ => return Shape::Known(Value::Opaque),
        };
        Shape::Cursor(self.sequence(ty, &item).into(), Layout { is_sparse, is_shuffled: false })
    }

    fn fields(&mut self, ty: &Ty) -> Option<Shape> {
        let variants = self.around.items().fields(ty)?;
        let mut variants = Vec::from_iter(
            variants.iter().map(|fields| Vec::from_iter(fields.iter().map(|it| self.shape(it)))),
        );
        Some(if self.around.items().is_enum(ty) {
            Shape::Variants(Symbol::new(Range::new(0, variants.len().checked_sub(1)?)), variants)
        } else {
            Shape::Fields(variants.pop()?)
        })
    }
}

/// There are more than any run has values.
pub(crate) fn ranks() -> Range {
    Range::of_bits(false, 127)
}

/// In nanoseconds.
pub(crate) fn durations() -> Range {
    Range::new(0, std::time::Duration::MAX.as_nanos())
}

/// Whether it is a `Box` that is modelled as the value in it.
pub(crate) fn is_a_plain_box(items: &Items, ty: &Ty) -> bool {
    ty.path() == BOX
        && ty.parts().len() == 1
        && !items.contains(ty, &|part| part.is_open() || matches!(part, Ty::Unique(_)))
}

/// Whether its order is derived, but for a `Reverse` around it or around a part of a tuple.
pub(crate) fn is_a_sort_key(items: &Items, ty: &Ty) -> bool {
    match ty.unshared() {
        Ty::Tuple(parts) => parts.iter().all(|it| is_a_sort_key(items, it)),
        ty if ty.path() == REVERSE => is_a_sort_key(items, &ty.inner()),
        ty => has_a_derived_order(items, ty),
    }
}

pub(crate) fn has_a_derived_order(items: &Items, ty: &Ty) -> bool {
    items.derives(ty, &["cmp::PartialEq", "cmp::PartialOrd", "cmp::Ord"])
}

/// The type of the items, if a value of `ty` is modelled as a sequence.
pub(crate) fn member_of(items: &Items, ty: &Ty) -> Option<Ty> {
    let (has_default_hasher, traits): (_, &[_]) = match ty.path().strip_prefix("std::collections::")
    {
        Some("HashMap") => (ty.parts().len() == 2, &["cmp::PartialEq", "hash::Hash"]),
        Some("HashSet") => (ty.parts().len() == 1, &["cmp::PartialEq", "hash::Hash"]),
        Some("BTreeMap" | "BTreeSet") => (true, &["cmp::PartialOrd", "cmp::Ord"]),
        Some("VecDeque") => return ty.member(),
        Some("BinaryHeap") => return ty.member().filter(|it| is_a_sort_key(items, it)),
        _ => return ty.item(),
    };
    ty.member().filter(|_| has_default_hasher && items.derives(&ty.inner(), traits))
}

/// No allocation has more than `isize::MAX` bytes.
pub(crate) fn lengths(items: &Items, item: &Ty) -> Range {
    let bits = items.names.pointer_bits;
    match least_size(items, item, 8) {
        0 => Range::of_bits(false, bits),
        size => Range::new(0, Range::of_bits(true, bits).most / BigInt::from(size)),
    }
}

/// So many items surely fit into one allocation. `None` if their size isn't known.
pub(crate) fn sure_capacity(items: &Items, item: &Ty) -> Option<BigInt> {
    let size = most_size(items, item, 8)?;
    Some(Range::of_bits(true, items.names.pointer_bits).most / size.max(1))
}

fn most_size(items: &Items, ty: &Ty, depth: u8) -> Option<u64> {
    /// No primitive needs more, nor does an enum's tag.
    const ALIGNMENT: u64 = 16;
    let of = |inner: &Ty| most_size(items, inner, depth.checked_sub(1)?);
    let name = ty.path().rsplit("::").next().unwrap_or_default();
    match ty {
        Ty::Bool | Ty::Int(_) => Some(least_size(items, ty, 0)),
        _ if ty.is_float() => Some(least_size(items, ty, 0)),
        Ty::Array(item, length) => of(item)?.checked_mul(length.to_string().parse().ok()?),
        Ty::Shared(_) | Ty::Unique(_) => Some(ALIGNMENT),
        Ty::Named(..) if ty.item().is_some() && ty.parts().len() < 2 => Some(2 * ALIGNMENT),
        _ if items.declared.get(name).is_some_and(|it| it.contains("align")) => None,
        _ => items.fields(ty)?.iter().flatten().try_fold(ALIGNMENT, |size, field| {
            size.checked_add(of(field)?.checked_next_multiple_of(ALIGNMENT)?)
        }),
    }
}

fn least_size(items: &Items, ty: &Ty, depth: u8) -> u64 {
    let of = |inner: &Ty| depth.checked_sub(1).map_or(0, |depth| least_size(items, inner, depth));
    match (ty, items.fields(ty).unwrap_or_default()) {
        (Ty::Bool, _) => 1,
        (Ty::Int(integer), _) => integer.bits / 8,
        _ if ty.is_float() => {
            if ty.is_narrow_float() {
                4
            } else {
                8
            }
        }
        (Ty::Array(item, length), _) => {
            matches!(&**length, Ty::Const(it) if *it > BigInt::ZERO).then(|| of(item)).unwrap_or(0)
        }
        _ if matches!(ty, Ty::Shared(_) | Ty::Unique(_)) || ty.item().is_some() => {
            items.names.pointer_bits / 8
        }
        _ if ty.path() == OPTION => of(&ty.inner()).min(1),
        // A variant that can't exist may take no room.
        (_, variants) if items.is_enum(ty) => {
            let plain = variants
                .iter()
                .filter(|fields| fields.iter().all(|it| it.is_primitive() || it.is_text()));
            let largest = plain.clone().map(|fields| fields.iter().map(of).sum()).max();
            largest.unwrap_or(0).max((plain.count() > 1).into())
        }
        (_, variants) => variants.iter().flatten().map(of).sum(),
    }
}

impl Shape {
    pub(crate) fn at(&self, indices: &[Term]) -> Value {
        let each = |shapes: &[Self]| shapes.iter().map(|shape| shape.at(indices)).collect();
        let sequence = |length: Term, item: &Rc<Self>| {
            let (item, outer) = (item.clone(), indices.to_vec());
            Value::Sequence(Sequence::new(length, move |index| {
                item.at(&[&outer[..], &[index]].concat())
            }))
        };
        match self {
            Self::Bool(symbol) => Value::Bool(symbol.at(indices).equals(int(1))),
            Self::Int(symbol, Integer::CHAR) => {
                let rank = symbol.at(indices);
                Value::Int(
                    rank.below(int(FIRST_SURROGATE)).choose(rank, rank + int(SURROGATES)),
                    Integer::CHAR,
                )
            }
            Self::Int(symbol, integer) => Value::Int(symbol.at(indices), *integer),
            &Self::Float(ref symbol, is_narrow) => {
                Value::Float(Float { key: symbol.at(indices), is_narrow })
            }
            Self::Ranked(symbol) => Value::Ranked(symbol.at(indices)),
            Self::Folded(symbol, ty) => {
                ty.upgrade().map_or(Value::Opaque, |ty| Value::Folded(symbol.at(indices), ty))
            }
            Self::Fields(fields) => Value::Fields(each(fields)),
            Self::Variants(tag, variants) => Value::Variants(
                tag.at(indices),
                variants.iter().map(|it| each(it)).enumerate().collect(),
            ),
            Self::Array(length, item) => sequence(*length, item),
            Self::Sequence(length, item) => sequence(length.at(indices), item),
            Self::Cursor(items, layout) => match items.at(indices) {
                Value::Sequence(items) => {
                    Value::Cursor(Cursor { layout: *layout, ..Cursor::over(items) })
                }
                other => other,
            },
            Self::Known(value) => value.clone(),
        }
    }
}
