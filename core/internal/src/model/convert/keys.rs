//! The keys of a struct's value form, made from the names of its fields at compile time.

/// Keys with spaces between them. One text takes a fraction of the download of a list of texts.
#[derive(Clone, Copy)]
pub(crate) struct Keys(pub &'static str);

impl Iterator for Keys {
    type Item = &'static str;

    fn next(&mut self) -> Option<&'static str> {
        let length = self.0.bytes().take_while(|&letter| letter != b' ').count();
        let key = self.0.get(..length).filter(|key| !key.is_empty());
        self.0 = self.0.get(length + 1..).unwrap_or_default();
        key
    }
}

/// The [`Keys`] for fields with these names: `keys!(id max_players)` has `id` and `maxPlayers`.
macro_rules! keys {
    ($($field:ident)*) => {{
        use $crate::model::convert::keys::{Keys, camel_case, camel_case_length};
        const FIELDS: &str = concat!($(stringify!($field), " "),*);
        const TEXT: [u8; camel_case_length(FIELDS)] = camel_case(FIELDS);
        const { Keys(if let Ok(text) = str::from_utf8(&TEXT) { text } else { unreachable!() }) }
    }};
}

pub(crate) use keys;

pub(crate) const fn camel_case_length(snake_case: &str) -> usize {
    let (mut rest, mut length) = (snake_case.as_bytes(), 0);
    while let [letter, after @ ..] = rest {
        (rest, length) = (after, length + (*letter != b'_') as usize);
    }
    length
}

pub(crate) const fn camel_case<const LENGTH: usize>(snake_case: &str) -> [u8; LENGTH] {
    let (mut rest, mut text, mut place) = (snake_case.as_bytes(), [0; LENGTH], 0);
    while place < LENGTH {
        (text[place], rest) = match rest {
            [b'_', letter, after @ ..] => (letter.to_ascii_uppercase(), after),
            [letter, after @ ..] => (*letter, after),
            [] => break,
        };
        place += 1;
    }
    text
}
