//! `==` and `<`, down to the types whose own code decides them.

use impish_mir::items::Laws;
use impish_mir::mir::Path;
use impish_mir::range::Range;
use impish_mir::ty::{OPTION, ORDERING, Ty};

use super::maps::Kind;
use super::{Modelled, of_std};
use crate::smt::term::{Node, Symbol, Term, any, int, truth};
use crate::symex::executor::{Call, State, SymbolicExecutor};
use crate::symex::value::shape::ranks;
use crate::symex::value::{Sequence, Supported, Value, unsupported};

pub(super) const LESS: usize = 0;
pub(super) const EQUAL: usize = 1;
pub(super) const GREATER: usize = 2;

/// The orderings for which each comparison holds.
fn orderings(comparison: &str) -> Option<&'static [usize]> {
    Some(match comparison {
        "lt" => &[LESS],
        "le" => &[LESS, EQUAL],
        "eq" => &[EQUAL],
        "ne" => &[LESS, GREATER],
        "ge" => &[EQUAL, GREATER],
        "gt" => &[GREATER],
        _ => return None,
    })
}

fn is_among(ordering: &Value, wanted: &[usize]) -> Supported<Term> {
    if *ordering == Value::Moot {
        return Ok(truth(false));
    }
    Ok(any(wanted.iter().map(|&it| ordering.is_variant(it)).collect::<Supported<Vec<_>>>()?))
}

