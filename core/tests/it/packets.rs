//! Packets: a game's own bytes, for several receivers at once.

use baton_internal::{Admission, ConnId, Hello, RoomConfig, Value};
use serde_json::{Value as Json, json};

use crate::support::{Bench, with};

struct Table {
    bench: Bench,
    connections: Vec<ConnId>,
    ids: Vec<u64>,
    /// How many events each player was sent as it joined.
    introduced: Vec<usize>,
}

fn parsed(frames: Vec<String>) -> Vec<Json> {
    frames.iter().map(|frame| serde_json::from_str(frame).unwrap()).collect()
}

fn count_events(frames: &[Json]) -> usize {
    frames.iter().filter_map(|frame| frame["events"].as_array()).map(Vec::len).sum()
}

impl Table {
    /// A room with one player for each link, which is lossy or not.
    fn new(links: &[bool]) -> Self {
        let mut bench = Bench::new(RoomConfig::default());
        let mut connect = |(place, &lossy): (usize, &bool)| {
            let hello = Hello::decode(json!({"baton": 1, "secret": format!("{place:016}")}).to_string().as_bytes());
            bench.room.connect(0.0, &hello.unwrap(), with(|it: &mut Admission| it.lossy = lossy)).unwrap()
        };
        let connections: Vec<_> = links.iter().enumerate().map(&mut connect).collect();
        bench.alive.clone_from(&connections);
        bench.run(20.0);
        let introduced = connections.iter().map(|&connection| count_events(&parsed(bench.heard(connection)))).collect();
        Self { ids: bench.room.players().map(|player| player.id.0).collect(), bench, connections, introduced }
    }

    /// Has the first player send packets of a mask, a tag and a size, and lets no time pass.
    fn send(&mut self, n: u64, section: &str, packets: &[(u64, u64, usize)]) {
        self.send_as(0, n, section, packets);
    }

    fn send_as(&mut self, player: usize, n: u64, section: &str, packets: &[(u64, u64, usize)]) {
        let parts = |&(mask, tag, size)| [mask, tag].map(Value::from).into_iter().chain([vec![7_u8; size].into()]);
        let payload: Json = serde_json::from_str(&Value::list(packets.iter().flat_map(parts)).to_json()).unwrap();
        let frame = json!({"n": n, section: [{"op": "packets", "to": self.ids[1..], "payload": payload}]});
        self.bench.room.handle_message(self.bench.now, self.connections[player], frame.to_string().as_bytes());
    }

    /// Has a player read and acknowledge all that waits for it, and returns the tags of one sender's packets.
    fn read_all(&mut self, player: usize, sender: usize) -> Vec<u64> {
        let mut frames = Vec::new();
        for n in 1..20 {
            self.bench.run(20.0);
            frames.extend(parsed(self.bench.heard(self.connections[player])));
            let got = self.introduced[player] + count_events(&frames);
            let answer = json!({"n": n, "ack": frames.last().unwrap()["n"], "got": got});
            self.bench.say(self.connections[player], answer.to_string());
        }
        let sections = frames.iter().flat_map(|frame| [&frame["events"], &frame["loose"]]).filter_map(Json::as_array);
        let events = sections.flatten().filter(|event| event["op"] == "packets" && event["from"] == self.ids[sender]);
        events.flat_map(|event| event["payload"].as_array().unwrap()).filter_map(Json::as_u64).collect()
    }

    /// The tag of each packet that a player has been sent, and whether it came in the lane.
    fn tags(&mut self, player: usize) -> Vec<(u64, bool)> {
        self.bench.run(0.0);
        let mut tags = Vec::new();
        for frame in self.bench.heard(self.connections[player]) {
            let frame: Json = serde_json::from_str(&frame).unwrap();
            for section in ["events", "loose"] {
                for event in frame[section].as_array().into_iter().flatten().filter(|event| event["op"] == "packets") {
                    assert_eq!(event["from"], self.ids[0]);
                    let numbers = event["payload"].as_array().unwrap().iter().filter_map(Json::as_u64);
                    tags.extend(numbers.map(|tag| (tag, section == "events")));
                }
            }
        }
        tags
    }
}

#[test]
fn each_receiver_gets_its_share_at_once_and_in_order() {
    let mut table = Table::new(&[false, false, true, false]);
    table.send(1, "events", &[(3, 1, 9), (1, 2, 9), (3, 4, 9), (3, 5, 9)]);
    assert_eq!(table.tags(1), [(1, true), (2, true), (4, true), (5, true)]);
    assert_eq!(table.tags(2), [(1, true), (4, true), (5, false)]);
    assert_eq!(table.tags(3), []);

    // A reliable packet does not overtake one that has yet to leave.
    table.send(2, "loose", &[(2, 7, 9)]);
    table.send(3, "events", &[(2, 8, 9)]);
    assert_eq!(table.tags(2), [(7, true), (8, true)]);
}

#[test]
fn packets_that_may_be_lost_fit_datagrams_and_never_go_back() {
    let mut table = Table::new(&[true, true]);
    table.send(2, "loose", &[(1, 3, 600), (1, 5, 600), (1, 7, 100)]);
    table.bench.run(0.0);
    assert_eq!(table.bench.peek(table.connections[1]).len(), 2);
    table.send(1, "events", &[(1, 1, 9), (1, 2, 9)]);
    assert_eq!(table.tags(1), [(3, false), (5, false), (7, false), (2, true)]);
}

#[test]
fn a_receiver_that_is_away_or_reads_nothing_does_not_hold_back_what_may_be_lost() {
    let mut table = Table::new(&[false, false, false, false]);
    table.bench.room.handle_disconnect(table.bench.now, table.connections[2], false);
    for n in 1..=400 {
        table.send(n, "events", &[(3, 1, 10_000), (4, 2, 1)]);
        table.bench.run(10.0);
    }
    assert_eq!(table.tags(3).len(), 400);
    assert!(table.tags(1).len() < 30 && table.bench.room.players().count() == 4);
}

#[test]
fn a_flood_costs_no_other_sender_what_may_be_lost() {
    for (lossy, flood_tag) in [(false, 1), (false, 2), (true, 1), (true, 2)] {
        let mut table = Table::new(&[false, lossy, false]);
        for n in 1..=60 {
            table.send(n, "events", &[(1, flood_tag, 8000)]);
            table.send_as(2, n, "events", &[(1, 2 * n + 1, 300)]);
        }
        let sent: Vec<u64> = (1..=60).map(|n| 2 * n + 1).collect();
        assert_eq!(table.read_all(1, 2), sent, "lossy: {lossy}, the flood's tag: {flood_tag}");
    }
}

#[test]
fn malformed_packets_are_refused_by_name_and_reach_nobody() {
    let mut table = Table::new(&[false, false]);
    let (bo, good) = (table.ids[1], json!([1, 0, {"$bytes": "AA=="}]));
    for (to, payload, words) in [
        (json!([bo, bo]), good.clone(), "twice"),
        (json!((bo..bo + 33).collect::<Vec<_>>()), good, "limited to 32"),
        (json!([bo]), json!([1, 0, {"$bytes": "AA=="}, 1]), "a mask, a tag and bytes"),
        (json!([bo]), json!([-1, 0, "text"]), "a mask, a tag and bytes"),
    ] {
        let frame = json!({"events": [{"op": "packets", "to": to, "payload": payload}]});
        table.bench.say(table.connections[0], frame.to_string());
        assert!(table.bench.heard(table.connections[0]).concat().contains(words), "{words}");
        assert_eq!(table.tags(1), []);
    }
}
