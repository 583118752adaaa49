//! The game that a request is about: its `?game=`, or else the one without a name.

use std::collections::HashMap;

use axum::extract::Query;
use axum::http::Uri;
use baton_internal::{Code, Error, Result};

use crate::names::GameName;
use crate::rooms::Registry;

pub(super) fn asked_in(uri: &Uri, rooms: &Registry) -> Result<GameName> {
    let query = Query::<HashMap<String, String>>::try_from_uri(uri);
    let query = query.map_err(|rejection| Error::new(Code::Invalid, rejection.body_text()))?;
    rooms.game(query.get("game").map(String::as_str))
}
