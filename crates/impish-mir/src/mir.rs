//! The compiler's MIR, as read from its text. What isn't recognised is kept as text, and refused
//! where a path reaches it.

mod bodies;
mod cursor;
mod flow;
mod rewrite;
mod statements;
mod uses;

use std::sync::Arc;

pub(crate) use bodies::{clauses_in, read, statics};
pub(crate) use cursor::Names;
use num_bigint::BigInt;
use serde::{Deserialize, Serialize};

use crate::ty::{Generics, Integer, Ty};

/// The ways in which the address of a `static` is printed.
pub const STATICS: [&str; 2] = ["{alloc", "<static("];

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Span {
    /// As the compiler names it.
    pub file: Arc<str>,
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1.
    pub column: usize,
}

pub struct Body {
    /// Such as `price::<impl at src/lib.rs:4:1: 4:9>::total::{closure#0}`.
    pub name: String,
    pub is_function: bool,
    pub is_static: bool,
    pub(crate) span: Span,
    /// The result, the parameters, and then the rest.
    pub locals: Vec<Ty>,
    pub parameters: usize,
    /// For a closure, the type of each thing that it captures.
    pub captures: Vec<Ty>,
    pub variables: Vec<Variable>,
    /// Equal for the same code, wherever it stands and whatever its variables are called.
    pub digest: u64,
    pub blocks: Vec<Block>,
    pub flow: flow::Flow,
}

pub struct Variable {
    pub name: String,
    pub local: usize,
    /// Where it is bound.
    pub at: Span,
}

pub struct Block {
    pub statements: Vec<(Statement, Span)>,
    pub terminator: Terminator,
    pub span: Span,
}

#[expect(clippy::large_enum_variant, reason = "most statements are assignments")]
pub enum Statement {
    Assign(Place, Rvalue),
    Dead(usize),
    Unknown(String),
}

pub enum Terminator {
    Goto(usize),
    /// The values are unsigned, whatever the operand's type.
    Switch {
        on: Operand,
        cases: Vec<(BigInt, usize)>,
        otherwise: usize,
    },
    Assert {
        condition: Operand,
        expected: bool,
        message: String,
        /// The values that the panic prints.
        shown: Vec<Operand>,
        next: usize,
    },
    Call {
        result: Place,
        callee: Operand,
        arguments: Vec<Operand>,
        next: Option<usize>,
    },
    Drop(Place, usize),
    Return,
    Unreachable,
    Unknown(String),
}

#[derive(Clone, PartialEq)]
pub struct Place {
    pub local: usize,
    pub projections: Vec<Projection>,
}

#[derive(Clone, PartialEq)]
pub enum Projection {
    Deref,
    Field(usize, Ty),
    Variant(String),
    /// By a local.
    Index(usize),
    /// From the start, or if it is negative from the end.
    At(i64),
    /// From an index, up to a count before the end or else up to an index.
    Subslice {
        from: usize,
        to: usize,
        is_from_end: bool,
    },
}

#[derive(Clone)]
pub enum Operand {
    Place(Place),
    Bool(bool),
    Unit,
    Int(BigInt, Integer),
    Float(f64, Ty),
    Text(String),
    Bytes(Vec<u8>),
    Constant(Path),
    Function(Path),
}

pub enum Rvalue {
    Use(Operand),
    Borrow {
        place: Place,
        is_unique: bool,
    },
    /// A raw pointer that is only asked for its length.
    Peek(Place),
    Cast {
        operand: Operand,
        to: Ty,
        kind: String,
    },
    Discriminant(Place),
    /// Of a slice, as older compilers ask for it in a pattern.
    Length(Place),
    /// The size or alignment of the array that older compilers allocate for `vec![a, b]`.
    Layout,
    /// The `Box` for that array, with nothing in it yet.
    EmptyBox,
    Tuple(Vec<Operand>),
    Array(Vec<Operand>),
    Repeat(Operand, Ty),
    /// An operator, a struct or a variant. They print alike, so the type of the result decides.
    Apply(Path, Vec<Operand>),
    /// By its last segment, such as `{closure#0}`. The compiler may print too few captures.
    Closure(String, Vec<Operand>),
}

/// The name of a function, a constant or a variant.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    /// A type, or a module.
    pub owner: Ty,
    pub of_trait: Option<Ty>,
    pub name: String,
    pub arguments: Vec<Ty>,
    /// The segments' names alone, which is how a body outside any `impl` is called.
    pub plain: String,
}

