//! One player's wait, on the relay that holds the queues.

use std::future::poll_fn;
use std::task::{Context, Poll};
use std::time::Duration;

use baton_internal::matching::QueueNews;
use baton_internal::{Code, Error, Result, Wire, packet};
use tokio::time::{Instant, MissedTickBehavior, interval};

use super::entry::Entry;
use super::matchmaker::{Matchmaker, Rooms};
use super::waitlist::{Notice, WaiterId};
use crate::connection::{Connection, Inbound, Outbound, peer_left};
use crate::lock;
use crate::storage::unix_millis;

/// Between reports to the client, which shows the seconds.
const REPORT: Duration = Duration::from_secs(1);

pub(crate) fn tell(connection: &mut dyn Connection, news: &QueueNews) {
    connection.send(Outbound::Packet(packet(news.to_value().to_json().into_bytes().into(), true, true)));
}

/// Frees the place however the wait ends.
struct Place<'a>(&'a Matchmaker, WaiterId);

impl Drop for Place<'_> {
    fn drop(&mut self) {
        lock(&self.0.waitlist).remove(unix_millis(), self.1, peer_left());
    }
}

impl Matchmaker {
    /// Keeps a player in its queue. Returns what to close its connection with, which is `left` once its match is on.
    pub async fn wait(&self, rooms: &dyn Rooms, entry: Entry, connection: &mut dyn Connection) -> Error {
        let Err(why) = self.serve(rooms, entry, connection).await;
        why
    }

    async fn serve(
        &self,
        rooms: &dyn Rooms,
        entry: Entry,
        connection: &mut dyn Connection,
    ) -> Result<std::convert::Infallible> {
        // A relay that carries the connection here waits for a first word, and a party's room may be slow.
        connection.send(Outbound::Ping);
        let asked_at = unix_millis();
        let party = match &entry.party {
            Some(room) => Some((rooms.party(room).await?, asked_at)),
            None => None,
        };
        let (id, mut notices) = lock(&self.waitlist).enter(unix_millis(), entry, party)?;
        let _place = Place(self, id);
        let (mut heard_at, mut pinged_at) = (Instant::now(), Some(Instant::now()));
        let mut clock = interval(REPORT);
        clock.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut pump = |cx: &mut Context| -> Result {
            while let Poll::Ready(inbound) = connection.poll_recv(cx) {
                match inbound {
                    Inbound::Pong => (heard_at, pinged_at) = (Instant::now(), None),
                    Inbound::Message(_) => return Err(Error::new(Code::Invalid, "a player who waits sends nothing")),
                    Inbound::Fault(error) => return Err(error),
                    Inbound::Gone { .. } => return Err(peer_left()),
                }
            }
            while let Poll::Ready(notice) = notices.poll_recv(cx) {
                match notice.ok_or_else(peer_left)? {
                    Notice::Matched => tell(connection, &QueueNews::Matched {}),
                    Notice::End(why) => return Err(why),
                }
            }
            while clock.poll_tick(cx).is_ready() {
                if pinged_at.is_some() && heard_at.elapsed() >= self.timing.away_after {
                    return Err(Error::new(Code::Timeout, "the player has fallen silent"));
                }
                let is_lagging = pinged_at.is_some_and(|at| at.elapsed() >= self.timing.lagging_after);
                let status = lock(&self.waitlist).status(unix_millis(), id, is_lagging);
                // A peer that reads nothing is sent nothing more.
                if let Some(status) = status.filter(|_| connection.poll_flush(cx).is_ready()) {
                    tell(connection, &QueueNews::Waiting { status });
                    if heard_at.elapsed() >= self.timing.ping_after {
                        connection.send(Outbound::Ping);
                        pinged_at.get_or_insert_with(Instant::now);
                    }
                }
            }
            let _ = connection.poll_flush(cx);
            Ok(())
        };
        Err(poll_fn(|cx| pump(cx).err().map_or(Poll::Pending, Poll::Ready)).await)
    }
}
