//! The session protocol in binary, as `docs/protocol.md` has it. It sends the
//! frames that Baton's own client does, but keeps no replica, so it costs as little as the other dialects.

use std::time::Instant;

use anyhow::{Context, Result, bail};
use baton_internal::{Value, fields};
use bytes::{Buf, Bytes};
use tokio_tungstenite::tungstenite::Message;

use super::dialect::{Act, Dialect, Seen};
use super::steering::Input;

const HELLO: u8 = 0xba;
const MORE: u8 = 0xfe;
const LAST: u8 = 0xff;

// A frame's flags.
const ACK: u8 = 1;
const GOT: u8 = 4;
const EVENTS: u8 = 8;
const LOOSE: u8 = 16;
const UPDATES: u8 = 32;

/// The words in the requests, with their indexes.
const WORDS: [(&str, u8); 8] =
    [("op", 0), ("send", 11), ("name", 12), ("payload", 13), ("input", 18), ("seq", 19), ("command", 20), ("seen", 21)];

// Keys that are words.
const ID: u8 = 3;
const SET: u8 = 5;
const TIME: u8 = 7;
const EPOCH: u8 = 9;
const X: u8 = 11;
const Y: u8 = 13;
const PAYLOAD: u64 = 27;
const SPAWNED: u64 = 65;

/// The word that is the `op` of a despawn.
const DESPAWN: u8 = WORD + 35;

/// The id of the first entity that the rules spawn.
const FIRST_SPAWNED: f64 = ((1u64 << 32) + 2) as f64;

// Tags.
const INTEGER: u8 = 3;
const LIST: u8 = 9;
const OBJECT: u8 = 10;
const TENTHS: u8 = 11;
const HUNDREDTHS: u8 = 12;
const KEEP: u8 = 16;
const ECHO: u8 = 32;
const WORD: u8 = 64;
const ZERO: u8 = 128;

pub struct Session {
    hello: Option<Value>,
    load: super::Load,
    started: Instant,
    id: Option<u64>,
    spawned: u64,
    sent: u64,
    inputs: u64,
    /// What to add to the time since `started` to get the room's, in milliseconds.
    clock_offset: f64,
    /// The room's newest frame, and when it came.
    newest: (u64, Instant),
    got: u64,
    told: u64,
    parts: Vec<u8>,
    /// The events that echoes refer to.
    slots: [Vec<Leaf>; 16],
}

impl Session {
    pub fn new(number: usize, load: super::Load) -> Self {
        let (mut hello, now) = (fields! { "baton" => 1, "secret" => format!("{number:032}") }, Instant::now());
        hello.set("trends", true);
        if load.predicts {
            hello.set("predict", Vec::<Value>::new());
        }
        Self {
            hello: Some(hello.into()),
            load,
            started: now,
            id: None,
            spawned: 0,
            sent: 0,
            inputs: 0,
            clock_offset: f64::MIN,
            newest: (0, now),
            got: 0,
            told: 0,
            parts: Vec::new(),
            slots: Default::default(),
        }
    }

    fn millis(&self) -> f64 {
        self.started.elapsed().as_secs_f64() * 1000.0
    }

    /// A command for the first tick after the lead that a page keeps on a perfect link: half a tick and 10 ms.
    fn input(&mut self, Input { dx, dy, fire }: Input) -> Value {
        self.inputs += 1;
        let time = self.millis() + self.clock_offset;
        let tick = ((time + 10.0) * f64::from(self.load.hz) / 1000.0 + 0.5) as u64 + 1;
        let command = fields! { "dx" => dx, "dy" => dy };
        let input = fields! { "op" => "input", "seq" => self.inputs, "command" => command, "tick" => tick };
        let input = input.with("seen", (time - 100.0).round());
        if fire { input.with("once", fields! { "fire" => true }) } else { input }.into()
    }

    fn write_moves(&mut self, id: u64, to: [f64; 2], frame: &mut Vec<u8>) {
        let unspawned = std::mem::replace(&mut self.spawned, self.load.entities) + 1..=self.load.entities;
        let spawn = |n| fields! { "op" => "spawn", "id" => (id << 20) + n, "kind" => "thing" }.into();
        write_requests(frame, EVENTS, &unspawned.map(spawn).collect::<Vec<_>>());
        frame[0] |= UPDATES;
        let ([x, y], time) = (to.map(|axis| (axis * 100.0).round() as u64), (self.millis() * 10.0) as u64);
        for entity in (1..=self.spawned).map(|n| (id << 20) + n).chain([id]) {
            let parts: [(&[u8], u64); 4] = [
                (&[OBJECT, 4, ID, INTEGER], entity),
                (&[TIME, TENTHS], time),
                (&[EPOCH, ZERO, SET, OBJECT, 2, X, HUNDREDTHS], x),
                (&[Y, HUNDREDTHS], y),
            ];
            for (lead, number) in parts {
                frame.extend(lead);
                put_varint(frame, number << 1);
            }
        }
        frame.push(0);
    }

