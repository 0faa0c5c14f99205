//! The models of the standard library, held against the real functions.

use super::{printed, setting};
use crate::support::{Project, repository};
use crate::verify::verdicts;

const HEAD: &str = "#![allow(unused, unconditional_panic)]
use std::{cmp::Ordering::*, collections::*, time::Duration};\n";

const VALUES: &str = r#"let (x, y, n) = (a as T, b as T, usize::from((a ^ b) % 11));
    let all = [x, y, 7, x ^ 1]; let s = &all[..usize::from(b % 5)]; let mut v = s.to_vec();
    let (t, c) = (if b % 2 == 0 { "aéz" } else { "€" }, char::from_u32(u32::from(a) * 601).unwrap_or('?'));
    let w = match a % 5 { 0 => " a,b ,\r\nc\n", 1 => "+12", 2 => "-7", 3 => " 200", _ => "" };
    let (o, r) = (if b % 3 == 0 { None } else { Some(x) }, if b % 2 == 0 { Err(y) } else { Ok(x) });"#;

type Point = (u8, u8);

/// A line of `models.txt`, at one type.
#[derive(Debug)]
struct Case {
    ty: &'static str,
    expression: String,
    is_exact: bool,
    /// What a run printed at each point, unless it panicked.
    values: Vec<(Point, Option<String>)>,
}

impl Case {
    fn start(&self) -> String {
        format!("type T = {}; {VALUES}", self.ty)
    }

    fn evaluated(&self) -> String {
        format!("{} let value = {};", self.start(), self.expression)
    }

    fn returned(&self) -> Vec<(Point, &str)> {
        self.values.iter().filter_map(|(point, value)| Some((*point, value.as_deref()?))).collect()
    }
}

fn points() -> Vec<Point> {
    let edges = [0, 1, 2, 3, 9, 32, 48, 57, 65, 90, 102, 122, 127, 128, 255];
    let mut random = fastrand::Rng::with_seed(1);
    let mut points = vec![(0, 0), (128, 255), (255, 255), (127, 1), (128, 1), (7, 7)];
    for a in edges {
        points.extend([(a, edges[random.usize(..edges.len())]), (random.u8(..), a)]);
    }
    points
}

fn observed(project: &Project, is_wanted: fn(&Case) -> bool) -> Vec<Case> {
    let text = std::fs::read_to_string(repository().join("tests/fixtures/models.txt")).unwrap();
    let mut cases = Vec::new();
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (types, rest): (&[_], _) = match line.split_once(' ') {
            Some(("u:", rest)) => (&["u8"], rest),
            Some(("i:", rest)) => (&["i8"], rest),
            _ => (&["u8", "i8"], line.trim_start_matches("~ ")),
        };
        let is_exact = !line.starts_with('~');
        cases.extend(types.iter().map(|ty| Case {
            ty,
            expression: rest.into(),
            is_exact,
            values: Vec::new(),
        }));
    }
    cases.retain(is_wanted);
    let calls = String::from_iter(cases.iter().map(|case| format!(
        "for (a, b) in points {{ if std::panic::catch_unwind(|| {{ {} println!(\"{{value:?}}\") }}).is_err() {{ println!(\"panics\") }} }}\n",
        case.evaluated()
    )));
    let points = points();
    let output = printed(
        project,
        HEAD,
        &format!("let points: [(u8, u8); {}] = {points:?};\n{calls}", points.len()),
    );
    let lines = Vec::from_iter(output.lines().map(|it| (it != "panics").then(|| it.to_owned())));
    assert_eq!(lines.len(), cases.len() * points.len());
    for (case, values) in cases.iter_mut().zip(lines.chunks(points.len())) {
        case.values = points.iter().copied().zip(values.iter().cloned()).collect();
    }
    cases
}

