use baton_internal::matching::{Candidate, QueueNews, QueueRequest, find_matches};
use baton_internal::sim::{Network, Probe, Sim, Who};
use baton_internal::{Admission, Code, ConnId, Encoding, Hello, Id, JoinOptions, SpawnOptions, Status, fields};

use crate::NoRules;

/// Strangers speak to a room in which an honest player of each encoding must play on unharmed, and whose
/// checkpoint must still open.
///
/// Each line is a letter and a message: `j`, `k` and `b` from a JSON, a lossy JSON and a binary session, `p` from a plain
/// peer, `h` a hello, `s` a trusted server's hello, `q` what is said to or by a queue. `x` cuts the JSON session, and `w`
/// waits three seconds.
///
/// A first line `r` gives the room rules. With `l` the JSON session leads the room, with `o` it hosts it too, and with
/// `t` it is the room's trusted server.
///
/// In text, `"@j"`, `"@k"` and `"@h"` stand for players' ids, `"@1"` and `"@2"` for entity ids that the JSON session may
/// use, and `"@b"` for an honest player's ball: no fuzzer would guess them.
pub fn room(input: &[u8]) {
    let setting = if let [letter, b'\n', ..] = input { *letter } else { 0 };
    let mut sim =
        if setting == b'r' { Sim::dedicated(NoRules, Network::default(), 1) } else { Sim::new(Network::default(), 1) };
    let leads = matches!(setting, b'l' | b'o' | b't');
    let mut has_server = setting == b't';
    let first = leads.then(|| connect(&mut sim, Encoding::Json, false, setting));
    let honest = [sim.join("binary"), sim.add(JoinOptions::default())];
    sim.act(honest[1], |client, _| client.set_encoding(Encoding::Json));
    sim.await_join(honest[1]).expect("there are seats");
    let mut claimable = SpawnOptions::default();
    claimable.claimable = true;
    let ball = sim
        .act(honest[0], |client, now| client.spawn(now, "ball", fields! { "x" => 1 }, claimable))
        .unwrap_or_default();

    let (json, json_id) = first.unwrap_or_else(|| connect(&mut sim, Encoding::Json, false, 0));
    let (lossy, lossy_id) = connect(&mut sim, Encoding::Json, true, 0);
    let (binary, _) = connect(&mut sim, Encoding::Binary, false, 0);
    let now = sim.now();
    let plain = sim.room_mut().connect_plain(now).expect("there are seats");
    let names = [
        (r#""@h""#, sim.id(honest[0])),
        (r#""@j""#, json_id),
        (r#""@k""#, lossy_id),
        (r#""@1""#, baton_internal::Id(json_id.0 << 20 | 1)),
        (r#""@2""#, baton_internal::Id(json_id.0 << 20 | 2)),
        (r#""@b""#, ball),
    ];

    for line in crate::lines(input) {
        let Some((&letter, message)) = line.split_first() else { continue };
        let text = names.iter().fold(String::from_utf8_lossy(message).into_owned(), |text, (name, id)| {
            text.replace(name, &id.to_string())
        });
        let now = sim.now();
        let room = sim.room_mut();
        match letter {
            b'j' => room.handle_message(now, json, text.as_bytes()),
            b'k' => room.handle_message(now, lossy, text.as_bytes()),
            b'b' => room.handle_message(now, binary, message),
            b'p' => room.handle_message(now, plain, text.as_bytes()),
            b'h' => drop(Hello::decode(message).and_then(|hello| room.connect(now, &hello, Admission::default()))),
            b's' => has_server |= Hello::decode(message).and_then(|hello| room.connect(now, &hello, server())).is_ok(),
            b'q' => queue(message),
            b'x' => room.handle_disconnect(now, json, false),
            b'w' => sim.run(3000.0),
            _ => {}
        }
        sim.run(20.0);
    }
    sim.run(150.0);
    for who in honest {
        sim.drawn_by(who, ball);
        // A leader may kick, and a room begins and ends with its trusted server.
        let end = sim.client(who).error().map(|error| error.code);
        if !(leads && end == Some(Code::Kicked) || has_server && end == Some(Code::Closed)) {
            check_unharmed(&sim, who);
        }
    }
    let now = sim.now();
    crate::checkpoint::check_comes_back(sim.room_mut(), now, setting == b'r');
}

fn server() -> Admission {
    let mut admission = Admission::default();
    admission.claims = fields! { "server" => true }.into();
    admission
}

fn connect(sim: &mut Sim, encoding: Encoding, lossy: bool, setting: u8) -> (ConnId, Id) {
    let hz = if setting == b'o' { "30" } else { "null" };
    let hello = format!(r#"{{"baton":1,"hz":{hz},"rules":1,"secret":"sixteen letters {encoding:?} {lossy}"}}"#);
    let mut hello = Hello::decode(hello.as_bytes()).expect("valid");
    let mut admission = if setting == b't' { server() } else { Admission::default() };
    (hello.encoding, admission.lossy) = (encoding, lossy);
    let now = sim.now();
    let connection = sim.room_mut().connect(now, &hello, admission).expect("there are seats");
    (connection, sim.room().players().last().expect("it has just joined").id)
}

/// Other entities' fields are left out, because their owner may limit who is sent them and how often.
fn check_unharmed(sim: &Sim, who: Who) {
    let (client, room) = (sim.client(who), sim.room());
    assert_eq!((client.status(), client.stats().reconnects), (Status::Live, 0), "{:?}", client.error());
    assert_eq!(Some(client.shared()), room.entity(baton_internal::SHARED).map(|shared| shared.state).as_ref());
    for id in room.seen_by(client.id()) {
        let held = client.entity(id).map(|entity| (entity.kind().into(), entity.owner()));
        assert_eq!(held, room.entity(id).map(|entity| (entity.kind, entity.owner)), "entity {id}");
    }
}

/// A queue that passes its check must be one that the matcher can serve, here to parties made from the same bytes.
fn queue(message: &[u8]) {
    let _ = QueueNews::decode(message);
    let Ok(Some(QueueRequest { queue, .. })) = QueueRequest::in_hello(message) else { return };
    if queue.check(1024, Some(&fields! { "elo" => 0 })).is_ok() {
        let candidate =
            |&byte: &u8| Candidate { players: u32::from(byte % 5), rating: byte.into(), waited: (byte / 4).into() };
        let candidates: Vec<_> = message.iter().take(200).map(candidate).collect();
        for team in find_matches(&queue, &candidates).concat() {
            assert!(team.iter().map(|&place| candidates[place].players).sum::<u32>() <= queue.team_size());
        }
    }
}
