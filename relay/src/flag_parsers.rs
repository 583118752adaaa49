//! Reading flags' values as people type them.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::time::Duration;

use baton_internal::Secret;
use clap::builder::RangedU64ValueParser;

pub(crate) fn between<T: TryFrom<u64>>(least: u64, most: u64) -> RangedU64ValueParser<T> {
    (least..=most).into()
}

pub(crate) fn positive<T: TryFrom<u64>>() -> RangedU64ValueParser<T> {
    between(1, u32::MAX.into())
}

/// A bare number is milliseconds, as in the other flags.
pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    const TEN_YEARS: Duration = Duration::from_secs(3653 * 86_400);
    let read = text.parse().map(Duration::from_millis).or_else(|_| humantime::parse_duration(text));
    let within = read.ok().filter(|time| !time.is_zero() && *time <= TEN_YEARS);
    within.ok_or("expected a time of up to ten years, such as 90s, 12h or 30d")
}

pub(crate) fn address(text: &str) -> Result<IpAddr, &'static str> {
    match text.trim_matches(['[', ']']) {
        name if name.eq_ignore_ascii_case("localhost") => Ok(Ipv4Addr::LOCALHOST.into()),
        address => address.parse().map_err(|_| "expected an IP address, such as 0.0.0.0 or ::"),
    }
}

/// Reads the flag, so that a mistyped folder stops the start.
pub(crate) fn web_folder(typed: &str) -> Result<PathBuf, String> {
    match std::fs::read_dir(typed) {
        Ok(_) => Ok(typed.into()),
        Err(error) if error.kind() == ErrorKind::NotADirectory => Err("give the folder that holds index.html".into()),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Err(format!("there is no such folder; `baton new {typed}` writes a starter game there"))
        }
        Err(error) => Err(error.to_string()),
    }
}

pub(crate) fn header_name(text: &str) -> Result<String, &'static str> {
    let name = axum::http::HeaderName::try_from(text.trim_end_matches(':'));
    name.map(|name| name.to_string()).map_err(|_| "expected a header's name, such as X-Forwarded-For")
}

/// An unset shell variable must not become a secret that everyone knows.
pub(crate) fn secret(text: &str) -> Result<Secret, &'static str> {
    Some(crate::trim(text)).filter(|text| !text.is_empty()).map(Secret::from).ok_or("a secret cannot be empty")
}
