//! The one way into a room, for every protocol.

use std::future::poll_fn;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use baton_internal::matching::QueueRequest;
use baton_internal::room::identity_of;
use baton_internal::{Admission, CloseFrame, Code, Error, Hello, Result, Secret, Value};
use tokio::time::timeout;
use tracing::info;
use unicode_normalization::UnicodeNormalization;

use super::bans;
use super::capacity::Capacity;
use super::codes::CodeGuesses;
use super::destination::{self, Destination};
use super::placement::{Placement, Refused};
use super::queuing::{Queuing, skip_queue};
use super::tokens::{Claims, Tokens, unauthorized};
#[cfg(feature = "redis")]
use crate::cluster::{Arrival, Forwarded};
use crate::connection::{Connection, Inbound, peer_left};
use crate::lock;
use crate::metrics::Metrics;
use crate::names::{GameName, RoomName};
use crate::queues::Entry;
use crate::rooms::{Applicant, Application};

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Protocol {
    /// The peer's first message is a hello.
    #[default]
    Session,
    Plain,
}

/// What is known of a peer before it has sent anything. A hello's own game, room and token come first.
#[derive(Default)]
pub(crate) struct Newcomer {
    pub protocol: Protocol,
    pub address: Option<IpAddr>,
    /// It comes from a page that `--allow-origin` leaves out.
    pub foreign_page: bool,
    /// Its transport can send state unreliably.
    pub lossy: bool,
    pub game: Option<String>,
    pub room: Option<String>,
    pub token: Option<Secret>,
}

pub(crate) struct Admitter {
    pub capacity: Arc<Capacity>,
    pub tokens: Option<Arc<Tokens>>,
    pub placement: Arc<Placement>,
    pub queuing: Queuing,
    pub code_guesses: Mutex<CodeGuesses>,
    pub metrics: Arc<Metrics>,
    /// Milliseconds for a hello to come.
    pub handshake_timeout: u32,
    /// Where every peer goes, on a relay that plays a recording.
    pub only_room: Option<RoomName>,
}

/// What a peer that has been checked goes on to.
enum Next {
    Room(Destination),
    /// Its own seat, if it has one there. Any refusal is this one, which does not tell whether the room is open.
    OwnSeat(Destination, Error),
    Queue(GameName, Box<Entry>),
}

impl Admitter {
    /// Gives `connection` to a room, or closes it with the reason why not.
    pub async fn admit(self: Arc<Self>, mut connection: Box<dyn Connection>, newcomer: Newcomer) {
        let address = newcomer.address.map(tracing::field::display);
        let (connection, error) = match self.check(&mut *connection, newcomer).await {
            Err(error) => (connection, error),
            Ok((next, application, permit)) => {
                let applicant = Box::new(Applicant { connection, application, permit });
                let Some((applicant, error)) = self.go_on(next, applicant).await else { return };
                (applicant.connection, error)
            }
        };
        if error.code != Code::Left {
            info!(address, reason = error.close_reason(), "refused");
            self.metrics.count_refusal(error.code);
        }
        connection.close(error);
    }

    async fn go_on(&self, next: Next, applicant: Box<Applicant>) -> Option<Refused> {
        match next {
            Next::Room(destination) => self.placement.place(destination, applicant).await,
            Next::OwnSeat(destination, refusal) => {
                let (applicant, error) = self.placement.place(destination, applicant).await?;
                Some((applicant, if error.code == Code::Restart { error } else { refusal }))
            }
            Next::Queue(game, entry) => self.queuing.wait(&game, *entry, applicant).await,
        }
    }

    /// The same for a peer that another relay has checked.
    #[cfg(feature = "redis")]
    pub async fn admit_forwarded(self: Arc<Self>, arrival: Arrival) {
        let Forwarded { room, connection, mut application } = match arrival {
            Arrival::Peer(peer) => *peer,
            Arrival::Release(room, identity) => return drop(self.placement.rooms.release(&room, identity).await),
            Arrival::Errand(room, errand, caller) if room.is_queues() => {
                return caller.answer(self.queuing.arrive_here(room.game(), &errand).await);
            }
            Arrival::Errand(room, errand, caller) => {
                return caller.answer(self.placement.run_here(&room, &errand).await);
            }
        };
        let permit = match self.capacity.take(None) {
            Ok(permit) => permit,
            Err(error) => return connection.close(error),
        };
        keep_to_own_seat(&mut application, self.capacity.refusal());
        let applicant = Box::new(Applicant { connection, application, permit });
        let refused = match room.is_queues() {
            true => Some(self.queuing.wait_here(room.game(), applicant).await),
            false => self.placement.place_here(&room, applicant).await,
        };
        if let Some((applicant, error)) = refused {
            applicant.connection.close(error);
        }
    }