    fn read_event(&mut self, frame: &mut &[u8]) -> Result<Found> {
        let mut unkept = Vec::new();
        let tag = frame.first().copied().filter(|tag| (KEEP..ECHO + 16).contains(tag));
        let leaves = tag.map_or(&mut unkept, |tag| &mut self.slots[usize::from(tag % 16)]);
        frame.advance(tag.is_some().into());
        if tag >= Some(ECHO) {
            read_echo(frame, leaves)?;
        } else {
            leaves.clear();
            read_value(frame, 0, leaves)?;
        }
        Ok(Found::among(leaves))
    }

    fn read_frame(&mut self, mut frame: &[u8], mut seen: Option<&mut Seen>) -> Result<()> {
        let flags = frame.try_get_u8()?;
        self.newest = (varint(&mut frame)?, Instant::now());
        self.clock_offset = self.clock_offset.max(varint(&mut frame)? as f64 - self.millis());
        // `ack` and `held`; `missed` and `got`.
        for _ in 0..(flags & ACK) as u32 + (flags & 7).count_ones() {
            varint(&mut frame)?;
        }
        for section in [EVENTS, LOOSE, UPDATES].into_iter().filter(|section| flags & section != 0) {
            while frame.first() != Some(&0) {
                let found = self.read_event(&mut frame)?;
                self.got += u64::from(section == EVENTS);
                let bullet = found.id.map(|id| id - FIRST_SPAWNED).filter(|&n| found.spawned && n >= 0.0);
                let number = if self.load.steers { bullet } else { found.payload };
                seen.iter_mut().for_each(|seen| seen.events.extend(number.map(|number| number as usize)));
                seen.iter_mut().for_each(|seen| seen.despawns += u64::from(found.despawned));
                // A message comes behind its sender's newest move.
                seen.iter_mut().for_each(|seen| seen.moves.extend(found.x.filter(|_| !self.load.steers)));
            }
            frame.advance(1);
        }
        seen.filter(|_| !self.load.steers).map_or(Ok(()), |seen| read_packed(frame, &mut seen.moves))
    }
}

/// With the protocol's words, which [`Value::encode`] would spell out.
fn write_value(out: &mut Vec<u8>, value: &Value) {
    let word = |text: &str| WORDS.iter().find(|(word, _)| *word == text).map(|(_, index)| *index);
    let Some(entries) = value.as_map() else {
        return match value.as_str().and_then(word) {
            Some(index) => out.push(WORD + index),
            None => value.encode(out),
        };
    };
    out.extend([OBJECT, entries.len() as u8]);
    for (key, value) in entries {
        match word(key) {
            Some(index) => out.push(index << 1 | 1),
            None => out.extend([key.len() as u8 * 2].iter().chain(key.as_bytes())),
        }
        write_value(out, value);
    }
}

fn write_requests(frame: &mut Vec<u8>, section: u8, requests: &[Value]) {
    if !requests.is_empty() {
        frame[0] |= section;
        requests.iter().for_each(|request| write_value(frame, request));
        frame.push(0);
    }
}

impl Dialect for Session {
    fn act(&mut self, act: Act, out: &mut Vec<Message>) -> Result<()> {
        let Some(id) = self.id else {
            let mut bytes = vec![HELLO];
            out.extend(self.hello.take().map(|hello| hello.encode(&mut bytes)).map(|()| Message::binary(bytes)));
            return Ok(());
        };
        let (micros, mut frame) = (self.started.elapsed().as_micros() as u64, Vec::with_capacity(64));
        frame.push(ACK);
        self.sent += 1;
        for n in [self.sent, micros / 1000, self.newest.0, self.newest.1.elapsed().as_millis() as u64] {
            put_varint(&mut frame, n);
        }
        if std::mem::replace(&mut self.told, self.got) != self.got {
            frame[0] |= GOT;
            put_varint(&mut frame, self.got);
        }
        match act {
            Act::Wait => {}
            Act::Move(to) => self.write_moves(id, to, &mut frame),
            Act::Say(number) => {
                let send = fields! { "op" => "send", "name" => "say", "payload" => number };
                write_requests(&mut frame, EVENTS, &[send.into()]);
            }
            Act::Steer(input) => write_requests(&mut frame, LOOSE, &[self.input(input)]),
        }
        out.push(Message::binary(frame));
        Ok(())
    }

    fn read(&mut self, message: Bytes, seen: Option<&mut Seen>, _: &mut Vec<Message>) -> Result<()> {
        match &*message {
            [HELLO, welcome @ ..] => self.id = Some(read_id(welcome)?),
            [MORE, part @ ..] => self.parts.extend(part),
            [LAST, part @ ..] => {
                let frame = [&std::mem::take(&mut self.parts), part].concat();
                self.read_frame(&frame, seen)?;
            }
            frame => self.read_frame(frame, seen)?,
        }
        Ok(())
    }
}

