//! Each changed function of a crate, against its old version.

mod pairs;
mod verdict;

use anyhow::{Context, Result};
use impish_mir::program::{BodyId, Program};
use impish_workspace::cargo::{Cargo, Crate};
use impish_workspace::process::progress::Stage;
use impish_workspace::scratch::instrumented::InstrumentedCopy;

use super::changes::digest;
use super::{Compared, Scope};
use crate::harness::{Callable, Harness, Purpose, Writer};
use crate::prove::Prover;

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

impl Prover<'_> {
    /// Compares a crate's two versions. Each `Crate` is one of its copy's. Returns nothing for a
    /// program whose features are off.
    pub fn compare(
        &self,
        [old, new]: [(&Cargo, Crate<'_>, &mut InstrumentedCopy); 2],
        scope: &Scope<'_>,
    ) -> Result<Compared> {
        self.observer.stage(Stage::Compiling, None);
        let (crates, mut sides) = ([old.1, new.1], [old, new]);
        let [old, new] = sides.each_mut().map(|(cargo, of, instrumented)| {
            instrumented.apply(None)?;
            let folder = instrumented.target();
            let Some((program, description)) = Program::of(cargo, *of, &folder)? else {
                return Ok(None);
            };
            let hash = cargo.hash_of(&description.files)?;
            anyhow::Ok(Some((program, cargo.dependencies_of(*of)?, hash)))
        });
        let new = new?;
        let old = old.context(super::OfTheOldVersion)?;
        let Some((old, new)) = old.zip(new) else { return Ok(Compared::default()) };
        let mut compared = Compared { hashes: [old.2, new.2], ..Compared::default() };
        let versions = Versions { programs: [old.0, new.0], dependencies: [old.1, new.1] };
        let pairs = versions.pairs(crates, scope, &mut compared);
        let run =
            Vec::from_iter(pairs.iter().filter(|it| it.is_wanted && versions.risk(it).is_none()));
        let mut harnesses = Vec::new();
        for (side, (cargo, of, instrumented)) in sides.into_iter().enumerate() {
            let program = &versions.programs[side];
            let mut writer = Writer::new(program, Purpose::Compare);
            for it in run.iter().flat_map(|it| Callable::all(program, it.ids[side])) {
                writer.add_call(&it);
            }
            if !run.is_empty() {
                harnesses.push(Harness::build(writer, cargo, of, instrumented, "requires")?);
            }
        }

        let settled = self.each(Stage::Comparing, &pairs, &|pair, session| {
            versions.settle(pair, &harnesses, session)
        })?;
        let settled = versions.with_callers(&pairs, settled);
        let wanted = pairs.iter().zip(settled).filter(|(pair, _)| pair.is_wanted);
        compared.comparisons.extend(wanted.map(|(_, (comparison, _))| comparison));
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

    /// A call by which it may do I/O, unless the user has named it.
    fn risk(&self, pair: &Pair) -> Option<&String> {
        let of = |side: usize| self.programs[side].io_call(pair.ids[side]);
        of(0).or_else(|| of(1)).filter(|_| !pair.is_named)
    }
}
