//! The values of `--webtransport`, `--webtransport-address` and `--webtransport-renew`.

use std::time::Duration;

use url::Url;

use crate::flag_parsers::duration;

/// Which UDP port takes WebTransport.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WebTransportPort {
    /// None, even under `baton dev`.
    Off,
    /// The one with the number of the relay's own port.
    Same,
    /// This one; 0 picks a free one.
    Number(u16),
}

/// It is also read from a variable, where people write a switch in many ways.
pub(crate) fn port(text: &str) -> Result<WebTransportPort, &'static str> {
    match &*text.to_ascii_lowercase() {
        "on" | "true" | "yes" | "1" => Ok(WebTransportPort::Same),
        "off" | "false" | "no" => Ok(WebTransportPort::Off),
        number => number.parse().map(WebTransportPort::Number).map_err(|_| "expected a port, on or off"),
    }
}

/// A host and a port, either of which may be left out.
pub(crate) fn address(text: &str) -> Result<(Option<String>, Option<u16>), &'static str> {
    const EXPECTED: &str = "expected a host, a host and port, or a colon and a port, such as udp.example.com:443";
    let bare = text.split_once("://").map_or(text, |(_, rest)| rest).trim_end_matches('/');
    if let Ok(address) = bare.parse::<std::net::Ipv6Addr>() {
        return Ok((Some(format!("[{address}]")), None));
    } else if let Some(port) = bare.strip_prefix(':') {
        return port.parse().ok().filter(|&port| port != 0).map(|port| (None, Some(port))).ok_or(EXPECTED);
    }
    // A scheme that has no usual port, so that a typed 443 is kept.
    let url = Url::parse(&format!("udp://{bare}")).ok().filter(|url| url.path().is_empty() && url.port() != Some(0));
    let host = url.as_ref().and_then(|url| url::Host::parse(url.host_str()?).ok()).ok_or(EXPECTED)?;
    Ok((Some(host.to_string()), url.and_then(|url| url.port())))
}

/// The relay's own certificate lasts six days, and a handshake must fit between two renewals.
pub(crate) fn renewal(text: &str) -> Result<Duration, &'static str> {
    let within = duration(text).ok().filter(|time| (1..=86_400).contains(&time.as_secs()));
    within.ok_or("expected a time from 1s to 1d")
}

#[cfg(test)]
mod tests {
    use super::address;

    #[test]
    fn an_address_is_read_as_people_type_it() {
        let host = |host: &str, port| Ok((Some(host.to_owned()), port));
        assert_eq!(address("HTTPS://Game.Example:443/"), host("game.example", Some(443)));
        assert_eq!(address("203.0.113.7"), host("203.0.113.7", None));
        assert_eq!(address("::1"), host("[::1]", None));
        assert_eq!(address("[2001:db8::1]:9001"), host("[2001:db8::1]", Some(9001)));
        assert_eq!(address(":4433"), Ok((None, Some(4433))));
        for bad in ["", ":0", "game.example:port", "game.example/path", "two words"] {
            assert!(address(bad).is_err(), "{bad}");
        }
    }
}
