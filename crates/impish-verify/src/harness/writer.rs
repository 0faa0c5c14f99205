//! Writes a harness. Each call, and each maker of a value, goes into the module that can name its
//! private parts, as an addition of its own: one that doesn't compile costs no other.

use std::collections::{HashMap, HashSet};

use camino::Utf8Path;
use impish_mir::mir::Span;
use impish_mir::program::Program;
use impish_mir::ty::{DURATION, Integer, SYSTEM_TIME, Ty};
use impish_workspace::scratch::instrumented::{Addition, Site};

use super::callable::{Callable, Construction};
use super::naming::{Namer, OURS, Reader, stand_in, tuple};

const DEFAULT: &str = "input.default()";
const HARNESS: &str = include_str!("harness.rs.in");
/// A type that holds itself at ever new parameters gets no more makers.
const MAX_ADDITIONS: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Only to see whether a call panics.
    Replay,
    /// Results are shown.
    Compare,
    /// Results are shown, from inside the crate's tests. No value is made by its type's own functions.
    Probe,
}

pub struct Writer<'a> {
    pub names: Namer<'a>,
    purpose: Purpose,
    additions: Vec<Addition>,
    cases: HashMap<String, usize>,
    makers: HashMap<Ty, usize>,
    shown: HashSet<Ty>,
}

impl<'a> Writer<'a> {
    pub fn new(program: &'a Program, purpose: Purpose) -> Self {
        let names = Namer { program, reader: Reader::Harness };
        let (additions, cases, makers, shown) = Default::default();
        Self { names, purpose, additions, cases, makers, shown }
    }

    /// The case of each name, which is its index among the additions.
    pub fn finish(mut self, root: &Utf8Path) -> (HashMap<String, usize>, Vec<Addition>) {
        let mut numbers = Vec::from_iter(self.cases.values());
        numbers.sort();
        let arms = String::from_iter(
            numbers.iter().map(|case| format!("{case} => Case::<{case}>::run(input),\n")),
        );
        let code = HARNESS.replace("CASES\n", &arms);
        self.additions.push(Addition { file: root.to_owned(), site: Site::Module(0), code });
        (self.cases, self.additions)
    }

    pub fn extend(&mut self, more: &[Addition]) {
        self.additions.extend_from_slice(more);
    }

    /// What a block needs before it can show a value.
    pub fn imports(&self) -> String {
        let prefix = if self.purpose == Purpose::Probe { "steady_" } else { "" };
        format!("use {OURS}::{prefix}ways::*;")
    }

    fn reserve(&mut self, at: &Span) -> usize {
        let site = Site::Module(at.line);
        self.additions.push(Addition { file: (*at.file).into(), site, code: String::new() });
        self.additions.len() - 1
    }

    fn define(&mut self, case: usize, name: &str, result: &str, body: &str) {
        self.additions[case].code = format!(
            "impl {OURS}::Case<{case}> {{ pub(crate) fn {name}(input: &mut {OURS}::Input) -> {result} {{ {} {body} }} }}",
            self.imports()
        );
    }

    /// A case that runs statements of a test's, in the module at this place.
    pub(crate) fn add_test(&mut self, name: &str, at: &Span, statements: &str) {
        let case = self.reserve(at);
        let prelude = format!(
            "use {OURS}::std::{{self, format, vec, borrow::ToOwned, boxed::Box, string::String, vec::Vec}};"
        );
        let end = format!("{OURS}::say(\"returned\", \"\")");
        let body = format!("{prelude} {OURS}::start(&|_| ()); {statements} {end}");
        self.define(case, "run", "()", &body);
        self.cases.insert(name.to_owned(), case);
    }

    /// A case of the callable's name.
    pub fn add_call(&mut self, callable: &Callable) {
        let program = self.names.program;
        let id = callable.id;
        // The name of a function inside another would mean something else in its module.
        let has_a_path =
            program.impl_of(id).is_some() || program.items.free.contains(&program.bodies[id].name);
        if !has_a_path || self.cases.contains_key(&callable.name) {
            return;
        }
        let result = program.bodies[id].locals[0].with(&callable.generics);
        let names = self.names;
        // A user's iterator is compared by its fields, and a range by its ends.
        let is_named =
            program.items.exported.contains_key(result.path()) || !program.is_exported(id);
        let is_lazy = self.purpose == Purpose::Compare
            && !(program.items.is_local(&result) && is_named)
            && !result.path().starts_with("std::ops::");
        let call = |arguments: &[String]| match names.call(callable, arguments) {
            call if is_lazy => format!("{OURS}::Lazy({call}).settle()"),
            call => call,
        };
        self.add_case(&callable.name, &program.span_of(id), (&callable.parameters, &result), &call);
    }

