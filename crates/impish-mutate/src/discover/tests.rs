//! Which mutants the extended operators make, and which they leave out.

use expect_test::expect;
use impish_workspace::source::{Source, splice};

use super::extended::{SourceFile, mutants};
use super::{Mutant, identify, sites_in};

fn listed(code: &str) -> Vec<Mutant> {
    let file = SourceFile { path: "lib.rs".into(), package: "calc".into() };
    mutants(&[file], |_| Ok(Source::new(code)), &["quiet".into()], &[]).unwrap()
}

/// Each mutant has to leave a file that parses, and to have a site and an id of its own.
fn changes(code: &str) -> String {
    let (mut mutants, source) = (listed(code), Source::new(code));
    identify(&mut mutants, |_| Ok(Source::new(code))).unwrap();
    let (sites, mut ids) = (sites_in(&source), std::collections::HashSet::new());
    for mutant in &mutants {
        let edit = (source.bytes_of(&mutant.span).unwrap(), format!(" {} ", mutant.replacement));
        let mutated = splice(&source.text, [edit]).text;
        assert!(syn::parse_file(&mutated).is_ok(), "{mutated}");
        assert!(sites.contains(&mutant.identity.site), "{}", mutant.name);
        assert!(ids.insert(&mutant.identity.id), "{}", mutant.name);
    }
    mutants.iter().map(|mutant| format!("{}\n", mutant.change())).collect()
}

#[test]
fn each_operator_makes_its_mutants() {
    let code = "\u{feff}fn f() -> Option<u8> { let mut n = 0; check(n)?; if n >= 255 { return None; }
        for i in 1..n { n += 127; } while v.iter().rev().any(g) { n = s.trim().parse().ok()?; } None }";
    expect![[r#"
        replace 0 with 1 in f
        delete statement check(n)? in f
        delete ? in f
        replace condition with true in f
        replace >= with > in f
        delete statement return None in f
        replace .. with ..= in f
        replace 1 with 2 in f
        delete statement n += 127 in f
        replace 127 with 126 in f
        replace condition with false in f
        replace any with all in f
        delete .rev() in f
        delete statement n = s.trim().parse().ok()? in f
        replace ? with .unwrap_or_default() in f
        delete .trim() in f
    "#]]
    .assert_eq(&changes(code));
}

#[test]
fn a_body_gets_a_value_that_cargo_mutants_lacks() {
    let code = "type Run<'a, T = ()> = Result<T, Error<'a>>; type Loop = Loop; enum Kind { A, B(u8), C, D }
        fn a() -> Run<'static> { g() } fn b() -> Run<'static, Option<bool>> { g() } fn c() -> Loop { g() }
        enum Value { Own(S), Text(String) } fn v(a: u8) -> Value { g() }
        fn d() -> io::Result<Kind> { g() } fn e() -> Kind { Kind::A } fn f(n: u8) -> u8 { g() }
        impl S { fn with(mut self) -> Self { g(self) }
            fn new(a: u8) -> Self { S { a, b: true, c: Vec::new(), d: a + a } } }
        impl Default for S { fn default() -> Self { S { a: 7, b: false } } }";
    expect![[r#"
        replace a -> Run<'static> with Ok(())
        replace b -> Run<'static, Option<bool>> with Ok(None)
        replace b -> Run<'static, Option<bool>> with Ok(Some(true))
        replace b -> Run<'static, Option<bool>> with Ok(Some(false))
        replace v -> Value with Value::Text(Default::default())
        replace d -> io::Result<Kind> with Ok(Kind::A)
        replace d -> io::Result<Kind> with Ok(Kind::C)
        replace e -> Kind with Kind::C
        replace S::with -> Self with self
        replace S::new -> Self with Default::default()
        replace field a with Default::default() in S::new
        replace field b with false in S::new
        replace field d with Default::default() in S::new
        replace + with - in S::new
        replace 7 with 8 in <impl Default for S>::default
        replace field b with true in <impl Default for S>::default
    "#]]
    .assert_eq(&changes(code));
}

#[test]
fn noise_and_skipped_code_get_no_mutant() {
    for code in [
        "fn f() { log::info!(\"a\"); debug!(\"b\"); v.reserve(n + 1); drop(v); }",
        "fn f() { if verbose { eprintln!(\"a\"); } let capacity = n + 1; Vec::with_capacity(n + 1) }",
        "fn size_hint() -> Hint { if a { b } else { c } }",
        "fn f() { let x; x = y; [0; 1 + 2]; quiet(1..2); m!(a <= b) }",
        "unsafe fn f() { a(); b(); } #[test] fn g() { a(); b(); } const N: bool = 1 <= 2;",
        "#[cfg(all(test, unix))] mod m { fn f() { a(); b(); } }",
        "const N: u8 = f(); const fn f() -> u8 { g() + 1 } const fn g() -> u8 { h + 1 }",
        "#[mutants::skip] impl S { fn f() { a(); b(); } }",
        "#![cfg_attr(test, mutants::skip)] fn f() { a(); b(); }",
        "fn f() { #[mutants::skip] match a { _ => { b(); } } }",
    ] {
        assert_eq!(changes(code), "", "{code}");
    }
}

#[test]
fn seeded_programs_stay_well_formed() {
    let mut random = fastrand::Rng::with_seed(16);
    let values =
        ["a + 1", "b[0]", "c.min(2)", "(d..e).rev()", "f()?", "g <= h", "|| { i(); j = 3; }"];
    let statements = [
        "k(@);",
        "l = @;",
        "if m(@) { # }",
        "if let N = @ { # return @; }",
        "while o(@) { # }",
        "p(@)?;",
    ];
    for _ in 0..200 {
        let mut code = "fn é() { # #\r\n# }".to_owned();
        for round in 0..12 {
            let next = if round < 8 { *random.choice(&statements).unwrap() } else { "" };
            code = code.replacen('#', next, if round < 8 { 1 } else { 9 });
        }
        while code.contains('@') {
            code = code.replacen('@', random.choice(&values).unwrap(), 1);
        }
        assert!(!changes(&code).is_empty(), "{code}");
    }
}
