//! What has been done on each protocol, to show that the run has tested it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;

use anyhow::{Result, ensure};

use crate::protocol::Protocol;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Deed {
    Join,
    Leave,
    LinkFailure,
    SlowRead,
    BadInput,
    Audit,
}

const ROWS: [(Deed, &str); 6] = [
    (Deed::Join, "joins"),
    (Deed::Leave, "leaves"),
    (Deed::LinkFailure, "link failures"),
    (Deed::SlowRead, "slow readers"),
    (Deed::BadInput, "bad visits"),
    (Deed::Audit, "replicas compared"),
];

#[derive(Default)]
pub struct Tally(RefCell<HashMap<(Protocol, Deed), u64>>);

impl Tally {
    pub fn add(&self, protocol: Protocol, deed: Deed) {
        *self.0.borrow_mut().entry((protocol, deed)).or_default() += 1;
    }

    fn count(&self, protocol: Protocol, deed: Deed) -> u64 {
        self.0.borrow().get(&(protocol, deed)).copied().unwrap_or(0)
    }

    pub fn check_complete(&self) -> Result<()> {
        for (deed, label) in ROWS {
            for protocol in Protocol::ALL {
                ensure!(self.count(protocol, deed) > 0, "{protocol:?} had no {label}: give more minutes or rooms");
            }
        }
        Ok(())
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut row = |label: &str, cells: [String; Protocol::ALL.len()]| {
            writeln!(out, "{label:<18}{}", cells.map(|cell| format!("{cell:>13}")).concat())
        };
        row("", Protocol::ALL.map(|protocol| format!("{protocol:?}")))?;
        for (deed, label) in ROWS {
            row(label, Protocol::ALL.map(|protocol| self.count(protocol, deed).to_string()))?;
        }
        Ok(())
    }
}
