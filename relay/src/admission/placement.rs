//! Getting a peer that has been checked into its room, on this relay or another.

#[cfg(feature = "redis")]
use std::sync::Arc;
use std::sync::Mutex;
use std::time::Duration;

use baton_internal::{Code, Error, Hello};
use futures_util::StreamExt;
use tokio::sync::mpsc;

use super::addresses::payer;
use super::destination::Destination;
use super::retry::Retry;
#[cfg(feature = "redis")]
use crate::cluster::Cluster;
use crate::connection::come_back;
use crate::lock;
use crate::names::{GameName, RoomName};
use crate::rooms::{Applicant, Ask, Refusal, Registry};
use crate::storage::Unavailable;

/// How long a join waits for a room that is between two relays. A resume waits less, since its
/// client soon tries again by itself.
pub(super) const BETWEEN_RELAYS: (Duration, Duration) = (Duration::from_secs(10), Duration::from_secs(2));
/// New rooms that may refuse a quick match before its own hello is blamed. Others can fill one first.
const NEW_ROOMS: usize = 3;
/// Refusals after which a quick match goes on to another room.
const THAT_ROOM_ONLY: [Code; 7] =
    [Code::Full, Code::Locked, Code::Password, Code::Version, Code::Scene, Code::Fields, Code::Missing];

/// Rooms that are asked at a time to let go of a player.
const ASKS: usize = 64;

/// An applicant that is handed back, and why.
pub(super) type Refused = (Box<Applicant>, Error);

pub(crate) struct Placement {
    pub rooms: Registry,
    #[cfg(feature = "redis")]
    pub cluster: Option<Arc<Cluster>>,
    /// Held from choosing a room until it is in the directory, so that two who ask at once do not open one each.
    pub choosing: Mutex<()>,
}

/// One try at one room.
struct Attempt {
    room: RoomName,
    /// The room was opened for this peer.
    new: bool,
    refused: Option<(Box<Applicant>, Refusal)>,
}

impl Placement {
    /// Only the room can give a seat, so a quick match that loses a race simply tries the next room.
    pub(super) async fn place(&self, mut destination: Destination, mut applicant: Box<Applicant>) -> Option<Refused> {
        let resumes = applicant.application.hello.as_ref().is_some_and(Hello::resumes);
        let mut retry = Retry::within(if resumes { BETWEEN_RELAYS.1 } else { BETWEEN_RELAYS.0 });
        if !resumes {
            let application = &mut applicant.application;
            let wish = application.hello.as_ref().is_some_and(Hello::asks_to_persist);
            let payer = payer(application.address);
            application.unless_persisting =
                self.rooms.persist_refusal(destination.game(), wish, payer.as_deref()).await;
            application.unless_open = application.unless_open.take().or_else(|| application.unless_persisting.clone());
        }
        let mut new_rooms = 0;
        loop {
            let Attempt { room, new, refused } = self.attempt(&mut destination, applicant).await;
            new_rooms += usize::from(new);
            let error;
            (applicant, error) = match refused? {
                #[cfg(feature = "redis")]
                (applicant, Refusal::Unavailable(Unavailable::Elsewhere(holder)))
                    if let Some(cluster) = &self.cluster =>
                {
                    cluster.forward(holder, &room, applicant).await?
                }
                (applicant, refusal) => (applicant, explain(refusal)),
            };
            match &mut destination {
                Destination::Match(search) if new_rooms < NEW_ROOMS && THAT_ROOM_ONLY.contains(&error.code) => {
                    search.misfits += usize::from(error.code != Code::Full);
                    search.tried.insert(room);
                }
                _ if error.code == Code::Restart && retry.pause(&self.rooms).await => {}
                _ => return Some((applicant, error)),
            }
        }
    }

    /// One try, for a peer whose own relay decides what to do after a refusal.
    #[cfg(feature = "redis")]
    pub(super) async fn place_here(&self, room: &RoomName, applicant: Box<Applicant>) -> Option<Refused> {
        self.rooms.join(room, None, applicant).await.map(|(applicant, refusal)| (applicant, explain(refusal)))
    }

