//! The commands that only the client of baton-predict.wasm has.

use baton_internal::Rules;
use baton_internal::client::ForeignRules;
use wasm_bindgen::prelude::*;

use super::client::Session;
use super::convert::Outcome;
use crate::scripted::{Callee, scripted};

impl Session {
    pub(crate) fn predict_by(&mut self, rules: Box<dyn Rules>) -> Outcome {
        Ok(self.client.predict_with(rules)?)
    }
}

#[wasm_bindgen]
impl Session {
    /// Only in baton-predict.wasm. `rules` is the script's description.
    #[wasm_bindgen(js_name = predictWith)]
    pub fn predict_with(&mut self, script: Callee, rules: &[u8]) -> Result<(), JsValue> {
        Ok(self.predict_by(scripted(script, rules)?)?)
    }

    /// Only in baton-predict.wasm.
    #[wasm_bindgen(js_name = reducePrediction)]
    pub fn reduce_prediction(&mut self, reduced: bool) {
        self.client.reduce_prediction(reduced);
    }
}
