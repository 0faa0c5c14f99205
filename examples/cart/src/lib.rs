//! A shopping cart. It has no Contract, and its tests have gaps for `cargo impish audit` to find.

#[derive(Default)]
pub struct Cart {
    prices: Vec<u64>,
}

impl Cart {
    /// Puts an item in, at this price in cents.
    pub fn add(&mut self, cents: u64) {
        self.prices.push(cents);
    }

    /// Takes every item out.
    pub fn clear(&mut self) {
        self.prices.clear();
    }

    /// Returns the sum of the items' prices.
    ///
    /// ```
    /// let mut cart = cart::Cart::default();
    /// cart.add(250);
    /// assert_eq!(cart.total(), 250);
    /// ```
    pub fn total(&self) -> u64 {
        self.prices.iter().sum()
    }

    /// Checks whether the order is worth 50.00 or more.
    pub fn ships_free(&self) -> bool {
        self.total() >= 5000
    }

    /// Returns the highest price.
    pub fn dearest(&self) -> Option<u64> {
        self.prices.iter().copied().max()
    }
}
