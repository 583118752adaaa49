//! What the rules ask of the room besides changes to entities: messages, timers, randomness, records and the lobby.

use super::World;
use crate::model::check_name;
use crate::model::error::{REASON_BYTES, clip};
use crate::model::id::ENGINE;
use crate::rules::records::{Keep, POST_BYTES, Post, Score, check_identity, check_key};
use crate::rules::timers::Timer;
use crate::store::Entity;
use crate::{Error, Fields, Id, Mode, Player, Request, Result, SHARED, SendOptions, Update, Value};

impl World {
    /// Sends a message. On an avatar, `Others` leaves out that avatar's player; otherwise it is everyone.
    pub fn send(&mut self, name: &str, payload: impl Into<Value>, options: SendOptions) -> Result {
        let payload = payload.into();
        check_name("a message name", name)?;
        options.entity.map(|id| self.store.find(id)).transpose()?;
        match payload.check(self.store.limits().nesting) {
            Ok(()) => self.journal(Request::Send { name: name.into(), payload, options, call: None, seen: None }),
            Err(error) => self.refuse(options.entity.unwrap_or(SHARED), error.within(name)),
        }
    }

    /// A number from 0 up to 1, from the room's seed. The sequence survives a change of host.
    pub fn random(&mut self) -> f64 {
        let public = self.stepping.as_mut().map(|stepping| stepping.next_seed(&self.info.name));
        let mut random = fastrand::Rng::with_seed(public.unwrap_or(self.counters.random));
        // The same bits on every platform.
        let number = (random.u64(..) >> 11) as f64 / (1u64 << 53) as f64;
        if public.is_none() {
            self.counters.random = random.get_seed();
        }
        number
    }

    /// Has a `RuleEvent::Timer` come at the first tick after `seconds`.
    pub fn after(&mut self, seconds: f64, name: &str, payload: impl Into<Value>) -> Result {
        let (due, mut timers) = (self.now + seconds.max(0.0) * 1000.0, std::mem::take(&mut self.timers));
        let set = timers.set(due, name, payload.into(), |fields| self.store_write(Update::new(ENGINE, fields)));
        self.timers = timers;
        set
    }

    /// Enters a player's result on a leaderboard. One with no identity is on none, so for it this does nothing.
    pub fn score(&mut self, board: &str, player: Id, value: f64, keep: Keep) -> Result {
        self.check_dedicated("world.score", self.record_refusals.score.as_ref())?;
        check_key("a board's name", board)?;
        if !value.is_finite() {
            return Err(Error::invalid("a score is a finite number"));
        }
        let Player { identity, name, .. } = self.player(player).ok_or_else(|| Error::no_player(player))?.clone();
        let Some(identity) = identity else { return Ok(()) };
        check_identity(&identity)?;
        self.journal.push_score(Score { board: board.into(), identity, name, value, keep })
    }

    /// Sends the game's own server up to 64 KiB, at least once, when this tick has been saved.
    pub fn post(&mut self, name: &str, payload: impl Into<Value>) -> Result {
        let payload = payload.into();
        self.check_dedicated("world.post", self.record_refusals.post.as_ref())?;
        check_key("a post's name", name)?;
        payload.check(self.store.limits().nesting).map_err(|error| error.within(name))?;
        if payload.weight() > POST_BYTES {
            return Err(Error::limit("the size of a post in bytes", POST_BYTES));
        }
        self.journal.push_post(Post { name: name.into(), payload })
    }

    /// Removes a player at the end of this tick. It is told `reason` and cannot resume.
    pub fn kick(&mut self, player: Id, reason: &str) {
        self.request_or_fail(Request::Kick { player, reason: clip(reason, REASON_BYTES).to_owned() });
    }

    /// Ends the room at the end of this tick. Every player is told `reason`.
    pub fn close(&mut self, reason: &str) {
        self.request_or_fail(Request::Close { reason: clip(reason, REASON_BYTES).to_owned() });
    }

    /// Puts a player in a team. A name that is too long fails the hook.
    pub fn set_team(&mut self, player: Id, team: &str) {
        self.request_or_fail(Request::Team { team: team.into(), player: Some(player) });
    }

    /// Starts the countdown, whoever is ready.
    pub fn start(&mut self) {
        self.request_or_fail(Request::Start {});
    }

    /// Goes back to the lobby, where nobody is ready.
    pub fn return_to_lobby(&mut self) {
        self.request_or_fail(Request::Lobby {});
    }

    /// Changes the scene. A name that is too long fails the hook.
    pub fn change_scene(&mut self, scene: &str) {
        self.request_or_fail(Request::Scene { scene: scene.into() });
    }

    /// Merges `settings` into the room's, as the leader can. Settings that the room could not take fail the hook.
    pub fn configure(&mut self, settings: Fields) {
        self.request_or_fail(Request::Configure { settings });
    }

    /// Asks the room for something that is not in the store, if the room will be able to do it.
    pub(crate) fn request(&mut self, request: Request) -> Result {
        match &request {
            Request::Team { team, .. } => check_name("a team", team.as_str())?,
            Request::Scene { scene } => check_name("a scene", scene.as_str())?,
            Request::Configure { .. } => {
                let mut info = self.info.clone();
                for earlier in self.journal.iter().chain([&request]) {
                    if let Request::Configure { settings } = earlier {
                        info = info.configured(settings, self.store.limits())?;
                    }
                }
            }
            _ => {}
        }
        self.journal(request)
    }

    /// Refuses what only the relay can be trusted with, on a player's machine, and whatever the room has a `refusal` for.
    pub(in crate::rules) fn check_dedicated(&self, what: &str, refusal: Option<&Error>) -> Result {
        if self.info.mode == Mode::Hosted {
            return Err(Error::invalid(format!("{what} needs the rules to run on the relay: start it with --game")));
        }
        refusal.cloned().map_or(Ok(()), Err)
    }

    fn request_or_fail(&mut self, request: Request) {
        if let Err(error) = self.request(request) {
            self.failure.get_or_insert(error);
        }
    }

    pub(in crate::rules) fn take_due_timers(&mut self) -> Vec<Timer> {
        let fields = self.store.get(ENGINE).map(Entity::fields);
        let (due, emptied) = fields.map(|fields| self.timers.take_due(self.now, fields)).unwrap_or_default();
        self.remember(emptied);
        due
    }
}
