//! What goes first on a link that cannot carry everything. The figures come from `examples/bandwidth`.

use baton_internal::sim::{Network, Sim};
use baton_internal::{ClientEvent, Encoding, JoinOptions, SpawnOptions, Value, fields};

use crate::support::{payloads, send, with};

#[path = "../../examples/bandwidth/scenes.rs"]
mod scenes;

#[test]
fn an_update_costs_few_bytes_and_a_still_entity_none() {
    assert!(scenes::bytes_per_update(true, 1.0) <= 13.5);
    assert!(scenes::bytes_per_update(false, 1.0) <= 27.0);
    // Ten heartbeats, whose counters have grown by a byte.
    assert!(scenes::idle_bytes(1000) <= scenes::idle_bytes(0) + 10);
}

#[test]
fn a_serial_link_serves_players_first_everything_eventually_and_messages_at_once() {
    let link = scenes::serial_link(10.0);
    assert!(link.slowest_player_hz >= 10.0 && link.longest_wait <= 3000.0 && link.message_delay <= 100.0, "{link:?}");
}

#[test]
fn a_peers_bytes_follow_what_it_sees() {
    let (small, large) = (scenes::spread_out(2, 1.0), scenes::spread_out(4, 1.0));
    assert!(large.bytes_per_peer < small.bytes_per_peer * 1.1, "{small:?} {large:?}");
}

#[test]
fn rate_caps_updates_and_priority_and_nearness_share_a_budget() {
    let mut sim = Sim::new(Network::default(), 1);
    let ann = sim.join("ann");
    let (free, capped) =
        (sim.join("free"), sim.try_join(with(|options: &mut JoinOptions| options.budget = Some(2000))).unwrap());
    let id = sim.id(capped);
    sim.set(capped, id, fields! { "x" => 0, "y" => 0 });
    let mut spawn = |x: i32, rate, priority| {
        sim.spawn_with(
            ann,
            "thing",
            fields! { "x" => x, "y" => 0 },
            with(|options: &mut SpawnOptions| (options.rate, options.priority) = (rate, priority)),
        )
    };
    let watched =
        [spawn(0, Some(5.0), None), spawn(0, None, Some(5.0)), spawn(0, None, None), spawn(90_000, None, None)];
    let all: Vec<_> = (0..30).map(|_| spawn(500, None, None)).chain(watched).collect();
    sim.settle();
    for n in 0..500 {
        all.iter().for_each(|&id| sim.set(ann, id, fields! { "n" => n }));
        sim.run(20.0);
    }
    let [free, capped] = [free, capped].map(|who| {
        let events = sim.take_events(who);
        watched.map(|thing| {
            events.iter().filter(|event| matches!(event, ClientEvent::Change { id, .. } if *id == thing)).count()
        })
    });
    assert!((48..=52).contains(&free[0]) && free[2] > 450, "{free:?}");
    assert!(capped[1] > 2 * capped[2] && capped[2] > capped[3] * 3 / 2 && capped[3] > 5, "{capped:?}");
}

#[test]
fn the_largest_room_is_joined_over_a_slow_link_in_small_frames() {
    let mut sim = Sim::new(Network::default(), 2);
    let ann = sim.join("ann");
    for n in 0..20_000 {
        // 15 MiB in all: a few values near the limit on a message, and many of ordinary size.
        let size = if n % 1000 == 0 { 250_000 } else { 480 };
        sim.spawn(ann, "tile", fields! { "data" => "ü\"".repeat(size / 3) });
        if n % 100 == 0 {
            sim.run(300.0);
        }
    }
    sim.settle();
    for encoding in [Encoding::Binary, Encoding::Json] {
        let late = sim.add(JoinOptions::default());
        sim.act(late, |client, _| client.set_encoding(encoding));
        sim.set_network(late, Network::new(100.0, 10.0, 0.0).limited_to(400_000.0));
        sim.await_join(late).unwrap();
        let (client, traffic) = (sim.client(late), sim.traffic(late));
        assert_eq!((client.entities().count(), client.stats().reconnects), (20_000, 0));
        assert!(traffic.bytes_down > 14 << 20 && traffic.largest_down < 65_535, "{traffic:?}");
    }
}

#[test]
fn a_peer_that_stops_reading_gets_the_present_when_it_reads_again() {
    let mut sim = Sim::new(Network::new(20.0, 0.0, 0.0), 3);
    let (ann, bo, cy) = (sim.join("ann"), sim.join("bo"), sim.join("cy"));
    let id = sim.id(ann);
    sim.freeze(bo, true);
    for x in 0..4000 {
        sim.set(ann, id, fields! { "x" => x });
        sim.run(5.0);
        assert!(x < 20 || sim.seen_by(cy, id, "x").unwrap().as_i64().unwrap() > x - 12);
    }
    assert!(sim.traffic(bo).frames_down < sim.traffic(cy).frames_down / 10);
    sim.freeze(bo, false);
    sim.run(100.0);
    assert_eq!(sim.seen_by(bo, id, "x"), Some(3999.into()));
}

#[test]
fn events_of_one_form_take_a_few_bytes_each_and_outlast_a_cut() {
    let mut sim = Sim::new(Network::default(), 9);
    let (ann, bo) = (sim.join("ann"), sim.join("bo"));
    sim.settle();
    let before = sim.client(bo).stats().bytes_in;
    let hit =
        |n: u32| Value::from(fields! { "damage" => n, "weapon" => "crossbow", "critical" => n.is_multiple_of(7) });
    for n in 0..1000 {
        send(&mut sim, ann, "hit", hit(n), Default::default());
        if n % 50 == 49 {
            sim.run(100.0);
        }
        if n == 500 {
            sim.cut(bo);
        }
    }
    sim.settle();

    assert_eq!(payloads(&mut sim, bo), (0..1000).map(hit).collect::<Vec<_>>());
    let bytes = sim.client(bo).stats().bytes_in - before;
    assert!(bytes < 7 * 1000, "{bytes}");
}
