//! Values for a function's body, where cargo-mutants has none that compiles.

use std::collections::HashMap;

use impish_workspace::source::Source;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Block, Fields, FnArg, GenericArgument, Pat, PathArguments, ReturnType, Signature, Type};

use super::edits::{Description, Edit, written};
use super::noise;
use crate::discover::Operator;

/// Two are enough to show that a result is looked at.
const VARIANTS: usize = 2;
/// Aliases may name each other, or themselves.
const MAX_DEPTH: usize = 6;
const DEFAULT: &str = "Default::default()";
const INTEGERS: [&str; 12] =
    ["i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128", "usize"];

/// What the workspace declares, by name. A wrong guess among namesakes only gives an unviable mutant.
#[derive(Default)]
pub(super) struct Types {
    aliases: HashMap<String, syn::ItemType>,
    /// Of each enum, the first variants that can be written without knowing more.
    variants: HashMap<String, Vec<String>>,
}

impl Visit<'_> for Types {
    fn visit_item_type(&mut self, alias: &syn::ItemType) {
        self.aliases.entry(alias.ident.to_string()).or_insert_with(|| alias.clone());
    }

    fn visit_item_enum(&mut self, it: &syn::ItemEnum) {
        let usable = it.variants.iter().filter(|variant| {
            !variant
                .attrs
                .iter()
                .any(|it| it.path().is_ident("cfg") || it.path().is_ident("default"))
        });
        let bare = usable.clone().filter(|variant| matches!(variant.fields, Fields::Unit));
        let filled = usable.filter(|variant| match &variant.fields {
            Fields::Unnamed(fields) if fields.unnamed.len() == 1 => {
                has_a_default(&fields.unnamed[0].ty)
            }
            _ => false,
        });
        let filled = filled.take(1).map(|variant| format!("{}({DEFAULT})", variant.ident));
        let values = bare.map(|variant| variant.ident.to_string()).chain(filled);
        self.variants.entry(it.ident.to_string()).or_insert(values.take(VARIANTS).collect());
        visit::visit_item_enum(self, it);
    }
}

/// `own_type` is what `Self` stands for.
pub(super) fn bodies(
    types: &Types,
    source: &Source,
    own_type: Option<&Type>,
    signature: &Signature,
    block: &Block,
) -> Vec<Edit> {
    let (ReturnType::Type(_, output), Some(first), Some(last)) =
        (&signature.output, block.stmts.first(), block.stmts.last())
    else {
        return Vec::new();
    };
    if noise::is_all_noise(&signature.ident.to_string()) {
        return Vec::new();
    }
    // Without arguments, `new` mostly is the default.
    let is_new = signature.ident == "new" && !signature.inputs.is_empty();
    let maker = Maker { types, own_type, signature };
    let mut values = maker.values(output, is_new, MAX_DEPTH);
    let body = if block.stmts.len() == 1 { text(first) } else { String::new() };
    values.retain(|value| value.replace(' ', "") != body);
    let edit = |value: String| Edit {
        operator: Operator::FnValue,
        first: first.span(),
        last: last.span(),
        description: Description::Body {
            output: written(source, &signature.output),
            value: value.clone(),
        },
        replacement: value,
        site: first.span(),
        branch: None,
        is_skipped: false,
    };
    values.into_iter().map(edit).collect()
}

struct Maker<'a> {
    types: &'a Types,
    own_type: Option<&'a Type>,
    signature: &'a Signature,
}

