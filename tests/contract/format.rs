use impish_format::{Kind, MAX_README_BYTES, Number, Readme, Status};

const CLEAN: &str = "\
# price

## Obligations

### A1 — Lines add up
- **must:** charge the sum of the order's lines
- **kind:** functional
- **status:** active

### A3 — No refunds
- **status:** retired
- **kind:** security
- **why:** it would be paid out
- **must:** keep the total at zero or above

```covers
src/lib.rs::total
```

```surface
cli quote
```
";

/// Each changes how the file is written, and not what it renders as.
const SPELLINGS: [(&str, &str); 19] = [
    ("# price\n", "# a1-notation\n"),
    ("\n```surface", "\n**A 404** is prose.\n\n## A 30-second tour\n\n```surface"),
    (" — ", " - "),
    (" — ", " – "),
    (" — ", ": "),
    ("- **", "* **"),
    ("- **", "+ **"),
    (":** ", "**: "),
    ("**why:**", "__why:__"),
    ("**kind", "**Kind"),
    ("active", "Active"),
    ("## Obligations", "## OBLIGATIONS"),
    ("sum of", "sum\n  of"),
    ("functional\n", "functional\n\n"),
    ("```", "~~~"),
    ("lines\n", "lines  \n"),
    ("\n### A3", "\nSome prose, and an example:\n\n```rust\nlet a = 1;\n```\n\n### A3"),
    ("# price", "---\ntitle: price\n---\n# price"),
    ("\n", "\r\n"),
];

/// What a README means, without the lines that it says it on.
fn meaning(text: &str) -> Readme {
    let mut readme = Readme::parse(text.as_bytes());
    readme.obligations.values_mut().for_each(|obligation| obligation.line = 0);
    readme.covers.iter_mut().for_each(|cover| cover.line = 0);
    readme.surface.iter_mut().for_each(|surface| surface.line = 0);
    Readme { after_obligations: None, ..readme }
}

#[impish::contract("format/A1")]
fn a_readme_declares_obligations_covers_and_surface() {
    let more = "\n## Notes\n\n```covers\n./src/a/../b.rs::Discount::apply\n```\n";
    let readme = Readme::parse(format!("{CLEAN}{more}").as_bytes());
    assert_eq!(readme.problems, []);
    let retired = &readme.obligations[&Number(3)];
    assert_eq!((retired.line, &*retired.title), (10, "No refunds"));
    assert_eq!((retired.kind, retired.status), (Kind::Security, Status::Retired));
    assert_eq!(retired.why.as_deref(), Some("it would be paid out"));
    let active: Vec<_> = readme.active().map(|obligation| &*obligation.must).collect();
    assert_eq!(active, ["charge the sum of the order's lines"]);
    let covers: Vec<_> = readme.covers.iter().map(|c| format!("{} {}", c.line, c.value)).collect();
    assert_eq!(covers, ["17 src/lib.rs::total", "27 src/b.rs::Discount::apply"]);
    assert_eq!(readme.surface[0].value.to_string(), "cli quote");
}

#[impish::contract("format/A2")]
fn any_mix_of_spellings_means_the_same() {
    assert_eq!(meaning(CLEAN).obligations.len(), 2);
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..400 {
        let chosen = SPELLINGS.iter().filter(|_| rng.u8(..3) == 0);
        let text = chosen.fold(CLEAN.to_owned(), |text, (old, new)| text.replace(old, new));
        let text = format!("{}{text}", if rng.bool() { "\u{feff}" } else { "" });
        assert_eq!(meaning(&text), meaning(CLEAN), "{text}");
    }
}

#[impish::contract("format/A2")]
fn a_wrapped_line_may_start_like_a_field() {
    let [wrapped, whole] = ["the\n  status: 404 of", "the status: 404 of"]
        .map(|new| meaning(&CLEAN.replace("the sum of", new)));
    assert_eq!((wrapped.problems.len(), &wrapped), (0, &whole));
}

#[impish::contract("format/A2")]
fn fences_and_comments_declare_nothing() {
    let ghost = "### A9 — Ghost\n- **must:** x\n- **kind:** ordering\n- **status:** active\n";
    for hidden in
        [format!("````md\n{ghost}```covers\nx.rs\n```\n````\n"), format!("<!--\n{ghost}\n-->\n")]
    {
        let readme = meaning(&format!("{CLEAN}\n{hidden}"));
        assert_eq!((readme.obligations.len(), readme), (2, meaning(CLEAN)), "{hidden}");
    }
}

