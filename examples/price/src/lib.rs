//! Works out what an order costs. All amounts are in cents.

const FREE_SHIPPING_FROM: u64 = 5000;
const SHIPPING: u64 = 490;

pub struct Line {
    pub unit_price: u64,
    pub quantity: u64,
}

pub enum Discount {
    Percent(u64),
    Amount(u64),
}

impl Discount {
    fn apply(&self, subtotal: u64) -> u64 {
        subtotal.saturating_sub(match *self {
            Self::Percent(percent) => subtotal * percent / 100,
            Self::Amount(amount) => amount,
        })
    }
}

/// What the goods cost, after any discount.
pub fn total(lines: &[Line], discount: Option<Discount>) -> u64 {
    let subtotal = lines.iter().map(|line| line.unit_price * line.quantity).sum();
    discount.map_or(subtotal, |discount| discount.apply(subtotal))
}

/// What it costs to send goods that are worth `total`.
pub fn shipping(total: u64) -> u64 {
    if total < FREE_SHIPPING_FROM { SHIPPING } else { 0 }
}
