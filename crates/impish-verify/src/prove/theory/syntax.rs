//! Reads a theory's Rust as first-order logic. The compiler has already checked its types.

use std::collections::HashMap;
use std::rc::Rc;

use impish_format::{Role, Statement};
use impish_mir::mir::Span;
use quote::ToTokens;
use syn::{BinOp, Expr, FnArg, Item, Pat, ReturnType, Stmt, Type, UnOp};

use super::place_of;
use crate::prove::verdict::Verdict;

/// Definitions and aliases nest no deeper, and a formula reads no more expressions.
const MAX_DEPTH: usize = 100;
const MAX_EXPRESSIONS: usize = 100_000;

/// An index into [`Signature::sorts`].
pub(super) type Sort = usize;
pub(super) const BOOL: Sort = 0;

pub(super) type Formula = Rc<Form>;

/// A formula, or a term.
pub(super) enum Form {
    Truth(bool),
    Variable(usize),
    Apply(usize, Vec<Formula>),
    Equal(Formula, Formula),
    /// Every connective is one.
    Choose(Formula, Formula, Formula),
    Quantified {
        is_universal: bool,
        variable: usize,
        sort: Sort,
        body: Formula,
    },
    /// The term has a value, and the rest follows.
    Known(Formula, Formula),
}

pub(super) struct Function {
    pub(super) name: String,
    pub(super) at: Span,
    pub(super) arguments: Vec<Sort>,
    pub(super) result: Sort,
    pub(super) is_total: bool,
}

pub(super) struct Signature<'a> {
    statements: &'a [Statement],
    /// Each as its key, and as it is written.
    pub(super) sorts: Vec<(String, String)>,
    pub(super) functions: Vec<Function>,
    /// By their statements' indices.
    declared: HashMap<usize, usize>,
    expressions: usize,
}

type Sorted = (Formula, Sort);
type Read<T> = Result<T, Verdict>;

#[derive(Clone)]
struct Scope<'a> {
    within: &'a Statement,
    names: HashMap<String, Sorted>,
    depth: usize,
}

pub(super) fn name_of(statement: &Statement) -> String {
    let words = statement.source.split(|c: char| c.is_whitespace() || "(<;=".contains(c));
    let mut words = words.filter(|it| !it.is_empty());
    let keyword = words.find(|word| ["fn", "struct", "type"].contains(word));
    keyword.and_then(|_| words.next()).unwrap_or_default().to_owned()
}

fn is_a_type(statement: &Statement) -> bool {
    statement.source.starts_with("struct") || statement.source.starts_with("type")
}

fn truth(value: bool) -> Formula {
    Form::Truth(value).into()
}

fn choose(condition: Formula, then: Formula, otherwise: Formula) -> Formula {
    Form::Choose(condition, then, otherwise).into()
}

fn not(formula: Formula) -> Formula {
    choose(formula, truth(false), truth(true))
}

impl<'a> Scope<'a> {
    fn new(within: &'a Statement, depth: usize) -> Self {
        Self { within, names: HashMap::new(), depth }
    }

    fn refuse<T>(&self, tokens: impl ToTokens, why: &str) -> Read<T> {
        let shown = String::from_iter(tokens.to_token_stream().to_string().chars().take(80));
        Err(Verdict::Unknown { reason: format!("`{shown}` {why}"), at: place_of(self.within) })
    }
}

impl<'a> Signature<'a> {
    pub(super) fn new(statements: &'a [Statement]) -> Read<Self> {
        let sorts = vec![("bool".to_owned(), "bool".to_owned())];
        let (functions, declared) = Default::default();
        let mut signature = Self { statements, sorts, functions, declared, expressions: 0 };
        for (index, statement) in
            statements.iter().enumerate().filter(|(_, it)| it.role == Role::Declare)
        {
            let Ok(Item::Fn(function)) = syn::parse_str(&statement.source) else { continue };
            let scope = Scope::new(statement, 0);
            let arguments = Vec::from_iter(
                signature.parameters(&function.sig, &scope)?.into_iter().map(|it| it.1),
            );
            let ReturnType::Type(_, result) = &function.sig.output else {
                return scope.refuse(&function.sig.ident, "returns nothing");
            };
            let result = signature.sort(result, &scope)?;
            let is_total = statement.is_total || result == BOOL || arguments.is_empty();
            signature.declared.insert(index, signature.functions.len());
            let (name, at) = (name_of(statement), place_of(statement));
            signature.functions.push(Function { name, at, arguments, result, is_total });
        }
        Ok(signature)
    }

