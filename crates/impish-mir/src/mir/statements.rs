//! Reads one statement or terminator. Only a line that is understood to its end counts.

use num_bigint::BigInt;

use super::cursor::{Cursor, Names};
use super::{Operand, Place, Projection, Rvalue, Statement, Terminator};
use crate::ty::{Integer, Ty};

/// These do nothing at run time.
const IDLE: [&str; 6] =
    ["StorageLive(", "assume(", "ConstEvalCounter;", "nop;", "PlaceMention(", "Coverage::"];

pub(super) fn statement(line: &str, names: &Names) -> Option<Statement> {
    if IDLE.iter().any(|start| line.starts_with(start)) {
        return None;
    }
    let known = whole(line, names, |at| {
        if at.eat("StorageDead(") {
            return Some(Statement::Dead(at.local()?)).filter(|_| at.eat(")"));
        }
        let (place, ()) = (at.place()?, at.expect(" = ")?);
        Some(Statement::Assign(place, at.rvalue()?))
    });
    Some(known.unwrap_or_else(|| Statement::Unknown(line.to_owned())))
}

pub(super) fn terminator(line: &str, names: &Names) -> Terminator {
    whole(line, names, Cursor::terminator).unwrap_or_else(|| Terminator::Unknown(line.to_owned()))
}

fn whole<'a, T>(
    line: &'a str,
    names: &'a Names,
    read: impl FnOnce(&mut Cursor<'a>) -> Option<T>,
) -> Option<T> {
    let mut at = Cursor::new(line, names);
    read(&mut at).filter(|_| at.rest == ";")
}

