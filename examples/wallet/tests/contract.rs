use wallet::{display, masked, share};

#[impish::contract("wallet/A1")]
fn cents_get_two_digits() {
    assert_eq!(display(1205), "12.05");
}

#[impish::contract("wallet/A2")]
fn only_the_last_digits_show() {
    assert_eq!(masked("12345678"), "****5678");
}

#[impish::contract("wallet/A3")]
fn an_odd_cent_is_rounded_up() {
    assert_eq!([share(1000, 4), share(1000, 3)], [250, 334]);
}
