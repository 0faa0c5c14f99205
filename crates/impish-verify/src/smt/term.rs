//! Formulas over mathematical integers. Each knows the range of its value, and folds what that decides.
//!
//! Terms are shared through a table of the thread, so equal terms are one term. A term on a path
//! that has panicked may hold anything: the path's condition makes it moot.

mod arithmetic;
mod bounds;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::marker::PhantomData;
use std::rc::Rc;

pub(crate) use arithmetic::{Bitwise, Operator};
use impish_mir::range::Range;
use num_bigint::BigInt;
use rustc_hash::{FxHashMap, FxHashSet};

/// Work may look at each of the terms that it is allowed this often.
const VISITS: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Term(u32, PhantomData<Rc<()>>);

/// An unknown integer, or an unknown function to the integers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Symbol {
    pub(crate) id: u32,
    pub(crate) range: Range,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Bool(bool),
    Int(BigInt),
    Apply(Symbol, Vec<Term>),
    Bound(Symbol),
    Not(Term),
    And(Term, Term),
    Choose(Term, Term, Term),
    Equal(Term, Term),
    AtMost(Term, Term),
    /// Over the range of a [`Node::Bound`].
    ForAll(Term, Term),
    Binary(Operator, Term, Term),
    /// The value modulo the size of an integer type's range.
    Wrap(Range, Term),
    /// The same value, known to be in this range.
    Within(Range, Term),
}

pub(crate) struct Entry {
    pub(crate) node: Node,
    /// `None` for a `bool`.
    pub(crate) range: Option<Range>,
    /// The bound variables that are free in it.
    pub(crate) open: BTreeSet<Term>,
}

#[derive(Default)]
struct Table {
    entries: Vec<Rc<Entry>>,
    known: FxHashMap<Node, Term>,
    symbols: u32,
    /// The most terms that there may be.
    limit: Option<usize>,
    /// How often a term has been looked at since that was set.
    visits: usize,
    named: HashMap<(String, Vec<Term>), Symbol>,
}

thread_local! {
    static TABLE: RefCell<Table> = RefCell::default();
}

/// Runs `work` with an empty table, so that its queries don't depend on earlier work.
pub(crate) fn apart<T: Send>(work: impl FnOnce() -> T) -> T {
    let outer = TABLE.take();
    let result = work();
    TABLE.set(outer);
    result
}

/// Runs `work`, which is to stop once [`are_too_many`] says so.
pub(crate) fn within_a_limit<T>(terms: usize, work: impl FnOnce() -> T) -> T {
    TABLE.with_borrow_mut(|table| {
        (table.limit, table.visits) = (Some(table.entries.len() + terms), 0)
    });
    let result = work();
    TABLE.with_borrow_mut(|table| table.limit = None);
    result
}

pub(crate) fn are_too_many() -> bool {
    TABLE.with_borrow(|table| {
        table
            .limit
            .is_some_and(|limit| table.entries.len() > limit || table.visits > limit * VISITS)
    })
}

/// The id of the next symbol.
pub(crate) fn symbols_so_far() -> u32 {
    TABLE.with_borrow(|table| table.symbols)
}

pub(crate) fn int(value: impl Into<BigInt>) -> Term {
    Term::of(Node::Int(value.into()))
}

pub(crate) fn truth(value: bool) -> Term {
    Term::of(Node::Bool(value))
}

pub(crate) fn all(terms: impl IntoIterator<Item = Term>) -> Term {
    terms.into_iter().fold(truth(true), |all, term| all & term)
}

pub(crate) fn any(terms: impl IntoIterator<Item = Term>) -> Term {
    !all(terms.into_iter().map(|term| !term))
}

impl Symbol {
    pub(crate) fn new(range: Range) -> Self {
        let id = symbols_so_far();
        TABLE.with_borrow_mut(|table| table.symbols += 1);
        Self { id, range }
    }

    /// The same symbol whenever the name and the key are the same. So must the range be.
    pub(crate) fn named(name: &str, key: &[Term], range: Range) -> Self {
        let (key, new) = ((name.to_owned(), key.to_vec()), Self::new(range));
        TABLE.with_borrow_mut(|table| table.named.entry(key).or_insert(new).clone())
    }

    /// An unknown function that depends on another, which `of` gives at [`Term::any_index`]. Equal
    /// terms give the same function.
    pub(crate) fn of_function(
        name: &str,
        of: Term,
        range: Range,
    ) -> impl Fn(&[Term]) -> Term + use<> {
        let symbol = Self::named(name, &[of], range);
        let mut outer = of.entry().open.clone();
        outer.remove(&Term::any_index());
        move |arguments| symbol.at(&Vec::from_iter(outer.iter().chain(arguments).copied()))
    }

