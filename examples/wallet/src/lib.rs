//! Payments from a wallet. All amounts are in cents.

use impish::{ensures, fuzz, requires};

/// An amount as a statement shows it.
pub fn display(cents: u64) -> String {
    format!("{}.{:02}", cents / 100, cents % 100)
}

/// A card's number, with all but its last four characters hidden.
#[fuzz]
#[ensures(result.chars().filter(|&it| it != '*').count() <= 4, proves = "wallet/A2")]
pub fn masked(number: &str) -> String {
    let hidden = number.chars().count().saturating_sub(4);
    "*".repeat(hidden) + &String::from_iter(number.chars().skip(hidden))
}

/// What each person pays of a bill.
#[fuzz]
#[requires(people > 0)]
#[ensures(u64::from(result) * u64::from(people) >= u64::from(cents), proves = "wallet/A3")]
pub fn share(cents: u32, people: u32) -> u32 {
    cents / people + u32::from(!cents.is_multiple_of(people))
}
