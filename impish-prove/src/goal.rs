//! What must not happen in a function.

use crate::mir::{Block, Span};
use crate::term::Term;
use crate::value::Value;

/// A clause, as its attribute states it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Clause {
    /// Where its condition starts.
    pub(crate) at: Span,
    /// Its attribute.
    pub(crate) kind: Kind,
    /// Such as `ensures result > 0`.
    pub(crate) text: String,
    /// The tag of its `proves`.
    pub(crate) proves: Option<String>,
}

/// The attributes that state a clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    Requires,
    Ensures,
    GhostEnsures,
    Invariant,
    Decreases,
    Refined,
}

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
    /// No panic of this kind.
    Calm(Span, String),
    /// No path leads to this construct.
    Reach(Span, String),
    /// No path leads to this call, which may panic for all that is known.
    Doubt(Span, String),
    /// Each value that leaves the function meets the conditions with this index.
    Seal(usize),
}

pub(crate) struct Goal {
    pub(crate) claim: Claim,
    /// Where the claim may be false.
    pub(crate) failure: Term,
    /// What kept it from being stated, so that only a dead path meets it.
    pub(crate) beyond: Option<String>,
    /// In a comparison, what the `&mut` arguments point at there.
    pub(crate) lent: Vec<Value>,
    /// In a comparison, the values that a panic there may print.
    pub(crate) shown: Vec<Value>,
}

/// What a proof takes from another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Lean {
    /// A function's promise.
    Promise(usize, Clause),
    /// That a function doesn't panic.
    Calm(usize),
    /// That every value meets the conditions with this index.
    Seal(usize),
}

impl Clause {
    /// From the block that calls its marker.
    pub(crate) fn of(block: &Block) -> Option<Self> {
        let [.., kind, text, place, proves] = block.texts()[..] else { return None };
        let kind = match kind {
            _ if block.marker() != Some("clause") => return None,
            "requires" => Kind::Requires,
            "ensures" => Kind::Ensures,
            "ghost_ensures" => Kind::GhostEnsures,
            "invariant" => Kind::Invariant,
            "decreases" => Kind::Decreases,
            "refined" => Kind::Refined,
            _ => return None,
        };
        let proves = (!proves.is_empty()).then(|| proves.to_owned());
        Some(Self { at: Span::parse(place)?, kind, text: text.to_owned(), proves })
    }

    pub(crate) fn is_ensures(&self) -> bool {
        matches!(self.kind, Kind::Ensures | Kind::GhostEnsures)
    }
}

impl Claim {
    /// Whether the rest of the function was judged as if it held.
    pub(crate) fn is_assumed(&self) -> bool {
        matches!(
            self,
            Self::Invariant(_)
                | Self::Entered(_)
                | Self::Admitted(..)
                | Self::Calm(..)
                | Self::Reach(..)
        )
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
            | Self::Calm(at, _)
            | Self::Reach(at, _)
            | Self::Doubt(at, _) => at.clone(),
            Self::Seal(_) => Span::default(),
        }
    }
}
