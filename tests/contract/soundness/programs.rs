//! Seeded functions from a `u8` and an `i8` to a `u8`.

use fastrand::Rng;

/// What the functions call: by its clauses, read through, and as methods of a type with an invariant.
pub(crate) const HELPERS: &str = "#![allow(unused, arithmetic_overflow, unconditional_panic)]
use {impish::invariant, std::collections::*, std::time::Duration};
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
        let admits = if self.random.bool() { "true".to_owned() } else { self.fill("$B", 1) };
        let relation = self.fill(&format!("result {} $U || $B", ["<=", ">=", "!="][index % 3]), 1);
        self.is_in_a_clause = false;
        let statements = "$S\n".repeat(self.random.usize(1..4));
        let body = self.fill(&format!("let (mut x, mut y, mut z) = (a, b as u8, b); let mut t = [a, 3, y, 200];\n{statements}$U"), 3);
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
            ("U", ..) if self.uses_the_library() => &[
                "$Q.count() as u8",
                "$Q.max().unwrap_or($U)",
                "$Q.min_by_key(|n| n / 4).unwrap_or(9)",
                "$Q.last().unwrap_or($U)",
                "$Q.nth(2).unwrap_or(0)",
                "$Q.find(|n| *n > $U).unwrap_or(1)",
                "($Q.map(u32::from).sum::<u32>() / 8).min(255) as u8",
                "$Q.fold(0_u8, |all, n| all.max(n ^ 1))",
                "$V.first().copied().unwrap_or($U)",
                "$V.len() as u8",
                "{ let mut v = $V; v.sort(); v.binary_search(&$U).unwrap_or_else(|at| at).min(1) as u8 }",
                "$Q.collect::<HashSet<_>>().len() as u8",
                "$Q.map(|n| (n / 2, n)).collect::<BTreeMap<_, _>>().get(&3).copied().unwrap_or($U)",
                "$T.len() as u8",
                "$T.trim().chars().count() as u8",
                "$T.split(' ').map(str::len).max().unwrap_or(0) as u8",
                "$T.find('é').unwrap_or(7) as u8",
                "$T.parse::<u8>().unwrap_or($U)",
                "(f64::from($U) / f64::from($I)).abs().floor() as u8",
                "(f32::from($U) * 0.5 + f32::from($I)).clamp(1.0, 100.0) as u8",
                "Duration::from_millis(u64::from($U) * 300).saturating_sub(Duration::from_secs(2)).as_secs() as u8",
                "*Box::new($U)",
            ],
            ("B", false, _) if self.uses_the_library() => &[
                "$Q.all(|n| n < $U)",
                "$Q.any(|n| n == $U)",
                "$V.is_sorted()",
                "$V.contains(&$U)",
                "$T.contains(' ')",
                "$T.starts_with(|c: char| c.is_ascii_digit())",
                "f64::from($I) / f64::from($U) <= 1.0",
            ],
            // The prover writes out no more than sixteen items.
            ("Q", true, _) => &[
                "0..a / 13",
                "(1..=a / 64).rev()",
                "(0..(b as u8) / 14).map(|n| n ^ 5)",
                "[a, 3, b as u8].into_iter()",
            ],
            ("Q", ..) => &[
                "$Q.map(|n| n / 2 + $U / 2)",
                "$Q.filter(|n| n % 3 != $U % 3)",
                "$Q.filter_map(|n| n.checked_sub($U % 8))",
                "$Q.flat_map(|n| 0..n % 3)",
                "$Q.chain($Q)",
                "$Q.take_while(|n| *n != $U)",
                "$Q.skip_while(|n| *n < 4)",
                "$Q.skip(1).take(usize::from($U))",
                "$Q.enumerate().map(|(at, n)| n ^ at as u8)",
                "$Q.zip($Q).map(|(m, n)| m.min(n))",
                "$Q.peekable()",
                "$V.into_iter()",
                "$Q.collect::<BTreeSet<_>>().into_iter()",
            ],
            ("V", ..) => &[
                "$Q.collect::<Vec<u8>>()",
                "{ let mut v = $Q.collect::<Vec<u8>>(); v.sort_unstable(); v.dedup(); v }",
                "{ let mut v = $Q.collect::<Vec<u8>>(); v.sort_by(|m, n| n.cmp(m)); v }",
                "{ let mut v = vec![$U]; v.extend($Q); v.retain(|n| n % 2 == 0); v }",
            ],
            ("T", ..) => &[
                "$Q.map(|n| ['1', ' ', 'é', '0'][usize::from(n % 4)]).collect::<String>()",
                "format!(\"{} {}\", $U, $I)",
                "$I.to_string()",
            ],
            ("S", false, false) if self.uses_the_library() => &[
                "for n in $V { if n > x { x = n; } }",
                "{ let mut count = 0; for n in $Q { if n > a { count += 1; } } x = count; }",
                "{ let mut map = HashMap::new(); for n in $Q { *map.entry(n % 4).or_insert(0_u8) += 1; } y = map.values().copied().max().unwrap_or(0); x = map.len() as u8; }",
                "{ let mut v = Vec::new(); for n in $Q { if n >= a / 32 { v.push(n); } } x = v.last().copied().unwrap_or(a); }",
                "{ let mut all = $V.into_iter().peekable(); y = all.next_if(|n| *n > 2).unwrap_or(0); x = all.next().unwrap_or(a); }",
            ],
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
