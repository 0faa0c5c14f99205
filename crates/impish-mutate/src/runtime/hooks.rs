//! Makes panics known that a test would hide: those in a program that it starts, and those under a
//! panic hook of its own.

use std::ops::Range;

use impish_workspace::source::Source;
use proc_macro2::{TokenStream, TokenTree};

use crate::test_code::SET_HOOK;

/// Goes into each program.
pub(crate) const PANIC_COUNTER: &str = r#"mod __impish_program {
    extern crate std;
    #[used]
    #[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
    #[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
    #[cfg_attr(not(any(windows, target_vendor = "apple")), unsafe(link_section = ".init_array"))]
    static COUNT_PANICS: extern "C" fn() = count_panics;
    extern "C" fn count_panics() {
        let report = std::panic::take_hook();
        std::panic::set_hook(std::boxed::Box::new(move |panic| {
            crate::__impish::count_program_panic();
            report(panic)
        }));
    }
}"#;

/// Goes into each crate, where any test sets a hook.
pub(crate) const PRINTING_HOOK: &str = r#"use self::__impish_hook::__impish;
#[cfg(test)] #[allow(warnings)] mod __impish_hook {
    extern crate std;
    use self::std::prelude::v1::*;
    pub fn __impish(hook: Box<dyn Fn(&std::panic::PanicHookInfo<'_>) + Sync + Send>) {
        std::panic::set_hook(Box::new(move |panic| {
            std::eprintln!("\nthread {}", panic);
            hook(panic)
        }));
    }
}"#;
/// It is as long as [`SET_HOOK`], so that every byte of a file keeps its place.
const SET_PRINTING_HOOK: &str = "crate::__impish(";

/// `text`, where the hooks that are set on these sorted `lines` print each panic first.
pub(crate) fn with_printing_hooks(text: &str, lines: &[usize]) -> String {
    let mut calls = Vec::new();
    find_calls(Source::new(text).tokens().unwrap_or_default(), lines, &mut calls);
    let mut text = text.to_owned();
    for call in calls {
        let padded = format!("{SET_PRINTING_HOOK:>width$}", width = call.len());
        text.replace_range(call, &padded);
    }
    text
}

/// Each range runs from the start of the function's path to just past the opening bracket.
fn find_calls(tokens: TokenStream, lines: &[usize], calls: &mut Vec<Range<usize>>) {
    let mut path = String::new();
    let mut start = 0;
    let mut called_macro = String::new();
    for token in tokens {
        let bytes = token.span().byte_range();
        match &token {
            TokenTree::Group(group) => {
                let is_ours = (path + "(").strip_suffix(SET_HOOK).is_some_and(|before| {
                    let is_on_one_line = bytes.start + 1 - start == before.len() + SET_HOOK.len();
                    is_on_one_line && ["", "std::", "::std::"].contains(&before)
                });
                if is_ours && lines.binary_search(&token.span().start().line).is_ok() {
                    calls.push(start..bytes.start + 1);
                }
                // These macros make text or tokens of their arguments, and run nothing.
                if !called_macro.contains("quote") && !called_macro.ends_with("stringify") {
                    find_calls(group.stream(), lines, calls);
                }
                (path, called_macro) = Default::default();
            }
            TokenTree::Ident(name) => {
                if !path.ends_with("::") {
                    (path, start) = (String::new(), bytes.start);
                }
                path += &name.to_string();
                called_macro.clear();
            }
            TokenTree::Punct(mark) if mark.as_char() == ':' => {
                if path.is_empty() {
                    start = bytes.start;
                }
                path.push(':');
            }
            TokenTree::Punct(mark) if mark.as_char() == '!' => {
                called_macro = std::mem::take(&mut path)
            }
            _ => (path, called_macro) = Default::default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::with_printing_hooks;

    #[test]
    fn only_a_call_of_the_standard_function_is_changed() {
        let changed = |code: &str| with_printing_hooks(&format!("fn t() {{\n{code}\n}}"), &[2]);
        for path in ["panic", "std::panic", "::std::panic"] {
            let new = format!("{:>1$}(h)", "crate::__impish", path.len() + "::set_hook".len());
            for around in ["é(); @;", "return { @ };", "cases! { let _ = @; }"] {
                let call = around.replace('@', &format!("{path}::set_hook(h)"));
                assert_eq!(changed(&call), format!("fn t() {{\n{}\n}}", around.replace('@', &new)));
            }
        }
        for code in [
            r#"let source = "std::panic::set_hook(h)";"#,
            "// std::panic::set_hook(h)",
            "my_panic::set_hook(h); other::panic::set_hook(h);",
            "stringify!(std::panic::set_hook(h)); quote! { { panic::set_hook(h) } }",
            "\npanic::set_hook(h);",
        ] {
            assert_eq!(changed(code), format!("fn t() {{\n{code}\n}}"));
        }
    }
}