impl SymbolicExecutor<'_> {
    pub(super) fn comparison(&mut self, state: &mut State, call: &Call) -> Modelled {
        let (own, name, [a, b, rest @ ..]) = (&call.path.owner, call.name(), &call.arguments[..])
        else {
            return Ok(None);
        };
        let other = if call.std_trait() == Some("cmp::Ord") { own.clone() } else { call.other() };
        let is_local = self.program.items.is_local(own);
        if let (&Value::Ranked(first), &Value::Ranked(second)) = (a, b)
            && *own == other
            && self.takes_for_lawful(
                own,
                if ["eq", "ne"].contains(&name) { Laws::Eq } else { Laws::Ord },
            )
        {
            let order = Value::ordering(first, second);
            return Ok(match (name, orderings(name)) {
                (_, Some(wanted)) => Some(Value::Bool(is_among(&order, wanted)?)),
                ("cmp", _) => Some(order),
                ("partial_cmp", _) => Some(Value::variant(1, vec![order])),
                ("min" | "max", _) => {
                    let is_first = second.below(first).equals(truth(name == "max"));
                    self.drop_value(state, &Value::merge(is_first, b, a), own)?;
                    Some(Value::merge(is_first, a, b))
                }
                _ => None,
            });
        }
        Ok(Some(match (name, rest) {
            ("min" | "max", []) => return Ok(self.extreme(name, a, b, own)),
            ("clamp", &[Value::Int(most, ty)]) if self.is_plain(own) => {
                self.require(state, b.number()?.at_most(most), "`clamp` with its bounds reversed");
                Value::Int(a.number()?.greater(b.number()?).lesser(most), ty)
            }
            // References hand each method on.
            (_, [])
                if matches!(
                    (own, &other),
                    (Ty::Shared(_) | Ty::Unique(_), Ty::Shared(_) | Ty::Unique(_))
                ) =>
            {
                let inner = |value: &Value, ty: &Ty| {
                    if let Ty::Unique(_) = ty {
                        state.read(value.pointer()?)
                    } else {
                        Ok(value.clone())
                    }
                };
                let a = inner(a, own)?;
                let b = inner(b, &other)?;
                self.ask(state, name, (&a, &own.inner()), (&b, &other.inner()))?
            }
            // The trait's own methods, where an `impl` leaves them out.
            ("ne", []) if is_local => {
                Value::Bool(!self.ask(state, "eq", (a, own), (b, &other))?.truth()?)
            }
            ("lt" | "le" | "gt" | "ge", []) if is_local || self.is_plain(own) => {
                let order = self.ask(state, "partial_cmp", (a, own), (b, &other))?;
                Value::Bool(
                    is_among(&order, &[1])?
                        & is_among(&order.payload(1), orderings(name).unwrap_or_default())?,
                )
            }
            _ if is_local
                || !(self.is_plain(own) && self.is_plain(&other)) && self.program.defines("ne") =>
            {
                return Ok(None);
            }
            ("eq" | "ne", []) => {
                Value::Bool(self.equal(state, (a, own), (b, &other))?.equals(truth(name == "eq")))
            }
            ("cmp", []) if self.is_plain(own) => self.compared(state, a, b)?,
            ("partial_cmp", []) if self.is_plain(own) && *own == other => match (a, b) {
                (Value::Float(a), Value::Float(b)) => {
                    Value::option(!a.is_nan() & !b.is_nan(), Value::ordering(a.rank(), b.rank()))
                }
                _ => Value::variant(1, vec![self.compared(state, a, b)?]),
            },
            _ => return Ok(None),
        }))
    }

    /// For values of a plain type. Strings and slices go by their first difference.
    fn compared(&mut self, state: &mut State, a: &Value, b: &Value) -> Supported<Value> {
        // Under a quantifier, it is the laws of an order that matter.
        let (Value::Sequence(first), Value::Sequence(second)) = (a, b) else { return order(a, b) };
        if self.is_under_a_quantifier()
            && let Ok(by_rank) = order(a, b)
        {
            return Ok(by_rank);
        }
        let (a, b) = (first, second);
        let both = self.indices(state, int(0), a.length.lesser(b.length));
        let at = |at: Term| match (a.at(at), b.at(at)) {
            (Value::Moot, _) | (_, Value::Moot) => Ok(Value::variant(EQUAL, Vec::new())),
            (a, b) => order(&a, &b),
        };
        let first =
            self.find_index(state, both, false, &|index| Ok(!at(index)?.is_variant(EQUAL)?))?;
        Ok(Value::merge(first.is_found, &at(first.index)?, &Value::ordering(a.length, b.length)))
    }

    fn ask(
        &mut self,
        state: &mut State,
        name: &str,
        (a, own): (&Value, &Ty),
        (b, other): (&Value, &Ty),
    ) -> Supported<Value> {
        let ordering = Ty::Named(ORDERING.into(), Vec::new());
        let (of_trait, result) = match name {
            "eq" | "ne" => (of_std("cmp::PartialEq", &[other]), Ty::Bool),
            "cmp" => (of_std("cmp::Ord", &[]), ordering),
            "partial_cmp" => {
                (of_std("cmp::PartialOrd", &[other]), Ty::Named(OPTION.into(), vec![ordering]))
            }
            _ => (of_std("cmp::PartialOrd", &[other]), Ty::Bool),
        };
        let arguments = [(a, own), (b, other)]
            .map(|(value, ty)| (value.clone(), Ty::Shared(ty.clone().into())));
        self.call_method(state, Path::method(own, of_trait, name), arguments.into(), result)
    }

    pub(super) fn are_equal(
        &mut self,
        state: &mut State,
        a: (&Value, &Ty),
        b: (&Value, &Ty),
    ) -> Supported<Term> {
        match (a.0, b.0, a.1.unshared()) {
            (Value::Moot, ..) | (_, Value::Moot, _) => Ok(truth(false)),
            (&Value::Int(a, _), &Value::Int(b, _), Ty::Int(_)) => Ok(a.equals(b)),
            _ => self.ask(state, "eq", a, b)?.truth(),
        }
    }

    /// For the library's own types.
    fn equal(
        &mut self,
        state: &mut State,
        (a, own): (&Value, &Ty),
        (b, other): (&Value, &Ty),
    ) -> Supported<Term> {
        let variants = self.program.items.fields(own).filter(|_| own == other).unwrap_or_default();
        let each = |executor: &mut Self,
                    state: &mut State,
                    a: &[Value],
                    b: &[Value],
                    types: &[Ty],
                    mut holds: Term| {
            for ((a, b), ty) in a.iter().zip(b).zip(types) {
                holds = executor
                    .branch(state, holds, |executor, state, so_far| {
                        Ok(Value::Bool(if so_far {
                            executor.are_equal(state, (a, ty), (b, ty))?
                        } else {
                            truth(false)
                        }))
                    })?
                    .truth()?;
            }
            Ok(holds)
        };
        match (a, b, own.unshared().item().zip(other.unshared().item())) {
            (Value::Int(..) | Value::Bool(_), ..) if own == other && !own.is_open() => {
                Ok(a.number()?.equals(b.number()?))
            }
            (Value::Float(a), Value::Float(b), _) => {
                Ok(a.compare("Eq", *b).unwrap_or(truth(false)))
            }
            (Value::Fields(a), Value::Fields(b), _) if !variants.is_empty() => {
                each(self, state, a, b, &variants[0], truth(true))
            }
            (Value::Variants(first, a), Value::Variants(second, b), _) if !variants.is_empty() => {
                let both = a.iter().filter_map(|(&index, a)| Some((index, a, b.get(&index)?)));
                both.into_iter().try_fold(truth(false), |equal, (index, a, b)| {
                    let are_this = first.equals(int(index)) & second.equals(int(index));
                    Ok(equal | each(self, state, a, b, &variants[index], are_this)?)
                })
            }
            (Value::Sequence(a), Value::Sequence(b), None)
                if own == other
                    && own
                        .member()
                        .is_some_and(|it| self.program.items.derives(&it, &["cmp::PartialEq"])) =>
            {
                match Kind::of(own) {
                    Some(Kind::Queue) => a.is_identical_to(b),
                    Some(Kind::Map | Kind::Set) => self.have_the_same_members(state, [a, b]),
                    _ => unsupported(format!("`==` on `{own}`")),
                }
            }
            (Value::Sequence(a), Value::Sequence(b), Some((own, other))) => {
                // The shorter of the two may be short enough to write out.
                let length =
                    if a.length.range().most < b.length.range().most { a.length } else { b.length };
                self.branch(state, a.length.equals(b.length), |executor, state, is_as_long| {
                    let differs =
                        |executor: &mut Self, state: &mut State, item: Value, at: Term| {
                            Ok(!executor.are_equal(state, (&item, &own), (&b.at(at), &other))?)
                        };
                    Ok(Value::Bool(if is_as_long {
                        !executor.search(state, &a.part(int(0), length), false, &differs)?.is_found
                    } else {
                        truth(false)
                    }))
                })?
                .truth()
            }
            _ => unsupported(format!("`==` on `{own}`")),
        }
    }

    pub(super) fn extreme(&self, name: &str, a: &Value, b: &Value, ty: &Ty) -> Option<Value> {
        match (a, b) {
            _ if !(self.is_plain(ty) || self.has_a_derived_order(ty) && self.drops_quietly(ty)) => {
                None
            }
            (&Value::Int(a, ty), &Value::Int(b, _)) => {
                Some(Value::Int(if name == "min" { a.lesser(b) } else { a.greater(b) }, ty))
            }
            _ => Some(Value::merge(
                order(a, b)
                    .and_then(|it| it.is_variant(GREATER))
                    .ok()?
                    .equals(truth(name == "max")),
                a,
                b,
            )),
        }
    }

    pub(super) fn of_an_ordering(&mut self, state: &mut State, call: &Call) -> Modelled {
        let tested = call.name().strip_prefix("is_").and_then(orderings);
        Ok(Some(match (call.name(), &call.arguments[..], tested) {
            (_, [this], Some(wanted)) => Value::Bool(is_among(this, wanted)?),
            ("reverse", [Value::Variants(tag, _)], _) => Value::ordering(int(EQUAL), *tag),
            ("then", [this, next], _) => Value::merge(this.is_variant(EQUAL)?, next, this),
            ("then_with", [this, next], _) => {
                self.branch(state, this.is_variant(EQUAL)?, |executor, state, is_equal| {
                    if is_equal {
                        executor.apply_last(state, next, &call.type_of(1), Vec::new())
                    } else {
                        executor.drop_value(state, next, &call.type_of(1)).map(|()| this.clone())
                    }
                })?
            }
            _ => return Ok(None),
        }))
    }
}

