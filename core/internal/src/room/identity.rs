//! Who a player is from visit to visit.

use std::fmt::Write;

use sha2::{Digest, Sha256};

use crate::model::is_blank;
use crate::{Code, Error, Result, Secret};

/// Starts every guest's identity, and no other.
const GUEST: &str = "guest:";

/// The shortest secret that a client may choose.
pub(super) const SECRET_BYTES: usize = 16;

/// How much of the secret's hash is in a guest's identity.
const HASH_BYTES: usize = 16;

/// Whether an identity comes from a guest's secret, and not from a token.
pub fn is_guest(identity: &str) -> bool {
    identity.starts_with(GUEST)
}

/// The identity of a join: the verified `subject` of its token, or else that of its `guest` secret.
///
/// Everyone in a room sees an identity, so a guest's is a hash. Stored data is found by it: it must never change.
pub fn identity_of(subject: Option<String>, guest: Option<&Secret>) -> Result<Option<String>> {
    if subject.as_deref().is_some_and(is_guest) {
        return Err(Error::new(Code::Unauthorized, "a token's sub cannot start with \"guest:\", which is for guests"));
    }
    let Some(secret) = guest.filter(|_| subject.is_none()) else { return Ok(subject) };
    // A secret is often kept in a file of its own.
    let secret = secret.expose().trim_matches(is_blank);
    if secret.len() < SECRET_BYTES {
        return Err(Error::invalid("guest: a secret needs at least 16 random characters"));
    }
    let mut identity = GUEST.to_owned();
    for byte in &Sha256::new().chain_update(GUEST).chain_update(secret).finalize()[..HASH_BYTES] {
        let _ = write!(identity, "{byte:02x}");
    }
    Ok(Some(identity))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(subject: Option<&str>, guest: Option<&str>) -> Result<Option<String>, Code> {
        identity_of(subject.map(Into::into), guest.map(Secret::from).as_ref()).map_err(|error| error.code)
    }

    #[test]
    fn a_secret_gives_the_same_identity_in_every_release_however_it_was_saved() {
        // printf guest:0123456789abcdef | sha256sum | cut -c-32
        let known = Ok(Some("guest:bac3147f39d5672fddffebc80d8bb30f".into()));
        assert_eq!(of(None, Some("0123456789abcdef")), known);
        assert_eq!(of(None, Some("\u{feff}0123456789abcdef\r\n")), known);
        assert_eq!(of(None, Some("0123456789abcde ")), Err(Code::Invalid));
    }

    #[test]
    fn a_subject_comes_first_and_cannot_pass_for_a_guest() {
        assert_eq!(of(Some("ann"), Some("0123456789abcdef")), Ok(Some("ann".into())));
        assert_eq!(of(Some("guest:1"), None), Err(Code::Unauthorized));
        assert_eq!(of(None, None), Ok(None));
    }
}