    /// A case that evaluates an expression of its arguments, in the module at this place.
    pub fn add_case(
        &mut self,
        name: &str,
        at: &Span,
        (parameters, result): (&[Ty], &Ty),
        call: &dyn Fn(&[String]) -> String,
    ) {
        let case = self.reserve(at);
        self.cases.insert(name.to_owned(), case);
        let mut made = String::new();
        let mut given = String::new();
        let mut after = String::new();
        let mut arguments = Vec::new();
        for (index, ty) in parameters.iter().enumerate() {
            made += &format!("let argument{index} = {}; ", self.value(ty));
            if self.purpose == Purpose::Compare {
                given += &self.show(ty, &format!("&argument{index}"));
            }
            let is_lent = matches!(ty, Ty::Unique(_)) && self.purpose != Purpose::Replay;
            after +=
                &if is_lent { self.show(ty, &format!("&*argument{index}")) } else { String::new() };
            arguments.push(format!("{}argument{index}", if is_lent { "&mut *" } else { "" }));
        }
        let call = call(&arguments);
        let shown = self.show(result, "&result");
        // The result's destructor is no part of the function.
        let body = format!(
            "{made} let out = &mut {OURS}::std::string::String::new(); {OURS}::start(&|out| {{ {given} }}); \
             let result = {call}; {shown} {OURS}::std::mem::forget(result); {after} {OURS}::say(\"returned\", out)"
        );
        self.define(case, "run", "()", &body);
    }

    /// A statement that writes what a reference points at to `out`.
    pub fn show(&mut self, ty: &Ty, reference: &str) -> String {
        if self.purpose == Purpose::Replay {
            return String::new();
        }
        self.make_showable(ty);
        format!("(&&&{OURS}::Of({reference})).put(out); ")
    }

    fn make_showable(&mut self, ty: &Ty) {
        for part in ty.parts() {
            self.make_showable(part);
        }
        let items = &self.names.program.items;
        let (Some(definition), Some(types)) = (items.definition(ty), items.fields(ty)) else {
            return;
        };
        let is_wanted = self.additions.len() < MAX_ADDITIONS && self.shown.insert(ty.clone());
        let Some(at) = definition.span.as_ref().filter(|_| is_wanted) else { return };
        let case = self.reserve(at);
        let name = own_name(ty);
        let mut arms = String::new();
        for (variant, types) in definition.variants.iter().zip(types) {
            let (mut pattern, mut fields) = (String::new(), String::new());
            for (index, (field, ty)) in variant.fields.iter().zip(&types).enumerate() {
                pattern += &format!("{}: ref field{index}, ", raw(&field.name));
                fields += &format!(
                    "{OURS}::open(out, 'f', &{:?}); {} {OURS}::close(out); ",
                    field.name,
                    self.show(ty, &format!("field{index}"))
                );
            }
            let (path, label) = if definition.is_enum {
                (format!("{name}::r#{}", variant.name), format!("{} {}", ty.path(), variant.name))
            } else {
                (name.clone(), ty.path().to_owned())
            };
            arms += &format!(
                "{path} {{ {pattern} }} => {{ {OURS}::open(out, 'r', &{label:?}); {fields} {OURS}::close(out) }} "
            );
        }
        self.additions[case].code = format!(
            "impl {OURS}::Show for {name}{} {{ fn show(&self, out: &mut {OURS}::std::string::String) {{ {} match *self {{ {arms} }} }} }}",
            self.names.arguments(ty, "'_"),
            self.imports()
        );
    }

    /// An expression that reads a value from `input`.
    pub fn value(&mut self, ty: &Ty) -> String {
        if let Some((source, method)) = ty.source() {
            return format!("{}.{method}()", self.value(&source));
        }
        match ty {
            Ty::Bool => "(input.number::<u8>() == 1)".to_owned(),
            Ty::Int(Integer::CHAR) => "input.character()".to_owned(),
            Ty::Shared(inner) => format!("(&*{})", self.value(&Ty::Unique(inner.clone()))),
            Ty::Unique(inner) if matches!(**inner, Ty::Str | Ty::Slice(_)) => {
                format!("{}.leak()", self.value(inner))
            }
            Ty::Unique(inner) => format!("{OURS}::leak({})", self.value(inner)),
            Ty::Tuple(parts) => tuple(parts.iter().map(|part| self.value(part)).collect()),
            Ty::Array(item, length) => {
                format!("input.array::<_, {}>(|input| {})", self.names.ty(length), self.value(item))
            }
            _ if ty.path() == DURATION => "input.duration()".to_owned(),
            _ if ty.path() == SYSTEM_TIME => {
                format!("({OURS}::std::time::UNIX_EPOCH + input.duration())")
            }
            _ if ty.is_text() => "input.text()".to_owned(),
            _ if ty.is_primitive() => format!("input.number::<{}>()", self.names.ty(ty)),
            _ if ty.is_a_box() => {
                format!("<{}>::from({})", self.names.ty(ty), self.value(&ty.inner()))
            }
            _ => match ty.member() {
                Some(item) if ty.item().is_some() => {
                    format!("input.list(|input| {})", self.value(&item))
                }
                Some(item) => format!(
                    "input.list(|input| {}).into_iter().collect::<{}>()",
                    self.value(&item),
                    self.names.ty(ty)
                ),
                None => match stand_in(ty) {
                    Some(value) => format!("{{ input.word(); {value} }}"),
                    None => self.of_a_type(ty).unwrap_or_else(|| DEFAULT.to_owned()),
                },
            },
        }
    }

