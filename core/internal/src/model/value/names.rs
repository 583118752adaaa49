//! Shares the text of keys that come again and again.
//!
//! Every update names its fields. One copy of each name saves an allocation a field, and a cache miss
//! wherever a stored name is compared.

use std::cell::RefCell;
use std::sync::Arc;

/// A field, kind or message name. Cloning it copies no text.
pub type Name = Arc<str>;

const SLOTS: usize = 256;
const LONGEST: usize = 32;

thread_local! {
    /// Two names that want one slot take turns, so peers cannot make this grow or slow down.
    static RECENT: RefCell<[Option<Name>; SLOTS]> = const { RefCell::new([const { None }; SLOTS]) };
}

/// Whether two names are the same. Most differ in their length or their first letter, which needs no call to find out.
#[inline]
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    match (a.as_bytes(), b.as_bytes()) {
        (a, b) if a.len() != b.len() || a.first() != b.first() => false,
        ([_, a], [_, b]) => a == b,
        (a, b) => a.len() < 2 || a.as_ptr() == b.as_ptr() || a == b,
    }
}

/// `text` as a name, which shares its memory with the last such name if it is short.
pub fn shared_name(text: &str) -> Name {
    if text.len() > LONGEST {
        return text.into();
    }
    let slot = text.bytes().fold(0, |hash, byte| (hash * 31 + usize::from(byte)) % SLOTS);
    RECENT.with_borrow_mut(|recent| match &recent[slot] {
        Some(name) if same_name(name, text) => name.clone(),
        _ => recent[slot].insert(text.into()).clone(),
    })
}
