//! Values on their way to and from JavaScript. A `Uint8Array` holds one, in the form of `web/lib/codec.js`.

use baton_internal::{Error, Id, Result, Value, Wire};
use wasm_bindgen::prelude::*;

/// The result of a command. Its error is thrown as a value's bytes.
pub type Outcome<T = ()> = Result<T, Thrown>;

/// An [`Error`] on its way to JavaScript.
pub struct Thrown(Error);

impl From<Error> for Thrown {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<Thrown> for JsValue {
    fn from(thrown: Thrown) -> Self {
        write(&thrown.0).into()
    }
}

pub fn read<T: Wire>(bytes: &[u8]) -> Result<T> {
    T::from_value(&Value::decode(bytes)?)
}

pub fn write(value: &impl Wire) -> Vec<u8> {
    crate::encode(&value.to_value())
}

/// Every id is below 2^53, so a JavaScript number holds it exactly.
pub fn from_id(id: Id) -> f64 {
    id.0 as f64
}
