//! A line of a `surface` block, or of the surface command's output.

use std::fmt;
use std::str::FromStr;

use crate::Problem;

/// Something that users of the crate can touch, such as `cli quote`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Surface {
    kind: String,
    name: String,
}

impl FromStr for Surface {
    type Err = Problem;

    fn from_str(line: &str) -> Result<Self, Problem> {
        match line.split_whitespace().collect::<Vec<_>>().as_slice() {
            [kind, name @ ..] if !name.is_empty() => {
                Ok(Self { kind: (*kind).to_owned(), name: name.join(" ") })
            }
            _ => Err(Problem::new(
                format!("`{line}` is not a surface line"),
                "write `<kind> <name>`, such as `cli quote`",
            )),
        }
    }
}

impl fmt::Display for Surface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}
