//! Records up and lists down, as Baton's plain protocol and the two small relays have it.

use anyhow::{Result, bail};
use bytes::Bytes;
use tokio_tungstenite::tungstenite::Message;

use super::dialect::{Act, Dialect, Seen};

const X: &[u8] = b"\"x\":";
const SAY: &[u8] = b"\"say\":";

pub struct Plain {
    pub id: usize,
}

impl Dialect for Plain {
    fn act(&mut self, act: Act, out: &mut Vec<Message>) -> Result<()> {
        match act {
            Act::Wait => {}
            Act::Move([x, y]) => out.push(Message::text(format!(r#"{{"id":{},"x":{x},"y":{y}}}"#, self.id))),
            Act::Say(number) => out.push(Message::text(format!(r#"{{"say":{number},"id":{}}}"#, self.id))),
            Act::Steer(_) => bail!("the plain protocol has no input"),
        }
        Ok(())
    }

    fn read(&mut self, text: Bytes, seen: Option<&mut Seen>, _: &mut Vec<Message>) -> Result<()> {
        let Some(seen) = seen else { return Ok(()) };
        let values_of = |key: &'static [u8]| {
            let value = |at: usize| text[at + key.len()..].split(|byte| *byte == b',').next().unwrap_or_default();
            memchr::memmem::find_iter(&text, key).map(|at| str::from_utf8(value(at))).collect::<Result<Vec<_>, _>>()
        };
        values_of(X)?.iter().try_for_each(|x| x.parse().map(|x| seen.moves.push(x)))?;
        values_of(SAY)?.iter().try_for_each(|number| number.parse().map(|number| seen.events.push(number)))?;
        Ok(())
    }
}
