//! Relates two versions' loops, by guessing what holds when both have done the same number of rounds.
//!
//! Each guess stands behind a flag, as a loop's own do. One of them says that the two loops go in step.

use std::collections::HashMap;

use anyhow::Result;
use impish_mir::program::{BodyId, Program};
use impish_mir::range::Range;

use crate::prove::sifting::sift_exactly;
use crate::smt::solver::SolverProcess;
use crate::smt::term::{Term, all, int, truth};
use crate::symex::executor::Guess;
use crate::symex::executor::comparing::{Changing, Round, lemma_on};
use crate::symex::value::Value;

/// The most values of one loop that are related to the other's.
const MAX_CHANGING: usize = 10;
/// Sequences up to this long are compared item by item.
const MAX_WRITTEN_OUT: usize = 48;

/// What is proved of the loops.
pub(super) struct Related {
    pub(super) holds: Term,
    /// Whether, on any input, either both versions' loops end or neither's do.
    pub(super) end_together: bool,
    /// Each lemma that fits some loop's variables, and whether it is proved.
    pub(super) lemmas: Vec<(BodyId, bool)>,
}

/// Which way a formula is used. One that is only ever denied needs no quantifier.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Assumed,
    Denied,
}

/// What may hold at the start of any round, of the first, and of the next.
struct Relation {
    flag: Term,
    holds: [Term; 3],
    /// The loop of each version that it is about.
    loops: [Option<usize>; 2],
}

pub(super) struct Loops<'a> {
    rounds: [&'a [Round]; 2],
    /// The values of the flags of each version's own guesses.
    flags: &'a HashMap<Term, Term>,
    given: Term,
    relations: Vec<Relation>,
    /// For each pair of loops, the flags that say: they go in step; the old alone, and the new alone, ends at once.
    pairs: Vec<[Term; 3]>,
    lemmas: Vec<(BodyId, Term)>,
}

/// Whether two values are equal, a user's type by its fields. What isn't modelled never is.
pub(super) fn same(a: &Value, b: &Value, how: Use) -> Term {
    let each = |a: &[Value], b: &[Value]| {
        truth(a.len() == b.len()) & all(a.iter().zip(b).map(|(a, b)| same(a, b, how)))
    };
    match (a, b) {
        (Value::Moot, _) | (_, Value::Moot) => truth(true),
        (Value::Sequence(_) | Value::Cursor(_), _) if a == b => truth(true),
        (Value::Ranked(a), Value::Ranked(b)) => a.equals(*b),

        (Value::Int(a, _), Value::Int(b, _)) | (Value::Bool(a), Value::Bool(b)) => a.equals(*b),
        (Value::Float(a), Value::Float(b)) => a.key.equals(b.key),
        (Value::Fields(a), Value::Fields(b)) => each(a, b),
        (Value::Variants(tag, a), Value::Variants(other, b)) => {
            let both = a.iter().filter_map(|(&index, a)| {
                Some(tag.equals(int(index)).implies(each(a, b.get(&index)?)))
            });
            tag.equals(*other) & all(both)
        }
        (Value::Sequence(a), Value::Sequence(b)) => {
            let most = a.length.range().most.min(b.length.range().most);
            let at =
                |index: Term| index.below(a.length).implies(same(&a.at(index), &b.at(index), how));
            let items = match (usize::try_from(&most), how) {
                (Ok(most @ ..=MAX_WRITTEN_OUT), _) => all((0..most).map(int).map(at)),
                (_, Use::Denied) => at(Term::unknown(Range::new(0, most))),
                (_, Use::Assumed) => {
                    let index = Term::variable(Range::new(0, most));
                    index.for_all(at(index))
                }
            };
            a.length.equals(b.length) & items
        }
        (Value::Pointer(a), Value::Pointer(b)) => truth(a == b),
        _ => truth(false),
    }
}

