//! Seeded functions from a `u8` and an `i8` to a `u8`.

mod library;

use fastrand::Rng;

/// What the functions call: by its clauses, read through, and as methods of a type with an invariant.
pub(crate) const HELPERS: &str = "#![allow(unused, arithmetic_overflow, unconditional_panic)]
use {impish::invariant, std::cmp::Reverse, std::collections::*, std::time::Duration};
#[impish::requires(n < 200)] #[impish::ensures(result >= n && result <= 200)]
fn raised(n: u8) -> u8 { if n % 3 == 0 { n + 1 } else { n } }
#[impish::ensures(*n <= old(*n))] fn lower(n: &mut u8) { *n /= 2 }
fn exchange(p: &mut u8, q: &mut u8) { (*p, *q) = (*q, *p) }
#[derive(Clone, Copy, PartialEq, PartialOrd)] enum Shape { Dot, Line(u8), Block { wide: u8, high: i8 } }
struct Gauge { level: u8 }
#[impish::invariant(self.level <= 100)] impl Gauge {
    pub fn new(n: u8) -> Self { Self { level: n.min(100) } }
    #[impish::ensures(self.level >= old(self.level))] pub fn fill(&mut self, n: u8) { self.level = self.level.saturating_add(n).min(100) }
}
";

/// What only the functions with library calls use.
pub(crate) const LIBRARY_HELPERS: &str = "static TABLE: [u8; 3] = [4, 90, 255];
enum Tree { Leaf(u8), Fork(Box<Tree>, Box<Tree>) }
fn height(tree: &Tree) -> u8 { match tree { Tree::Leaf(n) => n / 2, Tree::Fork(p, q) => height(p).max(height(q)).saturating_add(1) } }
fn nodes(tree: &Tree) -> usize { match tree { Tree::Leaf(_) => 1, Tree::Fork(p, q) => nodes(p) + nodes(q) + 1 } }
fn holds(tree: &Tree, n: u8) -> bool { match tree { Tree::Leaf(own) => *own == n, Tree::Fork(p, q) => holds(p, n) || holds(q, n) } }
#[impish::ensures(holds(&result, 0))]
fn grown(n: u8) -> Tree { if n == 0 { Tree::Leaf(0) } else { Tree::Fork(Box::new(grown(n - 1)), Box::new(Tree::Leaf(n))) } }
#[impish::ensures(result <= 200)] fn pick<T: Into<u8>>(it: T) -> u8 { it.into().min(200) }
fn either<T: Ord>(p: T, q: T) -> T { if p < q { q } else { p } }
impl std::fmt::Display for Shape { fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result { match self { Shape::Line(n) => write!(f, \"{}\", 255 / (n | 1)), _ => Ok(()) } } }
";

pub(crate) struct Function {
    pub(crate) name: String,
    pub(crate) source: String,
    /// A clause that may or may not hold.
    pub(crate) relation: String,
    /// The statement that runs it on every input.
    pub(crate) observation: String,
}

pub(crate) struct Generator {
    random: Rng,
    /// Whether only the parameters are in scope, and nothing may panic.
    is_in_a_clause: bool,
    /// Whether iterators, collections, strings and floats take part.
    has_library_calls: bool,
}

impl Generator {
    pub(crate) fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), is_in_a_clause: false, has_library_calls: false }
    }

    pub(crate) fn with_library_calls(self) -> Self {
        Self { has_library_calls: true, ..self }
    }

