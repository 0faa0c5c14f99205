//! The values that the tests seem to want at the hole. A failed `assert_eq!` often says so.

use anyhow::Result;
use impish_mir::ty::Ty;
use impish_verify::harness::draw::{Access, Draw};
use impish_workspace::cargo::TestBinary;

use super::oracle::{Answer, MAX_ANSWERS, Oracle, Step};
use super::site::Site;
use crate::enumerate::datum::Datum;

/// More would only slow the search.
const MAX_HINTS: usize = 32;

/// Follows each test for as long as one value at a time lets it go on.
pub(super) fn gather(oracle: &mut Oracle<'_>, binaries: &[TestBinary]) -> Result<Vec<Answer>> {
    let site = oracle.site;
    let (guesses, mut hints) = (guesses(site), Vec::new());
    for test in 0..oracle.tests().count() {
        let mut answers = Vec::new();
        while let Some(Step::Asks(scene)) = oracle.step(binaries, test, &answers)? {
            let has_room = answers.len() < MAX_ANSWERS && hints.len() < MAX_HINTS;
            let mut after = |value: &Datum| {
                oracle.step(binaries, test, &[&answers[..], &[(scene, value.clone())]].concat())
            };
            let value = if has_room { wanted(site, &guesses, &mut after)? } else { None };
            let Some(value) = value else { break };
            if hints.iter().all(|it: &Answer| it.0 != scene) {
                hints.push((scene, value.clone()));
            }
            answers.push((scene, value));
        }
    }
    Ok(hints)
}

/// Two values of the hole's type that a test is unlikely to want, or both of a `bool`.
fn guesses(site: &Site<'_>) -> Vec<Datum> {
    let program = site.place.program;
    let mut values = match &site.ty {
        Ty::Bool => vec![false.into(), true.into()],
        ty if ty.is_float() => [3.0, 5.0].map(Datum::float).into(),
        ty if ty.is_number() => [3, 5].map(Datum::Int).into(),
        ty => {
            let mut draw = Draw::new(program, Access::Fields, std::iter::empty());
            let drawn = draw.calls(std::slice::from_ref(ty), 0, 12, true);
            Vec::from_iter(drawn.iter().flatten().map(|it| Datum::of_input(it, &program.items)))
        }
    };
    // The fullest get furthest: a test may unwrap, or index.
    values.sort_by_key(|it| std::cmp::Reverse(it.parts().len().min(3)));
    values.truncate(2);
    values
}

/// The one value after which the test goes on, as far as that can be told.
fn wanted(
    site: &Site<'_>,
    guesses: &[Datum],
    after: &mut dyn FnMut(&Datum) -> Result<Option<Step>>,
) -> Result<Option<Datum>> {
    let (mut accepted, mut sides) = (Vec::new(), Vec::new());
    for guess in guesses {
        match after(guess)? {
            None => return Ok(None),
            Some(Step::Fails(Some(texts))) => sides.push((guess, texts)),
            Some(Step::Fails(None)) => {}
            Some(_) => accepted.push(guess),
        }
    }
    let read = |text: &String| {
        Datum::of_debug(&syn::parse_str(text).ok()?, &site.ty, &site.place.program.items)
    };
    let echoed = sides.iter().find_map(|(guess, texts)| {
        let [left, right] = texts.each_ref().map(read);
        if left.as_ref() == Some(guess) {
            right
        } else {
            left.filter(|_| right.as_ref() == Some(guess))
        }
    });
    let value = match accepted[..] {
        [only] if site.ty == Ty::Bool => Some(only.clone()),
        [] | [_] => echoed.or_else(|| in_line(&sides)),
        _ => None,
    };
    let Some(value) = value else { return Ok(None) };
    Ok(after(&value)?.filter(|it| !matches!(it, Step::Fails(_))).map(|_| value))
}

/// Where one side moves with an integer at the hole, as in `hole + shipping`, the one at which the sides meet.
fn in_line(sides: &[(&Datum, [String; 2])]) -> Option<Datum> {
    let point = |(guess, [left, right]): &(&Datum, [String; 2])| {
        Some((guess.as_int()?, left.parse::<i128>().ok()?.checked_sub(right.parse().ok()?)?))
    };
    let ((first, gap), (second, other_gap)) = (point(sides.first()?)?, point(sides.get(1)?)?);
    let rise = other_gap.checked_sub(gap)?;
    let slope =
        Some(rise / (second - first)).filter(|&it| it != 0 && it * (second - first) == rise)?;
    (gap % slope == 0).then(|| Datum::Int(first - gap / slope))
}
