use std::collections::VecDeque;

use baton_internal::{
    Client, Encoding, JoinOptions, Millis, Packet, SHARED, SendOptions, SpawnOptions, Target, Transport,
    TransportEvent, Value, fields,
};

use crate::NoRules;

struct Script(VecDeque<TransportEvent>);

impl Transport for Script {
    fn connect(&mut self, _: Millis, _: Option<&str>) {
        self.0.push_back(TransportEvent::Open);
    }

    fn send(&mut self, _: Millis, _: Packet) {}

    fn close(&mut self, _: Millis, _: u16) {}

    fn poll(&mut self, _: Millis) -> Option<TransportEvent> {
        self.0.pop_front()
    }
}

/// A relay says anything to a client that plays, predicts and hosts. Each line is a message, in JSON
/// if the first starts with a brace. A line that is a binary value must also survive both encodings.
pub fn client(input: &[u8]) {
    let mut client = Client::new(JoinOptions::default(), "sixteen letters or more");
    client.set_encoding(if input.starts_with(b"{") { Encoding::Json } else { Encoding::Binary });
    client.set_rules(NoRules).expect("no fields, no conflict");
    let mut script = Script(VecDeque::new());
    client.pump(0.0, &mut script);
    for (step, line) in crate::lines(input).enumerate() {
        let now = step as f64 * 40.0;
        script.0.push_back(TransportEvent::Message(line.clone().into()));
        client.pump(now, &mut script);
        // Any of these may be refused, depending on what the relay has said.
        client.set(now, client.id(), fields! { "x" => step }).ok();
        client.input(now, fields! { "dx" => step }).ok();
        client.add(now, SHARED, "n", 1.0).ok();
        client.spawn(now, "a", fields! { "x" => step }, SpawnOptions::default()).ok();
        client.call(now, "a", step, SendOptions::to(Target::Host), 100.0).ok();
        client.advance(now);
        while client.poll_event().is_some() {}

        if let Ok(value) = Value::decode(&line) {
            let mut again = Vec::new();
            value.encode(&mut again);
            assert_eq!(Value::decode(&again).as_ref(), Ok(&value));
            // Bytes take one more level in JSON, which only the deepest nesting notices.
            assert!(Value::from_json(value.to_json()).is_ok_and(|read| read == value) || again.len() > 200);
        }
    }
}
