use std::fmt::Write;

use crate::support::Project;

/// Each `E` is a `u32`.
const ARGUMENTS: [&str; 12] = [
    "E + E",
    "E | E",
    "E ^ E",
    "(E & 3) << 1",
    "E as u8 as u32",
    "if E > 2 { E } else { E }",
    "match E { 0 => 1, other => other }",
    "{ E }",
    "Pair { a: E, b: E }.b",
    "*&E",
    "u32::from(E == E)",
    "-(E as i32 % 5) as u32 % 7",
];
/// Statements that add to `sum`, with each kind of fragment where its grouping matters.
const USES: [&str; 22] = [
    "sum += n * $e;",
    "sum += 100_000 - $e;",
    "sum += $e.count_ones();",
    "sum += ($e as u64 * 2) as u32;",
    "sum += !$e % 11;",
    "sum += *&$e;",
    "if $e < 9 { sum += 1 }",
    "match $e % 4 { whole @ $p => sum += whole, _ => {} }",
    "if let &$p = &(n % 4) { sum += 5 }",
    "sum += (0..$e % 5).sum::<u32>();",
    "$f(&mut sum);",
    "sum += $field(n);",
    "{ $($s)* sum += $local; }",
    "{ $($s;)* sum += $local; }",
    "sum += $l.pow(2) as u32;",
    "if let $l..=9 = n as i32 - 3 { sum += 1 }",
    "let shown: &$t = &n; sum += format!(\"{shown:?}\").len() as u32;",
    "sum += $path() as u32;",
    "let wide: Option<Width<$b>> = Some(Width); sum += Width::<$b>::BITS;",
    "sum += twice!(3 * $e);",
    "sum += vec![2 * $e][0];",
    "if n > 90 { return $e * 2; } sum += $b;",
];
const ATTRIBUTES: [&str; 6] = [
    "#[impish::requires(n < 100)]",
    "#[impish::ensures(result >= n * 0 * $c)]",
    "#[impish::requires(2 * $c == 6)] #[impish::ensures(matches!(n % 1 + 1, whole @ $p if whole > 0))]",
    "#[impish::checked]",
    "#[impish::decreases(n)]",
    "#[cfg_attr(all(), impish::ensures($l.pow(2) == 4))]",
];
const PRELUDE: &str = "#![allow(warnings)]
struct Pair { a: u32, b: u32 }
struct Width<const N: u32>;
impl<const N: u32> Width<N> { const BITS: u32 = N; }
struct Hooks { triple: fn(u32) -> u32 }
const HOOKS: Hooks = Hooks { triple: |n| 3 * n };
macro_rules! twice { ($inner:expr) => { 2 * $inner }; }
";
const PATTERN: &str = "$v:vis, $m:meta, $e:expr, $c:expr, $f:expr, $field:expr, $p:pat, $l:literal, $t:ty, \
                       $path:path, $b:block, $local:ident, $i:item, $($s:stmt);*";

fn argument(rng: &mut fastrand::Rng, depth: u32) -> String {
    if depth == 0 {
        return rng.u32(1..9).to_string() + "u32";
    }
    let parts = ARGUMENTS[rng.usize(..ARGUMENTS.len())].split('E');
    let mut text = String::new();
    for (index, part) in parts.enumerate() {
        if index > 0 {
            write!(text, "({})", argument(rng, depth - 1)).unwrap();
        }
        text += part;
    }
    text
}

/// A module in which one macro writes the same body with no attribute, with each clause and with the tag.
fn case(rng: &mut fastrand::Rng, number: usize) -> String {
    let uses = [number % USES.len(), rng.usize(..USES.len()), rng.usize(..USES.len())];
    let body = format!("$i let mut sum = helper(); {} sum", uses.map(|it| USES[it]).join(" "));
    let (mut items, mut checks) = (String::new(), String::new());
    for (index, attribute) in ATTRIBUTES.iter().enumerate() {
        let body = format!("if n > 99 {{ return with_{index}(n - 1); }} {body}");
        writeln!(items, "{attribute} #[$m] $v fn with_{index}(n: u32) -> u32 {{ {body} }}")
            .unwrap();
        write!(checks, "assert_eq!(with_{index}(n), plain(n), {attribute:?});").unwrap();
    }
    let inner = if number.is_multiple_of(2) { "#![allow(unused)]" } else { "" };
    let tagged = body.replace("if n > 90 { return $e * 2; }", "");
    format!(
        "mod case_{number} {{ use super::*; macro_rules! make {{ ({PATTERN}) => {{
            fn plain(n: u32) -> u32 {{ {body} }}
            {items}
            #[test] fn clauses() {{ for n in [0, 1, 2, 3, 7, 99] {{ {checks} }} }}
            #[impish::contract(\"calc/A1\")] fn tag() {{ {inner} let n = 2u32; {}; assert_eq!(sum, plain(2)); }}
        }} }}
        make!(pub(crate), inline, {}, 1 + 2, |sum: &mut u32| {{ *sum += 1 }}, HOOKS.triple, 1 | 3, -2i32,
            dyn std::fmt::Debug + Send, size_of<u16>, {{ 4 }}, x, fn helper() -> u32 {{ 1 }},
            let mut x: u32 = 1; x *= 1 + 2; x += 1); }}\n",
        tagged.trim_end_matches("sum"),
        argument(rng, 2),
    )
}

#[impish::contract("fragments/A1")]
fn generated_macros_give_the_same_results_with_each_attribute() {
    let seed = std::env::var("IMPISH_TEST_SEED").map_or(13, |seed| seed.parse().unwrap());
    let (project, mut rng) = (Project::with_clauses("", &[""]), fastrand::Rng::with_seed(seed));
    let count = 2 * USES.len() - 1;
    let cases =
        String::from_iter((0..count).map(|number| case(&mut rng, number + number / USES.len())));
    project.write("tests/contract.rs", format!("{PRELUDE}{cases}"));
    for flags in ["", "--release"] {
        let passed = format!("{} passed; 0 failed", 2 * count);
        project.cargo(&format!("test --test contract {flags}")).expect(0, &[&passed]);
    }
}
