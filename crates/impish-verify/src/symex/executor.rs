//! Runs a function on every input at once, and gathers its goals.

mod blocks;
mod calls;
pub(crate) mod comparing;
mod conditions;
mod conjectures;
mod contracts;
mod definitions;
mod dependencies;
pub(crate) mod forking;
mod guesser;
mod guesses;
mod loops;
mod operators;
mod places;
mod quantifiers;
mod recursion;
mod repeating;
mod resumption;
mod sizes;
mod state;
mod statics;
mod sums;
mod unknown;
mod widening;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

pub(crate) use definitions::Indices;
pub(crate) use guesses::Guess;
use impish_mir::items::Laws;
use impish_mir::mir::{Body, Path, Span};
use impish_mir::program::{BodyId, Program};
use impish_mir::ty::{Generics, Integer, Ty};
pub(crate) use operators::{binary, exact, unary};
pub(crate) use quantifiers::Search;
pub(crate) use state::State;

use super::goal::{Assumption, Claim, Goal};
use super::value::address::Cell;
use super::value::float::Float;
use super::value::{CharsOf, Supported, Unsupported, Value};
use crate::smt::term::{Term, all, int, symbols_so_far, truth, within_a_limit};

/// The most blocks that one function may take, with all that it calls.
const MAX_STEPS: usize = 300_000;
const FEW: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Aim {
    /// Covers every run, and may cover more.
    Proof,
    /// Covers only real runs: those with at most this many rounds in a loop, or calls in a recursion.
    Witness(usize),
}

impl Aim {
    /// No solver would take more terms, and to find an input is harder than to rule all out.
    fn within_its_limit<T>(self, work: impl FnOnce() -> T) -> T {
        within_a_limit(if self == Self::Proof { 400_000 } else { 100_000 }, work)
    }
}

/// What one run of the executor is to cover.
#[derive(Clone, Copy)]
pub(crate) struct Task<'a> {
    pub(crate) root: BodyId,
    pub(crate) aim: Aim,
    /// What has turned out not to be proved.
    pub(crate) banned: &'a BTreeSet<Assumption>,
    /// What some of the root's generic parameters stand for.
    pub(crate) types: &'a Generics,
    /// For a proof, it makes it a goal that no loop has more rounds, and writes them all out.
    pub(crate) most_rounds: Option<usize>,
    /// The type parameters whose clones are taken to be equal, and whose clones and drops never to panic.
    pub(crate) tame: &'a [String],
}

impl Task<'_> {
    pub(crate) fn new(root: BodyId, aim: Aim) -> Self {
        static NOTHING_BANNED: BTreeSet<Assumption> = BTreeSet::new();
        static ANY_TYPES: Generics = Generics::new();
        Self { root, aim, banned: &NOTHING_BANNED, types: &ANY_TYPES, most_rounds: None, tame: &[] }
    }
}

/// How code is read. In a clause it can't make goals: a path that panics just ends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ReadingMode {
    Running,
    /// In a clause that is known not to panic.
    Assumed,
    Exact,
}

