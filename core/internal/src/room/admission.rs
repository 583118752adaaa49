//! Whether a hello gets a seat. Every check comes before any change, so that a join is one atomic step.

use super::identity::{SECRET_BYTES, identity_of, is_guest};
use super::ledger::Ledger;
use super::lobby::{Hash, Lobby, Stage};
use super::reservation::Reservation;
use super::roster::Seat;
use super::rules_port::RulesPort;
use super::state::State;

use crate::rules::{FIRST_VERSION, check_hz};
use crate::store::Authority;
use crate::{Code, Encoding, Error, Hello, Id, JoinOptions, Label, Mode, Player, Result, RoomInfo, RoomOptions, Value};

/// The size of a join's `data`, and what the binary encoding puts around that much text.
const DATA_BYTES: usize = 4096;
const DATA_ENVELOPE: usize = 16;

/// With this many duties waiting, a hosted room takes only those who could work them off.
const WAITING_DUTIES: usize = 1 << 15;

/// What the relay knows about a connection besides its hello.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Admission {
    /// Whether the transport has an unreliable channel for state.
    pub lossy: bool,
    /// Who the player is, as the shell has verified it. Only the same one can resume the seat.
    pub identity: Option<String>,
    /// The name in the token, which the player cannot change.
    pub name: Option<String>,
    /// All that the token says, for the rules.
    pub claims: Value,
    /// The relay made the room's name, for quick match or `create`. Nobody else is waiting to use such a name.
    pub made_name: bool,
    /// Set if a queue has matched the player.
    pub reservation: Option<Reservation>,
}

impl Admission {
    /// Whether the token is a trusted server's.
    pub fn is_server(&self) -> bool {
        self.claims.get("server").as_bool() == Some(true)
    }

    /// For a room that has no relay in front of it.
    pub(crate) fn unchecked(hello: &Hello, subject: Option<String>, lossy: bool) -> Result<Self> {
        let identity = identity_of(subject, hello.options.guest.as_ref())?;
        Ok(Self { lossy, identity, made_name: hello.options.room.is_none(), ..Self::default() })
    }
}

/// The seat that a hello is for.
pub(super) enum Wanted {
    /// The one that its secret already has.
    Own(Id),
    /// The one that its identity has, which this key will resume from now on.
    SameIdentity(Id, Option<Hash>),
    /// A new one in place of the one that its identity has.
    InPlaceOf(Id, Option<Hash>),
    /// A new one, which this key will resume.
    New(Option<Hash>),
}

pub(super) fn find_seat(state: &State, hello: &Hello, admission: &Admission) -> Result<Wanted> {
    state.lobby.check_open()?;
    check_rules_version(state, hello)?;
    let secret = hello.claim.secret.as_ref().map(|secret| secret.expose());
    if secret.is_some_and(|secret| secret.len() < SECRET_BYTES) {
        return Err(Error::invalid("a secret needs at least 16 random characters"));
    }
    let key = secret.map(|secret| state.lobby.hash(secret));
    if let Some((id, _)) = state.roster.seats().find(|(_, seat)| key.is_some() && seat.key == key) {
        check_version(state.info(), &hello.options)?;
        // A seat without an identity is its secret's alone, whichever guest that client has become since.
        let as_guest = admission.identity.as_deref().is_some_and(is_guest);
        let fits = |seated: &Option<String>| *seated == admission.identity || seated.is_none() && as_guest;
        let other_role = state.roster.is_server(id) != admission.is_server();
        if other_role || state.roster.member(id).is_some_and(|player| !fits(&player.identity)) {
            return Err(Error::new(Code::Unauthorized, "this seat belongs to another identity"));
        }
        return Ok(Wanted::Own(id));
    }
    let identity = admission.identity.as_deref().map(|identity| state.lobby.hash_identity(identity));
    let ended =
        |wanted: Option<Hash>| state.roster.ended().find(|(key, _)| Some(*key) == wanted).map(|(_, reason)| reason);
    match ended(identity).or(ended(key)) {
        Some(reason) if reason.code == Code::Kicked => return Err(reason.clone()),
        // A reservation is good for one seat. Only the relay's own trouble lets it be used again.
        Some(reason) if hello.resumes() || admission.reservation.is_some() && reason.code != Code::Restart => {
            return Err(Error::new(Code::Expired, format!("the seat is gone: {}", reason.message)));
        }
        _ if hello.resumes() => return Err(Error::new(Code::Expired, "the seat is gone: join again")),
        _ => {}
    }
    match state.roster.members().find(|member| identity.is_some() && member.identity == admission.identity) {
        Some(member) if hello.options.resume == Some(false) || member.spectator != hello.options.spectate => {
            Ok(Wanted::InPlaceOf(member.id, key))
        }
        Some(member) => check_version(state.info(), &hello.options).map(|()| Wanted::SameIdentity(member.id, key)),
        None => Ok(Wanted::New(key)),
    }
}

