//! The object through which a page runs its client.

use baton_internal::client::{ForeignRules, Internals, Offer};
use baton_internal::{Client, Transport, Value};
use wasm_bindgen::prelude::*;

use super::commands::perform;
use super::convert::{Outcome, read};
use super::events::{Listener, Reporter};
use super::hosting::Engine;
use super::transport::JsTransport;
use super::views::Views;

/// One player's client. A `Uint8Array` holds one value in the form of codec.js, and so does a thrown error.
#[wasm_bindgen]
pub struct Session {
    pub(super) client: Client,
    transport: JsTransport,
    reporter: Reporter,
    views: Views,
}

#[wasm_bindgen]
impl Session {
    /// `rules` is their description, or `null`.
    #[wasm_bindgen(constructor)]
    pub fn new(transport: JsTransport, secret: &[u8], options: &[u8], rules: &[u8]) -> Outcome<Session> {
        let mut client = Client::from_options(Value::decode(options)?, &read::<String>(secret)?)?;
        if let Some(offer) = read::<Option<Offer>>(rules)? {
            client.offer_hosting(offer)?;
        }
        Ok(Self { client, transport, reporter: Reporter::default(), views: Views::default() })
    }

    /// Goes on over a transport that stands in front of the present one.
    #[wasm_bindgen(js_name = useTransport)]
    pub fn use_transport(&mut self, transport: JsTransport) {
        self.transport = transport;
    }

    /// Reads and sends what is due.
    pub fn pump(&mut self, now: f64) {
        self.client.pump(now, &mut self.transport);
    }

    /// Hands over the events since the last report.
    pub fn report(&mut self, listener: &Listener) {
        self.reporter.report(&mut self.client, &mut self.views, listener);
    }

    /// Moves the views to `now`, and returns what has changed in them; see views.rs.
    pub fn frame(&mut self, now: f64) -> Vec<u8> {
        self.views.advance(&mut self.client, now)
    }

    /// When to pump if nothing else happens.
    pub fn timeout(&self) -> f64 {
        let never = f64::INFINITY;
        self.client.poll_timeout().unwrap_or(never).min(self.transport.poll_timeout().unwrap_or(never))
    }

    /// Room time in milliseconds.
    pub fn time(&self, now: f64) -> f64 {
        self.client.room_time(now)
    }

    /// Takes a list of the name of one of the `Commands` and its arguments, and returns its answer.
    pub fn command(&mut self, now: f64, command: &[u8]) -> Outcome<Vec<u8>> {
        let command = Value::decode(command)?;
        Ok(crate::encode(&perform(&mut self.client, now, command.as_list().unwrap_or_default())?))
    }

    pub fn suspend(&mut self, now: f64) {
        self.client.suspend(now, &mut self.transport);
    }

    #[wasm_bindgen(js_name = wantsHost)]
    pub fn wants_host(&self) -> bool {
        self.client.wants_host()
    }

    #[wasm_bindgen(js_name = hostWith)]
    pub fn host_with(&mut self, engine: Engine) {
        self.client.host_with(Box::new(engine));
    }
}
