//! References, `Option` and `Result`, new values, and changes in place.

use std::cmp::Ordering;

use super::{MAX_MADE, Method, Operands, just, list, methods, option};
use crate::enumerate::datum::Datum;

/// The same value, at another type.
pub(super) const VIEWS: &[Method] = methods! {
    0 "&{0}" (B) -> &B = same;
    0 "{0} ¦ *{0}" (&&T) -> &T = same;
    0 "{0} ¦ &*{0}" (&mut T) -> &T = same;
    0 "{0} ¦ &**{0}" (&Box<T>) -> &T = same;
    0 "{0} ¦ &**{0}" (&Rc<T>) -> &T = same;
    0 "{0} ¦ &**{0}" (&Arc<T>) -> &T = same;
    0 "{0} ¦ &**{0}" (&Cow<T>) -> &T = same;
    0 "{0} ¦ {0}.as_str()" (&String) -> &str = same;
    0 "{0} ¦ {0}.as_slice()" (&Vec<T>) -> &[T] = same;
    0 "{0} ¦ {0}.as_slice()" (&[T; L]) -> &[T] = same;
    0 "{0}" (&HashMap<K, V>) -> Map<K, V> = same;
    0 "{0}" (&BTreeMap<K, V>) -> Map<K, V> = same;
    0 "{0}" (&HashSet<T>) -> Set<T> = same;
    0 "{0}" (&BTreeSet<T>) -> Set<T> = same;
    0 "{0}" (&VecDeque<T>) -> Set<T> = same;
    1 "*{0}" (&Y) -> Y = same;
    1 "{0}.clone()" (&D) -> D = same;
};

pub(super) const OPTIONS: &[Method] = methods! {
    1 "{0}.is_some()" (&Option<T>) -> bool = |a| is_variant(a, 1);
    1 "{0}.is_none()" (&Option<T>) -> bool = |a| is_variant(a, 0);
    1 "{0}.is_ok()" (&Result<T, V>) -> bool = |a| is_variant(a, 0);
    1 "{0}.is_err()" (&Result<T, V>) -> bool = |a| is_variant(a, 1);
    1 "{0}.copied()" (Option<&C>) -> Option<C> = same;
    1 "{0}.cloned()" (Option<&D>) -> Option<D> = same;
    1 "{0}.as_deref()" (&Option<String>) -> Option<&str> = same;
    1 "{0}.as_ref()" (&Option<D>) -> Option<&D> = same;
    2 "{0}.unwrap_or({1})" (Option<T>, T) -> T = |a| a.get(1).and(a.items(0)?.first().cloned().or(a.get(1)));
    2 "{0}.map({1})" (Option<T>, fn(T) -> U) -> Option<U> = |a| option(a.items(1)?.first().cloned());
    3 "{0}.filter({1})" (Option<T>, fn(&T) -> bool) -> Option<T> = |a| option(a.kept()?.next());
    3 "{0}.is_some_and({1})" (Option<T>, fn(T) -> bool) -> bool = |a| just(a.kept()?.count() == 1);
    3 "{0}.or({1})" (Option<T>, Option<T>) -> Option<T> = |a| option(a.items(0)?.first().or(a.items(1)?.first()).cloned());
    2 "{0}.ok()" (Result<T, V>) -> Option<T> = |a| option(a.items(0)?.first().filter(|_| is_variant(a, 0) == just(true)).cloned());
};

/// For a type parameter. The compiler tells whether it has the bounds.
pub(super) const BOUNDED: &[Method] = methods! {
    2 "{0} == {1}" (&G, &G) -> bool = |a| a.is(Ordering::is_eq);
    2 "{0} < {1}" (&G, &G) -> bool = |a| a.is(Ordering::is_lt);
    2 "{0} <= {1}" (&G, &G) -> bool = |a| a.is(Ordering::is_le);
    2 "{0}.min({1})" (G, G) -> G = |a| a.get(0).min(a.get(1));
    2 "{0}.max({1})" (G, G) -> G = |a| Some(a.get(0)?.max(a.get(1)?));
    2 "{0}.min()" (Iter<&G>) -> Option<&G> = |a| option(a.items(0)?.iter().min().cloned());
    2 "{0}.max()" (Iter<&G>) -> Option<&G> = |a| option(a.items(0)?.iter().max().cloned());
};

