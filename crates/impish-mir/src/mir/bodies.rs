//! Splits the compiler's text into bodies and blocks.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::cursor::{Cursor, Names};
use super::flow::Flow;
use super::rewrite::{self, Aliases};
use super::{
    Block, Body, Place, Projection, Rvalue, Span, Statement, Terminator, Variable, statements,
};
use crate::ty::Ty;

/// After it, a `const fn` is printed a second time.
const COPY: &str = "// MIR FOR CTFE";

/// A body that can't be read has one unknown block, so that no function goes unseen.
pub(crate) fn read(text: &str, names: &Names) -> Vec<Body> {
    let (mut bodies, mut lines) = (Vec::new(), text.lines());
    let statics = HashMap::from_iter(statics(text));
    let mut is_copy = false;
    while let Some(line) = lines.next() {
        let starts = ["fn ", "const ", "static mut ", "static "];
        // An inline `const` has no keyword.
        let inline = (!line.starts_with([' ', '/']) && line.ends_with(" = {")).then_some(line);
        if let Some(header) = starts.iter().find_map(|it| line.strip_prefix(it)).or(inline) {
            let inside = lines.by_ref().take_while(|inner| *inner != "}");
            let inside = if line.ends_with('{') { inside.collect() } else { Vec::new() };
            if !is_copy {
                bodies.push(Body {
                    is_static: line.starts_with("static "),
                    digest: digest(header, &inside, &statics),
                    ..body(header, line.starts_with("fn "), &inside, names)
                });
            }
        }
        is_copy = line == COPY;
    }
    bodies
}

/// The number of each `static`'s allocation, and its path.
pub(crate) fn statics(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let allocations =
        text.lines().filter_map(|line| line.strip_prefix("alloc")?.split_once(" (static: "));
    allocations.map(|(number, rest)| (number, rest.split([',', ')']).next().unwrap_or(rest)))
}

/// Counted without any reading of the text's form.
pub(crate) fn clauses_in(text: &str) -> usize {
    let once = text.split(COPY).enumerate().map(|(index, part)| match index {
        0 => part,
        _ => part.split_once("\n}").map_or("", |(_, rest)| rest),
    });
    once.map(|part| part.matches("proving::clause(").count()).sum()
}

fn body(header: &str, is_function: bool, lines: &[&str], names: &Names) -> Body {
    let mut at = Cursor::new(header, names);
    let name = at.balanced(&["(", ": "]).replace("r#", "");
    let mut body = Body {
        name,
        is_function,
        is_static: false,
        span: Span::default(),
        locals: vec![Ty::UNIT],
        parameters: 0,
        captures: Vec::new(),
        variables: Vec::new(),
        digest: 0,
        blocks: Vec::new(),
        flow: Flow::default(),
    };
    let is_read = signature(&mut body, at).and_then(|()| contents(&mut body, lines, names));
    let flow = is_read.and_then(|()| Flow::of(&body.blocks));
    if flow.is_none() {
        let terminator = Terminator::Unknown(header.to_owned());
        body.blocks = vec![Block { statements: Vec::new(), terminator, span: body.span.clone() }];
    }
    body.flow = flow.or_else(|| Flow::of(&body.blocks)).unwrap_or_default();
    body
}

/// Leaves out what any edit may change: places in files, and the numbers of allocations.
fn digest(header: &str, lines: &[&str], statics: &HashMap<&str, &str>) -> u64 {
    let mut hasher = DefaultHasher::new();
    let has_clauses = lines.iter().any(|line| line.contains("impish::"));
    let lines = lines.iter().map(|line| without_comment(line.trim()));
    for (code, span) in [(header, Span::default())].into_iter().chain(lines) {
        if ["//", "debug ", "scope ", "}"].iter().any(|start| code.starts_with(start)) {
            continue;
        }
        // Text and code take turns. An escaped quote only makes more of it count as code.
        for (piece, is_text) in code.split('"').zip([false, true].into_iter().cycle()) {
            // A clause's marker is given its place.
            let is_a_place =
                has_clauses && Span::parse(piece).is_some_and(|it| it.file == span.file);
            if is_text {
                (!is_a_place).then_some(piece).hash(&mut hasher)
            } else {
                hash_code(piece, statics, &mut hasher)
            }
        }
    }
    hasher.finish()
}