pub(crate) struct SymbolicExecutor<'a> {
    pub(crate) program: &'a Program,
    aim: Aim,
    banned: &'a BTreeSet<Assumption>,
    root: BodyId,
    types: &'a Generics,
    most_rounds: Option<usize>,
    tame: &'a [String],
    mode: ReadingMode,
    /// Whether the program is a dependency. No proof of its clauses is at hand, so each is checked where it is called.
    is_foreign: bool,
    /// The bodies that are being run.
    stack: Vec<BodyId>,
    steps: usize,
    /// The type of each cell.
    cells: Vec<Ty>,
    constants: HashMap<String, Value>,
    /// The root's measures on entry.
    measures: Vec<contracts::Measure>,
    /// Each loop's measure in its last round, by its frame and block.
    rounds: HashMap<(Cell, usize), Term>,
    recursions: recursion::Recursions,
    sizes: sizes::Sizes,
    /// The places of the type invariants that the root promises.
    keeps: Vec<String>,
    /// The root's arguments that its caller keeps.
    lent: Vec<(Ty, Value)>,
    /// In a comparison, the values that a panic at this point may print.
    shown: Vec<Value>,
    /// Where the run is one of two that are compared.
    comparing: Option<comparing::Comparing<'a>>,
    /// In a comparison, the cells that the caller can look at afterwards.
    watched: Vec<Cell>,
    /// The variables of the quantifiers around this point. Each new unknown is a function of them.
    binders: Vec<Term>,
    /// The integers that were made floats, each with its float and its path's condition.
    pub(crate) conversions: Vec<(Term, Float, Term)>,
    /// The same for the nanoseconds of `Duration`s.
    pub(crate) seconds: Vec<(Term, Float, Term)>,
    /// The floats that have been compared with a constant or are computed from such, each with that value.
    pub(crate) landmarks: Vec<(Term, f64)>,
    /// The iterators that give the characters of a text.
    pub(crate) texts: Vec<CharsOf>,
    sums: Vec<sums::Sum>,
    /// How many symbols there were once the root had its arguments.
    pub(crate) input_symbols: u32,
    /// The counts of items that are in memory, though not in one allocation.
    pub(crate) stored_counts: Vec<Term>,
    conjecturing: conjectures::Conjecturing<'a>,
    pub(crate) found: Found,
}

#[derive(Default)]
pub(crate) struct Found {
    pub(crate) goals: Vec<Goal>,
    pub(crate) guesses: Vec<Guess>,
    /// Guesses that have quantifiers, or that rest on the facts.
    pub(crate) conjectures: Vec<Guess>,
    /// What isn't read on only some runs, such as those where a function of another crate fails.
    pub(crate) avoidable: BTreeSet<Claim>,
    /// Whether the search for a witness left runs out because they were too large.
    pub(crate) is_cut_short: bool,
    /// Whether a loop or a recursion may have no end, beside what [`Claim::Descends`] speaks of.
    pub(crate) may_not_end: bool,
    /// They hold on every path.
    pub(crate) facts: Vec<Term>,
    pub(crate) assumptions: BTreeSet<Assumption>,
    /// The type parameters that are taken to obey these laws.
    pub(crate) lawful: BTreeMap<String, Laws>,
    /// Whether the writer behind a `Formatter` is taken never to panic.
    pub(crate) trusts_the_writer: bool,
    /// What it would have assumed, had that been proved.
    pub(crate) missed: BTreeSet<Assumption>,
    /// Each parameter on entry, with what its `&mut`s point at in their place.
    pub(crate) inputs: Vec<(Ty, Value)>,
    /// Where the function's `requires` hold.
    pub(crate) admitted: Option<Term>,
    /// For a comparison: the loops that were cut, each after those inside it.
    pub(crate) rounds: Vec<comparing::Round>,
    /// For a comparison: the recursive calls that weren't followed.
    pub(crate) recursions: Vec<comparing::Recursion>,
}

/// One run of a body.
#[derive(Clone)]
struct Frame<'a> {
    id: BodyId,
    body: &'a Body,
    generics: Rc<Generics>,
    /// The cell of its result. Those of the other locals follow.
    base: Cell,
    role: Role,
}

/// A call whose arguments have been evaluated.
#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) path: Path,
    pub(crate) arguments: Vec<Value>,
    pub(crate) types: Vec<Ty>,
    pub(crate) result: Ty,
}

impl<'a> SymbolicExecutor<'a> {
    pub(crate) fn explore(program: &'a Program, task: Task<'a>) -> Found {
        let mut executor = Self::new(program, task);
        let mut state = State::at(program.span_of(task.root));
        if let Err(unsupported) = task.aim.within_its_limit(|| executor.run_root(&mut state)) {
            executor.give_up(&mut state, unsupported);
        }
        executor.found
    }

