//! Tags every test of published crates that write their tests with macros. No result may change.

use anyhow::{Result, ensure};

use super::Bench;
use super::measure::measure;
use super::subject::{Subject, subject};

static CRATES: [(&str, &str); 10] = [
    ("aho-corasick", "1.1.3"),
    ("byteorder", "1.5.0"),
    ("csv-core", "0.1.12"),
    ("fst", "0.4.7"),
    ("globset", "0.4.16"),
    ("heck", "0.5.0"),
    ("ignore", "0.4.23"),
    ("integer-sqrt", "0.1.5"),
    ("itoa", "1.0.15"),
    ("memchr", "2.7.6"),
];

pub(super) fn run(bench: &Bench) -> Result<()> {
    println!("tags");
    for published in CRATES.chunks(1) {
        let subject = subject(published, 1, 0);
        let (plain, tagged) = (results(bench, &subject, false)?, results(bench, &subject, true)?);
        ensure!(!plain.is_empty(), "{} ran no test", subject.name);
        let changed = plain.iter().zip(&tagged).find(|(before, after)| before != after);
        ensure!(plain == tagged, "tags changed the results of {}: {changed:?}", subject.name);
        println!("  {}: {} tests, with the same results", subject.name, plain.len());
    }
    Ok(())
}

/// libtest's line for each test, sorted.
fn results(bench: &Bench, subject: &Subject, is_tagged: bool) -> Result<Vec<String>> {
    let mut test = bench.tuned(bench.tools.cargo(), &bench.lay_out(subject, is_tagged)?);
    test.args(["test", "--tests", "--no-fail-fast", "--target-dir"]).arg(bench.folder.join("tags"));
    // Published crates often lack the data of some tests, which then fail both times.
    let run = measure(&mut test)?.expect(&[0, 101])?;
    ensure!(!run.stderr.contains("could not compile"), "{}", run.stderr);
    let is_result = |line: &&str| line.starts_with("test ") && line.contains(" ... ");
    let mut lines = Vec::from_iter(run.stdout.lines().filter(is_result).map(String::from));
    lines.sort();
    Ok(lines)
}