fn hash_code(code: &str, statics: &HashMap<&str, &str>, hasher: &mut impl Hasher) {
    for (index, part) in code.split("{alloc").enumerate() {
        let (number, rest) = part.split_once(':').filter(|_| index > 0).unwrap_or(("", part));
        statics.get(number).hash(hasher);
        for (index, part) in rest.split(".rs:").enumerate() {
            let is_of_a_place = |c: char| index > 0 && (c.is_ascii_digit() || ": ".contains(c));
            part.trim_start_matches(is_of_a_place).hash(hasher);
        }
    }
}

fn signature(body: &mut Body, mut at: Cursor<'_>) -> Option<()> {
    if at.eat("(") {
        let types = at.list(")", |at| at.local().and(at.expect(": ")).map(|()| at.ty()))?;
        body.parameters = types.len();
        body.locals.extend(types);
        return Some(());
    }
    at.expect(": ")?;
    body.locals[0] = at.ty();
    at.expect(" = ")?;
    // A constant with a plain value has it on this line.
    if at.rest != "{" {
        let value = Rvalue::Use(at.operand().filter(|_| at.rest == ";")?);
        let result = Place { local: 0, projections: Vec::new() };
        let statements = vec![(Statement::Assign(result, value), Span::default())];
        body.blocks.push(Block {
            statements,
            terminator: Terminator::Return,
            span: Span::default(),
        });
    }
    Some(())
}

fn contents(body: &mut Body, lines: &[&str], names: &Names) -> Option<()> {
    let (mut block, mut aliases) = (None::<Vec<(&str, Span)>>, Aliases::new());
    for line in lines {
        let (code, span) = without_comment(line.trim());
        if code.is_empty() || code.starts_with("//") {
            continue;
        }
        match (&mut block, code) {
            (Some(open), "}") => {
                let (last, span) = open.pop()?;
                let statements = open.drain(..).filter_map(|(code, span)| {
                    let statement = statements::statement(code, names)?;
                    aliases.extend(rewrite::alias_in(body, &statement, code));
                    Some((rewrite::with_function_item(body, statement), span))
                });
                let (statements, terminator) =
                    (statements.collect(), statements::terminator(last, names));
                body.blocks.push(Block { statements, terminator, span });
                block = None;
            }
            (Some(open), _) => open.push((code, span)),
            (None, _) if code.starts_with("bb") => {
                let mut at = Cursor::new(&code[2..], names);
                at.number().filter(|number: &usize| *number == body.blocks.len())?;
                block = Some(Vec::new());
            }
            (None, _) => declaration(body, Cursor::new(code, names), span)?,
        }
    }
    rewrite::resolve_aliases(body, &aliases);
    block.is_none().then_some(())
}

fn declaration(body: &mut Body, mut at: Cursor<'_>, span: Span) -> Option<()> {
    if at.eat("let ") {
        at.eat("mut ");
        let (local, ()) = (at.local().filter(|&local| local < 1 << 24)?, at.expect(": ")?);
        body.locals.resize(body.locals.len().max(local + 1), Ty::unknown());
        body.locals[local] = at.ty();
        if local == 0 {
            body.span = span;
        }
    } else if at.eat("debug ") {
        let (name, place) = at.rest.split_once(" => ")?;
        let local = Cursor::new(place, at.names).local();
        body.variables.extend(local.map(|local| Variable {
            name: name.to_owned(),
            local,
            at: span,
        }));
        if body.is_child() && (place.contains("(*_1).") || place.contains("(_1.")) {
            let place = Cursor::new(place, at.names).place();
            let field =
                place.into_iter().flat_map(|it| it.projections).find_map(|step| match step {
                    Projection::Field(index, ty) if index == body.captures.len() => Some(ty),
                    _ => None,
                });
            body.captures.push(field?);
        }
    }
    Some(())
}

