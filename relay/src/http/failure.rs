//! An error as `/rooms`, `/scores` and `/api` answer with it: a status, and JSON with a `code` and a `message`.

#![cfg_attr(not(feature = "database"), allow(dead_code, reason = "such a relay has only /rooms"))]

use std::io;

use axum::Json;
use axum::extract::rejection::{BytesRejection, PathRejection, QueryRejection};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use baton_internal::{Code, Error, Wire};
use tracing::debug;

pub(super) struct Failure(pub Error);

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = match self.0.code {
            Code::Invalid => StatusCode::BAD_REQUEST,
            Code::Unauthorized => StatusCode::UNAUTHORIZED,
            Code::Missing => StatusCode::NOT_FOUND,
            Code::Taken | Code::Authority => StatusCode::CONFLICT,
            Code::Limit => StatusCode::TOO_MANY_REQUESTS,
            Code::Restart | Code::Unreachable => StatusCode::SERVICE_UNAVAILABLE,
            Code::Timeout => StatusCode::GATEWAY_TIMEOUT,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        (status, Json(self.0.to_value())).into_response()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

macro_rules! from_rejections {
    ($($rejection:ty),*) => {$(
        impl From<$rejection> for Failure {
            fn from(rejection: $rejection) -> Self {
                Self(invalid(rejection.body_text()))
            }
        }
    )*};
}

from_rejections!(BytesRejection, PathRejection, QueryRejection);

pub(super) fn invalid(message: impl Into<String>) -> Error {
    Error::new(Code::Invalid, message)
}

pub(super) fn no_database(advice: &str) -> Error {
    Error::new(Code::Unreachable, format!("this relay has no database: {advice}"))
}

/// The database's own words may name its host, so they are only logged.
pub(super) fn unreachable(error: io::Error) -> Error {
    debug!(%error, "a request found the database unusable");
    Error::new(Code::Unreachable, "the relay cannot use its database just now")
}
