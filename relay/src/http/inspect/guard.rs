//! Who may use the inspector.
//!
//! With `--admin-token`, whoever has it. Without one, only this machine, and in a browser only the
//! relay's own page: any site can aim requests at loopback, or point a name of its own there.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Mutex;
use std::time::Instant;

use axum::extract::{Query, Request};
use axum::http::header::{COOKIE, HOST, ORIGIN, SET_COOKIE, WWW_AUTHENTICATE};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};
use sha2::{Digest, Sha256};

use crate::admission::{Guesses, is_same_site};
use crate::config::Config;
use crate::http::headers::{bearer, client_address, text};
use crate::{lock, random_secret};

pub(crate) const CHALLENGE: (HeaderName, &str) = (WWW_AUTHENTICATE, "Bearer");

/// A proxy on this machine makes the whole world look like loopback. Most add one of these.
const PROXY_HEADERS: [&str; 6] =
    ["forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"];

/// A token of this length is out of reach of guessing, as `--auth-secret` must be.
const LONG_TOKEN: usize = 32;

pub(crate) struct Guard {
    /// Hashes are compared, so that timing tells nothing about the token.
    token: Option<[u8; 32]>,
    local: bool,
    address_header: Option<String>,
    /// Only for a short token, since strangers can use the limit up and so shut the game's own server out.
    guesses: Option<Mutex<Guesses>>,
    /// A cookie for browsers that have given the token. It opens nothing, but lifts the limit on guesses, which
    /// a stranger at the same address can use up.
    pass: String,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Refusal {
    Token,
    Guesses,
    NotLocal,
    OtherPage,
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        match self {
            Self::Token => {
                (StatusCode::UNAUTHORIZED, [CHALLENGE], "The admin token is missing or wrong.\n").into_response()
            }
            Self::Guesses => {
                (StatusCode::TOO_MANY_REQUESTS, "Too many wrong tokens: try again in a minute.\n").into_response()
            }
            Self::NotLocal => {
                let text = "Start the relay with --admin-token to use the inspector. Without one it is open only \
                    on a relay bound to loopback, at localhost, with no proxy in between.\n";
                (StatusCode::FORBIDDEN, text).into_response()
            }
            Self::OtherPage => (StatusCode::FORBIDDEN, "Only the inspector's own page may ask this.\n").into_response(),
        }
    }
}

/// Whether a request comes from a page of this relay, or from no page.
pub(crate) fn is_own_page(headers: &HeaderMap) -> bool {
    let same = text(headers, ORIGIN).zip(text(headers, HOST)).is_some_and(|(origin, host)| is_same_site(origin, host));
    (same || !headers.contains_key(ORIGIN))
        && matches!(text(headers, "sec-fetch-site"), None | Some("same-origin" | "none"))
}

/// Whether a `Host` header names this machine, and not a site whose address has been pointed at it.
pub(crate) fn names_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback())
}

fn hash(token: &str) -> [u8; 32] {
    Sha256::digest(crate::trim(token)).into()
}

impl Guard {
    pub fn new(config: &Config) -> Self {
        let is_short = config.admin_token.as_ref().is_some_and(|token| token.expose().chars().count() < LONG_TOKEN);
        Self {
            token: config.admin_token.as_ref().map(|token| hash(token.expose())),
            local: config.is_local(),
            address_header: config.address_header.clone(),
            guesses: is_short.then(|| Mutex::new(Guesses::new(config.max_password_guesses, Instant::now()))),
            pass: format!("baton-operator={}", random_secret()),
        }
    }

    #[cfg(feature = "database")]
    pub fn has_token(&self) -> bool {
        self.token.is_some()
    }

    /// The header for an answer to a request that has passed.
    pub fn pass(&self) -> Option<[(HeaderName, String); 1]> {
        self.token.map(|_| [(SET_COOKIE, format!("{}; HttpOnly; SameSite=Strict", self.pass))])
    }

    /// The `page` may be linked to from anywhere, and with its token in the address.
    pub fn check(&self, request: &Request, page: bool) -> Result<(), Refusal> {
        let headers = request.headers();
        let Some(token) = self.token else {
            let direct = !PROXY_HEADERS.iter().any(|name| headers.contains_key(*name));
            if !(self.local && direct && text(headers, HOST).is_some_and(names_loopback)) {
                return Err(Refusal::NotLocal);
            }
            let followed_link = page && !headers.contains_key(ORIGIN);
            return if followed_link || is_own_page(headers) { Ok(()) } else { Err(Refusal::OtherPage) };
        };
        let query = Query::<HashMap<String, String>>::try_from_uri(request.uri()).ok().filter(|_| page);
        let given =
            bearer(headers).map(hash).or_else(|| query?.get("token").map(|token| hash(token))).ok_or(Refusal::Token)?;

        let Some(mut guesses) = self.guesses.as_ref().map(lock) else {
            return if given == token { Ok(()) } else { Err(Refusal::Token) };
        };
        let address = client_address(request, self.address_header.as_deref());
        let known = text(headers, COOKIE).is_some_and(|all| all.split(';').any(|one| hash(one) == hash(&self.pass)));
        if !known && !guesses.may_try(address, Instant::now()) {
            return Err(Refusal::Guesses);
        }
        if given != token {
            guesses.count_wrong(address);
            return Err(Refusal::Token);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relay_that_others_can_reach_needs_a_token_even_from_its_own_machine() {
        let request = Request::get("/inspect").header(HOST, "localhost:9001").body(Default::default()).unwrap();
        let bound_to = |host: &str| Config { host: host.parse().unwrap(), ..Config::default() };
        for host in ["0.0.0.0", "::"] {
            assert_eq!(Guard::new(&bound_to(host)).check(&request, true), Err(Refusal::NotLocal));
            assert!(!bound_to(host).has_inspector());
        }
        assert_eq!(Guard::new(&bound_to("::1")).check(&request, true), Ok(()));
    }
}
