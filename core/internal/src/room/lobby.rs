//! The room's own state: what kind of room it is, its roles, its phase and its settings.

use sha2::{Digest, Sha256};

use super::alarm::Alarm;
use crate::model::check_name;
use crate::{Code, Error, Id, JoinOptions, Limits, Phase, Request, Result, RoomInfo, RoomTime};

/// The hash of a secret or a password. Only hashes are kept and compared, so neither a checkpoint nor timing gives one away.
pub(super) type Hash = [u8; 32];

/// How much of the room has been decided.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Stage {
    Unused,
    /// A plain peer has come in, so it is too late for a password or privacy.
    Public,
    /// A session has joined, and fixed the version, scene, cap and mode.
    Fixed,
}

pub(super) struct Lobby {
    info: RoomInfo,
    password: Option<Hash>,
    stage: Stage,
    closed: Option<Error>,
    /// The rules have yet to allow the password or the privacy that a join has given it.
    provisional: bool,
    /// That goes for `persist` too.
    provisional_persist: bool,
    /// When somebody was last in a room that persists. One that has admitted nobody yet is not kept.
    visited_at: Option<RoomTime>,
    /// `info` has changed since everyone was told.
    changed: bool,
}

impl Lobby {
    pub fn new(name: &str, limits: &Limits) -> Self {
        let info =
            RoomInfo { name: name.to_owned(), max_players: limits.players, min_players: 2, ..RoomInfo::default() };
        Self { stage: Stage::Unused, ..Self::restored(info, None) }
    }

    /// The lobby of a room that others have been in.
    pub fn restored(info: RoomInfo, password: Option<Hash>) -> Self {
        let (closed, provisional, provisional_persist, visited_at, changed) = Default::default();
        Self { info, password, stage: Stage::Fixed, closed, provisional, provisional_persist, visited_at, changed }
    }

    pub fn info(&self) -> &RoomInfo {
        &self.info
    }

    pub fn edit(&mut self, edit: impl FnOnce(&mut RoomInfo)) {
        edit(&mut self.info);
        self.changed = true;
    }

    /// The room's state, if it has changed since the last call.
    pub fn take_change(&mut self) -> Option<RoomInfo> {
        std::mem::take(&mut self.changed).then(|| self.info.clone())
    }

    pub fn stage(&self) -> Stage {
        self.stage
    }

    pub fn password(&self) -> Option<Hash> {
        self.password
    }

    pub fn hash(&self, secret: &str) -> Hash {
        self.hash_as(0, secret)
    }

    /// No secret that a player could choose has the same hash.
    pub fn hash_identity(&self, identity: &str) -> Hash {
        self.hash_as(1, identity)
    }

    fn hash_as(&self, purpose: u8, text: &str) -> Hash {
        Sha256::new().chain_update(&self.info.name).chain_update([purpose]).chain_update(text).finalize().into()
    }

    pub fn password_of(&self, options: &JoinOptions) -> Option<Hash> {
        let password = options.password.as_ref().map(|password| password.expose().trim());
        password.filter(|password| !password.is_empty()).map(|password| self.hash(password))
    }

    pub fn make_public(&mut self) {
        if self.stage == Stage::Unused {
            self.stage = Stage::Public;
        }
    }

    /// Gives the room the first session's password and privacy, unless it is too late for those, and then `info`.
    pub fn fix(&mut self, options: &JoinOptions, info: RoomInfo) {
        self.edit(|old| *old = info);
        if std::mem::replace(&mut self.stage, Stage::Fixed) == Stage::Unused {
            self.password = self.password_of(options);
            (self.info.private, self.info.password) = (options.private, self.password.is_some());
        }
    }

    pub fn is_provisional(&self) -> bool {
        self.provisional
    }

    pub fn set_provisional(&mut self, provisional: bool) {
        self.provisional = provisional;
    }

    /// Has the rules decide on a join's wish that the room persist.
    pub fn question_persist(&mut self) {
        (self.provisional, self.provisional_persist) = (true, true);
    }

    pub fn visited_at(&self) -> Option<RoomTime> {
        self.visited_at
    }

