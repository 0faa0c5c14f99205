//! A README and a test module that show the format.

use std::cmp::Reverse;

use anyhow::{Context, Result};
use camino::Utf8Path;
use cargo_metadata::Package;
use impish_format::{Kind, Number, PrimitiveName};
use impish_workspace::cargo::folder_of;

use super::Started;
use crate::project::edits::{self, Edits};
use crate::project::{Project, manifest, prose};

const TARGET: &str = "contract";

pub(super) fn write(project: &Project, name: &PrimitiveName, edits: &mut Edits) -> Result<Started> {
    let package = home(project).context("no package can hold the tests")?;
    let tag = name.tag(Number(1));
    let module = module_name(name);
    let main = match main_of(package) {
        Some(main) => main.to_owned(),
        None => {
            let main = folder_of(package).join("tests/contract/main.rs");
            if !main.exists() {
                *edits.create(project, main.clone())? =
                    "//! The Contract's tests, with a module for each primitive.\n\n".to_owned();
            }
            manifest::declare_test_target(package, TARGET, "tests/contract/main.rs", edits)?;
            main
        }
    };
    // Beside tests/contract.rs, cargo would take the module for a test target of its own.
    let (folder, attribute) = match main.ends_with("main.rs") {
        true => ("", String::new()),
        false => ("contract/", format!("#[path = \"contract/{module}.rs\"]\n")),
    };
    edits::append(edits.text(&main)?, &format!("{attribute}mod {module};\n"));
    let file = main.with_file_name(format!("{folder}{module}.rs"));
    *edits.create(project, file.clone())? = format!(
        "#[impish::contract(\"{tag}\")]\n\
         fn keeps_its_first_promise() {{\n    \
             // Call the covered code, and assert what {tag} says.\n    \
             // Until then, `cargo impish mutate` calls it hollow.\n\
         }}\n"
    );

    let code = package.targets.iter().find(|target| !target.is_custom_build());
    let code = code.and_then(|target| target.src_path.strip_prefix(&project.root).ok());
    let title = "The first promise";
    let must = "say what users can rely on";
    let obligation = prose::obligation(Number(1), title, must, Kind::Functional, &[]);
    let shown = |path: &Utf8Path| project.locate(path, None).file;
    let readme = shown(name.readme_path().as_ref());
    Ok(Started {
        readme: prose::readme(name, "Say what this part of the code is for.", &[obligation], code),
        packages: vec![package.name.to_string()],
        summary: format!("Started {name}."),
        next_steps: vec![
            format!("Word A1 in {readme}, and name its code under `covers`."),
            format!("Write its test in {}.", shown(&file)),
            "Run `cargo impish check`, then `cargo impish mutate`.".to_owned(),
        ],
    })
}

/// The package that the command was run in, or else one that has contract tests, or else the first.
fn home(project: &Project) -> Option<&Package> {
    let rank = |package: &&Package| {
        let folder = folder_of(package);
        let nearness = project.start.starts_with(folder).then_some(folder.as_str().len());
        Reverse((nearness, main_of(package).is_some()))
    };
    project.cargo.chosen().min_by_key(rank)
}

fn main_of(package: &Package) -> Option<&Utf8Path> {
    let target = package.targets.iter().find(|target| target.is_test() && target.name == TARGET);
    target.map(|target| target.src_path.as_path())
}

fn module_name(name: &PrimitiveName) -> String {
    let name = name.as_str().to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let is_free =
        syn::parse_str::<syn::Ident>(&name).is_ok() && !matches!(&*name, "main" | "gen" | "impish");
    if is_free { name } else { format!("primitive_{name}") }
}
