//! Holds the imports of every crate to the layers in `ARCHITECTURE.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::tools::root;

/// Each crate's folder and its top-level modules. None may import one that is listed after it.
const LAYERS: &[(&str, &[&str])] = &[
    ("crates/impish-format", &[]),
    ("crates/impish-workspace", &["os", "process", "source", "cargo", "store", "scratch"]),
    ("crates/impish-mutate", &["test_code", "discover", "runtime", "cache", "schemata", "run"]),
    ("crates/impish-mir", &["range", "ty", "mir", "clause", "items", "program"]),
    ("crates/impish-verify", &["smt", "symex", "harness", "prove", "equivalence"]),
    ("crates/impish-synth", &["enumerate", "fill", "suggest"]),
    ("cargo-impish", &["args", "project", "contract", "model", "output", "commands"]),
    ("impish-macros", &[]),
    ("impish", &[]),
    ("xtask", &[]),
];

/// The prover must stay usable without mutants.
const APART: &[(&str, &str)] =
    &[("crates/impish-mir", "impish-mutate"), ("crates/impish-verify", "impish-mutate")];

type ModulePath = Vec<String>;

/// The paths that each file of a crate mentions, by the file's module.
struct Crate(BTreeMap<ModulePath, Vec<ModulePath>>);

impl Crate {
    fn read(folder: &Path) -> Self {
        let sources = folder.join("src");
        let files = walkdir::WalkDir::new(&sources).into_iter().map(|entry| entry.unwrap());
        let files = files.filter(|file| file.path().extension().is_some_and(|end| end == "rs"));
        // These are compiled into the user's crates, and are no modules of ours.
        let files = files.filter(|file| !file.path().starts_with(sources.join("runtime/injected")));
        Self::parse(files.map(|file| {
            let name = file.path().strip_prefix(&sources).unwrap().with_extension("");
            let text = fs_err::read_to_string(file.path()).unwrap();
            (Vec::from_iter(name.iter().map(|part| part.to_str().unwrap())).join("/"), text)
        }))
    }

    /// Takes each file's path under `src`, without `.rs`, and its text.
    fn parse(files: impl Iterator<Item = (String, String)>) -> Self {
        let modules = files.map(|(name, text)| {
            let is_root = name == "lib" || name == "main";
            let module = if is_root { vec![] } else { name.split('/').map(Into::into).collect() };
            let mut paths = Vec::new();
            collect_paths(text.parse().unwrap(), &[], &mut paths);
            (module, paths)
        });
        Self(modules.collect())
    }

    /// The file that a path in `from` leads to. A name that a module imports leads on from there.
    fn resolve(&self, from: &[String], path: &[String]) -> ModulePath {
        let mut module = from.to_vec();
        for (index, name) in path.iter().enumerate() {
            let child = [module.as_slice(), std::slice::from_ref(name)].concat();
            match name.as_str() {
                "crate" => module.clear(),
                "super" => _ = module.pop(),
                "self" => {}
                _ if self.0.contains_key(&child) => module = child,
                _ if index == 0 => break,
                _ => {
                    let is_child = |first: &String| {
                        self.0.contains_key(&[&module[..], std::slice::from_ref(first)].concat())
                    };
                    let mut paths = self.0[&module].iter();
                    let import = paths.find(|it| it.last() == Some(name) && is_child(&it[0]));
                    return import.map_or(module.clone(), |import| self.resolve(&module, import));
                }
            }
        }
        module
    }

    /// Which module uses which of its siblings, itself or through a descendant. Each comes with a
    /// file that does so.
    fn imports(&self) -> BTreeMap<(ModulePath, ModulePath), &ModulePath> {
        let mut imports = BTreeMap::new();
        for (from, paths) in &self.0 {
            for to in paths.iter().map(|path| self.resolve(from, path)) {
                if let Some(fork) = from.iter().zip(&to).position(|(a, b)| a != b) {
                    imports.insert((from[..=fork].to_vec(), to[..=fork].to_vec()), from);
                }
            }
        }
        imports
    }

