//! One item of a theory, as the attribute records it for the prover.

const SEPARATOR: char = '\u{1f}';

/// What an item is to its theory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Only its signature is seen.
    Declare,
    /// Its body is seen too.
    Define,
    /// An axiom.
    Assume,
    /// A goal that must follow.
    Verify,
    /// A goal that must not.
    Falsify,
    /// None of the theory's. Its name hides an imported one.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    /// The theory's `module_path!()`.
    pub module: String,
    /// `file:line:column`.
    pub place: String,
    /// Its attribute.
    pub role: Role,
    /// Whether it has `#[total]`.
    pub is_total: bool,
    /// The tag of its `proves`, or nothing.
    pub proves: String,
    /// A function, a unit struct for a declared type, or an alias.
    pub source: String,
}

impl Role {
    const ALL: [Self; 6] =
        [Self::Declare, Self::Define, Self::Assume, Self::Verify, Self::Falsify, Self::Other];

    pub fn name(self) -> &'static str {
        ["declare", "define", "assume", "verify", "falsify", "-"][self as usize]
    }

    /// The role of the attribute with this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|role| role.name() == name)
    }
}

impl Statement {
    /// The part of the record that is known at expansion, which the module path is not.
    pub fn after_module(&self) -> String {
        let total = self.is_total.to_string();
        let fields = ["", &self.place, self.role.name(), &total, &self.proves, &self.source];
        fields.join(&SEPARATOR.to_string())
    }

    pub fn decode(record: &str) -> Option<Self> {
        let mut fields = record.splitn(6, SEPARATOR).map(str::to_owned);
        Some(Self {
            module: fields.next()?,
            place: fields.next()?,
            role: Role::named(&fields.next()?)?,
            is_total: fields.next()?.parse().ok()?,
            proves: fields.next()?,
            source: fields.next()?,
        })
    }
}
