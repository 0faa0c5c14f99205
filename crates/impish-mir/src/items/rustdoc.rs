//! Reads rustdoc's JSON. An item that isn't understood whole is left out, and so stays opaque.

use std::collections::{HashMap, HashSet, VecDeque};

use num_bigint::BigInt;
use serde_json::Value as Json;

use super::sources::Sources;
use super::{Declared, Definition, Field, Impl, Items, Variant};
use crate::mir::{Names, Span};
use crate::ty::{Generics, Ty};

/// Aliases nest no deeper.
const MAX_DEPTH: usize = 200;
/// A local `core::ops` would print as the standard library's does.
const MODELLED: [&str; 22] = [
    "array",
    "bool",
    "borrow",
    "boxed",
    "char",
    "clone",
    "cmp",
    "convert",
    "default",
    "fmt",
    "hint",
    "iter",
    "marker",
    "mem",
    "num",
    "ops",
    "option",
    "panicking",
    "result",
    "slice",
    "str",
    "vec",
];

struct Reader<'a> {
    json: &'a Json,
    names: &'a Names,
}

/// `dependencies` are the names of other crates.
pub(crate) fn read(
    json: &Json,
    pointer_bits: u64,
    dependencies: &[String],
    sources: &Sources,
) -> Option<Items> {
    let own = json["index"].as_object()?.values().filter(|item| item["crate_id"] == 0);
    let names = names(json, pointer_bits, dependencies, sources.generics.clone())?;
    let mut items = Items {
        names,
        dependencies: dependencies.to_vec(),
        varies_under_test: sources.varies_under_test,
        declared: sources.declared.clone(),
        ..Items::default()
    };
    let is_faithful = |file: &str| sources.faithful.contains(camino::Utf8Path::new(file));
    let reader = Reader { json, names: &items.names };
    let impls = own.clone().map(|item| &item["inner"]["impl"]);
    let members = impls.flat_map(|it| {
        it["items"].as_array().into_iter().flatten().map(move |id| (id.to_string(), it))
    });
    let impl_of = HashMap::<_, _>::from_iter(members);
    let mut defined = HashMap::<String, Vec<Option<Definition>>>::new();
    for item in own.filter(|item| item["span"]["filename"].as_str().is_some_and(is_faithful)) {
        let path = reader.segments(&item["id"]).unwrap_or_default();
        let inner = &item["inner"];
        let within = item["visibility"]["restricted"]["path"]
            .as_str()
            .or((item["visibility"] == "crate").then_some(""));
        if let (Some(within), Some(at), Some(name)) = (within, span(item), item["name"].as_str()) {
            let within = format!("{within}::").trim_start_matches(':').to_owned();
            items.confined.entry((at.file, name.to_owned())).or_default().push(within);
        }
        if let (true, Some(at), Some(name)) =
            (inner["function"].is_object(), span(item), item["name"].as_str())
        {
            let outer = impl_of.get(&item["id"].to_string()).into_iter().copied();
            let both = outer.chain([&inner["function"]]);
            let declared = Declared {
                constants: both.clone().flat_map(|it| reader.constants(it)).collect(),
                bounds: both.flat_map(|it| reader.bounds(&it["generics"])).collect(),
                parameters: parameters(&inner["function"]).0,
                lines: at.line..=last_line(item),
            };
            items.generics.entry((at.file, name.to_owned())).or_default().push(declared);
        }
        if inner["struct"].is_object() || inner["enum"].is_object() {
            let path = Ty::at_path(&path, Vec::new()).path().to_owned();
            defined.entry(path).or_default().push(reader.definition(item));
        } else if inner["impl"].is_object() {
            items.impls.extend(reader.implementation(item, sources));
        } else if inner["trait"].is_object() {
            items.traits.insert(path.join("::"));
        } else if inner["function"].is_object() && is_private(item) && path != ["main"] {
            items.private.insert(path.join("::"));
        }
    }
    // A trait's own methods have no visibility of their own.
    items.private.retain(|path| {
        path.rsplit_once("::").is_none_or(|(outer, _)| !items.traits.contains(outer))
    });
    let functions = json["paths"]
        .as_object()?
        .iter()
        .filter(|it| it.1["crate_id"] == 0 && it.1["kind"] == "function");
    let paths = functions.filter_map(|(id, _)| reader.segments(&id.parse().ok()?));
    items.free = paths
        .filter(|it| !items.traits.contains(&it[..it.len() - 1].join("::")))
        .map(|it| it.join("::"))
        .collect();
    items.exported = reader.exported();
    items.renamed = reader.renamed();
    let unique = defined.into_iter().filter(|(path, all)| all.len() == 1 && !path.is_empty());
    items.types.extend(unique.filter_map(|(path, mut all)| Some((path, all.pop()??))));
    items.impls.sort_by(|a, b| a.span.cmp(&b.span));
    items.add_std_types();
    Some(items)
}

