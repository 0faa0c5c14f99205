//! Makes panics known that a test would hide: those in a program that it starts, and those under a
//! panic hook of its own.

use crate::source::test_code::SET_HOOK;

/// Goes into each program.
pub(super) const PANIC_COUNTER: &str = r#"mod __impish_program {
    extern crate std;
    #[used]
    #[unsafe(link_section = ".init_array")]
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
pub(super) const PRINTING_HOOK: &str = r#"use self::__impish_hook::__impish;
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
pub(super) fn with_printing_hooks(text: &str, lines: &[usize]) -> String {
    let mut out = String::new();
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        if lines.binary_search(&number).is_err() {
            out += line;
            continue;
        }
        let mut line = line.to_owned();
        for path in ["::std::", "std::", ""] {
            let padded = " ".repeat(path.len()) + SET_PRINTING_HOOK;
            line = line.replace(&format!("{path}{SET_HOOK}"), &padded);
        }
        out += &line;
    }
    out
}
