//! The types that can be generated.

use std::boxed::Box;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::Hash;
use std::rc::Rc;
use std::string::{String, ToString};
use std::sync::Arc;
use std::vec::Vec;
use std::{format, vec};

use super::shape::{self, Kind};
use super::{Shape, Value, Variant};

/// A type that generated tests can pass.
#[diagnostic::on_unimplemented(
    message = "#[fuzz] can't generate a `{Self}`",
    label = "put #[derive(impish::Generate)] on this type, or fuzz a function that builds it from simpler inputs"
)]
pub trait Generate: Sized {
    /// Describes it.
    fn shape() -> Shape;
    /// `None` if the value isn't a valid one of this type.
    fn build(value: &Value) -> Option<Self>;
}

impl Shape {
    /// A type with these variants, whose invariant holds these literals.
    pub fn choice<T: Generate>(variants: &[Variant], literals: &[Value]) -> Self {
        let is_valid = |value: &Value| T::build(value).is_some();
        Kind::Choice { variants: variants.to_vec(), literals: literals.to_vec(), is_valid }.into()
    }
}

/// An `impl` block's invariant, where the derive can find it. With two, the compiler shows the name.
pub trait InvariantOnOneImplOnly<const LINE: usize> {
    /// Whether the value meets it.
    fn holds(&self) -> bool;
}

/// Picks a method by what a type implements, as `Operands` does.
pub struct Probe<'a, T: ?Sized>(pub &'a T);

/// For a type that has an invariant.
pub trait WithInvariant<const LINE: usize> {
    /// Whether the value meets it.
    fn __impish_is_valid(&self) -> bool;
}

/// For any other type.
pub trait WithoutInvariant {
    /// Always.
    fn __impish_is_valid(&self) -> bool {
        true
    }
}

impl<T: InvariantOnOneImplOnly<LINE>, const LINE: usize> WithInvariant<LINE> for Probe<'_, T> {
    fn __impish_is_valid(&self) -> bool {
        self.0.holds()
    }
}

impl<T> WithoutInvariant for &Probe<'_, T> {}

macro_rules! generate {
    ($([$($generics:tt)*] $type:ty: $shape:expr, |$value:ident| $build:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Generate for $type {
            fn shape() -> Shape {
                $shape
            }

            fn build($value: &Value) -> Option<Self> {
                $build
            }
        }
    )*};
}

macro_rules! integers {
    ($($type:ty)*) => {
        generate!($([] $type:
            Kind::Integer { min: Self::MIN as i128, max: Self::MAX as i128, write: |n| n.to_string() }.into(),
            |value| integer(value)?.try_into().ok();
        )*);
    };
}

macro_rules! floats {
    ($($type:ident)*) => {
        generate!($([] $type:
            Kind::Float { write: |n| write_float(n as $type, stringify!($type)) }.into(),
            |value| if let Value::Float(number) = value { Some(*number as $type) } else { None };
        )*);
    };
}

macro_rules! tuples {
    ($($close:literal $($type:ident $index:tt)*;)*) => {
        generate!($([$($type: Generate),*] ($($type,)*):
            one_of([("(", vec![$((stringify!($index), $type::shape as _)),*], $close)]),
            |value| {
                let (index, fields) = value.variant()?;
                let names: &[&str] = &[$(stringify!($index)),*];
                if index > 0 || fields.len() != names.len() {
                    return None;
                }
                Some(($($type::build(&fields[$index])?,)*))
            };
        )*);
    };
}

integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 i128 isize);
floats!(f32 f64);
tuples! {
    ")";
    ",)" A 0;
    ")" A 0 B 1;
    ")" A 0 B 1 C 2;
    ")" A 0 B 1 C 2 D 3;
    ")" A 0 B 1 C 2 D 3 E 4;
    ")" A 0 B 1 C 2 D 3 E 4 F 5;
    ")" A 0 B 1 C 2 D 3 E 4 F 5 G 6;
    ")" A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7;
}