/// A linker may call what has a name for it.
fn is_private(function: &Json) -> bool {
    let attributes = function["attrs"].to_string();
    function["visibility"] != "public"
        && !["no_mangle", "export_name"].iter().any(|it| attributes.contains(it))
}

fn names(
    json: &Json,
    pointer_bits: u64,
    dependencies: &[String],
    mut generics: HashSet<String>,
) -> Option<Names> {
    let mut names = Names { pointer_bits, ..Names::default() };
    for item in json["index"].as_object()?.values().filter(|item| item["crate_id"] == 0) {
        let inner = item["inner"].as_object().into_iter().flat_map(|inner| inner.values());
        generics.extend(inner.flat_map(|inner| parameters(inner).0));
    }
    for entry in json["paths"].as_object()?.values().filter(|entry| entry["crate_id"] == 0) {
        let path =
            Vec::from_iter(entry["path"].as_array()?.iter().skip(1).filter_map(Json::as_str));
        let is_type =
            ["struct", "enum", "union", "trait"].iter().any(|kind| entry["kind"] == *kind);
        let is_ambiguous = match path[..] {
            ["std" | "core" | "alloc", module, _, ..] => {
                MODELLED.contains(&module) || module == "string"
            }
            [name] if is_type => {
                generics.contains(name) || Ty::primitive(name, pointer_bits).is_some()
            }
            [name] => entry["kind"] == "constant" && generics.contains(name),
            [name, _, ..] => dependencies.iter().any(|other| other == name),
            _ => false,
        };
        if is_ambiguous {
            names.ambiguous.insert(path[0].to_owned());
        } else if let [name] = &path[..]
            && is_type
        {
            names.at_root.insert((*name).to_owned());
        }
    }
    Some(names)
}

/// The names of an item's types and constants, and the count of its lifetimes.
fn parameters(inner: &Json) -> (Vec<String>, usize) {
    let all = inner["generics"]["params"].as_array().into_iter().flatten();
    let (lifetimes, others): (Vec<_>, Vec<_>) = all
        .filter_map(|it| it["name"].as_str())
        .map(str::to_owned)
        .partition(|name| name.starts_with('\''));
    (others, lifetimes.len())
}

fn span(item: &Json) -> Option<Span> {
    let [line, column] = [0, 1].map(|part| item["span"]["begin"][part].as_u64()?.try_into().ok());
    Some(Span { file: item["span"]["filename"].as_str()?.into(), line: line?, column: column? })
}

fn last_line(item: &Json) -> usize {
    item["span"]["end"][0].as_u64().unwrap_or_default() as usize
}

