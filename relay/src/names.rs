//! The names of games and rooms, and join codes, as people type them.
//!
//! A code is only a name of a certain shape, so it needs no table and means the same on every relay.

use std::fmt;
use std::sync::Arc;

use baton_internal::{Code, Error, Result};
use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

const MAX_NAME_CHARS: usize = 64;
const MAX_GAME_CHARS: usize = 32;
/// Stands between a game's name and a room's. Neither can hold it.
const SEPARATOR: char = '\u{1f}';
/// No two of these rhyme in English, and with no vowel they spell nothing.
const CODE_LETTERS: &[u8] = b"FHKLMQRWXZ";
const LETTERS_IN_CODE: usize = 4;
const DIGITS_IN_CODE: usize = 3;

/// A game's name. The default is the empty one, of the game that a join gets by naming none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct GameName(Arc<str>);

impl GameName {
    /// Ignores letter case and stray white space. What is left is safe in a key, a label and a file's name.
    pub fn parse(typed: &str) -> Result<Self> {
        let name = crate::trim(typed);
        if name.len() > MAX_GAME_CHARS || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
            let rule = format!("a game's name has at most {MAX_GAME_CHARS} of the letters a to z, digits, - and _");
            return Err(Error::new(Code::Invalid, rule));
        }
        Ok(Self(name.to_ascii_lowercase().into()))
    }

    /// `None` for the game without a name.
    pub fn named(&self) -> Option<&str> {
        Some(self.as_str()).filter(|name| !name.is_empty())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// A room's name in the one spelling that the relay uses, and the game that it is of.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct RoomName(String, GameName);

impl RoomName {
    /// Ignores letter case, Unicode form and stray white space. `None` if nothing else is left.
    pub fn parse(game: &GameName, typed: &str) -> Result<Option<Self>> {
        let invalid = |detail: String| Err(Error::new(Code::Invalid, detail));
        // Cut before folding: one character can expand to eighteen.
        let too_long = typed.len() > 16 * MAX_NAME_CHARS;
        let name = if too_long { String::new() } else { fold(typed) };
        if too_long || name.chars().count() > MAX_NAME_CHARS {
            return invalid(format!("a room name has at most {MAX_NAME_CHARS} characters"));
        }
        if name.chars().any(char::is_control) {
            return invalid("a room name cannot hold control characters".into());
        }
        Ok((!name.is_empty()).then(|| Self(as_code(&name).unwrap_or(name), game.clone())))
    }

    /// The name with its game, as one text that no other room has. Without a game it is just the name.
    pub fn qualified(&self) -> String {
        let is_bare = self.1.named().is_none() && !self.is_queues();
        if is_bare { self.0.clone() } else { format!("{}{SEPARATOR}{}", self.1.as_str(), self.0) }
    }

    /// The reverse of [`qualified`](Self::qualified). A relay of a release that has no games reads none that has one.
    pub fn from_qualified(text: &str) -> Option<Self> {
        let (game, name) = text.split_once(SEPARATOR).unwrap_or(("", text));
        let game = GameName::parse(game).ok()?;
        if name.is_empty() { Some(Self::of_queues(&game)) } else { Self::parse(&game, name).ok()? }
    }

    /// One relay holds a game's queues as it would a room, under the empty name, which no room can have.
    pub fn of_queues(game: &GameName) -> Self {
        Self(String::new(), game.clone())
    }

    pub fn is_queues(&self) -> bool {
        self.0.is_empty()
    }

    pub fn game(&self) -> &GameName {
        &self.1
    }

    /// Makes what the rules log name their room. A span of a lower level could be filtered out.
    pub fn span(&self) -> tracing::Span {
        tracing::error_span!(parent: None, "room", game = self.game().named(), room = self.as_str())
    }

    /// One of ten million, such as `HKRW482`.
    pub fn random_code(game: &GameName) -> Self {
        let mut random = crate::random();
        let mut pick = |from: &[u8]| {
            let choices = from.len() as u64;
            let index = random % choices;
            random /= choices;
            char::from(from[index as usize])
        };
        let mut code: String = (0..LETTERS_IN_CODE).map(|_| pick(CODE_LETTERS)).collect();
        code.extend((0..DIGITS_IN_CODE).map(|_| pick(b"0123456789")));
        Self(code, game.clone())
    }

    pub fn is_code(&self) -> bool {
        as_code(&self.0).is_some()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RoomName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn fold(typed: &str) -> String {
    let visible = typed.chars().filter(|&c| !crate::is_unseen(c));
    let folded: String = visible.nfkd().default_case_fold().nfkc().collect();
    folded.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Reads `hkrw-482`, `H K R W 4 8 2` and `HKRW4O2` as codes.
fn as_code(folded: &str) -> Option<String> {
    let separator = |c: &char| matches!(c, ' ' | '-' | '_' | '.' | '\u{2010}'..='\u{2015}');
    let symbols = folded.chars().filter(|c| !separator(c));
    let code: String = symbols
        .enumerate()
        .map(|(at, c)| match (at < LETTERS_IN_CODE, c.to_ascii_uppercase()) {
            (true, c) => CODE_LETTERS.contains(&u8::try_from(c).ok()?).then_some(c),
            (false, 'O') => Some('0'),
            (false, 'I' | 'L') => Some('1'),
            (false, c) => c.is_ascii_digit().then_some(c),
        })
        .collect::<Option<_>>()?;
    (code.len() == LETTERS_IN_CODE + DIGITS_IN_CODE).then_some(code)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(typed: &str) -> String {
        RoomName::parse(&GameName::default(), typed).unwrap().unwrap().0
    }

    #[test]
    fn spellings_of_one_name_meet() {
        for typed in ["Café Noir", " CAFE\u{301}\t noir\r\n", "\u{feff}café\u{a0}ＮＯＩＲ"] {
            assert_eq!(name(typed), "café noir");
        }
        assert_eq!(name("STRASSE"), name("Straße"));
        assert_eq!(name("ΟΔΟΣ"), name("οδος"));
        assert_ne!(name("cafe"), name("café"));
        assert_ne!(name("room 1"), name("room1"));
    }

    #[test]
    fn codes_survive_typing() {
        for typed in ["hkrw401", "HKRW-401", " h k r w 4 0 1", "hkrw–4Ol", "HKRW.4oI"] {
            assert_eq!(name(typed), "HKRW401");
        }
        for _ in 0..100 {
            let code = RoomName::random_code(&GameName::default());
            assert_eq!(name(&code.0.to_lowercase()), code.0);
        }
    }

    #[test]
    fn bad_names_are_refused_and_blank_is_no_name() {
        assert_eq!(RoomName::parse(&GameName::default(), " \u{200b} ").unwrap(), None);
        assert_eq!(name(&"é".repeat(64)).chars().count(), 64);
        for bad in ["x".repeat(65), "x".repeat(5000), "a\u{1b}[2J".into(), "a\0".into()] {
            assert_eq!(RoomName::parse(&GameName::default(), &bad).unwrap_err().code, Code::Invalid);
        }
    }
}
