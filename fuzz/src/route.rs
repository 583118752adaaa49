//! A client's bytes on a connection that has both a WebSocket and WebTransport.

use baton_transports::webtransport::{Input, Offer, Output, Route};
use bytes::{Buf, Bytes};

/// A line that starts with `s` comes on the stream, behind its number, and one with `d` as a datagram. With `>` the
/// relay sends the line, and any other comes on the WebSocket.
///
/// Whatever the client says, the relay sends each message at most once each way, and holds none back at the close.
pub fn route(input: &[u8]) {
    let (mut route, mut sent) = (Route::default(), 0);
    for line in crate::lines(input).map(Bytes::from) {
        let outcome = match line.first() {
            Some(b's') if route.takes_stream() && line.len() > 4 => {
                let mut message = line.slice(1..);
                route.read_stream(message.get_u32_le(), message)
            }
            Some(b'd') => route.read_datagram(line.slice(1..)).map(drop),
            Some(b'>') => {
                sent += 1;
                route.send(baton_internal::packet(line, false, true), 0);
                Ok(())
            }
            _ => route.read_socket(line).map(|input| match input {
                Input::OnWebTransport => route.use_webtransport(1200),
                Input::OnSocket => route.use_socket(),
                Input::Offer(offer) => {
                    serde_json::from_slice::<Offer>(&offer).ok();
                    route.forget_link();
                }
                Input::Message(_) | Input::Duplicate => {}
            }),
        };
        if outcome.is_err() {
            break;
        }
        route.poll_stream();
    }
    route.use_socket();
    let (mut on_socket, mut on_stream) = (0, 0);
    while let Some(output) = route.poll_output() {
        match output {
            Output::Socket(packet) => on_socket += usize::from(packet.bytes.starts_with(b">")),
            Output::Stream(_) => on_stream += 1,
            Output::Datagram(_) => panic!("a reliable message went as a datagram"),
        }
    }
    assert!(on_socket <= sent && on_stream <= sent && on_socket + on_stream >= sent && !route.is_full());
}
