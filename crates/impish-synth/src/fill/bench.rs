//! Builds the tests with our code in a hole's place. It runs a candidate, or else asks for a value.

use std::collections::HashMap;

use anyhow::Result;
use impish_mir::mir::Span;
use impish_mir::program::Program;
use impish_mir::ty::Ty;
use impish_verify::harness::naming::OURS;
use impish_verify::harness::probe::PROBE;
use impish_verify::harness::{Purpose, Writer};
use impish_workspace::cargo::{Cargo, Crate, TargetName, TestBinary};
use impish_workspace::scratch::instrumented::{self, Addition, InstrumentedCopy};

use super::Hole;
use super::site::Site;

pub(super) struct Bench<'a> {
    cargo: &'a Cargo,
    of: Crate<'a>,
    instrumented: &'a mut InstrumentedCopy,
    hole: &'a Hole,
    /// The candidates go in between the last two.
    additions: Vec<Addition>,
    /// Each of these is an index into the additions.
    cases: HashMap<String, usize>,
    variables: Vec<usize>,
    answer: usize,
    first_candidate: usize,
}

/// For a candidate, the number that switches it on, and its first spelling that compiles.
pub(super) type Compiled = Option<(usize, String)>;

/// Whether a value of it can be written out, and read back.
fn is_plain(program: &Program, ty: &Ty) -> bool {
    let is_opaque = |it: &Ty| match it {
        Ty::Named(..) => {
            program.items.definition(it).is_none() && it.member().is_none() && !it.is_a_box()
        }
        Ty::Unique(_) | Ty::Never => true,
        _ => it.is_open(),
    };
    !program.items.contains(ty, &is_opaque)
}

impl<'a> Bench<'a> {
    pub(super) fn new(
        cargo: &'a Cargo,
        of: Crate<'a>,
        instrumented: &'a mut InstrumentedCopy,
        hole: &'a Hole,
        site: &Site<'_>,
        others: Vec<Addition>,
    ) -> Self {
        let place = &site.place;
        let program = site.place.program;
        let mut writer = Writer::new(program, Purpose::Probe);
        let at = Span { file: hole.file.as_str().into(), line: hole.span.start.line, column: 0 };
        for (index, function) in place.functions.iter().enumerate() {
            if function.parameters.iter().chain([&function.result]).all(|it| is_plain(program, it))
            {
                let call = |arguments: &[String]| {
                    let slots = arguments.iter().enumerate();
                    slots.fold(function.template.clone(), |text, (at, it)| {
                        text.replace(&format!("{{{at}}}"), it)
                    })
                };
                let signature = (&function.parameters[..], &function.result);
                writer.add_case(&index.to_string(), &at, signature, &call);
            }
        }
        let shown = Vec::from_iter(place.variables.iter().map(|it| {
            let is_generic = it.ty.has(&Ty::is_open);
            let show = if is_generic { String::new() } else { writer.show(&it.ty, "__impish_it") };
            format!("{{ let (__impish_it, out) = (&{}, &mut __impish_shown); {OURS}::open(out, 'n', &\"\"); {show} {OURS}::close(out); }} ", it.name)
        }));
        let answer = if is_plain(program, &site.ty) && site.ty != Ty::UNIT {
            let value = writer.value(&site.ty);
            format!("if true {{ let input = &mut __impish_answer; break '__impish {value}; }} ")
        } else {
            String::new()
        };
        let ty = site.written.ty.clone().unwrap_or_else(|| writer.names.ty(&site.ty));
        let imports = writer.imports();
        let (cases, mut additions) = writer.finish(cargo.root_file(of));
        additions.extend(others);
        let end = hole.span.end;
        let mut add = |site: instrumented::Site, code: String| {
            additions.push(Addition { file: hole.file.clone(), site, code });
            additions.len() - 1
        };
        let needed = || instrumented::Site::Over(end..end);
        let spare = || instrumented::Site::At(end);
        let start = format!("('__impish: {{ let __impish_on = {PROBE}::candidate(); ");
        add(instrumented::Site::Over(hole.span.clone()), start);
        // It gives the block its type, before any candidate can.
        add(spare(), format!("if false {{ break '__impish {PROBE}::stop::<{ty}>(); }} "));
        let text = format!("let mut __impish_shown = {OURS}::std::string::String::new();");
        add(needed(), format!("if __impish_on == 0 {{ {imports} {text} "));
        let variables = shown.into_iter().map(|code| add(spare(), code)).collect();
        add(needed(), format!("let mut __impish_answer = {PROBE}::answer(&__impish_shown); "));
        let answer = add(spare(), answer);
        let first_candidate = add(needed(), "} ".to_owned()) + 1;
        add(needed(), format!("{PROBE}::stop() }})"));
        Self { cargo, of, instrumented, hole, additions, cases, variables, answer, first_candidate }
    }

    /// Each candidate has its spellings, the best first.
    pub(super) fn build(
        &mut self,
        candidates: &[&[String]],
    ) -> Result<(Vec<TestBinary>, Vec<Compiled>)> {
        let pieces = candidates.iter().copied().flatten().zip(1..).map(|(code, number)| Addition {
            file: self.hole.file.clone(),
            site: instrumented::Site::At(self.hole.span.end),
            code: format!("if __impish_on == {number} {{ break '__impish ({code}); }} "),
        });
        let last = self.additions.len() - 1;
        self.additions.splice(self.first_candidate..last, pieces);
        let binaries = self.instrumented.build_tests(self.cargo, &mut self.additions)?;
        let mut numbers = 1..;
        let compiled = candidates.iter().map(|spellings| {
            let numbered = Vec::from_iter(spellings.iter().cloned().zip(numbers.by_ref()));
            let (code, number) =
                numbered.into_iter().find(|it| self.is_kept(self.first_candidate + it.1 - 1))?;
            Some((number, code))
        });
        Ok((binaries, compiled.collect()))
    }

    fn is_kept(&self, addition: usize) -> bool {
        !self.additions[addition].code.is_empty()
    }

    /// Whether the hole can be given a value.
    pub(super) fn can_answer(&self) -> bool {
        self.is_kept(self.answer)
    }

    /// For each variable, whether it can be read at the hole. It may have been moved, or lent.
    pub(super) fn readable(&self) -> Vec<bool> {
        self.variables.iter().map(|&it| self.is_kept(it)).collect()
    }

    /// The case that runs one of the place's functions. `Err` if no call to it compiles here.
    pub(super) fn case_of(&self, function: usize) -> Result<Option<usize>, ()> {
        let case = self.cases.get(&function.to_string()).copied();
        if case.is_some_and(|it| !self.is_kept(it)) { Err(()) } else { Ok(case) }
    }

    /// The binary that holds the cases.
    pub(super) fn unit_tests<'b>(&self, binaries: &'b [TestBinary]) -> Option<&'b TestBinary> {
        let target = TargetName::of(self.of.target);
        binaries.iter().find(|it| it.package == *self.of.package.name && it.target == target)
    }
}