/// The comment ends in `at file:line:column: line:column`.
fn without_comment(line: &str) -> (&str, Span) {
    let starts = ["// scope ", "// in scope ", "// return place in scope "];
    let Some(start) = starts.iter().filter_map(|start| line.rfind(start)).max() else {
        return (line, Span::default());
    };
    let place = line[start..].split_once(" at ").and_then(|(_, place)| place.rsplit_once(": "));
    (line[..start].trim_end(), place.and_then(|(first, _)| Span::parse(first)).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::{Names, Terminator, read};

    const COUNTDOWN: &str = "\
fn countdown(_1: u8) -> u8 {
    debug n => _1;                       // in scope 0 at src/lib.rs:1:14: 1:19
    let mut _0: u8;                      // return place in scope 0 at src/lib.rs:1:28: 1:30

    bb0: {
        goto -> bb1;                     // scope 0 at src/lib.rs:2:5: 4:6
    }

    bb1: {
        switchInt(copy _1) -> [0: bb3, otherwise: bb2]; // scope 0 at src/lib.rs:2:11: 2:17
    }

    bb2: {
        _1 = Sub(copy _1, const 1_u8);   // scope 0 at src/lib.rs:3:9: 3:15
        goto -> bb1;                     // scope 0 at src/lib.rs:2:5: 4:6
    }

    bb3: {
        _0 = copy _1;                    // scope 0 at src/lib.rs:5:5: 5:6
        return;                          // scope 0 at src/lib.rs:6:2: 6:2
    }
}
";

    fn digest(text: &str) -> u64 {
        read(text, &Names::default())[0].digest
    }

    #[test]
    fn a_body_has_its_parameters_places_and_loops() {
        let [body] = &read(COUNTDOWN, &Names::default())[..] else { panic!("not one body") };
        assert_eq!((&*body.name, body.parameters, &*body.variables[0].name), ("countdown", 1, "n"));
        assert_eq!(body.blocks[2].statements[0].1.line, 3);
        assert_eq!(body.flow.loops, [(1, [1, 2].into())].into());
    }

    #[test]
    fn a_digest_follows_the_code_and_not_its_place_or_its_names() {
        let moved = COUNTDOWN.replace("lib.rs:", "other.rs:1").replace("debug n", "debug count");
        assert_eq!(digest(&moved), digest(COUNTDOWN));
        assert_ne!(digest(&COUNTDOWN.replace("1_u8", "2_u8")), digest(COUNTDOWN));
    }

    #[test]
    fn a_body_that_cant_be_read_is_kept_as_unknown() {
        let bodies = read(&COUNTDOWN.replace("0: bb3", "0: bb9"), &Names::default());
        assert!(matches!(bodies[0].blocks[0].terminator, Terminator::Unknown(_)));
    }

    #[test]
    fn the_second_copy_of_a_const_fn_is_passed_over() {
        let twice = format!("{COUNTDOWN}\n// MIR FOR CTFE\n{COUNTDOWN}");
        assert_eq!(read(&twice, &Names::default()).len(), 1);
    }

    #[test]
    fn damaged_text_never_hides_the_function() {
        let (header, rest) = COUNTDOWN.split_once('\n').unwrap();
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let mut damaged = rest.to_owned();
            let start = random.usize(..rest.len());
            let end = random.usize(start..rest.len().min(start + 12));
            damaged.replace_range(
                start..end,
                random.choice(["", "(", "_9", "bb7", "é", "\""]).unwrap(),
            );
            let bodies = read(&format!("{header}\n{damaged}"), &Names::default());
            assert!(!bodies[0].blocks.is_empty(), "{damaged}");
        }
    }
}
