//! The room's side of [echoes](super::echo). It compares events as they wait in a lane, already encoded.

use std::hash::{Hash, Hasher};
use std::num::NonZeroU32;
use std::sync::Arc;

use rustc_hash::FxHasher;

use super::WORDS;
use super::echo::{ADDED, ECHO, EVENT_BYTES, KEEP, REPLACED, SAME, SLOTS};
use crate::Value;
use crate::model::value::binary::{MAX_LEVELS, Reader, Token, write_varint, zigzag};

/// Only whole numbers in this range are added to, so that a client whose numbers are all floats gets the same sum.
const EXACT: std::ops::Range<i64> = 0..1 << 53;

/// The most values in an event that is echoed. Each is compared for each receiver, which its sender does not pay for.
const MOST_VALUES: usize = 64;

/// A hash of an event's lists and keys, made once for all its receivers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Form(NonZeroU32);

impl Form {
    /// `None` for an event, of so many `bytes`, that is not to be echoed.
    pub fn of(event: &Value, bytes: usize) -> Option<Self> {
        let (mut hasher, mut values_left) = (FxHasher::default(), MOST_VALUES);
        (bytes <= EVENT_BYTES).then(|| hash_form(event, &mut hasher, &mut values_left))??;
        Some(Self(NonZeroU32::MIN | hasher.finish() as u32))
    }
}

fn hash_form(value: &Value, hasher: &mut FxHasher, values_left: &mut usize) -> Option<()> {
    *values_left = values_left.checked_sub(1)?;
    let (items, entries) = (value.as_list(), value.as_map());
    (items.map(<[_]>::len), entries.map(<[_]>::len)).hash(hasher);
    items.unwrap_or_default().iter().try_for_each(|item| hash_form(item, hasher, values_left))?;
    let entries = entries.unwrap_or_default();
    entries.iter().enumerate().try_for_each(|(place, (key, item))| {
        key.hash(hasher);
        // A peer may send a key twice. A client that holds the object as a dictionary would count fewer leaves.
        entries[..place].iter().all(|(earlier, _)| earlier != key).then(|| hash_form(item, hasher, values_left))?
    })
}

struct Slot {
    number: u8,
    form: Form,
    event: Arc<[u8]>,
}

/// What one connection's slots hold, with the one that was used last in front.
#[derive(Default)]
pub(crate) struct Echoing(Vec<Slot>);

impl Echoing {
    /// Appends an event to a frame's `events`, in the shortest way that there is.
    pub fn write(&mut self, event: &Arc<[u8]>, form: Form, out: &mut Vec<u8>) {
        let found = self.0.iter().position(|slot| slot.form == form);
        let place = found.unwrap_or(self.0.len().min(SLOTS - 1));
        if place == self.0.len() {
            self.0.push(Slot { number: place as u8, form, event: event.clone() });
        }
        self.0[..=place].rotate_right(1);
        let (slot, start) = (&mut self.0[0], out.len());
        out.push(ECHO + slot.number);
        let mut echo = Echo { earlier: reader(&slot.event), event: reader(event), out, codes_at: 0, leaves: 0 };
        if found.and_then(|_| echo.write()).is_none() || out.len() - start > event.len() {
            out.truncate(start);
            out.push(KEEP + slot.number);
            out.extend_from_slice(event);
        }
        (slot.form, slot.event) = (form, event.clone());
    }
}

fn reader(event: &[u8]) -> Reader<'_> {
    Reader::new(event, &WORDS, MAX_LEVELS)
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
    /// `None` if the two differ in form after all.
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
    use crate::{Encoding, Fields, fields};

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
        let (bytes, mut out) = (Encoding::Binary.encode(event), Vec::new());
        let Some(form) = Form::of(event, bytes.len()) else { return bytes };
        echoing.write(&bytes.into(), form, &mut out);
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
    fn events_of_two_forms_with_one_hash_are_sent_whole() {
        let (mut echoing, mut slots, form) = (Echoing::default(), Slots::default(), Form(NonZeroU32::MIN));
        for event in [fields! { "x" => 1 }, fields! { "y" => 1 }, fields! { "y" => Value::list([1]) }].map(Value::from)
        {
            let mut out = Vec::new();
            echoing.write(&Encoding::Binary.encode(&event).into(), form, &mut out);
            assert_eq!((out[0], slots.read(&mut reader(&out))), (KEEP, Ok(event)));
        }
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
