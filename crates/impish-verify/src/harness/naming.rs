//! Writes types, functions and arguments as Rust, for one reader.

use impish_mir::program::Program;
use impish_mir::ty::{DURATION, Integer, OPTION, RESULT, STRING, SYSTEM_TIME, Ty, VEC};

use super::callable::{Callable, Construction};
use super::input::{Form, Input};

pub const OURS: &str = "crate::__impish_harness";

#[derive(Clone, Copy)]
pub struct Namer<'a> {
    pub program: &'a Program,
    pub reader: Reader<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reader<'a> {
    /// Who needs no paths.
    Person,
    /// A test, which knows the crate by this name.
    Test(&'a str),
    /// Our code in one of the crate's modules, where any name may mean something else.
    Harness,
}

impl<'a> Namer<'a> {
    pub fn for_a_person(program: &'a Program) -> Self {
        Self { program, reader: Reader::Person }
    }

    /// A type's or a function's path.
    pub fn item(&self, path: &str) -> String {
        let own = self.program.items.exported.get(path).map_or(path, String::as_str);
        let escaped = |word: &str| {
            format!("{}{word}", if syn::parse_str::<syn::Ident>(word).is_ok() { "" } else { "r#" })
        };
        let within = |root: &str| {
            format!("{root}::{}", Vec::from_iter(own.split("::").map(escaped)).join("::"))
        };
        match (self.reader, path.starts_with("std::")) {
            (Reader::Harness, true) => format!("{OURS}::{path}"),
            (Reader::Harness, false) => within("crate"),
            (Reader::Test(root), false) => within(root),
            (Reader::Test(_), true)
                if ![OPTION, RESULT, VEC, STRING, "std::boxed::Box"].contains(&path) =>
            {
                path.to_owned()
            }
            _ => path.rsplit("::").next().unwrap_or_default().to_owned(),
        }
    }

    pub fn ty(&self, ty: &Ty) -> String {
        let items = &self.program.items;
        let inner = || self.ty(&ty.inner());
        let is_known = |path: &String| {
            items.is_local(ty) || items.traits.contains(path) || path.starts_with("std::")
        };
        let forever = if self.reader == Reader::Harness { "'static " } else { "" };
        match ty {
            Ty::Bool | Ty::Int(_) | Ty::Str | Ty::Other(_)
                if ty.is_primitive() && self.reader == Reader::Harness =>
            {
                format!("{OURS}::std::primitive::{ty}")
            }
            Ty::Tuple(parts) => tuple(parts.iter().map(|part| self.ty(part)).collect()),
            Ty::Array(_, length) => format!("[{}; {}]", inner(), self.ty(length)),
            Ty::Slice(_) => format!("[{}]", inner()),
            Ty::Shared(_) => format!("&{forever}{}", inner()),
            Ty::Unique(_) => format!("&{forever}mut {}", inner()),
            Ty::Named(path, _) if is_known(path) => self.item(path) + &self.arguments(ty, forever),
            _ if ty.is_primitive() || ty.as_const().is_some() => ty.to_string(),
            _ => "_".to_owned(),
        }
    }

    /// Such as `<'static, u8>`.
    pub(super) fn arguments(&self, ty: &Ty, lifetime: &str) -> String {
        let definition = self.program.items.definition(ty).filter(|_| !lifetime.is_empty());
        let mut all = vec![lifetime.to_owned(); definition.map_or(0, |it| it.lifetimes)];
        all.extend(ty.parts().into_iter().map(|part| self.ty(part)));
        if all.is_empty() { String::new() } else { format!("<{}>", all.join(", ")) }
    }

