//! Slices, iterators, maps and sets.

use super::numbers::within;
use super::{MAX_MADE, Method, Operands, just, list, methods, option, pair};
use crate::enumerate::datum::Datum;

pub(super) const ALL: &[Method] = methods! {
    1 "{0}.len()" (&[T]) -> usize = len;
    1 "{0}.is_empty()" (&[T]) -> bool = is_empty;
    1 "{0}.iter().copied()" (&[P]) -> Iter<P> = |a| a.get(0);
    1 "{0}.iter()" (&[R]) -> Iter<&R> = |a| a.get(0);
    2 "{0}.first()" (&[T]) -> Option<&T> = first;
    2 "{0}.last()" (&[T]) -> Option<&T> = last;
    2 "{0}.get({1})" (&[T], usize) -> Option<&T> = nth;
    3 "{0}[{1}]" (&[C], usize) -> C = |a| a.items(0)?.get(a.index(1)?).cloned();
    3 "&{0}[{1}]" (&[D], usize) -> &D = |a| a.items(0)?.get(a.index(1)?).cloned();
    2 "{0}.contains(&{1})" (&[P], P) -> bool = contains;
    2 "{0}.contains({1})" (&[R], &R) -> bool = contains;
    2 "{0}.to_vec()" (&[T]) -> Vec<T> = |a| a.get(0);
    3 "&{0}[..{1}]" (&[T], usize) -> &[T] = |a| list(a.items(0)?.get(..a.index(1)?)?.to_vec());
    3 "&{0}[{1}..]" (&[T], usize) -> &[T] = |a| list(a.items(0)?.get(a.index(1)?..)?.to_vec());
    3 "{0}.windows(2)" (&[P]) -> Iter<&[P]> = |a| list(a.items(0)?.windows(2).map(|it| Datum::List(it.into())));
    4 "{0}.is_sorted()" (&[O]) -> bool = |a| just(a.items(0)?.is_sorted());
    4 "[{0}, {1}].concat()" (&[T], &[T]) -> Vec<T> = chain;
    4 "{0}..{1}" (I, I) -> Iter<I> = |a| range(a.int(0)?, a.int(1)?);
    4 "{0}..={1}" (I, I) -> Iter<I> = |a| range(a.int(0)?, a.int(1)?.checked_add(1)?);
    1 "{0}.copied()" (Iter<&C>) -> Iter<C> = |a| a.get(0);
    1 "{0}.cloned()" (Iter<&D>) -> Iter<D> = |a| a.get(0);
    2 "{0}.map({1})" (Iter<T>, fn(T) -> U) -> Iter<U> = |a| list(a.items(1)?.to_vec());
    2 "{0}.filter({1})" (Iter<T>, fn(&T) -> bool) -> Iter<T> = |a| list(a.kept()?);
    4 "{0}.take_while({1})" (Iter<T>, fn(&T) -> bool) -> Iter<T> = |a| list(a.judged()?.take_while(|it| it.1.is_true()).map(|it| it.0.clone()));
    2 "{0}.rev()" (Iter<T>) -> Iter<T> = |a| list(a.items(0)?.iter().rev().cloned());
    3 "{0}.take({1})" (Iter<T>, usize) -> Iter<T> = |a| list(a.items(0)?.iter().take(a.index(1)?).cloned());
    3 "{0}.skip({1})" (Iter<T>, usize) -> Iter<T> = |a| list(a.items(0)?.iter().skip(a.index(1)?).cloned());
    1 "{0}.zip({1})" (Iter<A>, Iter<A>) -> Iter<(A, A)> = |a| list(a.judged()?.map(|(x, y)| pair(x.clone(), y.clone())));
    4 "{0}.enumerate()" (Iter<A>) -> Iter<(usize, A)> = |a| list(a.items(0)?.iter().enumerate().map(|(at, it)| pair(at.into(), it.clone())));
    1 "{0}.sum::<{N}>()" (Iter<N>) -> N = |a| fold(a, 0, i128::checked_add, |x, y| x + y);
    3 "{0}.product::<{N}>()" (Iter<N>) -> N = |a| fold(a, 1, i128::checked_mul, |x, y| x * y);
    1 "{0}.count()" (Iter<T>) -> usize = len;
    2 "{0}.max()" (Iter<O>) -> Option<O> = |a| option(a.items(0)?.iter().max().cloned());
    2 "{0}.min()" (Iter<O>) -> Option<O> = |a| option(a.items(0)?.iter().min().cloned());
    3 "{0}.reduce({F}::max)" (Iter<F>) -> Option<F> = |a| option(a.items(0)?.iter().filter_map(Datum::as_float).reduce(f64::max).map(Datum::float));
    3 "{0}.reduce({F}::min)" (Iter<F>) -> Option<F> = |a| option(a.items(0)?.iter().filter_map(Datum::as_float).reduce(f64::min).map(Datum::float));
    3 "{0}.max_by_key({1})" (Iter<T>, fn(&T) -> J) -> Option<T> = |a| option(a.judged()?.max_by_key(|it| it.1).map(|it| it.0.clone()));
    3 "{0}.min_by_key({1})" (Iter<T>, fn(&T) -> J) -> Option<T> = |a| option(a.judged()?.min_by_key(|it| it.1).map(|it| it.0.clone()));
    2 "{0}.any({1})" (Iter<T>, fn(T) -> bool) -> bool = |a| just(a.items(1)?.iter().any(Datum::is_true));
    2 "{0}.all({1})" (Iter<T>, fn(T) -> bool) -> bool = |a| just(a.items(1)?.iter().all(Datum::is_true));
    2 "{0}.find({1})" (Iter<T>, fn(&T) -> bool) -> Option<T> = |a| option(a.kept()?.next());
    2 "{0}.position({1})" (Iter<T>, fn(T) -> bool) -> Option<usize> = |a| option(a.items(1)?.iter().position(Datum::is_true));
    3 "{0}.next()" (Iter<T>) -> Option<T> = first;
    3 "{0}.last()" (Iter<T>) -> Option<T> = last;
    3 "{0}.nth({1})" (Iter<T>, usize) -> Option<T> = nth;
    1 "{0}.collect::<Vec<_>>()" (Iter<T>) -> Vec<T> = |a| a.get(0);
    1 "{0}.len()" (Map<K, V>) -> usize = len;
    1 "{0}.is_empty()" (Map<K, V>) -> bool = is_empty;
    2 "{0}.get(&{1})" (Map<P, V>, P) -> Option<&V> = look_up;
    2 "{0}.get({1})" (Map<String, V>, &str) -> Option<&V> = look_up;
    2 "{0}.get({1})" (Map<R, V>, &R) -> Option<&V> = look_up;
    2 "{0}.contains_key(&{1})" (Map<P, V>, P) -> bool = |a| just(look_up(a)?.parts().len() == 1);
    2 "{0}.contains_key({1})" (Map<String, V>, &str) -> bool = |a| just(look_up(a)?.parts().len() == 1);
    2 "{0}.contains_key({1})" (Map<R, V>, &R) -> bool = |a| just(look_up(a)?.parts().len() == 1);
    2 "{0}.values().copied()" (Map<K, P>) -> Iter<P> = |a| column(a, 1);
    2 "{0}.values()" (Map<K, R>) -> Iter<&R> = |a| column(a, 1);
    2 "{0}.keys()" (Map<K, V>) -> Iter<&K> = |a| column(a, 0);
    3 "{0}.iter()" (Map<K, V>) -> Iter<(&K, &V)> = |a| a.get(0);
    1 "{0}.len()" (Set<T>) -> usize = len;
    1 "{0}.is_empty()" (Set<T>) -> bool = is_empty;
    2 "{0}.contains(&{1})" (Set<P>, P) -> bool = contains;
    2 "{0}.contains({1})" (Set<String>, &str) -> bool = contains;
    2 "{0}.contains({1})" (Set<R>, &R) -> bool = contains;
    1 "{0}.iter()" (Set<T>) -> Iter<&T> = |a| a.get(0);
    2 "{0}.front()" (&VecDeque<T>) -> Option<&T> = first;
    2 "{0}.back()" (&VecDeque<T>) -> Option<&T> = last;
};