#[impish::contract("soundness/A2")]
fn each_model_does_what_the_real_function_does() {
    let project = Project::with_clauses("", &[]);
    let cases = observed(&project, |case| case.is_exact);
    let (mut library, mut expected) = (HEAD.to_owned(), Vec::new());
    for (index, case) in cases.iter().enumerate() {
        let among = |panics: bool| {
            let points = case.values.iter().filter(|it| it.1.is_none() == panics);
            Vec::from_iter(points.map(|(point, _)| format!("{point:?}"))).join("\n| ")
        };
        let (calm, evaluated) = (case.returned(), case.evaluated());
        let checks = String::from_iter(calm.iter().map(|(point, value)| {
            let other =
                calm.iter().find(|it| it.1 != *value).map(|it| format!("&& value != {}", it.1));
            format!("{point:?} => value == {value} {},\n", other.unwrap_or_default())
        }));
        library += &format!(
            "#[impish::requires(matches!((a, b), {}))] #[impish::ensures(result)] fn calm{index}(a: u8, b: u8) -> bool {{ {evaluated} match (a, b) {{ {checks} _ => false }} }}\n",
            among(false)
        );
        expected.push((format!("calm{index}"), "proved", &case.expression));
        if calm.len() < case.values.len() {
            // Only where the model panics too can it be `panics` that is found, and not `false`.
            library += &format!(
                "#[impish::requires(matches!((a, b), {}))] #[impish::ensures(false)] fn panics{index}(a: u8, b: u8) {{ {evaluated} }}\n",
                among(true)
            );
            expected.push((format!("panics{index}"), "counterexample", &case.expression));
        }
    }
    let run = project.write("src/lib.rs", library).run("verify --format json");
    let (found, document) = (verdicts(&run), run.json());
    let functions = document["functions"].as_array().unwrap();
    let wrong = expected.iter().filter_map(|(name, verdict, expression)| {
        let function = functions.iter().find(|it| it["name"] == *name).unwrap();
        let reason = function["goals"][0]["reason"].as_str().unwrap_or_default();
        let is_right = function["verdict"] == *verdict
            && (*verdict == "proved" || reason.starts_with("it holds only if"));
        (!is_right).then(|| format!("{name}: {expression}\n  {:?} {reason}\n", found[name]))
    });
    assert_eq!(String::from_iter(wrong), "");
}

/// Slices and strings that come from outside may have any length, so the models state facts about them
/// and write nothing out. `IMPISH_TEST_POINTS` says at how many points each is tried.
#[impish::contract("soundness/A2")]
fn no_model_rules_out_what_the_real_function_does_at_any_length() {
    let project = Project::with_clauses("", &[]);
    let cases = observed(&project, |case| {
        let mut words = case.expression.split(|c: char| !c.is_alphanumeric());
        !case.is_exact || words.any(|word| ["s", "v", "t", "w"].contains(&word))
    });
    let mut random = fastrand::Rng::with_seed(setting("IMPISH_TEST_SEED", 1) as u64);
    let (mut library, mut claims) = (HEAD.to_owned(), Vec::new());
    for case in &cases {
        for (point, value) in
            random.choose_multiple(case.returned(), setting("IMPISH_TEST_POINTS", 1))
        {
            library += &format!(
                "#[impish::requires((a, b) == {point:?})] #[impish::ensures(!result)]
                fn wide{}(a: u8, b: u8, own: (&[{}], &str, &str)) -> bool {{ {}
                if own != (s, t, w) {{ return false }} let (s, t, w) = own; let mut v = s.to_vec();
                let value = {}; value == {value} }}\n",
                claims.len(),
                case.ty,
                case.start(),
                case.expression
            );
            claims.push((point, &case.expression));
        }
    }
    let found =
        verdicts(&project.write("src/lib.rs", library).run("verify --format json --timeout 0.2"));
    let verdict = |index: usize| {
        &*found[&format!("wide{index}")].iter().find(|it| it.0.starts_with("ensures")).unwrap().1
    };
    let proved = Vec::from_iter(
        (0..claims.len()).filter(|&it| verdict(it) == "proved").map(|it| claims[it]),
    );
    assert_eq!(proved, []);
    // The claims are indeed false.
    let refuted = (0..claims.len()).filter(|&it| verdict(it) == "counterexample").count();
    assert!(refuted > claims.len() / 8, "{refuted} of {}", claims.len());
}