    pub(crate) fn call(&self, callable: &Callable, arguments: &[String]) -> String {
        let (Callable { id, generics, .. }, arguments) = (callable, arguments.join(", "));
        let program = self.program;
        let name = self.program.bodies[*id].last_name();
        let callee = match (program.impl_of(*id), self.reader, callable.format) {
            (_, Reader::Harness, Some(format)) => {
                return format!("{OURS}::std::format!(\"{{{format}}}\", {arguments})");
            }
            (.., Some(format)) => return format!("format!(\"{{{format}}}\", {arguments})"),
            (_, Reader::Person, _) => program.short_title(*id),
            (None, Reader::Harness, _) if !program.is_exported(*id) => format!("self::r#{name}"),
            (None, ..) => self.item(&program.title(*id)),
            (Some(found), ..) => match (self.ty(&found.own.with(generics)), &found.of_trait) {
                (own, Some(of_trait)) => {
                    format!("<{own} as {}>::{name}", self.ty(&of_trait.with(generics)))
                }
                (own, None) if own.ends_with('>') => format!("<{own}>::{name}"),
                (own, None) => format!("{own}::{name}"),
            },
        };
        format!("{callee}({arguments})")
    }

    /// `is_typed` says whether the place where it stands gives it its type.
    pub fn input(&self, input: &Input, is_typed: bool) -> String {
        self.at(input, &input.ty, is_typed)
    }

    pub(crate) fn at(&self, input: &Input, ty: &Ty, is_typed: bool) -> String {
        let each =
            |parts: &[Input]| Vec::from_iter(parts.iter().map(|part| self.input(part, is_typed)));
        if let Some((source, method)) = ty.source() {
            return format!(
                "{}.{method}()",
                self.at(input, &source, is_typed).trim_start_matches('&')
            );
        }
        let suffix = if is_typed { String::new() } else { format!("_{ty}") };
        match (ty, &input.form) {
            (Ty::Shared(inner), Form::Text(text)) if **inner == Ty::Str => format!("{text:?}"),
            (Ty::Shared(inner), _) => format!("&{}", self.at(input, inner, is_typed)),
            (Ty::Unique(inner), _) => format!("&mut {}", self.at(input, inner, is_typed)),
            _ if ty.is_a_box() => {
                let verb =
                    if matches!(ty.inner(), Ty::Str | Ty::Slice(_)) { "from" } else { "new" };
                let inner = self.at(input, &ty.inner(), is_typed);
                format!("{}::{verb}({inner})", self.item(ty.path()))
            }
            (Ty::Bool, Form::Number(number)) => (*number != 0.into()).to_string(),
            (Ty::Int(Integer::CHAR), Form::Number(number)) => format!(
                "{:?}",
                u32::try_from(number).ok().and_then(char::from_u32).unwrap_or_default()
            ),
            (_, Form::Number(_)) if ty.path() == SYSTEM_TIME => {
                let since = self.at(input, &Ty::Named(DURATION.into(), Vec::new()), true);
                format!("{}.checked_add({since}).unwrap()", self.item("std::time::UNIX_EPOCH"))
            }
            (_, Form::Number(number)) if ty.path() == DURATION => {
                let seconds = number / 1_000_000_000;
                let rest = number % 1_000_000_000;
                format!("{}::new({seconds}, {rest})", self.item(DURATION))
            }
            (_, Form::Number(number)) => format!("{number}{suffix}"),
            (_, Form::Float(number)) if number.is_nan() => format!("{ty}::NAN"),
            (_, Form::Float(number)) if number.is_infinite() => {
                format!("{ty}::{}INFINITY", if *number < 0.0 { "NEG_" } else { "" })
            }
            (_, &Form::Float(number)) if ty.is_narrow_float() => {
                format!("{:?}{suffix}", number as f32)
            }
            (_, Form::Float(number)) => format!("{number:?}{suffix}"),
            (_, Form::Text(text)) => format!("{text:?}.to_owned()"),
            (_, Form::List(items)) => self.list(ty, &each(items), is_typed),
            (Ty::Tuple(_), Form::Fields(_, fields)) => {
                tuple(fields.iter().map(|it| self.input(&it.1, is_typed)).collect())
            }
            (_, Form::Fields(variant, fields)) => {
                let fields = Vec::from_iter(fields.iter().map(|(name, it)| {
                    (&**name, self.input(it, is_typed || ty.parts().is_empty()))
                }));
                self.record(ty.path(), variant.as_deref(), &fields)
            }
            (_, Form::Made(maker, arguments)) => {
                let (callable, making) = &**maker;
                let mut written =
                    Vec::from_iter(arguments.iter().map(|it| self.input(it, !callable.is_generic)));
                match making {
                    Construction::Returns => self.call(callable, &written),
                    Construction::MayReturn => self.call(callable, &written) + ".unwrap()",
                    Construction::Tries => self.call(callable, &written) + ".ok().unwrap()",
                    Construction::Changes => {
                        let start = self.at(&arguments[0], ty, is_typed);
                        written[0] = "&mut it".to_owned();
                        // Steps follow each other in one block.
                        let steps =
                            start.strip_prefix("{ ").and_then(|it| it.strip_suffix(" it }"));
                        let steps =
                            steps.map_or_else(|| format!("let mut it = {start};"), str::to_owned);
                        format!("{{ {steps} let _ = {}; it }}", self.call(callable, &written))
                    }
                }
            }
            (_, Form::Default) => stand_in(ty).unwrap_or("Default::default()").to_owned(),
        }
    }