    /// An axiom or a goal, for all values of its parameters.
    pub(super) fn formula(&mut self, statement: &Statement) -> Read<Formula> {
        let scope = Scope::new(statement, 0);
        let Ok(Item::Fn(function)) = syn::parse_str(&statement.source) else {
            return scope.refuse(&statement.source, "can't be read");
        };
        let parameters = self.parameters(&function.sig, &scope)?;
        self.quantified(true, parameters, scope, &|signature, scope| {
            signature.block(&function.block.stmts, scope.clone())
        })
    }

    fn quantified(
        &mut self,
        is_universal: bool,
        parameters: Vec<(String, Sort)>,
        mut scope: Scope<'_>,
        body: &dyn Fn(&mut Self, &Scope<'_>) -> Read<Sorted>,
    ) -> Read<Formula> {
        let mut variables = Vec::new();
        for (name, sort) in parameters {
            self.expressions += 1;
            scope.names.insert(name, (Form::Variable(self.expressions).into(), sort));
            variables.push((self.expressions, sort));
        }
        let (body, BOOL) = body(self, &scope)? else {
            return scope.refuse(name_of(scope.within), "doesn't return `bool`");
        };
        Ok(variables.into_iter().rev().fold(body, |body, (variable, sort)| {
            Form::Quantified { is_universal, variable, sort, body }.into()
        }))
    }

    fn parameters(
        &mut self,
        signature: &syn::Signature,
        scope: &Scope<'_>,
    ) -> Read<Vec<(String, Sort)>> {
        if signature.generics.type_params().next().is_some() {
            let why =
                "is generic, which is out of a theory's reach: declare a type for its parameter";
            return scope.refuse(&signature.ident, why);
        }
        let typed = signature
            .inputs
            .iter()
            .filter_map(|it| if let FnArg::Typed(typed) = it { Some(typed) } else { None });
        typed.map(|it| Ok((binding(&it.pat, scope)?, self.sort(&it.ty, scope)?))).collect()
    }

    /// The item that a path names: the theory's own, or else the one that it imports.
    fn item(
        &self,
        path: &syn::Path,
        is_type: bool,
        scope: &Scope<'_>,
    ) -> Read<Option<(usize, &'a Statement)>> {
        let names = Vec::from_iter(path.segments.iter().rev().map(|it| it.ident.to_string()));
        let module = names.get(1).filter(|it| *it != "self");
        let is_named = |it: &Statement| {
            name_of(it) == names[0] && (it.role == Role::Other || is_a_type(it) == is_type)
        };
        let all = self.statements.iter().enumerate().filter(|(_, it)| is_named(it));
        let all = all.filter(|(_, it)| {
            module.is_none_or(|module| it.module.rsplit("::").next() == Some(module))
        });
        let (own, mut others): (Vec<_>, Vec<_>) =
            all.partition(|(_, it)| it.module == scope.within.module);
        others.retain(|(_, it)| it.role != Role::Other);
        let nearest = if own.is_empty() { others } else { own };
        match nearest[..] {
            [] => Ok(None),
            [found] => Ok(Some(found).filter(|it| it.1.role != Role::Other)),
            _ => scope.refuse(path, "names more than one item: write its theory's name before it"),
        }
    }

    /// A type that isn't the theory's is opaque as well.
    fn sort(&mut self, ty: &Type, scope: &Scope<'_>) -> Read<Sort> {
        let written = ty.to_token_stream().to_string().replace(' ', "");
        let key = match ty {
            Type::Reference(syn::TypeReference { elem, mutability: None, .. })
            | Type::Paren(syn::TypeParen { elem, .. })
            | Type::Group(syn::TypeGroup { elem, .. }) => {
                return self.sort(elem, scope);
            }
            Type::Reference(_) => {
                return scope.refuse(ty, "may change, which is out of a theory's reach");
            }
            Type::Path(path) if path.path.segments.iter().all(|it| it.arguments.is_none()) => {
                match self.item(&path.path, true, scope)? {
                    Some((_, found)) => match syn::parse_str(&found.source) {
                        Ok(Item::Type(alias)) if scope.depth < MAX_DEPTH => {
                            return self.sort(&alias.ty, &Scope::new(found, scope.depth + 1));
                        }
                        _ => super::path_of(found),
                    },
                    None if ["f32", "f64"].contains(&&*written) => {
                        let why = "has a value that doesn't equal itself: declare a type for it";
                        return scope.refuse(ty, why);
                    }
                    None => written.clone(),
                }
            }
            _ => written.clone(),
        };
        Ok(self.sorts.iter().position(|it| it.0 == key).unwrap_or_else(|| {
            self.sorts.push((key, written));
            self.sorts.len() - 1
        }))
    }

    fn block(&mut self, statements: &[Stmt], mut scope: Scope<'_>) -> Read<Sorted> {
        let (name, value, rest) = match statements {
            [Stmt::Expr(last, None)] => return self.expression(last, &scope),
            [Stmt::Expr(value, Some(_)), rest @ ..] => ("_".to_owned(), value, rest),
            [Stmt::Local(syn::Local { pat, init: Some(init), .. }), rest @ ..]
                if init.diverge.is_none() =>
            {
                (binding(pat, &scope)?, &*init.expr, rest)
            }
            _ => return scope.refuse(statements.first(), "is out of a theory's reach"),
        };
        let value = self.expression(value, &scope)?;
        if name != "_" {
            scope.names.insert(name, value);
            return self.block(rest, scope);
        }
        let (rest, sort) = self.block(rest, scope)?;
        Ok((Form::Known(value.0, rest).into(), sort))
    }

    fn expression(&mut self, expression: &Expr, scope: &Scope<'_>) -> Read<Sorted> {
        self.expressions += 1;
        if self.expressions > MAX_EXPRESSIONS {
            return scope.refuse(expression, "makes the theory too large");
        }
        match expression {
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Bool(value), .. }) => {
                Ok((truth(value.value), BOOL))
            }
            Expr::Paren(syn::ExprParen { expr, .. })
            | Expr::Group(syn::ExprGroup { expr, .. })
            | Expr::Reference(syn::ExprReference { expr, mutability: None, .. })
            | Expr::Unary(syn::ExprUnary { expr, op: UnOp::Deref(_), .. }) => {
                self.expression(expr, scope)
            }
            Expr::MethodCall(call) if call.method == "clone" && call.args.is_empty() => {
                self.expression(&call.receiver, scope)
            }
            Expr::Block(block) => self.block(&block.block.stmts, scope.clone()),
            Expr::Unary(syn::ExprUnary { expr, op: UnOp::Not(_), .. }) => {
                Ok((not(self.condition(expr, scope)?), BOOL))
            }
            Expr::If(syn::ExprIf {
                cond, then_branch, else_branch: Some((_, otherwise)), ..
            }) => {
                let then = self.block(&then_branch.stmts, scope.clone())?;
                let otherwise = self.expression(otherwise, scope)?;
                self.agree(then.1, otherwise.1, expression, scope)?;
                Ok((choose(self.condition(cond, scope)?, then.0, otherwise.0), then.1))
            }
            Expr::Binary(binary) => {
                let (a, sort) = self.expression(&binary.left, scope)?;
                let (b, other) = self.expression(&binary.right, scope)?;
                self.agree(sort, other, expression, scope)?;
                let equal = |a, b: Formula| {
                    if sort == BOOL {
                        choose(a, b.clone(), not(b))
                    } else {
                        Form::Equal(a, b).into()
                    }
                };
                let why = "is out of a theory's reach: #[declare] a function for it";
                let formula = match (binary.op, sort) {
                    (BinOp::And(_) | BinOp::BitAnd(_), BOOL) => choose(a, b, truth(false)),
                    (BinOp::Or(_) | BinOp::BitOr(_), BOOL) => choose(a, truth(true), b),
                    (BinOp::Eq(_), _) => equal(a, b),
                    (BinOp::Ne(_), _) | (BinOp::BitXor(_), BOOL) => not(equal(a, b)),
                    _ => return scope.refuse(expression, why),
                };
                Ok((formula, BOOL))
            }
            Expr::Path(path) => {
                match path.path.get_ident().and_then(|name| scope.names.get(&name.to_string())) {
                    Some(known) => Ok(known.clone()),
                    None => self.call(&path.path, &[], scope),
                }
            }
            Expr::Call(syn::ExprCall { func, args, .. }) => match &**func {
                Expr::Path(path) => self.call(&path.path, &Vec::from_iter(args), scope),
                _ => scope.refuse(func, "is out of a theory's reach"),
            },
            _ => scope.refuse(
                expression,
                "is out of a theory's reach: #[declare] a constant or a function for it",
            ),
        }
    }

    fn condition(&mut self, expression: &Expr, scope: &Scope<'_>) -> Read<Formula> {
        let (formula, sort) = self.expression(expression, scope)?;
        self.agree(sort, BOOL, expression, scope).map(|()| formula)
    }

    fn agree(&self, a: Sort, b: Sort, expression: &Expr, scope: &Scope<'_>) -> Read<()> {
        let why = format!(
            "mixes `{}` and `{}`, which are two types to the theory",
            self.sorts[a].1, self.sorts[b].1
        );
        if a == b { Ok(()) } else { scope.refuse(expression, &why) }
    }

    fn call(&mut self, path: &syn::Path, arguments: &[&Expr], scope: &Scope<'_>) -> Read<Sorted> {
        let name = path.segments.last().map(|it| it.ident.to_string()).unwrap_or_default();
        let is_ours = path.segments.len() == 1 || path.segments[0].ident == "impish";
        let (index, found) = match (&*name, arguments) {
            ("implies", [premise, conclusion]) if is_ours => {
                let premise = self.condition(premise, scope)?;
                return Ok((
                    choose(premise, self.condition(conclusion, scope)?, truth(true)),
                    BOOL,
                ));
            }
            ("forall" | "exists", [Expr::Closure(closure)]) if is_ours => {
                let parameters = closure.inputs.iter().map(|pattern| match pattern {
                    Pat::Type(typed) => {
                        Ok((binding(&typed.pat, scope)?, self.sort(&typed.ty, scope)?))
                    }
                    _ => scope.refuse(pattern, "needs a type, as in `|x: T|`"),
                });
                let parameters = parameters.collect::<Read<_>>()?;
                let body = |it: &mut Self, scope: &Scope<'_>| it.expression(&closure.body, scope);
                let is_universal = name == "forall";
                return Ok((
                    self.quantified(is_universal, parameters, scope.clone(), &body)?,
                    BOOL,
                ));
            }
            _ => self.item(path, false, scope)?.map_or_else(
                || scope.refuse(path, "is no part of the theory: give it #[declare] or #[define]"),
                Ok,
            )?,
        };
        let values =
            arguments.iter().map(|it| self.expression(it, scope)).collect::<Read<Vec<_>>>()?;
        if let Some(&function) = self.declared.get(&index) {
            let Function { arguments: sorts, result, .. } = &self.functions[function];
            values.iter().zip(sorts).zip(arguments).try_for_each(|((value, &sort), written)| {
                self.agree(value.1, sort, written, scope)
            })?;
            // So that no formula stands where a term must.
            let terms = values.into_iter().map(|(value, sort)| {
                if sort == BOOL { choose(value, truth(true), truth(false)) } else { value }
            });
            return Ok((Form::Apply(function, terms.collect()).into(), *result));
        }
        let mut inner = Scope::new(found, scope.depth + 1);
        let item = syn::parse_str(&found.source).ok().filter(|_| inner.depth < MAX_DEPTH);
        let Some(Item::Fn(function)) = item else {
            let why = "is defined by recursion: #[declare] it, and #[assume] what it does";
            return scope.refuse(path, why);
        };
        let parameters = self.parameters(&function.sig, &inner)?;
        inner.names = parameters.into_iter().map(|(name, _)| name).zip(values).collect();
        self.block(&function.block.stmts, inner)
    }
}

fn binding(pattern: &Pat, scope: &Scope<'_>) -> Read<String> {
    match pattern {
        Pat::Ident(found) if found.subpat.is_none() => Ok(found.ident.to_string()),
        Pat::Wild(_) => Ok("_".to_owned()),
        Pat::Type(typed) => binding(&typed.pat, scope),
        _ => scope.refuse(pattern, "is out of a theory's reach: use a plain name"),
    }
}
