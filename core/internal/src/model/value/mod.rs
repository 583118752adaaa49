//! The values that fields and messages hold: JSON's, plus bytes and exact 64-bit integers.

pub(crate) mod binary;
mod fields;
mod index;
#[cfg(feature = "json")]
pub(crate) mod json;
mod names;

use std::sync::Arc;

pub use fields::Fields;
pub(crate) use names::same_name;
pub use names::{Name, shared_name};

use crate::{Error, Id, Result};

/// The largest whole number below which every integer is an exact `f64`.
const EXACT: f64 = 9_007_199_254_740_992.0;

/// Any JSON value, or bytes. Cloning is cheap, whatever the size.
///
/// Build numbers with `From`, which gives each number one form: `7.0` and `7` are both `Int(7)`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Value {
    /// JSON's `null`.
    #[default]
    Null,
    /// True or false.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// A whole number above `i64::MAX`.
    UInt(u64),
    /// Any other number. Only finite ones can be sent.
    Float(f64),
    /// Text.
    Str(Arc<str>),
    /// Raw bytes.
    Bytes(Arc<[u8]>),
    /// A list.
    List(Arc<[Value]>),
    /// An object, its keys in the order written.
    Map(Arc<[(Name, Value)]>),
}

/// A value and its clone compare at once, whatever their size.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::UInt(a), Self::UInt(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a == b,
            (Self::Str(a), Self::Str(b)) => Arc::ptr_eq(a, b) || a == b,
            (Self::Bytes(a), Self::Bytes(b)) => Arc::ptr_eq(a, b) || a == b,
            (Self::List(a), Self::List(b)) => Arc::ptr_eq(a, b) || a == b,
            (Self::Map(a), Self::Map(b)) => Arc::ptr_eq(a, b) || a == b,
            _ => false,
        }
    }
}

impl Value {
    /// An object with these entries.
    pub fn map<K: Into<Name>, V: Into<Value>>(entries: impl IntoIterator<Item = (K, V)>) -> Self {
        Self::Map(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }

    /// A list of these items.
    pub fn list<V: Into<Value>>(items: impl IntoIterator<Item = V>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    /// An object's value for `key`; `Null` if there is none, or if this is not an object.
    pub fn get(&self, key: &str) -> &Value {
        static NULL: Value = Value::Null;
        let found = self.as_map().and_then(|map| map.iter().rfind(|(k, _)| same_name(k, key)));
        found.map_or(&NULL, |(_, value)| value)
    }

    /// An object's number for `key`, or 0.
    pub fn number(&self, key: &str) -> f64 {
        self.get(key).as_f64().unwrap_or(0.0)
    }

    /// Whether this is `Null`.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The truth value, if this is one.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(b) = self { Some(*b) } else { None }
    }

    /// The number, if this is one; the nearest `f64` for integers beyond 2^53.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Int(n) => Some(n as f64),
            Self::UInt(n) => Some(n as f64),
            Self::Float(n) => Some(n),
            _ => None,
        }
    }

    /// The whole number, if this is one that fits.
    pub fn as_i64(&self) -> Option<i64> {
        if let Self::Int(n) = self { Some(*n) } else { None }
    }

    /// The whole number, if this is one that is not negative.
    pub fn as_u64(&self) -> Option<u64> {
        match *self {
            Self::Int(n) => n.try_into().ok(),
            Self::UInt(n) => Some(n),
            _ => None,
        }
    }

    /// The id, if this is a whole number that can be one.
    pub fn as_id(&self) -> Option<Id> {
        self.as_u64().filter(|n| *n <= 1 << 53).map(Id)
    }

    /// The text, if this is text.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    /// The bytes, if this is bytes.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }

    /// The items, if this is a list.
    pub fn as_list(&self) -> Option<&[Value]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    /// The entries, if this is an object.
    pub fn as_map(&self) -> Option<&[(Name, Value)]> {
        if let Self::Map(entries) = self { Some(entries) } else { None }
    }

    /// The values directly inside a list or an object.
    pub(crate) fn children(&self) -> impl Iterator<Item = &Value> {
        let values = self.as_map().unwrap_or_default().iter().map(|(_, value)| value);
        self.as_list().unwrap_or_default().iter().chain(values)
    }

    /// A list or an object of the same shape, with `change` applied to each child and its index.
    pub(crate) fn map_children(&self, change: &mut dyn FnMut(usize, &Value) -> Value) -> Value {
        match self {
            Self::List(items) => {
                let mut items = items.to_vec();
                items.iter_mut().enumerate().for_each(|(index, item)| *item = change(index, item));
                items.into()
            }
            Self::Map(entries) => {
                let mut entries = entries.to_vec();
                entries.iter_mut().enumerate().for_each(|(index, (_, value))| *value = change(index, value));
                Self::Map(entries.into())
            }
            other => other.clone(),
        }
    }

    /// What this counts for against the limits on state and backlog: about its size on the wire.
    pub(crate) fn weight(&self) -> usize {
        match self {
            Self::Str(text) => 4 + text.len(),
            Self::Bytes(bytes) => 4 + bytes.len(),
            Self::Map(entries) => 4 + entries.iter().map(|(k, v)| k.len() + v.weight()).sum::<usize>(),
            Self::List(items) => 4 + items.iter().map(Self::weight).sum::<usize>(),
            Self::Float(_) | Self::UInt(_) => 9,
            _ => 4,
        }
    }

    /// Refuses what no peer could be sent: a number that is not finite, or deep nesting.
    pub(crate) fn check(&self, levels: usize) -> Result {
        self.check_within(levels, levels)
    }

    fn check_within(&self, left: usize, levels: usize) -> Result {
        match self {
            Self::Float(n) if !n.is_finite() => Err(not_finite()),
            Self::List(_) | Self::Map(_) if left == 0 => Err(too_deep(levels)),
            Self::List(_) | Self::Map(_) => self.children().try_for_each(|child| child.check_within(left - 1, levels)),
            _ => Ok(()),
        }
    }
}

