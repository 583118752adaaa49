//! Limits on what one address may have.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex};

use baton_internal::{Code, Error, Result};

use crate::lock;

/// One subscriber has a whole IPv6 /64.
pub(super) fn subscriber(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(v6) => Ipv6Addr::from_bits(v6.to_bits() >> 64 << 64).into(),
        v4 => v4,
    }
}

/// Any other is most likely a proxy's, with every player behind it.
fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(v4) => {
            let carrier_grade = matches!(v4.octets(), [100, 64..128, ..]);
            !(v4.is_private() || v4.is_loopback() || v4.is_link_local() || carrier_grade)
        }
        IpAddr::V6(v6) => !(v6.is_loopback() || v6.is_unique_local() || v6.is_unicast_link_local()),
    }
}

/// `None` for an address that is not limited.
pub(super) fn public_subscriber(address: Option<IpAddr>) -> Option<IpAddr> {
    address.filter(|&address| is_public(address)).map(subscriber)
}

/// The subscriber of an address that is limited, as the database names it.
pub(super) fn payer(address: Option<IpAddr>) -> Option<String> {
    public_subscriber(address).map(|subscriber| subscriber.to_string())
}

/// How many of something each public address has.
pub(crate) struct AddressLimit {
    /// Such as "connections".
    what: &'static str,
    most: usize,
    counts: Mutex<HashMap<IpAddr, usize>>,
}

/// One of them, until it is dropped.
pub(crate) struct Share(Arc<AddressLimit>, IpAddr);

impl AddressLimit {
    pub fn new(what: &'static str, most: usize) -> Arc<Self> {
        Arc::new(Self { what, most, counts: Mutex::default() })
    }

    /// `None` for an address that is not limited.
    pub fn take(self: &Arc<Self>, address: Option<IpAddr>) -> Result<Option<Share>> {
        let Some(subscriber) = public_subscriber(address) else { return Ok(None) };
        let (Self { what, most, .. }, mut counts) = (&**self, lock(&self.counts));
        let count = counts.entry(subscriber).or_default();
        if *count >= *most {
            return Err(Error::new(Code::Limit, format!("{what} from one address are limited to {most}")));
        }
        *count += 1;
        Ok(Some(Share(self.clone(), subscriber)))
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut counts = lock(&self.0.counts);
        if let Some(others @ 1..) = counts.remove(&self.1).map(|count| count - 1) {
            counts.insert(self.1, others);
        }
    }
}
