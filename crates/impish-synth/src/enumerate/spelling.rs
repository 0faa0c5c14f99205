//! Writes an expression as a person would, with no more brackets than it needs.

use impish_mir::ty::{Integer, Ty};
use syn::{BinOp, Expr};

use super::bank::Term;
use super::catalogue::Catalogue;
use super::component::{Operation, Parameter, TypeId};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    /// It leaves types and references to the compiler, and moves what it can.
    Plain,
    /// It names them, and clones.
    Cautious,
}

/// How tightly an expression holds together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Binding {
    Loose,
    Range,
    Or,
    And,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Cast,
    Prefix,
    Whole,
}

struct Speller<'a> {
    catalogue: &'a Catalogue,
    style: Style,
    /// The name of the open closure's parameter.
    item: &'a str,
}

impl Binding {
    pub(crate) fn of(expression: &Expr) -> Self {
        use BinOp::*;
        match expression {
            Expr::Binary(binary) => match binary.op {
                Mul(_) | Div(_) | Rem(_) => Self::Product,
                Add(_) | Sub(_) => Self::Sum,
                Shl(_) | Shr(_) => Self::Shift,
                BitAnd(_) => Self::BitAnd,
                BitXor(_) => Self::BitXor,
                BitOr(_) => Self::BitOr,
                Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_) => Self::Comparison,
                And(_) => Self::And,
                Or(_) => Self::Or,
                _ => Self::Loose,
            },
            Expr::Range(_) => Self::Range,
            Expr::Cast(_) => Self::Cast,
            Expr::Unary(_) | Expr::Reference(_) => Self::Prefix,
            Expr::If(_) | Expr::Assign(_) | Expr::Closure(_) => Self::Loose,
            _ => Self::Whole,
        }
    }

    fn of_text(text: &str) -> Self {
        syn::parse_str(text).map_or(Self::Whole, |it| Self::of(&it))
    }

    /// The text, fit to stand on the right of an operator that binds so.
    pub(crate) fn around(self, text: &str) -> String {
        if Self::of_text(text) <= self && self != Self::Loose {
            format!("({text})")
        } else {
            text.to_owned()
        }
    }

    /// The same for the left, where `follows` comes next.
    pub(crate) fn before(self, text: &str, follows: &str) -> String {
        let own = Self::of_text(text);
        // After a cast, `<` would open type arguments.
        let is_misread = follows.trim_start().starts_with('<')
            && !follows.trim_start().starts_with("<=")
            && text.rsplit(' ').nth(1) == Some("as");
        let is_loose = own < self || own == self && self == Self::Comparison;
        if is_loose || is_misread { format!("({text})") } else { text.to_owned() }
    }
}

/// `is_typed` says whether the place where it stands gives it its type.
pub(crate) fn spell(catalogue: &Catalogue, term: &Term, style: Style, is_typed: bool) -> String {
    let text = Speller { catalogue, style, item: "" }.text(term);
    let own = &catalogue.components[term.component];
    let can_drop = is_typed && style == Style::Plain && !own.template.contains(".join");
    let fish = own.template.find("::<").and(text.rfind("::<")).filter(|_| can_drop);
    match (fish, text.rfind(">(")) {
        (Some(start), Some(end)) => format!("{}{}", &text[..start], &text[end + 1..]),
        _ if !is_typed => with_suffix(catalogue, term, text),
        _ => text,
    }
}

/// A number's type can't be inferred from a method that is called on it.
fn with_suffix(catalogue: &Catalogue, term: &Term, text: String) -> String {
    let own = &catalogue.components[term.component];
    let ty = &catalogue.types[own.result];
    if matches!(own.operation, Operation::Literal(_)) && ty.is_number() {
        format!("{text}_{ty}")
    } else {
        text
    }
}

