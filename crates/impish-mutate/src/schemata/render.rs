//! Writes a file with its mutants behind the switch.
//!
//! An expression becomes `(match on(site) { 0 => { original } 1 => { copy } … })`, an arm gets the
//! guard `if on(site) == 0`, and a body starts with `match on(site) { 1 => return { copy }, … }`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use super::extent::Narrow;
use super::file::{Change, File, Placement};
use super::flat::TICK;
use super::signature::Copies;
use crate::runtime::slot::Setting;

pub(super) const ON: &str = "crate::__impish::on";
pub(super) const ENTER: &str = "crate::__impish::enter";
/// How the compiler's warning for a mutant that is part of the build goes on.
pub(super) const BUILT: &str = "impish-built:";
/// The same for a mutant that leaves its constant's value as it was.
pub(super) const SAME: &str = "impish-same:";
pub(super) const DIFFERENT: &str = "impish-different:";

#[derive(Default)]
pub(super) struct Rendered {
    pub(super) text: String,
    /// Inner regions come before those around them.
    pub(super) regions: Vec<(Range<usize>, Region)>,
    /// By index among the build's mutants. With variant 0, the site only shows who reaches it.
    pub(super) settings: Vec<(usize, Setting)>,
}

/// What a stretch of the rendered text is. Changes are named by their index in the file.
#[derive(Clone, Debug)]
pub(super) enum Region {
    NarrowCopy(usize),
    BodyCopy(usize),
    ConstantCopy(usize),
    Constant(usize),
    /// Empty, at the start of a constant that a function could replace.
    Callable(Vec<usize>),
    Site(Vec<usize>),
    Body(usize),
}

/// Where a function notes that it has been entered.
pub(super) struct Probe {
    pub(super) at: usize,
    pub(super) number: usize,
}

pub(super) fn entering(function: usize) -> String {
    format!("{ENTER}({function});")
}

/// In the order in which those that start together nest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Shape {
    Probe(usize),
    Tick,
    Guard,
    Constant,
    Callable,
    Body(usize),
    Value { is_block_like: bool },
}

struct Site {
    shape: Shape,
    range: Range<usize>,
    changes: Vec<usize>,
}

pub(super) fn render(file: &File, probes: &[Probe], switch: bool) -> Rendered {
    let sites = if switch && file.is_switched { sites(file, probes) } else { Vec::new() };
    let mut writer = Writer { file, out: Rendered::default() };
    writer.stretch(0..file.source.text.len(), &mut sites.into_iter().peekable());
    writer.markers();
    writer.out
}

/// Outer sites come before those inside them.
fn sites(file: &File, probes: &[Probe]) -> Vec<Site> {
    let mut found = BTreeMap::<_, Vec<usize>>::new();
    let mut add = |shape, range: Range<usize>, change: Option<usize>| {
        let key = (range.start, !range.is_empty(), Reverse(range.end), shape);
        found.entry(key).or_default().extend(change);
    };
    for (index, change) in file.changes.iter().enumerate() {
        match (change.placement, &change.point.narrow) {
            (Placement::Unviable, _) => continue,
            (Placement::Evaluated, _) => {
                let at = change.point.constant.as_ref().map_or(0, |constant| constant.at);
                add(Shape::Constant, at..at, Some(index));
            }
            (Placement::Narrow, Narrow::Value(value)) => {
                let shape = Shape::Value { is_block_like: value.is_block_like };
                add(shape, value.range.clone(), Some(index));
            }
            (Placement::Narrow, Narrow::Guard { at, .. }) => {
                add(Shape::Guard, *at..*at, Some(index))
            }
            _ => {}
        }
        let callable = change.point.constant.as_ref().filter(|constant| constant.can_be_called);
        if let Some(constant) = callable.filter(|_| !file.breaks_grammar(change)) {
            add(Shape::Callable, constant.at..constant.at, Some(index));
        }
        let Some(id) = change.point.body.filter(|body| !file.unswitchable.contains(body)) else {
            continue;
        };
        let body = &file.syntax.bodies[id];
        if change.placement != Placement::Separate || !body.is_const {
            add(Shape::Body(id), body.inside.clone(), Some(index));
        }
    }
    for probe in probes {
        add(Shape::Probe(probe.number), probe.at..probe.at, None);
    }
    for at in file.counted_loops() {
        add(Shape::Tick, at..at, None);
    }
    let site =
        |((start, _, Reverse(end), shape), changes)| Site { shape, range: start..end, changes };
    found.into_iter().map(site).collect()
}