    fn new(
        program: &'a Program,
        Task { root, aim, banned, types, most_rounds, tame }: Task<'a>,
    ) -> Self {
        Self {
            program,
            aim,
            banned,
            root,
            types,
            most_rounds,
            tame,
            mode: ReadingMode::Running,
            is_foreign: false,
            stack: Vec::new(),
            steps: 0,
            cells: Vec::new(),
            constants: HashMap::new(),
            measures: Vec::new(),
            rounds: HashMap::new(),
            recursions: recursion::Recursions::default(),
            sizes: sizes::Sizes::default(),
            keeps: Vec::new(),
            lent: Vec::new(),
            comparing: None,
            watched: Vec::new(),
            shown: Vec::new(),
            binders: Vec::new(),
            conversions: Vec::new(),
            seconds: Vec::new(),
            landmarks: Vec::new(),
            texts: Vec::new(),
            sums: Vec::new(),
            input_symbols: 0,
            stored_counts: Vec::new(),
            conjecturing: conjectures::Conjecturing::default(),
            found: Found::default(),
        }
    }

    /// The root's generics, the types of its result and its parameters, and any arguments.
    fn enter(&mut self, state: &mut State) -> (Generics, Vec<Ty>, Vec<Value>) {
        let body = &self.program.bodies[self.root];
        let mut generics = match self.aim {
            Aim::Proof => body.generics(|name| Ty::Parameter(name.to_owned())),
            Aim::Witness(_) => {
                let parameters = body.locals[1..=body.parameters].iter().map(Ty::behind_references);
                let unnamed = parameters
                    .filter(|it| it.is_impl())
                    .map(|it| (it.to_string(), Ty::Int(Integer::U8)));
                let own = self.program.implementors(self.root);
                self.program.as_tried(self.root).into_iter().chain(unnamed).chain(own).collect()
            }
        };
        generics.extend(self.types.clone());
        let types =
            Vec::from_iter(body.locals[..=body.parameters].iter().map(|ty| ty.with(&generics)));
        let arguments = Vec::from_iter(types[1..].iter().map(|ty| self.unknown(state, ty)));
        self.input_symbols = symbols_so_far();
        let inputs = arguments.iter().map(|value| state.snapshot(value));
        self.found.inputs = types[1..].iter().cloned().zip(inputs).collect();
        (generics, types, arguments)
    }

    fn run_root(&mut self, state: &mut State) -> Supported<()> {
        let (generics, types, arguments) = self.enter(state);
        self.expect_conditions(state, self.root, &arguments, &types[1..]);
        let is_lent = |(ty, value): &(Ty, Value)| matches!(ty, Ty::Shared(_)) || value.may_point();
        self.lent = types[1..].iter().cloned().zip(arguments.clone()).filter(is_lent).collect();
        self.take_the_size(state, &arguments);
        let result = self.run_own(state, self.root, generics.into(), arguments);
        self.hold_bounds(state, result.as_ref().unwrap_or(&Value::Lost));
        let result = result?;
        self.leave_root(state, &result, &types[0]);
        Ok(())
    }

    pub(crate) fn is_proving(&self) -> bool {
        self.aim == Aim::Proof
    }

    pub(crate) fn is_pure(&self) -> bool {
        self.mode != ReadingMode::Running
    }

    /// Evaluates without a trace. Returns where that doesn't panic, and the state that it leaves.
    fn purely<T>(
        &mut self,
        mode: ReadingMode,
        state: &State,
        work: impl FnOnce(&mut Self, &mut State) -> Supported<T>,
    ) -> Supported<(Term, T, State)> {
        let outer = std::mem::replace(&mut self.mode, mode);
        let mut inner = state.clone();
        let value = work(self, &mut inner);
        self.mode = outer;
        Ok((all(inner.path[state.path.len()..].iter().copied()), value?, inner))
    }

