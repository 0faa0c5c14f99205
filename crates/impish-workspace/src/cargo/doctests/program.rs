//! Writes the source of a binary that holds doctests. It takes a test's name, and answers as libtest does.

use std::collections::BTreeSet;
use std::ops::Range;

use quote::ToTokens;

use super::examples::Example;
use crate::source::items::words;
use crate::source::tokens::is_word;
use crate::source::{Source, splice};

/// With these, an example could tell that it shares its crate, or would change the others.
const NEED_A_CRATE: [&str; 10] = [
    "global_allocator",
    "include",
    "include_bytes",
    "include_str",
    "macro_export",
    "module_path",
    "no_mangle",
    "submit",
    "type_name",
    "type_name_of_val",
];
const LINT_LEVELS: [&str; 5] = ["allow", "deny", "expect", "forbid", "warn"];
const RUN: &str =
    "\npub fn __impish_run() -> bool { crate::__impish_harness::passes(__impish_main()) }\n";
const HARNESS: &str = r#"
mod __impish_harness {
    extern crate std;
    use self::std::prelude::v1::*;
    pub fn passes<T: std::process::Termination>(result: T) -> bool {
        result.report() == std::process::ExitCode::SUCCESS
    }
    pub fn run(tests: &[(&str, bool, fn() -> bool)]) {
        let name = std::env::args().nth(1).unwrap_or_default();
        for &(_, should_panic, test) in tests.iter().filter(|test| test.0 == name) {
            if std::panic::catch_unwind(test).unwrap_or(false) != should_panic {
                std::println!("\ntest result: ok. 1 passed; 0 failed; ");
                std::process::exit(0);
            } else if should_panic {
                std::println!("\nnote: test did not panic as expected");
            }
            std::println!("\ntest result: FAILED. 0 passed; 1 failed; ");
        }
        std::process::exit(101);
    }
}
"#;

/// An example, with its `main` renamed.
pub(super) struct Part {
    pub(super) example: Example,
    as_a_crate: String,
    /// `None` if it needs a crate of its own.
    as_a_module: Option<Module>,
}

struct Module {
    text: String,
    /// Only the root of a crate can have these take effect.
    macro_imports: Vec<String>,
    /// In the 2015 edition, paths start there.
    other_imports: Vec<String>,
}

impl Module {
    /// `None` if `head` has more than lint levels and `extern crate` lines.
    fn new(head: &str, body: &str) -> Option<Self> {
        let head = Source::new(head).parse().ok()?;
        let is_a_lint =
            |it: &syn::Attribute| LINT_LEVELS.iter().any(|level| it.path().is_ident(level));
        let (mut macro_imports, mut other_imports) = (Vec::new(), Vec::new());
        for item in head.items {
            let syn::Item::ExternCrate(mut import) = item else { return None };
            for attribute in std::mem::take(&mut import.attrs).iter().filter(|it| !is_a_lint(it)) {
                attribute.path().is_ident("macro_use").then_some(())?;
                macro_imports.push(format!(
                    "{} extern crate {} as _;",
                    attribute.to_token_stream(),
                    import.ident
                ));
            }
            other_imports.push(import.to_token_stream().to_string().replace("r#", ""));
        }
        let text = format!("{}\n{body}", other_imports.concat());
        head.attrs.iter().all(is_a_lint).then_some(Self { text, macro_imports, other_imports })
    }
}

/// By its tokens, since syn doesn't read all of the 2015 edition.
fn with_main_renamed(body: &str) -> String {
    let source = Source::new(body);
    let tokens = Vec::from_iter(source.tokens().unwrap_or_default());
    let mains =
        tokens.windows(2).filter(|pair| is_word(&pair[0], "fn") && is_word(&pair[1], "main"));
    splice(&source.text, mains.map(|pair| (pair[1].span().byte_range(), "__impish_main"))).text
}

impl Part {
    pub(super) fn new(example: Example) -> Self {
        let Some(body) = example.body.as_deref().map(with_main_renamed) else {
            return Self::failing(example, "it can't be parsed");
        };
        let needs_a_crate =
            example.is_standalone || words(&body).any(|it| NEED_A_CRATE.contains(&it));
        let as_a_module = Module::new(&example.head, &body).filter(|_| !needs_a_crate);
        Self { as_a_crate: format!("{}{body}", example.head), as_a_module, example }
    }

    /// In place of one that doesn't compile.
    pub(super) fn failing(example: Example, why: &str) -> Self {
        let message = format!("the doctest doesn't compile: {why}");
        let text = format!("fn __impish_main() {{ panic!(\"{{}}\", {message:?}) }}");
        let module =
            Module { text: text.clone(), macro_imports: Vec::new(), other_imports: Vec::new() };
        let example = Example { should_panic: false, edition: None, ..example };
        Self { example, as_a_crate: text, as_a_module: Some(module) }
    }

    /// Those that agree in this can be in one binary. `None` if it can be with no other.
    pub(super) fn company(&self) -> Option<(Option<String>, Vec<String>)> {
        Some((self.example.edition.clone(), self.as_a_module.as_ref()?.macro_imports.clone()))
    }
}

/// For parts that can be in one binary, its text and where each stands in it.
pub(super) fn source(parts: &[Part], epilogue: &str) -> (String, Vec<Range<usize>>) {
    let (mut text, mut places, mut tests) = (String::new(), Vec::new(), String::new());
    let modules = parts.iter().filter(|_| parts.len() > 1).filter_map(|it| it.as_a_module.as_ref());
    let imports = modules.flat_map(|it| it.macro_imports.iter().chain(&it.other_imports));
    text.extend(BTreeSet::from_iter(imports).into_iter().map(|import| format!("{import}\n")));
    for (number, part) in parts.iter().enumerate() {
        let start = text.len();
        let path = match part.as_a_module.as_ref().filter(|_| parts.len() > 1) {
            Some(module) => {
                text += &format!("mod example_{number} {{\n{}{RUN}}}\n", module.text);
                format!("example_{number}::")
            }
            None => {
                text.extend([&part.as_a_crate, RUN]);
                String::new()
            }
        };
        places.push(start..text.len());
        let Example { doctest, should_panic, .. } = &part.example;
        tests += &format!("({:?}, {should_panic}, {path}__impish_run),\n", doctest.name);
    }
    (
        format!("{text}fn main() {{ __impish_harness::run(&[\n{tests}]) }}{HARNESS}{epilogue}"),
        places,
    )
}