    /// The room persists from now on, if it is one that does.
    pub fn begin_persisting(&mut self, now: RoomTime) {
        self.visited_at = self.info.persist.then_some(now);
    }

    pub fn note_visit(&mut self, now: RoomTime) {
        self.visited_at = self.visited_at.map(|_| now);
    }

    pub fn stop_persisting(&mut self) {
        self.visited_at = None;
    }

    /// Takes away a password and privacy that the rules did not allow.
    pub fn revoke(&mut self) {
        if std::mem::take(&mut self.provisional) {
            self.password = None;
            let persist = self.info.persist && !self.provisional_persist;
            self.edit(|info| (info.private, info.password, info.persist) = (false, false, persist));
            self.visited_at = self.visited_at.filter(|_| persist);
        }
    }

    /// Goes back to the lobby if the countdown is running for fewer `players` than a start needs.
    pub fn check_countdown(&mut self, players: usize) {
        if self.info.phase == Phase::Countdown && players < self.info.min_players as usize {
            self.edit(|info| info.phase = Phase::Lobby);
        }
    }

    /// Why the room was closed, if it was.
    pub fn closed(&self) -> Option<&Error> {
        self.closed.as_ref()
    }

    /// Whether it was closed for any reason but a restart, so that nobody will be back.
    pub fn is_closed_for_good(&self) -> bool {
        self.closed().is_some_and(|why| why.code != Code::Restart)
    }

    pub fn check_open(&self) -> Result {
        self.closed.clone().map_or(Ok(()), Err)
    }

    pub fn close(&mut self, error: &Error) {
        self.closed = Some(error.clone());
    }

    /// Returns true if the roles have changed.
    pub fn set_roles(&mut self, leader: Option<Id>, host: Option<Id>) -> bool {
        let changed = (leader, host) != (self.info.leader, self.info.host);
        if changed {
            self.edit(|info| (info.leader, info.host) = (leader, host));
        }
        changed
    }

    /// Carries out a start, a return to the lobby, a change of scene or of settings. The right to it has been checked.
    pub fn perform(&mut self, now: RoomTime, request: Request, limits: &Limits, alarm: &mut Alarm) -> Result {
        match request {
            Request::Start {} => {
                let start_at = (now + self.info.countdown()).millis().ceil();
                self.edit(|info| (info.phase, info.start_at) = (Phase::Countdown, start_at));
                alarm.set(RoomTime::at(start_at));
            }
            Request::Lobby {} => self.edit(|info| info.phase = Phase::Lobby),
            Request::Scene { scene } => {
                check_name("a scene", scene.as_str())?;
                self.edit(|info| info.scene = scene.0);
            }
            Request::Configure { settings } => {
                let configured = self.info.configured(&settings, limits)?;
                self.edit(|info| *info = configured);
            }
            _ => return Err(Error::invalid("that is not a request for the lobby")),
        }
        Ok(())
    }

    /// Begins play when the countdown is over.
    pub fn watch(&mut self, now: RoomTime, alarm: &mut Alarm) {
        if self.info.phase == Phase::Countdown && alarm.is_due(now, RoomTime::at(self.info.start_at)) {
            self.edit(|info| info.phase = Phase::Playing);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fields;

    #[test]
    fn a_start_counts_down_and_refused_settings_change_nothing() {
        let (limits, mut alarm) = (Limits::default(), Alarm::default());
        let mut lobby = Lobby::new("a", &limits);
        let mut perform = |lobby: &mut Lobby, request| lobby.perform(RoomTime::ZERO, request, &limits, &mut alarm);
        let settings = fields! { "laps" => 3, "maxPlayers" => 0 };
        assert!(perform(&mut lobby, Request::Configure { settings }).is_err());
        assert_eq!(lobby.take_change(), None);

        perform(&mut lobby, Request::Start {}).unwrap();
        lobby.watch(RoomTime::at(499.0), &mut alarm);
        assert_eq!(lobby.take_change().unwrap().phase, Phase::Countdown);
        lobby.watch(alarm.at(), &mut alarm);
        assert_eq!(lobby.take_change().unwrap().phase, Phase::Playing);
    }
}
