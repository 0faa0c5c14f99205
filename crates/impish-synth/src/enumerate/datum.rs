//! What an expression is worth in one run.

use std::cmp::Ordering;
use std::rc::Rc;

use impish_mir::items::Items;
use impish_mir::ty::{Integer, Ty};
use impish_verify::harness::seen::Seen;
use impish_verify::harness::{Form, Input};
use syn::{Expr, Lit};

/// References and boxes are looked through. The derived order is Rust's, floats aside.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Datum {
    /// An integer, a `char` or a `bool`.
    Int(i128),
    /// The bits of an `f64`.
    Float(u64),
    Text(Rc<str>),
    /// A sequence, a set or an iterator. A map's items are pairs.
    List(Rc<[Datum]>),
    /// A variant's index, which is 0 for a struct and a tuple, and its fields.
    Record(usize, Rc<[Datum]>),
    Panic,
    /// Only the compiled code could tell.
    Unknown,
}

impl Datum {
    pub(crate) fn float(number: f64) -> Self {
        // There is one zero, and one NaN.
        Self::Float(if number.is_nan() { f64::NAN } else { number + 0.0 }.to_bits())
    }

    pub(crate) fn option(value: Option<Self>) -> Self {
        Self::Record(usize::from(value.is_some()), value.into_iter().collect())
    }

    pub(crate) fn as_int(&self) -> Option<i128> {
        if let Self::Int(number) = self { Some(*number) } else { None }
    }

    pub(crate) fn as_float(&self) -> Option<f64> {
        if let Self::Float(bits) = self { Some(f64::from_bits(*bits)) } else { None }
    }

    pub(crate) fn is_true(&self) -> bool {
        *self == Self::Int(1)
    }

    /// Its items or its fields.
    pub(crate) fn parts(&self) -> &[Self] {
        if let Self::List(parts) | Self::Record(_, parts) = self { parts } else { &[] }
    }

    pub(crate) fn has(&self, wanted: &dyn Fn(&Self) -> bool) -> bool {
        wanted(self) || self.parts().iter().any(|part| part.has(wanted))
    }

