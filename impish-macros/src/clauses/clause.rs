//! Reads the attributes: which there are, where each may stand, and what it says.

use impish_format::Tag;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Error, Expr, Ident, LitStr, Meta, Result, Token, parse_quote};

use super::fragments;
use super::tokens::{as_written, our_name};

/// A longer clause or message is cut in a failure.
const MAX_SHOWN_CHARS: usize = 180;
const AFTER: &str = "after the clause, write a message in quotes or `proves = \"price/A2\"`, \
    once each; for a second condition, use `&&` or a second attribute";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Requires,
    Ensures,
    Invariant,
    Decreases,
    Example,
    GhostEnsures,
    Refined,
    Checked,
    Fuzz,
    Ghost,
}

/// Each with its name, and what it goes on.
const KINDS: [(Kind, &str, &str); 10] = [
    (Kind::Requires, "requires", "a function"),
    (Kind::Ensures, "ensures", "a function"),
    (Kind::Invariant, "invariant", "a loop or an `impl` block"),
    (Kind::Decreases, "decreases", "a `while`, a `loop` or a recursive function"),
    (Kind::Example, "example", "a function that has a body"),
    (Kind::GhostEnsures, "ghost_ensures", "a function"),
    (Kind::Refined, "refined", "a struct"),
    (Kind::Checked, "checked", "a function, an `impl` block or a trait"),
    (Kind::Fuzz, "fuzz", "a function that has a body"),
    (Kind::Ghost, "ghost", "a function that has a body"),
];

#[derive(Clone)]
pub(super) struct Clause {
    pub(super) kind: Kind,
    pub(super) condition: Expr,
    /// Where the condition starts.
    pub(super) span: Span,
    text: String,
    message: Option<String>,
    pub(super) proves: Option<Tag>,
}

/// All of our attributes on one item.
pub(super) struct Stated {
    pub(super) clauses: Vec<Clause>,
    /// Each attribute, those without a condition too, with the place of its name.
    kinds: Vec<(Kind, Span)>,
    /// That of the first.
    pub(super) span: Span,
}

impl Kind {
    /// By name alone, which is all that a macro on an enclosing item can go by.
    pub(super) fn of(attribute: &Attribute) -> Option<Self> {
        let is_open = !matches!(&attribute.meta, Meta::List(list) if is_taken(&list.tokens));
        let name = our_name(attribute.path()).filter(|_| is_open)?;
        KINDS.iter().find(|(_, known, _)| name == known).map(|&(kind, ..)| kind)
    }

    pub(super) fn name(self) -> &'static str {
        KINDS[self as usize].1
    }
}