    /// The first word says how it is made.
    fn of_a_type(&mut self, ty: &Ty) -> Option<String> {
        let program = self.names.program;
        let definition =
            program.items.definition(ty).filter(|_| self.additions.len() < MAX_ADDITIONS)?;
        let make = |case: usize| format!("{OURS}::Case::<{case}>::make(input)");
        let otherwise = format!("_ => {OURS}::discard()");
        let Some(at) = &definition.span else {
            let fields = self.by_fields(ty, &self.names.item(ty.path()))?;
            return Some(format!(
                "(match &*input.word() {{ \"fields\" => {fields}, {otherwise} }})"
            ));
        };
        if let Some(&case) = self.makers.get(ty) {
            return Some(make(case));
        }
        let (case, of_fields) = (self.reserve(at), self.reserve(at));
        self.makers.insert(ty.clone(), case);
        let result = own_name(ty) + &self.names.arguments(ty, "'static");
        let fields = self.by_fields(ty, &own_name(ty))?;
        self.define(of_fields, "make", &result, &fields);
        let mut arms = format!("\"fields\" => {}, ", make(of_fields));
        let makers = (self.purpose != Purpose::Probe).then(|| Callable::makers_of(program, ty));
        for (maker, making) in makers.unwrap_or_default() {
            let own = self.reserve(at);
            let mut arguments = Vec::from_iter(maker.parameters.iter().map(|it| self.value(it)));
            let body = match making {
                Construction::Returns => self.names.call(&maker, &arguments),
                Construction::MayReturn => self.names.call(&maker, &arguments) + ".unwrap()",
                Construction::Tries => self.names.call(&maker, &arguments) + ".ok().unwrap()",
                Construction::Changes => {
                    arguments[0] = "&mut value".to_owned();
                    let call = self.names.call(&maker, &arguments);
                    format!("let mut value = {}; let _ = {call}; value", make(case))
                }
            };
            self.define(own, "make", &result, &body);
            arms += &format!("{:?} => {}, ", maker.name, make(own));
        }
        let body = format!("match &*input.word() {{ {arms} {otherwise} }}");
        self.define(case, "make", &result, &body);
        Some(make(case))
    }

    fn by_fields(&mut self, ty: &Ty, name: &str) -> Option<String> {
        let items = &self.names.program.items;
        let definition = items.definition(ty)?;
        let mut arms = String::new();
        for (variant, types) in definition.variants.iter().zip(items.fields(ty)?) {
            let mut fields = Vec::from_iter(variant.fields.iter().map(|it| &it.name).zip(&types));
            fields.sort_by_key(|it| it.0);
            let fields = String::from_iter(
                fields.into_iter().map(|(name, ty)| format!("{}: {}, ", raw(name), self.value(ty))),
            );
            if !definition.is_enum {
                return Some(format!("{name} {{ {fields} }}"));
            }
            let mut value = format!("{name}::r#{} {{ {fields} }}", variant.name);
            // A field whose type has no default costs only its own variant.
            if let Some(at) = definition.span.as_ref().filter(|_| fields.contains(DEFAULT)) {
                let case = self.reserve(at);
                self.define(
                    case,
                    "make",
                    &(own_name(ty) + &self.names.arguments(ty, "'static")),
                    &value,
                );
                value = format!("{OURS}::Case::<{case}>::make(input)");
            }
            arms += &format!("{:?} => {value}, ", variant.name);
        }
        Some(format!("match &*input.word() {{ {arms} _ => {OURS}::discard() }}"))
    }
}

/// In its own module.
fn own_name(ty: &Ty) -> String {
    format!("self::r#{}", ty.path().rsplit("::").next().unwrap_or_default())
}

fn raw(field: &str) -> String {
    format!("{}{field}", if field.starts_with(|c: char| c.is_ascii_digit()) { "" } else { "r#" })
}
