//! The values of the variables on which expressions are told apart: the tests' own, and made-up ones.

use std::rc::Rc;

use impish_mir::ty::Ty;
use impish_verify::harness::draw::{Access, Draw};
use impish_verify::harness::naming::Namer;

use super::oracle::{Answer, Oracle};
use crate::enumerate::bank::Point;
use crate::enumerate::datum::Datum;
use crate::enumerate::own::{Literal, Place};

/// How many rows come from the tests at least, if they have so many, and how many are made up.
const REAL: usize = 12;
const MADE_UP: usize = 10;
/// How many of the tests' own numbers and characters an expression may hold.
const BORROWED: usize = 10;

pub(super) struct Rows {
    /// Those with a hint come first.
    pub(super) points: Rc<[Point]>,
    real: usize,
    /// The variables' types, with bytes for a type parameter.
    types: Vec<Ty>,
}

impl Rows {
    pub(super) fn new(oracle: &Oracle<'_>, hints: &[Answer]) -> Self {
        let site = oracle.site;
        let program = oracle.site.place.program;
        let others = (0..oracle.scenes.len()).filter(|scene| hints.iter().all(|it| it.0 != *scene));
        let scenes = hints.iter().map(|it| it.0).chain(others).take(hints.len().max(REAL));
        let mut rows = Vec::from_iter(scenes.map(|it| oracle.scenes[it].variables.clone()));
        let real = rows.len();
        let generics = program.as_tried(site.function);
        let types = Vec::from_iter(site.place.variables.iter().map(|it| it.ty.with(&generics)));
        let family = program.family(site.function).into_iter().map(|id| (program, id));
        let mut draw = Draw::new(program, Access::Fields, family);
        let columns = Vec::from_iter(types.iter().zip(0..).map(|(ty, seed)| {
            draw.calls(std::slice::from_ref(ty), seed, 3 * MADE_UP, true).concat()
        }));
        // Some variables keep a test's value, which makes near misses.
        let mut random = fastrand::Rng::with_seed(0);
        for row in 0..MADE_UP {
            let values = columns.iter().zip(rows[row % real].iter()).map(|(column, own)| {
                let drawn = random.choice(column);
                let drawn =
                    drawn.filter(|_| row % 2 == 0 || random.bool() || *own == Datum::Unknown);
                drawn.map_or(own.clone(), |it| Datum::of_input(it, &program.items))
            });
            rows.push(values.collect());
        }
        Self { points: rows.into_iter().map(Point::of).collect(), real, types }
    }

    /// Everyday literals, and a few from what the tests pass and want. Each has its cost.
    pub(super) fn literals(&self, place: &Place<'_>, hints: &[Answer]) -> Vec<(usize, Literal)> {
        use Literal::{Character, Text, Whole};
        let mut all = Vec::from([0, 1, 2].map(|it| (3, Whole(it))));
        all.extend([-1, 10, 100].map(|it| (4, Whole(it))));
        all.extend([(3, Character(' ')), (4, Text(String::new()))]);
        let values = self.points[..self.real].iter().flat_map(|it| it.variables.iter());
        let mut pending =
            std::collections::VecDeque::from_iter(values.chain(hints.iter().map(|it| &it.1)));
        let mut borrowed = Vec::new();
        while let Some(value) = pending.pop_front().filter(|_| borrowed.len() < 100 * BORROWED) {
            pending.extend(value.parts().iter().take(BORROWED));
            match value {
                Datum::Int(number) => borrowed.push(Whole(*number)),
                Datum::Float(_) => borrowed.extend(value.as_float().map(Literal::Fraction)),
                Datum::Text(text) => {
                    let marks =
                        text.split(char::is_alphanumeric).filter(|it| (1..=3).contains(&it.len()));
                    borrowed.extend(
                        marks.flat_map(|it| it.chars().map(Character).chain([Text(it.to_owned())])),
                    );
                    borrowed.push(Whole(text.len() as i128));
                }
                _ => {}
            }
        }
        // Such as the message in an `Err`.
        let held = hints.iter().flat_map(|it| it.1.parts()).filter_map(|part| match part {
            Datum::Text(text) if !text.contains('\n') => Some(Text((**text).to_owned())),
            _ => None,
        });
        borrowed.splice(..0, held.take(BORROWED / 2));
        let known = all.len();
        let is_a_number = |it: &Literal| matches!(it, Whole(_) | Literal::Fraction(_));
        for literal in borrowed {
            let alike =
                all[known..].iter().filter(|it| is_a_number(&it.1) == is_a_number(&literal));
            if alike.count() < BORROWED
                && all.iter().chain(&place.literals).all(|it| it.1 != literal)
            {
                all.push((if is_a_number(&literal) { 6 } else { 4 }, literal));
            }
        }
        all
    }

    /// Such as `a = 3, b = 0`, for the variables that have their bit set.
    pub(super) fn written(&self, place: &Place<'_>, row: usize, used: u64) -> Option<String> {
        let names = Namer::for_a_person(place.program);
        let used = place.variables.iter().enumerate().filter(|(at, _)| used & 1 << at != 0);
        let each = used.map(|(at, variable)| {
            let input =
                self.points[row].variables[at].to_input(&self.types[at], &place.program.items)?;
            Some(format!("{} = {}", variable.name, names.input(&input, true)))
        });
        Some(each.collect::<Option<Vec<_>>>()?.join(", ")).filter(|it| !it.is_empty())
    }
}
