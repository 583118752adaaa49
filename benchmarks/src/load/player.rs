//! One player's socket and schedule.

use std::cell::RefCell;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{WebSocketStream, client_async_with_config};

use super::colyseus::Colyseus;
use super::dialect::{Act, Dialect, Seen};
use super::plain::Plain;
use super::session::Session;
use super::steering::Steering;
use super::tally::{Tally, is_observer};
use super::{Load, Protocol};

/// An idle player's turn comes just after its heartbeat is due.
const IDLE_TURN: Duration = Duration::from_millis(1050);
/// The size of a plain record in its WebSocket frame.
const BARE_MOVE: [u8; 38] = [0; 38];

pub struct Player {
    number: usize,
    load: Load,
    link: Link,
}

enum Link {
    Bare(TcpStream),
    WebSocket(Box<WebSocketStream<TcpStream>>, Box<dyn Dialect>),
}

impl Player {
    pub async fn join(address: SocketAddr, protocol: Protocol, load: Load, room: &str, number: usize) -> Result<Self> {
        let tcp = TcpStream::connect(address).await?;
        tcp.set_nodelay(true)?;
        let (path, dialect): (_, Box<dyn Dialect>) = match protocol {
            Protocol::Bare => return Ok(Self { number, load, link: Link::Bare(tcp) }),
            Protocol::Plain => (format!("?room={room}"), Box::new(Plain { id: number + 1 })),
            Protocol::Session => (format!("ws?room={room}"), Box::new(Session::new(number, load))),
            Protocol::Colyseus => (Colyseus::reserve(address, room).await?, Box::new(Colyseus::new(load))),
        };
        // tungstenite zeroes its buffer before each read.
        let config = WebSocketConfig::default().read_buffer_size(1024.max(40 * load.players));
        let (socket, _) = client_async_with_config(format!("ws://{address}/{path}"), tcp, Some(config)).await?;
        Ok(Self { number, load, link: Link::WebSocket(Box::new(socket), dialect) })
    }

    /// Returns only if the connection ends.
    pub async fn play(self, tally: Rc<RefCell<Tally>>) -> Result<()> {
        let (number, load) = (self.number, self.load);
        let (mut turns, mut talks) = (turns(number, load.hz), turns(load.total() + number, load.messages));
        let (mut socket, mut dialect) = match self.link {
            Link::Bare(tcp) => return play_bare(tcp, turns, &tally).await,
            Link::WebSocket(socket, dialect) => (socket, dialect),
        };
        let (mut out, mut seen, mut steering) = (Vec::new(), Seen::default(), Steering::new(number, load.hz));
        let mut act = |due| {
            let tally = &mut *tally.borrow_mut();
            match tally.take_turn(due) {
                false => Act::Wait,
                true if !load.steers => Act::Move(tally.next_move(number)),
                true => {
                    let input = steering.next();
                    if input.fire {
                        tally.next_event(number);
                    }
                    Act::Steer(input)
                }
            }
        };
        dialect.act(Act::Wait, &mut out)?;
        loop {
            for message in out.drain(..) {
                socket.send(message).await?;
            }
            tokio::select! {
                biased;
                due = turns.tick() => dialect.act(act(due), &mut out)?,
                due = talks.tick(), if load.messages > 0 => {
                    let tally = &mut *tally.borrow_mut();
                    if tally.take_turn(due) {
                        dialect.act(Act::Say(tally.next_event(number)), &mut out)?;
                    }
                }
                message = socket.next() => match message.context("the connection ended")?? {
                    Message::Close(frame) => bail!("the server closed the connection: {frame:?}"),
                    Message::Ping(_) | Message::Pong(_) => {}
                    message => {
                        let (now, tally) = (Instant::now(), &mut *tally.borrow_mut());
                        tally.received(message.len() + if message.len() < 126 { 2 } else { 4 });
                        dialect.read(message.into_data(), is_observer(number).then_some(&mut seen), &mut out)?;
                        seen.moves.drain(..).for_each(|x| tally.saw_move(number, x, now));
                        seen.events.drain(..).for_each(|event| tally.saw_event(number, event, now));
                        tally.despawns += std::mem::take(&mut seen.despawns);
                    }
                },
            }
        }
    }
}

/// Real players do not move in step, and a server would find it easier if they did. Each `number` has its own phase.
fn turns(number: usize, hz: u32) -> Interval {
    let period = Duration::from_secs(1).checked_div(hz).unwrap_or(IDLE_TURN);
    let phase = (number as f64 * 0.618_033_988_75).fract();
    let mut turns = interval_at(Instant::now() + period.mul_f64(phase), period);
    turns.set_missed_tick_behavior(MissedTickBehavior::Skip);
    turns
}

async fn play_bare(mut tcp: TcpStream, mut turns: Interval, tally: &RefCell<Tally>) -> Result<()> {
    let mut scratch = [0; 4096];
    loop {
        tokio::select! {
            biased;
            due = turns.tick() => {
                tally.borrow_mut().take_turn(due);
                tcp.write_all(&BARE_MOVE).await?;
            }
            bytes = tcp.read(&mut scratch) => {
                let bytes = bytes?;
                ensure!(bytes > 0, "the connection ended");
                tally.borrow_mut().received(bytes);
            }
        }
    }
}
