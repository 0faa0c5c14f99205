//! Type-checks the project and the code that it generates for the systems that it can't run here.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::tools::{Profile, Tools, root, run};

const TARGETS: [&str; 2] = ["aarch64-apple-darwin", "x86_64-pc-windows-msvc"];
/// It has a library without `std`, a program, a build script and a procedural macro.
const FIXTURE: &str = "tests/fixtures/awkward";

pub(crate) fn check(tools: &Tools) -> Result<()> {
    let toolchain = tools.install_oldest_rust()?;
    let copy = tempfile::tempdir()?;
    copy_a_shared_build(tools, copy.path())?;
    for target in TARGETS {
        tools.install_standard_library(&toolchain, target)?;
        let check = |folder: &Path, lints: &str, more: &[&str]| {
            let mut check = tools.command(toolchain.join("cargo"));
            check
                .args(["check", "--workspace", "--target", target])
                .args(more)
                .env("RUSTFLAGS", lints);
            check
                .env("RUSTC", toolchain.join("rustc"))
                .env("CARGO_TARGET_DIR", root().join("target/oldest"));
            // Its build script would want the other system's C compiler.
            run(check
                .env("CARGO_FEATURE_PURE", "1")
                .env("CARGO_FEATURE_NO_NEON", "1")
                .current_dir(folder))
        };
        check(root(), "", &["--all-features", "--locked"])?;
        check(&copy.path().join("project"), "--cap-lints=allow", &["--lib", "--bins", "--tests"])?;
    }
    Ok(())
}

/// The scratch copy lasts only as long as its run, so the setup command carries it off.
fn copy_a_shared_build(tools: &Tools, to: &Path) -> Result<()> {
    let (original, project) = (to.join("original"), to.join("project"));
    run(tools.command("cp").arg("-r").arg(root().join(FIXTURE)).arg(&original))?;
    let edit = |path: &Path, change: &dyn Fn(String) -> String| {
        anyhow::Ok(fs_err::write(path, change(fs_err::read_to_string(path)?))?)
    };
    let impish = format!("{:?}", root().join("impish"));
    edit(&original.join("Cargo.toml"), &|text| text.replace("\"../../../impish\"", &impish))?;
    fs_err::create_dir_all(original.join("contract/calc"))?;
    let obligation = "### A1 — All\n- **must:** pass\n- **kind:** functional\n- **status:** active";
    let readme =
        format!("# calc\n\n## Obligations\n\n{obligation}\n\n```covers\n**/src/**/*.rs\n```\n");
    fs_err::write(original.join("contract/calc/README.md"), readme)?;
    let script =
        "cp -r . \"$0\" && rm \"$0/target\" && cp target/impish-runtime.rs \"$0\" && false";
    let setup =
        toml::Value::from(vec!["sh", "-c", script, project.to_str().context("a path isn't text")?]);
    fs_err::write(original.join("impish.toml"), format!("mutate.setup = {setup}"))?;
    let mut mutate = tools.command(tools.build_impish(Profile::Dev)?);
    mutate.args(["mutate", "-j1"]).env("IMPISH_PORTABLE", "1").env_remove("CARGO_TARGET_DIR");
    let said = mutate.current_dir(&original).output()?.stderr;
    let runtime = project.join("impish-runtime.rs");
    ensure!(runtime.exists(), "no shared build was made: {}", String::from_utf8_lossy(&said));

    let mut roots = 0;
    for file in walkdir::WalkDir::new(&project).into_iter().flatten() {
        let text = std::fs::read_to_string(file.path()).unwrap_or_default();
        let named = text.split('"').find(|part| part.ends_with("/impish-runtime.rs"));
        if let Some(named) = named {
            edit(file.path(), &|text| text.replace(named, &runtime.to_string_lossy()))?;
            roots += 1;
        }
    }
    ensure!(roots > 0, "the copy has no run-time in it");
    Ok(())
}
