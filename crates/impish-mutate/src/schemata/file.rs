//! One file's mutants, and how each is to be built.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use anyhow::Result;
use impish_workspace::source::{self, Source};
use serde::{Deserialize, Serialize};

use super::extent::Narrow;
use super::flat::{TICK, Tokens};
use super::points::{self, MutationPoint, SyntaxIndex};
use super::signature::Copies;
use crate::discover::{Mutant, Operator};

/// Past this much copied text in one function, rustc is quicker with separate builds.
const MAX_COPIED_BYTES: usize = 2 << 20;

pub(super) struct File {
    pub(super) source: Source,
    pub(super) tokens: Tokens,
    pub(super) syntax: SyntaxIndex,
    pub(super) changes: Vec<Change>,
    /// Functions that don't compile with any of our code in them.
    pub(super) unswitchable: HashSet<usize>,
    /// Whether the file as a whole can take our code.
    pub(super) is_switched: bool,
}

/// A mutant, in bytes.
pub(super) struct Change {
    /// Its index among all the build's mutants.
    pub(super) mutant: usize,
    pub(super) range: Range<usize>,
    pub(super) replacement: String,
    pub(super) point: MutationPoint,
    pub(super) placement: Placement,
    /// Where the compiler's errors have moved it.
    pub(super) learnt: Option<Placement>,
    /// Its two sites have this number, and the next.
    pub(super) site: usize,
}

/// A mutant only ever moves down this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Placement {
    Narrow,
    /// In a copy of its function's body.
    Body,
    /// Like `Separate`, unless a copy of its constant is unviable or has the same value.
    Evaluated,
    Separate,
    Unviable,
}

impl File {
    pub(super) fn new(source: Source, mutants: &[(usize, &Mutant)]) -> Result<Self> {
        let ranges = mutants.iter().map(|(_, mutant)| source.bytes_of(&mutant.span));
        let ranges = ranges.collect::<Result<Vec<_>>>()?;
        let wanted = mutants.iter().zip(&ranges).map(|((_, m), range)| (m.operator, range.start));
        let parse = |stream: proc_macro2::TokenStream| {
            let syntax = points::syntax(&syn::parse2(stream.clone())?, &wanted.collect());
            Ok((Tokens::new(&source, stream), syntax))
        };
        // What we can't parse, the compiler still can judge.
        let (tokens, mut syntax) = source.tokens().and_then(parse).unwrap_or_default();
        syntax.loops.sort_unstable();
        let changes = mutants.iter().zip(ranges).map(|(&(index, mutant), range)| Change {
            mutant: index,
            point: point_of(&syntax, mutant.operator, &range),
            range,
            replacement: mutant.replacement.clone(),
            placement: Placement::Narrow,
            learnt: None,
            site: 2 * index,
        });
        let changes = changes.collect();
        let unswitchable = HashSet::new();
        Ok(Self { source, tokens, syntax, changes, unswitchable, is_switched: true })
    }

    /// Moves each mutant down until its placement is one that can be built faithfully.
    pub(super) fn choose_placements(&mut self, line_readers: &HashSet<String>) {
        let mut copied = vec![0; self.syntax.bodies.len()];
        for index in 0..self.changes.len() {
            let change = &self.changes[index];
            let mut spent = change.point.body.map_or(0, |body| copied[body]);
            let mut fits = |range: &Range<usize>| {
                let is_faithful = !self.source.text[range.clone()].trim().contains('\n')
                    || !self.tokens.mention(&self.source.text, range, line_readers);
                spent += range.len();
                is_faithful && spent <= MAX_COPIED_BYTES
            };
            let body = change.point.body.map(|body| &self.syntax.bodies[body]);
            let body = body.filter(|body| body.copies != Copies::Never).map(|body| &body.inside);
            let is_unswitchable =
                change.point.body.is_some_and(|body| self.unswitchable.contains(&body));
            let probed = change.point.constant.as_ref().filter(|it| it.can_be_probed);
            let placement = match (change.placement, &change.point.narrow) {
                (Placement::Unviable, _) | (_, Narrow::Forbidden) => Placement::Unviable,
                (Placement::Separate, _) => Placement::Separate,
                _ if is_unswitchable || !self.is_switched || self.breaks_grammar(change) => {
                    Placement::Separate
                }
                _ if probed.is_some_and(|it| fits(&it.value)) => Placement::Evaluated,
                (Placement::Narrow, Narrow::Value(value))
                    if fits(&value.range)
                        && (!value.needs_proof || body.is_some_and(&mut fits)) =>
                {
                    Placement::Narrow
                }
                (Placement::Narrow, Narrow::Guard { needs_proof, .. })
                    if !needs_proof || body.is_some_and(&mut fits) =>
                {
                    Placement::Narrow
                }
                _ if body.is_some_and(|body| self.replaces_all(change, body) || fits(body)) => {
                    Placement::Body
                }
                _ => Placement::Separate,
            };
            if let Some(body) = change.point.body {
                copied[body] = spent;
            }
            self.changes[index].placement = placement;
        }
    }

