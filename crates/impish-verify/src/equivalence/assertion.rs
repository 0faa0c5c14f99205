//! Writes a witness as statements that pass on the original, and fail on the mutant.

use impish_mir::ty::Ty;

use super::trial::Witness;
use crate::harness::draw::Access;
use crate::harness::naming::Namer;
use crate::harness::seen::Seen;
use crate::harness::{Callable, Input, Run};

/// A longer value is asserted only at the place where it differs.
const MAX_WHOLE: usize = 100;
/// As many of an iterator's items as the driver looks at.
const MAX_ITEMS: usize = 2000;

pub(super) struct AssertionWriter<'a> {
    pub(super) names: Namer<'a>,
    pub(super) access: Access,
    pub(super) callable: &'a Callable,
}

impl AssertionWriter<'_> {
    /// The plainest comes first. Not each need compile.
    pub(super) fn assertions(&self, Witness { arguments, runs }: &Witness) -> Vec<String> {
        let mut lets = String::new();
        let mut written = Vec::new();
        let mut lent = Vec::new();
        for (argument, number) in arguments.iter().zip(1..) {
            let name = format!("argument{number}");
            let names = &self.names;
            written.push(match &*argument.ty {
                Ty::Unique(inner) => {
                    let value = names.at(argument, inner, true);
                    lets += &format!("let {name}: &mut {} = &mut {value}; ", names.ty(inner));
                    lent.push(format!("*{name}"));
                    name
                }
                ty if self.callable.is_generic => {
                    lets += &format!(
                        "let {name}: {} = {}; ",
                        names.ty(ty),
                        names.input(argument, true)
                    );
                    name
                }
                _ => names.input(argument, true),
            });
        }
        let call = self.names.call(self.callable, &written);
        let [old, new] = runs
            .each_ref()
            .map(|run| if let Run::Returned(shown) = run { Seen::read(shown) } else { Vec::new() });
        if old.is_empty() {
            let closure = format!("|| {{ {lets}let _ = {call}; }}");
            return vec![format!("assert!(std::panic::catch_unwind({closure}).is_err());")];
        }
        let subjects = [(lets.clone(), call.clone())]
            .into_iter()
            .chain(lent.into_iter().map(|it| (format!("{lets}let _ = {call}; "), it)));
        let mut all = Vec::new();
        for (index, (before, subject)) in subjects.enumerate() {
            let (old, new) = (old.get(index), new.get(index));
            if let Some(old) = old.filter(|&old| Some(old) != new) {
                all.extend(self.about(&subject, old, new).map(|it| format!("{before}{it}")));
            }
        }
        // Any call that returns tells it from one that panics.
        if new.is_empty() {
            all.push(format!("{lets}let _ = {call};"));
        }
        all
    }

    /// Whether a test could see a difference between these.
    pub(super) fn can_tell(&self, runs: [&Run; 2]) -> bool {
        let [Run::Returned(old), Run::Returned(new)] = runs else { return true };
        let mut pairs = Seen::read(old).into_iter().zip(Seen::read(new));
        pairs.any(|(old, new)| old != new && self.about("it", &old, Some(&new)).next().is_some())
    }

    fn about(&self, subject: &str, old: &Seen, new: Option<&Seen>) -> impl Iterator<Item = String> {
        let whole = Some(old.written(&self.names))
            .filter(|it| it.len() <= MAX_WHOLE && !old.has(&|part| !self.can_write(part)));
        let subject = match old {
            Seen::Node(kind, items) if kind == "iterator" && items.len() == MAX_ITEMS => {
                format!("{subject}.take({MAX_ITEMS}).collect::<Vec<_>>()")
            }
            Seen::Node(kind, _) if kind == "iterator" => format!("{subject}.collect::<Vec<_>>()"),
            _ => subject.to_owned(),
        };
        let place = if subject.starts_with('*') { format!("({subject})") } else { subject.clone() };
        let part = self.part(place, old, new);
        let is_unit = whole.as_deref() == Some("()");
        let whole = whole.filter(|_| !is_unit).map(|value| equality(&subject, &value));
        whole.clone().into_iter().chain(part.filter(|it| Some(it) != whole.as_ref()))
    }

    /// Whether a test can write it down, and `==` then compares all of it.
    fn can_write(&self, seen: &Seen) -> bool {
        let items = &self.names.program.items;
        match seen {
            Seen::Atom(text) => !["NaN", "inf", "-inf"].contains(&&**text),
            Seen::Record { path, .. } => {
                let is_derived = items.impls.iter().any(|it| {
                    it.is_built_in
                        && it.own.path() == path
                        && it.of_trait.as_ref().is_some_and(|it| it.path() == "std::cmp::PartialEq")
                });
                is_derived
                    && (self.access == Access::Private
                        || items.exported.contains_key(path) && items.types[path].is_plain_data)
            }
            // An empty list has no type.
            Seen::Node(kind, parts) => !parts.is_empty() || ["None", "tuple"].contains(&&**kind),
            Seen::Debugged(_) | Seen::Hidden => false,
        }
    }

    /// An assertion on the first part that differs and that a test can read.
    fn part(&self, place: String, old: &Seen, new: Option<&Seen>) -> Option<String> {
        match (old, new) {
            (_, Some(new)) if old == new => None,
            (Seen::Atom(text), _) => Some(match &**text {
                "NaN" => format!("assert!({place}.is_nan());"),
                "inf" | "-inf" => format!(
                    "assert_eq!({place} as f64, {}f64::INFINITY);",
                    text.trim_end_matches("inf")
                ),
                _ if text.starts_with('"') => equality(&format!("&{place}[..]"), text),
                _ => equality(&place, text),
            }),
            (Seen::Debugged(text), _) => {
                Some(equality(&format!("format!(\"{{:?}}\", {place})"), text))
            }
            (Seen::Node(kind, parts), _) => {
                let other = match new {
                    Some(Seen::Node(kind, parts)) => Some((kind, parts)),
                    _ => None,
                };
                let inner = |place: String, at: usize| {
                    self.part(place, parts.get(at)?, other.and_then(|it| it.1.get(at)))
                };
                match kind.as_str() {
                    "Some" | "None" | "Ok" | "Err" if other.is_none_or(|it| it.0 != kind) => {
                        Some(format!("assert!({place}.is_{}());", kind.to_lowercase()))
                    }
                    "Some" => inner(format!("(*{place}.as_ref().unwrap())"), 0),
                    "Ok" | "Err" => {
                        inner(format!("(*{place}.as_ref().{}().unwrap())", kind.to_lowercase()), 0)
                    }
                    "&" | "&mut" | "Box" | "Rc" | "Arc" | "Cow" | "String" => {
                        inner(format!("(*{place})"), 0)
                    }
                    "tuple" => (0..parts.len()).find_map(|at| inner(format!("{place}.{at}"), at)),
                    _ if other.is_none_or(|it| it.1.len() != parts.len()) => {
                        Some(equality(&format!("{place}.len()"), &parts.len().to_string()))
                    }
                    "Vec" | "slice" | "array" | "iterator" | "VecDeque" => {
                        (0..parts.len()).find_map(|at| inner(format!("{place}[{at}]"), at))
                    }
                    _ => self.can_write(old).then(|| equality(&place, &old.written(&self.names))),
                }
            }
            (Seen::Record { path, variant, fields }, _) => {
                self.field(&place, (path, variant.as_deref(), fields), new)
            }
            (Seen::Hidden, _) => None,
        }
    }

    fn field(
        &self,
        place: &str,
        (path, variant, fields): (&str, Option<&str>, &[(String, Seen)]),
        new: Option<&Seen>,
    ) -> Option<String> {
        let items = &self.names.program.items;
        let is_inside = self.access == Access::Private;
        let other = match new {
            Some(Seen::Record { variant, fields, .. }) => Some((variant.as_deref(), fields)),
            _ => None,
        };
        let pattern = variant.map(|it| self.names.record(path, Some(it), &[]));
        match &pattern {
            Some(_) if !is_inside && !items.exported.contains_key(path) => return None,
            Some(pattern) if other.is_none_or(|it| it.0 != variant) => {
                return Some(format!("assert!(matches!({place}, {pattern} {{ .. }}));"));
            }
            _ => {}
        }
        let is_seen = |at: usize| {
            is_inside || variant.is_some() || items.types[path].variants[0].fields[at].is_public
        };
        fields.iter().enumerate().filter(|it| is_seen(it.0)).find_map(|(at, (name, old))| {
            let place = match &pattern {
                Some(pattern) => format!(
                    "(*match &{place} {{ {pattern} {{ {name}: it, .. }} => it, _ => panic!() }})"
                ),
                None => format!("{place}.{name}"),
            };
            self.part(place, old, other.and_then(|it| it.1.get(at)).map(|it| &it.1))
        })
    }

    /// Whether a test can write these arguments down.
    pub(super) fn can_make(&self, arguments: &[Input]) -> bool {
        let items = &self.names.program.items;
        let is_closed = |it: &Input| {
            let ty = it.ty.behind_pointers();
            let is_open = items.definition(ty).is_some_and(|it| it.is_plain_data)
                && items.exported.contains_key(ty.path());
            matches!(it.form, crate::harness::Form::Fields(..)) && items.is_local(ty) && !is_open
        };
        self.access == Access::Private || !arguments.iter().any(|it| it.has(&is_closed))
    }
}

fn equality(subject: &str, value: &str) -> String {
    // Brackets around a whole argument draw a warning.
    let is_bracketed = syn::parse_str::<syn::ExprParen>(subject).is_ok();
    let subject = if is_bracketed { &subject[1..subject.len() - 1] } else { subject };
    format!("assert_eq!({subject}, {value});")
}