    /// The imports that are part of a circle.
    fn circular_imports(&self) -> Vec<String> {
        let imports = self.imports();
        let leads_to = |start: &ModulePath, goal: &ModulePath| {
            let (mut seen, mut open) = (BTreeSet::new(), vec![start]);
            while let Some(module) = open.pop() {
                let next = imports.keys().filter(|(from, _)| from == module).map(|(_, to)| to);
                open.extend(next.filter(|to| !seen.contains(to)));
                seen.insert(module);
            }
            seen.contains(goal)
        };
        let circular = imports.iter().filter(|((from, to), _)| leads_to(to, from));
        circular.map(|((_, to), file)| describe(file, to)).collect()
    }

    /// The imports of a top-level module that doesn't come earlier in `order`.
    fn upward_imports(&self, order: &[&str]) -> Vec<String> {
        let row = |module: &ModulePath| order.iter().position(|name| *name == module[0]);
        let is_downward = |from, to| matches!((row(from), row(to)), (Some(a), Some(b)) if b < a);
        let imports = self.imports();
        let upward =
            imports.iter().filter(|((from, to), _)| to.len() == 1 && !is_downward(from, to));
        upward.map(|((_, to), file)| describe(file, to)).collect()
    }
}

fn describe(file: &[String], import: &[String]) -> String {
    format!("{} imports {}", file.join("::"), import.join("::"))
}

/// Finds each `a::b::c`, in macro calls too. A group as in `a::{b, c}` gives one path for each entry.
fn collect_paths(tokens: TokenStream, prefix: &[String], paths: &mut Vec<ModulePath>) {
    let mut path = prefix.to_vec();
    let mut colons = 0;
    let finish = |path: &mut ModulePath, paths: &mut Vec<ModulePath>| {
        let ended = std::mem::replace(path, prefix.to_vec());
        if ended.len() > 1 {
            paths.push(ended);
        }
    };
    for token in tokens {
        match token {
            TokenTree::Punct(punct) if punct.as_char() == ':' => {
                colons += 1;
                continue;
            }
            TokenTree::Group(group) if colons == 2 && group.delimiter() == Delimiter::Brace => {
                collect_paths(group.stream(), &path, paths);
                path = prefix.to_vec();
            }
            TokenTree::Ident(name) if colons == 2 => path.push(name.to_string()),
            other => {
                finish(&mut path, paths);
                match other {
                    TokenTree::Ident(name) => path.push(name.to_string()),
                    TokenTree::Group(group) => collect_paths(group.stream(), &[], paths),
                    _ => {}
                }
            }
        }
        colons = 0;
    }
    finish(&mut path, paths);
}

#[test]
fn no_crate_has_an_import_circle() {
    let mut wrong = Vec::new();
    for (folder, _) in LAYERS {
        let found = Crate::read(&root().join(folder)).circular_imports();
        wrong.extend(found.iter().map(|import| format!("{folder}: {import}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn no_module_imports_a_later_layer() {
    let mut wrong = Vec::new();
    for (folder, order) in LAYERS.iter().filter(|(_, order)| !order.is_empty()) {
        let found = Crate::read(&root().join(folder)).upward_imports(order);
        wrong.extend(found.iter().map(|import| format!("{folder}: {import}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    for (folder, forbidden) in APART {
        let manifest = fs_err::read_to_string(root().join(folder).join("Cargo.toml")).unwrap();
        assert!(!manifest.contains(forbidden), "{folder} depends on {forbidden}");
    }
}

#[test]
fn a_circle_is_found_through_groups_descendants_and_reexports() {
    let files = [
        ("lib", "mod a; mod b; mod c; mod d; pub use c::Thing;"),
        ("a", "mod inner; use inner::f;"),
        ("a/inner", "use crate::{b::{self, g}, d}; use super::f;"),
        ("b", "fn g() { assert!(super::Thing::new()) }"),
        ("c", "use crate::a;"),
        ("d", ""),
    ];
    let found = Crate::parse(files.into_iter().map(|(name, text)| (name.into(), text.into())));
    assert_eq!(found.circular_imports(), ["a::inner imports b", "b imports c", "c imports a"]);
    assert_eq!(found.upward_imports(&["d", "c", "b", "a"]), ["c imports a"]);
}
