//! A clause, as the MIR of its function states it.

use crate::mir::{Block, Span};

/// A clause, as its attribute states it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Clause {
    /// Where its condition starts.
    pub at: Span,
    pub kind: Kind,
    /// Such as `ensures result > 0`.
    pub text: String,
    /// The tag of its `proves`.
    pub proves: Option<String>,
}

/// The attributes that state a clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Requires,
    Ensures,
    GhostEnsures,
    Invariant,
    Decreases,
    Refined,
}

impl Clause {
    /// From the block that calls its marker.
    pub fn of(block: &Block) -> Option<Self> {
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

    pub fn is_ensures(&self) -> bool {
        matches!(self.kind, Kind::Ensures | Kind::GhostEnsures)
    }
}