// What a reference points at is leaked. The supervisor starts a new process often enough.
generate! {
    [] u128: Kind::Integer { min: 0, max: i128::MAX, write: |n| stretch(n as u128).to_string() }.into(),
        |value| Some(stretch(integer(value)?.try_into().ok()?));
    [] bool: one_of([("false", vec![], ""), ("true", vec![], "")]),
        |value| match value.variant()? { (index @ (0 | 1), []) => Some(index == 1), _ => None };
    [] char: Kind::Char.into(), |value| if let Value::Char(c) = value { Some(*c) } else { None };
    [] &str: Kind::Text.into(), |value| Some(shape::text(value)?.leak());
    [] &mut str: String::shape().within("&mut ", ""), |value| Some(shape::text(value)?.leak());
    [] String: <&str>::shape().within("String::from(", ")"), |value| shape::text(value);
    [] Box<str>: <&str>::shape().within("Box::from(", ")"), |value| Some(shape::text(value)?.into());
    [T: Generate] &T: T::shape().within("&", ""), |value| Some(Box::leak(T::build(value)?.into()));
    [T: Generate] &mut T: T::shape().within("&mut ", ""), |value| Some(Box::leak(T::build(value)?.into()));
    [T: Generate] Box<T>: T::shape().within("Box::new(", ")"), |value| T::build(value).map(Box::new);
    [T: Generate] Rc<T>: T::shape().within("Rc::new(", ")"), |value| T::build(value).map(Rc::new);
    [T: Generate] Arc<T>: T::shape().within("Arc::new(", ")"), |value| T::build(value).map(Arc::new);
    [T: Generate] &[T]: list::<T>("&[", "]"), |value| Some(Vec::build(value)?.leak());
    [T: Generate] &mut [T]: list::<T>("&mut [", "]"), |value| Some(Vec::build(value)?.leak());
    [T: Generate] Box<[T]>: list::<T>("Box::new([", "])"), |value| items::<T, _>(value);
    [T: Generate] Vec<T>: list::<T>("vec![", "]"), |value| items::<T, _>(value);
    [T: Generate] VecDeque<T>: list::<T>("VecDeque::from([", "])"), |value| items::<T, _>(value);
    [T: Generate + Ord] BTreeSet<T>: list::<T>("BTreeSet::from([", "])"), |value| items::<T, _>(value);
    [T: Generate + Eq + Hash] HashSet<T>: list::<T>("HashSet::from([", "])"), |value| items::<T, _>(value);
    [K: Generate + Ord, V: Generate] BTreeMap<K, V>:
        list::<(K, V)>("BTreeMap::from([", "])"), |value| items::<(K, V), _>(value);
    [K: Generate + Eq + Hash, V: Generate] HashMap<K, V>:
        list::<(K, V)>("HashMap::from([", "])"), |value| items::<(K, V), _>(value);
    [T: Generate, const N: usize] [T; N]:
        Shape::from(Kind::List { item: T::shape, len: Some(N) }).within("[", "]"),
        |value| Vec::build(value)?.try_into().ok();
    [T: Generate] Option<T>: one_of([("None", vec![], ""), ("Some(", vec![("0", T::shape)], ")")]),
        |value| match value.variant()? {
            (0, []) => Some(None),
            (1, [inner]) => T::build(inner).map(Some),
            _ => None,
        };
    [T: Generate, E: Generate] Result<T, E>:
        one_of([("Ok(", vec![("0", T::shape)], ")"), ("Err(", vec![("0", E::shape)], ")")]),
        |value| match value.variant()? {
            (0, [inner]) => T::build(inner).map(Ok),
            (1, [inner]) => E::build(inner).map(Err),
            _ => None,
        };
}

fn integer(value: &Value) -> Option<i128> {
    if let Value::Integer(number) = value { Some(*number) } else { None }
}

/// A value holds 127 bits, so its upper half stands for the top of `u128`.
fn stretch(number: u128) -> u128 {
    number | (number >> 126) << 127
}

fn write_float(number: impl std::fmt::Debug, name: &str) -> String {
    match format!("{number:?}").as_str() {
        "NaN" => format!("{name}::NAN"),
        "inf" => format!("{name}::INFINITY"),
        "-inf" => format!("{name}::NEG_INFINITY"),
        finite => finite.into(),
    }
}

fn list<T: Generate>(open: &str, close: &str) -> Shape {
    Shape::from(Kind::List { item: T::shape, len: None }).within(open, close)
}

fn items<T: Generate, C: FromIterator<T>>(value: &Value) -> Option<C> {
    let Value::List(items) = value else { return None };
    items.iter().map(T::build).collect()
}

fn one_of<const N: usize>(variants: [(&'static str, Vec<super::Field>, &'static str); N]) -> Shape {
    let variants =
        variants.into_iter().map(|(open, fields, close)| Variant { open, fields, close });
    // Their fields are valid, so they are.
    let variants = variants.collect();
    Kind::Choice { variants, literals: Vec::new(), is_valid: |_| true }.into()
}
