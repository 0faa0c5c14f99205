//! What runs when cargo starts impish in place of rustdoc.

use std::collections::BTreeMap;
use std::env;
use std::io::{Seek, Write};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use camino::Utf8PathBuf;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan};

use super::examples::{self, Example};
use super::program::{self, Part};
use super::{Described, FILE, ORDERS, Orders, Output, Program};
use crate::cargo::described::CRATE;
use crate::cargo::launch::Launch;
use crate::process::pool;
use crate::source::STACK_BYTES;

/// The flags of rustdoc's that it hands on to the compiler. Each takes a value.
const FOR_THE_COMPILER: [&str; 8] =
    ["--cfg", "--check-cfg", "--extern", "--sysroot", "--target", "-C", "-L", "-Z"];

/// `None` unless cargo has started this process as rustdoc. As the compiler's wrapper, it gets a path first.
pub(crate) fn serve() -> Option<ExitCode> {
    let orders: Orders = serde_json::from_str(&env::var(ORDERS).ok()?).ok()?;
    let arguments =
        Vec::from_iter(env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned()));
    arguments.first().filter(|first| first.starts_with('-'))?;
    let followed = pool::map(&mut [()], STACK_BYTES, &[()], &|(), ()| orders.follow(&arguments));
    if let Err(error) = &followed {
        eprintln!("error: the doctests can't be built: {error:#}");
    }
    Some(if followed.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Orders {
    fn follow(&self, arguments: &[String]) -> Result<()> {
        let mut rustdoc = Command::new(&self.rustdoc);
        rustdoc.args(arguments);
        let Some(root) = value_of(arguments, "--test") else {
            // A build script may ask for its version.
            ensure!(rustdoc.status()?.success(), "rustdoc has failed");
            return Ok(());
        };
        let mut launch = Launch::here(Vec::new());
        let package = launch.package();
        if !self.packages.contains(&package) {
            return Ok(());
        }
        let root = Utf8PathBuf::try_from(launch.folder.join(root))?;
        launch.folder.extend(value_of(arguments, "--test-run-directory"));
        rustdoc.args(["-Zunstable-options", "--output-format=doctest"]);
        rustdoc.env("RUSTC_BOOTSTRAP", value_of(arguments, "--crate-name").unwrap_or("1"));
        let printed = rustdoc.output().context("rustdoc can't be started")?;
        ensure!(printed.status.success(), "{}", errors(&printed.stderr).1);
        let examples = examples::read(&String::from_utf8_lossy(&printed.stdout), &self.triple)?;
        let programs = match &self.output {
            Some(output) => {
                Compiler { orders: self, arguments, output }.build(&package, examples)?
            }
            None => vec![program_of(
                package.into(),
                &examples.iter().collect::<Vec<_>>(),
                String::new(),
            )],
        };
        println!("{}", serde_json::to_string(&Described { root, launch, programs })?);
        Ok(())
    }
}

struct Compiler<'a> {
    orders: &'a Orders,
    arguments: &'a [String],
    output: &'a Output,
}