    /// Asks a room to let go of a player's saved data, on whichever relay has it. The database shows when it has.
    pub async fn release(&self, room: &RoomName, identity: &str) {
        let _refused = self.rooms.release(room, identity.to_owned()).await;
        #[cfg(feature = "redis")]
        if let (Some(Unavailable::Elsewhere(holder)), Some(cluster)) = (_refused, &self.cluster) {
            cluster.release(holder, room, identity).await;
        }
    }

    /// Does that for the rooms that ask, for as long as the relay serves.
    pub async fn pass_on(&self, mut asks: mpsc::Receiver<Ask>) {
        let asks = futures_util::stream::poll_fn(move |cx| asks.poll_recv(cx));
        asks.for_each_concurrent(ASKS, |(room, identity)| async move { self.release(&room, &identity).await }).await;
    }

    /// A code that no room has, awake or asleep.
    pub(super) async fn free_code(&self, game: &GameName) -> RoomName {
        loop {
            let code = self.rooms.directory.free_code(game);
            #[cfg(feature = "redis")]
            if let Some(cluster) = &self.cluster
                && cluster.finder.is_taken(&code).await
            {
                continue;
            }
            if !self.rooms.is_stored(&code).await {
                return code;
            }
        }
    }

    async fn attempt(&self, destination: &mut Destination, applicant: Box<Applicant>) -> Attempt {
        #[cfg(not(feature = "redis"))]
        let agreed: Option<(RoomName, bool)> = None;
        #[cfg(feature = "redis")]
        let agreed = self.agree_on_room(destination).await;
        let (mut spare, mut needs_code) = (None, false);
        let (room, new, answer) = loop {
            // Finding a code may take the database, so it is done only for a new room, and outside the lock.
            if std::mem::replace(&mut needs_code, true) {
                spare = Some(self.free_code(destination.game()).await);
            }
            let (_choosing, directory) = (lock(&self.choosing), &self.rooms.directory);
            let known = agreed.clone().or_else(|| match &*destination {
                Destination::Named(name) => Some((name.clone(), false)),
                Destination::New(_) => None,
                Destination::Match(search) => Some((directory.best_match(search)?, false)),
            });
            let Some((room, new)) = known.or_else(|| Some((spare.take()?, true))) else { continue };
            // With storage, it takes loading a room to know whether there is one.
            let absent = || new || !self.rooms.has_storage() && directory.handle(&room).is_none();
            if let Some(error) = applicant.application.unless_open.clone().filter(|_| absent()) {
                return Attempt { room, new, refused: Some((applicant, Refusal::Denied(error))) };
            }
            let promise = match destination {
                Destination::Match(search) if new => Some(search.promise(&room)),
                _ => None,
            };
            let answer = self.rooms.join(&room, promise, applicant);
            break (room, new, answer);
        };
        Attempt { room, new, refused: answer.await }
    }

    /// The room to try, where that takes the other relays' word, and whether it is new.
    #[cfg(feature = "redis")]
    async fn agree_on_room(&self, destination: &mut Destination) -> Option<(RoomName, bool)> {
        let (finder, directory) = (&self.cluster.as_ref()?.finder, &self.rooms.directory);
        match destination {
            Destination::Named(_) => None,
            Destination::New(game) => Some((self.free_code(game).await, true)),
            Destination::Match(search) => loop {
                if let Some(room) = directory.best_match(search) {
                    return Some((room, false));
                }
                let (room, new) = finder.meeting_room(search, self.free_code(&search.game).await).await;
                if new || !directory.rules_out(&room, search) {
                    return Some((room, new));
                }
                search.tried.insert(room);
            },
        }
    }
}

pub(super) fn explain(refusal: Refusal) -> Error {
    match refusal {
        Refusal::Denied(error) => error,
        Refusal::Unavailable(Unavailable::Later(why)) => come_back(why),
        // Its next try may be the one that opens the room.
        Refusal::Unavailable(Unavailable::Unloadable) => come_back("the room is being looked at"),
        #[cfg(feature = "redis")]
        Refusal::Unavailable(Unavailable::Elsewhere(_)) => come_back("the room has moved"),
    }
}