struct Writer<'a> {
    file: &'a File,
    out: Rendered,
}

type Sites = std::iter::Peekable<std::vec::IntoIter<Site>>;

impl Writer<'_> {
    fn stretch(&mut self, range: Range<usize>, sites: &mut Sites) {
        let mut at = range.start;
        // A guard just after an expression isn't part of it.
        while let Some(site) = sites.next_if(|site| site.range.start < range.end) {
            self.out.text += &self.file.source.text[at..site.range.start];
            at = site.range.end;
            let start = self.out.text.len();
            match site.shape {
                Shape::Probe(number) => self.out.text += &entering(number),
                Shape::Tick => self.out.text += TICK,
                Shape::Guard => self.guard(&site),
                Shape::Callable => {}
                Shape::Constant => site.changes.iter().for_each(|&change| self.constant(change)),
                Shape::Value { is_block_like } => self.value(&site, is_block_like, sites),
                Shape::Body(id) => self.body(&site, &self.file.syntax.bodies[id].copies, sites),
            }
            match site.shape {
                Shape::Probe(_) | Shape::Tick | Shape::Constant => {}
                Shape::Body(id) => self.region(start, Region::Body(id)),
                Shape::Callable => self.region(start, Region::Callable(site.changes)),
                _ => self.region(start, Region::Site(site.changes)),
            }
        }
        self.out.text += &self.file.source.text[at..range.end];
    }

    fn guard(&mut self, site: &Site) {
        let id = self.id(site);
        self.set(site.changes[0], id, 1);
        _ = write!(self.out.text, " if {ON}({id}) == 0 ");
    }

    /// The original comes first, so that it decides the type and the copies take the errors.
    fn value(&mut self, site: &Site, is_block_like: bool, sites: &mut Sites) {
        let id = self.id(site);
        let [open, close] = if is_block_like { ['{', '}'] } else { ['(', ')'] };
        _ = write!(self.out.text, "{open}match {ON}({id}) {{ 0 => {{");
        self.stretch(site.range.clone(), sites);
        self.out.text += "}";
        for (&change, variant) in site.changes.iter().zip(1..) {
            let is_last = Some(&change) == site.changes.last();
            self.out.text += &if is_last { " _ => ".into() } else { format!(" {variant} => ") };
            self.copy(change, &site.range, Region::NarrowCopy(change));
            self.set(change, id, variant);
        }
        self.out.text.extend(['}', close]);
    }

    fn body(&mut self, site: &Site, copies: &Copies, sites: &mut Sites) {
        let id = self.id(site) + 1;
        let changes = &self.file.changes;
        let is_at_body = |&index: &usize| {
            changes[index].placement != Placement::Narrow
                || changes[index].point.narrow.needs_proof()
        };
        let (watched, copied): (Vec<_>, Vec<_>) = (site.changes.iter().copied().filter(is_at_body))
            .partition(|&index| changes[index].placement >= Placement::Evaluated);
        if watched.is_empty() && copied.is_empty() {
            return self.stretch(site.range.clone(), sites);
        }
        for index in watched {
            self.set(index, id, 0);
        }
        _ = write!(self.out.text, "match {ON}({id}) {{");
        for (&index, variant) in copied.iter().zip(1..) {
            if changes[index].placement == Placement::Body {
                self.set(index, id, variant);
                _ = write!(self.out.text, " {variant} => return ");
            } else {
                // Checked by the compiler, and never run.
                self.out.text += " _ if false => return ";
            }
            let start = self.out.text.len();
            let close = self.open_case(copies, variant as usize, copied.len());
            self.copy(index, &site.range, Region::BodyCopy(index));
            self.out.text += &close;
            self.region(start, Region::BodyCopy(index));
            self.out.text += ",";
        }
        self.out.text += " _ => {} } ";
        let close = self.open_case(copies, 0, copied.len());
        // The braces keep the original's own items out of the copies' sight.
        self.out.text += "{";
        self.stretch(site.range.clone(), sites);
        self.out.text.extend(["}", &close]);
    }

    /// Starts body `case` of those from 0 to `last`, and returns what ends it.
    fn open_case(&mut self, copies: &Copies, case: usize, last: usize) -> String {
        let (Copies::InEither(item), 1..) = (copies, last) else { return String::new() };
        self.out.text += &"crate::__impish::Either::Later(".repeat(case);
        self.out.text += if case < last { "crate::__impish::Either::This(" } else { "(" };
        // With the item's type spelt out, a mismatch falls on the copy and not on the signature.
        self.out.text += "crate::__impish::yielding::<";
        self.file.tokens.flatten(&self.file.source.text, item.clone(), &[], &mut self.out.text);
        self.out.text += ", _>(";
        ")".repeat(case + 2)
    }

    /// Has the compiler evaluate a variant, and warn if it equals the original.
    fn constant(&mut self, index: usize) {
        let file = self.file;
        let start = self.out.text.len();
        let Change { mutant, point, .. } = &file.changes[index];
        let Some(constant) = &point.constant else { return };
        let conditions = point.conditions.join(", ");
        _ = write!(self.out.text, "#[cfg(all({conditions}))] const _: () = {{ const __IMPISH: ");
        file.tokens.flatten(&file.source.text, constant.ty.clone(), &[], &mut self.out.text);
        self.out.text += " = ";
        self.copy(index, &constant.value, Region::ConstantCopy(index));
        self.out.text += ";";
        if constant.is_comparable {
            let name = &file.source.text[constant.name.clone()];
            _ = write!(
                self.out.text,
                " struct __Impish<const SAME: bool>; \
                 impl __Impish<false> {{ #[deprecated(note = \"{DIFFERENT}{mutant}\")] const IS: () = (); }} \
                 impl __Impish<true> {{ #[deprecated(note = \"{SAME}{mutant}\")] const IS: () = (); }} \
                 __Impish::<{{ __IMPISH == {name} }}>::IS"
            );
        }
        self.out.text += " };";
        self.region(start, Region::Constant(index));
    }

    fn copy(&mut self, change: usize, range: &Range<usize>, region: Region) {
        let start = self.out.text.len();
        self.out.text += "{";
        self.file.copy(&self.file.changes[change], range, &mut self.out.text);
        self.out.text += "}";
        self.region(start, region);
    }

    /// Only the compiler knows which `cfg`s hold. Each set of them gets a constant that warns
    /// when it is compiled. It needs `warn`, because with `--target` no flag reaches a procedural macro.
    fn markers(&mut self) {
        let mut sets = BTreeMap::new();
        for change in &self.file.changes {
            sets.entry(&change.point.conditions).or_insert(change.mutant);
        }
        for (conditions, mutant) in sets {
            _ = write!(
                self.out.text,
                "\n#[cfg(all({}))] #[warn(deprecated)] const _: () = \
                 {{ #[deprecated(note = \"{BUILT}{mutant}\")] const BUILT: () = (); BUILT }};",
                conditions.join(", "),
            );
        }
    }

    /// Each mutant has two numbers to give: one for a narrow site, and the next for a body.
    fn id(&self, site: &Site) -> usize {
        self.file.changes[site.changes[0]].site
    }

    fn set(&mut self, change: usize, site: usize, variant: u32) {
        self.out.settings.push((self.file.changes[change].mutant, Setting { site, variant }));
    }

    fn region(&mut self, start: usize, region: Region) {
        self.out.regions.push((start..self.out.text.len(), region));
    }
}