    pub(crate) fn function(&mut self, index: usize) -> Function {
        self.is_in_a_clause = true;
        // A `requires` that nothing meets is worth a test only now and then.
        let admits = match self.random.u8(..8) {
            0..4 => "true".to_owned(),
            4..7 => self.fill("$B || a % 4 == 1", 1),
            _ => self.fill("$B", 1),
        };
        let relation = self.fill(&format!("result {} $U || $B", ["<=", ">=", "!="][index % 3]), 1);
        self.is_in_a_clause = false;
        let statements =
            "$S\n".repeat(self.random.usize(1..=super::setting("IMPISH_TEST_STATEMENTS", 3)));
        // Deep library calls are seldom decided, and only a verdict can be wrong.
        let depth = if self.has_library_calls { 1 + index / 3 % 3 } else { 3 };
        let body = self.fill(&format!("let (mut x, mut y, mut z) = (a, b as u8, b); let mut t = [a, 3, y, 200];\n{statements}$U"), depth);
        let (name, pick) = (format!("f{index}"), self.random.u16(..));
        let source = format!(
            "#[impish::requires({admits})]\nfn {name}(a: u8, b: i8) -> u8 {{\n{body}\n}}\n"
        );
        let observation =
            format!("observe(|a, b| {admits}, {name}, |a, b, result| {relation}, {pick});\n");
        Function { name, source, relation, observation }
    }

    /// Replaces `$U`, `$I`, `$B`, `$P` and `$S` by a `u8`, an `i8`, a `bool`, a place and a statement.
    /// `$Q`, `$V` and `$T` become an iterator of `u8`s, a `Vec` of them and a `String`.
    fn fill(&mut self, template: &str, depth: usize) -> String {
        let mut parts = template.split('$');
        let start = parts.next().unwrap().to_owned();
        parts.fold(start, |text, part| {
            let (sort, rest) = part.split_at(1);
            let chosen = self.choose(sort, depth);
            let filled = self.fill(&chosen, depth.saturating_sub(1));
            text + &if "SP".contains(sort) { filled } else { format!("({filled})") } + rest
        })
    }

    fn uses_the_library(&mut self) -> bool {
        self.has_library_calls && self.random.u8(..3) == 0
    }