/// Whether a page that has been loaded anew no longer has the rules or a declaration that it took its seat with.
pub(super) fn has_other_code(state: &State, seat: &Seat, hello: &Hello) -> bool {
    let fields = &hello.options.fields;
    let dropped = fields.merged(&seat.fields).map_or(true, |both| both != *fields);
    let conflicts = state.authority() == Authority::Owners && state.entities.schema().merged(fields).is_err();
    let other_rules = !is_dedicated(state.info()) && seat.rules != hello.claim.rules;
    !hello.resumes() && (dropped || conflicts || other_rules)
}

/// The refusal of a join that should be tried again, because the room that it would get is a new one.
pub(super) fn ended() -> Error {
    Error::new(Code::Restart, "the room is ending: join again")
}

/// What a join that has passed its checks does to the room.
pub(super) struct Terms {
    /// The room's state from now on, if this join decides what kind of room it is.
    pub info: Option<RoomInfo>,
    pub under_rules: bool,
    /// The room persists by this join's wish, of which its rules say nothing.
    pub asks_to_persist: bool,
}

/// What a room is made of besides its state, as far as a join depends on it.
pub(super) struct Context<'a> {
    pub port: Option<&'a RulesPort>,
    /// What a dedicated room's rules say of every room.
    pub options: &'a RoomOptions,
    /// The plain connections without a player.
    pub onlookers: usize,
    pub ledger: &'a Ledger,
    /// The player who gives up its seat if this join succeeds.
    pub leaving: Option<&'a Player>,
    /// The room is kept open for this player, who has been away in a match.
    pub is_awaited: bool,
}

/// Checks a join for a new seat.
pub(super) fn check_join(state: &State, context: &Context, hello: &Hello, admission: &Admission) -> Result<Terms> {
    let (options, reservation) = (&hello.options, admission.reservation.as_ref());
    reservation.map_or(Ok(()), |reservation| reservation.check(&state.lobby))?;
    options.relevancy.check()?;
    check_papers(state, context.port, hello)?;
    let brings_rules = check_rules(state, context.port, hello)?;
    check_password(state, options)?;
    let rules = if brings_rules { Some(&hello.claim.rules_room) } else { context.port.map(|_| context.options) };
    let opened = open(state, options, rules, admission.made_name)?;
    let opened = reservation.into_iter().fold(opened, |info, reservation| reservation.apply(info));
    let info = Some(opened).filter(|_| brings_rules || state.lobby.stage() != Stage::Fixed);
    let room = info.as_ref().unwrap_or(state.info());
    check_version(room, options)?;
    if let Some(lack) = context.ledger.lack("persist").filter(|_| room.persist || options.persist) {
        return Err(lack);
    }
    if options.persist && !room.persist {
        return Err(Error::invalid("this room does not persist: it is open already, or its rules say so"));
    }
    let asks_to_persist = info.is_some() && options.persist && rules.is_some_and(|rules| rules.persist.is_none());
    let names_scene = !options.scene.as_str().is_empty() && (rules.is_none() || !room.scene.is_empty());
    // A match's players have agreed on their first scene, and the rules may have gone on to another.
    check_label(Code::Scene, &room.scene, &options.scene, names_scene && reservation.is_none())?;
    if context.leaving.is_some_and(|player| player.spectator == options.spectate) {
        check_unlocked(state)
    } else if options.spectate {
        check_place_to_watch(state, context.onlookers)
    } else if reservation.is_some() || context.is_awaited {
        check_capacity(state, room.max_players)
    } else {
        check_free_seat(state, room.max_players)
    }?;
    state.entities.schema().merged(&options.fields)?;
    Ok(Terms { info, under_rules: rules.is_some(), asks_to_persist })
}

/// Checks what a join would hand the rules, and that there is room for it to wait for them.
pub(super) fn check_papers(state: &State, port: Option<&RulesPort>, hello: &Hello) -> Result {
    let options = &hello.options;
    options.data.check(state.limits().nesting).map_err(|error| error.within("data"))?;
    if Encoding::Binary.encode(&options.data).len() > DATA_BYTES + DATA_ENVELOPE {
        return Err(Error::limit("the size of a join's data in bytes", DATA_BYTES));
    }
    let would_host = hello.claim.hz.is_some() && !options.spectate && !options.passive;
    if !would_host && port.is_some_and(|port| port.is_hosted() && port.waiting().len() >= WAITING_DUTIES) {
        return Err(Error::limit("the number of joins and messages that wait for a host", WAITING_DUTIES));
    }
    Ok(())
}

