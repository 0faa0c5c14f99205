//! The order of the work in a run that `--time` may stop.

use std::collections::HashSet;
use std::sync::Mutex;

use anyhow::Result;

use super::{MutationSession, PartialResults, Prepared};
use crate::commands::mutate::selection::CoveredMutant;
use crate::commands::mutate::selector::{ObligationSelector, Outcomes};
use crate::commands::pairs::in_time;
use crate::model::obligation::Search;
use crate::model::run::{Run, Unfinished};

impl<'a> MutationSession<'a> {
    /// First the kills of the base, then one kill for each obligation, and then the verdicts. The
    /// store hands each step what the earlier ones have run. It pauses for a suspected loss, so that
    /// this can be confirmed first.
    pub(super) fn judge_in_order(
        &mut self,
        prepared: &Prepared<'_, 'a>,
        run: &mut Run,
        partial: &mut PartialResults<'a>,
    ) -> Result<()> {
        let PartialResults { outcomes, judged, due, .. } = partial;
        let mut of_the_base = Outcomes {
            risks: std::mem::take(&mut outcomes.risks),
            ..outcomes.with_the_same_rules()
        };
        let compared = self.try_mutants(prepared, judged, &mut of_the_base, false);
        let compared = compared.and_then(|()| self.retry_misses(prepared, &mut of_the_base));
        let is_compared = in_time(compared)?.is_some() || !of_the_base.risks.any_is_open();
        let risks = Some(of_the_base.risks).filter(|_| is_compared).unwrap_or_default();
        let may_go_on = is_compared && !risks.has_suspects(run);

        let searches =
            due.iter().filter(|_| run.shard.is_none()).map(|tag| (tag.clone(), Search::default()));
        let mut first_kills =
            Outcomes { searches: searches.collect(), ..outcomes.with_the_same_rules() };
        let is_searched = may_go_on
            && in_time(self.try_mutants(prepared, judged, &mut first_kills, false))?.is_some();
        let is_done = if is_searched {
            in_time(self.try_mutants(prepared, judged, outcomes, true))?.is_some()
        } else {
            let promising = &HashSet::new();
            let Prepared { shared, baseline, cases, tests } = prepared;
            let selector = ObligationSelector {
                cases,
                tests,
                judged,
                promising,
                gives_verdicts: true,
                outcomes: Mutex::new(outcomes),
            };
            self.runner.recall_mutants(shared, baseline, &selector)?;
            false
        };
        outcomes.risks = risks;
        if is_done {
            return Ok(());
        }
        let mut left = Unfinished { may_have_lost_kills: !is_compared, ..Unfinished::default() };
        for (tag, search) in first_kills.searches {
            if !outcomes.killers.contains_key(&tag.to_string()) {
                left.undecided
                    .extend((!is_searched && search.killed.is_none()).then(|| tag.to_string()));
                outcomes.searches.insert(tag, search);
            }
        }
        let is_open = |case: &&&CoveredMutant<'a>| {
            let mut places = case.covered_by.iter().filter(|(name, _)| judged.contains(**name));
            case.is_reported
                && places.any(|(&name, &place)| !outcomes.verdicts.contains_key(&(name, place)))
        };
        left.mutants = prepared.cases.iter().filter(is_open).count();
        run.unfinished = Some(left);
        Ok(())
    }
}
