//! A connection that begins reliable and goes on lossy, as one does that moves to WebTransport.

use baton_internal::sim::{Network, Sim};
use baton_internal::{ClientEvent, Millis, SendOptions, Value, fields};

use crate::support::{payloads, seeds, send};

#[test]
fn a_write_that_is_under_way_is_not_overtaken_and_lost() {
    for seed in seeds(0..40) {
        let mut sim = Sim::new(Network::new(100.0, 80.0, 0.2), seed);
        let players = [sim.join("ann"), sim.join("bo")];
        let fields = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n", "o", "p"];
        for who in players {
            sim.set(who, sim.id(who), fields.iter().map(|&name| (name.into(), 0.into())).collect());
        }
        sim.settle();
        // Each field is written once, so that no later write makes up for a lost one.
        for (step, name) in fields.into_iter().enumerate() {
            players.into_iter().for_each(|who| sim.set(who, sim.id(who), fields! { name => 1 }));
            if step == 3 {
                sim.become_lossy(players[0]);
            }
            sim.run(20.0);
        }
        sim.settle();
        for (viewer, owner) in [(players[0], players[1]), (players[1], players[0])] {
            let seen = fields.map(|name| sim.seen_by(viewer, sim.id(owner), name));
            assert_eq!(seen, fields.map(|_| Some(1.into())), "seed {seed}");
        }
    }
}

#[test]
fn messages_keep_their_order_and_the_status_stays() {
    let mut sim = Sim::new(Network::new(100.0, 40.0, 0.1), 1);
    let [ann, bo] = [sim.join("ann"), sim.join("bo")];
    sim.take_events(ann);
    for n in 0..40 {
        send(&mut sim, ann, "n", n, SendOptions::default());
        if n % 20 == 10 {
            sim.become_lossy(if n == 10 { ann } else { bo });
        }
        sim.run(20.0);
    }
    sim.settle();
    assert_eq!(payloads(&mut sim, bo), (0..40).map(Value::from).collect::<Vec<_>>());
    assert!(!sim.take_events(ann).iter().any(|event| matches!(event, ClientEvent::Status(_) | ClientEvent::Gap)));
}

#[test]
fn a_lost_frame_no_longer_holds_up_the_next() {
    let mut sim = Sim::new(Network::default(), 1);
    let [mover, reliable, lossy] = [sim.join("mover"), sim.join("reliable"), sim.join("lossy")];
    sim.become_lossy(lossy);
    sim.set(mover, sim.id(mover), fields! { "x" => 0 });
    sim.settle();
    [reliable, lossy].into_iter().for_each(|who| sim.set_network(who, Network::new(100.0, 0.0, 0.05)));
    let mut oldest: [Millis; 2] = [0.0; 2];
    for step in 0..600 {
        sim.set(mover, sim.id(mover), fields! { "x" => sim.now() });
        sim.run(16.0);
        for (who, oldest) in [reliable, lossy].into_iter().zip(&mut oldest).filter(|_| step > 30) {
            *oldest = oldest.max(sim.now() - sim.seen_by(who, sim.id(mover), "x").unwrap().as_f64().unwrap());
        }
    }
    assert!(oldest[1] < 0.6 * oldest[0], "{oldest:?}");
}

#[test]
fn the_last_writes_of_a_page_that_closes_arrive() {
    for seed in seeds(0..20) {
        let mut sim = Sim::new(Network::default(), seed);
        let [ann, bo] = [sim.join("ann"), sim.join("bo")];
        let id = sim.id(ann);
        sim.become_lossy(ann);
        sim.set(ann, id, fields! { "sent" => 0, "unsent" => 0 });
        sim.settle();
        sim.set_network(ann, Network::new(100.0, 0.0, 0.3));
        sim.set(ann, id, fields! { "sent" => 1 });
        sim.run(20.0);
        sim.set(ann, id, fields! { "unsent" => 1 });
        sim.close_page(ann);
        let has_both = |sim: &Sim| ["sent", "unsent"].iter().all(|name| sim.seen_by(bo, id, name) == Some(1.into()));
        assert!(sim.run_until(4000.0, has_both), "seed {seed}");
    }
}