impl Span {
    /// From `file:line:column`.
    pub fn parse(text: &str) -> Option<Self> {
        let (rest, column) = text.rsplit_once(':')?;
        let (file, line) = rest.rsplit_once(':')?;
        Some(Self { file: file.into(), line: line.parse().ok()?, column: column.parse().ok()? })
    }

    /// Cargo gives only the workspace's own files relative paths.
    pub fn is_the_users(&self) -> bool {
        self.line > 0 && std::path::Path::new(&*self.file).is_relative()
    }
}

impl std::fmt::Display for Span {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl Body {
    pub fn last_name(&self) -> &str {
        self.name.rsplit("::").next().unwrap_or_default()
    }

    /// For a closure, the name of the nearest function that it stands in.
    pub(crate) fn name_outside_closures(&self) -> &str {
        let mut name = &*self.name;
        while let Some((outer, last)) = name.rsplit_once("::")
            && last.starts_with("{closure#")
        {
            name = outer;
        }
        name
    }

    /// Whether it is a closure or a constant with no name of its own.
    pub fn is_child(&self) -> bool {
        self.name.ends_with(['}', ']'])
    }

    /// Whether none of its code was understood.
    pub(crate) fn is_unread(&self) -> bool {
        matches!(self.blocks[..], [Block { terminator: Terminator::Unknown(_), .. }])
    }

    /// Where the `impl` starts that it is a member of.
    pub(crate) fn impl_at(&self) -> Option<Span> {
        let (outer, _) = self.name.rsplit_once("::")?;
        let (_, range) = outer.strip_suffix('>')?.rsplit_once("<impl at ")?;
        Span::parse(range.rsplit_once(": ")?.0)
    }

    /// Its generic parameters, each as `chosen` says.
    pub fn generics(&self, chosen: impl Fn(&str) -> Ty) -> Generics {
        let mut pending = Vec::from_iter(&self.locals);
        let mut generics = Generics::new();
        while let Some(ty) = pending.pop() {
            if let Ty::Parameter(name) = ty {
                generics.insert(name.clone(), chosen(name));
            }
            pending.extend(ty.parts());
        }
        generics
    }

    fn operands(&self) -> impl Iterator<Item = &Operand> {
        self.blocks.iter().flat_map(Block::operands)
    }

    /// The functions that it calls or hands on.
    pub fn functions(&self) -> impl Iterator<Item = &Path> {
        self.operands()
            .filter_map(|it| if let Operand::Function(path) = it { Some(path) } else { None })
    }

    /// Its functions and constants.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let constants = self
            .operands()
            .filter_map(|it| if let Operand::Constant(path) = it { Some(path) } else { None });
        self.functions().chain(constants)
    }

    pub(crate) fn closures(&self) -> impl Iterator<Item = &str> {
        self.blocks
            .iter()
            .flat_map(Block::rvalues)
            .filter_map(|it| if let Rvalue::Closure(last, _) = it { Some(&**last) } else { None })
    }

    pub fn unknown_text(&self) -> impl Iterator<Item = &str> {
        self.blocks.iter().flat_map(Block::unknown_text)
    }

    pub fn calls(&self) -> impl Iterator<Item = (&Path, &[Operand])> {
        self.blocks.iter().filter_map(Block::call)
    }

    pub fn has_marker(&self, name: &str) -> bool {
        self.calls().any(|(callee, _)| callee.marker() == Some(name))
    }

    /// The types of a place, from its local's to its own.
    pub fn types_along(&self, place: &Place) -> Vec<Ty> {
        let unknown = Ty::unknown;
        let mut types = vec![self.locals.get(place.local).cloned().unwrap_or_else(unknown)];
        for projection in &place.projections {
            let outer = &types[types.len() - 1];
            types.push(match (projection, outer) {
                (Projection::Field(_, ty), _) => ty.clone(),
                (Projection::Deref, _) => outer.inner(),
                (Projection::Index(_) | Projection::At(_), _) => {
                    outer.item().unwrap_or_else(unknown)
                }
                (Projection::Variant(_) | Projection::Subslice { .. }, _) => outer.clone(),
            });
        }
        types
    }

    pub fn type_of(&self, place: &Place) -> Ty {
        self.types_along(place).pop().unwrap_or(Ty::Never)
    }
}

impl Rvalue {
    fn operands(&self) -> &[Operand] {
        match self {
            Self::Use(operand) | Self::Cast { operand, .. } | Self::Repeat(operand, _) => {
                std::slice::from_ref(operand)
            }
            Self::Tuple(all) | Self::Array(all) | Self::Apply(_, all) | Self::Closure(_, all) => {
                all
            }
            Self::Borrow { .. }
            | Self::Peek(_)
            | Self::Discriminant(_)
            | Self::Length(_)
            | Self::Layout
            | Self::EmptyBox => &[],
        }
    }
}

