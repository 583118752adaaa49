//! The reason that an operator gives for a kick, a close or a ban.

const REASON_CHARS: usize = 200;

/// As players are told it: trimmed, and cut short.
pub(super) fn reason(given: &str) -> String {
    crate::trim(given).chars().take(REASON_CHARS).collect()
}