fn len(a: &Operands<'_>) -> Option<Datum> {
    just(a.items(0)?.len())
}

fn is_empty(a: &Operands<'_>) -> Option<Datum> {
    just(a.items(0)?.is_empty())
}

fn first(a: &Operands<'_>) -> Option<Datum> {
    option(a.items(0)?.first().cloned())
}

fn last(a: &Operands<'_>) -> Option<Datum> {
    option(a.items(0)?.last().cloned())
}

fn nth(a: &Operands<'_>) -> Option<Datum> {
    option(a.items(0)?.get(a.index(1)?).cloned())
}

fn contains(a: &Operands<'_>) -> Option<Datum> {
    just(a.items(0)?.contains(&a.get(1)?))
}

fn chain(a: &Operands<'_>) -> Option<Datum> {
    list([a.items(0)?, a.items(1)?].concat())
}

fn range(start: i128, end: i128) -> Option<Datum> {
    (end.checked_sub(start)? <= MAX_MADE as i128).then(|| list((start..end).map(Datum::Int)))?
}

fn look_up(a: &Operands<'_>) -> Option<Datum> {
    let key = a.get(1)?;
    let found = a.items(0)?.iter().map(Datum::parts).find(|pair| pair.first() == Some(&key));
    option(found.and_then(<[_]>::last).cloned())
}

fn column(a: &Operands<'_>, index: usize) -> Option<Datum> {
    list(a.items(0)?.iter().filter_map(|pair| pair.parts().get(index).cloned()))
}

fn fold(
    a: &Operands<'_>,
    start: u8,
    on_ints: fn(i128, i128) -> Option<i128>,
    on_floats: fn(f64, f64) -> f64,
) -> Option<Datum> {
    let mut items = a.items(0)?.iter();
    if a.limits.0 == a.limits.1 {
        return Some(Datum::float(items.filter_map(Datum::as_float).fold(start.into(), on_floats)));
    }
    items.try_fold(Datum::Int(start.into()), |all, it| {
        within(a, on_ints(all.as_int()?, it.as_int()?)?)
    })
}
