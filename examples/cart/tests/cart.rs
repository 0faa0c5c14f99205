use cart::Cart;

#[test]
fn large_orders_ship_free() {
    let mut cart = Cart::default();
    assert!(!cart.ships_free());
    cart.add(8000);
    assert!(cart.ships_free());
}

#[test]
fn clearing_works() {
    let mut cart = Cart::default();
    cart.add(250);
    cart.clear();
}
