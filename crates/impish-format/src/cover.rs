//! A line of a `covers` block.

use std::fmt;
use std::str::FromStr;

use crate::Problem;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cover {
    /// A file or a glob, with `/` between its parts. It never leaves the root.
    pub files: String,
    /// The names after the file. None means all of it.
    pub item: Vec<String>,
}

impl FromStr for Cover {
    type Err = Problem;

    fn from_str(line: &str) -> Result<Self, Problem> {
        let refuse = |why: &str, help: &str| Problem::new(format!("`{line}` {why}"), help);
        let relative = "write a path inside the folder that holds contract/, such as src/lib.rs";
        let mut parts = line.split("::").map(str::trim);
        let path = parts.next().unwrap_or_default();
        let has_drive = path.as_bytes().get(1) == Some(&b':');
        if path.starts_with(['/', '\\', '~']) || has_drive {
            return Err(refuse("is an absolute path", relative));
        }
        let mut folders = Vec::new();
        for part in path.split(['/', '\\']) {
            match part {
                "" | "." => {}
                ".." => _ = folders.pop().ok_or_else(|| refuse("leaves the root", relative))?,
                _ => folders.push(part),
            }
        }
        if folders.is_empty() {
            return Err(refuse("names no file", relative));
        }
        let item: Vec<_> = parts.map(|name| name.trim_start_matches("r#").to_owned()).collect();
        let is_name = |name: &String| {
            !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_')
        };
        if !item.iter().all(is_name) {
            return Err(refuse(
                "doesn't name an item",
                "write <file>::<function>, <file>::<Type> or <file>::<Type>::<method>, \
                 without type parameters or parentheses",
            ));
        }
        Ok(Self { files: folders.join("/"), item })
    }
}

impl fmt::Display for Cover {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.files)?;
        self.item.iter().try_for_each(|name| write!(f, "::{name}"))
    }
}