impl Stated {
    pub(super) fn parse(attributes: &[Attribute]) -> Result<Self> {
        let span = attributes.first().map_or(Span::call_site(), |first| first.path().span());
        let mut stated = Self { clauses: Vec::new(), kinds: Vec::new(), span };
        for attribute in attributes {
            let Some(kind) = Kind::of(attribute) else { continue };
            let span = attribute.path().span();
            let args = match &attribute.meta {
                Meta::Path(_) => TokenStream::new(),
                other => fragments::in_arguments(other.require_list()?.tokens.clone()),
            };
            stated.kinds.push((kind, span));
            match (kind, args.is_empty()) {
                (Kind::Checked | Kind::Fuzz | Kind::Ghost, true) => {}
                (Kind::Checked | Kind::Fuzz | Kind::Ghost, false) => {
                    return Err(Error::new_spanned(
                        args,
                        format!("write #[{}] without arguments", kind.name()),
                    ));
                }
                (_, true) => {
                    return Err(Error::new(
                        span,
                        format!("write #[{}(…)] with an expression", kind.name()),
                    ));
                }
                (_, false) => stated
                    .clauses
                    .push((|input: ParseStream<'_>| Clause::parse(kind, input)).parse2(args)?),
            }
        }
        Ok(stated)
    }

    /// Reads ours among an inner item's attributes. Each stays, to do nothing but use its import.
    pub(super) fn take(attributes: &mut [Attribute]) -> Result<Self> {
        let ours = Vec::from_iter(attributes.iter().filter(|it| Kind::of(it).is_some()).cloned());
        disarm(attributes);
        Self::parse(&ours)
    }

    pub(super) fn allow_only(&self, allowed: &[Kind]) -> Result<()> {
        let Some(&(kind, span)) = self.kinds.iter().find(|(kind, _)| !allowed.contains(kind))
        else {
            return Ok(());
        };
        let (_, name, place) = KINDS[kind as usize];
        Err(Error::new(span, format!("#[{name}] goes on {place}")))
    }

    /// The place of this attribute, if it is there.
    pub(super) fn find(&self, wanted: Kind) -> Option<Span> {
        self.kinds.iter().find(|(kind, _)| *kind == wanted).map(|&(_, span)| span)
    }

    pub(super) fn of(&self, kind: Kind) -> impl Iterator<Item = &Clause> {
        self.clauses.iter().filter(move |clause| clause.kind == kind)
    }

    /// Each `ensures` and `ghost_ensures`.
    pub(super) fn promises(&self) -> impl Iterator<Item = &Clause> {
        self.clauses.iter().filter(|it| matches!(it.kind, Kind::Ensures | Kind::GhostEnsures))
    }

    /// Adds the clauses to an item's documentation.
    pub(super) fn document(&self, attributes: &mut Vec<Attribute>) {
        let lines: String = self.clauses.iter().map(Clause::as_markdown).collect();
        if !lines.is_empty() {
            let text = format!("\n\n# Clauses\n\n{lines}");
            attributes.push(parse_quote!(#[doc = #text]));
        }
    }
}

impl Clause {
    fn parse(kind: Kind, input: ParseStream<'_>) -> Result<Self> {
        let (span, condition): (_, Expr) = (input.span(), input.parse()?);
        let text = as_written(condition.to_token_stream());
        let mut clause = Self { kind, condition, span, text, message: None, proves: None };
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            if input.peek(LitStr) && clause.message.is_none() {
                clause.message = Some(input.parse::<LitStr>()?.value());
            } else if input.fork().parse::<Ident>().is_ok_and(|key| key == "proves")
                && clause.proves.is_none()
            {
                clause.proves = Some(proves(input, AFTER)?);
            } else {
                break;
            }
        }
        if input.is_empty() { Ok(clause) } else { Err(input.error(AFTER)) }
    }

    /// It reads the same, and evaluates other tokens.
    pub(super) fn checking(&self, condition: TokenStream) -> Result<Self> {
        Ok(Self { condition: syn::parse2(condition)?, ..self.clone() })
    }

    /// Such as `requires n > 0 ("a count")`.
    pub(super) fn shown(&self) -> String {
        let cut = |text: &str| match text.char_indices().nth(MAX_SHOWN_CHARS) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text.to_owned(),
        };
        let message = self
            .message
            .as_ref()
            .map(|message| format!(" (\"{}\")", cut(message).replace('\n', " ")));
        format!("{} {}{}", self.kind.name(), cut(&self.text), message.unwrap_or_default())
    }

    pub(super) fn place(&self) -> String {
        place_of(self.span)
    }

    pub(super) fn line(&self) -> usize {
        self.span.unwrap().line()
    }

    fn as_markdown(&self) -> String {
        let fence = "`".repeat(self.text.matches('`').count() + 1);
        let escape = |c: char| match c {
            _ if c.is_ascii_punctuation() => format!("\\{c}"),
            _ if c.is_control() => " ".to_owned(),
            _ => c.to_string(),
        };
        let message = self
            .message
            .iter()
            .map(|message| format!(": {}", String::from_iter(message.chars().map(escape))));
        let proves = self.proves.iter().map(|tag| format!(" (proves `{tag}`)"));
        format!(
            "- **{}** {fence} {} {fence}{}\n",
            self.kind.name(),
            self.text,
            String::from_iter(message.chain(proves))
        )
    }
}

/// Reads `proves = "price/A2"`, or fails with `expected`.
pub(super) fn proves(input: ParseStream<'_>, expected: &str) -> Result<Tag> {
    let key = input.parse::<Ident>().ok().filter(|key| key == "proves");
    key.ok_or_else(|| input.error(expected))?;
    let tag = input.parse::<Token![=]>().and_then(|_| input.parse::<LitStr>());
    let tag = tag.map_err(|error| Error::new(error.span(), expected))?;
    let wrong = |wrong: impish_format::TagError| {
        Error::new(tag.span(), format!("{wrong}: {}", wrong.help()))
    };
    tag.value().parse().map_err(wrong)
}

/// `file:line:column`.
pub(super) fn place_of(span: Span) -> String {
    let at = span.unwrap();
    format!("{}:{}:{}", at.file(), at.line(), at.column())
}

/// All the conditions' tokens, to search for names in.
pub(super) fn conditions<'c>(clauses: impl IntoIterator<Item = &'c Clause>) -> TokenStream {
    let conditions = clauses.into_iter().map(|clause| &clause.condition);
    quote!(#(#conditions;)*)
}

pub(super) fn is_taken(args: &TokenStream) -> bool {
    args.clone().into_iter().next().is_some_and(|first| super::tokens::is_punct(&first, '@'))
}

fn disarm(attributes: &mut [Attribute]) {
    for attribute in attributes.iter_mut().filter(|attribute| Kind::of(attribute).is_some()) {
        let path = attribute.path();
        *attribute = parse_quote!(#[#path(@taken)]);
    }
}

/// The item with none of our attributes at work in it.
pub(super) fn without_any(item: TokenStream) -> TokenStream {
    struct Disarm;
    impl VisitMut for Disarm {
        fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
            attributes.retain(|attribute| Kind::of(attribute).is_none());
        }
    }
    let Ok(mut parsed) = syn::parse2(item.clone()) else { return item };
    Disarm.visit_item_mut(&mut parsed);
    parsed.into_token_stream()
}