impl Compiler<'_> {
    /// Linking takes the time, so as many share a binary as can. One that doesn't compile in company
    /// gets a crate of its own, as under rustdoc.
    fn build(&self, package: &str, examples: Vec<Example>) -> Result<Vec<Program>> {
        let folder = self.output.folder.join(package);
        _ = std::fs::remove_dir_all(&folder);
        fs_err::create_dir_all(&folder)?;
        let (mut companies, mut pending) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for part in examples.into_iter().map(Part::new) {
            match part.company() {
                Some(company) => companies.entry(company).or_default().push(part),
                None => pending.push(vec![part]),
            }
        }
        pending.extend(companies.into_values());
        let (mut programs, mut broken) = (Vec::new(), Vec::new());
        loop {
            let is_the_last = pending.is_empty();
            let mut parts = pending.pop().unwrap_or_else(|| std::mem::take(&mut broken));
            if parts.is_empty() {
                return Ok(programs);
            }
            let path = folder.join(format!("{}{}", programs.len(), env::consts::EXE_SUFFIX));
            let (source, places) = program::source(&parts, &self.output.epilogue);
            let Some((faults, message)) = self.compile(&source, &parts[0].example, &path)? else {
                programs.push(program_of(
                    path,
                    &Vec::from_iter(parts.iter().map(|it| &it.example)),
                    source,
                ));
                continue;
            };
            ensure!(!is_the_last, "{message}");
            if parts.len() == 1 {
                broken.push(Part::failing(parts.remove(0).example, &message));
                continue;
            }
            let is_at_fault = |at: usize| faults.iter().any(|fault| places[at].contains(fault));
            let is_known = (0..parts.len()).any(is_at_fault);
            let (alone, rest): (Vec<_>, Vec<_>) =
                parts.into_iter().enumerate().partition(|&(at, _)| is_at_fault(at) || !is_known);
            pending.extend(alone.into_iter().map(|(_, part)| vec![part]));
            pending.extend((!rest.is_empty()).then(|| rest.into_iter().map(|it| it.1).collect()));
        }
    }

    /// If it doesn't compile, returns the bytes at fault and what the compiler has said.
    fn compile(
        &self,
        source: &str,
        first: &Example,
        path: &Utf8PathBuf,
    ) -> Result<Option<(Vec<usize>, String)>> {
        let mut rustc = Command::new(&self.orders.rustc);
        let edition = first.edition.as_deref().or(value_of(self.arguments, "--edition"));
        rustc.args([
            "-",
            "--crate-type=bin",
            "--crate-name",
            CRATE,
            "--edition",
            edition.unwrap_or("2015"),
        ]);
        rustc
            .args(["--cap-lints=allow", "--error-format=json", "--cfg=impish_doctest", "-o"])
            .arg(path);
        let mut words = self.arguments.iter();
        while let Some(word) = words.next() {
            if let Some(flag) = FOR_THE_COMPILER.iter().find(|flag| word.starts_with(**flag)) {
                rustc.arg(word).args((word == flag).then(|| words.next()).flatten());
            }
        }
        // As for rustdoc, this names the text that is piped in, and `include!` starts beside it.
        rustc.env("UNSTABLE_RUSTDOC_TEST_PATH", first.doctest.file.with_file_name(FILE));
        rustc.env("UNSTABLE_RUSTDOC_TEST_LINE", "0").env_remove("CARGO_MAKEFLAGS");
        let mut input = tempfile::tempfile()?;
        input.write_all(source.as_bytes()).and_then(|()| input.rewind())?;
        let printed = rustc.stdin(input).output().context("the compiler can't be started")?;
        let (faults, message) = errors(&printed.stderr);
        // A full disk or a killed compiler is no fault of the example's.
        let is_judged = printed.status.success() || !faults.is_empty();
        ensure!(
            is_judged || message.contains("undefined"),
            "the compiler ended with {}: {message}",
            printed.status
        );
        Ok((!printed.status.success()).then_some((faults, message)))
    }
}

fn program_of(path: Utf8PathBuf, examples: &[&Example], source: String) -> Program {
    let mut doctests = Vec::from_iter(examples.iter().map(|it| it.doctest.clone()));
    doctests.sort_by(|a, b| a.name.cmp(&b.name));
    Program { path, doctests, source }
}

fn errors(printed: &[u8]) -> (Vec<usize>, String) {
    fn start(span: &DiagnosticSpan) -> usize {
        span.expansion.as_ref().map_or(span.byte_start as usize, |call| start(&call.span))
    }
    let (mut faults, mut message) = (Vec::new(), String::new());
    for line in String::from_utf8_lossy(printed).lines() {
        match serde_json::from_str::<Diagnostic>(line) {
            Ok(it) if it.level != DiagnosticLevel::Error => {}
            Ok(it) => {
                faults.extend(it.spans.iter().map(start));
                message += it.rendered.as_ref().unwrap_or(&it.message);
            }
            Err(_) => message.extend([line, "\n"]),
        }
    }
    (faults, message)
}

fn value_of<'a>(arguments: &'a [String], flag: &str) -> Option<&'a str> {
    arguments.iter().enumerate().find_map(|(at, word)| match word.strip_prefix(flag)? {
        "" => arguments.get(at + 1).map(String::as_str),
        rest => rest.strip_prefix('='),
    })
}