/// The room's state if this join were to open it.
///
/// Under `rules`, whoever comes first to a name that others will use has no say in what they find there.
pub(super) fn open(
    state: &State,
    join: &JoinOptions,
    rules: Option<&RoomOptions>,
    made_name: bool,
) -> Result<RoomInfo> {
    let (limits, (max_players, min_players)) = (state.limits(), (join.max_players, join.min_players));
    let (settings, scene, version) = (join.settings.clone(), join.scene.clone(), join.version.clone());
    let wished = RoomOptions { max_players, min_players, settings, scene, version, persist: None };
    let blank = Lobby::new("", limits);
    let RoomInfo { max_players, min_players, settings, scene, version, locked, .. } = blank.info().clone();
    let blank = RoomInfo { max_players, min_players, settings, scene, version, locked, ..state.info().clone() };
    let blank = RoomInfo { persist: join.persist || state.info().persist, ..blank };
    let as_wished = blank.with_options(&wished, limits)?;
    match rules {
        None => Ok(as_wished),
        Some(rules) if made_name => as_wished.with_options(rules, limits),
        Some(rules) if is_dedicated(state.info()) => blank.with_options(rules, limits),
        // A page that hosts brings the rules, and so their version.
        Some(rules) => RoomInfo { version: as_wished.version, ..blank }.with_options(rules, limits),
    }
}

fn is_dedicated(room: &RoomInfo) -> bool {
    matches!(room.mode, Mode::Dedicated | Mode::Standalone)
}

/// A client that has rules of its own predicts with them, so they must be of the dedicated rules' version.
pub(super) fn check_rules_version(state: &State, hello: &Hello) -> Result {
    let (ours, theirs) = (state.rules_version(), hello.claim.rules_version.unwrap_or(FIRST_VERSION));
    let differs = is_dedicated(state.info()) && hello.claim.hz.is_some() && ours != theirs;
    if differs { Err(other_rules_version(ours, theirs)) } else { Ok(()) }
}

pub(super) fn other_rules_version(ours: u32, theirs: u32) -> Error {
    Error::new(Code::Version, format!("the room's rules are of version {ours}, and this player's of version {theirs}"))
}

/// A room has one set of rules, or none. Returns whether this hello brings them.
fn check_rules(state: &State, port: Option<&RulesPort>, hello: &Hello) -> Result<bool> {
    let Some(hz) = hello.claim.hz.filter(|_| !is_dedicated(state.info())) else { return Ok(false) };
    check_hz(hz)?;
    let roster = &state.roster;
    let played = || roster.players().any(|player| !roster.only_watches(player) && roster.seat(player.id).is_some());
    let fault = match port.map(RulesPort::fingerprint) {
        _ if hello.claim.rules.is_none() => "this game's library is older than the relay: rebuild the game",
        None if played() => "this room is being played without rules",
        Some(Some(ours)) if Some(ours) != hello.claim.rules => "this room is being played with other rules",
        _ => return Ok(port.is_none()),
    };
    Err(Error::new(Code::Version, fault))
}

fn check_password(state: &State, options: &JoinOptions) -> Result {
    let lobby = &state.lobby;
    let fault = match (lobby.password(), lobby.password_of(options)) {
        _ if lobby.stage() == Stage::Unused => return Ok(()),
        (ours, theirs) if ours == theirs && options.private && !state.info().private => {
            return Err(Error::invalid("this room is already open and public: choose another name"));
        }
        (ours, theirs) if ours == theirs => return Ok(()),
        _ if lobby.is_provisional() => return Err(Error::new(Code::Restart, "the room is opening: join again")),
        (None, _) => "this room is already open without a password",
        (_, None) => "this room needs a password",
        _ => "wrong password",
    };
    Err(Error::new(Code::Password, fault))
}

pub(super) fn check_free_seat(state: &State, seats: u32) -> Result {
    check_unlocked(state).and_then(|()| check_capacity(state, seats))
}

fn check_capacity(state: &State, seats: u32) -> Result {
    if state.roster.playing() >= seats {
        return Err(Error::new(Code::Full, format!("all {seats} seats are taken")));
    }
    Ok(())
}

pub(super) fn check_place_to_watch(state: &State, onlookers: usize) -> Result {
    check_unlocked(state)?;
    let most = state.limits().spectators;
    if state.roster.members().filter(|player| state.roster.only_watches(player)).count() + onlookers >= most {
        return Err(Error::new(Code::Full, format!("all {most} places for spectators are taken")));
    }
    Ok(())
}

fn check_unlocked(state: &State) -> Result {
    match state.info() {
        RoomInfo { locked: false, .. } => Ok(()),
        RoomInfo { queue, .. } if queue.is_empty() => Err(Error::new(Code::Locked, "the leader has locked this room")),
        _ => Err(Error::new(Code::Locked, "this room is for the players whom a queue has matched")),
    }
}

/// Dedicated rules that name no version take any.
fn check_version(room: &RoomInfo, options: &JoinOptions) -> Result {
    check_label(Code::Version, &room.version, &options.version, !is_dedicated(room) || !room.version.is_empty())
}

fn check_label(code: Code, ours: &str, theirs: &Label, compared: bool) -> Result {
    if compared && ours != theirs.as_str() {
        return Err(Error::new(
            code,
            format!("the room's {} is \"{ours}\", not \"{}\"", code.as_str(), theirs.as_str()),
        ));
    }
    Ok(())
}