    pub(super) fn why_separate(&self, index: usize) -> &'static str {
        let change = &self.changes[index];
        if !self.is_switched {
            return "the compiler runs its file, or the file doesn't compile with the switch";
        }
        let Some(id) = change.point.body.filter(|_| change.point.constant.is_none()) else {
            return "it is in a constant that the compiler needs, or outside any function";
        };
        let body = &self.syntax.bodies[id];
        if body.is_const {
            "it is in a `const fn` that the compiler may run"
        } else if self.unswitchable.contains(&id) {
            "its function doesn't compile with the switch"
        } else if body.copies == Copies::Never {
            "its function returns `impl Trait` or holds an `impl`, and so can't have two bodies"
        } else {
            "its copy doesn't compile beside the original, reads line numbers, or is too large"
        }
    }

    /// The text of `range` with one mutant in it, on one line.
    pub(super) fn copy(&self, change: &Change, range: &Range<usize>, out: &mut String) {
        let (text, loops) = (&self.source.text, &self.syntax.loops);
        self.tokens.flatten(text, range.start..change.range.start, loops, out);
        out.extend([" ", &change.replacement.replace('\n', " "), " "]);
        self.tokens.flatten(text, change.range.end..range.end, loops, out);
    }

    /// The whole file with one mutant in it, and with a step counted at each of `steps`. Unlike in
    /// cargo-mutants' version, the lines keep their numbers.
    pub(super) fn alone(&self, change: Option<&Change>, steps: &[usize]) -> String {
        let text = &self.source.text;
        let mut edits: Vec<_> = steps.iter().map(|&at| (at..at, TICK.to_owned())).collect();
        if let Some(Change { range, replacement, .. }) = change {
            let lines = source::line_breaks(&text[range.clone()]);
            edits.retain(|(at, _)| at.start <= range.start || range.end <= at.start);
            edits.push((range.clone(), format!("{replacement} {lines}")));
            edits.sort_by_key(|(range, _)| range.start);
        }
        source::splice(text, edits).text
    }

    /// The loops that can count their steps.
    pub(super) fn counted_loops(&self) -> Vec<usize> {
        let unswitchable: Vec<_> =
            self.unswitchable.iter().map(|&id| &self.syntax.bodies[id].inside).collect();
        let can_count =
            |at: &usize| self.is_switched && !unswitchable.iter().any(|body| body.contains(at));
        self.syntax.loops.iter().copied().filter(can_count).collect()
    }

    /// With no switch to count them, calls count too: `count()` on an endless iterator has no
    /// loop in the user's code.
    pub(super) fn counted_in_own_build(&self) -> Vec<usize> {
        let switched = self.changes.iter().filter(|change| change.placement == Placement::Body);
        let bodies = switched.filter_map(|change| Some(&self.syntax.bodies[change.point.body?]));
        let calls = bodies.filter(|body| !body.is_const).map(|body| body.inside.start);
        Vec::from_iter(BTreeSet::from_iter(calls.chain(self.counted_loops())))
    }

    fn replaces_all(&self, change: &Change, body: &Range<usize>) -> bool {
        let mut rest = String::new();
        for part in [body.start..change.range.start, change.range.end..body.end] {
            self.tokens.flatten(&self.source.text, part, &[], &mut rest);
        }
        rest.is_empty()
    }

    /// After a cast, `<` opens type arguments. A syntax error would hide all the other errors.
    pub(super) fn breaks_grammar(&self, change: &Change) -> bool {
        let range = match (&change.point.narrow, &change.point.constant) {
            _ if !change.replacement.starts_with('<') => return false,
            (Narrow::Value(value), _) => &value.range,
            (_, Some(constant)) => &constant.value,
            _ => return self.follows_a_cast(change),
        };
        let mut copy = String::new();
        self.copy(change, range, &mut copy);
        syn::parse_str::<syn::Expr>(&copy).is_err()
    }

    fn follows_a_cast(&self, change: &Change) -> bool {
        self.source.text[..change.range.start].split_whitespace().nth_back(1) == Some("as")
    }
}

fn point_of(syntax: &SyntaxIndex, operator: Operator, range: &Range<usize>) -> MutationPoint {
    if operator != Operator::FnValue {
        return syntax.points.get(&(operator, range.start)).cloned().unwrap_or_default();
    }
    let before = syntax.bodies.partition_point(|body| body.inside.start <= range.start);
    let body = syntax.bodies[..before].iter().rposition(|body| range.end <= body.inside.end);
    let conditions = body.map(|body| syntax.bodies[body].conditions.clone()).unwrap_or_default();
    MutationPoint { body, conditions, ..MutationPoint::default() }
}
