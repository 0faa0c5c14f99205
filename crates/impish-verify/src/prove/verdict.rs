//! What the prover says of a function, a type or a theory's goal.

use impish_mir::clause::Clause;
use impish_mir::mir::Span;
use serde::{Deserialize, Serialize};

/// The rulings on one function, type or goal.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Subject {
    /// Its path in its crate.
    pub name: String,
    pub at: Span,
    /// In the order of the source.
    pub goals: Vec<GoalResult>,
    /// The clauses of other items that its proofs rest on, each of which is proved.
    pub relies_on: Vec<String>,
    /// The axioms that its proof rests on, which nobody has proved.
    pub axioms: Vec<String>,
    /// The types at which the crate uses a private generic function, if the goals speak only of those.
    pub instances: Vec<String>,
    /// What the user can do about its unknown goals.
    pub help: Option<String>,
    /// Whether it is a theory's goal.
    pub is_a_goal: bool,
}

/// One thing that must hold, and whether it does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GoalResult {
    /// Such as `ensures result > 0`, or `no overflow in +`.
    pub what: String,
    /// Where it is stated, or may fail.
    pub at: Span,
    /// The subject's own promise, if it is one.
    pub promise: Option<Promise>,
    pub verdict: Verdict,
}

/// A clause or a goal that can be evidence.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Promise {
    /// The tag of its `proves`.
    pub proves: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    /// For every input.
    Proved,
    /// It was seen to fail.
    Counterexample {
        /// The call, as Rust. For a theory's goal, how it fails.
        input: String,
        /// What came of it.
        outcome: String,
    },
    /// It is a `requires` that no input meets.
    Unsatisfiable,
    /// Its theory is one that can't be judged.
    Refused {
        reason: String,
        help: String,
        /// The line that the reason is about.
        at: Span,
    },
    /// Neither a proof nor a counterexample was found.
    Unknown {
        reason: String,
        /// The line that the reason is about.
        at: Span,
    },
}

impl From<&Clause> for Promise {
    fn from(clause: &Clause) -> Self {
        Self { proves: clause.proves.clone() }
    }
}
