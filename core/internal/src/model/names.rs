//! Kinds that Baton gives itself, and the checks on the names that a game gives.

use crate::model::convert::expected;
use crate::{Error, Name, Result, Value, Wire, shared_name};

/// The kind of every avatar.
pub const PLAYER_KIND: &str = "player";

/// The kind of the [`SHARED`](crate::SHARED) entity.
pub const SHARED_KIND: &str = "shared";

/// The longest kind, key, field name, message name, team, scene or version, in bytes.
pub(crate) const NAME_BYTES: usize = 256;

/// White space, or the byte-order mark that an editor puts at the start of a file.
#[cfg(feature = "room")]
pub(crate) fn is_blank(letter: char) -> bool {
    letter.is_whitespace() || letter == '\u{feff}'
}

pub(crate) fn check_name(what: &str, name: &str) -> Result {
    if name.len() > NAME_BYTES { Err(Error::limit(&format!("the length of {what}"), NAME_BYTES)) } else { Ok(()) }
}

/// Text, or a whole number as text: games name their teams, scenes and versions either way.
pub(crate) fn label(value: &Value) -> Result<Name> {
    match value {
        Value::Null => Ok(Name::default()),
        Value::Int(n) => Ok(shared_name(&n.to_string())),
        Value::Str(text) => Ok(shared_name(text.trim())),
        _ => Err(expected("text or a whole number")),
    }
}

/// A game version or a scene: text, or a whole number read as text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Label(pub(crate) Name);

impl Label {
    /// The text, without the white space around it.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Label {
    fn from(text: &str) -> Self {
        Self(shared_name(text.trim()))
    }
}

impl Wire for Label {
    fn to_value(&self) -> Value {
        self.0.to_value()
    }

    fn from_value(value: &Value) -> Result<Self> {
        label(value).map(Self)
    }

    fn is_blank(&self) -> bool {
        self.0.is_empty()
    }
}
