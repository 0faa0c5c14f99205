//! Each changed function of a crate, against its old version.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, Result};
use impish_engine::Cargo;
use impish_engine::cargo::Crate;
use impish_engine::rig::Rig;

use super::changes::{Likeness, digest, likeness, own_digests};
use super::proof::{Proof, Question};
use super::trial::{Baseline, Found, Trial, Tried, Witness};
use super::{Compared, Comparison, Compatibility, Scope, Thoroughness};
use crate::items::Impl;
use crate::machine::comparing::Version;
use crate::mir::Span;
use crate::program::{BodyId, Program};
use crate::run::draw::{Access, BATCHES, Draw};
use crate::run::naming::{Namer, Reader};
use crate::run::seen::Seen;
use crate::run::{Callable, Harness, Outcome, Purpose, Run, Runner, Writer};
use crate::solver::Session;
use crate::ty::Ty;
use crate::{Prover, Stage};

/// The old version of a crate, and the new.
struct Versions {
    programs: [Program; 2],
    dependencies: [String; 2],
}

/// A function in each.
struct Pair {
    ids: [BodyId; 2],
    is_named: bool,
    /// If not, it is proved only for the sake of its callers.
    is_wanted: bool,
}

/// What a verdict leaves for a proof from the callees' proofs.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    /// It is proved for every input, so its callers can lean on it.
    Total,
    /// Nothing speaks for or against it.
    Open,
    Closed,
}

type Settled = (Comparison, Standing);

/// The order of fields and variants decides what these derives do.
fn is_compared(program: &Program, id: BodyId) -> bool {
    let is_derived = program.impl_of(id).is_some_and(|it| it.is_derived);
    program.is_written(id)
        || is_derived
            && program.is_exported(id)
            && ["partial_cmp", "default"].contains(&program.bodies[id].last_name())
}