    /// `None` for a NaN, and where either has no value.
    pub(crate) fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Panic | Self::Unknown, _) | (_, Self::Panic | Self::Unknown) => None,
            (Self::Float(_), _) => self.as_float()?.partial_cmp(&other.as_float()?),
            _ => Some(self.cmp(other)),
        }
    }

    /// A literal, as `{:?}` writes it.
    pub(crate) fn of_literal(text: &str, ty: &Ty) -> Option<Self> {
        let quoted = || syn::parse_str::<Lit>(text).ok();
        Some(match ty {
            Ty::Bool => text.parse::<bool>().ok()?.into(),
            Ty::Int(Integer::CHAR) => {
                let Lit::Char(character) = quoted()? else { return None };
                character.value().into()
            }
            Ty::Int(_) => Self::Int(text.parse().ok()?),
            _ if ty.is_text() && !text.contains('\\') => {
                text.strip_prefix('"')?.strip_suffix('"')?.into()
            }
            _ if ty.is_text() => {
                let Lit::Str(string) = quoted()? else { return None };
                string.value().as_str().into()
            }
            _ if ty.is_narrow_float() => Self::float(text.parse::<f32>().ok()?.into()),
            _ => Self::float(text.parse().ok().filter(|_| ty.is_float())?),
        })
    }

    pub(crate) fn of_seen(seen: &Seen, ty: &Ty, items: &Items) -> Self {
        let ty = ty.behind_pointers();
        let record = |variant: usize, parts: Vec<&Seen>| {
            let types = items.fields(ty)?.into_iter().nth(variant)?;
            let fields = parts.iter().zip(&types).map(|(it, ty)| Self::of_seen(it, ty, items));
            Some(Self::Record(variant, fields.collect()))
        };
        let known = || match seen {
            Seen::Atom(text) => Self::of_literal(text, ty),
            Seen::Node(kind, parts) => match kind.as_str() {
                "&" | "&mut" | "Box" | "Rc" | "Arc" | "String" => {
                    Some(Self::of_seen(parts.first()?, ty, items))
                }
                "Cow" => Some(Self::of_seen(parts.first()?, &ty.inner(), items)),
                "tuple" => record(0, parts.iter().collect()),
                "Some" | "None" | "Ok" | "Err" => {
                    record(items.variant(ty, kind)?, parts.iter().collect())
                }
                _ => {
                    let item = ty.member()?;
                    Some(Self::List(
                        parts.iter().map(|it| Self::of_seen(it, &item, items)).collect(),
                    ))
                }
            },
            Seen::Record { variant, fields, .. } => {
                let variant = variant.as_ref().map_or(Some(0), |name| items.variant(ty, name))?;
                record(variant, fields.iter().map(|it| &it.1).collect())
            }
            Seen::Debugged(_) | Seen::Hidden => None,
        };
        known().unwrap_or(Self::Unknown)
    }

    /// From what a derived `Debug` writes, which is nearly Rust.
    pub(crate) fn of_debug(written: &Expr, ty: &Ty, items: &Items) -> Option<Self> {
        let ty = ty.behind_pointers();
        let name = |path: &syn::Path| Some(path.segments.last()?.ident.to_string());
        let (name, parts): (_, Vec<_>) = match written {
            _ if ty.is_primitive() || ty.is_text() => {
                let text = quote::quote!(#written).to_string();
                return Self::of_literal(&text.replacen("- ", "-", usize::from(!ty.is_text())), ty);
            }
            Expr::Array(list) => {
                let item = ty.item()?;
                let each = list.elems.iter().map(|it| Self::of_debug(it, &item, items));
                return each.collect::<Option<_>>().map(Self::List);
            }
            Expr::Tuple(tuple) => (None, tuple.elems.iter().collect()),
            Expr::Path(unit) => (name(&unit.path), Vec::new()),
            Expr::Struct(it) => (name(&it.path), it.fields.iter().map(|it| &it.expr).collect()),
            Expr::Call(syn::ExprCall { func, args, .. }) => {
                (Some(quote::quote!(#func).to_string()), args.iter().collect())
            }
            _ => return None,
        };
        let variant = match name {
            Some(name) if items.is_enum(ty) => items.variant(ty, &name)?,
            Some(name) => ty.path().ends_with(&name).then_some(0)?,
            None => matches!(ty, Ty::Tuple(_)).then_some(0)?,
        };
        let types =
            items.fields(ty)?.into_iter().nth(variant).filter(|it| it.len() == parts.len())?;
        let fields = parts.iter().zip(&types).map(|(it, ty)| Self::of_debug(it, ty, items));
        Some(Self::Record(variant, fields.collect::<Option<_>>()?))
    }

    pub(crate) fn of_input(input: &Input, items: &Items) -> Self {
        let ty = input.ty.behind_pointers();
        let parts = input.parts();
        let parts = parts.map(|part| Self::of_input(part, items));
        match &input.form {
            Form::Number(number) if ty.is_primitive() => {
                number.try_into().map_or(Self::Unknown, Self::Int)
            }
            Form::Float(number) => Self::float(*number),
            Form::Text(text) => text.as_str().into(),
            Form::List(_) => Self::List(parts.collect()),
            Form::Fields(variant, _) => {
                let variant = variant.as_ref().and_then(|name| items.variant(ty, name));
                Self::Record(variant.unwrap_or(0), parts.collect())
            }
            Form::Number(_) | Form::Made(..) | Form::Default => Self::Unknown,
        }
    }

    /// `None` if any part of it isn't known.
    pub(crate) fn to_input(&self, whole: &Ty, items: &Items) -> Option<Input> {
        let ty = whole.behind_pointers();
        let form = match self {
            Self::Int(number) => Form::Number((*number).into()),
            Self::Float(bits) => Form::Float(f64::from_bits(*bits)),
            Self::Text(text) => Form::Text(ty.is_text().then(|| (**text).to_owned())?),
            Self::List(parts) => {
                let item = ty.member()?;
                Form::List(parts.iter().map(|it| it.to_input(&item, items)).collect::<Option<_>>()?)
            }
            Self::Record(index, parts) => {
                let variant = items.definition(ty).and_then(|it| it.variants.get(*index));
                let types = items.fields(ty)?.into_iter().nth(*index)?;
                let fields = parts.iter().zip(&types).enumerate().map(|(at, (part, ty))| {
                    let name = variant.map_or(String::new(), |it| it.fields[at].name.clone());
                    Some((name, part.to_input(ty, items)?))
                });
                let name = variant.filter(|_| items.is_enum(ty)).map(|it| it.name.clone());
                Form::Fields(name, fields.collect::<Option<_>>()?)
            }
            Self::Panic | Self::Unknown => return None,
        };
        Some(Input::new(whole, form))
    }
}

impl From<bool> for Datum {
    fn from(flag: bool) -> Self {
        Self::Int(flag.into())
    }
}

impl From<char> for Datum {
    fn from(character: char) -> Self {
        Self::Int(u32::from(character).into())
    }
}

impl From<usize> for Datum {
    fn from(count: usize) -> Self {
        Self::Int(count as i128)
    }
}

impl From<&str> for Datum {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}
