//! Runs functions on the solver's inputs, in a copy of the crate.
//!
//! Each call, and each maker of a value, is added to the module that can name its private parts.

use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use impish_engine::cargo::Crate;
use impish_engine::process::{self, Ending};
use impish_engine::rig::{Addition, Rig};
use impish_format::LEVEL_VARIABLE;

use super::inputs::Sample;
use crate::mir::Span;
use crate::program::{BodyId, Program};
use crate::ty::{Integer, Ty};

const DRIVER: &str = include_str!("driver.rs.in");
const OURS: &str = "crate::__impish_replay";
const DEADLINE: Duration = Duration::from_secs(20);
/// A type that holds itself at ever new parameters gets no more makers.
const MAX_CASES: usize = 100_000;

pub(crate) enum Run {
    Panicked {
        at: Span,
        message: String,
    },
    Returned,
    /// Why there was none.
    Impossible(String),
}

/// A crate that has been built to call some of its functions.
pub(crate) struct Replay {
    functions: Vec<BodyId>,
    program: Result<Command, String>,
}

struct Writer<'a> {
    program: &'a Program,
    additions: Vec<Addition>,
    made: Vec<(Ty, usize)>,
}

impl Replay {
    pub(crate) fn build(
        program: &Program,
        functions: Vec<BodyId>,
        of: Crate<'_>,
        rig: &mut Rig<'_>,
        root: &camino::Utf8Path,
    ) -> Result<Self> {
        let mut writer = Writer { program, additions: Vec::new(), made: Vec::new() };
        functions.iter().for_each(|&id| _ = writer.reserve(&program.span_of(id)));
        functions.iter().enumerate().for_each(|(case, &id)| writer.call(case, id));
        let cases = String::from_iter(
            (0..functions.len())
                .map(|case| format!("{case} => Case::<{case}>::run(&mut input),\n")),
        );
        let file = of.target.src_path.strip_prefix(root).unwrap_or(&of.target.src_path).to_owned();
        writer.additions.push(Addition { file, line: 0, code: DRIVER.replace("CASES", &cases) });
        Ok(Self {
            functions,
            program: rig.build(of, &mut writer.additions, &[(LEVEL_VARIABLE, "all")])?,
        })
    }

    pub(crate) fn run(&mut self, id: BodyId, sample: &Sample) -> Result<Run> {
        let command = match &mut self.program {
            Ok(command) => command,
            Err(error) => {
                return Ok(Run::Impossible(format!(
                    "the crate doesn't build as a program: {error}"
                )));
            }
        };
        let (case, file) = (
            self.functions.iter().position(|&it| it == id).unwrap_or(usize::MAX),
            tempfile::NamedTempFile::new()?,
        );
        fs_err::write(&file, format!("{case} {}", sample.words.join(" ")))?;
        let Ok(finished) = process::run(command.env("IMPISH_CASE", file.path()), Some(DEADLINE))
        else {
            impish_engine::interrupt::check()?;
            return Ok(Run::Impossible("the target's programs don't start here".to_owned()));
        };
        let last = finished.stdout.rsplit_once('\u{1e}').map_or("", |(_, last)| last);
        Ok(match Vec::from_iter(last.split('\u{1f}'))[..] {
            _ if finished.stdout.contains("\u{1e}absent") => {
                Run::Impossible("no call to it with such arguments compiles".to_owned())
            }
            ["panicked", at, message, _] if matches!(finished.ending, Ending::Exited(_)) => {
                Run::Panicked {
                    at: Span::parse(at).unwrap_or_default(),
                    message: message.to_owned(),
                }
            }
            _ if last.starts_with("returned") => Run::Returned,
            _ => Run::Impossible(format!("the run {}", finished.ending)),
        })
    }
}