/// For values of a plain type, or of one whose order is derived.
pub(super) fn order(a: &Value, b: &Value) -> Supported<Value> {
    let each = |a: &[Value], b: &[Value]| {
        a.iter().zip(b).rev().try_fold(Value::variant(EQUAL, Vec::new()), |later, (a, b)| {
            let this = order(a, b)?;
            Ok(Value::merge(this.is_variant(EQUAL)?, &later, &this))
        })
    };
    match (a, b) {
        (Value::Fields(a), Value::Fields(b)) => each(a, b),
        (Value::Variants(first, a), Value::Variants(second, b)) => {
            a.iter().try_fold(Value::ordering(*first, *second), |others, (&index, a)| {
                let are_this = first.equals(int(index)) & second.equals(int(index));
                b.get(&index).map_or(Ok(others.clone()), |b| {
                    Ok(Value::merge(are_this, &each(a, b)?, &others))
                })
            })
        }
        (&Value::Ranked(a), &Value::Ranked(b)) => Ok(Value::ordering(a, b)),
        (Value::Sequence(first), Value::Sequence(second)) => rank(first)
            .zip(rank(second))
            .map_or_else(|| a.unseen(), |(a, b)| Ok(Value::ordering(a, b))),
        _ => Ok(Value::ordering(a.number()?, b.number()?)),
    }
}

/// A number that compares as a string or a slice does, if that is a stretch of unknown integers.
fn rank(items: &Sequence) -> Option<Term> {
    fn of(item: Term, index: Term, length: Term) -> Option<Term> {
        let is_fixed = |term: &Term| !term.entry().open.contains(&index);
        match &item.entry().node {
            &Node::Choose(which, a, b) if is_fixed(&which) => {
                Some(which.choose(of(a, index, length)?, of(b, index, length)?))
            }
            Node::Apply(symbol, arguments) => {
                let (&last, outer) = arguments.split_last()?;
                let start = last.replacing(&[(index, int(0))].into());
                let is_a_stretch = outer.iter().all(is_fixed) && last == start + index;
                is_a_stretch.then(|| {
                    Symbol::named("order", &[int(symbol.id)], ranks()).at(&[
                        outer,
                        &[start, length],
                    ]
                    .concat())
                })
            }
            _ => None,
        }
    }
    let index = Term::variable(Range::new(0, items.length.range().most));
    let Value::Int(item, _) = items.at(index) else { return None };
    of(item, index, items.length)
}
