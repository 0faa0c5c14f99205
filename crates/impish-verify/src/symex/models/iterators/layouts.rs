//! Brings a cursor's items into order, and next to each other.

use impish_mir::range::Range;

use crate::smt::term::{Node, Symbol, Term, int, truth};
use crate::symex::executor::{Indices, State, SymbolicExecutor};
use crate::symex::models::comparisons::{LESS, order};
use crate::symex::value::{Cursor, Items, Keys, Layout, Sequence, Supported, Value, unsupported};

/// A term for a solver to notice the item by.
fn first_term(value: &Value) -> Option<Term> {
    match value {
        Value::Int(term, _) | Value::Variants(term, _) | Value::Ranked(term) => Some(*term),
        Value::Float(float) => Some(float.key),
        Value::Sequence(items) => Some(items.length),
        Value::Fields(fields) => fields.iter().find_map(first_term),
        _ => None,
    }
}

/// It is true wherever the two indices are equal. It makes a solver try a fact on each item that it meets.
fn mention(cursor: &Cursor, index: Term, same: Term) -> Term {
    let [a, b] = [index, same].map(|at| first_term(&cursor.item(at)));
    a.zip(b).map_or(truth(true), |(a, b)| a.equals(b))
}

impl SymbolicExecutor<'_> {
    /// Some permutation of a cursor's indices.
    pub(in crate::symex::models) fn permutation(
        &mut self,
        state: &mut State,
        cursor: &Cursor,
        indices: Indices,
    ) -> Supported<impl Fn(Term) -> Term + Clone + use<>> {
        let [source, target] = [(); 2].map(|()| self.some_function(indices.range()));
        let there =
            indices.all(&|at| Ok(indices.has(source(at)) & target(source(at)).equals(at)))?;
        let back = indices.all(&|at| {
            let same = source(target(at));
            Ok(indices.has(target(at)) & same.equals(at) & mention(cursor, at, same))
        })?;
        self.define(state, there & back);
        Ok(source)
    }

    /// Whether these are the keys or the members of a collection that the root was given, and that hasn't
    /// changed. Those may stand in any order, so they can be taken to stand in that of its iterator.
    pub(in crate::symex::models) fn is_as_given(&self, keys: &Items) -> bool {
        let index = Term::variable(Term::any_index().range());
        first_term(&keys.at(index)).is_some_and(|term| {
            matches!(&term.entry().node, Node::Apply(symbol, at) if symbol.id < self.input_symbols && at.last() == Some(&index))
        })
    }

    /// Settles on an order, if the cursor has none.
    pub(in crate::symex::models) fn ordered(
        &mut self,
        state: &mut State,
        cursor: Cursor,
    ) -> Supported<Cursor> {
        if !cursor.layout.is_shuffled {
            return Ok(cursor);
        }
        let indices = self.indices_of(state, &cursor);
        let is_as_given = cursor.keys.as_ref().is_some_and(|it| self.is_as_given(&it.items));
        let permutation =
            (!is_as_given).then(|| self.permutation(state, &cursor, indices)).transpose()?;
        let (source, old) = (
            move |at: Term| permutation.as_ref().map_or(at, |source| source(at)),
            cursor.items.clone(),
        );
        if let Some(Keys { items: keys, ascend: true }) = &cursor.keys {
            let ascend = |a: Term, b: Term| {
                order(&keys.at(source(a)), &keys.at(source(b)))?.is_variant(LESS)
            };

            self.define(state, indices.all_pairs(&ascend).unwrap_or(truth(true)));
        }
        let layout = Layout { is_shuffled: false, ..cursor.layout };
        Ok(Cursor { items: Items::new(move |at| old.at(source(at))), layout, keys: None, ..cursor })
    }

    /// How many items it gives.
    pub(in crate::symex::models) fn count(
        &mut self,
        state: &mut State,
        cursor: &Cursor,
    ) -> Supported<Term> {
        let length = cursor.rest().length;
        if !cursor.layout.is_sparse {
            return Ok(length);
        }
        let indices = self.indices_of(state, cursor);
        // So the counts for a test and for its opposite add up.
        let is_opposite = matches!(cursor.keeps(Term::any_index())?.entry().node, Node::Not(_));
        let count = self.summed(state, indices, &|at| {
            Ok(cursor.keeps(at)?.equals(truth(!is_opposite)).count())
        })?;
        let count = if is_opposite { length - count } else { count };
        Ok(count.within(&Range::new(0, length.range().most)))
    }

    /// The same iterator in the plain layout.
    pub(in crate::symex::models) fn dense(
        &mut self,
        state: &mut State,
        cursor: Cursor,
    ) -> Supported<Cursor> {
        let cursor = self.ordered(state, cursor)?;
        if !cursor.layout.is_sparse {
            return Ok(cursor);
        }
        let (count, indices) = (self.count(state, &cursor)?, self.indices_of(state, &cursor));
        if let Some(each) = indices.written() {
            let (mut before, mut ranked) = (int(0), Vec::new());
            for (at, is_there) in each {
                let is_kept = is_there & cursor.keeps(at)?;
                ranked.push((is_kept, before, cursor.item(at)));
                before = before + is_kept.count();
            }
            return Ok(Cursor::over(Sequence::new(count, move |rank| {
                ranked.iter().rfold(Value::Moot, |later, (is_kept, before, item)| {
                    Value::merge(*is_kept & before.equals(rank), item, &later)
                })
            })));
        }
        let (keeps, ranks) = (cursor.keeps(Term::any_index())?, indices.ranks(count));
        let [source, rank] = ["source", "rank"].map(|name| {
            let function = Symbol::of_function(name, keeps, Term::any_index().range());
            move |at: Term| function(&[indices.first, indices.end(), at])
        });
        let are_kept = ranks.all(&|at| {
            Ok(indices.has(source(at)) & cursor.keeps(source(at))? & rank(source(at)).equals(at))
        })?;
        let are_in_order = ranks.all_pairs(&|a, b| Ok(source(a).below(source(b))))?;
        let are_all = indices.all(&|at| {
            Ok(cursor.keeps(at)?.implies(ranks.has(rank(at)) & source(rank(at)).equals(at)))
        })?;
        self.define(state, are_kept & are_in_order & are_all);
        Ok(Cursor::over(Sequence::new(count, move |at| {
            cursor.item(source(at).within(&indices.range()))
        })))
    }

    /// One iterator and then another.
    pub(in crate::symex::models) fn chained(
        &mut self,
        state: &mut State,
        a: Cursor,
        b: Cursor,
    ) -> Supported<Cursor> {
        let both = [self.ordered(state, a)?, self.ordered(state, b)?];
        let is_sparse = both.iter().any(|it| it.layout.is_sparse);
        let [a, b] = both.map(|it| if is_sparse { it.as_sparse() } else { it }.rest());
        Ok(Cursor {
            layout: Layout { is_sparse, is_shuffled: false },
            ..Cursor::over(a.followed_by(b))
        })
    }

    /// Each item of `outer` is a cursor in a known order, and it gives all that they give.
    pub(in crate::symex::models) fn concatenated(
        &mut self,
        state: &mut State,
        outer: Cursor,
    ) -> Supported<Cursor> {
        let outer = self.ordered(state, outer)?;
        let indices = self.indices_of(state, &outer);
        let nothing = Cursor::over(Sequence::listed(Vec::new()));
        let inner = move |at: Term| match outer.item(at) {
            Value::Cursor(it) if !it.layout.is_shuffled => {
                let count = outer.keeps(at)?.choose(it.rest().length, int(0));
                Ok(Cursor { back: it.front + count, ..it })
            }
            Value::Moot => Ok(Cursor::over(Sequence::listed(Vec::new()))),
            other => other.unseen(),
        };
        if let Some(mut each) = indices.written() {
            return each.try_fold(nothing, |all, (at, is_there)| {
                let more = inner(at)?;
                self.chained(
                    state,
                    all,
                    Cursor { back: is_there.choose(more.back, more.front), ..more },
                )
            });
        }
        let any = inner(Term::any_index())?;
        if let Some(width) = any.rest().length.as_usize().filter(|&it| it > 0).map(int) {
            let item = move |at: Term| {
                let at = at.known_natural();
                inner(indices.first + at.quotient(width))
                    .map_or(Value::Lost, |it| it.rest().at(at.remainder(width)))
            };
            return Ok(Cursor {
                layout: any.layout,
                ..Cursor::over(Sequence::new(indices.count * width, item))
            });
        }
        let count = self.summed(state, indices, &|at| Ok(inner(at)?.rest().length))?;
        if count.range().bits() > 127 {
            return unsupported("an iterator of so many items");
        }

        let row = self.some_function(indices.range());
        let column = self.some_function(any.front.range().joined(&any.back.range()));
        let are_inside = indices.ranks(count).all(&|at| {
            let Cursor { front, back, .. } = inner(row(at))?;
            Ok(indices.has(row(at)) & front.at_most(column(at)) & column(at).below(back))
        })?;
        let place = self.some_function_of_two(count.range());
        let are_all = indices.all(&|outer| {
            let items = inner(outer)?;
            Indices { first: items.front, count: items.rest().length, most: None }.all(&|at| {
                let place = place(outer, at);
                let is_there = place.below(count)
                    & !place.is_negative()
                    & row(place).equals(outer)
                    & column(place).equals(at);
                let [own, same] = [items.items.at(at), inner(row(place))?.items.at(column(place))]
                    .map(|it| first_term(&it));
                Ok(is_there & own.zip(same).map_or(truth(true), |(a, b)| a.equals(b)))
            })
        })?;
        self.define(state, are_inside);
        self.note_fact(state, are_all);
        let item = move |at: Term| inner(row(at)).map_or(Value::Lost, |it| it.items.at(column(at)));
        Ok(Cursor { layout: any.layout, ..Cursor::over(Sequence::new(count, item)) })
    }
}
