//! The room's side of [echoes](super::echo). It compares events as they wait in a lane, already encoded.

use std::sync::Arc;

use super::WORDS;
use super::echo::{ADDED, ECHO, EVENT_BYTES, KEEP, REPLACED, SAME, SLOTS};
use crate::model::value::binary::{MAX_LEVELS, Reader, Token, write_varint, zigzag};

/// Only whole numbers in this range are added to, so that a client whose numbers are all floats gets the same sum.
const EXACT: std::ops::Range<i64> = 0..1 << 53;

/// What one connection's slots hold, with the one that was used last in front.
#[derive(Default)]
pub(crate) struct Echoing(Vec<(u8, Arc<[u8]>)>);

impl Echoing {
    /// Appends an event to a frame's `events`, in the shortest form that it has.
    pub fn write(&mut self, event: &Arc<[u8]>, out: &mut Vec<u8>) {
        if event.len() > EVENT_BYTES {
            return out.extend_from_slice(event);
        }
        let start = out.len();
        let echoed = self.0.iter().position(|(slot, earlier)| {
            out.truncate(start);
            out.push(ECHO + slot);
            let mut echo = Echo { earlier: reader(earlier), event: reader(event), out, codes_at: 0, leaves: 0 };
            echo.write().is_some()
        });
        if echoed.is_none() && has_distinct_keys(&mut reader(event)).is_none() {
            out.truncate(start);
            return out.extend_from_slice(event);
        }
        let place = echoed.unwrap_or(self.0.len().min(SLOTS - 1));
        if place == self.0.len() {
            self.0.push((place as u8, event.clone()));
        }
        self.0[..=place].rotate_right(1);
        self.0[0].1 = event.clone();
        if echoed.is_none() || out.len() - start > event.len() {
            out.truncate(start);
            out.push(KEEP + self.0[0].0);
            out.extend_from_slice(event);
        }
    }
}

fn reader(event: &[u8]) -> Reader<'_> {
    Reader::new(event, &WORDS, MAX_LEVELS)
}

/// A peer may send an object with a key twice. A client that holds it as a dictionary would count fewer leaves.
fn has_distinct_keys(event: &mut Reader) -> Option<()> {
    match event.token()? {
        Token::Leaf(_) => Some(()),
        Token::List(count) => (0..count).try_for_each(|_| has_distinct_keys(event)),
        Token::Object(count) => {
            let mut keys = Vec::new();
            (0..count).try_for_each(|_| {
                let key = event.encoded_key().filter(|key| !keys.contains(key))?;
                keys.push(key);
                has_distinct_keys(event)
            })
        }
    }
}

struct Echo<'a> {
    earlier: Reader<'a>,
    event: Reader<'a>,
    out: &'a mut Vec<u8>,
    /// Where in `out` the last byte of codes is, and how many leaves there have been.
    codes_at: usize,
    leaves: usize,
}