impl<'a> Loops<'a> {
    /// `given` holds of every input that counts. `program` has the lemmas.
    pub(super) fn relate(
        rounds: [&'a [Round]; 2],
        flags: &'a HashMap<Term, Term>,
        given: Term,
        program: &Program,
        session: &mut SolverProcess<'_>,
    ) -> Result<Related> {
        let (relations, pairs, lemmas) = Default::default();
        let mut loops = Self { rounds, flags, given, relations, pairs, lemmas };
        let [old, new] = rounds;
        let are_alike = |(a, b): (&Round, &Round)| {
            a.first_inside == b.first_inside && a.ends_in_this_round && b.ends_in_this_round
        };
        if old.len() == new.len() && old.iter().zip(new).all(are_alike) {
            for index in 0..old.len() {
                loops.pair(index);
            }
        }
        loops.add_lemmas(program);
        let kept = sift_exactly(&loops.guesses(), session)?;
        let holds = loops.assumed(&|_| true).replacing(flags).replacing(&kept);
        let mut end_together = true;
        for (side, rounds) in rounds.into_iter().enumerate() {
            for (index, round) in rounds.iter().enumerate() {
                let is_led =
                    |pair: &[Term; 3]| kept[&pair[0]].is(true) && kept[&pair[1 + side]].is(true);
                let is_led = loops.pairs.get(index).is_some_and(is_led);
                end_together = end_together && (is_led || loops.ends(round, holds, session)?);
            }
        }
        let is_proved =
            |lemma: BodyId| loops.lemmas.iter().any(|it| it.0 == lemma && kept[&it.1].is(true));
        let mut lemmas = Vec::from_iter(loops.lemmas.iter().map(|it| (it.0, is_proved(it.0))));
        lemmas.dedup();
        Ok(Related { holds, end_together, lemmas })
    }

    fn add(&mut self, loops: [Option<usize>; 2], holds: [Term; 3]) -> Term {
        let flag = Term::unknown_bool();
        self.relations.push(Relation { flag, holds, loops });
        flag
    }

    fn pair(&mut self, index: usize) {
        let [old, new] = self.rounds.map(|rounds| &rounds[index]);
        let both = [Some(index); 2];
        let in_step = self.add(both, [truth(true), truth(true), truth(true)]);
        let mut alone = |own: &Round, other: &Round, loops| {
            let known =
                own.changing.iter().filter(|it| !matches!(it.now, Value::Opaque | Value::Lost));
            let is_first = all(known.map(|it| same(&it.now, &it.first, Use::Assumed)));
            self.add(loops, [other.is_entered | is_first, truth(true), other.is_entered])
        };
        let flags =
            [in_step, alone(old, new, [Some(index), None]), alone(new, old, [None, Some(index)])];
        self.pairs.push(flags);
        for x in old.changing.iter().take(MAX_CHANGING) {
            for y in new.changing.iter().take(MAX_CHANGING) {
                self.relate_values(both, x, y);
            }
        }
    }

    fn relate_values(&mut self, loops: [Option<usize>; 2], x: &Changing, y: &Changing) {
        let mut relations = vec![[
            same(&x.now, &y.now, Use::Assumed),
            same(&x.first, &y.first, Use::Denied),
            same(&x.next, &y.next, Use::Denied),
        ]];
        if let (Some(x), Some(y)) = (x.numbers(), y.numbers()) {
            relations.push([0, 1, 2].map(|at| (x[at] + y[at]).equals(x[1] + y[1])));
            if x[1] != y[1] {
                relations.push([0, 1, 2].map(|at| (x[at] - y[at]).equals(x[1] - y[1])));
            }
        }
        for holds in relations.into_iter().filter(|it| !it[0].is(false) && !it[1].is(false)) {
            self.add(loops, holds);
        }
    }

    fn add_lemmas(&mut self, program: &Program) {
        let lemmas =
            Vec::from_iter(program.ids().filter(|&id| program.bodies[id].has_marker("lemma")));
        if lemmas.is_empty() {
            return;
        }
        let alone = |side: usize| {
            (0..self.rounds[side].len())
                .map(move |it| [0, 1].map(|own| (own == side).then_some(it)))
        };
        let subjects = Vec::from_iter(
            alone(0).chain(alone(1)).chain((0..self.pairs.len()).map(|it| [Some(it); 2])),
        );
        for loops in subjects {
            let count = Term::unknown(Range::of_bits(false, 128));
            let count = Changing::of_numbers([count, int(0), count + int(1)]);
            let known = self.lemmas.len();
            let rounds = self.rounds;
            let variable = |name: &str| {
                let (side, name) = name.strip_prefix("old_").map_or((1, name), |rest| (0, rest));
                let found = loops[side]
                    .and_then(|at| rounds[side][at].variables.iter().find(|it| it.0 == name));
                found.map(|it| &it.1).or((name == "rounds").then_some(&count))
            };
            for &id in &lemmas {
                let body = &program.bodies[id];
                let parameters =
                    body.variables.iter().filter(|it| (1..=body.parameters).contains(&it.local));
                let Some(values) =
                    parameters.map(|it| variable(&it.name)).collect::<Option<Vec<_>>>()
                else {
                    continue;
                };
                let cases: [fn(&Changing) -> &Value; 3] =
                    [|it| &it.now, |it| &it.first, |it| &it.next];
                let cases = cases.map(|read| values.iter().map(|it| read(it).clone()).collect());
                let Some((holds, facts)) = lemma_on(program, id, cases) else { continue };
                self.given = self.given & all(facts);
                let flag = self.add(loops, holds);
                self.lemmas.push((id, flag));
            }
            if self.lemmas.len() > known {
                for it in self.each(loops).flat_map(|it| it.changing.iter().take(MAX_CHANGING)) {
                    self.relate_values(loops, it, &count);
                }
            }
        }
        self.lemmas.sort_by_key(|it| it.0);
    }

    fn each(&self, loops: [Option<usize>; 2]) -> impl Iterator<Item = &'a Round> + use<'a> {
        self.rounds.into_iter().zip(loops).filter_map(|(rounds, at)| Some(&rounds[at?]))
    }

    /// The flag that says that these loops go in step, if they are two.
    fn in_step(&self, loops: [Option<usize>; 2]) -> Term {
        if let [Some(index), Some(_)] = loops { self.pairs[index][0] } else { truth(true) }
    }

    /// All that is guessed of the loops that `is_known` picks.
    fn assumed(&self, is_known: &dyn Fn([Option<usize>; 2]) -> bool) -> Term {
        let relations = self.relations.iter().filter(|it| is_known(it.loops));
        self.given
            & all(relations.map(|it| {
                let applies = it.flag & self.in_step(it.loops);
                (applies & all(self.each(it.loops).map(|it| it.is_entered))).implies(it.holds[0])
            }))
    }

    fn guesses(&self) -> Vec<Guess> {
        let everything = self.assumed(&|_| true);
        let mut earlier = HashMap::new();
        let failures =
            self.relations.iter().map(|&Relation { flag, holds: [_, first, next], loops }| {
                let is_entered = all(self.each(loops).map(|it| it.is_entered));
                // What is guessed of this loop or a later one may be false from the start, and would hide anything.
                let before = *earlier
                    .entry(loops)
                    .or_insert_with(|| self.assumed(&|others| self.starts_before(others, loops)));
                let is_about_steps = self.pairs.iter().any(|it| it[0] == flag);
                let breaks = match (is_about_steps, &Vec::from_iter(self.each(loops))[..]) {
                    (true, [old, new]) => old.repeats & new.leaves | new.repeats & old.leaves,
                    (_, rounds) => all(rounds.iter().map(|it| it.repeats)) & !next,
                };
                !self.in_step(loops) | is_entered & (before & !first | everything & breaks)
            });
        let failures = Term::all_replacing(&Vec::from_iter(failures), self.flags);
        let flags = self.relations.iter().map(|it| it.flag);
        flags.zip(failures).map(|(flag, failure)| Guess { flag, failure }).collect()
    }

    /// Where loops are paired, an index means the same in both versions.
    fn starts_before(&self, others: [Option<usize>; 2], loops: [Option<usize>; 2]) -> bool {
        let first = |loops: [Option<usize>; 2]| {
            [0, 1].into_iter().find_map(|side| Some((side, loops[side]?)))
        };
        let (Some((other_side, other)), Some((side, own))) = (first(others), first(loops)) else {
            return false;
        };
        let rounds = self.rounds[side];
        (side == other_side || !self.pairs.is_empty())
            && (other < rounds[own].first_inside
                || other > own && rounds[other].first_inside <= own)
    }

    /// Every integer has limits, so a loop ends if one of them always moves the same way.
    fn ends(&self, round: &Round, holds: Term, session: &mut SolverProcess<'_>) -> Result<bool> {
        let numbers =
            Vec::from_iter(round.changing.iter().filter_map(Changing::numbers).take(MAX_CHANGING));
        let gaps = numbers.iter().enumerate().flat_map(|(at, x)| {
            numbers[..at].iter().map(move |y| [0, 1, 2].map(|it| x[it] - y[it]))
        });
        for [now, _, next] in numbers.iter().copied().chain(gaps) {
            for moves in [now.below(next), next.below(now)] {
                let stalls = (holds & round.repeats & !moves).replacing(self.flags);
                if session.rules_out(stalls)? {
                    return Ok(true);
                }
            }
        }
        Ok(round.repeats.is(false))
    }
}