impl Block {
    fn unknown_text(&self) -> impl Iterator<Item = &str> {
        let statements = self.statements.iter().filter_map(|(it, _)| {
            if let Statement::Unknown(text) = it { Some(&**text) } else { None }
        });
        statements.chain(if let Terminator::Unknown(text) = &self.terminator {
            Some(&**text)
        } else {
            None
        })
    }

    fn rvalues(&self) -> impl Iterator<Item = &Rvalue> {
        self.statements.iter().filter_map(|(it, _)| {
            if let Statement::Assign(_, value) = it { Some(value) } else { None }
        })
    }

    pub fn operands(&self) -> impl Iterator<Item = &Operand> {
        let last = match &self.terminator {
            Terminator::Call { callee, arguments, .. } => {
                arguments.iter().chain([callee]).collect()
            }
            Terminator::Switch { on, .. } => vec![on],
            _ => Vec::new(),
        };
        self.rvalues().flat_map(Rvalue::operands).chain(last)
    }

    /// Where its call's result goes.
    pub(crate) fn result(&self) -> Option<&Place> {
        if let Terminator::Call { result, .. } = &self.terminator { Some(result) } else { None }
    }

    pub fn marker(&self) -> Option<&str> {
        self.call()?.0.marker()
    }

    /// The string literals in it, which are a marker's arguments.
    pub fn texts(&self) -> Vec<&str> {
        self.operands()
            .filter_map(|it| if let Operand::Text(text) = it { Some(&**text) } else { None })
            .collect()
    }

    /// The values that it switches on.
    pub fn cases(&self) -> impl Iterator<Item = &BigInt> {
        let cases =
            if let Terminator::Switch { cases, .. } = &self.terminator { &cases[..] } else { &[] };
        cases.iter().map(|(value, _)| value)
    }

    pub fn call(&self) -> Option<(&Path, &[Operand])> {
        match &self.terminator {
            Terminator::Call { callee: Operand::Function(path), arguments, .. } => {
                Some((path, arguments))
            }
            _ => None,
        }
    }

    /// Those that don't unwind.
    pub fn successors(&self) -> Vec<usize> {
        match &self.terminator {
            Terminator::Switch { cases, otherwise, .. } => {
                cases.iter().map(|&(_, next)| next).chain([*otherwise]).collect()
            }
            Terminator::Goto(next)
            | Terminator::Assert { next, .. }
            | Terminator::Drop(_, next) => vec![*next],
            Terminator::Call { next, .. } => Vec::from_iter(*next),
            Terminator::Return | Terminator::Unreachable | Terminator::Unknown(_) => Vec::new(),
        }
    }
}

impl Path {
    /// Its name, if it is one of the `impish` crate's.
    pub fn marker(&self) -> Option<&str> {
        (self.of_trait.is_none() && self.plain.starts_with("impish::")).then_some(&self.name)
    }

    /// Whether it is a constant with no name of its own, which has the generics of the body that holds it.
    pub fn is_child(&self) -> bool {
        self.name.starts_with("promoted[") || self.name.starts_with("{constant#")
    }

    pub fn with(&self, generics: &Generics) -> Self {
        Self {
            owner: self.owner.with(generics),
            of_trait: self.of_trait.as_ref().map(|it| it.with(generics)),
            arguments: self.arguments.iter().map(|it| it.with(generics)).collect(),
            ..self.clone()
        }
    }

    /// Whether a type in it is one that the prover has lost track of.
    pub fn is_vague(&self) -> bool {
        let mut types = self.arguments.iter().chain(&self.of_trait).chain([&self.owner]);
        types.any(|ty| ty.has(&|part| matches!(part, Ty::Other(_)) && !part.is_float()))
    }

    pub fn method(owner: &Ty, of_trait: Ty, name: &str) -> Self {
        let (owner, name) = (owner.clone(), name.to_owned());
        Self { owner, of_trait: Some(of_trait), name, arguments: Vec::new(), plain: String::new() }
    }
}

impl std::fmt::Display for Path {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.owner.to_string() {
            owner if owner.is_empty() => write!(f, "{}", self.name),
            owner => write!(f, "{owner}::{}", self.name),
        }
    }
}

/// A reason that holds this is about compiler output that this version can't read.
pub const UNRECOGNISED: &str = "MIR that isn't recognised";
