//! What must not happen in a function.

use impish_mir::clause::Clause;
use impish_mir::mir::Span;

use super::value::Value;
use crate::smt::term::Term;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Claim {
    /// A clause on which nothing in the function rests.
    Promise(Clause),
    /// A loop's, which is assumed once it is checked.
    Invariant(Clause),
    /// A callee's `requires`, or a type's invariant, at a call to the function with this title.
    Admitted(Span, Clause, String),
    /// In a comparison, the function's own `requires`.
    Entered(Clause),
    NoPanic(Span, String),
    /// No path leads to this construct.
    Unsupported(Span, String),
    /// No path leads to this call, which may panic for all that is known.
    Doubt(Span, String),
    /// Each value that leaves the function meets the conditions with this index.
    TypeInvariant(usize),
    /// Each call that the function makes to itself is on a smaller tree.
    Descends,
}

#[derive(Clone)]
pub(crate) struct Goal {
    pub(crate) claim: Claim,
    /// Where the claim may be false.
    pub(crate) failure: Term,
    /// What kept it from being stated, so that only a dead path meets it.
    pub(crate) unsupported: Option<String>,
    /// In a comparison, what the `&mut` arguments point at there.
    pub(crate) lent: Vec<Value>,
    /// In a comparison, the values that a panic there may print.
    pub(crate) shown: Vec<Value>,
}

/// What a proof takes from another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Assumption {
    Promise(usize, Clause),
    NoPanic(usize),
    /// That a recursive function with no clause neither panics nor runs on for ever.
    Returns(usize),
    /// That every value meets the conditions with this index.
    TypeInvariant(usize),
}

impl Claim {
    /// Whether the rest of the function was judged as if it held.
    pub(crate) fn is_assumed(&self) -> bool {
        !matches!(self, Self::Promise(_) | Self::Doubt(..)) && !self.is_for_others()
    }

    /// Whether it matters only to other proofs, and the function may well do without it.
    pub(crate) fn is_for_others(&self) -> bool {
        matches!(self, Self::TypeInvariant(_) | Self::Descends)
    }

    /// Whether it is about code that the prover can't read.
    pub(crate) fn is_unread(&self) -> bool {
        matches!(self, Self::Unsupported(..) | Self::Doubt(..))
    }

    pub(crate) fn clause(&self) -> Option<&Clause> {
        match self {
            Self::Promise(clause) | Self::Invariant(clause) | Self::Admitted(_, clause, _) => {
                Some(clause)
            }
            _ => None,
        }
    }

    pub(crate) fn span(&self) -> Span {
        match self {
            Self::Promise(clause) | Self::Invariant(clause) | Self::Entered(clause) => {
                clause.at.clone()
            }
            Self::Admitted(at, ..)
            | Self::NoPanic(at, _)
            | Self::Unsupported(at, _)
            | Self::Doubt(at, _) => at.clone(),
            Self::TypeInvariant(_) | Self::Descends => Span::default(),
        }
    }
}
