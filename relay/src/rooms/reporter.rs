//! Tells the world what happens in one room: its log lines and its listing.

use std::sync::Arc;

use baton_internal::room::Notice;
use baton_internal::{CloseFrame, Code, Error, Hello, Millis, Room};
use tracing::{debug, info, warn};

use super::directory::Directory;
use super::listing::{Listing, Terms, build_of};
use crate::metrics::Metrics;
use crate::names::RoomName;

/// How stale a listing may be, apart from joins and leaves. Making one for every message would cost more than the message.
const LISTING_AGE: Millis = 250.0;

/// Is told of each error in a room's rules, after the log.
pub(crate) type OnFailure = Arc<dyn Fn(&Room, &Error) + Send + Sync>;

pub(super) struct Reporter {
    pub name: RoomName,
    directory: Arc<Directory>,
    metrics: Arc<Metrics>,
    on_failure: OnFailure,
    listing: Option<Listing>,
    list_at: Millis,
}

impl Reporter {
    pub fn new(name: RoomName, directory: Arc<Directory>, metrics: Arc<Metrics>, on_failure: OnFailure) -> Self {
        debug!(room = name.as_str(), "opened");
        Self { name, directory, metrics, on_failure, listing: None, list_at: 0.0 }
    }

    /// Lists the room with a peer that has just come in. `opener` is that peer's hello, if the room was empty.
    pub fn entered(&mut self, room: &Room, now: Millis, opener: Option<&Hello>) {
        self.list(room, now, opener);
    }

    /// Logs what has happened and keeps the listing fresh. Returns whether anything was logged.
    pub fn report(&mut self, room: &mut Room, now: Millis) -> bool {
        let mut news = false;
        while let Some(notice) = room.poll_notice() {
            news = true;
            // Players choose names and reasons, so they are logged quoted and escaped.
            let name = self.name.as_str();
            match notice {
                Notice::Joined(player) => info!(room = name, player = player.0, "joined"),
                Notice::Left(player, why) => info!(room = name, player = player.0, reason = why.close_reason(), "left"),
                Notice::Rules(failure) => {
                    warn!(room = name, error = failure.message, "the rules failed");
                    self.metrics.of(self.name.game()).rules_errors.inc();
                    (self.on_failure)(room, &failure);
                }
                other => debug!(room = name, ?other),
            }
        }
        if (news || now >= self.list_at) && self.listing.is_some() {
            self.list(room, now, None);
        }
        news
    }

    pub fn closed(&mut self, why: &Error) {
        self.list_at = 0.0;
        if !matches!(why.code, Code::Left | Code::Restart) {
            info!(room = self.name.as_str(), reason = why.close_reason(), "closed a connection");
            self.metrics.count_refusal(why.code);
        }
    }

    fn list(&mut self, room: &Room, now: Millis, opener: Option<&Hello>) {
        self.list_at = now + LISTING_AGE;
        let info = room.info();
        let same_terms =
            |old: &&Listing| old.info.max_players == info.max_players && old.info.settings == info.settings;
        let opened_with = opener.map(|hello| Terms::of(&hello.options));
        let opened_with = opened_with.or_else(|| self.listing.as_ref().filter(same_terms)?.opened_with.clone());
        let build = opener.map(build_of).or_else(|| self.listing.as_ref()?.build);
        let listing = Listing { opened_with, build, ..Listing::of(room) };
        if self.listing.as_ref() != Some(&listing) {
            self.directory.publish(&self.name, listing.clone());
            self.listing = Some(listing);
        }
    }
}
