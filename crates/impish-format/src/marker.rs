//! The record that the attribute leaves in a test binary, and that the command reads back.

const SEPARATOR: &str = "\u{1f}";
const END: &str = "\u{2}";

/// One use of the attribute, in a function that was linked into the binary.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Marker {
    /// The `module_path!()` of the function.
    pub module: String,
    /// The function that the attribute was expanded on.
    pub function: String,
    /// The function that the attribute was written on. It differs from `function` when another
    /// macro has copied the attribute to a generated case.
    pub written_on: String,
    /// The source file, as rustc names it.
    pub file: String,
    pub line: usize,
    /// For the test of a `#[fuzz]` function, that function. Otherwise it is empty.
    pub fuzzes: String,
    /// Such as `Shape::area`, if that function inherits a trait's clauses. Otherwise it is empty.
    pub inherits: String,
    /// The lines in `file` of the clauses that the test puts to work.
    pub clauses: Vec<usize>,
    /// The tags as written, right or wrong.
    pub tags: Vec<String>,
}

impl Marker {
    /// How every record starts. The module path follows, and then [`Marker::after_module`].
    pub const START: &str = "\u{1}impish-marker-1\u{1f}";

    /// The part of the record that is known at expansion, which the module path is not.
    pub fn after_module(&self) -> String {
        let line = self.line.to_string();
        let clauses = Vec::from_iter(self.clauses.iter().map(usize::to_string)).join(" ");
        let Self { function, written_on, file, fuzzes, inherits, .. } = self;
        let fields = [function, written_on, file, &line, fuzzes, inherits, &clauses].into_iter();
        let mut record = String::new();
        for field in fields.chain(&self.tags) {
            record += SEPARATOR;
            record += &field.replace(char::is_control, "\u{fffd}");
        }
        record + END
    }

    /// Reads the record that `bytes` starts with.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let rest = bytes.strip_prefix(Self::START.as_bytes())?;
        let end = rest.iter().position(|&b| b.is_ascii_control() && [b] != SEPARATOR.as_bytes())?;
        let record = std::str::from_utf8(&rest[..=end]).ok()?.strip_suffix(END)?;
        let mut fields = record.split(SEPARATOR).map(str::to_owned);
        Some(Self {
            module: fields.next()?,
            function: fields.next()?,
            written_on: fields.next()?,
            file: fields.next()?,
            line: fields.next()?.parse().ok()?,
            fuzzes: fields.next()?,
            inherits: fields.next()?,
            clauses: fields.next()?.split(' ').filter_map(|line| line.parse().ok()).collect(),
            tags: fields.collect(),
        })
    }
}
