//! What the tests share. Every wait is for a condition, with a deadline that only a fault reaches.

mod console;
mod crowd;
#[cfg(unix)]
pub mod market;
mod peer;
#[cfg(unix)]
mod postgres;
mod proxy;
#[cfg(unix)]
pub mod queues;
mod relay;
mod services;
mod stranger;
mod udp_proxy;

use std::time::{Duration, Instant};

use baton_client::{ClientEvent, Error, Id, Join, Room, Status};
pub use console::Console;
pub use crowd::Crowd;
pub use peer::Peer;
#[cfg(unix)]
pub use postgres::Postgres;
pub use proxy::Proxy;
pub use relay::{Process, Relay, baton, output_of};
pub use services::{Folder, Nginx, Redis, lasting_port};
pub use stranger::Stranger;
use tokio::time::sleep;
pub use udp_proxy::UdpProxy;

pub const PATIENCE: Duration = Duration::from_secs(30);

/// Waits until `probe` gives something.
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = probe().await {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        sleep(Duration::from_millis(5)).await;
    }
}

/// Runs the game loops of `rooms` until `done`.
pub async fn play<const N: usize>(
    what: &str,
    mut rooms: [&mut Room; N],
    mut done: impl FnMut(&mut [&mut Room; N]) -> bool,
) {
    eventually(what, async || {
        rooms.iter_mut().for_each(|room| room.update());
        done(&mut rooms).then_some(())
    })
    .await;
}

/// Runs the game loops of `rooms` for as long as `other` takes.
pub async fn meanwhile<const N: usize, T>(mut rooms: [&mut Room; N], other: impl Future<Output = T>) -> T {
    let loops = async {
        loop {
            rooms.iter_mut().for_each(|room| room.update());
            sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::select! {
        output = other => output,
        never = loops => never,
    }
}

pub async fn try_join(url: &str, join: Join) -> Result<Room, Error> {
    let mut room = join.connect(url)?;
    play("the join is answered", [&mut room], |[room]| room.status() != Status::Joining).await;
    if room.status() == Status::Closed { Err(room.error().unwrap().clone()) } else { Ok(room) }
}

/// The newest known value of a numeric field.
pub fn number(room: &Room, id: Id, field: &str) -> Option<f64> {
    room.entity(id)?.state().get(field)?.as_f64()
}

pub fn events(room: &mut Room) -> Vec<ClientEvent> {
    std::iter::from_fn(|| room.poll_event()).collect()
}

/// The payloads of the messages that have arrived, as numbers.
pub fn messages(room: &mut Room) -> Vec<u64> {
    let payload = |event| if let ClientEvent::Message(message) = event { message.payload.as_u64() } else { None };
    events(room).into_iter().filter_map(payload).collect()
}
