//! What a `fmt` does with its `Formatter`.
//!
//! One that the prover has made is a `bool`, which says whether a write to it has failed.

use impish_mir::mir::Path;
use impish_mir::ty::{RESULT, Ty};

use super::{Modelled, of_std};
use crate::smt::term::truth;
use crate::symex::executor::{Call, State, SymbolicExecutor};
use crate::symex::value::{Supported, Value};

/// The end of the name of each `Argument::new_…`, and its trait.
const TRAITS: [(&str, &str); 6] = [
    ("display", "fmt::Display"),
    ("debug", "fmt::Debug"),
    ("lower_hex", "fmt::LowerHex"),
    ("upper_hex", "fmt::UpperHex"),
    ("binary", "fmt::Binary"),
    ("octal", "fmt::Octal"),
];
const OPTIONS: [&str; 8] = [
    "align",
    "alternate",
    "fill",
    "precision",
    "sign_aware_zero_pad",
    "sign_minus",
    "sign_plus",
    "width",
];

impl SymbolicExecutor<'_> {
    pub(super) fn of_a_formatter(&mut self, state: &mut State, call: &Call) -> Modelled {
        match (call.name(), &call.arguments[..]) {
            (
                "write_str" | "write_fmt" | "write_char" | "pad",
                [formatter, Value::Sequence(_) | Value::Int(..)],
            ) => self.write_to(state, formatter),
            (name, [_]) if OPTIONS.contains(&name) => Ok(Some(self.unknown(state, &call.result))),
            _ => Ok(None),
        }
    }

    /// `Display::fmt` and its kin, where the library has the `impl`.
    pub(super) fn library_fmt(&mut self, state: &mut State, call: &Call) -> Modelled {
        let is_known = TRAITS.iter().any(|it| Some(it.1) == call.std_trait());
        match (&call.path.owner, &call.arguments[..]) {
            (own, [_, formatter]) if is_known && self.is_plain(own) => {
                self.write_to(state, formatter)
            }
            (Ty::Shared(inner), [_, _]) if is_known => {
                let path = Path { owner: (**inner).clone(), ..call.path.clone() };
                let types = [call.path.owner.clone(), call.type_of(1)];
                let arguments = call.arguments.iter().cloned().zip(types).collect();
                self.call_method(state, path, arguments, call.result.clone()).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn write_to(&mut self, state: &mut State, formatter: &Value) -> Modelled {
        let (place, fails) = (formatter.pointer()?, self.some_bool());
        match state.read(place)? {
            Value::Bool(has_failed) => state.write(place, Value::Bool(has_failed | fails))?,
            _ if self.trusts_the_writer() => {}
            _ => return Ok(None),
        }
        Ok(Some(Value::result(!fails, Value::UNIT, Value::Opaque)))
    }

    /// Runs the crate's own `fmt` for a value, and returns whether there is one. `kind` is as in [`TRAITS`].
    pub(super) fn run_fmt(
        &mut self,
        state: &mut State,
        value: &Value,
        ty: &Ty,
        kind: &str,
    ) -> Supported<bool> {
        let is_read =
            self.program.items.is_local(ty.unshared()) && !self.is_pure() && !self.is_comparing();
        let Some((_, name)) = TRAITS.iter().find(|it| is_read && it.0 == kind) else {
            return Ok(false);
        };
        if kind == "debug" && self.program.items.derives(ty, &[name]) {
            return Ok(true);
        }
        let formatter = self.borrowed(state, Value::Bool(truth(false)));
        let arguments = vec![
            (value.clone(), Ty::Shared(ty.unshared().clone().into())),
            (formatter.clone(), Ty::Unique(of_std("fmt::Formatter", &[]).into())),
        ];
        let path = Path::method(ty.unshared(), of_std(name, &[]), "fmt");
        let outcome = Ty::Named(RESULT.into(), vec![Ty::UNIT, of_std("fmt::Error", &[])]);
        let result = self.call_method(state, path, arguments, outcome)?;
        if !state.is_dead() {
            // `format!` panics on an error that isn't its writer's.
            let has_failed = state.follow(&formatter)?.truth().unwrap_or(truth(true));
            let is_sound = result.is_variant(0)? | has_failed;
            self.require_at_most(state, is_sound, "an error from a `fmt` whose writer gave none");
        }
        Ok(true)
    }
}
