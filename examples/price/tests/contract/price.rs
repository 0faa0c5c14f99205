use price::{Discount, Line, shipping, total};

const ORDER: [Line; 2] =
    [Line { unit_price: 250, quantity: 4 }, Line { unit_price: 1000, quantity: 1 }];

#[impish::contract("price/A1")]
fn lines_add_up() {
    assert_eq!(total(&ORDER, None), 2000);
}

#[impish::contract("price/A1")]
fn a_percentage_comes_off_the_sum() {
    assert_eq!(total(&ORDER, Some(Discount::Percent(15))), 1700);
}

#[impish::contract("price/A2")]
fn an_oversized_discount_leaves_zero() {
    assert_eq!(total(&ORDER, Some(Discount::Amount(9999))), 0);
}

// Nothing here tries an order of exactly 50.00, and `mutate` shows it.
#[impish::contract("price/A3")]
fn only_small_orders_pay_for_shipping() {
    assert_eq!(shipping(2000), 490);
    assert_eq!(shipping(8000), 0);
}