impl Prover<'_> {
    /// Compares a crate's two versions. Each `Crate` is one of its copy's. Returns nothing for a
    /// program whose features are off.
    pub fn compare(
        &self,
        [old, new]: [(&Cargo, Crate<'_>, &mut Rig); 2],
        scope: &Scope<'_>,
    ) -> Result<Compared> {
        self.observer.stage(Stage::Compiling, None);
        let (crates, mut sides) = ([old.1, new.1], [old, new]);
        let [old, new] = sides.each_mut().map(|(cargo, of, rig)| {
            rig.apply(None)?;
            let Some((program, description)) =
                Program::of(cargo, *of, &rig.root().join("target/described"))?
            else {
                return Ok(None);
            };
            anyhow::Ok(Some((
                program,
                cargo.dependencies_of(*of)?,
                cargo.hash_of(&description.files)?,
            )))
        });
        let (new, old) = (new?, old.context(super::OfTheOldVersion)?);
        let Some((old, new)) = old.zip(new) else { return Ok(Compared::default()) };
        let mut compared = Compared { hashes: [old.2, new.2], ..Compared::default() };
        let versions = Versions { programs: [old.0, new.0], dependencies: [old.1, new.1] };
        let pairs = versions.pairs(crates, scope, &mut compared);
        let mut harnesses = Vec::new();
        for (side, (cargo, of, rig)) in sides.into_iter().enumerate() {
            let (program, mut writer) =
                (&versions.programs[side], Writer::new(&versions.programs[side], Purpose::Compare));
            let run = Vec::from_iter(
                pairs.iter().filter(|it| it.is_wanted && versions.risk(it).is_none()),
            );
            run.iter()
                .flat_map(|it| Callable::all(program, it.ids[side]))
                .for_each(|it| writer.add_call(&it));
            harnesses.extend(
                (!run.is_empty())
                    .then(|| Harness::build(writer, cargo, of, rig, "requires"))
                    .transpose()?,
            );
        }
        let settled = self.each(Stage::Comparing, &pairs, &|pair, session| {
            versions.settle(pair, &harnesses, session)
        })?;
        let settled = versions.with_callers(&pairs, settled);
        compared
            .comparisons
            .extend(pairs.iter().zip(settled).filter(|it| it.0.is_wanted).map(|it| it.1.0));
        compared.comparisons.sort_by(|a, b| (&a.at, &a.name).cmp(&(&b.at, &b.name)));
        Ok(compared)
    }
}

impl Versions {
    fn has_changed(&self, ids: [BodyId; 2], is_settled: &dyn Fn(usize, BodyId) -> bool) -> bool {
        let [old, new] = [0, 1].map(|side| {
            digest(&self.programs[side], ids[side], &self.dependencies[side], &|id| {
                is_settled(side, id)
            })
        });
        old != new
    }

    /// Each function of the old version's that the new one has, by its key or else by its path.
    fn successors(&self) -> BTreeMap<BodyId, Option<BodyId>> {
        let [old, new] = self.programs.each_ref().map(|program| {
            let mut by_name = HashMap::<_, Vec<_>>::new();
            for id in (0..program.bodies.len()).filter(|&id| is_compared(program, id)) {
                [(0, program.key(id)), (1, program.title(id))]
                    .into_iter()
                    .for_each(|name| by_name.entry(name).or_default().push(id));
            }
            by_name
        });
        let mut names = Vec::from_iter(&old);
        names.sort();
        let mut successors = BTreeMap::<_, Option<_>>::new();
        for (name, ids) in names {
            // What one macro wrote goes by its order.
            let later =
                new.get(name).filter(|it| it.len() == ids.len() && (name.0 == 0 || ids.len() == 1));
            for (index, &id) in ids.iter().enumerate() {
                let known = successors.entry(id).or_default();
                *known = known.or(later.map(|it| it[index]));
            }
        }
        successors
    }

    /// The new methods of an `impl` that had left them to its trait.
    fn overrides(
        &self,
        successors: &BTreeMap<BodyId, Option<BodyId>>,
    ) -> impl Iterator<Item = Comparison> {
        let ([old, new], known) =
            (&self.programs, BTreeSet::from_iter(successors.values().flatten().copied()));
        let added = (0..new.bodies.len()).filter(move |id| !known.contains(id));
        added.filter(|&id| new.is_written(id) && new.is_exported(id)).filter_map(|id| {
            let Impl { own, of_trait, .. } = new.impl_of(id)?;
            let name = new.bodies[id].last_name();
            old.items.impls.iter().find(|it| {
                (&it.own, &it.of_trait) == (own, of_trait) && !it.members.contains_key(name)
            })?;
            let reason = format!("it used to be the default method of `{}`", of_trait.as_ref()?);
            Some(Comparison {
                name: new.title(id),
                old_name: new.title(id),
                at: new.span_of(id),
                verdict: Compatibility::Unsupported { reason },
                queries: Vec::new(),
            })
        })
    }

    /// Those that have changed and can be compared. The others go into `compared`.
    fn pairs(
        &self,
        crates: [Crate<'_>; 2],
        scope: &Scope<'_>,
        compared: &mut Compared,
    ) -> Vec<Pair> {
        let ([old, new], mut pairs, mut others) = (&self.programs, Vec::new(), Vec::new());
        let successors = self.successors();
        compared.comparisons.extend(
            self.overrides(&successors)
                .filter(|it| scope.named.is_empty() && (scope.is_wanted)(&it.at)),
        );
        for (id, successor) in successors {
            let rename = scope.renames.iter().find(|it| old.goes_by(crates[0], id, &it.0));
            let renamed = rename.map(|it| {
                (0..new.bodies.len())
                    .find(|&id| new.is_written(id) && new.goes_by(crates[1], id, &it.1))
            });
            let successor = renamed.unwrap_or(successor);
            let fits = |end: &&String| {
                old.goes_by(crates[0], id, end)
                    || successor.is_some_and(|id| new.goes_by(crates[1], id, end))
            };
            let is_named = scope.named.iter().any(|it| fits(&it));
            compared.matched.extend(
                scope
                    .named
                    .iter()
                    .chain(rename.into_iter().flat_map(|it| [&it.0, &it.1]))
                    .filter(fits)
                    .cloned(),
            );
            let at = successor.map_or(Span { line: 0, ..old.span_of(id) }, |id| new.span_of(id));
            let is_wanted =
                is_named || rename.is_some() || scope.named.is_empty() && (scope.is_wanted)(&at);
            let unsupported = |reason: String| Comparison {
                name: successor.map_or(old.title(id), |id| new.title(id)),
                old_name: old.title(id),
                at: if successor.is_some() { at.clone() } else { old.span_of(id) },
                verdict: Compatibility::Unsupported { reason },
                queries: Vec::new(),
            };
            let Some(ids) = successor.map(|it| [id, it]) else {
                let is_missed = is_wanted && (is_named || rename.is_some() || old.is_exported(id));
                compared.comparisons.extend(is_missed.then(|| {
                    unsupported(
                        "it is gone. If it has a new name, give that with --new-function"
                            .to_owned(),
                    )
                }));
                continue;
            };
            match likeness([old, new], ids) {
                Likeness::Other(reason) => {
                    compared.comparisons.extend(is_wanted.then(|| unsupported(reason)))
                }
                _ if !is_wanted => others.push(Pair { ids, is_named, is_wanted }),
                _ if self.has_changed(ids, &|_, _| false) => {
                    pairs.push(Pair { ids, is_named, is_wanted })
                }
                _ => compared.unchanged.push(new.title(ids[1])),
            }
        }
        let leaning = pairs.iter().filter(|it| !self.has_other_code(it.ids));
        let called = BTreeSet::from_iter(leaning.flat_map(|it| new.run_by(it.ids[1], &|_| false)));
        pairs.extend(
            others
                .into_iter()
                .filter(|it| called.contains(&it.ids[1]) && self.has_other_code(it.ids)),
        );
        pairs
    }

    fn has_other_code(&self, ids: [BodyId; 2]) -> bool {
        own_digests(&self.programs[0], ids[0]) != own_digests(&self.programs[1], ids[1])
    }

    /// A call by which it may do I/O, unless the user has named it.
    fn risk(&self, pair: &Pair) -> Option<&String> {
        [0, 1]
            .into_iter()
            .find_map(|side| self.programs[side].worldly_call(pair.ids[side]))
            .filter(|_| !pair.is_named)
    }

    /// Whether both versions have this function, with all that it runs.
    fn is_shared(&self, program: &Program, id: BodyId) -> bool {
        let (key, own) = (program.key(id), usize::from(std::ptr::eq(program, &self.programs[1])));
        let other = &self.programs[1 - own];
        let twin = (0..other.bodies.len()).find(|&it| {
            other.bodies[it].digest == program.bodies[id].digest && other.key(it) == key
        });
        twin.is_some_and(|twin| {
            !self.has_changed(if own == 0 { [id, twin] } else { [twin, id] }, &|_, _| false)
        })
    }

    fn settle(
        &self,
        pair: &Pair,
        harnesses: &[Harness],
        session: &mut Session<'_>,
    ) -> Result<Settled> {
        let [old, new] = &self.programs;
        session.turn_to(&new.title(pair.ids[1]));
        let (verdict, standing) = self.verdict(pair, harnesses, session)?;
        let (name, old_name, at) =
            (new.title(pair.ids[1]), old.title(pair.ids[0]), new.span_of(pair.ids[1]));
        Ok((Comparison { name, old_name, at, verdict, queries: session.logged.clone() }, standing))
    }

    fn verdict(
        &self,
        pair: &Pair,
        harnesses: &[Harness],
        session: &mut Session<'_>,
    ) -> Result<(Compatibility, Standing)> {
        let (programs, is_shared) =
            (self.programs.each_ref(), |program: &Program, id: BodyId| self.is_shared(program, id));
        let versions =
            [0, 1].map(|side| Version { program: programs[side], id: pair.ids[side], mutant: 0 });
        let question = Question { versions, is_for_any_test: false, is_shared: &is_shared };
        let [old, new] = versions.map(|it| Callable::all(it.program, it.id));
        let runnable = self.runnable(pair, harnesses, old.iter().zip(&new));
        let baseline = runnable.as_ref().ok().map(|&(old, _)| {
            let bodies = versions.iter().flat_map(|it| {
                it.program.run_by(it.id, &|_| false).into_iter().map(|id| (it.program, id))
            });
            let runner = Runner { harness: &harnesses[0], case: &old.name, mutant: 0 };
            Baseline::new(programs[0], old, runner, Draw::new(programs[0], Access::Private, bodies))
        });
        // Where a constructor has changed, the two weren't given the same.
        let is_telling =
            |old: &Outcome, new: &Outcome| Seen::read(&old.given) == Seen::read(&new.given);
        let trial = baseline.as_ref().zip(runnable.as_ref().ok()).map(|(old, (_, new))| Trial {
            old,
            new: Runner { harness: &harnesses[1], case: &new.name, mutant: 0 },
            is_telling: &is_telling,
            thoroughness: Thoroughness::Full,
        });
        let mut tried =
            trial.as_ref().map_or(Ok(Tried::default()), |it| it.search(BATCHES.len()))?;
        let unproved = match (&tried.found, likeness(programs, pair.ids)) {
            (Some(_), _) => String::new(),
            (_, Likeness::ByName(ty) | Likeness::Other(ty)) => {
                format!("`{ty}` isn't defined as it was, which puts a proof out of reach")
            }
            (None, Likeness::Same) => match question.prove(session)? {
                Ok(Proof { lemmas, is_total }) => {
                    let standing = if is_total { Standing::Total } else { Standing::Closed };
                    return Ok((Compatibility::Proved { lemmas, leans_on: Vec::new() }, standing));
                }
                Err(unproved) => {
                    if let Some(trial) = trial.as_ref().filter(|it| *it.old.callable == old[0])
                        && let Some(arguments) = question.suspect(Thoroughness::Full, session)?
                    {
                        trial.attempt(arguments, &mut tried)?;
                    }
                    unproved.reason()
                }
            },
        };
        let is_open = tried.found.is_none() && tried.unanswered.is_none();
        let verdict = match runnable {
            Ok((callable, _)) => self.of_runs(callable, tried, unproved),
            Err(why) => Compatibility::Inconclusive {
                agreed: 0,
                reason: format!("{unproved}. It wasn't run: {why}"),
            },
        };
        Ok((verdict, if is_open { Standing::Open } else { Standing::Closed }))
    }

    /// The first types at which both versions can be called.
    fn runnable<'c>(
        &self,
        pair: &Pair,
        harnesses: &[Harness],
        all: impl Iterator<Item = (&'c Callable, &'c Callable)>,
    ) -> Result<(&'c Callable, &'c Callable), String> {
        let mut fault = self
            .risk(pair)
            .map(|call| format!("`{call}` may do I/O. To run it, name the function"));
        for (old, new) in all.filter(|_| pair.is_wanted && self.risk(pair).is_none()) {
            fault = harnesses[0].fault(&old.name).or(harnesses[1].fault(&new.name));
            if fault.is_none() {
                return Ok((old, new));
            }
        }
        Err(fault.unwrap_or_default())
    }

    fn of_runs(
        &self,
        callable: &Callable,
        Tried { found, agreed, unseen, unanswered }: Tried,
        unproved: String,
    ) -> Compatibility {
        let names = Namer { program: &self.programs[0], reader: Reader::Person };
        let reason = match (found, unanswered) {
            (Some(Found::Witness(Witness { arguments, runs })), _) => {
                let [old, new] = runs.map(|run| told(&run, callable, &names));
                return Compatibility::Differs {
                    input: names.call_with(callable, &arguments),
                    old,
                    new,
                };
            }
            (Some(Found::Unsteady(arguments)), _) => format!(
                "it gives more than one answer to {}",
                names.call_with(callable, &arguments)
            ),
            (None, Some((arguments, how))) => format!(
                "only the old version answered {}; of the new one, {how}",
                names.call_with(callable, &arguments)
            ),
            (None, None) if unseen > 0 => format!("{unproved}. Its result can't be looked into"),
            (None, None) if agreed == 0 => {
                format!("{unproved}. No arguments could be made that it admits")
            }
            (None, None) => unproved,
        };
        Compatibility::Inconclusive { agreed, reason }
    }

    /// A function is compatible if all that has changed for it is in functions that are proved to be.
    fn with_callers(&self, pairs: &[Pair], mut settled: Vec<Settled>) -> Vec<Settled> {
        let proved = Vec::from_iter(
            pairs.iter().zip(&settled).filter(|it| it.1.1 == Standing::Total).map(|it| it.0.ids),
        );
        let is_settled = |side: usize, id: BodyId| proved.iter().any(|ids| ids[side] == id);
        for (pair, (comparison, standing)) in pairs.iter().zip(&mut settled) {
            if *standing == Standing::Open
                && !self.has_changed(pair.ids, &is_settled)
                && !looks_closer(&self.programs[1], pair.ids[1])
            {
                let (new, callees) = (
                    &self.programs[1],
                    self.programs[1].run_by(pair.ids[1], &|id| is_settled(1, id)),
                );
                let leans_on = callees
                    .into_iter()
                    .filter(|&id| is_settled(1, id))
                    .map(|id| new.title(id))
                    .collect();
                comparison.verdict = Compatibility::Proved { lemmas: Vec::new(), leans_on };
            }
        }
        settled
    }
}

/// Whether it may see what a callee's proof leaves out: capacities, addresses, and what a panic leaves.
fn looks_closer(program: &Program, id: BodyId) -> bool {
    const NAMES: [&str; 7] =
        ["capacity", "spare_capacity_mut", "as_ptr", "ptr_eq", "catch_unwind", "spawn", "scope"];
    let mut called =
        program.run_by(id, &|_| false).into_iter().flat_map(|it| program.bodies[it].functions());
    called.any(|it| NAMES.contains(&&*it.name) || it.plain.starts_with("std::ptr::"))
}

/// What a call did, for a person.
fn told(run: &Run, callable: &Callable, names: &Namer<'_>) -> String {
    let shown = match run {
        Run::Returned(shown) => Seen::read(shown),
        Run::Panicked { message, .. } if run.is_refused() => {
            return format!(
                "refuses it: {}",
                message.rsplit_once(", called from ").map_or(&**message, |it| it.0)
            );
        }
        Run::Panicked { message, .. } => return format!("panics: {message}"),
        Run::Unanswered(why) | Run::Impossible(why) => return why.clone(),
    };
    let lent = callable.parameters.iter().zip(1..).filter(|it| matches!(it.0, Ty::Unique(_)));
    let left = lent.zip(&shown[1..]).map(|((_, number), it)| {
        format!(", and leaves argument {number} as {}", it.written(names))
    });
    format!("returns {}{}", shown[0].written(names), String::from_iter(left))
}