pub(super) const MAKERS: &[Method] = methods! {
    2 "String::new()" () -> String = |_| just("");
    2 "Vec::new()" () -> Vec<T> = empty;
    2 "Default::default()" () -> HashMap<K, V> = empty;
    2 "Default::default()" () -> BTreeMap<K, V> = empty;
    2 "Default::default()" () -> HashSet<T> = empty;
    2 "Default::default()" () -> BTreeSet<T> = empty;
    2 "Default::default()" () -> VecDeque<T> = empty;
    3 "vec![{0}]" (T) -> Vec<T> = |a| list([a.get(0)?]);
    3 "vec![{0}; {1}]" (T, usize) -> Vec<T> = |a| list(vec![a.get(0)?; a.index(1).filter(|&it| it <= MAX_MADE)?]);
    2 "Box::new({0})" (T) -> Box<T> = same;
    3 "{0}.then_some({1})" (bool, T) -> Option<T> = |a| option(a.flag(0)?.then_some(a.get(1)?));
    2 "{0}.ok_or({1})" (Option<T>, V) -> Result<T, V> = |a| Some(match a.items(0)? { [value] => Datum::Record(0, [value.clone()].into()), _ => Datum::Record(1, [a.get(1)?].into()) });
    2 "{0}.parse()" (&str) -> Result<T, V> = unknown;
    5 "if {0} { {1} } else { {2} }" (bool, T, T) -> T = |a| a.get(if a.flag(0)? { 1 } else { 2 });
};

/// Only the compiled code tells what these do.
pub(super) const EFFECTS: &[Method] = methods! {
    2 "*{0} += {1}" (&mut N, N) -> () = unknown;
    2 "*{0} -= {1}" (&mut N, N) -> () = unknown;
    4 "*{0} *= {1}" (&mut N, N) -> () = unknown;
    3 "*{0} = {1}" (&mut T, T) -> () = unknown;
    2 "{0}.push({1})" (&mut Vec<T>, T) -> () = unknown;
    2 "{0}.pop()" (&mut Vec<T>) -> Option<T> = unknown;
    3 "{0}.remove({1})" (&mut Vec<T>, usize) -> T = unknown;
    3 "{0}.clear()" (&mut Vec<T>) -> () = unknown;
    3 "{0}.truncate({1})" (&mut Vec<T>, usize) -> () = unknown;
    3 "{0}.extend_from_slice({1})" (&mut Vec<T>, &[T]) -> () = unknown;
    3 "{0}.retain({1})" (&mut Vec<P>, fn(&P) -> bool) -> () = unknown;
    3 "{0}.retain({1})" (&mut Vec<R>, fn(&R) -> bool) -> () = unknown;
    3 "{0}.sort()" (&mut Vec<T>) -> () = unknown;
    3 "{0}.reverse()" (&mut Vec<T>) -> () = unknown;
    3 "{0}.dedup()" (&mut Vec<T>) -> () = unknown;
    3 "{0}.sort()" (&mut [T]) -> () = unknown;
    3 "{0}.reverse()" (&mut [T]) -> () = unknown;
    3 "{0}.swap({1}, {2})" (&mut [T], usize, usize) -> () = unknown;
    2 "{0}.push_str({1})" (&mut String, &str) -> () = unknown;
    2 "{0}.push({1})" (&mut String, char) -> () = unknown;
    2 "{0}.take()" (&mut Option<T>) -> Option<T> = unknown;
    2 "{0}.push_back({1})" (&mut VecDeque<T>, T) -> () = unknown;
    2 "{0}.pop_front()" (&mut VecDeque<T>) -> Option<T> = unknown;
    2 "{0}.insert({1})" (&mut HashSet<T>, T) -> bool = unknown;
    2 "{0}.insert({1}, {2})" (&mut HashMap<K, V>, K, V) -> Option<V> = unknown;
    2 "_ = {0}.insert({1}, {2})" (&mut HashMap<K, V>, K, V) -> () = unknown;
    2 "_ = {0}.insert({1}, {2})" (&mut BTreeMap<K, V>, K, V) -> () = unknown;
    3 "*{0}.entry({1}).or_default() += {2}" (&mut HashMap<K, N>, K, N) -> () = unknown;
    3 "*{0}.entry({1}).or_default() += {2}" (&mut BTreeMap<K, N>, K, N) -> () = unknown;
};

fn same(a: &Operands<'_>) -> Option<Datum> {
    a.get(0)
}

fn empty(_: &Operands<'_>) -> Option<Datum> {
    Some(Datum::List([].into()))
}

fn unknown(_: &Operands<'_>) -> Option<Datum> {
    Some(Datum::Unknown)
}

fn is_variant(a: &Operands<'_>, wanted: usize) -> Option<Datum> {
    let Datum::Record(variant, _) = a.values[0] else { return None };
    just(*variant == wanted)
}