impl Writer<'_> {
    fn reserve(&mut self, at: &Span) -> usize {
        self.additions.push(Addition {
            file: (*at.file).into(),
            line: at.line,
            code: String::new(),
        });
        self.additions.len() - 1
    }

    fn define(&mut self, case: usize, name: &str, result: &str, body: &str) {
        self.additions[case].code = format!(
            "impl {OURS}::Case<{case}> {{ pub(crate) fn {name}(input: &mut {OURS}::Input) -> {result} {{ {body} }} }}"
        );
    }

    fn call(&mut self, case: usize, id: BodyId) {
        let body = &self.program.bodies[id];
        let generics = body.as_tried();
        let arguments = Vec::from_iter(
            body.locals[1..=body.parameters].iter().map(|ty| self.value(&ty.with(&generics))),
        );
        let owner = self.program.impl_of(id).map_or("self".to_owned(), |found| {
            let of_trait = found
                .of_trait
                .as_ref()
                .map_or(String::new(), |it| format!(" as {}", self.written(&it.with(&generics))));
            format!("<{}{of_trait}>", self.written(&found.own.with(&generics)))
        });
        // The result's destructor is no part of the function.
        self.define(
            case,
            "run",
            "()",
            &format!(
                "{OURS}::std::mem::forget({owner}::r#{}({}))",
                body.last_name(),
                arguments.join(", ")
            ),
        );
    }

    /// An expression that reads a value from `input`.
    fn value(&mut self, ty: &Ty) -> String {
        match ty {
            Ty::Bool => "(input.number::<u8>() == 1)".to_owned(),
            Ty::Int(Integer::CHAR) => "input.character()".to_owned(),
            Ty::Int(_) => format!("input.number::<{}>()", self.written(ty)),
            Ty::Shared(inner) => format!("(&*{})", self.value(&Ty::Unique(inner.clone()))),
            Ty::Unique(inner) if matches!(**inner, Ty::Str | Ty::Slice(_)) => {
                format!("{}.leak()", self.value(inner))
            }
            Ty::Unique(inner) => format!("{OURS}::leak({})", self.value(inner)),
            Ty::Tuple(parts) => {
                format!("({})", String::from_iter(parts.iter().map(|part| self.value(part) + ", ")))
            }
            Ty::Array(item, length) => {
                format!("input.array::<_, {}>(|input| {})", self.written(length), self.value(item))
            }
            _ if ty.is_text() => "input.text()".to_owned(),
            _ if ty.item().is_some() => format!("input.list(|input| {})", self.value(&ty.inner())),
            _ => self
                .of_fields(ty)
                .unwrap_or_else(|| format!("{OURS}::std::default::Default::default()")),
        }
    }

    fn of_fields(&mut self, ty: &Ty) -> Option<String> {
        let items = &self.program.items;
        let (definition, types) =
            (items.definition(ty).filter(|_| self.additions.len() < MAX_CASES)?, items.fields(ty)?);
        let call = |case: usize| format!("{OURS}::Case::<{case}>::make(input)");
        if let Some(&(_, case)) = self.made.iter().find(|(made, _)| made == ty) {
            return Some(call(case));
        }
        let case = definition.span.as_ref().map(|at| self.reserve(at));
        self.made.extend(case.map(|case| (ty.clone(), case)));
        let name = if case.is_some() {
            format!("self::r#{}", ty.path().rsplit("::").next()?)
        } else {
            format!("{OURS}::{}", ty.path())
        };
        let mut arms = String::new();
        for (index, (variant, types)) in definition.variants.iter().zip(types).enumerate() {
            let fields = variant.fields.iter().zip(&types).map(|(field, ty)| {
                let raw =
                    if field.name.starts_with(|c: char| c.is_ascii_digit()) { "" } else { "r#" };
                format!("{raw}{}: {}, ", field.name, self.value(ty))
            });
            let path = if definition.is_enum {
                format!("{name}::r#{}", variant.name)
            } else {
                name.clone()
            };
            arms += &format!("{index} => {path} {{ {} }}, ", String::from_iter(fields));
        }
        let variant = if definition.is_enum { "input.number::<usize>()" } else { "0" };
        let made = format!("(match {variant} {{ {arms} _ => {OURS}::std::process::exit(2) }})");
        let Some(case) = case else { return Some(made) };
        self.define(case, "make", &format!("{name}{}", self.arguments(ty)), &made);
        Some(call(case))
    }

    fn arguments(&self, ty: &Ty) -> String {
        let lifetimes =
            "'static, ".repeat(self.program.items.definition(ty).map_or(0, |it| it.lifetimes));
        format!(
            "<{lifetimes}{}>",
            String::from_iter(ty.parts().iter().map(|part| self.written(part) + ", "))
        )
    }

    /// The type, as any module of the crate can write it.
    fn written(&self, ty: &Ty) -> String {
        let inner = || self.written(&ty.inner());
        match ty {
            Ty::Bool | Ty::Int(_) | Ty::Str => format!("{OURS}::std::primitive::{ty}"),
            Ty::Tuple(parts) => format!(
                "({})",
                String::from_iter(parts.iter().map(|part| self.written(part) + ", "))
            ),
            Ty::Array(_, length) => format!("[{}; {}]", inner(), self.written(length)),
            Ty::Slice(_) => format!("[{}]", inner()),
            Ty::Shared(_) => format!("&'static {}", inner()),
            Ty::Unique(_) => format!("&'static mut {}", inner()),
            Ty::Named(path, _)
                if self.program.items.is_local(ty) || self.program.items.traits.contains(path) =>
            {
                format!("crate::r#{}{}", path.replace("::", "::r#"), self.arguments(ty))
            }
            Ty::Named(path, _) if path.starts_with("std::") => {
                format!("{OURS}::{path}{}", self.arguments(ty))
            }
            Ty::Const(_) => ty.to_string(),
            _ => "_".to_owned(),
        }
    }
}