impl Speller<'_> {
    fn text(&self, term: &Term) -> String {
        let component = &self.catalogue.components[term.component];
        let template = match component.operation {
            Operation::Item => return self.item.to_owned(),
            Operation::Literal(_) => return component.template.clone(),
            _ => match component.template.split_once(" ¦ ") {
                Some((plain, _)) if self.style == Style::Plain => plain,
                Some((_, cautious)) => cautious,
                None => &component.template,
            },
        };
        let slots = Vec::from_iter((0..term.arguments.len()).map(|at| format!("{{{at}}}")));
        let binding = Binding::of_text(
            &slots.iter().fold(template.to_owned(), |text, slot| text.replace(slot, "it")),
        );
        let (mut text, mut rest) = (String::new(), template);
        for ((slot, argument), parameter) in
            slots.iter().zip(&term.arguments).zip(&component.parameters)
        {
            let (before, after) = rest.split_once(slot).unwrap_or((rest, ""));
            (text, rest) = (text + before, after);
            match *parameter {
                Parameter::Closure { item, borrows, .. } => {
                    text += &self.closure(argument, item, borrows)
                }
                Parameter::Value(_) => self.place(argument, binding, &mut text, after),
            }
        }
        let text = (text + rest).replace(".iter().copied().sum", ".iter().sum");
        text.replace(".iter().copied().product", ".iter().product")
    }

    /// Appends an argument of a template that binds so.
    fn place(&self, argument: &Term, binding: Binding, text: &mut String, after: &str) {
        let own = self.text(argument);
        let unborrowed = own.strip_prefix("&mut ").or(own.strip_prefix('&'));
        let opens = text.is_empty()
            || ["(", "[", ", ", "; ", ": ", "{ ", "if "].iter().any(|it| text.ends_with(it));
        let closes = after.is_empty()
            || [")", "]", ",", ";", " }", " {"].iter().any(|it| after.starts_with(it));
        let is_receiver = after.starts_with(['.', '[']) && !after.starts_with("..");
        let placed = match unborrowed {
            _ if is_receiver => {
                let bare = unborrowed.unwrap_or(&own).to_owned();
                Binding::Prefix.around(&with_suffix(self.catalogue, argument, bare))
            }
            Some(place) if text.ends_with('*') => {
                text.pop();
                place.to_owned()
            }
            // A struct's field of a variable's name needs that once.
            _ if closes && text.ends_with(&format!(" {own}: ")) => {
                return text.truncate(text.len() - 2);
            }
            _ if opens && closes => own,
            _ if text.ends_with(['&', '*', '!', '-']) => Binding::Cast.around(&own),
            _ if text.ends_with("..") || after.starts_with("..") => Binding::Range.around(&own),
            _ if opens => binding.before(&own, after),
            _ => binding.around(&own),
        };
        *text += &placed;
    }

    fn closure(&self, body: &Term, item: TypeId, borrows: bool) -> String {
        let ty = &self.catalogue.types[item];
        let name = self.unused(&name_for(ty.behind_pointers()));
        let mut pattern = name.clone();
        let mut text = Speller { item: &name, ..*self }.text(body);
        let fields = [0, 1].map(|at| format!("{name}.{at}"));
        let uses = fields.each_ref().map(|it| text.matches(it).count());
        if matches!(ty, Ty::Tuple(parts) if parts.len() == 2)
            && uses[0] + uses[1] == text.matches(&name).count()
        {
            let names = [0, 1]
                .map(|at| if uses[at] > 0 { self.unused(["x", "y"][at]) } else { "_".into() });
            text = text.replace(&fields[0], &names[0]).replace(&fields[1], &names[1]);
            pattern = format!("({})", names.join(", "));
        }
        let is_copied = ty.is_primitive()
            || pattern != name
            || self.style == Style::Cautious && matches!(ty, Ty::Shared(_));
        format!("|{}{pattern}| {text}", if borrows && is_copied { "&" } else { "" })
    }

    fn unused(&self, name: &str) -> String {
        let is_taken = self.catalogue.names.iter().any(|it| it == name)
            || syn::parse_str::<syn::Ident>(name).is_err();
        format!("{}{name}", if is_taken { "each_" } else { "" })
    }
}

fn name_for(ty: &Ty) -> String {
    match ty {
        Ty::Int(Integer::CHAR) => "c".into(),
        Ty::Tuple(_) => "pair".into(),
        _ if ty.is_text() => "text".into(),
        _ if ty.is_number() => "n".into(),
        Ty::Named(path, _) if !path.starts_with("std::") => {
            path[path.rfind(char::is_uppercase).unwrap_or(0)..].to_lowercase()
        }
        _ => "item".into(),
    }
}