impl Maker<'_> {
    /// `is_hidden` says that cargo-mutants doesn't see this type, so that its usual values are ours to give.
    fn values(&self, ty: &Type, is_hidden: bool, depth: usize) -> Vec<String> {
        let usual = |values: &[&str]| {
            Vec::from_iter(values.iter().filter(|_| is_hidden).map(|&it| it.to_owned()))
        };
        let Some(depth) = depth.checked_sub(1) else { return Vec::new() };
        let path = match ty {
            Type::Tuple(it) if it.elems.is_empty() => return usual(&["()"]),
            Type::Reference(it) if text(&it.elem) == "str" => return usual(&["\"\"", "\"xyzzy\""]),
            Type::Reference(_) => return self.arguments(ty),
            Type::Path(it) if it.qself.is_none() => &it.path,
            _ => return usual(&[DEFAULT]),
        };
        let Some(last) = path.segments.last() else { return Vec::new() };
        let (name, given) = (last.ident.to_string(), type_arguments(&last.arguments));
        let wrapped = |variant: &str, inner: &Type, is_hidden| {
            let values = self.values(inner, is_hidden, depth).into_iter();
            Vec::from_iter(values.map(|value| format!("{variant}({value})")))
        };
        match (&*name, given.first(), self.types.aliases.get(&name)) {
            ("Result", Some(inner), _) => wrapped("Ok", inner, is_hidden),
            ("Option", Some(inner), _) => {
                [usual(&["None"]), wrapped("Some", inner, is_hidden)].concat()
            }
            ("Result", None, _) => usual(&["Ok(Default::default())"]),
            (_, _, Some(alias)) => self.values(&expanded(alias, &given), true, depth),
            // Another crate's alias, such as `PyResult<T>`.
            (_, Some(inner), _) if name.ends_with("Result") => wrapped("Ok", inner, true),
            ("bool", ..) => usual(&["true", "false"]),
            ("String", ..) => usual(&["String::new()", "\"xyzzy\".into()"]),
            _ if INTEGERS.contains(&&*name) => usual(&["0", "1"]),
            _ if has_a_default(ty) => usual(&[DEFAULT]),
            ("Ordering", ..) if self.signature.ident == "cmp" => {
                vec![format!("{}::Equal", text(path))]
            }
            _ => {
                let own = [self.variants(path), self.arguments(ty)].concat();
                if own.is_empty() { usual(&[DEFAULT]) } else { own }
            }
        }
    }

    fn variants(&self, path: &syn::Path) -> Vec<String> {
        let spelt = Vec::from_iter(path.segments.iter().map(|it| it.ident.to_string()));
        let named = match self.own_type {
            Some(Type::Path(own)) if path.is_ident("Self") => &own.path,
            _ => path,
        };
        let name = named.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        let variants = self.types.variants.get(&name).into_iter().flatten();
        // Without arguments, the function may return just that.
        let variants =
            variants.filter(|it| !it.contains(DEFAULT) || !self.signature.inputs.is_empty());
        variants.map(|variant| format!("{}::{variant}", spelt.join("::"))).collect()
    }

    /// The first that has this very type.
    fn arguments(&self, ty: &Type) -> Vec<String> {
        let own = self.own_type.map_or("Self".to_owned(), text);
        let spelt = |ty: &Type| text(ty).replace("Self", &own);
        let name = |argument: &FnArg| match argument {
            FnArg::Receiver(it) => (spelt(&it.ty) == spelt(ty)).then(|| "self".to_owned()),
            FnArg::Typed(it) => match &*it.pat {
                Pat::Ident(name) if spelt(&it.ty) == spelt(ty) => Some(name.ident.to_string()),
                _ => None,
            },
        };
        Vec::from_iter(self.signature.inputs.iter().find_map(name))
    }
}

fn has_a_default(ty: &Type) -> bool {
    let Type::Path(ty) = ty else { return false };
    let name = ty.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
    INTEGERS.contains(&&*name) || ["String", "Vec", "bool", "char", "f32", "f64"].contains(&&*name)
}

fn type_arguments(arguments: &PathArguments) -> Vec<&Type> {
    let PathArguments::AngleBracketed(all) = arguments else { return Vec::new() };
    let types = all.args.iter();
    types
        .filter_map(|it| if let GenericArgument::Type(ty) = it { Some(ty) } else { None })
        .collect()
}

/// What an alias stands for. Only its first argument decides the value, so only that is filled in.
fn expanded(alias: &syn::ItemType, given: &[&Type]) -> Type {
    let mut ty = (*alias.ty).clone();
    if let Type::Path(path) = &mut ty
        && let Some(last) = path.path.segments.last_mut()
        && let PathArguments::AngleBracketed(arguments) = &mut last.arguments
        && let Some(GenericArgument::Type(first)) =
            arguments.args.iter_mut().find(|it| matches!(it, GenericArgument::Type(_)))
    {
        let mut parameters = alias.generics.type_params().enumerate();
        if let Some((place, parameter)) = parameters.find(|(_, it)| it.ident == text(first))
            && let Some(argument) = given.get(place).copied().or(parameter.default.as_ref())
        {
            *first = argument.clone();
        }
    }
    ty
}

fn text(node: &impl quote::ToTokens) -> String {
    node.to_token_stream().to_string().replace(' ', "")
}
