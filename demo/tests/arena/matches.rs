//! Rooms that a queue has made.

use baton_demo::Arena;
use baton_internal::room::Reservation;
use baton_internal::{Admission, Hello, Phase, Room, RoomConfig};

/// The whole seconds for which a match of three stays in its lobby, if so many players come.
fn seconds_in_lobby(players: usize) -> Option<u32> {
    let mut room = Room::new(0.0, "match", RoomConfig::default(), Some(Box::new(Arena)), 1);
    let mut admission = Admission::default();
    admission.reservation = Some(Reservation { queue: "arena".into(), players: 3, min_players: 1, team: "".into() });
    for _ in 0..players {
        room.connect(0.0, &Hello::decode(br#"{"baton": 1}"#).unwrap(), admission.clone()).unwrap();
    }
    (0..7000).step_by(10).find_map(|now: u32| {
        while room.poll_transmit(now.into()).is_some() {}
        (room.info().phase != Phase::Lobby).then_some(now / 1000)
    })
}

#[test]
fn a_whole_match_starts_at_once_and_a_short_one_after_five_seconds() {
    assert_eq!([3, 2].map(seconds_in_lobby), [Some(0), Some(5)]);
}