    fn list(&self, ty: &Ty, items: &[String], is_typed: bool) -> String {
        let array = match items {
            [] if !is_typed => format!(
                "[(); 0].map(|()| -> {} {{ unreachable!() }})",
                self.ty(&ty.member().unwrap_or(Ty::UNIT))
            ),
            [first, _, _, _, ..]
                if items.iter().all(|it| it == first)
                    && ty.member().is_some_and(|it| it.is_primitive()) =>
            {
                format!("[{first}; {}]", items.len())
            }
            _ => format!("[{}]", items.join(", ")),
        };
        match ty.path() {
            VEC if items.is_empty() && !is_typed => format!("<{}>::new()", self.ty(ty)),
            "" if items.is_empty() && !is_typed && ty.inner().is_primitive() => {
                format!("[0_u8 as {}; 0]", ty.inner())
            }
            "" => array,
            VEC => format!("vec!{array}"),
            path => format!("{}::from({array})", self.item(path)),
        }
    }

    /// A struct or a variant, with its fields written.
    pub(crate) fn record(
        &self,
        path: &str,
        variant: Option<&str>,
        fields: &[(&str, String)],
    ) -> String {
        let name = match variant {
            Some(variant) if [OPTION, RESULT].contains(&path) => variant.to_owned(),
            Some(variant) => format!("{}::{variant}", self.item(path)),
            None => self.item(path),
        };
        match fields {
            [] => name,
            [("0", _), ..] => {
                format!("{name}({})", Vec::from_iter(fields.iter().map(|it| &*it.1)).join(", "))
            }
            _ => format!(
                "{name} {{ {} }}",
                Vec::from_iter(fields.iter().map(|(name, it)| format!("{name}: {it}"))).join(", ")
            ),
        }
    }

    pub fn call_with(&self, callable: &Callable, arguments: &[Input]) -> String {
        let is_typed = self.reader == Reader::Person || !callable.is_generic;
        self.call(callable, &Vec::from_iter(arguments.iter().map(|it| self.input(it, is_typed))))
    }
}

pub fn tuple(parts: Vec<String>) -> String {
    format!("({}{})", parts.join(", "), if parts.len() == 1 { "," } else { "" })
}

/// One value of a type of the library's that has no default.
pub(super) fn stand_in(ty: &Ty) -> Option<&'static str> {
    match ty.path() {
        "std::num::ParseIntError" => Some("\"\".parse::<u8>().unwrap_err()"),
        "std::num::ParseFloatError" => Some("\"\".parse::<f64>().unwrap_err()"),
        _ => None,
    }
}
