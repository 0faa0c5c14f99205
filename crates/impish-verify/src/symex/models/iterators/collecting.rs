//! `collect`, `from_iter` and `extend`.

use impish_mir::range::Range;
use impish_mir::ty::{OPTION, RESULT, STRING, Ty, VEC};

use crate::smt::term::{Node, Term, int, truth};
use crate::symex::executor::{Call, State, SymbolicExecutor};
use crate::symex::models::Modelled;
use crate::symex::models::maps::Kind;
use crate::symex::models::ranges::RANGE;
use crate::symex::value::shape::{lengths, member_of};
use crate::symex::value::{Cursor, Sequence, Supported, Value};

/// So many items, beside those that are in memory, are taken to fit too.
const A_FEW_MORE: u8 = 16;

impl SymbolicExecutor<'_> {
    pub(in crate::symex::models) fn filling(&mut self, state: &mut State, call: &Call) -> Modelled {
        let (ty, Some(source)) = (&call.path.owner, call.arguments.last()) else { return Ok(None) };
        let more = self.given(state, source, &call.generic(0))?;
        let (Value::Pointer(place), "extend") = (&call.arguments[0], call.name()) else {
            return if call.name() == "from_iter" {
                self.collected(state, &more, ty)
            } else {
                Ok(None)
            };
        };
        let Some(filled) =
            self.extended(state, state.read(place)?.sequence()?.clone(), &more, ty)?
        else {
            return Ok(None);
        };
        state.write(place, Value::Sequence(filled)).map(|()| Some(Value::UNIT))
    }

    pub(in crate::symex::models) fn collected(
        &mut self,
        state: &mut State,
        cursor: &Cursor,
        ty: &Ty,
    ) -> Modelled {
        if ![OPTION, RESULT].contains(&ty.path()) {
            return Ok(self
                .extended(state, Sequence::listed(Vec::new()), cursor, ty)?
                .map(Value::Sequence));
        } else if !self.collects_plainly(ty) {
            return Ok(None);
        }
        let (good, cursor) =
            (usize::from(ty.path() == OPTION), self.ordered(state, cursor.clone())?);
        let indices = self.indices_of(state, &cursor);
        let is_bad = |at: Term| match cursor.item(at) {
            Value::Moot => Ok(truth(false)),
            item => Ok(cursor.keeps(at)? & item.is_variant(1 - good)?),
        };
        let bad = self.find_index(state, indices, false, &is_bad)?;
        let goods = cursor
            .mapped(move |_, item| if item == Value::Moot { item } else { item.payload(good) });
        let Some(all) = self.collected(state, &Cursor { back: bad.index, ..goods }, &ty.inner())?
        else {
            return Ok(None);
        };
        let error = Vec::from_iter((good == 0).then(|| cursor.item(bad.index).payload(1)));
        Ok(Some(Value::merge(
            bad.is_found,
            &Value::variant(1 - good, error),
            &Value::variant(good, vec![all]),
        )))
    }

    /// A crate may give the library's collections an `impl` for items of its own.
    fn collects_plainly(&self, ty: &Ty) -> bool {
        // A `Vec` drops nothing that it is given.
        (ty.path() == VEC || self.drops_quietly(ty))
            && !["std::iter::FromIterator", "std::iter::Extend"]
                .iter()
                .any(|it| self.has_own_impl(ty, it))
    }

    /// Whether the crate implements the trait for this type, at any parameters.
    pub(super) fn has_own_impl(&self, ty: &Ty, of_trait: &str) -> bool {
        self.program.items.impls.iter().any(|it| {
            (it.own == *ty || !ty.path().is_empty() && it.own.path() == ty.path())
                && it.of_trait.as_ref().is_some_and(|it| it.path() == of_trait)
        })
    }

    fn extended(
        &mut self,
        state: &mut State,
        old: Sequence,
        more: &Cursor,
        ty: &Ty,
    ) -> Supported<Option<Sequence>> {
        let Some(member) = member_of(&self.program.items, ty).filter(|_| self.collects_plainly(ty))
        else {
            return Ok(None);
        };
        let added = match (ty.path(), Kind::of(ty), more.item(Term::any_index())) {
            // So may another crate.
            (.., Value::Opaque | Value::Ranked(_)) if self.is_plain(&member) => return Ok(None),
            (STRING, _, Value::Sequence(_)) => {
                let pieces = more.mapped(|_, piece| {
                    piece
                        .sequence()
                        .map_or(Value::Moot, |it| Value::Cursor(Cursor::over(it.clone())))
                });
                self.concatenated(state, pieces)?.rest()
            }
            (STRING, ..) => self.encoded_text(state, more)?,
            (VEC, ..) | (_, Some(Kind::Queue | Kind::Heap), _) => {
                self.reserve_for(state, more, &member);
                self.dense(state, more.clone())?.rest()
            }
            (_, Some(kind), _) => {
                let had = old.length;
                let all = if had == int(0) {
                    more.clone()
                } else {
                    self.chained(state, Cursor::over(old), more.clone())?
                };
                let new = self.distinct(state, all, kind, &member)?;
                self.define(state, had.at_most(new.length));
                return Ok(Some(new));
            }
            _ => return Ok(None),
        };
        let all = if old.length == int(0) { added } else { old.followed_by(added) };
        Ok(Some(self.grown(state, all, &member)))
    }

    /// Room for an iterator of a known length is taken at once. As many items as are in memory already
    /// are taken to fit, and any other number has to.
    fn reserve_for(&mut self, state: &mut State, cursor: &Cursor, item: &Ty) {
        let count = cursor.rest().length;
        let in_memory = self.in_memory(count);
        if cursor.layout.is_sparse || count == in_memory {
            return;
        } else if count.range().most > in_memory.range().most + A_FEW_MORE {
            self.few(state, count);
        }
        let fits = count.at_most(in_memory + int(A_FEW_MORE))
            | count.is_in(&lengths(&self.program.items, item));
        self.require(state, fits, "a capacity that overflows");
    }

    /// The sum of the lengths that a count is made of.
    fn in_memory(&self, count: Term) -> Term {
        let sizes = Range::of_bits(false, self.program.pointer_bits() - 1);
        let is_a_size = |term: &Term| {
            let is_a_length =
                matches!(term.entry().node, Node::Apply(..)) && sizes.holds(&term.range());
            (is_a_length || self.stored_counts.contains(term))
                && term.entry().open.is_subset(&count.entry().open)
        };
        Term::inside([count]).into_iter().filter(is_a_size).fold(int(0), |sum, it| sum + it)
    }

    /// `all` gives the items of an `inner` for each of `outer`'s. Room for them is taken bit by bit,
    /// unless each is an array. Even so, it may be taken for one whole `inner` at once.
    pub(super) fn note_stored(&mut self, outer: &Cursor, all: &Cursor, inner: &Ty) {
        let (count, whole) = (outer.rest().length, inner.behind_references());
        let is_stored = match whole {
            Ty::Array(..) => count.range().most <= self.in_memory(count).range().most,
            Ty::Named(path, _) if path.starts_with(RANGE) => {
                matches!(whole.inner(), Ty::Int(it) if it.bits <= self.program.pointer_bits() / 2)
            }
            _ => whole.item().is_some() || inner.source().is_some(),
        };
        self.stored_counts.extend(is_stored.then_some(all.back));
    }

    /// The last of the items with each key.
    fn distinct(
        &mut self,
        state: &mut State,
        cursor: Cursor,
        kind: Kind,
        member: &Ty,
    ) -> Supported<Sequence> {
        let cursor = self.ordered(state, cursor)?;
        let (given, indices) = (self.count(state, &cursor)?, self.indices_of(state, &cursor));
        let slots = indices.ranks(self.some(Range::new(0, given.range().most)));
        let (source, slot) =
            (self.some_function(indices.range()), self.some_function(slots.range()));
        let are_alike = |a: Term, b: Term| {
            kind.key(&cursor.item(a))?.is_identical_to(&kind.key(&cursor.item(b))?)
        };
        let are_given = slots.all(&|at| {
            Ok(indices.has(source(at)) & cursor.keeps(source(at))? & slot(source(at)).equals(at))
        })?;
        let are_all = indices.all(&|at| {
            let last = source(slot(at));
            let is_there = slots.has(slot(at)) & at.at_most(last) & are_alike(at, last)?;
            Ok(cursor.keeps(at)?.implies(is_there))
        })?;
        let are_distinct = slots.all_pairs(&|a, b| Ok(!are_alike(source(a), source(b))?))?;
        self.define(state, slots.count.at_most(given) & are_given & are_all & are_distinct);
        Ok(self.grown(state, Sequence::new(slots.count, move |at| cursor.item(source(at))), member))
    }
}