impl Echo<'_> {
    /// `None` if the two differ in form.
    fn write(&mut self) -> Option<()> {
        match (self.earlier.token()?, self.event.token()?) {
            (Token::Leaf(earlier), Token::Leaf(leaf)) => {
                self.write_leaf(earlier, leaf);
                Some(())
            }
            (earlier, token) if earlier != token => None,
            (_, Token::List(count)) => (0..count).try_for_each(|_| self.write()),
            (_, Token::Object(count)) => (0..count)
                .try_for_each(|_| (self.earlier.encoded_key()? == self.event.encoded_key()?).then(|| self.write())?),
            _ => None,
        }
    }

    fn write_leaf(&mut self, earlier: &[u8], leaf: &[u8]) {
        if self.leaves.is_multiple_of(4) {
            self.codes_at = self.out.len();
            self.out.push(0);
        }
        let exact = |leaf| reader(leaf).integer().filter(|number| EXACT.contains(number));
        let code = if earlier == leaf {
            SAME
        } else if let Some((from, to)) = exact(earlier).zip(exact(leaf)).filter(|(from, to)| (to - from).abs() <= *to) {
            write_varint(self.out, zigzag(to - from));
            ADDED
        } else {
            self.out.extend_from_slice(leaf);
            REPLACED
        };
        self.out[self.codes_at] |= code << (2 * (self.leaves % 4));
        self.leaves += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::super::echo::Slots;
    use super::*;
    use crate::{Encoding, Fields, Value, fields};

    fn leaf(random: &mut fastrand::Rng) -> Value {
        let numbers = [0, 1, 127, 128, -1, 1 << 32, (1 << 53) - 1, 1 << 53, i64::MIN, i64::MAX];
        match random.u8(..7) {
            0 => Value::Null,
            1 => random.bool().into(),
            2 => [0.5, 0.1, 1e300, 1.0 / 3.0][random.usize(..4)].into(),
            3 => ["x", "", "bullet"][random.usize(..3)].into(),
            4 => Value::from(&[1u8, 2, 3][..random.usize(..3)]),
            5 => u64::MAX.into(),
            _ => numbers[random.usize(..numbers.len())].into(),
        }
    }

    /// The same `form` gives the same lists and keys.
    fn value(form: &mut fastrand::Rng, random: &mut fastrand::Rng, levels: u32) -> Value {
        let count = form.usize(..5);
        match form.u32(..=levels.min(2)) {
            0 => leaf(random),
            1 => Value::list((0..count).map(|_| value(form, random, levels - 1)).collect::<Vec<_>>()),
            _ => {
                let entry = |_| (["id", "x", "hat", "é"][form.usize(..4)].into(), value(form, random, levels - 1));
                Fields::listed((0..count).map(entry).collect()).into()
            }
        }
    }

    fn sent(echoing: &mut Echoing, event: &Value) -> Vec<u8> {
        let mut out = Vec::new();
        echoing.write(&Encoding::Binary.encode(event).into(), &mut out);
        out
    }

    #[test]
    fn every_event_is_read_as_it_was_and_grows_by_a_byte_at_most() {
        let (mut echoing, mut slots, mut random) = (Echoing::default(), Slots::default(), fastrand::Rng::with_seed(1));
        let mut echoes = 0;
        for _ in 0..20_000 {
            let form = &mut fastrand::Rng::with_seed(random.u64(..40));
            let event = Value::from(fields! { "op" => "message", "payload" => value(form, &mut random, 4) });
            let (whole, out) = (Encoding::Binary.encode(&event), sent(&mut echoing, &event));
            let mut reader = reader(&out);
            assert_eq!(Encoding::Binary.encode(&slots.read(&mut reader).unwrap()), whole);
            assert!(reader.is_empty() && out.len() <= whole.len() + 1);
            echoes += usize::from(out[0] >= ECHO);
        }
        assert!(echoes > 5000, "{echoes}");
    }

    #[test]
    fn an_echo_has_only_what_differs() {
        let mut echoing = Echoing::default();
        let despawn = |id: u64| Value::from(fields! { "op" => "despawn", "id" => id });
        assert_eq!(sent(&mut echoing, &despawn(1 << 32))[0], KEEP);
        assert_eq!(sent(&mut echoing, &despawn((1 << 32) + 3)), [ECHO, ADDED << 2, 6]);
    }

    #[test]
    fn an_event_with_a_key_twice_is_not_kept() {
        let event = Value::from(Fields::listed(vec![("x".into(), 1.into()), ("x".into(), 2.into())]));
        assert_eq!(sent(&mut Echoing::default(), &event), Encoding::Binary.encode(&event));
    }

    #[test]
    fn an_echo_that_does_not_fit_is_refused() {
        let kept = [KEEP, 10, 1, 1, 64];
        for echo in [&[ECHO + 1, 0][..], &[ECHO], &[ECHO, ADDED, 2], &[ECHO, 3], &[ECHO, REPLACED, 9, 0], &[KEEP, 2]] {
            let mut slots = Slots::default();
            slots.read(&mut reader(&kept)).unwrap();
            assert!(slots.read(&mut reader(echo)).is_err(), "{echo:?}");
        }
    }
}