#[impish::contract("format/A3")]
fn a_near_miss_is_a_problem_on_its_line() {
    let misses = [
        ("**why:**", "**wy:**", 13, "`wy` is not a field"),
        ("**why:**", "**owner:**", 13, "`owner` is not a field"),
        ("**why:**", "**kind:**", 13, "`kind` is given twice, on lines 12 and 13"),
        ("**kind:** functional", "**kind:**", 7, "A1 has no `kind`"),
        ("**status:** retired", "**stauts:** retired", 11, "`stauts` is not a field"),
        ("- **kind:** functional", "- kind: functional", 7, "`kind` is not written as a field"),
        ("- **kind:** functional", "**kind:** functional", 7, "`kind` is not written as a field"),
        ("A3", "A 3", 10, "`A 3` is not how A3 is written"),
        ("functional", "functionel", 7, "`functionel` is not a kind"),
        ("A3", "A1", 10, "A1 is declared twice, on lines 5 and 10"),
        ("A3", "A03", 10, "`A03` is not how A3 is written"),
        ("A3", "A0", 10, "`A0` is out of range"),
        ("A3 — ", "A3 ", 10, "A3 has no dash before its title"),
        ("### A3", "#### A3", 10, "A3 is a level-4 heading"),
        ("### A3", "## A3", 10, "A3 is a level-2 heading"),
        ("### A3", "###A3", 10, "A3 doesn't render as a heading"),
        ("### A3", "###\u{a0}A3", 10, "a no-break space"),
        ("## Ob", "##\u{a0}Ob", 3, "a no-break space"),
        ("- **kind", "-\u{a0}**kind", 7, "a no-break space"),
        ("### A3", "## Other\n### A3", 11, "A3 is outside the Obligations section"),
        ("### A3 —", "- **A3**", 10, "A3 is a list item, not a heading"),
        ("quote\n```\n", "quote\n", 20, "this code fence is never closed"),
        ("total\n```\n", "total\n", 16, "this code fence is never closed"),
        ("```covers", "```cover", 16, "`cover` is not a kind of block"),
        ("src/lib.rs", "/etc/lib.rs", 17, "is an absolute path"),
        ("src/lib.rs", "../lib.rs", 17, "leaves the root"),
        ("::total", "::Total<T>", 17, "doesn't name an item"),
        ("cli quote", "quote", 21, "`quote` is not a surface line"),
        (CLEAN, "# price\n", 1, "the README declares no obligations"),
    ];
    for (old, new, line, message) in misses {
        let problems = Readme::parse(CLEAN.replacen(old, new, 1).as_bytes()).problems;
        let found = problems.iter().find(|found| found.value.message.contains(message));
        let found = found.unwrap_or_else(|| panic!("{new}: {problems:#?}"));
        assert_eq!((found.line, found.value.help.is_empty()), (line, false), "{new}");
    }
}

#[impish::contract("format/A4")]
fn any_bytes_give_obligations_or_a_problem() {
    let pieces =
        ["\n", "#", "`", "```", "*", "- ", "<!--", ">", "A1", "—", "\r", "\t", ":", "\0", "é"];
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..3000 {
        let mut bytes = CLEAN.as_bytes().to_vec();
        for _ in 0..rng.usize(1..6) {
            let at = rng.usize(..bytes.len());
            let end = (at + rng.usize(..8)).min(bytes.len());
            bytes.splice(at..end, pieces[rng.usize(..pieces.len())].bytes());
        }
        let readme = Readme::parse(&bytes);
        let shown = String::from_utf8_lossy(&bytes);
        assert!(!readme.obligations.is_empty() || !readme.problems.is_empty(), "{shown}");
    }
    let first_problem = |bytes: &[u8]| Readme::parse(bytes).problems.remove(0);
    let problem = first_problem(b"# a\n\xe9\n");
    assert_eq!((problem.line, &*problem.value.message), (2, "the README is not UTF-8"));
    assert!(first_problem(&vec![b'>'; MAX_README_BYTES + 1]).value.message.contains("32 MiB"));
}

#[impish::contract("format/A1")]
fn an_obligation_needs_only_its_must() {
    let bare = CLEAN.replace("- **kind:** functional\n- **status:** active\n", "");
    let readme = Readme::parse(bare.as_bytes());
    let first = &readme.obligations[&Number(1)];
    assert_eq!(
        (readme.problems.len(), first.kind, first.status),
        (0, Kind::Functional, Status::Active)
    );
}
