//! The methods that use an iterator up.

use impish_mir::ty::{DURATION, Integer, OPTION, RESULT, Ty, VEC};

use crate::smt::term::{Term, int, truth};
use crate::symex::executor::{Call, Search, State, SymbolicExecutor};
use crate::symex::models::Modelled;
use crate::symex::value::address::Step;
use crate::symex::value::float::Float;
use crate::symex::value::shape::durations;
use crate::symex::value::{Cursor, Supported, Value};

impl SymbolicExecutor<'_> {
    pub(super) fn consumed(
        &mut self,
        state: &mut State,
        call: &Call,
        cursor: &Cursor,
        rest: &[Value],
    ) -> Modelled {
        let (name, first) = (call.name(), call.generic(0));
        Ok(Some(match (name, rest) {
            ("len" | "count", []) if self.usize().range().holds(&cursor.rest().length.range()) => {
                Value::Int(self.count(state, cursor)?, self.usize())
            }
            ("last", []) => self.step(state, cursor, true)?.0,
            ("is_sorted", []) if matches!(cursor.item(Term::any_index()), Value::Int(..)) => {
                let items = self.dense(state, cursor.clone())?.rest();
                let number = |at: Term| items.at(at).number().or(Ok(int(0)));
                let pairs = self.indices(state, int(1), (items.length - int(1)).greater(int(0)));
                Value::Bool(pairs.all(&|at| Ok(number(at - int(1))?.at_most(number(at)?)))?)
            }
            ("eq" | "ne", [other]) => {
                let (own, other) = (
                    self.dense(state, cursor.clone())?.rest(),
                    self.cursor(state, other, &first)?.rest(),
                );
                let types = [&own, &other]
                    .map(|it| if let Value::Int(_, ty) = it.items.any() { Some(ty) } else { None });
                if types[0].is_none() || types[0] != types[1] {
                    return Ok(None);
                }
                Value::Bool(own.is_identical_to(&other)?.equals(truth(name == "eq")))
            }
            ("collect", []) => return self.collected(state, cursor, &first),
            ("sum", []) => return self.sum(state, cursor, &first),
            ("product", []) => return self.product(state, cursor, &first),
            ("rfold", [_, _]) => {
                let own = self.ordered(state, cursor.clone())?;
                let reversed = Cursor { layout: own.layout, ..Cursor::over(own.rest().reversed()) };
                return self.consumed(state, &call.renamed("fold"), &reversed, rest);
            }
            ("fold", [start, closure]) if self.drops_quietly(&first) => {
                let (cursor, closure) =
                    (self.ordered(state, cursor.clone())?, self.kept(state, closure)?);
                self.fold(
                    state,
                    &cursor,
                    (start.clone(), &first),
                    true,
                    &|executor, state, so_far, item| {
                        executor.apply(state, &closure, vec![so_far, item])
                    },
                )?
            }
            ("reduce", [closure]) if self.drops_quietly(&call.result) => {
                let (cursor, closure) =
                    (self.ordered(state, cursor.clone())?, self.kept(state, closure)?);
                let none = Value::variant(0, Vec::new());
                self.fold(
                    state,
                    &cursor,
                    (none, &call.result),
                    true,
                    &|executor, state, so_far, item| {
                        let next = executor.branch(
                            state,
                            so_far.is_variant(1)?,
                            |executor, state, has_one| {
                                if has_one {
                                    executor.apply(
                                        state,
                                        &closure,
                                        vec![so_far.payload(1), item.clone()],
                                    )
                                } else {
                                    Ok(item.clone())
                                }
                            },
                        )?;
                        Ok(Value::variant(1, vec![next]))
                    },
                )?
            }
            ("unzip", []) => {
                let cursor = self.ordered(state, cursor.clone())?;
                let halves = [0, 1].into_iter().map(|side| {
                    let half = cursor
                        .mapped(move |_, pair| pair.part(Step::Field(side)).unwrap_or(Value::Lost));
                    self.collected(state, &half, &call.generic(2 + side))
                });
                return Ok(halves.collect::<Supported<Option<_>>>()?.map(Value::Fields));
            }
            ("for_each", [closure]) => {
                let (cursor, closure) =
                    (self.ordered(state, cursor.clone())?, self.kept(state, closure)?);
                self.fold(
                    state,
                    &cursor,
                    (Value::UNIT, &Ty::UNIT),
                    true,
                    &|executor, state, _, item| executor.apply(state, &closure, vec![item]),
                )?
            }
            ("partition", [closure]) if first.path() == VEC => {
                let cursor = &self.ordered(state, cursor.clone())?;
                let halves = [true, false].into_iter().map(|wanted| {
                    let half = self.filtered(state, cursor, closure, wanted)?;
                    self.collected(state, &half, &first)
                });
                return Ok(halves.collect::<Supported<Option<_>>>()?.map(Value::Fields));
            }
            _ if name.starts_with("min") || name.starts_with("max") => {
                return self.extreme_item(state, call, cursor, rest);
            }
            _ => return Ok(None),
        }))
    }

    /// `try_fold` and `try_for_each`, with an `Option` or a `Result`.
    pub(super) fn tried(&mut self, state: &mut State, call: &Call, cursor: &Cursor) -> Modelled {
        let ([_, start @ .., closure], true) = (
            &call.arguments[..],
            [OPTION, RESULT].contains(&call.result.path()) && self.drops_quietly(&call.result),
        ) else {
            return Ok(None);
        };
        let (good, cursor) =
            (usize::from(call.result.path() == OPTION), self.ordered(state, cursor.clone())?);
        let (first, closure) =
            (start.first().cloned().unwrap_or(Value::UNIT), self.kept(state, closure)?);
        let step = |executor: &mut Self, state: &mut State, so_far: Value, item: Value| {
            executor.branch(state, so_far.is_variant(good)?, |executor, state, goes_on| {
                let arguments = start.iter().map(|_| so_far.payload(good)).chain([item.clone()]);
                if goes_on {
                    executor.apply(state, &closure, arguments.collect())
                } else {
                    Ok(so_far.clone())
                }
            })
        };
        self.fold(state, &cursor, (Value::variant(good, vec![first]), &call.result), true, &step)
            .map(Some)
    }

    fn extreme_item(
        &mut self,
        state: &mut State,
        call: &Call,
        cursor: &Cursor,
        rest: &[Value],
    ) -> Modelled {
        let (end, how) = call.name().split_at(3);
        let indices = self.indices_of(state, cursor);
        let Some(order) = self.order_by(
            state,
            (cursor, indices),
            how,
            (call.result.inner(), call.generic(0)),
            rest,
        )?
        else {
            return Ok(None);
        };
        let Search { is_found, index: best } =
            self.best(state, (cursor, indices), &order, end == "max")?;
        Ok(Some(Value::option(is_found, cursor.item(best))))
    }

    fn sum(&mut self, state: &mut State, cursor: &Cursor, ty: &Ty) -> Modelled {
        // Any other item has a `Sum` of its own.
        let (integer, range) = match (ty, cursor.item(Term::any_index())) {
            (&Ty::Int(ty), Value::Int(_, own)) if own == ty => (ty, ty.range()),
            (&Ty::Int(integer), Value::Moot) if !self.has_own_impl(ty, "std::iter::Sum") => {
                (integer, integer.range())
            }
            (_, Value::Int(_, Integer::U128)) if ty.path() == DURATION => {
                (Integer::U128, durations())
            }
            (_, Value::Float(any)) if any.ty() == *ty => {
                return self.float_sum(state, cursor, any).map(Some);
            }
            _ => return Ok(None),
        };
        let term = |at: Term| match cursor.item(at) {
            Value::Moot => Ok(int(0)),
            item => Ok(cursor.keeps(at)?.choose(item.number()?, int(0))),
        };
        let indices = self.indices_of(state, cursor);
        let sum = self.summed(state, indices, &term)?;
        match indices.written().filter(|_| !cursor.layout.is_shuffled) {
            _ if !term(Term::any_index())?.range().is_signed() => {}
            Some(each) => {
                let mut so_far = int(0);
                for (at, is_there) in each {
                    so_far = so_far + is_there.choose(term(at)?, int(0));
                    self.require(state, so_far.is_in(&range), "overflow in `sum`");
                }
            }
            None => {
                let gains = self.summed(state, indices, &|at| Ok(term(at)?.greater(int(0))))?;
                let losses = self.summed(state, indices, &|at| Ok(term(at)?.lesser(int(0))))?;
                self.define(state, sum.equals(gains + losses));
                self.require_at_most(
                    state,
                    gains.is_in(&range) & losses.is_in(&range),
                    "overflow in `sum`",
                );
            }
        }
        self.require(state, sum.is_in(&range), "overflow in `sum`");
        Ok(Some(Value::Int(sum.within(&range), integer)))
    }

    fn float_sum(&mut self, state: &mut State, cursor: &Cursor, any: Float) -> Supported<Value> {
        let is_natural = |it: Float| !it.is_nan() & !it.rank().is_negative();
        let item = |at: Term| match cursor.item(at) {
            Value::Float(it) => Ok(it),
            Value::Moot => Ok(any.like(0.0)),
            other => other.unseen(),
        };
        let (sum, indices) =
            (any.with_key(self.some(Float::keys(any.is_narrow))), self.indices_of(state, cursor));
        let each = |holds: &dyn Fn(Float) -> Term| {
            indices.all(&|at| Ok(cursor.keeps(at)?.implies(holds(item(at)?))))
        };
        let is_the_greatest = is_natural(sum) & each(&|it| it.rank().at_most(sum.rank()))?;
        let fact = each(&is_natural)?.implies(is_the_greatest);
        self.define(state, fact & indices.count.equals(int(0)).implies(sum.rank().equals(int(0))));
        Ok(Value::Float(sum))
    }

    fn product(&mut self, state: &mut State, cursor: &Cursor, ty: &Ty) -> Modelled {
        if matches!(cursor.item(Term::any_index()), Value::Float(it) if it.ty() == *ty) {
            return Ok(Some(self.unknown(state, ty)));
        }
        let (&Ty::Int(integer), Value::Int(_, own)) = (ty, cursor.item(Term::any_index())) else {
            return Ok(None);
        };
        if own != integer {
            return Ok(None);
        }
        let (cursor, range) = (self.ordered(state, cursor.clone())?, integer.range());
        let product = self.fold(
            state,
            &cursor,
            (Value::Int(int(1), integer), ty),
            true,
            &|executor, state, so_far, item| {
                let product = so_far.number()? * item.number()?;
                executor.require(state, product.is_in(&range), "overflow in `product`");
                Ok(Value::Int(product.within(&range), integer))
            },
        );
        product.map(Some)
    }
}
