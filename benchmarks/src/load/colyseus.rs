//! As much of Colyseus 0.18's protocol as the rooms in `peers/` need, with the bytes that its SDK sends.

use std::net::SocketAddr;

use anyhow::{Context, Result, bail};
use baton_internal::Value;
use bytes::{Buf, Bytes};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;

use super::Load;
use super::dialect::{Act, Dialect, Seen};
use super::steering::Input;

const JOINED: u8 = 10;
const DATA: u8 = 13;
const PATCH: u8 = 15;
/// The message `move`, and the start of a msgpackr record with the keys `x` and `y`.
const MOVE: &[u8] = b"\x0d\xa4move\xd4\x72\x40\x92\xa1x\xa1y";
/// The same for `input`, with the keys `dx`, `dy` and `fire`.
const INPUT: &[u8] = b"\x0d\xa5input\xd4\x72\x40\x93\xa2dx\xa2dy\xa4fire";
/// The message `say`, whose number follows.
const SAY: &[u8] = b"\x0d\xa3say";
const UINT16: u8 = 0xcd;
const FALSE: u8 = 0xc2;
const FLOAT64: u8 = 0xcb;
/// In a patch: the next changes are to the object whose number follows. A patch begins at the state itself.
const SWITCH: u8 = 0xff;
/// In a patch to the shooter's map of bullets, which is this object: a bullet is added.
const BULLETS: u32 = 2;
const ADD: u8 = 0x80;
const DELETE: u8 = 0x40;
/// Below it are the state and its map of players, which change only at a join.
const FIRST_PLAYER: u32 = 2;

pub struct Colyseus {
    shooter: bool,
}

impl Colyseus {
    pub fn new(load: Load) -> Self {
        Self { shooter: load.steers }
    }

    /// Asks the matchmaker for a seat, and returns the path to connect to.
    pub async fn reserve(address: SocketAddr, room: &str) -> Result<String> {
        let body = format!(r#"{{"room":"{room}"}}"#);
        let head = "POST /matchmake/joinOrCreate/game HTTP/1.1\r\nConnection: close\r\nContent-Type: application/json";
        let request = format!("{head}\r\nHost: {address}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        let (mut tcp, mut response) = (TcpStream::connect(address).await?, String::new());
        tcp.write_all(request.as_bytes()).await?;
        tcp.read_to_string(&mut response).await?;
        let seat = Value::from_json(response.split_once("\r\n\r\n").context("the matchmaker did not answer")?.1)?;
        let text = |key| seat.get(key).as_str().with_context(|| format!("no seat: {response}"));
        Ok(format!("{}/{}?sessionId={}", text("processId")?, text("roomId")?, text("sessionId")?))
    }
}

impl Dialect for Colyseus {
    fn act(&mut self, act: Act, out: &mut Vec<Message>) -> Result<()> {
        let pair = |x: f64, y: f64| [&[FLOAT64][..], &x.to_be_bytes(), &[FLOAT64], &y.to_be_bytes()].concat();
        out.push(Message::binary(match act {
            Act::Wait => return Ok(()),
            Act::Move([x, y]) => [MOVE, &pair(x, y)].concat(),
            Act::Say(number) => [SAY, &[UINT16], &u16::try_from(number)?.to_be_bytes()].concat(),
            Act::Steer(Input { dx, dy, fire }) => [INPUT, &pair(dx, dy), &[FALSE + u8::from(fire)]].concat(),
        }));
        Ok(())
    }

    fn read(&mut self, mut message: Bytes, seen: Option<&mut Seen>, out: &mut Vec<Message>) -> Result<()> {
        match (message.try_get_u8()?, seen) {
            (JOINED, _) => out.push(Message::binary(vec![JOINED])),
            (DATA, Some(seen)) => {
                // In MessagePack: a small number, or a tag and the number's bytes.
                let number = message.get(SAY.len() - 1..).context("a message that is not `say`")?;
                let digits = &number[usize::from(number.len() > 1)..];
                seen.events.push(digits.iter().fold(0, |number, &byte| number << 8 | usize::from(byte)));
            }
            (PATCH, Some(seen)) if message.first() == Some(&SWITCH) => match self.shooter {
                true => read_bullets(message, seen)?,
                false => read_moves(message, &mut seen.moves)?,
            },
            _ => {}
        }
        Ok(())
    }
}

fn read_moves(mut patch: Bytes, seen: &mut Vec<f64>) -> Result<()> {
    while let Ok(operation) = patch.try_get_u8() {
        if operation != SWITCH {
            let value = patch.try_get_f32_le()?;
            // The low bits are the field's index, and `x` is the first.
            seen.extend((operation & 0x3f == 0).then_some(f64::from(value)));
        } else if number(&mut patch)? < FIRST_PLAYER {
            break;
        }
    }
    Ok(())
}

/// Finds the keys of new bullets, and counts those that are gone.
fn read_bullets(mut patch: Bytes, seen: &mut Seen) -> Result<()> {
    let mut object = 0;
    while let Ok(operation) = patch.try_get_u8() {
        match operation {
            SWITCH => object = number(&mut patch)?,
            _ if object < BULLETS => break,
            DELETE if object == BULLETS => {
                number(&mut patch)?;
                seen.despawns += 1;
            }
            ADD if object == BULLETS => {
                number(&mut patch)?;
                let length = usize::from(patch.try_get_u8()? & 0x1f);
                seen.events.push(str::from_utf8(patch.get(..length).context("the patch ends early")?)?.parse()?);
                patch.advance(length);
                number(&mut patch)?;
            }
            _ if object == BULLETS => bail!("unexpected operation {operation:#x} in a patch"),
            // A position or a score.
            _ => _ = patch.try_get_u16()?,
        }
    }
    Ok(())
}

fn number(patch: &mut Bytes) -> Result<u32> {
    Ok(match patch.try_get_u8()? {
        small @ ..0x80 => small.into(),
        0xcc => patch.try_get_u8()?.into(),
        UINT16 => patch.try_get_u16_le()?.into(),
        other => bail!("unexpected number {other:#x} in a patch"),
    })
}
