//! Has the compiler describe a crate, and refuses a description that can't be trusted.

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;
use impish_format::protocol::{LEVEL_VARIABLE, PROVING_LEVEL};
use impish_workspace::cargo::{Cargo, Crate, Description};
use impish_workspace::os::UserError;

use super::Program;
use super::examples::Examples;
use crate::items::{self, Sources};
use crate::mir;

impl Program {
    /// Builds in `folder`. `None` for a program whose features are off.
    pub fn of(
        cargo: &Cargo,
        of: Crate<'_>,
        folder: &Utf8Path,
    ) -> Result<Option<(Self, Description)>> {
        let Some(description) = cargo.describe(of, folder, &[(LEVEL_VARIABLE, PROVING_LEVEL)])?
        else {
            return Ok(None);
        };
        let declared = of
            .package
            .dependencies
            .iter()
            .map(|it| it.rename.as_ref().unwrap_or(&it.name).replace('-', "_"));
        let libraries = of
            .package
            .targets
            .iter()
            .filter(|it| it.is_lib() && of.target.is_bin())
            .map(|it| it.name.replace('-', "_"));
        let others = Vec::from_iter(declared.chain(libraries));
        let tests = of.package.targets.iter().filter(|it| it.is_test());
        let roots = tests.map(|it| (&*it.src_path, true)).chain([(&*of.target.src_path, false)]);
        let program = Self::read(cargo, &of.target.name, &description, &others)?;
        Ok(Some((Self { examples: Examples::read(roots), ..program }, description)))
    }

    /// `others` are the names of the crates that it may use.
    pub(super) fn read(
        cargo: &Cargo,
        name: &str,
        description: &Description,
        others: &[String],
    ) -> Result<Self> {
        let sources = Sources::read(&cargo.metadata.workspace_root, &description.files);
        let compiler = description.compiler.clone();
        let json: serde_json::Value = serde_json::from_str(&description.items)
            .with_context(|| format!("the JSON of the rustdoc of {compiler} can't be read"))?;
        let items = items::read(&json, description.pointer_bits, others, &sources);
        let help = "update cargo-impish, or use an older toolchain";
        let format = &json["format_version"];
        let message = format!("rustdoc's JSON (format {format}, from {compiler}) isn't recognised");
        let items = items.ok_or_else(|| UserError::new(message, help))?;
        let message =
            format!("`{name}` has a module named `impish` at its root, which hides its clauses");
        ensure!(!items.names.is_ambiguous("impish"), UserError::new(message, "rename the module"));
        let program = Program::new(&description.mir, items, compiler);
        // A clause that went unseen would pass for one that isn't there.
        let printed = mir::clauses_in(&description.mir);
        let read = program.ids().flat_map(|id| program.clauses(id)).count();
        let message = format!(
            "the MIR of `{name}` from {} isn't recognised: {read} of its {printed} clauses can be read",
            program.compiler
        );
        ensure!(read == printed, UserError::new(message, help));
        Ok(program)
    }
}
