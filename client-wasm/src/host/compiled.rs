use baton_internal::rules::Runner;
use baton_internal::script::Description;
use baton_internal::{Rules, Wire};
use wasm_bindgen::prelude::*;

use super::{OfflineRoom, RulesEngine};
use crate::encode;
use crate::session::{JsTransport, Session};

/// Rules written in Rust, for `join(name, { rules })`. A module exports a function that returns one.
#[wasm_bindgen]
pub struct CompiledRules {
    make: Box<dyn Fn() -> Box<dyn Rules>>,
}

impl CompiledRules {
    /// Wraps `rules` for JavaScript.
    pub fn new(rules: impl Rules + Clone + 'static) -> Self {
        Self { make: Box::new(move || Box::new(rules.clone())) }
    }
}

#[wasm_bindgen]
impl CompiledRules {
    /// The bytes of their [`Description`].
    #[wasm_bindgen(getter)]
    pub fn compiled(&self) -> Vec<u8> {
        let rules = (self.make)();
        let (hz, fields, max_rewind) = (rules.hz(), rules.fields(), rules.max_rewind());
        let (version, room, predict, fingerprint) =
            (rules.version(), rules.room(), rules.predict(), rules.fingerprint());
        let rest = Description::default();
        encode(&Description { hz, version, fields, max_rewind, room, predict, fingerprint, ..rest }.to_value())
    }

    /// A client that predicts with them. The arguments are those of `new Session`.
    pub fn session(
        &self,
        transport: JsTransport,
        secret: &[u8],
        options: &[u8],
        rules: &[u8],
    ) -> Result<Session, JsValue> {
        let mut session = Session::new(transport, secret, options, rules)?;
        session.predict_by((self.make)())?;
        Ok(session)
    }

    /// An engine for one client to host them with.
    #[wasm_bindgen(js_name = hostEngine)]
    pub fn host_engine(&self) -> RulesEngine {
        RulesEngine(Runner::new((self.make)()))
    }

    /// A room in this page in which they run.
    #[wasm_bindgen(js_name = offlineRoom)]
    pub fn offline_room(&self, now: f64, name: &str, seed: u32) -> OfflineRoom {
        OfflineRoom::new(now, name, seed, Some((self.make)()))
    }
}
