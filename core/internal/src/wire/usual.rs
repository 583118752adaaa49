//! Short cuts for the update or the input that nearly every frame to the room holds.
//!
//! Building it as a value first, as every other message is, costs a quarter of the room's work for a move.

use crate::model::value::binary::Reader;
use crate::{Fields, Request, Update, Value, Wire};

/// Reads an update that has nothing but `id`, `time`, `epoch` and `set`. Anything else, faults
/// included, is left unread for the general way.
pub(super) fn update(reader: &mut Reader) -> Option<Update> {
    let (mut ahead, mut update) = (reader.clone(), Update::default());
    for _ in 0..ahead.object()? {
        match ahead.key().ok()? {
            "id" => update.id = number(&mut ahead)?,
            "time" => update.time = Some(number(&mut ahead)?),
            "epoch" => update.epoch = Some(number(&mut ahead)?),
            "set" => update.set = Fields::listed(ahead.inner_object(1)?),
            _ => return None,
        }
    }
    *reader = ahead;
    Some(update)
}

/// The same for an `input` request.
pub(super) fn input(reader: &mut Reader) -> Option<Request> {
    let mut ahead = reader.clone();
    let entries = ahead.object()?.checked_sub(1)?;
    if ahead.key().ok()? != "op" || ahead.value().ok()?.as_str() != Some("input") {
        return None;
    }
    let (mut seq, mut command, mut seen, mut tick, mut once, mut paced) = Default::default();
    for _ in 0..entries {
        match ahead.key().ok()? {
            "seq" => seq = number(&mut ahead)?,
            "command" => command = Value::Map(ahead.inner_object(1)?.into()),
            "seen" => seen = Some(number(&mut ahead)?),
            "tick" => tick = Some(number(&mut ahead)?),
            "once" => once = Fields::listed(ahead.inner_object(1)?),
            "paced" => paced = number(&mut ahead)?,
            _ => return None,
        }
    }
    *reader = ahead;
    Some(Request::Input { seq, command, seen, tick, once, paced })
}

fn number<T: Wire>(reader: &mut Reader) -> Option<T> {
    T::from_value(&reader.value().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::WORDS;
    use crate::{Encoding, fields};

    /// Whatever `short_cut` reads of `usual` with one byte changed, the general way must read the same.
    fn check<T: Wire>(usual: &T, short_cut: fn(&mut Reader) -> Option<T>) {
        let bytes = Encoding::Binary.encode(&usual.to_value());
        assert_eq!(short_cut(&mut Reader::new(&bytes, &WORDS, 4)).unwrap().to_value(), usual.to_value());

        let (mut random, mut read) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..20_000 {
            let mut bytes = bytes.clone();
            let (at, bits) = (random.usize(..bytes.len()), random.u32(0..8));
            bytes[at] = random.u8(..) >> bits;
            let mut short = Reader::new(&bytes, &WORDS, random.usize(2..6));
            let mut general = short.clone();
            if let Some(found) = short_cut(&mut short) {
                let expected = T::from_value(&general.value().unwrap()).unwrap();
                assert_eq!(found.to_value(), expected.to_value(), "{bytes:?}");
                read += 1;
            }
            assert_eq!(short.rest(), general.rest());
        }
        assert!(read > 1000);
    }

    #[test]
    fn whatever_a_short_cut_reads_the_general_way_reads_the_same() {
        let set = fields! { "x" => 1.25, "hat" => fields! { "colours" => Value::list([1, 2]) } };
        check(&Update { time: Some(1234.5), epoch: Some(3), ..Update::new(crate::Id(1 << 30), set.clone()) }, update);
        let (command, once) = (set.into(), fields! { "fire" => true });
        check(&Request::Input { seq: 300, command, seen: Some(12.5), tick: Some(9), once, paced: true }, input);
    }
}