fn read_id(mut welcome: &[u8]) -> Result<u64> {
    let mut leaves = Vec::new();
    read_value(&mut welcome, 0, &mut leaves)?;
    Ok(Found::among(&leaves).id.context("the welcome has no id")? as u64)
}

/// `x` is each entity's first field.
fn read_packed(mut bytes: &[u8], seen: &mut Vec<f64>) -> Result<()> {
    let mut mask = 0;
    while !bytes.is_empty() {
        let same_mask = varint(&mut bytes)? & 1 == 1;
        if varint(&mut bytes)? & 1 == 1 {
            varint(&mut bytes)?;
        }
        if !same_mask {
            mask = varint(&mut bytes)?;
        }
        for index in 0..mask.count_ones() {
            seen.extend(read_leaf(&mut bytes, 0)?.number.filter(|_| index == 0 && mask & 1 == 1));
        }
    }
    Ok(())
}

/// What an event holds, at any depth, under the keys that matter here.
struct Found {
    id: Option<f64>,
    x: Option<f64>,
    payload: Option<f64>,
    spawned: bool,
    despawned: bool,
}

impl Found {
    fn among(leaves: &[Leaf]) -> Self {
        let last = |key: u64| leaves.iter().rfind(|leaf| leaf.key == key);
        let number = |key: u64| last(key)?.number;
        Self {
            id: number(ID.into()),
            x: number(X.into()),
            payload: number(PAYLOAD),
            spawned: last(SPAWNED).is_some(),
            despawned: leaves.iter().any(|leaf| leaf.tag == DESPAWN),
        }
    }
}

/// A value that holds no others.
struct Leaf {
    /// The first varint of the key that it is under.
    key: u64,
    tag: u8,
    /// If it is a whole or a decimal number.
    number: Option<f64>,
}

/// Adds the leaves of a value that is under `key`.
fn read_value(bytes: &mut &[u8], key: u64, leaves: &mut Vec<Leaf>) -> Result<()> {
    let Some(&tag @ (LIST | OBJECT)) = bytes.first() else {
        return read_leaf(bytes, key).map(|leaf| leaves.push(leaf));
    };
    bytes.advance(1);
    for _ in 0..varint(bytes)? {
        let key = if tag == OBJECT { varint(bytes)? } else { 0 };
        skip(bytes, if key & 1 == 1 { 0 } else { key >> 1 })?;
        read_value(bytes, key, leaves)?;
    }
    Ok(())
}

fn read_leaf(bytes: &mut &[u8], key: u64) -> Result<Leaf> {
    let (tag, mut number) = (bytes.try_get_u8()?, None);
    match tag {
        INTEGER => number = Some(signed(bytes)?),
        TENTHS..=14 => number = Some(signed(bytes)? / 10f64.powi(i32::from(tag - OBJECT))),
        ZERO.. => number = Some((tag - ZERO).into()),
        0..=2 | WORD.. => {}
        5 => skip(bytes, 4)?,
        6 => skip(bytes, 8)?,
        7 | 8 => varint(bytes).and_then(|length| skip(bytes, length))?,
        _ => bail!("unexpected tag {tag}"),
    }
    Ok(Leaf { key, tag, number })
}

fn read_echo(bytes: &mut &[u8], leaves: &mut [Leaf]) -> Result<()> {
    for four in leaves.chunks_mut(4) {
        let codes = bytes.try_get_u8()?;
        for (place, leaf) in four.iter_mut().enumerate() {
            match codes >> (2 * place) & 3 {
                0 => {}
                1 => leaf.number = Some(leaf.number.context("an echo adds to what is no number")? + signed(bytes)?),
                _ => *leaf = read_leaf(bytes, leaf.key)?,
            }
        }
    }
    Ok(())
}

fn signed(bytes: &mut &[u8]) -> Result<f64> {
    varint(bytes).map(|n| ((n >> 1) as i64 ^ -((n & 1) as i64)) as f64)
}

fn skip(bytes: &mut &[u8], length: u64) -> Result<()> {
    bytes.split_off(..length as usize).map(drop).context("the frame ends early")
}

fn varint(bytes: &mut &[u8]) -> Result<u64> {
    let byte = bytes.try_get_u8()?;
    Ok(u64::from(byte & 0x7f) | if byte < 0x80 { 0 } else { varint(bytes)? << 7 })
}

fn put_varint(out: &mut Vec<u8>, mut n: u64) {
    while n >= 0x80 {
        out.push(n as u8 | 0x80);
        n >>= 7;
    }
    out.push(n as u8);
}