impl Cursor<'_> {
    fn terminator(&mut self) -> Option<Terminator> {
        Some(if self.eat("goto -> ") {
            Terminator::Goto(self.block()?)
        } else if self.eat("return") {
            Terminator::Return
        } else if self.eat("unreachable") {
            Terminator::Unreachable
        } else if self.eat("switchInt(") {
            let (on, (), mut cases) = (self.operand()?, self.expect(") -> [")?, Vec::new());
            while !self.eat("otherwise: ") {
                let (value, (), next, ()) =
                    (self.number()?, self.expect(": ")?, self.block()?, self.expect(", ")?);
                cases.push((value, next));
            }
            let (otherwise, ()) = (self.block()?, self.expect("]")?);
            Terminator::Switch { on, cases, otherwise }
        } else if self.eat("assert(") {
            let (expected, condition, ()) = (!self.eat("!"), self.operand()?, self.expect(", ")?);
            let Operand::Text(message) = self.quoted()? else { return None };
            // The other messages leave their values out at run time.
            let shown = if message.starts_with("index out of bounds") {
                self.expect(", ").and_then(|()| self.list(")", Self::operand))?
            } else {
                (Vec::new(), self.take(self.rest.rfind(") -> ")? + 1)).0
            };
            Terminator::Assert { condition, expected, message, shown, next: self.next()?? }
        } else if self.eat("drop(") {
            let (place, ()) = (self.place()?, self.expect(")")?);
            Terminator::Drop(place, self.next()??)
        } else {
            let (result, (), callee, ()) =
                (self.place()?, self.expect(" = ")?, self.operand()?, self.expect("(")?);
            let arguments = self.list(")", Self::operand)?;
            Terminator::Call { result, callee, arguments, next: self.next()? }
        })
    }

    /// The block that follows, if one does. A lone target is where it unwinds to.
    fn next(&mut self) -> Option<Option<usize>> {
        self.expect(" -> ")?;
        let next = if self.eat("[return: ") || self.eat("[success: ") {
            Some((self.block()?, self.expect(", unwind")?).0)
        } else {
            self.expect("unwind ").or_else(|| self.block().map(drop)).map(|()| None)?
        };
        self.take(self.rest.find(';')?);
        Some(next)
    }

    fn block(&mut self) -> Option<usize> {
        self.expect("bb").and_then(|()| self.number())
    }

    pub(super) fn local(&mut self) -> Option<usize> {
        self.expect("_").and_then(|()| self.number())
    }

    pub(super) fn place(&mut self) -> Option<Place> {
        let mut place = if self.eat("(") {
            let is_deref = self.eat("*");
            let mut place = self.attempt(Self::place)?;
            place.projections.push(if is_deref {
                Projection::Deref
            } else if self.eat(" as ") {
                Projection::Variant(self.word()?.to_owned())
            } else {
                let ((), field, ()) = (self.expect(".")?, self.number()?, self.expect(": ")?);
                Projection::Field(field, self.ty())
            });
            self.expect(")").map(|()| place)?
        } else {
            Place { local: self.local()?, projections: Vec::new() }
        };
        while self.eat("[") {
            place.projections.push((self.index()?, self.expect("]")?).0);
        }
        Some(place)
    }

    fn index(&mut self) -> Option<Projection> {
        if self.rest.starts_with('_') {
            return self.local().map(Projection::Index);
        }
        let first = self.number::<i64>().unwrap_or(0);
        if self.eat(" of ") {
            return self.number::<u64>().map(|_| Projection::At(first));
        }
        let is_from_end = self.eat(":") || self.expect("..").map(|()| false)?;
        let to = self.number::<i64>().unwrap_or(0).unsigned_abs().try_into().ok()?;
        Some(Projection::Subslice { from: first.try_into().ok()?, to, is_from_end })
    }

    pub(super) fn operand(&mut self) -> Option<Operand> {
        if self.eat("copy ") || self.eat("move ") || self.eat("deref_copy ") {
            return self.place().map(Operand::Place);
        } else if !self.eat("const ") {
            return self.path().map(Operand::Function);
        } else if self.eat("{alloc") {
            return None;
        } else if self.eat("()") {
            return Some(Operand::Unit);
        } else if let Some(float) = self.attempt(Self::float) {
            return Some(float);
        } else if let Some(value) = self.number::<BigInt>() {
            let name = self.word()?.strip_prefix('_')?;
            return Some(Operand::Int(value, Integer::named(name, self.names.pointer_bits)?));
        }
        self.attempt(Self::quoted).or_else(|| {
            let path = self.path()?;
            Some(path.plain.parse().map_or(Operand::Constant(path), Operand::Bool))
        })
    }

    /// Such as `-1.5E+300f64`.
    fn float(&mut self) -> Option<Operand> {
        let length = self.rest.find(|c: char| !c.is_ascii_digit() && !"+-.E".contains(c))?;
        let (digits, name) = (self.take(length), self.word()?);
        let value = match name {
            "f32" => digits.parse::<f32>().ok()?.into(),
            "f64" => digits.parse().ok()?,
            _ => return None,
        };
        Some(Operand::Float(value, Ty::Other(name.to_owned())))
    }

    fn quoted(&mut self) -> Option<Operand> {
        let start = usize::from(self.rest.starts_with("b\""));
        let quote = self.rest[start..].chars().next().filter(|c| ['"', '\''].contains(c))?;
        let mut is_escaped = false;
        let length = self.rest[start + 1..].find(|c| {
            let is_end = c == quote && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            is_end
        })?;
        match syn::parse_str(self.take(start + length + 2)).ok()? {
            syn::Lit::Str(text) => Some(Operand::Text(text.value())),
            syn::Lit::ByteStr(bytes) => Some(Operand::Bytes(bytes.value())),
            syn::Lit::Char(c) => Some(Operand::Int(u32::from(c.value()).into(), Integer::CHAR)),
            _ => None,
        }
    }

    fn rvalue(&mut self) -> Option<Rvalue> {
        // It is about Miri's model of aliasing, and changes no value.
        self.eat("no_retag ");
        Some(if self.eat("&raw const (fake) ") {
            Rvalue::Peek(self.place()?)
        } else if self.eat("&") {
            Rvalue::Borrow { is_unique: self.eat("mut "), place: self.place()? }
        } else if self.eat("discriminant(") {
            (Rvalue::Discriminant(self.place()?), self.expect(")")?).0
        } else if let Some(place) = self.attempt(|at| at.expect("Len(").and_then(|()| at.place())) {
            (Rvalue::Length(place), self.expect(")")?).0
        } else if self.eat("SizeOf([") || self.eat("AlignOf([") {
            (Rvalue::Layout, self.take(self.rest.len().checked_sub(1)?)).0
        } else if self.rest.starts_with("ShallowInitBox(") && self.rest.ends_with("]);") {
            (Rvalue::EmptyBox, self.take(self.rest.len() - 1)).0
        } else if self.eat("(") {
            Rvalue::Tuple(self.list(")", Self::operand)?)
        } else if self.eat("[") {
            let repeat = self
                .attempt(|at| Some((at.operand()?, at.expect("; ")?, at.ty(), at.expect("]")?)));
            match repeat {
                Some((item, (), length, ())) => Rvalue::Repeat(item, length),
                None => Rvalue::Array(self.list("]", Self::operand)?),
            }
        } else if self.eat("{coroutine") {
            return None;
        } else if self.eat("{closure@") {
            let (name, ()) = (self.balanced(&[]).rsplit("::").next()?, self.expect("}")?);
            Rvalue::Closure(name.to_owned(), self.fields()?)
        } else {
            match self.operand()? {
                operand if self.eat(" as ") => {
                    let (to, kind) =
                        self.take(self.rest.len().checked_sub(1)?).rsplit_once(" (")?;
                    let to = Cursor::new(to, self.names).ty();
                    let kind = kind.strip_suffix(')')?;
                    Rvalue::Cast { operand, to, kind: kind.to_owned() }
                }
                Operand::Function(path) if self.eat("(") => {
                    Rvalue::Apply(path, self.list(")", Self::operand)?)
                }
                Operand::Function(path) => Rvalue::Apply(path, self.fields()?),
                operand => Rvalue::Use(operand),
            }
        })
    }

    /// They stand in the order of their definition.
    fn fields(&mut self) -> Option<Vec<Operand>> {
        if !self.eat(" { ") {
            return Some(Vec::new());
        }
        self.list(" }", |at| at.word().and(at.expect(": ")).and_then(|()| at.operand()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_compilers_words_are_read_and_an_unknown_one_is_not() {
        let read = |line| statement(line, &Names::default());
        for copy in ["_2 = no_retag copy (*_1);", "_2 = deref_copy (*_1);"].map(read) {
            assert!(matches!(copy, Some(Statement::Assign(_, Rvalue::Use(Operand::Place(_))))));
        }
        let [length, variant] = ["_2 = Len((*_1));", "_2 = Len(copy _1);"].map(read);
        assert!(matches!(length, Some(Statement::Assign(_, Rvalue::Length(_)))));
        assert!(matches!(variant, Some(Statement::Assign(_, Rvalue::Apply(..)))));
        assert!(matches!(read("_2 = new_word copy (*_1);"), Some(Statement::Unknown(_))));
    }
}
