//! Reservations against daily limits.

use std::time::Duration;

use damda_store::{Amount, Reservation, Room, Store};

use crate::backends::{Handle, on_every_backend};
use crate::support::LONG;

const LIMIT: Amount = Amount { tokens: 100, cost_usd: f64::INFINITY };

fn tokens(tokens: u64) -> Amount {
    Amount { tokens, cost_usd: 0.0 }
}

fn call(id: &str, amount: Amount) -> Reservation {
    Reservation { spender: "shop".into(), id: id.into(), amount }
}

async fn reserve(store: &Store, reservation: &Reservation) -> Room {
    store.reserve(reservation, LIMIT, Amount::default(), LONG).await.unwrap()
}

async fn running_calls_and_settled_ones_both_count(one: Handle, two: Handle) {
    let [a, b, c] = ["a", "b", "c"].map(|id| call(id, tokens(60)));
    assert_eq!(reserve(&one, &a).await, Room::Reserved);
    assert_eq!(reserve(&two, &b).await, Room::Reserved);
    assert_eq!(reserve(&two, &c).await, Room::Taken);
    let other = Reservation { spender: "other".into(), ..c.clone() };
    assert_eq!(reserve(&two, &other).await, Room::Reserved);

    one.settle(&a, tokens(30)).await.unwrap();
    assert_eq!(reserve(&two, &c).await, Room::Reserved);
    two.settle(&b, tokens(70)).await.unwrap();
    assert_eq!(reserve(&one, &a).await, Room::UsedUp(tokens(100)));
}

async fn recorded_use_raises_the_count_and_cost_has_its_own_limit(one: Handle, two: Handle) {
    let limit = Amount { tokens: u64::MAX, cost_usd: 1.0 };
    let recorded = Amount { tokens: 7, cost_usd: 0.75 };
    let a = call("a", tokens(1));
    assert_eq!(one.reserve(&a, limit, recorded, LONG).await.unwrap(), Room::Reserved);
    one.settle(&a, Amount { tokens: 1, cost_usd: 0.25 }).await.unwrap();
    let room = two.reserve(&a, limit, recorded, LONG).await.unwrap();
    assert_eq!(room, Room::UsedUp(Amount { tokens: 8, cost_usd: 1.0 }));
}

async fn a_lapsed_reservation_frees_its_room_and_is_still_charged(one: Handle, two: Handle) {
    let [a, b] = ["a", "b"].map(|id| call(id, tokens(100)));
    one.reserve(&a, LIMIT, Amount::default(), Duration::ZERO).await.unwrap();
    one.renew_reservation(&a, LONG).await.unwrap();
    assert_eq!(reserve(&two, &b).await, Room::Taken);
    one.renew_reservation(&a, Duration::ZERO).await.unwrap();
    assert_eq!(reserve(&two, &b).await, Room::Reserved);
    one.settle(&a, tokens(100)).await.unwrap();
    assert_eq!(reserve(&two, &a).await, Room::UsedUp(tokens(100)));
}

async fn calls_at_once_share_one_limit(one: Handle, two: Handle) {
    let mut calls = tokio::task::JoinSet::new();
    for number in 0..12 {
        let store = [&one, &two][number % 2].clone();
        calls.spawn(async move { reserve(&store, &call(&number.to_string(), tokens(25))).await });
    }
    let rooms = calls.join_all().await;
    assert_eq!(rooms.iter().filter(|room| **room == Room::Reserved).count(), 4);

    let mut calls = tokio::task::JoinSet::new();
    for number in 0..12 {
        let store = [&one, &two][number % 2].clone();
        let reservation = call(&number.to_string(), tokens(25));
        calls.spawn(async move { store.settle(&reservation, tokens(10)).await.unwrap() });
    }
    calls.join_all().await;
    assert_eq!(reserve(&one, &call("last", tokens(1))).await, Room::UsedUp(tokens(120)));
}

on_every_backend! {
    running_calls_and_settled_ones_both_count,
    recorded_use_raises_the_count_and_cost_has_its_own_limit,
    a_lapsed_reservation_frees_its_room_and_is_still_charged,
    calls_at_once_share_one_limit,
}