/// A field's value plus `amount`, exact for whole numbers. A missing field counts as 0.
pub(crate) fn sum(old: Option<&Value>, amount: f64) -> Result<Value> {
    let old = old.unwrap_or(&Value::Int(0));
    let exact = old.as_i64().zip(Value::from(amount).as_i64()).and_then(|(a, b)| a.checked_add(b));
    let number = old.as_f64().ok_or_else(|| Error::invalid("only a number can be added to"))?;
    Ok(exact.map_or((number + amount).into(), Value::Int))
}

fn not_finite() -> Error {
    Error::invalid("NaN and infinity cannot be sent")
}

pub(crate) fn too_deep(levels: usize) -> Error {
    Error::new(crate::Code::Limit, format!("too deep: nesting is limited to {levels} levels"))
}

impl From<f64> for Value {
    #[inline]
    fn from(n: f64) -> Self {
        if n.abs() <= EXACT && n == n as i64 as f64 { Self::Int(n as i64) } else { Self::Float(n) }
    }
}

impl From<u64> for Value {
    fn from(n: u64) -> Self {
        i64::try_from(n).map_or(Self::UInt(n), Self::Int)
    }
}

macro_rules! value_from {
    ($($(#[$attribute:meta])* $source:ty => |$it:ident| $value:expr,)*) => {$(
        impl From<$source> for Value {
            $(#[$attribute])*
            fn from($it: $source) -> Self {
                $value
            }
        }
    )*};
}

// Those that copy are kept out of line, or each use would add its own copy to the browser's module.
value_from! {
    () => |_unit| Self::Null,
    bool => |b| Self::Bool(b),
    i32 => |n| Self::Int(n.into()),
    u32 => |n| Self::Int(n.into()),
    i64 => |n| Self::Int(n),
    Id => |id| Self::from(id.0),
    usize => |n| Self::from(n as u64),
    f32 => |n| Self::from(f64::from(n)),
    #[inline(never)]
    &str => |text| Self::Str(text.into()),
    String => |text| Self::Str(text.into()),
    Name => |text| Self::Str(text),
    &[u8] => |bytes| Self::Bytes(bytes.into()),
    Vec<u8> => |bytes| Self::Bytes(bytes.into()),
    #[inline(never)]
    Vec<Value> => |items| Self::List(items.into()),
}
