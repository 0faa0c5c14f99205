//! The attributes of the `clauses` feature, with their documentation.

/// A condition that callers must meet. It is checked on entry, and a failure blames the caller.
///
/// ```
/// #[impish::requires(percent <= 100, "a discount is at most the whole price")]
/// fn discount(cents: u64, percent: u64) -> u64 {
///     cents / 100 * percent
/// }
/// assert_eq!(discount(200, 10), 20);
/// ```
///
/// Every clause is a `bool` that only reads. A message and `proves = "price/A2"` may follow it.
/// It may use `forall(items, |item| …)`, `exists(items, |item| …)` and `implies(a, b)`, which need
/// no import.
///
/// `IMPISH_CLAUSES` sets what a build checks: `all`, which is the default with debug assertions,
/// `requires`, which is the default without, `unproved`, which leaves out what `cargo impish verify`
/// has proved, or `none`.
pub use impish_macros::requires;

/// A promise about every way out of a function, where `result` is the returned value and `old(e)`
/// is `e` on entry.
///
/// ```
/// #[impish::ensures(result == items.len() && result == old(items.len()) + 1)]
/// fn append(items: &mut Vec<u8>, item: u8) -> usize {
///     items.push(item);
///     items.len()
/// }
/// assert_eq!(append(&mut vec![1], 2), 2);
/// ```
///
/// A `Copy` parameter means its value on entry. From one that the body moves, take what you need
/// with `old(e)`, which never clones.
pub use impish_macros::ensures;

/// On a loop, what holds whenever its condition is tested. On an `impl` block, what holds of the
/// values that its public functions return, and of `self` after each public method.
///
/// ```
/// struct Gauge { level: u8 }
///
/// #[impish::invariant(self.level <= 10)]
/// impl Gauge {
///     pub fn fill(&mut self) {
///         #[impish::invariant(self.level <= 10)]
///         while self.level < 10 {
///             self.level += 1;
///         }
///     }
/// }
/// Gauge { level: 3 }.fill();
/// ```
pub use impish_macros::invariant;

/// An integer that stays at zero or above, and shrinks with each round of a `while` or `loop`, or
/// with each call that a function makes to itself.
///
/// ```
/// #[impish::decreases(b)]
/// fn gcd(a: u32, b: u32) -> u32 {
///     if b == 0 { a } else { gcd(b, a % b) }
/// }
/// assert_eq!(gcd(12, 18), 6);
/// ```
pub use impish_macros::decreases;

/// A condition that runs as a test of its own. A failed `==` prints both sides.
///
/// ```
/// #[impish::example(double(2) == 4)]
/// fn double(n: u32) -> u32 {
///     2 * n
/// }
/// # assert_eq!(double(2), 4);
/// ```
pub use impish_macros::example;

/// Like [`macro@ensures`], but never run: `cargo impish verify` proves it. So it may call [`macro@ghost`]
/// functions, and range over a whole type with `forall(|x: T| …)` and `exists(|x: T| …)`.
///
/// ```
/// #[impish::ghost_ensures(exists(|half: u32| result == 2 * half))]
/// fn round_down(n: u32) -> u32 {
///     n & !1
/// }
/// assert_eq!(round_down(5), 4);
/// ```
pub use impish_macros::ghost_ensures;

/// A function that only [`macro@ghost_ensures`] and other ghost functions may call.
///
/// ```
/// #[impish::ghost]
/// fn is_prime(n: u32) -> bool {
///     n > 1 && forall(|d: u32| implies(1 < d && d < n, n % d != 0))
/// }
/// ```
pub use impish_macros::ghost;

/// Tells `cargo impish compat` how the variables of two versions of a loop are related, at the start
/// of each round. A parameter named `old_x` is the old version's `x`. It is used only once it is proved.
///
/// ```
/// #[impish::lemma]
/// fn counts_in_pairs(old_count: u64, count: u64) -> bool {
///     count == 2 * old_count
/// }
/// ```
pub use impish_macros::lemma;

/// Turns on the clauses inside an item. It goes on a trait with clauses and on each of its
/// implementations, on an `impl` whose methods have [`macro@fuzz`] or [`macro@example`], and on a
/// function whose only clauses are on its loops.
///
/// ```
/// #[impish::checked]
/// trait Shape {
///     #[impish::ensures(result >= 0.0)]
///     fn area(&self) -> f64;
/// }
///
/// struct Square(f64);
///
/// #[impish::checked]
/// impl Shape for Square {
///     fn area(&self) -> f64 {
///         self.0 * self.0
///     }
/// }
/// assert_eq!(Square(-2.0).area(), 4.0);
/// ```
pub use impish_macros::checked;

/// A condition on every value of a struct, whose fields must be private. The struct gets
/// `try_new`, which takes the fields in order, and fuzzing generates only valid values.
///
/// ```
/// #[impish::refined(self.0 > 0)]
/// struct Quantity(u32);
///
/// assert!(Quantity::try_new(3).is_ok());
/// assert!(Quantity::try_new(0).is_err());
/// ```
pub use impish_macros::refined;

/// Gives a function a test that calls it with 100 generated inputs that meet its `requires`.
/// Without the `fuzz` feature it does nothing.
///
/// ```
/// #[impish::fuzz]
/// #[impish::requires(!prices.is_empty())]
/// #[impish::ensures(prices.contains(&result))]
/// fn cheapest(prices: &[u32]) -> u32 {
///     prices.iter().fold(prices[0], |a, &b| a.min(b))
/// }
/// # assert_eq!(cheapest(&[2, 1]), 1);
/// ```
///
/// The function really runs, so mark only those that are harmless with any input.
pub use impish_macros::fuzz;

/// Lets [`macro@fuzz`] generate a struct or an enum, field by field. Without the `fuzz` feature it
/// does nothing.
///
/// ```
/// #[derive(impish::Generate)]
/// enum Discount {
///     Percent(u8),
///     Fixed { cents: u32 },
/// }
/// ```
pub use impish_macros::Generate;

/// A module of opaque types and functions, axioms about them, and goals that a solver decides.
/// `cargo impish verify` judges each goal, and so does a test beside it.
///
/// ```
/// #[impish::theory]
/// mod order {
///     #[declare]
///     pub type Rank = u32;
///
///     #[declare]
///     pub fn le(a: Rank, b: Rank) -> bool {
///         a <= b
///     }
///
///     #[assume]
///     fn any_two_compare(a: Rank, b: Rank) -> bool {
///         le(a, b) || le(b, a)
///     }
///
///     #[verify]
///     fn reflexive() -> bool {
///         forall(|a: Rank| le(a, a))
///     }
/// }
/// assert!(order::le(1, 2));
/// ```
pub use impish_macros::theory;

/// In a [`macro@theory`], a type, a constant or a function of which only the signature is seen.
pub use impish_macros::declare;

/// In a [`macro@theory`], a function whose body is seen too.
pub use impish_macros::define;

/// In a [`macro@theory`], an axiom. It holds for all values of its parameters. With
/// [`macro@fuzz`], a test holds it against the real code.
pub use impish_macros::assume;

/// In a [`macro@theory`], a goal that must follow from the axioms.
pub use impish_macros::verify;

/// In a [`macro@theory`], a goal that must not follow from the axioms.
pub use impish_macros::falsify;

/// On a `use` in a [`macro@theory`], brings in another theory's declarations and axioms.
pub use impish_macros::import;

/// On a declared function, says that it has a value for all arguments. Without it, only the
/// applications that a goal names are known to have one.
pub use impish_macros::total;