impl<'a> Reader<'a> {
    fn item(&self, id: &Json) -> &'a Json {
        &self.json["index"][id.to_string()]
    }

    /// As MIR prints them, which is without this crate's name.
    fn segments(&self, id: &Json) -> Option<Vec<&'a str>> {
        let entry = &self.json["paths"][id.to_string()];
        let own = usize::from(entry["crate_id"] == 0);
        entry["path"].as_array()?.iter().skip(own).map(Json::as_str).collect()
    }

    /// Each parameter with each of its traits.
    fn bounds<'j>(&self, generics: &'j Json) -> Vec<(String, String)> {
        let list = |json: &'j Json| json.as_array().into_iter().flatten();
        let inline =
            list(&generics["params"]).map(|it| (&it["name"], &it["kind"]["type"]["bounds"]));
        let predicates = list(&generics["where_predicates"]).map(|it| &it["bound_predicate"]);
        let all = inline.chain(predicates.map(|it| (&it["type"]["generic"], &it["bounds"])));
        let each = all.flat_map(|(name, bounds)| list(bounds).map(move |bound| (name, bound)));
        each.filter_map(|(name, bound)| {
            let path = self.segments(&bound["trait_bound"]["trait"]["id"])?;
            Some((name.as_str()?.to_owned(), Ty::at_path(&path, Vec::new()).path().to_owned()))
        })
        .collect()
    }

    fn renamed(&self) -> HashSet<String> {
        let all = self.json["index"].as_object().into_iter().flat_map(|it| it.values());
        let imports = all.map(|it| &it["inner"]["use"]).filter(|it| it["is_glob"] == false);
        let renamed = imports.filter_map(|import| {
            self.segments(&import["id"])
                .filter(|path| path.last() != import["name"].as_str().as_ref())
        });
        renamed.map(|path| path.join("::")).collect()
    }

    /// The const parameters of a function or an `impl`, each with its type.
    fn constants(&self, inner: &Json) -> Vec<(String, Ty)> {
        let all = inner["generics"]["params"].as_array().into_iter().flatten();
        let constants = all.filter(|it| it["kind"]["const"].is_object());
        constants
            .filter_map(|it| {
                Some((it["name"].as_str()?.to_owned(), self.ty(&it["kind"]["const"]["type"], 0)))
            })
            .collect()
    }

    /// Walks the public modules and `pub use`s from the root, nearest first.
    fn exported(&self) -> HashMap<String, String> {
        let (mut exported, mut seen) = (HashMap::new(), HashSet::new());
        let mut pending = VecDeque::from([(self.item(&self.json["root"]), String::new())]);
        while let Some((module, prefix)) = pending.pop_front() {
            let Some(members) = module["inner"]["module"]["items"].as_array() else { continue };
            if !seen.insert(module["id"].to_string()) {
                continue;
            }
            for member in
                members.iter().map(|id| self.item(id)).filter(|it| it["visibility"] == "public")
            {
                let import = &member["inner"]["use"];
                let (item, name) = if import.is_object() {
                    (self.item(&import["id"]), &import["name"])
                } else {
                    (member, &member["name"])
                };
                let path = format!("{prefix}{}", name.as_str().unwrap_or_default());
                if import["is_glob"] == true {
                    pending.push_front((item, prefix.clone()));
                } else if item["inner"]["module"].is_object() {
                    pending.push_back((item, path + "::"));
                } else if let Some(own) = self.segments(&item["id"]).filter(|_| name != "_") {
                    exported.entry(own.join("::")).or_insert(path);
                }
            }
        }
        exported
    }

    fn definition(&self, item: &Json) -> Option<Definition> {
        let is_enum = item["inner"]["enum"].is_object();
        let inner = &item["inner"][if is_enum { "enum" } else { "struct" }];
        let (parameters, lifetimes) = parameters(inner);
        let each: Vec<_> = if is_enum {
            inner["variants"]
                .as_array()?
                .iter()
                .map(|id| (self.item(id), &self.item(id)["inner"]["variant"]))
                .collect()
        } else {
            vec![(item, inner)]
        };
        let is_closed = |it: &(&Json, _)| it.0["attrs"].to_string().contains("non_exhaustive");
        let is_exhaustive = !each.iter().any(is_closed);
        let (mut variants, mut next) = (Vec::new(), BigInt::ZERO);
        for (variant, inner) in each {
            let discriminant = match &inner["discriminant"] {
                Json::Null => next,
                given => given["value"].as_str()?.parse().ok()?,
            };
            next = &discriminant + 1;
            let kind = &inner["kind"];
            let ids = [&kind["tuple"], &kind["plain"]["fields"], &kind["struct"]["fields"]]
                .into_iter()
                .find_map(Json::as_array);
            let ids = if kind.is_string() { &Vec::new() } else { ids? };
            let fields =
                ids.iter().map(|id| self.field(self.item(id), is_enum)).collect::<Option<_>>()?;
            variants.push(Variant {
                name: variant["name"].as_str()?.to_owned(),
                discriminant,
                fields,
            });
        }
        let is_plain_data =
            is_exhaustive && variants.iter().flat_map(|it| &it.fields).all(|it| it.is_public);
        Some(Definition {
            parameters,
            lifetimes,
            is_enum,
            is_plain_data,
            variants,
            span: Some(span(item)?),
        })
    }

    fn field(&self, field: &Json, is_of_enum: bool) -> Option<Field> {
        let name = field["name"].as_str()?.to_owned();
        let is_public = is_of_enum || field["visibility"] == "public";
        Some(Field { name, ty: self.ty(&field["inner"]["struct_field"], 0), is_public })
    }

    fn implementation(&self, item: &Json, sources: &Sources) -> Option<Impl> {
        let inner = &item["inner"]["impl"];
        if inner["is_synthetic"].as_bool()? || !inner["blanket_impl"].is_null() {
            return None;
        }
        let own = self.ty(&inner["for"], 0);
        let of_trait = inner["trait"]
            .is_object()
            .then(|| self.named(&inner["trait"], 0).unwrap_or_else(Ty::unknown));
        let members = inner["items"].as_array()?.iter().map(|id| self.item(id)).map(|member| {
            Some((member["name"].as_str()?.to_owned(), of_trait.is_some() || !is_private(member)))
        });
        let members = members.collect::<Option<_>>()?;
        let is_derived = item["attrs"].to_string().contains("automatically_derived");
        let name = of_trait.as_ref().and_then(|it| it.path().rsplit("::").next());
        let is_built_in =
            is_derived && sources.is_derived_at(&span(item)?, name.unwrap_or_default());
        // Only the block's own parameters match any type.
        let generics = parameters(inner)
            .0
            .into_iter()
            .map(|name| (name.clone(), Ty::Parameter(name)))
            .collect();
        let own = own.with(&generics);
        let of_trait = of_trait.map(|it| it.with(&generics));
        let signatures = inner["items"]
            .as_array()?
            .iter()
            .filter_map(|id| self.signature(self.item(id), &own))
            .collect();
        Some(Impl {
            signatures,
            span: span(item)?,
            of_trait: of_trait.map(|it| it.as_trait_of(&own)),
            own,
            is_derived,
            is_built_in,
            members,
        })
    }

    /// A method's name and signature. `own` is the type that `Self` stands for.
    fn signature(&self, method: &Json, own: &Ty) -> Option<(String, Vec<Ty>)> {
        let signature = &method["inner"]["function"]["sig"];
        let inputs = signature["inputs"].as_array()?.iter().map(|it| &it[1]);
        let ty = |json: &Json| match &json["borrowed_ref"] {
            _ if json["generic"] == "Self" => own.clone(),
            to if to["type"]["generic"] != "Self" => self.ty(json, 0),
            to if to["is_mutable"] == true => Ty::Unique(own.clone().into()),
            _ => Ty::Shared(own.clone().into()),
        };
        Some((
            method["name"].as_str()?.to_owned(),
            [&signature["output"]].into_iter().chain(inputs).map(ty).collect(),
        ))
    }

    fn ty(&self, json: &Json, depth: usize) -> Ty {
        let inner = |json: &Json| Box::new(self.ty(json, depth + 1));
        let known = json.as_object().and_then(|it| it.iter().next()).filter(|_| depth < MAX_DEPTH);
        let known = known.and_then(|(kind, json)| match kind.as_str() {
            "primitive" => Ty::primitive(json.as_str()?, self.names.pointer_bits),
            "generic" => json
                .as_str()
                .filter(|name| *name != "Self")
                .map(|name| Ty::Parameter(name.to_owned())),
            "tuple" => Some(Ty::Tuple(json.as_array()?.iter().map(|part| *inner(part)).collect())),
            "slice" => Some(Ty::Slice(inner(json))),
            "array" => {
                Some(Ty::Array(inner(&json["type"]), Box::new(constant(json["len"].as_str()?))))
            }
            "borrowed_ref" if json["is_mutable"].as_bool()? => {
                Some(Ty::Unique(inner(&json["type"])))
            }
            "borrowed_ref" => Some(Ty::Shared(inner(&json["type"]))),
            "raw_pointer" => Some(Ty::Named("*".to_owned(), vec![*inner(&json["type"])])),
            "resolved_path" => self.named(json, depth),
            _ => None,
        });
        known.unwrap_or_else(Ty::unknown)
    }

    fn named(&self, path: &Json, depth: usize) -> Option<Ty> {
        let given = path["args"]["angle_bracketed"]["args"].as_array().into_iter().flatten();
        let arguments = given.filter(|it| it["lifetime"].is_null()).map(|it| {
            match it["const"]["expr"].as_str() {
                Some(expression) => constant(expression),
                None => self.ty(&it["type"], depth + 1),
            }
        });
        let alias = &self.item(&path["id"])["inner"]["type_alias"];
        if alias.is_object() {
            let generics = Generics::from_iter(parameters(alias).0.into_iter().zip(arguments));
            return Some(self.ty(&alias["type"], depth + 1).with(&generics));
        }
        let is_alias = self.json["paths"][path["id"].to_string()]["kind"] == "type_alias";
        let segments = self.segments(&path["id"]).filter(|_| !is_alias)?;
        (!self.names.ambiguous.contains(*segments.first()?))
            .then(|| Ty::at_path(&segments, arguments.collect()))
    }
}

/// A name that is no parameter of its item becomes unknown when the item is instantiated.
fn constant(expression: &str) -> Ty {
    expression.parse().map_or_else(|_| Ty::Parameter(expression.to_owned()), Ty::Const)
}