    fn choose(&mut self, sort: &str, depth: usize) -> String {
        let is_leaf = depth == 0 || self.random.u8(..4) == 0;
        let may_panic = !self.is_in_a_clause && self.random.u8(..14) == 0;
        let choices: &[&str] = match (sort, is_leaf, may_panic) {
            ("U", true, _) if self.random.u8(..4) == 0 => {
                &["0_u8", "1_u8", "2_u8", "7_u8", "100_u8", "128_u8", "255_u8"]
            }
            ("I", true, _) if self.random.u8(..4) == 0 => {
                &["0_i8", "1_i8", "-1_i8", "5_i8", "i8::MAX", "i8::MIN"]
            }
            ("U", true, _) if self.is_in_a_clause => &["a", "b as u8"],
            ("I", true, _) if self.is_in_a_clause => &["b", "a as i8"],
            ("U", true, _) => &["a", "x", "y", "x", "t[1]", "t[usize::from(y % 4)]"],
            ("I", true, _) => &["b", "z"],
            ("U", _, true) => &[
                "$U + $U",
                "$U - $U",
                "$U * $U",
                "$U / $U",
                "$U % $U",
                "$U << $U",
                "raised($U)",
                "t[usize::from($U)]",
                "$U.checked_sub($U).unwrap()",
            ],
            ("I", _, true) => {
                &["$I + $I", "$I - $I", "$I * $I", "$I / $I", "$I % $I", "-$I", "$I.abs()"]
            }
            ("U", ..) if self.uses_the_library() => library::NUMBERS,
            ("B", false, _) if self.uses_the_library() => library::TESTS,
            ("Q", true, _) => library::SOURCES,
            ("Q", ..) => library::ITERATORS,
            ("V", ..) => library::VECTORS,
            ("T", ..) => library::TEXTS,
            ("S", false, false) if self.uses_the_library() => library::STATEMENTS,
            ("U", ..) => &[
                "$U.wrapping_add($U)",
                "$U.wrapping_mul($U)",
                "$U.saturating_sub($U)",
                "$U / 2 + $U / 3",
                "$U % 7",
                "$U & $U",
                "$U | $U",
                "$U ^ $U",
                "!$U",
                "$U >> ($U % 8)",
                "$U << 3",
                "$U.min($U)",
                "$I as u8",
                "u8::from($B)",
                "if $B { $U } else { $U }",
                "$U.checked_add($U).unwrap_or($U)",
                "((u16::from($U) * 3) >> 2) as u8",
                "raised($U % 200)",
                "$I.unsigned_abs()",
                "match $I { -128..=-2 => $U, -1 => 9_u8, 0 | 5 => $U, _ => 1 }",
                "(|p: u8| p ^ $U)($U)",
                "match if $B { Shape::Line($U) } else { Shape::Block { wide: $U, high: $I } } { Shape::Line(n) | Shape::Block { wide: n, high: 0.. } => n, _ => 4 }",
            ],
            ("I", ..) => &[
                "$I.wrapping_sub($I)",
                "$I.saturating_add($I)",
                "$I.wrapping_mul($I)",
                "$I / 3",
                "$I % 5",
                "$I >> 2",
                "$I << 1",
                "$I & $I",
                "$I ^ $I",
                "$U as i8",
                "$I.wrapping_neg()",
                "$I.max($I)",
                "$I.rem_euclid(6)",
                "(i16::from($I) * 5 / 4) as i8",
                "if $B { $I } else { $I }",
            ],
            ("B", true, _) => &["$U < $U", "$I <= $I", "$U == $U", "$I < 0", "$U > 100"],
            ("B", ..) => &[
                "$U < $U",
                "$I >= $I",
                "$U != $U",
                "$B && $B",
                "$B || $B",
                "!$B",
                "$B ^ $B",
                "($U, $I) < ($U, $I)",
                "(3..90).contains(&$U)",
                "Shape::Line($U) > if $B { Shape::Dot } else { Shape::Line($U) }",
                "[$U, $U].iter().any(|n| *n > 9)",
            ],
            ("P", ..) => &["x", "y", "t[2]", "t[usize::from(a % 4)]"],
            (_, true, _) => &[
                "$P = $U;",
                "z = $I;",
                "lower(&mut $P);",
                "exchange(&mut x, &mut t[usize::from(y % 4)]);",
            ],
            (.., true) => &[
                "assert!($B);",
                "debug_assert!($B);",
                "$P += $U;",
                "for i in 0..=a / 16 { t[usize::from(i)] = $U; }",
            ],
            _ => &[
                "if $B { $S } else { $S }",
                "if $B { return $U; }",
                "{ let n = $U; let p = if $B { &mut x } else { &mut y }; *p = n; }",
                "for i in 0..a / 16 { $S }",
                "for i in 0..3 { if $B { continue; } $S }",
                "for i in (1..=y % 5).rev() { x = x.wrapping_add(i); if $B { break; } }",
                "{ let mut n = 0; for _ in 0..a / 16 { if $B { n += 1; } } x = n; }",
                "while x > 9 { x /= 3; y ^= $U; }",
                "{ let mut i = 0; #[invariant(i <= a / 16 && ($B || $B))] while i < a / 16 { i += 1; $S } }",
                "{ #[invariant(i == 1 || x <= $U || $B)] for i in 1..=a / 32 { $S } }",
                "{ let p = &mut y; for i in 0..a / 16 { *p = p.wrapping_add(i); } }",
                "for p in t.iter_mut().skip(usize::from(a % 4)) { *p ^= x; }",
                "'outer: for i in 0..a / 64 { for j in 0..i { if $B { continue 'outer; } x = x.saturating_add(j); } y = i; }",
                "{ let n = $U; let mut set = |m| y = m; set(n); }",
                "t.swap(usize::from(x % 4), 1);",
                "{ let mut gauge = Gauge::new($U); gauge.fill($U); x = gauge.level + 155; }",
                "{ let mut v = vec![x]; for i in 0..a / 32 { v.push(i); } y = v.len() as u8; x = v.pop().unwrap_or(0); }",
            ],
        };
        choices[self.random.usize(..choices.len())].to_owned()
    }
}