    pub(crate) fn at(&self, arguments: &[Term]) -> Term {
        Term::of(Node::Apply(self.clone(), arguments.to_vec()))
    }
}

impl Term {
    fn of(node: Node) -> Self {
        if let Some(known) = TABLE.with_borrow(|table| table.known.get(&node).copied()) {
            return known;
        }
        let range = bounds::of(&node);
        if let Some(only) = range.as_ref().and_then(Range::only)
            && !matches!(node, Node::Int(_) | Node::Bound(_))
        {
            return int(only.clone());
        }
        let mut open = BTreeSet::new();
        for part in node.parts().iter() {
            open.extend(&part.entry().open);
        }
        TABLE.with_borrow_mut(|table| {
            let term = Self(table.entries.len() as u32, PhantomData);
            match &node {
                Node::Bound(_) => _ = open.insert(term),
                Node::ForAll(variable, _) => _ = open.remove(variable),
                _ => {}
            }
            table.known.insert(node.clone(), term);
            table.entries.push(Rc::new(Entry { node, range, open }));
            term
        })
    }

    pub(crate) fn unknown(range: Range) -> Self {
        Symbol::new(range).at(&[])
    }

    pub(crate) fn unknown_bool() -> Self {
        Self::unknown(Range::new(0, 1)).equals(int(1))
    }

    /// A variable for [`Term::for_all`].
    pub(crate) fn variable(range: Range) -> Self {
        Self::of(Node::Bound(Symbol::new(range)))
    }

    /// A variable that no quantifier binds, for a look at any item of a sequence.
    pub(crate) fn any_index() -> Self {
        Self::of(Node::Bound(Symbol { id: u32::MAX, range: Range::of_bits(true, 129) }))
    }

    pub(crate) fn is_closed(self) -> bool {
        self.entry().open.is_empty()
    }

    pub(crate) fn entry(self) -> Rc<Entry> {
        TABLE.with_borrow(|table| table.entries[self.0 as usize].clone())
    }

    /// A `bool` counts as 0 or 1.
    pub(crate) fn range(self) -> Range {
        self.entry().range.clone().unwrap_or_else(|| Range::new(0, 1))
    }

    pub(crate) fn is_bool(self) -> bool {
        self.entry().range.is_none()
    }

    pub(crate) fn is(self, value: bool) -> bool {
        self.entry().node == Node::Bool(value)
    }

    pub(crate) fn constant(self) -> Option<BigInt> {
        match &self.entry().node {
            Node::Int(value) => Some(value.clone()),
            Node::Bool(value) => Some((*value).into()),
            _ => None,
        }
    }

    pub(crate) fn as_usize(self) -> Option<usize> {
        self.constant()?.try_into().ok()
    }

    /// 1 for true, and 0 for false.
    pub(crate) fn count(self) -> Self {
        self.choose(int(1), int(0))
    }

    pub(crate) fn choose(self, then: Self, otherwise: Self) -> Self {
        match self.entry().node {
            Node::Bool(holds) => return if holds { then } else { otherwise },
            Node::Not(opposite) => return opposite.choose(otherwise, then),
            _ if then == otherwise => return then,
            _ => {}
        }
        match (&then.entry().node, &otherwise.entry().node) {
            (Node::Bool(true), _) => self | otherwise,
            (Node::Bool(false), _) => !self & otherwise,
            (_, Node::Bool(true)) => !self | then,
            (_, Node::Bool(false)) => self & then,
            _ => Self::of(Node::Choose(self, then, otherwise)),
        }
    }

    pub(crate) fn implies(self, conclusion: Self) -> Self {
        !self | conclusion
    }

    pub(crate) fn equals(self, other: Self) -> Self {
        let (a, b) = if self.constant().is_some() { (other, self) } else { (self, other) };
        match (&a.entry().node, b.constant()) {
            _ if a == b => truth(true),
            _ if a.is_bool() => b.choose(a, !a),
            _ if a.range().is_apart_from(&b.range()) => truth(false),
            // This is how a match on a merged enum finds its way back to the branches.
            (&Node::Choose(condition, then, otherwise), Some(_))
                if then.constant().or(otherwise.constant()).is_some() =>
            {
                condition.choose(then.equals(b), otherwise.equals(b))
            }
            _ => Self::of(Node::Equal(a, b)),
        }
    }

    pub(crate) fn at_most(self, other: Self) -> Self {
        let (a, b) = (self.range(), other.range());
        if self == other || a.most <= b.least {
            truth(true)
        } else if a.least > b.most {
            truth(false)
        } else {
            Self::of(Node::AtMost(self, other))
        }
    }

    pub(crate) fn below(self, other: Self) -> Self {
        !other.at_most(self)
    }

    pub(crate) fn is_in(self, range: &Range) -> Self {
        int(range.least.clone()).at_most(self) & self.at_most(int(range.most.clone()))
    }

