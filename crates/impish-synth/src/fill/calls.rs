//! Runs the user's functions for the search, and remembers their results.

use std::collections::HashMap;

use impish_verify::harness::Run;
use impish_verify::harness::probe::Server;
use impish_verify::harness::seen::Seen;
use impish_workspace::cargo::TestBinary;

use super::bench::Bench;
use crate::enumerate::datum::Datum;
use crate::enumerate::own::Place;

/// A function gets this many calls. The cheapest expressions ask first.
const MAX_CALLS: usize = 4000;

pub(super) struct Calls<'a> {
    place: &'a Place<'a>,
    server: Option<Server<'a>>,
    functions: Vec<Memory>,
}

#[derive(Default)]
struct Memory {
    case: Option<usize>,
    results: HashMap<Vec<Datum>, Datum>,
}

impl<'a> Calls<'a> {
    pub(super) fn new(place: &'a Place<'a>, bench: &Bench<'_>, binaries: &'a [TestBinary]) -> Self {
        let functions = (0..place.functions.len())
            .map(|it| Memory { case: bench.case_of(it).ok().flatten(), ..Memory::default() });
        let server = bench.unit_tests(binaries).map(Server::new);
        Self { place, server, functions: functions.collect() }
    }

    pub(super) fn run(&mut self, index: usize, lists: &[Vec<Datum>]) -> Vec<Datum> {
        let function = &self.place.functions[index];
        let items = &self.place.program.items;
        let (Memory { case: Some(case), results }, Some(server)) =
            (&mut self.functions[index], &mut self.server)
        else {
            return vec![Datum::Unknown; lists.len()];
        };
        let is_spent = results.len() > MAX_CALLS;
        let with_inputs = |list: &Vec<Datum>| {
            let inputs =
                list.iter().zip(&function.parameters).map(|(it, ty)| it.to_input(ty, items));
            Some((list.clone(), inputs.collect::<Option<Vec<_>>>()?))
        };
        let new = lists.iter().filter(|it| !is_spent && !results.contains_key(*it));
        let (asked, inputs): (Vec<_>, Vec<_>) = new.filter_map(with_inputs).unzip();
        if !asked.is_empty() {
            let runs =
                server.run(*case, &inputs).unwrap_or_default().into_iter().map(|run| match run {
                    Run::Returned(shown) => Seen::read(&shown)
                        .first()
                        .map_or(Datum::Unknown, |it| Datum::of_seen(it, &function.result, items)),
                    _ => Datum::Panic,
                });
            results.extend(asked.into_iter().zip(runs.chain(std::iter::repeat(Datum::Panic))));
        }
        let otherwise = |list: &Vec<Datum>| {
            if is_spent || list.contains(&Datum::Panic) { Datum::Panic } else { Datum::Unknown }
        };
        let result = |list| results.get(list).cloned().unwrap_or_else(|| otherwise(list));
        lists.iter().map(result).collect()
    }
}