    /// Makes it a goal that the condition holds here.
    fn claim(&mut self, state: &State, claim: Claim, holds: Supported<Term>) {
        if !self.is_pure() {
            let failure = state.condition() & !holds.clone().unwrap_or(truth(false));
            let unsupported = holds.err().map(|it| it.0);
            let lent = self.lent(state);
            self.found.goals.push(Goal {
                claim,
                failure,
                unsupported,
                lent,
                shown: self.shown.clone(),
            });
        }
    }

    /// The code panics unless the condition holds.
    pub(crate) fn require(&mut self, state: &mut State, holds: Term, panic: &str) {
        self.claim(state, Claim::NoPanic(state.at.clone(), panic.to_owned()), Ok(holds));
        state.assume(holds);
    }

    fn give_up(&mut self, state: &mut State, Unsupported(construct): Unsupported) {
        self.claim(state, Claim::Unsupported(state.at.clone(), construct), Ok(truth(false)));
        state.end();
    }

    /// Gives up on only those runs in which the condition holds.
    pub(crate) fn exclude(
        &mut self,
        state: &mut State,
        condition: Term,
        construct: &str,
    ) -> Supported<()> {
        if !condition.is(false) {
            if self.is_pure() {
                return Err(Unsupported(construct.into()));
            }
            let claim = Claim::Unsupported(state.at.clone(), construct.into());
            self.found.avoidable.insert(claim.clone());
            self.claim(state, claim, Ok(!condition));
            state.assume(!condition);
        }
        Ok(())
    }

    /// In the search for a witness, leaves out the runs that come here and don't meet the condition.
    fn restrict(&mut self, state: &mut State, holds: Term) {
        if self.is_pure() {
            self.found.facts.push(state.condition().implies(holds).closed());
        }
        state.assume(holds);
    }

    /// How many of these items can be written out one by one, if all of them can.
    pub(crate) fn few(&mut self, state: &mut State, count: Term) -> Option<usize> {
        let most = usize::try_from(count.range().most).unwrap_or(usize::MAX);
        match self.aim {
            _ if most <= FEW => Some(most),
            Aim::Witness(_) if count.constant().is_some() => {
                Some(most).filter(|&most| most <= FEW * FEW)
            }
            Aim::Witness(limit) => {
                self.restrict(state, count.at_most(int(limit)));
                Some(limit)
            }
            Aim::Proof => None,
        }
    }

    /// Whether it may be taken for granted.
    fn rely_on(&mut self, assumption: Assumption) -> bool {
        let is_allowed = !self.banned.contains(&assumption);
        if is_allowed { &mut self.found.assumptions } else { &mut self.found.missed }
            .insert(assumption);
        is_allowed
    }

    /// Evaluates both sides of a branch, and joins them.
    pub(crate) fn branch(
        &mut self,
        state: &mut State,
        condition: Term,
        mut side: impl FnMut(&mut Self, &mut State, bool) -> Supported<Value>,
    ) -> Supported<Value> {
        let mut sides = [(state.clone(), Value::Moot), (state.clone(), Value::Moot)];
        for ((state, value), holds) in sides.iter_mut().zip([true, false]) {
            state.assume(if holds { condition } else { !condition });
            if !state.is_dead() {
                *value = side(self, state, holds)?;
            }
        }
        let [(a, then), (b, otherwise)] = sides;
        let is_first = if b.is_dead() { truth(true) } else { condition & truth(!a.is_dead()) };
        *state = State::merge(a, b);
        Ok(Value::merge(is_first, &then, &otherwise))
    }
}

/// What a frame does with the clauses that it meets.
#[derive(Clone, Default)]
pub(super) enum Role {
    /// It runs the function's code, and checks each loop's clauses.
    #[default]
    Body,
    /// It starts any round of a loop, whose invariants have been checked.
    AnyRound,
    /// It starts the round after that, to check the loop's clauses.
    NextRound,
    /// It runs the root's clauses.
    Own,
    /// It runs a callee's, for the call at this place.
    Callee(Span),
    /// It notes the value of each of the root's `ensures`, as a guess at a loop's invariant.
    Conjecture,
}