    async fn check(
        &self,
        connection: &mut dyn Connection,
        newcomer: Newcomer,
    ) -> Result<(Next, Application, Box<dyn Send>)> {
        let Newcomer { protocol, address, foreign_page, lossy, mut game, mut room, mut token } = newcomer;
        if foreign_page {
            return Err(unauthorized("this page's origin is not allowed on this relay"));
        }
        let permit = self.capacity.take(address)?;
        let (mut hello, request) = match protocol {
            Protocol::Session => {
                read_hello(connection, self.handshake_timeout).await.map(|(hello, it)| (Some(hello), it))?
            }
            Protocol::Plain => (None, None),
        };
        if let Some(Hello { options, .. }) = &mut hello {
            game = options.game.take().or(game);
            room = options.room.take().or(room);
            token = options.token.take().or(token);
            options.password = options.password.as_ref().and_then(typed_password);
        }
        let claims = match &self.tokens {
            Some(tokens) => tokens.verify(token.as_ref()).await?,
            None => Claims::default(),
        };
        // A matched player's resume names its room.
        let is_matched =
            room.is_none() && hello.as_ref().is_some_and(|it| it.options.matched.is_some() && !it.resumes());
        let (destination, unless_open) = match &self.only_room {
            Some(_) if request.is_some() => return Err(skip_queue(connection).await),
            Some(room) => (Destination::Named(room.clone()), None),
            None if is_matched || request.is_some() => match claims.room {
                Some(_) => return Err(unauthorized("the token is for one room, and so for no match")),
                None => (Destination::New(self.game(game.as_deref(), &claims)?), None),
            },
            None => {
                let game = self.game(game.as_deref(), &claims)?;
                destination::choose(&game, room.as_deref(), claims.room.as_deref(), hello.as_ref())?
            }
        };
        let mut admission = Admission::default();
        let guest = hello.as_mut().and_then(|hello| hello.options.guest.take());
        admission.identity = identity_of(claims.sub, guest.as_ref())?;
        let unchecked = match self.placement.rooms.archive(destination.game()).zip(admission.identity.as_deref()) {
            Some((archive, identity)) => bans::check(archive, identity).await?,
            None => None,
        };
        (admission.name, admission.lossy) = (claims.name, lossy);
        admission.claims = claims.all;
        admission.made_name = matches!(destination, Destination::New(_) | Destination::Match(_));
        let mut application = Application {
            hello,
            admission,
            address,
            unless_open,
            unless_persisting: None,
            unless_seated: None,
            queue_entry: Value::Null,
        };
        keep_to_own_seat(&mut application, claims.outdated.or_else(|| self.capacity.refusal()).or(unchecked));
        if let (Some(refusal), Destination::New(_) | Destination::Match(_)) = (&application.unless_seated, &destination)
        {
            return Err(refusal.clone());
        }
        let next = match (destination, request) {
            (Destination::New(game), Some(request)) => {
                let entry = self.queuing.check(&game, request, &mut application).await?;
                // A party's room is woken to say who is in it, as it is for a join.
                if entry.party.as_ref().is_some_and(|party| !self.may_try_code(party, &application)) {
                    return Err(too_many_codes());
                }
                Next::Queue(game, Box::new(entry))
            }
            (Destination::New(game), None) if is_matched => {
                Next::Room(Destination::Named(self.queuing.arrive(&game, &mut application).await?))
            }
            (Destination::Named(room), _) if claims.room.is_none() => self.count_guess(room, &mut application),
            (destination, _) => Next::Room(destination),
        };
        Ok((next, application, permit))
    }

    fn may_try_code(&self, room: &RoomName, application: &Application) -> bool {
        lock(&self.code_guesses).may_try(application.address, room, Instant::now())
    }

    fn count_guess(&self, room: RoomName, application: &mut Application) -> Next {
        if self.may_try_code(&room, application) {
            return Next::Room(Destination::Named(room));
        }
        let refusal = match application.hello.as_ref().is_some_and(Hello::resumes) {
            true => Error::new(Code::Expired, "the seat is gone: join again"),
            false => too_many_codes(),
        };
        keep_to_own_seat(application, Some(refusal.clone()));
        Next::OwnSeat(Destination::Named(room), refusal)
    }

    /// A token's `game` is the only one that it opens. With no named games, that claim is the rules' own business.
    fn game(&self, asked: Option<&str>, claims: &Claims) -> Result<GameName> {
        let rooms = &self.placement.rooms;
        let claim = Some(claims.all.get("game")).filter(|claim| !claim.is_null() && rooms.has_named_games());
        let granted = claim.map(|claim| claim.as_str().ok_or(unauthorized("the token's `game` must be text")));
        let granted = granted.transpose()?;
        let game = rooms.game(asked.or(granted))?;
        if granted.is_some_and(|granted| GameName::parse(granted).as_ref() != Ok(&game)) {
            return Err(unauthorized("the token is for another game"));
        }
        Ok(game)
    }
}

fn too_many_codes() -> Error {
    Error::new(Code::Limit, "too many room codes were tried from this address: try again in a minute")
}

/// With a `refusal`, the peer gets in only to a seat that it has. A resume asks for no other anyway.
fn keep_to_own_seat(application: &mut Application, refusal: Option<Error>) {
    if refusal.is_some() && !application.hello.as_ref().is_some_and(Hello::resumes) {
        (application.unless_open, application.unless_seated) = (refusal.clone(), refusal);
    }
}

async fn read_hello(connection: &mut dyn Connection, patience_ms: u32) -> Result<(Hello, Option<QueueRequest>)> {
    let read = async {
        loop {
            match poll_fn(|cx| connection.poll_recv(cx)).await {
                Inbound::Message(bytes) => return Ok((Hello::decode(&bytes)?, QueueRequest::in_hello(&bytes)?)),
                Inbound::Pong => {}
                Inbound::Fault(error) => return Err(error),
                Inbound::Gone { .. } => return Err(peer_left()),
            }
        }
    };
    let late = |_| Err(Error::new(Code::Timeout, format!("no hello came within {patience_ms} ms")));
    timeout(Duration::from_millis(patience_ms.into()), read).await.unwrap_or_else(late)
}

/// Keyboards differ in how they write accents, and an empty box means no password.
fn typed_password(typed: &Secret) -> Option<Secret> {
    let password: String = crate::trim(typed.expose()).nfc().collect();
    (!password.is_empty()).then(|| password.into())
}