    /// `self` is a [`Term::variable`].
    pub(crate) fn for_all(self, body: Self) -> Self {
        if body.entry().open.contains(&self) { Self::of(Node::ForAll(self, body)) } else { body }
    }

    /// For all values of the variables that are free in it.
    pub(crate) fn closed(self) -> Self {
        self.entry().open.iter().fold(self, |body, variable| variable.for_all(body))
    }

    /// Each term in these, once, with the parts before the whole.
    pub(crate) fn inside(roots: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut seen = FxHashSet::default();
        let mut pending = Vec::from_iter(roots);
        while let Some(term) = pending.pop() {
            if seen.insert(term) {
                pending.extend(term.entry().node.parts());
            }
        }
        TABLE.with_borrow_mut(|table| table.visits += seen.len());
        let mut terms = Vec::from_iter(seen);
        terms.sort();
        terms
    }

    /// Replaces terms, and folds the rest anew.
    pub(crate) fn replacing(self, with: &HashMap<Self, Self>) -> Self {
        Self::all_replacing(&[self], with)[0]
    }

    pub(crate) fn all_replacing(terms: &[Self], with: &HashMap<Self, Self>) -> Vec<Self> {
        let mut made = FxHashMap::<Self, Self>::default();
        for term in Self::inside(terms.iter().copied()) {
            let new = with.get(&term).copied().unwrap_or_else(|| {
                if term.entry().node.parts().iter().all(|part| made[part] == *part) {
                    return term;
                }
                let rebuilt = term.rebuilt(&|part| made[&part]);
                // An item's index may only now be known.
                let is_item = matches!(term.entry().node, Node::Apply(..));
                with.get(&rebuilt).copied().filter(|_| is_item).unwrap_or(rebuilt)
            });
            made.insert(term, new);
        }
        terms.iter().map(|term| made[term]).collect()
    }

    /// A number whose range holds on every path. On the path that made this one, they are equal.
    pub(crate) fn on_any_path(self) -> Self {
        let mut made = FxHashMap::<Self, Self>::default();
        for term in Self::inside([self]) {
            let new = match term.entry().node {
                Node::Within(_, inner) => made[&inner],
                Node::Binary(operator, a, b) => operator.on_any(made[&a], made[&b]),
                Node::Wrap(..) | Node::Choose(..) => term.rebuilt(&|it| made[&it]),
                _ => term,
            };
            made.insert(term, new);
        }
        made[&self]
    }

    fn rebuilt(self, new: &dyn Fn(Self) -> Self) -> Self {
        match &self.entry().node {
            Node::Bool(_) | Node::Int(_) | Node::Bound(_) => self,
            Node::Apply(symbol, parts) => {
                symbol.at(&Vec::from_iter(parts.iter().map(|it| new(*it))))
            }
            &Node::Not(a) => !new(a),
            &Node::And(a, b) => new(a) & new(b),
            &Node::Choose(a, b, c) => new(a).choose(new(b), new(c)),
            &Node::Equal(a, b) => new(a).equals(new(b)),
            &Node::AtMost(a, b) => new(a).at_most(new(b)),
            &Node::ForAll(variable, body) => variable.for_all(new(body)),
            &Node::Binary(operator, a, b) => operator.on(new(a), new(b)),
            Node::Wrap(range, a) => new(*a).wrapped(range),
            Node::Within(range, a) => new(*a).within(range),
        }
    }
}

impl Node {
    pub(crate) fn parts(&self) -> Vec<Term> {
        use Node::*;
        match *self {
            Bool(_) | Int(_) | Bound(_) => Vec::new(),
            Apply(_, ref arguments) => arguments.clone(),
            Not(a) | Wrap(_, a) | Within(_, a) => vec![a],
            And(a, b) | Equal(a, b) | AtMost(a, b) | ForAll(a, b) | Binary(_, a, b) => vec![a, b],
            Choose(a, b, c) => vec![a, b, c],
        }
    }
}

impl std::ops::Not for Term {
    type Output = Self;

    fn not(self) -> Self {
        match self.entry().node {
            Node::Bool(value) => truth(!value),
            Node::Not(opposite) => opposite,
            _ => Self::of(Node::Not(self)),
        }
    }
}

impl std::ops::BitAnd for Term {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        match (&self.entry().node, &other.entry().node) {
            (Node::Bool(true), _) | (_, Node::Bool(false)) => other,
            (Node::Bool(false), _) | (_, Node::Bool(true)) => self,
            _ if self == other => self,
            (a, b) if *a == Node::Not(other) || *b == Node::Not(self) => truth(false),
            _ => Self::of(Node::And(self, other)),
        }
    }
}

impl std::ops::BitOr for Term {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        !(!self & !other)
    }
}
